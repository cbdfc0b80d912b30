//! What the build files hand to the preprocessor: macros beside the offloading flags, and forced includes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::files::BuildFile;
use super::flags::{offloading_compiler, words};
use crate::source::{FileKind, paths};

/// The switches that are defined together with an offloading flag: on its line, or in its branch of a conditional.
pub fn sets(files: &[BuildFile]) -> BTreeSet<BTreeSet<String>> {
    let mut sets = BTreeSet::new();
    for file in files.iter().filter(|it| it.has_gpu_flags) {
        let lines: Vec<Vec<_>> = file.text.lines().map(|it| words(it).collect()).collect();
        let starts_with = |line: &[&str], all: &[&str]| {
            line.first().is_some_and(|first| all.iter().any(|it| first.eq_ignore_ascii_case(it)))
        };
        let opens = |line: &[&str]| {
            starts_with(line, &["if", "ifeq", "ifneq", "ifdef", "ifndef", "else", "elseif", "elif"])
        };
        for part in lines.chunk_by(|_, next| !opens(next) && !starts_with(next, &["endif", "fi"])) {
            for together in part.chunks(if opens(&part[0]) { part.len() } else { 1 }) {
                if together.iter().any(|line| offloading_compiler(line).is_some()) {
                    sets.insert(together.iter().flat_map(|line| switches(line)).collect());
                }
            }
        }
    }
    sets.remove(&BTreeSet::new());
    sets
}

fn switches(line: &[&str]) -> Vec<String> {
    let is_list = line.first().is_some_and(|it| it.eq_ignore_ascii_case("add_compile_definitions"));
    let names =
        line.iter().skip(1).filter_map(|it| it.strip_prefix("-D").or(is_list.then_some(it)));
    let is_name = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    names.map(|it| it.trim_end_matches("=1")).filter(is_name).map(String::from).collect()
}

/// A header that the sources of one language in a folder get before their first line.
#[derive(Debug, PartialEq)]
pub struct Forced {
    folder: PathBuf,
    is_for_fortran: bool,
    header: PathBuf,
}

impl Forced {
    /// Only a header whose name stands for one source of the project counts.
    pub fn find(files: &[BuildFile], sources: &[&Path]) -> Vec<Self> {
        let mut found = Vec::new();
        for file in files.iter().filter(|it| it.text.contains("include ")) {
            for line in file.text.lines().filter(|it| it.contains("-include ")) {
                // At the start of a line it is make's own.
                let words: Vec<_> = words(line).skip(1).collect();
                let named = words.split(|it| matches!(*it, "-include" | "--pre-include")).skip(1);
                for words in named {
                    let name =
                        words.iter().map(Path::new).take(3).find(|it| FileKind::of(it).is_some());
                    let name = name.and_then(Path::file_name);
                    let mut headers =
                        sources.iter().filter(|it| name.is_some() && it.file_name() == name);
                    let (Some(header), None) = (headers.next(), headers.next()) else { continue };
                    let line = line.to_lowercase();
                    let is_for_fortran = ["fflags", "fcflags", "f90", "fortran", "$(fc)"]
                        .iter()
                        .any(|it| line.contains(it));
                    let own =
                        Self { folder: file.folder.clone(), is_for_fortran, header: header.into() };
                    found.extend(Some(own).filter(|it| !found.contains(it)));
                }
            }
        }
        found
    }

    /// As an `#include` in `source` would spell it, if that gets it.
    pub fn seen_from(&self, source: &Path, kind: FileKind) -> Option<String> {
        let is_meant = match kind {
            FileKind::Fortran => self.is_for_fortran,
            FileKind::C | FileKind::Cpp => !self.is_for_fortran,
            FileKind::FortranInclude | FileKind::Header => false,
        };
        let folder = source.parent().filter(|it| it.starts_with(&self.folder))?;
        (is_meant && source != self.header)
            .then(|| paths::portable(&paths::relative(&self.header, folder)))
    }
}
