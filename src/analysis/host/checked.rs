//! Sizes that a loop reads and tests, as an option parser does: the tests hold after the loop too.

use super::object::{ObjectId, Value};
use super::{ALWAYS, Interpreter};
use crate::ir::{Loop, StmtKind, walk_stmts};
use crate::solve::{Atom, Input, Origin, Sym};

/// A variable, the value that some trip reads into it, and what the trip has required of that.
pub struct ValidatedInput(ObjectId, Input, Vec<Sym>);

impl Interpreter<'_> {
    /// The integers that the loop assigns the result of a call, with the constants that they hold now.
    pub(super) fn defaults(&mut self, nest: &Loop) -> Vec<(ObjectId, i64)> {
        if self.device.is_some() {
            return Vec::new();
        }
        let mut targets = Vec::new();
        walk_stmts(&nest.body, &mut |stmt| match &stmt.kind {
            StmtKind::Assign { target, value }
                if target.ty.is_integral() && value.without_casts().as_call().is_some() =>
            {
                targets.extend(super::loops::is_plain_name(target).then_some(target));
            }
            _ => {}
        });
        let default = |target| {
            let cell = self.quietly(|machine| machine.holder(target)).object;
            Some((cell, self.current(cell).int()?.as_constant()?))
        };
        targets.into_iter().filter_map(default).collect()
    }

    /// The tests from number `since` on that a variable passes, whether or not a trip has set it.
    pub(super) fn checked_in_loop(
        &mut self,
        defaults: &[(ObjectId, i64)],
        since: usize,
    ) -> Vec<ValidatedInput> {
        let mut checked = Vec::new();
        for &(cell, default) in defaults {
            let held = self.objects[cell.0 as usize].value.on(&mut self.guards, self.path);
            let set =
                held.into_iter().filter(|it| !matches!(it.1, Value::Unknown(Origin::Computed)));
            let Ok([(paths, Value::Int(read))]) = <[_; 1]>::try_from(set.collect::<Vec<_>>())
            else {
                continue;
            };
            let Some(Atom::Input(input)) = read.as_atom() else { continue };
            let mut facts = Vec::new();
            for (guard, test) in
                self.tested.iter().skip(since).filter(|it| it.1.inputs() == [input])
            {
                let fails = !self.guards.meet(paths, *guard);
                facts.extend(
                    fails
                        .then(|| test.not())
                        .or(self.guards.within(paths, *guard).then(|| test.clone())),
                );
            }
            facts.retain(|fact| {
                fact.evaluate(&[(input.id, default)].into()).is_some_and(|it| it != 0)
            });
            checked.extend((!facts.is_empty()).then(|| ValidatedInput(cell, input.clone(), facts)));
        }
        checked
    }

    pub(super) fn keep_checked(&mut self, checked: Vec<ValidatedInput>) {
        for ValidatedInput(cell, read, facts) in checked {
            let value = self.input(read.name.clone(), read.origin);
            self.tested.extend(facts.iter().map(|fact| (ALWAYS, fact.with_input(read.id, &value))));
            self.set(cell, Value::Int(value));
        }
    }
}
