//! What some code does to all variables.

use std::collections::BTreeMap;

use super::condition::Condition;
use super::place::Place;
use super::track::{Actions, Conflict, KINDS, ReferenceChange, StateKind, Track};
use crate::solve::Sym;

#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// Each has the clobbers and the unknown call below applied already.
    pub tracks: BTreeMap<Place, Track>,
    /// The records of whose members nothing is known afterwards.
    pub clobbers: BTreeMap<Place, Clobber>,
    /// It makes a call that is not followed, and that may do anything to a global.
    pub has_unknown_call: bool,
    /// It may wait for a queue.
    pub waits: bool,
    /// It has a directive or a call that may do anything to any variable.
    pub wipes: bool,
    /// It may choose another device, where only what is absent is still known to be so.
    pub switches: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clobber {
    /// The members in the record's own storage, which move with it.
    Embedded,
    All,
}

pub type Conflicts = Vec<(Place, Conflict)>;

pub fn unknown() -> Track {
    Track::doing(Actions::UNKNOWN).ending(&KINDS).counting(ReferenceChange::ALL_DROPPED)
}

/// Either copy may be read or written, but the mapping stays.
pub fn touched() -> Track {
    Track::doing(Actions::TOUCH).ending(&[StateKind::DeviceNewer, StateKind::HostNewer])
}

impl Effects {
    /// Whether it leaves alone the places that it has no track for.
    fn is_plain(&self) -> bool {
        !self.has_unknown_call
            && !self.waits
            && !self.wipes
            && !self.switches
            && self.clobbers.is_empty()
    }

    /// What it does to a place that it has no track for.
    fn default_for(&self, place: &Place) -> Track {
        let is_clobbered = |(record, clobber): (&Place, &Clobber)| match clobber {
            Clobber::Embedded => record.embeds(place),
            Clobber::All => record.holds(place),
        };
        let mut track = if self.wipes || self.clobbers.iter().any(is_clobbered) {
            unknown()
        } else {
            Track::default()
        };
        if self.switches {
            track = track.ending(&[
                StateKind::DeviceNewer,
                StateKind::HostNewer,
                StateKind::Mapped,
                StateKind::InFlight,
            ]);
        }
        if self.waits || self.has_unknown_call {
            track = track.ending(&[StateKind::InFlight]);
        }
        if self.has_unknown_call && place.root().storage == crate::ir::Storage::Global {
            KINDS.into_iter().for_each(|kind| track[kind].has_unknown_call = true);
        }
        track
    }

    /// Appends what happens to one place.
    pub fn add(&mut self, place: Place, next: Track, found: &mut Conflicts) {
        let mut report = |conflict| found.push((place.clone(), conflict));
        let is_plain = self.is_plain();
        match self.tracks.get_mut(&place) {
            Some(track) => track.then(next, &mut report),
            None if is_plain => drop(self.tracks.insert(place, next)),
            None => {
                let mut track = self.default_for(&place);
                track.then(next, &mut report);
                self.tracks.insert(place, track);
            }
        }
    }

    pub fn then(&mut self, mut next: Effects, found: &mut Conflicts) {
        if self.tracks.is_empty() && self.is_plain() {
            return *self = next;
        }
        let only_waits =
            !next.has_unknown_call && !next.wipes && !next.switches && next.clobbers.is_empty();
        if !next.is_plain() {
            for (place, track) in &mut self.tracks {
                if only_waits && !next.tracks.contains_key(place) {
                    track[StateKind::InFlight].causes.clear();
                    track[StateKind::InFlight].lasts = None;
                } else if !next.tracks.contains_key(place) {
                    track.then(next.default_for(place), &mut drop);
                }
            }
        }
        let tracks = std::mem::take(&mut next.tracks);
        tracks.into_iter().for_each(|(place, track)| self.add(place, track, found));
        self.absorb(next);
    }

    /// Joins the other branch of a test. `self` runs where `condition` holds, if one is known.
    pub fn or(&mut self, mut other: Effects, condition: Option<&Sym>) {
        let test = condition.map(|it| [it.clone(), it.not()].map(Condition::from));
        let missing = other.tracks.keys().filter(|place| !self.tracks.contains_key(place));
        let missing: Vec<_> = missing.map(|it| (it.clone(), self.default_for(it))).collect();
        self.tracks.extend(missing);
        for (place, track) in &mut self.tracks {
            let theirs = other.tracks.remove(place).unwrap_or_else(|| other.default_for(place));
            track.or(theirs, test.as_ref());
        }
        self.absorb(other);
    }

    fn absorb(&mut self, other: Effects) {
        other.clobbers.into_iter().for_each(|(record, clobber)| self.note_clobber(record, clobber));
        self.has_unknown_call |= other.has_unknown_call;
        self.waits |= other.waits;
        self.wipes |= other.wipes;
        self.switches |= other.switches;
    }

    pub fn wait(&mut self) {
        self.then(Self { waits: true, ..Self::default() }, &mut Vec::new());
    }

    pub fn note_clobber(&mut self, record: Place, clobber: Clobber) {
        let known = self.clobbers.entry(record).or_insert(clobber);
        *known = clobber.max(*known);
    }

    pub fn clobber(&mut self, record: Place, clobber: Clobber) {
        self.then(
            Self { clobbers: [(record, clobber)].into(), ..Self::default() },
            &mut Vec::new(),
        );
    }

    pub fn restrict(&mut self, condition: &Sym) {
        if !self.tracks.is_empty() {
            let condition = Condition::from(condition.clone());
            self.tracks.values_mut().for_each(|track| track.restrict(&condition));
        }
    }

    /// Only its uses: the code after it does not run on its paths.
    pub fn without_end(&self) -> Self {
        let has_uses = |track: &&Track| {
            !track.unsure.is_empty() || KINDS.iter().any(|kind| !track[*kind].uses.is_empty())
        };
        let uses = self.tracks.iter().filter(|it| has_uses(&it.1)).map(|(place, track)| {
            let mut uses = Track::doing(track.actions);
            for kind in KINDS.into_iter().filter(|kind| !track[*kind].uses.is_empty()) {
                uses[kind].uses.clone_from(&track[kind].uses);
            }
            uses.unsure.clone_from(&track.unsure);
            (place.clone(), uses)
        });
        Self { tracks: uses.collect(), ..Self::default() }
    }
}
