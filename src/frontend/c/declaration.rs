//! Declarations in any scope: namespaces, typedefs, enumerations, and the way to all the others.

use std::sync::Arc;

use super::scope::{CEntity, tag};
use super::syntax::CNode;
use super::types::Qualified;
use super::{CLowerer, build};
use crate::ir::{Expr, Storage, Symbol, SymbolId, Type};

impl<'a> CLowerer<'a> {
    /// The members of a file, a namespace or a class.
    pub(super) fn items(&mut self, list: CNode<'a>) {
        self.declare_items(list);
        self.directives_before_item(list.end().saturating_sub(1));
    }

    pub(super) fn top_level(&mut self, pieces: Vec<CNode<'a>>) {
        pieces.into_iter().for_each(|piece| self.declare_items(piece));
        self.directives_before_item(usize::MAX);
    }

    fn declare_items(&mut self, list: CNode<'a>) {
        for item in list.children() {
            let templated = |node: &CNode<'a>| {
                node.children().pop().filter(|_| node.is("template_declaration"))
            };
            let head = std::iter::successors(Some(item), templated).last().unwrap_or(item);
            let routine = self.directives_before_item(head.start());
            self.nested(item, |this| {
                let first_new = this.functions.len();
                let declared = this.item(item, &[]);
                this.give_routine(routine, declared, first_new);
                this.target_variables(item);
                Some(())
            });
            self.pass_directives(item.end());
        }
    }

    /// Declares one item under its `template <..>` headers, and returns the function if it is one.
    pub(super) fn item(
        &mut self,
        node: CNode<'a>,
        headers: &[CNode<'a>],
    ) -> Option<super::FunctionId> {
        match node.kind() {
            "function_definition" => {
                return self.declare_function(node, node.field("declarator")?, headers);
            }
            "template_declaration" => {
                let headers = [headers, &[node.field("parameters")?]].concat();
                let inner = node.children().pop()?;
                return self.nested(inner, |this| this.item(inner, &headers));
            }
            "friend_declaration" => return self.friend(node, headers),
            _ if !headers.is_empty() => return self.declare_template(node, headers),
            "declaration" | "field_declaration" => return self.declaration(node),
            "type_definition" => self.typedef(node),
            "alias_declaration" => {
                let named = self.full_type(node.field("type")?);
                self.define(node.field_text("name"), CEntity::Type(named));
            }
            "struct_specifier" | "class_specifier" | "union_specifier" | "enum_specifier" => {
                self.specifier(node);
            }
            "namespace_definition" => self.namespace(node),
            "namespace_alias_definition" => {
                let target = node.children().pop()?.text();
                let entity = self.qualified_entity(target)?;
                self.define(node.field_text("name"), entity);
            }
            "using_declaration" => self.using(node),
            "linkage_specification" => match node.field("body")? {
                list if list.is("declaration_list") => self.items(list),
                single => return self.nested(single, |this| this.item(single, &[])),
            },
            "template_instantiation" => self.explicit_instantiation(node),
            "ERROR" => {
                self.skip(self.span(node), "syntax error");
                self.items(node);
            }
            _ => {}
        }
        None
    }

    /// A friend defined in a class belongs to the namespace around it, but sees the class.
    fn friend(&mut self, node: CNode<'a>, headers: &[CNode<'a>]) -> Option<super::FunctionId> {
        let definition = node.child("function_definition")?;
        let inner = self.scopes.open(self.scope);
        let function = self.in_scope(inner, |this| this.item(definition, headers))?;
        let name = self.functions[function.0].name.clone();
        self.add_overload(self.scope, &format!("friend {name}"), function);
        Some(function)
    }

    fn typedef(&mut self, node: CNode<'a>) {
        let declarators = node.fields("declarator");
        let unnamed = node.field("type").filter(|specifier| {
            specifier.field("body").is_some()
                && specifier.field("name").is_none()
                && !specifier.is("enum_specifier")
        });
        let base = match (unnamed, declarators.first().and_then(|first| first.declared_name())) {
            (Some(specifier), Some(name)) => {
                self.class_specifier(specifier, Some(name.text())).into()
            }
            _ => self.base_type(node),
        };
        for declarator in declarators {
            let named = self.declared_type(base.clone(), Some(declarator), None);
            if let Some(name) = declarator.declared_name() {
                self.define(name.text(), CEntity::Type(named));
            }
        }
    }

    fn namespace(&mut self, node: CNode<'a>) {
        let mut scope = self.scope;
        for name in node.field_text("name").split("::").map(str::trim).take(super::MAX_DEPTH) {
            let outer = scope;
            if let Some(&CEntity::Namespace(known)) = self.scopes[outer].names.get(name) {
                scope = known;
                continue;
            }
            scope = self.scopes.open_named(outer, name);
            self.scopes[scope].private |= name.is_empty();
            self.scopes[outer].names.insert(name.into(), CEntity::Namespace(scope));
            if name.is_empty() || node.has_word("inline") {
                self.scopes[outer].imports.push(scope);
            }
        }
        if let Some(body) = node.field("body") {
            self.in_scope(scope, |this| this.items(body));
        }
    }

    /// What a name such as `a::b`, given as text, means.
    pub(super) fn qualified_entity(&self, name: &str) -> Option<CEntity> {
        let mut parts = name.split("::").map(str::trim).filter(|part| !part.is_empty());
        let first = self.lookup(parts.next()?)?;
        parts.try_fold(first, |owner, part| {
            let scope = match owner {
                CEntity::Namespace(scope) => scope,
                CEntity::Type(named) => self.classes[self.class_of(&named.ty)?.0].scope,
                _ => return None,
            };
            self.scopes.member(scope, part).cloned()
        })
    }

    fn using(&mut self, node: CNode<'a>) {
        let Some(path) = node.children().pop().map(|name| self.path(name)) else { return };
        match self.entity(&path) {
            Some(CEntity::Namespace(scope)) => self.scopes[self.scope].imports.push(scope),
            Some(CEntity::Functions(functions)) => {
                for function in functions {
                    self.add_overload(self.scope, &path.name, function);
                }
            }
            Some(entity) => self.define(&path.name, entity),
            None => {}
        }
    }

    pub(super) fn enum_specifier(&mut self, node: CNode<'a>) -> Qualified {
        let base = node.field("base").map(|base| self.specifier(base).ty);
        let ty = base.filter(Type::is_integral).unwrap_or(Type::INT);
        let declared = Qualified { enumerated: true, ..ty.clone().into() };
        let Some(body) = node.field("body") else { return declared };
        let (name, own) = (node.field_text("name"), self.scopes.open(self.scope));
        if !name.is_empty() {
            self.define(
                if self.cpp { name.into() } else { tag(name) }.as_str(),
                CEntity::Type(declared.clone()),
            );
            self.define(&format!("enum {name}"), CEntity::Namespace(own));
        }
        let is_scoped = node.has_word("class") || node.has_word("struct");
        let mut next = Some(0);
        for enumerator in body.children() {
            let Some(name) = enumerator.field("name") else { continue };
            if let Some(value) = enumerator.field("value") {
                next = self.in_scope(own, |this| this.integer(value));
            }
            let span = self.span(name);
            let value = next.map(|value| Expr::int(value, span));
            let symbol = Symbol {
                id: SymbolId::of(("c enumerator", span.file, span.start, name.text(), next)),
                storage: Storage::Constant,
                value,
                span,
                ..build::field("", name.text(), ty.clone())
            };
            let entity = CEntity::Variable(Arc::new(symbol));
            if !is_scoped {
                self.define(name.text(), entity.clone());
            }
            self.scopes[own].names.insert(name.text().into(), entity);
            next = next.and_then(|value: i64| value.checked_add(1));
        }
        declared
    }
}
