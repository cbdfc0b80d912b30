//! Lowers Fortran and CUDA Fortran, one program unit at a time.
//!
//! A unit's specification part becomes a [`Scope`], which is all that other units need of it. Its
//! body is parsed only when the procedure itself is asked for.

mod builtin;
mod declare;
mod expr;
mod lower;
mod scope;
mod stmt;
mod syntax;

use std::sync::Arc;

pub use scope::Scope;

use crate::index::{Index, UnitId, UnitKind};
use crate::ir::Procedure;
use crate::preprocess::Text;
use lower::Lowerer;
use syntax::Parts;

/// The rest of the project, as a unit's lowering sees it.
pub trait Units {
    fn index(&self) -> &Index<'_>;

    /// The result of [`lower_scope`], computed once.
    fn scope(&self, unit: UnitId) -> Option<Arc<Scope>>;
}

pub fn lower_scope(units: &dyn Units, unit: UnitId) -> Scope {
    let about = units.index().unit(unit);
    let host = about.parent.and_then(|parent| units.scope(parent));
    let index = units.index();
    let (text, mut parts) = read(index, unit);
    if matches!(about.kind, UnitKind::Procedure | UnitKind::Program) {
        let text_of = |&child: &UnitId| index.fortran_text(child).code.as_str().to_owned();
        parts.prune_interfaces(|| about.children.iter().map(text_of).collect());
    }
    let tree = parts.parse_specification(about.kind == UnitKind::Procedure);
    Lowerer::new(units, unit, &text, &parts, host).scope(&tree)
}

pub fn lower_procedure(units: &dyn Units, unit: UnitId) -> Option<Procedure> {
    let scope = units.scope(unit)?;
    let (text, parts) = read(units.index(), unit);
    let tree = parts.parse_body();
    Some(
        Lowerer::new(units, unit, &text, &parts, Some(scope.clone()))
            .procedure(&scope, tree.as_ref()),
    )
}

fn read(index: &Index, unit: UnitId) -> (Text, Parts) {
    let about = index.unit(unit);
    let text = index.fortran_text(unit);
    let has_header = about.kind != UnitKind::Program || !about.name.is_empty();
    let parts = Parts::of(text.code.as_str(), has_header);
    (text, parts)
}
