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
pub struct FortranTree {
    /// The procedure and its descendants, parents first.
    nodes: Vec<FlatNode>,
    /// The statements that could not be parsed.
    pub broken: Vec<Range<usize>>,
}

#[derive(Clone, Copy)]
pub struct FlatNode {
    pub kind: &'static str,
    start: u32,
    end: u32,
    /// The number of its descendants, and one for itself.
    size: u32,
}

#[derive(Clone, Copy)]
pub struct FortranNode<'a> {
    /// This node and its descendants.
    nodes: &'a [FlatNode],
    pub kind: &'static str,
    start: u32,
    end: u32,
}

impl FlatNode {
    pub fn leaf(kind: &'static str, range: Range<usize>) -> Self {
        Self { kind, start: range.start as u32, end: range.end as u32, size: 1 }
    }

    pub fn stretch(&mut self, size: usize, end: usize) {
        (self.size, self.end) = (size as u32, end as u32);
    }

    pub fn size(self) -> usize {
        self.size as usize
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl FortranTree {
    /// Copies `procedure`. `starts` has the offset of each of `lines` in the text that was parsed, and
    /// `plain` the nodes that some of them stand for.
    pub(super) fn new(
        procedure: tree_sitter::Node,
        lines: &[Line],
        starts: &[usize],
        plain: &[FlatNode],
    ) -> Self {
        let mut nodes: Vec<FlatNode> = Vec::new();
        let mut open: Vec<Option<usize>> = Vec::new();
        let mut line = 0;
        let mut cursor = procedure.walk();
        loop {
            let node = cursor.node();
            let mut kind = KINDS.get(usize::from(node.kind_id())).copied().flatten();
            if kind.is_some() {
                while starts.get(line + 1).is_some_and(|&next| next <= node.start_byte()) {
                    line += 1;
                }
                nodes.extend_from_slice(&plain[lines[line].parsed.clone()]);
                kind = kind.filter(|_| lines[line].parsed.is_empty());
            }
            open.push(kind.map(|_| nodes.len()));
            nodes.extend(
                kind.map(|it| entry(it, node.byte_range(), &lines[line..], &starts[line..])),
            );
            if kind.is_some_and(|kind| kind != "identifier") && cursor.goto_first_child() {
                continue;
            }
            loop {
                if let Some(Some(done)) = open.pop() {
                    nodes[done].size = (nodes.len() - done) as u32;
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

    /// A subroutine all of whose statements are plain.
    pub(super) fn of_plain(
        header: &[FlatNode],
        statements: &[FlatNode],
        extent: Range<usize>,
    ) -> Self {
        let size = (1 + header.len() + statements.len()) as u32;
        let subroutine = [FlatNode { size, ..FlatNode::leaf("subroutine", extent) }];
        Self { nodes: [&subroutine, header, statements].concat(), broken: Vec::new() }
    }

    pub(super) fn with_broken(self, broken: Vec<Range<usize>>) -> Self {
        Self { broken, ..self }
    }

    /// The procedure that holds the parsed statements.
    pub fn procedure(&self) -> Option<FortranNode<'_>> {
        FortranNode::first(&self.nodes)
    }
}

/// The entry for a node that starts in the first of `lines`.
fn entry(kind: &'static str, parsed: Range<usize>, lines: &[Line], starts: &[usize]) -> FlatNode {
    let last = match starts.get(1) {
        Some(&next) if parsed.end > next => starts.partition_point(|&at| at < parsed.end) - 1,
        _ => 0,
    };
    let place = |line: usize, offset: usize, whole: usize| match &lines[line] {
        Line { substitute: Some(_), .. } => whole as u32,
        Line { range, .. } => (range.start + (offset - starts[line])).min(range.end) as u32,
    };
    let is_broken = last == 0 && lines[0].substitute.is_some() && !lines[0].range.is_empty();
    FlatNode {
        kind: if is_broken { ERROR } else { kind },
        start: place(0, parsed.start, lines[0].range.start),
        end: place(last, parsed.end, lines[last].range.end),
        size: 1,
    }
}

impl<'a> FortranNode<'a> {
    fn first(nodes: &'a [FlatNode]) -> Option<Self> {
        let &FlatNode { kind, start, end, size } = nodes.first()?;
        Some(Self { nodes: nodes.get(..size as usize)?, kind, start, end })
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

    pub fn children(self) -> impl Iterator<Item = FortranNode<'a>> + Clone {
        let mut at = 1;
        std::iter::from_fn(move || {
            let child = FortranNode::first(self.nodes.get(at..)?)?;
            at += child.nodes.len();
            Some(child)
        })
    }

    /// Leaves no spare room, as a large project's IR holds millions of short lists.
    pub fn map_children<T>(self, convert: impl FnMut(FortranNode<'a>) -> T) -> Vec<T> {
        let mut converted = Vec::with_capacity(self.children().count());
        converted.extend(self.children().map(convert));
        converted
    }

    pub fn nth(self, position: usize) -> Option<FortranNode<'a>> {
        self.children().nth(position)
    }

    pub fn child(self, kind: &'static str) -> Option<FortranNode<'a>> {
        self.all(kind).next()
    }

    pub fn all(self, kind: &'static str) -> impl Iterator<Item = FortranNode<'a>> + Clone {
        self.children().filter(move |child| child.kind == kind)
    }
}
