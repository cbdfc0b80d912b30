//! Merges what several entries say of one place.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Checks;
use super::OpenCheck;
use super::entry::Answers;
use crate::evidence::Doubt;
use crate::finding::{EntryScope, Finding, Outcome, Severity};
use crate::resolve::Program;
use crate::rules::across_calls::{self, AcrossCalls};
use crate::rules::{Check, RULES, Rule};
use crate::source::{FileId, Sources, Span};

fn place(span: Span) -> (FileId, u32, u32) {
    (span.file, span.start, span.end)
}

/// For each rule and place, the outcome with each amount in sight.
type Outcomes = FxHashMap<(&'static str, (FileId, u32, u32)), BTreeMap<EntryScope, Outcome>>;

fn outcomes(answers: &[Answers]) -> Outcomes {
    let flagged = answers.iter().flat_map(|it| &it.findings).map(|finding| {
        (
            finding.rule,
            Check { span: finding.span, outcome: Outcome::Flagged, scope: finding.scope },
        )
    });
    let mut outcomes = Outcomes::default();
    for (rule, check) in answers
        .iter()
        .flat_map(|it| &it.checks)
        .copied()
        .chain(flagged)
        .filter(|it| it.1.outcome != Outcome::Settled)
    {
        let by_scope = outcomes.entry((rule, place(check.span))).or_default();
        let known = by_scope.entry(check.scope).or_insert(check.outcome);
        *known = check.outcome.max(*known);
    }
    outcomes
}

/// Drops the findings whose place the entries that see more have decided: they either prove it
/// right, or report it themselves.
pub fn withdraw(answers: &mut [Answers]) {
    let mut decided: FxHashMap<_, EntryScope> = FxHashMap::default();
    let by_outcome = outcomes(answers).into_iter().flat_map(|(key, by_scope)| {
        let firm =
            by_scope.into_iter().filter(|(_, outcome)| !matches!(outcome, Outcome::Undecided(_)));
        firm.map(move |(scope, _)| (key, scope))
    });
    let settled = answers
        .iter()
        .flat_map(|it| &it.checks)
        .filter(|(_, check)| check.outcome == Outcome::Settled);
    for (key, scope) in
        by_outcome.chain(settled.map(|(rule, check)| ((*rule, place(check.span)), check.scope)))
    {
        decided.entry(key).and_modify(|most| *most = scope.max(*most)).or_insert(scope);
    }
    for Answers { findings, .. } in answers {
        findings.retain(|finding| {
            decided.get(&(finding.rule, place(finding.span))) <= Some(&finding.scope)
        });
    }
}

/// Adds what summaries show, but for what the interpreter, which knows values, has settled itself:
/// it reports either end, or it has proved the use in a run with no gaps.
pub fn admit_summaries(answers: &mut [Answers]) {
    let mut settled = FxHashSet::default();
    for finding in answers.iter().flat_map(|it| &it.findings) {
        settled.insert((None, place(finding.span)));
        settled.extend(finding.related.iter().map(|it| (Some(finding.rule), place(it.span))));
    }
    let mut proofs = FxHashMap::<_, bool>::default();
    for whole in answers.iter().filter(|it| it.is_whole) {
        for (rule, check) in &whole.checks {
            let scope = (check.scope != EntryScope::Program).then_some(whole.unit);
            *proofs.entry((scope, *rule, place(check.span))).or_insert(true) &=
                check.outcome == Outcome::Proved;
        }
    }
    for Answers { unit, findings, checks, across_calls, .. } in answers {
        across_calls.retain(|AcrossCalls { finding, used, cause, is_joined, .. }| {
            let proof = |scope| proofs.get(&(scope, finding.rule, place(*used))) == Some(&true);
            let shares_cause = finding.rule != "data-not-present"
                && cause.is_some_and(|it| settled.contains(&(Some(finding.rule), place(it))));
            if proof(None)
                || *is_joined && proof(Some(*unit))
                || shares_cause
                || settled.contains(&(None, place(*used)))
            {
                return false;
            }
            let open = finding.evidence.verdict().err().map(Outcome::Undecided);
            let check =
                open.map(|outcome| Check { span: finding.span, outcome, scope: finding.scope });
            checks.extend(check.map(|it| (finding.rule, it)));
            open.is_none()
        });
        findings.extend(across_calls::with_causes(across_calls));
    }
}

/// A fault in a branch that none of the programs above it takes does no harm, unless it is a library's.
pub fn downgrade_untaken(program: &Program, answers: &mut [Answers]) {
    let untaken: FxHashMap<_, _> = answers
        .iter_mut()
        .filter(|it| !it.untaken.is_empty())
        .map(|it| (it.unit, std::mem::take(&mut it.untaken)))
        .collect();
    for Answers { unit, findings, .. } in answers.iter_mut().filter(|it| !it.findings.is_empty()) {
        if untaken.is_empty() || program.settings.build.may_be_in_library(program.index.path(*unit))
        {
            continue;
        }
        let mains = program.index.mains_above(*unit);
        let downgrade = |finding: Finding| {
            let avoids = |main| {
                untaken.get(main).is_some_and(|all| all.iter().any(|it| it.contains(finding.span)))
            };
            match !finding.stops_the_build() && !mains.is_empty() && mains.iter().all(avoids) {
                true => {
                    finding.doubt(Doubt::Harmless("no program of the project takes this branch"))
                }
                false => finding,
            }
        };
        *findings = std::mem::take(findings).into_iter().map(downgrade).collect();
    }
}

/// One finding for each rule, place and symbol, sorted by place.
pub fn findings(sources: &Sources, answers: Vec<Answers>) -> Vec<Finding> {
    let rank = |finding: &Finding| RULES.iter().position(|rule| rule.name == finding.rule);
    let mut findings: Vec<Finding> = answers.into_iter().flat_map(|it| it.findings).collect();
    findings.sort_by_cached_key(|finding| {
        let is_seen = finding.witness.as_ref().map(|it| !it.is_implied);
        let strength = (finding.severity, finding.related.len(), is_seen);
        (place(finding.span), rank(finding), finding.symbol.clone(), Reverse(strength))
    });
    findings.dedup_by(|later, first| {
        (place(later.span), later.rule, &later.symbol)
            == (place(first.span), first.rule, &first.symbol)
    });

    // Of the rules that name one variable on one line the earliest speaks, but no note hides an alarm.
    let subject = |finding: &Finding| {
        let line = sources.get(finding.span.file).line_of(finding.span.start as usize);
        (finding.span.file, line, finding.symbol.to_lowercase())
    };
    let precedence = |finding: &Finding| (finding.severity == Severity::Note, rank(finding));
    let mut speakers = FxHashMap::default();
    for finding in &findings {
        let speaker = speakers.entry(subject(finding)).or_insert(precedence(finding));
        *speaker = precedence(finding).min(*speaker);
    }
    findings.retain(|finding| {
        speakers.get(&subject(finding)).is_some_and(|speaker| speaker.1 == rank(finding))
    });
    findings
}

pub fn checks(
    rules: &[&'static Rule],
    reported: &BTreeSet<FileId>,
    answers: &[Answers],
) -> (BTreeMap<&'static str, Checks>, Vec<OpenCheck>) {
    // A proof holds if it needs no caller, or if it takes in all callers.
    let merged = |by_scope: BTreeMap<EntryScope, Outcome>| {
        let worst = *by_scope.values().max()?;
        let mut ends = by_scope.values().next().into_iter().chain(by_scope.values().last());
        let is_proved = worst != Outcome::Flagged && ends.any(|it| *it == Outcome::Proved);
        Some(if is_proved { Outcome::Proved } else { worst })
    };
    let outcomes = outcomes(answers).into_iter().filter(|((_, at), _)| reported.contains(&at.0));
    let outcomes = outcomes.filter_map(|(key, by_scope)| Some((key, merged(by_scope)?)));
    let mut counts: BTreeMap<_, _> =
        rules.iter().map(|rule| (rule.name, Checks::default())).collect();
    let mut open = Vec::new();
    for ((rule, (file, start, end)), outcome) in outcomes {
        let count = counts.entry(rule).or_default();
        match outcome {
            Outcome::Proved => count.proved += 1,
            Outcome::Flagged => count.flagged += 1,
            Outcome::Settled => {}
            Outcome::Undecided(cause) => {
                count.undecided += 1;
                open.push(OpenCheck { span: Span::new(file, start, end), rule, cause });
                *count.causes.entry(cause).or_default() += 1;
            }
        }
    }
    (counts, open)
}
