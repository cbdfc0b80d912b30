//! Reads and writes places, and records those that are memory.

use std::rc::Rc;

use super::Evaluator;
use super::carry::input_id;
use super::value::{DeviceValue, DeviceView, Lazy, Lvalue, Slot, is_pointer, key_of};
use crate::analysis::device::inputs::{Formula, Source, Taint};
use crate::analysis::device::trace::{
    Access, Action, GuardKind, ObjectKind, TraceStep, index_input,
};
use crate::analysis::device::uses::UseMode;
use crate::analysis::site::Known;
use crate::ir::{Expr, Language, SymbolRef, Type};

impl Evaluator<'_> {
    pub(super) fn slot_value(&mut self, slot: &Slot) -> DeviceValue {
        let own = self.variables.get(&slot.key);
        if own.is_none() && self.dry && !self.peeked.contains(&slot.key) {
            self.peeked.push(slot.key);
        }
        let whole = own.or_else(|| self.outside.get(&slot.key)).cloned();
        let whole = whole.unwrap_or_else(|| self.unknown(Taint::unmodelled()));
        slot.fields.iter().fold(whole, |value, name| value.field(name))
    }

    pub(super) fn set_slot(&mut self, slot: &Slot, mut value: DeviceValue) {
        if !slot.fields.is_empty() {
            value = self.slot_value(&Slot::whole(slot.key)).with_field(&slot.fields, value);
        }
        self.variables.insert(slot.key, value);
    }

    /// The value at a place. A C array gives its address, and a Fortran array all its elements.
    pub(super) fn read(&mut self, place: Lvalue, expr: &Expr) -> DeviceValue {
        if let (Lvalue::Memory(view), true, Language::C) =
            (&place, expr.ty.is_array(), self.language)
        {
            return DeviceValue::view(view.clone().first());
        }
        self.note_use(&place, expr, UseMode::Read, None);
        let is_address =
            expr.as_var().map_or(expr.ty.is_pointer(), |it| is_pointer(it, self.language));
        let (value, path) = match place {
            Lvalue::Slot(slot) => {
                let value =
                    self.left_by_team(&slot, expr).unwrap_or_else(|| self.slot_value(&slot));
                (value, is_address.then(|| self.slot_path(&slot)).flatten())
            }
            Lvalue::Elsewhere(value) => (value, None),
            Lvalue::Memory(view) => {
                self.record(&view, expr, Action::Read);
                let lazy = self.contents(&view, &expr.ty);
                if self.trace.objects[view.object].kind.is_shared() {
                    self.last_load = Some((lazy.key, view.object, view.offset.clone()));
                }
                let is_named = expr.ty.is_integral() || is_address;
                let name = if is_named { expr.spell(self.language).into() } else { lazy.name };
                let path = view
                    .path
                    .filter(|_| is_address && matches!(lazy.taint.origin, Source::Table(_)));
                (DeviceValue::Lazy(Rc::new(Lazy { name, ..lazy })), path)
            }
        };
        let is_loaded = matches!(value, DeviceValue::Lazy(_));
        match self.coerce(value, &expr.ty) {
            DeviceValue::View(view) if is_loaded => DeviceValue::view(DeviceView {
                path: path.map(|it| it.followed()),
                ..DeviceView::clone(&view)
            }),
            value => value,
        }
    }

    /// What memory holds at this moment.
    fn contents(&mut self, view: &DeviceView, ty: &Type) -> Lazy {
        let is_here =
            |field: &Option<_>| field.is_none() || view.field.is_none() || *field == view.field;
        let writes = self.writes.get(&view.object).into_iter().flatten();
        let writes: u32 = writes.filter(|it| is_here(it.0)).map(|it| it.1).sum();
        let object = &self.trace.objects[view.object];
        let changes = writes > 0 || object.kind.is_shared();
        let extents = view.dims.iter().filter_map(|dim| dim.extent.clone());
        let operands: Vec<_> = [view.offset.clone()].into_iter().chain(extents).collect();
        let mut taint = Taint::default();
        operands.iter().for_each(|operand| taint.absorb(&self.trace.taint(operand)));
        taint.objects |= Taint::object_bit(view.object);
        taint.rounded = false;
        taint.computed |= changes;
        let trips = self.trips_seen_by(view.path.as_ref().map(|it| it.variable));
        taint.unmodelled |= object.kind == ObjectKind::Private && trips.len() == self.trips.len();
        // What a pointer that was loaded leads to varies as the pointer does.
        if let Some(pointer) = self.pointers.get(&view.object) {
            taint.add_loops(&pointer.loops);
        }
        if changes {
            trips.iter().for_each(|trip| taint.add_source(&index_input(*trip)));
            taint.add_loops(&trips);
        } else {
            taint.origin = Source::Table(view.object);
        }
        let function = key_of((view.object, writes));
        let key = key_of((function, &operands));
        let has_parts = !ty.is_number() && !ty.is_array();
        let symbol = Some(object.symbol.clone()).filter(|_| has_parts);
        if !changes && !taint.unmodelled {
            self.trace.formulas.insert(key, Formula { function, commutes: false, operands });
        }
        // The host knows one element. Its numbers say nothing of the others, though its arrays' shapes do.
        let is_other = !taint.sources.is_empty() && !matches!(*view.contents, Known::Memory(_));
        let known = if changes || is_other { Known::Unknown } else { Known::clone(&view.contents) };
        Lazy { key, name: Default::default(), symbol, known, taint }
    }

    /// What a pointer or allocatable component holds. Device code seldom changes those.
    pub(super) fn descriptor(&mut self, view: &DeviceView, field: &SymbolRef) -> Lazy {
        let view = DeviceView { dims: Vec::new(), ..view.clone() };
        Lazy { name: field.name.clone(), ..self.contents(&view, &Type::Unknown) }
    }

    pub(super) fn write(&mut self, place: Lvalue, target: &Expr, value: DeviceValue) {
        let is_wanted = !self.dry && (self.trace.is_region() || matches!(place, Lvalue::Memory(_)));
        let stored = is_wanted.then(|| self.as_int(&value));
        self.note_use(&place, target, UseMode::Write, stored.clone());
        match place {
            Lvalue::Slot(slot) => {
                let value = self.coerce(value, &target.ty);
                self.set_slot(&slot, value);
            }
            Lvalue::Memory(view) => {
                let taint =
                    if target.ty.is_array() { Taint::unmodelled() } else { self.taint(&value) };
                let (stored, start) = (stored.unwrap_or_default(), self.checkpoint());
                let was_alive = self.alive;
                // An element that is copied onto itself does not change.
                if let Some((key, object, from)) = self.last_load.take()
                    && (input_id(&stored), view.object) == (Some(key), object)
                    && let moves = (&view.offset - &from).not().not()
                    && !self.trace.has_data(&moves)
                {
                    self.assume(&moves, target.span, GuardKind::Branch);
                }
                self.record(&view, target, Action::Write(taint, stored));
                self.guards.truncate(start.guards);
                self.alive = was_alive;
            }
            Lvalue::Elsewhere(_) => {}
        }
    }

    /// Code that is not followed may change what this value points to.
    pub(super) fn escape(&mut self, value: &DeviceValue) {
        match value {
            DeviceValue::Address(slot) => {
                let unknown = self.unknown(Taint::unmodelled());
                self.set_slot(slot, unknown);
            }
            DeviceValue::View(view) => self.count_write(view),
            _ => {}
        }
    }

    fn count_write(&mut self, view: &DeviceView) {
        *self.writes.entry(view.object).or_default().entry(view.field.clone()).or_default() += 1;
    }

    pub(super) fn record(&mut self, view: &DeviceView, expr: &Expr, action: Action) {
        if !matches!(action, Action::Read) {
            self.count_write(view);
        }
        // Of a whole array or a section, only the single subscripts are checked.
        let is_whole = expr.ty.is_array();
        if self.dry || !self.alive || is_whole && view.subscripts.is_empty() {
            return;
        }
        let offset =
            if is_whole { self.unknown_int(Taint::unmodelled()) } else { view.offset.clone() };
        let bytes = self.stride_of(expr.ty.scalar());
        self.steps.push(TraceStep::Access(self.trace.accesses.len()));
        let object = &self.trace.objects[view.object];
        let is_carved = object.kind == ObjectKind::DynamicShared && self.frames.is_empty();
        let part = expr.root().filter(|_| is_carved).map(|root| &root.name);
        self.trace.accesses.push(Access {
            object: view.object,
            name: part.unwrap_or(&object.name).clone(),
            offset,
            bytes,
            subscripts: view.subscripts.clone(),
            action,
            volatile: view.volatile || expr.root().is_some_and(|root| root.attributes.volatile),
            guards: self.guards.clone(),
            expr: expr.span,
            span: self.outermost(expr.span),
            statement: self.statement,
        });
    }
}
