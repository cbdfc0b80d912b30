//! The list of findings that a project has accepted for now.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Finding, Identity, identity};
use crate::source::{self, Encoding, Project, paths};

const VERSION: u64 = 1;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub identity: Identity,
    /// Only decides between entries of equal identity.
    #[serde(default)]
    near: String,
}

#[derive(Debug)]
pub struct Baseline {
    /// The folder that the entries' paths start from.
    pub anchor: PathBuf,
    pub entries: Vec<Entry>,
}

impl Baseline {
    /// An empty baseline for `project`, to be stored at `path`.
    pub fn new(path: &Path, project: &Project) -> Self {
        let folder = path.parent().unwrap_or(path);
        let home = source::find_root(folder).unwrap_or(folder);
        let anchor = if project.root.starts_with(home) { home } else { &project.root };
        Self { anchor: anchor.into(), entries: Vec::new() }
    }

    pub fn read(path: &Path, project: &Project) -> Result<Self, String> {
        let hint = if path.exists() { "" } else { "; --update-baseline writes it" };
        let entries = source::read_regular(path, u64::MAX).and_then(parse);
        let entries = entries.map_err(|why| format!("baseline {}: {why}{hint}", path.display()))?;
        Ok(Self { entries, ..Self::new(path, project) })
    }

    pub fn entry(&self, finding: &Finding, project: &Project) -> Entry {
        let file = project.sources.get(finding.span.file);
        let path = paths::relative(&project.absolute_path(finding.span.file), &self.anchor);
        Entry {
            identity: Identity::of(finding, file, paths::portable(&path)),
            near: identity::surroundings(finding, file),
        }
    }

    /// Removes the findings that are listed. Each entry excuses one finding.
    pub fn remove_known(&self, findings: &mut Vec<Finding>, project: &Project) {
        let mut unused: BTreeMap<&Identity, Vec<&str>> = BTreeMap::new();
        for entry in &self.entries {
            unused.entry(&entry.identity).or_default().push(&entry.near);
        }
        for same_surroundings in [true, false] {
            findings.retain(|finding| {
                let entry = self.entry(finding, project);
                let Some(listed) = unused.get_mut(&entry.identity) else { return true };
                let found =
                    listed.iter().position(|near| !same_surroundings || *near == entry.near);
                found.map(|at| listed.swap_remove(at)).is_none()
            });
        }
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

fn parse(bytes: Vec<u8>) -> Result<Vec<Entry>, String> {
    #[derive(Deserialize)]
    struct Header {
        version: u64,
    }
    #[derive(Deserialize)]
    struct Body {
        findings: Vec<Entry>,
    }
    let (text, _) = Encoding::decode(bytes)?;
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let malformed = |error: serde_json::Error| format!("it is not a baseline: {error}");
    let Header { version } = serde_json::from_str(&text).map_err(malformed)?;
    if version != VERSION {
        return Err(format!("it has format version {version}, and this acclint reads {VERSION}"));
    }
    serde_json::from_str::<Body>(&text).map(|body| body.findings).map_err(malformed)
}
