//! A directive as it is written, with aliases and PGI Accelerator forms in modern spelling.

use crate::ir::{Expr, Name, ReductionOp};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Directive {
    pub kind: DirectiveKind,
    /// Written as `parallel loop`, `kernels loop` or `serial loop`.
    pub combined: bool,
    /// `wait(1)`, `cache(a)` and `routine(f)` keep their arguments in a clause of that name.
    pub clauses: Vec<Clause>,
    /// From the sentinel to the end of the last clause, over all continuation lines.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DirectiveKind {
    Parallel,
    Serial,
    Kernels,
    CufKernel,
    Loop,
    Data,
    EnterData,
    ExitData,
    HostData,
    Update,
    Wait,
    Atomic,
    Cache,
    Declare,
    Routine,
    Init,
    Shutdown,
    Set,
    /// Its clauses are held as the nearest of OpenACC's.
    OpenMp(super::ConstructKind),
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub kind: ClauseKind,
    /// Variables and sections, or the values of a clause such as `async` or `collapse`.
    pub args: Vec<Expr>,
    /// The words before a colon, such as `always` and `zero`.
    pub modifiers: Vec<Name>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ClauseKind {
    Copy,
    CopyIn,
    CopyOut,
    Create,
    NoCreate,
    Present,
    DevicePtr,
    Attach,
    Detach,
    Delete,
    DeviceResident,
    Link,
    UseDevice,
    /// `self` or `host` on `update`.
    UpdateSelf,
    UpdateDevice,
    Private,
    FirstPrivate,
    Reduction(ReductionOp),
    DefaultNone,
    DefaultPresent,
    If,
    /// `self` on a compute construct.
    RunOnHost,
    IfPresent,
    Finalize,
    Async,
    Wait,
    NumGangs,
    NumWorkers,
    VectorLength,
    Gang,
    Worker,
    Vector,
    Seq,
    Independent,
    Auto,
    Collapse,
    Tile,
    Read,
    Write,
    Update,
    Capture,
    Cache,
    /// The procedure named by `routine(f)`, as `Text`.
    Routine,
    Bind,
    NoHost,
    DeviceType,
    DeviceNum,
    DefaultAsync,
    /// The chevrons of `!$cuf kernel do`; a `*` is `Opaque`.
    Grid,
    Block,
    Stream,
    LastPrivate,
    Shared,
    DefaultMap,
    NumThreads,
}

impl Directive {
    pub fn clause(&self, kind: ClauseKind) -> Option<&Clause> {
        self.clauses.iter().find(|clause| clause.kind == kind)
    }

    pub fn has(&self, kind: ClauseKind) -> bool {
        self.clause(kind).is_some()
    }

    /// Every argument of every clause, with its clause.
    pub fn items(&self) -> impl Iterator<Item = (&Clause, &Expr)> {
        self.clauses.iter().flat_map(|clause| clause.args.iter().map(move |arg| (clause, arg)))
    }
}

impl ClauseKind {
    /// Whether the clause lists data to be put on the device, found there or taken off it.
    pub fn names_data(self) -> bool {
        use ClauseKind::*;
        matches!(self, Copy | CopyIn | CopyOut | Create | NoCreate | Present | DevicePtr | Delete)
    }

    /// The clause's keyword, in its modern spelling.
    pub fn spell(self) -> &'static str {
        match self {
            ClauseKind::Reduction(_) => "reduction",
            ClauseKind::DefaultNone | ClauseKind::DefaultPresent => "default",
            ClauseKind::UpdateSelf => "self",
            ClauseKind::Cache => "cache",
            ClauseKind::Routine => "routine",
            ClauseKind::Grid => "grid",
            ClauseKind::Block => "block",
            ClauseKind::Stream => "stream",
            _ => KEYWORDS.iter().find(|(_, kind)| *kind == self).map_or("", |(word, _)| word),
        }
    }
}

/// The clauses that have one keyword, which means nothing else.
#[rustfmt::skip]
pub const KEYWORDS: [(&str, ClauseKind); 42] = {
    use ClauseKind::*;
    [
        ("copy", Copy), ("copyin", CopyIn), ("copyout", CopyOut), ("create", Create),
        ("no_create", NoCreate), ("present", Present), ("deviceptr", DevicePtr), ("attach", Attach),
        ("detach", Detach), ("delete", Delete), ("device_resident", DeviceResident), ("link", Link),
        ("use_device", UseDevice), ("device", UpdateDevice), ("private", Private),
        ("firstprivate", FirstPrivate), ("if", If), ("self", RunOnHost), ("if_present", IfPresent),
        ("finalize", Finalize), ("async", Async), ("wait", Wait), ("num_gangs", NumGangs),
        ("num_workers", NumWorkers), ("vector_length", VectorLength), ("gang", Gang),
        ("worker", Worker), ("vector", Vector), ("seq", Seq), ("independent", Independent),
        ("auto", Auto), ("collapse", Collapse), ("tile", Tile), ("read", Read), ("write", Write),
        ("update", Update), ("capture", Capture), ("bind", Bind), ("nohost", NoHost),
        ("device_type", DeviceType), ("device_num", DeviceNum), ("default_async", DefaultAsync),
    ]
};

impl DirectiveKind {
    /// Whether it concerns the device wherever it stands.
    pub fn offloads(self) -> bool {
        !matches!(self, Self::OpenMp(construct) if !construct.offloads())
    }

    /// The words after the sentinel.
    pub fn spelling(self, combined: bool) -> &'static str {
        match self {
            Self::Parallel if combined => "parallel loop",
            Self::Serial if combined => "serial loop",
            Self::Kernels if combined => "kernels loop",
            Self::Parallel => "parallel",
            Self::Serial => "serial",
            Self::Kernels => "kernels",
            Self::CufKernel => "kernel do",
            Self::Loop => "loop",
            Self::Data => "data",
            Self::EnterData => "enter data",
            Self::ExitData => "exit data",
            Self::HostData => "host_data",
            Self::Update => "update",
            Self::Wait => "wait",
            Self::Atomic => "atomic",
            Self::Cache => "cache",
            Self::Declare => "declare",
            Self::Routine => "routine",
            Self::Init => "init",
            Self::Shutdown => "shutdown",
            Self::Set => "set",
            Self::OpenMp(construct) => construct.spelling(),
        }
    }
}
