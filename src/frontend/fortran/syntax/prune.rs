//! Leaves out the interface blocks that nothing mentions, as most of an included header's are.

use rustc_hash::FxHashSet;

use super::split::{Line, UnitParts};
use super::words::{Scanner, names_in};

impl UnitParts {
    /// For a unit whose names only it and its own procedures see. `inner` gives their text.
    pub fn prune_interfaces(&mut self, inner: impl FnOnce() -> String) {
        if self.interfaces.is_empty() {
            return;
        }
        let Ok(code) = std::str::from_utf8(&self.rewritten) else { return };
        let inner = inner().to_ascii_lowercase();
        let is_block = |item: &[Line]| {
            self.interfaces.binary_search_by_key(&item[0].range.start, |it| it.start).is_ok()
        };
        let items = || self.specification.chunk_by(|_, next| next.is_inner);
        let others = items().filter(|item| !is_block(item)).flatten();
        let lines = self.header.iter().chain(&self.body).chain(others);
        let texts = lines.map(|line| &code[line.range.clone()]).chain([inner.as_str()]);
        let mentioned: FxHashSet<&str> =
            texts.flat_map(|text| names_in(text).map(move |word| &text[word])).collect();
        let (mut kept, mut pruned) = (Vec::new(), Vec::new());
        for item in items() {
            let mut names = item.iter().filter_map(|line| declared_name(&code[line.range.clone()]));
            if !is_block(item) || names.any(|name| mentioned.contains(name)) {
                kept.extend_from_slice(item);
            } else {
                pruned.push(item[0].range.start..item[item.len() - 1].range.end);
            }
        }
        (self.specification, self.pruned) = (kept, pruned);
    }
}

/// The name in an `interface`, `subroutine` or `function` statement.
fn declared_name(statement: &str) -> Option<&str> {
    let mut scanner = Scanner::new(statement.as_bytes());
    while scanner.peek()? != b':' {
        match scanner.word() {
            "interface" | "subroutine" | "function" => return Some(scanner.word()),
            "" if !scanner.group() => scanner.at += 1,
            _ => {}
        }
    }
    None
}
