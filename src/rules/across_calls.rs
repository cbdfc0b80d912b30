//! Words the data faults that procedure summaries show. Each stands where its two ends come together.

use super::advice::Advice;
use super::filters::{in_dormant_code, tests_of_separate_memory};
use super::{Context, route};
use crate::analysis::flow::{DataFault, Event, StateKind, faults, route_of};
use crate::analysis::unsent::unsent_writes;
use crate::evidence::Doubt;
use crate::finding::Finding;
use crate::ir::SymbolRef;
use crate::solve::Sym;
use crate::source::Span;

/// A finding, with the access or clause that goes wrong, which may lie in a callee.
pub struct AcrossCalls {
    pub finding: Finding,
    pub used: Span,
    pub cause: Option<Span>,
    /// The call in which the use lies.
    pub call: Option<Span>,
    /// The outermost condition of its host side.
    pub branch: Option<Sym>,
    /// A run of the procedure passes both ends.
    pub is_joined: bool,
}

pub fn check(context: &Context) -> Vec<AcrossCalls> {
    let faults = faults(context.program, context.procedure);
    let findings =
        tests_of_separate_memory(context, faults.iter().map(|it| finding(context, it)).collect());
    let findings = in_dormant_code(context, findings);
    let word = |(fault, finding): (DataFault, Finding)| AcrossCalls {
        finding,
        used: fault.used.at,
        call: fault.used.call,
        branch: fault.branch().cloned(),
        is_joined: fault.is_joined,
        cause: fault.cause.map(|it| it.at),
    };
    faults.into_iter().zip(findings).map(word).collect()
}

/// C has no summaries, so only what no code of the project does is known there.
pub fn check_globals(context: &Context) -> Vec<AcrossCalls> {
    let word = |(symbol, at): (&SymbolRef, Span)| {
        let advice = Advice(context.program.notation(context.procedure));
        let name = symbol.name.as_str();
        let message = format!(
            "the host sets `{name}`, which has a copy on the device, and nothing ever sends it there"
        );
        let finding = Finding::new(Doubt::assuming("device code reads it"), at, name, message)
            .help(format!("add {} after this change", advice.send(name)))
            .related(
                symbol.declared.map(|it| it.span),
                "the device's copy keeps its initial value",
            );
        let finding = Finding { rule: "stale-device-data", ..finding };
        AcrossCalls {
            finding,
            used: at,
            cause: Some(at),
            call: None,
            branch: None,
            is_joined: false,
        }
    };
    unsent_writes(context.program, context.procedure).into_iter().map(word).collect()
}

impl AcrossCalls {
    /// One directive mends a call or a branch, and a procedure's missing waits mostly have one cause.
    fn shares_repair(&self, other: &Self) -> bool {
        self.finding.rule == other.finding.rule
            && (self.finding.rule == "missing-wait"
                || self.call.is_some() && self.call == other.call
                || self.branch.is_some() && self.branch == other.branch)
    }
}

/// The findings of one procedure, of which those that share a repair have one cause.
pub fn with_causes(all: &[AcrossCalls]) -> impl Iterator<Item = Finding> {
    all.iter().map(|one| {
        let first = all.iter().find(|it| it.shares_repair(one));
        one.finding.clone().caused_at(first.map(|it| it.finding.span))
    })
}

fn finding(context: &Context, fault: &DataFault) -> Finding {
    let DataFault { place, kind, cause, used, evidence, .. } = fault;
    let name = place.spell();
    let within = if used.call.is_some() { " in this call" } else { "" };
    let advice = Advice(context.program.notation(context.procedure));
    let unset = cause.as_ref().and_then(|it| it.clause);
    let (rule, message, help, causing, using) = match (kind, unset) {
        (StateKind::DeviceNewer, _) => (
            "stale-host-data",
            format!("the host reads `{name}`{within}, but its newest values are on the device"),
            format!("add {} between the device's write and this read", advice.fetch(&name)),
            "the device writes it",
            "the host reads it here",
        ),
        (StateKind::HostNewer, None) if used.clause.is_some() => (
            "stale-device-data",
            format!(
                "this puts the older device copy of `{name}` over the values that the host has just computed"
            ),
            format!("to send them instead, use {}", advice.send(&name)),
            "the host writes it",
            "it is fetched here",
        ),
        (StateKind::HostNewer, None) if cause.as_ref().is_some_and(|it| it.at == used.through) => (
            "stale-device-data",
            format!(
                "the host writes `{name}` after it has gone to the device, and nothing sends it again"
            ),
            format!("add {} after this change", advice.send(&name)),
            "the host writes it",
            "the device reads it here",
        ),
        (StateKind::HostNewer, None) => (
            "stale-device-data",
            format!("the device reads `{name}`{within}, but its newest values are on the host"),
            format!("add {} after the host's change", advice.send(&name)),
            "the host writes it",
            "the device reads it here",
        ),
        (StateKind::HostNewer, Some(clause)) => (
            "uninitialized-device-data",
            format!(
                "the device reads `{name}`{within} before writing it, and `{clause}` gives it no values"
            ),
            format!(
                "send the host's values with {}, or set it on the device first",
                advice.either("`copyin` or `update device`", "`map(to)` or `target update to`")
            ),
            "the device's copy starts unset",
            "the device reads it here",
        ),
        (StateKind::Mapped, _) => (
            "unbalanced-data",
            format!("`{name}` is freed while it is still on the device"),
            format!("add {} before this", advice.remove(&name)),
            "it is put there",
            "it is freed here",
        ),
        (StateKind::InFlight, _) => (
            "missing-wait",
            format!("this uses `{name}`{within} while asynchronous work may still be writing it"),
            advice
                .either(
                    "add a `wait` directive before this, or put both on one queue",
                    "add a `taskwait` directive before this, or order the two with `depend`",
                )
                .into(),
            "that work writes it",
            "it is used here",
        ),
        (StateKind::OnHost, _) => (
            "device-pointer-on-host",
            format!("host code in this call uses `{name}`, which is device memory"),
            "call a routine that works on the device, or pass a host copy".into(),
            "it is passed",
            "the host uses it here",
        ),
        (StateKind::Absent, Some(_)) => (
            "data-not-present",
            format!(
                "`{}` passes the device address of `{name}`, which this call looks up as a host address",
                advice.either("host_data", "target data")
            ),
            format!("take `{name}` out of `{}`", advice.either("use_device", "use_device_addr")),
            "it is passed",
            "it is looked up here",
        ),
        (StateKind::Absent, None) => (
            "data-not-present",
            format!(
                "`{}`{within} needs `{name}` on the device, but {}",
                used.clause.unwrap_or("present"),
                if cause.is_some() { "it is not there" } else { "nothing puts it there" }
            ),
            format!("put it there first, with {}", advice.enter(&name)),
            "it gets its memory",
            "it is needed here",
        ),
    };
    let call = |it: &Event| (it.at != it.through).then_some(it.through);
    let finding = Finding::new(evidence.clone(), used.through, &name, message)
        .help(help)
        .related(used.at, using)
        .related(cause.as_ref().map(|it| it.at), format!("{causing} here"))
        .related(cause.as_ref().and_then(call), format!("{causing} in this call"));
    let legs = route_of(context.program, context.procedure, used);
    Finding { rule, route: route::describe(&legs), ..finding }
}
