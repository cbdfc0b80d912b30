//! The files that git tracks under a folder, with those of its submodules.

use std::path::{Path, PathBuf};

use super::Tree;
use super::snapshot::Was;
use crate::system::git::{EntryMode, Repository};

/// All paths are absolute.
#[derive(Default)]
pub struct TrackedFiles {
    pub files: Vec<PathBuf>,
    pub links: Vec<PathBuf>,
    /// Files outside a sparse checkout, and submodules that were not cloned.
    pub not_checked_out: Vec<PathBuf>,
    /// The folders that git could not list, with the reason.
    pub failures: Vec<(PathBuf, String)>,
}

impl TrackedFiles {
    /// `None` outside a repository.
    pub fn under(folder: &Path, tree: &Tree) -> Option<Self> {
        let mut tracked = Self::default();
        tracked.add(&Repository::around(folder)?, folder);
        if !tree.snapshot.is_empty() {
            for list in [&mut tracked.files, &mut tracked.links] {
                list.retain(|path| tree.snapshot.nearest(path).is_none());
            }
            for (path, was) in tree.snapshot.under(folder) {
                match was {
                    Was::File(_) => tracked.files.push(path.clone()),
                    Was::Link(_) => tracked.links.push(path.clone()),
                    Was::Absent => {}
                }
            }
        }
        Some(tracked)
    }

    fn add(&mut self, repository: &Repository, folder: &Path) {
        let entries = repository.tracked(folder);
        let entries = entries.map_err(|why| self.failures.push((folder.into(), why)));
        for entry in entries.unwrap_or_default() {
            match entry.mode {
                _ if entry.is_sparse && !entry.path.exists() => {
                    self.not_checked_out.push(entry.path)
                }
                EntryMode::File => self.files.push(entry.path),
                EntryMode::Link => self.links.push(entry.path),
                EntryMode::Submodule => match Repository::at(&entry.path) {
                    // Through a link, a repository could be its own submodule.
                    Some(inner) if entry.path.canonicalize().is_ok_and(|it| it == inner.top) => {
                        self.add(&inner, &inner.top)
                    }
                    _ => self.not_checked_out.push(entry.path),
                },
            }
        }
    }
}
