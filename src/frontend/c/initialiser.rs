//! Initialisers, constructions and implicit conversions.

use super::class::CONSTRUCTOR;
use super::scope::CONVERSION;
use super::syntax::CNode;
use super::{CLowerer, build, library, types};
use crate::ir::{Expr, ExprKind, Shape, StmtKind, Target, Type};
use crate::source::Span;

fn is_list(node: CNode) -> bool {
    matches!(node.kind(), "initializer_list" | "argument_list")
}

impl<'a> CLowerer<'a> {
    pub(super) fn has_constructor(&self, ty: &Type) -> bool {
        self.class_of(ty).is_some_and(|class| !self.special_members(class, CONSTRUCTOR).is_empty())
    }

    /// Gives a new object its first value.
    pub(super) fn initialise(&mut self, target: Expr, initialiser: Option<CNode<'a>>) {
        let Some(node) = initialiser else {
            if self.cpp && library::is_dim3(&target.ty) {
                let ones = self.assemble(Vec::new(), &target.ty, target.span);
                return self.assign(target, ones);
            }
            // A field that holds a class by name only is too large, or is inside its own class.
            let has_fields = target.ty.as_record().is_some_and(|record| !record.fields.is_empty());
            if self.cpp
                && (has_fields || self.has_constructor(&target.ty))
                && self.depth < super::MAX_DEPTH
            {
                self.depth += 1;
                self.construct(target, Vec::new());
                self.depth -= 1;
            }
            return;
        };
        let is_vector = target.ty.as_array().is_some_and(|array| array.shape == Shape::Deferred);
        if is_vector && node.is("initializer_list") {
            return self.fill_vector(target, node);
        }
        if !is_vector && !self.has_constructor(&target.ty) {
            let value = self.value_for(node, &target.ty);
            return self.store(target, value);
        }
        let args = if is_list(node) { self.arguments(node) } else { vec![self.expr(node)] };
        if is_vector { self.construct_vector(target, args) } else { self.construct(target, args) }
    }

    /// Runs the constructor of the project's class that takes `args`.
    pub(super) fn construct(&mut self, target: Expr, mut args: Vec<Expr>) {
        let Some(class) = self.class_of(&target.ty) else { return };
        self.steps += 1;
        let span = args.iter().fold(target.span, |span, arg| span.to(arg.span));
        let is_copy = matches!(&args[..], [only] if self.class_of(&only.ty) == Some(class));
        // A returned or temporary object is built in place.
        let is_elided = is_copy
            && args.first().is_some_and(|only| {
                !only.is_place()
                    || only
                        .as_var()
                        .is_some_and(|symbol| symbol.storage == crate::ir::Storage::Temporary)
            });
        let constructors = self.special_members(class, CONSTRUCTOR);
        let chosen = if is_elided { None } else { self.choose(&constructors, None, &args).one() };
        match chosen {
            Some(constructor) if !is_copy || self.takes_own_class(constructor, class) => {
                let call = self.invoke(constructor, Some(target), args, span, span);
                self.emit(StmtKind::Evaluate(call), span);
            }
            _ if is_copy => self.store(target, args.swap_remove(0)),
            _ if args.is_empty() && self.steps < super::MAX_STEPS => {
                self.initialise_members(class, &target, None)
            }
            _ => {
                args.insert(0, build::address(target));
                let call =
                    build::call(&self.classes[class.0].name, None, Target::Unknown, args, span);
                self.emit(StmtKind::Evaluate(build::call_value(call, Type::Void, span)), span);
            }
        }
    }

    pub(super) fn takes_own_class(
        &mut self,
        constructor: super::FunctionId,
        class: super::ClassId,
    ) -> bool {
        let signature = self.signature(constructor);
        signature
            .parameters
            .first()
            .is_some_and(|first| self.class_of(&first.symbol.ty) == Some(class))
    }

    /// `target = value`, with no user-defined operator.
    pub(super) fn store(&mut self, target: Expr, value: Expr) {
        if target.ty.as_array().is_some_and(|array| array.shape == Shape::Deferred) {
            return self.construct_vector(target, vec![value]);
        }
        self.note_move(&value);
        let value = self.convert(value, &target.ty);
        self.assign(target, value);
    }

    pub(super) fn note_move(&mut self, value: &Expr) {
        if let Some(symbol) = value.as_var().filter(|symbol| symbol.ty.as_record().is_some()) {
            self.frame.moved.insert(symbol.id);
        }
    }

    /// The value of an expression or a list where a `ty` is wanted.
    pub(super) fn value_for(&mut self, node: CNode<'a>, ty: &Type) -> Expr {
        let span = self.span(node);
        if !is_list(node) {
            let value = self.expr(node);
            return self.convert(value, ty);
        }
        let ty = self.completed(ty.clone());
        let value = self.nested(node, |this| {
            let is_vector = ty.as_array().is_some_and(|array| array.shape == Shape::Deferred);
            if is_vector || this.has_constructor(&ty) {
                let name = if is_vector { "vector".into() } else { types::spell(&ty) };
                let object = this.temporary(&name, ty.clone(), span);
                this.initialise(object.clone(), Some(node));
                return Some(object);
            }
            let parts = this.parts_of(node, &ty);
            Some(this.assemble(parts, &ty, span))
        });
        value.unwrap_or_else(|| build::opaque(Vec::new(), ty, span))
    }

    /// The values of a list, in the order of the fields that they are for.
    fn parts_of(&mut self, list: CNode<'a>, ty: &Type) -> Vec<Expr> {
        let fields = ty.as_record().map_or(&[][..], |record| &record.fields);
        let (mut parts, mut at): (Vec<Expr>, _) = (Vec::new(), 0);
        for mut node in list.children() {
            if node.is("initializer_pair") {
                let name = node.field_text("designator").trim_start_matches('.');
                let position = fields.iter().position(|field| field.name == name);
                let (Some(position), Some(value), 1) =
                    (position, node.field("value"), node.fields("designator").len())
                else {
                    return vec![build::opaque(Vec::new(), ty.clone(), self.span(list))];
                };
                (at, node) = (position, value);
            }
            let wanted = match ty {
                Type::Array(array) => array.element.clone(),
                _ => fields.get(at).map(|field| field.ty.clone()).unwrap_or_default(),
            };
            let value = if is_list(node) { self.value_for(node, &wanted) } else { self.expr(node) };
            while parts.len() < at {
                parts.push(build::zero(&fields[parts.len()].ty, value.span));
            }
            match parts.get_mut(at) {
                Some(part) => *part = value,
                None => parts.push(value),
            }
            at += 1;
        }
        parts
    }

    /// A value of a type that has no constructor in the project, from its parts.
    pub(super) fn assemble(&mut self, mut parts: Vec<Expr>, ty: &Type, span: Span) -> Expr {
        let is_compound = |ty: &Type| matches!(ty, Type::Array(_) | Type::Record(_));
        let aggregate = |parts| Expr::new(ExprKind::Aggregate(parts), ty.clone(), span);
        match (ty, &parts[..]) {
            (Type::Record(_) | Type::Array(_) | Type::Complex { .. }, [only])
                if types::spell(&only.ty) == types::spell(ty) =>
            {
                parts.swap_remove(0)
            }
            (Type::Record(_), [only]) if library::is_dim3(ty) && !only.ty.is_number() => {
                self.convert(parts.swap_remove(0), ty)
            }
            (Type::Record(_), _) if library::is_dim3(ty) => {
                parts.resize(3, Expr::int(1, span));
                aggregate(parts)
            }
            (Type::Record(record), [_, ..])
                if record.fields.is_empty() && self.class_of(ty).is_none() =>
            {
                let call = build::call(&record.name, None, Target::Unknown, parts, span);
                build::call_value(call, ty.clone(), span)
            }
            (Type::Array(_) | Type::Record(_), [Expr { kind: ExprKind::Int(0), .. }])
                if self.defaults_of(ty).is_empty() =>
            {
                build::zero(ty, span)
            }
            (Type::Array(array), _)
                if is_compound(&array.element) && parts.iter().any(|part| part.ty.is_number()) =>
            {
                build::opaque(parts, ty.clone(), span)
            }
            (Type::Array(_), _) => aggregate(parts),
            (Type::Record(record), _) => {
                let lacks_braces = record
                    .fields
                    .iter()
                    .zip(&parts)
                    .any(|(field, part)| field.ty.is_array() && part.ty.is_number());
                if lacks_braces || record.overlaid || parts.len() > record.fields.len() {
                    return build::opaque(parts, ty.clone(), span);
                }
                let mut parts: Vec<_> = parts
                    .into_iter()
                    .zip(&record.fields)
                    .map(|(part, field)| self.convert(part, &field.ty))
                    .collect();
                let defaults = self.defaults_of(ty);
                for field in record.fields.iter().skip(parts.len()) {
                    let default = defaults.iter().find(|(own, _)| own == field);
                    let node = default
                        .and_then(|(_, range)| self.syntax.arguments(range.clone())?.first());
                    let value = node.map(|node| self.value_for(node, &field.ty));
                    parts.push(value.unwrap_or_else(|| build::zero(&field.ty, span)));
                }
                aggregate(parts)
            }
            (Type::Complex { bytes }, _) => {
                parts.resize(2, build::zero(&Type::Real { bytes: *bytes }, span));
                aggregate(parts)
            }
            (_, []) => build::zero(ty, span),
            // A smart pointer's second argument is its deleter.
            (Type::Pointer(_), _) | (_, [_]) => self.convert(parts.swap_remove(0), ty),
            _ => build::opaque(parts, ty.clone(), span),
        }
    }

    fn defaults_of(&self, ty: &Type) -> Vec<(crate::ir::SymbolRef, std::ops::Range<usize>)> {
        self.class_of(ty).map(|class| self.classes[class.0].defaults.clone()).unwrap_or_default()
    }

    /// The conversions that change a value's shape. Those between numbers are not spelt out.
    pub(super) fn convert(&mut self, value: Expr, ty: &Type) -> Expr {
        let span = value.span;
        if library::is_dim3(ty) && !library::is_dim3(&value.ty) {
            let parts = match value.ty {
                Type::Record(_) if self.class_of(&value.ty).is_none() => {
                    ["x", "y", "z"].map(|axis| self.member_named(value.clone(), axis, span))
                }
                Type::Record(_) => return build::opaque(vec![value], ty.clone(), span),
                Type::Unknown if matches!(value.kind, ExprKind::Call(_) | ExprKind::Opaque(_)) => {
                    return build::opaque(vec![value], ty.clone(), span);
                }
                _ => [value, Expr::int(1, span), Expr::int(1, span)],
            };
            return Expr::new(ExprKind::Aggregate(parts.into()), ty.clone(), span);
        }
        if ty.as_record().is_some_and(|record| record.name == super::container::DEVICE_POINTER)
            && value.ty.is_pointer()
        {
            return super::container::device_pointer(value);
        }
        if ty.is_pointer() && matches!(value.kind, ExprKind::Int(0)) {
            return build::zero(ty, span);
        }
        if let (Some(class), true) = (self.class_of(&value.ty), ty.is_pointer() || ty.is_number()) {
            let operators = self.scopes.overloads(self.classes[class.0].scope, CONVERSION);
            let chosen = operators.into_iter().find(|&operator| {
                self.signature(operator).result.ty.is_pointer() == ty.is_pointer()
            });
            return match chosen {
                Some(operator) => self.invoke(operator, Some(value), Vec::new(), span, span),
                None => build::opaque(vec![value], ty.clone(), span),
            };
        }
        if self.has_constructor(ty)
            && (value.ty.is_number() || value.ty.is_pointer())
            && self.depth < super::MAX_DEPTH
        {
            let object = self.temporary(&types::spell(ty), ty.clone(), span);
            // A constructor's argument may need a conversion too, but only one is allowed.
            let depth = std::mem::replace(&mut self.depth, super::MAX_DEPTH);
            self.construct(object.clone(), vec![value]);
            self.depth = depth;
            return object;
        }
        value
    }

    /// `T(args)` or `T{args}`.
    pub(super) fn construction(&mut self, ty: Type, list: CNode<'a>, span: Span) -> Expr {
        let is_scalar = matches!(
            ty,
            Type::Bool { .. }
                | Type::Int { .. }
                | Type::Real { .. }
                | Type::Pointer(_)
                | Type::Unknown
        );
        let value = self.value_for(list, &ty);
        if is_scalar && list.first().is_some() {
            build::cast(value, ty, span)
        } else {
            Expr { span, ..value }
        }
    }

    pub(super) fn new_expression(&mut self, node: CNode<'a>) -> Option<Expr> {
        let (span, specifier) = (self.span(node), node.field("type")?);
        let mut ty = self.specifier(specifier).ty;
        let lengths: Vec<_> =
            std::iter::successors(node.field("declarator"), |own| own.child("new_declarator"))
                .take(16)
                .collect();
        // The stars of `new T*[n]` were blanked before parsing.
        let between = self
            .text
            .code
            .as_str()
            .get(specifier.end()..lengths.first().map_or(0, |first| first.start()));
        for _ in between.unwrap_or_default().matches('*') {
            ty = ty.pointer_to();
        }
        for inner in lengths.iter().skip(1).rev() {
            ty = build::array(ty, Some(self.folded(inner.field("length")?)));
        }
        if let Some(place) = node.field("placement").filter(|list| !list.text().contains("nothrow"))
        {
            return Some(build::opaque(self.arguments(place), ty.pointer_to(), span));
        }
        Some(match lengths.first() {
            Some(outer) => {
                let length = self.expr(outer.field("length")?);
                self.new_memory(ty, Some(length), span)
            }
            None => self.new_object(ty, node.field("arguments"), span),
        })
    }

    /// The project's own `operator new` or `operator delete`, which often use managed memory.
    fn allocator(&mut self, ty: &Type, name: &str, arg: &Expr) -> Option<Expr> {
        let own = Some(self.methods(ty, name)).filter(|own| !own.is_empty());
        let candidates = own.unwrap_or_else(|| self.scopes.overloads(super::ScopeId::FILE, name));
        let function = self.choose(&candidates, None, std::slice::from_ref(arg)).one()?;
        Some(self.invoke(function, None, vec![arg.clone()], arg.span, arg.span))
    }

    pub(super) fn new_memory(&mut self, ty: Type, length: Option<Expr>, span: Span) -> Expr {
        let size = Expr::new(ExprKind::SizeOf(ty.clone()), Type::SIZE, span);
        let custom = match &length {
            Some(length) => self.allocator(
                &ty,
                "operatornew[]",
                &build::binary(crate::ir::BinaryOp::Mul, length.clone(), size),
            ),
            None => self.allocator(&ty, "operatornew", &size),
        };
        let kind = custom.map_or_else(
            || ExprKind::New(length.map(Box::new)),
            |memory| ExprKind::Cast(Box::new(memory)),
        );
        Expr::new(kind, ty.pointer_to(), span)
    }

    pub(super) fn new_object(
        &mut self,
        ty: Type,
        arguments: Option<CNode<'a>>,
        span: Span,
    ) -> Expr {
        let pointer = self.temporary("new object", ty.clone().pointer_to(), span);
        let memory = self.new_memory(ty, None, span);
        self.assign(pointer.clone(), memory);
        self.initialise(build::deref(pointer.clone(), span), arguments);
        let class = pointer.ty.element().filter(|it| self.class_of(it).is_some());
        self.frame.made_as.extend(pointer.as_var().map(|it| it.id).zip(class.cloned()));
        pointer
    }

    pub(super) fn delete_expression(&mut self, node: CNode<'a>) -> Option<Expr> {
        let (span, pointer) = (self.span(node), self.expr(node.first()?));
        let (object, is_array) = (build::deref(pointer.clone(), span), node.has_word("["));
        if !is_array {
            self.destroy(&object);
        }
        let custom = self.allocator(
            &object.ty,
            if is_array { "operatordelete[]" } else { "operatordelete" },
            &pointer,
        );
        self.emit(custom.map_or(StmtKind::Deallocate(pointer), StmtKind::Evaluate), span);
        Some(build::nothing(span))
    }
}
