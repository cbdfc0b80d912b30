//! Launches, and the functions that are passed around as values on their way to one.

use std::sync::Arc;

use super::scope::CEntity;
use super::syntax::CNode;
use super::{CLowerer, FunctionId, build};
use crate::ir::{Expr, ExprKind, Launch, StmtKind, Storage, Symbol, SymbolId, Target, Type};
use crate::source::Span;

impl<'a> CLowerer<'a> {
    pub(super) fn launch(
        &mut self,
        callee: CNode<'a>,
        chevrons: CNode<'a>,
        list: CNode<'a>,
        span: Span,
    ) -> Option<Expr> {
        let geometry = self.arguments(chevrons);
        let launched = match self.held_function(callee) {
            Some(function) => {
                let args = self.arguments(list);
                self.invoke(function, None, args, self.span(callee), span)
            }
            None => self.apply(callee, list, span)?,
        };
        self.emit_launch(launched, geometry, span)?;
        Some(build::nothing(span))
    }

    fn emit_launch(&mut self, launched: Expr, geometry: Vec<Expr>, span: Span) -> Option<()> {
        let mut geometry = geometry.into_iter();
        let (grid, block) =
            (geometry.next()?, geometry.next().unwrap_or_else(|| build::unknown(span)));
        let call = match launched.kind {
            ExprKind::Call(call) => *call,
            _ => build::call("kernel", None, Target::Unknown, Vec::new(), span),
        };
        let copies: Vec<_> =
            call.args.iter().filter_map(|it| self.shallow_copy(&it.value)).collect();
        let launch =
            Launch { call, grid, block, shared_bytes: geometry.next(), stream: geometry.next() };
        self.emit(StmtKind::Launch(Box::new(launch)), span);
        copies.iter().for_each(|copy| self.destroy(copy));
        Some(())
    }

    /// A launch that is written as a call of the runtime.
    pub(super) fn runtime_launch(&mut self, name: &str, args: &[Expr], span: Span) -> Option<()> {
        let pointee = |address: &Expr| match &address.without_casts().kind {
            ExprKind::AddressOf(place) => Some((**place).clone()),
            _ => None,
        };
        let (kernel, geometry, values) = match (name, args) {
            // `list` was given as `{&a, &b}`.
            (
                "cudaLaunchKernel" | "cudaLaunchCooperativeKernel" | "hipLaunchKernel",
                [kernel, grid, block, list, rest @ ..],
            ) => {
                let addresses =
                    self.frame.argument_lists.get(&list.without_casts().as_var()?.id)?;
                (
                    kernel,
                    [grid, block].into_iter().chain(rest).cloned().collect(),
                    addresses.iter().map(pointee).collect::<Option<_>>()?,
                )
            }
            ("hipLaunchKernelGGL", [kernel, rest @ ..]) => {
                let (geometry, values) = rest.split_at_checked(4)?;
                (kernel, geometry.to_vec(), values.to_vec())
            }
            ("cudaLaunchKernelEx", [config, kernel, values @ ..]) => {
                let config = pointee(config)?;
                let fields = config.ty.as_record()?.fields.iter().take(4);
                (
                    kernel,
                    fields.map(|field| build::member(config.clone(), field, config.span)).collect(),
                    values.to_vec(),
                )
            }
            _ => return None,
        };
        let function = self.function_of(kernel)?;
        let launched = self.invoke(function, None, values, kernel.span, span);
        self.emit_launch(launched, geometry, span)
    }

    /// A function's address. Whatever gets it may call the function.
    pub(super) fn function_value(
        &mut self,
        functions: &[FunctionId],
        arguments: Option<CNode<'a>>,
        name: &str,
        span: Span,
    ) -> Expr {
        let [function] = *functions else {
            return Expr::var(&build::constant(name, None, Type::Procedure), span);
        };
        let explicit = self.template_arguments(arguments);
        let function = self.instantiate(function, &explicit, &[]).unwrap_or(function);
        let id = SymbolId::of(("c function", self.request(function)));
        self.function_values.entry(id).or_insert((function, None));
        let symbol = Symbol {
            id,
            name: name.into(),
            ty: Type::Procedure,
            storage: Storage::Constant,
            ..Symbol::default()
        };
        Expr::var(&Arc::new(symbol), span)
    }

    /// A local variable stands for the function that it starts with, until it is assigned.
    pub(super) fn name_function(&mut self, variable: SymbolId, initial: &Expr) {
        let initial = match &initial.without_casts().kind {
            ExprKind::AddressOf(function) => function,
            _ => initial.without_casts(),
        };
        match initial.as_var().and_then(|it| self.function_values.get(&it.id)) {
            Some(&(function, _)) => self.function_values.insert(variable, (function, None)),
            None => self.function_values.remove(&variable),
        };
    }

    fn held_function(&mut self, callee: CNode<'a>) -> Option<FunctionId> {
        let path = callee.is("identifier").then(|| self.path(callee))?;
        let CEntity::Variable(variable) = self.entity(&path)? else { return None };
        self.function_values.get(&variable.id).map(|it| it.0)
    }

    fn function_of(&self, value: &Expr) -> Option<FunctionId> {
        let value = value.without_casts();
        let named = value.as_var().and_then(|symbol| self.function_values.get(&symbol.id));
        let functor = || {
            self.function_values
                .values()
                .find(|(_, class)| class.is_some() && *class == self.class_of(&value.ty))
        };
        named.or_else(functor).map(|&(function, _)| function)
    }

    /// The type from which templates deduce. Each function has one of its own, as a lambda has, so
    /// that a wrapper's instance knows which kernel it launches.
    pub(super) fn deducible_type(&mut self, value: &Expr) -> Type {
        let known = value
            .as_var()
            .and_then(|symbol| Some((symbol.id, *self.function_values.get(&symbol.id)?)));
        let Some((id, (function, class))) =
            known.filter(|(_, (own, _))| self.functions[own.0].receiver.is_none())
        else {
            return value.ty.clone();
        };
        let class =
            class.unwrap_or_else(|| self.new_class("function", &format!("function{}", function.0)));
        self.add_overload(self.classes[class.0].scope, "operator()", function);
        self.function_values.insert(id, (function, Some(class)));
        self.classes[class.0].ty.clone()
    }
}
