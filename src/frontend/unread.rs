//! Makes opaque what a directive governs that a template left unfinished.

use std::ops::Range;

use super::jumps::bodies;
use crate::ir::{Command, Stmt, StmtKind, SymbolRef, walk_exprs, walk_stmts};
use crate::preprocess::{DirectiveLine, Sentinel, Text, split_word};
use crate::source::{Skipped, Span};

const UNREAD: &str = "a template's expression in this directive could not be evaluated";

/// Applies the directives in `range` of the text to `body`, and returns what that skips.
pub fn apply(text: &Text, range: Range<usize>, body: &mut Vec<Stmt>) -> Vec<Skipped> {
    let lines = text.directives_in(&range);
    let unread = lines.iter().filter(|line| line.sentinel == Sentinel::Unread);
    for line in unread.clone() {
        if line.opens_region() || is_loop(line) { hide(body, line) } else { remap(body, line.span) }
    }
    unread.map(|line| Skipped { span: line.span, reason: UNREAD.into() }).collect()
}

fn is_loop(line: &DirectiveLine) -> bool {
    split_word(split_word(line.text.as_str()).1.trim_start()).0.eq_ignore_ascii_case("loop")
}

/// The first statement that ends after `place`.
fn next_after(body: &[Stmt], place: Span) -> Option<usize> {
    body.iter().position(|stmt| stmt.span.file == place.file && stmt.span.end > place.start)
}

/// Replaces the next statement.
fn hide(body: &mut Vec<Stmt>, line: &DirectiveLine) {
    let Some(first) = next_after(body, line.span) else { return };
    let start = body[first].span.start;
    if start < line.span.start {
        let mut inner = bodies(&mut body[first]).into_iter().flatten();
        return inner
            .find(|it| next_after(it, line.span).is_some())
            .into_iter()
            .for_each(|it| hide(it, line));
    }
    // One statement of the source may have become several.
    let last = body.iter().rposition(|stmt| {
        stmt.span.file == line.span.file && stmt.span.start == start
            || stmt.span.contains(body[first].span)
    });
    let governed = first..last.unwrap_or(first).max(first) + 1;
    let (mut mentions, mut has_directive) = (Vec::<SymbolRef>::new(), false);
    walk_stmts(&body[governed.clone()], &mut |stmt| {
        has_directive |= matches!(stmt.kind, StmtKind::Region(_))
    });
    walk_exprs(&body[governed.clone()], &mut |expr| {
        mentions.extend(expr.as_var().filter(|it| !mentions.contains(it)).cloned())
    });
    if !has_directive {
        let span = body[first].span.to(body[governed.end - 1].span);
        body.splice(
            governed,
            [Stmt { kind: StmtKind::Opaque { mentions, reason: UNREAD.into() }, span }],
        );
    }
}

/// Says that anything may be mapped from `place` on. Between two branches, it may belong to either.
fn remap(body: &mut Vec<Stmt>, place: Span) {
    let at = next_after(body, place).unwrap_or(body.len());
    match body.get_mut(at).filter(|stmt| stmt.span.start < place.start) {
        Some(Stmt { kind: StmtKind::Region(_), .. }) => {}
        Some(around) => {
            let mut inner = bodies(around).into_iter().flatten();
            inner.any(|body| {
                let is_before_end = next_after(body, place).is_some();
                remap(body, place);
                is_before_end
            });
        }
        None => {
            // All that one macro makes has one place, so it may stand after any of those statements.
            let made = body[at..]
                .iter()
                .take_while(|stmt| stmt.span.file == place.file && stmt.span.start < place.end)
                .count();
            for at in (at..=at + made).rev() {
                body.insert(
                    at,
                    Stmt { kind: StmtKind::Command(Box::new(Command::Unread)), span: place },
                );
            }
        }
    }
}
