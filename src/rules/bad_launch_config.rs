//! A grid or block is illegal, swapped, or too small to cover the data.

use super::thread_story::{self as story, geometry, shape, sizes};
use super::{Context, Sink};
use crate::analysis::device::bounds::RangeVerdict;
use crate::analysis::device::coverage::{Shortfall, shortfall};
use crate::analysis::device::example::Miss;
use crate::analysis::device::grid::rounded_up;
use crate::analysis::device::trace::{ObjectKind, Trace, TracedObject};
use crate::analysis::site::LaunchSite;
use crate::evidence::{Doubt, Evidence};
use crate::finding::{Fault, Finding, Outcome};
use crate::solve::{Sym, Valuation};

const MOST_THREADS: i64 = 1024;
const LARGEST_BLOCK: [i64; 3] = [1024, 1024, 64];
const LARGEST_GRID: [i64; 3] = [i32::MAX as i64, 65_535, 65_535];
/// What the largest devices give a block that opts in.
const MOST_SHARED_BYTES: i64 = 227 * 1024;
const DEFAULT_SHARED_BYTES: i64 = 48 * 1024;
const AXIS_NAMES: [&str; 3] = ["x", "y", "z"];

pub fn check(context: &Context, sink: &mut Sink) {
    story::for_each_run(context, sink, |run, sink| {
        let trace = &run.trace;
        let (Some(site), Some(launch)) = (&trace.site, trace.launch()) else { return };
        let kernel = launch.kernel.name.as_str();
        let finding = match (refusal(trace, launch), shortfall(trace)) {
            (Some((evidence, message, help)), _) => {
                Finding::new(evidence, site.span, kernel, message).help(help).witness(
                    story::witness(trace, &Valuation::new(), Fault::Geometry { symbol: None }),
                )
            }
            (None, Ok(_)) if is_one_of_several(context, trace) => return,
            // A guard that lets threads overrun is wrong about the count, and the grid may be right.
            (None, Ok(_))
                if run.bounds().iter().any(|it| {
                    matches!(it, RangeVerdict::Outside(_) | RangeVerdict::PastImplied(_))
                }) =>
            {
                return;
            }
            (None, Ok(short)) => too_small(
                trace,
                &short,
                Finding::new(short.example.evidence.clone(), site.span, kernel, ""),
            ),
            (None, Err(Miss::Never)) if launch.block.iter().all(|n| n.as_constant().is_some()) => {
                sink.count(site.span, Outcome::Proved);
                return;
            }
            (None, Err(miss)) => {
                let cause = if miss == Miss::Never { "block size not seen" } else { miss.cause() };
                sink.count(site.span, Outcome::Undecided(cause));
                return;
            }
        };
        let finding =
            finding.related(launch.grid_span, "the grid").related(launch.block_span, "the block");
        sink.report(finding);
    });
}

/// Whether another launch of the kernel starts further on, and so may do the rest.
fn is_one_of_several(context: &Context, trace: &Trace) -> bool {
    let starts =
        |trace: &Trace| trace.positions.iter().map(|p| p.first.clone()).collect::<Vec<_>>();
    let others = context.threads().iter().map(|run| &run.trace);
    others
        .filter(|other| other.procedure.id == trace.procedure.id)
        .any(|other| starts(other) != starts(trace))
}

/// Why the runtime refuses the launch.
fn refusal(trace: &Trace, launch: &LaunchSite) -> Option<(Evidence, String, &'static str)> {
    let name = &launch.kernel.name;
    let refused = |why: String, help| {
        Some((trace.evidence(), format!("the launch of `{name}` fails: {why}"), help))
    };
    let swap = "the grid comes first and the block second: exchange them";
    let known = |counts: &[Sym; 3]| counts.each_ref().map(Sym::as_constant);
    let (grid, block) = (known(&launch.grid), known(&launch.block));
    let total = |counts: [Option<i64>; 3]| {
        counts.iter().flatten().fold(1i64, |all, n| all.saturating_mul(*n))
    };
    if total(block) > MOST_THREADS {
        let is_block = grid.iter().all(Option::is_some)
            && total(grid) <= MOST_THREADS
            && total(grid) % 32 == 0;
        let threads = shape(block.map(|count| count.unwrap_or(1)));
        let why = format!("a block of {threads} threads exceeds the limit of {MOST_THREADS}");
        return refused(why, if is_block { swap } else { "use smaller blocks, and more of them" });
    }
    if let Some(most) = launch.kernel.most_threads.filter(|most| total(block) > *most) {
        let why = format!(
            "a block of {} threads exceeds its `__launch_bounds__` of {most}",
            total(block)
        );
        return refused(why, "use smaller blocks, or raise the kernel's bound");
    }
    for (what, counts, limits) in [("block", block, LARGEST_BLOCK), ("grid", grid, LARGEST_GRID)] {
        for ((count, limit), axis) in counts.into_iter().zip(limits).zip(AXIS_NAMES) {
            match count {
                Some(count @ ..1) => {
                    let help =
                        "round the number of blocks up, and skip the launch when there is no work";
                    return refused(format!("its {what} has size {count} in {axis}"), help);
                }
                Some(count) if count > limit => {
                    let why = format!(
                        "its {what} has size {count} in {axis}, where the limit is {limit}"
                    );
                    return refused(why, "put the long dimension in x");
                }
                _ => {}
            }
        }
    }
    if let Some(bytes) =
        launch.shared_bytes.as_constant().filter(|bytes| *bytes > MOST_SHARED_BYTES)
    {
        let why = format!("no device gives a block {bytes} bytes of shared memory");
        return refused(why, "ask for the bytes of one block, not of the whole grid");
    }
    let is_static = |object: &&TracedObject| object.kind == ObjectKind::Shared;
    let fixed: i64 = trace
        .objects
        .iter()
        .filter(is_static)
        .filter_map(|it| it.end.as_ref()?.as_constant())
        .fold(0, i64::saturating_add);
    let bytes = fixed.saturating_add(launch.shared_bytes.as_constant().unwrap_or(0));
    if !launch.uses_hip && fixed > DEFAULT_SHARED_BYTES {
        let why = format!(
            "its shared arrays take {fixed} bytes, and only dynamic ones may pass {DEFAULT_SHARED_BYTES}"
        );
        return refused(
            why,
            "make the arrays smaller, or dynamic with `cudaFuncSetAttribute` to allow their size",
        );
    }
    if !launch.uses_hip && !launch.may_opt_in && bytes > DEFAULT_SHARED_BYTES {
        let why = format!(
            "it takes {bytes} bytes of shared memory, and a kernel must opt in to more than {DEFAULT_SHARED_BYTES}"
        );
        return refused(
            why,
            "call `cudaFuncSetAttribute` with `cudaFuncAttributeMaxDynamicSharedMemorySize` first",
        );
    }
    let (count, _) = rounded_up(&launch.block[0]).filter(|(_, by)| *by == launch.grid[0])?;
    let message = format!(
        "the grid and the block of `{name}` look swapped: the block grows with `{count}`, and may not exceed {MOST_THREADS} threads"
    );
    let mut evidence = trace.evidence();
    evidence.assume_if(true, "the size can be large enough for that");
    grid[0].is_some_and(|threads| threads % 32 == 0).then_some((evidence, message, swap))
}

fn too_small(trace: &Trace, short: &Shortfall, mut finding: Finding) -> Finding {
    let Shortfall { access, axis, covered, wanted, guard, example } = short;
    let object = trace.object(access);
    if guard.is_none() {
        finding = finding.doubt(Doubt::assuming("the kernel is meant to cover the whole array"));
    }
    finding.message = format!(
        "the grid of `{}` is too small: {}a launch of {} covers {covered} of {wanted} indices in {}, so part of `{}` is never written",
        finding.symbol,
        sizes(example),
        geometry(trace, &example.values).unwrap_or_default(),
        AXIS_NAMES[*axis],
        object.name,
    );
    let fault = Fault::Geometry { symbol: Some(object.symbol.clone()) };
    finding
        .help("round the number of blocks up, as in `(n + threads - 1) / threads`")
        .related(*guard, format!("the kernel expects {wanted} indices"))
        .related(access.span, "each thread writes its own part here")
        .witness(story::witness(trace, &example.values, fault))
}
