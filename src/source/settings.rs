//! The settings that change what the analyses see.

use std::path::PathBuf;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Compiler {
    #[default]
    Portable,
    Nvhpc,
    Gcc,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum MemoryModel {
    #[default]
    Separate,
    /// The heap is shared with the device.
    Managed,
    /// All host memory is shared with the device.
    Unified,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub compiler: Compiler,
    pub memory: MemoryModel,
    /// What the build files say of it; `None` if the user has set it.
    pub managed_builds: Option<super::build_flags::ManagedBuilds>,
    /// Macro names with their replacement text.
    pub defines: Vec<(String, String)>,
    /// Those of them that were given no value, which fypp reads as `None`.
    pub bare_defines: Vec<String>,
    pub undefines: Vec<String>,
    /// Signatures of the user's own functions, each a row that has been checked.
    pub functions: Vec<String>,
    /// Relative to the project's root; absolute where they lie outside it.
    pub include_paths: Vec<PathBuf>,
}
