//! Lowers the expressions in a clause.

use tree_sitter::Node;

use super::NameResolver;
use super::syntax::{DirectiveSyntax, named_children};
use crate::ir::{BinaryOp, Expr, ExprKind, Language, Subscript, Type, UnaryOp};

/// A deeper expression becomes opaque.
const DEEPEST: usize = 48;

pub struct Expressions<'a> {
    pub syntax: &'a DirectiveSyntax<'a>,
    pub names: &'a mut dyn NameResolver,
    /// C sections are `[start:length]`, except in a PGI Accelerator directive.
    pub inclusive_sections: bool,
}

impl Expressions<'_> {
    pub fn lower(&mut self, node: Node) -> Expr {
        self.at_depth(node, 0)
    }

    pub fn opaque(&self, node: Node) -> Expr {
        Expr::new(ExprKind::Opaque(Vec::new()), Type::Unknown, self.syntax.span(node))
    }

    pub fn word(&self, node: Node) -> Expr {
        let text = self.syntax.text(node);
        let word = match (node.kind(), self.syntax.source.language) {
            ("string", _) => text.trim_matches(['"', '\'']).into(),
            (_, Language::Fortran) => text.to_ascii_lowercase().into(),
            (_, Language::C) => text.into(),
        };
        Expr::new(ExprKind::Text(word), Type::Text, self.syntax.span(node))
    }

    fn at_depth(&mut self, node: Node, depth: usize) -> Expr {
        let lowered = if depth < DEEPEST { self.known(node, depth + 1) } else { None };
        lowered.unwrap_or_else(|| self.opaque(node))
    }

    fn field(&mut self, node: Node, name: &str, depth: usize) -> Option<Expr> {
        Some(self.at_depth(node.child_by_field_name(name)?, depth))
    }

    fn operator(&self, node: Node) -> Option<String> {
        Some(self.syntax.text(node.child_by_field_name("operator")?).to_ascii_lowercase())
    }

    fn known(&mut self, node: Node, depth: usize) -> Option<Expr> {
        let (text, span) = (self.syntax.text(node), self.syntax.span(node));
        let (kind, ty) = match node.kind() {
            "identifier" => return Some(self.names.name(text, span)),
            "string" => return Some(self.word(node)),
            "number" => number(text, self.syntax.source.language)?,
            "boolean" => (ExprKind::Bool(text.eq_ignore_ascii_case(".true.")), Type::BOOL),
            "keyword_argument" => return self.field(node, "value", depth),
            "cast" => return self.field(node, "operand", depth),
            "member" => return self.member(node, depth),
            "apply" | "index" => return self.subscripted(node, depth),
            "unary" => return self.unary(node, depth),
            "binary" => return self.binary(node, depth),
            "group" | "select" | "sizeof" => {
                let parts = named_children(node).into_iter().map(|part| self.at_depth(part, depth));
                let mut parts: Vec<_> = parts.collect();
                match node.kind() {
                    "group" if parts.len() == 1 => return Some(Expr { span, ..parts.pop()? }),
                    "group" => (ExprKind::Aggregate(parts), Type::Unknown),
                    "select" => {
                        let ty = parts.last()?.ty.clone();
                        (ExprKind::Select(Box::new(parts.try_into().ok()?)), ty)
                    }
                    _ => (ExprKind::SizeOf(parts.pop()?.ty), Type::SIZE),
                }
            }
            _ => return None,
        };
        Some(Expr::new(kind, ty, span))
    }

    fn member(&mut self, node: Node, depth: usize) -> Option<Expr> {
        let mut base = self.field(node, "base", depth)?;
        if self.operator(node)? == "->" {
            let (ty, span) = (base.ty.element().cloned().unwrap_or_default(), base.span);
            base = Expr::new(ExprKind::Deref(Box::new(base)), ty, span);
        }
        let field = self.syntax.text(node.child_by_field_name("field")?);
        Some(self.names.member(base, field, self.syntax.span(node)))
    }

    fn subscripted(&mut self, node: Node, depth: usize) -> Option<Expr> {
        let (parts, span) = (named_children(node), self.syntax.span(node));
        let (base, parts) = parts.split_first()?;
        let mut subscripts = Vec::new();
        for part in parts {
            let keyword = part.child_by_field_name("name").map(|name| self.syntax.text(name));
            if !keyword.is_some_and(|keyword| keyword.eq_ignore_ascii_case("kind")) {
                subscripts.push(self.subscript(*part, depth));
            }
        }
        let is_call = node.kind() == "apply";
        if is_call && base.kind() == "identifier" {
            return Some(self.names.apply(self.syntax.text(*base), subscripts, span));
        }
        if is_call && self.syntax.source.language == Language::C {
            return None;
        }
        let base = self.at_depth(*base, depth);
        Some(self.names.index(base, subscripts, span))
    }

    fn subscript(&mut self, node: Node, depth: usize) -> Subscript {
        if node.kind() != "range" {
            return Subscript::At(self.at_depth(node, depth));
        }
        let [lower, upper, stride] =
            ["lower", "upper", "stride"].map(|name| self.field(node, name, depth).map(Box::new));
        if self.inclusive_sections {
            Subscript::Range { lower, upper, stride }
        } else {
            Subscript::Length { start: lower, length: upper }
        }
    }

    fn unary(&mut self, node: Node, depth: usize) -> Option<Expr> {
        let operand = Box::new(self.field(node, "operand", depth)?);
        let ty = operand.ty.clone();
        let (kind, ty) = match self.operator(node)?.as_str() {
            "+" => return Some(*operand),
            "-" => (ExprKind::Unary(UnaryOp::Negate, operand), ty),
            "~" => (ExprKind::Unary(UnaryOp::BitNot, operand), ty),
            "*" => (ExprKind::Deref(operand), ty.element().cloned().unwrap_or_default()),
            "&" => (ExprKind::AddressOf(operand), ty.pointer_to()),
            _ => (ExprKind::Unary(UnaryOp::Not, operand), Type::BOOL),
        };
        Some(Expr::new(kind, ty, self.syntax.span(node)))
    }

    fn binary(&mut self, node: Node, depth: usize) -> Option<Expr> {
        use BinaryOp::*;
        let op = binary_op(&self.operator(node)?)?;
        let (left, right) = (self.field(node, "left", depth)?, self.field(node, "right", depth)?);
        let ty = match op {
            And | Or | Eq | Ne | Lt | Le | Gt | Ge => Type::BOOL,
            _ if left.ty.is_integral() && !right.ty.is_integral() => right.ty.clone(),
            _ => left.ty.clone(),
        };
        Some(Expr::binary(op, left, right, ty))
    }
}

fn binary_op(operator: &str) -> Option<BinaryOp> {
    use BinaryOp::*;
    Some(match operator {
        "+" => Add,
        "-" => Sub,
        "*" => Mul,
        "/" => Div,
        "%" => Rem,
        "**" => Pow,
        "<<" => Shl,
        ">>" => Shr,
        "&" => BitAnd,
        "|" => BitOr,
        "^" => BitXor,
        "&&" | ".and." => And,
        "||" | ".or." => Or,
        "==" | ".eq." | ".eqv." => Eq,
        "!=" | "/=" | ".ne." | ".neqv." | ".xor." => Ne,
        "<" | ".lt." => Lt,
        "<=" | ".le." => Le,
        ">" | ".gt." => Gt,
        ">=" | ".ge." => Ge,
        _ => return None,
    })
}

fn number(text: &str, language: Language) -> Option<(ExprKind, Type)> {
    let text = text.split('_').next()?.to_ascii_lowercase();
    let digits = text.trim_end_matches(['u', 'l']);
    let whole = match digits.strip_prefix("0x") {
        Some(hex) => i64::from_str_radix(hex, 16),
        None if language == Language::C && digits.starts_with('0') => {
            i64::from_str_radix(digits, 8)
        }
        None => digits.parse(),
    };
    if let Ok(value) = whole {
        return Some((ExprKind::Int(value), Type::INT));
    }
    let value = digits.trim_end_matches('f').replace('d', "e").parse().ok()?;
    Some((ExprKind::Real(value), Type::Real { bytes: 8 }))
}
