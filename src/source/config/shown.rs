//! The settings that hold for a run, in the form of `acclint.toml`.

use clap::ValueEnum;
use serde_json::{Value, json};

use super::Config;
use crate::source::Settings;

fn word(choice: &impl ValueEnum) -> Option<String> {
    choice.to_possible_value().map(|it| it.get_name().into())
}

fn words<T: ValueEnum>(pairs: &[(String, T)]) -> Value {
    pairs.iter().map(|(key, choice)| (key.clone(), word(choice))).collect()
}

/// A key that is left to the build files is left out.
fn of_build(settings: &Settings) -> serde_json::Map<String, Value> {
    let defines: Vec<_> =
        settings.defines.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let all = [
        ("compiler", json!(settings.compiler.as_ref().and_then(word))),
        ("memory", json!(settings.memory.as_ref().and_then(word))),
        ("directives", json!(settings.directives.as_ref().and_then(word))),
        ("stdpar", json!(settings.stdpar)),
        ("defines", json!(defines)),
        ("undefines", json!(settings.undefines)),
    ];
    all.into_iter().filter(|it| !it.1.is_null()).map(|(key, value)| (key.into(), value)).collect()
}

impl Config {
    pub fn shown(&self) -> Result<String, String> {
        let text = |path: &std::path::PathBuf| path.to_string_lossy().into_owned();
        let (stated, mut all) = (&self.stated, of_build(&self.settings));
        let builds: Value =
            self.builds.iter().map(|(name, it)| (name.clone(), of_build(it))).collect();
        let others = [
            ("select", json!(self.rules)),
            ("fixable", json!(self.fixable)),
            ("exclude", json!(stated.exclude)),
            ("include-paths", self.settings.include_paths.iter().map(text).collect()),
            ("compile-commands", json!(stated.compile_commands.as_ref().map(text))),
            ("functions", json!(self.settings.functions)),
            ("baseline", json!(self.baseline.as_ref().map(text))),
            ("min-coverage", json!(self.min_coverage)),
            ("severity", json!(self.severity)),
            ("per-file-ignores", stated.per_file_ignores.iter().cloned().collect()),
            ("extensions", words(&stated.extensions)),
            ("source-form", words(&stated.source_form)),
            ("builds", builds),
        ];
        let is_set =
            |it: &Value| !it.is_null() && it.as_object().is_none_or(|table| !table.is_empty());
        all.extend(
            others.into_iter().filter(|it| is_set(&it.1)).map(|(key, value)| (key.into(), value)),
        );
        toml::to_string_pretty(&all).map_err(|why| why.to_string())
    }
}
