//! Symbolic integers: polynomials over inputs and over the operations that do not simplify.

mod constant;
mod display;
pub mod integer;
pub mod interval;
mod operation;
pub mod prove;
pub mod search;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;

pub use constant::{constant, fold, size_of, truncated};
pub use operation::{Applied, Op};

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

/// Sorted.
pub type Factors = Arc<[Atom]>;
pub type Term = (Factors, i64);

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
    Apply(Arc<Applied>),
    /// Too large to keep; equal only to the same computation.
    Opaque(u64),
}

/// A value that the source does not give. Its `id` alone tells it from others.
#[derive(Clone, Debug, Eq)]
pub struct Input {
    pub id: u64,
    pub name: Name,
    pub origin: Origin,
}

impl PartialEq for Input {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Ord for Input {
    fn cmp(&self, other: &Self) -> Ordering {
        self.id.cmp(&other.id)
    }
}

impl PartialOrd for Input {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Input {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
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

impl Atom {
    fn mentions(&self, test: &dyn Fn(&Input) -> bool) -> bool {
        match self {
            Atom::Input(input) => test(input),
            Atom::Apply(apply) => apply.operands.iter().any(|arg| arg.mentions(test)),
            Atom::Opaque(_) => true,
        }
    }
}

impl From<Atom> for Sym {
    fn from(atom: Atom) -> Self {
        Self::term(Arc::new([atom]), 1)
    }
}

impl From<Input> for Sym {
    fn from(input: Input) -> Self {
        Atom::Input(input).into()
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
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// The factors of every term, without what lies inside operations.
    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.terms.iter().flat_map(|(factors, _)| factors.iter())
    }

    /// `None` if one of the factors is not known.
    pub fn product<'a>(factors: impl IntoIterator<Item = &'a Option<Sym>>) -> Option<Sym> {
        factors.into_iter().try_fold(Sym::from(1), |all, factor| Some(&all * factor.as_ref()?))
    }

    /// Calls `visit` on each use of an input, also inside operations.
    pub fn for_each_input<'a>(&'a self, visit: &mut dyn FnMut(&'a Input)) {
        for atom in self.atoms() {
            match atom {
                Atom::Input(input) => visit(input),
                Atom::Apply(apply) => {
                    apply.operands.iter().for_each(|arg| arg.for_each_input(visit))
                }
                Atom::Opaque(_) => {}
            }
        }
    }

    /// Each input once, in the order of first use.
    pub fn inputs(&self) -> Vec<&Input> {
        let mut inputs = Vec::new();
        self.for_each_input(&mut |input| {
            if !inputs.contains(&input) {
                inputs.push(input);
            }
        });
        inputs
    }

    /// Whether it, or an operand of an operation in it, has a factor that passes `test`.
    pub fn has_atom(&self, test: &mut dyn FnMut(&Atom) -> bool) -> bool {
        self.atoms().any(|atom| match atom {
            _ if test(atom) => true,
            Atom::Apply(apply) => apply.operands.iter().any(|operand| operand.has_atom(test)),
            _ => false,
        })
    }

    /// Whether an input passes `test`. An opaque part may hide one, so it counts too.
    pub fn mentions(&self, test: &dyn Fn(&Input) -> bool) -> bool {
        self.atoms().any(|atom| atom.mentions(test))
    }

    /// `(a, b)` such that `self` is `a * input + b` and neither mentions the input.
    pub fn linear_in(&self, id: u64) -> Option<(Sym, Sym)> {
        let is_it = |atom: &Atom| matches!(atom, Atom::Input(input) if input.id == id);
        let uses_it = |atom: &Atom| atom.mentions(&|input| input.id == id);
        if !self.atoms().any(uses_it) {
            return Some((Sym::default(), self.clone()));
        }
        let (mut slope, mut slope_constant, mut rest) = (Vec::new(), 0, Vec::new());
        for term @ (factors, coefficient) in self.terms() {
            let at = factors.iter().position(is_it);
            let others = || factors.iter().enumerate().filter(|it| Some(it.0) != at).map(|it| it.1);
            match at {
                _ if others().any(uses_it) => return None,
                None => rest.push(term.clone()),
                Some(_) if factors.len() == 1 => slope_constant = *coefficient,
                Some(_) => slope.push((others().cloned().collect(), *coefficient)),
            }
        }
        Some((
            Sym::normalised(slope, slope_constant)?,
            Sym { terms: rest.into(), constant: self.constant },
        ))
    }

    /// Replaces the inputs for which `value` answers, and simplifies.
    pub fn substitute(&self, value: &dyn Fn(&Input) -> Option<Sym>) -> Sym {
        self.changed(value).unwrap_or_else(|| self.clone())
    }

    pub fn with_input(&self, id: u64, value: &Sym) -> Sym {
        self.substitute(&|input| (input.id == id).then(|| value.clone()))
    }

    /// Puts in the values that are given, and leaves the other inputs.
    pub fn with_values(&self, values: &Valuation) -> Sym {
        self.substitute(&|input| values.get(&input.id).copied().map(Sym::from))
    }

    /// `None` if `value` answers for no input.
    fn changed(&self, value: &dyn Fn(&Input) -> Option<Sym>) -> Option<Sym> {
        self.with_atoms(&|atom| match atom {
            Atom::Input(input) => value(input),
            Atom::Apply(apply) => {
                let mut operands = None;
                for (at, operand) in apply.operands.iter().enumerate() {
                    if let Some(new) = operand.changed(value) {
                        operands.get_or_insert_with(|| apply.operands.clone())[at] = new;
                    }
                }
                Some(Sym::apply(apply.op, operands?))
            }
            Atom::Opaque(_) => None,
        })
    }

    /// Replaces the outermost atoms for which `value` answers; `None` if there is none.
    pub fn with_atoms(&self, value: &dyn Fn(&Atom) -> Option<Sym>) -> Option<Sym> {
        let (mut changed, mut constant): (Option<Vec<Term>>, _) = (None, Some(self.constant));
        for (at, term) in self.terms.iter().enumerate() {
            let Some(new) = term_with(term, value) else {
                changed.iter_mut().for_each(|terms| terms.push(term.clone()));
                continue;
            };
            if self.terms.len() == 1 {
                return Some(&new + self.constant);
            }
            changed.get_or_insert_with(|| self.terms[..at].to_vec()).extend_from_slice(new.terms());
            constant = constant.and_then(|sum| sum.checked_add(new.constant));
        }
        let terms = changed?;
        let mark = rustc_hash::FxBuildHasher.hash_one((&terms, constant));
        Some(
            constant
                .and_then(|it| Sym::normalised(terms, it))
                .unwrap_or_else(|| Atom::Opaque(mark).into()),
        )
    }

    /// `None` when an input has no value, or on overflow or division by zero.
    pub fn evaluate(&self, values: &Valuation) -> Option<i64> {
        self.evaluate_with(&|id| values.get(&id).copied())
    }

    pub fn evaluate_with(&self, value_of: &impl Fn(u64) -> Option<i64>) -> Option<i64> {
        let of_atom = |atom: &Atom| match atom {
            Atom::Input(input) => value_of(input.id),
            Atom::Apply(apply) => {
                apply.op.evaluate(&|at| apply.operands.get(at)?.evaluate_with(value_of))
            }
            Atom::Opaque(_) => None,
        };
        self.terms.iter().try_fold(self.constant, |sum, (factors, coefficient)| {
            let product =
                factors.iter().try_fold(*coefficient, |all, atom| all.checked_mul(of_atom(atom)?));
            sum.checked_add(product?)
        })
    }

    /// The quotient, when it is a polynomial.
    pub fn divide_exactly(&self, divisor: &Sym) -> Option<Sym> {
        if self == divisor && divisor.as_constant() != Some(0) {
            return Some(1.into());
        }
        let (by_atoms, by): (&[Atom], i64) = match (divisor.terms(), divisor.constant) {
            ([], by) => (&[], by),
            ([(factors, by)], 0) => (factors, *by),
            _ => return self.divide_by_sum(divisor),
        };
        let divided = |value: i64| (value.checked_rem(by)? == 0).then(|| value / by);
        let mut constant = divided(self.constant).filter(|it| *it == 0 || by_atoms.is_empty())?;
        let mut terms = Vec::with_capacity(self.terms.len());
        for (factors, coefficient) in self.terms() {
            match (divided(*coefficient)?, without(factors, by_atoms)?) {
                (coefficient, rest) if rest.is_empty() => constant = coefficient,
                (coefficient, rest) => terms.push((rest, coefficient)),
            }
        }
        Sym::normalised(terms, constant)
    }

    /// Compares the slopes in one of the divisor's inputs.
    fn divide_by_sum(&self, divisor: &Sym) -> Option<Sym> {
        if *self == 0.into() {
            return Some(0.into());
        }
        let Atom::Input(input) = divisor.atoms().next()? else { return None };
        let (slope, _) = self.linear_in(input.id).filter(|it| it.0 != 0.into())?;
        let quotient = slope.divide_exactly(&divisor.linear_in(input.id)?.0)?;
        (&quotient * divisor == *self).then_some(quotient)
    }

    pub fn term(factors: Factors, coefficient: i64) -> Sym {
        if factors.is_empty() {
            return coefficient.into();
        }
        Sym { terms: Terms(Some(Arc::new([(factors, coefficient)]))), constant: 0 }
    }

    fn opaque(computation: impl Hash) -> Sym {
        Atom::Opaque(rustc_hash::FxBuildHasher.hash_one(computation)).into()
    }

    fn normalised(mut terms: Vec<Term>, constant: i64) -> Option<Sym> {
        terms.sort_by(|a, b| a.0.cmp(&b.0));
        let mut fits = true;
        terms.dedup_by(|later, kept| {
            let is_alike = later.0 == kept.0;
            let sum = kept.1.checked_add(if is_alike { later.1 } else { 0 });
            (kept.1, fits) = (sum.unwrap_or_default(), fits && sum.is_some());
            is_alike
        });
        terms.retain(|(_, coefficient)| *coefficient != 0);
        fits &= terms.len() <= MOST_TERMS && terms.iter().all(|t| t.0.len() <= MOST_FACTORS);
        fits.then(|| Sym { terms: terms.into(), constant })
    }

    /// `self + other * scale`, by merging the sorted terms.
    fn plus_scaled(&self, other: &Sym, scale: i64) -> Option<Sym> {
        let constant = self.constant.checked_add(other.constant.checked_mul(scale)?)?;
        if other.terms.is_empty() || scale == 0 {
            return Some(Sym { terms: self.terms.clone(), constant });
        }
        if self.terms.is_empty() && scale == 1 {
            return Some(Sym { terms: other.terms.clone(), constant });
        }
        let mut terms = Vec::with_capacity(self.terms.len() + other.terms.len());
        let mut own = self.terms();
        for (factors, coefficient) in other.terms() {
            let mut alike = 0;
            while let Some((first, later)) = own.split_first() {
                let order = if Arc::ptr_eq(&first.0, factors) {
                    Ordering::Equal
                } else {
                    first.0.cmp(factors)
                };
                match order {
                    Ordering::Less => terms.push(first.clone()),
                    Ordering::Equal => alike = first.1,
                    Ordering::Greater => break,
                }
                own = later;
                if order == Ordering::Equal {
                    break;
                }
            }
            match alike.checked_add(coefficient.checked_mul(scale)?)? {
                0 => {}
                sum => terms.push((factors.clone(), sum)),
            }
        }
        terms.extend_from_slice(own);
        (terms.len() <= MOST_TERMS).then(|| Sym { terms: terms.into(), constant })
    }

    fn checked_mul(&self, other: &Sym) -> Option<Sym> {
        if let Some(scale) = other.as_constant() {
            return Sym::default().plus_scaled(self, scale);
        }
        if let Some(scale) = self.as_constant() {
            return Sym::default().plus_scaled(other, scale);
        }
        let mut terms = Vec::new();
        for (side, scale) in [(self, other.constant), (other, self.constant)] {
            for (factors, coefficient) in side.terms.iter().filter(|_| scale != 0) {
                terms.push((factors.clone(), coefficient.checked_mul(scale)?));
            }
        }
        for (left, a) in self.terms() {
            for (right, b) in other.terms() {
                let mut factors: Factors = left.iter().chain(right.iter()).cloned().collect();
                Arc::get_mut(&mut factors)?.sort();
                terms.push((factors, a.checked_mul(*b)?));
            }
        }
        Sym::normalised(terms, self.constant.checked_mul(other.constant)?)
    }
}

/// A product with the factors replaced for which `value` answers; `None` if there is none.
fn term_with((factors, coefficient): &Term, value: &dyn Fn(&Atom) -> Option<Sym>) -> Option<Sym> {
    let mut product: Option<(Vec<Atom>, Sym)> = None;
    for (place, atom) in factors.iter().enumerate() {
        match (value(atom), &mut product) {
            (Some(new), None) => product = Some((factors[..place].to_vec(), new)),
            (Some(new), Some((_, rest))) => *rest = &*rest * &new,
            (None, Some((kept, _))) => kept.push(atom.clone()),
            (None, None) => {}
        }
    }
    let (kept, rest) = product?;
    let scale = rest.as_constant().and_then(|it| it.checked_mul(*coefficient));
    Some(match scale {
        _ if kept.is_empty() => &rest * *coefficient,
        Some(0) => 0.into(),
        Some(scale) => Sym::term(kept.into(), scale),
        None => &Sym::term(kept.into(), *coefficient) * &rest,
    })
}

pub fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The factors that are left when `part` is divided out.
pub fn without(factors: &Factors, part: &[Atom]) -> Option<Factors> {
    if part.is_empty() {
        return Some(factors.clone());
    }
    part.iter().all(|atom| factors.contains(atom)).then_some(())?;
    let mut rest = factors.to_vec();
    for atom in part {
        rest.remove(rest.iter().position(|factor| factor == atom)?);
    }
    Some(rest.into())
}

impl Add for &Sym {
    type Output = Sym;

    fn add(self, other: &Sym) -> Sym {
        self.plus_scaled(other, 1).unwrap_or_else(|| Sym::opaque(('+', self, other)))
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
        self * -1
    }
}

impl Sub for &Sym {
    type Output = Sym;

    fn sub(self, other: &Sym) -> Sym {
        self.plus_scaled(other, -1).unwrap_or_else(|| Sym::opaque(('-', self, other)))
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
