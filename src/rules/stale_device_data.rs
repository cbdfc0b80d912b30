//! The device reads data whose newest copy is on the host.

use super::defects::{finding, in_clause, report};
use super::{Context, Sink};
use crate::analysis::host::{Defect, DefectKind, Question, Staleness};
use crate::finding::Finding;

pub fn check(context: &Context, sink: &mut Sink) {
    report(context, sink, Question::DeviceCurrent, word);
}

fn word(defect: &Defect) -> Option<Finding> {
    let DefectKind::StaleDevice(staleness) = defect.kind else { return None };
    let name = &defect.name;
    let update = format!("add `update device({})` after the host's change", in_clause(defect));
    let (message, help, access) = match staleness {
        Staleness::Read => (
            format!("the device reads `{name}`, but its newest values are on the host"),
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
            .related(defect.cause, "the host writes it here")
            .related(defect.access, access),
    )
}
