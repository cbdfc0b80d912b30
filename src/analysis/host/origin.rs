//! The memory space of a C member or global pointer that this run has not seen set: the one that
//! every assignment to it in the project agrees on.

use super::Machine;
use super::clause::pointer_behind;
use super::place::last_symbol;
use super::store::ObjectId;
use crate::analysis::library::{Effect, effect};
use crate::ir::{Expr, ExprKind, Space, Stmt, StmtKind, SymbolRef, walk_stmts};
use crate::source::Span;

/// A name that is set in more units than this is too common to settle.
const MOST_UNITS: usize = 12;

/// Each assignment's space, or `None` for one that is not an allocation.
type Settings = Vec<(Option<Space>, Span)>;

impl Machine<'_> {
    pub(super) fn space_of(&mut self, id: ObjectId) -> Option<Space> {
        let root = self.root(id);
        if let (None, None, Some(holder)) = (root.space, root.origin, root.holder.clone()) {
            let agreed = self.agreed_space(&holder);
            let root = self.root_mut(id);
            root.space = agreed.map(|(space, _)| space);
            root.origin = Some(agreed.map_or(holder.span, |(_, at)| at));
        }
        self.root(id).space
    }

    fn agreed_space(&self, holder: &SymbolRef) -> Option<(Space, Span)> {
        let units =
            self.program.units_setting(&holder.name, self.frames.first()?.procedure.span.file);
        let mut settings = Settings::new();
        for unit in units.iter().filter(|_| units.len() <= MOST_UNITS) {
            for procedure in self.program.procedures(*unit) {
                walk_stmts(&procedure.body, &mut |stmt| collect(stmt, holder, &mut settings));
            }
        }
        let (space, at) = *settings.first()?;
        settings.iter().all(|(other, _)| *other == space).then_some((space?, at))
    }
}

fn collect(stmt: &Stmt, holder: &SymbolRef, settings: &mut Settings) {
    let is_holder = |expr: &Expr| {
        last_symbol(expr.without_casts())
            .is_some_and(|symbol| symbol == holder || symbol.span == holder.span)
    };
    if let StmtKind::Assign { target, value } = &stmt.kind
        && is_holder(target)
    {
        let value = value.without_casts();
        match (&value.kind, value.as_call().and_then(effect)) {
            (ExprKind::Null | ExprKind::Int(0), _) => {}
            (ExprKind::New(Some(_)), _) => settings.push((Some(Space::Host), value.span)),
            (_, Some(Effect::Allocate { space, .. })) => settings.push((Some(space), value.span)),
            _ => settings.push((None, value.span)),
        }
    }
    let mut visit = |expr: &Expr| match &expr.kind {
        ExprKind::Call(call) => {
            for arg in &call.args {
                let by_address = !std::ptr::eq(pointer_behind(&arg.value), &arg.value)
                    && is_holder(pointer_behind(&arg.value));
                match effect(call) {
                    Some(Effect::AllocateInto { space, .. }) if by_address => {
                        settings.push((Some(space), expr.span))
                    }
                    Some(Effect::Register | Effect::Swap) if is_holder(&arg.value) => {
                        settings.push((None, expr.span))
                    }
                    _ if by_address => settings.push((None, expr.span)),
                    _ => {}
                }
            }
        }
        ExprKind::Aggregate(_)
            if expr.ty.as_record().is_some_and(|record| record.fields.contains(holder)) =>
        {
            settings.push((None, expr.span));
        }
        _ => {}
    };
    stmt.for_each_expr(|expr| expr.walk(&mut visit));
}
