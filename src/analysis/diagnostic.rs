//! Values that only ever go into a report of a failure.

use super::effects::Summaries;
use crate::ir::{Expr, Procedure, Stmt, StmtKind, Storage, SymbolRef, walk_stmts};
use crate::resolve::Program;
use crate::source::Span;

/// Whether the store at `write` has a condition, and host code only prints the variable under a test,
/// or uses it on its way to a stop.
pub fn is_only_reported(
    program: &Program,
    host: &Procedure,
    symbol: &SymbolRef,
    write: Span,
) -> bool {
    let mut is_conditional = false;
    walk_stmts(&host.body, &mut |stmt| {
        let StmtKind::Region(region) = &stmt.kind else { return };
        walk_stmts(&region.body, &mut |inner| {
            // A test of the loop's own results, as in a search for a maximum, picks one iteration and not any.
            if let StmtKind::If { condition, then, .. } = &inner.kind {
                let is_tested = |it: &Stmt| matches!(&it.kind, StmtKind::Assign { target, .. } if target.as_var().is_some_and(|it| names(condition, it)));
                is_conditional |= inner.span.contains(write) && !then.iter().any(is_tested);
            }
        });
    });
    let mut reader = UseScanner { program, symbol, summaries: Summaries::default() };
    is_conditional
        && symbol.storage == Storage::Local
        && !symbol.attributes.by_reference
        && !host.has_nested
        && reader.only_reports(&host.body, false)
}

fn names(expr: &Expr, symbol: &SymbolRef) -> bool {
    expr.any(|it| it.as_var() == Some(symbol))
}

struct UseScanner<'a> {
    program: &'a Program<'a>,
    symbol: &'a SymbolRef,
    summaries: Summaries,
}

impl UseScanner<'_> {
    fn only_reports(&mut self, body: &[Stmt], is_tested: bool) -> bool {
        is_tested && body.iter().any(|it| self.stops(it))
            || body.iter().all(|it| self.statement(it, is_tested))
    }

    fn statement(&mut self, stmt: &Stmt, is_tested: bool) -> bool {
        let mut is_read = false;
        stmt.for_each_expr(|it| is_read |= names(it, self.symbol));
        match &stmt.kind {
            StmtKind::Assign { target, value } if target.root() == Some(self.symbol) => {
                !names(value, self.symbol)
            }
            StmtKind::Io { .. } => is_tested || !is_read,
            StmtKind::Evaluate(call)
                if call.as_call().is_some_and(|it| {
                    self.program.model(it).is_some() && it.name.contains("print")
                }) =>
            {
                is_tested || !is_read
            }
            StmtKind::Command(_) => true,
            StmtKind::Opaque { mentions, .. } => !mentions.contains(self.symbol),
            StmtKind::If { then, otherwise, .. } => {
                otherwise.is_empty() && self.is_report(then)
                    || (!is_read || otherwise.is_empty() && then.iter().any(|it| self.stops(it)))
                        && self.only_reports(then, true)
                        && self.only_reports(otherwise, true)
            }
            _ => {
                (!is_read || stmt.directive().is_some())
                    && stmt.bodies().into_iter().all(|it| self.only_reports(it, is_tested))
            }
        }
    }

    /// It prints, and does nothing else with the variable but to look things up for that.
    fn is_report(&self, body: &[Stmt]) -> bool {
        let (mut prints, mut only_prints) = (false, true);
        walk_stmts(body, &mut |stmt| match &stmt.kind {
            StmtKind::Io { .. } => prints = true,
            StmtKind::If { .. } | StmtKind::Command(_) | StmtKind::Stop => {}
            StmtKind::Assign { target, .. } => {
                only_prints &= target
                    .as_var()
                    .is_some_and(|it| it.storage == Storage::Local && it.ty.is_integral());
            }
            StmtKind::Evaluate(call) => only_prints &= !names(call, self.symbol),
            _ => only_prints = false,
        });
        prints && only_prints
    }

    fn stops(&mut self, stmt: &Stmt) -> bool {
        match &stmt.kind {
            StmtKind::Stop => true,
            StmtKind::Evaluate(call) => {
                call.as_call().is_some_and(|it| self.summaries.never_returns(self.program, it))
            }
            _ => false,
        }
    }
}
