//! The steps under a test, and which of their updates serve that branch alone.

use std::sync::Arc;

use super::{At, Walker};
use crate::analysis::story::{Step, StepKind};
use crate::ir::{Expr, ExprKind, Stmt, StmtKind, SymbolId};

impl Walker<'_> {
    pub(super) fn branches(&mut self, at: At, test: &Expr, bodies: [&[Stmt]; 2]) {
        self.read(at, test);
        let told = bodies.map(|body| {
            let start = self.steps.len();
            self.unless_it_stops(At { is_conditional: true, ..at }, body);
            start..self.steps.len()
        });
        for kind in [StepKind::Fetch, StepKind::Send] {
            let mut updating =
                told.iter().filter(|&it| self.steps[it.clone()].iter().any(|it| it.kind == kind));
            if let (Some(only), None) = (updating.next(), updating.next()) {
                mark_served(&mut self.steps[only.clone()], &kind, test);
            }
        }
    }

    /// A branch that ends the program is on no way.
    pub(super) fn unless_it_stops(&mut self, at: At, body: &[Stmt]) {
        if !matches!(body.last(), Some(Stmt { kind: StmtKind::Stop, .. })) {
            self.block(at, body);
        }
    }
}

/// An update with no reader in its branch is meant for what follows, as under `if (use_gpu)`.
/// So is one whose branch has made the values, since other paths have none to move.
fn mark_served(branch: &mut [Step], update: &StepKind, test: &Expr) {
    let on_device = *update == StepKind::Send;
    let is_read =
        |it: &Step| matches!(it.kind, StepKind::Read | StepKind::Pass) && it.on_device == on_device;
    let is_made = |it: &Step| it.kind == StepKind::Write && it.on_device != on_device;
    let last_read = branch.iter().rposition(is_read).unwrap_or(0);
    let before = branch[..last_read].iter_mut().take_while(|it| !is_made(it));
    for step in before.filter(|it| it.kind == *update) {
        let inner = step.serves_test.iter().flat_map(|it| it.iter().copied());
        step.serves_test = Some(Arc::from_iter(inner.chain(names_in(test))));
    }
}

pub fn names_in(test: &Expr) -> Vec<SymbolId> {
    let mut names = Vec::new();
    test.walk(&mut |it| {
        if let ExprKind::Var(symbol) | ExprKind::Member(_, symbol) = &it.kind {
            names.push(symbol.id);
        }
    });
    names
}
