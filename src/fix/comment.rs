//! Suppression comments, each on a line of its own.

use std::collections::{BTreeMap, BTreeSet};

use super::layout::{SourceLayout, indentation, sentinel};
use crate::source::{FileId, SourceFile};

/// The first line of the statement, directive or macro that `offset` is in.
pub fn line_to_precede(file: &SourceFile, offset: usize) -> usize {
    let is_fixed = SourceLayout::new(FileId(0), file, None).fixed;
    let continues = |line: usize| {
        let (own, above) = (file.line(line), file.line(line - 1).trim_end());
        let is_marked = is_fixed
            && own.get(5..6).is_some_and(|it| it != " " && it != "0")
            && (own.starts_with("     ") || sentinel(own).is_some());
        is_marked || above.ends_with(['&', '\\']) && !above.ends_with("&&")
    };
    let line = file.line_of(offset);
    (2..=line).rev().find(|it| !continues(*it)).unwrap_or(1)
}

pub fn with_ignores(
    id: FileId,
    file: &SourceFile,
    wanted: &BTreeMap<usize, BTreeSet<&str>>,
) -> String {
    let (layout, mut text) = (SourceLayout::new(id, file, None), file.text.clone());
    for (line, rules) in wanted.iter().rev() {
        let (start, rules) =
            (file.line_range(*line).start, Vec::from_iter(rules.iter().copied()).join(", "));
        let indent = if layout.fixed { "" } else { indentation(file.line(*line)) };
        let mark = if layout.is_fortran() { "!" } else { "//" };
        text.insert_str(
            start,
            &format!("{indent}{mark} acclint: ignore[{rules}]{}", layout.newline(start)),
        );
    }
    text
}
