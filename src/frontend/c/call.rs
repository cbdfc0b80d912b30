//! Calls and launches.

use super::overload::Resolution;
use super::scope::{CEntity, Owner, QualifiedName};
use super::syntax::CNode;
use super::{CLowerer, FunctionId, build, group, library, value};
use crate::frontend::conversion;
use crate::ir::{BinaryOp, Call, Expr, ExprKind, Name, Shape, Side, StmtKind, Target, Type};
use crate::source::Span;

/// The most nodes that the arguments of an inlined accessor may have.
const MAX_INLINED_NODES: usize = 96;
const MAX_INLININGS: usize = 20_000;

impl<'a> CLowerer<'a> {
    pub(super) fn arguments(&mut self, list: CNode<'a>) -> Vec<Expr> {
        let mut args = Vec::new();
        for node in list.children() {
            match self.pack_of(node) {
                Some(pack) => args.extend(pack),
                None => args.push(self.expr(node)),
            }
        }
        args
    }

    /// The values of `args...` or `std::forward<Args>(args)...`.
    fn pack_of(&mut self, node: CNode<'a>) -> Option<Vec<Expr>> {
        let mut pattern = node.field("pattern").filter(|_| node.is("parameter_pack_expansion"))?;
        if pattern.field_text("function").contains("forward") {
            pattern = pattern.field("arguments")?.first()?;
        }
        let (CEntity::Pack(pack), span) = (self.lookup(pattern.text())?, self.span(node)) else {
            return None;
        };
        Some(pack.into_iter().map(|value| Expr { span, ..value }).collect())
    }

    pub(super) fn call(&mut self, node: CNode<'a>) -> Option<Expr> {
        let (span, callee, list) =
            (self.span(node), *node.fields("function").last()?, node.field("arguments")?);
        match node.child("kernel_call_syntax") {
            Some(chevrons) => self.launch(callee, chevrons, list, span),
            None => self.apply(callee, list, span),
        }
    }

    /// `callee(list)`, whatever `callee` turns out to be.
    pub(super) fn apply(&mut self, callee: CNode<'a>, list: CNode<'a>, span: Span) -> Option<Expr> {
        let callee = callee.without_parentheses();
        match callee.kind() {
            "primitive_type" => {
                let ty = self.specifier(callee).ty;
                Some(self.construction(ty, list, span))
            }
            "field_expression" => {
                let object = self.object_of(callee)?;
                let (path, args) = (self.path(callee.field("field")?), self.arguments(list));
                Some(self.method_call(
                    object,
                    &path.name,
                    path.arguments,
                    args,
                    self.span(path.node),
                    span,
                ))
            }
            "identifier" | "qualified_identifier" | "template_function" => {
                let path = self.path(callee);
                self.named_call(&path, list, span)
            }
            _ => {
                let (function, args) = (self.expr(callee), self.arguments(list));
                Some(self.indirect_call(function, args, span))
            }
        }
    }

    fn named_call(
        &mut self,
        path: &QualifiedName<'a>,
        list: CNode<'a>,
        span: Span,
    ) -> Option<Expr> {
        if let "static_cast" | "reinterpret_cast" | "const_cast" | "dynamic_cast" =
            path.name.as_str()
        {
            return Some(self.cast(path.arguments?.first()?, list.first()?, span));
        }
        if let Some(named) = self.named_type(path) {
            return Some(self.construction(named.ty, list, span));
        }
        let (entity, name_span) = (self.entity(path), self.span(path.node));
        if entity.is_none()
            && let Some(made) = self.make_pointer(path, list, span)
        {
            return Some(made);
        }
        let args = self.arguments(list);
        if matches!(entity, Some(CEntity::Variable(_) | CEntity::Place(_) | CEntity::Field(_))) {
            let function = self.path_value(path, name_span);
            return Some(self.indirect_call(function, args, span));
        }
        let candidates = match path.owner {
            Owner::Unqualified => self.visible_functions(&path.name, &args),
            Owner::Scope(scope) if entity.is_some() => self.scopes.overloads(scope, &path.name),
            _ => Vec::new(),
        };
        let qualifier = path.foreign_owner().map(Name::from);
        Some(match self.choose(&candidates, path.arguments, &args) {
            Resolution::One(function) => {
                let receiver =
                    self.functions[function.0].receiver.map(|_| self.this_object(name_span));
                if self.functions[function.0].is_virtual && matches!(path.owner, Owner::Unqualified)
                {
                    return Some(self.unknown_method(receiver?, &path.name, args, name_span, span));
                }
                self.invoke(function, receiver, args, name_span, span)
            }
            Resolution::NoneFits
                if candidates.iter().all(|id| self.functions[id.0].receiver.is_none()) =>
            {
                self.library_call(path, args, span)
            }
            _ if candidates.iter().any(|id| self.functions[id.0].receiver.is_some()) => {
                let object = self.this_object(name_span);
                self.unknown_method(object, &path.name, args, name_span, span)
            }
            _ => self.unknown_call(
                build::call(&path.name, qualifier, Target::Unknown, args, name_span),
                span,
            ),
        })
    }

    /// A function that no file of the unit declares.
    fn library_call(&mut self, path: &QualifiedName<'a>, mut args: Vec<Expr>, span: Span) -> Expr {
        if let Some(value) =
            self.group_function(path, &args, span).or_else(|| self.limit(path, span))
        {
            return value;
        }
        if let ("begin" | "end" | "size" | "data", [array]) = (path.name.as_str(), &args[..])
            && let Some(value) = self.container_method(array, &path.name, &[], span)
        {
            return value;
        }
        if path.foreign_owner() == Some("std")
            && let Some(value) = self.algorithm(&path.name, &args, span)
        {
            return value;
        }
        if self.runtime_launch(&path.name, &args, span).is_some() {
            return build::opaque(Vec::new(), Type::INT, span);
        }
        let made = path.name.strip_prefix("make_").and_then(library::named_type);
        match (path.name.as_str(), &args[..]) {
            (_, [_, ..])
                if made
                    .as_ref()
                    .and_then(Type::as_record)
                    .is_some_and(|record| record.fields.len() == args.len()) =>
            {
                Expr::new(ExprKind::Aggregate(args), made.unwrap_or_default(), span)
            }
            ("move" | "forward" | "ref" | "cref", [value]) => {
                self.note_move(value);
                args.swap_remove(0)
            }
            ("raw_pointer_cast", [value]) if value.ty.is_pointer() => {
                Expr { span, ..args.swap_remove(0) }
            }
            ("raw_pointer_cast", [value]) if value.ty.as_record().is_some() => {
                self.method_call(args.swap_remove(0), "get", None, Vec::new(), span, span)
            }
            ("device_pointer_cast", [value]) if value.ty.element().is_some() => {
                super::container::device_pointer(args.swap_remove(0))
            }
            ("__builtin_expect", [_, _]) => args.swap_remove(0),
            ("__ldg" | "__ldcs" | "__ldcg" | "__ldca" | "__ldlu" | "__ldcv", [_]) => {
                build::deref(args.swap_remove(0), span)
            }
            ("__stcs" | "__stcg" | "__stwb" | "__stwt", [pointer, value]) => {
                self.assign(build::deref(pointer.clone(), pointer.span), value.clone());
                build::nothing(span)
            }
            ("__mul24" | "__umul24", [a, b]) => {
                Expr { span, ..build::binary(BinaryOp::Mul, a.clone(), b.clone()) }
            }
            _ => {
                let (target, qualifier) = (
                    Target::External { from: self.file, interface: None },
                    path.foreign_owner().map(Name::from),
                );
                self.unknown_call(
                    build::call(&path.name, qualifier, target, args, self.span(path.node)),
                    span,
                )
            }
        }
    }

    fn limit(&mut self, path: &QualifiedName<'a>, span: Span) -> Option<Expr> {
        let (Owner::Foreign(owner), Some("numeric_limits")) = (path.owner, path.foreign_owner())
        else {
            return None;
        };
        let ty = self.specifier(owner.field("arguments")?.first()?).ty;
        library::limit(&ty, &path.name, span).or_else(|| Some(build::opaque(Vec::new(), ty, span)))
    }

    /// A call whose callee is not in sight.
    fn unknown_call(&mut self, mut call: Call, span: Span) -> Expr {
        let mut types = Vec::new();
        for arg in &mut call.args {
            types.push(arg.value.ty.clone());
            self.expose_captures(&mut arg.value);
        }
        let ty = if matches!(call.target, Target::Unknown) {
            Type::Unknown
        } else {
            library::result_type(&call.name, &types, self.cpp)
        };
        build::call_value(call, ty, span)
    }

    fn indirect_call(&mut self, function: Expr, args: Vec<Expr>, span: Span) -> Expr {
        let name_span = function.span;
        if let Some(&(held, None)) =
            function.as_var().and_then(|it| self.function_values.get(&it.id))
        {
            return self.invoke(held, None, args, name_span, span);
        }
        if function.ty.as_record().is_some() {
            return self.method_call(function, "operator()", None, args, name_span, span);
        }
        let name = function.variable().spell(crate::ir::Language::C);
        // A variable's name must not pass for that of a library function.
        self.unknown_call(
            build::call(&format!("(*{name})"), None, Target::Unknown, args, name_span),
            span,
        )
    }

    pub(super) fn method_call(
        &mut self,
        object: Expr,
        name: &str,
        explicit: Option<CNode<'a>>,
        args: Vec<Expr>,
        name_span: Span,
        span: Span,
    ) -> Expr {
        if let Some(value) = self
            .container_method(&object, name, &args, span)
            .or_else(|| group::method(self, &object, name, &args, span))
        {
            return value;
        }
        let made = match &object.kind {
            ExprKind::Deref(pointer) => {
                pointer.as_var().and_then(|it| self.frame.made_as.get(&it.id))
            }
            _ => None,
        };
        let is_exact =
            made.is_some() || object.as_var().is_some_and(|symbol| !symbol.attributes.by_reference);
        let object = Expr { ty: made.cloned().unwrap_or(object.ty), ..object };
        let methods = self.methods(&object.ty, name);
        match self.choose(&methods, explicit, &args).one() {
            Some(method) if is_exact || !self.functions[method.0].is_virtual => {
                self.invoke(method, Some(object), args, name_span, span)
            }
            None if object
                .ty
                .as_record()
                .is_some_and(|record| record.fields.iter().any(|field| field.name == name)) =>
            {
                let function = self.member_named(object, name, name_span);
                self.indirect_call(function, args, span)
            }
            _ => self.unknown_method(object, name, args, name_span, span),
        }
    }

    fn unknown_method(
        &mut self,
        object: Expr,
        name: &str,
        mut args: Vec<Expr>,
        name_span: Span,
        span: Span,
    ) -> Expr {
        let qualifier = match &object.ty {
            Type::Record(record) => record.name.clone(),
            Type::Array(_) => "vector".into(),
            _ => "object".into(),
        };
        args.insert(0, if object.is_place() { build::address(object) } else { object });
        self.unknown_call(
            build::call(name, Some(qualifier), Target::Unknown, args, name_span),
            span,
        )
    }

    /// Calls a function of the project. `object` is what `this` points to.
    pub(super) fn invoke(
        &mut self,
        id: FunctionId,
        object: Option<Expr>,
        args: Vec<Expr>,
        name_span: Span,
        span: Span,
    ) -> Expr {
        let signature = self.signature(id);
        let this = object.filter(|_| signature.this.is_some()).map(|object| {
            let object = if object.is_place() { object } else { self.save(object) };
            build::address(object)
        });
        let args = self.passed(id, args, span);
        if let Some(place) = self.inlined_accessor(id, this.as_ref(), &args, span) {
            return place;
        }
        let is_launched = self.functions[id.0].side == Side::Kernel;
        let by_value = args.iter().zip(&signature.parameters).filter(|it| {
            !it.1.symbol.attributes.by_reference && !is_launched && !signature.result.reference
        });
        let copies: Vec<_> = by_value.filter_map(|it| self.shallow_copy(it.0)).collect();
        let (procedure, node) = (self.request(id), self.functions[id.0].node);
        if signature.result.deduced {
            self.nested(node, |this| {
                this.lower_function(id);
                Some(())
            });
        }
        let function = &self.functions[id.0];
        let target = match function.body() {
            Some(_) => Target::Defined(procedure),
            None => Target::External { from: self.file, interface: Some(procedure) },
        };
        let qualifier = function.receiver.map(|class| self.classes[class.0].name.clone());
        let call = build::call(
            &function.name,
            qualifier,
            target,
            this.into_iter().chain(args).collect(),
            name_span,
        );
        let result = function.deduced.as_ref().unwrap_or(&signature.result);
        if result.reference {
            return build::deref(
                build::call_value(call, result.ty.clone().pointer_to(), span),
                span,
            );
        }
        let value = build::call_value(call, result.ty.clone(), span);
        if !function.never_returns || function.side == Side::Kernel {
            return self.ending_copies(value, &copies);
        }
        self.discard(value);
        self.emit(StmtKind::Stop, span);
        build::nothing(span)
    }

    /// The arguments as the parameters take them, with the defaults.
    fn passed(&mut self, id: FunctionId, args: Vec<Expr>, span: Span) -> Vec<Expr> {
        let (signature, mut args, mut passed) = (self.signature(id), args.into_iter(), Vec::new());
        for parameter in &signature.parameters {
            let ty = &parameter.symbol.ty;
            let is_copied_array = !parameter.symbol.attributes.by_reference
                && self.container_space(ty).is_some()
                && ty.as_array().is_some_and(|array| array.shape == Shape::Explicit);
            passed.push(match (args.next(), parameter.default) {
                // An array as an argument would stand for its address.
                (Some(arg), _) if is_copied_array => {
                    build::opaque(Vec::new(), ty.clone(), arg.span)
                }
                (Some(Expr { kind: ExprKind::Aggregate(parts), ty: Type::Unknown, span }), _)
                    if !self.has_constructor(ty) =>
                {
                    self.assemble(parts, ty, span)
                }
                (Some(arg), _) if parameter.symbol.attributes.by_reference => self.convert(arg, ty),
                (Some(arg), _) => conversion::assigned(self.convert(arg, ty), ty),
                (None, Some(default)) => self
                    .inlined(self.functions[id.0].scope, span, |this| this.value_for(default, ty)),
                (None, None) => break,
            });
        }
        passed.extend(args);
        passed
    }

    /// Lowers text from elsewhere as if it stood at `span`.
    fn inlined<T>(
        &mut self,
        scope: super::ScopeId,
        span: Span,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.frame.inlined_at.replace(span);
        let inner = self.scopes.open(scope);
        let result = self.in_scope(inner, work);
        self.frame.inlined_at = outer;
        result
    }

    /// The place that a function such as `T &operator[](int i) { return p[i]; }` returns, or the
    /// integer that a one-line `constexpr` function gives.
    fn inlined_accessor(
        &mut self,
        id: FunctionId,
        this: Option<&Expr>,
        args: &[Expr],
        span: Span,
    ) -> Option<Expr> {
        let (signature, function) = (self.signature(id), &self.functions[id.0]);
        let is_constant = function.is_constexpr
            && this.is_none()
            && args.iter().all(|arg| value::integer(arg).is_some());
        let is_inlined = (signature.result.reference || is_constant) && function.parent.is_none();
        let (scope, block) = (signature.scope, function.body().filter(|_| is_inlined)?);
        let mut nodes = 0;
        this.into_iter().chain(args).for_each(|arg| arg.walk(&mut |_| nodes += 1));
        if nodes > MAX_INLINED_NODES
            || self.depth > super::MAX_DEPTH / 2
            || self.inlinings >= MAX_INLININGS
            || block.text().matches(';').count() != 1
        {
            return None;
        }
        self.inlinings += 1;
        let (effects, place) = self.inlined(scope, span, |lowerer| {
            let returned = lowerer
                .parsed_body(block)?
                .first()
                .filter(|only| only.is("return_statement") && !only.is_broken())?;
            for (symbol, arg) in signature
                .this
                .iter()
                .zip(this)
                .chain(signature.parameters.iter().map(|own| &own.symbol).zip(args))
            {
                lowerer.define(
                    &symbol.name,
                    CEntity::Place(if is_constant {
                        value::fold(arg.clone())
                    } else {
                        arg.clone()
                    }),
                );
            }
            Some(lowerer.collect(|lowerer| returned.first().map(|value| lowerer.expr(value))))
        })?;
        let returned = place.filter(|_| effects.is_empty())?;
        if signature.result.reference {
            return Some(returned).filter(Expr::is_place);
        }
        let ty = if signature.result.deduced {
            returned.ty.clone()
        } else {
            signature.result.ty.clone()
        };
        Some(value::fold(build::cast(returned, ty, span)))
            .filter(|value| matches!(value.kind, ExprKind::Int(_)))
    }
}
