//! Finds a change to a guard, or a new guard, after which the range analysis sees no overrun.

use std::rc::Rc;

use super::Context;
use super::guard_proof::{Count, KernelLaunches};
use crate::analysis::device::Run;
use crate::analysis::device::bounds::{self, RangeVerdict};
use crate::analysis::device::trace::{
    Access, BarrierScope, GridPosition, Guard, GuardKind, Trace, TracedObject, block_id,
    is_grid_index, uses,
};
use crate::finding::{Offer, Repair};
use crate::ir::{
    Argument, BinaryOp, Call, Expr, ExprKind, Language, Stmt, StmtKind, SymbolRef, Target,
    ThreadVar, Type, walk_exprs, walk_stmts,
};
use crate::solve::Sym;
use crate::source::Span;

const MOST_TRIALS: usize = 16;

pub struct GuardRepair {
    pub repair: Repair,
    pub offer: Option<Offer>,
    pub help: String,
    /// One operator was wrong, in a test that does not spell out an offset as `i < n + 1` does.
    pub is_slip: bool,
}

fn is_fault(bounds: &RangeVerdict) -> bool {
    matches!(bounds, RangeVerdict::Outside(_) | RangeVerdict::PastImplied(_))
}

pub fn find(
    context: &Context,
    run: &Run,
    faulty: &[(&Access, &RangeVerdict)],
) -> Option<GuardRepair> {
    let trace = &run.trace;
    let &(access, _) = faulty.first()?;
    let (program, launches) = (context.program, KernelLaunches::of(context, trace));
    let language = trace.procedure.language;
    let faults = |run: &Run| run.bounds().iter().filter(|bounds| is_fault(bounds)).count();
    // An edit that silences the fault by cutting off accesses, or by hiding them, is no repair.
    let decided = |run: &Run| {
        run.bounds().iter().filter(|b| !matches!(b, RangeVerdict::Undecided(_))).count()
    };
    let mends = |(old, new): &(&Expr, Expr)| {
        let edited = run.edited(program, Some((old.span, new)));
        faults(&edited) + faulty.len() <= faults(run) && decided(&edited) >= decided(run)
    };
    if let Some((old, new)) =
        edits(trace, access, &launches).into_iter().take(MOST_TRIALS).find(mends)
    {
        let mut help = format!("write `{}` for `{}`", new.spell(language), old.spell(language));
        let offer =
            launches.offer(is_flip(old, &new) && launches.prove_edit(program, old.span, &new));
        if matches!(offer, Offer::Unsafe) {
            help += &or_enlarge(trace, faulty);
        }
        let has_offset = old.any(|part| {
            matches!(&part.kind, ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, _, by) if matches!(by.kind, ExprKind::Int(_)))
        });
        let is_slip = is_flip(old, &new) && !has_offset;
        let repair = Repair::Replace { old: old.span, new, language };
        return Some(GuardRepair { repair, offer: Some(offer), help, is_slip });
    }
    new_guard(trace, faulty, &launches)
}

/// The other repair, which is the right one if those threads have work to do.
fn or_enlarge(trace: &Trace, faulty: &[(&Access, &RangeVerdict)]) -> String {
    let name = faulty.first().map_or("", |(access, _)| &trace.object(access).name);
    format!(", or if those elements are needed, make `{name}` larger")
}

fn is_flip(old: &Expr, new: &Expr) -> bool {
    matches!((&old.kind, &new.kind), (ExprKind::Binary(a, ..), ExprKind::Binary(b, ..)) if a != b)
}

/// The usual slips in the tests that lead to an access, each with its correction.
fn edits<'a>(
    trace: &'a Trace,
    access: &Access,
    launches: &KernelLaunches,
) -> Vec<(&'a Expr, Expr)> {
    let on_indices = |guard: &&Rc<Guard>| uses(&guard.condition, |id| trace.is_index(id));
    let guards: Vec<_> = access.guards.iter().filter(on_indices).collect();
    let (mut flips, mut others) = (Vec::new(), Vec::new());
    for procedure in std::iter::once(&trace.procedure).chain(&trace.callees) {
        walk_exprs(&procedure.body, &mut |expr| {
            let in_position = trace.positions.iter().any(|p| p.span.contains(expr.span));
            if in_position && procedure.language == Language::Fortran && is_block_index(expr) {
                others.push((expr, offset(expr, -1)));
            }
            let in_callee = procedure.id != trace.procedure.id;
            if !in_callee && !guards.iter().any(|guard| guard.span.contains(expr.span)) {
                return;
            }
            if guards.iter().any(|guard| guard.kind.is_loop() && guard.span == expr.span)
                && expr.ty.is_integral()
                && procedure.language == Language::Fortran
            {
                others.push((expr, offset(expr, -1)));
            }
            let ExprKind::Binary(op, left, right) = &expr.kind else { return };
            let with = |op, right: &Expr| Expr {
                kind: ExprKind::Binary(op, left.clone(), Box::new(right.clone())),
                ..expr.clone()
            };
            match flipped(*op) {
                Some(op @ (BinaryOp::And | BinaryOp::Or)) => flips.push((expr, chained(expr, op))),
                Some(other) => {
                    flips.push((expr, with(other, right)));
                    let bounds =
                        trace.parameters.iter().filter(|_| !in_callee && right.as_var().is_some());
                    let is_count = |bound: &SymbolRef| {
                        let counts = |it: &&GridPosition| {
                            launches.agree(&Count::Parameter(bound.clone()), it.axis) != Some(false)
                        };
                        trace
                            .positions
                            .iter()
                            .filter(|it| {
                                it.symbol.is_some()
                                    && it.symbol.as_ref() == left.without_casts().as_var()
                            })
                            .all(|it| counts(&it))
                    };
                    let bounds =
                        bounds.filter(|(bound, value)| is_extent(trace, value) && is_count(bound));
                    others.extend(bounds.map(|(bound, _)| {
                        (expr, with(*op, &Expr::var(bound, nowhere(expr.span))))
                    }));
                }
                None => {}
            }
        });
    }
    flips.extend(others);
    flips
}

fn flipped(op: BinaryOp) -> Option<BinaryOp> {
    use BinaryOp::{And, Ge, Gt, Le, Lt, Or};
    let pairs = [(Le, Lt), (Gt, Ge), (And, Or)];
    pairs.iter().find_map(|&(a, b)| (op == a).then_some(b).or((op == b).then_some(a)))
}

/// A chain of `&&` or of `||` with `op` throughout.
fn chained(expr: &Expr, op: BinaryOp) -> Expr {
    match &expr.kind {
        ExprKind::Binary(old, left, right) if flipped(*old) == Some(op) => {
            let (left, right) = (Box::new(chained(left, op)), Box::new(chained(right, op)));
            Expr { kind: ExprKind::Binary(op, left, right), ..expr.clone() }
        }
        _ => expr.clone(),
    }
}

fn is_block_index(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Binary(BinaryOp::Add, left, _)
        if matches!(left.kind, ExprKind::Thread(ThreadVar::BlockIdx, _)) && left.span == expr.span)
}

/// The span of an expression that the source does not hold.
fn nowhere(near: Span) -> Span {
    Span::new(near.file, 0, 0)
}

fn offset(expr: &Expr, by: i64) -> Expr {
    let op = if by < 0 { BinaryOp::Sub } else { BinaryOp::Add };
    let amount = Expr::int(by.abs(), nowhere(expr.span));
    if by == 0 { expr.clone() } else { binary(op, expr.clone(), amount, expr.ty.clone()) }
}

fn binary(op: BinaryOp, left: Expr, right: Expr, ty: Type) -> Expr {
    let span = nowhere(left.span);
    Expr { span, ..Expr::binary(op, left, right, ty) }
}

fn is_extent(trace: &Trace, value: &Sym) -> bool {
    trace.site.is_none() || trace.positions.iter().any(|position| fills(trace, position, value))
}

/// Whether the grid is just large enough for `count` values of the position.
fn fills(trace: &Trace, position: &GridPosition, count: &Sym) -> bool {
    let blocks = &trace.grid[position.axis];
    match [count, blocks, &position.slope].map(Sym::as_constant) {
        [Some(count), Some(blocks), Some(slope @ 1..)] => {
            count > 1 && (count / slope..=count / slope + 1).contains(&blocks)
        }
        _ => crate::analysis::device::grid::rounded_up(blocks).is_some_and(|(n, _)| n == *count),
    }
}

/// How many values of a position have data, and whether the kernel's words for that may be offered.
struct Bound {
    count: Count,
    value: Sym,
    is_offered: bool,
}

/// Several things may happen to have the right value. The one that the grid was computed from wins.
fn bound_of(
    trace: &Trace,
    position: &GridPosition,
    faulty: &[(&Access, &RangeVerdict)],
    launches: &KernelLaunches,
) -> Option<Bound> {
    let parameters = trace.parameters.iter().filter(|(symbol, _)| assignments(trace, symbol) == 0);
    let parameters =
        parameters.map(|(symbol, value)| (Count::Parameter(symbol.clone()), value.clone()));
    let extents = faulty.iter().flat_map(|(access, _)| {
        let TracedObject { symbol, end, .. } = trace.object(access);
        let has_size = symbol.ty.is_array() && trace.procedure.language == Language::Fortran;
        let dims = access.subscripts.iter().enumerate().filter_map(move |(at, subscript)| {
            Some((Count::Size(symbol.clone(), at), subscript.extent.clone().filter(|_| has_size)?))
        });
        let whole = end.as_ref().and_then(|end| end.divide_exactly(&access.bytes));
        dims.chain(whole.and_then(|n| Some((Count::Literal(n.as_constant()?), n))))
    });
    let fitting: Vec<_> =
        parameters.chain(extents).filter(|(_, value)| fills(trace, position, value)).collect();
    let agrees = |count: &Count| launches.agree(count, position.axis);
    let possible: Vec<_> =
        fitting.iter().filter(|(count, _)| agrees(count) != Some(false)).collect();
    let rivals = possible.iter().filter(|(count, _)| matches!(count, Count::Parameter(_))).count();
    let sure = possible.iter().find(|(count, _)| agrees(count) == Some(true));
    let offered = sure.or(possible.first().filter(|_| rivals <= 1)).copied();
    let (count, value) = offered.or(fitting.first())?.clone();
    Some(Bound { count, value, is_offered: offered.is_some() })
}

fn assignments(trace: &Trace, symbol: &SymbolRef) -> usize {
    let mut count = 0;
    walk_stmts(&trace.procedure.body, &mut |stmt| {
        count += usize::from(
            matches!(&stmt.kind, StmtKind::Assign { target, .. } if target.as_var() == Some(symbol)),
        );
    });
    count
}

impl Count {
    fn spelt(&self, span: Span) -> Expr {
        match self {
            Count::Parameter(symbol) => Expr::var(symbol, span),
            Count::Size(array, dimension) => {
                size_call(Expr::var(array, span), *dimension, array.ty.rank())
            }
            Count::Literal(count) => Expr::int(*count, span),
        }
    }
}

fn size_call(array: Expr, dimension: usize, rank: usize) -> Expr {
    let span = array.span;
    let dimension = (rank > 1).then(|| Expr::int(dimension as i64 + 1, span));
    let args = [array].into_iter().chain(dimension).map(|value| Argument { keyword: None, value });
    let (target, language) = (Target::Intrinsic, Language::Fortran);
    let call =
        Call { name: "size".into(), qualifier: None, target, args: args.collect(), language, span };
    Expr::new(ExprKind::Call(Box::new(call)), Type::INT, span)
}

/// Tries `i < n` on each position that the accesses use, then the same with a margin at either end.
fn new_guard(
    trace: &Trace,
    faulty: &[(&Access, &RangeVerdict)],
    launches: &KernelLaunches,
) -> Option<GuardRepair> {
    let (statements, to_the_end) = guarded_statements(trace, faulty)?;
    let mut positions: Vec<(&GridPosition, Bound)> = Vec::new();
    for position in trace.positions.iter().filter(|position| position.span.end <= statements.start)
    {
        let is_used =
            faulty.iter().any(|(a, _)| uses(&a.offset, |id| id == block_id(position.axis)));
        let is_new = positions.iter().all(|(seen, ..)| seen.axis != position.axis);
        let is_thread_level =
            uses(&position.value, |id| is_grid_index(id) && id != block_id(position.axis));
        // The name must hold the position wherever the guard goes.
        let is_in_scope = position.symbol.as_ref().is_none_or(|symbol| {
            let sets = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Assign { target, .. } if target.as_var() == Some(symbol));
            assignments(trace, symbol) == 1 && trace.procedure.body.iter().any(sets)
        });
        if is_used && is_new && is_thread_level && is_in_scope {
            positions
                .extend(bound_of(trace, position, faulty, launches).map(|bound| (position, bound)));
        }
    }
    let language = trace.procedure.language;
    [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter().find_map(|(below, above)| {
        let tests = positions
            .iter()
            .map(|(position, bound)| test(position, (&bound.count.spelt(nowhere(position.span)), &bound.value), below, above));
        let tests: Vec<(Expr, Sym)> =
            tests.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();
        let guard = |(_, condition): &(Expr, Sym)| {
            Rc::new(Guard {
                condition: condition.clone(),
                span: statements,
                kind: GuardKind::Branch,
            })
        };
        let is_mended = faulty.iter().all(|(access, _)| {
            let guards = access.guards.iter().cloned().chain(tests.iter().map(guard)).collect();
            !is_fault(&bounds::check(trace, &Access { guards, ..Access::clone(access) }))
        });
        let tests = tests.into_iter().filter(|_| is_mended).map(|(expr, _)| expr);
        let condition = tests.reduce(|a, b| binary(BinaryOp::And, a, b, Type::BOOL))?;
        let counts: Vec<_> = positions.iter().map(|(position, bound)| (*position, &bound.count)).collect();
        let is_plain = to_the_end && below + above == 0;
        let offer = launches.offer(is_plain && launches.prove_guard(statements, &counts));
        let offer = positions.iter().all(|(_, bound)| bound.is_offered).then_some(offer);
        let guarded = format!("run the access only if `{}`", condition.spell(language));
        let help = match offer {
            Some(Offer::Proved(_)) => guarded,
            Some(Offer::Unsafe) => guarded + &or_enlarge(trace, faulty),
            None => "give the kernel the count that its grid is computed from, and test the index against that".into(),
        };
        Some(GuardRepair { repair: Repair::AddGuard { statements, condition, language }, offer, help,
is_slip: false,
        })
    })
}

/// The position's variable, or else its formula.
fn spelt(position: &GridPosition) -> Expr {
    let span = nowhere(position.span);
    let builtin = |name| Expr::new(ExprKind::Thread(name, position.axis as u8), Type::INT, span);
    let formula = || {
        let start = binary(
            BinaryOp::Mul,
            builtin(ThreadVar::BlockIdx),
            builtin(ThreadVar::BlockDim),
            Type::INT,
        );
        binary(BinaryOp::Add, start, builtin(ThreadVar::ThreadIdx), Type::INT)
    };
    position.symbol.as_ref().map_or_else(formula, |symbol| Expr::var(symbol, span))
}

/// The tests that keep a position inside `count` values, less the margins.
fn test(
    position: &GridPosition,
    count: (&Expr, &Sym),
    below: i64,
    above: i64,
) -> Option<Vec<(Expr, Sym)>> {
    let first = position.first.as_constant().filter(|first| (0..=1).contains(first))?;
    let index = spelt(position);
    let (op, less) =
        if first == 1 && above == 0 { (BinaryOp::Le, 0) } else { (BinaryOp::Lt, above - first) };
    let upper = binary(op, index.clone(), offset(count.0, -less), Type::BOOL);
    let upper = (upper, Sym::binary(op, &position.value, &(count.1 + -less)));
    let lower = binary(BinaryOp::Gt, index, Expr::int(first, nowhere(position.span)), Type::BOOL);
    let lower = (lower, position.value.at_least(&(first + 1).into()));
    Some((below > 0).then_some(lower).into_iter().chain([upper]).collect())
}

/// The kernel's statements from the first faulty one on, or if a barrier is among those, only as
/// far as the last faulty one.
fn guarded_statements(trace: &Trace, faulty: &[(&Access, &RangeVerdict)]) -> Option<(Span, bool)> {
    let body = &trace.procedure.body;
    let holds_fault =
        |stmt: &Stmt| faulty.iter().any(|(access, _)| stmt.span.contains(access.span));
    let first = body.iter().find(|stmt| holds_fault(stmt)).filter(|_| !trace.is_region())?;
    let end = body.iter().rfind(|stmt| !matches!(stmt.kind, StmtKind::Return(_)))?;
    let last = body.iter().rfind(|stmt| holds_fault(stmt))?;
    let meets = |span: &Span| {
        trace.barriers.iter().any(|b| {
            matches!(b.scope, BarrierScope::Block | BarrierScope::Warp) && span.contains(b.span)
        })
    };
    let declares = |span: &Span| {
        body.iter().any(|s| matches!(s.kind, StmtKind::Declare(_)) && span.contains(s.span))
    };
    let whole = Some(first.span.to(end.span)).filter(|span| !meets(span));
    let part = Some(first.span.to(last.span)).filter(|span| !meets(span) && !declares(span));
    whole.map(|span| (span, true)).or(part.map(|span| (span, false)))
}

/// Takes one from the `blockIdx` in a position's formula.
pub fn one_based(trace: &Trace, position: &GridPosition) -> Option<Repair> {
    let mut found = None;
    walk_exprs(&trace.procedure.body, &mut |expr| {
        found =
            found.or((position.span.contains(expr.span) && is_block_index(expr)).then_some(expr));
    });
    let (old, language) = (found?, Language::Fortran);
    Some(Repair::Replace { old: old.span, new: offset(old, -1), language })
}
