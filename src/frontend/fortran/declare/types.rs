//! Type specifications, kinds and array bounds.

use std::sync::Arc;

use crate::frontend::fortran::lower::FortranLowerer;
use crate::frontend::fortran::syntax::FortranNode;
use crate::ir::{ArrayType, Dim, Expr, ExprKind, Shape, Type};
use crate::solve::constant;

/// An intrinsic type without its kind.
#[derive(Clone, Copy)]
pub enum Base {
    Integer,
    Real,
    Complex,
    Logical,
}

impl Base {
    /// `None` is a kind that could not be worked out; real codes mostly name the wide ones.
    pub fn of_kind(self, kind: Option<i64>) -> Type {
        let known = kind.filter(|kind| (1..=16).contains(kind)).map(|kind| kind as u8);
        match self {
            Base::Integer => Type::Int { bytes: known.unwrap_or(4), signed: true },
            Base::Logical => Type::Bool { bytes: known.unwrap_or(4) },
            Base::Real => Type::Real { bytes: known.unwrap_or(8) },
            Base::Complex => Type::Complex { bytes: known.unwrap_or(8) },
        }
    }
}

impl<'a> FortranLowerer<'a> {
    pub fn type_spec(&mut self, node: FortranNode<'a>) -> Type {
        if let Some(known) = self.frame.drafts.type_specs.get(&node.start()) {
            return known.clone();
        }
        match (node.kind, node.nth(0)) {
            ("intrinsic_type", kind) => {
                let ty = self.intrinsic_type(node, kind);
                self.frame.drafts.type_specs.insert(node.start(), ty.clone());
                ty
            }
            ("derived_type", Some(inner)) if inner.kind == "intrinsic_type" => {
                self.intrinsic_type(inner, node.child("kind"))
            }
            ("derived_type", Some(inner)) if inner.kind == "type_name" => self.named_type(inner),
            ("identifier", _) => self.named_type(node),
            _ => Type::Unknown,
        }
    }

    /// A compiler's flag widens the reals that would have four bytes by default.
    pub fn default_kind(&self, base: Base, usual: i64) -> i64 {
        match (base, usual) {
            (Base::Real | Base::Complex, 4) => self.units.index().real_bytes(self.unit).into(),
            _ => usual,
        }
    }

    fn intrinsic_type(&mut self, node: FortranNode<'a>, kind: Option<FortranNode<'a>>) -> Type {
        let base = match self.keyword(node).as_str() {
            "integer" => Base::Integer,
            "real" => Base::Real,
            "complex" => Base::Complex,
            "logical" => Base::Logical,
            "character" => return Type::Text,
            "byte" => return Base::Integer.of_kind(Some(1)),
            _ if self.name(node).contains("complex") => return Base::Complex.of_kind(Some(8)),
            _ => return Base::Real.of_kind(Some(8)),
        };
        let Some(kind) = kind else { return base.of_kind(Some(self.default_kind(base, 4))) };
        let value = kind.children().last().and_then(|value| match value.kind {
            "keyword_argument" => value.nth(1),
            _ => Some(value),
        });
        // The kind is a number from here on, so nothing rests on how it was written.
        let tallest = self.frame.drafts.tallest;
        let number = value.and_then(|value| constant(&self.expression(value)));
        self.frame.drafts.tallest = tallest;
        let both_parts = matches!(base, Base::Complex) && self.spelling(kind).starts_with('*');
        base.of_kind(number.map(|number| if both_parts { number / 2 } else { number }))
    }

    /// `value` gives the size of a constant declared with `(*)`.
    pub(super) fn array_type(
        &mut self,
        element: Type,
        list: FortranNode<'a>,
        deferred: bool,
        value: Option<&Expr>,
    ) -> Type {
        let mut shape = Shape::Explicit;
        let mut dims = Vec::new();
        for node in list.children() {
            let mut dim = self.dim(node);
            if dim.upper.is_none() {
                shape = match node.kind {
                    "assumed_rank" => Shape::AssumedRank,
                    _ if self.spelling(node).ends_with('*') => Shape::AssumedSize,
                    _ if deferred => Shape::Deferred,
                    _ => Shape::Assumed,
                };
            }
            match (shape, value.map(|value| &value.kind)) {
                (Shape::Deferred, _) => dim.lower = None,
                (Shape::AssumedSize, Some(ExprKind::Aggregate(elements)))
                    if dim.lower.as_ref().and_then(constant) == Some(1)
                        && elements.iter().all(|element| !element.ty.is_array()) =>
                {
                    shape = Shape::Explicit;
                    dim.upper = Some(Expr::int(elements.len() as i64, self.span(node)));
                }
                _ => {}
            }
            dims.push(dim);
        }
        Type::Array(Arc::new(ArrayType { element, dims, shape }))
    }

    /// One dimension of a declaration or an `allocate`.
    pub fn dim(&mut self, node: FortranNode<'a>) -> Dim {
        let [lower, upper, _] = match node.kind {
            "extent_specifier" => self.triplet(node),
            "assumed_size" | "assumed_rank" => [None, None, None],
            _ => [None, Some(self.expression(node)), None],
        };
        Dim { lower: lower.or_else(|| Some(Expr::int(1, self.span(node)))), upper }
    }
}
