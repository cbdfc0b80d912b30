//! OpenMP's teams: threads that all run one block, meet at barriers and take locks.

use super::scope::{Executor, Representation};
use super::{Result, Translator};
use crate::ir::{Call, Expr, ExprKind, Iterations, Loop, LoopControl, Name, Stmt};
use crate::models::Effect;

/// The size of the runtime's table.
const MOST_LOCKS: usize = 16;

pub fn is_team(nest: &Loop) -> bool {
    nest.parallel.as_ref().is_some_and(|it| it.iterations == Iterations::Threads)
}

impl Translator<'_> {
    /// Inside another team, or in a procedure, it has one thread.
    pub(super) fn team(&mut self, stmt: &Stmt, nest: &Loop) -> Result<String> {
        let (Some(directive), LoopControl::Counted { index, last, .. }) =
            (&nest.parallel, &nest.control)
        else {
            return Err("a team that is not counted".into());
        };
        if self.scope.mode == Executor::Thread {
            return Err("a `parallel` construct inside another, or in a called procedure".into());
        }
        let wanted = if self.variant.is_serial { "0".into() } else { self.bound_of(last)? };
        let (name, probe) =
            (self.scope.names.fresh("team"), self.probe(stmt.span, "the team".into()));
        self.probes[probe].indices = vec![index.name.clone()];
        let was_shared = self.scope.subject_is_shared;
        self.scope.subject_is_shared |= self.shares_subject_from(directive.span);
        (self.scope.in_team, self.scope.parallel_depth) = (true, self.scope.parallel_depth + 1);
        let body = self.trip(Executor::Thread, |this| {
            let privates = this.loop_privates(directive);
            let sharing = this.sharing(&privates, &nest.body, &[index], &directive.shared);
            let (mut code, close) = this.reductions(&sharing.reduced, directive.span)?;
            code += &this.scope.bind(index, Representation::Value, "(int)t.lane()");
            code += &this.explicit_privates(&privates)?;
            code += &this.implicit_privates(&sharing.private, &nest.body)?;
            Ok(code + &this.statements(&nest.body)? + &close)
        });
        (self.scope.in_team, self.scope.parallel_depth) = (false, self.scope.parallel_depth - 1);
        self.scope.subject_is_shared = was_shared;
        let head = self.quote(directive.span);
        Ok(format!(
            "{{\n{head}Team {name}(t, {probe}, {wanted} + 1);\nif (t.lane() < t.team_size) {{\n{}}}\n}}\n",
            body?
        ))
    }

    fn lock_number(&mut self, name: &str) -> Result<usize> {
        if !self.locks.iter().any(|it| it == name) {
            self.locks.push(name.into());
        }
        self.uses.signals = true;
        let number = self.locks.iter().position(|it| it == name).filter(|it| *it < MOST_LOCKS);
        number.ok_or("too many locks".into())
    }

    pub(super) fn critical(&mut self, name: &Name, body: &[Stmt]) -> Result<String> {
        let number = self.lock_number(name)?;
        Ok(format!("lock(t, {number});\n{{\n{}}}\nunlock(t, {number});\n", self.block(body)?))
    }

    /// `None` for a call that has nothing to do with teams. The locks of one array count as one.
    pub(super) fn team_call(&mut self, effect: Effect, call: &Call) -> Result<Option<String>> {
        let is_for_threads = self.scope.mode == Executor::Thread;
        Ok(Some(match effect {
            Effect::ThreadNumber => if is_for_threads { "thread_number(t)" } else { "0" }.into(),
            Effect::TeamSize if call.name.contains("max") => "(int)t.lanes()".into(),
            Effect::TeamSize => if is_for_threads { "team_size(t)" } else { "1" }.into(),
            Effect::TeamNumber => "(int)t.team_number".into(),
            Effect::TeamCount => "(int)t.team_count".into(),
            Effect::Lock | Effect::Unlock => {
                let name = call
                    .args
                    .first()
                    .and_then(|it| lock_in(&it.value))
                    .ok_or("a lock with no name")?;
                let verb = if effect == Effect::Lock { "lock" } else { "unlock" };
                format!("{verb}(t, {})", self.lock_number(&format!("&{name}"))?)
            }
            _ => return Ok(None),
        }))
    }
}

fn lock_in(argument: &Expr) -> Option<&Name> {
    match &argument.without_casts().kind {
        ExprKind::AddressOf(place) => lock_in(place),
        _ => argument.root().map(|it| &it.name),
    }
}
