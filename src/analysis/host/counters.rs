//! A counter that a loop only raises stays at or above its start, and one that it lowers below.

use super::object::{ObjectId, Value};
use super::{ALWAYS, Interpreter};
use crate::index::UnitId;
use crate::ir::{
    BinaryOp, Expr, ExprKind, Intent, Loop, LoopControl, Stmt, StmtKind, Storage, SymbolRef,
    Target, walk_stmts,
};
use crate::solve::{Origin, Sym, constant};

pub struct SteadyCounter {
    cell: ObjectId,
    start: Sym,
    rises: bool,
}

impl Interpreter<'_> {
    /// Those whose value is known as the loop begins.
    pub(super) fn counters(&mut self, nest: &Loop) -> Vec<SteadyCounter> {
        let steps: &[Stmt] = match &nest.control {
            LoopControl::While { step, .. } => step,
            LoopControl::Counted { .. } => &[],
        };
        // Each variable once, with the direction that all its changes agree on.
        let mut changes = Vec::<(&SymbolRef, Option<i64>)>::new();
        for body in [&nest.body, steps] {
            walk_stmts(body, &mut |stmt| {
                let Some((symbol, direction)) = change_by(stmt) else { return };
                match changes.iter_mut().find(|it| it.0 == symbol) {
                    Some((_, agreed)) => *agreed = agreed.filter(|_| *agreed == direction),
                    None => changes.push((symbol, direction)),
                }
            });
        }
        let mut counters = Vec::new();
        for (symbol, direction) in changes {
            if matches!(direction, Some(1 | -1)) && !self.may_change_unseen(symbol) {
                let (cell, rises) = (self.variable(symbol).object, direction == Some(1));
                let start = self.current(cell).int();
                counters.extend(start.map(|start| SteadyCounter { cell, start, rises }));
            }
        }
        counters
    }

    /// Gives each its value on a later trip.
    pub(super) fn bound_counters(&mut self, counters: &[SteadyCounter]) {
        for SteadyCounter { cell, start, rises } in counters {
            let value = self.input(self[*cell].name.clone(), Origin::Computed);
            let bound = if *rises { value.at_least(start) } else { start.at_least(&value) };
            self.tested.push((ALWAYS, bound));
            self.set(*cell, Value::Int(value));
        }
    }

    /// Whether anything but the procedure's own assignments can set the variable.
    fn may_change_unseen(&self, symbol: &SymbolRef) -> bool {
        let Some(frame) = self.frames.last() else { return true };
        let procedure = &frame.procedure;
        let unit = procedure.has_nested.then(|| self.program.procedures(UnitId(procedure.id.unit)));
        let mut found = !procedure.span.contains(symbol.span);
        walk_stmts(&procedure.body, &mut |stmt| found = found || self.lends(stmt, symbol));
        for nested in unit.iter().flatten().filter(|it| it.parent == Some(procedure.id)) {
            walk_stmts(&nested.body, &mut |stmt| {
                found = found
                    || self.lends(stmt, symbol)
                    || change_by(stmt).is_some_and(|it| it.0 == symbol);
            });
        }
        found
    }

    fn lends(&self, stmt: &Stmt, symbol: &SymbolRef) -> bool {
        let is_it = |expr: &Expr| expr.as_var() == Some(symbol);
        let may_set = |(dummy, actual): (&SymbolRef, Option<&Expr>)| {
            actual.is_some_and(is_it)
                && dummy.attributes.by_reference
                && dummy.attributes.intent != Some(Intent::In)
        };
        let lends = |expr: &Expr| match &expr.kind {
            ExprKind::AddressOf(place) => is_it(place),
            ExprKind::Call(call) if call.args.iter().any(|it| is_it(&it.value)) => {
                match self.program.callee(call) {
                    Some(callee) => call.bind(&callee.parameters).any(may_set),
                    None => !matches!(call.target, Target::Intrinsic) || !expr.ty.is_number(),
                }
            }
            _ => false,
        };
        let mut found = match &stmt.kind {
            StmtKind::Io { writes, .. } => writes.iter().any(is_it),
            StmtKind::Associate { target, .. } => is_it(target),
            _ => false,
        };
        stmt.for_each_expr(|expr| found = found || expr.any(lends));
        found
    }
}

/// The local integer that a statement sets, with the sign of its step if that is a constant.
fn change_by(stmt: &Stmt) -> Option<(&SymbolRef, Option<i64>)> {
    let change = match &stmt.kind {
        StmtKind::Assign { target, value } => {
            let symbol = target.as_var()?;
            (symbol, step_of(symbol, value).map(i64::signum))
        }
        StmtKind::Loop(nest) => match &nest.control {
            LoopControl::Counted { index, .. } => (index, None),
            LoopControl::While { .. } => return None,
        },
        _ => return None,
    };
    Some(change).filter(|it| is_local_integer(it.0))
}

fn is_local_integer(symbol: &SymbolRef) -> bool {
    symbol.storage == Storage::Local && symbol.ty.is_integral() && !symbol.attributes.pointer
}

/// The constant that `value` adds to the variable.
fn step_of(symbol: &SymbolRef, value: &Expr) -> Option<i64> {
    let is_it = |expr: &Expr| expr.without_casts().as_var() == Some(symbol);
    match &value.without_casts().kind {
        ExprKind::Binary(BinaryOp::Add, a, b) if is_it(a) => constant(b),
        ExprKind::Binary(BinaryOp::Add, a, b) if is_it(b) => constant(a),
        ExprKind::Binary(BinaryOp::Sub, a, b) if is_it(a) => constant(b)?.checked_neg(),
        _ => None,
    }
}
