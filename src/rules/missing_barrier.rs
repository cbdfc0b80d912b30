//! Threads exchange shared memory with no barrier between.

use super::thread_story::{self as story, barrier_call, coordinates, with_launch};
use super::{Context, Sink, race};
use crate::analysis::device::collisions::collision;
use crate::analysis::device::divergence::divergence;
use crate::analysis::device::races::{NO_BLOCK, Race, is_exchanged};
use crate::analysis::device::sharing::HazardKind;
use crate::analysis::device::sizes::is_capped;
use crate::analysis::device::trace::{Access, Action, ObjectKind, Trace};
use crate::evidence::Doubt;
use crate::finding::{Fault, Finding, Offer, Outcome, Repair};
use crate::ir::{Language, Stmt, StmtKind};
use crate::source::Span;

pub fn check(context: &Context, sink: &mut Sink) {
    race::check(context, sink, |_| None, in_team);
    story::for_each_run(context, sink, |run, sink| {
        if run.trace.is_region() {
            return;
        }
        let trace = &run.trace;
        let exchanged: Vec<_> =
            (0..trace.objects.len()).map(|at| is_for_exchange(trace, at)).collect();
        let is_shared = |access: &&Access| exchanged[access.object];
        if !trace.accesses.iter().any(|access| is_shared(&access)) {
            return;
        }
        let races = run.races();
        let is_settled = races.doubt != Some(NO_BLOCK) && knows_all_blocks(context, trace);
        for access in trace.accesses.iter().filter(is_shared) {
            sink.count(access.span, races.doubt.map_or(Outcome::Proved, Outcome::Undecided));
            if is_settled {
                sink.count(access.span, Outcome::Settled);
            }
        }
        for race in races.found.iter().filter(|race| is_shared(&&trace.accesses[race.second.0])) {
            if !has_other_cause(trace, race) {
                sink.report(finding(trace, race));
            }
        }
    });
}

fn in_team(race: &race::RegionHazard) -> Option<Finding> {
    let hazard = Some(race.hazard).filter(|it| it.kind == HazardKind::Unordered)?;
    let verb = if hazard.other.as_ref()?.writes { "writes" } else { "reads" };
    let message = format!(
        "one thread {verb} `{}` while another writes it, with no barrier between",
        hazard.name
    );
    Some(race.finding(message).help(
        "put an `omp barrier` between the two accesses, or take `nowait` off the loop before",
    ))
}

/// Shared memory, or global memory that the kernel uses as such.
pub(super) fn is_for_exchange(trace: &Trace, object: usize) -> bool {
    let kind = trace.objects[object].kind;
    kind.is_shared() || kind == ObjectKind::Global && is_exchanged(trace, object)
}

/// Whether every launch of the kernel that the entry reaches has a block that the source sets.
fn knows_all_blocks(context: &Context, trace: &Trace) -> bool {
    let launches = context.sites().iter().filter_map(|site| site.launch.as_ref());
    let own = launches.filter(|it| it.kernel.name_span == trace.procedure.name_span);
    own.flat_map(|it| &it.block).chain(&trace.block).all(is_capped)
}

/// A barrier that only some threads reach, or an update that needs an atomic, explains the race.
pub(super) fn has_other_cause(trace: &Trace, race: &Race) -> bool {
    let object = trace.accesses[race.second.0].object;
    let mut accesses = (0..trace.accesses.len()).filter(|at| trace.accesses[*at].object == object);
    trace.barriers.iter().any(|barrier| {
        divergence(trace, barrier)
            .is_ok_and(|it| it.example.evidence.harmless_reasons().next().is_none())
    }) || accesses.any(|at| collision(trace, at).is_ok())
}

pub(super) fn finding(trace: &Trace, race: &Race) -> Finding {
    let (first, second) = (&trace.accesses[race.first.0], &trace.accesses[race.second.0]);
    let object = trace.object(second);
    let language = trace.procedure.language;
    let block = trace.geometry(&race.values).map_or([1; 3], |(_, block)| block);
    let [earlier, later] = [race.first.1, race.second.1].map(|thread| {
        let ([x, y, _], thread) = (block, thread as i64);
        coordinates(trace, [thread % x, thread / x % y, thread / (x * y)], block)
    });
    let base = i64::from(language == Language::Fortran);
    let element = match race.element {
        _ if object.symbol.ty.element().is_none() => String::new(),
        Some(element) => format!("element {} of ", element.saturating_add(base)),
        None => "an element of ".into(),
    };
    let when = if race.across_trips { " in an earlier trip of the loop" } else { "" };
    let (does, did) = (verbs(second).0, verbs(first).1);
    let chosen = story::chosen(&race.chosen, &race.values, false);
    let mut message = format!(
        "{chosen}thread {later} {does} {element}{}, which thread {earlier} {did}{when}, with no barrier between",
        story::spelt(trace, second)
    );
    let mut help = format!(
        "put {} between the two accesses, where every thread reaches it",
        barrier_call(language)
    );
    let mut evidence = trace.evidence();
    evidence.absorb(&race.evidence);
    evidence.assume_if(!object.kind.is_shared(), "it matters which of the values is read");
    if race.is_within_warp() {
        message += ": the threads of a warp need not run in step";
        help =
            "put `syncwarp` between the two accesses, or exchange the values with a shuffle".into();
        evidence.add(if first.volatile || second.volatile {
            Doubt::Harmless("`volatile` shows that the code relies on older devices")
        } else if race.across_trips && first.is_read() {
            Doubt::Harmless("in practice the lanes finish a trip's loads before the next begins")
        } else {
            Doubt::assuming(
                "the device schedules the threads of a warp apart, as Volta and later do",
            )
        });
    }
    let fault = Fault::Race { symbol: object.symbol.clone(), access: second.expr };
    let mut finding = Finding::new(evidence, second.span, second.name.as_str(), message)
        .part_of(&object.name)
        .help(help)
        .related(second.expr, format!("{} here", second.action.verb()))
        .related(first.span, format!("{} here by thread {earlier}", first.action.verb()))
        .witness(story::witness(trace, &race.values, fault));
    if let Some(before) =
        barrier_place(&trace.procedure.body, first.span, second.span, race.across_trips)
    {
        finding = finding.repair(Repair::AddBarrier { before, language }, Offer::Unsafe);
    }
    with_launch(finding, trace, &race.values)
}

fn verbs(access: &Access) -> (&'static str, &'static str) {
    match access.action {
        Action::Read => ("reads", "read"),
        Action::Write(..) => ("writes", "wrote"),
        Action::Atomic => ("updates", "updated"),
    }
}

/// The outermost statement that holds the second access and can be parted from the first.
fn barrier_place(body: &[Stmt], first: Span, second: Span, across_trips: bool) -> Option<Span> {
    let stmt = body.iter().find(|stmt| stmt.span.contains(second))?;
    if !stmt.span.contains(first) {
        return Some(stmt.span);
    }
    let inner =
        |across| stmt.bodies().into_iter().find_map(|b| barrier_place(b, first, second, across));
    match &stmt.kind {
        StmtKind::Loop(nest) if across_trips => {
            let holder = nest.body.iter().find(|inner| inner.span.contains(second))?;
            let nests = matches!(holder.kind, StmtKind::Loop(_)) && holder.span.contains(first);
            if nests { inner(true) } else { Some(holder.span) }
        }
        _ => inner(across_trips),
    }
}
