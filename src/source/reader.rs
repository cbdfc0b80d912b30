//! Reads a listing's files and those that they include: each once, under one name.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::includes::{IncludeFinder, Included};
use super::listing::Listing;
use super::{Config, Encoding, FileKind, SourceFile, Sources, Tree, paths};

/// Also returns the files that could not be read, with the reason.
pub fn read(
    root: &Path,
    config: &Config,
    tree: &Tree,
    listing: &Listing,
) -> (Sources, Vec<(PathBuf, String)>) {
    let (seen, homes, aliases, unsaved, files, unreadable) = Default::default();
    let mut reader =
        FileLoader { root, config, tree, seen, homes, aliases, unsaved, files, unreadable };
    let others: Vec<_> = listing.others.iter().map(|path| reader.home_of(path)).collect();
    reader.unsaved = tree.unsaved.iter().map(|(path, text)| (reader.home_of(path), text)).collect();
    let listed = listing.plain.iter().cloned().chain(others).filter_map(|path| {
        config.kind_of(&path).map(|kind| Included { path, kind, is_guess: false })
    });
    reader.read(listed.collect());

    let listed = listing.plain.iter().chain(&listing.others);
    let finder = IncludeFinder::new(root, config, tree, listed, &listing.folders);
    let mut scanned = 0;
    while scanned < reader.files.len() {
        let mut included = finder.included_by(&reader.files[scanned..]);
        included.iter_mut().for_each(|file| file.path = reader.home_of_included(&file.path));
        scanned = reader.files.len();
        reader.read(included);
    }
    (Sources::with_aliases(reader.files, reader.aliases), reader.unreadable)
}

/// A file's *home* is the absolute path under which the project knows it. Reading it under a second
/// one would define everything in it twice.
struct FileLoader<'a> {
    root: &'a Path,
    config: &'a Config,
    tree: &'a Tree,
    seen: FxHashSet<OsString>,
    /// By real path, the homes of the files that are known by a link.
    homes: FxHashMap<PathBuf, PathBuf>,
    aliases: BTreeMap<PathBuf, PathBuf>,
    unsaved: FxHashMap<PathBuf, &'a (String, Encoding)>,
    files: Vec<SourceFile>,
    unreadable: Vec<(PathBuf, String)>,
}

impl FileLoader<'_> {
    /// The real path if that is a source under the root, and otherwise the first that led there.
    fn home_of(&mut self, path: &Path) -> PathBuf {
        let spelt = paths::normalize(path);
        let real = self.tree.real(path).unwrap_or_else(|| spelt.clone());
        let is_source = |path: &Path| self.config.kind_of(path).is_some();
        let home = if real.starts_with(self.root) && (is_source(&real) || !is_source(path)) {
            real
        } else {
            let leads_there = self.tree.real(&spelt).as_ref() == Some(&real);
            let first = if spelt.starts_with(self.root) && leads_there { &spelt } else { &real };
            self.homes.entry(real.clone()).or_insert_with(|| first.clone()).clone()
        };
        self.alias(paths::within(&spelt, self.root), &home);
        home
    }

    /// The preprocessor will ask for the file by this spelling.
    fn home_of_included(&mut self, spelt: &Path) -> PathBuf {
        let path = self.root.join(spelt);
        let home = if self.seen.contains(path.as_os_str()) { path } else { self.home_of(&path) };
        self.alias(paths::normalize(spelt), &home);
        home
    }

    fn alias(&mut self, name: PathBuf, home: &Path) {
        let home = paths::within(home, self.root);
        if name != home {
            self.aliases.insert(name, home);
        }
    }

    fn read(&mut self, mut wanted: Vec<Included>) {
        wanted.retain(|file| self.seen.insert(file.path.clone().into()));
        let read: Vec<_> = wanted.par_iter().map(|file| self.one(&file.path, file.kind)).collect();
        for (result, Included { path, is_guess, .. }) in read.into_iter().zip(wanted) {
            match result {
                Ok(file) => self.files.push(file),
                // The include then counts as missing.
                Err(_) if is_guess => {}
                Err(reason) => self.unreadable.push((path, reason)),
            }
        }
    }

    fn one(&self, path: &Path, kind: FileKind) -> Result<SourceFile, String> {
        let (text, encoding) = match self.unsaved.get(path) {
            Some(&unsaved) => unsaved.clone(),
            None => self.tree.read_text(path)?,
        };
        let kind = self.config.kind_of(path).unwrap_or(kind);
        let mut file = SourceFile::new(paths::within(path, self.root), kind, text);
        file.form = self.config.form_of(&file.path);
        file.forced_includes = self.config.forced_includes.get(path).cloned().unwrap_or_default();
        file.encoding = encoding;
        Ok(file)
    }
}
