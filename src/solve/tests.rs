//! The solver against brute force, on random expressions as a 32-bit machine computes them.

use fastrand::Rng;

use super::interval::{Interval, Ranges};
use super::prove::{InputRole, Prover};
use super::search::{Solution, search};
use super::{Input, Op, Origin, Sym, Valuation, integer};
use crate::ir::BinaryOp::{self, *};
use crate::ir::Type;

const UNSIGNED: Type = Type::Int { bytes: 4, signed: false };
/// A size, two indices and a value that may be negative.
const RANGES: [Interval; 4] = [Interval(0, 7), Interval(0, 5), Interval(0, 4), Interval(-3, 3)];

enum RandomFormula {
    Number(i64),
    Input(usize),
    Signed(BinaryOp, Box<[RandomFormula; 2]>),
    Unsigned(BinaryOp, Box<[RandomFormula; 2]>),
    Extreme(Op, Box<[RandomFormula; 2]>),
}

impl RandomFormula {
    fn value(random: &mut Rng, depth: usize) -> RandomFormula {
        if depth == 0 {
            return RandomFormula::Input(random.usize(..RANGES.len()));
        }
        let left = RandomFormula::value(random, depth - 1);
        let (number, less) = (RandomFormula::Number(random.i64(1..5)), random.usize(..depth));
        let other = if random.bool() {
            RandomFormula::value(random, less)
        } else {
            RandomFormula::Number(3)
        };
        let mut pick = |ops: &[BinaryOp]| ops[random.usize(..ops.len())];
        match (pick(&[Add, Add, Sub, Mul, Div, Shl, BitAnd, Rem, Lt, Gt]), left) {
            (Shl, left) => RandomFormula::Signed(pick(&[Shl, Shr]), [left, number].into()),
            (BitAnd, left) => {
                RandomFormula::Signed(pick(&[BitAnd, BitOr, BitXor]), [left, other].into())
            }
            (Div, left) => RandomFormula::Signed(pick(&[Div, Rem]), [left, other].into()),
            (Rem, left) => RandomFormula::Unsigned(Rem, [left, number].into()),
            (Lt, left) => RandomFormula::Extreme(Op::Min, [left, other].into()),
            (Gt, left) => RandomFormula::Extreme(Op::Max, [left, other].into()),
            (op, left) => RandomFormula::Signed(op, [left, other].into()),
        }
    }

    fn condition(random: &mut Rng) -> RandomFormula {
        let op = [Lt, Lt, Le, Gt, Ge, Eq, Ne][random.usize(..7)];
        let mut sides =
            [random.usize(..3), random.usize(..2)].map(|it| RandomFormula::value(random, it));
        match random.u8(..8) {
            0 => RandomFormula::Unsigned(op, sides.into()),
            1 => {
                sides = [RandomFormula::Input(0), RandomFormula::Number(random.i64(2..4))];
                RandomFormula::Signed(
                    Eq,
                    [RandomFormula::Signed(Rem, sides.into()), RandomFormula::Number(0)].into(),
                )
            }
            2 => {
                sides[0] = RandomFormula::Unsigned(
                    [Div, Shr][random.usize(..2)],
                    [RandomFormula::value(random, 1), RandomFormula::Number(2)].into(),
                );
                RandomFormula::Signed(op, sides.into())
            }
            _ => RandomFormula::Signed(op, sides.into()),
        }
    }

    fn symbolic(&self) -> Sym {
        let both = |sides: &[RandomFormula; 2]| sides.each_ref().map(RandomFormula::symbolic);
        match self {
            RandomFormula::Number(value) => (*value).into(),
            RandomFormula::Input(at) => Sym::input(*at as u64, "x".into(), Origin::User),
            RandomFormula::Signed(op, sides) => {
                let [a, b] = both(sides);
                integer::binary(*op, &a, &b, &Type::INT)
            }
            RandomFormula::Unsigned(op, sides) => {
                let may_be_negative = &mut |it: &Sym| !Prover::new(&role).never_negative(it);
                integer::unsigned(*op, both(sides).each_ref(), &UNSIGNED, may_be_negative)
            }
            RandomFormula::Extreme(op, sides) => Sym::apply(*op, both(sides).into()),
        }
    }

    /// `None` after a division by zero.
    fn computed(&self, point: &Valuation) -> Option<i32> {
        let both = |[a, b]: &[RandomFormula; 2]| Some((a.computed(point)?, b.computed(point)?));
        macro_rules! apply {
            ($op:expr, $a:expr, $b:expr) => {
                match $op {
                    Add => $a + $b,
                    Sub => $a - $b,
                    Mul => $a * $b,
                    Div => $a.checked_div($b)?,
                    Rem => $a.checked_rem($b)?,
                    Shl => $a << $b,
                    Shr => $a >> $b,
                    BitAnd => $a & $b,
                    BitOr => $a | $b,
                    BitXor => $a ^ $b,
                    Lt => ($a < $b).into(),
                    Le => ($a <= $b).into(),
                    Gt => ($a > $b).into(),
                    Ge => ($a >= $b).into(),
                    Eq => ($a == $b).into(),
                    _ => ($a != $b).into(),
                }
            };
        }
        Some(match self {
            RandomFormula::Number(value) => *value as i32,
            RandomFormula::Input(at) => point[&(*at as u64)] as i32,
            RandomFormula::Signed(op, sides) => {
                both(sides).and_then(|(a, b)| Some(apply!(op, a, b)))?
            }
            RandomFormula::Unsigned(op, sides) => {
                let (a, b) = both(sides).map(|(a, b)| (a as u32, b as u32))?;
                let result: u32 = apply!(op, a, b);
                result as i32
            }
            RandomFormula::Extreme(Op::Min, sides) => both(sides).map(|(a, b)| a.min(b))?,
            RandomFormula::Extreme(_, sides) => both(sides).map(|(a, b)| a.max(b))?,
        })
    }
}

fn role(input: &Input) -> InputRole {
    [InputRole::Size, InputRole::Index(0), InputRole::Index(1), InputRole::Any][input.id as usize]
}

fn ranges() -> Ranges {
    (0..).zip(RANGES).collect()
}

fn points() -> Vec<Valuation> {
    ranges().into_iter().fold(vec![Valuation::new()], |points, (id, Interval(low, high))| {
        let with =
            |point: &Valuation, value| point.clone().into_iter().chain([(id, value)]).collect();
        points.iter().flat_map(|point| (low..=high).map(move |it| with(point, it))).collect()
    })
}

#[test]
fn formulas_and_intervals_agree_with_the_machine() {
    let points = points();
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let tree = if seed % 2 == 0 {
            RandomFormula::value(random, 3)
        } else {
            RandomFormula::condition(random)
        };
        let formula = tree.symbolic();
        let Interval(low, high) = Interval::of(&formula, &ranges());
        for point in points.iter().step_by(3) {
            let Some(expected) = tree.computed(point).map(i64::from) else { continue };
            assert_eq!(
                formula.evaluate(point),
                Some(expected),
                "seed {seed}: {formula} at {point:?}"
            );
            assert!((low..=high).contains(&expected), "seed {seed}: {formula} at {point:?}");
        }
    }
}

#[test]
fn proofs_and_witnesses_agree_with_brute_force() {
    let (points, mut proved, mut found, mut refuted) = (points(), 0, 0, 0);
    for seed in 0..1500 {
        let random = &mut Rng::with_seed(seed);
        let facts: Vec<_> =
            (0..random.usize(1..4)).map(|_| RandomFormula::condition(random)).collect();
        let goal = RandomFormula::Signed(
            Sub,
            [RandomFormula::value(random, 1), RandomFormula::value(random, 2)].into(),
        );
        let breaks = |point: &Valuation| {
            facts.iter().all(|fact| fact.computed(point) == Some(1))
                && goal.computed(point).is_some_and(|value| value < 0)
        };
        let mut conditions: Vec<_> = facts.iter().map(RandomFormula::symbolic).collect();
        let mut prover = Prover::new(&role);
        conditions.iter().for_each(|condition| prover.assume(condition));
        let story = format!("seed {seed}: {} >= 0 under {conditions:?}", goal.symbolic());
        if prover.never_negative(&goal.symbolic()) {
            proved += 1;
            assert!(!points.iter().any(breaks), "{story}");
        }
        conditions.push(goal.symbolic().at_least(&0.into()).not());
        let is_defined =
            |it: &Valuation| facts.iter().chain([&goal]).all(|t| t.computed(it).is_some());
        match search(&conditions, ranges(), |_| false) {
            Solution::Found(point) => {
                found += 1;
                assert!(breaks(&point) || !is_defined(&point), "{story}");
            }
            Solution::Never => {
                refuted += 1;
                assert!(!points.iter().any(breaks), "{story}");
            }
            Solution::TooHard => {}
        }
    }
    assert!(proved > 50 && found > 500 && refuted > 200, "{proved}, {found}, {refuted}");
}

#[test]
fn strides_that_are_sums_and_checked_multiples_are_followed() {
    let role =
        |it: &Input| if it.id < 4 { InputRole::Size } else { InputRole::Index(it.id as usize) };
    let [lo, hi, rows, n, i, j] =
        [0, 1, 2, 3, 4, 5].map(|id| Sym::input(id, "x".into(), Origin::User));
    let (mut prover, width) = (Prover::new(&role), &(&hi - &lo) + 1);
    prover.assume(&Sym::binary(Lt, &i, &width));
    prover.assume(&Sym::binary(Lt, &j, &rows));
    let room = &(&(&width * &rows) - &(&i + &(&width * &j))) + -1;
    assert!(prover.never_negative(&room) && !prover.never_negative(&(&room + -1)));

    let threads = &Sym::binary(Div, &(&n + 15), &16.into()) * 16;
    assert!(!prover.never_negative(&(&n - &threads)));
    prover.assume(&Sym::binary(Rem, &n, &32.into()).not());
    assert!(prover.never_negative(&(&n - &threads)));
}
