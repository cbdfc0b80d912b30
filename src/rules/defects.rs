//! What the rules over the host interpreter's defects have in common.

use super::{Check, Context, Sink, route};
use crate::analysis::host::{Defect, DeviceName, Question};
use crate::finding::{EntryScope, Fault, Finding, Outcome, Witness};
use crate::ir::Language;

/// Counts the answers to `question`, and reports each defect that `word` takes.
pub fn report(
    context: &Context,
    sink: &mut Sink,
    question: Question,
    word: impl Fn(&Defect) -> Option<Finding>,
) {
    let trace = context.trace();
    for answer in trace.answers.iter().filter(|answer| answer.question == question) {
        let outcome = answer.open.map_or(Outcome::Proved, Outcome::Undecided);
        let scope =
            if answer.awaits_callers { EntryScope::Helper.min(sink.scope) } else { sink.scope };
        sink.checks.push(Check { span: answer.span, outcome, scope });
    }
    trace.defects.iter().filter_map(word).for_each(|finding| sink.report(finding));
}

pub fn finding(defect: &Defect, message: String) -> Finding {
    let finding = Finding::new(defect.evidence.clone(), defect.span, &defect.name, message);
    Finding { route: route::describe(&defect.route), ..finding }.caused_at(defect.cause)
}

/// The variable in backticks, with the name that it is declared by if that is another.
pub fn named(defect: &Defect) -> String {
    let outer = defect.outer_name.as_ref().map(|it| format!(" (`{it}` in its caller)"));
    format!("`{}`{}", defect.name, outer.unwrap_or_default())
}

pub fn witness(defect: &Defect, fault: impl FnOnce(DeviceName) -> Fault) -> Option<Witness> {
    let seen = defect.seen.clone()?;
    Some(Witness::at(seen.site.clone(), fault(seen)))
}

/// The variable with a section that stands for all of it, as a clause in its language needs.
pub fn in_clause(defect: &Defect) -> String {
    as_item(defect, &defect.name)
}

pub fn as_item(defect: &Defect, name: &str) -> String {
    match defect.language {
        Language::C if defect.is_pointer => format!("{name}[0:n]"),
        _ => name.into(),
    }
}
