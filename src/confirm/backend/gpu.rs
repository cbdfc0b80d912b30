//! The GPU back end: finds a device and a fitting NVRTC, and hands each job to a worker process.

use std::process::Command;
use std::time::Duration;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use cudarc::driver::{DriverError, result};

use super::process::{self, Output};
use super::worker::Order;
use crate::confirm::job::Job;

pub struct Gpu {
    pub description: String,
    pub reads_pageable_memory: bool,
    architecture: String,
    nvrtc: std::path::PathBuf,
}

pub fn error_name(error: DriverError) -> String {
    error
        .error_name()
        .map_or_else(|_| format!("{:?}", error.0), |name| name.to_string_lossy().into_owned())
}

/// The first device. cudarc panics without a driver, so that is looked for first.
pub fn device() -> Result<sys::CUdevice, String> {
    // SAFETY: loading the driver has no precondition.
    if !unsafe { sys::is_culib_present() } {
        return Err("NVIDIA's driver (libcuda.so.1) is not installed".into());
    }
    let device = result::init().and_then(|()| result::device::get(0));
    device.map_err(|error| format!("the driver offers no device ({})", error_name(error)))
}

impl Gpu {
    pub fn find() -> Result<Gpu, String> {
        let (device, mut cuda) = (device()?, 0);
        // SAFETY: the driver is initialised, and `device` came from it.
        let attribute =
            |which| unsafe { result::device::get_attribute(device, which) }.map_err(error_name);
        // SAFETY: the pointer is to a live integer.
        unsafe { sys::cuDriverGetVersion(&mut cuda) }.result().map_err(error_name)?;
        let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let capability =
            10 * major + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let name = result::device::get_name(device).map_err(error_name)?;
        if cuda < 12000 || capability < 70 {
            return Err(format!("{name} needs compute capability 7.0 and a driver for CUDA 12"));
        }
        Ok(Gpu {
            description: format!("{name}, CUDA {}.{} driver", cuda / 1000, cuda % 1000 / 10),
            reads_pageable_memory: attribute(
                Attribute::CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS,
            )? != 0,
            architecture: format!("sm_{capability}"),
            nvrtc: super::nvrtc::find(if cuda >= 13000 && capability >= 75 {
                &[13, 12]
            } else {
                &[12]
            })?,
        })
    }

    pub fn run(&self, job: &Job, time_limit: Duration) -> Result<Output, String> {
        let order = Order {
            job: job.clone(),
            nvrtc: self.nvrtc.clone(),
            architecture: self.architecture.clone(),
        };
        let order = serde_json::to_vec(&order).map_err(|error| error.to_string())?;
        let program = std::env::current_exe()
            .map_err(|error| format!("cannot find acclint itself: {error}"))?;
        process::run_within(time_limit, Command::new(program).arg("worker"), &order)
    }
}
