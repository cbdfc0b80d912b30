//! What a rule is given, and where it puts its answers.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use crate::analysis::device::Run;
use crate::analysis::device::sharing::{self, RegionSharing};
use crate::analysis::device::traced::Traced;
use crate::analysis::host::{HostRun, Look, trace};
use crate::analysis::site::Site;
use crate::evidence::Doubt;
use crate::finding::{EntryScope, Finding, Outcome};
use crate::ir::{Procedure, ProcedureKind};
use crate::resolve::Program;
use crate::source::Span;

/// One entry procedure. Each analysis runs once, when a rule first asks for it.
pub struct Context<'a> {
    pub program: &'a Program<'a>,
    pub procedure: &'a Arc<Procedure>,
    look: Look,
    /// What the unit's procedures have had evaluated, this one's included.
    pub traced: RefCell<Traced>,
    trace: OnceCell<HostRun>,
    symbolic: OnceCell<HostRun>,
    threads: OnceCell<Vec<Run>>,
    sharing: OnceCell<Vec<RegionSharing>>,
}

impl<'a> Context<'a> {
    pub fn new(program: &'a Program<'a>, procedure: &'a Arc<Procedure>, look: Look) -> Self {
        Self {
            program,
            procedure,
            look,
            traced: RefCell::default(),
            trace: OnceCell::new(),
            symbolic: OnceCell::new(),
            threads: OnceCell::new(),
            sharing: OnceCell::new(),
        }
    }

    /// What the threads do at each site, and in the procedure itself if it is a kernel.
    pub fn threads(&self) -> &[Run] {
        self.threads.get_or_init(|| {
            Run::all(self.program, self.procedure, self.sites(), &mut self.traced.borrow_mut())
        })
    }

    /// How the iterations of each region that it holds or reaches share their variables.
    pub fn sharing(&self) -> &[RegionSharing] {
        self.sharing.get_or_init(|| sharing::analyse(self.program, self.procedure, self.threads()))
    }

    /// The launches and regions that the procedure reaches, its callees' included.
    pub fn sites(&self) -> &[Arc<Site>] {
        &self.trace().sites
    }

    /// Where the host interpreter ran out of its budget, if a rule has run it.
    pub fn stopped(&self) -> Option<Span> {
        self.trace.get()?.stopped
    }

    pub fn has_run_to_end(&self) -> bool {
        self.trace().is_run && self.stopped().is_none()
    }

    /// Whether the host interpreter has followed every call that leads to device code.
    pub fn is_whole(&self) -> bool {
        self.trace.get().is_some_and(|trace| !trace.has_gaps && trace.stopped.is_none())
    }

    pub fn trace(&self) -> &HostRun {
        self.trace.get_or_init(|| trace(self.program, self.procedure, self.look))
    }

    /// The same sites, with each size in terms of the variable or constant that it came from.
    pub fn symbolic_sites(&self) -> &[Arc<Site>] {
        &self.symbolic.get_or_init(|| trace(self.program, self.procedure, Look::Symbolic)).sites
    }

    /// Whether those are all the visits of each site, and not a sample.
    pub fn has_all_symbolic_sites(&self) -> bool {
        self.symbolic.get().is_some_and(|trace| !trace.is_sampled && trace.stopped.is_none())
    }

    /// How much the entry sees of the host code around what it reaches.
    pub fn scope(&self) -> EntryScope {
        if self.procedure.kind == ProcedureKind::Main {
            EntryScope::Program
        } else {
            EntryScope::Procedure
        }
    }
}

/// One rule's answers. Several entries may reach one place; the driver merges by place.
pub struct Sink {
    pub findings: Vec<Finding>,
    pub checks: Vec<Check>,
    /// How much is in sight for the answers that come next.
    pub scope: EntryScope,
    /// A finding waits for a thorough look.
    pub is_unexamined: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Check {
    pub span: Span,
    pub outcome: Outcome,
    pub scope: EntryScope,
}

impl Sink {
    pub fn new(scope: EntryScope) -> Self {
        Self { findings: Vec::new(), checks: Vec::new(), scope, is_unexamined: false }
    }

    /// Records a finding, or only counts it if its evidence leaves it undecided.
    pub fn report(&mut self, finding: Finding) {
        let is_open = |doubt: &Doubt| matches!(doubt, Doubt::Undecided(_));
        self.is_unexamined |=
            finding.evidence.is_unexamined() && !finding.evidence.doubts().iter().any(is_open);
        match finding.evidence.verdict() {
            Ok(_) => self.findings.push(Finding { scope: self.scope, ..finding }),
            Err(cause) => self.count(finding.span, Outcome::Undecided(cause)),
        }
    }

    pub fn count(&mut self, span: Span, outcome: Outcome) {
        self.checks.push(Check { span, outcome, scope: self.scope });
    }
}
