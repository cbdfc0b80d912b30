//! The preprocessor lines of one file, found once however often it is included.

use std::ops::Range;
use std::sync::Arc;

use super::macros::Macro;
use super::token::{Dialect, Lexer, SourceText, line_end, split_word, tokens};

pub struct Control {
    pub kind: ControlKind,
    /// From the `#` to the end of the line.
    pub line: Range<usize>,
    /// What follows the keyword.
    pub rest: Range<usize>,
}

pub enum ControlKind {
    If(Test),
    /// `#else` too.
    Elif(Test),
    Endif,
    Define(Arc<Macro>),
    Undef,
    Include,
    Pragma,
    /// An unknown keyword, `#error`, `#line`, or a C comment in a Fortran file.
    Other,
}

#[derive(Clone, Copy)]
pub enum Test {
    Expression,
    Defined,
    Undefined,
    Always,
}

pub fn controls(input: SourceText, dialect: Dialect) -> Vec<Control> {
    let lines = match dialect {
        Dialect::C => c_lines(input.text()),
        Dialect::Fortran => fortran_lines(input.text()),
    };
    lines.into_iter().map(|line| control(input, line, dialect)).collect()
}

fn control(input: SourceText, line: Range<usize>, dialect: Dialect) -> Control {
    let text = input.slice(line.clone());
    let (keyword, rest) = split_word(text.strip_prefix('#').unwrap_or_default().trim_start());
    let rest = line.end - rest.len()..line.end;
    let kind = match keyword.to_ascii_lowercase().as_str() {
        "if" => ControlKind::If(Test::Expression),
        "ifdef" => ControlKind::If(Test::Defined),
        "ifndef" => ControlKind::If(Test::Undefined),
        "elif" => ControlKind::Elif(Test::Expression),
        "elifdef" => ControlKind::Elif(Test::Defined),
        "elifndef" => ControlKind::Elif(Test::Undefined),
        "else" => ControlKind::Elif(Test::Always),
        "endif" => ControlKind::Endif,
        "define" => Macro::parse(&tokens(input, rest.clone(), dialect))
            .map_or(ControlKind::Other, |definition| ControlKind::Define(Arc::new(definition))),
        "undef" => ControlKind::Undef,
        "include" => ControlKind::Include,
        "pragma" => ControlKind::Pragma,
        _ => ControlKind::Other,
    };
    Control { kind, line, rest }
}

/// The blanks before `at` on its line, if there is nothing else.
fn indentation(bytes: &[u8], at: usize) -> Option<&[u8]> {
    let blanks = bytes[..at].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    (blanks == at || bytes[at - blanks - 1] == b'\n').then(|| &bytes[at - blanks..at])
}

fn c_lines(text: &str) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut lexer = Lexer::new(text, 0..text.len(), Dialect::C);
    while let Some(token) = lexer.next() {
        if &text[token.clone()] == "#" && indentation(text.as_bytes(), token.start).is_some() {
            lexer.at = control_end(text, token.start);
            lines.push(token.start..lexer.at);
        }
    }
    lines
}

/// The end of a preprocessor line, which a comment may carry over to later lines.
fn control_end(text: &str, start: usize) -> usize {
    let end = line_end(text.as_bytes(), start);
    let line = &text[start..end];
    let is_open = |&open: &usize| {
        let before = &line[..open];
        !line[open..].contains("*/") && !before.contains("//") && !before.contains(['"', '\''])
    };
    match line.rfind("/*").filter(is_open).and_then(|_| text[end..].find("*/")) {
        Some(length) => line_end(text.as_bytes(), end + length),
        None => end,
    }
}

fn fortran_lines(text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let mut lines: Vec<Range<usize>> = Vec::new();
    let mut has_comment_ends = true;
    for start in memchr::memchr2_iter(b'#', b'/', bytes) {
        if bytes[start] == b'/' && bytes.get(start + 1) != Some(&b'*')
            || lines.last().is_some_and(|last| start < last.end)
        {
            continue;
        }
        let Some(indent) = indentation(bytes, start) else { continue };
        // In column 6 of fixed form it marks a continuation.
        if indent == b"     " && !starts_control(&text[start..]) {
            continue;
        }
        if bytes[start] == b'#' {
            lines.push(start..control_end(text, start));
        } else if has_comment_ends {
            let end = text[start..].find("*/").map(|length| start + length + 2);
            has_comment_ends = end.is_some();
            lines.extend(end.map(|end| start..end));
        }
    }
    lines
}

fn starts_control(text: &str) -> bool {
    let (word, _) = split_word(text.strip_prefix('#').unwrap_or_default());
    matches!(word, "if" | "ifdef" | "ifndef" | "elif" | "else" | "endif" | "define" | "include")
}
