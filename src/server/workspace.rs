//! The open documents, and the projects that they lie in.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};

use lsp_types::{CodeAction, PublishDiagnosticsParams, Range, Uri};

use super::convert::{self, Converter, Item};
use crate::finding::baseline::Baseline;
use crate::index::Cache;
use crate::pipeline::{self, Plan};
use crate::source::{self, Options, Overlay, Project, Request};

#[derive(Default)]
pub struct Workspace {
    documents: BTreeMap<PathBuf, Document>,
    overlay: Overlay,
    /// `None` until they are next needed.
    projects: Option<Vec<Loaded>>,
    /// The documents to check, the one last edited first.
    stale: VecDeque<PathBuf>,
}

struct Loaded {
    project: Project,
    baseline: Option<Baseline>,
    cache: Cache,
}

struct Document {
    uri: Uri,
    version: i32,
    /// Why its text cannot be checked.
    unreadable: Option<String>,
    items: Vec<Item>,
}

impl Workspace {
    /// Opens a document, or gives it new text.
    pub fn edit(&mut self, uri: Uri, version: i32, text: &str) {
        let Some(path) = convert::path_of(&uri) else { return };
        let content = source::read_stream(text.as_bytes());
        let unreadable = content.as_ref().err().map(|why| format!("{}: {why}", path.display()));
        let (text, encoding) = content.unwrap_or_default();
        let document = Document { uri, version, unreadable, items: Vec::new() };
        if self.documents.insert(path.clone(), document).is_none() {
            self.projects = None;
        }
        for Loaded { project, cache, .. } in self.projects.iter_mut().flatten() {
            if let Some(file) = project.find(&path) {
                project.sources.set_text(file, text.clone());
                cache.forget(file);
            }
        }
        self.overlay.insert(path.clone(), (text, encoding));
        // An edit to one file can make or clear a finding in any other.
        self.stale = self.documents.keys().filter(|other| **other != path).cloned().collect();
        self.stale.push_front(path);
    }

    pub fn close(&mut self, uri: &Uri) {
        if let Some(path) = convert::path_of(uri) {
            self.documents.remove(&path);
            self.overlay.remove(&path);
            self.reload();
        }
    }

    /// Reads the settings and the files that are not open again.
    pub fn reload(&mut self) {
        self.projects = None;
        self.stale = self.documents.keys().cloned().collect();
    }

    pub fn is_stale(&self, uri: &Uri) -> bool {
        convert::path_of(uri).is_some_and(|path| self.stale.contains(&path))
    }

    /// The next stale document's diagnostics, and what went wrong if it could not be checked.
    pub fn check_next(&mut self) -> Option<(PublishDiagnosticsParams, Option<String>)> {
        let path = self.stale.pop_front()?;
        let checked = self.check(&path);
        let document = self.documents.get_mut(&path)?;
        let trouble = checked.as_ref().err().or(document.unreadable.as_ref()).cloned();
        document.items = checked.unwrap_or_default();
        let diagnostics = document.items.iter().map(|item| item.diagnostic.clone()).collect();
        let (uri, version) = (document.uri.clone(), Some(document.version));
        Some((PublishDiagnosticsParams::new(uri, diagnostics, version), trouble))
    }

    /// The fixes of the findings on these lines.
    pub fn actions(&self, uri: &Uri, range: Range) -> Vec<&CodeAction> {
        let document = convert::path_of(uri).and_then(|path| self.documents.get(&path));
        let meets = |item: &&Item| {
            let marked = item.diagnostic.range;
            marked.start.line <= range.end.line && range.start.line <= marked.end.line
        };
        let items = document.into_iter().flat_map(|document| &document.items);
        items.filter(meets).filter_map(|item| item.action.as_ref()).collect()
    }

    fn check(&mut self, path: &Path) -> Result<Vec<Item>, String> {
        if self.projects.is_none() {
            self.projects = Some(self.load()?);
        }
        let home =
            self.projects.iter().flatten().find_map(|Loaded { project, baseline, cache }| {
                let file = project.find(path).filter(|file| project.reports(*file))?;
                Some((
                    project,
                    file,
                    Plan { baseline: baseline.as_ref(), cache: Some(cache), ..Plan::default() },
                ))
            });
        let Some((project, file, plan)) = home else { return Ok(Vec::new()) };
        let checked = pipeline::check(project, &[file], plan)?;
        let open_uri = |path: &Path| self.documents.get(path).map(|document| document.uri.clone());
        let converter = Converter { project, document: file, open_uri: &open_uri };
        let findings = checked.findings.iter();
        Ok(findings.filter_map(|(finding, fix)| converter.item(finding, fix.as_ref())).collect())
    }

    fn load(&self) -> Result<Vec<Loaded>, String> {
        let paths: Vec<_> = self.documents.keys().cloned().collect();
        let (flags, cwd, rules) = (&Options::default(), Path::new(""), &pipeline::rule_names());
        let projects = Project::load_all(&Request {
            paths: &paths,
            overlay: &self.overlay,
            flags,
            cwd,
            rules,
        })?;
        let loaded = |project| {
            let baseline = pipeline::baseline_of(&project)?;
            Ok(Loaded { project, baseline, cache: Cache::default() })
        };
        projects.into_iter().map(loaded).collect()
    }
}
