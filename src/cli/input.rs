//! Turns the paths on the command line, or standard input, into projects.

use crate::models::check_function;
use std::path::{Path, PathBuf};

use super::console;
use crate::pipeline;
use crate::report::shown_path;
use crate::source::{self, LoadRequest, Options, Project, Snapshot, Tree};

pub struct Invocation {
    pub cwd: PathBuf,
    pub paths: Vec<PathBuf>,
    /// New findings are wanted in all that git tracks under the working directory.
    pub watches: bool,
    /// Holds standard input, if that is what is checked.
    pub tree: Tree,
    rules: Vec<source::RuleName>,
}

impl Invocation {
    /// No path means the working directory.
    pub fn new(paths: &[PathBuf], stdin_name: Option<&Path>) -> Result<Self, String> {
        let cwd = std::env::current_dir().and_then(|cwd| cwd.canonicalize());
        let cwd =
            cwd.map_err(|error| format!("the working directory: {}", source::describe(&error)))?;
        let is_dash = |path: &PathBuf| path.as_os_str() == "-";
        let mut tree = Tree::default();
        let paths = if let Some(name) = stdin_name {
            if !paths.iter().all(is_dash) {
                return Err(
                    "--stdin-filename checks standard input, and takes no other path".into()
                );
            }
            let text = source::read_stream(std::io::stdin());
            let path = source::real_path(name);
            let text = text.map_err(|why| format!("standard input: {why}"))?;
            tree.unsaved.insert(path.clone(), text);
            vec![path]
        } else if paths.iter().any(is_dash) {
            return Err("standard input needs --stdin-filename, which tells its language".into());
        } else if paths.is_empty() {
            vec![cwd.clone()]
        } else {
            paths.iter().try_for_each(|path| source::check_readable(path))?;
            paths.iter().map(|path| source::real_path(path)).collect()
        };
        Ok(Self { cwd, paths, watches: false, tree, rules: pipeline::rule_names() })
    }

    /// For a hook, which is given the changed sources, and perhaps none.
    pub fn of_commit(changed: &[PathBuf]) -> Result<Self, String> {
        let mut input = Self { watches: true, ..Self::new(changed, None)? };
        input.paths.truncate(changed.len());
        input.tree.tracked_only = true;
        Ok(input)
    }

    /// Reads a commit in place of the work tree.
    pub fn read_commit(&mut self, snapshot: Snapshot) {
        self.tree.snapshot = snapshot;
        self.paths.retain(|path| self.tree.exists(path));
    }

    pub fn request<'a>(&'a self, flags: &'a Options) -> LoadRequest<'a> {
        let Self { cwd, paths, tree, rules, .. } = self;
        LoadRequest {
            paths,
            watched: self.watches.then_some(cwd),
            tree,
            flags,
            cwd,
            rules,
            check_function,
        }
    }

    pub fn load(&self, options: &Options) -> Result<Vec<Project>, String> {
        let here = format!("{}/", self.cwd.display());
        let projects = Project::load_all(&self.request(options));
        let projects = projects.map_err(|why| why.replacen(&here, "", 1))?;
        for (path, why) in projects.iter().flat_map(|project| &project.passed_over) {
            let path = shown_path(path, &self.cwd);
            console::complain("note", &format!("{path} is not checked: {why}"));
        }
        if !self.paths.is_empty() && projects.iter().all(|project| project.reported.is_empty()) {
            console::complain(
                "warning",
                "the given paths hold no source files that can be checked",
            );
        }
        Ok(projects)
    }
}
