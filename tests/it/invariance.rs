//! Changes that keep a program's meaning must keep its findings.

use fastrand::Rng;

use crate::fixtures::cases;
use crate::support::{Project, assert_none, files_under};

/// A new name and text for a file, or `None` to leave it as it is.
type Change = fn(&str, &str, &mut Rng) -> Option<(String, String)>;

/// What the changes here add to names.
const SUFFIX: &str = "_q7";

fn outline(project: &Project) -> (Vec<String>, String) {
    let report = project.report(&[]);
    let describe = |it: &crate::support::Finding| {
        format!("{} {} {}", it.severity, it.rule, it.symbol.to_lowercase().replace(SUFFIX, ""))
    };
    let mut findings: Vec<_> = report.findings.iter().map(describe).collect();
    findings.sort();
    (findings, report.summary["regions_analyzed"].to_string())
}

fn keeps_findings(change: Change) {
    let mut mismatches = Vec::new();
    // How a directive is written is the very subject of the cases that are left out.
    for case in
        cases().iter().filter(|case| !case.rules.iter().any(|rule| rule == "ignored-directive"))
    {
        let original = case.project(if case.rules.is_empty() { "good" } else { "bad" });
        let changed = Project::with(&[]);
        let mut is_changed = false;
        for name in files_under(original.root()) {
            let text = original.read(&name);
            let new =
                change(&name, &text, &mut Rng::with_seed(1)).filter(|_| name != "acclint.toml");
            is_changed |= new.is_some();
            let (name, text) = new.unwrap_or((name, text));
            changed.write(name, text);
        }
        if is_changed && outline(&original) != outline(&changed) {
            mismatches.push(format!(
                "{}: {:?} became {:?}",
                case.name,
                outline(&original),
                outline(&changed)
            ));
        }
    }
    assert_none(&mismatches);
}

fn is_free_form(name: &str) -> bool {
    [".f90", ".cuf"].iter().any(|extension| name.to_lowercase().ends_with(extension))
}

fn is_plain_code(line: &str) -> bool {
    !line.contains(['!', '#', '\'', '"', '&', '\\']) && !line.contains("//")
}

#[test]
fn renaming_variables() {
    keeps_findings(|name, text, _| {
        let common =
            ["a", "b", "c", "i", "j", "k", "n", "m", "u", "v", "nx", "ny", "tmp", "idx", "tid"];
        let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '\\');
        let rename = |part: &str| {
            let word = part.trim_end_matches(|c| !is_word(c));
            let suffix = if common.contains(&word.to_lowercase().as_str()) { SUFFIX } else { "" };
            format!("{word}{suffix}{}", &part[word.len()..])
        };
        let line = |line: &str| match line.contains("include") || line.contains("bind(") {
            true => line.to_owned(),
            false => line.split_inclusive(|c| !is_word(c)).map(rename).collect(),
        };
        (!name.ends_with(".f"))
            .then(|| (name.into(), text.split_inclusive('\n').map(line).collect()))
    });
}

#[test]
fn reformatting() {
    keeps_findings(|name, text, rng| {
        let (comment, line_break) =
            if is_free_form(name) { ("! note", ", &\n  ") } else { ("// note", ",\n") };
        let mut reformat = |line: &str| match rng.usize(..4) {
            _ if !is_plain_code(line) || text.contains("\\\n") => format!("{line}\n"),
            0 => format!("\t{} {comment}\r\n", line.trim()),
            1 => format!("{}\n\n{comment}\n", line.replace(',', line_break)),
            2 if is_free_form(name) => format!("{}\n", line.to_uppercase()),
            _ => format!("{}\n", line.trim().replace(',', " ,  ")),
        };
        (!name.ends_with(".f")).then(|| (name.into(), text.lines().map(&mut reformat).collect()))
    });
}

#[test]
fn changing_the_source_form() {
    keeps_findings(|name, text, _| {
        is_free_form(name).then(|| (format!("{name}.f"), fixed_form(text)))
    });
}

/// Statements are cut at column 72 wherever that falls, and directives between words.
fn fixed_form(text: &str) -> String {
    let mut fixed = String::from("c     in fixed form\n");
    let mut continued = false;
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let is_special = line.starts_with("!$") || line.starts_with("!@");
        if line.starts_with(['!', '#']) && !is_special {
            fixed += &format!("{line}\n");
            continue;
        }
        let (field, code) = if is_special { line.split_at(5) } else { ("     ", line) };
        let code = if code.contains(['\'', '"']) { code } else { code.split('!').next().unwrap() };
        let parts: Vec<String> = match line.starts_with("!$") {
            true => code.split([' ', '&']).map(Into::into).collect(),
            false => {
                let characters: Vec<char> = code.trim().trim_matches('&').chars().collect();
                characters.chunks(66).map(String::from_iter).collect()
            }
        };
        for part in parts.iter().filter(|part| !part.is_empty()) {
            fixed += &format!("{field}{}{part}\n", if continued { '&' } else { ' ' });
            continued = true;
        }
        continued = code.trim_end().ends_with('&');
    }
    fixed
}

#[test]
fn the_number_of_jobs() {
    let project = Project::with(&[]);
    for case in cases().iter().filter(|case| !case.rules.is_empty()) {
        let program = case.project("bad");
        for name in files_under(program.root()).iter().filter(|name| *name != "acclint.toml") {
            project.write(format!("{}/{name}", case.name), program.read(name));
        }
    }
    let output = |jobs| project.run(&["--format", "json", "--jobs", jobs]).exits(1).stdout;
    assert!(output("1") == output("7"));
}

#[test]
fn assertions_with_a_long_handler_do_not_hide_what_follows_them() {
    let report: String = (0..300).map(|at| format!("puts(\"frame {at}\");\n")).collect();
    let handlers = [
        ("abort();", "if (n < AT) fail(\"small\", 1);"),
        ("cudaDeviceReset(); exit(code);", "if (int e = cudaSetDevice(AT)) fail(\"device\", e);"),
        ("exit(1);", "if (n == AT) { fail(__FILE__, __LINE__); }"),
    ];
    for (end, assertion) in handlers {
        let assertions: String =
            (0..30).map(|at| assertion.replace("AT", &at.to_string()) + "\n").collect();
        let source = format!(
            "__global__ void clear(float *a) {{ *a = 0; }}\n\
             void fail(const char *what, int code) {{\n{report}{end}\n}}\n\
             void launch(float *a) {{ clear<<<1, 1>>>(a); }}\n\
             void run(int n) {{\n{assertions}float a[4];\nlaunch(a);\n}}\n"
        );
        let report = Project::with(&[("a.cu", &source)]).report(&[]);
        let rules = Vec::from_iter(report.alarms().map(|it| it.rule.as_str()));
        assert_eq!(rules, ["host-pointer-to-kernel"], "{assertion}");
    }
}
