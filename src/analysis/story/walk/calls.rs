//! The steps that calls make: a callee's own, or what a library does with its argument.

use super::{At, DEEPEST_CALL, Interest, MOST_IN_CALL, Walker};
use crate::analysis::story::names::AliasSet;
use crate::analysis::story::way::callees;
use crate::analysis::story::{Step, StepKind};
use crate::ir::{Call, Expr, Procedure, Side, Space};
use crate::models::{Effect, Processor, Signature, Usage};
use std::rc::Rc;

impl Walker<'_> {
    pub(super) fn call(&mut self, at: At, call: &Call) {
        let mut own = Vec::new();
        for argument in call.args.iter().map(|it| &it.value) {
            if at.names.is(argument) { own.push(argument) } else { self.read(at, argument) }
        }
        if let Some(signature) = self.program.model(call) {
            return self.library(at, signature, call);
        }
        // Looking a callee up lowers it, which most calls are not worth.
        let may_reach = at.names.shared().next().is_some()
            || at.procedure.has_nested
            || at.names.0.iter().any(|it| !at.procedure.span.contains(it.span));
        if own.is_empty() && !may_reach {
            return;
        }
        if self.interest != Interest::All
            && !at.on_device
            && !self.program.may_use_accelerator(call)
        {
            match own.first() {
                _ if self.interest == Interest::Mappings => return,
                Some(argument) => return self.add(at, StepKind::Pass, argument.span, &call.name),
                None => {}
            }
        }
        let callees = callees(self.program, at.procedure, call);
        let is_value = |it: &Expr| it.ty.is_number() && call.language == crate::ir::Language::C;
        own.iter().filter(|it| is_value(it)).for_each(|it| self.read(at, it));
        if let (Some(argument), true) = (own.iter().find(|it| !is_value(it)), callees.is_empty()) {
            let kind = if matches!(call.target, crate::ir::Target::Intrinsic) {
                StepKind::Read
            } else {
                StepKind::Pass
            };
            self.add(at, kind, argument.span, &call.name);
        }
        for callee in callees.iter().filter(|_| at.depth < DEEPEST_CALL) {
            let Some(names) = at.names.within(call, callee) else { continue };
            let steps = self.steps_of(callee, &names, at);
            let adopt = |it: &Step| Step {
                is_conditional: it.is_conditional || at.is_conditional,
                is_queued: it.is_queued || at.is_queued,
                ..it.clone()
            };
            self.steps.extend(steps.iter().map(adopt));
        }
    }

    pub(super) fn steps_of(
        &mut self,
        callee: &Procedure,
        names: &AliasSet,
        from: At,
    ) -> Rc<[Step]> {
        let key = (callee.id, names.0.iter().map(|it| it.id).collect(), from.on_device);
        if let Some(known) = self.told.get(&key) {
            return known.clone();
        }
        self.told.insert(key.clone(), Rc::new([]));
        let on_device = from.on_device || callee.side == Side::Kernel;
        let at = At { depth: from.depth + 1, on_device, ..At::start(callee, names) };
        let mut steps = self.apart(|this| this.block(at, &callee.body));
        if steps.len() > MOST_IN_CALL {
            steps.drain(MOST_IN_CALL / 2..steps.len() - MOST_IN_CALL / 2);
        }
        self.told.entry(key).insert_entry(steps.into()).get().clone()
    }

    pub(super) fn library(&mut self, at: At, signature: &Signature, call: &Call) {
        for (parameter, argument) in signature.bind(call).filter(|it| at.names.is(it.1)) {
            let memory = parameter.memory.as_ref();
            let in_device_memory =
                self.steps.iter().any(|it| it.kind == StepKind::Allocate(Space::Device));
            let on_device = at.on_device
                || memory.is_some_and(|it| it.side == Some(Processor::Device))
                || in_device_memory;
            let kinds: &[StepKind] = match (signature.effect, memory.map(|it| &it.access)) {
                (Effect::Inquiry, _) => &[],
                (Effect::Allocate(space), _) => return self.allocation(at, argument, Some(space)),
                (Effect::Remap, _) if parameter.name == "mapped" => {
                    &[StepKind::Enter { copies: false }]
                }
                (Effect::Remap, _) if parameter.name == "unmapped" => {
                    &[StepKind::Exit { copies: false }]
                }
                (Effect::Free(_), _) => &[StepKind::Free],
                (Effect::Map(action), _) => {
                    return self.clause(at, action, argument.span, &call.name, false);
                }
                (_, None | Some(Usage::In)) => &[StepKind::Read],
                (_, Some(Usage::Out | Usage::MaybeInOut | Usage::InOutIf(_))) => &[StepKind::Write],
                (_, Some(Usage::InOut)) => &[StepKind::Read, StepKind::Write],
                (_, Some(Usage::None | Usage::Unknown)) => &[StepKind::Pass],
            };
            let is_pending = memory.is_some_and(|it| it.is_kept);
            for kind in kinds {
                self.add(At { on_device, ..at }, kind.clone(), argument.span, &call.name);
                self.steps.last_mut().into_iter().for_each(|it| it.is_pending = is_pending);
            }
        }
        if matches!(signature.timing, crate::models::Timing::Blocks(_))
            && !signature.takes_memory(call)
        {
            self.wait(at, call.span, &call.name);
        }
    }
}
