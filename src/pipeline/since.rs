//! Tells new findings from those that an earlier commit already had.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::{Plan, baseline_of, check_singly, severity_of};
use crate::finding::baseline::{Baseline, BaselineEntry, pair_up};
use crate::finding::{Finding, Severity};
use crate::source::{Config, FILE_NAME, FileId, LoadRequest, Project, Tree, find_root};

/// A finding is old if one of the commits has it. With no commit, all are new.
pub struct Since<'a> {
    /// How the present projects were loaded.
    request: LoadRequest<'a>,
    jobs: usize,
    commits: Vec<Commit>,
}

struct Commit {
    tree: Tree,
    /// By root. Each is loaded when it is first needed.
    projects: Mutex<BTreeMap<PathBuf, Former>>,
}

/// A project as it was.
struct Former {
    project: Project,
    baseline: Option<Baseline>,
    /// For each file that has been checked, the findings whose primary place it holds.
    findings: BTreeMap<FileId, Vec<KnownFinding>>,
}

/// A finding under the path that its file has now.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct KnownFinding {
    entry: BaselineEntry,
    start: u32,
    is_note: bool,
}

impl KnownFinding {
    fn of(finding: &Finding, project: &Project, tree: &Tree) -> Self {
        let path = project.absolute_path(finding.span.file);
        Self {
            entry: BaselineEntry::of(finding, project).with_path(tree.snapshot.present_path(&path)),
            start: finding.span.start,
            is_note: severity_of(finding, project) == Severity::Note,
        }
    }
}

impl<'a> Since<'a> {
    pub fn new(commits: Vec<Tree>, request: LoadRequest<'a>, jobs: usize) -> Self {
        let commits = commits.into_iter().map(|tree| Commit { tree, projects: Mutex::default() });
        Self { request, jobs, commits: commits.collect() }
    }

    /// If not, it has no new finding. This reads the sources, and analyses none.
    pub fn has_changed(&self, project: &Project) -> Result<bool, String> {
        for commit in &self.commits {
            if !self.differs(commit, project)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn differs(&self, commit: &Commit, project: &Project) -> Result<bool, String> {
        let mut changed = commit.tree.snapshot.paths().chain(self.request.tree.snapshot.paths());
        let baseline = project.config.baseline.as_deref();
        let is_setting = |path: &Path| path.ends_with(FILE_NAME) || baseline == Some(path);
        Ok(changed.any(is_setting)
            || self.with_former(commit, &project.root, |Former { project: former, .. }| {
                Ok(former.config.settings != project.config.settings
                    || !former.sources.is_same_as(&project.sources))
            })?)
    }

    /// Returns how many it has removed.
    pub fn remove_old(
        &self,
        findings: &mut Vec<Finding>,
        project: &Project,
    ) -> Result<usize, String> {
        let before = findings.len();
        for commit in &self.commits {
            if findings.is_empty() || !self.differs(commit, project)? {
                findings.clear();
                break;
            }
            let old = self.former_findings(commit, findings, project)?;
            let now = findings.iter().map(|it| KnownFinding::of(it, project, self.request.tree));
            let mut is_new = which_are_new(&Vec::from_iter(now), old).into_iter();
            findings.retain(|_| is_new.next() == Some(true));
        }
        Ok(before - findings.len())
    }

    /// What the commit has in the files of `findings`. Its roots need not be the present ones.
    fn former_findings(
        &self,
        commit: &Commit,
        findings: &[Finding],
        project: &Project,
    ) -> Result<BTreeSet<KnownFinding>, String> {
        let former_path = |file: FileId| {
            let path = project.absolute_path(file);
            let present = self.request.tree.snapshot.present_path(&path);
            commit.tree.snapshot.former_path(present).to_path_buf()
        };
        let is_own = |file: &FileId| project.reports(*file) || project.watched.contains(file);
        let pairs = findings.iter().flat_map(|finding| {
            finding
                .places()
                .map(|place| place.file)
                .filter(is_own)
                .map(|it| (it, finding.span.file))
        });
        let mut wanted: BTreeMap<PathBuf, BTreeSet<PathBuf>> = BTreeMap::new();
        for (own, home) in BTreeSet::from_iter(pairs) {
            let root = find_root(&former_path(own), &commit.tree).unwrap_or(&project.root).into();
            wanted.entry(root).or_default().insert(former_path(home));
        }
        let mut old = BTreeSet::new();
        for (root, paths) in wanted {
            let find = |former: &mut Former| former.findings_in(&paths, &commit.tree, self.jobs);
            old.extend(self.with_former(commit, &root, find)?);
        }
        Ok(old)
    }

    fn with_former<T>(
        &self,
        commit: &Commit,
        root: &Path,
        work: impl FnOnce(&mut Former) -> Result<T, String>,
    ) -> Result<T, String> {
        let mut projects = commit.projects.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(former) = projects.get_mut(root) {
            return work(former);
        }
        let request = LoadRequest { paths: &[], watched: None, tree: &commit.tree, ..self.request };
        // A commit that mends its settings is not to blame for every finding.
        let config = Config::load(root, &request).or_else(|_| Config::load(root, &self.request))?;
        let project = Project::load_context(root, config, &request);
        let baseline = baseline_of(&project, &commit.tree).unwrap_or_default();
        let former = Former { project, baseline, findings: BTreeMap::new() };
        work(projects.entry(root.into()).or_insert(former))
    }
}

impl Former {
    fn findings_in(
        &mut self,
        paths: &BTreeSet<PathBuf>,
        tree: &Tree,
        jobs: usize,
    ) -> Result<Vec<KnownFinding>, String> {
        let files: BTreeSet<_> = paths.iter().filter_map(|path| self.project.find(path)).collect();
        let unchecked = files.iter().copied().filter(|file| !self.findings.contains_key(file));
        let unchecked: Vec<_> = unchecked.collect();
        if !unchecked.is_empty() {
            let plan = Plan { jobs, baseline: self.baseline.as_ref(), ..Plan::default() };
            let checked = check_singly(&self.project, &unchecked, plan)?;
            for file in unchecked {
                let own = checked.findings.iter().filter(|(it, _)| it.span.file == file);
                let own = own.map(|(finding, _)| KnownFinding::of(finding, &self.project, tree));
                self.findings.insert(file, own.collect());
            }
        }
        Ok(files.iter().flat_map(|file| &self.findings[file]).cloned().collect())
    }
}

/// Each old finding stands for one of today's, and an old note only for a note.
fn which_are_new(now: &[KnownFinding], old: BTreeSet<KnownFinding>) -> Vec<bool> {
    let mut is_new = vec![true; now.len()];
    let mut old: Vec<_> = old.into_iter().map(Some).collect();
    for (is_note, was_note) in [(false, false), (true, true), (true, false)] {
        let (open, found): (Vec<_>, Vec<_>) = (0..now.len())
            .filter(|&at| is_new[at] && now[at].is_note == is_note)
            .map(|at| (at, now[at].entry.clone()))
            .unzip();
        let unused = old.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?)));
        let (places, listed): (Vec<_>, Vec<_>) = unused
            .filter(|(_, seen)| seen.is_note == was_note)
            .map(|(at, seen)| (at, seen.entry.clone()))
            .unzip();
        for (at, pair) in open.into_iter().zip(pair_up(&listed, &found)) {
            is_new[at] = pair.and_then(|pair| old[places[pair]].take()).is_none();
        }
    }
    is_new
}
