//! Data is used before the asynchronous work on it has finished.

use super::advice::Advice;
use super::defects::{finding, report};
use super::{Context, Sink};
use crate::analysis::host::{Defect, DefectKind, Question};
use crate::finding::Finding;

pub fn check(context: &Context, sink: &mut Sink) {
    report(context, sink, Question::Finished, word);
}

fn word(defect: &Defect) -> Option<Finding> {
    if matches!(defect.kind, DefectKind::MessageInFlight) {
        let message =
            format!("`{}` leaves the device while a message may still be using it", defect.name);
        let help = "wait for the request before the data leave the device";
        return Some(
            finding(defect, message).help(help).related(defect.cause, "the message starts here"),
        );
    }
    let DefectKind::InFlight(overtaking) = &defect.kind else { return None };
    let (work, wait) = match &overtaking.queue {
        Some(queue) => (format!("work on queue {queue}"), format!("wait({queue})")),
        None => ("asynchronous work".into(), "wait".into()),
    };
    let help = match (overtaking.cuda, overtaking.by_host) {
        (true, _) => "call `cudaStreamSynchronize` or `cudaDeviceSynchronize` first".into(),
        (false, _) if Advice(defect.notation).is_openmp() => {
            "add a `taskwait` directive before this, or order the two with `depend`".into()
        }
        (false, true) => format!("add a `{wait}` directive before this"),
        (false, false) => format!("add `{wait}` to this directive, or put both on one queue"),
    };
    let user = if overtaking.by_host { "the host" } else { "this" };
    let message = format!("{user} uses `{}` while {work} may still be using it", defect.name);
    Some(finding(defect, message).help(help).related(defect.cause, "that work starts here"))
}
