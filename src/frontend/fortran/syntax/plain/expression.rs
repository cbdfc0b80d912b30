//! Plain expressions, grouped as the grammar groups them.

use super::{PlainParser, Scanner};

const DEEPEST: usize = 40;

const NOT: u8 = 4;
const ADDITIVE: u8 = 6;
const SIGN: u8 = 7;

/// The binary operator that `text` starts with: its length, its precedence and its node's kind.
fn operator(text: &[u8]) -> Option<(usize, u8, &'static str)> {
    const LOGICAL: &str = "logical_expression";
    const RELATIONAL: &str = "relational_expression";
    const MATH: &str = "math_expression";
    Some(match text {
        [b'*', b'*', ..] => (2, SIGN + 2, MATH),
        [b'/', b')', ..] => return None,
        [b'/', b'/', ..] => (2, ADDITIVE, "concatenation_expression"),
        [b'/' | b'=' | b'<' | b'>', b'=', ..] => (2, NOT + 1, RELATIONAL),
        [b'<' | b'>', ..] => (1, NOT + 1, RELATIONAL),
        [b'*' | b'/', ..] => (1, SIGN + 1, MATH),
        [b'+' | b'-', ..] => (1, ADDITIVE, MATH),
        [b'.', rest @ ..] => match &rest[..rest.iter().position(|&byte| byte == b'.')?] {
            b"eq" | b"ne" | b"lt" | b"le" | b"gt" | b"ge" => (4, NOT + 1, RELATIONAL),
            b"and" => (5, NOT - 1, LOGICAL),
            b"or" => (4, NOT - 2, LOGICAL),
            _ => return None,
        },
        _ => return None,
    })
}

/// Whether `name =` comes next.
pub fn is_keyword(mut ahead: Scanner) -> bool {
    ahead.skip_word() && ahead.eat("=") && !matches!(ahead.peek(), Some(b'=' | b'>'))
}

impl PlainParser<'_> {
    pub(super) fn expression(&mut self) -> Option<()> {
        self.operation(0)
    }

    /// An expression whose operators bind more tightly than `outer`.
    fn operation(&mut self, outer: u8) -> Option<()> {
        self.depth += 1;
        (self.depth <= DEEPEST).then_some(())?;
        let first = self.nodes.len();
        self.operand()?;
        while let Some((length, own, kind)) = operator(self.text.rest()).filter(|it| it.1 > outer) {
            self.text.at += length;
            self.operation(own - u8::from(kind == "concatenation_expression"))?;
            self.wrap(kind, first);
        }
        self.depth -= 1;
        Some(())
    }

    fn operand(&mut self) -> Option<()> {
        match self.text.rest() {
            [b'+' | b'-', ..] => self.node("unary_expression", |reader| {
                reader.text.at += 1;
                reader.operation(SIGN)
            }),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(),
            [b'.', b'n', ..] => self.node("logical_expression", |reader| {
                reader.expect(".not.")?;
                reader.operation(NOT)
            }),
            [b'.', ..] => self.node("boolean_literal", |reader| {
                reader.expect(".true.").or_else(|| reader.expect(".false."))
            }),
            [quote @ (b'\'' | b'"'), rest @ ..] => {
                let length = rest.iter().position(|byte| byte == quote)? + 2;
                self.token("string_literal", length)
            }
            [b'[', ..] => self.constructor("[", "]"),
            [b'(', b'/', ..] => self.constructor("(/", "/)"),
            [b'(', ..] => self.bracketed(),
            _ => self.reference(),
        }
    }

    pub(super) fn digits(&mut self, kind: &'static str) -> Option<()> {
        let count = self.text.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| self.token(kind, count))?
    }

    fn token(&mut self, kind: &'static str, length: usize) -> Option<()> {
        self.node(kind, |reader| {
            reader.text.at += length;
            reader.end = reader.text.at;
            Some(())
        })
    }

    pub(super) fn parenthesized(&mut self) -> Option<()> {
        self.node("parenthesized_expression", |reader| {
            reader.expect("(")?;
            reader.expression()?;
            reader.expect(")")
        })
    }

    fn constructor(&mut self, open: &str, close: &str) -> Option<()> {
        self.node("array_literal", |reader| {
            reader.expect(open)?;
            reader.list(Self::expression)?;
            reader.expect(close)
        })
    }

    /// `(a + b)`, `(1.0, -2.0)` or `(a(i), i = 1, n)`.
    fn bracketed(&mut self) -> Option<()> {
        let first = self.nodes.len();
        self.node("parenthesized_expression", |reader| {
            reader.expect("(")?;
            let (mut items, mut are_simple) = (0, true);
            reader.list(|reader| {
                if items > 0 && is_keyword(reader.text) {
                    reader.nodes[first].kind = "implied_do_loop_expression";
                    items = 0;
                    return reader.node("loop_control_expression", Self::loop_control);
                }
                let item = reader.nodes.len();
                reader.expression()?;
                are_simple &= matches!(
                    reader.nodes[item].kind,
                    "number_literal" | "identifier" | "unary_expression"
                );
                items += 1;
                Some(())
            })?;
            match (items, reader.nodes[first].kind) {
                (0, _) | (1, "parenthesized_expression") => {}
                (2, "parenthesized_expression") if are_simple => {
                    reader.nodes[first].kind = "complex_literal"
                }
                _ => return None,
            }
            reader.expect(")")
        })
    }

    pub(super) fn number(&mut self) -> Option<()> {
        let text = self.text.rest();
        let digits =
            |at: usize| at + text[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let mut length = digits(0);
        // The point of `1.eq.n` is the operator's.
        if text.get(length) == Some(&b'.') && operator(&text[length..]).is_none() {
            length = digits(length + 1);
        }
        match text[length..] {
            [b'e' | b'd', b'0'..=b'9', ..] => length = digits(length + 1),
            [b'e' | b'd', b'+' | b'-', b'0'..=b'9', ..] => length = digits(length + 2),
            _ => {}
        }
        self.node("number_literal", |reader| {
            reader.text.at += length;
            reader.end = reader.text.at;
            match text[length..] {
                [b'_', b'a'..=b'z', ..] if reader.eat("_") => reader.name("identifier"),
                [b'_', b'0'..=b'9', ..] if reader.eat("_") => reader.digits("number_literal"),
                _ => Some(()),
            }
        })
    }

    /// A name with its subscripts and members.
    pub(super) fn reference(&mut self) -> Option<()> {
        let first = self.nodes.len();
        self.name("identifier")?;
        // The grammar has a node of its own for `null()`.
        (!self.text.before().ends_with(b"null")).then_some(())?;
        loop {
            if self.text.peek() == Some(b'(') {
                self.arguments("argument_list")?;
                // The grammar puts both lists of `text(i)(1:2)` in one node.
                (self.text.peek() != Some(b'(')).then_some(())?;
                self.wrap("call_expression", first);
            } else if self.eat("%") {
                self.name("type_member")?;
                self.wrap("derived_type_member_expression", first);
            } else {
                return Some(());
            }
        }
    }

    pub(super) fn arguments(&mut self, kind: &'static str) -> Option<()> {
        self.node(kind, |reader| {
            reader.expect("(")?;
            if reader.text.peek()? != b')' {
                reader.list(Self::argument)?;
            }
            reader.expect(")")
        })
    }

    pub(super) fn keyword_argument(&mut self) -> Option<()> {
        self.node("keyword_argument", |reader| {
            reader.name("identifier")?;
            reader.expect("=")?;
            reader.bound()
        })
    }

    fn bound(&mut self) -> Option<()> {
        if self.text.peek()? == b'*' { self.token("assumed_size", 1) } else { self.expression() }
    }

    fn argument(&mut self) -> Option<()> {
        if is_keyword(self.text) {
            return self.keyword_argument();
        }
        let first = self.nodes.len();
        if self.text.peek()? == b':' {
            return self.node("extent_specifier", Self::rest_of_range);
        }
        self.bound()?;
        if self.text.peek()? == b':' && self.nodes[first].kind != "assumed_size" {
            self.rest_of_range()?;
            self.wrap("extent_specifier", first);
        }
        Some(())
    }

    /// `:last` or `:last:step`, where `last` may be left out.
    fn rest_of_range(&mut self) -> Option<()> {
        self.expect(":")?;
        if !matches!(self.text.peek()?, b':' | b',' | b')') {
            self.bound()?;
        }
        if self.eat(":") { self.expression() } else { Some(()) }
    }
}
