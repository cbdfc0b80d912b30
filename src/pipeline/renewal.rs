//! Brings a baseline up to date. An entry goes only when its finding is known to be gone.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use super::gaps::Gaps;
use super::{Checked, Plan, analyze, review};
use crate::finding::baseline::{Baseline, BaselineEntry, pair_up};
use crate::finding::suppression::UNUSED;
use crate::resolve::Program;
use crate::source::{FileId, Project, Span};

/// What a project knows of an entry. Where projects share a baseline, the later variant wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    FileIsGone,
    NotChecked,
    Repaired,
    /// Its line is still there, in code that this run did not analyse.
    Unseen,
    /// A current finding takes its place.
    Renewed,
}

pub fn renew(baseline: &mut Baseline, projects: &[&Project], jobs: usize) -> Result<(), String> {
    let plan = Plan { jobs, ..Plan::default() };
    let mut fates = vec![Fate::FileIsGone; baseline.entries.len()];
    // By place, since a project and one nested in it may both see a finding.
    let mut current = BTreeMap::new();
    let builds = projects.iter().flat_map(|project| {
        let others = project.config.builds.iter().skip(1).map(|it| Some(&it.1));
        std::iter::once(None).chain(others).map(move |build| (project, Plan { build, ..plan }))
    });
    for (project, plan) in builds {
        analyze(project, &project.reported, plan, false, |program, report| {
            let mut checked = review(project, &project.reported, plan, program, report)?;
            checked.findings.retain(|(finding, _)| finding.rule != UNUSED);
            for (fate, own) in fates.iter_mut().zip(judge(baseline, project, program, &checked)) {
                *fate = own.max(*fate);
            }
            for (finding, _) in &checked.findings {
                let entry = BaselineEntry::of(finding, project);
                let place = (entry.identity.clone(), finding.span.start, finding.span.end);
                current.insert(place, baseline.to_stored(entry, project));
            }
            Ok::<_, String>(())
        })?;
    }
    let mut fates = fates.into_iter();
    baseline.entries.retain(|_| matches!(fates.next(), Some(Fate::NotChecked | Fate::Unseen)));
    baseline.entries.extend(current.into_values());
    Ok(())
}

/// The fate of each entry.
fn judge(
    baseline: &Baseline,
    project: &Project,
    program: &Program,
    checked: &Checked,
) -> Vec<Fate> {
    let (listed, files): (Vec<BaselineEntry>, Vec<_>) =
        baseline.entries.iter().map(|entry| baseline.locate(entry, project)).unzip();
    let is_checked = |entry: &BaselineEntry, file: FileId| {
        project.reports(file)
            && project.config.wants(&entry.identity.rule, &project.sources.get(file).path)
    };
    let mut found: Vec<_> =
        checked.findings.iter().map(|(it, _)| BaselineEntry::of(it, project)).collect();
    let line_of = |span: Span| project.sources.get(span.file).line_of(span.start as usize);
    let lines = checked.findings.iter().map(|(finding, _)| line_of(finding.span));
    let flagged: BTreeSet<_> = found.iter().map(|it| it.identity.clone()).zip(lines).collect();

    // A line that was not analysed stands for the findings that it may still have.
    let mut by_file: BTreeMap<FileId, BTreeMap<_, &BaselineEntry>> = BTreeMap::new();
    for (entry, file) in listed.iter().zip(&files) {
        file.map(|file| by_file.entry(file).or_default().insert(&entry.identity, entry));
    }
    for (file, entries) in by_file {
        let gaps = LazyCell::new(|| Gaps::of(program, file, &checked.summary));
        for entry in entries.into_values() {
            for (line, there) in entry.places_in(project.sources.get(file)) {
                let is_flagged = flagged.contains(&(entry.identity.clone(), line));
                if !is_flagged && (!is_checked(entry, file) || gaps.hides(line)) {
                    let times = listed.iter().filter(|other| **other == there).count().max(1);
                    found.extend(std::iter::repeat_n(there, times));
                }
            }
        }
    }

    let is_absent = |entry: &BaselineEntry| {
        // A name that is not UTF-8 has lost the bytes that would find its file.
        entry.identity.path.contains(char::REPLACEMENT_CHARACTER)
            || project.not_checked_out.iter().any(|path| entry.path().starts_with(path))
    };
    let unpaired = |(entry, file): (&BaselineEntry, &Option<FileId>)| match file {
        Some(file) if is_checked(entry, *file) => Fate::Repaired,
        None if !is_absent(entry) && entry.path().try_exists().is_ok_and(|it| !it) => {
            Fate::FileIsGone
        }
        _ => Fate::NotChecked,
    };
    let mut fates: Vec<_> = listed.iter().zip(&files).map(unpaired).collect();
    for (at, pair) in pair_up(&listed, &found).into_iter().enumerate() {
        match pair.map(|entry| &mut fates[entry]) {
            Some(fate) if at < checked.findings.len() => *fate = Fate::Renewed,
            Some(fate @ Fate::Repaired) => *fate = Fate::Unseen,
            _ => {}
        }
    }
    fates
}
