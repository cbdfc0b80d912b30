//! The device reads data whose newest copy is on the host.

use super::advice::Advice;
use super::defects::{as_item, finding, named, report};
use super::{Context, Sink, route};
use crate::analysis::host::{Defect, DefectKind, Question, Staleness};
use crate::finding::Finding;

pub fn check(context: &Context, sink: &mut Sink) {
    report(context, sink, Question::DeviceCurrent, |it| word(context, it));
}

fn word(context: &Context, defect: &Defect) -> Option<Finding> {
    let DefectKind::StaleDevice(staleness) = defect.kind else { return None };
    let name = &defect.name;
    let written = defect.cause.and_then(|it| route::spelt_at(context.program, it));
    let item = as_item(defect, written.as_ref().unwrap_or(name));
    let update = format!("add {} after the host's change", Advice(defect.notation).send(&item));
    let (message, help, access) = match staleness {
        Staleness::Read => (
            format!("the device reads {}, but its newest values are on the host", named(defect)),
            update,
            "the device code starts here",
        ),
        Staleness::PartlyUpdated => (
            format!("the device reads a part of `{name}` that the host changed and did not send"),
            "transfer all the elements that the host changed".into(),
            "the device code starts here",
        ),
        Staleness::Overwritten => (
            format!(
                "the host's changes to `{name}` have been overwritten by the older device copy"
            ),
            update,
            "this copies the old values back",
        ),
        Staleness::NeverCopied => (
            format!(
                "the kernel reads `{name}`, but the host array that it was copied from has changed since"
            ),
            "copy it to the device again after the change".into(),
            "the device reads it here",
        ),
    };
    Some(
        finding(defect, message)
            .help(help)
            .caused_at(defect.access)
            .related(defect.cause, "the host writes it here")
            .related(defect.access, access),
    )
}
