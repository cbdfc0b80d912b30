//! The solver against brute force, on random expressions as a 32-bit machine computes them.

use fastrand::Rng;

use super::interval::{Interval, Ranges};
use super::prove::{Prover, Role};
use super::search::{Answer, search};
use super::{Input, Op, Origin, Sym, Valuation, integer};
use crate::ir::BinaryOp::{self, *};
use crate::ir::Type;

const UNSIGNED: Type = Type::Int { bytes: 4, signed: false };
/// A size, two indices and a value that may be negative.
const RANGES: [Interval; 4] = [Interval(0, 7), Interval(0, 5), Interval(0, 4), Interval(-3, 3)];

enum Tree {
    Number(i64),
    Input(usize),
    Signed(BinaryOp, Box<[Tree; 2]>),
    Unsigned(BinaryOp, Box<[Tree; 2]>),
    Extreme(Op, Box<[Tree; 2]>),
}

impl Tree {
    fn value(random: &mut Rng, depth: usize) -> Tree {
        if depth == 0 {
            return Tree::Input(random.usize(..RANGES.len()));
        }
        let left = Tree::value(random, depth - 1);
        let (number, less) = (Tree::Number(random.i64(1..5)), random.usize(..depth));
        let other = if random.bool() { Tree::value(random, less) } else { Tree::Number(3) };
        let mut pick = |ops: &[BinaryOp]| ops[random.usize(..ops.len())];
        match (pick(&[Add, Add, Sub, Mul, Div, Shl, BitAnd, Rem, Lt, Gt]), left) {
            (Shl, left) => Tree::Signed(pick(&[Shl, Shr]), [left, number].into()),
            (BitAnd, left) => Tree::Signed(pick(&[BitAnd, BitOr, BitXor]), [left, other].into()),
            (Div, left) => Tree::Signed(pick(&[Div, Rem]), [left, other].into()),
            (Rem, left) => Tree::Unsigned(Rem, [left, number].into()),
            (Lt, left) => Tree::Extreme(Op::Min, [left, other].into()),
            (Gt, left) => Tree::Extreme(Op::Max, [left, other].into()),
            (op, left) => Tree::Signed(op, [left, other].into()),
        }
    }

    fn condition(random: &mut Rng) -> Tree {
        let op = [Lt, Lt, Le, Gt, Ge, Eq, Ne][random.usize(..7)];
        let mut sides = [random.usize(..3), random.usize(..2)].map(|it| Tree::value(random, it));
        match random.u8(..8) {
            0 => Tree::Unsigned(op, sides.into()),
            1 => {
                sides = [Tree::Input(0), Tree::Number(random.i64(2..4))];
                Tree::Signed(Eq, [Tree::Signed(Rem, sides.into()), Tree::Number(0)].into())
            }
            2 => {
                sides[0] = Tree::Unsigned(
                    [Div, Shr][random.usize(..2)],
                    [Tree::value(random, 1), Tree::Number(2)].into(),
                );
                Tree::Signed(op, sides.into())
            }
            _ => Tree::Signed(op, sides.into()),
        }
    }

    fn symbolic(&self) -> Sym {
        let both = |sides: &[Tree; 2]| sides.each_ref().map(Tree::symbolic);
        match self {
            Tree::Number(value) => (*value).into(),
            Tree::Input(at) => Sym::input(*at as u64, "x".into(), Origin::User),
            Tree::Signed(op, sides) => {
                let [a, b] = both(sides);
                integer::binary(*op, &a, &b, &Type::INT)
            }
            Tree::Unsigned(op, sides) => {
                let may_be_negative = &mut |it: &Sym| !Prover::new(&role).never_negative(it);
                integer::unsigned(*op, both(sides).each_ref(), &UNSIGNED, may_be_negative)
            }
            Tree::Extreme(op, sides) => Sym::apply(*op, both(sides).into()),
        }
    }

    /// `None` after a division by zero.
    fn computed(&self, point: &Valuation) -> Option<i32> {
        let both = |[a, b]: &[Tree; 2]| Some((a.computed(point)?, b.computed(point)?));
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
            Tree::Number(value) => *value as i32,
            Tree::Input(at) => point[&(*at as u64)] as i32,
            Tree::Signed(op, sides) => both(sides).and_then(|(a, b)| Some(apply!(op, a, b)))?,
            Tree::Unsigned(op, sides) => {
                let (a, b) = both(sides).map(|(a, b)| (a as u32, b as u32))?;
                let result: u32 = apply!(op, a, b);
                result as i32
            }
            Tree::Extreme(Op::Min, sides) => both(sides).map(|(a, b)| a.min(b))?,
            Tree::Extreme(_, sides) => both(sides).map(|(a, b)| a.max(b))?,
        })
    }
}

fn role(input: &Input) -> Role {
    [Role::Size, Role::Index(0), Role::Index(1), Role::Any][input.id as usize]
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
        let tree = if seed % 2 == 0 { Tree::value(random, 3) } else { Tree::condition(random) };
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
        let facts: Vec<_> = (0..random.usize(1..4)).map(|_| Tree::condition(random)).collect();
        let goal = Tree::Signed(Sub, [Tree::value(random, 1), Tree::value(random, 2)].into());
        let breaks = |point: &Valuation| {
            facts.iter().all(|fact| fact.computed(point) == Some(1))
                && goal.computed(point).is_some_and(|value| value < 0)
        };
        let mut conditions: Vec<_> = facts.iter().map(Tree::symbolic).collect();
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
            Answer::Found(point) => {
                found += 1;
                assert!(breaks(&point) || !is_defined(&point), "{story}");
            }
            Answer::Never => {
                refuted += 1;
                assert!(!points.iter().any(breaks), "{story}");
            }
            Answer::TooHard => {}
        }
    }
    assert!(proved > 50 && found > 500 && refuted > 200, "{proved}, {found}, {refuted}");
}

#[test]
fn strides_that_are_sums_and_checked_multiples_are_followed() {
    let role = |it: &Input| if it.id < 4 { Role::Size } else { Role::Index(it.id as usize) };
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
