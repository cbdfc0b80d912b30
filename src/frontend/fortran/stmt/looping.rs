//! Lowers `do`, `do concurrent` and `forall`.

use std::sync::Arc;

use super::construct::{end_of, parts};
use crate::frontend::directive::reduction;
use crate::frontend::fortran::builtin::LOGICAL;
use crate::frontend::fortran::lower::FortranLowerer;
use crate::frontend::fortran::scope::FortranEntity;
use crate::frontend::fortran::syntax::{ERROR, FortranNode};
use crate::ir::{
    Expr, ExprKind, Independence, Iterations, Label, Levels, Loop, LoopControl, ParallelLoop,
    Private, ReductionOp, SharedScalars, Sharing, Stmt, StmtKind, Storage, Symbol, SymbolRef, Type,
};

/// Fortran's highest rank.
const MAX_INDICES: usize = 15;

impl<'a> FortranLowerer<'a> {
    pub(super) fn do_loop(&mut self, node: FortranNode<'a>) -> Option<StmtKind> {
        let statement = parts(node).next()?;
        let control = match statement.nth(0) {
            Some(it) if it.kind == "concurrent_statement" => return self.concurrent(node, it),
            Some(it) if it.kind == "loop_control_expression" => self.counted(it)?,
            Some(it) => {
                let condition = if it.kind == ERROR { it } else { it.nth(0)? };
                LoopControl::While { condition: self.expression(condition), step: Vec::new() }
            }
            None => {
                let condition = Expr::new(ExprKind::Bool(true), LOGICAL, self.span(statement));
                LoopControl::While { condition, step: Vec::new() }
            }
        };
        let (body, label, _) =
            self.within(node, |this| this.sequence(parts(node).skip(1), end_of(node)));
        Some(nest(label, control, body))
    }

    /// `i = first, last, step` or `i = first : last : step`.
    pub(super) fn counted(&mut self, node: FortranNode<'a>) -> Option<LoopControl> {
        let index = self.expression(node.nth(0)?).as_var()?.clone();
        let (first, last) = (self.expression(node.nth(1)?), self.expression(node.nth(2)?));
        let step = node.nth(3).map_or(Expr::int(1, last.span), |step| self.expression(step));
        Some(LoopControl::Counted { index, first, last, step })
    }

    fn concurrent(
        &mut self,
        node: FortranNode<'a>,
        statement: FortranNode<'a>,
    ) -> Option<StmtKind> {
        let header = statement.nth(0)?;
        self.enter(node);
        if let Some(ty) = header.child("intrinsic_type").map(|ty| self.type_spec(ty)) {
            for index in header.all("concurrent_control").filter_map(|control| control.nth(0)) {
                self.redeclare(index, ty.clone());
            }
        }
        let (mut locals, mut privates, mut shared) = (Vec::new(), Vec::new(), Vec::new());
        for locality in statement.all("concurrent_locality") {
            let keyword = self.keyword(locality);
            if keyword == "reduce" {
                privates.extend(self.reduced(locality));
            }
            for name in locality.all("identifier").filter(|_| keyword == "shared") {
                shared.extend(self.expression(name).as_var().cloned());
            }
            for name in locality.all("identifier").filter(|_| keyword.starts_with("local")) {
                let value = self.expression(name);
                let (symbol, span) = (self.redeclare(name, value.ty.clone()), value.span);
                let target = Expr::var(&symbol, span);
                locals.push(Stmt { kind: StmtKind::Declare(symbol), span });
                if keyword == "local_init" {
                    locals.push(Stmt { kind: StmtKind::Assign { target, value }, span });
                }
            }
        }
        let controls = header.all("concurrent_control");
        let mut lowered = self.indexed(node, controls, header.child("concurrent_mask"), |this| {
            locals.extend(this.sequence(parts(node).skip(1), end_of(node)));
            locals
        });
        self.leave();
        if let Some(StmtKind::Loop(outermost)) = &mut lowered {
            outermost.parallel = Some(ParallelLoop {
                span: self.span(statement),
                independence: Independence::Implied,
                levels: Levels::default(),
                depth: Some(header.all("concurrent_control").count()),
                privates,
                has_directive: false,
                shared: SharedScalars::Listed(shared),
                iterations: Iterations::Written,
            });
        }
        lowered
    }

    /// The variables of `reduce(op: a, b)`.
    fn reduced(&mut self, locality: FortranNode<'a>) -> Vec<Private> {
        let written = self.spelling(locality).to_ascii_lowercase();
        let colon = locality.range().start + written.find(':').unwrap_or(0);
        let operator = written.split(['(', ':']).nth(1).and_then(|it| reduction(it.trim()));
        let sharing = Sharing::Reduction(operator.unwrap_or(ReductionOp::Add));
        let names = locality.all("identifier").filter(|name| name.range().start > colon);
        names.map(|name| Private { place: self.expression(name), sharing }).collect()
    }

    /// A variable of the current construct that hides any other of its name.
    fn redeclare(&mut self, name: FortranNode<'a>, ty: Type) -> SymbolRef {
        let (key, span) = (self.name(name), self.span(name));
        let (id, name, storage) =
            (self.symbol_id(&key), self.spelling(name).into(), Storage::Local);
        let symbol = Arc::new(Symbol { id, name, ty, storage, span, ..Symbol::default() });
        self.frame.table.entities.insert(key, FortranEntity::Variable(symbol.clone()));
        symbol
    }

    pub(super) fn forall(&mut self, node: FortranNode<'a>) -> Option<StmtKind> {
        let is_mask =
            |it: &FortranNode| matches!(it.kind, "logical_expression" | "relational_expression");
        let statements = parts(node).filter(|it| it.kind != "triplet_spec" && !is_mask(it));
        self.indexed(node, node.all("triplet_spec"), node.children().find(is_mask), |this| {
            this.sequence(statements, end_of(node))
        })
    }

    /// One loop for each of `controls`, the first innermost.
    fn indexed(
        &mut self,
        node: FortranNode<'a>,
        controls: impl Iterator<Item = FortranNode<'a>>,
        mask: Option<FortranNode<'a>>,
        body: impl FnOnce(&mut Self) -> Vec<Stmt>,
    ) -> Option<StmtKind> {
        let span = self.span(node);
        let controls: Vec<_> = controls.map(|it| self.counted(it)).collect::<Option<_>>()?;
        (1..=MAX_INDICES).contains(&controls.len()).then_some(())?;
        let condition = mask.map(|mask| self.mask(mask));
        self.flow().nesting += controls.len();
        let (mut body, mut label, _) = self.within(node, body);
        self.flow().nesting -= controls.len();
        if let Some(condition) = condition {
            let kind = StmtKind::If { condition, then: body, otherwise: Vec::new() };
            body = vec![Stmt { kind, span }];
        }
        for control in controls {
            body = vec![Stmt { kind: nest(label, control, body), span }];
            label = self.new_label();
        }
        body.pop().map(|outermost| outermost.kind)
    }

    /// The grammar renames the mask of a `do concurrent`, whatever expression it is.
    fn mask(&mut self, mut node: FortranNode<'a>) -> Expr {
        if node.kind == "concurrent_mask" {
            match node.children().collect::<Vec<_>>().as_slice() {
                [only] if only.range() == node.range() => node = *only,
                [] => node.kind = "identifier",
                [_, list] if list.kind == "argument_list" => node.kind = "call_expression",
                _ => node.kind = "logical_expression",
            }
        }
        self.expression(node)
    }
}

pub fn nest(label: Label, control: LoopControl, body: Vec<Stmt>) -> StmtKind {
    StmtKind::Loop(Box::new(Loop { label, control, parallel: None, body }))
}
