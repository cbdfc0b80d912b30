//! Keeps the scans of Fortran files from one index to the next, so that an edit costs one scan.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::fortran::FortranScan;
use super::link::References;
use crate::preprocess::{Preprocessed, Switches};
use crate::source::FileId;

/// Good for one set of files and settings, if it is told of every edit.
#[derive(Default)]
pub struct Cache(Mutex<KeptScans>);

#[derive(Default)]
struct KeptScans {
    switches: Switches,
    scans: FxHashMap<FileId, CachedFile>,
}

struct CachedFile {
    preprocessed: Preprocessed,
    scan: FortranScan,
    /// What its units refer to, with a digest of the project's names at that time.
    references: Option<(u64, Arc<[References]>)>,
}

impl Cache {
    /// Drops every scan that has read the file.
    pub fn forget(&self, edited: FileId) {
        let has_read = |entry: &CachedFile| entry.preprocessed.files.contains(&edited);
        self.lock().scans.retain(|file, entry| *file != edited && !has_read(entry));
    }

    /// An edit anywhere may change the inferred switches, and with them every file.
    pub(super) fn adopt(&self, switches: &Switches) {
        let mut kept = self.lock();
        if kept.switches != *switches {
            *kept = KeptScans { switches: switches.clone(), ..KeptScans::default() };
        }
    }

    pub(super) fn get(&self, file: FileId) -> Option<(Preprocessed, FortranScan)> {
        self.lock().scans.get(&file).map(|entry| (entry.preprocessed.clone(), entry.scan.clone()))
    }

    pub(super) fn keep(&self, file: FileId, preprocessed: &Preprocessed, scan: &FortranScan) {
        let entry =
            CachedFile { preprocessed: preprocessed.clone(), scan: scan.clone(), references: None };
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

    fn lock(&self) -> MutexGuard<'_, KeptScans> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
