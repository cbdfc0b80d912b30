//! Structs, classes and unions: their fields, and how their objects start and end.

use std::sync::Arc;

use super::function::FunctionId;
use super::scope::{CEntity, Owner, ScopeId, tag};
use super::syntax::CNode;
use super::template::{TemplateArgument, TemplateId};
use super::{CLowerer, build, library};
use crate::ir::{Expr, ExprKind, Name, Record, StmtKind, SymbolRef, Type};
use crate::source::Span;

/// A field whose type has more fields than this, at all depths, gets it by name only.
const MAX_WEIGHT: usize = 1000;
const MAX_FIELDS: usize = 4096;

pub const CONSTRUCTOR: &str = "constructor of";
pub const DESTRUCTOR: &str = "destructor of";

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ClassId(pub usize);

pub struct Class {
    /// Without template arguments.
    pub name: Name,
    pub scope: ScopeId,
    /// The record without fields, which stands for the class until its end.
    pub stub: Type,
    pub ty: Type,
    pub fields: Vec<SymbolRef>,
    /// The default member initialisers, by their place in the text.
    pub defaults: Vec<(SymbolRef, std::ops::Range<usize>)>,
    pub bases: Vec<ClassId>,
    pub template: Option<TemplateId>,
    pub arguments: Vec<TemplateArgument>,
    /// For a lambda, the variables that it sees by reference.
    pub borrowed: Vec<Expr>,
    /// For a lambda, the variables whose addresses its fields hold.
    pub pointed_to: Vec<Name>,
    weight: usize,
    is_defined: bool,
}

impl<'a> CLowerer<'a> {
    pub(super) fn class_of(&self, ty: &Type) -> Option<ClassId> {
        let Type::Record(record) = ty else { return None };
        self.class_of_record.get(&(Arc::as_ptr(record) as usize)).copied()
    }

    /// The type with its fields, if the class has been completed since the type was written down.
    pub(super) fn completed(&self, ty: Type) -> Type {
        self.class_of(&ty).map_or(ty, |class| self.classes[class.0].ty.clone())
    }

    fn register(&mut self, class: ClassId, ty: &Type) {
        if let Type::Record(record) = ty {
            self.class_of_record.insert(Arc::as_ptr(record) as usize, class);
        }
    }

    /// `spelling` is the name with its template arguments.
    pub(super) fn new_class(&mut self, name: &str, spelling: &str) -> ClassId {
        let (id, stub) = (ClassId(self.classes.len()), library::named_record(spelling));
        let scope = self.scopes.open_named(self.scope, spelling);
        self.scopes[scope].class = Some(id);
        self.register(id, &stub);
        self.classes.push(Class {
            name: name.into(),
            scope,
            ty: stub.clone(),
            stub,
            fields: Vec::new(),
            defaults: Vec::new(),
            bases: Vec::new(),
            template: None,
            arguments: Vec::new(),
            borrowed: Vec::new(),
            pointed_to: Vec::new(),
            weight: 1,
            is_defined: false,
        });
        id
    }

    /// `alias` is the typedef name of a struct that has no other.
    pub(super) fn class_specifier(&mut self, node: CNode<'a>, alias: Option<&str>) -> Type {
        let path = node.field("name").map(|name| self.path(name));
        let has_body = node.field("body").is_some();
        let class = match path {
            Some(path) if !has_body && path.arguments.is_some() => {
                return self.named_type(&path).unwrap_or_default().ty;
            }
            Some(path) => {
                let key = tag(&path.name);
                let known = match path.owner {
                    Owner::Unqualified if has_body => {
                        self.scopes[self.scope].names.get(key.as_str()).cloned()
                    }
                    owner => self.find(owner, &key),
                };
                let known = known.and_then(|entity| match entity {
                    CEntity::Type(named) => self.class_of(&named.ty),
                    _ => None,
                });
                match known.filter(|class| !has_body || !self.classes[class.0].is_defined) {
                    Some(class) => class,
                    None => match library::named_type(&path.name).filter(|_| !has_body) {
                        Some(ty) => return ty,
                        None => self.declare_class(&path.name),
                    },
                }
            }
            None => {
                let name = alias
                    .map_or_else(|| format!("unnamed{}", self.span(node).start), str::to_owned);
                self.new_class(&name, &name)
            }
        };
        self.define_class(class, node);
        self.classes[class.0].ty.clone()
    }

    fn declare_class(&mut self, name: &str) -> ClassId {
        // A tag first met in a field or a parameter belongs to the scope around them.
        let class = self.new_class(name, name);
        let entity = CEntity::Type(self.classes[class.0].stub.clone().into());
        let is_outer = |scope: &ScopeId| self.cpp || self.scopes[*scope].class.is_none();
        let scope = self.scopes.outwards(self.scope).find(is_outer).unwrap_or(ScopeId::FILE);
        if self.cpp {
            self.scopes[scope].names.entry(name.into()).or_insert(entity.clone());
        }
        self.scopes[scope].names.insert(tag(name).into(), entity);
        class
    }

    pub(super) fn define_class(&mut self, id: ClassId, node: CNode<'a>) {
        let Some(body) = node.field("body") else { return };
        let class = &mut self.classes[id.0];
        class.is_defined = true;
        let (scope, name, stub) = (class.scope, class.name.clone(), class.stub.clone());
        if self.cpp {
            self.scopes[scope].names.insert(name, CEntity::Type(stub.into()));
        }
        for base in node.child("base_class_clause").map(CNode::children).unwrap_or_default() {
            let ty =
                if base.is("access_specifier") { Type::Unknown } else { self.specifier(base).ty };
            if let Some(base) = self.class_of(&ty).filter(|&base| base != id) {
                self.inherit(id, base);
                self.classes[id.0].bases.push(base);
            }
        }
        // A template's class is read when it is first used, in the middle of something else.
        let cursor = self.frame.next_directive;
        self.seek_directives(body.start());
        self.in_scope(scope, |this| this.collect(|this| this.items(body)));
        self.frame.next_directive = cursor;
        self.complete_class(id, node.is("union_specifier"));
    }

    /// Also for the members of an anonymous struct or union.
    pub(super) fn inherit(&mut self, id: ClassId, base: ClassId) {
        let Class { scope, ref fields, weight, .. } = self.classes[base.0];
        let fields = fields.clone();
        let class = &mut self.classes[id.0];
        class.fields.extend(fields.into_iter().take(MAX_FIELDS.saturating_sub(class.fields.len())));
        class.weight = class.weight.saturating_add(weight);
        self.scopes[class.scope].imports.push(scope);
    }

    pub(super) fn complete_class(&mut self, id: ClassId, overlaid: bool) {
        let class = &self.classes[id.0];
        let name = super::types::spell(&class.stub).into();
        let ty = Type::Record(Arc::new(Record {
            name,
            fields: class.fields.clone(),
            overlaid,
            home: None,
        }));
        self.register(id, &ty);
        self.classes[id.0].ty = ty;
    }

    pub(super) fn add_field(&mut self, id: ClassId, mut field: crate::ir::Symbol) -> SymbolRef {
        let innermost = std::iter::successors(Some(&field.ty), |ty| ty.element()).last();
        let inner = innermost.and_then(|ty| self.class_of(ty)).map(|class| &self.classes[class.0]);
        let mut weight = inner.map_or(1, |class| class.weight);
        if let Some(class) = inner.filter(|_| weight > MAX_WEIGHT) {
            weight = 1;
            field.ty = match field.ty {
                Type::Record(_) => class.stub.clone(),
                Type::Pointer(target) if target.as_record().is_some() => {
                    class.stub.clone().pointer_to()
                }
                _ => Type::Unknown,
            };
        }
        let class = &mut self.classes[id.0];
        field.id = build::field(&self.scopes[class.scope].path, &field.name, Type::Unknown).id;
        field.storage = crate::ir::Storage::Field;
        let field = Arc::new(field);
        class.weight = class.weight.saturating_add(weight);
        class.fields.push(field.clone());
        self.scopes[class.scope].names.insert(field.name.clone(), CEntity::Field(field.clone()));
        field
    }

    /// `base.name`, for any type of `base`.
    pub(super) fn member_named(&mut self, mut base: Expr, name: &str, span: Span) -> Expr {
        base.ty = self.completed(base.ty);
        let class = self.class_of(&base.ty).map(|class| self.classes[class.0].scope);
        let fields = base.ty.as_record().map_or(&[][..], |record| &record.fields);
        let position = fields.iter().rposition(|field| field.name == name);
        if let (ExprKind::Aggregate(parts), Some(at)) = (&base.kind, position)
            && let Some(part) = parts.get(at)
        {
            return Expr { span, ..part.clone() };
        }
        let field = match class.and_then(|scope| self.scopes.member(scope, name)) {
            Some(CEntity::Variable(shared)) => return Expr::var(shared, span),
            Some(CEntity::Field(field)) => field.clone(),
            _ => position.map_or_else(
                || Arc::new(build::field(&super::types::spell(&base.ty), name, Type::Unknown)),
                |at| fields[at].clone(),
            ),
        };
        let member = build::member(base, &field, span);
        Expr { ty: self.completed(member.ty), ..member }
    }

    /// The class's constructors or destructor. They are not inherited.
    pub(super) fn special_members(&self, class: ClassId, which: &str) -> Vec<FunctionId> {
        match self.scopes[self.classes[class.0].scope].names.get(which) {
            Some(CEntity::Functions(functions)) => functions.clone(),
            _ => Vec::new(),
        }
    }

    /// Gives the bases and members of `object` their first values, as `list` or the class says.
    pub(super) fn initialise_members(
        &mut self,
        class: ClassId,
        object: &Expr,
        list: Option<CNode<'a>>,
    ) {
        let mut given: Vec<_> = list
            .map(CNode::children)
            .unwrap_or_default()
            .into_iter()
            .filter_map(|entry| Some((entry.first()?, entry.children().pop()?)))
            .collect();
        let Class { ref bases, ref fields, ref defaults, scope, .. } = self.classes[class.0];
        let (bases, fields, defaults) = (bases.clone(), fields.clone(), defaults.clone());
        let is_field = |name: &CNode| fields.iter().any(|field| field.name == name.text());
        let mut built = Vec::new();
        for (name, arguments) in
            given.extract_if(.., |(name, _)| !is_field(name)).collect::<Vec<_>>()
        {
            let path = self.path(name);
            let ty = self.named_type(&path).unwrap_or_default().ty;
            built.extend(self.class_of(&ty));
            self.initialise(Expr { ty, span: self.span(name), ..object.clone() }, Some(arguments));
        }
        // A constructor that delegates to another leaves everything to it.
        if built.contains(&class) {
            return;
        }
        for base in bases.into_iter().filter(|base| !built.contains(base)) {
            self.initialise(Expr { ty: self.classes[base.0].ty.clone(), ..object.clone() }, None);
        }
        let own: Vec<_> = fields
            .iter()
            .filter(|field| self.scopes[scope].names.contains_key(&field.name))
            .collect();
        for field in own {
            let entry = given.iter().find(|(name, _)| name.text() == field.name);
            let span = entry.map_or(object.span, |(name, _)| self.span(*name));
            let target = build::member(object.clone(), field, span);
            match (entry, defaults.iter().find(|(with, _)| with == field)) {
                (Some(&(_, arguments)), _) if field.attributes.by_reference => {
                    let value =
                        arguments.first().map_or(build::unknown(span), |value| self.expr(value));
                    self.emit(StmtKind::Associate { name: target, target: value }, span);
                }
                (Some(&(_, arguments)), _) => self.initialise(target, Some(arguments)),
                (None, Some((_, range))) => {
                    let value = self.syntax.arguments(range.clone()).and_then(CNode::first);
                    let inner = self.scopes.open(scope);
                    self.in_scope(inner, |this| {
                        this.define("this", CEntity::Place(build::address(object.clone())));
                        this.initialise(target, value);
                    });
                }
                (None, None) if !field.attributes.by_reference => self.initialise(target, None),
                (None, None) => {}
            }
        }
    }

    /// Whether the end of an object of this type runs code of the project.
    pub(super) fn has_destructor(&self, ty: &Type) -> bool {
        !self.destructions(ty).is_empty()
    }

    /// The destructors that end an object, each with the fields that lead to its receiver.
    fn destructions(&self, ty: &Type) -> Vec<(FunctionId, Vec<SymbolRef>)> {
        let mut pending: Vec<_> =
            self.class_of(ty).map(|class| (class, Vec::new())).into_iter().collect();
        let mut found = Vec::new();
        for _ in 0..64 {
            let Some((id, route)) = pending.pop() else { break };
            let class = &self.classes[id.0];
            found.extend(
                self.special_members(id, DESTRUCTOR).first().map(|&own| (own, route.clone())),
            );
            pending.extend(class.bases.iter().map(|&base| (base, route.clone())));
            let is_own = |field: &&SymbolRef| {
                !field.attributes.by_reference
                    && self.scopes[class.scope].names.contains_key(&field.name)
            };
            for field in class.fields.iter().filter(is_own) {
                let longer = || [&route[..], std::slice::from_ref(field)].concat();
                pending.extend(self.class_of(&field.ty).map(|inner| (inner, longer())));
            }
        }
        found
    }

    pub(super) fn destroy(&mut self, object: &Expr) {
        for (destructor, route) in self.destructions(&object.ty) {
            let part = route
                .iter()
                .fold(object.clone(), |part, field| build::member(part, field, object.span));
            let call = self.invoke(destructor, Some(part), Vec::new(), object.span, object.span);
            self.emit(StmtKind::Evaluate(call), object.span);
        }
    }
}
