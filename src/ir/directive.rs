//! OpenACC and `!$cuf` directives. Aliases and PGI Accelerator forms arrive in modern spelling.

use super::{Expr, Name};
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
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub kind: ClauseKind,
    /// Variables and sections, or the values of a clause such as `async` or `collapse`.
    pub args: Vec<Expr>,
    /// `zero:`, `readonly:` or `force:`.
    pub modifier: Option<Name>,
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

/// Something about how a directive is written, rather than about what it means.
#[derive(Clone, Debug)]
pub struct Remark {
    pub kind: RemarkKind,
    /// The directive or clause word concerned.
    pub word: Name,
    /// The right or modern spelling of `span`, where one is known.
    pub replacement: Option<String>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RemarkKind {
    /// A PGI Accelerator form.
    Legacy,
    /// A comment that is nearly a sentinel, such as `!acc` or `!$ acc`.
    Sentinel,
    UnknownDirective,
    UnknownClause,
    /// A clause that this directive does not take.
    WrongClause,
    /// An unclosed parenthesis, a stray character, or a clause without its arguments.
    Malformed,
    /// A form that only one compiler takes, such as a `reduction` with no operator.
    Extension,
    /// A continuation line that follows no `&`, or an `&` with no line to continue it.
    Continuation,
    /// A loop directive with no loop after it, or a directive where none can stand.
    Misplaced,
    /// A construct with no end, or an end with no construct.
    Unmatched,
    /// Text past the last column of fixed form.
    Truncated,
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
    /// Whether the clause puts data on the device, or says that it is there.
    pub fn maps_data(self) -> bool {
        use ClauseKind::{Copy, CopyIn, CopyOut, Create, DeviceResident, Link, NoCreate, Present};
        matches!(
            self,
            Copy | CopyIn | CopyOut | Create | NoCreate | Present | DeviceResident | Link
        )
    }
}

impl DirectiveKind {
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
        }
    }
}
