//! The hidden `challenge` subcommand: gives the runner false findings on correct programs.

use std::sync::Arc;

use rayon::prelude::*;

use super::backend::Machine;
use super::experiment::{self, Lab, code_of};
use super::translate::Code;
use super::{Backend, tally_of};
use crate::analysis::site::{Known, Site};
use crate::driver::Report;
use crate::evidence::Evidence;
use crate::finding::{Fault, Finding, Repair, Verdict, Witness};
use crate::ir::{ExprKind, Sharing, StmtKind, walk_exprs, walk_stmts};
use crate::models::Effect;
use crate::resolve::Program;
use crate::solve::Origin;

/// Of each kind, for one region.
const MOST_FINDINGS: usize = 3;
/// It fills no usual block.
const AWKWARD_SIZE: i64 = 1000;

/// A line for each false finding that is confirmed, then the counts.
pub fn challenge(program: &Program, report: &Report, backend: Backend) -> Result<String, String> {
    let machine = Machine::find(backend)?.0;
    let sites = report.regions.iter().filter_map(|it| it.sites.iter().find(|site| site.from_main));
    let forged: Vec<_> = sites.flat_map(|site| forge(program, site)).collect();
    let answer = |finding| experiment::answer(Lab { program, machine: &machine }, finding, report);
    let answers: Vec<_> = forged.par_iter().with_max_len(1).map(answer).collect();
    let confirmed = forged.iter().zip(&answers).filter(|it| it.1.verdict == Verdict::Confirmed);
    let lines =
        confirmed.map(|(finding, answer)| format!("{}: {}\n", finding.rule, answer.evidence));
    Ok(lines.collect::<String>() + &tally_of(answers.iter().map(|it| it.verdict)) + "\n")
}

/// Claims that each store races, that each subscript leaves its array, and that each barrier diverges.
fn forge(program: &Program, site: &Arc<Site>) -> Vec<Finding> {
    let code = code_of(site);
    let sizes = site.bindings.iter().filter_map(|(_, known)| match known {
        Known::Int(value) => Some(value.inputs()),
        _ => None,
    });
    let sizes = sizes.flatten().filter(|it| it.origin != Origin::Index);
    let values: crate::solve::Valuation = sizes.map(|it| (it.id, AWKWARD_SIZE)).collect();
    let claim = |rule, span, name: &str, fault| {
        let witness = Witness { values: values.clone(), ..Witness::at(site.clone(), fault) };
        Finding { rule, ..Finding::new(Evidence::PROVEN, span, name, "").witness(witness) }
    };
    let (mut races, mut overruns, mut barriers) = (Vec::new(), Vec::new(), Vec::new());
    let (language, mut directive) = (code.language(), None);
    walk_stmts(code.body(), &mut |stmt| {
        directive = directive.or(stmt.directive());
        let StmtKind::Assign { target, .. } = &stmt.kind else { return };
        let Some(symbol) = target.root().filter(|_| target.as_var().is_none()) else { return };
        let fault = Fault::Race { symbol: symbol.clone(), access: target.span };
        let race = |rule| claim(rule, target.span, &symbol.name, fault.clone());
        races.push(race("shared-write"));
        races.extend(match (code, directive) {
            (Code::Kernel(_), _) => Some(
                race("missing-barrier")
                    .repair(Repair::AddBarrier { before: stmt.span, language }, None),
            ),
            (_, directive) => directive.map(|directive| {
                let (sharing, symbol) = (Sharing::Private, symbol.clone());
                race("missing-private")
                    .repair(Repair::AddClause { directive, sharing, symbol, language }, None)
            }),
        });
    });
    walk_exprs(code.body(), &mut |expr| match (&expr.kind, expr.root()) {
        (ExprKind::Index(..), Some(symbol)) if expr.ty.is_number() => {
            let fault =
                Fault::OutOfBounds { symbol: symbol.clone(), access: expr.span, elements: None };
            overruns.push(claim("index-out-of-bounds", expr.span, &symbol.name, fault));
        }
        (ExprKind::Call(call), _) if program.effect(call) == Some(Effect::BlockBarrier) => {
            let fault = Fault::DivergentBarrier { barrier: expr.span };
            barriers.push(claim("divergent-barrier", expr.span, &call.name, fault));
        }
        _ => {}
    });
    [races, overruns, barriers]
        .into_iter()
        .flat_map(|it| it.into_iter().take(MOST_FINDINGS))
        .collect()
}
