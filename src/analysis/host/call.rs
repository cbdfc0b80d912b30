//! Calls: followed into the callee where that can matter, and otherwise given their worst effect.

use std::sync::Arc;

use smol_str::StrExt;

use super::access::Access;
use super::extent::has_gaps;
use super::mapping::Presence;
use super::place::{declared_space, is_handle, names_handle};
use super::store::{Lifetime, Object, ObjectId, UNKNOWN, Value, View};
use super::{Consumer, DefectKind, Frame, MOST_STEPS, Machine, Subject};
use crate::analysis::library::{Effect, effect};
use crate::analysis::symbolic::constant;
use crate::ir::{
    Call, Expr, Intent, Language, Procedure, ProcedureKind, Shape, Side, Space, StmtKind, Storage,
    SymbolRef, Target, Type, walk_stmts,
};
use crate::source::Span;

const MOST_DEPTH: usize = 7;
const LARGE_PROJECT_UNITS: usize = 5_000;
/// Any other entry has callers that see more, so it spends less on its callees. C has more and
/// smaller wrappers than Fortran, and gets ten times this.
const STEPS_BELOW_MAIN: usize = 400;

/// An actual argument, ready to be bound.
pub enum Argument {
    Missing,
    /// The caller's own storage.
    Shared(View),
    /// A cell that holds a copy of the value.
    Copied(ObjectId),
}

impl Argument {
    pub fn as_seen_by_host(&self) -> Option<View> {
        match self {
            Argument::Missing => None,
            Argument::Shared(view) => Some(view.clone()),
            Argument::Copied(cell) => Some(View::whole(*cell)),
        }
    }
}

impl Machine<'_> {
    pub(super) fn call(&mut self, call: &Call, expr: &Expr) -> Value {
        if let Some(effect) = effect(call) {
            return self.library(effect, call, expr);
        }
        let drives_device = self.drives_device_itself(call);
        let followed = self.can_descend()
            && self.quiet == 0
            && (drives_device || self.is_worth_following(call, expr));
        let callee = followed.then(|| self.program.callee(call)).flatten().filter(|callee| {
            let runs_here = self.device.is_some() || matches!(callee.side, Side::Host | Side::Both);
            runs_here
                && callee.kind == ProcedureKind::Routine
                && self.frames.iter().all(|frame| frame.procedure.id != callee.id)
        });
        match callee {
            Some(callee)
                if !callee.elemental || call.args.iter().all(|arg| !arg.value.ty.is_array()) =>
            {
                self.check_device_dummies(call, &callee);
                let arguments = self.evaluate_arguments(call, &callee);
                self.run_call(callee, arguments, call.span)
            }
            _ if self.quiet > 0 => UNKNOWN,
            _ if self.ends_program(call, MOST_DEPTH) => {
                self.stop();
                UNKNOWN
            }
            _ => {
                self.skip_call(call, drives_device);
                UNKNOWN
            }
        }
    }

    /// Whether the callee is an error handler that never returns. Only likely names are parsed to see.
    fn ends_program(&self, call: &Call, depth: usize) -> bool {
        const HINTS: [&str; 8] = ["err", "abor", "stop", "fatal", "die", "exit", "finish", "quit"];
        let name = call.name.to_ascii_lowercase_smolstr();
        let is_likely = depth > 0 && HINTS.iter().any(|hint| name.contains(hint));
        let Some(callee) = is_likely.then(|| self.program.callee(call)).flatten() else {
            return false;
        };
        for stmt in &callee.body {
            let mut may_skip = false;
            walk_stmts(std::slice::from_ref(stmt), &mut |inner| {
                may_skip |= matches!(
                    inner.kind,
                    StmtKind::Return(_) | StmtKind::Goto(_) | StmtKind::Opaque { .. }
                );
            });
            let ends = |call: &Call| {
                effect(call) == Some(Effect::Exit) || self.ends_program(call, depth / 2)
            };
            match &stmt.kind {
                _ if may_skip => return false,
                StmtKind::Stop => return true,
                StmtKind::Evaluate(expr) if expr.as_call().is_some_and(ends) => return true,
                _ => {}
            }
        }
        false
    }

    fn drives_device_itself(&self, call: &Call) -> bool {
        const LIBRARIES: [&str; 5] = ["cu", "nccl", "nv", "npp", "magma"];
        let name = call.name.as_str();
        let from_library = !matches!(call.target, Target::Defined(_))
            && (LIBRARIES.iter().any(|prefix| name.starts_with(prefix))
                || matches!(call.qualifier.as_deref(), Some("thrust" | "cub")));
        let undecided = matches!(call.target, Target::Unknown) && call.qualifier.is_none();
        from_library || undecided || self.program.may_use_accelerator(call)
    }

    /// In a large project each callee costs a parse, and most are entries of their own.
    fn is_large_project(&self) -> bool {
        self.program.index.unit_ids().size_hint().0 > LARGE_PROJECT_UNITS
    }

    pub(super) fn can_descend(&self) -> bool {
        let is_large = self.is_large_project();
        let budget = match (self.from_main, self.language()) {
            (true, Language::Fortran) if is_large => 5 * STEPS_BELOW_MAIN,
            (false, Language::Fortran) if is_large => STEPS_BELOW_MAIN / 4,
            (true, _) => MOST_STEPS / 2,
            (false, Language::Fortran) => STEPS_BELOW_MAIN,
            (false, Language::C) => 10 * STEPS_BELOW_MAIN,
        };
        let budget = if !self.from_main && self.guards.is_tangled() { 0 } else { budget };
        let is_own_device_code =
            self.frames.len() == self.device_depth.max(1) && self.steps < MOST_STEPS / 2;

        self.frames.len() < MOST_DEPTH
            && (self.steps < budget || (is_own_device_code && self.device.is_some()))
    }

    /// Whether a callee with no accelerator code can change or reveal anything that is tracked.
    fn is_worth_following(&mut self, call: &Call, expr: &Expr) -> bool {
        if self.device.is_some()
            || (call.language == Language::C && matches!(call.target, Target::Defined(_)))
        {
            return true;
        }
        if call.language == Language::C {
            return self.from_main
                || expr.ty.is_pointer()
                || call.args.iter().any(|arg| !arg.value.ty.is_number());
        }
        if self.from_main && !self.is_large_project() {
            return true;
        }
        let roots: Vec<_> = call
            .args
            .iter()
            .filter_map(|arg| arg.value.root())
            .filter(|root| !root.ty.is_number())
            .collect();
        roots.into_iter().any(|root| {
            let variable = self.variable(root).object;
            self.reachable(variable).into_iter().any(|id| self.is_tracked_on_device(id))
        })
    }

    fn is_tracked_on_device(&self, id: ObjectId) -> bool {
        let is_present =
            self[id].presence.values().any(|state| matches!(state, Presence::Present(_)));
        if self.is_large_project() {
            return is_present && self.has_mark(id, super::marks::DEVICE_NEWER);
        }
        !self.device_addresses.contains(&id)
            && (is_present || self[id].space == Some(Space::Device))
    }

    /// A host array cannot stand for a `device` dummy, which only an explicit interface would catch.
    fn check_device_dummies(&mut self, call: &Call, callee: &Procedure) {
        if self.device.is_some()
            || callee.language != Language::Fortran
            || !matches!(call.target, Target::External { interface: None, .. })
        {
            return;
        }
        for (dummy, actual) in call.bind(&callee.parameters) {
            let wants_device =
                dummy.space == Space::Device && dummy.ty.is_array() && !dummy.attributes.unchecked;
            let Some(actual) = actual.filter(|actual| wants_device && actual.is_place()) else {
                continue;
            };
            let view = self.quietly(|machine| machine.place(actual));
            let is_own = self.root(view.object).lifetime != Lifetime::Unseen
                || names_handle(actual.variable());
            if is_own
                && declared_space(actual) == Space::Host
                && self.is_host_only(&view)
                && self.mapping(view.object).is_none()
            {
                let consumer = Consumer::DeviceDummy {
                    routine: callee.name.clone(),
                    dummy: dummy.name.clone(),
                };
                let subject = Subject { access: Some(dummy.span), ..Subject::new(view, actual) };
                self.report(self.defect(DefectKind::HostMemory(consumer), &subject).certain(false));
                self.root_mut(subject.view.object).space = None;
            }
        }
    }

    pub(super) fn evaluate_arguments(
        &mut self,
        call: &Call,
        callee: &Procedure,
    ) -> Vec<(SymbolRef, Argument)> {
        let evaluate = |(parameter, actual): (&SymbolRef, Option<&Expr>)| {
            (
                parameter.clone(),
                actual.map_or(Argument::Missing, |actual| self.argument(parameter, actual, call)),
            )
        };
        call.bind(&callee.parameters).map(evaluate).collect()
    }

    fn argument(&mut self, parameter: &SymbolRef, actual: &Expr, call: &Call) -> Argument {
        let is_missing =
            |root: &SymbolRef| self.frames.iter().any(|frame| frame.absent.contains(&root.id));
        if actual.as_var().is_some_and(is_missing) {
            return Argument::Missing;
        }
        let by_reference = parameter.attributes.by_reference;
        let is_constant = actual.as_var().is_some_and(|symbol| symbol.storage == Storage::Constant)
            && constant(actual).is_some();
        if by_reference && actual.is_place() && !is_constant {
            if is_handle(parameter) && names_handle(actual) {
                return Argument::Shared(self.holder(actual));
            }
            let mut view = self.place(actual);
            view.mapped |= self.is_device_address(&view);
            self.pass_on(&mut view);
            if is_handle(parameter) {
                let cell = self.temporary();
                self.set(cell, Value::Pointer(view));
                return Argument::Shared(View::whole(cell));
            }
            return Argument::Shared(self.packed_for(parameter, view, call));
        }
        let mut value = self.eval(actual);
        if let Value::Pointer(view) = &mut value {
            self.pass_on(view);
        }
        match self.converted(value, actual, &parameter.ty) {
            // A C array parameter is a pointer, and a Fortran array may be passed from C.
            Value::Pointer(view) if parameter.ty.is_array() && !is_handle(parameter) => {
                Argument::Shared(view)
            }
            Value::Pointer(view)
                if by_reference
                    && call.language == Language::C
                    && !parameter.ty.is_pointer()
                    && !is_handle(parameter) =>
            {
                Argument::Shared(view)
            }
            value => {
                let lifetime = if by_reference && parameter.ty.is_number() {
                    Lifetime::Stack
                } else {
                    Lifetime::Unseen
                };
                let space = (lifetime == Lifetime::Stack).then_some(Space::Host);
                let cell = self.new_object(parameter.name.clone(), lifetime, space, UNKNOWN);
                self[cell].device_local = self.device.is_some();
                self[cell].scope = self.path;
                self[cell].untracked = lifetime == Lifetime::Unseen && by_reference;
                self.set(cell, value);
                if by_reference {
                    Argument::Shared(View::whole(cell))
                } else {
                    Argument::Copied(cell)
                }
            }
        }
    }

    /// A compiler packs a strided actual into a temporary for an explicit-shape dummy.
    fn packed_for(&mut self, parameter: &SymbolRef, view: View, call: &Call) -> View {
        let needs_block = parameter
            .ty
            .as_array()
            .is_some_and(|array| matches!(array.shape, Shape::Explicit | Shape::AssumedSize));
        let on_host =
            self.root(view.object).space == Some(Space::Host) && call.language == Language::Fortran;
        if needs_block && on_host && self.device.is_none() && has_gaps(view.dims()) == Some(true) {
            self.forget_copies(view.object);
            return View::whole(self.temporary());
        }
        view
    }

    pub(super) fn run_call(
        &mut self,
        callee: Arc<Procedure>,
        arguments: Vec<(SymbolRef, Argument)>,
        at: Span,
    ) -> Value {
        let on_device = self.device.is_some();
        let mut frame = Frame::new(callee, on_device);
        (frame.called_at, frame.entered) = (Some(at), self.path);
        for (parameter, argument) in &arguments {
            if let Argument::Copied(cell) = argument {
                self[*cell].device_local = on_device;
            }
            match argument.as_seen_by_host() {
                Some(view) => drop(frame.variables.insert(parameter.id, view)),
                None => frame.absent.push(parameter.id),
            }
        }
        let depth = Some(self.frames.len());
        self.frames.push(frame);
        // Shapes come second, as they may name any of the scalars.
        for (parameter, argument) in &arguments {
            if let (Argument::Shared(view), false) = (argument, is_handle(parameter)) {
                let dims = self.declared_dims(parameter, Some(view));
                self.bind(depth, parameter, View { dims, ..view.clone() });
            }
        }
        let timing = std::mem::replace(&mut self.timing, super::queue::Timing::Now);
        let result = self.run_frame();
        self.timing = timing;
        result
    }

    /// Gives a call that is not followed its worst effect on what is known.
    pub(super) fn skip_call(&mut self, call: &Call, drives_device: bool) {
        let interface =
            (call.language == Language::C).then(|| self.program.interface(call)).flatten();
        for (at, arg) in call.args.iter().enumerate() {
            let parameter = interface.as_ref().and_then(|interface| interface.parameters.get(at));
            let read_only =
                parameter.is_some_and(|parameter| parameter.attributes.intent == Some(Intent::In));
            let by_reference = call.language == Language::Fortran
                || parameter.map_or(may_be_reference(&arg.value), |p| p.attributes.by_reference);
            self.hand_over(&arg.value, by_reference, read_only, drives_device);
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
