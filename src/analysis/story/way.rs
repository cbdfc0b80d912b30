//! Finds the calls that lead from a main program to a place.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::names::AliasSet;
use crate::index::UnitId;
use crate::ir::{
    Call, Procedure, ProcedureId, ProcedureKind, StmtKind, SymbolId, SymbolRef, walk_exprs,
    walk_stmts,
};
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

impl NamedLeg {
    /// A procedure is on as many ways as it has variables to pass.
    fn key(&self) -> (ProcedureId, SymbolId) {
        (self.procedure.id, self.names.0[0].id)
    }

    fn is_used_by_region(&self) -> bool {
        let mut is_used = false;
        walk_stmts(&self.procedure.body, &mut |stmt| {
            if let StmtKind::Region(region) = &stmt.kind {
                walk_exprs(&region.body, &mut |it| is_used |= self.names.is(it));
            }
        });
        is_used
    }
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
    let mut seen = FxHashSet::from_iter([last.key()]);
    let mut best = vec![last];
    let mut pending = VecDeque::from([best.clone()]);
    let mut ways = Vec::new();
    for _ in 0..MOST_CALLERS {
        let Some(way) = pending.pop_front().filter(|_| ways.len() < MOST_WAYS) else { break };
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
        let mut legs = Vec::new();
        for caller in units.flat_map(|it| program.procedures(it)) {
            // Of those that pass one variable, the last call has most before it.
            let calls = calls_of(program, &caller, callee).into_iter().rev();
            let found = calls.filter_map(|call| {
                Some(NamedLeg {
                    names: names.without(call, callee, &caller)?,
                    at: call.span,
                    procedure: caller.clone(),
                })
            });
            legs.extend(found.filter(|it| seen.insert(it.key())));
        }
        // A helper may have more callers than there are ways.
        legs.sort_by_cached_key(|it| !it.is_used_by_region());
        pending.extend(
            legs.into_iter().map(|leg| [leg].into_iter().chain(way.iter().cloned()).collect()),
        );
        best = way;
    }
    if ways.is_empty() { vec![best] } else { ways }
}

fn calls_of<'a>(program: &Program, caller: &'a Procedure, callee: &Procedure) -> Vec<&'a Call> {
    let mut found = Vec::new();
    let mut consider = |call: &'a Call| {
        if callees(program, caller, call).iter().any(|it| it.name_span == callee.name_span) {
            found.push(call);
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
