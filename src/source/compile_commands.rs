//! Takes defines and include paths from a build's `compile_commands.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::paths;

#[derive(Debug, Default)]
pub struct Flags {
    pub defines: Vec<String>,
    pub include_paths: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(default)]
    directory: PathBuf,
    #[serde(default)]
    command: String,
    arguments: Option<Vec<String>>,
}

/// The project is analysed as one build, so a macro gets the value that most commands give it.
pub fn read(path: &Path) -> Result<Flags, String> {
    let path = if path.is_dir() { path.join("compile_commands.json") } else { path.into() };
    let fail = |why: &dyn std::fmt::Display| format!("{}: {why}", path.display());
    let bytes = super::discover::read_regular(&path, u64::MAX).map_err(|why| fail(&why))?;
    let (text, _) = super::Encoding::decode(bytes).map_err(|why| fail(&why))?;
    let entries: Vec<Entry> = serde_json::from_str(&text).map_err(|why| fail(&why))?;
    let mut votes: BTreeMap<String, BTreeMap<String, usize>> = BTreeMap::new();
    let mut include_paths = Vec::new();
    for entry in entries {
        let words = entry.arguments.or_else(|| shlex::split(&entry.command));
        let words = words.ok_or_else(|| fail(&"a command has an unclosed quote"))?;
        for define in defines(&words) {
            *votes.entry(name_of(define).into()).or_default().entry(define.into()).or_default() +=
                1;
        }
        let start = path.parent().unwrap_or(&path).join(&entry.directory);
        for (_, folder) in options(&words, &["-I", "-iquote"]) {
            let folder = paths::normalize(&start.join(folder));
            if !include_paths.contains(&folder) {
                include_paths.push(folder);
            }
        }
    }
    let winner = |values: BTreeMap<String, usize>| values.into_iter().max_by_key(|(_, n)| *n);
    let defines = votes.into_values().filter_map(winner).map(|(define, _)| define).collect();
    Ok(Flags { defines, include_paths })
}

fn name_of(define: &str) -> &str {
    define.split_once('=').map_or(define, |(name, _)| name)
}

/// What one command leaves defined.
fn defines(words: &[String]) -> Vec<&str> {
    let mut defined: Vec<&str> = Vec::new();
    for (flag, value) in options(words, &["-D", "-U"]) {
        defined.retain(|define| name_of(define) != name_of(value));
        if flag == "-D" {
            defined.push(value);
        }
    }
    defined
}

/// Each of `flags` with its value, whether joined to it or in the next word.
fn options<'a>(words: &'a [String], flags: &[&'a str]) -> Vec<(&'a str, &'a str)> {
    let option = |(at, word): (usize, &'a String)| {
        let flag = *flags.iter().find(|flag| word.starts_with(**flag))?;
        let joined = word[flag.len()..].trim_start_matches('=');
        Some((flag, if joined.is_empty() { words.get(at + 1)?.as_str() } else { joined }))
    };
    words.iter().enumerate().filter_map(option).collect()
}
