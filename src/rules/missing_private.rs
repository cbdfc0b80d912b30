//! Parallel iterations share a scratch variable.

use super::race::{self, RegionHazard};
use super::{Context, Sink};
use crate::analysis::device::sharing::{HazardKind, Shared, SharingVerdict};
use crate::analysis::safety::is_scratch;
use crate::evidence::Doubt;
use crate::finding::Finding;
use crate::ir::{Execution, Sharing, Storage};

pub fn check(context: &Context, sink: &mut Sink) {
    let asks = |verdict: &SharingVerdict| match verdict.doubt {
        _ if !verdict.is_reused => None,
        Some(_) if !verdict.may_be_scratch => None,
        doubt => Some(race::outcome(doubt)),
    };
    race::check(context, sink, asks, word);
}

fn word(race: &RegionHazard) -> Option<Finding> {
    let hazard = race.hazard;
    let HazardKind::Scratch(why) = hazard.kind else { return None };
    let (name, iterations) = (&hazard.name, race.iterations());
    let cause = match (why, hazard.outer_copy) {
        (Shared::Aggregate, Some(_)) => ", which is private only further out",
        (Shared::Aggregate, None) => "",
        (Shared::InClause(..), _) => ", since it is in a data clause",
        (Shared::ByDefault, _) => ", since no clause makes it private",
        (Shared::GlobalInCallee, _) => ", which has one copy on the device",
        (Shared::Global, _) => " under NVHPC, which does not privatise a global",
        (Shared::SetByReference { .. }, _) => {
            " if NVHPC does not privatise it, since a routine sets it by reference"
        }
        (Shared::ReadLater(_), _) => " under NVHPC, since its value outlives the loop",
    };
    let message = format!("{iterations} share the scratch variable `{name}`{cause}");
    let mut finding = race.finding(message).help(help(race));
    if let Some((kind, span)) = hazard.outer_copy {
        finding = finding
            .related(span, format!("`{}` here gives the loop one copy in all", kind.spell()));
    }
    finding = match why {
        Shared::InClause(word, span) => finding.related(span, format!("`{word}` makes it shared")),
        Shared::ReadLater(span) => finding.related(span, "read after the loop"),
        _ => finding,
    };
    if why == (Shared::SetByReference { likely: false }) {
        finding = finding.doubt(Doubt::Harmless("the standard gives each gang a copy"));
    }
    if !takes_private(race) {
        return Some(finding);
    }
    let Context { program, procedure, .. } = race.context;
    let is_proved = is_scratch(program, procedure, hazard.directive, &hazard.symbol);
    if !is_proved {
        finding.help +=
            ", if each iteration sets all that it reads and no other code needs the values";
    }
    Some(race.add_clause(finding, Sharing::Private, is_proved))
}

/// A clause can name only a whole variable, and `private` of a pointer is not of its target.
fn takes_private(race: &RegionHazard) -> bool {
    let hazard = race.hazard;
    let is_target = hazard.symbol.ty.is_pointer()
        && matches!(hazard.kind, HazardKind::Scratch(Shared::Aggregate));
    hazard.takes_clause && hazard.name == hazard.symbol.name && !is_target
}

fn help(race: &RegionHazard) -> String {
    let name = &race.hazard.name;
    match race.region.execution() {
        _ if takes_private(race) => format!("add `private({name})` to this loop's directive"),
        Some(Execution::Grid) => {
            format!("use scalars, or give `{name}` a dimension for the loop's index")
        }
        _ if race.hazard.symbol.attributes.by_reference
            && race.hazard.symbol.storage != Storage::Parameter =>
        {
            format!(
                "`{name}` is another name for shared data: use a local variable that is `private` instead"
            )
        }
        _ if race.is_do_concurrent() => format!("add `local({name})` to this loop"),
        _ if !race.hazard.takes_clause && race.hazard.symbol.storage == Storage::Static => {
            format!(
                "`{name}` is saved from call to call: declare it with no initial value, `save` or `static`, and set it in a statement"
            )
        }
        _ if !race.hazard.takes_clause => {
            format!("make `{name}` a local of the routine, and pass it on as an argument")
        }
        _ if *name == race.hazard.symbol.name && race.advice().is_openmp() => {
            format!(
                "declare an array for these values inside the loop, instead of sharing what `{name}` points to"
            )
        }
        _ if *name == race.hazard.symbol.name => {
            format!("add `private({name}[0:length])` to this loop's directive")
        }
        _ => format!(
            "keep these values in a local variable that is `private`, instead of in `{name}`"
        ),
    }
}
