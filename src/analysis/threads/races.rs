//! Runs the accesses of one block between its barriers, to find threads that exchange data unordered.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::sizes::{Sizes, with_values};
use super::trace::{
    AXES, Access, Action, Guard, ObjectKind, Scope, Step, Trace, WARP, block_id, is_thread,
    thread_id, uses,
};
use crate::analysis::symbolic::{Origin, Sym, Valuation};

/// How many accesses one run may make, each by all threads.
const MOST_ACCESSES: usize = 400;
const MOST_READERS: usize = 6;

#[derive(Clone, Debug)]
pub struct Race {
    /// Two accesses, in the order in which they ran, and the number of the thread that made each.
    pub first: (usize, usize),
    pub second: (usize, usize),
    /// In elements from the start of the array, unless data choose it.
    pub element: Option<i64>,
    pub across_trips: bool,
    pub values: Valuation,
    /// The block is the launch's own, and no condition or size was assumed.
    pub certain: bool,
}

impl Race {
    pub fn is_within_warp(&self) -> bool {
        warp_of(self.first.1) == warp_of(self.second.1)
    }
}

pub struct Races {
    /// At most one for each array.
    pub found: Vec<Race>,
    /// Why some may have been missed.
    pub doubt: Option<&'static str>,
}

pub fn races(trace: &Trace) -> Races {
    let watched = watched(trace);
    let accesses = || trace.accesses.iter().filter(|access| watched[access.object]);
    if accesses().next().is_none() {
        return Races { found: Vec::new(), doubt: None };
    }
    let guards =
        accesses().flat_map(|a| &a.guards).chain(trace.barriers.iter().flat_map(|b| &b.guards));
    let formulas = accesses().map(|access| &access.offset).chain(guards.map(|g| &g.condition));
    let sizes = Sizes::new(trace, formulas, [], [false; 3]);
    let run =
        |choice: &[i64], shape| Some(Block::run(trace, &watched, sizes.valuation(choice, shape)?));
    let usual: Vec<_> = sizes.usual().iter().map(|size| size + 1200).collect();
    let fitting = sizes.shapes().iter().find_map(|shape| {
        let block = run(&usual, *shape)?;
        (!sizes.shapes_block() || !block.misfit).then_some((block, *shape))
    });
    let Some((block, shape)) = fitting else {
        return Races { found: Vec::new(), doubt: Some("block size not seen") };
    };
    let mut found = block.found;
    let is_open = |value: &Sym| value.mentions(&|i| trace.is_size(i) && i.origin != Origin::User);
    let pair = |race: &Race| [race.first.0, race.second.0].map(|at| &trace.accesses[at]);
    found.retain(|race| !sizes.shapes_block() || !race.is_within_warp());
    for race in &mut found {
        let guards = pair(race).into_iter().flat_map(|access| &access.guards);
        race.certain &= !sizes.shapes_block() && !guards.into_iter().any(|g| is_open(&g.condition));
    }
    // Where sizes place the elements, the race must not rest on how they relate.
    let mut doubt = block.doubt.or(sizes.shapes_block().then_some("block size not seen"));
    let is_placed =
        |race: &Race| pair(race).iter().any(|a| a.offset.mentions(&|i| sizes.free.contains(i)));
    if found.iter().any(is_placed) {
        let large =
            sizes.extremes().into_iter().filter(|choice| choice.iter().all(|size| *size > 1));
        for other in large.take(8).filter_map(|choice| run(&choice, shape)) {
            let recurs = |race: &Race| other.found.iter().any(|o| o.second.0 == race.second.0);
            let ran =
                |race: &Race| [race.first.0, race.second.0].iter().all(|at| other.crowded[*at]);
            found.retain(|race| !is_placed(race) || recurs(race) || !ran(race));
        }
        found.iter_mut().for_each(|race| race.certain &= !is_placed(race));
        doubt = doubt.or(Some("depends on how unseen sizes relate"));
    }
    Races { found, doubt }
}

/// The objects that threads might exchange data through.
fn watched(trace: &Trace) -> Vec<bool> {
    let mut watched: Vec<_> = trace.objects.iter().map(|object| object.kind.is_shared()).collect();
    for write in trace.accesses.iter().filter(|access| matches!(access.action, Action::Write(_))) {
        let elsewhere = |other: &Access| {
            other.object == write.object
                && other.offset != write.offset
                && matches!(other.action, Action::Read)
        };
        watched[write.object] |=
            trace.object(write).kind == ObjectKind::Global && trace.accesses.iter().any(elsewhere);
    }
    watched
}

fn warp_of(thread: usize) -> usize {
    thread / WARP as usize
}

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

#[derive(Clone, Copy)]
struct Touch {
    access: usize,
    thread: usize,
    sure: bool,
    /// How many warp barriers its warp had passed, and how many trips had begun.
    meetings: usize,
    trips: usize,
}

#[derive(Default)]
struct Element {
    /// The threads that made the latest write.
    writers: Vec<Touch>,
    readers: Vec<Touch>,
}

struct Block<'a> {
    trace: &'a Trace,
    watched: &'a [bool],
    values: Valuation,
    shape: [i64; 3],
    columns: FxHashMap<Sym, Rc<[Option<i64>]>>,
    /// By storage and offset, since the last barrier. No offset stands for one chosen by data.
    elements: FxHashMap<(usize, Option<i64>), Element>,
    meetings: Vec<usize>,
    trips: usize,
    budget: usize,
    found: Vec<Race>,
    doubt: Option<&'static str>,
    /// The block does not suit the kernel's arrays, so it was a wrong guess.
    misfit: bool,
    /// The accesses that some thread made, with the whole block taking part in the run.
    crowded: Vec<bool>,
}

impl<'a> Block<'a> {
    fn run(trace: &'a Trace, watched: &'a [bool], mut values: Valuation) -> Self {
        let shape = trace.geometry(&values).map_or([1; 3], |(_, block)| block);
        values.extend(AXES.map(|axis| (block_id(axis), 0)));
        let mut block = Block {
            trace,
            watched,
            values,
            shape,
            columns: FxHashMap::default(),
            elements: FxHashMap::default(),
            meetings: vec![0; WARP as usize],
            trips: 0,
            budget: MOST_ACCESSES,
            found: Vec::new(),
            doubt: (!trace.complete).then_some("too complex"),
            misfit: false,
            crowded: vec![false; trace.accesses.len()],
        };
        block.steps(&trace.steps);
        block
    }

    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                _ if self.budget == 0 => return self.doubt = Some("too complex"),
                Step::Access(at) if self.watched[self.trace.accesses[*at].object] => {
                    self.access(*at)
                }
                Step::Access(_) => {}
                Step::Barrier(at) => self.barrier(*at),
                Step::Loop(trip, body) => self.repeat(*trip, body),
            }
        }
    }

    /// Runs some trips: the first few where barriers order them, else a spread.
    fn repeat(&mut self, trip: u64, body: &[Step]) {
        let mut barriers = Vec::new();
        barriers_in(body, &mut barriers);
        let geometric = self.trace.loops.get(&trip).is_some_and(|trips| trips.geometric);
        let sample: &[i64] = match (geometric, barriers.is_empty()) {
            (true, _) => &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10],
            (false, true) => &[0, 1, 33],
            (false, false) => &[0, 1, 2],
        };
        for count in sample {
            self.values.insert(trip, *count);
            self.trips += 1;
            self.budget = self.budget.saturating_sub(1);
            self.steps(body);
        }
        // If the loop goes on, its last trips are not seen, so nothing is known to be pending.
        self.values.insert(trip, sample.len() as i64);
        let trace = self.trace;
        let goes_on = |at: &usize| {
            let guards = trace.barriers[*at]
                .guards
                .iter()
                .filter(|g| g.kind == super::trace::GuardKind::Loop);
            guards
                .map(|guard| with_values(&guard.condition, &self.values))
                .all(|c| c.as_constant() != Some(0))
        };
        let is_regular = |at: &usize| {
            let guards = trace.barriers[*at]
                .guards
                .iter()
                .filter(|g| g.kind != super::trace::GuardKind::Loop);
            !guards.into_iter().any(|guard| uses(&guard.condition, |id| id == trip))
        };
        if barriers.iter().any(goes_on) && (geometric || !barriers.iter().all(is_regular)) {
            self.elements.clear();
        }
        self.values.remove(&trip);
    }

    /// A formula's value in each thread.
    fn column(&mut self, formula: &Sym) -> Rc<[Option<i64>]> {
        let [x, y, z] = self.shape;
        let formula = with_values(formula, &self.values);
        let fill = |formula: &Sym| {
            let mut indices = Valuation::new();
            let of_thread = |thread: i64| {
                indices.extend([0, 1, 2].map(thread_id).into_iter().zip([
                    thread % x,
                    thread / x % y,
                    thread / (x * y),
                ]));
                formula.evaluate(&indices)
            };
            (0..x * y * z).map(of_thread).collect()
        };
        self.columns.entry(formula).or_insert_with_key(fill).clone()
    }

    fn runs(&mut self, guards: &[Rc<Guard>]) -> Vec<Runs> {
        let mut runs = vec![Runs::Yes; self.shape.iter().product::<i64>() as usize];
        for guard in guards {
            let taint = self.trace.taint(&guard.condition);
            let undecided = if taint.murky { Runs::Unknown } else { Runs::Perhaps };
            let column = self.column(&guard.condition);
            for (runs, value) in runs.iter_mut().zip(column.iter()) {
                *runs = (*runs)
                    .min(value.map_or(undecided, |v| if v == 0 { Runs::No } else { Runs::Yes }));
            }
            if runs.iter().all(|runs| *runs == Runs::No) {
                break;
            }
        }
        runs
    }

    fn barrier(&mut self, at: usize) {
        let barrier = &self.trace.barriers[at];
        let runs = self.runs(&barrier.guards);
        for (warp, lanes) in runs.chunks(WARP as usize).enumerate() {
            if lanes.iter().any(|runs| *runs != Runs::No) {
                self.meetings[warp] += 1;
                if barrier.scope != Scope::Warp {
                    return self.elements.clear();
                }
            }
        }
    }

    fn access(&mut self, at: usize) {
        let trace = self.trace;
        let access = &trace.accesses[at];
        let runs = self.runs(&access.guards);
        if runs.iter().all(|runs| *runs == Runs::No) {
            return;
        }
        self.budget -= 1;
        self.crowded[at] = true;
        let object = trace.object(access);
        let storage =
            if object.kind == ObjectKind::DynamicShared { usize::MAX } else { access.object };
        let end = object.end.as_ref().filter(|_| object.kind == ObjectKind::Shared);
        let end = end.and_then(|end| end.evaluate(&self.values));
        let offsets = self.column(&access.offset);
        // Data pick from the whole array only if nothing else in the subscript does.
        let is_wild = object.kind.is_shared()
            && object.kind != ObjectKind::DynamicShared
            && !trace.taint(&access.offset).murky
            && !uses(&access.offset, is_thread);
        let mut race: Option<Race> = None;
        let mut touches = Vec::new();
        for (thread, (runs, offset)) in runs.iter().zip(offsets.iter()).enumerate() {
            let outside = offset.is_some_and(|o| {
                object.kind.is_shared() && o < 0 || end.is_some_and(|end| o >= end)
            });
            self.misfit |= outside && *runs == Runs::Yes;
            if *runs == Runs::Unknown || *runs > Runs::No && offset.is_none() {
                self.doubt = Some("depends on data");
            }
            if *runs < Runs::Perhaps || outside || offset.is_none() && !is_wild {
                continue;
            }
            let sure = *runs == Runs::Yes && offset.is_some();
            let meetings = self.meetings[warp_of(thread)];
            let touch = Touch { access: at, thread, sure, meetings, trips: self.trips };
            touches.push((*offset, touch));
            if race.as_ref().is_none_or(Race::is_within_warp)
                && let Some(found) = self.conflict(storage, *offset, touch)
            {
                race = race.filter(|_| found.is_within_warp()).or(Some(found));
            }
        }
        if let Some(race) = race {
            self.report(race);
        }
        touches.into_iter().for_each(|(offset, touch)| self.remember(storage, offset, touch));
    }

    fn conflict(&self, storage: usize, offset: Option<i64>, touch: Touch) -> Option<Race> {
        let action = |touch: &Touch| &self.trace.accesses[touch.access].action;
        let clashes = |earlier: &&Touch| {
            let ordered = warp_of(earlier.thread) == warp_of(touch.thread)
                && earlier.meetings != touch.meetings;
            let compatible = matches!(
                (action(earlier), action(&touch)),
                (Action::Atomic, Action::Atomic) | (Action::Read, Action::Read)
            );
            let same_store = earlier.access == touch.access && earlier.trips == touch.trips;
            earlier.thread != touch.thread
                && !ordered
                && !compatible
                && !same_store
                && (earlier.sure || touch.sure)
        };
        let earlier_in = |element: &'_ Element| -> Option<Touch> {
            // A thread that stored the value itself does not wait for the others that did.
            let own = element
                .writers
                .iter()
                .any(|w| w.thread == touch.thread && matches!(action(w), Action::Write(_)));
            let writers = element.writers.iter().filter(|_| !own);
            let all = writers.chain(&element.readers).filter(clashes);
            all.max_by_key(|earlier| warp_of(earlier.thread) != warp_of(touch.thread)).copied()
        };
        let earlier = match offset {
            Some(_) => {
                [offset, None].iter().find_map(|at| earlier_in(self.elements.get(&(storage, *at))?))
            }
            // Any element will do, so the first thread of each warp looks at a few.
            None if touch.thread % WARP as usize == 0 => {
                let bytes = self.trace.accesses[touch.access].bytes.evaluate(&self.values)?;
                [0, 1, 32, 63].iter().find_map(|at| {
                    earlier_in(self.elements.get(&(storage, Some(bytes.checked_mul(*at)?)))?)
                })
            }
            None => None,
        }?;
        let bytes = self.trace.accesses[touch.access].bytes.evaluate(&self.values);
        Some(Race {
            first: (earlier.access, earlier.thread),
            second: (touch.access, touch.thread),
            element: offset.zip(bytes).and_then(|(offset, bytes)| offset.checked_div(bytes)),
            across_trips: earlier.trips != touch.trips,
            values: self.values.clone(),
            certain: earlier.sure && touch.sure,
        })
    }

    /// Goes on as if the barrier were there, so that one omission gives one race.
    fn report(&mut self, race: Race) {
        let object = |race: &Race| self.trace.accesses[race.second.0].object;
        if race.is_within_warp() {
            self.meetings.iter_mut().for_each(|count| *count += 1);
        } else {
            self.elements.clear();
        }
        match self.found.iter().position(|found| object(found) == object(&race)) {
            Some(at) if self.found[at].is_within_warp() && !race.is_within_warp() => {
                self.found[at] = race
            }
            Some(_) => {}
            None => self.found.push(race),
        }
    }

    fn remember(&mut self, storage: usize, offset: Option<i64>, touch: Touch) {
        let access = &self.trace.accesses[touch.access];
        let element = self.elements.entry((storage, offset)).or_default();
        if matches!(access.action, Action::Read) {
            let alike = |r: &&Touch| {
                warp_of(r.thread) == warp_of(touch.thread) && r.meetings == touch.meetings
            };
            let mut peers = element.readers.iter().filter(alike).map(|reader| reader.thread);
            if peers.next().is_none_or(|thread| thread != touch.thread && peers.next().is_none()) {
                element.readers.drain(..element.readers.len().saturating_sub(MOST_READERS));
                element.readers.push(touch);
            }
            return;
        }
        element.writers.retain(|other| (other.access, other.trips) == (touch.access, touch.trips));
        let is_store = matches!(access.action, Action::Write(_)) && offset.is_some();
        let repeats = is_store && touch.sure && element.writers.iter().any(|other| other.sure);
        self.misfit |= repeats && uses(&access.offset, is_thread);
        if is_store
            || element
                .writers
                .last()
                .is_none_or(|last| warp_of(last.thread) != warp_of(touch.thread))
        {
            element.writers.push(touch);
        }
    }
}

fn barriers_in(steps: &[Step], found: &mut Vec<usize>) {
    for step in steps {
        match step {
            Step::Barrier(at) => found.push(*at),
            Step::Loop(_, body) => barriers_in(body, found),
            Step::Access(_) => {}
        }
    }
}
