//! The steps that directives make: mappings, transfers and waits.

use super::{At, Walker};
use crate::analysis::story::StepKind;
use crate::ir::{Copies, DataEnvironment, Execution, IfAbsent, MapAction, Region, Space};
use crate::source::Span;

impl Walker<'_> {
    /// A wait is told only if work on the variable has been queued since the last one.
    pub(super) fn wait(&mut self, at: At, span: Span, word: &str) {
        let mut since = self.steps.iter().rev().take_while(|it| it.kind != StepKind::Wait);
        if !at.on_device && since.any(|it| it.is_queued) {
            self.add(At { is_queued: false, ..at }, StepKind::Wait, span, word);
        }
    }

    /// Says whether the region copies the variable in and out by itself.
    pub(super) fn enter_region(&mut self, at: At, region: &Region) -> bool {
        let Region { offload, body } = region;
        self.clauses(at, &offload.data, true);
        let is_named = offload.data.maps.iter().any(|it| at.names.is(&it.place));
        let is_private = offload.privates.iter().any(|it| at.names.is(&it.place));
        let is_moved = offload.execution != Execution::Grid && at.names.0[0].space == Space::Host;
        let uses = self.apart(|this| this.block(At { on_device: true, ..at }, body));
        if is_named || is_private || !is_moved || uses.is_empty() {
            return false;
        }
        if offload.data.requires_present && !at.names.0[0].ty.is_number() {
            self.add(
                At { on_device: true, ..at },
                StepKind::Require,
                offload.span(),
                "default(present)",
            );
            return false;
        }
        self.implicit_copy(at, StepKind::Enter { copies: true }, region);
        true
    }

    pub(super) fn implicit_copy(&mut self, at: At, kind: StepKind, region: &Region) {
        self.of_construct(at, kind, region.offload.span(), "implicit copy");
        self.steps.last_mut().into_iter().for_each(|it| it.is_implicit = true);
    }

    fn of_construct(&mut self, at: At, kind: StepKind, span: Span, word: &str) {
        self.add(at, kind, span, word);
        self.steps.last_mut().into_iter().for_each(|it| it.is_of_construct = true);
    }

    pub(super) fn clauses(&mut self, at: At, data: &DataEnvironment, is_construct: bool) {
        if !data.awaited.is_empty() {
            self.wait(at, data.span, "wait");
        }
        let at = At {
            is_conditional: at.is_conditional || data.condition.is_some(),
            is_queued: data.queue.is_some(),
            ..at
        };
        for map in data.maps.iter().filter(|it| at.names.is(&it.place)) {
            self.clause(at, map.action, map.place.span, map.word, is_construct);
        }
    }

    pub(super) fn clause(
        &mut self,
        at: At,
        action: MapAction,
        span: Span,
        word: &str,
        is_construct: bool,
    ) {
        let kind = match action {
            MapAction::Hold(hold) if hold.if_absent == IfAbsent::Fail => StepKind::Require,
            MapAction::UseDeviceCopy { must_be_present: true } => StepKind::Require,
            MapAction::Hold(hold) if is_construct => {
                return self.of_construct(
                    at,
                    StepKind::Enter { copies: hold.to_device != Copies::Never },
                    span,
                    word,
                );
            }
            MapAction::Hold(hold) => StepKind::Enter { copies: hold.to_device != Copies::Never },
            MapAction::Release { to_host, .. } => {
                StepKind::Exit { copies: to_host != Copies::Never }
            }
            MapAction::Update { to_host: true, .. } => StepKind::Fetch,
            MapAction::Update { .. } => StepKind::Send,
            _ => return,
        };
        self.add(At { on_device: kind == StepKind::Require, ..at }, kind, span, word);
        let if_present =
            matches!(action, MapAction::Update { must_be_present: false, is_expected: false, .. });
        self.steps.last_mut().into_iter().for_each(|it| it.if_present = if_present);
    }

    pub(super) fn leave(&mut self, at: At, data: &DataEnvironment) {
        for map in data.maps.iter().filter(|it| at.names.is(&it.place) && it.action.allocates()) {
            let kind = StepKind::Exit { copies: map.action.to_host() != Copies::Never };
            self.of_construct(
                At { is_queued: data.queue.is_some(), ..at },
                kind,
                map.place.span,
                map.word,
            );
        }
    }
}
