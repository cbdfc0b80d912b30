//! Evaluates device code once, for an arbitrary thread, into a [`Trace`].

mod bind;
mod calls;
mod carry;
mod expressions;
mod library;
mod loops;
mod memory;
mod parallel;
mod paths;
mod places;
mod statements;
mod team;
mod updates;
mod value;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::parallel::Nesting;
use self::value::{DeviceValue, Lvalue, VariableKey, key_of};
use super::inputs::Taint;
use super::trace::{
    AXES, GridPosition, Guard, GuardKind, Trace, TraceStep, TracedCode, block_id, index_input,
    thread_id,
};
use super::uses::{TeamOrder, Via};
use crate::analysis::site::Site;
use crate::ir::{Expr, Label, Language, Name, Procedure, ReductionOp, Region};
use crate::resolve::Program;
use crate::solve::{Op, Origin, Sym};
use crate::source::Span;

/// How many statements one trace may evaluate, callees and the passes over loops included.
const MOST_IN_KERNEL: usize = 12_000;
const MOST_IN_REGION: usize = 120_000;
const DEEPEST_CALL: usize = 8;
const DEEPEST_NESTING: usize = 80;

/// A change to try out: the expression at this place is read as another.
pub type Edit<'a> = Option<(Span, &'a Expr)>;

/// `procedure` is the kernel, or holds the region. With no `site`, nothing is known of the host.
pub fn trace(
    program: &Program,
    procedure: &Arc<Procedure>,
    code: TracedCode,
    site: Option<&Arc<Site>>,
    edit: Edit,
) -> Trace {
    let mut machine = Evaluator::new(program, procedure, code.clone(), site, edit);
    match code {
        TracedCode::Kernel => machine.run_kernel(procedure),
        TracedCode::Region(region) => machine.run_region(&region),
        TracedCode::Routine => machine.run(&procedure.body),
    }
    machine.finish()
}

type Variables = BTreeMap<VariableKey, DeviceValue>;

/// Control that has left the straight path, and waits for its target.
struct PendingJump {
    target: JumpTarget,
    guards: Vec<Rc<Guard>>,
    variables: Variables,
    result: Option<DeviceValue>,
}

/// Labels and returns come with the depth of their call.
#[derive(Clone, Copy, PartialEq, Eq)]
enum JumpTarget {
    Leave(usize, Label),
    Next(usize, Label),
    Return(usize),
    Mark(usize, Label),
    /// Out of a statement that is not understood. It never lands.
    Away,
}

/// A call that is being followed.
struct InlinedCall {
    procedure: Arc<Procedure>,
    call: Span,
    via: Via,
    /// It sees the variables of a procedure around it.
    is_nested: bool,
}

struct Evaluator<'a> {
    program: &'a Program<'a>,
    edit: Edit<'a>,
    trace: Trace,
    variables: Variables,
    /// The values of variables from outside, until they are assigned.
    outside: Variables,
    /// Where the variables live that are not the thread's own.
    homes: FxHashMap<VariableKey, Lvalue>,
    /// The number of the object that a lazy value points to.
    objects: FxHashMap<u64, usize>,
    /// What the pointer to each of those objects depends on.
    pointers: FxHashMap<usize, Taint>,
    /// How often each object was written, by the member where one was named.
    writes: FxHashMap<usize, BTreeMap<Option<Name>, u32>>,
    /// The private copies that names stand for.
    aliases: FxHashMap<VariableKey, VariableKey>,
    /// The place of each of a region's variables in the trace.
    copies: FxHashMap<VariableKey, usize>,
    /// The indices of the enclosing loops that have their own.
    counting: Vec<VariableKey>,
    nesting_at: Nesting,
    order: TeamOrder,
    /// The assignment that its `if` makes a maximum or a minimum.
    extremum: Option<(Span, ReductionOp)>,
    /// The variables that a dry pass has read from `outside`.
    peeked: Vec<VariableKey>,
    /// The vote that each ballot's result stands for.
    ballots: Vec<(Sym, Sym)>,
    /// The axes of `threadIdx` that are read at each place, as bits.
    axes_read: FxHashMap<Span, u8>,
    /// Where the next automatic shared array of a Fortran kernel starts.
    shared_used: Sym,
    guards: Vec<Rc<Guard>>,
    jumps: Vec<PendingJump>,
    /// Control can reach the statement at hand.
    alive: bool,
    /// Only the effect on variables is wanted, and no event is recorded.
    dry: bool,
    /// The trip counters of the enclosing loops.
    trips: Vec<u64>,
    /// Outermost first.
    frames: Vec<InlinedCall>,
    steps: Vec<TraceStep>,
    language: Language,
    statement: Span,
    nesting: usize,
    /// The key of the value that was last loaded from shared memory, and where from.
    last_load: Option<(u64, usize, Sym)>,
    fuel: usize,
    counter: u64,
}

fn fuel_for(code: &TracedCode) -> usize {
    if matches!(code, TracedCode::Kernel) { MOST_IN_KERNEL } else { MOST_IN_REGION }
}

impl<'a> Evaluator<'a> {
    fn new(
        program: &'a Program<'a>,
        procedure: &Arc<Procedure>,
        code: TracedCode,
        site: Option<&Arc<Site>>,
        edit: Edit<'a>,
    ) -> Self {
        let fuel = fuel_for(&code);
        let trace = Trace::new(code, procedure.clone(), site.cloned());
        Self {
            program,
            edit,
            trace,
            variables: Variables::new(),
            outside: Variables::new(),
            homes: FxHashMap::default(),
            objects: FxHashMap::default(),
            writes: FxHashMap::default(),
            ballots: Vec::new(),
            axes_read: FxHashMap::default(),
            shared_used: 0.into(),
            guards: Vec::new(),
            jumps: Vec::new(),
            alive: true,
            dry: false,
            trips: Vec::new(),
            frames: Vec::new(),
            pointers: FxHashMap::default(),
            aliases: FxHashMap::default(),
            copies: FxHashMap::default(),
            counting: Vec::new(),
            nesting_at: Nesting::default(),
            order: TeamOrder::default(),
            extremum: None,
            peeked: Vec::new(),
            steps: Vec::new(),
            language: procedure.language,
            statement: procedure.span,
            nesting: 0,
            last_load: None,
            fuel,
            counter: 0,
        }
    }

    fn run_region(&mut self, region: &Region) {
        // Where the condition fails, the host runs the region in order.
        if let Some(test) = &region.offload.data.condition {
            let holds = self.silently(|machine| machine.condition(test));
            self.assume(&holds, test.span, GuardKind::Branch);
        }
        self.privatise(&region.offload.privates, true);
        self.run(&region.body);
    }

    fn run_kernel(&mut self, kernel: &Procedure) {
        let unseen = |what: &str| {
            ["x", "y", "z"].map(|axis| {
                Sym::input(key_of((what, axis)), format!("{what}.{axis}").into(), Origin::Caller)
            })
        };
        (self.trace.grid, self.trace.block) = match self.trace.launch() {
            Some(launch) => (launch.grid.clone(), launch.block.clone()),
            None => (unseen("gridDim"), unseen("blockDim")),
        };
        self.bind_kernel(kernel);
        self.run(&kernel.body);
        for (axis, slope) in self.trace.block.clone().into_iter().enumerate() {
            let value = &(&index_input(block_id(axis)) * &slope) + &index_input(thread_id(axis));
            self.trace.positions.push(GridPosition::unnamed(value, kernel.name_span, axis, slope));
        }
    }

    fn finish(mut self) -> Trace {
        // A rank within the block reads all three axes at one place, and suits any shape.
        for bits in self.axes_read.into_values().map(|bits| if bits == 0b111 { 1 } else { bits }) {
            AXES.iter().for_each(|&axis| self.trace.thread_axes[axis] |= bits >> axis & 1 == 1);
        }
        self.trace.steps = self.steps;
        self.trace.statements = fuel_for(&self.trace.code).saturating_sub(self.fuel);
        self.trace
    }

    fn depth(&self) -> usize {
        self.frames.len()
    }

    /// Where the kernel itself shows something that happens at `span`.
    fn outermost(&self, span: Span) -> Span {
        self.frames.first().map_or(span, |frame| frame.call)
    }

    /// Runs `work` for its effect on variables, and records no event.
    fn silently<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let was_dry = std::mem::replace(&mut self.dry, true);
        let result = work(self);
        self.dry = was_dry;
        result
    }

    /// Goes on under `condition`, one guard for each of its conjuncts.
    fn assume(&mut self, condition: &Sym, span: Span, kind: GuardKind) {
        if let Some(value) = condition.as_constant() {
            self.alive &= value != 0;
        } else if let Some((Op::And, parts)) = condition.as_apply() {
            parts.iter().for_each(|part| self.assume(part, span, kind));
        } else if !self.guards.iter().any(|guard| guard.condition == *condition) {
            let condition = self.bounded(condition.clone());
            self.guards.push(Rc::new(Guard { condition, span, kind }));
        }
    }
}

/// The conjunction of the guards after the first `skip`.
fn all_of(guards: &[Rc<Guard>], skip: usize) -> Sym {
    let conditions = guards.iter().skip(skip).map(|guard| guard.condition.clone());
    conditions.reduce(|a, b| Sym::apply(Op::And, vec![a, b])).unwrap_or_else(|| 1.into())
}
