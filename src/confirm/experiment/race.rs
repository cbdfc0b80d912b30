//! Experiments on races: shadow memory names two workers, and the results are compared.

use super::indirect::is_reached_by_one_list;
use super::story::limits;
use super::{Answer, Case, Design, REPAIRED, Rig, SEQUENTIAL, WRITTEN};
use crate::confirm::job::{
    EVERY_VARIABLE, EventKind, Integers, Observed, Order, RuntimeEvent, Trial,
};
use crate::confirm::slice::Depth;
use crate::confirm::translate::{Code, Result, Variant};
use crate::finding::{Repair, Verdict};
use crate::ir::{Sharing, Stmt, StmtKind, SymbolRef, walk_exprs};
use crate::models::Effect;
use crate::resolve::Program;
use crate::source::Span;

const PRIVATE: &str = "with private copies";
const FORWARDS: &str = "in turn, first to last";
const FORWARDS_AGAIN: &str = "the same again";
const BACKWARDS: &str = "in turn, last to first";
const STALLED: &str = "with pauses";
const DEEPEST_BARRIER: usize = 3;
const NO_HARM: &str = "but no control shows that this does harm";

fn differences(observed: &Observed, reference: &str) -> String {
    format!(
        "{} of {} results differ from the {reference} run",
        observed.differing, observed.compared
    )
}

impl<'a> Case<'a> {
    fn race_design(&self, symbol: &SymbolRef, access: Span, depth: Depth) -> Design<'a> {
        let privatised = self.repairs.iter().filter_map(|repair| match repair {
            Repair::AddClause {
                sharing: Sharing::Private | Sharing::FirstPrivate, symbol, ..
            } => Some(symbol.clone()),
            _ => None,
        });
        let repaired_at = match &self.finding.repair {
            Some(Repair::AddClause { directive, .. }) => Some(*directive),
            _ => None,
        };
        Design {
            subject: Some(symbol.clone()),
            shares_subject: Some(repaired_at),
            controls: self.repaired_variants(),
            scratch: privatised.chain(self.is_about_scratch().then(|| symbol.clone())).collect(),
            depth: Some(depth),
            place: Some(access),
            may_choose_sizes: true,
            ..self.design()
        }
    }

    fn is_about_scratch(&self) -> bool {
        self.finding.rule == "missing-private"
    }

    pub(super) fn race(&self, symbol: &SymbolRef, access: Span) -> Result<Answer> {
        let mut answer = self.race_on_seeded_data(symbol, access)?;
        if answer.verdict != Verdict::Confirmed {
            return Ok(answer);
        }
        let body = self.design().code.body();
        let cause = if is_reached_by_one_list(body, symbol)
            && self.ends_with(Integers::Distinct, symbol, access)?
        {
            "the repeats in a seeded index array make them meet, and the source does not show that the real one has any"
        } else if answer.has_stray_subscript && self.ends_with(Integers::Ones, symbol, access)? {
            "seeded integers that take a subscript out of its bounds make them meet"
        } else {
            return Ok(answer);
        };
        answer.verdict = Verdict::NotReproduced;
        answer.evidence += &format!("; but only {cause}");
        Ok(answer)
    }

    /// Whether the race ends once the arrays of integers hold these. Code with an atomic operation
    /// expects repeats, and so does a list with more entries than the array has elements.
    fn ends_with(&self, integers: Integers, symbol: &SymbolRef, access: Span) -> Result<bool> {
        let mut rig = Rig::new(self.lab.program, self.race_design(symbol, access, Depth::Results))?;
        if integers == Integers::Distinct && rig.translator.uses.signals {
            return Ok(false);
        }
        rig.run(self.lab.machine, vec![Trial { races: true, integers, ..rig.trial(WRITTEN) }])?;
        let written = rig.observed(WRITTEN)?;
        let is_crowded =
            written.events.iter().any(|it| it.is_out_of_range() && rig.is_on_subject(it));
        let has_run = written.touched_subject || integers == Integers::Ones;
        Ok(has_run && !is_crowded && race_in(&rig, written, access).is_none())
    }

    /// An added barrier is a control that needs no results, so less code does for it.
    fn race_on_seeded_data(&self, symbol: &SymbolRef, access: Span) -> Result<Answer> {
        let program = self.lab.program;
        let mut design = self.race_design(symbol, access, Depth::StoredValues);
        let is_for_barrier =
            matches!(design.code, Code::Kernel(_)) && self.finding.rule == "missing-barrier";
        if let (Code::Kernel(kernel), true) = (design.code, is_for_barrier) {
            let mut repairs = design.controls.first().map_or(Vec::new(), |it| it.repairs.clone());
            let before = place_for_barrier(program, &kernel.body, access, DEEPEST_BARRIER);
            repairs.extend(
                before.map(|before| Repair::AddBarrier { before, language: kernel.language }),
            );
            design.controls = vec![Variant { repairs, ..Variant::default() }];
            let rig = Rig::new(program, design)?;
            if rig.has_repair() {
                let (answer, has_met) = self.against_repair(rig, symbol, access)?;
                if answer.verdict == Verdict::Confirmed || !has_met {
                    return Ok(answer);
                }
            }
        }
        let rig = Rig::new(program, self.race_design(symbol, access, Depth::Results))?;
        match rig.threads_meet() && (is_for_barrier || !rig.has_repair()) {
            true => self.against_orders(rig, symbol, access),
            false => Ok(self.against_repair(rig, symbol, access)?.0),
        }
    }

    /// Threads that wait for each other can still take turns between their barriers.
    fn against_orders(&self, mut rig: Rig, symbol: &SymbolRef, access: Span) -> Result<Answer> {
        let ordered = |name, order| Trial { order, compare: name != FORWARDS, ..rig.trial(name) };
        let trials = vec![
            ordered(FORWARDS, Order::Forwards),
            ordered(FORWARDS_AGAIN, Order::Forwards),
            ordered(BACKWARDS, Order::Backwards),
            Trial { races: true, ..ordered(WRITTEN, Order::AtOnce) },
        ];
        rig.run(self.lab.machine, trials)?;
        let written = rig.observed(WRITTEN)?;
        let Some(race) = race_in(&rig, written, access) else {
            let evidence = no_race(written, &symbol.name);
            return Ok(rig.answer(false, evidence, None));
        };
        let (forwards, again) = (rig.observed(FORWARDS)?, rig.observed(FORWARDS_AGAIN)?);
        let is_steady = rig.can_compare([forwards, again]) && again.differing == 0;
        let others = [(rig.observed(BACKWARDS)?, "last to first"), (written, "all at once")];
        let changed =
            others.into_iter().find(|it| is_steady && it.0.is_complete() && it.0.differing > 0);
        let control = changed.map_or(NO_HARM.into(), |(Observed { differing, compared, .. }, how)| {
            format!("{differing} of {compared} results change if a block's threads run {how} between barriers, and none if they run first to last twice")
        });
        let (is_confirmed, evidence) =
            (changed.is_some(), format!("{}; {control}", rig.describe(&race)));
        Ok(rig.answer(is_confirmed, evidence, None))
    }

    /// The code as written, and the same loops with no directive.
    pub(super) fn wrong_result(&self, symbol: &SymbolRef) -> Result<Answer> {
        let design = Design {
            subject: Some(symbol.clone()),
            result: Some(symbol.clone()),
            controls: vec![Variant { is_serial: true, ..Variant::default() }],
            depth: Some(Depth::Results),
            may_choose_sizes: true,
            ..self.design()
        };
        let mut rig = Rig::new(self.lab.program, design)?;
        let in_full = |trial| Trial { sampled: false, ..trial };
        let trials = [
            Trial { repaired: true, ..rig.sequential() },
            Trial { compare: true, ..rig.trial(WRITTEN) },
        ];
        rig.run(self.lab.machine, trials.map(in_full).into())?;
        let written = rig.observed(WRITTEN)?;
        let differs =
            rig.can_compare([rig.observed(SEQUENTIAL)?, written]) && written.differing > 0;
        let (name, how) = (&symbol.name, if differs { "another" } else { "no other" });
        let evidence = format!(
            "`{name}` ends with {how} value than the loop gives without its directive{}",
            limits(written)
        );
        Ok(rig.answer(differs, evidence, None))
    }

    /// Also says whether two workers met.
    fn against_repair(
        &self,
        mut rig: Rig,
        symbol: &SymbolRef,
        access: Span,
    ) -> Result<(Answer, bool)> {
        let reference = if rig.threads_meet() { REPAIRED } else { SEQUENTIAL };
        let watched = |name| Trial { races: true, compare: name != reference, ..rig.trial(name) };
        let mut trials: Vec<_> =
            (reference == SEQUENTIAL).then(|| rig.sequential()).into_iter().collect();
        trials.extend(rig.has_repair().then(|| Trial { repaired: true, ..watched(REPAIRED) }));
        trials.push(watched(WRITTEN));
        let backwards = Trial {
            name: BACKWARDS.into(),
            order: Order::Backwards,
            compare: true,
            ..rig.sequential()
        };
        trials.extend((reference == SEQUENTIAL && !rig.has_repair()).then_some(backwards));
        let stalled = Trial { stalls: true, compare: true, ..rig.trial(STALLED) };
        trials.extend((reference == SEQUENTIAL).then_some(stalled));
        let may_privatise = self.is_about_scratch() && rig.subject != EVERY_VARIABLE;
        trials.extend(may_privatise.then(|| Trial { privatised: true, ..watched(PRIVATE) }));
        rig.run(self.lab.machine, trials)?;

        let is_region = matches!(rig.code, Code::Region(..));
        let traced = (is_region && symbol.ty.is_number()).then(|| {
            format!("the compiler keeps one copy of `{}` for all iterations", symbol.name)
        });
        let has_met = race_in(&rig, rig.observed(WRITTEN)?, access).is_some();
        let (is_confirmed, evidence) =
            judge(&rig, access, reference, &symbol.name, self.finding.rule == "missing-barrier")?;
        Ok((rig.answer(is_confirmed, evidence, traced), has_met))
    }
}

/// The most telling race on the subject: at the finding's access, within one loop, with a reader.
fn race_in(rig: &Rig, observed: &Observed, access: Span) -> Option<RuntimeEvent> {
    let races = observed
        .events
        .iter()
        .filter(|event| event.is_race() && (rig.is_on_subject(event) || rig.is_at(event, access)));
    races
        .min_by_key(|event| {
            (
                !rig.is_at(event, access),
                event.kind == EventKind::BetweenGangs,
                event.kind == EventKind::WriteWrite,
            )
        })
        .copied()
}

/// The innermost statement around the access that no branch of its own procedure guards.
fn place_for_barrier(program: &Program, body: &[Stmt], access: Span, depth: usize) -> Option<Span> {
    if let Some(stmt) =
        body.iter().find(|it| it.span.contains(access) && !matches!(it.kind, StmtKind::Declare(_)))
    {
        let inner = match &stmt.kind {
            StmtKind::Block { body, .. } => place_for_barrier(program, body, access, 0),
            StmtKind::Loop(nest) if holds_barrier(program, &nest.body) => {
                place_for_barrier(program, &nest.body, access, 0)
            }
            _ => None,
        };
        return inner.or(Some(stmt.span));
    }
    let mut found = None;
    walk_exprs(body, &mut |expr| {
        let callee = expr
            .as_call()
            .filter(|_| found.is_none() && depth > 0)
            .and_then(|it| program.callee(it));
        found = found.or_else(|| place_for_barrier(program, &callee?.body, access, depth - 1));
    });
    found
}

/// If so, all threads make the same trips.
fn holds_barrier(program: &Program, body: &[Stmt]) -> bool {
    let mut found = false;
    walk_exprs(body, &mut |expr| {
        found |= expr.as_call().and_then(|it| program.effect(it)) == Some(Effect::BlockBarrier)
    });
    found
}

fn no_race(written: &Observed, name: &str) -> String {
    let seen = if written.touched_subject {
        "no two workers met on one element of"
    } else {
        "nothing touched"
    };
    format!("{seen} `{name}` on these inputs{}", limits(written))
}

fn judge(
    rig: &Rig,
    access: Span,
    reference: &str,
    name: &str,
    has_barrier: bool,
) -> Result<(bool, String)> {
    let written = rig.observed(WRITTEN)?;
    let Some(race) = race_in(rig, written, access) else {
        return Ok((false, no_race(written, name)));
    };
    let is_comparable = rig.can_compare([written, rig.observed(reference)?]);
    let mut evidence = rig.describe(&race);
    if is_comparable && written.compared > 0 {
        evidence += &format!("; {}", differences(written, reference));
    }
    // Another race on the variable is another finding's; a repair must end this one.
    let remains = |control: &Observed| {
        race_in(rig, control, access)
            .is_some_and(|left| rig.is_at(&left, access) || !rig.is_at(&race, access))
    };
    let divergences =
        |run: &Observed| run.events.iter().filter(|it| it.kind == EventKind::Diverged).count();
    let is_sound = |control: &Observed| {
        !control.out_of_heap && (divergences(control) == 0 || divergences(written) > 0)
    };
    let repaired =
        rig.observed(REPAIRED).ok().filter(|control| !remains(control) && is_sound(control));
    let private = rig
        .observed(PRIVATE)
        .ok()
        .filter(|control| is_comparable && control.is_complete() && control.differing == 0);
    let differing_in = |trial| {
        let other = rig.observed(trial).ok().filter(|it| is_comparable && it.is_complete());
        other.map(|it| it.differing).filter(|count| *count > 0 && written.differing == 0)
    };
    let schedules = [
        (BACKWARDS, "in order from last to first"),
        (STALLED, "if threads pause after they read it"),
    ];
    let harmful_schedule = schedules
        .into_iter()
        .find_map(|(trial, how)| Some(format!("{how}, {} do", differing_in(trial)?)));
    if let Some(harm) = harmful_schedule {
        return Ok((true, format!("{evidence}; {harm}")));
    }
    // In a region, a race on values that are all equal is no fault.
    let is_equal = matches!(rig.code, Code::Region(..))
        && is_comparable
        && written.differing == 0
        && !written
            .events
            .iter()
            .any(|it| it.kind == EventKind::WriteWrite && rig.is_on_subject(it));
    let control = match (repaired, private) {
        _ if is_equal => return Ok((false, format!("{evidence}; {NO_HARM}"))),
        (Some(control), _) if is_comparable && reference == SEQUENTIAL && control.is_complete() => {
            format!("with the suggested repair they do not meet, and {} differ", control.differing)
        }
        (Some(control), _) => {
            let how = if has_barrier { "a barrier between them" } else { "the suggested repair" };
            format!("with {how} they do not meet{}", limits(control))
        }
        (None, Some(_)) => format!("with a copy of `{name}` for each thread, none differ"),
        // Running in order is the repair of last resort, and proves something only if results change.
        _ if reference == SEQUENTIAL && is_comparable && written.differing > 0 => {
            "the sequential run is the control".into()
        }
        _ => return Ok((false, format!("{evidence}; {NO_HARM}"))),
    };
    Ok((true, format!("{evidence}; {control}")))
}
