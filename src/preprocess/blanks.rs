//! Reads the invisible characters that come with pasted text as the blanks that they look like.

use super::LocatedText;
use super::token::SourceText;
use crate::source::Span;
use crate::source::blanks::{edits, plain};

/// The text with plain blanks, and with LF for a stray CR. `None` if it needs no change.
pub fn normalized(input: SourceText) -> Option<LocatedText> {
    let text = input.text();
    let (mut made, mut copied) = (LocatedText::default(), 0);
    for (range, new) in edits(text) {
        input.copy(copied..range.start, &mut made);
        made.push(new, input.span(range.start..range.start));
        copied = range.end;
    }
    (copied > 0).then(|| {
        input.copy(copied..text.len(), &mut made);
        made
    })
}

/// A sentinel that GCC does not recognise, for an odd character in it or just after it.
pub struct OddSentinel {
    pub span: Span,
    /// As it is written, with the code of each odd character.
    pub word: String,
}

impl OddSentinel {
    /// `span` is the sentinel's place in `saved`, the text of its file.
    pub fn at(span: Span, saved: &str) -> Option<Self> {
        let after = saved.get(span.end as usize..).filter(|_| !span.expanded)?;
        let end = saved.len() - after.trim_start_matches(|c| plain(c).is_some()).len();
        let written = saved.get(span.start as usize..end)?;
        let show = |c: char| plain(c).map_or(c.into(), |_| format!("<U+{:04X}>", u32::from(c)));
        written.contains(|c| plain(c).is_some()).then(|| Self {
            span: Span { end: end as u32, ..span },
            word: written.chars().map(show).collect(),
        })
    }
}
