//! What a run found, and how much it saw.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::analysis::site::Site;
use crate::finding::Finding;
use crate::ir::Procedure;
use crate::source::{Skipped, Span};

#[derive(Debug, Default)]
pub struct Report {
    /// Merged, and sorted by place.
    pub findings: Vec<Finding>,
    pub summary: Summary,
    /// The analysed regions of the reported files, sorted by place, if the request asks for them.
    pub regions: Vec<AnalyzedRegion>,
    /// Their undecided checks, likewise.
    pub open: Vec<OpenCheck>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OpenCheck {
    pub span: Span,
    pub rule: &'static str,
    pub cause: &'static str,
}

/// Counts for the reported files.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub files: usize,
    /// With the inactive ones.
    pub regions: usize,
    pub regions_analyzed: usize,
    /// The regions in branches that the GPU build leaves out.
    pub inactive: Vec<Span>,
    /// For those that one macro each would turn on, the flags.
    pub activators: BTreeMap<Span, String>,
    /// The lines that replace a macro of the settings.
    pub overridden: Vec<Skipped>,
    /// Those that are OpenMP's.
    pub openmp_regions: usize,
    /// `do concurrent` loops that are taken for host code.
    pub concurrent_loops: usize,
    pub checks: BTreeMap<&'static str, Checks>,
    /// Sorted by place.
    pub skipped: Vec<Skipped>,
    /// Each line, sorted, that includes a file which the project should have and lacks.
    pub missing_includes: Vec<Skipped>,
    /// The macros that were defined to get the GPU build, with their values.
    pub switches: Vec<(String, String)>,
}

/// How one rule's questions ended.
#[derive(Clone, Debug, Default)]
pub struct Checks {
    pub proved: usize,
    pub flagged: usize,
    pub undecided: usize,
    /// How many were left undecided by each cause.
    pub causes: BTreeMap<&'static str, usize>,
}

impl Checks {
    pub fn add(&mut self, other: &Checks) {
        self.proved += other.proved;
        self.flagged += other.flagged;
        self.undecided += other.undecided;
        other
            .causes
            .iter()
            .for_each(|(cause, times)| *self.causes.entry(cause).or_default() += times);
    }
}

#[derive(Clone, Debug)]
pub struct AnalyzedRegion {
    /// The kernel, or the procedure that holds the region.
    pub procedure: Arc<Procedure>,
    /// The kernel's `name_span`, or the region's directive.
    pub span: Span,
    /// Its launches, or the ways in which host code reaches it.
    pub sites: Vec<Arc<Site>>,
}
