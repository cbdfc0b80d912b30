//! Experiments on a barrier that some threads of a block miss.

use super::story::limits;
use super::{Answer, CONTROL, Case, Design, Rig, WRITTEN};
use crate::confirm::job::{EVERY_VARIABLE, EventKind, Observed, RuntimeEvent, Trial};
use crate::confirm::slice::Depth;
use crate::confirm::translate::{Result, Variant};
use crate::source::Span;

/// What comes of threads that leave the kernel and so are not waited for.
enum Aftermath {
    Harm(String),
    Harmless,
    /// Some of the kernel could not be run.
    Unknown,
}

impl<'a> Case<'a> {
    pub(super) fn divergent_barrier(&self, barrier: Span) -> Result<Answer> {
        let mut rig = self.with_barrier_moved(barrier, Depth::Accesses)?;
        let trials = vec![Trial { repaired: true, ..rig.trial(CONTROL) }, rig.trial(WRITTEN)];
        rig.run(self.lab.machine, trials)?;

        let divergence = |observed: &Observed| {
            let mut events = observed.events.iter().copied();
            events.find(|event| event.kind == EventKind::Diverged && rig.is_at(event, barrier))
        };
        let written = rig.observed(WRITTEN)?;
        let Some(event) = divergence(written) else {
            let evidence = format!(
                "on these inputs the threads of each block agree about the barrier{}",
                limits(written)
            );
            return Ok(rig.answer(false, evidence, None));
        };
        let seen = rig.describe(&event);
        if divergence(rig.observed(CONTROL)?).is_some() {
            let evidence = format!("{seen}; but moving it out of the branch does not help");
            return Ok(rig.answer(false, evidence, None));
        }
        let [arrived, _, running] = event.details;
        let aftermath = (arrived == running).then(|| self.aftermath(barrier).ok()).flatten();
        let control = "moved out of the branch, all reach it";
        let (is_confirmed, rest) = match aftermath {
            Some(Aftermath::Harm(harm)) => (true, format!("{harm}; {control}")),
            Some(Aftermath::Harmless) => (
                false,
                "but the others leave the kernel, and none races or leaves shared memory unset"
                    .into(),
            ),
            Some(Aftermath::Unknown) | None => (true, control.into()),
        };
        Ok(rig.answer(is_confirmed, format!("{seen}; {rest}"), None))
    }

    fn with_barrier_moved(&self, barrier: Span, depth: Depth) -> Result<Rig<'a>> {
        let controls = vec![Variant { hoisted_barrier: Some(barrier), ..Variant::default() }];
        let design = Design { controls, place: Some(barrier), depth: Some(depth), ..self.design() };
        let rig = Rig::new(self.lab.program, design)?;
        match rig.has_repair() {
            true => Ok(rig),
            false => Err("the barrier cannot be moved for a control".into()),
        }
    }

    /// The hardware does not wait for a thread that has left, so the harm must show in memory.
    fn aftermath(&self, barrier: Span) -> Result<Aftermath> {
        let mut rig = self.with_barrier_moved(barrier, Depth::Results)?;
        rig.subject = EVERY_VARIABLE;
        let watched = |name| Trial { races: true, unset: true, ..rig.trial(name) };
        let trials = vec![Trial { repaired: true, ..watched(CONTROL) }, watched(WRITTEN)];
        rig.run(self.lab.machine, trials)?;

        let (control, written) = (rig.observed(CONTROL)?, rig.observed(WRITTEN)?);
        let is_harm = |event: &&RuntimeEvent| {
            let is_same = |it: &RuntimeEvent| it.is_race() && it.variable == event.variable;
            event.kind == EventKind::Unset || event.is_race() && !control.events.iter().any(is_same)
        };
        let ran_whole = written.is_complete()
            && rig.translator.omissions.is_empty()
            && rig.translator.slice.unseen.is_empty();
        Ok(match written.events.iter().find(is_harm) {
            Some(event) => Aftermath::Harm(rig.describe(event)),
            None if ran_whole => Aftermath::Harmless,
            None => Aftermath::Unknown,
        })
    }
}
