//! Finds the build files, and the folder of sources that each speaks for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::source::{Encoding, FileKind, Tree, paths};

/// How far a folder with no sources, such as `cmake/toolchains`, is searched.
const MOST_DEPTH: usize = 3;
const MOST_FOLDERS: usize = 200;
const MOST_ENTRIES: usize = 500;
const MOST_BYTES: u64 = 1 << 20;

pub struct BuildFile {
    pub path: PathBuf,
    /// The nearest folder around it that has sources.
    pub folder: PathBuf,
    /// It says what is built, and is not a script that may only hold flags.
    pub lists_sources: bool,
    /// Without comments, and with continued lines joined.
    pub text: String,
    /// Some line has a flag for OpenACC or CUDA, for whatever target.
    pub has_gpu_flags: bool,
}

/// `folders` are those that hold sources, at any depth. All paths are relative to `root`.
pub fn find(root: &Path, folders: &BTreeSet<&Path>, tree: &Tree) -> Vec<BuildFile> {
    let of_folder = |folder: &&Path| {
        let (mut found, mut pending, mut room) =
            (Vec::<BuildFile>::new(), vec![(folder.to_path_buf(), 0)], MOST_FOLDERS);
        while let Some((inner, depth)) = pending.pop() {
            let names: BTreeSet<_> = tree.names_in(&root.join(&inner)).into_iter().collect();
            // What CMake has generated is one user's choice, and not the project's.
            let is_generated = names.contains(std::ffi::OsStr::new("CMakeCache.txt"));
            if depth > 0 && (is_generated || names.len() > MOST_ENTRIES || room == 0) {
                continue;
            }
            room -= usize::from(depth > 0);
            for name in names.iter().filter_map(|it| it.to_str()).filter(|it| !it.starts_with('.'))
            {
                let path = inner.join(name);
                let is_folder = || root.join(&path).symlink_metadata().is_ok_and(|it| it.is_dir());
                if folders.contains(path.as_path()) {
                } else if let Some(lists_sources) = kind_of(name) {
                    found.extend(read(root, tree, path, folder, lists_sources));
                } else if depth < MOST_DEPTH && FileKind::of(&path).is_none() && is_folder() {
                    pending.push((path, depth + 1));
                }
            }
        }
        let included =
            found.iter().filter(|it| it.lists_sources).flat_map(|it| included_by(it, root, tree));
        let included: BTreeSet<_> =
            included.filter(|it| found.iter().all(|known| known.path != *it)).collect();
        found.extend(included.into_iter().filter_map(|path| read(root, tree, path, folder, true)));
        found
    };
    folders.par_iter().flat_map_iter(of_folder).collect()
}

fn read(
    root: &Path,
    tree: &Tree,
    path: PathBuf,
    folder: &Path,
    lists_sources: bool,
) -> Option<BuildFile> {
    let (text, _) = Encoding::decode(tree.read(&root.join(&path), MOST_BYTES).ok()?).ok()?;
    let text = code_of(&text);
    let has_gpu_flags = super::flags::votes(&text).next().is_some();
    Some(BuildFile { path, folder: folder.into(), lists_sources, text, has_gpu_flags })
}

/// What a makefile's `include` lines may name below its own folder: `arch/make.$(HOST)` is any such file.
fn included_by(file: &BuildFile, root: &Path, tree: &Tree) -> Vec<PathBuf> {
    let named =
        file.text.lines().filter_map(|it| it.trim_start_matches('-').strip_prefix("include "));
    let matching = |written: &str| {
        let (fixed, is_open) = written.split_once('$').map_or((written, false), |it| (it.0, true));
        let (folder, start) = fixed.rsplit_once('/').unwrap_or(("", fixed));
        let is_below = !fixed.is_empty() && !fixed.starts_with('/') && !fixed.contains("..");
        let folder = paths::normalize(&file.path.with_file_name(folder));
        let names = if is_below { tree.names_in(&root.join(&folder)) } else { Vec::new() };
        let fits = |name: &str| name == start || is_open && name.starts_with(start);
        let names = names.into_iter().filter(|it| it.to_str().is_some_and(fits)).take(MOST_ENTRIES);
        Vec::from_iter(names.map(|it| folder.join(it)).filter(|it| FileKind::of(it).is_none()))
    };
    named.flat_map(str::split_whitespace).flat_map(matching).collect()
}

/// Whether a build file of this name lists sources; `None` for any other file.
fn kind_of(name: &str) -> Option<bool> {
    let name = name.to_lowercase();
    let starts = |all: &[&str]| all.iter().any(|it| name.starts_with(it));
    let ends = |all: &[&str]| all.iter().any(|it| name.ends_with(it));
    if starts(&["makefile", "gnumakefile", "cmakelists.txt", "fpm.toml", "meson.build"])
        || ends(&[".mk", ".mak", ".cmake"])
    {
        return Some(true);
    }
    (starts(&["make.", "configure"]) || ends(&[".m4", ".sh", ".json", ".cfg", ".conf"]))
        .then_some(false)
}

fn code_of(text: &str) -> String {
    let lines = text.lines().filter(|it| !it.trim_start().starts_with("dnl "));
    let mut code = String::with_capacity(text.len());
    for line in lines.filter_map(|it| it.split('#').next()).map(str::trim_end) {
        code += line.trim_end_matches('\\');
        code.push(if line.ends_with('\\') { ' ' } else { '\n' });
    }
    code
}
