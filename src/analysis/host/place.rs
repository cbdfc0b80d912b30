//! Finds the storage that variables, members, elements and sections name.

use std::rc::Rc;

use super::Machine;
use super::extent::{Offset, Step};
use super::guard::Guarded;
use super::mapping::Presence;
use super::store::{Key, Lifetime, ObjectId, UNKNOWN, Value, View, is_deferred};
use crate::analysis::site::Bounds;
use crate::analysis::symbolic::{Origin, Sym, size_of};
use crate::ir::{
    Dim, Expr, ExprKind, Language, Shape, Space, StmtKind, Storage, Subscript, Symbol, SymbolRef,
    Type, walk_stmts,
};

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

impl Machine<'_> {
    /// The size of a value of this type. One stand-in serves for all that are not known.
    pub(super) fn size(&mut self, ty: &Type) -> Sym {
        let size = self.quietly(|machine| size_of(ty, &mut |leaf| machine.eval(leaf).int()));
        size.unwrap_or_else(|| Sym::input(0, "element size".into(), Origin::Computed))
    }

    /// The size of what one index step of a view of this type passes.
    pub(super) fn element_size(&mut self, ty: &Type) -> Sym {
        self.size(ty.element().unwrap_or(ty))
    }

    pub(super) fn variable(&mut self, symbol: &SymbolRef) -> View {
        let scopes = self.frames.iter().rev().map(|frame| &frame.variables);
        if let Some(view) = scopes.chain([&self.globals]).find_map(|scope| scope.get(&symbol.id)) {
            return view.clone();
        }
        let owner = self.owner(symbol);
        let lifetime = match symbol.storage {
            Storage::Local | Storage::Temporary if owner.is_some() => Lifetime::Stack,
            Storage::Global | Storage::Static => Lifetime::Static,
            _ => Lifetime::Unseen,
        };
        let on_device = owner.is_some_and(|at| self.frames[at].on_device);
        let view = self.new_variable(symbol, lifetime, on_device, owner);
        self[view.object].global = owner.is_none();
        view
    }

    /// The frame that declares a local or a dummy; `None` for a global or an unseen host's variable.
    fn owner(&self, symbol: &SymbolRef) -> Option<usize> {
        if !matches!(symbol.storage, Storage::Local | Storage::Temporary | Storage::Parameter) {
            return None;
        }
        let declares = |frame: &super::Frame| {
            frame.procedure.locals.iter().chain(&frame.procedure.parameters).any(|s| s == symbol)
        };
        let innermost = self.frames.len().checked_sub(1);
        let is_inside = |frame: &super::Frame| {
            let procedure = &frame.procedure;
            procedure.span.contains(symbol.span)
                || procedure.language == Language::C && procedure.parent.is_none()
        };
        let is_own =
            symbol.storage == Storage::Temporary || self.frames.last().is_some_and(is_inside);
        let unlisted = || innermost.filter(|_| is_own);
        self.frames.iter().rposition(declares).or_else(unlisted)
    }

    /// Makes storage for a variable and binds it in a frame, or among the globals.
    pub(super) fn new_variable(
        &mut self,
        symbol: &SymbolRef,
        lifetime: Lifetime,
        on_device: bool,
        frame: Option<usize>,
    ) -> View {
        let initial = lifetime == Lifetime::Static && self.from_main && !self.globals_changed;
        let blank = match lifetime {
            Lifetime::Stack if symbol.ty.is_pointer() => Value::Unset,
            Lifetime::Stack if symbol.attributes.allocatable => Value::Null,
            Lifetime::Stack | Lifetime::Heap => UNKNOWN,
            Lifetime::Static if initial && symbol.attributes.allocatable => Value::Null,
            Lifetime::Static if self.from_main => UNKNOWN,
            _ => Value::Unknown(if self.from_main { Origin::User } else { Origin::Caller }),
        };
        let known = !matches!(symbol.storage, Storage::Unresolved | Storage::Constant)
            && !(self.language() == Language::C
                && symbol.storage == Storage::Parameter
                && !symbol.ty.is_number())
            && !symbol.attributes.unchecked
            && !(symbol.attributes.overlaid && symbol.storage != Storage::Global);
        let id =
            self.new_object(symbol.name.clone(), lifetime, known.then_some(symbol.space), blank);
        self[id].origin = Some(symbol.span);
        self[id].device_local = on_device;
        if let Some(frame) =
            frame.and_then(|at| self.frames.get_mut(at)).filter(|_| lifetime == Lifetime::Stack)
        {
            frame.owned.push((symbol.clone(), id));
        }
        self[id].assigned_here = initial;
        let mut view = View::whole(id);
        // Bound first, since a malformed declaration may name the variable in its own bounds.
        self.bind(frame, symbol, view.clone());
        if !is_handle(symbol) {
            view.dims = self.declared_dims(symbol, None);
            self[id].bytes = self.declared_bytes(symbol, &view);
            self.bind(frame, symbol, view.clone());
            self.start_life(id, symbol);
        }
        let fixed = symbol.storage == Storage::Constant || symbol.attributes.read_only;
        let fixed = fixed || self.is_never_set(symbol);
        if let Some(value) = symbol.value.as_ref().filter(|_| fixed || initial) {
            self.initialise(id, value);
        }
        view
    }

    /// Whether a saved number of the current procedure keeps its initial value for ever.
    fn is_never_set(&self, symbol: &SymbolRef) -> bool {
        let Some(procedure) = self.frames.last().map(|frame| &frame.procedure) else {
            return false;
        };
        let is_candidate =
            symbol.storage == Storage::Static && symbol.value.is_some() && symbol.ty.is_integral();
        if !is_candidate
            || procedure.has_nested
            || procedure.language == Language::C
            || !procedure.locals.contains(symbol)
        {
            return false;
        }
        let is_it = |expr: &Expr| expr.as_var() == Some(symbol);
        let passes_it = |expr: &Expr| {
            expr.as_call().is_some_and(|call| call.args.iter().any(|arg| is_it(&arg.value)))
        };
        let mut set = symbol.attributes.target;
        walk_stmts(&procedure.body, &mut |stmt| {
            set |= match &stmt.kind {
                StmtKind::Assign { target, .. } => is_it(target),
                StmtKind::Io { writes, .. } => writes.iter().any(is_it),
                StmtKind::Opaque { mentions, .. } => mentions.contains(symbol),
                _ => false,
            };
            stmt.for_each_expr(|expr| set |= expr.any(passes_it));
        });
        !set
    }

    fn initialise(&mut self, id: ObjectId, value: &Expr) {
        let path = std::mem::replace(&mut self.path, super::ALWAYS);
        let value = self.quietly(|machine| machine.eval(value));
        self.set(id, value);
        self.path = path;
    }

    pub(super) fn bind(&mut self, frame: Option<usize>, symbol: &SymbolRef, view: View) {
        match frame.and_then(|at| self.frames.get_mut(at)) {
            Some(frame) => frame.variables.insert(symbol.id, view),
            None => self.globals.insert(symbol.id, view),
        };
    }

    fn declared_bytes(&mut self, symbol: &Symbol, view: &View) -> Option<Sym> {
        match symbol.ty.as_array() {
            // A dummy's declaration may be smaller than its argument.
            _ if symbol.storage == Storage::Parameter => None,
            Some(array) if array.shape != Shape::Explicit => None,
            Some(array) if view.dims.is_some() => {
                Some(&view.elements()? * &self.size(&array.element))
            }
            _ => self.quietly(|machine| size_of(&symbol.ty, &mut |leaf| machine.eval(leaf).int())),
        }
    }

    /// Sets the device state of a variable that is met for the first time.
    fn start_life(&mut self, id: ObjectId, symbol: &Symbol) {
        let unseen_past =
            self[id].lifetime == Lifetime::Static && (!self.from_main || self.globals_mapped);
        if unseen_past {
            self[id].presence = Guarded::new(Presence::Unknown);
        }
        if symbol.attributes.overlaid || self[id].space.is_none() {
            self[id].untracked = symbol.attributes.overlaid || symbol.storage != Storage::Parameter;
            self[id].presence = Guarded::new(Presence::Unknown);
        } else if self[id].lifetime == Lifetime::Static {
            self.apply_declare(id, symbol);
        } else if self[id].lifetime == Lifetime::Stack && !self[id].device_local {
            self.start_unset(id, symbol.span);
        }
    }

    /// The shape that a Fortran array's declaration gives, with `actual`'s extents where it has none.
    pub(super) fn declared_dims(
        &mut self,
        symbol: &Symbol,
        actual: Option<&View>,
    ) -> Option<Rc<[Bounds]>> {
        let array = symbol.ty.as_array().filter(|array| array.shape != Shape::AssumedRank)?;
        if self.language() == Language::C && array.shape != Shape::Deferred {
            return None;
        }
        let given = actual.map(View::dims).filter(|dims| dims.len() == array.dims.len());
        if let Some(given) = given.filter(|_| array.shape == Shape::AssumedShape) {
            let rebase = |(dim, given): (&Dim, &Bounds)| Bounds {
                lower: self.bound(&dim.lower).unwrap_or_else(|| 1.into()),
                ..given.clone()
            };
            return Some(array.dims.iter().zip(given).map(rebase).collect());
        }
        Some(self.packed_dims(&array.dims, &symbol.name))
    }

    fn bound(&mut self, bound: &Option<Expr>) -> Option<Sym> {
        let bound = bound.as_ref()?;
        Some(self.quietly(|machine| machine.named_int(bound)))
    }

    /// A contiguous shape. Bounds that are not given become inputs.
    pub(super) fn packed_dims(&mut self, dims: &[Dim], name: &str) -> Rc<[Bounds]> {
        let origin = if self.from_main { Origin::Computed } else { Origin::Caller };
        let mut stride = Sym::from(1);
        let shape = |(at, dim): (usize, &Dim)| {
            let lower = self.bound(&dim.lower).unwrap_or_else(|| match self.language() {
                Language::C => 0.into(),
                Language::Fortran if dim.upper.is_some() => 1.into(),
                Language::Fortran => {
                    self.input(format!("lbound({name}, {})", at + 1), Origin::Computed)
                }
            });
            let extent = match self.bound(&dim.upper) {
                Some(upper) => &(&upper - &lower) + 1,
                None if dims.len() == 1 => self.input(format!("size({name})"), origin),
                None => self.input(format!("size({name}, {})", at + 1), origin),
            };
            let own = std::mem::replace(&mut stride, Sym::default());
            if at + 1 < dims.len() {
                stride = &own * &extent;
            }
            Bounds { lower, extent: Some(extent), stride: Some(own) }
        };
        dims.iter().enumerate().map(shape).collect()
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
            self.untrack(cell);
            return View::whole(self.temporary());
        }
        let object = self.part(cell, Key::Field(field.name.clone()));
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
            Offset::Indexed(Rc::new(Step { base, dims: shape, subscripts: firsts, element }))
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
        let mut given = |expr: &Option<Expr>, default: Option<Sym>| match expr {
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
            view.mapped |= self.device_addresses.contains(&self[view.object].root);
            if expr.as_var().is_none() {
                view.via = Some(cell);
                self.follow_member(holder, expr);
            }
        }
        value
    }

    /// Gives a cell one value on all the paths where it was unknown, so that they agree later.
    pub(super) fn resolve_unknown(&mut self, cell: ObjectId, value: Value) {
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
        let space = typed.then(|| declared_space(expr));
        let id = self.new_object(
            self[cell].name.clone(),
            Lifetime::Unseen,
            space,
            Value::Unknown(origin),
        );
        self[id].origin = symbol.map(|symbol| symbol.span).filter(|_| typed);
        let is_shared_name = |s: &&SymbolRef| matches!(s.storage, Storage::Field | Storage::Global);
        self[id].holder = symbol.filter(|_| expr.ty.is_pointer()).filter(is_shared_name).cloned();
        let mut view = View::whole(id);
        if let Some(array) = expr.ty.as_array() {
            let name = symbol.map_or("array", |symbol| &symbol.name);
            view.dims = Some(self.packed_dims(&array.dims, name));
        }
        if let Some(symbol) = symbol.filter(|symbol| typed && symbol.attributes.allocatable) {
            let element = self.element_size(&expr.ty);
            self[id].bytes = view.elements().map(|count| &count * &element);
            self.apply_declare(id, symbol);
        }
        view
    }
}
