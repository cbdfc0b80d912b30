//! Allocation, release and the end of a scope.

use super::extent::{Coverage, Offset};
use super::invalidate::{BY_COMPILER, Loss, REPORTED, Reach};
use super::mapping::{ClauseItem, Counter, Presence};
use super::marks::{FREED, MarkKind};
use super::object::{Lifetime, ObjectId, UNKNOWN, Value, View};
use super::place::{declared_space, last_symbol, names_handle};
use super::{
    Absence, Defect, DefectKind, Interpreter, LifetimeEnding, Question, Subject, UnsetCopy,
};
use crate::ir::{Allocate, Call, Expr, Language, Name, ProcedureKind, Space};
use crate::models::Signature;
use crate::solve::Sym;
use crate::source::Span;

impl Interpreter<'_> {
    pub(super) fn allocation(&mut self, space: Space, bytes: Option<Sym>, at: Span) -> ObjectId {
        self.inert.note_new_memory();
        let id = self.new_object(Name::default(), Lifetime::Heap, Some(space), UNKNOWN);
        self[id].bytes = bytes;
        self[id].origin = Some(at);
        self[id].device_local = self.device.is_some();
        self.start_unset(id, at);
        id
    }

    pub(super) fn start_unset(&mut self, id: ObjectId, at: Span) {
        if self[id].space == Some(Space::Device) {
            self.mark(id, MarkKind::DeviceUnset(UnsetCopy::Allocation), Coverage::Whole, at);
        }
    }

    /// Stores new memory through the parameter `pointer`, or else returns it.
    pub(super) fn allocating_call(
        &mut self,
        signature: &Signature,
        call: &Call,
        space: Space,
        at: Span,
    ) -> Option<Value> {
        let slot = signature.argument(call, "pointer");
        let mut factors =
            ["count", "size"].into_iter().filter_map(|name| signature.argument(call, name));
        let mut bytes = factors.next().and_then(|first| {
            factors.fold(self.eval(first).int(), |product, next| {
                Some(&product? * &self.eval(next).int()?)
            })
        });
        self.use_arguments(signature, call, &["pointer", "count", "size"]);
        if let Some(array) =
            slot.filter(|slot| slot.ty.is_array() && call.language == Language::Fortran)
        {
            bytes = bytes.map(|count| &count * &self.element_size(&array.ty));
        }
        let id = self.allocation(space, bytes, at);
        self.pad_rows(id, signature, call);
        self[id].freshness.written =
            signature.has_parameter("count") || signature.has_parameter("old");
        let memory = Value::Pointer(View::whole(id));
        let Some(slot) = slot else { return Some(memory) };
        self.check_releases(super::clause::pointer_behind(slot), id);
        self.store_through(slot, memory);
        None
    }

    pub(super) fn allocate(&mut self, allocate: &Allocate, at: Span) {
        let target = &allocate.target;
        let source = allocate
            .source
            .as_ref()
            .filter(|source| source.is_place())
            .map(|source| self.place(source));
        if let Some(source) = &source {
            self.invalidate(source.object, Loss::Freshness, BY_COMPILER);
        }
        let holder = self.holder(target);
        let cell = self.cell(&holder);
        if let Value::Pointer(old) = self.current(cell) {
            self.check_mapped_early(&Subject::new(old, target), at);
        }
        let name = last_symbol(target).map(|symbol| symbol.name.clone()).unwrap_or_default();
        let dims = match (&source, target.ty.as_array()) {
            _ if !allocate.dims.is_empty() => Some(self.packed_dims(&allocate.dims, &name)),
            (Some(source), _)
                if source.offset == Offset::Zero && source.dims().len() == target.ty.rank() =>
            {
                source.dims.clone()
            }
            (_, Some(array)) => Some(self.packed_dims(&array.dims, &name)),
            _ => None,
        };
        let id = self.allocation(declared_space(target), None, target.span);
        let view = View { dims, ..View::whole(id) };
        let count = if target.ty.is_array() { view.elements() } else { Some(1.into()) };
        self[id].bytes = count.map(|count| &count * &self.element_size(&target.ty));
        self[id].name = name;
        self[id].is_row = last_symbol(target).is_none();
        if self.language() == Language::C
            && target.root().is_some_and(|root| root.attributes.by_reference)
        {
            self[id].space = None;
        }
        if allocate.initialised || self.language() == Language::C {
            self[id].freshness.written = true;
            self.clear_marks(id, super::marks::CONTENTS);
        }
        if let Some(symbol) = last_symbol(target) {
            self.apply_declare(id, symbol);
        }
        self.root_mut(cell).assigned_here = true;
        self.set(cell, Value::Pointer(view));
    }

    /// An allocatable that is mapped when it is allocated had no memory when it was mapped.
    fn check_mapped_early(&mut self, subject: &Subject, at: Span) {
        let id = subject.view.object;
        let is_allocatable =
            last_symbol(subject.expr).is_some_and(|symbol| symbol.attributes.allocatable);
        let unseen =
            self.root(id).lifetime == Lifetime::Unseen && self.language() == Language::Fortran;
        if let Some(mapped) =
            self.mapping(id).filter(|mapped| mapped.dynamic > 0 && is_allocatable && unseen)
            && self.is_present(id)
        {
            let defect =
                self.defect(DefectKind::NotPresent(Absence::MappedBeforeAllocation), subject);
            self.report(Defect {
                span: mapped.at,
                origin: None,
                ..defect.caused_by(at).assuming("it had no memory when it was mapped")
            });
        }
    }

    /// Assignment to a whole allocatable or vector gives it memory if it has none.
    pub(super) fn reshape_on_assignment(&mut self, target: &Expr, value: &Expr) {
        let holder = self.holder(target);
        let cell = self.cell(&holder);
        let may_resize = value.ty.is_array()
            && last_symbol(target).is_none_or(|symbol| symbol.attributes.allocatable);
        let old = self.current(cell);
        let is_resized = may_resize
            && self.language() == Language::Fortran
            && self.device.is_none()
            && declared_space(target) == Space::Host
            && old.clone().view().is_some_and(|old| self.is_resized(target, &old, value));
        if is_resized {
            self.deallocate(target);
        }
        if is_resized || may_resize && (self.language() == Language::C || old == Value::Null) {
            let source = Some(value.clone());
            self.allocate(
                &Allocate { target: target.clone(), dims: Vec::new(), source, initialised: true },
                target.span,
            );
        }
    }

    fn is_resized(&mut self, target: &Expr, old: &View, value: &Expr) -> bool {
        let new = value.is_place().then(|| self.quietly(|machine| machine.place(value)).elements());
        let differ = |(old, new): (Sym, Sym)| {
            (&new - &old).as_constant().is_some_and(|it| it != 0)
                || super::extent::exceeds(&new, &old)
        };
        target.is_appended_to_by(value) || old.elements().zip(new.flatten()).is_some_and(differ)
    }

    /// `move_alloc` frees what `to` has. The memory of `from` keeps its mapping under the new name.
    pub(super) fn move_allocation(&mut self, from: &Expr, to: &Expr) {
        let is_declared = |it: &Expr| it.root().is_some_and(|it| it.declared.is_some());
        if [from, to].into_iter().any(|it| !names_handle(it) || is_declared(it)) {
            return [from, to].into_iter().for_each(|it| self.use_opaquely(it));
        }
        let [source, target] = [from, to].map(|it| self.holder(it));
        let memory = self.load_pointer(&source, from);
        self.deallocate(to);
        for (holder, value) in [(target, memory), (source, Value::Null)] {
            let cell = self.cell(&holder);
            self.root_mut(cell).assigned_here = true;
            self.set(cell, value);
        }
    }

    pub(super) fn deallocate(&mut self, target: &Expr) {
        if !names_handle(target) {
            let Value::Pointer(view) = self.eval(target) else { return };
            return self.release(&Subject::new(view, target), Some((Space::Host, "delete".into())));
        }
        let holder = self.holder(target);
        if let Value::Pointer(view) = self.load_pointer(&holder, target) {
            self.release(&Subject::new(view, target), None);
        }
        let cell = self.cell(&holder);
        self.root_mut(cell).assigned_here = true;
        self.set(cell, Value::Null);
    }

    /// With no `space`, the call releases whatever the GPU's runtime has allocated.
    pub(super) fn free_call(&mut self, call: &Call, pointer: &Expr, space: Option<Space>) {
        if let Some(view) = self.address_of(pointer) {
            let own = self
                .root(view.object)
                .space
                .filter(|own| *own == Space::Pinned && !self.root(view.object).registered);
            let by = (call.language == Language::C)
                .then(|| (space.or(own).unwrap_or(Space::Device), call.name.clone()));
            self.release(&Subject::new(view, pointer), by);
        }
    }

    /// The runtime's allocations end with its context. Which of several GPUs holds one is not known.
    pub(super) fn reset_device(&mut self, at: Span) {
        self.invalidate(Reach::Everything, Loss::Presence, "the device was reset");
        if self.runtime.selections > 1
            || !self.loops.repeated.is_empty() && self.runtime.selections > 0
        {
            return;
        }
        self.runtime.resets.push(at);
        for id in self.roots_in(Reach::Everything) {
            let object = &self[id];
            if object.lifetime == Lifetime::Heap
                && matches!(object.space, Some(Space::Device | Space::Managed))
            {
                self.mark(id, MarkKind::Freed, Coverage::Whole, at);
            }
        }
    }

    /// `by` is the space that the releasing call is for, and its name.
    fn release(&mut self, subject: &Subject, by: Option<(Space, Name)>) {
        let id = self[subject.view.object].root;
        if self.device.is_some() || subject.view.mapped {
            return;
        }
        let space = self[id].space.or(by.as_ref().map(|(space, _)| *space));
        if let Some(((wanted, by), space)) = by.zip(self[id].space) {
            let registered = space == Space::Pinned && wanted == Space::Host && self[id].registered;
            let fits =
                wanted == space || registered || (wanted, space) == (Space::Device, Space::Managed);
            if !fits {
                self.report(self.defect(DefectKind::WrongRelease { space, by }, subject));
                return self.invalidate(id, Loss::Identity, REPORTED);
            }
            self.answer(Question::HostAccess, subject.span, None);
        }
        // Releasing what a reset has taken only returns an error.
        if let Some(hit) = self.meet(id, &Coverage::Whole, &FREED).filter(|hit| {
            hit.is_on_all_paths
                && !self.runtime.resets.contains(&hit.mark.cause)
                && !self.has_failed(hit.mark.cause)
        }) {
            let defect = self.defect(DefectKind::UseAfterFree { again: true }, subject);
            self.report(defect.met(&hit));
        }
        let earlier = self.trace.defects.len();
        self.check_unmapped(subject, LifetimeEnding::Freed);
        if self.loops.repeated.is_empty() && self.loops.sweep.is_none() {
            self.inert.note_freed(earlier..self.trace.defects.len(), id);
        }
        self.clear_marks(id, super::marks::CONTENTS);
        if space.is_some_and(|space| space != Space::Host) {
            self.mark(id, MarkKind::Freed, Coverage::Whole, subject.span);
        }
    }

    /// Whether a release at this place is known to have returned an error.
    fn has_failed(&mut self, pointer: Span) -> bool {
        self.runtime.releases.iter().filter(|(at, _)| *at == pointer).any(|(_, status)| {
            let failed = self.guards.of(status);
            self.guards.within(self.path, failed)
        })
    }

    fn check_unmapped(&mut self, subject: &Subject, ending: LifetimeEnding) {
        let id = subject.view.object;
        let entered = |state: &(_, Presence)| matches!(&state.1, Presence::Present(mapped) if mapped.dynamic > 0);
        let states = self.states(id);
        if let Some(mapped) = self.mapping(id).filter(|_| states.iter().all(entered)) {
            self.drop_suspicions(id);
            let defect = self.defect(DefectKind::StillMapped(ending), subject);
            let (span, cause) = if ending == LifetimeEnding::OutOfScope {
                (mapped.at, subject.span)
            } else {
                (subject.span, mapped.at)
            };
            self.report(Defect {
                span,
                ..defect
                    .caused_by(cause)
                    .assuming("its address is used again while the stale mapping lasts")
            });
        }
    }

    /// Ends the innermost call: its `declare` regions close, and its variables must be unmapped.
    pub(super) fn end_scope(&mut self) {
        let Some(frame) = self.frames.last_mut().filter(|frame| !frame.on_device) else { return };
        let (procedure, declared) = (frame.procedure.clone(), std::mem::take(&mut frame.declared));
        if self.path == super::guard::NEVER {
            return;
        }
        for held in declared.iter().rev() {
            let subject = Subject::new(held.view.clone(), &held.expr);
            self.exit(
                &ClauseItem {
                    action: held.action,
                    word: held.word,
                    subject,
                    extent: held.extent.clone(),
                },
                Counter::Structured,
            );
        }
        if procedure.kind == ProcedureKind::Main {
            return;
        }
        let owned = self
            .frames
            .last_mut()
            .map(|frame| std::mem::take(&mut frame.owned))
            .unwrap_or_default();
        for (symbol, variable) in owned {
            let is_released = symbol.attributes.allocatable;
            let id = match self.current(variable) {
                Value::Pointer(view) if is_released => view.object,
                _ => variable,
            };
            if self[id].entry.presence.values().any(|state| matches!(state, Presence::Present(_))) {
                let name = Expr::var(&symbol, symbol.span);
                self.check_unmapped(
                    &Subject::new(View::whole(id), &name),
                    LifetimeEnding::OutOfScope,
                );
            }
        }
    }
}
