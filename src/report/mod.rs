//! Puts the findings of one or more projects into one list, and prints it in each format.

mod ci;
pub mod diff;
pub mod escape;
mod human;
pub mod inferred;
mod json;
mod junit;
pub mod map;
mod sarif;
mod summary;
pub mod table;
pub mod why;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

pub use summary::Totals;

use crate::finding::{Confirmation, Finding, Identity, Related, Severity, Verdict};
use crate::fix::Fix;
use crate::pipeline::Checked;
use crate::source::{FileId, Position, Project, SourceFile, Span, paths};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Source excerpts with labels
    #[default]
    Human,
    /// One line for each finding, as compilers print them
    Concise,
    /// Findings and the summary, for scripts
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
    /// A GitLab Code Quality report
    Gitlab,
    /// JUnit XML, for the test reports of CI servers
    Junit,
}

pub struct Printout<'a> {
    /// Sorted by path and position.
    pub diagnostics: Vec<Diagnostic<'a>>,
    pub summary: Totals,
}

/// A finding with its spans turned into places.
pub struct Diagnostic<'a> {
    pub finding: &'a Finding,
    pub place: ShownPlace<'a>,
    pub related: Vec<(ShownPlace<'a>, &'a str)>,
    pub route: Vec<(ShownPlace<'a>, &'a str)>,
    members: Vec<(ShownPlace<'a>, &'a Finding)>,
    pub fix: Option<(ShownPlace<'a>, &'a Fix)>,
    /// Whether `--fix` would change the fix's file, which it does only if that is reported.
    fix_is_in_reach: bool,
    identity: Identity,
    fingerprint: String,
}

pub struct ShownPlace<'a> {
    /// Relative to the folder that the report was made for.
    pub path: String,
    pub file: &'a SourceFile,
    pub range: Range<usize>,
    pub start: Position,
    pub end: Position,
}

impl<'a> ShownPlace<'a> {
    fn new(project: &'a Project, id: FileId, range: Range<usize>, cwd: &Path) -> Self {
        let file = project.sources.get(id);
        let range = file.clamp(range.start)..file.clamp(range.end.max(range.start));
        let (start, end) = (file.position(range.start), file.position(range.end));
        Self { path: shown_path(&project.absolute_path(id), cwd), file, range, start, end }
    }

    fn of(project: &'a Project, span: Span, cwd: &Path) -> Self {
        Self::new(project, span.file, span.start as usize..span.end as usize, cwd)
    }

    /// `path:line:column`, safe to print.
    fn label(&self) -> String {
        format!("{}:{}:{}", escape::path(&self.path), self.start.line, self.start.column)
    }
}

pub fn shown_path(path: &Path, cwd: &Path) -> String {
    paths::portable(&paths::relative(path, cwd))
}

impl<'a> Printout<'a> {
    pub fn new(runs: &'a [(Project, Checked)], cwd: &Path) -> Self {
        let of_project = |(project, checked): &'a (Project, Checked)| {
            let findings = checked.findings.iter();
            findings.map(|(finding, fix)| Diagnostic::new(project, finding, fix.as_ref(), cwd))
        };
        let mut diagnostics: Vec<_> = runs.iter().flat_map(of_project).collect();
        diagnostics.sort_by(|a, b| a.key().cmp(&b.key()));
        // A project and the one nested in it may both see a finding.
        diagnostics.dedup_by(|a, b| a.key() == b.key());
        let mut occurrences: BTreeMap<Identity, usize> = BTreeMap::new();
        for diagnostic in &mut diagnostics {
            let earlier = occurrences.entry(diagnostic.identity.clone()).or_default();
            diagnostic.fingerprint = diagnostic.identity.fingerprint(*earlier);
            *earlier += 1;
        }
        Self { diagnostics, summary: Totals::new(runs, cwd) }
    }

    pub fn fails(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.finding.severity > Severity::Note)
    }

    /// Only `human` `hides` harmless notes.
    pub fn render(&self, format: Format, color: bool, hides: bool) -> String {
        match format {
            Format::Human => human::render(self, color, hides),
            Format::Concise => self.diagnostics.iter().map(ci::concise).collect(),
            Format::Github => self.diagnostics.iter().map(ci::github).collect(),
            Format::Gitlab => escape::json(&ci::gitlab(self)),
            Format::Junit => junit::document(self),
            Format::Json => escape::json(&json::document(self)),
            Format::Sarif => escape::json(&sarif::document(self)),
        }
    }
}

impl<'a> Diagnostic<'a> {
    pub fn new(
        project: &'a Project,
        finding: &'a Finding,
        fix: Option<&'a Fix>,
        cwd: &Path,
    ) -> Self {
        let place = ShownPlace::of(project, finding.span, cwd);
        let placed = |all: &'a [Related]| {
            all.iter()
                .map(|it| (ShownPlace::of(project, it.span, cwd), it.message.as_str()))
                .collect()
        };
        // A submodule's findings have the same fingerprints as when it is checked out alone.
        let file = finding.span.file;
        let stable_path = paths::within(&project.absolute_path(file), project.checkout_of(file));
        Self {
            finding,
            related: placed(&finding.related),
            route: placed(&finding.route),
            members: finding
                .members
                .iter()
                .map(|it| (ShownPlace::of(project, it.span, cwd), it))
                .collect(),
            fix: fix.map(|fix| (ShownPlace::new(project, fix.file, fix.range.clone(), cwd), fix)),
            fix_is_in_reach: fix.is_some_and(|fix| project.reports(fix.file)),
            identity: Identity::of(finding, place.file, paths::portable(&stable_path)),
            fingerprint: String::new(),
            place,
        }
    }

    fn key(&self) -> impl Ord {
        let finding = self.finding;
        (&self.place.path, self.place.start, finding.rule, &finding.symbol, &finding.message)
    }

    /// The message with its help and verdict, a line each, for formats with one field of text.
    pub fn full_text(&self) -> Vec<String> {
        let mut lines = vec![self.finding.message.clone()];
        lines.extend(self.remarks());
        lines
    }

    fn remarks(&self) -> Vec<String> {
        let finding = self.finding;
        let help = (!finding.help.is_empty()).then(|| format!("help: {}", finding.help));
        let confirmation = finding.confirmation.iter();
        let assumed =
            confirmation.clone().flat_map(|c| &c.assumed).map(|a| format!("assumed: {a}"));
        let route = self.route.iter().map(|(place, text)| {
            format!("via {}:{}: {text}", escape::path(&place.path), place.start.line)
        });
        route
            .chain(finding.reservations())
            .chain(help)
            .chain(confirmation.map(verdict_line))
            .chain(assumed)
            .collect()
    }
}

fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Confirmed => "confirmed",
        Verdict::NotReproduced => "not-reproduced",
        Verdict::Unsupported => "unsupported",
    }
}

fn verdict_line(confirmation: &Confirmation) -> String {
    let Confirmation { verdict, backend, device, evidence, .. } = confirmation;
    match verdict {
        Verdict::Unsupported => format!("{}: {evidence}", verdict_name(*verdict)),
        _ => format!("{} on {backend} ({device}): {evidence}", verdict_name(*verdict)),
    }
}

/// One line, in a form that editors do not take for a finding.
pub fn verdict_so_far(
    path: &str,
    file: &SourceFile,
    finding: &Finding,
    confirmation: &Confirmation,
) -> String {
    let (line, verdict) =
        (file.line_of(finding.span.start as usize), verdict_name(confirmation.verdict));
    let about = escape::line(&format!("`{}` [{}]", finding.symbol, finding.rule));
    escape::without_commands(&format!(
        "{verdict}: {about} at {}, line {line}\n",
        escape::path(path)
    ))
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    let ending = if noun.ends_with('x') { "es" } else { "s" };
    format!("{number} {noun}{}", if number == 1 { "" } else { ending })
}
