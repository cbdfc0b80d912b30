//! Replaces a mapped record by the items that its `declare mapper` lists.

use super::super::written::{Clause, ClauseKind, Directive};
use super::super::{DirectiveText, NameResolver, ParsedDirective, parse};
use crate::ir::{Expr, Language, Subscript};
use crate::preprocess::{after_brackets, split_word};
use crate::source::Span;

/// `declare mapper(name: type variable) clauses`.
struct Mapper<'a> {
    name: &'a str,
    record: &'a str,
    variable: &'a str,
    clauses: &'a str,
}

impl<'a> Mapper<'a> {
    fn read(directive: &'a str) -> Option<Self> {
        let rest = &directive[directive.find('(')?..];
        let clauses = after_brackets(rest);
        let head = rest[..rest.len() - clauses.len()].trim_matches(['(', ')', ' ']);
        let named = head.split_once(':').filter(|it| !it.1.starts_with(':'));
        let (name, declaration) = named.unwrap_or(("default", head));
        let mut words = declaration
            .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|it| !it.is_empty());
        let (variable, record) = (words.next()?, words.next()?);
        Some(Self { name: split_word(name.trim()).0, record, variable, clauses })
    }
}

/// The names at the `map` clause, with the mapper's variable standing for the item.
struct Substituted<'a> {
    names: &'a mut dyn NameResolver,
    variable: &'a str,
    item: &'a Expr,
}

impl NameResolver for Substituted<'_> {
    fn name(&mut self, name: &str, span: Span) -> Expr {
        if name.eq_ignore_ascii_case(self.variable) {
            self.item.clone()
        } else {
            self.names.name(name, span)
        }
    }

    fn member(&mut self, base: Expr, field: &str, span: Span) -> Expr {
        self.names.member(base, field, span)
    }

    fn apply(&mut self, name: &str, args: Vec<Subscript>, span: Span) -> Expr {
        self.names.apply(name, args, span)
    }

    fn index(&mut self, base: Expr, subscripts: Vec<Subscript>, span: Span) -> Expr {
        self.names.index(base, subscripts, span)
    }
}

/// An item is copied in a direction only if both the clause and the mapper say so.
fn decayed(outer: ClauseKind, inner: ClauseKind) -> Option<ClauseKind> {
    use ClauseKind::{Copy, CopyIn, CopyOut, Create, Delete, UpdateDevice, UpdateSelf};
    match (outer, inner) {
        (_, Copy) | (Delete, _) | (UpdateDevice, CopyIn) | (UpdateSelf, CopyOut) => Some(outer),
        (UpdateDevice | UpdateSelf, _) => None,
        _ if outer == Copy || outer == inner => Some(inner),
        _ => Some(Create),
    }
}

pub fn expand(directive: &mut Directive, language: Language, names: &mut dyn NameResolver) {
    let moves = |it: &Clause| {
        it.kind.names_data() || matches!(it.kind, ClauseKind::UpdateDevice | ClauseKind::UpdateSelf)
    };
    let record_of = |item: &Expr| item.ty.scalar().as_record().map(|it| it.name.clone());
    if !directive.items().any(|(clause, item)| moves(clause) && record_of(item).is_some()) {
        return;
    }
    let (declared, mut added) = (names.mappers(), Vec::new());
    let mappers: Vec<_> = declared.iter().filter_map(|it| Mapper::read(it)).collect();
    for clause in
        directive.clauses.iter_mut().filter(|it| moves(it) && it.kind != ClauseKind::DevicePtr)
    {
        let named =
            clause.modifiers.iter().find_map(|it| it.strip_prefix("mapper(")?.strip_suffix(')'));
        let wanted = named.unwrap_or("default").to_owned();
        for item in std::mem::take(&mut clause.args) {
            let fits = |it: &&Mapper| {
                it.name.eq_ignore_ascii_case(&wanted)
                    && record_of(&item).is_some_and(|name| name.eq_ignore_ascii_case(it.record))
            };
            let Some(mapper) = mappers.iter().find(fits) else {
                clause.args.push(item);
                continue;
            };
            let is_one = !item.ty.is_array() && !item.any(|it| matches!(&it.kind, crate::ir::ExprKind::Index(_, all) if all.iter().any(|it| !matches!(it, Subscript::At(_)))));
            let (text, span) = (format!("omp target data {}", mapper.clauses), item.span);
            let source = DirectiveText { text: &text, language, span, locate: &|_| span };
            let mut names = Substituted { names, variable: mapper.variable, item: &item };
            match is_one.then(|| parse(&source, &mut names, &mut Vec::new())) {
                Some(ParsedDirective::Directive(listed)) => {
                    added.extend(listed.clauses.into_iter().filter_map(|own| {
                        Some(Clause {
                            kind: decayed(clause.kind, own.kind)?,
                            args: own.args,
                            modifiers: clause.modifiers.clone(),
                            span,
                        })
                    }))
                }
                // What each of several records leads to is not followed.
                _ => added.push(Clause {
                    kind: ClauseKind::Link,
                    args: vec![item],
                    modifiers: Vec::new(),
                    span,
                }),
            }
        }
    }
    directive.clauses.extend(added);
}
