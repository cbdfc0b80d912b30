//! Judges what the threads of a team do between two of its barriers, and under its locks.

use super::{NestUsage, Ruling, distinct};
use crate::analysis::device::sharing::dependence::{DataCondition, Dependence, DependenceQuery};
use crate::analysis::device::sharing::hazard::HazardKind;
use crate::analysis::device::trace::index_input;
use crate::analysis::device::uses::{Nest, Use, UseMode};
use crate::ir::Iterations;
use crate::solve::Sym;

/// What a team of unknown size is taken to have at least: one warp.
const SMALLEST_TEAM: i64 = 32;
/// At most this many pairs of accesses are compared for one variable.
const MOST_PAIRS: usize = 200;

impl<'a> NestUsage<'a> {
    /// The loops whose trip is the same for both: those around the nest, and those that hold a team's barrier.
    pub(super) fn common_loops(&self, left: &Use, right: &Use) -> Vec<u64> {
        let (outer, rest) = left.loops.split_at(self.nest.depth.min(left.loops.len()));
        let keeps_step = |id: &&u64| {
            self.nest.iterations == Iterations::Threads
                && right.loops.contains(id)
                && self.phases(**id).is_some()
        };
        outer.iter().chain(rest.iter().skip(1).filter(keeps_step)).copied().collect()
    }

    /// Asks whether they meet. In a team, only a meeting that any run would have counts.
    pub(super) fn answer(
        &self,
        left: &Use,
        right: &Use,
        common: &[u64],
        parallel: &[(u64, u64)],
    ) -> Dependence {
        let (trace, effort) = (self.judge.trace, &self.judge.effort);
        let ask =
            |left, right| DependenceQuery { trace, left, right, common, parallel, effort }.answer();
        let answer = ask(left, right);
        let (Dependence::Meet(_), true, Some(thread)) =
            (&answer, self.nest.iterations == Iterations::Threads, self.nest.indices.first())
        else {
            return answer;
        };
        if self.needs_certain_trip(left, right) || self.needs_certain_trip(right, left) {
            return Dependence::Undecided;
        }
        if trace.loops[thread].counted.as_ref().is_some_and(|it| it.last.as_constant().is_some()) {
            return answer;
        }
        let in_any_team = |access: &Use| {
            let is_there = Sym::from(SMALLEST_TEAM - 1).at_least(&index_input(*thread));
            Use {
                guards: access.guards.iter().cloned().chain([is_there]).collect(),
                ..access.clone()
            }
        };
        let (left, right) = (in_any_team(left), in_any_team(right));
        match (DependenceQuery { trace, left: &left, right: &right, common, parallel, effort })
            .answer()
        {
            Dependence::Apart => Dependence::Undecided,
            answer => answer,
        }
    }

    /// Of a loop with a barrier, only the first or the last trip can meet what is outside it.
    fn needs_certain_trip(&self, inner: &Use, outer: &Use) -> bool {
        let own = inner
            .loops
            .iter()
            .filter(|it| !outer.loops.contains(it) && self.phases(**it).is_some());
        let own: Vec<_> = own.copied().collect();
        inner.subscripts().chain(&inner.guards).any(|it| self.judge.trace.varies_with(it, &own))
    }

    fn phases(&self, trip: u64) -> Option<(u32, u32)> {
        self.judge.trace.loops.get(&trip)?.phases
    }

    /// The loops that the team shares out are judged by themselves, and here only against the rest.
    pub(super) fn in_team<'u>(
        &self,
        team: usize,
        usage: impl Fn(Vec<&'a Use>) -> NestUsage<'u>,
    ) -> Ruling {
        let trace = self.judge.trace;
        let shared_out = trace.descendants(team).filter(|at| trace.team_of(*at).is_some());
        let shared_out: Vec<_> = shared_out.map(|at| &trace.nests[at]).collect();
        let own = self
            .accesses
            .iter()
            .copied()
            .filter(|it| !shared_out.iter().any(|nest| it.is_in(nest)));
        let (own, mut doubt) = (own.collect::<Vec<_>>(), None);
        for phase in own
            .chunk_by(|a, b| a.order.phase == b.order.phase)
            .filter(|it| it.iter().any(|it| it.writes()))
        {
            match usage(phase.to_vec()).ruling() {
                Ruling::Safe => {}
                Ruling::Doubt(cause) => doubt = Some(cause),
                // Perhaps only one thread passes the tests.
                Ruling::Hazard(hazard)
                    if hazard.kind == HazardKind::Dependence
                        && hazard
                            .meeting
                            .as_ref()
                            .is_some_and(|it| it.condition > DataCondition::None) =>
                {
                    doubt = Some("condition on data")
                }
                Ruling::Hazard(mut hazard) => {
                    let is_apart = hazard
                        .other
                        .as_ref()
                        .is_some_and(|it| it.statement != hazard.write.statement);
                    if hazard.kind == HazardKind::Dependence && is_apart {
                        hazard.kind = HazardKind::Unordered;
                    }
                    return Ruling::Hazard(hazard);
                }
            }
        }
        let unordered =
            self.unordered(&shared_out).filter(|_| trace.complete && !self.nest.unclear);
        unordered.or(doubt.map(Ruling::Doubt)).unwrap_or(Ruling::Safe)
    }

    fn unordered(&self, shared_out: &[&Nest]) -> Option<Ruling> {
        let accesses = distinct(&self.accesses)?;
        let around = |access: &Use| shared_out.iter().copied().find(|nest| access.is_in(nest));
        let writes = accesses.iter().filter(|it| it.writes());
        let pairs = writes.flat_map(|write| accesses.iter().map(move |other| (*write, *other)));
        let may_race = |(write, other): &(&Use, &Use)| {
            let is_one_loop =
                around(write).zip(around(other)).is_some_and(|(a, b)| std::ptr::eq(a, b));
            let is_harmless = write.atomic && other.atomic
                || write.shares_lock(other)
                || around(write).is_none()
                    && self.is_repeated_by_all(write)
                    && write.span.start < other.span.start
                    && write.order.phase == other.order.phase
                || (write.mode, other.mode) == (UseMode::Write, UseMode::Write)
                    && write.value == other.value;
            let is_unordered =
                write.order.phase == other.order.phase || self.wraps_around(write, other).is_some();
            is_unordered
                && !is_one_loop
                && !is_harmless
                && write.statement != other.statement
                && other.mode != UseMode::Unknown
        };
        pairs.filter(may_race).take(MOST_PAIRS).find_map(|(write, other)| {
            // Loops of one shape may give each thread the same iterations.
            let (left, right) = around(write).zip(around(other)).unwrap_or((self.nest, self.nest));
            let parallel: Vec<_> =
                left.indices.iter().copied().zip(right.indices.iter().copied()).collect();
            let encloses =
                parallel.iter().all(|(a, b)| write.loops.contains(a) && other.loops.contains(b));
            let mut common = self.common_loops(write, other);
            common.retain(|it| Some(*it) != self.wraps_around(write, other));
            match (encloses && !self.judge.effort.is_spent())
                .then(|| self.answer(write, other, &common, &parallel))?
            {
                Dependence::Meet(meeting)
                    if meeting.condition == DataCondition::None
                    // Perhaps only one thread passes a test that guards both.
                    || meeting.condition == DataCondition::Measured && other.guards.is_empty() =>
                {
                    Some(self.flag(HazardKind::Unordered, write, Some(other), Some(meeting), None))
                }
                _ => None,
            }
        })
    }

    /// Each thread makes the same store, and so has seen its value whatever the others do.
    fn is_repeated_by_all(&self, write: &Use) -> bool {
        !self.stores_varying(write)
            && !write.subscripts().chain(&write.guards).any(|it| self.varies(it))
    }

    /// The loop in which one follows the last barrier of a trip, and the other precedes the next trip's first.
    fn wraps_around(&self, a: &Use, b: &Use) -> Option<u64> {
        let ends = (a.order.phase.min(b.order.phase), a.order.phase.max(b.order.phase));
        let mut inner = a.loops.iter().skip(self.nest.depth + 1).filter(|it| b.loops.contains(it));
        let trip = *inner.find(|it| self.phases(**it) == Some(ends))?;
        // Which trips meet is not asked, so the elements must be the same in all of them.
        let moves = a
            .subscripts()
            .chain(b.subscripts())
            .any(|it| self.judge.trace.varies_with(it, &[trip]));
        (!moves).then_some(trip)
    }

    /// Updates that each hold a lock, but not the same one.
    pub(super) fn under_two_locks(&self) -> Option<Ruling> {
        let first = self.writes().find(|it| !it.order.locks.is_empty() && !self.schedule.gangs)?;
        let other = self
            .writes()
            .find(|it| !it.shares_lock(first) && matches!(it.mode, UseMode::Update(_)))?;
        let Dependence::Meet(meeting) = self.ask(first, other) else { return None };
        Some(self.flag(HazardKind::Update, first, Some(other), Some(meeting), None))
    }
}
