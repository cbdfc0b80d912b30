//! Data ends its life on the host while it is still on the device.

use super::advice::Advice;
use super::defects::{finding, in_clause, report};
use super::{Context, Sink};
use crate::analysis::host::{Defect, DefectKind, LifetimeEnding, Question};
use crate::finding::Finding;

pub fn check(context: &Context, sink: &mut Sink) {
    report(context, sink, Question::Balanced, word);
}

fn word(defect: &Defect) -> Option<Finding> {
    let DefectKind::StillMapped(ending) = defect.kind else { return None };
    let (name, item) = (&defect.name, in_clause(defect));
    let advice = Advice(defect.notation);
    let remove = format!("add {}", advice.remove(&item));
    let (message, help) = match ending {
        LifetimeEnding::Freed => (
            format!("`{name}` is freed while it is still on the device"),
            format!("{remove} before this"),
        ),
        LifetimeEnding::OutOfScope => (
            format!("`{name}` is put on the device and goes out of scope while it is still there"),
            format!("{remove} before the procedure returns"),
        ),
        LifetimeEnding::EnteredAgain => (
            format!(
                "`{name}` is entered again and again but never removed, and only the first entry copies it"
            ),
            format!(
                "{remove} for each entry, or enter it once and use `{}`",
                advice.either("update device", "target update to")
            ),
        ),
    };
    let cause = if ending == LifetimeEnding::OutOfScope {
        "it is declared here"
    } else {
        "it is put there here"
    };
    Some(finding(defect, message).help(help).related(defect.cause, cause))
}
