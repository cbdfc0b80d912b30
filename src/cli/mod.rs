//! Arguments, commands and exit codes.

mod args;
mod asking;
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
use crate::source::Options;
use crate::system::signals;
use crate::{confirm, pipeline};
use args::{Cli, CliCommand};
use input::Invocation;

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
        Ok(cli) => run(cli.command.unwrap_or(CliCommand::Check(cli.check))),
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

fn run(command: CliCommand) -> Result<Status, String> {
    match command {
        CliCommand::Check(args) => return check::run(&args, None),
        CliCommand::Confirm { check, .. } if check.pre_commit => {
            Err("--pre-commit works with check, and not with confirm".into())
        }
        CliCommand::Confirm { backend, all, emit, time_limit, check } => {
            let time_limit = time_limit.map(std::time::Duration::from_secs);
            let options =
                confirm::ConfirmOptions { backend, all, emit, time_limit, ..Default::default() };
            return check::run(&check, Some(&options));
        }
        CliCommand::Why(args) => asking::why(&args),
        CliCommand::Explain { words } => asking::explain(&words.join(" ")),
        CliCommand::Init => init::run(),
        CliCommand::Rules => asking::rules(),
        CliCommand::Map { file, name, options } => asking::map(&file, name.as_deref(), &options),
        CliCommand::Server { .. } if crate::server::run() => Ok(()),
        CliCommand::Server { .. } => return Ok(Status::Failing),
        CliCommand::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "acclint", &mut script);
            console::print(script)
        }
        CliCommand::Worker => confirm::worker(),
        CliCommand::Challenge { paths, backend, options } => {
            measure(&paths, &options, &|program, report| {
                confirm::challenge(program, report, backend)
            })
        }
        CliCommand::Translate { paths, every, options } => {
            measure(&paths, &options, &|program, report| confirm::survey(program, report, every))
        }
    }?;
    Ok(Status::Clean)
}

type Measure<'a> =
    dyn Fn(&crate::resolve::Program, &crate::driver::Report) -> Result<String, String> + Sync + 'a;

fn measure(paths: &[PathBuf], options: &Options, tabulate: &Measure) -> Result<(), String> {
    for project in Invocation::new(paths, None)?.load(options)? {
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
