//! A file's line ends, source form and line limit, and how to break a line that passes the limit.

use std::ops::Range;

use super::Rewrite;
use crate::ir::Language;
use crate::preprocess::is_fixed_form;
use crate::source::{FileId, FileKind, SourceFile, Span};

const FIXED_LIMIT: usize = 72;
const FREE_LIMIT: usize = 132;
const CARD_WIDTH: usize = 80;

pub struct SourceLayout<'a> {
    id: FileId,
    pub file: &'a SourceFile,
    pub language: Language,
    pub fixed: bool,
}

impl<'a> SourceLayout<'a> {
    pub fn new(id: FileId, file: &'a SourceFile, language: Option<Language>) -> Self {
        let language = language.unwrap_or(match file.kind {
            FileKind::Fortran | FileKind::FortranInclude => Language::Fortran,
            FileKind::C | FileKind::Cpp | FileKind::Header => Language::C,
        });
        let fixed = language == Language::Fortran && is_fixed_form(file);
        Self { id, file, language, fixed }
    }

    /// The text at a span, if it lies in this file.
    pub fn written(&self, span: Span) -> Option<&'a str> {
        self.file.text.get(span.start as usize..span.end as usize).filter(|_| span.file == self.id)
    }

    pub fn is_fortran(&self) -> bool {
        self.language == Language::Fortran
    }

    /// The line end in use where `offset` lies.
    pub fn newline(&self, offset: usize) -> &'static str {
        let text = &self.file.text;
        let next = text[offset..].find('\n').map(|at| offset + at).or_else(|| text.rfind('\n'));
        if next.is_some_and(|at| text[..at].ends_with('\r')) { "\r\n" } else { "\n" }
    }

    /// The whole lines that `range` lies on, without the last line end.
    pub fn lines(&self, range: &Range<usize>) -> Range<usize> {
        let line = |offset| self.file.line_range(self.file.line_of(offset));
        line(range.start).start..line(range.end).end.max(range.end)
    }

    /// Replaces `range`, and breaks the line if it then passes the limit.
    pub fn splice(&self, range: Range<usize>, text: &str, title: String) -> Option<Rewrite> {
        let lines = self.lines(&range);
        let (before, after) =
            (&self.file.text[lines.start..range.start], &self.file.text[range.end..lines.end]);
        let (after, sequence) = self.split_sequence_field(range.end, after);
        let pieces = self.fit(&format!("{before}{text}{after}"), lines.start)?;
        let mut text = pieces.join(self.newline(range.end));
        if !sequence.is_empty() {
            let width = pieces.last()?.chars().count();
            text = format!("{text}{}{sequence}", " ".repeat(FIXED_LIMIT.checked_sub(width)?));
        }
        Some(Rewrite { lines, text, title })
    }

    /// Splits the rest of a fixed-form line into its code and a label in columns 73 to 80.
    pub fn split_sequence_field(&self, offset: usize, rest: &'a str) -> (&'a str, &'a str) {
        let used = self.file.line_before(offset).chars().count();
        let at = FIXED_LIMIT.checked_sub(used).and_then(|room| rest.char_indices().nth(room));
        let split = at.map(|(at, _)| rest.split_at(at)).filter(|(code, field)| {
            let comment = code.rfind('!').is_some_and(|at| used + at > 0);
            self.fixed && is_sequence_field(field) && !comment
        });
        split.map_or((rest, ""), |(code, field)| (code.trim_end(), field))
    }

    /// The lines that hold `line` within the limit. `offset` is where it goes in the file.
    pub fn fit(&self, line: &str, offset: usize) -> Option<Vec<String>> {
        if !self.is_fortran() {
            return Some(vec![line.into()]);
        }
        let (limit, ampersand) = if self.fixed { (FIXED_LIMIT, "") } else { (FREE_LIMIT, " &") };
        let lead = self.continuation(line);
        let mut pieces = Vec::new();
        let mut rest = line.to_owned();
        while self.width(&rest) > limit {
            let room = limit.checked_sub(ampersand.len() + self.tab_width(&rest))?;
            let Some(at) = break_point(&rest, lead.len() + 1, room) else {
                // A line that was over the limit already shows that the build allows longer ones.
                let old = self.file.line(self.file.line_of(offset));
                return (self.width(old) > limit).then(|| vec![line.into()]);
            };
            pieces.push(format!("{}{ampersand}", rest[..at].trim_end()));
            rest = format!("{lead}{}", rest[at..].trim_start());
        }
        pieces.push(rest);
        Some(pieces)
    }

    pub fn fits(&self, line: &str) -> bool {
        !self.is_fortran() || self.width(line) <= if self.fixed { FIXED_LIMIT } else { FREE_LIMIT }
    }

    /// The columns that a line's code takes; a comment may run past the limit.
    fn width(&self, line: &str) -> usize {
        let end = code_chars(line).last().map_or(0, |(at, c, _)| at + c.len_utf8());
        line[..end].trim_end().len() + self.tab_width(line)
    }

    /// In fixed form, a leading tab stands for six columns.
    fn tab_width(&self, line: &str) -> usize {
        if self.fixed && line.starts_with('\t') { 5 } else { 0 }
    }

    /// What a line that continues `line` starts with.
    fn continuation(&self, line: &str) -> String {
        let indent = indentation(line);
        match (sentinel(line), self.fixed) {
            (Some(sentinel), true) => format!("{sentinel:5}& "),
            (Some(sentinel), false) => format!("{indent}{sentinel} "),
            (None, true) => "     &  ".into(),
            (None, false) => format!("{indent}    "),
        }
    }
}

fn is_sequence_field(text: &str) -> bool {
    let label = text.trim_end();
    label.len() <= CARD_WIDTH - FIXED_LIMIT
        && label.ends_with(|c: char| c.is_ascii_digit())
        && label.chars().all(|c| c.is_ascii_alphanumeric() || c == ' ')
}

pub fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// The `!$acc`, `c$acc` or `!@cuf` that a Fortran line starts with.
pub fn sentinel(line: &str) -> Option<&str> {
    let word = line.trim_start().get(..5)?;
    let comment = word.starts_with('!') || line.starts_with(['c', 'C', '*']);
    let known = ["$acc", "$cuf", "@acc", "@cuf", "$omp"];
    let name = word.get(1..)?;
    (comment && known.iter().any(|known| name.eq_ignore_ascii_case(known))).then_some(word)
}

/// Each character of a Fortran line after its sentinel and before its comment, with its offset,
/// and its depth in parentheses; `None` inside a string.
pub fn code_chars(line: &str) -> impl Iterator<Item = (usize, char, Option<usize>)> {
    let start = sentinel(line).map_or(0, |word| indentation(line).len() + word.len());
    let (mut quote, mut depth) = (None, 0usize);
    line.char_indices().skip_while(move |(at, _)| *at < start).map_while(move |(at, c)| {
        match (quote, c) {
            (None, '!') => return None,
            (None, '\'' | '"') => quote = Some(c),
            (None, '(') => depth += 1,
            (None, ')') => depth = depth.saturating_sub(1),
            (Some(open), _) if open == c => quote = None,
            _ => {}
        }
        Some((at, c, quote.is_none().then_some(depth)))
    })
}

/// The last place up to byte `most` where a line may be broken, between clauses if it can be.
fn break_point(line: &str, least: usize, most: usize) -> Option<usize> {
    let least = least.max(indentation(line).len() + 1).max(7);
    let candidate = |(at, c, depth): (usize, char, Option<usize>)| {
        let at = match c {
            ' ' => at,
            ',' => at + 1,
            _ => return None,
        };
        let something_follows = !line[at..].trim_start().starts_with(['&', '!']);
        let outermost = depth? == 0 && at > most / 2;
        ((least..=most).contains(&at) && something_follows).then_some((outermost, at))
    };
    code_chars(line).filter_map(candidate).max().map(|(_, at)| at)
}

/// `keyword` in upper case if `model` has letters and all of them are.
pub fn cased_like(keyword: &str, model: &str) -> String {
    let upper = model.contains(char::is_uppercase) && !model.contains(char::is_lowercase);
    if upper { keyword.to_ascii_uppercase() } else { keyword.into() }
}
