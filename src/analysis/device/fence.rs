//! Finds a block that tells others that its result is ready before the result can be seen.

use super::inputs::Taint;
use super::trace::{
    Access, Action, BarrierScope, ObjectKind, Trace, TraceStep, block_id, is_block, is_thread, uses,
};
use crate::solve::Sym;

/// A result that one block stores and announces, and that another loads once it has heard.
pub struct Handover<'a> {
    pub store: &'a Access,
    pub signal: &'a Access,
    pub load: &'a Access,
    pub order: Fencing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fencing {
    Fenced,
    /// Code that is not understood lies between the store and the signal.
    Unseen,
    Missing,
}

pub fn handovers(trace: &Trace) -> Vec<Handover<'_>> {
    let is_global = |it: &Access| trace.object(it).kind == ObjectKind::Global;
    let signals = |it: &Access| {
        is_global(it) && (matches!(it.action, Action::Atomic) || it.is_store() && it.volatile)
    };
    if !trace.accesses.iter().any(signals)
        || trace.grid.iter().all(|it| it.as_constant() == Some(1))
    {
        return Vec::new();
    }
    let mut steps = Vec::new();
    TraceStep::walk(&trace.steps, &mut |step| steps.push(step));
    let access = |at: usize| {
        if let TraceStep::Access(it) = steps[at] { Some((at, &trace.accesses[*it])) } else { None }
    };
    let accesses: Vec<_> = (0..steps.len()).filter_map(access).collect();
    let mut found: Vec<Handover> = Vec::new();
    for &(signalled, signal) in accesses.iter().filter(|it| signals(it.1)) {
        let news = carriers(trace, signal.object);
        let hears = |condition: &Sym| trace.taint(condition).objects & news != 0;
        let spins = |it: &&TraceStep| matches!(it, TraceStep::Loop(trip, body) if hears(&trace.loops[trip].test) && only_touches(trace, body, signal.object));
        let spun = steps.iter().position(spins);
        let is_result = |it: &Access| {
            is_global(it)
                && it.is_store()
                && it.object != signal.object
                && !trace.has_data(&it.offset)
        };
        for &(stored, store) in accesses.iter().filter(|it| it.0 < signalled && is_result(it.1)) {
            let waits = |&(at, load): &(usize, &Access)| {
                let is_picked = at > signalled
                    && load.guards.iter().any(|it| {
                        hears(&it.condition)
                            && !store.guards.iter().any(|own| own.condition == it.condition)
                    });
                let apart = &load.offset - &store.offset;
                let is_per_block = uses(&store.offset, is_block) && !uses(&store.offset, is_thread);
                // Less than a block's step away lies another member of the block's own record.
                let step = store.offset.linear_in(block_id(0)).map(|it| it.0).unwrap_or_default();
                let is_own = apart == 0.into()
                    || apart.as_constant().is_some() && apart.divide_exactly(&step).is_none();
                let is_foreign = uses(&apart, is_block) || is_per_block && !is_own;
                spun.is_some_and(|spun| spun < at) && (is_foreign || !uses(&store.offset, is_block))
                    || is_picked && is_foreign
            };
            let mut loads = accesses.iter().filter(|it| {
                it.1.object == store.object && it.1.is_read() && !trace.has_data(&it.1.offset)
            });
            if let Some(&(_, load)) = loads.find(|it| waits(it))
                && !excludes(store, signal)
                && found.iter().all(|it| it.store.span != store.span)
            {
                found.push(Handover {
                    store,
                    signal,
                    load,
                    order: order(trace, &steps[stored..signalled]),
                });
            }
        }
    }
    found
}

/// The object, and those that get values from it, as a shared flag gets a ticket.
fn carriers(trace: &Trace, object: usize) -> u64 {
    trace.accesses.iter().fold(Taint::object_bit(object), |news, access| match &access.action {
        Action::Write(value, _)
            if value.objects & news != 0 && trace.object(access).kind.is_shared() =>
        {
            news | Taint::object_bit(access.object)
        }
        _ => news,
    })
}

/// Whether a loop does nothing but look at one object.
fn only_touches(trace: &Trace, body: &[TraceStep], object: usize) -> bool {
    body.iter()
        .all(|step| !matches!(step, TraceStep::Access(at) if trace.accesses[*at].object != object))
}

/// Whether the two lie in opposite arms of a branch.
fn excludes(a: &Access, b: &Access) -> bool {
    a.guards.iter().any(|own| b.guards.iter().any(|other| other.condition == own.condition.not()))
}

fn order(trace: &Trace, between: &[&TraceStep]) -> Fencing {
    let barriers = || {
        between.iter().filter_map(|it| {
            if let TraceStep::Barrier(at) = it { Some(&trace.barriers[*at]) } else { None }
        })
    };
    match () {
        () if barriers().any(|it| it.scope == BarrierScope::Fence) => Fencing::Fenced,
        () if barriers()
            .any(|it| matches!(it.scope, BarrierScope::Possible | BarrierScope::Lock)) =>
        {
            Fencing::Unseen
        }
        () => Fencing::Missing,
    }
}
