//! The CPU back end: the standalone program, built by the system's C++ compiler.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::process::{self, Output};
use crate::confirm::job::Job;
use crate::confirm::program::standalone;

/// Overflow wraps and casts may alias, as they do in practice on a GPU.
const FLAGS: [&str; 7] =
    ["-std=c++17", "-O1", "-w", "-pipe", "-fwrapv", "-fno-strict-aliasing", "-fno-exceptions"];

pub struct HostCompiler {
    /// The program, and any arguments that `CXX` gives it.
    command: Vec<OsString>,
    pub description: String,
}

impl HostCompiler {
    pub fn find() -> Result<HostCompiler, String> {
        let named = std::env::var_os("CXX").filter(|name| !name.is_empty());
        let candidates = named.map_or_else(
            || ["c++", "g++", "clang++"].map(OsString::from).to_vec(),
            |name| vec![name],
        );
        let working = candidates.iter().find_map(|written| {
            let words =
                written.to_str().filter(|it| !Path::new(it).is_file()).and_then(shlex::split);
            let command =
                words.map_or(vec![written.clone()], |it| it.into_iter().map(Into::into).collect());
            let mut compiler = HostCompiler { command, description: String::new() };
            let output =
                process::ask(compiler.start()?.arg("--version")).ok().filter(Output::succeeded)?;
            compiler.description = format!("CPU emulation, {}", output.stdout.lines().next()?);
            Some(compiler)
        });
        working.ok_or_else(|| {
            let tried: Vec<_> =
                candidates.iter().map(|name| format!("`{}`", name.to_string_lossy())).collect();
            format!(
                "the CPU back end found no C++ compiler (tried {}; `CXX` names one)",
                tried.join(", ")
            )
        })
    }

    fn start(&self) -> Option<Command> {
        let (program, arguments) = self.command.split_first()?;
        let mut command = Command::new(program);
        command.args(arguments);
        Some(command)
    }

    pub fn run(&self, job: &Job, time_limit: Duration) -> Result<Output, String> {
        let folder = tempfile::Builder::new().prefix("acclint-").tempdir();
        let folder = folder.map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        let program = folder.path().join("experiment");
        let mut build = self.start().ok_or("`CXX` is empty")?;
        build
            .args(FLAGS)
            .args(["-x", "c++", "-", "-o"])
            .arg(&program)
            .env("TMPDIR", folder.path())
            .env("LC_ALL", "C");
        let built =
            process::run_within(process::TIME_LIMIT, &mut build, standalone(job, &[]).as_bytes())?;
        match built.status {
            None => Err(built.failure("compiling")),
            Some(_) if !built.succeeded() => Err(super::compile_error(&built.stderr)),
            Some(_) => process::run_within(time_limit, Command::new(&program).arg("--raw"), &[]),
        }
    }
}
