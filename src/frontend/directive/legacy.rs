//! Turns the PGI Accelerator spellings of one directive into remarks with their modern text.

use std::ops::Range;

use tree_sitter::Node;

use super::syntax::{DirectiveSyntax, named_children};
use crate::ir::{Language, Remark, RemarkKind};

/// An outdated part of the directive's text, and what to write instead.
pub struct Respelling {
    pub range: Range<usize>,
    pub modern: Option<String>,
}

/// A C directive gets one remark, since its name cannot change unless its sections do too. A
/// Fortran directive gets one for each word, since the words may stand on several lines.
pub fn remarks(
    syntax: &DirectiveSyntax,
    mut words: Vec<Respelling>,
    old_sections: bool,
) -> Vec<Remark> {
    let source = syntax.source;
    let remark = |word: &Respelling, range, replacement| Remark {
        kind: RemarkKind::Legacy,
        word: source.text.get(word.range.clone()).unwrap_or_default().into(),
        replacement,
        span: (source.locate)(range),
    };
    if source.language == Language::Fortran {
        return words.iter().map(|w| remark(w, w.range.clone(), w.modern.clone())).collect();
    }
    if old_sections {
        words.extend(sections(syntax));
    }
    words.sort_by_key(|word| word.range.start);
    let (Some(first), Some(last)) = (words.first(), words.last()) else { return Vec::new() };
    vec![remark(first, first.range.start..last.range.end, spliced(source.text, &words))]
}

fn spliced(text: &str, words: &[Respelling]) -> Option<String> {
    let (mut modern, mut done) = (String::new(), words.first()?.range.start);
    for word in words {
        modern.push_str(text.get(done..word.range.start)?);
        modern.push_str(word.modern.as_ref()?);
        done = word.range.end;
    }
    Some(modern)
}

/// Each clause with a `[lower:upper]` gives its upper bounds, and its closing parenthesis so that
/// the modern text is whole.
fn sections(syntax: &DirectiveSyntax) -> Vec<Respelling> {
    let (mut found, mut pending, mut end) = (Vec::new(), vec![(syntax.root(), 0)], 0);
    while let Some((node, mut list_end)) = pending.pop() {
        match node.kind() {
            "range" => {
                found.extend(length(syntax, node));
                end = end.max(list_end);
                continue;
            }
            "arguments" => list_end = syntax.range(node).end,
            _ => {}
        }
        pending.extend(named_children(node).into_iter().map(|child| (child, list_end)));
    }
    found.extend((end > 0).then(|| Respelling { range: end..end, modern: Some(String::new()) }));
    found
}

fn length(syntax: &DirectiveSyntax, range: Node) -> Option<Respelling> {
    let upper = range.child_by_field_name("upper")?;
    let term = |node: Node| match node.kind() {
        "binary" | "select" | "unary" => format!("({})", syntax.text(node)),
        _ => syntax.text(node).to_owned(),
    };
    let part = |name| upper.child_by_field_name(name).map(|node| syntax.text(node));
    let whole = syntax.text(upper).parse::<u32>().ok();
    let end = match (part("left"), part("operator"), part("right"), whole) {
        (Some(left), Some("-"), Some("1"), _) => left.to_owned(),
        (.., Some(last)) => (u64::from(last) + 1).to_string(),
        _ => format!("{}+1", term(upper)),
    };
    let modern = match range.child_by_field_name("lower").map(term) {
        Some(lower) if lower != "0" => format!("{end}-{lower}"),
        _ => end,
    };
    Some(Respelling { range: syntax.range(upper), modern: Some(modern) })
}
