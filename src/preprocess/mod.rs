//! Turns source files into the text that a compiler would parse for the GPU build.

mod text;

pub use text::{DirectiveLine, Mapped, NearMiss, NearMissKind, Sentinel, Text};
