//! The effects of branches and loops.

use super::Summariser;
use crate::analysis::flow::effects::touched;
use crate::analysis::flow::exits::{ExitKind, Exits};
use crate::analysis::flow::track::{Actions, StateKind, Track};
use crate::ir::{Expr, Loop, LoopControl, Stmt};
use crate::solve::{Sym, constant};

impl Summariser<'_> {
    pub(super) fn branch(
        &mut self,
        test: &Expr,
        then: &[Stmt],
        otherwise: &[Stmt],
    ) -> (Exits, Option<Sym>) {
        let (mut exits, condition) = (Exits::default(), self.values.truth(test));
        self.read(&mut exits.through, test);
        let (next, passed) = match condition.as_constant() {
            Some(value) => (self.block(if value != 0 { then } else { otherwise }), None),
            None => {
                let before = self.values.clone();
                let mut then = self.block(then);
                let mut after = std::mem::replace(&mut self.values, before);
                let mut otherwise = self.block(otherwise);
                after.or(&self.values, &condition);
                self.values = after;
                // What is allocated on demand is so only once.
                if test.any(|it| it.as_call().is_some_and(asks_for_memory)) {
                    for exits in [&mut then, &mut otherwise] {
                        exits.each(|it| it.tracks.values_mut().for_each(Track::forget_start));
                    }
                }
                let passed = (then.is_cut != otherwise.is_cut)
                    .then(|| if then.is_cut { condition.not() } else { condition.clone() });
                (Exits::branch(&condition, then, otherwise), passed)
            }
        };
        exits.then(next, &mut self.found);
        (exits, passed)
    }

    /// Two trips show what one leaves to the next.
    pub(super) fn repeat(&mut self, nest: &Loop) -> Exits {
        let (mut exits, mut trip) = (Exits::default(), Exits::default());
        match &nest.control {
            // Compilers work out a region's loop bounds on the host, unless they live on the device.
            LoopControl::Counted { first, last, .. } if self.in_region => {
                let is_declared = |it: &&Expr| it.as_var().is_some_and(|it| it.declared.is_some());
                [first, last]
                    .into_iter()
                    .filter(is_declared)
                    .for_each(|it| self.read(&mut exits.through, it));
            }
            LoopControl::Counted { first, last, step, .. } => {
                [first, last, step].into_iter().for_each(|it| self.read(&mut exits.through, it));
            }
            LoopControl::While { condition, .. } => self.read(&mut trip.through, condition),
        }
        let is_run = match &nest.control {
            LoopControl::Counted { first, last, step, .. } if constant(step) == Some(1) => {
                self.values.of(last).at_least(&self.values.of(first))
            }
            _ => 1.into(),
        };
        if is_run == 0.into() {
            return exits;
        }
        self.values.forget_in(&nest.body);
        if let LoopControl::Counted { index, .. } = &nest.control {
            let index = Expr::var(index, index.span);
            self.values.forget(&index);
            if self.in_region {
                self.apply(&mut trip.through, &index, touched());
            }
        }
        self.block_after(&mut trip, &nest.body);
        self.values.forget_in(&nest.body);
        // A compiler's flag decides on which side a `do concurrent` outside any region runs.
        if !self.in_region && nest.parallel.as_ref().is_some_and(|it| !it.has_directive) {
            trip.each(|effects| effects.tracks.values_mut().for_each(|it| *it = touched()));
        }
        trip.land(|jump| jump == ExitKind::Next(nest.label));
        if let LoopControl::While { step, .. } = &nest.control {
            self.block_after(&mut trip, step);
        }
        for private in nest.parallel.iter().flat_map(|it| &it.privates) {
            trip.each(|effects| self.privatise(effects, private));
        }
        trip.each(|effects| effects.tracks.values_mut().for_each(forget_recurrent_reads));
        let again = trip.through.tracks.iter().filter(|it| !it.1.actions.only(Actions::HOST));
        let again: Vec<_> = again.map(|(place, track)| (place.clone(), track.clone())).collect();
        if !std::mem::take(&mut trip.is_cut) {
            again.into_iter().for_each(|it| trip.through.add(it.0, it.1, &mut self.found));
        } else {
            trip.through = trip.through.without_end();
        }
        trip.land(|jump| jump == ExitKind::Leave(nest.label));
        let is_run = is_run.into();
        trip.through
            .tracks
            .values_mut()
            .for_each(|it| it.restrict_causes(StateKind::DeviceNewer, &is_run));
        exits.then(trip, &mut self.found);
        exits
    }
}

fn asks_for_memory(call: &crate::ir::Call) -> bool {
    matches!(call.name.as_str(), "allocated" | "associated" | "size")
}

/// A read that a test guards may wait for an earlier trip to have written.
fn forget_recurrent_reads(track: &mut Track) {
    if track.actions.any(Actions::HOST_WRITE) && track.actions.only(Actions::HOST) {
        track[StateKind::DeviceNewer].uses.retain(|it| it.when.count() == 0 || it.is_in_place);
    }
    if track.actions.any(Actions::DEVICE_WRITE) {
        track[StateKind::HostNewer].uses.retain(|it| it.when.count() == 0 || it.is_in_place);
    }
}
