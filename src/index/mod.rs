//! A fast scan of every file: where program units are, and which names they define and use.

mod bindings;
mod build;
mod c;
mod cache;
mod census;
mod cone;
mod fortran;
mod headers;
mod leads;
mod link;
mod names;
#[cfg(test)]
mod tests;
mod uncalled;

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

pub use c::is_gpu_library;
pub use cache::Cache;

use crate::preprocess::{Dialect, Preprocessed, Preprocessor, Text, c_regions, is_word_byte};
use crate::source::{FileId, Settings, Sources, Span};
use census::Census;

/// More definitions than this at one distance are examples, and no variants of one another.
const MOST_VARIANTS: usize = 8;

/// A Fortran program unit or contained procedure, or a C translation unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UnitId(pub u32);

#[derive(Clone, Debug)]
pub struct Unit {
    pub kind: UnitKind,
    /// In lower case; empty for a C unit or a main program with no `program` statement.
    pub name: SmolStr,
    /// The file that a compiler is given, even if the unit's text is included from another.
    pub file: FileId,
    /// Its first statement.
    pub span: Span,
    /// The unit that contains it. For a submodule, its parent module or submodule.
    pub parent: Option<UnitId>,
    /// The procedures after its `contains`. Interface bodies are part of the unit's own text.
    pub children: Vec<UnitId>,
    /// Its own text has directives, launches, CUDA attributes or GPU library calls.
    pub accelerated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnitKind {
    Module,
    Submodule,
    Program,
    /// A subroutine, a function, or a `module procedure` body.
    Procedure,
    BlockData,
    /// A translation unit for the C grammar.
    C,
    /// A translation unit for the CUDA C++ grammar.
    Cpp,
}

pub struct Index<'a> {
    sources: &'a Sources,
    preprocessor: Preprocessor<'a>,
    /// Fortran's units and then C's, each in the order of their files.
    units: Vec<Unit>,
    details: Vec<Details>,
    compilations: Vec<Compilation>,
    /// For each file, the compilations that may read it.
    readers: Vec<Vec<usize>>,
    modules: FxHashMap<SmolStr, Vec<UnitId>>,
    submodules: FxHashMap<SmolStr, Vec<UnitId>>,
    fortran_names: FxHashMap<SmolStr, FortranName>,
    /// The name of the Fortran procedure that C calls by each label.
    fortran_exports: FxHashMap<SmolStr, SmolStr>,
    fortran_shapes: link::Shapes,
    c_scans: Vec<c::CScan<'a>>,
    c_names: FxHashMap<&'a str, Vec<UnitId>>,
    /// For a C unit that only calls accelerator code, the functions that do.
    c_leads: FxHashMap<UnitId, FxHashSet<&'a str>>,
    /// Some Fortran file requires unified shared memory, which then holds for all of them.
    fortran_shares_memory: bool,
    fortran_mappers: Vec<String>,
    directive_words: OnceLock<names::DirectiveWords>,
    allocation_words: OnceLock<FxHashSet<SmolStr>>,
}

/// A file that a compiler is given.
struct Compilation {
    file: FileId,
    dialect: Dialect,
    /// With those that it includes, sorted.
    files: Vec<FileId>,
    units: Range<u32>,
    has_main: bool,
    is_cuda: bool,
    /// About how much text it has, with all that it includes.
    bytes: usize,
    /// Fortran's only: C is preprocessed when it is parsed.
    text: Arc<Text>,
    census: OnceLock<Census>,
    lower_case: OnceLock<Vec<u8>>,
    has_wide_reals: OnceLock<bool>,
}

#[derive(Default)]
struct Details {
    compilation: usize,
    ranges: [Range<usize>; 2],
    interfaces: Vec<Range<usize>>,
    ancestor: Option<SmolStr>,
    uses: Vec<fortran::UsedModule>,
    bare_calls: Vec<SmolStr>,
    /// The project's modules that it uses, each with whether it has an `only` list.
    modules: Vec<(UnitId, bool)>,
    submodules: Vec<UnitId>,
    /// Following its `use`s ends soon.
    is_well_founded: bool,
    /// All that it may call, and perhaps more.
    callees: Vec<UnitId>,
    callers: Vec<UnitId>,
    /// How many calls away accelerator code is.
    distance: Option<u32>,
    words: OnceLock<FxHashSet<SmolStr>>,
}

#[derive(Default)]
struct FortranName {
    definitions: Vec<UnitId>,
    aliases: Vec<SmolStr>,
    /// The names that C knows it by.
    labels: Vec<SmolStr>,
    is_device_variable: bool,
}

impl<'a> Index<'a> {
    pub fn build(sources: &'a Sources, settings: &'a Settings, cache: Option<&Cache>) -> Self {
        let mut index = Self {
            sources,
            preprocessor: Preprocessor::new(sources, settings),
            units: Vec::new(),
            details: Vec::new(),
            compilations: Vec::new(),
            readers: vec![Vec::new(); sources.iter().len()],
            modules: FxHashMap::default(),
            submodules: FxHashMap::default(),
            fortran_names: FxHashMap::default(),
            fortran_exports: FxHashMap::default(),
            fortran_shapes: Default::default(),
            c_scans: Vec::new(),
            c_names: FxHashMap::default(),
            c_leads: FxHashMap::default(),
            fortran_shares_memory: false,
            fortran_mappers: Vec::new(),
            directive_words: OnceLock::new(),
            allocation_words: OnceLock::new(),
        };
        let ((), c_scans) = rayon::join(|| index.add_fortran(cache), || build::scan_c(sources));
        index.c_scans = c_scans;
        index.add_c();
        for (at, compilation) in index.compilations.iter().enumerate() {
            compilation.files.iter().for_each(|file| index.readers[file.0 as usize].push(at));
        }
        index.link(cache);
        index
    }

    pub fn switches(&self) -> &[String] {
        &self.preprocessor.switches().on
    }

    pub fn unit_ids(&self) -> impl Iterator<Item = UnitId> + use<> {
        (0..self.units.len() as u32).map(UnitId)
    }

    pub fn unit(&self, unit: UnitId) -> &Unit {
        &self.units[unit.0 as usize]
    }

    /// That of the file that a compiler is given.
    pub fn path(&self, unit: UnitId) -> &Path {
        &self.sources.get(self.unit(unit).file).path
    }

    /// The size of the unit's default real.
    pub fn real_bytes(&self, unit: UnitId) -> u8 {
        let find = || self.preprocessor.settings.build.flags(self.path(unit)).wide_reals;
        if *self.compilation(unit).has_wide_reals.get_or_init(find) { 8 } else { 4 }
    }

    pub fn preprocessor(&self) -> &Preprocessor<'a> {
        &self.preprocessor
    }

    pub fn is_c(&self, unit: UnitId) -> bool {
        matches!(self.unit(unit).kind, UnitKind::C | UnitKind::Cpp)
    }

    fn details(&self, unit: UnitId) -> &Details {
        &self.details[unit.0 as usize]
    }

    fn compilation(&self, unit: UnitId) -> &Compilation {
        &self.compilations[self.details(unit).compilation]
    }

    fn readers(&self, file: FileId) -> impl Iterator<Item = &Compilation> {
        self.readers[file.0 as usize].iter().map(|&at| &self.compilations[at])
    }

    /// The units that may have text in this file.
    pub fn units_in(&self, file: FileId) -> impl Iterator<Item = UnitId> {
        self.readers(file).flat_map(|compilation| compilation.units.clone()).map(UnitId)
    }

    /// The unit from its first statement to its `end`, without its `contains` and what follows.
    pub fn fortran_text(&self, unit: UnitId) -> Text {
        self.compilation(unit).text.extract(&self.details(unit).ranges)
    }

    /// The whole translation unit, with the project's headers.
    pub fn c_text(&self, unit: UnitId) -> Text {
        let compilation = self.compilation(unit);
        let Preprocessed { text, missing, .. } = self.preprocess_c(compilation);
        let census =
            || Census { regions: c_regions(&text), skipped: text.skipped.clone(), missing };
        compilation.census.get_or_init(census);
        Arc::unwrap_or_clone(text)
    }

    fn preprocess_c(&self, compilation: &Compilation) -> Preprocessed {
        let is_cpp = self.unit(UnitId(compilation.units.start)).kind == UnitKind::Cpp;
        self.preprocessor.c(compilation.file, is_cpp, compilation.is_cuda)
    }

    /// The nearest of `candidates`. Two files that each hold a main program are never linked.
    fn nearest(
        &self,
        from: FileId,
        candidates: &[UnitId],
        accept: impl Fn(UnitId) -> bool,
    ) -> Vec<UnitId> {
        let has_main = self.readers(from).all(|compilation| compilation.has_main);
        let is_linked = |unit: UnitId| {
            let there = self.compilation(unit);
            !(has_main && there.has_main) || there.files.binary_search(&from).is_ok()
        };
        let file = |unit| self.unit(unit).file;
        let among = |wanted: &dyn Fn(UnitId) -> bool| {
            let accept = |unit| is_linked(unit) && accept(unit) && wanted(unit);
            self.preprocessor.folders().nearest(from, candidates, file, accept)
        };
        let nearest = among(&|_| true);
        // The GPU build takes `lib/gpu/m.f90` in place of `lib/m.f90` or `lib/cpu/m.f90`.
        let folder = |file| self.sources.get(file).path.parent().unwrap_or(Path::new(""));
        let has_directives = |unit| !self.compilation(unit).text.directives.is_empty();
        let is_beside = |&unit: &UnitId| folder(file(unit)) == folder(from);
        if candidates.len() == 1 || nearest.len() > MOST_VARIANTS || nearest.iter().any(is_beside) {
            return nearest;
        }
        let is_below =
            |unit| nearest.iter().any(|&it| folder(file(unit)).starts_with(folder(file(it))));
        Some(among(&|unit| has_directives(unit) && is_below(unit)))
            .filter(|variants| !variants.is_empty())
            .unwrap_or_else(|| nearest.clone())
    }

    fn only(&self, from: UnitId, candidates: &[UnitId]) -> Option<UnitId> {
        self.untied(&self.nearest(self.unit(from).file, candidates, |_| true))
    }

    /// One definition that several files include is no tie.
    fn untied(&self, nearest: &[UnitId]) -> Option<UnitId> {
        let first = *nearest.first()?;
        nearest.iter().all(|&unit| self.unit(unit).span == self.unit(first).span).then_some(first)
    }

    /// The nearest module of this lower-case name. A tie is unknown, and so is a module that would
    /// close a cycle of `use`s: following this and [`Unit::parent`] always ends soon.
    pub fn module(&self, name: &str, from: UnitId) -> Option<UnitId> {
        self.only(from, self.modules.get(name)?).filter(|&module| self.may_follow(from, module))
    }

    /// The procedure of this lower-case name that `unit` contains.
    pub fn child(&self, unit: UnitId, name: &str) -> Option<UnitId> {
        let definitions = &self.fortran_names.get(name)?.definitions;
        let later = &definitions[definitions.partition_point(|&other| other <= unit)..];
        let last = *self.unit(unit).children.last()?;
        let mut inside = later.iter().copied().take_while(|&other| other <= last);
        inside.find(|&other| self.unit(other).parent == Some(unit))
    }

    /// The body, in a submodule, of a separate procedure that `module` declares.
    pub fn separate_procedure(&self, module: UnitId, name: &str) -> Option<UnitId> {
        self.details(module).submodules.iter().find_map(|&submodule| {
            self.child(submodule, name).or_else(|| self.separate_procedure(submodule, name))
        })
    }

    /// Whether the name is a word of the module's specification part, or a procedure in it, or may
    /// come through its `use`s. If not, looking it up there need not parse anything.
    pub fn may_export(&self, module: UnitId, name: &str) -> bool {
        let mut modules = smallvec::SmallVec::<[_; 16]>::from_elem(module, 1);
        let mut next = 0;
        while let Some(&module) = modules.get(next) {
            if self.words(module).contains(name) {
                return true;
            }
            for &(used, has_only) in &self.details(module).modules {
                if !has_only && !modules.contains(&used) {
                    modules.push(used);
                }
            }
            next += 1;
        }
        false
    }

    fn words(&self, unit: UnitId) -> &FxHashSet<SmolStr> {
        let details = self.details(unit);
        details.words.get_or_init(|| {
            let code = &self.compilation(unit).text.code.as_str()[details.ranges[0].clone()];
            let words = code.split(|c: char| !c.is_ascii() || !is_word_byte(c as u8));
            let children =
                self.unit(unit).children.iter().map(|&child| self.unit(child).name.clone());
            words.filter(|word| !word.is_empty()).map(fortran::lower).chain(children).collect()
        })
    }

    /// The nearest Fortran procedure of this name outside any module.
    pub fn external_procedure(&self, name: &str, from: FileId) -> Option<UnitId> {
        let definitions = &self.fortran_names.get(name)?.definitions;
        if let [only] = definitions[..]
            && !self.compilation(only).has_main
        {
            return self.unit(only).parent.is_none().then_some(only);
        }
        self.untied(&self.nearest(from, definitions, |unit| self.unit(unit).parent.is_none()))
    }

    /// The nearest translation units that may define a C function of this name.
    pub fn c_definers(
        &self,
        name: &str,
        from: FileId,
        accept: impl Fn(UnitId) -> bool,
    ) -> Vec<UnitId> {
        self.c_names
            .get(name)
            .map(|definers| self.nearest(from, definers, accept))
            .unwrap_or_default()
    }

    /// Whether the unit, or anything that it may call, has accelerator code.
    pub fn reaches_accelerator(&self, unit: UnitId) -> bool {
        self.details(unit).distance.is_some()
    }

    /// Whether the unit is so long, and so far from accelerator code, that calls to it are not followed.
    pub fn is_bulk(&self, unit: UnitId) -> bool {
        self.is_long(unit) && !self.reaches_accelerator(unit)
    }

    fn is_long(&self, unit: UnitId) -> bool {
        const MOST_BYTES: usize = 256 << 10;
        let own = self.details(unit).ranges[0].len();
        MOST_BYTES < if self.is_c(unit) { self.compilation(unit).bytes } else { own }
    }

    /// The C units around `from` that assign or allocate a member or global of this name.
    pub fn units_setting(&self, name: &str, from: FileId) -> Vec<UnitId> {
        self.units_around(from, |scan| scan.set.contains(name))
    }

    /// Whether C code that could be linked with `from` may change a variable of this name.
    pub fn may_change(&self, name: &str, from: FileId) -> bool {
        !self.units_around(from, |scan| scan.changed.contains(name)).is_empty()
    }

    /// The C units around `from` that have this name in a directive.
    pub fn c_units_directing(&self, name: &str, from: FileId) -> Vec<UnitId> {
        self.units_around(from, |scan| scan.directed.contains(name))
    }

    /// Whether C code around `from` initialises a variable of this name, or hands it or its name to a call.
    pub fn may_be_given_values(&self, name: &str, from: FileId) -> bool {
        let mut files = self.readers(from).flat_map(|it| &it.files);
        let is_outside = !self.units_around(from, |scan| scan.changed.contains(name)).is_empty();
        is_outside || files.any(|it| c::may_give_values(self.sources.get(*it).plain_text(), name))
    }

    fn units_around(&self, from: FileId, wanted: impl Fn(&c::CScan) -> bool) -> Vec<UnitId> {
        let is_own = |unit: &UnitId| self.unit(*unit).file == from;
        let Some(unit) = self.units_in(from).find(is_own).or(self.units_in(from).next()) else {
            return Vec::new();
        };
        let here = self.compilation(unit);
        let could_link = |other: &UnitId| {
            let there = self.compilation(*other);
            let shares_header =
                there.files.iter().any(|file| here.files.binary_search(file).is_ok());
            *other == unit
                || (self.is_c(*other) && shares_header && !(here.has_main && there.has_main))
        };
        let files = self.c_scans.iter().zip(0..).filter(|(scan, _)| wanted(scan));
        // One unit shows what a header does: this one, if it can.
        let reader = |file: FileId| {
            let own = here.files.binary_search(&file).is_ok().then_some(unit);
            own.or_else(|| self.units_in(file).find(could_link))
        };
        let mut units: Vec<_> = files.filter_map(|(_, file)| reader(FileId(file))).collect();
        units.sort();
        units.dedup();
        units
    }
}
