//! What a region does to its variables by name: which copy, which part, and in which loops.

use std::ops::Range;

use crate::ir::{Iterations, Levels, Name, ReductionOp, SharedScalars, Sharing, SymbolRef};
use crate::solve::Sym;
use crate::source::Span;

/// One copy of a symbol. Each `private` clause and declaration makes another.
#[derive(Clone, Debug)]
pub struct Variable {
    pub symbol: SymbolRef,
    pub home: Home,
    /// Each iteration of this many enclosing loops has its own.
    pub depth: usize,
    /// The innermost parallel nest among those loops.
    pub owner: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// It exists before the region starts.
    Outside,
    /// `private`, `firstprivate` or `reduction`, on the construct or else on a loop.
    Clause {
        kind: Sharing,
        span: Span,
        on_construct: bool,
    },
    Declared,
    LoopIndex,
}

/// The loops that one `loop` directive binds.
#[derive(Clone, Debug)]
pub struct Nest {
    pub directive: Span,
    /// Their trip counters.
    pub indices: Vec<u64>,
    /// How many loops enclose it.
    pub depth: usize,
    pub parent: Option<usize>,
    /// It is written as a directive, and so can be given clauses.
    pub has_directive: bool,
    pub levels: Levels,
    pub shared: SharedScalars,
    pub iterations: Iterations,
    /// The program promises that its iterations may run at once.
    pub independent: bool,
    /// It is left to the compiler whether they do.
    pub automatic: bool,
    pub in_callee: bool,
    /// Its `private` clause names a real scalar.
    pub lists_scalars: bool,
    /// A clause could not be read, or the loop is not a counted one.
    pub unclear: bool,
    pub uses: Range<usize>,
}

/// One step on the way from a variable to an element.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Selector {
    Field(Name),
    /// `None` stands for every element of that dimension.
    At(Vec<Option<Sym>>),
    /// Through a C pointer.
    Follow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UseMode {
    Read,
    Write,
    /// `x = x op e`.
    Update(ReductionOp),
    /// Given to code that was not followed.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Use {
    pub variable: usize,
    pub steps: Vec<Selector>,
    pub mode: UseMode,
    /// What is written, or what an update brings in.
    pub value: Option<Sym>,
    pub atomic: bool,
    pub order: TeamOrder,
    /// The enclosing loops, outermost first, and then one for each range of a section.
    pub loops: Vec<u64>,
    /// Conditions that are non-zero here, other than the ranges of those loops.
    pub guards: Vec<Sym>,
    pub span: Span,
    pub statement: Span,
    /// The region's own call that leads here.
    pub call: Option<Via>,
    /// The variable itself is the argument of that call.
    pub by_reference: bool,
}

/// What orders a use among the threads of its team.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TeamOrder {
    /// How many barriers come before it in the source.
    pub phase: u32,
    pub locks: Vec<Name>,
}

/// A call in a region's own text.
#[derive(Clone, Debug)]
pub struct Via {
    pub callee: Name,
    pub span: Span,
    /// The callee comes from an include file, which is how a routine is offered for inlining.
    pub included: bool,
}

impl Use {
    pub fn writes(&self) -> bool {
        matches!(self.mode, UseMode::Write | UseMode::Update(_))
    }

    pub fn shares_lock(&self, other: &Use) -> bool {
        self.order.locks.iter().any(|it| other.order.locks.contains(it))
    }

    pub fn is_in(&self, nest: &Nest) -> bool {
        nest.indices.first().is_some_and(|id| self.loops.contains(id))
    }

    pub fn fields(&self) -> impl Iterator<Item = &Name> {
        self.steps
            .iter()
            .filter_map(|it| if let Selector::Field(name) = it { Some(name) } else { None })
    }

    pub fn subscripts(&self) -> impl Iterator<Item = &Sym> {
        let lists = self
            .steps
            .iter()
            .filter_map(|it| if let Selector::At(at) = it { Some(at) } else { None });
        lists.flatten().flatten()
    }

    /// The pairs of subscripts that must be equal for both to touch one element; `None` if they
    /// are in different parts of the variable.
    pub fn meeting<'a>(&'a self, other: &'a Use) -> Option<Vec<(&'a Sym, &'a Sym)>> {
        let mut pairs = Vec::new();
        for steps in self.steps.iter().zip(&other.steps) {
            match steps {
                (Selector::At(left), Selector::At(right)) => {
                    pairs.extend(
                        left.iter().zip(right).filter_map(|(a, b)| a.as_ref().zip(b.as_ref())),
                    );
                }
                (left, right) if left == right => {}
                _ => return None,
            }
        }
        let common = self.steps.len().min(other.steps.len());
        let mut rest = self.steps.iter().skip(common).chain(other.steps.iter().skip(common));
        (self.variable == other.variable && !rest.any(|step| *step == Selector::Follow))
            .then_some(pairs)
    }

    /// Whether both could touch one element within one iteration.
    pub fn may_overlap(&self, other: &Use) -> bool {
        let apart = |(a, b): &(&Sym, &Sym)| (*a - *b).as_constant().is_some_and(|gap| gap != 0);
        self.meeting(other).is_some_and(|pairs| !pairs.iter().any(apart))
    }
}

impl super::trace::Trace {
    pub fn ancestors(&self, nest: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.nests[nest].parent, |at| self.nests[*at].parent)
    }

    /// The team whose threads share out this loop.
    pub fn team_of(&self, nest: usize) -> Option<usize> {
        let Nest { levels, iterations, .. } = self.nests[nest];
        let is_shared_out = iterations != Iterations::Threads && (levels.worker || !levels.any());
        self.ancestors(nest)
            .find(|at| is_shared_out && self.nests[*at].iterations == Iterations::Threads)
    }

    /// Nests are numbered in the order of the source, so those inside one follow it.
    pub fn descendants(&self, nest: usize) -> impl Iterator<Item = usize> {
        let depth = self.nests[nest].depth;
        (nest + 1..self.nests.len()).take_while(move |at| {
            self.nests[*at].depth > depth && self.ancestors(*at).any(|up| up == nest)
        })
    }

    pub fn uses_in(&self, nest: usize) -> &[Use] {
        &self.uses[self.nests[nest].uses.clone()]
    }
}
