//! A loop declared parallel reads what another iteration writes.

use super::race::{self, RegionHazard};
use super::{Context, Sink};
use crate::analysis::device::sharing::{HazardKind, SharingVerdict};
use crate::finding::Finding;
use crate::ir::Execution;

pub fn check(context: &Context, sink: &mut Sink) {
    let asks = |verdict: &SharingVerdict| verdict.is_read.then(|| race::outcome(verdict.doubt));
    race::check(context, sink, asks, word);
}

fn word(race: &RegionHazard) -> Option<Finding> {
    let hazard = race.hazard;
    let (name, meeting) = (&hazard.name, hazard.meeting.as_ref()?);
    let [writer, other] = &meeting.iterations;
    let what =
        if hazard.symbol.ty.is_number() || hazard.symbol.ty.is_pointer() && hazard.write.is_whole {
            format!("the value of `{name}`")
        } else {
            format!("an element of `{name}`")
        };
    match hazard.kind {
        HazardKind::Dependence => {
            let verb = if meeting.left_first { "writes" } else { "overwrites" };
            let message =
                format!("iteration `{other}` reads {what} that iteration `{writer}` {verb}");
            let help = match race.region.execution() {
                Some(Execution::Grid) => {
                    "leave this loop out of the `kernel do`, or write to a second array"
                }
                _ if race.advice().is_openmp()
                    && hazard.write.is_whole
                    && hazard.symbol.ty.is_pointer() =>
                {
                    "all threads share this pointer: step a local copy of it instead"
                }
                _ if race.is_team() => {
                    "read the old values first, then put a `barrier`, then write the new ones"
                }
                _ if race.is_do_concurrent() => {
                    "make this an ordinary `do` loop, or write to a second array"
                }
                _ if race.advice().is_openmp() => {
                    "run this loop in order and another in parallel, or write to a second array"
                }
                _ => "make this loop `seq` and run another in parallel, or write to a second array",
            };
            Some(race.finding(message).help(help))
        }
        HazardKind::AcrossGangs { other_loop } => {
            let verb = if hazard.other.as_ref()?.writes { "writes" } else { "reads" };
            let which = if other_loop == hazard.directive {
                "on another pass"
            } else {
                race.advice().either("of another gang loop", "of another `distribute` loop")
            };
            let gang = race.advice().gang();
            let message = format!(
                "iteration `{writer}` writes {what} that iteration `{other}` {which} {verb}, \
                 and {gang}s do not wait for each other"
            );
            let finding = race.finding(message).related(
                other_loop,
                format!("a {gang} may be here while another is in the first loop"),
            );
            Some(finding.help(race.advice().either(
                "give each gang loop a compute region of its own",
                "give each `distribute` loop a `target` region of its own",
            )))
        }
        _ => None,
    }
}
