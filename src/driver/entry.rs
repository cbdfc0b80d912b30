//! Runs the rules from one unit.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::CheckRequest;
use super::coverage::{LoweredRegion, regions_of};
use crate::analysis::device::MOST_INSTANCES;
use crate::analysis::device::traced::Traced;
use crate::analysis::host::Look;
use crate::analysis::site::Site;
use crate::analysis::unsent::is_resident_scalar;
use crate::finding::Finding;
use crate::index::{UnitId, is_gpu_library};
use crate::ir::{
    ExprKind, Procedure, ProcedureKind, RemarkKind, Side, Space, StmtKind, Target, walk_exprs,
    walk_stmts,
};
use crate::resolve::Program;
use crate::rules::across_calls::{self, AcrossCalls};
use crate::rules::{Check, Context, Rule, Sink, apply_filters};
use crate::source::{FileId, Skipped, Span};

pub const INTERNAL_ERROR: &str = "an internal error of acclint stopped the analysis";

pub struct Entry {
    pub unit: UnitId,
    /// The files, sorted, that its answers may speak of.
    pub footprint: Vec<FileId>,
    /// Only its summary is read, and no rule's own analysis runs.
    pub is_summary: bool,
}

pub struct Answers {
    pub unit: UnitId,
    pub findings: Vec<Finding>,
    pub checks: Vec<(&'static str, Check)>,
    pub regions: Vec<LoweredRegion>,
    pub sites: Vec<Arc<Site>>,
    pub skipped: Vec<Skipped>,
    /// What its summary shows, which stands unless the rules have settled the same use.
    pub across_calls: Vec<AcrossCalls>,
    /// Its run followed every call that leads to device code.
    pub is_whole: bool,
    /// The branches that this main program never takes, wherever it comes to them.
    pub untaken: Vec<Span>,
}

impl Entry {
    pub fn evaluate(&self, program: &Program, request: &CheckRequest) -> Answers {
        let mut answers = Answers {
            unit: self.unit,
            findings: Vec::new(),
            checks: Vec::new(),
            regions: Vec::new(),
            sites: Vec::new(),
            skipped: Vec::new(),
            across_calls: Vec::new(),
            is_whole: false,
            untaken: Vec::new(),
        };
        let unit = program.index.unit(self.unit);
        let procedures = guarded(unit.span, &mut answers.skipped, || program.procedures(self.unit));
        let procedures = procedures.unwrap_or_default();
        if self.is_summary {
            let contexts = procedures.iter().map(|it| Context::new(program, it, Look::Quick));
            let check = || contexts.flat_map(|it| across_calls::check(&it)).collect();
            answers.across_calls =
                guarded(unit.span, &mut answers.skipped, check).unwrap_or_default();
            let misread: Vec<_> = procedures.iter().flat_map(|it| misread_regions(it)).collect();
            answers.across_calls.retain(|it| {
                !it.finding.places().any(|at| misread.iter().any(|region| region.contains(at)))
            });
            answers
                .across_calls
                .retain(|it| request.rules.iter().any(|rule| rule.name == it.finding.rule));
            return answers;
        }
        let (mut chosen, mut traced) =
            (worth_checking(program, self.unit, &procedures), Traced::default());
        // Those that see more come first.
        chosen.sort_by_key(|it| (it.kind != ProcedureKind::Main, it.side == Side::Kernel));
        for procedure in chosen {
            let (mut failures, asked) = (Vec::new(), answers.checks.len());
            let checked = guarded(procedure.name_span, &mut failures, || {
                self.check(program, request, procedure, &mut traced, &mut answers);
            });
            // A host template's instances know the types that leave its generic version undecided.
            let is_instance =
                |it: &Arc<Procedure>| !it.generic && it.name_span == procedure.name_span;
            if procedure.generic
                && procedure.side == Side::Host
                && procedures.iter().any(is_instance)
            {
                answers.checks.truncate(asked);
            }
            answers.skipped.append(&mut failures);
            if checked.is_some() {
                answers.regions.extend(regions_of(procedure));
            }
            if unit.accelerated {
                answers.skipped.extend(procedure.skipped.iter().cloned());
            }
        }
        // The instances of a template ask the same questions again and again.
        let mut seen = FxHashSet::default();
        answers.checks.retain(|check| seen.insert(*check));
        answers
    }

    fn check(
        &self,
        program: &Program,
        request: &CheckRequest,
        procedure: &Arc<Procedure>,
        traced: &mut Traced,
        answers: &mut Answers,
    ) {
        let covers = |span: Span| self.footprint.binary_search(&span.file).is_ok();
        let run_rules = |look, mut traced: Traced| {
            let context = Context::new(program, procedure, look);
            traced.restart_procedure();
            context.traced.replace(traced);
            let answer = |rule: &&Rule| {
                let mut sink = Sink::new(context.scope());
                (rule.check)(&context, &mut sink);
                sink
            };
            let sinks: Vec<Sink> = request.rules.iter().map(answer).collect();
            (context, sinks)
        };
        // Findings are rare, so clean code never pays for the thorough look.
        let (mut context, mut sinks) = run_rules(Look::Quick, std::mem::take(traced));
        if sinks.iter().any(|sink| sink.is_unexamined) {
            (context, sinks) = run_rules(Look::Thorough, context.traced.take());
        }
        *traced = context.traced.take();
        traced.finish_procedure();
        let misread = misread_regions(procedure);
        let mut findings = Vec::new();
        for (rule, sink) in request.rules.iter().zip(sinks) {
            let is_cascade = |span: Span| {
                rule.name != "ignored-directive" && misread.iter().any(|it| it.contains(span))
            };
            let stands = |it: &Finding| {
                !is_cascade(it.span) && !it.related.iter().any(|related| is_cascade(related.span))
            };
            for mut finding in sink.findings.into_iter().filter(|it| covers(it.span) && stands(it))
            {
                finding.rule = rule.name;
                finding.related.retain(|related| covers(related.span));
                findings.push(finding);
            }
            let checks = sink.checks.into_iter().filter(|check| covers(check.span));
            answers.checks.extend(checks.map(|check| (rule.name, check)));
        }
        answers.findings.extend(apply_filters(&context, findings));
        let is_wanted = |it: &AcrossCalls| {
            covers(it.used) && request.rules.iter().any(|rule| rule.name == it.finding.rule)
        };
        answers
            .across_calls
            .extend(across_calls::check_globals(&context).into_iter().filter(is_wanted));
        answers.is_whole = context.is_whole();
        if answers.is_whole && !context.trace().is_sampled {
            let untaken = context.trace().branches.iter().filter(|it| !it.1 && covers(*it.0));
            answers.untaken.extend(untaken.map(|it| *it.0));
        }
        if context.stopped().is_some() {
            let reason =
                format!("`{}` is too much work to follow its data to the end", procedure.name);
            answers.skipped.push(Skipped { span: procedure.name_span, reason });
        }
        if request.keep_regions {
            answers
                .sites
                .extend(context.sites().iter().filter(|site| covers(site_key(site))).cloned());
        }
    }
}

/// The code in which any other finding would mislead: a region with no `end` has swallowed the host code
/// after it, and one with no loop, or with a clause of another dialect, may mean anything.
fn misread_regions(procedure: &Procedure) -> Vec<Span> {
    let mut regions = Vec::new();
    for remark in &procedure.remarks {
        walk_stmts(&procedure.body, &mut |stmt| {
            let Some(directive) = stmt.directive().filter(|it| it.contains(remark.span)) else {
                return;
            };
            match (&stmt.kind, remark.kind) {
                (StmtKind::Region(region), RemarkKind::Unmatched) => {
                    // Its first statement is in it, wherever it was meant to end.
                    let first = region.body.first().map_or(stmt.span.start, |it| it.span.end);
                    regions.push(Span { start: first, ..stmt.span })
                }
                (StmtKind::Region(_), RemarkKind::Misplaced) => {
                    regions.push(directive.to(stmt.span))
                }
                _ => regions.extend(remark.is_foreign_clause().then(|| directive.to(stmt.span))),
            }
        });
    }
    regions
}

/// The place that names the site's region.
pub fn site_key(site: &Site) -> Span {
    site.launch.as_ref().map_or(site.span, |launch| launch.kernel.name_span)
}

/// A last resort: a bug in acclint costs one procedure, and the summary says so.
fn guarded<T>(span: Span, skipped: &mut Vec<Skipped>, work: impl FnOnce() -> T) -> Option<T> {
    let result = catch_unwind(AssertUnwindSafe(work)).ok();
    skipped.extend(result.is_none().then(|| Skipped { span, reason: INTERNAL_ERROR.into() }));
    result
}

/// For C, the functions with accelerator code and the functions of the main file that lead to some.
fn worth_checking<'a>(
    program: &Program,
    unit: UnitId,
    procedures: &'a [Arc<Procedure>],
) -> Vec<&'a Arc<Procedure>> {
    const CALL_DEPTH: usize = 4;
    if !program.index.is_c(unit) {
        return procedures.iter().filter(|it| it.id.item == 0).collect();
    }
    let mut chosen: FxHashSet<_> =
        procedures.iter().filter(|it| has_accelerator_code(it)).map(|it| it.id).collect();
    let own = procedures.iter().filter(|it| it.span.file == program.index.unit(unit).file);
    for _ in 0..CALL_DEPTH {
        let leads_there = |procedure: &&Arc<Procedure>| {
            let mut found = false;
            walk_exprs(&procedure.body, &mut |expr| {
                found = found
                    || expr.as_call().is_some_and(|call| match call.target {
                        Target::Defined(id) => chosen.contains(&id),
                        Target::External { .. } => program.may_use_accelerator(call),
                        Target::Intrinsic | Target::Unknown => false,
                    });
            });
            found
        };
        let more: Vec<_> =
            own.clone().filter(|it| !chosen.contains(&it.id)).filter(leads_there).collect();
        if more.is_empty() {
            break;
        }
        chosen.extend(more.iter().map(|it| it.id));
    }
    let mut instances = FxHashMap::default();
    let is_among_first = |procedure: &&Arc<Procedure>| {
        let count = instances.entry((procedure.name_span, procedure.name.clone())).or_insert(0);
        *count += 1;
        *count <= MOST_INSTANCES
    };
    let chosen =
        procedures.iter().filter(|it| chosen.contains(&it.id) && !program.is_repeated(it.id));
    chosen.filter(is_among_first).collect()
}

fn has_accelerator_code(procedure: &Procedure) -> bool {
    if procedure.kind == ProcedureKind::Interface {
        return !procedure.remarks.is_empty();
    }
    let mut found = procedure.kind != ProcedureKind::Routine
        || procedure.side != Side::Host
        || procedure.routine.is_some()
        || !procedure.remarks.is_empty();
    walk_stmts(&procedure.body, &mut |stmt| {
        found |= stmt.directive().is_some() || matches!(stmt.kind, StmtKind::Launch(_));
        found |= matches!(&stmt.kind, StmtKind::Assign { target, .. } if target.as_var().is_some_and(is_resident_scalar));
    });
    walk_exprs(&procedure.body, &mut |expr| {
        found |= match &expr.kind {
            ExprKind::Call(call) => is_gpu_library(&call.name),
            ExprKind::Var(symbol) => symbol.space != Space::Host,
            _ => false,
        };
    });
    found
}
