//! Applies fixes in memory and checks again, until none is left.

use std::collections::{BTreeMap, BTreeSet};

use super::{Checked, Plan, check};
use crate::finding::{Identity, Safety};
use crate::fix::{self, Fix};
use crate::source::{FileId, Project};

/// Fixes on one directive go in one at a time, so this also bounds the names added to a clause.
const MOST_ROUNDS: usize = 100;

/// A fix that is asked for in more rounds than this does not clear its finding.
const MOST_ATTEMPTS: usize = 4;

/// What the fixes did to one file, whose new text is in the project.
pub struct Change {
    pub file: FileId,
    pub old_text: String,
    pub fixes: usize,
}

/// The work on one file.
struct Progress {
    change: Change,
    attempts: BTreeMap<Identity, usize>,
    futile: BTreeSet<Identity>,
}

/// Only reported files are changed.
pub fn fix_project(project: &mut Project, plan: Plan, allow_unsafe: bool) -> Result<Vec<Change>, String> {
    let mut files: BTreeMap<FileId, Progress> = BTreeMap::new();
    let mut unsettled = project.reported.clone();
    for _ in 0..MOST_ROUNDS {
        if unsettled.is_empty() {
            break;
        }
        let checked = check(project, &unsettled, Plan { confirm: None, ..plan })?;
        unsettled.clear();
        for (file, fixes) in by_file(project, &checked, allow_unsafe) {
            let text = &project.sources.get(file).text;
            let progress = files.entry(file).or_insert_with(|| Progress::new(file, text));
            if let Some(text) = progress.advance(text, fixes) {
                project.sources.set_text(file, text);
                unsettled.push(file);
            }
        }
    }
    Ok(files.into_values().map(|file| file.change).filter(|change| change.fixes > 0).collect())
}

fn by_file<'a>(
    project: &Project,
    checked: &'a Checked,
    allow_unsafe: bool,
) -> BTreeMap<FileId, Vec<(Identity, &'a Fix)>> {
    let mut files: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (finding, fix) in &checked.findings {
        let allowed = |fix: &&Fix| allow_unsafe || fix.safety == Safety::Safe;
        if let Some(fix) = fix.as_ref().filter(allowed).filter(|fix| project.reports(fix.file)) {
            let identity = Identity::of(finding, project.sources.get(finding.span.file), String::new());
            files.entry(fix.file).or_default().push((identity, fix));
        }
    }
    files
}

impl Progress {
    fn new(file: FileId, text: &str) -> Self {
        let change = Change { file, old_text: text.into(), fixes: 0 };
        Self { change, attempts: BTreeMap::new(), futile: BTreeSet::new() }
    }

    /// The file's next text. When a fix proves futile, the work starts again without it.
    fn advance(&mut self, text: &str, mut fixes: Vec<(Identity, &Fix)>) -> Option<String> {
        fixes.retain(|(identity, _)| !self.futile.contains(identity));
        fix::keep_disjoint(&mut fixes);
        let tried: BTreeSet<_> = fixes.iter().map(|(identity, _)| identity).collect();
        for identity in tried {
            let attempts = self.attempts.entry(identity.clone()).or_default();
            *attempts += 1;
            if *attempts > MOST_ATTEMPTS {
                self.futile.insert(identity.clone());
                self.attempts.clear();
                self.change.fixes = 0;
                return Some(self.change.old_text.clone());
            }
        }
        self.change.fixes += fixes.len();
        (!fixes.is_empty()).then(|| fix::apply(text, fixes.iter().map(|(_, fix)| *fix)))
    }
}
