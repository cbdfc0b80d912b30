//! The uniformity analysis: do all threads of a block reach a barrier together?

use std::rc::Rc;

use super::example::{Example, ExampleQuery, Miss};
use super::trace::{
    AXES, Barrier, BarrierScope, Guard, GuardKind, Trace, WARP, index_input, is_thread, peer_id,
    thread_id, uses,
};
use crate::evidence::Doubt;
use crate::solve::{Op, Sym, Valuation};

pub struct Divergence {
    pub kind: Split,
    /// The condition on which the threads differ.
    pub guard: Option<Rc<Guard>>,
    /// The peer indices name a thread that arrives, the others one that does not.
    pub example: Example,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Split {
    /// Some threads skip the barrier.
    ByIndex,
    /// Each thread decides from its own data.
    ByData,
    /// A thread calls a warp-level function with a mask that leaves it out.
    OutsideMask,
}

/// `Err(Miss::Never)` when the barrier is known to be reached uniformly.
pub fn divergence(trace: &Trace, barrier: &Barrier) -> Result<Divergence, Miss> {
    if let Some(member) = &barrier.member {
        // A mask may be meant for a block of less than a warp.
        if trace.block.iter().any(|count| count.as_constant().is_none()) {
            return Err(Miss::NotForTheseSizes);
        }
        let example = ExampleQuery::new(trace, &barrier.guards, member.not()).example()?;
        return Ok(Divergence { kind: Split::OutsideMask, guard: None, example });
    }
    let mut miss = Miss::Never;
    // Threads that have returned are not waited for.
    let splits =
        |guard: &Guard| barrier.scope == BarrierScope::Block && guard.kind != GuardKind::Exit;
    for (at, guard) in barrier.guards.iter().enumerate().filter(|(_, guard)| splits(guard)) {
        match split_by(trace, barrier, at) {
            Ok((kind, example)) => {
                return Ok(Divergence { kind, guard: Some(guard.clone()), example });
            }
            Err(Miss::Never) => {}
            Err(other) => miss = other,
        }
    }
    Err(miss)
}

/// Looks for two threads of one block that pass the guards before `at`, and part there.
fn split_by(trace: &Trace, barrier: &Barrier, at: usize) -> Result<(Split, Example), Miss> {
    let condition = &barrier.guards[at].condition;
    let taint = trace.taint(condition);
    let differing: Vec<_> = taint.sources.iter().filter(|source| uses(source, is_thread)).collect();
    if taint.unmodelled {
        return Err(Miss::Data);
    }
    if differing.is_empty() {
        return Err(Miss::Never);
    }
    let (kind, fault) = if !trace.has_data(condition) {
        (Split::ByIndex, Sym::apply(Op::And, vec![for_peer(condition), condition.not()]))
    } else {
        // Only what was loaded from the thread's own element is sure to differ.
        let is_own = |source: &&&Sym| {
            AXES.iter()
                .any(|axis| source.linear_in(thread_id(*axis)).is_some_and(|l| l.0 != 0.into()))
        };
        let source = differing.iter().find(is_own).filter(|_| !uses(condition, is_thread));
        let source = *source.ok_or(Miss::Data)?;
        (Split::ByData, (source - &for_peer(source)).not().not())
    };
    // Threads that only leave do no harm on recent devices, so for those even an empty input counts
    // as a reason to doubt. Others go on to another barrier, or are missed by a collective.
    let is_inside = |it: &Barrier| it.guards.iter().any(|own| Rc::ptr_eq(own, &barrier.guards[at]));
    let is_missed = trace.barriers.iter().any(|it| match it.scope {
        BarrierScope::Possible => is_inside(it),
        BarrierScope::Block => !is_inside(it) && it.span.start > barrier.span.start,
        BarrierScope::Warp | BarrierScope::Fence | BarrierScope::Lock => false,
    });
    let mut guards =
        Vec::from_iter((is_missed && kind == Split::ByIndex).then(|| for_peer(condition)));
    for (other, guard) in barrier.guards.iter().enumerate().filter(|(other, _)| *other != at) {
        let is_shared_data =
            || !trace.taint(&guard.condition).sources.iter().any(|s| uses(s, is_thread));
        if trace.has_data(&guard.condition) && (kind == Split::ByData || is_shared_data()) {
            continue;
        }
        guards.push(for_peer(&guard.condition));
        if other < at || guard.kind == GuardKind::Exit {
            guards.push(guard.condition.clone());
        }
    }
    let mut example = ExampleQuery {
        guards,
        wide: [true; 3],
        early: true,
        ..ExampleQuery::new(trace, &[], fault)
    }
    .example()?;
    let on_data =
        kind == Split::ByData || barrier.guards.iter().any(|it| trace.has_data(&it.condition));
    example.evidence.assume_if(on_data, "the data make the threads of a block differ");
    let spare = &-&trace.block.iter().fold(Sym::from(1), |all, count| &all * count) + WARP;
    if !is_missed && trace.never_negative(&spare, &[]) {
        example
            .evidence
            .add(Doubt::Harmless("the block is one warp, and the threads that pass by only leave"));
    }
    if !is_missed && kind == Split::ByIndex && takes_no_part(trace, barrier, at) {
        example.evidence.add(Doubt::Harmless(
            "the threads that pass by only leave, and no other needs their work",
        ));
    }
    if is_specialised(trace, &barrier.guards[at], &example.values) {
        example
            .evidence
            .add(Doubt::Harmless("whole warps part, and each side has barriers of its own"));
    }
    Ok((kind, example))
}

/// Whether the threads that fail the guard `at` touch nothing afterwards, and own no part of shared memory.
fn takes_no_part(trace: &Trace, barrier: &Barrier, at: usize) -> bool {
    let split = &barrier.guards[at];
    // In a loop they come back, and meet the barrier of another trip.
    if barrier.guards[..=at].iter().any(|it| it.kind.is_loop()) {
        return false;
    }
    let is_thread = |id| AXES.iter().any(|axis| id == thread_id(*axis));
    trace.accesses.iter().all(|access| {
        let is_inside = access.guards.iter().any(|it| Rc::ptr_eq(it, split));
        let is_shared = trace.object(access).kind.is_shared();
        let is_own_part = is_shared && !access.is_read() && uses(&access.offset, is_thread);
        if is_inside { !is_own_part } else { access.span.start < split.span.start }
    })
}

/// The hardware counts the warps that arrive, at whichever barrier.
fn is_specialised(trace: &Trace, split: &Guard, values: &Valuation) -> bool {
    let in_lane = |lane: i64| {
        let first = values.get(&thread_id(0)).map_or(0, |x| x - x % WARP);
        split.condition.with_input(thread_id(0), &(first + lane).into()).evaluate(values)
    };
    let is_wide = trace.block[0].as_constant().is_none_or(|x| x % WARP == 0);
    let waits = |seen: &dyn Fn(&Sym) -> Sym| -> Vec<&Barrier> {
        let passes = |it: &Rc<Guard>| seen(&it.condition).evaluate(values) != Some(0);
        let met = trace.barriers.iter().filter(|it| it.scope == BarrierScope::Block);
        met.filter(|it| it.guards.iter().all(passes)).collect()
    };
    let loops = |it: &&Barrier| -> Vec<_> {
        it.guards.iter().filter(|guard| guard.kind.is_loop()).map(Rc::as_ptr).collect()
    };
    let (ours, theirs) = (waits(&for_peer), waits(&Sym::clone));
    // A side that ends early is not waited for, unless the two were meant to meet again.
    let rejoins = ours.iter().any(|own| theirs.iter().any(|other| std::ptr::eq(*own, *other)));
    let is_paired = std::iter::zip(&ours, &theirs).all(|(own, other)| loops(own) == loops(other))
        && (ours.len() == theirs.len() || !rejoins && !theirs.is_empty());
    is_wide
        && is_paired
        && !trace.has_data(&split.condition)
        && (1..WARP).all(|lane| in_lane(lane) == in_lane(0))
}

/// The same formula for a second thread of the block.
fn for_peer(value: &Sym) -> Sym {
    value.substitute(&|input| {
        AXES.into_iter()
            .find(|axis| input.id == thread_id(*axis))
            .map(|axis| index_input(peer_id(axis)))
    })
}
