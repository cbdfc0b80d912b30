//! Edits that put a guard, a barrier or an atomic around statements.

use std::ops::Range;

use super::Rewrite;
use super::expression::spell;
use super::layout::{SourceLayout, cased_like, indentation, sentinel};
use crate::ir::Expr;
use crate::ir::Notation;
use crate::source::Span;

pub fn guard(layout: &SourceLayout, statements: Span, condition: &Expr) -> Option<Rewrite> {
    let condition = spell(layout, condition)?;
    let range = whole_statements(layout, statements)?;
    let title = format!("guard with `{condition}`");
    let source = &layout.file.text;
    if !layout.is_fortran() && source[range.end..].trim_start().starts_with("else") {
        return None;
    }
    let Some(lines) = own_lines(layout, &range) else {
        let text = format!("if ({condition}) {{ {} }}", &source[range.clone()]);
        return layout.splice(range, &text, title).filter(|_| !layout.is_fortran());
    };
    let body = &source[lines.clone()];
    let indent = indentation(body);
    let (open, close) = if layout.is_fortran() {
        let model = next_end_keyword(layout, lines.end);
        let [head, then, end] = ["if", "then", "end if"].map(|word| cased_like(word, model));
        (format!("{indent}{head} ({condition}) {then}"), format!("{indent}{end}"))
    } else {
        (format!("{indent}if ({condition}) {{"), format!("{indent}}}"))
    };
    let mut text = layout.fit(&open, lines.start)?;
    text.extend([indented(layout, body, &indent_step(layout, &lines)), close]);
    Some(Rewrite { text: text.join(layout.newline(lines.start)), lines, title })
}

pub fn barrier(layout: &SourceLayout, before: Span) -> Option<Rewrite> {
    let start = before.start as usize;
    let call = if layout.is_fortran() {
        cased_like("call syncthreads()", next_end_keyword(layout, start))
    } else if follows_a_statement(layout, start) {
        "__syncthreads();".into()
    } else {
        return None;
    };
    let line = format!("{}{call}", layout.file.line_before(start));
    insert_line(layout, start, line, format!("add `{call}`"))
}

pub fn atomic(
    layout: &SourceLayout,
    statement: Span,
    in_kernel: bool,
    notation: Notation,
) -> Option<Rewrite> {
    let range = whole_statements(layout, statement)?;
    if in_kernel {
        return atomic_add(layout, range);
    }
    let after_comma =
        lines_above(layout, range.start).next().is_some_and(|it| it.trim_end().ends_with(','));
    if after_comma || is_in_forall(layout, range.start) {
        return None;
    }
    let indent = if layout.fixed { "" } else { layout.file.line_before(range.start) };
    let sentinel = if notation == Notation::OpenMp { "omp" } else { "acc" };
    let directive = if layout.is_fortran() {
        cased_like(&format!("!${sentinel} atomic update"), next_end_keyword(layout, range.end))
    } else {
        format!("#pragma {sentinel} atomic update")
    };
    insert_line(layout, range.start, format!("{indent}{directive}"), format!("add `{directive}`"))
}

/// A `forall` is lowered to loops, but can hold no directive.
fn is_in_forall(layout: &SourceLayout, offset: usize) -> bool {
    let lines = lines_above(layout, offset).map(|line| line.to_ascii_lowercase().replace(' ', ""));
    let mut marks = lines.filter(|line| layout.is_fortran() && line.contains("forall"));
    marks.next().is_some_and(|line| !line.starts_with("end"))
}

/// CUDA Fortran's atomics return a value that needs a variable, so only C is rewritten.
fn atomic_add(layout: &SourceLayout, range: Range<usize>) -> Option<Rewrite> {
    let statement = layout.file.text[range.clone()].strip_suffix(';')?;
    let (target, value) = statement.split_once("+=").or_else(|| {
        Some((statement.strip_suffix("++").or_else(|| statement.strip_prefix("++"))?, "1"))
    })?;
    if layout.is_fortran() || statement.contains('\n') || statement.starts_with('*') && value == "1"
    {
        return None;
    }
    let text = format!("atomicAdd(&{}, {});", target.trim(), value.trim());
    layout.splice(range, &text, "use `atomicAdd`".into())
}

fn insert_line(
    layout: &SourceLayout,
    before: usize,
    line: String,
    title: String,
) -> Option<Rewrite> {
    let lines = layout.lines(&(before..before));
    let text = format!("{line}{}{}", layout.newline(before), &layout.file.text[lines.clone()]);
    let alone = layout.file.line_before(before).trim().is_empty();
    (alone && layout.fits(&line) && !follows_a_directive(layout, before)).then_some(Rewrite {
        lines,
        text,
        title,
    })
}

/// The statements with their last `;`, if no macro or conditional may hide where they start or end.
fn whole_statements(layout: &SourceLayout, span: Span) -> Option<Range<usize>> {
    let text = layout.written(span)?;
    let conditional = |line: &str| line.trim_start().starts_with('#') && !line.contains("pragma");
    // An assignment that is written out is one statement, whatever macros its operands use.
    if span.expanded && !text.contains('=') || text.lines().any(conditional) {
        return None;
    }
    let (start, end) = (span.start as usize, span.end as usize);
    if layout.is_fortran() || text.ends_with([';', '}']) {
        return Some(start..end);
    }
    let rest = layout.file.text[end..].trim_start().strip_prefix(';')?;
    Some(start..layout.file.text.len() - rest.len())
}

/// The lines of `range`, if they hold no other code and no directive governs them.
fn own_lines(layout: &SourceLayout, range: &Range<usize>) -> Option<Range<usize>> {
    let lines = layout.lines(range);
    let (after, _) =
        layout.split_sequence_field(range.end, &layout.file.text[range.end..lines.end]);
    let after = after.trim();
    let comment = if layout.is_fortran() {
        after.starts_with('!')
    } else {
        after.starts_with("//") || after.starts_with("/*") && after.ends_with("*/")
    };
    let alone = layout.file.line_before(range.start).trim().is_empty();
    (alone && (after.is_empty() || comment) && !follows_a_directive(layout, range.start))
        .then_some(lines)
}

/// The lines above `offset`, nearest first, without blank ones and whole-line comments.
fn lines_above<'a>(layout: &SourceLayout<'a>, offset: usize) -> impl Iterator<Item = &'a str> {
    let file = layout.file;
    let comment = |line: &str| {
        ["//", "/*", "*", "!"].iter().any(|start| line.trim_start().starts_with(start))
            && sentinel(line).is_none()
            && !line.ends_with(';')
    };
    let lines = (1..file.line_of(offset)).rev().map(move |line| file.line(line));
    lines.filter(move |line| !line.trim().is_empty() && !comment(line))
}

/// Whether the line above is a directive that must stay next to its statement.
fn follows_a_directive(layout: &SourceLayout, offset: usize) -> bool {
    lines_above(layout, offset).next().is_some_and(|line| {
        let line = line.to_ascii_lowercase();
        let directive = sentinel(&line).is_some() || line.trim_start().starts_with("#pragma");
        directive && !line.contains(" end ")
    })
}

/// False for the body of an `if` or a loop with no braces, which cannot take a second statement.
fn follows_a_statement(layout: &SourceLayout, offset: usize) -> bool {
    lines_above(layout, offset).next().is_some_and(|line| {
        let code = line.split("//").next().and_then(|code| code.split("/*").next());
        code.is_some_and(|code| code.trim_end().ends_with([';', '{', '}']))
    })
}

/// Shows which case the file's keywords are in.
fn next_end_keyword<'a>(layout: &SourceLayout<'a>, offset: usize) -> &'a str {
    let mut starts = layout.file.text[offset..].lines().filter_map(|l| l.trim_start().get(..3));
    starts.find(|word| word.eq_ignore_ascii_case("end")).unwrap_or("")
}

/// How much deeper the statements lie than the block around them.
fn indent_step(layout: &SourceLayout, lines: &Range<usize>) -> String {
    let own = indentation(&layout.file.text[lines.clone()]);
    let code = lines_above(layout, lines.start).filter(|line| !line.starts_with('#'));
    let outer = code.map(indentation).find(|outer| outer.len() < own.len());
    let step = outer.and_then(|outer| own.strip_prefix(outer));
    step.filter(|step| step.len() <= 4).unwrap_or("  ").into()
}

/// The lines one step deeper, or as they were where that could change their meaning.
fn indented(layout: &SourceLayout, body: &str, step: &str) -> String {
    let continued_string = |line: &str| line.ends_with('\\') || line.contains("R\"");
    let plain_card = |line: &str| line.is_empty() || line.starts_with("      ");
    let movable = |line: &str| {
        !continued_string(line)
            && layout.fits(&format!("{step}{line}"))
            && (!layout.fixed || plain_card(line))
    };
    if !body.lines().all(movable) {
        return body.into();
    }
    let deeper = |line: &str| match line.trim().is_empty() || line.starts_with('#') {
        true => line.to_owned(),
        false => format!("{step}{line}"),
    };
    body.split_inclusive('\n').map(deeper).collect()
}
