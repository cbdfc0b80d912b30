//! The value of an `#if` expression.

use super::limits;
use super::token::{is_word_start, split_word};

/// What is known about a name that macro expansion has left in an expression.
#[derive(Clone, Copy)]
pub enum NameStatus {
    Undefined,
    Value(i64),
    Unknown,
}

/// `None` if the expression is malformed, or depends on something unknown.
pub fn evaluate(text: &str, lookup: &dyn Fn(&str) -> NameStatus) -> Option<bool> {
    ConditionParser { rest: text, lookup, depth: 0 }.conditional().map(|value| value != 0)
}

/// With their precedence; each comes before any that it starts with.
const OPERATORS: &[(&str, u8)] = &[
    ("||", 1),
    (".or.", 1),
    ("&&", 2),
    (".and.", 2),
    ("|", 3),
    ("^", 4),
    ("&", 5),
    ("==", 6),
    ("!=", 6),
    ("<<", 8),
    (">>", 8),
    ("<=", 7),
    (">=", 7),
    ("<", 7),
    (">", 7),
    ("+", 9),
    ("-", 9),
    ("*", 10),
    ("/", 10),
    ("%", 10),
];

struct ConditionParser<'a> {
    rest: &'a str,
    lookup: &'a dyn Fn(&str) -> NameStatus,
    depth: usize,
}

impl<'a> ConditionParser<'a> {
    fn eat(&mut self, text: &str) -> bool {
        self.rest = self.rest.trim_start();
        let found = self.rest.get(..text.len()).is_some_and(|next| next.eq_ignore_ascii_case(text));
        if found {
            self.rest = &self.rest[text.len()..];
        }
        found
    }

    fn word(&mut self) -> &'a str {
        let (word, rest) = split_word(self.rest.trim_start());
        self.rest = rest;
        word
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Option<i64>) -> Option<i64> {
        if self.depth == limits::NESTING {
            self.rest = "";
            return None;
        }
        self.depth += 1;
        let value = parse(self);
        self.depth -= 1;
        value
    }

    fn conditional(&mut self) -> Option<i64> {
        let condition = self.binary(1);
        if !self.eat("?") {
            return condition;
        }
        let then = self.nested(Self::conditional);
        self.eat(":");
        let otherwise = self.nested(Self::conditional);
        if condition? != 0 { then } else { otherwise }
    }

    fn binary(&mut self, lowest: u8) -> Option<i64> {
        let mut left = self.unary();
        loop {
            let before = self.rest;
            match OPERATORS.iter().find(|(operator, _)| self.eat(operator)) {
                Some(&(operator, level)) if level >= lowest => {
                    left = apply(operator, left, self.binary(level + 1));
                }
                _ => {
                    self.rest = before;
                    return left;
                }
            }
        }
    }

    fn unary(&mut self) -> Option<i64> {
        if self.eat("!") || self.eat(".not.") {
            self.nested(Self::unary).map(|value| i64::from(value == 0))
        } else if self.eat("-") {
            self.nested(Self::unary).map(i64::wrapping_neg)
        } else if self.eat("~") {
            self.nested(Self::unary).map(|value| !value)
        } else if self.eat("+") {
            self.nested(Self::unary)
        } else if self.eat("(") {
            let value = self.nested(Self::conditional);
            self.eat(")");
            value
        } else if self.eat("'") {
            let (character, rest) = self.rest.split_once('\'')?;
            self.rest = rest;
            character.chars().next().map(|character| character as i64)
        } else {
            self.operand()
        }
    }

    fn operand(&mut self) -> Option<i64> {
        let word = self.word();
        if !is_word_start(word.bytes().next()?) {
            return integer(word);
        }
        if word == "defined" {
            let bracketed = self.eat("(");
            let binding = (self.lookup)(self.word());
            let _ = bracketed && self.eat(")");
            return match binding {
                NameStatus::Undefined => Some(0),
                NameStatus::Value(_) => Some(1),
                NameStatus::Unknown => None,
            };
        }
        // A call such as `__has_include(<x>)` counts as 0.
        if self.eat("(") {
            self.rest = self.rest.split_once(')').map_or("", |(_, rest)| rest);
        }
        match (self.lookup)(word) {
            NameStatus::Undefined => Some(i64::from(word == "true")),
            NameStatus::Value(value) => Some(value),
            NameStatus::Unknown => None,
        }
    }
}

pub fn integer(text: &str) -> Option<i64> {
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']);
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => (&digits[2..], 2),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(|value| i64::try_from(value).unwrap_or(i64::MAX))
}

fn apply(operator: &str, left: Option<i64>, right: Option<i64>) -> Option<i64> {
    let either = |truth: bool| [left, right].iter().flatten().any(|&side| (side != 0) == truth);
    match operator {
        "||" | ".or." if either(true) => return Some(1),
        "&&" | ".and." if either(false) => return Some(0),
        _ => {}
    }
    let (left, right) = (left?, right?);
    Some(match operator {
        "||" | ".or." => 0,
        "&&" | ".and." => 1,
        "|" => left | right,
        "^" => left ^ right,
        "&" => left & right,
        "==" => i64::from(left == right),
        "!=" => i64::from(left != right),
        "<=" => i64::from(left <= right),
        ">=" => i64::from(left >= right),
        "<" => i64::from(left < right),
        ">" => i64::from(left > right),
        "<<" => left.checked_shl(right.try_into().ok()?)?,
        ">>" => left.checked_shr(right.try_into().ok()?)?,
        "+" => left.wrapping_add(right),
        "-" => left.wrapping_sub(right),
        "*" => left.wrapping_mul(right),
        "/" => left.checked_div(right)?,
        _ => left.checked_rem(right)?,
    })
}
