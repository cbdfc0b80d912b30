//! Evaluates the integer constant expressions that kinds and named constants need.

use crate::ir::{BinaryOp, Call, Expr, ExprKind, Shape, Storage, Subscript, Target, UnaryOp};

/// The value of a named constant is folded already, so this never follows one far.
pub fn integer(expr: &Expr) -> Option<i64> {
    match &expr.kind {
        ExprKind::Int(value) => Some(*value),
        ExprKind::Var(_) | ExprKind::Index(..) => match literal(expr)?.kind {
            ExprKind::Int(value) if !expr.ty.is_array() => Some(value),
            _ => None,
        },
        ExprKind::Unary(UnaryOp::Negate, inner) => integer(inner)?.checked_neg(),
        ExprKind::Cast(inner) if expr.ty.is_integral() => integer(inner),
        ExprKind::Binary(op, left, right) => arithmetic(*op, integer(left)?, integer(right)?),
        ExprKind::Select(parts) => integer(&parts[if truth(&parts[0])? { 1 } else { 2 }]),
        ExprKind::Call(call) if matches!(call.target, Target::Intrinsic) => intrinsic(call),
        _ => None,
    }
}

/// The value of a named constant, or of one element of it.
fn literal(expr: &Expr) -> Option<&Expr> {
    match &expr.kind {
        ExprKind::Var(symbol) if symbol.storage == Storage::Constant => symbol.value.as_ref(),
        ExprKind::Index(base, subscripts) => {
            let ([Subscript::At(index)], ExprKind::Aggregate(elements)) =
                (subscripts.as_slice(), &literal(base)?.kind)
            else {
                return None;
            };
            let lower = integer(base.ty.as_array()?.dims.first()?.lower.as_ref()?)?;
            let position = usize::try_from(integer(index)?.checked_sub(lower)?).ok()?;
            let flat = elements.iter().take(position).all(|element| !element.ty.is_array());
            elements.get(position).filter(|_| flat)
        }
        _ => None,
    }
}

fn truth(expr: &Expr) -> Option<bool> {
    match &literal(expr).unwrap_or(expr).kind {
        ExprKind::Bool(value) => Some(*value),
        _ => integer(expr).map(|value| value != 0),
    }
}

fn arithmetic(op: BinaryOp, left: i64, right: i64) -> Option<i64> {
    match op {
        BinaryOp::Add => left.checked_add(right),
        BinaryOp::Sub => left.checked_sub(right),
        BinaryOp::Mul => left.checked_mul(right),
        BinaryOp::Div => left.checked_div(right),
        BinaryOp::Rem => left.checked_rem(right),
        BinaryOp::Pow => left.checked_pow(right.try_into().ok()?),
        BinaryOp::Eq => Some((left == right).into()),
        BinaryOp::Ne => Some((left != right).into()),
        BinaryOp::Lt => Some((left < right).into()),
        BinaryOp::Le => Some((left <= right).into()),
        BinaryOp::Gt => Some((left > right).into()),
        BinaryOp::Ge => Some((left >= right).into()),
        _ => None,
    }
}

fn intrinsic(call: &Call) -> Option<i64> {
    let values = || call.args.iter().map(|arg| integer(&arg.value)).collect::<Option<Vec<_>>>();
    let given = |position, keyword| call.argument(position, keyword).map_or(Some(0), integer);
    match call.name.as_str() {
        "max" => values()?.into_iter().max(),
        "min" => values()?.into_iter().min(),
        "abs" => given(0, "a")?.checked_abs(),
        "ishft" | "shiftl" | "lshift" => {
            given(0, "i")?.checked_mul(2_i64.checked_pow(given(1, "shift")?.try_into().ok()?)?)
        }
        "selected_int_kind" => Some(match given(0, "r")? {
            ..=2 => 1,
            3..=4 => 2,
            5..=9 => 4,
            _ => 8,
        }),
        "selected_real_kind" => Some(match (given(0, "p")?, given(1, "r")?) {
            (..=6, ..=37) => 4,
            (..=15, ..=307) => 8,
            _ => 16,
        }),
        "size" if call.args.len() == 1 => {
            let array = call.argument(0, "array")?.ty.as_array()?;
            // A bound that asks for another array's size is not followed.
            let bound = |bound: &Option<Expr>| {
                bound
                    .as_ref()
                    .filter(|it| !it.any(|part| part.as_call().is_some()))
                    .and_then(integer)
            };
            let mut dims = array.dims.iter();
            (array.shape == Shape::Explicit).then_some(())?;
            dims.try_fold(1_i64, |size, dim| {
                let extent = bound(&dim.upper)?.checked_sub(bound(&dim.lower)?)?.checked_add(1)?;
                size.checked_mul(extent.max(0))
            })
        }
        _ => None,
    }
}
