//! Merges what several entries say of one place.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::Checks;
use super::entry::Answers;
use crate::finding::{Finding, Outcome, Severity};
use crate::rules::{RULES, Rule};
use crate::source::{FileId, Sources, Span};

fn place(span: Span) -> (FileId, u32, u32) {
    (span.file, span.start, span.end)
}

/// Drops the provisional findings whose place an entry that sees more has settled.
pub fn withdraw(answers: &mut [Answers]) {
    let mut best = FxHashMap::default();
    for &(rule, span, sight) in answers.iter().flat_map(|it| &it.settled) {
        let known = best.entry((rule, place(span))).or_insert(sight);
        *known = sight.max(*known);
    }
    for Answers { findings, checks, .. } in answers {
        findings.retain(|finding| {
            let settled = best.get(&(finding.rule, place(finding.span))).copied();
            finding.provisional.is_none() || finding.provisional >= settled
        });
        let upheld = findings.iter().filter(|finding| finding.provisional.is_some());
        checks.extend(upheld.map(|finding| (finding.rule, finding.span, Outcome::Flagged)));
    }
}

/// One finding for each rule, place and symbol, sorted by place.
pub fn findings(sources: &Sources, answers: Vec<Answers>) -> Vec<Finding> {
    let rank = |finding: &Finding| RULES.iter().position(|rule| rule.name == finding.rule);
    let mut findings: Vec<Finding> = answers.into_iter().flat_map(|it| it.findings).collect();
    findings.sort_by_cached_key(|finding| {
        let strength = (finding.severity, finding.related.len(), finding.witness.is_some());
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
) -> BTreeMap<&'static str, Checks> {
    let mut outcomes = FxHashMap::default();
    for &(rule, span, outcome) in answers.iter().flat_map(|it| &it.checks) {
        if reported.contains(&span.file) {
            let known = outcomes.entry((rule, place(span))).or_insert(outcome);
            *known = outcome.max(*known);
        }
    }
    let mut counts: BTreeMap<_, _> =
        rules.iter().map(|rule| (rule.name, Checks::default())).collect();
    for ((rule, _), outcome) in outcomes {
        let count = counts.entry(rule).or_default();
        match outcome {
            Outcome::Proved => count.proved += 1,
            Outcome::Flagged => count.flagged += 1,
            Outcome::Undecided(cause) => {
                count.undecided += 1;
                *count.causes.entry(cause).or_default() += 1;
            }
        }
    }
    counts
}
