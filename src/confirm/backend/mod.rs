//! Runs a job on a GPU or on the CPU, always in another process.

mod cpu;
mod crew;
mod gpu;
pub mod nvrtc;
pub mod process;
mod protocol;
mod worker;

pub use worker::serve;

use super::Backend;
use super::job::{Job, TrialOutcome};

pub enum Machine {
    Gpu(gpu::Gpu),
    Cpu(cpu::HostCompiler),
}

impl Machine {
    /// Also gives why `auto` did not take a GPU.
    pub fn find(backend: Backend) -> Result<(Machine, Option<String>), String> {
        let cpu = || cpu::HostCompiler::find().map(Machine::Cpu);
        match (backend, (backend != Backend::Cpu).then(gpu::Gpu::find)) {
            (_, None) => Ok((cpu()?, None)),
            (_, Some(Ok(gpu))) => Ok((Machine::Gpu(gpu), None)),
            (Backend::Gpu, Some(Err(why))) => {
                Err(format!("cannot use a GPU: {why}; `--backend cpu` needs none"))
            }
            (_, Some(Err(why))) => {
                Ok((cpu().map_err(|error| format!("{error}, and {why}"))?, Some(why)))
            }
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Machine::Gpu(_) => "gpu",
            Machine::Cpu(_) => "cpu",
        }
    }

    pub fn device(&self) -> &str {
        match self {
            Machine::Gpu(gpu) => &gpu.description,
            Machine::Cpu(compiler) => &compiler.description,
        }
    }

    /// Whether kernels can read ordinary host memory, as with HMM or ATS.
    pub fn reads_pageable_memory(&self) -> bool {
        matches!(self, Machine::Gpu(gpu) if gpu.reads_pageable_memory)
    }

    /// One outcome for each trial, up to the first that the hardware stops.
    pub fn run(&self, job: &Job, is_retry: bool) -> Result<Vec<TrialOutcome>, String> {
        // A full run of a large problem takes minutes, and seldom shows what its sample did not.
        const RETRY_LIMIT: std::time::Duration = std::time::Duration::from_secs(10);
        let time_limit = if is_retry { RETRY_LIMIT } else { process::TIME_LIMIT };
        let (lines, failure) = match self {
            Machine::Gpu(gpu) => {
                (gpu.run(job, time_limit)?, "a worker's answer is cut short".into())
            }
            Machine::Cpu(compiler) => {
                let output = compiler.run(job, time_limit)?;
                let failure = output.failure("the experiment");
                (output.stdout, failure)
            }
        };
        let outcomes: Vec<_> = lines.lines().map_while(TrialOutcome::read).collect();
        let is_whole = outcomes.len() == job.trials.len()
            || matches!(outcomes.last(), Some(TrialOutcome::Fault(_)));
        if is_whole { Ok(outcomes) } else { Err(failure) }
    }

    /// How many experiments may be under way. On the CPU each may take some GiB; a GPU's runs queue by themselves.
    pub fn width(&self, cores: usize) -> usize {
        match self {
            Machine::Gpu(_) => 2 * cores,
            Machine::Cpu(_) => cores.min(4),
        }
    }
}

/// The gist of a compiler's first complaint.
pub fn compile_error(log: &str) -> String {
    let first = log
        .lines()
        .find_map(|line| Some(line.split_once("error")?.1.trim_start_matches([':', ' '])));
    format!("the translation does not compile: {}", super::text::inert(first.unwrap_or(log.trim())))
}
