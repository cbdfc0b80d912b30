//! Takes places and names from what a GPU runtime or a sanitizer has printed.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

/// Each has some of the groups `file`, `line` and `kernel`. Those that know more come first.
const PLACES: &[&str] = &[
    // NVHPC, for a clause and for a failed call.
    r"file:\s*(?<file>\S+)\s+\S+\s+line:\s*(?<line>\d+)",
    r"File:\s*(?<file>\S+)\s+Function:\s*\S+\s+Line:\s*(?<line>\d+)",
    // compute-sanitizer, LLVM's runtime, backtraces, and most error macros.
    r"(?<file>[^\s:'\x22(\[=]+\.[A-Za-z]\w*)(?::|\(|,? (?:at )?line:? )(?<line>\d+)",
    // The names that NVHPC and LLVM give to a region.
    r"\b(?<kernel>[A-Za-z]\w*?)_(?<line>\d+)_gpu",
    r"nvkernel_(?<kernel>\w+?)_+F\d+L(?<line>\d+)",
    r"__omp_offloading_[0-9a-f]+_[0-9a-f]+_(?<kernel>\w+)_l(?<line>\d+)",
    // compute-sanitizer with no line numbers.
    r"(?:\bat|\bin) (?:void )?(?:\w+::)*(?<kernel>\w+)(?:<[^\n]*>)?(?:\([^\n]*\))?\+0x",
    r"\bat 0x[0-9a-f]+ in (?:void )?(?:\w+::)*(?<kernel>\w+)(?:[<(]|\s*\n)",
];
const NAME: &str = r"(?:\bname=|host array ')([A-Za-z_][^\s']*)";
const MOST_CLUES: usize = 200;

#[derive(Debug, Default, PartialEq)]
pub struct Clue {
    pub file: Option<String>,
    pub line: Option<usize>,
    /// A kernel, or the procedure around a region, as a compiler has named it.
    pub kernel: Option<String>,
}

pub fn clues(log: &str) -> Vec<Clue> {
    static PATTERNS: LazyLock<Vec<Regex>> =
        LazyLock::new(|| PLACES.iter().filter_map(|it| Regex::new(it).ok()).collect());
    let clue = |found: Captures| {
        let text = |group| found.name(group).map(|it| it.as_str().to_owned());
        Clue {
            file: text("file"),
            line: text("line").and_then(|it| it.parse().ok()),
            kernel: text("kernel"),
        }
    };
    let mut all = Vec::new();
    for clue in PATTERNS.iter().flat_map(|it| it.captures_iter(log).take(MOST_CLUES)).map(clue) {
        if !all.contains(&clue) {
            all.push(clue);
        }
    }
    all
}

/// The variable that a message is about, with its subscripts.
pub fn variable(log: &str) -> Option<String> {
    Some(Regex::new(NAME).ok()?.captures(log)?[1].to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_pattern_is_valid() {
        assert!(super::PLACES.iter().all(|it| regex_lite::Regex::new(it).is_ok()));
    }
}
