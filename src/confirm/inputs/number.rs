//! The numbers of a replay, with how far each can be trusted, and their arithmetic.

use crate::ir::{BinaryOp, Call, Expr, ExprKind, Target, Type, UnaryOp};
use crate::solve::{Sym, constant, integer};

/// From the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    /// The source alone gives it.
    Given,
    /// It rests on values that the experiment has for inputs of the same names.
    Matched,
    Guessed,
}

#[derive(Clone, Copy, Debug)]
pub enum Number {
    Int(i64),
    Real(f64),
}

#[derive(Clone, Copy, Debug)]
pub struct HostNumber {
    pub number: Number,
    pub trust: Trust,
}

fn real_function(name: &str) -> Option<fn(f64, f64) -> f64> {
    Some(match name.strip_suffix('f').unwrap_or(name) {
        "ceil" | "ceiling" => |x, _| x.ceil(),
        "floor" => |x, _| x.floor(),
        "round" | "lround" | "nint" => |x, _| x.round(),
        "sqrt" => |x, _| x.sqrt(),
        "cbrt" => |x, _| x.cbrt(),
        "log" => |x, _| x.ln(),
        "log2" => |x, _| x.log2(),
        "exp2" => |x, _| x.exp2(),
        "pow" => f64::powf,
        _ => return None,
    })
}

impl Number {
    /// Whether the call is plain arithmetic.
    pub fn computes(call: &Call) -> bool {
        !matches!(call.target, Target::Defined(_))
            && (integer::is_function(call) || real_function(&call.name).is_some())
    }

    fn real(self) -> f64 {
        match self {
            Number::Int(value) => value as f64,
            Number::Real(value) => value,
        }
    }

    fn exact(self) -> Option<Sym> {
        if let Number::Int(value) = self { Some(value.into()) } else { None }
    }

    fn binary(op: BinaryOp, left: Number, right: Number, ty: &Type) -> Option<Number> {
        if let Some((left, right)) = left.exact().zip(right.exact()) {
            return integer::binary(op, &left, &right, ty).as_constant().map(Number::Int);
        }
        let (a, b) = (left.real(), right.real());
        let truth = |holds: bool| Number::Int(holds.into());
        Some(match op {
            BinaryOp::Add => Number::Real(a + b),
            BinaryOp::Sub => Number::Real(a - b),
            BinaryOp::Mul => Number::Real(a * b),
            BinaryOp::Div => Number::Real(a / b),
            BinaryOp::Pow => Number::Real(a.powf(b)),
            BinaryOp::Eq => truth(a == b),
            BinaryOp::Ne => truth(a != b),
            BinaryOp::Lt => truth(a < b),
            BinaryOp::Le => truth(a <= b),
            BinaryOp::Gt => truth(a > b),
            BinaryOp::Ge => truth(a >= b),
            _ => return None,
        })
    }
}

impl HostNumber {
    pub fn given(value: i64) -> Self {
        Self { number: Number::Int(value), trust: Trust::Given }
    }

    pub fn integer(self) -> Option<i64> {
        self.number.exact()?.as_constant()
    }

    pub fn is_true(self) -> bool {
        self.number.real() != 0.0
    }

    pub fn combine<const N: usize>(
        operands: [Option<HostNumber>; N],
        compute: impl FnOnce([i64; N]) -> Option<i64>,
    ) -> Option<HostNumber> {
        let integers: Vec<_> =
            operands.iter().map(|it| it.as_ref()?.integer()).collect::<Option<_>>()?;
        let trust = operands.iter().flatten().map(|it| it.trust).max()?;
        Some(HostNumber { number: Number::Int(compute(integers.try_into().ok()?)?), trust })
    }

    pub fn converted(self, to: &Type) -> Option<HostNumber> {
        let number = match (to, self.number) {
            (Type::Bool { .. }, _) => Number::Int(self.is_true().into()),
            (Type::Int { .. }, Number::Real(value)) => Number::Int(value as i64),
            (Type::Int { .. }, Number::Int(value)) => {
                Number::Int(integer::convert(&value.into(), to).as_constant()?)
            }
            (Type::Real { bytes: 4 }, number) => Number::Real(f64::from(number.real() as f32)),
            (Type::Real { .. }, number) => Number::Real(number.real()),
            (Type::Unknown, number) => number,
            _ => return None,
        };
        Some(HostNumber { number, ..self })
    }

    /// The value of a literal or an operation.
    pub fn of(
        expr: &Expr,
        operand: &mut dyn FnMut(&Expr) -> Option<HostNumber>,
    ) -> Option<HostNumber> {
        let value = match &expr.kind {
            ExprKind::Real(value) => {
                HostNumber { number: Number::Real(*value), trust: Trust::Given }
            }
            ExprKind::Cast(inner) => operand(inner)?,
            ExprKind::Unary(op, inner) => {
                let inner = operand(inner)?;
                let number = match (op, inner.number) {
                    (UnaryOp::Negate, Number::Real(value)) => Number::Real(-value),
                    (_, number) => {
                        Number::Int(integer::unary(*op, &number.exact()?, &expr.ty).as_constant()?)
                    }
                };
                HostNumber { number, ..inner }
            }
            ExprKind::Binary(op, left, right) => {
                let left = operand(left);
                let settles = |it: &HostNumber| {
                    matches!((op, it.is_true()), (BinaryOp::And, false) | (BinaryOp::Or, true))
                };
                if let Some(left) = left.filter(settles) {
                    return left.converted(&Type::BOOL);
                }
                let (left, right) = left.zip(operand(right))?;
                let number = Number::binary(*op, left.number, right.number, &expr.ty)?;
                HostNumber { number, trust: left.trust.max(right.trust) }
            }
            ExprKind::Select(parts) => {
                let test = operand(&parts[0])?;
                let chosen = operand(&parts[if test.is_true() { 1 } else { 2 }])?;
                HostNumber { trust: chosen.trust.max(test.trust), ..chosen }
            }
            ExprKind::Call(call) => {
                let given: Vec<_> =
                    call.args.iter().map(|it| operand(&it.value)).collect::<Option<_>>()?;
                let number = match real_function(&call.name) {
                    Some(compute) => Number::Real(compute(
                        given.first()?.number.real(),
                        given.last()?.number.real(),
                    )),
                    None => {
                        let exact: Vec<_> =
                            given.iter().map(|it| it.number.exact()).collect::<Option<_>>()?;
                        Number::Int(integer::function(call, &exact)?.as_constant()?)
                    }
                };
                HostNumber { number, trust: given.iter().map(|it| it.trust).max()? }
            }
            _ => HostNumber::given(constant(expr)?),
        };
        value.converted(&expr.ty)
    }
}
