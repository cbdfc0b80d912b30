//! Turns a draft into a symbol.

use std::sync::Arc;

use super::Draft;
use crate::frontend::fortran::expr::is_intrinsic;
use crate::frontend::fortran::lower::FortranLowerer;
use crate::frontend::fortran::scope::{Callee, FortranEntity};
use crate::ir::{Expr, ExprKind, Name, Shape, Space, Storage, Symbol, SymbolId, Target, Type};
use crate::solve::constant;

/// How long a chain of declarations may rest on one another. Later layers recurse along it.
const MAX_HEIGHT: usize = 40;
const MAX_VALUE_HEIGHT: usize = 10;

impl<'a> FortranLowerer<'a> {
    pub fn finish_variable(&mut self, name: &Name) {
        self.in_chain(name, |this| {
            let draft = this.frame.drafts.variables.remove(name)?;
            let entity = this.entity(name, &draft);
            this.frame.table.entities.insert(name.clone(), entity);
            Some(())
        });
    }

    /// Runs `finish` for a name, if it has a draft, and keeps track of what that rests on.
    pub(super) fn in_chain(&mut self, name: &Name, finish: impl FnOnce(&mut Self) -> Option<()>) {
        let drafts = &mut self.frame.drafts;
        if drafts.depth < MAX_HEIGHT {
            let around = std::mem::take(&mut drafts.tallest);
            drafts.depth += 1;
            let finished = finish(self).is_some();
            let drafts = &mut self.frame.drafts;
            drafts.depth -= 1;
            let own = std::mem::replace(&mut drafts.tallest, around);
            if finished && own > 0 {
                drafts.heights.insert(name.clone(), own);
            }
        }
        let drafts = &mut self.frame.drafts;
        if drafts.depth > 0 {
            drafts.tallest = drafts.tallest.max(drafts.heights.get(name).map_or(1, |it| it + 1));
        }
    }

    /// Whether the declaration being finished rests on too long a chain, which then ends here.
    pub(super) fn cut_chain(&mut self) -> bool {
        let too_long = self.frame.drafts.tallest > MAX_HEIGHT;
        if too_long {
            self.frame.drafts.tallest = 0;
        }
        too_long
    }

    fn entity(&mut self, name: &Name, draft: &Draft<'a>) -> FortranEntity {
        let is_procedure = draft.external || draft.ty.is_some_and(|ty| ty.kind == "procedure");
        if is_procedure && !draft.dummy && !draft.attributes.pointer {
            let result = draft.ty.map(|ty| self.type_spec(ty)).unwrap_or_default();
            let target = match draft.external {
                true if is_intrinsic(name) && !self.is_external(name) => Target::Intrinsic,
                true => self.external(),
                false => Target::Unknown,
            };
            return FortranEntity::Procedure(Callee { name: name.clone(), target, result });
        }
        let drafts = &self.frame.drafts;
        let storage = match draft {
            Draft { constant: true, .. } => Storage::Constant,
            Draft { dummy: true, .. } => Storage::Parameter,
            _ if drafts.is_module || draft.common.is_some() => Storage::Global,
            _ if draft.saved || drafts.save_all || draft.value.is_some() => Storage::Static,
            _ => Storage::Local,
        };
        let id = match &draft.common {
            Some(block) => SymbolId::of(("fortran common", block, name)),
            None => self.symbol_id(name),
        };
        let mut symbol = self.symbol(draft, id, storage);
        if self.cut_chain() {
            (symbol.ty, symbol.value) = (Type::Unknown, None);
        }
        if is_procedure {
            symbol.ty = Type::Procedure;
        }
        FortranEntity::Variable(Arc::new(symbol))
    }

    /// Whether an `external` statement, rather than an `intrinsic` one, names a procedure.
    fn is_external(&self, name: &str) -> bool {
        self.parts.specification.iter().any(|line| {
            let text = self.slice(line.range.clone()).to_ascii_lowercase();
            text.contains("external") && text.contains(name)
        })
    }

    pub(super) fn symbol(&mut self, draft: &Draft<'a>, id: SymbolId, storage: Storage) -> Symbol {
        let name = self.slice(draft.name.clone());
        let span = self.text.code.span(draft.name.clone());
        let element = match draft.ty {
            Some(ty) => self.type_spec(ty),
            None if draft.cray_pointer => Type::Int { bytes: 8, signed: true },
            None if draft.ordinal.is_some() => Type::INT,
            None => self.implicit_type(name).unwrap_or_default(),
        };
        let mut attributes = draft.attributes;
        attributes.by_reference = draft.dummy && !draft.by_value;
        let value = self.initial_value(draft, &element);
        let ty = match draft.dims {
            Some(dims) => {
                let deferred = attributes.allocatable || attributes.pointer;
                self.array_type(element, dims, deferred, value.as_ref())
            }
            None => element,
        };
        attributes.dynamic_shared = draft.space == Space::Shared && is_sized_at_run_time(&ty);
        let (space, declared) = (draft.space, draft.declared);
        Symbol { id, name: name.into(), ty, storage, space, attributes, value, declared, span }
    }

    /// Integer constants are folded here, so that nobody follows a chain of them again.
    fn initial_value(&mut self, draft: &Draft<'a>, ty: &Type) -> Option<Expr> {
        let span = self.text.code.span(draft.name.clone());
        let zero = draft.ordinal.map(|_| Expr::int(0, span));
        let value = draft.value.map(|value| self.expression(value)).or(zero)?;
        let folded = constant(&value).and_then(|it| it.checked_add(draft.ordinal.unwrap_or(0)));
        match folded.filter(|_| ty.is_integral()) {
            Some(number) => {
                self.frame.drafts.tallest = 0;
                let is_logical = matches!(ty, Type::Bool { .. });
                let kind =
                    if is_logical { ExprKind::Bool(number != 0) } else { ExprKind::Int(number) };
                Some(Expr::new(kind, ty.clone(), value.span))
            }
            None if draft.ordinal.is_some() => None,
            // A value that mentions constants twice over would double the work at each link.
            None if self.frame.drafts.tallest > MAX_VALUE_HEIGHT => None,
            None => Some(value),
        }
    }
}

fn is_sized_at_run_time(ty: &Type) -> bool {
    let is_variable = |part: &Expr| match &part.kind {
        ExprKind::Var(symbol) => !matches!(symbol.storage, Storage::Constant | Storage::Unresolved),
        ExprKind::Thread(..) => true,
        _ => false,
    };
    ty.as_array().is_some_and(|array| {
        let mut bounds = array.dims.iter().flat_map(|dim| dim.lower.iter().chain(&dim.upper));
        array.shape == Shape::AssumedSize || bounds.any(|bound| bound.any(is_variable))
    })
}
