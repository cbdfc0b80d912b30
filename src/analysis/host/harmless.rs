//! Defects that do no harm, for what comes later in the run or for where it starts.

use super::object::ObjectId;
use super::{Defect, DefectKind, Interpreter};
use crate::evidence::Doubt;
use crate::index::UnitId;
use crate::ir::Language;

/// Places in the list of defects.
#[derive(Default)]
pub struct Inert {
    /// Memory that was freed while mapped, since the last allocation or mapping.
    freed: Vec<(usize, ObjectId)>,
    /// Reads of unset numbers, since the host last could see anything that the device had written.
    unseen: Vec<usize>,
}

impl Inert {
    pub fn note_freed(&mut self, defects: std::ops::Range<usize>, memory: ObjectId) {
        self.freed.extend(defects.map(|at| (at, memory)));
    }

    pub fn note_unset_read(&mut self, defect: usize) {
        self.unseen.push(defect);
    }

    /// An address may come into use again.
    pub fn note_new_memory(&mut self) {
        self.freed.clear();
    }

    /// The device's results may reach the host.
    pub fn note_results(&mut self) {
        self.unseen.clear();
    }
}

impl Interpreter<'_> {
    /// Whether the entry is a wrapper or a test for CPU builds: its file has no accelerator code, and
    /// some program comes to the faulty place without it.
    pub(super) fn starts_in_cpu_layer(&self, defect: &Defect) -> bool {
        use DefectKind::{NotPresent, StaleDevice, StaleHost};
        let (index, [first, .., last]) = (self.program.index, &defect.route[..]) else {
            return false;
        };
        let [entry, callee] = [first, last].map(|it| UnitId(it.procedure.id.unit));
        let has_other_program = || {
            let own = index.mains_above(entry);
            index.mains_above(callee).iter().any(|it| !own.contains(it))
        };
        matches!(defect.kind, NotPresent(_) | StaleDevice(_) | StaleHost(_))
            && !self.from_main
            && index.units_in(index.unit(entry).file).all(|it| !index.unit(it).accelerated)
            && defect
                .origin
                .is_none_or(|it| it.file == first.at.file || index.mains_above(entry).is_empty())
            && has_other_program()
    }

    /// A C pointer keeps its value when it is freed, and to remove a mapping takes no more.
    pub(super) fn accept_late_removal(&mut self, memory: ObjectId) {
        let is_c = self.language() == Language::C;
        for (at, _) in self.inert.freed.iter().filter(|it| is_c && it.1 == memory) {
            let reason = "it leaves the device before the address can be used again";
            self.trace.defects[*at].evidence.add(Doubt::Harmless(reason));
        }
    }

    /// Only the end of a main program shows that nothing comes later.
    pub(super) fn downgrade_inert(&mut self) {
        let is_whole = self.from_main && self.trace.stopped.is_none();
        let freed: Vec<_> = self.inert.freed.iter().map(|it| it.0).collect();
        let reasons = [
            (&freed, "the program ends before the address can be used again"),
            (&self.inert.unseen, "no result of the device is fetched after it"),
        ];
        for (defects, reason) in reasons.into_iter().filter(|_| is_whole) {
            defects
                .iter()
                .for_each(|at| self.trace.defects[*at].evidence.add(Doubt::Harmless(reason)));
        }
    }
}
