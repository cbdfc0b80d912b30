//! What some code does to all variables.

use std::collections::BTreeMap;

use super::condition::Condition;
use super::place::Place;
use super::track::{Deeds, KINDS, Kind, Meeting, References, Track};
use crate::solve::Sym;

#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// Each takes in the blurs and the veil below.
    pub tracks: BTreeMap<Place, Track>,
    /// The records of whose members nothing is known afterwards.
    pub blurs: BTreeMap<Place, Blur>,
    /// It makes a call that is not followed, and that may do anything to a global.
    pub is_veiled: bool,
    /// It may wait for a queue.
    pub waits: bool,
    /// It has a directive or a call that may do anything to any variable.
    pub wipes: bool,
    /// It may choose another device, where only what is absent is still known to be so.
    pub switches: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blur {
    /// The members in the record's own storage, which move with it.
    Embedded,
    All,
}

pub type Found = Vec<(Place, Meeting)>;

pub fn unknown() -> Track {
    Track::doing(Deeds::UNKNOWN).ending(&KINDS).counting(References::ALL_DROPPED)
}

/// Either copy may be read or written, but the mapping stays.
pub fn touched() -> Track {
    Track::doing(Deeds::TOUCH).ending(&[Kind::DeviceNewer, Kind::HostNewer])
}

impl Effects {
    /// Whether it leaves alone the places that it has no track for.
    fn is_plain(&self) -> bool {
        !self.is_veiled && !self.waits && !self.wipes && !self.switches && self.blurs.is_empty()
    }

    /// What it does to a place that it has no track for.
    fn default_for(&self, place: &Place) -> Track {
        let is_blurred = |(record, blur): (&Place, &Blur)| match blur {
            Blur::Embedded => record.embeds(place),
            Blur::All => record.holds(place),
        };
        let mut track = if self.wipes || self.blurs.iter().any(is_blurred) {
            unknown()
        } else {
            Track::default()
        };
        if self.switches {
            track =
                track.ending(&[Kind::DeviceNewer, Kind::HostNewer, Kind::Mapped, Kind::InFlight]);
        }
        if self.waits || self.is_veiled {
            track = track.ending(&[Kind::InFlight]);
        }
        if self.is_veiled && place.root().storage == crate::ir::Storage::Global {
            KINDS.into_iter().for_each(|kind| track[kind].is_veiled = true);
        }
        track
    }

    /// Appends what happens to one place.
    pub fn add(&mut self, place: Place, next: Track, found: &mut Found) {
        let mut report = |meeting| found.push((place.clone(), meeting));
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

    pub fn then(&mut self, mut next: Effects, found: &mut Found) {
        if self.tracks.is_empty() && self.is_plain() {
            return *self = next;
        }
        let only_waits = !next.is_veiled && !next.wipes && !next.switches && next.blurs.is_empty();
        if !next.is_plain() {
            for (place, track) in &mut self.tracks {
                if only_waits && !next.tracks.contains_key(place) {
                    track[Kind::InFlight].causes.clear();
                    track[Kind::InFlight].lasts = None;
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
        other.blurs.into_iter().for_each(|(record, blur)| self.note_blur(record, blur));
        self.is_veiled |= other.is_veiled;
        self.waits |= other.waits;
        self.wipes |= other.wipes;
        self.switches |= other.switches;
    }

    pub fn wait(&mut self) {
        self.then(Self { waits: true, ..Self::default() }, &mut Vec::new());
    }

    pub fn note_blur(&mut self, record: Place, blur: Blur) {
        let known = self.blurs.entry(record).or_insert(blur);
        *known = blur.max(*known);
    }

    pub fn blur(&mut self, record: Place, blur: Blur) {
        self.then(Self { blurs: [(record, blur)].into(), ..Self::default() }, &mut Vec::new());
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
            let mut uses = Track::doing(track.deeds);
            for kind in KINDS.into_iter().filter(|kind| !track[*kind].uses.is_empty()) {
                uses[kind].uses.clone_from(&track[kind].uses);
            }
            uses.unsure.clone_from(&track.unsure);
            (place.clone(), uses)
        });
        Self { tracks: uses.collect(), ..Self::default() }
    }
}
