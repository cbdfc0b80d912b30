//! Evaluates a loop's body once, for an arbitrary trip.
//!
//! A first, dry pass finds how one trip changes each variable. Those that step or scale evenly
//! become formulas in the trip count, and the others become unknown.

use std::rc::Rc;

use super::carry::{Carry, Moment, StandIns, input_id};
use super::statements::Checkpoint;
use super::value::{DeviceValue, Lvalue};
use super::{Evaluator, JumpTarget, Variables, all_of};
use crate::analysis::device::inputs::{Counted, Recurrence, Taint, Trips};
use crate::analysis::device::trace::{
    Guard, GuardKind, TraceStep, index_input, is_grid_index, uses,
};
use crate::ir::{BinaryOp, Loop, LoopControl};
use crate::solve::{Atom, Op, Sym};
use crate::source::Span;

/// A loop that doubles or halves a constant has ended by then.
const MOST_COUNTED_TRIPS: i64 = 64;

/// A loop that is being evaluated.
struct LoopPass<'l> {
    nest: &'l Loop,
    trip: u64,
    owns_index: bool,
    start: Checkpoint,
}

/// How a pass over the body ends.
struct PassEnding {
    /// The loop's own test.
    test: Sym,
    /// How many guards there are with that test.
    tested: usize,
}

impl Evaluator<'_> {
    pub(super) fn new_loop(&mut self, counted: Option<Counted>) -> u64 {
        let trip = self.fresh_key();
        let test = counted.as_ref().map_or(1.into(), |it| it.test(trip));
        let strided = counted.as_ref().is_some_and(|it| {
            uses(&it.first, is_grid_index) && it.step.as_constant().is_none_or(|s| s.abs() > 1)
        });
        let order = self.trace.loops.len();
        self.trace.loops.insert(trip, Trips { order, strided, counted, test, ..Trips::default() });
        trip
    }

    pub(super) fn repeat(&mut self, nest: &Loop, span: Span) {
        let counted = self.counted(nest);
        let (trip, owns_index) = (self.new_loop(counted), self.owns_index(nest, span));
        let pass = LoopPass { nest, trip, owns_index, start: self.checkpoint() };
        self.trips.push(trip);
        let (mut carry, test) = self.dry_pass(&pass);
        let mut left = self.leave_loop(&pass);
        if !self.dry {
            self.jumps.truncate(pass.start.jumps);
            self.variables =
                self.carried(&carry, &Moment::Trip { is_parallel: self.is_bound(nest) });
            let head = (!self.trace.is_region()).then(|| self.variables.clone());
            self.recorded_trip(&pass, span);
            let recurrences = head.map(|head| self.recurrences(&carry, &head)).unwrap_or_default();
            self.trace.loops.entry(trip).or_default().recurrences.extend(recurrences);
            left = self.leave_loop(&pass);
        }
        self.trips.pop();
        let total = left.is_empty().then(|| self.total(&carry.resolved(&test), trip)).flatten();
        // A trip that leaves early may have assigned what a whole trip does not.
        for (key, value) in left.into_iter().flatten() {
            if carry.is_changed(&key, &value) {
                let unknown = self.unknown(Taint::unmodelled());
                carry.next.insert(key, unknown);
            }
        }
        self.variables = self.carried(&carry, &Moment::After { total });
        self.forget_trip(&pass, &carry);
    }

    fn counted(&mut self, nest: &Loop) -> Option<Counted> {
        let LoopControl::Counted { index, first, last, step } = &nest.control else { return None };
        let recorded = self.trace.uses.len();
        let [first, last, step] = [first, last, step].map(|part| {
            let value = self.int(part);
            self.bounded(value)
        });
        // The bounds of all collapsed loops are evaluated before any iteration runs.
        if nest.parallel.is_none() && self.is_bound(nest) {
            self.trace.uses.truncate(recorded);
        }
        Some(Counted { name: index.name.clone(), first, last, step })
    }

    /// Learns what one trip does, and gives the loop's test in terms of the stand-ins.
    fn dry_pass(&mut self, pass: &LoopPass) -> (Carry, Sym) {
        let (mut before, outer) = (self.variables.clone(), std::mem::take(&mut self.peeked));
        loop {
            let stand_ins = self.stand_in(pass.trip);
            let head = self.variables.clone();
            let PassEnding { test, .. } = self.silently(|machine| machine.one_trip(pass));
            // A value from the host that the loop reads and changes needs a stand-in too.
            let is_missed =
                |key: &&_| self.variables.contains_key(*key) && !before.contains_key(*key);
            let missed = self.peeked.iter().filter(is_missed);
            let missed: Vec<_> =
                missed.filter_map(|key| Some((*key, self.outside.get(key)?.clone()))).collect();
            if missed.is_empty() || self.fuel == 0 {
                self.peeked.extend(outer);
                let next = self.variables.clone();
                return (self.learn(pass.trip, [before, head, next], stand_ins), test);
            }
            before.extend(missed);
            self.leave_loop(pass);
            self.jumps.truncate(pass.start.jumps);
            self.variables = before.clone();
        }
    }

    /// Replaces every number by a stand-in for its value at the head of the loop.
    fn stand_in(&mut self, trip: u64) -> StandIns {
        let mut stand_ins = StandIns::default();
        for (key, value) in std::mem::take(&mut self.variables) {
            let value = match value {
                DeviceValue::Lazy(lazy) if lazy.symbol.is_none() => {
                    self.unknown(lazy.taint.clone())
                }
                value => value.map_integers(&mut |old| {
                    let mut taint = self.trace.taint(old);
                    taint.add_source(&index_input(trip));
                    taint.add_loops(&[trip]);
                    let new = self.unknown_int(taint);
                    stand_ins.extend(input_id(&new).map(|id| (id, old.clone())));
                    new
                }),
            };
            self.variables.insert(key, value);
        }
        stand_ins
    }

    fn one_trip(&mut self, pass: &LoopPass) -> PassEnding {
        let LoopPass { nest, trip, .. } = *pass;
        let mut ending = PassEnding { test: self.trace.loops[&trip].test.clone(), tested: 0 };
        self.under_directive(nest, trip, |machine| {
            let (depth, counting) = (machine.depth(), machine.counting.len());
            let mut counter = None;
            match (&nest.control, machine.trace.loops[&trip].counted.clone()) {
                (LoopControl::Counted { index, last, .. }, Some(Counted { first, step, .. })) => {
                    let value = &first + &(&step * &index_input(trip));
                    if let Lvalue::Slot(slot) = machine.home(index) {
                        machine.set_slot(&slot, DeviceValue::Int(value.clone()));
                        machine.counting.extend(pass.owns_index.then_some(slot.key));
                        counter = Some((slot, &value + &step));
                    }
                    machine.assume(&ending.test, last.span, GuardKind::Range);
                }
                (LoopControl::While { condition, .. }, _) => {
                    ending.test = machine.condition(condition);
                    machine.assume(&ending.test, condition.span, GuardKind::Loop);
                }
                _ => {}
            }
            let start = machine.checkpoint();
            machine.run(&nest.body);
            machine.land(JumpTarget::Next(depth, nest.label), start);
            if let LoopControl::While { step, .. } = &nest.control {
                machine.run(step);
            }
            counter
                .into_iter()
                .for_each(|(slot, next)| machine.set_slot(&slot, DeviceValue::Int(next)));
            machine.counting.truncate(counting);
            ending.tested = start.guards;
        });
        ending
    }

    /// Ends a pass over the body, and gives the variables of the threads that broke out of it.
    fn leave_loop(&mut self, pass: &LoopPass) -> Vec<Variables> {
        let left = self.arrivals(JumpTarget::Leave(self.depth(), pass.nest.label), pass.start);
        self.guards.truncate(pass.start.guards);
        self.alive = true;
        left.into_iter().map(|jump| jump.variables).collect()
    }

    fn recorded_trip(&mut self, pass: &LoopPass, span: Span) {
        let (accesses, barriers) = (self.trace.accesses.len(), self.trace.barriers.len());
        let (outer, trip) = (std::mem::take(&mut self.steps), pass.trip);
        let first_phase = self.order.phase;
        let PassEnding { test, tested } = self.one_trip(pass);
        let body = std::mem::replace(&mut self.steps, outer);
        self.steps.push(TraceStep::Loop(trip, body));
        let trips = self.trace.loops.entry(trip).or_default();
        trips.test = test;
        trips.phases = Some((first_phase, self.order.phase)).filter(|(first, last)| first < last);

        // A trip runs only if the earlier ones went on.
        let skip = if trips.counted.is_some() { tested } else { pass.start.guards };
        let exits = self.guards.iter().skip(skip).all(|guard| guard.kind == GuardKind::Exit);
        let goes_on = if self.alive { all_of(&self.guards, skip) } else { 0.into() };
        // The iterations of a parallel loop do not wait for each other.
        if goes_on.as_constant() == Some(1) || self.is_bound(pass.nest) && self.trace.is_region() {
            return;
        }
        let kind = if exits && self.alive { GuardKind::Exit } else { GuardKind::Loop };
        let span = self.guards.get(skip).map_or(span, |guard| guard.span);
        let guard = Rc::new(Guard { condition: self.reached(trip, &goes_on), span, kind });
        let accesses = self.trace.accesses.iter_mut().skip(accesses).map(|a| &mut a.guards);
        let barriers = self.trace.barriers.iter_mut().skip(barriers).map(|b| &mut b.guards);
        accesses.chain(barriers).for_each(|guards| guards.push(guard.clone()));
    }

    /// The condition that this trip is reached, when each trip leads to the next under `goes_on`.
    fn reached(&mut self, trip: u64, goes_on: &Sym) -> Sym {
        let count = index_input(trip);
        let earlier = if is_monotone(goes_on, trip) {
            let at = |value: &Sym| goes_on.with_input(trip, value);
            Sym::apply(Op::And, vec![at(&0.into()), at(&(&count + -1))])
        } else {
            let taint = Taint { computed: true, ..self.trace.taint(goes_on) };
            let earlier = self.unknown_int(taint);
            let next = Sym::apply(Op::And, vec![earlier.clone(), goes_on.clone()]);
            let recurrence = input_id(&earlier).map(|id| Recurrence { id, first: 1.into(), next });
            self.trace.loops.entry(trip).or_default().recurrences.extend(recurrence);
            earlier
        };
        Sym::apply(Op::Or, vec![Sym::default().at_least(&count), earlier])
    }

    /// How many trips pass the test before the first one fails.
    fn total(&self, test: &Sym, trip: u64) -> Option<Sym> {
        if let Some((Op::NotNegative, [room])) = test.as_apply()
            && let Some((slope, rest)) = room.linear_in(trip)
            && let Some(step @ ..0) = slope.as_constant()
            && !self.trace.varies_with(&rest, &[trip])
        {
            let count = Sym::binary(BinaryOp::Div, &(&rest - &slope), &step.checked_neg()?.into());
            return Some(Sym::apply(Op::Max, vec![count, 0.into()]));
        }
        let holds = |count| test.evaluate(&[(trip, count)].into()).map(|value| value != 0);
        let ended = (0..MOST_COUNTED_TRIPS).find(|count| holds(*count) != Some(true))?;
        holds(ended).map(|_| ended.into())
    }

    /// Jumps out of the loop were taken in some trip, and which threads took them is not known.
    fn forget_trip(&mut self, &LoopPass { trip, start, .. }: &LoopPass, carry: &Carry) {
        for at in start.jumps..self.jumps.len() {
            let taken = all_of(&self.jumps[at].guards, start.guards);
            let mut taint = Taint { computed: true, ..self.trace.taint(&taken) };
            taint.sources.retain(|source| !uses(source, |id| id == trip));
            taint.loops.clone_from(&self.trips);
            let condition = self.unknown_int(taint);
            let result = self.jumps[at].result.is_some().then(|| self.unknown(Taint::unmodelled()));
            let mut variables = self.variables.clone();
            for (key, value) in std::mem::take(&mut self.jumps[at].variables) {
                variables.extend(
                    carry
                        .is_changed(&key, &value)
                        .then(|| (key, self.unknown(Taint::unmodelled()))),
                );
            }
            let jump = &mut self.jumps[at];
            let span = jump.guards.last().map_or(self.statement, |guard| guard.span);
            jump.guards.truncate(start.guards);
            jump.guards.push(Rc::new(Guard { condition, span, kind: GuardKind::Loop }));
            (jump.variables, jump.result) = (variables, result);
        }
        self.resume(start);
    }
}

/// Whether a condition that holds in the first trip and in a later one holds in those between.
fn is_monotone(condition: &Sym, trip: u64) -> bool {
    let varies = |value: &Sym| uses(value, |id| id == trip);
    let scales = |value: &Sym| matches!(value.as_apply(), Some((Op::Shr, _)));
    match condition.as_apply() {
        _ if !varies(condition) => true,
        Some((Op::And, parts)) => parts.iter().all(|part| is_monotone(part, trip)),
        Some((Op::NotNegative, [value])) => value.atoms().all(|atom| match atom {
            Atom::Apply(apply) if apply.operands.iter().any(varies) => {
                matches!(apply.op, Op::Shl | Op::Shr | Op::Div)
            }
            _ => true,
        }),
        // `while (n)` with a halving `n`.
        Some((Op::IsZero, [inner])) => {
            matches!(inner.as_apply(), Some((Op::IsZero, [n])) if scales(n))
        }
        _ => false,
    }
}
