//! `acclint confirm`: verdicts on both back ends, `--all`, `--emit`, and what a run leaves behind.

use std::process::Stdio;
use std::time::Duration;

use crate::fixtures::{Case, cases};
use crate::support::{
    BINARY, Finding, Project, Run, assert_none, files_under, installed, lacks_tool, skip,
};

const HEADLINE_RULES: [&str; 4] =
    ["host-pointer-to-kernel", "unbounded-thread-index", "non-contiguous-array", "missing-private"];
const OTHER_RULES: [&str; 9] = [
    "index-out-of-bounds",
    "shared-memory-size",
    "bad-launch-config",
    "shallow-copy",
    "missing-reduction",
    "loop-carried-dependence",
    "shared-write",
    "missing-barrier",
    "divergent-barrier",
];
const ON_CPU: [&str; 3] = ["confirm", "--backend", "cpu"];

pub fn has_backend(backend: &str) -> bool {
    if backend == "cpu" {
        return installed("c++");
    }
    let run = Project::with(&[("a.c", "")]).run(&["confirm", "--backend", "gpu"]);
    if run.code != 0 {
        let has_no_device = ["libcuda.so.1) is not installed", "NO_DEVICE"]
            .iter()
            .any(|cause| run.stderr.contains(cause));
        assert!(has_no_device, "{run}");
        skip(run.stderr.trim());
    }
    run.code == 0
}

fn verdict(finding: &Finding) -> &str {
    finding.confirmation["verdict"].as_str().unwrap()
}

fn evidence(finding: &Finding) -> &str {
    finding.confirmation["evidence"].as_str().unwrap()
}

/// A kernel over `a` and `n = 1000`, launched with 4 blocks of 256 on `memory`.
fn launching(body: &str, memory: &str) -> String {
    format!(
        "__global__ void work(float *a, int n) {{\n  int i = blockIdx.x * blockDim.x + threadIdx.x;\n{body}\n}}\n\
         int main() {{\n  float *a;\n  {memory};\n  work<<<4, 256>>>(a, 1000);\n}}\n"
    )
}

const ON_HOST: &str = "a = (float *)malloc(4000)";
const ON_DEVICE: &str = "cudaMalloc(&a, 4000)";

fn findings(source: &str, options: &[&str]) -> Vec<Finding> {
    Project::with(&[("main.cu", source)]).report(&[&ON_CPU, options].concat()).findings
}

/// Every faulty fixture of these rules is confirmed, unless a library makes the access.
fn faults_are_confirmed(backend: &str, rules: &[&str]) {
    let is_wanted =
        |case: &Case| case.rules.first().is_some_and(|rule| rules.contains(&rule.as_str()));
    let mut mismatches = Vec::new();
    for case in cases().into_iter().filter(is_wanted) {
        let report = case.project("bad").report(&["confirm", "--backend", backend]);
        let right: Vec<_> =
            report.alarms().filter(|finding| case.is_diagnosed_by(finding)).collect();
        let is_settled =
            |f: &&Finding| verdict(f) == "confirmed" || evidence(f).contains("made by a library");
        assert!(right.iter().all(|finding| finding.confirmation["backend"] == backend));
        if !right.iter().any(is_settled) {
            mismatches.push(format!("{}: {:?}", case.name, right.first().map(|f| &f.confirmation)));
        }
    }
    assert_none(&mismatches);
}

fn correct_programs_are_silent(backend: &str) {
    let run = |case: &Case| {
        let report = case.project("good").report(&["confirm", "--all", "--backend", backend]);
        report.alarms().map(|finding| format!("{}: {finding}", case.name)).collect::<Vec<_>>()
    };
    if has_backend(backend) {
        assert_none(&cases().iter().flat_map(run).collect::<Vec<_>>());
    }
}

#[test]
fn the_cpu_confirms_the_headline_faults() {
    if has_backend("cpu") {
        faults_are_confirmed("cpu", &HEADLINE_RULES);
    }
}

#[test]
fn the_cpu_confirms_bounds_races_and_barriers() {
    if has_backend("cpu") {
        faults_are_confirmed("cpu", &OTHER_RULES);
    }
}

#[test]
fn the_cpu_finds_nothing_in_correct_programs() {
    correct_programs_are_silent("cpu");
}

#[test]
fn a_gpu_confirms_the_faults() {
    if has_backend("gpu") {
        faults_are_confirmed("gpu", &[&HEADLINE_RULES[..], &OTHER_RULES].concat());
    }
}

#[test]
fn a_gpu_finds_nothing_in_correct_programs() {
    correct_programs_are_silent("gpu");
}

#[test]
fn a_missing_gpu_or_compiler_is_named() {
    let project = Project::with(&[("a.c", "")]);
    let without = |backend| {
        let mut command = project.command(BINARY);
        Run::of(
            command
                .args(["confirm", "--backend", backend])
                .env("CUDA_VISIBLE_DEVICES", "")
                .env("CXX", "no-such-compiler"),
        )
    };
    without("gpu").exits(2).says("cannot use a GPU").says("driver");
    without("cpu").exits(2).says("no C++ compiler").says("no-such-compiler");
    if has_backend("cpu") {
        Run::of(project.command(BINARY).arg("confirm").env("CUDA_VISIBLE_DEVICES", ""))
            .exits(0)
            .says("back end cpu")
            .says("no GPU was used");
    }
}

#[test]
fn nvrtc_compiles_barriers_shuffles_and_atomics() {
    let body = "__shared__ float s[256];\ns[threadIdx.x] = __shfl_down_sync(~0u, a[i % n], 1);\n__syncthreads();\natomicAdd(a, s[0]);";
    let run = Project::with(&[("main.cu", &launching(body, ON_DEVICE))]).run(&["translate"]);
    if run.stderr.contains("was not found") {
        return lacks_tool("NVRTC is not installed");
    }
    run.exits(0).says("compiled 1 of 1");
}

#[test]
fn the_evidence_names_line_thread_index_and_extent() {
    if has_backend("cpu") {
        let [finding] = &findings(&launching("a[i] = 1;", ON_DEVICE), &[])[..] else { panic!() };
        let seen = "in thread 232 of block 3, `a[i]` (main.cu:3) writes element 1000 of an allocation of 1000";
        assert!(evidence(finding).starts_with(seen), "{}", evidence(finding));
        assert!(evidence(finding).contains("guard page, the run stops"));
    }
}

#[test]
fn a_fault_that_does_not_happen_is_not_confirmed() {
    if has_backend("cpu") {
        let found = findings(&launching("if (sqrtf(i + 1.0f) < 0) a[0] = 1;", ON_HOST), &[]);
        assert_eq!(found.iter().map(verdict).collect::<Vec<_>>(), ["not-reproduced"]);
    }
}

#[test]
fn what_cannot_run_says_why_and_is_still_reported() {
    for (body, why) in [
        ("i += tex1Dfetch<int>(table, i);", "`tex1Dfetch`"),
        ("i += system(\"touch ran\");", "`system`"),
    ] {
        if has_backend("cpu") {
            let project = Project::with(&[(
                "main.cu",
                &launching(&format!("{body}\nif (i < n) a[i] = 1;"), ON_HOST),
            )]);
            let report = project.report(&ON_CPU);
            let finding = report.alarms().find(|f| f.rule == "host-pointer-to-kernel").unwrap();
            assert_eq!(verdict(finding), "unsupported");
            assert!(evidence(finding).contains(why), "{}", evidence(finding));
            assert!(!project.root().join("ran").exists());
        }
    }
}

#[test]
fn a_finding_about_host_code_is_unsupported() {
    if has_backend("cpu") {
        let [finding] =
            &findings("int main() { float *a; cudaMalloc(&a, 4); a[0] = 1; }\n", &[])[..]
        else {
            panic!()
        };
        assert_eq!(verdict(finding), "unsupported");
        assert!(evidence(finding).contains("host code"));
    }
}

#[test]
fn names_and_strings_stay_text() {
    let body = "float t = 1, trial = 2, Ptr = 3, $x = 4; /* \\\n#error */\n\
                printf(\"\\\"); abort(); // %f ??/\", t);\nif (i < n) a[i] = t + trial + Ptr + $x; // \\ ";
    if has_backend("cpu") {
        let project =
            Project::with(&[("a\"b\n#error.cu", &launching(&format!("{body}\n"), ON_HOST))]);
        assert_eq!(
            project.report(&ON_CPU).alarms().map(verdict).collect::<Vec<_>>(),
            ["confirmed"]
        );
    }
}

#[test]
fn an_endless_loop_is_stopped_and_the_next_experiment_runs() {
    if has_backend("cpu") {
        let endless = launching("while (n > 0) i *= 1;\nif (i < n) a[i] = 1;", ON_HOST);
        let project = Project::with(&[
            ("a/main.cu", &endless),
            ("b/main.cu", &launching("a[i] = 1;", ON_DEVICE)),
        ]);
        let report = project.report(&ON_CPU);
        let [first, second] = &report.findings[..] else { panic!("{report:?}") };
        assert!(evidence(first).contains("step budget"), "{}", evidence(first));
        assert_eq!((verdict(first), verdict(second)), ("not-reproduced", "confirmed"));
    }
}

#[test]
fn all_reports_only_what_the_source_alone_explains() {
    // The square roots hide these from the static rules.
    let swept = |body: &str| {
        let checked = "if (cudaMalloc(&a, 4000) != cudaSuccess) return 1";
        let found = findings(
            &launching(&format!("int k = sqrtf(1.0f * i * i);\n{body}"), checked),
            &["--all"],
        );
        let by_running = found.into_iter().filter(|f| f.place.message.starts_with("a run"));
        by_running.map(|finding| finding.rule).collect::<Vec<_>>()
    };
    if has_backend("cpu") {
        assert_eq!(swept("a[k] = 1;"), ["index-out-of-bounds"]);
        assert_eq!(swept("if (i > 0 && i < n) a[i] += a[k - 1];"), ["shared-write"]);
        assert!(swept("if (a[0] > 0) a[k + 1] = 1;").is_empty());
        assert!(swept("k *= 9 * a[0];\nn = a[k];").is_empty());
        assert!(swept("if (a[0] > 0) n = 2000;\nif (k >= n) return;\na[k + 1] = 1;").is_empty());
    }
}

#[test]
fn an_emitted_program_stands_alone_and_agrees() {
    if has_backend("cpu") {
        let project = Project::with(&[("main.cu", &launching("a[i] = 1;", ON_DEVICE))]);
        project.run(&[&ON_CPU[..], &["--emit", "out"]].concat()).exits(1);
        let [name] = &files_under(&project.root().join("out"))[..] else { panic!() };
        let source = format!("out/{name}");
        assert!(project.read(&source).contains("// 3: a[i] = 1;"));
        Run::of(project.command("c++").args([
            "-std=c++17",
            "-w",
            "-x",
            "c++",
            &source,
            "-o",
            "repro",
        ]))
        .exits(0);
        Run::of(&mut project.command("./repro"))
            .exits(1)
            .says("control: passed")
            .says("element 1000 of 1000");
        project
            .run(&[&ON_CPU[..], &["--emit", "main.cu"]].concat())
            .exits(2)
            .says("cannot create main.cu");
    }
}

#[cfg(unix)]
#[test]
fn an_interrupt_gives_the_report_and_leaves_no_process_or_file_behind() {
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::process::ExitStatusExt;

    let compiler = "#!/bin/sh\n[ \"$1\" = --version ] && exec echo slow\necho $$ > pid.new\nmv pid.new pid\nexec sleep 50\n";
    let project = Project::with(&[
        ("main.cu", &launching("a[i] = 1;", ON_DEVICE)),
        ("slow", compiler),
        ("tmp/kept", ""),
    ]);
    let (slow, temporary) = (project.root().join("slow"), project.root().join("tmp"));
    std::fs::set_permissions(&slow, std::fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = project.command(BINARY);
    let mut child = command
        .args(ON_CPU)
        .env("CXX", slow)
        .env("TMPDIR", &temporary)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    while !project.root().join("pid").exists() {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(20));
    }
    assert_eq!(temporary.read_dir().unwrap().count(), 2);
    let signal = |name: &str, id: &str| {
        Run::of(project.command("sh").args(["-c", &format!("kill -{name} {id}")])).code
    };
    // A shell's background jobs ignore SIGINT; both signals take one path.
    assert_eq!(signal("TERM", &child.id().to_string()), 0);
    let ended = child.wait_with_output().unwrap();
    assert_eq!(ended.status.signal(), Some(15));
    assert!(
        String::from_utf8_lossy(&ended.stdout)
            .contains("unsupported: the run was interrupted first")
    );
    assert_ne!(signal("0", project.read("pid").trim()), 0);
    assert_eq!(temporary.read_dir().unwrap().count(), 1);
}

#[test]
fn a_time_limit_gives_the_findings_with_the_verdicts_so_far() {
    let project = Project::with(&[("main.cu", &launching("a[i] = 1;", ON_DEVICE))]);
    let run = project.run(&[&ON_CPU[..], &["--time-limit", "0", "--format", "json"]].concat());
    let run = run.exits(1).says("not all could run, since the time limit came first");
    let report: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(report["findings"][0]["confirmation"]["verdict"], "unsupported");
}

#[test]
fn one_cause_has_one_experiment_whose_verdict_is_told_at_once() {
    let source = "subroutine blend(a)
real :: a(3, 64), left(3), right(3)
integer :: i
!$acc parallel loop copy(a)
do i = 1, 64
  left = a(:, i)
  right = 2 * left
  a(:, i) = left + right
end do
end subroutine
";
    let project = Project::with(&[("a.f90", source)]);
    let mut command = project.command(BINARY);
    let run = Run::of(command.args(ON_CPU).env("CXX", "c++ -O0")).exits(1);
    assert_eq!(run.stderr, "confirmed: `left` [missing-private] at a.f90, line 6\n");
    assert_eq!(run.stdout.matches("confirmed on cpu").count(), 1, "{}", run.stdout);
}

#[test]
fn a_race_is_confirmed_beside_text_and_a_librarys_types() {
    let shapes = [
        ("64", "if (mode == 'fast') a(1, i) = 0", "mode = none of the texts tested"),
        ("64", "if ('slow' /= mode) a(1, i) = 0", "mode = none of the texts tested"),
        ("pencil%extent(2)", "", "pencil%extent(2) = 16"),
        ("64", "a(1, i) = a(1, i) + pencil%box%width", "pencil%box%width = 16"),
    ];
    for (last, statement, assumed) in shapes.into_iter().filter(|_| has_backend("cpu")) {
        let source = format!(
            "subroutine blend(a, mode, pencil)
use decomposition
real :: a(3, 64), left(3)
character(8) :: mode
type(pencil_info) :: pencil
integer :: i
!$acc parallel loop copy(a)
do i = 1, {last}
  left = a(:, i)
  a(:, i) = 2 * left
  {statement}
end do
end subroutine
"
        );
        let run = Project::with(&[("a.f90", &source)])
            .run(&[&ON_CPU[..], &["--format", "json"]].concat());
        let report: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
        let confirmation = &report["findings"][0]["confirmation"];
        assert_eq!(confirmation["verdict"], "confirmed", "{source}{confirmation}");
        assert!(confirmation["assumed"].to_string().contains(assumed), "{confirmation}");
    }
}

#[test]
fn all_invents_no_race_where_one_worker_has_the_variable() {
    let constructs = [
        ("!$acc parallel loop gang num_gangs(1) vector_length(1)", ""),
        ("!$acc parallel loop vector num_gangs(1) vector_length(1)", ""),
        ("!$acc parallel private(work)\n!$acc loop gang", "!$acc end parallel"),
    ];
    for (start, end) in constructs.into_iter().filter(|_| has_backend("cpu")) {
        let source = format!(
            "real :: squares(80), work(3)\n{start}\ndo k = 1, 80\nwork(2) = k\n\
             squares(k) = work(2) ** 2\nend do\n{end}\nprint *, squares\nend\n"
        );
        let run = Project::with(&[("a.f90", &source)]).run(&[&ON_CPU[..], &["--all"]].concat());
        assert!(!run.stdout.contains("a run finds"), "{run}");
    }
}
