//! Symbolic integers: polynomials over inputs and over the operations that do not simplify.

mod constant;
mod display;
mod operation;

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;

pub use constant::{constant, fold, integer_function, size_of, truncated};
pub use operation::Op;

use crate::ir::Name;

/// A larger polynomial, or a deeper operation, becomes one opaque atom.
const MOST_TERMS: usize = 48;
const MOST_FACTORS: usize = 8;

/// An integer in normal form, so equal polynomials compare equal. A condition is 0 or 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sym {
    /// Sorted products of atoms, each with a non-zero coefficient.
    terms: Terms,
    constant: i64,
}

type Term = (Vec<Atom>, i64);

/// Shared, as values are copied far more often than they are made. Never an empty list.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Terms(Option<Arc<[Term]>>);

impl std::ops::Deref for Terms {
    type Target = [Term];

    fn deref(&self) -> &[Term] {
        self.0.as_deref().unwrap_or_default()
    }
}

impl From<Vec<Term>> for Terms {
    fn from(terms: Vec<Term>) -> Self {
        Self((!terms.is_empty()).then(|| terms.into()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    Input(Input),
    Apply(Arc<(Op, Vec<Sym>)>),
    /// Too large to keep; equal only to the same computation.
    Opaque(u64),
}

/// A value that the source does not give.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Input {
    pub id: u64,
    pub name: Name,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    /// Read from the user or a file, so any value may occur.
    User,
    /// Set by a caller that was not followed, which may tie it to other inputs.
    Caller,
    /// The result of something that was not understood.
    Computed,
    /// The index of an enclosing loop, or of a thread.
    Index,
}

/// Values for inputs, by id.
pub type Valuation = BTreeMap<u64, i64>;

impl From<i64> for Sym {
    fn from(constant: i64) -> Self {
        Self { terms: Terms::default(), constant }
    }
}

impl From<Atom> for Sym {
    fn from(atom: Atom) -> Self {
        Self { terms: vec![(vec![atom], 1)].into(), constant: 0 }
    }
}

impl Sym {
    pub fn input(id: u64, name: Name, origin: Origin) -> Self {
        Atom::Input(Input { id, name, origin }).into()
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn as_atom(&self) -> Option<&Atom> {
        match (self.terms(), self.constant) {
            ([(factors, 1)], 0) if factors.len() == 1 => factors.first(),
            _ => None,
        }
    }

    pub fn constant_term(&self) -> i64 {
        self.constant
    }

    /// The products of atoms with their coefficients, without the constant term.
    pub fn terms(&self) -> &[(Vec<Atom>, i64)] {
        &self.terms
    }

    /// Calls `visit` on each use of an input, also inside operations.
    pub fn for_each_input<'a>(&'a self, visit: &mut dyn FnMut(&'a Input)) {
        for atom in self.terms.iter().flat_map(|(factors, _)| factors) {
            match atom {
                Atom::Input(input) => visit(input),
                Atom::Apply(apply) => apply.1.iter().for_each(|arg| arg.for_each_input(visit)),
                Atom::Opaque(_) => {}
            }
        }
    }

    /// Whether an input passes `test`. An opaque part may hide one, so it counts too.
    pub fn mentions(&self, test: &dyn Fn(&Input) -> bool) -> bool {
        self.terms.iter().flat_map(|(factors, _)| factors).any(|atom| match atom {
            Atom::Input(input) => test(input),
            Atom::Apply(apply) => apply.1.iter().any(|arg| arg.mentions(test)),
            Atom::Opaque(_) => true,
        })
    }

    /// `(a, b)` such that `self` is `a * input + b` and neither mentions the input.
    pub fn linear_in(&self, id: u64) -> Option<(Sym, Sym)> {
        let is_it = |atom: &Atom| matches!(atom, Atom::Input(input) if input.id == id);
        let (mut slope, mut rest) = (Sym::default(), Sym::from(self.constant));
        for (factors, coefficient) in self.terms() {
            let mut factors = factors.clone();
            let side = match factors.iter().position(is_it) {
                Some(at) => {
                    factors.remove(at);
                    &mut slope
                }
                None => &mut rest,
            };
            *side = &*side + &Sym::term(factors, *coefficient);
        }
        let uses_it = |part: &Sym| part.mentions(&|input| input.id == id);
        (!uses_it(&slope) && !uses_it(&rest)).then_some((slope, rest))
    }

    /// Replaces the inputs for which `value` answers, and simplifies.
    pub fn substitute(&self, value: &dyn Fn(&Input) -> Option<Sym>) -> Sym {
        let replace = |atom: &Atom| match atom {
            Atom::Input(input) => value(input).unwrap_or_else(|| atom.clone().into()),
            Atom::Apply(apply) => {
                Sym::apply(apply.0, apply.1.iter().map(|arg| arg.substitute(value)).collect())
            }
            Atom::Opaque(_) => atom.clone().into(),
        };
        self.terms.iter().fold(self.constant.into(), |sum: Sym, (factors, coefficient)| {
            &sum + &factors.iter().fold(Sym::from(*coefficient), |all, atom| &all * &replace(atom))
        })
    }

    /// `None` when an input has no value, or on overflow or division by zero.
    pub fn evaluate(&self, values: &Valuation) -> Option<i64> {
        let of_atom = |atom: &Atom| match atom {
            Atom::Input(input) => values.get(&input.id).copied(),
            Atom::Apply(apply) => apply.0.evaluate(&|at| apply.1.get(at)?.evaluate(values)),
            Atom::Opaque(_) => None,
        };
        self.terms.iter().try_fold(self.constant, |sum, (factors, coefficient)| {
            let product =
                factors.iter().try_fold(*coefficient, |all, atom| all.checked_mul(of_atom(atom)?));
            sum.checked_add(product?)
        })
    }

    /// The quotient, when `divisor` is a single term that divides every term.
    pub fn divide_exactly(&self, divisor: &Sym) -> Option<Sym> {
        if self == divisor && divisor.as_constant() != Some(0) {
            return Some(1.into());
        }
        let (by_atoms, by): (&[Atom], i64) = match (divisor.terms(), divisor.constant) {
            ([], by) => (&[], by),
            ([(factors, by)], 0) => (factors, *by),
            _ => return None,
        };
        let constant = (self.constant != 0).then(|| (Vec::new(), self.constant));
        let mut quotient = Sym::default();
        for (mut factors, coefficient) in self.terms.iter().cloned().chain(constant) {
            for atom in by_atoms {
                factors.remove(factors.iter().position(|factor| factor == atom)?);
            }
            if coefficient.checked_rem(by)? != 0 {
                return None;
            }
            quotient = &quotient + &Sym::term(factors, coefficient / by);
        }
        (by != 0).then_some(quotient)
    }

    fn term(factors: Vec<Atom>, coefficient: i64) -> Sym {
        if factors.is_empty() {
            return coefficient.into();
        }
        Sym { terms: vec![(factors, coefficient)].into(), constant: 0 }
    }

    fn opaque(computation: impl Hash) -> Sym {
        let mut hasher = rustc_hash::FxHasher::default();
        computation.hash(&mut hasher);
        Atom::Opaque(hasher.finish()).into()
    }

    fn normalised(mut terms: Vec<(Vec<Atom>, i64)>, constant: i64) -> Option<Sym> {
        terms.sort();
        let mut merged: Vec<(Vec<Atom>, i64)> = Vec::with_capacity(terms.len());
        for (factors, coefficient) in terms {
            match merged.last_mut() {
                Some(last) if last.0 == factors => last.1 = last.1.checked_add(coefficient)?,
                _ => merged.push((factors, coefficient)),
            }
        }
        merged.retain(|(_, coefficient)| *coefficient != 0);
        let fits = merged.len() <= MOST_TERMS && merged.iter().all(|t| t.0.len() <= MOST_FACTORS);
        fits.then_some(Sym { terms: merged.into(), constant })
    }

    fn checked_mul(&self, other: &Sym) -> Option<Sym> {
        match (self.as_constant(), other.as_constant()) {
            (Some(a), Some(b)) => return a.checked_mul(b).map(Sym::from),
            (Some(1), _) => return Some(other.clone()),
            (_, Some(1)) => return Some(self.clone()),
            _ => {}
        }
        let mut terms = Vec::new();
        for (side, scale) in [(self, other.constant), (other, self.constant)] {
            for (factors, coefficient) in side.terms.iter().filter(|_| scale != 0) {
                terms.push((factors.clone(), coefficient.checked_mul(scale)?));
            }
        }
        for (left, a) in self.terms() {
            for (right, b) in other.terms() {
                let mut factors = [left.as_slice(), right].concat();
                factors.sort();
                terms.push((factors, a.checked_mul(*b)?));
            }
        }
        Sym::normalised(terms, self.constant.checked_mul(other.constant)?)
    }
}

impl Add for &Sym {
    type Output = Sym;

    fn add(self, other: &Sym) -> Sym {
        if let (true, Some(constant)) = (
            self.terms.is_empty() || other.terms.is_empty(),
            self.constant.checked_add(other.constant),
        ) {
            let terms = if self.terms.is_empty() { &other.terms } else { &self.terms };
            return Sym { terms: terms.clone(), constant };
        }
        self.constant
            .checked_add(other.constant)
            .and_then(|sum| Sym::normalised([self.terms(), other.terms()].concat(), sum))
            .unwrap_or_else(|| Sym::opaque(('+', self, other)))
    }
}

impl Mul for &Sym {
    type Output = Sym;

    fn mul(self, other: &Sym) -> Sym {
        self.checked_mul(other).unwrap_or_else(|| Sym::opaque(('*', self, other)))
    }
}

impl Neg for &Sym {
    type Output = Sym;

    fn neg(self) -> Sym {
        self * &Sym::from(-1)
    }
}

impl Sub for &Sym {
    type Output = Sym;

    fn sub(self, other: &Sym) -> Sym {
        self + &-other
    }
}

impl Add<i64> for &Sym {
    type Output = Sym;

    fn add(self, other: i64) -> Sym {
        self + &Sym::from(other)
    }
}

impl Mul<i64> for &Sym {
    type Output = Sym;

    fn mul(self, other: i64) -> Sym {
        self * &Sym::from(other)
    }
}
