//! Turns repairs into text edits, and writes them to disk.

mod builds;
mod clause;
pub mod comment;
mod expression;
mod layout;
mod statement;
mod write;

use std::ops::Range;

pub use write::replace_file;

use crate::finding::{Finding, Offer, Repair, Safety};
use crate::ir::Storage;
use crate::source::{FileId, SourceFile, Sources};
use layout::SourceLayout;

/// One replacement in one file.
#[derive(Clone, Debug)]
pub struct Fix {
    pub file: FileId,
    /// Whole lines, so that two fixes which might disturb each other always overlap.
    lines: Range<usize>,
    /// The bytes that change.
    pub range: Range<usize>,
    pub text: String,
    /// What it does, as in: add `private(tmp)`.
    pub title: String,
    pub safety: Safety,
}

/// New text for a range of whole lines.
struct Rewrite {
    lines: Range<usize>,
    text: String,
    title: String,
}

impl Fix {
    /// One edit for all the findings of a group that have one. It is safe only if each is.
    pub fn of_all(group: &[Finding], sources: &Sources) -> Option<Self> {
        let fixes = group.iter().filter_map(|it| Some((it, Self::of(it, sources)?)));
        let mut fixes: Vec<_> = fixes.collect();
        let file = fixes.first()?.1.file;
        fixes.retain(|it| it.1.file == file);
        fixes.sort_by_key(|it| it.1.lines.start);
        let (text, mut fixes) = (&sources.get(file).text, fixes.into_iter());
        let mut all = fixes.next()?.1;
        for (finding, next) in fixes {
            if next.lines.start >= all.lines.end {
                all.text =
                    format!("{}{}{}", all.text, &text[all.range.end..next.range.start], next.text);
                (all.range.end, all.lines.end) = (next.range.end, next.lines.end);
            } else if let Some(more) = all.with_clause_of(finding, sources) {
                all = more;
            } else {
                continue;
            }
            if !all.title.contains(&next.title) {
                all.title = format!("{}, {}", all.title, next.title.trim_start_matches("add "));
            }
            all.safety = if next.safety == Safety::Safe { all.safety } else { Safety::Unsafe };
        }
        Some(all)
    }

    /// Adds another variable to the directive that this fix has edited.
    fn with_clause_of(&self, finding: &Finding, sources: &Sources) -> Option<Self> {
        let Some(Repair::AddClause { directive, sharing, symbol, language }) = &finding.repair
        else {
            return None;
        };
        let (old, start) = (sources.get(self.file), directive.start as usize);
        let mut edited = SourceFile::new(&old.path, old.kind, apply(&old.text, [self].into_iter()));
        edited.form = old.form;
        let end = (self.lines.end + edited.text.len()).checked_sub(old.text.len())?;
        let end = edited.text.get(..end)?.trim_end().len();
        let layout = SourceLayout::new(self.file, &edited, Some(*language));
        let added = clause::add(&layout, start..end, *sharing, &symbol.name)
            .filter(|it| start <= self.range.start && it.lines.start == self.lines.start)?;
        let rewrite = Rewrite { lines: self.lines.clone(), title: self.title.clone(), ..added };
        Self::narrowed(self.file, &old.text, rewrite, self.safety)
    }

    /// `None` where the finding has no repair, or the text around it cannot be edited with care.
    pub fn of(finding: &Finding, sources: &Sources) -> Option<Self> {
        let repair = finding.repair.as_ref()?;
        let safety = match finding.offer.as_ref()? {
            Offer::Proved(premise) if builds::upholds(premise, sources) => Safety::Safe,
            _ => Safety::Unsafe,
        };
        let (span, language) = match repair {
            Repair::AddClause { directive: span, language, .. }
            | Repair::AddGuard { statements: span, language, .. }
            | Repair::Replace { old: span, language, .. }
            | Repair::AddBarrier { before: span, language }
            | Repair::AddAtomic { statement: span, language, .. } => (*span, Some(*language)),
            Repair::Respell { old, .. } => (*old, None),
        };
        let file = sources.get(span.file);
        let layout = SourceLayout::new(span.file, file, language);
        let range = span.start as usize..span.end as usize;
        file.text.get(range.clone())?;
        let rewrite = match repair {
            Repair::AddClause { sharing, symbol, .. } => {
                // The loop may know the variable by another name, which a `use` or a macro gave it.
                let written = sources
                    .get(finding.span.file)
                    .text
                    .get(finding.span.start as usize..finding.span.end as usize)?;
                let is_spelt = |text: &str| builds::mentions(text, &symbol.name).next().is_some();
                let is_named = is_spelt(written)
                    || is_spelt(&file.text[range.end..])
                        && !written.is_empty()
                        && symbol.storage != Storage::Global;
                (is_named && builds::always_declares(sources, symbol.span, span)).then_some(())?;
                clause::add(&layout, range, *sharing, &symbol.name)
            }
            Repair::Replace { new, .. } => expression::replace(&layout, span, new),
            Repair::AddGuard { condition, .. } => statement::guard(&layout, span, condition),
            Repair::AddBarrier { .. } => statement::barrier(&layout, span),
            Repair::AddAtomic { notation, .. } => {
                let in_kernel =
                    finding.witness.as_ref().filter(|it| !it.is_implied)?.site.launch.is_some();
                statement::atomic(&layout, span, in_kernel, *notation)
            }
            Repair::Respell { .. } if span.expanded => None,
            Repair::Respell { new, .. } => clause::respell(&layout, range, new),
        }?;
        Self::narrowed(span.file, &file.text, rewrite, safety)
    }

    /// Leaves out what the old and the new lines have in common.
    fn narrowed(file: FileId, text: &str, rewrite: Rewrite, safety: Safety) -> Option<Self> {
        let Rewrite { lines, text: new, title } = rewrite;
        let old = &text[lines.clone()];
        let head = shared_bytes(old.chars(), new.chars());
        let tail = shared_bytes(old[head..].chars().rev(), new[head..].chars().rev());
        let range = lines.start + head..lines.end - tail;
        let text = new[head..new.len() - tail].to_owned();
        (old != new).then_some(Self { file, lines, range, text, title, safety })
    }
}

fn shared_bytes(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
}

/// Sorts one file's fixes, and drops each that shares a line with an earlier one.
pub fn keep_disjoint<T>(fixes: &mut Vec<(T, &Fix)>) {
    fixes.sort_by_key(|(_, fix)| (fix.lines.start, fix.lines.end));
    fixes.dedup_by(|(_, later), (_, earlier)| later.lines.start <= earlier.lines.end);
}

/// The text after fixes that are sorted and disjoint.
pub fn apply<'a>(text: &str, fixes: impl Iterator<Item = &'a Fix>) -> String {
    let (mut fixed, mut copied) = (String::new(), 0);
    for fix in fixes {
        fixed.push_str(&text[copied..fix.range.start]);
        fixed.push_str(&fix.text);
        copied = fix.range.end;
    }
    fixed + &text[copied..]
}
