//! Everything that can be selected or explained: the rules, and the check of suppression comments.

use crate::finding::suppression::UNUSED;
use crate::rules::RULES;

#[derive(Clone, Copy)]
pub struct Entry {
    pub name: &'static str,
    pub page: &'static str,
    pub on_by_default: bool,
}

/// Sorted by name.
pub fn catalog() -> Vec<Entry> {
    let page = include_str!("../../rules/unused-suppression.md");
    let mut entries = vec![Entry { name: UNUSED, page, on_by_default: true }];
    for rule in RULES {
        entries.push(Entry { name: rule.name, page: rule.page, on_by_default: rule.on_by_default });
    }
    entries.sort_by_key(|entry| entry.name);
    entries
}

pub fn rule_names() -> Vec<(&'static str, bool)> {
    catalog().iter().map(|entry| (entry.name, entry.on_by_default)).collect()
}

/// The sentence under a page's heading, on one line.
pub fn summary_of(page: &str) -> String {
    let lines = page.lines().skip(1).skip_while(|line| line.is_empty());
    lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}
