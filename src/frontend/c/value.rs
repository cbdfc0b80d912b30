//! Constant expressions, as far as templates, enumerators and array sizes need them.

use super::Lowerer;
use super::syntax::Node;
use crate::ir::{BinaryOp, Expr, ExprKind, Storage, Target, Type, UnaryOp};

/// The most nodes that a symbol's value may have, with the values of the constants in it.
const MAX_VALUE_NODES: usize = 8192;

impl<'a> Lowerer<'a> {
    /// An expression, as a literal if it is a constant integer.
    pub(super) fn folded(&mut self, node: Node<'a>) -> Expr {
        fold(self.expr(node))
    }

    pub(super) fn integer(&mut self, node: Node<'a>) -> Option<i64> {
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
    if !expr.ty.is_integral() {
        return None;
    }
    match &expr.kind {
        ExprKind::Int(value) => Some(*value),
        ExprKind::Bool(value) => Some(i64::from(*value)),
        // A constant's value was folded when it was declared.
        ExprKind::Var(symbol)
            if symbol.storage == Storage::Constant || symbol.attributes.read_only =>
        {
            match symbol.value.as_ref()?.kind {
                ExprKind::Int(value) => Some(value),
                _ => None,
            }
        }
        ExprKind::Unary(UnaryOp::Negate, inner) => integer(inner)?.checked_neg(),
        ExprKind::Unary(UnaryOp::Not, inner) => Some(i64::from(integer(inner)? == 0)),
        ExprKind::Unary(UnaryOp::BitNot, inner) => Some(narrowed(!integer(inner)?, &expr.ty)),
        ExprKind::Binary(op, left, right) => arithmetic(*op, integer(left)?, integer(right)?),
        ExprKind::Select(parts) => integer(&parts[if integer(&parts[0])? != 0 { 1 } else { 2 }]),
        ExprKind::Cast(inner) => match inner.kind {
            ExprKind::Real(value) => Some(value as i64),
            _ => Some(narrowed(integer(inner)?, &expr.ty)),
        },
        ExprKind::SizeOf(ty) => packed_size(ty),
        ExprKind::Call(call) if !matches!(call.target, Target::Defined(_)) => {
            let values = call.args.iter().map(|arg| integer(&arg.value));
            match call.name.as_str() {
                "min" => values.collect::<Option<Vec<_>>>()?.into_iter().min(),
                "max" => values.collect::<Option<Vec<_>>>()?.into_iter().max(),
                _ => None,
            }
        }
        _ => None,
    }
}

fn narrowed(value: i64, ty: &Type) -> i64 {
    match *ty {
        Type::Bool { .. } => i64::from(value != 0),
        Type::Int { bytes: bytes @ 1..8, signed } => {
            let unused = 64 - 8 * u32::from(bytes);
            let high = value << unused;
            if signed { high >> unused } else { (high as u64 >> unused) as i64 }
        }
        _ => value,
    }
}

fn arithmetic(op: BinaryOp, a: i64, b: i64) -> Option<i64> {
    match op {
        BinaryOp::Add => a.checked_add(b),
        BinaryOp::Sub => a.checked_sub(b),
        BinaryOp::Mul => a.checked_mul(b),
        BinaryOp::Div => a.checked_div(b),
        BinaryOp::Rem => a.checked_rem(b),
        BinaryOp::Pow => None,
        BinaryOp::Shl => a.checked_shl(b.try_into().ok()?),
        BinaryOp::Shr => a.checked_shr(b.try_into().ok()?),
        BinaryOp::BitAnd => Some(a & b),
        BinaryOp::BitOr => Some(a | b),
        BinaryOp::BitXor => Some(a ^ b),
        BinaryOp::And => Some((a != 0 && b != 0).into()),
        BinaryOp::Or => Some((a != 0 || b != 0).into()),
        BinaryOp::Eq => Some((a == b).into()),
        BinaryOp::Ne => Some((a != b).into()),
        BinaryOp::Lt => Some((a < b).into()),
        BinaryOp::Le => Some((a <= b).into()),
        BinaryOp::Gt => Some((a > b).into()),
        BinaryOp::Ge => Some((a >= b).into()),
    }
}

/// The size of a type that cannot have padding. The analyses lay out the others.
fn packed_size(ty: &Type) -> Option<i64> {
    match ty {
        Type::Bool { bytes } | Type::Int { bytes, .. } | Type::Real { bytes } => {
            Some((*bytes).into())
        }
        Type::Pointer(_) => Some(8),
        Type::Array(_) => packed_size(ty.element()?)?.checked_mul(length(ty)?),
        Type::Record(record) if !record.overlaid => {
            let scalar = |ty: &Type| ty.is_number().then(|| packed_size(ty))?;
            let size = scalar(&record.fields.first()?.ty)?;
            let uniform = record.fields.iter().all(|field| scalar(&field.ty) == Some(size));
            uniform.then(|| size * record.fields.len() as i64)
        }
        _ => None,
    }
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
