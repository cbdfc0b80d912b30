//! Parses the Python expressions that fypp templates commonly use.

use super::value::PythonValue;
use crate::preprocess::limits::NESTING;
use crate::preprocess::token::{is_word_start, split_word};

pub enum PythonExpr {
    Literal(PythonValue),
    Name(String),
    List(Vec<PythonExpr>),
    Dict(Vec<(PythonExpr, PythonExpr)>),
    /// An f-string: its parts, to be joined.
    Format(Vec<PythonExpr>),
    /// A function with its arguments; a method's name starts with a dot, and its object is first.
    Call(String, Vec<(Option<String>, PythonExpr)>),
    /// Also subscripts, as the operator `[`.
    Binary(&'static str, Box<[PythonExpr; 2]>),
    Slice(Box<[PythonExpr; 3]>),
    /// The condition, then both values.
    Choice(Box<[PythonExpr; 3]>),
    /// Items that are lists themselves are spliced in when `splice` is set, for a second `for`.
    Each {
        item: Box<PythonExpr>,
        names: Vec<String>,
        of: Box<PythonExpr>,
        filter: Box<PythonExpr>,
        splice: bool,
    },
}

/// From the loosest to the tightest. `not` stands between the second and the third.
const LEVELS: &[&[&str]] = &[
    &["or"],
    &["and"],
    &["==", "!=", "<=", ">=", "<", ">", "not in", "in", "is not", "is"],
    &["+", "-"],
    &["*", "//", "%"],
];

/// A list without brackets is a tuple.
pub fn parse(text: &str) -> Option<PythonExpr> {
    let mut parser = PythonParser { rest: text, depth: 0 };
    let expr = parser.sequence("", false)?;
    parser.rest.trim().is_empty().then_some(expr)
}

/// The names in the target of a `for` or a `set`.
pub fn target_names(text: &str) -> Vec<String> {
    let names = text.split([',', '(', ')', ' ']).filter(|name| !name.is_empty());
    names.map(Into::into).collect()
}

fn call(name: &str, arguments: impl IntoIterator<Item = PythonExpr>) -> PythonExpr {
    PythonExpr::Call(name.into(), arguments.into_iter().map(|argument| (None, argument)).collect())
}

struct PythonParser<'a> {
    rest: &'a str,
    /// How deep the tree is here.
    depth: usize,
}

impl PythonParser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        let Some(after) = self.rest.trim_start().strip_prefix(token) else { return false };
        let is_word = token.bytes().next().is_some_and(is_word_start);
        let is_whole = !is_word || split_word(after).0.is_empty();
        self.rest = if is_whole { after } else { self.rest };
        is_whole
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    fn word(&mut self) -> Option<String> {
        let (word, rest) = split_word(self.rest.trim_start());
        self.rest = rest;
        (!word.is_empty()).then(|| word.into())
    }

    fn deeper(&mut self) -> Option<()> {
        self.depth += 1;
        (self.depth < NESTING).then_some(())
    }

    fn is_at(&self, close: &str) -> bool {
        let rest = self.rest.trim_start();
        if close.is_empty() { rest.is_empty() } else { rest.starts_with(close) }
    }

    fn sequence(&mut self, close: &str, mut is_list: bool) -> Option<PythonExpr> {
        let mut items = Vec::new();
        while !self.is_at(close) {
            let item = self.expression()?;
            if self.eat("for") {
                let each = self.comprehension(item)?;
                return self.expect(close).map(|()| each);
            }
            items.push(item);
            if !self.eat(",") {
                break;
            }
            is_list = true;
        }
        self.expect(close)?;
        if is_list || items.is_empty() { Some(PythonExpr::List(items)) } else { items.pop() }
    }

    fn comprehension(&mut self, item: PythonExpr) -> Option<PythonExpr> {
        self.deeper()?;
        let (names, rest) = self.rest.split_once(" in ")?;
        self.rest = rest;
        let of = Box::new(self.binary(0)?);
        let filter = Box::new(if self.eat("if") {
            self.binary(0)?
        } else {
            PythonExpr::Literal(PythonValue::Bool(true))
        });
        let splice = self.eat("for");
        let item = Box::new(if splice { self.comprehension(item)? } else { item });
        Some(PythonExpr::Each { item, names: target_names(names), of, filter, splice })
    }

    fn expression(&mut self) -> Option<PythonExpr> {
        let depth = self.depth;
        self.deeper()?;
        let mut expr = self.binary(0)?;
        if self.eat("if") {
            let condition = self.binary(0)?;
            self.expect("else")?;
            expr = PythonExpr::Choice(Box::new([condition, expr, self.expression()?]));
        }
        self.depth = depth;
        Some(expr)
    }

    fn binary(&mut self, level: usize) -> Option<PythonExpr> {
        let Some(operators) = LEVELS.get(level) else { return self.postfix() };
        if level == 2 && self.eat("not") {
            self.deeper()?;
            return Some(call("not", [self.binary(level)?]));
        }
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            self.deeper()?;
            left = PythonExpr::Binary(operator, Box::new([left, self.binary(level + 1)?]));
        }
        Some(left)
    }

    fn postfix(&mut self) -> Option<PythonExpr> {
        let mut expr = self.atom()?;
        loop {
            if self.eat("[") {
                expr = self.subscript(expr)?;
            } else if self.eat(".") {
                let method = format!(".{}", self.word()?);
                self.expect("(")?;
                expr = self.arguments(method, vec![(None, expr)])?;
            } else {
                return Some(expr);
            }
            self.deeper()?;
        }
    }

    fn subscript(&mut self, base: PythonExpr) -> Option<PythonExpr> {
        let bound = |parser: &mut Self, close| match parser.is_at(close) {
            true => Some(PythonExpr::Literal(PythonValue::None)),
            false => parser.expression(),
        };
        let first = bound(self, ":")?;
        let expr = match self.eat(":") {
            true => PythonExpr::Slice(Box::new([base, first, bound(self, "]")?])),
            false => PythonExpr::Binary("[", Box::new([base, first])),
        };
        self.expect("]").map(|()| expr)
    }

    fn arguments(
        &mut self,
        name: String,
        mut arguments: Vec<(Option<String>, PythonExpr)>,
    ) -> Option<PythonExpr> {
        while !self.eat(")") {
            let before = self.rest;
            let keyword = self.word().filter(|_| !self.is_at("==") && self.eat("="));
            self.rest = if keyword.is_some() { self.rest } else { before };
            let value = self.expression()?;
            arguments
                .push((keyword, if self.eat("for") { self.comprehension(value)? } else { value }));
            self.eat(",");
        }
        Some(PythonExpr::Call(name, arguments))
    }

    fn atom(&mut self) -> Option<PythonExpr> {
        if self.eat("(") {
            return self.sequence(")", false);
        } else if self.eat("[") {
            return self.sequence("]", true);
        } else if self.eat("{") {
            return self.dictionary();
        } else if self.eat("-") {
            self.deeper()?;
            return Some(PythonExpr::Binary(
                "-",
                Box::new([PythonExpr::Literal(PythonValue::Int(0)), self.postfix()?]),
            ));
        } else if let Some(text) = self.string() {
            return Some(PythonExpr::Literal(PythonValue::text(text)));
        }
        let word = self.word()?;
        Some(match word.as_str() {
            "None" => PythonExpr::Literal(PythonValue::None),
            "True" | "False" => PythonExpr::Literal(PythonValue::Bool(word == "True")),
            "f" if self.rest.starts_with(['"', '\'']) => {
                format_string(&self.string()?, self.depth)?
            }
            _ if word.starts_with(|c: char| c.is_ascii_digit()) => {
                PythonExpr::Literal(PythonValue::Int(word.parse().ok()?))
            }
            _ if self.eat("(") => self.arguments(word, Vec::new())?,
            _ => PythonExpr::Name(word),
        })
    }

    fn dictionary(&mut self) -> Option<PythonExpr> {
        let mut pairs = Vec::new();
        while !self.eat("}") {
            let key = self.expression()?;
            self.expect(":")?;
            pairs.push((key, self.expression()?));
            self.eat(",");
        }
        Some(PythonExpr::Dict(pairs))
    }

    fn string(&mut self) -> Option<String> {
        let mut characters = self.rest.trim_start().chars();
        let quote = characters.next().filter(|quote| matches!(quote, '"' | '\''))?;
        let mut text = String::new();
        loop {
            match characters.next()? {
                '\\' => text.push(characters.next().map(|c| if c == 'n' { '\n' } else { c })?),
                character if character == quote => break,
                character => text.push(character),
            }
        }
        self.rest = characters.as_str();
        Some(text)
    }
}

fn format_string(mut text: &str, depth: usize) -> Option<PythonExpr> {
    let mut parts = Vec::new();
    while let Some((literal, rest)) = text.split_once('{') {
        let mut parser = PythonParser { rest, depth };
        parts.extend([PythonExpr::Literal(PythonValue::text(literal)), parser.expression()?]);
        parser.expect("}")?;
        text = parser.rest;
    }
    parts.push(PythonExpr::Literal(PythonValue::text(text)));
    Some(PythonExpr::Format(parts))
}
