//! A device copy is read before anything has given it values.

use super::advice::Advice;
use super::defects::{finding, report};
use super::{Context, Sink};
use crate::analysis::host::{Defect, DefectKind, Question, UnsetCopy};
use crate::finding::Finding;

pub fn check(context: &Context, sink: &mut Sink) {
    report(context, sink, Question::Initialised, word);
}

fn word(defect: &Defect) -> Option<Finding> {
    let DefectKind::Unset(copy) = defect.kind else { return None };
    let name = &defect.name;
    let (message, help) = match copy {
        UnsetCopy::Clause(clause) => {
            let better = match clause {
                "private" => "firstprivate",
                "copyout" => "copy",
                "map(from)" => "map(tofrom)",
                _ => Advice(defect.notation).either("copyin", "map(to)"),
            };
            (
                format!(
                    "the device reads `{name}` before writing it, and `{clause}` gives it no values"
                ),
                format!(
                    "use `{better}` to start from the host's values, or set it on the device first"
                ),
            )
        }
        UnsetCopy::Allocation => (
            format!("the device reads `{name}` before anything has set it"),
            "copy values to it or clear it first".into(),
        ),
        UnsetCopy::Constant => (
            format!("the device reads the constant `{name}`, which nothing in the project sets"),
            "set it from the host before the launch, or give it an initial value".into(),
        ),
        UnsetCopy::CopiedBack => (
            format!(
                "the host reads elements of `{name}` that came from the device, which never set them"
            ),
            format!(
                "use `{}` to keep the host's values, or set every element on the device",
                Advice(defect.notation).either("copy", "map(tofrom)")
            ),
        ),
    };
    let access = if copy == UnsetCopy::CopiedBack {
        "they are copied back here"
    } else {
        "the device uses it here"
    };
    Some(
        finding(defect, message)
            .help(help)
            .related(defect.cause, "the device's copy starts unset")
            .related(defect.access, access),
    )
}
