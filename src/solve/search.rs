//! Looks for values that meet a set of conditions, by narrowing and halving their ranges.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::interval::{Interval, Ranges};
use super::{Atom, Input, Op, Sym, Term, Valuation};

const MOST_BOXES: usize = 160;
/// How many answers are remembered.
const MOST_KEPT: usize = 20_000;
/// Inputs are tried among the sizes first, and then among all integers.
const RANGES: [Interval; 2] = [Interval(0, 1 << 20), Interval(i32::MIN as i64, i32::MAX as i64)];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Solution {
    Found(Valuation),
    Never,
    TooHard,
}

/// Values within `ranges` for which every condition is non-zero. Low values are preferred, but
/// for the inputs that are taken `from_top`.
pub fn search(conditions: &[Sym], ranges: Ranges, from_top: impl Fn(u64) -> bool) -> Solution {
    let mut boxes = vec![ranges];
    let mut exhaustive = true;
    for _ in 0..MOST_BOXES {
        let Some(mut ranges) = boxes.pop() else {
            return if exhaustive { Solution::Never } else { Solution::TooHard };
        };
        if !(0..2).all(|_| conditions.iter().all(|condition| narrow(condition, &mut ranges))) {
            continue;
        }
        let corner =
            |(id, range): (&u64, &Interval)| (*id, if from_top(*id) { range.1 } else { range.0 });
        let point = ranges.iter().map(corner).collect();
        let finite = ranges.values().all(|range| range.is_finite());
        if finite && conditions.iter().all(|c| c.evaluate(&point).is_some_and(|value| value != 0)) {
            return Solution::Found(point);
        }
        let Some((id, range)) = widest(conditions, &ranges).filter(|_| finite) else {
            exhaustive = false;
            continue;
        };
        let middle = range.0.midpoint(range.1).min(range.1 - 1);
        let (low, high) = (Interval(range.0, middle), Interval(middle + 1, range.1));
        for half in if from_top(id) { [low, high] } else { [high, low] } {
            let mut part = ranges.clone();
            part.insert(id, half);
            boxes.push(part);
        }
    }
    Solution::TooHard
}

/// The input whose range leaves most room in the conditions that are still open.
fn widest(conditions: &[Sym], ranges: &Ranges) -> Option<(u64, Interval)> {
    let open: Vec<_> =
        conditions.iter().filter(|c| !Interval::of(c, ranges).is_non_zero()).collect();
    let room = |(id, range): &(u64, Interval)| {
        let weight = open.iter().map(|condition| weight(condition, *id)).max().unwrap_or(0);
        weight.saturating_mul(range.1.abs_diff(range.0))
    };
    let ranges = ranges.iter().map(|(id, range)| (*id, *range));
    ranges
        .map(|input| (room(&input), input))
        .filter(|(room, _)| *room > 0)
        .max_by_key(|r| r.0)
        .map(|r| r.1)
}

/// Roughly how far one step of an input moves a value.
fn weight(value: &Sym, id: u64) -> u64 {
    let of_atom = |atom: &Atom| match atom {
        Atom::Input(input) => u64::from(input.id == id),
        Atom::Apply(apply)
            if matches!(apply.op, Op::Shl | Op::Shr)
                && apply.operands.last().is_some_and(|by| by.mentions(&|input| input.id == id)) =>
        {
            1 << 20
        }
        Atom::Apply(apply) => apply.operands.iter().map(|v| weight(v, id)).max().unwrap_or(0),
        Atom::Opaque(_) => 0,
    };
    let of_term = |(factors, coefficient): &Term| {
        factors.iter().map(of_atom).max().unwrap_or(0).saturating_mul(coefficient.unsigned_abs())
    };
    value.terms().iter().map(of_term).max().unwrap_or(0)
}

/// Removes values that cannot meet the condition, and says whether any are left.
fn narrow(condition: &Sym, ranges: &mut Ranges) -> bool {
    match condition.as_apply() {
        Some((Op::NotNegative, [value])) => at_least_zero(value, ranges),
        Some((Op::IsZero, [value])) if value.as_apply().is_none() => {
            at_least_zero(value, ranges) && at_least_zero(&-value, ranges)
        }
        Some((Op::And, parts)) => parts.iter().all(|part| narrow(part, ranges)),
        Some((Op::Or, [a, b])) if Interval::of(a, ranges).is_zero() => narrow(b, ranges),
        Some((Op::Or, [a, b])) if Interval::of(b, ranges).is_zero() => narrow(a, ranges),
        _ => !Interval::of(condition, ranges).is_zero(),
    }
}

fn at_least_zero(value: &Sym, ranges: &mut Ranges) -> bool {
    let terms: Vec<_> = value.terms().iter().map(|term| Interval::of_term(term, ranges)).collect();
    let constant = Interval(value.constant_term(), value.constant_term());
    let sum_without = |skip: usize| {
        let others = terms.iter().enumerate().filter(|(at, _)| *at != skip);
        others.fold(constant, |sum, (_, term)| sum.plus(*term))
    };
    if sum_without(usize::MAX).1 < 0 {
        return false;
    }
    for (at, (factors, coefficient)) in value.terms().iter().enumerate() {
        let [Atom::Input(input)] = &factors[..] else { continue };
        let (Some(range), rest) = (ranges.get_mut(&input.id), sum_without(at).1) else { continue };
        if rest == i64::MAX {
            continue;
        }
        let slack = rest.div_euclid(coefficient.saturating_abs());
        if *coefficient > 0 {
            range.0 = range.0.max(slack.saturating_neg());
        } else {
            range.1 = range.1.min(slack);
        }
        if range.0 > range.1 {
            return false;
        }
    }
    true
}

pub fn inputs(facts: &[Sym]) -> Vec<Input> {
    let mut found = Vec::new();
    facts.iter().for_each(|fact| fact.for_each_input(&mut |input| found.push(input.clone())));
    found
}

/// The answers to the sets of conditions that were asked about.
#[derive(Default)]
pub struct Solutions(RefCell<FxHashMap<Vec<Sym>, Solution>>);

impl Solutions {
    /// Facts that share no input are solved apart, since most tests are of unrelated switches.
    pub fn solve(&self, facts: &[Sym]) -> Solution {
        let (mut values, mut is_hard) = (Valuation::new(), false);
        for group in related(facts) {
            let mut solutions = self.0.borrow_mut();
            if solutions.len() > MOST_KEPT {
                solutions.clear();
            }
            let answer = solutions.entry(group).or_insert_with_key(|group| {
                let within = |range| {
                    search(
                        group,
                        inputs(group).iter().map(|it| (it.id, range)).collect::<Ranges>(),
                        |_| false,
                    )
                };
                Some(within(RANGES[0]))
                    .filter(|it| matches!(it, Solution::Found(_)))
                    .unwrap_or_else(|| within(RANGES[1]))
            });
            match answer {
                Solution::Found(found) => values.extend(&*found),
                Solution::Never => return Solution::Never,
                Solution::TooHard => is_hard = true,
            }
        }
        if is_hard { Solution::TooHard } else { Solution::Found(values) }
    }
}

/// The facts in groups, of which no two share an input.
fn related(facts: &[Sym]) -> Vec<Vec<Sym>> {
    let (mut groups, mut homes) = (Vec::<Vec<Sym>>::new(), FxHashMap::default());
    for fact in facts {
        let mut group = vec![fact.clone()];
        for input in inputs(std::slice::from_ref(fact)) {
            group.append(
                homes.get(&input.id).map_or(&mut Vec::new(), |at: &usize| &mut groups[*at]),
            );
        }
        homes.extend(inputs(&group).iter().map(|input| (input.id, groups.len())));
        groups.push(group);
    }
    groups.retain(|group| !group.is_empty());
    groups
}
