//! Calls in a replay: the project's are entered, and a library's only allocate, assert or exit.

use super::{Continuation, DEEPEST_CALL, MOST_STEPS, MOST_STEPS_ASIDE, Replay, Visitor};
use crate::confirm::inputs::number::{HostNumber, Trust};
use crate::ir::{Call, Expr, ExprKind, Language, Procedure, ProcedureKind, Storage};
use crate::models::Effect;
use std::sync::Arc;

impl Replay<'_> {
    pub(super) fn call(
        &mut self,
        call: &Call,
        expr: &Expr,
        visit: &mut Visitor,
    ) -> Option<HostNumber> {
        let Some(model) = self.program.model(call) else {
            let callee = self.program.callee(call).filter(|it| it.kind == ProcedureKind::Routine);
            return match callee.filter(|_| self.depth < DEEPEST_CALL) {
                Some(callee) => self.enter(call, &callee, visit),
                None => self.skip(call),
            };
        };
        let mut argument = |name| self.value(model.argument(call, name)?);
        match model.effect {
            Effect::Exit => self.has_ended = true,
            Effect::Assert => {
                let holds = call.args.first().and_then(|it| self.value(&it.value));
                self.has_ended |=
                    holds.is_some_and(|it| !it.is_true() && it.trust < Trust::Guessed);
            }
            Effect::Allocate(_) if call.language == Language::C => {
                let count = if model.has_parameter("count") {
                    argument("count")
                } else {
                    Some(HostNumber::given(1))
                };
                let bytes = HostNumber::combine([count, argument("size")], |[count, size]| {
                    count.checked_mul(size)
                });
                self.allocations.extend(bytes.map(|it| (expr.span, it)));
            }
            _ => {}
        }
        self.skip(call);
        model.returns_status.then(|| HostNumber::given(0))
    }

    pub(super) fn skip(&mut self, call: &Call) -> Option<HostNumber> {
        self.set_by_call(call).iter().for_each(|place| self.forget(place));
        None
    }

    pub(super) fn enter(
        &mut self,
        call: &Call,
        callee: &Arc<Procedure>,
        visit: &mut Visitor,
    ) -> Option<HostNumber> {
        let leads_there = self.calls_site(call);
        let (mut references, mut copies) = (Vec::new(), Vec::new());
        for (parameter, actual) in call.bind(&callee.parameters) {
            let place = actual.and_then(|actual| match &actual.kind {
                ExprKind::AddressOf(place) => self.cell(place),
                ExprKind::Var(passed) if passed.ty.is_pointer() => {
                    self.references.get(&passed.id).cloned()
                }
                _ if parameter.attributes.by_reference && !actual.ty.is_array() => {
                    self.cell(actual)
                }
                _ => None,
            });
            if let Some(array) = actual.filter(|it| {
                it.ty.is_array() || place.is_none() && parameter.attributes.by_reference
            }) {
                self.forget(array);
            }
            let parts = actual.filter(|_| place.is_none()).map(|it| self.parts(it, visit));
            copies.push((parameter, parts.unwrap_or_default()));
            references.push((parameter.id, place));
        }
        let outer = self.references.clone();
        for (parameter, place) in references {
            self.variables.remove(&parameter);
            match place {
                Some(place) => self.references.insert(parameter, place),
                None => self.references.remove(&parameter),
            };
        }
        for (parameter, parts) in copies {
            self.store((parameter.id, Vec::new()), &parameter.ty, parts);
        }
        let automatic = callee.locals.iter().filter(|it| it.storage == Storage::Local);
        automatic.for_each(|local| drop(self.variables.remove(&local.id)));
        (self.depth, self.computing) = (self.depth + 1, self.computing + usize::from(!leads_there));
        let (steps, was_cut_short) = (self.steps, self.is_cut_short);
        if !leads_there {
            self.steps = steps.max(MOST_STEPS - MOST_STEPS_ASIDE);
        }
        let start = self.steps;
        let flow = self.block(&callee.body, visit);
        self.steps = steps + (self.steps - start);
        (self.depth, self.computing) = (self.depth - 1, self.computing - usize::from(!leads_there));
        self.references = outer;
        match flow {
            Continuation::Return(value) => value?.converted(&callee.result),
            Continuation::End if !leads_there && self.is_cut_short && !self.has_ended => {
                self.is_cut_short = was_cut_short;
                self.skip(call)
            }
            Continuation::End => {
                self.has_ended = true;
                None
            }
            _ => None,
        }
    }
}
