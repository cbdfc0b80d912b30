//! The simplest of the standard algorithms, as the loops that they are.

use super::{CLowerer, build, container};
use crate::ir::{BinaryOp, Expr, ExprKind, Loop, LoopControl, StmtKind, Subscript, Type};
use crate::source::Span;

/// `start[at]`, written as `v[at]` if `start` is the beginning of `v`.
fn element(start: &Expr, at: Expr, span: Span) -> Expr {
    if let ExprKind::AddressOf(place) = &start.kind
        && let ExprKind::Index(array, subscripts) = &place.kind
        && let [Subscript::At(Expr { kind: ExprKind::Int(0), .. })] = subscripts[..]
    {
        return build::index((**array).clone(), at, span);
    }
    build::index(start.clone(), at, span)
}

impl CLowerer<'_> {
    /// Emits a loop that runs `body` for each index below `count`.
    pub(super) fn repeat(&mut self, count: Expr, span: Span, body: impl FnOnce(&mut Self, Expr)) {
        let at = self.collect(|this| this.temporary("index", Type::INT, span)).1;
        let Some(index) = at.as_var().cloned() else { return };
        let (first, last, step) =
            (Expr::int(0, span), build::offset(count, -1), Expr::int(1, span));
        let control = LoopControl::Counted { index, first, last, step };
        let (label, (body, ())) = (self.label(), self.collect(|this| body(this, at)));
        self.emit(StmtKind::Loop(Box::new(Loop { label, control, parallel: None, body })), span);
    }

    pub(super) fn algorithm(&mut self, name: &str, args: &[Expr], span: Span) -> Option<Expr> {
        let [first, end, third] = args else { return None };
        let is_plain = |arg: &Expr| !build::has_call(arg);
        first.ty.element().filter(|element| element.is_number() && args.iter().all(is_plain))?;
        let count = match name.strip_suffix("_n") {
            Some(_) => end.clone(),
            None => container::distance(first.clone(), end.clone()),
        };
        let own = |at| element(first, at, first.span);
        match name {
            "fill" | "fill_n" => {
                self.repeat(count, span, |this, at| this.assign(own(at), third.clone()))
            }
            "iota" => self.repeat(count, span, |this, at| {
                this.assign(own(at.clone()), build::binary(BinaryOp::Add, third.clone(), at));
            }),
            "copy" | "copy_n" if third.ty.element().is_some() => {
                self.repeat(count, span, |this, at| {
                    this.assign(element(third, at.clone(), third.span), own(at));
                })
            }
            "accumulate" => {
                let sum = self.save(third.clone());
                self.repeat(count, span, |this, at| {
                    this.assign(sum.clone(), build::binary(BinaryOp::Add, sum.clone(), own(at)));
                });
                return Some(sum);
            }
            _ => return None,
        }
        Some(build::unknown(span))
    }
}
