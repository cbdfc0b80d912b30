//! A commit, as its differences from the files on disk. What git does not track, such as a
//! generated header, is thereby the same in both.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use bstr::ByteSlice;

use super::read::{MAX_FILE_BYTES, describe, too_large};
use crate::system::git::{Blobs, ChangedPath, EntryMode, GitHash, Present, Repository};

/// All paths are absolute.
#[derive(Default)]
pub struct Snapshot {
    changed: BTreeMap<PathBuf, Was>,
    /// From the path in the commit to the present one.
    renames: BTreeMap<PathBuf, PathBuf>,
    /// One for the repository, and one for each submodule that has changed.
    stores: Vec<Mutex<Blobs>>,
    /// Submodules that lack the commit which this one records. All in them counts as added.
    pub unavailable: Vec<PathBuf>,
}

/// What the commit has at a path.
pub enum Was {
    Absent,
    File(Blob),
    Link(PathBuf),
}

pub struct Blob {
    store: usize,
    id: GitHash,
}

impl Snapshot {
    /// With `submodules` at the index, one counts as changed only if a new commit of it is staged.
    pub fn of(
        repository: &Repository,
        commit: &GitHash,
        submodules: Present,
    ) -> Result<Self, String> {
        let mut snapshot = Self::default();
        snapshot.add(repository, commit, submodules)?;
        Ok(snapshot)
    }

    fn add(
        &mut self,
        repository: &Repository,
        commit: &GitHash,
        submodules: Present,
    ) -> Result<(), String> {
        let is_submodule =
            |change: &ChangedPath| matches!(change.old, Some((EntryMode::Submodule, _)));
        let mut changes = repository.changes(commit, Present::WorkTree)?;
        if submodules == Present::Index && changes.iter().any(is_submodule) {
            changes.retain(|change| !is_submodule(change));
            changes
                .extend(repository.changes(commit, submodules)?.into_iter().filter(is_submodule));
        }
        let store = self.stores.len();
        self.stores.push(repository.blobs()?.into());
        for ChangedPath { path, old, renamed_to } in changes {
            let was = match old {
                None => Was::Absent,
                Some((EntryMode::File, id)) => Was::File(Blob { store, id }),
                Some((EntryMode::Link, id)) => {
                    let target = self.read(&Blob { store, id }, MAX_FILE_BYTES)?;
                    Was::Link(target.to_path_lossy().into())
                }
                Some((EntryMode::Submodule, commit)) => {
                    self.add_submodule(renamed_to.unwrap_or(path), &commit);
                    continue;
                }
            };
            if let Some(new) = renamed_to {
                self.changed.insert(new.clone(), Was::Absent);
                self.renames.insert(path.clone(), new);
            }
            self.changed.insert(path, was);
        }
        Ok(())
    }

    fn add_submodule(&mut self, folder: PathBuf, commit: &GitHash) {
        let Some(submodule) = Repository::at(&folder) else { return };
        if self.add(&submodule, commit, Present::WorkTree).is_err() {
            self.changed.insert(folder.clone(), Was::Absent);
            self.unavailable.push(folder);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.changed.is_empty()
    }

    /// The paths that may differ.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.changed.keys().map(PathBuf::as_path)
    }

    /// What a file of the commit is called now.
    pub fn present_path<'a>(&'a self, path: &'a Path) -> &'a Path {
        self.renames.get(path).map_or(path, PathBuf::as_path)
    }

    /// What a present file is called in the commit.
    pub fn former_path<'a>(&'a self, path: &'a Path) -> &'a Path {
        self.renames.iter().find(|(_, new)| *new == path).map_or(path, |(old, _)| old)
    }

    /// The change at `path` or at the nearest folder above it.
    pub(super) fn nearest(&self, path: &Path) -> Option<(&Path, &Was)> {
        let found = path.ancestors().find_map(|above| self.changed.get_key_value(above));
        found.map(|(path, was)| (path.as_path(), was))
    }

    pub(super) fn under(&self, folder: &Path) -> impl Iterator<Item = (&PathBuf, &Was)> {
        let later = self.changed.range::<Path, _>((Bound::Included(folder), Bound::Unbounded));
        later.take_while(move |(path, _)| path.starts_with(folder))
    }

    pub(super) fn read(&self, blob: &Blob, limit: u64) -> Result<Vec<u8>, String> {
        let mut store = self.stores[blob.store].lock().unwrap_or_else(PoisonError::into_inner);
        let bytes = store.read(&blob.id, limit.saturating_add(1)).map_err(|e| describe(&e))?;
        if bytes.len() as u64 > limit { Err(too_large(limit)) } else { Ok(bytes) }
    }
}
