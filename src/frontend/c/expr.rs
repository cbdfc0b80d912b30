//! Expressions: names, members, subscripts and casts.

use std::sync::Arc;

use super::scope::{CEntity, QualifiedName};
use super::syntax::CNode;
use super::{CLowerer, FunctionId, build, library, literal, types};
use crate::ir::{Expr, ExprKind, StmtKind, Storage, Symbol, SymbolId, Target, Type};
use crate::source::Span;

impl<'a> CLowerer<'a> {
    /// The value of an expression. Its side effects, except calls, are emitted as statements.
    pub(super) fn expr(&mut self, node: CNode<'a>) -> Expr {
        let node = node.without_parentheses();
        let Some(mut value) = self.nested(node, |this| this.value(node)) else {
            let span = self.span(node);
            if self.frame.passed_limit {
                self.unreadable_quietly(node, "nested too deeply, or too long");
            }
            return build::unknown(span);
        };
        value.ty = self.completed(value.ty);
        value
    }

    fn value(&mut self, node: CNode<'a>) -> Option<Expr> {
        let span = self.span(node);
        Some(match node.kind() {
            "identifier" | "qualified_identifier" | "template_function" => {
                let path = self.path(node);
                self.path_value(&path, span)
            }
            "this" => self.name_value("this", span),
            "number_literal" => literal::number(node.text(), span)?,
            "char_literal" => literal::character(node.text(), span)?,
            "string_literal" | "concatenated_string" | "raw_string_literal" => {
                literal::string(node, span)
            }
            "true" | "false" => build::boolean(node.is("true"), span),
            "null" => library::constant("NULL", span)?,
            "binary_expression" => self.binary(node)?,
            "unary_expression" | "pointer_expression" => self.unary(node)?,
            "assignment_expression" => self.assignment(node)?,
            "update_expression" => self.update(node, true)?,
            "conditional_expression" => self.conditional(node)?,
            "comma_expression" => {
                self.effect(node.field("left")?);
                self.expr(node.field("right")?)
            }
            "call_expression" => self.call(node)?,
            "field_expression" => {
                let object = self.object_of(node)?;
                let name = self.path(node.field("field")?).name;
                self.member_named(object, &name, span)
            }
            "subscript_expression" => self.subscript(node)?,
            "cast_expression" => self.cast(node.field("type")?, node.field("value")?, span),
            "sizeof_expression" if node.text().starts_with("typeid") => return None,
            "sizeof_expression" => self.size_of(node)?,
            "alignof_expression" | "offsetof_expression" => {
                build::opaque(Vec::new(), Type::SIZE, span)
            }
            "compound_literal_expression" => {
                let ty = self.specifier(node.field("type")?).ty;
                self.construction(ty, node.field("value")?, span)
            }
            "initializer_list" => {
                Expr::new(ExprKind::Aggregate(self.arguments(node)), Type::Unknown, span)
            }
            "new_expression" => self.new_expression(node)?,
            "delete_expression" => self.delete_expression(node)?,
            "lambda_expression" => self.lambda(node)?,
            "compound_statement" => self.statement_expression(node)?,
            "gnu_asm_expression" => self.assembly(node),
            "extension_expression" => self.expr(node.first()?),
            _ => build::opaque(
                self.mentions(node).iter().map(|symbol| Expr::var(symbol, span)).collect(),
                Type::Unknown,
                span,
            ),
        })
    }

    /// Evaluates an expression for its side effects.
    pub(super) fn effect(&mut self, node: CNode<'a>) {
        let node = node.without_parentheses();
        let is_done = self.nested(node, |this| match node.kind() {
            "update_expression" => this.update(node, false).map(drop),
            "comma_expression" => {
                node.children().into_iter().for_each(|part| this.effect(part));
                Some(())
            }
            "cast_expression" if node.field_text("type") == "void" => {
                node.field("value").map(|value| this.effect(value))
            }
            "conditional_expression" => {
                let arms = [node.field("consequence")?, node.field("alternative")?];
                let condition = this.expr(node.field("condition")?);
                let [then, otherwise] = arms.map(|arm| this.collect(|this| this.effect(arm)).0);
                this.emit(StmtKind::If { condition, then, otherwise }, this.span(node));
                Some(())
            }
            _ => None,
        });
        if is_done.is_none() {
            let value = self.expr(node);
            if !node.is("assignment_expression") {
                self.discard(value);
            }
        }
    }

    pub(super) fn discard(&mut self, value: Expr) {
        let value = match value.kind {
            ExprKind::Deref(call) if call.as_call().is_some() => *call,
            _ => value,
        };
        if build::has_call(&value) {
            let span = value.span;
            self.emit(StmtKind::Evaluate(value), span);
        }
    }

    pub(super) fn path_value(&mut self, path: &QualifiedName<'a>, span: Span) -> Expr {
        match self.entity(path) {
            Some(CEntity::Template(template)) => {
                let value = self.template_value(template, path.arguments);
                value.map_or(build::unknown(span), |value| Expr { span, ..value })
            }
            Some(CEntity::Functions(functions)) => {
                self.function_value(&functions, path.arguments, &path.name, span)
            }
            // A comparison that the grammar took for template arguments.
            Some(_) if path.arguments.is_some() => build::unknown(span),
            None if path.foreign_owner().is_some() => self.foreign_value(path, span),
            entity => self.entity_value(entity, &path.name, span),
        }
    }

    /// A member of a library's namespace or class, or of a template parameter.
    fn foreign_value(&mut self, path: &QualifiedName<'a>, span: Span) -> Expr {
        let same = match (path.owner, path.name.as_str()) {
            (super::scope::Owner::Foreign(owner), "value")
                if path.foreign_owner() == Some("is_same") =>
            {
                owner.field("arguments")
            }
            (_, "is_same_v") => path.arguments,
            _ => None,
        };
        if let [a, b] = &same.map(CNode::children).unwrap_or_default()[..] {
            let [a, b] = [a, b].map(|&side| types::spell(&self.specifier(side).ty));
            if !a.contains('?') && !b.contains('?') {
                return build::boolean(a == b, span);
            }
        }
        library::constant(&path.name, span)
            .unwrap_or_else(|| Expr::var(&build::constant(&path.name, None, Type::Unknown), span))
    }

    pub(super) fn name_value(&mut self, name: &str, span: Span) -> Expr {
        let entity = self.qualified_entity(name);
        self.entity_value(entity, name, span)
    }

    fn entity_value(&mut self, entity: Option<CEntity>, name: &str, span: Span) -> Expr {
        match entity {
            Some(CEntity::Variable(symbol)) => Expr::var(&symbol, span),
            Some(CEntity::Place(place)) => Expr { span, ..place },
            Some(CEntity::Field(field)) => build::member(self.this_object(span), &field, span),
            Some(_) => build::unknown(span),
            None => library::constant(name, span).unwrap_or_else(|| {
                let (id, storage) = (SymbolId::of(("c unresolved", name)), Storage::Unresolved);
                Expr::var(
                    &Arc::new(Symbol { id, name: name.into(), storage, span, ..Symbol::default() }),
                    span,
                )
            }),
        }
    }

    pub(super) fn this_object(&mut self, span: Span) -> Expr {
        let object = build::deref(self.name_value("this", span), span);
        Expr { ty: self.completed(object.ty), ..object }
    }

    /// The functions that a bare name or its address stands for.
    pub(super) fn function_named(&mut self, node: CNode<'a>) -> Option<Vec<FunctionId>> {
        let name = node.field("argument").filter(|_| node.is("pointer_expression")).unwrap_or(node);
        let path = matches!(name.kind(), "identifier" | "qualified_identifier")
            .then(|| self.path(name))?;
        if let CEntity::Functions(functions) = self.entity(&path)? { Some(functions) } else { None }
    }

    /// What stands before `.`, or the target of what stands before `->`.
    pub(super) fn object_of(&mut self, node: CNode<'a>) -> Option<Expr> {
        let mut base = self.expr(node.field("argument")?);
        if node.field_text("operator") != "->" {
            return Some(base);
        }
        let span = base.span;
        if base.ty.as_record().is_some() {
            base = self.method_call(base, "operator->", None, Vec::new(), span, span);
        }
        let object = build::deref(base, span);
        Some(Expr { ty: self.completed(object.ty), ..object })
    }

    fn subscript(&mut self, node: CNode<'a>) -> Option<Expr> {
        let (span, base) = (self.span(node), self.expr(node.field("argument")?));
        let mut subscripts = match node.field("indices") {
            Some(list) => self.arguments(list),
            None => vec![self.expr(node.field("index")?)],
        };
        if base.ty.as_record().is_some() {
            let is_library = self.class_of(&base.ty).is_none();
            let element = self.method_call(base, "operator[]", None, subscripts, span, span);
            return Some(if is_library { build::deref(element, span) } else { element });
        }
        Some(build::index(base, subscripts.pop()?, span))
    }

    pub(super) fn cast(&mut self, descriptor: CNode<'a>, operand: CNode<'a>, span: Span) -> Expr {
        // The grammar reads `(f)(x)` as a cast.
        if let Some(callee) =
            self.as_expression(descriptor).filter(|_| operand.is("parenthesized_expression"))
            && let Some(list) = self.syntax.arguments(operand.start() + 1..operand.end() - 1)
        {
            return self.apply(callee, list, span).unwrap_or_else(|| build::unknown(span));
        }
        let declared = self.full_type(descriptor);
        let value = self.expr(operand);
        if declared.reference && value.is_place() {
            if types::spell(&value.ty) == types::spell(&declared.ty) {
                self.note_move(&value);
                return value;
            }
            return build::deref(
                build::cast(build::address(value), declared.ty.pointer_to(), span),
                span,
            );
        }
        build::cast(self.convert(value, &declared.ty), declared.ty, span)
    }

    fn size_of(&mut self, node: CNode<'a>) -> Option<Expr> {
        let span = self.span(node);
        if node.has_word("...") {
            let CEntity::Pack(pack) = self.lookup(node.field_text("value"))? else { return None };
            return Some(Expr::int(pack.len() as i64, span));
        }
        let operand = match node.field("type") {
            Some(descriptor) => self.as_expression(descriptor).ok_or(descriptor),
            None => Ok(node.field("value")?.without_parentheses()),
        };
        let ty = match operand {
            Err(descriptor) => self.full_type(descriptor).ty,
            Ok(value) => self.misread_type(value).unwrap_or_else(|| {
                let value = self.collect(|this| this.expr(value)).1;
                let is_parameter = value.as_var().is_some_and(|symbol| {
                    symbol.storage == Storage::Parameter && !symbol.attributes.by_reference
                });
                if is_parameter && self.container_space(&value.ty).is_none() {
                    types::decayed(&value.ty)
                } else {
                    value.ty
                }
            }),
        };
        Some(Expr::new(ExprKind::SizeOf(ty), Type::SIZE, span))
    }

    /// The type that the grammar took for a variable.
    pub(super) fn misread_type(&mut self, node: CNode<'a>) -> Option<Type> {
        let is_name =
            matches!(node.kind(), "identifier" | "qualified_identifier" | "template_function");
        let path = is_name.then(|| self.path(node))?;
        self.named_type(&path).map(|named| named.ty)
    }

    /// GNU C's `({ ...; value; })`.
    fn statement_expression(&mut self, block: CNode<'a>) -> Option<Expr> {
        let mut statements = block.children();
        let last = statements.pop_if(|last| last.is("expression_statement")).and_then(CNode::first);
        let scope = self.scopes.open(self.scope);
        self.in_scope(scope, |this| {
            statements.into_iter().for_each(|statement| this.statement(statement));
            Some(this.expr(last?))
        })
    }

    /// Inline assembly may do anything to what it is given, as an unknown function may.
    fn assembly(&mut self, node: CNode<'a>) -> Expr {
        let span = self.span(node);
        let [outputs, inputs] = ["output_operands", "input_operands"].map(|list| {
            let operands = node.field(list).map(CNode::children).unwrap_or_default();
            operands
                .into_iter()
                .filter_map(|operand| operand.field("value"))
                .map(|value| self.expr(value))
                .collect::<Vec<_>>()
        });
        // Only an instruction that names a barrier, a fence or a wait can order threads.
        let code = node.field("assembly_code").map(CNode::text).unwrap_or_default();
        let call = if ["bar", "fence", "wait", "sync"].iter().any(|word| code.contains(word)) {
            build::call("asm", None, Target::Unknown, inputs, span)
        } else {
            let target = Target::External { from: self.file, interface: None };
            build::call("__plain_asm", None, target, inputs, span)
        };
        self.emit(StmtKind::Evaluate(build::call_value(call, Type::Void, span)), span);
        for output in outputs {
            let varying = library::thread(crate::ir::ThreadVar::ThreadIdx, 0, span);
            let value = build::opaque(
                if self.side() == crate::ir::Side::Host { Vec::new() } else { vec![varying] },
                output.ty.clone(),
                span,
            );
            self.assign(output, value);
        }
        build::nothing(span)
    }
}
