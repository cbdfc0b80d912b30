//! Answers what a program asks about its arrays, its arguments and where it runs.

use super::Interpreter;
use super::eval::Property;
use super::invalidate::{ASKED, Loss};
use super::object::Lifetime;
use super::place::names_handle;
use crate::ir::{Call, Expr};
use crate::solve::{Sym, constant};

impl Interpreter<'_> {
    /// `acc_on_device`, for the kinds that the OpenACC headers name.
    pub(super) fn runs_on(&self, kind: &Expr) -> Option<Sym> {
        let kind = kind.without_casts().as_var()?.name.to_ascii_lowercase();
        let holds = match (kind.strip_prefix("acc_device_")?, self.device.is_some()) {
            ("host", on_device) => !on_device,
            ("not_host", on_device) => on_device,
            ("nvidia" | "radeon" | "gpu", false) => false,
            _ => return None,
        };
        Some(i64::from(holds).into())
    }

    pub(super) fn inquire(&mut self, call: &Call, subject: &Expr) -> Option<Sym> {
        if call.name == "present" {
            let symbol = subject.as_var()?;
            let frame =
                self.frames.iter().rev().find(|frame| frame.procedure.parameters.contains(symbol));
            if frame.is_some_and(|frame| frame.absent.contains(&symbol.id)) {
                return Some(0.into());
            }
            let id = self.variable(symbol).object;
            let given = self[id].lifetime != Lifetime::Unseen;
            return Some(if given { 1.into() } else { self.property(id, Property::Given) });
        }
        if matches!(call.name.as_str(), "allocated" | "associated") {
            let holder =
                (names_handle(subject) && call.args.len() == 1).then(|| self.holder(subject))?;
            let pointer = self.quietly(|machine| machine.load_pointer(&holder, subject));
            return self.truth(pointer);
        }
        let view = self.quietly(|machine| {
            if subject.is_place() && !subject.ty.is_pointer() {
                Some(machine.place(subject))
            } else {
                machine.eval(subject).view()
            }
        })?;
        if call.name == "acc_is_present" {
            let known = [
                (self.is_present(view.object), 1),
                (self.is_absent(view.object) && !self.is_shared(view.object), 0),
            ];
            let known =
                known.into_iter().find_map(|(holds, value)| holds.then(|| Sym::from(value)));
            // A program that asks is ready for either answer, and only its callers know which it gets.
            return known.or_else(|| {
                self.invalidate(view.object, Loss::Identity, ASKED);
                Some(self.property(view.object, Property::Mapped))
            });
        }
        let dim = match call.argument(1, "dim") {
            Some(dim) => {
                Some(view.dims().get(usize::try_from(constant(dim)?.checked_sub(1)?).ok()?)?)
            }
            None => None,
        };
        match (call.name.as_str(), dim) {
            ("size", None) => view.elements(),
            ("size", Some(dim)) => dim.extent.clone(),
            ("lbound", Some(dim)) => Some(dim.lower.clone()),
            ("ubound", Some(dim)) => Some(&(&dim.lower + dim.extent.as_ref()?) + -1),
            ("sizeof" | "c_sizeof", _) => {
                let count = if subject.ty.is_array() { view.elements()? } else { 1.into() };
                Some(&count * &self.size(subject.ty.scalar()))
            }
            _ => None,
        }
    }
}
