//! Prints the report of a check, and decides whether it passes.

use std::path::{Path, PathBuf};

use super::args::CheckArgs;
use super::input::Invocation;
use super::{Status, console};
use crate::pipeline::Checked;
use crate::report::{Format, Printout, count, escape, shown_path};
use crate::source::{Project, paths};
use crate::system::git;

type CheckedProject = (Project, Checked);

pub fn report(
    runs: &[CheckedProject],
    args: &CheckArgs,
    input: &Invocation,
) -> Result<Status, String> {
    let report = Printout::new(runs, &input.cwd);
    let hides = args.format == Format::Human && !args.verbose && !args.statistics;
    let findings = match args.format {
        _ if args.statistics => report.statistics(args.format == Format::Json),
        Format::Sarif | Format::Github | Format::Gitlab => {
            Printout::new(runs, &checkout(runs, &input.cwd)).render(args.format, false, hides)
        }
        format => {
            let is_plain = args.output_file.is_some() && args.color != clap::ColorChoice::Always;
            report.render(format, !is_plain && console::uses_color(args.color), hides)
        }
    };
    let backends = runs.iter().filter_map(|(_, checked)| checked.confirmed_on.as_deref());
    let mut closing: String = backends.map(|line| escape::line(line) + "\n").collect();
    closing += &report.closing_lines(args.verbose, hides);
    if args.quiet {
        closing.clear();
    }
    let prints_source = args.fix && args.stdin_filename.is_some();
    if prints_source {
        console::print(fixed_input(runs, input))?;
    }
    if let Some(path) = &args.output_file {
        write_report(path, &findings)?;
        console::say(&closing);
    } else if prints_source {
        console::say(&(findings + &closing));
    } else if args.format == Format::Human {
        console::print(findings + &closing)?;
    } else {
        console::print(findings)?;
        console::say(&closing);
    }
    let shortfalls: Vec<_> = runs.iter().flat_map(|run| shortfalls(run, &input.cwd)).collect();
    shortfalls.iter().for_each(|message| console::complain("error", message));
    Ok(if report.fails() || !shortfalls.is_empty() { Status::Failing } else { Status::Clean })
}

fn write_report(path: &Path, text: &str) -> Result<(), String> {
    let failed =
        |error: std::io::Error| format!("{}: {}", path.display(), crate::source::describe(&error));
    let path = std::path::absolute(path).map_err(failed)?;
    // A pipe or a device cannot be replaced.
    if path.exists() && !path.is_file() {
        return std::fs::write(path, text).map_err(failed);
    }
    path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(failed)?;
    crate::fix::replace_file(&path, std::fs::read(&path).ok().as_deref(), text.as_bytes())
}

/// The files that each project reports on, or else its settings.
pub fn inputs(projects: &[Project], lists_files: bool, cwd: &Path) -> Result<(), String> {
    let shown = |path: &Path| escape::path(&shown_path(path, cwd));
    for project in projects {
        if lists_files {
            console::print(
                project
                    .reported
                    .iter()
                    .map(|it| shown(&project.absolute_path(*it)) + "\n")
                    .collect::<String>(),
            )?;
        } else {
            let file = project.config.file.as_deref().map_or("none".into(), shown);
            let root = escape::line(&project.root.to_string_lossy());
            console::print(format!(
                "# Project: {root}\n# Settings file: {file}\n{}",
                escape::block(&project.config.shown()?)
            ))?;
        }
    }
    Ok(())
}

/// The folder from which GitHub and GitLab count paths: the top of the repository, unless their
/// runner says that its checkout lies further down.
fn checkout(runs: &[CheckedProject], cwd: &Path) -> PathBuf {
    let roots = runs.iter().map(|(project, _)| project.root.clone());
    let checked = roots.reduce(|a, b| paths::common_ancestor(&a, &b)).unwrap_or_default();
    let variables = ["GITHUB_WORKSPACE", "CI_PROJECT_DIR"].into_iter().filter_map(std::env::var_os);
    let workspaces: Vec<_> = variables.filter_map(|it| std::fs::canonicalize(it).ok()).collect();
    let is_top = |folder: &&Path| {
        workspaces.iter().any(|workspace| workspace == folder)
            || folder.join(".git").exists() && !git::is_submodule(folder)
    };
    let top = [&checked, cwd].into_iter().find_map(|start| start.ancestors().find(is_top));
    top.unwrap_or(cwd).into()
}

/// Standard input with its fixes; unchanged if it was not checked, so that an editor keeps it.
fn fixed_input(runs: &[CheckedProject], input: &Invocation) -> Vec<u8> {
    let fixed = input.tree.unsaved.iter().flat_map(|(path, (text, encoding))| {
        let mut files = runs.iter().filter_map(|(p, _)| Some(p.sources.get(p.find(path)?)));
        encoding.encode(files.next().map_or(text, |file| &file.text))
    });
    fixed.collect()
}

/// Why the project misses its `min-coverage`, if it does.
fn shortfalls((project, checked): &CheckedProject, cwd: &Path) -> Vec<String> {
    let Some(least) = project.config.min_coverage.filter(|least| *least > 0.0) else {
        return Vec::new();
    };
    let summary = &checked.summary;
    let active = summary.regions.saturating_sub(summary.inactive.len());
    let analyzed = summary.regions_analyzed;
    let percent = 100.0 * analyzed as f64 / active.max(1) as f64;
    let active = count(active, "active region");
    let too_few = (summary.regions > 0 && percent < least).then(|| {
        format!("analysed {analyzed} of {active} ({percent:.1}%), and min-coverage is {least}%")
    });
    let unread = project.left_out.iter().filter(|it| it.is_reported).map(|it| {
        let path = shown_path(&it.path, cwd);
        format!("min-coverage is not met, since {path} could not be read: {}", it.reason)
    });
    unread.chain(too_few).collect()
}
