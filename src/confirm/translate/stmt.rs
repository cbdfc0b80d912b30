//! Statements and sequential loops, with the repairs that a control makes to them.

use super::place::NO_PROBE;
use super::scope::{Executor, Representation};
use super::team::is_team;
use super::{Result, Translator};
use crate::confirm::slice::SliceRole;
use crate::finding::Repair;
use crate::ir::{
    Allocate, BinaryOp, Command, Exclusion, Expr, ExprKind, Loop, LoopControl, Side, Space, Stmt,
    StmtKind, Storage, Type, walk_exprs, walk_stmts,
};
use crate::models::Effect;
use crate::solve::constant;
use crate::source::Span;

pub fn holds(stmt: &Stmt, test: impl Fn(&Stmt) -> bool) -> bool {
    let mut found = false;
    walk_stmts(std::slice::from_ref(stmt), &mut |inner| found = found || test(inner));
    found
}

fn is_declaration(stmt: &&Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Declare(_))
}

impl Translator<'_> {
    pub(super) fn block(&mut self, body: &[Stmt]) -> Result<String> {
        self.nested(self.scope.mode, |this| this.statements(body))
    }

    /// A loop's body, which gives back its scratch memory after each trip.
    pub(super) fn trip(
        &mut self,
        mode: Executor,
        write: impl FnOnce(&mut Self) -> Result<String>,
    ) -> Result<String> {
        let before = self.scope.allocations;
        let code = self.nested(mode, write)?;
        let frame = if self.scope.allocations > before { "Frame frame(t);\n" } else { "" };
        Ok(format!("{frame}{code}"))
    }

    /// A procedure's body. A barrier to be hoisted goes before the first `return` that could skip
    /// it, or else after the statement that it was in.
    pub(super) fn with_hoisted_barrier(&mut self, body: &[Stmt]) -> Result<String> {
        let is_kernel =
            self.scope.procedure.as_ref().is_some_and(|owner| owner.side == Side::Kernel);
        let barrier = self.variant.hoisted_barrier.filter(|_| is_kernel);
        let Some(owner) =
            barrier.and_then(|span| body.iter().position(|stmt| self.reaches(stmt, span, 3)))
        else {
            return self.block(body).map(|code| format!("{{\n{code}}}\n"));
        };
        self.repairs_applied += 1;
        let returns = |stmt: &Stmt| holds(stmt, |inner| matches!(inner.kind, StmtKind::Return(_)));
        let (before, after) =
            body.split_at(body[..=owner].iter().position(returns).unwrap_or(owner + 1));
        let barrier = self.barrier_at(body[owner].span, "the moved barrier")?;
        self.nested(Executor::Thread, |this| {
            Ok(format!(
                "{{\n{}{barrier});\n{}}}\n",
                this.statements(before)?,
                this.statements(after)?
            ))
        })
    }

    /// Whether `span` is in the statement, or in what it calls within `depth` levels.
    fn reaches(&self, stmt: &Stmt, span: Span, depth: usize) -> bool {
        let mut found = stmt.span.contains(span);
        walk_exprs(std::slice::from_ref(stmt), &mut |expr| {
            let callee = expr
                .as_call()
                .filter(|_| !found && depth > 0)
                .and_then(|call| self.program.callee(call));
            found |= callee.is_some_and(|callee| {
                callee.body.iter().any(|inner| self.reaches(inner, span, depth - 1))
            });
        });
        found
    }

    pub(super) fn statements(&mut self, body: &[Stmt]) -> Result<String> {
        // C++ allows no jump past a declaration, and a guard must not end a variable's life.
        let has_jumps = body.iter().any(|stmt| matches!(stmt.kind, StmtKind::Mark(_)));
        let hoists = has_jumps || body.iter().any(|stmt| self.guard_of(stmt).is_some());
        let kept = body.iter().filter(|stmt| self.slice.role(stmt) != SliceRole::Dropped);
        let (first, rest): (Vec<_>, Vec<_>) = kept.partition(|stmt| hoists && is_declaration(stmt));
        let mut code =
            first.into_iter().map(|stmt| self.statement(stmt)).collect::<Result<String>>()?;
        let guards: Vec<_> = rest.iter().map(|stmt| (*stmt, self.guard_of(stmt))).collect();
        for run in guards.chunk_by(|a, b| a.1 == b.1) {
            let stmts: Vec<_> = run.iter().map(|(stmt, _)| *stmt).collect();
            code += &match run.first().and_then(|(_, guard)| *guard) {
                Some(repair) => self.guarded(repair, &stmts)?,
                None => self.sequence(&stmts)?,
            };
        }
        Ok(code)
    }

    fn guard_of(&self, stmt: &Stmt) -> Option<usize> {
        let covers = |repair: &Repair| matches!(repair, Repair::AddGuard { statements, .. } if statements.contains(stmt.span));
        self.variant.repairs.iter().position(covers)
    }

    fn guarded(&mut self, repair: usize, stmts: &[&Stmt]) -> Result<String> {
        let taken = self.variant.repairs.remove(repair);
        self.repairs_applied += 1;
        let code = match &taken {
            Repair::AddGuard { condition, .. } => self
                .value(condition)
                .and_then(|test| Ok(format!("if ({test}) {{\n{}}}\n", self.sequence(stmts)?))),
            _ => self.sequence(stmts),
        };
        self.variant.repairs.insert(repair, taken);
        code
    }

    /// In a team, the leader alone runs whatever needs no other lane.
    fn sequence(&mut self, stmts: &[&Stmt]) -> Result<String> {
        let solo: Vec<_> = stmts
            .iter()
            .map(|stmt| (*stmt, self.scope.mode != Executor::Thread && !self.needs_team(stmt)))
            .collect();
        let mut code = String::new();
        for run in solo.chunk_by(|a, b| a.1 == b.1) {
            let write = |this: &mut Self| {
                run.iter().map(|(stmt, _)| this.statement(stmt)).collect::<Result<String>>()
            };
            code += &match run {
                [(_, true), ..] => format!(
                    "if (t.leads()) {{\n{}}}\nvote(true);\n",
                    self.nested(Executor::Thread, write)?
                ),
                _ => write(self)?,
            };
        }
        Ok(code)
    }

    fn statement(&mut self, stmt: &Stmt) -> Result<String> {
        let mut code = self.quote(stmt.span);
        let starts_here = |span: Span| span.file == stmt.span.file && span.start == stmt.span.start;
        let adds_barrier = |repair: &Repair| matches!(repair, Repair::AddBarrier { before, .. } if starts_here(*before));
        if self.variant.repairs.iter().any(adds_barrier) {
            self.repairs_applied += 1;
            code += &format!(
                "if (t.trial.settings.repaired) {});\n",
                self.barrier_at(stmt.span, "the added barrier")?
            );
        }
        let makes_atomic = |repair: &Repair| matches!(repair, Repair::AddAtomic { statement, .. } if statement.contains(stmt.span));
        if let StmtKind::Assign { target, .. } = &stmt.kind
            && self.scope.atomic_cell.is_none()
            && self.variant.repairs.iter().any(makes_atomic)
        {
            self.repairs_applied += 1;
            return Ok(code + &self.atomically(target, std::slice::from_ref(stmt))?);
        }
        Ok(code + &self.sliced(stmt)?)
    }

    pub(super) fn bare_statement(&mut self, stmt: &Stmt) -> Result<String> {
        Ok(match &stmt.kind {
            StmtKind::Assign { target, value } => self.assign(target, value)?,
            StmtKind::Associate { name, target } => self.associate(name, target)?,
            StmtKind::Declare(symbol)
                if symbol.storage == Storage::Static && symbol.space != Space::Shared =>
            {
                String::new()
            }
            StmtKind::Declare(symbol) if super::scope::is_constant(symbol) => String::new(),
            StmtKind::Declare(symbol) => self.declare(symbol)?,
            StmtKind::Evaluate(expr)
                if expr.as_call().and_then(|call| self.program.effect(call))
                    == Some(Effect::Exit) =>
            {
                self.leave_function(None)?
            }
            StmtKind::Evaluate(expr) => format!("{};\n", self.value(expr)?),
            StmtKind::If { condition, then, otherwise } => {
                let test = format!("(bool){}", self.value(condition)?);
                let (test, then) = (self.agreed(test), self.block(then)?);
                match self.block(otherwise)?.as_str() {
                    "" => format!("if ({test}) {{\n{then}}}\n"),
                    otherwise => format!("if ({test}) {{\n{then}}} else {{\n{otherwise}}}\n"),
                }
            }
            StmtKind::Where { mask, then, otherwise } => self.masked(mask, [then, otherwise])?,
            StmtKind::Loop(nest) if is_team(nest) => self.team(stmt, nest)?,
            StmtKind::Loop(nest) if self.is_parallel(nest) => self.parallel_loop(stmt, nest)?,
            StmtKind::Loop(nest) => {
                self.nested(self.scope.mode, |this| this.sequential_loop(stmt, nest))?
            }
            StmtKind::Block { label, body } => {
                format!("{{\n{}}}\n{}", self.block(body)?, self.mark(stmt, "leave", *label))
            }
            StmtKind::Leave(label) => format!("goto leave{};\n", label.0),
            StmtKind::Next(label) => format!("goto next{};\n", label.0),
            StmtKind::Goto(label) => {
                format!("if (t.step()) goto mark{};\n{}", label.0, self.leave_function(None)?)
            }
            StmtKind::Mark(label) => format!("mark{}:;\n", label.0),
            StmtKind::Return(value) => self.leave_function(value.as_ref())?,
            StmtKind::Stop => self.leave_function(None)?,
            StmtKind::Io { reads, writes } if writes.is_empty() => {
                format!("{};\n", self.discard(reads.iter()))
            }
            StmtKind::Allocate(allocate) => self.allocate(allocate)?,
            StmtKind::Atomic { exclusion: Exclusion::Lock(name), body, .. } => {
                self.critical(name, body)?
            }
            StmtKind::Atomic { exclusion, body, .. } => {
                self.atomic(*exclusion == Exclusion::Read, body)?
            }
            StmtKind::Command(command) if matches!(**command, Command::Barrier) => {
                "team_barrier(t);\n".into()
            }
            StmtKind::Data { body, .. } => self.statements(body)?,
            StmtKind::Command(_) | StmtKind::Deallocate(_) => String::new(),
            StmtKind::Io { .. } => return Err("input in device code".into()),
            StmtKind::Launch(_) | StmtKind::Region(_) => {
                return Err("a launch from device code".into());
            }
            StmtKind::Opaque { reason, .. } => {
                return Err(format!("a statement that was not lowered: {reason}"));
            }
        })
    }

    /// The C++ label for leaving or continuing `stmt`, if anything jumps there.
    pub(super) fn mark(&self, stmt: &Stmt, kind: &str, label: crate::ir::Label) -> String {
        let used = holds(stmt, |inner| match inner.kind {
            StmtKind::Leave(target) => kind == "leave" && target == label,
            StmtKind::Next(target) => kind == "next" && target == label,
            _ => false,
        });
        if used { format!("{kind}{}:;\n", label.0) } else { String::new() }
    }

    pub(super) fn leave_function(&mut self, value: Option<&Expr>) -> Result<String> {
        let result =
            self.scope.procedure.as_ref().map_or(Type::Void, |procedure| procedure.result.clone());
        Ok(match (value, &result) {
            (Some(value), Type::Void) => format!("{};\nreturn;\n", self.value(value)?),
            (None, Type::Void) => "return;\n".into(),
            (None, _) => "return {};\n".into(),
            (Some(value), Type::Array(_)) => format!("return {};\n", self.view(value)?),
            (Some(value), _) => format!("return {};\n", self.converted(value, &result)?),
        })
    }

    pub(super) fn assign(&mut self, target: &Expr, value: &Expr) -> Result<String> {
        match (&target.ty, &value.kind) {
            (Type::Array(_), _) if self.is_fortran() => self.assign_array(target, value),
            (Type::Array(array), ExprKind::Aggregate(parts)) => {
                let element = |(at, part): (usize, &Expr)| {
                    let index = vec![crate::ir::Subscript::At(Expr::int(at as i64, part.span))];
                    let place = Expr::new(
                        ExprKind::Index(Box::new(target.clone()), index),
                        array.element.clone(),
                        target.span,
                    );
                    self.assign(&place, part)
                };
                parts.iter().enumerate().map(element).collect()
            }
            (Type::Array(_), _) if value.ty.is_array() => {
                let (to, from) = (self.address(target, NO_PROBE)?, self.value(value)?);
                Ok(format!("t.copy({to}, {from}, {});\n", self.count(&target.ty)?))
            }
            _ => {
                let value = self.converted(value, target.ty.scalar())?;
                self.store(target, &value)
            }
        }
    }

    fn allocate(&mut self, allocate: &Allocate) -> Result<String> {
        if !self.is_fortran() || allocate.dims.is_empty() || allocate.source.is_some() {
            return Err("this form of allocation in device code".into());
        }
        let mut shape = format!("Ptr<{}>{{}}", self.spell(&allocate.target.ty)?);
        for dim in &allocate.dims {
            shape += &format!(
                ", {}, {}",
                self.value_or(dim.lower.as_ref(), "1")?,
                self.value_or(dim.upper.as_ref(), "0")?
            );
        }
        self.describe(&allocate.target, &format!("t.scratch(shaped({shape}))"))
    }

    /// A loop bound as a `Long`; C's `i < n` arrives as `n - 1`, which must not wrap.
    pub(super) fn bound_of(&mut self, bound: &Expr) -> Result<String> {
        let code = match &bound.kind {
            ExprKind::Binary(BinaryOp::Sub, left, right)
                if constant(right) == Some(1)
                    && left.ty.is_integral()
                    && self.variant.repairs.is_empty() =>
            {
                format!("(Long){} - 1", self.value(left)?)
            }
            _ => format!("(Long){}", self.value(bound)?),
        };
        Ok(if constant(bound).is_some() { code } else { self.agreed(code) })
    }

    fn sequential_loop(&mut self, stmt: &Stmt, nest: &Loop) -> Result<String> {
        let privates = nest.parallel.as_ref().map(|parallel| self.loop_privates(parallel));
        let privates = self.explicit_privates(&privates.unwrap_or_default())?;
        let (next, leave) =
            (self.mark(stmt, "next", nest.label), self.mark(stmt, "leave", nest.label));
        let body = |this: &mut Self| {
            let code = this.trip(this.scope.mode, |this| this.statements(&nest.body))?;
            Ok::<_, String>(if next.is_empty() { code } else { format!("{{\n{code}}}\n{next}") })
        };
        let (index, first, last, step) = match &nest.control {
            LoopControl::While { condition, step } => {
                let test = format!("t.step() && {}", self.value(condition)?);
                let (test, body) = (self.agreed(test), body(self)?);
                return Ok(format!(
                    "{{\n{privates}while ({test}) {{\n{body}{}}}\n{leave}}}\n",
                    self.block(step)?
                ));
            }
            LoopControl::Counted { index, first, last, step, .. } => (index, first, last, step),
        };
        let [left, by, from] = ["left", "by", "from"].map(|name| self.scope.names.fresh(name));
        let (first, last, step) =
            (self.bound_of(first)?, self.bound_of(last)?, self.bound_of(step)?);
        let mut head = format!(
            "{privates}Long {from} = {first}, {by} = {step}, {left} = trips({from}, {last}, {by});\n"
        );
        let (variable, mut tail) = (Expr::var(index, index.span), String::new());
        let outlives = self.scope.mode == Executor::Thread && !stmt.span.contains(index.span);
        let counter = match if outlives { self.lvalue(&variable)? } else { None } {
            Some(counter) => {
                head += &format!("{counter} = {from};\n");
                counter
            }
            None => {
                let outer = if outlives { Some(self.address(&variable, NO_PROBE)?) } else { None };
                let start = format!("({}){from}", self.spell(&index.ty)?);
                head += &self.scope.bind(index, Representation::Value, &start);
                let counter = self.binding(index)?.name;
                tail.extend(
                    outer.map(|outer| format!("t.store({outer}, {counter}, {NO_PROBE});\n")),
                );
                counter
            }
        };
        let go_on = self.agreed("t.step()".into());
        let body = body(self)?;
        Ok(format!(
            "{{\n{head}for (; {left} > 0 && {go_on}; {left}--, {counter} += {by}) {{\n{body}}}\n{leave}{tail}}}\n"
        ))
    }

    fn atomic(&mut self, only_reads: bool, body: &[Stmt]) -> Result<String> {
        let location = atomic_location(only_reads, body, self.scope.language)
            .ok_or("this form of `atomic`")?;
        self.atomically(location, body)
    }

    /// Runs the statements on a copy of `location`, again if another thread changed it meanwhile.
    fn atomically(&mut self, location: &Expr, body: &[Stmt]) -> Result<String> {
        self.uses.signals = true;
        let (first, rest): (Vec<_>, Vec<_>) = body.iter().partition(is_declaration);
        let declarations =
            first.into_iter().map(|stmt| self.statement(stmt)).collect::<Result<String>>()?;
        let (probe, element) = (self.probe_of(location), self.spell(&location.ty)?);
        let (address, cell) = (self.address(location, &probe)?, self.scope.names.fresh("cell"));
        self.scope.atomic_cell = Some((location.spell(self.scope.language), cell.clone()));
        let code = self.sequence(&rest);
        self.scope.atomic_cell = None;
        Ok(format!(
            "{declarations}t.atomic({address}, {probe}, [&]({element} {cell}) {{\n{}return {cell};\n}});\n",
            code?
        ))
    }
}

/// The place that an atomic construct protects.
pub fn atomic_location(
    only_reads: bool,
    body: &[Stmt],
    language: crate::ir::Language,
) -> Option<&Expr> {
    let assignments = || {
        body.iter().filter_map(|stmt| match &stmt.kind {
            StmtKind::Assign { target, value } => Some((target, value)),
            _ => None,
        })
    };
    if only_reads {
        return assignments().next_back().map(|(_, value)| value.without_casts());
    }
    let updates = |(target, value): &(&Expr, &Expr)| {
        let spelt = target.spell(language);
        value.any(|part| part.is_place() && part.spell(language) == spelt)
    };
    assignments().find(updates).or_else(|| assignments().next_back()).map(|(target, _)| target)
}
