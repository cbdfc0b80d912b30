//! The replay's variables: where a place lies, what it holds, and what is forgotten.

use super::{Component, Location, Replay, Visitor};
use crate::confirm::inputs::number::{HostNumber, Number, Trust};
use crate::ir::{
    Call, Expr, ExprKind, Language, LoopControl, Stmt, StmtKind, Storage, Subscript, SymbolRef,
    walk_stmts,
};
use crate::models::Effect;

impl Replay<'_> {
    /// The places that statements may set.
    pub(super) fn set_by<'s>(&mut self, body: &'s [Stmt]) -> Vec<Expr> {
        let (mut places, mut calls) = (Vec::new(), Vec::<&'s Call>::new());
        walk_stmts(body, &mut |stmt| {
            let variable = |symbol| Expr::var(symbol, stmt.span);
            match &stmt.kind {
                StmtKind::Assign { target, .. } => places.push(target.clone()),
                StmtKind::Io { writes, .. } => places.extend(writes.iter().cloned()),
                StmtKind::Opaque { mentions, .. } => places.extend(mentions.iter().map(variable)),
                StmtKind::Associate { name, target } => {
                    self.escaped.extend([name, target].iter().filter_map(|it| Some(it.root()?.id)));
                }
                StmtKind::Loop(nest) => match &nest.control {
                    LoopControl::Counted { index, .. } => places.push(variable(index)),
                    LoopControl::While { .. } => {}
                },
                _ => {}
            }
            if !matches!(stmt.kind, StmtKind::Launch(_)) {
                stmt.for_each_expr(|expr| expr.walk(&mut |part| calls.extend(part.as_call())));
            }
        });
        for call in calls {
            places.extend(self.set_by_call(call));
        }
        places
    }

    pub(super) fn set_by_call(&mut self, call: &Call) -> Vec<Expr> {
        let model = self.program.model(call);
        self.has_lost_globals |= model.is_none() && !self.program.is_foreign(call);
        let may_set = |arg: &&Expr| match model {
            Some(model) if model.effect != Effect::Input => {
                model.bind(call).any(|(parameter, given)| {
                    std::ptr::eq(given, *arg)
                        && parameter.memory.as_ref().is_some_and(|it| it.is_written())
                })
            }
            _ => true,
        };
        let place = |arg: &Expr| match &arg.without_casts().kind {
            ExprKind::AddressOf(place) => Some((**place).clone()),
            _ if call.language == Language::Fortran || model.is_none() => Some(arg.clone()),
            _ => None,
        };
        call.args
            .iter()
            .map(|it| &it.value)
            .filter(may_set)
            .filter_map(place)
            .filter(Expr::is_place)
            .collect()
    }

    /// Forgets what statements that are not run may set.
    pub(super) fn pass_over(&mut self, body: &[Stmt]) {
        self.set_by(body).iter().for_each(|place| self.forget(place));
    }

    /// What a branch that a guess has ruled out would set is only a guess too.
    pub(super) fn doubt(&mut self, body: &[Stmt]) {
        for (variable, _) in
            self.set_by(body).iter().filter_map(|it| self.whole(it)).collect::<Vec<_>>()
        {
            let parts =
                self.variables.get_mut(&variable).into_iter().flat_map(|it| it.values_mut());
            parts.flatten().for_each(|it| it.trust = Trust::Guessed);
        }
    }

    /// The cell that holds a place, whatever its subscripts are.
    pub(super) fn whole(&self, place: &Expr) -> Option<Location> {
        match &place.kind {
            ExprKind::Var(symbol) => Some(self.cell_of(symbol)),
            ExprKind::Member(base, field)
                if !base.any(|it| matches!(it.kind, ExprKind::Index(..))) =>
            {
                let (variable, mut steps) = self.whole(base)?;
                steps.push(Component::Member(field.name.clone()));
                Some((variable, steps))
            }
            ExprKind::Member(base, _) | ExprKind::Index(base, _) | ExprKind::Deref(base) => {
                self.whole(base)
            }
            _ => None,
        }
    }

    pub(super) fn forget(&mut self, place: &Expr) {
        if let Some((variable, steps)) = self.whole(place) {
            let parts = self.variables.entry(variable).or_default();
            parts.retain(|known, _| !known.starts_with(&steps));
            parts.insert(steps, None);
        }
    }

    pub(super) fn cell_of(&self, symbol: &SymbolRef) -> Location {
        self.references.get(&symbol.id).cloned().unwrap_or((symbol.id, Vec::new()))
    }

    pub(super) fn cell(&mut self, place: &Expr) -> Option<Location> {
        let ((variable, mut steps), more) = match &place.kind {
            ExprKind::Var(symbol) if symbol.attributes.pointer || symbol.attributes.overlaid => {
                return None;
            }
            ExprKind::Var(symbol) => (self.cell_of(symbol), Vec::new()),
            ExprKind::Deref(pointer) => {
                (self.references.get(&pointer.as_var()?.id)?.clone(), Vec::new())
            }
            ExprKind::Member(base, field) if !field.attributes.pointer => {
                (self.cell(base)?, vec![Component::Member(field.name.clone())])
            }
            ExprKind::Index(base, subscripts) if base.ty.is_array() => {
                let mut step = |it: &Subscript| match it {
                    Subscript::At(index) => Some(Component::Element(self.value(index)?.integer()?)),
                    _ => None,
                };
                let more = subscripts.iter().map(&mut step).collect::<Option<_>>()?;
                (self.cell(base)?, more)
            }
            _ => return None,
        };
        steps.extend(more);
        (!self.escaped.contains(&variable)).then_some((variable, steps))
    }

    pub(super) fn assign(&mut self, target: &Expr, value: &Expr, visit: &mut Visitor) {
        let parts = self.parts(value, visit);
        self.forget_exactly(target);
        if let Some(cell) =
            self.cell(target).filter(|_| !target.ty.is_array() && !target.ty.is_pointer())
        {
            self.store(cell, &target.ty, parts);
        }
    }

    pub(super) fn forget_exactly(&mut self, target: &Expr) {
        if !target.ty.is_number() || self.cell(target).is_none() {
            self.forget(target);
        }
    }

    pub(super) fn store(
        &mut self,
        (variable, steps): Location,
        ty: &crate::ir::Type,
        parts: Vec<(Vec<Component>, Option<HostNumber>)>,
    ) {
        for (inner, value) in parts {
            let value =
                value.and_then(|it| if inner.is_empty() { it.converted(ty) } else { Some(it) });
            let value = value.map(|it| HostNumber { trust: it.trust.max(self.control), ..it });
            self.variables
                .entry(variable)
                .or_default()
                .insert([&steps[..], &inner].concat(), value);
        }
    }

    /// The value of a number, or the known members of a record.
    pub(super) fn parts(
        &mut self,
        value: &Expr,
        visit: &mut Visitor,
    ) -> Vec<(Vec<Component>, Option<HostNumber>)> {
        let Some(record) = value.ty.as_record() else {
            return vec![(Vec::new(), self.evaluate(value, visit))];
        };
        if let ExprKind::Aggregate(given) = &value.kind {
            let member = |(field, it): (&SymbolRef, &Expr)| {
                (vec![Component::Member(field.name.clone())], self.evaluate(it, visit))
            };
            return record.fields.iter().zip(given).map(member).collect();
        }
        let Some((variable, steps)) = self.cell(value) else {
            self.evaluate(value, visit);
            return Vec::new();
        };
        let parts = self.variables.get(&variable).into_iter().flatten();
        parts
            .filter_map(|(known, it)| Some((known.strip_prefix(&steps[..])?.to_vec(), *it)))
            .collect()
    }

    pub(super) fn load(&mut self, place: &Expr) -> Option<HostNumber> {
        let cell = self.cell(place);
        let known =
            cell.as_ref().and_then(|(variable, steps)| self.variables.get(variable)?.get(steps));
        let (ExprKind::Var(symbol) | ExprKind::Member(_, symbol)) = &place.variable().kind else {
            return None;
        };
        let is_initial = symbol.storage == Storage::Constant
            || symbol.attributes.read_only
            || known.is_none() && cell.is_some() && !self.has_lost_globals;
        match (known.copied().flatten(), &symbol.value) {
            (Some(value), _) => {
                let may_be_stale = symbol.storage == Storage::Global && self.has_lost_globals;
                Some(HostNumber {
                    trust: if may_be_stale { Trust::Guessed } else { value.trust },
                    ..value
                })
            }
            (None, Some(initial))
                if is_initial
                    && place.as_var().is_some()
                    && !initial.any(|it| it.as_var() == Some(symbol)) =>
            {
                self.value(initial)?.converted(&symbol.ty)
            }
            _ if place.ty.is_integral() => {
                let (number, trust) = (self.draw)(&symbol.name);
                HostNumber { number: Number::Int(number), trust }.converted(&place.ty)
            }
            _ => None,
        }
    }
}
