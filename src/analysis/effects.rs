//! What a call may change, from the text of all that it may reach. Order and conditions are ignored.

use crate::source::Span;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{
    Call, Expr, ExprKind, Intent, Language, Name, Procedure, ProcedureId, Stmt, StmtKind, SymbolId,
    walk_exprs, walk_stmts,
};
use crate::models::Effect;
use crate::resolve::Program;

/// A call that reaches more procedures than this may change anything.
const MOST_PROCEDURES: usize = 200;
/// How long a chain of error handlers may be.
const HANDLER_DEPTH: usize = 4;

/// Variables, and members of any record by their names.
#[derive(Default)]
pub struct PlaceSet {
    pub variables: FxHashSet<SymbolId>,
    pub fields: FxHashSet<Name>,
}

#[derive(Default)]
pub struct SideEffects {
    pub changed: PlaceSet,
    /// Those that may be given other memory.
    pub rebound: PlaceSet,
    /// All of the project that it may reach was read.
    pub is_complete: bool,
    /// A call that it may make of something that the project lacks.
    pub unseen: Option<(Name, Span)>,
}

/// The summaries that have been asked for.
#[derive(Default)]
pub struct Summaries {
    effects: FxHashMap<ProcedureId, Arc<SideEffects>>,
    stops: FxHashMap<ProcedureId, bool>,
}

impl Summaries {
    pub fn effects(&mut self, program: &Program, callee: &Arc<Procedure>) -> Arc<SideEffects> {
        self.effects
            .entry(callee.id)
            .or_insert_with(|| Arc::new(SideEffects::of(program, callee)))
            .clone()
    }

    pub fn never_returns(&mut self, program: &Program, call: &Call) -> bool {
        self.ends_program(program, call, HANDLER_DEPTH)
    }

    fn ends_program(&mut self, program: &Program, call: &Call, depth: usize) -> bool {
        if let Some(effect) = program.effect(call) {
            return effect == Effect::Exit;
        }
        let Some(callee) = (depth > 0).then(|| program.callee(call)).flatten() else {
            return false;
        };
        if let Some(known) = self.stops.get(&callee.id) {
            return *known;
        }
        let stops = self.surely_stops(program, &callee.body, depth - 1);
        if stops || depth == HANDLER_DEPTH {
            self.stops.insert(callee.id, stops);
        }
        stops
    }

    /// Only a body's last call is looked into: nothing is written after one that cannot return.
    fn surely_stops(&mut self, program: &Program, body: &[Stmt], depth: usize) -> bool {
        let last = body.iter().rposition(|stmt| !matches!(stmt.kind, StmtKind::Return(_)));
        for (at, stmt) in body.iter().enumerate() {
            let mut may_skip = false;
            walk_stmts(std::slice::from_ref(stmt), &mut |inner| {
                may_skip |= matches!(
                    inner.kind,
                    StmtKind::Return(_) | StmtKind::Goto(_) | StmtKind::Leave(_)
                );
            });
            let depth = if Some(at) == last { depth } else { 0 };
            let stops = match &stmt.kind {
                StmtKind::Loop(_) if !has_return(stmt) => false,
                _ if may_skip => return false,
                StmtKind::Stop => true,
                StmtKind::Evaluate(expr) => {
                    expr.as_call().is_some_and(|call| self.ends_program(program, call, depth))
                }
                StmtKind::Block { body, .. } => self.surely_stops(program, body, depth),
                StmtKind::If { then, otherwise, .. } => {
                    [otherwise, then].iter().all(|body| self.surely_stops(program, body, depth))
                }
                _ => false,
            };
            if stops {
                return true;
            }
        }
        false
    }
}

fn has_return(stmt: &Stmt) -> bool {
    let mut found = false;
    walk_stmts(std::slice::from_ref(stmt), &mut |inner| {
        found |= matches!(inner.kind, StmtKind::Return(_) | StmtKind::Goto(_))
    });
    found
}

impl SideEffects {
    fn of(program: &Program, callee: &Arc<Procedure>) -> Self {
        let mut effects = Self { is_complete: true, ..Self::default() };
        let (mut pending, mut seen) = (vec![callee.clone()], FxHashSet::from_iter([callee.id]));
        while let Some(procedure) = pending.pop() {
            if seen.len() > MOST_PROCEDURES {
                effects.is_complete = false;
                break;
            }
            walk_stmts(&procedure.body, &mut |stmt| effects.note_statement(stmt));
            walk_exprs(&procedure.body, &mut |expr| {
                let next = expr.as_call().and_then(|call| effects.note_call(program, call));
                pending.extend(next.filter(|next| seen.insert(next.id)));
            });
        }
        effects
    }

    fn note_statement(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            // Assigning a whole array may reallocate it, and assigning a record replaces its members.
            StmtKind::Assign { target, value } => self.note(
                target,
                !value.ty.is_number() && !matches!(target.kind, ExprKind::Index(..))
                    || target.ty.is_pointer(),
            ),
            StmtKind::Io { writes, .. } => writes.iter().for_each(|place| self.note(place, false)),
            StmtKind::Allocate(allocate) => self.note(&allocate.target, true),
            StmtKind::Deallocate(target) => self.note(target, true),
            StmtKind::Associate { name, target } => {
                self.note(name, true);
                self.note(target, false);
            }
            StmtKind::Opaque { mentions, .. } => {
                mentions.iter().for_each(|symbol| self.note(&Expr::var(symbol, stmt.span), true))
            }
            _ => {}
        }
    }

    /// Returns the callee, if it is the project's.
    fn note_call(&mut self, program: &Program, call: &Call) -> Option<Arc<Procedure>> {
        if let Some(signature) = program.model(call) {
            let rebinds = !matches!(
                signature.effect,
                Effect::Plain | Effect::Pure | Effect::Inquiry | Effect::Copy | Effect::Fill
            );
            let changed = signature.bind(call).filter(|(parameter, _)| {
                rebinds || parameter.memory.as_ref().is_some_and(|it| it.is_written())
            });
            changed.for_each(|(_, argument)| self.note(argument, rebinds));
            return None;
        }
        let Some(callee) = program.callee(call) else {
            if program.defines(call)
                || program.may_use_accelerator(call) && !program.is_foreign(call)
            {
                self.is_complete = false;
            } else if !program.is_foreign(call) {
                self.unseen.get_or_insert((call.name.clone(), call.span));
            }
            call.args.iter().for_each(|arg| self.note(&arg.value, true));
            return None;
        };
        for (parameter, actual) in call.bind(&callee.parameters) {
            let attributes = parameter.attributes;
            let is_shared = (attributes.by_reference || !parameter.ty.is_number())
                && attributes.intent != Some(Intent::In);
            let rebinds = attributes.allocatable
                || attributes.pointer
                || call.language == Language::C
                || parameter.ty.scalar().as_record().is_some();
            actual.filter(|_| is_shared).into_iter().for_each(|actual| self.note(actual, rebinds));
        }
        Some(callee)
    }

    fn note(&mut self, place: &Expr, rebinds: bool) {
        self.changed.add(place);
        if rebinds {
            self.rebound.add(place);
        }
    }
}

impl PlaceSet {
    fn add(&mut self, place: &Expr) {
        match &place.kind {
            ExprKind::Var(symbol) => drop(self.variables.insert(symbol.id)),
            ExprKind::Member(base, field) => {
                self.fields.insert(field.name.clone());
                self.add(base);
            }
            ExprKind::Index(base, _)
            | ExprKind::Deref(base)
            | ExprKind::AddressOf(base)
            | ExprKind::Cast(base) => self.add(base),
            ExprKind::Binary(_, base, _) if place.ty.is_pointer() => self.add(base),
            _ => {}
        }
    }
}
