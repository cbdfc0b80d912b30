//! Runs the examples on each rule's page.

use crate::support::{Project, repository};

pub struct Example {
    pub faulty: bool,
    pub file: String,
    pub text: String,
    line: usize,
}

/// The fences that open like `fortran bad main.f90`.
pub fn examples(rule: &str) -> Vec<Example> {
    let page = page(rule);
    let mut lines = page.lines().enumerate();
    let mut found = Vec::new();
    while let Some((at, line)) = lines.next() {
        let Some(info) = line.strip_prefix("```") else { continue };
        let body = lines.by_ref().map(|(_, line)| line).take_while(|line| *line != "```");
        let text = body.flat_map(|line| [line, "\n"]).collect();
        if let [_, verdict @ ("bad" | "good"), file] = info.split(' ').collect::<Vec<_>>()[..] {
            found.push(Example { faulty: verdict == "bad", file: file.into(), text, line: at + 1 });
        }
    }
    found
}

fn page(rule: &str) -> String {
    std::fs::read_to_string(repository(&format!("rules/{rule}.md"))).unwrap()
}

pub fn mismatches(rule: &str) -> Vec<String> {
    let (page, examples) = (page(rule), examples(rule));
    let headings =
        [&format!("# {rule}"), "## What goes wrong", "## At run time", "## Examples", "## Limits"];
    let absent = headings.into_iter().filter(|heading| !page.lines().any(|line| line == *heading));
    let mut mismatches: Vec<_> = absent.map(|heading| format!("no heading `{heading}`")).collect();
    if ![true, false].iter().all(|faulty| examples.iter().any(|e| e.faulty == *faulty)) {
        mismatches.push("the page needs a faulty and a repaired example".into());
    }
    for example in &examples {
        let place = |text| format!("rules/{rule}.md:{}: {text}", example.line);
        mismatches.extend(check(rule, example).into_iter().map(place));
    }
    mismatches
}

fn check(rule: &str, example: &Example) -> Vec<String> {
    let project = Project::with(&[(&example.file, &example.text)]);
    let report = match project.try_report(&["--extend-select", rule]) {
        Ok(report) => report,
        Err(error) => return vec![error],
    };
    assert_eq!(report.gap().filter(|_| !example.faulty), None, "{rule}");
    let (own, others): (Vec<_>, Vec<_>) = report.findings.iter().partition(|f| f.rule == rule);
    let mut unwanted: Vec<_> = others.into_iter().filter(|f| f.severity != "note").collect();
    let mut mismatches = Vec::new();
    if !example.faulty {
        unwanted.extend(own);
    } else if own.is_empty() {
        mismatches.push(format!("MISSING {rule} (skipped: {})", report.summary["skipped"]));
    }
    mismatches.extend(unwanted.iter().map(|finding| format!("UNEXPECTED {finding}")));
    mismatches
}
