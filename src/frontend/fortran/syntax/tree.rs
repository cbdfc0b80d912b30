//! A flat copy of the named nodes of a syntax tree, with offsets into the unit's own text.

use std::ops::Range;
use std::sync::LazyLock;

use tree_sitter::Language;

use super::split::Line;

/// The kind of whatever stands for a part of a statement that could not be parsed.
pub const ERROR: &str = "error";

pub static LANGUAGE: LazyLock<Language> = LazyLock::new(|| tree_sitter_fortran::LANGUAGE.into());

/// The names of the named kinds, by id.
static KINDS: LazyLock<Vec<Option<&'static str>>> = LazyLock::new(|| {
    let name = |id| LANGUAGE.node_kind_for_id(id).filter(|_| LANGUAGE.node_kind_is_named(id));
    (0..LANGUAGE.node_kind_count() as u16).map(name).collect()
});

#[derive(Default)]
pub struct Tree {
    /// Parents first.
    nodes: Vec<Entry>,
    /// The statements that could not be parsed.
    pub broken: Vec<Range<usize>>,
}

struct Entry {
    kind: &'static str,
    start: u32,
    end: u32,
    /// The index after its last descendant.
    next: u32,
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    /// This node and its descendants.
    nodes: &'a [Entry],
    index: u32,
    pub kind: &'static str,
    start: u32,
    end: u32,
}

impl Tree {
    /// `starts` has the offset of each of `lines` in the text that was parsed.
    pub(super) fn new(parsed: &tree_sitter::Tree, lines: &[Line], starts: &[usize]) -> Self {
        let mut nodes: Vec<Entry> = Vec::new();
        let mut open: Vec<Option<usize>> = Vec::new();
        let mut line = 0;
        let mut cursor = parsed.walk();
        loop {
            let node = cursor.node();
            let kind = KINDS.get(usize::from(node.kind_id())).copied().flatten();
            open.push(kind.map(|_| nodes.len()));
            if let Some(kind) = kind {
                while starts.get(line + 1).is_some_and(|&next| next <= node.start_byte()) {
                    line += 1;
                }
                nodes.push(entry(kind, node.byte_range(), &lines[line..], &starts[line..]));
            }
            if kind.is_some_and(|kind| kind != "identifier") && cursor.goto_first_child() {
                continue;
            }
            loop {
                if let Some(Some(done)) = open.pop() {
                    nodes[done].next = nodes.len() as u32;
                }
                if cursor.goto_next_sibling() {
                    break;
                }
                if !cursor.goto_parent() {
                    return Self { nodes, broken: Vec::new() };
                }
            }
        }
    }

    pub(super) fn with_broken(self, broken: Vec<Range<usize>>) -> Self {
        Self { broken, ..self }
    }

    /// The procedure that holds the parsed statements.
    pub fn procedure(&self) -> Option<Node<'_>> {
        let root = Node::first(&self.nodes, 0)?;
        root.child("module")?.child("internal_procedures")?.children().nth(1)
    }
}

/// The entry for a node that starts in the first of `lines`.
fn entry(kind: &'static str, parsed: Range<usize>, lines: &[Line], starts: &[usize]) -> Entry {
    let last = match starts.get(1) {
        Some(&next) if parsed.end > next => starts.partition_point(|&at| at < parsed.end) - 1,
        _ => 0,
    };
    let place = |line: usize, offset: usize, whole: usize| match &lines[line] {
        Line { substitute: Some(_), .. } => whole as u32,
        Line { range, .. } => (range.start + (offset - starts[line])).min(range.end) as u32,
    };
    let is_broken = last == 0 && lines[0].substitute.is_some() && !lines[0].range.is_empty();
    Entry {
        kind: if is_broken { ERROR } else { kind },
        start: place(0, parsed.start, lines[0].range.start),
        end: place(last, parsed.end, lines[last].range.end),
        next: 0,
    }
}

impl<'a> Node<'a> {
    /// The first of `nodes`, which has this index in its tree.
    fn first(nodes: &'a [Entry], index: u32) -> Option<Self> {
        let &Entry { kind, start, end, next } = nodes.first()?;
        Some(Self { nodes: nodes.get(..(next - index) as usize)?, index, kind, start, end })
    }

    pub fn start(self) -> usize {
        self.start as usize
    }

    pub fn end(self) -> usize {
        self.end as usize
    }

    pub fn range(self) -> Range<usize> {
        self.start()..self.end()
    }

    pub fn children(self) -> impl Iterator<Item = Node<'a>> + Clone {
        let mut at = 1;
        std::iter::from_fn(move || {
            let child = Node::first(self.nodes.get(at..)?, self.index + at as u32)?;
            at += child.nodes.len();
            Some(child)
        })
    }

    pub fn nth(self, position: usize) -> Option<Node<'a>> {
        self.children().nth(position)
    }

    pub fn child(self, kind: &'static str) -> Option<Node<'a>> {
        self.all(kind).next()
    }

    pub fn all(self, kind: &'static str) -> impl Iterator<Item = Node<'a>> + Clone {
        self.children().filter(move |child| child.kind == kind)
    }
}
