//! Marks where a slice starts: the accesses that the finding is about.

use super::{Content, Demand, subscripts_of, values_passed};
use crate::confirm::slice::alias::leads_elsewhere;
use crate::confirm::slice::{Criterion, Depth, address};
use crate::finding::Repair;
use crate::ir::{Call, Command, Expr, ExprKind, Language, StmtKind};
use crate::models::Effect;

impl Demand<'_> {
    pub(super) fn is_of_variable(&self, expr: &Expr) -> bool {
        let class = self.criterion.variable.map(|it| Content::Data(self.aliases.class(it.id)));
        class.is_some_and(|it| self.parts(expr, Content::Data).contains(&it))
    }

    /// Marks the watched accesses, the barriers, and what the repairs need.
    pub(super) fn watch(&mut self) {
        let Criterion { place, only_there, repairs, .. } = self.criterion;
        let is_there = |expr: &Expr| expr.is_place() && Some(expr.span) == place;
        let mut is_found = false;
        self.outline.nodes.iter().for_each(|it| it.walk(&mut |expr| is_found |= is_there(expr)));
        for (at, node) in self.outline.nodes.iter().enumerate().filter(|it| !it.1.is_decided) {
            let is_watched = |this: &Self, expr: &Expr| match only_there && is_found {
                true => expr.any(is_there),
                false => this.is_of_variable(expr),
            };
            node.stmt.for_each_expr(|expr| self.watch_in(at, expr, &is_watched));
            let starts_here = |repair: &Repair| matches!(repair, Repair::AddBarrier { before, .. } if (before.file, before.start) == (node.stmt.span.file, node.stmt.span.start));
            let is_barrier = matches!(&node.stmt.kind, StmtKind::Command(it) if matches!(**it, Command::Barrier));
            if is_barrier || repairs.iter().any(starts_here) {
                self.keep_for_effect(at);
            }
        }
        for repair in repairs {
            if let Repair::AddGuard { condition: expr, .. } | Repair::Replace { new: expr, .. } =
                repair
            {
                self.value(expr);
            }
        }
    }

    fn watch_in(&mut self, at: usize, expr: &Expr, is_watched: &dyn Fn(&Self, &Expr) -> bool) {
        let is_fortran = self.outline.language == Language::Fortran;
        let (mut is_kept, mut operands) = (false, Vec::new());
        expr.for_each_operand(|it| operands.push(it));
        match &expr.kind {
            ExprKind::Call(call) => match self.outline.callee(call) {
                Some((_, callee)) => operands = values_passed(call, callee),
                None if self.program.effect(call) == Some(Effect::Inquiry) => return,
                None => is_kept = self.watch_library(call, is_watched),
            },
            ExprKind::AddressOf(place) => operands = subscripts_of(place),
            _ if expr.is_place() => {
                operands = subscripts_of(expr);
                is_kept = is_watched(self, expr)
                    && (is_fortran || !expr.ty.is_array() && !expr.ty.is_pointer());
                if is_kept && expr.ty.is_array() {
                    self.compute(at);
                } else if is_kept {
                    self.address(expr);
                }
            }
            _ => {}
        }
        if is_kept {
            self.watched.insert(address(expr));
            self.keep_for_effect(at);
        }
        operands.into_iter().for_each(|operand| self.watch_in(at, operand, is_watched));
    }

    /// Whether a call with no definition orders threads, or is handed watched memory.
    fn watch_library(&mut self, call: &Call, is_watched: &dyn Fn(&Self, &Expr) -> bool) -> bool {
        let effect = self.program.effect(call);
        let is_race = self.criterion.depth > Depth::Accesses;
        let orders = match effect {
            Some(Effect::BlockBarrier | Effect::WarpBarrier) => true,
            Some(Effect::Fence | Effect::Lock | Effect::Unlock) | None => is_race,
            _ => false,
        };
        let is_memory = |it: &Expr| {
            leads_elsewhere(&it.ty)
                || call.language == Language::Fortran && effect != Some(Effect::Pure)
        };
        let mut args = call.args.iter().map(|it| &it.value);
        let touches = args.clone().any(|it| is_memory(it) && is_watched(self, it));
        if touches || orders && effect.is_some() {
            for arg in args.by_ref().filter(|it| it.ty.is_integral() || is_memory(it)) {
                if is_memory(arg) && !arg.ty.is_pointer() {
                    self.address(arg)
                } else {
                    self.value(arg)
                }
            }
        }
        touches || orders
    }
}
