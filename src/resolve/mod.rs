//! The whole project as IR, lowered and linked on demand.

mod c;
mod fortran;
mod link;
mod memo;
mod model;

pub use memo::Memo;

use std::any::{Any, TypeId};
use std::sync::Arc;

use crate::index::{Index, UnitId};
use crate::ir::{Call, Notation, Procedure, ProcedureId, SymbolId, Target, walk_stmts};
use crate::models::SignatureTable;
use crate::source::{Compiler, MemoryModel, Settings, Sources};

/// Every answer depends on the project alone, never on what was asked before or on which thread.
pub struct Program<'a> {
    pub sources: &'a Sources,
    pub settings: &'a Settings,
    pub index: &'a Index<'a>,
    /// The functions that the settings describe.
    functions: SignatureTable,
    c: c::CUnits,
    fortran: fortran::Fortran,
    facts: Memo<(TypeId, FactKey), Arc<dyn Any + Send + Sync>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum FactKey {
    Unit(UnitId),
    Symbol(SymbolId),
}

impl From<UnitId> for FactKey {
    fn from(unit: UnitId) -> Self {
        Self::Unit(unit)
    }
}

impl From<SymbolId> for FactKey {
    fn from(symbol: SymbolId) -> Self {
        Self::Symbol(symbol)
    }
}

impl<'a> Program<'a> {
    pub fn new(sources: &'a Sources, settings: &'a Settings, index: &'a Index<'a>) -> Self {
        Self {
            sources,
            settings,
            index,
            functions: SignatureTable::of(settings.functions.iter().map(|row| (None, row.clone()))),
            c: c::CUnits::default(),
            fortran: fortran::Fortran::default(),
            facts: Memo::default(),
        }
    }

    /// The compiler of the file that is compiled to get this procedure.
    pub fn compiler(&self, procedure: &Procedure) -> Compiler {
        self.settings.compiler_of(self.index.path(UnitId(procedure.id.unit)))
    }

    pub fn is_without_gcc(&self, procedure: &Procedure) -> bool {
        self.settings.is_without_gcc(self.index.path(UnitId(procedure.id.unit)))
    }

    pub fn memory(&self, procedure: &Procedure) -> MemoryModel {
        let unit = UnitId(procedure.id.unit);
        match self.settings.memory.is_none() && self.index.requires_shared_memory(unit) {
            true => MemoryModel::Unified,
            false => self.settings.memory_of(self.index.path(unit)),
        }
    }

    /// The notation in which to advise the author of this procedure, where no directive says.
    pub fn notation(&self, procedure: &Procedure) -> Notation {
        let mut own = None;
        walk_stmts(&procedure.body, &mut |stmt| own = own.or(stmt.data().map(|it| it.notation)));
        let is_openmp = self.index.preprocessor().switches().is_for_openmp();
        let usual = if is_openmp { Notation::OpenMp } else { Notation::OpenAcc };
        own.filter(|it| *it != Notation::Concurrent).unwrap_or(usual)
    }

    /// What a unit defines: one procedure for Fortran, all functions of a C translation unit.
    pub fn procedures(&self, unit: UnitId) -> Vec<Arc<Procedure>> {
        if self.index.is_c(unit) {
            return self.c.unit(self.index, unit).procedures.clone();
        }
        self.procedure(ProcedureId { unit: unit.0, item: 0 }).into_iter().collect()
    }

    pub fn procedure(&self, id: ProcedureId) -> Option<Arc<Procedure>> {
        if self.index.is_c(UnitId(id.unit)) {
            return self.c.procedure(self.index, id);
        }
        self.fortran.procedure(self.index, id)
    }

    /// Whether it is a C function that no other unit can name.
    pub fn is_private(&self, id: ProcedureId) -> bool {
        let unit = UnitId(id.unit);
        self.index.is_c(unit)
            && matches!(self.c.unit(self.index, unit).linkage.get(id.item as usize), Some(None))
    }

    /// Whether it comes from a header, and another unit checks the same text.
    pub fn is_repeated(&self, id: ProcedureId) -> bool {
        let unit = UnitId(id.unit);
        self.index.is_c(unit) && self.c.unit(self.index, unit).repeated.contains(&id.item)
    }

    /// Whether it is a generic version that is called in place of instances past a limit.
    pub fn is_stand_in(&self, id: ProcedureId) -> bool {
        let unit = UnitId(id.unit);
        self.index.is_c(unit) && self.c.unit(self.index, unit).stand_ins.contains(&id.item)
    }

    /// What an analysis derives about a unit or a variable, computed once. Its type is its key.
    pub fn facts<T: Any + Send + Sync>(
        &self,
        subject: impl Into<FactKey>,
        derive: impl FnOnce() -> T,
    ) -> Option<Arc<T>> {
        self.facts.get((TypeId::of::<T>(), subject.into()), || Arc::new(derive()))?.downcast().ok()
    }

    /// The same, only if it has been asked for.
    pub fn known_facts<T: Any + Send + Sync>(&self, unit: UnitId) -> Option<Arc<T>> {
        self.facts.known(&(TypeId::of::<T>(), unit.into()))?.downcast().ok()
    }

    /// What the caller sees of the callee: its definition, interface block or prototype.
    pub fn interface(&self, call: &Call) -> Option<Arc<Procedure>> {
        match call.target {
            Target::Defined(id) | Target::External { interface: Some(id), .. } => {
                self.procedure(id)
            }
            _ => None,
        }
    }
}

impl Drop for Program<'_> {
    /// Freeing the IR of a large project takes a while, and nobody need wait for it.
    fn drop(&mut self) {
        let lowered = (std::mem::take(&mut self.c), std::mem::take(&mut self.fortran));
        let facts = std::mem::take(&mut self.facts);
        rayon::spawn(move || drop((lowered, facts)));
    }
}
