//! Questions that cross units: what a call reaches, and who else names a thing.

use std::sync::Arc;

use super::Program;
use crate::index::UnitId;
use crate::ir::{
    Call, Expr, Language, Procedure, ProcedureId, ProcedureKind, SymbolRef, Target, walk_stmts,
};
use crate::source::FileId;

impl Program<'_> {
    /// The procedures that have text in this file, in order. Of several that share their text, as
    /// the instantiations of a template do, the first that is not generic stands for all.
    pub fn procedures_in(&self, file: FileId) -> Vec<Arc<Procedure>> {
        let units = self.index.units_in(file);
        let mut found: Vec<_> = units.flat_map(|unit| self.procedures(unit)).collect();
        found.retain(|procedure| {
            let mut has_text = procedure.span.file == file;
            walk_stmts(&procedure.body, &mut |stmt| has_text |= stmt.span.file == file);
            has_text
        });
        found.sort_by_key(|procedure| (procedure.span, procedure.name_span, procedure.generic));
        found.dedup_by_key(|procedure| (procedure.span, procedure.name_span));
        found
    }

    /// The definition that a call reaches. The nearest one wins, and a tie is unknown.
    pub fn callee(&self, call: &Call) -> Option<Arc<Procedure>> {
        let followed = |id: ProcedureId| {
            let is_parsed = call.language == Language::C;
            if !is_parsed && self.index.is_bulk(UnitId(id.unit)) {
                None
            } else {
                self.procedure(id)
            }
        };
        let found = match (&call.target, call.language) {
            (&Target::Defined(id), _) => followed(id),
            (&Target::External { from, interface }, Language::Fortran) => {
                let unit = self.fortran_definer(call, from, interface)?;
                followed(ProcedureId { unit: unit.0, item: 0 })
            }
            (&Target::External { from, interface }, Language::C) => {
                self.c_callee(call, from, interface)
            }
            (Target::Intrinsic | Target::Unknown, _) => None,
        };
        found.filter(|procedure| procedure.kind != ProcedureKind::Interface)
    }

    /// The definitions that a Fortran call may reach, through a binding or a procedure pointer too.
    /// Empty if they are not all known, or are many.
    pub fn possible_callees(&self, call: &Call) -> Vec<Arc<Procedure>> {
        const MOST_TARGETS: usize = 6;
        if let Some(callee) = self.callee(call) {
            return vec![callee];
        }
        let is_open = matches!(call.target, Target::Unknown)
            || !self.defines(call) && self.interface(call).is_some();
        let units = if is_open {
            self.index.fortran_targets(&call.name, call.span.file)
        } else {
            Vec::new()
        };
        let takes = |callee: &Arc<Procedure>| {
            let fits = |(dummy, actual): (&SymbolRef, Option<&Expr>)| match actual {
                Some(actual) => dummy.ty.is_array() || callee.elemental || !actual.ty.is_array(),
                None => dummy.attributes.optional,
            };
            call.args.len() <= callee.parameters.len() && call.bind(&callee.parameters).all(fits)
        };
        let few = units.iter().filter(|_| units.len() <= MOST_TARGETS);
        let all: Option<Vec<_>> =
            few.map(|it| self.procedure(ProcedureId { unit: it.0, item: 0 })).collect();
        all.into_iter().flatten().filter(takes).collect()
    }

    pub(super) fn fortran_definer(
        &self,
        call: &Call,
        from: FileId,
        interface: Option<ProcedureId>,
    ) -> Option<UnitId> {
        let separate =
            interface.and_then(|id| self.index.separate_procedure(UnitId(id.unit), &call.name));
        separate.or_else(|| self.index.external_procedure(&call.name, from))
    }

    fn c_callee(
        &self,
        call: &Call,
        from: FileId,
        interface: Option<ProcedureId>,
    ) -> Option<Arc<Procedure>> {
        /// More equally near files than this are not parsed to see which has the right overload.
        const MOST_DEFINERS: usize = 12;
        let is_other = |unit: UnitId| interface.is_none_or(|id| id.unit != unit.0);
        let definers = self.index.c_definers(&call.name, from, is_other);
        if definers.len() > MOST_DEFINERS {
            return None;
        }
        let definers = definers.into_iter().filter(|&unit| !self.index.is_bulk(unit));
        let mut matches = definers.filter_map(|unit| self.c.definition(self.index, unit, call));
        matches.next().filter(|_| matches.next().is_none())
    }

    /// Whether the callee, or anything that it may call, has accelerator code. Nothing is parsed.
    pub fn may_use_accelerator(&self, call: &Call) -> bool {
        let reaches = |unit| self.index.reaches_accelerator(unit);
        match (&call.target, call.language) {
            (Target::Defined(id), _) => reaches(UnitId(id.unit)),
            (&Target::External { from, interface }, Language::Fortran) => {
                self.fortran_definer(call, from, interface).is_some_and(reaches)
            }
            (&Target::External { from, .. }, Language::C) => {
                self.index.c_definers(&call.name, from, |_| true).into_iter().any(reaches)
            }
            (Target::Intrinsic, _) => false,
            (Target::Unknown, _) => true,
        }
    }

    /// The C translation units near `from` that assign or allocate a member or global of this name.
    pub fn units_setting(&self, name: &str, from: FileId) -> Vec<UnitId> {
        self.index.units_setting(name, from)
    }
}
