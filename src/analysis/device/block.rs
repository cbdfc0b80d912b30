//! Runs the subscripts of one block, every thread of it, from barrier to barrier.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::inputs::Trips;
use super::ledger::{Cell, Ledger, ThreadAccess, warp_of};
use super::races::Race;
use super::trace::{
    AXES, Access, Action, BarrierScope, Guard, ObjectKind, Trace, TraceStep, WARP, block_id,
    is_thread, thread_id, uses,
};
use crate::evidence::{Doubt, Evidence};
use crate::ir::BinaryOp;
use crate::solve::{Sym, Valuation};

/// How many accesses and trips one run may make, each by all threads.
const MOST_STEPS: usize = 1000;
/// A loop that has made this many starts no second trip, or no later one, to leave some for the code after it.
const MOST_IN_LOOP: [usize; 2] = [300, 150];

pub const TOO_COMPLEX: &str = "too complex";

/// Whether a thread does something.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Runs {
    No,
    /// Under a condition of which nothing is known.
    Unknown,
    /// If its data say so.
    Perhaps,
    Yes,
}

pub struct Block<'a> {
    trace: &'a Trace,
    watched: &'a [bool],
    /// The sizes, and the counts of the loops that are running.
    values: Valuation,
    /// What the running loops' recurrences have reached, in terms of the thread.
    carried: FxHashMap<u64, Sym>,
    /// Values for data that all threads share, which only conditions see.
    supposed: &'a Valuation,
    shape: [i64; 3],
    columns: FxHashMap<Sym, Rc<[Option<i64>]>>,
    /// The guards that were last met on these trips, each with the threads that pass it and those before.
    passed: Vec<(Rc<Guard>, Rc<[Runs]>)>,
    ledger: Ledger,
    /// For each access that was run, the counts of its loops.
    moments: Vec<Vec<(u64, i64)>>,
    budget: usize,
    /// The latest barrier at which the block met.
    last_met: Option<usize>,
    /// At most one for each array.
    pub found: Vec<Race>,
    pub doubt: Option<&'static str>,
    /// Threads leave a shared array or store over each other, as if the block had a wrong shape.
    pub misfit: bool,
    /// The accesses that some thread made.
    pub made: Vec<bool>,
}

impl<'a> Block<'a> {
    /// `values` give a legal launch.
    pub fn run(
        trace: &'a Trace,
        watched: &'a [bool],
        mut values: Valuation,
        supposed: &'a Valuation,
    ) -> Self {
        let shape = trace.geometry(&values).map_or([1; 3], |(_, block)| block);
        values.extend(AXES.map(|axis| (block_id(axis), 0)));
        let mut block = Block {
            trace,
            watched,
            values,
            carried: FxHashMap::default(),
            supposed,
            shape,
            columns: FxHashMap::default(),
            passed: Vec::new(),
            ledger: Ledger::default(),
            moments: Vec::new(),
            budget: MOST_STEPS,
            last_met: None,
            found: Vec::new(),
            doubt: (!trace.complete).then_some(TOO_COMPLEX),
            misfit: false,
            made: vec![false; trace.accesses.len()],
        };
        block.steps(&trace.steps);
        block
    }

    fn steps(&mut self, steps: &[TraceStep]) {
        for step in steps {
            match step {
                _ if self.budget == 0 => return self.doubt = Some(TOO_COMPLEX),
                TraceStep::Access(at) if self.watched[self.trace.accesses[*at].object] => {
                    self.access(*at)
                }
                TraceStep::Access(_) => {}
                TraceStep::Barrier(at) => self.barrier(*at),
                TraceStep::Loop(trip, body) => self.repeat(*trip, body),
            }
        }
    }

    /// Runs some trips: the first few where barriers order them, else a spread.
    fn repeat(&mut self, trip: u64, body: &[TraceStep]) {
        let trace = self.trace;
        let (mut barriers, mut is_watched) = (Vec::new(), false);
        TraceStep::walk(body, &mut |step| match step {
            TraceStep::Barrier(at) => barriers.push(*at),
            TraceStep::Access(at) => is_watched |= self.watched[trace.accesses[*at].object],
            TraceStep::Loop(..) => {}
        });
        let Trips { geometric, test, recurrences, counted, .. } = &trace.loops[&trip];
        let last = counted.as_ref().and_then(|it| {
            let trips = Sym::binary(BinaryOp::Div, &(&it.last - &it.first), &it.step);
            self.resolved(&trips).evaluate_with(&|id| is_thread(id).then_some(0))
        });
        let spread = match last {
            Some(last @ 2..=33) => vec![0, 1, last],
            Some(last @ 34..) => vec![0, 1, 33, last],
            _ => vec![0, 1, 33],
        };
        let sample: &[i64] = match (*geometric, barriers.is_empty() && recurrences.is_empty()) {
            _ if !is_watched && barriers.is_empty() => return,
            (true, _) => &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10],
            (false, true) => &spread,
            (false, false) => &[0, 1, 2],
        };
        let mut next: Vec<_> =
            recurrences.iter().map(|it| (it.id, self.resolved(&it.first))).collect();
        let (start, mut made) = (self.budget, 0);
        for count in sample {
            // Only the later trips of a doubling stride reach from one warp to another.
            let share =
                if *geometric { start * 2 / 3 } else { MOST_IN_LOOP[usize::from(made > 1)] };
            if start - self.budget > share {
                self.doubt = Some(TOO_COMPLEX);
                break;
            }
            made += 1;
            self.values.insert(trip, *count);
            self.passed.clear();
            self.carried.extend(next);
            if self.resolved(test) == 0.into() {
                return self.end_loop(trip);
            }
            self.budget = self.budget.saturating_sub(1);
            self.steps(body);
            next = recurrences.iter().map(|it| (it.id, self.resolved(&it.next))).collect();
        }
        // Trips that were not run may hold a barrier that these did not.
        self.values.insert(trip, made);
        self.carried.extend(next);
        let varies = |guard: &&Rc<Guard>| trace.varies_with(&guard.condition, &[trip]);
        // Only a barrier at or after the last one met can order a trip's end against what follows the loop.
        let last_met = self.last_met.filter(|at| !geometric && barriers.contains(at));
        let meets_later = barriers.iter().filter(|at| Some(**at) >= last_met).any(|at| {
            let (own, others): (Vec<_>, Vec<_>) =
                trace.barriers[*at].guards.iter().partition(|guard| guard.kind.is_loop());
            let ended = own.iter().any(|guard| self.resolved(&guard.condition) == 0.into());
            !ended && (*geometric || others.iter().any(varies))
        });
        if meets_later {
            self.ledger.clear();
        }
        self.end_loop(trip);
    }

    fn end_loop(&mut self, trip: u64) {
        self.values.remove(&trip);
        self.passed.clear();
        self.trace.loops[&trip].recurrences.iter().for_each(|it| _ = self.carried.remove(&it.id));
    }

    /// A formula at this moment, in terms of the thread and of data.
    fn resolved(&self, formula: &Sym) -> Sym {
        let known = |id: u64| {
            self.values.get(&id).map(|it| Sym::from(*it)).or_else(|| self.carried.get(&id).cloned())
        };
        formula.substitute(&|input| known(input.id))
    }

    /// A formula's value in each thread.
    fn column(&mut self, formula: &Sym) -> Rc<[Option<i64>]> {
        let [x, y, z] = self.shape;
        let fill = |formula: &Sym| {
            let of_thread = |thread: i64| {
                let place = [thread % x, thread / x % y, thread / (x * y)];
                formula.evaluate_with(&|id| {
                    place.get(usize::try_from(id.checked_sub(thread_id(0))?).ok()?).copied()
                })
            };
            // Most formulas follow one axis, or none.
            let period = [z * y * x, y * x, x]
                .into_iter()
                .zip([2, 1, 0])
                .find(|it| uses(formula, |id| id == thread_id(it.1)));
            let first: Vec<_> = (0..period.map_or(1, |it| it.0)).map(of_thread).collect();
            first.into_iter().cycle().take((x * y * z) as usize).collect()
        };
        self.columns.entry(self.resolved(formula)).or_insert_with_key(fill).clone()
    }

    fn runs(&mut self, guards: &[Rc<Guard>], is_atomic: bool) -> Option<Vec<Runs>> {
        let known = self.passed.iter().zip(guards).take_while(|(old, new)| Rc::ptr_eq(&old.0, new));
        self.passed.truncate(known.count());
        let everyone = || vec![Runs::Yes; self.shape.iter().product::<i64>() as usize].into();
        let mut all = self.passed.last().map_or_else(everyone, |it| it.1.clone());
        let is_anyone = |all: &[Runs]| all.iter().any(|runs| *runs != Runs::No);
        for guard in &guards[self.passed.len()..] {
            is_anyone(&all).then_some(())?;
            let condition = self.resolved(&guard.condition).with_values(self.supposed);
            let open =
                if self.trace.taint(&condition).unmodelled { Runs::Unknown } else { Runs::Perhaps };
            if condition != 1.into() {
                let passes = |value: &Option<i64>| {
                    value.map_or(open, |it| if it == 0 { Runs::No } else { Runs::Yes })
                };
                all = all
                    .iter()
                    .zip(self.column(&condition).iter())
                    .map(|(runs, value)| passes(value).min(*runs))
                    .collect();
            }
            self.passed.push((guard.clone(), all.clone()));
        }
        // An atomic expects several threads, whatever picks them.
        let settled =
            |runs: &Runs| if is_atomic && *runs == Runs::Unknown { Runs::Perhaps } else { *runs };
        is_anyone(&all).then(|| all.iter().map(settled).collect())
    }

    fn barrier(&mut self, at: usize) {
        let barrier = &self.trace.barriers[at];
        let Some(runs) =
            self.runs(&barrier.guards, false).filter(|_| barrier.scope != BarrierScope::Fence)
        else {
            return;
        };
        // Unseen code in a loop that the threads share out can make a warp meet, but not the block.
        let picks = |it: &Rc<Guard>| it.kind.is_loop() && uses(&it.condition, is_thread);
        let is_partial =
            barrier.scope == BarrierScope::Possible && barrier.guards.iter().any(picks);
        if barrier.scope != BarrierScope::Warp && !is_partial {
            self.last_met = Some(at);
            return self.ledger.clear();
        }
        for (warp, lanes) in runs.chunks(WARP as usize).enumerate() {
            if lanes.iter().any(|runs| *runs != Runs::No) {
                self.ledger.meet(warp);
            }
        }
    }

    fn access(&mut self, at: usize) {
        let access = &self.trace.accesses[at];
        let Some(runs) = self.runs(&access.guards, matches!(access.action, Action::Atomic)) else {
            return;
        };
        self.budget -= 1;
        self.made[at] = true;
        let loops = self.values.iter().filter(|(id, _)| self.trace.loops.contains_key(id));
        self.moments.push(loops.map(|(id, count)| (*id, *count)).collect());
        let mut touches = self.touches(at, &runs);
        let bytes = access.bytes.evaluate(&self.values).unwrap_or(1);
        // Where every thread would race, it does not matter which of them a condition picks.
        let is_picked = |it: &(Cell, ThreadAccess)| runs[it.1.thread] == Runs::Unknown;
        let clashes =
            |(cell, touch): &(Cell, ThreadAccess)| self.ledger.conflict(*cell, touch).is_some();
        if !access.is_read() || !touches.iter().filter(|it| is_picked(it)).all(clashes) {
            touches.retain(|it| !is_picked(it));
        }
        let mut race: Option<Race> = None;
        for (cell, touch) in &touches {
            let Some(earlier) = self.ledger.conflict(*cell, touch) else { continue };
            let found = self.race(*cell, bytes, &earlier, touch);
            self.misfit |= earlier.stored.is_some() && touch.stored.is_some();
            let is_polled = found.across_trips && earlier.is_atomic && touch.stored.is_none();
            if !is_polled && race.as_ref().is_none_or(|_| !found.is_within_warp()) {
                race = Some(found);
            }
            if race.as_ref().is_some_and(|race| !race.is_within_warp()) {
                break;
            }
        }
        race.into_iter().for_each(|race| self.report(race));
        for (cell, touch) in touches {
            self.misfit |= self.ledger.remember(cell, touch) && uses(&access.offset, is_thread);
        }
    }

    /// What each thread that may run the access touches.
    fn touches(&mut self, at: usize, runs: &[Runs]) -> Vec<(Cell, ThreadAccess)> {
        let trace = self.trace;
        let access = &trace.accesses[at];
        let object = trace.object(access);
        let storage = (object.kind != ObjectKind::DynamicShared).then_some(access.object);
        let end = object.end.as_ref().filter(|_| object.kind == ObjectKind::Shared);
        let end = end.and_then(|end| end.evaluate(&self.values));
        let (offsets, is_wild) = (self.column(&access.offset), is_wild(trace, access));
        let sources: Vec<_> = match &access.action {
            Action::Write(value, _) => {
                value.sources.iter().map(|source| self.column(source)).collect()
            }
            _ => Vec::new(),
        };
        // Two threads store equal values if they copy the same elements, or store the same constant.
        let own = match &access.action {
            Action::Write(_, value) if sources.is_empty() => {
                trace.fingerprint(value, &|_| None).unwrap_or(at as i64)
            }
            _ => -1,
        };
        let mut touches = Vec::with_capacity(runs.len());
        for (thread, (&runs, &offset)) in runs.iter().zip(offsets.iter()).enumerate() {
            let outside = offset.is_some_and(|offset| {
                object.kind.is_shared() && offset < 0 || end.is_some_and(|end| offset >= end)
            });
            self.misfit |= outside && runs == Runs::Yes;
            if runs == Runs::Unknown || runs > Runs::No && offset.is_none() {
                self.doubt = Some("depends on data");
            }
            if runs == Runs::No
                || outside
                || offset.is_none() && (!is_wild || runs == Runs::Unknown)
            {
                continue;
            }
            let origin = sources.iter().fold(own, |all: i64, source| {
                all.wrapping_mul(1_000_003).wrapping_add(source[thread].unwrap_or(thread as i64))
            });
            let touch = ThreadAccess {
                access: at,
                thread,
                moment: self.moments.len() - 1,
                sure: runs == Runs::Yes && offset.is_some(),
                stored: matches!(access.action, Action::Write(..)).then_some(origin),
                is_atomic: matches!(access.action, Action::Atomic),
                meetings: self.ledger.meetings(warp_of(thread)),
            };
            touches.push((Cell { storage, offset }, touch));
        }
        touches
    }

    fn race(&self, cell: Cell, bytes: i64, earlier: &ThreadAccess, later: &ThreadAccess) -> Race {
        let (then, now) = (&self.moments[earlier.moment], &self.moments[later.moment]);
        Race {
            first: (earlier.access, earlier.thread),
            second: (later.access, later.thread),
            element: cell.offset.and_then(|offset| offset.checked_div(bytes)),
            across_trips: then.iter().any(|old| now.iter().any(|new| old.0 == new.0 && old != new)),
            values: self.values.clone(),
            chosen: Vec::new(),
            evidence: match earlier.sure && later.sure {
                true => Evidence::PROVEN,
                false => Doubt::assuming("the data let both accesses happen").into(),
            },
        }
    }

    /// Goes on as if the barrier were there, so that one omission gives one race.
    fn report(&mut self, race: Race) {
        let object = |race: &Race| self.trace.accesses[race.second.0].object;
        if race.is_within_warp() {
            (0..WARP as usize).for_each(|warp| self.ledger.meet(warp));
        } else {
            self.ledger.clear();
        }
        match self.found.iter().position(|found| object(found) == object(&race)) {
            Some(at) if self.found[at].is_within_warp() && !race.is_within_warp() => {
                self.found[at] = race;
            }
            Some(_) => {}
            None => self.found.push(race),
        }
    }
}

/// Whether data alone pick the element, from all of a shared array.
fn is_wild(trace: &Trace, access: &Access) -> bool {
    let is_dynamic = |access: &&Access| trace.object(access).kind == ObjectKind::DynamicShared;
    let starts_at_zero = |access: &Access| {
        let varies = |id| trace.is_index(id) || trace.is_data(id);
        access
            .offset
            .substitute(&|input| varies(input.id).then(Sym::default))
            .as_constant()
            .is_some_and(|start| start.abs() <= 8)
    };
    trace.object(access).kind.is_shared()
        && trace.has_data(&access.offset)
        && (matches!(access.action, Action::Atomic) || !trace.taint(&access.offset).unmodelled)
        && !uses(&access.offset, is_thread)
        && starts_at_zero(access)
        && (!is_dynamic(&access) || trace.accesses.iter().filter(is_dynamic).all(starts_at_zero))
}
