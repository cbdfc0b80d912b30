//! Whether some input leads to a set of paths, whatever the values that are not understood are.

use rustc_hash::{FxHashMap, FxHashSet};

use super::guard::{ALWAYS, Literal, NEVER, PathSet};
use super::{Interpreter, Look};
use crate::evidence::{Doubt, Evidence};
use crate::solve::search::{Solution, Solutions, inputs};
use crate::solve::{Op, Origin, Sym, Valuation};

const MOST_ROUTES: usize = 12;
/// Conditions that one run may weigh, over all its routes.
const MOST_WORK: usize = 100_000;
pub const EARLIER_TRIPS: &str = "the loop's earlier trips leave it so";
const CAN_PASS: &str = "the tests before it can all be passed";

/// What has been asked before in this run.
#[derive(Default)]
pub struct Reached {
    verdicts: FxHashMap<(PathSet, PathSet, u64), Evidence>,
    solutions: Solutions,
    work: usize,
}

/// So many of the latest tests are searched for one that fixes a size.
const MOST_PINS: usize = 16;

/// What one way through the conditions needs.
enum Route {
    Open,
    Closed,
    Needs(Doubt),
    /// It is taken only if a library call fails.
    NeedsFailure(Doubt),
}

impl Interpreter<'_> {
    /// The doubts about whether a run takes one of `paths`.
    pub(super) fn reach(&mut self, paths: PathSet) -> Evidence {
        self.reach_since(paths, u64::MAX)
    }

    /// The same, for a state that has held since `time`. A loop's second pass models any later trip,
    /// but a state from the first pass is sure to reach only the second trip.
    pub(super) fn reach_since(&mut self, paths: PathSet, time: u64) -> Evidence {
        if self.look == Look::Quick {
            return if paths == ALWAYS && !self.past.is_unread {
                Evidence::PROVEN
            } else {
                Doubt::Unexamined.into()
            };
        }
        let running = self.guards.without(self.alive, self.ended);
        if let Some(known) = self.reached.verdicts.get(&(paths, running, time)) {
            return known.clone();
        }
        let mut evidence = self.weigh(paths, running, time);
        // A test of a value that was given up may contradict an earlier one.
        if self.guards.is_straining() && time != u64::MAX && evidence != Evidence::PROVEN {
            evidence.add(Doubt::Undecided("a long run has given up values"));
        }
        self.reached.verdicts.insert((paths, running, time), evidence.clone());
        evidence
    }

    /// `value` with the constants that the tests on every way here give to its inputs.
    pub(super) fn pinned(&mut self, value: &Sym) -> Sym {
        let mut value = value.clone();
        for (paths, test) in self.tested.iter().rev().take(MOST_PINS) {
            let (Some((Op::IsZero, [zero])), [input]) = (test.as_apply(), &test.inputs()[..])
            else {
                continue;
            };
            let solved =
                zero.linear_in(input.id).and_then(|(slope, rest)| (-&rest).divide_exactly(&slope));
            if let Some(constant) = solved.filter(|_| self.guards.within(self.path, *paths)) {
                value = value.with_input(input.id, &constant);
            }
        }
        value
    }

    fn weigh(&mut self, paths: PathSet, running: PathSet, time: u64) -> Evidence {
        let (routes, are_all) = self.guards.routes(paths, MOST_ROUTES);
        let (mut needed, mut failure) = (None, None);
        for route in &routes {
            self.reached.work += route.len();
            if self.reached.work > MOST_WORK {
                return needed.unwrap_or(Doubt::assuming(CAN_PASS)).into();
            }
            let outcome = match self.follow(route, paths, running, time) {
                Route::Closed
                    if time != u64::MAX
                        && !matches!(
                            self.follow(route, paths, running, u64::MAX),
                            Route::Closed
                        ) =>
                {
                    Route::Needs(Doubt::assuming(EARLIER_TRIPS))
                }
                outcome => outcome,
            };
            match outcome {
                Route::Open => return Evidence::PROVEN,
                Route::Closed => {}
                Route::Needs(doubt) => _ = needed.get_or_insert(doubt),
                Route::NeedsFailure(doubt) => failure = Some(doubt),
            }
        }
        let otherwise = || {
            if are_all {
                Doubt::Undecided("no input leads there")
            } else {
                Doubt::assuming(CAN_PASS)
            }
        };
        // A way on which no call fails says more.
        needed.or(failure).unwrap_or_else(otherwise).into()
    }

    fn follow(&self, route: &[Literal], paths: PathSet, running: PathSet, time: u64) -> Route {
        let facts = |wanted: &dyn Fn(&Sym) -> bool| {
            let own = route.iter().filter_map(|literal| self.guards.fact(*literal));
            self.with_bounds(own.filter(wanted).collect(), time, wanted)
        };
        let chosen = facts(&|fact| self.is_chosen(fact));
        let witness = match self.reached.solutions.solve(&chosen) {
            Solution::Never => return Route::Closed,
            Solution::Found(values) => Some(values),
            Solution::TooHard => None,
        };
        let mut open = None;
        let mut decide = |condition: u32| {
            let fact = self
                .guards
                .fact(Literal { condition, holds: true })
                .filter(|it| self.is_chosen(it))?;
            let values = witness.as_ref()?;
            let own = inputs(std::slice::from_ref(&fact))
                .into_iter()
                .map(|it| (it.id, values.get(&it.id).copied().unwrap_or(0)));
            fact.evaluate(&own.collect()).map(|value| value != 0)
        };
        if witness.is_some()
            && self.is_sure(paths, running, &mut decide, &mut open, &mut FxHashMap::default())
                == Some(true)
        {
            return witness.and_then(|values| self.oddity(&chosen, &values)).unwrap_or(Route::Open);
        }
        if self.reached.solutions.solve(&facts(&|_| true)) == Solution::Never {
            return Route::Closed;
        }
        Route::Needs(
            match open.or(route.first().map(|it| it.condition)).and_then(|it| self.guards.test(it))
            {
                Some((text, at)) => {
                    Doubt::Assumption(format!("the test of `{text}` can lead here"), Some(*at))
                }
                None => Doubt::assuming(CAN_PASS),
            },
        )
    }

    /// What a witness needs that no ordinary run has: a call that fails, or a negative input.
    fn oddity(&self, facts: &[Sym], values: &Valuation) -> Option<Route> {
        inputs(facts).into_iter().find_map(|input| {
            match (*values.get(&input.id)?, self.runtime.statuses.get(&input.id)) {
                (0, _) => None,
                (_, Some((routine, at))) => Some(Route::NeedsFailure(Doubt::Assumption(
                    format!("`{routine}` fails"),
                    Some(*at),
                ))),
                (value, None) => (value < 0 && input.origin != Origin::Index).then(|| {
                    Route::Needs(Doubt::assuming(format!("`{}` can be negative", input.name)))
                }),
            }
        })
    }

    /// Whether every run that goes on lies in `paths`; `None` if none goes on. `open` gets a condition
    /// that is not decided, and that lets some run pass by.
    fn is_sure(
        &self,
        paths: PathSet,
        running: PathSet,
        decide: &mut dyn FnMut(u32) -> Option<bool>,
        open: &mut Option<u32>,
        known: &mut FxHashMap<(PathSet, PathSet), Option<bool>>,
    ) -> Option<bool> {
        if running == NEVER || (running == ALWAYS && [NEVER, ALWAYS].contains(&paths)) {
            return (running == ALWAYS).then_some(paths == ALWAYS);
        }
        if let Some(answer) = known.get(&(paths, running)) {
            return *answer;
        }
        let condition = self.guards.top(paths).max(self.guards.top(running));
        let (inner, going) =
            (self.guards.branches(paths, condition), self.guards.branches(running, condition));
        let answer = match decide(condition) {
            Some(true) => self.is_sure(inner.1, going.1, decide, open, known),
            Some(false) => self.is_sure(inner.0, going.0, decide, open, known),
            None => {
                let sides = [(inner.0, going.0), (inner.1, going.1)]
                    .map(|(paths, running)| self.is_sure(paths, running, decide, open, known));
                if sides.contains(&Some(true)) && sides.contains(&Some(false)) {
                    *open = Some(condition);
                }
                sides.into_iter().flatten().reduce(|a, b| a && b)
            }
        };
        known.insert((paths, running), answer);
        answer
    }

    /// Whether the user or the caller decides the value, or it is an index that takes each of its values.
    fn is_chosen(&self, value: &Sym) -> bool {
        !value.mentions(&|input| match input.origin {
            Origin::User | Origin::Caller => false,
            Origin::Computed => true,
            Origin::Index => !self.indices.get(&input.id).is_some_and(|range| {
                self.is_chosen(&range.lowest)
                    && range.highest.as_ref().is_some_and(|it| self.is_chosen(it))
            }),
        })
    }

    /// Adds the ranges of the indices in `facts`, and the trips that loops over their inputs were taken to make.
    fn with_bounds(
        &self,
        mut facts: Vec<Sym>,
        time: u64,
        wanted: &dyn Fn(&Sym) -> bool,
    ) -> Vec<Sym> {
        let (mut pending, mut met) = (inputs(&facts), FxHashSet::default());
        while let Some(input) = pending.pop() {
            if !met.insert(input.id) {
                continue;
            }
            let own = Sym::input(input.id, input.name.clone(), input.origin);
            let mut more: Vec<_> = self
                .loops
                .trips
                .iter()
                .filter(|fact| fact.mentions(&|other| *other == input))
                .cloned()
                .collect();
            if let Some(range) = self.indices.get(&input.id) {
                more.push(own.at_least(&range.lowest));
                more.extend(range.highest.iter().map(|highest| highest.at_least(&own)));
                more.extend(
                    (input.id > time && !range.sweeps).then(|| range.lowest.at_least(&own)),
                );
            }
            more.retain(wanted);
            pending.extend(inputs(&more));
            facts.extend(more);
        }
        facts
    }
}
