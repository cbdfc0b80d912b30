//! Joins the checks of a project's several builds.

use super::Checked;
use crate::finding::Finding;
use crate::finding::suppression::UNUSED;
use crate::preprocess::Notations;
use crate::source::{Config, Directives, Project, Settings};

/// The builds that the settings name, or one for each kind of directive where both mark the same code.
pub fn of(project: &Project) -> Vec<(String, Settings)> {
    let Config { builds, settings, .. } = &project.config;
    if !builds.is_empty()
        || settings.directives.is_some()
        || !Notations::of(&project.sources).are_rivals
    {
        return builds.clone();
    }
    let kinds = [("openacc", Directives::Openacc), ("openmp", Directives::Openmp)];
    kinds
        .map(|(name, kind)| (name.into(), Settings { directives: Some(kind), ..settings.clone() }))
        .into()
}

/// Each finding names the builds that have it. A region counts as analysed if any build analyses it.
pub fn join(checks: Vec<(&str, Checked)>) -> Checked {
    let (builds, mut all) = (checks.len(), None::<Checked>);
    for (name, mut checked) in checks {
        checked.findings.iter_mut().for_each(|(finding, _)| finding.builds.push(name.into()));
        match &mut all {
            Some(all) => add(all, checked),
            None => all = Some(checked),
        }
    }
    let mut all = all.unwrap_or_default();
    // A comment that one build needs is in use.
    all.findings.retain(|(it, _)| it.rule != UNUSED || it.builds.len() == builds);
    all
}

fn add(all: &mut Checked, other: Checked) {
    let key = |it: &Finding| (it.rule, it.span, it.symbol.clone());
    for (mut finding, fix) in other.findings {
        match all
            .findings
            .iter_mut()
            .find(|it| it.0.span == finding.span && key(&it.0) == key(&finding))
        {
            // The gravest form speaks, for the builds that have it in that form.
            Some(known) if known.0.severity < finding.severity => *known = (finding, fix),
            Some(known) if known.0.severity == finding.severity => {
                known.0.builds.append(&mut finding.builds)
            }
            Some(_) => {}
            None => all.findings.push((finding, fix)),
        }
    }
    let (own, theirs) = (&mut all.summary, other.summary);
    let missed = [&*own, &theirs].map(|it| it.regions - it.regions_analyzed - it.inactive.len());
    own.regions = own.regions.max(theirs.regions);
    own.inactive.retain(|it| theirs.inactive.contains(it));
    own.regions_analyzed =
        own.regions.saturating_sub(own.inactive.len() + missed[0].max(missed[1]));
    own.skipped.extend(theirs.skipped);
    own.missing_includes.extend(theirs.missing_includes);
    own.overridden.extend(theirs.overridden);
    theirs.checks.iter().for_each(|(rule, checks)| own.checks.entry(rule).or_default().add(checks));
    all.suppressed = all.suppressed.max(other.suppressed);
    all.baselined = all.baselined.max(other.baselined);
    all.old = all.old.max(other.old);
}
