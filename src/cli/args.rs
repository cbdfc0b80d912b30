//! The command line's grammar.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, ColorChoice, Parser, Subcommand};

use crate::confirm::Backend;
use crate::report::Format;
use crate::source::Options;

const EXIT_CODES: &str = "Exit status: 0 with no error or warning, 1 with at least one, \
                          2 if the run itself failed.";

/// Finds faults in CUDA Fortran, CUDA C, OpenACC and OpenMP source, with no build.
#[derive(Parser)]
#[command(name = "acclint", version, args_conflicts_with_subcommands = true, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<CliCommand>,
    #[command(flatten)]
    pub check: CheckArgs,
}

#[derive(Subcommand)]
pub enum CliCommand {
    /// Check files and folders (the default)
    #[command(after_help = EXIT_CODES)]
    Check(CheckArgs),
    /// Check, then run each finding's device code to see whether the fault happens
    #[command(after_help = EXIT_CODES)]
    Confirm {
        /// Where experiments run
        #[arg(long, default_value = "auto")]
        backend: Backend,
        /// Also run the regions that have no finding
        #[arg(long, conflicts_with = "git_since")]
        all: bool,
        /// Write each experiment to this folder as a standalone CUDA program
        #[arg(long, value_name = "DIR")]
        emit: Option<PathBuf>,
        /// Stop the experiments after so many seconds, and give the verdicts so far
        #[arg(long, value_name = "SECONDS")]
        time_limit: Option<u64>,
        #[command(flatten)]
        check: CheckArgs,
    },
    /// Write what acclint infers about the build as a commented acclint.toml
    Init,
    /// Tell what happens to a variable on the way to a line, or to where a run has died
    Why(WhyArgs),
    /// Print a rule's page, or find the rules whose faults give an error message
    Explain {
        #[arg(value_name = "RULE|MESSAGE", required = true)]
        words: Vec<String>,
    },
    /// List the rules
    Rules,
    /// Show how each region of a file shares, holds and moves its variables
    Map {
        /// A line picks the region that holds it
        #[arg(value_name = "FILE[:LINE]")]
        file: PathBuf,
        /// Show only this variable
        name: Option<String>,
        #[command(flatten)]
        options: Options,
    },
    /// Run the language server on standard input and output
    Server {
        /// Accepted because some editors pass it
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Compile or run the GPU experiments that come on standard input
    #[command(hide = true)]
    Worker,
    /// Give the runner false findings on correct programs, and count its verdicts
    #[command(hide = true)]
    Challenge {
        paths: Vec<PathBuf>,
        #[arg(long, value_enum, default_value_t)]
        backend: crate::confirm::Backend,
        #[command(flatten)]
        options: Options,
    },
    /// Count the regions whose translation NVRTC compiles
    #[command(hide = true)]
    Translate {
        paths: Vec<PathBuf>,
        /// Compile one region in this many
        #[arg(long, default_value_t = 1)]
        every: usize,
        #[command(flatten)]
        options: Options,
    },
}

#[derive(Args)]
pub struct WhyArgs {
    /// With --log, the project's folder instead [default: .]
    #[arg(value_name = "FILE:LINE", required_unless_present = "log")]
    pub place: Option<PathBuf>,
    /// The variable or member [default: the arrays on that line]
    #[arg(conflicts_with = "log")]
    pub name: Option<String>,
    /// Take the place and the variable from what a run has printed; - is standard input
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,
    /// How to print the answer
    #[arg(long, visible_alias = "output-format", default_value = "human")]
    pub format: AnswerFormat,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum AnswerFormat {
    Human,
    Json,
}

#[derive(Args)]
pub struct CheckArgs {
    /// Files and folders to report on; the rest of the project is read as context [default: .]
    pub paths: Vec<PathBuf>,
    /// How to print findings
    #[arg(long, visible_alias = "output-format", default_value = "human")]
    pub format: Format,
    /// Write the findings to this file, and not to standard output
    #[arg(short, long, value_name = "FILE", conflicts_with = "diff")]
    pub output_file: Option<PathBuf>,
    /// Silence each error and warning with a comment in the source
    #[arg(long, conflicts_with_all = ["fix", "diff", "update_baseline", "stdin_filename", "pre_commit"])]
    pub add_ignores: bool,
    /// Print the settings that hold, and check nothing
    #[arg(long)]
    pub show_settings: bool,
    /// Print the files that would be reported on, and check nothing
    #[arg(long, conflicts_with = "show_settings")]
    pub show_files: bool,
    /// Apply the safe fixes
    #[arg(long)]
    pub fix: bool,
    /// Print the fixes as a patch and change nothing; exit 1 if there are any
    #[arg(long, conflicts_with_all = ["statistics", "update_baseline"])]
    pub diff: bool,
    /// Let --fix and --diff include fixes that may change intended results
    #[arg(long)]
    pub unsafe_fixes: bool,
    /// Write the current findings to the baseline file
    #[arg(long, conflicts_with_all = ["fix", "stdin_filename"])]
    pub update_baseline: bool,
    /// Report only the findings that are new since this commit, or since the branch left it
    #[arg(long, value_name = "REV", conflicts_with = "update_baseline")]
    pub git_since: Option<OsString>,
    /// Run as a git hook: report on the given files, and on new findings in all others
    #[arg(long, conflicts_with = "stdin_filename")]
    pub pre_commit: bool,
    /// Print the number of findings of each rule instead of the findings
    #[arg(long)]
    pub statistics: bool,
    /// Check standard input as the content of this file
    #[arg(long, value_name = "FILE")]
    pub stdin_filename: Option<PathBuf>,
    /// Exit 0 even with findings
    #[arg(long)]
    pub exit_zero: bool,
    /// Also list harmless notes, what was skipped, the inferred macros and the undecided checks
    #[arg(short, long)]
    pub verbose: bool,
    /// Print findings only, with no closing lines
    #[arg(short, long, conflicts_with = "verbose")]
    pub quiet: bool,
    /// When to use colour; auto honours NO_COLOR
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
    /// The number of threads [default: one per core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    #[command(flatten)]
    pub options: Options,
}
