//! Finds the project's file that an include line names.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use rustc_hash::FxHashMap;

use super::Folders;
use crate::source::{FileId, Settings, Sources};

/// Headers of the system and the toolkits. A copy that the project carries is no part of it.
const SYSTEM_HEADERS: &[&str] = &[
    "assert.h",
    "complex.h",
    "ctype.h",
    "dirent.h",
    "dlfcn.h",
    "errno.h",
    "fcntl.h",
    "float.h",
    "inttypes.h",
    "limits.h",
    "malloc.h",
    "math.h",
    "memory.h",
    "signal.h",
    "stdarg.h",
    "stdbool.h",
    "stddef.h",
    "stdint.h",
    "stdio.h",
    "stdlib.h",
    "string.h",
    "time.h",
    "unistd.h",
    "omp.h",
    "openacc.h",
    "cuda.h",
    "cuda_runtime.h",
    "cuda_runtime_api.h",
    "cublas_v2.h",
    "cufft.h",
    "cooperative_groups.h",
];
const SYSTEM_FOLDERS: &[&str] = &["sys/", "thrust/", "cub/", "cuda/", "GL/", "boost/", "Eigen/"];

pub struct Includes<'a> {
    sources: &'a Sources,
    search_path: &'a [PathBuf],
    by_name: FxHashMap<&'a OsStr, Vec<FileId>>,
    pub folders: Folders,
}

impl<'a> Includes<'a> {
    pub fn new(sources: &'a Sources, settings: &'a Settings) -> Self {
        let mut by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (id, file) in sources.iter() {
            by_name.entry(file.path.file_name().unwrap_or_default()).or_default().push(id);
        }
        let folders = Folders::new(sources);
        Self { sources, search_path: &settings.include_paths, by_name, folders }
    }

    /// `written` starts with its quote or `<`. Looks beside `from`, then on the search path, then
    /// for the nearest file whose path ends so.
    pub fn find(&self, written: &str, from: FileId) -> Option<FileId> {
        let written = written.trim_start();
        let name = written.strip_prefix(['"', '\'', '<'])?.split(['"', '\'', '>']).next()?.trim();
        let is_system = SYSTEM_HEADERS.contains(&name)
            || SYSTEM_FOLDERS.iter().any(|folder| name.starts_with(folder));
        if is_system && written.starts_with('<') {
            return None;
        }
        let found = self.search(Path::new(name), from, is_system);
        // Builds make a Fortran `x.fh` by preprocessing `x.h`.
        found.or_else(|| {
            self.search(Path::new(&format!("{}.h", name.strip_suffix(".fh")?)), from, false)
        })
    }

    fn search(&self, name: &Path, from: FileId, is_system: bool) -> Option<FileId> {
        let candidates = self.by_name.get(name.file_name()?)?;
        let path = |file: FileId| self.sources.get(file).path.as_path();
        let folders = path(from).parent().into_iter().chain(self.search_path.iter().map(|p| &**p));
        let exact = folders.map(|folder| normalize(&folder.join(name))).find_map(|wanted| {
            candidates
                .binary_search_by(|&file| path(file).cmp(&wanted))
                .ok()
                .map(|at| candidates[at])
        });
        if exact.is_some() || is_system {
            return exact;
        }
        let is_named = |part: &Component| matches!(part, Component::Normal(_));
        let suffix: PathBuf = name.components().filter(is_named).collect();
        let accept = |file| file != from && path(file).ends_with(&suffix);
        let nearest = self.folders.nearest(from, candidates, |file| file, accept);
        let text = |file: &FileId| &self.sources.get(*file).text;
        nearest
            .first()
            .filter(|first| nearest.iter().all(|file| text(file) == text(first)))
            .copied()
    }
}

fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            _ => normal.push(part),
        }
    }
    normal
}
