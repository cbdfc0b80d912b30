//! Gives variables their storage and shape when they are first used.

use std::rc::Rc;

use super::Interpreter;
use super::guard::Guarded;
use super::mapping::Presence;
use super::object::{Lifetime, ObjectId, UNKNOWN, Value, View};
use super::place::is_handle;
use crate::analysis::site::Bounds;
use crate::ir::{
    Dim, Expr, Language, Procedure, Shape, StmtKind, Storage, Symbol, SymbolRef, walk_stmts,
};
use crate::solve::{Origin, Sym, size_of};

impl Interpreter<'_> {
    pub(super) fn variable(&mut self, symbol: &SymbolRef) -> View {
        let scopes = self.frames.iter().rev().map(|frame| &frame.variables);
        if let Some(view) = scopes.chain([&self.globals]).find_map(|scope| scope.get(&symbol.id)) {
            return view.clone();
        }
        let owner = self.owner(symbol);
        let lifetime = match symbol.storage {
            // Compilers build an array result in the caller's own variable, which may be on the device.
            Storage::Local
                if owner.is_some_and(|at| is_array_result(&self.frames[at].procedure, symbol)) =>
            {
                Lifetime::Unseen
            }
            Storage::Local | Storage::Temporary if owner.is_some() => Lifetime::Stack,
            Storage::Global | Storage::Static => Lifetime::Static,
            _ => Lifetime::Unseen,
        };
        // A function's static variables lie wherever the function runs.
        let is_static_on_device = symbol.storage == Storage::Static
            && symbol.space == crate::ir::Space::Host
            && self.frames.last().is_some_and(|it| {
                it.on_device
                    && it.procedure.language == Language::C
                    && it.procedure.span.contains(symbol.span)
            });
        if is_static_on_device {
            return self.new_variable(
                symbol,
                Lifetime::Unseen,
                true,
                self.frames.len().checked_sub(1),
            );
        }
        let on_device = owner.is_some_and(|at| self.frames[at].on_device);
        let view = self.new_variable(symbol, lifetime, on_device, owner);
        if owner.is_none() {
            self.expose(view.object);
            self[view.object].seen_by = self.past.unseen.clone();
        }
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
        let initial = lifetime == Lifetime::Static && self.from_main && !self.past.is_changed;
        let blank = match lifetime {
            Lifetime::Stack if symbol.ty.is_pointer() => Value::Unset,
            Lifetime::Stack if symbol.attributes.allocatable => Value::Null,
            Lifetime::Stack | Lifetime::Heap => UNKNOWN,
            Lifetime::Static if initial && symbol.attributes.allocatable => Value::Null,
            Lifetime::Static if self.from_main => UNKNOWN,
            _ => Value::Unknown(if self.from_main { Origin::User } else { Origin::Caller }),
        };
        let is_address = self.language() == Language::C
            && symbol.storage == Storage::Parameter
            && !symbol.ty.is_number();
        let is_pointee = symbol.attributes.overlaid && symbol.storage != Storage::Global;
        let known = !(matches!(symbol.storage, Storage::Unresolved | Storage::Constant)
            || is_address
            || is_pointee
            || symbol.attributes.unchecked);
        let id =
            self.new_object(symbol.name.clone(), lifetime, known.then_some(symbol.space), blank);
        self[id].origin = Some(symbol.span);
        self[id].device_local = on_device;
        if let Some(frame) =
            frame.and_then(|at| self.frames.get_mut(at)).filter(|_| lifetime == Lifetime::Stack)
        {
            frame.owned.push((symbol.clone(), id));
            self.objects[id.0 as usize].scope = frame.entered;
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
        let fixed = fixed || self.is_never_set(symbol) || self.is_never_changed(symbol);
        self[id].assigned_here &= !fixed;
        if let Some(value) = symbol.value.as_ref().filter(|_| fixed || initial) {
            self.initialise(id, value);
        }
        view
    }

    /// Whether a C global keeps its initial value, as `int n = 1024;` that nothing assigns. One that starts
    /// as 0 or 1 may be set by code outside the project.
    fn is_never_changed(&self, symbol: &SymbolRef) -> bool {
        self.language() == Language::C
            && symbol.storage == Storage::Global
            && symbol.space == crate::ir::Space::Host
            && matches!(symbol.ty, crate::ir::Type::Int { .. })
            && symbol.value.as_ref().and_then(crate::solve::constant).is_some_and(|value| value > 1)
            && !self.program.index.may_change(&symbol.name, symbol.span.file)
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
        let known = self.quietly(|machine| machine.eval(value));
        let value = self.as_variable(known, value);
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
            self[id].lifetime == Lifetime::Static && (!self.from_main || self.past.is_mapped);
        if unseen_past {
            self[id].entry.presence = Guarded::new(Presence::Unknown);
        }
        if symbol.attributes.overlaid || self[id].space.is_none() {
            self[id].untracked = symbol.attributes.overlaid || symbol.storage != Storage::Parameter;
            self[id].entry.presence = Guarded::new(Presence::Unknown);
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
        if let Some(given) = given.filter(|_| array.shape == Shape::Assumed) {
            let rebase = |(dim, given): (&Dim, &Bounds)| Bounds {
                lower: self.bound(&dim.lower).unwrap_or_else(|| 1.into()),
                ..given.clone()
            };
            return Some(array.dims.iter().zip(given).map(rebase).collect());
        }
        Some(self.packed_dims(&array.dims, &symbol.name))
    }

    pub(super) fn bound(&mut self, bound: &Option<Expr>) -> Option<Sym> {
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
            let own = std::mem::take(&mut stride);
            if at + 1 < dims.len() {
                stride = &own * &extent;
            }
            Bounds { lower, extent: Some(extent), stride: Some(own) }
        };
        dims.iter().enumerate().map(shape).collect()
    }
}

fn is_array_result(function: &Procedure, symbol: &SymbolRef) -> bool {
    let returned = match function.body.last().map(|last| &last.kind) {
        Some(StmtKind::Return(Some(value))) => value.as_var(),
        _ => None,
    };
    function.language == Language::Fortran && symbol.ty.is_array() && returned == Some(symbol)
}
