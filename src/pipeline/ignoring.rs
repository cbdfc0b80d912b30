//! Writes a suppression comment above each finding.

use std::collections::{BTreeMap, BTreeSet};

use super::{Change, Plan, check_singly};
use crate::finding::Severity;
use crate::fix::comment;
use crate::source::{FileId, Project};

/// Only errors and warnings in reported files get one.
pub fn add_ignores(project: &mut Project, plan: Plan) -> Result<Vec<Change>, String> {
    let checked = check_singly(project, &project.reported, plan)?;
    let mut wanted = BTreeMap::<FileId, BTreeMap<usize, BTreeSet<&str>>>::new();
    for (finding, _) in checked.findings.iter().filter(|it| it.0.severity > Severity::Note) {
        if let Some(place) = finding.places().find(|it| project.reports(it.file)) {
            let line =
                comment::line_to_precede(project.sources.get(place.file), place.start as usize);
            wanted.entry(place.file).or_default().entry(line).or_default().insert(finding.rule);
        }
    }
    let change = |(file, lines): (FileId, BTreeMap<_, _>)| {
        let source = project.sources.get(file);
        let (old_text, text) = (source.text.clone(), comment::with_ignores(file, source, &lines));
        project.sources.set_text(file, text);
        Change { file, old_text, fixes: lines.len() }
    };
    Ok(wanted.into_iter().map(change).collect())
}
