//! Edits of directives.

use std::ops::Range;

use super::Rewrite;
use super::layout::{SourceLayout, cased_like, code_chars, sentinel};
use crate::ir::Sharing;
use crate::preprocess::split_word;

/// Adds `name` to the directive's clause of this kind, or gives it a new clause, and takes it out of
/// the clauses that would clash with that.
pub fn add(
    layout: &SourceLayout,
    directive: Range<usize>,
    kind: Sharing,
    name: &str,
) -> Option<Rewrite> {
    let lines = layout.lines(&directive);
    let code = directive_code(layout, lines.clone())?;
    let lower = code.to_ascii_lowercase();
    let operator = match kind {
        Sharing::Reduction(op) => format!("{}:", op.spell(layout.language)),
        _ => String::new(),
    };
    let first_word = code.split_whitespace().next()?;
    let opening = cased_like(&format!("{}({operator}", kind.spell()), first_word);
    let title = format!("add `{opening}{name})`");

    let clauses = clauses(&lower);
    // What follows `device_type` holds for one kind of device only.
    let specific = clauses.iter().find(|clause| matches!(clause.word, "device_type" | "dtype"));
    let same = clauses.iter().find(|clause| {
        let list: String = lower[clause.list.clone()].split_whitespace().collect();
        clause.word == kind.spell() && list.starts_with(&operator)
    });
    let (at, text) = match (same, specific) {
        (Some(clause), _) => {
            let list = code[clause.list.clone()].trim_end();
            let separator = if list.contains(',') && !list.contains(", ") { "," } else { ", " };
            (clause.list.start + list.len(), format!("{separator}{name}"))
        }
        (None, Some(clause)) => (clause.start, format!("{opening}{name}) ")),
        (None, None) => (code.trim_end().len(), format!(" {opening}{name})")),
    };
    let clashing = clauses.iter().filter(|clause| clashes(clause.word, kind));
    let mut removals = clashing.filter_map(|clause| removal(clause, &lower, name));
    if let Some(removed) = removals.next() {
        return removals
            .next()
            .is_none()
            .then(|| moved(layout, lines, removed?, at, &text, title))?;
    }
    let mut rewrite = layout.splice(lines.start + at..lines.start + at, &text, title)?;
    // The whole directive is claimed, so that its other fixes see this clause first.
    let (before, after) = (lines.start..rewrite.lines.start, rewrite.lines.end..lines.end);
    let source = &layout.file.text;
    rewrite.text = format!("{}{}{}", &source[before], rewrite.text, source.get(after)?);
    Some(Rewrite { lines, ..rewrite })
}

/// A reduction's variable may stay in a data clause, which says where its result goes.
fn clashes(clause: &str, added: Sharing) -> bool {
    let is_data =
        ["copy", "create", "present", "deviceptr", "map"].iter().any(|it| clause.contains(it));
    let is_private =
        matches!(clause, "private" | "firstprivate" | "lastprivate" | "shared" | "reduction");
    is_private || is_data && !matches!(added, Sharing::Reduction(_))
}

/// What to delete so that the clause no longer lists `name`; the inner `None` if it lists a member.
fn removal(clause: &WrittenClause, code: &str, name: &str) -> Option<Option<Range<usize>>> {
    let (mut items, mut start, mut depth) = (Vec::new(), clause.list.start, 0);
    for (at, c) in code[..clause.list.end].char_indices().skip(clause.list.start) {
        depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
        if depth == 0 && ",:".contains(c) {
            items.extend((c == ',').then_some(start..at));
            start = at + 1;
        }
    }
    items.push(start..clause.list.end);
    let is_it = |item: &Range<usize>| {
        split_word(code[item.clone()].trim_start()).0.eq_ignore_ascii_case(name)
    };
    let at = items.iter().position(is_it)?;
    let text_start = |item: &Range<usize>| item.end - code[item.clone()].trim_start().len();
    let is_member = code[items[at].clone()].contains(['%', '.', '>']);
    Some((!is_member).then(|| match (at.checked_sub(1), items.get(at + 1)) {
        (_, Some(next)) => text_start(&items[at])..text_start(next),
        (Some(before), None) => items[before].end..items[at].end,
        (None, None) => {
            code[..clause.start].trim_end_matches([' ', ',']).len()..clause.list.end + 1
        }
    }))
}

/// Deletes `removed` and inserts `text` at `at`, both counted from the start of the directive's lines.
fn moved(
    layout: &SourceLayout,
    lines: Range<usize>,
    removed: Range<usize>,
    at: usize,
    text: &str,
    title: String,
) -> Option<Rewrite> {
    let mut edited = layout.file.text[lines.clone()].to_owned();
    // A continuation mark or a comment in between would be lost.
    let is_plain = !edited.get(removed.clone())?.contains(['\n', '!', '/', '&', '\\']);
    let is_apart = at <= removed.start || at >= removed.end;
    (is_plain && is_apart && !layout.fixed).then_some(())?;
    let at = if at >= removed.end { at - removed.len() } else { at };
    edited.replace_range(removed, "");
    edited.insert_str(at, text);
    edited.lines().all(|line| layout.fits(line)).then_some(Rewrite { lines, text: edited, title })
}

pub fn respell(layout: &SourceLayout, old: Range<usize>, new: &str) -> Option<Rewrite> {
    let was = &layout.file.text[old.clone()];
    if was.contains('\n') {
        return None;
    }
    let new = if layout.is_fortran() { cased_like(new, was) } else { new.into() };
    layout.splice(old, &new, format!("write `{new}`"))
}

/// The lines with all but the directive's words blanked, so that offsets are kept. `None` unless
/// the directive is written out there, as opposed to coming from a macro.
fn directive_code(layout: &SourceLayout, lines: Range<usize>) -> Option<String> {
    let text = &layout.file.text[lines.clone()];
    if !layout.is_fortran() {
        return pragma_code(text);
    }
    sentinel(text)?;
    let mut code = vec![b' '; text.len()];
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if line.trim_start().starts_with('#') {
            return None;
        }
        if sentinel(line).is_some() {
            let (line, _) = layout.split_sequence_field(lines.start + start, line.trim_end());
            let is_mark = |at: usize, c: char| c == '&' || (layout.fixed && at == 5);
            for (at, c, _) in code_chars(line).filter(|&(at, c, _)| !is_mark(at, c)) {
                code[start + at] = if c.is_ascii() { c as u8 } else { b' ' };
            }
        }
        start += line.len();
    }
    String::from_utf8(code).ok()
}

fn pragma_code(text: &str) -> Option<String> {
    let rest = text.trim_start().strip_prefix('#')?.trim_start().strip_prefix("pragma")?;
    let mut rest = ["acc", "omp"].iter().find_map(|it| rest.trim_start().strip_prefix(it))?;
    let mut code = " ".repeat(text.len() - rest.len());
    while let Some(c) = rest.chars().next() {
        let blank = match c {
            '/' if rest.starts_with("//") => rest.len(),
            '/' if rest.starts_with("/*") => rest.find("*/").map_or(rest.len(), |end| end + 2),
            _ if c == '\\' || !c.is_ascii() => c.len_utf8(),
            _ => 0,
        };
        if blank == 0 {
            code.push(c)
        } else {
            code.push_str(&" ".repeat(blank))
        }
        rest = &rest[blank.max(1)..];
    }
    Some(code)
}

/// A clause that has arguments.
struct WrittenClause<'a> {
    word: &'a str,
    start: usize,
    /// What stands between its parentheses.
    list: Range<usize>,
}

fn clauses(code: &str) -> Vec<WrittenClause<'_>> {
    let (mut found, mut open) = (Vec::new(), Vec::new());
    for (at, c) in code.char_indices() {
        if c == '(' {
            open.push(at);
        } else if c == ')'
            && let Some(from) = open.pop()
            && open.is_empty()
        {
            let before = code[..from].trim_end();
            let start =
                before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').len();
            found.push(WrittenClause { word: &before[start..], start, list: from + 1..at });
        }
    }
    found
}
