//! Runs the directive grammar, and keeps an unreadable argument list from costing the directive.

use std::cell::RefCell;
use std::ops::Range;

use tree_sitter::{Node, Parser, Tree};
use tree_sitter_language::LanguageFn;

use super::DirectiveText;
use crate::ir::Language;
use crate::source::Span;

/// Error recovery is slow, so only this many argument lists of one directive are tried alone.
const MOST_RETRIES: usize = 64;

unsafe extern "C" {
    fn tree_sitter_directive() -> *const ();
}

thread_local! {
    static PARSER: RefCell<Option<Parser>> = RefCell::new(new_parser());
}

fn new_parser() -> Option<Parser> {
    // SAFETY: the function is the one that tree-sitter generated for the grammar.
    let language = unsafe { LanguageFn::from_raw(tree_sitter_directive) };
    let mut parser = Parser::new();
    parser.set_language(&language.into()).ok()?;
    Some(parser)
}

fn run(code: &[u8]) -> Option<Tree> {
    PARSER.with_borrow_mut(|parser| parser.as_mut()?.parse(code, None))
}

/// A directive's tree. Its ranges are ranges of the directive's text.
pub struct DirectiveSyntax<'a> {
    pub source: &'a DirectiveText<'a>,
    tree: Tree,
    sentinel: usize,
    /// Argument lists that the grammar could not read, and that the tree shows as empty.
    unread: Vec<Range<usize>>,
    /// Where a parenthesis opens that never closes. The tree ends there.
    pub unclosed: Option<usize>,
}

impl<'a> DirectiveSyntax<'a> {
    pub fn parse(source: &'a DirectiveText<'a>) -> Option<Self> {
        let sentinel = if source.language == Language::Fortran { "!$" } else { "#pragma " };
        let (groups, unclosed) = outer_groups(source.text);
        let text = without_last_commas(source.text.get(..unclosed.unwrap_or(source.text.len()))?);
        let mut code = [sentinel, &text].concat().into_bytes();
        let (mut tree, mut unread) = (run(&code)?, Vec::new());
        if tree.root_node().has_error() {
            for (at, group) in groups.into_iter().enumerate() {
                let alone = [sentinel, "acc wait", text.get(group.clone())?].concat();
                if at >= MOST_RETRIES || run(alone.as_bytes())?.root_node().has_error() {
                    let inside = sentinel.len() + group.start + 1..sentinel.len() + group.end - 1;
                    code.get_mut(inside)?.fill(b' ');
                    unread.push(group);
                }
            }
            tree = run(&code)?;
        }
        Some(Self { source, tree, sentinel: sentinel.len(), unread, unclosed })
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub fn range(&self, node: Node) -> Range<usize> {
        let shift = |offset: usize| offset.saturating_sub(self.sentinel);
        shift(node.start_byte())..shift(node.end_byte())
    }

    pub fn text(&self, node: Node) -> &'a str {
        self.source.text.get(self.range(node)).unwrap_or_default()
    }

    pub fn span(&self, node: Node) -> Span {
        (self.source.locate)(self.range(node))
    }

    pub fn is_unread(&self, arguments: Node) -> bool {
        self.unread.contains(&self.range(arguments))
    }
}

pub fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

pub fn named_children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

/// Compilers let a list end in a comma. It gives way to a blank, so that offsets hold.
fn without_last_commas(text: &str) -> String {
    let is_last = |at: usize| text[at + 1..].trim_start().starts_with(')');
    text.char_indices().map(|(at, it)| if it == ',' && is_last(at) { ' ' } else { it }).collect()
}

/// The outermost parenthesised ranges, and the start of a last one that does not close.
fn outer_groups(text: &str) -> (Vec<Range<usize>>, Option<usize>) {
    let (mut groups, mut start, mut depth, mut quote) = (Vec::new(), 0, 0usize, None);
    for (at, byte) in text.bytes().enumerate() {
        match (byte, depth) {
            _ if quote == Some(byte) => quote = None,
            _ if quote.is_some() => {}
            (b'"' | b'\'', 1..) => quote = Some(byte),
            (b'(', 0) => (start, depth) = (at, 1),
            (b'(', _) => depth += 1,
            (b')', 1) => {
                groups.push(start..at + 1);
                depth = 0;
            }
            (b')', 2..) => depth -= 1,
            _ => {}
        }
    }
    (groups, (depth > 0).then_some(start))
}

#[cfg(test)]
mod tests {
    use super::run;

    #[test]
    fn the_grammar_gives_the_trees_of_its_corpus() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/grammars/directive/test/corpus");
        let squeezed = |tree: &str| tree.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut examples = 0;
        for file in std::fs::read_dir(folder).unwrap() {
            let corpus = std::fs::read_to_string(file.unwrap().path()).unwrap();
            let parts: Vec<_> = corpus.split("===\n").skip(1).collect();
            for example in parts.chunks(2) {
                let (code, expected) = example[1].split_once("---\n").unwrap();
                let tree = run(code.as_bytes()).unwrap();
                assert!(!tree.root_node().has_error(), "{}", example[0]);
                assert_eq!(tree.root_node().to_sexp(), squeezed(expected), "{}", example[0]);
                examples += 1;
            }
        }
        assert!(examples > 20);
    }
}
