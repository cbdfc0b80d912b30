//! The table's rows, and the choice of one for a call.

use super::*;
use crate::ir::{Argument, Expr, Target};
use crate::source::Span;

fn call(language: Language, name: &str, arguments: usize) -> Call {
    let (qualifier, name) =
        name.split_once("::").map_or((None, name), |(owner, name)| (Some(owner.into()), name));
    let args = vec![Argument { keyword: None, value: Expr::int(1, Span::default()) }; arguments];
    Call {
        name: name.into(),
        qualifier,
        target: Target::Unknown,
        args,
        language,
        span: Span::default(),
    }
}

fn effect(language: Language, name: &str, arguments: usize) -> Option<Effect> {
    Some(LIBRARIES.find(&call(language, name, arguments), language)?.signature.effect)
}

#[test]
fn every_row_can_be_read() {
    for (name, text) in TABLES {
        let rows = rows(text);
        assert!(!rows.is_empty(), "{name}");
        for (language, row) in rows {
            assert_eq!(SignatureTable::default().add(&row, language), Ok(()), "{name}: {row}");
        }
    }
}

#[test]
fn a_call_takes_the_row_that_fits_its_spelling_and_arguments() {
    use Language::{C, Fortran};
    assert_eq!(effect(C, "cudaMemcpy", 4), Some(Effect::Copy));
    assert_eq!(effect(Fortran, "cudamemcpy", 3), Some(Effect::Copy));
    assert_eq!(effect(C, "hipMemcpyAsync", 5), Some(Effect::Copy));
    assert_eq!(effect(C, "hipFree", 1), Some(Effect::Free(None)));
    assert_eq!(effect(C, "std::memcpy", 3), Some(Effect::Copy));
    assert_eq!(effect(C, "cusparseSomethingNew", 2), Some(Effect::Plain));
    for (name, arguments) in
        [("Malloc", 1), ("pool::free", 1), ("cudaMemcpy", 1), ("cubic", 1), ("cut", 2)]
    {
        assert_eq!(effect(C, name, arguments), None, "{name}");
    }
}

#[test]
fn a_wrong_row_is_refused_with_its_cause() {
    let deep = format!("f(a: host in [{}1{}])", "(".repeat(99), ")".repeat(99));
    for (row, cause) in [
        ("send", "`(` is missing"),
        ("send(a: gpu in)", "expected `host`, `device` or `any` before `gpu in)`"),
        ("send(a: host in [n])", "`n` is not one of its parameters"),
        ("send(a", "`,` or `)` is missing at the end"),
        ("send(a) = explode", "`explode` is not an effect"),
        ("two words(a)", "is not a name"),
        (&deep, "too long"),
        (&format!("{}()", "{a,b}".repeat(40)), "more than 1024 names"),
    ] {
        let error = SignatureTable::default().add(row, None).unwrap_err();
        assert!(error.contains(cause), "{row}: {error}");
    }
}
