//! Proves that a guard stops only threads that have no data, at every launch of a kernel.
//!
//! Values cannot show this: with `n = 1000` and `steps = 1000`, `i < steps` would do as well as
//! `i < n`. So the launches are traced again with each size as the variable that it came from.

use std::cell::OnceCell;
use std::rc::Rc;

use super::Context;
use crate::analysis::device::Run;
use crate::analysis::device::bounds::{self, RangeVerdict};
use crate::analysis::device::grid::{rounded_up, stops};
use crate::analysis::device::trace::{
    AXES, Access, GridPosition, Guard, GuardKind, ObjectKind, Trace, block_id, uses,
};
use crate::finding::{Offer, Premise, Uses};
use crate::ir::{Expr, SymbolRef};
use crate::resolve::Program;
use crate::solve::Sym;
use crate::source::Span;

/// What a kernel can compare its index with.
#[derive(Clone)]
pub enum Count {
    Parameter(SymbolRef),
    /// One dimension of a Fortran dummy, from 0.
    Size(SymbolRef, usize),
    /// One caller's size, which serves the runner and is never written into a kernel.
    Literal(i64),
}

/// The launches of one kernel that the entry reaches.
pub struct KernelLaunches<'a> {
    context: &'a Context<'a>,
    trace: &'a Trace,
    runs: OnceCell<Vec<Run>>,
}

impl<'a> KernelLaunches<'a> {
    pub fn of(context: &'a Context<'a>, trace: &'a Trace) -> Self {
        Self { context, trace, runs: OnceCell::new() }
    }

    fn runs(&self) -> &[Run] {
        self.runs.get_or_init(|| {
            let Some(own) = self.trace.launch() else { return Vec::new() };
            let sites = self.context.symbolic_sites().iter();
            let same = sites.filter(|site| {
                site.launch.as_ref().is_some_and(|it| it.kernel.name_span == own.kernel.name_span)
            });
            same.map(|site| Run::of_site(self.context.program, site)).collect()
        })
    }

    /// Whether every grid is rounded up from this count; `None` if some grid does not show its own.
    pub fn agree(&self, count: &Count, axis: usize) -> Option<bool> {
        let agrees = |run: &Run| {
            let (wanted, _) = rounded_up(&run.trace.grid[axis])?;
            Some(value_of(&run.trace, count)? == wanted)
        };
        let answers: Vec<_> = self.runs().iter().map(agrees).collect();
        if matches!(count, Count::Literal(_)) || answers.contains(&Some(false)) {
            return Some(false);
        }
        (!answers.is_empty() && !answers.contains(&None)).then_some(true)
    }

    pub fn offer(&self, is_proved: bool) -> Offer {
        let kernel = &self.trace.procedure;
        if !is_proved || !kernel.skipped.is_empty() || !self.context.has_all_symbolic_sites() {
            return Offer::Unsafe;
        }
        let launches =
            self.runs().iter().filter_map(|run| Some(run.trace.site.as_ref()?.span)).collect();
        let uses = Some(Uses::Kernel { name: kernel.name.clone(), launches });
        Offer::Proved(Premise { code: kernel.span, uses })
    }

    /// For new tests of these positions around `statements`.
    pub fn prove_guard(&self, statements: Span, counts: &[(&GridPosition, &Count)]) -> bool {
        let holds_at = |run: &Run| {
            let trace = &run.trace;
            let limit = |(position, count): &(&GridPosition, &Count)| {
                let own = trace
                    .positions
                    .iter()
                    .find(|it| it.span == position.span && it.axis == position.axis)?;
                Some((own, value_of(trace, count)?))
            };
            let Some(limits) = counts.iter().map(limit).collect::<Option<Vec<_>>>() else {
                return false;
            };
            let is_inside = |span: Span| statements.contains(span);
            let accesses: Vec<_> =
                trace.accesses.iter().filter(|access| is_inside(access.span)).collect();
            !trace.barriers.iter().any(|barrier| is_inside(barrier.span))
                && cut_exactly(trace, &accesses, &limits, None)
        };
        counts.iter().all(|(position, count)| self.agree(count, position.axis) == Some(true))
            && self.runs().iter().all(holds_at)
    }

    /// For a changed operator in the test at `old`.
    pub fn prove_edit(&self, program: &Program, old: Span, new: &Expr) -> bool {
        let holds_at = |run: &Run| {
            let edited = run.edited(program, Some((old, new)));
            let trace = &edited.trace;
            let is_edited = |guard: &Rc<Guard>| guard.span.contains(old) && !guard.kind.is_loop();
            let accesses: Vec<_> =
                trace.accesses.iter().filter(|it| it.guards.iter().any(is_edited)).collect();
            let Some(first) = accesses.first() else { return false };
            let stops = AXES.into_iter().flat_map(|axis| stops(trace, &first.guards, axis));
            let limits: Vec<_> = stops
                .filter(|stop| is_edited(stop.guard))
                .map(|stop| (stop.position, stop.count))
                .collect();
            let is_the_grids = |(position, count): &(&GridPosition, Sym)| {
                rounded_up(&trace.grid[position.axis]).is_some_and(|it| it.0 == *count)
            };
            limits.iter().all(is_the_grids)
                && !trace.barriers.iter().any(|barrier| barrier.guards.iter().any(is_edited))
                && cut_exactly(trace, &accesses, &limits, Some(old))
        };
        !self.runs().is_empty() && self.runs().iter().all(holds_at)
    }
}

fn value_of(trace: &Trace, count: &Count) -> Option<Sym> {
    match count {
        Count::Parameter(symbol) => {
            trace.parameters.iter().find(|it| it.0 == *symbol).map(|it| it.1.clone())
        }
        Count::Size(array, dimension) => {
            let access = trace.accesses.iter().find(|it| trace.object(it).symbol == *array)?;
            access.subscripts.get(*dimension)?.extent.clone()
        }
        Count::Literal(_) => None,
    }
}

/// Whether each position's count keeps all the accesses inside their arrays, while one more thread
/// would leave every array that it indexes, and would surely try. The test at `replaced` is set aside.
fn cut_exactly(
    trace: &Trace,
    accesses: &[&Access],
    limits: &[(&GridPosition, Sym)],
    replaced: Option<Span>,
) -> bool {
    let kept = |access: &Access| -> Vec<Rc<Guard>> {
        access
            .guards
            .iter()
            .filter(|guard| replaced.is_none_or(|old| !guard.span.contains(old)))
            .cloned()
            .collect()
    };
    let is_inside = |access: &Access, widened: Option<usize>| {
        let test = |(position, count): &(&GridPosition, Sym)| {
            let last =
                &(count + &position.first) + if widened == Some(position.axis) { 0 } else { -1 };
            Rc::new(Guard {
                condition: last.at_least(&position.value),
                span: position.span,
                kind: GuardKind::Branch,
            })
        };
        let guards = kept(access).into_iter().chain(limits.iter().map(test)).collect();
        matches!(bounds::check(trace, &Access { guards, ..access.clone() }), RangeVerdict::Inside)
    };
    let is_exact = |(position, count): &(&GridPosition, Sym)| {
        let follows = |access: &&&Access| {
            trace.object(access).kind == ObjectKind::Global
                && uses(&access.offset, |id| id == block_id(position.axis))
        };
        let is_sized = |access: &Access| {
            let end = trace.object(access).end.as_ref();
            end.is_some_and(|end| end.divide_exactly(count).is_some())
                && access.offset.linear_in(block_id(position.axis)).is_some()
        };
        let fits = |access: &&Access| {
            is_sized(access) && is_inside(access, None) && !is_inside(access, Some(position.axis))
        };
        let mut indexed = accesses.iter().filter(follows);
        indexed.clone().any(|access| kept(access).iter().all(|guard| guard.kind.is_loop()))
            && indexed.all(fits)
    };
    trace.complete && !limits.is_empty() && limits.iter().all(is_exact)
}
