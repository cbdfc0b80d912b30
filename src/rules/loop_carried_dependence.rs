//! A loop declared parallel reads what another iteration writes.

use super::race::{self, Race};
use super::{Context, Sink};
use crate::analysis::device::sharing::{Kind, Verdict};
use crate::finding::Finding;
use crate::ir::Execution;

pub fn check(context: &Context, sink: &mut Sink) {
    let asks = |verdict: &Verdict| verdict.is_read.then(|| race::outcome(verdict.doubt));
    race::check(context, sink, asks, word);
}

fn word(race: &Race) -> Option<Finding> {
    let hazard = race.hazard;
    let (name, meeting) = (&hazard.name, hazard.meeting.as_ref()?);
    let [writer, other] = &meeting.iterations;
    let what = if hazard.symbol.ty.is_number() {
        format!("the value of `{name}`")
    } else {
        format!("an element of `{name}`")
    };
    match hazard.kind {
        Kind::Dependence => {
            let verb = if meeting.left_first { "writes" } else { "overwrites" };
            let message =
                format!("iteration `{other}` reads {what} that iteration `{writer}` {verb}");
            let help = match race.region.execution() {
                Some(Execution::Grid) => {
                    "leave this loop out of the `kernel do`, or write to a second array"
                }
                _ => "make this loop `seq` and run another in parallel, or write to a second array",
            };
            Some(race.finding(message).help(help))
        }
        Kind::AcrossGangs { other_loop } => {
            let verb = if hazard.other.as_ref()?.writes { "writes" } else { "reads" };
            let which = if other_loop == hazard.directive {
                "on another pass"
            } else {
                "of another gang loop"
            };
            let message = format!(
                "iteration `{writer}` writes {what} that iteration `{other}` {which} {verb}, \
                 and gangs do not wait for each other"
            );
            let finding = race
                .finding(message)
                .related(other_loop, "a gang may be here while another is in the first loop");
            Some(finding.help("give each gang loop a compute region of its own"))
        }
        _ => None,
    }
}
