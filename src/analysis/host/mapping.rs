//! The present table: reference counts, and the transfers that they allow.

use super::extent::Coverage;
use super::guard::{Guarded, NEVER, PathSet};
use super::invalidate::{ALIASED, BY_COMPILER, Loss, REPORTED};
use super::marks::{
    CONTENTS, DEVICE_NEWER, DEVICE_UNSET, DEVICE_WRONG, HOST_NEWER, HOST_WRONG, Mark, MarkKind,
};
use super::object::{ObjectId, View};
use super::queue::MemorySide;
use super::{
    Absence, DefectKind, Interpreter, LifetimeEnding, Question, SectionDefect, Subject, UnsetCopy,
};
use crate::evidence::Doubt;
use crate::ir::{Copies, Expr, Hold, IfAbsent, MapAction, Residency, Symbol};
use crate::source::Span;

#[derive(Clone, Debug, PartialEq)]
pub enum Presence {
    Unknown,
    /// With the clause that removed it, if it has been there.
    Absent(Option<Span>),
    Present(Mapped),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mapped {
    pub structured: u32,
    pub dynamic: u32,
    /// Code that was not followed may hold references too, so any transfer may or may not happen.
    pub held: bool,
    pub part: ObjectId,
    /// What is on the device, where this run put it there.
    pub section: Coverage,
    pub at: Span,
}

/// A clause's item, evaluated.
#[derive(Clone)]
pub struct ClauseItem<'e> {
    pub action: MapAction,
    pub word: &'static str,
    pub subject: Subject<'e>,
    pub extent: Coverage,
}

/// An item that stays mapped beyond the statement that names it.
pub struct Held {
    pub action: MapAction,
    pub word: &'static str,
    pub view: View,
    pub expr: Expr,
    pub extent: Coverage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Counter {
    Structured,
    Dynamic,
    /// `finalize`: all dynamic references at once.
    Final,
}

/// An allocation's entry in the present table.
pub struct PresentEntry {
    pub presence: super::guard::Guarded<Presence>,
    /// The clauses that have entered it since it was last exited.
    pub entered: Vec<Span>,
    /// When and where its pointers were last copied to the device as they are.
    pub shallow: Option<(u64, Span)>,
    /// When each member pointer was last attached; a table's rows have the empty name.
    pub attached: Vec<(crate::ir::Name, u64)>,
    /// An `acc declare` keeps it on the device.
    pub declared: bool,
}

impl PresentEntry {
    pub fn new(presence: Presence) -> Self {
        let presence = super::guard::Guarded::new(presence);
        Self { presence, entered: Vec::new(), shallow: None, attached: Vec::new(), declared: false }
    }
}

impl Interpreter<'_> {
    pub(super) fn states(&mut self, id: ObjectId) -> Vec<(PathSet, Presence)> {
        let root = self[id].root.0 as usize;
        self.objects[root].entry.presence.on(&mut self.guards, self.path)
    }

    pub(super) fn set_state(&mut self, id: ObjectId, state: Presence) {
        let root = self[id].root.0 as usize;
        self.objects[root].entry.presence.set(&mut self.guards, self.path, state);
    }

    /// Runs `action` once for each state that the object has on the current paths.
    pub(super) fn for_each_state(
        &mut self,
        id: ObjectId,
        mut action: impl FnMut(&mut Self, Presence),
    ) {
        for (paths, state) in self.states(id) {
            self.on_paths(paths, |machine| action(machine, state));
        }
    }

    pub(super) fn absent_paths(&mut self, id: ObjectId) -> PathSet {
        let absent =
            self.states(id).into_iter().filter(|(_, state)| matches!(state, Presence::Absent(_)));
        absent.fold(NEVER, |all, (paths, _)| self.guards.or(all, paths))
    }

    pub(super) fn is_absent(&mut self, id: ObjectId) -> bool {
        self.states(id).iter().all(|(_, state)| matches!(state, Presence::Absent(_)))
    }

    pub(super) fn is_present(&mut self, id: ObjectId) -> bool {
        self.states(id).iter().all(|(_, state)| matches!(state, Presence::Present(_)))
    }

    /// The mapping on some of the current paths.
    pub(super) fn mapping(&mut self, id: ObjectId) -> Option<Mapped> {
        self.states(id).into_iter().find_map(|(_, state)| match state {
            Presence::Present(mapped) => Some(mapped),
            _ => None,
        })
    }

    pub(super) fn may_be_held(&mut self, id: ObjectId) -> bool {
        self.mapping(id).is_some_and(|mapped| mapped.held)
    }

    pub(super) fn is_mappable(&self, view: &View) -> bool {
        let root = self.root(view.object);
        !root.untracked && !root.device_local && !view.mapped && !self.is_shared(view.object)
    }

    /// A variable under `declare` is on the device for all its life.
    pub(super) fn apply_declare(&mut self, id: ObjectId, symbol: &Symbol) {
        match symbol.declared {
            None => {}
            Some(Residency { action: MapAction::Hold(hold), span: at, .. })
                if hold.if_absent == IfAbsent::Allocate && hold.to_host == Copies::Never =>
            {
                let mapped = Mapped {
                    structured: 1,
                    dynamic: 0,
                    held: false,
                    part: id,
                    section: Coverage::Whole,
                    at,
                };
                self[id].entry.presence = Guarded::new(Presence::Present(mapped));
                self[id].entry.declared = true;
            }
            Some(_) => self.invalidate(id, Loss::Identity, BY_COMPILER),
        }
    }

    /// Reports an item that must be on the device and surely is not. It counts as present afterwards.
    pub(super) fn require_present(&mut self, subject: &Subject, clause: &'static str) {
        let id = subject.view.object;
        let states = self.states(id);
        if self.is_absent(id) {
            let removed = states.iter().find_map(|(_, state)| match state {
                Presence::Absent(removed) => *removed,
                _ => None,
            });
            let defect = self.defect(DefectKind::NotPresent(Absence::Clause(clause)), subject);
            let packed = self.directives.packed.iter().find(|it| it.0 == id);
            let defect = packed
                .map_or(defect, |it| super::Defect { access: Some(subject.span), ..it.1.clone() });
            let is_relayed = packed.is_none() && !self.from_main && self.frames.len() > 1;
            let defect = defect
                .caused_by(removed)
                .assuming_if(is_relayed, "this caller runs in a GPU build");
            let evidence = self.reach_since(self.path, 0);
            self.report(defect.doubted(&evidence));
            // The runtime would abort here, so nothing more is reported about this variable.
            return self.invalidate(id, Loss::Identity, REPORTED);
        }
        let open = (!self.is_present(id)).then_some("a caller may hold the data");
        self.answer(Question::Present, subject.span, open);
        for (paths, _) in
            states.into_iter().filter(|(_, state)| !matches!(state, Presence::Present(_)))
        {
            let (part, at) = (self[id].root, subject.span);
            let mapped = Mapped {
                structured: 0,
                dynamic: 0,
                held: true,
                part,
                section: Coverage::Whole,
                at,
            };
            self.on_paths(paths, |machine| machine.set_state(id, Presence::Present(mapped)));
        }
    }

    pub(super) fn enter(&mut self, item: &ClauseItem, hold: Hold, counter: Counter) {
        let id = item.subject.view.object;
        if !self.is_mappable(&item.subject.view) {
            if self.root(id).untracked {
                self.answer(Question::Section, item.subject.span, Some(ALIASED));
            }
            return;
        }
        match hold.if_absent {
            // `present` is modelled with no reference of its own, so an `exit data` inside the construct takes effect.
            IfAbsent::Fail => {
                self.require_present(&item.subject, item.word);
                return self.check_within_mapping(&item.subject, &item.extent);
            }
            IfAbsent::UseHostCopy if !self.is_present(id) => {
                return self.invalidate(id, Loss::Freshness, "it may be on either side");
            }
            _ => {}
        }
        if hold.zeroed {
            self.clear_marks(id, DEVICE_UNSET);
        }
        if counter != Counter::Structured {
            self.directives.counted.push((self[id].root, 1));
        }
        self.for_each_state(id, |machine, state| {
            if hold.to_device == Copies::Always && !matches!(state, Presence::Absent(_)) {
                machine.upload(&item.subject, &item.extent);
            }
            let mut mapped = match state {
                Presence::Present(mapped) => machine.enter_again(item, mapped, counter),
                state => machine.enter_first(item, state == Presence::Unknown),
            };
            *if counter == Counter::Structured {
                &mut mapped.structured
            } else {
                &mut mapped.dynamic
            } += 1;
            machine.set_state(id, Presence::Present(mapped));
        });
        if counter == Counter::Dynamic {
            self.root_mut(id).entry.entered.push(item.subject.span);
        }
    }

    fn enter_first(&mut self, item: &ClauseItem, held: bool) -> Mapped {
        let (part, at) = (item.subject.view.object, item.subject.span);
        let copies = item.action.to_device() != Copies::Never;
        if held {
            self.clear_mark(
                part,
                if copies { CONTENTS } else { DEVICE_WRONG },
                &Coverage::Whole,
                at,
            );
        } else if copies {
            self.upload(&item.subject, &item.extent);
        } else if !matches!(item.action, MapAction::Hold(Hold { zeroed: true, .. })) {
            self.mark(
                part,
                MarkKind::DeviceUnset(UnsetCopy::Clause(item.word)),
                Coverage::Whole,
                at,
            );
        }
        if !held {
            self.note_copied(part, &Coverage::Whole);
        }
        if !held && self[part].parent.is_none() {
            self[part].entry.shallow = Some((self.directives.directive_time, at));
        }
        Mapped { structured: 0, dynamic: 0, held, part, section: item.extent.clone(), at }
    }

    fn enter_again(&mut self, item: &ClauseItem, mapped: Mapped, counter: Counter) -> Mapped {
        let part = item.subject.view.object;
        if counter == Counter::Dynamic
            && mapped.dynamic > 0
            && self.root(part).entry.entered.contains(&item.subject.span)
            && mapped.section == item.extent
        {
            let defect =
                self.defect(DefectKind::StillMapped(LifetimeEnding::EnteredAgain), &item.subject);
            if self.from_main || !self.root(part).global {
                self.suspect(
                    self[part].root,
                    defect.assuming("no later `exit data` is meant to match it"),
                );
            }
        }
        // It counts as present only because an earlier `present` clause said so, perhaps on another path.
        if mapped.held && mapped.structured + mapped.dynamic == 0 {
            return self.enter_first(item, true);
        }
        let inside = self.ancestry(part).any(|id| id == mapped.part);
        if inside && (mapped.section == Coverage::Whole || mapped.section == item.extent) {
            return mapped;
        }
        let hulls = self.hull(&mapped.section).zip(self.hull_or_whole(&item.extent, part));
        match hulls.filter(|_| part == mapped.part) {
            Some((old, new)) if old.start == new.start && old.end == new.end => return mapped,
            // A whole array may stand for the section of it that is there.
            Some(_) if item.extent == Coverage::Whole => {}
            Some((old, new)) if !mapped.held && old.meets(&new) && new.outside(&old).is_some() => {
                let defect =
                    self.defect(DefectKind::Section(SectionDefect::PartlyPresent), &item.subject);
                self.report(defect.caused_by(mapped.at));
            }
            _ => {}
        }

        // Another piece of the allocation has counts of its own, which are not kept.
        self.clear_marks(part, DEVICE_WRONG);
        Mapped { held: true, part: self[part].root, section: Coverage::Whole, ..mapped }
    }

    pub(super) fn exit(&mut self, item: &ClauseItem, counter: Counter) {
        let id = item.subject.view.object;
        let holds_nothing = item.action.maps_data() && !item.action.allocates();
        if !self.is_mappable(&item.subject.view) || holds_nothing {
            return;
        }
        let copies = item.action.to_host() != Copies::Never;
        if counter != Counter::Structured {
            self.directives.counted.push((self[id].root, -1));
            self.drop_suspicions(id);
            for span in std::mem::take(&mut self.root_mut(id).entry.entered) {
                self.answer(Question::Balanced, span, None);
            }
        }
        self.for_each_state(id, |machine, state| {
            let mut mapped = match state {
                Presence::Present(mapped) => mapped,
                _ if copies => {
                    return machine.clear_mark(id, HOST_WRONG, &Coverage::Whole, item.subject.span);
                }
                _ => return,
            };
            let has_one_count =
                matches!(item.action, MapAction::Release { from_constructs: true, .. });
            match counter {
                Counter::Final if has_one_count => (mapped.structured, mapped.dynamic) = (0, 0),
                Counter::Dynamic if has_one_count && mapped.dynamic == 0 && !mapped.held => {
                    mapped.structured = mapped.structured.saturating_sub(1)
                }
                Counter::Structured => mapped.structured = mapped.structured.saturating_sub(1),
                Counter::Dynamic => mapped.dynamic = mapped.dynamic.saturating_sub(1),
                Counter::Final => mapped.dynamic = 0,
            }
            let is_last = mapped.structured == 0 && mapped.dynamic == 0;
            if is_last && !mapped.held {
                return machine.remove(item, copies);
            }
            if item.action.to_host() == Copies::Always {
                machine.download(&item.subject, &item.extent);
            } else if mapped.held && copies {
                machine.clear_mark(id, HOST_WRONG, &Coverage::Whole, item.subject.span);
            }
            machine
                .set_state(id, if is_last { Presence::Unknown } else { Presence::Present(mapped) });
        });
    }

    fn remove(&mut self, item: &ClauseItem, copies: bool) {
        let id = item.subject.view.object;
        if let Some((_, call)) = self.runtime.messages.iter().find(|it| it.0 == self[id].root) {
            let defect = self.defect(DefectKind::MessageInFlight, &item.subject).caused_by(*call);
            self.report(defect.assuming("the message is not yet complete"));
        }
        if copies {
            self.download(&item.subject, &item.extent);
            self.clear_marks(id, DEVICE_NEWER);
        } else {
            let earlier = self.trace.defects.len();
            self.check_finished(&item.subject, &Coverage::Whole, MemorySide::Device, true);
            for defect in self.trace.defects[earlier..]
                .iter_mut()
                .filter(|_| item.action.to_device() != Copies::Never)
            {
                defect.evidence.add(Doubt::Harmless(
                    "runtimes keep the memory of a closed `copyin` for a while",
                ));
            }
        }
        self.clear_marks(id, DEVICE_WRONG);
        self.root_mut(id).entry.shallow = None;
        self.answer(Question::Balanced, item.subject.span, None);
        self.set_state(id, Presence::Absent(Some(item.subject.span)));
    }

    /// After a whole copy on all paths, nothing that was lost before matters.
    fn note_copied(&mut self, part: ObjectId, extent: &Coverage) {
        if *extent == Coverage::Whole && self.path == self.alive && !self[part].untracked {
            self[part].freshness.lost = None;
        }
    }

    /// Copies the host's values to the device.
    pub(super) fn upload(&mut self, subject: &Subject, extent: &Coverage) {
        let part = subject.view.object;
        self.check_finished(subject, extent, MemorySide::Device, true);
        self.check_finished(subject, extent, MemorySide::Host, false);
        let lost = self
            .meet(part, extent, &DEVICE_NEWER)
            .filter(|hit| hit.is_on_all_paths && hit.mark.except.is_none());
        self.clear_mark(part, DEVICE_WRONG, extent, subject.span);
        self.clear_marks(part, HOST_WRONG);
        self.note_copied(part, extent);
        // An upload over newer device values may be a reset for another run. It is a fault only if
        // the host later reads the array as if it held the results.
        if let Some(hit) = lost.filter(|_| self.is_present(part)) {
            self.mark(
                part,
                MarkKind::LostByUpload(subject.span),
                self.common_part(&hit.mark.extent, extent),
                hit.mark.cause,
            );
        }
        self.start_work(part, extent, MemorySide::Host, false, subject.span);
        self.start_work(part, extent, MemorySide::Device, true, subject.span);
    }

    /// Copies the device's values to the host. Wrong ones become a fault when the host reads them.
    pub(super) fn download(&mut self, subject: &Subject, extent: &Coverage) {
        let (part, at) = (subject.view.object, subject.span);
        self.check_finished(subject, extent, MemorySide::Device, false);
        self.check_finished(subject, extent, MemorySide::Host, true);
        // If the device has changed nothing, the download matters only where it overwrites a host write.
        let brings_news = self.has_mark(part, CONTENTS)
            || self.root(part).freshness.lost.is_some()
            || self.may_be_held(part)
            || !self.is_present(part);
        self.clear_mark(part, HOST_WRONG, extent, at);
        let unset =
            self.meet(part, extent, &DEVICE_UNSET).map(|hit| (hit, MarkKind::ClobberedByUnset(at)));
        let wrong = unset.or_else(|| {
            Some((self.meet(part, extent, &HOST_NEWER)?, MarkKind::ClobberedByStale(at)))
        });
        if let Some((hit, kind)) = wrong {
            let paths = self.guards.and(hit.mark.paths, self.path);
            let extent = self.common_part(&hit.mark.extent, extent);
            self.add_mark(Mark { kind, paths, extent, ..hit.mark });
        }
        self.clear_mark(part, HOST_NEWER, &Coverage::Whole, at);
        self.note_copied(part, extent);
        self.overwrite_numbers(part);
        self.root_mut(part).freshness.written = true;
        self.start_work(part, extent, MemorySide::Device, false, at);
        self.start_work(part, extent, MemorySide::Host, brings_news, at);
    }
}
