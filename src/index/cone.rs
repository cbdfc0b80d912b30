//! Which units are checked, and in which files their findings may lie.
//!
//! Both follow from the index alone, so a run on some files knows what a whole run would say of them.

use rustc_hash::FxHashSet;

use super::{Index, UnitId, UnitKind};
use crate::source::FileId;

/// How many calls deep a cone goes, and how many units with accelerator code it holds.
const DEPTH: u32 = 5;
const MOST_UNITS: usize = 40;
/// The same for the host procedures and modules around those units.
const CONTEXT_DEPTH: u32 = 3;
const MOST_CONTEXT: usize = 100;
/// The largest cone of an entry that has no accelerator code and is no main program.
const SMALL_CONE: usize = 8;

/// Units in the order of a breadth-first search, each with its depth.
struct UnitSearch {
    found: Vec<(UnitId, u32)>,
    seen: FxHashSet<UnitId>,
}

impl UnitSearch {
    /// Adds what `next` leads to. The first unit's neighbours are always taken.
    fn widen<I: Iterator<Item = UnitId>>(
        &mut self,
        depth: u32,
        most: usize,
        next: impl Fn(UnitId) -> I,
    ) {
        let mut at = 0;
        while let Some(&(unit, level)) = self.found.get(at).filter(|found| found.1 < depth) {
            let room = if at == 0 { usize::MAX } else { most.saturating_sub(self.found.len()) };
            let new = next(unit).filter(|&unit| self.seen.insert(unit));
            self.found.extend(new.take(room).map(|unit| (unit, level + 1)));
            at += 1;
        }
    }
}

impl Index<'_> {
    fn cone(&self, unit: UnitId) -> UnitSearch {
        let mut search = UnitSearch { found: vec![(unit, 0)], seen: FxHashSet::from_iter([unit]) };
        search.widen(DEPTH, MOST_UNITS, |unit| {
            self.details(unit)
                .callees
                .iter()
                .copied()
                .filter(|&callee| self.reaches_accelerator(callee))
        });
        search
    }

    /// Whether the rules start from this unit.
    pub fn is_entry(&self, unit: UnitId) -> bool {
        let is_main =
            self.unit(unit).kind != UnitKind::Procedure && self.compilation(unit).has_main;
        match self.details(unit).distance {
            Some(0) => !self.repeats_instances(unit),
            // Each C++ file of a large project has a parse of its own for all the same headers.
            Some(_) if self.is_c(unit) && self.is_long(unit) => false,
            Some(1..DEPTH)
                if !matches!(self.unit(unit).kind, UnitKind::Module | UnitKind::Submodule) =>
            {
                self.cone(unit).found.len() < if is_main { MOST_UNITS } else { SMALL_CONE }
            }
            _ => false,
        }
    }

    /// Whether data faults may come together in this Fortran unit, from its own code or its callees'.
    pub fn joins_data(&self, unit: UnitId) -> bool {
        matches!(self.unit(unit).kind, UnitKind::Program | UnitKind::Procedure)
            && self.reaches_accelerator(unit)
    }

    /// The files, sorted, that the unit's own text may come from.
    pub fn own_files(&self, unit: UnitId) -> Vec<FileId> {
        self.compilation(unit).files.clone()
    }

    /// The files, sorted, in which findings that start from this unit may have a place.
    pub fn footprint(&self, unit: UnitId) -> Vec<FileId> {
        let mut search = self.cone(unit);
        search.found.iter_mut().for_each(|found| found.1 = 0);
        search.widen(CONTEXT_DEPTH, MOST_CONTEXT, |unit| {
            let details = self.details(unit);
            let modules = details.modules.iter().map(|used| used.0);
            self.unit(unit).parent.into_iter().chain(modules).chain(details.callees.iter().copied())
        });
        let mut compilations: Vec<_> =
            search.found.iter().map(|found| self.details(found.0).compilation).collect();
        if self.is_c(unit) {
            compilations.extend(self.neighbours(unit).map(|other| self.details(other).compilation));
        }
        compilations.sort_unstable();
        compilations.dedup();
        let mut files: Vec<FileId> = compilations
            .into_iter()
            .flat_map(|at| self.compilations[at].files.iter().copied())
            .collect();
        files.sort_unstable();
        files.dedup();
        files
    }

    /// The C units with accelerator code that could be linked with this one, the nearest first.
    pub(super) fn neighbours(&self, unit: UnitId) -> impl Iterator<Item = UnitId> {
        const REACH: u32 = 16;
        let here = self.compilation(unit);
        let around =
            (1..=REACH).flat_map(move |step| [unit.0.checked_sub(step), Some(unit.0 + step)]);
        around.flatten().filter(|&at| (at as usize) < self.units.len()).map(UnitId).filter(
            move |&other| {
                let there = self.compilation(other);
                let shares_header =
                    || there.files.iter().any(|file| here.files.binary_search(file).is_ok());
                self.is_c(other)
                    && self.unit(other).accelerated
                    && !(here.has_main && there.has_main)
                    && shares_header()
            },
        )
    }
}
