//! Traversals. Front ends bound the nesting depth, so these may recurse.

use super::{
    Command, DataEnvironment, Expr, ExprKind, LoopControl, Stmt, StmtKind, Subscript, SymbolRef,
};
use crate::source::Span;

impl Expr {
    /// Calls `visit` on each direct operand, in evaluation order.
    pub fn for_each_operand<'a>(&'a self, mut visit: impl FnMut(&'a Expr)) {
        match &self.kind {
            ExprKind::Index(base, subscripts) => {
                visit(base);
                subscripts.iter().flat_map(Subscript::exprs).for_each(visit);
            }
            ExprKind::Member(inner, _)
            | ExprKind::Deref(inner)
            | ExprKind::AddressOf(inner)
            | ExprKind::Unary(_, inner)
            | ExprKind::Cast(inner)
            | ExprKind::New(Some(inner)) => visit(inner),
            ExprKind::Binary(_, left, right) => {
                visit(left);
                visit(right);
            }
            ExprKind::Select(parts) => parts.iter().for_each(visit),
            ExprKind::Call(call) => call.args.iter().for_each(|arg| visit(&arg.value)),
            ExprKind::Aggregate(parts) | ExprKind::Opaque(parts) => parts.iter().for_each(visit),
            ExprKind::Int(_)
            | ExprKind::Real(_)
            | ExprKind::Bool(_)
            | ExprKind::Text(_)
            | ExprKind::Null
            | ExprKind::Var(_)
            | ExprKind::Thread(..)
            | ExprKind::SizeOf(_)
            | ExprKind::New(None) => {}
        }
    }

    /// Calls `visit` on this expression and on everything in it, parents first.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        visit(self);
        self.for_each_operand(|operand| operand.walk(visit));
    }

    pub fn any(&self, mut test: impl FnMut(&Expr) -> bool) -> bool {
        fn search(expr: &Expr, test: &mut dyn FnMut(&Expr) -> bool) -> bool {
            let mut found = test(expr);
            expr.for_each_operand(|operand| found = found || search(operand, test));
            found
        }
        search(self, &mut test)
    }
}

impl Stmt {
    /// The statement lists directly inside this one.
    pub fn bodies(&self) -> [&[Stmt]; 2] {
        match &self.kind {
            StmtKind::If { then, otherwise, .. } | StmtKind::Where { then, otherwise, .. } => {
                [then, otherwise]
            }
            StmtKind::Loop(nest) => match &nest.control {
                LoopControl::While { step, .. } => [&nest.body, step],
                LoopControl::Counted { .. } => [&nest.body, &[]],
            },
            StmtKind::Block { body, .. }
            | StmtKind::Data { body, .. }
            | StmtKind::Atomic { body, .. } => [body, &[]],
            StmtKind::Region(region) => [&region.body, &[]],
            _ => [&[], &[]],
        }
    }

    /// The place of the directive that it stands for, or that governs it.
    pub fn directive(&self) -> Option<Span> {
        match &self.kind {
            StmtKind::Region(region) => Some(region.offload.span()),
            StmtKind::Loop(nest) => {
                Some(nest.parallel.as_ref().filter(|it| it.has_directive)?.span)
            }
            StmtKind::Data { data, .. } => Some(data.span),
            StmtKind::Atomic { directive, .. } => Some(*directive),
            StmtKind::Command(_) => Some(self.span),
            _ => None,
        }
    }

    /// Whether it is a loop with this index.
    pub fn counts(&self, symbol: &SymbolRef) -> bool {
        let StmtKind::Loop(nest) = &self.kind else { return false };
        matches!(&nest.control, LoopControl::Counted { index, .. } if index == symbol)
    }

    /// What its directive does to the data on the device.
    pub fn data(&self) -> Option<&DataEnvironment> {
        match &self.kind {
            StmtKind::Region(region) => Some(&region.offload.data),
            StmtKind::Data { data, .. } => Some(data),
            StmtKind::Command(command) => match &**command {
                Command::Move(data) | Command::Declare(data) => Some(data),
                _ => None,
            },
            _ => None,
        }
    }

    /// Calls `visit` on the statement's own expressions: not those of its bodies or its clauses.
    pub fn for_each_expr<'a>(&'a self, mut visit: impl FnMut(&'a Expr)) {
        match &self.kind {
            StmtKind::Assign { target, value } => [value, target].into_iter().for_each(visit),
            StmtKind::Associate { name, target } => [target, name].into_iter().for_each(visit),
            StmtKind::Evaluate(expr)
            | StmtKind::Deallocate(expr)
            | StmtKind::Return(Some(expr))
            | StmtKind::If { condition: expr, .. }
            | StmtKind::Where { mask: expr, .. } => visit(expr),
            StmtKind::Loop(nest) => match &nest.control {
                LoopControl::Counted { first, last, step, .. } => {
                    [first, last, step].into_iter().for_each(visit);
                }
                LoopControl::While { condition, .. } => visit(condition),
            },
            StmtKind::Io { reads, writes } => reads.iter().chain(writes).for_each(visit),
            StmtKind::Allocate(allocate) => {
                let bounds =
                    allocate.dims.iter().flat_map(|dim| dim.lower.iter().chain(&dim.upper));
                bounds.chain(&allocate.source).chain([&allocate.target]).for_each(visit);
            }
            StmtKind::Launch(launch) => [&launch.grid, &launch.block]
                .into_iter()
                .chain(&launch.shared_bytes)
                .chain(&launch.stream)
                .chain(launch.call.args.iter().map(|arg| &arg.value))
                .for_each(visit),
            _ => {}
        }
    }
}

/// Calls `visit` on every statement at any depth, in source order.
pub fn walk_stmts<'a>(body: &'a [Stmt], visit: &mut dyn FnMut(&'a Stmt)) {
    for stmt in body {
        visit(stmt);
        for inner in stmt.bodies() {
            walk_stmts(inner, visit);
        }
    }
}

/// Calls `visit` on every expression at any depth, except those in clauses.
pub fn walk_exprs<'a>(body: &'a [Stmt], visit: &mut dyn FnMut(&'a Expr)) {
    walk_stmts(body, &mut |stmt| stmt.for_each_expr(|expr| expr.walk(visit)));
}

/// Whether an expression in `body` is this variable.
pub fn names_variable(body: &[Stmt], symbol: &super::SymbolRef) -> bool {
    let mut found = false;
    walk_exprs(body, &mut |expr| found |= expr.as_var() == Some(symbol));
    found
}
