//! What a front end supplies so that the expressions in clauses get resolved names.

use std::sync::Arc;

use crate::ir::{Expr, ExprKind, Storage, Subscript, Symbol, SymbolId, SymbolRef, Type};
use crate::source::Span;

/// Builds the parts of a clause's expressions that depend on scope. Names arrive as spelt.
pub trait NameResolver {
    /// A variable or constant. C++'s `this` and `a::b` arrive here too.
    fn name(&mut self, name: &str, span: Span) -> Expr;

    /// `base%field` or `base.field`. For `p->field` the base is already a `Deref`.
    fn member(&mut self, base: Expr, field: &str, span: Span) -> Expr;

    /// `name(args)`: a call, or in Fortran perhaps an element or section.
    fn apply(&mut self, name: &str, args: Vec<Subscript>, span: Span) -> Expr;

    /// The text of each `declare mapper` directive that may be in scope.
    fn mappers(&self) -> Vec<String> {
        Vec::new()
    }

    /// C's `base[..]`, or Fortran's `base(..)` after a member. By default a section has the type of
    /// an element, so that `a[0:n][0:m]` nests.
    fn index(&mut self, base: Expr, subscripts: Vec<Subscript>, span: Span) -> Expr {
        let ty = base.ty.element().cloned().unwrap_or_default();
        Expr::new(ExprKind::Index(Box::new(base), subscripts), ty, span)
    }
}

/// Leaves every name unresolved: for reading a directive's kind, or the names in a `declare`,
/// before there is a scope.
pub struct Unresolved;

fn unresolved(name: &str, span: Span) -> SymbolRef {
    let (id, storage) = (SymbolId::of(name), Storage::Unresolved);
    Arc::new(Symbol { id, name: name.into(), storage, span, ..Symbol::default() })
}

impl NameResolver for Unresolved {
    fn name(&mut self, name: &str, span: Span) -> Expr {
        Expr::var(&unresolved(name, span), span)
    }

    fn member(&mut self, base: Expr, field: &str, span: Span) -> Expr {
        Expr::new(ExprKind::Member(Box::new(base), unresolved(field, span)), Type::Unknown, span)
    }

    fn apply(&mut self, name: &str, args: Vec<Subscript>, span: Span) -> Expr {
        let base = self.name(name, span);
        self.index(base, args, span)
    }
}
