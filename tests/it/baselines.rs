//! Baselines, and their updates.

use std::process::Stdio;

use crate::listing::with_submodule;
use crate::support::{BINARY, DIRECTIVE, FAULTY, Project, repaired};

fn with_baseline(files: &[(&str, &str)]) -> Project {
    let project = Project::with(files);
    project.write("acclint.toml", "baseline = 'known.json'");
    project.run(&[]).exits(2).says("--update-baseline writes it");
    project.run(&["--update-baseline"]).exits(0);
    project
}

#[test]
fn the_stored_baseline_format_is_read_and_written_unchanged() {
    let stored = include_str!("../samples/baseline-1.json");
    let project = with_baseline(&[("src/flux.f90", FAULTY)]);
    assert_eq!(project.read("known.json"), stored);
    project.run(&[]).exits(0).says("No findings (1 in the baseline)");
    project.write("known.json", stored.replace("\"version\": 1", "\"version\": 2"));
    project.run(&[]).exits(2).says("format version 2");
    project.write("known.json", "[1, 2");
    project.run(&["--update-baseline"]).exits(2).says("it is not a baseline");
}

#[test]
fn a_baseline_survives_moved_and_reindented_lines() {
    let project = with_baseline(&[("a.f90", FAULTY)]);
    let moved =
        FAULTY.replace("* u(i)", "* u(i) ! scratch").replace("  ", "     ").replace(" * ", "*");
    project.write("a.f90", format!("\n\n\n{moved}").replace('\n', "\r\n"));
    project.run(&[]).exits(0);
    project.run(&["--fix"]).exits(0).says("No findings (1 in the baseline)");
}

#[test]
fn a_copy_of_a_known_fault_is_new() {
    let project = with_baseline(&[("a.f90", FAULTY)]);
    let copy = FAULTY.replace("program flux", "subroutine other").replace("real(i)", "1.0");
    project.write("a.f90", copy + FAULTY);
    let findings = project.report(&[]).findings;
    assert_eq!(Vec::from_iter(findings.iter().map(|f| f.place.line)), [11]);
}

#[test]
fn an_update_touches_only_what_it_checked() {
    let project = with_baseline(&[("a.f90", FAULTY), ("b.f90", FAULTY), ("c.f90", FAULTY)]);
    project.run(&["--update-baseline", "--select", "bad-memcpy"]).says("lists 3 findings");
    project.write("a.f90", repaired());
    std::fs::remove_file(project.root().join("c.f90")).unwrap();
    project.run(&["--update-baseline", "a.f90"]).exits(0).says("lists 1 finding.");
    assert!(project.read("known.json").contains("b.f90"));
}

#[test]
fn an_update_keeps_the_entries_of_another_build() {
    let private = DIRECTIVE.replace('\n', " private(tmp)\n");
    let only_in_3d = [
        format!("#if NDIM == 3\n{FAULTY}#endif\n"),
        FAULTY.replace(DIRECTIVE, &format!("#if NDIM == 3\n{DIRECTIVE}#endif\n")),
        FAULTY.replace(DIRECTIVE, &format!("#if NDIM == 3\n{DIRECTIVE}#else\n{private}#endif\n")),
        FAULTY.replace(DIRECTIVE, &format!("#if NDIM < 3\n{private}#else\n{DIRECTIVE}#endif\n")),
        format!("#if NDIM == 3\n{FAULTY}#else\n{}#endif\n", repaired()),
    ];
    let launch =
        "__global__ void k() {}\nvoid f() {\n#if NDIM == 3\nk<<<1, 4096>>>();\n#endif\n}\n";
    let sources = only_in_3d.iter().map(|text| ("a.F90", text.as_str()));
    for source in sources.chain([("a.cu", launch)]) {
        let project = Project::with(&[source, ("acclint.toml", "baseline = 'known.json'")]);
        for build in ["-DNDIM=3", "-DNDIM=2", "-DNDIM=3"] {
            project.run(&["--update-baseline", build]).says("lists 1 finding.");
        }
    }
}

#[test]
fn an_update_keeps_the_entries_of_code_that_it_could_not_read() {
    let damaged = [
        FAULTY.replace("tmp(2) = u(i)", "tmp(2) = = )"),
        FAULTY.replace("  real :: u(n), f(n), tmp(2)\n", "include 'gone.inc'\n"),
        format!("include 'a.f90'\n{FAULTY}"),
        "\0".into(),
    ];
    for text in damaged {
        let project = with_baseline(&[("a.f90", FAULTY)]);
        project.write("a.f90", text);
        project.run(&["--update-baseline"]).says("lists 1 finding.");
    }
    let project = with_baseline(&[("a.f90", FAULTY)]);
    for flag in ["--exclude=a.f90", "--per-file-ignores=a.f90=ALL"] {
        project.run(&["--update-baseline", flag]).says("lists 1 finding.");
    }
}

#[test]
fn an_update_drops_a_repaired_entry_beside_an_inactive_one() {
    let other = "#if NDIM == 3\n!$acc parallel loop\ndo i = 1, n\ntmp(2) = i\nf(i) = tmp(2)\nend do\n#endif\n";
    let with_other = |text: &str| text.replace("  !$acc", &format!("{other}  !$acc"));
    let project = with_baseline(&[("a.F90", &with_other(FAULTY))]);
    project.run(&["--update-baseline", "-DNDIM=3"]).says("lists 2 findings");
    project.write("a.F90", with_other(&repaired()));
    project.run(&["--update-baseline", "-DNDIM=2"]).says("lists 1 finding.");
    project.run(&["-DNDIM=3"]).exits(0).says("1 in the baseline");
    project.write("a.F90", repaired());
    project.run(&["--update-baseline"]).says("lists 0 findings");
}

#[test]
fn an_update_keeps_the_entries_of_files_that_are_not_checked_out() {
    let Some(project) = with_submodule(&[("a.f90", FAULTY)]) else { return };
    project.write("far/b.f90", FAULTY);
    project.write("acclint.toml", "baseline = 'known.json'");
    project.run(&["--update-baseline"]).says("lists 2 findings");
    project.commit();
    project.git("submodule deinit lib");
    project.git("sparse-checkout set near");
    assert!(!project.root().join("far").exists());
    project.run(&["--update-baseline"]).says("lists 2 findings");
}

#[test]
fn updates_at_the_same_time_lose_nothing() {
    let names = ["a.f90", "b.f90", "c.f90", "d.f90", "e.f90", "f.f90"];
    let project = Project::with(&names.map(|name| (name, FAULTY)));
    let updates = names.map(|name| {
        let mut update = project.command(BINARY);
        update.args(["--update-baseline", "--baseline=known.json", name]).stderr(Stdio::null());
        update.spawn().unwrap()
    });
    assert!(updates.map(|mut update| update.wait().unwrap().success()) == [true; 6]);
    project.run(&["--baseline=known.json"]).exits(0).says("6 in the baseline");
}

#[test]
fn conflict_markers_are_named_and_the_file_is_left_alone() {
    let project = with_baseline(&[("a.f90", FAULTY)]);
    let conflict = "<<<<<<< HEAD\n=======\n>>>>>>> topic\n  ]";
    let merged = project.read("known.json").replace("  ]", conflict);
    project.write("known.json", &merged);
    for args in [&[][..], &["--update-baseline"]] {
        project.run(args).exits(2).says("line 5 is a conflict marker");
    }
    assert_eq!(project.read("known.json"), merged);
    project.write("acclint.toml", conflict);
    project.run(&[]).exits(2).says("acclint.toml: line 1 is a conflict marker");
}

#[test]
fn projects_that_share_a_baseline_keep_each_others_entries() {
    let files = [("a.f90", FAULTY), ("inner/a.f90", FAULTY), ("inner/acclint.toml", "")];
    let (project, outside) = (Project::with(&files), tempfile::tempdir().unwrap());
    for folder in [project.root(), outside.path()] {
        let flag = format!("--baseline={}/known.json", folder.display());
        for _ in 0..2 {
            project.run(&[&flag, "--update-baseline"]).says("lists 2 findings");
        }
        project.run(&[&flag]).exits(0);
    }
}

/// Release 0.1.0 took a submodule for a project, and wrote paths that start at its top.
#[test]
fn a_baseline_that_was_made_for_a_submodule_alone_still_holds() {
    let Some(project) = with_submodule(&[("src/flux.f90", FAULTY)]) else { return };
    let (stored, outside) =
        (include_str!("../samples/baseline-1.json"), tempfile::tempdir().unwrap());
    project.write("src/flux.f90", "end\n");
    for folder in [&project.root().join("lib"), outside.path()] {
        let path = folder.join("known.json");
        std::fs::write(&path, stored).unwrap();
        let flag = format!("--baseline={}", path.display());
        for start in [".", "lib"] {
            project.run_in(start, &[&flag]).exits(0).says("1 in the baseline");
        }
        project.run(&[&flag, "--update-baseline", "src"]).says("lists 1 finding.");
        project.run_in("lib", &[&flag, "--update-baseline"]).says("lists 1 finding.");
    }
    assert_eq!(project.read("lib/known.json"), stored);
}

/// Release 0.1.0 knew an array that is carved from dynamic shared memory only by the name of the whole.
#[test]
fn a_carved_array_is_stored_under_the_name_of_its_pool() {
    let source = "\
__global__ void two(float *a) {
    extern __shared__ float pool[];
    float *second = pool + blockDim.x;
    second[threadIdx.x] = a[threadIdx.x];
}
void start(float *a) { two<<<1, 64, 64 * sizeof(float)>>>(a); }
";
    let findings = Project::with(&[("a.cu", source)]).report(&[]).findings;
    assert_eq!(Vec::from_iter(findings.iter().map(|it| it.symbol.as_str())), ["second"]);
    let stored = with_baseline(&[("a.cu", source)]).read("known.json");
    assert!(stored.contains("\"pool\"") && !stored.contains("\"second\""), "{stored}");
}
