//! A clause needs data to be on the device, and it is not.

use super::advice::Advice;
use super::defects::{as_item, finding, in_clause, named, report};
use super::{Context, Sink};
use crate::analysis::host::{Absence, Defect, DefectKind, Question};
use crate::finding::Finding;
use crate::source::Span;

pub fn check(context: &Context, sink: &mut Sink) {
    report(context, sink, Question::Present, word);
}

fn word(defect: &Defect) -> Option<Finding> {
    let DefectKind::NotPresent(absence) = defect.kind else { return None };
    let name = &defect.name;
    Some(match absence {
        Absence::Clause(clause) => {
            finding(defect, format!("`{clause}` needs {} on the device, but it is not there", named(defect)))
                .help(help(defect))
                .caused_at(defect.origin)
                .caused_at(defect.access)
                .caused_at(owners_call(defect))
                .related(defect.cause, "it leaves the device here")
                .related(defect.origin, "it comes from here")
                .related(defect.access, "the device code starts here")
        }
        Absence::MappedBeforeAllocation => {
            finding(defect, format!("`{name}` is put on the device before it is allocated, so its elements never get there"))
                .help("move the directive after the `allocate`")
                .related(defect.cause, "it is allocated here")
        }
    })
}

fn help(defect: &Defect) -> String {
    let (place, item) = match &defect.outer_name {
        Some(outer) => ("before the call", as_item(defect, outer)),
        None => ("first", in_clause(defect)),
    };
    format!("put it there {place}, with {}", Advice(defect.notation).enter(&item))
}

/// The call by which the variable leaves the procedure that it comes from.
fn owners_call(defect: &Defect) -> Option<Span> {
    let (origin, (_, calls)) = (defect.origin?, defect.route.split_last()?);
    calls.iter().find(|it| it.procedure.span.contains(origin)).map(|it| it.at)
}
