//! The half of `shared-write` for CUDA kernels: several threads write one element.

use super::thread_story::{self as story, sizes, thread_in_grid, with_launch};
use super::{Context, Sink, missing_barrier};
use crate::analysis::device::collisions::{Collision, collision, is_injective};
use crate::analysis::device::example::Miss;
use crate::analysis::device::trace::{Access, ObjectKind, Trace};
use crate::evidence::Evidence;
use crate::finding::{Fault, Finding, Offer, Outcome, Repair};

pub fn check(context: &Context, sink: &mut Sink) {
    story::for_each_run(context, sink, |run, sink| {
        if run.trace.is_region() {
            return;
        }
        let trace = &run.trace;
        let mut reported = Vec::new();
        for (at, access) in trace.accesses.iter().enumerate() {
            if access.is_read() || trace.object(access).kind == ObjectKind::Private {
                continue;
            }
            match collision(trace, at) {
                Ok(_) if reported.contains(&access.object) => {}
                Ok(found) => {
                    reported.push(access.object);
                    sink.report(finding(trace, access, &found));
                }
                Err(_) if !access.is_store() => {}
                Err(Miss::Never) if is_injective(trace, access) => {
                    sink.count(access.span, Outcome::Proved)
                }
                Err(Miss::Never) => {
                    sink.count(
                        access.span,
                        Outcome::Undecided("only neighbouring threads were compared"),
                    );
                    sink.count(access.span, Outcome::Settled);
                }
                Err(miss) => sink.count(access.span, Outcome::Undecided(miss.cause())),
            }
        }
        // An array that is updated in place from its neighbours.
        for race in run
            .races()
            .found
            .iter()
            .filter(|race| race.evidence == Evidence::PROVEN && !race.is_within_warp())
        {
            let is_global =
                !missing_barrier::is_for_exchange(trace, trace.accesses[race.second.0].object);
            if is_global && !missing_barrier::has_other_cause(trace, race) {
                let help = "write the results to a second array; a barrier orders only one block";
                let finding =
                    Finding { repair: None, offer: None, ..missing_barrier::finding(trace, race) };
                sink.report(finding.help(help));
            }
        }
    });
}

fn finding(trace: &Trace, access: &Access, collision: &Collision) -> Finding {
    let (object, example) = (trace.object(access), &collision.example);
    let mut before = example.values.clone();
    before.entry(collision.index).and_modify(|index| *index -= 1);
    let (one, other) = (thread_in_grid(trace, &before), thread_in_grid(trace, &example.values));
    let (name, chosen) = (&object.name, sizes(example));
    let what = if object.symbol.ty.element().is_some() { "one element of " } else { "" };
    let message = match (collision.scattered, collision.updates) {
        _ if collision.read_apart.is_some() => {
            format!(
                "{chosen}{one} and {other} step `{name}` atomically but read it apart, and may get the same value"
            )
        }
        (true, _) => {
            format!("threads update elements of `{name}` that their data choose, with no atomic")
        }
        (_, true) => {
            format!("{chosen}{one} and {other} both update {what}`{name}`, with no atomic")
        }
        (_, false) => format!("{chosen}{one} and {other} write different values to {what}`{name}`"),
    };
    let fault = Fault::Race { symbol: object.symbol.clone(), access: access.expr };
    let finding = Finding::new(example.evidence.clone(), access.span, name.as_str(), message)
        .related(access.expr, "written here")
        .witness(story::witness(trace, &example.values, fault));
    let finding = with_launch(finding, trace, &example.values);
    if let Some(read) = collision.read_apart {
        return finding.related(read, "read here").help("take the value that the atomic returns");
    }
    if !collision.updates {
        return finding.help("give each thread its own element, or let only one thread write");
    }
    let repair = Repair::AddAtomic {
        statement: access.statement,
        language: trace.procedure.language,
        notation: Default::default(),
    };
    finding.help("use an atomic such as `atomicAdd`").repair(repair, Offer::Unsafe)
}
