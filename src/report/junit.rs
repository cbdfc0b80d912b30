//! JUnit XML: a suite for each file, and a case for each finding.

use quick_junit::{NonSuccessKind, Report as Document, TestCase, TestCaseStatus, TestSuite};

use super::{Diagnostic, Printout, escape};
use crate::finding::Severity;

pub fn document(report: &Printout) -> String {
    let mut document = Document::new("acclint");
    for findings in report.diagnostics.chunk_by(|a, b| a.place.path == b.place.path) {
        let mut suite = TestSuite::new(escape::line(&findings[0].place.path));
        suite.add_test_cases(findings.iter().map(case));
        document.add_test_suite(suite);
    }
    // Some readers take a report with no case for a failed run.
    if report.diagnostics.is_empty() {
        let mut suite = TestSuite::new("acclint");
        suite.add_test_case(TestCase::new("no findings", TestCaseStatus::success()));
        document.add_test_suite(suite);
    }
    document.to_string().unwrap_or_default()
}

fn case(found: &Diagnostic) -> TestCase {
    let finding = found.finding;
    let mut status = match finding.severity {
        Severity::Note => TestCaseStatus::skipped(),
        _ => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    let lines: Vec<_> = found.full_text().iter().map(|it| escape::line(it)).collect();
    status.set_message(&*lines[0]).set_type(finding.severity.name());
    status.set_description(format!("{}: {}", found.place.label(), lines.join("\n")));
    let mut case = TestCase::new(format!("{} at {}", finding.rule, found.place.label()), status);
    case.set_classname(escape::line(&found.place.path));
    case
}
