//! How a launch's threads lie over its data: rounded grids, and the guards that stop them.

use std::rc::Rc;

use super::example::follows_axis;
use super::sizes::{Sizes, at};
use super::trace::{
    AXES, Access, GridPosition, Guard, Trace, block_id, index_input, is_block, is_grid_index,
    thread_id, uses,
};
use crate::ir::Language;
use crate::solve::{Op, Sym, Valuation};

/// More blocks than any guard that matters lets through.
const FAR: i64 = 3 << 24;

/// A guard of the form `position < first + count`.
pub struct Stop<'a> {
    pub guard: &'a Rc<Guard>,
    pub position: &'a GridPosition,
    pub count: Sym,
}

/// Usual sizes, and the first trip of the first thread.
pub fn sample(trace: &Trace, access: &Access) -> Option<Valuation> {
    let conditions = access.guards.iter().map(|guard| &guard.condition);
    let sizes = Sizes::new(trace, conditions.chain([&access.offset]), [], [false; 3]);
    let mut values = sizes.valuation(&sizes.usual(), sizes.shapes()[0])?;
    values.extend(trace.loops.keys().map(|trip| (*trip, 0)));
    values.extend(AXES.into_iter().flat_map(|axis| [(thread_id(axis), 0), (block_id(axis), 0)]));
    Some(values)
}

/// Whether higher values of an index reach ever further, with no clamp or wrap.
pub fn grows(offset: &Sym, index: u64, sample: &Valuation) -> bool {
    let reach = || [0, FAR, 2 * FAR].map(|value| at(offset, sample, &[(index, value)]));
    uses(offset, |id| id == index)
        && matches!(reach(), [Some(first), Some(far), Some(farther)] if first < far && far < farther)
}

/// Whether some guard surely fails for a far value of an index.
pub fn is_stopped(access: &Access, index: u64, sample: &Valuation) -> bool {
    let mut conditions = access.guards.iter().map(|guard| &guard.condition);
    conditions.any(|it| uses(it, |id| id == index) && at(it, sample, &[(index, FAR)]) == Some(0))
}

/// Whether some guard may stop the blocks far along an axis.
pub fn is_limited(trace: &Trace, access: &Access, axis: usize) -> bool {
    let mut guards = access.guards.iter().filter(|g| follows_axis(&g.condition, axis)).peekable();
    guards.peek().is_some()
        && sample(trace, access).is_none_or(|sample| {
            guards.any(|guard| {
                // Thread 0 fails a guard such as `i > 0` for another reason, so thread 1 is tried too.
                let far = [(block_id(axis), FAR)];
                let others = AXES.into_iter().flat_map(|a| [(thread_id(a), 1), (block_id(a), 1)]);
                let later: Vec<_> = others.chain(far).collect();
                [&far[..], &later].iter().all(|at_far| {
                    at(&guard.condition, &sample, at_far).is_none_or(|holds| holds == 0)
                })
            })
        })
}

/// The guards that stop a position on this axis at a count that no thread index enters.
pub fn stops<'a>(
    trace: &'a Trace,
    guards: &'a [Rc<Guard>],
    axis: usize,
) -> impl Iterator<Item = Stop<'a>> {
    guards.iter().filter_map(move |guard| {
        let Some((Op::NotNegative, [room])) = guard.condition.as_apply() else { return None };
        trace.positions.iter().filter(|position| position.axis == axis).find_map(|position| {
            let count = &(&(room + &position.value) - &position.first) + 1;
            (!uses(&count, |id| trace.is_index(id))).then_some(Stop { guard, position, count })
        })
    })
}

/// `(n, k)` when an axis of the grid is `n / k` rounded up.
pub fn rounded_grid(trace: &Trace, axis: usize) -> Option<(Sym, Sym)> {
    let Some(blocks) = trace.grid[axis].as_constant() else { return rounded_up(&trace.grid[axis]) };
    // A grid of 4 no longer shows that it was `(1000 + 255) / 256`, but a parameter may be that 1000.
    let per_block = trace.block[axis].as_constant().filter(|threads| *threads > 1)?;
    let fills =
        |count: i64| Op::CeilDiv.evaluate(&|at| Some([count, per_block][at])) == Some(blocks);
    let counts = trace.parameters.iter().filter_map(|(_, value)| value.as_constant());
    let count = counts.filter(|count| blocks > 1 && fills(*count)).max()?;
    Some((count.into(), per_block.into()))
}

pub fn rounded_up(blocks: &Sym) -> Option<(Sym, Sym)> {
    let quotient = |value: &Sym| match value.as_apply()? {
        (Op::Div, [a, b]) => Some((a.clone(), b.clone())),
        (Op::Shr, [a, b]) => {
            Some((a.clone(), 2i64.checked_pow(b.as_constant()?.try_into().ok()?)?.into()))
        }
        _ => None,
    };
    let is_count = |count: &Sym| count.terms().iter().any(|term| term.1 > 0);
    match blocks.as_apply() {
        Some((Op::CeilDiv, [count, by])) => return Some((count.clone(), by.clone())),
        Some((Op::Max | Op::Min, [a, b])) => return rounded_up(a).or_else(|| rounded_up(b)),
        Some((Op::Select, [_, a, b])) if a.as_constant().or(b.as_constant()) == Some(1) => {
            return rounded_up(a).or_else(|| rounded_up(b));
        }
        Some((Op::Select, [_, a, b])) if quotient(a).is_some() || quotient(b).is_some() => {
            return ((a - b).as_constant()?.abs() == 1)
                .then(|| quotient(a).or_else(|| quotient(b)))?;
        }
        _ => {}
    }
    if let Some((padded, by)) = quotient(blocks) {
        // `(n + k - 1) / k`, as against a plain `n / k`.
        let count = &(&padded - &by) + 1;
        let was_padded = match by.as_constant() {
            Some(by) => {
                (-8..=8).contains(&count.constant_term()) && padded.constant_term() > by / 2
            }
            None => count.terms().iter().all(|term| term.1 > 0),
        };
        return (was_padded && is_count(&count)).then_some((count, by));
    }
    // `n / k + 1`, `(n - 1) / k + 1` and `n / k + (n % k != 0)`.
    let (count, by) =
        blocks.terms().iter().find_map(|(factors, coefficient)| match &factors[..] {
            [atom] if *coefficient == 1 => {
                let rest = blocks - &atom.clone().into();
                let adds_one = rest.as_constant() == Some(1)
                    || matches!(
                        rest.as_apply(),
                        Some((Op::IsZero | Op::NotNegative | Op::Select, _))
                    );
                quotient(&atom.clone().into()).filter(|_| adds_one)
            }
            _ => None,
        })?;
    Some((if count.constant_term() == -1 { &count + 1 } else { count }, by))
}

/// The position that the address is a function of: one block moves it as far as a block's threads.
pub fn followed_position(
    trace: &Trace,
    access: &Access,
    axis: usize,
    per_block: &Sym,
    sample: &Valuation,
) -> Option<GridPosition> {
    let (_, block) = trace.geometry(sample)?;
    let follows = |position: &&GridPosition| {
        AXES.into_iter().filter(|t| uses(&position.value, |id| id == thread_id(*t))).any(|t| {
            [&position.value, &access.offset].iter().all(|value| {
                let by_threads =
                    at(value, sample, &[(block_id(axis), 6), (thread_id(t), block[t])]);
                by_threads.is_some() && by_threads == at(value, sample, &[(block_id(axis), 7)])
            })
        })
    };
    let all = || trace.positions.iter().filter(|p| p.axis == axis).filter(follows);
    all().find(|position| position.slope == *per_block).or_else(|| all().next()).cloned()
}

/// The place of the element in its tile, and of the tile in the grid, where no variable holds that.
pub fn tile_position(
    trace: &Trace,
    access: &Access,
    axis: usize,
    per_block: &Sym,
) -> Option<GridPosition> {
    let stride = access.offset.linear_in(block_id(axis))?.0.divide_exactly(per_block)?;
    let is_within = |step: &Sym| {
        step.as_constant().is_some_and(|step| step > 0 && Some(step) < per_block.as_constant())
    };
    let indices =
        access.offset.inputs().into_iter().filter(|it| trace.is_index(it.id) && !is_block(it.id));
    let within = indices.filter_map(|index| {
        let step =
            access.offset.linear_in(index.id)?.0.divide_exactly(&stride).filter(is_within)?;
        Some(&step * &index_input(index.id))
    });
    let value = &within.reduce(|a, b| &a + &b)? + &(per_block * &index_input(block_id(axis)));
    Some(GridPosition::unnamed(value, access.expr, axis, per_block.clone()))
}

/// The first access through a Fortran index that was computed as if `blockIdx` started at 0.
pub fn zero_based_formula(trace: &Trace) -> Option<(&GridPosition, &Access)> {
    let is_zero_based = |position: &&GridPosition| {
        let skipped = (&position.first - &position.slope).as_constant();
        position.slope == trace.block[position.axis]
            && uses(&position.value, |id| id == thread_id(position.axis))
            && position.slope.as_constant().is_none_or(|threads| threads >= 8)
            && matches!(skipped, Some(0 | 1))
    };
    let positions =
        trace.positions.iter().filter(|_| trace.procedure.language == Language::Fortran);
    positions.filter(is_zero_based).find_map(|position| {
        let uses_it = |access: &&Access| {
            access.subscripts.iter().any(|subscript| {
                let start = subscript
                    .index
                    .substitute(&|i| trace.loops.contains_key(&i.id).then(Sym::default));
                start == position.value && uses(&start, is_grid_index)
            })
        };
        Some((position, trace.accesses.iter().find(uses_it)?))
    })
}
