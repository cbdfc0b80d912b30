//! Function declarations and their signatures.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use std::rc::Rc;
use std::sync::Arc;

use super::class::{CONSTRUCTOR, ClassId, DESTRUCTOR};
use super::scope::{CEntity, Owner, ScopeId};
use super::syntax::CNode;
use super::types::{self, Qualified};
use super::{CLowerer, Linkage};
use crate::ir::{DeviceRoutine, Intent, Name, Shape, Side, Storage, Symbol, SymbolRef, Type};

/// How many overloads of one name are told apart.
const MAX_OVERLOADS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FunctionId(pub usize);

#[derive(Clone)]
pub struct Function<'a> {
    pub name: Name,
    /// The definition if there is one, else the prototype; or a lambda.
    pub node: CNode<'a>,
    pub name_node: CNode<'a>,
    /// Where its text starts, with any template header.
    pub header_start: usize,
    pub declarator: Option<CNode<'a>>,
    /// What holds the parameter list.
    pub head: Option<CNode<'a>>,
    /// The same of an earlier declaration, which may give default arguments.
    pub prototype_head: Option<CNode<'a>>,
    pub scope: ScopeId,
    /// The class of its `this`.
    pub receiver: Option<ClassId>,
    pub is_constructor: bool,
    pub is_virtual: bool,
    pub is_constexpr: bool,
    /// An attribute says so.
    pub never_returns: bool,
    /// Out of other units' reach.
    pub is_private: bool,
    /// Each unit that uses it has its own copy.
    pub is_inline: bool,
    pub side: Side,
    pub routine: Option<DeviceRoutine>,
    /// The function around a lambda.
    pub parent: Option<FunctionId>,
    pub sees_parent: bool,
    /// Its template parameters, until they are bound.
    pub template: Option<CNode<'a>>,
    /// The same of an earlier declaration, which may give default arguments.
    pub prototype_template: Option<CNode<'a>>,
    /// An instance's template arguments, spelt.
    pub arguments: String,
    pub instances: Vec<FunctionId>,
    pub signature: Option<Rc<FunctionSignature<'a>>>,
    /// The result of an `auto` function, once it is lowered.
    pub deduced: Option<Qualified>,
    pub item: Option<u32>,
    pub is_started: bool,
    /// The generic version is used for instances past a limit.
    pub stands_in: bool,
}

/// What tells most overloads apart, with no type looked up.
#[derive(Clone, Copy)]
pub struct OverloadKey {
    has_body: bool,
    /// Whether it is `const`, and how many template parameters and parameters it has.
    counts: (bool, Option<usize>, usize),
    /// A hash of its parameters' types as they are written.
    spelling: u64,
}

pub struct FunctionSignature<'a> {
    pub this: Option<SymbolRef>,
    pub parameters: Vec<FunctionParameter<'a>>,
    pub is_variadic: bool,
    pub result: Qualified,
    /// Holds the parameters.
    pub scope: ScopeId,
}

pub struct FunctionParameter<'a> {
    pub symbol: SymbolRef,
    pub default: Option<CNode<'a>>,
    /// Of an enumeration's type, to which no plain number converts.
    pub enumerated: bool,
}

impl<'a> Function<'a> {
    pub fn new(name: Name, node: CNode<'a>, name_node: CNode<'a>, scope: ScopeId) -> Self {
        Self {
            name,
            node,
            name_node,
            header_start: node.start(),
            declarator: None,
            head: None,
            prototype_head: None,
            scope,
            receiver: None,
            is_constructor: false,
            is_virtual: false,
            is_constexpr: false,
            never_returns: false,
            is_private: false,
            is_inline: false,
            side: Side::Host,
            routine: None,
            parent: None,
            sees_parent: false,
            template: None,
            prototype_template: None,
            arguments: String::new(),
            instances: Vec::new(),
            signature: None,
            deduced: None,
            item: None,
            is_started: false,
            stands_in: false,
        }
    }

    pub fn body(&self) -> Option<CNode<'a>> {
        self.node.field("body")
    }

    pub fn parameter_nodes(&self) -> Vec<CNode<'a>> {
        parameter_nodes(self.head)
    }
}

fn parameter_nodes(head: Option<CNode>) -> Vec<CNode> {
    let mut nodes =
        head.and_then(|head| head.field("parameters")).map(CNode::children).unwrap_or_default();
    nodes.retain(|node| node.text() != "void" && node.text() != "...");
    nodes
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

/// What the CUDA keywords in a declaration's leading text say.
pub fn side_of(text: &str) -> Side {
    match (text.contains("__device__"), text.contains("__host__")) {
        _ if text.contains("__global__") => Side::Kernel,
        (true, true) => Side::Both,
        (true, false) => Side::Device,
        (false, _) => Side::Host,
    }
}

impl<'a> CLowerer<'a> {
    pub(super) fn add_function(&mut self, function: Function<'a>) -> FunctionId {
        self.functions.push(function);
        FunctionId(self.functions.len() - 1)
    }

    pub(super) fn add_overload(&mut self, scope: ScopeId, name: &str, function: FunctionId) {
        match self.scopes[scope].names.get_mut(name) {
            Some(CEntity::Functions(known))
                if known.len() >= MAX_OVERLOADS || known.contains(&function) => {}
            Some(CEntity::Functions(known)) => known.push(function),
            _ => drop(
                self.scopes[scope].names.insert(name.into(), CEntity::Functions(vec![function])),
            ),
        }
    }

    pub(super) fn declare_function(
        &mut self,
        node: CNode<'a>,
        declarator: CNode<'a>,
        headers: &[CNode<'a>],
    ) -> Option<FunctionId> {
        let name = declarator.declared_name()?;
        let has_no_code =
            node.child("default_method_clause").or(node.child("delete_method_clause")).is_some();
        if has_no_code || self.defer_to_template(node, name, headers) {
            return None;
        }
        let path = self.path(name);
        let owner = match path.owner {
            Owner::Scope(scope) => scope,
            Owner::Unqualified => self.scope,
            // The class is in a header that is not in sight.
            Owner::Foreign(class) => self.scopes.open_named(self.scope, class.text()),
        };
        let function =
            self.describe_function(node, declarator, &path, owner, headers.last().copied())?;
        Some(self.enter_function(function, owner, path.arguments))
    }

    pub(super) fn describe_function(
        &mut self,
        node: CNode<'a>,
        declarator: CNode<'a>,
        path: &super::scope::QualifiedName<'a>,
        owner: ScopeId,
        template: Option<CNode<'a>>,
    ) -> Option<Function<'a>> {
        let declarator =
            if path.node.is("operator_cast") { path.node.field("declarator")? } else { declarator };
        let leading =
            self.text.code.as_str().get(node.start()..path.node.start()).unwrap_or_default();
        let has = |word: &str| words(leading).any(|own| own == word);
        let class = self.scopes[owner].class;
        let is_allocator =
            path.name.starts_with("operatornew") || path.name.starts_with("operatordelete");
        let side = match side_of(leading) {
            Side::Host if has("constexpr") => Side::Both,
            side => side,
        };
        Some(Function {
            declarator: Some(declarator),
            head: Some(declarator.function_declarator()?),
            receiver: class.filter(|_| !has("static") && !is_allocator),
            is_constructor: class.is_some_and(|class| self.classes[class.0].name == path.name),
            is_constexpr: has("constexpr"),
            never_returns: self.is_marked_noreturn(node, declarator),
            is_virtual: has("virtual") || declarator.text().ends_with("override"),
            is_private: self.scopes[owner].private || (has("static") && class.is_none()),
            is_inline: has("inline") || has("constexpr") || self.scopes[self.scope].class.is_some(),
            side,
            template,
            header_start: template.unwrap_or(node).start(),
            ..Function::new(path.name.clone(), node, path.node, owner)
        })
    }

    /// The parser is not shown attributes, so those around the declarator are read from the text.
    fn is_marked_noreturn(&self, node: CNode<'a>, declarator: CNode<'a>) -> bool {
        let (code, ends) = (self.text.code.as_str(), [';', '{', '}']);
        let before = code.get(..declarator.start()).and_then(|it| it.rsplit(ends).next());
        let after = code.get(declarator.end()..node.end()).and_then(|it| it.split(ends).next());
        let mut around = before.into_iter().chain(after).flat_map(words);
        around.any(|word| matches!(word, "noreturn" | "__noreturn__" | "_Noreturn"))
    }

    /// Adds a function to `owner`, as one with any earlier declaration of it.
    pub(super) fn enter_function(
        &mut self,
        function: Function<'a>,
        owner: ScopeId,
        arguments: Option<CNode<'a>>,
    ) -> FunctionId {
        let key: Name = match &function.name {
            _ if function.is_constructor => CONSTRUCTOR.into(),
            name if name.starts_with('~') => DESTRUCTOR.into(),
            name => name.clone(),
        };
        let known = match self.scopes[owner].names.get(&key) {
            Some(CEntity::Functions(known)) => known.clone(),
            _ => Vec::new(),
        };
        let is_specialisation = function.template.is_some_and(|list| list.first().is_none());
        let new = self.add_function(function);
        if is_specialisation {
            self.functions[new.0].template = None;
            if let Some(instance) = self.matching_instance(&known, new, arguments) {
                self.merge(instance, new);
                return instance;
            }
        }
        match known.into_iter().find(|&old| self.is_same_function(old, new)) {
            Some(old) => {
                self.merge(old, new);
                old
            }
            None => {
                self.add_overload(owner, &key, new);
                new
            }
        }
    }

    fn is_same_function(&mut self, old: FunctionId, new: FunctionId) -> bool {
        let [a, b] = [old, new].map(|id| self.overload_key(id));
        match (a.has_body, b.has_body) {
            (true, true) => false,
            _ if !self.cpp => true,
            _ if a.counts != b.counts => false,
            // A header that repeats a prototype spells its types alike, and most prototypes are never called.
            (false, false) if a.spelling != b.spelling => false,
            _ => self.parameter_key(old) == self.parameter_key(new),
        }
    }

    /// It is kept, since a name may have hundreds of overloads.
    fn overload_key(&mut self, id: FunctionId) -> OverloadKey {
        if let Some(known) = self.overload_keys.get(&id.0) {
            return *known;
        }
        let function = &self.functions[id.0];
        let parameters = function.parameter_nodes();
        let spell = |it: &CNode<'a>| {
            let stars = it.field_text("declarator").matches(['*', '[']).count();
            (it.field_text("type").rsplit("::").next(), stars)
        };
        let is_const = function.head.is_some_and(|head| head.has_word("const"));
        let key = OverloadKey {
            has_body: function.body().is_some(),
            counts: (
                is_const,
                function.template.map(|list| list.children().len()),
                parameters.len(),
            ),
            spelling: FxBuildHasher.hash_one(Vec::from_iter(parameters.iter().map(spell))),
        };
        self.overload_keys.insert(id.0, key);
        key
    }

    fn parameter_key(&mut self, id: FunctionId) -> u64 {
        if let Some(key) = self.parameter_keys.get(&id.0) {
            return *key;
        }
        let key = FxBuildHasher.hash_one(self.spell_parameters(id));
        self.parameter_keys.insert(id.0, key);
        key
    }

    /// Makes `old` the function that both declare, and leaves `new` unused.
    fn merge(&mut self, old: FunctionId, new: FunctionId) {
        let later = self.functions[new.0].clone();
        self.functions[new.0].is_started = true;
        let function = &mut self.functions[old.0];
        if function.side == Side::Host {
            function.side = later.side;
        }
        function.is_inline = later.is_inline;
        function.never_returns |= later.never_returns;
        if later.body().is_some() {
            (function.prototype_head, function.prototype_template) =
                (function.head, function.template);
            (function.node, function.name_node) = (later.node, later.name_node);
            (function.declarator, function.head) = (later.declarator, later.head);
            (function.scope, function.template) = (later.scope, later.template);
            function.signature = None;
            self.overload_keys.remove(&old.0);
            self.redefine_instances(old);
        }
    }

    pub(super) fn spell_parameters(&mut self, function: FunctionId) -> String {
        let signature = self.signature(function);
        let spell =
            |parameter: &FunctionParameter| types::spell(&types::decayed(&parameter.symbol.ty));
        signature.parameters.iter().map(spell).collect::<Vec<_>>().join(",")
    }

    pub(super) fn linkage(&mut self, id: FunctionId) -> Option<Linkage> {
        let parameters = self.spell_parameters(id);
        let function = &self.functions[id.0];
        let scope = &self.scopes[function.scope];
        let signature = format!("<{}>({parameters})", function.arguments);
        (!function.is_private).then(|| Linkage { scope: scope.path.clone(), signature })
    }

    pub(super) fn signature(&mut self, id: FunctionId) -> Rc<FunctionSignature<'a>> {
        if let Some(known) = &self.functions[id.0].signature {
            return known.clone();
        }
        let function = self.functions[id.0].clone();
        let scope = self.scopes.open(function.scope);
        self.scopes[scope].private = true;
        let (_, signature) = self.in_scope(scope, |this| {
            this.collect(|this| {
                if let Some(parameters) = function.template {
                    this.bind_template(parameters, &[]);
                }
                this.read_signature(&function)
            })
        });
        self.functions[id.0].signature.insert(Rc::new(signature)).clone()
    }

    fn read_signature(&mut self, function: &Function<'a>) -> FunctionSignature<'a> {
        let this = function.receiver.map(|class| {
            let mut declared = Qualified::from(self.classes[class.0].ty.clone().pointer_to());
            declared.points_to_constant = function.head.is_some_and(|head| head.has_word("const"));
            let this = self.parameter("this", &declared, function.name_node);
            // In a lambda, `this` still means the object around it.
            self.define(
                if function.node.is("lambda_expression") { "this closure" } else { "this" },
                CEntity::Variable(this.clone()),
            );
            this
        });
        let earlier = parameter_nodes(function.prototype_head);
        let list = function.head.and_then(|head| head.field("parameters"));
        let mut is_variadic =
            list.is_some_and(|list| list.has_word("...") || (!self.cpp && list.first().is_none()));
        let mut parameters = Vec::new();
        for (at, node) in function.parameter_nodes().into_iter().enumerate() {
            if node.is("variadic_parameter_declaration") {
                is_variadic |= !self.expand_pack(node, &mut parameters);
                continue;
            }
            let declared =
                if node.is("identifier") { Qualified::default() } else { self.full_type(node) };
            let name = node
                .field("declarator")
                .unwrap_or(node)
                .declared_name()
                .filter(|name| name.is("identifier"));
            let symbol =
                self.parameter(name.map_or("", CNode::text), &declared, name.unwrap_or(node));
            self.define(&symbol.name, CEntity::Variable(symbol.clone()));
            let default =
                node.field("default_value").or_else(|| earlier.get(at)?.field("default_value"));
            parameters.push(FunctionParameter {
                symbol,
                default,
                enumerated: declared.enumerated && declared.ty.is_number(),
            });
        }
        FunctionSignature {
            this,
            parameters,
            is_variadic,
            result: self.result_type(function),
            scope: self.scope,
        }
    }

    pub(super) fn parameter(&mut self, name: &str, declared: &Qualified, node: CNode) -> SymbolRef {
        let mut symbol =
            Symbol { name: name.into(), span: self.span(node), ..self.variable_of(declared) };
        symbol.storage = Storage::Parameter;
        if let Some(array) = declared
            .ty
            .as_array()
            .filter(|_| !declared.reference && self.container_space(&declared.ty).is_none())
        {
            symbol.attributes.read_only = false;
            symbol.attributes.intent = declared.constant.then_some(Intent::In);
            if array.shape == Shape::AssumedSize {
                symbol.ty = types::decayed(&declared.ty);
            }
        }
        Arc::new(symbol)
    }

    fn result_type(&mut self, function: &Function<'a>) -> Qualified {
        if let Some(trailing) =
            function.head.and_then(|head| head.child("trailing_return_type")?.first())
        {
            return self.full_type(trailing);
        }
        if function.node.is("lambda_expression") {
            return Qualified { deduced: true, ..Qualified::default() };
        }
        let holder =
            if function.name_node.is("operator_cast") { function.name_node } else { function.node };
        let base = match holder.field("type") {
            // Reading a definition of a struct again would make another type.
            Some(specifier) if specifier.field("body").is_some() => Type::Unknown.into(),
            _ => self.base_type(holder),
        };
        self.declared_type(base, function.declarator, function.head)
    }
}
