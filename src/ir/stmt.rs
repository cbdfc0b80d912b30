//! Structured statements.

use std::sync::Arc;

use super::{
    Call, Command, DataEnvironment, Dim, Exclusion, Expr, Offload, ParallelLoop, SymbolRef,
};
use crate::source::Span;

/// Names a loop, a block or a jump target within one procedure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    /// The whole statement with its body, and without any directive before it.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    /// `x += e` and `x++` arrive as `x = x + e`. Fortran's array assignments keep their sections.
    Assign {
        target: Expr,
        value: Expr,
    },
    /// Makes `name` refer to `target`: `=>`, `nullify`, an `associate` name, a C++ reference.
    Associate {
        name: Expr,
        target: Expr,
    },
    /// A block-scope variable starts its life. An initialiser follows as an `Assign`.
    Declare(SymbolRef),
    /// A call, or another expression whose value is dropped.
    Evaluate(Expr),
    /// Also `switch` and `select case`.
    If {
        condition: Expr,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    /// Fortran's masked array assignment.
    Where {
        mask: Expr,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    Loop(Box<Loop>),
    Block {
        label: Label,
        body: Vec<Stmt>,
    },
    /// `break` or `exit`, from the loop or block with this label.
    Leave(Label),
    /// `continue` or `cycle`.
    Next(Label),
    /// A jump that has no structured form.
    Goto(Label),
    /// The target of a `Goto`.
    Mark(Label),
    /// In a Fortran function it carries the result variable.
    Return(Option<Expr>),
    /// `stop`, `error stop` or `throw`.
    Stop,
    /// Fortran's I/O and C++ stream operators: `reads` are printed, `writes` are filled.
    Io {
        reads: Vec<Expr>,
        writes: Vec<Expr>,
    },
    Allocate(Box<Allocate>),
    /// `deallocate` or `delete`.
    Deallocate(Expr),
    Launch(Box<Launch>),
    Region(Arc<Region>),
    /// Host code, during which the mappings hold.
    Data {
        data: Box<DataEnvironment>,
        body: Vec<Stmt>,
    },
    /// Statements that keep other threads out.
    Atomic {
        directive: Span,
        exclusion: Exclusion,
        body: Vec<Stmt>,
    },
    Command(Box<Command>),
    /// Not lowered. It may read or write any of `mentions`.
    Opaque {
        mentions: Vec<SymbolRef>,
        reason: String,
    },
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub label: Label,
    pub control: LoopControl,
    pub parallel: Option<ParallelLoop>,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug)]
pub enum LoopControl {
    /// `last` is inclusive, so C's `i < n` gives `n - 1`. The body does not assign `index`.
    /// `do concurrent` and `forall` give one loop per index, the first index innermost.
    Counted { index: SymbolRef, first: Expr, last: Expr, step: Expr },
    /// `step` runs after the body and after `Next`. A `do ... while` tests in its `step`.
    While { condition: Expr, step: Vec<Stmt> },
}

/// One object of a Fortran `allocate`, or the sizing of a vector.
#[derive(Clone, Debug)]
pub struct Allocate {
    pub target: Expr,
    /// Empty for a scalar, or when the shape comes from `source`.
    pub dims: Vec<Dim>,
    /// `source=` or `mold=`.
    pub source: Option<Expr>,
    /// The elements get values: `source=`, or a vector's.
    pub initialised: bool,
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub call: Call,
    /// An integer or a `dim3`; `Opaque` for Fortran's `*`.
    pub grid: Expr,
    pub block: Expr,
    pub shared_bytes: Option<Expr>,
    pub stream: Option<Expr>,
}

/// A compute construct, a `!$cuf kernel` loop, or a `do concurrent` that runs on the device.
#[derive(Clone, Debug)]
pub struct Region {
    pub offload: Offload,
    pub body: Vec<Stmt>,
}
