//! The list of findings that a project has accepted for now.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Finding, Identity, identity};
use crate::source::{self, Encoding, FileId, Marker, Project, SourceFile, Tree, paths};

const VERSION: u64 = 1;

/// A finding without its line number. Its path is absolute, other than in a [`Baseline`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BaselineEntry {
    #[serde(flatten)]
    pub identity: Identity,
    /// Only decides between entries of equal identity.
    #[serde(default)]
    near: String,
}

impl BaselineEntry {
    pub fn of(finding: &Finding, project: &Project) -> Self {
        let file = project.sources.get(finding.span.file);
        let path = paths::portable(&project.absolute_path(finding.span.file));
        let near = identity::surroundings(file, file.line_of(finding.span.start as usize));
        Self { identity: Identity::of(finding, file, path), near }
    }

    pub fn path(&self) -> &Path {
        Path::new(&self.identity.path)
    }

    pub fn with_path(mut self, path: &Path) -> Self {
        self.identity.path = paths::portable(path);
        self
    }

    /// The lines of `file` that have its code, each with the entry that it would have there.
    pub fn places_in(&self, file: &SourceFile) -> impl Iterator<Item = (usize, Self)> {
        let lines = (1..=file.line_count()).filter(|&line| self.identity.is_code_of(file, line));
        lines.map(|line| (line, Self { near: identity::surroundings(file, line), ..self.clone() }))
    }
}

/// For each of `found`, the one of `listed` that stands for it. None stands for two.
pub fn pair_up(listed: &[BaselineEntry], found: &[BaselineEntry]) -> Vec<Option<usize>> {
    let mut unused: BTreeMap<&Identity, Vec<usize>> = BTreeMap::new();
    for (at, entry) in listed.iter().enumerate() {
        unused.entry(&entry.identity).or_default().push(at);
    }
    let mut pairs = vec![None; found.len()];
    for same_surroundings in [true, false] {
        for (pair, entry) in pairs.iter_mut().zip(found).filter(|(pair, _)| pair.is_none()) {
            let Some(equals) = unused.get_mut(&entry.identity) else { continue };
            let fits = |&at: &usize| !same_surroundings || listed[at].near == entry.near;
            *pair = equals.iter().position(fits).map(|at| equals.swap_remove(at));
        }
    }
    pairs
}

#[derive(Debug)]
pub struct Baseline {
    /// The nearest folder at or above the file that has `acclint.toml` or `.git`, or else its own.
    home: PathBuf,
    pub entries: Vec<BaselineEntry>,
}

impl Baseline {
    pub fn read(path: &Path, tree: &Tree) -> Result<Self, String> {
        let hint = if tree.exists(path) { "" } else { "; --update-baseline writes it" };
        let bytes = tree.read(path, u64::MAX).map_err(|why| fault(path, why + hint))?;
        Self::parse(path, bytes)
    }

    /// `bytes` are the content of the file at `path`. None make an empty baseline.
    pub fn parse(path: &Path, bytes: Vec<u8>) -> Result<Self, String> {
        let (folder, disk) = (path.parent().unwrap_or(path), &Tree::default());
        let home = folder.ancestors().find(|it| Marker::of(it, disk).is_some()).unwrap_or(folder);
        Ok(Self { home: home.into(), entries: entries(bytes).map_err(|why| fault(path, why))? })
    }

    /// The folders that paths may start from; those that are written start from the first. A
    /// baseline that is not kept at or above the root may have been made for one submodule.
    fn anchors<'a>(&'a self, project: &'a Project) -> Vec<&'a PathBuf> {
        if project.root.starts_with(&self.home) {
            return vec![&self.home];
        }
        let own = project.submodules.iter().filter(|submodule| **submodule == self.home);
        own.chain([&project.root]).chain(&project.submodules).collect()
    }

    /// An entry as the file is to hold it.
    pub fn to_stored(&self, entry: BaselineEntry, project: &Project) -> BaselineEntry {
        let path = paths::relative(entry.path(), self.anchors(project)[0]);
        entry.with_path(&path)
    }

    /// One of the file's entries with its absolute path, and that file if the project has it.
    pub fn locate(
        &self,
        entry: &BaselineEntry,
        project: &Project,
    ) -> (BaselineEntry, Option<FileId>) {
        let anchors = self.anchors(project);
        let candidates = anchors.iter().map(|anchor| paths::normalize(&anchor.join(entry.path())));
        let unlikeliness = |(path, file): &(PathBuf, Option<FileId>)| {
            let has_code = |file| entry.places_in(project.sources.get(file)).next().is_some();
            let is_reported = file.is_some_and(|file| project.reports(file));
            (!file.is_some_and(has_code), !is_reported, !path.exists())
        };
        let mut candidates = Vec::from_iter(candidates.map(|it| (it.clone(), project.find(&it))));
        candidates.sort_by_cached_key(unlikeliness);
        let (path, file) = candidates.swap_remove(0);
        (entry.clone().with_path(&file.map_or(path, |file| project.absolute_path(file))), file)
    }

    /// Removes the findings that are listed. Each entry hides one finding.
    pub fn remove_known(&self, findings: &mut Vec<Finding>, project: &Project) {
        let found: Vec<_> =
            findings.iter().map(|finding| BaselineEntry::of(finding, project)).collect();
        let codes: BTreeSet<_> = found.iter().map(|entry| &entry.identity.code).collect();
        let listed = self.entries.iter().filter(|entry| codes.contains(&entry.identity.code));
        let listed: Vec<_> = listed.map(|entry| self.locate(entry, project).0).collect();
        let mut pairs = pair_up(&listed, &found).into_iter();
        findings.retain(|_| pairs.next().flatten().is_none());
    }

    /// JSON with one sorted entry to a line, so that a change shows as a short diff.
    pub fn render(&self) -> String {
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort();
        let line = |entry| serde_json::to_string(entry).ok().map(|json| format!("\n    {json}"));
        let lines = entries.into_iter().filter_map(line).collect::<Vec<_>>().join(",");
        format!("{{\n  \"version\": {VERSION},\n  \"findings\": [{lines}\n  ]\n}}\n")
    }
}

pub fn fault(path: &Path, why: String) -> String {
    format!("baseline {}: {why}", path.display())
}

fn entries(bytes: Vec<u8>) -> Result<Vec<BaselineEntry>, String> {
    #[derive(Deserialize)]
    struct Header {
        version: u64,
    }
    #[derive(Deserialize)]
    struct Body {
        findings: Vec<BaselineEntry>,
    }
    let (text, _) = Encoding::decode(bytes)?;
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let malformed = |error: serde_json::Error| {
        let why = source::check_merged(&text).err().unwrap_or_else(|| error.to_string());
        format!("it is not a baseline: {why}")
    };
    let Header { version } = serde_json::from_str(&text).map_err(malformed)?;
    if version != VERSION {
        return Err(format!("it has format version {version}, and this acclint reads {VERSION}"));
    }
    serde_json::from_str::<Body>(&text).map(|body| body.findings).map_err(malformed)
}
