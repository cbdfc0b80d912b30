//! Gives variables their first values: from the host, from a caller or from their declarations.

use std::rc::Rc;

use super::Evaluator;
use super::value::{
    DeviceValue, DeviceView, Lazy, Lvalue, Slot, SymbolicAxis, VariableKey, key_of,
};
use crate::analysis::device::inputs::{Source, Taint};
use crate::analysis::device::trace::{ObjectKind, TracedObject, WARP};
use crate::analysis::device::uses::Home;
use crate::analysis::site::{Known, Memory};
use crate::evidence::Evidence;
use crate::ir::{Expr, Language, Procedure, Shape, Space, Storage, SymbolRef, Type};
use crate::solve::{Origin, Sym, size_of};

impl Evaluator<'_> {
    pub(super) fn bind_kernel(&mut self, kernel: &Procedure) {
        for parameter in &kernel.parameters {
            let key = self.key(parameter);
            self.home(parameter);
            if let Some(value) = self.outside.get(&key).cloned() {
                if let DeviceValue::Int(value) = &value {
                    self.trace.parameters.push((parameter.clone(), value.clone()));
                }
                self.variables.insert(key, value);
            }
        }
        // Automatic shared arrays are laid out in the order of their declarations.
        for local in kernel.locals.iter().filter(|local| local.space == Space::Shared) {
            self.home(local);
        }
    }

    /// A name in the call at hand, which a private copy may have taken over.
    pub(super) fn name(&self, symbol: &SymbolRef) -> VariableKey {
        let is_inherited = |frame: &&super::InlinedCall| {
            let Procedure { parameters, locals, span, .. } = &*frame.procedure;
            frame.is_nested
                && matches!(symbol.storage, Storage::Local | Storage::Parameter)
                && !span.contains(symbol.span)
                && !parameters.contains(symbol)
                && !locals.contains(symbol)
        };
        (self.depth() - self.frames.iter().rev().take_while(is_inherited).count(), symbol.id)
    }

    pub(super) fn key(&self, symbol: &SymbolRef) -> VariableKey {
        let name = self.name(symbol);
        let automatic =
            matches!(symbol.storage, Storage::Local | Storage::Parameter | Storage::Temporary);
        let depth = if automatic && symbol.space != Space::Shared { name.0 } else { 0 };
        self.aliases.get(&name).copied().unwrap_or((depth, symbol.id))
    }

    pub(super) fn slot(&self, symbol: &SymbolRef) -> Slot {
        Slot::whole(self.key(symbol))
    }

    /// Where a variable lives. The first question about it decides.
    pub(super) fn home(&mut self, symbol: &SymbolRef) -> Lvalue {
        let key = self.key(symbol);
        if let Some(home) = self.homes.get(&key) {
            return home.clone();
        }
        // A declaration whose bounds name the variable itself must not recurse for ever.
        let meanwhile = Lvalue::Elsewhere(self.unknown(Taint::unmodelled()));
        self.homes.insert(key, meanwhile);
        let home = if symbol.space == Space::Shared {
            self.shared(symbol)
        } else if self.comes_from_outside(symbol) {
            let home = self.silently(|machine| machine.inherit(symbol));
            self.copy_at(key, symbol, Home::Outside);
            home
        } else {
            self.local(symbol)
        };
        self.homes.insert(key, home.clone());
        home
    }

    fn comes_from_outside(&self, symbol: &SymbolRef) -> bool {
        match symbol.storage {
            Storage::Local | Storage::Temporary => {
                self.key(symbol).0 == 0 && self.trace.is_region()
            }
            _ => true,
        }
    }

    /// Gives a region's variable its place in the trace.
    pub(super) fn copy_at(&mut self, key: VariableKey, symbol: &SymbolRef, home: Home) {
        let Some(copy) = self.new_copy(symbol, home) else {
            self.copies.remove(&key);
            return;
        };
        self.copies.insert(key, copy);
        if let Some(value) = self.outside.remove(&key) {
            self.outside.insert(key, self.rooted(value, symbol, Some(copy)));
        }
    }

    fn own(&mut self, symbol: &SymbolRef, value: DeviceValue) -> Lvalue {
        let slot = self.slot(symbol);
        self.outside.insert(slot.key, value);
        Lvalue::Slot(slot)
    }

    pub(super) fn local(&mut self, symbol: &SymbolRef) -> Lvalue {
        let value = if symbol.ty.is_array() && !symbol.attributes.pointer {
            DeviceValue::view(self.declared(symbol, ObjectKind::Private))
        } else {
            // A nested procedure that is not followed may set it.
            let procedure = self.frames.last().map_or(&self.trace.procedure, |it| &it.procedure);
            let is_plain = symbol.ty.is_integral()
                && symbol.storage == Storage::Local
                && !symbol.attributes.overlaid;
            let origin =
                if is_plain && !procedure.has_nested { Source::Unset } else { Source::Unknown };
            let (key, taint) = (
                self.fresh_key(),
                Taint { origin, loops: self.trips.clone(), ..Taint::computed() },
            );
            DeviceValue::Lazy(Rc::new(Lazy {
                key,
                name: symbol.name.clone(),
                taint,
                ..Lazy::default()
            }))
        };
        self.own(symbol, value)
    }

    fn shared(&mut self, symbol: &SymbolRef) -> Lvalue {
        let view = if symbol.attributes.dynamic_shared {
            self.dynamic_shared(symbol)
        } else {
            self.declared(symbol, ObjectKind::Shared)
        };
        if symbol.ty.element().is_some() && !symbol.ty.is_pointer()
            || symbol.attributes.dynamic_shared
        {
            return self.own(symbol, DeviceValue::view(view));
        }
        Lvalue::Memory(view)
    }

    fn dynamic_shared(&mut self, symbol: &SymbolRef) -> DeviceView {
        let end = self.trace.launch().map(|launch| launch.shared_bytes.clone());
        let mut view = self.add_object(symbol, ObjectKind::DynamicShared, end);
        view.dims = self.declared_dims(&symbol.ty, false).unwrap_or_default();
        view.offset = self.shared_used.clone();
        if self.language == Language::Fortran
            && let Some(bytes) = self.size_of(&symbol.ty)
        {
            self.shared_used = &self.shared_used + &bytes;
        }
        view
    }

    /// The storage of a variable whose declaration gives its size.
    fn declared(&mut self, symbol: &SymbolRef, kind: ObjectKind) -> DeviceView {
        let end = self.size_of(&symbol.ty);
        let view = self.add_object(symbol, kind, end);
        DeviceView { dims: self.declared_dims(&symbol.ty, false).unwrap_or_default(), ..view }
    }

    pub(super) fn add_object(
        &mut self,
        symbol: &SymbolRef,
        kind: ObjectKind,
        end: Option<Sym>,
    ) -> DeviceView {
        self.trace.objects.push(TracedObject {
            name: symbol.name.clone(),
            symbol: symbol.clone(),
            kind,
            start: Some(0.into()),
            is_interior: false,
            has_own_shape: false,
            end,
            origin: Some((symbol.name.clone(), symbol.span)),
            evidence: Evidence::PROVEN,
        });
        let volatile = symbol.attributes.volatile;
        DeviceView { object: self.trace.objects.len() - 1, volatile, ..DeviceView::default() }
    }

    fn inherit(&mut self, symbol: &SymbolRef) -> Lvalue {
        let known = self.trace.site.as_ref().and_then(|site| site.value(symbol)).cloned();
        // A constant that is computed from others, which are not all known, is no size of its own.
        let is_number = symbol.storage == Storage::Constant && symbol.ty.is_integral();
        if let Some(value) = symbol.value.as_ref().filter(|_| is_number) {
            return Lvalue::Elsewhere(DeviceValue::Int(self.int(value)));
        }
        // Only a template that nothing has instantiated may have any arguments.
        let is_launched = self.trace.site.as_ref().is_some_and(|site| !site.host.generic);
        let is_bound = is_number
            && self.language == Language::C
            && !symbol.attributes.read_only
            && (self.depth() > 0 || is_launched || !self.trace.procedure.generic);
        let lazy = Lazy {
            key: key_of(symbol.id),
            name: symbol.name.clone(),
            symbol: Some(symbol.clone()),
            known: known.unwrap_or_default(),
            taint: Taint { computed: is_bound, ..Taint::default() },
        };
        if symbol.storage == Storage::Unresolved && symbol.name.eq_ignore_ascii_case("warpsize") {
            return Lvalue::Elsewhere(DeviceValue::Int(WARP.into()));
        }
        if symbol.storage == Storage::Unresolved && is_bound_in(&self.trace.procedure, symbol) {
            let size = self.as_int(&DeviceValue::Lazy(Rc::new(Lazy { symbol: None, ..lazy })));
            return self.own(symbol, DeviceValue::Int(size));
        }
        if symbol.ty.is_array() {
            let view = self.outside_array(symbol, &lazy);
            return self.own(symbol, DeviceValue::view(view));
        }
        let by_value = symbol.storage == Storage::Parameter && !symbol.attributes.by_reference;
        if by_value || self.trace.is_region() || symbol.storage == Storage::Constant {
            let known = match lazy.known {
                Known::Memory(memory) if !symbol.ty.is_pointer() && !by_value => {
                    memory.contents.clone()
                }
                known => known,
            };
            let symbol_if_parts = lazy.symbol.clone().filter(|it| !it.ty.is_number());
            let lazy = Lazy { known, symbol: symbol_if_parts, ..lazy };
            let value = self.coerce(DeviceValue::Lazy(Rc::new(lazy)), &symbol.ty);
            return self.own(symbol, value);
        }
        let contents = match lazy.known {
            Known::Memory(memory) if !symbol.ty.is_pointer() => memory.contents.clone(),
            known => known,
        };
        let mut view = self.declared(symbol, ObjectKind::Global);
        if symbol.storage == Storage::Parameter {
            self.trace.objects[view.object].end = None;
        }
        view.contents = Rc::new(contents);
        Lvalue::Memory(view)
    }

    fn outside_array(&mut self, symbol: &SymbolRef, lazy: &Lazy) -> DeviceView {
        let is_dummy = symbol.storage == Storage::Parameter;
        let is_fixed = size_of(&symbol.ty, &mut |_| None).is_some();
        if is_fixed && !is_dummy {
            return self.declared(symbol, ObjectKind::Global);
        }
        let mut view = self.pointed_to(lazy, symbol);
        view.volatile = symbol.attributes.volatile;
        // A region's declarations were evaluated on entry to the host procedure, not here.
        if self.trace.is_region() && !is_fixed {
            let open = is_dummy && symbol.ty.as_array().is_some_and(|a| a.shape == Shape::Explicit);
            view.dims.last_mut().into_iter().for_each(|last| last.open = open);
            return view;
        }
        let total = |dims: &[SymbolicAxis]| Sym::product(dims.iter().map(|dim| &dim.extent));
        let given = total(&view.dims).filter(|_| !view.dims.is_empty());
        let view = self.reshaped(view, symbol);
        let element = symbol.ty.element().and_then(|ty| self.size_of(ty));
        let object = &mut self.trace.objects[view.object];
        object.has_own_shape = given.is_some() && given != total(&view.dims);
        // A section or a pointer ends where it does, also inside a larger allocation.
        if let (Some(given), Some(element), Some(_)) = (given, element, &object.end)
            && is_packed(lazy)
        {
            object.end = Some(&given * &element);
        }
        view
    }

    /// The view that a dummy array has of its actual argument.
    pub(super) fn reshaped(&mut self, actual: DeviceView, dummy: &SymbolRef) -> DeviceView {
        let Some(array) = dummy.ty.as_array() else { return actual };
        let dims = match (array.shape, self.declared_dims(&dummy.ty, true)) {
            (Shape::Assumed, Some(mut dims)) => {
                let given = (actual.dims.len() == dims.len()).then_some(&actual.dims);
                for (at, dim) in dims.iter_mut().enumerate() {
                    let extent = given.and_then(|given| given[at].extent.clone());
                    let extent = extent.or_else(|| Some(self.extent_input(&actual, at)));
                    let own = SymbolicAxis::new(dim.lower.clone(), extent);
                    *dim = given.map_or(own.clone(), |given| SymbolicAxis {
                        stride: given[at].stride.clone(),
                        whole: given[at].whole,
                        ..own
                    });
                }
                dims
            }
            (Shape::Explicit | Shape::AssumedSize, Some(dims)) => {
                dims.into_iter().map(|dim| SymbolicAxis { whole: false, ..dim }).collect()
            }
            _ => actual.dims.clone(),
        };
        let path = actual.path.clone().and_then(|path| match self.language {
            Language::Fortran => path.reshaped(&dims),
            Language::C => Some(path),
        });
        DeviceView { dims, path, ..actual.decayed() }
    }

    /// Stands for an extent that the host did not give.
    pub(super) fn extent_input(&self, view: &DeviceView, dimension: usize) -> Sym {
        let name = format!("size({}, {})", self.trace.objects[view.object].name, dimension + 1);
        Sym::input(key_of(("extent", view.object, dimension)), name.into(), Origin::Caller)
    }

    /// The bounds that a Fortran declaration gives.
    pub(super) fn declared_dims(&mut self, ty: &Type, is_dummy: bool) -> Option<Vec<SymbolicAxis>> {
        let array = ty.as_array().filter(|_| self.language == Language::Fortran)?;
        let mut dims = Vec::new();
        for (at, dim) in array.dims.iter().enumerate() {
            let mut bound =
                |bound: &Option<Expr>| self.silently(|machine| Some(machine.int(bound.as_ref()?)));
            let lower = bound(&dim.lower)?;
            let open = is_dummy && at + 1 == array.dims.len();
            let extent = bound(&dim.upper).map(|upper| &(&upper - &lower) + 1);
            // Old codes declare `a(1)` for `a(*)`.
            let extent = extent.filter(|extent| !open || extent.as_constant() != Some(1));
            dims.push(SymbolicAxis { open, ..SymbolicAxis::new(lower, extent) });
        }
        Some(dims)
    }

    pub(super) fn size_of(&mut self, ty: &Type) -> Option<Sym> {
        self.silently(|machine| size_of(ty, &mut |leaf| Some(machine.int(leaf))))
    }

    /// The size of a type, or an input that stands for it.
    pub(super) fn stride_of(&mut self, ty: &Type) -> Sym {
        if let Some(size) = self.size_of(ty) {
            return size;
        }
        if let Some(array) = ty.as_array().filter(|array| array.shape == Shape::Explicit) {
            let mut size = self.stride_of(&array.element);
            for dim in &array.dims {
                if let (Some(lower), Some(upper)) = (&dim.lower, &dim.upper) {
                    size = &size * &self.silently(|it| &(&it.int(upper) - &it.int(lower)) + 1);
                }
            }
            return size;
        }
        let name = ty.as_record().map(|record| record.name.clone()).unwrap_or_default();
        Sym::input(key_of(("sizeof", name)), Default::default(), Origin::Computed)
    }

    /// The memory behind a pointer or an array that came from the host or was loaded.
    pub(super) fn pointed_to(&mut self, lazy: &Lazy, symbol: &SymbolRef) -> DeviceView {
        let memory = match &lazy.known {
            Known::Memory(memory) => Some(memory.as_ref()),
            _ => None,
        };
        let object = self.objects.get(&lazy.key).copied().unwrap_or_else(|| {
            self.trace.objects.push(outside_object(lazy, symbol, memory));
            self.trace.objects.len() - 1
        });
        self.objects.insert(lazy.key, object);
        if !lazy.taint.loops.is_empty() {
            self.pointers.insert(object, lazy.taint.clone());
        }
        let Some(memory) = memory else { return DeviceView { object, ..DeviceView::default() } };
        let dims =
            memory.dims.iter().map(|it| SymbolicAxis::new(it.lower.clone(), it.extent.clone()));
        let contents = Rc::new(memory.contents.clone());
        DeviceView { object, dims: dims.collect(), contents, ..DeviceView::default() }
    }

    pub(super) fn as_int(&mut self, value: &DeviceValue) -> Sym {
        match value {
            DeviceValue::Int(value) => value.clone(),
            DeviceValue::Lazy(lazy) => match &lazy.known {
                Known::Int(value) if !value.mentions(&|_| false) => value.clone(),
                _ => {
                    self.trace.unknowns.entry(lazy.key).or_insert_with(|| lazy.taint.clone());
                    Sym::input(lazy.key, lazy.name.clone(), Origin::Computed)
                }
            },
            DeviceValue::View(view) => {
                let taint = self.trace.taint(&view.offset);
                self.unknown_int(Taint { unmodelled: !taint.is_size(), ..taint })
            }
            DeviceValue::Address(_) | DeviceValue::Record(..) => {
                self.unknown_int(self.taint(value))
            }
        }
    }

    /// The value as a variable of this type holds it.
    pub(super) fn coerce(&mut self, value: DeviceValue, ty: &Type) -> DeviceValue {
        match (&value, ty) {
            (DeviceValue::Int(value), Type::Bool { .. }) => DeviceValue::Int(value.not().not()),
            (_, Type::Int { .. } | Type::Bool { .. }) => DeviceValue::Int(self.as_int(&value)),
            (DeviceValue::Int(_), Type::Real { .. } | Type::Complex { .. }) => {
                self.derived("real", &[value])
            }
            (DeviceValue::View(view), Type::Pointer(_)) => DeviceValue::view(view.decayed()),
            (DeviceValue::Lazy(lazy), Type::Pointer(_) | Type::Array(_)) => match &lazy.symbol {
                Some(symbol) => DeviceValue::view(self.pointed_to(lazy, symbol)),
                None => value,
            },
            _ => value,
        }
    }
}

/// A name whose declaration is not seen is an integer, and fixed, if it sizes an array of the kernel.
fn is_bound_in(kernel: &crate::ir::Procedure, symbol: &SymbolRef) -> bool {
    let arrays = kernel.parameters.iter().chain(&kernel.locals).filter_map(|it| it.ty.as_array());
    let mut bounds = arrays.flat_map(|it| &it.dims).flat_map(|it| it.lower.iter().chain(&it.upper));
    bounds.any(|bound| bound.any(|part| part.as_var() == Some(symbol)))
}

/// Whether the host's array has no gaps, so that its last element is its end.
fn is_packed(lazy: &Lazy) -> bool {
    let Known::Memory(memory) = &lazy.known else { return false };
    let next = |stride: Sym, dim: &crate::analysis::site::Bounds| {
        (dim.stride.as_ref() == Some(&stride)).then(|| Some(&stride * dim.extent.as_ref()?))?
    };
    memory.dims.iter().try_fold(1.into(), next).is_some_and(|all| all != 1.into())
}

fn outside_object(lazy: &Lazy, symbol: &SymbolRef, memory: Option<&Memory>) -> TracedObject {
    let before = memory.and_then(|memory| memory.offset.as_ref());
    let bytes = memory.and_then(|memory| memory.bytes.as_ref());
    TracedObject {
        name: lazy.name.clone(),
        symbol: symbol.clone(),
        kind: if lazy.taint.is_size() { ObjectKind::Global } else { ObjectKind::Private },
        // Without its allocation, a pointer may point into the middle of anything.
        start: before.filter(|_| bytes.is_some()).map(|before| -before),
        end: bytes.zip(before).map(|(bytes, before)| bytes - before),
        has_own_shape: false,
        is_interior: memory.is_some() && before.is_none_or(|before| *before != 0.into()),
        evidence: memory.map_or(Evidence::PROVEN, |memory| memory.evidence.clone()),
        origin: memory.and_then(|memory| {
            let name = if memory.name.is_empty() { &lazy.name } else { &memory.name };
            Some((name.clone(), memory.origin?))
        }),
    }
}
