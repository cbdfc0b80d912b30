//! The effects of compute regions and data directives.

use super::effects::{Clobber, Effects, touched, unknown};
use super::exits::Exits;
use super::place::{FixedSubscripts, Place};
use super::statements::Summariser;
use super::track::StateKind::{Absent, DeviceNewer, HostNewer, InFlight, Mapped};
use super::track::{Actions, Event, KINDS, ReferenceChange, State, Track};
use crate::ir::{
    Command, Copies, DataEnvironment, Execution, Expr, Hold, IfAbsent, Map, MapAction, Private,
    ProcedureKind, Region, Sharing, Stmt, StmtKind, Storage,
};
use crate::solve::Sym;

/// A `declare` among a procedure's statements, which maps its variables until the return.
pub fn declaration(stmt: &Stmt) -> Option<&DataEnvironment> {
    let StmtKind::Command(command) = &stmt.kind else { return None };
    if let Command::Declare(data) = &**command { Some(data) } else { None }
}

/// What host code would do to a variable, done by the device instead.
pub fn on_device(host: &Track, needs_mapping: bool) -> Track {
    if !host.actions.only(Actions::HOST) {
        return touched();
    }
    let moved = |events: &[Event]| {
        events.iter().map(|it| Event { needs_mapping, ..it.clone() }).collect::<Vec<_>>()
    };
    let did = |deed, instead| if host.actions.any(deed) { instead } else { Actions::NONE };
    let mut track = Track::doing(
        did(Actions::HOST_READ, Actions::DEVICE_READ)
            .and(did(Actions::HOST_WRITE, Actions::DEVICE_WRITE)),
    );
    track[HostNewer].uses = moved(&host[DeviceNewer].uses);
    track[DeviceNewer].causes = moved(&host[HostNewer].causes);
    track[InFlight].uses.clone_from(&host[DeviceNewer].uses);
    if host.actions.any(Actions::HOST_WRITE) { track.ending(&[HostNewer]) } else { track }
}

fn needed(event: Event) -> Track {
    Track::doing(Actions::CLAUSE).using(Absent, event.clone()).causing(Mapped, event)
}

impl Summariser<'_> {
    pub(super) fn region(&mut self, region: &Region) -> Effects {
        let offload = &region.offload;
        let Some(condition) = self.condition(&offload.data) else {
            return self.block(&region.body).through;
        };
        let outer = std::mem::replace(&mut self.in_region, true);
        let mut body = self.block(&region.body).through;
        self.in_region = outer;
        offload.privates.iter().for_each(|private| self.privatise(&mut body, private));
        if outer {
            return body;
        }
        // A region with `if (on_gpu)` is assumed to run on the side that has its data.
        let device = |reader: &mut Self| {
            for (place, track) in &mut body.tracks {
                *track = match offload.execution {
                    Execution::Grid => touched(),
                    _ if offload.passes_by_value(place.root())
                        && track.actions.only(Actions::HOST_READ) =>
                    {
                        Track::default()
                    }
                    _ if offload.passes_by_value(place.root()) => touched(),
                    _ => reader.offloaded(place, track),
                };
                if offload.data.queue.is_some() {
                    let writes = track[DeviceNewer].causes.clone();
                    track[InFlight] = State { causes: writes, ..State::default() };
                }
            }
            body.clobbers.values_mut().for_each(|clobber| *clobber = Clobber::All);
            (body.has_unknown_call, body.waits) = (false, false);
            Exits::from(body)
        };
        let mut effects = self.construct(&offload.data, device).through;
        effects.restrict(&condition);
        effects
    }

    /// Where a directive surely acts; `None` if it never does.
    fn condition(&mut self, data: &DataEnvironment) -> Option<Sym> {
        let Some(condition) = &data.condition else { return Some(1.into()) };
        self.read(&mut Effects::default(), condition);
        let value = Some(self.values.truth(condition)).filter(|it| *it != 0.into())?;
        // A local flag, as in `if (is_mapped)`, usually records where the data are, and its value is not tracked.
        let is_open = |it: &Expr| {
            it.as_var().is_some_and(|symbol| {
                matches!(symbol.storage, Storage::Local | Storage::Static)
                    && value.mentions(&|input| input.id == symbol.id.0)
            })
        };
        Some(if condition.any(is_open) { 0.into() } else { value })
    }

    fn offloaded(&self, place: &Place, host: &Track) -> Track {
        let is_named = place.is_declared() || self.named.contains(place);
        // A scalar that no clause names is passed by value, and compilers differ on its writes.
        if !is_named && !place.is_array() {
            return if host.actions.only(Actions::HOST_READ) {
                Track::default()
            } else {
                touched()
            };
        }
        let own = host[DeviceNewer].uses.iter().chain(&host[HostNewer].causes);
        let own = own.filter(|it| it.at == it.through && !it.part.is_one_element());
        let required = own.min_by_key(|it| it.when.count()).filter(|_| self.requires_present);
        let track = on_device(host, !is_named && required.is_none());
        match required.filter(|_| {
            !is_named && (place.members().is_empty() || place.last().attributes.allocatable)
        }) {
            Some(access) => {
                let event = Event::new(access.at, FixedSubscripts::default());
                let mut all = needed(Event { clause: Some("default(present)"), ..event });
                all.then(track, &mut drop);
                all
            }
            None => track,
        }
    }

    pub(super) fn privatise(&self, effects: &mut Effects, private: &Private) {
        let Some(place) = self.place(&private.place) else { return };
        match private.sharing {
            Sharing::Reduction(_) => {
                drop(effects.tracks.entry(place).and_modify(|it| *it = touched()))
            }
            _ => effects.tracks.retain(|other, _| !place.holds(other)),
        }
    }

    pub(super) fn construct(
        &mut self,
        data: &DataEnvironment,
        body: impl FnOnce(&mut Self) -> Exits,
    ) -> Exits {
        let Some(condition) = self.condition(data) else { return body(self) };
        let outer = (self.named.len(), self.lent.len(), self.requires_present);
        self.requires_present |= data.requires_present;
        for map in &data.maps {
            let place = self.place(&map.place);
            match map.action {
                MapAction::UseDeviceCopy { .. } => self.lent.extend(place),
                MapAction::Hold(hold) if hold.if_absent != IfAbsent::UseHostCopy => {
                    self.named.extend(place.filter(|_| condition == 1.into()));
                }
                MapAction::Attach | MapAction::Detach => {}
                _ => self.aliased.extend(place),
            }
        }
        let mut exits = body(self);
        self.named.truncate(outer.0);
        self.lent.truncate(outer.1);
        self.requires_present = outer.2;
        let mut places: Vec<_> =
            data.maps.iter().filter_map(|map| Some((self.place(&map.place)?, map))).collect();
        places.sort_by(|a, b| a.0.cmp(&b.0));
        for clauses in places.chunk_by(|a, b| a.0 == b.0) {
            let maps: Vec<_> = clauses.iter().map(|it| it.1).collect();
            exits.each(|effects| self.enclose(effects, &clauses[0].0, &maps, &condition));
        }
        if !data.awaited.is_empty() {
            exits.each(|body| {
                let rest = std::mem::take(body);
                body.wait();
                body.then(rest, &mut self.found);
            });
        }
        exits
    }

    /// Puts the clauses that name one place around what the construct's body does.
    fn enclose(&mut self, body: &mut Effects, place: &Place, maps: &[&Map], condition: &Sym) {
        let mapping = maps.iter().find(|map| map.action.allocates());
        let map = mapping.unwrap_or(&maps[0]);
        let event = Event {
            clause: Some(map.word),
            ..Event::new(map.place.span, FixedSubscripts::default())
        };
        if place.is_record() && mapping.is_some() {
            let mut before = Effects::default();
            before.clobber(place.clone(), Clobber::Embedded);
            before.then(std::mem::take(body), &mut self.found);
            *body = before;
            return body.clobber(place.clone(), Clobber::Embedded);
        }
        let is_needed = matches!(
            map.action,
            MapAction::Hold(Hold { if_absent: IfAbsent::Fail, .. })
                | MapAction::UseDeviceCopy { must_be_present: true }
        );
        if let Some(track) = body
            .tracks
            .get_mut(place)
            .filter(|_| matches!(map.action, MapAction::UseDeviceCopy { .. }))
        {
            track.restrict(&condition.clone().into());
            track.edit(|event| (event.needs_mapping = !is_needed, true).1);
        }
        if !self.is_followed(place) || !is_needed && mapping.is_none() {
            return;
        }
        let copies = |side: fn(MapAction) -> Copies| {
            maps.iter().any(|map| side(map.action) != Copies::Never)
        };
        let mut track = match is_needed {
            true => needed(event),
            false if place.is_declared() => Track::default(),
            false if copies(MapAction::to_device) || !self.maps_first(place, map.action) => {
                Track::default().causing(Mapped, event)
            }
            false => Track::default()
                .causing(Mapped, event.clone())
                .ending(&[HostNewer])
                .causing(HostNewer, event),
        };
        track.restrict(&condition.clone().into());
        body.add(place.clone(), Track::default(), &mut self.found);
        let inner = body.tracks.remove(place).unwrap_or_default();
        track.then(inner, &mut |conflict| self.found.push((place.clone(), conflict)));
        if !is_needed && !place.is_declared() {
            // Its copies are made only where nothing else holds the data.
            track[HostNewer].uses.iter_mut().for_each(|it| it.needs_mapping = true);
            track[DeviceNewer].causes.iter_mut().for_each(|it| it.needs_mapping = true);
            track[HostNewer].causes.retain(|it| it.clause.is_none());
            if track[Mapped].lasts.is_none() {
                track[DeviceNewer].causes.clear();
            }
            track[Absent].uses.clear();
            track[Mapped].causes.clear();
            let fetches = if copies(MapAction::to_host) { Actions::FETCH } else { Actions::NONE };
            let sends = if copies(MapAction::to_device) { Actions::COPY_IN } else { Actions::NONE };
            track = track.also(Actions::MAP.and(fetches).and(sends));
        }
        body.tracks.insert(place.clone(), track);
    }

    /// Whether a construct here leaves the device's copy unset: no caller can hold the data.
    fn maps_first(&self, place: &Place, action: MapAction) -> bool {
        let is_own = self.procedure.kind == ProcedureKind::Main
            || place.root().storage == Storage::Local
                && self.procedure.locals.contains(place.root());
        is_own && !matches!(action, MapAction::Hold(Hold { zeroed: true, .. }))
    }

    pub(super) fn command(&mut self, out: &mut Effects, command: &Command) {
        match command {
            Command::Move(data) if !self.in_region => {
                let Some(condition) = self.condition(data) else { return };
                let mut moves = Effects::default();
                if !data.awaited.is_empty() {
                    moves.wait();
                }
                for Map { place, action, word } in &data.maps {
                    if matches!(action, MapAction::Update { to_host: true, .. })
                        && data.queue.is_none()
                    {
                        let event = Event::new(place.span, FixedSubscripts::of(place));
                        self.apply(&mut moves, place, Track::default().using(InFlight, event));
                    }
                    self.act(&mut moves, place, *action, word);
                }
                moves.restrict(&condition);
                if data.condition.is_some() {
                    moves.tracks.values_mut().for_each(|it| it.references.taken = 0);
                }
                out.then(moves, &mut self.found);
            }
            Command::Barrier if !self.in_region => {
                let mut waiting = Effects::default();
                waiting.wait();
                out.then(waiting, &mut self.found)
            }
            Command::Unread => {
                out.then(Effects { wipes: true, ..Effects::default() }, &mut self.found)
            }
            Command::SwitchDevice => {
                out.then(Effects { switches: true, ..Effects::default() }, &mut self.found)
            }
            _ => {}
        }
    }

    /// One clause of a directive that stands alone, or a runtime routine that does the same.
    pub(super) fn act(
        &mut self,
        out: &mut Effects,
        item: &Expr,
        action: MapAction,
        word: &'static str,
    ) {
        let event =
            Event { clause: Some(word), ..Event::new(item.span, FixedSubscripts::default()) };
        let copied = |deed| Track::doing(deed).ending(&[DeviceNewer, HostNewer]);
        let track = match action {
            MapAction::Hold(hold) => {
                let is_dummy =
                    self.place(item).is_some_and(|it| it.last().storage == Storage::Parameter);
                let entered = Track::doing(Actions::MAP)
                    .ending(&KINDS)
                    .causing(Mapped, Event { follows_entry: true, ..event.clone() });
                match hold.to_device == Copies::Never && !hold.zeroed && !is_dummy {
                    true => entered.causing(HostNewer, event),
                    false => entered.also(Actions::COPY_IN),
                }
            }
            MapAction::Release { to_host: Copies::Never, .. } => {
                Track::doing(Actions::CLAUSE).ending(&[HostNewer, Mapped])
            }
            MapAction::Release { .. } => copied(Actions::FETCH).ending(&[Mapped]),
            MapAction::Update { to_host, must_be_present, is_expected } => {
                let mut track =
                    if must_be_present { needed(event.clone()) } else { Track::default() };
                if is_expected && !must_be_present {
                    track = track.causing(Mapped, event.clone());
                }
                if to_host && item.as_var().is_some() {
                    track = track.using(HostNewer, event);
                }
                track.then(copied(if to_host { Actions::FETCH } else { Actions::SEND }), &mut drop);
                track
            }
            MapAction::Attach | MapAction::Detach => return,
            _ => unknown(),
        };
        let references = match action {
            MapAction::Hold(_) => ReferenceChange { dropped: 0, taken: 1 },
            MapAction::Release { all: false, .. } => ReferenceChange { dropped: 1, taken: 0 },
            MapAction::Update { .. } => ReferenceChange::default(),
            _ => ReferenceChange::ALL_DROPPED,
        };
        self.apply(out, item, track.counting(references));
    }
}
