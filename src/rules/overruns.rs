//! Words the accesses that leave their arrays, for the three rules that share them out.

use std::collections::BTreeSet;

use super::guard_repair::{self, GuardRepair};
use super::thread_story::{self as story, geometry, sizes, spelt, thread_in_grid, with_launch};
use super::{Context, Sink};
use crate::analysis::device::Run;
use crate::analysis::device::beliefs::{Contradiction, Flaw};
use crate::analysis::device::bounds::{Overrun, RangeVerdict};
use crate::analysis::device::strays::Stray;
use crate::analysis::device::trace::{Access, ObjectKind, Trace, is_block, is_grid_index, uses};
use crate::analysis::site::Known;
use crate::evidence::{Doubt, Evidence};
use crate::finding::{Fault, Finding, Outcome};
use crate::ir::Shape;
use crate::solve::Sym;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blame {
    ThreadIndex,
    SharedSize,
    Subscript,
}

fn blame(trace: &Trace, access: &Access, bounds: &RangeVerdict) -> Blame {
    let kind = trace.object(access).kind;
    let by_thread = match bounds {
        RangeVerdict::Outside(overrun) => overrun.by_thread,
        RangeVerdict::Astray(stray) if !matches!(**stray, Stray::Overflows { .. }) => {
            return Blame::Subscript;
        }
        // Where data choose the start and a thread adds only its place in the block, the data decide.
        RangeVerdict::Undecided(_) if trace.has_data(&access.offset) => {
            uses(&access.offset, is_block)
        }
        _ => uses(&access.offset, is_grid_index),
    };
    let below = matches!(bounds, RangeVerdict::Outside(overrun) if overrun.is_below());
    match kind {
        ObjectKind::DynamicShared if !below => Blame::SharedSize,
        ObjectKind::Shared if by_thread && !below => Blame::SharedSize,
        _ if by_thread => Blame::ThreadIndex,
        _ => Blame::Subscript,
    }
}

/// Counts and reports the accesses that fall to one rule. A run's faulty accesses share a finding.
pub fn check(context: &Context, sink: &mut Sink, rule: Blame) {
    story::for_each_run(context, sink, |run, sink| {
        let trace = &run.trace;
        let mut faulty = Vec::new();
        for (access, bounds) in trace.accesses.iter().zip(run.bounds()) {
            let is_subscripted = !access.subscripts.is_empty() || access.offset != 0.into();
            match outcome(trace, access, bounds) {
                _ if blame(trace, access, bounds) != rule => {}
                Outcome::Flagged => faulty.push((access, bounds)),
                outcome if is_subscripted => sink.count(access.span, outcome),
                _ => {}
            }
            // What an entry that sees less blames on one rule, this one may decide under another.
            if matches!(
                bounds,
                RangeVerdict::Inside | RangeVerdict::InsideGrid | RangeVerdict::Outside(_)
            ) || trace.object(access).is_interior
            {
                sink.count(access.span, Outcome::Settled);
            }
        }
        let Some(finding) = finding(context, run, &faulty, rule) else { return };
        sink.report(finding);
        faulty.iter().for_each(|(access, _)| sink.count(access.span, Outcome::Settled));
    });
}

fn outcome(trace: &Trace, access: &Access, bounds: &RangeVerdict) -> Outcome {
    match bounds {
        RangeVerdict::Outside(_) | RangeVerdict::PastImplied(_) | RangeVerdict::Astray(_) => {
            Outcome::Flagged
        }
        RangeVerdict::Inside if trace.object(access).evidence == Evidence::PROVEN => {
            Outcome::Proved
        }
        RangeVerdict::Inside => Outcome::Undecided("a call may have changed its size"),
        RangeVerdict::InsideGrid | RangeVerdict::InsideImplied => {
            Outcome::Undecided("its extent is only implied")
        }
        RangeVerdict::Undecided(cause) => Outcome::Undecided(cause),
    }
}

fn finding(
    context: &Context,
    run: &Run,
    faulty: &[(&Access, &RangeVerdict)],
    rule: Blame,
) -> Option<Finding> {
    let trace = &run.trace;
    let &(access, bounds) =
        faulty.iter().find(|it| !matches!(it.1, RangeVerdict::PastImplied(_))).or(faulty.first())?;
    let object = trace.object(access);
    if let RangeVerdict::Astray(stray) = bounds {
        return Some(super::strays::finding(trace, access, stray));
    }
    // Each repair is tried out on a new trace, which a finding that waits for a second look is not worth.
    let is_final = !trace.evidence().is_unexamined();
    let mend = is_final.then(|| guard_repair::find(context, run, faulty)).flatten();
    let (mut finding, values, elements) = match bounds {
        RangeVerdict::Outside(overrun) => {
            (outside(trace, access, overrun, rule), &overrun.example.values, None)
        }
        RangeVerdict::PastImplied(implied) => {
            let is_slip = mend.as_ref().is_some_and(|mend| mend.is_slip);
            if matches!(implied.flaw, Flaw::OffByOne { is_stated: false }) && !is_slip && is_final {
                return None;
            }
            let elements = implied.elements(access);
            (past_implied(trace, access, implied)?, &implied.example.values, elements)
        }
        _ => return None,
    };

    finding = finding.related(access.expr, format!("{} here", access.action.verb()));
    let on_indices =
        access.guards.iter().filter(|guard| uses(&guard.condition, |id| trace.is_index(id)));
    for guard in
        on_indices.filter(|guard| !guard.kind.is_loop() || rule == Blame::Subscript).take(3)
    {
        finding = finding.related(guard.span, "this test lets it through");
    }
    finding = with_launch(finding, trace, values);
    if let Some((name, span)) = &object.origin {
        finding = finding.related(*span, format!("`{name}` gets its size here"));
    }
    let mut named = BTreeSet::from([access.object]);
    for (other, _) in faulty.iter().filter(|(other, _)| named.insert(other.object)).take(3) {
        finding =
            finding.related(other.span, format!("`{}` is overrun too", trace.object(other).name));
    }
    if let Some(GuardRepair { repair, offer, help, .. }) = mend {
        finding = finding.repair(repair, offer).help(help);
    }
    if let Some(lower) = lost_lower_bound(trace, access) {
        let name = &object.name;
        finding.offer = None;
        finding = finding.related(object.symbol.span, "an assumed shape starts at 1, whatever the actual argument's bounds").help(format!("the actual argument starts at {lower}: declare `{name}` with that lower bound, or else shift the subscript"));
    }
    let fault = Fault::OutOfBounds { symbol: object.symbol.clone(), access: access.expr, elements };
    Some(finding.witness(story::witness(trace, values, fault)))
}

/// The lower bound that the actual argument has, and that an assumed-shape dummy has dropped.
fn lost_lower_bound(trace: &Trace, access: &Access) -> Option<Sym> {
    let symbol = &trace.object(access).symbol;
    let is_assumed = symbol.ty.as_array()?.shape == Shape::Assumed && trace.launch().is_some();
    let Known::Memory(actual) = trace.site.as_ref()?.value(symbol).filter(|_| is_assumed)? else {
        return None;
    };
    let mut pairs = actual.dims.iter().zip(&access.subscripts);
    pairs
        .find(|(given, own)| own.lower == 1.into() && given.lower != own.lower)
        .map(|(given, _)| given.lower.clone())
}

fn outside(trace: &Trace, access: &Access, overrun: &Overrun, rule: Blame) -> Finding {
    let Overrun { example, index, lowest, .. } = overrun;
    let object = trace.object(access);
    let unit = if overrun.in_bytes { "byte" } else { "element" };
    let reached = match overrun.dimension {
        Some(dimension) => format!("subscript {index} in dimension {dimension}"),
        None => format!("{unit} {index}"),
    };
    let range = match overrun.extent {
        Some(extent @ 1..) => format!("{lowest} to {}", lowest.saturating_add(extent - 1)),
        Some(_) => "none".into(),
        None => format!("from {lowest} on"),
    };
    let who = match geometry(trace, &example.values) {
        _ if !overrun.by_thread && !uses(&access.offset, is_grid_index) => {
            "the code reaches".into()
        }
        Some(launch) if !overrun.is_below() && rule != Blame::Subscript => {
            format!("{launch} reach{}", if launch.starts_with("1 block ") { "es" } else { "" })
        }
        _ => format!("{} reaches", thread_in_grid(trace, &example.values)),
    };
    let chosen = sizes(example);
    let verb = access.action.verb();
    let mut message = format!(
        "{} is {verb} out of bounds: {chosen}{who} {reached} (valid: {range})",
        spelt(trace, access)
    );
    let help = match (rule, object.kind) {
        (Blame::SharedSize, ObjectKind::DynamicShared) => {
            let bytes = object.end.as_ref().and_then(|end| end.evaluate(&example.values));
            message += &format!("; the launch gives {} bytes of shared memory", bytes.unwrap_or(0));
            "pass the bytes that the kernel uses as the launch's third argument: elements times their size"
        }
        (Blame::SharedSize, _) => "enlarge the array, or launch fewer threads in each block",
        (Blame::ThreadIndex, _) => "test the index against the array's extent before the access",
        (Blame::Subscript, _) => "correct the subscript or the bounds of its loop",
    };
    Finding::new(example.evidence.clone(), access.span, access.name.as_str(), message)
        .part_of(&object.name)
        .help(help)
}

fn past_implied(trace: &Trace, access: &Access, implied: &Contradiction) -> Option<Finding> {
    let Contradiction { flaw, example, position, extent } = implied;
    let values = &example.values;
    let (name, verb) = (&trace.object(access).name, access.action.verb());
    let (reached, first) = (position.value.evaluate(values)?, position.first.evaluate(values)?);
    let last = first.checked_add(extent.evaluate(values)?)?.checked_sub(1)?;
    let chosen = sizes(example);
    let launch = geometry(trace, values).unwrap_or_default();
    let index = position.name();
    let message = match flaw {
        Flaw::Unguarded => format!(
            "`{name}` is {verb} with no guard under a rounded-up grid: {chosen}{launch} reach index {reached} (valid: {first} to {last})"
        ),
        Flaw::Uncovered { .. } => format!(
            "`{name}` is {verb} outside the guard that other accesses have: {chosen}{} reaches index {reached} (valid: {first} to {last})",
            thread_in_grid(trace, values)
        ),
        Flaw::BeforeStart => {
            let message = format!(
                "`{name}` is {verb} before its start: {chosen}{} reaches element {reached}",
                thread_in_grid(trace, values)
            );
            let doubt = Doubt::assuming(format!(
                "`{name}` points at the start of its allocation, which is not seen"
            ));
            let finding =
                Finding::new(example.evidence.clone(), access.span, name.as_str(), message)
                    .doubt(doubt);
            return Some(finding.help(
                "keep the first threads from this access, or start the index past the halo",
            ));
        }
        Flaw::OffByOne { .. } if first == 0 => format!(
            "`{name}` is {verb} one past its data: {index} starts at 0, and the guard lets it reach the count itself"
        ),
        Flaw::OffByOne { .. } => format!(
            "`{name}` is {verb} one past its data: the guard lets {index} take one value more than the grid is computed for"
        ),
        Flaw::WrongExtent => format!(
            "`{name}` is {verb} under a guard that compares {index} with the other axis's extent: {chosen}{launch} reach index {reached} (valid: {first} to {last})"
        ),
    };
    let finding = Finding::new(example.evidence.clone(), access.span, name.as_str(), message)
        .doubt(Doubt::assuming(format!(
            "`{name}`, whose allocation is not seen, is no longer than the code implies"
        )));
    let finding = match *flaw {
        Flaw::Uncovered { test, sibling } => finding
            .related(test, "this test expects threads past the end")
            .related(sibling, "and keeps them from this access")
            .help("put this access under the same test"),
        _ => finding.help("test the index against the count that the grid was computed from"),
    };
    Some(finding.related(
        position.symbol.as_ref().map(|_| position.span),
        format!("{index} is the thread's place in the grid"),
    ))
}
