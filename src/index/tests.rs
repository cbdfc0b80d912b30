//! What the index finds in small projects.

use std::path::Path;

use super::*;
use crate::preprocess::tests::sources;

fn with_index(files: &[(&str, &str)], test: impl FnOnce(&Index)) {
    test(&Index::build(&sources(files), &Settings::default(), None));
}

fn named(index: &Index, name: &str) -> UnitId {
    index.unit_ids().find(|&id| index.unit(id).name == name).unwrap()
}

fn path_of(index: &Index, unit: Option<UnitId>) -> Option<String> {
    Some(index.sources.get(index.unit(unit?).file).path.display().to_string())
}

#[test]
fn units_nest_and_keep_their_own_text() {
    let source = "module m\ntype t\ncontains\nprocedure :: p\nend type\ninterface\nsubroutine far\nend\nend interface\ncontains\n\
        pure real(kind(1.0)) function f(x)\nend = 1\ncall g\ncontains\nsubroutine g\n!$acc wait\nendsubroutine\nend function\nend module\nx = 1\nend\n";
    with_index(&[("a.f90", source)], |index| {
        let names: Vec<_> = index.unit_ids().map(|id| index.unit(id).name.as_str()).collect();
        assert_eq!(names, ["m", "f", "g", ""]);
        let (f, g) = (named(index, "f"), named(index, "g"));
        assert_eq!(index.child(f, "g"), Some(g));
        assert_eq!(index.child(named(index, "m"), "g"), None);
        let text = "pure real(kind(1.0)) function f(x)\nend = 1\ncall g\nend function\n";
        assert_eq!(index.fortran_text(f).code.as_str(), text);
        assert!(
            index.unit(g).accelerated && !index.unit(f).accelerated && index.reaches_accelerator(f)
        );
    });
}

#[test]
fn the_nearest_definition_wins_and_a_tie_is_unknown() {
    let (module, user) = ("module m\nend\n", |name| format!("subroutine {name}\nuse m\nend\n"));
    let (near, tied) = (user("near"), user("tied"));
    let files =
        [("a/m.f90", module), ("a/x/u.f90", &near), ("b/m.f90", module), ("c/u.f90", &tied)];
    with_index(&files, |index| {
        assert_eq!(path_of(index, index.module("m", named(index, "near"))).unwrap(), "a/m.f90");
        assert_eq!(index.module("m", named(index, "tied")), None);
    });
}

#[test]
fn a_gpu_variant_replaces_its_plain_twin() {
    let gpu = "module m\n!$acc declare create(x)\nend\n";
    let (far, near) = ("subroutine far\nuse m\nend\n", "subroutine near\nuse m\nend\n");
    let files = [
        ("app/u.f90", far),
        ("lib/gpu/m.f90", gpu),
        ("lib/m.f90", "module m\nend\n"),
        ("lib/u.f90", near),
    ];
    with_index(&files, |index| {
        let chosen = |user| path_of(index, index.module("m", named(index, user))).unwrap();
        assert_eq!([chosen("far"), chosen("near")], ["lib/gpu/m.f90", "lib/m.f90"]);
    });
}

#[test]
fn two_main_programs_are_never_linked() {
    let files =
        [("a.f90", "program a\ncall s\nend\n"), ("b.f90", "subroutine s\nend\nprogram b\nend\n")];
    with_index(&files, |index| {
        let file = |name| index.sources.find(Path::new(name)).unwrap();
        assert_eq!(index.external_procedure("s", file("a.f90")), None);
        assert_eq!(index.external_procedure("s", file("b.f90")), Some(named(index, "s")));
    });
}

#[test]
fn a_cycle_of_modules_is_cut() {
    let source = "module a\nuse b\nend\nmodule b\nuse a\nend\nsubroutine s\nuse a\nend\n";
    with_index(&[("a.f90", source)], |index| {
        assert_eq!(index.module("b", named(index, "a")), None);
        assert_eq!(index.module("a", named(index, "s")), Some(named(index, "a")));
    });
}

#[test]
fn calls_are_followed_through_generics_bindings_and_renames() {
    let source = "module m\ninterface generic\nmodule procedure work\nend interface\ntype t\ncontains\nprocedure :: bound => work\nend type\n\
        contains\nsubroutine work(x)\n!$acc wait\nend subroutine\nend module\n\
        subroutine a\nuse m\ncall generic(1)\nend\nsubroutine b\nuse m\nif (x) call y(1)%bound\nend\n\
        subroutine c\nuse m, only: local => work\ncall local(1)\nend\nsubroutine d\nuse m\nend\n";
    with_index(&[("a.f90", source)], |index| {
        let reaches =
            ["a", "b", "c", "d"].map(|name| index.reaches_accelerator(named(index, name)));
        assert_eq!(reaches, [true, true, true, false]);
    });
}

#[test]
fn a_header_is_a_unit_only_if_it_has_device_code_and_nothing_includes_it() {
    let kernel = "__global__ void k() {}\n";
    let main = "#include \"used.cuh\"\nstatic void s() {}\nnamespace n { int f(int a) { if (a) { g(); } } }\n";
    let files =
        [("a.cu", main), ("alone.h", kernel), ("plain.h", "int f();\n"), ("used.cuh", kernel)];
    with_index(&files, |index| {
        let paths: Vec<_> = index.unit_ids().filter_map(|id| path_of(index, Some(id))).collect();
        assert_eq!(paths, ["a.cu", "alone.h"]);
        assert_eq!(index.c_scans[0].defined, ["f"]);
    });
}

#[test]
fn a_source_file_that_only_a_header_gathers_is_also_a_unit() {
    let kernel = "__global__ void k() {}
";
    let main = "#include \"part.cu\"
#ifdef UNITY
#include \"all.h\"
#endif
";
    let files = [
        ("a.cu", main),
        (
            "all.h",
            "#include \"b.cu\"
",
        ),
        ("b.cu", kernel),
        ("part.cu", kernel),
    ];
    with_index(&files, |index| {
        let paths: Vec<_> = index.unit_ids().filter_map(|id| path_of(index, Some(id))).collect();
        assert_eq!(paths, ["a.cu", "b.cu"]);
    });
}
