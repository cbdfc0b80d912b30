//! The `check` and `confirm` commands.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::args::CheckArgs;
use super::input::Invocation;
use super::{Status, baseline, console, history, print};
use crate::pipeline::{self, Change, Plan, Since};
use crate::report::{self, Format, count, shown_path};
use crate::source::{Project, paths};
use crate::{confirm, fix};

pub fn run(args: &CheckArgs, confirm: Option<&confirm::ConfirmOptions>) -> Result<Status, String> {
    if args.statistics && !matches!(args.format, Format::Human | Format::Concise | Format::Json) {
        return Err("--statistics works with the formats human, concise and json".into());
    }
    let jobs = args.jobs.map_or(0, usize::from);
    // If no thread can be started, rayon's default pool meets the same trouble and reports it.
    _ = rayon::ThreadPoolBuilder::new().num_threads(jobs).build_global();
    let mut input = match args.pre_commit {
        true => Invocation::of_commit(&args.paths)?,
        false => Invocation::new(&args.paths, args.stdin_filename.as_deref())?,
    };
    let earlier = history::earlier_trees(args, &mut input)?;
    let since = earlier.map(|trees| Since::new(trees, input.request(&args.options), jobs));
    let projects = input.load(&args.options)?;
    // The hook reports old findings too, in the files that it is given.
    let plan = Plan {
        jobs,
        since: since.as_ref().filter(|_| args.git_since.is_some()),
        ..Plan::default()
    };
    let status = if args.show_settings || args.show_files {
        print::inputs(&projects, args.show_files, &input.cwd).map(|()| Status::Clean)?
    } else if args.add_ignores {
        add_ignores(projects, plan, &input)?
    } else if args.update_baseline {
        baseline::update(&projects, jobs, &input.cwd).map(|()| Status::Clean)?
    } else if args.diff {
        show_diff(projects, args, plan, &input)?
    } else {
        let hook = since.as_ref().filter(|_| args.pre_commit);
        check(projects, args, Plan { confirm, ..plan }, hook, &input)?
    };
    Ok(if args.exit_zero { Status::Clean } else { status })
}

fn check(
    projects: Vec<Project>,
    args: &CheckArgs,
    plan: Plan,
    hook: Option<&Since>,
    input: &Invocation,
) -> Result<Status, String> {
    let may_fix = args.fix && input.tree.snapshot.is_empty();
    if args.fix && !may_fix {
        console::complain("note", "nothing is fixed, since the commit is not the one checked out");
    }
    let roots = projects.iter().map(|project| project.root.clone());
    let around: PathBuf = roots.reduce(|a, b| paths::common_ancestor(&a, &b)).unwrap_or_default();
    let mut runs = Vec::new();
    let mut changes = Vec::new();
    let mut all_written = true;
    for mut project in projects {
        let baseline = pipeline::baseline_of(&project, &input.tree)?;
        let folder = paths::within(&project.root, &around);
        let announce = announcer(args, &project.root, &input.cwd);
        let confirm = plan.confirm.map(|it| confirm::ConfirmOptions {
            project: folder,
            announce,
            ..it.clone()
        });
        let plan = Plan { baseline: baseline.as_ref(), confirm: confirm.as_ref(), ..plan };
        if may_fix {
            for change in pipeline::fix_project(&mut project, plan, args.unsafe_fixes)? {
                if args.stdin_filename.is_some() || save(&mut project, &change) {
                    changes.push(change);
                } else {
                    all_written = false;
                }
            }
        }
        let checked = match hook {
            Some(since) => pipeline::check_commit(&project, plan, since)?,
            None => pipeline::check(&project, &project.reported, plan)?,
        };
        runs.push((project, checked));
    }
    if !changes.is_empty() && !args.quiet {
        console::say(&format!("Applied {}.\n", tally(&changes)));
    }
    let status = print::report(&runs, args, input)?;
    // The process is about to end, which frees the sources faster than dropping them does.
    std::mem::forget(runs);
    if all_written { Ok(status) } else { Err("some fixes could not be saved".into()) }
}

/// Verdicts go to standard error as they come, so that the report keeps its order.
fn announcer(args: &CheckArgs, root: &Path, cwd: &Path) -> Option<confirm::Announce> {
    let (root, cwd) = (root.to_owned(), cwd.to_owned());
    let announce: confirm::Announce = Arc::new(move |sources, finding, confirmation| {
        let file = sources.get(finding.span.file);
        let path = shown_path(&root.join(&file.path), &cwd);
        console::say(&report::verdict_so_far(&path, file, finding, confirmation));
    });
    (matches!(args.format, Format::Human | Format::Concise) && !args.quiet).then_some(announce)
}

/// A file that cannot be written gets its old text back, so that its findings are still reported.
fn save(project: &mut Project, change: &Change) -> bool {
    let file = project.sources.get(change.file);
    let [old, new] = [&change.old_text, &file.text].map(|text| file.encoding.encode(text));
    let result = fix::replace_file(&project.absolute_path(change.file), Some(&old), &new);
    if let Err(why) = &result {
        console::complain("error", why);
        project.sources.set_text(change.file, change.old_text.clone());
    }
    result.is_ok()
}

fn add_ignores(projects: Vec<Project>, plan: Plan, input: &Invocation) -> Result<Status, String> {
    let (mut comments, mut all_written) = (0, true);
    for mut project in projects {
        let baseline = pipeline::baseline_of(&project, &input.tree)?;
        for change in
            pipeline::add_ignores(&mut project, Plan { baseline: baseline.as_ref(), ..plan })?
        {
            let is_saved = save(&mut project, &change);
            comments += if is_saved { change.fixes } else { 0 };
            all_written &= is_saved;
        }
    }
    console::say(&format!("Added {}.\n", count(comments, "comment")));
    if all_written { Ok(Status::Clean) } else { Err("some comments could not be saved".into()) }
}

fn show_diff(
    projects: Vec<Project>,
    args: &CheckArgs,
    plan: Plan,
    input: &Invocation,
) -> Result<Status, String> {
    let mut changes = Vec::new();
    for mut project in projects {
        let baseline = pipeline::baseline_of(&project, &input.tree)?;
        let plan = Plan { baseline: baseline.as_ref(), ..plan };
        for change in pipeline::fix_project(&mut project, plan, args.unsafe_fixes)? {
            let path = shown_path(&project.absolute_path(change.file), &input.cwd);
            let file = project.sources.get(change.file);
            let (patch, flaw) = report::diff::unified(&path, &change.old_text, file);
            console::print(patch)?;
            if let Some(flaw) = flaw {
                let warning =
                    format!("the patch for {path} {flaw}, so it will not apply; use --fix");
                console::complain("warning", &warning);
            }
            changes.push(change);
        }
    }
    if !args.quiet {
        console::say(&format!("Would apply {}.\n", tally(&changes)));
    }
    Ok(if changes.is_empty() { Status::Clean } else { Status::Failing })
}

fn tally(changes: &[Change]) -> String {
    let fixes = changes.iter().map(|change| change.fixes).sum();
    format!("{} to {}", count(fixes, "fix"), count(changes.len(), "file"))
}
