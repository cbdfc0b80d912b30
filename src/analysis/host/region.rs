//! Compute constructs and `!$cuf` loops.

use std::sync::Arc;

use super::access::AccessMode;
use super::device::{DeviceAccess, DeviceRun};
use super::extent::Coverage;
use super::guard::NEVER;
use super::invalidate::{BY_COMPILER, Loss, REPORTED};
use super::marks::CONTENTS;
use super::object::{Lifetime, ObjectId, View};
use super::queue::QueueId;
use super::{Consumer, Defect, DefectKind, Interpreter, Question, Subject};
use crate::analysis::site::Site;
use crate::ir::{
    Defaults, Execution, Language, Offload, Region, Sharing, Space, StmtKind, Storage, SymbolRef,
    walk_stmts,
};
use crate::source::{Compiler, Span};

const MOST_VISITS: usize = 2;
pub const UNSEEN_CALLER: &str = "passed in by an unseen caller";
pub const UNMANAGED: &str = "the build does not make allocatable arrays managed";

/// A region at one visit.
struct RegionVisit<'r> {
    offload: &'r Offload,
    /// Recorded where this entry is the one that knows most about it.
    site: Option<Arc<Site>>,
    roots: Vec<(SymbolRef, View)>,
    run: DeviceRun,
    reduced: Vec<&'r SymbolRef>,
}

impl RegionVisit<'_> {
    fn passes_by_value(&self, touch: &DeviceAccess) -> bool {
        touch.is_scalar
            && touch.variable.as_var().is_some_and(|it| self.offload.passes_by_value(it))
    }
}

impl Interpreter<'_> {
    pub(super) fn region(&mut self, region: &Arc<Region>) {
        if self.device.is_some() {
            return self.run(&region.body);
        }
        let offload = &region.offload;
        self.inert.note_results();
        let timing = self.schedule(&offload.data);
        let roots = self.outside_variables(region);

        self.timed(timing, |machine| {
            let entered = machine.begin(&offload.data);
            let is_wanted = (machine.frames.len() == 1 || machine.from_main)
                && machine.visits(offload.span()) < MOST_VISITS;
            let mut site = None;
            let wanted = if is_wanted { entered.paths } else { NEVER };
            machine.on_paths(wanted, |machine| site = Some(machine.record_region(region, &roots)));
            let mark = machine.loops.assigned.len();
            let run = machine.on_device(|machine| {
                let hidden = machine.privatise(&offload.privates);
                machine.run(&region.body);
                machine.restore(hidden);
            });
            machine.widen_since(mark);
            let visit = RegionVisit { offload, site, roots, run, reduced: reduced(region) };
            let offloaded = entered.paths;
            machine.on_paths(offloaded, |machine| machine.apply_region(&visit));
            let on_host = machine.guards.without(super::ALWAYS, offloaded);
            machine.on_paths(on_host, |machine| {
                visit.run.touches.iter().for_each(|touch| {
                    machine.invalidate(
                        touch.view.object,
                        Loss::Freshness,
                        "the region may run on the host",
                    )
                });
            });
            machine.end(entered);
        });
    }

    /// The variables that a region names and does not declare.
    fn outside_variables(&mut self, region: &Region) -> Vec<(SymbolRef, View)> {
        let (mut named, mut declared) = (Vec::<&SymbolRef>::new(), Vec::new());
        walk_stmts(&region.body, &mut |stmt| {
            if let StmtKind::Declare(symbol) = &stmt.kind {
                declared.push(symbol);
            }
            stmt.for_each_expr(|expr| {
                expr.walk(&mut |inner| {
                    named.extend(inner.as_var().filter(|symbol| !named.contains(symbol)));
                });
            });
        });
        named.retain(|symbol| !declared.contains(symbol) && symbol.storage != Storage::Temporary);
        named.into_iter().map(|symbol| (symbol.clone(), self.variable(symbol))).collect()
    }

    fn apply_region(&mut self, visit: &RegionVisit) {
        let is_cuf = visit.offload.execution == Execution::Grid;
        let mut implicit: Vec<ObjectId> = Vec::new();
        for touch in &visit.run.touches {
            let subject = touch.subject();
            let defects = match is_cuf {
                true => self.apply_in_cuf_loop(visit, touch, &subject),
                false => self.apply_in_construct(visit, touch, &subject, &mut implicit),
            };
            for defect in defects {
                let site = visit.site.clone().unwrap_or_else(|| {
                    Arc::new(self.site(visit.offload.span(), None, &visit.roots))
                });
                let seen = self.seen(&site, &visit.roots, touch).map(|(_, seen)| seen);
                self.report(Defect {
                    seen,
                    access: defect.access.or(Some(visit.offload.span())),
                    ..defect
                });
            }
        }
        implicit.into_iter().for_each(|id| self.clear_marks(id, CONTENTS));
        // A reduction's result comes back before the loop's statement ends.
        if is_cuf
            && visit
                .run
                .touches
                .iter()
                .any(|touch| touch.is_scalar && touch.access == AccessMode::Write)
        {
            self.finish_work(Some(QueueId::Cuda));
        }
        for (pointer, span) in visit.run.dangling.iter().take(1).filter(|_| is_cuf) {
            let subject = Subject {
                view: View::whole(self.temporary()),
                expr: pointer,
                span: *span,
                access: None,
            };
            self.report(self.defect(DefectKind::NotAllocated, &subject));
        }
    }

    fn apply_in_cuf_loop(
        &mut self,
        visit: &RegionVisit,
        touch: &DeviceAccess,
        subject: &Subject,
    ) -> Vec<Defect> {
        let id = touch.view.object;
        let is_array = touch.variable.ty.is_array()
            && touch.access != AccessMode::Address
            && !touch.is_fixed_element;
        if self.root(id).space == Some(Space::Host) && (!is_array || self.mapping(id).is_some()) {
            self.invalidate(id, Loss::Freshness, BY_COMPILER);
            return Vec::new();
        }
        if self.is_host_only(&touch.view) && !self.is_declared_constant(touch) {
            let defect = self.defect(DefectKind::HostMemory(Consumer::DeviceCode), subject);
            let defect = defect.assuming_if(self.may_be_managed(id), UNMANAGED);
            self.root_mut(id).space = None;
            return vec![defect];
        }
        self.count_addressable(touch.span, id);
        self.apply_touch(touch, subject, &visit.run.touches, visit.offload.span())
    }

    /// One compiler flag makes every Fortran allocatable managed, and some codes rely on it.
    pub(super) fn may_be_managed(&self, id: ObjectId) -> bool {
        self.frames.iter().any(|it| it.procedure.language == Language::Fortran)
            && matches!(self.root(id).lifetime, Lifetime::Heap | Lifetime::Unseen)
    }

    fn is_declared_constant(&self, touch: &DeviceAccess) -> bool {
        touch.variable.root().is_some_and(|root| root.storage == Storage::Constant)
    }

    pub(super) fn count_addressable(&mut self, span: Span, id: ObjectId) {
        let open = self.root(id).space.is_none().then_some(match self.root(id).holder {
            Some(_) => "a member or global set out of sight",
            None => UNSEEN_CALLER,
        });
        self.answer(Question::Addressable, span, open);
    }

    /// `implicit` collects what the construct copies in and out by itself.
    fn apply_in_construct(
        &mut self,
        visit: &RegionVisit,
        touch: &DeviceAccess,
        subject: &Subject,
        implicit: &mut Vec<ObjectId>,
    ) -> Vec<Defect> {
        let (id, root) = (touch.view.object, self[touch.view.object].root);
        let shallow =
            touch.view.via.and_then(|cell| self.unattached(cell).filter(|_| self.is_present(cell)));
        if let Some((copied, overwritten)) = shallow.filter(|_| self.is_host_only(&touch.view)) {
            let defect = self.host_member(touch, subject, overwritten).caused_by(copied);
            self.attach(touch.view.via);
            self.invalidate(id, Loss::Identity, REPORTED);
            return vec![defect];
        }
        let known = touch.view.via.is_some_and(|cell| self.root(cell).entry.shallow.is_some());
        self.count_members(touch, known);
        let apply = |machine: &mut Self| {
            machine.apply_touch(touch, subject, &visit.run.touches, visit.offload.span())
        };
        if !self.is_mappable(&touch.view) || self.is_device_address(&touch.view) {
            if self[root].untracked || !self.is_shared(id) {
                self.invalidate(id, Loss::Freshness, BY_COMPILER);
                return Vec::new();
            }
            return apply(self);
        }
        let is_named = self.frames.last().is_some_and(|frame| frame.named.contains(&root))
            || self[root].entry.declared;
        let is_named = is_named && !visit.passes_by_value(touch);
        let is_reduced =
            touch.variable.as_var().is_some_and(|symbol| visit.reduced.contains(&symbol));
        if touch.is_scalar && !is_named {
            self.apply_to_scalar(visit, touch, subject, is_reduced);
            return Vec::new();
        }
        let wants_present = self.frames.last().is_some_and(|frame| frame.default_present);
        let is_aggregate = touch.view.via.is_none()
            && !touch.nested
            && !touch.is_fixed_element
            && !self.is_declared_constant(touch);
        // Compilers treat small records and strings as scalars.
        let is_local = self[root].lifetime == Lifetime::Stack;
        let is_array = touch.variable.ty.element().is_some()
            && (!is_local || touch.variable.as_var().is_some());
        if wants_present
            && is_array
            && is_aggregate
            && !is_named
            && !is_reduced
            && touch.access != AccessMode::Address
        {
            self.require_present(subject, "default(present)");
        }
        if self.is_present(id) {
            let outside = self
                .outside_mapping(subject, &touch.extent)
                .filter(|_| touch.access != AccessMode::Address);
            return outside.map_or_else(|| apply(self), |defect| vec![defect]);
        }
        if implicit.contains(&root) {
            return Vec::new();
        }
        implicit.push(root);
        if !self.is_absent(id) {
            self.invalidate(id, Loss::Freshness, "a caller may hold the data");
            return Vec::new();
        }
        self.root_mut(id).freshness.written |= touch.access != AccessMode::Read;
        self.copy_implicitly(visit, touch, subject)
    }

    fn copy_implicitly(
        &mut self,
        visit: &RegionVisit,
        touch: &DeviceAccess,
        subject: &Subject,
    ) -> Vec<Defect> {
        let id = touch.view.object;
        if touch.access == AccessMode::Read {
            self.host_read(subject, &touch.extent);
        }
        // GCC passes a pointer that no clause names as it is; other compilers infer its extent.
        let bare_pointer =
            self.language() == Language::C && self.root(id).lifetime == Lifetime::Heap;
        let is_passed_as_it_is = match visit.offload.defaults {
            Defaults::Literal => touch.access != AccessMode::Address,
            Defaults::Inferred => self
                .frames
                .first()
                .is_some_and(|it| self.program.compiler(&it.procedure) == Compiler::Gcc),
        };
        if bare_pointer && is_passed_as_it_is && self.is_host_only(&touch.view) {
            return vec![self.defect(DefectKind::HostMemory(Consumer::BarePointer), subject)];
        }
        Vec::new()
    }

    /// A scalar in no clause: `parallel` takes the host's value, and compilers differ on the rest.
    fn apply_to_scalar(
        &mut self,
        visit: &RegionVisit,
        touch: &DeviceAccess,
        subject: &Subject,
        is_reduced: bool,
    ) {
        let id = touch.view.object;
        if visit.passes_by_value(touch) && touch.access == AccessMode::Read {
            if self.has_mark(id, CONTENTS) {
                self.host_read(subject, &touch.extent);
            }
            return;
        }
        if !self.is_absent(id) {
            return self.invalidate(id, Loss::Freshness, BY_COMPILER);
        }
        if touch.access == AccessMode::Write && is_reduced {
            let side = super::queue::MemorySide::Host;
            self.start_work(id, &Coverage::Whole, side, true, visit.offload.span());
        } else if touch.access == AccessMode::Write {
            self.clear_marks(id, CONTENTS);
        } else if touch.access == AccessMode::Read && !is_reduced && self.has_mark(id, CONTENTS) {
            self.host_read(subject, &touch.extent);
        }
    }
}

fn reduced(region: &Region) -> Vec<&SymbolRef> {
    let outermost = region.body.iter().filter_map(|stmt| match &stmt.kind {
        StmtKind::Loop(nest) => nest.parallel.as_ref(),
        _ => None,
    });
    let privates = region.offload.privates.iter().chain(outermost.flat_map(|it| &it.privates));
    let reductions = privates.filter(|private| matches!(private.sharing, Sharing::Reduction(_)));
    reductions.filter_map(|private| private.place.root()).collect()
}
