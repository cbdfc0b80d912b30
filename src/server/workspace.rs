//! The open documents, and the projects that they lie in.

use crate::models::check_function;
use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};

use lsp_types::Range;
use serde_json::{Value, json};

use super::convert::{self, Converter, Published};
use crate::finding::baseline::Baseline;
use crate::index::Cache;
use crate::pipeline::{self, Plan, why};
use crate::report::why::Page;
use crate::source::{self, FileId, LoadRequest, Options, Project, Tree};

/// The root of a project, or `None` for the documents that are in none.
type Root = Option<PathBuf>;

#[derive(Default)]
pub struct Workspace {
    documents: BTreeMap<PathBuf, Document>,
    tree: Tree,
    /// Each is loaded when it is next needed, and fails by itself.
    projects: BTreeMap<Root, Result<Loaded, String>>,
    /// The documents to check, the one last edited first.
    stale: VecDeque<PathBuf>,
}

struct Loaded {
    project: Project,
    baseline: Option<Baseline>,
    cache: Cache,
}

#[derive(Default)]
struct Document {
    uri: String,
    version: Option<i64>,
    /// Why its text cannot be checked.
    unreadable: Option<String>,
    /// What went wrong in its last check. The user has been told.
    trouble: Option<String>,
    items: Vec<Published>,
}

impl Workspace {
    /// Opens a document, or gives it new text.
    pub fn edit(&mut self, uri: String, version: Option<i64>, text: &str) {
        let Some(path) = convert::path_of(&uri) else { return };
        if !self.documents.contains_key(&path) {
            self.projects.clear();
        }
        let content = source::read_stream(text.as_bytes());
        let document = self.documents.entry(path.clone()).or_default();
        (document.uri, document.version) = (uri, version);
        document.unreadable =
            content.as_ref().err().map(|why| format!("{}: {why}", path.display()));
        let (text, encoding) = content.unwrap_or_default();
        // The settings may have been mended with no word from the editor.
        self.projects.retain(|_, loaded| loaded.is_ok());
        for Loaded { project, cache, .. } in self.projects.values_mut().flatten() {
            if let Some(file) = project.find(&path) {
                project.sources.set_text(file, text.clone());
                cache.forget(file);
            }
        }
        self.tree.unsaved.insert(path.clone(), (text, encoding));
        // An edit to one file can make or clear a finding in any other.
        self.stale = self.documents.keys().filter(|other| **other != path).cloned().collect();
        self.stale.push_front(path);
    }

    pub fn close(&mut self, uri: &str) {
        if let Some(path) = convert::path_of(uri) {
            self.documents.remove(&path);
            self.tree.unsaved.remove(&path);
            self.reload();
        }
    }

    /// Reads the settings and the files that are not open again.
    pub fn reload(&mut self) {
        self.projects.clear();
        self.stale = self.documents.keys().cloned().collect();
    }

    pub fn is_stale(&self, uri: &str) -> bool {
        convert::path_of(uri).is_some_and(|path| self.stale.contains(&path))
    }

    /// The next stale document's diagnostics, and any trouble that the user has not heard of.
    pub fn check_next(&mut self) -> Option<(Value, Option<String>)> {
        let path = self.stale.pop_front()?;
        let checked = self.check(&path);
        let unreadable = self.documents.get(&path)?.unreadable.as_ref();
        let trouble = checked.as_ref().err().or(unreadable).cloned();
        let is_known = self.documents.values().any(|document| document.trouble == trouble);
        let document = self.documents.get_mut(&path)?;
        (document.items, document.trouble) = (checked.unwrap_or_default(), trouble.clone());
        let diagnostics = Vec::from_iter(document.items.iter().map(|item| &item.diagnostic));
        let mut params = json!({"uri": document.uri, "diagnostics": diagnostics});
        document.version.inspect(|version| params["version"] = json!(version));
        Some((params, trouble.filter(|_| !is_known)))
    }

    /// The fixes of the findings on these lines.
    pub fn actions(&self, uri: &str, range: Range) -> Vec<&Value> {
        let document = convert::path_of(uri).and_then(|path| self.documents.get(&path));
        let meets = |item: &&Published| (range.start.line..=range.end.line).contains(&item.line);
        let items = document.into_iter().flat_map(|document| &document.items);
        items.filter(meets).filter_map(|item| item.action.as_ref()).collect()
    }

    /// The short story of the variable under the cursor.
    pub fn story(&mut self, uri: &str, position: lsp_types::Position) -> Option<String> {
        let path = convert::path_of(uri).filter(|it| self.documents.contains_key(it))?;
        let root = self.loaded_root(&path);
        let Loaded { project, cache, .. } = self.projects[&root].as_ref().ok()?;
        let (file, line) = (project.find(&path)?, position.line as usize + 1);
        let source = Some(project.sources.get(file)).filter(|it| line <= it.line_count())?;
        let query = why::Query {
            file,
            line,
            name: Some(convert::word_at(source.line(line), position.character)?.into()),
        };
        let answer =
            why::at_place(project, &query, Plan { cache: Some(cache), ..Plan::default() }).ok()?;
        Page::hover(project, &answer)
    }

    fn loaded_root(&mut self, path: &Path) -> Root {
        let root = self.root_of(path);
        if !self.projects.contains_key(&root) {
            self.projects.insert(root.clone(), self.load(&root));
        }
        root
    }

    fn check(&mut self, path: &Path) -> Result<Vec<Published>, String> {
        let root = self.loaded_root(path);
        let Loaded { project, baseline, cache } = self.projects[&root].as_ref()?;
        let Some(file) = project.find(path).filter(|file| project.reports(*file)) else {
            return Ok(Vec::new());
        };
        let plan = Plan { baseline: baseline.as_ref(), cache: Some(cache), ..Plan::default() };
        let checked = pipeline::check(project, &[file], plan)?;
        let open_uri = |file: FileId| {
            let mut open = self.documents.iter();
            let (_, document) = open.find(|(path, _)| project.find(path) == Some(file))?;
            Some(document.uri.clone())
        };
        let converter = Converter { project, document: file, open_uri: &open_uri };
        let findings = checked.findings.iter();
        Ok(findings.filter_map(|(finding, fix)| converter.item(finding, fix.as_ref())).collect())
    }

    fn root_of(&self, path: &Path) -> Root {
        source::find_root(path, &self.tree).map(Path::to_path_buf)
    }

    fn load(&self, root: &Root) -> Result<Loaded, String> {
        let paths = self.documents.keys().filter(|path| self.root_of(path) == *root);
        let (flags, cwd, rules) = (&Options::default(), Path::new(""), &pipeline::rule_names());
        let (paths, tree) = (&Vec::from_iter(paths.cloned()), &self.tree);
        let projects = Project::load_all(&LoadRequest {
            paths,
            watched: None,
            tree,
            flags,
            cwd,
            rules,
            check_function,
        });
        let project = projects?.into_iter().next().ok_or("the document's project has gone")?;
        let baseline = pipeline::baseline_of(&project, tree)?;
        Ok(Loaded { project, baseline, cache: Cache::default() })
    }
}
