//! Checks mutated sources in process. `FUZZ_INPUTS` and `FUZZ_SEED` ask for a longer run.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use fastrand::Rng;

use super::entry::INTERNAL_ERROR;
use super::{CheckRequest, check_then};
use crate::rules::RULES;
use crate::source::{FileId, FileKind, Settings, SourceFile, Sources};

const LONGEST_INPUT: usize = 2500;
/// Far beyond any input's time: this only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(60);

/// Text that steers the preprocessor and the parsers into their corners.
const FRAGMENTS: &[&str] = &[
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "<<<",
    ">>>",
    "&",
    "&\n",
    "\\\n",
    "\n",
    ";",
    ",",
    ":",
    "::",
    "%",
    "*",
    "-",
    "=",
    "=>",
    "'",
    "\"",
    "!",
    "/*",
    "*/",
    "//",
    "#",
    "##",
    "\t",
    "\r",
    "é",
    "\u{0}",
    "0",
    "-1",
    "9223372036854775807",
    "99999999999999999999",
    "2147483648",
    "1e999",
    "/0",
    "**99",
    "<<64",
    "\n#if ",
    "\n#ifdef X\n",
    "\n#else\n",
    "\n#endif\n",
    "\n#define n n n\n",
    "\n#define i(x, ...) x##__VA_ARGS__ #x\n",
    "\n#include \"a.h\"\n",
    "_Pragma(",
    "\n#pragma acc ",
    "\n!$acc ",
    "\n!$acc& ",
    "\n!$cuf kernel do(",
    "\n!@cuf ",
    "\n     &",
    "\nc$acc ",
    "\nend\n",
    "\ncontains\n",
    "\ninterface\n",
    "\n#:for i in range(3)\n",
    "\n#:endfor\n",
    "\n#:def f(*a)\n",
    "\n#:enddef\n",
    "\n@:f(",
    "${",
    "}$",
    "\n#:set a = [1, 'b'][",
    "\n#:call f\n",
    "template <class T> ",
    "struct ",
    "goto 1\n",
    "collapse(",
    "sizeof",
];

fn seeds() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let walk = |folder| walkdir::WalkDir::new(root.join(folder)).sort_by_file_name();
    let paths = ["fixtures", "tests/rules"].into_iter().flat_map(walk).flatten();
    let paths = paths.map(|entry| entry.into_path()).filter(|path| FileKind::of(path).is_some());
    let read =
        |path: PathBuf| Some((path.file_name()?.into(), std::fs::read_to_string(&path).ok()?));
    paths.filter_map(read).collect()
}

fn mutate(rng: &mut Rng, text: &str, donor: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut parts: Vec<&str> = match rng.bool() {
        true => text.split_inclusive('\n').collect(),
        false => text.split_inclusive(|c| !is_word(c)).collect(),
    };
    let donor: Vec<&str> = donor.split_inclusive('\n').collect();
    for _ in 0..rng.usize(1..5) {
        if parts.is_empty() {
            break;
        }
        let (at, other) = (rng.usize(..parts.len()), rng.usize(..parts.len()));
        match rng.usize(..16) {
            0 => parts.truncate(at),
            1..4 => drop(parts.remove(at)),
            4..6 => parts.swap(at, other),
            6..9 => parts[at] = parts[other],
            9..11 => parts.insert(at, rng.choice(&donor).unwrap_or(&"")),
            11..13 => parts[at] = FRAGMENTS[rng.usize(..FRAGMENTS.len())],
            _ => parts.insert(at, FRAGMENTS[rng.usize(..FRAGMENTS.len())]),
        }
    }
    parts.concat().chars().take(LONGEST_INPUT).collect()
}

/// Whether checking the text ends with no internal error, and with places that exist.
fn is_survived(name: &Path, text: &str) -> bool {
    let file = SourceFile::new(name, FileKind::of(name).unwrap(), text);
    let (sources, settings) = (Sources::new(vec![file]), Settings::default());
    let rules: Vec<_> = RULES.iter().collect();
    let files = [FileId(0)];
    let request = CheckRequest {
        cache: None,
        sources: &sources,
        settings: &settings,
        files: &files,
        rules: &rules,
        jobs: 1,
        keep_regions: true,
    };
    let report = check_then(&request, |_, report| report);
    let mut places = report.findings.iter().flat_map(|finding| finding.places());
    report.summary.skipped.iter().all(|skipped| skipped.reason != INTERNAL_ERROR)
        && places.all(|span| span.start <= span.end && span.end as usize <= text.len())
}

#[test]
fn mutated_sources_neither_panic_nor_hang() {
    let number = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (first, count) = (number("FUZZ_SEED", 0_u64), number("FUZZ_INPUTS", 300));
    let seeds = seeds();
    let mut failures = Vec::new();
    for seed in first..first + count {
        let mut rng = Rng::with_seed(seed);
        let [(name, text), (_, donor)] = [(); 2].map(|()| &seeds[rng.usize(..seeds.len())]);
        let input = (name.clone(), mutate(&mut rng, text, donor));
        let (sender, receiver) = mpsc::channel();
        let (name, text) = input.clone();
        std::thread::spawn(move || sender.send(is_survived(&name, &text)));
        if receiver.recv_timeout(PATIENCE) != Ok(true) {
            let kept =
                std::env::temp_dir().join(format!("acclint-fuzz-{seed}-{}", input.0.display()));
            std::fs::write(&kept, input.1).unwrap();
            failures.push(kept);
        }
    }
    assert!(failures.is_empty(), "these inputs failed: {failures:#?}");
}
