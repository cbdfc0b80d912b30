//! Calls, which are followed into the callee where that can matter.

use super::invalidate::Loss;
use super::region::UNMANAGED;
use std::sync::Arc;

use super::extent::has_gaps;
use super::mapping::Presence;
use super::object::{Lifetime, ObjectId, UNKNOWN, Value, View};
use super::place::{declared_space, is_handle, names_handle};
use super::{Consumer, DefectKind, Frame, Interpreter, Look, MOST_STEPS, Subject};

use crate::ir::{
    Call, Expr, ExprKind, Language, Procedure, ProcedureKind, Shape, Side, Space, Storage,
    SymbolRef, Target,
};
use crate::solve::constant;
use crate::source::Span;

const MOST_DEPTH: usize = 7;

/// Any other entry has callers that see more, so it spends less on its callees. C has more and
/// smaller wrappers than Fortran, and gets ten times this.
const STEPS_BELOW_MAIN: usize = 400;

/// An actual argument, ready to be bound.
pub enum ActualArgument {
    Missing,
    /// The caller's own storage.
    Shared(View),
    /// A cell that holds a copy of the value.
    Copied(ObjectId),
}

impl ActualArgument {
    pub fn as_seen_by_host(&self) -> Option<View> {
        match self {
            ActualArgument::Missing => None,
            ActualArgument::Shared(view) => Some(view.clone()),
            ActualArgument::Copied(cell) => Some(View::whole(*cell)),
        }
    }
}

impl Interpreter<'_> {
    pub(super) fn call(&mut self, call: &Call, expr: &Expr) -> Value {
        if let Some(signature) = self.program.model(call) {
            return self.library(signature, call, expr);
        }
        let result = self.own_call(call, expr);
        match expr.ty.is_pointer() && self.device.is_none() && call.language == Language::C {
            true => self.returned_memory(call, result),
            false => result,
        }
    }

    /// Runs a call once for each of two allocations that an argument may have, and says if it did.
    pub(super) fn call_on_each_target(&mut self, expr: &Expr) -> bool {
        let Some(call) = expr.as_call().filter(|it| it.language == Language::Fortran) else {
            return false;
        };
        if self.device.is_some() || !self.can_descend() || !self.drives_device_itself(call) {
            return false;
        }
        let handles =
            call.args.iter().map(|it| &it.value).filter(|it| {
                it.as_var().is_some_and(|it| it.space == Space::Host) && names_handle(it)
            });
        for handle in handles {
            let cell = self.quietly(|machine| machine.holder(handle)).object;
            let targets = self.objects[cell.0 as usize].value.on(&mut self.guards, self.path);
            if let [(_, Value::Pointer(_)), (_, Value::Pointer(_))] = targets[..] {
                let mut after = super::guard::NEVER;
                for (paths, _) in targets {
                    self.path = paths;
                    self.eval(expr);
                    after = self.guards.or(after, self.path);
                }
                self.path = after;
                return true;
            }
        }
        false
    }

    fn own_call(&mut self, call: &Call, expr: &Expr) -> Value {
        if self.reports_fatal_error(call) {
            call.args.iter().for_each(|it| _ = self.eval(&it.value));
            self.stop();
            return UNKNOWN;
        }
        let drives_device = self.drives_device_itself(call);
        let followed = self.can_descend()
            && self.quiet == 0
            && (drives_device || self.is_worth_following(call, expr));
        let callee = followed.then(|| self.program.callee(call)).flatten().filter(|callee| {
            let runs_here = self.device.is_some()
                || matches!(callee.side, Side::Host | Side::Both) && !callee.has_host_variant;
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
            _ if (drives_device || self.look != Look::Quick)
                && self.summaries.never_returns(self.program, call) =>
            {
                self.stop();
                UNKNOWN
            }
            _ => {
                self.trace.is_sampled |= drives_device;
                self.trace.has_gaps |= drives_device;
                self.skip_call(call, drives_device);
                UNKNOWN
            }
        }
    }

    /// Whether a branch of C code gives just a message to a handler that never returns. To follow
    /// that at each assertion would spend the budget before the code that the assertions guard.
    fn reports_fatal_error(&mut self, call: &Call) -> bool {
        let is_text = |it: &Expr| matches!(it.without_casts().kind, ExprKind::Text(_));
        let arguments = || call.args.iter().map(|it| &it.value);
        call.language == Language::C
            && (self.device.is_none() && self.quiet == 0 && self.path != self.alive)
            && arguments().any(is_text)
            && arguments().all(|it| is_text(it) || it.ty.is_number() || it.as_call().is_some())
            && self.summaries.never_returns(self.program, call)
    }

    fn drives_device_itself(&self, call: &Call) -> bool {
        !self.program.is_foreign(call) && self.program.may_use_accelerator(call)
    }

    pub(super) fn can_descend(&self) -> bool {
        let budget = match (self.from_main, self.language()) {
            (true, _) => MOST_STEPS / 2,
            (false, Language::Fortran) => STEPS_BELOW_MAIN,
            (false, Language::C) => 10 * STEPS_BELOW_MAIN,
        };
        let is_dear =
            if self.from_main { self.guards.is_straining() } else { self.guards.is_tangled() };
        let budget = if is_dear { 0 } else { budget };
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
        if self.from_main {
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
            self[id].entry.presence.values().any(|state| matches!(state, Presence::Present(_)));
        !self.directives.device_addresses.contains(&id)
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
                self.report(
                    self.defect(DefectKind::HostMemory(consumer), &subject).assuming(UNMANAGED),
                );
                self.root_mut(subject.view.object).space = None;
            }
        }
    }

    pub(super) fn evaluate_arguments(
        &mut self,
        call: &Call,
        callee: &Procedure,
    ) -> Vec<(SymbolRef, ActualArgument)> {
        if (call.language, callee.language) == (Language::Fortran, Language::C) {
            return self.arguments_for_c(call, callee);
        }
        let evaluate = |(parameter, actual): (&SymbolRef, Option<&Expr>)| {
            (
                parameter.clone(),
                actual.map_or(ActualArgument::Missing, |actual| {
                    self.argument(parameter, actual, call, callee)
                }),
            )
        };
        call.bind(&callee.parameters).map(evaluate).collect()
    }

    fn argument(
        &mut self,
        parameter: &SymbolRef,
        actual: &Expr,
        call: &Call,
        callee: &Procedure,
    ) -> ActualArgument {
        let is_missing =
            |root: &SymbolRef| self.frames.iter().any(|frame| frame.absent.contains(&root.id));
        if actual.as_var().is_some_and(is_missing) {
            return ActualArgument::Missing;
        }
        let by_reference = parameter.attributes.by_reference;
        let is_constant = actual.as_var().is_some_and(|symbol| symbol.storage == Storage::Constant)
            && constant(actual).is_some();
        // C gives Fortran the address that it would otherwise take by itself.
        if by_reference && actual.is_place() && !is_constant && call.language == callee.language {
            if is_handle(parameter) && names_handle(actual) {
                return ActualArgument::Shared(self.holder(actual));
            }
            let mut view = self.place(actual);
            // A `device` dummy gets the device's copy of mapped data.
            view.mapped |= self.is_device_address(&view)
                || parameter.space == Space::Device && self.mapping(view.object).is_some();
            self.pass_on(&mut view);
            if is_handle(parameter) {
                let cell = self.temporary();
                self.set(cell, Value::Pointer(view));
                return ActualArgument::Shared(View::whole(cell));
            }
            return ActualArgument::Shared(self.packed_for(parameter, view, actual, call));
        }
        let mut value = self.eval(actual);
        if let Value::Pointer(view) = &mut value {
            self.pass_on(view);
        }
        match self.converted(value, actual, &parameter.ty) {
            // A C array parameter is a pointer, and a Fortran array may be passed from C.
            Value::Pointer(view) if parameter.ty.is_array() && !is_handle(parameter) => {
                ActualArgument::Shared(view)
            }
            Value::Pointer(view)
                if by_reference
                    && call.language == Language::C
                    && !parameter.ty.is_pointer()
                    && !is_handle(parameter) =>
            {
                ActualArgument::Shared(view)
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
                    ActualArgument::Shared(View::whole(cell))
                } else {
                    ActualArgument::Copied(cell)
                }
            }
        }
    }

    /// A compiler packs a strided actual into a temporary for an explicit-shape dummy.
    fn packed_for(
        &mut self,
        parameter: &SymbolRef,
        view: View,
        actual: &Expr,
        call: &Call,
    ) -> View {
        let needs_block = parameter.ty.as_array().is_some_and(|array| {
            matches!(array.shape, Shape::Explicit | Shape::AssumedSize)
                || parameter.attributes.contiguous
        });
        let on_host =
            self.root(view.object).space == Some(Space::Host) && call.language == Language::Fortran;
        if needs_block && on_host && self.device.is_none() && has_gaps(view.dims()) == Some(true) {
            let is_mapped =
                !view.mapped && self.is_mappable(&view) && self.mapping(view.object).is_some();
            self.invalidate(view.object, Loss::Freshness, "the callee gets a packed copy");
            if !is_mapped {
                return View::whole(self.temporary());
            }
            let copy = self.new_object(
                parameter.name.clone(),
                Lifetime::Stack,
                Some(Space::Host),
                UNKNOWN,
            );
            let kind = DefectKind::Layout(super::LayoutDefect::PackedCopy {
                dummy: parameter.name.clone(),
            });
            self.directives.packed.push((copy, self.defect(kind, &Subject::new(view, actual))));
            return View::whole(copy);
        }
        view
    }

    pub(super) fn run_call(
        &mut self,
        callee: Arc<Procedure>,
        arguments: Vec<(SymbolRef, ActualArgument)>,
        at: Span,
    ) -> Value {
        let on_device = self.device.is_some();
        let mut frame = Frame::new(callee, on_device);
        (frame.called_at, frame.entered) = (Some(at), self.path);
        for (parameter, argument) in &arguments {
            if let ActualArgument::Copied(cell) = argument {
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
            if let (ActualArgument::Shared(view), false) = (argument, is_handle(parameter)) {
                let dims = self.declared_dims(parameter, Some(view));
                self.bind(depth, parameter, View { dims, ..view.clone() });
            }
        }
        let timing = std::mem::replace(&mut self.queues.timing, super::queue::Completion::Now);
        let result = self.run_frame();
        self.queues.timing = timing;
        result
    }
}
