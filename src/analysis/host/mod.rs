//! The memory and residency analyses: a symbolic run of one host procedure and its callees.
//!
//! It tracks which allocation each pointer has, what is on the device and which copy is newest, and
//! records the state at each launch and region. Whatever it does not follow becomes unknown.

mod access;
mod buffers;
mod call;
mod checked;
mod clause;
mod copy;
mod counters;
mod defect;
mod device;
mod eval;
mod extent;
mod fetched;
mod foreign;
mod guard;
mod harmless;
mod inquiry;
mod invalidate;
mod launch;
mod library;
mod lifetime;
mod loops;
mod mapping;
mod marks;
mod object;
mod origin;
mod pitch;
mod place;
mod queue;
mod ranks;
mod reach;
mod region;

mod section;
mod snapshot;
mod stmt;
mod store;
mod transfer;
mod unfollowed;
mod variable;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use defect::*;
pub use region::UNMANAGED;

use self::device::DeviceRun;
use self::guard::{ALWAYS, PathSet, PathSets};
use self::object::{Object, ObjectId, View};
use super::route::Leg;
use super::site::Site;
use crate::analysis::effects::Summaries;
use crate::evidence::{Doubt, Evidence};
use crate::ir::{Label, Language, Name, Procedure, ProcedureKind, Side, SymbolId};
use crate::resolve::Program;
use crate::solve::{Origin, Sym};
use crate::source::Span;

/// Statements that one run may execute. Callees are followed during the first half only.
const MOST_STEPS: usize = 40_000;

#[derive(Default)]
pub struct HostRun {
    pub sites: Vec<Arc<Site>>,
    pub defects: Vec<Defect>,
    pub answers: Vec<CheckResult>,
    /// The run met its work limit here.
    pub stopped: Option<Span>,
    /// Some visit of a launch is not among the sites.
    pub is_sampled: bool,
    /// A call that leads to device code was not followed.
    pub has_gaps: bool,
    /// The procedure is host code, and was run.
    pub is_run: bool,
    /// The branches of host code that a main program's callees came to, and whether any path took each.
    pub branches: FxHashMap<Span, bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Look {
    /// What it finds must be found again by a thorough look, unless nothing was passed over.
    Quick,
    /// Reads the callees that are not followed, and looks for inputs that lead to each fault.
    Thorough,
    /// Thorough, and with each size as the variable or constant that holds it, not as its value.
    Symbolic,
}

pub fn trace(program: &Program, entry: &Arc<Procedure>, look: Look) -> HostRun {
    let runs_on_host = matches!(entry.side, Side::Host | Side::Both) && !entry.has_host_variant;
    if !runs_on_host || !matches!(entry.kind, ProcedureKind::Main | ProcedureKind::Routine) {
        return HostRun::default();
    }
    let mut machine = Interpreter::new(program, entry, look);
    machine.run_body(Frame::new(entry.clone(), false));
    machine.finish()
}

/// One active call.
struct Frame {
    procedure: Arc<Procedure>,
    on_device: bool,
    called_at: Option<Span>,
    /// The paths that made the call.
    entered: PathSet,
    /// The local variables that have been used so far.
    owned: Vec<(crate::ir::SymbolRef, ObjectId)>,
    variables: FxHashMap<SymbolId, View>,
    /// Optional dummies that were not given.
    absent: Vec<SymbolId>,
    /// Paths that wait at a label: after a loop or block, at a loop's next trip, or at a mark.
    jumps: Vec<(Jump, PathSet)>,
    result: Option<ObjectId>,
    /// Objects named by the data constructs that enclose the current statement.
    named: Vec<ObjectId>,
    default_present: bool,
    /// What a `declare` in this procedure mapped, to be released when it returns.
    declared: Vec<mapping::Held>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Jump {
    Leave(Label),
    Next(Label),
    Mark(Label),
    Return,
}

impl Frame {
    fn new(procedure: Arc<Procedure>, on_device: bool) -> Self {
        Self {
            procedure,
            on_device,
            called_at: None,
            entered: ALWAYS,
            owned: Vec::new(),
            variables: FxHashMap::default(),
            absent: Vec::new(),
            jumps: Vec::new(),
            result: None,
            named: Vec::new(),
            default_present: false,
            declared: Vec::new(),
        }
    }
}

struct Interpreter<'a> {
    program: &'a Program<'a>,
    from_main: bool,
    look: Look,
    memory: crate::source::MemoryModel,
    guards: PathSets,
    /// The paths that reach the current statement.
    path: PathSet,
    /// The paths that have not stopped the program.
    alive: PathSet,
    /// The paths that have returned from the main program.
    ended: PathSet,
    /// The conditions met so far, from which a site's facts are drawn.
    tested: Vec<(PathSet, Sym)>,
    objects: Vec<Object>,
    globals: FxHashMap<SymbolId, View>,
    frames: Vec<Frame>,
    indices: FxHashMap<u64, extent::IndexRange>,
    /// Counts up, to number inputs and to order events.
    clock: u64,
    steps: usize,
    /// Above zero in operands that may not be evaluated.
    optional_operand: u32,
    /// Above zero while expressions are evaluated for their value alone, as in a declaration.
    quiet: u32,
    device: Option<DeviceRun>,
    /// How many frames there were when device code last started.
    device_depth: usize,
    /// Launch arguments that have been reported, with their allocations.
    reported: Vec<(Span, ObjectId)>,
    /// Byte counts, with the `sizeof` that went into them.
    units: FxHashMap<Sym, copy::SizeUnit>,
    /// The allocations that other code can name, and those whose addresses it may have kept.
    exposed: Vec<ObjectId>,
    escaped: Vec<ObjectId>,
    queues: queue::Queues,
    directives: clause::DirectiveState,
    loops: loops::Loops,
    inert: harmless::Inert,
    past: unfollowed::Past,
    runtime: library::Runtime,
    /// Defects that stand only if nothing later shows them to be harmless.
    suspected: Vec<(ObjectId, Defect)>,
    launches: launch::LaunchState,
    visited: FxHashMap<Span, usize>,
    summaries: Summaries,
    reached: reach::Reached,
    trace: HostRun,
}

impl<'a> Interpreter<'a> {
    fn new(program: &'a Program<'a>, entry: &Procedure, look: Look) -> Self {
        Self {
            program,
            from_main: entry.kind == ProcedureKind::Main,
            memory: program.memory(entry),
            inert: Default::default(),
            look,
            ended: guard::NEVER,
            exposed: Vec::new(),
            escaped: Vec::new(),
            runtime: library::Runtime::default(),
            guards: PathSets::new(),
            path: ALWAYS,
            alive: ALWAYS,
            tested: Vec::new(),
            objects: Vec::new(),
            globals: FxHashMap::default(),
            frames: Vec::new(),
            indices: FxHashMap::default(),
            clock: 0,
            steps: 0,
            optional_operand: 0,
            quiet: 0,
            device: None,
            device_depth: 0,
            reported: Vec::new(),
            units: FxHashMap::default(),
            queues: Default::default(),
            directives: Default::default(),
            loops: Default::default(),
            past: unfollowed::Past::default(),
            suspected: Vec::new(),
            launches: launch::LaunchState::default(),
            visited: FxHashMap::default(),
            summaries: Summaries::default(),
            reached: reach::Reached::default(),
            trace: HostRun::default(),
        }
    }

    fn finish(mut self) -> HostRun {
        if self.trace.stopped.is_none() {
            self.trace.defects.extend(self.suspected.drain(..).map(|(_, defect)| defect));
        }
        self.downgrade_inert();
        self.settle_pitches();
        self.settle_launch_checks();
        self.trace.is_run = true;
        self.trace
    }

    fn language(&self) -> Language {
        self.frames.last().map_or(Language::C, |frame| frame.procedure.language)
    }

    fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    fn input(&mut self, name: impl Into<Name>, origin: Origin) -> Sym {
        Sym::input(self.tick(), name.into(), origin)
    }

    /// Runs `action` on those of the current paths that lie in `paths`.
    fn on_paths(&mut self, paths: PathSet, action: impl FnOnce(&mut Self)) {
        let before = self.path;
        self.path = self.guards.and(before, paths);
        if self.path != guard::NEVER {
            action(self);
        }
        self.path = before;
    }

    fn quietly<T>(&mut self, action: impl FnOnce(&mut Self) -> T) -> T {
        self.quiet += 1;
        let result = action(self);
        self.quiet -= 1;
        result
    }

    fn defect(&self, kind: DefectKind, subject: &Subject) -> Defect {
        let root = self.root(subject.view.object);
        let undoing = match kind {
            DefectKind::NotPresent(_)
            | DefectKind::Unset(UnsetCopy::Clause(_))
            | DefectKind::HostMember { .. } => Some("put it on the device"),
            DefectKind::Section(_)
            | DefectKind::LibraryExtent { .. }
            | DefectKind::Copy(CopyDefect::TooLarge { .. })
                if root.lifetime == object::Lifetime::Heap =>
            {
                Some("reallocate it")
            }
            DefectKind::UseAfterFree { .. } | DefectKind::HostMemory(_)
                if root.lifetime == object::Lifetime::Heap =>
            {
                Some("give it other memory")
            }
            _ => None,
        };
        let doubt = root.seen_by.as_ref().zip(undoing).map(|(callee, act)| callee.does_not(act));
        let name = subject.expr.variable().spell(self.language());
        let is_other =
            |it: &Name| self.frames.len() > 1 && !it.is_empty() && !it.eq_ignore_ascii_case(&name);
        let own = || self.frames.last().map(|it| self.program.notation(&it.procedure));
        Defect {
            outer_name: Some(root.name.clone()).filter(is_other),
            kind,
            evidence: doubt.map_or(Evidence::PROVEN, Evidence::from),
            name,
            is_pointer: subject.expr.variable().ty.is_pointer(),
            contiguous_form: None,

            span: subject.span,
            language: self.language(),
            notation: self.directives.notation.or_else(own).unwrap_or_default(),
            origin: self.root(subject.view.object).origin,
            cause: None,
            access: subject.access,
            seen: None,
            route: self.route_to(subject.span),
        }
    }

    fn route_to(&self, place: Span) -> Vec<Leg> {
        let places = self.frames.iter().skip(1).map(|it| it.called_at.unwrap_or(place));
        let leg = |(frame, at): (&Frame, Span)| Leg { procedure: frame.procedure.clone(), at };
        self.frames.iter().zip(places.chain([place])).map(leg).collect()
    }

    fn report(&mut self, defect: Defect) {
        let mut defect = defect.doubted(&self.reach(self.path));
        if defect.may_be_on_other_side() {
            defect.evidence.add(Doubt::Undecided("a test may pick the side"));
        }
        if self.starts_in_cpu_layer(&defect) {
            defect.evidence.add(Doubt::Harmless(
                "the caller has no directives, and other programs reach this code without it",
            ));
        }
        if !self.guards.exhausted() {
            self.trace.defects.push(defect);
        }
    }

    /// Keeps a defect that stands only if nothing later clears `id` of it.
    fn suspect(&mut self, id: ObjectId, defect: Defect) {
        let defect = defect.doubted(&self.reach(self.path));
        self.suspected.push((id, defect));
    }

    fn answer(&mut self, question: Question, span: Span, open: Option<&'static str>) {
        let awaits_callers = open == Some(region::UNSEEN_CALLER) && self.frames.len() == 1;
        self.trace.answers.push(CheckResult { question, span, open, awaits_callers });
    }
}

/// Memory together with the expression that names it, for a defect's wording.
#[derive(Clone)]
struct Subject<'e> {
    view: View,
    expr: &'e crate::ir::Expr,
    span: Span,
    access: Option<Span>,
}

impl<'e> Subject<'e> {
    fn new(view: View, expr: &'e crate::ir::Expr) -> Self {
        Self { view, expr, span: expr.span, access: None }
    }
}
