//! Rewrites, at the same length, what the grammars reject or misread.
//!
//! Node text is always read from the original, so a blanked word can still be found there.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::WordMeaning;
use super::token::{CodeToken, Tokens};

const TYPE_WORDS: [&str; 10] =
    ["void", "bool", "char", "short", "int", "long", "float", "double", "signed", "unsigned"];

/// The words before a bracket that name no function.
const OPERATOR_WORDS: [&str; 7] =
    ["sizeof", "alignof", "decltype", "typeof", "__typeof__", "_Atomic", "new"];

/// How far a look-ahead goes, in tokens.
const SIGHT: usize = 96;

pub fn blank(code: &mut [u8], range: Range<usize>) {
    code.get_mut(range).unwrap_or_default().fill(b' ');
}

/// Blanks attributes and extensions in `code`, and returns the tokens that are left.
pub fn drop_extensions<'a>(tokens: &Tokens<'a>, code: &mut [u8], cpp: bool) -> Tokens<'a> {
    let partners = tokens.partners();
    let (mut kept, mut at) = (Vec::<CodeToken>::with_capacity(tokens.0.len()), 0);
    while let Some(&token) = tokens.0.get(at) {
        let before = kept.last().map_or("", |token| token.text);
        let last = match token.text {
            "__attribute__" | "__attribute" | "__declspec" | "__align__" | "alignas"
            | "_Alignas" | "__launch_bounds__" | "__cluster_dims__" | "__maxnreg__"
            | "__builtin_align__" | "__pragma" | "_Pragma" => {
                partners.get(at + 1).copied().flatten().filter(|_| tokens.text(at + 1) == "(")
            }
            "__restrict" | "__restrict__" | "__forceinline__" | "__forceinline"
            | "__noinline__" | "__extension__" | "__grid_constant__" | "__stdcall" | "__cdecl"
            | "_Complex" | "__complex__" | "_Noreturn" | "register" => Some(at),
            "restrict" if !cpp || before == "*" => Some(at),
            "complex" if !cpp && is_complex_keyword(tokens, at) => Some(at),
            // A lambda's execution space.
            "__device__" | "__host__" if before == "]" => Some(at),
            "const" if cpp && before == "new" => Some(at),
            "*" if cpp && is_new_pointer(tokens, at) => Some(at),
            _ if is_unknown_attribute(tokens, at, before) => Some(at),
            _ => None,
        };
        match last {
            Some(last) => blank(code, token.start..tokens.0[last].range().end),
            None => kept.push(token),
        }
        if let Some(unit) = imaginary_unit(token.text).and_then(|at| code.get_mut(token.start + at))
        {
            *unit = b'L';
        }
        let stand_in: &[u8] = match token.text {
            "__typeof__" if cpp => b"decltype  ",
            "typeid" if TYPE_WORDS.contains(&tokens.text(at + 2)) => b"sizeof",
            _ => b"",
        };
        std::iter::zip(code.iter_mut().skip(token.start), stand_in)
            .for_each(|(old, new)| *old = *new);
        at = last.unwrap_or(at) + 1;
    }
    Tokens(kept)
}

/// Where the `i` of GNU C's `1.0i` is, in the digits after the point.
fn imaginary_unit(word: &str) -> Option<usize> {
    let is_decimal =
        word.starts_with(|first: char| first.is_ascii_digit()) && !word.contains(['x', 'X', '_']);
    is_decimal.then(|| word.find(['i', 'I', 'j'])).flatten().filter(|at| at + 2 >= word.len())
}

fn is_complex_keyword(tokens: &Tokens, at: usize) -> bool {
    let is_real = |word| matches!(word, "float" | "double" | "long");
    is_real(tokens.before(at)) || is_real(tokens.text(at + 1))
}

/// A star of `new T*[n]`.
fn is_new_pointer(tokens: &Tokens, at: usize) -> bool {
    let after = (at..at + 4).map(|at| tokens.text(at)).find(|text| *text != "*");
    let mut earlier = (1..16).map(|back| tokens.text(at.wrapping_sub(back)));
    after == Some("[") && earlier.find(|text| matches!(*text, "new" | ";" | "(")) == Some("new")
}

/// A macro from a system header, as in `API void f()` or `void CALLBACK f()`.
fn is_unknown_attribute(tokens: &Tokens, at: usize, before: &str) -> bool {
    let (word, after) = (tokens.text(at), tokens.text(at + 1));
    let is_capitals = |word: &str| word.bytes().all(|byte| !byte.is_ascii_lowercase());
    let follows_type = TYPE_WORDS.contains(&before)
        || (before.len() > 2 && is_capitals(before) && tokens.is_word(at.wrapping_sub(1)));
    tokens.is_word(at)
        && is_capitals(word)
        && (TYPE_WORDS.contains(&after)
            || (follows_type && tokens.is_word(at + 1) && tokens.text(at + 2) == "("))
}

/// Settles what only a symbol table can: the grammars read `(n) * m` as a cast, and
/// `i < 0 || i > (n)` as a call of a template.
pub fn disambiguate(tokens: &Tokens, code: &mut [u8], meaning: &dyn Fn(&str) -> WordMeaning) {
    let values = plain_values(tokens);
    let is_value = |at: usize| {
        let name = tokens.text(at);
        !matches!(tokens.before(at), "::" | "template")
            && (values.contains(name) || meaning(name) == WordMeaning::Variable)
    };
    let (mut local_types, partners) = (Vec::new(), tokens.partners());
    for (at, token) in tokens.0.iter().enumerate() {
        match token.text {
            // The grammar has no `decltype(x){0}`. Its value stands for it.
            "decltype" => {
                let close = partners.get(at + 1).copied().flatten();
                let open = close
                    .map(|it| it + 1)
                    .filter(|it| tokens.text(*it) == "{" && tokens.text(it + 1) != "}");
                let is_operand =
                    matches!(tokens.before(at), "=" | "(" | "," | "return" | "<" | "+" | "-" | "*");
                if let Some((open, end)) = open
                    .and_then(|it| Some((it, partners[it]?)))
                    .filter(|it| is_operand && tokens.0[it.1].start < code.len())
                {
                    blank(code, token.start..tokens.0[open].start);
                    (code[tokens.0[open].start], code[tokens.0[end].start]) = (b'(', b')');
                }
            }
            "using" => local_types.push(tokens.text(at + 1)),
            "typedef" => {
                let end = (at..at + SIGHT).find(|&at| tokens.text(at) == ";");
                local_types.extend(end.map(|end| tokens.before(end)));
            }

            "(" if tokens.before(at) == "decltype" => {}
            "(" if partners[at].is_some_and(|close| looks_like_cast(tokens, at, close))
                && !TYPE_WORDS.contains(&tokens.text(at + 1))
                && meaning(tokens.text(at + 1)) != WordMeaning::Type
                && !local_types.contains(&tokens.text(at + 1)) =>
            {
                // No type starts with a number. `Node::kind` knows this one for the name that it is.
                code.get_mut(tokens.0[at + 1].range()).unwrap_or_default().fill(b'1');
            }
            "(" if binds_reference(tokens, at) => {
                let close = partners[at].map(|close| tokens.0[close].start);
                if let Some(close) = close.filter(|&close| close < code.len()) {
                    (code[token.start], code[close]) = (b'{', b'}');
                }
            }
            "(" => {
                let close = partners[at].filter(|&close| lacks_semicolon(tokens, at, close));
                let gap = close.and_then(|close| code.get_mut(tokens.0[close].range().end));
                gap.filter(|gap| gap.is_ascii_whitespace()).into_iter().for_each(|gap| *gap = b';');
            }
            // `>` has the precedence of `<`, and opens nothing.
            "<" if (is_value(at.wrapping_sub(1)) && tokens.text(at + 1) != "<")
                || is_comparison(tokens, at) =>
            {
                code.get_mut(token.range()).unwrap_or_default().fill(b'>');
            }
            _ => {}
        }
    }
}

/// The words that stand somewhere as no template can: before an operator or at an operand's end.
fn plain_values<'a>(tokens: &Tokens<'a>) -> FxHashSet<&'a str> {
    let is_value = |&at: &usize| {
        tokens.is_word(at) && matches!(tokens.text(at + 1), "=" | "+" | "-" | "]" | "[" | "/" | "%")
    };
    (0..tokens.0.len()).filter(is_value).map(|at| tokens.text(at)).chain(["x", "y", "z"]).collect()
}

/// The parenthesis of `const T &x(value);`, which the grammar takes for a parameter list.
fn binds_reference(tokens: &Tokens, open: usize) -> bool {
    let earlier = (1..SIGHT).map(|back| tokens.text(open.wrapping_sub(back)));
    let first =
        || earlier.take_while(|text| !matches!(*text, ";" | "{" | "}" | "=" | "(" | "")).last();
    tokens.is_word(open.wrapping_sub(1))
        && tokens.before(open.wrapping_sub(1)) == "&"
        && first() == Some("const")
}

/// A statement macro from a system header, followed by the next statement.
fn lacks_semicolon(tokens: &Tokens, open: usize, close: usize) -> bool {
    let name = tokens.before(open);
    matches!(tokens.before(open.wrapping_sub(1)), ";" | "{" | "}")
        && name.bytes().any(|byte| byte.is_ascii_uppercase())
        && tokens.is_word(close + 1)
}

/// `(a) * b`, `(a[i]) + b`, `(a * (b)) - c` or `(f(a)) & b`, each of which may be read as a cast.
fn looks_like_cast(tokens: &Tokens, at: usize, close: usize) -> bool {
    let is_declarator = match [2, 3, 4].map(|ahead| tokens.text(at + ahead)) {
        [")" | "[", ..] => true,
        ["*", "(", next] => next != "*",
        ["(", next, _] => next != "*" && !OPERATOR_WORDS.contains(&tokens.text(at + 1)),
        _ => false,
    };
    let before = tokens.before(at);
    let is_operand = match before {
        "return" | "case" => true,
        ")" | "]" | ">" => false,
        _ => !tokens.is_word(at.wrapping_sub(1)),
    };
    is_operand
        && tokens.is_word(at + 1)
        && is_declarator
        && matches!(tokens.text(close + 1), "*" | "+" | "-" | "&")
}

fn is_comparison(tokens: &Tokens, at: usize) -> bool {
    let mut depth = 0;
    if tokens.before(at) == "<<" || tokens.before(at) == "template" {
        return false;
    }
    for next in at + 1..at + SIGHT {
        match tokens.text(next) {
            "(" | "[" => depth += 1,
            ")" | "]" if depth > 0 => depth -= 1,
            "&&" if matches!(tokens.text(next + 1), ">" | ",") => return false,
            "&&" | "||" if depth == 0 => return !is_template_name(tokens.before(at)),
            ">" if depth > 0 => {}
            ">" | ")" | "]" | ";" | "{" | "" => return false,
            _ => {}
        }
    }
    false
}

/// Standard templates whose arguments are conditions.
fn is_template_name(word: &str) -> bool {
    matches!(word, "conditional" | "conditional_t" | "enable_if" | "enable_if_t" | "bool_constant")
}
