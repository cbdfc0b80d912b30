//! What governs a region's statements: its directive, and the data constructs around it.

use crate::analysis::device::trace::TracedCode;
use crate::ir::{
    Command, DataEnvironment, Defaults, Execution, Expr, Map, MapAction, Notation, Offload,
    Procedure, Stmt, StmtKind, SymbolRef, walk_stmts,
};
use crate::solve::constant;
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Setting {
    /// `None` for the body of a device routine.
    pub execution: Option<Execution>,
    /// The directive's name.
    pub word: &'static str,
    pub span: Span,
    /// `num_gangs`, where it is given, and its value, where that is constant.
    pub gangs: Option<Option<i64>>,
    /// Each gang is one thread.
    pub one_lane: bool,
    pub default_present: bool,
    pub defaults: Defaults,
    pub notation: Notation,
    /// The variables in its own data clauses, and in those of the constructs around it.
    mapped: MappedVariables,
}

type MappedVariables = Vec<(SymbolRef, &'static str, Span)>;

impl Setting {
    pub fn clause_for(&self, symbol: &SymbolRef) -> Option<(&'static str, Span)> {
        let clause = self.mapped.iter().rfind(|(mapped, ..)| mapped == symbol);
        let declared = symbol.declared.map(|residency| (residency.word, residency.span));
        clause.map(|(_, word, span)| (*word, *span)).or(declared)
    }

    pub fn is(&self, execution: Execution) -> bool {
        self.execution == Some(execution)
    }

    /// Variables are shared as the source says, and the compiler infers nothing.
    pub fn is_literal(&self) -> bool {
        self.defaults == Defaults::Literal
    }

    pub fn is_routine(&self) -> bool {
        self.execution.is_none()
    }
}

/// The regions in the procedure's own body, in order, or else that body if it has parallel loops.
pub fn settings(procedure: &Procedure) -> Vec<(Setting, TracedCode)> {
    let mut regions = Vec::new();
    find_regions(&procedure.body, &mut Vec::new(), &mut regions);
    if regions.is_empty() {
        regions.extend(orphaned(procedure).map(|setting| (setting, TracedCode::Routine)));
    }
    regions
}

fn mapped_by(data: &DataEnvironment) -> impl Iterator<Item = (SymbolRef, &'static str, Span)> {
    let shares = |map: &&Map| map.action.maps_data() || map.action == MapAction::IsDeviceAddress;
    let maps = data.maps.iter().filter(shares);
    maps.filter_map(|map| Some((map.place.root()?.clone(), map.word, map.place.span)))
}

fn find_regions(
    body: &[Stmt],
    mapped: &mut MappedVariables,
    found: &mut Vec<(Setting, TracedCode)>,
) {
    for stmt in body {
        let outer = mapped.len();
        match &stmt.kind {
            StmtKind::Region(region) => {
                found.push((setting(&region.offload, mapped), TracedCode::Region(region.clone())));
                continue;
            }
            StmtKind::Command(command) => {
                if let Command::Declare(data) = &**command {
                    mapped.extend(mapped_by(data));
                }
                continue;
            }
            StmtKind::Data { data, .. } => mapped.extend(mapped_by(data)),
            _ => {}
        }
        stmt.bodies().into_iter().for_each(|body| find_regions(body, mapped, found));
        mapped.truncate(outer);
    }
}

fn setting(offload: &Offload, around: &MappedVariables) -> Setting {
    let size = |axes: &[Expr]| {
        let product = || axes.iter().try_fold(1, |all: i64, axis| all.checked_mul(constant(axis)?));
        (!axes.is_empty()).then(product)
    };
    Setting {
        execution: Some(offload.execution),
        word: offload.data.word,
        span: offload.span(),
        gangs: size(&offload.gangs),
        one_lane: size(&offload.lanes) == Some(Some(1))
            && size(&offload.workers).is_none_or(|workers| workers == Some(1)),
        default_present: offload.data.requires_present,
        defaults: offload.defaults,
        notation: offload.data.notation,
        mapped: around
            .iter()
            .filter(|it| !offload.passes_by_value(&it.0))
            .cloned()
            .chain(mapped_by(&offload.data))
            .collect(),
    }
}

/// The setting of a device routine whose loops may run in parallel.
fn orphaned(procedure: &Procedure) -> Option<Setting> {
    let routine = procedure.routine.filter(|routine| routine.levels.any())?;
    let mut has_loops = false;
    walk_stmts(&procedure.body, &mut |stmt| {
        has_loops |= matches!(&stmt.kind, StmtKind::Loop(nest) if nest.parallel.is_some());
    });
    has_loops.then(|| Setting {
        execution: None,
        word: "routine",
        span: routine.span,
        gangs: None,
        one_lane: false,
        default_present: false,
        defaults: if routine.needs_announcing { Defaults::Inferred } else { Defaults::Literal },
        notation: if routine.needs_announcing { Notation::OpenAcc } else { Notation::OpenMp },
        mapped: Vec::new(),
    })
}
