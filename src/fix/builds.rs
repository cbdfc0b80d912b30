//! Holds a fix against the builds that the analysis did not see, which only the text shows.

use std::ops::Range;

use super::layout::sentinel;
use crate::finding::{Premise, Uses};
use crate::preprocess::{is_word_byte, split_word};
use crate::source::{Sources, Span};

/// Whether a proof for one build holds for all.
pub fn upholds(premise: &Premise, sources: &Sources) -> bool {
    let text = &sources.get(premise.code.file).text;
    let mut read = range(premise.code);
    match &premise.uses {
        Some(Uses::Variable { name, procedure }) => {
            let Some(body) =
                text.get(range(*procedure)).filter(|_| procedure.contains(premise.code))
            else {
                return false;
            };
            // The first mention declares it.
            for at in mentions(body, name).skip(1).map(|at| at + procedure.start as usize) {
                read = read.start.min(at)..read.end.max(at);
            }
        }
        Some(Uses::Kernel { name, launches }) if has_other_launch(sources, name, launches) => {
            return false;
        }
        _ => {}
    }
    let includes = |line: &str| control_word(line) == Some("include");
    let is_constant = |branch: &ConditionalLines| {
        branch.encloses(&read) || !branch.meets(&read) || !branch.has_code
    };
    !text.get(read.clone()).unwrap_or_default().lines().any(includes)
        && branches(text).iter().all(is_constant)
}

/// Whether every build that has the directive has the declaration too.
pub fn always_declares(sources: &Sources, declaration: Span, directive: Span) -> bool {
    let branches = branches(&sources.get(declaration.file).text);
    let mut around = branches.iter().filter(|branch| branch.encloses(&range(declaration)));
    // A header's guard holds all of its declarations.
    let is_same_file = declaration.file == directive.file;
    around.all(
        |branch| if is_same_file { branch.encloses(&range(directive)) } else { branch.is_first },
    )
}

/// The offsets at which `name` stands as a word, in any letter case.
pub fn mentions<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = usize> + 'a {
    let bytes = text.as_bytes();
    let is_word_at = move |at: Option<usize>| {
        at.and_then(|at| bytes.get(at)).is_some_and(|byte| is_word_byte(*byte))
    };
    let windows = bytes.windows(name.len().max(1)).enumerate();
    let equal = windows
        .filter(|(_, window)| window.eq_ignore_ascii_case(name.as_bytes()))
        .map(|(at, _)| at);
    equal.filter(move |at| !is_word_at(at.checked_sub(1)) && !is_word_at(Some(at + name.len())))
}

/// Any mention may be a launch, unless its line declares the kernel or is a comment.
fn has_other_launch(sources: &Sources, kernel: &str, launches: &[Span]) -> bool {
    const DECLARING: [&str; 6] = ["__global__", "void", "subroutine", "use", "public", "private"];
    sources.iter().any(|(id, file)| {
        mentions(&file.text, kernel).any(|at| {
            let before = file.line_before(at);
            let declares = DECLARING.iter().any(|word| mentions(before, word).next().is_some());
            let is_comment =
                ["//", "/*", "*", "!"].iter().any(|mark| before.trim_start().starts_with(mark));
            let is_launch = file.line(file.line_of(at)).contains("<<<") && !is_comment
                || before.contains('(') && !declares;
            let is_known =
                launches.iter().any(|launch| launch.file == id && range(*launch).contains(&at));
            !is_known && (is_launch || !declares && !is_comment)
        })
    })
}

/// The lines from one `#if`, `#elif` or `#else` to the next of its group.
struct ConditionalLines {
    lines: Range<usize>,
    /// It holds more than directives and comments.
    has_code: bool,
    /// It opens the file's first group.
    is_first: bool,
}

impl ConditionalLines {
    fn encloses(&self, other: &Range<usize>) -> bool {
        self.lines.start <= other.start && other.end <= self.lines.end
    }

    fn meets(&self, other: &Range<usize>) -> bool {
        self.lines.start < other.end && other.start < self.lines.end
    }
}

fn branches(text: &str) -> Vec<ConditionalLines> {
    let (mut closed, mut open, mut start) = (Vec::new(), Vec::<ConditionalLines>::new(), 0);
    for line in text.split_inclusive('\n') {
        let word = control_word(line).unwrap_or_default();
        if word.starts_with("el") || word == "endif" {
            closed.extend(
                open.pop().map(|it| ConditionalLines { lines: it.lines.start..start, ..it }),
            );
        }
        if word.starts_with("el") || word.starts_with("if") {
            let is_first = closed.is_empty() && open.is_empty();
            open.push(ConditionalLines { lines: start..text.len(), has_code: false, is_first });
        } else if is_code(line, word) {
            open.iter_mut().for_each(|branch| branch.has_code = true);
        }
        start += line.len();
    }
    closed.into_iter().chain(open).collect()
}

fn is_code(line: &str, control_word: &str) -> bool {
    let is_comment = ["!", "//"].iter().any(|mark| line.trim_start().starts_with(mark));
    let is_directive = sentinel(line).is_some() || matches!(control_word, "pragma" | "endif");
    !line.trim().is_empty() && !is_comment && !is_directive
}

/// The `if` of `#if` or of fypp's `#:if`.
fn control_word(line: &str) -> Option<&str> {
    Some(split_word(line.trim_start().strip_prefix('#')?.trim_start_matches(':').trim_start()).0)
}

fn range(span: Span) -> Range<usize> {
    span.start as usize..span.end as usize
}
