//! Number, character and string literals.

use super::syntax::CNode;
use crate::ir::{Expr, ExprKind, Type};
use crate::source::Span;

pub fn number(text: &str, span: Span) -> Option<Expr> {
    let text = text.replace('\'', "").to_ascii_lowercase();
    if text.contains(['i', 'j']) {
        let part = number(&text.replace(['i', 'j'], ""), span)?;
        let bytes = if text.contains('f') { 4 } else { 8 };
        let parts = vec![super::build::zero(&Type::Real { bytes }, span), part];
        return Some(Expr::new(ExprKind::Aggregate(parts), Type::Complex { bytes }, span));
    }
    let digits = text.trim_start_matches(['-', '+']);
    let is_hex = digits.starts_with("0x");
    let is_real = digits.contains('.') || digits.contains(if is_hex { 'p' } else { 'e' });
    let (kind, ty) = if is_real { real(digits, is_hex)? } else { whole(digits)? };
    let value = Expr::new(kind, ty, span);
    Some(if text.starts_with('-') { super::build::negate(value) } else { value })
}

fn whole(text: &str) -> Option<(ExprKind, Type)> {
    let digits = text.trim_end_matches(['u', 'l', 'z']);
    let suffix = &text[digits.len()..];
    let (radix, digits) = match digits.split_at_checked(2) {
        Some(("0x", rest)) => (16, rest),
        Some(("0b", rest)) => (2, rest),
        _ => (if digits.starts_with('0') { 8 } else { 10 }, digits),
    };
    let value = u64::from_str_radix(digits, radix).ok()?;
    let may_be_unsigned = suffix.contains('u') || radix != 10;
    let limit = if may_be_unsigned { u32::MAX.into() } else { i32::MAX as u64 };
    let bytes = if suffix.contains(['l', 'z']) || value > limit { 8 } else { 4 };
    let signed = !suffix.contains('u') && value >> (8 * bytes - 1) == 0;
    Some((ExprKind::Int(value as i64), Type::Int { bytes, signed }))
}

fn real(text: &str, is_hex: bool) -> Option<(ExprKind, Type)> {
    let digits = text.trim_end_matches(['f', 'l']);
    let value = if is_hex {
        let (mantissa, exponent) = digits.get(2..)?.split_once('p')?;
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let bits = u64::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
        bits as f64 * (exponent.parse::<f64>().ok()? - 4.0 * fraction.len() as f64).exp2()
    } else {
        digits.parse().ok()?
    };
    Some((ExprKind::Real(value), Type::Real { bytes: if text.ends_with('f') { 4 } else { 8 } }))
}

pub fn character(text: &str, span: Span) -> Option<Expr> {
    let inside = text.split_once('\'')?.1.strip_suffix('\'')?;
    let code = match inside.strip_prefix('\\') {
        None => inside.chars().next()?.into(),
        Some("n") => 10,
        Some("t") => 9,
        Some("r") => 13,
        Some(quoted @ ("\\" | "'" | "\"")) => quoted.chars().next()?.into(),
        Some(digits) => match digits.strip_prefix('x') {
            Some(hex) => u32::from_str_radix(hex, 16).ok()?,
            None => u32::from_str_radix(digits, 8).ok()?,
        },
    };
    Some(Expr::new(ExprKind::Int(code.into()), super::library::CHAR, span))
}

/// Escapes stay as they are written.
pub fn string(node: CNode, span: Span) -> Expr {
    let pieces = if node.is("concatenated_string") { node.children() } else { vec![node] };
    let content =
        |piece: &CNode<'_>| Some(piece.text().split_once('"')?.1.rsplit_once('"')?.0.to_owned());
    let text: String = pieces.iter().filter_map(content).collect();
    Expr::new(ExprKind::Text(text.into()), Type::Text, span)
}
