//! The project's files, positions in them, and the settings that say how to read them.

pub mod blanks;
mod build;
mod compile_commands;
mod config;
mod encoding;
mod file;
mod includes;
mod kind;
mod listing;
pub mod paths;
mod project;
mod read;
mod reader;
mod root;
mod settings;
mod snapshot;
mod span;
pub mod spelling;
mod tracked;
mod tree;
pub mod vendor;
mod walk;

pub use build::Flags as BuildFlags;
pub use config::{Config, FILE_NAME, Options, RuleName, Severity};
pub use encoding::{Encoding, stray_carriage_returns};
pub use file::{Position, SourceFile, Sources};
pub use includes::IncludeName;
pub use kind::{FileKind, SourceForm};
pub use project::{LeftOut, LoadRequest, Project};
pub use read::{check_merged, check_readable, describe, read_regular, read_stream};
pub use root::{Marker, find_root, real_path};
pub use settings::{Compiler, Directives, MemoryModel, Settings};
pub use snapshot::Snapshot;
pub use span::{FileId, Skipped, Span};
pub use tree::Tree;
