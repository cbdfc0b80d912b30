//! Keeps the scans of Fortran files from one index to the next, so that an edit costs one scan.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::fortran::Scan;
use super::link::References;
use crate::preprocess::{Preprocessed, Switches};
use crate::source::FileId;

/// Good for one set of files and settings, if it is told of every edit.
#[derive(Default)]
pub struct Cache(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    switches: Switches,
    scans: FxHashMap<FileId, Entry>,
}

struct Entry {
    preprocessed: Preprocessed,
    scan: Scan,
    /// What its units refer to, with a digest of the project's names at that time.
    references: Option<(u64, Arc<[References]>)>,
}

impl Cache {
    /// Drops every scan that has read the file.
    pub fn forget(&self, edited: FileId) {
        let has_read = |entry: &Entry| entry.preprocessed.files.contains(&edited);
        self.lock().scans.retain(|file, entry| *file != edited && !has_read(entry));
    }

    /// An edit anywhere may change the inferred switches, and with them every file.
    pub(super) fn adopt(&self, switches: &Switches) {
        let mut kept = self.lock();
        if kept.switches != *switches {
            *kept = Kept { switches: switches.clone(), ..Kept::default() };
        }
    }

    pub(super) fn get(&self, file: FileId) -> Option<(Preprocessed, Scan)> {
        self.lock().scans.get(&file).map(|entry| (entry.preprocessed.clone(), entry.scan.clone()))
    }

    pub(super) fn keep(&self, file: FileId, preprocessed: &Preprocessed, scan: &Scan) {
        let entry =
            Entry { preprocessed: preprocessed.clone(), scan: scan.clone(), references: None };
        self.lock().scans.insert(file, entry);
    }

    /// The references of a file's units, found again unless its scan and the digest are the same.
    pub(super) fn references(
        &self,
        file: FileId,
        digest: u64,
        find: impl FnOnce() -> Arc<[References]>,
    ) -> Arc<[References]> {
        let known = self.lock().scans.get(&file).and_then(|entry| entry.references.clone());
        if let Some((_, references)) = known.filter(|known| known.0 == digest) {
            return references;
        }
        let references = find();
        if let Some(entry) = self.lock().scans.get_mut(&file) {
            entry.references = Some((digest, references.clone()));
        }
        references
    }

    fn lock(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
