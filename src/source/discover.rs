//! Finds a project's root and the source files under it, and reads them.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;
use walkdir::WalkDir;

use super::config::FILE_NAME;
use super::{Config, Encoding};

const MAX_FILE_BYTES: u64 = 8 << 20;

/// The nearest folder at or above `path` that has `acclint.toml` or `.git`.
pub fn find_root(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| is_root(folder))
}

fn is_root(folder: &Path) -> bool {
    folder.join(FILE_NAME).exists() || folder.join(".git").exists()
}

/// All paths are absolute.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<PathBuf>,
    /// Folders that are the roots of projects of their own.
    pub nested_roots: Vec<PathBuf>,
    pub unreadable: Vec<(PathBuf, String)>,
}

impl Listing {
    /// Adds the source files under `top`, leaving out hidden and git-ignored ones. Links to
    /// folders are not followed, so there are no cycles.
    pub fn walk(&mut self, top: &Path, config: &Config) {
        // Each `.gitignore` in force, with the depth of its folder.
        let mut ignores: Vec<(usize, Gitignore)> = Vec::new();
        let mut walk = WalkDir::new(top).into_iter();
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let why = error.io_error().map_or_else(|| error.to_string(), describe);
                    self.unreadable.push((error.path().unwrap_or(top).into(), why));
                    continue;
                }
            };
            let (path, depth) = (entry.path(), entry.depth());
            let is_folder = entry.file_type().is_dir();
            let name = entry.file_name().as_encoded_bytes();
            if depth > 1 && (name == b".git" || name == FILE_NAME.as_bytes()) {
                self.nested_roots.extend(path.parent().map(Path::to_path_buf));
            }
            if !is_folder && config.kind_of(path).is_none() {
                continue;
            }
            ignores.truncate(ignores.partition_point(|(at, _)| *at < depth));
            if depth > 0 && (name.starts_with(b".") || is_ignored(&ignores, path, is_folder)) {
                if is_folder {
                    walk.skip_current_dir();
                }
            } else if is_folder {
                let rules = path.join(".gitignore");
                if rules.is_file() {
                    ignores.push((depth, Gitignore::new(rules).0));
                }
            } else if !(entry.path_is_symlink() && repeats_a_source(path, top, config)) {
                self.files.push(entry.into_path());
            }
        }
    }
}

fn is_ignored(ignores: &[(usize, Gitignore)], path: &Path, is_folder: bool) -> bool {
    let mut verdicts = ignores.iter().rev().map(|(_, rules)| rules.matched(path, is_folder));
    verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
}

/// Reading both a file and a link to it would define everything in it twice.
pub fn repeats_a_source(link: &Path, top: &Path, config: &Config) -> bool {
    link.canonicalize().is_ok_and(|real| real.starts_with(top) && config.kind_of(&real).is_some())
}

/// An error's text without the system's number for it.
pub fn describe(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_lowercase()
}

/// Reads a file, but never a pipe or a device, which might not end.
pub fn read_regular(path: &Path, limit: u64) -> Result<Vec<u8>, String> {
    let metadata = path.metadata().map_err(|error| describe(&error))?;
    if !metadata.is_file() {
        return Err("it is not a regular file".into());
    }
    if metadata.len() > limit {
        return Err(too_large());
    }
    std::fs::read(path).map_err(|error| describe(&error))
}

pub fn read_text(path: &Path) -> Result<(String, Encoding), String> {
    Ok(Encoding::decode(read_regular(path, MAX_FILE_BYTES)?)?)
}

/// Reads source text from standard input or an editor, under the limits that hold for a file.
pub fn read_stream(stream: impl Read) -> Result<(String, Encoding), String> {
    let mut bytes = Vec::new();
    stream.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(|error| describe(&error))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(too_large());
    }
    Ok(Encoding::decode(bytes)?)
}

fn too_large() -> String {
    format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20)
}
