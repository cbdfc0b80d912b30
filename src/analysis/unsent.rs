//! C globals that live on the device, that the host sets, and that no directive ever moves.

use rustc_hash::FxHashSet;

use crate::index::UnitId;
use crate::ir::{
    Language, Name, Procedure, Side, Stmt, StmtKind, Storage, SymbolRef, walk_exprs, walk_stmts,
};
use crate::models::Effect;
use crate::resolve::Program;
use crate::source::{MemoryModel, Span};

/// A name that more units have in their directives is not followed.
const MOST_UNITS: usize = 16;

pub fn is_resident_scalar(symbol: &SymbolRef) -> bool {
    let is_resident =
        symbol.declared.is_some_and(|it| matches!(it.action, crate::ir::MapAction::Hold(_)));
    is_resident && symbol.storage == Storage::Global && symbol.ty.is_number()
}

/// The first write of each such variable by the procedure's host code.
pub fn unsent_writes<'a>(
    program: &Program,
    procedure: &'a Procedure,
) -> Vec<(&'a SymbolRef, Span)> {
    let is_host = procedure.language == Language::C
        && procedure.side == Side::Host
        && procedure.routine.is_none();
    let mut writes = Vec::new();
    if is_host && program.memory(procedure) != MemoryModel::Unified {
        host_writes(&procedure.body, &mut writes);
    }
    let is_moved = |(symbol, at): &(&SymbolRef, Span)| {
        let mut units = program.index.c_units_directing(&symbol.name, at.file);
        units.push(UnitId(procedure.id.unit));
        let moves = |unit: &UnitId| {
            program
                .facts(*unit, || Moved::of(program, *unit))
                .is_none_or(|it| it.0.contains(&symbol.name))
        };
        units.len() > MOST_UNITS || units.iter().any(moves)
    };
    writes.retain(|it| !is_moved(it));
    // A function that device code calls gets a device version unasked.
    writes.retain(|_| !may_run_on_device(program, procedure));
    writes
}

fn host_writes<'a>(body: &'a [Stmt], found: &mut Vec<(&'a SymbolRef, Span)>) {
    for stmt in body.iter().filter(|it| !matches!(it.kind, StmtKind::Region(_))) {
        if let StmtKind::Assign { target, .. } = &stmt.kind {
            let is_new = |it: &&SymbolRef| {
                is_resident_scalar(it) && found.iter().all(|known| known.0 != *it)
            };
            let symbol = target.as_var().filter(is_new);
            found.extend(symbol.map(|it| (it, target.span)));
        }
        stmt.bodies().into_iter().for_each(|inner| host_writes(inner, found));
    }
}

fn may_run_on_device(program: &Program, procedure: &Procedure) -> bool {
    let mut found = false;
    let mut search = |body: &[Stmt]| {
        walk_exprs(body, &mut |it| {
            found |= it.as_call().is_some_and(|call| call.name == procedure.name)
        })
    };
    for other in program.procedures(UnitId(procedure.id.unit)).iter() {
        if other.routine.is_some() {
            search(&other.body);
        }
        walk_stmts(&other.body, &mut |stmt| {
            if let StmtKind::Region(region) = &stmt.kind {
                search(&region.body);
            }
        });
    }
    found
}

/// The variables that a unit's directives or runtime calls name.
struct Moved(FxHashSet<Name>);

impl Moved {
    fn of(program: &Program, unit: UnitId) -> Self {
        let mut names = FxHashSet::default();
        for procedure in program.procedures(unit).iter() {
            walk_stmts(&procedure.body, &mut |stmt| {
                let places = stmt.data().into_iter().flat_map(|it| &it.maps);
                names.extend(places.filter_map(|it| it.place.root()).map(|it| it.name.clone()));
            });
            walk_exprs(&procedure.body, &mut |expr| {
                if expr.as_call().is_some_and(|it| {
                    matches!(program.effect(it), Some(Effect::Map(_) | Effect::DeviceAddress))
                }) {
                    expr.walk(&mut |part| names.extend(part.as_var().map(|it| it.name.clone())));
                }
            });
        }
        Self(names)
    }
}
