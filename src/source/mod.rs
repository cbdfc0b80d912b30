//! The project's files, positions in them, and the settings that say how to read them.

mod file;
mod settings;
mod span;

pub use file::{FileKind, SourceFile, Sources};
pub use settings::{Compiler, MemoryModel, Settings};
pub use span::{FileId, Skipped, Span};
