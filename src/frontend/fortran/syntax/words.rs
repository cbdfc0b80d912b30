//! Looks at the words of one statement, before there is a tree.

use std::ops::Range;

pub fn is_word_byte(byte: u8) -> bool {
    crate::preprocess::is_word_byte(byte) || byte == b'$'
}

/// A position in one statement whose strings are blanked and whose letters are in lower case.
#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    bytes: &'a [u8],
    pub at: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    /// The next byte that is not blank.
    pub fn peek(&mut self) -> Option<u8> {
        while self.bytes.get(self.at).is_some_and(u8::is_ascii_whitespace) {
            self.at += 1;
        }
        self.bytes.get(self.at).copied()
    }

    pub fn rest(&mut self) -> &'a [u8] {
        self.peek();
        self.bytes.get(self.at..).unwrap_or_default()
    }

    pub fn before(&self) -> &'a [u8] {
        &self.bytes[..self.at.min(self.bytes.len())]
    }

    /// Takes `text` if it comes next.
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text.as_bytes());
        self.at += if found { text.len() } else { 0 };
        found
    }

    fn take_while(&mut self, test: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.iter().take_while(|&&byte| test(byte)).count();
        self.at += length;
        debug_assert!(rest[..length].is_ascii());
        // SAFETY: each test that is passed here takes ASCII only.
        unsafe { std::str::from_utf8_unchecked(&rest[..length]) }
    }

    /// Takes the next name, keyword or number; empty if something else comes next.
    pub fn word(&mut self) -> &'a str {
        self.take_while(is_word_byte)
    }

    /// Passes a word, and says whether there was one.
    pub fn skip_word(&mut self) -> bool {
        let length = self.rest().iter().take_while(|&&byte| is_word_byte(byte)).count();
        self.at += length;
        length > 0
    }

    /// Takes a statement label.
    pub fn label(&mut self) -> Option<u32> {
        self.take_while(|byte| byte.is_ascii_digit()).parse().ok().filter(|&n| n <= 99_999)
    }

    /// Takes a balanced group in parentheses or brackets.
    pub fn group(&mut self) -> bool {
        if !matches!(self.peek(), Some(b'(' | b'[')) {
            return false;
        }
        let mut depth = 0_usize;
        for &byte in self.rest() {
            self.at += 1;
            match byte {
                b'(' | b'[' => depth += 1,
                b')' | b']' if depth == 1 => break,
                b')' | b']' => depth -= 1,
                _ => {}
            }
        }
        true
    }

    /// Takes the `name:` before a construct. In fixed form a name may have blanks in it.
    pub fn construct_name(&mut self) {
        let mut ahead = *self;
        while ahead.skip_word() {}
        if ahead.eat(":") && ahead.peek() != Some(b':') {
            *self = ahead;
        }
    }

    /// Whether a variable comes next, and then `=` or `=>`.
    pub fn is_assignment(mut self) -> bool {
        if !self.skip_word() {
            return false;
        }
        while self.group() || (self.eat("%") && self.skip_word()) {}
        self.peek() == Some(b'=')
    }
}

/// Where the names and keywords of `text` are, outside its strings.
pub fn names_in(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let (start, &byte) = (at, bytes.get(at)?);
            at += 1;
            let rest = bytes[at..].iter();
            if byte == b'\'' || byte == b'"' {
                at += rest.take_while(|&&next| next != byte && next != b'\n').count() + 1;
            } else if is_word_byte(byte) {
                at += rest.take_while(|&&next| is_word_byte(next)).count();
                if !byte.is_ascii_digit() {
                    return Some(start..at);
                }
            }
        }
    })
}
