//! The process that compiles jobs or runs them on the GPU. It does through the driver API what `runtime/main.h` does.

use std::ffi::CStr;
use std::io::ErrorKind;
use std::ops::Range;

use cudarc::driver::sys::CUdevice_attribute as Attribute;
use cudarc::driver::{DriverError, result, sys};

use super::nvrtc::Nvrtc;
use super::protocol::{Device, Reply, WorkOrder, receive, send};
use crate::confirm::job::{
    GUARD_BYTES, HEAP_BYTES, Job, Placement, REPORT_WORDS, SHADOW_BYTES, Trial, TrialOutcome,
};

/// The steps of the runtime's `acl_inputs`, and its launch.
const FILL: usize = 0;
const TRANSFER: usize = 1;
const COMPARE: usize = 2;
const INPUT_SHAPE: [u32; 3] = [256, 1, 1];

/// NVRTC recurses deeply.
const STACK_BYTES: usize = 64 << 20;

pub fn serve() -> Result<(), String> {
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(take_orders);
    let ended = thread.and_then(|it| it.join().unwrap_or(Ok(())));
    ended.map_err(|error| format!("`worker` is started by `confirm`, and got no job: {error}"))
}

fn take_orders() -> std::io::Result<()> {
    let (mut compiler, mut context) = (None, None);
    while let Some((order, bytes)) = receive(&mut std::io::stdin().lock())? {
        let mut image = Vec::new();
        let mut device = || context.get_or_insert_with(open_context).clone();
        let reply: Reply = match order {
            WorkOrder::Open => device().and_then(describe),
            WorkOrder::Run { job, code_bytes } => {
                let (code, inputs) =
                    bytes.split_at_checked(code_bytes).ok_or(ErrorKind::InvalidData)?;
                // The driver reads an image in place, so each gets an aligned block.
                device().and_then(|device| run(&job, device, [code.into(), inputs.into()]))
            }
            WorkOrder::Compile { nvrtc, architecture } => {
                let nvrtc = compiler.get_or_insert_with(|| Nvrtc::load(&nvrtc)).as_ref();
                let source = String::from_utf8_lossy(&bytes);
                let compiled =
                    nvrtc.map_err(String::clone).and_then(|it| it.compile(&source, &architecture));
                compiled.map(|it| image = it).map(|()| String::new())
            }
        };
        send(&mut std::io::stdout().lock(), &reply, &image)?;
    }
    Ok(())
}

fn run(job: &Job, device: sys::CUdevice, images: [Vec<u8>; 2]) -> Reply {
    let mut runner = Runner::new(job, device, &images)
        .map_err(|error| format!("cannot set up the GPU: {}", error_name(error)))?;
    let mut lines = String::new();
    for trial in &job.trials {
        let line = runner
            .run(trial)
            .map_err(|error| format!("cannot prepare a trial: {}", error_name(error)))?;
        lines += &format!("{line}\n");
        if line.starts_with("fault") {
            return Ok(lines);
        }
    }
    runner
        .release()
        .map_err(|error| format!("cannot free the GPU's memory: {}", error_name(error)))?;
    Ok(lines)
}

fn error_name(error: DriverError) -> String {
    error
        .error_name()
        .map_or_else(|_| format!("{:?}", error.0), |name| name.to_string_lossy().into_owned())
}

/// Opens the first device. cudarc panics without a driver, so that is looked for first.
fn open_context() -> Result<sys::CUdevice, String> {
    // SAFETY: loading the driver has no precondition.
    if !unsafe { sys::is_culib_present() } {
        return Err("NVIDIA's driver (libcuda.so.1) is not installed".into());
    }
    let device = result::init().and_then(|()| result::device::get(0));
    let device =
        device.map_err(|error| format!("the driver offers no device ({})", error_name(error)))?;
    // SAFETY: `device` came from the driver, and the context is never released.
    let opened = unsafe {
        result::primary_ctx::retain(device).and_then(|context| result::ctx::set_current(context))
    };
    opened.map(|()| device).map_err(|error| format!("cannot open the GPU: {}", error_name(error)))
}

fn describe(device: sys::CUdevice) -> Reply {
    // SAFETY: the driver is initialised, and `device` came from it.
    let attribute =
        |which| unsafe { result::device::get_attribute(device, which) }.map_err(error_name);
    let mut cuda = 0;
    // SAFETY: the pointer is to a live integer.
    unsafe { sys::cuDriverGetVersion(&mut cuda) }.result().map_err(error_name)?;
    let about = Device {
        name: result::device::get_name(device).map_err(error_name)?,
        capability: 10 * attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        cuda,
        reads_pageable_memory: attribute(Attribute::CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS)?
            != 0,
    };
    serde_json::to_string(&about).map_err(|error| error.to_string())
}

struct Runner<'a> {
    job: &'a Job,
    device: sys::CUdevice,
    modules: [sys::CUmodule; 2],
    inputs: sys::CUfunction,
    code: sys::CUfunction,
    arena: u64,
    reference: u64,
    special: u64,
    heap: u64,
    report: u64,
    shadow: u64,
    host_memory: Vec<u64>,
    guarded: Vec<Range<u64>>,
}

fn allocate(bytes: usize) -> Result<u64, DriverError> {
    // SAFETY: a context is current.
    unsafe { result::malloc_sync(bytes + 16) }
}

impl<'a> Runner<'a> {
    fn new(
        job: &'a Job,
        device: sys::CUdevice,
        images: &[Vec<u8>; 2],
    ) -> Result<Self, DriverError> {
        // SAFETY: NVRTC made the image.
        let load = |image: &[u8], kernel: &CStr| unsafe {
            let module = result::module::load_data(image.as_ptr().cast())?;
            result::module::get_function(module, kernel.into()).map(|function| (module, function))
        };
        let (of_code, code) = load(&images[0], c"acl_run")?;
        let (of_inputs, inputs) = load(&images[1], c"acl_inputs")?;
        let arena = allocate(job.arena_bytes)?;
        let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: `code` is a function of the module. If this is too much, the launch is refused.
        unsafe { result::function::set_function_attribute(code, limit, job.shared_bytes as i32) }
            .ok();
        let (heap, report, shadow) =
            (allocate(HEAP_BYTES)?, allocate(8 * REPORT_WORDS)?, allocate(SHADOW_BYTES)?);
        Ok(Self {
            job,
            device,
            modules: [of_code, of_inputs],
            inputs,
            code,
            arena,
            reference: arena,
            special: 0,
            heap,
            report,
            shadow,
            host_memory: Vec::new(),
            guarded: Vec::new(),
        })
    }

    /// Leaves the context as it was, for the next job. After an error the process is ended instead.
    fn release(self) -> Result<(), DriverError> {
        let second = Some(self.reference).filter(|it| *it != self.arena);
        // SAFETY: all work has finished, and each of these was made once, by this runner.
        unsafe {
            for memory in
                [self.arena, self.heap, self.report, self.shadow].into_iter().chain(second)
            {
                result::free_sync(memory)?;
            }
            for Range { start, end } in self.guarded {
                let size = (end - start) as usize;
                sys::cuMemUnmap(start, size).result()?;
                sys::cuMemAddressFree(start - GUARD_BYTES as u64, size + 2 * GUARD_BYTES)
                    .result()?;
            }
            self.modules.into_iter().try_for_each(|module| result::module::unload(module))
        }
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
            result::memset_d8_sync(self.shadow, 0, if trial.races { SHADOW_BYTES } else { 0 })?;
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
        Ok(TrialOutcome::line_for(&report))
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
    fn allocate_guarded(&mut self, bytes: usize) -> Result<Range<u64>, DriverError> {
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
            // The pages last until they are unmapped.
            sys::cuMemRelease(pages).result()?;
            self.guarded.push(start..start + size as u64);
            Ok(start..start + size as u64)
        }
    }
}
