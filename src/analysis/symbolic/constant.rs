//! Turns integer expressions into symbolic values, and types into sizes.

use super::{Op, Sym};
use crate::ir::{BinaryOp, Call, Expr, ExprKind, Shape, Storage, Target, Type, UnaryOp};

const MOST_FIELDS: usize = 2_000;

/// Gives the value of a variable, element, call or thread index.
pub type Leaf<'a> = dyn FnMut(&Expr) -> Option<Sym> + 'a;

/// The value of an integer expression that needs no variable.
pub fn constant(expr: &Expr) -> Option<i64> {
    fold(expr, &mut |_| None)?.as_constant()
}

/// The value of an integer or logical expression. `leaf` answers for whatever is not arithmetic.
pub fn fold(expr: &Expr, leaf: &mut Leaf) -> Option<Sym> {
    if matches!(expr.ty, Type::Real { .. } | Type::Complex { .. } | Type::Array(_)) {
        return None;
    }
    match &expr.kind {
        ExprKind::Int(value) => Some((*value).into()),
        ExprKind::Bool(value) => Some(i64::from(*value).into()),
        ExprKind::Var(symbol) => match &symbol.value {
            Some(value) if symbol.storage == Storage::Constant || symbol.attributes.read_only => {
                constant(value).map(Sym::from).or_else(|| leaf(expr))
            }
            _ => leaf(expr),
        },
        ExprKind::Unary(op, inner) => fold(inner, leaf).map(|value| match op {
            UnaryOp::Negate => -&value,
            UnaryOp::Not => value.not(),
            UnaryOp::BitNot => &-&value + -1,
        }),
        ExprKind::Binary(op, left, right) if is_countable(left) && is_countable(right) => {
            let (left, right) = (fold(left, leaf), fold(right, leaf));
            Some(Sym::binary(*op, &left?, &right?))
        }
        ExprKind::Select(parts) => {
            let parts = parts.iter().map(|part| fold(part, leaf)).collect::<Option<_>>()?;
            Some(Sym::apply(Op::Select, parts))
        }
        ExprKind::Cast(inner) if is_countable(inner) => {
            let value = fold(inner, leaf)?;
            Some(if matches!(expr.ty, Type::Bool { .. }) { value.not().not() } else { value })
        }
        ExprKind::Cast(inner) => truncated(inner, leaf).or_else(|| leaf(expr)),
        ExprKind::SizeOf(ty) => size_of(ty, leaf),
        ExprKind::Call(call) => match arithmetic(call) {
            Some(Arithmetic::Chain(op)) => {
                let values: Option<Vec<_>> =
                    call.args.iter().map(|a| fold(&a.value, leaf)).collect();
                values?.into_iter().reduce(|a, b| Sym::apply(op, vec![a, b]))
            }
            Some(Arithmetic::Round) => truncated(expr, leaf),
            None => leaf(expr),
        },
        _ => leaf(expr),
    }
}

fn is_countable(expr: &Expr) -> bool {
    expr.ty.is_integral() || matches!(expr.ty, Type::Unknown)
}

enum Arithmetic {
    Chain(Op),
    Round,
}

/// The operation that a call such as `min` or `iand` applies to its arguments in turn.
pub fn integer_function(call: &Call) -> Option<Op> {
    if let Arithmetic::Chain(op) = arithmetic(call)? { Some(op) } else { None }
}

fn arithmetic(call: &Call) -> Option<Arithmetic> {
    if matches!(call.target, Target::Defined(_)) {
        return None;
    }
    Some(Arithmetic::Chain(match call.name.as_str() {
        "min" | "min0" | "umin" if call.args.len() > 1 => Op::Min,
        "max" | "max0" | "umax" if call.args.len() > 1 => Op::Max,
        "mod" => Op::Rem,
        "iand" => Op::BitAnd,
        "ior" => Op::BitOr,
        "ieor" => Op::BitXor,
        "shiftl" => Op::Shl,
        "shiftr" | "shifta" => Op::Shr,
        "ceiling" | "ceil" | "ceilf" | "floor" | "floorf" => return Some(Arithmetic::Round),
        _ => return None,
    }))
}

/// The whole number that a real expression becomes, as grids use it: `ceil((float)n / 256)`.
pub fn truncated(expr: &Expr, leaf: &mut Leaf) -> Option<Sym> {
    let expr = expr.without_casts();
    let (op, quotient) = match expr.as_call() {
        Some(call) if matches!(arithmetic(call), Some(Arithmetic::Round)) => {
            let op = if call.name.starts_with("ceil") { Op::CeilDiv } else { Op::Div };
            (op, &call.args.first()?.value)
        }
        _ => (Op::Div, expr),
    };
    let (numerator, denominator) = fraction(quotient, leaf)?;
    Some(Sym::apply(op, vec![numerator, denominator]))
}

fn fraction(expr: &Expr, leaf: &mut Leaf) -> Option<(Sym, Sym)> {
    match &expr.kind {
        _ if expr.ty.is_integral() => Some((fold(expr, leaf)?, 1.into())),
        ExprKind::Real(value) if value.fract() == 0.0 && value.abs() < 1e15 => {
            Some(((*value as i64).into(), 1.into()))
        }
        ExprKind::Cast(inner) => fraction(inner, leaf),
        ExprKind::Binary(op, left, right) => {
            let ((a, b), (c, d)) = (fraction(left, leaf)?, fraction(right, leaf)?);
            match op {
                BinaryOp::Div => Some((&a * &d, &b * &c)),
                BinaryOp::Mul => Some((&a * &c, &b * &d)),
                BinaryOp::Add | BinaryOp::Sub => {
                    Some((Sym::binary(*op, &(&a * &d), &(&c * &b)), &b * &d))
                }
                _ => None,
            }
        }
        ExprKind::Call(call) if matches!(arithmetic(call), Some(Arithmetic::Round)) => {
            Some((truncated(expr, leaf)?, 1.into()))
        }
        _ => None,
    }
}

/// The size of a type in bytes, with C's padding.
pub fn size_of(ty: &Type, leaf: &mut Leaf) -> Option<Sym> {
    match ty {
        Type::Array(array) if array.shape == Shape::Explicit => {
            array.dims.iter().try_fold(size_of(&array.element, leaf)?, |size, dim| {
                let span = &fold(dim.upper.as_ref()?, leaf)? - &fold(dim.lower.as_ref()?, leaf)?;
                Some(&size * &(&span + 1))
            })
        }
        _ => layout(ty, &mut { MOST_FIELDS }).map(|(size, _)| size.into()),
    }
}

/// Size and alignment. Nested records multiply their fields, so `budget` bounds the visits.
fn layout(ty: &Type, budget: &mut usize) -> Option<(i64, i64)> {
    let round_up = |size: i64, to: i64| size.checked_add(to - 1).map(|size| size / to * to);
    match ty {
        Type::Bool { bytes } | Type::Int { bytes, .. } | Type::Real { bytes } => {
            Some((i64::from(*bytes), i64::from(*bytes).max(1)))
        }
        Type::Complex { bytes } => Some((2 * i64::from(*bytes), i64::from(*bytes).max(1))),
        Type::Pointer(_) => Some((8, 8)),
        Type::Array(array) if array.shape == Shape::Explicit => {
            let (element, alignment) = layout(&array.element, budget)?;
            let size = array.dims.iter().try_fold(element, |size, dim| {
                let span =
                    constant(dim.upper.as_ref()?)?.checked_sub(constant(dim.lower.as_ref()?)?)?;
                size.checked_mul(span.checked_add(1)?)
            });
            Some((size?, alignment))
        }
        Type::Record(record) if !record.fields.is_empty() => {
            let (mut end, mut widest) = (0, 1);
            for field in &record.fields {
                if field.attributes.pointer || field.attributes.allocatable {
                    return None;
                }
                *budget = budget.checked_sub(1)?;
                let (size, alignment) = layout(&field.ty, budget)?;
                let start = if record.overlaid { 0 } else { round_up(end, alignment)? };
                end = end.max(start.checked_add(size)?);
                widest = widest.max(alignment);
            }
            Some((round_up(end, widest)?, widest))
        }
        _ => None,
    }
}
