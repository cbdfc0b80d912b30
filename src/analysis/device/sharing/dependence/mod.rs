//! Whether two different iterations can touch one element.

mod guards;
mod proof;
mod search;
#[cfg(test)]
mod tests;

use std::cell::Cell;

use crate::analysis::device::inputs::{Counted, Source};
use crate::analysis::device::trace::{Trace, index_input};
use crate::analysis::device::uses::Use;
use crate::solve::{Input, Sym, Valuation};

/// Marks the second iteration's copy of an input.
const PRIME: u64 = 1 << 63;

pub struct DependenceQuery<'a> {
    pub trace: &'a Trace,
    pub left: &'a Use,
    pub right: &'a Use,
    /// The loops in whose one iteration both accesses happen.
    pub common: &'a [u64],
    /// A loop around each access. In at least one pair, the two are at different trips.
    pub parallel: &'a [(u64, u64)],
    pub effort: &'a Effort,
}

/// The work done for one region, in values tried for an index.
#[derive(Default)]
pub struct Effort(Cell<usize>);

impl Effort {
    const PER_QUESTION: usize = 8;

    fn spend(&self, tries: usize) {
        self.0.set(self.0.get() + tries);
    }

    /// Once searches have cost a lot they get short, which is still enough for a scratch variable.
    fn tries_allowed(&self) -> usize {
        if self.0.get() < 8_000 { 1_000 } else { 48 }
    }

    /// Different accesses are no longer compared with each other.
    pub fn is_spent(&self) -> bool {
        self.0.get() > 40_000
    }
}

#[derive(Debug)]
pub enum Dependence {
    Apart,
    Meet(IterationPair),
    /// The subscripts come from data that differs between the iterations.
    Indirect,
    Undecided,
}

#[derive(Clone, Debug)]
pub struct IterationPair {
    /// Each iteration, as `j = 1, i = n`.
    pub iterations: [String; 2],
    /// The parallel indices in which they differ.
    pub differing: Vec<u64>,
    /// The left iteration comes first in sequential order.
    pub left_first: bool,
    pub condition: DataCondition,
    /// Values of fixed inputs that the guards ask for.
    pub needs: Valuation,
    /// Both store the same function of the same data.
    pub stores_alike: bool,
}

/// What must hold of the data for both accesses to happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DataCondition {
    None,
    /// A comparison of measured values, which many iterations may pass.
    Measured,
    /// A mask or a table, which may have been made to keep the iterations apart.
    Table,
    /// An equality with data, which perhaps only one iteration passes.
    Match,
    /// An equality between data and a loop's own index, as when each iteration owns its entries.
    Owned,
}

impl DependenceQuery<'_> {
    pub fn answer(&self) -> Dependence {
        let Some(pairs) = self.left.meeting(self.right) else { return Dependence::Apart };
        self.effort.spend(Effort::PER_QUESTION);
        let mut equations: Vec<_> = pairs.iter().map(|(a, b)| *a - &self.primed(b)).collect();
        equations.retain(|equation| equation.as_constant() != Some(0));
        // Subscripts alone settle most questions, and sorting the conditions costs more.
        if proof::apart(self, equations.clone(), &[]) {
            return Dependence::Apart;
        }
        let Some(guards) = guards::Constraints::of(self) else { return Dependence::Apart };
        if !(guards.equations.is_empty() && guards.on_indices.is_empty())
            && proof::apart(
                self,
                [equations.as_slice(), &guards.equations].concat(),
                &guards.on_indices,
            )
        {
            return Dependence::Apart;
        }
        let Some(same_data) = self.same_data(&pairs) else { return Dependence::Indirect };
        let is_indirect = !same_data.is_empty();
        equations.extend(same_data);
        if is_indirect && proof::apart(self, equations.clone(), &[]) {
            return Dependence::Indirect;
        }
        match search::meeting(self, &equations, &guards) {
            Dependence::Apart | Dependence::Undecided if is_indirect => Dependence::Indirect,
            answer => answer,
        }
    }

    /// Whether the two iterations may see different values of an input.
    fn differs(&self, id: u64) -> bool {
        self.trace.loops_of(&(id & !PRIME)).iter().any(|id| !self.common.contains(id))
    }

    fn source(&self, id: u64) -> Source {
        self.trace.source(id & !PRIME)
    }

    /// `value` as the second iteration sees it.
    fn primed(&self, value: &Sym) -> Sym {
        let primed = |input: &Input| Input { id: input.id | PRIME, ..input.clone() }.into();
        value.substitute(&|input| self.differs(input.id).then(|| primed(input)))
    }

    /// `value` as the iteration that has the index `id` sees it.
    fn seen_with(&self, id: u64, value: &Sym) -> Sym {
        if id & PRIME == 0 { value.clone() } else { self.primed(value) }
    }

    fn range(&self, id: u64) -> Option<Counted> {
        let Counted { name, first, last, step } =
            self.trace.loops.get(&(id & !PRIME))?.counted.as_ref()?;
        let [first, last, step] = [first, last, step].map(|part| self.seen_with(id, part));
        Some(Counted { name: name.clone(), first, last, step })
    }

    /// The indices of both iterations; the bounds of each mention only those before it.
    fn indices(&self) -> Vec<u64> {
        let own = self.right.loops.iter().filter(|id| !self.common.contains(id));
        self.left.loops.iter().copied().chain(own.map(|id| id | PRIME)).collect()
    }

    /// Equations under which both iterations read the same data for their subscripts; `None` if
    /// they read different data.
    fn same_data(&self, pairs: &[(&Sym, &Sym)]) -> Option<Vec<Sym>> {
        let left = self.data_in(pairs.iter().map(|pair| pair.0));
        if left != self.data_in(pairs.iter().map(|pair| pair.1)) {
            return None;
        }
        let loops = left.iter().flat_map(|id| self.trace.loops_of(id));
        let equal = |id: &u64| {
            let in_both = self.left.loops.contains(id) && self.right.loops.contains(id);
            in_both.then(|| &index_input(*id) - &index_input(id | PRIME))
        };
        loops.filter(|id| !self.common.contains(id)).map(equal).collect()
    }

    /// The varying data in these subscripts.
    fn data_in<'a>(&self, subscripts: impl Iterator<Item = &'a Sym>) -> Vec<u64> {
        let mut data: Vec<_> = subscripts.flat_map(inputs).collect();
        data.retain(|id| self.differs(*id) && self.source(*id).is_data());
        data.sort_unstable();
        data.dedup();
        data
    }
}

fn inputs(value: &Sym) -> Vec<u64> {
    value.inputs().into_iter().map(|input| input.id).collect()
}
