//! Spells expressions in the user's own words, and replaces one by another.

use std::sync::Arc;

use super::Rewrite;
use super::layout::{SourceLayout, cased_like};
use crate::ir::{BinaryOp, Expr, ExprKind, Symbol};
use crate::source::Span;

const DOTTED: [(&str, &str); 6] =
    [("<", ".lt."), ("<=", ".le."), (">", ".gt."), (">=", ".ge."), ("==", ".eq."), ("/=", ".ne.")];

pub fn replace(layout: &SourceLayout, old: Span, new: &Expr) -> Option<Rewrite> {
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
    if is_parenthesized(was)
        || needs_parentheses(new, &layout.file.text[..range.start], &layout.file.text[range.end..])
    {
        text = format!("({text})");
    }
    layout.splice(range, &text, format!("write `{text}` for `{was}`"))
}

/// A span includes the parentheses around its expression, and Fortran's `if` needs them.
fn is_parenthesized(text: &str) -> bool {
    let mut depths = text.chars().scan(0i32, |depth, c| {
        *depth += i32::from(c == '(') - i32::from(c == ')');
        Some(*depth)
    });
    text.starts_with('(') && depths.position(|depth| depth == 0) == Some(text.chars().count() - 1)
}

/// Whether an operator in the text before or after would capture a part of `new`.
fn needs_parentheses(new: &Expr, before: &str, after: &str) -> bool {
    let (before, after) = (before.trim_end(), after.trim_start());
    let enclosed =
        before.ends_with(['(', '[', ',', '=']) && after.starts_with([')', ']', ',', ';']);
    let last_word = before.get(before.len().saturating_sub(5)..).unwrap_or("");
    let negated = before.ends_with('!') || last_word.eq_ignore_ascii_case(".not.");
    // The operator may be on the other side of a continuation mark.
    let continued = before.ends_with(['&', '\\']) && !before.ends_with("&&")
        || after.starts_with(['&', '\\']) && !after.starts_with("&&");
    let in_product = before.ends_with(['*', '/', '%', '-']) || after.starts_with(['*', '/', '%']);
    match new.kind {
        ExprKind::Binary(BinaryOp::Or, ..) | ExprKind::Select(_) => !enclosed,
        ExprKind::Binary(..) | ExprKind::Unary(..) => negated || continued || in_product,
        _ => false,
    }
}

/// Where `new` is the old text with another operator: that operator's place and new spelling.
/// The operands may be macros, since they are left alone.
fn changed_operator(
    layout: &SourceLayout,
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
fn is_as_written(layout: &SourceLayout, expr: &Expr) -> bool {
    let squeezed = |text: &str| text.to_ascii_lowercase().replace([' ', '\t', '(', ')'], "");
    let written = layout.written(expr.span);
    written.map(squeezed) == spell(layout, expr).map(|text| squeezed(&text))
}

/// `None` if the IR has lost some of the expression, so that it cannot be written back.
pub fn spell(layout: &SourceLayout, expr: &Expr) -> Option<String> {
    let mut expr = expr.clone();
    restore(layout, &mut expr);
    let is_lost = |part: &Expr| {
        is_lossy(layout, part)
            || matches!(part.kind, ExprKind::Opaque(_) | ExprKind::New(_) | ExprKind::Text(_))
    };
    (!expr.any(is_lost)).then(|| expr.spell(layout.language))
}

/// Puts the source's own text in place of each part that the IR would spell with a loss.
fn restore(layout: &SourceLayout, expr: &mut Expr) {
    let written = layout.written(expr.span).filter(|text| !text.contains('\n'));
    if let Some(text) = written.filter(|_| is_lossy(layout, expr)) {
        expr.kind = ExprKind::Var(Arc::new(Symbol { name: text.into(), ..Symbol::default() }));
    } else if let ExprKind::Binary(_, left, right) = &mut expr.kind {
        restore(layout, left);
        restore(layout, right);
    } else if let ExprKind::Unary(_, inner) = &mut expr.kind {
        restore(layout, inner);
    }
}

/// A cast, a size, a real's kind, or a macro, which a guard must follow when its value changes.
fn is_lossy(layout: &SourceLayout, expr: &Expr) -> bool {
    let is_name = |text: &str| {
        text.starts_with(|c: char| !c.is_ascii_digit())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    match &expr.kind {
        ExprKind::Cast(_) | ExprKind::SizeOf(_) | ExprKind::Real(_) => true,
        ExprKind::Var(symbol) if layout.written(expr.span) == Some(&symbol.name) => false,
        _ => expr.span.expanded && layout.written(expr.span).is_some_and(is_name),
    }
}
