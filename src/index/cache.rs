//! Keeps the scans of Fortran files from one index to the next, so that an edit costs one scan.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::fortran::Scan;
use crate::preprocess::{Preprocessed, Switches};
use crate::source::FileId;

/// Good for one set of files and settings, if it is told of every edit.
#[derive(Default)]
pub struct Cache(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    switches: Switches,
    scans: FxHashMap<FileId, (Preprocessed, Scan)>,
}

impl Cache {
    /// Drops every scan that has read the file.
    pub fn forget(&self, edited: FileId) {
        self.lock()
            .scans
            .retain(|file, (read, _)| *file != edited && !read.files.contains(&edited));
    }

    /// An edit anywhere may change the inferred switches, and with them every file.
    pub(super) fn adopt(&self, switches: &Switches) {
        let mut kept = self.lock();
        if kept.switches != *switches {
            *kept = Kept { switches: switches.clone(), ..Kept::default() };
        }
    }

    pub(super) fn get(&self, file: FileId) -> Option<(Preprocessed, Scan)> {
        self.lock().scans.get(&file).cloned()
    }

    pub(super) fn keep(&self, file: FileId, preprocessed: &Preprocessed, scan: &Scan) {
        let copy = (preprocessed.clone(), scan.clone());
        self.lock().scans.insert(file, copy);
    }

    fn lock(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
