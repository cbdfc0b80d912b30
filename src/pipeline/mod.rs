//! A whole check as the user sees it: the driver's findings after settings, comments and the
//! baseline, with their verdicts and fixes. The command line and the language server share it.

mod builds;
mod catalog;
mod fixing;
mod gaps;
mod grouping;
mod ignoring;
mod log;
mod renewal;
mod silence;
mod since;
pub mod why;

pub use catalog::{catalog, rule_names};
pub use fixing::{Change, fix_project};
pub use ignoring::add_ignores;
pub use renewal::renew;
pub use since::Since;

use crate::confirm;
use crate::driver::{self, Report, Summary};
use crate::finding::baseline::Baseline;
use crate::finding::{Finding, Severity};
use crate::fix::Fix;
use crate::index::Cache;
use crate::resolve::Program;
use crate::rules::RULES;
use crate::source::{FileId, Project, Settings, Tree, stray_carriage_returns};

/// How to check, beyond the project's own settings.
#[derive(Clone, Copy, Default)]
pub struct Plan<'a> {
    /// The number of threads, or 0 for one per core.
    pub jobs: usize,
    pub baseline: Option<&'a Baseline>,
    /// Keeps only the findings that are new.
    pub since: Option<&'a Since<'a>>,
    pub confirm: Option<&'a confirm::ConfirmOptions>,
    pub cache: Option<&'a Cache>,
    /// The settings of one of the project's builds, in place of the first.
    pub build: Option<&'a Settings>,
}

#[derive(Default)]
pub struct Checked {
    pub findings: Vec<(Finding, Option<Fix>)>,
    pub summary: Summary,
    pub suppressed: usize,
    pub baselined: usize,
    /// How many findings were left out as not new.
    pub old: usize,
    /// What the runner says about its back end.
    pub confirmed_on: Option<String>,
}

/// Runs the project's rules on `files`, then `then` while the program is still alive.
pub fn analyze<T: Send>(
    project: &Project,
    files: &[FileId],
    Plan { jobs, cache, build, .. }: Plan,
    keep_regions: bool,
    then: impl FnOnce(&Program, Report) -> T + Send,
) -> T {
    let rules: Vec<_> = RULES.iter().filter(|r| project.config.rules.contains(&r.name)).collect();
    let (sources, settings) = (&project.sources, build.unwrap_or(&project.config.settings));
    let request =
        driver::CheckRequest { sources, settings, files, rules: &rules, jobs, keep_regions, cache };
    driver::check_then(&request, then)
}

pub fn check(project: &Project, files: &[FileId], plan: Plan) -> Result<Checked, String> {
    let checked = check_singly(project, files, plan)?;
    Ok(Checked { findings: grouping::group(checked.findings, project), ..checked })
}

/// With a finding for each variable and place, as baselines and fixes need.
fn check_singly(project: &Project, files: &[FileId], plan: Plan) -> Result<Checked, String> {
    let keep_regions = plan.confirm.is_some();
    let of_plan = |plan| {
        analyze(project, files, plan, keep_regions, |program, report| {
            review(project, files, plan, program, report)
        })
    };
    let all = builds::of(project);
    if all.is_empty() {
        return of_plan(plan);
    }
    let of_build = all.iter().map(|(name, settings)| {
        // A cache holds the text of one build.
        Ok((name.as_str(), of_plan(Plan { build: Some(settings), cache: None, ..plan })?))
    });
    of_build.collect::<Result<_, String>>().map(builds::join)
}

/// The result of `run` in each of the project's builds.
pub fn for_each_build<T>(project: &Project, plan: Plan, run: impl Fn(Plan) -> T) -> Vec<T> {
    let all = builds::of(project);
    let plans = all.iter().map(|(_, it)| Plan { build: Some(it), cache: None, ..plan });
    plans.chain(all.is_empty().then_some(plan)).map(run).collect()
}

/// Checks the reported files, and adds the new findings of the watched ones.
pub fn check_commit(project: &Project, plan: Plan, since: &Since) -> Result<Checked, String> {
    let mut checked = match project.reported.is_empty() {
        true => Checked::default(),
        false => check(project, &project.reported, plan)?,
    };
    if !project.watched.is_empty() && since.has_changed(project)? {
        let others = check(project, &project.watched, Plan { since: Some(since), ..plan })?;
        let is_shown = |finding: &Finding| finding.places().any(|at| project.reports(at.file));
        checked.findings.extend(others.findings.into_iter().filter(|(it, _)| !is_shown(it)));
    }
    Ok(checked)
}

/// Makes the driver's report what the user is to see.
fn review(
    project: &Project,
    files: &[FileId],
    plan: Plan,
    program: &Program,
    mut report: Report,
) -> Result<Checked, String> {
    let mut checked = Checked::default();
    let mut comments = silence::Comments::new(project, program);
    let forget_old = |it: &mut _| plan.since.map_or(Ok(0), |since| since.remove_old(it, project));
    checked.suppressed = comments.silence(&mut report.findings);
    checked.baselined = forget_known(&mut report.findings, project, plan);
    checked.old = forget_old(&mut report.findings)?;
    if let Some(options) = plan.confirm {
        let before: Vec<_> = report.findings.iter().map(|f| (f.span, f.rule)).collect();
        let leaders = grouping::leaders(&Vec::from_iter(&report.findings), project);
        checked.confirmed_on = Some(confirm::confirm(program, &mut report, &leaders, options)?);
        let mut added: Vec<_> =
            report.findings.extract_if(.., |f| !before.contains(&(f.span, f.rule))).collect();
        checked.suppressed += comments.silence(&mut added);
        checked.baselined += forget_known(&mut added, project, plan);
        report.findings.extend(added);
    }
    let mut notes = comments.notes(files, &report.summary);
    checked.old += forget_old(&mut notes)?;
    for mut finding in report.findings.into_iter().chain(notes) {
        finding.severity = severity_of(&finding, project);
        let fix = offered_fix(std::slice::from_ref(&finding), project);
        checked.findings.push((finding, fix));
    }
    Ok(Checked { summary: report.summary, ..checked })
}

fn severity_of(finding: &Finding, project: &Project) -> Severity {
    project.config.severity.get(finding.rule).copied().unwrap_or(finding.severity)
}

fn forget_known(findings: &mut Vec<Finding>, project: &Project, plan: Plan) -> usize {
    let before = findings.len();
    if let Some(baseline) = plan.baseline {
        baseline.remove_known(findings, project);
    }
    before - findings.len()
}

fn offered_fix(group: &[Finding], project: &Project) -> Option<Fix> {
    let (config, fix) = (&project.config, Fix::of_all(group, &project.sources)?);
    let file = project.sources.get(fix.file);
    let may_edit = file.path.is_relative() && !config.exclude.contains(&file.path, false);
    // The layout of a fix would take the lines on both sides of a stray CR for one.
    let line = file.line(file.line_of(fix.range.start));
    let is_legible = stray_carriage_returns(line).next().is_none();
    (may_edit && is_legible && config.fixable.contains(&group[0].rule)).then_some(fix)
}

/// The baseline that the project's settings name, if they name one.
pub fn baseline_of(project: &Project, tree: &Tree) -> Result<Option<Baseline>, String> {
    project.config.baseline.as_ref().map(|path| Baseline::read(path, tree)).transpose()
}
