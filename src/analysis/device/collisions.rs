//! Finds a statement through which several threads write one element.

use std::rc::Rc;

use super::example::{Example, ExampleQuery, Miss};
use super::inputs::Taint;
use super::trace::{
    AXES, Access, Action, BarrierScope, ObjectKind, Trace, TraceStep, block_id, index_input,
    is_block, is_grid_index, thread_id, uses,
};
use crate::solve::{Atom, Op, Sym};
use crate::source::Span;

pub struct Collision {
    /// The new value is computed from the old, or stored after a test of it.
    pub updates: bool,
    /// Data choose the element.
    pub scattered: bool,
    /// The update is atomic, but the counter's value is read in this other place.
    pub read_apart: Option<Span>,
    /// The two threads are neighbours along this index; the example names the later one.
    pub index: u64,
    pub example: Example,
}

/// `Err(Miss::Never)` when no two neighbours write one element.
pub fn collision(trace: &Trace, at: usize) -> Result<Collision, Miss> {
    let access = &trace.accesses[at];
    let read_apart = read_apart(trace, at);
    let value = match &access.action {
        Action::Write(value, _) => value,
        _ if read_apart.is_some() => &Taint::default(),
        _ => return Err(Miss::Never),
    };
    let object = trace.object(access);
    if object.kind != ObjectKind::Global && !object.kind.is_shared() {
        return Err(Miss::Never);
    }
    // A name with no declaration may be a local of another build.
    if matches!(object.symbol.ty, crate::ir::Type::Unknown) && access.offset.as_constant().is_some()
    {
        return Err(Miss::Data);
    }
    let read_before = read_apart.is_some()
        || trace.accesses[..at].iter().rev().take(64).any(|earlier| {
            earlier.object == access.object
                && earlier.offset == access.offset
                && matches!(earlier.action, Action::Read)
        });
    let in_statement =
        trace.accesses[..at].iter().rev().take_while(|a| a.statement == access.statement);
    let accumulates = read_apart.is_some()
        || read_before
            && (value.objects & Taint::object_bit(access.object) != 0
                || in_statement.into_iter().any(|read| read.object == access.object));
    let scattered = trace.has_data(&access.offset);
    if scattered && read_apart.is_none() && !(accumulates && repeats_elements(trace, access)) {
        return Err(Miss::Data);
    }
    let blocks = AXES.map(block_id).into_iter().filter(|_| !object.kind.is_shared());
    let mut miss = Miss::Never;
    for index in AXES.map(thread_id).into_iter().chain(blocks) {
        let pair = Pair { trace, access, value, index, accumulates, read_before };
        match pair.example() {
            Ok(_) if may_be_locked(trace, at) => {
                return Err(Miss::Data);
            }
            Ok(mut example) => {
                example.evidence.assume_if(scattered, "two threads find the same element");
                example.evidence.assume_if(!accumulates, "it matters which thread's value is kept");
                return Ok(Collision {
                    updates: read_before,
                    scattered,
                    read_apart,
                    index,
                    example,
                });
            }
            Err(Miss::Never) => {}
            Err(other) => miss = other,
        }
    }
    Err(miss)
}

/// Finds a counter that is read apart from its atomic step, with no barrier between.
///
/// ```text
/// out[*count] = x;        // two threads may read the same value
/// atomicAdd(count, 1);
/// ```
fn read_apart(trace: &Trace, at: usize) -> Option<Span> {
    let step = Some(&trace.accesses[at]).filter(|it| matches!(it.action, Action::Atomic))?;
    let is_same_branch =
        |it: &Access| it.guards.iter().map(Rc::as_ptr).eq(step.guards.iter().map(Rc::as_ptr));
    let is_read = |it: &&Access| {
        it.is_read() && it.object == step.object && it.offset == step.offset && is_same_branch(it)
    };
    let read = trace.accesses.iter().find(is_read)?;
    let around = read.span.to(step.span);
    let is_steered = |it: &Access| {
        let is_loaded = |id| {
            trace.unknowns.get(&id).is_some_and(|it| {
                !it.unmodelled && it.objects & Taint::object_bit(step.object) != 0
            })
        };
        it.is_store() && uses(&it.offset, is_loaded)
    };
    let is_parted = trace
        .barriers
        .iter()
        .any(|it| around.contains(it.span) || step.span.to(read.span).contains(it.span));
    (!is_parted && trace.accesses.iter().any(is_steered)).then_some(read.span)
}

/// Whether no two threads at all can write one element. With one axis of threads and one of blocks,
/// that follows from what is known of neighbours if a block moves the address by all its threads.
pub fn is_injective(trace: &Trace, access: &Access) -> bool {
    let slope = |id| {
        access
            .offset
            .linear_in(id)
            .map(|(slope, _)| slope)
            .filter(|it| !uses(it, |id| trace.is_index(id)))
    };
    let Some((by_thread, by_block)) = slope(thread_id(0)).zip(slope(block_id(0))) else {
        return false;
    };
    let is_single = |count: &Sym| count.as_constant() == Some(1);
    let is_line = trace.block[1..].iter().chain(&trace.grid[1..]).all(is_single);
    let is_one_block = is_single(&trace.grid[0]) || trace.object(access).kind.is_shared();
    is_line
        && !trace.has_data(&access.offset)
        && !uses(&access.offset, |id| trace.loops.contains_key(&id))
        && (is_one_block || by_block == &by_thread * &trace.block[0])
}

/// Two threads that differ by one in one index.
struct Pair<'a> {
    trace: &'a Trace,
    access: &'a Access,
    value: &'a Taint,
    index: u64,
    accumulates: bool,
    read_before: bool,
}

impl Pair<'_> {
    fn earlier(&self, value: &Sym) -> Sym {
        value.substitute(&|input| (input.id == self.index).then(|| &index_input(self.index) + -1))
    }

    fn varies(&self, taint: &Taint) -> bool {
        taint.sources.iter().any(|source| uses(source, |id| id == self.index))
    }

    fn example(&self) -> Result<Example, Miss> {
        let Pair { trace, access, index, .. } = *self;

        let count = AXES.into_iter().find_map(|axis| match index {
            _ if index == thread_id(axis) => Some(&trace.block[axis]),
            _ => (index == block_id(axis)).then_some(&trace.grid[axis]),
        });
        let count = count.and_then(Sym::as_constant);
        // An unseen launch is taken to have several threads only along the axes that the code reads.
        let is_read = || trace.accesses.iter().any(|other| uses(&other.offset, |id| id == index));
        if count == Some(1) || count.is_none() && !is_read() {
            return Err(Miss::Never);
        }
        let same = (&access.offset - &self.earlier(&access.offset)).not();
        if same.as_constant() == Some(0) {
            return Err(Miss::Never);
        }
        let mut conditions = vec![index_input(index).at_least(&1.into()), same];
        if !self.accumulates {
            // Threads that store the same value do no harm.
            let differs = self
                .value
                .sources
                .iter()
                .map(|source| (source - &self.earlier(source)).not().not());
            let differs = differs.reduce(|a, b| Sym::apply(Op::Or, vec![a, b])).unwrap_or_default();
            if differs.as_constant() == Some(0) {
                return Err(Miss::Never);
            }
            if self.value.unmodelled {
                return Err(Miss::Data);
            }
            conditions.push(differs);
        }
        let mut is_conditional = false;
        let mut guards = Vec::new();
        for guard in &access.guards {
            let taint = trace.taint(&guard.condition);
            if !trace.has_data(&guard.condition) {
                guards.extend([guard.condition.clone(), self.earlier(&guard.condition)]);
            } else if self.read_before
                && !taint.computed
                && self.varies(&taint)
                && !singles_out(&guard.condition)
            {
                is_conditional = true;
            } else {
                return Err(Miss::Data);
            }
        }
        // A switch may choose between a kernel's forms for one block and for several.
        let is_switch = |guard: &Sym| !guard.mentions(&|input| !trace.is_size(input));
        let is_switched = is_block(index) && guards.iter().any(is_switch);
        // A test on the place within the block may be written for one shape of block.
        let picks_threads = |guard: &Sym| uses(guard, |id| id == index) && !uses(guard, is_block);
        let is_shaped = guards.iter().any(picks_threads) && trace.thread_axes[1..].contains(&true);
        // Blocks that tile an array may do so for one shape of grid.
        let is_tiled = is_block(index) && (uses(&access.offset, is_block) || !self.accumulates);
        if count.is_none() && (is_switched || is_shaped || is_tiled) {
            return Err(Miss::NotForTheseSizes);
        }
        guards.push(conditions.remove(0));
        let fault = conditions.into_iter().fold(1.into(), |a, b| Sym::apply(Op::And, vec![a, b]));
        let wide = AXES.map(|axis| index == block_id(axis));
        let mut example =
            ExampleQuery { guards, wide, early: true, ..ExampleQuery::new(trace, &[], fault) }
                .example()?;
        example
            .evidence
            .assume_if(is_conditional, "the data let two threads pass the tests on the way");
        Ok(example)
    }
}

/// A test that compares data with the thread's own index may pick a single thread.
fn singles_out(condition: &Sym) -> bool {
    uses(condition, is_grid_index)
}

/// Whether an index that comes from data is bound to repeat, unlike a permutation.
fn repeats_elements(trace: &Trace, access: &Access) -> bool {
    let taint = trace.taint(&access.offset);
    let folds = access.offset.atoms().any(|atom| {
        matches!(atom, Atom::Apply(apply) if matches!(apply.op, Op::Rem | Op::Div | Op::Shr | Op::BitAnd | Op::Min | Op::Max))
    });
    // An atomic update through the same entries shows that they are known to repeat.
    let entries = |it: &Access| {
        it.offset
            .inputs()
            .into_iter()
            .filter(|it| trace.is_data(it.id))
            .map(|it| it.id)
            .collect::<Vec<_>>()
    };
    let is_sibling =
        |it: &Access| matches!(it.action, Action::Atomic) && entries(it) == entries(access);
    let threads =
        trace.grid.iter().chain(&trace.block).fold(access.bytes.clone(), |all, count| &all * count);
    let bytes = trace.object(access).end.as_ref().and_then(Sym::as_constant);
    let crowded =
        bytes.zip(threads.as_constant()).is_some_and(|(bytes, needed)| bytes < needed / 2);
    let is_private = uses(&access.offset, is_grid_index);
    !taint.computed
        && !is_private
        && (folds || crowded || taint.rounded || trace.accesses.iter().any(is_sibling))
}

/// Whether something that may take a lock comes before the access.
fn may_be_locked(trace: &Trace, access: usize) -> bool {
    let mut answer = None;
    TraceStep::walk(&trace.steps, &mut |step| match step {
        TraceStep::Access(at) if *at == access => answer = answer.or(Some(false)),
        TraceStep::Barrier(at)
            if matches!(trace.barriers[*at].scope, BarrierScope::Possible | BarrierScope::Lock) =>
        {
            answer = answer.or(Some(true));
        }
        _ => {}
    });
    answer == Some(true)
}
