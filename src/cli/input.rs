//! Turns the paths on the command line, or standard input, into projects.

use std::path::{Path, PathBuf};

use super::console;
use crate::pipeline;
use crate::report::shown_path;
use crate::source::{self, Options, Overlay, Project, Request};

pub struct Input {
    pub cwd: PathBuf,
    paths: Vec<PathBuf>,
    /// Holds standard input, if that is what is checked.
    pub overlay: Overlay,
}

impl Input {
    pub fn new(paths: &[PathBuf], stdin_name: Option<&Path>) -> Result<Self, String> {
        let cwd = std::env::current_dir().and_then(|cwd| cwd.canonicalize());
        let cwd =
            cwd.map_err(|error| format!("the working directory: {}", source::describe(&error)))?;
        let is_dash = |path: &PathBuf| path.as_os_str() == "-";
        let mut overlay = Overlay::new();
        let paths = if let Some(name) = stdin_name {
            if !paths.iter().all(is_dash) {
                return Err(
                    "--stdin-filename checks standard input, and takes no other path".into()
                );
            }
            let text = source::read_stream(std::io::stdin());
            let path = source::real_path(name);
            overlay.insert(path.clone(), text.map_err(|why| format!("standard input: {why}"))?);
            vec![path]
        } else if paths.iter().any(is_dash) {
            return Err("standard input needs --stdin-filename, which tells its language".into());
        } else if paths.is_empty() {
            vec![cwd.clone()]
        } else {
            paths.iter().try_for_each(|path| source::check_readable(path))?;
            paths.iter().map(|path| source::real_path(path)).collect()
        };
        Ok(Self { cwd, paths, overlay })
    }

    pub fn load(&self, options: &Options) -> Result<Vec<Project>, String> {
        let (flags, cwd, rules) = (options, &self.cwd, &pipeline::rule_names());
        let request = Request { paths: &self.paths, overlay: &self.overlay, flags, cwd, rules };
        let here = format!("{}/", self.cwd.display());
        let projects = Project::load_all(&request).map_err(|why| why.replacen(&here, "", 1))?;
        for (path, why) in projects.iter().flat_map(|project| &project.passed_over) {
            let path = shown_path(path, &self.cwd);
            console::complain("note", &format!("{path} is not checked: {why}"));
        }
        if projects.iter().all(|project| project.reported.is_empty()) {
            console::complain(
                "warning",
                "the given paths hold no source files that can be checked",
            );
        }
        Ok(projects)
    }
}
