//! What the project's build files say. They are searched as text, and never run.

mod files;
mod flags;
mod macros;
mod members;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use flags::Flags;

use super::{SourceFile, Sources, Tree};

#[derive(Debug, Default, PartialEq)]
pub struct BuildFacts {
    /// For each folder whose build files turn offloading on, what they agree on, and the first of them.
    flags: BTreeMap<PathBuf, (Flags, PathBuf)>,
    /// The folders whose build files make a library.
    libraries: BTreeSet<PathBuf>,
    /// The folders that no build reaches.
    left_out: BTreeSet<PathBuf>,
    /// The folders whose own makefile builds for CPUs only, while others offload.
    for_cpus: BTreeSet<PathBuf>,
    /// The sources that the list in their folder lacks.
    unlisted: BTreeSet<PathBuf>,
    /// The sources that only a command with no offloading compiles.
    host_only: BTreeSet<PathBuf>,
    /// The switches that each offloading flag comes with.
    macro_sets: BTreeSet<BTreeSet<String>>,
    forced: Vec<macros::Forced>,
}

impl BuildFacts {
    pub fn find(root: &Path, sources: &Sources, tree: &Tree) -> Self {
        let paths: Vec<_> = sources
            .iter()
            .map(|(_, file)| file.path.as_path())
            .filter(|it| it.is_relative())
            .collect();
        let folders: BTreeSet<_> = paths.iter().flat_map(|it| it.ancestors().skip(1)).collect();
        let files = files::find(root, &folders, tree);
        let names: Vec<_> = files.par_iter().map(members::names_of).collect();
        let (left_out, unlisted) = rayon::join(
            || members::left_out(&folders, &paths, &names),
            || members::unlisted(&paths, &names),
        );
        let mut facts = Self {
            left_out,
            unlisted,
            libraries: files
                .par_iter()
                .filter(|it| members::makes_library(it))
                .map(|it| it.folder.clone())
                .collect(),
            host_only: members::host_only(&files),
            macro_sets: macros::sets(&files),
            forced: macros::Forced::find(&files, &paths),
            ..Self::default()
        };
        let variables = variables::BuildVariables::of(&files);
        let offloading = || files.iter().filter(|it| it.has_gpu_flags);
        for file in offloading() {
            if let Some(own) = Flags::of(&variables.expand_targets(&file.text)) {
                let (agreed, _) =
                    facts.flags.entry(file.folder.clone()).or_insert((own, file.path.clone()));
                *agreed = agreed.and(own);
            }
        }
        // What all the build files agree on also holds in the folders that have none.
        let votes =
            offloading().flat_map(|file| flags::votes(&file.text).map(move |it| (it, file)));
        if let Some((flags, file)) = votes.reduce(|a, b| (a.0.and(b.0), a.1)) {
            facts.for_cpus = members::for_cpus(&files, |it| facts.nearest(it).is_some());
            let memory = facts.flags.values().map(|it| it.0.memory).min().unwrap_or_default();
            let flags = Flags { memory, ..flags };
            facts.flags.entry(PathBuf::new()).or_insert((flags, file.path.clone()));
        }
        facts
    }

    /// The nearest folder that has a say decides.
    pub fn flags(&self, file: &Path) -> Flags {
        let flags = self.nearest(file).map_or_else(Flags::default, |it| it.0);
        // A configuration further up may pass its flags to a makefile's template.
        let mut above = file.ancestors().filter_map(|folder| self.flags.get(folder));
        Flags { stdpar: file.is_relative() && above.any(|it| it.0.stdpar), ..flags }
    }

    /// The same, with a build file that says so.
    pub fn nearest(&self, file: &Path) -> Option<&(Flags, PathBuf)> {
        file.ancestors().filter(|_| file.is_relative()).find_map(|folder| self.flags.get(folder))
    }

    /// The switches that every offloading line with `name` has, or with any switch for `None`.
    pub fn companions(&self, name: Option<&str>) -> Vec<&str> {
        let mut sets = self.macro_sets.iter().filter(|set| name.is_none_or(|it| set.contains(it)));
        let mut all: Vec<_> = sets.next().into_iter().flatten().map(String::as_str).collect();
        sets.for_each(|set| all.retain(|it| set.contains(*it)));
        all
    }

    pub fn forced_includes(&self, file: &SourceFile) -> Vec<String> {
        self.forced.iter().filter_map(|it| it.seen_from(&file.path, file.kind)).collect()
    }

    pub fn may_be_in_library(&self, file: &Path) -> bool {
        file.ancestors().any(|folder| self.libraries.contains(folder))
    }

    pub fn is_left_out(&self, file: &Path) -> bool {
        self.unlisted.contains(file)
            || file.ancestors().any(|folder| self.left_out.contains(folder))
    }

    /// Whether its directives are only comments.
    pub fn is_for_cpus(&self, file: &Path) -> bool {
        let is_cuda = file
            .extension()
            .is_some_and(|it| it.to_string_lossy().to_lowercase().starts_with("cu"));
        !is_cuda && file.parent().is_some_and(|it| self.for_cpus.contains(it))
    }

    pub fn is_host_only(&self, file: &Path) -> bool {
        self.host_only.contains(file)
    }

    pub fn left_out(&self) -> impl Iterator<Item = &Path> {
        self.left_out.iter().map(PathBuf::as_path)
    }
}
