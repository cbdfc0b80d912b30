//! What directives mean, whatever their dialect. Each `word` is for messages only.

use super::{Expr, Name, SymbolRef};
use crate::source::Span;

/// How the source marks a construct. For messages and fixes only.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Notation {
    /// Also CUDA Fortran's `!$cuf`.
    #[default]
    OpenAcc,
    OpenMp,
    /// A `do concurrent` loop, with no directive.
    Concurrent,
}

/// What becomes of the variables that a region uses and that none of its clauses names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Defaults {
    /// The compiler works out what is meant: how far a pointer reaches, and which copy of a scalar.
    Inferred,
    /// A scalar is passed by value, even if it is on the device, and a pointer's target is not mapped.
    Literal,
}

/// How a compute region is started on the device.
#[derive(Clone, Debug)]
pub struct Offload {
    /// Its condition, its place in the queues, and what it maps while it runs.
    pub data: DataEnvironment,
    pub execution: Execution,
    pub defaults: Defaults,
    /// The number of gangs, workers and vector lanes on each axis; empty if the compiler chooses.
    pub gangs: Vec<Expr>,
    pub workers: Vec<Expr>,
    pub lanes: Vec<Expr>,
    /// Each gang has its own.
    pub privates: Vec<Private>,
    /// One directive starts both the region and its loop.
    pub is_combined: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Execution {
    /// Every gang runs the body, and only loops share out their iterations.
    Redundant,
    /// One thread runs it.
    Single,
    /// The compiler makes a launch of each loop nest, and keeps the sequential meaning.
    Automatic,
    /// A CUDA grid covers its one loop nest. Nothing is mapped, and sums are reduced unasked.
    Grid,
}

/// The loops that one directive binds, or a `do concurrent` nest.
#[derive(Clone, Debug)]
pub struct ParallelLoop {
    /// The directive, or the `do concurrent` header.
    pub span: Span,
    pub independence: Independence,
    pub levels: Levels,
    /// How many nested loops it binds; `None` if that is not a constant.
    pub depth: Option<usize>,
    /// Each iteration has its own.
    pub privates: Vec<Private>,
    /// It is written as a directive, and so can be given clauses.
    pub has_directive: bool,
    pub shared: SharedScalars,
    pub iterations: Iterations,
}

/// What the iterations of a parallel loop stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Iterations {
    /// Those of a loop in the source.
    Written,
    /// The threads of a team. They meet at barriers, and share out the parallel loops inside.
    Threads,
    /// The teams of a region that shares out its work by hand.
    Teams,
}

/// The scalars of which a loop's iterations have one copy, though each of them sets it first.
#[derive(Clone, Debug)]
pub enum SharedScalars {
    /// Compilers give each iteration its own copy of the others.
    Listed(Vec<SymbolRef>),
    All,
}

/// Which threads a statement keeps out while it runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exclusion {
    /// All that use the place which it updates.
    Update,
    /// The same, for a place that it only reads.
    Read,
    /// Those of its own gang that ask for the lock of this name.
    Lock(Name),
}

/// Work that later work may name, in order to wait for it.
#[derive(Clone, Debug)]
pub struct TaskDependence {
    pub place: Expr,
    pub writes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Independence {
    Sequential,
    /// In parallel only where the compiler proves that this keeps the sequential meaning.
    Automatic,
    /// The source says that the iterations may run at once.
    Stated,
    /// The same, by the default of the region or routine around it.
    Implied,
}

/// The levels that a loop or a routine names; none if the compiler chooses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Levels {
    pub gang: bool,
    pub worker: bool,
    pub vector: bool,
}

#[derive(Clone, Debug)]
pub struct Private {
    pub place: Expr,
    pub sharing: Sharing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// A copy that starts with no value.
    Private,
    /// A copy that starts with the original's value.
    FirstPrivate,
    /// The copies are combined into the original at the end.
    Reduction(ReductionOp),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ReductionOp {
    Add,
    Mul,
    Max,
    Min,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
    Eqv,
    Neqv,
}

/// What a directive does to the data on the device, and when.
#[derive(Clone, Debug)]
pub struct DataEnvironment {
    /// The directive's name and place.
    pub word: &'static str,
    pub span: Span,
    pub notation: Notation,
    /// Unless this holds, nothing is moved, and a region runs on the host.
    pub condition: Option<Expr>,
    /// `None` if the host waits for the work.
    pub queue: Option<Queue>,
    /// The work that must finish first.
    pub awaited: Vec<Awaited>,
    pub maps: Vec<Map>,
    /// Arrays and records that no clause names must be present, and are not copied.
    pub requires_present: bool,
}

#[derive(Clone, Debug)]
pub enum Queue {
    Default,
    Numbered(Expr),
    /// One of its own, which later work waits for if it names one of these.
    Task(Vec<TaskDependence>),
    /// A CUDA stream; `None` for the default one.
    Stream(Option<Expr>),
}

#[derive(Clone, Debug)]
pub enum Awaited {
    All,
    Queue(Expr),
    /// The tasks that name this place, unless both only read it.
    Tasks(TaskDependence),
}

#[derive(Clone, Debug)]
pub struct Map {
    pub place: Expr,
    pub action: MapAction,
    pub word: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapAction {
    /// Takes a reference: until the end of its construct, or else until a `Release`.
    Hold(Hold),
    /// Drops a reference that no construct holds, or `all` of them.
    Release {
        to_host: Copies,
        all: bool,
        /// There is one count, so it may also drop a construct's reference.
        from_constructs: bool,
    },
    Update {
        to_host: bool,
        must_be_present: bool,
        /// The source has no way to say that it may be absent, so it is taken to be there.
        is_expected: bool,
    },
    /// In the construct, the name stands for the device's copy.
    UseDeviceCopy {
        must_be_present: bool,
    },
    /// The name holds a device address already.
    IsDeviceAddress,
    /// Its memory is managed by the compiler, in a way that is not modelled.
    DeviceResident,
    Attach,
    Detach,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hold {
    pub to_device: Copies,
    pub to_host: Copies,
    /// New device memory starts as zeros.
    pub zeroed: bool,
    pub if_absent: IfAbsent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Copies {
    Never,
    /// With the first reference on the way in, or with the last on the way out.
    Once,
    Always,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfAbsent {
    Allocate,
    Fail,
    UseHostCopy,
}

/// A directive that stands alone.
#[derive(Clone, Debug)]
pub enum Command {
    /// Enters, removes or updates data, or only waits.
    Move(DataEnvironment),
    /// Holds data until its procedure returns.
    Declare(DataEnvironment),
    /// Another device's mappings may hold from here on.
    SwitchDevice,
    /// A directive that is not read, which may map or move anything.
    Unread,
    DefaultQueue(Expr),
    /// Says that this procedure has a device version.
    Announce(Name),
    /// The threads of a team meet, and all its tasks finish.
    Barrier,
    /// Advice that changes no result.
    Hint,
}

/// A procedure's version for the device.
#[derive(Clone, Copy, Debug)]
pub struct DeviceRoutine {
    pub span: Span,
    /// The levels at which its loops may run in parallel.
    pub levels: Levels,
    /// The device runs another procedure in its place.
    pub is_replaced: bool,
    /// Its callers must see the directive.
    pub needs_announcing: bool,
}

/// A mapping that lasts as long as its variable.
#[derive(Clone, Copy, Debug)]
pub struct Residency {
    pub action: MapAction,
    pub word: &'static str,
    pub span: Span,
}

impl DataEnvironment {
    /// One that moves nothing, and that the host waits for.
    pub fn new(word: &'static str, span: Span) -> Self {
        let (condition, queue, awaited, maps) = Default::default();
        Self {
            word,
            span,
            notation: Notation::default(),
            condition,
            queue,
            awaited,
            maps,
            requires_present: false,
        }
    }
}

impl Offload {
    pub fn new(data: DataEnvironment, execution: Execution) -> Self {
        let (gangs, workers, lanes, privates) = Default::default();
        Self {
            data,
            execution,
            defaults: Defaults::Inferred,
            gangs,
            workers,
            lanes,
            privates,
            is_combined: false,
        }
    }

    pub fn span(&self) -> Span {
        self.data.span
    }

    /// Whether the region surely gets the host's value of this variable, and gives nothing back.
    pub fn passes_by_value(&self, symbol: &SymbolRef) -> bool {
        let attributes = symbol.attributes;
        self.defaults == Defaults::Literal
            && symbol.ty.is_number()
            && symbol.declared.is_none()
            && !(attributes.allocatable || attributes.pointer || attributes.target)
            && !self.data.maps.iter().any(|it| it.place.root() == Some(symbol))
    }
}

impl ParallelLoop {
    pub fn is_independent(&self) -> bool {
        matches!(self.independence, Independence::Stated | Independence::Implied)
    }
}

impl SharedScalars {
    pub const NONE: Self = Self::Listed(Vec::new());

    pub fn contains(&self, symbol: &SymbolRef) -> bool {
        if let Self::Listed(listed) = self { listed.contains(symbol) } else { true }
    }
}

impl Levels {
    pub fn any(self) -> bool {
        self.gang || self.worker || self.vector
    }
}

impl Sharing {
    pub fn spell(self) -> &'static str {
        match self {
            Sharing::Private => "private",
            Sharing::FirstPrivate => "firstprivate",
            Sharing::Reduction(_) => "reduction",
        }
    }
}

impl MapAction {
    /// Holds the data, and allocates it if it is absent.
    pub const fn hold(to_device: Copies, to_host: Copies) -> Self {
        Self::Hold(Hold { to_device, to_host, zeroed: false, if_absent: IfAbsent::Allocate })
    }

    /// Whether it puts data on the device, or says that it is there.
    pub fn maps_data(self) -> bool {
        matches!(self, Self::Hold(_) | Self::DeviceResident)
    }

    /// Whether it may make a device copy, which must then be one block.
    pub fn allocates(self) -> bool {
        self.maps_data() && !matches!(self, Self::Hold(Hold { if_absent: IfAbsent::Fail, .. }))
    }

    pub fn to_device(self) -> Copies {
        if let Self::Hold(hold) = self { hold.to_device } else { Copies::Never }
    }

    pub fn to_host(self) -> Copies {
        match self {
            Self::Hold(Hold { to_host, .. }) | Self::Release { to_host, .. } => to_host,
            _ => Copies::Never,
        }
    }
}
