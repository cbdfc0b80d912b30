//! Infers the macros that a GPU build defines: one choice for the whole project.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Add, Sub};
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::condition::{NameStatus, evaluate, integer};
use super::macros::{Macro, Macros};
use super::outline::{Control, ControlKind, Test};
use super::reader::name_in;
use super::token::{Dialect, SourceText, is_word_byte, spell, tokens};
use super::{Notations, Preprocessor};
use crate::source::{Directives, FileId};

/// What accelerator code looks like: first the marks of a region, then all others.
const REGION_MARKS: &[&str] = &[
    "acc parallel",
    "acc kernels",
    "acc serial",
    "$cuf kernel",
    "__global__",
    "attributes(global",
];
const OTHER_MARKS: &[&str] = &[
    "$acc",
    "$cuf",
    "pragma acc",
    "<<<",
    "attributes(device",
    ", device",
    ",device",
    "cudafor",
    "use openacc",
    "cudamalloc",
    "cudamemcpy",
    "__device__",
];

/// The same for OpenMP. A macro may hide the sentinel.
const OPENMP_REGION_MARKS: &[&str] = &[
    "target teams",
    "target parallel",
    "omp target\n",
    "omp target map",
    "omp target is_",
    "omp target device",
];
const OTHER_OPENMP_MARKS: &[&str] = &["omp target", "declare target", "omp_target_"];

/// Each with whether it is OpenMP's, and whether it marks a region.
static KINDS: LazyLock<Vec<(&str, bool, bool)>> = LazyLock::new(|| {
    let lists = [
        (REGION_MARKS, false, true),
        (OTHER_MARKS, false, false),
        (OPENMP_REGION_MARKS, true, true),
        (OTHER_OPENMP_MARKS, true, false),
    ];
    lists
        .into_iter()
        .flat_map(|(marks, openmp, region)| marks.iter().map(move |it| (*it, openmp, region)))
        .collect()
});

static MARKS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    AhoCorasick::builder().ascii_case_insensitive(true).build(KINDS.iter().map(|it| it.0)).ok()
});

/// These describe the platform or the language, whatever they guard.
const NEVER_INFERRED: &[&str] = &[
    "_WIN32",
    "WIN32",
    "_WIN64",
    "WIN64",
    "_MSC_VER",
    "__APPLE__",
    "__HIPCC__",
    "__CUDACC_RTC__",
    "__clang__",
];

/// How many switches, or sets that need each other, are tried.
const MOST_MOVES: usize = 2000;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Weight {
    regions: i64,
    marks: i64,
}

impl Add for Weight {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { regions: self.regions + other.regions, marks: self.marks + other.marks }
    }
}

impl Sub for Weight {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self { regions: self.regions - other.regions, marks: self.marks - other.marks }
    }
}

impl Weight {
    fn of(text: &str, only: Option<Directives>) -> Self {
        let marks = MARKS.iter().flat_map(|marks| marks.find_overlapping_iter(text));
        let kinds = marks.map(|mark| KINDS[mark.pattern().as_usize()]);
        let counts = |openmp: bool| only.is_none_or(|it| openmp == (it == Directives::Openmp));
        kinds.filter(|it| counts(it.1)).fold(Self::default(), |sum, (_, _, is_region)| {
            sum + Self { regions: is_region.into(), marks: 1 }
        })
    }
}

/// An `#if` with its `#elif`s and `#else`, kept only if it holds accelerator code.
struct Conditional(Vec<WeighedBranch>);

#[derive(Default)]
struct WeighedBranch {
    condition: String,
    weight: Weight,
    inner: Vec<Conditional>,
}

impl Conditional {
    /// A branch that depends on the sources' own macros counts as taken.
    fn weight(&self, lookup: &dyn Fn(&str) -> NameStatus) -> Weight {
        let mut best = None;
        for branch in &self.0 {
            let holds = evaluate(&branch.condition, lookup);
            if holds != Some(false) {
                let inner = branch.inner.iter().map(|inner| inner.weight(lookup));
                best = best.max(Some(inner.fold(branch.weight, Add::add)));
            }
            if holds == Some(true) {
                break;
            }
        }
        best.unwrap_or_default()
    }

    /// Each switch, and the sets of switches on the way to each branch.
    fn moves<'a>(
        &'a self,
        outer: &[&'a str],
        is_free: &dyn Fn(&str) -> bool,
        moves: &mut BTreeSet<Vec<&'a str>>,
    ) {
        for branch in &self.0 {
            let own: Vec<_> = names(&branch.condition).filter(|name| is_free(name)).collect();
            moves.extend(own.iter().map(|&name| vec![name]));
            let mut path = [outer, &own].concat();
            path.sort_unstable();
            path.dedup();
            path.truncate(4);
            branch.inner.iter().for_each(|inner| inner.moves(&path, is_free, moves));
            moves.extend(Some(path).filter(|path| !path.is_empty()));
        }
    }
}

pub(super) fn names(condition: &str) -> impl Iterator<Item = &str> {
    condition
        .split(|c: char| !c.is_ascii() || !is_word_byte(c as u8))
        .filter(|word| *word != "defined" && word.starts_with(|c: char| !c.is_ascii_digit()))
}

/// What one file's preprocessor lines say.
#[derive(Default)]
struct Survey<'a> {
    conditionals: Vec<Conditional>,
    defined: Vec<&'a str>,
    /// The others: those that it defines as nothing, under a test of switches that is no include guard.
    relayed: Vec<&'a str>,
    /// The macros that it defines as one other name, under no condition.
    aliases: Vec<(&'a str, &'a str)>,
    tested: Vec<String>,
    /// The switches under which it defines a macro as the sentinel `$cuf`.
    cuf_switches: Vec<String>,
    defines_acc_sentinel: bool,
}

impl<'a> Survey<'a> {
    /// With `#define gpu GPU_FLAG`, a test of `gpu` is one of the switch `GPU_FLAG`.
    fn unaliased(&self, condition: &str) -> String {
        let is_part = |c: char| c.is_ascii() && is_word_byte(c as u8);
        let replace = |piece: &str| {
            let word = piece.trim_end_matches(|c| !is_part(c));
            let alias = self.aliases.iter().rfind(|it| it.0 == word);
            format!("{}{}", alias.map_or(word, |it| it.1), &piece[word.len()..])
        };
        condition.split_inclusive(|c| !is_part(c)).map(replace).collect()
    }

    fn define(&mut self, definition: &'a Macro, under: Option<&WeighedBranch>) {
        let is_relayed = definition.body.is_empty()
            && definition.parameters.is_none()
            && under
                .is_some_and(|it| !it.condition.contains('!') && it.condition.contains("defined"));
        if is_relayed { &mut self.relayed } else { &mut self.defined }.push(&definition.name);
        if let ([word], None, None) = (&definition.body[..], &definition.parameters, under) {
            self.aliases.extend(names(&word.text).next().map(|it| (&*definition.name, it)));
        }
        self.defines_acc_sentinel |= makes_sentinel(definition, "acc");
        if let Some(branch) = under.filter(|_| makes_sentinel(definition, "cuf")) {
            self.cuf_switches.extend(names(&branch.condition).map(Into::into));
        }
    }
}

fn makes_sentinel(definition: &Macro, word: &str) -> bool {
    definition
        .body
        .windows(2)
        .any(|pair| pair[0].text == "$" && pair[1].text.eq_ignore_ascii_case(word))
}

fn survey<'a>(project: &'a Preprocessor, file: FileId) -> Survey<'a> {
    let dialect = project.dialect(file);
    let input = project.input(file, dialect);
    let Switches { only, notations, .. } = project.switches;
    let mut survey = Survey::default();
    let mut open: Vec<Conditional> = Vec::new();
    let mut start = 0;
    for control in &project.outline(file, dialect).controls {
        if let Some(branch) = open.last_mut().and_then(|conditional| conditional.0.last_mut()) {
            branch.weight = branch.weight + Weight::of(input.slice(start..control.line.end), only);
            // A branch that defines CUDA's own keywords is for an editor or a build without it.
            if let ControlKind::Define(definition) = &control.kind {
                let is_sentinel = notations.openmp
                    && only != Some(Directives::Openacc)
                    && makes_sentinel(definition, "omp");
                branch.weight.regions += i64::from(is_sentinel);
                branch.weight.marks += i64::from(is_sentinel);
                let own = Weight::of(&definition.name, only);
                let is_keyword = definition.name.starts_with("__");
                branch.weight =
                    branch.weight - own - if is_keyword { own } else { Weight::default() };
            }
        }
        start = control.line.end;
        match &control.kind {
            ControlKind::Define(definition) => {
                survey.define(definition, open.last().and_then(|conditional| conditional.0.last()));
            }
            ControlKind::If(_) if open.len() == super::limits::NESTING => break,
            ControlKind::If(test) | ControlKind::Elif(test) => {
                let mut condition = condition_of(*test, input, control);
                if matches!(test, Test::Expression) && !condition.contains("defined") {
                    condition = survey.unaliased(&condition);
                }
                survey.tested.extend(names(&condition).map(Into::into));
                if matches!(control.kind, ControlKind::If(_)) {
                    open.push(Conditional(Vec::new()));
                }
                if let Some(conditional) = open.last_mut() {
                    conditional.0.push(WeighedBranch { condition, ..WeighedBranch::default() });
                }
            }
            ControlKind::Endif => {
                let has_code =
                    |branch: &WeighedBranch| branch.weight.marks != 0 || !branch.inner.is_empty();
                let closed = open.pop().filter(|closed| closed.0.iter().any(has_code));
                let outer = open.last_mut().and_then(|conditional| conditional.0.last_mut());
                outer.map_or(&mut survey.conditionals, |branch| &mut branch.inner).extend(closed);
            }
            _ => {}
        }
    }
    survey
}

pub(super) fn condition_of(test: Test, input: SourceText, control: &Control) -> String {
    match test {
        Test::Expression => spell(&tokens(input, control.rest.clone(), Dialect::C)),
        Test::Defined => format!("defined {}", name_in(input, control)),
        Test::Undefined => format!("!defined {}", name_in(input, control)),
        Test::Always => "1".into(),
    }
}

/// Whether the name says no more than that this is the GPU build.
fn is_plain(name: &str) -> bool {
    let mut parts = name.split('_').filter(|part| {
        !matches!(*part, "" | "USE" | "ENABLE" | "ENABLED" | "WITH" | "HAVE" | "HAS")
    });
    parts.next().is_some_and(is_gpu_word) && parts.next().is_none()
}

fn is_gpu_word(word: &str) -> bool {
    matches!(word, "GPU" | "CUDA" | "OPENACC" | "ACC" | "OACC" | "CUF" | "OFFLOAD")
}

fn is_about_gpus(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    name.split('_').any(is_gpu_word)
        || ["CUDA", "OPENACC", "PGI", "NVCOMPILER"].iter().any(|word| name.contains(word))
}

/// Whose compilers or devices a name stands for. One build has one of them, and NVIDIA is tried first.
fn vendor(name: &str) -> Option<usize> {
    const VENDORS: [&[&str]; 3] = [
        &["NVIDIA", "CUDA", "PGI", "NVHPC", "NVCOMPILER"],
        &["AMD", "HIP", "ROCM", "CRAY", "CRAYFTN"],
        &["INTEL", "SYCL"],
    ];
    let says = |word: &&str| name.split('_').any(|part| part.eq_ignore_ascii_case(word));
    VENDORS.iter().position(|words| words.iter().any(says))
}

#[derive(Clone, Default, PartialEq)]
pub struct Switches {
    /// Sorted.
    pub on: Vec<String>,
    /// The user has chosen CUDA Fortran in a code that is built with that or with OpenACC.
    pub without_openacc: bool,
    pub notations: Notations,
    /// The build ignores the directives of the other kind.
    pub only: Option<Directives>,
}

impl Switches {
    pub fn is_for_openmp(&self) -> bool {
        self.only
            .map_or(self.notations.openmp && !self.notations.openacc, |it| it == Directives::Openmp)
    }
}

pub fn infer(project: &Preprocessor) -> Switches {
    let files: Vec<FileId> = project.sources.iter().map(|(file, _)| file).collect();
    let surveys: Vec<Survey> = files.par_iter().map(|&file| survey(project, file)).collect();
    let mut choice = SwitchChoice {
        given: project.given_macros(Dialect::C, true, true),
        defined: surveys.iter().flat_map(|survey| survey.defined.iter().copied()).collect(),
        ..SwitchChoice::default()
    };
    // Where a project has OpenMP beside another back end, a header often turns one switch into another.
    let relayed = surveys.iter().flat_map(|survey| &survey.relayed);
    choice.defined.extend(relayed.filter(|_| !project.switches.notations.openmp));
    // Macros for both sentinels mark each loop twice, for two builds. OpenACC's is taken.
    let both = surveys.iter().filter(|survey| survey.defines_acc_sentinel);
    let rivals: Vec<&str> = both.flat_map(|it| &it.cuf_switches).map(|name| &**name).collect();
    let without_openacc =
        project.settings.defines.iter().any(|(name, _)| rivals.contains(&&**name));
    let is_free = |name: &str| {
        !choice.defined.contains(name)
            && choice.given.get(name).is_none()
            && !project.is_undefined(name)
            && !NEVER_INFERRED.contains(&name)
            && (project.switches.only != Some(Directives::Openmp)
                || !name.split('_').any(|it| is_gpu_word(it) && !matches!(it, "GPU" | "OFFLOAD")))
            && !name.to_ascii_uppercase().contains("DEBUG")
            && (!rivals.contains(&name) || project.is_undefined("_OPENACC"))
    };
    let mut moves = BTreeSet::new();
    for conditional in surveys.iter().flat_map(|survey| &survey.conditionals) {
        let mut own = BTreeSet::new();
        conditional.moves(&[], &is_free, &mut own);
        for names in own.iter().filter(|names| names.len() == 1) {
            choice.users.entry(names[0]).or_default().push(conditional);
        }
        moves.extend(own);
    }
    let tested = surveys.iter().flat_map(|survey| &survey.tested).map(|name| &**name);
    let tested: BTreeSet<&str> = tested.filter(|name| is_free(name)).collect();
    choice.join(tested.iter().copied().filter(|it| is_plain(it)).collect(), &tested);
    let build = &project.settings.build;
    choice.join(build.companions(None), &tested);
    choice.improve(moves);
    let chosen: Vec<_> = choice.on.iter().flat_map(|it| build.companions(Some(it))).collect();
    choice.join(chosen, &tested);
    Switches {
        on: choice.on.into_iter().map(Into::into).collect(),
        without_openacc,
        ..project.switches.clone()
    }
}

/// The switches chosen so far, and what they are judged by.
#[derive(Default)]
struct SwitchChoice<'a> {
    given: Macros,
    /// The macros that the sources define somewhere.
    defined: FxHashSet<&'a str>,
    /// The outermost conditionals that depend on each switch.
    users: BTreeMap<&'a str, Vec<&'a Conditional>>,
    on: BTreeSet<&'a str>,
}

impl<'a> SwitchChoice<'a> {
    fn binding(&self, name: &str, added: &[&str]) -> NameStatus {
        match self.given.get(name) {
            Some(given) => {
                integer(&spell(&given.body)).map_or(NameStatus::Unknown, NameStatus::Value)
            }
            None if self.on.contains(name) || added.contains(&name) => NameStatus::Value(1),
            None if self.defined.contains(name) => NameStatus::Unknown,
            None => NameStatus::Undefined,
        }
    }

    fn gain(&self, added: &[&str]) -> Weight {
        let mut seen = FxHashSet::default();
        let users = added.iter().filter_map(|name| self.users.get(name)).flatten();
        users.filter(|user| seen.insert(std::ptr::from_ref(**user))).fold(
            Weight::default(),
            |sum, user| {
                sum + user.weight(&|name| self.binding(name, added))
                    - user.weight(&|name| self.binding(name, &[]))
            },
        )
    }

    /// Turns on those of `names` that the sources test, unless that costs accelerator code.
    fn join(&mut self, names: Vec<&str>, tested: &BTreeSet<&'a str>) {
        for name in names.into_iter().filter_map(|it| tested.get(it)) {
            if self.gain(&[name]) >= Weight::default() {
                self.on.insert(name);
            }
        }
    }

    /// A name that says nothing of GPUs must bring whole regions.
    fn is_worth(&self, names: &[&str]) -> bool {
        let mut vendors = names.iter().chain(&self.on).filter_map(|name| vendor(name));
        if vendors.next().is_some_and(|first| vendors.any(|other| other != first)) {
            return false;
        }
        let gain = self.gain(names);
        gain.regions > 0 || gain > Weight::default() && names.iter().all(|name| is_about_gpus(name))
    }

    fn improve(&mut self, moves: BTreeSet<Vec<&'a str>>) {
        // Fewer switches first, so that none is turned on only as the companion of another.
        let mut moves = Vec::from_iter(moves);
        moves.sort_by_key(Vec::len);
        moves.truncate(MOST_MOVES);
        moves.sort_by_cached_key(|names| {
            let rival = names.iter().filter_map(|name| vendor(name)).max().unwrap_or(0);
            (rival, names.len(), std::cmp::Reverse(self.gain(names)))
        });
        for mut names in moves {
            names.retain(|name| !self.on.contains(name));
            if self.is_worth(&names) {
                self.on.extend(names);
            }
        }
    }
}
