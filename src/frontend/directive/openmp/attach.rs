//! Joins an OpenMP directive to the statements that it governs. A team is a gang, and a thread a worker.

use std::sync::Arc;

use super::super::attach::{governed_loop, misplaced};
use super::super::written::{ClauseKind, Directive};
use super::vocabulary::{ConstructKind, Leaves};
use crate::frontend::jumps::bodies;
use crate::ir::{
    BinaryOp, Call, Command, Copies, Defaults, Exclusion, Execution, Expr, ExprKind, Independence,
    Iterations, Label, Language, Levels, Loop, LoopControl, Map, MapAction, Offload, ParallelLoop,
    Private, Queue, Region, Remark, SharedScalars, Sharing, Stmt, StmtKind, Storage, Symbol,
    SymbolId, SymbolRef, Target, Type, walk_exprs, walk_stmts,
};
use crate::source::Span;

/// No jump leaves a team.
const NO_LABEL: Label = Label(u32::MAX);
const UNLIMITED: &str = "omp_get_max_threads";

pub fn attach(
    directive: &Directive,
    construct: ConstructKind,
    mut body: Vec<Stmt>,
    remarks: &mut Vec<Remark>,
) -> Vec<Stmt> {
    let span = body.iter().map(|stmt| stmt.span).reduce(Span::to).unwrap_or(directive.span);
    let exclusive =
        |exclusion, body| StmtKind::Atomic { directive: directive.span, exclusion, body };
    let kind = match construct {
        ConstructKind::Compute(leaves) => return compute(directive, leaves, body, span, remarks),
        ConstructKind::Data => {
            StmtKind::Data { data: Box::new(directive.data_of(construct)), body }
        }
        ConstructKind::Atomic if directive.has(ClauseKind::Read) => {
            exclusive(Exclusion::Read, body)
        }
        ConstructKind::Atomic => exclusive(Exclusion::Update, body),
        ConstructKind::Critical => {
            let name =
                directive.clause(ClauseKind::Routine).and_then(|it| it.words().next().cloned());
            exclusive(Exclusion::Lock(name.unwrap_or_default()), body)
        }
        // Any one thread stands for the one that happens to run it.
        ConstructKind::Single | ConstructKind::Masked | ConstructKind::Task => {
            let number = runtime_call("omp_get_thread_num", directive.span);
            let condition =
                Expr::binary(BinaryOp::Eq, number, Expr::int(0, directive.span), Type::BOOL);
            let mut all = vec![Stmt {
                kind: StmtKind::If { condition, then: body, otherwise: Vec::new() },
                span,
            }];
            all.extend(
                (construct == ConstructKind::Single && !directive.has(ClauseKind::Async))
                    .then(|| barrier(directive.span)),
            );
            return all;
        }
        ConstructKind::Joining => {
            body.push(barrier(directive.span));
            return body;
        }
        ConstructKind::TaskGroup | ConstructKind::DeclareTarget => return body,
        _ => {
            let kind = StmtKind::Command(Box::new(directive.command()));
            body.insert(0, Stmt { kind, span: directive.span });
            return body;
        }
    };
    vec![Stmt { kind, span }]
}

pub fn barrier(span: Span) -> Stmt {
    Stmt { kind: StmtKind::Command(Box::new(Command::Barrier)), span }
}

/// Applies the `nowait` of a Fortran `end` directive to the construct that ends `body`.
pub fn drop_wait(body: &mut Vec<Stmt>) {
    match body.last_mut().map(|it| &mut it.kind) {
        Some(StmtKind::Command(command)) if matches!(**command, Command::Barrier) => {
            drop(body.pop())
        }
        Some(StmtKind::Region(region)) => {
            let data = &mut Arc::make_mut(region).offload.data;
            let named = data.awaited.iter().filter_map(|it| match it {
                crate::ir::Awaited::Tasks(dependence) => Some(dependence.clone()),
                _ => None,
            });
            data.queue = Some(Queue::Task(named.collect()));
        }
        _ => {}
    }
}

fn runtime_call(name: &str, span: Span) -> Expr {
    let call = Call {
        name: name.into(),
        qualifier: None,
        target: Target::Intrinsic,
        args: Vec::new(),
        language: Language::C,
        span,
    };
    Expr::new(ExprKind::Call(Box::new(call)), Type::INT, span)
}

fn last_number(count: Expr) -> Expr {
    let one = Expr::int(1, count.span);
    Expr::binary(BinaryOp::Sub, count, one, Type::INT)
}

/// Builds the leaves from the inside out. The innermost gets the private copies.
fn compute(
    directive: &Directive,
    leaves: Leaves,
    mut body: Vec<Stmt>,
    span: Span,
    remarks: &mut Vec<Remark>,
) -> Vec<Stmt> {
    let mut privates = directive.privates();
    let is_result = |it: &&Private| matches!(it.sharing, Sharing::Reduction(_));
    let mut results: Vec<_> =
        privates.iter().filter(is_result).map(|it| it.place.clone()).collect();
    let last_values =
        directive.items().filter(|it| it.0.kind == ClauseKind::LastPrivate).map(|it| it.1);
    if leaves.has_loop() {
        let parallel = directive.loop_of(leaves, std::mem::take(&mut privates));
        let waits = parallel.levels.worker && !leaves.parallel && !leaves.target
            || leaves == Leaves { generic: true, ..Leaves::default() };
        match governed_loop(&mut body) {
            Some(nest) => nest.parallel = Some(joined(parallel, nest.parallel.take())),
            None => remarks.extend(leaves.target.then(|| misplaced(directive))),
        }
        body.extend((waits && !directive.has(ClauseKind::Async)).then(|| barrier(directive.span)));
    } else if leaves.parallel {
        body = vec![team(directive, std::mem::take(&mut privates), body, span)];
    }
    for target in last_values.filter(|it| it.ty.is_number()) {
        let value = Expr::new(ExprKind::Opaque(Vec::new()), target.ty.clone(), target.span);
        body.push(Stmt {
            kind: StmtKind::Assign { target: target.clone(), value },
            span: target.span,
        });
        results.push(target.clone());
    }
    if !leaves.teams && !leaves.target {
        return body;
    }
    let mut offload =
        Offload::new(directive.data_of(ConstructKind::Compute(leaves)), Execution::Redundant);
    let sizes = |kind| {
        directive
            .clause(kind)
            .and_then(|it| it.args.last().cloned())
            .into_iter()
            .collect::<Vec<_>>()
    };
    (offload.defaults, offload.privates, offload.is_combined) =
        (Defaults::Literal, privates, leaves.target && leaves.has_loop());
    offload.gangs =
        if leaves.teams { sizes(ClauseKind::NumGangs) } else { vec![Expr::int(1, directive.span)] };
    offload.workers = Some(sizes(ClauseKind::NumWorkers))
        .filter(|it| !it.is_empty())
        .unwrap_or_else(|| sizes(ClauseKind::NumThreads));
    if !leaves.teams {
        absorb_teams(&mut offload, &mut body);
    }
    if let [limit] = &offload.workers[..] {
        limit_teams(&mut body, limit);
        offload.lanes = vec![Expr::int(1, directive.span)];
    }
    if leaves.teams && works_by_team_number(&body) {
        let count = offload
            .gangs
            .first()
            .cloned()
            .unwrap_or_else(|| runtime_call("omp_get_num_teams", directive.span));
        body = vec![league(directive.span, count, body, span)];
    }
    if leaves.target {
        map_implicitly(directive, &mut offload, results, &body);
    }
    vec![Stmt { kind: StmtKind::Region(Region { offload, body }.into()), span }]
}

/// A `do concurrent` keeps its own indices and localities.
fn joined(mut parallel: ParallelLoop, own: Option<ParallelLoop>) -> ParallelLoop {
    if let Some(own) = own {
        parallel.privates.extend(own.privates);
        (parallel.depth, parallel.shared) = (parallel.depth.max(own.depth), own.shared);
    }
    parallel
}

/// A loop over the threads of a team.
fn team(directive: &Directive, privates: Vec<Private>, body: Vec<Stmt>, span: Span) -> Stmt {
    let count = directive.clause(ClauseKind::NumThreads).and_then(|it| it.args.last().cloned());
    let count = count.unwrap_or_else(|| runtime_call(UNLIMITED, directive.span));
    let levels = Levels { worker: true, ..Levels::default() };
    let parallel = ParallelLoop {
        privates,
        shared: SharedScalars::All,
        iterations: Iterations::Threads,
        ..members(directive.span, levels)
    };
    loop_over("thread", count, parallel, body, span)
}

/// A loop over the teams.
fn league(directive: Span, count: Expr, body: Vec<Stmt>, span: Span) -> Stmt {
    let parallel = ParallelLoop {
        iterations: Iterations::Teams,
        ..members(directive, Levels { gang: true, ..Levels::default() })
    };
    loop_over("team", count, parallel, body, span)
}

fn works_by_team_number(body: &[Stmt]) -> bool {
    let (mut asks, mut distributes) = (false, false);
    walk_exprs(body, &mut |expr| {
        asks |= expr.as_call().is_some_and(|it| it.name.eq_ignore_ascii_case("omp_get_team_num"))
    });
    walk_stmts(body, &mut |stmt| {
        let StmtKind::Loop(nest) = &stmt.kind else { return };
        distributes |= nest.parallel.as_ref().is_some_and(|it| it.levels.gang || !it.levels.any());
    });
    asks && !distributes
}

fn members(span: Span, levels: Levels) -> ParallelLoop {
    ParallelLoop {
        span,
        independence: Independence::Stated,
        levels,
        depth: Some(1),
        privates: Vec::new(),
        has_directive: true,
        shared: SharedScalars::NONE,
        iterations: Iterations::Written,
    }
}

fn loop_over(
    name: &'static str,
    count: Expr,
    parallel: ParallelLoop,
    body: Vec<Stmt>,
    span: Span,
) -> Stmt {
    let (at, storage) = (parallel.span, Storage::Temporary);
    let index = Arc::new(Symbol {
        id: SymbolId::of((name, at)),
        name: name.into(),
        ty: Type::INT,
        storage,
        span,
        ..Symbol::default()
    });
    let control = LoopControl::Counted {
        index,
        first: Expr::int(0, at),
        last: last_number(count),
        step: Expr::int(1, at),
    };
    Stmt {
        kind: StmtKind::Loop(Box::new(Loop {
            label: NO_LABEL,
            control,
            parallel: Some(parallel),
            body,
        })),
        span,
    }
}

fn limit_teams(body: &mut [Stmt], limit: &Expr) {
    for stmt in body {
        if let StmtKind::Loop(nest) = &mut stmt.kind
            && let (
                Some(ParallelLoop { iterations: Iterations::Threads, .. }),
                LoopControl::Counted { last, .. },
            ) = (&nest.parallel, &mut nest.control)
            && last.any(|it| it.as_call().is_some_and(|call| call.name == UNLIMITED))
        {
            *last = last_number(limit.clone());
        }
        bodies(stmt).into_iter().flatten().for_each(|inner| limit_teams(inner, limit));
    }
}

/// A `teams` directive of its own has become a region, which is the target's.
fn absorb_teams(offload: &mut Offload, body: &mut Vec<Stmt>) {
    let is_holder = |it: &Stmt| matches!(it.kind, StmtKind::Region(_) | StmtKind::Block { .. });
    let Some(at) = body.iter().position(is_holder) else { return };
    match &mut body[at].kind {
        StmtKind::Block { body, .. } => absorb_teams(offload, body),
        StmtKind::Region(teams) if teams.offload.defaults == Defaults::Literal => {
            let Region { offload: own, body: inner } = Region::clone(teams);
            offload.gangs = own.gangs;
            offload.privates.extend(own.privates);
            if !own.workers.is_empty() {
                offload.workers = own.workers;
            }
            body.splice(at..=at, inner);
        }
        _ => {}
    }
}

/// The results of a combined construct come back, and `defaultmap` may say more.
fn map_implicitly(directive: &Directive, offload: &mut Offload, results: Vec<Expr>, body: &[Stmt]) {
    let both_ways = MapAction::hold(Copies::Once, Copies::Once);
    let mut wanted: Vec<_> = results.into_iter().map(|it| (it, both_ways)).collect();
    for clause in directive.clauses.iter().filter(|it| it.kind == ClauseKind::DefaultMap) {
        let words: Vec<_> = clause.words().map(|it| it.as_str()).collect();
        let is_for_scalars = matches!(words[..], [_] | [_, "scalar" | "all"]);
        let action = match words.first().copied() {
            Some("tofrom") => both_ways,
            Some("to") => MapAction::hold(Copies::Once, Copies::Never),
            Some("from") => MapAction::hold(Copies::Never, Copies::Once),
            Some("present") => {
                offload.data.requires_present |=
                    matches!(words[..], [_] | [_, "aggregate" | "all"]);
                continue;
            }
            _ => continue,
        };
        wanted.extend(
            scalars_in(body).into_iter().filter(|_| is_for_scalars).map(|it| (it.clone(), action)),
        );
    }
    for (place, action) in wanted {
        let is_named = |it: &Expr| it.root() == place.root();
        if !offload.data.maps.iter().any(|it| is_named(&it.place))
            && !offload
                .privates
                .iter()
                .any(|it| is_named(&it.place) && !matches!(it.sharing, Sharing::Reduction(_)))
        {
            offload.data.maps.push(Map { place, action, word: "map" });
        }
    }
}

/// The first use of each scalar that comes from outside, and that no loop has copies of.
fn scalars_in(body: &[Stmt]) -> Vec<&Expr> {
    let (mut seen, mut found) = (Vec::<&SymbolRef>::new(), Vec::new());
    walk_stmts(body, &mut |stmt| match &stmt.kind {
        StmtKind::Declare(symbol) => seen.push(symbol),
        StmtKind::Loop(nest) => {
            let copies = nest
                .parallel
                .iter()
                .flat_map(|it| &it.privates)
                .filter(|it| it.sharing == Sharing::Private);
            seen.extend(copies.filter_map(|it| it.place.root()));
            if let LoopControl::Counted { index, .. } = &nest.control {
                seen.push(index);
            }
        }
        _ => {}
    });
    walk_exprs(body, &mut |expr| {
        let is_new = |it: &&SymbolRef| {
            it.ty.is_number()
                && !matches!(it.storage, Storage::Constant | Storage::Temporary)
                && !seen.contains(it)
        };
        if let Some(symbol) = expr.as_var().filter(is_new) {
            seen.push(symbol);
            found.push(expr);
        }
    });
    found
}
