//! The names that one piece of memory has in a procedure.

use crate::ir::{
    Call, Expr, ExprKind, Language, Procedure, Stmt, StmtKind, Storage, SymbolRef, walk_exprs,
    walk_stmts,
};
use crate::source::Span;

/// A member stands for that member of every record.
#[derive(Clone)]
pub struct AliasSet(pub Vec<SymbolRef>);

/// The variable or member that a place ends in: `b` for `a%b(1:n)`.
pub fn last_symbol(expr: &Expr) -> Option<&SymbolRef> {
    match &expr.variable().kind {
        ExprKind::Var(symbol) | ExprKind::Member(_, symbol) => Some(symbol),
        ExprKind::Binary(..) if expr.ty.is_pointer() => expr.root(),
        _ => None,
    }
}

impl AliasSet {
    /// With the pointers that `procedure` makes of it, or that it makes it of.
    pub fn of(procedure: &Procedure, symbol: &SymbolRef) -> Self {
        Self(vec![symbol.clone()]).with_pointers(procedure)
    }

    fn with_pointers(mut self, procedure: &Procedure) -> Self {
        walk_stmts(&procedure.body, &mut |stmt| {
            let (name, target) = match &stmt.kind {
                StmtKind::Associate { name, target } => (name, target),
                StmtKind::Assign { target, value }
                    if target.ty.is_pointer() && target.as_var().is_some() =>
                {
                    (target, value)
                }
                _ => return,
            };
            if let (Some(a), Some(b)) = (last_symbol(name), last_symbol(target)) {
                let other = [(a, b), (b, a)]
                    .into_iter()
                    .find(|(known, new)| self.has(known) && !self.has(new));
                self.0.extend(other.map(|it| it.1.clone()));
            }
        });
        self
    }

    /// Each C translation unit has symbols of its own for what a header declares.
    pub fn has(&self, symbol: &SymbolRef) -> bool {
        self.0.iter().any(|it| {
            it == symbol
                || it.storage.is_shared() && (it.span, &it.name) == (symbol.span, &symbol.name)
        })
    }

    pub fn is(&self, place: &Expr) -> bool {
        last_symbol(place).is_some_and(|it| self.has(it))
    }

    pub fn shared(&self) -> impl Iterator<Item = &SymbolRef> {
        self.0.iter().filter(|it| it.storage.is_shared())
    }

    /// What the callee knows it as; `None` if it cannot reach it.
    pub fn within(&self, call: &Call, callee: &Procedure) -> Option<Self> {
        let bound = call
            .bind(&callee.parameters)
            .filter(|(_, actual)| actual.is_some_and(|it| self.is(it)));
        let is_memory = |it: &&SymbolRef| {
            callee.language == Language::Fortran || !it.ty.is_number() || it.attributes.by_reference
        };
        // A contained procedure sees its host's variables.
        let seen = self.0.iter().filter(|it| {
            it.storage.is_shared() || callee.parent.is_some() && !callee.span.contains(it.span)
        });
        let all: Vec<_> = bound.map(|it| it.0).filter(is_memory).chain(seen).cloned().collect();
        (!all.is_empty()).then(|| Self(all).with_pointers(callee))
    }

    /// What the caller knows it as; `None` if it is the callee's own.
    pub fn without(&self, call: &Call, callee: &Procedure, caller: &Procedure) -> Option<Self> {
        let bound = call
            .bind(&callee.parameters)
            .filter(|it| self.has(it.0))
            .filter_map(|it| last_symbol(it.1?));
        let outer =
            self.0.iter().filter(|it| it.storage.is_shared() || !callee.span.contains(it.span));
        let all: Vec<_> = bound.chain(outer).cloned().collect();
        (!all.is_empty()).then(|| Self(all).with_pointers(caller))
    }
}

/// A statement with the directive before it.
pub fn whole(stmt: &Stmt) -> Span {
    stmt.directive().filter(|it| it.file == stmt.span.file).map_or(stmt.span, |it| it.to(stmt.span))
}

pub fn overlap(a: Span, b: Span) -> bool {
    a.file == b.file && a.start <= b.end && b.start <= a.end
}

/// The variables and members that the text at `place` names, each with its spelling. A region's
/// directive stands for all of the region.
pub fn variables_at(procedure: &Procedure, place: Span) -> Vec<(SymbolRef, String)> {
    let mut found = Vec::<(SymbolRef, String)>::new();
    let mut add = |expr: &Expr| {
        let (ExprKind::Var(symbol) | ExprKind::Member(_, symbol)) = &expr.kind else { return };
        if !matches!(symbol.storage, Storage::Constant | Storage::Temporary)
            && found.iter().all(|it| it.0 != *symbol)
        {
            found.push((symbol.clone(), expr.spell(procedure.language)));
        }
    };
    walk_stmts(&procedure.body, &mut |stmt| {
        let mut visit = |expr: &Expr| {
            expr.walk(&mut |it| {
                if overlap(it.span, place) {
                    add(it)
                }
            })
        };
        stmt.data().into_iter().flat_map(|it| &it.maps).for_each(|map| visit(&map.place));
        stmt.for_each_expr(visit);
        if let StmtKind::Region(region) = &stmt.kind
            && overlap(region.offload.span(), place)
        {
            walk_exprs(&region.body, &mut add);
        }
    });
    if overlap(procedure.name_span, place) {
        procedure.parameters.iter().for_each(|it| add(&Expr::var(it, place)));
    }
    found
}
