//! Macro expansion, with `#`, `##` and variable arguments.

use std::ops::Range;

use super::limits;
use super::macros::{Macro, Macros};
use super::token::{Dialect, Lexer, SourceText, Token, spell};
use crate::source::Span;

/// An expansion went past a limit.
pub struct TooLarge;

pub struct Expander<'a> {
    macros: &'a Macros,
    dialect: Dialect,
    /// The macros whose replacement is being read.
    active: Vec<&'a str>,
    depth: usize,
    /// Tokens handled so far.
    pub work: usize,
}

/// Tokens waiting to be read, the next one last, and then the text that follows them.
struct Stream<'a> {
    pending: Vec<Pending>,
    rest: Option<(SourceText<'a>, Lexer<'a>)>,
}

enum Pending {
    Token(Token),
    EndOfMacro,
}

struct MacroArguments {
    values: Vec<Vec<Token>>,
    /// The closing bracket.
    end: Span,
}

impl<'a> Expander<'a> {
    pub fn new(macros: &'a Macros, dialect: Dialect) -> Self {
        Self { macros, dialect, active: Vec::new(), depth: 0, work: 0 }
    }

    /// Expands the use of a macro that starts `range`, and says where the use ends.
    pub fn expand_use(
        &mut self,
        input: SourceText,
        range: Range<usize>,
    ) -> Result<(Vec<Token>, usize), TooLarge> {
        let mut lexer = Lexer::new(input.text(), range.clone(), self.dialect);
        let pending = lexer.token(input).map(Pending::Token).into_iter().collect();
        let mut stream = Stream { pending, rest: Some((input, lexer)) };
        let tokens = self.drain(&mut stream)?;
        Ok((tokens, stream.rest.map_or(range.end, |(_, lexer)| lexer.at)))
    }

    pub fn expand_all(&mut self, tokens: Vec<Token>) -> Result<Vec<Token>, TooLarge> {
        if self.depth == limits::NESTING {
            return Err(TooLarge);
        }
        self.depth += 1;
        let pending = tokens.into_iter().rev().map(Pending::Token).collect();
        let expanded = self.drain(&mut Stream { pending, rest: None });
        self.depth -= 1;
        expanded
    }

    fn drain(&mut self, stream: &mut Stream) -> Result<Vec<Token>, TooLarge> {
        let mut done = Vec::new();
        while let Some(mut token) = self.pop(stream) {
            self.spend(1)?;
            let definition = self.macros.get(&token.text).filter(|_| !token.frozen);
            token.frozen |= definition.is_some() && self.active.contains(&token.text.as_str());
            let Some(definition) = definition.filter(|_| !token.frozen) else {
                done.push(token);
                continue;
            };
            let arguments = match definition.parameters {
                None => MacroArguments { values: Vec::new(), end: token.span },
                Some(_) if stream.opens_arguments() => self.arguments(definition, stream)?,
                Some(_) => {
                    done.push(token);
                    continue;
                }
            };
            let replacement = self.replace(definition, &token, &arguments)?;
            if self.active.len() == 10 * limits::NESTING {
                return Err(TooLarge);
            }
            self.active.push(&definition.name);
            if let Some(Pending::Token(next)) = stream.pending.last_mut() {
                let vanishes = replacement.is_empty() && token.space_before;
                next.space_before |= vanishes || self.dialect == Dialect::C;
            }
            stream.pending.push(Pending::EndOfMacro);
            stream.pending.extend(replacement.into_iter().rev().map(Pending::Token));
        }
        Ok(done)
    }

    fn spend(&mut self, tokens: usize) -> Result<(), TooLarge> {
        self.work += tokens;
        if self.work > limits::MACRO_TOKENS { Err(TooLarge) } else { Ok(()) }
    }

    fn pop(&mut self, stream: &mut Stream) -> Option<Token> {
        loop {
            match stream.pending.pop()? {
                Pending::Token(token) => return Some(token),
                Pending::EndOfMacro => self.active.pop(),
            };
        }
    }

    /// Reads from the opening bracket to the closing one, or to the end of the text.
    fn arguments(
        &mut self,
        definition: &Macro,
        stream: &mut Stream,
    ) -> Result<MacroArguments, TooLarge> {
        let count = definition.parameters.as_ref().map_or(0, Vec::len);
        let (mut values, mut value) = (Vec::new(), Vec::new());
        let (mut depth, mut end) = (0, Span::default());
        while let Some(token) = self.pop(stream).or_else(|| stream.read()) {
            self.spend(1)?;
            end = token.span;
            depth += i32::from(token.text == "(") - i32::from(token.text == ")");
            let takes_the_rest = definition.variadic && values.len() + 1 >= count;
            match (token.text.as_str(), depth) {
                (_, 0) => break,
                ("(", 1) => {}
                (",", 1) if !takes_the_rest => values.push(std::mem::take(&mut value)),
                _ => value.push(token),
            }
        }
        values.push(value);
        values.resize(count, Vec::new());
        Ok(MacroArguments { values, end })
    }

    /// The macro's body with its arguments in place. These keep their own places in the source.
    fn replace(
        &mut self,
        definition: &Macro,
        name: &Token,
        arguments: &MacroArguments,
    ) -> Result<Vec<Token>, TooLarge> {
        let span = Span { expanded: true, ..name.span.to(arguments.end) };
        let raw = |token: &Token| arguments.values.get(definition.parameter(token)?);
        let has_optional = arguments.values.last().is_some_and(|rest| !rest.is_empty());
        let body = resolve_optional(&definition.body, has_optional);
        let mut made: Vec<Token> = Vec::new();
        let (mut pasting, mut last_was_empty, mut needs_space) = (false, false, false);
        let mut rest = body.iter().copied().peekable();
        while let Some(token) = rest.next() {
            if token.text == "##" {
                pasting = true;
                continue;
            }
            let pasted = pasting || rest.peek().is_some_and(|next| next.text == "##");
            let quoted = rest.next_if(|next| token.text == "#" && raw(next).is_some());
            let mut part = match (quoted.and_then(raw), raw(token)) {
                (Some(value), _) => {
                    vec![Token { text: quote(value).into(), span, ..token.clone() }]
                }
                (_, Some(value)) if pasted => value.clone(),
                (_, Some(value)) => self.expand_all(value.clone())?,
                _ => vec![Token { span, ..token.clone() }],
            };
            self.spend(part.iter().map(|token| 1 + token.text.len() / 32).sum())?;
            // C keeps an argument apart from its neighbours, so that `-x` of `-1` is not `--1`.
            let apart = self.dialect == Dialect::C && raw(token).is_some();
            if let Some(first) = part.first_mut() {
                first.space_before = token.space_before || needs_space || apart;
            }
            let is_empty = part.is_empty();
            if pasting && !last_was_empty {
                let is_rest = definition.variadic && raw(token).is_some();
                paste(&mut made, &mut part, is_rest, span);
            }
            made.append(&mut part);
            needs_space = apart || is_empty && token.space_before;
            last_was_empty = is_empty && (last_was_empty || !pasting);
            pasting = false;
        }
        if let Some(first) = made.first_mut() {
            first.space_before = name.space_before || self.dialect == Dialect::C;
        }
        Ok(made)
    }
}

impl Stream<'_> {
    fn read(&mut self) -> Option<Token> {
        let (input, lexer) = self.rest.as_mut()?;
        lexer.token(*input)
    }

    fn opens_arguments(&self) -> bool {
        let waiting = self.pending.iter().rev().find_map(|pending| match pending {
            Pending::Token(token) => Some(token.text == "("),
            Pending::EndOfMacro => None,
        });
        waiting.unwrap_or_else(|| {
            self.rest.as_ref().is_some_and(|(input, lexer)| {
                lexer.clone().next().is_some_and(|next| input.slice(next) == "(")
            })
        })
    }
}

/// Joins the last token of `left` with the first of `right`. `, ## __VA_ARGS__` instead loses its
/// comma when there are no arguments.
fn paste(left: &mut Vec<Token>, right: &mut Vec<Token>, is_rest: bool, span: Span) {
    let Some(last) = left.last_mut() else { return };
    if is_rest && last.text == "," {
        left.truncate(left.len() - usize::from(right.is_empty()));
    } else if !right.is_empty() {
        let text = format!("{}{}", last.text, right.remove(0).text).into();
        *last = Token { text, span, space_before: last.space_before, frozen: false };
    }
}

fn quote(tokens: &[Token]) -> String {
    format!("\"{}\"", spell(tokens).replace('\\', "\\\\").replace('"', "\\\""))
}

/// The body with each `__VA_OPT__(...)` opened, or dropped.
fn resolve_optional(body: &[Token], keep: bool) -> Vec<&Token> {
    let mut kept = Vec::with_capacity(body.len());
    let mut inside = None;
    for token in body {
        let step = i32::from(token.text == "(") - i32::from(token.text == ")");
        match inside {
            None if token.text == "__VA_OPT__" => inside = Some(0),
            None => kept.push(token),
            Some(depth) => {
                inside = Some(depth + step).filter(|&depth| depth > 0);
                kept.extend(Some(token).filter(|_| keep && depth > 0 && inside.is_some()));
            }
        }
    }
    kept
}
