//! What one thread of a kernel or region does, as formulas over its indices and the host's inputs.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::beliefs::StatedEnd;
use super::inputs::{Formula, Taint, Trips};
use super::uses::{Nest, Use, Variable};
use crate::analysis::site::{Known, LaunchSite, Site};
use crate::evidence::Evidence;
use crate::ir::{Name, Procedure, Region, SymbolRef};
use crate::solve::{Atom, Origin, Sym};
use crate::source::Span;

pub const WARP: i64 = 32;
pub const AXES: [usize; 3] = [0, 1, 2];

/// Input ids from here on stand for thread indices: three of threads, three of blocks, and three
/// of a second thread in the same block.
const FIRST_INDEX: u64 = u64::MAX - 8;

pub fn thread_id(axis: usize) -> u64 {
    FIRST_INDEX + axis as u64
}

pub fn block_id(axis: usize) -> u64 {
    thread_id(axis + 3)
}

pub fn peer_id(axis: usize) -> u64 {
    thread_id(axis + 6)
}

pub fn index_input(id: u64) -> Sym {
    Sym::input(id, Name::new_static("index"), Origin::Index)
}

pub fn is_thread(id: u64) -> bool {
    (thread_id(0)..block_id(0)).contains(&id)
}

pub fn is_block(id: u64) -> bool {
    (block_id(0)..peer_id(0)).contains(&id)
}

/// Whether the input says which thread of the grid this is.
pub fn is_grid_index(id: u64) -> bool {
    id >= FIRST_INDEX
}

/// Whether an input whose id passes `test` occurs in `value`.
pub fn uses(value: &Sym, test: impl Fn(u64) -> bool) -> bool {
    fn search(value: &Sym, test: &impl Fn(u64) -> bool) -> bool {
        value.atoms().any(|atom| match atom {
            Atom::Input(input) => test(input.id),
            Atom::Apply(apply) => apply.operands.iter().any(|it| search(it, test)),
            Atom::Opaque(_) => false,
        })
    }
    search(value, &test)
}

/// The device code that is traced.
#[derive(Clone)]
pub enum TracedCode {
    Kernel,
    Region(Arc<Region>),
    /// The body of a device routine with parallel loops in it.
    Routine,
}

pub struct Trace {
    pub code: TracedCode,
    /// The kernel, or the procedure that holds the region.
    pub procedure: Arc<Procedure>,
    /// `None` for code that is looked at without the host.
    pub site: Option<Arc<Site>>,
    pub grid: [Sym; 3],
    pub block: [Sym; 3],
    /// The axes of `threadIdx` that the code reads.
    pub thread_axes: [bool; 3],
    pub objects: Vec<TracedObject>,
    pub accesses: Vec<Access>,
    pub barriers: Vec<Barrier>,
    /// The accesses and barriers in program order.
    pub steps: Vec<TraceStep>,
    /// By the id of the input that counts the loop's trips from 0.
    pub loops: FxHashMap<u64, Trips>,
    /// What each input that the evaluation made up depends on.
    pub unknowns: FxHashMap<u64, Taint>,
    pub formulas: FxHashMap<u64, Formula>,
    pub positions: Vec<GridPosition>,
    pub narrow: Vec<Narrow>,
    /// A region's variables and parallel loops, and the uses of those variables in program order.
    pub variables: Vec<Variable>,
    pub nests: Vec<Nest>,
    pub uses: Vec<Use>,
    /// The kernel's integer parameters.
    pub parameters: Vec<(SymbolRef, Sym)>,
    /// The device procedures that were followed.
    pub callees: Vec<Arc<Procedure>>,
    /// The work limit was not reached.
    pub complete: bool,
    /// How many statements were evaluated.
    pub statements: usize,
    /// For each axis, worked out when an access first needs them.
    pub stated_ends: [OnceCell<Vec<StatedEnd>>; 3],
}

#[derive(Clone, Debug)]
pub struct TracedObject {
    /// As the device code spells it.
    pub name: Name,
    pub symbol: SymbolRef,
    pub kind: ObjectKind,
    /// The bytes that may be touched, from the first to one past the last, where they are known.
    pub start: Option<Sym>,
    pub end: Option<Sym>,
    /// The device code may have been given an address past the start of the allocation.
    pub is_interior: bool,
    /// The host's array has a shape of its own, which may be longer than the dummy's.
    pub has_own_shape: bool,
    /// The host's name for it, and its allocation or declaration.
    pub origin: Option<(Name, Span)>,
    /// The doubts about what the host gave it.
    pub evidence: Evidence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Global,
    Shared,
    DynamicShared,
    /// Each thread has its own, or finds it through a pointer that may differ between threads.
    Private,
    /// An integer constant used as an address.
    Address,
}

impl ObjectKind {
    pub fn is_shared(self) -> bool {
        matches!(self, Self::Shared | Self::DynamicShared)
    }
}

#[derive(Clone, Debug)]
pub struct Access {
    pub object: usize,
    /// The object's name, or that of the part of dynamic shared memory that the kernel reaches it by.
    pub name: Name,
    /// In bytes from where the object's name points.
    pub offset: Sym,
    pub bytes: Sym,
    pub subscripts: Vec<Subscripted>,
    pub action: Action,
    pub volatile: bool,
    pub guards: Vec<Rc<Guard>>,
    /// The subscripted expression.
    pub expr: Span,
    /// `expr`, or the call in the kernel that leads to it.
    pub span: Span,
    pub statement: Span,
}

#[derive(Clone, Debug)]
pub enum Action {
    Read,
    /// With what the stored value depends on, and that value.
    Write(Taint, Sym),
    Atomic,
}

/// One subscript with the bounds of its dimension.
#[derive(Clone, Debug)]
pub struct Subscripted {
    pub index: Sym,
    pub lower: Sym,
    pub extent: Option<Sym>,
    /// The last dimension of a dummy, whose actual argument may be longer.
    pub open: bool,
}

/// A condition that is non-zero where an event happens.
#[derive(Debug)]
pub struct Guard {
    pub condition: Sym,
    pub span: Span,
    pub kind: GuardKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GuardKind {
    Branch,
    /// A counted loop's header.
    Range,
    /// Another condition for a trip to be made.
    Loop,
    /// The threads that fail it have left the kernel.
    Exit,
    /// A statement that is not understood has not jumped away.
    Unseen,
}

#[derive(Clone, Debug)]
pub struct Barrier {
    pub scope: BarrierScope,
    pub name: Name,
    pub guards: Vec<Rc<Guard>>,
    /// Whether this thread is in the mask of a warp-level call.
    pub member: Option<Sym>,
    pub expr: Span,
    /// `expr`, or the call in the kernel that leads to it.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BarrierScope {
    Block,
    Warp,
    /// Code that is not understood, and may hold a barrier.
    Possible,
    /// An atomic that may take a lock, which orders accesses as a barrier does.
    Lock,
    /// No thread waits, but its earlier stores are seen before its later ones.
    Fence,
}

pub enum TraceStep {
    Access(usize),
    Barrier(usize),
    Loop(u64, Vec<TraceStep>),
}

impl TraceStep {
    /// Calls `visit` on every step at any depth, in program order.
    pub fn walk<'a>(steps: &'a [TraceStep], visit: &mut dyn FnMut(&'a TraceStep)) {
        for step in steps {
            visit(step);
            if let TraceStep::Loop(_, body) = step {
                TraceStep::walk(body, visit);
            }
        }
    }
}

/// A sum or product of 32 bits that an index enters.
#[derive(Clone, Debug)]
pub struct Narrow {
    pub value: Sym,
    pub is_signed: bool,
    pub span: Span,
}

/// A variable that holds the thread's place in the grid, such as `blockIdx.x * 256 + threadIdx.x`.
#[derive(Clone, Debug)]
pub struct GridPosition {
    /// `None` for the usual formula, which the code may spell out where it needs it.
    pub symbol: Option<SymbolRef>,
    pub value: Sym,
    pub span: Span,
    /// The axis of `blockIdx`, and how far one block moves the value.
    pub axis: usize,
    pub slope: Sym,
    /// Its value in the first thread of the first block.
    pub first: Sym,
}

impl GridPosition {
    /// One that no variable holds, and that counts from 0.
    pub fn unnamed(value: Sym, span: Span, axis: usize, slope: Sym) -> Self {
        Self { symbol: None, value, span, axis, slope, first: 0.into() }
    }

    /// For messages.
    pub fn name(&self) -> String {
        self.symbol
            .as_ref()
            .map_or("the thread's index".into(), |symbol| format!("`{}`", symbol.name))
    }
}

impl Access {
    pub fn is_store(&self) -> bool {
        matches!(self.action, Action::Write(..))
    }

    pub fn is_read(&self) -> bool {
        matches!(self.action, Action::Read)
    }
}

impl GuardKind {
    pub fn is_loop(self) -> bool {
        matches!(self, Self::Loop | Self::Range)
    }
}

impl Action {
    pub fn verb(&self) -> &'static str {
        match self {
            Action::Read => "read",
            Action::Write(..) => "written",
            Action::Atomic => "updated",
        }
    }
}

impl Trace {
    pub fn new(code: TracedCode, procedure: Arc<Procedure>, site: Option<Arc<Site>>) -> Self {
        Self {
            code,
            procedure,
            site,
            grid: [1, 1, 1].map(Sym::from),
            block: [1, 1, 1].map(Sym::from),
            thread_axes: [false; 3],
            objects: Vec::new(),
            accesses: Vec::new(),
            barriers: Vec::new(),
            steps: Vec::new(),
            loops: FxHashMap::default(),
            unknowns: FxHashMap::default(),
            formulas: FxHashMap::default(),
            positions: Vec::new(),
            narrow: Vec::new(),
            variables: Vec::new(),
            nests: Vec::new(),
            uses: Vec::new(),
            parameters: Vec::new(),
            callees: Vec::new(),
            complete: true,
            statements: 0,
            stated_ends: Default::default(),
        }
    }

    pub fn launch(&self) -> Option<&LaunchSite> {
        self.site.as_ref()?.launch.as_ref()
    }

    /// A site that has only what the code itself says, for code that is looked at without the host.
    pub fn implied_site(&self) -> Option<Site> {
        let (procedure, span) = (&self.procedure, self.procedure.name_span);
        let (launch, region) = match &self.code {
            TracedCode::Routine => return None,
            TracedCode::Region(region) => (None, Some(region.clone())),
            TracedCode::Kernel => {
                let launch = LaunchSite {
                    kernel: procedure.clone(),
                    grid: self.grid.clone(),
                    block: self.block.clone(),
                    shared_bytes: Sym::input(
                        FIRST_INDEX - 1,
                        "shared memory".into(),
                        Origin::Caller,
                    ),
                    grid_span: span,
                    block_span: span,
                    checked: true,
                    may_opt_in: true,
                    uses_hip: false,
                };
                (Some(launch), None)
            }
        };
        let known =
            |(symbol, value): &(SymbolRef, Sym)| (symbol.clone(), Known::Int(value.clone()));
        Some(Site {
            entry: procedure.clone(),
            host: procedure.clone(),
            span: region.as_ref().map_or(span, |it| it.offload.span()),
            launch,
            region,
            bindings: self.parameters.iter().map(known).collect(),
            residences: Vec::new(),
            facts: Vec::new(),
            from_main: false,
            evidence: Evidence::PROVEN,
        })
    }

    pub fn is_region(&self) -> bool {
        !matches!(self.code, TracedCode::Kernel)
    }

    pub fn facts(&self) -> &[Sym] {
        self.site.as_ref().map_or(&[], |site| &site.facts)
    }

    /// The doubts of the host code that leads here.
    pub fn evidence(&self) -> Evidence {
        self.site.as_ref().map_or(Evidence::PROVEN, |site| site.evidence.clone())
    }

    pub fn object(&self, access: &Access) -> &TracedObject {
        &self.objects[access.object]
    }
}
