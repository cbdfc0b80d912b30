//! The `json` format. Fields may be added, and are never renamed or removed.

use serde_json::{Value, json};

use super::{Diagnostic, Printout, ShownPlace, Totals, verdict_name};
use crate::finding::{Confirmation, Finding, Safety};

pub fn document(report: &Printout) -> Value {
    let findings: Vec<_> = report.diagnostics.iter().map(finding).collect();
    json!({"findings": findings, "summary": summary(&report.summary)})
}

/// `fields` with those of the place.
fn at(place: &ShownPlace, mut fields: Value) -> Value {
    fields["path"] = json!(place.path);
    fields["line"] = json!(place.start.line);
    fields["column"] = json!(place.start.column);
    fields["end_line"] = json!(place.end.line);
    fields["end_column"] = json!(place.end.column);
    fields
}

fn finding(found: &Diagnostic) -> Value {
    let finding = found.finding;
    let placed = |all: &[(ShownPlace, &str)]| {
        Vec::from_iter(all.iter().map(|(place, text)| at(place, json!({"message": text}))))
    };
    let member = |(place, it): &(ShownPlace, &Finding)| {
        at(place, json!({"symbol": it.symbol, "message": it.message}))
    };
    let fix = found.fix.as_ref().map(|(place, fix)| {
        let safety = if fix.safety == Safety::Safe { "safe" } else { "unsafe" };
        let edit = at(place, json!({"text": fix.text}));
        json!({"message": fix.title, "safety": safety, "edits": [edit]})
    });
    let mut fields = json!({
        "rule": finding.rule,
        "severity": finding.severity,
        "symbol": finding.symbol,
        "members": Vec::from_iter(found.members.iter().map(member)),
        "message": finding.message,
        "help": finding.help,
        "harmless": finding.evidence.harmless_reasons().collect::<Vec<_>>(),
        "assumptions": finding.evidence.assumptions().collect::<Vec<_>>(),
        "related": placed(&found.related),
        "route": placed(&found.route),
        "fix": fix,
        "fingerprint": found.fingerprint,
    });
    if !finding.builds.is_empty() {
        fields["builds"] = json!(finding.builds);
    }
    if let Some(verdict) = &finding.confirmation {
        fields["confirmation"] = confirmation(verdict);
    }
    at(&found.place, fields)
}

pub fn confirmation(confirmation: &Confirmation) -> Value {
    json!({
        "verdict": verdict_name(confirmation.verdict),
        "backend": confirmation.backend,
        "device": confirmation.device,
        "evidence": confirmation.evidence,
        "assumed": confirmation.assumed,
    })
}

fn summary(summary: &Totals) -> Value {
    let checks = summary.checks.iter().map(|(rule, checks)| {
        let (proved, flagged, undecided) = (checks.proved, checks.flagged, checks.undecided);
        (*rule, json!({"proved": proved, "flagged": flagged, "undecided": undecided}))
    });
    let causes = summary.checks.iter().filter(|(_, checks)| checks.undecided > 0);
    json!({
        "files": summary.files,
        "regions": summary.regions,
        "regions_analyzed": summary.analyzed,
        "regions_inactive": summary.inactive.len(),
        "regions_openmp": summary.openmp,
        "loops_concurrent": summary.concurrent,
        "checks": Value::from_iter(checks),
        "undecided_causes": Value::from_iter(causes.map(|(rule, c)| (*rule, json!(c.causes)))),
        "skipped": summary.skipped,
        "suppressed": summary.suppressed,
        "baselined": summary.baselined,
        "not_new": summary.old,
    })
}
