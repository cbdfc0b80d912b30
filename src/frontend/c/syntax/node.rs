//! A syntax node that knows its text and its place in the translation unit.

use std::num::NonZeroU16;
use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub struct CNode<'a> {
    inner: tree_sitter::Node<'a>,
    /// Where the parsed piece starts in `code`.
    base: usize,
    code: &'a str,
    names: &'static GrammarNames,
}

/// The grammar's own lookups compare or measure a string each time.
struct GrammarNames {
    ids: FxHashMap<String, NonZeroU16>,
    kinds: Vec<String>,
}

fn names_of(grammar: &tree_sitter::Language) -> GrammarNames {
    let ids = (1..=grammar.field_count() as u16).filter_map(NonZeroU16::new);
    let kind = |id| grammar.node_kind_for_id(id).unwrap_or_default().into();
    GrammarNames {
        ids: ids.filter_map(|id| Some((grammar.field_name_for_id(id.get())?.into(), id))).collect(),
        kinds: (0..grammar.node_kind_count() as u16).map(kind).collect(),
    }
}

impl<'a> CNode<'a> {
    pub(super) fn root(tree: &'a tree_sitter::Tree, base: usize, code: &'a str, cpp: bool) -> Self {
        static NAMES: [OnceLock<GrammarNames>; 2] = [OnceLock::new(), OnceLock::new()];
        let names = NAMES[usize::from(cpp)].get_or_init(|| names_of(&tree.language()));
        Self { inner: tree.root_node(), base, code, names }
    }

    fn with(self, inner: tree_sitter::Node<'a>) -> Self {
        Self { inner, ..self }
    }

    pub fn kind(self) -> &'a str {
        match self
            .names
            .kinds
            .get(usize::from(self.inner.kind_id()))
            .map_or("ERROR", String::as_str)
        {
            // The rewrite writes a number over a name that would be taken for a type.
            "number_literal"
                if self.text().starts_with(|c: char| c.is_alphabetic() || c == '_') =>
            {
                if self.text() == "this" { "this" } else { "identifier" }
            }
            kind => kind,
        }
    }

    pub fn is(self, kind: &str) -> bool {
        self.kind() == kind
    }

    pub fn start(self) -> usize {
        self.base + self.inner.start_byte()
    }

    pub fn end(self) -> usize {
        self.base + self.inner.end_byte()
    }

    pub fn range(self) -> Range<usize> {
        self.start()..self.end()
    }

    pub fn text(self) -> &'a str {
        self.code.get(self.range()).unwrap_or_default()
    }

    pub fn field(self, name: &str) -> Option<Self> {
        self.inner.child_by_field_id(self.field_id(name)?.get()).map(|child| self.with(child))
    }

    fn field_id(self, name: &str) -> Option<NonZeroU16> {
        self.names.ids.get(name).copied()
    }

    pub fn field_text(self, name: &str) -> &'a str {
        self.field(name).map_or("", Self::text)
    }

    pub fn fields(self, name: &str) -> Vec<Self> {
        let mut cursor = self.inner.walk();
        let Some(id) = self.field_id(name) else { return Vec::new() };
        self.inner.children_by_field_id(id, &mut cursor).map(|child| self.with(child)).collect()
    }

    /// The named children.
    pub fn children(self) -> Vec<Self> {
        let mut children = self.parts();
        children.retain(|child| child.inner.is_named() && !child.is("comment"));
        children
    }

    /// The children, with keywords and punctuation.
    pub fn parts(self) -> Vec<Self> {
        self.inner.children(&mut self.inner.walk()).map(|child| self.with(child)).collect()
    }

    pub fn first(self) -> Option<Self> {
        self.inner.named_child(0).map(|child| self.with(child))
    }

    pub fn child(self, kind: &str) -> Option<Self> {
        self.parts().into_iter().find(|child| child.is(kind))
    }

    /// Whether a keyword such as `static` or `__shared__` stands directly in this node.
    pub fn has_word(self, word: &str) -> bool {
        self.parts().iter().any(|part| part.text() == word)
    }

    /// Whether a syntax error lies in this node, outside the statements that are nested in it.
    /// A missing semicolon is not one: it follows a macro that a system header defines.
    pub fn is_broken(self) -> bool {
        let mut pending = vec![self];
        while let Some(node) = pending.pop() {
            if node.inner.is_error() || (node.inner.is_missing() && !node.is(";")) {
                return true;
            }
            if node.inner.has_error() {
                pending.extend(node.parts().into_iter().filter(|part| !part.recovers_alone()));
            }
        }
        false
    }

    fn recovers_alone(self) -> bool {
        self.kind().ends_with("_statement")
            || matches!(
                self.kind(),
                "for_range_loop" | "field_declaration_list" | "declaration_list"
            )
    }

    /// The declarator that this one wraps.
    pub fn inner_declarator(self) -> Option<Self> {
        match self.kind() {
            "reference_declarator"
            | "abstract_reference_declarator"
            | "parenthesized_declarator"
            | "abstract_parenthesized_declarator"
            | "attributed_declarator"
            | "variadic_declarator" => self.first(),
            _ => self.field("declarator"),
        }
    }

    /// This declarator and those inside it, outermost first.
    pub fn declarators(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |node| node.inner_declarator()).take(32)
    }

    /// The name that this declarator declares.
    pub fn declared_name(self) -> Option<Self> {
        self.declarators().find(|node| {
            node.is("structured_binding_declarator") || !node.kind().ends_with("_declarator")
        })
    }

    /// The declarator that holds the parameters, if a function is declared and not a pointer to one.
    pub fn function_declarator(self) -> Option<Self> {
        let mut last = None;
        for node in self.declarators() {
            match node.kind() {
                "function_declarator" | "abstract_function_declarator" => last = Some(node),
                "pointer_declarator" | "reference_declarator" | "array_declarator" => last = None,
                _ => {}
            }
        }
        last
    }

    pub fn without_parentheses(self) -> Self {
        let mut node = self;
        while let Some(inner) = node.first().filter(|_| node.is("parenthesized_expression")) {
            node = inner;
        }
        node
    }
}
