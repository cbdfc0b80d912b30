//! Path conditions as binary decision diagrams, and values that differ from path to path.
//!
//! Every update is made under the current path's guard, so branches never copy the state, and two
//! tests of one condition select the same paths.

use rustc_hash::FxHashMap;

use crate::solve::{Op, Sym};
use crate::source::Span;

/// A set of paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PathSet(u32);

pub const NEVER: PathSet = PathSet(0);
pub const ALWAYS: PathSet = PathSet(1);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Decision {
    /// Later conditions stand nearer the root, so that adding one to a path takes one node.
    condition: u32,
    otherwise: PathSet,
    then: PathSet,
}

pub struct PathSets {
    nodes: Vec<Decision>,
    unique: FxHashMap<Decision, PathSet>,
    choices: FxHashMap<(PathSet, PathSet, PathSet), PathSet>,
    conditions: FxHashMap<Sym, PathSet>,
    /// By the number of each condition.
    meanings: Vec<ConditionMeaning>,
    /// The work at which the paths next count as crowded.
    room: usize,
}

#[derive(Default)]
struct ConditionMeaning {
    /// `None` if it is related to no other.
    value: Option<Sym>,
    /// The first test that made it, as written.
    test: Option<(String, Span)>,
}

#[derive(Clone, Copy)]
pub struct Literal {
    pub condition: u32,
    pub holds: bool,
}

/// Past this much work the answers are meaningless, and the interpreter stops.
const MOST_CHOICES: usize = 400_000;
/// Past this much, what differs from path to path is given up, and again after each further fifth of it.
const CROWDED: usize = 100_000;

impl PathSets {
    pub fn new() -> Self {
        let leaf = |value| Decision { condition: 0, otherwise: value, then: value };
        Self {
            nodes: vec![leaf(NEVER), leaf(ALWAYS)],
            unique: FxHashMap::default(),
            choices: FxHashMap::default(),
            conditions: FxHashMap::default(),
            meanings: vec![ConditionMeaning::default()],
            room: CROWDED,
        }
    }

    pub fn exhausted(&self) -> bool {
        self.choices.len() > MOST_CHOICES
    }

    /// Whether the diagram is so large that entries other than a main program stop following calls.
    pub fn is_tangled(&self) -> bool {
        self.choices.len() > CROWDED / 10
    }

    /// Whether it is so large that a main program stops following calls too, to finish the open ones.
    pub fn is_straining(&self) -> bool {
        self.choices.len() > CROWDED * 2 / 5
    }

    /// Whether to forget all values that differ between paths. True once each time a threshold is passed.
    pub fn needs_room(&mut self) -> bool {
        let is_crowded = self.choices.len() > self.room;
        if is_crowded {
            self.room = self.choices.len() + CROWDED / 5;
        }
        is_crowded
    }

    /// A condition that is related to no other.
    pub fn fresh(&mut self) -> PathSet {
        self.meanings.push(ConditionMeaning::default());
        self.node(Decision {
            condition: self.meanings.len() as u32 - 1,
            otherwise: NEVER,
            then: ALWAYS,
        })
    }

    /// The paths on which `condition` is not zero.
    pub fn of(&mut self, condition: &Sym) -> PathSet {
        if let Some(value) = condition.as_constant() {
            return if value == 0 { NEVER } else { ALWAYS };
        }
        let parts = match condition.as_apply() {
            Some((Op::And, [a, b])) => [self.of(a), self.of(b), NEVER],
            Some((Op::Or, [a, b])) => [self.of(a), ALWAYS, self.of(b)],
            Some((Op::IsZero, [a])) => [self.of(a), NEVER, ALWAYS],
            Some((Op::Select, [test, a, b])) => [self.of(test), self.of(a), self.of(b)],
            // `x < y` and `x >= y` share one condition.
            Some((Op::NotNegative, [a])) if a.terms().first().is_some_and(|term| term.1 < 0) => {
                [self.of(&condition.not()), NEVER, ALWAYS]
            }
            _ => return self.atom(condition),
        };
        self.choose(parts)
    }

    /// Says which test the conditions that were just made come from.
    pub fn name_new(&mut self, test: impl Fn() -> (String, Span)) {
        let unnamed = self.meanings[1..].iter_mut().rev().take_while(|it| it.test.is_none());
        unnamed.for_each(|meaning| meaning.test = Some(test()));
    }

    pub fn test(&self, condition: u32) -> Option<&(String, Span)> {
        self.meanings[condition as usize].test.as_ref()
    }

    /// A value that is not zero where the literal is true.
    pub fn fact(&self, literal: Literal) -> Option<Sym> {
        let value = self.meanings[literal.condition as usize].value.as_ref()?;
        Some(if literal.holds { value.clone() } else { value.not() })
    }

    /// Up to `most` ways into `paths`, and whether those are all.
    pub fn routes(&self, paths: PathSet, most: usize) -> (Vec<Vec<Literal>>, bool) {
        let (mut routes, mut pending) = (Vec::new(), vec![(paths, Vec::new())]);
        while routes.len() < most
            && let Some((rest, route)) = pending.pop()
        {
            let Decision { condition, otherwise, then } = self.nodes[rest.0 as usize];
            match rest {
                NEVER => {}
                ALWAYS => routes.push(route),
                _ => pending.extend([(otherwise, false), (then, true)].map(|(next, holds)| {
                    (next, [&route[..], &[Literal { condition, holds }]].concat())
                })),
            }
        }
        (routes, pending.iter().all(|(rest, _)| *rest == NEVER))
    }

    pub fn and(&mut self, a: PathSet, b: PathSet) -> PathSet {
        self.choose([a.max(b), a.min(b), NEVER])
    }

    pub fn or(&mut self, a: PathSet, b: PathSet) -> PathSet {
        self.choose([a.max(b), ALWAYS, a.min(b)])
    }

    pub fn without(&mut self, a: PathSet, b: PathSet) -> PathSet {
        self.choose([b, NEVER, a])
    }

    pub fn within(&mut self, a: PathSet, b: PathSet) -> bool {
        self.without(a, b) == NEVER
    }

    /// Whether the sets share a path. Unlike `and`, this builds nothing.
    pub fn meet(&mut self, a: PathSet, b: PathSet) -> bool {
        const QUICK_STEPS: u32 = 64;
        self.search(a, b, &mut { QUICK_STEPS }).unwrap_or_else(|| self.and(a, b) != NEVER)
    }

    fn search(&self, a: PathSet, b: PathSet, steps: &mut u32) -> Option<bool> {
        if a == NEVER || b == NEVER {
            return Some(false);
        }
        if a == ALWAYS || b == ALWAYS || a == b {
            return Some(true);
        }
        *steps = steps.checked_sub(1)?;
        let condition = self.top(a).max(self.top(b));
        let (a, b) = (self.branches(a, condition), self.branches(b, condition));
        Some(self.search(a.0, b.0, steps)? || self.search(a.1, b.1, steps)?)
    }

    fn atom(&mut self, condition: &Sym) -> PathSet {
        if let Some(known) = self.conditions.get(condition) {
            return *known;
        }
        let guard = self.fresh();
        let number = self.top(guard) as usize;
        self.meanings[number].value = Some(condition.clone());
        self.conditions.insert(condition.clone(), guard);
        guard
    }

    fn node(&mut self, node: Decision) -> PathSet {
        if node.then == node.otherwise {
            return node.then;
        }
        *self.unique.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            PathSet(self.nodes.len() as u32 - 1)
        })
    }

    fn choose(&mut self, parts: [PathSet; 3]) -> PathSet {
        match parts {
            [ALWAYS, only, _] | [NEVER, _, only] | [only, ALWAYS, NEVER] => return only,
            [_, a, b] if a == b => return a,
            [a, b, NEVER] | [a, ALWAYS, b] if a == b => return a,
            [a, NEVER, b] if a == b => return NEVER,
            _ if self.exhausted() => return NEVER,
            _ => {}
        }
        let [test, yes, no] = parts;
        if let Some(known) = self.choices.get(&(test, yes, no)) {
            return *known;
        }
        let condition = self.top(test).max(self.top(yes)).max(self.top(no));
        let (test, yes, no) = (
            self.branches(test, condition),
            self.branches(yes, condition),
            self.branches(no, condition),
        );
        let otherwise = self.choose([test.0, yes.0, no.0]);
        let then = self.choose([test.1, yes.1, no.1]);
        let result = self.node(Decision { condition, otherwise, then });
        self.choices.insert(parts.into(), result);
        result
    }

    pub fn top(&self, guard: PathSet) -> u32 {
        self.nodes[guard.0 as usize].condition
    }

    /// What is left of `guard` where `condition` fails, and where it holds.
    pub fn branches(&self, guard: PathSet, condition: u32) -> (PathSet, PathSet) {
        let node = self.nodes[guard.0 as usize];
        if node.condition == condition { (node.otherwise, node.then) } else { (guard, guard) }
    }
}

/// One value for each of some disjoint sets of paths.
#[derive(Clone, Debug)]
pub struct Guarded<T>(Vec<(PathSet, T)>);

impl<T: Clone + PartialEq> Guarded<T> {
    pub fn new(value: T) -> Self {
        Self(vec![(ALWAYS, value)])
    }

    pub fn set(&mut self, guards: &mut PathSets, paths: PathSet, value: T) {
        if matches!(self.0.as_slice(), [(_, only)] if *only == value) {
            return;
        }
        if let Some((newest, older)) = self.0.split_last_mut()
            && newest.0 == paths
            && older.iter().all(|(_, old)| *old != value)
        {
            newest.1 = value;
            return;
        }
        let mut merged = paths;
        self.0.retain_mut(|(guard, old)| {
            if *old == value {
                merged = guards.or(merged, *guard);
                return false;
            }
            *guard = guards.without(*guard, paths);
            *guard != NEVER
        });
        self.0.push((merged, value));
    }

    /// The values that occur on `paths`, oldest first, each with its share of those paths.
    pub fn on(&self, guards: &mut PathSets, paths: PathSet) -> Vec<(PathSet, T)> {
        let share = |(guard, value): &(PathSet, T)| {
            let guard = guards.and(*guard, paths);
            (guard != NEVER).then(|| (guard, value.clone()))
        };
        self.0.iter().filter_map(share).collect()
    }

    /// The value on `paths`, if it is the same on all of them.
    pub fn only(&self, guards: &mut PathSets, paths: PathSet) -> Option<&T> {
        let (newest, older) = self.0.split_last()?;
        if newest.0 == paths || older.is_empty() {
            return Some(&newest.1);
        }
        let mut possible = self.0.iter().filter(|(guard, _)| guards.meet(*guard, paths));
        possible.next().filter(|_| possible.next().is_none()).map(|(_, value)| value)
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.0.iter().map(|(_, value)| value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::BinaryOp;
    use crate::solve::Origin;

    #[test]
    fn a_comparison_and_its_opposite_are_one_condition() {
        let [n, m] = [1, 2].map(|id| Sym::input(id, "n".into(), Origin::Caller));
        let mut guards = PathSets::new();
        let less = guards.of(&Sym::binary(BinaryOp::Lt, &n, &m));
        let not_less = guards.of(&Sym::binary(BinaryOp::Le, &m, &n));
        assert_eq!(guards.and(less, not_less), NEVER);
        assert_eq!(guards.or(less, not_less), ALWAYS);
    }

    #[test]
    fn a_value_set_on_both_branches_hides_the_old_one() {
        let mut guards = PathSets::new();
        let then = guards.fresh();
        let otherwise = guards.without(ALWAYS, then);
        let mut value = Guarded::new(0);
        value.set(&mut guards, then, 1);
        assert_eq!(value.on(&mut guards, otherwise), [(otherwise, 0)]);
        value.set(&mut guards, otherwise, 1);
        assert_eq!(value.on(&mut guards, ALWAYS), [(ALWAYS, 1)]);
    }
}
