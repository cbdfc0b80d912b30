//! Settings as the user states them. Each key of `acclint.toml` has a flag here.

use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::{ALL, RuleNames, Severity};
use crate::source::{Compiler, Directives, FileKind, MemoryModel, SourceForm, paths};

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Settings (each is also a key of acclint.toml)")]
pub struct Options {
    /// Read this file in place of the project's acclint.toml
    #[arg(long, value_name = "FILE", help_heading = "Options")]
    pub config: Option<PathBuf>,
    /// Read no settings file
    #[arg(long, conflicts_with = "config", help_heading = "Options")]
    pub isolated: bool,
    /// Run only these rules or groups of rules; ALL names every rule
    #[arg(long, value_name = "RULES", value_delimiter = ',')]
    pub select: Option<Vec<String>>,
    /// Run these rules too
    #[arg(long, value_name = "RULES", value_delimiter = ',')]
    pub extend_select: Vec<String>,
    /// Do not run these rules
    #[arg(long, value_name = "RULES", value_delimiter = ',')]
    pub ignore: Vec<String>,
    /// Fix only these rules [default: ALL]
    #[arg(long, value_name = "RULES", value_delimiter = ',')]
    pub fixable: Option<Vec<String>>,
    /// Fix these rules too
    #[arg(long, value_name = "RULES", value_delimiter = ',')]
    pub extend_fixable: Vec<String>,
    /// Report these rules without a fix
    #[arg(long, value_name = "RULES", value_delimiter = ',')]
    pub unfixable: Vec<String>,
    /// Report nothing in these paths, given as in .gitignore
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',')]
    pub exclude: Vec<String>,
    /// Define a preprocessor macro
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
    pub defines: Vec<String>,
    /// Leave a preprocessor macro undefined
    #[arg(short = 'U', long = "undefine", value_name = "NAME")]
    pub undefines: Vec<String>,
    /// Look for included files in this folder first
    #[arg(short = 'I', long = "include-path", value_name = "DIR")]
    pub include_paths: Vec<PathBuf>,
    /// Take defines and include paths from a compile_commands.json
    #[arg(long, value_name = "FILE")]
    pub compile_commands: Option<PathBuf>,
    /// The compiler that builds the code [default: portable]
    #[arg(long)]
    pub compiler: Option<Compiler>,
    /// How host and device share memory [default: separate]
    #[arg(long, hide_possible_values = true, value_name = "separate|managed|unified")]
    pub memory: Option<MemoryModel>,
    /// Obey only these directives [default: both, as two builds if they mark the same code]
    #[arg(long, hide_possible_values = true, value_name = "openacc|openmp")]
    pub directives: Option<Directives>,
    /// Whether `do concurrent` runs on the device [default: as the build files say]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub stdpar: Option<bool>,
    /// Check only these of the builds in acclint.toml [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub build: Vec<String>,
    /// The `[builds.NAME]` tables.
    #[arg(skip)]
    pub builds: Vec<(String, Options)>,
    /// Say what a function does with its arguments, as in 'send(buffer: host in [n], n)'
    #[arg(long = "function", value_name = "SIGNATURE")]
    pub functions: Vec<String>,
    /// Report a rule as an error, a warning or a note
    #[arg(long, value_name = "RULE=LEVEL", value_delimiter = ',', value_parser = choice::<Severity>)]
    pub severity: Vec<(String, Severity)>,
    /// Do not report these rules in these paths
    #[arg(long, value_name = "PATTERN=RULES", value_parser = pattern_rules)]
    pub per_file_ignores: Vec<(String, Vec<String>)>,
    /// Read an extension as fortran, fortran-include, c, cpp or header
    #[arg(long = "extension", value_name = "EXT=KIND", value_parser = choice::<FileKind>)]
    pub extensions: Vec<(String, FileKind)>,
    /// Read these Fortran files as free or fixed form, whatever they look like
    #[arg(long, value_name = "PATTERN=FORM", value_parser = choice::<SourceForm>)]
    pub source_form: Vec<(String, SourceForm)>,
    /// Report only findings that this file does not list
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Fail if under this percentage of the active regions was analysed
    #[arg(long, value_name = "PCT", value_parser = parse_percentage)]
    pub min_coverage: Option<f64>,
}

impl Options {
    pub(super) fn rule_names(&self) -> impl Iterator<Item = &String> {
        let changes = [&self.extend_select, &self.ignore, &self.extend_fixable, &self.unfixable];
        let lists = self.select.iter().chain(&self.fixable).chain(changes);
        let per_file = self.per_file_ignores.iter().map(|(_, rules)| rules);
        lists.chain(per_file).flatten().chain(self.severity.iter().map(|(rule, _)| rule))
    }

    /// Puts its rules in the place of each group's name.
    pub(super) fn without_groups(mut self, known: &RuleNames) -> Self {
        let rules = |word: String| {
            let members: Vec<String> =
                known.iter().filter(|it| it.group == word).map(|it| it.name.into()).collect();
            if members.is_empty() { vec![word] } else { members }
        };
        let changes = [
            &mut self.extend_select,
            &mut self.ignore,
            &mut self.extend_fixable,
            &mut self.unfixable,
        ];
        let per_file = self.per_file_ignores.iter_mut().map(|(_, rules)| rules);
        for list in self.select.iter_mut().chain(&mut self.fixable).chain(changes).chain(per_file) {
            *list = std::mem::take(list).into_iter().flat_map(rules).collect();
        }
        // A rule's own severity outweighs its group's.
        self.severity.sort_by_key(|(word, _)| known.iter().all(|it| it.group != word));
        let each =
            |(word, level): (String, Severity)| rules(word).into_iter().map(move |it| (it, level));
        self.severity = self.severity.into_iter().flat_map(each).collect();
        self
    }

    /// Whether `rule` may be fixed, if these options say. A rule's own name outweighs `ALL`.
    pub(super) fn fixes(&self, rule: &str) -> Option<bool> {
        let says = |name: &str| {
            let mut allowed = self.fixable.iter().flatten().chain(&self.extend_fixable);
            let refused = self.unfixable.iter().any(|listed| listed == name);
            (refused || allowed.any(|listed| listed == name)).then_some(!refused)
        };
        says(rule).or_else(|| says(ALL)).or(self.fixable.as_ref().map(|_| false))
    }

    /// Makes every path absolute, taking it to start at `folder`.
    pub(super) fn anchored(mut self, folder: &Path) -> Self {
        let files =
            self.compile_commands.iter_mut().chain(&mut self.baseline).chain(&mut self.config);
        for path in files.chain(&mut self.include_paths) {
            *path = paths::normalize(&folder.join(&*path));
        }
        self
    }

    /// Makes the patterns that start at `cwd` start at `root`, as those of the file do.
    pub(super) fn rooted(mut self, cwd: &Path, root: &Path) -> Self {
        let ignores = self.per_file_ignores.iter_mut().map(|(pattern, _)| pattern);
        let forms = self.source_form.iter_mut().map(|(pattern, _)| pattern);
        for pattern in self.exclude.iter_mut().chain(ignores).chain(forms) {
            let has_start =
                pattern.trim_end_matches('/').contains('/') && !pattern.starts_with(['!', '*']);
            let whole = paths::normalize(&cwd.join(&*pattern));
            if let Some(inside) = whole.strip_prefix(root).ok().filter(|_| has_start) {
                let inside = paths::portable(inside);
                *pattern = if inside.is_empty() { "*".into() } else { format!("/{inside}") };
            }
        }
        self
    }

    /// These flags laid over a file's settings: lists grow, and the flags win any conflict.
    pub(super) fn over(self, mut file: Self) -> Self {
        fn join<T>(first: Vec<T>, second: Vec<T>) -> Vec<T> {
            first.into_iter().chain(second).collect()
        }
        if self.select.is_some() {
            file.extend_select.clear();
            file.ignore.clear();
        }
        file.ignore.retain(|rule| !self.extend_select.contains(rule));
        let defined = |name: &str| self.defines.iter().any(|d| d.split('=').next() == Some(name));
        file.undefines.retain(|name| !defined(name));
        Self {
            select: self.select.or(file.select),
            extend_select: join(file.extend_select, self.extend_select),
            ignore: join(file.ignore, self.ignore),
            exclude: join(file.exclude, self.exclude),
            defines: join(file.defines, self.defines),
            undefines: join(file.undefines, self.undefines),
            include_paths: join(self.include_paths, file.include_paths),
            compile_commands: self.compile_commands.or(file.compile_commands),
            functions: join(self.functions, file.functions),
            compiler: self.compiler.or(file.compiler),
            memory: self.memory.or(file.memory),
            directives: self.directives.or(file.directives),
            stdpar: self.stdpar.or(file.stdpar),
            severity: join(file.severity, self.severity),
            per_file_ignores: join(file.per_file_ignores, self.per_file_ignores),
            extensions: join(file.extensions, self.extensions),
            source_form: join(file.source_form, self.source_form),
            baseline: self.baseline.or(file.baseline),
            min_coverage: self.min_coverage.or(file.min_coverage),
            // `fixes` asks the flags and the file in turn.
            ..Self::default()
        }
    }
}

fn pair(text: &str) -> Result<(&str, &str), String> {
    text.rsplit_once('=').ok_or_else(|| "it has no `=`".into())
}

fn choice<T: ValueEnum>(text: &str) -> Result<(String, T), String> {
    let (key, value) = pair(text)?;
    Ok((key.into(), named(value)?))
}

/// The variant with this name, or a message that lists the names.
pub(super) fn named<T: ValueEnum>(name: &str) -> Result<T, String> {
    T::from_str(name, false).map_err(|_| {
        let values: Vec<_> = T::value_variants().iter().filter_map(T::to_possible_value).collect();
        let names: Vec<_> = values.iter().map(|value| value.get_name()).collect();
        let unknown = crate::source::spelling::unknown("value", name, names.iter().copied());
        format!("{unknown} (one of: {})", names.join(", "))
    })
}

fn pattern_rules(text: &str) -> Result<(String, Vec<String>), String> {
    let (pattern, rules) = pair(text)?;
    Ok((pattern.into(), rules.split(',').map(str::to_owned).collect()))
}

fn parse_percentage(text: &str) -> Result<f64, String> {
    percentage(text.trim_end_matches('%').parse().unwrap_or(f64::NAN))
}

pub(super) fn percentage(value: f64) -> Result<f64, String> {
    let valid = (0.0..=100.0).contains(&value);
    if valid { Ok(value) } else { Err("a percentage is a number from 0 to 100".into()) }
}
