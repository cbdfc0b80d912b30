//! The effects of statements that may be left by a jump.

use super::effects::{Conflicts, Effects};
use super::track::Track;
use crate::ir::Label;
use crate::solve::Sym;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExitKind {
    Leave(Label),
    Next(Label),
    Mark(Label),
    Return,
}

/// The effects of statements along each way out of them.
#[derive(Default)]
pub struct Exits {
    /// To their end, with the uses on all other ways.
    pub through: Effects,
    /// No path reaches their end.
    pub is_cut: bool,
    jumps: Vec<(ExitKind, Effects)>,
}

impl From<Effects> for Exits {
    fn from(through: Effects) -> Self {
        Self { through, ..Self::default() }
    }
}

impl Exits {
    pub fn jump(to: ExitKind) -> Self {
        Self { is_cut: true, jumps: vec![(to, Effects::default())], ..Self::default() }
    }

    fn add_jump(&mut self, to: ExitKind, effects: Effects) {
        match self.jumps.iter_mut().find(|it| it.0 == to) {
            Some((_, known)) => known.or(effects, None),
            None => self.jumps.push((to, effects)),
        }
    }

    pub fn then(&mut self, next: Exits, found: &mut Conflicts) {
        for (to, effects) in next.jumps {
            let mut whole = self.through.clone();
            // An early `return` or `exit` is usually an error path, so states that began before it are dropped there.
            if !next.is_cut {
                whole.tracks.values_mut().for_each(Track::forget_causes);
            }
            whole.then(effects, &mut Vec::new());
            self.add_jump(to, whole);
        }
        self.through.then(next.through, found);
        self.is_cut = next.is_cut;
    }

    pub fn land(&mut self, at: impl Fn(ExitKind) -> bool) {
        for (_, arrived) in self.jumps.extract_if(.., |it| at(it.0)) {
            if std::mem::take(&mut self.is_cut) {
                self.through = self.through.without_end();
            }
            self.through.or(arrived, None);
        }
    }

    pub fn each(&mut self, mut change: impl FnMut(&mut Effects)) {
        change(&mut self.through);
        self.jumps.iter_mut().for_each(|it| change(&mut it.1));
    }

    pub fn branch(condition: &Sym, mut then: Exits, mut otherwise: Exits) -> Exits {
        then.jumps.iter_mut().for_each(|it| it.1.restrict(condition));
        for (to, mut effects) in otherwise.jumps {
            effects.restrict(&condition.not());
            then.add_jump(to, effects);
        }
        if then.is_cut {
            then.through = then.through.without_end();
        }
        if otherwise.is_cut {
            otherwise.through = otherwise.through.without_end();
        }
        then.through.or(otherwise.through, Some(condition));
        then.is_cut &= otherwise.is_cut;
        then
    }
}
