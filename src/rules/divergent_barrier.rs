//! Only some threads of a block reach a barrier.

use super::thread_story::{self as story, sizes, thread, with_launch};
use super::{Context, Sink};
use crate::analysis::device::divergence::{Divergence, Split, divergence};
use crate::analysis::device::example::Miss;
use crate::analysis::device::trace::{Barrier, BarrierScope, Trace, peer_id, thread_id};
use crate::finding::{Fault, Finding, Outcome};

pub fn check(context: &Context, sink: &mut Sink) {
    story::for_each_run(context, sink, |run, sink| {
        if run.trace.is_region() {
            return;
        }
        let trace = &run.trace;
        let mut causes = Vec::new();
        for barrier in
            trace.barriers.iter().filter(|b| b.scope == BarrierScope::Block || b.member.is_some())
        {
            match divergence(trace, barrier) {
                Ok(split) => {
                    let cause = split.guard.as_ref().map_or(barrier.expr, |guard| guard.span);
                    if !causes.contains(&cause) {
                        causes.push(cause);
                        sink.report(finding(trace, barrier, &split));
                    }
                }
                Err(Miss::Never) => {
                    sink.count(barrier.span, Outcome::Proved);
                }
                Err(miss) => {
                    sink.count(barrier.span, Outcome::Undecided(miss.cause()));
                    // The sizes that this caller passes keep the threads together.
                    if miss == Miss::NotForTheseSizes {
                        sink.count(barrier.span, Outcome::Settled);
                    }
                }
            }
        }
    });
}

fn finding(trace: &Trace, barrier: &Barrier, split: &Divergence) -> Finding {
    let (name, values) = (&barrier.name, &split.example.values);
    let chosen = sizes(&split.example);
    let (skipper, arriver) = (thread(trace, values, thread_id), thread(trace, values, peer_id));
    let hoist =
        "move the barrier out of the condition, so that every thread of the block reaches it";
    let (message, help) = match split.kind {
        Split::ByIndex => (
            format!(
                "only some threads of a block reach `{name}`: {chosen}thread {arriver} waits there and thread {skipper} passes it by"
            ),
            hoist,
        ),
        Split::ByData => {
            (format!("each thread decides from its own data whether it reaches `{name}`"), hoist)
        }
        Split::OutsideMask => (
            format!("{chosen}thread {skipper} calls `{name}` with a mask that leaves it out"),
            "make the mask and the condition name the same threads",
        ),
    };
    let finding =
        Finding::new(split.example.evidence.clone(), barrier.span, name.as_str(), message)
            .help(help)
            .related(barrier.expr, "the barrier is here")
            .related(
                split.guard.as_ref().map(|guard| guard.span),
                "the threads of a block differ on this",
            )
            .witness(story::witness(
                trace,
                values,
                Fault::DivergentBarrier { barrier: barrier.expr },
            ));
    with_launch(finding, trace, values)
}
