//! `--fix` and `--diff`. Each `tests/fixes/NAME.EXT` must turn into `NAME.fixed.EXT`.

use std::fs;

use crate::support::{
    FAULTY, Project, Run, assert_none, files_under, installed, repaired, repository,
    selected_entries,
};
use crate::{fixtures, pages, rules};

const FIX_ALL: [&str; 2] = ["--fix", "--unsafe-fixes"];

/// Each sample's name, its text, and the text that fixing must give.
fn samples() -> Vec<(String, String, String)> {
    let mut found = Vec::new();
    for path in selected_entries(&repository("tests/fixes")) {
        if let Some((stem, extension)) =
            path.file_name().unwrap().to_str().unwrap().split_once(".fixed.")
        {
            let name = format!("{stem}.{extension}");
            let before = fs::read_to_string(path.with_file_name(&name)).unwrap();
            found.push((name, before, fs::read_to_string(&path).unwrap()));
        }
    }
    found
}

/// The OpenACC sources that GCC accepts. Fortran files are tried twice, for their modules' sake.
fn compiling(project: &Project) -> Vec<String> {
    let accepts = |file: &String| {
        let compiler = match file.rsplit('.').next().unwrap() {
            "c" => "gcc",
            "f" | "f90" | "F90" => "gfortran",
            _ => return false,
        };
        Run::of(project.command(compiler).args(["-fopenacc", "-fsyntax-only", file])).code == 0
    };
    let files = files_under(project.root());
    let first: Vec<bool> = files.iter().map(accepts).collect();
    files
        .iter()
        .zip(first)
        .filter(|(file, ok)| *ok || accepts(file))
        .map(|(f, _)| f.clone())
        .collect()
}

/// What is wrong with fixing this project: fixes must settle, and must not break its build.
fn faults_of_fixing(project: &Project, with_gcc: bool) -> Vec<String> {
    let before = project.report(&[]).findings;
    if before.iter().all(|finding| finding.fix.is_null()) {
        return Vec::new();
    }
    let compiled = if with_gcc { compiling(project) } else { Vec::new() };
    let after = project.report(&FIX_ALL);
    let is_fault = |f: &&crate::support::Finding| {
        let unfixable = |old: &crate::support::Finding| old.fix.is_null() && old.rule == f.rule;
        !f.fix.is_null() || !before.iter().any(unfixable)
    };
    let mut faults: Vec<_> = after.alarms().filter(is_fault).map(|f| format!("LEFT {f}")).collect();
    let again = project.run(&["--diff", "--unsafe-fixes"]);
    faults.extend((again.code != 0).then(|| format!("a second run would change: {again}")));
    let still = if with_gcc { compiling(project) } else { Vec::new() };
    faults.extend(
        compiled.iter().filter(|f| !still.contains(f)).map(|f| format!("{f} no longer compiles")),
    );
    faults
}

#[test]
fn samples_turn_into_their_fixed_forms() {
    let with_gcc = installed("gfortran");
    let mut faults = Vec::new();
    for (name, before, after) in samples() {
        let project = Project::with(&[(&name, &before)]);
        faults.extend(faults_of_fixing(&project, with_gcc).iter().map(|f| format!("{name}: {f}")));
        if project.read(&name) != after {
            faults.push(format!("{name} became:\n{}", project.read(&name)));
        }
    }
    assert_none(&faults);
}

#[test]
fn fixed_fixtures_and_rule_examples_are_clean_and_compile() {
    let with_gcc = installed("gfortran");
    let cases = fixtures::cases().into_iter().filter(|case| !case.rules.is_empty());
    let mut projects: Vec<_> = cases.map(|case| (case.project("bad"), case.name)).collect();
    for rule in rules::names() {
        for example in pages::examples(&rule).iter().filter(|example| example.faulty) {
            let project = Project::with(&[(&example.file, &example.text)]);
            projects.push((project, format!("rules/{rule}.md {}", example.file)));
        }
    }
    let faults = projects.iter().flat_map(|(project, name)| {
        faults_of_fixing(project, with_gcc).into_iter().map(move |fault| format!("{name}: {fault}"))
    });
    assert_none(&faults.collect::<Vec<_>>());
}

#[test]
fn line_ends_and_encodings_are_kept_by_fix_and_by_diff() {
    let with_patch = installed("patch");
    for (name, before, after) in samples() {
        for head in [&b"\xEF\xBB\xBF"[..], b""] {
            let comment: &[u8] = if name.contains(".c") { b"// caf\xE9" } else { b"! caf\xE9" };
            let tail = if head.is_empty() { comment } else { b"" };
            let saved = |text: &str| [head, text.replace('\n', "\r\n").as_bytes(), tail].concat();
            let project = Project::with(&[]);
            let read = || fs::read(project.root().join(&name)).unwrap();
            project.write(&name, saved(&before));
            project.run(&FIX_ALL);
            assert!(read() == saved(&after), "{name}: {}", String::from_utf8_lossy(&read()));
            if with_patch {
                project.write(&name, saved(&before));
                let script = r#""$0" --diff --unsafe-fixes | patch --binary -p1"#;
                Run::of(project.command("sh").args(["-c", script, crate::support::BINARY]))
                    .exits(0);
                assert!(read() == saved(&after), "{name} by patch");
            }
        }
    }
}

#[test]
fn diff_changes_nothing_and_fix_only_the_named_files() {
    let project = Project::with(&[("a.f90", FAULTY), ("b.f90", FAULTY)]);
    project
        .run(&["--diff"])
        .exits(1)
        .says("+  !$acc parallel loop copyin(u) copyout(f) private(tmp)");
    assert_eq!(project.read("a.f90"), FAULTY);
    project.run(&["--fix", "a.f90"]).exits(0).says("Applied 1 fix to 1 file.");
    assert_eq!([project.read("a.f90"), project.read("b.f90")], [repaired(), FAULTY.into()]);
    project.run(&["--diff", "a.f90"]).exits(0);
}

#[test]
fn a_directive_that_a_macro_makes_is_not_edited() {
    let text = FAULTY.replace("!$acc parallel loop copyin(u) copyout(f)", "GPU_LOOP");
    let text = format!("#define GPU_LOOP !$acc parallel loop\n{text}");
    let project = Project::with(&[("a.F90", &text)]);
    project.run(&FIX_ALL).exits(1).says("missing-private");
    assert_eq!(project.read("a.F90"), text);
}

#[test]
fn unsafe_fixes_wait_for_their_flag() {
    let mut unsafe_samples = 0;
    for (name, before, after) in samples() {
        let project = Project::with(&[(&name, &before)]);
        if project.report(&[]).findings.iter().any(|finding| finding.fix["safety"] == "unsafe") {
            project.run(&["--fix"]).says("--unsafe-fixes");
            assert_ne!(project.read(&name), after);
            unsafe_samples += 1;
        }
    }
    assert!(unsafe_samples > 0);
}

#[cfg(unix)]
#[test]
fn permissions_are_kept_and_a_read_only_file_is_refused() {
    use std::os::unix::fs::PermissionsExt;
    let project = Project::with(&[("a.f90", FAULTY), ("b.f90", FAULTY)]);
    for (name, mode) in [("a.f90", 0o750), ("b.f90", 0o444)] {
        fs::set_permissions(project.root().join(name), fs::Permissions::from_mode(mode)).unwrap();
    }
    project
        .run(&["--fix"])
        .exits(2)
        .says("b.f90 was not written: it is read-only")
        .says("b.f90:11:5");
    assert_eq!([project.read("a.f90"), project.read("b.f90")], [repaired(), FAULTY.into()]);
    assert_eq!(
        project.root().join("a.f90").metadata().unwrap().permissions().mode() & 0o777,
        0o750
    );
    assert_eq!(files_under(project.root()), ["a.f90", "acclint.toml", "b.f90"]);
}
