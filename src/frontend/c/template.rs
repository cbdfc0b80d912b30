//! Template arguments, and the instances of class, alias and variable templates.

use std::ops::Range;
use std::sync::Arc;

use super::class::ClassId;
use super::deduce::unbound;
use super::function::{Function, FunctionId};
use super::scope::{CEntity, ScopeId};
use super::syntax::CNode;
use super::types::{self, Qualified};
use super::{CLowerer, build};
use crate::ir::{Expr, ExprKind, Name, Storage, Symbol, Type};

/// Past this many instances of one template, its generic version stands for the others.
pub const MAX_INSTANCES: usize = 128;
pub const MAX_SPELLING: usize = 400;

#[derive(Clone, Copy)]
pub struct TemplateId(pub usize);

/// A class, alias or variable template.
pub struct Template<'a> {
    name: Name,
    parameters: CNode<'a>,
    node: CNode<'a>,
    scope: ScopeId,
    /// Each with its own parameters.
    specialisations: Vec<(CNode<'a>, CNode<'a>)>,
    /// Members that are defined outside the class, each with its headers.
    members: Vec<(Vec<CNode<'a>>, CNode<'a>)>,
    instances: Vec<(String, ClassId)>,
}

#[derive(Clone)]
pub enum TemplateArgument {
    Unknown,
    Type(Qualified),
    Value(i64),
    Functions(Vec<FunctionId>),
    Pack(Vec<Type>),
}

impl Template<'_> {
    pub fn is_variable(&self) -> bool {
        self.node.is("declaration") || self.node.is("field_declaration")
    }

    /// The text that belongs to it.
    pub fn ranges(&self) -> Vec<Range<usize>> {
        let others = self
            .specialisations
            .iter()
            .map(|(_, node)| node)
            .chain(self.members.iter().map(|(_, node)| node));
        others.chain([&self.node]).map(|node| node.range()).collect()
    }
}

pub fn spell(arguments: &[TemplateArgument]) -> String {
    let one = |argument: &TemplateArgument| match argument {
        TemplateArgument::Unknown => "?".into(),
        TemplateArgument::Type(named) => types::spell(&named.ty),
        TemplateArgument::Value(value) => value.to_string(),
        TemplateArgument::Functions(functions) => {
            format!("#{:?}", functions.first().map(|id| id.0))
        }
        TemplateArgument::Pack(pack) => {
            format!("({})", pack.iter().map(types::spell).collect::<Vec<_>>().join(","))
        }
    };
    arguments.iter().map(one).collect::<Vec<_>>().join(",")
}

pub fn parameter_name(parameter: CNode<'_>) -> &str {
    let name = match parameter.kind() {
        "type_parameter_declaration" | "variadic_type_parameter_declaration" => parameter.first(),
        "optional_type_parameter_declaration" => parameter.field("name"),
        "template_template_parameter_declaration" => {
            parameter.children().pop().and_then(CNode::first)
        }
        _ => parameter.field("declarator").and_then(CNode::declared_name),
    };
    name.map_or("", CNode::text)
}

impl<'a> CLowerer<'a> {
    pub(super) fn declare_template(
        &mut self,
        node: CNode<'a>,
        headers: &[CNode<'a>],
    ) -> Option<FunctionId> {
        let declarator = node.field("declarator");
        if let Some(declarator) = declarator
            .filter(|own| own.function_declarator().is_some() && !own.is("init_declarator"))
        {
            return self.declare_function(node, declarator, headers);
        }
        let name = node.field("name").or_else(|| declarator?.declared_name())?;
        let (parameters, path) = (*headers.last()?, self.path(name));
        let known = match self.entity(&path) {
            Some(CEntity::Template(known)) => Some(&mut self.templates[known.0]),
            _ => None,
        };
        match known {
            // A second definition has no arguments, so it is never chosen.
            Some(known)
                if path.arguments.is_some()
                    || (known.scope == self.scope && known.node.field("body").is_some()) =>
            {
                known.specialisations.push((parameters, node))
            }
            Some(known) if known.scope == self.scope && node.field("body").is_none() => {}
            Some(known) if known.scope == self.scope => {
                known.node = node;
                if !known.parameters.text().contains('=') {
                    known.parameters = parameters;
                }
                for (_, class) in known.instances.clone() {
                    self.define_instance(class);
                }
            }
            _ if name.is("qualified_identifier") => {}
            _ => {
                self.define(&path.name, CEntity::Template(TemplateId(self.templates.len())));
                let (name, scope) = (path.name, self.scope);
                let (specialisations, members, instances) = Default::default();
                self.templates.push(Template {
                    name,
                    parameters,
                    node,
                    scope,
                    specialisations,
                    members,
                    instances,
                });
            }
        }
        None
    }

    /// Hands a member that is defined outside its class template to that template.
    pub(super) fn defer_to_template(
        &mut self,
        node: CNode<'a>,
        name: CNode<'a>,
        headers: &[CNode<'a>],
    ) -> bool {
        if headers.first().is_none_or(|list| list.first().is_none())
            || !name.is("qualified_identifier")
        {
            return false;
        }
        let class = name.text().split('<').next().filter(|class| class.len() < name.text().len());
        let Some(CEntity::Template(id)) = class.and_then(|class| self.qualified_entity(class))
        else {
            return false;
        };
        self.templates[id.0].members.push((headers.to_vec(), node));
        for (_, class) in self.templates[id.0].instances.clone() {
            self.define_member(class, headers, node);
        }
        true
    }

    fn define_member(
        &mut self,
        class: ClassId,
        headers: &[CNode<'a>],
        node: CNode<'a>,
    ) -> Option<FunctionId> {
        let declarator = node.field("declarator")?;
        let mut name = declarator.declared_name()?;
        while name.is("qualified_identifier") {
            name = *name.fields("name").last()?;
        }
        let (owner, arguments) =
            (self.classes[class.0].scope, self.classes[class.0].arguments.clone());
        let scope = self.scopes.open(owner);
        self.in_scope(scope, |this| {
            this.bind_template(*headers.first()?, &arguments);
            let path = this.path(name);
            let function =
                this.describe_function(node, declarator, &path, owner, headers.get(1).copied())?;
            Some(this.enter_function(Function { scope, ..function }, owner, None))
        })
    }

    pub(super) fn template_arguments(&mut self, list: Option<CNode<'a>>) -> Vec<TemplateArgument> {
        let nodes = list.map(CNode::children).unwrap_or_default();
        nodes.into_iter().map(|node| self.template_argument(node)).collect()
    }

    fn template_argument(&mut self, node: CNode<'a>) -> TemplateArgument {
        let is_type = node.is("type_descriptor");
        let Some(value) = (if is_type { self.as_expression(node) } else { Some(node) }) else {
            return TemplateArgument::Type(self.full_type(node));
        };
        match self.function_named(value) {
            Some(functions) => TemplateArgument::Functions(functions),
            None => self.integer(value).map_or(TemplateArgument::Unknown, TemplateArgument::Value),
        }
    }

    /// Defines the parameters in the current scope, and returns the arguments with their defaults.
    pub(super) fn bind_template(
        &mut self,
        parameters: CNode<'a>,
        given: &[TemplateArgument],
    ) -> Vec<TemplateArgument> {
        let mut bound = Vec::new();
        for (at, parameter) in parameters.children().into_iter().enumerate() {
            let argument = given.get(at).cloned().unwrap_or(TemplateArgument::Unknown);
            let (name, span) = (parameter_name(parameter), self.span(parameter));
            let entity = match &argument {
                TemplateArgument::Type(named) if parameter.field("type").is_none() => {
                    CEntity::Type(named.clone())
                }
                TemplateArgument::Functions(functions) => CEntity::Functions(functions.clone()),
                TemplateArgument::Pack(pack) => CEntity::Pack(
                    pack.iter().map(|ty| build::opaque(Vec::new(), ty.clone(), span)).collect(),
                ),
                _ if parameter.field("type").is_none() => CEntity::Type(Qualified::default()),
                _ => {
                    let ty = Some(self.full_type(parameter).ty)
                        .filter(Type::is_integral)
                        .unwrap_or(Type::INT);
                    let value = match argument {
                        TemplateArgument::Value(value) => {
                            Some(Expr::new(ExprKind::Int(value), ty.clone(), span))
                        }
                        _ => None,
                    };
                    let (id, storage) = (self.fresh_id(), Storage::Constant);
                    CEntity::Variable(Arc::new(Symbol {
                        id,
                        name: name.into(),
                        ty,
                        storage,
                        value,
                        span,
                        ..Symbol::default()
                    }))
                }
            };
            self.define(name, entity);
            // An unnamed parameter only selects among overloads.
            bound.push(if name.is_empty() { TemplateArgument::Value(0) } else { argument });
        }
        self.scopes[self.scope].generic |= spell(&bound).contains('?');
        bound
    }

    /// Fills in the arguments from `from` on that are still unknown and have defaults.
    pub(super) fn apply_defaults(
        &mut self,
        parameters: CNode<'a>,
        scope: ScopeId,
        arguments: &mut Vec<TemplateArgument>,
        from: usize,
    ) {
        let nodes = parameters.children();
        arguments.resize(nodes.len(), TemplateArgument::Unknown);
        for (at, node) in nodes.into_iter().enumerate().skip(from) {
            let default = node.field("default_type").or_else(|| node.field("default_value"));
            let (Some(default), TemplateArgument::Unknown) = (default, &arguments[at]) else {
                continue;
            };
            let inner = self.scopes.open(scope);
            arguments[at] = self.in_scope(inner, |this| {
                this.bind_template(parameters, arguments);
                match node.field("default_type") {
                    Some(_) => TemplateArgument::Type(this.specifier(default)),
                    None => this.template_argument(default),
                }
            });
        }
    }

    /// Runs `work` where the template's parameters have the arguments of `list`.
    fn with_arguments<T>(
        &mut self,
        id: TemplateId,
        list: Option<CNode<'a>>,
        work: impl FnOnce(&mut Self, Vec<TemplateArgument>) -> Option<T>,
    ) -> Option<T> {
        let Template { parameters, scope, node, .. } = self.templates[id.0];
        self.nested(node, |this| {
            let mut arguments = this.template_arguments(list);
            let given = arguments.len();
            this.apply_defaults(parameters, scope, &mut arguments, given);
            if this.templates[id.0].instances.len() >= MAX_INSTANCES
                || spell(&arguments).len() > MAX_SPELLING
            {
                arguments.fill(TemplateArgument::Unknown);
            }
            let inner = this.scopes.open(scope);
            this.in_scope(inner, |this| {
                this.bind_template(parameters, &arguments);
                work(this, arguments)
            })
        })
    }

    pub(super) fn template_value(
        &mut self,
        id: TemplateId,
        list: Option<CNode<'a>>,
    ) -> Option<Expr> {
        let node = self.templates[id.0].node;
        let value =
            node.field("default_value").or_else(|| node.field("declarator")?.field("value"))?;
        let is_plain = self.templates[id.0].specialisations.is_empty();
        self.with_arguments(id, list, |this, _| {
            let ty = this.base_type(node).ty;
            let value = if is_plain {
                this.value_for(value, &ty)
            } else {
                build::unknown(this.span(value))
            };
            Some(if matches!(ty, Type::Unknown) {
                value
            } else {
                build::cast(value, ty, this.span(node))
            })
        })
    }

    pub(super) fn template_type(
        &mut self,
        id: TemplateId,
        list: Option<CNode<'a>>,
    ) -> Option<Qualified> {
        if self.templates[id.0].is_variable() {
            return None;
        }
        self.with_arguments(id, list, |this, arguments| {
            let template = &this.templates[id.0];
            if template.node.is("alias_declaration") {
                return Some(this.full_type(template.node.field("type")?));
            }
            let key = spell(&arguments);
            let known =
                template.instances.iter().find(|(own, _)| *own == key).map(|&(_, class)| class);
            let class = known.unwrap_or_else(|| {
                let name = this.templates[id.0].name.clone();
                let class = this.new_class(&name, &format!("{name}<{key}>"));
                (this.classes[class.0].template, this.classes[class.0].arguments) =
                    (Some(id), arguments);
                this.templates[id.0].instances.push((key, class));
                this.define_instance(class);
                class
            });
            Some(this.classes[class.0].ty.clone().into())
        })
    }

    fn define_instance(&mut self, class: ClassId) {
        let Some(id) = self.classes[class.0].template else { return };
        let (scope, arguments) =
            (self.classes[class.0].scope, self.classes[class.0].arguments.clone());
        let inlined_at = self.frame.inlined_at.take();
        self.in_scope(scope, |this| {
            let mut specialisations = this.templates[id.0].specialisations.clone();
            specialisations.sort_by_key(|(parameters, _)| parameters.children().len());
            let special = specialisations.into_iter().find(|&(parameters, node)| {
                this.enter_specialisation(parameters, node, &arguments)
            });
            this.define_class(class, special.map_or(this.templates[id.0].node, |(_, node)| node));
            for (headers, node) in this.templates[id.0].members.clone() {
                this.define_member(class, &headers, node);
            }
        });
        self.frame.inlined_at = inlined_at;
    }

    /// Binds the parameters of a specialisation, if it is the one for `arguments`.
    fn enter_specialisation(
        &mut self,
        parameters: CNode<'a>,
        node: CNode<'a>,
        arguments: &[TemplateArgument],
    ) -> bool {
        let Some(patterns) = node.field("name").and_then(|name| self.path(name).arguments) else {
            return false;
        };
        let mut bindings = unbound(parameters);
        self.deduce_arguments(patterns, arguments, &mut bindings);
        let deduced: Vec<_> = bindings.into_iter().map(|(_, argument)| argument).collect();
        let trial = self.scopes.open(self.scope);
        let found = self.in_scope(trial, |this| {
            this.bind_template(parameters, &deduced);
            this.template_arguments(Some(patterns))
        });
        let wanted = spell(arguments.get(..found.len()).unwrap_or_default());
        let fits = spell(&found) == wanted && !wanted.contains('?');
        if fits {
            self.bind_template(parameters, &deduced);
        }
        fits
    }

    /// Gives each class template that has accelerator code its generic version.
    pub(super) fn request_templates(&mut self) {
        for id in (0..self.templates.len()).map(TemplateId) {
            let template = &self.templates[id.0];
            let members = template.members.iter().map(|(_, node)| *node);
            if members.chain([template.node]).any(|node| self.is_accelerated(node)) {
                self.template_type(id, None);
            }
        }
    }
}
