//! Reads a directive's tree into the IR, and remarks on the words that do not belong.

use rustc_hash::FxHashMap;
use std::ops::Range;

use tree_sitter::Node;

use super::expression::Expressions;
use super::legacy::{self, Respelling};
use super::syntax::{DirectiveSyntax, children, named_children};
use super::vocabulary::{self, DirectiveHead};
use super::written::{Clause, ClauseKind, Directive, DirectiveKind};
use super::{End, NameResolver, ParsedDirective, device_type};
use crate::ir::{Expr, Language, Name, Remark, RemarkKind};
use crate::source::Span;

pub struct OpenAccReader<'a> {
    syntax: &'a DirectiveSyntax<'a>,
    expressions: Expressions<'a>,
    remarks: &'a mut Vec<Remark>,
    outdated: Vec<Respelling>,
}

impl<'a> OpenAccReader<'a> {
    pub fn new(
        syntax: &'a DirectiveSyntax,
        names: &'a mut dyn NameResolver,
        remarks: &'a mut Vec<Remark>,
    ) -> Self {
        let inclusive_sections = syntax.source.language == Language::Fortran;
        let expressions = Expressions { syntax, names, inclusive_sections };
        Self { syntax, expressions, remarks, outdated: Vec::new() }
    }

    pub fn read(mut self) -> ParsedDirective {
        let (root, span) = (self.syntax.root(), self.syntax.source.span);
        let Some(name) = root.child_by_field_name("name").filter(|name| !name.is_missing()) else {
            self.remark(RemarkKind::UnknownDirective, 0..self.syntax.source.text.len(), None);
            return ParsedDirective::Nothing;
        };
        let Some((head, is_end)) = self.head(name) else {
            // NVHPC's own directive compares the two copies, and changes neither.
            let written = self.syntax.source.text.get(self.syntax.range(name));
            if !written.is_some_and(|it| it.eq_ignore_ascii_case("compare")) {
                self.unknown_directive(name);
            }
            return ParsedDirective::Nothing;
        };
        let is_legacy = self.note_legacy_name(name, head, is_end);
        self.expressions.inclusive_sections |= is_legacy;
        let DirectiveHead { kind, combined, .. } = head;
        let parsed = if is_end {
            ParsedDirective::End(End { kind, combined, nowait: false, span })
        } else {
            ParsedDirective::Directive(Directive {
                kind,
                combined,
                clauses: self.clauses(name, head),
                span,
            })
        };
        self.remarks.extend(legacy::remarks(self.syntax, self.outdated, is_legacy));
        parsed
    }

    fn remark(&mut self, kind: RemarkKind, range: Range<usize>, replacement: Option<&str>) {
        let source = self.syntax.source;
        let word = source.text.get(range.clone()).unwrap_or_default().into();
        let replacement = replacement.map(str::to_owned);
        self.remarks.push(Remark { kind, word, replacement, span: (source.locate)(range) });
    }

    /// The word as the vocabulary spells it. Only Fortran ignores letter case.
    fn word(&self, node: Node) -> String {
        let word: String = self.syntax.text(node).split_whitespace().collect();
        if self.is_fortran() { word.to_ascii_lowercase() } else { word }
    }

    fn is_fortran(&self) -> bool {
        self.syntax.source.language == Language::Fortran
    }

    fn head(&self, name: Node) -> Option<(DirectiveHead, bool)> {
        let word = self.word(name);
        let closed = word.strip_prefix("end").filter(|_| self.is_fortran());
        let head = vocabulary::head(closed.unwrap_or(&word))?;
        (name.kind() != "identifier").then_some((head, closed.is_some()))
    }

    fn note_legacy_name(&mut self, name: Node, head: DirectiveHead, is_end: bool) -> bool {
        let mut modern = head.kind.spelling(head.combined).to_owned();
        if is_end {
            modern.insert_str(0, "end ");
        }
        if modern.replace(' ', "") == self.word(name) {
            return false;
        }
        if let Some(clause) = head.own_clause {
            modern = format!("{modern} {}", clause.spell());
        }
        self.outdated.push(Respelling { range: self.syntax.range(name), modern: Some(modern) });
        // `parallel do` and `kernels for` are only another word for a modern construct.
        !["parallel", "kernels"].iter().any(|modern| self.word(name).starts_with(modern))
    }

    fn unknown_directive(&mut self, name: Node) {
        let (word, range) = (self.word(name), self.syntax.range(name));
        let is_clause = vocabulary::clause(vocabulary::unaliased(&word), DirectiveKind::Update);
        if self.is_fortran() && is_clause.is_some() {
            return self.remark(RemarkKind::Continuation, range, None);
        }
        let mut known: Vec<String> = vocabulary::directive_names().map(str::to_owned).collect();
        if self.is_fortran() {
            known.extend(vocabulary::directive_names().map(|name| format!("end {name}")));
        }
        if self.syntax.source.text.starts_with(['c', 'C']) {
            known = vec!["kernel do".to_owned()];
        }
        // The slip may be in a later word of the name, so the longest phrase is tried first.
        let clauses = named_children(self.syntax.root()).into_iter().take(3);
        let words = clauses.filter_map(|clause| clause.child_by_field_name("name"));
        let ends: Vec<_> = words.map(|word| self.syntax.range(word).end).collect();
        let guess = ends.into_iter().rev().chain([range.end]).find_map(|end| {
            let phrase = self.syntax.source.text.get(range.start..end)?;
            let nearest = vocabulary::nearest(phrase, known.iter().map(String::as_str))?;
            Some((range.start..end, Some(nearest)))
        });
        let (range, nearest) = guess.unwrap_or((range, None));
        self.remark(RemarkKind::UnknownDirective, range, nearest);
    }

    fn clauses(&mut self, name: Node, head: DirectiveHead) -> Vec<Clause> {
        let mut clauses = Vec::new();
        let mut malformed = None;
        for node in named_children(self.syntax.root()) {
            match (node.kind(), head.own_clause) {
                _ if node == name => {}
                ("arguments", Some(kind)) => {
                    let span = self.syntax.span(name).to(self.syntax.span(node));
                    clauses.extend(self.with_arguments(kind, Some(node), span));
                }
                ("chevrons", _) => clauses.extend(self.chevrons(node)),
                ("clause", _) => clauses.extend(self.clause(node, head)),
                _ if self.syntax.text(node) == ";" => {}
                _ => malformed = malformed.or(Some(self.syntax.range(node))),
            }
        }
        let clauses_written = named_children(self.syntax.root()).into_iter();
        if let Some(dimension) =
            clauses_written.filter_map(|node| node.child_by_field_name("dimension")).next()
        {
            self.remark(RemarkKind::Extension, self.syntax.range(dimension), None);
        }
        if let Some(range) = self.syntax.unclosed.map(|at| at..at + 1).or(malformed) {
            self.remark(RemarkKind::Malformed, range, None);
        }
        if selects_clauses(head.kind) {
            clauses = device_type::select(clauses);
        }
        self.remarks.extend(clashes(&clauses));
        clauses
    }

    fn clause(&mut self, node: Node, head: DirectiveHead) -> Option<Clause> {
        let name = node.child_by_field_name("name")?;
        let (written, range) = (self.word(name), self.syntax.range(name));
        let word = vocabulary::unaliased(&written);
        let (arguments, span) = (node.child_by_field_name("arguments"), self.syntax.span(node));
        if let Some((kind, modern)) = vocabulary::legacy_clause(word, head) {
            self.outdated.push(Respelling { range, modern: modern.map(str::to_owned) });
            return self.with_arguments(kind?, arguments, span);
        }
        let Some(kind) = vocabulary::clause(word, head.kind) else {
            let continues_name = head.kind.spelling(true).ends_with(" loop") && !head.combined;
            let known = vocabulary::clauses_of(head).chain(continues_name.then_some("loop"));
            self.remark(RemarkKind::UnknownClause, range, vocabulary::nearest(word, known));
            return None;
        };
        if !vocabulary::clauses_of(head).any(|known| known == word) {
            self.remark(RemarkKind::WrongClause, range, None);
        } else if arguments.is_none() && vocabulary::needs_arguments(kind) {
            if self.syntax.unclosed.is_none() {
                self.remark(RemarkKind::Malformed, range, None);
            }
            return None;
        }
        self.with_arguments(kind, arguments, span)
    }

    fn with_arguments(
        &mut self,
        kind: ClauseKind,
        list: Option<Node>,
        span: Span,
    ) -> Option<Clause> {
        let mut clause = Clause { kind, args: Vec::new(), modifiers: Vec::new(), span };
        let Some(list) = list else { return Some(clause) };
        if self.syntax.is_unread(list) {
            clause.args.push(self.expressions.opaque(list));
            return Some(clause);
        }
        let parts = children(list);
        let colon = parts.iter().position(|part| part.kind() == ":").unwrap_or(0);
        for (at, (part, next)) in parts.iter().zip(parts.iter().skip(1)).enumerate() {
            let is_listed_modifier =
                at < colon && kind.names_data() && vocabulary::is_data_modifier(&self.word(*part));
            match kind {
                _ if !part.is_named() => {}
                // `wait(devnum: 1: 2)` and `wait(queues: 2)` put other things before their queues.
                _ if next.kind() == ":" || is_listed_modifier => {
                    clause.modifiers.push(self.word(*part).into());
                }
                ClauseKind::DefaultPresent if self.word(*part) == "none" => {
                    clause.kind = ClauseKind::DefaultNone;
                }
                ClauseKind::DefaultPresent => {}
                ClauseKind::Routine | ClauseKind::Bind | ClauseKind::DeviceType => {
                    clause.args.push(self.expressions.word(*part));
                }
                _ => clause.args.push(self.expressions.lower(*part)),
            }
        }
        if let ClauseKind::Reduction(_) = kind {
            let range = self.syntax.range(list);
            match clause.modifiers.first().map(|operator| vocabulary::reduction(operator)) {
                Some(Some(op)) => clause.kind = ClauseKind::Reduction(op),
                Some(None) => self.remark(RemarkKind::Malformed, range, None),
                // NVHPC takes it for a sum.
                None => {
                    self.remark(RemarkKind::Extension, range.start..range.start + 1, Some("(+:"))
                }
            }
        }
        Some(clause)
    }

    fn chevrons(&mut self, node: Node) -> Vec<Clause> {
        let mut clauses = Vec::new();
        for (at, part) in named_children(node).into_iter().enumerate() {
            let kind = match at {
                _ if part.kind() == "keyword_argument" => ClauseKind::Stream,
                0 => ClauseKind::Grid,
                1 => ClauseKind::Block,
                3 => ClauseKind::Stream,
                _ => continue,
            };
            let args = vec![self.expressions.lower(part)];
            clauses.push(Clause {
                kind,
                args,
                modifiers: Vec::new(),
                span: self.syntax.span(part),
            });
        }
        clauses
    }
}

/// Whether `device_type` on this directive limits the clauses after it to the devices named.
fn selects_clauses(kind: DirectiveKind) -> bool {
    !matches!(kind, DirectiveKind::Init | DirectiveKind::Shutdown | DirectiveKind::Set)
}

/// The variables that one clause makes private, and that another shares or makes private another way.
/// A reduction's variable may be in a data clause too, which says where its result goes.
fn clashes(clauses: &[Clause]) -> Vec<Remark> {
    let says_sharing = |clause: &&Clause| clause.sharing().is_some() || clause.kind.names_data();
    let is_copy =
        |clause: &Clause| matches!(clause.kind, ClauseKind::Private | ClauseKind::FirstPrivate);
    let mut named: FxHashMap<Name, &Clause> = FxHashMap::default();
    let mut remarks = Vec::new();
    for clause in clauses.iter().filter(says_sharing) {
        // The pointer in `firstprivate(p) copy(p[0:n])` is not the data that it points to.
        let is_target = |item: &Expr| clause.kind.names_data() && item.variable().ty.is_pointer();
        for item in clause.args.iter().filter(|item| !is_target(item)) {
            let Some(symbol) = item.variable().as_var() else { continue };
            let first = *named.entry(symbol.name.clone()).or_insert(clause);
            let both_private = first.sharing().is_some() && clause.sharing().is_some();
            if first.kind != clause.kind && (both_private || is_copy(first) || is_copy(clause)) {
                let (first, second) = (first.kind.spell(), clause.kind.spell());
                let (kind, word) = (RemarkKind::Clash { first, second }, symbol.name.clone());
                remarks.push(Remark { kind, word, replacement: None, span: item.span });
            }
        }
    }
    remarks
}
