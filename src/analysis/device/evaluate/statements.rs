//! Evaluates statements: both sides of each branch, and jumps as guards on what follows them.

use super::value::{DeviceValue, Lvalue};
use super::{DEEPEST_NESTING, Evaluator, JumpTarget, PendingJump, Variables, all_of};
use crate::analysis::device::inputs::Taint;
use crate::analysis::device::trace::{
    AXES, BarrierScope, GridPosition, GuardKind, block_id, is_grid_index, uses,
};
use crate::analysis::device::uses::{Home, UseMode};
use crate::ir::{Command, Exclusion, Expr, Label, Stmt, StmtKind, Storage, SymbolRef};
use crate::solve::Sym;
use crate::source::Span;

/// How many guards and waiting jumps there were when a construct began.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint {
    pub guards: usize,
    pub jumps: usize,
}

impl Evaluator<'_> {
    pub(super) fn run(&mut self, body: &[Stmt]) {
        self.nesting += 1;
        let start = self.checkpoint();
        for stmt in body {
            if self.fuel == 0 || self.nesting > DEEPEST_NESTING {
                (self.fuel, self.alive, self.trace.complete) = (0, false, false);
                break;
            }
            if let StmtKind::Mark(label) = stmt.kind {
                self.arrive_from_anywhere(label, start, stmt.span);
            } else if self.alive {
                self.fuel -= 1;
                self.statement = stmt.span;
                self.execute(stmt);
            }
        }
        self.nesting -= 1;
    }

    fn execute(&mut self, stmt: &Stmt) {
        let depth = self.depth();
        match &stmt.kind {
            StmtKind::Assign { target, value } => self.assign(target, value),
            StmtKind::Associate { name, target } => self.associate(name, target),
            StmtKind::Declare(symbol) => self.declare(symbol),
            StmtKind::If { condition, then, otherwise }
            | StmtKind::Where { mask: condition, then, otherwise } => {
                self.branch(condition, then, otherwise)
            }
            StmtKind::Loop(nest) => self.repeat(nest, stmt.span),
            StmtKind::Block { label, body } => {
                let start = self.checkpoint();
                self.run(body);
                self.land(JumpTarget::Leave(depth, *label), start);
            }
            StmtKind::Leave(label) => self.jump(JumpTarget::Leave(depth, *label), None),
            StmtKind::Next(label) => self.jump(JumpTarget::Next(depth, *label), None),
            StmtKind::Return(result) => {
                let result = result.as_ref().map(|result| self.eval(result));
                self.jump(JumpTarget::Return(depth), result);
            }
            StmtKind::Stop => self.jump(JumpTarget::Return(0), None),
            StmtKind::Goto(label) => self.jump(JumpTarget::Mark(depth, *label), None),
            StmtKind::Mark(_) => {}
            StmtKind::Data { body, .. } => self.run(body),
            // An atomic read is no part of the update that came before it.
            StmtKind::Atomic { body, exclusion: Exclusion::Read, .. } => self.run(body),
            StmtKind::Atomic { body, exclusion: Exclusion::Lock(name), .. } => {
                self.locked(name, body)
            }
            StmtKind::Command(command) if matches!(**command, Command::Barrier) => {
                self.next_phase()
            }
            StmtKind::Atomic { body, .. } => self.atomically(body),
            StmtKind::Region(region) => self.run(&region.body),
            StmtKind::Allocate(allocate) => {
                drop(self.hand_over(&allocate.target, UseMode::Unknown))
            }
            StmtKind::Deallocate(target) => drop(self.hand_over(target, UseMode::Unknown)),
            StmtKind::Io { reads, writes } => {
                reads.iter().for_each(|it| drop(self.eval(it)));
                writes.iter().for_each(|it| drop(self.hand_over(it, UseMode::Write)));
            }
            StmtKind::Opaque { mentions, .. } => self.opaque(mentions, stmt.span),
            StmtKind::Evaluate(_) | StmtKind::Launch(_) | StmtKind::Command(_) => {
                stmt.for_each_expr(|expr| drop(self.eval(expr)))
            }
        }
    }

    /// Remembers a value that moves in step with one axis of the grid.
    pub(super) fn note_position(&mut self, symbol: &SymbolRef, value: &Sym, span: Span) {
        let mut axes = AXES.into_iter().filter(|axis| uses(value, |id| id == block_id(*axis)));
        let (Some(axis), None) = (axes.next(), axes.next()) else { return };
        let in_loop = uses(value, |id| self.trace.loops.contains_key(&id));
        if self.dry || in_loop || self.trace.has_data(value) || symbol.storage == Storage::Temporary
        {
            return;
        }
        if let Some((slope, _)) = value.linear_in(block_id(axis)) {
            let first = value.substitute(&|input| is_grid_index(input.id).then(Sym::default));
            let (symbol, value, span) = (Some(symbol.clone()), value.clone(), self.outermost(span));
            self.trace.positions.push(GridPosition { symbol, value, span, axis, slope, first });
        }
    }

    fn associate(&mut self, name: &Expr, target: &Expr) {
        let Some(symbol) = name.as_var() else {
            return drop(self.hand_over(name, UseMode::Unknown));
        };
        let place = self.place(target);
        // A pointer's association may differ between branches, so it is a value and not a home.
        if !symbol.attributes.pointer {
            self.homes.insert(self.key(symbol), place);
        } else if let Lvalue::Slot(slot) = self.home(symbol) {
            let target = match place {
                Lvalue::Memory(view) => DeviceValue::view(view),
                Lvalue::Slot(slot) => DeviceValue::Address(slot),
                Lvalue::Elsewhere(_) => self.unknown(Taint::unmodelled()),
            };
            self.set_slot(&slot, target);
        }
    }

    fn declare(&mut self, symbol: &SymbolRef) {
        let key = self.key(symbol);
        if symbol.storage != Storage::Static && symbol.space != crate::ir::Space::Shared {
            self.variables.remove(&key);
            let home = self.local(symbol);
            self.homes.insert(key, home);
            self.copy_at(key, symbol, Home::Declared);
        }
    }

    fn opaque(&mut self, mentions: &[SymbolRef], span: Span) {
        for symbol in mentions {
            self.hand_over(&Expr::var(symbol, span), UseMode::Unknown);
        }
        // It may hold a barrier or a jump.
        self.add_barrier(BarrierScope::Possible, "".into(), span, None);
        let reached = self.unknown_int(Taint::unmodelled());
        self.leave_unless(&reached, span, JumpTarget::Away);
    }

    /// Only arrays and the indices of the enclosing loops are still known at a label.
    fn arrive_from_anywhere(&mut self, label: Label, start: Checkpoint, span: Span) {
        self.arrivals(JumpTarget::Mark(self.depth(), label), start);
        self.alive = true;
        self.resume(start);
        for (key, value) in std::mem::take(&mut self.variables) {
            let is_array = matches!(&value, DeviceValue::View(view) if !view.dims.is_empty());
            let is_kept = is_array || self.counting.contains(&key);
            let value = if is_kept { value } else { self.unknown(Taint::unmodelled()) };
            self.variables.insert(key, value);
        }
        self.opaque(&[], span);
    }

    fn branch(&mut self, test: &Expr, then: &[Stmt], otherwise: &[Stmt]) {
        let recorded = self.trace.uses.len();
        let condition = self.condition(test);
        self.note_extremum(recorded, test, then);
        if let Some(value) = condition.as_constant() {
            return self.run(if value != 0 { then } else { otherwise });
        }
        // Threads that return at once are gone before the others meet a barrier.
        let (condition, then, otherwise) = match otherwise.last().map(|stmt| &stmt.kind) {
            Some(StmtKind::Return(None)) => (condition.not(), otherwise, then),
            _ => (condition, then, otherwise),
        };
        let (start, before) = (self.checkpoint(), self.variables.clone());
        self.assume(&condition, test.span, GuardKind::Branch);
        self.run(then);
        let first_goes_on = std::mem::replace(&mut self.alive, true);
        let after_first = std::mem::replace(&mut self.variables, before);
        self.guards.truncate(start.guards);
        let all_left =
            self.jumps.iter().skip(start.jumps).all(|j| j.target == JumpTarget::Return(0));
        let kind = if !first_goes_on && all_left { GuardKind::Exit } else { GuardKind::Branch };
        self.assume(&condition.not(), test.span, kind);
        self.run(otherwise);
        if first_goes_on {
            self.merge(&condition, after_first);
        }
        self.resume(start);
    }

    /// Joins the threads at hand with those for which `condition` holds and that have `others`.
    fn merge(&mut self, condition: &Sym, others: Variables) {
        if !std::mem::replace(&mut self.alive, true) {
            self.variables = others;
            return;
        }
        let (mut theirs, mut keys) = (others.iter().peekable(), Vec::new());
        for (key, ours) in &self.variables {
            keys.extend(std::iter::from_fn(|| theirs.next_if(|it| it.0 < key)).map(|it| *it.0));
            keys.extend(
                theirs.next_if(|it| it.0 == key).is_none_or(|it| !it.1.same(ours)).then_some(*key),
            );
        }
        keys.extend(theirs.map(|it| *it.0));
        for key in keys {
            let first = self.outside.get(&key);
            let (Some(theirs), Some(ours)) =
                (others.get(&key).or(first), self.variables.get(&key).or(first))
            else {
                continue;
            };
            if !theirs.same(ours) {
                let (theirs, ours) = (theirs.clone(), ours.clone());
                let merged = self.choose(condition, &theirs, &ours);
                self.variables.insert(key, merged);
            }
        }
    }

    pub(super) fn checkpoint(&self) -> Checkpoint {
        Checkpoint { guards: self.guards.len(), jumps: self.jumps.len() }
    }

    pub(super) fn jump(&mut self, target: JumpTarget, result: Option<DeviceValue>) {
        let lands =
            !matches!(target, JumpTarget::Return(0) | JumpTarget::Mark(..) | JumpTarget::Away);
        let mut variables = if lands { self.variables.clone() } else { Variables::new() };
        if let JumpTarget::Return(depth) = target {
            variables.retain(|key, _| key.0 < depth);
        }
        self.jumps.push(PendingJump { target, guards: self.guards.clone(), variables, result });
        self.alive = false;
    }

    pub(super) fn leave_unless(&mut self, condition: &Sym, span: Span, target: JumpTarget) {
        let start = self.checkpoint();
        self.assume(&condition.not(), span, GuardKind::Branch);
        if self.alive {
            self.jump(target, None);
        }
        self.alive = true;
        self.resume(start);
    }

    /// Goes on after a construct, with the threads that did not jump out of it.
    pub(super) fn resume(&mut self, start: Checkpoint) {
        self.guards.truncate(start.guards);
        let escaped: Vec<_> = self
            .jumps
            .iter()
            .skip(start.jumps)
            .map(|jump| {
                let span = jump.guards.last().map_or(self.statement, |guard| guard.span);
                let kind = match jump.target {
                    JumpTarget::Return(0) => GuardKind::Exit,
                    JumpTarget::Away => GuardKind::Unseen,
                    _ => GuardKind::Branch,
                };
                (all_of(&jump.guards, start.guards).not(), span, kind)
            })
            .collect();
        for (stayed, span, kind) in escaped {
            self.assume(&stayed, span, kind);
        }
    }

    pub(super) fn arrivals(&mut self, target: JumpTarget, start: Checkpoint) -> Vec<PendingJump> {
        self.jumps
            .extract_if(start.jumps.min(self.jumps.len()).., |it| it.target == target)
            .collect()
    }

    /// Takes in the jumps to `target`, and gives the value that they return.
    pub(super) fn land(&mut self, target: JumpTarget, start: Checkpoint) -> Option<DeviceValue> {
        let mut result = None;
        for jump in self.arrivals(target, start).into_iter().rev() {
            let condition = all_of(&jump.guards, start.guards);
            self.merge(&condition, jump.variables);
            result = match (jump.result, result) {
                (Some(early), Some(late)) => Some(self.choose(&condition, &early, &late)),
                (early, late) => early.or(late),
            };
        }
        self.resume(start);
        result
    }
}
