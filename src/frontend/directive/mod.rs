//! Reads one OpenACC, OpenMP or `!$cuf` directive, for either front end.

mod attach;
mod device_type;
mod expression;
mod legacy;
mod meaning;
mod names;
mod openmp;
mod reader;
mod syntax;
#[cfg(test)]
mod tests;
mod vocabulary;
mod written;

use std::ops::Range;

pub use attach::{Governed, attach, closes, misplaced, unmatched};
pub use names::{NameResolver, Unresolved};
pub use openmp::{ConstructKind, barrier, drop_wait};
pub use vocabulary::reduction;
pub use written::{ClauseKind, Directive, DirectiveKind};

use crate::ir::{Language, Remark};
use crate::preprocess::starts_with;
use crate::source::Span;

/// A directive with more bytes than this is not read.
const LONGEST: usize = 1 << 16;

/// One logical directive: continuation lines joined, comments gone and macros expanded.
pub struct DirectiveText<'a> {
    /// From the word `acc`, `omp` or `cuf` on, without `!$` or `#pragma`: `acc parallel loop gang`.
    pub text: &'a str,
    pub language: Language,
    /// From the sentinel to the end of the last clause.
    pub span: Span,
    /// Where a byte range of `text` was written.
    pub locate: &'a dyn Fn(Range<usize>) -> Span,
}

#[derive(Debug)]
pub enum ParsedDirective {
    Directive(Directive),
    End(End),
    /// Not a directive that a compiler knows. The remarks say why.
    Nothing,
}

/// Fortran's `!$acc end ...`.
#[derive(Clone, Copy, Debug)]
pub struct End {
    pub kind: DirectiveKind,
    pub combined: bool,
    pub nowait: bool,
    pub span: Span,
}

/// Reads `source`, and adds what is odd about its spelling to `remarks`.
pub fn parse(
    source: &DirectiveText,
    names: &mut dyn NameResolver,
    remarks: &mut Vec<Remark>,
) -> ParsedDirective {
    let syntax =
        (source.text.len() <= LONGEST).then(|| syntax::DirectiveSyntax::parse(source)).flatten();
    match syntax {
        Some(syntax) if starts_with(source.text, "omp") => openmp::read(&syntax, names, remarks),
        Some(syntax) => reader::OpenAccReader::new(&syntax, names, remarks).read(),
        None => ParsedDirective::Nothing,
    }
}
