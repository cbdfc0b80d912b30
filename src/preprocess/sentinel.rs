//! Tells Fortran's directives from its comments, and from comments that were meant as directives.

use super::token::split_word;
use super::{OffloadRole, Sentinel, is_target_text};

const DIRECTIVE_WORDS: &[&str] = &[
    "parallel",
    "kernels",
    "serial",
    "loop",
    "data",
    "enter",
    "exit",
    "host_data",
    "update",
    "wait",
    "atomic",
    "cache",
    "declare",
    "routine",
    "init",
    "shutdown",
    "set",
    "end",
    "kernel",
    "region",
];
/// The words of a directive that need no bracket after them.
const BARE_WORDS: &[&str] = &[
    "gang",
    "worker",
    "vector",
    "seq",
    "independent",
    "auto",
    "async",
    "finalize",
    "if_present",
    "nohost",
    "read",
    "write",
    "capture",
    "do",
];

/// What a comment line is. Lengths count from the comment character.
#[derive(Debug, PartialEq, Eq)]
pub enum Comment {
    /// The directive's text starts after `skip` bytes, and its sentinel is five long.
    Directive {
        sentinel: Sentinel,
        skip: usize,
    },
    /// `!@cuf` or `!@acc`, with the macro that says whether the code after it is compiled.
    Conditional(&'static str),
    NearMiss {
        length: usize,
        replacement: &'static str,
    },
    Prose,
}

pub const SENTINEL_LENGTH: usize = 5;

/// `line` starts with its comment character. In fixed form any mark may follow a sentinel.
pub fn classify(line: &str, fixed: bool) -> Comment {
    let bytes = line.as_bytes();
    let is = |word: &str| {
        bytes.get(1..SENTINEL_LENGTH).is_some_and(|at| at.eq_ignore_ascii_case(word.as_bytes()))
    };
    let ends = |byte: &u8| byte.is_ascii_whitespace() || *byte == b'&' || fixed && byte.is_ascii();
    if bytes.get(SENTINEL_LENGTH).is_none_or(ends) {
        if is("$acc") {
            return Comment::Directive { sentinel: Sentinel::Acc, skip: 2 };
        } else if is("$omp") {
            return Comment::Directive { sentinel: Sentinel::OpenMp(OffloadRole::None), skip: 2 };
        } else if is("$cuf") {
            return Comment::Directive { sentinel: Sentinel::Cuf, skip: 2 };
        } else if is("dir$") || is("pgi$") {
            return Comment::Directive { sentinel: Sentinel::Compiler, skip: 1 };
        } else if is("@cuf") {
            return Comment::Conditional("_CUDA");
        } else if is("@acc") && is_surely_directive(&line[SENTINEL_LENGTH..]) {
            return Comment::NearMiss { length: SENTINEL_LENGTH, replacement: "!$acc" };
        } else if is("@acc") {
            return Comment::Conditional("_OPENACC");
        }
    }
    near_miss(line).unwrap_or(Comment::Prose)
}

fn near_miss(line: &str) -> Option<Comment> {
    let after = line.get(1..)?;
    let body = after.trim_start_matches([' ', '\t', '$', '#', '&', '%']);
    if !matches!(body.bytes().next()?.to_ascii_lowercase(), b'a' | b'c' | b'o') {
        return None;
    }
    let marks = &after[..after.len() - body.len()];
    let (word, rest) = split_word(body);
    let is = |name: &str| word.eq_ignore_ascii_case(name);
    let is_near = |name: &str| {
        marks == "$" && word.len() < 8 && strsim::osa_distance(&word.to_lowercase(), name) == 1
    };
    // `! omp target ...` is how a directive is switched off.
    if is("omp") && is_target_text(rest) && (marks.is_empty() || marks.starts_with('$')) {
        return Some(Comment::NearMiss { length: line.len() - rest.len(), replacement: "!$omp" });
    }
    let (replacement, rest) = if is("acc") || is_near("acc") || marks == "$" && is("openacc") {
        ("!$acc", rest)
    } else if is("cuf") || is_near("cuf") || marks == "$" && is("cuda") {
        ("!$cuf", rest)
    } else if marks == "$" && word.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("acc")) {
        ("!$acc ", &body[3..])
    } else {
        return None;
    };
    let continues = rest.trim_start().strip_prefix('&').is_some_and(has_only_clauses);
    // `! acc data` could be prose; with a bracket or a stray mark it is not.
    let is_plain_comment = !marks.is_empty() && marks.trim().is_empty() && !rest.contains('(');
    (continues || is_directive_text(rest) && !is_plain_comment)
        .then_some(Comment::NearMiss { length: line.len() - rest.len(), replacement })
}

/// Whether this reads as what follows `acc` in a directive, and not as prose.
pub fn is_directive_text(text: &str) -> bool {
    is_one_of(split_word(text.trim_start()).0, DIRECTIVE_WORDS) && has_only_clauses(text)
}

/// The same, where a Fortran statement such as `exit` or `end do` could stand too.
fn is_surely_directive(text: &str) -> bool {
    let first = split_word(text.trim_start()).0;
    is_directive_text(text) && !is_one_of(first, &["end", "exit", "wait", "data"])
}

fn is_one_of(word: &str, words: &[&str]) -> bool {
    words.iter().any(|known| known.eq_ignore_ascii_case(word))
}

fn has_only_clauses(text: &str) -> bool {
    let mut rest = text.trim_start_matches([' ', '\t', '\r', ',', '&']);
    while !rest.is_empty() && !rest.starts_with(['!', '<']) {
        let (word, after) = split_word(rest);
        let after = after.trim_start();
        rest = if after.starts_with('(') && !word.is_empty() {
            after_brackets(after)
        } else if is_one_of(word, DIRECTIVE_WORDS) || is_one_of(word, BARE_WORDS) {
            after
        } else {
            return false;
        };
        rest = rest.trim_start_matches([' ', '\t', '\r', ',', '&']);
    }
    true
}

/// What follows the bracket that closes the one that `text` starts with.
pub fn after_brackets(text: &str) -> &str {
    let mut depth = 0;
    let close = text.bytes().position(|byte| {
        depth += i64::from(byte == b'(') - i64::from(byte == b')');
        depth == 0
    });
    close.and_then(|close| text.get(close + 1..)).unwrap_or_default()
}
