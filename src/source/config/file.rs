//! Reads `acclint.toml`. Every error names its line.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde::Deserialize;
use toml::Spanned;

use super::options::{named, percentage};
use super::{ALL, Options, PathPatterns, check_rule, split_define};
use crate::source::{FileKind, LoadRequest, SourceFile, check_merged, spelling};

pub const FILE_NAME: &str = "acclint.toml";

const KEYS: [&str; 23] = [
    "select",
    "extend-select",
    "ignore",
    "fixable",
    "extend-fixable",
    "unfixable",
    "exclude",
    "defines",
    "undefines",
    "include-paths",
    "compile-commands",
    "compiler",
    "memory",
    "directives",
    "stdpar",
    "functions",
    "baseline",
    "min-coverage",
    "severity",
    "per-file-ignores",
    "extensions",
    "source-form",
    "builds",
];

type Word = Spanned<String>;

/// What is wrong, and where.
type Mistake = (Range<usize>, String);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct ConfigFile {
    select: Option<Vec<Word>>,
    extend_select: Vec<Word>,
    ignore: Vec<Word>,
    fixable: Option<Vec<Word>>,
    extend_fixable: Vec<Word>,
    unfixable: Vec<Word>,
    exclude: Vec<Word>,
    defines: Vec<Word>,
    undefines: Vec<String>,
    include_paths: Vec<PathBuf>,
    compile_commands: Option<PathBuf>,
    compiler: Option<Word>,
    memory: Option<Word>,
    directives: Option<Word>,
    stdpar: Option<bool>,
    functions: Vec<Word>,
    baseline: Option<PathBuf>,
    min_coverage: Option<Spanned<f64>>,
    severity: BTreeMap<Word, Word>,
    per_file_ignores: BTreeMap<Word, Vec<Word>>,
    extensions: BTreeMap<Word, Word>,
    source_form: BTreeMap<Word, Word>,
    builds: BTreeMap<Word, Build>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Build {
    defines: Vec<Word>,
    undefines: Vec<String>,
    compiler: Option<Word>,
    memory: Option<Word>,
    directives: Option<Word>,
    stdpar: Option<bool>,
}

pub fn read(path: &Path, request: &LoadRequest) -> Result<Options, String> {
    let tree = request.tree;
    let text = tree.read_text(path).and_then(|(text, _)| check_merged(&text).map(|()| text));
    let text = text.map_err(|why| format!("{}: {why}", path.display()))?;
    parse(&text, request).map_err(|(span, message)| {
        let at = SourceFile::new(path, FileKind::Header, text.as_str()).position(span.start);
        format!("{}:{}:{}: {message}", path.display(), at.line, at.column)
    })
}

fn parse(text: &str, request: &LoadRequest) -> Result<Options, Mistake> {
    let known = request.rules;
    let syntax = |error: toml::de::Error| (error.span().unwrap_or(0..0), error.message().into());
    let keys: BTreeMap<Word, serde::de::IgnoredAny> = toml::from_str(text).map_err(syntax)?;
    if let Some(key) = keys.keys().find(|key| !KEYS.contains(&key.get_ref().as_str())) {
        return Err((key.span(), spelling::unknown("key", key.get_ref(), KEYS)));
    }
    let document: ConfigFile = toml::from_str(text).map_err(syntax)?;
    let rule = |word: &Word| checked(word, |name| check_rule(name, known));
    let rules = |words: &Vec<Word>| words.iter().map(rule).collect::<Result<Vec<_>, _>>();
    let one_rule = |word: &Word| match word.get_ref().as_str() {
        ALL => Err((word.span(), "a severity is set for one rule at a time".into())),
        _ => rule(word),
    };
    let pattern = |word: &Word| checked(word, |text| PathPatterns::new(&[text.into()]));
    let define = |word: &Word| checked(word, split_define);
    let coverage = |pct: Spanned<f64>| percentage(*pct.get_ref()).map_err(|why| (pct.span(), why));
    let build = |it: &Build| {
        Ok(Options {
            defines: it.defines.iter().map(define).collect::<Result<_, _>>()?,
            undefines: it.undefines.clone(),
            compiler: it.compiler.as_ref().map(choice).transpose()?,
            memory: it.memory.as_ref().map(choice).transpose()?,
            directives: it.directives.as_ref().map(choice).transpose()?,
            stdpar: it.stdpar,
            ..Options::default()
        })
    };
    Ok(Options {
        build: Vec::new(),
        config: None,
        isolated: false,
        builds: table(&document.builds, |word| Ok(word.get_ref().clone()), build)?,
        select: document.select.as_ref().map(rules).transpose()?,
        extend_select: rules(&document.extend_select)?,
        ignore: rules(&document.ignore)?,
        fixable: document.fixable.as_ref().map(rules).transpose()?,
        extend_fixable: rules(&document.extend_fixable)?,
        unfixable: rules(&document.unfixable)?,
        exclude: document.exclude.iter().map(pattern).collect::<Result<_, _>>()?,
        defines: document.defines.iter().map(define).collect::<Result<_, _>>()?,
        undefines: document.undefines,
        include_paths: document.include_paths,
        compile_commands: document.compile_commands,
        compiler: document.compiler.as_ref().map(choice).transpose()?,
        memory: document.memory.as_ref().map(choice).transpose()?,
        directives: document.directives.as_ref().map(choice).transpose()?,
        stdpar: document.stdpar,
        functions: document
            .functions
            .iter()
            .map(|row| checked(row, request.check_function))
            .collect::<Result<_, _>>()?,
        baseline: document.baseline,
        min_coverage: document.min_coverage.map(coverage).transpose()?,
        severity: table(&document.severity, one_rule, choice)?,
        per_file_ignores: table(&document.per_file_ignores, pattern, rules)?,
        extensions: table(&document.extensions, |word| Ok(word.get_ref().clone()), choice)?,
        source_form: table(&document.source_form, pattern, choice)?,
    })
}

fn checked<T>(word: &Word, check: impl Fn(&str) -> Result<T, String>) -> Result<String, Mistake> {
    check(word.get_ref()).map(|_| word.get_ref().clone()).map_err(|why| (word.span(), why))
}

fn choice<T: ValueEnum>(word: &Word) -> Result<T, Mistake> {
    named(word.get_ref()).map_err(|why| (word.span(), why))
}

/// A table's rows in the order of the file, since a later pattern wins over an earlier one.
fn table<V, T>(
    rows: &BTreeMap<Word, V>,
    key: impl Fn(&Word) -> Result<String, Mistake>,
    value: impl Fn(&V) -> Result<T, Mistake>,
) -> Result<Vec<(String, T)>, Mistake> {
    let mut rows: Vec<_> = rows.iter().collect();
    rows.sort_by_key(|(word, _)| word.span().start);
    rows.into_iter().map(|(k, v)| Ok((key(k)?, value(v)?))).collect()
}
