//! Wording and reporting that the rules about threads share.

use super::{Context, Sink};
use crate::analysis::device::Run;
use crate::analysis::device::example::Example;
use crate::analysis::device::trace::{Access, Trace, block_id, is_grid_index, thread_id};
use crate::evidence::Doubt;
use crate::finding::{EntryScope, Fault, Finding, Witness};
use crate::index::UnitId;
use crate::ir::Language;
use crate::ir::{Side, StmtKind, walk_stmts};
use crate::solve::{Input, Valuation};

/// The entry's runs, each of which tells `sink` how much it has in sight.
pub fn for_each_run<'c>(
    context: &'c Context,
    sink: &mut Sink,
    mut check: impl FnMut(&'c Run, &mut Sink),
) {
    for run in context.threads() {
        sink.scope = match run.trace.site {
            None => EntryScope::Kernel,
            Some(_) if !context.program.is_private(context.procedure.id) => context.scope(),
            Some(_) if context.procedure.parent.is_some() => EntryScope::Lambda,
            Some(_) => EntryScope::Helper,
        };
        let known = sink.findings.len();
        check(run, sink);
        if sink.scope == EntryScope::Kernel
            && sink.findings.len() > known
            && is_launched_overload(context)
        {
            for finding in sink.findings.split_off(known) {
                sink.report(
                    finding.doubt(Doubt::Undecided("which overload is launched is not known")),
                );
            }
        }
    }
    sink.scope = context.scope();
}

/// Each overload is written for the launches that pick it, and the unit has some that were not matched to this one.
fn is_launched_overload(context: &Context) -> bool {
    let (own, all) =
        (context.procedure, context.program.procedures(UnitId(context.procedure.id.unit)));
    let mut is_launched = false;
    for host in &all {
        walk_stmts(&host.body, &mut |stmt| {
            is_launched |= matches!(&stmt.kind, StmtKind::Launch(it) if it.call.name == own.name);
        });
    }
    is_launched
        && all.iter().any(|it| {
            it.name == own.name
                && it.side == Side::Kernel
                && it.name_span != own.name_span
                && !it.body.is_empty()
        })
}

/// The array of an access. Elements are counted in the whole of it, so that is named too.
pub fn spelt(trace: &Trace, access: &Access) -> String {
    match &trace.object(access).name {
        whole if *whole == access.name => format!("`{whole}`"),
        whole => format!("`{whole}` (as `{}`)", access.name),
    }
}

pub fn witness(trace: &Trace, values: &Valuation, fault: Fault) -> Option<Witness> {
    let from_host = |id: &u64| !is_grid_index(*id) && !trace.loops.contains_key(id);
    let values: Valuation =
        values.iter().filter(|(id, _)| from_host(id)).map(|(id, v)| (*id, *v)).collect();
    let site = trace.site.clone().or_else(|| trace.implied_site().map(Into::into))?;
    let mut named = Vec::new();
    for access in trace.accesses.iter().filter(|_| !values.is_empty()) {
        for formula in access.guards.iter().map(|it| &it.condition).chain([&access.offset]) {
            formula.for_each_input(&mut |input| {
                if values.contains_key(&input.id) && named.iter().all(|(_, id)| *id != input.id) {
                    named.push((input.name.clone(), input.id));
                }
            });
        }
    }
    Some(Witness { site, values, named, fault, is_implied: trace.site.is_none() })
}

/// Shows the launch, with its geometry under these values.
pub fn with_launch(finding: Finding, trace: &Trace, values: &Valuation) -> Finding {
    match (&trace.site, geometry(trace, values)) {
        (Some(site), Some(geometry)) => {
            let is_fixed = trace.geometry(&Valuation::new()).is_some();
            let how = if is_fixed { " with" } else { ", for example with" };
            finding.related(site.span, format!("launched here{how} {geometry}"))
        }
        (Some(site), None) => finding.related(site.span, "in this region"),
        (None, _) => finding,
    }
}

/// `4 blocks of 256`, for a launch.
pub fn geometry(trace: &Trace, values: &Valuation) -> Option<String> {
    let (grid, block) = trace.launch().and(trace.geometry(values))?;
    let plural = if grid == [1; 3] { "" } else { "s" };
    Some(format!("{} block{plural} of {}", shape(grid), shape(block)))
}

/// `16x16`, without the trailing axes of one.
pub fn shape(counts: [i64; 3]) -> String {
    let rank = counts.iter().rposition(|count| *count != 1).unwrap_or(0);
    counts[..=rank].iter().map(i64::to_string).collect::<Vec<_>>().join("x")
}

/// `if n = 1000, ` for the sizes that an example chose, or nothing if the source fixes them all.
pub fn sizes(example: &Example) -> String {
    chosen(&example.chosen, &example.values, example.has_open_grid)
}

pub fn chosen(inputs: &[Input], values: &Valuation, has_others: bool) -> String {
    const MOST_NAMED: usize = 3;
    let named = inputs.iter().filter(|input| !input.name.is_empty());
    let each =
        named.filter_map(|input| Some(format!("{} = {}", input.name, values.get(&input.id)?)));
    let mut each: Vec<_> = each.take(MOST_NAMED).collect();
    let is_partial = has_others || each.len() < inputs.len();
    each.dedup();
    match (each.join(" and "), is_partial) {
        (list, false) if list.is_empty() => list,
        (list, true) if list.is_empty() => "for example, ".into(),
        (list, true) => format!("for example if {list}, "),
        (list, false) => format!("if {list}, "),
    }
}

/// An index triple as the language counts: `7`, or `(7, 2)`.
pub fn coordinates(trace: &Trace, indices: [i64; 3], counts: [i64; 3]) -> String {
    let base = i64::from(trace.procedure.language == Language::Fortran);
    let rank = counts.iter().rposition(|count| *count != 1).unwrap_or(0);
    let each: Vec<_> = indices[..=rank].iter().map(|index| (index + base).to_string()).collect();
    if rank == 0 { each.join("") } else { format!("({})", each.join(", ")) }
}

/// The thread whose indices have these ids.
pub fn thread(trace: &Trace, values: &Valuation, id: fn(usize) -> u64) -> String {
    let block = trace.geometry(values).map_or([1; 3], |(_, block)| block);
    let indices = [0, 1, 2].map(|axis| values.get(&id(axis)).copied().unwrap_or(0));
    coordinates(trace, indices, block)
}

/// `thread 7 of block 3`.
pub fn thread_in_grid(trace: &Trace, values: &Valuation) -> String {
    let grid = trace.geometry(values).map_or([1; 3], |(grid, _)| grid);
    let block = [0, 1, 2].map(|axis| values.get(&block_id(axis)).copied().unwrap_or(0));
    format!(
        "thread {} of block {}",
        thread(trace, values, thread_id),
        coordinates(trace, block, grid)
    )
}

pub fn barrier_call(language: Language) -> &'static str {
    match language {
        Language::C => "`__syncthreads()`",
        Language::Fortran => "`call syncthreads()`",
    }
}
