//! The syntax trees of headers, which many translation units would each parse again.

use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;
use tree_sitter::Tree;

/// Past this much text no further tree is kept.
const MOST_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct SharedTrees(Mutex<KeptTrees>);

#[derive(Default)]
struct KeptTrees {
    /// For the C grammar and for that of C++, by text.
    trees: [FxHashMap<Box<[u8]>, Option<Tree>>; 2],
    bytes: usize,
}

impl SharedTrees {
    pub(super) fn get(
        &self,
        text: &[u8],
        cpp: bool,
        parse: impl FnOnce() -> Option<Tree>,
    ) -> Option<Tree> {
        let kept = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = kept().trees[usize::from(cpp)].get(text) {
            return known.clone();
        }
        let (tree, mut kept) = (parse(), kept());
        if kept.bytes < MOST_BYTES {
            kept.bytes += text.len();
            kept.trees[usize::from(cpp)].insert(text.into(), tree.clone());
        }
        tree
    }
}
