//! Fortran units across files: each scope and each procedure is lowered once, when first needed.

#[cfg(test)]
mod outline;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use super::Memo;
use crate::frontend::fortran::{FortranScope, Units, lower_procedure, lower_scope};
use crate::index::{Index, UnitId};
use crate::ir::{Procedure, ProcedureId};

#[derive(Default)]
pub struct Fortran {
    scopes: Memo<UnitId, Arc<FortranScope>>,
    procedures: Memo<UnitId, Option<Arc<Procedure>>>,
}

struct FortranUnits<'a> {
    fortran: &'a Fortran,
    index: &'a Index<'a>,
}

impl Units for FortranUnits<'_> {
    fn index(&self) -> &Index<'_> {
        self.index
    }

    fn scope(&self, unit: UnitId) -> Option<Arc<FortranScope>> {
        self.scope_or(unit, &mut || lower_scope(self, unit))
    }

    fn scope_or(
        &self,
        unit: UnitId,
        lower: &mut dyn FnMut() -> FortranScope,
    ) -> Option<Arc<FortranScope>> {
        self.fortran.scopes.get(unit, || Arc::new(lower()))
    }
}

impl Fortran {
    /// Item 0 is the unit itself, and the others are its interface bodies.
    pub fn procedure(&self, index: &Index, id: ProcedureId) -> Option<Arc<Procedure>> {
        let (project, unit) = (FortranUnits { fortran: self, index }, UnitId(id.unit));
        match id.item.checked_sub(1) {
            None => self.procedures.get(unit, || lower_procedure(&project, unit).map(Arc::new))?,
            Some(at) => project.scope(unit)?.interfaces.get(at as usize).cloned(),
        }
    }
}
