//! What some code does to one variable, in a form that composes in sequence and over branches.

pub use super::actions::{Actions, ReferenceChange};
use super::condition::{Condition, PathCondition};
use super::place::FixedSubscripts;
use crate::source::Span;

/// Events of one kind that are kept for a variable, those with the fewest conditions first.
const MOST_EVENTS: usize = 3;
/// The clause of an event that passes a device address.
pub const LENT: &str = "use_device";

#[derive(Clone, Debug)]
pub struct Event {
    pub at: Span,
    /// The same place, or the call that leads there from the procedure at hand.
    pub through: Span,
    /// That call as a whole, where `through` is one of its arguments.
    pub call: Option<Span>,
    pub when: PathCondition,
    pub part: FixedSubscripts,
    /// The clause that makes it, if one does.
    pub clause: Option<&'static str>,
    /// Its region makes a copy of its own unless earlier code has mapped the variable.
    pub needs_mapping: bool,
    /// A call that is not followed lies between it and the edge of the code.
    pub has_unknown_call: bool,
    /// The procedure at hand names the variable, and does not only call one that does.
    pub is_named: bool,
    /// The statement that reads the element also writes it.
    pub is_in_place: bool,
    /// It stores a constant in a scalar.
    pub is_reset: bool,
    /// It gives all of an array one literal value.
    pub is_fill: bool,
    /// A library makes the access, and may know what to do with a device address.
    pub is_in_library: bool,
    /// A directive in the same code has put the variable on the device before.
    pub follows_entry: bool,
}

/// One wrong state of the variable: what starts it, what ends it, and what is a fault during it.
#[derive(Clone, Debug)]
pub struct State {
    /// The uses that meet the state if it holds at the start.
    pub uses: Vec<Event>,
    /// What has started it, where it holds at the end.
    pub causes: Vec<Event>,
    /// Under these conditions it lasts from the start to the end. `None` if anything may end it.
    pub lasts: Option<PathCondition>,
    /// The transfer that ends the state is followed by a use in the same code, which is its purpose.
    pub is_served: bool,
    /// A call that is not followed may end it.
    pub has_unknown_call: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateKind {
    /// The device has the newer values, and a host read is a fault.
    DeviceNewer,
    /// The device has old values or none, and its read is a fault.
    HostNewer,
    /// It is not on the device, and to need it there is a fault.
    Absent,
    /// It is on the device, which makes the first two last beyond a region. To free it is a fault.
    Mapped,
    /// Work on a queue is writing the device's copy, and to use that at once is a fault.
    InFlight,
    /// Not a state: host code is given a device address.
    OnHost,
}

pub const KINDS: [StateKind; 5] = [
    StateKind::DeviceNewer,
    StateKind::HostNewer,
    StateKind::Absent,
    StateKind::Mapped,
    StateKind::InFlight,
];

/// A use that a wrong state reaches.
#[derive(Clone, Debug)]
pub struct Conflict {
    pub kind: StateKind,
    pub cause: Event,
    pub used: Event,
}

#[derive(Clone, Debug, Default)]
pub struct Track {
    /// `None` for a state that it leaves alone, as most are.
    states: [Option<Box<State>>; 5],
    /// Those that are faults only if earlier code has mapped the variable.
    pub unsure: Vec<Conflict>,
    pub actions: Actions,
    pub references: ReferenceChange,
}

impl Event {
    pub fn new(at: Span, part: FixedSubscripts) -> Self {
        Self {
            at,
            through: at,
            call: None,
            when: PathCondition::default(),
            part,
            clause: None,
            needs_mapping: false,
            has_unknown_call: false,
            is_named: true,
            is_in_place: false,
            is_reset: false,
            is_fill: false,
            follows_entry: false,
            is_in_library: false,
        }
    }

    /// Moves it to the far side of `code`, and says whether that lets the state through.
    fn pass(&mut self, code: &State) -> bool {
        self.has_unknown_call |= code.has_unknown_call;
        let when = code.lasts.as_ref().and_then(|lasts| self.when.both(lasts));
        when.map(|when| self.when = when).is_some()
    }

    /// Resolves `needs_mapping`, given what `earlier` code does to mappings. False if the event cannot matter.
    fn settle(&mut self, earlier: &State) -> bool {
        if !self.needs_mapping {
            return true;
        }
        match earlier.causes.iter().find_map(|entry| self.when.both(&entry.when)) {
            Some(when) => (self.when, self.needs_mapping) = (when, false),
            None if earlier.lasts.is_none() || earlier.has_unknown_call => return false,
            None => {}
        }
        true
    }
}

const UNTOUCHED: State = State {
    uses: Vec::new(),
    causes: Vec::new(),
    lasts: Some(PathCondition::ALWAYS),
    is_served: false,
    has_unknown_call: false,
};

impl Default for State {
    fn default() -> Self {
        UNTOUCHED
    }
}

fn trim(events: &mut Vec<Event>) {
    if events.len() > 1 {
        events.sort_by_key(|it| {
            (it.has_unknown_call, it.needs_mapping, it.when.count(), !it.follows_entry)
        });
        events.dedup_by_key(|it| it.at);
        events.truncate(MOST_EVENTS);
    }
}

impl State {
    fn is_idle(&self) -> bool {
        self.uses.is_empty()
            && self.causes.is_empty()
            && !self.has_unknown_call
            && self.lasts.as_ref().is_some_and(|it| it.count() == 0)
    }

    fn then(&mut self, mut next: State, meet: &mut dyn FnMut(&Event, &Event) -> bool) {
        if next.is_idle() {
            return;
        }
        // One cause is met once.
        if next.uses.iter().any(|used| self.causes.iter().any(|it| meet(it, used))) {
            self.causes.clear();
            next.uses.clear();
        }
        self.is_served = match next.lasts {
            None if self.lasts.is_some() => next.is_served,
            None => next.is_served && self.is_served,
            Some(_) => self.is_served || self.lasts.is_none() && !next.uses.is_empty(),
        };
        // Once there is an unconditional use of the whole variable, later uses add nothing.
        let is_plain = |it: &Event| {
            it.when.count() == 0
                && !it.needs_mapping
                && !it.has_unknown_call
                && it.part == FixedSubscripts::default()
        };
        if !self.uses.iter().any(is_plain) {
            next.uses.retain_mut(|it| it.pass(self));
            self.uses.append(&mut next.uses);
        }
        self.causes.retain_mut(|it| it.pass(&next));
        self.causes.splice(0..0, next.causes);
        self.lasts = self.lasts.as_ref().zip(next.lasts).and_then(|(a, b)| a.both(&b));
        self.has_unknown_call |= next.has_unknown_call;
        trim(&mut self.uses);
        trim(&mut self.causes);
    }

    fn or(&mut self, other: State) {
        // In `if (c) then; update self(a); print *, a; end if` the update is for that branch's read,
        // so the state goes on in the other branch. An update with no read of its own ends it in both.
        (self.lasts, self.is_served) = match (self.lasts.take(), other.lasts) {
            (Some(a), Some(b)) => (Some(if a.count() < b.count() { b } else { a }), false),
            (None, Some(b)) if self.is_served && b.count() > 0 => (Some(b), false),
            (Some(a), None) if other.is_served && a.count() > 0 => (Some(a), false),
            (None, None) => (None, self.is_served && other.is_served),
            _ => (None, false),
        };
        self.uses.extend(other.uses);
        self.causes.extend(other.causes);
        self.has_unknown_call |= other.has_unknown_call;
        trim(&mut self.uses);
        trim(&mut self.causes);
    }
}

impl std::ops::Index<StateKind> for Track {
    type Output = State;

    fn index(&self, kind: StateKind) -> &State {
        static SHARED: State = UNTOUCHED;
        self.states[kind as usize].as_deref().unwrap_or(&SHARED)
    }
}

impl std::ops::IndexMut<StateKind> for Track {
    fn index_mut(&mut self, kind: StateKind) -> &mut State {
        self.states[kind as usize].get_or_insert_default()
    }
}

impl Conflict {
    /// Whether a callee misuses a device address, whatever other names the memory has.
    pub fn is_of_address(&self) -> bool {
        self.cause.clause == Some(LENT)
    }

    fn needs_mapping(&self) -> bool {
        self.cause.needs_mapping || self.used.needs_mapping
    }
}

impl Track {
    pub fn doing(actions: Actions) -> Self {
        Self { actions, ..Self::default() }
    }

    pub fn counting(self, references: ReferenceChange) -> Self {
        Self { references, ..self }
    }

    pub fn also(self, actions: Actions) -> Self {
        Self { actions: self.actions.and(actions), ..self }
    }

    pub fn ending(mut self, kinds: &[StateKind]) -> Self {
        kinds.iter().for_each(|kind| self[*kind].lasts = None);
        self
    }

    pub fn using(mut self, kind: StateKind, event: Event) -> Self {
        self[kind].uses.reserve_exact(1);
        self[kind].uses.push(event);
        self
    }

    pub fn causing(mut self, kind: StateKind, event: Event) -> Self {
        self[kind].causes.reserve_exact(1);
        self[kind].causes.push(event);
        self
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        let own = self.states.iter().flatten().flat_map(|it| it.uses.iter().chain(&it.causes));
        own.chain(self.unsure.iter().flat_map(|it| [&it.cause, &it.used]))
    }

    pub fn forget_causes(&mut self) {
        self.states.iter_mut().flatten().for_each(|state| state.causes.clear());
    }

    /// Forgets the states that new memory starts in.
    pub fn forget_start(&mut self) {
        self[StateKind::Absent].causes.clear();
        self[StateKind::HostNewer].causes.retain(|it| it.clause.is_none());
    }

    /// Changes each event, or drops it.
    pub fn edit(&mut self, mut edit: impl FnMut(&mut Event) -> bool) {
        for state in self.states.iter_mut().flatten() {
            state.uses.retain_mut(&mut edit);
            state.causes.retain_mut(&mut edit);
        }
        self.unsure.retain_mut(|it| edit(&mut it.cause) && edit(&mut it.used));
    }

    pub fn restrict(&mut self, condition: &Condition) {
        self.edit(|event| event.when.and(condition).map(|when| event.when = when).is_some());
    }

    pub fn restrict_causes(&mut self, kind: StateKind, condition: &Condition) {
        if let Some(state) = &mut self.states[kind as usize] {
            state
                .causes
                .retain_mut(|it| it.when.and(condition).map(|when| it.when = when).is_some());
        }
    }

    /// Appends `next`, and adds the faults that only the two together have to `found`.
    pub fn then(&mut self, mut next: Track, found: &mut dyn FnMut(Conflict)) {
        let mapped = &self[StateKind::Mapped];
        next.edit(|event| event.settle(mapped));
        if !mapped.causes.is_empty() {
            next[StateKind::Absent].causes.retain(|it| it.when.count() == 0);
            next[StateKind::HostNewer]
                .causes
                .iter_mut()
                .for_each(|it| it.follows_entry |= mapped.lasts.is_none());
        }
        let mut conflicts = next.unsure;
        for ((state, next), kind) in self.states.iter_mut().zip(next.states).zip(KINDS) {
            let Some(next) = next else { continue };
            state.get_or_insert_default().then(*next, &mut |cause, used| {
                let meets = cause.part.reaches(&used.part)
                    && cause.when.both(&used.when).is_some_and(|both| both.is_possible());
                conflicts.extend(meets.then(|| {
                    let [mut cause, mut used] = [cause, used].map(Event::clone);
                    // Had anything mapped it between the two, that would have ended the state.
                    let is_mapped = kind == StateKind::HostNewer && cause.clause.is_some();
                    used.needs_mapping &= !is_mapped;
                    cause.needs_mapping &= !is_mapped;
                    Conflict { kind, cause, used }
                }));
                meets
            });
        }
        for conflict in conflicts {
            match conflict.needs_mapping() {
                true if self.unsure.len() < MOST_EVENTS => self.unsure.push(conflict),
                true => {}
                false => found(conflict),
            }
        }
        self.actions = self.actions.and(next.actions);
        self.references = self.references.then(next.references);
    }

    /// Joins the other branch of a test. `test` has the conditions of the two, if they are known.
    pub fn or(&mut self, mut other: Track, test: Option<&[Condition; 2]>) {
        if let Some([condition, opposite]) = test {
            let (mine, theirs) = (self.actions, other.actions);
            self.enter_branch(condition, theirs, &other);
            other.enter_branch(opposite, mine, self);
        }
        for (state, other) in self.states.iter_mut().zip(other.states) {
            if state.is_some() || other.is_some() {
                state.get_or_insert_default().or(other.map_or(UNTOUCHED, |it| *it));
            }
        }
        self.unsure.extend(other.unsure);
        self.unsure.truncate(MOST_EVENTS);
        self.actions = self.actions.and(other.actions);
        self.references = self.references.or(other.references);
    }

    fn enter_branch(&mut self, condition: &Condition, others: Actions, other: &Track) {
        // `if (on_gpu) <region> else <host code>` is assumed to choose the side that has the data.
        if self.actions.only(Actions::HOST) && others.any(Actions::DEVICE) {
            self.edit(|_| false);
        }
        self.restrict(condition);
        for kind in [StateKind::DeviceNewer, StateKind::HostNewer] {
            if other[kind].lasts.is_none() && other[kind].is_served {
                self[kind].lasts = self[kind].lasts.as_ref().and_then(|it| it.and(condition));
            }
        }
    }
}
