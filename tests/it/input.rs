//! Which files are read, and files as people save them.

use std::fs;

use crate::support::{ACROSS_FILES, BINARY, FAULTY, Project, Run};

fn paths(project: &Project, args: &[&str]) -> Vec<String> {
    project.report(args).findings.into_iter().map(|finding| finding.place.path).collect()
}

#[test]
fn the_way_a_file_is_saved_does_not_change_its_findings() {
    let variants: [(&str, Vec<u8>); 7] = [
        ("nul.f90", FAULTY.replace("GPU", "GPU\0").into()),
        ("crlf.f90", FAULTY.replace('\n', "\r\n").into()),
        ("bom.f90", format!("\u{feff}{FAULTY}").into()),
        ("latin1.f90", [b"! caf\xE9 ", FAULTY.as_bytes()].concat()),
        ("tabs.f90", FAULTY.replace("  ", "\t").into()),
        ("UPPER.F90", FAULTY.to_uppercase().into()),
        ("no-final-newline.f90", FAULTY.trim_end().into()),
    ];
    for (name, bytes) in variants {
        let project = Project::with(&[]);
        project.write(name, bytes);
        let findings = project.report(&[]).findings;
        let seen =
            findings.iter().map(|f| (f.rule.as_str(), f.symbol.to_lowercase(), f.place.line));
        assert_eq!(Vec::from_iter(seen), [("missing-private", "tmp".into(), 11)], "{name}");
    }
}

#[test]
fn ignored_and_hidden_files_are_read_only_when_named() {
    let files = ["a.f90", "build/b.f90", ".cache/c.f90", "src/d.f90", "src/keep.f90", "z/d.f90"];
    let project = Project::with(&files.map(|name| (name, FAULTY)));
    project.write(".gitignore", "/build/\n");
    project.write("src/.gitignore", "*.f90\n!keep.f90\n");
    assert_eq!(paths(&project, &[]), ["a.f90", "src/keep.f90", "z/d.f90"]);
    assert_eq!(paths(&project, &["build", "src/d.f90"]), ["build/b.f90", "src/d.f90"]);
}

#[test]
fn paths_are_relative_to_the_working_directory_and_reported_once() {
    let project = Project::with(&[("one/a.f90", FAULTY), ("two/b.f90", FAULTY)]);
    let mut command = project.command(BINARY);
    command.current_dir(project.root().join("one"));
    let run = Run::of(command.args(["--format", "concise", "./a.f90", "..", "../two/b.f90"]));
    let paths: Vec<_> = run.stdout.lines().filter_map(|line| line.split(':').next()).collect();
    assert_eq!(paths, ["../two/b.f90", "a.f90"]);
}

#[test]
fn a_finding_shows_up_whichever_of_its_files_is_named() {
    let project = Project::with(&ACROSS_FILES);
    let whole = project.report(&[]).findings;
    assert_eq!(whole.len(), 1);
    for (name, _) in ACROSS_FILES {
        assert_eq!(project.report(&[name]).findings, whole, "{name}");
    }
}

#[test]
fn a_nested_root_has_its_own_settings_in_every_run() {
    let settings = ("inner/acclint.toml", "ignore = ['missing-private']");
    let project = Project::with(&[("a.f90", FAULTY), ("inner/b.f90", FAULTY), settings]);
    assert_eq!(paths(&project, &[]), ["a.f90"]);
    assert_eq!(project.report(&[]).summary["regions"], 2);
    project.run(&["inner/b.f90"]).exits(0);
}

#[test]
fn with_no_root_a_file_still_gets_what_it_includes() {
    let main = ACROSS_FILES[1]
        .1
        .replace("__global__ void zero(float *a, int n);", "#include \"zero.cuh\"");
    let project = Project::with(&[("zero.cuh", ACROSS_FILES[0].1), ("main.cu", &main)]);
    fs::remove_file(project.root().join("acclint.toml")).unwrap();
    project.run(&["main.cu"]).exits(1).says("zero.cuh:3");
}

#[cfg(unix)]
#[test]
fn odd_files_are_skipped_and_named() {
    use std::os::unix::fs::symlink;
    let project = Project::with(&[("a.f90", FAULTY), ("junk.c", "\x7fELF\0\0")]);
    project.write("huge.f90", vec![b'x'; 9 << 20]);
    project.write("wide.cu", b"\xFF\xFEi\0n\0t\0");
    Run::of(project.command("mkfifo").arg("pipe.f90")).exits(0);
    for (target, link) in [(".", "loop"), ("self.c", "self.c"), ("a.f90", "again.f90")] {
        symlink(target, project.root().join(link)).unwrap();
    }
    let report = project.report(&[]);
    let skipped = report.summary["skipped"].as_array().unwrap().iter().map(|item| &item["path"]);
    assert_eq!(Vec::from_iter(skipped), ["huge.f90", "junk.c", "pipe.f90", "self.c", "wide.cu"]);
    assert_eq!(report.findings.len(), 1);
    project.run(&["pipe.f90"]).says("skipped: pipe.f90: it is not a regular file");
    project.run(&["again.f90"]).exits(1).says("a.f90:11:5");
}
