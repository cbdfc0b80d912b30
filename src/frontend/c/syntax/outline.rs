//! Finds function bodies without parsing, so that each is parsed alone and only if it is needed.

use std::ops::Range;

use super::token::Tokens;

/// What the tokens since the last declaration's end have shown.
#[derive(Default)]
struct DeclarationHead {
    has_parameters: bool,
    /// An `=` before any parameters.
    is_initialised: bool,
    in_member_initialisers: bool,
    has_trailing_type: bool,
    open_angles: usize,
}

/// The byte range of each function body, braces included, in order.
pub fn function_bodies(tokens: &Tokens, code: &str) -> Vec<Range<usize>> {
    let partners = tokens.partners();
    let (mut bodies, mut head, mut at) = (Vec::new(), DeclarationHead::default(), 0);
    while let Some(token) = tokens.0.get(at) {
        let before = tokens.before(at);
        match token.text {
            ";" | "}" => head = DeclarationHead::default(),
            "(" => {
                head.has_parameters = true;
                at = partners[at].filter(|&close| is_list(tokens, at..close)).unwrap_or(at);
            }
            "<" if before != "operator" => head.open_angles += 1,
            ">" => head.open_angles = head.open_angles.saturating_sub(1),
            "=" if head.open_angles == 0 => {
                let is_operator =
                    (1..3).any(|back| tokens.text(at.wrapping_sub(back)) == "operator");
                head.is_initialised |= !is_operator;
            }
            ":" if head.has_parameters => head.in_member_initialisers = true,
            "->" => head.has_trailing_type = head.has_parameters,
            "{" if head.opens_body(before) => {
                at = partners[at].unwrap_or_else(|| unindented_close(tokens, at, code));
                bodies.push(token.start..tokens.0[at].range().end);
                head = DeclarationHead::default();
            }
            "{" if head.is_initialised || head.in_member_initialisers => {
                at = partners[at].unwrap_or(at);
            }
            "{" => head = DeclarationHead::default(),
            _ => {}
        }
        at += 1;
    }
    bodies
}

/// The byte range of each declaration outside all braces. Together they have every token.
pub fn declarations(tokens: &Tokens, bodies: &[Range<usize>]) -> Vec<Range<usize>> {
    let partners = tokens.partners();
    let (mut found, mut first, mut at) = (Vec::new(), 0, 0);
    while let Some(token) = tokens.0.get(at) {
        let is_block = || {
            let head = [tokens.text(first), tokens.text(first + 1)];
            head.contains(&"namespace")
                || head[0] == "extern" && at == first + 2
                || bodies.binary_search_by_key(&token.start, |it| it.start).is_ok()
        };
        let mut ends = token.text == ";";
        if token.text == "{" {
            ends = is_block();
            at = partners[at].unwrap_or(tokens.0.len() - 1);
        }
        if ends || at + 1 == tokens.0.len() {
            found.push(tokens.0[first].start..tokens.0[at].range().end);
            first = at + 1;
        }
        at += 1;
    }
    found
}

impl DeclarationHead {
    fn opens_body(&self, before: &str) -> bool {
        let ends_signature = match before {
            ")" | "const" | "noexcept" | "override" | "volatile" => true,
            "}" => self.in_member_initialisers,
            _ => self.has_trailing_type && !self.in_member_initialisers,
        };
        self.has_parameters && !self.is_initialised && ends_signature
    }
}

/// False for a parenthesis that a syntax error has paired with one in a later statement.
fn is_list(tokens: &Tokens, range: Range<usize>) -> bool {
    range.take(4096).all(|at| tokens.text(at) != ";")
}

/// Where a body that lacks a closing brace most likely ends.
fn unindented_close(tokens: &Tokens, open: usize, code: &str) -> usize {
    let is_close = |&at: &usize| {
        let token = tokens.0[at];
        token.text == "}" && code.as_bytes().get(token.start.wrapping_sub(1)) == Some(&b'\n')
    };
    (open..tokens.0.len()).find(is_close).unwrap_or(tokens.0.len() - 1)
}
