//! Declarations of variables and fields.

use std::sync::Arc;

use super::function::FunctionId;
use super::scope::{CEntity, Owner};
use super::syntax::CNode;
use super::types::{self, Qualified};
use super::{CLowerer, build, group, value};
use crate::ir::{
    Attributes, Expr, ExprKind, Intent, Shape, Space, StmtKind, Storage, Symbol, SymbolId,
    SymbolRef, Type,
};

/// One declarator of a declaration.
#[derive(Clone, Copy)]
struct Declarator<'a> {
    declaration: CNode<'a>,
    node: CNode<'a>,
    name: CNode<'a>,
    /// An expression, a braced list, or the arguments of a constructor.
    initialiser: Option<CNode<'a>>,
}

impl<'a> CLowerer<'a> {
    /// An unnamed local of this type.
    pub(super) fn variable_of(&mut self, declared: &Qualified) -> Symbol {
        let is_vector = declared.ty.as_array().is_some_and(|array| array.shape == Shape::Deferred);
        let is_input = if declared.ty.is_pointer() {
            declared.points_to_constant
        } else {
            declared.reference && declared.constant
        };
        let attributes = Attributes {
            by_reference: declared.reference,
            allocatable: is_vector,
            volatile: declared.volatile,
            read_only: declared.constant,
            intent: is_input.then_some(Intent::In),
            ..Attributes::default()
        };
        let space = self.container_space(&declared.ty).unwrap_or_default();
        Symbol {
            id: self.fresh_id(),
            ty: declared.ty.clone(),
            space,
            attributes,
            ..Symbol::default()
        }
    }

    /// Returns the last function that the declaration declares.
    pub(super) fn declaration(&mut self, node: CNode<'a>) -> Option<FunctionId> {
        if node.is_broken() && self.frame.function.is_none() {
            self.skip(self.span(node), "syntax error");
        }
        let declarators = node.fields("declarator");
        let (mut base, mut function) = (None, None);
        if declarators.is_empty() {
            self.anonymous_member(node);
        }
        let values = [node.fields("default_value"), node.fields("value")].concat();
        for (at, &own) in declarators.iter().enumerate() {
            let end = declarators.get(at + 1).map_or(node.end(), |next| next.start());
            let mut initialiser = own.field("value").or_else(|| {
                values.iter().copied().find(|value| (own.end()..end).contains(&value.start()))
            });
            let declarator =
                own.field("declarator").filter(|_| own.is("init_declarator")).unwrap_or(own);
            if let Some(head) = declarator.function_declarator() {
                match self.constructor_arguments(node, head) {
                    Some(arguments) => initialiser = Some(arguments),
                    None => {
                        function = self.declare_function(node, declarator, &[]);
                        continue;
                    }
                }
            } else if own.is("operator_cast") {
                function = self.declare_function(node, own, &[]);
                continue;
            }
            let Some(name) = declarator.declared_name().filter(|name| !name.text().is_empty())
            else {
                continue;
            };
            let base = base.get_or_insert_with(|| self.base_type(node)).clone();
            let declared =
                self.declared_type(base, Some(declarator), declarator.function_declarator());
            self.variable(Declarator { declaration: node, node: own, name, initialiser }, declared);
        }
        function
    }

    fn anonymous_member(&mut self, node: CNode<'a>) {
        let ty = self.base_type(node).ty;
        let is_unnamed =
            node.field("type").is_some_and(|specifier| specifier.field("name").is_none());
        if let (Some(outer), Some(inner), true) =
            (self.scopes[self.scope].class, self.class_of(&ty), is_unnamed)
        {
            self.inherit(outer, inner);
        }
    }

    /// The arguments, if what looks like a prototype is really `dim3 grid(n, m)`.
    fn constructor_arguments(
        &mut self,
        declaration: CNode<'a>,
        head: CNode<'a>,
    ) -> Option<CNode<'a>> {
        let list = head
            .field("parameters")
            .filter(|_| self.cpp && self.scopes[self.scope].class.is_none())?;
        let is_local_object = self.frame.function.is_some()
            && !declaration.has_word("extern")
            && !matches!(
                declaration.field("type")?.kind(),
                "primitive_type" | "sized_type_specifier"
            );
        let is_object = self.names_value(list.first()?) || is_local_object;
        is_object.then(|| self.syntax.arguments(list.start() + 1..list.end() - 1))?
    }

    fn variable(&mut self, declarator: Declarator<'a>, declared: Qualified) {
        let Declarator { declaration, name, .. } = declarator;
        if name.is("structured_binding_declarator") {
            return self.structured_binding(declarator);
        }
        let path = self.path(name);
        let mut symbol =
            Symbol { name: path.name, span: self.span(path.node), ..self.variable_of(&declared) };
        let spaces = [
            ("__shared__", Space::Shared),
            ("__managed__", Space::Managed),
            ("__constant__", Space::Constant),
            ("__device__", Space::Device),
        ];
        let words: Vec<_> = declaration.parts().into_iter().map(CNode::text).collect();
        if let Some(&(_, space)) = spaces.iter().find(|(word, _)| words.contains(word)) {
            symbol.space = space;
        }
        let (is_static, is_extern) = (words.contains(&"static"), words.contains(&"extern"));
        symbol.attributes.dynamic_shared = is_extern && symbol.space == Space::Shared;
        let owner = if let Owner::Scope(scope) = path.owner { scope } else { self.scope };
        let class = self.scopes[self.scope].class;
        if let Some(class) = class.filter(|_| !is_static) {
            let field = self.add_field(class, symbol);
            self.classes[class.0]
                .defaults
                .extend(declarator.initialiser.map(|value| (field, value.range())));
            return;
        }
        let is_local = self.frame.function.is_some() && class.is_none();
        if is_local && (symbol.space == Space::Shared || !(is_static || is_extern)) {
            return self.local(declarator, symbol, &declared);
        }
        if is_local && is_static {
            symbol.storage = Storage::Static;
        } else {
            let is_private = (is_static && class.is_none())
                || (self.scopes[owner].private && !is_local)
                || (self.cpp && declared.constant && !is_extern);
            symbol.storage = Storage::Global;
            symbol.id = SymbolId::of((
                "c global",
                &self.scopes[owner].path,
                &symbol.name,
                is_private.then_some(self.unit),
            ));
        }
        self.in_scope(owner, |this| this.lasting(declarator, symbol, &declared));
    }

    /// A global or a static.
    fn lasting(&mut self, declarator: Declarator<'a>, mut symbol: Symbol, declared: &Qualified) {
        let earlier = match self.lookup(&symbol.name) {
            Some(CEntity::Variable(earlier)) if earlier.id == symbol.id => Some(earlier),
            _ => None,
        };
        if let Some(earlier) = &earlier {
            if declarator.declaration.has_word("extern") && declarator.initialiser.is_none() {
                return;
            }
            (symbol.declared, symbol.value) = (earlier.declared, earlier.value.clone());
        }
        if let Some(node) = declarator.initialiser {
            let (effects, initial) =
                self.collect(|this| this.plain_value(node, &mut symbol, declared));
            let is_known = |initial: &Expr| effects.is_empty() && value::is_constant(initial);
            symbol.value = initial.filter(is_known).map(|initial| constant_of(initial, &symbol.ty));
        }
        if declarator.initialiser.is_none()
            && super::library::is_dim3(&symbol.ty)
            && !declarator.declaration.has_word("extern")
        {
            symbol.value = Some(self.assemble(Vec::new(), &symbol.ty, symbol.span));
        }
        let is_fixed = symbol.attributes.read_only
            && symbol.space == Space::Host
            && !symbol.attributes.volatile;
        let is_scalar = symbol.ty.is_number() || matches!(symbol.ty, Type::Unknown);
        if is_fixed
            && ((is_scalar && declarator.initialiser.is_some())
                || declarator.declaration.has_word("constexpr"))
        {
            // With no known value it may still be set at run time, as by a call.
            let is_dependent =
                self.scopes[self.scope].generic || declarator.declaration.has_word("constexpr");
            if symbol.value.is_some() || is_dependent {
                symbol.storage = Storage::Constant;
            }
        }
        // Host code sets a texture reference up and device code names it, so it is in neither memory.
        if symbol
            .ty
            .as_record()
            .is_some_and(|record| matches!(record.name.as_str(), "texture" | "surface"))
        {
            symbol.storage = Storage::Constant;
        }
        let symbol = self.enter(symbol);
        if symbol.storage != Storage::Constant {
            self.frame.locals.push(symbol);
        }
    }

    fn enter(&mut self, symbol: Symbol) -> SymbolRef {
        let symbol = Arc::new(symbol);
        self.define(&symbol.name, CEntity::Variable(symbol.clone()));
        symbol
    }

    /// The initial value, unless a constructor gives it. Completes the symbol's type from it.
    fn plain_value(
        &mut self,
        node: CNode<'a>,
        symbol: &mut Symbol,
        declared: &Qualified,
    ) -> Option<Expr> {
        let is_object = self.has_constructor(&symbol.ty) || symbol.attributes.allocatable;
        if is_object && !declared.reference {
            return None;
        }
        let is_list = matches!(node.kind(), "initializer_list" | "argument_list");
        let single = node.first().filter(|_| is_list && (declared.deduced || declared.reference));
        let initial = match single {
            Some(single) => self.expr(single),
            None if declared.deduced || declared.reference => self.expr(node),
            None => self.value_for(node, &symbol.ty),
        };
        if declared.deduced {
            let keeps = declared.reference || self.container_space(&initial.ty).is_some();
            let ty = if keeps { initial.ty.clone() } else { types::decayed(&initial.ty) };
            *symbol = Symbol {
                id: symbol.id,
                name: symbol.name.clone(),
                span: symbol.span,
                storage: symbol.storage,
                ..self.variable_of(&Qualified { ty, ..declared.clone() })
            };
        } else if let Some(array) =
            symbol.ty.as_array().filter(|array| array.shape == Shape::AssumedSize)
        {
            let length = match &initial.kind {
                ExprKind::Aggregate(parts) => Some(parts.len()),
                ExprKind::Text(text) if !text.contains('\\') => Some(text.len() + 1),
                _ => None,
            };
            symbol.ty = build::array(
                array.element.clone(),
                length.map(|length| Expr::int(length as i64, symbol.span)),
            );
        }
        Some(initial)
    }

    fn local(&mut self, declarator: Declarator<'a>, mut symbol: Symbol, declared: &Qualified) {
        let span = self.span(declarator.node);
        // `sizeof *p` in an initialiser sees the new variable.
        self.enter(symbol.clone());
        let (effects, initial) =
            self.collect(|this| this.plain_value(declarator.initialiser?, &mut symbol, declared));
        if let Some(initial) = &initial {
            if group::is_stateless(initial) {
                return self.define(&symbol.name, CEntity::Place(initial.clone()));
            }
            if let (ExprKind::Aggregate(parts), Some(Type::Pointer(_))) =
                (&initial.kind, symbol.ty.element())
            {
                self.frame.argument_lists.insert(symbol.id, parts.clone());
            }
            self.name_function(symbol.id, initial);
            let made = initial
                .without_casts()
                .as_var()
                .and_then(|it| self.frame.made_as.get(&it.id))
                .cloned();
            self.frame.made_as.extend(made.map(|it| (symbol.id, it)));
            symbol.attributes.by_reference &= initial.is_place();
            if symbol.attributes.read_only && effects.is_empty() && value::is_constant(initial) {
                symbol.value = Some(constant_of(initial.clone(), &symbol.ty));
            }
        }
        if symbol.value.is_some()
            && symbol.ty.is_number()
            && declarator.declaration.has_word("constexpr")
        {
            self.enter(Symbol { storage: Storage::Constant, ..symbol });
            return;
        }
        let symbol = self.enter(symbol);
        let variable = Expr::var(&symbol, symbol.span);
        self.emit(StmtKind::Declare(symbol.clone()), span);
        self.frame.out.extend(effects);
        match initial {
            Some(target) if symbol.attributes.by_reference => {
                self.emit(StmtKind::Associate { name: variable, target }, span)
            }
            Some(initial) => self.store(variable, initial),
            None if symbol.space == Space::Shared => return,
            None => self.initialise(variable, declarator.initialiser),
        }
        if !symbol.attributes.by_reference && self.has_destructor(&symbol.ty) {
            self.frame.objects.push(symbol);
        }
    }

    /// Declares the variable of a range-for or of a condition, and gives it `element`.
    pub(super) fn bind_variable(&mut self, declaration: CNode<'a>, element: Expr) {
        let Some(name) = declaration.field("declarator").and_then(CNode::declared_name) else {
            return;
        };
        if name.is("structured_binding_declarator") {
            return self.bind_parts(name, &element);
        }
        let mut declared = self.full_type(declaration);
        if declared.deduced {
            declared.ty = element.ty.clone();
        }
        declared.reference &= element.is_place();
        let symbol = Symbol {
            name: name.text().into(),
            span: self.span(name),
            ..self.variable_of(&declared)
        };
        let (span, symbol) = (symbol.span, self.enter(symbol));
        let variable = Expr::var(&symbol, span);
        self.emit(StmtKind::Declare(symbol), span);
        if declared.reference {
            self.emit(StmtKind::Associate { name: variable, target: element }, span);
        } else {
            self.store(variable, element);
        }
    }

    fn structured_binding(&mut self, declarator: Declarator<'a>) {
        if let Some(whole) = declarator.initialiser.map(|node| self.expr(node)) {
            let whole = if whole.is_place() { whole } else { self.save(whole) };
            self.bind_parts(declarator.name, &whole);
        }
    }

    fn bind_parts(&mut self, names: CNode<'a>, whole: &Expr) {
        for (at, name) in names.children().into_iter().enumerate() {
            let span = self.span(name);
            let field = whole.ty.as_record().and_then(|record| record.fields.get(at));
            let part = field.map_or_else(
                || build::unknown(span),
                |field| build::member(whole.clone(), field, span),
            );
            let variable = self.temporary(name.text(), part.ty.clone(), span);
            self.assign(variable.clone(), part);
            self.define(name.text(), CEntity::Place(variable));
        }
    }
}

/// `initial` as a value of type `ty`.
fn constant_of(initial: Expr, ty: &Type) -> Expr {
    let span = initial.span;
    let converts = ty.is_number() && types::spell(ty) != types::spell(&initial.ty);
    value::fold(if converts { build::cast(initial, ty.clone(), span) } else { initial })
}
