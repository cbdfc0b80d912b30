//! Confirms findings by running the device code that they are about. See `docs/runner.md`.

use std::path::PathBuf;

use crate::driver::Report;
use crate::resolve::Program;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Backend {
    /// The GPU where there is one, else the CPU.
    #[default]
    Auto,
    /// An NVIDIA GPU, through NVRTC and the driver.
    Gpu,
    /// The system's C++ compiler, with threads emulated.
    Cpu,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub backend: Backend,
    /// Also run the regions that have no finding; needs `Request::keep_regions`.
    pub all: bool,
    /// Where to write each experiment as a standalone program.
    pub emit: Option<PathBuf>,
}

/// Gives each finding its verdict, and returns a closing line that names the back end.
pub fn confirm(_: &Program, _: &mut Report, _: &Options) -> Result<String, String> {
    Err("no back end is available".into())
}

/// The hidden `worker` subcommand: runs one experiment, read from standard input, on the GPU.
pub fn worker() -> Result<(), String> {
    Err("no back end is available".into())
}

/// The hidden `translate` subcommand: a table of which regions NVRTC compiles, one in `every`.
pub fn survey(_: &Program, _: &Report, _every: usize) -> Result<String, String> {
    Err("no back end is available".into())
}
