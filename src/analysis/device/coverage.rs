//! Does a launch start enough threads for the data that its kernel means to process?

use super::example::{Example, ExampleQuery, Miss, follows_axis};
use super::grid::{rounded_grid, stops};
use super::trace::{
    AXES, Access, Action, ObjectKind, Trace, block_id, is_block, is_grid_index, thread_id, uses,
};
use crate::solve::{Op, Origin, Sym};
use crate::source::Span;

pub struct Shortfall<'a> {
    pub access: &'a Access,
    pub axis: usize,
    pub covered: i64,
    pub wanted: i64,
    /// The guard that says how many are wanted; without one, the array's size does.
    pub guard: Option<Span>,
    pub example: Example,
}

/// `Err(Miss::Never)` when the grid is known to suffice.
pub fn shortfall(trace: &Trace) -> Result<Shortfall<'_>, Miss> {
    // A launch in a loop, or with an offset, may be one of several that share the work.
    let in_loop = |value: &Sym| value.mentions(&|input| input.origin == Origin::Index);
    if trace.parameters.iter().any(|(_, value)| in_loop(value)) || !trace.complete {
        return Err(Miss::NotForTheseSizes);
    }
    let mut miss = Miss::Never;
    let mut asked = Vec::new();
    let writes = trace.accesses.iter().filter(|access| {
        !matches!(access.action, Action::Read) && trace.object(access).kind == ObjectKind::Global
    });
    // A launch that starts inside an array leaves out a halo, or a part that needs no work.
    for access in writes.filter(|it| !is_unrolled(trace, it) && !trace.object(it).is_interior) {
        for axis in AXES.into_iter().filter(|axis| !loops_over(trace, *axis)) {
            let Some((covered, wanted, guard)) = demand(trace, access, axis) else { continue };
            let fault = wanted.at_least(&(&covered + 1));
            if asked.contains(&fault) {
                continue;
            }
            asked.push(fault.clone());
            // Sizes that two axes of the grid are computed from are meant to differ.
            let count = |axis| rounded_grid(trace, axis).map(|(count, _)| count);
            let any_sizes = count(axis).is_some()
                && AXES.into_iter().any(|it| it != axis && count(it).as_ref() == Some(&wanted));
            match (ExampleQuery { any_sizes, ..ExampleQuery::new(trace, &[], fault) }).example() {
                Ok(example) => {
                    let counts = [covered, wanted].map(|count| count.evaluate(&example.values));
                    let [Some(covered), Some(wanted)] = counts else { continue };
                    return Ok(Shortfall { access, axis, covered, wanted, guard, example });
                }
                Err(Miss::Never) => {}
                Err(other) => miss = other,
            }
        }
    }
    Err(miss)
}

/// Whether each thread writes further elements of the array, a block or a grid apart.
fn is_unrolled(trace: &Trace, access: &Access) -> bool {
    let strides = AXES.map(|axis| &trace.block[axis] * &access.bytes);
    let writes = trace
        .accesses
        .iter()
        .filter(|other| other.object == access.object && !matches!(other.action, Action::Read));
    writes.map(|other| &other.offset - &access.offset).any(|apart| {
        let is_whole_blocks =
            |stride: &Sym| *stride != access.bytes && apart.divide_exactly(stride).is_some();
        apart != 0.into() && !uses(&apart, is_grid_index) && strides.iter().any(is_whole_blocks)
    })
}

/// Whether some loop carries threads further along the axis, as a grid-stride loop does.
fn loops_over(trace: &Trace, axis: usize) -> bool {
    let on_axis = |id| id == block_id(axis) || id == thread_id(axis);
    trace.accesses.iter().filter(|a| trace.object(a).kind == ObjectKind::Global).any(|access| {
        let mut guards = access.guards.iter().filter(|guard| guard.kind.is_loop());
        guards.any(|guard| uses(&guard.condition, on_axis))
            && trace
                .loops
                .iter()
                .any(|(trip, trips)| trips.strided && uses(&access.offset, |id| id == *trip))
    })
}

/// How many positions the launch covers on an axis, and how many the code asks for.
fn demand(trace: &Trace, access: &Access, axis: usize) -> Option<(Sym, Sym, Option<Span>)> {
    if !follows_axis(&access.offset, axis) {
        return single_block_demand(trace, access, axis);
    }
    let mut stops = stops(trace, &access.guards, axis);
    match (stops.next(), stops.next()) {
        (Some(stop), None) => {
            let from_start = stop.position.first.as_constant().is_some_and(|first| first <= 2);
            let covered = &stop.position.slope * &trace.grid[axis];
            // One too many is the guard's fault, not the grid's.
            let is_passed = |count: &Sym| trace.parameters.iter().any(|(_, value)| value == count);
            let off_by_one = !is_passed(&stop.count)
                && (is_passed(&(&stop.count + -1))
                    || stop.count.constant_term() == 1
                    || stop.count == &covered + 1);
            (from_start && !off_by_one).then_some((covered, stop.count, Some(stop.guard.span)))
        }
        (None, _) => truncated_demand(trace, access, axis),
        _ => None,
    }
}

/// `if (threadIdx.x < n)` in a launch of one block.
fn single_block_demand(
    trace: &Trace,
    access: &Access,
    axis: usize,
) -> Option<(Sym, Sym, Option<Span>)> {
    let is_single = trace.grid.iter().all(|blocks| blocks.as_constant() == Some(1));
    let moves = access.offset.linear_in(thread_id(axis))?.0.as_constant() != Some(0);
    let counts = access.guards.iter().filter(|_| is_single && moves).filter_map(|guard| {
        let Some((Op::NotNegative, [room])) = guard.condition.as_apply() else { return None };
        let (slope, rest) = room.linear_in(thread_id(axis))?;
        let count = &rest + 1;
        let is_parameter = trace.parameters.iter().any(|(_, value)| *value == count);
        (slope.as_constant() == Some(-1) && is_parameter).then_some((count, guard.span))
    });
    let [(count, guard)] = counts.collect::<Vec<_>>().try_into().ok()?;
    Some((trace.block[axis].clone(), count, Some(guard)))
}

/// With no guard, a grid that is the array's size over the block's, rounded down.
fn truncated_demand(
    trace: &Trace,
    access: &Access,
    axis: usize,
) -> Option<(Sym, Sym, Option<Span>)> {
    let position = trace.positions.iter().find(|position| position.axis == axis)?;
    let moved = &position.value - &position.first;
    let wanted = match access.subscripts.iter().find(|s| &s.index - &s.lower == moved) {
        Some(subscript) if subscript.extent.is_some() => subscript.extent.clone()?,
        _ if access.offset == &moved * &access.bytes => {
            trace.object(access).end.as_ref()?.divide_exactly(&access.bytes)?
        }
        _ => return None,
    };
    let unguarded = !access.guards.iter().any(|guard| uses(&guard.condition, is_grid_index));
    let is_plain = position.slope == trace.block[axis] && uses(&moved, is_block);
    let rounded_down = Sym::apply(Op::Div, vec![wanted.clone(), position.slope.clone()]);
    let is_known = wanted.as_constant().is_some() && trace.grid[axis] == rounded_down;
    let is_sole =
        trace.accesses.iter().all(|a| a.object != access.object || a.offset == access.offset);

    let covered = &position.slope * &rounded_down;
    // Where another array has just that length, the rest of this one is a halo.
    let mut subscripts = trace.accesses.iter().flat_map(|other| &other.subscripts);
    let is_halo = subscripts.any(|it| {
        follows_axis(&it.index, axis) && it.extent.as_ref() == Some(&covered) && covered != wanted
    });
    (unguarded && is_plain && is_known && is_sole && !is_halo).then_some((covered, wanted, None))
}
