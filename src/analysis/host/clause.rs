//! Data directives and constructs, clause by clause.

use super::extent::{Extent, Offset};
use super::guard::{ALWAYS, Guard};
use super::mapping::{Counter, Held, Item};
use super::marks::{DEVICE_WRONG, HOST_WRONG};
use super::object::{Key, Lifetime, ObjectId};
use super::{Consumer, DefectKind, Machine, Question, Subject};
use crate::ir::{ClauseKind, Directive, DirectiveKind, Expr, ExprKind, Language, Space, Stmt};

/// What a construct has set up, to be undone at its end.
pub struct Entered<'e> {
    pub items: Vec<Item<'e>>,
    pub paths: Guard,
    named: usize,
    device_addresses: usize,
    default_present: bool,
}

impl Machine<'_> {
    /// The paths on which a directive's `if` clause lets it act.
    pub(super) fn enabled(&mut self, directive: &Directive) -> Guard {
        let condition = directive.clause(ClauseKind::If).and_then(|clause| clause.args.first());
        // A transfer that is switched off in the source is meant not to happen.
        self.probes_memory |= directive.kind == DirectiveKind::Update
            && condition.and_then(crate::analysis::symbolic::constant) == Some(0);
        condition.map_or(ALWAYS, |condition| self.condition(condition).0)
    }

    /// A directive's data items, records before their members.
    fn items<'e>(&mut self, directive: &'e Directive) -> Vec<Item<'e>> {
        use ClauseKind::{Attach, Delete, Detach, DevicePtr, UpdateDevice, UpdateSelf, UseDevice};
        self.directive_time = self.tick();
        let mut items = Vec::new();
        for (clause, expr) in directive.items() {
            let names_data = clause.kind.maps_data()
                || matches!(
                    clause.kind,
                    Attach | Detach | Delete | DevicePtr | UpdateDevice | UpdateSelf | UseDevice
                );
            if names_data && expr.is_place() {
                let zeroed = clause.modifier.as_deref() == Some("zero");
                items.extend(
                    self.section(clause.kind, expr).into_iter().map(|item| Item { zeroed, ..item }),
                );
            } else if names_data {
                self.forget_everything();
            }
        }
        // Where two clauses name one variable, the one that copies it in counts.
        items.sort_by_key(|item| {
            (
                item.subject.view.via.is_some(),
                !matches!(item.kind, ClauseKind::Copy | ClauseKind::CopyIn),
            )
        });
        items
    }

    pub(super) fn construct(&mut self, directive: &Directive, body: &[Stmt]) {
        if self.device.is_some() || directive.kind == DirectiveKind::Atomic {
            return self.run(body);
        }
        let timing = self.schedule(directive);
        let mut entered = None;
        self.timed(timing, |machine| entered = Some(machine.begin(directive)));
        self.run(body);
        if let Some(entered) = entered {
            self.timed(timing, |machine| machine.end(entered));
        }
    }

    pub(super) fn begin<'e>(&mut self, directive: &'e Directive) -> Entered<'e> {
        let paths = self.enabled(directive);
        let frame = self.frames.last();
        let entered = Entered {
            paths,
            named: frame.map_or(0, |frame| frame.named.len()),
            device_addresses: self.device_addresses.len(),
            default_present: frame.is_some_and(|frame| frame.default_present),
            items: self.items(directive),
        };
        self.on_paths(paths, |machine| {
            for item in &entered.items {
                machine.begin_item(item, directive);
            }
        });
        let named: Vec<_> =
            entered.items.iter().map(|item| self[item.subject.view.object].root).collect();
        if let Some(frame) = self.frames.last_mut() {
            frame.named.extend(named);
            frame.default_present |= directive.has(ClauseKind::DefaultPresent);
        }
        entered
    }

    fn begin_item(&mut self, item: &Item, directive: &Directive) {
        let view = &item.subject.view;
        match item.kind {
            ClauseKind::UseDevice => {
                if self.is_mappable(view) && !directive.has(ClauseKind::IfPresent) {
                    self.require_present(&item.subject, item.kind);
                }
                self.device_addresses.push(self[view.object].root);
            }
            ClauseKind::DevicePtr => {
                self.check_device_pointer(&item.subject);
                self.device_addresses.push(self[view.object].root);
            }
            ClauseKind::Attach => self.attach(view.via),
            _ => {
                self.enter(item, Counter::Structured);
                self.attach(view.via);
            }
        }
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
            self.untrack(id);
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
        self.device_addresses.truncate(entered.device_addresses);
        self.on_paths(entered.paths, |machine| {
            let mut items: Vec<_> =
                entered.items.iter().rev().filter(|item| item.kind.maps_data()).collect();
            // Where two clauses name one variable, the one that copies it out counts.
            items.sort_by_key(|item| matches!(item.kind, ClauseKind::Copy | ClauseKind::CopyOut));
            for item in items {
                machine.exit(item, Counter::Structured);
            }
        });
        if let Some(frame) = self.frames.last_mut() {
            frame.named.truncate(entered.named);
            frame.default_present = entered.default_present;
        }
    }

    pub(super) fn directive(&mut self, directive: &Directive) {
        use DirectiveKind::{Declare, EnterData, ExitData, Shutdown, Update, Wait};
        if self.device.is_some() {
            return;
        }
        if directive.kind == Shutdown || directive.has(ClauseKind::DeviceNum) {
            // Each device has a present table of its own.
            return self.forget_everything();
        }
        if !matches!(directive.kind, Declare | EnterData | ExitData | Update | Wait) {
            return;
        }
        let paths = self.enabled(directive);
        self.on_paths(paths, |machine| {
            let timing = machine.schedule(directive);
            let mut items = machine.items(directive);
            if directive.kind == ExitData {
                items.reverse();
            }
            machine.timed(timing, |machine| {
                for item in items {
                    match directive.kind {
                        Declare => machine.declare(item),
                        _ => machine.act(
                            &item,
                            directive.has(ClauseKind::Finalize),
                            directive.has(ClauseKind::IfPresent),
                        ),
                    }
                }
            });
        });
    }

    /// One item of `enter data`, `exit data` or `update`, or of the runtime routine for it.
    pub(super) fn act(&mut self, item: &Item, finalize: bool, if_present: bool) {
        match item.kind {
            ClauseKind::CopyOut | ClauseKind::Delete => {
                self.exit(item, if finalize { Counter::Final } else { Counter::Dynamic });
            }
            ClauseKind::UpdateSelf | ClauseKind::UpdateDevice => self.update(item, if_present),
            ClauseKind::Attach => self.attach(item.subject.view.via),
            ClauseKind::Detach => {}
            _ => {
                self.enter(item, Counter::Dynamic);
                self.attach(item.subject.view.via);
            }
        }
    }

    fn update(&mut self, item: &Item, if_present: bool) {
        let (subject, id) = (&item.subject, item.subject.view.object);
        if !self.is_mappable(&subject.view) || (if_present && self.is_absent(id)) {
            return;
        }
        let to_host = item.kind == ClauseKind::UpdateSelf;
        if !if_present {
            self.require_present(subject, item.kind);
        }
        self.check_within_mapping(subject, &item.extent);
        let is_whole_record = self[id].parent.is_none()
            && subject.expr.ty.scalar().as_record().is_some()
            || (item.extent != Extent::Whole
                && subject.expr.variable().ty.element().is_some_and(|ty| ty.as_record().is_some()));
        if to_host {
            if is_whole_record && !self.root(id).attached.is_empty() && self.is_present(id) {
                self.report(self.defect(DefectKind::DeviceMember, subject).certain(false));
            }
            self.download(subject, &item.extent);
            let element = self
                .hull(&item.extent)
                .filter(|hull| hull.is_one_element() && hull.element != 1.into());
            let varies = |start: &_| {
                crate::analysis::symbolic::Sym::mentions(start, &|input| {
                    input.origin == crate::analysis::symbolic::Origin::Index
                })
            };
            let first = self.root(id).fetched_element.is_none()
                && subject.view.offset != Offset::Zero
                && self[id].parent.is_none()
                && subject.expr.ty.is_number();
            let fetched = element.map(|hull| hull.start).filter(|start| first && !varies(start));
            self.root_mut(id).fetched_element = fetched.map(|start| (start, subject.span));
        } else {
            self.upload(subject, &item.extent);
            if is_whole_record {
                self.root_mut(id).shallow = Some((self.directive_time, subject.span));
            }
        }
        if if_present && !self.is_present(id) {
            self.cure_all(id, if to_host { HOST_WRONG } else { DEVICE_WRONG });
        }
    }

    /// A `declare` among a procedure's declarations is a data region around its body.
    fn declare(&mut self, item: Item) {
        let id = item.subject.view.object;
        let root = self[id].root;
        match item.kind {
            _ if self[root].declared || self[root].lifetime == Lifetime::Static => {}
            ClauseKind::DevicePtr | ClauseKind::DeviceResident | ClauseKind::Link => {
                self.untrack(id)
            }
            _ => {
                self.enter(&item, Counter::Structured);
                let Item { kind, subject, extent, .. } = item;
                if let Some(frame) = self.frames.last_mut() {
                    frame.named.push(root);
                    frame.declared.push(Held {
                        kind,
                        view: subject.view,
                        expr: subject.expr.clone(),
                        extent,
                    });
                }
            }
        }
    }

    /// The name under which a pointer cell's attachment is kept; all rows of a table share one.
    fn member_name(&self, cell: ObjectId) -> crate::ir::Name {
        if let Some(Key::Field(name)) = self.key(cell) { name.clone() } else { Default::default() }
    }

    /// Makes the device's copy of a pointer point to the device's copy of its target.
    pub(super) fn attach(&mut self, cell: Option<ObjectId>) {
        let Some(cell) = cell.filter(|cell| !self.is_absent(*cell)) else { return };
        let (name, time) = (self.member_name(cell), self.directive_time);
        let attached = &mut self.root_mut(cell).attached;
        attached.retain(|(member, _)| *member != name);
        attached.push((name, time));
    }

    /// The transfer that left a host address in the device's copy of this pointer, and whether it
    /// replaced an attachment.
    pub(super) fn unattached(&self, cell: ObjectId) -> Option<(crate::source::Span, bool)> {
        let (copied, at) = self.root(cell).shallow?;
        let name = self.member_name(cell);
        match self.root(cell).attached.iter().find(|(member, _)| *member == name) {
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
