//! Comments that look like misspelt directives, and whose loss changes nothing.

use std::collections::BTreeSet;

use super::sentinel::{Comment, classify};
use super::text::{NearMiss, NearMissKind};
use crate::source::SourceFile;

/// Why it does no harm that the line is a comment.
pub fn why_harmless(miss: &NearMiss, file: &SourceFile) -> Option<&'static str> {
    (miss.kind == NearMissKind::Sentinel && miss.replacement.is_some()).then_some(())?;
    let number = file.line_of(miss.span.start as usize);
    let line =
        |at: usize| if (1..=file.line_count()).contains(&at) { file.line(at).trim() } else { "" };
    let own = words(file.text.get(miss.span.end as usize..)?.split(['\n', '!']).next()?);
    let own: Vec<_> = own.iter().map(String::as_str).collect();
    let is_copy = |other: &str| match other.starts_with('!').then(|| classify(other, false)) {
        Some(Comment::Directive { .. }) => {
            BTreeSet::from_iter(words(other).iter().skip(1).map(String::as_str))
                == BTreeSet::from_iter(own.iter().copied())
        }
        _ => false,
    };
    let is_comment = |at: &usize| line(*at).starts_with('!');
    let is_prose =
        |at: usize| classify(line(at), false) == Comment::Prose && words(line(at)).len() > 2;
    let is_indented = miss.word.get(1..3) == Some("  ") && !miss.word.contains('$');
    let next = (number + 1..=file.line_count())
        .map(line)
        .find(|it| !it.is_empty() && !it.starts_with('!'));
    let ends_program =
        next.map(words).is_some_and(|it| it.starts_with(&["end".into(), "program".into()]));
    match own[..] {
        ["end", "parallel" | "kernels" | "serial", "loop"] | ["end", "loop"] => {
            Some("this `end` is optional")
        }
        ["loop", "seq"] => Some("a loop with no directive stays in order where it must"),
        ["exit", "data", "delete", ..] if ends_program && !own.contains(&"copyout") => {
            Some("the program ends here")
        }
        _ if is_copy(line(number - 1)) || is_copy(line(number + 1)) => {
            Some("the directive beside it does the same")
        }
        _ if miss.word.get(1..).is_some_and(|it| it.eq_ignore_ascii_case(" acc")) => {
            Some("a blank in place of the `$` is how a directive is switched off")
        }
        _ if is_indented && (1..number).rev().take_while(is_comment).any(is_prose) => {
            Some("it is quoted in a longer comment")
        }
        _ => None,
    }
}

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|it| !it.is_empty())
        .map(str::to_lowercase)
        .collect()
}
