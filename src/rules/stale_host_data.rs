//! The host reads data whose newest copy is on the device.

use super::advice::Advice;
use super::defects::{finding, in_clause, named, report};
use super::race::{self, RegionHazard};
use super::{Context, Sink};
use crate::analysis::device::sharing::HazardKind;
use crate::analysis::host::{Defect, DefectKind, Question, Staleness};
use crate::analysis::misdirected::{Misdirected, uploads_before_host_reads};
use crate::evidence::Doubt;
use crate::finding::Finding;
use crate::source::MemoryModel;

pub fn check(context: &Context, sink: &mut Sink) {
    report(context, sink, Question::HostCurrent, word);
    race::check(context, sink, |_| None, lost);
    if context.program.memory(context.procedure) == MemoryModel::Separate {
        let all = uploads_before_host_reads(context.program, context.procedure);
        all.iter().for_each(|it| {
            sink.report(wrong_way(it, Advice(context.program.notation(context.procedure))))
        });
    }
}

fn lost(race: &RegionHazard) -> Option<Finding> {
    let (HazardKind::Lost { read }, name) = (race.hazard.kind, &race.hazard.name) else {
        return None;
    };
    let message = format!(
        "the region sets its own copy of the scalar `{name}`, so the host keeps the old value"
    );
    let finding =
        Finding::new(race.hazard.evidence.clone(), race.hazard.write.in_region(), name, message)
            .related(
                race.hazard.directive,
                "a scalar is passed by value unless this directive maps it",
            )
            .related(read, "its value is used after the region");
    Some(finding.help(format!("add {} to the `target` directive", race.advice().copy(name))))
}

fn wrong_way(Misdirected { input, sent, read }: &Misdirected, advice: Advice) -> Finding {
    let name = &input.name;
    let message = format!(
        "`{name}` is sent to the device, though this procedure cannot change it and only the host reads it here"
    );
    Finding::new(
        Doubt::assuming("the device may have the newer values"),
        *sent,
        name.as_str(),
        message,
    )
    .help(format!("to fetch them, use {}", advice.fetch(name)))
    .related(*read, "the host reads it here")
}

fn word(defect: &Defect) -> Option<Finding> {
    let DefectKind::StaleHost(staleness) = defect.kind else { return None };
    let (name, advice) = (&defect.name, Advice(defect.notation));
    let fetch = advice.fetch(&in_clause(defect));
    let (message, help) = match staleness {
        Staleness::Read => (
            format!("the host reads {}, but its newest values are on the device", named(defect)),
            format!(
                "add {fetch} before this, or `{}` where it leaves the device",
                advice.either("copyout", "map(from)")
            ),
        ),
        Staleness::PartlyUpdated => (
            format!("the host reads a part of `{name}` that was not brought back from the device"),
            "transfer all the elements that the host reads".into(),
        ),
        Staleness::Overwritten => (
            format!(
                "the host reads its old `{name}`, after sending it over the values that the device computed"
            ),
            format!("to fetch them, use {fetch}"),
        ),
        Staleness::NeverCopied => (
            format!(
                "the host reads `{name}` after a kernel has changed its device copy, which is never copied back"
            ),
            "copy the result back before reading it".into(),
        ),
    };
    let finding =
        finding(defect, message).help(help).related(defect.cause, "the device writes it here");
    let transfer = if staleness == Staleness::Overwritten {
        "this goes to the device"
    } else {
        "this covers only a part"
    };
    Some(finding.related(defect.access, transfer))
}
