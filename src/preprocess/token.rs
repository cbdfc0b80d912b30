//! Preprocessing tokens, and the text that they are read from.

use std::ops::Range;

use smol_str::SmolStr;

use super::LocatedText;
use crate::source::{FileId, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    C,
    /// The traditional preprocessor: no `//` comments, no escapes in strings.
    Fortran,
}

/// Text to read: a file as saved, or something made from files.
#[derive(Clone, Copy)]
pub enum SourceText<'a> {
    File(FileId, &'a str),
    Made(&'a LocatedText),
}

impl<'a> SourceText<'a> {
    pub fn text(self) -> &'a str {
        match self {
            SourceText::File(_, text) => text,
            SourceText::Made(mapped) => mapped.as_str(),
        }
    }

    pub fn slice(self, range: Range<usize>) -> &'a str {
        self.text().get(range).unwrap_or_default()
    }

    pub fn span(self, range: Range<usize>) -> Span {
        match self {
            SourceText::File(file, _) => Span::new(file, range.start as u32, range.end as u32),
            SourceText::Made(mapped) => mapped.span(range),
        }
    }

    pub fn copy(self, range: Range<usize>, to: &mut LocatedText) {
        match self {
            SourceText::File(..) => to.push(self.slice(range.clone()), self.span(range)),
            SourceText::Made(mapped) => to.push_from(mapped, range),
        }
    }

    /// The range without the white space at its ends.
    pub fn trim(self, range: Range<usize>) -> Range<usize> {
        let mut rest = self.text().as_bytes().get(range.clone()).unwrap_or_default();
        while let Some(less) = rest.strip_prefix(b"    ") {
            rest = less;
        }
        let rest = rest.trim_ascii_start();
        let start = range.end - rest.len();
        start..start + rest.trim_ascii_end().len()
    }
}

/// A word, a number, a string, `##` or one other character.
#[derive(Clone, Debug)]
pub struct Token {
    pub text: SmolStr,
    pub span: Span,
    pub space_before: bool,
    /// It named a macro inside that macro's own expansion, so it is never expanded.
    pub frozen: bool,
}

impl Token {
    pub fn is_word(&self) -> bool {
        self.text.bytes().next().is_some_and(is_word_start)
    }
}

pub fn is_word_start(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

pub fn is_word_byte(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// The letters, digits and underscores that `text` starts with, and the rest.
pub fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().position(|byte| !is_word_byte(byte)).unwrap_or(text.len()))
}

/// Finds the bounds of tokens, skipping white space, C comments and spliced line ends.
#[derive(Clone)]
pub struct Lexer<'a> {
    bytes: &'a [u8],
    pub at: usize,
    dialect: Dialect,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, range: Range<usize>, dialect: Dialect) -> Self {
        Self { bytes: &text.as_bytes()[..range.end.min(text.len())], at: range.start, dialect }
    }

    fn byte(&self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(0)
    }

    fn skip_blanks(&mut self) {
        while let Some(&byte) = self.bytes.get(self.at) {
            self.at = match (byte, self.byte(self.at + 1)) {
                (b'\\', b'\n' | b'\r') => self.at + 2,
                // Compilers splice the lines even if blanks follow the backslash.
                (b'\\', b' ' | b'\t')
                    if self.dialect == Dialect::C
                        && is_blank_to_line_end(&self.bytes[self.at + 1..]) =>
                {
                    self.at + 1
                }
                (b'/', b'*') => match memchr::memmem::find(&self.bytes[self.at + 2..], b"*/") {
                    Some(length) => self.at + length + 4,
                    None if self.dialect == Dialect::C => self.bytes.len(),
                    None => return,
                },
                (b'/', b'/') if self.dialect == Dialect::C => line_end(self.bytes, self.at),
                _ if byte.is_ascii_whitespace() => self.at + 1,
                _ => return,
            };
        }
    }

    fn run(&self, from: usize, test: impl Fn(u8) -> bool) -> usize {
        from + self.bytes[from..].iter().take_while(|&&byte| test(byte)).count()
    }

    fn word_end(&self, start: usize) -> usize {
        let end = self.run(start, is_word_byte);
        let is_raw = matches!(&self.bytes[start..end], b"R" | b"LR" | b"uR" | b"UR" | b"u8R");
        if !(is_raw && self.dialect == Dialect::C && self.byte(end) == b'"') {
            return end;
        }
        let open = self.run(end + 1, is_word_byte);
        let close = [b")", &self.bytes[end + 1..open], b"\""].concat();
        memchr::memmem::find(&self.bytes[open..], &close)
            .map_or(self.bytes.len(), |length| open + length + close.len())
    }

    /// In Fortran the kind of `1.0_wp` may be a macro's, but only as a whole word.
    fn number_end(&self, start: usize) -> usize {
        let mut at = self.run(start, is_word_byte);
        while self.dialect == Dialect::C
            && (self.byte(at) == b'.' || self.byte(at) == b'\'' && is_word_byte(self.byte(at + 1)))
        {
            at = self.run(at + 1, is_word_byte);
        }
        at
    }

    /// A quote that nothing closes on its line is a token by itself.
    fn string_end(&self, start: usize) -> usize {
        let mut at = start + 1;
        while let Some(&byte) = self.bytes.get(at) {
            match byte {
                b'\n' => break,
                b'\\' if self.dialect == Dialect::C => {
                    at += if self.byte(at + 1) == b'\r' { 3 } else { 2 };
                }
                _ if byte == self.bytes[start] => return at + 1,
                _ => at += 1,
            }
        }
        start + 1
    }

    pub fn token(&mut self, input: SourceText) -> Option<Token> {
        let before = self.at;
        let range = self.next()?;
        // The traditional preprocessor pastes with an empty comment.
        let pasted = self.dialect == Dialect::Fortran && input.slice(before..range.start) == "/**/";
        Some(Token {
            text: input.slice(range.clone()).into(),
            space_before: range.start > before && !pasted,
            span: input.span(range),
            frozen: false,
        })
    }
}

impl Iterator for Lexer<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        self.skip_blanks();
        let start = self.at;
        self.at = match *self.bytes.get(start)? {
            byte if is_word_start(byte) => self.word_end(start),
            b'0'..=b'9' => self.number_end(start),
            b'"' | b'\'' => self.string_end(start),
            b'#' if self.byte(start + 1) == b'#' => start + 2,
            0x80.. => self.run(start, |byte| byte >= 0x80),
            _ => start + 1,
        };
        Some(start..self.at)
    }
}

pub fn tokens(input: SourceText, range: Range<usize>, dialect: Dialect) -> Vec<Token> {
    let mut lexer = Lexer::new(input.text(), range, dialect);
    std::iter::from_fn(|| lexer.token(input)).collect()
}

/// The tokens as one line of text.
pub fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.space_before && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(&token.text);
    }
    text
}

pub fn write_tokens(tokens: &[Token], to: &mut LocatedText) {
    for (at, token) in tokens.iter().enumerate() {
        if token.space_before && at > 0 {
            to.push_filler(" ");
        }
        to.push(&token.text, token.span);
    }
}

/// The end of the line at `from`, which a final backslash continues.
pub fn line_end(bytes: &[u8], from: usize) -> usize {
    let ends = memchr::memchr_iter(b'\n', &bytes[from..]).map(|length| from + length);
    let mut start = from;
    for end in ends {
        if !bytes[start..end].trim_ascii_end().ends_with(b"\\") {
            return end;
        }
        start = end;
    }
    bytes.len()
}

fn is_blank_to_line_end(bytes: &[u8]) -> bool {
    bytes.iter().find(|byte| !matches!(byte, b' ' | b'\t' | b'\r')) == Some(&b'\n')
}

/// The ranges of the lines in `range`, without their line feeds.
pub fn lines(text: &str, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut start = range.start;
    std::iter::from_fn(move || {
        let rest = text.as_bytes().get(start..range.end).filter(|rest| !rest.is_empty())?;
        let line = start..start + memchr::memchr(b'\n', rest).unwrap_or(rest.len());
        start = line.end + 1;
        Some(line)
    })
}
