//! Finds included files that the walk of the root did not: generated ones, ones with unusual
//! extensions, and ones outside the root.

use std::path::{Path, PathBuf};

use super::{FileKind, SourceFile, paths};

/// A folder with one of these belongs to a toolkit, whose calls the analyses know already.
const TOOLKIT_HEADERS: [&str; 3] = ["cuda_runtime.h", "openacc.h", "stdio.h"];

/// The include paths that are worth searching, made absolute.
pub fn search_path(root: &Path, include_paths: &[PathBuf]) -> Vec<PathBuf> {
    let toolkit = |folder: &PathBuf| TOOLKIT_HEADERS.iter().any(|name| folder.join(name).exists());
    include_paths.iter().map(|folder| root.join(folder)).filter(|folder| !toolkit(folder)).collect()
}

/// The absolute path and kind of each file that `file` includes and that exists.
pub fn included_by(file: &SourceFile, root: &Path, search: &[PathBuf]) -> Vec<(PathBuf, FileKind)> {
    let kind = match file.kind {
        FileKind::Fortran | FileKind::FortranInclude => FileKind::FortranInclude,
        FileKind::C | FileKind::Cpp | FileKind::Header => FileKind::Header,
    };
    let own_folder = root.join(file.path.parent().unwrap_or(root));
    let locate = |name: &str| {
        let candidates = std::iter::once(&own_folder).chain(search).map(|folder| folder.join(name));
        candidates.map(|path| paths::normalize(&path)).find(|path| path.is_file())
    };
    let names = file.text.lines().filter_map(included_name);
    names
        .filter(|name| Path::new(name).is_relative())
        .filter_map(locate)
        .map(|p| (p, kind))
        .collect()
}

fn included_name(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches([' ', '\t', '#', ':']);
    let (keyword, rest) = rest.split_at_checked("include".len())?;
    if !keyword.eq_ignore_ascii_case("include") {
        return None;
    }
    let name = rest.trim_start().strip_prefix(['"', '\'', '<'])?;
    name.split_once(['"', '\'', '>']).map(|(name, _)| name)
}
