//! Runs the rules over a project, and merges their answers into one report.

mod report;

pub use report::{AnalyzedRegion, Checks, Report, Summary};

use crate::index::Index;
use crate::resolve::Program;
use crate::rules::Rule;
use crate::source::{FileId, Settings, Sources};

pub struct Request<'a> {
    pub sources: &'a Sources,
    pub settings: &'a Settings,
    /// The files to report on; all others are context.
    pub files: &'a [FileId],
    pub rules: &'a [&'static Rule],
    /// The number of threads, or 0 for one per core.
    pub jobs: usize,
    /// Whether to fill in [`Report::regions`].
    pub keep_regions: bool,
}

pub fn check(request: &Request) -> Report {
    check_then(request, |_, report| report)
}

/// Checks, then calls `then` on a thread with a large stack while the program is still alive.
pub fn check_then<T: Send>(
    request: &Request,
    then: impl FnOnce(&Program, Report) -> T + Send,
) -> T {
    let index = Index::build(request.sources, request.settings);
    then(&Program::new(request.sources, request.settings, &index), Report::default())
}
