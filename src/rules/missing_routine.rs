//! Device code calls a procedure with no device version, or one that uses an undeclared global.

use super::advice::Advice;
use super::{Context, Sink};
use crate::analysis::device_calls::{self, CalleeStatus, Need};
use crate::evidence::Doubt;
use crate::finding::{Finding, Outcome};
use crate::ir::Language;
use crate::source::MemoryModel;

pub fn check(context: &Context, sink: &mut Sink) {
    let globals_are_shared = context.program.memory(context.procedure) == MemoryModel::Unified;
    for need in device_calls::needs(context.program, context.procedure) {
        match word(
            &need,
            context.procedure.language,
            Advice(context.program.notation(context.procedure)),
        ) {
            _ if globals_are_shared && matches!(need.status, CalleeStatus::Undeclared { .. }) => {
                sink.count(need.span, Outcome::Proved)
            }
            Ok(finding) => sink.report(finding.related(need.from, "device code starts here")),
            Err(outcome) => sink.count(need.span, outcome),
        }
    }
}

fn word(need: &Need, language: Language, advice: Advice) -> Result<Finding, Outcome> {
    let (name, message, defined, help) = match &need.status {
        CalleeStatus::Met => return Err(Outcome::Proved),
        CalleeStatus::NoDefinition => return Err(Outcome::Undecided("definition not found")),
        CalleeStatus::HostOnly { callee, cuda } => (
            &callee.name,
            format!("device code calls `{}`, which is compiled for the host only", callee.name),
            (callee.name_span, "defined with no device version"),
            match language {
                _ if *cuda => "give it the prefix `attributes(device)`",
                Language::Fortran if advice.is_openmp() => {
                    "add `!$omp declare target` to its specification part"
                }
                Language::C if advice.is_openmp() => {
                    "put its prototype between `#pragma omp begin declare target` and `#pragma omp end declare target`"
                }
                Language::Fortran => "add `!$acc routine seq` to its specification part",
                Language::C => "put `#pragma acc routine seq` before its prototype in a header",
            },
        ),
        CalleeStatus::Unannounced { callee } => (
            &callee.name,
            format!("device code calls `{}`, but cannot see its `routine` directive", callee.name),
            (callee.name_span, "defined as a device routine"),
            "name it in an `acc routine` of the same level where the caller sees it",
        ),
        CalleeStatus::Undeclared { global, routine } => {
            let (name, user) = (&global.name, &routine.name);
            (
                name,
                format!("the device routine `{user}` uses the global `{name}` with no `declare`"),
                (global.span, "declared for the host only"),
                advice.either("name it in an `acc declare create` and update that copy, or pass it as an argument", "name it in an `omp declare target` and update that copy, or pass it as an argument"),
            )
        }
    };
    let finding = Finding::new(
        Doubt::assuming("no inlining across files and no compiler flag supplies what is missing"),
        need.span,
        name.as_str(),
        message,
    );
    Ok(finding.caused_at(defined.0).related(defined.0, defined.1).help(help))
}
