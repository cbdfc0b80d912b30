//! Input that is built to exhaust time, memory or the stack. Each run is capped.

use crate::support::{BINARY, FAULTY, Project, Report, Run};

/// Checks the files beside a faulty one, under 2 GB of address space and 20 s of processor time.
/// Whatever they hold, the fault must still be found.
#[track_caller]
fn check(files: &[(&str, &str)]) -> Report {
    let project = Project::with(files);
    project.write("flux.f90", FAULTY);
    let script = "ulimit -v 2000000; ulimit -t 20; exec \"$0\" --jobs 2 --format json";
    let run = Run::of(project.command("sh").args(["-c", script, BINARY])).exits(1);
    assert!(!run.stderr.contains("panicked"), "{}", run.stderr);
    let report: Report = serde_json::from_str(&run.stdout).unwrap();
    assert!(report.alarms().any(|finding| finding.place.path == "flux.f90"));
    report
}

/// The first file must be named as skipped.
#[track_caller]
fn is_skipped(files: &[(&str, &str)]) {
    let summary = check(files).summary;
    let skipped = summary["skipped"].as_array().unwrap();
    assert!(skipped.iter().any(|it| it["path"] == files[0].0), "{skipped:?}");
}

fn kernel(body: &str) -> String {
    format!("__global__ void k(float *a, int n) {{\nint i = threadIdx.x;\n{body}\n}}\n")
}

fn region(body: &str) -> String {
    format!(
        "subroutine s(a, n)\nreal :: a(n)\n!$acc parallel loop\ndo i = 1, n\n{body}\nend do\nend\n"
    )
}

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

#[test]
fn huge_lines_are_skipped() {
    for terms in [1 << 20, 5 << 20] {
        let sum = "1+".repeat(terms);
        is_skipped(&[("a.cu", &kernel(&format!("a[i] = {sum}1;")))]);
        is_skipped(&[("a.f90", &region(&format!("a(i) = {sum}1")))]);
    }
}

#[test]
fn deep_brackets_are_skipped() {
    let deep = format!("{}1{}", "(".repeat(100_000), ")".repeat(100_000));
    check(&[("a.cu", &kernel(&format!("a[i] = {deep};")))]);
    is_skipped(&[("a.f90", &region(&format!("a(i) = {deep}")))]);
    is_skipped(&[("a.f90", &region("a(i) = 0").replace("loop", &format!("loop async{deep}")))]);
    check(&[("a.cu", &format!("#if {deep}\n#endif\n{}", kernel("")))]);
    check(&[("a.fypp", &format!("#:set x = {deep}\n{}", region("")))]);
}

#[test]
fn deep_blocks_and_long_chains_are_skipped() {
    let count = 20_000;
    is_skipped(&[(
        "a.cu",
        &kernel(&format!("{}{}", "if (n) {\n".repeat(count), "}\n".repeat(count))),
    )]);
    is_skipped(&[(
        "a.f90",
        &region(&format!("{}{}", "if (n > 0) then\n".repeat(count), "end if\n".repeat(count))),
    )]);
    is_skipped(&[("a.cu", &kernel(&format!("a[i] = {}1;", "n +\n".repeat(count))))]);
    is_skipped(&[("a.f90", &region(&format!("a(i) = {}1", "n + &\n".repeat(count))))]);
    check(&[("a.cu", &format!("{}{}", "#ifndef X\n".repeat(count), kernel("")))]);
}

#[test]
fn macros_that_double_themselves_are_skipped() {
    let doubling = numbered(60, |n| format!("#define M{n} M{0} M{0}\n", n + 1));
    is_skipped(&[("a.cu", &format!("{doubling}{}", kernel("M0")))]);
    is_skipped(&[("a.F90", &format!("{doubling}{}", region("a(i) = M0")))]);
    let nested = format!("{}1{}", "D(".repeat(60), ")".repeat(60));
    is_skipped(&[("a.cu", &format!("#define D(x) x x\n{}", kernel(&nested)))]);
    let pasting = format!("#define J(x) x##x\n#define D(x) J(x)\n{}", kernel(&nested));
    is_skipped(&[("a.cu", &pasting)]);
}

#[test]
fn templates_that_never_end_are_skipped() {
    let loops = "#:for i in range(1000)\n".repeat(10);
    is_skipped(&[("a.fypp", &format!("{loops}{}", region("")))]);
    is_skipped(&[("a.fypp", "#:def f()\n@:f()\n@:f()\n#:enddef\n@:f()\n")]);
    is_skipped(&[("a.fypp", "#:include 'a.fypp'\n")]);
}

#[test]
fn cycles_of_includes_are_skipped() {
    is_skipped(&[("a.cu", &format!("#include \"a.cu\"\n#include \"a.cu\"\n{}", kernel("")))]);
    is_skipped(&[("a.f90", &region("include 'b.inc'")), ("b.inc", "include 'a.f90'\n")]);
    let names: Vec<_> = (0..40)
        .map(|n| (format!("{n}.h"), format!("#include \"{}.h\"\n", n + 1).repeat(2)))
        .collect();
    let main = format!("#include \"0.h\"\n{}", kernel(""));
    let files = names.iter().map(|(name, text)| (name.as_str(), text.as_str()));
    is_skipped(&[("a.cu", main.as_str())].into_iter().chain(files).collect::<Vec<_>>());
}

#[test]
fn cycles_and_long_chains_of_modules_and_calls_end() {
    for count in [2, 2000] {
        let next = |n| (n + 1) % count;
        let modules = numbered(count, |n| format!("module m{n}\nuse m{}\nend\n", next(n)));
        check(&[("a.f90", &(modules + &region("a(i) = x").replace("real", "use m0\nreal")))]);
    }
    for count in [1, 60] {
        let calls = |n| format!("call s{}(a)\n", (n + 1) % count).repeat(8);
        let body = |n| {
            format!(
                "recursive subroutine s{n}(a)\nreal :: a(9)\n!$acc update host(a)\n{}end\n",
                calls(n)
            )
        };
        check(&[("a.f90", &(numbered(count, body) + "real :: a(9)\ncall s0(a)\nend\n"))]);
        let calls = |n| format!("f{}(a);", (n + 1) % count).repeat(8);
        let prototypes = numbered(count, |n| format!("__device__ void f{n}(float *a);\n"));
        let bodies = numbered(count, |n| {
            format!("__device__ void f{n}(float *a) {{ *a = 0; {} }}\n", calls(n))
        });
        check(&[("a.cu", &(prototypes + &bodies + &kernel("f0(a + i);")))]);
    }
}

#[test]
fn absurd_constants_are_harmless() {
    for number in
        ["9223372036854775807", "-9223372036854775807", "99999999999999999999999", "1/0", "0"]
    {
        let body = format!(
            "__shared__ float s[{number}][{number}]; s[i * {number}][i << 99] = a[i % ({number}) + {number}];"
        );
        let launch = format!(
            "int main() {{ float *d; cudaMalloc(&d, {number} * 4); k<<<{number}, {number}, {number}>>>(d, {number}); }}"
        );
        let statement =
            format!("do j = {number}, 2**({number}), {number}\na(i * ({number}) + j) = 0\nend do");
        let clauses = format!("loop collapse({number}) copy(a({number}:{number}))");
        check(&[
            ("a.cu", &(kernel(&body) + &launch)),
            ("a.f90", &region(&statement).replace("loop", &clauses)),
        ]);
    }
}

#[test]
fn junk_is_harmless() {
    let mut rng = fastrand::Rng::with_seed(1);
    let junk: String = (0..100_000).map(|_| rng.char('\u{1}'..'\u{ff}')).collect();
    check(&[("a.cu", &kernel(&junk)), ("b.f90", &region(&junk)), ("c.f", &junk)]);
}
