//! Finds included files that the walk of the root did not: generated ones, ones with unusual
//! extensions, and ones outside the root.

use std::path::{Path, PathBuf};

use memchr::memmem;

use super::{FileKind, SourceFile, paths};

/// A folder with one of these belongs to a toolkit, whose calls the analyses know already.
const TOOLKIT_HEADERS: [&str; 3] = ["cuda_runtime.h", "openacc.h", "stdio.h"];

/// The include paths that are worth searching, made absolute.
pub fn search_path(root: &Path, include_paths: &[PathBuf]) -> Vec<PathBuf> {
    let toolkit = |folder: &PathBuf| TOOLKIT_HEADERS.iter().any(|name| folder.join(name).exists());
    include_paths.iter().map(|folder| root.join(folder)).filter(|folder| !toolkit(folder)).collect()
}

/// The absolute path and kind of each file that `file` includes by a `wanted` name, and that exists.
pub fn included_by(
    file: &SourceFile,
    root: &Path,
    search: &[PathBuf],
    wanted: impl Fn(&Path) -> bool,
) -> Vec<(PathBuf, FileKind)> {
    let kind = match file.kind {
        FileKind::Fortran | FileKind::FortranInclude => FileKind::FortranInclude,
        FileKind::C | FileKind::Cpp | FileKind::Header => FileKind::Header,
    };
    let own_folder = root.join(file.path.parent().unwrap_or(root));
    let locate = |name: &str| {
        let candidates = std::iter::once(&own_folder).chain(search).map(|folder| folder.join(name));
        candidates.map(|path| paths::normalize(&path)).find(|path| path.is_file())
    };
    // Searching for the keyword's middle is far quicker than looking at each line.
    let hits = ["nclude", "NCLUDE"]
        .into_iter()
        .flat_map(|word| memmem::find_iter(file.text.as_bytes(), word));
    let names = hits.filter_map(|at| included_name(line_around(&file.text, at)));
    names
        .filter(|name| Path::new(name).is_relative() && wanted(Path::new(name)))
        .filter_map(locate)
        .map(|p| (p, kind))
        .collect()
}

/// The line that holds `at`, as far as an `include` line can reach.
fn line_around(text: &str, at: usize) -> &str {
    const REACH: usize = 512;
    let is_break = |byte: &u8| *byte == b'\n';
    let (before, after) = text.as_bytes().split_at(at);
    let start = at - before.iter().rev().take(REACH).take_while(|byte| !is_break(byte)).count();
    let end = at + after.iter().take(REACH).take_while(|byte| !is_break(byte)).count();
    text.get(start..end).unwrap_or_default()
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
