//! Picks the preprocessor's flags out of one compiler command.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::source::{Tree, paths};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flag {
    Define,
    Undefine,
    IncludePath,
    SystemPath,
    /// A file to read before the source.
    Include,
    ResponseFile,
    /// A list of flags for the preprocessor, or for nvcc's host compiler.
    PassOn,
}

/// A value may be joined to its flag, follow an `=`, or be the next word.
const SPELLINGS: [(&str, Flag); 23] = [
    ("-D", Flag::Define),
    ("--define-macro", Flag::Define),
    ("-U", Flag::Undefine),
    ("--undefine-macro", Flag::Undefine),
    ("-I", Flag::IncludePath),
    ("-iquote", Flag::IncludePath),
    ("--include-path", Flag::IncludePath),
    ("--include-directory", Flag::IncludePath),
    ("-isystem", Flag::SystemPath),
    ("-idirafter", Flag::SystemPath),
    ("--system-include", Flag::SystemPath),
    ("-include", Flag::Include),
    ("-imacros", Flag::Include),
    ("--include", Flag::Include),
    ("--pre-include", Flag::Include),
    ("--preinclude", Flag::Include),
    ("@", Flag::ResponseFile),
    ("--options-file", Flag::ResponseFile),
    ("-optf", Flag::ResponseFile),
    ("-Wp,", Flag::PassOn),
    ("-WF,", Flag::PassOn),
    ("-Xcompiler", Flag::PassOn),
    ("--compiler-options", Flag::PassOn),
];

pub struct CommandParser<'a> {
    tree: &'a Tree,
    /// The words of each response file, which many commands may share.
    files: BTreeMap<PathBuf, Result<Vec<String>, String>>,
}

impl<'a> CommandParser<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        Self { tree, files: BTreeMap::new() }
    }

    /// In order, with response files and lists spelt out. `start` is where the command runs.
    pub fn flags(&mut self, words: Vec<String>, start: &Path) -> Vec<(Flag, String)> {
        let mut programs = words.iter().take_while(|word| !word.starts_with('-'));
        let is_nvcc =
            programs.any(|word| Path::new(word).file_stem().is_some_and(|it| it == "nvcc"));
        let (mut flags, mut opened, mut pending) = (Vec::new(), Vec::new(), Vec::new());
        // The first word is last, and each has whether commas in it make a list.
        let push = |pending: &mut Vec<_>, words: Vec<String>, has_lists| {
            let words = words.into_iter().filter(|it| it != "-Xclang" && it != "-Xpreprocessor");
            pending.extend(words.rev().map(|word| (word, has_lists)));
        };
        push(&mut pending, words, is_nvcc);
        while let Some((word, has_lists)) = pending.pop() {
            let Some((flag, joined)) = flag_of(&word) else { continue };
            let value =
                if joined.is_empty() { pending.pop().unwrap_or_default().0 } else { joined };
            let is_list = has_lists || flag == Flag::PassOn;
            let values = if is_list { split_list(&value) } else { vec![value] };
            match flag {
                Flag::PassOn => {
                    let words = values.iter().filter_map(|it| shlex::split(it)).flatten();
                    push(&mut pending, words.collect(), false);
                }
                // Opening each once ends a file that names itself.
                Flag::ResponseFile => {
                    for path in values.iter().rev().map(|it| paths::normalize(&start.join(it))) {
                        if !opened.contains(&path) {
                            push(&mut pending, self.words_in(&path), has_lists);
                            opened.push(path);
                        }
                    }
                }
                _ => flags.extend(values.into_iter().map(|value| (flag, value))),
            }
        }
        flags.retain(|(_, value)| !value.is_empty());
        flags
    }

    fn words_in(&mut self, path: &Path) -> Vec<String> {
        let read = || {
            let (text, _) = self.tree.read_text(path)?;
            shlex::split(&text.replace('\r', "")).ok_or("it has an unclosed quote".into())
        };
        self.files.entry(path.into()).or_insert_with(read).clone().unwrap_or_default()
    }

    /// The response files that could not be read, with the reason.
    pub fn unreadable(self) -> Vec<(PathBuf, String)> {
        let reason = |why| format!("the flags in this response file are not used: {why}");
        self.files.into_iter().filter_map(|(path, it)| Some((path, reason(it.err()?)))).collect()
    }
}

/// The flag that a word starts, and the value that is joined to it.
fn flag_of(word: &str) -> Option<(Flag, String)> {
    SPELLINGS.iter().find_map(|&(spelling, flag)| {
        let rest = word.strip_prefix(spelling)?;
        // `-include-pch` is not `-include`.
        let is_other = rest.starts_with('-') && flag != Flag::PassOn;
        (!is_other).then(|| (flag, rest.strip_prefix('=').unwrap_or(rest).into()))
    })
}

/// Splits at the commas that no backslash, bracket or quote protects.
fn split_list(list: &str) -> Vec<String> {
    let (mut items, mut item) = (Vec::new(), String::new());
    let (mut depth, mut is_quoted) = (0, false);
    for c in list.chars() {
        depth += i32::from(c == '(') - i32::from(c == ')');
        is_quoted ^= c == '"';
        match (c, item.strip_suffix('\\')) {
            (',', Some(before)) => item.replace_range(before.len().., ","),
            (',', None) if depth <= 0 && !is_quoted => items.push(std::mem::take(&mut item)),
            _ => item.push(c),
        }
    }
    items.push(item);
    items
}
