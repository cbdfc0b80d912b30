//! Compute regions: which loops are parallel, and how gangs and lanes share them out.

use super::scope::{Executor, Representation};
use super::stmt::holds;
use super::{Code, Result, Translator, Widths};
use crate::ir::{
    Defaults, Execution, Expr, Iterations, Levels, Loop, LoopControl, ParallelLoop, Procedure,
    Region, Stmt, StmtKind, SymbolRef,
};
use std::sync::Arc;

/// How many iterations a sampled run keeps of an outermost loop: over threads, and over gangs.
const SAMPLE_OVER_THREADS: f64 = 1024.0;
const SAMPLE_OVER_GANGS: f64 = 16.0;

/// One loop of a collapsed nest.
struct CollapsedLoop<'a> {
    stmt: &'a Stmt,
    nest: &'a Loop,
    index: &'a SymbolRef,
    bounds: [&'a Expr; 3],
}

fn level(stmt: &Stmt) -> Option<CollapsedLoop<'_>> {
    let StmtKind::Loop(nest) = &stmt.kind else { return None };
    let LoopControl::Counted { index, first, last, step, .. } = &nest.control else { return None };
    Some(CollapsedLoop { stmt, nest, index, bounds: [first, last, step] })
}

/// The loops that one directive joins, as far as they are rectangular and perfectly nested.
fn collapsed<'a>(stmt: &'a Stmt, nest: &Loop) -> Vec<CollapsedLoop<'a>> {
    let wanted = nest.parallel.as_ref().and_then(|parallel| parallel.depth).unwrap_or(1);
    let mut levels: Vec<_> = level(stmt).into_iter().collect();
    while let Some([only]) = levels.last().map(|outer| outer.nest.body.as_slice())
        && let Some(inner) = level(only).filter(|_| levels.len() < wanted)
    {
        let is_outer_index =
            |expr: &Expr| levels.iter().any(|outer| expr.as_var() == Some(outer.index));
        if inner.bounds.iter().any(|bound| bound.any(is_outer_index)) {
            break;
        }
        levels.push(inner);
    }
    levels
}

impl Translator<'_> {
    /// Whether the source promises that the iterations are independent. Where a compiler has to
    /// decide that, it keeps the sequential meaning.
    pub(super) fn is_parallel(&self, nest: &Loop) -> bool {
        let (Some(parallel), LoopControl::Counted { .. }, Code::Region(_, region)) =
            (&nest.parallel, &nest.control, self.code)
        else {
            return false;
        };
        let may_spread = |callee: &Arc<Procedure>| callee.routine.is_some_and(|it| it.levels.any());
        parallel.iterations != Iterations::Written
            || parallel.is_independent()
                && !self.variant.is_serial
                && (self.uses_gangs(parallel.levels) || self.uses_lanes(parallel.levels))
                && region.offload.execution != Execution::Single
                && self.scope.procedure.as_ref().is_none_or(may_spread)
    }

    fn is_literal(&self) -> bool {
        matches!(self.code, Code::Region(_, region) if region.offload.defaults == Defaults::Literal)
    }

    fn uses_gangs(&self, levels: Levels) -> bool {
        (levels.gang || !levels.any()) && self.widths.gangs != Some(1)
    }

    /// Compilers give a gang one worker unless a clause asks for more.
    fn uses_lanes(&self, levels: Levels) -> bool {
        let Widths { workers, lanes, .. } = self.widths;
        let has_workers =
            if levels.any() { levels.worker && workers != Some(1) } else { workers > Some(1) };
        has_workers || (levels.vector || !levels.any()) && lanes != Some(1)
    }

    pub(super) fn has_parallel_loop(&self, stmt: &Stmt) -> bool {
        holds(stmt, |inner| matches!(&inner.kind, StmtKind::Loop(nest) if self.is_parallel(nest)))
    }

    fn may_use_gangs(&self, stmt: &Stmt) -> bool {
        let StmtKind::Loop(nest) = &stmt.kind else { return false };
        let levels = nest.parallel.as_ref().map(|parallel| parallel.levels).unwrap_or_default();
        self.is_parallel(nest) && self.uses_gangs(levels)
    }

    /// Whether all lanes must follow the statement: to share a loop, a name or a jump.
    pub(super) fn needs_team(&self, stmt: &Stmt) -> bool {
        let has_target = |wanted| {
            holds(stmt, |inner| match &inner.kind {
                StmtKind::Loop(nest) => nest.label == wanted,
                StmtKind::Block { label, .. } | StmtKind::Mark(label) => *label == wanted,
                _ => false,
            })
        };
        let escapes = |inner: &Stmt| match inner.kind {
            StmtKind::Leave(label) | StmtKind::Next(label) | StmtKind::Goto(label) => {
                !has_target(label)
            }
            StmtKind::Return(_) | StmtKind::Stop => true,
            _ => false,
        };
        matches!(stmt.kind, StmtKind::Declare(_) | StmtKind::Associate { .. } | StmtKind::Mark(_))
            || self.has_parallel_loop(stmt)
            || holds(stmt, escapes)
    }

    pub(super) fn region(&mut self, region: &Region) -> Result<String> {
        let offload = &region.offload;
        self.scope.subject_is_shared = self.shares_subject_from(offload.span());
        let is_kernels = offload.execution == Execution::Automatic;
        // The loop nests of `kernels` are launches of their own, unless they share a local name.
        let splits = is_kernels
            && region
                .body
                .iter()
                .all(|stmt| !matches!(stmt.kind, StmtKind::Declare(_) | StmtKind::Mark(_)));
        let phases: Vec<_> =
            if splits { region.body.chunks(1).collect() } else { vec![region.body.as_slice()] };
        self.phases = phases.len();
        let mut code = format!("{}enter_region(t);\n", self.quote(offload.span()));
        let prologue = code.len();
        for (phase, body) in phases.into_iter().enumerate() {
            let gangs = match body {
                [only] if is_kernels => self.may_use_gangs(only),
                _ if is_kernels => false,
                _ => body.iter().any(|stmt| holds(stmt, |inner| self.may_use_gangs(inner))),
            };
            let is_redundant = offload.execution == Execution::Redundant
                && self.widths.gangs.map_or(self.is_literal(), |it| it > 1)
                && !self.variant.is_serial;
            let body = self.nested(Executor::Team { gangs }, |this| {
                let (open, close) = this.gang_copies(region)?;
                Ok(format!("{open}{}{close}", this.statements(body)?))
            })?;
            let one_gang = if gangs || is_redundant { "" } else { " && t.gang() == 0" };
            code += &format!("if (t.trial.step == {phase}{one_gang}) {{\n{body}}}\n");
        }
        if !self.locks.is_empty() {
            code.insert_str(prologue, "make_locks(t);\n");
        }
        Ok(code)
    }

    pub(super) fn shares_subject_from(&self, directive: crate::source::Span) -> bool {
        self.variant.shares_subject.is_some_and(|from| from.is_none_or(|from| from == directive))
    }

    pub(super) fn parallel_loop(&mut self, stmt: &Stmt, nest: &Loop) -> Result<String> {
        let levels = collapsed(stmt, nest);
        let (Some(directive), Some(innermost)) = (&nest.parallel, levels.last()) else {
            return Err("a parallel loop that is not counted".into());
        };
        let body = innermost.nest.body.as_slice();
        // A simd loop inside leaves the threads to an OpenMP loop that names them.
        let has_threads = directive.levels.worker && self.is_literal();
        let has_inner = !has_threads && body.iter().any(|inner| self.has_parallel_loop(inner));
        let is_shared_out = directive.levels.worker || !directive.levels.any();
        let (spread, mode, sample) = match self.scope.mode {
            Executor::Thread if self.scope.in_team && is_shared_out => {
                ("OVER_TEAM", Executor::Thread, SAMPLE_OVER_THREADS)
            }
            Executor::Thread => ("IN_TURN", Executor::Thread, SAMPLE_OVER_THREADS),
            Executor::Team { .. } if directive.iterations == Iterations::Teams => {
                ("OVER_GANGS", Executor::Team { gangs: false }, SAMPLE_OVER_GANGS)
            }
            Executor::Team { gangs } if !gangs || !self.may_use_gangs(stmt) => {
                ("OVER_LANES", Executor::Thread, SAMPLE_OVER_THREADS)
            }
            Executor::Team { .. } if has_inner => {
                ("OVER_GANGS", Executor::Team { gangs: false }, SAMPLE_OVER_GANGS)
            }
            Executor::Team { .. } if !self.uses_lanes(directive.levels) => {
                ("OVER_LEADERS", Executor::Thread, SAMPLE_OVER_THREADS)
            }
            Executor::Team { .. } => ("OVER_GRID", Executor::Thread, SAMPLE_OVER_THREADS),
        };
        let is_outermost = self.scope.parallel_depth == 0 && self.scope.procedure.is_none();
        let sample = match is_outermost {
            true => (sample.powf(1.0 / levels.len() as f64).round() as i64).max(2).to_string(),
            false => "OPEN_END".into(),
        };
        let mut head = self.quote(directive.span);
        let mut ranges = String::new();
        for level in &levels {
            let [first, last, step] = level.bounds.map(|bound| self.bound_of(bound));
            ranges += &format!(", range(t, {}, {}, {}, {sample})", first?, last?, step?);
        }
        let (name, probe) =
            (self.scope.names.fresh("loop"), self.probe(stmt.span, "the loop".into()));
        self.probes[probe].indices = levels.iter().map(|level| level.index.name.clone()).collect();
        head += &format!("Parallel<{}> {name}(t, {spread}, {probe}{ranges});\n", levels.len());

        let was_shared = self.scope.subject_is_shared;
        self.scope.subject_is_shared |= self.shares_subject_from(directive.span);
        self.scope.parallel_depth += 1;
        let in_team = std::mem::take(&mut self.scope.in_team);
        let code = self.nested(mode, |this| this.iterations(&name, &levels, directive));
        self.scope.in_team = in_team;
        self.scope.parallel_depth -= 1;
        self.scope.subject_is_shared = was_shared;
        let end = if self.scope.mode == Executor::Thread { "" } else { "vote(true);\n" };
        Ok(format!("{{\n{head}{}}}\n{end}", code?))
    }

    fn iterations(
        &mut self,
        name: &str,
        levels: &[CollapsedLoop],
        directive: &ParallelLoop,
    ) -> Result<String> {
        let body = levels.last().map_or(&[][..], |innermost| &innermost.nest.body);
        let privates = self.loop_privates(directive);
        let sharing = self.sharing(
            &privates,
            body,
            &levels.iter().map(|level| level.index).collect::<Vec<_>>(),
            &directive.shared,
        );
        let (open, close) = self.reductions(&sharing.reduced, directive.span)?;
        let trip = self.trip(self.scope.mode, |this| {
            let mut code = String::new();
            for (axis, level) in levels.iter().enumerate() {
                let value = format!("({}){name}.index[{axis}]", this.spell(&level.index.ty)?);
                code += &this.scope.bind(level.index, Representation::Value, &value);
                if directive.iterations == Iterations::Teams {
                    code +=
                        &format!("t.team_number = {value}, t.team_count = {name}.ranges[0].all;\n");
                }
            }
            code += &this.explicit_privates(&privates)?;
            code += &this.implicit_privates(&sharing.private, body)?;
            Ok(code + &this.statements(body)?)
        })?;
        let marks = |kind| {
            levels
                .iter()
                .map(|level| self.mark(level.stmt, kind, level.nest.label))
                .collect::<String>()
        };
        let (next, leave) = (marks("next"), marks("leave"));
        let trip = if next.is_empty() { trip } else { format!("{{\n{trip}}}\n{next}") };
        Ok(format!("{open}while ({name}.next()) {{\n{trip}}}\n{leave}{close}"))
    }
}
