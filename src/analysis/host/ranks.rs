//! A table of row pointers that one file maps with its rows, and another updates or deletes without them.

use rustc_hash::FxHashMap;

use super::object::Lifetime;
use super::place::last_symbol;
use super::{DefectKind, Interpreter, LayoutDefect, Subject};
use crate::index::UnitId;
use crate::ir::{Command, Expr, ExprKind, Map, MapAction, StmtKind, SymbolId, walk_stmts};
use crate::resolve::Program;
use crate::source::Span;

/// A name that more units have in their directives is too common to settle.
const MOST_UNITS: usize = 24;

/// A unit's clauses that name the rows of each member or global.
#[derive(Default)]
struct RowClauses(FxHashMap<SymbolId, Vec<RowClause>>);

#[derive(Clone, Copy)]
struct RowClause {
    action: MapAction,
    /// It names one row, and not the table with all of them.
    is_one_row: bool,
    at: Span,
}

impl Interpreter<'_> {
    /// Checks a clause whose one range runs over the pointers of `table`.
    pub(super) fn check_table_rank(&mut self, subject: &Subject, table: &Expr, map: &Map) {
        let is_update = matches!(map.action, MapAction::Update { .. });
        let is_unseen = self.root(subject.view.object).lifetime == Lifetime::Unseen;
        let symbol = last_symbol(table).filter(|it| it.storage.is_shared() && is_unseen);
        let Some(symbol) =
            symbol.filter(|_| is_update || matches!(map.action, MapAction::Release { .. }))
        else {
            return;
        };
        let units = self.program.index.c_units_directing(&symbol.name, subject.span.file);
        let of_unit = |unit: &UnitId| {
            let all = self.program.facts(*unit, || RowClauses::of(self.program, *unit));
            all.and_then(|it| it.0.get(&symbol.id).cloned()).unwrap_or_default()
        };
        let rows: Vec<_> =
            units.iter().filter(|_| units.len() <= MOST_UNITS).flat_map(of_unit).collect();
        let are_released =
            rows.iter().any(|it| it.is_one_row && matches!(it.action, MapAction::Release { .. }));
        let mapping = rows.iter().find(|it| it.action.allocates());
        if let Some(mapping) = mapping.filter(|_| is_update || !are_released) {
            let kind = DefectKind::Layout(LayoutDefect::TableWithoutRows { clause: map.word });
            self.report(
                self.defect(kind, subject)
                    .caused_by(mapping.at)
                    .assuming("that clause has put it on the device"),
            );
        }
    }
}

impl RowClauses {
    fn of(program: &Program, unit: UnitId) -> Self {
        let mut found = Self::default();
        for procedure in program.procedures(unit) {
            walk_stmts(&procedure.body, &mut |stmt| match &stmt.kind {
                StmtKind::Data { data, .. } => data.maps.iter().for_each(|map| found.add(map)),
                StmtKind::Command(command) => {
                    if let Command::Move(data) = &**command {
                        data.maps.iter().for_each(|map| found.add(map));
                    }
                }
                _ => {}
            });
        }
        found
    }

    fn add(&mut self, Map { place, action, .. }: &Map) {
        if let ExprKind::Index(row, _) = &place.kind
            && let ExprKind::Index(table, subscripts) = &row.kind
            && let Some(symbol) = last_symbol(table)
        {
            let is_one_row = !super::section::is_range(subscripts);
            self.0.entry(symbol.id).or_default().push(RowClause {
                action: *action,
                is_one_row,
                at: place.span,
            });
        }
    }
}
