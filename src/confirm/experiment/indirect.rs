//! Recognises races that may be the work of seeded index arrays, whose entries repeat.

use rustc_hash::FxHashSet;

use crate::ir::{
    Expr, ExprKind, LoopControl, Stmt, StmtKind, SymbolId, SymbolRef, walk_exprs, walk_stmts,
};

/// Whether all accesses to `array` have the same subscripts, and an array of integers decides them.
///
/// True of `k = list(i); a(k) = a(k) + 1`. Not of `a(from(i))` beside `a(to(i))`, which can meet
/// even if neither list repeats.
pub fn is_reached_by_one_list(body: &[Stmt], array: &SymbolRef) -> bool {
    let listed = set_from_lists(body);
    let (mut spellings, mut is_listed) = (FxHashSet::default(), false);
    walk_exprs(body, &mut |expr| {
        if let (ExprKind::Index(_, subscripts), true) = (&expr.kind, expr.root() == Some(array)) {
            spellings.insert(expr.spell(crate::ir::Language::C));
            is_listed |=
                subscripts.iter().flat_map(|it| it.exprs()).any(|it| reads_list(it, &listed));
        }
    });
    is_listed && spellings.len() == 1
}

fn reads_list(expr: &Expr, listed: &FxHashSet<SymbolId>) -> bool {
    expr.any(|part| match &part.kind {
        ExprKind::Index(..) => part.ty.is_integral(),
        ExprKind::Var(symbol) => listed.contains(&symbol.id),
        _ => false,
    })
}

/// The scalars whose values come from arrays of integers.
fn set_from_lists(body: &[Stmt]) -> FxHashSet<SymbolId> {
    let mut listed = FxHashSet::default();
    loop {
        let before = listed.len();
        walk_stmts(body, &mut |stmt| {
            let (set, source) = match &stmt.kind {
                StmtKind::Assign { target, value } => (target.as_var(), value),
                StmtKind::Loop(nest) => match &nest.control {
                    LoopControl::Counted { index, first, .. } => (Some(index), first),
                    LoopControl::While { .. } => return,
                },
                _ => return,
            };
            let set = set.filter(|_| reads_list(source, &listed));
            listed.extend(set.map(|it| it.id));
        });
        if listed.len() == before {
            return listed;
        }
    }
}
