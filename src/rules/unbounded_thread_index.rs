//! A thread's index reaches memory with no guard, or with a wrong one.

use super::overruns::{self, Blame};
use super::{Context, Sink, thread_story as story};
use crate::analysis::device::Run;
use crate::analysis::device::bounds::RangeVerdict;
use crate::analysis::device::grid::zero_based_formula;
use crate::evidence::Doubt;
use crate::finding::{Fault, Finding, Offer};
use crate::solve::Valuation;

pub fn check(context: &Context, sink: &mut Sink) {
    overruns::check(context, sink, Blame::ThreadIndex);
    for run in context.threads() {
        if let Some(finding) = skipped_block(run) {
            // No launch can make the formula right, but one that overruns tells the fuller story.
            sink.report(finding);
        }
    }
}

/// C's formula in Fortran, where a guard keeps it from overrunning.
fn skipped_block(run: &Run) -> Option<Finding> {
    let trace = &run.trace;
    let (position, access) = zero_based_formula(trace)?;
    if run
        .bounds()
        .iter()
        .any(|b| matches!(b, RangeVerdict::Outside(_) | RangeVerdict::PastImplied(_)))
    {
        return None;
    }
    let object = trace.object(access);
    let message = format!(
        "`{}` is indexed by {}, which starts at `{}` because `blockIdx` counts from 1: the first block's elements get no thread",
        object.name,
        position.name(),
        position.first
    );
    let fault = Fault::Geometry { symbol: Some(object.symbol.clone()) };
    let finding = Finding::new(
        Doubt::assuming("the first block's elements are meant to be done too"),
        access.span,
        object.name.as_str(),
        message,
    )
    .help("write `(blockIdx%x - 1) * blockDim%x + threadIdx%x`")
    .related(position.span, "this formula is for indices that count from 0")
    .witness(story::witness(trace, &Valuation::new(), fault));
    let finding = super::guard_repair::one_based(trace, position)
        .into_iter()
        .fold(finding, |it, repair| it.repair(repair, Offer::Unsafe));
    Some(finding.related(trace.site.as_ref().map(|site| site.span), "launched here"))
}
