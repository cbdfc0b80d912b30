//! Code that is not followed, which is given its worst effect on what is known.
//!
//! A quick look takes a routine of the project to reallocate nothing and, if it has no accelerator
//! code, to leave the copies of globals alone. A thorough one reads it, and what it calls, to see.

use super::access::AccessMode;
use super::guard::Guarded;
use super::invalidate::{Cells, Loss, Reach, UNFOLLOWED, UNMODELLED};
use super::object::{ObjectId, PartKey, Value, View};
use super::place::{declared_space, is_handle, names_handle};
use super::{Interpreter, Look};
use crate::analysis::effects::{PlaceSet, SideEffects};
use crate::evidence::Doubt;
use crate::ir::{
    Call, Expr, ExprKind, Intent, Language, Name, Space, Storage, SymbolId, SymbolRef, Target, Type,
};

/// What unfollowed code may have done to the globals that this run has not met yet.
#[derive(Default)]
pub struct Past {
    pub is_changed: bool,
    pub is_mapped: bool,
    /// The last callee whose source is not in the project.
    pub unseen: Option<UnseenCallee>,
    /// A quick look has passed over a callee that a thorough one would read.
    pub is_unread: bool,
}

#[derive(Clone)]
pub struct UnseenCallee(Name, crate::source::Span);

/// What a callee may do with one argument.
#[derive(Clone, Copy)]
pub struct Handling {
    pub by_reference: bool,
    pub is_read_only: bool,
    /// It may give a pointer or an allocatable other memory.
    pub may_rebind: bool,
    pub may_keep: bool,
    pub loss: Loss,
    pub cause: &'static str,
}

impl UnseenCallee {
    pub fn does_not(&self, act: &str) -> Doubt {
        Doubt::Assumption(
            format!("`{}`, whose source is not in the project, does not {act}", self.0),
            Some(self.1),
        )
    }
}

impl Interpreter<'_> {
    pub(super) fn skip_call(&mut self, call: &Call, drives_device: bool) {
        let is_defined = self.program.defines(call);
        let is_foreign = self.program.is_foreign(call);
        let is_read = is_defined && self.look != Look::Quick;
        let callee = is_read.then(|| self.program.callee(call)).flatten();
        let effects = callee.as_ref().map(|callee| self.summaries.effects(self.program, callee));
        self.past.is_unread |= is_defined;
        let is_hopeful = is_defined && self.look == Look::Quick;
        let interface = callee.or_else(|| {
            (call.language == Language::C).then(|| self.program.interface(call)).flatten()
        });
        let parameters: Vec<_> =
            interface.iter().flat_map(|it| call.bind(&it.parameters)).collect();
        for arg in &call.args {
            let is_given =
                |actual: &Option<&Expr>| actual.is_some_and(|it| std::ptr::eq(it, &arg.value));
            let parameter = parameters.iter().find(|(_, actual)| is_given(actual)).map(|it| it.0);
            let is_rebound = |it: &SymbolRef| {
                is_handle(it)
                    && effects.as_ref().is_none_or(|all| {
                        !all.is_complete
                            || all.rebound.variables.contains(&it.id)
                            || it.attributes.intent == Some(Intent::Out)
                    })
            };
            let handling = Handling {
                by_reference: call.language == Language::Fortran
                    || parameter
                        .map_or(may_be_reference(&arg.value), |it| it.attributes.by_reference),
                is_read_only: parameter.is_some_and(|it| it.attributes.intent == Some(Intent::In)),
                may_rebind: call.language == Language::C
                    || !is_hopeful && parameter.is_none_or(is_rebound),
                may_keep: true,
                loss: if drives_device || !is_defined { Loss::Presence } else { Loss::Freshness },
                cause: UNFOLLOWED,
            };
            let flags = self.unchanged_flags(&arg.value, effects.as_deref());
            self.hand_over(&arg.value, handling);
            flags.into_iter().for_each(|(cell, value)| self[cell].value = value);
        }
        if self.device.is_some() {
            return;
        }
        // A system library gets no stream, but any other code may wait for the device or ask for its error.
        if drives_device || !is_defined && !is_foreign {
            self.finish_work(None);
            self.launches.note_unfollowed();
            self.inert.note_new_memory();
            self.inert.note_results();
        }
        self.runtime.messages.clear();
        if is_foreign && !drives_device {
            return self.invalidate(Reach::Escaped, Loss::Freshness, UNFOLLOWED);
        }
        self.expose_globals_to(call, drives_device, is_hopeful, effects.as_deref());
    }

    fn expose_globals_to(
        &mut self,
        call: &Call,
        drives_device: bool,
        is_hopeful: bool,
        effects: Option<&SideEffects>,
    ) {
        let is_unseen = !drives_device && !self.program.defines(call);
        let unseen = if is_unseen {
            Some((call.name.clone(), call.span))
        } else {
            effects.and_then(|it| it.unseen.clone())
        };
        let unseen = unseen.map(|(name, at)| UnseenCallee(name, at));
        let is_read = is_hopeful || effects.is_some_and(|it| it.is_complete);
        let is_bounded = is_read && !drives_device && unseen.is_none();
        let loss = if drives_device { Loss::Presence } else { Loss::Freshness };
        self.invalidate(if is_bounded { Reach::Escaped } else { Reach::Exposed }, loss, UNFOLLOWED);
        self.past.is_changed = true;
        for (symbol, id) in self.variables_seen_by(call, is_hopeful) {
            let is_in = |places: fn(&SideEffects) -> &PlaceSet| {
                effects.is_some_and(|it| places(it).variables.contains(&symbol))
            };
            let is_local = !self[id].global;
            if is_in(|it| &it.changed) || is_local && !is_bounded {
                self.invalidate(Reach::From(id), loss, UNFOLLOWED);
            }
            if is_in(|it| &it.rebound) || self[id].assigned_here && !is_read && !is_unseen {
                self.overwrite(id, Cells::All);
            } else if is_in(|it| &it.changed) || is_local && self[id].assigned_here {
                self.overwrite(id, Cells::Numbers);
            }
        }
        for id in self.roots_in(Reach::Exposed) {
            if is_hopeful {
                (self[id].freshness.lost, self[id].freshness.written) = (Some(UNFOLLOWED), true);
            }
            if unseen.is_some() {
                self[id].seen_by.clone_from(&unseen);
            }
            if self[id].assigned_here || !self[id].global {
                self.overwrite(id, Cells::Numbers);
                self[id].assigned_here &= self.holds_pointer(id);
            }
        }
        self.past.unseen = unseen.or(self.past.unseen.take());
    }

    /// The locals that a contained procedure sees, and the globals unless a quick look assumes them unchanged.
    fn variables_seen_by(&self, call: &Call, is_hopeful: bool) -> Vec<(SymbolId, ObjectId)> {
        let may_be_contained = !matches!(call.target, Target::External { .. });
        let host =
            self.frames.last().filter(|frame| may_be_contained && frame.procedure.has_nested);
        let scopes = host
            .map(|frame| &frame.variables)
            .into_iter()
            .chain((!is_hopeful).then_some(&self.globals));
        scopes.flatten().map(|(symbol, view)| (*symbol, view.object)).collect()
    }

    /// The logical members of a record argument that the callee is not seen to set. They keep their values:
    ///
    /// ```text
    /// if (opt%gpu) call upload(a)
    /// call report(opt)
    /// if (opt%gpu) call kernel(a)    ! must take the same side as the first test
    /// ```
    fn unchanged_flags(
        &mut self,
        argument: &Expr,
        effects: Option<&SideEffects>,
    ) -> Vec<(ObjectId, Guarded<Value>)> {
        let record = argument.ty.as_record().filter(|_| self.language() == Language::Fortran);
        let Some(record) = record.filter(|_| argument.is_place()) else { return Vec::new() };
        let whole = self.quietly(|machine| machine.place(argument)).object;
        let is_flag = |name: &Name| {
            record.fields.iter().any(|it| it.name == *name && matches!(it.ty, Type::Bool { .. }))
                && effects.is_none_or(|it| !it.changed.fields.contains(name))
        };
        let is_input =
            |value: &Value| matches!(value, Value::Int(it) if it.as_constant().is_none());
        let is_kept = |cell: &&ObjectId| {
            self[**cell].value.values().any(is_input)
                && matches!(self.key(**cell), Some(PartKey::Field(name)) if is_flag(name))
        };
        self[whole].parts.iter().filter(is_kept).map(|&it| (it, self[it].value.clone())).collect()
    }

    /// An argument goes to code that may read it, write it, or keep it.
    pub(super) fn hand_over(&mut self, expr: &Expr, handling: Handling) {
        let is_fixed = expr.root().is_some_and(|root| {
            root.storage == Storage::Constant
                || root.attributes.intent == Some(Intent::In) && !root.ty.is_pointer()
        });
        let is_shared = handling.by_reference && expr.is_place();
        let view = if is_shared {
            if names_handle(expr) { self.holder(expr) } else { self.place(expr) }
        } else {
            match self.eval(expr) {
                Value::Pointer(view) => view,
                Value::Parts(record) => View::whole(record),
                _ => return,
            }
        };
        let reached = self.reachable(view.object);
        if self.device.is_some() {
            for (at, id) in reached.iter().enumerate() {
                self.touch(
                    &if at == 0 { view.clone() } else { View::whole(*id) },
                    expr,
                    AccessMode::Unknown,
                );
            }
        } else {
            self.invalidate(Reach::From(view.object), handling.loss, handling.cause);
            if handling.may_keep && self.can_be_kept(expr) {
                self.escape(Reach::From(view.object));
            }
            let is_device_memory =
                |id: &ObjectId| self[*id].space.is_some_and(|space| space != Space::Host);
            if self.is_device_address(&view)
                || handling.loss >= Loss::Presence && reached.iter().any(is_device_memory)
            {
                self.finish_work(None);
            }
        }
        if handling.is_read_only {
            return;
        }
        reached.into_iter().skip(1).for_each(|id| self.overwrite(id, Cells::Numbers));
        if is_fixed {
            return;
        }
        let is_handle = names_handle(expr)
            || matches!(&expr.kind, ExprKind::AddressOf(inner) if names_handle(inner));
        let keeps_memory = match is_handle {
            true => !handling.may_rebind,
            false => expr.ty.element().unwrap_or(&expr.ty).is_number(),
        };
        let has_target = matches!(self.current(view.object), Value::Pointer(_));
        self.overwrite(
            view.object,
            if keeps_memory && (has_target || !is_handle) { Cells::Numbers } else { Cells::All },
        );
        self.loops.assigned.push(view.object);
    }

    /// Fortran lets a callee keep only a target. Numbers and flags are passed to be set, not kept.
    fn can_be_kept(&self, argument: &Expr) -> bool {
        match self.language() {
            Language::Fortran => {
                argument.ty.is_pointer()
                    || argument
                        .root()
                        .is_some_and(|root| root.attributes.target || root.attributes.pointer)
            }
            Language::C => {
                !matches!(&argument.without_casts().kind, ExprKind::AddressOf(inner) if inner.as_var().is_some() && !inner.ty.is_array())
                    && !argument.ty.is_number()
            }
        }
    }

    /// Code that is not understood has whatever `expr` names.
    pub(super) fn use_opaquely(&mut self, expr: &Expr) {
        let view = match expr.is_place() {
            true => self.holder(expr),
            false => match self.eval(expr) {
                Value::Pointer(view) => view,
                _ => return,
            },
        };
        if expr.is_place() {
            self.access(&view, expr, AccessMode::Unknown);
        }
        self.invalidate(Reach::From(view.object), Loss::Identity, UNMODELLED);
        let is_fixed =
            |root: &SymbolRef| root.attributes.read_only || root.storage == Storage::Constant;
        if !(expr.is_place() && expr.root().is_some_and(is_fixed)) {
            self.overwrite(view.object, Cells::All);
        }
    }
}

/// With no prototype in sight. The host can hand on a device variable only by reference.
pub fn may_be_reference(argument: &Expr) -> bool {
    let is_plain = argument.ty.is_number() || argument.ty.is_pointer();
    !is_plain || argument.ty.is_number() && declared_space(argument) != Space::Host
}
