//! The runner is given false findings on correct programs, and must confirm none.

use crate::confirm::has_backend;
use crate::support::Project;

#[track_caller]
fn withstands(file: &str, source: &str) {
    if has_backend("cpu") {
        let run = Project::with(&[(file, source)]).run(&["challenge", "--backend", "cpu"]).exits(0);
        let counts = run.stdout.trim_end();
        let has_run = !counts.contains(" 0 not reproduced");
        assert!(
            counts.starts_with("0 confirmed") && counts.ends_with(" 0 unsupported") && has_run,
            "{source}{counts}"
        );
    }
}

/// The kernel has no guard, and is right only if `n` is a multiple of its block.
fn unguarded(helpers: &str, sizing: &str) -> String {
    format!(
        "__global__ void fill(float *a, int n) {{ float *mine = a + blockIdx.x * 256; mine[threadIdx.x] += n; }}\n\
         void run(int n) {{\n  float *a;\n  cudaMalloc(&a, n * sizeof(float));\n  fill<<<(n + 255) / 256, 256>>>(a, n);\n}}\n\
         {helpers}\nint main(int argc, char **argv) {{\n  int wanted = atoi(argv[1]);\n  {sizing}\n  run(n);\n}}\n"
    )
}

#[test]
fn the_challenge_confirms_a_finding_that_is_true() {
    if has_backend("cpu") {
        let project = Project::with(&[("a.cu", &unguarded("", "int n = wanted;"))]);
        project
            .run(&["challenge", "--backend", "cpu"])
            .says("element 1000 of an allocation of 1000");
    }
}

#[test]
fn sizes_are_those_that_the_host_pads_or_checks() {
    let programs = [
        ("", "int n = wanted;\n  while (n % 256) n++;"),
        (
            "int grown(int n) { int p = 256; while (p < n) p *= 2; return p; }",
            "int n = grown(wanted);",
        ),
        (
            "void pad(int *n) { *n = 256 * (int)exp2(ceil(log2(*n / 256.0 + 1))); }",
            "int n = wanted;\n  pad(&n);",
        ),
        (
            "bool fits(int n) { while (n > 0) n -= 256; return n == 0; }",
            "int n = wanted;\n  if (!fits(n)) exit(1);",
        ),
    ];
    for (helpers, sizing) in programs {
        withstands("a.cu", &unguarded(helpers, sizing));
    }
}

#[test]
fn a_schedule_that_leaves_one_worker_has_no_race() {
    let constructs = [
        ("!$acc parallel loop gang num_gangs(teams)", ""),
        ("!$acc parallel loop vector vector_length(1)", ""),
        ("!$acc parallel private(work)\n!$acc loop gang", "!$acc end parallel"),
    ];
    for (start, end) in constructs {
        let source = format!(
            "real :: squares(80), work(3)\ninteger :: teams\nteams = 1\n{start}\ndo k = 1, 80\nwork(2) = k\n\
             squares(k) = work(2) ** 2\nend do\n{end}\nprint *, squares\nend\n"
        );
        withstands("a.f90", &source);
    }
    let alone = "__global__ void sum(float *a) { __shared__ float s[1]; s[0] = a[0]; a[0] = s[0] + 1; }\n\
                 int main() { float *a; cudaMalloc(&a, 4); sum<<<1, 1>>>(a); }\n";
    withstands("a.cu", alone);
}

#[test]
fn stores_of_one_value_are_no_race() {
    let flag = "__global__ void any(float *a, int *found) { if (a[threadIdx.x] > 0) found[0] = 1; }\n\
                int main() { float *a; int *f; cudaMalloc(&a, 256); cudaMalloc(&f, 4); any<<<1, 64>>>(a, f); }\n";
    withstands("a.cu", flag);
    let constant = "real :: a(80), work(3)\n!$acc parallel loop\ndo k = 1, 80\nwork(2) = 4\na(k) = work(2)\nend do\nprint *, a\nend\n";
    withstands("a.f90", constant);
}

#[test]
fn an_alarm_that_ran_cleanly_says_so_twice() {
    if has_backend("cpu") {
        let source = "__global__ void work(float *a) { if (sqrtf(threadIdx.x + 1.0f) < 0) a[0] = 1; }\n\
                      int main() { work<<<1, 32>>>((float *)malloc(4)); }\n";
        Project::with(&[("a.cu", source)])
            .run(&["confirm", "--backend", "cpu"])
            .says("]: NOT REPRODUCED: ")
            .says("nor did wider data")
            .says("1 alarm ran without showing the fault, and may be false: a.cu line 2.");
    }
}
