//! From preprocessed text to the IR. No other layer sees a syntax node.

pub mod c;
pub mod directive;
pub mod fortran;
mod jumps;
