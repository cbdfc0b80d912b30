//! Looks for two iterations that meet whatever the sizes are.
//!
//! Fixed inputs get large unrelated values, twice, in opposite orders. A meeting counts only if it
//! is found both times, with each index near a bound or near its value in the other iteration, so that no accident such as
//! a leading dimension smaller than a row can make one.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::guards::Constraints;
use super::{Dependence, DependenceQuery, IterationPair, PRIME, inputs};
use crate::analysis::device::inputs::{Counted, Source};
use crate::analysis::device::uses::Use;
use crate::solve::{Atom, Op, Sym, Valuation};

/// Every trip of a loop this short is tried, and an index this close to another is near it.
const NEAR: i64 = 8;
/// A loop whose bounds are unknown gets at least this many trips.
const LONG: i64 = 40;
/// Half of the least value that a size is given.
const FAR: u64 = 60;
const MOST_BOUND_CHARS: usize = 40;

struct LoopIndex {
    id: u64,
    range: Counted,
    /// From its first value to its last.
    length: Sym,
    /// Its end comes from data, so only its first trips are sure to happen.
    open_ended: bool,
    /// A constant stride makes room for its trips, so it may have no more than fit.
    packed: bool,
    /// Nothing but its own range depends on its value.
    idle: bool,
    /// The equations and guards in which it is the last index.
    equations: Vec<Sym>,
    guards: Vec<Sym>,
}

struct PairSearch<'a> {
    question: &'a DependenceQuery<'a>,
    indices: &'a [LoopIndex],
    /// The place in `indices` from which the two iterations can be told apart.
    told_apart: usize,
    moduli: &'a [Sym],
    values: Valuation,
    tries: usize,
    /// Every value of every index was tried.
    exhaustive: bool,
}

pub fn meeting(question: &DependenceQuery, equations: &[Sym], guards: &Constraints) -> Dependence {
    let mut equations = [equations, &guards.equations].concat();
    let mut conditions = guards.on_indices.clone();
    let indices = indices(question, &mut equations, &mut conditions);
    let mut moduli = Vec::new();
    for equation in indices.iter().flat_map(|index| &index.equations) {
        equation.has_atom(&mut |atom| {
            moduli.extend(modulus(atom));
            false
        });
    }
    let (sizes, switches) = other_inputs(question, &indices, &equations);
    let last_parallel = question.parallel.last().map(|(_, right)| right | PRIME);
    let told_apart = indices.iter().position(|index| Some(index.id) == last_parallel).unwrap_or(0);
    let mut exhaustive = sizes.is_empty() && switches.is_empty();
    let mut attempt = |reversed: bool, switch: Option<i64>| {
        let inputs = || sizes.iter().chain(&switches);
        let rank = |id: u64| inputs().position(|other| other & !PRIME == id & !PRIME).unwrap_or(0);
        let size = |id: &u64| match question.source(*id) {
            Source::Count => (*id, 0),
            _ => (*id, generic(rank(*id), reversed)),
        };
        let mut values: Valuation = inputs().map(size).collect();
        values.extend(switches.iter().filter_map(|id| Some((*id, switch?))));
        values.extend(&guards.pinned);
        let mut search = PairSearch {
            question,
            indices: &indices,
            told_apart,
            moduli: &moduli,
            values,
            tries: 0,
            exhaustive: true,
        };
        search.lengthen_loops(&guards.pinned);
        let holds = equations.iter().all(|equation| equation.evaluate(&search.values) == Some(0));
        let found = holds && search.extend(0);
        exhaustive &= search.exhaustive;
        question.effort.spend(search.tries);
        found.then(|| search.describe(guards)).flatten()
    };
    let settings = if switches.is_empty() { &[None][..] } else { &[None, Some(0), Some(1)] };
    match settings
        .iter()
        .find_map(|switch| attempt(true, *switch).and_then(|_| attempt(false, *switch)))
    {
        Some(meeting) => Dependence::Meet(meeting),
        None if exhaustive && guards.complete => Dependence::Apart,
        None => Dependence::Undecided,
    }
}

/// Hands each equation and guard to its last index. Equations with none are left in `equations`.
fn indices(
    question: &DependenceQuery,
    equations: &mut Vec<Sym>,
    guards: &mut Vec<Sym>,
) -> Vec<LoopIndex> {
    let parallel = question.parallel.iter().flat_map(|(left, right)| [*left, right | PRIME]);
    let mut needed: Vec<_> =
        equations.iter().chain(&*guards).flat_map(inputs).chain(parallel).collect();
    let is_data = |value: &Sym| value.mentions(&|input| question.source(input.id).is_data());
    let packed: Vec<_> = equations.iter().flat_map(below_constant_stride).collect();
    let mut indices = Vec::new();
    for id in question.indices().into_iter().rev() {
        let counted = question.range(id);
        let is_uncounted = counted.is_none();
        let trips =
            Counted { name: "trip".into(), first: 0.into(), last: 0.into(), step: 1.into() };
        let range = counted.unwrap_or(trips);
        let length = &range.last - &range.first;
        let (idle, open_ended) =
            (!needed.contains(&id), is_uncounted || is_data(&length) || is_data(&range.step));
        if !(idle && open_ended) {
            needed.extend(
                [&length, &range.step].into_iter().filter(|_| !open_ended).flat_map(inputs),
            );
            let take = |all: &mut Vec<Sym>| {
                all.extract_if(.., |one| one.mentions(&|input| input.id == id)).collect()
            };
            let is_sized = length.mentions(&|input| question.source(input.id) != Source::Index);
            let packed = packed.contains(&id) && is_sized;
            indices.push(LoopIndex {
                id,
                packed,
                range,
                length,
                open_ended,
                idle,
                equations: take(equations),
                guards: take(guards),
            });
        }
    }
    indices.reverse();
    indices
}

/// The inputs such as `k` in `6*i + k`, whose loop presumably stops short of the next `i`.
fn below_constant_stride(equation: &Sym) -> Vec<u64> {
    let slope = |id: u64| Some((id, equation.linear_in(id)?.0.as_constant()?.unsigned_abs()));
    let slopes: Vec<_> = inputs(equation).into_iter().filter_map(slope).collect();
    let is_below = |(id, slope): &&(u64, u64)| {
        slopes.iter().any(|(other, larger)| larger > slope && other & !PRIME != id & !PRIME)
    };
    slopes.iter().filter(is_below).map(|(id, _)| *id).collect()
}

/// The inputs other than indices: those in bounds or subscripts, and those in guards alone.
fn other_inputs(
    question: &DependenceQuery,
    indices: &[LoopIndex],
    equations: &[Sym],
) -> (Vec<u64>, Vec<u64>) {
    let others = |values: &mut dyn Iterator<Item = &Sym>| -> Vec<u64> {
        values.flat_map(inputs).filter(|id| indices.iter().all(|index| index.id != *id)).collect()
    };
    let parts = indices
        .iter()
        .flat_map(|index| [&index.length, &index.range.step].into_iter().chain(&index.equations));
    let sizes = others(&mut parts.chain(equations));
    let mut switches = others(&mut indices.iter().flat_map(|index| &index.guards));
    switches.retain(|id| !sizes.contains(id) && !question.differs(*id));
    (sizes, switches)
}

fn generic(rank: usize, reversed: bool) -> i64 {
    let mixed = FxBuildHasher.hash_one(FxBuildHasher.hash_one(rank + 1) >> 7);
    let value = 120 + ((mixed >> 20) % 1700) as i64;
    if reversed { 218_400 / value + value % 7 } else { value }
}

/// The distance at which an operation gives the same result again.
fn modulus(atom: &Atom) -> Option<Sym> {
    let Atom::Apply(apply) = atom else { return None };
    match (apply.op, apply.operands.as_slice()) {
        (Op::Rem, [_, divisor]) => Some(divisor.clone()),
        (Op::BitAnd, [a, b]) => {
            Some(Sym::from(a.as_constant().or(b.as_constant())?.checked_add(1)?))
        }
        _ => None,
    }
}

impl PairSearch<'_> {
    /// How many trips the loop is taken to make.
    fn count(&self, index: &LoopIndex) -> Option<i64> {
        if index.open_ended {
            return Some(if self.is_parallel(index.id) { 3 } else { 1 });
        }
        let step = index.range.step.evaluate(&self.values)?;
        Some(index.length.evaluate(&self.values)?.checked_add(step)?.checked_div(step)?.max(0))
    }

    fn is_parallel(&self, id: u64) -> bool {
        self.question.parallel.iter().any(|(left, right)| *left == id || right | PRIME == id)
    }

    /// Raises a fixed input wherever a loop such as `lo:hi` would be short or empty.
    fn lengthen_loops(&mut self, pinned: &Valuation) {
        for index in self.indices {
            if let Some((id, value)) = self.lengthened(index, pinned) {
                self.values.insert(id, value);
            }
            self.values.insert(index.id, 0);
        }
    }

    fn lengthened(&self, index: &LoopIndex, pinned: &Valuation) -> Option<(u64, i64)> {
        self.count(index).filter(|count| !index.open_ended && *count < LONG)?;
        let step = index.range.step.evaluate(&self.values)?;
        let length = &index.length * step.signum();
        let order = self.question.trace.loops.get(&(index.id & !PRIME))?.order;
        let wanted = step.checked_abs()?.checked_mul(LONG + order as i64 % 23)?;
        let lacking = wanted.checked_sub(length.evaluate(&self.values)?)?;
        inputs(&length).into_iter().find_map(|id| {
            let is_free =
                matches!(self.question.source(id), Source::Fixed) && !pinned.contains_key(&id);
            let raised = match length.linear_in(id) {
                Some((slope, _)) => {
                    lacking / slope.evaluate(&self.values).filter(|it| *it > 0)? + 1
                }
                // A batch that ends at `min(first + size, n)` is full once `n` is large.
                None => 1 << 32,
            };
            let mut values = self.values.clone();
            values.insert(id, self.values.get(&id)?.checked_add(raised)?);
            let is_longer = length.evaluate(&values)? > length.evaluate(&self.values)?;
            (is_free && is_longer).then(|| (id, values[&id]))
        })
    }

    fn extend(&mut self, at: usize) -> bool {
        let Some(index) = self.indices.get(at) else { return true };
        for value in self.candidates(index) {
            self.tries += 1;
            if self.tries > self.question.effort.tries_allowed() {
                self.exhaustive = false;
                return false;
            }
            self.values.insert(index.id, value);
            let fits = index.equations.iter().all(|one| one.evaluate(&self.values) == Some(0))
                && index
                    .guards
                    .iter()
                    .all(|one| one.evaluate(&self.values).is_some_and(|holds| holds != 0))
                && (at != self.told_apart
                    || self.trips().is_some_and(|[left, right]| left != right));
            if fits && self.extend(at + 1) {
                return true;
            }
        }
        false
    }

    /// How far each iteration is into its parallel loops.
    fn trips(&self) -> Option<[Vec<i64>; 2]> {
        let trip = |id: u64| self.values.get(&id).copied();
        let pairs = self.question.parallel.iter();
        let left = pairs.clone().map(|(left, _)| trip(*left)).collect::<Option<_>>()?;
        Some([left, pairs.map(|(_, right)| trip(right | PRIME)).collect::<Option<_>>()?])
    }

    fn candidates(&mut self, index: &LoopIndex) -> Vec<i64> {
        let Some(trips) = self.count(index) else {
            self.exhaustive = false;
            return Vec::new();
        };
        self.exhaustive &= !index.open_ended && !index.packed;
        let trips = if index.packed { trips.min(2) } else { trips };
        let last = (trips - 1).max(0);
        let primed =
            self.values.get(&(index.id & !PRIME)).copied().filter(|_| index.id & PRIME != 0);
        let solved = index.equations.iter().find_map(|one| Some((one, self.root(one, index.id)?)));
        let mut candidates = match solved {
            _ if index.idle => vec![0],
            Some((equation, root)) => {
                let near = |anchor: i64| root.abs_diff(anchor) <= NEAR as u64;
                let is_sure = [0, last].into_iter().chain(primed).any(near)
                    || self.scales_with(equation, index);
                if is_sure { vec![root] } else { Vec::new() }
            }
            None if trips <= NEAR => (0..trips).collect(),
            None => {
                self.exhaustive = false;
                self.likely(index, last, primed)
            }
        };
        let mut seen = rustc_hash::FxHashSet::default();
        candidates.retain(|trip| (0..trips).contains(trip) && seen.insert(*trip));
        candidates
    }

    fn likely(&self, index: &LoopIndex, last: i64, primed: Option<i64>) -> Vec<i64> {
        let around = |middle: i64| [0, 1, -1, 2].map(|trips| middle.saturating_add(trips));
        let edges = index
            .guards
            .iter()
            .filter_map(|guard| self.root(guard.as_apply()?.1.first()?, index.id));
        let repeats = self
            .moduli
            .iter()
            .filter_map(|modulus| primed?.checked_add(modulus.evaluate(&self.values)?));
        primed.into_iter().chain([0, last]).chain(edges).flat_map(around).chain(repeats).collect()
    }

    /// The value of `id` at which `value` is zero, or next to that.
    fn root(&self, value: &Sym, id: u64) -> Option<i64> {
        let (slope, rest) = value.linear_in(id)?;
        rest.evaluate(&self.values)?.checked_neg()?.checked_div(slope.evaluate(&self.values)?)
    }

    /// Whether `equation` has no size but those of the loop's own bounds, as `n / 2` in `1:n`.
    fn scales_with(&self, equation: &Sym, index: &LoopIndex) -> bool {
        let own = inputs(&index.length);
        let is_index =
            |id: &u64| matches!(self.question.source(*id), Source::Index | Source::Count);
        // A loop between two unknown bounds may be one short block of a longer one.
        index.range.first.as_constant().is_some()
            && inputs(equation).iter().all(|id| is_index(id) || own.contains(id))
    }

    fn describe(&self, guards: &Constraints) -> Option<IterationPair> {
        let iteration = |ids: &mut dyn Iterator<Item = u64>| {
            Some(ids.map(|id| self.spell(id)).collect::<Option<Vec<_>>>()?.join(", "))
        };
        let pairs = self.question.parallel.iter();
        let left = iteration(&mut pairs.clone().map(|(left, _)| *left))?;
        let right = iteration(&mut pairs.map(|(_, right)| right | PRIME))?;
        let [left_trips, right_trips] = self.trips()?;
        let differs = |(left, right): &&(u64, u64)| {
            self.values.get(left) != self.values.get(&(right | PRIME))
        };
        let mut needs = guards.flags.clone();
        needs.extend(&guards.pinned);
        let trace = self.question.trace;
        let stored = |used: &Use, prime: u64| {
            let index = |id: u64| {
                self.values
                    .get(&(id | prime))
                    .or(self.values.get(&id))
                    .copied()
                    .filter(|_| !trace.is_data(id))
            };
            trace.fingerprint(used.value.as_ref()?, &index)
        };
        let left_value = stored(self.question.left, 0);
        let stores_alike = left_value.is_some() && left_value == stored(self.question.right, PRIME);
        Some(IterationPair {
            iterations: [left, right],
            differing: self
                .question
                .parallel
                .iter()
                .filter(differs)
                .map(|(left, _)| *left)
                .collect(),
            left_first: left_trips < right_trips,
            condition: guards.condition,
            needs,
            stores_alike,
        })
    }

    fn has_only_indices(&self, value: &Sym) -> bool {
        !value.mentions(&|input| self.question.source(input.id) != Source::Index)
    }

    /// An index with its value, in terms of the nearer bound.
    fn spell(&self, id: u64) -> Option<String> {
        let index = self.indices.iter().find(|index| index.id == id)?;
        let (Counted { name, first, last, step }, trip) = (&index.range, *self.values.get(&id)?);
        let from_last = self
            .count(index)
            .filter(|_| matches!(step.as_constant(), Some(1 | -1)) && !index.open_ended);
        let repeats = self
            .moduli
            .iter()
            .filter_map(|it| Some((it.evaluate(&self.values)?, first + &(step * it))));
        let anchors = [(0, first.clone())]
            .into_iter()
            .chain(from_last.map(|count| (count - 1, last.clone())))
            .chain(repeats);
        let (at, bound) = anchors.min_by_key(|(at, _)| at.abs_diff(trip))?;
        // Only the value that some size was given puts it there, and the sizes may be related.
        if at.abs_diff(trip) > FAR
            && !self.indices.iter().flat_map(|it| &it.equations).all(|it| self.has_only_indices(it))
        {
            return None;
        }
        let value = self.named(&(&bound + &(step * trip.checked_sub(at)?))).to_string();
        // A bound that the program works out has no short form in the source.
        let is_plain = value.len() <= MOST_BOUND_CHARS && !value.contains("select(");
        Some(format!("{name} = {}", if is_plain { value } else { format!("(value {})", trip + 1) }))
    }

    /// A bound in terms of the indices of the loops around it, and not of their trips.
    fn named(&self, bound: &Sym) -> Sym {
        self.question.indices().into_iter().rev().fold(bound.clone(), |bound, id| {
            let Some(Counted { name, first, step, .. }) = self.question.range(id) else {
                return bound;
            };
            let index = Sym::input(id, name, crate::solve::Origin::Index);
            bound.with_input(id, &Sym::binary(crate::ir::BinaryOp::Div, &(&index - &first), &step))
        })
    }
}
