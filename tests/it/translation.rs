//! The translator against an independent reference: GCC runs a program up to one of its regions,
//! and saves the region's variables before and after. The translation must turn the one into the other.

use std::fs;

use crate::fixtures::cases;
use crate::loop_nests::{Dialect, openmp_program, program};
use crate::support::{Project, Run, assert_none, files_under, installed};

struct Variable {
    name: String,
    bytes: usize,
    ty: String,
}

/// An emitted region, built as `./translated`.
struct Region {
    file: String,
    first_line: usize,
    last_line: usize,
    variables: Vec<Variable>,
}

fn is_fortran(file: &str) -> bool {
    file.rsplit('.').next().is_some_and(|extension| extension.to_lowercase().starts_with('f'))
}

/// `None` if some input is not one block of numbers whose size the source gives.
fn build(project: &Project, emitted: &str) -> Option<Region> {
    let text = project.read(emitted);
    let (place, lines) = text
        .lines()
        .next()?
        .strip_prefix("// ")?
        .split_once(": a region with no finding, up to line ")?;
    let (file, first_line) = place.rsplit_once(':')?;
    let inputs = text.split_once("struct Inputs {\n")?.1.split_once("};")?.0.lines().count();
    let is_sized =
        !text.lines().any(|line| line.starts_with("// assumed") && line.contains("chosen"));
    let listed = text.split_once("named[] = {\n")?.1.split_once("    {},")?.0.lines().count();
    (is_sized && listed == inputs).then_some(())?;
    let flags = [
        "-std=c++17",
        "-O1",
        "-w",
        "-fwrapv",
        "-fno-strict-aliasing",
        "-x",
        "c++",
        emitted,
        "-o",
        "translated",
    ];
    Run::of(project.command("c++").args(flags)).exits(0);
    let variable = |line: &str| {
        let [name, bytes, ty] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        Variable { name: name.into(), bytes: bytes.parse().unwrap(), ty: ty.into() }
    };
    let variables = Run::of(project.command("./translated").arg("--list"))
        .stdout
        .lines()
        .map(variable)
        .collect();
    Some(Region {
        file: file.into(),
        first_line: first_line.parse().ok()?,
        last_line: lines.parse().ok()?,
        variables,
    })
}

/// Statements that write each variable to `<name>.<suffix>`.
fn saving(region: &Region, suffix: &str) -> String {
    let save = |Variable { name, bytes, .. }: &Variable| match is_fortran(&region.file) {
        true => format!(
            "      open(91,file='{name}.{suffix}',access='stream')\n      write(91) {name}\n      close(91)\n"
        ),
        false => format!(
            "{{ FILE *to = fopen(\"{name}.{suffix}\", \"wb\"); fwrite(__builtin_choose_expr(\
             __builtin_classify_type({name}) == 5, {name}, &{name}), 1, {bytes}, to); fclose(to); }}\n"
        ),
    };
    region.variables.iter().map(save).collect()
}

/// Runs the program under GCC up to the end of the region. It fails to build where a variable is
/// not visible at the region.
fn run_reference(project: &Project, region: &Region, sources: &[String]) -> Option<()> {
    let original = project.read(&region.file);
    let lines: Vec<_> = original.split_inclusive('\n').collect();
    let closes = |line: &&&str| {
        ["end parallel", "end kernels", "end serial"]
            .iter()
            .any(|end| line.to_lowercase().contains(end))
    };
    let end = region.last_line + lines[region.last_line..].iter().take(1).filter(closes).count();
    let [before, inside, after] =
        [&lines[..region.first_line - 1], &lines[region.first_line - 1..end], &lines[end..]]
            .map(<[_]>::concat);
    let (saved, result) = (saving(region, "before"), saving(region, "after"));
    let (compiler, text): (&[&str], _) = match is_fortran(&region.file) {
        true => (&["gfortran"], format!("{before}{saved}{inside}{result}      stop\n{after}")),
        false => (
            &["gcc", "-include", "stdio.h"],
            format!("{before}{{\n{saved}{inside}{result}__builtin_exit(0);\n}}\n{after}"),
        ),
    };
    project.write(&region.file, text);
    let built = Run::of(
        project
            .command(compiler[0])
            .args(&compiler[1..])
            .args([
                if inside.contains("omp target") { "-fopenmp" } else { "-fopenacc" },
                "-foffload=disable",
                "-w",
            ])
            .args(sources)
            .args(["-lm", "-o", "reference"]),
    );
    project.write(&region.file, original);
    (built.code == 0).then_some(())?;
    let path = |variable: &Variable| project.root().join(format!("{}.after", variable.name));
    region.variables.iter().for_each(|variable| drop(fs::remove_file(path(variable))));
    Run::of(&mut project.command("./reference"));
    region
        .variables
        .iter()
        .all(|variable| {
            path(variable).metadata().is_ok_and(|file| file.len() == variable.bytes as u64)
        })
        .then_some(())
}

fn agree(ty: &str, ours: &[u8], theirs: &[u8]) -> bool {
    let near = |a: f64, b: f64, tolerance: f64| {
        (a - b).abs() <= tolerance * b.abs().max(1.0) || a.to_bits() == b.to_bits()
    };
    if ty.contains("double") {
        let pairs = ours.as_chunks().0.iter().zip(theirs.as_chunks().0);
        pairs.into_iter().all(|(a, b)| near(f64::from_ne_bytes(*a), f64::from_ne_bytes(*b), 1e-9))
    } else if ty.contains("float") {
        let pairs = ours.as_chunks().0.iter().zip(theirs.as_chunks().0);
        pairs
            .into_iter()
            .all(|(a, b)| near(f32::from_ne_bytes(*a).into(), f32::from_ne_bytes(*b).into(), 1e-3))
    } else {
        ours == theirs
    }
}

/// How many regions were compared, and the variables that came out differently.
fn compare(project: &Project) -> (usize, Vec<String>) {
    let is_source = |name: &String| name.ends_with(".c") || is_fortran(name);
    let sources: Vec<_> = files_under(project.root()).into_iter().filter(is_source).collect();
    project
        .run(&["confirm", "--all", "--backend", "cpu", "--select", "bad-memcpy", "--emit", "out"])
        .exits(0);
    let (mut compared, mut mismatches) = (0, Vec::new());
    for emitted in files_under(&project.root().join("out")) {
        let Some(region) = build(project, &format!("out/{emitted}")) else { continue };
        if run_reference(project, &region, &sources).is_none() {
            continue;
        }
        let files =
            region.variables.iter().map(|Variable { name, .. }| format!("{name}={name}.before"));
        Run::of(project.command("./translated").args(files)).exits(0);
        compared += 1;
        for Variable { name, bytes, ty } in &region.variables {
            let [before, ours, theirs] = ["before", "before.out", "after"]
                .map(|suffix| fs::read(project.root().join(format!("{name}.{suffix}"))).unwrap());
            // What a scratch scalar holds after a `kernels` region is up to the compiler.
            let is_scratch = *bytes <= 8
                && ours == before
                && project.read(&region.file).to_lowercase().contains("acc kernels");
            if !is_scratch && !agree(ty, &ours, &theirs) {
                mismatches.push(format!("{}:{}: `{name}` differs", region.file, region.first_line));
            }
        }
    }
    (compared, mismatches)
}

fn has_compilers() -> bool {
    ["c++", "gcc", "gfortran"].into_iter().all(installed)
}

#[test]
fn the_openacc_fixtures_compute_what_gcc_does() {
    if !has_compilers() {
        return;
    }
    let (mut compared, mut mismatches) = (0, Vec::new());
    for case in cases().iter().filter(|case| case.language.starts_with("openacc")) {
        let (count, different) = compare(&case.project("good"));
        compared += count;
        mismatches.extend(different.iter().map(|text| format!("{}: {text}", case.name)));
    }
    assert_none(&mismatches);
    println!("{compared} regions compared");
    assert!(compared >= 20, "only {compared} regions could be compared");
}

fn random_nests_compute_what_gcc_does(
    program: fn(Dialect, u64) -> String,
    dialect: Dialect,
    file: &str,
) {
    let seeds = std::env::var("NESTS").map_or(6, |count| count.parse().unwrap());
    for seed in (0..seeds).take_while(|_| has_compilers()) {
        let source = program(dialect, seed);
        assert_eq!(
            compare(&Project::with(&[(file, &source)])),
            (1, Vec::new()),
            "seed {seed}:\n{source}"
        );
    }
}

#[test]
fn random_fortran_nests_compute_what_gfortran_does() {
    random_nests_compute_what_gcc_does(program, Dialect::Fortran, "main.f90");
}

#[test]
fn random_c_nests_compute_what_gcc_does() {
    random_nests_compute_what_gcc_does(program, Dialect::C, "main.c");
}

#[test]
fn random_openmp_nests_compute_what_gfortran_does() {
    random_nests_compute_what_gcc_does(openmp_program, Dialect::Fortran, "main.f90");
}

#[test]
fn random_openmp_nests_compute_what_gcc_does() {
    random_nests_compute_what_gcc_does(openmp_program, Dialect::C, "main.c");
}
