//! Proves that a loop only updates a variable, so that the order of its iterations does not matter.

use super::{governed_loop, has_one_name};
use crate::analysis::device::sharing::update;
use crate::ir::{
    BinaryOp, Command, Copies, Defaults, Execution, Expr, ExprKind, Hold, IfAbsent, Language,
    MapAction, Procedure, ReductionOp, Stmt, StmtKind, Storage, SymbolRef, Target, Type,
    walk_exprs, walk_stmts,
};
use crate::models::Effect;
use crate::resolve::Program;
use crate::source::Span;

/// What `atomic update` before a statement would do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Atomicity {
    /// The loop does nothing to the variable but such updates, which may come in any order.
    Suffices,
    /// It would build, but the loop may depend on the order of the updates.
    Unproved,
    /// It would not build, or the loop surely does more to the variable than update it.
    Wrong,
}

/// Whether a `reduction` on the loop at `directive` gives the variable its sequential value, but for
/// the rounding of reals.
pub fn is_reduction(
    program: &Program,
    procedure: &Procedure,
    directive: Span,
    symbol: &SymbolRef,
    op: ReductionOp,
) -> bool {
    let Some((nest, _)) = governed_loop(&procedure.body, directive) else { return false };
    let is_scalar =
        symbol.ty.is_number() && !symbol.attributes.allocatable && !symbol.attributes.optional;
    is_scalar
        && has_one_name(program, procedure, symbol)
        && only_updates(nest, &|place| place.as_var() == Some(symbol)) == Some(op)
        && result_arrives(procedure, nest, symbol)
}

/// For the statement at `statement`, in the loop at `directive`.
pub fn atomicity(
    program: &Program,
    procedure: &Procedure,
    directive: Span,
    statement: Span,
) -> Atomicity {
    let Some((nest, _)) = governed_loop(&procedure.body, directive) else {
        return Atomicity::Wrong;
    };
    let mut found = None;
    walk_stmts(nest.bodies()[0], &mut |stmt| match &stmt.kind {
        StmtKind::Assign { target, value } if stmt.span == statement => {
            found = Some((target, value))
        }
        _ => {}
    });
    // In a callee, or under a mask, a directive may not be allowed.
    let mut is_masked = false;
    walk_stmts(nest.bodies()[0], &mut |stmt| {
        is_masked |= matches!(stmt.kind, StmtKind::Where { .. }) && stmt.span.contains(statement)
    });
    let Some((target, _)) = found
        .filter(|(target, value)| !is_masked && has_atomic_form(target, value, procedure.language))
    else {
        return Atomicity::Wrong;
    };
    let name = variable_name(target);
    let is_same = |place: &Expr| {
        place.ty.is_number() && place.root() == target.root() && variable_name(place) == name
    };
    if only_updates(nest, &is_same).is_none() {
        return Atomicity::Wrong;
    }
    let mut is_hidden = false;
    let (mut uses, mut elements) = (0, 0);
    walk_exprs(std::slice::from_ref(nest), &mut |expr| {
        let is_own = |call| !matches!(program.effect(call), Some(Effect::Pure | Effect::Inquiry));
        is_hidden |= expr.as_call().is_some_and(is_own)
            && target
                .root()
                .is_none_or(|it| it.storage != Storage::Local && it.storage != Storage::Parameter);
        uses += usize::from(
            expr.is_place()
                && !matches!(expr.kind, ExprKind::Index(..) | ExprKind::Deref(_))
                && expr.root() == target.root()
                && variable_name(expr) == name,
        );
        elements += usize::from(expr.is_place() && is_same(expr));
    });
    let is_aliased = target.root().is_none_or(|it| it.attributes.overlaid || it.attributes.pointer);
    if is_hidden || is_aliased || uses > elements {
        Atomicity::Unproved
    } else {
        Atomicity::Suffices
    }
}

/// The members that lead to a place, without any subscripts.
fn variable_name(place: &Expr) -> Vec<&SymbolRef> {
    match &place.kind {
        ExprKind::Member(base, field) => [variable_name(base), vec![field]].concat(),
        ExprKind::Index(base, _) | ExprKind::Deref(base) => variable_name(base),
        _ => Vec::new(),
    }
}

/// `x = x op e` or `x = e op x` for one number, as compilers require it.
fn has_atomic_form(target: &Expr, value: &Expr, language: Language) -> bool {
    let is_target =
        |operand: &Expr| operand.spell(language) == target.spell(language) && operand.is_place();
    let has_form = match &value.kind {
        ExprKind::Binary(op, left, right) => {
            let is_logical =
                matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Eq | BinaryOp::Ne);
            (is_target(left) || is_target(right)) && (language == Language::Fortran || !is_logical)
        }
        ExprKind::Call(call) => {
            let is_listed = matches!(call.name.as_str(), "max" | "min" | "iand" | "ior" | "ieor");
            let ends = call.args.first().into_iter().chain(call.args.last());
            language == Language::Fortran
                && is_listed
                && ends.into_iter().any(|it| is_target(&it.value))
        }
        _ => false,
    };
    has_form
        && matches!(
            target.ty,
            Type::Int { bytes: 4 | 8, .. } | Type::Real { bytes: 4 | 8 } | Type::Bool { bytes: 4 }
        )
}

/// The one operator with which the loop updates the places that `is_ours` picks, if it uses them in
/// no other way.
fn only_updates(nest: &Stmt, is_ours: &dyn Fn(&Expr) -> bool) -> Option<ReductionOp> {
    let (mut ops, mut explained, mut is_opaque) = (Vec::new(), 0, false);
    walk_stmts(std::slice::from_ref(nest), &mut |stmt| {
        let (target, found) = match &stmt.kind {
            StmtKind::Assign { target, value } => (
                target,
                update::of_assignment(target, value).filter(|it| commutes(target, value, it.op)),
            ),
            StmtKind::If { condition, then, otherwise } => {
                match (then.as_slice(), otherwise.is_empty()) {
                    ([Stmt { kind: StmtKind::Assign { target, .. }, .. }], true) => {
                        (target, update::of_branch(condition, then).map(|it| it.1))
                    }
                    _ => return,
                }
            }
            StmtKind::Opaque { .. } => return is_opaque = true,
            _ => return,
        };
        if let Some(update) = found.filter(|_| is_ours(target)) {
            ops.push(update.op);
            explained += 1 + update.mentions.len();
        }
    });
    let mut uses = 0;
    walk_exprs(std::slice::from_ref(nest), &mut |expr| {
        uses += usize::from(expr.is_place() && is_ours(expr))
    });
    let op = *ops.first()?;
    (!is_opaque && uses == explained && ops.iter().all(|other| *other == op)).then_some(op)
}

/// Whether updates like this one give the same in any order. An integer's do not if any step rounds.
fn commutes(target: &Expr, value: &Expr, op: ReductionOp) -> bool {
    let holds_target = |part: &Expr| part.any(|it| it.is_place() && it.root() == target.root());
    let rounds = value.any(|part| {
        holds_target(part)
            && match (&part.kind, &target.ty) {
                (ExprKind::Binary(BinaryOp::Div, ..), Type::Int { .. }) => true,
                (ExprKind::Cast(_), _) => true,
                (ExprKind::Call(call), _) => matches!(call.target, Target::Defined(_)),
                _ => {
                    target.ty.is_integral()
                        && !part.ty.is_integral()
                        && part.ty.element().is_none()
                        && part.ty.as_record().is_none()
                }
            }
    });
    let is_logical = matches!(target.ty, Type::Bool { .. });
    !rounds && (is_logical || !matches!(op, ReductionOp::Eqv | ReductionOp::Neqv))
}

/// Whether the code after the loop sees what a reduction on it computes.
fn result_arrives(procedure: &Procedure, nest: &Stmt, symbol: &SymbolRef) -> bool {
    let mut arrives = false;
    let mut is_mapped_elsewhere = symbol.declared.is_some();
    let names = |place: &Expr| place.root() == Some(symbol);
    walk_stmts(&procedure.body, &mut |stmt| match &stmt.kind {
        StmtKind::Region(region) if stmt.span.contains(nest.span) => {
            let offload = &region.offload;
            let mut maps = offload.data.maps.iter().filter(|map| names(&map.place));
            let is_copied = |action| {
                matches!(
                    action,
                    MapAction::Hold(Hold {
                        to_device: Copies::Once,
                        to_host: Copies::Once,
                        if_absent: IfAbsent::Allocate,
                        ..
                    })
                )
            };
            let is_mapped = maps.clone().next().is_some();
            let mut is_inner = false;
            walk_stmts(&region.body, &mut |outer| {
                is_inner |= matches!(outer.kind, StmtKind::Loop(_))
                    && outer.directive().is_some()
                    && !std::ptr::eq(outer, nest)
                    && outer.span.contains(nest.span)
            });
            let is_own_copy = offload.privates.iter().any(|it| names(&it.place))
                && nest.directive() != Some(offload.span());
            let comes_back =
                offload.is_combined || offload.execution == Execution::Automatic || is_mapped;
            // OpenMP's `distribute` takes no reduction, and an inner loop's result needs one further out too.
            let takes_it =
                offload.defaults == Defaults::Inferred || nest.directive() == Some(offload.span());
            arrives = takes_it
                && maps.all(|map| is_copied(map.action))
                && (is_inner || comes_back && !is_own_copy && offload.data.queue.is_none());
        }
        StmtKind::Data { data, .. } => {
            is_mapped_elsewhere |= data.maps.iter().any(|map| names(&map.place))
        }
        StmtKind::Command(command) => {
            if let Command::Move(data) = &**command {
                is_mapped_elsewhere |= data.maps.iter().any(|map| names(&map.place));
            }
        }
        _ => {}
    });
    arrives && !is_mapped_elsewhere
}
