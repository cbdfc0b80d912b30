//! Finds threads of a block that exchange data with no barrier between them.

use rustc_hash::FxHashSet;

use super::block::{Block, TOO_COMPLEX};
use super::example::{CONDITIONS_HOLD, SIZES_ARE_FREE};
use super::ledger::warp_of;
use super::sizes::Sizes;
use super::trace::{
    AXES, Access, Action, BarrierScope, ObjectKind, Trace, TraceStep, WARP, is_block, thread_id,
    uses,
};
use crate::evidence::Evidence;
use crate::solve::{Input, Op, Origin, Sym, Valuation};

#[derive(Clone, Debug)]
pub struct Race {
    /// Two accesses, in the order in which they ran, and the number of the thread that made each.
    pub first: (usize, usize),
    pub second: (usize, usize),
    /// In elements from the start of the array, unless data choose it.
    pub element: Option<i64>,
    pub across_trips: bool,
    pub values: Valuation,
    pub evidence: Evidence,
    /// The sizes that were chosen for the block that was run.
    pub chosen: Vec<Input>,
}

impl Race {
    pub fn is_within_warp(&self) -> bool {
        warp_of(self.first.1) == warp_of(self.second.1)
    }
}

pub struct Races {
    /// At most one for each array.
    pub found: Vec<Race>,
    /// Why some may have been missed.
    pub doubt: Option<&'static str>,
}

pub const NO_BLOCK: &str = "block size not seen";

/// Values for a count or a flag that is read from memory: large, and nothing.
const SUPPOSITIONS: [i64; 2] = [1200, 0];

pub fn races(trace: &Trace) -> Races {
    let watched = watched(trace);
    let accesses = || trace.accesses.iter().filter(|access| watched[access.object]);
    if accesses().next().is_none() {
        return Races { found: Vec::new(), doubt: None };
    }
    let plain = races_supposing(trace, &watched, &Valuation::new());
    // Data that the threads of a warp share send them all the same way, whichever that is.
    let is_shared = |it: &&Input| {
        trace.is_data(it.id)
            && !trace.unknowns[&it.id].unmodelled
            && trace.unknowns[&it.id].sources.iter().all(is_same_in_warp)
    };
    let conditions =
        accesses().flat_map(|it| &it.guards).flat_map(|guard| guard.condition.inputs());
    let shared: FxHashSet<_> = conditions.filter(is_shared).map(|it| it.id).collect();
    // For loaded bounds, a small start and a large count let the most threads into a loop.
    let is_start = |id: u64| {
        let rooms = accesses().flat_map(|it| &it.guards).filter_map(|it| it.condition.as_apply());
        let rooms = rooms.filter(|(op, _)| *op == Op::NotNegative);
        let mut slopes = rooms.filter_map(|(_, room)| room[0].linear_in(id)?.0.as_constant());
        slopes.find(|slope| *slope != 0).is_some_and(|slope| slope < 0)
    };
    let suppose = |value| {
        let values = shared.iter().map(|id| (*id, if is_start(*id) { 0 } else { value }));
        races_supposing(trace, &watched, &values.collect()).found
    };
    let is_open = plain.found.is_empty() && !shared.is_empty() && plain.doubt != Some(TOO_COMPLEX);
    let supposed =
        SUPPOSITIONS.into_iter().filter(|_| is_open).map(suppose).find(|it| !it.is_empty());
    let Some(mut found) = supposed else { return plain };
    found
        .iter_mut()
        .for_each(|race| race.evidence.assume_if(true, "the data let both accesses happen"));
    Races { found, ..plain }
}

fn is_same_in_warp(value: &Sym) -> bool {
    let in_lane = |lane: i64| {
        value.evaluate_with(&|id| Some(if id == thread_id(0) { lane } else { 2 * WARP }))
    };
    !uses(value, |id| id == thread_id(0)) || (1..WARP).all(|lane| in_lane(lane) == in_lane(0))
}

fn races_supposing(trace: &Trace, watched: &[bool], supposed: &Valuation) -> Races {
    let accesses = || trace.accesses.iter().filter(|access| watched[access.object]);
    let guards =
        accesses().flat_map(|a| &a.guards).chain(trace.barriers.iter().flat_map(|b| &b.guards));
    let steps =
        trace.loops.values().flat_map(|it| &it.recurrences).flat_map(|it| [&it.first, &it.next]);
    let mut steps: Vec<_> = steps.collect();
    steps.sort();
    let formulas = accesses().map(|access| &access.offset).chain(guards.map(|g| &g.condition));
    let has_blocks = trace.grid.each_ref().map(|blocks| blocks.at_least(&1.into()));
    let sizes = Sizes::new(trace, formulas.chain(steps), &has_blocks, [false; 3])
        .with_small_tiles()
        .entering(accesses().flat_map(|it| &it.guards));
    let run = |choice: &[i64], shape| {
        Some(Block::run(trace, watched, sizes.valuation(choice, shape)?, supposed))
    };
    let usual: Vec<_> = sizes.usual().iter().map(|size| size + 1200).collect();
    // Failing the usual blocks, one as large as the tile that each block moves the threads by.
    let tile = AXES.map(|axis| {
        let positions = trace.positions.iter().filter(|it| it.axis == axis);
        positions.filter_map(|it| it.slope.as_constant()).next().unwrap_or(1)
    });
    let tile = Some(tile).filter(|it| *it != [1; 3] && it.iter().all(|n| (1..=1024).contains(n)));
    let mut shapes: Vec<_> = sizes.shapes().into_iter().chain(tile).collect();
    shapes.sort_by_key(|shape| shape.iter().product::<i64>() <= WARP);
    let fitting = shapes.into_iter().find_map(|shape| {
        let block = run(&usual, shape)?;
        (!sizes.shapes_block() || !block.misfit).then_some((block, shape))
    });
    let Some((block, shape)) = fitting else {
        return Races { found: Vec::new(), doubt: Some(NO_BLOCK) };
    };
    let mut found = block.found;
    let is_open = |value: &Sym| value.mentions(&|i| trace.is_size(i) && i.origin != Origin::User);
    let pair = |race: &Race| [race.first.0, race.second.0].map(|at| &trace.accesses[at]);
    found.retain(|race| !sizes.shapes_block() || !race.is_within_warp());
    for race in &mut found {
        let guards = pair(race).into_iter().flat_map(|access| &access.guards);
        let is_conditional = guards.into_iter().any(|guard| is_open(&guard.condition));
        race.evidence.assume_if(is_conditional, CONDITIONS_HOLD);
        race.evidence.assume_if(sizes.shapes_block(), "a launch has blocks of such a shape");
        race.chosen.clone_from(&sizes.direct);
    }
    // Where sizes place the elements, the race must not rest on how they relate.
    let mut doubt = block.doubt.or(sizes.shapes_block().then_some(NO_BLOCK));
    let is_placed =
        |race: &Race| pair(race).iter().any(|a| a.offset.mentions(&|i| sizes.free.contains(i)));
    if found.iter().any(is_placed) {
        let large =
            sizes.extremes().into_iter().filter(|choice| choice.iter().all(|size| *size > 1));
        for other in large.take(8).filter_map(|choice| run(&choice, shape)).filter(|it| !it.misfit)
        {
            let recurs = |race: &Race| other.found.iter().any(|o| o.second.0 == race.second.0);
            let ran = |race: &Race| [race.first.0, race.second.0].iter().all(|at| other.made[*at]);
            found.retain(|race| !is_placed(race) || recurs(race) || !ran(race));
        }
        for race in &mut found {
            race.evidence.assume_if(is_placed(race), SIZES_ARE_FREE);
        }
        doubt = doubt.or(Some("depends on how unseen sizes relate"));
    }
    let is_sampled = !sizes.free.is_empty()
        || accesses().any(|it| it.guards.iter().any(|guard| uses(&guard.condition, is_block)));
    Races {
        found,
        doubt: doubt.or(is_sampled.then_some("one block was run, at one choice of sizes")),
    }
}

/// Whether the kernel itself puts a barrier between a store to this global array and a load from it.
pub fn is_exchanged(trace: &Trace, object: usize) -> bool {
    let mut stage = 0;
    TraceStep::walk(&trace.steps, &mut |step| {
        stage += i32::from(match (stage, step) {
            (0, TraceStep::Access(at)) => {
                trace.accesses[*at].object == object && trace.accesses[*at].is_store()
            }
            (1, TraceStep::Barrier(at)) => trace.barriers[*at].scope == BarrierScope::Block,
            (2, TraceStep::Access(at)) => {
                trace.accesses[*at].object == object && trace.accesses[*at].is_read()
            }
            _ => false,
        });
    });
    stage == 3
}

/// The objects that threads might exchange data through.
fn watched(trace: &Trace) -> Vec<bool> {
    let mut watched: Vec<_> = trace.objects.iter().map(|object| object.kind.is_shared()).collect();
    for write in trace.accesses.iter().filter(|access| matches!(access.action, Action::Write(..))) {
        let elsewhere = |other: &Access| {
            other.object == write.object
                && other.offset != write.offset
                && matches!(other.action, Action::Read)
        };
        watched[write.object] |=
            trace.object(write).kind == ObjectKind::Global && trace.accesses.iter().any(elsewhere);
    }
    watched
}
