//! The formats with one record for each finding: `concise`, `github` and `gitlab`.

use serde_json::{Value, json};

use super::{Diagnostic, Printout, escape, verdict_line};
use crate::finding::Severity;

pub fn concise(found: &Diagnostic) -> String {
    let finding = found.finding;
    // Vim takes text in double quotes for a file name.
    let plain = |text: &str| escape::line(text).replace('"', "'");
    let (place, rule) = (found.place.label(), finding.rule);
    let line = |level: &str, text: &str| format!("{place}: {level}: {} [{rule}]\n", plain(text));
    let verdict = finding.confirmation.iter().map(|c| line("note", &verdict_line(c)));
    let tail: String = finding.reservations().map(|it| format!("; {it}")).collect();
    line(finding.severity.name(), &format!("{}{tail}", finding.message))
        + &verdict.collect::<String>()
}

pub fn github(found: &Diagnostic) -> String {
    let data = |text: &str| escape::line(text).replace('%', "%25");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let level = match found.finding.severity {
        Severity::Note => "notice",
        severity => severity.name(),
    };
    let (start, end) = (found.place.start, found.place.end);
    let mut at = format!("file={},line={}", property(&found.place.path), start.line);
    at += &format!(",endLine={}", end.line);
    // GitHub refuses columns on an annotation of several lines.
    if start.line == end.line {
        at += &format!(",col={},endColumn={}", start.column, end.column);
    }
    let mut lines = found.full_text();
    lines[0] = format!("{}: {}", found.place.label(), lines[0]);
    lines.extend(found.related.iter().map(|(place, text)| format!("{}: {text}", place.label())));
    let text = lines.iter().map(|line| data(line)).collect::<Vec<_>>().join("%0A");
    format!("::{level} title=acclint ({}),{at}::{text}\n", found.finding.rule)
}

pub fn gitlab(report: &Printout) -> Vec<Value> {
    let issue = |found: &Diagnostic| {
        json!({
            "check_name": found.finding.rule,
            "description": found.full_text().join("; "),
            "fingerprint": found.fingerprint,
            "severity": match found.finding.severity {
                Severity::Error => "critical",
                Severity::Warning => "major",
                Severity::Note => "info",
            },
            "location": {
                "path": found.place.path,
                "lines": {"begin": found.place.start.line, "end": found.place.end.line},
            },
        })
    };
    report.diagnostics.iter().map(issue).collect()
}
