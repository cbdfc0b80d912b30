//! Which variables may lead to the same memory.

use rustc_hash::FxHashMap;

use super::outline::StatementTable;
use crate::analysis::site::Known;
use crate::confirm::inputs::values::InputValues;
use crate::confirm::translate::is_plain;
use crate::ir::{Expr, ExprKind, Intent, Procedure, Shape, StmtKind, SymbolId, SymbolRef, Type};

#[derive(Default)]
pub struct Aliases {
    parents: FxHashMap<SymbolId, SymbolId>,
}

/// Stands for what a procedure returns.
pub fn result_of(procedure: &Procedure) -> SymbolId {
    SymbolId::of(("result", procedure.id))
}

/// Whether a value of this type may hold an address.
pub fn leads_elsewhere(ty: &Type) -> bool {
    ty.is_array() || !is_plain(ty)
}

/// Whether a parameter stands for its argument's memory, and not only for its value.
pub fn is_passed_as_memory(parameter: &SymbolRef) -> bool {
    let has = parameter.attributes;
    leads_elsewhere(&parameter.ty) || has.by_reference && has.intent != Some(Intent::In)
}

impl Aliases {
    pub fn of(outline: &StatementTable, values: &InputValues) -> Self {
        let mut aliases = Self::default();
        for node in &outline.nodes {
            let owner = outline.bodies[node.body].procedure;
            let (first, source) = match (&node.stmt.kind, owner) {
                (StmtKind::Assign { target, value }, _) if !is_plain(target.ty.scalar()) => {
                    (roots(outline, target), Some(value))
                }
                (StmtKind::Associate { name, target }, _) => (roots(outline, name), Some(target)),
                (StmtKind::Return(Some(value)), Some(owner)) if leads_elsewhere(&value.ty) => {
                    (vec![result_of(owner)], Some(value))
                }
                _ => (Vec::new(), None),
            };
            aliases.join(
                first.into_iter().chain(source.into_iter().flat_map(|it| roots(outline, it))),
            );
            node.walk(&mut |expr| aliases.note(outline, values, expr));
        }
        aliases
    }

    fn note(&mut self, outline: &StatementTable, values: &InputValues, expr: &Expr) {
        match &expr.kind {
            ExprKind::Var(symbol) => {
                let has = symbol.attributes;
                // Fortran's automatic shared arrays lie side by side.
                let is_open = has.dynamic_shared
                    && symbol.ty.as_array().is_none_or(|it| it.shape != Shape::Explicit);
                let overlaid = (is_open || has.overlaid).then(|| SymbolId::of("overlaid"));
                let allocation = match values.known(symbol) {
                    Known::Memory(memory) => Some(SymbolId::of(("allocation", memory.object))),
                    _ => None,
                };
                self.join(overlaid.into_iter().chain(allocation).chain([symbol.id]));
            }
            ExprKind::Call(call) => {
                let Some((_, callee)) = outline.callee(call) else { return };
                for (parameter, actual) in call.bind(&callee.parameters) {
                    if let Some(actual) = actual.filter(|_| is_passed_as_memory(parameter)) {
                        self.join(roots(outline, actual).into_iter().chain([parameter.id]));
                    }
                }
            }
            _ => {}
        }
    }

    fn join(&mut self, members: impl Iterator<Item = SymbolId>) {
        let classes: Vec<_> = members.map(|member| self.class(member)).collect();
        if let Some((first, others)) = classes.split_first() {
            self.parents.extend(others.iter().filter(|it| *it != first).map(|it| (*it, *first)));
        }
    }

    pub fn class(&self, mut member: SymbolId) -> SymbolId {
        while let Some(parent) = self.parents.get(&member) {
            member = *parent;
        }
        member
    }
}

/// The variables and results whose memory an expression names, or may point to.
pub fn roots(outline: &StatementTable, expr: &Expr) -> Vec<SymbolId> {
    match &expr.kind {
        ExprKind::Var(symbol) => vec![symbol.id],
        ExprKind::Index(base, _)
        | ExprKind::Member(base, _)
        | ExprKind::Deref(base)
        | ExprKind::AddressOf(base) => roots(outline, base),
        _ if !leads_elsewhere(&expr.ty) => Vec::new(),
        _ => {
            if let Some((_, callee)) = expr.as_call().and_then(|call| outline.callee(call)) {
                return vec![result_of(callee)];
            }
            let mut found = Vec::new();
            expr.for_each_operand(|operand| {
                if leads_elsewhere(&operand.ty) {
                    found.extend(roots(outline, operand));
                }
            });
            found
        }
    }
}
