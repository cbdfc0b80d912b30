//! Decides which of a procedure's meetings are faults, with the help of the census.

use std::sync::Arc;

use super::census::Entry;
use super::place::{Part, Place};
use super::track::{Deeds, Event, Kind, Meeting, Track};
use super::{census, summary_of};
use crate::evidence::{Doubt, Evidence};
use crate::index::UnitId;
use crate::ir::{Copies, Procedure, Residency, Storage};
use crate::resolve::Program;
use crate::source::MemoryModel;

const UNSEEN: Deeds = Deeds::UNKNOWN.and(Deeds::TOUCH);

pub struct Fault {
    pub place: Place,
    pub kind: Kind,
    /// `None` for a variable that nothing maps or allocates.
    pub cause: Option<Event>,
    pub used: Event,
    pub evidence: Evidence,
}

/// The faults whose cause and use come together in this procedure.
pub fn faults(program: &Program, procedure: &Arc<Procedure>) -> Vec<Fault> {
    let Some(summary) = summary_of(program, procedure) else { return Vec::new() };
    let met = summary.met.iter().filter(|(place, meeting)| is_firm(program, place, meeting));
    let met = met.map(|(place, Meeting { kind, cause, used })| {
        (place, *kind, Some(cause.clone()), used.clone())
    });
    let needs = summary.needs.iter().filter(|(place, _)| is_never_mapped(program, place));
    let needs = needs.map(|(place, used)| {
        let allocation = census::entry(program, place.last()).allocation;
        (place, Kind::Absent, allocation.map(|at| Event::new(at, Part::default())), used.clone())
    });
    let unsent = summary.effects.tracks.iter().filter_map(|(place, track)| {
        let (write, read) =
            never_sent(program, place, track, summary.census.get(&place.last().id)?)?;
        Some((place, Kind::HostNewer, Some(write), read))
    });
    let mut all: Vec<_> = met.chain(needs).chain(unsent).collect();
    all.sort_by_key(|(_, kind, _, used)| (*kind != Kind::Absent, used.through));
    let mut faults: Vec<Fault> = Vec::new();
    for (place, kind, cause, used) in all {
        let is_heap = place.is_dynamic() || place.root().storage == Storage::Parameter;
        let is_shared = match program.settings.memory {
            MemoryModel::Separate => false,
            MemoryModel::Managed => is_heap,
            MemoryModel::Unified => true,
        };
        let follows = |it: &Fault| it.place == *place && [kind, Kind::Absent].contains(&it.kind);
        if is_shared || faults.iter().any(follows) || has_other_names(program, place) {
            continue;
        }
        let mut evidence = Evidence::from(Doubt::assuming(match (kind, &cause) {
            (Kind::InFlight, _) => "the runtime does not happen to order the two queues",
            (Kind::Mapped, _) => "its address is used again while the stale mapping lasts",
            (Kind::Absent, _) if place.is_dynamic() => crate::analysis::host::UNMANAGED,
            (_, Some(_)) => "one run passes both places",
            (_, None) => "no code outside the project maps it",
        }));
        let path = &program.sources.get(procedure.span.file).path;
        if is_heap && program.settings.managed_builds.as_ref().is_some_and(|it| it.cover(path)) {
            evidence.add(Doubt::Undecided("the build files ask for managed memory"));
        }
        if !is_in_gpu_build(program, procedure, place, kind) {
            evidence.add(Doubt::Undecided("the caller may be for CPU builds only"));
        }
        let (place, cause, used) = (place.clone(), cause, used);
        faults.push(Fault { place, kind, cause, used, evidence });
    }
    faults
}

/// Whether the procedure has directives itself, or lies in a program that maps the variable.
fn is_in_gpu_build(program: &Program, procedure: &Procedure, place: &Place, kind: Kind) -> bool {
    let (index, unit) = (program.index, UnitId(procedure.id.unit));
    if index.has_directives(unit) || kind == Kind::OnHost {
        return true;
    }
    let mains = index.mains_above(unit);
    let shares_main = |mapper| index.mains_above(mapper).iter().any(|it| mains.contains(it));
    place.is_shared()
        && (kind != Kind::Absent || place.root().storage != Storage::Local)
        && (place.is_declared() && !mains.is_empty()
            || census::mappers(program, place.last()).any(shares_main))
}

/// A call that was not followed cannot have done what no code in the project does.
fn is_firm(program: &Program, place: &Place, meeting: &Meeting) -> bool {
    let Meeting { cause, used, .. } = meeting;
    let is_apart = used.when.iter().any(|it| cause.when.iter().all(|other| other != it));
    let cures = match meeting.kind {
        Kind::DeviceNewer => Deeds::FETCH,
        Kind::HostNewer => Deeds::SEND.and(Deeds::DEVICE_WRITE),
        Kind::Absent => Deeds::MAP,
        Kind::Mapped => return !cause.is_veiled && !used.is_veiled && !is_apart,
        Kind::InFlight | Kind::OnHost => return true,
    };
    // What sets a work array is often behind another switch than what reads it.
    let may_be_set = meeting.kind == Kind::HostNewer && cause.clause.is_some() && is_apart;
    !cause.is_veiled && !used.is_veiled && !may_be_set
        || place.is_shared() && !census::entry(program, place.last()).deeds.any(cures.and(UNSEEN))
}

/// A host write and a device read of a variable that nothing ever sends from the one to the other.
/// The procedure that maps it and then writes it has the fault, or else the first that reads it.
fn never_sent(
    program: &Program,
    place: &Place,
    track: &Track,
    own: &Entry,
) -> Option<(Event, Event)> {
    let symbol = place.last();
    let is_late = |it: &&Event| it.follows_entry && it.is_named && it.clause.is_none();
    let late_write = track[Kind::HostNewer].causes.iter().find(is_late).map(|it| it.through);
    let is_copied = |it: Residency| it.action.to_device() != Copies::Never;
    late_write.or(own.device_read)?;
    if census::is_plainly_sent(program, symbol)
        || late_write.is_none() && census::is_plainly_copied_in(program, symbol)
    {
        return None;
    }
    let all = census::entry(program, symbol);
    let is_first = own.device_read == all.device_read
        && !all.deeds.any(Deeds::COPY_IN)
        && (all.deeds.any(Deeds::MAP)
            || place.is_declared() && !place.root().declared.is_some_and(is_copied));
    let is_set = all.deeds.any(Deeds::SEND.and(Deeds::DEVICE_WRITE).and(Deeds::ALIAS).and(UNSEEN));
    let [write, read] = [late_write.or(all.host_write.filter(|_| is_first))?, all.device_read?]
        .map(|at| Event::new(at, Part::default()));
    let through = late_write.unwrap_or(read.at);
    (!is_set).then_some((write, Event { through, ..read }))
}

fn is_never_mapped(program: &Program, place: &Place) -> bool {
    let may_be_mapped = Deeds::MAP.and(Deeds::UNKNOWN);
    census::mappers(program, place.last()).next().is_none()
        && !census::entry(program, place.last()).deeds.any(may_be_mapped)
}

/// Whether code elsewhere associates a pointer with it.
fn has_other_names(program: &Program, place: &Place) -> bool {
    let is_target = place.symbols().iter().any(|it| it.attributes.pointer || it.attributes.target);
    let shared =
        place.symbols().iter().filter(|it| matches!(it.storage, Storage::Global | Storage::Field));
    is_target && shared.into_iter().any(|it| census::entry(program, it).deeds.any(Deeds::ALIAS))
}
