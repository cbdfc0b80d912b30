//! Branches that the inputs of a run decide: which way they go, and which inputs lead to the finding.

use rustc_hash::FxHashSet;

use super::outline::StatementTable;
use super::{Criterion, address};
use crate::confirm::inputs::values::InputValues;
use crate::confirm::translate::is_constant;
use crate::ir::{
    BinaryOp, Expr, ExprKind, Intent, LoopControl, Stmt, StmtKind, Storage, SymbolId, SymbolRef,
    Type, UnaryOp,
};
use crate::models::Effect;
use crate::resolve::Program;
use crate::solve::{Sym, constant, fold};

/// The scalar inputs that the code never changes.
pub struct FixedInputs<'a> {
    pub fixed: FxHashSet<SymbolId>,
    criterion: Criterion<'a>,
}

impl<'a> FixedInputs<'a> {
    pub fn of(program: &Program, outline: &StatementTable, criterion: Criterion<'a>) -> Self {
        let (mut read, mut changed) = (FxHashSet::default(), FxHashSet::default());
        changed.extend(criterion.variable.map(|it| it.id));
        for node in &outline.nodes {
            let mut change = |symbol: Option<&SymbolRef>| changed.extend(symbol.map(|it| it.id));
            match &node.stmt.kind {
                StmtKind::Assign { target, .. } => change(target.root()),
                StmtKind::Associate { name, target } => {
                    [name, target].into_iter().for_each(|it| change(it.root()))
                }
                StmtKind::Declare(symbol) => change(Some(symbol)),
                StmtKind::Opaque { mentions, .. } => {
                    mentions.iter().map(Some).for_each(&mut change)
                }
                StmtKind::Loop(nest) => match &nest.control {
                    LoopControl::Counted { index, .. } => change(Some(index)),
                    LoopControl::While { .. } => {}
                },
                _ => {}
            }
            let owner = outline.bodies[node.body].procedure;
            let is_input = |symbol: &SymbolRef| match symbol.storage {
                Storage::Unresolved => criterion.depth > super::Depth::Accesses,
                _ if !symbol.ty.is_number() || is_constant(symbol) => false,
                _ if symbol.attributes.volatile || symbol.space == crate::ir::Space::Shared => {
                    false
                }
                Storage::Global => true,
                Storage::Parameter => node.body == 0,
                Storage::Local | Storage::Static => owner.is_none(),
                _ => false,
            };
            node.walk(&mut |expr| match &expr.kind {
                ExprKind::Var(_) => read.extend(
                    variables_in(expr).into_iter().filter(|it| is_input(it)).map(|it| it.id),
                ),
                ExprKind::AddressOf(place) => change(place.root()),
                ExprKind::Call(call) => match (outline.callee(call), program.effect(call)) {
                    (Some((_, callee)), _) => {
                        let may_set = |it: &SymbolRef| {
                            it.attributes.by_reference && it.attributes.intent != Some(Intent::In)
                        };
                        let passed = call.bind(&callee.parameters).filter(|it| may_set(it.0));
                        passed.for_each(|(_, actual)| change(actual.and_then(Expr::root)));
                    }
                    (_, Some(Effect::Pure | Effect::Inquiry)) => {}
                    _ => call.args.iter().for_each(|it| change(it.value.as_var())),
                },
                _ => {}
            });
        }
        Self { fixed: &read - &changed, criterion }
    }

    /// The branch that the statement takes in every thread.
    pub fn branch(&self, stmt: &Stmt, values: &mut InputValues) -> Option<bool> {
        let StmtKind::If { condition, .. } = &stmt.kind else { return None };
        let is_needed = |part: &Expr| {
            part.as_call().is_some()
                || self.criterion.variable.is_some_and(|it| part.as_var() == Some(it))
                || self.criterion.place == Some(part.span)
        };
        let is_repaired = |repair: &crate::finding::Repair| matches!(repair, crate::finding::Repair::Replace { old, .. } if condition.span.contains(*old));
        let is_open = condition.any(is_needed) || self.criterion.repairs.iter().any(is_repaired);
        (!is_open).then(|| self.truth(condition, values))?
    }

    fn truth(&self, condition: &Expr, values: &mut InputValues) -> Option<bool> {
        match &condition.kind {
            ExprKind::Unary(UnaryOp::Not, inner) => self.truth(inner, values).map(|it| !it),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                let settling = *op == BinaryOp::Or;
                match [left, right].map(|side| self.truth(side, values)) {
                    sides if sides.contains(&Some(settling)) => Some(settling),
                    [left, right] => left.and(right),
                }
            }
            _ if condition.any(|part| self.varies(part)) => None,
            _ => Some(self.number(condition, values)?.as_constant()? != 0),
        }
    }

    fn number(&self, expr: &Expr, values: &mut InputValues) -> Option<Sym> {
        fold(expr, &mut |leaf| match leaf.as_var()? {
            symbol if is_constant(symbol) => self.number(symbol.value.as_ref()?, values),
            symbol
                if self.fixed.contains(&symbol.id) && !matches!(symbol.ty, Type::Real { .. }) =>
            {
                Some(values.integer(symbol, values.known(symbol)).into())
            }
            _ => None,
        })
    }

    fn varies(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Var(symbol) => !self.fixed.contains(&symbol.id) && !is_constant(symbol),
            other => matches!(other, ExprKind::Thread(..)),
        }
    }

    /// Chooses free inputs so that the branches around the finding's place are taken.
    pub fn steer(&self, outline: &StatementTable, values: &mut InputValues) {
        let Some(place) = self.criterion.place else { return };
        let holders =
            (0..outline.nodes.len()).filter(|at| outline.nodes[*at].stmt.span.contains(place));
        let mut next = holders.min_by_key(|at| {
            let span = outline.nodes[*at].stmt.span;
            span.end - span.start
        });
        let listed = values.listed.clone();
        while let Some(at) = next {
            let node = &outline.nodes[at];
            if let Some(StmtKind::If { condition, then, .. }) =
                node.parent.map(|it| &outline.nodes[it].stmt.kind)
            {
                let wanted = then.iter().any(|it| address(it) == address(node.stmt));
                self.make(condition, wanted, values);
            }
            next = node.parent.or(outline.bodies[node.body].caller);
        }
        values.listed = listed;
    }

    /// Whether the condition may now be `wanted`.
    fn make(&self, condition: &Expr, wanted: bool, values: &mut InputValues) -> bool {
        if self.truth(condition, values) == Some(wanted) {
            return true;
        }
        match &condition.kind {
            ExprKind::Unary(UnaryOp::Not, inner) => self.make(inner, !wanted, values),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                match (*op == BinaryOp::And) == wanted {
                    true => self.make(left, wanted, values) & self.make(right, wanted, values),
                    false => self.make(left, wanted, values) || self.make(right, wanted, values),
                }
            }
            _ if self.truth(condition, values).is_none() => true,
            _ => {
                let mut candidates = Vec::new();
                condition.walk(&mut |part| {
                    let near = |it: i64| [it, it.saturating_add(1), it.saturating_sub(1)];
                    candidates.extend(constant(part).into_iter().flat_map(near));
                });
                candidates.extend([1, 0]);
                variables_in(condition).into_iter().filter(|it| self.fixed.contains(&it.id)).any(
                    |symbol| {
                        values.vary(symbol, &candidates, |it| {
                            self.truth(condition, it) == Some(wanted)
                        })
                    },
                )
            }
        }
    }
}

/// Also those from which its named constants are computed.
fn variables_in(expr: &Expr) -> Vec<&SymbolRef> {
    let mut found = Vec::new();
    expr.walk(&mut |part| match part.as_var() {
        Some(symbol) if is_constant(symbol) => {
            found.extend(symbol.value.iter().flat_map(variables_in))
        }
        other => found.extend(other),
    });
    found
}
