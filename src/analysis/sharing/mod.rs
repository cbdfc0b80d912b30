//! At which level each variable of a region is private, and whether two iterations can touch one
//! element.
//!
//! `tracer` records a region's accesses, `dependence` compares two of them, and `judge` names the
//! cause when they meet.

mod dependence;
mod hazard;
mod judge;
mod liveness;
mod schedule;
mod table;
mod trace;
mod tracer;
mod update;
mod values;

use std::sync::Arc;

pub use dependence::Meeting;
pub use hazard::{Hazard, Kind, Scatter, Shared, Touch, Verdict};

pub use table::{Level, Reason, Row, Standing, kernel_rows};
pub use trace::Via;

use self::trace::{Setting, Trace};
use crate::analysis::symbolic::constant;
use crate::ir::{
    ClauseKind, Directive, DirectiveKind, Procedure, Stmt, StmtKind, SymbolRef, walk_stmts,
};
use crate::resolve::Program;
use crate::source::Span;

/// One compute region, or the body of a device routine with loop directives in it.
pub struct RegionSharing {
    pub verdicts: Vec<Verdict>,
    setting: Setting,
    trace: Trace,
}

type Mapped = Vec<(SymbolRef, ClauseKind, Span)>;

/// The regions in the procedure's own body, in order.
pub fn analyse(program: &Program, procedure: &Arc<Procedure>) -> Vec<RegionSharing> {
    let mut regions = Vec::new();
    find_regions(&procedure.body, &mut Vec::new(), &mut regions);
    if regions.is_empty() {
        regions
            .extend(orphaned(procedure).map(|setting| (setting, None, procedure.body.as_slice())));
    }
    if regions.is_empty() {
        return Vec::new();
    }
    let liveness = liveness::Liveness::of(procedure);
    let (language, compiler) = (procedure.language, program.settings.compiler);
    let analyse = |(setting, directive, body)| {
        let trace = tracer::trace(program, procedure, &setting, directive, body);
        let judge = judge::Judge {
            trace: &trace,
            setting: &setting,
            liveness: &liveness,
            language,
            compiler,
            effort: Default::default(),
        };
        RegionSharing { verdicts: judge.verdicts(), setting, trace }
    };
    regions.into_iter().map(analyse).collect()
}

impl RegionSharing {
    /// The region's directive, or the routine's.
    pub fn span(&self) -> Span {
        self.setting.span
    }

    pub fn kind(&self) -> DirectiveKind {
        self.setting.kind
    }

    /// The values that variables from outside must have for `meeting` to happen.
    pub fn needs<'a>(&'a self, meeting: &'a Meeting) -> impl Iterator<Item = (&'a SymbolRef, i64)> {
        meeting.needs.iter().filter_map(|(id, value)| match &self.trace.values.find(*id)?.source {
            values::Source::Fixed(Some(symbol)) => Some((symbol, *value)),
            _ => None,
        })
    }
}

fn mapped_by(directive: &Directive) -> impl Iterator<Item = (SymbolRef, ClauseKind, Span)> {
    let items = directive
        .items()
        .filter(|(clause, _)| clause.kind.maps_data() || clause.kind == ClauseKind::DevicePtr);
    items.filter_map(|(clause, item)| Some((item.root()?.clone(), clause.kind, item.span)))
}

fn find_regions<'a>(
    body: &'a [Stmt],
    mapped: &mut Mapped,
    found: &mut Vec<(Setting, Option<&'a Directive>, &'a [Stmt])>,
) {
    for stmt in body {
        let outer = mapped.len();
        match &stmt.kind {
            StmtKind::Region(region) => {
                found.push((
                    setting(&region.directive, mapped),
                    Some(&region.directive),
                    &region.body,
                ));
                continue;
            }
            StmtKind::Directive(directive) if directive.kind == DirectiveKind::Declare => {
                mapped.extend(mapped_by(directive));
                continue;
            }
            StmtKind::Construct { directive, .. } => mapped.extend(mapped_by(directive)),
            _ => {}
        }
        stmt.bodies().into_iter().for_each(|body| find_regions(body, mapped, found));
        mapped.truncate(outer);
    }
}

fn setting(directive: &Directive, around: &Mapped) -> Setting {
    let size = |kind| {
        directive.clause(kind).map(|clause| {
            clause.args.iter().try_fold(1, |all: i64, arg| all.checked_mul(constant(arg)?))
        })
    };
    let is_one = |kind| size(kind) == Some(Some(1));
    Setting {
        kind: directive.kind,
        span: directive.span,
        gangs: size(ClauseKind::NumGangs).or(size(ClauseKind::Grid)),
        one_lane: is_one(ClauseKind::Block)
            || is_one(ClauseKind::VectorLength)
                && (size(ClauseKind::NumWorkers).is_none() || is_one(ClauseKind::NumWorkers)),
        default_present: directive.has(ClauseKind::DefaultPresent),
        mapped: around.iter().cloned().chain(mapped_by(directive)).collect(),
    }
}

/// The setting of a device routine whose loops may run in parallel.
fn orphaned(procedure: &Procedure) -> Option<Setting> {
    let routine = procedure.routine.as_ref()?;
    let is_parallel = [ClauseKind::Gang, ClauseKind::Worker, ClauseKind::Vector]
        .into_iter()
        .any(|level| routine.has(level));
    let mut has_loops = false;
    walk_stmts(&procedure.body, &mut |stmt| {
        has_loops |= matches!(&stmt.kind, StmtKind::Loop(nest) if nest.directive.is_some());
    });
    (is_parallel && has_loops).then(|| setting(routine, &Vec::new()))
}
