//! What a run saw and did not see: the closing lines, `--verbose` and `--statistics`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;

use super::{Printout, ShownPlace, count, escape, shown_path};
use crate::driver::Checks;
use crate::finding::{Safety, Severity};
use crate::pipeline::Checked;
use crate::source::{LeftOut, Project, Span};

/// The sum over all projects.
#[derive(Default)]
pub struct Totals {
    pub files: usize,
    pub regions: usize,
    pub analyzed: usize,
    pub openmp: usize,
    pub concurrent: usize,
    pub inactive: BTreeSet<SkippedPlace>,
    pub skipped: BTreeSet<SkippedPlace>,
    pub checks: BTreeMap<&'static str, Checks>,
    pub suppressed: usize,
    pub baselined: usize,
    pub old: usize,
    /// Whole files that could not be read, which are also in `skipped`.
    unread: BTreeSet<SkippedPlace>,
    /// Includes that were not found, which are also in `skipped`.
    missing: BTreeSet<SkippedPlace>,
    switches: BTreeSet<String>,
    overridden: BTreeSet<SkippedPlace>,
    from_build_files: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct SkippedPlace {
    pub path: String,
    pub line: usize,
    pub reason: String,
}

impl SkippedPlace {
    fn listed(&self, what: &str) -> String {
        format!("{what}: {}:{}: {}", self.path, self.line, self.reason)
    }
}

impl Totals {
    pub(super) fn new(runs: &[(Project, Checked)], cwd: &Path) -> Self {
        let mut total = Self::default();
        for (project, checked) in runs {
            total.add(project, checked, cwd);
        }
        total.skipped.extend(total.unread.iter().chain(&total.missing).cloned());
        total
    }

    fn add(&mut self, project: &Project, checked: &Checked, cwd: &Path) {
        let part = &checked.summary;
        let unseen = |span: Span, reason: &str| {
            let place = ShownPlace::of(project, span, cwd);
            SkippedPlace { path: place.path, line: place.start.line, reason: reason.into() }
        };
        self.files += project.reported.len();
        self.regions += part.regions;
        self.analyzed += part.regions_analyzed;
        self.openmp += part.openmp_regions;
        self.concurrent += part.concurrent_loops;
        self.suppressed += checked.suppressed;
        self.baselined += checked.baselined;
        self.old += checked.old;
        let inactive = "the region is in a branch that the GPU build leaves out";
        self.inactive.extend(part.inactive.iter().map(|span| match part.activators.get(span) {
            Some(flags) => unseen(*span, &format!("{inactive}; {flags} would turn it on")),
            None => unseen(*span, inactive),
        }));
        self.overridden.extend(part.overridden.iter().map(|item| unseen(item.span, &item.reason)));
        self.from_build_files.extend(super::inferred::phrases(project, cwd));
        self.skipped.extend(part.skipped.iter().map(|item| unseen(item.span, &item.reason)));
        // Hundreds of lines may include one file, and the first stands for them all.
        let mut named = BTreeSet::new();
        let missing = part.missing_includes.iter().filter(|item| named.insert(&item.reason));
        self.missing.extend(missing.map(|item| unseen(item.span, &item.reason)));
        self.unread.extend(project.left_out.iter().map(|LeftOut { path, reason, .. }| {
            SkippedPlace { path: shown_path(path, cwd), line: 1, reason: reason.clone() }
        }));
        self.switches.extend(part.switches.iter().map(|(name, value)| format!("-D{name}={value}")));
        for (rule, checks) in &part.checks {
            self.checks.entry(rule).or_default().add(checks);
        }
    }

    fn details(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.switches.is_empty() {
            lines.push(format!("inferred: {}", Vec::from_iter(self.switches.clone()).join(" ")));
        }
        lines.extend(self.skipped.iter().map(|item| item.listed("skipped")));
        lines.extend(self.inactive.iter().map(|item| item.listed("inactive")));
        for (rule, Checks { proved, flagged, undecided, causes }) in &self.checks {
            let mut causes = Vec::from_iter(causes);
            causes.sort_by_key(|(_, times)| std::cmp::Reverse(**times));
            let causes = causes.iter().map(|(cause, times)| format!("; {times} {cause}"));
            let counts = format!("{proved} proved, {flagged} flagged, {undecided} undecided");
            if proved + flagged + undecided > 0 {
                lines.push(format!("checks: {rule}: {counts}{}", causes.collect::<String>()));
            }
        }
        lines
    }

    /// A whole file is too much to lose quietly, so the first few are always named.
    fn unread_files(&self) -> Vec<String> {
        let unread = self.unread.iter().map(|it| format!("skipped: {}: {}", it.path, it.reason));
        unread.chain(self.missing.iter().map(|it| it.listed("skipped"))).take(5).collect()
    }

    fn coverage(&self, verbose: bool) -> String {
        let regions = count(self.regions, "region");
        let mut text =
            format!("Analysed {} of {regions} in {}", self.analyzed, count(self.files, "file"));
        let others = [
            (self.inactive.len(), format!("{} inactive", self.inactive.len())),
            (self.skipped.len(), format!("{} skipped", count(self.skipped.len(), "place"))),
        ];
        let others: Vec<_> = others.into_iter().filter(|(n, _)| *n > 0).map(|(_, t)| t).collect();
        if !others.is_empty() {
            let hint = if verbose { "" } else { "; --verbose lists them" };
            text += &format!(" ({}{hint})", others.join(", "));
        }
        if self.concurrent > 0 {
            let loops = count(self.concurrent, "do concurrent loop");
            text += &format!("; {loops} taken for host code (see --stdpar)");
        }
        text
    }
}

impl Printout<'_> {
    /// `hides` says that the harmless notes were not printed.
    pub fn closing_lines(&self, verbose: bool, hides: bool) -> String {
        let summary = &self.summary;
        let mut lines = if verbose { summary.details() } else { summary.unread_files() };
        lines.extend(summary.overridden.iter().take(5).map(|it| it.listed("note")));
        if !summary.from_build_files.is_empty() {
            lines.push(format!("From the build files: {}.", summary.from_build_files.join("; ")));
        }
        let hidden = self.diagnostics.iter().filter(|it| hides && it.finding.is_harmless()).count();
        lines.extend((hidden > 0).then(|| {
            format!("{} not shown; --verbose prints them.", count(hidden, "harmless note"))
        }));
        lines.extend(self.not_reproduced());
        lines.extend(self.fixable());
        lines.push(format!("{}. {}.", self.tally(), summary.coverage(verbose)));
        lines.iter().map(|line| escape::line(line) + "\n").collect()
    }

    fn not_reproduced(&self) -> Option<String> {
        let is_doubtful = |it: &&super::Diagnostic| {
            it.finding.was_not_reproduced() && it.finding.severity != Severity::Note
        };
        let places: Vec<_> = self
            .diagnostics
            .iter()
            .filter(is_doubtful)
            .map(|it| format!("{} line {}", it.place.path, it.place.start.line))
            .collect();
        (!places.is_empty()).then(|| {
            format!(
                "{} ran without showing the fault, and may be false: {}.",
                count(places.len(), "alarm"),
                places.join("; ")
            )
        })
    }

    fn tally(&self) -> String {
        let of_level = |level: Severity| {
            let number = self.diagnostics.iter().filter(|d| d.finding.severity == level).count();
            (number > 0).then(|| count(number, level.name()))
        };
        let levels = [Severity::Error, Severity::Warning, Severity::Note];
        let found: Vec<_> = levels.into_iter().filter_map(of_level).collect();
        let Totals { suppressed, baselined, old, .. } = self.summary;
        let hidden = [(suppressed, "suppressed"), (baselined, "in the baseline"), (old, "not new")];
        let hidden = hidden.iter().filter(|(n, _)| *n > 0).map(|(n, how)| format!("{n} {how}"));
        let hidden = hidden.collect::<Vec<_>>().join(", ");
        let text = if found.is_empty() {
            "No findings".into()
        } else {
            format!("Found {}", found.join(", "))
        };
        if hidden.is_empty() { text } else { format!("{text} ({hidden})") }
    }

    fn fixable(&self) -> Option<String> {
        let in_reach = || self.diagnostics.iter().filter(|found| found.fix_is_in_reach);
        let fixes = || in_reach().filter_map(|found| found.fix.as_ref());
        let safe = fixes().filter(|(_, fix)| fix.safety == Safety::Safe).count();
        match (safe, fixes().count() - safe) {
            (0, 0) => None,
            (safe, 0) => Some(format!("{safe} fixable with --fix.")),
            (0, risky) => Some(format!("{risky} fixable with --fix --unsafe-fixes.")),
            (safe, risky) => {
                Some(format!("{safe} fixable with --fix, {risky} more with --unsafe-fixes."))
            }
        }
    }

    /// The number of findings of each rule, largest first.
    pub fn statistics(&self, json: bool) -> String {
        let mut rules: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
        for found in &self.diagnostics {
            let (total, fixable) = rules.entry(found.finding.rule).or_default();
            *total += 1;
            *fixable += usize::from(found.fix_is_in_reach);
        }
        let mut rows = Vec::from_iter(rules);
        rows.sort_by_key(|(_, (total, _))| std::cmp::Reverse(*total));
        if json {
            let row = |&(rule, (total, fixable)): &(&str, (usize, usize))| serde_json::json!({"rule": rule, "count": total, "fixable": fixable});
            return escape::json(&rows.iter().map(row).collect::<Vec<_>>());
        }
        let row = |(rule, (total, fixable))| match fixable {
            0 => format!("{total:5}  {rule}\n"),
            _ => format!("{total:5}  {rule} ({fixable} fixable)\n"),
        };
        rows.into_iter().map(row).collect()
    }
}
