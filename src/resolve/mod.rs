//! The whole project as IR, lowered and linked on demand.

pub mod c;
mod link;
mod memo;

pub use memo::Memo;

use std::sync::Arc;

use crate::index::{Index, UnitId};
use crate::ir::{Call, Procedure, ProcedureId, Target};
use crate::source::{Settings, Sources};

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
