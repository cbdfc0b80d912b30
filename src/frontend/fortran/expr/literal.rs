//! Literal constants and array constructors.

use super::{opaque, promoted, shaped};
use crate::frontend::fortran::builtin::LOGICAL;
use crate::frontend::fortran::declare::Base;
use crate::frontend::fortran::lower::{FortranLowerer, lowercase};
use crate::frontend::fortran::syntax::FortranNode;
use crate::ir::{Expr, ExprKind, Type};
use crate::solve::constant;
use crate::source::Span;

impl<'a> FortranLowerer<'a> {
    pub(super) fn literal(&mut self, node: FortranNode<'a>, span: Span) -> Option<Expr> {
        let text = self.spelling(node);
        let (kind, ty) = match node.kind {
            "number_literal" | "statement_label_reference" => self.number(node)?,
            "boolean_literal" => {
                (ExprKind::Bool(text.get(1..2)?.eq_ignore_ascii_case("t")), LOGICAL)
            }
            "string_literal" => {
                let quoted = text.get(text.find(['\'', '"'])? + 1..text.len() - 1)?;
                (ExprKind::Text(quoted.into()), Type::Text)
            }
            "null_literal" => (ExprKind::Null, Type::Unknown),
            "complex_literal" => {
                let parts = [node.nth(0)?, node.nth(1)?].map(|part| self.expression(part));
                let widest = promoted(&parts[0].ty, &parts[1].ty);
                let ty = promoted(&widest, &Type::Complex { bytes: 4 });
                (ExprKind::Aggregate(parts.into()), ty)
            }
            "array_literal" => return Some(self.constructor(node, span)),
            "implied_do_loop_expression" => {
                let control = node.child("loop_control_expression")?;
                let items = node.children().filter(|it| it.start() < control.start());
                let operands: Vec<_> =
                    items.chain(control.children().skip(1)).map(|it| self.expression(it)).collect();
                let ty = shaped(operands.first()?.ty.scalar().clone(), 1);
                (ExprKind::Opaque(operands), ty)
            }
            _ => return None,
        };
        Some(Expr::new(kind, ty, span))
    }

    fn number(&mut self, node: FortranNode<'a>) -> Option<(ExprKind, Type)> {
        let digits = lowercase(self.spelling(node).split('_').next()?);
        let kind = node.nth(0).map(|kind| constant(&self.expression(kind)));
        if let Some((prefix, rest)) = digits.split_once(['\'', '"']) {
            let radix = [("b", 2), ("o", 8)].iter().find(|it| it.0 == prefix).map_or(16, |it| it.1);
            let bits = u64::from_str_radix(rest.split(['\'', '"']).next()?, radix).ok()?;
            return Some((ExprKind::Int(bits as i64), Type::INT));
        }
        if !digits.contains(['.', 'e', 'd', 'q']) {
            let ty = Base::Integer.of_kind(kind.flatten());
            return Some((ExprKind::Int(digits.parse().ok()?), ty));
        }
        let (value, default) = match digits.contains(['d', 'q']) {
            true => (digits.replace(['d', 'q'], "e").parse(), 8),
            false => (digits.parse(), self.default_kind(Base::Real, 4)),
        };
        Some((ExprKind::Real(value.ok()?), Base::Real.of_kind(kind.unwrap_or(Some(default)))))
    }

    fn constructor(&mut self, node: FortranNode<'a>, span: Span) -> Expr {
        let is_type = |part: &FortranNode| matches!(part.kind, "intrinsic_type" | "derived_type");
        let declared = node.children().find(is_type).map(|ty| self.type_spec(ty));
        let items = node.children().filter(|part| !is_type(part));
        let elements: Vec<_> = items.map(|item| self.expression(item)).collect();
        let element = declared.or_else(|| Some(elements.first()?.ty.scalar().clone()));
        let ty = shaped(element.unwrap_or_default(), 1);
        if elements.iter().any(|element| element.ty.is_array()) {
            return opaque(elements, ty, span);
        }
        Expr::new(ExprKind::Aggregate(elements), ty, span)
    }
}
