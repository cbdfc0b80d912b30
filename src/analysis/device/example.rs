//! Finds concrete sizes and a concrete thread for which a fault happens.

use std::rc::Rc;

use super::sizes::{Sizes, add_inputs};
use super::trace::{AXES, Guard, Trace, block_id, peer_id, thread_id, uses};
use crate::analysis::device::trace::is_grid_index;
use crate::evidence::Evidence;
use crate::solve::interval::{Interval, Ranges};
use crate::solve::search::{Solution, search};
use crate::solve::{Input, Origin, Sym, Valuation};

const MOST_SIZES: usize = 12;

pub const SIZES_ARE_FREE: &str =
    "the code that sets the sizes, which is out of sight, allows such values";
pub const CONDITIONS_HOLD: &str = "the conditions on the way, whose values are not known, can hold";

#[derive(Clone, Debug)]
pub struct Example {
    /// Sizes and indices.
    pub values: Valuation,
    /// The sizes that were chosen, of those that the fault and the geometry name.
    pub chosen: Vec<Input>,
    pub evidence: Evidence,
    /// The number of blocks was chosen too.
    pub has_open_grid: bool,
    /// It goes away when every size is a multiple of the block.
    pub needs_remainder: bool,
}

impl Example {
    /// Whether it rests on a size that the source leaves to code out of sight.
    pub fn has_unseen_size(&self) -> bool {
        self.evidence.assumptions().any(|it| it == SIZES_ARE_FREE)
    }
}

/// Why there is no example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Miss {
    /// Every thread was ruled out, and no size was chosen.
    Never,
    NotForTheseSizes,
    /// It shows under some choices of sizes, and not under others.
    Sometimes,
    Data,
    TooHard,
}

impl Miss {
    pub fn cause(self) -> &'static str {
        match self {
            Miss::Never | Miss::NotForTheseSizes | Miss::Sometimes => {
                "depends on how unseen sizes relate"
            }
            Miss::Data => "depends on data",
            Miss::TooHard => "too complex",
        }
    }
}

/// Can `fault` be non-zero where all the guards hold?
pub struct ExampleQuery<'a> {
    pub trace: &'a Trace,
    pub guards: Vec<Sym>,
    pub fault: Sym,
    /// The axes on which the code's own guard, not the grid, sets the last thread.
    pub wide: [bool; 3],
    /// One choice of sizes is evidence enough.
    pub any_sizes: bool,
    /// The first thread that shows it is wanted, not the last.
    pub early: bool,
}

impl<'a> ExampleQuery<'a> {
    pub fn new(trace: &'a Trace, guards: &[Rc<Guard>], fault: Sym) -> Self {
        let guards = guards.iter().map(|guard| guard.condition.clone()).collect();
        Self { trace, guards, fault, wide: [false; 3], any_sizes: false, early: false }
    }

    pub fn example(&self) -> Result<Example, Miss> {
        let trace = self.trace;
        if trace.has_data(&self.fault) {
            return Err(Miss::Data);
        }
        let is_uniform = |guard: &&Sym| !guard.mentions(&|input| !trace.is_size(input));
        let (uniform, varying): (Vec<&Sym>, Vec<&Sym>) = self.guards.iter().partition(is_uniform);
        let formulas = std::iter::once(&self.fault).chain(varying.iter().copied());
        let sizes = Sizes::new(trace, formulas, uniform.iter().copied(), self.wide);
        if sizes.free.len() > MOST_SIZES {
            return Err(Miss::TooHard);
        }
        // Code for one size of block says nothing of a launch whose block is not seen.
        let picks_block = |guard: &&Sym| guard.mentions(&|input| sizes.shapes_with(input));
        if trace.site.is_none() && !self.any_sizes && uniform.iter().any(picks_block) {
            return Err(Miss::Sometimes);
        }
        let attempt = SizeSearch { question: self, sizes: &sizes, varying };
        let usual = sizes.shapes()[0];
        let choices = || std::iter::once(sizes.usual()).chain(sizes.extremes());
        let is_exact = sizes.inputs().next().is_none() && !sizes.has_open_grid();
        let values = match attempt.near(&sizes.usual(), usual) {
            Ok(values) => values,
            Err(Some(Miss::NotForTheseSizes)) | Err(None) if is_exact => return Err(Miss::Never),
            Err(_) if self.any_sizes => choices()
                .chain([sizes.largest()])
                .find_map(|c| attempt.near(&c, usual).ok())
                .ok_or(Miss::NotForTheseSizes)?,
            Err(miss) => return Err(miss.unwrap_or(Miss::NotForTheseSizes)),
        };
        if !self.any_sizes && !is_exact {
            let others = sizes.extremes().into_iter().map(|choice| (choice, usual));
            let shapes = sizes.shapes().into_iter().skip(1).map(|shape| (sizes.usual(), shape));
            let mut all = others.chain(shapes);
            if let Some(miss) =
                all.find_map(|(choice, shape)| attempt.near(&choice, shape).err()?)
            {
                return Err(if miss == Miss::NotForTheseSizes { Miss::Sometimes } else { miss });
            }
        }
        let from_user = |input: &Input| input.origin == Origin::User;
        let mut evidence = trace.evidence();
        evidence.assume_if(!sizes.inputs().all(from_user), SIZES_ARE_FREE);
        evidence.assume_if(sizes.has_open_grid(), "a launch has enough blocks");
        let is_opaque = |guard: &&Sym| guard.mentions(&|input| !from_user(input));
        evidence.assume_if(uniform.iter().any(is_opaque), CONDITIONS_HOLD);
        let needs_remainder = !is_exact
            && sizes.round().any(|choice| matches!(attempt.at(&choice, usual), Err(Some(_))));
        let has_open_grid = sizes.has_open_grid();
        Ok(Example { values, chosen: sizes.direct, evidence, has_open_grid, needs_remainder })
    }
}

struct SizeSearch<'a> {
    question: &'a ExampleQuery<'a>,
    sizes: &'a Sizes<'a>,
    varying: Vec<&'a Sym>,
}

/// `Err(None)` when the code does not run at all under the chosen sizes.
type SearchOutcome = Result<Valuation, Option<Miss>>;

impl SizeSearch<'_> {
    /// A choice that happens to fit the block exactly gets a second try.
    fn near(&self, choice: &[i64], shape: [i64; 3]) -> SearchOutcome {
        self.at(choice, shape).or_else(|miss| {
            let next: Vec<_> = choice.iter().map(|size| size + i64::from(*size > 1)).collect();
            if next == choice {
                Err(miss)
            } else {
                self.at(&next, shape).map_err(|later| miss.or(later))
            }
        })
    }

    fn at(&self, choice: &[i64], shape: [i64; 3]) -> SearchOutcome {
        let trace = self.question.trace;
        let mut values = self.sizes.valuation(choice, shape).ok_or(None)?;
        let open_facts =
            self.sizes.conditions.iter().filter(|c| c.mentions(&|i| !trace.is_size(i)));
        let (mut exact, mut inexact): (Vec<_>, Vec<_>) = (self.varying.iter().chain(open_facts))
            .map(|condition| condition.with_values(&values))
            .partition(|condition| !trace.has_data(condition));
        // What holds whatever the data are, as in a loop's first trip, can still be searched.
        let first_trips = trace.loops.keys().map(|trip| (*trip, 0)).collect();
        inexact.retain(|guard| {
            let holds_at_first =
                guard.with_values(&first_trips).as_constant().is_some_and(|v| v != 0);
            !holds_at_first
        });
        let relaxed = self.varying.iter().any(|guard| trace.has_data(guard));
        exact.push(self.question.fault.with_values(&values));
        let ranges = ranges(trace, &exact, &values).ok_or(None)?;
        match search(&exact, ranges.clone(), |id| is_grid_index(id) && !self.question.early) {
            Solution::Found(point) => {
                values.extend(first_trips.into_iter().chain(point).collect::<Valuation>());
                values.extend(zero_indices(&values));
                let holds = |guard: &&Sym| guard.evaluate(&values).is_some_and(|value| value != 0);
                let all_hold = !relaxed || inexact.is_empty() && self.varying.iter().all(holds);
                if all_hold { Ok(values) } else { Err(Some(Miss::Data)) }
            }
            Solution::TooHard => Err(Some(Miss::TooHard)),
            Solution::Never => {
                exact.pop();
                let runs = search(&exact, ranges, |_| false) != Solution::Never;
                Err(runs.then_some(Miss::NotForTheseSizes))
            }
        }
    }
}

/// The thread indices that nothing constrained.
fn zero_indices(values: &Valuation) -> Vec<(u64, i64)> {
    let all = AXES.into_iter().flat_map(|axis| [thread_id(axis), block_id(axis), peer_id(axis)]);
    all.filter(|id| !values.contains_key(id)).map(|id| (id, 0)).collect()
}

/// The range of each index that the conditions mention.
pub fn ranges(trace: &Trace, conditions: &[Sym], values: &Valuation) -> Option<Ranges> {
    let (grid, block) = trace.geometry(values)?;
    let mut inputs = Vec::new();
    conditions.iter().for_each(|condition| add_inputs(&mut inputs, condition));
    let range = |id: u64| {
        let counts = AXES.into_iter().flat_map(|axis| {
            [
                (thread_id(axis), block[axis]),
                (peer_id(axis), block[axis]),
                (block_id(axis), grid[axis]),
            ]
        });
        match (counts.into_iter().find(|count| count.0 == id), trace.loops.get(&id)) {
            (Some((_, count)), _) => Interval(0, count - 1),
            (_, Some(trips)) => Interval(0, if trips.geometric { 31 } else { (1 << 31) - 1 }),
            // The index of a host loop, which the facts bound.
            _ => Interval::ANY,
        }
    };
    Some(inputs.iter().map(|input| (input.id, range(input.id))).collect())
}

/// Whether a formula's value depends on one axis of `blockIdx`.
pub fn follows_axis(value: &Sym, axis: usize) -> bool {
    uses(value, |id| id == block_id(axis))
}
