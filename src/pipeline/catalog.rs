//! Everything that can be selected or explained: the rules, and the check of suppression comments.

use crate::finding::suppression::UNUSED;
use crate::rules::{RULES, Rule};
use crate::source::RuleName;

const AT_RUN_TIME: &str = "\n## At run time\n";

#[derive(Clone, Copy)]
pub struct CatalogEntry {
    pub name: &'static str,
    pub page: &'static str,
    pub group: &'static str,
    pub on_by_default: bool,
    pub has_fix: bool,
}

/// Sorted by name.
pub fn catalog() -> Vec<CatalogEntry> {
    let page = include_str!("../../rules/unused-suppression.md");
    let mut entries = vec![CatalogEntry {
        name: UNUSED,
        page,
        group: "comments",
        on_by_default: true,
        has_fix: false,
    }];
    for &Rule { name, page, group, on_by_default, has_fix, .. } in RULES {
        entries.push(CatalogEntry { name, page, group, on_by_default, has_fix });
    }
    entries.sort_by_key(|entry| entry.name);
    entries
}

pub fn rule_names() -> Vec<RuleName> {
    let name =
        |CatalogEntry { name, group, on_by_default, .. }| RuleName { name, group, on_by_default };
    catalog().into_iter().map(name).collect()
}

impl CatalogEntry {
    /// The sentence under its page's heading, on one line.
    pub fn summary(&self) -> String {
        let lines = self.page.lines().skip(1).skip_while(|line| line.is_empty());
        lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }

    /// What its page says of a run that has the fault.
    fn symptoms(&self) -> String {
        let section = self.page.split_once(AT_RUN_TIME).map_or("", |it| it.1);
        plain(section.split("\n## ").next().unwrap_or_default())
    }

    /// Whether `text` holds one of the messages that its page quotes. In those, `...` stands for anything.
    pub fn can_cause(&self, text: &str) -> bool {
        let text = plain(text);
        let is_held = |message: &str| message.split(" ... ").all(|part| has_words(&text, part));
        self.symptoms().split('"').skip(1).step_by(2).any(is_held)
    }

    /// The same, or `text` is a part of what its page says.
    pub fn is_found_by(&self, text: &str) -> bool {
        self.can_cause(text) || has_words(&self.symptoms(), &plain(text))
    }
}

fn plain(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// `700` is not in `7001`.
fn has_words(text: &str, words: &str) -> bool {
    let stands_apart = |(at, _): (usize, &str)| {
        !text[..at].ends_with(char::is_alphanumeric)
            && !text[at + words.len()..].starts_with(char::is_alphanumeric)
    };
    !words.is_empty() && text.match_indices(words).any(stands_apart)
}
