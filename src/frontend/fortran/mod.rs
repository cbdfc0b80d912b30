//! Lowers Fortran and CUDA Fortran, one program unit at a time.
//!
//! A unit's specification part becomes a [`FortranScope`], which is all that other units need of it. Its
//! body is parsed only when the procedure itself is asked for.

mod builtin;
mod declare;
mod expr;
mod lower;
mod scope;
mod stmt;
mod syntax;

use std::sync::Arc;

pub use scope::FortranScope;

use crate::index::{Index, UnitId, UnitKind};
use crate::ir::Procedure;
use crate::preprocess::Text;
use lower::FortranLowerer;
use syntax::UnitParts;

/// The rest of the project, as a unit's lowering sees it.
pub trait Units {
    fn index(&self) -> &Index<'_>;

    /// The result of [`lower_scope`], computed once.
    fn scope(&self, unit: UnitId) -> Option<Arc<FortranScope>>;

    /// The same, from a caller that has read the unit already.
    fn scope_or(
        &self,
        unit: UnitId,
        lower: &mut dyn FnMut() -> FortranScope,
    ) -> Option<Arc<FortranScope>>;
}

pub fn lower_scope(units: &dyn Units, unit: UnitId) -> FortranScope {
    let (text, mut parts) = read(units.index(), unit);
    scope_from(units, unit, &text, &mut parts)
}

pub fn lower_procedure(units: &dyn Units, unit: UnitId) -> Option<Procedure> {
    let (text, mut parts) = read(units.index(), unit);
    let scope = units.scope_or(unit, &mut || scope_from(units, unit, &text, &mut parts))?;
    let tree = parts.parse_body();
    let lowerer = FortranLowerer::new(units, unit, &text, &parts, Some(scope.clone()));
    Some(lowerer.procedure(&scope, tree.as_ref()))
}

fn scope_from(units: &dyn Units, unit: UnitId, text: &Text, parts: &mut UnitParts) -> FortranScope {
    let (index, about) = (units.index(), units.index().unit(unit));
    let host = about.parent.and_then(|parent| units.scope(parent));
    if matches!(about.kind, UnitKind::Procedure | UnitKind::Program) {
        let text_of = |&child: &UnitId| index.fortran_text(child).code.as_str().to_owned();
        parts.prune_interfaces(|| about.children.iter().map(text_of).collect());
    }
    let tree = parts.parse_specification(about.kind == UnitKind::Procedure);
    let scope = FortranLowerer::new(units, unit, text, parts, host).scope(&tree);
    // The body must come out the same whether or not this ran before it.
    parts.pruned.clear();
    scope
}

fn read(index: &Index, unit: UnitId) -> (Text, UnitParts) {
    let about = index.unit(unit);
    let text = index.fortran_text(unit);
    let has_header = about.kind != UnitKind::Program || !about.name.is_empty();
    let parts = UnitParts::of(text.code.as_str(), has_header);
    (text, parts)
}
