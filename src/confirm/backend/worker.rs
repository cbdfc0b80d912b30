//! The process that runs one job on the GPU. It does through the driver API what `runtime/main.h`
//! does, and its end frees everything, since a fault leaves the context unusable.

use std::ffi::CStr;
use std::io::Write;
use std::path::PathBuf;

use cudarc::driver::{DriverError, result, sys};
use serde::{Deserialize, Serialize};

use super::gpu::{device, error_name};
use super::nvrtc::Nvrtc;
use crate::confirm::job::{
    GUARD_BYTES, HEAP_BYTES, Job, Outcome, Placement, REPORT_WORDS, SHADOW_BYTES, Trial,
};

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub job: Job,
    pub nvrtc: PathBuf,
    pub architecture: String,
}

/// The steps of the runtime's `acl_inputs`, and its launch.
const FILL: usize = 0;
const TRANSFER: usize = 1;
const COMPARE: usize = 2;
const INPUT_SHAPE: [u32; 3] = [256, 1, 1];

pub fn serve() -> Result<(), String> {
    let order: Order = serde_json::from_reader(std::io::stdin().lock())
        .map_err(|error| format!("`worker` is started by `confirm`, and got no job: {error}"))?;
    let compile =
        || Nvrtc::load(&order.nvrtc)?.compile(&order.job.device_source, &order.architecture);
    let (image, device) = std::thread::scope(|scope| {
        let compiler =
            std::thread::Builder::new().stack_size(64 << 20).spawn_scoped(scope, compile);
        let device = open_context();
        (compiler.ok().and_then(|compiler| compiler.join().ok()), device)
    });
    let (device, image) = (device?, image.ok_or("NVRTC could not be run")??);
    let mut runner = Runner::new(&order.job, device, &image)
        .map_err(|error| format!("cannot set up the GPU: {}", error_name(error)))?;
    for trial in &order.job.trials {
        let line = runner
            .run(trial)
            .map_err(|error| format!("cannot prepare a trial: {}", error_name(error)))?;
        writeln!(std::io::stdout(), "{line}").map_err(|error| error.to_string())?;
        if line.starts_with("fault") {
            break;
        }
    }
    Ok(())
}

fn open_context() -> Result<sys::CUdevice, String> {
    let device = device()?;
    // SAFETY: `device` came from the driver, and the context is never released.
    let opened = unsafe {
        result::primary_ctx::retain(device).and_then(|context| result::ctx::set_current(context))
    };
    opened.map(|()| device).map_err(|error| format!("cannot open the GPU: {}", error_name(error)))
}

struct Runner<'a> {
    job: &'a Job,
    device: sys::CUdevice,
    inputs: sys::CUfunction,
    code: sys::CUfunction,
    arena: u64,
    reference: u64,
    special: u64,
    heap: u64,
    report: u64,
    shadow: u64,
    host_memory: Vec<u64>,
}

fn allocate(bytes: usize) -> Result<u64, DriverError> {
    // SAFETY: a context is current.
    unsafe { result::malloc_sync(bytes + 16) }
}

impl<'a> Runner<'a> {
    fn new(job: &'a Job, device: sys::CUdevice, image: &[u8]) -> Result<Self, DriverError> {
        // SAFETY: NVRTC made the image, and the module is never unloaded.
        let module = unsafe { result::module::load_data(image.as_ptr().cast()) }?;
        let function = |name: &CStr| unsafe { result::module::get_function(module, name.into()) };
        let (inputs, code, arena) =
            (function(c"acl_inputs")?, function(c"acl_run")?, allocate(job.arena_bytes)?);
        let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: `code` is a function of the module. If this is too much, the launch is refused.
        unsafe { result::function::set_function_attribute(code, limit, job.shared_bytes as i32) }
            .ok();
        let (heap, report, shadow) =
            (allocate(HEAP_BYTES)?, allocate(8 * REPORT_WORDS)?, allocate(SHADOW_BYTES)?);
        Ok(Self {
            job,
            device,
            inputs,
            code,
            arena,
            reference: arena,
            special: 0,
            heap,
            report,
            shadow,
            host_memory: Vec::new(),
        })
    }

    /// The line that tells the trial's outcome.
    fn run(&mut self, trial: &Trial) -> Result<String, DriverError> {
        if trial.compare && self.arena == self.reference {
            self.arena = allocate(self.job.arena_bytes)?;
        }
        self.special = self.place_subject(trial.placement)?;
        // SAFETY: both were allocated with these sizes.
        unsafe {
            result::memset_d8_sync(self.report, 0, 8 * REPORT_WORDS)?;
            result::memset_d8_sync(self.shadow, 0, SHADOW_BYTES)?;
        }
        self.make_inputs(trial, FILL)?;
        self.make_inputs(trial, TRANSFER)?;
        for phase in 0..self.job.phases {
            if let Err(refusal) = self.launch(
                self.code,
                trial,
                phase,
                [trial.grid, trial.block],
                self.job.shared_bytes,
            ) {
                return Ok(format!("refused {}", error_name(refusal)));
            }
            if let Err(fault) = result::ctx::synchronize() {
                return Ok(format!("fault {}", error_name(fault)));
            }
        }
        if trial.compare {
            self.make_inputs(trial, COMPARE)?;
        }
        let mut report = vec![0_i64; REPORT_WORDS];
        // SAFETY: the report has this size.
        unsafe { result::memcpy_dtoh_sync(&mut report, self.report) }?;
        Ok(Outcome::line_for(&report))
    }

    fn make_inputs(&self, trial: &Trial, step: usize) -> Result<(), DriverError> {
        self.launch(self.inputs, trial, step, [INPUT_SHAPE; 2], 0)?;
        result::ctx::synchronize()
    }

    fn launch(
        &self,
        kernel: sys::CUfunction,
        trial: &Trial,
        step: usize,
        shape: [[u32; 3]; 2],
        shared: u32,
    ) -> Result<(), DriverError> {
        let mut argument = trial.settings();
        argument.extend(
            [
                step as u64,
                self.arena,
                self.reference,
                self.special,
                self.heap,
                self.report,
                self.shadow,
            ]
            .map(u64::cast_signed),
        );
        let [grid, block] = shape.map(Into::into);
        // SAFETY: both kernels take one `Trial`, which `argument` lays out.
        unsafe {
            result::launch_kernel(
                kernel,
                grid,
                block,
                shared,
                result::stream::null(),
                &mut [argument.as_mut_ptr().cast()],
            )
        }
    }

    fn place_subject(&mut self, placement: Placement) -> Result<u64, DriverError> {
        let bytes = self.job.subject_bytes;
        Ok(match placement {
            Placement::InArena => 0,
            Placement::OnHost => {
                // A device that can reach this memory may also run past its ends.
                self.host_memory = vec![0; (bytes + 2 * GUARD_BYTES) / 8 + 1];
                (self.host_memory.as_mut_ptr().addr() + GUARD_BYTES) as u64
            }
            Placement::AfterGuard => self.allocate_guarded(bytes)?.start,
            Placement::BeforeGuard => self.allocate_guarded(bytes)?.end - bytes as u64,
        })
    }

    /// Whole pages, with unmapped ones on both sides.
    fn allocate_guarded(&self, bytes: usize) -> Result<std::ops::Range<u64>, DriverError> {
        let location = sys::CUmemLocation {
            type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
            id: self.device,
        };
        let access = sys::CUmemAccessDesc {
            location,
            flags: sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
        };
        let minimum = sys::CUmemAllocationGranularity_flags::CU_MEM_ALLOC_GRANULARITY_MINIMUM;
        let (mut page, mut reserved, mut pages) = (0, 0, 0);
        // SAFETY: zero is valid for every property, and each pointer is to a live local.
        unsafe {
            let type_ = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            let properties = sys::CUmemAllocationProp { type_, location, ..std::mem::zeroed() };
            sys::cuMemGetAllocationGranularity(&mut page, &properties, minimum).result()?;
            let size = (bytes + 1).next_multiple_of(page.max(1));
            sys::cuMemAddressReserve(&mut reserved, size + 2 * GUARD_BYTES, 0, 0, 0).result()?;
            let start = reserved + GUARD_BYTES as u64;
            sys::cuMemCreate(&mut pages, size, &properties, 0).result()?;
            sys::cuMemMap(start, size, 0, pages, 0).result()?;
            sys::cuMemSetAccess(start, size, &access, 1).result()?;
            Ok(start..start + size as u64)
        }
    }
}
