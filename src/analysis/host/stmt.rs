//! Runs statements, keeping track of the paths that reach each.

use super::guard::{NEVER, PathSet};
use super::invalidate::{BY_COMPILER, Loss};
use super::object::{Lifetime, UNKNOWN, Value};
use super::place::{is_handle, names_handle};
use super::{Frame, Interpreter, Jump, Look, MOST_STEPS};
use crate::ir::{Call, Expr, ExprKind, Language, Stmt, StmtKind, Storage, walk_stmts};
use crate::models::Effect;
use crate::solve::{Origin, Sym};

impl Interpreter<'_> {
    /// Runs a procedure whose parameters are bound in `frame`, and returns its result.
    pub(super) fn run_body(&mut self, frame: Frame) -> Value {
        self.frames.push(frame);
        self.run_frame()
    }

    pub(super) fn run_frame(&mut self) -> Value {
        let Some(procedure) = self.frames.last().map(|frame| frame.procedure.clone()) else {
            return UNKNOWN;
        };
        self.run(&procedure.body);
        self.land(Jump::Return);
        let result = self.frames.last().and_then(|frame| frame.result);
        let value = result.map_or(UNKNOWN, |cell| match procedure.result.as_record() {
            Some(_) => Value::Parts(cell),
            None => self.current(cell),
        });
        self.end_scope();
        self.frames.pop();
        value
    }

    pub(super) fn run(&mut self, body: &[Stmt]) {
        for (at, stmt) in body.iter().enumerate() {
            if let StmtKind::Mark(label) = stmt.kind {
                self.land(Jump::Mark(label));
                let mut loops_back = false;
                walk_stmts(&body[at..], &mut |later| {
                    loops_back |= matches!(later.kind, StmtKind::Goto(to) if to == label);
                });
                if loops_back {
                    self.widen_assigned(&body[at..]);
                }
            }
            if self.path == NEVER {
                continue;
            }
            self.steps += 1;
            if self.steps > MOST_STEPS || self.guards.exhausted() {
                self.trace.stopped.get_or_insert(stmt.span);
                self.path = NEVER;
                return;
            }
            if self.device.is_none() && self.guards.needs_room() {
                self.forget_paths();
            }
            self.step(stmt);
        }
    }

    fn step(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Assign { target, value } => self.assign(target, value),
            StmtKind::Associate { name, target } => self.associate(name, target, stmt),
            StmtKind::Declare(symbol) => {
                if matches!(symbol.storage, Storage::Local | Storage::Temporary) {
                    let (frame, on_device) =
                        (self.frames.len().checked_sub(1), self.device.is_some());
                    self.new_variable(symbol, Lifetime::Stack, on_device, frame);
                }
            }
            StmtKind::Evaluate(expr) if self.call_on_each_target(expr) => {}
            StmtKind::Evaluate(expr) => drop(self.eval(expr)),
            StmtKind::If { condition, then, otherwise } => self.branch(condition, then, otherwise),
            StmtKind::Where { mask, then, otherwise } => {
                self.eval(mask);
                self.optional_operand += 1;
                self.run(then);
                self.run(otherwise);
                self.optional_operand -= 1;
            }
            StmtKind::Loop(nest) => self.run_loop(nest),
            StmtKind::Block { label, body } => {
                self.run(body);
                self.land(Jump::Next(*label));
                self.land(Jump::Leave(*label));
            }
            StmtKind::Leave(label) => self.jump(Jump::Leave(*label)),
            StmtKind::Next(label) => self.jump(Jump::Next(*label)),
            StmtKind::Goto(label) => self.jump(Jump::Mark(*label)),
            StmtKind::Mark(_) => {}
            StmtKind::Return(value) => self.leave_with(value.as_ref()),
            StmtKind::Stop => self.stop(),
            StmtKind::Io { reads, writes } => {
                reads.iter().for_each(|item| drop(self.eval(item)));
                writes.iter().for_each(|item| self.store(item, Value::Unknown(Origin::User)));
            }
            StmtKind::Allocate(allocate) => self.allocate(allocate, stmt.span),
            StmtKind::Deallocate(target) => self.deallocate(target),
            StmtKind::Launch(launch) => self.launch(launch, stmt.span),
            StmtKind::Region(region) => self.region(region),
            StmtKind::Data { data, body } => self.data_region(data, body),
            StmtKind::Atomic { body, .. } => self.run(body),
            StmtKind::Command(command) => self.command(command),
            StmtKind::Opaque { mentions, .. } => {
                mentions.iter().for_each(|symbol| self.use_opaquely(&Expr::var(symbol, stmt.span)));
                self.finish_work(None);
            }
        }
    }

    fn run_branch(&mut self, body: &[Stmt]) {
        let is_noted = self.from_main && self.frames.len() > 1 && self.device.is_none();
        if let Some((first, last)) = body.first().zip(body.last()).filter(|_| is_noted) {
            *self.trace.branches.entry(first.span.to(last.span)).or_default() |= self.path != NEVER;
        }
        self.run(body);
    }

    fn branch(&mut self, condition: &Expr, then: &[Stmt], otherwise: &[Stmt]) {
        let (holds, value) = self.condition(condition);
        let before = self.path;
        let on_data = self.device.is_some()
            && value.is_none_or(|value| {
                value.as_constant().is_none()
                    && !value.mentions(&|input| input.origin == Origin::Index)
            });
        self.optional_operand += u32::from(on_data);
        self.path = self.guards.and(before, holds);
        self.run_branch(then);
        let after_then = self.path;
        self.path = self.guards.without(before, holds);
        self.run_branch(otherwise);
        self.path = self.guards.or(self.path, after_then);
        self.optional_operand -= u32::from(on_data);
        if let Some(run) = self.device.as_mut().filter(|_| on_data && self.path != before) {
            run.may_have_left = true;
        }
    }

    fn jump(&mut self, to: Jump) {
        let paths = std::mem::replace(&mut self.path, NEVER);
        if let Some(frame) = self.frames.last_mut() {
            frame.jumps.push((to, paths));
        }
    }

    /// Takes up the paths that jumped here, and says whether there were any.
    pub(super) fn land(&mut self, at: Jump) -> bool {
        let Some(frame) = self.frames.last_mut() else { return false };
        let arrivals: Vec<PathSet> =
            frame.jumps.extract_if(.., |(to, _)| *to == at).map(|(_, paths)| paths).collect();
        self.path = arrivals.iter().fold(self.path, |all, paths| self.guards.or(all, *paths));
        !arrivals.is_empty()
    }

    pub(super) fn stop(&mut self) {
        if self.device.is_some() {
            return self.jump(Jump::Return);
        }
        self.alive = self.guards.without(self.alive, self.path);
        self.path = NEVER;
    }

    fn leave_with(&mut self, result: Option<&Expr>) {
        if let (Some(result), Some(frame)) = (result, self.frames.last()) {
            let (known, ty) = (frame.result, frame.procedure.result.clone());
            let value = match names_handle(result) {
                true => Value::Pointer(self.place(result)),
                false if self.language() == Language::Fortran => {
                    self.quietly(|machine| machine.eval(result))
                }
                false => self.eval(result),
            };
            let value = self.converted(value, result, &ty);
            let cell = known.unwrap_or_else(|| self.temporary());
            self.set(cell, value);
            if let Some(frame) = self.frames.last_mut() {
                frame.result = Some(cell);
            }
        }
        if self.from_main && self.frames.len() == 1 && self.look != Look::Quick {
            self.ended = self.guards.or(self.ended, self.path);
        }
        self.jump(Jump::Return);
    }

    fn assign(&mut self, target: &Expr, value: &Expr) {
        if self.language() == Language::Fortran && self.device.is_none() {
            self.check_transfer(target, value);
            self.assignment_transfer(target, value);
        }
        let result = match target.is_appended_to_by(value) {
            true => {
                value.for_each_operand(|part| drop(self.eval(part)));
                UNKNOWN
            }
            false => self.eval(value),
        };
        if names_handle(target) && target.ty.is_array() {
            self.reshape_on_assignment(target, value);
        }
        let is_built_in_place = |call: &Call| {
            target.ty.is_array()
                && self.device.is_none()
                && self.program.model(call).is_none()
                && self.program.may_use_accelerator(call)
        };
        if value.as_call().is_some_and(is_built_in_place) {
            let array = self.place(target).object;
            self.invalidate(array, Loss::Freshness, BY_COMPILER);
            return self.overwrite_numbers(array);
        }
        let result = match (self.converted(result, value, &target.ty), target.as_var()) {
            (Value::Int(read), Some(variable))
                if value.without_casts().as_call().and_then(|call| self.program.effect(call))
                    == Some(Effect::Input) =>
            {
                Value::Int(read.substitute(&|input| {
                    Some(Sym::input(input.id, variable.name.clone(), input.origin))
                }))
            }
            (result, _) => result,
        };
        self.store(target, result);
    }

    fn associate(&mut self, name: &Expr, target: &Expr, stmt: &Stmt) {
        if let Some(symbol) =
            name.as_var().filter(|symbol| !is_handle(symbol) || self.language() == Language::C)
        {
            let view = if is_handle(symbol) { self.holder(target) } else { self.place(target) };
            return self.bind(self.frames.len().checked_sub(1), symbol, view);
        }
        // `p(0:) => a` and `p(1:n, 1:m) => a` give the pointer a shape of its own.
        let (pointer, remapped) = match &name.kind {
            ExprKind::Index(pointer, _) => (&**pointer, true),
            _ => (name, false),
        };
        let mut value = match target.is_place() {
            true => Value::Pointer(self.place(target)),
            false => self.eval(target),
        };
        if let Value::Pointer(view) = &mut value {
            view.associated = Some(stmt.span);
            view.mapped |= self.directives.device_addresses.contains(&self[view.object].root);
            if remapped {
                view.dims = None;
            }
        }
        let holder = self.holder(pointer);
        let cell = self.cell(&holder);
        self.set(cell, value);
    }
}
