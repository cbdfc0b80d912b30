//! What the inputs of a trace's formulas stand for, and what is known of each.

use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::FxBuildHasher;

use super::trace::{AXES, Guard, Trace, block_id, index_input, is_grid_index, thread_id};
use crate::ir::Name;
use crate::solve::prove::{InputRole, Prover};
use crate::solve::{Input, Origin, Sym, Valuation};

/// A loop, or the range of a section. Its input counts the trips from 0.
#[derive(Clone, Debug, Default)]
pub struct Trips {
    /// Outer loops have lower numbers.
    pub order: usize,
    /// A variable doubles or halves, so the loop is short.
    pub geometric: bool,
    /// Its threads start at different places, as in a grid-stride loop.
    pub strided: bool,
    pub counted: Option<Counted>,
    /// The condition under which a trip is made.
    pub test: Sym,
    /// For the unknowns that each trip computes from those of the trip before.
    pub recurrences: Vec<Recurrence>,
    /// The phases of a team in which a trip starts and ends, if it has a barrier.
    pub phases: Option<(u32, u32)>,
}

#[derive(Clone, Debug)]
pub struct Recurrence {
    pub id: u64,
    pub first: Sym,
    pub next: Sym,
}

/// The values that a counted loop's index takes.
#[derive(Clone, Debug)]
pub struct Counted {
    pub name: Name,
    pub first: Sym,
    pub last: Sym,
    pub step: Sym,
}

impl Counted {
    /// The condition that the trip which the input `id` counts is made.
    pub fn test(&self, id: u64) -> Sym {
        let Counted { first, last, step, .. } = self;
        let index = first + &(step * &index_input(id));
        let downwards = step.constant_term() <= 0 && step.terms().iter().all(|term| term.1 < 0);
        if downwards { index.at_least(last) } else { last.at_least(&index) }
    }
}

/// What a value that is not followed depends on.
#[derive(Clone, Debug, Default)]
pub struct Taint {
    pub origin: Source,
    /// Two threads that agree on all of these get the same value.
    pub sources: Vec<Sym>,
    /// The loops whose trips may see different values.
    pub loops: Vec<u64>,
    /// One bit for each object that was read, by its number modulo 64.
    pub objects: u64,
    /// The device code itself produced it, so the host cannot choose it.
    pub computed: bool,
    /// Nothing is known, not even whether threads agree on it.
    pub unmodelled: bool,
    /// It passed through a real number, so different data may well give one value.
    pub rounded: bool,
}

/// What an input stands for. A value that is computed from it does not inherit that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Source {
    #[default]
    Unknown,
    /// The same in all trips of all loops.
    Fixed,
    /// The count of a loop's trips.
    Index,
    /// An element of this object, which the device code does not change.
    Table(usize),
    /// How far a running index has moved: 0 in its loop's first trip.
    Count,
    /// Computed from data through real numbers.
    Measured,
    /// A local variable that nothing has set.
    Unset,
}

impl Source {
    /// Whether the value depends on data that the source does not show.
    pub fn is_data(self) -> bool {
        !matches!(self, Source::Fixed | Source::Index | Source::Count)
    }
}

/// How a value was computed. Equal functions of equal operands are equal.
#[derive(Debug)]
pub struct Formula {
    pub function: u64,
    pub commutes: bool,
    pub operands: Vec<Sym>,
}

impl Taint {
    const MOST_SOURCES: usize = 16;

    pub fn unmodelled() -> Self {
        Self { unmodelled: true, computed: true, ..Self::default() }
    }

    pub fn computed() -> Self {
        Self { computed: true, ..Self::default() }
    }

    pub fn add_source(&mut self, source: &Sym) {
        if self.sources.contains(source) {
        } else if self.sources.len() < Self::MOST_SOURCES {
            self.sources.push(source.clone());
        } else {
            // With too many sources to list, assume that the value differs for every value of each index.
            let mut indices = Vec::new();
            for source in self.sources.iter().chain([source]) {
                indices.extend(source.inputs().into_iter().filter(|it| it.origin == Origin::Index));
            }
            indices.sort();
            indices.dedup();
            self.sources = indices.into_iter().map(|it| Sym::from(it.clone())).collect();
        }
    }

    pub fn add_loops(&mut self, loops: &[u64]) {
        for id in loops {
            if !self.loops.contains(id) {
                self.loops.push(*id);
            }
        }
    }

    pub fn absorb(&mut self, other: &Taint) {
        other.sources.iter().for_each(|source| self.add_source(source));
        self.add_loops(&other.loops);
        self.objects |= other.objects;
        self.computed |= other.computed;
        self.unmodelled |= other.unmodelled;
        self.rounded |= other.rounded;
    }

    /// All threads see one value, which the host chose.
    pub fn is_size(&self) -> bool {
        self.sources.is_empty() && !self.computed && !self.unmodelled
    }

    pub fn object_bit(object: usize) -> u64 {
        1 << (object % 64)
    }
}

impl Trace {
    /// A thread index, or the trip count of a loop in the device code.
    pub fn is_index(&self, id: u64) -> bool {
        is_grid_index(id) || self.loops.contains_key(&id)
    }

    /// A value that may differ between threads or trips in a way that is not followed.
    pub fn is_data(&self, id: u64) -> bool {
        self.unknowns.get(&id).is_some_and(|taint| !taint.is_size())
    }

    /// A value that is the same throughout the launch.
    pub fn is_size(&self, input: &Input) -> bool {
        input.origin != Origin::Index && !self.is_data(input.id)
    }

    pub fn has_data(&self, value: &Sym) -> bool {
        value.mentions(&|input| self.is_data(input.id))
    }

    pub fn has_index(&self, value: &Sym) -> bool {
        super::trace::uses(value, |id| self.is_index(id))
    }

    /// The value in the first thread of the first block, on the first trip of each loop.
    pub fn at_first(&self, value: &Sym) -> Sym {
        value.substitute(&|input| self.is_index(input.id).then(Sym::default))
    }

    pub fn source(&self, id: u64) -> Source {
        match self.unknowns.get(&id) {
            None if self.loops.contains_key(&id) => Source::Index,
            Some(taint) if taint.loops.is_empty() => Source::Fixed,
            Some(taint) if taint.rounded && (taint.objects != 0 || taint.computed) => {
                Source::Measured
            }
            taint => taint.map_or(Source::Fixed, |taint| taint.origin),
        }
    }

    pub fn taint(&self, value: &Sym) -> Taint {
        let mut taint = Taint { unmodelled: value.mentions(&|_| false), ..Taint::default() };
        let inputs = value.inputs();
        let understood = !taint.unmodelled && !inputs.iter().any(|input| self.is_data(input.id));
        for input in inputs {
            match self.unknowns.get(&input.id) {
                Some(inner) => taint.absorb(inner),
                None if self.is_index(input.id) => {
                    let source = if understood { value.clone() } else { index_input(input.id) };
                    taint.add_source(&source);
                    taint.add_loops(self.loops_of(&input.id));
                }
                None => {}
            }
        }
        taint
    }

    /// The loops whose trips may see different values of an input.
    pub fn loops_of<'a>(&'a self, id: &'a u64) -> &'a [u64] {
        match self.unknowns.get(id) {
            Some(taint) => &taint.loops,
            None if self.loops.contains_key(id) => std::slice::from_ref(id),
            None => &[],
        }
    }

    pub fn varies_with(&self, value: &Sym, loops: &[u64]) -> bool {
        value.mentions(&|input| self.loops_of(&input.id).iter().any(|id| loops.contains(id)))
    }

    /// A number that is the same for two values if they are the same function of the same data.
    /// `known` gives the indices; `None` where the value is not followed that far.
    pub fn fingerprint(&self, value: &Sym, known: &dyn Fn(u64) -> Option<i64>) -> Option<i64> {
        const MOST_NODES: usize = 2000;
        let (mut pending, mut prints) = (value.inputs(), Valuation::new());
        let hash = |what: (u64, &[i64])| (FxBuildHasher.hash_one(what) >> 44) as i64 + 1;
        for _ in 0..MOST_NODES {
            let Some(id) = pending.last().map(|it| it.id) else { return value.evaluate(&prints) };
            let print = match (known(id), self.formulas.get(&id)) {
                (Some(value), _) => value,
                (_, Some(Formula { function, commutes, operands })) => {
                    let mut inputs = operands.iter().flat_map(Sym::inputs);
                    if let Some(missing) = inputs.find(|it| !prints.contains_key(&it.id)) {
                        pending.push(missing);
                        continue;
                    }
                    let values = operands.iter().map(|it| it.evaluate(&prints));
                    let mut values = values.collect::<Option<Vec<_>>>()?;
                    if *commutes {
                        values.sort_unstable();
                    }
                    hash((*function, &values))
                }
                _ if self.is_index(id) || self.is_data(id) => return None,
                _ => hash((id, &[])),
            };
            prints.insert(id, print);
            pending.pop();
        }
        None
    }

    pub fn role(&self, input: &Input) -> InputRole {
        match self.loops.get(&input.id) {
            Some(trips) => InputRole::Index(trips.order + 1),
            None if is_grid_index(input.id) => InputRole::Index(0),
            None if self.is_size(input) => InputRole::Size,
            None => InputRole::Any,
        }
    }

    /// Asks the prover, which knows the launch, the host's facts and these guards.
    pub fn proves<T>(&self, guards: &[Rc<Guard>], ask: impl FnOnce(&mut Prover) -> T) -> T {
        let role = |input: &Input| self.role(input);
        let mut prover = Prover::new(&role);
        let conditions = guards.iter().map(|guard| &guard.condition);
        self.facts().iter().chain(conditions).for_each(|condition| prover.assume(condition));
        for axis in AXES.into_iter().filter(|_| !self.is_region()) {
            let (threads, blocks) = (&self.block[axis], &self.grid[axis]);
            for (count, id) in [(threads, thread_id(axis)), (blocks, block_id(axis))] {
                prover.assume_not_negative(&(&(count - &index_input(id)) + -1));
            }
            // A launch for no elements is nobody's concern.
            if let Some((count, _)) = super::grid::rounded_up(blocks) {
                prover.assume_not_negative(&(&count + -1));
            }
        }
        ask(&mut prover)
    }

    /// Whether `goal >= 0` wherever all the guards hold. Sizes are taken not to be negative.
    pub fn never_negative(&self, goal: &Sym, guards: &[Rc<Guard>]) -> bool {
        Prover::new(&|input| self.role(input)).is_plain(goal)
            || self.proves(guards, |prover| prover.never_negative(goal))
    }
}
