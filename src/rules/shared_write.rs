//! Several iterations or threads write one location without an atomic.

use super::race::{self, RegionHazard};
use super::{Context, Sink};
use crate::analysis::device::sharing::{HazardKind, Scatter};
use crate::analysis::diagnostic::is_only_reported;
use crate::evidence::Doubt;
use crate::finding::Finding;
use crate::ir::Execution;

pub fn check(context: &Context, sink: &mut Sink) {
    race::check(context, sink, |verdict| Some(race::outcome(verdict.doubt)), word);
    super::shared_write_kernels::check(context, sink);
}

fn word(race: &RegionHazard) -> Option<Finding> {
    let (name, iterations) = (&race.hazard.name, race.iterations());
    let is_cuda = race.region.execution() == Some(Execution::Grid);
    let (advice, capture) = (
        race.advice(),
        format!("step it and take its value in one {}", race.advice().atomic("capture")),
    );
    let unguarded = format!("update the same element of `{name}` with no atomic");
    let (message, help) = match race.hazard.kind {
        HazardKind::Update => {
            return Some(atomic(race, format!("{iterations} {unguarded}"), is_cuda));
        }
        HazardKind::Scatter(why) => {
            let message = format!("iterations may {unguarded}: {}", reason(why));
            let sibling = if let Scatter::AtomicSibling(span) = why { Some(span) } else { None };
            return Some(
                atomic(race, message, is_cuda)
                    .related(sibling, "this update expects them to repeat"),
            );
        }
        HazardKind::Counter => (
            format!("{iterations} step the counter `{name}` at once, and may get the same value"),
            match is_cuda {
                true => "take the value that `atomicadd` returns",
                false => &capture,
            },
        ),
        HazardKind::Overwrite => (
            format!("{iterations} store different values in one place in `{name}`"),
            "give each iteration its own element, use a reduction, or let one iteration store",
        ),
        HazardKind::EveryGang => (
            format!(
                "every {} makes this update of `{name}`, since it is outside the {} loops",
                advice.gang(),
                advice.either("gang", "`distribute`")
            ),
            advice.either(
                "move it into a gang loop, or into a `serial` region of its own",
                "move it into a `distribute` loop, or into a `target` region of its own",
            ),
        ),
        _ => return None,
    };
    let (finding, hazard) = (race.finding(message).help(help), race.hazard);
    if matches!(hazard.kind, HazardKind::Overwrite)
        && is_only_reported(race.context.program, race.host(), &hazard.symbol, hazard.write.span)
    {
        return Some(
            finding.doubt(Doubt::Harmless("it only names one failing element in a report")),
        );
    }
    Some(finding)
}

fn atomic(race: &RegionHazard, message: String, is_cuda: bool) -> Finding {
    let help = match is_cuda {
        true => "update it with an atomic function such as `atomicadd`".into(),
        false => format!(
            "write the update as `x = x op (e)` under {}, unless the order of the updates matters",
            race.advice().atomic("update")
        ),
    };
    race.add_atomic(race.finding(message).help(help))
}

fn reason(why: Scatter) -> &'static str {
    match why {
        Scatter::Binned => "its subscript is a bin computed from data",
        Scatter::AtomicSibling(_) => "another update through the same subscripts is atomic",
        Scatter::Crowded => "it is too short for each of them to have its own",
        Scatter::TwoWays => "they reach its elements both through an index array and another way",
    }
}
