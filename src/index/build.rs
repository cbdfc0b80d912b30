//! Scans every file, and lists the units.

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Cache, Census, Compilation, Details, Index, Unit, UnitId, UnitKind, c, fortran};
use crate::preprocess::{Dialect, OffloadRole, Preprocessed, Sentinel, is_concurrent_loop};
use crate::source::{FileId, FileKind, Sources, Span};

/// Files differ so much in size that larger shares leave threads idle.
pub(super) const FILES_PER_JOB: usize = 8;

/// A Fortran file as a compiler would read it.
type Scanned = (FileId, Preprocessed, fortran::FortranScan);

/// The C translation units that may read each file.
type Readers = FxHashMap<FileId, Vec<FileId>>;

/// A scan of each file, which is empty for Fortran's.
pub(super) fn scan_c(sources: &Sources) -> Vec<c::CScan<'_>> {
    let files: Vec<_> = sources.iter().map(|(_, file)| file).collect();
    let scans = files.into_par_iter().map(|file| match file.kind {
        FileKind::Fortran | FileKind::FortranInclude => c::CScan::default(),
        FileKind::C | FileKind::Cpp | FileKind::Header => c::scan(file.plain_text()),
    });
    scans.collect()
}

impl<'a> Index<'a> {
    pub(super) fn add_fortran(&mut self, cache: Option<&Cache>) {
        cache.inspect(|cache| cache.adopt(self.preprocessor.switches()));
        let of_kind = |kind: FileKind| {
            self.sources.iter().filter(move |(_, file)| file.kind == kind).map(|(id, _)| id)
        };
        let mut scanned = self.scan_fortran(of_kind(FileKind::Fortran).collect(), cache);
        let mut included: FxHashSet<FileId> = FxHashSet::default();
        for (file, preprocessed, _) in &scanned {
            // Files that include each other are abandoned, and each is named for it.
            if !preprocessed.text.code.as_str().is_empty() {
                included.extend(preprocessed.files.iter().filter(|other| *other != file));
            }
        }
        let named: FxHashSet<FileId> =
            scanned.iter().flat_map(|(file, ..)| self.preprocessor.includes_of(*file)).collect();
        let is_fragment =
            |scan: &fortran::FortranScan| scan.units.iter().any(|unit| unit.name.is_empty());
        scanned.retain(|(file, _, scan)| {
            !(included.contains(file) || named.contains(file) && is_fragment(scan))
        });

        let orphans = of_kind(FileKind::FortranInclude)
            .filter(|file| !included.contains(file) && !named.contains(file));
        let mut orphans = self.scan_fortran(orphans.collect(), cache);
        orphans.retain(|(_, _, scan)| !scan.regions.is_empty() || !is_fragment(scan));
        scanned.append(&mut orphans);
        scanned.sort_by_key(|(file, ..)| *file);
        scanned.into_iter().for_each(|scanned| self.add_fortran_file(scanned));
    }

    fn scan_fortran(&self, mut files: Vec<FileId>, cache: Option<&Cache>) -> Vec<Scanned> {
        // A large file that started last would hold up the rest.
        files.sort_by_key(|file| Reverse(self.sources.get(*file).text.len()));
        let scan = |file| {
            if let Some((preprocessed, scan)) = cache.and_then(|cache| cache.get(file)) {
                return (file, preprocessed, scan);
            }
            let preprocessed = self.preprocessor.fortran(file);
            let scan = fortran::scan(&preprocessed.text);
            if let Some(cache) =
                cache.filter(|_| !self.preprocessor.has_template(&preprocessed.files))
            {
                cache.keep(file, &preprocessed, &scan);
            }
            (file, preprocessed, scan)
        };
        files.into_par_iter().with_max_len(FILES_PER_JOB).map(scan).collect()
    }

    fn add_fortran_file(&mut self, (file, preprocessed, scan): Scanned) {
        let Preprocessed { text, files, missing } = preprocessed;
        let first = self.units.len();
        let stdpar =
            self.preprocessor.settings.offloads_concurrent_loops(&self.sources.get(file).path);
        self.fortran_mappers.extend(text.mappers().map(Into::into));
        self.fortran_shares_memory |= text
            .directives
            .iter()
            .any(|it| it.sentinel == Sentinel::OpenMp(OffloadRole::SharedMemory));
        for (at, scanned) in scan.units.into_iter().enumerate() {
            let id = UnitId((first + at) as u32);
            let parent = scanned.host.map(|host| UnitId((first + host) as u32));
            parent.into_iter().for_each(|parent| self.units[parent.0 as usize].children.push(id));
            let has_marks = |range: &std::ops::Range<usize>| {
                let code =
                    text.code.as_str().get(range.clone()).filter(|_| stdpar).unwrap_or_default();
                text.directives_in(range).iter().any(|it| it.is_about_device())
                    || text.has_near_miss_in(range)
                    || code.lines().any(|line| is_concurrent_loop(line.trim_start()))
            };
            self.units.push(Unit {
                kind: scanned.kind,
                name: scanned.name,
                file,
                span: text.code.span(scanned.header),
                parent,
                children: Vec::new(),
                accelerated: scanned.has_attributes || scanned.ranges.iter().any(has_marks),
            });
            self.details.push(Details {
                compilation: self.compilations.len(),
                ranges: scanned.ranges,
                interfaces: scanned.interfaces,
                ancestor: scanned.ancestor,
                uses: scanned.uses,
                bare_calls: scanned.bare_calls,
                ..Details::default()
            });
        }
        for (name, target) in scan.aliases {
            self.fortran_names.entry(name).or_default().aliases.push(target);
        }
        for (name, label) in scan.labels {
            self.fortran_names.entry(name).or_default().labels.push(label);
        }
        for name in scan.device_variables {
            self.fortran_names.entry(name).or_default().is_device_variable = true;
        }
        self.compilations.push(Compilation {
            file,
            dialect: Dialect::Fortran,
            units: first as u32..self.units.len() as u32,
            has_main: self.units[first..].iter().any(|unit| unit.kind == UnitKind::Program),
            is_cuda: false,
            bytes: text.code.as_str().len(),
            census: Census { regions: scan.regions, skipped: text.skipped.clone(), missing }.into(),
            lower_case: Default::default(),
            has_wide_reals: Default::default(),
            text,
            files,
        });
    }

    pub(super) fn add_c(&mut self) {
        let files: Vec<FileId> = self.sources.iter().map(|(file, _)| file).collect();
        let is_c = |file: FileId| self.preprocessor.dialect(file) == Dialect::C;
        let includes_of = |&file: &FileId| match is_c(file) {
            true => self.preprocessor.includes_of(file),
            false => Vec::new(),
        };
        let includes: Vec<Vec<FileId>> = files.par_iter().map(includes_of).collect();
        let included: FxHashSet<FileId> = includes.iter().flatten().copied().collect();
        // A header that gathers source files serves a second kind of build, so they stay units.
        let bodies = files.iter().filter(|&&file| !is_header(self.sources.get(file)));
        let parts: FxHashSet<FileId> =
            bodies.flat_map(|file| &includes[file.0 as usize]).copied().collect();
        let mut reached: FxHashSet<FileId> =
            self.compilations.iter().flat_map(|compilation| compilation.files.clone()).collect();
        let mut roots = Vec::new();
        // Headers come last, and those in a cycle of includes after the others.
        for round in 0..3 {
            let is_root = |file: &FileId| {
                let (scan, source) = (&self.c_scans[file.0 as usize], self.sources.get(*file));
                let is_alone = !included.contains(file);
                match round {
                    0 => {
                        !is_header(source)
                            && (!parts.contains(file) || scan.defined.contains(&"main"))
                    }
                    _ => {
                        !reached.contains(file) && scan.is_accelerated() && (is_alone || round == 2)
                    }
                }
            };
            let found = files.par_iter().filter(|file| is_c(**file) && is_root(file));
            let found: Vec<_> = found.map(|&file| (file, closure(file, &includes))).collect();
            reached.extend(found.iter().flat_map(|(_, files)| files));
            roots.extend(found);
        }
        roots.sort();
        let mut readers = Readers::default();
        for (root, files) in &roots {
            files.iter().for_each(|file| readers.entry(*file).or_default().push(*root));
        }
        roots.into_iter().for_each(|(file, files)| self.add_c_file(file, files, &readers));
    }

    /// A header that only calls GPU libraries, and that much of a project includes, is checked once.
    fn makes_accelerated(&self, part: FileId, root: FileId, readers: &Readers) -> bool {
        const FEW_READERS: usize = 64;
        let scan = &self.c_scans[part.0 as usize];
        let is_chosen = |all: &Vec<FileId>| all.len() <= FEW_READERS || all[0] == root;
        scan.has_kernels
            || scan.has_cuda_syntax && self.is_cuda(root)
            || scan.has_directives
            || scan.calls_gpu_library && readers.get(&part).is_some_and(is_chosen)
    }

    fn is_cuda(&self, file: FileId) -> bool {
        let extension = self.sources.get(file).path.extension().unwrap_or_default();
        self.c_scans[file.0 as usize].has_cuda_syntax
            || ["cu", "cuh", "hip"].iter().any(|it| extension == *it)
    }

    fn add_c_file(&mut self, file: FileId, files: Vec<FileId>, readers: &Readers) {
        let id = UnitId(self.units.len() as u32);
        let (own, source) = (&self.c_scans[file.0 as usize], self.sources.get(file));

        let is_cuda = self.is_cuda(file);
        let is_cpp = is_cuda
            || source.kind == FileKind::Cpp
            || source.kind == FileKind::Header && own.has_cpp_syntax;
        self.units.push(Unit {
            kind: if is_cpp { UnitKind::Cpp } else { UnitKind::C },
            name: Default::default(),
            file,
            span: Span::new(file, 0, 0),
            parent: None,
            children: Vec::new(),
            accelerated: files.iter().any(|&part| self.makes_accelerated(part, file, readers)),
        });
        let bodies =
            files.iter().filter(|&&other| other == file || !is_header(self.sources.get(other)));
        for name in bodies.flat_map(|file| &self.c_scans[file.0 as usize].defined) {
            let definers = self.c_names.entry(name).or_default();
            if definers.last() != Some(&id) {
                definers.push(id);
            }
        }
        self.details.push(Details { compilation: self.compilations.len(), ..Details::default() });
        self.compilations.push(Compilation {
            file,
            dialect: Dialect::C,
            units: id.0..id.0 + 1,
            has_main: own.defined.contains(&"main"),
            is_cuda,
            bytes: files.iter().map(|file| self.sources.get(*file).text.len()).sum(),
            census: Default::default(),
            lower_case: Default::default(),
            has_wide_reals: Default::default(),
            text: Default::default(),
            files,
        });
    }
}

pub(super) fn is_header(file: &crate::source::SourceFile) -> bool {
    let extension = file.path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    file.kind == FileKind::Header || extension.starts_with('h') || extension == "cuh"
}

/// The file and all that it may include, sorted.
fn closure(file: FileId, includes: &[Vec<FileId>]) -> Vec<FileId> {
    let mut seen = FxHashSet::from_iter([file]);
    let mut files = vec![file];
    let mut next = 0;
    while let Some(&file) = files.get(next) {
        files.extend(includes[file.0 as usize].iter().filter(|&&included| seen.insert(included)));
        next += 1;
    }
    files.sort_unstable();
    files
}
