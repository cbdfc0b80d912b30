//! Calls that are not followed, which are given their worst effect on what is known.

use smol_str::StrExt;

use super::Machine;
use super::access::Access;
use super::guard::Guarded;
use super::mapping::Presence;
use super::object::{Key, Object, ObjectId, Value, View};
use super::place::{declared_space, names_handle};
use crate::analysis::library::{Effect, effect};
use crate::ir::{
    Call, Expr, Intent, Language, Name, Space, Stmt, StmtKind, Storage, Target, Type, walk_stmts,
};

impl Machine<'_> {
    /// Whether the callee is an error handler that never returns. Only likely names are parsed to see.
    pub(super) fn ends_program(&mut self, call: &Call, depth: usize) -> bool {
        const HINTS: [&str; 8] = ["err", "abor", "stop", "fatal", "die", "exit", "finish", "quit"];
        let name = call.name.to_ascii_lowercase_smolstr();
        let is_likely = depth > 0 && HINTS.iter().any(|hint| name.contains(hint));
        let Some(callee) = is_likely.then(|| self.program.callee(call)).flatten() else {
            return false;
        };
        if let Some(known) = self.handlers.get(&callee.id) {
            return *known;
        }
        let ends = self.surely_stops(&callee.body, depth - 1);
        self.handlers.insert(callee.id, ends);
        ends
    }

    fn surely_stops(&mut self, body: &[Stmt], depth: usize) -> bool {
        for stmt in body {
            let mut may_skip = false;
            walk_stmts(std::slice::from_ref(stmt), &mut |inner| {
                may_skip |= matches!(
                    inner.kind,
                    StmtKind::Return(_) | StmtKind::Goto(_) | StmtKind::Opaque { .. }
                );
            });
            let mut ends =
                |call: &Call| effect(call) == Some(Effect::Exit) || self.ends_program(call, depth);
            match &stmt.kind {
                _ if may_skip => return false,
                StmtKind::Stop => return true,
                StmtKind::Evaluate(expr) if expr.as_call().is_some_and(&mut ends) => return true,
                _ => {}
            }
        }
        false
    }

    pub(super) fn skip_call(&mut self, call: &Call, drives_device: bool) {
        let interface =
            (call.language == Language::C).then(|| self.program.interface(call)).flatten();
        for (at, arg) in call.args.iter().enumerate() {
            let parameter = interface.as_ref().and_then(|interface| interface.parameters.get(at));
            let read_only =
                parameter.is_some_and(|parameter| parameter.attributes.intent == Some(Intent::In));
            let by_reference = call.language == Language::Fortran
                || parameter.map_or(may_be_reference(&arg.value), |p| p.attributes.by_reference);
            let settings = self.settings_in(&arg.value);
            self.hand_over(&arg.value, by_reference, read_only, drives_device);
            settings.into_iter().for_each(|(cell, value)| self[cell].value = value);
        }
        if self.device.is_some() || matches!(call.target, Target::Intrinsic) {
            return;
        }
        if drives_device {
            self.finish_work(None);
            self.launches_checked();
        }
        let in_project = effect(call).is_none()
            && (call.language == Language::Fortran
                || interface.is_some()
                || matches!(call.target, Target::Unknown));
        if in_project && call.qualifier.as_deref().is_none_or(|scope| !scope.starts_with("std")) {
            self.forget_globals(drives_device, !matches!(call.target, Target::External { .. }));
        }
    }

    /// The flags of a Fortran record that this run has only read. A callee seldom changes them, and
    /// to forget one would let two tests of it disagree, on a path that no run takes.
    fn settings_in(&mut self, argument: &Expr) -> Vec<(ObjectId, Guarded<Value>)> {
        let record = argument.ty.as_record().filter(|_| self.language() == Language::Fortran);
        let Some(record) = record.filter(|_| argument.is_place()) else { return Vec::new() };
        let whole = self.quietly(|machine| machine.place(argument)).object;
        let is_flag = |name: &Name| {
            record.fields.iter().any(|it| it.name == *name && matches!(it.ty, Type::Bool { .. }))
        };
        let is_input =
            |value: &Value| matches!(value, Value::Int(it) if it.as_constant().is_none());
        let is_setting = |cell: &&ObjectId| {
            self[**cell].value.values().any(is_input)
                && matches!(self.key(**cell), Some(Key::Field(name)) if is_flag(name))
        };
        self[whole]
            .parts
            .iter()
            .filter(is_setting)
            .map(|&it| (it, self[it].value.clone()))
            .collect()
    }

    /// An argument goes to code that may read it, write it, or keep it.
    pub(super) fn hand_over(
        &mut self,
        expr: &Expr,
        by_reference: bool,
        read_only: bool,
        drives_device: bool,
    ) {
        let is_fixed = expr.root().is_some_and(|root| {
            root.storage == Storage::Constant
                || root.attributes.intent == Some(Intent::In) && !root.ty.is_pointer()
        });
        let view = if by_reference && expr.is_place() {
            if names_handle(expr) { self.holder(expr) } else { self.place(expr) }
        } else {
            match self.eval(expr) {
                Value::Pointer(view) => view,
                Value::Parts(record) => View::whole(record),
                _ => return,
            }
        };
        let for_device = drives_device || self.is_device_address(&view);
        for (at, id) in self.reachable(view.object).into_iter().enumerate() {
            if self.device.is_some() {
                self.touch(
                    &if at == 0 { view.clone() } else { View::whole(id) },
                    expr,
                    Access::Unknown,
                );
            } else if drives_device {
                self.forget_mapping(id);
            } else {
                self.forget_copies(id);
            }
            if at > 0 && !read_only {
                self.forget_numbers(id);
            }
        }
        if for_device && self.device.is_none() {
            self.finish_work(None);
        }
        if read_only || is_fixed {
            return;
        }
        // A Fortran callee rarely reallocates; if it does, the sizes known here would be wrong.
        let keeps_target = self.language() == Language::Fortran
            && matches!(self.current(view.object), Value::Pointer(_));
        let is_number = expr.ty.is_number()
            || expr.ty.element().is_some_and(Type::is_number)
                && !names_handle(expr)
                && !self.holds_handle(expr);
        if is_number || keeps_target {
            self.forget_numbers(view.object);
        } else {
            self.forget_contents(view.object, true);
        }
        self.assigned.push(view.object);
    }

    fn holds_handle(&self, expr: &Expr) -> bool {
        matches!(&expr.kind, crate::ir::ExprKind::AddressOf(inner) if names_handle(inner))
    }

    fn forget_globals(&mut self, drives_device: bool, may_be_nested: bool) {
        self.globals_changed = true;
        self.globals_mapped |= drives_device;
        let nested_sees_locals =
            may_be_nested && self.frames.last().is_some_and(|frame| frame.procedure.has_nested);
        let exposed = |object: &&Object| object.global || (nested_sees_locals && !object.untracked);
        let is_known = |object: &&Object| {
            let is_settled = |state: &Presence| {
                matches!(state, Presence::Unknown)
                    || matches!(state, Presence::Present(mapped) if mapped.held && mapped.structured > 0)
            };
            object.assigned_here
                || !object.marks.is_empty()
                || !object.written
                || (drives_device && !object.presence.values().all(is_settled))
        };
        let roots = self.objects.iter().filter(|object| object.parent.is_none());
        for id in
            roots.filter(exposed).filter(is_known).map(|object| object.root).collect::<Vec<_>>()
        {
            if drives_device {
                self.forget_mapping(id);
            } else {
                self.forget_copies(id);
            }
            if self[id].assigned_here {
                self[id].assigned_here = false;
                self.forget_contents(id, false);
            }
        }
    }

    pub(super) fn forget_everything(&mut self) {
        self.globals_mapped = true;
        self.finish_work(None);
        for at in 0..self.objects.len() {
            if self.objects[at].parent.is_none() && !self.objects[at].untracked {
                self.forget_mapping(ObjectId(at as u32));
                self.cure_all(ObjectId(at as u32), super::marks::FREED);
            }
        }
    }
}

/// With no prototype in sight. The host can hand on a device variable only by reference.
fn may_be_reference(argument: &Expr) -> bool {
    let is_plain = argument.ty.is_number() || argument.ty.is_pointer();
    !is_plain || argument.ty.is_number() && declared_space(argument) != Space::Host
}
