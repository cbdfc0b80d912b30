//! The one prover: shows that a polynomial is never negative, by cancelling its terms against facts.
//!
//! A failed proof says nothing.

use super::{Atom, Input, Op, Sym, Term, gcd, without};

const MOST_STEPS: usize = 160;
const DEEPEST: usize = 10;
/// How many ways to cancel one term are tried.
const MOST_WAYS: usize = 4;

/// What is known of an input before any fact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InputRole {
    /// Not negative.
    Size,
    Any,
    /// Not negative. Its bounds name only sizes, and indices with lower numbers.
    Index(usize),
}

pub struct Prover<'a> {
    role: &'a dyn Fn(&Input) -> InputRole,
    /// Values that are not negative.
    facts: Vec<Sym>,
    /// Sizes that are whole multiples, each with its factor.
    multiples: Vec<(u64, Sym)>,
    steps: usize,
}

impl<'a> Prover<'a> {
    pub fn new(role: &'a dyn Fn(&Input) -> InputRole) -> Self {
        Self { role, facts: Vec::new(), multiples: Vec::new(), steps: 0 }
    }

    /// Takes in a condition that is non-zero.
    pub fn assume(&mut self, condition: &Sym) {
        match condition.as_apply() {
            Some((Op::NotNegative, [value])) => self.assume_not_negative(value),
            Some((Op::And, parts)) => parts.iter().for_each(|part| self.assume(part)),
            Some((Op::IsZero, [value])) => match value.as_apply() {
                Some((Op::IsZero, [non_zero])) => self.assume_non_zero(non_zero),
                _ => self.assume_zero(value),
            },
            _ => {}
        }
    }

    pub fn assume_not_negative(&mut self, value: &Sym) {
        // `2*a - 2*b + 1 >= 0` says no more of integers than `a - b >= 0`.
        let common = value.terms().iter().fold(0, |all, term| gcd(all, term.1.unsigned_abs()));
        let tight = i64::try_from(common).ok().filter(|it| *it > 1).and_then(|common| {
            (value + -value.constant_term().rem_euclid(common)).divide_exactly(&common.into())
        });
        self.facts.push(tight.unwrap_or_else(|| value.clone()));
    }

    fn assume_zero(&mut self, value: &Sym) {
        self.facts.extend([value.clone(), -value]);
        let (size, factor) = match value.as_apply() {
            Some((Op::Rem, [size, factor])) => (size, factor.clone()),
            Some((Op::BitAnd, [size, mask])) if is_low_mask(mask) => (size, mask + 1),
            _ => return,
        };
        if let Some(Atom::Input(input)) = size.as_atom()
            && (self.role)(input) == InputRole::Size
            && self.is_plain(&factor)
            && !factor.mentions(&|other| other == input)
            && self.multiples.iter().all(|(id, _)| *id != input.id)
        {
            self.multiples.push((input.id, factor));
        }
    }

    /// `a != b` sharpens a known `a <= b`.
    fn assume_non_zero(&mut self, value: &Sym) {
        for side in [value.clone(), -value] {
            if self.is_known(&side) {
                self.facts.push(&side + -1);
            }
        }
    }

    /// Whether `goal >= 0` wherever the facts hold.
    pub fn never_negative(&mut self, goal: &Sym) -> bool {
        self.steps = MOST_STEPS;
        if self.prove(goal, DEEPEST) {
            return true;
        }
        let scaled = |value: &Sym| {
            self.multiples.iter().fold(value.clone(), |value, (id, factor)| {
                value.substitute(&|it| (it.id == *id).then(|| factor * &Sym::from(it.clone())))
            })
        };
        !self.multiples.is_empty() && {
            let facts = self.facts.iter().map(scaled).collect();
            Prover { facts, ..Prover::new(self.role) }.never_negative(&scaled(goal))
        }
    }

    /// `a / b` as a polynomial, if `a` is a multiple of `b` and a part that is less than `b`.
    pub fn quotient(&mut self, a: &Sym, b: &Sym) -> Option<Sym> {
        self.steps = MOST_STEPS;
        self.whole_part(a, b, DEEPEST)
    }

    fn whole_part(&mut self, a: &Sym, b: &Sym, depth: usize) -> Option<Sym> {
        let parts =
            a.terms().iter().filter_map(|it| Sym::term(it.0.clone(), it.1).divide_exactly(b));
        let constant = b.as_constant().and_then(|by| a.constant_term().checked_div_euclid(by));
        let whole = parts.fold(Sym::from(constant.unwrap_or(0)), |sum, part| &sum + &part);
        [whole.clone(), &whole + -1].into_iter().find(|whole| {
            let rest = a - &(whole * b);
            self.is_known(whole)
                && self.prove(&rest, depth)
                && self.prove(&(&(b - &rest) + -1), depth)
        })
    }

    /// Not negative by its form alone.
    pub fn is_plain(&self, value: &Sym) -> bool {
        value.constant_term() >= 0 && value.terms().iter().all(|term| self.is_harmless(term))
    }

    /// Not negative by its form, or by one fact.
    fn is_known(&self, value: &Sym) -> bool {
        // Only a fact that has each harmful term can make up for them.
        let harmful = value.terms().iter().find(|term| !self.is_harmless(term));
        let has_it =
            |fact: &&Sym| harmful.is_none_or(|term| fact.terms().iter().any(|it| it.0 == term.0));
        self.is_plain(value)
            || self.facts.iter().filter(has_it).any(|fact| self.is_plain(&(value - fact)))
    }

    fn is_harmless(&self, (factors, coefficient): &Term) -> bool {
        *coefficient > 0 && factors.iter().all(|atom| self.is_positive(atom))
    }

    fn is_positive(&self, atom: &Atom) -> bool {
        let plain = |value: &Sym| self.is_plain(value);
        match atom {
            Atom::Input(input) => (self.role)(input) != InputRole::Any,
            Atom::Opaque(_) => false,
            Atom::Apply(apply) => match (apply.op, apply.operands.as_slice()) {
                (Op::NotNegative | Op::IsZero | Op::And | Op::Or, _) => true,
                (Op::Max | Op::BitAnd, operands) => operands.iter().any(plain),
                (Op::Select, [_, a, b]) => plain(a) && plain(b),
                (Op::Rem | Op::Shl | Op::Shr, [a, _]) => plain(a),
                (_, operands) => operands.iter().all(plain),
            },
        }
    }

    fn prove(&mut self, goal: &Sym, depth: usize) -> bool {
        if self.is_plain(goal) {
            return true;
        }
        if depth == 0 || self.steps == 0 {
            return false;
        }
        self.steps -= 1;
        // Only one harmful term need be tried, as each must go in the end.
        let harmful = goal.terms().iter().filter(|term| !self.is_harmless(term));
        let worst = harmful.max_by_key(|(factors, _)| factors.iter().map(|it| self.rank(it)).max());
        let terms = worst.map_or_else(|| goal.terms().iter().collect(), |term| vec![term]);
        let atoms = || terms.iter().flat_map(|term| term.0.iter());
        worst.is_some_and(|term| self.eliminate(goal, term, depth))
            || terms.iter().any(|term| self.cancel(goal, term, depth))
            || atoms().any(|atom| self.split(goal, atom, depth))
    }

    /// Inner things are bounded by outer ones, so they go first.
    fn rank(&self, atom: &Atom) -> InputRole {
        let is_index = |input: &Input| matches!((self.role)(input), InputRole::Index(_));
        match atom {
            Atom::Input(input) => (self.role)(input),
            Atom::Apply(apply) if !apply.operands.iter().any(|it| it.mentions(&is_index)) => {
                InputRole::Any
            }
            _ => InputRole::Index(usize::MAX),
        }
    }

    /// Moves an input that a sum multiplies, such as `j` in `(hi - lo) * j`, to one of its bounds.
    fn eliminate(&mut self, goal: &Sym, (factors, _): &Term, depth: usize) -> bool {
        let mut inputs: Vec<_> = factors.iter().filter(|it| matches!(it, Atom::Input(_))).collect();
        inputs.sort_by_key(|atom| std::cmp::Reverse(self.rank(atom)));
        inputs.into_iter().any(|atom| {
            let Atom::Input(input) = atom else { return false };
            let is_sum = |it: &Sym| it.terms().len() + usize::from(it.constant_term() != 0) > 1;
            let Some((slope, _)) = goal.linear_in(input.id).filter(|it| is_sum(&it.0)) else {
                return false;
            };
            let own = self.is_positive(atom).then(|| Sym::from(input.clone()));
            let facts = self.facts.iter().chain(&own).filter(|it| it.atoms().any(|it| it == atom));
            let bounds = facts.filter_map(|fact| {
                let times = slope.divide_exactly(&fact.linear_in(input.id)?.0)?;
                Some((goal - &(fact * &times), times))
            });
            let mut ways: Vec<_> = bounds.collect();
            ways.sort_by_cached_key(|(rest, _)| self.harm(rest));
            let mut ways = ways.iter().take(MOST_WAYS);
            ways.any(|(rest, times)| self.prove(times, depth - 1) && self.prove(rest, depth - 1))
        })
    }

    fn harm(&self, value: &Sym) -> usize {
        value.terms().iter().filter(|term| !self.is_harmless(term)).count()
    }

    /// Subtracts from the goal a multiple of a fact that has the same term.
    fn cancel(&mut self, goal: &Sym, (factors, coefficient): &Term, depth: usize) -> bool {
        let meanings: Vec<Sym> =
            factors.iter().flat_map(|it| self.meaning(it, depth - 1)).collect();
        let mut rests = Vec::new();
        for fact in self.facts.iter().chain(&meanings) {
            for (part, scale) in fact.terms().iter().filter(|t| (t.1 < 0) == (*coefficient < 0)) {
                let Some(others) = without(factors, part) else { continue };
                let common = gcd(scale.unsigned_abs(), coefficient.unsigned_abs());
                let [own, times] =
                    [scale, coefficient].map(|it| i64::try_from(it.unsigned_abs() / common));
                if let (Ok(own), Ok(times)) = (own, times)
                    && others.iter().all(|atom| self.is_positive(atom))
                {
                    // An integer whose multiple exceeds `-own` is not negative.
                    let rest = match others.is_empty() {
                        true => (goal * own).plus_scaled(fact, -times),
                        false => Some(&(goal * own) - &(fact * &Sym::term(others, times))),
                    };
                    rests.extend(rest.map(|it| &it + (own - 1)));
                }
            }
        }
        rests.sort_by_cached_key(|rest| (self.harm(rest), rest.constant_term() < 0));
        rests.dedup();
        rests.iter().take(MOST_WAYS).any(|rest| self.prove(rest, depth - 1))
    }

    /// What an operation's definition says about its result.
    fn meaning(&mut self, atom: &Atom, depth: usize) -> Vec<Sym> {
        let Atom::Apply(apply) = atom else { return Vec::new() };
        let result = Sym::from(atom.clone());
        let floor = |a: &Sym, b: &Sym| {
            let rest = a - &(&result * b);
            vec![&(b - &rest) + -1, rest]
        };
        let mut holds = |value: &Sym| self.prove(value, depth.min(3));
        match (apply.op, apply.operands.as_slice()) {
            (Op::Div, [a, b]) if holds(b) && holds(a) => {
                match self.whole_part(a, b, depth.min(2)) {
                    Some(whole) => vec![&whole - &result, &result - &whole],
                    None => [floor(a, b), vec![a - &result, result.clone()]].concat(),
                }
            }
            (Op::CeilDiv, [a, b]) if holds(b) => floor(&(&(a + b) + -1), b),
            (Op::Shr, [a, b]) => match b.as_constant() {
                Some(bits @ 0..62) => floor(a, &(1i64 << bits).into()),
                _ if holds(a) => vec![a - &result, result.clone()],
                _ => Vec::new(),
            },
            (Op::Shl, [a, _]) if holds(a) => vec![&result - a],
            (Op::Rem, [a, b]) if holds(b) => {
                let mut facts = vec![&(b - &result) + -1, &(b + &result) + -1];
                if holds(a) {
                    let whole = b * &Sym::apply(Op::Div, vec![a.clone(), b.clone()]);
                    facts.extend([&(a - &whole) - &result, result.clone()]);
                }
                facts
            }
            (Op::BitAnd, both) => {
                let masks = both.iter().filter(|mask| holds(mask));
                masks.flat_map(|mask| [mask - &result, result.clone()]).collect()
            }
            (Op::BitOr | Op::BitXor, [a, b]) if holds(a) && holds(b) => {
                vec![&(a + b) - &result, result.clone()]
            }
            (Op::Min, both) => both.iter().map(|value| value - &result).collect(),
            (Op::Max, both) => both.iter().map(|value| &result - value).collect(),
            (Op::NotNegative | Op::IsZero | Op::And | Op::Or, _) => vec![&-&result + 1],
            _ => Vec::new(),
        }
    }

    /// Proves the goal for each of the two values that an atom may take.
    fn split(&mut self, goal: &Sym, atom: &Atom, depth: usize) -> bool {
        let Atom::Apply(apply) = atom else { return false };
        let (condition, a, b) = match (apply.op, apply.operands.as_slice()) {
            (Op::Select, [condition, a, b]) => (condition.not().not(), a, b),
            (Op::Min, [a, b]) => (b.at_least(a), a, b),
            (Op::Max, [a, b]) => (a.at_least(b), a, b),
            _ => return false,
        };
        [(condition.clone(), a), (condition.not(), b)].iter().all(|(condition, value)| {
            let known = (self.facts.clone(), self.multiples.len());
            self.facts = known.0.iter().map(|fact| replaced(fact, atom, value)).collect();
            self.assume(condition);
            let proved = self.prove(&replaced(goal, atom, value), depth - 1);
            self.facts = known.0;
            self.multiples.truncate(known.1);
            proved
        })
    }
}

fn is_low_mask(value: &Sym) -> bool {
    value.as_constant().is_some_and(|mask| mask > 0 && mask & mask.wrapping_add(1) == 0)
}

fn replaced(whole: &Sym, atom: &Atom, value: &Sym) -> Sym {
    whole
        .with_atoms(&|other| (other == atom).then(|| value.clone()))
        .unwrap_or_else(|| whole.clone())
}
