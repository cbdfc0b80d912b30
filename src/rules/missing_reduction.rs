//! Parallel iterations accumulate into a variable with no reduction.

use super::race::{self, RegionHazard};
use super::{Context, Sink};
use crate::analysis::device::sharing::{HazardKind, SharingVerdict};
use crate::analysis::safety::is_reduction;
use crate::evidence::Doubt;
use crate::finding::Finding;
use crate::ir::{Language, ReductionOp, Sharing, StmtKind, Type, walk_stmts};
use crate::source::Span;

pub fn check(context: &Context, sink: &mut Sink) {
    let asks = |verdict: &SharingVerdict| verdict.is_updated.then(|| race::outcome(verdict.doubt));
    race::check(context, sink, asks, word);
}

fn word(race: &RegionHazard) -> Option<Finding> {
    let (mut finding, works_under_nvhpc) = match race.hazard.kind {
        HazardKind::Accumulation { op, inferable } => {
            (accumulation(race, op, inferable), inferable)
        }
        HazardKind::PrivateTotal { op, read } => (private_total(race, op, read), false),
        HazardKind::WrongOperator { listed, used } => (wrong_operator(race, listed, used), false),
        HazardKind::Flag { read } => (flag(race, read), true),
        _ => return None,
    };
    if works_under_nvhpc
        && race.context.program.is_without_gcc(race.host())
        && !lists_reductions(race)
    {
        finding = finding.doubt(Doubt::Harmless("NVHPC gets this right, and no build uses GCC"));
    }
    Some(finding)
}

/// An author who lists other reductions here, or this one on another loop, does not count on the
/// compiler to find the rest.
fn lists_reductions(race: &RegionHazard) -> bool {
    let (hazard, mut found) = (race.hazard, false);
    walk_stmts(&race.host().body, &mut |stmt| {
        let privates = match &stmt.kind {
            StmtKind::Region(region) => &region.offload.privates[..],
            StmtKind::Loop(nest) => nest.parallel.as_ref().map_or(&[][..], |it| &it.privates),
            _ => return,
        };
        let is_here = stmt.directive() == Some(hazard.directive);
        // A total that lives on the device reaches its place either way.
        let is_apart =
            !stmt.span.contains(hazard.write.in_region()) && !race.region.maps(&hazard.symbol);
        found |= privates
            .iter()
            .filter(|it| matches!(it.sharing, Sharing::Reduction(_)))
            .any(|it| if it.place.root() == Some(&hazard.symbol) { is_apart } else { is_here });
    });
    found && matches!(hazard.kind, HazardKind::Accumulation { .. })
}

fn clause(race: &RegionHazard, op: ReductionOp) -> String {
    format!("reduction({}:{})", op.spell(race.context.procedure.language), race.hazard.name)
}

fn accumulation(race: &RegionHazard, op: ReductionOp, inferable: bool) -> Finding {
    let (hazard, iterations) = (race.hazard, race.iterations());
    let name = &hazard.name;
    let portability = if inferable { "; NVHPC infers one, and GCC does not" } else { "" };
    let message =
        format!("{iterations} both accumulate into `{name}` with no reduction{portability}");
    let mut finding = race.finding(message);
    if let Some((kind, span)) = hazard.outer_copy {
        finding =
            finding.related(span, format!("this `{}` does not cover the inner loop", kind.spell()));
    }
    if race.is_do_concurrent() && *name == hazard.symbol.name {
        return finding.help(format!(
            "add `{}` to this loop",
            clause(race, op).replace("reduction(", "reduce(")
        ));
    }
    if !hazard.takes_clause || *name != hazard.symbol.name || hazard.symbol.ty.is_pointer() {
        let help = "accumulate in a local scalar that is reduced, or make the update atomic";
        return race.add_atomic(finding.help(help));
    }
    let Context { program, procedure, .. } = race.context;
    let is_proved = is_reduction(program, procedure, hazard.directive, &hazard.symbol, op);
    let finding = finding.help(format!("add `{}` to this loop's directive", clause(race, op)));
    race.add_clause(finding, Sharing::Reduction(op), is_proved)
}

fn wrong_operator(race: &RegionHazard, listed: ReductionOp, used: ReductionOp) -> Finding {
    let (name, language) = (&race.hazard.name, race.host().language);
    let message = format!(
        "the loop updates `{name}` with `{}`, but its copies are combined with `{}`",
        used.spell(language),
        listed.spell(language)
    );
    let finding = race
        .finding(message)
        .related(race.hazard.outer_copy.map(|it| it.1), "the reduction is here");
    race.with_wrong_result(finding).help(format!("write `{}`", clause(race, used)))
}

fn private_total(race: &RegionHazard, op: ReductionOp, read: Span) -> Finding {
    let name = &race.hazard.name;
    let message = format!(
        "each iteration accumulates into its `private` copy of `{name}`, which is then lost"
    );
    let finding = race.finding(message).related(read, "its value is used after the region");
    race.with_wrong_result(finding)
        .help(format!("take it out of `private`, and add `{}`", clause(race, op)))
}

fn flag(race: &RegionHazard, read: Span) -> Finding {
    let name = &race.hazard.name;
    let is_logical = matches!(race.hazard.symbol.ty, Type::Bool { .. })
        || race.context.procedure.language == Language::C;
    let clause = clause(race, if is_logical { ReductionOp::Or } else { ReductionOp::Max });
    let message =
        format!("each gang sets its own copy of `{name}`, so under GCC the host never sees it set");
    race.finding(message)
        .related(read, "its value is used after the region")
        .help(format!("add `copy({name})`, or a reduction such as `{clause}`"))
}
