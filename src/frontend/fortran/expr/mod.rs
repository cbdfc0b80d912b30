//! Lowers expressions, and gives each its type.

mod call;
mod generic;
mod intrinsic;
mod literal;
mod place;

use std::sync::Arc;

pub use intrinsic::is_intrinsic;

use super::builtin::LOGICAL;
use super::lower::{FortranLowerer, lowercase};
use super::scope::FortranEntity;
use super::syntax::{ERROR, FortranNode, names_in};
use crate::ir::{ArrayType, BinaryOp, Dim, Expr, ExprKind, Shape, SymbolRef, Type, UnaryOp};
use crate::source::Span;

const MAX_DEPTH: usize = 256;

impl<'a> FortranLowerer<'a> {
    pub fn expression(&mut self, node: FortranNode<'a>) -> Expr {
        let span = self.span(node);
        if self.expression_depth >= MAX_DEPTH {
            return self.unmodelled(node, span);
        }
        self.expression_depth += 1;
        let expr = self.modelled(node, span);
        self.expression_depth -= 1;
        expr.unwrap_or_else(|| self.unmodelled(node, span))
    }

    fn modelled(&mut self, node: FortranNode<'a>, span: Span) -> Option<Expr> {
        Some(match node.kind {
            "identifier" | "name" => self.variable(self.spelling(node), span),
            "call_expression" => self.application(node)?,
            "derived_type_member_expression" => {
                let (base, field) = (node.nth(0)?, self.spelling(node.nth(1)?));
                let base = self.expression(base);
                self.component(base, field, span)
            }
            "parenthesized_expression" | "coarray_expression" => {
                let inner = self.expression(node.nth(0)?);
                if inner.is_place() { inner } else { Expr { span, ..inner } }
            }
            "math_expression"
            | "relational_expression"
            | "logical_expression"
            | "concatenation_expression"
            | "unary_expression" => self.operation(node, span)?,
            "conditional_expression" => {
                let parts =
                    [node.nth(0)?, node.nth(1)?, node.nth(2)?].map(|it| self.expression(it));
                let ty = parts[1].ty.clone();
                Expr::new(ExprKind::Select(Box::new(parts)), ty, span)
            }
            _ => self.literal(node, span)?,
        })
    }

    /// A value made from the variables that the text of `node` mentions.
    fn unmodelled(&mut self, node: FortranNode<'a>, span: Span) -> Expr {
        if node.kind != ERROR && self.expression_depth >= MAX_DEPTH {
            self.skip(span, "this expression is nested too deeply");
        }
        let operands = self.mentions(node).iter().map(|symbol| Expr::var(symbol, span)).collect();
        opaque(operands, Type::Unknown, span)
    }

    pub fn mentions(&mut self, node: FortranNode<'a>) -> Vec<SymbolRef> {
        self.mentions_in(self.spelling(node))
    }

    pub fn mentions_in(&mut self, text: &str) -> Vec<SymbolRef> {
        let mut names: Vec<_> = names_in(text).map(|word| lowercase(&text[word])).collect();
        names.sort();
        names.dedup();
        let variable = |name| match self.lookup(name)? {
            FortranEntity::Variable(symbol) => Some(symbol),
            _ => None,
        };
        names.iter().filter_map(variable).collect()
    }

    fn operation(&mut self, node: FortranNode<'a>, span: Span) -> Option<Expr> {
        let first = node.nth(0)?;
        if node.child("user_defined_operator").is_some() {
            let operands = node.children().filter(|it| it.kind != "user_defined_operator");
            let operands = operands.map(|operand| self.expression(operand)).collect();
            return Some(opaque(operands, Type::Unknown, span));
        }
        let Some(second) = node.nth(1) else {
            let operand = self.expression(first);
            return Some(unary(self.spelling(node), operand, span));
        };
        let operator = self.slice(first.end()..second.start()).trim();
        let (left, right) = (self.expression(first), self.expression(second));
        Some(match (binary_operator(&lowercase(operator)), left) {
            (None, left) => opaque(vec![left, right], Type::Text, span),
            // The grammar groups `a**b**c` from the left.
            (Some(BinaryOp::Pow), Expr { kind: ExprKind::Binary(BinaryOp::Pow, a, b), .. })
                if first.kind == "math_expression" =>
            {
                let exponent = b.span.to(right.span);
                binary(BinaryOp::Pow, *a, binary(BinaryOp::Pow, *b, right, exponent), span)
            }
            (Some(op), left) => binary(op, left, right, span),
        })
    }

    /// The start, end and stride of `a:b:c`.
    pub fn triplet(&mut self, node: FortranNode<'a>) -> [Option<Expr>; 3] {
        let mut parts = [None, None, None];
        let (mut position, mut from) = (0, node.start());
        for child in node.children().filter(|child| child.kind != "assumed_size") {
            position += self.slice(from..child.start()).matches(':').count();
            from = child.end();
            parts[position.min(2)] = Some(self.expression(child));
        }
        parts
    }
}

pub fn opaque(operands: Vec<Expr>, ty: Type, span: Span) -> Expr {
    Expr::new(ExprKind::Opaque(operands), ty, span)
}

fn unary(text: &str, operand: Expr, span: Span) -> Expr {
    let ty = shaped(operand.ty.scalar().clone(), operand.ty.rank());
    let kind = match (text.as_bytes().first(), &operand.kind) {
        (Some(b'+'), _) => return operand,
        (Some(b'-'), ExprKind::Int(value)) => ExprKind::Int(value.wrapping_neg()),
        (Some(b'-'), ExprKind::Real(value)) => ExprKind::Real(-value),
        (Some(b'-'), _) => ExprKind::Unary(UnaryOp::Negate, Box::new(operand)),
        _ => ExprKind::Unary(UnaryOp::Not, Box::new(operand)),
    };
    Expr::new(kind, ty, span)
}

fn binary_operator(text: &str) -> Option<BinaryOp> {
    Some(match text {
        "+" => BinaryOp::Add,
        "-" => BinaryOp::Sub,
        "*" => BinaryOp::Mul,
        "/" => BinaryOp::Div,
        "**" => BinaryOp::Pow,
        ".and." => BinaryOp::And,
        ".or." => BinaryOp::Or,
        "==" | ".eq." | ".eqv." => BinaryOp::Eq,
        "/=" | ".ne." | ".neqv." => BinaryOp::Ne,
        "<" | ".lt." => BinaryOp::Lt,
        "<=" | ".le." => BinaryOp::Le,
        ">" | ".gt." => BinaryOp::Gt,
        ">=" | ".ge." => BinaryOp::Ge,
        _ => return None,
    })
}

pub fn binary(op: BinaryOp, left: Expr, right: Expr, span: Span) -> Expr {
    use BinaryOp::{Add, Div, Mul, Pow, Rem, Sub};
    let sides = [left.ty.scalar(), right.ty.scalar()];
    let is_defined_operation = sides.iter().any(|ty| matches!(ty, Type::Record(_)));
    let element = match op {
        Add | Sub | Mul | Div | Rem | Pow => promoted(sides[0], sides[1]),
        _ => LOGICAL,
    };
    let ty = shaped(element, left.ty.rank().max(right.ty.rank()));
    if is_defined_operation {
        return opaque(vec![left, right], ty, span);
    }
    Expr::new(ExprKind::Binary(op, Box::new(left), Box::new(right)), ty, span)
}

/// The type of arithmetic on two scalars.
fn promoted(left: &Type, right: &Type) -> Type {
    use Type::{Complex, Int, Real};
    match (left, right) {
        (&Int { bytes: a, .. }, &Int { bytes: b, .. }) => Int { bytes: a.max(b), signed: true },
        (Int { .. }, wide @ (Real { .. } | Complex { .. }))
        | (wide @ (Real { .. } | Complex { .. }), Int { .. }) => wide.clone(),
        (&Real { bytes: a }, &Real { bytes: b }) => Real { bytes: a.max(b) },
        (
            &(Real { bytes: a } | Complex { bytes: a }),
            &(Real { bytes: b } | Complex { bytes: b }),
        ) => Complex { bytes: a.max(b) },
        _ => Type::Unknown,
    }
}

/// The type of an array value of this rank, or `element` itself for rank 0.
pub fn shaped(element: Type, rank: usize) -> Type {
    if rank == 0 {
        return element;
    }
    let dim = Dim { lower: Some(Expr::int(1, Span::default())), upper: None };
    Type::Array(Arc::new(ArrayType { element, dims: vec![dim; rank], shape: Shape::Assumed }))
}
