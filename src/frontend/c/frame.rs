//! The state of the procedure that is being lowered.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::CLowerer;
use super::function::FunctionId;
use super::types::Qualified;
use crate::frontend::conversion;
use crate::ir::{
    Expr, Label, Name, Remark, Stmt, StmtKind, Storage, Symbol, SymbolId, SymbolRef, Type,
};
use crate::source::{Skipped, Span};

#[derive(Default)]
pub struct FunctionState {
    /// `None` at the file's top level.
    pub function: Option<FunctionId>,
    /// The statement list being built. Side effects of expressions are hoisted into it.
    pub out: Vec<Stmt>,
    /// `None` until a `return` gives the type of an `auto` function.
    pub result: Option<Qualified>,
    pub labels: u32,
    pub named_labels: FxHashMap<Name, Label>,
    pub break_target: Option<Label>,
    pub continue_target: Option<Label>,
    /// Statics, or the variables of the file's top level.
    pub locals: Vec<SymbolRef>,
    /// Live objects that have destructors, oldest first.
    pub objects: Vec<SymbolRef>,
    /// Objects that were moved from or copied, so that their destructor's effect is not known.
    pub moved: FxHashSet<SymbolId>,
    /// The elements of arrays such as `void *args[] = {&a, &n}`, until one is assigned.
    pub argument_lists: FxHashMap<SymbolId, Vec<Expr>>,
    /// The class of the object that `new` has given each pointer, until that is assigned.
    pub made_as: FxHashMap<SymbolId, Type>,
    pub has_nested: bool,
    /// The first of the text's directives that no statement has taken yet.
    pub next_directive: usize,
    /// The call whose accessor is being inlined.
    pub inlined_at: Option<Span>,
    /// How many `target` regions are open.
    pub targets: usize,
    /// How many of the next nested loops a loop directive governs.
    pub governed_loops: usize,
    pub passed_limit: bool,
    pub remarks: Vec<Remark>,
    pub skipped: Vec<Skipped>,
}

impl CLowerer<'_> {
    pub(super) fn emit(&mut self, kind: StmtKind, span: Span) {
        let kind = match (kind, &self.frame.result) {
            (StmtKind::Assign { target, value }, _) => {
                StmtKind::Assign { value: conversion::assigned(value, &target.ty), target }
            }
            (StmtKind::Return(Some(value)), Some(result)) => {
                StmtKind::Return(Some(conversion::assigned(value, &result.ty)))
            }
            (kind, _) => kind,
        };
        self.frame.out.push(Stmt { kind, span });
    }

    pub(super) fn assign(&mut self, target: Expr, value: Expr) {
        let span = target.span.to(value.span);
        self.emit(StmtKind::Assign { target, value }, span);
    }

    /// The statements that `work` emits, with its result.
    pub(super) fn collect<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (Vec<Stmt>, T) {
        let outer = std::mem::take(&mut self.frame.out);
        let result = work(self);
        (std::mem::replace(&mut self.frame.out, outer), result)
    }

    pub(super) fn skip(&mut self, span: Span, reason: &str) {
        self.frame.skipped.push(Skipped { span, reason: reason.into() });
    }

    pub(super) fn label(&mut self) -> Label {
        self.frame.labels += 1;
        Label(self.frame.labels)
    }

    pub(super) fn fresh_id(&mut self) -> SymbolId {
        self.symbols += 1;
        SymbolId::of(("c local", self.unit, self.symbols))
    }

    /// Declares a variable that the source does not have. Messages call it `name`.
    pub(super) fn temporary(&mut self, name: &str, ty: Type, span: Span) -> Expr {
        let mut symbol = Symbol { name: name.into(), span, ..self.variable_of(&ty.into()) };
        symbol.storage = Storage::Temporary;
        let symbol = Arc::new(symbol);
        self.emit(StmtKind::Declare(symbol.clone()), span);
        Expr::var(&symbol, span)
    }

    /// A temporary that holds what `value` is now.
    pub(super) fn save(&mut self, value: Expr) -> Expr {
        let name = value.as_var().map_or("value", |symbol| &symbol.name);
        let saved = self.temporary(name, super::types::decayed(&value.ty), value.span);
        self.assign(saved.clone(), value);
        saved
    }
}
