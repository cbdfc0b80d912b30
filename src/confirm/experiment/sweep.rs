//! `--all`: runs code that has no finding, and reports only what owes nothing to invented inputs.

use rustc_hash::FxHashSet;

use super::trust::trusted_accesses;
use super::{Answer, Design, Lab, Rig, SEQUENTIAL, WRITTEN, code_of};
use crate::analysis::site::Site;
use crate::confirm::inputs::values::is_exact;
use crate::confirm::job::{EVERY_VARIABLE, EventKind, Observed, RuntimeEvent, Trial};
use crate::confirm::translate::{Code, Result};
use crate::evidence::Doubt;
use crate::finding::Finding;
use crate::ir::SymbolRef;
use crate::solve::{Atom, Op, Origin, Sym};
use crate::source::Span;

const GUARDED: &str = "with its accesses guarded";
const WATCHED: &str = "as written, watched for races";

/// The run of one site, and the fault that it found, if any.
pub fn sweep(lab: Lab, site: &Site) -> Result<(Answer, Option<Finding>)> {
    let mut rig = Rig::new(lab.program, Design::of(code_of(site), Some(site)))?;
    rig.subject = EVERY_VARIABLE;
    let uses = rig.translator.uses;
    let mut trials = vec![rig.trial(WRITTEN), Trial { guarded: true, ..rig.trial(GUARDED) }];
    // Threads that synchronise may order their accesses in ways that shadow memory does not see.
    if !uses.barriers && !uses.warps && !uses.signals {
        trials
            .extend([rig.sequential(), Trial { races: true, compare: true, ..rig.trial(WATCHED) }]);
    }
    rig.run(lab.machine, trials)?;
    rig.observed(WRITTEN)?;

    let trusted = trusted(&rig, site);
    let Some((event, rule, evidence)) = overrun(&rig, &trusted).or_else(|| race(&rig, &trusted))
    else {
        return Ok((
            rig.answer(false, "no fault was found that the source alone explains".into(), None),
            None,
        ));
    };
    let name = variable(&rig, &event).map_or("", |symbol| &symbol.name);
    let (message, help) = match event.kind {
        EventKind::Outside => {
            (format!("a run goes outside `{name}`"), "guard the access, or make the array larger")
        }
        _ => (
            format!("a run finds a race on `{name}`"),
            "give each worker its own element, or run the loop in order",
        ),
    };
    let finding = Finding::new(
        Doubt::assuming("the program can give the region the inputs of this run"),
        rig.span_of(event.probe),
        name,
        message,
    );
    let finding =
        Finding { rule, ..finding.help(help).related(site.span, "run as it is started here") };
    Ok((rig.answer(true, evidence, None), Some(finding)))
}

fn variable<'a>(rig: &'a Rig, event: &RuntimeEvent) -> Option<&'a SymbolRef> {
    rig.translator.variables.get(usize::try_from(event.variable).ok()?)
}

fn trusted(rig: &Rig, site: &Site) -> FxHashSet<Span> {
    let body = match rig.code {
        Code::Kernel(kernel) => &kernel.body,
        Code::Region(_, region) => &region.body,
        Code::Copy(_) => return FxHashSet::default(),
    };
    let sizes = site
        .launch
        .iter()
        .flat_map(|launch| launch.grid.iter().chain(&launch.block).chain([&launch.shared_bytes]));
    if sizes.into_iter().any(|size| size.as_constant().is_none())
        || site.facts.iter().any(may_be_unreachable)
    {
        return FxHashSet::default();
    }
    let inputs = rig.translator.inputs.iter().map(|input| &input.symbol);
    let chosen = inputs.filter(|symbol| match symbol.ty.element() {
        Some(_) => rig.layout.inexact.contains(*symbol),
        None => !site.value(symbol).is_some_and(is_exact),
    });
    trusted_accesses(rig.program, body, chosen.cloned().collect(), &rig.layout.inexact)
}

/// Whether a condition on the way to the site could be what keeps the host from getting there.
/// A loop's range cannot, and nor can a test that some call's status is zero.
fn may_be_unreachable(fact: &Sym) -> bool {
    let is_status = |value: &Sym| matches!(value.as_atom(), Some(Atom::Input(input)) if input.origin == Origin::Computed);
    let is_success = matches!(fact.as_apply(), Some((Op::IsZero, [value])) if is_status(value));
    !is_success && fact.mentions(&|input| input.origin != Origin::Index)
}

type SeenFault = Option<(RuntimeEvent, &'static str, String)>;

fn overrun(rig: &Rig, trusted: &FxHashSet<Span>) -> SeenFault {
    let is_sure = |event: &&RuntimeEvent| {
        let has_exact_size =
            variable(rig, event).is_some_and(|symbol| !rig.layout.inexact.contains(symbol));
        event.kind == EventKind::Outside
            && has_exact_size
            && trusted.contains(&rig.span_of(event.probe))
    };
    let event = rig.observed(WRITTEN).ok()?.events.iter().find(is_sure)?;
    rig.observed(GUARDED).ok()?;
    Some((
        *event,
        "index-out-of-bounds",
        format!("{}; with that access guarded the same run passes", rig.describe(event)),
    ))
}

fn race(rig: &Rig, trusted: &FxHashSet<Span>) -> SeenFault {
    let (ordered, watched) = (rig.observed(SEQUENTIAL).ok()?, rig.observed(WATCHED).ok()?);
    let is_sure = |event: &&RuntimeEvent| {
        let probes = [event.probe, event.details[1] as usize];
        event.kind == EventKind::WriteRead
            && probes.iter().all(|probe| trusted.contains(&rig.span_of(*probe)))
    };
    let does_harm = rig.can_compare([ordered, watched]) && watched.differing > 0;
    let event = watched.events.iter().find(is_sure).filter(|_| does_harm)?;
    let Observed { differing, compared, .. } = watched;
    Some((
        *event,
        "shared-write",
        format!(
            "{}; {differing} of {compared} results differ from the sequential run",
            rig.describe(event)
        ),
    ))
}
