//! Chooses among overloads and templates by the types of the arguments.

use super::scope::CEntity;
use super::syntax::CNode;
use super::{CLowerer, FunctionId, library, types};
use crate::ir::{Expr, ExprKind, Type};

const EXACT: u32 = 8;
const CLOSE: u32 = 6;
const UNKNOWN: u32 = 5;
const CONVERTED: u32 = 4;
const CONSTRUCTED: u32 = 1;

pub enum Resolution {
    One(FunctionId),
    /// The types that would decide are not known.
    Undecided,
    /// The call means a library function of the same name.
    NoneFits,
}

impl Resolution {
    pub fn one(self) -> Option<FunctionId> {
        if let Resolution::One(function) = self { Some(function) } else { None }
    }
}

impl<'a> CLowerer<'a> {
    pub(super) fn methods(&self, ty: &Type, name: &str) -> Vec<FunctionId> {
        let scope = self.class_of(ty).map(|class| self.classes[class.0].scope);
        let holder = scope.filter(|&scope| self.scopes.member(scope, name).is_some());
        holder.map_or(Vec::new(), |scope| self.scopes.overloads(scope, name))
    }

    /// The functions of this name in scope, or beside the classes of the arguments.
    pub(super) fn visible_functions(&self, name: &str, args: &[Expr]) -> Vec<FunctionId> {
        let mut functions = self.scopes.overloads(self.scope, name);
        for class in args.iter().filter_map(|arg| self.class_of(&arg.ty)) {
            let own = self.classes[class.0].scope;
            let mut outer =
                self.scopes.outwards(own).filter(|&scope| self.scopes[scope].class.is_none());
            let mut nearby =
                outer.next().map_or(Vec::new(), |scope| self.scopes.overloads(scope, name));
            if let Some(CEntity::Functions(friends)) =
                self.scopes.member(own, &format!("friend {name}"))
            {
                nearby.extend(friends);
            }
            nearby.retain(|function| !functions.contains(function));
            functions.extend(nearby);
        }
        functions
    }

    pub(super) fn choose(
        &mut self,
        candidates: &[FunctionId],
        explicit: Option<CNode<'a>>,
        args: &[Expr],
    ) -> Resolution {
        if let (&[only], false) = (candidates, self.cpp) {
            return Resolution::One(only);
        }
        let given =
            if candidates.is_empty() { Vec::new() } else { self.template_arguments(explicit) };
        let types: Vec<_> = args.iter().map(|arg| self.deducible_type(arg)).collect();
        let mut ranked = Vec::new();
        for &candidate in candidates {
            let (node, is_template) =
                (self.functions[candidate.0].node, self.functions[candidate.0].template.is_some());
            let rank = self.nested(node, |this| {
                let function = if is_template {
                    this.instantiate(candidate, &given, &types)?
                } else {
                    explicit.is_none().then_some(candidate)?
                };
                Some((
                    this.rank(function, args)?,
                    !is_template,
                    this.specificity(candidate),
                    function,
                ))
            });
            ranked.extend(rank);
        }
        let Some(best) =
            ranked.iter().map(|&(rank, is_plain, specific, _)| (rank, is_plain, specific)).max()
        else {
            return Resolution::NoneFits;
        };
        let is_blind = types.iter().any(|ty| types::spell(ty).contains('?'));
        ranked.retain(|&(rank, is_plain, specific, _)| {
            rank == best.0 && (is_blind || (is_plain, specific) == (best.1, best.2))
        });
        let first = ranked[0].3;
        // Methods that differ only in `const` do the same thing. Templates may differ in ways unseen.
        let duplicate = ranked.iter().all(|&(.., other)| {
            self.spell_parameters(other) == self.spell_parameters(first)
                && !self.is_constrained(other)
        });
        if ranked.len() == 1 || duplicate || (!is_blind && best.1) {
            Resolution::One(first)
        } else {
            Resolution::Undecided
        }
    }

    fn is_constrained(&self, id: FunctionId) -> bool {
        let function = &self.functions[id.0];
        let start = function.header_start.min(function.node.start());
        let head = self
            .text
            .code
            .as_str()
            .get(start..function.body().map_or(function.node.end(), CNode::start));
        head.is_some_and(|head| head.contains("enable_if") || head.contains("requires"))
    }

    /// `f(T *)` is preferred to `f(T)`.
    fn specificity(&self, id: FunctionId) -> usize {
        let function = &self.functions[id.0];
        let marks = |node: &CNode| node.text().matches(['*', '<']).count();
        function.template.map_or(0, |_| function.parameter_nodes().iter().map(marks).sum())
    }

    fn rank(&mut self, function: FunctionId, args: &[Expr]) -> Option<u32> {
        let signature = self.signature(function);
        let lacks = signature
            .parameters
            .iter()
            .skip(args.len())
            .any(|parameter| parameter.default.is_none());
        if lacks || (args.len() > signature.parameters.len() && !signature.is_variadic) {
            return None;
        }
        signature
            .parameters
            .iter()
            .zip(args)
            .map(|(parameter, arg)| {
                let is_plain_number =
                    matches!((&arg.kind, &arg.ty), (ExprKind::Int(_), _) | (_, Type::Real { .. }));
                self.fit(&parameter.symbol.ty, arg)
                    .filter(|_| !(parameter.enumerated && is_plain_number))
            })
            .sum()
    }

    fn fit(&self, wanted: &Type, arg: &Expr) -> Option<u32> {
        let is_vector = |ty| self.container_space(ty).is_some();
        if is_vector(wanted)
            && is_vector(&arg.ty)
            && self.container_space(wanted) != self.container_space(&arg.ty)
        {
            return Some(CONSTRUCTED);
        }
        let [wanted, given] =
            [wanted, &arg.ty].map(|ty| if is_vector(ty) { ty.clone() } else { types::decayed(ty) });
        let converts = |ty| !self.methods(ty, super::scope::CONVERSION).is_empty();
        let is_foreign = |ty: &Type| {
            ty.as_record().is_some_and(|record| record.fields.is_empty())
                && self.class_of(ty).is_none()
        };
        Some(match (&wanted, &given) {
            (Type::Unknown, _) | (_, Type::Unknown) => UNKNOWN,
            _ if types::spell(&wanted) == types::spell(&given) => EXACT,
            (
                Type::Int { bytes: 4, signed: true },
                Type::Int { bytes: 1 | 2, .. } | Type::Bool { .. },
            )
            | (Type::Real { bytes: 8 }, Type::Real { .. }) => CLOSE,
            _ if wanted.is_number() && given.is_number() => CONVERTED,
            (Type::Pointer(_), _) if matches!(arg.kind, ExprKind::Null | ExprKind::Int(0)) => {
                CONVERTED
            }
            (Type::Pointer(a), Type::Pointer(b)) => self.fit_target(a, b)?,
            (Type::Pointer(_) | Type::Record(_), Type::Procedure)
            | (Type::Procedure, Type::Pointer(_)) => EXACT,
            (Type::Array(a), Type::Array(b)) => self.fit_target(&a.element, &b.element)?,
            (Type::Record(_), Type::Record(_)) if self.is_related(&wanted, &given) => CLOSE,
            (Type::Bool { .. }, Type::Pointer(_)) => CONSTRUCTED,
            _ if library::is_dim3(&wanted) || self.has_constructor(&wanted) || converts(&given) => {
                CONSTRUCTED
            }
            _ if is_foreign(&wanted)
                || is_foreign(&given)
                || self.closure_call(&given).is_some() =>
            {
                CONSTRUCTED
            }
            _ => return None,
        })
    }

    fn fit_target(&self, wanted: &Type, given: &Type) -> Option<u32> {
        match (wanted, given) {
            _ if types::spell(wanted).contains('?') || types::spell(given).contains('?') => {
                Some(UNKNOWN)
            }
            (Type::Void, _) | (Type::Array(_), Type::Array(_)) => Some(CONVERTED),
            _ => self.is_related(wanted, given).then_some(CLOSE),
        }
    }

    /// Whether `given` derives from `wanted`, or is another instance of a template with unknowns.
    fn is_related(&self, wanted: &Type, given: &Type) -> bool {
        let (Some(base), Some(derived)) = (self.class_of(wanted), self.class_of(given)) else {
            return false;
        };
        let [base, derived] = [base, derived].map(|class| &self.classes[class.0]);
        let is_generic = self.scopes[base.scope].generic || self.scopes[derived.scope].generic;
        self.scopes.with_imports(derived.scope).contains(&base.scope)
            || (is_generic && base.name == derived.name)
    }
}
