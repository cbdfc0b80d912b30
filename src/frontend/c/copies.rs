//! Objects that are passed by value, whose copy's destructor releases what the original still points to.

use super::CLowerer;
use super::class::{CONSTRUCTOR, ClassId};
use crate::ir::{Expr, Storage};

/// How many bases and members of a class are searched for a copy constructor.
const MOST_PARTS: usize = 64;

impl CLowerer<'_> {
    /// The copy that a by-value argument becomes, where that is made member by member and has a destructor.
    pub(super) fn shallow_copy(&mut self, argument: &Expr) -> Option<Expr> {
        let class = self.class_of(&argument.ty).filter(|_| argument.is_place())?;
        let is_spent = argument.as_var().is_some_and(|it| {
            it.storage == Storage::Temporary || self.frame.moved.contains(&it.id)
        });
        (!is_spent && self.has_destructor(&argument.ty) && !self.has_copy_constructor(class))
            .then(|| self.save(argument.clone()))
    }

    fn has_copy_constructor(&mut self, class: ClassId) -> bool {
        let mut pending = vec![class];
        for _ in 0..MOST_PARTS {
            let Some(class) = pending.pop() else { return false };
            if self
                .special_members(class, CONSTRUCTOR)
                .into_iter()
                .any(|it| self.takes_own_class(it, class))
            {
                return true;
            }
            let class = &self.classes[class.0];
            pending.extend(
                class
                    .fields
                    .iter()
                    .filter_map(|it| self.class_of(&it.ty))
                    .chain(class.bases.iter().copied()),
            );
        }
        true
    }

    /// Ends the copies after the call that gives `value`.
    pub(super) fn ending_copies(&mut self, value: Expr, copies: &[Expr]) -> Expr {
        if copies.is_empty() {
            return value;
        }
        let result = match value.ty {
            crate::ir::Type::Void => {
                let span = value.span;
                self.discard(value);
                super::build::nothing(span)
            }
            _ => self.save(value),
        };
        copies.iter().for_each(|copy| self.destroy(copy));
        result
    }
}
