//! Applies fixes in memory and checks again, until none is left.

use std::collections::BTreeMap;

use super::{Plan, check};
use crate::finding::Safety;
use crate::fix::{self, Fix};
use crate::source::{FileId, Project};

/// Fixes on one directive go in one at a time, so this also bounds the names added to a clause.
const MOST_ROUNDS: usize = 100;

/// What the fixes did to one file, whose new text is in the project.
pub struct Change {
    pub file: FileId,
    pub old_text: String,
    pub fixes: usize,
}

/// Only reported files are changed.
pub fn fix_project(
    project: &mut Project,
    plan: Plan,
    allow_unsafe: bool,
) -> Result<Vec<Change>, String> {
    let mut changes: BTreeMap<FileId, Change> = BTreeMap::new();
    let mut files = project.reported.clone();
    let mut last_applied = Vec::new();
    for _ in 0..MOST_ROUNDS {
        let checked = check(project, &files, Plan { confirm: None, ..plan })?;
        let mut by_file: BTreeMap<FileId, Vec<&Fix>> = BTreeMap::new();
        let mut applied = Vec::new();
        for (finding, fix) in &checked.findings {
            let allowed = |fix: &&Fix| allow_unsafe || fix.safety == Safety::Safe;
            if let Some(fix) = fix.as_ref().filter(allowed).filter(|fix| project.reports(fix.file))
            {
                by_file.entry(fix.file).or_default().push(fix);
                applied.push((fix.file, finding.rule, fix.title.clone()));
            }
        }
        if applied.is_empty() {
            return Ok(changes.into_values().collect());
        }
        if applied == std::mem::replace(&mut last_applied, applied.clone()) {
            break;
        }
        files = by_file.keys().copied().collect();
        for (file, fixes) in by_file {
            let old = &project.sources.get(file).text;
            let (text, count) = fix::apply(old, fixes);
            let unchanged = || Change { file, old_text: old.clone(), fixes: 0 };
            changes.entry(file).or_insert_with(unchanged).fixes += count;
            project.sources.set_text(file, text);
        }
    }
    // A fix that leaves its finding standing is no fix, so those files stay as they were.
    for change in files.iter().filter_map(|file| changes.remove(file)) {
        project.sources.set_text(change.file, change.old_text);
    }
    Ok(changes.into_values().collect())
}
