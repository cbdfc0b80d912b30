//! How much the preprocessor does before it gives up. `docs/limits.md` states these.

/// A longer source line, or a longer Fortran statement, costs its file.
pub const LINE_BYTES: usize = 1 << 20;
/// The text of one translation unit, with its includes and expansions.
pub const UNIT_BYTES: usize = 32 << 20;
pub const INCLUDE_DEPTH: usize = 64;
/// Files entered by one translation unit.
pub const INCLUDES: usize = 20_000;
/// Tokens that one use of a macro may make, and that all uses in a translation unit may make.
pub const MACRO_TOKENS: usize = 200_000;
pub const UNIT_MACRO_TOKENS: usize = 5_000_000;
/// Macro calls inside macro arguments, brackets in an `#if` or a fypp expression, and fypp blocks.
pub const NESTING: usize = 100;
/// Directives, loop trips, words of text and bytes of computed values in one fypp template.
pub const TEMPLATE_STEPS: usize = 5_000_000;
