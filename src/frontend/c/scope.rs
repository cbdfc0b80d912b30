//! Scopes, and what names mean in them.

use rustc_hash::FxHashMap;

use super::CLowerer;
use super::class::ClassId;
use super::function::FunctionId;
use super::syntax::{CNode, WordMeaning};
use super::template::TemplateId;
use super::types::Qualified;
use crate::ir::{Expr, Name, SymbolRef};

/// How many base classes and used namespaces one look-up searches.
const MAX_IMPORTS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ScopeId(usize);

impl ScopeId {
    pub const FILE: ScopeId = ScopeId(0);
}

#[derive(Clone)]
pub enum CEntity {
    Variable(SymbolRef),
    /// A name that stands for an expression: a lambda's capture, or an inlined argument.
    Place(Expr),
    /// A member of the class, reached through `this`.
    Field(SymbolRef),
    Type(Qualified),
    /// A parameter pack. A pack of types holds a value of each.
    Pack(Vec<Expr>),
    Namespace(ScopeId),
    Functions(Vec<FunctionId>),
    /// A class, alias or variable template.
    Template(TemplateId),
}

#[derive(Default)]
pub struct CScope {
    pub parent: Option<ScopeId>,
    pub names: FxHashMap<Name, CEntity>,
    /// Base classes and used namespaces.
    pub imports: Vec<ScopeId>,
    /// The enclosing namespaces and classes, as in `a::B::`.
    pub path: Name,
    pub class: Option<ClassId>,
    /// Inside a template whose arguments are not all known.
    pub generic: bool,
    /// Inside a function or an unnamed namespace, so out of other units' reach.
    pub private: bool,
}

pub struct Scopes(Vec<CScope>);

impl Default for Scopes {
    fn default() -> Self {
        Self(vec![CScope::default()])
    }
}

impl std::ops::Index<ScopeId> for Scopes {
    type Output = CScope;

    fn index(&self, id: ScopeId) -> &CScope {
        &self.0[id.0]
    }
}

impl std::ops::IndexMut<ScopeId> for Scopes {
    fn index_mut(&mut self, id: ScopeId) -> &mut CScope {
        &mut self.0[id.0]
    }
}

impl Scopes {
    pub fn open(&mut self, parent: ScopeId) -> ScopeId {
        let CScope { ref path, generic, private, .. } = self[parent];
        let scope = CScope {
            parent: Some(parent),
            path: path.clone(),
            generic,
            private,
            ..CScope::default()
        };
        self.0.push(scope);
        ScopeId(self.0.len() - 1)
    }

    /// A namespace's or a class's scope.
    pub fn open_named(&mut self, parent: ScopeId, name: &str) -> ScopeId {
        let scope = self.open(parent);
        self[scope].path = format!("{}{name}::", self[parent].path).into();
        scope
    }

    /// `scope` and those around it.
    pub fn outwards(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&scope| self[scope].parent)
    }

    /// `scope` with its base classes or used namespaces.
    pub fn with_imports(&self, scope: ScopeId) -> Vec<ScopeId> {
        let (mut found, mut at) = (vec![scope], 0);
        while let Some(&next) = found.get(at).filter(|_| at < MAX_IMPORTS) {
            for import in self[next].imports.iter().take(MAX_IMPORTS) {
                if !found.contains(import) {
                    found.push(*import);
                }
            }
            at += 1;
        }
        found
    }

    /// What `scope::name` means.
    pub fn member(&self, scope: ScopeId, name: &str) -> Option<&CEntity> {
        let own = self[scope].names.get(name);
        if own.is_some() || self[scope].imports.is_empty() {
            return own;
        }
        self.with_imports(scope).into_iter().find_map(|scope| self[scope].names.get(name))
    }

    pub fn lookup(&self, scope: ScopeId, name: &str) -> Option<&CEntity> {
        self.outwards(scope).find_map(|scope| self.member(scope, name))
    }

    /// The functions that `name` can mean from `scope`, over all used namespaces.
    pub fn overloads(&self, scope: ScopeId, name: &str) -> Vec<FunctionId> {
        let holder = self.outwards(scope).find(|&scope| self.member(scope, name).is_some());
        let mut functions = Vec::new();
        for scope in holder.into_iter().flat_map(|holder| self.with_imports(holder)) {
            if let Some(CEntity::Functions(own)) = self[scope].names.get(name) {
                functions.extend(own);
                if self[scope].class.is_some() {
                    break;
                }
            }
        }
        functions
    }
}

/// A name as it is written, with its qualifier resolved.
#[derive(Clone)]
pub struct QualifiedName<'a> {
    pub owner: Owner<'a>,
    pub name: Name,
    /// Its template arguments.
    pub arguments: Option<CNode<'a>>,
    /// The last component.
    pub node: CNode<'a>,
}

#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Unqualified,
    Scope(ScopeId),
    /// The last qualifier of a name from outside the project, such as `std`.
    Foreign(CNode<'a>),
}

impl QualifiedName<'_> {
    pub fn foreign_owner(&self) -> Option<&str> {
        let Owner::Foreign(node) = self.owner else { return None };
        Some(node.field("name").unwrap_or(node).text())
    }
}

/// The name under which a `struct`, `union` or `enum` tag is kept.
pub fn tag(name: &str) -> String {
    format!("struct {name}")
}

/// The name under which a class keeps its conversion operators.
pub const CONVERSION: &str = "operator type";

impl<'a> CLowerer<'a> {
    pub(super) fn define(&mut self, name: &str, entity: CEntity) {
        self.scopes[self.scope].names.insert(name.into(), entity);
    }

    pub(super) fn lookup(&self, name: &str) -> Option<CEntity> {
        self.scopes.lookup(self.scope, name).cloned()
    }

    pub(super) fn in_scope<T>(&mut self, scope: ScopeId, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let result = work(self);
        self.scope = outer;
        result
    }

    pub(super) fn path(&mut self, mut node: CNode<'a>) -> QualifiedName<'a> {
        let mut owner = Owner::Unqualified;
        while node.is("qualified_identifier") {
            let Some(&rest) = node.fields("name").last() else { break };
            owner = match node.field("scope") {
                Some(scope) => {
                    let found =
                        self.nested(scope, |this| this.scope_of(&last_component(owner, scope)));
                    found.map_or(Owner::Foreign(scope), Owner::Scope)
                }
                None => Owner::Scope(ScopeId::FILE),
            };
            node = rest;
        }
        last_component(owner, node)
    }

    pub(super) fn entity(&self, path: &QualifiedName) -> Option<CEntity> {
        self.find(path.owner, &path.name)
    }

    pub(super) fn find(&self, owner: Owner, name: &str) -> Option<CEntity> {
        match owner {
            Owner::Unqualified => self.lookup(name),
            Owner::Scope(scope) => self.scopes.member(scope, name).cloned(),
            Owner::Foreign(_) => None,
        }
    }

    /// The scope of the namespace, class or enumeration that `path` names.
    pub(super) fn scope_of(&mut self, path: &QualifiedName<'a>) -> Option<ScopeId> {
        let enumeration = || self.find(path.owner, &format!("enum {}", path.name));
        // A name before `::` is never a variable's, so one of the same name hides nothing.
        let namespace = || {
            let mut around = self
                .scopes
                .outwards(self.scope)
                .filter_map(|it| self.scopes.member(it, &path.name));
            around
                .find(|it| {
                    !matches!(it, CEntity::Variable(_) | CEntity::Field(_) | CEntity::Place(_))
                })
                .cloned()
        };
        let named = || {
            if matches!(path.owner, Owner::Unqualified) { namespace() } else { self.entity(path) }
        };
        if let Some(CEntity::Namespace(scope)) = enumeration().or_else(named) {
            return Some(scope);
        }
        let class = self.named_type(path).and_then(|named| self.class_of(&named.ty))?;
        Some(self.classes[class.0].scope)
    }

    pub(super) fn meaning(&self, name: &str) -> WordMeaning {
        match self.scopes.lookup(self.scope, name) {
            Some(CEntity::Type(_)) => WordMeaning::Type,
            Some(CEntity::Variable(_) | CEntity::Field(_) | CEntity::Place(_)) => {
                WordMeaning::Variable
            }
            None if name.ends_with("_t") || super::library::named_type(name).is_some() => {
                WordMeaning::Type
            }
            _ => WordMeaning::Other,
        }
    }

    /// Whether a node that the grammar took for a type starts with the name of a value.
    pub(super) fn names_value(&mut self, node: CNode<'a>) -> bool {
        let Some(specifier) = node.field("type") else { return false };
        if !matches!(specifier.kind(), "type_identifier" | "qualified_identifier" | "template_type")
        {
            return false;
        }
        let path = self.path(specifier);
        match self.entity(&path) {
            Some(CEntity::Type(_) | CEntity::Namespace(_)) => false,
            Some(CEntity::Template(template)) => self.templates[template.0].is_variable(),
            Some(_) => true,
            None => {
                path.name == "value"
                    || super::library::constant(&path.name, self.span(node)).is_some()
            }
        }
    }
}

fn last_component<'a>(owner: Owner<'a>, mut node: CNode<'a>) -> QualifiedName<'a> {
    if node.is("dependent_name") {
        node = node.first().unwrap_or(node);
    }
    let arguments = node.field("arguments");
    let node = node.field("name").filter(|_| arguments.is_some()).unwrap_or(node);
    let name = match node.kind() {
        "operator_cast" => CONVERSION.into(),
        "operator_name" | "destructor_name" => {
            node.text().split_whitespace().collect::<String>().into()
        }
        _ => node.text().into(),
    };
    QualifiedName { owner, name, arguments, node }
}
