//! Device code calls a procedure with no device version, or one that uses an undeclared global.

use super::{Context, Sink};
use crate::analysis::device_calls::{self, Need, Status};
use crate::finding::{Finding, Outcome, Severity};
use crate::ir::Language;
use crate::source::MemoryModel;

pub fn check(context: &Context, sink: &mut Sink) {
    let globals_are_shared = context.program.settings.memory == MemoryModel::Unified;
    for need in device_calls::needs(context.program, context.procedure) {
        match word(&need, context.procedure.language) {
            _ if globals_are_shared && matches!(need.status, Status::Undeclared { .. }) => {
                sink.count(need.span, Outcome::Proved)
            }
            Ok(finding) => sink.report(finding.related(need.from, "device code starts here")),
            Err(outcome) => sink.count(need.span, outcome),
        }
    }
}

/// Warnings, since inlining across files or a compiler flag can supply what is missing.
fn word(need: &Need, language: Language) -> Result<Finding, Outcome> {
    let finding = |name: &str, message| Finding::new(Severity::Warning, need.span, name, message);
    Ok(match &need.status {
        Status::Met => return Err(Outcome::Proved),
        Status::NoDefinition => return Err(Outcome::Undecided("definition not found")),
        Status::HostOnly { callee, cuda } => {
            let name = &callee.name;
            let help = match language {
                _ if *cuda => format!("give `{name}` the prefix `attributes(device)`"),
                Language::Fortran => {
                    format!("add `!$acc routine seq` to the specification part of `{name}`")
                }
                Language::C => format!(
                    "put `#pragma acc routine seq` before a prototype of `{name}` that both files include"
                ),
            };
            finding(
                name,
                format!("device code calls `{name}`, which is compiled for the host only"),
            )
            .related(callee.name_span, "defined with no device version")
            .help(help)
        }
        Status::Unannounced { callee } => {
            let name = &callee.name;
            finding(
                name,
                format!("device code calls `{name}`, but cannot see its `routine` directive"),
            )
            .related(callee.name_span, "defined as a device routine")
            .help(format!("add `acc routine({name})` with the same level where the caller sees it"))
        }
        Status::Undeclared { global, routine } => {
            let name = &global.name;
            finding(name, format!("the device routine `{}` uses the global `{name}`, which has no `declare`", routine.name))
                .related(global.span, "declared for the host only")
                .help(format!("add `acc declare create({name})` after its declaration and update the device's copy, or pass it as an argument"))
        }
    })
}
