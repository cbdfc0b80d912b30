//! Chooses values for the sizes that the source leaves open.
//!
//! Unseen code may tie sizes to each other, so no single choice is evidence. A fault counts when
//! it shows under every one of several very different choices.

use std::rc::Rc;

use super::trace::{AXES, Guard, Trace, WARP, block_id, index_input, thread_id, uses};
use crate::solve::interval::{Interval, Ranges};
use crate::solve::{Atom, Input, Op, Sym, Valuation};

const USUAL_EXPONENT: i64 = 10;
const LARGE: i64 = 100_003;
/// More elements than a grid of a fixed size has threads.
const HUGE: i64 = 67_108_879;

/// Blocks to try, by the number of axes that the kernel reads.
const SHAPES: [&[[i64; 3]]; 3] = [
    &[[256, 1, 1], [128, 1, 1], [64, 1, 1], [512, 1, 1], [32, 1, 1], [2, 1, 1]],
    &[[16, 16, 1], [32, 8, 1], [8, 8, 1], [32, 4, 1], [4, 4, 1], [2, 2, 1]],
    &[[8, 8, 4], [16, 4, 4], [4, 4, 4], [2, 2, 2]],
];

/// The open sizes of some formulas, and the conditions that hold among them.
pub struct Sizes<'a> {
    trace: &'a Trace,
    /// Those that shape the block.
    shaping: Vec<Input>,
    /// Those that are a whole axis of the grid, with the number of blocks to assume.
    grids: Vec<(u64, i64)>,
    pub free: Vec<Input>,
    /// The largest likely value of those that cannot be large.
    caps: Vec<(u64, i64)>,
    /// Those of all the sizes that do not come in through the conditions alone.
    pub direct: Vec<Input>,
    pub conditions: Vec<&'a Sym>,
    /// Conditions that are met too, where the others allow it.
    wishes: Vec<Sym>,
}

impl<'a> Sizes<'a> {
    /// `conditions` that share no input with the formulas or the geometry are left out. `wide`
    /// says on which axes a grid of unknown size may be taken as large.
    pub fn new<'f>(
        trace: &'a Trace,
        formulas: impl IntoIterator<Item = &'f Sym>,
        conditions: impl IntoIterator<Item = &'a Sym>,
        wide: [bool; 3],
    ) -> Self {
        let mut all: Vec<Input> = Vec::new();
        let mut caps = Vec::new();
        for formula in formulas {
            add_inputs(&mut all, formula);
            formula.has_atom(&mut |atom| {
                caps.extend(exponents(atom).map(|id| (id, USUAL_EXPONENT)));
                false
            });
        }
        let own = all.clone();
        trace.grid.iter().chain(&trace.block).for_each(|count| add_inputs(&mut all, count));
        let mut direct = all.clone();
        let mut waiting: Vec<_> = conditions.into_iter().chain(trace.facts()).collect();
        let mut conditions = Vec::new();
        while let Some(at) =
            waiting.iter().position(|c| uses(c, |id| all.iter().any(|i| i.id == id)))
        {
            let condition = waiting.remove(at);
            add_inputs(&mut all, condition);
            conditions.push(condition);
        }
        all.retain(|input| trace.is_size(input));
        let shapes_block = |input: &Input| {
            trace.block.iter().any(|count| !is_capped(count) && uses(count, |id| id == input.id))
        };
        let (shaping, mut free): (Vec<_>, Vec<_>) = all.into_iter().partition(shapes_block);
        let mut grids = Vec::new();
        for axis in AXES {
            let Some(Atom::Input(input)) = trace.grid[axis].as_atom() else { continue };
            if !own.contains(input) || trace.site.is_none() {
                let unused = !own.iter().any(|input| input.id == block_id(axis));
                grids.push((input.id, if wide[axis] && !unused { 65_535 } else { 1 }));
                free.retain(|other| other != input);
            }
        }
        direct.retain(|input| free.contains(input) || shaping.contains(input));
        Self { trace, shaping, grids, free, caps, direct, conditions, wishes: Vec::new() }
    }

    /// Keeps the shared arrays small enough for a block to be run.
    pub fn with_small_tiles(mut self) -> Self {
        self.caps.extend(tile_sizes(self.trace));
        self
    }

    /// Prefers sizes at which these loops make a trip.
    pub fn entering<'g>(mut self, guards: impl Iterator<Item = &'g Rc<Guard>>) -> Self {
        for guard in guards.filter(|guard| guard.kind.is_loop()) {
            let wish = self.trace.at_first(&guard.condition);
            if wish.as_constant().is_none() && !self.wishes.contains(&wish) {
                self.wishes.push(wish);
            }
        }
        self
    }

    pub fn shapes_block(&self) -> bool {
        !self.shaping.is_empty()
    }

    pub fn shapes_with(&self, input: &Input) -> bool {
        self.shaping.contains(input)
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.free.iter().chain(&self.shaping)
    }

    pub fn has_open_grid(&self) -> bool {
        !self.grids.is_empty()
    }

    /// The blocks to try, most usual first. A block that the source gives is the only one.
    pub fn shapes(&self) -> Vec<[i64; 3]> {
        let rank = self.trace.thread_axes.iter().rposition(|used| *used).unwrap_or(0);
        match stated_block(self.trace) {
            Some(threads) if rank == 0 => vec![[threads, 1, 1]],
            _ if self.shapes_block() => SHAPES[rank].to_vec(),
            _ => SHAPES[rank][..1].to_vec(),
        }
    }

    /// Unequal values of a size that a test would use, together about a million elements or fewer.
    pub fn usual(&self) -> Vec<i64> {
        let base = match self.free.len() {
            0 | 1 => 1000,
            2 => 100,
            _ => 36,
        };
        (0..).map(|rank| base + 6 * rank).take(self.free.len()).collect()
    }

    /// Each size at the bound that the conditions give it.
    pub fn largest(&self) -> Vec<i64> {
        vec![HUGE; self.free.len()]
    }

    /// Whole multiples of any likely block or tile.
    pub fn round(&self) -> impl Iterator<Item = Vec<i64>> {
        [3072, 512, 64].into_iter().map(|size| vec![size; self.free.len()])
    }

    /// The choices that tell a fault from a tie between sizes: all equal, and each one extreme.
    pub fn extremes(&self) -> Vec<Vec<i64>> {
        let count = self.free.len();
        let mut choices = vec![vec![3; count], vec![37; count]];
        let is_fixed =
            !self.trace.grid.iter().any(|blocks| blocks.mentions(&|it| self.free.contains(it)));
        let large = if is_fixed && self.trace.launch().is_some() && !self.has_open_grid() {
            HUGE
        } else {
            LARGE
        };
        for at in 0..count {
            for (others, extreme) in [(5, large), (37, 0), (37, 1), (37, 2)] {
                let mut choice = vec![others; count];
                choice[at] = extreme;
                choices.push(choice);
            }
        }
        choices.dedup();
        choices
    }

    /// Values near `choice` under which the launch happens.
    pub fn valuation(&self, choice: &[i64], shape: [i64; 3]) -> Option<Valuation> {
        let mut values: Valuation =
            self.free.iter().map(|i| i.id).zip(choice.iter().copied()).collect();
        for (id, cap) in &self.caps {
            values.entry(*id).and_modify(|value| *value = (*value).min(*cap));
        }
        values.extend(self.grids.iter().copied());
        for input in &self.shaping {
            let is_whole =
                |axis: &usize| self.trace.block[*axis] == Atom::Input(input.clone()).into();
            let whole = AXES.into_iter().find(is_whole);
            values.insert(input.id, whole.map_or(shape.iter().product(), |axis| shape[axis]));
        }
        let closed = |condition: &&Sym| !condition.mentions(&|input| !self.trace.is_size(input));
        let mut conditions: Vec<&Sym> = self.conditions.iter().copied().filter(closed).collect();
        values = satisfy(&conditions, values)?;
        let block = self.trace.geometry(&values).map(|it| it.1);
        for wish in self.wishes.iter().filter(closed) {
            conditions.push(wish);
            let keeps_block =
                |moved: &Valuation| self.trace.geometry(moved).map(|it| it.1) == block;
            match satisfy(&conditions, values.clone()).filter(keeps_block) {
                Some(moved) => values = moved,
                None => drop(conditions.pop()),
            }
        }
        let (grid, block) = self.trace.geometry(&values)?;
        let threads = block.iter().try_fold(1i64, |all, count| all.checked_mul(*count))?;
        // Conditions that shrink a chosen block to less than a warp describe a corner case.
        let fewest = if self.shapes_block() { shape.iter().product::<i64>().min(WARP) } else { 1 };
        let is_legal = grid.iter().chain(&block).all(|count| *count > 0)
            && threads <= 1024
            && grid[0] <= i64::from(i32::MAX);
        (is_legal && threads >= fewest).then_some(values)
    }
}

/// The value, with some inputs changed.
pub fn at(value: &Sym, values: &Valuation, changes: &[(u64, i64)]) -> Option<i64> {
    let changed = |id| changes.iter().rfind(|it| it.0 == id).map(|it| it.1);
    value.evaluate_with(&|id| changed(id).or_else(|| values.get(&id).copied()))
}

/// Moves sizes, one at a time, until the conditions among them hold.
fn satisfy(conditions: &[&Sym], mut values: Valuation) -> Option<Valuation> {
    let fails = |c: &Sym, values: &Valuation| c.evaluate(values).is_none_or(|value| value == 0);
    let failures = |values: &Valuation| conditions.iter().filter(|c| fails(c, values)).count();
    while let Some(condition) = conditions.iter().find(|c| fails(c, &values)) {
        let before = failures(&values);
        let mut inputs = Vec::new();
        add_inputs(&mut inputs, condition);
        let moves = inputs.iter().rev().flat_map(|input| {
            candidates(condition, input.id, &values).into_iter().map(|value| (input.id, value))
        });
        let helps = |&change: &(u64, i64)| {
            let failing =
                conditions.iter().filter(|it| at(it, &values, &[change]).is_none_or(|it| it == 0));
            failing.take(before).count() < before
        };
        let (moved, to) = { moves }.find(helps)?;
        values.insert(moved, to);
    }
    Some(values)
}

impl Trace {
    /// The grid and the block under these values.
    pub fn geometry(&self, values: &Valuation) -> Option<([i64; 3], [i64; 3])> {
        let all = |[x, y, z]: &[Sym; 3]| {
            Some([x.evaluate(values)?, y.evaluate(values)?, z.evaluate(values)?])
        };
        Some((all(&self.grid)?, all(&self.block)?))
    }
}

/// The step of the loops that start at the thread's index, if all have one and it is a constant.
fn stated_block(trace: &Trace) -> Option<i64> {
    let counted = trace.loops.values().filter_map(|trips| trips.counted.as_ref());
    let mut steps = counted.filter(|it| it.first == index_input(thread_id(0))).map(|it| &it.step);
    let step = steps.next()?;
    step.as_constant().filter(|it| (WARP..=1024).contains(it) && steps.all(|other| other == step))
}

/// The sizes of shared arrays, which must fit into a block's few kilobytes.
fn tile_sizes(trace: &Trace) -> Vec<(u64, i64)> {
    let tiles = trace.objects.iter().enumerate().filter(|(_, object)| object.kind.is_shared());
    let uses = tiles.filter_map(|(at, _)| trace.accesses.iter().find(|it| it.object == at));
    let each = uses.flat_map(|access| {
        let mut sizes = Vec::new();
        let extents = access.subscripts.iter().filter_map(|it| it.extent.as_ref());
        extents.for_each(|extent| add_inputs(&mut sizes, extent));
        let cap = [1024, 1024, WARP].get(sizes.len()).copied().unwrap_or(16);
        sizes.into_iter().map(move |size| (size.id, cap))
    });
    each.collect()
}

/// The inputs that a shift's count is made of.
fn exponents(atom: &Atom) -> impl Iterator<Item = u64> {
    let count = match atom {
        Atom::Apply(apply) if matches!(apply.op, Op::Shl | Op::Shr) => apply.operands.last(),
        _ => None,
    };
    count.into_iter().flat_map(Sym::inputs).map(|input| input.id)
}

/// Whether the source sets a number of threads. In `min(n, 256)`, `n` is a size like any other.
pub fn is_capped(count: &Sym) -> bool {
    Interval::of(count, &Ranges::new()).1 <= 1024
        || matches!(count.as_apply(), Some((Op::Select, [_, a, b])) if a.as_constant().or(b.as_constant()).is_some())
}

pub fn add_inputs(inputs: &mut Vec<Input>, value: &Sym) {
    value.for_each_input(&mut |input| {
        if !inputs.iter().any(|seen| seen.id == input.id) {
            inputs.push(input.clone());
        }
    });
}

/// Values of one input that may make a condition hold.
fn candidates(condition: &Sym, id: u64, values: &Valuation) -> Vec<i64> {
    let now = values.get(&id).copied().unwrap_or(0);
    let mut found = Vec::new();
    roots(condition, id, values, &mut found);
    let multiples = [2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 3072];
    found.extend(multiples.map(|of| (now / of).saturating_add(1).saturating_mul(of)));
    found.extend([now.saturating_add(1), 1, 0]);
    found
}

/// The values around which the comparisons in a condition change.
fn roots(condition: &Sym, id: u64, values: &Valuation, found: &mut Vec<i64>) {
    match condition.as_apply() {
        Some((Op::Rem, [_, by])) => found.extend(
            by.evaluate(values)
                .and_then(|by| values.get(&id)?.checked_div(by)?.checked_add(1)?.checked_mul(by)),
        ),
        Some((_, operands)) => operands.iter().for_each(|part| roots(part, id, values, found)),
        None => {
            // `n / d` comes to a constant `k` at `n = k * d`.
            condition.has_atom(&mut |atom| {
                if let Atom::Apply(apply) = atom
                    && let (Op::Div, [_, by]) = (apply.op, &apply.operands[..])
                {
                    let rest = condition
                        .with_values(&values.clone().into_iter().chain([(id, 0)]).collect());
                    let times = by.evaluate(values).zip(rest.as_constant());
                    found.extend(times.and_then(|(by, rest)| by.checked_mul(rest.checked_abs()?)));
                }
                false
            });
            let root = condition.linear_in(id).and_then(|(slope, rest)| {
                rest.evaluate(values)?.checked_neg()?.checked_div(slope.evaluate(values)?)
            });
            found.extend(
                root.into_iter().flat_map(|r| [r, r.saturating_add(1), r.saturating_sub(1)]),
            );
        }
    }
}
