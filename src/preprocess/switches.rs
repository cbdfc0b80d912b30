//! Infers the macros that a GPU build defines: one choice for the whole project.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Add, Sub};
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Preprocessor;
use super::condition::{Binding, evaluate, integer};
use super::outline::{Control, ControlKind, Test};
use super::reader::name_in;
use super::token::{Dialect, Input, is_word_byte, spell, tokens};
use crate::source::FileId;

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

static MARKS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    let patterns = REGION_MARKS.iter().chain(OTHER_MARKS);
    AhoCorasick::builder().ascii_case_insensitive(true).build(patterns).ok()
});

/// These describe the platform or the language, whatever they guard.
const NEVER_INFERRED: &[&str] = &[
    "_WIN32",
    "WIN32",
    "_WIN64",
    "WIN64",
    "_MSC_VER",
    "__APPLE__",
    "_OPENMP",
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
    fn of(text: &str) -> Self {
        let marks = MARKS.iter().flat_map(|marks| marks.find_overlapping_iter(text));
        marks.fold(Self::default(), |sum, mark| {
            sum + Self {
                regions: i64::from(mark.pattern().as_usize() < REGION_MARKS.len()),
                marks: 1,
            }
        })
    }
}

/// An `#if` with its `#elif`s and `#else`, kept only if it holds accelerator code.
struct Conditional(Vec<Branch>);

#[derive(Default)]
struct Branch {
    condition: String,
    weight: Weight,
    inner: Vec<Conditional>,
}

impl Conditional {
    /// A branch that depends on the sources' own macros counts as taken.
    fn weight(&self, lookup: &dyn Fn(&str) -> Binding) -> Weight {
        let mut best = Weight::default();
        for branch in &self.0 {
            let holds = evaluate(&branch.condition, lookup);
            if holds != Some(false) {
                let inner = branch.inner.iter().map(|inner| inner.weight(lookup));
                best = best.max(inner.fold(branch.weight, Add::add));
            }
            if holds == Some(true) {
                break;
            }
        }
        best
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

fn names(condition: &str) -> impl Iterator<Item = &str> {
    condition
        .split(|c: char| !c.is_ascii() || !is_word_byte(c as u8))
        .filter(|word| *word != "defined" && word.starts_with(|c: char| !c.is_ascii_digit()))
}

/// What one file's preprocessor lines say.
#[derive(Default)]
struct Survey<'a> {
    conditionals: Vec<Conditional>,
    defined: Vec<&'a str>,
    /// The switches with a name such as `USE_GPU` that it tests.
    plain_switches: Vec<String>,
}

fn survey<'a>(project: &'a Preprocessor, file: FileId) -> Survey<'a> {
    let dialect = project.dialect(file);
    let input = project.input(file, dialect);
    let mut survey = Survey::default();
    let mut open: Vec<Conditional> = Vec::new();
    let mut start = 0;
    for control in &project.outline(file, dialect).controls {
        if let Some(branch) = open.last_mut().and_then(|conditional| conditional.0.last_mut()) {
            branch.weight = branch.weight + Weight::of(input.slice(start..control.line.end));
        }
        start = control.line.end;
        match &control.kind {
            ControlKind::Define(definition) => survey.defined.push(&definition.name),
            ControlKind::If(_) if open.len() == super::limits::NESTING => break,
            ControlKind::If(test) | ControlKind::Elif(test) => {
                let condition = condition_of(*test, input, control);
                survey
                    .plain_switches
                    .extend(names(&condition).filter(|n| is_plain(n)).map(Into::into));
                if matches!(control.kind, ControlKind::If(_)) {
                    open.push(Conditional(Vec::new()));
                }
                if let Some(conditional) = open.last_mut() {
                    conditional.0.push(Branch { condition, ..Branch::default() });
                }
            }
            ControlKind::Endif => {
                let has_code =
                    |branch: &Branch| branch.weight.marks > 0 || !branch.inner.is_empty();
                let closed = open.pop().filter(|closed| closed.0.iter().any(has_code));
                let outer = open.last_mut().and_then(|conditional| conditional.0.last_mut());
                outer.map_or(&mut survey.conditionals, |branch| &mut branch.inner).extend(closed);
            }
            _ => {}
        }
    }
    survey
}

fn condition_of(test: Test, input: Input, control: &Control) -> String {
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
    matches!(word, "GPU" | "CUDA" | "OPENACC" | "ACC" | "OACC" | "CUF")
}

fn is_about_gpus(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    name.split('_').any(is_gpu_word)
        || ["CUDA", "OPENACC", "PGI", "NVCOMPILER"].iter().any(|word| name.contains(word))
}

/// The switches to define, sorted. A name that says nothing of GPUs must bring whole regions.
pub fn infer(project: &Preprocessor) -> Vec<String> {
    let files: Vec<FileId> = project.sources.iter().map(|(file, _)| file).collect();
    let surveys: Vec<Survey> = files.par_iter().map(|&file| survey(project, file)).collect();
    let defined: FxHashSet<&str> = surveys.iter().flat_map(|s| s.defined.iter().copied()).collect();
    let given = project.given_macros(Dialect::C, true, true);
    let is_free = |name: &str| {
        !defined.contains(name)
            && given.get(name).is_none()
            && !project.is_undefined(name)
            && !NEVER_INFERRED.contains(&name)
    };

    let conditionals: Vec<&Conditional> = surveys.iter().flat_map(|s| &s.conditionals).collect();
    let mut moves = BTreeSet::new();
    let mut users: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (at, conditional) in conditionals.iter().enumerate() {
        let mut own = BTreeSet::new();
        conditional.moves(&[], &is_free, &mut own);
        for names in own.iter().filter(|names| names.len() == 1) {
            users.entry(names[0]).or_default().push(at);
        }
        moves.append(&mut own);
    }

    let gain = |on: &BTreeSet<&str>, added: &[&str]| {
        let lookup = |name: &str, added: &[&str]| match given.get(name) {
            Some(given) => integer(&spell(&given.body)).map_or(Binding::Unknown, Binding::Value),
            None if on.contains(name) || added.contains(&name) => Binding::Value(1),
            None if defined.contains(name) => Binding::Unknown,
            None => Binding::Undefined,
        };
        let affected: BTreeSet<_> =
            added.iter().filter_map(|name| users.get(name)).flatten().collect();
        affected.into_iter().map(|&at| conditionals[at]).fold(Weight::default(), |sum, affected| {
            sum + affected.weight(&|name| lookup(name, added))
                - affected.weight(&|name| lookup(name, &[]))
        })
    };

    let mut on = BTreeSet::new();
    let plain: BTreeSet<&str> =
        surveys.iter().flat_map(|s| &s.plain_switches).map(|n| &**n).collect();
    for name in plain.into_iter().filter(|name| is_free(name)) {
        if gain(&on, &[name]) >= Weight::default() {
            on.insert(name);
        }
    }
    let is_worth = |names: &[&str], gain: Weight| {
        gain.regions > 0 || gain > Weight::default() && names.iter().all(|name| is_about_gpus(name))
    };
    // Fewer switches first, so that none is turned on only as the companion of another.
    let mut ranked: Vec<_> = moves.into_iter().map(|names| (gain(&on, &names), names)).collect();
    ranked.retain(|(gain, names)| is_worth(names, *gain) || names.len() > 1);
    ranked.sort_by_key(|(gain, names)| (names.len(), std::cmp::Reverse(*gain)));
    for (_, mut names) in ranked.into_iter().take(MOST_MOVES) {
        names.retain(|name| !on.contains(name));
        if is_worth(&names, gain(&on, &names)) {
            on.extend(names);
        }
    }
    on.into_iter().map(Into::into).collect()
}
