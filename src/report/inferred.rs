//! Says what was taken from the build files, in a line or as a settings file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::{count, escape, shown_path};
use crate::source::{BuildFlags, Compiler, MemoryModel, Project, paths};

/// For each set of flags that the settings leave to some reported file, the build files that give it.
fn guesses(project: &Project) -> BTreeMap<BuildFlags, Vec<&PathBuf>> {
    let (settings, mut found) = (&project.config.settings, BTreeMap::<_, Vec<_>>::new());
    for (flags, origin) in project
        .reported
        .iter()
        .filter_map(|it| settings.build.nearest(&project.sources.get(*it).path))
    {
        let compiler =
            if settings.compiler.is_some() { Compiler::Portable } else { flags.compiler };
        let memory = if settings.memory.is_some() { MemoryModel::Separate } else { flags.memory };
        let stdpar = flags.stdpar && settings.stdpar.is_none();
        let origins = found
            .entry(BuildFlags { compiler, memory, without_gcc: false, stdpar, ..*flags })
            .or_default();
        origins.extend(Some(origin).filter(|it| !origins.contains(it)));
    }
    found
}

fn word(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|it| it.get_name().to_owned()).unwrap_or_default()
}

fn describe(flags: &BuildFlags) -> String {
    let parts = [
        (flags.compiler != Compiler::Portable)
            .then(|| format!("compiler {}", word(flags.compiler))),
        (flags.memory != MemoryModel::Separate).then(|| format!("{} memory", word(flags.memory))),
        flags.stdpar.then(|| "`do concurrent` on the device".into()),
        flags.wide_reals.then(|| "8-byte reals".into()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// Such as `compiler nvhpc, managed memory (src/Makefile and 2 more)`.
pub fn phrases(project: &Project, cwd: &Path) -> Vec<String> {
    let phrase = |(flags, origins): (BuildFlags, Vec<&PathBuf>)| {
        let first = shown_path(&project.root.join(origins[0]), cwd);
        let others = if origins.len() > 1 {
            format!(" and {}", count(origins.len() - 1, "other file"))
        } else {
            String::new()
        };
        format!("{} ({first}{others})", describe(&flags))
    };
    guesses(project).into_iter().filter(|it| it.0 != BuildFlags::default()).map(phrase).collect()
}

/// Every setting is a comment, so the file changes nothing until it is edited.
pub fn settings_file(project: &Project, switches: &[String]) -> String {
    let list = |items: &[String]| {
        serde_json::to_string(items).unwrap_or_default().replace("\",\"", "\", \"")
    };
    let mut paragraphs = vec![vec![
        "What acclint infers for this project. To fix a choice, take the `#` off its line."
            .to_owned(),
    ]];
    for (flags, origins) in guesses(project) {
        let mut lines = vec![format!("From {}:", paths::portable(origins[0]))];
        lines.push(format!("compiler = \"{}\"", word(flags.compiler)));
        lines.push(format!("memory = \"{}\"", word(flags.memory)));
        paragraphs.push(lines);
    }
    if !switches.is_empty() {
        paragraphs.push(vec![
            "The macros that turn on the most accelerator code:".into(),
            format!("defines = {}", list(switches)),
        ]);
    }
    let left_out: Vec<_> = project
        .config
        .settings
        .build
        .left_out()
        .map(|it| format!("/{}", paths::portable(it)))
        .collect();
    if !left_out.is_empty() {
        paragraphs.push(vec![
            "No build file names these folders:".into(),
            format!("exclude = {}", list(&left_out)),
        ]);
    }
    let comment = |lines: Vec<String>| {
        lines.iter().map(|it| format!("# {}\n", escape::line(it))).collect::<String>()
    };
    paragraphs.into_iter().map(comment).collect::<Vec<_>>().join("\n")
}
