//! Loops. One that drives the device runs twice, for its first trip and for any later one, which
//! shows what one trip leaves to the next. Any other runs once for all its trips.

use std::collections::BTreeMap;

use super::extent::{IndexRange, Offset};
use super::guard::NEVER;
use super::invalidate::{CONCURRENT, Cells, Loss};
use super::mapping::{Mapped, Presence};
use super::object::{ObjectId, UNKNOWN, Value};
use super::unfollowed::Handling;
use super::{Interpreter, Jump, Look};
use crate::ir::{
    BinaryOp, Call, Expr, ExprKind, Loop, LoopControl, Stmt, StmtKind, Storage, Target, walk_exprs,
    walk_stmts,
};
use crate::models::{Effect, Timing};
use crate::solve::{Origin, Sym, constant};

/// A counted loop's values.
struct LoopRange {
    first: Sym,
    last: Option<Sym>,
    step: Option<i64>,
}

impl LoopRange {
    /// The number of the last trip, counted from 0.
    fn final_trip(&self) -> Option<Sym> {
        let step = self.step.filter(|step| *step != 0)?;
        let span = self.last.as_ref()? - &self.first;
        match span.as_constant() {
            Some(span) if span.signum() == -step.signum() => Some((-1).into()),
            _ => Some(Sym::binary(BinaryOp::Div, &span, &step.into())),
        }
    }
}

/// What the loops around here, and those before, mean for the run.
#[derive(Default)]
pub struct Loops {
    /// What must hold for the loops so far to make the trips that were run.
    pub trips: Vec<Sym>,
    /// Integer cells in the order of their assignments, so that a loop can forget its own.
    pub assigned: Vec<ObjectId>,
    /// The path at the start of the outermost loop that is run once for all its trips.
    pub sweep: Option<super::PathSet>,
    /// For each loop around here that runs twice, whether its number of trips is unknown.
    pub repeated: Vec<bool>,
    /// A loop has moved pointers from one buffer to another.
    pub has_rotated: bool,
    /// The inner loops that have run twice, by address.
    pub ran_twice: rustc_hash::FxHashSet<*const Loop>,
}

impl Interpreter<'_> {
    pub(super) fn run_loop(&mut self, nest: &Loop) {
        if self.device.is_none()
            && nest.parallel.as_ref().is_some_and(|it| !it.has_directive)
            && !self.drives_device(&nest.body)
        {
            return self.pass_over_concurrent(nest);
        }
        let trips = match &nest.control {
            LoopControl::Counted { first, last, step, .. } => Some(LoopRange {
                first: self
                    .bound_value(first)
                    .unwrap_or_else(|| self.input(first.spell(self.language()), Origin::Computed)),
                last: self.bound_value(last),
                step: self.eval(step).int().and_then(|step| step.as_constant()),
            }),
            LoopControl::While { condition, .. } if self.condition(condition).0 == NEVER => return,
            LoopControl::While { .. } => None,
        };
        let final_trip =
            trips.as_ref().and_then(LoopRange::final_trip).and_then(|trip| trip.as_constant());
        if final_trip.is_some_and(|trip| trip < 0) {
            return;
        }
        let mut hidden = nest
            .parallel
            .as_ref()
            .map(|parallel| self.privatise(&parallel.privates))
            .unwrap_or_default();
        if let LoopControl::Counted { index, .. } = &nest.control
            && self.device.is_some()
        {
            self.private_copy(index, &mut hidden);
        }
        let (mark, conditions) = (self.loops.assigned.len(), self.tested.len());
        let defaults = self.defaults(nest);
        if final_trip == Some(0) {
            self.pass(nest, trips.map(|trips| trips.first));
        } else if self.device.is_none() && self.drives_device(&nest.body) {
            self.loops.repeated.push(final_trip.is_none());
            let later = trips
                .as_ref()
                .and_then(LoopRange::final_trip)
                .filter(|_| self.look != Look::Quick && final_trip.is_none());
            self.loops.trips.extend(later.map(|trip| trip.at_least(&1.into())));
            self.run_twice(nest, trips.as_ref(), final_trip);
            self.loops.repeated.pop();
        } else {
            self.run_sweep(nest, trips.as_ref());
        }
        self.leave_loop(nest);
        let checked = self.checked_in_loop(&defaults, conditions);
        if final_trip != Some(0) {
            self.widen_since(mark);
        }
        if let LoopControl::Counted { index, .. } = &nest.control {
            let cell = self.variable(index).object;
            self.set(cell, UNKNOWN);
        }
        self.tested.truncate(conditions);
        self.keep_checked(checked);
        self.restore(hidden);
        if let LoopControl::Counted { index, .. } = &nest.control
            && self.device.is_some()
        {
            let outer = self.variable(index).object;
            self.set(outer, UNKNOWN);
            self.note_written(outer);
        }
    }

    /// A compiler's flag decides on which side a `do concurrent` outside any region runs.
    fn pass_over_concurrent(&mut self, nest: &Loop) {
        let (mut named, mut assigned) = (Vec::new(), Vec::new());
        walk_stmts(&nest.body, &mut |stmt| match &stmt.kind {
            StmtKind::Assign { target, .. } => assigned.extend(target.root()),
            StmtKind::Evaluate(call) => call.walk(&mut |part| assigned.extend(part.as_var())),
            _ => {}
        });
        walk_exprs(&nest.body, &mut |expr| {
            named.extend(expr.as_var().filter(|it| !named.contains(it)))
        });
        for symbol in named {
            let handling = Handling {
                is_read_only: !assigned.contains(&symbol),
                may_rebind: false,
                cause: CONCURRENT,
                ..Handling::by_library(true)
            };
            self.hand_over(&Expr::var(symbol, symbol.span), handling);
        }
        self.finish_work(None);
    }

    /// Compilers work out a region's fixed loop bounds on the host.
    fn bound_value(&mut self, bound: &Expr) -> Option<Sym> {
        let mut parts = Vec::new();
        bound.walk(&mut |part| parts.push(part));
        let is_own = self.device.is_some() && self.frames.len() == self.device_depth;
        if is_own && parts.into_iter().all(|part| self.is_fixed_in_region(part)) {
            return self.quietly(|machine| machine.eval(bound)).int();
        }
        self.eval(bound).int()
    }

    fn is_fixed_in_region(&mut self, part: &Expr) -> bool {
        let started = self.directives.directive_time;
        match &part.kind {
            ExprKind::Index(_, subscripts) => subscripts.iter().flat_map(|s| s.exprs()).all(|at| {
                let value = self.quietly(|machine| machine.eval(at)).int();
                value.is_some_and(|value| {
                    !value.mentions(&|input| input.origin == Origin::Index && input.id > started)
                })
            }),
            ExprKind::Call(call) => self.program.model(call).is_some(),
            _ => true,
        }
    }

    fn run_sweep(&mut self, nest: &Loop, trips: Option<&LoopRange>) {
        let outer = self.loops.sweep;
        self.loops.sweep.get_or_insert(self.path);
        self.widen_trip(nest);
        let index = trips.map(|trips| self.index(nest, trips, 0, true));
        let unsure = trips.is_none() || leaves_early(nest);
        self.optional_operand += u32::from(unsure && self.device.is_none());
        self.pass(nest, index);
        self.optional_operand -= u32::from(unsure && self.device.is_none());
        self.loops.sweep = outer;
    }

    fn run_twice(&mut self, nest: &Loop, trips: Option<&LoopRange>, final_trip: Option<i64>) {
        let mark = self.loops.assigned.len();
        let counters = self.counters(nest);
        // Each level of a nest would double the work, and an inner loop shows its faults once.
        let seen_before = self.loops.repeated.len() > 1 && !self.loops.ran_twice.insert(nest);
        let index = if seen_before {
            self.widen_trip(nest);
            self.bound_counters(&counters);
            trips.map(|trips| self.index(nest, trips, 0, false))
        } else {
            trips.map(|trips| trips.first.clone())
        };
        self.pass(nest, index);
        let swaps = self.loops.assigned[mark..].iter().any(|cell| self.holds_pointer(*cell));
        self.loops.has_rotated |= swaps;
        if seen_before && !swaps {
            return;
        }
        // Buffers that swap each trip end up as they do after an odd or an even number of trips.
        let odd = swaps && final_trip.is_some_and(|trip| trip % 2 == 0);
        for _ in 0..1 + u8::from(odd) {
            self.widen_since(mark);
            self.widen_trip(nest);
            self.bound_counters(&counters);
            let index = trips.map(|trips| self.index(nest, trips, 1, false));
            let counted = self.directives.counted.len();
            self.pass(nest, index);
            if final_trip != Some(1) {
                self.forget_counts(counted);
            }
        }
    }

    /// Two passes give the right reference counts only where a trip leaves them as they were.
    fn forget_counts(&mut self, since: usize) {
        let mut changes = BTreeMap::new();
        for (id, change) in &self.directives.counted[since..] {
            *changes.entry(id.0).or_insert(0) += change;
        }
        for (id, change) in changes.into_iter().map(|(id, change)| (ObjectId(id), change)) {
            if change < 0 {
                self.invalidate(id, Loss::Presence, "a loop changes its reference count");
            } else if change > 0 {
                self.for_each_state(id, |machine, state| {
                    if let Presence::Present(mapped) = state {
                        machine.set_state(id, Presence::Present(Mapped { held: true, ..mapped }));
                    }
                });
            }
        }
    }

    /// The index on any trip from `from` on.
    fn index(&mut self, nest: &Loop, trips: &LoopRange, from: i64, sweeps: bool) -> Sym {
        let LoopControl::Counted { index, .. } = &nest.control else { return trips.first.clone() };
        let Some(step) = trips.step else {
            return self.input(index.name.clone(), Origin::Computed);
        };
        let value = self.input(index.name.clone(), Origin::Index);
        let (range, result) = if step == 1 {
            (
                IndexRange { lowest: &trips.first + from, highest: trips.last.clone(), sweeps },
                value.clone(),
            )
        } else {
            let range = IndexRange { lowest: from.into(), highest: trips.final_trip(), sweeps };
            (range, &trips.first + &(&value * step))
        };
        if !sweeps {
            let below = range.highest.iter().map(|highest| highest.at_least(&value));
            self.tested.extend(
                below.chain([value.at_least(&range.lowest)]).map(|fact| (super::ALWAYS, fact)),
            );
        }
        self.indices.insert(self.clock, range);
        result
    }

    fn pass(&mut self, nest: &Loop, value: Option<Sym>) {
        match &nest.control {
            LoopControl::Counted { index, .. } => {
                let cell = self.variable(index).object;
                self.set(cell, value.into());
                self.note_written(cell);
                self.run(&nest.body);
                self.land(Jump::Next(nest.label));
            }
            LoopControl::While { condition, step } => {
                let (holds, fact) = self.condition(condition);
                if holds != NEVER {
                    self.tested.extend(
                        fact.filter(|_| self.device.is_none()).map(|fact| (super::ALWAYS, fact)),
                    );
                    self.run(&nest.body);
                    self.land(Jump::Next(nest.label));
                    self.run(step);
                }
            }
        }
    }

    fn leave_loop(&mut self, nest: &Loop) {
        let endless = matches!(&nest.control, LoopControl::While { condition, .. }
            if constant(condition).is_some_and(|value| value != 0));
        let unfinished = std::mem::replace(&mut self.path, NEVER);
        if self.land(Jump::Leave(nest.label)) && endless {
            self.alive = self.guards.without(self.alive, unfinished);
        } else {
            self.path = self.guards.or(self.path, unfinished);
        }
    }

    fn drives_device(&self, body: &[Stmt]) -> bool {
        let acts = |expr: &Expr| match expr.as_call().map(|call| (call, self.program.model(call))) {
            Some((_, Some(signature))) => {
                matches!(signature.effect, Effect::Copy | Effect::Map(_))
                    || matches!(signature.timing, Timing::Enqueues(_))
            }
            Some((call, None)) => self.program.may_use_accelerator(call),
            _ => false,
        };
        let mut found = false;
        walk_stmts(body, &mut |stmt| match stmt.kind {
            _ if found => {}
            StmtKind::Launch(_)
            | StmtKind::Region(_)
            | StmtKind::Command(_)
            | StmtKind::Data { .. } => {
                found = true;
            }
            _ => stmt.for_each_expr(|expr| found = found || expr.any(acts)),
        });
        found
    }

    pub(super) fn holds_pointer(&self, cell: ObjectId) -> bool {
        self[cell].value.values().any(|value| matches!(value, Value::Pointer(_)))
    }

    /// Forgets the numbers assigned since `mark`, and keeps them listed once for an outer loop.
    pub(super) fn widen_since(&mut self, mark: usize) {
        let mut cells = self.loops.assigned.split_off(mark.min(self.loops.assigned.len()));
        cells.sort_by_key(|cell| cell.0);
        cells.dedup();
        cells.iter().for_each(|cell| self.widen(*cell));
        self.loops.assigned.extend(cells);
    }

    /// A pointer keeps its allocation, and loses its position in it if it has moved.
    fn widen(&mut self, cell: ObjectId) {
        if !self.holds_pointer(cell) {
            return self.overwrite(cell, Cells::Numbers);
        }
        if let Value::Pointer(mut view) = self.current(cell)
            && view.offset != Offset::Zero
        {
            view.offset = Offset::Unknown;
            self.set(cell, Value::Pointer(view));
        }
    }

    fn widen_trip(&mut self, nest: &Loop) {
        self.widen_assigned(&nest.body);
        if let LoopControl::While { step, .. } = &nest.control {
            self.widen_assigned(step);
        }
    }

    /// The integer variables that a call passes by reference, to a callee that assigns them.
    fn counters_of<'e>(&self, call: &'e Call) -> Vec<&'e Expr> {
        let is_counter = |it: &Expr| {
            it.as_var().is_some_and(|it| it.storage == Storage::Local && it.ty.is_integral())
        };
        let is_near = matches!(call.target, Target::Defined(_))
            && call.args.iter().any(|it| is_counter(&it.value));
        let Some(callee) = is_near.then(|| self.program.callee(call)).flatten() else {
            return Vec::new();
        };
        let mut assigned = Vec::new();
        walk_stmts(&callee.body, &mut |stmt| {
            if let StmtKind::Assign { target, .. } = &stmt.kind {
                assigned.extend(target.as_var().filter(|it| it.attributes.by_reference));
            }
        });
        let changed = callee.parameters.iter().enumerate().filter(|it| assigned.contains(&it.1));
        changed
            .filter_map(|(at, dummy)| call.argument(at, &dummy.name))
            .filter(|it| is_counter(it))
            .collect()
    }

    /// Forgets the variables that `body` assigns, as an earlier trip through it may have.
    pub(super) fn widen_assigned(&mut self, body: &[Stmt]) {
        let (mut targets, mut declared, mut calls) = (Vec::new(), Vec::new(), Vec::new());
        walk_stmts(body, &mut |stmt| match &stmt.kind {
            StmtKind::Assign { target, value } if is_plain_name(target) => {
                targets.push((target, value))
            }
            StmtKind::Declare(symbol) => declared.push(symbol),
            StmtKind::Evaluate(Expr { kind: ExprKind::Call(call), .. }) => calls.push(&**call),
            _ => {}
        });
        targets
            .extend(calls.into_iter().flat_map(|call| self.counters_of(call)).map(|it| (it, it)));
        for (target, value) in targets {
            if target.root().is_none_or(|root| declared.contains(&root)) || target.ty.is_array() {
                continue;
            }
            let cell = self.quietly(|machine| machine.holder(target)).object;
            if !target.ty.is_pointer() {
                self.overwrite(cell, Cells::Numbers);
            } else if value.root() == target.root() {
                let moved = self.quietly(|machine| machine.eval(target)).view();
                let moved = moved.map(|view| super::View { offset: Offset::Unknown, ..view });
                self.set(cell, moved.map_or(UNKNOWN, Value::Pointer));
            } else if !self.holds_pointer(cell) {
                self.set(cell, UNKNOWN);
            }
        }
    }
}

pub(super) fn is_plain_name(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Var(_) => true,
        ExprKind::Member(base, _) | ExprKind::Deref(base) => is_plain_name(base),
        _ => false,
    }
}

/// Whether a jump may end the loop before its last trip.
fn leaves_early(nest: &Loop) -> bool {
    let mut found = false;
    walk_stmts(&nest.body, &mut |stmt| {
        found |= matches!(stmt.kind, StmtKind::Goto(_))
            || matches!(stmt.kind, StmtKind::Leave(label) if label == nest.label);
    });
    found
}
