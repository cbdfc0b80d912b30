//! The table of macros, and how a definition is read.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::token::{Dialect, SourceText, Token, is_word_byte, split_word, tokens};
use crate::source::FileId;

#[derive(Debug)]
pub struct Macro {
    pub name: SmolStr,
    /// `None` for an object-like macro.
    pub parameters: Option<Vec<SmolStr>>,
    /// The last parameter takes all remaining arguments.
    pub variadic: bool,
    pub body: Vec<Token>,
}

impl Macro {
    /// Reads what follows `#define`.
    pub fn parse(tokens: &[Token]) -> Option<Self> {
        let (name, mut body) = tokens.split_first().filter(|(name, _)| name.is_word())?;
        let (mut parameters, mut variadic) = (None, false);
        if body.first().is_some_and(|open| open.text == "(" && !open.space_before) {
            let close = body.iter().position(|token| token.text == ")")?;
            let list = &body[1..close];
            variadic = list.last().is_some_and(|token| token.text == ".");
            let name_of = |parameter: &[Token]| {
                let first = parameter.first()?;
                Some(if first.is_word() { first.text.clone() } else { "__VA_ARGS__".into() })
            };
            parameters = Some(list.split(|token| token.text == ",").filter_map(name_of).collect());
            body = &body[close + 1..];
        }
        Some(Self { name: name.text.clone(), parameters, variadic, body: body.to_vec() })
    }

    /// A macro as `-D NAME=VALUE` gives it.
    pub fn given(name: &str, value: &str, dialect: Dialect) -> Option<Self> {
        let text = format!("{name} {value}");
        Self::parse(&tokens(SourceText::File(FileId::default(), &text), 0..text.len(), dialect))
    }

    pub fn parameter(&self, token: &Token) -> Option<usize> {
        self.parameters.as_ref()?.iter().position(|name| *name == token.text)
    }
}

#[derive(Clone, Default)]
pub struct Macros {
    table: FxHashMap<SmolStr, Arc<Macro>>,
    /// By first byte, a bit for each length of name: most words are ruled out without hashing.
    shapes: [u32; 32],
}

impl Macros {
    pub fn define(&mut self, definition: Arc<Macro>) {
        let (slot, bit) = shape(&definition.name);
        self.shapes[slot] |= bit;
        self.table.insert(definition.name.clone(), definition);
    }

    pub fn undefine(&mut self, name: &str) {
        self.table.remove(name);
    }

    /// Whether a word of the text, even one in a string, is a macro. Quicker than cutting tokens.
    pub fn occur_in(&self, mut text: &str) -> bool {
        while let Some(start) = text.bytes().position(is_word_byte) {
            let (word, rest) = split_word(&text[start..]);
            if self.get(word).is_some() {
                return true;
            }
            text = rest;
        }
        false
    }

    pub fn get(&self, name: &str) -> Option<&Macro> {
        let (slot, bit) = shape(name);
        if self.shapes[slot] & bit == 0 { None } else { self.table.get(name).map(Arc::as_ref) }
    }
}

fn shape(name: &str) -> (usize, u32) {
    let first = name.bytes().next().unwrap_or(0);
    let length = name.len() % 16 + if first.is_ascii_lowercase() { 16 } else { 0 };
    (usize::from(first % 32), 1 << length)
}
