//! The one way in which knowledge is given up. What is lost is recorded, so later checks stay undecided.

use super::Interpreter;
use super::guard::Guarded;
use super::mapping::{Mapped, Presence};
use super::marks::{CONTENTS, FREED};
use super::object::{ObjectId, UNKNOWN};

#[derive(Clone, Copy)]
pub enum Reach {
    /// One allocation.
    One(ObjectId),
    /// An object, and all that its pointers lead to.
    From(ObjectId),
    /// All whose address other code has kept.
    Escaped,
    /// Those, and all that other code can name.
    Exposed,
    Everything,
}

/// Each takes in those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    /// Which copy has the newest values.
    Freshness,
    /// Whether it is on the device.
    Presence,
    /// Which other names it has. This is for ever.
    Identity,
}

/// Which of an object's cells get values that are not known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cells {
    Numbers,
    All,
}

pub const UNFOLLOWED: &str = "a call was not followed";
pub const UNMODELLED: &str = "a statement was not understood";
pub const ALIASED: &str = "it has other names";
pub const ASKED: &str = "the program asks where it lies";
pub const CONCURRENT: &str = "a `do concurrent` may run on either side";
pub const REPORTED: &str = "it follows another fault";
pub const BY_COMPILER: &str = "compilers differ";
pub const BY_LIBRARY: &str = "a library's use of it is not known";

impl From<ObjectId> for Reach {
    fn from(id: ObjectId) -> Self {
        Reach::One(id)
    }
}

impl Interpreter<'_> {
    pub(super) fn invalidate(&mut self, reach: impl Into<Reach>, loss: Loss, cause: &'static str) {
        let reach = reach.into();
        if matches!(reach, Reach::Exposed | Reach::Everything) {
            self.past.is_changed = true;
            self.past.is_mapped |= loss >= Loss::Presence;
        }
        if matches!(reach, Reach::Everything) {
            self.finish_work(None);
        }
        for id in self.roots_in(reach) {
            if self[id].untracked {
                continue;
            }
            self[id].freshness.written = true;
            self[id].freshness.lost = Some(cause);
            self.clear_marks(id, CONTENTS);
            self.unlink_mirror(id);
            if matches!(reach, Reach::Everything) {
                self.clear_marks(id, FREED);
            }
            match loss {
                Loss::Freshness => {}
                Loss::Presence => self.forget_presence(id),
                Loss::Identity => {
                    self[id].untracked = true;
                    self[id].freshness.marks.clear();
                    self[id].entry.presence = Guarded::new(Presence::Unknown);
                }
            }
        }
    }

    pub(super) fn roots_in(&self, reach: Reach) -> Vec<ObjectId> {
        let roots = self.objects.iter().filter(|object| object.parent.is_none());
        match reach {
            Reach::One(id) => vec![self[id].root],
            Reach::From(id) => self.reachable(id),
            Reach::Escaped => self.escaped.clone(),
            Reach::Exposed => self.exposed.iter().chain(&self.escaped).copied().collect(),
            Reach::Everything => roots.map(|object| object.root).collect(),
        }
    }

    /// Code that is not followed may keep the addresses of these objects, and use them in any later call.
    pub(super) fn escape(&mut self, reach: Reach) {
        for id in self.roots_in(reach) {
            if !self.escaped.contains(&id) {
                self.escaped.push(id);
            }
        }
    }

    /// A global variable is, or leads to, this object.
    pub(super) fn expose(&mut self, id: ObjectId) {
        if self.root(id).global {
            return;
        }
        for root in self.reachable(self[id].root) {
            if !std::mem::replace(&mut self[root].global, true) {
                self.exposed.push(root);
            }
        }
    }

    /// Keeps only what is the same on all paths, which makes further statements cheap again.
    pub(super) fn forget_paths(&mut self) {
        const TANGLED: &str = "a long run has given up values";
        let path = std::mem::replace(&mut self.path, super::ALWAYS);
        for id in (0..self.objects.len() as u32).map(ObjectId) {
            if self[id].value.values().nth(1).is_some() {
                let old = std::mem::replace(&mut self[id].value, Guarded::new(UNKNOWN));
                for target in old.values().filter_map(|it| it.clone().view()) {
                    self.root_mut(target.object).freshness.marks.clear();
                    self.invalidate(target.object, Loss::Identity, TANGLED);
                }
            }
            if self[id].entry.presence.values().nth(1).is_some() {
                self[id].entry.presence = Guarded::new(Presence::Unknown);
            }
            if !std::mem::take(&mut self[id].freshness.marks).is_empty() {
                self.invalidate(id, Loss::Freshness, TANGLED);
            }
        }
        self.tested.clear();
        self.path = path;
    }

    /// No other code can end a reference that an open construct holds.
    fn forget_presence(&mut self, id: ObjectId) {
        self[id].entry.shallow = None;
        if self[id].entry.presence.values().all(|state| *state == Presence::Unknown) {
            return;
        }
        self.for_each_state(id, |machine, state| {
            let weakened = match state {
                Presence::Present(mapped) if mapped.structured > 0 => {
                    Presence::Present(Mapped { held: true, dynamic: 0, ..mapped })
                }
                _ => Presence::Unknown,
            };
            machine.set_state(id, weakened);
        });
    }

    /// Stores values that are not known in an object and its parts.
    pub(super) fn overwrite(&mut self, id: ObjectId, cells: Cells) {
        if cells == Cells::All || !self.holds_pointer(id) {
            self[id].blank = UNKNOWN;
            self.set(id, UNKNOWN);
        }
        for part in self[id].parts.clone() {
            self.overwrite(part, cells);
        }
    }
}
