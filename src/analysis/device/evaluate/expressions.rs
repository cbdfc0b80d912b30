//! Evaluates expressions.

use std::sync::Arc;

use super::Evaluator;
use super::value::{DeviceValue, DeviceView, Lvalue, key_of};
use crate::analysis::device::inputs::Taint;
use crate::analysis::device::trace::{
    GuardKind, Narrow, ObjectKind, block_id, index_input, thread_id,
};
use crate::ir::{BinaryOp, Expr, ExprKind, Language, Symbol, SymbolId, ThreadVar, Type, UnaryOp};
use crate::solve::{Op, Sym, constant, integer, truncated};

impl Evaluator<'_> {
    pub(super) fn int(&mut self, expr: &Expr) -> Sym {
        let value = self.eval(expr);
        self.as_int(&value)
    }

    pub(super) fn condition(&mut self, expr: &Expr) -> Sym {
        self.int(expr).not().not()
    }

    pub(super) fn eval(&mut self, expr: &Expr) -> DeviceValue {
        if let Some((span, new)) = self.edit
            && span == expr.span
        {
            self.edit = None;
            let value = self.eval(new);
            self.edit = Some((span, new));
            return value;
        }
        match &expr.kind {
            ExprKind::Int(value) => DeviceValue::Int((*value).into()),
            ExprKind::Bool(value) => DeviceValue::Int(i64::from(*value).into()),
            ExprKind::Real(value) => self.literal(value.to_bits()),
            ExprKind::Text(text) => self.literal(text),
            ExprKind::Null => self.literal("null"),
            ExprKind::Var(_) | ExprKind::Index(..)
                if expr.root().is_some_and(|it| it.value.is_some()) && constant(expr).is_some() =>
            {
                DeviceValue::Int(constant(expr).unwrap_or_default().into())
            }
            ExprKind::Var(_) | ExprKind::Index(..) | ExprKind::Member(..) | ExprKind::Deref(_) => {
                let place = self.place(expr);
                self.read(place, expr)
            }
            ExprKind::Thread(variable, axis) => {
                let axis = usize::from(*axis).min(2);
                if *variable == ThreadVar::ThreadIdx {
                    *self.axes_read.entry(expr.span).or_default() |= 1 << axis;
                }
                self.thread(*variable, axis)
            }
            ExprKind::AddressOf(inner) => match self.address(inner) {
                DeviceValue::View(view)
                    if inner.ty.is_array()
                        && self.language == Language::C
                        && !expr.ty.element().is_some_and(Type::is_array) =>
                {
                    DeviceValue::view(DeviceView::clone(&view).first())
                }
                address => address,
            },
            ExprKind::Unary(op, inner) => self.unary(*op, inner, &expr.ty),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                self.logical(*op, left, right)
            }
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right, expr),
            ExprKind::Select(parts) => self.select(parts, &expr.ty),
            ExprKind::Cast(inner) => self.cast(inner, expr),
            ExprKind::Call(call) => self.call(call, expr),
            ExprKind::SizeOf(ty) => DeviceValue::Int(self.stride_of(ty)),
            ExprKind::Aggregate(parts) => self.aggregate(parts, &expr.ty),
            ExprKind::New(_) | ExprKind::Opaque(_) => {
                expr.for_each_operand(|operand| drop(self.eval(operand)));
                self.unknown(Taint::unmodelled())
            }
        }
    }

    fn literal(&mut self, value: impl std::hash::Hash) -> DeviceValue {
        self.applied((key_of(value), false), &[], Taint::default())
    }

    pub(super) fn thread(&mut self, variable: ThreadVar, axis: usize) -> DeviceValue {
        let index = |count: &Sym, id| match count.as_constant() {
            Some(1) => 0.into(),
            _ => index_input(id),
        };

        DeviceValue::Int(match variable {
            ThreadVar::ThreadIdx => index(&self.trace.block[axis], thread_id(axis)),
            ThreadVar::BlockIdx => index_input(block_id(axis)),
            ThreadVar::BlockDim => self.trace.block[axis].clone(),
            ThreadVar::GridDim => self.trace.grid[axis].clone(),
        })
    }

    pub(super) fn address(&mut self, inner: &Expr) -> DeviceValue {
        match self.place(inner) {
            Lvalue::Memory(view) => DeviceValue::view(view.decayed()),

            Lvalue::Slot(slot) => DeviceValue::Address(slot),
            Lvalue::Elsewhere(value) => {
                let slot = self.temporary(value);
                DeviceValue::Address(slot)
            }
        }
    }

    fn unary(&mut self, op: UnaryOp, inner: &Expr, ty: &Type) -> DeviceValue {
        match (op, self.eval(inner)) {
            (UnaryOp::Not, value) => DeviceValue::Int(self.as_int(&value).not()),
            (_, DeviceValue::Int(value)) => DeviceValue::Int(integer::unary(op, &value, ty)),
            (_, value) => self.derived(op, &[value]),
        }
    }

    /// Fortran need not skip the second operand, but a stray read there changes no result.
    fn logical(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> DeviceValue {
        let first = self.condition(left);
        let needed = if op == BinaryOp::And { first.clone() } else { first.not() };
        let second = self.eval_if(&needed, left, right);
        DeviceValue::Int(Sym::binary(op, &first, &self.as_int(&second).not().not()))
    }

    /// Evaluates `expr` in those threads for which `condition`, written as `test`, holds.
    fn eval_if(&mut self, condition: &Sym, test: &Expr, expr: &Expr) -> DeviceValue {
        let (guards, alive) = (self.guards.len(), self.alive);
        self.assume(condition, test.span, GuardKind::Branch);
        let value = if self.alive { self.eval(expr) } else { DeviceValue::Int(0.into()) };
        self.guards.truncate(guards);
        self.alive = alive;
        value
    }

    pub(super) fn select(&mut self, [test, then, otherwise]: &[Expr; 3], ty: &Type) -> DeviceValue {
        let condition = self.condition(test);
        let then = self.eval_if(&condition, test, then);
        let otherwise = self.eval_if(&condition.not(), test, otherwise);
        let value = match condition.as_constant() {
            Some(0) => otherwise,
            Some(_) => then,
            None => self.choose(&condition, &then, &otherwise),
        };
        self.coerce(value, ty)
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr, expr: &Expr) -> DeviceValue {
        let operands = [self.eval(left), self.eval(right)];
        let moves = matches!(op, BinaryOp::Add | BinaryOp::Sub) && expr.ty.is_pointer();
        let are_countable = is_countable(&left.ty) && is_countable(&right.ty);
        match &operands {
            [DeviceValue::View(view), by] | [by, DeviceValue::View(view)] if moves => {
                let distance = Sym::binary(op, &0.into(), &self.as_int(by));
                let stride = self.stride_of(expr.ty.element().unwrap_or(&Type::Unknown));
                let offset = &view.offset + &(&distance * &stride);
                let path = view.path.clone().and_then(|path| path.moved(&distance));
                DeviceValue::view(DeviceView { offset, path, ..view.decayed() })
            }
            [DeviceValue::Int(_), DeviceValue::Int(_)] => {
                self.arithmetic(op, &operands, [left, right], expr)
            }
            [DeviceValue::Int(_), DeviceValue::Lazy(_)]
            | [DeviceValue::Lazy(_), DeviceValue::Int(_)]
                if are_countable =>
            {
                self.arithmetic(op, &operands, [left, right], expr)
            }
            _ => {
                let is_typed = [left, right].iter().all(|it| !matches!(it.ty, Type::Unknown));
                let rounded = !are_countable && is_typed;
                let mut taint = Taint { rounded, ..self.taint_of_all(&operands) };
                // Pointers that are compared or subtracted bound each other in ways not followed.
                taint.unmodelled |=
                    operands.iter().all(|side| matches!(side, DeviceValue::View(_)));
                taint.unmodelled |=
                    op == BinaryOp::Eq && !taint.is_size() && !self.trace.is_region();
                let commutes = matches!(op, BinaryOp::Add | BinaryOp::Mul);
                let value = self.applied((key_of(op), commutes), &operands, taint);
                self.coerce(value, &expr.ty)
            }
        }
    }

    fn arithmetic(
        &mut self,
        op: BinaryOp,
        operands: &[DeviceValue; 2],
        sides: [&Expr; 2],
        expr: &Expr,
    ) -> DeviceValue {
        let [a, b] = operands.each_ref().map(|operand| self.as_int(operand));
        let (trace, guards) = (&self.trace, &self.guards);
        let mut may_wrap = |side: &Sym| {
            let subtracts = side.constant_term() < 0 || side.terms().iter().any(|term| term.1 < 0);
            subtracts && trace.has_index(side) && !trace.never_negative(side, guards)
        };
        let is_unsigned = |ty: &&Type| matches!(ty, Type::Int { signed: false, bytes: 4.. });
        let is_comparison = matches!(expr.ty, Type::Bool { .. });
        let operand_types = sides.iter().map(|side| &side.ty).filter(|_| is_comparison);
        let mut value = match operand_types.chain([&expr.ty]).find(is_unsigned) {
            Some(ty) => integer::unsigned(op, [&a, &b], ty, &mut may_wrap),
            None => integer::binary(op, &a, &b, &expr.ty),
        };
        // A position that is divided by the size of its block or tile loses its lower part.
        if let Some((op @ (Op::Div | Op::Rem), [a, b])) = value.as_apply()
            && a.terms().len() > 1
            && trace.has_index(a)
            && let Some(whole) = trace.proves(guards, |prover| prover.quotient(a, b))
        {
            value = if op == Op::Div { whole } else { a - &(&whole * b) };
        }
        if let (BinaryOp::Mul | BinaryOp::Add | BinaryOp::Shl, Type::Int { bytes: 4, signed }) =
            (op, &expr.ty)
            && !self.dry
            && trace.has_index(&value)
        {
            self.trace.narrow.push(Narrow {
                value: value.clone(),
                is_signed: *signed,
                span: expr.span,
            });
        }
        self.kept(value, operands)
    }

    fn cast(&mut self, inner: &Expr, expr: &Expr) -> DeviceValue {
        if expr.ty.is_integral() && matches!(inner.ty, Type::Real { .. }) {
            return self.rounded(inner);
        }
        match (self.eval(inner), &expr.ty) {
            (DeviceValue::Int(address), Type::Pointer(_)) => match address.as_constant() {
                Some(address @ 1..) => self.literal_address(address, expr),
                _ => self.unknown(Taint::unmodelled()),
            },
            (DeviceValue::Int(value), ty @ Type::Int { .. }) => {
                DeviceValue::Int(self.narrowed(value, ty))
            }
            // The variable is about to be read or written as something else.
            (DeviceValue::Address(slot), Type::Pointer(_)) => {
                self.escape(&DeviceValue::Address(slot));
                self.unknown(Taint::unmodelled())
            }
            // Elements of another size are numbered differently.
            (DeviceValue::View(view), Type::Pointer(to))
                if inner.ty.element().map(|it| self.size_of(it)) != Some(self.size_of(to)) =>
            {
                DeviceValue::view(DeviceView { path: None, field: None, ..view.decayed() })
            }
            (value, ty) => self.coerce(value, ty),
        }
    }

    /// Keeps a value that is sure to fit in its plain form, of which more can be proved.
    fn narrowed(&self, value: Sym, ty: &Type) -> Sym {
        let converted = integer::convert(&value, ty);
        let Type::Int { bytes: bytes @ 1..4, signed } = *ty else { return converted };
        let largest = Sym::from((1i64 << (8 * bytes - u8::from(signed))) - 1);
        let holds = |room: &Sym| self.trace.never_negative(room, &self.guards);
        if holds(&value) && holds(&(&largest - &value)) { value } else { converted }
    }

    /// The whole number that a real expression becomes.
    pub(super) fn rounded(&mut self, real: &Expr) -> DeviceValue {
        let exact = self.silently(|machine| {
            truncated(real, &mut |leaf| leaf.ty.is_integral().then(|| machine.int(leaf)))
        });
        let value = self.eval(real);
        DeviceValue::Int(exact.unwrap_or_else(|| {
            let value = self.derived("integer", &[value]);
            self.as_int(&value)
        }))
    }

    fn literal_address(&mut self, address: i64, expr: &Expr) -> DeviceValue {
        let name = format!("{address:#x}").into();
        let symbol =
            Symbol { id: SymbolId::of(expr.span), name, span: expr.span, ..Symbol::default() };
        DeviceValue::view(self.add_object(&Arc::new(symbol), ObjectKind::Address, None))
    }

    fn aggregate(&mut self, parts: &[Expr], ty: &Type) -> DeviceValue {
        let values: Vec<_> = parts.iter().map(|part| self.eval(part)).collect();
        let Some(record) = ty.as_record().filter(|record| !record.overlaid) else {
            return self.derived("aggregate", &values);
        };
        let fields = record.fields.iter().zip(values);
        let fields =
            fields.map(|(field, value)| (field.name.clone(), self.coerce(value, &field.ty)));
        DeviceValue::Record(fields.collect(), self.lazy(Taint::computed()))
    }
}

fn is_countable(ty: &Type) -> bool {
    ty.is_integral() || matches!(ty, Type::Unknown)
}
