//! The GPU back end: finds a device and a fitting NVRTC, and has workers compile and run each job.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use super::crew::Crew;
use super::process::TIME_LIMIT;
use super::protocol::{Device, WorkOrder};
use crate::confirm::job::Job;

/// Each has a context, and may take some GiB of the device's memory.
const MOST_RUNNERS: usize = 4;

type Image = Arc<OnceLock<Result<Vec<u8>, String>>>;

pub struct Gpu {
    pub description: String,
    pub reads_pageable_memory: bool,
    architecture: String,
    nvrtc: PathBuf,
    compilers: Crew,
    runners: Crew,
    /// By source, since the findings and attempts of one region often have the same.
    images: Mutex<HashMap<String, Image>>,
}

impl Gpu {
    pub fn find() -> Result<Gpu, String> {
        let runners = Crew::new(MOST_RUNNERS);
        let (about, _) = runners.ask(WorkOrder::Open, Vec::new(), TIME_LIMIT)?;
        let Device { name, capability, cuda, reads_pageable_memory } =
            serde_json::from_str(&about).map_err(|error| error.to_string())?;
        if cuda < 12000 || capability < 70 {
            return Err(format!("{name} needs compute capability 7.0 and a driver for CUDA 12"));
        }
        let versions: &[u32] = if cuda >= 13000 { &[13, 12] } else { &[12] };
        Ok(Gpu {
            description: format!("{name}, CUDA {}.{} driver", cuda / 1000, cuda % 1000 / 10),
            reads_pageable_memory,
            architecture: format!("sm_{capability}"),
            nvrtc: super::nvrtc::find(versions, capability)?,
            compilers: Crew::new(rayon::current_num_threads()),
            runners,
            images: Mutex::default(),
        })
    }

    /// A line for each trial that ran.
    pub fn run(&self, job: &Job, time_limit: Duration) -> Result<String, String> {
        let [code, inputs] = job.device_source.units();
        let (mut code, inputs) = std::thread::scope(|scope| {
            let inputs = std::thread::Builder::new().spawn_scoped(scope, || self.image_of(inputs));
            let inputs = inputs.map_err(|error| error.to_string())?;
            let code = self.image_of(code)?;
            Ok::<_, String>((code, inputs.join().map_err(|_| "the inputs were not compiled")??))
        })?;
        let order = WorkOrder::Run { job: job.clone(), code_bytes: code.len() };
        code.extend(inputs);
        Ok(self.runners.ask(order, code, time_limit)?.0)
    }

    fn image_of(&self, source: String) -> Result<Vec<u8>, String> {
        let mut images = self.images.lock().unwrap_or_else(PoisonError::into_inner);
        let image = images.entry(source.clone()).or_default().clone();
        drop(images);
        let compile = || {
            let order = WorkOrder::Compile {
                nvrtc: self.nvrtc.clone(),
                architecture: self.architecture.clone(),
            };
            Ok(self.compilers.ask(order, source.into(), TIME_LIMIT)?.1)
        };
        image.get_or_init(compile).clone()
    }
}
