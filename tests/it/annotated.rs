//! Checks the files under `tests/rules/<rule>/` against the `expect:` comments in them.

use std::path::Path;

use crate::support::{Finding, Project, files_under, repository, selected_entries};

struct Expectation {
    path: String,
    line: usize,
    /// The severity, the rule and, if given, the symbol.
    words: Vec<String>,
}

impl Expectation {
    fn is_met_by(&self, finding: &Finding) -> bool {
        let found = [&finding.severity, &finding.rule, &finding.symbol];
        (self.path == finding.place.path && self.line == finding.place.line)
            && self.words.iter().zip(found).all(|(word, found)| word.eq_ignore_ascii_case(found))
    }
}

pub fn mismatches(rule: &str) -> Vec<String> {
    let cases = selected_entries(&repository("tests/rules").join(rule));
    let labelled = |case: &Path| {
        let name = case.file_name().unwrap().display();
        check(rule, case)
            .into_iter()
            .map(|text| format!("{rule}/{name}: {text}"))
            .collect::<Vec<_>>()
    };
    cases.iter().flat_map(|case| labelled(case)).collect()
}

fn check(rule: &str, case: &Path) -> Vec<String> {
    let project = Project::copy_of(case);
    let mut args = vec!["--extend-select".to_owned(), rule.to_owned()];
    // Most small programs copy their data more often than they need to.
    args.extend((rule != "transfer-in-loop").then(|| "--ignore=transfer-in-loop".to_owned()));
    let (mut expected, mut is_partial) = (Vec::new(), false);
    for path in files_under(project.root()) {
        let text = std::fs::read(project.root().join(&path)).unwrap();
        let text = String::from_utf8_lossy(&text);
        let flags = text.lines().next().and_then(|line| line.split_once("flags:"));
        args.extend(flags.into_iter().flat_map(|(_, flags)| words(flags)));
        expected.extend(expectations(&path, &text));
        is_partial |= text.contains("partly analysed");
    }
    let report = match project.try_report(&args.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(report) => report,
        Err(error) => return vec![error],
    };
    let mut mismatches = Vec::new();
    for finding in &Vec::from_iter(report.findings.iter().flat_map(Finding::singly)) {
        match expected.iter().position(|expectation| expectation.is_met_by(finding)) {
            Some(at) => _ = expected.remove(at),
            None => mismatches.push(format!("UNEXPECTED {finding}")),
        }
        mismatches.extend(style_fault(finding));
    }
    let missing = |e: &Expectation| format!("MISSING {}:{}: {}", e.path, e.line, e.words.join(" "));
    mismatches.extend(expected.iter().map(missing));
    mismatches.extend(report.gap().filter(|_| !is_partial));
    mismatches
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace()
        .take_while(|word| !["*/", "!", "//", "/*"].contains(word))
        .map(Into::into)
        .collect()
}

/// `expect:` is about its own line, and `expect+1:` or `expect-1:` about one below or above.
fn expectations(path: &str, text: &str) -> Vec<Expectation> {
    let mut found = Vec::new();
    for (at, line) in text.lines().enumerate() {
        for (offset, rest) in line.split("expect").skip(1).filter_map(|part| part.split_once(':')) {
            let Ok(offset) = (if offset.is_empty() { Ok(0) } else { offset.parse() }) else {
                continue;
            };
            let words = words(rest.trim_end().trim_end_matches([',', ';']));
            assert!(words.len() >= 2, "{path}:{}: write `expect: SEVERITY RULE [SYMBOL]`", at + 1);
            found.push(Expectation {
                path: path.into(),
                line: (at + 1).saturating_add_signed(offset),
                words,
            });
        }
    }
    found
}

/// Messages start in lower case, and have no final full stop and no double quotes.
pub fn style_fault(finding: &Finding) -> Option<String> {
    let mut texts = finding.places().map(|place| &place.message).chain([&finding.help]);
    if finding.severity == "warning" && finding.assumptions.is_empty() {
        return Some(format!("NO ASSUMPTION {finding}"));
    }
    let capitalised = |text: &str| {
        let word = text.split(' ').next().unwrap_or("");
        word.starts_with(char::is_uppercase)
            && !word.chars().skip(1).any(char::is_uppercase)
            && !["C", "C++", "Fortran"].contains(&word)
    };
    let faulty = texts.find(|text| capitalised(text) || text.ends_with('.') || text.contains('"'));
    faulty.map(|text| format!("STYLE {}: {text}", finding.rule))
}
