//! Questions that cross units: what a call reaches, and who else names a thing.

use std::sync::Arc;

use super::Program;
use crate::index::UnitId;
use crate::ir::{
    Call, Expr, Language, Procedure, ProcedureId, ProcedureKind, Storage, SymbolRef, Target,
    walk_exprs, walk_stmts,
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
                match self.fortran_definer(call, from, interface) {
                    Some(unit) => followed(ProcedureId { unit: unit.0, item: 0 }),
                    None => self.bound_c_function(call, from),
                }
            }
            // A namespace that no header shows is not the global one.
            (Target::External { interface: None, .. }, Language::C) if call.qualifier.is_some() => {
                None
            }
            (&Target::External { from, interface }, Language::C) => {
                let in_fortran = || {
                    self.procedure(ProcedureId {
                        unit: self.index.fortran_binding(&call.name, from)?.0,
                        item: 0,
                    })
                };
                self.c_callee(call, from, interface).or_else(in_fortran)
            }
            (Target::Intrinsic | Target::Unknown, _) => None,
        };
        found.filter(|procedure| procedure.kind != ProcedureKind::Interface)
    }

    /// The definitions that a Fortran call may reach, through a binding or a procedure pointer too.
    /// Empty if they are not all known, or are many.
    pub fn possible_callees(&self, caller: &Procedure, call: &Call) -> Vec<Arc<Procedure>> {
        const MOST_TARGETS: usize = 6;
        let dummy = caller.parameters.iter().find(|it| it.name.eq_ignore_ascii_case(&call.name));
        if let Some(callee) = self.callee(call).filter(|_| dummy.is_none()) {
            return Vec::from_iter(Some(callee).filter(|it| it.language == Language::Fortran));
        }
        let is_open = matches!(call.target, Target::Unknown)
            || !self.defines(call) && self.interface(call).is_some();
        let units = match dummy {
            Some(dummy) => self.passed_procedures(caller, dummy).unwrap_or_default(),
            None if is_open => self.index.fortran_targets(&call.name, call.span.file),
            None => Vec::new(),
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

    /// The procedures that the project's calls give for a dummy, if each names one.
    fn passed_procedures(&self, procedure: &Procedure, dummy: &SymbolRef) -> Option<Vec<UnitId>> {
        const MOST_CALLERS: usize = 12;
        let callers = self.index.callers(UnitId(procedure.id.unit));
        (callers.len() <= MOST_CALLERS && callers.iter().all(|it| !self.index.is_c(*it)))
            .then_some(())?;
        let mut given = Vec::new();
        for caller in callers.iter().flat_map(|it| self.procedures(*it)) {
            walk_exprs(&caller.body, &mut |expr| {
                let is_it = |call: &&Call| call.name.eq_ignore_ascii_case(&procedure.name);
                let bound = expr
                    .as_call()
                    .filter(is_it)
                    .into_iter()
                    .flat_map(|it| it.bind(&procedure.parameters));
                given.extend(bound.filter(|it| it.0 == dummy).filter_map(|it| it.1).map(
                    |actual| {
                        let name = actual.as_var().filter(|it| it.storage == Storage::Constant)?;
                        Some(self.index.fortran_targets(&name.name, actual.span.file))
                            .filter(|it| it.len() == 1)
                    },
                ));
            });
        }
        let mut units = given.into_iter().collect::<Option<Vec<_>>>()?.concat();
        units.sort_unstable();
        units.dedup();
        Some(units)
    }

    fn bound_c_function(&self, call: &Call, from: FileId) -> Option<Arc<Procedure>> {
        let (label, definers) = self.index.c_binding(&call.name, from)?;
        let [unit] = definers[..] else { return None };
        let is_it = |it: &Arc<Procedure>| {
            it.name == label
                && it.kind == ProcedureKind::Routine
                && it.parameters.len() >= call.args.len()
        };
        (!self.index.is_bulk(unit)).then(|| self.procedures(unit).into_iter().find(is_it))?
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
        let leads = |unit| self.index.function_reaches_accelerator(unit, &call.name);
        match (&call.target, call.language) {
            (&Target::Defined(id), Language::C) => {
                let is_nested = || self.procedure(id).is_some_and(|it| it.parent.is_some());
                leads(UnitId(id.unit)) || reaches(UnitId(id.unit)) && is_nested()
            }
            (Target::Defined(id), _) => reaches(UnitId(id.unit)),
            (&Target::External { from, interface }, Language::Fortran) => {
                let in_c = |(label, units): (&str, Vec<_>)| {
                    units.iter().any(|it| self.index.function_reaches_accelerator(*it, label))
                };
                self.fortran_definer(call, from, interface).is_some_and(reaches)
                    || self.index.c_binding(&call.name, from).is_some_and(in_c)
            }
            (&Target::External { from, .. }, Language::C) => {
                self.index.c_definers(&call.name, from, |_| true).into_iter().any(leads)
                    || self.index.fortran_binding(&call.name, from).is_some_and(reaches)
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
