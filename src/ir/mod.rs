//! The language-neutral program that rules and the runner read. Names in it are already resolved.

mod display;
mod expr;
mod offload;
mod procedure;
mod remark;
mod stmt;
mod symbol;
mod types;
mod walk;

pub use expr::*;
pub use offload::*;
pub use procedure::*;
pub use remark::*;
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

/// Most names are in lower case already, and are then only copied.
pub fn lowercase(name: &str) -> Name {
    match name.bytes().any(|it| it.is_ascii_uppercase()) {
        true => smol_str::StrExt::to_ascii_lowercase_smolstr(name),
        false => Name::new(name),
    }
}
