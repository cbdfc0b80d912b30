//! Turns the paths that the user names into loaded projects.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::config::RuleNames;
use super::discover::{self, Listing, find_root};
use super::{Config, Encoding, FileId, FileKind, Options, SourceFile, Sources, includes, paths};

/// Text that stands in for what is on disk, by real path.
pub type Overlay = BTreeMap<PathBuf, (String, Encoding)>;

pub struct Request<'a> {
    /// The files and folders to report on, from [`real_path`].
    pub paths: &'a [PathBuf],
    pub overlay: &'a Overlay,
    pub flags: &'a Options,
    /// Where the paths in `flags` start.
    pub cwd: &'a Path,
    pub rules: &'a RuleNames,
}

/// One root with its settings. All its files are context, and some are reported.
pub struct Project {
    pub root: PathBuf,
    pub config: Config,
    pub sources: Sources,
    /// Sorted.
    pub reported: Vec<FileId>,
    /// Files and folders that could not be read, with the reason.
    pub unreadable: Vec<(PathBuf, String)>,
    /// Files that were named and are not reported, with the reason.
    pub passed_over: Vec<(PathBuf, &'static str)>,
}

/// `path` made absolute with the links to folders resolved. The file itself need not exist.
pub fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !path.is_dir() => real_path(folder).join(name),
        _ => path.canonicalize().unwrap_or(path),
    }
}

/// Fails if a path that the user named is missing or cannot be read.
pub fn check_readable(path: &Path) -> Result<(), String> {
    let opened = path.metadata().and_then(|metadata| match metadata {
        _ if metadata.is_dir() => path.read_dir().map(drop),
        _ if metadata.is_file() => std::fs::File::open(path).map(drop),
        _ => Ok(()),
    });
    opened.map_err(|error| format!("{}: {}", path.display(), discover::describe(&error)))
}

impl Project {
    /// One project for each root that the paths lie in or contain, and one for the paths in none.
    pub fn load_all(request: &Request) -> Result<Vec<Self>, String> {
        let mut pending: BTreeMap<Option<PathBuf>, Vec<PathBuf>> = BTreeMap::new();
        for path in request.paths {
            pending.entry(find_root(path).map(Path::to_path_buf)).or_default().push(path.clone());
        }
        let mut projects = Vec::new();
        // A root sorts before the roots inside it, so each is loaded once.
        while let Some((root, given)) = pending.pop_first() {
            let (project, nested) = Self::load(root, given, request)?;
            for inner in nested {
                pending.entry(Some(inner.clone())).or_default().push(inner);
            }
            projects.push(project);
        }
        Ok(projects)
    }

    /// Also returns the nested roots that lie under the given paths.
    fn load(
        marked_root: Option<PathBuf>,
        given: Vec<PathBuf>,
        request: &Request,
    ) -> Result<(Self, Vec<PathBuf>), String> {
        let root = marked_root.clone().unwrap_or_else(|| enclosing_folder(&given));
        let config = Config::load(&root, request.flags, request.cwd, request.rules)?;
        let unlink = |path: PathBuf| match path.canonicalize() {
            Ok(real) if discover::repeats_a_source(&path, &root, &config) => real,
            _ => path,
        };
        let given: BTreeSet<PathBuf> = given.into_iter().map(unlink).collect();
        let (listing, passed_over) = list(marked_root.as_deref(), &root, &given, &config);

        let mut reader = Reader::new(&root, &config, request.overlay, listing.unreadable);
        let with_kind = |path: PathBuf| config.kind_of(&path).map(|kind| (path, kind));
        reader.read(listing.files.into_iter().filter_map(with_kind).collect());
        reader.follow_includes(marked_root.is_some() && config.settings.include_paths.is_empty());
        let Reader { files, mut unreadable, .. } = reader;
        unreadable.retain(|(path, _)| !config.exclude.contains(&paths::within(path, &root), false));
        unreadable.sort();

        let nested: BTreeSet<PathBuf> = listing.nested_roots.into_iter().collect();
        let is_asked = |path: &Path, is_folder: bool| {
            path.ancestors().any(|above| given.contains(above))
                && !path.ancestors().skip(1).any(|above| nested.contains(above))
                && !config.exclude.contains(&paths::within(path, &root), is_folder)
        };
        let sources = Sources::new(files);
        let asked = sources.iter().filter(|(_, file)| is_asked(&root.join(&file.path), false));
        let reported = asked.map(|(id, _)| id).collect();
        let nested = nested.iter().filter(|inner| is_asked(inner, true)).cloned().collect();
        Ok((Self { root, config, sources, reported, unreadable, passed_over }, nested))
    }

    pub fn absolute_path(&self, file: FileId) -> PathBuf {
        self.root.join(&self.sources.get(file).path)
    }

    /// The file at a real path.
    pub fn find(&self, path: &Path) -> Option<FileId> {
        let find = |path: &Path| self.sources.find(&paths::within(path, &self.root));
        find(path).or_else(|| find(&path.canonicalize().ok()?))
    }

    pub fn reports(&self, file: FileId) -> bool {
        self.reported.binary_search(&file).is_ok()
    }
}

fn enclosing_folder(given: &[PathBuf]) -> PathBuf {
    let folder = |path: &PathBuf| match path.parent() {
        Some(parent) if !path.is_dir() => parent.to_path_buf(),
        _ => path.clone(),
    };
    given.iter().map(folder).reduce(|a, b| paths::common_ancestor(&a, &b)).unwrap_or_default()
}

/// Everything under the root, and whatever was named even if git ignores it. Also returns the
/// named files that will not be reported.
fn list(
    marked_root: Option<&Path>,
    root: &Path,
    given: &BTreeSet<PathBuf>,
    config: &Config,
) -> (Listing, Vec<(PathBuf, &'static str)>) {
    let mut listing = Listing::default();
    if let Some(root) = marked_root {
        listing.walk(root, config);
    }
    let mut passed_over = Vec::new();
    for path in given {
        let is_folder = path.is_dir();
        if config.exclude.contains(&paths::within(path, root), is_folder) {
            passed_over.push((path.clone(), "the settings exclude it"));
        } else if is_folder {
            let walked = listing.files.iter().any(|file| file.starts_with(path));
            if !walked && marked_root != Some(path) {
                listing.walk(path, config);
            }
        } else if config.kind_of(path).is_some() {
            listing.files.push(path.clone());
        } else {
            passed_over.push((path.clone(), "its extension is unknown; see --extension"));
        }
    }
    (listing, passed_over)
}

/// Reads each file once, in parallel.
struct Reader<'a> {
    root: &'a Path,
    config: &'a Config,
    overlay: &'a Overlay,
    seen: rustc_hash::FxHashSet<PathBuf>,
    files: Vec<SourceFile>,
    unreadable: Vec<(PathBuf, String)>,
}

impl<'a> Reader<'a> {
    fn new(
        root: &'a Path,
        config: &'a Config,
        overlay: &'a Overlay,
        unreadable: Vec<(PathBuf, String)>,
    ) -> Self {
        Self { root, config, overlay, seen: Default::default(), files: Vec::new(), unreadable }
    }

    fn read(&mut self, mut wanted: Vec<(PathBuf, FileKind)>) {
        wanted.retain(|(path, _)| self.seen.insert(path.clone()));
        let read: Vec<_> = wanted.par_iter().map(|(path, kind)| self.one(path, *kind)).collect();
        for (result, (path, _)) in read.into_iter().zip(wanted) {
            match result {
                Ok(file) => self.files.push(file),
                Err(reason) => self.unreadable.push((path, reason)),
            }
        }
    }

    fn one(&self, path: &Path, kind: FileKind) -> Result<SourceFile, String> {
        let (text, encoding) = match self.overlay.get(path) {
            Some(unsaved) => unsaved.clone(),
            None => discover::read_text(path)?,
        };
        let kind = self.config.kind_of(path).unwrap_or(kind);
        let mut file = SourceFile::new(paths::within(path, self.root), kind, text);
        file.form = self.config.form_of(&file.path);
        file.encoding = encoding;
        Ok(file)
    }

    /// If all is `walked`, only a name with an unusual extension can be new.
    fn follow_includes(&mut self, walked: bool) {
        let config = self.config;
        let is_new =
            |name: &Path| !walked || name.extension().is_some() && config.kind_of(name).is_none();
        let search = includes::search_path(self.root, &self.config.settings.include_paths);
        let mut scanned = 0;
        while scanned < self.files.len() {
            let included = |file| includes::included_by(file, self.root, &search, is_new);
            let wanted = self.files[scanned..].par_iter().flat_map_iter(included).collect();
            scanned = self.files.len();
            self.read(wanted);
        }
    }
}
