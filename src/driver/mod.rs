//! Runs the rules over a project, and merges their answers into one report.

mod coverage;
mod entry;
#[cfg(test)]
mod fuzz;
mod merge;
mod report;

use std::collections::BTreeSet;

use rayon::prelude::*;

pub use entry::site_key;
pub use report::{AnalyzedRegion, Checks, OpenCheck, Report, Summary};

use crate::index::{Cache, Index, UnitId};
use crate::resolve::Program;
use crate::rules::Rule;
use crate::source::{FileId, Settings, Sources};
use entry::{Answers, Entry};

/// Lowering and the analyses recurse, to bounded depths. Only the pages that are used cost memory.
const STACK_BYTES: usize = if cfg!(debug_assertions) { 128 << 20 } else { 32 << 20 };
/// More threads than this gain little, and their stacks would fill a limited address space.
const MOST_DEFAULT_JOBS: usize = 16;

pub struct CheckRequest<'a> {
    pub sources: &'a Sources,
    pub settings: &'a Settings,
    /// The files to report on; all others are context.
    pub files: &'a [FileId],
    pub rules: &'a [&'static Rule],
    /// The number of threads, or 0 for one per core, up to 16.
    pub jobs: usize,
    /// Whether to fill in [`Report::regions`].
    pub keep_regions: bool,
    /// What earlier checks of these sources have left.
    pub cache: Option<&'a Cache>,
}

/// Checks, then calls `then` on a thread with a large stack while the program is still alive.
pub fn check_then<T: Send>(
    request: &CheckRequest,
    then: impl FnOnce(&Program, Report) -> T + Send,
) -> T {
    let run = || {
        let index = Index::build(request.sources, request.settings, request.cache);
        let program = Program::new(request.sources, request.settings, &index);
        then(&program, check(&program, request))
    };
    // Under a limit on address space there may be no room for a stack on every core.
    let pool =
        |jobs| rayon::ThreadPoolBuilder::new().num_threads(jobs).stack_size(STACK_BYTES).build();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let jobs = if request.jobs == 0 { cores.min(MOST_DEFAULT_JOBS) } else { request.jobs };
    match pool(jobs).or_else(|_| pool(1)) {
        Ok(pool) => pool.install(run),
        Err(_) => run(),
    }
}

/// Evaluates just the entries that can have something to say of the requested files.
fn check(program: &Program, request: &CheckRequest) -> Report {
    let index = program.index;
    let units: Vec<UnitId> = index.unit_ids().collect();
    let entries = units.par_iter().copied().filter(|&unit| index.is_entry(unit));
    let entries =
        entries.map(|unit| Entry { unit, footprint: index.footprint(unit), is_summary: false });
    let summaries = units.par_iter().copied().filter(|&unit| index.joins_data(unit));
    let summaries =
        summaries.map(|unit| Entry { unit, footprint: index.own_files(unit), is_summary: true });
    let mut waiting: Vec<Entry> = entries.chain(summaries).collect();
    let mut evaluate = |files: &BTreeSet<FileId>| -> Vec<Answers> {
        let meets = |entry: &mut Entry| entry.footprint.iter().any(|file| files.contains(file));
        let chosen: Vec<Entry> = waiting.extract_if(.., meets).collect();
        chosen.par_iter().with_max_len(1).map(|entry| entry.evaluate(program, request)).collect()
    };

    let reported: BTreeSet<FileId> = request.files.iter().copied().collect();
    let is_reported =
        |finding: &crate::finding::Finding| finding.places().any(|at| reported.contains(&at.file));
    let mut answers = evaluate(&reported);
    // A finding that only has a related place here must merge with all others at its own place.
    let shown = answers.iter().flat_map(|answers| &answers.findings).filter(|it| is_reported(it));
    let homes = shown.map(|finding| finding.span.file).collect();
    answers.extend(evaluate(&homes));
    answers.sort_by_key(|answers| answers.unit);
    merge::withdraw(&mut answers);
    merge::admit_summaries(&mut answers);
    merge::downgrade_untaken(program, &mut answers);

    let mut report = coverage::account(program, &reported, &answers, request.keep_regions);
    let (checks, open) = merge::checks(request.rules, &reported, &answers);
    report.summary.checks = checks;
    if request.keep_regions {
        report.open = open;
        report.open.sort();
    }
    report.summary.switches =
        index.switches().iter().map(|name| (name.clone(), "1".into())).collect();
    report.findings = merge::findings(request.sources, answers);
    report.findings.retain(is_reported);
    report
}
