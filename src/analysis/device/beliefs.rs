//! Extents that only the code states, for arrays whose allocation is out of sight.
//!
//! A rounded-up grid, a guard and a pointer's start each say where the data end. An access that can
//! pass such an end contradicts its own kernel, so one of the two places is wrong.

use std::rc::Rc;

use super::bounds::RangeVerdict;
use super::example::{Example, ExampleQuery, follows_axis};
use super::grid::{
    Stop, followed_position, grows, is_limited, is_stopped, rounded_grid, sample, stops,
    tile_position,
};
use super::trace::{
    AXES, Access, GridPosition, Guard, ObjectKind, Trace, block_id, is_grid_index, thread_id, uses,
};
use crate::ir::Language;
use crate::solve::{Atom, Op, Sym, Term, Valuation};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Contradiction {
    pub flaw: Flaw,
    pub example: Example,
    pub position: GridPosition,
    /// How many values of the position have data.
    pub extent: Sym,
}

#[derive(Clone, Debug)]
pub enum Flaw {
    /// The grid is rounded up, and nothing stops the surplus threads.
    Unguarded,
    /// This test keeps the surplus threads from another access, and not from this one.
    Uncovered { test: Span, sibling: Span },
    /// The guard lets `n + 1` values through. That `n` is the count may be stated by the grid.
    OffByOne { is_stated: bool },
    /// The guard uses the extent of another axis.
    WrongExtent,
    /// The first threads reach below the pointer that they were given.
    BeforeStart,
}

/// The data end after `count` positions, of which each block has `per_block`.
#[derive(Clone)]
struct Belief {
    count: Sym,
    per_block: Sym,
    flaw: Flaw,
}

/// What the tests around one access say.
pub struct StatedEnd {
    access: usize,
    belief: Belief,
}

impl Contradiction {
    /// How many elements the array must have for the positions that have data.
    pub fn elements(&self, access: &Access) -> Option<Sym> {
        let values = &self.example.values;
        let moved = (&self.position.value - &self.position.first).evaluate(values)?;
        let element =
            access.offset.evaluate(values)?.checked_div(access.bytes.evaluate(values)?)?;
        Some(if moved == element { self.extent.clone() } else { element.into() })
    }
}

fn past(flaw: Flaw, example: Example, position: GridPosition, extent: Sym) -> RangeVerdict {
    RangeVerdict::PastImplied(Box::new(Contradiction { flaw, example, position, extent }))
}

/// `None` where the code implies nothing about this access.
pub fn check(trace: &Trace, access: &Access) -> Option<RangeVerdict> {
    if let Some(bounds) = before_start(trace, access).or_else(|| beside_sibling(trace, access)) {
        return Some(bounds);
    }
    if trace.has_data(&access.offset) {
        // In `a[start[row] + i]` the loaded part may be anything, so only `i` is checked.
        let offset = access.offset.substitute(&|input| trace.is_data(input.id).then(Sym::default));
        let own = (!trace.has_data(&offset)).then(|| Access { offset, ..access.clone() })?;
        let is_inside = matches!(
            along_axes(trace, &own)?,
            RangeVerdict::InsideGrid | RangeVerdict::InsideImplied
        );
        return (is_inside && uses(&own.offset, is_grid_index))
            .then_some(RangeVerdict::InsideImplied);
    }
    along_axes(trace, access)
}

fn along_axes(trace: &Trace, access: &Access) -> Option<RangeVerdict> {
    let sample = sample(trace, access)?;
    let grows_with = |id: &u64| grows(&access.offset, *id, &sample);
    let mut axes = AXES.into_iter().filter(|axis| grows_with(&block_id(*axis))).peekable();
    if axes.peek().is_none() {
        // The indices wrap or are clamped, or a guard stops those within a block.
        let is_held = |id| is_stopped(access, id, &sample);
        let is_bounded = AXES.map(thread_id).into_iter().filter(grows_with).all(is_held);
        return (is_bounded && uses(&access.offset, is_grid_index))
            .then_some(RangeVerdict::InsideImplied);
    }
    let verdicts: Vec<_> = axes.map(|axis| check_axis(trace, access, axis, &sample)).collect();
    let past =
        verdicts.iter().flatten().find(|bounds| matches!(bounds, RangeVerdict::PastImplied(_)));
    let all_decided = verdicts.iter().all(Option::is_some);
    let firm = verdicts.iter().all(|bounds| matches!(bounds, Some(RangeVerdict::InsideGrid)));
    past.cloned().or_else(|| {
        all_decided.then_some(if firm {
            RangeVerdict::InsideGrid
        } else {
            RangeVerdict::InsideImplied
        })
    })
}

fn check_axis(
    trace: &Trace,
    access: &Access,
    axis: usize,
    sample: &Valuation,
) -> Option<RangeVerdict> {
    let stops: Vec<_> = stops(trace, &access.guards, axis).collect();
    let rounded = rounded_grid(trace, axis);
    if stops.iter().any(|stop| rounded.as_ref().is_some_and(|(count, _)| *count == stop.count)) {
        return Some(RangeVerdict::InsideGrid);
    }
    if let [stop] = stops.as_slice() {
        let flawed = off_by_one(trace, access, stop).or_else(|| wrong_extent(trace, access, stop));
        return Some(flawed.unwrap_or(RangeVerdict::InsideImplied));
    }
    if is_limited(trace, access, axis) {
        return Some(RangeVerdict::InsideImplied);
    }
    let by_grid =
        rounded.map(|(count, per_block)| Belief { count, per_block, flaw: Flaw::Unguarded });
    let Some(Belief { count, per_block, flaw }) = by_grid.or_else(|| by_guard(trace, access, axis))
    else {
        // One block for each row needs no guard, nor does a grid that is rounded down.
        let is_by_rows = !uses(&access.offset, |id| id == thread_id(axis))
            || is_stopped(access, thread_id(axis), sample);
        let is_rounded_down = matches!(trace.grid[axis].as_apply(), Some((Op::Div, [count, _])) if count.constant_term() == 0);
        return (is_by_rows || is_rounded_down).then_some(RangeVerdict::InsideImplied);
    };
    let followed = followed_position(trace, access, axis, &per_block, sample);
    // A position inside a tile may be only partly recognised, so a fault at a few small sizes is not enough.
    let (any_sizes, is_unsized) = (followed.is_some(), trace.object(access).end.is_none());
    let position = followed
        .or_else(|| tile_position(trace, access, axis, &per_block).filter(|_| is_unsized))?;
    if is_scratch(trace, access, axis) {
        return None;
    }
    // If the grid comes from `m` and the guard is `i < n`, the guard selects a part of the data and is not its end.
    let blocks = &trace.grid[axis];
    if blocks.as_apply().is_some() && !uses(blocks, |id| uses(&count, |own| own == id)) {
        return Some(RangeVerdict::InsideGrid);
    }
    let moved = &position.value - &position.first;
    let room = &(&(&count * &position.slope) - &(&moved * &per_block)) + -1;
    let extent = Sym::apply(Op::CeilDiv, vec![&count * &position.slope, per_block]);
    Some(
        contradict(trace, access, &room, any_sizes)
            .map_or_else(|bounds| bounds, |it| past(flaw, it, position, extent)),
    )
}

/// A thread for which `room` is negative, or else how sure it is that there is none.
fn contradict(
    trace: &Trace,
    access: &Access,
    room: &Sym,
    any_sizes: bool,
) -> Result<Example, RangeVerdict> {
    if trace.never_negative(room, &access.guards) {
        return Err(RangeVerdict::InsideGrid);
    }
    // In the `else` of `if (i < n)` every thread is past the end on purpose, and uses other data.
    if trace.never_negative(&(&-room + -1), &access.guards) {
        return Err(RangeVerdict::InsideImplied);
    }
    let question = ExampleQuery::new(trace, &access.guards, room.at_least(&0.into()).not());
    ExampleQuery { any_sizes, wide: [true; 3], ..question }.example().map_err(|miss| match miss {
        super::example::Miss::Never => RangeVerdict::InsideGrid,
        _ => RangeVerdict::InsideImplied,
    })
}

/// The comparisons in a condition, each as the value that it wants not to be negative.
fn rooms(condition: &Sym) -> Vec<&Sym> {
    match condition.as_apply() {
        Some((Op::NotNegative, [room])) => vec![room],
        Some((Op::And | Op::Or, parts)) => parts.iter().flat_map(rooms).collect(),
        _ => Vec::new(),
    }
}

/// How many values a comparison lets an index take, if that is a plain size. A bound such as `n - 1`
/// keeps a stencil from the edge, and does not say that any thread is past the data.
fn stated_count(trace: &Trace, room: &Sym) -> Option<Sym> {
    let count = &trace.at_first(room) + 1;
    let is_product = matches!(count.terms(), [(factors, 1..)] if factors.iter().all(|it| matches!(it, Atom::Input(_))));
    let is_size = is_product && count.constant_term() == 0 && !trace.has_data(&count);
    (is_size || trace.parameters.iter().any(|(_, value)| *value == count)).then_some(count)
}

/// The end that a test states for the same array, or for any array further on.
fn by_guard(trace: &Trace, access: &Access, axis: usize) -> Option<Belief> {
    let ends = trace.stated_ends[axis].get_or_init(|| {
        let end_of = |(access, sibling)| {
            Some(StatedEnd { access, belief: stated_end(trace, sibling, axis)? })
        };
        trace.accesses.iter().enumerate().filter_map(end_of).collect()
    });
    let applies = |end: &&StatedEnd| {
        let sibling = &trace.accesses[end.access];
        sibling.object == access.object || sibling.span.start >= access.span.start
    };
    ends.iter().find(applies).map(|it| it.belief.clone())
}

fn stated_end(trace: &Trace, access: &Access, axis: usize) -> Option<Belief> {
    if trace.object(access).kind != ObjectKind::Global || !follows_axis(&access.offset, axis) {
        return None;
    }
    let tests =
        access.guards.iter().filter(|it| !it.kind.is_loop() && follows_axis(&it.condition, axis));
    let mut rooms =
        tests.flat_map(|guard| rooms(&guard.condition).into_iter().map(move |it| (guard, it)));
    rooms.find_map(|(guard, room)| {
        let per_block = -&room.linear_in(block_id(axis))?.0;
        let is_tile = !trace.has_index(&per_block)
            && trace.never_negative(&per_block, &[])
            && per_block != 1.into();
        let flaw = Flaw::Uncovered { test: guard.span, sibling: access.span };
        Some(Belief { count: stated_count(trace, room).filter(|_| is_tile)?, per_block, flaw })
    })
}

/// Checks an unguarded access against the guard of another access to the same row.
///
/// ```text
/// if (t < n) row[t] = 0;
/// x = row[t];              // passes the end that the line above states
/// ```
fn beside_sibling(trace: &Trace, access: &Access) -> Option<RangeVerdict> {
    let is_tested =
        |id: u64| access.guards.iter().any(|guard| uses(&guard.condition, |it| it == id));
    let id = AXES
        .map(thread_id)
        .into_iter()
        .find(|id| uses(&access.offset, |it| it == *id) && !is_tested(*id))?;
    let siblings =
        trace.accesses.iter().filter(|it| it.object == access.object && it.bytes == access.bytes);
    siblings.flat_map(|sibling| sibling.guards.iter().map(move |it| (sibling, it))).find_map(
        |(sibling, guard)| {
            let Some((Op::NotNegative, [room])) = guard.condition.as_apply() else { return None };
            let step = room.linear_in(id)?.0.as_constant().filter(|step| *step < 0)?;
            let stride = sibling.offset.linear_in(id)?.0.divide_exactly(&(-step).into())?;
            let count =
                stated_count(trace, room).filter(|_| !uses(room, super::trace::is_block))?;
            let start = &(&sibling.offset + &(&stride * room)) - &(&stride * &(&count + -1));
            let value = (&access.offset - &start).divide_exactly(&stride)?;
            let is_plain = |it: &crate::solve::Input| {
                trace.is_index(it.id) || trace.block.contains(&it.clone().into())
            };
            // A large constant offset addresses another part of the array, and is no neighbour.
            let is_near = value.constant_term().abs() <= 8;
            (is_near && !uses(&start, |it| it == id) && value.inputs().into_iter().all(is_plain))
                .then_some(())?;
            let flaw = Flaw::Uncovered { test: guard.span, sibling: sibling.span };
            let example = contradict(trace, access, &(&(&count - &value) + -1), true);
            let position = GridPosition::unnamed(value, access.expr, 0, 0.into());
            Some(example.map_or_else(|bounds| bounds, |it| past(flaw, it, position, count)))
        },
    )
}

/// A kernel's pointer is the start of its array, unless its launch shows an offset.
fn before_start(trace: &Trace, access: &Access) -> Option<RangeVerdict> {
    let object = trace.object(access);
    let is_start =
        trace.procedure.language == Language::C && object.start.is_none() && !object.is_interior;
    let value = access
        .offset
        .divide_exactly(&access.bytes)
        .filter(|it| is_start && uses(it, is_grid_index))?;
    // Whatever the sizes are: no term may make up for another.
    let at_first = trace.at_first(&value);
    let is_below = at_first != 0.into()
        && at_first.constant_term() <= 0
        && at_first.terms().iter().all(|it| it.1 < 0);
    if !is_below || trace.has_data(&value) || trace.never_negative(&value, &access.guards) {
        return None;
    }
    let first_trips = value.inputs().into_iter().filter(|it| trace.is_index(it.id));
    let fault = first_trips.fold(value.at_least(&0.into()).not(), |all, it| {
        Sym::apply(Op::And, vec![all, Sym::from(it.clone()).not()])
    });
    let question = ExampleQuery { early: true, ..ExampleQuery::new(trace, &access.guards, fault) };
    let is_tied = |guard: &Rc<Guard>| {
        uses(&guard.condition, |id| uses(&at_first, |own| own == id))
            && !trace.has_index(&guard.condition)
    };
    let any_sizes = at_first.as_constant().is_none() && !access.guards.iter().any(is_tied);
    let example = ExampleQuery { any_sizes, ..question }.example().ok()?;
    let position = GridPosition::unnamed(value, access.expr, 0, 0.into());
    Some(past(Flaw::BeforeStart, example, position, 0.into()))
}

fn off_by_one(trace: &Trace, access: &Access, stop: &Stop) -> Option<RangeVerdict> {
    let extent = &stop.count + -1;
    // A grid for `n` elements with the guard `i <= n`: the code itself says that `n` is the count.
    let is_short = |per_block: &Sym| {
        let spare = &(&trace.grid[stop.position.axis] * per_block) - &stop.count;
        spare.substitute(&|_| Some(3072.into())).as_constant().is_none_or(|it| it < 0)
    };
    let is_stated = rounded_grid(trace, stop.position.axis)
        .is_some_and(|(count, per_block)| count == extent && is_short(&per_block));
    if trace.parameters.iter().any(|(_, value)| *value == stop.count)
        || has_own_start(trace, access, stop) && !is_stated
    {
        return None;
    }
    // `n / 2 + 1` is a count of its own.
    let is_count = |atom: &Atom| match atom {
        Atom::Input(_) => true,
        Atom::Apply(apply) => apply.op == Op::Select,
        Atom::Opaque(_) => false,
    };
    let is_size = matches!(extent.terms(), [(factors, 1..)] if factors.iter().all(is_count))
        && extent.constant_term() == 0;
    let is_left_out = |axis: &usize| {
        let [in_position, in_access] =
            [&stop.position.value, &access.offset].map(|v| uses(v, |id| id == thread_id(*axis)));
        in_position && !in_access
    };
    // An array that starts before the first thread's element has room around the range.
    let at_first = trace.at_first(&access.offset);
    let is_padded = at_first.constant_term() != 0 && at_first.as_constant().is_none();
    let is_plain = is_size && !is_padded && stop.position.first == 0.into();
    if AXES.iter().any(is_left_out) || !is_plain && !is_stated {
        return None;
    }
    // A loaded count is as good as a parameter here, so it gets a value too.
    let mut loaded = Valuation::new();
    extent.for_each_input(&mut |input| {
        loaded.extend(trace.is_data(input.id).then_some((input.id, 100)));
    });
    let ask = |value: &Sym| {
        let fault = (&stop.position.value - value).not().with_values(&loaded);
        let guards = access.guards.iter().map(|guard| guard.condition.with_values(&loaded));
        let guards = guards.collect();
        ExampleQuery {
            guards,
            wide: [true; 3],
            any_sizes: true,
            ..ExampleQuery::new(trace, &[], fault)
        }
        .example()
        .ok()
    };

    let mut example = ask(&extent)?;
    example.values.extend(loaded);
    let may_be_last = !is_used_as_count(trace, stop.position.axis, &extent);
    example.evidence.assume_if(may_be_last, "the guard's bound is a count, and not a last index");
    Some(past(Flaw::OffByOne { is_stated }, example, stop.position.clone(), extent))
}

/// Whether a guard leaves out the position's first values too, as between the two ends of a range.
fn has_own_start(trace: &Trace, access: &Access, stop: &Stop) -> bool {
    access.guards.iter().any(|guard| match guard.condition.as_apply() {
        Some((Op::NotNegative, [room])) => {
            let start = &stop.position.value - room;
            start.as_constant().map_or(!trace.has_index(&start), |start| start > 0)
        }
        _ => guard.condition == stop.position.value.not().not(),
    })
}

/// Whether the code uses `extent` as a number of elements, and not only as a last index: the grid is
/// rounded up from it, another index stays below it, or it is the length of a row or of an array.
fn is_used_as_count(trace: &Trace, axis: usize, extent: &Sym) -> bool {
    let is_stride = |access: &Access| {
        let scales = |(factors, _): &Term| {
            let term = Sym::term(factors.clone(), 1);
            term.divide_exactly(extent).is_some_and(|rest| uses(&rest, |id| trace.is_index(id)))
        };
        access.offset.terms().iter().any(scales)
            || access.subscripts.iter().any(|it| it.extent.as_ref() == Some(extent))
    };
    let stays_below = |guard: &Rc<Guard>| match guard.condition.as_apply() {
        Some((Op::NotNegative, [room])) => {
            let index = &(extent - room) + -1;
            index.constant_term() == 0
                && uses(&index, |id| trace.is_index(id))
                && !uses(&index, |id| uses(extent, |own| own == id))
        }
        _ => false,
    };
    rounded_grid(trace, axis).is_some_and(|(count, _)| count == *extent)
        || trace
            .accesses
            .iter()
            .any(|access| is_stride(access) || access.guards.iter().any(stays_below))
}

fn wrong_extent(trace: &Trace, access: &Access, stop: &Stop) -> Option<RangeVerdict> {
    let axis = stop.position.axis;
    let (extent, per_block) = rounded_grid(trace, axis)?;
    let borrowed = AXES.into_iter().filter(|other| *other != axis).any(|other| {
        rounded_grid(trace, other).is_some_and(|(count, _)| count == stop.count)
            && stops(trace, &access.guards, other).any(|theirs| {
                // Where the two guards are exchanged, the length of a row sides with them or with the grid.
                let row = || {
                    access
                        .offset
                        .linear_in(block_id(other))?
                        .0
                        .divide_exactly(&theirs.position.slope)
                };
                theirs.count == stop.count
                    || theirs.count == extent
                        && row().is_some_and(|it| it.divide_exactly(&extent).is_some())
            })
    });
    if !borrowed || per_block != stop.position.slope {
        return None;
    }
    let surplus = (&stop.position.value - &stop.position.first).at_least(&extent);
    let question =
        ExampleQuery { any_sizes: true, ..ExampleQuery::new(trace, &access.guards, surplus) };
    let (flaw, position) = (Flaw::WrongExtent, stop.position.clone());
    Some(past(flaw, question.example().ok()?, position, extent))
}

/// An array with an element for every thread, in a kernel that bounds its other accesses.
fn is_scratch(trace: &Trace, access: &Access, axis: usize) -> bool {
    let strides = trace.loops.values().any(|trips| trips.strided)
        && trace.accesses.iter().flat_map(|other| &other.guards).any(|guard| {
            follows_axis(&guard.condition, axis)
                && uses(&guard.condition, |id| trace.loops.contains_key(&id))
        });
    let guarded = || trace.accesses.iter().filter(|other| is_limited(trace, other, axis));
    let comes_later = guarded().next().is_some_and(|first| first.span.start < access.span.start);
    (strides || comes_later) && !guarded().any(|other| other.object == access.object)
}
