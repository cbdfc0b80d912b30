//! Takes macros and include paths from a build's `compile_commands.json`.

mod command;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Encoding, Tree, paths};
use command::{CommandParser, Flag};

#[derive(Debug, Default)]
pub struct PreprocessorFlags {
    pub defines: Vec<String>,
    pub undefines: Vec<String>,
    pub include_paths: Vec<PathBuf>,
    /// Searched after the others.
    pub system_paths: Vec<PathBuf>,
    /// For a source file, what its command has it include first.
    pub forced_includes: BTreeMap<PathBuf, Vec<String>>,
    /// Response files that could not be read, with the reason.
    pub unreadable: Vec<(PathBuf, String)>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CompileCommand {
    directory: PathBuf,
    file: PathBuf,
    command: String,
    arguments: Option<Vec<String>>,
}

/// For each macro, how many commands end with each definition of it, or with `-U`.
type Votes = BTreeMap<String, BTreeMap<Option<String>, usize>>;

/// The project is analysed as one build, so a macro gets the value that most commands give it.
pub fn read(path: &Path, tree: &Tree) -> Result<PreprocessorFlags, String> {
    let path = if path.is_dir() { path.join("compile_commands.json") } else { path.into() };
    let fail = |why: &dyn std::fmt::Display| format!("{}: {why}", path.display());
    let bytes = tree.read(&path, u64::MAX).map_err(|why| fail(&why))?;
    let (text, _) = Encoding::decode(bytes).map_err(|why| fail(&why))?;
    let entries: Vec<CompileCommand> = serde_json::from_str(&text).map_err(|why| fail(&why))?;
    let (mut flags, mut votes, mut parser) =
        (PreprocessorFlags::default(), Votes::new(), CommandParser::new(tree));
    for CompileCommand { directory, file, command, arguments } in entries {
        let words = arguments.or_else(|| shlex::split(&command));
        let words = words.ok_or_else(|| fail(&"a command has an unclosed quote"))?;
        let start = path.parent().unwrap_or(&path).join(directory);
        let (mut macros, mut forced) = (BTreeMap::new(), Vec::new());
        for (flag, value) in parser.flags(words, &start) {
            let place = || paths::normalize(&start.join(&value));
            match flag {
                Flag::Define => _ = macros.insert(name_of(&value).to_owned(), Some(value)),
                Flag::Undefine => _ = macros.insert(value, None),
                Flag::IncludePath => add_once(&mut flags.include_paths, place()),
                Flag::SystemPath => add_once(&mut flags.system_paths, place()),
                Flag::Include if tree.is_file(&place()) => forced.push(paths::portable(&place())),
                Flag::Include => forced.push(value),
                Flag::ResponseFile | Flag::PassOn => {}
            }
        }
        for (name, define) in macros {
            *votes.entry(name).or_default().entry(define).or_default() += 1;
        }
        if !forced.is_empty() {
            flags.forced_includes.extend(tree.real(&start.join(file)).map(|file| (file, forced)));
        }
    }
    for (name, counts) in votes {
        match counts.into_iter().max_by_key(|(_, count)| *count).and_then(|(define, _)| define) {
            Some(define) => flags.defines.push(define),
            None => flags.undefines.push(name),
        }
    }
    Ok(PreprocessorFlags { unreadable: parser.unreadable(), ..flags })
}

fn name_of(define: &str) -> &str {
    define.split_once('=').map_or(define, |(name, _)| name)
}

fn add_once(folders: &mut Vec<PathBuf>, folder: PathBuf) {
    if !folders.contains(&folder) {
        folders.push(folder);
    }
}
