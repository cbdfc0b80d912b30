//! Parallel iterations accumulate into a variable with no reduction.

use super::race::{self, Race};
use super::{Context, Sink};
use crate::analysis::sharing::Kind;
use crate::finding::{Finding, Safety, Severity};
use crate::ir::{ClauseKind, Language, ReductionOp, Type};
use crate::source::Compiler;

pub fn check(context: &Context, sink: &mut Sink) {
    race::check(
        context,
        sink,
        |verdict| verdict.is_updated.then(|| race::outcome(verdict.doubt)),
        word,
    );
}

fn word(race: &Race) -> Option<Finding> {
    let (hazard, language) = (race.hazard, race.context.procedure.language);
    let name = &hazard.name;
    let (mut finding, op, inferable) = match hazard.kind {
        Kind::Accumulation { op, inferable } => {
            let portability = if inferable { "; NVHPC infers one, and GCC does not" } else { "" };
            let message = format!(
                "{} both accumulate into `{name}` with no reduction{portability}",
                race.iterations()
            );
            (race.finding(message), op, inferable)
        }
        Kind::Flag { read } => {
            let message = format!(
                "each gang sets its own copy of `{name}`, so under GCC the code after the region never sees it set"
            );
            let is_logical =
                matches!(hazard.symbol.ty, Type::Bool { .. }) || language == Language::C;
            let op = if is_logical { ReductionOp::Or } else { ReductionOp::Max };
            let mut finding =
                race.finding(message).related(read, "its value is used after the region");
            finding.help = format!(
                "add `copy({name})`, or a reduction such as `reduction({}:{name})`",
                op.spell(language)
            );
            return Some(for_compiler(race, finding, true));
        }
        _ => return None,
    };
    if let Some((kind, span)) = hazard.outer_copy {
        finding =
            finding.related(span, format!("this `{}` does not cover the inner loop", kind.spell()));
    }
    finding =
        if hazard.takes_clause && *name == hazard.symbol.name && !hazard.symbol.ty.is_pointer() {
            let clause = format!("reduction({}:{name})", op.spell(language));
            let safety = if hazard.symbol.ty.is_number() { Safety::Safe } else { Safety::Unsafe };
            finding
                .help(format!("add `{clause}` to this loop's directive"))
                .repair(race.add_clause(ClauseKind::Reduction(op)), safety)
        } else {
            let help = "accumulate in a local scalar that is reduced, or make the update atomic";
            finding.help(help).repair(race.add_atomic(), Safety::Unsafe)
        };
    Some(for_compiler(race, finding, inferable))
}

fn for_compiler(race: &Race, mut finding: Finding, works_under_nvhpc: bool) -> Finding {
    if works_under_nvhpc && race.context.program.settings.compiler == Compiler::Nvhpc {
        finding.severity = Severity::Note;
    }
    finding
}
