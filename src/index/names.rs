//! Which Fortran units have a word in their text or in their directives.

use memchr::memmem::Finder;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::{SmolStr, StrExt};

use super::{Compilation, Index, UnitId, UnitKind};
use crate::preprocess::{Dialect, is_word_byte, starts_with};
use crate::source::FileId;

/// For each name in an OpenACC data clause, in lower case, the units that have it there.
#[derive(Default)]
pub struct DirectiveWords(FxHashMap<SmolStr, Vec<UnitId>>);

impl Index<'_> {
    fn fortran_compilations(&self) -> impl Iterator<Item = &Compilation> {
        self.compilations.iter().filter(|it| it.dialect == Dialect::Fortran)
    }

    fn unit_at(&self, compilation: &Compilation, offset: usize) -> Option<UnitId> {
        let has = |unit: &UnitId| self.details(*unit).ranges[0].contains(&offset);
        compilation.units.clone().map(UnitId).find(has)
    }

    fn directive_words(&self) -> &DirectiveWords {
        self.directive_words.get_or_init(|| {
            let mut words = DirectiveWords::default();
            for compilation in self.fortran_compilations() {
                for line in compilation
                    .text
                    .directives
                    .iter()
                    .filter(|it| it.sentinel.is_read() && it.is_about_device())
                {
                    let unit = self.unit_at(compilation, line.offset);
                    for word in data_names(line.text.as_str()) {
                        let units = words.0.entry(word.to_ascii_lowercase_smolstr()).or_default();
                        units.extend(unit.filter(|unit| units.last() != Some(unit)));
                    }
                }
            }
            words
        })
    }

    /// Whether a lower-case word stands in the unit's own text.
    pub fn has_word(&self, unit: UnitId, word: &str) -> bool {
        self.words(unit).contains(word)
    }

    pub fn has_directives(&self, unit: UnitId) -> bool {
        let (own, all) = (&self.details(unit).ranges[0], &self.compilation(unit).text.directives);
        all.iter().any(|line| {
            line.sentinel.is_read() && line.is_about_device() && own.contains(&line.offset)
        })
    }

    /// The units that may call this one.
    pub fn callers(&self, unit: UnitId) -> &[UnitId] {
        &self.details(unit).callers
    }

    /// The main programs whose calls may lead to this unit.
    pub fn mains_above(&self, unit: UnitId) -> Vec<UnitId> {
        let (mut pending, mut seen) = (vec![unit], FxHashSet::from_iter([unit]));
        while let Some(next) = pending.pop() {
            pending.extend(self.details(next).callers.iter().filter(|it| seen.insert(**it)));
        }
        let is_main = |it: &UnitId| {
            self.unit(*it).kind == UnitKind::Program
                || self.is_c(*it) && self.compilation(*it).has_main
        };
        seen.into_iter().filter(is_main).collect()
    }

    pub fn is_in_data_clause(&self, name: &str) -> bool {
        self.directive_words().0.contains_key(&name.to_ascii_lowercase_smolstr())
    }

    /// Whether the name stands in some Fortran statement that starts with `allocate`.
    pub fn is_in_allocation(&self, name: &str) -> bool {
        let words = self.allocation_words.get_or_init(|| {
            let lines = self.fortran_compilations().flat_map(|it| it.text.code.as_str().lines());
            let lines = lines.map(str::trim_start).filter(|it| starts_with(it, "allocate"));
            lines.flat_map(self::words).map(|it| it.to_ascii_lowercase_smolstr()).collect()
        });
        words.contains(&name.to_ascii_lowercase_smolstr())
    }

    /// The units that have this name in a data clause.
    pub fn units_mapping(&self, name: &str) -> &[UnitId] {
        self.directive_words().0.get(&name.to_ascii_lowercase_smolstr()).map_or(&[], Vec::as_slice)
    }

    /// The units that have this name anywhere, or a name that a `use` gives to it.
    pub fn fortran_units_naming(&self, name: &str) -> Vec<UnitId> {
        let own = name.to_ascii_lowercase_smolstr();
        let renamed = self.fortran_names.iter().filter(|(_, it)| it.aliases.contains(&own));
        let mut units = Vec::new();
        for name in renamed.map(|it| it.0).chain([&own]) {
            units.extend(self.units_mapping(name));
            let finder = Finder::new(name.as_bytes());
            for compilation in self.fortran_compilations() {
                let lower = || compilation.text.code.as_str().as_bytes().to_ascii_lowercase();
                let code = compilation.lower_case.get_or_init(lower);
                let is_edge = |at: usize| code.get(at).is_none_or(|byte| !is_word_byte(*byte));
                let words = finder.find_iter(code);
                let words =
                    words.filter(|at| is_edge(at.wrapping_sub(1)) && is_edge(at + name.len()));
                units.extend(words.filter_map(|at| self.unit_at(compilation, at)));
            }
        }
        units.sort_unstable();
        units.dedup();
        units
    }

    /// Whether a generic name, a binding, a renaming or C stands for the procedure of this name.
    pub fn has_other_names(&self, name: &str) -> bool {
        self.fortran_names.get(name).is_some_and(|it| !it.labels.is_empty())
            || self.fortran_names.values().any(|it| it.aliases.iter().any(|it| it == name))
    }

    /// Whether the project has a procedure, a generic name or a binding of this lower-case name.
    pub fn may_be_procedure(&self, name: &str) -> bool {
        !self.procedures_behind(name).is_empty()
    }

    /// The procedures that a call by this name may reach, through generic names and bindings.
    fn procedures_behind(&self, name: &str) -> Vec<&[UnitId]> {
        const MOST_NAMES: usize = 64;
        let (mut names, mut found, mut next) = (vec![name], Vec::new(), 0);
        while let Some(meaning) = names.get(next).map(|name| self.fortran_names.get(*name)) {
            found.extend(meaning.map(|it| &it.definitions[..]).filter(|it| !it.is_empty()));
            for alias in meaning.iter().flat_map(|it| &it.aliases) {
                if names.len() < MOST_NAMES && !names.contains(&alias.as_str()) {
                    names.push(alias);
                }
            }
            next += 1;
        }
        found
    }

    /// The nearest definitions of each procedure that a call by this name may reach.
    pub fn fortran_targets(&self, name: &str, from: FileId) -> Vec<UnitId> {
        let behind = self.procedures_behind(name);
        behind.into_iter().flat_map(|units| self.nearest(from, units, |_| true)).collect()
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii() || !is_word_byte(c as u8)).filter(|word| !word.is_empty())
}

/// The variables and members in a directive's data clauses, without their subscripts.
fn data_names(directive: &str) -> Vec<&str> {
    const OTHER_CLAUSES: &[&str] = &[
        "private",
        "firstprivate",
        "reduction",
        "collapse",
        "tile",
        "async",
        "wait",
        "if",
        "gang",
        "worker",
        "vector",
        "num_gangs",
        "num_workers",
        "vector_length",
        "routine",
        "cache",
        "default",
        "do",
        "shared",
        "lastprivate",
        "depend",
        "num_teams",
        "num_threads",
        "thread_limit",
        "schedule",
    ];
    let (mut names, mut depth, mut is_data) = (Vec::new(), 0usize, false);
    for piece in directive.split_inclusive(['(', ')']) {
        match depth {
            0 => {
                is_data = words(piece).last().is_some_and(|it| {
                    !OTHER_CLAUSES.iter().any(|other| other.eq_ignore_ascii_case(it))
                })
            }
            1 if is_data => names.extend(words(piece)),
            _ => {}
        }
        depth = if piece.ends_with('(') { depth + 1 } else { depth.saturating_sub(1) };
    }
    names
}
