//! Tells the OpenMP directives that offload from the host's, and a project's builds from each other.

use memchr::memmem;
use rayon::prelude::*;

use super::token::split_word;
use crate::source::Sources;

/// What an OpenMP directive has to do with the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OffloadRole {
    /// It starts a `target` region.
    Code,
    /// It moves or declares data or procedures, or ends a construct.
    Other,
    Mapper,
    /// It says that host and device share all memory.
    SharedMemory,
    /// It concerns the device only if it stands in device code.
    None,
}

impl OffloadRole {
    /// `text` follows `omp`.
    pub(super) fn of(text: &str) -> Self {
        let text: String = text.split_whitespace().collect::<String>().to_ascii_lowercase();
        let starts = |text: &str, words: &[&str]| words.iter().any(|it| text.starts_with(it));
        match text.strip_prefix("target") {
            Some(rest) if starts(rest, &["data", "enterdata", "exitdata", "update"]) => Self::Other,
            Some(_) => Self::Code,
            None if text.starts_with("requires") && text.contains("unified_shared_memory") => {
                Self::SharedMemory
            }
            None if starts(&text, &["endtarget", "declaretarget", "begindeclaretarget"]) => {
                Self::Other
            }
            None if text.starts_with("declaremapper") => Self::Mapper,
            None => Self::None,
        }
    }
}

/// Whether this reads as the start of an offloading directive without its sentinel.
pub fn is_target_text(text: &str) -> bool {
    let (first, rest) = split_word(text.trim_start());
    let (second, rest) = split_word(rest.trim_start());
    let is = |words: &[&str]| words.iter().any(|it| second.eq_ignore_ascii_case(it));
    first.eq_ignore_ascii_case("target")
        && (is(&["teams", "parallel"])
            || is(&["data", "enter", "exit", "update", "map"]) && rest.contains('('))
}

/// The directives that a project's sources have, in any branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Notations {
    pub openacc: bool,
    pub openmp: bool,
    /// Both mark the same code somewhere, so each is for a build of its own.
    pub are_rivals: bool,
}

const OPENMP_MARKS: &[&str] = &[
    "omp target",
    "OMP TARGET",
    "OMP target",
    "omp TARGET",
    "omp declare target",
    "OMP DECLARE TARGET",
    "(target teams",
];
const OPENACC_MARKS: &[&str] = &["$acc ", "$ACC ", "pragma acc "];

fn has_any(text: &str, marks: &[&str]) -> bool {
    marks.iter().any(|mark| memmem::find(text.as_bytes(), mark.as_bytes()).is_some())
}

impl Notations {
    pub fn of(sources: &Sources) -> Self {
        let texts: Vec<&str> = sources.iter().map(|(_, file)| file.text.as_str()).collect();
        // Two passes rule most files out.
        let offloads =
            |text: &&&str| has_any(text, &["target", "TARGET"]) && has_any(text, OPENMP_MARKS);
        let offloading: Vec<_> = texts.par_iter().filter(offloads).collect();
        Self {
            openacc: texts.iter().any(|text| has_any(text, OPENACC_MARKS)),
            openmp: !offloading.is_empty(),
            are_rivals: offloading
                .par_iter()
                .any(|text| has_any(text, OPENACC_MARKS) && has_rivals(text)),
        }
    }
}

/// Whether a directive of each kind does the same thing, with no statement between them.
fn has_rivals(text: &str) -> bool {
    // Any other directive starts device code.
    const KINDS: [&str; 4] = ["data", "enter", "exit", "update"];
    let (mut open, mut is_continued) = ([[false; KINDS.len() + 1]; 2], false);
    for line in text.lines().map(str::trim) {
        let is_part = std::mem::replace(&mut is_continued, line.ends_with('\\'));
        let rest = match line.strip_prefix('#') {
            Some(rest) => rest.trim_start().strip_prefix("pragma").unwrap_or_default(),
            None if line.get(1..2) == Some("$") => &line[2..],
            None if is_part || line.is_empty() || line.starts_with(['!', '/']) => continue,
            None => {
                open = Default::default();
                continue;
            }
        };
        let (sentinel, rest) = split_word(rest.trim_start());
        let (name, rest) = split_word(rest.trim_start());
        let kind_of = |word: &str| KINDS.iter().position(|it| word.eq_ignore_ascii_case(it));
        let (side, kind) =
            match (sentinel.to_ascii_lowercase().as_str(), name.to_ascii_lowercase().as_str()) {
                ("acc", "parallel" | "kernels" | "serial") => (0, None),
                ("acc", word) if kind_of(word).is_some() => (0, kind_of(word)),
                ("omp", "target") => (1, kind_of(split_word(rest.trim_start()).0)),
                _ => continue,
            };
        let kind = kind.unwrap_or(KINDS.len());
        open[side][kind] = true;
        if open[1 - side][kind] {
            return true;
        }
    }
    false
}
