//! Finds the storage that variables, members, elements and sections name.

use std::rc::Rc;

use super::Interpreter;
use super::extent::{Indexing, Offset};
use super::invalidate::{ALIASED, Loss};
use super::object::{Lifetime, ObjectId, PartKey, Value, View};
use super::store::is_deferred;
use crate::analysis::site::Bounds;
use crate::ir::{Expr, ExprKind, Language, Space, Subscript, Symbol, SymbolRef, Type};
use crate::solve::{Origin, Sym, size_of};

/// The variable or field that `expr` ends in.
pub fn last_symbol(expr: &Expr) -> Option<&SymbolRef> {
    match &expr.kind {
        ExprKind::Var(symbol) | ExprKind::Member(_, symbol) => Some(symbol),
        _ => None,
    }
}

/// Whether the symbol holds an address that each use follows: a pointer, allocatable or vector.
pub fn is_handle(symbol: &Symbol) -> bool {
    symbol.attributes.pointer || symbol.attributes.allocatable || is_deferred(&symbol.ty)
}

pub fn names_handle(expr: &Expr) -> bool {
    match last_symbol(expr) {
        Some(symbol) => is_handle(symbol),
        None => expr.is_place() && is_deferred(&expr.ty),
    }
}

/// The space that the declarations along `expr` give.
pub fn declared_space(expr: &Expr) -> Space {
    match &expr.kind {
        ExprKind::Var(symbol) => symbol.space,
        ExprKind::Member(_, field) if field.space != Space::Host => field.space,
        ExprKind::Member(base, _) | ExprKind::Index(base, _) => declared_space(base),
        _ => Space::Host,
    }
}

impl Interpreter<'_> {
    /// The size of a value of this type. One stand-in serves for all that are not known.
    pub(super) fn size(&mut self, ty: &Type) -> Sym {
        let size = self.quietly(|machine| size_of(ty, &mut |leaf| machine.eval(leaf).int()));
        size.unwrap_or_else(|| Sym::input(0, "element size".into(), Origin::Computed))
    }

    /// The size of what one index step of a view of this type passes.
    pub(super) fn element_size(&mut self, ty: &Type) -> Sym {
        self.size(ty.element().unwrap_or(ty))
    }

    /// The storage that `expr` names, through any Fortran pointer, allocatable or vector.
    pub(super) fn place(&mut self, expr: &Expr) -> View {
        let holder = self.holder(expr);
        if !names_handle(expr) {
            return holder;
        }
        let value = self.load_pointer(&holder, expr);
        self.target(value, expr)
    }

    /// Follows a pointer. Device code that follows one with no target is recorded.
    pub(super) fn target(&mut self, pointer: Value, expr: &Expr) -> View {
        if let Value::Pointer(view) = pointer {
            return view;
        }
        let nowhere = View::whole(self.temporary());
        if matches!(pointer, Value::Null | Value::Unset) {
            self.follow_nothing(expr);
        }
        nowhere
    }

    /// Like [`Self::place`], but a pointer, allocatable or vector itself rather than its target.
    pub(super) fn holder(&mut self, expr: &Expr) -> View {
        match &expr.kind {
            ExprKind::Var(symbol) => self.variable(symbol),
            ExprKind::Member(base, field) => self.member(base, field),
            ExprKind::Index(base, subscripts) => {
                let array = self.memory(base);
                self.subscripted(array, &base.ty, subscripts)
            }
            ExprKind::Deref(pointer) => View { dims: None, ..self.memory(pointer) },
            _ => {
                let (value, cell) = (self.eval(expr), self.temporary());
                self.set(cell, value);
                View::whole(cell)
            }
        }
    }

    /// The elements that an array or a pointer gives access to.
    pub(super) fn memory(&mut self, expr: &Expr) -> View {
        if expr.is_place() && !expr.ty.is_pointer() {
            let view = self.place(expr);
            if expr.ty.is_array() || self.language() == Language::Fortran {
                return view;
            }
            return self
                .current(view.object)
                .view()
                .unwrap_or_else(|| View::whole(self.temporary()));
        }
        let pointer = self.eval(expr);
        self.target(pointer, expr)
    }

    fn member(&mut self, base: &Expr, field: &SymbolRef) -> View {
        let mut record = self.place(base);
        if base.ty.is_array() {
            record.offset = Offset::Unknown;
        }
        let cell = self.cell(&record);
        if base.ty.as_record().is_some_and(|record| record.overlaid) {
            self.invalidate(cell, Loss::Identity, ALIASED);
            return View::whole(self.temporary());
        }
        let object = self.part(cell, PartKey::Field(field.name.clone()));
        let dims = if is_handle(field) { None } else { self.declared_dims(field, None) };
        View { object, offset: Offset::Zero, dims, ..record }
    }

    pub(super) fn subscripted(&mut self, array: View, ty: &Type, subscripts: &[Subscript]) -> View {
        let element = self.element_size(ty);
        let shape =
            array.dims.clone().filter(|dims| dims.len() == subscripts.len() && ty.is_array());
        let (mut firsts, mut kept) = (Vec::with_capacity(subscripts.len()), Vec::new());
        let mut known =
            shape.is_some() || (self.language() == Language::C && subscripts.len() == 1);
        let mut is_section = false;
        for (at, subscript) in subscripts.iter().enumerate() {
            let dim = shape.as_ref().map(|dims| &dims[at]);
            let first = match subscript {
                Subscript::At(index) => {
                    is_section |= index.ty.is_array();
                    self.eval(index).int()
                }
                _ => {
                    let (first, bounds) = self.range(subscript, dim, ty);
                    kept.push(bounds);
                    first
                }
            };
            known &= first.is_some();
            firsts.extend(first);
        }
        let offset = if known && array.offset != Offset::Unknown {
            let base = array.offset.clone();
            Offset::Indexed(Rc::new(Indexing { base, dims: shape, subscripts: firsts, element }))
        } else {
            Offset::Unknown
        };
        let dims = (!kept.is_empty() && !is_section).then(|| kept.into());
        View { offset, dims, ..array }
    }

    /// The first index of one dimension of a section, and that dimension's shape.
    pub(super) fn range(
        &mut self,
        subscript: &Subscript,
        dim: Option<&Bounds>,
        ty: &Type,
    ) -> (Option<Sym>, Bounds) {
        let in_c = self.language() == Language::C;
        let base = dim.map(|dim| dim.lower.clone()).or_else(|| in_c.then(Sym::default));
        let top = match dim {
            Some(dim) => dim.extent.as_ref().map(|extent| &(&dim.lower + extent) + -1),
            None => ty
                .as_array()
                .and_then(|array| self.bound(&array.dims.first()?.upper))
                .filter(|_| in_c),
        };
        let mut given = |expr: &Option<Box<Expr>>, default: Option<Sym>| match expr {
            Some(expr) => self.eval(expr).int(),
            None => default,
        };
        let (first, step, count) = match subscript {
            Subscript::Range { lower, upper, stride } => {
                let (first, last) = (given(lower, base), given(upper, top));
                let step = given(stride, Some(1.into()));
                let count =
                    first.as_ref().zip(last).zip(step.as_ref()).map(|((first, last), step)| {
                        Sym::binary(crate::ir::BinaryOp::Div, &(&(&last - first) + step), step)
                    });
                (first, step, count)
            }
            Subscript::Length { start, length } => {
                let first = given(start, base);
                let rest = first.as_ref().zip(top).map(|(first, top)| &(&top - first) + 1);
                (first, Some(1.into()), given(length, rest))
            }
            Subscript::At(index) => (self.eval(index).int(), Some(1.into()), Some(1.into())),
        };
        let apart = dim.map_or(in_c.then(|| 1.into()), |dim| dim.stride.clone());
        let stride = apart.zip(step).map(|(apart, step)| &apart * &step);
        (first, Bounds { lower: i64::from(!in_c).into(), extent: count, stride })
    }

    /// The address in a pointer, allocatable or vector. An unknown one gets an unseen target.
    pub(super) fn load_pointer(&mut self, holder: &View, expr: &Expr) -> Value {
        let cell = self.cell(holder);
        let mut value = self.current(cell);
        if let Value::Unknown(origin) = value {
            value = Value::Pointer(self.unseen_target(cell, origin, expr));
            self.resolve_unknown(cell, value.clone());
        } else if matches!(&value, Value::Pointer(view) if self[view.object].untracked)
            && !self[cell].value.values().any(|held| *held == value)
        {
            // A stand-in for several targets must be the same one at the next load.
            self.set(cell, value.clone());
        }
        if let Value::Pointer(view) = &mut value {
            view.mapped |= self.directives.device_addresses.contains(&self[view.object].root);
            if expr.as_var().is_none() {
                view.via = Some(cell);
                self.follow_member(holder, expr);
            }
        }
        value
    }

    /// Gives a cell one value on all the paths where it was unknown, so that they agree later.
    pub(super) fn resolve_unknown(&mut self, cell: ObjectId, value: Value) {
        if self[cell].value.values().count() == 1 && matches!(value, Value::Int(_)) {
            return self[cell].value = super::guard::Guarded::new(value);
        }
        let choices = self.objects[cell.0 as usize].value.on(&mut self.guards, super::ALWAYS);
        let covering = choices.into_iter().find(|(paths, old)| {
            matches!(old, Value::Unknown(_)) && self.guards.within(self.path, *paths)
        });
        let paths = covering.map_or(self.path, |(paths, _)| paths);
        let before = std::mem::replace(&mut self.path, paths);
        self.set(cell, value);
        self.path = before;
    }

    fn unseen_target(&mut self, cell: ObjectId, origin: Origin, expr: &Expr) -> View {
        let symbol = last_symbol(expr);
        let typed = names_handle(expr)
            && expr.root().is_some_and(|root| {
                self.language() == Language::Fortran || !root.attributes.by_reference
            });
        // Device code's own pointers, and Cray pointees, may point anywhere.
        let anywhere = expr.root().is_some_and(|root| root.attributes.overlaid)
            || self.root(cell).device_local;
        let typed = typed && !anywhere;
        let space = typed.then(|| declared_space(expr));
        let id = self.new_object(
            self[cell].name.clone(),
            Lifetime::Unseen,
            space,
            Value::Unknown(origin),
        );
        self[id].many = self[cell].many && expr.ty.is_number();
        self[id].origin = symbol.map(|symbol| symbol.span).filter(|_| typed);
        let is_shared_name = |s: &&SymbolRef| s.storage.is_shared();
        self[id].holder = symbol.filter(|_| expr.ty.is_pointer()).filter(is_shared_name).cloned();
        let mut view = View::whole(id);
        if let Some(array) = expr.ty.as_array() {
            let name = symbol.map_or("array", |symbol| &symbol.name);
            view.dims = Some(self.packed_dims(&array.dims, name));
        }
        if symbol.is_none() && self.language() == Language::C && is_deferred(&expr.ty) {
            let element = self.element_size(&expr.ty);
            (self[id].bytes, self[id].is_row) =
                (view.elements().map(|count| &count * &element), true);
        }
        if let Some(symbol) = symbol.filter(|symbol| typed && symbol.attributes.allocatable) {
            let element = self.element_size(&expr.ty);
            self[id].bytes = view.elements().map(|count| &count * &element);
            self.apply_declare(id, symbol);
        }
        view
    }
}
