//! OpenMP offloading and `do concurrent`: each program beside its repair.

use crate::confirm::has_backend;
use crate::support::{Project, assert_none};

/// A rule, words of its help, and a body in which `<faulty|repaired>` marks each difference.
type Case = (&'static str, &'static str, &'static str);

const C: &str = "#include <omp.h>\n#include <stdlib.h>\n#include <stdio.h>\nenum { N = 512 };\n\
                 int main(void) {\ndouble *a = calloc(N, sizeof *a), *b = calloc(N, sizeof *b), s = 0, t;\n\
                 for (int i = 0; i < N; i++) a[i] = i;\n@\nprintf(\"%f %f\", s, b[1]);\n}\n";
const FORTRAN: &str = "program main\nuse omp_lib\nimplicit none\ninteger, parameter :: n = 512\n\
                       real :: a(n), b(n), w(2), s, t\ninteger :: i\na = [(i, i = 1, n)]\nb = 0\ns = 0\n@\nprint *, s, b(2)\nend program\n";

#[rustfmt::skip]
const C_CONFIRMED: &[Case] = &[
    ("missing-private", "private(t)",
     "#pragma omp target teams distribute parallel for map(to: a[0:N]) map(from: b[0:N])<| private(t)>\nfor (int i = 0; i < N; i++) { t = a[i]; b[i] = t * t; }"),
    ("missing-reduction", "reduction(+:s)",
     "#pragma omp target teams distribute parallel for map(to: a[0:N]) map(s)<| reduction(+:s)>\nfor (int i = 0; i < N; i++) s += a[i];"),
    ("missing-reduction", "reduction(+:s)",
     "#pragma omp target teams distribute parallel for map(to: a[0:N]) map(s)<| num_teams(1)>\nfor (int i = 0; i < N; i++) {\n#pragma omp critical\ns += a[i];\n}"),
    ("missing-reduction", "reduction(+:s)",
     "#pragma omp target teams distribute map(to: a[0:N]) reduction(+:s)\nfor (int j = 0; j < 4; j++) {\n#pragma omp parallel for<| reduction(+:s)>\nfor (int i = 0; i < N; i++) s += a[i];\n}"),
    ("loop-carried-dependence", "in order",
     "#pragma omp target parallel for map(a[0:N], b[0:N])\nfor (int i = 1; i < N; i++) b[i] = <b|a>[i - 1] + 1;"),
    ("missing-barrier", "omp barrier",
     "#pragma omp target teams num_teams(1) thread_limit(32) map(a[0:N], b[0:N])\n{\ndouble tile[32];\n#pragma omp parallel\n{\nint me = omp_get_thread_num();\ntile[me] = a[me] + 1;\n<|#pragma omp barrier>\nb[me] = tile[31 - me];\n}\n}"),
    ("index-out-of-bounds", "",
     "#pragma omp target teams distribute parallel for map(a[0:N], b[0:N])\nfor (int i = 0; i <<=|<> N; i++) b[i] = 1;"),
    ("index-out-of-bounds", "",
     "#pragma omp target teams num_teams(<17|16>) thread_limit(32) map(b[0:N])\n#pragma omp parallel\nb[omp_get_team_num() * 32 + omp_get_thread_num()] = 1;"),
];

#[rustfmt::skip]
const C_FOUND: &[Case] = &[
    ("host-pointer-to-kernel", "map(tofrom: a[0:n])",
     "#pragma omp target teams loop map(from: b[0:N])<| map(to: a[0:N])>\nfor (int i = 0; i < N; i++) b[i] = a[i];"),
    ("host-pointer-to-kernel", "omp_target_alloc",
     "double *d = <malloc(8 * N)|omp_target_alloc(8 * N, 0)>;\n#pragma omp target is_device_ptr(d)\nd[0] = 1;"),
    ("uninitialized-device-data", "map(to)",
     "#pragma omp target teams loop map(<alloc|to>: a[0:N]) map(from: b[0:N])\nfor (int i = 0; i < N; i++) b[i] = a[i];"),
    ("data-clause-bounds", "",
     "#pragma omp target teams loop map(to: a[0:N< / 2|>]) map(from: b[0:N])\nfor (int i = 0; i < N; i++) b[i] = a[i];"),
    ("stale-host-data", "target update from(b[0:n])",
     "#pragma omp target enter data map(to: b[0:N])\n#pragma omp target teams loop map(<|always, >from: b[0:N])\nfor (int i = 0; i < N; i++) b[i] = 1;"),
    ("stale-host-data", "map(tofrom: s)",
     "#pragma omp target data map(s)\n{\n#pragma omp target<| map(s)>\ns = s + 2;\n}"),
    ("stale-device-data", "target update to(a[0:n])",
     "#pragma omp target data map(to: a[0:N])\n{\nfor (int i = 0; i < N; i++) a[i] = 2;\n<|#pragma omp target update to(a[0:N])>\n#pragma omp target teams loop map(from: b[0:N])\nfor (int i = 0; i < N; i++) b[i] = a[i];\n}"),
    ("data-not-present", "target enter data map(to: a[0:n])",
     "<|#pragma omp target enter data map(to: a[0:N])>\n#pragma omp target map(present, alloc: a[0:N]) map(s)\ns = a[1];"),
    ("unbalanced-data", "target exit data",
     "#pragma omp target enter data map(to: a[0:N])\n<|#pragma omp target exit data map(release: a[0:N])>\nfree(a);\na = calloc(N, 8);\n#pragma omp target map(a[0:N])\na[0] = 1;"),
    ("missing-wait", "taskwait",
     "#pragma omp target teams loop map(from: b[0:N]) nowait\nfor (int i = 0; i < N; i++) b[i] = 1;\n<|#pragma omp taskwait>"),
    ("missing-wait", "depend",
     "#pragma omp target data map(alloc: a[0:N]) map(from: b[0:N])\n{\n#pragma omp target teams loop nowait depend(out: a)\nfor (int i = 0; i < N; i++) a[i] = 1;\n#pragma omp target teams loop<| depend(in: a)>\nfor (int i = 0; i < N; i++) b[i] = a[i];\n}"),
    ("missing-barrier", "nowait",
     "#pragma omp target parallel map(a[0:N], b[0:N])\n{\n#pragma omp for< nowait|>\nfor (int i = 0; i < N; i++) a[i] = 2 * i + 1;\n#pragma omp for\nfor (int i = 0; i < N; i++) b[i] = a[N - 1 - i];\n}"),
    ("ignored-directive", "",
     "#pragma <|omp >target teams loop map(from: b[0:N])\nfor (int i = 0; i < N; i++) b[i] = 1;"),
];

#[rustfmt::skip]
const FORTRAN_CONFIRMED: &[Case] = &[
    ("missing-private", "private(t)",
     "!$omp target teams distribute parallel do<| private(t)>\ndo i = 1, n\nt = a(i)\nb(i) = t * t\nend do"),
    ("index-out-of-bounds", "",
     "!$omp target teams loop\ndo i = 1, n< + 1|>\nb(i) = 1\nend do"),
    ("missing-private", "local(w)",
     "do concurrent (i = 1:n)<| local(w)>\nw(1) = a(i)\nw(2) = 2\nb(i) = w(1) * w(2)\nend do"),
    ("missing-private", "local(t)",
     "do concurrent (i = 1:n)< shared(t)|>\nt = a(i)\nb(i) = t * t\nend do"),
    ("loop-carried-dependence", "ordinary `do`",
     "do concurrent (i = 2:n)\nb(i) = <b|a>(i - 1) + 1\nend do"),
    ("index-out-of-bounds", "",
     "do concurrent (i = 1:n)\nb(i) = a(i< + 1|>)\nend do"),
];

/// The faulty program for side 0, and the repaired one for side 1.
fn program(frame: &str, body: &str, side: usize) -> String {
    let choice = regex::Regex::new(r"<((?:[^<|\n]|<=)*)\|((?:<|[^>\n])*)>").unwrap();
    frame.replace('@', &choice.replace_all(body, |it: &regex::Captures| it[side + 1].to_owned()))
}

fn project(frame: &str, body: &str, side: usize) -> Project {
    let file = if frame == C { "main.c" } else { "main.f90" };
    Project::with(&[(file, &program(frame, body, side)), ("acclint.toml", "stdpar = true\n")])
}

fn mismatches(frame: &str, &(rule, help, body): &Case) -> Vec<String> {
    let [faulty, repaired] = [0, 1].map(|side| project(frame, body, side).report(&[]));
    let mut wrong: Vec<_> =
        repaired.alarms().map(|it| format!("FALSE ALARM {it} in\n{body}")).collect();
    wrong.extend(repaired.gap());
    if !faulty.alarms().any(|it| it.rule == rule && it.help.contains(help)) {
        let found: Vec<_> = faulty.findings.iter().map(|it| format!("{it}; {}", it.help)).collect();
        wrong.push(format!("MISSING {rule} with `{help}` in\n{body}\n{found:?}"));
    }
    wrong
}

fn confirmable() -> impl Iterator<Item = (&'static str, &'static Case)> {
    C_CONFIRMED.iter().map(|it| (C, it)).chain(FORTRAN_CONFIRMED.iter().map(|it| (FORTRAN, it)))
}

#[test]
fn each_fault_is_found_and_worded_in_the_users_notation() {
    let all = confirmable().chain(C_FOUND.iter().map(|it| (C, it)));
    assert_none(&all.flat_map(|(frame, case)| mismatches(frame, case)).collect::<Vec<_>>());
}

/// With `KEEP` set to a folder, the faulty programs are also saved there, for a run on a GPU.
#[test]
fn races_and_overruns_are_confirmed() {
    let mut wrong = Vec::new();
    for (at, (frame, (rule, _, body))) in confirmable().enumerate().filter(|_| has_backend("cpu")) {
        if let Some(folder) = std::env::var_os("KEEP") {
            let name = format!("case{at}.{}", if frame == C { "c" } else { "f90" });
            std::fs::write(std::path::Path::new(&folder).join(name), program(frame, body, 0))
                .unwrap();
        }
        let report = project(frame, body, 0).report(&["confirm", "--backend", "cpu"]);
        let confirmation =
            report.findings.iter().find(|it| it.rule == *rule).map(|it| &it.confirmation);
        if confirmation.is_none_or(|it| it["verdict"] != "confirmed") {
            wrong.push(format!("{body}\n{confirmation:?}"));
        }
    }
    assert_none(&wrong);
}

#[test]
fn running_the_repaired_programs_shows_no_fault() {
    for (frame, (_, _, body)) in confirmable().filter(|_| has_backend("cpu")) {
        let report = project(frame, body, 1).report(&["confirm", "--all", "--backend", "cpu"]);
        assert!(report.alarms().next().is_none(), "{body}\n{report:?}");
    }
}

#[test]
fn fixes_are_written_in_openmp() {
    let project = project(C, C_CONFIRMED[0].2, 0);
    project.run(&["check", "--fix"]).exits(0);
    assert_eq!(project.read("main.c"), program(C, C_CONFIRMED[0].2, 1));

    let body = "!$omp target teams distribute parallel do\ndo i = 1, n\n<|!$omp atomic update\n>b(i / 2 + 1) = b(i / 2 + 1) + a(i)\nend do";
    let project = Project::with(&[(
        "main.f90",
        &FORTRAN.replace('@', &body.replace("<|!$omp atomic update\n>", "")),
    )]);
    project.run(&["check", "--fix", "--unsafe-fixes"]).exits(0);
    assert!(project.read("main.f90").contains("!$omp atomic update\nb(i / 2 + 1)"));
}

#[test]
fn two_notations_on_one_loop_are_two_builds_and_a_shared_fault_is_reported_once() {
    let body = "!$acc parallel loop\n!$omp target teams distribute parallel do\ndo i = 2, n\nt = b(i - 1)\nb(i) = t + 1\nend do";
    let project = Project::with(&[("main.f90", &FORTRAN.replace('@', body))]);
    let run = project.run(&["check", "--format", "json"]);
    let document: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    let builds = |rule: &str| {
        let own = document["findings"].as_array().unwrap().iter().filter(|it| it["rule"] == rule);
        own.map(|it| it["builds"].to_string()).collect::<Vec<_>>()
    };
    assert_eq!(builds("loop-carried-dependence"), [r#"["openacc","openmp"]"#]);
    assert_eq!(builds("missing-private"), [r#"["openmp"]"#]);
    let summary = &document["summary"];
    assert_eq!(
        [&summary["regions"], &summary["regions_analyzed"], &summary["regions_openmp"]],
        [2, 2, 1]
    );
    let report = project.report(&["--directives", "openacc"]);
    assert!(report.findings.iter().all(|it| it.rule != "missing-private"));
}

#[test]
fn do_concurrent_is_device_code_only_where_the_build_says_so() {
    let source = program(FORTRAN, FORTRAN_CONFIRMED[2].2, 0);
    let project = Project::with(&[("main.f90", &source)]);
    project.run(&["check"]).exits(0).says("1 do concurrent loop taken for host code");
    project.write("Makefile", "main: main.f90\n\tnvfortran -stdpar=gpu -o $@ $<\n");
    project.run(&["check"]).exits(1).says("missing-private");
    project.run(&["check", "--stdpar=false"]).exits(0);
}

#[test]
fn host_openmp_is_not_checked() {
    let body = "#pragma omp parallel for\nfor (int i = 0; i < N; i++) s += a[i];";
    Project::with(&[("main.c", &C.replace('@', body))])
        .run(&["check"])
        .exits(0)
        .says("0 of 0 regions");
}

#[test]
fn a_global_on_the_device_that_the_host_sets_must_be_sent() {
    let header = "#pragma omp declare target\nextern int limit;\n#pragma omp end declare target\n";
    let setter = "#include \"limit.h\"\nint limit = 10;\nvoid read_limit(int n) {\nlimit = n;\n}\n";
    let project = Project::with(&[("limit.h", header), ("read.c", setter)]);
    project.run(&["check"]).exits(1).says("target update to(limit)");
    project.write(
        "send.c",
        "#include \"limit.h\"\nvoid send(void) {\n#pragma omp target update to(limit)\n}\n",
    );
    project.run(&["check"]).exits(0);
}

#[test]
fn unified_shared_memory_needs_no_maps() {
    let source =
        format!("#pragma omp requires unified_shared_memory\n{}", program(C, C_FOUND[0].2, 0));
    Project::with(&[("main.c", &source)]).run(&["check"]).exits(0);
}
