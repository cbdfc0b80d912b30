//! A project's settings: `acclint.toml`, with the command line laid over it.

mod file;
mod options;
mod shown;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::Serialize;

pub use file::FILE_NAME;
pub use options::Options;

use super::{FileKind, LoadRequest, Settings, SourceForm, compile_commands, paths, spelling};

/// Stands for every rule in a list of rules.
const ALL: &str = "ALL";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    /// Advice; it never fails a run.
    Note,
    /// A fault, unless something holds that the source does not show.
    Warning,
    /// Proven on some path.
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

/// What the settings know of a rule.
#[derive(Clone, Copy)]
pub struct RuleName {
    pub name: &'static str,
    pub group: &'static str,
    pub on_by_default: bool,
}

pub type RuleNames = [RuleName];

/// Says what is wrong with a function's signature.
pub type CheckFunction = fn(&str) -> Result<(), String>;

/// Paths under the root that match patterns in the syntax of `.gitignore`.
#[derive(Debug)]
pub struct PathPatterns(Gitignore);

impl PathPatterns {
    fn new(patterns: &[String]) -> Result<Self, String> {
        let mut builder = GitignoreBuilder::new("");
        builder.allow_unclosed_class(false);
        for pattern in patterns {
            let anchored = pattern.strip_prefix("./").map(|rest| format!("/{rest}"));
            let line = anchored.as_ref().unwrap_or(pattern);
            builder.add_line(None, line).map_err(|error| error.to_string())?;
        }
        builder.build().map(Self).map_err(|error| error.to_string())
    }

    /// `path` is relative to the root.
    pub fn contains(&self, path: &Path, is_folder: bool) -> bool {
        path.is_relative() && self.0.matched_path_or_any_parents(path, is_folder).is_ignore()
    }
}

#[derive(Debug)]
pub struct Config {
    /// The settings file that was read.
    pub file: Option<PathBuf>,
    /// As they were stated, for showing them.
    stated: Options,
    /// Those of the first build, where there are several.
    pub settings: Settings,
    /// The named builds that are to be checked.
    pub builds: Vec<(String, Settings)>,
    /// The rules that are on.
    pub rules: Vec<&'static str>,
    /// The rules whose fixes are offered.
    pub fixable: Vec<&'static str>,
    pub exclude: PathPatterns,
    pub severity: BTreeMap<String, Severity>,
    pub baseline: Option<PathBuf>,
    pub min_coverage: Option<f64>,
    /// The include paths that a compile command marks as the system's.
    pub(super) system_paths: Vec<PathBuf>,
    pub(super) forced_includes: BTreeMap<PathBuf, Vec<String>>,
    /// Files of the build that could not be read, with the reason.
    pub(super) unreadable: Vec<(PathBuf, String)>,
    per_file_ignores: Vec<(PathPatterns, Vec<String>)>,
    extensions: BTreeMap<String, FileKind>,
    forms: Vec<(PathPatterns, SourceForm)>,
}

impl Config {
    /// Reads the root's `acclint.toml`, if it has one, and lays the request's flags over it.
    pub fn load(root: &Path, request: &LoadRequest) -> Result<Self, String> {
        let LoadRequest { flags, cwd, rules: known, tree, check_function, .. } = *request;
        flags.rule_names().try_for_each(|name| check_rule(name, known))?;
        for row in &flags.functions {
            check_function(row).map_err(|why| format!("--function `{row}`: {why}"))?;
        }
        let flags = flags.clone().anchored(cwd).rooted(cwd, root).without_groups(known);
        let path = match (&flags.config, flags.isolated) {
            (_, true) => None,
            (Some(chosen), _) => Some(chosen.clone()),
            (None, _) => Some(root.join(FILE_NAME)).filter(|it| tree.exists(it)),
        };
        let file = path.as_ref().map(|it| file::read(it, request)).transpose()?;
        let file = file.unwrap_or_default().anchored(root).without_groups(known);
        let is_fixable = |rule: &&str| flags.fixes(rule).or(file.fixes(rule)).unwrap_or(true);
        let fixable = known.iter().map(|it| it.name).filter(is_fixable).collect();
        if let Some(name) =
            flags.build.iter().find(|name| file.builds.iter().all(|it| it.0 != **name))
        {
            return Err(spelling::unknown(
                "build",
                name,
                file.builds.iter().map(|it| it.0.as_str()),
            ));
        }
        let chosen =
            file.builds.iter().filter(|it| flags.build.is_empty() || flags.build.contains(&it.0));
        let chosen: Vec<_> = chosen
            .map(|(name, own)| (name.clone(), flags.clone().over(own.clone().over(file.clone()))))
            .collect();
        let options = flags.over(file);
        let build = options.compile_commands.as_ref().map(|it| compile_commands::read(it, tree));
        let build = build.transpose()?.unwrap_or_default();
        let one = |pattern: &String| PathPatterns::new(std::slice::from_ref(pattern));
        let ignores = options.per_file_ignores.iter();
        let forms = options.source_form.iter();
        let undotted = |(name, kind): &(String, _)| (name.trim_start_matches('.').into(), *kind);
        let of_build =
            |(name, own): &(String, Options)| Ok((name.clone(), settings(root, own, &build)?));
        Ok(Self {
            file: path,
            stated: options.clone(),
            settings: settings(root, chosen.first().map_or(&options, |it| &it.1), &build)?,
            builds: chosen.iter().map(of_build).collect::<Result<_, String>>()?,
            system_paths: build.system_paths.iter().map(|it| include_path(it, root)).collect(),
            forced_includes: build.forced_includes,
            unreadable: build.unreadable,
            rules: enabled_rules(&options, known),
            fixable,
            exclude: PathPatterns::new(&options.exclude)?,
            per_file_ignores: ignores
                .map(|(pattern, rules)| Ok((one(pattern)?, rules.clone())))
                .collect::<Result<_, String>>()?,
            forms: forms
                .map(|(pattern, form)| Ok((one(pattern)?, *form)))
                .collect::<Result<_, String>>()?,
            extensions: options.extensions.iter().map(undotted).collect(),
            severity: options.severity.into_iter().collect(),
            baseline: options.baseline,
            min_coverage: options.min_coverage,
        })
    }

    /// `None` for a file that is not source code.
    pub fn kind_of(&self, path: &Path) -> Option<FileKind> {
        let chosen = || self.extensions.get(path.extension()?.to_str()?).copied();
        chosen().or_else(|| FileKind::of(path))
    }

    /// `path` is absolute.
    pub fn excludes(&self, path: &Path, root: &Path) -> bool {
        let Ok(inside) = path.strip_prefix(root) else { return false };
        self.exclude.contains(inside, false) || self.exclude.contains(inside, true) && path.is_dir()
    }

    pub fn form_of(&self, path: &Path) -> Option<SourceForm> {
        self.forms.iter().rev().find(|(set, _)| set.contains(path, false)).map(|(_, form)| *form)
    }

    /// Whether findings of `rule` are wanted in the file at `path`.
    pub fn wants(&self, rule: &str, path: &Path) -> bool {
        let ignores = |(set, rules): &(PathPatterns, Vec<String>)| {
            lists(rules, rule) && set.contains(path, false)
        };
        self.rules.contains(&rule)
            && !self.exclude.contains(path, false)
            && !self.per_file_ignores.iter().any(ignores)
    }
}

fn lists(names: &[String], rule: &str) -> bool {
    names.iter().any(|name| name == rule || name == ALL)
}

fn check_rule(name: &str, known: &RuleNames) -> Result<(), String> {
    let names = || known.iter().flat_map(|it| [it.name, it.group]).chain([ALL]);
    if names().any(|known| known == name) {
        Ok(())
    } else {
        Err(spelling::unknown("rule", name, names()))
    }
}

fn enabled_rules(options: &Options, known: &RuleNames) -> Vec<&'static str> {
    let enabled = |&&RuleName { name, on_by_default: by_default, .. }: &&RuleName| {
        let selected = options.select.as_ref().map_or(by_default, |select| lists(select, name));
        (selected || lists(&options.extend_select, name)) && !lists(&options.ignore, name)
    };
    known.iter().filter(enabled).map(|it| it.name).collect()
}

/// The user's choices win over the build's.
fn settings(
    root: &Path,
    options: &Options,
    build: &compile_commands::PreprocessorFlags,
) -> Result<Settings, String> {
    let defines = build.defines.iter().chain(&options.defines);
    let mut defines: BTreeMap<String, String> =
        defines.map(|define| split_define(define)).collect::<Result<_, _>>()?;
    defines.retain(|name, _| !options.undefines.contains(name));
    let undefines = build.undefines.iter().filter(|name| !defines.contains_key(*name));
    let folders = [&options.include_paths, &build.include_paths, &build.system_paths];
    Ok(Settings {
        compiler: options.compiler,
        memory: options.memory,
        directives: options.directives,
        stdpar: options.stdpar,
        build: Default::default(),
        undefines: undefines.chain(&options.undefines).cloned().collect(),
        bare_defines: options
            .defines
            .iter()
            .filter(|it| defines.contains_key(*it))
            .cloned()
            .collect(),
        defines: defines.into_iter().collect(),
        functions: options.functions.clone(),
        include_paths: folders.into_iter().flatten().map(|it| include_path(it, root)).collect(),
    })
}

fn include_path(folder: &Path, root: &Path) -> PathBuf {
    paths::within(&folder.canonicalize().unwrap_or_else(|_| folder.into()), root)
}

/// `NAME` alone means `NAME=1`, as it does to a compiler.
fn split_define(define: &str) -> Result<(String, String), String> {
    let (name, value) = define.split_once('=').unwrap_or((define, "1"));
    if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        return Err(format!("`{define}` is not a definition; write `NAME` or `NAME=VALUE`"));
    }
    Ok((name.trim().into(), value.into()))
}
