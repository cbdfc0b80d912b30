//! Finds included files that the listing lacks: ignored ones, ones with an unusual extension or
//! none, and ones outside the root.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use memchr::memmem;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Config, FileKind, SourceFile, Tree, paths, vendor};

/// A folder with one of these belongs to a toolkit, whose calls the analyses know already.
const TOOLKIT_HEADERS: [&str; 3] = ["cuda_runtime.h", "openacc.h", "stdio.h"];

/// What an include line says, without its quotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IncludeName<'a> {
    pub name: &'a str,
    /// It stands between `<` and `>`.
    pub is_angled: bool,
}

impl<'a> IncludeName<'a> {
    /// `written` is what follows the keyword.
    pub fn parse(written: &'a str) -> Option<Self> {
        let written = written.trim_start();
        let name = written.strip_prefix(['"', '\'', '<'])?.split(['"', '\'', '>']).next()?.trim();
        Some(Self { name, is_angled: written.starts_with('<') }).filter(|_| !name.is_empty())
    }

    /// How the path of the file must end, wherever it lies.
    pub fn suffix(self) -> PathBuf {
        let is_named = |part: &_| matches!(part, std::path::Component::Normal(_));
        Path::new(self.name).components().filter(is_named).collect()
    }
}

/// A file that an include line may mean.
pub struct Included {
    /// As the line and its folder spell it: relative to the root, or absolute.
    pub path: PathBuf,
    pub kind: FileKind,
    /// It only has the right name. A compiler would need `-I` to find it.
    pub is_guess: bool,
}

pub struct IncludeFinder<'a> {
    root: &'a Path,
    tree: &'a Tree,
    /// Each with whether it holds a library of the system.
    search_path: Vec<(&'a Path, bool)>,
    /// The listed sources by file name.
    listed: FxHashMap<&'a OsStr, Vec<&'a Path>>,
    folders: &'a [PathBuf],
    /// For each name, the folders that have such an entry.
    entries: OnceLock<FxHashMap<OsString, Vec<&'a Path>>>,
}

impl<'a> IncludeFinder<'a> {
    pub fn new(
        root: &'a Path,
        config: &'a Config,
        tree: &'a Tree,
        sources: impl Iterator<Item = &'a PathBuf>,
        folders: &'a [PathBuf],
    ) -> Self {
        let is_toolkit = |folder: &Path| {
            TOOLKIT_HEADERS.iter().any(|name| tree.exists(&root.join(folder).join(name)))
        };
        let search_path = config.settings.include_paths.iter().filter(|it| !is_toolkit(it));
        let search_path = search_path.map(|it| (&**it, config.system_paths.contains(it))).collect();
        let mut listed: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for path in sources {
            listed.entry(path.file_name().unwrap_or_default()).or_default().push(&**path);
        }
        Self { root, tree, search_path, listed, folders, entries: OnceLock::new() }
    }

    /// The files that `files` include, in a fixed order. Each name is looked up once.
    pub fn included_by(&self, files: &[SourceFile]) -> Vec<Included> {
        let lines = files.par_iter().flat_map_iter(|file| {
            let folder = file.path.parent().unwrap_or(&file.path).as_os_str();
            names_in(file).map(move |name| (folder, name, file.kind.of_included()))
        });
        let lines = distinct(lines.collect(), |(folder, name, _)| (*folder, *name));
        let beside = lines.into_par_iter().map(|(folder, name, kind)| {
            // `<random>` is the standard header, and not the program that was built beside it.
            let may_be_beside = !name.is_angled || name.name.contains(['.', '/']);
            let path = may_be_beside.then(|| self.in_folder(folder.as_ref(), name)).flatten();
            path.map(|path| Included { path, kind, is_guess: false }).ok_or((name, kind))
        });
        let (mut found, mut elsewhere) = (Vec::new(), Vec::new());
        for outcome in beside.collect::<Vec<_>>() {
            outcome.map_or_else(|line| elsewhere.push(line), |file| found.push(file));
        }
        for (name, kind) in distinct(elsewhere, |(name, _)| *name) {
            let on_path = self.on_search_path(name);
            let is_guess = on_path.is_none();
            let paths = on_path.map_or_else(|| self.anywhere(name), |path| vec![path]);
            found.extend(paths.into_iter().map(|path| Included { path, kind, is_guess }));
        }
        found
    }

    fn in_folder(&self, folder: &Path, name: IncludeName) -> Option<PathBuf> {
        Some(folder.join(name.name)).filter(|path| self.tree.is_file(&self.root.join(path)))
    }

    fn on_search_path(&self, name: IncludeName) -> Option<PathBuf> {
        let is_vendors = vendor::is_vendor_header(name.name);
        let folders = self.search_path.iter().filter(|(_, is_system)| !(*is_system && is_vendors));
        folders.into_iter().find_map(|(folder, _)| self.in_folder(folder, name))
    }

    /// The unlisted files of this name in any folder of the project, if no listed one has it.
    fn anywhere(&self, name: IncludeName) -> Vec<PathBuf> {
        let suffix = name.suffix();
        let namesakes = suffix.file_name().and_then(|name| self.listed.get(name));
        if namesakes.is_some_and(|paths| paths.iter().any(|path| path.ends_with(&suffix)))
            || vendor::is_vendor_header(name.name)
            || name.is_angled && !name.name.contains('.')
        {
            return Vec::new();
        }
        let holders = suffix.iter().next().and_then(|first| self.entries().get(first));
        let candidates = holders.into_iter().flatten().map(|folder| folder.join(&suffix));
        let found = candidates.filter(|path| self.tree.is_file(path));
        let mut found: Vec<_> = found.map(|path| paths::within(&path, self.root)).collect();
        found.sort();
        found
    }

    fn entries(&self) -> &FxHashMap<OsString, Vec<&'a Path>> {
        self.entries.get_or_init(|| {
            let names: Vec<_> = self.folders.par_iter().map(|it| self.tree.names_in(it)).collect();
            let mut entries: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for (folder, names) in self.folders.iter().zip(names) {
                names.into_iter().for_each(|name| entries.entry(name).or_default().push(&**folder));
            }
            entries
        })
    }
}

fn distinct<T, K: Eq + std::hash::Hash>(mut items: Vec<T>, key: impl Fn(&T) -> K) -> Vec<T> {
    let mut seen = FxHashSet::default();
    items.retain(|item| seen.insert(key(item)));
    items
}

/// What the file includes in any branch, other than the system's headers.
fn names_in(file: &SourceFile) -> impl Iterator<Item = IncludeName<'_>> {
    let text = file.plain_text();
    // Searching for the keyword's middle is far quicker than looking at each line.
    let hits =
        ["nclude", "NCLUDE"].into_iter().flat_map(|word| memmem::find_iter(text.as_bytes(), word));
    let written = hits.filter_map(|at| included_name(line_around(text, at)));
    let forced = file.forced_includes.iter().map(|name| IncludeName { name, is_angled: false });
    written.chain(forced).filter(|it| !(it.is_angled && vendor::is_system_header(it.name)))
}

/// The line that holds `at`, as far as an `include` line can reach.
fn line_around(text: &str, at: usize) -> &str {
    const REACH: usize = 512;
    let is_break = |byte: &u8| matches!(byte, b'\n' | b'\r');
    let (before, after) = text.as_bytes().split_at(at);
    let start = at - before.iter().rev().take(REACH).take_while(|byte| !is_break(byte)).count();
    let end = at + after.iter().take(REACH).take_while(|byte| !is_break(byte)).count();
    text.get(start..end).unwrap_or_default()
}

fn included_name(line: &str) -> Option<IncludeName<'_>> {
    let rest = line.trim_start_matches(|c: char| c.is_whitespace() || c == '#' || c == ':');
    let (keyword, rest) = rest.split_at_checked("include".len())?;
    IncludeName::parse(rest).filter(|_| keyword.eq_ignore_ascii_case("include"))
}
