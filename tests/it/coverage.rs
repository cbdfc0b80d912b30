//! The summary accounts for every region, once.

use crate::support::Project;

/// All regions, the analysed ones and the inactive ones.
fn counts(files: &[(&str, &str)], args: &[&str]) -> [u64; 3] {
    let summary = Project::with(files).report(args).summary;
    ["regions", "regions_analyzed", "regions_inactive"].map(|key| summary[key].as_u64().unwrap())
}

const LOOP: &str = "!$acc parallel loop\ndo i = 1, 9\na(i) = 0\nend do\n";

#[test]
fn a_region_in_a_branch_that_is_left_out_is_inactive() {
    let source =
        format!("real :: a(9)\n#ifdef FAST\n{LOOP}{LOOP}#else\n{LOOP}#endif\n!{LOOP}end\n");
    let files = [("a.F90", source.as_str())];
    assert_eq!(counts(&files, &[]), [3, 2, 1]);
    assert_eq!(counts(&files, &["-U", "FAST"]), [3, 1, 2]);
    Project::with(&files).run(&["--verbose"]).says("FAST");
}

#[test]
fn a_region_counts_once_however_often_it_is_included_or_instantiated() {
    let header = "template <class T> __global__ void k(T *a);\ntemplate <class T>\n__global__ void k(T *a) { *a = 0; }\n";
    let user = "#include \"k.cuh\"\nvoid f(int *a, float *b) { k<<<1, 1>>>(a); k<<<1, 1>>>(b); }\n";
    let files = [("k.cuh", header), ("a.cu", user), ("b.cu", user)];
    assert_eq!(counts(&files, &[]), [1, 1, 0]);
    assert_eq!(counts(&files, &["k.cuh"]), [1, 1, 0]);
    assert_eq!(counts(&files, &["a.cu"]), [0, 0, 0]);
}

#[test]
fn a_region_with_a_syntax_error_or_an_undeclared_array_is_not_analysed() {
    let broken = format!("real :: a(9)\n{}{LOOP}end\n", LOOP.replace("= 0", "= = 0"));
    assert_eq!(counts(&[("a.f90", &broken)], &[]), [2, 1, 0]);
    assert_eq!(counts(&[("a.f90", &format!("use elsewhere\n{LOOP}end\n"))], &[]), [1, 0, 0]);
}

#[test]
fn openmp_regions_count() {
    let source = "void f() {\n#pragma omp target data\n#pragma omp target teams\n{}\n}\n";
    assert_eq!(counts(&[("a.c", source)], &[]), [1, 1, 0]);
    assert_eq!(Project::with(&[("a.c", source)]).report(&[]).summary["regions_openmp"], 1);
}
