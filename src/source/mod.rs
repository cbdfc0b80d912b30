//! The project's files, positions in them, and the settings that say how to read them.

mod compile_commands;
mod config;
mod discover;
mod encoding;
mod file;
mod includes;
mod kind;
pub mod paths;
mod project;
mod settings;
mod span;
pub mod spelling;

pub use config::{Config, FILE_NAME, Options, Severity};
pub use discover::{describe, find_root, read_regular, read_stream};
pub use encoding::Encoding;
pub use file::{Position, SourceFile, Sources};
pub use kind::{FileKind, SourceForm};
pub use project::{Overlay, Project, Request, check_readable, real_path};
pub use settings::{Compiler, MemoryModel, Settings};
pub use span::{FileId, Skipped, Span};
