//! The whole project as IR, lowered and linked on demand.

mod memo;

pub use memo::Memo;

use std::sync::Arc;

use crate::index::{Index, UnitId};
use crate::ir::{Call, Procedure, ProcedureId, Target};
use crate::source::{FileId, Settings, Sources};

/// Every answer depends on the project alone, never on what was asked before or on which thread.
pub struct Program<'a> {
    pub sources: &'a Sources,
    pub settings: &'a Settings,
    pub index: &'a Index<'a>,
}

impl<'a> Program<'a> {
    pub fn new(sources: &'a Sources, settings: &'a Settings, index: &'a Index<'a>) -> Self {
        Self { sources, settings, index }
    }

    /// What a unit defines: one procedure for Fortran, all functions of a C translation unit.
    pub fn procedures(&self, _unit: UnitId) -> Vec<Arc<Procedure>> {
        Vec::new()
    }

    pub fn procedure(&self, _id: ProcedureId) -> Option<Arc<Procedure>> {
        None
    }

    /// The definition that a call reaches. The nearest one wins, and a tie is unknown.
    pub fn callee(&self, _call: &Call) -> Option<Arc<Procedure>> {
        None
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

    /// Whether the callee, or anything that it may call, has accelerator code. Nothing is parsed.
    pub fn may_use_accelerator(&self, _call: &Call) -> bool {
        true
    }

    /// Whether anything in the project calls or launches a procedure of this name.
    pub fn has_callers(&self, _procedure: &Procedure) -> bool {
        true
    }

    /// Whether any `enter data`, `data`, `declare` or runtime call in the project may map `name`.
    pub fn maps_somewhere(&self, _name: &str) -> bool {
        true
    }

    /// The C translation units near `from` that assign or allocate a member or global of this name.
    pub fn units_setting(&self, _name: &str, _from: FileId) -> Vec<UnitId> {
        Vec::new()
    }
}
