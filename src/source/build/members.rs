//! Which sources the build files leave out of the GPU's programs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::files::BuildFile;
use super::flags::{offloading_compiler, words};
use crate::source::{FileKind, paths};

/// With one of these, a build file may take in folders that it does not name.
const SEARCHES: &[&str] =
    &["GLOB_RECURSE", "shell find", "$(find", "`find", "*/", "_pattern(", "-R "];

/// Fewer names than this are no list of a folder's sources.
const FEWEST_LISTED: usize = 3;

/// A build file, with the names that it may give to sources and folders.
pub struct Naming<'a> {
    file: &'a BuildFile,
    names: FxHashSet<&'a str>,
}

pub fn names_of(file: &BuildFile) -> Naming<'_> {
    let is_read = file.lists_sources || file.path.file_stem().is_some_and(|it| it == "configure");
    Naming { file, names: names_in(if is_read { &file.text } else { "" }).collect() }
}

fn is_named_by(files: &[&Naming], name: &str) -> bool {
    names_in(name).all(|part| files.iter().any(|it| it.names.contains(part)))
}

/// The folders with no build file of their own that those above do not name, though they name their neighbours.
pub fn left_out(
    folders: &BTreeSet<&Path>,
    sources: &[&Path],
    files: &[Naming],
) -> BTreeSet<PathBuf> {
    let mut by_folder = BTreeMap::<&Path, Vec<&Naming>>::new();
    files.iter().for_each(|it| by_folder.entry(&it.file.folder).or_default().push(it));
    let mut children = BTreeMap::<&Path, Vec<&Path>>::new();
    for path in folders.iter().chain(sources) {
        path.parent().into_iter().for_each(|parent| children.entry(parent).or_default().push(path));
    }
    let is_bare =
        |folder: &Path| by_folder.range(folder..).next().is_none_or(|it| !it.0.starts_with(folder));
    let mut found = BTreeSet::new();
    for (folder, own) in by_folder.iter().filter(|it| it.1.iter().any(|it| it.file.lists_sources)) {
        let children = children.get(folder).map_or(&[][..], Vec::as_slice);
        let bare: Vec<_> =
            children.iter().filter(|it| folders.contains(*it) && is_bare(it)).collect();
        let above: Vec<_> =
            folder.ancestors().filter_map(|it| by_folder.get(it)).flatten().copied().collect();
        let searches = |Naming { file, .. }: &&Naming| {
            file.path.ends_with("fpm.toml")
                || file.lists_sources && SEARCHES.iter().any(|it| file.text.contains(it))
        };
        if bare.is_empty() || above.iter().any(searches) {
            continue;
        }
        let is_in = |files: &[&Naming], path: &Path| {
            let name = if folders.contains(path) { path.file_name() } else { path.file_stem() };
            name.and_then(|it| it.to_str()).is_some_and(|it| is_named_by(files, it))
        };
        let listed: Vec<_> = own.iter().copied().filter(|it| it.file.lists_sources).collect();
        if children.iter().any(|it| is_in(&listed, it)) {
            found.extend(
                bare.into_iter().filter(|it| !is_in(&above, it)).map(|it| it.to_path_buf()),
            );
        }
    }
    found
}

/// The sources that no build file names, in folders whose build files list nearly all the others.
pub fn unlisted(sources: &[&Path], files: &[Naming]) -> BTreeSet<PathBuf> {
    let mut by_folder = BTreeMap::<&Path, Vec<&Path>>::new();
    for source in sources.iter().filter(|it| is_compiled(it)) {
        by_folder.entry(source.parent().unwrap_or(source)).or_default().push(source);
    }
    let mut listing = FxHashMap::<&Path, Vec<&Naming>>::default();
    for naming in files.iter().filter(|it| it.file.lists_sources) {
        listing.entry(&naming.file.folder).or_default().push(naming);
    }
    let mut found = BTreeSet::new();
    for (folder, own) in by_folder.into_iter().filter(|it| it.1.len() > FEWEST_LISTED) {
        let above: Vec<_> =
            folder.ancestors().filter_map(|it| listing.get(it)).flatten().copied().collect();
        let globs = |file: &BuildFile| {
            let text = file.text.to_lowercase();
            file.path.ends_with("fpm.toml")
                || ["wildcard", "glob", "find ", "shell ls", "aux_source"]
                    .iter()
                    .any(|it| text.contains(it))
        };
        if above.iter().map(|it| it.file).filter(|it| it.folder == folder).any(globs) {
            continue;
        }
        let is_named = |source: &&Path| {
            let stem = source.file_stem().and_then(|it| it.to_str());
            stem.is_none_or(|it| is_named_by(&above, it))
        };
        let (listed, others): (Vec<_>, Vec<_>) = own.into_iter().partition(is_named);
        if listed.len() >= FEWEST_LISTED.max(3 * others.len()) {
            found.extend(others.into_iter().map(Path::to_path_buf));
        }
    }
    found
}

fn is_compiled(source: &Path) -> bool {
    let is_header =
        source.extension().is_some_and(|it| it == "cuh" || it.to_string_lossy().starts_with('h'));
    !is_header
        && matches!(FileKind::of(source), Some(FileKind::Fortran | FileKind::C | FileKind::Cpp))
}

fn names_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty())
}

/// The sources that only make rules name whose commands are spelt out, and turn no offloading on.
pub fn host_only(files: &[BuildFile]) -> BTreeSet<PathBuf> {
    let mut verdicts = BTreeMap::<PathBuf, bool>::new();
    let is_offloading = |line: &str| offloading_compiler(&Vec::from_iter(words(line))).is_some();
    let is_plain = |command: &&str| {
        !is_offloading(command)
            && !["$(", "${", "nvcc", "hipcc"].iter().any(|it| command.contains(it))
    };
    for file in files
        .iter()
        .filter(|it| it.lists_sources && it.has_gpu_flags && it.text.lines().any(is_offloading))
    {
        let lines: Vec<_> = file.text.lines().collect();
        for rule in lines.chunk_by(|_, next| next.starts_with('\t')) {
            let is_for_host = rule.len() > 1
                && rule[1..].iter().all(is_plain)
                && rule[1..].iter().any(|it| it.contains(" -o "));
            let named = rule.iter().flat_map(|it| words(it)).map(Path::new);
            for source in named.filter(|it| {
                FileKind::of(it).is_some()
                    && it.extension().is_some_and(|it| it != "cuf" && it != "cu")
            }) {
                let path = paths::normalize(&file.path.with_file_name(source));
                *verdicts.entry(path).or_insert(true) &= is_for_host;
            }
        }
    }
    verdicts.into_iter().filter(|it| it.1).map(|it| it.0).collect()
}

/// The folders with a makefile that takes nothing from elsewhere, and turns on OpenMP in place of offloading.
pub fn for_cpus(files: &[BuildFile], offloads: impl Fn(&Path) -> bool) -> BTreeSet<PathBuf> {
    let is_for_cpus = |file: &&BuildFile| {
        if !file.lists_sources || offloads(&file.path) {
            return false;
        }
        let words: Vec<_> = file.text.lines().flat_map(words).collect();
        let is_nvidias =
            |it: &&str| ["nvc", "nvf", "pgf", "pgc"].iter().any(|name| it.contains(name));
        words.iter().any(|it| matches!(*it, "-openmp" | "-qopenmp" | "-fopenmp"))
            && !words.iter().any(|it| it.trim_start_matches('-') == "include" || is_nvidias(it))
            && !file.text.to_lowercase().contains("acc")
    };
    files.iter().filter(is_for_cpus).map(|it| it.folder.clone()).collect()
}

pub fn makes_library(file: &BuildFile) -> bool {
    if !file.lists_sources {
        return false;
    }
    // An archive that is linked here, and never installed, is only a step towards the programs.
    let links =
        |line: &str| line.contains(" -o ") && !words(line).any(|it| it == "-c" || it == "-shared");
    let installs = |line: &str| line.to_lowercase().contains("install") && line.contains(".a");
    let is_step = file.text.lines().any(links) && !file.text.lines().any(installs);
    let is_library = |word: &str| {
        let word = word.trim_end_matches(':');
        [".so", ".la", "library"].iter().any(|it| word.ends_with(it))
            || word.ends_with(".a") && !is_step
    };
    file.path.ends_with("fpm.toml") || words(&file.text.replace('\n', " ")).any(is_library)
}
