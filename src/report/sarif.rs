//! The `sarif` format, version 2.1.0.

use serde_json::{Value, json};

use super::summary::SkippedPlace;
use super::{Diagnostic, Printout, ShownPlace};
use crate::pipeline::catalog;
use crate::source::paths;

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";

pub fn document(report: &Printout) -> Value {
    let catalog = catalog();
    let rules = catalog.iter().map(|rule| {
        json!({
            "id": rule.name,
            "shortDescription": {"text": rule.summary()},
            "fullDescription": {"text": rule.summary()},
            "help": {"text": rule.page, "markdown": rule.page},
            "defaultConfiguration": {"enabled": rule.on_by_default},
        })
    });
    let results = report.diagnostics.iter().map(|found| {
        let mut result = result(found);
        result["ruleIndex"] =
            json!(catalog.iter().position(|rule| rule.name == found.finding.rule));
        result
    });
    let summary = &report.summary;
    let skipped: Vec<_> = summary.skipped.iter().map(notification).collect();
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "acclint",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.collect::<Vec<_>>(),
            }},
            "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": skipped}],
            "columnKind": "unicodeCodePoints",
            "results": results.collect::<Vec<_>>(),
            "properties": {"regions": summary.regions, "regionsAnalyzed": summary.analyzed},
        }],
    })
}

fn result(found: &Diagnostic) -> Value {
    let related = found.related.iter().enumerate().map(|(id, (place, text))| {
        json!({"id": id, "physicalLocation": location(place), "message": message(text)})
    });
    let mut result = json!({
        "ruleId": found.finding.rule,
        "level": found.finding.severity,
        "message": message(&found.full_text().join("\n")),
        "locations": [{"physicalLocation": location(&found.place)}],
        "relatedLocations": related.collect::<Vec<_>>(),
        "partialFingerprints": {"acclint/v1": found.fingerprint},
        "properties": {"symbol": found.finding.symbol},
    });
    if let Some((place, fix)) = &found.fix {
        let replacement =
            json!({"deletedRegion": region(place), "insertedContent": {"text": fix.text}});
        let change =
            json!({"artifactLocation": artifact(&place.path), "replacements": [replacement]});
        result["fixes"] =
            json!([{"description": message(&fix.title), "artifactChanges": [change]}]);
    }
    if let Some(confirmation) = &found.finding.confirmation {
        result["properties"]["confirmation"] = super::json::confirmation(confirmation);
    }
    result
}

fn notification(skipped: &SkippedPlace) -> Value {
    let place =
        json!({"artifactLocation": artifact(&skipped.path), "region": {"startLine": skipped.line}});
    json!({"level": "note", "message": message(&skipped.reason), "locations": [{"physicalLocation": place}]})
}

/// SARIF reads `[text](target)` in a message as a link.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "] (")})
}

fn location(place: &ShownPlace) -> Value {
    json!({"artifactLocation": artifact(&place.path), "region": region(place)})
}

fn artifact(path: &str) -> Value {
    json!({"uri": paths::uri(path)})
}

fn region(place: &ShownPlace) -> Value {
    json!({
        "startLine": place.start.line,
        "startColumn": place.start.column,
        "endLine": place.end.line,
        "endColumn": place.end.column,
    })
}
