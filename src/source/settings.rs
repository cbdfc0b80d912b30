//! The settings that change what the analyses see.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::build::BuildFacts;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Compiler {
    #[default]
    Portable,
    Nvhpc,
    Gcc,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum MemoryModel {
    #[default]
    Separate,
    /// The heap is shared with the device.
    Managed,
    /// All host memory is shared with the device.
    Unified,
}

/// The directives that a build obeys, where the sources have both kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Directives {
    Openacc,
    Openmp,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// `None` leaves it to the build files.
    pub compiler: Option<Compiler>,
    pub memory: Option<MemoryModel>,
    pub directives: Option<Directives>,
    /// `do concurrent` loops run on the device.
    pub stdpar: Option<bool>,
    pub build: Arc<BuildFacts>,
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

impl Settings {
    pub fn compiler_of(&self, file: &Path) -> Compiler {
        self.compiler.unwrap_or_else(|| self.inferred(file).compiler)
    }

    /// Whether it is known that GCC does not build the file for a device.
    pub fn is_without_gcc(&self, file: &Path) -> bool {
        self.compiler.map_or_else(|| self.inferred(file).without_gcc, |it| it == Compiler::Nvhpc)
    }

    pub fn offloads_concurrent_loops(&self, file: &Path) -> bool {
        self.stdpar.unwrap_or_else(|| self.build.flags(file).stdpar)
    }

    pub fn memory_of(&self, file: &Path) -> MemoryModel {
        self.memory.unwrap_or_else(|| self.inferred(file).memory)
    }

    /// CUDA C has a compiler of its own, which does not get the flags for directives.
    fn inferred(&self, file: &Path) -> super::BuildFlags {
        let is_cuda =
            file.extension().is_some_and(|it| ["cu", "cuh", "hip"].iter().any(|own| it == *own));
        if is_cuda { Default::default() } else { self.build.flags(file) }
    }
}
