//! Directives from text to IR.

use super::{ClauseKind, DirectiveText, ParsedDirective, Unresolved, parse};
use crate::ir::Language::{self, C, Fortran};
use crate::ir::Remark;
use crate::source::{FileId, Span};

fn read(language: Language, text: &str) -> (ParsedDirective, Vec<Remark>) {
    let locate = |at: std::ops::Range<usize>| Span::new(FileId(0), at.start as u32, at.end as u32);
    let source = DirectiveText { text, language, span: locate(0..text.len()), locate: &locate };
    let mut remarks = Vec::new();
    (parse(&source, &mut Unresolved, &mut remarks), remarks)
}

/// The directive in modern spelling, then its remarks.
fn described(language: Language, text: &str) -> String {
    let (parsed, remarks) = read(language, text);
    let mut words = Vec::new();
    match parsed {
        ParsedDirective::Nothing => {}
        ParsedDirective::End(end) => words.push(format!("end {}", end.kind.spelling(end.combined))),
        ParsedDirective::Directive(directive) => {
            words.push(directive.kind.spelling(directive.combined).into());
            for clause in directive.clauses {
                let mut args: Vec<_> = clause.args.iter().map(|arg| arg.spell(language)).collect();
                if let ClauseKind::Reduction(op) = clause.kind {
                    args.insert(0, op.spell(language).into());
                }
                words.push(format!("{}{{{}}}", clause.kind.spell(), args.join(";")));
            }
        }
    }
    let note =
        |r: Remark| format!("<{:?} {}={}>", r.kind, r.word, r.replacement.unwrap_or_default());
    words.extend(remarks.into_iter().map(note));
    words.join(" ")
}

#[test]
fn reads_modern_directives() {
    for (language, text, expected) in [
        (Fortran, "ACC Parallel Loop GANG, private(t)", "parallel loop gang{} private{t}"),
        (Fortran, "acc enterdata pcreate(zero: s%a(1:n))", "enter data create{s%a(1:n)}"),
        (
            Fortran,
            "acc loop reduction(.or.:p) reduction(max:a,b)",
            "loop reduction{.or.;p} reduction{max;a;b}",
        ),
        (Fortran, "acc update host(a) async", "update self{a} async{}"),
        (Fortran, "acc wait(devnum: 0: queues: 1, q) async(2)", "wait wait{1;q} async{2}"),
        (Fortran, "acc routine(Flux) seq", "routine routine{'flux'} seq{}"),
        (Fortran, "acc endkernels", "end kernels"),
        (
            Fortran,
            "cuf kernel do(2) <<<*,64,stream=s>>>",
            "kernel do collapse{2} grid{...} block{64} stream{s}",
        ),
        (C, "acc data copy(p->a[0:(size_t)n]) default(none)", "data copy{p->a[0:n]} default{}"),
        (C, "acc loop dtype(host) seq dtype(*) vector", "loop device_type{'*'} vector{}"),
        (C, "acc loop dtype(*) vector dtype(nvidia) gang", "loop device_type{'nvidia'} gang{}"),
        (
            C,
            "acc loop seq collapse(2) dtype(nvidia) gang",
            "loop collapse{2} device_type{'nvidia'} gang{}",
        ),
        (
            C,
            "acc update self(a) async(1) dtype(*) async(2)",
            "update self{a} device_type{'*'} async{2}",
        ),
        (C, "acc data copyout(zero, always: a, zero)", "data copyout{a;zero}"),
        (C, "acc data copy(a[0:f<T>::n]) create(b)", "data copy{...} create{b}"),
    ] {
        assert_eq!(described(language, text), expected);
    }
}

#[test]
fn remarks_on_slips() {
    for (language, text, expected) in [
        (C, "acc paralel loop gang", "<UnknownDirective paralel loop=parallel loop>"),
        (C, "acc Kernels", "<UnknownDirective Kernels=kernels>"),
        (C, "acc parallel lop", "parallel <UnknownClause lop=loop>"),
        (C, "acc loop privat(t)", "loop <UnknownClause privat=private>"),
        (C, "acc kernels private(t)", "kernels private{t} <WrongClause private=>"),
        (C, "acc data create(b) copy(a[0:n]", "data create{b} <Malformed (=>"),
        (Fortran, "acc end paralel", "<UnknownDirective end paralel=end parallel>"),
        (Fortran, "acc create(a)", "<Continuation create=>"),
        (Fortran, "cuf kernels do", "<UnknownDirective kernels do=kernel do>"),
    ] {
        assert_eq!(described(language, text), expected);
    }
}

#[test]
fn gives_legacy_forms_their_modern_text() {
    let modern = |language, text| -> Vec<_> {
        read(language, text).1.into_iter().filter_map(|remark| remark.replacement).collect()
    };
    assert_eq!(modern(Fortran, "acc data region local(t)"), ["data", "create"]);
    assert_eq!(modern(Fortran, "acc end region"), ["end kernels"]);
    assert_eq!(modern(Fortran, "acc updateout(a)"), ["update self"]);
    assert_eq!(modern(C, "acc for parallel"), ["loop gang"]);
    assert_eq!(
        modern(C, "acc region copy(a[0:n-1]) local(b[1:m], c[0:9])"),
        ["kernels copy(a[0:n]) create(b[1:m+1-1], c[0:10])"]
    );
}

#[test]
fn survives_mutated_directives() {
    let seeds = [
        "acc parallel loop reduction(+:s) copy(a[0:n][1:m], p->q) if(x > 1.e3)",
        "cuf kernel do(2) <<<*, (16,16), stream=s(1)>>> reduce(max:t%u)",
        "acc region local(a(1:n), 'é') updateout(b[2:n-1])",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..1500 {
        let mut text: Vec<char> = seeds[round % seeds.len()].chars().collect();
        for _ in 0..3 {
            let (to, from) = (random.usize(..text.len()), random.usize(..text.len()));
            text[to] = text[from];
        }
        let text: String = text[..random.usize(..=text.len())].iter().collect();
        let (_, remarks) = read(if random.bool() { C } else { Fortran }, &text);
        assert!(remarks.iter().all(|remark| remark.span.end as usize <= text.len()), "{text}");
    }
    let deep = format!("acc wait({}1{})", "(".repeat(20_000), ")".repeat(20_000));
    assert_eq!(described(C, &deep), "wait wait{...}");
}
