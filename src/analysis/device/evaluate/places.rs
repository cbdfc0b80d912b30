//! Finds the storage that an expression names.

use std::rc::Rc;

use super::Evaluator;
use super::paths::hole;
use super::value::{
    DeviceValue, DeviceView, Lvalue, SymbolicAxis, is_pointer, key_of, known_field,
};
use crate::analysis::device::inputs::Taint;
use crate::analysis::device::trace::Subscripted;
use crate::analysis::device::uses::Selector;
use crate::ir::{BinaryOp, Expr, ExprKind, Language, Shape, Storage, Subscript, SymbolRef, Type};
use crate::solve::{Origin, Sym};

/// What one subscript takes from its dimension.
enum Pick {
    One(Sym),
    Range { first: Option<Sym>, last: Option<Sym>, step: Sym },
}

impl Evaluator<'_> {
    /// An array is always `Memory`, if it is followed at all.
    pub(super) fn place(&mut self, expr: &Expr) -> Lvalue {
        let place = match &expr.kind {
            ExprKind::Var(symbol) if is_pointer(symbol, self.language) => return self.home(symbol),
            ExprKind::Var(symbol) if symbol.attributes.pointer && !symbol.ty.is_array() => {
                let home = self.home(symbol);
                return match self.held(&home) {
                    Some(target @ (DeviceValue::View(_) | DeviceValue::Address(_))) => {
                        self.pointee(target)
                    }
                    _ => home,
                };
            }
            ExprKind::Var(symbol) => self.home(symbol),
            ExprKind::Member(base, field) => self.member(base, field),
            ExprKind::Deref(pointer) => {
                let pointer = self.eval(pointer);
                return self.pointee(pointer);
            }
            ExprKind::Index(base, subscripts) => return self.element(base, subscripts),
            _ => return Lvalue::Elsewhere(self.eval(expr)),
        };
        if expr.ty.is_array() { self.as_array(place, &expr.ty, expr.ty.rank()) } else { place }
    }

    fn held(&mut self, place: &Lvalue) -> Option<DeviceValue> {
        match place {
            Lvalue::Slot(slot) => Some(self.slot_value(slot)),
            Lvalue::Elsewhere(value) => Some(value.clone()),
            Lvalue::Memory(_) => None,
        }
    }

    fn as_array(&mut self, place: Lvalue, ty: &Type, rank: usize) -> Lvalue {
        let mut view = match (self.held(&place), place) {
            (_, Lvalue::Memory(view)) => view,
            (Some(DeviceValue::View(view)), _) => Rc::unwrap_or_clone(view),
            (Some(DeviceValue::Lazy(lazy)), place) => {
                let Some(symbol) = &lazy.symbol else { return place };
                let path =
                    if let Lvalue::Slot(slot) = &place { self.slot_path(slot) } else { None };
                let mut view = DeviceView { path, ..self.pointed_to(&lazy, symbol) };
                if view.dims.is_empty() {
                    view.dims = self.declared_dims(ty, false).unwrap_or_default();
                }
                view
            }
            (_, place) => return place,
        };
        if self.language == Language::Fortran {
            if view.dims.len() != rank {
                view.dims = (0..rank).map(|at| self.unseen_axis(&view, at)).collect();
            }
            view.path = view.path.map(|path| path.opened(&view.dims));
        }
        Lvalue::Memory(view)
    }

    pub(super) fn pointee(&mut self, pointer: DeviceValue) -> Lvalue {
        match pointer {
            DeviceValue::View(view) => Lvalue::Memory(view.decayed()),
            DeviceValue::Address(slot) => Lvalue::Slot(slot),
            _ => Lvalue::Elsewhere(self.unknown(Taint::unmodelled())),
        }
    }

    /// The array that `base` is, or in C the elements that it points at.
    fn subscripted(&mut self, base: &Expr, rank: usize) -> Option<DeviceView> {
        // The iterations of a region can be told apart by subscripts alone, with no declaration.
        let is_undeclared = matches!(base.ty, Type::Unknown) && self.trace.is_region();
        if self.language == Language::C && !is_undeclared {
            return match self.eval(base) {
                DeviceValue::View(view) if base.ty.element().is_some() => {
                    Some(Rc::unwrap_or_clone(view))
                }
                other => {
                    self.escape(&other);
                    None
                }
            };
        }
        let place = self.place(base);
        match if is_undeclared { self.as_array(place, &base.ty, rank) } else { place } {
            Lvalue::Memory(view) if self.language == Language::C => Some(view.first()),
            Lvalue::Memory(view) => Some(view).filter(|it| it.dims.len() == rank),
            _ => None,
        }
    }

    fn element(&mut self, base: &Expr, subscripts: &[Subscript]) -> Lvalue {
        let array = self.subscripted(base, subscripts.len());
        let picks: Vec<_> = subscripts.iter().map(|subscript| self.pick(subscript)).collect();
        let Some(mut view) = array else {
            return Lvalue::Elsewhere(self.unknown(Taint::unmodelled()));
        };
        let dims = match self.language {
            Language::C => vec![self.c_axis(base)],
            Language::Fortran => std::mem::take(&mut view.dims),
        };
        let mut packed = self.stride_of(base.ty.element().unwrap_or(&Type::Unknown));
        let mut positions = Vec::new();
        for (at, (pick, dim)) in picks.into_iter().zip(dims).enumerate() {
            let SymbolicAxis { lower, extent, stride, open, whole } = dim;
            let stride = stride.unwrap_or(packed);
            packed = &stride * &extent.clone().unwrap_or_else(|| self.extent_input(&view, at));
            let (start, along) = match pick {
                Pick::One(index) => {
                    let start = &index - &lower;
                    if self.language == Language::Fortran || extent.is_some() {
                        view.subscripts.push(Subscripted { index, lower, extent, open });
                    }
                    (start, Sym::default())
                }
                Pick::Range { first, last, step } => {
                    let whole = whole && first.is_none() && last.is_none() && step == 1.into();
                    let last = last.or_else(|| Some(&(&lower + &extent?) + -1));
                    let first = first.unwrap_or_else(|| lower.clone());
                    let count =
                        |last: Sym| Sym::binary(BinaryOp::Div, &(&(&last - &first) + &step), &step);
                    let along = &step * &hole(view.dims.len());
                    let stride = Some(&stride * &step);
                    view.dims.push(SymbolicAxis {
                        stride,
                        whole,
                        ..SymbolicAxis::new(1.into(), last.map(count))
                    });
                    (&first - &lower, along)
                }
            };
            view.offset = &view.offset + &(&start * &stride);
            positions.push(Some(&start + &along));
        }
        view.path = view.path.and_then(|path| match self.language {
            Language::C => path.moved(positions.first()?.as_ref()?),
            Language::Fortran => Some(path.filled(&positions, view.dims.len())),
        });
        Lvalue::Memory(view)
    }

    fn pick(&mut self, subscript: &Subscript) -> Pick {
        match subscript {
            Subscript::At(index) => Pick::One(self.int(index)),
            Subscript::Range { lower, upper, stride } if self.language == Language::Fortran => {
                let [first, last, step] =
                    [lower, upper, stride].map(|it| it.as_ref().map(|it| self.int(it)));
                Pick::Range { first, last, step: step.unwrap_or(1.into()) }
            }
            _ => Pick::One(self.unknown_int(Taint::unmodelled())),
        }
    }

    /// A dimension whose bounds neither the host nor a declaration gives.
    fn unseen_axis(&self, view: &DeviceView, dimension: usize) -> SymbolicAxis {
        let name = format!("lbound({}, {})", self.trace.objects[view.object].name, dimension + 1);
        let id = key_of(("lower", view.object, dimension));
        SymbolicAxis::new(Sym::input(id, name.into(), Origin::Computed), None)
    }

    fn c_axis(&mut self, base: &Expr) -> SymbolicAxis {
        // The first extent of an array parameter means nothing, nor does that of a trailing `a[1]`.
        let is_parameter = base.as_var().is_some_and(|v| v.storage == Storage::Parameter);
        let array = base.ty.as_array().filter(|a| a.shape == Shape::Explicit && !is_parameter);
        let upper = array.and_then(|array| array.dims.first()?.upper.as_ref());
        let is_member = matches!(base.kind, ExprKind::Member(..));
        let extent = upper.map(|upper| &self.silently(|machine| machine.int(upper)) + 1);
        SymbolicAxis::new(
            0.into(),
            extent.filter(|extent| !is_member || extent.as_constant() > Some(1)),
        )
    }

    fn member(&mut self, base: &Expr, field: &SymbolRef) -> Lvalue {
        let mut view = match self.place(base) {
            Lvalue::Slot(mut slot) => {
                slot.fields.push(field.name.clone());
                return Lvalue::Slot(slot);
            }
            Lvalue::Elsewhere(value) => return Lvalue::Elsewhere(value.field(&field.name)),
            Lvalue::Memory(view) => view,
        };
        if base.ty.is_array() {
            view.path = view.path.take().map(|path| self.closed(path, &view.dims));
            view.offset = self.unknown_int(Taint::unmodelled());
        }
        view.offset = &view.offset + &self.field_offset(&base.ty, field);
        view.contents = Rc::new(known_field(&view.contents, &field.name));
        view.volatile |= field.attributes.volatile;
        view.dims = self.declared_dims(&field.ty, false).unwrap_or_default();
        view.path = view.path.map(|path| path.then(Selector::Field(field.name.clone())));
        if base.ty.as_record().is_some_and(|record| !record.overlaid) {
            view.field.get_or_insert_with(|| field.name.clone());
        }
        if base.ty.is_array() {
            // It stands for all those elements, and cannot be subscripted again.
            let rank = base.ty.rank().max(field.ty.rank());
            view.dims = (0..rank).map(|at| self.unseen_axis(&view, at)).collect();
        }
        if !field.attributes.pointer && !field.attributes.allocatable {
            return Lvalue::Memory(view);
        }
        let descriptor = self.descriptor(&view, field);
        Lvalue::Memory(DeviceView { path: view.path, ..self.pointed_to(&descriptor, field) })
    }

    /// Padding is left out, which keeps fields apart and inside their record.
    fn field_offset(&mut self, record: &Type, field: &SymbolRef) -> Sym {
        let record = match record.as_record() {
            Some(record) if record.overlaid => return 0.into(),
            Some(record) if record.fields.iter().any(|f| f.name == field.name) => record,
            _ => {
                return Sym::input(
                    key_of(("offset of", &field.name)),
                    "offsetof".into(),
                    Origin::Computed,
                );
            }
        };
        let before = record.fields.iter().take_while(|earlier| earlier.name != field.name);
        before.fold(0.into(), |sum: Sym, earlier| {
            let indirect = earlier.attributes.pointer || earlier.attributes.allocatable;
            &sum + &if indirect { 8.into() } else { self.stride_of(&earlier.ty) }
        })
    }
}
