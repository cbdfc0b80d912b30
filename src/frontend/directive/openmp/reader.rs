//! Reads an OpenMP directive's tree, and remarks on the slips in those that offload.

use tree_sitter::Node;

use super::super::expression::Expressions;
use super::super::syntax::{DirectiveSyntax, children, named_children};
use super::super::vocabulary::{nearest, reduction};
use super::super::written::{Clause, ClauseKind, Directive, DirectiveKind};
use super::super::{End, NameResolver, ParsedDirective};
use super::vocabulary::{CLAUSES, ConstructKind, NAME_WORDS, OTHER_CLAUSES, name_words};
use crate::ir::{Language, Name, Remark, RemarkKind};

const MAP_WORDS: [&str; 10] = [
    "to",
    "from",
    "tofrom",
    "alloc",
    "release",
    "delete",
    "always",
    "close",
    "present",
    "ompx_hold",
];

struct OpenMpReader<'a> {
    syntax: &'a DirectiveSyntax<'a>,
    expressions: Expressions<'a>,
    remarks: Vec<Remark>,
}

pub fn read(
    syntax: &DirectiveSyntax,
    names: &mut dyn NameResolver,
    remarks: &mut Vec<Remark>,
) -> ParsedDirective {
    let inclusive_sections = syntax.source.language == Language::Fortran;
    let expressions = Expressions { syntax, names, inclusive_sections };
    let mut reader = OpenMpReader { syntax, expressions, remarks: Vec::new() };
    let mut parsed = reader.directive();
    let OpenMpReader { remarks: own, .. } = reader;
    if let ParsedDirective::Directive(directive) = &mut parsed {
        remarks.extend(
            own.into_iter().filter(|_| directive.openmp().is_some_and(ConstructKind::offloads)),
        );
        super::mapper::expand(directive, syntax.source.language, names);
    }
    parsed
}

impl OpenMpReader<'_> {
    fn word(&self, node: Node) -> String {
        let word = self.syntax.text(node);
        match self.syntax.source.language {
            Language::Fortran => word.to_ascii_lowercase(),
            Language::C => word.into(),
        }
    }

    fn remark(
        &mut self,
        kind: RemarkKind,
        range: std::ops::Range<usize>,
        replacement: Option<&str>,
    ) {
        let source = self.syntax.source;
        let word = source.text.get(range.clone()).unwrap_or_default().into();
        let replacement = replacement.map(str::to_owned);
        self.remarks.push(Remark { kind, word, replacement, span: (source.locate)(range) });
    }

    fn directive(&mut self) -> ParsedDirective {
        let mut nodes = named_children(self.syntax.root());
        nodes.retain(|it| it.kind() == "clause");
        // Each word of the name, with the node that it is written in.
        let mut words = Vec::new();
        for (at, node) in nodes.iter().enumerate() {
            let name = node.child_by_field_name("name").map(|it| self.word(it));
            let Some(own) = name.and_then(|it| name_words(&it)) else { break };
            words.extend(own.into_iter().map(|word| (word, at)));
            if node.child_by_field_name("arguments").is_some() {
                break;
            }
        }
        let is_end = words.first().is_some_and(|it| it.0 == "end");
        let words = &words[usize::from(is_end)..];
        let Some((construct, count)) =
            ConstructKind::of(&Vec::from_iter(words.iter().map(|it| it.0)))
        else {
            return ParsedDirective::Nothing;
        };
        let (last, span) = (words[count - 1].1, self.syntax.source.span);
        let mut clauses = Vec::new();
        if let Some(list) = nodes[last].child_by_field_name("arguments") {
            clauses.push(self.names_in(ClauseKind::Routine, list));
        }
        clauses.extend(nodes[last + 1..].iter().filter_map(|node| self.clause(*node, construct)));
        if let Some(at) = self.syntax.unclosed {
            self.remark(RemarkKind::Malformed, at..at + 1, None);
        }
        let directive =
            Directive { kind: DirectiveKind::OpenMp(construct), combined: false, clauses, span };
        match is_end {
            true => ParsedDirective::End(End {
                kind: directive.kind,
                combined: false,
                nowait: directive.has(ClauseKind::Async),
                span,
            }),
            false => ParsedDirective::Directive(directive),
        }
    }

    fn names_in(&self, kind: ClauseKind, list: Node) -> Clause {
        let args = named_children(list).into_iter().map(|it| self.expressions.word(it)).collect();
        Clause { kind, args, modifiers: Vec::new(), span: self.syntax.span(list) }
    }

    fn clause(&mut self, node: Node, construct: ConstructKind) -> Option<Clause> {
        let name = node.child_by_field_name("name")?;
        let (word, list) = (self.word(name), node.child_by_field_name("arguments"));
        let known = CLAUSES.iter().find(|it| it.0 == word).map(|it| it.1);
        let mut kind = match known {
            Some(kind) => kind,
            None if word == "reduction" => ClauseKind::LastPrivate,
            None => {
                self.unknown_clause(name, &word);
                return None;
            }
        };
        let mut clause =
            Clause { kind, args: Vec::new(), modifiers: Vec::new(), span: self.syntax.span(node) };
        let Some(list) = list else { return Some(clause) };
        match (kind, construct) {
            (ClauseKind::UpdateDevice, ConstructKind::DeclareTarget) => {
                return Some(self.names_in(ClauseKind::Routine, list));
            }
            (ClauseKind::Link | ClauseKind::Bind | ClauseKind::DefaultMap, _) => {
                return Some(self.names_in(kind, list));
            }
            _ if self.syntax.is_unread(list) => clause.args.push(self.expressions.opaque(list)),
            _ => self.arguments(&mut clause, list, word == "linear"),
        }
        let says = |wanted: &str| clause.modifiers.iter().any(|it| it == wanted);
        if word == "reduction" {
            // An operator of the user's own still gives each thread a copy.
            kind = clause
                .modifiers
                .last()
                .and_then(|it| reduction(it))
                .map_or(kind, ClauseKind::Reduction);
        } else if word == "map" {
            kind = match () {
                () if says("to") => ClauseKind::CopyIn,
                () if says("from") => ClauseKind::CopyOut,
                () if says("alloc") => ClauseKind::Create,
                () if says("release") || says("delete") => ClauseKind::Delete,
                () => ClauseKind::Copy,
            };
        }
        Some(Clause { kind, ..clause })
    }

    /// All before a colon is a modifier, but in `linear`, where a step follows it.
    fn arguments(&mut self, clause: &mut Clause, list: Node, ends_at_colon: bool) {
        let parts = children(list);
        let colon = parts.iter().rposition(|it| it.kind() == ":");
        for (at, part) in parts.into_iter().enumerate().filter(|it| it.1.is_named()) {
            if colon.is_none_or(|colon| (at < colon) == ends_at_colon) {
                clause.args.push(self.expressions.lower(part));
                continue;
            }
            let word = self.word(part);
            if clause.kind == ClauseKind::Copy
                && !MAP_WORDS.contains(&&*word)
                && !word.contains('(')
            {
                self.remark(
                    RemarkKind::UnknownClause,
                    self.syntax.range(part),
                    nearest(&word, MAP_WORDS.into_iter()),
                );
            }
            clause.modifiers.push(Name::from(word.replace(' ', "")));
        }
    }

    /// Vendors have many clauses of their own, so only a near miss is remarked on.
    fn unknown_clause(&mut self, name: Node, word: &str) {
        let known = || {
            CLAUSES
                .iter()
                .map(|it| it.0)
                .chain(OTHER_CLAUSES.split_whitespace())
                .chain(NAME_WORDS)
                .chain(["reduction"])
        };
        if let Some(meant) = nearest(word, known()).filter(|_| known().all(|it| it != word)) {
            self.remark(RemarkKind::UnknownClause, self.syntax.range(name), Some(meant));
        }
    }
}
