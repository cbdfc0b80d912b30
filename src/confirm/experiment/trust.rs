//! Which accesses happen, and where, whatever the seeded data and the chosen values are.
//!
//! A value is doubtful if it comes from an array, a call or a scalar that the source does not give.
//! An access is trusted if no doubtful value decides its subscripts or whether it is reached.

use rustc_hash::FxHashSet;

use crate::confirm::translate::is_constant;
use crate::ir::{
    BinaryOp, Expr, ExprKind, LoopControl, Stmt, StmtKind, SymbolRef, Target, walk_exprs,
};
use crate::models::Effect;
use crate::resolve::Program;
use crate::source::Span;

const MOST_PASSES: usize = 32;

struct DataIndependence<'a> {
    program: &'a Program<'a>,
    doubtful: FxHashSet<SymbolRef>,
    /// Variables whose size is chosen.
    inexact: &'a FxHashSet<SymbolRef>,
    /// A doubtful jump has been passed, so nothing later is sure to run.
    has_jumped: bool,
    trusted: FxHashSet<Span>,
    distrusted: FxHashSet<Span>,
}

/// `doubtful` holds the scalar inputs whose values were chosen.
pub fn trusted_accesses(
    program: &Program,
    body: &[Stmt],
    doubtful: FxHashSet<SymbolRef>,
    inexact: &FxHashSet<SymbolRef>,
) -> FxHashSet<Span> {
    let (trusted, distrusted) = Default::default();
    let mut trust =
        DataIndependence { program, doubtful, inexact, has_jumped: false, trusted, distrusted };
    walk_exprs(body, &mut |expr| trust.note_escapes(expr));
    for _ in 0..MOST_PASSES {
        let before = (trust.doubtful.len(), trust.distrusted.len());
        trust.has_jumped = false;
        trust.statements(body, true);
        if before == (trust.doubtful.len(), trust.distrusted.len()) {
            return &trust.trusted - &trust.distrusted;
        }
    }
    FxHashSet::default()
}

impl DataIndependence<'_> {
    /// A scalar that a call or a pointer may change is not followed.
    fn note_escapes(&mut self, expr: &Expr) {
        let escaping: Vec<_> = match &expr.kind {
            ExprKind::AddressOf(place) => place.as_var().into_iter().collect(),
            ExprKind::Call(call)
                if !matches!(self.program.effect(call), Some(Effect::Pure | Effect::Inquiry)) =>
            {
                call.args.iter().filter_map(|arg| arg.value.as_var()).collect()
            }
            _ => Vec::new(),
        };
        self.doubtful.extend(
            escaping
                .into_iter()
                .filter(|symbol| symbol.ty.is_number() && !is_constant(symbol))
                .cloned(),
        );
    }

    fn is_sure(&self, expr: &Expr) -> bool {
        let mut operands_are_sure = true;
        let mut check = |operand: &Expr| operands_are_sure &= self.is_sure(operand);
        match &expr.kind {
            ExprKind::Var(symbol) => {
                return !self.doubtful.contains(symbol) && !symbol.ty.is_array()
                    || symbol.ty.is_array() && self.is_sure_place(expr);
            }
            ExprKind::AddressOf(place) => return self.is_sure_place(place),
            ExprKind::Index(..)
            | ExprKind::Deref(_)
            | ExprKind::Member(..)
            | ExprKind::Opaque(_) => return false,
            ExprKind::Call(call) if self.program.effect(call) == Some(Effect::Inquiry) => {
                let asks_shape = matches!(call.name.as_str(), "size" | "lbound" | "ubound");
                return asks_shape && call.args.iter().all(|arg| self.is_sure(&arg.value));
            }
            ExprKind::Call(call) => {
                let computes = self.program.effect(call) == Some(Effect::Pure)
                    && !matches!(call.target, Target::Defined(_));
                if !computes || call.args.iter().any(|arg| arg.value.ty.is_array()) {
                    return false;
                }
                expr.for_each_operand(&mut check);
            }
            _ => expr.for_each_operand(&mut check),
        }
        operands_are_sure
    }

    fn is_sure_place(&self, place: &Expr) -> bool {
        match &place.kind {
            ExprKind::Var(symbol) => {
                let mut bounds = Vec::new();
                let mut ty = &symbol.ty;
                while let Some(inner) = ty.element() {
                    bounds.extend(
                        ty.as_array()
                            .into_iter()
                            .flat_map(|array| &array.dims)
                            .flat_map(|dim| dim.lower.iter().chain(&dim.upper)),
                    );
                    ty = inner;
                }
                let has_sure_bounds = bounds.iter().all(|bound| {
                    !bound.any(|part| part.as_var() == Some(symbol)) && self.is_sure(bound)
                });
                has_sure_bounds && !self.doubtful.contains(symbol) && !self.inexact.contains(symbol)
            }
            ExprKind::Index(base, subscripts) => {
                let base_is_sure =
                    if base.ty.is_array() { self.is_sure_place(base) } else { self.is_sure(base) };
                base_is_sure
                    && subscripts
                        .iter()
                        .flat_map(|subscript| subscript.exprs())
                        .all(|index| !index.ty.is_array() && self.is_sure(index))
            }
            ExprKind::Deref(pointer) => self.is_sure(pointer),
            _ => false,
        }
    }

    fn expression(&mut self, expr: &Expr, reached: bool) {
        if matches!(expr.kind, ExprKind::Index(..) | ExprKind::Deref(_)) {
            let is_trusted = reached && self.is_sure_place(expr);
            if is_trusted { &mut self.trusted } else { &mut self.distrusted }.insert(expr.span);
        }
        let is_conditional = matches!(
            expr.kind,
            ExprKind::Select(_) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..)
        );
        let is_merge = expr.as_call().is_some_and(|call| {
            call.name == "merge"
                || expr.ty.is_array()
                || call.args.iter().any(|arg| arg.value.ty.is_array())
        });
        let (mut reached, mut is_first) = (reached && !is_merge, true);
        expr.for_each_operand(|operand| {
            self.expression(operand, reached);
            reached &= !(is_conditional && is_first) || self.is_sure(operand);
            is_first = false;
        });
    }

    fn statements(&mut self, body: &[Stmt], reached: bool) {
        body.iter().for_each(|stmt| self.statement(stmt, reached && !self.has_jumped));
    }

    fn statement(&mut self, stmt: &Stmt, reached: bool) {
        let mut decides = true;
        stmt.for_each_expr(|expr| {
            self.expression(expr, reached);
            decides &= self.is_sure(expr);
        });
        match &stmt.kind {
            StmtKind::Assign { target, value } if !reached || !self.is_sure(value) => self
                .doubtful
                .extend(target.as_var().filter(|symbol| !symbol.ty.is_array()).cloned()),
            StmtKind::Associate { name, .. } => self.doubtful.extend(name.root().cloned()),
            StmtKind::Leave(_) | StmtKind::Next(_) | StmtKind::Return(_) | StmtKind::Stop => {
                self.has_jumped |= !reached
            }
            StmtKind::Goto(_) | StmtKind::Mark(_) => self.has_jumped = true,
            StmtKind::Evaluate(call) => {
                let may_end = call.as_call().is_some_and(|call| {
                    matches!(self.program.effect(call), None | Some(Effect::Exit | Effect::Assert))
                });
                self.has_jumped |= may_end;
            }
            StmtKind::Loop(nest) => {
                // Twice, since a jump in one trip decides whether the next one runs.
                for _ in 0..2 {
                    let reached = reached && decides && !self.has_jumped;
                    if let (LoopControl::Counted { index, .. }, false) = (&nest.control, reached) {
                        self.doubtful.insert(index.clone());
                    }
                    let had_jumped = self.has_jumped;
                    stmt.bodies().into_iter().for_each(|body| self.statements(body, reached));
                    if had_jumped == self.has_jumped {
                        break;
                    }
                }
            }
            StmtKind::Where { .. } => {
                stmt.bodies().into_iter().for_each(|body| self.statements(body, false))
            }
            _ => {
                stmt.bodies().into_iter().for_each(|body| self.statements(body, reached && decides))
            }
        }
    }
}
