//! Variables, components, elements and sections.

use std::sync::Arc;

use super::{opaque, shaped};
use crate::frontend::directive::NameResolver;
use crate::frontend::fortran::builtin::{constant, member, record_type};
use crate::frontend::fortran::lower::{FortranLowerer, lowercase, unresolved};
use crate::frontend::fortran::scope::FortranEntity;
use crate::frontend::fortran::syntax::FortranNode;
use crate::ir::{
    BinaryOp, Expr, ExprKind, Record, Side, Storage, Subscript, SymbolRef, ThreadVar, Type,
};
use crate::source::Span;

impl<'a> FortranLowerer<'a> {
    pub fn variable(&mut self, spelt: &str, span: Span) -> Expr {
        let name = lowercase(spelt);
        // A module may name its own launch geometry `blockDim`, which its kernels do not see.
        let is_built_in = thread_variable(&name).is_some()
            && self.outer.as_ref().is_some_and(|it| it.signature.side != Side::Host);
        let is_hidden = |entity: &FortranEntity| {
            is_built_in
                && matches!(entity, FortranEntity::Variable(it) if it.storage == Storage::Global)
        };
        let symbol = match self.lookup(&name).filter(|it| !is_hidden(it)) {
            Some(FortranEntity::Variable(symbol)) => symbol,
            Some(FortranEntity::Value(value)) => return Expr::clone(&value),
            Some(FortranEntity::Procedure(callee)) => {
                let (id, name) =
                    (crate::ir::SymbolId::of(("procedure", &callee.name)), callee.name);
                let symbol = crate::ir::Symbol {
                    id,
                    name,
                    span,
                    ty: Type::Procedure,
                    storage: crate::ir::Storage::Constant,
                    ..Default::default()
                };
                return Expr::var(&std::sync::Arc::new(symbol), span);
            }
            Some(FortranEntity::Generic(_)) => return opaque(Vec::new(), Type::Procedure, span),
            Some(FortranEntity::Namelist(members)) => {
                let members = members.iter().map(|member| Expr::var(member, span));
                return opaque(members.collect(), Type::Void, span);
            }
            Some(FortranEntity::Foreign(_)) => unresolved(spelt, span),
            None if name == "warpsize" => constant("warpsize", 32),
            None => match thread_variable(&name) {
                Some(variable) => {
                    let axes = [0, 1, 2].map(|axis| thread_index(variable, axis, span));
                    return Expr::new(ExprKind::Aggregate(axes.into()), record_type("dim3"), span);
                }
                None => self.undeclared_variable(spelt, span, false),
            },
        };
        Expr::var(&symbol, span)
    }

    /// Something that is known to name storage, so that `a(i)` is no call even if `a` is unknown.
    pub fn place(&mut self, node: FortranNode<'a>) -> Expr {
        let mut first = node;
        let mut subscripted = false;
        while let Some(inner) = first.nth(0).filter(|_| first.kind != "identifier") {
            (subscripted, first) = (first.kind == "call_expression", inner);
        }
        if subscripted && first.kind == "identifier" {
            self.assume_array(self.spelling(first), self.span(first));
        }
        self.expression(node)
    }

    pub(super) fn assume_array(&mut self, spelt: &str, span: Span) {
        let name = lowercase(spelt);
        if matches!(self.lookup(&name), None | Some(FortranEntity::Foreign(_))) {
            self.remember(name, &unresolved(spelt, span));
        }
    }

    pub(super) fn component(&mut self, base: Expr, field: &str, span: Span) -> Expr {
        if let (ExprKind::Aggregate(axes), Type::Record(record)) = (&base.kind, &base.ty)
            && let Some(at) = position(record, field)
            && let Some(axis) = axes.get(at)
        {
            return respanned(axis.clone(), span);
        }
        let symbol = match base.ty.scalar() {
            Type::Record(record) => match self.field_of(record, field) {
                Some(symbol) => symbol,
                None if self.extends(record, field) => return base,
                None => unresolved(field, span),
            },
            &Type::Complex { bytes } => {
                Arc::new(member("complex", &lowercase(field), Type::Real { bytes }, Storage::Field))
            }
            _ => unresolved(field, span),
        };
        let ty = match base.ty.rank() {
            rank if rank > 0 && !symbol.ty.is_array() => shaped(symbol.ty.clone(), rank),
            _ => symbol.ty.clone(),
        };
        Expr::new(ExprKind::Member(Box::new(base), symbol), ty, span)
    }

    pub(super) fn field_of(&self, record: &Record, name: &str) -> Option<SymbolRef> {
        let find = |record: &Record| record.fields.get(position(record, name)?).cloned();
        if record.fields.is_empty() { find(&self.definition(record)?.record) } else { find(record) }
    }

    pub(super) fn extends(&self, record: &Record, ancestor: &str) -> bool {
        self.definition(record).is_some_and(|it| it.ancestors.contains(&lowercase(ancestor)))
    }

    pub(super) fn subscripts(&mut self, list: FortranNode<'a>) -> Vec<Subscript> {
        let subscript = |node: FortranNode<'a>| match node.kind {
            "extent_specifier" => {
                let [lower, upper, stride] = self.triplet(node).map(|part| part.map(Box::new));
                Subscript::Range { lower, upper, stride }
            }
            _ => Subscript::At(self.expression(node)),
        };
        list.map_children(subscript)
    }
}

fn position(record: &Record, field: &str) -> Option<usize> {
    record.fields.iter().position(|symbol| symbol.name.eq_ignore_ascii_case(field))
}

/// An element, a section or a substring.
pub fn element(base: Expr, subscripts: Vec<Subscript>, span: Span) -> Expr {
    if matches!(base.ty, Type::Text) {
        return Expr::new(ExprKind::Index(Box::new(base), subscripts), Type::Text, span);
    }
    let is_ranged = |subscript: &&Subscript| match subscript {
        Subscript::At(index) => index.ty.is_array(),
        _ => true,
    };
    let mut rank = subscripts.iter().filter(is_ranged).count();
    // In `a(:)%b(1)` the rank comes from `a`.
    if let ExprKind::Member(parent, _) = &base.kind {
        rank = rank.max(parent.ty.rank());
    }
    let ty = shaped(base.ty.scalar().clone(), rank);
    Expr::new(ExprKind::Index(Box::new(base), subscripts), ty, span)
}

fn thread_variable(name: &str) -> Option<ThreadVar> {
    match name {
        "threadidx" => Some(ThreadVar::ThreadIdx),
        "blockidx" => Some(ThreadVar::BlockIdx),
        "blockdim" => Some(ThreadVar::BlockDim),
        "griddim" => Some(ThreadVar::GridDim),
        _ => None,
    }
}

fn thread_index(variable: ThreadVar, axis: u8, span: Span) -> Expr {
    let from_zero = Expr::new(ExprKind::Thread(variable, axis), Type::INT, span);
    match variable {
        ThreadVar::BlockDim | ThreadVar::GridDim => from_zero,
        _ => Expr::binary(BinaryOp::Add, from_zero, Expr::int(1, span), Type::INT),
    }
}

fn respanned(mut expr: Expr, span: Span) -> Expr {
    if let ExprKind::Binary(_, left, right) = &mut expr.kind {
        (left.span, right.span) = (span, span);
    }
    Expr { span, ..expr }
}

impl NameResolver for FortranLowerer<'_> {
    fn name(&mut self, name: &str, span: Span) -> Expr {
        self.variable(name, span)
    }

    fn member(&mut self, base: Expr, field: &str, span: Span) -> Expr {
        self.component(base, field, span)
    }

    fn mappers(&self) -> Vec<String> {
        self.units.index().fortran_mappers().to_vec()
    }

    fn apply(&mut self, name: &str, args: Vec<Subscript>, span: Span) -> Expr {
        self.apply_in_clause(name, args, span)
    }

    fn index(&mut self, base: Expr, subscripts: Vec<Subscript>, span: Span) -> Expr {
        element(base, subscripts, span)
    }
}
