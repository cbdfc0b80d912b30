//! Shows that two accesses meet only within one iteration.
//!
//! Each equation may show that an index is the same on both sides, which simplifies the others.
//! Fixed inputs in a subscript are taken to be positive.

use super::{DependenceQuery, PRIME, inputs};
use crate::analysis::device::inputs::Source;
use crate::analysis::device::trace::index_input;
use crate::solve::prove::{InputRole, Prover};
use crate::solve::{Input, Sym, gcd};

/// `equations` are the expressions that are all zero when the accesses meet under the `guards`.
pub fn apart(question: &DependenceQuery, mut equations: Vec<Sym>, guards: &[Sym]) -> bool {
    // One condition on each side, such as `i == m`, gives a difference without `m`.
    let sides = |equation: &Sym| equation.mentions(&|input| input.id & PRIME != 0);
    let one_sided: Vec<_> = equations.iter().filter(|equation| !sides(equation)).cloned().collect();
    for equation in one_sided {
        let primed = question.primed(&equation);
        if equations.contains(&primed) || equations.contains(&-&primed) {
            equations.push(&equation - &primed);
        }
    }
    let mut pairing = Pairing { question, guards, equal: Vec::new() };
    while !pairing.is_one_iteration() {
        // Most subscripts are one index, and need no prover.
        let equal = |is_hard| equations.iter().find_map(|it| pairing.equal_indices(it, is_hard));
        if equations.iter().any(misses_zero) {
            return true;
        }
        let Some(pair) = equal(false).or_else(|| equal(true)) else {
            return equations.iter().any(|it| pairing.is_positive(it) || pairing.is_positive(&-it));
        };
        pairing.equal.push(pair);
        equations.iter_mut().for_each(|equation| *equation = pairing.simplified(equation));
    }
    true
}

/// Whether the constant is no multiple of what the other terms have in common.
fn misses_zero(equation: &Sym) -> bool {
    let divisor = equation.terms().iter().fold(0, |all, term| gcd(all, term.1.unsigned_abs()));
    !equation.constant_term().unsigned_abs().is_multiple_of(divisor)
}

struct Pairing<'a> {
    question: &'a DependenceQuery<'a>,
    guards: &'a [Sym],
    /// An index of the first iteration, and the one of the second that equals it.
    equal: Vec<(u64, u64)>,
}

impl Pairing<'_> {
    fn simplified(&self, value: &Sym) -> Sym {
        let primed = |id| self.equal.iter().find(|(_, right)| *right == id);
        value.substitute(&|input| primed(input.id).map(|(left, _)| index_input(*left)))
    }

    fn is_one_iteration(&self) -> bool {
        let has_one_trip = |id: u64| {
            let second = self.question.trace.loops[&id].test.with_input(id, &1.into());
            second.as_constant() == Some(0)
        };
        self.question.parallel.iter().all(|&(left, right)| {
            self.equal.contains(&(left, right | PRIME)) || left == right && has_one_trip(left)
        })
    }

    /// Finds `c * (i - j) + rest`, where `rest` is too small to make up for one step.
    fn equal_indices(&self, equation: &Sym, is_hard: bool) -> Option<(u64, u64)> {
        let is_index =
            |id: &u64| self.question.differs(*id) && self.question.source(*id) == Source::Index;
        let (rights, lefts): (Vec<_>, Vec<_>) =
            inputs(equation).into_iter().filter(is_index).partition(|id| id & PRIME != 0);
        let mut pairs =
            lefts.iter().flat_map(|left| rights.iter().map(move |right| (*left, *right)));
        pairs.find(|(left, right)| {
            self.forces_equal(equation, [*left, *right], is_hard) == Some(true)
        })
    }

    fn forces_equal(&self, equation: &Sym, [left, right]: [u64; 2], is_hard: bool) -> Option<bool> {
        let (slope, rest) = equation.linear_in(left)?;
        let (other_slope, rest) = rest.linear_in(right)?;
        if slope != -&other_slope || slope.mentions(&|input| self.question.differs(input.id)) {
            return None;
        }
        if rest.as_constant() == Some(0) {
            return Some(!slope.mentions(&|input| self.question.source(input.id) != Source::Fixed));
        }
        let exceeds =
            |gap: &Sym| self.is_positive(&(gap - &rest)) && self.is_positive(&(gap + &rest));
        Some(is_hard && (exceeds(&slope) || exceeds(&-&slope)))
    }

    fn is_positive(&self, value: &Sym) -> bool {
        if let Some(value) = value.as_constant() {
            return value > 0;
        }
        let question = self.question;
        let role = |input: &Input| match question.trace.loops.get(&(input.id & !PRIME)) {
            Some(trips) => InputRole::Index(trips.order),
            None if question.differs(input.id) && question.source(input.id).is_data() => {
                InputRole::Any
            }
            None => InputRole::Size,
        };
        let mut prover = Prover::new(&role);
        for id in question.indices() {
            let test = question.seen_with(id, &question.trace.loops[&(id & !PRIME)].test);
            prover.assume(&self.simplified(&test));
        }
        self.guards.iter().for_each(|guard| prover.assume(&self.simplified(guard)));
        for size in value
            .inputs()
            .into_iter()
            .filter(|it| role(it) == InputRole::Size && !question.differs(it.id))
        {
            prover.assume_not_negative(&(&Sym::from(size.clone()) + -1));
        }
        prover.never_negative(&(value + -1))
    }
}
