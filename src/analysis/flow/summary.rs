//! What one procedure means to its callers, and what comes together in it.

use rustc_hash::FxHashMap;

use super::census::CensusEntry;
use super::condition::PathCondition;
use super::effects::{Conflicts, Effects};
use super::place::{FixedSubscripts, Place};
use super::statements::Summariser;
use super::track::{Actions, Event, ReferenceChange, StateKind, Track};
use crate::index::UnitId;
use crate::ir::{Procedure, ProcedureId, ProcedureKind, Storage, SymbolId};
use crate::resolve::Program;
use crate::source::Span;

pub struct ProcedureSummary {
    /// On its dummies, and on variables that outlive it.
    pub effects: Effects,
    pub aliased: Vec<Place>,
    pub returns: bool,
    pub is_in_cycle: bool,
    /// The uses that meet their cause in it, and not in one of its callees.
    pub met: Conflicts,
    /// The places of the causes and uses that meet in it or below it. No caller reports them again.
    pub met_within: Vec<[Span; 2]>,
    /// The globals and members that it names and needs on the device, and does not put there.
    pub needs: Vec<(Place, Event)>,
    /// What it and its callees do to each global and member.
    pub census: FxHashMap<SymbolId, CensusEntry>,
}

impl ProcedureSummary {
    pub fn of(program: &Program, procedure: &Procedure, cycle: &[ProcedureId]) -> Self {
        let mut reader = Summariser::new(program, procedure, cycle);
        let exits = reader.body();
        let Summariser { found, mut aliased, mut met_below, .. } = reader;
        aliased.sort();
        aliased.dedup();
        let mut summary = Self {
            effects: exits.through,
            aliased,
            returns: !exits.is_cut,
            is_in_cycle: cycle.len() > 1,
            met: found,
            met_within: Vec::new(),
            needs: Vec::new(),
            census: FxHashMap::default(),
        };
        summary.count(program, procedure);
        summary.start_lives(procedure);
        summary.prune(program, procedure);
        summary.met.retain(|(_, it)| !met_below.contains(&[it.cause.at, it.used.at]));
        met_below.extend(summary.met.iter().map(|(_, it)| [it.cause.at, it.used.at]));
        met_below.sort_unstable();
        met_below.dedup();
        summary.met_within = met_below;
        summary
    }

    fn count(&mut self, program: &Program, procedure: &Procedure) {
        let is_called = !program.index.callers(UnitId(procedure.id.unit)).is_empty();
        for (place, track) in self.effects.tracks.iter().filter(|it| it.0.is_shared()) {
            let is_device_code = procedure.routine.is_some() && place.is_declared();
            let mut own = CensusEntry::of(track, is_device_code);
            own.device_read.take_if(|_| is_device_code && !is_called);
            self.census.entry(place.last().id).or_default().add(&own);
        }
        for place in &self.aliased {
            let entry = self.census.entry(place.last().id).or_default();
            entry.actions = entry.actions.and(Actions::ALIAS);
        }
    }

    /// Nothing before a variable's life can have put it on the device.
    fn start_lives(&mut self, procedure: &Procedure) {
        for (place, track) in &mut self.effects.tracks {
            if place.is_declared() || !place.is_array() && !place.members().is_empty() {
                track[StateKind::Absent].uses.clear();
            }
            let is_unmapped = place.root().storage == Storage::Static
                && procedure.locals.contains(place.root())
                && !track.actions.any(Actions::MAP.and(Actions::UNKNOWN));
            let starts = is_own(procedure, place) || procedure.kind == ProcedureKind::Main;
            if starts && !place.is_dynamic() || is_unmapped {
                let declaration = Event::new(place.root().span, FixedSubscripts::default());
                let mut start = Track::default().causing(StateKind::Absent, declaration);
                start.then(track.clone(), &mut |conflict| self.met.push((place.clone(), conflict)));
            } else if place.is_shared()
                && (place.members().is_empty() || place.last().attributes.allocatable)
            {
                let named = track[StateKind::Absent]
                    .uses
                    .iter()
                    .find(|it| it.is_named && it.when.is_possible());
                self.needs.extend(named.map(|it| (place.clone(), it.clone())));
            }
        }
    }

    fn prune(&mut self, program: &Program, procedure: &Procedure) {
        let is_plain = |place: &Place| {
            let root = place.root();
            // A common block that an include file declares has the same names everywhere.
            let is_common =
                root.storage == Storage::Global && root.span.file != procedure.name_span.file;
            (!root.attributes.overlaid || is_common)
                && !self.aliased.iter().any(|it| it.holds(place))
        };
        // A global that no data clause names matters only to the procedures that name it themselves.
        let matters = |place: &Place| {
            place.last().storage == Storage::Parameter
                || program.index.is_in_data_clause(&place.last().name)
        };
        let is_own = |place: &Place| is_own(procedure, place);
        self.met.retain(|(place, conflict)| {
            let is_fault = match conflict.kind {
                // Freeing mapped memory counts only where one procedure both maps and frees it. Elsewhere
                // the program is usually about to end, or an `exit data` follows.
                StateKind::Mapped => {
                    conflict.cause.follows_entry
                        && conflict.cause.call.is_none()
                        && conflict.used.call.is_none()
                        && procedure.kind != ProcedureKind::Main
                }
                StateKind::OnHost => true,
                // The interpreter, which tells queues apart, judges a procedure's own.
                StateKind::InFlight => conflict.cause.call.or(conflict.used.call).is_some(),
                _ => !place.is_device_dummy(),
            };
            is_fault
                && (is_plain(place) || conflict.is_of_address())
                && (matters(place)
                    || is_own(place)
                    || matches!(conflict.kind, StateKind::Absent | StateKind::OnHost))
        });
        self.needs.retain(|(place, _)| is_plain(place));
        self.effects.tracks.retain(|place, _| !is_own(place) && matters(place));
        // A procedure that removes only what it has mapped leaves its callers' mappings as they were.
        for (place, track) in &mut self.effects.tracks {
            if track.references == ReferenceChange::default()
                && track.actions.any(Actions::MAP)
                && !place.is_dynamic()
            {
                track[StateKind::Mapped].lasts = Some(PathCondition::default());
                track[StateKind::Mapped].causes.retain(|it| it.follows_entry);
                track[StateKind::DeviceNewer]
                    .causes
                    .iter_mut()
                    .for_each(|it| it.needs_mapping = true);
            }
        }
        self.effects.clobbers.retain(|place, _| !is_own(place));
        self.aliased.retain(|place| !is_own(place) && (matters(place) || place.is_record()));
    }
}

fn is_own(procedure: &Procedure, place: &Place) -> bool {
    let root = place.root();
    matches!(root.storage, Storage::Local | Storage::Temporary)
        && (procedure.locals.contains(root) || procedure.span.contains(root.span))
}
