//! Evaluates expressions, and stores values.

use super::access::AccessMode;
use super::extent::Offset;
use super::guard::{Guarded, PathSet};
use super::invalidate::{ALIASED, Cells, Loss};
use super::object::{Lifetime, ObjectId, PartKey, UNKNOWN, Value, View};
use super::place::names_handle;
use super::store::{MOST_NESTING, has_structure};
use super::{Interpreter, Look};
use crate::ir::{BinaryOp, Expr, ExprKind, Language, Space, Storage, SymbolId, Type, UnaryOp};
use crate::solve::{Op, Origin, Sym, constant, fold, integer, size_of};
use crate::source::Span;

/// Longer array constructors are data, not sizes.
const MOST_PARTS: usize = 32;

impl Interpreter<'_> {
    pub(super) fn eval(&mut self, expr: &Expr) -> Value {
        match &expr.kind {
            ExprKind::Int(value) => Value::Int(self.literal(*value, expr)),
            ExprKind::Bool(value) => Value::Int(i64::from(*value).into()),
            ExprKind::Real(value) => Value::Real(*value),
            ExprKind::Null => Value::Null,
            ExprKind::Text(_) => UNKNOWN,
            ExprKind::Thread(var, axis) => Value::Int(self.thread_value(*var, *axis)),
            ExprKind::Var(symbol) if symbol.storage == Storage::Constant && expr.ty.is_number() => {
                match (constant(expr), symbol.value.as_ref().map(|value| &value.kind)) {
                    (Some(value), _) => Value::Int(self.literal(value, expr)),
                    (_, Some(ExprKind::Real(value))) => Value::Real(*value),
                    _ if expr.ty.is_integral() => self.load(expr),
                    _ => UNKNOWN,
                }
            }
            ExprKind::Var(_) | ExprKind::Index(..) | ExprKind::Member(..) | ExprKind::Deref(_) => {
                device_property(expr)
                    .map_or_else(|| self.load(expr), |value| Value::Int(value.into()))
            }
            ExprKind::AddressOf(place) => self.address(place),
            ExprKind::Unary(op, inner) => match (op, self.eval(inner)) {
                (UnaryOp::Not, value) => self.truth(value).map(|value| value.not()).into(),
                (_, Value::Int(value)) => Value::Int(integer::unary(*op, &value, &expr.ty)),
                (UnaryOp::Negate, Value::Real(value)) => Value::Real(-value),

                _ => UNKNOWN,
            },
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right, &expr.ty),
            ExprKind::Select(parts) => self.select(parts),
            ExprKind::Cast(inner) => match self.eval(inner) {
                Value::Int(value) if expr.ty.is_pointer() && value == 0.into() => Value::Null,
                value @ (Value::Pointer(_) | Value::Null | Value::Unset | Value::Parts(_)) => value,
                Value::Int(value) if !matches!(expr.ty, Type::Real { .. } | Type::Pointer(_)) => {
                    Value::Int(integer::convert(&value, &expr.ty))
                }
                value @ Value::Real(_) if !expr.ty.is_integral() => value,
                _ => self.arithmetic(expr),
            },
            ExprKind::Call(call) => self.call(call, expr),
            ExprKind::SizeOf(ty) => {
                self.quietly(|machine| size_of(ty, &mut |leaf| machine.eval(leaf).int())).into()
            }
            ExprKind::New(count) => self.new_expression(count.as_deref(), expr),
            ExprKind::Aggregate(parts) => self.aggregate(parts, &expr.ty),
            ExprKind::Opaque(operands) => {
                operands.iter().for_each(|operand| self.use_opaquely(operand));
                UNKNOWN
            }
        }
    }

    /// In a symbolic look, a named constant becomes an input, so that `NX` and `NY` differ though both are 64.
    fn literal(&self, value: i64, expr: &Expr) -> Sym {
        const NAMED: u64 = 1 << 62;
        if self.look != Look::Symbolic || value <= 1 || self.device.is_some() {
            return value.into();
        }
        let Span { file, start, end, .. } = expr.span;
        let written = self
            .program
            .sources
            .get(file)
            .text
            .get(start as usize..end as usize)
            .unwrap_or_default();
        let name = expr.as_var().map_or(written, |symbol| &symbol.name);
        let is_name = name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let id = NAMED | SymbolId::of((name, value)).0 >> 2;
        if is_name { Sym::input(id, name.into(), Origin::Caller) } else { value.into() }
    }

    /// For a symbolic look, each variable that is given a size has an input of its own.
    pub(super) fn as_variable(&mut self, value: Value, from: &Expr) -> Value {
        let is_size = matches!(&value, Value::Int(it) if it.as_constant() > Some(1));
        let is_symbolic = self.look == Look::Symbolic && self.device.is_none() && is_size;
        if is_symbolic {
            Value::Int(self.input(from.spell(self.language()), Origin::Caller))
        } else {
            value
        }
    }

    /// Folds rounding and intrinsic arithmetic whose operands have been evaluated for their effects.
    pub(super) fn arithmetic(&mut self, expr: &Expr) -> Value {
        if !expr.ty.is_integral() {
            return UNKNOWN;
        }
        self.quietly(|machine| {
            fold(expr, &mut |leaf| match leaf.kind {
                ExprKind::Cast(_) => None,
                _ if std::ptr::eq(leaf, expr) => None,
                _ => machine.eval(leaf).int(),
            })
        })
        .into()
    }

    /// The value of an integer expression, or else an input that stands for it.
    pub(super) fn named_int(&mut self, expr: &Expr) -> Sym {
        let value = self.eval(expr).int();
        value.unwrap_or_else(|| self.input(expr.spell(self.language()), Origin::Computed))
    }

    /// The paths on which `expr` is true.
    pub(super) fn condition(&mut self, expr: &Expr) -> (PathSet, Option<Sym>) {
        let value = self.eval(expr);
        let condition = self.truth(value);
        let guard = match &condition {
            Some(condition) => self.guards.of(condition),
            None => self.guards.fresh(),
        };
        if self.look != Look::Quick {
            let language = self.language();
            self.guards.name_new(|| (expr.spell(language), expr.span));
        }
        if let Some(condition) = condition.as_ref().filter(|it| {
            self.device.is_none()
                && it.mentions(&|input| !self.runtime.statuses.contains_key(&input.id))
        }) {
            self.tested.push((guard, condition.clone()));
        }
        (guard, condition)
    }

    pub(super) fn truth(&mut self, value: Value) -> Option<Sym> {
        match value {
            Value::Int(value) => Some(value),
            Value::Null => Some(0.into()),
            Value::Pointer(view) if self.root(view.object).lifetime == Lifetime::Unseen => {
                Some(self.property(view.object, Property::Exists))
            }
            Value::Pointer(_) => Some(1.into()),
            _ => None,
        }
    }

    /// An unknown fact about an object, the same each time that it is asked.
    pub(super) fn property(&self, id: ObjectId, property: Property) -> Sym {
        let number = (1 + property as u64) << 40 | u64::from(id.0);
        Sym::input(number, self[id].name.clone(), Origin::Computed)
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr, ty: &Type) -> Value {
        let a = self.eval(left);
        if matches!(op, BinaryOp::And | BinaryOp::Or) {
            return self.logical(op, a, right);
        }
        match (op, a, self.eval(right)) {
            (_, Value::Int(a), Value::Int(b))
                if !matches!(ty, Type::Real { .. } | Type::Array(_)) =>
            {
                Value::Int(self.decide(integer::binary(op, &a, &b, ty)))
            }
            (BinaryOp::Eq | BinaryOp::Ne, pointer, Value::Null)
            | (BinaryOp::Eq | BinaryOp::Ne, Value::Null, pointer) => {
                let is_null = self.truth(pointer).map(|exists| exists.not());
                is_null.map(|null| if op == BinaryOp::Eq { null } else { null.not() }).into()
            }
            (_, Value::Pointer(_), Value::Pointer(_)) => UNKNOWN,
            (BinaryOp::Add, Value::Pointer(view), step) => self.advance(view, step.int(), &left.ty),
            (BinaryOp::Add, step, Value::Pointer(view)) => {
                self.advance(view, step.int(), &right.ty)
            }
            (BinaryOp::Sub, Value::Pointer(view), step) => {
                self.advance(view, step.int().map(|step| -&step), &left.ty)
            }
            (_, Value::Real(a), Value::Real(b)) => compare_reals(op, a, b),
            (_, Value::Pointer(view), _) | (_, _, Value::Pointer(view))
                if op == BinaryOp::BitAnd =>
            {
                self.invalidate(view.object, Loss::Identity, ALIASED);
                UNKNOWN
            }
            _ => UNKNOWN,
        }
    }

    fn logical(&mut self, op: BinaryOp, left: Value, right: &Expr) -> Value {
        let left = self.truth(left);
        let decided = left.as_ref().and_then(Sym::as_constant).map(|value| value != 0);
        if decided == Some(op == BinaryOp::Or) {
            return Value::Int(i64::from(op == BinaryOp::Or).into());
        }
        let right = self.optionally(decided.is_none(), right);
        let sides = [left, self.truth(right)];
        if sides.iter().all(Option::is_none) {
            return UNKNOWN;
        }
        let [a, b] =
            sides.map(|side| side.unwrap_or_else(|| self.input("condition", Origin::Computed)));
        Value::Int(Sym::binary(op, &a, &b))
    }

    fn optionally(&mut self, optional: bool, expr: &Expr) -> Value {
        self.optional_operand += u32::from(optional);
        let value = self.eval(expr);
        self.optional_operand -= u32::from(optional);
        value
    }

    fn select(&mut self, [test, then, otherwise]: &[Expr; 3]) -> Value {
        let test = self.eval(test);
        let test = self.truth(test);
        if let Some(known) = test.as_ref().and_then(Sym::as_constant) {
            return self.eval(if known != 0 { then } else { otherwise });
        }
        match (test, self.optionally(true, then), self.optionally(true, otherwise)) {
            (Some(test), Value::Int(a), Value::Int(b)) => {
                Value::Int(Sym::apply(Op::Select, vec![test, a, b]))
            }
            (_, a, b) => self.one_of([a, b].into_iter().filter_map(Value::view).collect()),
        }
    }

    fn advance(&mut self, mut view: View, step: Option<Sym>, ty: &Type) -> Value {
        let element = match ty.element() {
            None | Some(Type::Void) => 1.into(),
            Some(element) => self.size(element),
        };
        view.offset = view.offset.plus(step, element);
        view.dims = None;
        Value::Pointer(view)
    }

    fn address(&mut self, place: &Expr) -> Value {
        let is_vector = self.language() == Language::C && names_handle(place);
        let mut view = if is_vector { self.holder(place) } else { self.place(place) };
        view.mapped |= self.directives.device_addresses.contains(&self[view.object].root);
        Value::Pointer(view)
    }

    fn aggregate(&mut self, parts: &[Expr], ty: &Type) -> Value {
        let whole = self.temporary();
        let element = ty.element().map(|element| self.size(element));
        for (at, part) in parts.iter().enumerate().take(MOST_PARTS) {
            let value = self.eval(part);
            let field = ty.as_record().and_then(|record| record.fields.get(at));
            let cell = match (field, &element) {
                (Some(field), _) => self.part(whole, PartKey::Field(field.name.clone())),
                _ if part.ty.is_array() && self.language() == Language::Fortran => return UNKNOWN,
                (None, Some(_)) if at == 0 => whole,
                (None, Some(size)) => self.part(whole, PartKey::Element(size * at as i64)),
                (None, None) => continue,
            };
            let value = self.converted(value, part, field.map_or(&part.ty, |field| &field.ty));
            self.set(cell, value);
        }
        Value::Parts(whole)
    }

    /// `value` as a variable of type `to` receives it.
    pub(super) fn converted(&mut self, value: Value, from: &Expr, to: &Type) -> Value {
        match value {
            Value::Int(zero) if to.is_pointer() && zero == 0.into() => Value::Null,
            Value::Int(whole) if matches!(to, Type::Real { .. }) => {
                whole.as_constant().map_or(UNKNOWN, |whole| Value::Real(whole as f64))
            }
            Value::Int(count) => {
                self.note_unit(from, &count);
                self.as_variable(Value::Int(count), from)
            }
            value => value,
        }
    }

    fn load(&mut self, expr: &Expr) -> Value {
        if expr.ty.is_pointer() {
            let holder = self.place(expr);
            return self.load_pointer(&holder, expr);
        }
        let mut view = self.place(expr);
        if expr.ty.is_array() && self.language() == Language::C {
            view.mapped |= self.directives.device_addresses.contains(&self[view.object].root);
            return Value::Pointer(view);
        }
        self.access(&view, expr, AccessMode::Read);
        match &expr.ty {
            Type::Record(_) => {
                let cell = self.cell(&view);
                if let pointer @ Value::Pointer(_) = self.current(cell) {
                    return pointer;
                }
                self.name_fields(cell, &expr.ty, MOST_NESTING);
                Value::Parts(cell)
            }
            Type::Array(_) => UNKNOWN,
            _ => self.load_scalar(&view, expr),
        }
    }

    /// The cell of a number, if the view is of one fixed element.
    pub(super) fn number_cell(&mut self, view: &View) -> Option<ObjectId> {
        let cell = match &view.offset {
            Offset::Zero => view.object,
            Offset::Indexed(step)
                if step.subscripts.iter().all(|at| at.as_constant().is_some()) =>
            {
                match view.offset.resolve()? {
                    offset if offset == 0.into() => view.object,
                    offset => self.part(view.object, PartKey::Element(offset)),
                }
            }
            _ => return None,
        };
        (!self[cell].many && view.dims.is_none()).then_some(cell)
    }

    fn load_scalar(&mut self, view: &View, expr: &Expr) -> Value {
        let counts = expr.ty.is_integral() || matches!(expr.ty, Type::Unknown);
        if !counts && view.offset != Offset::Zero {
            return UNKNOWN;
        }
        let Some(cell) = self.number_cell(view) else { return UNKNOWN };
        match self.current(cell) {
            Value::Unknown(origin) if counts => {
                let value = Value::Int(self.input(expr.spell(self.language()), origin));
                self.resolve_unknown(cell, value.clone());
                value
            }
            Value::Unknown(_) | Value::Unset | Value::Null => UNKNOWN,
            value => value,
        }
    }

    /// Gives a record's unknown integers their inputs now, so that a copy shares them.
    pub(super) fn name_fields(&mut self, record: ObjectId, ty: &Type, depth: u32) {
        let Some(ty) = ty.as_record().filter(|ty| depth > 0 && ty.fields.len() <= MOST_PARTS)
        else {
            return;
        };
        for field in ty.fields.iter().filter(|f| f.ty.is_integral() || f.ty.as_record().is_some()) {
            let cell = self.part(record, PartKey::Field(field.name.clone()));
            match self.current(cell) {
                Value::Unknown(origin) if field.ty.is_integral() && !self[cell].many => {
                    let value = Value::Int(self.input(field.name.clone(), origin));
                    self.resolve_unknown(cell, value);
                }
                _ => self.name_fields(cell, &field.ty, depth - 1),
            }
        }
    }

    /// Writes `value` to the place that `target` names.
    pub(super) fn store(&mut self, target: &Expr, mut value: Value) {
        let view = self.place(target);
        self.root_mut(view.object).assigned_here = true;
        if target.ty.is_pointer() {
            self.store_pointer(&view, target, &mut value);
        } else {
            self.access(&view, target, AccessMode::Write);
        }
        if has_structure(&target.ty) && !target.ty.is_array() {
            let cell = self.cell(&view);
            if matches!(value, Value::Unknown(_)) {
                self.overwrite(cell, Cells::All);
            }
            self.loops.assigned.push(cell);
            return self.set(cell, value);
        }
        match (self.number_cell(&view), value) {
            (Some(cell), value) if !target.ty.is_array() => {
                self.loops.assigned.push(cell);
                self.set(cell, value);
            }
            (_, value @ Value::Parts(_))
                if view.offset == Offset::Zero && target.ty.rank() == 1 =>
            {
                self.loops.assigned.push(view.object);
                self.set(view.object, value);
            }
            _ => self.overwrite_numbers(view.object),
        }
    }

    fn store_pointer(&mut self, holder: &View, target: &Expr, value: &mut Value) {
        if target.as_var().is_none() {
            self.access(holder, target, AccessMode::Address);
        }
        if let Value::Pointer(view) = value {
            let in_table = matches!(target.kind, ExprKind::Index(..));
            let root = self.root_mut(view.object);
            root.is_row |=
                in_table && root.lifetime == Lifetime::Heap && view.offset == Offset::Zero;
            // Rows cut from one block are contiguous.
            root.is_row &= !in_table || view.offset == Offset::Zero;
            if root.name.is_empty() {
                root.name = target.variable().spell(Language::C).into();
            }
        }
    }

    /// Forgets an array's numbers, cheaply when nothing is known of them anyway.
    pub(super) fn overwrite_numbers(&mut self, id: ObjectId) {
        let object = &mut self[id];
        let is_plain = object.value.values().all(|value| !matches!(value, Value::Pointer(_)));
        if object.parts.is_empty() && is_plain {
            object.blank = UNKNOWN;
            if object.value.values().ne([&UNKNOWN]) {
                object.value = Guarded::new(UNKNOWN);
            }
        } else {
            self.overwrite(id, Cells::Numbers);
        }
    }

    fn new_expression(&mut self, count: Option<&Expr>, expr: &Expr) -> Value {
        let count = count.map_or(Some(1.into()), |count| self.eval(count).int());
        let element = self.element_size(&expr.ty);
        // A class may take its memory from an allocator of its own.
        let is_plain =
            expr.ty.element().is_some_and(|ty| ty.as_record().is_none_or(|r| !r.fields.is_empty()));
        let id = self.allocation(Space::Host, count.map(|count| &count * &element), expr.span);
        if !is_plain && !matches!(expr.kind, ExprKind::New(Some(_))) {
            self[id].space = None;
        }
        Value::Pointer(View::whole(id))
    }
}

#[derive(Clone, Copy)]
pub enum Property {
    Exists,
    Given,
    Mapped,
}

/// A member of `cudaDeviceProp` that is the same on every device.
fn device_property(expr: &Expr) -> Option<i64> {
    let ExprKind::Member(base, field) = &expr.kind else { return None };
    base.ty.as_record().filter(|record| record.name.eq_ignore_ascii_case("cudaDeviceProp"))?;
    let fixed = [("warpSize", 32), ("maxThreadsPerBlock", 1024)];
    fixed.into_iter().find(|(name, _)| field.name.eq_ignore_ascii_case(name)).map(|it| it.1)
}

fn compare_reals(op: BinaryOp, a: f64, b: f64) -> Value {
    let holds = match op {
        BinaryOp::Eq => a == b,
        BinaryOp::Ne => a != b,
        BinaryOp::Lt => a < b,
        BinaryOp::Le => a <= b,
        BinaryOp::Gt => a > b,
        BinaryOp::Ge => a >= b,
        _ => return UNKNOWN,
    };
    Value::Int(i64::from(holds).into())
}
