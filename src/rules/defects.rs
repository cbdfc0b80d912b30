//! What the rules over the host interpreter's defects have in common.

use super::{Check, Context, Sink};
use crate::analysis::host::{Defect, Question, Seen};
use crate::finding::{Fault, Finding, Outcome, Sight, Witness};
use crate::ir::Language;
use crate::solve::Valuation;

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
        let sight = if answer.awaits_callers { Sight::Helper.min(sink.sight) } else { sink.sight };
        sink.checks.push(Check { span: answer.span, outcome, sight });
    }
    trace.defects.iter().filter_map(word).for_each(|finding| sink.report(finding));
}

pub fn finding(defect: &Defect, message: String) -> Finding {
    Finding::new(defect.evidence.clone(), defect.span, &defect.name, message)
}

pub fn witness(defect: &Defect, fault: impl FnOnce(Seen) -> Fault) -> Option<Witness> {
    let seen = defect.seen.clone()?;
    Some(Witness { site: seen.site.clone(), values: Valuation::new(), fault: fault(seen) })
}

/// The variable with a section that stands for all of it, as a clause in its language needs.
pub fn in_clause(defect: &Defect) -> String {
    match defect.language {
        Language::C if defect.is_pointer => format!("{}[0:n]", defect.name),
        _ => defect.name.clone(),
    }
}
