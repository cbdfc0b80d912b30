//! The `init` command, which writes what a run would infer as a commented `acclint.toml`.

use super::console;
use super::input::Invocation;
use crate::pipeline::{self, Plan};
use crate::report::inferred;
use crate::source::{FILE_NAME, Options};

pub fn run() -> Result<(), String> {
    let input = Invocation::new(&[], None)?;
    let projects = input.load(&Options::default())?;
    let project = projects.first().ok_or("the working directory is in no project")?;
    let path = project.root.join(FILE_NAME);
    if path.symlink_metadata().is_ok() {
        return Err(format!("{} exists already", path.display()));
    }
    let switches = pipeline::analyze(project, &[], Plan::default(), false, |_, report| {
        report.summary.switches
    });
    let names: Vec<_> = switches.into_iter().map(|it| it.0).collect();
    crate::fix::replace_file(&path, None, inferred::settings_file(project, &names).as_bytes())?;
    console::print(format!("Wrote {}.\n", crate::report::shown_path(&path, &input.cwd)))
}
