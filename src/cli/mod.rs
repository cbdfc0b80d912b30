//! Arguments, commands and exit codes.

mod args;
mod baseline;
mod check;
mod console;
mod history;
mod init;
mod input;
mod print;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::pipeline::Plan;
use crate::report::escape;
use crate::source::{Options, spelling};
use crate::system::signals;
use crate::{confirm, pipeline};
use args::{Cli, Command};
use input::Input;

/// How a run ended, when it did not fail itself.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Clean,
    /// With findings, or as the language server's protocol demands.
    Failing,
}

/// Runs acclint with the process's arguments.
pub fn main() -> ExitCode {
    signals::survive_file_size_limit();
    let result = match Cli::try_parse() {
        Ok(cli) => run(cli.command.unwrap_or(Command::Check(cli.check))),
        Err(usage) if usage.use_stderr() => {
            console::say(&escape::block(&usage.to_string()));
            return ExitCode::from(2);
        }
        Err(help) => help.exit(),
    };
    signals::resume_interrupt();
    match result {
        Ok(Status::Clean) => ExitCode::SUCCESS,
        Ok(Status::Failing) => ExitCode::from(1),
        Err(message) => {
            console::complain("error", &message);
            ExitCode::from(2)
        }
    }
}

fn run(command: Command) -> Result<Status, String> {
    match command {
        Command::Check(args) => return check::run(&args, None),
        Command::Confirm { check, .. } if check.pre_commit => {
            Err("--pre-commit works with check, and not with confirm".into())
        }
        Command::Confirm { backend, all, emit, time_limit, check } => {
            let time_limit = time_limit.map(std::time::Duration::from_secs);
            let options = confirm::Options { backend, all, emit, time_limit, ..Default::default() };
            return check::run(&check, Some(&options));
        }
        Command::Explain { rule } => console::print(page_of(&rule)?),
        Command::Init => init::run(),
        Command::Rules => console::print(rule_table()),
        Command::Map { file, options } => map(file, &options),
        Command::Server { .. } if crate::server::run() => Ok(()),
        Command::Server { .. } => return Ok(Status::Failing),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "acclint", &mut script);
            console::print(script)
        }
        Command::Worker => confirm::worker(),
        Command::Challenge { paths, backend, options } => {
            measure(&paths, &options, &|program, report| {
                confirm::challenge(program, report, backend)
            })
        }
        Command::Translate { paths, every, options } => {
            measure(&paths, &options, &|program, report| confirm::survey(program, report, every))
        }
    }?;
    Ok(Status::Clean)
}

fn page_of(name: &str) -> Result<&'static str, String> {
    let catalog = pipeline::catalog();
    let page = catalog.iter().find(|rule| rule.name == name).map(|rule| rule.page);
    page.ok_or_else(|| spelling::unknown("rule", name, catalog.iter().map(|rule| rule.name)))
}

fn rule_table() -> String {
    let catalog = pipeline::catalog();
    let width = catalog.iter().map(|rule| rule.name.len()).max().unwrap_or(0);
    let rows = catalog.iter().map(|rule| {
        let default = if rule.on_by_default { "" } else { " (Off unless selected.)" };
        format!("{:width$}  {}{default}\n", rule.name, pipeline::summary_of(rule.page))
    });
    rows.collect()
}

fn map(file: PathBuf, options: &Options) -> Result<(), String> {
    let projects = Input::new(std::slice::from_ref(&file), None)?.load(options)?;
    let project = projects.first().filter(|project| file.is_file() && project.reported.len() == 1);
    let project =
        project.ok_or_else(|| format!("map needs one source file, not {}", file.display()))?;
    let table =
        pipeline::analyze(project, &project.reported, Plan::default(), true, |program, report| {
            let tables = project
                .reported
                .iter()
                .map(|file| crate::report::map::render(program, *file, &report.regions));
            tables.collect::<String>()
        });
    console::print(escape::block(&table))
}

type Measure<'a> =
    dyn Fn(&crate::resolve::Program, &crate::driver::Report) -> Result<String, String> + Sync + 'a;

fn measure(paths: &[PathBuf], options: &Options, tabulate: &Measure) -> Result<(), String> {
    for project in Input::new(paths, None)?.load(options)? {
        let table = pipeline::analyze(
            &project,
            &project.reported,
            Plan::default(),
            true,
            |program, report| tabulate(program, &report),
        )?;
        console::print(escape::block(&table))?;
    }
    Ok(())
}
