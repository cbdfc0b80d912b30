//! What the whole project does to a global or a member, in whatever order. It needs no main program.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::place::Place;
use super::summary_of;
use super::track::{Actions, Event, StateKind, Track};
use crate::index::UnitId;
use crate::ir::{
    Command, Copies, MapAction, Procedure, ProcedureId, StmtKind, SymbolId, SymbolRef, walk_stmts,
};
use crate::resolve::Program;
use crate::source::Span;

/// A name that more units have than this is too common to settle.
const MOST_UNITS: usize = 300;

#[derive(Clone, Copy, Default)]
pub struct CensusEntry {
    pub actions: Actions,
    /// The first in the project that the end of its procedure can see.
    pub host_write: Option<Span>,
    /// The first in the project of the values that the device's copy has at a procedure's start.
    pub device_read: Option<Span>,
    pub allocation: Option<Span>,
}

impl CensusEntry {
    /// In `is_device_code`, what looks like the host's work is the device's.
    pub fn of(track: &Track, is_device_code: bool) -> Self {
        let first = |events: &[Event]| {
            let own =
                events.iter().filter(|it| it.is_named && it.clause.is_none() && !it.needs_mapping);
            own.map(|it| it.through).min()
        };
        if is_device_code {
            let writes = track.actions.any(Actions::HOST_WRITE);
            let actions =
                track.actions.and(if writes { Actions::DEVICE_WRITE } else { Actions::NONE });
            return Self {
                actions,
                device_read: first(&track[StateKind::DeviceNewer].uses),
                ..Self::default()
            };
        }
        let stale = &track[StateKind::HostNewer];
        Self {
            actions: track.actions,
            host_write: first(&stale.causes),
            device_read: first(&stale.uses),
            allocation: first(&track[StateKind::Absent].causes),
        }
    }

    pub fn add(&mut self, other: &CensusEntry) {
        self.actions = self.actions.and(other.actions);
        self.host_write = self.host_write.into_iter().chain(other.host_write).min();
        self.allocation = self.allocation.into_iter().chain(other.allocation).min();
        self.device_read = self.device_read.into_iter().chain(other.device_read).min();
    }
}

pub fn entry(program: &Program, symbol: &SymbolRef) -> CensusEntry {
    let unknown =
        CensusEntry { actions: Actions::UNKNOWN.and(Actions::ALIAS), ..CensusEntry::default() };
    let count = || {
        let units = program.index.fortran_units_naming(&symbol.name);
        let of_unit = |unit: &UnitId| {
            let summary = summary_of(program, &procedure(program, *unit)?)?;
            Some(summary.census.get(&symbol.id).copied().unwrap_or_default())
        };
        if units.len() > MOST_UNITS {
            return unknown;
        }
        let mut all = CensusEntry::default();
        units.iter().for_each(|unit| all.add(&of_unit(unit).unwrap_or(unknown)));
        all
    };
    program.facts(symbol.id, count).map_or(unknown, |it| *it)
}

/// The variables and members that a unit's own data directives name.
#[derive(Default)]
struct Clauses {
    mapped: FxHashSet<SymbolId>,
    copied_in: FxHashSet<SymbolId>,
    sent: FxHashSet<SymbolId>,
}

/// The units that map it by its own name. This reads few units, and settles most variables.
pub fn mappers(program: &Program, symbol: &SymbolRef) -> impl Iterator<Item = UnitId> {
    naming(program, symbol, |it| &it.mapped)
}

pub fn is_plainly_sent(program: &Program, symbol: &SymbolRef) -> bool {
    naming(program, symbol, |it| &it.sent).next().is_some()
}

pub fn is_plainly_copied_in(program: &Program, symbol: &SymbolRef) -> bool {
    naming(program, symbol, |it| &it.copied_in).next().is_some()
}

fn naming(
    program: &Program,
    symbol: &SymbolRef,
    list: fn(&Clauses) -> &FxHashSet<SymbolId>,
) -> impl Iterator<Item = UnitId> {
    let names = move |unit: &UnitId| {
        let clauses = program.facts(*unit, || clauses(program, *unit));
        clauses.is_some_and(|it| list(&it).contains(&symbol.id))
    };
    program.index.units_mapping(&symbol.name).iter().copied().filter(names)
}

fn clauses(program: &Program, unit: UnitId) -> Clauses {
    let mut found = Clauses::default();
    let Some(procedure) = procedure(program, unit) else { return found };
    walk_stmts(&procedure.body, &mut |stmt| {
        let data = match &stmt.kind {
            StmtKind::Data { data, .. } => data,
            StmtKind::Command(command) => match &**command {
                Command::Move(data) | Command::Declare(data) => data,
                _ => return,
            },
            _ => return,
        };
        for map in &data.maps {
            let symbol = Place::of(&map.place).map(|it| it.last().id);
            found.mapped.extend(symbol.filter(|_| map.action.allocates()));
            found.copied_in.extend(symbol.filter(|_| map.action.to_device() != Copies::Never));
            found.sent.extend(
                symbol.filter(|_| matches!(map.action, MapAction::Update { to_host: false, .. })),
            );
        }
    });
    found
}

fn procedure(program: &Program, unit: UnitId) -> Option<Arc<Procedure>> {
    program.procedure(ProcedureId { unit: unit.0, item: 0 })
}
