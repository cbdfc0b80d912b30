//! A rough tokenizer, for the passes that run before the parser.

use std::ops::Range;

#[derive(Clone, Copy)]
pub struct CodeToken<'a> {
    pub text: &'a str,
    pub start: usize,
}

impl CodeToken<'_> {
    pub fn range(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn is_word(self) -> bool {
        self.text.bytes().next().is_some_and(|byte| is_word_byte(byte) && !byte.is_ascii_digit())
    }
}

/// Tokens with look-ups that are safe past either end.
pub struct Tokens<'a>(pub Vec<CodeToken<'a>>);

impl<'a> Tokens<'a> {
    pub fn of(code: &'a str) -> Self {
        let bytes = code.as_bytes();
        let (mut tokens, mut at) = (Vec::new(), 0);
        while let Some(&byte) = bytes.get(at) {
            let start = at;
            at += 1;
            match byte {
                b' ' | b'\t' | b'\n' | b'\r' => continue,
                b'"' | b'\'' => at = quoted_end(bytes, at, byte),
                b'&' | b'|' | b':' | b'<' | b'=' if bytes.get(at) == Some(&byte) => at += 1,
                b'<' | b'>' | b'!' if bytes.get(at) == Some(&b'=') => at += 1,
                b'-' if bytes.get(at) == Some(&b'>') => at += 1,
                _ if is_word_byte(byte) => {
                    let is_part = |next: u8| is_word_byte(next) || (next == b'\'' && byte <= b'9');
                    while bytes.get(at).is_some_and(|&next| is_part(next)) {
                        at += 1;
                    }
                    if bytes.get(at) == Some(&b'"') && bytes[start..at] == *b"R" {
                        at = raw_string_end(code, at + 1);
                    }
                }
                _ => {}
            }
            tokens.push(CodeToken { text: code.get(start..at).unwrap_or_default(), start });
        }
        Self(tokens)
    }

    pub fn text(&self, at: usize) -> &'a str {
        self.0.get(at).map_or("", |token| token.text)
    }

    pub fn before(&self, at: usize) -> &'a str {
        self.text(at.wrapping_sub(1))
    }

    pub fn is_word(&self, at: usize) -> bool {
        self.0.get(at).is_some_and(|token| token.is_word())
    }

    /// For each opening bracket, the position of its partner.
    pub fn partners(&self) -> Vec<Option<usize>> {
        let mut partners = vec![None; self.0.len()];
        let (mut round, mut curly) = (Vec::new(), Vec::new());
        for (at, token) in self.0.iter().enumerate() {
            let opener = match token.text {
                "(" | "{" => {
                    if token.text == "(" { &mut round } else { &mut curly }.push(at);
                    None
                }
                ")" => round.pop(),
                "}" => curly.pop(),
                _ => None,
            };
            if let Some(opener) = opener {
                partners[opener] = Some(at);
            }
        }
        partners
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// An unclosed literal ends with its line.
fn quoted_end(bytes: &[u8], mut at: usize, quote: u8) -> usize {
    while let Some(&byte) = bytes.get(at) {
        at += if byte == b'\\' { 2 } else { 1 };
        if byte == quote || byte == b'\n' {
            break;
        }
    }
    at.min(bytes.len())
}

fn raw_string_end(code: &str, at: usize) -> usize {
    let rest = code.get(at..).unwrap_or_default();
    let Some(open) = rest.bytes().take(17).position(|byte| byte == b'(') else { return at };
    let closer = format!("){}\"", &rest[..open]);
    rest.find(&closer).map_or(code.len(), |close| at + close + closer.len())
}
