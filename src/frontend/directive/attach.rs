//! Joins a directive to the statements that it governs.

use super::End;
use super::written::{ClauseKind, Directive, DirectiveKind};
use crate::frontend::jumps;
use crate::ir::{
    Exclusion, Execution, Independence, Loop, ParallelLoop, Region, Remark, RemarkKind, Stmt,
    StmtKind,
};
use crate::source::Span;

/// What a directive governs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Governed {
    /// The next loop. A Fortran `end` directive after it is optional.
    Loop,
    /// The next statement in C; everything up to the `end` directive in Fortran.
    Block,
    /// The next statement, or the next two for a Fortran `atomic capture`. Its `end` is optional.
    Atomic,
    /// Nothing: it is a statement itself.
    Alone,
    /// A procedure: it belongs in `Procedure::routine`.
    Routine,
}

impl Governed {
    pub fn of(directive: &Directive) -> Governed {
        use DirectiveKind::*;
        match directive.kind {
            OpenMp(construct) => construct.role(),
            _ if directive.combined => Governed::Loop,
            Loop | CufKernel => Governed::Loop,
            Parallel | Serial | Kernels | Data | HostData => Governed::Block,
            Atomic => Governed::Atomic,
            Routine => Governed::Routine,
            EnterData | ExitData | Update | Wait | Cache | Declare | Init | Shutdown | Set => {
                Governed::Alone
            }
        }
    }
}

/// Whether `end` is the end of `directive`.
pub fn closes(end: &End, directive: &Directive) -> bool {
    end.kind == directive.kind && (directive.combined || !end.combined)
}

/// The statements for `directive` with the lowered `body` that its `Role` asks for (empty for
/// `Alone`). Combined constructs are split. A loop directive goes to the last statement of `body`,
/// so declarations and temporaries may come first; with no loop there it is `Misplaced`.
pub fn attach(directive: Directive, mut body: Vec<Stmt>, remarks: &mut Vec<Remark>) -> Vec<Stmt> {
    if let Some(construct) = directive.openmp() {
        return super::openmp::attach(&directive, construct, body, remarks);
    }
    let span = body.iter().map(|stmt| stmt.span).reduce(Span::to).unwrap_or(directive.span);
    let kind = match Governed::of(&directive) {
        Governed::Routine => return body,
        Governed::Alone => {
            let kind = StmtKind::Command(Box::new(directive.command()));
            body.insert(0, Stmt { kind, span: directive.span });
            return body;
        }
        Governed::Loop => {
            match governed_loop(&mut body) {
                Some(nest) => nest.parallel = Some(joined(&directive, nest.parallel.take())),
                None => remarks.push(misplaced(&directive)),
            }
            if directive.kind == DirectiveKind::Loop {
                return body;
            }
            region(&directive, body)
        }
        Governed::Block if is_compute(directive.kind) => region(&directive, body),
        Governed::Block => StmtKind::Data { data: Box::new(directive.data()), body },
        Governed::Atomic => {
            let exclusion =
                if directive.has(ClauseKind::Read) { Exclusion::Read } else { Exclusion::Update };
            StmtKind::Atomic { directive: directive.span, exclusion, body }
        }
    };
    vec![Stmt { kind, span }]
}

/// The remark for a directive that stands where it governs nothing.
pub fn misplaced(directive: &Directive) -> Remark {
    let word = directive.kind.spelling(directive.combined).into();
    Remark { kind: RemarkKind::Misplaced, word, replacement: None, span: directive.span }
}

/// The remark for a construct with no end (`is_end` false), or for an end with no construct.
pub fn unmatched(kind: DirectiveKind, is_end: bool, span: Span) -> Remark {
    let word = format!("{}{}", if is_end { "end " } else { "" }, kind.spelling(false)).into();
    Remark { kind: RemarkKind::Unmatched, word, replacement: None, span }
}

fn is_compute(kind: DirectiveKind) -> bool {
    matches!(kind, DirectiveKind::Parallel | DirectiveKind::Serial | DirectiveKind::Kernels)
}

fn region(directive: &Directive, mut body: Vec<Stmt>) -> StmtKind {
    let offload = directive.offload();
    settle_independence(&mut body, offload.execution);
    StmtKind::Region(Region { offload, body }.into())
}

/// What a loop directive leaves unsaid depends on the region that it is in.
fn settle_independence(body: &mut [Stmt], execution: Execution) {
    for stmt in body.iter_mut().filter(|stmt| !matches!(stmt.kind, StmtKind::Region(_))) {
        if let StmtKind::Loop(nest) = &mut stmt.kind
            && let Some(parallel) = &mut nest.parallel
        {
            parallel.independence = match (execution, parallel.independence) {
                (Execution::Single, _) => Independence::Sequential,
                (Execution::Automatic, Independence::Implied) => Independence::Automatic,
                (Execution::Grid, _) if !parallel.has_directive => Independence::Sequential,
                (_, written) => written,
            };
        }
        jumps::bodies(stmt).into_iter().flatten().for_each(|it| settle_independence(it, execution));
    }
}

pub(super) fn governed_loop(body: &mut [Stmt]) -> Option<&mut Loop> {
    let candidate =
        |stmt: &&mut Stmt| matches!(stmt.kind, StmtKind::Loop(_) | StmtKind::Block { .. });
    match &mut body.iter_mut().rfind(candidate)?.kind {
        StmtKind::Loop(nest) => Some(nest),
        StmtKind::Block { body, .. } => governed_loop(body),
        _ => None,
    }
}

/// A loop may have a directive already, or be a `do concurrent` with all its indices and localities.
fn joined(directive: &Directive, own: Option<ParallelLoop>) -> ParallelLoop {
    let mut parallel = directive.parallel_loop();
    let Some(own) = own else { return parallel };
    parallel.privates.extend(own.privates);
    parallel.shared = own.shared;
    parallel.depth = parallel.depth.zip(own.depth).map(|(a, b)| a.max(b));
    if parallel.independence == Independence::Implied {
        parallel.independence = own.independence;
    }
    if !parallel.levels.any() {
        parallel.levels = own.levels;
    }
    parallel
}
