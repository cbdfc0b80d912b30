//! Marks: states of an allocation that make some later use of it a fault.
//!
//! ```text
//! if (c) a = 1            ! marks `a` as newer on the host, on the paths where `c` holds
//! !$acc parallel loop     ! uses the device's copy, on all paths
//! ```
//!
//! A use is reported if its paths include all of the mark's, as here, or lie within them. A transfer
//! on only some of the mark's paths leaves a doubt, as its condition may mean more than the source shows.

use super::extent::{Coverage, Hull};
use super::guard::{NEVER, PathSet};
use super::object::ObjectId;
use super::queue::Flight;
use super::{Defect, Interpreter};
use crate::analysis::host::UnsetCopy;
use crate::evidence::Evidence;
use crate::source::Span;

/// Older marks of a kind make way for newer ones.
const MOST_MARKS: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub enum MarkKind {
    DeviceNewer,
    HostNewer,
    DeviceUnset(UnsetCopy),
    /// A transfer at this place put an unset device copy over the host's.
    ClobberedByUnset(Span),
    /// A transfer at this place put an older device copy over the host's.
    ClobberedByStale(Span),
    /// An update at this place put the host's older copy over the device's, which has not used it.
    LostByUpload(Span),
    /// The buffer on the other side, which this one was copied to or from, has changed.
    MirrorNewer,
    Freed,
    InFlight(Flight),
}

#[derive(Clone, Debug)]
pub struct Mark {
    pub kind: MarkKind,
    pub paths: PathSet,
    /// Its paths before any of it was cleared.
    pub first_paths: PathSet,
    pub doubtful: bool,
    pub part: ObjectId,
    pub extent: Coverage,
    /// A piece that has been cleared since, and where.
    pub except: Option<(Hull, Span)>,
    pub cause: Span,
    /// The clock when it was added.
    pub made: u64,
}

pub struct Hit {
    pub mark: Mark,
    /// Every path of the use meets it.
    pub is_on_all_paths: bool,
    pub evidence: Evidence,
}

pub type Kinds = fn(&MarkKind) -> bool;

pub const DEVICE_NEWER: Kinds = |kind| *kind == MarkKind::DeviceNewer;
pub const HOST_NEWER: Kinds = |kind| *kind == MarkKind::HostNewer;
pub const DEVICE_UNSET: Kinds = |kind| matches!(kind, MarkKind::DeviceUnset(_));
pub const MIRROR_NEWER: Kinds = |kind| *kind == MarkKind::MirrorNewer;
pub const FREED: Kinds = |kind| *kind == MarkKind::Freed;
/// The host's copy is not the one that the program means.
pub const HOST_WRONG: Kinds = |kind| {
    use MarkKind::{ClobberedByStale, ClobberedByUnset, DeviceNewer, LostByUpload};
    matches!(kind, DeviceNewer | ClobberedByStale(_) | LostByUpload(_) | ClobberedByUnset(_))
};
/// The device's copy is not the one that the program means.
pub const DEVICE_WRONG: Kinds =
    |kind| matches!(kind, MarkKind::HostNewer | MarkKind::DeviceUnset(_));
pub const CONTENTS: Kinds = |kind| !matches!(kind, MarkKind::Freed | MarkKind::InFlight(_));

impl Defect {
    pub(super) fn met(self, hit: &Hit) -> Self {
        self.caused_by(hit.mark.cause).doubted(&hit.evidence)
    }
}

impl Mark {
    pub fn new(
        kind: MarkKind,
        paths: PathSet,
        part: ObjectId,
        extent: Coverage,
        cause: Span,
    ) -> Self {
        Self {
            kind,
            paths,
            first_paths: paths,
            doubtful: false,
            part,
            extent,
            except: None,
            cause,
            made: 0,
        }
    }
}

/// Which copies of an allocation may be used.
#[derive(Default)]
pub struct Freshness {
    pub marks: Vec<Mark>,
    /// The buffer on the other side that it was last copied to or from as a whole.
    pub mirror: Option<ObjectId>,
    /// A change to its mirror should now be copied to it.
    pub awaits_update: bool,
    /// The host has given it values, or may have.
    pub written: bool,
    /// Why it is not known which copy is newest, until one is copied whole to the other.
    pub lost: Option<&'static str>,
    /// The single elements that the latest updates have fetched, until the host reads one.
    pub fetched: Vec<(crate::solve::Sym, Span)>,
}

impl Interpreter<'_> {
    pub(super) fn mark(&mut self, part: ObjectId, kind: MarkKind, extent: Coverage, cause: Span) {
        self.add_mark(Mark::new(kind, self.path, part, extent, cause));
    }

    pub(super) fn add_mark(&mut self, mark: Mark) {
        let mark = Mark { made: self.clock, ..mark };
        let root = self.root_mut(mark.part);
        if root.untracked {
            return;
        }
        let same_kind =
            |old: &Mark| std::mem::discriminant(&old.kind) == std::mem::discriminant(&mark.kind);
        root.freshness.marks.retain(|old| {
            !(old.kind == mark.kind && old.cause == mark.cause && old.paths == mark.paths)
        });
        if root.freshness.marks.iter().filter(|old| same_kind(old)).count() >= MOST_MARKS
            && let Some(oldest) = root.freshness.marks.iter().position(same_kind)
        {
            root.freshness.marks.remove(oldest);
        }
        root.freshness.marks.push(mark);
    }

    pub(super) fn has_mark(&self, id: ObjectId, kinds: Kinds) -> bool {
        self.root(id).freshness.marks.iter().any(|mark| kinds(&mark.kind))
    }

    /// Whether one of the two contains the other. Elements of one array are not told apart.
    fn parts_meet(&self, a: ObjectId, b: ObjectId) -> bool {
        self.ancestry(a).any(|id| id == b) || self.ancestry(b).any(|id| id == a)
    }

    /// Removes marks on the current paths, or records the piece of them that `extent` covers.
    pub(super) fn clear_mark(&mut self, part: ObjectId, kinds: Kinds, extent: &Coverage, at: Span) {
        if !self.has_mark(part, kinds) {
            return;
        }
        let mut marks = std::mem::take(&mut self.root_mut(part).freshness.marks);
        let mut remainders = Vec::new();
        let cleared = self.hull(extent);
        for mark in marks.iter_mut().filter(|mark| kinds(&mark.kind)) {
            let here = self.guards.and(mark.paths, self.path);
            let other_field = !self.parts_meet(mark.part, part) && !self.is_one_of_many(part);
            if here == NEVER || other_field {
                continue;
            }
            if let Some(cleared) =
                cleared.as_ref().filter(|_| mark.part == part && mark.except.is_none())
                && self.leaves_some(mark, cleared)
            {
                remainders.push(Mark {
                    paths: here,
                    except: Some((cleared.clone(), at)),
                    ..mark.clone()
                });
            }
            mark.paths = self.guards.without(mark.paths, self.path);
            mark.doubtful = true;
        }
        marks.retain(|mark| self.guards.and(mark.paths, self.alive) != NEVER);
        marks.extend(remainders);
        self.root_mut(part).freshness.marks = marks;
    }

    pub(super) fn clear_marks(&mut self, id: ObjectId, kinds: Kinds) {
        self.clear_mark(self[id].root, kinds, &Coverage::Whole, Span::default());
    }

    fn leaves_some(&self, mark: &Mark, cleared: &Hull) -> bool {
        self.hull_or_whole(&mark.extent, mark.part)
            .is_some_and(|all| all.outside(cleared).is_some())
    }

    pub(super) fn hull_or_whole(&self, extent: &Coverage, part: ObjectId) -> Option<Hull> {
        match extent {
            Coverage::Whole => {
                let end = self[part].bytes.clone()?;
                Some(Hull { start: 0.into(), end, element: 1.into(), dense: true })
            }
            _ => self.hull(extent),
        }
    }

    /// The newest mark that this use surely meets. It is removed, so that one cause fires once.
    pub(super) fn meet(
        &mut self,
        part: ObjectId,
        extent: &Coverage,
        wanted: &dyn Fn(&MarkKind) -> bool,
    ) -> Option<Hit> {
        let marks = &self.root(part).freshness.marks;
        let candidates: Vec<Mark> = marks
            .iter()
            .rev()
            .filter(|mark| wanted(&mark.kind) && self.overlaps(mark, part, extent))
            .cloned()
            .collect();
        let marked = candidates.iter().fold(NEVER, |all, mark| self.guards.or(all, mark.paths));
        let is_on_all_paths = marked != NEVER && self.guards.within(self.path, marked);
        let mark = candidates.into_iter().find(|mark| {
            let paths = self.guards.and(mark.paths, self.alive);
            // Unlike `if (c) update`, a `wait` under a condition leaves no doubt: where it is skipped, the work is in flight.
            let is_work = matches!(mark.kind, MarkKind::InFlight(_));
            self.guards.and(paths, self.path) != NEVER
                && (is_on_all_paths
                    || ((is_work || !mark.doubtful) && self.guards.within(paths, self.path))
                    || (is_work && self.guards.within(self.path, mark.first_paths)))
        })?;
        self.root_mut(part).freshness.marks.retain(|mark| !wanted(&mark.kind));
        let met = self.guards.and(marked, self.path);
        let mut evidence = self.reach_since(met, mark.made);
        evidence.assume_if(!is_on_all_paths, "one run passes both places");
        Some(Hit { mark, is_on_all_paths, evidence })
    }

    fn overlaps(&self, mark: &Mark, part: ObjectId, extent: &Coverage) -> bool {
        if !self.parts_meet(mark.part, part) {
            return false;
        }
        if mark.part != part {
            // A use of a record meets the mark on one of its fields only if it covers the whole record.
            return mark.except.is_none() && (self[part].parent.is_some() || self.is_all(extent));
        }
        let used = self.hull_or_whole(extent, part);
        if let Some((cleared, _)) = &mark.except {
            let elsewhere = |used: &Hull| used.outside(cleared).is_some();
            if !extent.is_exact() || !used.as_ref().is_some_and(elsewhere) {
                return false;
            }
        }
        if mark.extent == Coverage::Whole || *extent == Coverage::Whole {
            return true;
        }
        match (self.hull(&mark.extent), used) {
            _ if self.are_apart(&mark.extent, extent) => false,
            (Some(marked), Some(used)) => marked.meets(&used),
            // `a(index(i))` may reach any element. It is assumed to overlap a range, but not one element.
            (Some(known), None) => !known.is_one_element() || extent.is_regular(),
            (None, Some(known)) => !known.is_one_element() || mark.extent.is_regular(),
            // Queues usually work on separate pieces, so two unknown pieces prove nothing.
            (None, None) => {
                !matches!(mark.kind, MarkKind::InFlight(_))
                    || (mark.extent == *extent && extent.is_regular())
            }
        }
    }

    fn is_all(&self, extent: &Coverage) -> bool {
        *extent == Coverage::Whole || self.hull(extent).is_some_and(|hull| hull.start == 0.into())
    }

    /// Withdraws the suspicions that rest on an allocation.
    pub(super) fn drop_suspicions(&mut self, id: ObjectId) {
        let root = self[id].root;
        self.suspected.retain(|(object, _)| *object != root);
    }
}
