//! Device memory is used after it is freed, or before it is allocated.

use super::defects::{finding, report};
use super::{Context, Sink};
use crate::analysis::host::{Defect, DefectKind, Question};
use crate::finding::Finding;

pub fn check(context: &Context, sink: &mut Sink) {
    report(context, sink, Question::Lifetime, word);
}

fn word(defect: &Defect) -> Option<Finding> {
    let name = &defect.name;
    let (message, help) = match defect.kind {
        DefectKind::UseAfterFree { again: false } => {
            (format!("`{name}` is used after its memory is freed"), "free it after its last use")
        }
        DefectKind::UseAfterFree { again: true } => {
            (format!("`{name}` is freed twice"), "free it once")
        }
        DefectKind::NotAllocated => (
            format!("`{name}` has no memory when the device uses it"),
            "allocate it before this, and free it after",
        ),
        _ => return None,
    };
    Some(
        finding(defect, message)
            .help(help)
            .related(defect.origin, "it is allocated here")
            .related(defect.cause, "it is freed here")
            .related(defect.access, "the device uses it here"),
    )
}
