//! Findings do not depend on names, on the project's size, or on where code is kept.
//!
//! `CODES` lists folders of real codes, as `PATH` does, to be renamed and padded like the fixtures.

use std::collections::BTreeSet;

use regex::{Captures, Regex};

use crate::fixtures::cases;
use crate::oracle::{alarms, step_of};
use crate::support::{Project, Report, assert_none, files_under, seeds};

/// Words that the languages and their libraries own, though a program may declare them too.
const RESERVED: &str = "abs all allocatable allocate allocated any async block blockdim blockidx call case char class complex constant \
    contains copy copyin copyout count create cycle data default delete device dim dimension double else end enter error exit exp file float fmt for form format \
    function gang global grid griddim host if index int integer intent interface iostat kernel kernels kind len log logical loop main managed mask max \
    maxval min minval mod module name new none only open out parallel parameter pointer pos precision present print private program public rank read real rec reduction \
    result return routine save scale select self seq set shape shared sign size source stat status stop stream subroutine sum target then this threadidx \
    tile type unit update use value vector void wait where while worker write x y z";

/// Both programs of each fixture, and the real codes that are asked for.
fn projects() -> Vec<(String, Project)> {
    let mut all = Vec::new();
    for case in cases() {
        let variants = ["good", "bad"].into_iter().take(1 + usize::from(!case.rules.is_empty()));
        all.extend(
            variants.map(|variant| (format!("{}/{variant}", case.name), case.project(variant))),
        );
    }
    let codes = std::env::var_os("CODES");
    all.extend(
        codes
            .iter()
            .flat_map(std::env::split_paths)
            .map(|it| (it.display().to_string(), Project::copy_of(&it))),
    );
    all
}

fn sources(project: &Project) -> Vec<(String, String)> {
    let kinds = Regex::new(r"(?i)\.(f|f90|fpp|fypp|cuf|inc|h90|c|cpp|cu|cuh|h|hpp)$").unwrap();
    let read = |name: String| {
        Some((name.clone(), std::fs::read_to_string(project.root().join(name)).ok()?))
    };
    files_under(project.root())
        .into_iter()
        .filter(|name| kinds.is_match(name))
        .filter_map(read)
        .collect()
}

fn outline(report: &Report) -> BTreeSet<String> {
    let findings = report
        .findings
        .iter()
        .map(|it| format!("{}:{} {} {}", it.place.path, it.place.line, it.severity, it.rule));
    findings.chain([format!("{} analysed", report.summary["regions_analyzed"])]).collect()
}

fn keeps_findings(change: impl Fn(&Project)) {
    let mut mismatches = Vec::new();
    for (name, project) in projects() {
        let before = outline(&project.report(&[]));
        change(&project);
        let after = outline(&project.report(&[]));
        mismatches.extend(before.symmetric_difference(&after).map(|it| format!("{name}: {it}")));
    }
    assert_none(&mismatches);
}

/// A name keeps its length for fixed form, and its first letter for implicit typing.
#[test]
fn renaming_procedures_and_variables() {
    let declares = Regex::new(r"(?im)^[^!#\n]*?(?:(?:subroutine|function) +(\w+)| :: *([\w, ]+)|\b(?:void|int|float|double) +\**(\w+))").unwrap();
    let words = Regex::new(r#"(?m)^.*\binclude\b.*$|"[^"\n]*"|\$\w+|\w+"#).unwrap();
    let of_library = Regex::new("^(cu|acc_|mpi_|omp_|c_|nv|hip|_)").unwrap();
    keeps_findings(|project| {
        let files = sources(project);
        let lists = files.iter().flat_map(|(_, text)| declares.captures_iter(text)).map(|it| {
            it.iter().skip(1).flatten().map(|it| it.as_str().to_lowercase()).collect::<String>()
        });
        let mut names: BTreeSet<String> = lists
            .flat_map(|list| list.split([',', ' ']).map(String::from).collect::<Vec<_>>())
            .collect();
        names.retain(|name| {
            name.len() > 2
                && !of_library.is_match(name)
                && !RESERVED.split_whitespace().any(|word| word == name)
        });
        let rotate = |(at, c): (usize, char)| match c {
            'a'..='m' | 'A'..='M' if at > 0 => (c as u8 + 13) as char,
            'n'..='z' | 'N'..='Z' if at > 0 => (c as u8 - 13) as char,
            _ => c,
        };
        let rename = |word: &Captures| match names.contains(&word[0].to_lowercase()) {
            true => word[0].char_indices().map(rotate).collect(),
            false => word[0].to_owned(),
        };
        files
            .iter()
            .for_each(|(name, text)| project.write(name, &*words.replace_all(text, rename)));
    });
}

#[test]
fn padding_the_project() {
    let many = |text: fn(usize) -> String| (0..5001).map(text).collect::<String>();
    let (fortran, c) = (
        many(|at| format!("subroutine idle{at}\nend\n")),
        many(|at| format!("void idle{at}(void) {{}}\n")),
    );
    keeps_findings(|project| {
        project.write("padding.f90", &fortran);
        project.write("padding.c", &c);
    });
}

#[test]
fn moving_each_fortran_unit_to_a_file_of_its_own() {
    let ends = Regex::new(r"(?im)^end +(module|program|subroutine|function)\b.*\n").unwrap();
    let summary = |project: &Project| {
        Vec::from_iter(BTreeSet::from_iter(
            project
                .report(&[])
                .findings
                .iter()
                .map(|it| format!("{} {} {}", it.severity, it.rule, it.symbol)),
        ))
    };
    let mut moved = 0;
    for (case, project) in projects().into_iter().filter(|(name, _)| !name.starts_with('/')) {
        let before = summary(&project);
        for (name, text) in sources(&project)
            .iter()
            .filter(|(name, _)| name.ends_with(".f90") || name.ends_with(".cuf"))
        {
            let mut start = 0;
            for (at, end) in ends.find_iter(text).enumerate() {
                project.write(name.replace('.', &format!("{at}.")), &text[start..end.end()]);
                (start, moved) = (end.end(), moved + at);
            }
            project.write(name, &text[start..]);
        }
        assert_eq!(summary(&project), before, "{case}");
    }
    assert!(moved > 0);
}

#[test]
fn moving_statements_into_a_procedure() {
    let seeds = Vec::from_iter(seeds(200));
    let [inline, called] = [false, true].map(|has_calls| alarms(&seeds, has_calls));
    let mut mismatches = Vec::new();
    for ((seed, before), after) in inline.iter().zip(called.values()) {
        let [own, moved] = [before, after].map(|(text, findings)| {
            BTreeSet::from_iter(
                findings
                    .iter()
                    .map(|it| (step_of(it, text), it.severity.as_str(), it.rule.as_str())),
            )
        });
        // A procedure is also checked by itself, past a fault that ends the program.
        let ends_early = own.iter().any(|it| it.2 == "data-not-present") && own.is_subset(&moved);
        mismatches.extend(
            (own != moved && !ends_early)
                .then(|| format!("{seed}: {own:?} became {moved:?}\n{}", after.0)),
        );
    }
    println!("{} of {} programs differ", mismatches.len(), seeds.len());
    mismatches.sort_by_key(String::len);
    assert_none(&mismatches[..mismatches.len().min(3)]);
}

#[test]
fn hiding_a_file_adds_no_error() {
    let errors = |project: &Project| {
        BTreeSet::from_iter(
            outline(&project.report(&[])).into_iter().filter(|it| it.contains(" error ")),
        )
    };
    let mut mismatches = Vec::new();
    for (case, project) in projects().into_iter().filter(|(name, _)| !name.starts_with('/')) {
        let (files, before) = (sources(&project), errors(&project));
        for (name, text) in files.iter().filter(|_| files.len() > 1) {
            project.write(name, "");
            mismatches.extend(
                errors(&project)
                    .difference(&before)
                    .map(|it| format!("{case} without {name}: {it}")),
            );
            project.write(name, text);
        }
    }
    assert_none(&mismatches);
}
