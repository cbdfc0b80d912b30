//! Lambdas: a record of what is captured by value, and a procedure that takes it.
//!
//! What host code captures by reference, the procedure sees directly, as a nested procedure does:
//! a region that calls it moves those variables, not pointers to them. Device code keeps pointers.

use super::function::{self, Function};
use super::scope::CEntity;
use super::syntax::CNode;
use super::types::{self, Qualified};
use super::{CLowerer, FunctionId, build};
use crate::ir::{Expr, ExprKind, Side, Storage, Symbol, Type};

const MAX_NESTING: usize = 16;
const CALL: &str = "operator()";

impl<'a> CLowerer<'a> {
    /// Where the procedure that is being lowered runs.
    pub(super) fn side(&self) -> Side {
        self.frame.function.map_or(Side::Host, |function| self.functions[function.0].side)
    }

    pub(super) fn lambda(&mut self, node: CNode<'a>) -> Option<Expr> {
        let (span, captures, body) =
            (self.span(node), node.field("captures")?, node.field("body")?);
        let around =
            std::iter::successors(self.frame.function, |outer| self.functions[outer.0].parent);
        if around.count() > MAX_NESTING {
            self.unreadable(node, "lambdas are nested too deeply");
            return None;
        }
        let class = self.new_class("lambda", &format!("lambda{}", self.classes.len()));
        let mut values = Vec::new();
        for (name, mut value, by_value) in self.captures(captures, body) {
            let is_pointed_to = !by_value && self.side() != Side::Host;
            if is_pointed_to {
                value = build::address(value);
                self.classes[class.0].pointed_to.push(name.into());
            }
            if by_value || is_pointed_to {
                let ty =
                    if value.ty.is_array() { value.ty.clone() } else { types::decayed(&value.ty) };
                let field =
                    Symbol { name: name.into(), span, ..self.variable_of(&Qualified::from(ty)) };
                self.add_field(class, field);
                values.push(value);
            } else {
                self.classes[class.0].borrowed.push(build::address(value));
            }
        }
        self.complete_class(class, false);
        let head = node.field("declarator");
        let between = self.text.code.as_str().get(captures.end()..head.unwrap_or(body).start());
        let side = match (function::side_of(between.unwrap_or_default()), self.side()) {
            (Side::Host, Side::Kernel) => Side::Device,
            (Side::Host, outer) => outer,
            (own, _) => own,
        };
        let call = self.add_function(Function {
            head,
            receiver: (!values.is_empty()).then_some(class),
            is_private: true,
            side,
            parent: self.frame.function,
            sees_parent: !self.classes[class.0].borrowed.is_empty(),
            template: node.field("template_parameters"),
            ..Function::new("lambda".into(), node, captures, self.scope)
        });
        self.add_overload(self.classes[class.0].scope, CALL, call);
        self.frame.has_nested |= !self.classes[class.0].borrowed.is_empty();
        Some(Expr::new(ExprKind::Aggregate(values), self.classes[class.0].ty.clone(), span))
    }

    /// Each captured name with its value, and whether that is copied.
    fn captures(&mut self, list: CNode<'a>, body: CNode<'a>) -> Vec<(&'a str, Expr, bool)> {
        let (span, mut captures) = (self.span(list), Vec::new());
        let (mut default, mut before) = (None, "");
        for part in list.parts() {
            match part.kind() {
                "lambda_default_capture" => default = Some(part.text() == "="),
                "identifier" => {
                    captures.push((part.text(), self.name_value(part.text(), span), before != "&"))
                }
                "this" if before == "*" => captures.push(("*this", self.this_object(span), true)),
                "this" => captures.push(("this", self.name_value("this", span), true)),
                "lambda_capture_initializer" => {
                    let value =
                        part.field("right").map_or(build::unknown(span), |value| self.expr(value));
                    captures.push((part.field_text("left"), value, true));
                }
                _ => {}
            }
            before = part.text();
        }
        let Some(by_value) = default else { return captures };
        for word in self.syntax.words(body.range()) {
            let name = match self.lookup(word) {
                Some(CEntity::Variable(symbol))
                    if matches!(symbol.storage, Storage::Local | Storage::Parameter)
                        && (symbol.value.is_none() || !symbol.ty.is_number()) =>
                {
                    word
                }
                Some(CEntity::Place(place)) if place.is_place() => word,
                Some(CEntity::Field(_)) if self.lookup("this").is_some() => "this",
                Some(CEntity::Functions(own))
                    if own.iter().any(|id| self.functions[id.0].receiver.is_some()) =>
                {
                    "this"
                }
                _ => continue,
            };
            if captures.iter().all(|(own, ..)| own.trim_start_matches('*') != name) {
                captures.push((name, self.name_value(name, span), by_value || name == "this"));
            }
        }
        captures
    }

    /// Makes the names of copied captures mean the closure's fields. Parameters hide them.
    pub(super) fn bind_captures(&mut self, function: &Function<'a>) {
        let (Some(class), Some(CEntity::Variable(closure))) =
            (function.receiver, self.lookup("this closure"))
        else {
            return;
        };
        let span = self.span(function.name_node);
        let parameters = self.scopes[self.scope].parent.unwrap_or(self.scope);
        for field in self.classes[class.0].fields.clone() {
            let copy = build::member(build::deref(Expr::var(&closure, span), span), &field, span);
            match field.name.as_str() {
                "*this" => self.define("this", CEntity::Place(build::address(copy))),
                name if self.scopes[parameters].names.contains_key(name) => {}
                name if self.classes[class.0].pointed_to.contains(&field.name) => {
                    self.define(name, CEntity::Place(build::deref(copy, span)));
                }
                name => self.define(name, CEntity::Place(copy)),
            }
        }
    }

    pub(super) fn closure_call(&self, ty: &Type) -> Option<FunctionId> {
        self.methods(ty, CALL)
            .into_iter()
            .find(|call| self.functions[call.0].node.is("lambda_expression"))
    }

    /// Shows what a callee out of sight can reach through a lambda.
    pub(super) fn expose_captures(&self, value: &mut Expr) {
        let borrowed =
            self.class_of(&value.ty).map_or(&[][..], |class| &self.classes[class.0].borrowed);
        if !borrowed.is_empty() {
            *value = build::opaque(
                [std::slice::from_ref(value), borrowed].concat(),
                value.ty.clone(),
                value.span,
            );
        }
    }
}
