//! Decides which of a procedure's conflicts are faults, with the help of the census.

use std::sync::Arc;

use super::census::CensusEntry;
use super::condition::{PathCondition, is_option};
use super::place::{FixedSubscripts, Place};
use super::track::{Actions, Conflict, Event, LENT, StateKind, Track};
use super::{census, route_of, summary_of};
use crate::evidence::{Doubt, Evidence};
use crate::index::UnitId;
use crate::ir::{Copies, Procedure, Residency, Storage, SymbolRef};
use crate::resolve::Program;
use crate::solve::Sym;
use crate::source::MemoryModel;

/// Host code with no directives is taken to run beside the device under so many conditions at most.
const MOST_OPTIONS: usize = 2;
const UNSEEN: Actions = Actions::UNKNOWN.and(Actions::TOUCH);

pub struct DataFault {
    pub place: Place,
    pub kind: StateKind,
    /// `None` for a variable that nothing maps or allocates.
    pub cause: Option<Event>,
    pub used: Event,
    /// A path through the procedure passes both ends. Otherwise the census shows it.
    pub is_joined: bool,
    pub evidence: Evidence,
}

impl DataFault {
    /// The outermost condition of its host side.
    pub fn branch(&self) -> Option<&Sym> {
        let host = self.cause.as_ref().filter(|_| self.kind == StateKind::HostNewer);
        host.unwrap_or(&self.used).when.iter().next()
    }
}

/// The faults whose cause and use come together in this procedure, and those that the census shows in it.
pub fn faults(program: &Program, procedure: &Arc<Procedure>) -> Vec<DataFault> {
    let Some(summary) = summary_of(program, procedure) else { return Vec::new() };
    let fault = |place: &Place, kind, cause, used, is_joined| DataFault {
        place: place.clone(),
        kind,
        cause,
        used,
        is_joined,
        evidence: Evidence::PROVEN,
    };
    let met = summary.met.iter().filter(|(place, conflict)| is_firm(program, place, conflict));
    // What the census shows by itself is reported once, and not in each caller.
    let met = met.filter(|(place, it)| {
        it.kind != StateKind::HostNewer
            || it.used.call.is_none()
            || never_sent(program, place).is_none()
    });
    let met =
        met.map(|(place, it)| fault(place, it.kind, Some(it.cause.clone()), it.used.clone(), true));
    // What a library leaves undone may be left to its users.
    let is_run = || !program.index.mains_above(UnitId(procedure.id.unit)).is_empty();
    let needs =
        summary.needs.iter().filter(|(place, _)| is_never_mapped(program, place) && is_run());
    let needs = needs.map(|(place, used)| {
        let allocation = census::entry(program, place.last()).allocation;
        fault(
            place,
            StateKind::Absent,
            allocation.map(|at| Event::new(at, FixedSubscripts::default())),
            used.clone(),
            false,
        )
    });
    let unsent = summary.effects.tracks.iter().filter_map(|(place, track)| {
        let [write, read] =
            lost_write(program, place, track, summary.census.get(&place.last().id)?)?;
        Some(fault(place, StateKind::HostNewer, Some(write), read, false))
    });
    let mut all: Vec<_> = met.chain(needs).chain(unsent).collect();
    all.sort_by_key(|it| (it.kind != StateKind::Absent, it.used.through));
    let mut faults: Vec<DataFault> = Vec::new();
    for mut fault in all {
        let follows = |it: &DataFault| {
            it.place == fault.place && [fault.kind, StateKind::Absent].contains(&it.kind)
        };
        if !faults.iter().any(follows) && has_two_copies(program, procedure, &fault) {
            fault.evidence = evidence(program, procedure, &fault);
            faults.push(fault);
        }
    }
    faults
}

fn may_be_on_heap(place: &Place) -> bool {
    place.is_dynamic() || place.root().storage == Storage::Parameter
}

/// Whether the variable has a copy on each side, and no other name for them.
fn has_two_copies(
    program: &Program,
    procedure: &Procedure,
    DataFault { place, cause, .. }: &DataFault,
) -> bool {
    let is_address = cause.as_ref().is_some_and(|it| it.clause == Some(LENT));
    let is_separate = match program.memory(procedure) {
        MemoryModel::Separate => true,
        MemoryModel::Managed => !may_be_on_heap(place),
        MemoryModel::Unified => false,
    };
    is_separate && (is_address || !has_other_names(program, place))
}

fn evidence(program: &Program, procedure: &Arc<Procedure>, fault: &DataFault) -> Evidence {
    let DataFault { place, kind, cause, .. } = fault;
    let mut evidence = Evidence::from(Doubt::assuming(match kind {
        StateKind::InFlight => "the runtime does not happen to order the two queues",
        StateKind::Mapped => "its address is used again while the stale mapping lasts",
        StateKind::Absent if place.is_dynamic() => crate::analysis::host::UNMANAGED,
        _ if cause.is_none() => "no code outside the project maps it",
        _ => "one run passes both places",
    }));
    if !is_in_gpu_build(program, procedure, place, *kind) {
        evidence.add(Doubt::Undecided("the caller may be for CPU builds only"));
    }
    if is_behind_options(program, procedure, fault) {
        evidence.add(Doubt::Undecided("the host code is behind options that may not be ported"));
    }
    let is_reset = cause.as_ref().is_some_and(|it| it.is_reset);
    if *kind == StateKind::HostNewer && fault.is_joined && is_reset && is_ever_set(program, place) {
        evidence.add(Doubt::Undecided("the device's copy may hold that constant already"));
    }
    evidence
}

fn is_sent(program: &Program, symbol: &SymbolRef) -> bool {
    census::is_plainly_sent(program, symbol) || census::is_plainly_copied_in(program, symbol)
}

fn is_ever_set(program: &Program, place: &Place) -> bool {
    place.is_shared() && never_sent(program, place).is_none()
}

/// Whether the host's side of the fault is in code with no directives, under several options.
///
/// ```text
/// if (use_ldau .and. noncolin .and. lspinorb) call host_only(rho)
/// ```
///
/// A partial port leaves such code as it was, and its users know to leave those options off.
fn is_behind_options(program: &Program, procedure: &Arc<Procedure>, fault: &DataFault) -> bool {
    let (Some(cause), used, true) = (&fault.cause, &fault.used, fault.is_joined) else {
        return false;
    };
    let on_host = match fault.kind {
        StateKind::DeviceNewer => used,
        // With no transfer anywhere, the device's read is at fault under any option.
        StateKind::HostNewer
            if !fault.place.is_shared() || is_sent(program, fault.place.last()) =>
        {
            cause
        }
        _ => return false,
    };
    let is_unported = || {
        let holder = route_of(program, procedure, on_host).pop().filter(|it| it.at == on_host.at);
        holder.is_some_and(|it| !program.index.has_directives(UnitId(it.procedure.id.unit)))
    };
    let options = |all: PathCondition| all.iter().filter(|it| is_option(it)).count();
    !on_host.is_in_library
        && cause.when.both(&used.when).is_none_or(|it| options(it) > MOST_OPTIONS)
        && is_unported()
}

/// Whether the procedure has directives itself, or lies in a program that maps the variable.
fn is_in_gpu_build(
    program: &Program,
    procedure: &Procedure,
    place: &Place,
    kind: StateKind,
) -> bool {
    let (index, unit) = (program.index, UnitId(procedure.id.unit));
    if index.has_directives(unit) || kind == StateKind::OnHost {
        return true;
    }
    let mains = index.mains_above(unit);
    let shares_main = |mapper| index.mains_above(mapper).iter().any(|it| mains.contains(it));
    place.is_shared()
        && (kind != StateKind::Absent || place.root().storage != Storage::Local)
        && (place.is_declared() && !mains.is_empty()
            || census::mappers(program, place.last()).any(shares_main))
}

/// Whether the conflict stands although an unknown call lies between its two ends. It does if no
/// procedure in the project has the transfer that would resolve it.
fn is_firm(program: &Program, place: &Place, conflict: &Conflict) -> bool {
    let Conflict { cause, used, .. } = conflict;
    let is_apart = used.when.iter().any(|it| cause.when.iter().all(|other| other != it));
    // After `a = 0` or `create(a)`, an `update self(a)` is meant to overwrite the host's values.
    if conflict.kind == StateKind::HostNewer && used.clause.is_some() {
        return cause.clause.is_none()
            && !cause.is_reset
            && !cause.is_fill
            // A wrapper of a library often picks the side by itself.
            && !cause.is_in_library
            && !cause.has_unknown_call
            && !used.has_unknown_call
            && !is_apart
            && used.call.is_none();
    }
    let remedies = match conflict.kind {
        StateKind::DeviceNewer => Actions::FETCH,
        StateKind::HostNewer => Actions::SEND.and(Actions::DEVICE_WRITE),
        StateKind::Absent => Actions::MAP,
        StateKind::Mapped => return !cause.has_unknown_call && !used.has_unknown_call && !is_apart,
        StateKind::InFlight | StateKind::OnHost => return true,
    };
    // A work array is often set under one switch and read under another that implies it.
    let may_be_set = conflict.kind == StateKind::HostNewer && cause.clause.is_some() && is_apart;
    !cause.has_unknown_call && !used.has_unknown_call && !may_be_set
        || place.is_shared()
            && !census::entry(program, place.last()).actions.any(remedies.and(UNSEEN))
}

const SETS_DEVICE_COPY: Actions =
    Actions::SEND.and(Actions::DEVICE_WRITE).and(Actions::ALIAS).and(UNSEEN);

/// The census of a variable that the host writes and the device reads, and that nothing ever sends.
fn never_sent(program: &Program, place: &Place) -> Option<CensusEntry> {
    let symbol = Some(place.last()).filter(|_| place.is_shared())?;
    if is_sent(program, symbol) {
        return None;
    }
    let all = census::entry(program, symbol);
    // A module's variable is copied when the program starts, before the host has set it.
    let starts_unset = |it: Residency| {
        it.action.to_device() == Copies::Never
            || !place.is_dynamic() && place.root().storage == Storage::Global
    };
    let is_mapped = all.actions.any(Actions::MAP)
        || place.is_declared() && place.root().declared.is_some_and(starts_unset);
    let is_set = all.actions.any(SETS_DEVICE_COPY.and(Actions::COPY_IN));
    (is_mapped && !is_set && all.host_write.is_some() && all.device_read.is_some()).then_some(all)
}

/// A host write that is never sent, and a device read that needs it. It is reported in the procedure
/// that maps the variable and then writes it, or else in the first procedure that reads it.
fn lost_write(
    program: &Program,
    place: &Place,
    track: &Track,
    own: &CensusEntry,
) -> Option<[Event; 2]> {
    let event = |at| Event::new(at, FixedSubscripts::default());
    let is_late = |it: &&Event| it.follows_entry && it.is_named && it.clause.is_none();
    let Some(write) = track[StateKind::HostNewer].causes.iter().find(is_late).map(|it| it.through)
    else {
        let read = own.device_read?;
        let all = never_sent(program, place).filter(|all| all.device_read == Some(read))?;
        return Some([all.host_write?, read].map(event));
    };
    (!census::is_plainly_sent(program, place.last())).then_some(())?;
    let all = Some(census::entry(program, place.last()))
        .filter(|it| !it.actions.any(SETS_DEVICE_COPY))?;
    Some([event(write), Event { through: write, ..event(all.device_read?) }])
}

fn is_never_mapped(program: &Program, place: &Place) -> bool {
    let may_be_mapped = Actions::MAP.and(Actions::UNKNOWN);
    census::mappers(program, place.last()).next().is_none()
        && !census::entry(program, place.last()).actions.any(may_be_mapped)
}

/// Whether code elsewhere associates a pointer with it.
fn has_other_names(program: &Program, place: &Place) -> bool {
    let shared = place.symbols().iter().filter(|it| it.storage.is_shared());
    place.may_be_target()
        && shared.into_iter().any(|it| census::entry(program, it).actions.any(Actions::ALIAS))
}
