//! Holds the host analysis against a model of two memories, on random programs.
//!
//! An error is right if some input makes its fault happen, whichever way the coin falls.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::data_programs::{ARRAYS, Act, LENGTH, Step, Style, Test, Use, program, source};
use crate::support::{Finding, Project, assert_none, seeds};

const PROGRAMS_PER_RUN: usize = 250;
const INPUTS: Range<i64> = 0..5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    WrongValue,
    Absent,
    Overtaken,
}

/// Each fault with its step and its array.
type Faults = BTreeSet<(Fault, usize, usize)>;

/// Values are the numbers of the writes that made them, and 0 is none.
#[derive(Default)]
struct Array {
    meant: [u32; LENGTH],
    /// The host's, then the device's.
    copies: [[u32; LENGTH]; 2],
    structured: u32,
    dynamic: u32,
    /// Unfinished work: its queue, its side, its elements, and whether it writes.
    pending: Vec<(u8, usize, Range<usize>, bool)>,
}

const HOST: usize = 0;
const DEVICE: usize = 1;

#[derive(Default)]
struct Model {
    arrays: [Array; ARRAYS.len()],
    k: i64,
    n: i64,
    coin: bool,
    trips: Vec<i64>,
    writes: u32,
    faults: Faults,
}

impl Model {
    fn fault(&mut self, fault: Fault, step: &Step) {
        self.faults.insert((fault, step.id, step.array));
    }

    fn is_present(&self, step: &Step) -> bool {
        self.arrays[step.array].structured + self.arrays[step.array].dynamic > 0
    }

    fn touch(&mut self, step: &Step, side: usize, part: &Range<usize>, write: bool) {
        let pending = &mut self.arrays[step.array].pending;
        let overtakes = pending.iter().any(|(queue, other, elements, writes)| {
            Some(*queue) != step.queue
                && *other == side
                && (write || *writes)
                && elements.start < part.end
                && part.start < elements.end
        });
        pending.extend(step.queue.map(|queue| (queue, side, part.clone(), write)));
        if overtakes {
            self.fault(Fault::Overtaken, step);
        }
    }

    fn sweep(&mut self, step: &Step, side: usize, usage: Use, part: &Range<usize>) {
        self.touch(step, side, part, usage != Use::Read);
        self.writes += 1;
        let array = &mut self.arrays[step.array];
        let is_wrong =
            usage != Use::Write && array.copies[side][part.clone()] != array.meant[part.clone()];
        if usage != Use::Read {
            array.copies[side][part.clone()].fill(self.writes);
            array.meant[part.clone()].fill(self.writes);
        }
        if is_wrong {
            self.fault(Fault::WrongValue, step);
        }
    }

    fn transfer(&mut self, step: &Step, to: usize, part: &Range<usize>) {
        self.touch(step, 1 - to, part, false);
        self.touch(step, to, part, true);
        let copies = &mut self.arrays[step.array].copies;
        part.clone().for_each(|at| copies[to][at] = copies[1 - to][at]);
    }

    fn enter(&mut self, step: &Step, copies: bool) {
        if !self.is_present(step) {
            self.arrays[step.array].copies[DEVICE].fill(0);
            if copies {
                self.transfer(step, DEVICE, &(0..LENGTH));
            }
        }
    }

    /// After a count has gone down.
    fn leave(&mut self, step: &Step, copies: bool) {
        if !self.is_present(step) {
            self.touch(step, DEVICE, &(0..LENGTH), true);
            if copies {
                self.transfer(step, HOST, &(0..LENGTH));
            }
        }
    }

    fn holding(&mut self, step: &Step, copies: [bool; 2], inside: impl FnOnce(&mut Self)) {
        self.enter(step, copies[0]);
        self.arrays[step.array].structured += 1;
        inside(self);
        self.arrays[step.array].structured -= 1;
        self.leave(step, copies[1]);
    }

    fn run(&mut self, steps: &[Step]) {
        steps.iter().for_each(|step| self.step(step));
    }

    fn step(&mut self, step: &Step) {
        match &step.act {
            Act::Host(usage, part) => self.sweep(step, HOST, *usage, part),
            Act::Region { needs_present: true, .. } | Act::Update { .. }
                if !self.is_present(step) =>
            {
                // The program ends here. Later faults are those that it has once this one is mended.
                self.fault(Fault::Absent, step);
                self.step(&Step { act: Act::Enter { copies: true }, queue: None, ..*step });
                self.step(step);
            }
            Act::Region { usage, part, .. } => {
                self.holding(step, [true; 2], |model| model.sweep(step, DEVICE, *usage, part))
            }
            Act::Update { to_host, part } => {
                self.transfer(step, if *to_host { HOST } else { DEVICE }, part)
            }
            Act::Enter { copies } => {
                self.enter(step, *copies);
                self.arrays[step.array].dynamic += 1;
            }
            Act::Exit { .. } if self.arrays[step.array].dynamic == 0 => {}
            Act::Exit { copies, finalize } => {
                let count = &mut self.arrays[step.array].dynamic;
                *count = if *finalize { 0 } else { *count - 1 };
                self.leave(step, *copies);
            }
            Act::Data { copies_in, copies_out, body } => {
                self.holding(step, [*copies_in, *copies_out], |model| model.run(body))
            }
            Act::Wait => self.arrays.iter_mut().for_each(|array| {
                array.pending.retain(|work| step.queue.is_some_and(|queue| queue != work.0))
            }),
            Act::If(test, then, otherwise) => {
                let holds = match *test {
                    Test::KAbove(value) => self.k > value,
                    Test::KIs(value) => self.k == value,
                    Test::NAbove(value) => self.n > value,
                    Test::TripIs(value) => self.trips[0] == value,
                    Test::Coin => self.coin,
                };
                self.run(if holds { then } else { otherwise });
            }
            Act::Loop(trips, body) => {
                for trip in 1..=trips.unwrap_or(self.n) {
                    self.trips.push(trip);
                    self.run(body);
                    self.trips.pop();
                }
            }
            Act::Group(body) => self.run(body),
        }
    }
}

/// The faults that some input makes sure of, and those that can happen at all.
fn faults(steps: &[Step]) -> (Faults, Faults) {
    let (mut sure, mut possible) = (Faults::new(), Faults::new());
    for (k, n) in INPUTS.flat_map(|k| INPUTS.map(move |n| (k, n))) {
        let [heads, tails] = [true, false].map(|coin| {
            let mut model = Model { k, n, coin, ..Model::default() };
            model.run(steps);
            model.faults
        });
        sure.extend(heads.intersection(&tails));
        possible.extend(heads.union(&tails));
    }
    (sure, possible)
}

/// What a finding says, in the model's terms.
fn claim(finding: &Finding, text: &str) -> Option<(Fault, usize, usize)> {
    let fault = match finding.rule.as_str() {
        "stale-host-data" | "stale-device-data" | "uninitialized-device-data" => Fault::WrongValue,
        "data-not-present" => Fault::Absent,
        "missing-wait" => Fault::Overtaken,
        _ => return None,
    };
    let array = ARRAYS.iter().position(|name| *name == finding.symbol)?;
    Some((fault, step_of(finding, text)?, array))
}

/// The step that a finding is about. One that stands at a call shows the step first among its places.
pub fn step_of(finding: &Finding, text: &str) -> Option<usize> {
    finding.places().find_map(|it| text.lines().nth(it.line - 1)?.rsplit_once(" #")?.1.parse().ok())
}

/// The alarms of each seed's program, with its text.
pub fn alarms(seeds: &[u64], has_calls: bool) -> BTreeMap<u64, (String, Vec<Finding>)> {
    let style =
        |seed| Style { in_c: seed % 2 == 1, is_global: seed % 4 < 2, has_calls, is_buried: false };
    alarms_in(seeds, style)
}

fn alarms_in(seeds: &[u64], style: impl Fn(u64) -> Style) -> BTreeMap<u64, (String, Vec<Finding>)> {
    let project = Project::with(&[]);
    let mut found = BTreeMap::new();
    for &seed in seeds {
        let (name, text) = source(seed, style(seed));
        project.write(name, &text);
        found.insert(seed, (text, Vec::new()));
    }
    let report = project.report(&[]);
    assert_eq!(report.gap(), None);
    for finding in report.alarms() {
        let seed = finding.place.path.split('/').next().unwrap().parse().unwrap();
        found.get_mut(&seed).unwrap().1.push(finding.clone());
    }
    found
}

#[test]
fn every_error_is_a_fault_of_the_model() {
    let mut false_errors = Vec::new();
    let [mut errors, mut warnings, mut true_warnings, mut faulty, mut found] = [0; 5];
    for batch in Vec::from_iter(seeds(400)).chunks(PROGRAMS_PER_RUN) {
        for (seed, (text, alarms)) in alarms(batch, true) {
            let (sure, possible) = faults(&program(seed));
            let is_among = |faults: &Faults, finding| {
                claim(finding, &text).is_some_and(|it| faults.contains(&it))
            };
            for finding in alarms.iter().filter(|it| it.severity == "error") {
                errors += 1;
                false_errors
                    .extend((!is_among(&sure, finding)).then(|| format!("{finding}\n{text}")));
            }
            for finding in
                alarms.iter().filter(|it| it.severity == "warning" && it.rule != "unbalanced-data")
            {
                warnings += 1;
                true_warnings += usize::from(is_among(&possible, finding));
            }
            for array in BTreeSet::from_iter(possible.iter().map(|fault| fault.2)) {
                faulty += 1;
                found += usize::from(
                    alarms.iter().any(|it| it.symbol == ARRAYS[array] && is_among(&possible, it)),
                );
            }
        }
    }
    println!(
        "{errors} errors, {} false; {true_warnings} of {warnings} warnings true; {found} of {faulty} faulty arrays found",
        false_errors.len()
    );
    false_errors.sort_by_key(String::len);
    assert_none(&false_errors[..false_errors.len().min(5)]);
    assert!(2 * found > faulty, "silence must not pass for soundness");
}

#[test]
fn summaries_find_the_faults_that_lie_too_deep_to_run() {
    let style =
        |seed| Style { in_c: false, is_global: seed % 2 == 0, has_calls: true, is_buried: true };
    let [mut alarms, mut true_alarms, mut faulty, mut found] = [0; 4];
    let mut false_alarms = Vec::new();
    for batch in Vec::from_iter(seeds(120)).chunks(PROGRAMS_PER_RUN) {
        for (seed, (_, findings)) in alarms_in(batch, style) {
            let possible = faults(&program(seed)).1;
            let arrays = BTreeSet::from_iter(possible.iter().map(|fault| ARRAYS[fault.2]));
            for finding in findings.iter().filter(|it| it.rule != "unbalanced-data") {
                alarms += 1;
                match arrays.contains(finding.symbol.as_str()) {
                    true => true_alarms += 1,
                    false => false_alarms.push(finding.to_string()),
                }
            }
            faulty += arrays.len();
            found +=
                arrays.iter().filter(|name| findings.iter().any(|it| it.symbol == **name)).count();
        }
    }
    println!(
        "{true_alarms} of {alarms} alarms are on faulty arrays; {found} of {faulty} faulty arrays found"
    );
    assert!(10 * true_alarms >= 9 * alarms, "{false_alarms:#?}");
    assert!(2 * found > faulty, "silence must not pass for soundness");
}
