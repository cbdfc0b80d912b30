//! The language-neutral program that rules and the runner read. Names in it are already resolved.

mod directive;
mod display;
mod expr;
mod procedure;
mod stmt;
mod symbol;
mod types;
mod walk;

pub use directive::*;
pub use expr::*;
pub use procedure::*;
pub use stmt::*;
pub use symbol::*;
pub use types::*;
pub use walk::*;

/// An identifier. Fortran names are in lower case.
pub type Name = smol_str::SmolStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Fortran,
    /// C, C++ and CUDA C++.
    C,
}
