//! Cuts device code down to what a finding depends on, so that the rest need not be translated.
//!
//! The slice ignores the order of statements and the members of records, so it errs towards too much.

mod alias;
mod branches;
mod demand;
mod outline;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::inputs::values::InputValues;
use super::translate::Code;
use crate::finding::Repair;
use crate::ir::{Expr, Name, Procedure, Stmt, SymbolId, SymbolRef};
use crate::resolve::Program;
use crate::source::Span;
use alias::Aliases;
use branches::FixedInputs;
use demand::Demand;
use outline::StatementTable;

/// How much of the code an experiment needs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// Whether and where the watched accesses and the barriers happen.
    Accesses,
    /// Also the values that the watched accesses store.
    StoredValues,
    /// Also every other result, as far as it can be translated.
    Results,
}

/// What an experiment watches.
#[derive(Clone, Copy)]
pub struct Criterion<'a> {
    pub depth: Depth,
    /// Every access to this variable's memory.
    pub variable: Option<&'a SymbolRef>,
    /// The place that the run must reach.
    pub place: Option<Span>,
    /// Of the variable's accesses, only the one at `place` is watched.
    pub only_there: bool,
    pub repairs: &'a [Repair],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SliceRole {
    Dropped,
    /// Only its watched accesses and calls are made.
    Accesses,
    /// It computes values that decide no watched access. What cannot be translated is left out.
    Values,
    Essential,
}

/// Statements and expressions are known by their addresses. The default slice is the whole code.
#[derive(Default)]
pub struct Slice {
    roles: FxHashMap<usize, SliceRole>,
    /// The branch that an `if` takes with the values of this run.
    taken: FxHashMap<usize, bool>,
    /// The accesses and calls that must happen even where no value is needed.
    watched: FxHashSet<usize>,
    variables: Option<FxHashMap<SymbolId, SliceRole>>,
    /// The scalar inputs that the code never sets.
    pub unchanged: FxHashSet<SymbolId>,
    /// The dropped calls of procedures that have no definition.
    pub unseen: Vec<Name>,
    /// Keeps the addresses valid.
    _callees: Vec<Arc<Procedure>>,
}

pub fn address<T>(node: &T) -> usize {
    std::ptr::from_ref(node).addr()
}

impl Slice {
    /// Free inputs get values that lead to the place.
    pub fn of(
        program: &Program,
        code: Code,
        criterion: Criterion,
        values: &mut InputValues,
    ) -> Slice {
        let callees = typed_arena::Arena::new();
        let whole = StatementTable::of(program, &callees, code, &mut |_| None);
        let switches = FixedInputs::of(program, &whole, criterion);
        switches.steer(&whole, values);
        let mut taken = FxHashMap::default();
        let live = StatementTable::of(program, &callees, code, &mut |stmt| {
            let branch = switches.branch(stmt, values)?;
            taken.insert(address(stmt), branch);
            Some(branch)
        });
        let aliases = Aliases::of(&live, values);
        let slice = Demand::new(program, &live, &aliases, criterion).into_slice();
        Slice { taken, unchanged: switches.fixed, _callees: callees.into_vec(), ..slice }
    }

    pub fn role(&self, stmt: &Stmt) -> SliceRole {
        self.roles.get(&address(stmt)).copied().unwrap_or(SliceRole::Essential)
    }

    pub fn role_of_variable(&self, symbol: &SymbolRef) -> SliceRole {
        let role = |roles: &FxHashMap<_, SliceRole>| roles.get(&symbol.id).copied();
        self.variables
            .as_ref()
            .map_or(SliceRole::Essential, |it| role(it).unwrap_or(SliceRole::Dropped))
    }

    pub fn branch_taken(&self, stmt: &Stmt) -> Option<bool> {
        self.taken.get(&address(stmt)).copied()
    }

    pub fn is_watched(&self, expr: &Expr) -> bool {
        self.watched.contains(&address(expr))
    }

    pub fn drops_any(&self) -> bool {
        self.roles.values().any(|role| *role < SliceRole::Values)
    }
}
