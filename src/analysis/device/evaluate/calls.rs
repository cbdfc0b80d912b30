//! Follows calls of device procedures.

use std::sync::Arc;

use super::value::{DeviceValue, DeviceView, Lvalue, Slot, is_pointer};
use super::{DEEPEST_CALL, Evaluator, InlinedCall, JumpTarget, MOST_IN_REGION};
use crate::analysis::device::inputs::Taint;
use crate::analysis::device::uses::{UseMode, Via};
use crate::analysis::device_calls::compiled_together;
use crate::ir::{
    Call, Expr, Procedure, ProcedureKind, Side, StmtKind, Storage, SymbolId, SymbolRef, walk_stmts,
};
use crate::source::{FileKind, Span};

impl Evaluator<'_> {
    pub(super) fn call(&mut self, call: &Call, expr: &Expr) -> DeviceValue {
        let value = match self.program.model(call) {
            Some(signature) => self.modelled(signature, call, expr),
            None => match self.definition(call) {
                Some(callee) => self.follow(call, &callee, expr.span),
                None => self.foreign(call, expr, true),
            },
        };
        self.coerce(value, &expr.ty)
    }

    fn definition(&self, call: &Call) -> Option<Arc<Procedure>> {
        // A region's own statements come before those of its callees.
        let has_fuel = !self.trace.is_region() || self.fuel > MOST_IN_REGION / 2;
        let callee =
            (has_fuel && self.depth() < DEEPEST_CALL).then(|| self.program.callee(call))??;
        let caller = self.frames.last().map_or(&self.trace.procedure, |frame| &frame.procedure);
        // A call that cannot be compiled for the device is a fault of its own.
        let is_host_only = self.trace.is_region()
            && callee.routine.is_none()
            && callee.side == Side::Host
            && !compiled_together(self.program, caller, call, &callee);
        let is_usable = callee.kind == ProcedureKind::Routine && callee.skipped.is_empty();
        let whole_arrays = callee.elemental && call.args.iter().any(|a| a.value.ty.is_array());
        let is_active = self.frames.iter().any(|frame| frame.procedure.id == callee.id);
        (is_usable && !is_host_only && !whole_arrays && !is_active).then_some(callee)
    }

    fn follow(&mut self, call: &Call, callee: &Arc<Procedure>, span: Span) -> DeviceValue {
        let actuals: Vec<_> = call
            .bind(&callee.parameters)
            .map(|(parameter, actual)| (parameter, self.actual(parameter, actual)))
            .collect();
        if !self.trace.callees.iter().any(|seen| seen.id == callee.id) {
            self.trace.callees.push(callee.clone());
        }
        let parent = callee.parent.and_then(|parent| self.program.procedure(parent));
        let kind = self.program.sources.get(callee.span.file).kind;
        let included = matches!(kind, FileKind::Header | FileKind::FortranInclude)
            || parent.as_ref().is_some_and(|parent| parent.span.file != callee.span.file);
        self.frames.push(InlinedCall {
            procedure: callee.clone(),
            call: span,
            via: Via { callee: callee.name.clone(), span: call.span, included },
            is_nested: parent.is_some_and(|parent| parent.kind != ProcedureKind::Declarations),
        });
        let language = std::mem::replace(&mut self.language, callee.language);
        let (statement, start, recorded) =
            (self.statement, self.checkpoint(), self.trace.uses.len());
        // The bounds of array dummies may name the scalar ones.
        let (arrays, scalars): (Vec<_>, _) = actuals.into_iter().partition(|a| a.0.ty.is_array());
        for (parameter, actual) in scalars.into_iter().chain(arrays) {
            self.bind_dummy(parameter, actual);
        }
        self.run(&callee.body);
        let depth = self.depth();
        // The callee's own variables end here, and are not worth merging.
        self.variables.retain(|key, _| key.0 < depth);
        let result = self.land(JumpTarget::Return(depth), start);
        self.statement = statement;
        self.note_skipped_results(callee, recorded);
        self.frames.pop();
        self.language = language;
        self.outside.retain(|key, _| key.0 < depth);
        self.homes.retain(|key, _| key.0 < depth);
        result.unwrap_or_else(|| self.unknown(Taint::unmodelled()))
    }

    /// A routine that skips setting a result leaves it undefined, not carried over from a trip before.
    fn note_skipped_results(&mut self, callee: &Procedure, recorded: usize) {
        for dummy in
            callee.parameters.iter().filter(|it| it.ty.is_number() && !self.dry).collect::<Vec<_>>()
        {
            let Some(home @ Lvalue::Slot(slot)) = self.homes.get(&self.key(dummy)) else {
                continue;
            };
            let Some(variable) = self.copies.get(&slot.key) else { continue };
            let mut is_set = false;
            if self.trace.uses[recorded..].iter().all(|it| it.variable != *variable) {
                walk_stmts(&callee.body, &mut |stmt| {
                    is_set |= matches!(&stmt.kind, StmtKind::Assign { target, .. } if target.as_var() == Some(dummy));
                });
            }
            if is_set {
                self.note_use(&home.clone(), &Expr::var(dummy, dummy.span), UseMode::Unknown, None);
            }
        }
    }

    fn actual(&mut self, parameter: &SymbolRef, actual: Option<&Expr>) -> Lvalue {
        let Some(actual) = actual else {
            return Lvalue::Elsewhere(self.unknown(Taint::unmodelled()));
        };
        let is_constant =
            actual.as_var().is_some_and(|it| it.storage == Storage::Constant && it.ty.is_number());
        if parameter.attributes.by_reference && !is_constant {
            return self.place(actual);
        }
        Lvalue::Elsewhere(self.eval(actual))
    }

    fn bind_dummy(&mut self, parameter: &SymbolRef, actual: Lvalue) {
        let slot = self.slot(parameter);
        let is_array = parameter.ty.is_array();
        let value = match actual {
            Lvalue::Memory(view) if is_array => DeviceValue::view(self.reshaped(view, parameter)),
            Lvalue::Elsewhere(DeviceValue::View(view)) if is_array => {
                let is_address = is_pointer(parameter, self.language);
                let path = view.path.clone().filter(|_| is_address);
                DeviceValue::view(
                    self.reshaped(DeviceView { path, ..DeviceView::clone(&view) }, parameter),
                )
            }
            Lvalue::Elsewhere(value) => self.coerce(value, &parameter.ty),
            place => return drop(self.homes.insert(slot.key, place)),
        };
        self.variables.insert(slot.key, value);
        self.homes.insert(slot.key, Lvalue::Slot(slot));
    }

    pub(super) fn temporary(&mut self, value: DeviceValue) -> Slot {
        let key = (self.depth(), SymbolId(self.fresh_key()));
        self.outside.insert(key, value);
        Slot::whole(key)
    }
}
