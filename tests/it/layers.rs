//! Holds the source tree to the layers that `docs/architecture.md` lists.

use crate::support::{assert_none, files_under, repository};

/// The first cell of each row in the table of layers.
fn layers() -> Vec<String> {
    let page = std::fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let names = page.lines().filter_map(|row| row.strip_prefix("| `")?.split_once("/` |"));
    names.map(|(name, _)| name.to_owned()).collect()
}

/// Each file of a layer: its path, its layer's position, and its code without its tests.
fn layer_files(layers: &[String]) -> Vec<(String, usize, String)> {
    let files = files_under(&repository("src")).into_iter().filter(|path| path.contains('/'));
    let read = |path: String| {
        let layer = layers.iter().position(|layer| path.starts_with(&format!("{layer}/")));
        let text = std::fs::read_to_string(repository("src").join(&path)).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned();
        (path.clone(), layer.unwrap_or_else(|| panic!("src/{path} is in no layer")), code)
    };
    files.filter(|path| !path.ends_with("tests.rs")).map(read).collect()
}

#[test]
fn each_layer_imports_only_from_those_before_it() {
    let layers = layers();
    let mut faults = Vec::new();
    for (path, layer, code) in layer_files(&layers) {
        // A grouped import would hide its layers from this test.
        let later = layers[layer + 1..]
            .iter()
            .map(String::as_str)
            .chain((layer + 1 < layers.len()).then_some("{"));
        for name in later {
            let uses = |after: &str| {
                after
                    .strip_prefix(name)
                    .is_some_and(|rest| name == "{" || rest.starts_with([':', ';']))
            };
            if code.split("crate::").skip(1).any(uses) {
                faults.push(format!("src/{path} uses crate::{name}"));
            }
        }
    }
    assert_none(&faults);
}

#[test]
fn only_the_front_ends_see_syntax_trees() {
    let files = layer_files(&layers());
    let outside = files
        .iter()
        .filter(|(path, _, code)| !path.starts_with("frontend/") && code.contains("tree_sitter"));
    assert_none(&outside.map(|(path, ..)| path.clone()).collect::<Vec<_>>());
}

/// The files of these layers whose code has one of `words`.
fn naming(folders: &[&str], words: &[&str]) -> Vec<String> {
    let files = layer_files(&layers())
        .into_iter()
        .filter(|(path, ..)| folders.iter().any(|it| path.starts_with(it)));
    let has_word = |code: &str| {
        code.split(|c: char| !c.is_alphanumeric() && c != '_').any(|it| words.contains(&it))
    };
    files.filter(|(.., code)| has_word(code)).map(|(path, ..)| path).collect()
}

#[test]
fn only_evidence_gives_a_severity() {
    assert_none(&naming(&["analysis/", "rules/"], &["Severity", "certain", "advisory"]));
    assert_none(&naming(&["confirm/"], &["certain"]));
}

#[test]
fn only_the_front_ends_see_how_a_directive_is_written() {
    assert_none(&naming(
        &["ir/", "analysis/", "rules/", "confirm/"],
        &["ClauseKind", "DirectiveKind"],
    ));
}

#[test]
fn each_type_name_is_defined_once() {
    let definition =
        regex::Regex::new(r"(?m)^(?:pub\S* )?(?:struct|enum|type|trait) (\w+)").unwrap();
    let mut homes = std::collections::BTreeMap::<String, Vec<String>>::new();
    for (path, _, code) in layer_files(&layers()) {
        let is_rust = path.ends_with(".rs");
        for name in definition.captures_iter(&code).filter(|_| is_rust) {
            homes.entry(name[1].into()).or_default().push(path.clone());
        }
    }
    assert!(homes.contains_key("Finding"));
    homes.retain(|_, paths| paths.len() > 1);
    assert_none(&Vec::from_iter(
        homes.iter().map(|(name, paths)| format!("{name} is in {paths:?}")),
    ));
}
