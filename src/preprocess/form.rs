//! Fortran's source forms: which one a file is in, and the columns of fixed form.

use std::ops::Range;
use std::path::Path;

use super::sentinel::SENTINEL_LENGTH;
use super::token::{SourceText, split_word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Free,
    /// Lines end at this column.
    Fixed(usize),
}

/// Enough evidence to stop reading.
const CLEAR_LEAD: i32 = 8;

/// `None` if the text reads the same both ways.
pub fn by_content(text: &str) -> Option<Form> {
    let (mut fixed_lead, mut continued, mut spliced) = (0_i32, false, false);
    for line in text.lines().map(str::trim_end) {
        let code = line.trim_start();
        let was_spliced = std::mem::replace(&mut spliced, line.ends_with('\\'));
        if was_spliced || code.is_empty() || code.starts_with(['!', '#', '/']) {
            continue;
        }
        let is_comment = !continued && is_fixed_comment(line);
        let was_continued = std::mem::take(&mut continued);
        let mark = code.split('!').next().unwrap_or_default().trim_end();
        let mark_column = line.len() - code.len() + mark.len();
        continued = !is_comment && mark.ends_with('&') && mark_column != 6;
        if continued && mark_column != 73 {
            fixed_lead -= 2;
        } else if is_comment || !was_continued && is_fixed_continuation(line) {
            fixed_lead += 1;
        } else if starts_in_label_field(line) {
            fixed_lead -= 2;
        }
        if fixed_lead.abs() >= CLEAR_LEAD {
            break;
        }
    }
    (fixed_lead != 0).then(|| if fixed_lead > 0 { fixed(text) } else { Form::Free })
}

pub fn by_extension(path: &Path, text: &str) -> Form {
    let extension = path.extension().unwrap_or_default();
    let is_fixed = ["f", "for", "f77", "ftn"].iter().any(|old| extension.eq_ignore_ascii_case(old));
    if is_fixed { fixed(text) } else { Form::Free }
}

/// Fixed form, as wide as its statements need. Sequence numbers are not part of them.
pub fn fixed(text: &str) -> Form {
    let overflows = |line: &str| {
        let code = line.split('!').next().unwrap_or_default().trim_end();
        let tail = code.get(72..).unwrap_or_default();
        !tail.is_empty() && tail != "&" && !has_sequence_number(code)
    };
    let is_code = |line: &&str| line.len() > 72 && !line.starts_with(['c', 'C', '*', '#']);
    Form::Fixed(if text.lines().filter(is_code).any(overflows) { 132 } else { 72 })
}

/// Whether columns 73 to 80 hold a card's number, such as `MAIN0090`.
pub fn has_sequence_number(line: &str) -> bool {
    let Some((statement, tail)) = line.split_at_checked(72) else { return false };
    line.len() <= 80
        && tail.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b' ')
        && tail.ends_with(|c: char| c.is_ascii_digit())
        && (line.len() == 80 || statement.ends_with("  "))
}

/// Whether the line is a comment in fixed form, and no statement in free form.
fn is_fixed_comment(line: &str) -> bool {
    let (word, rest) = split_word(line);
    let is_keyword = ["call", "case", "character", "class", "close", "common", "complex"]
        .iter()
        .chain(&["contains", "continue", "contiguous", "critical", "cycle"])
        .any(|keyword| word.eq_ignore_ascii_case(keyword));
    let is_rule = rest.trim_start().starts_with("==");
    let is_assigned = !is_rule && rest.trim_start().starts_with(['=', '(', '%', ':']);
    line.starts_with('*') || line.starts_with(['c', 'C']) && !is_keyword && !is_assigned
}

fn is_fixed_continuation(line: &str) -> bool {
    match line.as_bytes() {
        [b' ', b' ', b' ', b' ', b' ', mark, ..] => mark.is_ascii_punctuation(),
        _ => false,
    }
}

fn starts_in_label_field(line: &str) -> bool {
    let mut field = line.bytes().take(5).take_while(|&byte| byte != b'\t');
    !line.starts_with(['c', 'C']) && field.any(|byte| byte.is_ascii_alphabetic())
}

/// A fixed-form line's continuation mark, and where its statement starts.
pub fn fixed_fields(line: &str) -> (Option<u8>, usize) {
    let bytes = line.as_bytes();
    if let Some(tab) = bytes.iter().take(6).position(|&byte| byte == b'\t') {
        let mark = bytes.get(tab + 1).copied().filter(|byte| matches!(byte, b'1'..=b'9' | b'&'));
        return (mark, tab + 1 + usize::from(mark.is_some()));
    }
    let is_label = |byte: &u8| byte.is_ascii_digit() || *byte == b' ';
    let is_conditional = bytes.get(1) == Some(&b'@');
    match bytes.get(..6) {
        Some([label @ .., mark])
            if mark.is_ascii() && (is_conditional || label.iter().all(is_label)) =>
        {
            (Some(*mark).filter(|mark| !matches!(mark, b' ' | b'0')), 6)
        }
        _ if is_conditional => (None, SENTINEL_LENGTH),
        // A statement that starts too early, as one that a macro supplies may.
        _ => (None, 0),
    }
}

/// Where `range` ends if only its first `columns` characters count.
pub fn column_end(input: SourceText, range: Range<usize>, columns: usize) -> usize {
    if range.len() <= columns {
        return range.end;
    }
    let cut = input.slice(range.clone()).char_indices().nth(columns);
    cut.map_or(range.end, |(length, _)| range.start + length)
}
