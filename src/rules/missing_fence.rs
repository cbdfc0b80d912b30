//! A block signals that its result is ready before a fence has made the result visible.

use super::thread_story as story;
use super::{Context, Sink};
use crate::analysis::device::fence::{Fencing, Handover, handovers};
use crate::analysis::device::trace::Trace;
use crate::finding::{Finding, Outcome};
use crate::ir::Language;

pub fn check(context: &Context, sink: &mut Sink) {
    story::for_each_run(context, sink, |run, sink| {
        if run.trace.is_region() {
            return;
        }
        let mut signals = Vec::new();
        for handover in handovers(&run.trace) {
            let (store, signal) = (handover.store.span, handover.signal.span);
            match handover.order {
                Fencing::Fenced => sink.count(store, Outcome::Proved),
                Fencing::Unseen => sink.count(store, Outcome::Undecided("a call was not followed")),
                Fencing::Missing if signals.contains(&signal) => {}
                Fencing::Missing => {
                    signals.push(signal);
                    sink.report(finding(&run.trace, &handover));
                }
            }
        }
    });
}

fn finding(trace: &Trace, Handover { store, signal, load, .. }: &Handover) -> Finding {
    let (result, flag) = (&trace.object(store).name, &trace.object(signal).name);
    let message = format!(
        "a block stores `{result}` and signals through `{flag}` with no fence between, so another may see the signal and still read old values"
    );
    let fence = match trace.procedure.language {
        Language::C => "__threadfence()",
        Language::Fortran => "call threadfence()",
    };
    let mut evidence = trace.evidence();
    evidence.assume_if(
        trace.grid.iter().any(|it| it.as_constant().is_none()),
        "a launch has several blocks",
    );
    Finding::new(evidence, store.span, result.as_str(), message)
        .related(signal.span, "the signal is given here")
        .related(load.span, "another block reads the result here")
        .related(trace.site.as_ref().map(|site| site.span), "launched here")
        .help(format!("put `{fence}` between the store and the signal"))
}
