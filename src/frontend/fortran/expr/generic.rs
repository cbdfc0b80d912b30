//! Chooses the specific procedure for a generic name or a type-bound call.

use std::sync::Arc;

use super::call::call;
use super::is_intrinsic;
use crate::frontend::fortran::lower::{FortranLowerer, lowercase};
use crate::frontend::fortran::scope::{Callee, Method, PassedObject};
use crate::frontend::fortran::syntax::FortranNode;
use crate::index::UnitId;
use crate::ir::{
    Argument, Call, Expr, ExprKind, Name, Procedure, Shape, Side, Space, Symbol, Target, Type,
};

/// The mismatch of a type that looks wrong, but that may only be misjudged.
const WRONG_TYPE: u32 = 1000;

impl<'a> FortranLowerer<'a> {
    /// Specification parts do without, since a callee's own may rest on them.
    pub(super) fn signature_of(&self, callee: &Callee) -> Option<Arc<Procedure>> {
        self.flow.as_ref()?;
        let (Target::Defined(id) | Target::External { interface: Some(id), .. }) = callee.target
        else {
            return None;
        };
        let scope = self.units.scope(UnitId(id.unit))?;
        match id.item.checked_sub(1) {
            Some(at) => scope.interfaces.get(at as usize).cloned(),
            None => Some(scope.signature.clone()),
        }
    }

    /// The one best match for a generic name, or else how many match equally.
    pub(super) fn choose(&self, name: &Name, args: &[Argument]) -> Result<Callee, usize> {
        let specifics = self.specifics(name);
        let fits =
            specifics.iter().filter_map(|callee| Some((self.mismatch(callee, args)?, callee)));
        // An intrinsic takes what its extensions do not.
        best(fits.filter(|(mismatch, _)| *mismatch < WRONG_TYPE || !is_intrinsic(name)))
    }

    /// How badly the arguments fit, or `None` if they cannot be this procedure's.
    fn mismatch(&self, callee: &Callee, args: &[Argument]) -> Option<u32> {
        let Some(procedure) = self.signature_of(callee) else { return Some(u32::MAX) };
        let dummies = &procedure.parameters;
        let mut given = vec![false; dummies.len()];
        let mut total = 0;
        for (position, arg) in args.iter().enumerate() {
            let at = match &arg.keyword {
                Some(keyword) => {
                    dummies.iter().position(|it| it.name.eq_ignore_ascii_case(keyword))?
                }
                None => position,
            };
            *given.get_mut(at)? = true;
            total += self.argument_mismatch(&procedure, &dummies[at], &arg.value)?;
        }
        let complete = dummies.iter().zip(given).all(|(it, given)| given || it.attributes.optional);
        complete.then_some(total)
    }

    fn argument_mismatch(&self, callee: &Procedure, dummy: &Symbol, actual: &Expr) -> Option<u32> {
        let any_rank = dummy.ty.as_array().is_some_and(|array| array.shape == Shape::AssumedRank);
        let known = !matches!(actual.ty, Type::Unknown) && !dummy.attributes.unchecked;
        if known && !any_rank && !callee.elemental && dummy.ty.rank() != actual.ty.rank() {
            return None;
        }
        let of_type = match (dummy.ty.scalar(), actual.ty.scalar()) {
            _ if dummy.attributes.unchecked => 0,
            (Type::Unknown, _) | (_, Type::Unknown) | (Type::Text, Type::Text) => 0,
            (Type::Procedure, Type::Procedure) => 0,
            (Type::Int { bytes: a, .. }, Type::Int { bytes: b, .. })
            | (Type::Real { bytes: a }, Type::Real { bytes: b })
            | (Type::Complex { bytes: a }, Type::Complex { bytes: b })
            // A kind may have been guessed, or changed by a compiler's flag.
            | (Type::Bool { bytes: a }, Type::Bool { bytes: b }) => WRONG_TYPE * u32::from(a != b),
            (Type::Record(a), Type::Record(b)) => {
                let fits = a.name.eq_ignore_ascii_case(&b.name) || self.extends(b, &a.name);
                if fits { 0 } else if a.home.is_none() || b.home.is_none() { WRONG_TYPE } else { return None }
            }
            _ => return None,
        };
        let of_space = match (dummy.space, self.space_of(actual)) {
            _ if !dummy.attributes.by_reference || callee.side != Side::Host => 0,
            (wanted, given) if wanted == given => 0,
            (Space::Host, Space::Pinned) | (Space::Device, Space::Constant | Space::Shared) => 0,
            (Space::Device, Space::Managed) => 1,
            (Space::Host, Space::Managed) => 2,
            _ => 10,
        };
        let (wanted, given) = (dummy.attributes, last_symbol(actual).map(|it| it.attributes));
        let lacks = (wanted.allocatable && !given.is_some_and(|it| it.allocatable))
            || (wanted.pointer && !given.is_some_and(|it| it.pointer));
        Some(
            of_type
                + of_space
                + 100 * u32::from(known && lacks)
                + u32::from(callee.elemental && actual.ty.is_array()),
        )
    }

    /// Where the data that `expr` names is, as generic resolution sees it.
    pub fn space_of(&self, expr: &Expr) -> Space {
        let on_device =
            |id| self.flow.as_ref().is_some_and(|flow| flow.device_addresses.contains(id));
        match &expr.kind {
            ExprKind::Var(it) | ExprKind::Member(_, it) if on_device(&it.id) => Space::Device,
            ExprKind::Var(symbol) => symbol.space,
            ExprKind::Member(_, field) if field.space != Space::Host => field.space,
            ExprKind::Member(base, _) | ExprKind::Index(base, _) => self.space_of(base),
            _ => Space::Host,
        }
    }

    pub(super) fn is_method(&self, object: &Expr, name: &str) -> bool {
        let Type::Record(record) = object.ty.scalar() else { return false };
        match self.field_of(record, name) {
            Some(field) => matches!(field.ty, Type::Procedure),
            None => !self.methods(object, name).is_empty(),
        }
    }

    fn methods(&self, object: &Expr, name: &str) -> Vec<Method> {
        let Some(derived) = object.ty.scalar().as_record().and_then(|it| self.definition(it))
        else {
            return Vec::new();
        };
        let name = lowercase(name);
        let names = derived.generics.get(&name).map_or(std::slice::from_ref(&name), Vec::as_slice);
        names.iter().filter_map(|name| derived.methods.get(name).cloned()).collect()
    }

    /// `object%name(args)`, with its result type.
    pub(super) fn method_call(
        &self,
        object: Expr,
        name: FortranNode,
        args: Vec<Argument>,
    ) -> (Call, Type) {
        let methods = self.methods(&object, self.spelling(name));
        let fit = |method| {
            let args = self.with_object(method, &object, args.clone());
            Some((self.mismatch(&method.callee, &args)?, &method.callee))
        };
        let chosen = match methods.as_slice() {
            [only] => Some(only),
            _ => best(methods.iter().filter_map(fit))
                .ok()
                .and_then(|callee| methods.iter().find(|it| it.callee.name == callee.name)),
        };
        let callee =
            Callee { name: self.name(name), target: Target::Unknown, result: Type::Unknown };
        let method = chosen.cloned().unwrap_or(Method { callee, pass: PassedObject::First });
        let args = self.with_object(&method, &object, args);
        let ty = self.result_type(&method.callee, &args);
        (call(method.callee, args, self.span(name)), ty)
    }

    fn with_object(
        &self,
        method: &Method,
        object: &Expr,
        mut args: Vec<Argument>,
    ) -> Vec<Argument> {
        let positional = args.iter().take_while(|arg| arg.keyword.is_none()).count();
        let (position, keyword) = match &method.pass {
            PassedObject::Nothing => return args,
            PassedObject::First => (0, None),
            PassedObject::Named(name) => {
                let dummies = self.signature_of(&method.callee).map(|it| it.parameters.clone());
                let at = dummies.iter().flatten().position(|it| it.name.eq_ignore_ascii_case(name));
                match at.filter(|&at| at <= positional) {
                    Some(at) => (at, None),
                    None => (args.len(), Some(name.clone())),
                }
            }
        };
        args.insert(position, Argument { keyword, value: object.clone() });
        args
    }
}

fn last_symbol(expr: &Expr) -> Option<&Symbol> {
    match &expr.kind {
        ExprKind::Var(symbol) | ExprKind::Member(_, symbol) => Some(symbol),
        _ => None,
    }
}

fn best<'c>(fits: impl Iterator<Item = (u32, &'c Callee)>) -> Result<Callee, usize> {
    let mut fits: Vec<_> = fits.collect();
    let least = fits.iter().map(|(mismatch, _)| *mismatch).min();
    fits.retain(|(mismatch, _)| Some(*mismatch) == least);
    match fits.as_slice() {
        // One procedure may be reached through several modules.
        [(_, first), rest @ ..] if rest.iter().all(|(_, it)| it.name == first.name) => {
            Ok((*first).clone())
        }
        _ => Err(fits.len()),
    }
}
