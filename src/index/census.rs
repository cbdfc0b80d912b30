//! What the GPU build of a file holds, and what it lacks.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::{Compilation, Index, UnitId};
use crate::preprocess::{Dialect, WrittenRegions};
use crate::source::{FileId, Skipped, Span};

/// The regions that the GPU build of one file holds, and what kept parts of it from being read.
pub struct Census {
    /// A construct's directive, or the head of a kernel.
    pub regions: Vec<Span>,
    pub skipped: Vec<Skipped>,
    /// The includes that were not found.
    pub missing: Vec<Skipped>,
}

impl Index<'_> {
    /// The census of each compilation that has accelerator code and may read one of `files`.
    pub fn censuses(&self, files: &[FileId]) -> Vec<&Census> {
        let readers = files.iter().flat_map(|file| &self.readers[file.0 as usize]);
        let readers: BTreeSet<_> = readers.collect();
        let compilations = readers.into_iter().map(|&at| &self.compilations[at]);
        compilations
            .filter_map(|compilation| {
                let unit = UnitId(compilation.units.start);
                if compilation.census.get().is_none() && self.unit(unit).accelerated {
                    self.c_text(unit);
                }
                compilation.census.get()
            })
            .collect()
    }

    /// Whether a limit stopped some compilation that reads the file.
    pub fn is_cut_short(&self, file: FileId) -> bool {
        let mut censuses = self.readers(file).filter_map(|compilation| compilation.census.get());
        censuses.any(|census| !census.skipped.is_empty())
    }

    /// Whether the unit's `do concurrent` loops run on the device; `None` if nothing says.
    pub fn stdpar(&self, unit: UnitId) -> Option<bool> {
        let settings = self.preprocessor.settings;
        settings.stdpar.or(settings.offloads_concurrent_loops(self.path(unit)).then_some(true))
    }

    /// The `declare mapper` directives of all Fortran files, since a module passes them on with its types.
    pub fn fortran_mappers(&self) -> &[String] {
        &self.fortran_mappers
    }

    pub fn requires_shared_memory(&self, unit: UnitId) -> bool {
        let says_so = |file: &FileId| self.c_scans[file.0 as usize].requires_shared_memory;
        let compilation = self.compilation(unit);
        match compilation.dialect {
            Dialect::Fortran => self.fortran_shares_memory,
            Dialect::C => {
                self.preprocessor.switches().notations.openmp
                    && compilation.files.iter().any(says_so)
            }
        }
    }

    /// The regions of the file in all its branches.
    pub fn written(&self, file: FileId) -> WrittenRegions {
        let reader = self.readers(file).next().map(|compilation| compilation.dialect);
        self.preprocessor.written(file, reader.unwrap_or(self.preprocessor.dialect(file)))
    }

    /// The includes, sorted, that the compilations of `files` lack. C with no accelerator code is
    /// asked too, since the missing header may be what holds some.
    pub fn missing_includes(&self, files: &[FileId]) -> Vec<Skipped> {
        let is_plain_c = |it: &Compilation| {
            it.dialect == Dialect::C && !self.unit(UnitId(it.units.start)).accelerated
        };
        let doubtful = files.par_iter().filter_map(|&file| {
            let first = *self.readers[file.0 as usize].first()?;
            let is_unasked = self.readers(file).all(is_plain_c);
            (is_unasked && self.preprocessor.may_miss_include(file)).then_some(first)
        });
        let doubtful: BTreeSet<_> = doubtful.collect();
        let lacked = |&at: &usize| self.preprocess_c(&self.compilations[at]).missing;
        let mut missing: BTreeSet<_> = doubtful.par_iter().flat_map_iter(lacked).collect();
        missing.extend(self.censuses(files).into_iter().flat_map(|it| it.missing.iter().cloned()));
        missing.into_iter().collect()
    }

    /// The stretches of the file that some compilation keeps.
    pub fn built_parts(&self, file: FileId) -> Vec<Span> {
        let parts = self.readers[file.0 as usize].par_iter().flat_map_iter(|&at| {
            let compilation = &self.compilations[at];
            let text = match compilation.dialect {
                Dialect::Fortran => compilation.text.clone(),
                Dialect::C => self.preprocess_c(compilation).text,
            };
            Vec::from_iter(text.origins().filter(|span| span.file == file))
        });
        parts.collect()
    }
}
