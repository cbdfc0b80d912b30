//! Decides what `name(...)` is: an element, a call, a constructor or a statement function.

use std::sync::Arc;

use super::place::element;
use super::{is_intrinsic, opaque, shaped};
use crate::frontend::fortran::builtin::{Builtin, record_type};
use crate::frontend::fortran::lower::{FortranLowerer, lowercase};
use crate::frontend::fortran::scope::{Callee, FortranEntity};
use crate::frontend::fortran::syntax::FortranNode;
use crate::ir::{
    Argument, Call, Expr, ExprKind, Language, Name, Record, Storage, Subscript, SymbolRef, Target,
    Type,
};
use crate::source::Span;

/// About how many bytes the statement functions of one procedure may expand to.
const MAX_EXPANSION: usize = 200_000;
const MAX_ARGUMENT: usize = 64;

impl<'a> FortranLowerer<'a> {
    pub(super) fn application(&mut self, node: FortranNode<'a>) -> Option<Expr> {
        let (head, list) = (node.nth(0)?, node.nth(1)?);
        let span = self.text.code.span(node.start()..list.end());
        let ranged = list.child("extent_specifier").is_some();
        let first = match head.kind {
            "identifier" if !self.is_array(self.spelling(head), self.span(head), ranged) => {
                let args = self.arguments(list);
                self.function(self.spelling(head), args, self.span(head), span)
            }
            "derived_type_member_expression" => {
                let (object, name) = (self.expression(head.nth(0)?), head.nth(1)?);
                if self.is_method(&object, self.spelling(name)) {
                    let args = self.arguments(list);
                    let (call, ty) = self.method_call(object, name, args);
                    Expr::new(ExprKind::Call(Box::new(call)), ty, span)
                } else {
                    let base = self.component(object, self.spelling(name), self.span(head));
                    element(base, self.subscripts(list), span)
                }
            }
            _ => element(self.expression(head), self.subscripts(list), span),
        };
        // Only a substring may follow.
        Some(match node.nth(2) {
            Some(list) => element(first, self.subscripts(list), self.span(node)),
            None => first,
        })
    }

    pub(super) fn apply_in_clause(&mut self, name: &str, args: Vec<Subscript>, span: Span) -> Expr {
        let end = if span.expanded { span.end } else { span.start + name.len() as u32 };
        let name_span = Span { end: end.min(span.end), ..span };
        let ranged = args.iter().any(|arg| !matches!(arg, Subscript::At(_)));
        if self.is_array(name, name_span, ranged) {
            return element(self.variable(name, name_span), args, span);
        }
        let argument = |arg| match arg {
            Subscript::At(value) => Some(Argument { keyword: None, value }),
            _ => None,
        };
        self.function(name, args.into_iter().filter_map(argument).collect(), name_span, span)
    }

    /// Whether `name(...)` is a part of a variable. `ranged` says that the list has a colon.
    fn is_array(&mut self, spelt: &str, span: Span, ranged: bool) -> bool {
        if ranged {
            self.assume_array(spelt, span);
        }
        match self.lookup(&lowercase(spelt)) {
            Some(FortranEntity::Variable(it)) => {
                ranged || it.ty.is_array() || it.storage == Storage::Unresolved
            }
            _ => ranged,
        }
    }

    pub fn arguments(&mut self, list: FortranNode<'a>) -> Vec<Argument> {
        let argument = |node: FortranNode<'a>| match (node.kind, node.nth(0), node.nth(1)) {
            ("keyword_argument", Some(keyword), Some(value)) => {
                Argument { keyword: Some(self.name(keyword)), value: self.expression(value) }
            }
            _ => Argument { keyword: None, value: self.expression(node) },
        };
        list.map_children(argument)
    }

    fn function(&mut self, spelt: &str, args: Vec<Argument>, name_span: Span, span: Span) -> Expr {
        let name = lowercase(spelt);
        if let Some(definition) = self.statement_function(&name) {
            return self.expand(definition, args, span);
        }
        let entity = self.lookup(&name);
        let is_generic = matches!(entity, Some(FortranEntity::Generic(_)));
        let is_unknown = matches!(entity, None | Some(FortranEntity::Foreign(_)));
        let callee = self.callee(&name, entity, &args, true);
        let may_construct = match callee.target {
            Target::Unknown => is_unknown || is_generic,
            Target::External { .. } => is_unknown,
            _ => false,
        };
        if may_construct {
            let own = self.lookup_type(&name).map(|it| Type::Record(it.record.clone()));
            if let Type::Record(record) = own.unwrap_or_else(|| record_type(&name)) {
                return structure(record, args, is_generic, span);
            }
        }
        let ty = self.result_type(&callee, &args);
        self.finish_function(call(callee, args, name_span), ty, span)
    }

    /// What a call of `name` reaches, given what the name stands for.
    fn callee(
        &mut self,
        name: &Name,
        entity: Option<FortranEntity>,
        args: &[Argument],
        is_function: bool,
    ) -> Callee {
        let untyped =
            |name: &Name, target| Callee { name: name.clone(), target, result: Type::Unknown };
        match entity {
            Some(FortranEntity::Procedure(callee)) => callee,
            Some(FortranEntity::Generic(_)) => match self.choose(name, args) {
                Ok(callee) => callee,
                Err(0) if is_intrinsic(name) => untyped(name, Target::Intrinsic),
                Err(_) => untyped(name, Target::Unknown),
            },
            Some(FortranEntity::Variable(it))
                if it.storage == Storage::Parameter || it.attributes.pointer =>
            {
                let result = if it.ty.is_number() { it.ty.clone() } else { Type::Unknown };
                Callee { result, ..untyped(name, Target::Unknown) }
            }
            Some(FortranEntity::Foreign(remote)) if is_intrinsic(&remote) => {
                untyped(&remote, Target::Intrinsic)
            }
            Some(FortranEntity::Foreign(remote)) if Builtin::any_may_have(&remote) => {
                untyped(&remote, self.external())
            }
            // It may as well be an array, and its interface is out of sight.
            Some(FortranEntity::Foreign(remote)) => untyped(&remote, Target::Unknown),
            _ if is_intrinsic(name) => untyped(name, Target::Intrinsic),
            Some(FortranEntity::Variable(it)) => {
                Callee { result: it.ty.clone(), ..untyped(name, self.external()) }
            }
            _ if is_function && self.may_be_foreign(name) => untyped(name, Target::Unknown),
            _ => {
                let result = self.implicit_type(name).unwrap_or_default();
                Callee { result, ..untyped(name, self.external()) }
            }
        }
    }

    pub(super) fn result_type(&self, callee: &Callee, args: &[Argument]) -> Type {
        match self.signature_of(callee) {
            Some(procedure) if procedure.elemental => {
                let rank = args.iter().map(|arg| arg.value.ty.rank()).max();
                shaped(procedure.result.clone(), rank.unwrap_or(0))
            }
            // The bounds of a result are in terms of the callee's own variables.
            Some(procedure) => shaped(procedure.result.scalar().clone(), procedure.result.rank()),
            None => callee.result.clone(),
        }
    }

    /// The call of a `call` statement. A kernel's name may hide in a module outside the project.
    pub fn subroutine_call(
        &mut self,
        head: FortranNode<'a>,
        args: Vec<Argument>,
        launch: bool,
    ) -> Call {
        if let ("derived_type_member_expression", Some(object), Some(name)) =
            (head.kind, head.nth(0), head.nth(1))
        {
            let object = self.place(object);
            return self.method_call(object, name, args).0;
        }
        let name = self.name(head);
        let entity =
            launch.then(|| self.lookup_in_project(&name)).flatten().or_else(|| self.lookup(&name));
        call(self.callee(&name, entity, &args, launch), args, self.span(head))
    }

    fn statement_function(&self, name: &Name) -> Option<FortranNode<'a>> {
        self.flow.as_ref()?.statement_functions.get(name).copied()
    }

    /// Puts the arguments into the right side of `f(x) = ...`.
    fn expand(&mut self, definition: FortranNode<'a>, args: Vec<Argument>, span: Span) -> Expr {
        let values: Vec<_> = args.into_iter().map(|arg| arg.value).collect();
        let mut size = 0;
        values.iter().for_each(|value| value.walk(&mut |_| size += 1));
        let cost = definition.range().len() * (1 + size / 16);
        let affordable = self.flow.as_mut().is_some_and(|flow| {
            flow.expanded += cost;
            flow.expanded < MAX_EXPANSION && size <= MAX_ARGUMENT
        });
        let (Some(left), Some(right), true) = (definition.nth(0), definition.nth(1), affordable)
        else {
            return opaque(values, Type::Unknown, span);
        };
        self.enter(definition);
        for (dummy, value) in left.all("argument_list").flat_map(FortranNode::children).zip(values)
        {
            self.frame
                .table
                .entities
                .insert(self.name(dummy), FortranEntity::Value(Arc::new(value)));
        }
        let value = self.expression(right);
        self.leave();
        Expr { span, ..value }
    }
}

pub(super) fn call(callee: Callee, args: Vec<Argument>, span: Span) -> Call {
    let Callee { name, target, .. } = callee;
    Call { name, qualifier: None, target, args, language: Language::Fortran, span }
}

/// A structure constructor. If a generic has the type's name too, it may be a call after all.
fn structure(record: Arc<Record>, args: Vec<Argument>, is_generic: bool, span: Span) -> Expr {
    if is_generic || record.fields.len() < args.len() {
        return opaque(args.into_iter().map(|arg| arg.value).collect(), Type::Record(record), span);
    }
    // Copying whole records could double the size at each level of nesting.
    let default = |field: &SymbolRef| field.value.clone().filter(|_| field.ty.is_number());
    let mut values: Vec<_> = record.fields.iter().map(default).collect();
    for (position, Argument { keyword, value }) in args.into_iter().enumerate() {
        let named =
            |name: Name| record.fields.iter().position(|it| it.name.eq_ignore_ascii_case(&name));
        values[keyword.and_then(named).unwrap_or(position)] = Some(value);
    }
    let fields = values
        .into_iter()
        .zip(&record.fields)
        .map(|(value, field)| value.unwrap_or_else(|| opaque(Vec::new(), field.ty.clone(), span)));
    Expr::new(ExprKind::Aggregate(fields.collect()), Type::Record(record), span)
}
