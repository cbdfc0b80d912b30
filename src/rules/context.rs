//! What a rule is given, and where it puts its answers.

use std::cell::OnceCell;
use std::sync::Arc;

use crate::analysis::host::{Trace, trace};
use crate::analysis::sharing::{self, RegionSharing};
use crate::analysis::site::Site;
use crate::analysis::threads::Run;
use crate::finding::{Finding, Outcome, Sight};
use crate::ir::Procedure;
use crate::resolve::Program;
use crate::source::Span;

/// One entry procedure. Each analysis runs once, when a rule first asks for it.
pub struct Context<'a> {
    pub program: &'a Program<'a>,
    pub procedure: &'a Arc<Procedure>,
    trace: OnceCell<Trace>,
    threads: OnceCell<Vec<Run>>,
    sharing: OnceCell<Vec<RegionSharing>>,
}

impl<'a> Context<'a> {
    pub fn new(program: &'a Program<'a>, procedure: &'a Arc<Procedure>) -> Self {
        Self {
            program,
            procedure,
            trace: OnceCell::new(),
            threads: OnceCell::new(),
            sharing: OnceCell::new(),
        }
    }

    /// What the threads do at each site, and in the procedure itself if it is a kernel.
    pub fn threads(&self) -> &[Run] {
        self.threads.get_or_init(|| Run::all(self.program, self.procedure, self.sites()))
    }

    /// How the iterations of each region in the procedure's own body share their variables.
    pub fn sharing(&self) -> &[RegionSharing] {
        self.sharing.get_or_init(|| sharing::analyse(self.program, self.procedure))
    }

    /// The launches and regions that the procedure reaches, its callees' included.
    pub fn sites(&self) -> &[Arc<Site>] {
        &self.trace().sites
    }

    /// Where the host interpreter ran out of its budget, if a rule has run it.
    pub fn stopped(&self) -> Option<Span> {
        self.trace.get()?.stopped
    }

    pub fn trace(&self) -> &Trace {
        self.trace.get_or_init(|| trace(self.program, self.procedure))
    }
}

/// One rule's answers. Several entries may reach one place; the driver merges by place.
#[derive(Default)]
pub struct Sink {
    pub findings: Vec<Finding>,
    pub checks: Vec<(Span, Outcome)>,
    /// The places where provisional findings that were made with less in sight do not stand.
    pub settled: Vec<(Span, Sight)>,
}

impl Sink {
    /// Records a finding, which counts as a flagged check.
    pub fn report(&mut self, finding: Finding) {
        self.count(finding.span, Outcome::Flagged);
        self.findings.push(finding);
    }

    pub fn count(&mut self, span: Span, outcome: Outcome) {
        self.checks.push((span, outcome));
    }
}
