//! Spells expressions in the user's own words, and replaces one by another.

use std::sync::Arc;

use super::Rewrite;
use super::layout::{Layout, cased_like};
use crate::ir::{BinaryOp, Expr, ExprKind, Symbol};
use crate::source::Span;

const DOTTED: [(&str, &str); 6] =
    [("<", ".lt."), ("<=", ".le."), (">", ".gt."), (">=", ".ge."), ("==", ".eq."), ("/=", ".ne.")];

pub fn replace(layout: &Layout, old: Span, new: &Expr) -> Option<Rewrite> {
    let range = old.start as usize..old.end as usize;
    let was = &layout.file.text[range.clone()];
    if let Some((gap, operator)) = changed_operator(layout, old, new) {
        let title = format!("write `{operator}` for `{}`", &layout.file.text[gap.clone()]);
        return layout.splice(gap, &operator, title);
    }
    if old.expanded || was.contains('\n') {
        return None;
    }
    let mut text = spell(layout, new)?;
    if layout.is_fortran() {
        text = cased_like(&text, was);
    }
    layout.splice(range, &text, format!("write `{text}` for `{was}`"))
}

/// Where `new` is the old text with another operator: that operator's place and new spelling.
/// The operands may be macros, since they are left alone.
fn changed_operator(
    layout: &Layout,
    old: Span,
    new: &Expr,
) -> Option<(std::ops::Range<usize>, String)> {
    let ExprKind::Binary(op, left, right) = &new.kind else { return None };
    let untouched = old.contains(left.span) && old.contains(right.span);
    if !untouched || !is_as_written(layout, left) || !is_as_written(layout, right) {
        return None;
    }
    let text = &layout.file.text;
    let padding = |c: char| c.is_whitespace() || c == '(' || c == ')';
    let outside = [old.start..left.span.start, right.span.end..old.end];
    let only_padding = |range: std::ops::Range<u32>| {
        text.get(range.start as usize..range.end as usize).is_some_and(|t| t.chars().all(padding))
    };
    let gap = text.get(left.span.end as usize..right.span.start as usize)?;
    let was = gap.trim_matches(padding);
    let dotted = was.starts_with('.') && was.ends_with('.');
    let symbolic = !was.is_empty() && was.chars().all(|c| "<>=!/&|".contains(c));
    if !outside.into_iter().all(only_padding) || !(dotted || symbolic) || !keeps_grouping(*op, was)
    {
        return None;
    }
    let modern = op.spell(layout.language);
    let classic = DOTTED.iter().find(|(sign, _)| dotted && *sign == modern);
    let start = left.span.end as usize + gap.find(was)?;
    Some((start..start + was.len(), cased_like(classic.map_or(modern, |(_, word)| word), was)))
}

/// Whether `op` may take the place of `was` with no new parentheses: one comparison for another.
fn keeps_grouping(op: BinaryOp, was: &str) -> bool {
    let compares = DOTTED.iter().any(|(sign, word)| was == *sign || was.eq_ignore_ascii_case(word));
    matches!(op, BinaryOp::Lt | BinaryOp::Le | BinaryOp::Gt | BinaryOp::Ge) && compares
}

/// Whether the text at an expression's span spells that expression.
fn is_as_written(layout: &Layout, expr: &Expr) -> bool {
    let squeezed = |text: &str| text.to_ascii_lowercase().replace([' ', '\t', '(', ')'], "");
    let written = layout.written(expr.span);
    written.map(squeezed) == spell(layout, expr).map(|text| squeezed(&text))
}

/// `None` if the IR has lost some of the expression, so that it cannot be written back.
pub fn spell(layout: &Layout, expr: &Expr) -> Option<String> {
    let mut expr = expr.clone();
    restore_macros(layout, &mut expr);
    let lossy = |part: &Expr| match part.kind {
        ExprKind::Opaque(_) | ExprKind::SizeOf(_) | ExprKind::New(_) | ExprKind::Text(_) => true,
        ExprKind::Int(_) | ExprKind::Real(_) => macro_name(layout, part).is_some(),
        _ => false,
    };
    (!expr.any(lossy)).then(|| expr.spell(layout.language))
}

/// Puts a macro's name back for its value, so that a guard follows the macro when it changes.
fn restore_macros(layout: &Layout, expr: &mut Expr) {
    if let Some(name) = macro_name(layout, expr) {
        expr.kind = ExprKind::Var(Arc::new(Symbol { name: name.into(), ..Symbol::default() }));
    } else if let ExprKind::Binary(_, left, right) = &mut expr.kind {
        restore_macros(layout, left);
        restore_macros(layout, right);
    } else if let ExprKind::Unary(_, inner) | ExprKind::Cast(inner) = &mut expr.kind {
        restore_macros(layout, inner);
    }
}

fn macro_name<'a>(layout: &Layout<'a>, expr: &Expr) -> Option<&'a str> {
    let text = layout.written(expr.span).filter(|_| expr.span.expanded)?;
    let is_name = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    (is_name && text.starts_with(|c: char| !c.is_ascii_digit())).then_some(text)
}
