//! Reads and writes, checked against the state of the copy that they use.

use super::extent::{Coverage, Offset};
use super::guard::Literal;
use super::invalidate::{Loss, REPORTED, UNFOLLOWED};
use super::mapping::Presence;
use super::marks::{
    DEVICE_UNSET, DEVICE_WRONG, FREED, HOST_NEWER, HOST_WRONG, Hit, Kinds, MIRROR_NEWER, Mark,
    MarkKind,
};
use super::object::{Lifetime, ObjectId, View};
use super::place::{declared_space, is_handle};
use super::queue::MemorySide;
use super::{Defect, DefectKind, Frame, Interpreter, Question, Staleness, Subject, UnsetCopy};
use crate::evidence::Doubt;
use crate::ir::{Expr, Language, Space};
use crate::solve::{Origin, Sym};

const MIRRORED: &str = "the two buffers are meant to hold the same values";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessMode {
    Read,
    Write,
    /// Loads or stores a pointer member, whose value is followed apart from the data.
    Address,
    /// Handed to code that is not followed.
    Unknown,
}

impl Interpreter<'_> {
    /// What `expr`, which names `view`, covers on each trip of the loops around it.
    pub(super) fn extent_of(&mut self, view: &View, expr: &Expr) -> Coverage {
        let names_all = view.offset == Offset::Zero && super::place::last_symbol(expr).is_some();
        if names_all
            && (view.dims.is_none()
                || expr.as_var().is_none_or(|symbol| !symbol.attributes.by_reference))
        {
            return Coverage::Whole;
        }
        let exact = self.optional_operand == 0
            && self.loops.sweep.is_none_or(|entered| entered == self.path);
        Coverage::of(view, self.size(expr.ty.scalar()), exact)
    }

    pub(super) fn access(&mut self, view: &View, expr: &Expr, access: AccessMode) {
        self.access_part(view, expr, access, None);
    }

    /// An access that covers `extent`, or else what `expr` names.
    pub(super) fn access_part(
        &mut self,
        view: &View,
        expr: &Expr,
        access: AccessMode,
        extent: Option<Coverage>,
    ) {
        if self.quiet > 0 {
            return;
        }
        if self.device.is_some() {
            return self.touch(view, expr, access);
        }
        self.check_fetched(view, expr, access);
        if access != AccessMode::Read {
            self.root_mut(view.object).freshness.written = true;
        }
        let root = self.root(view.object);
        if matches!(root.space, Some(Space::Device | Space::Constant)) {
            return self.access_device_memory(view, expr, access);
        }
        let is_scalar = expr.as_var().is_some() && expr.ty.is_number();
        let never_mapped = root.entry.presence.values().all(|state| match state {
            Presence::Absent(_) => true,
            Presence::Unknown => is_scalar,
            Presence::Present(_) => false,
        });
        let is_mapped =
            root.entry.presence.values().any(|state| matches!(state, Presence::Present(_)));
        let harmless = root.freshness.marks.is_empty()
            && root.freshness.mirror.is_none()
            && (never_mapped || (access == AccessMode::Read && !is_mapped));
        if harmless || root.untracked || self.is_device_address(view) {
            return;
        }
        let (subject, extent) = (
            Subject::new(view.clone(), expr),
            extent.unwrap_or_else(|| self.extent_of(view, expr)),
        );
        match access {
            AccessMode::Read => self.host_read(&subject, &extent),
            AccessMode::Write => self.host_write(&subject, extent),
            AccessMode::Unknown => self.invalidate(view.object, Loss::Freshness, UNFOLLOWED),
            AccessMode::Address => {}
        }
    }

    pub(super) fn is_device_address(&self, view: &View) -> bool {
        view.mapped || self.directives.device_addresses.contains(&self[view.object].root)
    }

    fn access_device_memory(&mut self, view: &View, expr: &Expr, access: AccessMode) {
        self.inert.note_results();
        // Compilers fold the value of a constant into host code.
        if expr
            .as_var()
            .is_some_and(|it| it.attributes.read_only && it.value.is_some() && it.ty.is_number())
        {
            return;
        }
        let subject = Subject::new(view.clone(), expr);
        // CUDA Fortran and Thrust turn the use of a device array by its own name into a transfer.
        let transfers = declared_space(expr) != Space::Host
            && (self.language() == Language::Fortran
                || expr.root().is_some_and(|root| is_handle(root))
                || super::place::names_handle(expr.variable()));
        let unchecked = expr.root().is_some_and(|root| root.attributes.unchecked);
        match access {
            AccessMode::Unknown => self.invalidate(view.object, Loss::Freshness, UNFOLLOWED),
            AccessMode::Read | AccessMode::Write if transfers => {
                let defects =
                    self.device_use(&subject, &Coverage::Whole, access == AccessMode::Write, true);
                defects.into_iter().for_each(|defect| self.report(defect));
            }
            _ if transfers || unchecked => {}
            // The pointer has several possible targets and the access is under a test, as in
            // `if (!b->on_gpu) b->data[0]`, which may pick only those on the host.
            _ if self.root(view.object).untracked
                && self.root(view.object).holder.is_none()
                && self.path != self.alive => {}
            _ => {
                let kind = DefectKind::DeviceMemoryOnHost { write: access != AccessMode::Read };
                let takes_device_memory = |frame: &&Frame| {
                    frame.procedure.parameters.iter().any(|it| it.space == Space::Device)
                };
                let cause = self
                    .frames
                    .iter()
                    .skip(1)
                    .find(|frame| !takes_device_memory(frame))
                    .and_then(|frame| frame.called_at);
                let is_inferred = self.root(view.object).holder.is_some();
                let mut defect = self.defect(kind, &subject);
                if let (Language::Fortran, Some(call), Some(outer)) =
                    (self.language(), cause, &defect.outer_name)
                {
                    (defect.span, defect.name, defect.access) =
                        (call, outer.to_string(), Some(defect.span));
                }
                self.report(
                    defect.caused_by(cause).assuming_if(is_inferred, super::origin::AS_ASSIGNED),
                );
                self.root_mut(view.object).space = None;
                self.invalidate(view.object, Loss::Identity, REPORTED);
            }
        }
    }

    /// A load of a member pointer, or of a row pointer, reads the record or table that holds it.
    pub(super) fn follow_member(&mut self, holder: &View, expr: &Expr) {
        let on_device = matches!(self.root(holder.object).space, Some(Space::Device));
        if self.device.is_some() || (on_device && self.language() == Language::C) {
            self.access(
                holder,
                expr,
                if self.device.is_some() { AccessMode::Address } else { AccessMode::Read },
            );
        }
    }

    pub(super) fn host_read(&mut self, subject: &Subject, extent: &Coverage) {
        let part = subject.view.object;
        self.check_finished(subject, extent, MemorySide::Host, false);
        self.check_alive(subject).into_iter().for_each(|defect| self.report(defect));
        if let Some(hit) = self.meet(part, extent, &HOST_WRONG) {
            let (kind, access) = match hit.mark.kind {
                MarkKind::ClobberedByUnset(at) => {
                    (DefectKind::Unset(UnsetCopy::CopiedBack), Some(at))
                }
                MarkKind::LostByUpload(at) => {
                    (DefectKind::StaleHost(Staleness::Overwritten), Some(at))
                }
                MarkKind::ClobberedByStale(at) => {
                    (DefectKind::StaleDevice(Staleness::Overwritten), Some(at))
                }
                _ => (
                    DefectKind::StaleHost(staleness(&hit)),
                    hit.mark.except.as_ref().map(|(_, at)| *at),
                ),
            };
            // With the device copy gone, the program may mean to keep the host's old values.
            let may_be_meant =
                !self.is_present(part) || matches!(hit.mark.kind, MarkKind::LostByUpload(_));
            let defect = self
                .defect(kind, subject)
                .met(&hit)
                .assuming_if(may_be_meant, "the host is meant to get the device's values");
            let mut defect = Defect { access, ..defect };
            // The device that skips the store mostly says so in a flag.
            if matches!(hit.mark.kind, MarkKind::ClobberedByUnset(_)) && self.is_behind_data_test()
            {
                defect.evidence.add(Doubt::Undecided("depends on data"));
            }
            self.report(defect);
        } else if self.is_present(part) {
            let open = self.doubt_about_copy(part, HOST_WRONG);
            self.answer(Question::HostCurrent, subject.span, open);
        }
        if let (Some(hit), Some(mirror)) =
            (self.meet(part, extent, &MIRROR_NEWER), self.root(part).freshness.mirror)
        {
            let defect = self.defect(DefectKind::StaleHost(Staleness::NeverCopied), subject);
            self.suspect(mirror, defect.met(&hit).assuming(MIRRORED));
        }
    }

    /// A helper that tests a mode before it touches device memory is taken to pick the right side.
    pub(super) fn report_host_access(&mut self, mut defect: Defect) {
        if self.frames.len() > 1 && self.is_behind_data_test() {
            defect.evidence.add(Doubt::Undecided("a test may pick the side"));
        }
        self.report(defect);
    }

    /// Whether the last test that leads here, in this procedure, is of a value that is not understood.
    fn is_behind_data_test(&self) -> bool {
        let literal = Literal { condition: self.guards.top(self.path), holds: true };
        let is_computed = |it: Sym| it.mentions(&|input| input.origin == Origin::Computed);
        self.frames
            .last()
            .is_some_and(|frame| frame.entered != self.path && self.path != self.alive)
            && self.guards.fact(literal).is_none_or(is_computed)
    }

    pub(super) fn host_write(&mut self, subject: &Subject, extent: Coverage) {
        let part = subject.view.object;
        self.root_mut(part).freshness.written = true;
        self.check_finished(subject, &extent, MemorySide::Host, true);
        self.check_alive(subject).into_iter().for_each(|defect| self.report(defect));
        self.clear_mark(part, HOST_WRONG, &extent, subject.span);
        self.clear_marks(part, MIRROR_NEWER);
        if let Some(mirror) =
            self.root(part).freshness.mirror.filter(|mirror| self[*mirror].freshness.awaits_update)
        {
            self.mark(mirror, MarkKind::MirrorNewer, Coverage::Whole, subject.span);
        }
        if !self.is_shared(part) {
            let absent = self.absent_paths(part);
            let paths = self.guards.without(self.path, absent);
            if paths != super::guard::NEVER {
                let mark = Mark::new(MarkKind::HostNewer, paths, part, extent, subject.span);
                let doubtful = absent != super::guard::NEVER;
                self.add_mark(Mark { doubtful, ..mark });
            }
        }
    }

    pub(super) fn check_alive(&mut self, subject: &Subject) -> Option<Defect> {
        let seen = self.root(subject.view.object).lifetime != Lifetime::Unseen;
        let hit = self
            .meet(subject.view.object, &Coverage::Whole, &FREED)
            .filter(|hit| hit.is_on_all_paths || seen)?;
        let defect = self.defect(DefectKind::UseAfterFree { again: false }, subject);
        self.invalidate(subject.view.object, Loss::Identity, REPORTED);
        Some(defect.met(&hit))
    }

    /// A read or write of the device's copy. `sure` is false for a read that may be skipped.
    pub(super) fn device_use(
        &mut self,
        subject: &Subject,
        extent: &Coverage,
        write: bool,
        sure: bool,
    ) -> Vec<Defect> {
        let part = subject.view.object;
        let place = subject.access.unwrap_or(subject.span);
        let mut defects: Vec<_> = self.check_alive(subject).into_iter().collect();
        let open =
            (self.root(part).lifetime == Lifetime::Unseen).then_some("allocated out of sight");
        let is_freed = self.has_mark(part, FREED).then_some("released on some paths only");
        let is_lost = self.root(part).freshness.lost.filter(|_| self.root(part).untracked);
        self.answer(Question::Lifetime, subject.span, open.or(is_freed).or(is_lost));
        self.check_finished(subject, extent, MemorySide::Device, write);
        self.clear_marks(part, |kind| matches!(kind, MarkKind::LostByUpload(_)));
        if write {
            self.clear_mark(part, DEVICE_WRONG, extent, place);
            self.clear_marks(part, MIRROR_NEWER);
            // A copy that the device changes has a life of its own.
            self.root_mut(part).freshness.awaits_update = false;
            if !self.is_shared(part) {
                self.mark(part, MarkKind::DeviceNewer, extent.clone(), place);
            } else if let Some(mirror) = self.root(part).freshness.mirror {
                self.mark(mirror, MarkKind::MirrorNewer, Coverage::Whole, place);
            }
            return defects;
        }
        if sure {
            defects.extend(self.check_device_copy(subject, extent));
        }
        for (question, kinds) in
            [(Question::Initialised, DEVICE_UNSET), (Question::DeviceCurrent, HOST_NEWER)]
        {
            let doubt = self.doubt_about_copy(part, kinds);
            self.answer(question, subject.span, open.or(doubt));
        }
        if let Some(mirror) = self.root(part).freshness.mirror {
            self.drop_suspicions(part);
            self.clear_marks(mirror, MIRROR_NEWER);
            self.root_mut(part).freshness.awaits_update = true;
            if let Some(hit) = self.meet(part, extent, &MIRROR_NEWER) {
                let defect = self.defect(DefectKind::StaleDevice(Staleness::NeverCopied), subject);
                self.suspect(mirror, defect.met(&hit).assuming(MIRRORED));
            }
        }
        defects
    }

    fn check_device_copy(&mut self, subject: &Subject, extent: &Coverage) -> Option<Defect> {
        let part = subject.view.object;
        let hit = self
            .meet(part, extent, &DEVICE_UNSET)
            .or_else(|| self.meet(part, extent, &HOST_NEWER))?;
        self.clear_marks(part, DEVICE_WRONG);
        // Two passes do not show where buffers that rotate are on a later trip.
        if self.loops.has_rotated
            && hit.evidence.assumptions().any(|it| it == super::reach::EARLIER_TRIPS)
        {
            return None;
        }
        let kind = match hit.mark.kind {
            MarkKind::DeviceUnset(copy) => DefectKind::Unset(copy),
            _ => DefectKind::StaleDevice(staleness(&hit)),
        };
        let defect = self
            .defect(kind, subject)
            .met(&hit)
            .assuming_if(self.optional_operand > 0, "the data lets the read happen");
        Some(defect.assuming_if(
            self.may_be_held(part),
            "code out of sight does not bring the device's copy up to date",
        ))
    }

    /// Why a use that met none of these marks is not proved right.
    fn doubt_about_copy(&mut self, id: ObjectId, kinds: Kinds) -> Option<&'static str> {
        let is_marked =
            self.has_mark(id, kinds).then_some("updated in part, or on some paths only");
        let is_held = self.may_be_held(id).then_some("a caller may hold the data");
        is_marked.or(self.root(id).freshness.lost).or(is_held)
    }

    /// Ends the belief that a buffer mirrors one on the other side.
    pub(super) fn unlink_mirror(&mut self, id: ObjectId) {
        self.drop_suspicions(id);
        self.clear_marks(id, MIRROR_NEWER);
        if let Some(mirror) = self.root_mut(id).freshness.mirror.take() {
            self.clear_marks(mirror, MIRROR_NEWER);
            self[mirror].freshness.mirror = None;
            self.drop_suspicions(mirror);
        }
    }
}

fn staleness(hit: &Hit) -> Staleness {
    if hit.mark.except.is_some() { Staleness::PartlyUpdated } else { Staleness::Read }
}
