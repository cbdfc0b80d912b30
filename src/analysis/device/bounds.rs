//! The range analysis: can an access leave its array?

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::beliefs::{self, Contradiction};
use super::example::{Example, ExampleQuery, Miss, follows_axis};
use super::grid::is_limited;
use super::inputs::Trips;
use super::sizes::add_inputs;
use super::strays::{self, Stray};
use super::trace::{
    AXES, Access, Guard, ObjectKind, Trace, is_grid_index, is_thread, thread_id, uses,
};
use crate::ir::Language;
use crate::solve::prove::Prover;
use crate::solve::{Atom, Input, Origin, Sym, size_of};

#[derive(Clone, Debug)]
pub enum RangeVerdict {
    /// It stays inside an extent that the source gives.
    Inside,
    /// Its guard is the count that the grid was rounded up from, though the allocation is not seen.
    InsideGrid,
    /// It stays inside the extent that the grid or the kernel's guard implies.
    InsideImplied,
    Outside(Box<Overrun>),
    /// It passes an extent that is only implied.
    PastImplied(Box<Contradiction>),
    Astray(Box<Stray>),
    Undecided(&'static str),
}

/// Subscripts are counted as the source counts them.
#[derive(Clone, Debug)]
pub struct Overrun {
    pub example: Example,
    pub index: i64,
    pub lowest: i64,
    /// `None` where only the lower bound is known.
    pub extent: Option<i64>,
    /// Counted from 1, for an array with several.
    pub dimension: Option<usize>,
    /// The numbers count bytes, as the access is not a whole element of the array.
    pub in_bytes: bool,
    /// A thread's index takes it there, not a loop that every thread runs alike.
    pub by_thread: bool,
}

impl Overrun {
    pub fn is_below(&self) -> bool {
        self.index < self.lowest
    }
}

/// One range that an access must stay in: `lower <= index` and `index + width <= lower + extent`.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Limit {
    index: Sym,
    width: Sym,
    lower: Option<Sym>,
    extent: Option<Sym>,
}

#[derive(Clone)]
enum EndVerdict {
    Safe,
    Broken(Example),
    /// The extent is not known, or not in terms that the access is.
    Unrelated(&'static str),
    Open(&'static str),
}

/// What is known of a room under some guards, with the axes that they limit. A stencil's accesses
/// share most of their subscripts.
type Proofs = FxHashMap<(Sym, Sym, Vec<*const Guard>, [bool; 3]), EndVerdict>;

/// The verdict on each access of the trace.
pub fn bounds(trace: &Trace) -> Vec<RangeVerdict> {
    let (mut seen, mut proofs) = (FxHashMap::default(), Proofs::default());
    let too_wide = strays::too_wide(trace);
    let verdict = |access: &Access| {
        if let Some(stray) = strays::check(trace, access, &too_wide) {
            return RangeVerdict::Astray(Box::new(stray));
        }
        let guards: Vec<_> = access.guards.iter().map(Rc::as_ptr).collect();
        let key = (limits(trace, access), guards, access.object);
        seen.entry(key).or_insert_with(|| check_with(trace, access, &mut proofs)).clone()
    };
    trace.accesses.iter().map(verdict).collect()
}

/// The limits of the subscripts, and last that of the whole object.
fn limits(trace: &Trace, access: &Access) -> Vec<Limit> {
    let object = trace.object(access);
    // `a(i, 1)` is an old way to walk through a whole array.
    let is_flat = trace.procedure.language == Language::Fortran
        && access.subscripts.iter().skip(1).all(|subscript| subscript.index == subscript.lower);
    let all = Sym::product(access.subscripts.iter().map(|s| &s.extent));
    let subscripts = access.subscripts.iter().enumerate().map(|(at, subscript)| Limit {
        index: subscript.index.clone(),
        width: 1.into(),
        lower: Some(subscript.lower.clone()),
        extent: if at == 0 && is_flat { all.clone() } else { subscript.extent.clone() },
    });
    // Counting elements instead of bytes makes proofs and messages simpler.
    let size = object.end.as_ref().zip(object.start.as_ref()).map(|(end, start)| end - start);
    let parts = [Some(&access.offset), object.start.as_ref(), size.as_ref()];
    let scaled = parts.map(|part| part.map(|part| part.divide_exactly(&access.bytes)));
    let whole = match scaled {
        [Some(Some(index)), lower, extent]
            if !matches!(lower, Some(None)) && !matches!(extent, Some(None)) =>
        {
            Limit { index, width: 1.into(), lower: lower.flatten(), extent: extent.flatten() }
        }
        _ => Limit {
            index: access.offset.clone(),
            width: access.bytes.clone(),
            lower: object.start.clone(),
            extent: size,
        },
    };
    subscripts.chain([whole]).collect()
}

pub fn check(trace: &Trace, access: &Access) -> RangeVerdict {
    check_with(trace, access, &mut Proofs::default())
}

fn check_with(trace: &Trace, access: &Access, proofs: &mut Proofs) -> RangeVerdict {
    let kind = trace.object(access).kind;

    let mut limits = limits(trace, access);
    let whole = limits.pop().into_iter();
    // Where subscripts have their own bounds, the object's matter only if the caller sets them.
    let closed = !limits.is_empty()
        && access.subscripts.iter().all(|s| !s.open && s.extent.is_some())
        && kind != ObjectKind::DynamicShared
        && (trace.procedure.language == Language::Fortran || kind != ObjectKind::Global);
    let whole =
        whole.filter(|_| !closed).map(|limit| (sides(trace, access, &limit, proofs), limit)).next();
    let fits_whole = whole
        .as_ref()
        .is_some_and(|(sides, _)| sides.iter().all(|s| matches!(s, EndVerdict::Safe)));
    let mut verdicts = Vec::new();
    for (at, limit) in limits.iter().enumerate() {
        let mut sides = sides(trace, access, limit, proofs);
        if !matches!(sides[0], EndVerdict::Safe | EndVerdict::Broken(_))
            && let Some(example) = exchanged(trace, access, at)
        {
            sides[0] = EndVerdict::Broken(example);
        }
        // Many codes declare `a(n)`, pass a longer array, and read its halo on purpose. That is no excuse
        // for a thread index that no guard limits.
        let object = trace.object(access);
        let is_longer =
            fits_whole || object.is_interior || object.has_own_shape && object.end.is_none();
        if is_longer && access.subscripts[at].open && !is_untested(access, &limit.index) {
            let softened = |side| {
                if let EndVerdict::Broken(_) = side {
                    EndVerdict::Open("it passes its dummy's declared shape")
                } else {
                    side
                }
            };
            sides = sides.map(|side| {
                if fits_whole && !matches!(side, EndVerdict::Broken(_)) {
                    EndVerdict::Safe
                } else {
                    softened(side)
                }
            });
        }
        let dimension = (limits.len() > 1).then_some(at + 1);
        verdicts.extend(sides.map(|side| (side, limit, dimension)));
    }
    let declared = !limits.is_empty() && access.subscripts.iter().all(|s| s.extent.is_some());
    let (whole_sides, whole) = whole.unzip();
    if let (Some(sides), Some(limit)) = (whole_sides, &whole) {
        let matters = |side: &EndVerdict| !declared || !matches!(side, EndVerdict::Unrelated(_));
        verdicts.extend(sides.into_iter().filter(matters).map(|side| (side, limit, None)));
    }
    conclude(trace, access, verdicts)
}

/// Whether the subscript follows a thread's index that no guard mentions.
fn is_untested(access: &Access, index: &Sym) -> bool {
    let is_tested = |id| access.guards.iter().any(|guard| uses(&guard.condition, |it| it == id));
    let grows = |axis| index.linear_in(thread_id(axis)).is_some_and(|it| it.0 != 0.into());
    AXES.into_iter().any(grows) && !uses(index, |id| is_grid_index(id) && is_tested(id))
}

/// Finds exchanged subscripts: `a(j, i)` for `a(n, m)`, where `j` runs to `m` and `i` to `n`.
fn exchanged(trace: &Trace, access: &Access, at: usize) -> Option<Example> {
    let room = |index: usize, extent: usize| {
        let subscript = &access.subscripts[index];
        let extent =
            access.subscripts[extent].extent.as_ref().filter(|it| it.as_constant().is_none())?;
        Some(&(extent - &(&subscript.index - &subscript.lower)) + -1)
            .filter(|_| trace.has_index(&subscript.index))
    };
    let fits = |index, extent| {
        room(index, extent).is_some_and(|it| trace.never_negative(&it, &access.guards))
    };
    (0..access.subscripts.len())
        .find(|&other| other != at && fits(at, other) && fits(other, at) && !fits(other, other))?;
    let question =
        ExampleQuery::new(trace, &access.guards, room(at, at)?.at_least(&0.into()).not());
    let example = ExampleQuery { any_sizes: true, wide: [true; 3], ..question }.example().ok()?;
    Some(Example { needs_remainder: false, ..example })
}

fn conclude(
    trace: &Trace,
    access: &Access,
    verdicts: Vec<(EndVerdict, &Limit, Option<usize>)>,
) -> RangeVerdict {
    let (mut unrelated, mut open) = (None, None);
    for (side, limit, dimension) in verdicts {
        match side {
            EndVerdict::Safe => {}
            EndVerdict::Broken(example)
                if example.needs_remainder && example.evidence.assumptions().next().is_some() =>
            {
                unrelated = Some("needs a size that is not a whole multiple");
            }
            // For `float t[16]` and a loop to an unseen `count`, the code that sets `count` is trusted.
            EndVerdict::Broken(example) if is_fixed_table(trace, limit, &example) => {
                open = Some("a count that is set out of sight")
            }
            EndVerdict::Broken(example) => {
                match overrun(trace, access, limit, dimension, example) {
                    Some(overrun) => return RangeVerdict::Outside(Box::new(overrun)),
                    None => open = Some("too complex"),
                }
            }
            EndVerdict::Unrelated(cause) => unrelated = unrelated.or(Some(cause)),
            EndVerdict::Open(cause) => open = Some(cause),
        }
    }
    let Some(cause) = open.or(unrelated) else { return RangeVerdict::Inside };
    let has_beliefs = trace.object(access).kind == ObjectKind::Global && !trace.is_region();
    let believed = has_beliefs.then(|| beliefs::check(trace, access)).flatten();
    // An extent that is in sight, and that was too hard to compare, is not overruled by a belief.
    believed
        .filter(|it| unrelated.is_some() || matches!(it, RangeVerdict::InsideGrid))
        .unwrap_or(RangeVerdict::Undecided(cause))
}

fn is_fixed_table(trace: &Trace, limit: &Limit, example: &Example) -> bool {
    let is_below =
        limit.lower.as_ref().and_then(|lower| (&limit.index - lower).evaluate(&example.values))
            < Some(0);
    let by_host_loop =
        limit.index.mentions(&|it| it.origin == Origin::Index && !trace.is_index(it.id));
    limit.extent.as_ref().is_some_and(|extent| extent.as_constant().is_some())
        && !is_below
        && !uses(&limit.index, is_grid_index)
        && (example.has_unseen_size() || by_host_loop && !example.chosen.is_empty())
}

/// The upper side, then the lower.
fn sides(trace: &Trace, access: &Access, limit: &Limit, proofs: &mut Proofs) -> [EndVerdict; 2] {
    let unseen = || EndVerdict::Unrelated("allocation not seen");
    let Some(lower) = &limit.lower else { return [unseen(), unseen()] };
    let position = &limit.index - lower;
    let upper = limit.extent.as_ref().map_or_else(unseen, |extent| {
        side(trace, access, &(&(extent - &position) - &limit.width), extent, proofs)
    });
    [upper, side(trace, access, &position, lower, proofs)]
}

/// Whether `room`, which `bound` is part of, can be negative.
fn side(
    trace: &Trace,
    access: &Access,
    room: &Sym,
    bound: &Sym,
    proofs: &mut Proofs,
) -> EndVerdict {
    let guards = || access.guards.iter().map(|guard| &guard.condition);
    let mut inputs = Vec::new();
    add_inputs(&mut inputs, bound);
    let mentioned = |id: u64| uses(room, |other| other == id);
    let alone = |id: u64| {
        let elsewhere = guards().chain(trace.facts()).chain(&trace.grid).chain(&trace.block);
        let mut elsewhere = elsewhere.chain(access.subscripts.iter().map(|s| &s.index));
        !elsewhere.any(|value| uses(value, |other| other == id))
    };
    let unrelated = inputs.iter().any(|input| mentioned(input.id) && alone(input.id));
    if unrelated {
        return EndVerdict::Unrelated("extent not tied to the subscript");
    }
    let wide = AXES.map(|axis| {
        let is_open = matches!(trace.grid[axis].as_atom(), Some(Atom::Input(_)));
        is_open && follows_axis(room, axis) && is_limited(trace, access, axis)
    });
    let key = (room.clone(), bound.clone(), access.guards.iter().map(Rc::as_ptr).collect(), wide);
    let is_fixed = inputs.is_empty();
    proofs.entry(key).or_insert_with(|| decide(trace, &access.guards, room, is_fixed, wide)).clone()
}

fn decide(
    trace: &Trace,
    guards: &[Rc<Guard>],
    room: &Sym,
    is_fixed: bool,
    wide: [bool; 3],
) -> EndVerdict {
    if trace.never_negative(room, guards) {
        return EndVerdict::Safe;
    }
    // A number that a caller passes as a subscript of a fixed table is the caller's to get right.
    let is_passed = |input: &Input| trace.is_size(input) && input.origin != Origin::User;
    if is_fixed && room.mentions(&is_passed) && !uses(room, is_grid_index) {
        return EndVerdict::Open(Miss::Sometimes.cause());
    }
    let question = ExampleQuery::new(trace, guards, room.at_least(&0.into()).not());
    let any_sizes = is_fixed && is_capped(trace, guards, room);
    match (ExampleQuery { wide, any_sizes, ..question }).example() {
        Ok(example) => EndVerdict::Broken(Example {
            needs_remainder: example.needs_remainder && !any_sizes,
            ..example
        }),
        Err(Miss::Never) => EndVerdict::Safe,
        Err(miss @ Miss::Sometimes) => EndVerdict::Unrelated(miss.cause()),
        Err(miss) => EndVerdict::Open(miss.cause()),
    }
}

/// Whether the guards alone hold the threads below a constant, which says that so many are expected.
fn is_capped(trace: &Trace, guards: &[Rc<Guard>], room: &Sym) -> bool {
    const FAR: i64 = 1 << 20;
    let role = |input: &Input| trace.role(input);
    let mut prover = Prover::new(&role);
    guards.iter().for_each(|guard| prover.assume(&guard.condition));
    let picks_block = |guard: &Rc<Guard>| {
        uses(&guard.condition, |id| trace.block.iter().any(|it| uses(it, |own| own == id)))
    };
    let is_by_threads =
        room.atoms().all(|it| matches!(it, Atom::Input(input) if is_thread(input.id)));
    is_by_threads
        && !guards.iter().any(picks_block)
        && !prover.is_plain(&(room + FAR))
        && prover.never_negative(&(room + FAR))
}

fn overrun(
    trace: &Trace,
    access: &Access,
    limit: &Limit,
    dimension: Option<usize>,
    mut example: Example,
) -> Option<Overrun> {
    let is_whole = !access.subscripts.iter().any(|subscript| {
        subscript.index == limit.index && Some(&subscript.lower) == limit.lower.as_ref()
    });
    let value = |part: &Sym| part.evaluate(&example.values);
    let (mut index, mut lowest) = (value(&limit.index)?, value(limit.lower.as_ref()?)?);
    let mut extent = limit.extent.as_ref().and_then(value);
    let width = value(&limit.width)?;
    // An empty array is a placeholder, or says more about the chosen sizes than about the code.
    let is_forgotten =
        trace.object(access).kind == ObjectKind::DynamicShared && example.chosen.is_empty();
    if extent.is_some_and(|extent| extent <= 0) && !is_forgotten {
        return None;
    }
    let whole_elements = [index, lowest].iter().all(|bytes| bytes.checked_rem(width) == Some(0));
    if whole_elements {
        (index, lowest, extent) =
            (index / width, lowest / width, extent.map(|bytes| bytes / width));
    } else if index >= lowest {
        index = index.checked_add(width - 1)?;
    }
    if is_whole
        && whole_elements
        && let [only] = access.subscripts.as_slice()
    {
        let base = value(&only.index)?.checked_sub(index)?;
        (index, lowest) = (index.checked_add(base)?, lowest.checked_add(base)?);
    }
    let object = trace.object(access);
    // A member was counted in its own size, and the array is one of records.
    let record = object
        .symbol
        .ty
        .element()
        .filter(|ty| is_whole && whole_elements && ty.as_record().is_some());
    let members = record.and_then(|ty| {
        size_of(ty, &mut |_| None)?.as_constant()?.checked_div(value(&access.bytes)?)
    });
    if let Some(members @ 2..) = members.filter(|_| access.subscripts.is_empty()) {
        (index, lowest, extent) =
            (index.div_euclid(members), lowest / members, extent.map(|n| n / members));
    }
    // A dummy's last bound is a promise, which a longer actual argument may make harmless.
    let only_declared =
        !is_whole && access.subscripts.iter().any(|s| s.open && s.index == limit.index);
    example.evidence.assume_if(
        only_declared && object.end.is_none(),
        "the actual argument is no longer than its dummy says",
    );
    example.evidence.absorb(&object.evidence);
    // In `a[i + k]` a loop over `k` visits the thread's neighbours, so the thread's index is to blame.
    let slope = |id| limit.index.linear_in(id).map(|(slope, _)| slope);
    let by_loop = |(trip, trips): (&u64, &Trips)| {
        !trips.strided
            && AXES.iter().all(|axis| slope(thread_id(*axis)) != slope(*trip))
            && uses(&limit.index, |id| id == *trip)
            && example.values.get(trip) > Some(&0)
    };
    let by_thread = uses(&limit.index, is_grid_index) && !trace.loops.iter().any(by_loop);
    Some(Overrun {
        example,
        index,
        lowest,
        extent,
        dimension,
        in_bytes: !whole_elements,
        by_thread,
    })
}
