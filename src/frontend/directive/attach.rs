//! Joins a directive to the statements that it governs.

use super::End;
use crate::ir::{
    Clause, ClauseKind, Directive, DirectiveKind, Loop, Region, Remark, RemarkKind, Stmt, StmtKind,
};
use crate::source::Span;

/// What a directive governs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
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

impl Role {
    pub fn of(directive: &Directive) -> Role {
        use DirectiveKind::*;
        match directive.kind {
            _ if directive.combined => Role::Loop,
            Loop | CufKernel => Role::Loop,
            Parallel | Serial | Kernels | Data | HostData => Role::Block,
            Atomic => Role::Atomic,
            Routine => Role::Routine,
            EnterData | ExitData | Update | Wait | Cache | Declare | Init | Shutdown | Set => {
                Role::Alone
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
    let span = body.iter().map(|stmt| stmt.span).reduce(Span::to).unwrap_or(directive.span);
    let kind = match Role::of(&directive) {
        Role::Routine => return body,
        Role::Alone => {
            let span = directive.span;
            body.insert(0, Stmt { kind: StmtKind::Directive(Box::new(directive)), span });
            return body;
        }
        Role::Loop => {
            let Some(nest) = governed_loop(&mut body) else {
                remarks.push(misplaced(&directive));
                return match directive.kind {
                    DirectiveKind::Loop => body,
                    _ => vec![Stmt { kind: region(split(directive).0, body), span }],
                };
            };
            if directive.kind == DirectiveKind::Loop {
                nest.directive = Some(directive);
                return body;
            }
            let (construct, mut share) = split(directive);
            share.clauses.extend(nest.directive.take().into_iter().flat_map(|own| own.clauses));
            nest.directive = Some(share);
            region(construct, body)
        }
        Role::Block if is_compute(directive.kind) => region(directive, body),
        Role::Block | Role::Atomic => StmtKind::Construct { directive: Box::new(directive), body },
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

fn region(directive: Directive, body: Vec<Stmt>) -> StmtKind {
    StmtKind::Region(Region { directive, body }.into())
}

fn governed_loop(body: &mut [Stmt]) -> Option<&mut Loop> {
    let candidate =
        |stmt: &&mut Stmt| matches!(stmt.kind, StmtKind::Loop(_) | StmtKind::Block { .. });
    match &mut body.iter_mut().rfind(candidate)?.kind {
        StmtKind::Loop(nest) => Some(nest),
        StmtKind::Block { body, .. } => governed_loop(body),
        _ => None,
    }
}

/// A combined construct as its compute construct and its loop.
fn split(directive: Directive) -> (Directive, Directive) {
    use ClauseKind::*;
    let of_loop = |clause: &Clause| {
        matches!(
            clause.kind,
            Private
                | Reduction(_)
                | Gang
                | Worker
                | Vector
                | Seq
                | Independent
                | Auto
                | Collapse
                | Tile
        )
    };
    let Directive { kind, combined, clauses, span } = directive;
    let (inner, outer) = clauses.into_iter().partition(of_loop);
    (
        Directive { kind, combined, clauses: outer, span },
        Directive { kind: DirectiveKind::Loop, combined, clauses: inner, span },
    )
}
