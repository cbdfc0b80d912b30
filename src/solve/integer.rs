//! What the languages' integer operations mean, for constants and for symbolic values alike.

use super::{Op, Sym};
use crate::ir::{BinaryOp, Call, Language, Target, Type, UnaryOp};

/// `value` as a variable of type `to` holds it. A symbolic value is taken to fit in 32 bits.
pub fn convert(value: &Sym, to: &Type) -> Sym {
    match *to {
        Type::Bool { .. } => value.not().not(),
        Type::Int { bytes: bytes @ 1..8, signed } if bytes < 4 || value.as_constant().is_some() => {
            let count = 1i64 << (8 * bytes);
            let below_zero = if signed { count / 2 } else { 0 };
            let wrapped = Sym::binary(BinaryOp::BitAnd, &(value + below_zero), &(count - 1).into());
            &wrapped + -below_zero
        }
        _ => value.clone(),
    }
}

/// `ty` is the type of the result.
pub fn unary(op: UnaryOp, value: &Sym, ty: &Type) -> Sym {
    match op {
        UnaryOp::Not => value.not(),
        UnaryOp::Negate => wrapped(-value, ty),
        UnaryOp::BitNot => wrapped(&-value + -1, ty),
    }
}

/// `ty` is the type of the result.
pub fn binary(op: BinaryOp, left: &Sym, right: &Sym, ty: &Type) -> Sym {
    wrapped(Sym::binary(op, left, right), ty)
}

/// An operation on operands of the unsigned type `ty`. A formula that `may_be_negative` stands for
/// the value that it wraps to, which matters to a comparison, a division and a right shift.
pub fn unsigned(
    op: BinaryOp,
    [a, b]: [&Sym; 2],
    ty: &Type,
    may_be_negative: &mut dyn FnMut(&Sym) -> bool,
) -> Sym {
    use BinaryOp::{And, BitAnd, Div, Ge, Gt, Le, Lt, Or, Rem, Shr};
    let (smaller, larger) = match op {
        Lt | Le | Div | Rem | Shr => (a, b),
        Gt | Ge => (b, a),
        _ => return binary(op, a, b, ty),
    };
    // No value of 64 bits fits here, and one of 62 is as far out of any bounds.
    let bits = if matches!(ty, Type::Int { bytes: ..8, .. }) { 32 } else { 62 };
    let held = |value: &Sym| Sym::binary(BitAnd, value, &((1i64 << bits) - 1).into());
    let (plain, zero) = (Sym::binary(op, a, b), Sym::default());
    match (op, may_be_negative(smaller), may_be_negative(larger)) {
        (_, false, false) => plain,
        (Div | Rem | Shr, _, false) => Sym::binary(op, &held(a), b),
        (Lt | Le | Gt | Ge, true, false) => Sym::binary(And, &plain, &smaller.at_least(&zero)),
        (Lt | Le | Gt | Ge, false, true) => Sym::binary(Or, &plain, &larger.at_least(&zero).not()),
        _ => Sym::binary(op, &held(a), &held(b)),
    }
}

/// Unsigned arithmetic wraps. Signed overflow is undefined, so its exact result says more.
fn wrapped(value: Sym, ty: &Type) -> Sym {
    if matches!(ty, Type::Int { signed: false, .. }) { convert(&value, ty) } else { value }
}

/// Whether [`function`] may know this call.
pub fn is_function(call: &Call) -> bool {
    function(call, &vec![Sym::from(1); call.args.len()]).is_some()
}

/// The value of an intrinsic or library function of integers.
pub fn function(call: &Call, operands: &[Sym]) -> Option<Sym> {
    let is_own = match call.language {
        Language::Fortran => !matches!(call.target, Target::Intrinsic),
        Language::C => matches!(call.target, Target::Defined(_)),
    };
    if is_own || call.args.iter().any(|arg| arg.keyword.is_some()) {
        return None;
    }
    let both = |op, a: &Sym, b: &Sym| Sym::apply(op, vec![a.clone(), b.clone()]);
    let op = match (call.name.as_str(), operands) {
        ("abs" | "iabs" | "labs" | "llabs", [a]) => return Some(both(Op::Max, a, &-a)),
        ("modulo", [a, b]) => return Some(both(Op::Rem, &(&both(Op::Rem, a, b) + b), b)),
        ("btest", [bits, at]) => {
            return Some(both(Op::BitAnd, &both(Op::Shr, bits, at), &1.into()));
        }
        ("ishft", [a, by]) if by.as_constant()? < 0 => return Some(both(Op::Shr, a, &-by)),
        ("min" | "min0" | "umin", [_, _, ..]) => Op::Min,
        ("max" | "max0" | "umax", [_, _, ..]) => Op::Max,
        ("mod", [_, _]) => Op::Rem,
        ("iand", [_, _]) => Op::BitAnd,
        ("ior", [_, _]) => Op::BitOr,
        ("ieor", [_, _]) => Op::BitXor,
        ("ishft" | "shiftl" | "lshift", [_, _]) => Op::Shl,
        ("shiftr" | "shifta" | "rshift", [_, _]) => Op::Shr,
        _ => return None,
    };
    operands.iter().cloned().reduce(|a, b| both(op, &a, &b))
}
