//! Words the accesses whose subscript is at fault whatever the array's size.

use super::thread_story::{self as story, sizes, thread_in_grid, with_launch};
use crate::analysis::device::strays::Stray;
use crate::analysis::device::trace::{Access, Trace};
use crate::evidence::Doubt;
use crate::finding::{Fault, Finding};

pub fn finding(trace: &Trace, access: &Access, stray: &Stray) -> Finding {
    let object = trace.object(access);
    let (name, verb) = (object.name.as_str(), access.action.verb());
    let at_access = |evidence, message| {
        Finding::new(evidence, access.span, name, message)
            .related(access.expr, format!("{verb} here"))
    };
    match stray {
        Stray::Wild => {
            let message = format!(
                "the literal address {name} is {verb}, and no allocation is known to hold it"
            );
            at_access(Doubt::assuming("nothing is mapped at that address").into(), message)
                .help("use a pointer that an allocation returned")
        }
        Stray::Unset(index) => {
            let mut evidence = trace.evidence();
            evidence.assume_if(!access.guards.is_empty(), "the tests on the way can be passed");
            at_access(
                evidence,
                format!("`{name}` is {verb} at the subscript `{index}`, which has not been set"),
            )
            .help(format!("give `{index}` its value before this access"))
        }
        Stray::Excluded { test, dimension } => {
            let place = if access.subscripts.len() > 1 {
                format!(" in dimension {dimension}")
            } else {
                String::new()
            };
            let message = format!(
                "`{name}` is {verb} out of bounds{place}: the test before it lets only subscripts outside the array through"
            );
            at_access(trace.evidence(), message)
                .doubt(Doubt::assuming("some data pass that test"))
                .related(*test, "here the subscript is known to be out of range")
                .help("use another subscript in this branch, or turn the test round")
        }
        Stray::Overflows { narrow, value, example } => {
            let who = if trace.is_region() {
                "the code".into()
            } else {
                thread_in_grid(trace, &example.values)
            };
            let message = format!(
                "the index of `{name}` does not fit in 32 bits: {}{who} computes {value}",
                sizes(example)
            );
            let fault = Fault::OutOfBounds {
                symbol: object.symbol.clone(),
                access: access.expr,
                elements: None,
            };
            let finding = at_access(example.evidence.clone(), message)
                .related(
                    narrow.span,
                    if narrow.is_signed { "this overflows" } else { "this wraps round" },
                )
                .help("convert an operand to a 64-bit integer before the arithmetic")
                .witness(story::witness(trace, &example.values, fault));
            with_launch(finding, trace, &example.values)
        }
    }
}
