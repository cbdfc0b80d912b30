//! Accesses that go astray whatever their array's size: the subscript itself is at fault.

use super::example::{Example, ExampleQuery};
use super::inputs::Source;
use super::trace::{AXES, Access, Narrow, ObjectKind, Trace, block_id, thread_id, uses};
use crate::ir::{BinaryOp, Name};
use crate::solve::interval::{Interval, Ranges};
use crate::solve::{Atom, Op, Sym};
use crate::source::Span;

#[derive(Clone, Debug)]
pub enum Stray {
    /// The address is a literal number.
    Wild,
    /// Nothing has given this variable a value.
    Unset(Name),
    /// This test lets only values through that lie outside the dimension, counted from 1.
    Excluded { test: Span, dimension: usize },
    /// A part of the subscript reaches this value, which does not fit in its 32 bits.
    Overflows { narrow: Narrow, value: i64, example: Example },
}

/// The sums and products that are not sure to fit, at sizes that the source gives or bounds.
pub fn too_wide(trace: &Trace) -> Vec<&Narrow> {
    let may_overflow =
        |it: &&Narrow| most(trace, &it.value, 0).is_some_and(|most| most > largest(it));
    trace.narrow.iter().filter(may_overflow).collect()
}

pub fn check(trace: &Trace, access: &Access, too_wide: &[&Narrow]) -> Option<Stray> {
    if trace.object(access).kind == ObjectKind::Address {
        return Some(Stray::Wild);
    }
    unset(trace, access)
        .or_else(|| excluded(trace, access))
        .or_else(|| too_wide.iter().find_map(|narrow| overflow(trace, access, narrow)))
}

fn unset(trace: &Trace, access: &Access) -> Option<Stray> {
    let indices = access.subscripts.iter().map(|it| &it.index).chain([&access.offset]);
    indices.flat_map(Sym::atoms).find_map(|atom| {
        let Atom::Input(input) = atom else { return None };
        (trace.unknowns.get(&input.id)?.origin == Source::Unset)
            .then(|| Stray::Unset(input.name.clone()))
    })
}

fn excluded(trace: &Trace, access: &Access) -> Option<Stray> {
    let on_data = access
        .subscripts
        .iter()
        .enumerate()
        .filter(|(_, it)| trace.has_data(&it.index) && it.lower.as_constant().is_some());
    on_data.into_iter().find_map(|(at, subscript)| {
        let is_about_it = |id| trace.is_data(id) && uses(&subscript.index, |own| own == id);
        let test = access.guards.iter().rfind(|guard| uses(&guard.condition, is_about_it))?;
        let position = &subscript.index - &subscript.lower;
        let above =
            subscript.extent.as_ref().filter(|_| !subscript.open).map(|extent| &position - extent);
        let holds = |room: &Sym| trace.never_negative(room, &access.guards);
        // Guards that contradict each other prove both.
        let is_outside = |past: &Sym| holds(past) && !holds(&(&-past + -1));
        let mut ways = [&-&position + -1].into_iter().chain(above);
        ways.any(|it| is_outside(&it))
            .then_some(Stray::Excluded { test: test.span, dimension: at + 1 })
    })
}

fn largest(narrow: &Narrow) -> i64 {
    if narrow.is_signed { i32::MAX.into() } else { u32::MAX.into() }
}

fn overflow(trace: &Trace, access: &Access, narrow: &Narrow) -> Option<Stray> {
    // A hash wraps on purpose, and is then masked or divided, so it is no term of the offset.
    let first = narrow.value.terms().first()?;
    let scale = access.offset.terms().iter().find(|it| it.0 == first.0)?.1.checked_div(first.1)?;
    let rest = &access.offset - &(&narrow.value * scale);
    let is_left = |own: &crate::solve::Term| rest.terms().iter().any(|it| it.0 == own.0);
    let is_neighbour = rest.constant_term().unsigned_abs() / scale.unsigned_abs().max(1) < 64;
    if !is_neighbour
        || narrow.value.terms().iter().any(is_left)
        || narrow.span.start > access.expr.end
    {
        return None;
    }
    let fault = narrow.value.at_least(&(largest(narrow) + 1).into());
    let example =
        ExampleQuery { any_sizes: true, ..ExampleQuery::new(trace, &access.guards, fault) }
            .example()
            .ok()?;
    Some(Stray::Overflows {
        narrow: narrow.clone(),
        value: narrow.value.evaluate(&example.values)?,
        example,
    })
}

/// An upper bound, if the source gives one for each input.
fn most(trace: &Trace, value: &Sym, depth: usize) -> Option<i64> {
    const DEEPEST: usize = 6;
    let mut ranges = Ranges::new();
    for input in value.inputs() {
        let counts = AXES
            .into_iter()
            .flat_map(|it| [(thread_id(it), &trace.block[it]), (block_id(it), &trace.grid[it])]);
        let last =
            match (counts.into_iter().find(|it| it.0 == input.id), trace.loops.get(&input.id)) {
                (Some((_, count)), _) => count + -1,
                (_, Some(trips)) => {
                    let counted = trips.counted.as_ref()?;
                    Sym::binary(BinaryOp::Div, &(&counted.last - &counted.first), &counted.step)
                }
                _ => trace
                    .facts()
                    .iter()
                    .find_map(|fact| {
                        let Some((Op::NotNegative, [room])) = fact.as_apply() else { return None };
                        (room + &input.clone().into()).as_constant()
                    })?
                    .into(),
            };
        (depth < DEEPEST).then_some(())?;
        ranges.insert(input.id, Interval(0, most(trace, &last, depth + 1)?));
    }
    Some(Interval::of(value, &ranges).1)
}
