//! The level at which each variable of a region or kernel is shared, and what makes it so.

use rustc_hash::FxHashSet;

use super::RegionSharing;
use super::schedule::Schedule;
use crate::analysis::device::uses::{Home, UseMode, Variable};
use crate::ir::{Execution, Procedure, Space, Storage, SymbolRef, walk_exprs};
use crate::source::Span;

pub struct SharingRow {
    pub symbol: SymbolRef,
    pub level: Level,
    pub reason: Reason,
    pub standing: Standing,
}

/// What has one copy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    /// The whole region or grid.
    Shared,
    Gang,
    Worker,
    Block,
    /// A vector lane, or a CUDA thread.
    Thread,
    /// Each iteration, at whatever level the compiler runs it.
    Iteration,
}

#[derive(Clone, Copy)]
pub enum Reason {
    Clause(&'static str, Span),
    Declaration,
    LoopIndex,
    /// No clause names it, so it is treated as this one would.
    Implicit(&'static str),
}

/// What became of the question whether iterations race for it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    NotAsked,
    ReadOnly,
    Safe,
    Undecided(&'static str),
    Race,
}

impl RegionSharing {
    /// One row for each copy of a variable that the region uses.
    pub fn rows(&self) -> Vec<SharingRow> {
        let mut written = vec![None; self.trace.variables.len()];
        for access in &self.trace.uses {
            *written[access.variable].get_or_insert(false) |= access.mode != UseMode::Read;
        }
        let mut indices = FxHashSet::default();
        let mut rows = Vec::new();
        for (at, (variable, written)) in self.trace.variables.iter().zip(written).enumerate() {
            let is_shown = match variable.home {
                Home::LoopIndex => indices.insert(variable.symbol.id),
                Home::Clause { .. } => true,
                Home::Outside | Home::Declared => {
                    written.is_some() && variable.symbol.storage != Storage::Constant
                }
            };
            if is_shown {
                let (level, reason) = self.level(variable);
                let standing = if variable.home == Home::Outside && written == Some(false) {
                    Standing::ReadOnly
                } else {
                    self.standing(at)
                };
                rows.push(SharingRow { symbol: variable.symbol.clone(), level, reason, standing });
            }
        }
        rows
    }

    fn standing(&self, variable: usize) -> Standing {
        let verdicts = self.verdicts.iter().filter(|verdict| verdict.variable == variable);
        let standings = verdicts.map(|verdict| match verdict.doubt {
            _ if !verdict.hazards.is_empty() => Standing::Race,
            Some(cause) => Standing::Undecided(cause),
            None => Standing::Safe,
        });
        standings.max().unwrap_or(Standing::NotAsked)
    }

    fn level(&self, variable: &Variable) -> (Level, Reason) {
        let symbol = &variable.symbol;
        let is_scalar =
            symbol.ty.is_number() && !symbol.attributes.allocatable && !symbol.attributes.pointer;
        match (variable.home, self.setting.clause_for(symbol), self.execution()) {
            (Home::LoopIndex, ..) => (Level::Iteration, Reason::LoopIndex),
            (Home::Clause { kind, span, .. }, ..) => {
                (self.level_within(variable.owner), Reason::Clause(kind.spell(), span))
            }
            (Home::Declared, ..) => (self.level_within(variable.owner), Reason::Declaration),
            (_, Some((kind, span)), _) => (Level::Shared, Reason::Clause(kind, span)),
            _ if symbol.space != Space::Host => (Level::Shared, Reason::Declaration),
            (.., None) if symbol.storage == Storage::Local => (Level::Gang, Reason::Declaration),
            (.., None) => (Level::Shared, Reason::Declaration),
            (.., Some(Execution::Grid)) if is_scalar => {
                (Level::Thread, Reason::Implicit("firstprivate"))
            }
            (.., Some(Execution::Redundant | Execution::Single)) if is_scalar => {
                (Level::Gang, Reason::Implicit("firstprivate"))
            }
            _ if self.setting.default_present && !is_scalar => {
                (Level::Shared, Reason::Implicit("present"))
            }
            _ if self.setting.is_literal() => (Level::Shared, Reason::Implicit("map(tofrom)")),
            _ => (Level::Shared, Reason::Implicit("copy")),
        }
    }

    fn level_within(&self, nest: Option<usize>) -> Level {
        let Some(at) = nest else { return Level::Gang };
        match (&self.trace.nests[at], Schedule::of(&self.trace, &self.setting, at)) {
            (nest, _) if nest.levels.vector || nest.levels.worker && self.setting.is_literal() => {
                Level::Thread
            }
            (nest, _) if nest.levels.worker => Level::Worker,
            (_, Schedule { gangs: true, lanes: false, .. }) => Level::Gang,
            _ => Level::Iteration,
        }
    }
}

/// One row for each parameter of a CUDA kernel, and for each variable that it uses.
pub fn kernel_rows(kernel: &Procedure) -> Vec<SharingRow> {
    let mut symbols = kernel.parameters.clone();
    walk_exprs(&kernel.body, &mut |expr| symbols.extend(expr.as_var().cloned()));
    let mut seen = FxHashSet::default();
    symbols.retain(|symbol| {
        !matches!(symbol.storage, Storage::Constant | Storage::Temporary) && seen.insert(symbol.id)
    });
    let row = |symbol: SymbolRef| {
        let is_reference = symbol.attributes.by_reference || symbol.ty.element().is_some();
        let level = match symbol.storage {
            _ if symbol.space == Space::Shared => Level::Block,
            Storage::Local => Level::Thread,
            Storage::Parameter if !is_reference => Level::Thread,
            _ => Level::Shared,
        };
        SharingRow { symbol, level, reason: Reason::Declaration, standing: Standing::NotAsked }
    };
    symbols.into_iter().map(row).collect()
}
