//! Assignments, and those among them that update their target: `x = x op e`, alone or atomically.

use super::Evaluator;
use super::value::{DeviceValue, Lvalue};
use crate::analysis::device::inputs::Taint;
use crate::analysis::device::sharing::update::{self, Update};
use crate::analysis::device::trace::Action;
use crate::analysis::device::uses::UseMode;
use crate::ir::{Expr, ExprKind, ReductionOp, Stmt, StmtKind};
use crate::solve::Sym;

impl Evaluator<'_> {
    pub(super) fn assign(&mut self, target: &Expr, value: &Expr) {
        let start = self.trace.uses.len();
        let result = self.eval(value);
        if let (Some(symbol), DeviceValue::Int(result)) = (target.as_var(), &result)
            && target.ty.is_integral()
        {
            self.note_position(symbol, result, value.span);
        }
        let place = self.place(target);
        let is_asked = self.trace.is_region() && !self.dry && !target.ty.is_pointer();
        let update = is_asked.then(|| update::of_assignment(target, value)).flatten();
        let increment = update.as_ref().and_then(|update| self.increment(update, value));
        self.write(place, target, result);
        let extremum = self.extremum.filter(|(statement, _)| *statement == self.statement);
        let Some(op) = update.as_ref().map(|it| it.op).or(extremum.map(|it| it.1)) else { return };
        let Some(written) = self.uses_by(target, start).filter(|it| it.mode == UseMode::Write)
        else {
            return;
        };
        (written.mode, written.value) = (UseMode::Update(op), increment.or(written.value.take()));
        let variable = written.variable;
        update.iter().for_each(|update| self.drop_reads(start, update, Some(variable)));
    }

    /// What `x = x + e` or `x = x - e` brings in, where evaluating `e` again changes nothing.
    fn increment(&mut self, update: &Update, value: &Expr) -> Option<Sym> {
        let ExprKind::Binary(_, left, right) = &value.without_casts().kind else { return None };
        let is_target =
            |side: &Expr| update.mentions.iter().any(|it| std::ptr::eq(*it, side.without_casts()));
        let other = [(left, right), (right, left)].into_iter().find(|(side, _)| is_target(side))?.1;
        let is_plain = update.op == ReductionOp::Add && !other.any(|part| part.as_call().is_some());
        is_plain.then(|| self.silently(|machine| machine.int(other)))
    }

    /// Notes that the test since `start` makes an assignment in `then` a maximum or a minimum.
    pub(super) fn note_extremum(&mut self, start: usize, test: &Expr, then: &[Stmt]) {
        if self.trace.uses.len() > start
            && let Some((assignment, update)) = update::of_branch(test, then)
        {
            self.drop_reads(start, &update, None);
            self.extremum = Some((assignment.span, update.op));
        }
    }

    /// An update's reading of its own target is part of the update.
    fn drop_reads(&mut self, start: usize, update: &Update, variable: Option<usize>) {
        let mut recent = self.trace.uses.split_off(start);
        recent.retain(|used| {
            let symbol = &self.trace.variables[used.variable].symbol;
            let is_target = |mention: &&Expr| {
                let is_named = used.by_reference || mention.root() == Some(symbol);
                variable.map_or(is_named, |it| it == used.variable) && mention.span == used.span
            };
            used.mode != UseMode::Read || !update.mentions.iter().any(is_target)
        });
        self.trace.uses.append(&mut recent);
    }

    pub(super) fn atomically(&mut self, body: &[Stmt]) {
        let (accesses, uses) = (self.trace.accesses.len(), self.trace.uses.len());
        self.run(body);
        self.trace.accesses[accesses..].iter_mut().for_each(|it| it.action = Action::Atomic);
        self.trace.uses[uses..].iter_mut().for_each(|it| it.atomic = true);
        // Other iterations change it too.
        for stmt in body {
            if let StmtKind::Assign { target, value } = &stmt.kind
                && update::of_assignment(target, value).is_some()
                && let Lvalue::Slot(slot) = self.silently(|machine| machine.place(target))
            {
                let unknown = self.unknown(Taint::unmodelled());
                self.set_slot(&slot, unknown);
            }
        }
    }
}
