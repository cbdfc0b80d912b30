//! Named heuristics that soften finished findings. None can add a finding or raise its severity.

use super::Context;
use crate::analysis::dormant::{Dormant, dormancy};
use crate::evidence::Doubt;
use crate::finding::Finding;
use crate::ir::{Command, Expr, ExprKind, MapAction, Stmt, StmtKind, SymbolRef, walk_stmts};
use crate::solve::constant;
use crate::source::Span;

pub fn apply_filters(context: &Context, findings: Vec<Finding>) -> Vec<Finding> {
    let findings = tests_of_separate_memory(context, findings);
    in_dormant_code(context, scratch_is_not_absent(findings))
}

/// What starts from code that never runs does no harm, unless it stops the compiler.
pub fn in_dormant_code(context: &Context, findings: Vec<Finding>) -> Vec<Finding> {
    let dormant = findings.first().and_then(|_| dormancy(context.program, context.procedure));
    let soften = |finding: Finding| match dormant {
        Some(Dormant::NotBuilt) => {
            finding.doubt(Doubt::Harmless("no build for a GPU compiles the code that leads here"))
        }
        Some(Dormant::Uncalled) if !finding.stops_the_build() => finding
            .doubt(Doubt::Harmless("no program of the project calls the code that leads here")),
        _ => finding,
    };
    findings.into_iter().map(soften).collect()
}

/// A program that asks whether host and device share their memory leaves copies stale on purpose:
/// in the question itself, and in the code that runs only if they do not.
pub fn tests_of_separate_memory(context: &Context, findings: Vec<Finding>) -> Vec<Finding> {
    let is_about_copies = |it: &Finding| {
        matches!(it.rule, "stale-host-data" | "stale-device-data" | "uninitialized-device-data")
    };
    if !findings.iter().any(is_about_copies) {
        return findings;
    }
    let (mut probes, mut tests, mut withheld) = (Vec::new(), Vec::<Span>::new(), Vec::new());
    let mut hosts: Vec<_> =
        context.sites().iter().map(|site| &site.host).chain([context.procedure]).collect();
    hosts.sort_by_key(|host| host.id);
    hosts.dedup_by_key(|host| host.id);
    for host in hosts {
        walk_stmts(&host.body, &mut |stmt| {
            if let Some(variable) = probe(stmt) {
                probes.push(variable);
                tests.push(stmt.span);
            }
            withheld.extend(
                overwritten_on_purpose(stmt).into_iter().map(|it| (host.span, host.language, it)),
            );
            withheld
                .extend(switched_off(stmt).into_iter().map(|it| (host.span, host.language, it)));
            if let StmtKind::If { condition, .. } = &stmt.kind
                && condition.any(|it| it.as_var().is_some_and(|it| probes.contains(&it)))
            {
                tests.push(stmt.span);
            }
        });
    }
    let soften = |finding: Finding| {
        let is_withheld = withheld.iter().any(|(host, language, it)| {
            host.contains(finding.span) && it.variable().spell(*language) == finding.symbol
        });
        let is_meant = is_about_copies(&finding)
            && (is_withheld
                || tests.iter().any(|test| finding.places().any(|place| test.contains(place))));
        if is_meant {
            finding.doubt(Doubt::Harmless("the program tests that the two copies are separate"))
        } else {
            finding
        }
    };
    findings.into_iter().map(soften).collect()
}

/// The variable of a region that only stores a constant. The host knows the value, so it can
/// test the variable only to learn whether the store has reached it.
fn probe(stmt: &Stmt) -> Option<&SymbolRef> {
    let StmtKind::Region(region) = &stmt.kind else { return None };
    let [Stmt { kind: StmtKind::Assign { target, value }, .. }] = &region.body[..] else {
        return None;
    };
    let is_literal = |it: &Expr| constant(it).is_some() || matches!(it.kind, ExprKind::Bool(_));
    target.root().filter(|_| is_literal(value.without_casts()) && !target.ty.is_array())
}

/// The variables of a data construct in which the host does nothing but store constants.
fn overwritten_on_purpose(stmt: &Stmt) -> Vec<&Expr> {
    let StmtKind::Data { data, body } = &stmt.kind else { return Vec::new() };
    let stores_constant = |it: &Stmt| matches!(&it.kind, StmtKind::Assign { value, .. } if constant(value.without_casts()).is_some());
    let is_test = !body.is_empty() && body.iter().all(stores_constant);
    data.maps.iter().filter(|_| is_test).map(|map| &map.place).collect()
}

/// The variables of an `update` whose condition is false in the source.
fn switched_off(stmt: &Stmt) -> Vec<&Expr> {
    let StmtKind::Command(command) = &stmt.kind else { return Vec::new() };
    let Command::Move(data) = &**command else { return Vec::new() };
    let is_off = data.condition.as_ref().and_then(constant) == Some(0);
    let updates =
        data.maps.iter().filter(|map| is_off && matches!(map.action, MapAction::Update { .. }));
    updates.map(|map| &map.place).collect()
}

/// An array that should be private is not also reported as missing from the device: one clause mends both.
fn scratch_is_not_absent(mut findings: Vec<Finding>) -> Vec<Finding> {
    let is_scratch = |it: &&Finding| it.rule == "missing-private";
    let scratch: Vec<_> = findings
        .iter()
        .filter(is_scratch)
        .map(|it| (it.symbol.clone(), it.places().collect::<Vec<_>>()))
        .collect();
    findings.retain(|it| {
        it.rule != "data-not-present"
            || !scratch.iter().any(|(name, places)| {
                *name == it.symbol
                    && it.places().any(|own| {
                        places.iter().any(|at| at.file == own.file && at.start == own.start)
                    })
            })
    });
    findings
}
