//! The runner is given false findings on correct programs, and must confirm none.

use crate::confirm::has_backend;
use crate::support::Project;

/// The counts of the verdicts, of which none is `confirmed`. `None` if nothing can run here.
#[track_caller]
fn challenged(file: &str, source: &str) -> Option<String> {
    if !has_backend("cpu") {
        return None;
    }
    let run = Project::with(&[(file, source)]).run(&["challenge", "--backend", "cpu"]).exits(0);
    let counts = run.stdout.trim_end();
    assert!(counts.starts_with("0 confirmed"), "{source}{counts}");
    Some(counts.into())
}

#[track_caller]
fn withstands(file: &str, source: &str) {
    if let Some(counts) = challenged(file, source) {
        let has_run = !counts.contains(" 0 not reproduced");
        assert!(counts.ends_with(" 0 unsupported") && has_run, "{source}{counts}");
    }
}

/// An experiment that would rest on a guess may also be refused.
#[track_caller]
fn confirms_nothing(file: &str, source: &str) {
    if let Some(counts) = challenged(file, source) {
        assert!(!counts.ends_with(" 0 not reproduced, 0 unsupported"), "{source}{counts}");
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
fn a_count_that_depends_on_data_is_not_any_number() {
    let counts = [
        "do c = 1, 32\nif (w(c) > 0.5) m = m + 1\nend do",
        "m = 32\ndo c = 1, 8\nif (w(c) > 0.5) m = m - 1\nend do",
        "if (w(1) > 0.5) then\nm = 8\nelse\nm = 24\nend if",
        "do c = 1, 16\nif (w(c) < 0.5) cycle\nm = m + 2\nend do",
    ];
    for count in counts {
        let source = format!(
            "real :: w(32)\ncall random_number(w)\nm = 0\n{count}\n\
             !$acc parallel loop\ndo k = 1, m\nw(k) = k\nend do\nprint *, w\nend\n"
        );
        withstands("a.f90", &source);
    }
}

#[test]
fn the_guessed_size_of_a_member_proves_no_overrun() {
    let rows = "type row\nreal, allocatable :: v(:)\nend type\ntype(row) :: rows(4)\ndo k = 1, 4\n\
                call make(rows(k))\nend do\n!$acc parallel loop\ndo j = FIRST, LAST\nrows(2)%v(j) = j\nend do\nend\n";
    let pointers = "struct row { float *v; };\n__global__ void fill(row *rows) { rows[blockIdx.x].v[threadIdx.x] = 1; }\n\
                    void make(row *);\nint main() { row *r; cudaMallocManaged(&r, 4 * sizeof(row)); make(r); fill<<<4, 512>>>(r); }\n";
    let within = |first, last| rows.replace("FIRST", first).replace("LAST", last);
    let programs =
        [("a.f90", within("1", "300")), ("a.f90", within("-50", "1")), ("a.cu", pointers.into())];
    programs.iter().for_each(|(file, source)| confirms_nothing(file, source));
}

#[test]
fn a_bound_that_nothing_followed_proves_no_overrun() {
    let in_loop = "real :: a(24)\nn = looked_up('hours')\n!$acc parallel loop\ndo i = 1, n\na(i) = i\nend do\nprint *, a\nend\n";
    confirms_nothing("a.f90", in_loop);
    for body in ["if (threadIdx.x < n) a[threadIdx.x] = 1;", "a[n - 1] = 1;"] {
        let source = format!(
            "__global__ void fill(float *a, int n) {{ {body} }}\nint looked_up(const char *);\n\
             int main() {{ float *a; cudaMalloc(&a, 96); fill<<<1, 64>>>(a, looked_up(\"hours\")); }}\n"
        );
        confirms_nothing("a.cu", &source);
    }
}

#[test]
fn a_start_that_nothing_followed_proves_no_overrun() {
    for view in ["a + j", "&a[j]", "a + 2 * j"] {
        let source = format!(
            "__global__ void fill(float *a) {{ a[threadIdx.x] = 1; }}\nint looked_up(const char *);\n\
             int main() {{ float *a; cudaMalloc(&a, 1600); int j = looked_up(\"start\");\n\
             if (j > 390) fill<<<1, 64>>>({view}); }}\n"
        );
        if has_backend("cpu") {
            let run = Project::with(&[("a.cu", &source)]).run(&[
                "confirm",
                "--backend",
                "cpu",
                "--format",
                "concise",
            ]);
            run.says("unsupported: it depends on `j`");
        }
    }
}

#[test]
fn seeded_integers_prove_no_overrun() {
    let bodies = [
        "do k = 1, counts(i)\na(k, i) = k\nend do",
        "a(counts(i), i) = i",
        "if (counts(i) > 2) a(3, i) = i",
    ];
    for body in bodies {
        let source = format!(
            "real :: a(2, 40)\ninteger :: counts(40)\nread *, counts\n!$acc parallel loop\ndo i = 1, 40\n{body}\nend do\nprint *, a\nend\n"
        );
        confirms_nothing("a.f90", &source);
    }
}

#[test]
fn repeats_in_a_seeded_list_are_not_the_programs() {
    let in_loop = |declared: &str, body: &str| {
        format!(
            "integer :: list(33), other(32)\nreal :: a({declared})\nread *, list, other, a\n\
             !$acc parallel loop\ndo i = 1, 32\n{body}\nend do\nprint *, a\nend\n"
        )
    };
    let bodies = [
        "a(list(i)) = a(list(i)) + i",
        "k = list(i)\na(k) = i",
        "do k = list(i), list(i + 1) - 1\na(k) = i\nend do",
    ];
    bodies.iter().for_each(|body| withstands("a.f90", &in_loop("40", body)));
    let racing = [
        in_loop("16", "a(list(i)) = a(list(i)) + i"),
        in_loop("40", "k = list(i) / 4 + 1\na(k) = a(k) + i"),
        in_loop("40", "a(list(i)) = a(list(i)) + i\na(other(i)) = a(other(i)) - i"),
    ];
    for source in racing.iter().filter(|_| has_backend("cpu")) {
        Project::with(&[("a.f90", source)])
            .run(&["challenge", "--backend", "cpu"])
            .says("shared-write: ");
    }
}

fn launched(body: &str, block: u32) -> String {
    format!(
        "__global__ void work(float *a, int n) {{\n__shared__ float s[64];\nint i = threadIdx.x;\n{body}\n}}\n\
         int main() {{ float *a; cudaMalloc(&a, 256); cudaMemset(a, 0, 256); work<<<1, {block}>>>(a, 40); }}\n"
    )
}

#[test]
fn a_warp_barrier_orders_its_warp() {
    withstands("a.cu", &launched("s[i] = a[i];\n__syncwarp();\na[i] = s[31 - i];", 32));
    withstands("a.cu", &launched("s[i] = a[i];\n__syncwarp();\na[i] = s[i ^ 1];", 64));
}

#[test]
fn threads_that_leave_before_a_barrier_are_a_fault_only_with_harm() {
    let harmless = [
        "if (i < n) { if (i == 0) s[0] = n; __syncthreads(); a[i] += s[0]; }",
        "if (i >= n) return;\ns[i] = a[i];\n__syncthreads();\na[i] = s[n - 1 - i];",
        "if (i < n) { s[i] = a[i]; __syncthreads(); a[i] = s[i / 2]; } else a[i] = 0;",
    ];
    harmless.iter().for_each(|body| withstands("a.cu", &launched(body, 64)));
    let harmful = [
        ("if (i < n) { s[i] = a[i]; __syncthreads(); a[i] = s[63 - i]; }", "no thread has set"),
        ("if (i == 0) { s[0] = n; __syncthreads(); }\na[i] = s[0];", "all reach it"),
    ];
    for (body, evidence) in harmful.iter().filter(|_| has_backend("cpu")) {
        let project = Project::with(&[("a.cu", &launched(body, 64))]);
        project.run(&["challenge", "--backend", "cpu"]).says("divergent-barrier: ").says(evidence);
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
