//! What the preprocessor makes of small projects.

use std::path::Path;

use super::*;

pub fn sources(files: &[(&str, &str)]) -> Sources {
    let file = |&(name, text): &(&str, &str)| {
        SourceFile::new(name, FileKind::of(Path::new(name)).unwrap(), text)
    };
    Sources::new(files.iter().map(file).collect())
}

/// The text of the first file.
fn text_with(settings: &Settings, files: &[(&str, &str)]) -> Text {
    let sources = sources(files);
    let project = Preprocessor::new(&sources, settings);
    let file = sources.find(Path::new(files[0].0)).unwrap();
    std::sync::Arc::unwrap_or_clone(match project.dialect(file) {
        Dialect::C => project.c(file, false, false).text,
        Dialect::Fortran => project.fortran(file).text,
    })
}

fn text(name: &str, source: &str) -> Text {
    text_with(&Settings::default(), &[(name, source)])
}

/// The code with no blanks, and `|` for each run of line ends.
fn squeezed(text: &Text) -> String {
    let lines = text.code.as_str().lines().map(|line| line.replace([' ', '\t'], ""));
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("|")
}

fn directives(text: &Text) -> Vec<String> {
    let spell = |line: &DirectiveLine| line.text.as_str().split_whitespace().collect();
    text.directives.iter().map(spell).collect()
}

fn misses(name: &str, source: &str) -> Vec<(NearMissKind, String)> {
    text(name, source).near_misses.into_iter().map(|miss| (miss.kind, miss.word)).collect()
}

fn switches(source: &str) -> Vec<String> {
    Preprocessor::new(&sources(&[("a.F90", source)]), &Settings::default()).switches().on.clone()
}

#[test]
fn c_macros_expand_as_in_a_compiler() {
    let cases = [
        ("#define N 4\n#define M(a,b) a*b+N\nM(x,(y,z))", "x*(y,z)+4"),
        ("#define S(x) #x\n#define T(x) S(x)\n#define N 4\nS(N) T(N)", "\"N\"\"4\""),
        ("#define J(a,b) a##b\n#define xy 1\nJ(x,y),J(,y),J(x,)", "1,y,x"),
        ("#define P(f,...) p(f,##__VA_ARGS__)\nP(a);P(a,b,c)", "p(a);p(a,b,c)"),
        ("#define P(f,...) p(f __VA_OPT__(,) __VA_ARGS__)\nP(a);P(a,b)", "p(a);p(a,b)"),
        ("#define a a+b\n#define b a\na", "a+a"),
        ("#define F(x) x+1\n#define G F\nG(2);F;", "2+1;F;"),
        ("#define F(x) \\\r\n x /* c\n d */\nF(F(\n1)) // F(2)\n\"F(3)\"", "1|\"F(3)\""),
        ("#define N 1\nN\n#undef N\nN", "1|N"),
    ];
    for (source, expected) in cases {
        assert_eq!(squeezed(&text("a.c", source)), expected, "{source}");
    }
    assert!(!text("a.c", "#define NEG(x) -x\nNEG(-1)").code.as_str().contains("--"));
}

#[test]
fn conditions_are_evaluated() {
    let holds = |condition: &str| {
        let source = format!("#define N 3\n#define F(x) x*2\n#if {condition}\nyes\n#endif\n");
        squeezed(&text("a.c", &source)) == "yes"
    };
    for condition in [
        "F(N) == 6",
        "defined N && !defined(M)",
        "1 + 2 * 3 == 7",
        "N > 2 ? 0x10 & 16 : 0",
        "(1 << 3) - 8 == M",
        "_OPENACC >= 201111L",
    ] {
        assert!(holds(condition), "{condition}");
    }
    for condition in ["M", "1 / 0", "N < 3 || 0", "__has_include(<x.h>)", "", "(("] {
        assert!(!holds(condition), "{condition}");
    }
    let chain = "#if 0\n#if 1\na\n#else\nb\n#endif\n#elif 1\nc\n#elif 1\nd\n#else\ne\n#endif\n";
    assert_eq!(squeezed(&text("a.c", chain)), "c");
}

#[test]
fn includes_are_found_beside_the_file_then_on_the_path_then_nearby() {
    let files = [
        (
            "app/a.c",
            "#include \"x.h\"\n#include <y.h>\n#include \"z.h\"\n#include \"x.h\"\n#include \"tie.h\"\n#include <stdio.h>",
        ),
        ("app/x.h", "#pragma once\nbeside"),
        ("app/inc/y.h", "near"),
        ("app/inc/z.h", "near"),
        ("lib/x.h", "far"),
        ("lib/y.h", "path"),
        ("other/z.h", "far"),
        ("one/tie.h", "one"),
        ("two/tie.h", "two"),
        ("compat/stdio.h", "copy"),
    ];
    let settings = Settings { include_paths: vec!["lib".into()], ..Settings::default() };
    assert_eq!(squeezed(&text_with(&settings, &files)), "beside|path|near");
}

#[test]
fn c_directives_are_joined_and_expanded() {
    let source = "#define N 8\n#define ACC(x) _Pragma(#x)\n#pragma acc parallel /* c */ \\\n copy(a[0:N])\nf();\nACC(acc wait(N))\n#pragma unroll\n";
    let text = text("a.c", source);
    assert_eq!(directives(&text), ["accparallelcopy(a[0:8])", "accwait(8)"]);
    assert_eq!(squeezed(&text), "f();");
}

#[test]
fn text_knows_its_place_and_whether_a_macro_made_it() {
    let source = "#define N 100\n#define CHECK(x) test(x)\n/* c */ a = N; CHECK(b);\n";
    let text = text("a.c", source);
    let place = |word: &str| {
        let start = text.code.as_str().find(word).unwrap();
        let span = text.code.span(start..start + word.len());
        (&source[span.start as usize..span.end as usize], span.expanded)
    };
    assert_eq!([place("a"), place("100")], [("a", false), ("N", true)]);
    assert_eq!([place("test"), place("b")], [("CHECK(b)", true), ("b", false)]);
}

#[test]
fn free_form_is_joined_into_statements() {
    let source = "x = 'a!b' // & ! c\n  ! d\n#ifdef NO\n 1 + &\n#endif\n & lo&\n&ng; y = 2\n!@cuf z = 3\n!$ w = 4\n";
    assert_eq!(squeezed(&text("a.f90", source)), "x='a!b'//long|y=2|z=3");
    let settings = Settings { undefines: vec!["_CUDA".into()], ..Settings::default() };
    assert_eq!(squeezed(&text_with(&settings, &[("a.f90", "!@cuf z = 3\n")])), "");
}

#[test]
fn fixed_form_is_recognised_by_its_content() {
    let numbered = format!("{:72}00000010", "      y = 2");
    let source = format!(
        "c note\n   10 x = a +\n* note\n     &  b\n{numbered}\n\tz = c +\n\t1 d\nc$acc update\n!$acc& host(x)\n"
    );
    for name in ["a.f", "a.cuf"] {
        let text = text(name, &source);
        assert_eq!(squeezed(&text), "10x=a+b|y=2|z=c+d");
        assert_eq!(directives(&text), ["accupdatehost(x)"]);
    }
    assert_eq!(squeezed(&text("a.F", "call f(a, &\n  b)\nc = 1\n")), "callf(a,b)|c=1");
    assert_eq!(directives(&text("a.f", &format!("{:72}CARD0090", "c$acc wait"))), ["accwait"]);
    let wide = format!("      x = {} + 123456789", "a".repeat(60));
    assert!(squeezed(&text("a.f", &wide)).ends_with("+123456789"));
}

#[test]
fn fortran_macros_make_names_and_directives() {
    let source = "#define ID(a) a\n#define DEV(x) ID(x)_d\n#define ACC $acc\n#define LOOP !$acc loop\n#define OFF !!!\n\
        !ACC update host(DEV(a)) &\n!ACC async\n!OFF wait\nLOOP seq\nDEV(b) = DEV(&\n c) // 'DEV(d)'\n";
    let text = text("a.F90", source);
    assert_eq!(directives(&text), ["accupdatehost(a_d)async", "accloopseq"]);
    assert_eq!(squeezed(&text), "b_d=c_d//'DEV(d)'");
}

#[test]
fn a_fortran_include_is_read_in_place_or_left_as_it_is() {
    let files =
        [("a.f90", "include 'b.inc' ! c\nx = 1\ninclude 'mpif.h'\n"), ("b.inc", "real :: x")];
    let text = text_with(&Settings::default(), &files);
    assert_eq!(squeezed(&text), "real::x|x=1|include'mpif.h'");
}

#[test]
fn near_misses_are_told_from_prose() {
    use NearMissKind::{Continuation, Sentinel, Truncated};
    for word in ["!acc", "! $acc", "!$ acc", "!$ac", "!$openacc", "!#acc", "#pragma acc"] {
        assert_eq!(misses("a.f90", &format!("{word} update host(a)\n")), [(Sentinel, word.into())]);
    }
    for line in [
        "!!$acc wait",
        "! !$acc wait",
        "!acc data is copied here",
        "! acc loop",
        "!$omp do",
        "! accumulate data(i)",
    ] {
        assert_eq!(misses("a.f90", line), [], "{line}");
    }
    assert_eq!(misses("a.f", "      !$acc wait\n"), [(Sentinel, "!$acc".into())]);
    assert_eq!(misses("a.f90", "!$acc loop\n!$acc& seq\n"), [(Continuation, "!$acc&".into())]);
    assert_eq!(misses("a.f90", "!$acc loop &\nx = 1\n"), [(Continuation, "&".into())]);
    assert_eq!(misses("a.f90", "!$acc loop &\n!acc& seq\n"), [(Sentinel, "!acc".into())]);
    assert_eq!(misses("a.f", &format!("{:72}seq", "!$acc loop")), [(Truncated, "seq".into())]);
    for word in ["ac", "openacc", "ACC"] {
        assert_eq!(misses("a.c", &format!("#pragma {word} loop\n")), [(Sentinel, word.into())]);
    }
    assert_eq!(
        misses("a.c", "// #pragma acc loop\n#pragma GCC unroll 4\n#pragma omp parallel\n"),
        []
    );
}

#[test]
fn switches_are_chosen_for_the_most_accelerator_code() {
    let region = "!$acc parallel\n";
    assert_eq!(switches(&format!("#ifdef FAST\n{region}#endif\n")), ["FAST"]);
    assert_eq!(switches(&format!("#if defined(A) && B\n{region}#endif\n")), ["A", "B"]);
    assert_eq!(
        switches("#ifdef USE_GPU\nx = 1\n#endif\n#ifdef TIMING\n!$acc wait\n#endif\n"),
        ["USE_GPU"]
    );
    let none = [
        format!("#ifdef MY_DEBUG\n{region}#endif\n"),
        format!("#ifndef SKIP\n{region}#endif\n"),
        format!("#ifdef A\n{region}#else\n{region}{region}#endif\n"),
        format!("#if 0\n#define A\n#endif\n#ifdef A\n{region}#endif\n"),
        "#ifdef _OPENACC\n#define A $acc\n#endif\n#ifdef MY_CUDA\n#define C $cuf\n#endif\n".into(),
    ];
    for source in none {
        assert_eq!(switches(&source), [""; 0], "{source}");
    }
}

#[test]
fn fypp_templates_are_rendered() {
    let macros = "#:def ALLOCATE(*args)\nallocate(${', '.join(args)}$)\n!$acc enter data create(${', '.join(args)}$)\n#:enddef\n\
        #:def LOOP(collapse=1, private=None)\n#:set more = f' private({private})' if private is not None else ''\n$:'!$acc loop collapse(' + str(collapse) + ')' + more\n#:enddef\n\
        #:def WRAP(code)\nbefore\n$:code\nafter\n#:enddef\n";
    let source = "#:include 'macros.fypp'\n#:for n, v in [(1, 'x'), &\n & (2, 'y')]\n#:if n > 1\n@:ALLOCATE(${v}$(n, 2), z)\n#:else\n${v.upper()}$ = ${n * 3}$\n#:endif\n#:endfor\n\
        $:LOOP(private='t')\n#:call WRAP\nbody\n#:endcall\n#! gone\na = #{if defined('NO')}#1#{else}#${sum_of(3)}$#{endif}#\n";
    let text = text_with(&Settings::default(), &[("a.fypp", source), ("macros.fypp", macros)]);
    assert_eq!(squeezed(&text), "X=3|allocate(y(n,2),z)|before|body|after|a=${sum_of(3)}$");
    assert_eq!(directives(&text), ["accenterdatacreate(y(n,2),z)", "accloopcollapse(1)private(t)"]);
}
