//! Data directives and constructs, clause by clause.

use super::extent::Coverage;
use super::guard::{ALWAYS, PathSet};
use super::invalidate::{BY_COMPILER, Loss, REPORTED, Reach, UNMODELLED};
use super::mapping::{ClauseItem, Counter, Held};
use super::marks::{DEVICE_WRONG, HOST_WRONG};
use super::object::{Lifetime, ObjectId, PartKey};
use super::{Consumer, DefectKind, Interpreter, Question, Subject};
use crate::ir::{
    Command, Copies, DataEnvironment, Expr, ExprKind, Language, MapAction, Notation, Space, Stmt,
};

/// What a construct has set up, to be undone at its end.
pub struct Entered<'e> {
    pub items: Vec<ClauseItem<'e>>,
    pub paths: PathSet,
    named: usize,
    device_addresses: usize,
    default_present: bool,
    addresses_vary: bool,
}

/// What the directives so far have set up, apart from the state of each allocation.
#[derive(Default)]
pub struct DirectiveState {
    /// The clock at the current directive, whose clauses count as simultaneous.
    pub directive_time: u64,
    /// Objects whose names stand for device addresses, under `host_data` or `deviceptr`.
    pub device_addresses: Vec<ObjectId>,
    /// A `host_data` around here has a condition.
    pub addresses_vary: bool,
    /// Each change of a dynamic reference count, in order.
    pub counted: Vec<(ObjectId, i32)>,
    /// The packed copies of strided arguments, each with the defect that a need for it would be.
    pub packed: Vec<(ObjectId, super::Defect)>,
    /// That of the last directive.
    pub notation: Option<Notation>,
}

impl Interpreter<'_> {
    /// The paths on which a directive acts.
    fn enabled(&mut self, data: &DataEnvironment) -> PathSet {
        data.condition.as_ref().map_or(ALWAYS, |condition| self.condition(condition).0)
    }

    /// A directive's data items, records before their members.
    fn items<'e>(&mut self, data: &'e DataEnvironment) -> Vec<ClauseItem<'e>> {
        self.directives.directive_time = self.tick();
        if data.notation != Notation::Concurrent {
            self.directives.notation = Some(data.notation);
        }
        let mut items = Vec::new();
        for map in &data.maps {
            match map.place.is_place() {
                true => items.extend(self.section(map)),
                false => self.invalidate(Reach::Everything, Loss::Presence, UNMODELLED),
            }
        }
        // Where two clauses name one variable, the one that copies it in counts.
        items.sort_by_key(|item| {
            (item.subject.view.via.is_some(), item.action.to_device() == Copies::Never)
        });
        items
    }

    pub(super) fn data_region(&mut self, data: &DataEnvironment, body: &[Stmt]) {
        if self.device.is_some() {
            return self.run(body);
        }
        let timing = self.schedule(data);
        let mut entered = None;
        self.timed(timing, |machine| entered = Some(machine.begin(data)));
        self.run(body);
        if let Some(entered) = entered {
            self.timed(timing, |machine| machine.end(entered));
        }
    }

    pub(super) fn begin<'e>(&mut self, data: &'e DataEnvironment) -> Entered<'e> {
        let paths = self.enabled(data);
        let frame = self.frames.last();
        let entered = Entered {
            paths,
            named: frame.map_or(0, |frame| frame.named.len()),
            device_addresses: self.directives.device_addresses.len(),
            default_present: frame.is_some_and(|frame| frame.default_present),
            addresses_vary: self.directives.addresses_vary,
            items: self.items(data),
        };
        let lends = |item: &ClauseItem| matches!(item.action, MapAction::UseDeviceCopy { .. });
        self.directives.addresses_vary |=
            entered.items.iter().any(lends) && !self.guards.within(self.path, paths);
        self.on_paths(paths, |machine| {
            for item in &entered.items {
                machine.act(item, Counter::Structured);
            }
        });
        let named: Vec<_> =
            entered.items.iter().map(|item| self[item.subject.view.object].root).collect();
        if let Some(frame) = self.frames.last_mut() {
            frame.named.extend(named);
            frame.default_present |= data.requires_present;
        }
        entered
    }

    fn check_device_pointer(&mut self, subject: &Subject) {
        let id = subject.view.object;
        // A Fortran dummy with no attribute may still have been given device memory.
        let unseen =
            self.root(id).lifetime == Lifetime::Unseen && self.language() == Language::Fortran;
        if !unseen && self.is_host_only(&subject.view) {
            let defect = self.defect(DefectKind::HostMemory(Consumer::DevicePtr), subject);
            let defect = self.seen_on_host(defect, subject);
            self.report(defect);
            self.invalidate(id, Loss::Identity, REPORTED);
        } else {
            let known =
                self.is_device_address(&subject.view) || !unseen && self.root(id).space.is_some();
            self.answer(
                Question::Addressable,
                subject.span,
                (!known).then_some("allocated out of sight"),
            );
        }
    }

    pub(super) fn end(&mut self, entered: Entered) {
        self.directives.device_addresses.truncate(entered.device_addresses);
        self.directives.addresses_vary = entered.addresses_vary;
        self.on_paths(entered.paths, |machine| {
            let mut items: Vec<_> =
                entered.items.iter().rev().filter(|item| item.action.maps_data()).collect();
            // Where two clauses name one variable, the one that copies it out counts.
            items.sort_by_key(|item| item.action.to_host() != Copies::Never);
            for item in items {
                machine.exit(item, Counter::Structured);
            }
        });
        if let Some(frame) = self.frames.last_mut() {
            frame.named.truncate(entered.named);
            frame.default_present = entered.default_present;
        }
    }

    /// What was on no device is not on the new one either.
    pub(super) fn switch_device(&mut self) {
        self.finish_work(None);
        for id in self.roots_in(Reach::Everything) {
            let is_on_host = self[id].space == Some(Space::Host)
                && self[id]
                    .entry
                    .presence
                    .values()
                    .all(|it| matches!(it, super::mapping::Presence::Absent(_)));
            if !is_on_host {
                self.invalidate(id, Loss::Presence, "another device may be in use");
                self.clear_marks(id, super::marks::FREED);
            }
        }
    }

    pub(super) fn command(&mut self, command: &Command) {
        let data = match command {
            _ if self.device.is_some() => return,
            Command::Move(data) | Command::Declare(data) => data,
            Command::SwitchDevice => return self.switch_device(),
            Command::Unread => {
                return self.invalidate(Reach::Everything, Loss::Presence, UNMODELLED);
            }
            Command::DefaultQueue(number) => {
                return self.queues.default_queue = self.queue(Some(number));
            }
            Command::Barrier => return self.finish_work(None),
            Command::Announce(_) | Command::Hint => return,
        };
        let paths = self.enabled(data);
        self.on_paths(paths, |machine| {
            let timing = machine.schedule(data);
            let mut items = machine.items(data);
            if items.iter().any(|item| matches!(item.action, MapAction::Release { .. })) {
                items.reverse();
            }
            machine.timed(timing, |machine| {
                for item in items {
                    match command {
                        Command::Declare(_) => machine.declare(item),
                        _ => machine.act(&item, Counter::Dynamic),
                    }
                }
            });
        });
    }

    /// One item of a directive or of a runtime routine. A reference that it takes counts in `counter`.
    pub(super) fn act(&mut self, item: &ClauseItem, counter: Counter) {
        self.inert.note_results();
        if item.action.allocates() {
            self.inert.note_new_memory();
        }
        let view = &item.subject.view;
        if matches!(item.action, MapAction::Release { to_host: Copies::Never, .. }) {
            self.accept_late_removal(view.object);
        }
        match item.action {
            MapAction::Hold(hold) => {
                self.enter(item, hold, counter);
                self.attach(view.via);
            }
            MapAction::Release { all, .. } => {
                self.exit(item, if all { Counter::Final } else { Counter::Dynamic });
            }
            MapAction::Update { to_host, must_be_present, is_expected } => {
                let must_be_present =
                    must_be_present || is_expected && !self.is_absent(view.object);
                self.update(item, to_host, !must_be_present);
            }
            MapAction::UseDeviceCopy { must_be_present } => {
                if must_be_present && self.is_mappable(view) {
                    self.require_present(&item.subject, item.word);
                }
                self.directives.device_addresses.push(self[view.object].root);
            }
            MapAction::IsDeviceAddress => {
                self.check_device_pointer(&item.subject);
                self.directives.device_addresses.push(self[view.object].root);
            }
            MapAction::DeviceResident => self.invalidate(view.object, Loss::Identity, BY_COMPILER),
            MapAction::Attach => self.attach(view.via),
            MapAction::Detach => {}
        }
    }

    fn update(&mut self, item: &ClauseItem, to_host: bool, if_present: bool) {
        let (subject, id) = (&item.subject, item.subject.view.object);
        let word =
            if self.directives.notation == Some(Notation::OpenMp) { item.word } else { "update" };
        self.note_fetch(subject, to_host);
        if !self.is_mappable(&subject.view) || (if_present && self.is_absent(id)) {
            return;
        }

        if !if_present {
            self.require_present(subject, word);
        }
        self.check_within_mapping(subject, &item.extent);
        let is_whole_record = self[id].parent.is_none()
            && subject.expr.ty.scalar().as_record().is_some()
            || (item.extent != Coverage::Whole
                && subject.expr.variable().ty.element().is_some_and(|ty| ty.as_record().is_some()));
        if to_host {
            if is_whole_record && !self.root(id).entry.attached.is_empty() && self.is_present(id) {
                self.report(
                    self.defect(DefectKind::DeviceMember, subject)
                        .assuming("the runtime does not restore the host's addresses"),
                );
            }
            self.download(subject, &item.extent);
        } else {
            self.upload(subject, &item.extent);
            if is_whole_record {
                self.root_mut(id).entry.shallow =
                    Some((self.directives.directive_time, subject.span));
            }
        }
        if if_present && !self.is_present(id) {
            self.clear_marks(id, if to_host { HOST_WRONG } else { DEVICE_WRONG });
        }
    }

    /// A `declare` among a procedure's declarations is a data region around its body.
    fn declare(&mut self, item: ClauseItem) {
        let id = item.subject.view.object;
        let root = self[id].root;
        match item.action {
            _ if self[root].entry.declared || self[root].lifetime == Lifetime::Static => {}
            MapAction::Hold(hold) => {
                self.enter(&item, hold, Counter::Structured);
                let ClauseItem { action, word, subject, extent } = item;
                if let Some(frame) = self.frames.last_mut() {
                    frame.named.push(root);
                    frame.declared.push(Held {
                        action,
                        word,
                        view: subject.view,
                        expr: subject.expr.clone(),
                        extent,
                    });
                }
            }
            _ => self.invalidate(id, Loss::Identity, BY_COMPILER),
        }
    }

    /// The name under which a pointer cell's attachment is kept; all rows of a table share one.
    fn member_name(&self, cell: ObjectId) -> crate::ir::Name {
        if let Some(PartKey::Field(name)) = self.key(cell) {
            name.clone()
        } else {
            Default::default()
        }
    }

    /// Makes the device's copy of a pointer point to the device's copy of its target.
    pub(super) fn attach(&mut self, cell: Option<ObjectId>) {
        let Some(cell) = cell.filter(|cell| !self.is_absent(*cell)) else { return };
        let (name, time) = (self.member_name(cell), self.directives.directive_time);
        let attached = &mut self.root_mut(cell).entry.attached;
        attached.retain(|(member, _)| *member != name);
        attached.push((name, time));
    }

    /// The transfer that left a host address in the device's copy of this pointer, and whether it
    /// replaced an attachment.
    pub(super) fn unattached(&self, cell: ObjectId) -> Option<(crate::source::Span, bool)> {
        let (copied, at) = self.root(cell).entry.shallow?;
        let name = self.member_name(cell);
        match self.root(cell).entry.attached.iter().find(|(member, _)| *member == name) {
            Some((_, attached)) if *attached >= copied => None,
            attachment => Some((at, attachment.is_some())),
        }
    }

    /// Whether the device surely cannot use this address.
    pub(super) fn is_host_only(&mut self, view: &super::View) -> bool {
        let may_be_mapped =
            self.language() == Language::Fortran && self.root(view.object).untracked;
        !may_be_mapped
            && !self.is_device_address(view)
            && self.space_of(view.object) == Some(Space::Host)
            && !self.is_shared(view.object)
    }
}

/// The pointer whose address `&p` or `(void **)&p` gives.
pub fn pointer_behind(expr: &Expr) -> &Expr {
    match &expr.without_casts().kind {
        ExprKind::AddressOf(pointer) => pointer,
        _ => expr,
    }
}
