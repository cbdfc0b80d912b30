//! Constant expressions, as far as templates, enumerators and array sizes need them.

use super::CLowerer;
use super::syntax::CNode;
use crate::ir::{Expr, ExprKind, Storage, Type};
use crate::solve::constant;

/// The most nodes that a symbol's value may have, with the values of the constants in it.
const MAX_VALUE_NODES: usize = 8192;

impl<'a> CLowerer<'a> {
    /// An expression, as a literal if it is a constant integer.
    pub(super) fn folded(&mut self, node: CNode<'a>) -> Expr {
        fold(self.expr(node))
    }

    pub(super) fn integer(&mut self, node: CNode<'a>) -> Option<i64> {
        integer(&self.collect(|this| this.expr(node)).1)
    }
}

pub fn fold(expr: Expr) -> Expr {
    match integer(&expr) {
        Some(value) => Expr { kind: ExprKind::Int(value), ..expr },
        None => expr,
    }
}

pub fn integer(expr: &Expr) -> Option<i64> {
    expr.ty.is_integral().then(|| constant(expr))?
}

/// The number of elements of an array of constant size.
pub fn length(ty: &Type) -> Option<i64> {
    integer(ty.as_array()?.dims.first()?.upper.as_ref()?)?.checked_add(1)
}

/// Whether `expr` has one value for the whole run, and is small enough to be a symbol's value.
pub fn is_constant(expr: &Expr) -> bool {
    let (mut pending, mut nodes) = (vec![(expr, 0)], 0);
    while let Some((part, depth)) = pending.pop() {
        nodes += 1;
        let is_fixed = match &part.kind {
            ExprKind::Var(symbol) => {
                pending.extend(symbol.value.iter().map(|value| (value, depth + 1)));
                symbol.storage == Storage::Constant
                    || (symbol.attributes.read_only && symbol.value.is_some())
            }
            ExprKind::Call(call) => super::library::is_mathematical(&call.name),
            ExprKind::Thread(..) | ExprKind::New(_) | ExprKind::Opaque(_) | ExprKind::Deref(_) => {
                false
            }
            _ => true,
        };
        if !is_fixed || nodes > MAX_VALUE_NODES || depth > super::MAX_DEPTH {
            return false;
        }
        part.for_each_operand(|operand| pending.push((operand, depth + 1)));
    }
    true
}
