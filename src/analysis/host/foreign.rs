//! The arguments of a Fortran call to a C function.

use super::Interpreter;
use super::call::ActualArgument;
use super::library::is_c_address;
use super::object::{Lifetime, Value, View};
use crate::ir::{Call, Expr, Procedure, Shape, Space, SymbolRef};

impl Interpreter<'_> {
    /// The interface block says how each is passed. With none, all go by address.
    pub(super) fn arguments_for_c(
        &mut self,
        call: &Call,
        callee: &Procedure,
    ) -> Vec<(SymbolRef, ActualArgument)> {
        let interface = self.program.interface(call);
        let actuals: Vec<_> = match &interface {
            Some(interface) => {
                call.bind(&interface.parameters).map(|(dummy, it)| (Some(dummy), it)).collect()
            }
            None => call.args.iter().map(|arg| (None, Some(&arg.value))).collect(),
        };
        let pass =
            |(parameter, (dummy, actual)): (&SymbolRef, (Option<&SymbolRef>, Option<&Expr>))| {
                let value = match actual {
                    None => Value::Null,
                    Some(actual) if dummy.is_some_and(|it| !it.attributes.by_reference) => {
                        self.eval(actual)
                    }
                    Some(actual) => Value::Pointer(self.address_for_c(dummy, actual)),
                };
                let argument = match value {
                    Value::Pointer(view)
                        if parameter.attributes.by_reference || parameter.ty.is_array() =>
                    {
                        ActualArgument::Shared(view)
                    }
                    value => {
                        let cell = self.temporary();
                        self.set(cell, value);
                        ActualArgument::Copied(cell)
                    }
                };
                (parameter.clone(), argument)
            };
        callee.parameters.iter().zip(actuals).map(pass).collect()
    }

    fn address_for_c(&mut self, dummy: Option<&SymbolRef>, actual: &Expr) -> View {
        let is_constant = crate::solve::constant(actual).is_some();
        if !actual.is_place() || is_constant {
            let (value, cell) = (self.eval(actual), self.temporary());
            self.set(cell, value);
            return View::whole(cell);
        }
        let view = self.place(actual);
        let is_mapped = self.mapping(view.object).is_some();
        let mapped = self.is_device_address(&view)
            || is_mapped && dummy.is_some_and(|it| it.space == Space::Device);
        let root = self.root(view.object);
        let has_descriptor = dummy
            .and_then(|it| it.ty.as_array())
            .is_some_and(|it| !matches!(it.shape, Shape::Explicit | Shape::AssumedSize));
        // A dummy with no attribute may still have been given device memory.
        let is_either = root.lifetime == Lifetime::Unseen
            && root.space == Some(Space::Host)
            && !is_mapped
            && !mapped
            && !is_c_address(&actual.ty);
        if has_descriptor || is_either {
            self.hand_over(actual, super::unfollowed::Handling::by_library(true));
            return View::whole(self.temporary());
        }
        View { mapped, dims: None, ..view }
    }
}
