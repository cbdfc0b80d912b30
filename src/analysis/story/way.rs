//! Finds the calls that lead from a main program to a place.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::names::AliasSet;
use crate::index::UnitId;
use crate::ir::{Call, Procedure, ProcedureKind, StmtKind, SymbolRef, walk_stmts};
use crate::resolve::Program;
use crate::source::Span;

const MOST_CALLERS: usize = 400;
const MOST_WAYS: usize = 12;

/// One procedure on the way, with its call of the next, or with the place itself.
#[derive(Clone)]
pub struct NamedLeg {
    pub procedure: Arc<Procedure>,
    pub names: AliasSet,
    pub at: Span,
}

/// The shortest ways from the variable's owners and from main programs, or else the longest that was found.
pub fn leading_to(
    program: &Program,
    procedure: &Arc<Procedure>,
    variable: &SymbolRef,
    place: Span,
) -> Vec<Vec<NamedLeg>> {
    let last = NamedLeg {
        procedure: procedure.clone(),
        names: AliasSet::of(procedure, variable),
        at: place,
    };
    let (mut best, mut seen) = (vec![last], FxHashSet::from_iter([procedure.id]));
    let mut pending = VecDeque::from([best.clone()]);
    let mut ways = Vec::new();
    while let Some(way) =
        pending.pop_front().filter(|_| seen.len() < MOST_CALLERS && ways.len() < MOST_WAYS)
    {
        let NamedLeg { procedure: callee, names, .. } = &way[0];
        let is_own = |it: &SymbolRef| {
            !it.storage.is_shared()
                && callee.span.contains(it.span)
                && !callee.parameters.contains(it)
        };
        if callee.kind == ProcedureKind::Main || names.0.iter().all(is_own) {
            ways.push(way);
            continue;
        }
        let unit = UnitId(callee.id.unit);
        let units = [unit].into_iter().chain(program.index.callers(unit).iter().copied());
        for caller in units.flat_map(|it| program.procedures(it)) {
            let leg = last_call(program, &caller, callee).and_then(|call| {
                Some(NamedLeg {
                    names: names.without(call, callee, &caller)?,
                    at: call.span,
                    procedure: caller.clone(),
                })
            });
            if let Some(leg) = leg.filter(|_| seen.insert(caller.id)) {
                pending.push_back([leg].into_iter().chain(way.iter().cloned()).collect());
            }
        }
        best = way;
    }
    if ways.is_empty() { vec![best] } else { ways }
}

/// The last call has most before it.
fn last_call<'a>(program: &Program, caller: &'a Procedure, callee: &Procedure) -> Option<&'a Call> {
    let mut found = None;
    let mut consider = |call: &'a Call| {
        if callees(program, caller, call).iter().any(|it| it.name_span == callee.name_span) {
            found = Some(call);
        }
    };
    walk_stmts(&caller.body, &mut |stmt| {
        if let StmtKind::Launch(launch) = &stmt.kind {
            consider(&launch.call);
        }
        stmt.for_each_expr(|expr| {
            expr.walk(&mut |it| it.as_call().into_iter().for_each(&mut consider))
        });
    });
    found
}

pub fn callees(program: &Program, caller: &Procedure, call: &Call) -> Vec<Arc<Procedure>> {
    match program.model(call) {
        Some(_) => Vec::new(),
        None => program
            .callee(call)
            .map_or_else(|| program.possible_callees(caller, call), |it| vec![it]),
    }
}
