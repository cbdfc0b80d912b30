//! The memory space of a C member or global pointer that this run has not seen set, or that a getter
//! returns: the one that every assignment to it in the project agrees on.

use rustc_hash::FxHashMap;

use super::clause::pointer_behind;
use super::object::{ObjectId, Value, View};
use super::place::last_symbol;
use super::{Defect, DefectKind, Interpreter, Subject};
use crate::ir::{
    Call, Expr, ExprKind, Name, Space, Stmt, StmtKind, Storage, SymbolRef, walk_stmts,
};
use crate::models::Effect;
use crate::resolve::Program;
use crate::source::{FileId, Span};

pub const AS_ASSIGNED: &str = "it gets its memory only from the assignments in this project";

/// A name that is set in more units than this is too common to settle.
const MOST_UNITS: usize = 12;

/// How many getters deep a returned pointer is traced.
const MOST_GETTERS: usize = 4;

/// By the declaration of a member or global.
type Sites<T> = FxHashMap<Span, Vec<(T, Span)>>;

/// What one unit does to pointer members and globals.
#[derive(Default)]
struct PointerStores {
    /// The space of each assignment, or `None` for one that is not an allocation.
    sources: Sites<Option<Space>>,
    /// The name of each release for host memory, or `None` for a call that may be another.
    releases: Sites<Option<Name>>,
}

impl Interpreter<'_> {
    pub(super) fn space_of(&mut self, id: ObjectId) -> Option<Space> {
        let root = self.root(id);
        if let (None, None, Some(holder)) = (root.space, root.origin, root.holder.clone()) {
            let from = self.frames.first().map_or(holder.span, |it| it.procedure.span).file;
            let agreed = agreed_space(self.program, &holder, from);
            let root = self.root_mut(id);
            root.space = agreed.map(|(space, _)| space);
            root.origin = Some(agreed.map_or(holder.span, |(_, at)| at));
        }
        self.root(id).space
    }

    /// What a call has returned, with the space that all the callee's `return`s agree on.
    pub(super) fn returned_memory(&mut self, call: &Call, result: Value) -> Value {
        if result.clone().view().is_some_and(|it| self.root(it.object).space.is_some())
            || self.quiet > 0
        {
            return result;
        }
        let Some((holder, (space, at))) = returned(self.program, call, MOST_GETTERS) else {
            return result;
        };
        let is_own = |it: &View| {
            self.root(it.object).holder.as_ref().is_some_and(|it| it.span == holder.span)
        };
        let view = result.view().filter(is_own).unwrap_or_else(|| View::whole(self.temporary()));
        let root = self.root_mut(view.object);
        (root.space, root.origin, root.holder) = (Some(space), Some(at), Some(holder));
        Value::Pointer(view)
    }

    /// Reports a member whose memory from this call is released only by `free` or `delete`.
    pub(super) fn check_releases(&mut self, pointer: &Expr, id: ObjectId) {
        // One plain struct often serves for both sides, but a class owns its members.
        let is_own = pointer.root().is_some_and(|it| it.name == "this");
        let holder = holder_in(pointer).filter(|it| it.storage == Storage::Field && is_own);
        let Some((holder, space)) = holder.zip(self[id].space.filter(|it| *it != Space::Host))
        else {
            return;
        };
        let releases = settings(self.program, holder, pointer.span.file, |it| &it.releases);
        if let Some((Some(by), at)) =
            releases.first().filter(|_| releases.iter().all(|it| it.0.is_some()))
        {
            let kind = DefectKind::WrongRelease { space, by: by.clone() };
            let defect = self.defect(kind, &Subject::new(View::whole(id), pointer));
            self.report(Defect {
                access: Some(*at),
                ..defect.assuming("the member still holds this memory then")
            });
        }
    }
}

/// The member or global that a getter returns, with its space.
fn returned(program: &Program, call: &Call, depth: usize) -> Option<(SymbolRef, (Space, Span))> {
    (depth > 0).then_some(())?;
    let callee = program.callee(call)?;
    let mut sources = Vec::new();
    walk_stmts(&callee.body, &mut |stmt| {
        let StmtKind::Return(Some(value)) = &stmt.kind else { return };
        let mut value = value.without_casts();
        while let ExprKind::Binary(_, pointer, _) = &value.kind {
            value = pointer.without_casts();
        }
        let holder = holder_in(value).filter(|it| it.ty.is_pointer() && it.storage.is_shared());
        sources.push(match &value.kind {
            ExprKind::Null | ExprKind::Int(0) => return,
            ExprKind::Call(inner) => returned(program, inner, depth - 1),
            _ => holder
                .and_then(|it| Some((it.clone(), agreed_space(program, it, callee.span.file)?))),
        });
    });
    let first = sources.first().cloned()??;
    sources.iter().all(|it| it.as_ref().is_some_and(|it| it.1.0 == first.1.0)).then_some(first)
}

fn agreed_space(program: &Program, holder: &SymbolRef, from: FileId) -> Option<(Space, Span)> {
    let all = settings(program, holder, from, |it| &it.sources);
    let (space, at) = *all.first()?;
    all.iter().all(|(other, _)| *other == space).then_some((space?, at))
}

/// What the units around `from` have in one list for a member or global.
fn settings<T: Clone>(
    program: &Program,
    holder: &SymbolRef,
    from: FileId,
    list: fn(&PointerStores) -> &Sites<T>,
) -> Vec<(T, Span)> {
    let units = program.units_setting(&holder.name, from);
    let of_unit = |&unit| {
        let settings = program.facts(unit, || {
            let mut settings = PointerStores::default();
            for procedure in program.procedures(unit) {
                let is_setter =
                    matches!(&procedure.parameters[..], [this, _] if this.name == "this");
                walk_stmts(&procedure.body, &mut |stmt| settings.collect(program, stmt, is_setter));
            }
            settings
        });
        settings.and_then(|it| list(&it).get(&holder.span).cloned()).unwrap_or_default()
    };
    units.iter().filter(|_| units.len() <= MOST_UNITS).flat_map(of_unit).collect()
}

impl PointerStores {
    fn add(&mut self, holder: Option<&SymbolRef>, space: Option<Space>, at: Span) {
        if let Some(holder) = holder.filter(|it| it.storage.is_shared()) {
            self.sources.entry(holder.span).or_default().push((space, at));
        }
    }

    fn release(&mut self, pointer: &Expr, by: Option<Name>) {
        if let Some(holder) = holder_in(pointer).filter(|it| it.ty.is_pointer()) {
            self.releases.entry(holder.span).or_default().push((by, pointer.span));
        }
    }

    fn collect(&mut self, program: &Program, stmt: &Stmt, is_setter: bool) {
        if let StmtKind::Deallocate(pointer) = &stmt.kind {
            self.release(pointer, Some("delete".into()));
        }
        if let StmtKind::Assign { target, value } = &stmt.kind {
            let (holder, value) = (holder_in(target), value.without_casts());
            match (&value.kind, value.as_call().and_then(|call| program.effect(call))) {
                (ExprKind::Null | ExprKind::Int(0), _) => {}
                // What a setter is given is believed to be like the memory that the class allocates.
                (ExprKind::Var(given), _) if given.storage == Storage::Parameter && is_setter => {}
                (ExprKind::New(Some(_)), _) => self.add(holder, Some(Space::Host), value.span),
                (_, Some(Effect::Allocate(space))) => self.add(holder, Some(space), value.span),
                _ => self.add(holder, None, value.span),
            }
        }
        stmt.for_each_expr(|expr| expr.walk(&mut |part| self.collect_from(program, part)));
    }

    fn collect_from(&mut self, program: &Program, expr: &Expr) {
        if let (ExprKind::Aggregate(_), Some(record)) = (&expr.kind, expr.ty.as_record()) {
            record.fields.iter().for_each(|field| self.add(Some(field), None, expr.span));
        }
        let Some(call) = expr.as_call() else { return };
        let effect = program.effect(call);
        for given in call.args.iter().map(|arg| &arg.value) {
            let behind = pointer_behind(given);
            let by_address = !std::ptr::eq(behind, given);
            match effect {
                Some(Effect::Free(space)) => {
                    self.release(given, (space == Some(Space::Host)).then(|| call.name.clone()))
                }
                None if call.args.len() == 1 => self.release(behind, None),
                _ => {}
            }
            match effect {
                Some(Effect::Allocate(space)) if by_address && behind.ty.is_pointer() => {
                    self.add(holder_in(behind), Some(space), expr.span);
                }
                _ if by_address => self.add(holder_in(behind), None, expr.span),
                Some(Effect::Register | Effect::Swap) => {
                    self.add(holder_in(given), None, expr.span)
                }
                _ => {}
            }
        }
    }
}

fn holder_in(expr: &Expr) -> Option<&SymbolRef> {
    last_symbol(expr.without_casts())
}
