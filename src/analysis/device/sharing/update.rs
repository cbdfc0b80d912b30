//! Recognises the statements that a `reduction` clause could stand for.

use crate::ir::{BinaryOp, Expr, ExprKind, Language, ReductionOp, Stmt, StmtKind, Target};

/// `target = target op e`.
pub struct Update<'a> {
    pub op: ReductionOp,
    /// Where the value names the target.
    pub mentions: Vec<&'a Expr>,
}

fn same(a: &Expr, b: &Expr) -> bool {
    let (a, b) = (a.without_casts(), b.without_casts());
    a.root() == b.root() && a.spell(Language::C) == b.spell(Language::C)
}

pub fn of_assignment<'a>(target: &Expr, value: &'a Expr) -> Option<Update<'a>> {
    let mut mentions = Vec::new();
    value.walk(&mut |part| {
        if part.is_place() && same(part, target) {
            mentions.push(part);
        }
    });
    let op = match (mentions.as_slice(), &value.without_casts().kind) {
        ([only], _) => operator(value, only)??,
        ([_, _], ExprKind::Select(parts)) => {
            let [condition, chosen, other] = &**parts;
            let takes = if same(other, target) { chosen } else { other };
            let op = extremum(condition, target, takes)?.0;
            if same(other, target) { op } else { opposite(op) }
        }
        _ => return None,
    };
    Some(Update { op, mentions })
}

/// `if (e > target) target = e`: the assignment, and the update that the whole amounts to.
pub fn of_branch<'a>(condition: &'a Expr, then: &'a [Stmt]) -> Option<(&'a Stmt, Update<'a>)> {
    if let ExprKind::Binary(BinaryOp::And, left, right) = &condition.kind {
        return of_branch(left, then).or_else(|| of_branch(right, then));
    }
    then.iter().find_map(|stmt| {
        let StmtKind::Assign { target, value } = &stmt.kind else { return None };
        let (op, mention) = extremum(condition, target, value)?;
        Some((stmt, Update { op, mentions: vec![mention] }))
    })
}

/// What `target` holds after it takes `value` whenever `condition` holds.
fn extremum<'a>(
    condition: &'a Expr,
    target: &Expr,
    value: &Expr,
) -> Option<(ReductionOp, &'a Expr)> {
    let (larger, smaller) = match &condition.without_casts().kind {
        ExprKind::Binary(BinaryOp::Gt | BinaryOp::Ge, left, right) => (left, right),
        ExprKind::Binary(BinaryOp::Lt | BinaryOp::Le, left, right) => (right, left),
        _ => return None,
    };
    let ways = [(ReductionOp::Max, smaller, larger), (ReductionOp::Min, larger, smaller)];
    let (op, held, _) =
        ways.into_iter().find(|(_, held, new)| same(held, target) && same(new, value))?;
    Some((op, held.without_casts()))
}

fn opposite(op: ReductionOp) -> ReductionOp {
    if op == ReductionOp::Max { ReductionOp::Min } else { ReductionOp::Max }
}

/// The one operator that leads from `expr` down to `mention`; the inner `None` if it is `mention`.
fn operator(expr: &Expr, mention: &Expr) -> Option<Option<ReductionOp>> {
    let expr = expr.without_casts();
    if std::ptr::eq(expr, mention) {
        return Some(None);
    }
    let (op, operands): (_, Vec<&Expr>) = match &expr.kind {
        ExprKind::Binary(BinaryOp::Sub, left, _) => (ReductionOp::Add, vec![left]),
        ExprKind::Binary(BinaryOp::Div, left, _) => (ReductionOp::Mul, vec![left]),
        ExprKind::Binary(op, left, right) => (commutative(*op)?, vec![left, right]),
        ExprKind::Call(call) => {
            let is_own = matches!(call.target, Target::Defined(_));
            let op = function(&call.name).filter(|_| !is_own || call.args.len() == 2)?;
            (op, call.args.iter().map(|arg| &arg.value).collect())
        }
        _ => return None,
    };
    let inner = operands.into_iter().find_map(|operand| operator(operand, mention))?;
    inner.is_none_or(|inner| inner == op).then_some(Some(op))
}

fn commutative(op: BinaryOp) -> Option<ReductionOp> {
    Some(match op {
        BinaryOp::Add => ReductionOp::Add,
        BinaryOp::Mul => ReductionOp::Mul,
        BinaryOp::BitAnd => ReductionOp::BitAnd,
        BinaryOp::BitOr => ReductionOp::BitOr,
        BinaryOp::BitXor => ReductionOp::BitXor,
        BinaryOp::And => ReductionOp::And,
        BinaryOp::Or => ReductionOp::Or,
        BinaryOp::Eq => ReductionOp::Eqv,
        BinaryOp::Ne => ReductionOp::Neqv,
        _ => return None,
    })
}

fn function(name: &str) -> Option<ReductionOp> {
    Some(match name {
        "max" | "max0" | "amax1" | "dmax1" | "fmax" | "fmaxf" | "fmaxl" => ReductionOp::Max,
        "min" | "min0" | "amin1" | "dmin1" | "fmin" | "fminf" | "fminl" => ReductionOp::Min,
        "iand" => ReductionOp::BitAnd,
        "ior" => ReductionOp::BitOr,
        "ieor" => ReductionOp::BitXor,
        _ => return None,
    })
}
