//! Judges an array, a record or a pointer's target, of which the iterations have one copy.

use super::{NestUsage, Ruling, distinct};
use crate::analysis::device::sharing::dependence::{DataCondition, Dependence, IterationPair};
use crate::analysis::device::sharing::hazard::{HazardKind, Shared};
use crate::analysis::device::sharing::liveness::Later;
use crate::analysis::device::uses::{Selector, Use, UseMode};
use crate::ir::Iterations;
use crate::ir::Storage;

/// After this many questions with no answer, the rest of a variable's are not asked.
const MOST_FAILURES: usize = 12;

const INDIRECT: &str = "subscripts come from data";
const ON_DATA: &str = "condition on data";

impl NestUsage<'_> {
    pub(super) fn aggregate(&self) -> Ruling {
        let mut doubts = Vec::new();
        let mut asked = rustc_hash::FxHashSet::default();
        // A write that meets itself says most about the cause, so those come first.
        let plain = self.accesses.iter().enumerate().filter(|(_, one)| one.writes() && !one.atomic);
        for (at, write) in plain {
            if doubts.len() < MOST_FAILURES
                && asked.insert((&write.steps, write.mode, &write.loops, &write.guards))
            {
                match self.settle(self.ask(write, write), |meeting| self.same_element(at, meeting))
                {
                    Ruling::Safe => {}
                    Ruling::Doubt(cause) => doubts.push(cause),
                    hazard => return hazard,
                }
            }
        }
        let Some(accesses) = distinct(&self.accesses) else {
            return Ruling::Doubt("too many accesses");
        };
        for (at, write) in
            accesses.iter().enumerate().filter(|(_, one)| one.writes() && !one.atomic)
        {
            let others = accesses
                .iter()
                .enumerate()
                .filter(|(other, one)| !one.writes() || one.atomic || *other > at);
            for (_, other) in others {
                if self.judge.effort.is_spent() {
                    doubts.push("too many accesses");
                }
                if doubts.len() >= MOST_FAILURES || self.judge.effort.is_spent() {
                    break;
                }
                match self.settle(self.ask(write, other), |meeting| {
                    self.two_accesses(write, other, meeting)
                }) {
                    Ruling::Safe => {}
                    Ruling::Doubt(cause) => doubts.push(cause),
                    hazard => return hazard,
                }
            }
        }
        let scatter = doubts.contains(&INDIRECT).then(|| self.scatter()).flatten();
        scatter.or(doubts.first().map(|cause| Ruling::Doubt(cause))).unwrap_or(Ruling::Safe)
    }

    fn settle(&self, answer: Dependence, met: impl FnOnce(IterationPair) -> Ruling) -> Ruling {
        match answer {
            Dependence::Apart => Ruling::Safe,
            Dependence::Indirect => Ruling::Doubt(INDIRECT),
            Dependence::Undecided => Ruling::Doubt("subscripts depend on unknown sizes"),
            Dependence::Meet(meeting) if meeting.condition == DataCondition::Owned => {
                Ruling::Doubt(ON_DATA)
            }
            Dependence::Meet(meeting) => met(meeting),
        }
    }

    /// Two iterations make the write at `at` to one element.
    fn same_element(&self, at: usize, meeting: IterationPair) -> Ruling {
        let (before, rest) = self.accesses.split_at(at);
        let Some((write, after)) = rest.split_first() else { return Ruling::Safe };
        let overlaps = |one: &&&Use| one.may_overlap(write);
        let is_read = |one: &&&Use| one.mode == UseMode::Read;
        let same_place = |one: &&&Use| one.steps == write.steps;
        if let UseMode::Update(op) = write.mode {
            let read = self.accesses.iter().filter(is_read).find(same_place);
            let is_one_place = !write.subscripts().any(|subscript| self.varies(subscript));
            let counts = write.value.as_ref().is_some_and(|value| value.as_constant().is_some());
            // An atomic would not order the update before another iteration's use of its result.
            let mut reads = self.accesses.iter().filter(is_read).take(MOST_FAILURES);
            let used = reads.find_map(|other| match self.ask(write, other) {
                Dependence::Meet(meeting)
                    if read.is_none() && meeting.condition <= DataCondition::Measured =>
                {
                    Some((other, meeting))
                }
                _ => None,
            });
            if let Some((other, meeting)) = used {
                return self.flag(HazardKind::Dependence, write, Some(other), Some(meeting), None);
            }
            let kind = match read {
                Some(_) if counts => HazardKind::Counter,
                Some(_) => HazardKind::Dependence,
                None if is_one_place => HazardKind::Accumulation { op, inferable: false },
                None => HazardKind::Update,
            };
            return self.flag(kind, write, read.copied(), Some(meeting), None);
        }
        if self.all_store_alike()
            || self.nest.iterations == Iterations::Threads && !self.stores_varying(write)
        {
            return Ruling::Safe;
        }
        if meeting.stores_alike
            && self.judge.setting.is_literal()
            && self.nest.iterations != Iterations::Written
        {
            return Ruling::Doubt("may store one value");
        }
        let is_set_before = before.iter().filter(overlaps).any(|one| one.mode != UseMode::Read);
        if let Some(read) =
            before.iter().filter(is_read).find(same_place).filter(|_| !is_set_before)
        {
            return self.flag(HazardKind::Dependence, write, Some(read), Some(meeting), None);
        }
        if let Some(used) = after.iter().filter(overlaps).find(|one| one.mode != UseMode::Write) {
            let assumption =
                (used.mode == UseMode::Unknown).then_some("the routine that is given it reads it");
            return self.flag(
                HazardKind::Scratch(Shared::Aggregate),
                write,
                Some(used),
                Some(meeting),
                assumption,
            );
        }
        match meeting.condition {
            _ if !self.stores_varying(write) => Ruling::Safe,
            _ if meeting.stores_alike || self.value_follows_place(write, &meeting) => {
                Ruling::Doubt("may store one value")
            }
            _ if self.later() == Later::Dead
                && self.variable.symbol.storage == Storage::Local
                && !write.steps.contains(&Selector::Follow) =>
            {
                Ruling::Safe
            }
            DataCondition::None | DataCondition::Measured => {
                self.flag(HazardKind::Overwrite, write, None, Some(meeting), None)
            }
            _ => Ruling::Doubt(ON_DATA),
        }
    }

    /// Whether the value depends only on indices that pick the element, and that both iterations share.
    fn value_follows_place(&self, write: &Use, meeting: &IterationPair) -> bool {
        let trace = self.judge.trace;
        let is_free = |index: &u64| {
            meeting.differing.contains(index)
                || !write.subscripts().any(|subscript| trace.varies_with(subscript, &[*index]))
        };
        let free: Vec<u64> = self.nest.indices.iter().copied().filter(is_free).collect();
        write.mode == UseMode::Write
            && write.value.as_ref().is_some_and(|value| !trace.varies_with(value, &free))
    }

    /// Whichever iteration stores to an element, it stores the same, so their order is harmless.
    fn all_store_alike(&self) -> bool {
        let agree = |a: &Use| {
            self.writes().all(|b| a.value == b.value || !a.may_overlap(b) || self.excludes(a, b))
        };
        let is_read = self.accesses.iter().any(|one| one.mode != UseMode::Write);
        let is_alike = |write| !self.stores_varying(write) && (!is_read || agree(write));
        *self.stores_alike.get_or_init(|| self.writes().all(is_alike))
    }

    fn two_accesses(&self, write: &Use, other: &Use, meeting: IterationPair) -> Ruling {
        let kind = match (write.mode, other.mode) {
            (_, UseMode::Unknown) => {
                return Ruling::Doubt("passed to a routine that was not followed");
            }
            _ if self.all_store_alike() && !self.moves(write) => return Ruling::Safe,
            _ if meeting.condition > DataCondition::Measured => return Ruling::Doubt(ON_DATA),
            (_, UseMode::Read) => HazardKind::Dependence,
            (UseMode::Write, UseMode::Write)
                if write.value == other.value && !self.stores_varying(write) =>
            {
                return Ruling::Safe;
            }
            (UseMode::Write, UseMode::Write) if meeting.stores_alike => {
                return Ruling::Doubt("may store one value");
            }
            (UseMode::Update(_), UseMode::Update(_)) => HazardKind::Update,
            _ => HazardKind::Overwrite,
        };
        // A whole array that is handed on may be read only in part.
        let is_exact =
            |one: &Use| !one.by_reference || one.subscripts().count() >= write.subscripts().count();
        if !is_exact(other) {
            return Ruling::Doubt("passed to a routine that was not followed");
        }
        self.flag(kind, write, Some(other), Some(meeting), None)
    }

    /// Every iteration makes one of the two, and all make the same one.
    fn excludes(&self, a: &Use, b: &Use) -> bool {
        a.guards.iter().any(|guard| !self.varies(guard) && b.guards.contains(&guard.not()))
    }

    fn moves(&self, write: &Use) -> bool {
        write.subscripts().any(|subscript| self.varies(subscript))
    }
}
