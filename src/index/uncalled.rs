//! The C and C++ functions that no code which may run names.

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::build::is_header;
use super::c::{is_name, users};
use super::{Index, UnitId};
use crate::source::{FileId, FileKind};

/// How many functions that name one another are searched for one that runs.
const MOST_NAMERS: usize = 24;

/// A function, and a file that defines it.
type DefinedFunction<'a> = (&'a str, FileId);

impl<'a> Index<'a> {
    /// `is_library` if what a header declares may have callers outside the project. No one there launches a kernel.
    pub fn is_uncalled(
        &self,
        unit: UnitId,
        function: DefinedFunction,
        is_kernel: bool,
        is_library: bool,
    ) -> bool {
        let own = &self.compilation(unit).files;
        let is_public = |name: &str| {
            let declares =
                |it: &FileId| is_header(self.sources.get(*it)) && self.has_name(*it, name);
            is_library && !(is_kernel && name == function.0) && own.iter().any(declares)
        };
        let is_elsewhere = |file: &FileId| {
            self.readers(*file).next().is_some()
                && self
                    .readers(*file)
                    .all(|it| it.has_main && it.files.binary_search(&function.1).is_err())
                && self.compilation(unit).has_main
        };
        // Most functions are shown to run by their own unit, which is quick to search.
        let all =
            || Vec::from_iter(self.sources.iter().map(|it| it.0).filter(|it| !is_elsewhere(it)));
        // A pasted name cannot be searched for.
        !self.sources.get(function.1).plain_text().contains("##")
            && !self.may_run(function, own, &is_public)
            && !self.may_run(function, &all(), &is_public)
    }

    /// Whether the unit launches kernels itself, in a project that has a program.
    pub fn launches_in_a_program(&self, unit: UnitId) -> bool {
        self.compilation(unit).files.iter().any(|it| self.has_name(*it, "<<<"))
            && self.compilations.iter().any(|it| it.has_main)
    }

    fn may_run(
        &self,
        function: DefinedFunction,
        files: &[FileId],
        is_public: &dyn Fn(&str) -> bool,
    ) -> bool {
        let (mut found, mut next, mut read) = (vec![function], 0, FxHashMap::default());
        while let Some(&(name, home)) = found.get(next) {
            if found.len() > MOST_NAMERS || is_public(name) || self.is_called_unnamed(name, home) {
                return true;
            }
            for &file in files.iter().filter(|it| self.has_name(**it, name)) {
                let source = self.sources.get(file);
                if matches!(source.kind, FileKind::Fortran | FileKind::FortranInclude) {
                    return true;
                }
                let users = read.entry(file).or_insert_with(|| users(source.plain_text()));
                for user in users.get(name).into_iter().flatten() {
                    found.extend(Some((*user, file)).filter(|it| !found.contains(it)));
                }
            }
            next += 1;
        }
        false
    }

    /// Whether the language, a framework's macro or another language may call it, with no name in the sources.
    fn is_called_unnamed(&self, name: &str, home: FileId) -> bool {
        let source = self.sources.get(home);
        let text = source.plain_text();
        let is_class =
            ["::", " {", "\n{", " :"].iter().any(|it| text.contains(&format!("{name}{it}")));
        let is_macro = !name.contains(|c: char| c.is_ascii_lowercase());
        let is_for_c = source.kind == FileKind::C && !self.readers(home).all(|it| it.has_main)
            || text.contains("extern \"C\"");
        matches!(name, "main" | "operator" | "mexFunction")
            || !is_name(name)
            || name.ends_with('_')
            || is_class
            || is_macro
            || is_for_c
            || text.contains("override")
            || text.contains(&format!("::{name}("))
    }

    fn has_name(&self, file: FileId, name: &str) -> bool {
        memmem::find(self.sources.get(file).text.as_bytes(), name.as_bytes()).is_some()
    }
}
