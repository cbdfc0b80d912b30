//! C translation units, each lowered once, and calls between them.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Memo;
use crate::frontend::c::{self, Linkage, TranslationUnit};
use crate::index::{Index, UnitId, UnitKind};
use crate::ir::{Call, Procedure, ProcedureId, ProcedureKind, SymbolId, Target};

#[derive(Default)]
pub struct CUnits {
    lowered: Memo<UnitId, Arc<TranslationUnit>>,
    /// The function bodies of the units that answer for headers.
    bodies: Memo<UnitId, Arc<FxHashSet<SymbolId>>>,
    trees: c::SharedTrees,
}

impl CUnits {
    pub fn unit(&self, index: &Index, id: UnitId) -> Arc<TranslationUnit> {
        let lower = || {
            let unit = index.unit(id);
            let elsewhere = |file, body| {
                let first = index.first_reader(file).filter(|first| *first != id);
                first.is_some_and(|first| self.bodies(index, first).contains(&body))
            };
            let is_cpp = unit.kind == UnitKind::Cpp;
            let read = |file| index.has_several_readers(file);
            let others = c::Others { elsewhere: &elsewhere, read: &read, trees: &self.trees };
            Arc::new(c::lower(&index.c_text(id), id.0, unit.file, is_cpp, &others))
        };
        self.lowered.get(id, lower).unwrap_or_default()
    }

    fn bodies(&self, index: &Index, id: UnitId) -> Arc<FxHashSet<SymbolId>> {
        let is_cpp = index.unit(id).kind == UnitKind::Cpp;
        let marks = || Arc::new(c::body_marks(index.c_text(id).code.as_str(), is_cpp));
        self.bodies.get(id, marks).unwrap_or_default()
    }

    pub fn procedure(&self, index: &Index, id: ProcedureId) -> Option<Arc<Procedure>> {
        self.unit(index, UnitId(id.unit)).procedures.get(id.item as usize).cloned()
    }

    /// The function of `unit` that an external call from another unit would be linked to.
    pub fn definition(&self, index: &Index, unit: UnitId, call: &Call) -> Option<Arc<Procedure>> {
        let wanted = match call.target {
            Target::External { interface: Some(id), .. }
                if call.language == crate::ir::Language::C =>
            {
                Some(self.unit(index, UnitId(id.unit)).linkage.get(id.item as usize)?.clone()?)
            }
            _ => None,
        };
        exported(&self.unit(index, unit), call, wanted.as_ref()).cloned()
    }
}

/// `wanted` is what the caller's prototype says, if it has one.
fn exported<'a>(
    unit: &'a TranslationUnit,
    call: &Call,
    wanted: Option<&Linkage>,
) -> Option<&'a Arc<Procedure>> {
    let scope = wanted.map_or("", |wanted| &wanted.scope);
    let candidates: Vec<_> = std::iter::zip(&unit.procedures, &unit.linkage)
        .filter_map(|(procedure, linkage)| Some((procedure, linkage.as_ref()?)))
        .filter(|(procedure, linkage)| {
            procedure.name == call.name
                && procedure.kind == ProcedureKind::Routine
                && linkage.scope == scope
                && procedure.parameters.len() <= call.args.len()
        })
        .collect();
    let exact = candidates.iter().find(|(_, linkage)| Some(*linkage) == wanted);
    // Two units may spell a type differently, as when only one of them sees its header.
    let only = || match &candidates[..] {
        [only] if only.0.parameters.len() == call.args.len() && !only.0.generic => Some(only),
        _ => None,
    };
    exact.or_else(only).map(|&(procedure, _)| procedure)
}
