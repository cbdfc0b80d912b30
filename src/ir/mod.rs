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

/// Names are ASCII and short, so this avoids a general conversion by characters.
pub fn lowercase(name: &str) -> Name {
    let mut buffer = [0; 64];
    match buffer.get_mut(..name.len()) {
        Some(lower) => {
            lower
                .iter_mut()
                .zip(name.bytes())
                .for_each(|(to, from)| *to = from.to_ascii_lowercase());
            Name::new(std::str::from_utf8(lower).unwrap_or(name))
        }
        None => name.to_ascii_lowercase().into(),
    }
}
