//! Host memory reaches a kernel, a `deviceptr` clause or a device library.

use super::advice::Advice;
use super::defects::{finding, in_clause, report, witness};
use super::{Context, Sink};
use crate::analysis::host::{Consumer, Defect, DefectKind, DeviceName, Question};
use crate::finding::{Fault, Finding};
use crate::ir::Language;

pub fn check(context: &Context, sink: &mut Sink) {
    report(context, sink, Question::Addressable, word);
}

fn word(defect: &Defect) -> Option<Finding> {
    let DefectKind::HostMemory(consumer) = &defect.kind else { return None };
    let (name, advice) = (&defect.name, Advice(defect.notation));
    let device_copy = match defect.language {
        Language::C => "pass a copy made with `cudaMalloc` and `cudaMemcpy`, or allocate it with `cudaMallocManaged`".into(),
        Language::Fortran => format!("use a copy of `{name}` with the `device` attribute, declare it `managed`, or pass `--memory managed` if the build does that"),
    };
    let (message, help) = match consumer {
        Consumer::Kernel(kernel) => {
            (format!("`{name}` is host memory, and the kernel `{kernel}` uses it"), device_copy)
        }
        Consumer::ScalarDummy { kernel, dummy } => (
            format!(
                "the kernel `{kernel}` gets the host address of `{name}`, as its dummy `{dummy}` lacks `value`"
            ),
            format!("declare `{dummy}` with the `value` attribute, or pass a `device` scalar"),
        ),
        Consumer::DeviceCode => {
            (format!("`{name}` is host memory, and device code uses it"), device_copy)
        }
        Consumer::SymbolAddress => (format!("in host code the device variable `{name}` has only a stand-in address, which the device cannot use"), "get its address with `cudaGetSymbolAddress`, copy it with `cudaMemcpyToSymbol`, or name it in the kernel".into()),
        Consumer::BarePointer => (
            format!("`{name}` is in no data clause, so {}", advice.either("GCC gives its host address to the device", "the device gets no copy of what it points to")),
            format!("add {}", advice.copy(&in_clause(defect))),
        ),
        Consumer::DevicePtr => (
            format!("`{}` names `{name}`, which is host memory", advice.either("deviceptr", "is_device_ptr")),
            format!(
                "allocate it on the device, as `{}` does, or use {}",
                advice.either("acc_malloc", "omp_target_alloc"), advice.copy(&in_clause(defect))
            ),
        ),
        Consumer::Library { routine, mapped: true } => (
            format!("`{routine}` runs on the device, but gets the host address of `{name}`"),
            format!("put the call in `{}({name})`", advice.either("host_data use_device", if defect.is_pointer { "target data use_device_ptr" } else { "target data use_device_addr" })),
        ),
        Consumer::Library { routine, .. } => {
            (format!("`{name}` is host memory, and `{routine}` uses it on the device"), device_copy)
        }
        Consumer::DeviceDummy { routine, dummy } => (
            format!(
                "`{name}` is host memory, but `{routine}` takes it as its `device` array `{dummy}`"
            ),
            device_copy,
        ),
    };
    let fault = |DeviceName { symbol, members, place, .. }| match place {
        Some(argument) if !matches!(consumer, Consumer::DevicePtr) => {
            Fault::HostMemoryInLibrary { argument }
        }
        _ => Fault::HostMemory { symbol, members },
    };
    Some(
        finding(defect, message)
            .help(help)
            .caused_at(defect.origin)
            .related(defect.origin, "this memory is on the host")
            .related(defect.cause, "it is passed on from here")
            .related(defect.access, "the device uses it here")
            .witness(witness(defect, fault)),
    )
}
