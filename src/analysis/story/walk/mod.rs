//! Turns statements into the steps that concern one variable.

mod branches;
mod calls;
mod directives;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::names::{AliasSet, overlap, whole};
use super::way::NamedLeg;
use super::{Step, StepKind};
use crate::index::UnitId;
use crate::ir::{
    Command, Expr, ExprKind, MapAction, Procedure, ProcedureId, Side, Space, Stmt, StmtKind,
    SymbolId,
};
use crate::models::Effect;
use crate::resolve::Program;
use crate::source::Span;

const MOST_STATEMENTS: usize = 2_000_000;
const DEEPEST_CALL: usize = 24;
/// A callee with more steps keeps its first and its last ones.
const MOST_IN_CALL: usize = 600;
const MOST_UNITS: usize = 300;

/// Which steps the caller needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interest {
    All,
    /// None, if the host uses the variable: the walk then gives up its fuel.
    UnlessOnHost,
    /// Only those of directives.
    Mappings,
}

pub struct Walker<'a> {
    pub interest: Interest,
    program: &'a Program<'a>,
    pub steps: Vec<Step>,
    pub arrival: usize,
    pub fuel: usize,
    /// The names in the tests that enclose the place.
    pub tested: Vec<SymbolId>,
    /// The steps of each callee, by the names that it was given. Empty while it is being walked.
    told: FxHashMap<(ProcedureId, Vec<SymbolId>, bool), Rc<[Step]>>,
}

/// Where the walk is.
#[derive(Clone, Copy)]
struct At<'a> {
    procedure: &'a Procedure,
    names: &'a AliasSet,
    depth: usize,
    on_device: bool,
    is_conditional: bool,
    is_queued: bool,
}

impl<'a> At<'a> {
    fn start(procedure: &'a Procedure, names: &'a AliasSet) -> Self {
        let on_device = procedure.side != Side::Host;
        Self { procedure, names, depth: 0, on_device, is_conditional: false, is_queued: false }
    }
}

impl<'a> Walker<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        Self {
            interest: Interest::All,
            program,
            steps: Vec::new(),
            arrival: 0,
            fuel: MOST_STATEMENTS,
            tested: Vec::new(),
            told: FxHashMap::default(),
        }
    }

    pub fn declare(&mut self, leg: &NamedLeg) {
        let symbol = &leg.names.0[0];
        let at =
            At { on_device: symbol.space != Space::Host, ..At::start(&leg.procedure, &leg.names) };
        self.add(at, StepKind::Declare, symbol.span, &symbol.name);
    }

    /// Walks a procedure up to its call of `next`, or else up to and with the place.
    pub fn approach(&mut self, leg: &NamedLeg, next: Option<&Procedure>) {
        // A procedure that a region calls goes on where its caller was.
        let on_device =
            self.steps.last().is_some_and(|it| it.kind == StepKind::Call && it.on_device);
        let start = At::start(&leg.procedure, &leg.names);
        let at = At { on_device: on_device || start.on_device, ..start };
        let (at, stmt) = self.up_to(at, &leg.procedure.body, leg.at);
        self.arrival = self.steps.len();
        match (next, stmt) {
            (Some(callee), _) => self.add(at, StepKind::Call, leg.at, &callee.name),
            (None, Some(stmt)) => self.head(at, stmt, leg.at),
            (None, None) => {}
        }
    }

    pub fn alone(&mut self, leg: &NamedLeg, body: &[Stmt]) -> Vec<Step> {
        self.apart(|this| this.block(At::start(&leg.procedure, &leg.names), body))
    }

    /// The allocations and mappings of a shared Fortran variable, where the way has none.
    pub fn elsewhere(&mut self, names: &AliasSet) -> Vec<Step> {
        let Some(symbol) = names.shared().next() else { return Vec::new() };
        let index = self.program.index;
        let allocates = |it: &Step| matches!(it.kind, StepKind::Allocate(_));
        let maps = |it: &Step| matches!(it.kind, StepKind::Enter { .. }) && !it.is_of_construct;
        let mut found = Vec::new();
        if !self.steps.iter().any(allocates)
            && (symbol.attributes.allocatable || symbol.attributes.pointer)
        {
            found.extend(self.first_in(
                &index.fortran_units_naming(&symbol.name),
                names,
                allocates,
            ));
        }
        if !self.steps.iter().any(maps) {
            let in_c = index.c_units_directing(&symbol.name, symbol.span.file);
            found.extend(self.first_in(
                &[index.units_mapping(&symbol.name), &in_c].concat(),
                names,
                maps,
            ));
        }
        found
    }

    fn first_in(
        &mut self,
        units: &[UnitId],
        names: &AliasSet,
        is_wanted: fn(&Step) -> bool,
    ) -> Option<Step> {
        let program = self.program;
        let mut procedures = units.iter().take(MOST_UNITS).flat_map(|it| program.procedures(*it));
        let step = procedures.find_map(|procedure| {
            let at = At { depth: DEEPEST_CALL, ..At::start(&procedure, names) };
            self.apart(|this| this.block(at, &procedure.body)).into_iter().find(is_wanted)
        })?;
        Some(Step { is_elsewhere: true, ..step })
    }

    fn apart(&mut self, walk: impl FnOnce(&mut Self)) -> Vec<Step> {
        let outer = std::mem::take(&mut self.steps);
        walk(self);
        std::mem::replace(&mut self.steps, outer)
    }

    /// Gives the innermost statement at the place.
    fn up_to<'s>(
        &mut self,
        at: At<'s>,
        body: &'s [Stmt],
        place: Span,
    ) -> (At<'s>, Option<&'s Stmt>) {
        let is_there = |it: &Stmt| overlap(whole(it), place);
        let is_past = |it: &Stmt| it.span.file == place.file && it.span.start > place.end;
        let is_target = |it: &Stmt| is_there(it) && !matches!(it.kind, StmtKind::Declare(_));
        let end = body.iter().position(|it| is_target(it) || is_past(it)).unwrap_or(body.len());
        self.block(at, &body[..end]);
        let Some(stmt) = body.get(end).filter(|it| is_there(it)) else { return (at, None) };
        let mut is_own = stmt.directive().is_some_and(|it| overlap(it, place));
        stmt.for_each_expr(|it| is_own |= overlap(it.span, place));
        is_own |= stmt.span == place && matches!(stmt.kind, StmtKind::Loop(_));
        if let StmtKind::If { condition, .. } = &stmt.kind {
            self.tested.extend(branches::names_in(condition));
        }
        let inner = stmt.bodies().into_iter().find(|it| !is_own && it.iter().any(is_there));
        let Some(inner) = inner else { return (at, Some(stmt)) };
        match &stmt.kind {
            StmtKind::Region(region) => {
                self.enter_region(at, region);
                return self.up_to(At { on_device: true, ..at }, inner, place);
            }
            StmtKind::Data { data, .. } => self.clauses(at, data, true),
            StmtKind::Loop(_) if !at.on_device => {
                let trip = self.apart(|this| this.block(at, inner));
                self.steps.extend(trip.into_iter().map(|it| Step { is_earlier_trip: true, ..it }));
            }
            _ => {}
        }
        self.up_to(at, inner, place)
    }

    /// What the statement at the place does itself. A region is one statement.
    fn head(&mut self, at: At, stmt: &Stmt, place: Span) {
        match &stmt.kind {
            StmtKind::Data { data, .. } => self.clauses(at, data, true),
            StmtKind::If { then, .. } if then.iter().all(|it| overlap(it.span, place)) => {
                self.statement(at, stmt)
            }
            StmtKind::If { .. } | StmtKind::Loop(_) if !at.on_device => {
                stmt.for_each_expr(|it| self.read(at, it))
            }
            _ => self.statement(at, stmt),
        }
    }

    fn add(&mut self, at: At, kind: StepKind, span: Span, word: &str) {
        let is_use = matches!(kind, StepKind::Read | StepKind::Write | StepKind::Pass);
        if self.interest == Interest::UnlessOnHost && is_use && !at.on_device {
            self.fuel = 0;
        }
        let repeats = |last: &&mut Step| {
            matches!(kind, StepKind::Read | StepKind::Write | StepKind::Wait)
                && (&last.kind, last.on_device, &last.procedure)
                    == (&kind, at.on_device, &at.procedure.name)
                && !last.is_earlier_trip
        };
        let is_past_arrival = self.steps.len() > self.arrival;
        // The last write is the one that a transfer must follow.
        if let Some(last) = self.steps.last_mut().filter(|_| is_past_arrival).filter(repeats) {
            last.more += 1;
            last.span = if kind == StepKind::Write { span } else { last.span };
            return;
        }
        self.steps.push(Step {
            kind,
            on_device: at.on_device,
            span,
            word: word.into(),
            procedure: at.procedure.name.clone(),
            more: 0,
            is_conditional: at.is_conditional,
            is_queued: at.is_queued,
            is_of_construct: false,
            is_implicit: false,
            is_earlier_trip: false,
            is_elsewhere: false,
            is_idle: false,
            if_present: false,
            is_pending: false,
            serves_test: None,
        });
    }

    fn block(&mut self, at: At, body: &[Stmt]) {
        for stmt in body {
            let Some(left) = self.fuel.checked_sub(1) else { return };
            self.fuel = left;
            self.statement(at, stmt);
        }
    }

    fn statement(&mut self, at: At, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Assign { target, value } => self.assignment(at, target, value),
            StmtKind::Associate { .. } => {}
            StmtKind::Allocate(it) if at.names.is(&it.target) => {
                self.allocation(at, &it.target, None)
            }
            StmtKind::Deallocate(target) if at.names.is(target) => {
                self.access(at, StepKind::Free, target)
            }
            StmtKind::Io { reads, writes } => {
                reads.iter().for_each(|it| self.read(at, it));
                writes
                    .iter()
                    .filter(|it| at.names.is(it))
                    .for_each(|it| self.access(at, StepKind::Write, it));
            }
            StmtKind::Launch(launch) => self.call(At { is_queued: true, ..at }, &launch.call),
            StmtKind::Region(region) => {
                let is_implicit = self.enter_region(at, region);
                self.block(
                    At { on_device: true, is_queued: region.offload.data.queue.is_some(), ..at },
                    &region.body,
                );
                if is_implicit {
                    self.implicit_copy(at, StepKind::Exit { copies: true }, region);
                }
                self.leave(at, &region.offload.data);
            }
            StmtKind::Data { data, body } => {
                self.clauses(at, data, true);
                let lends = |it: &crate::ir::Map| {
                    matches!(it.action, MapAction::UseDeviceCopy { .. }) && at.names.is(&it.place)
                };
                self.block(
                    At { on_device: at.on_device || data.maps.iter().any(lends), ..at },
                    body,
                );
                self.leave(at, data);
            }
            StmtKind::Command(command) => match &**command {
                Command::Move(data) | Command::Declare(data) => self.clauses(at, data, false),
                Command::Barrier => self.wait(at, stmt.span, "taskwait"),
                _ => {}
            },
            StmtKind::If { condition, then, otherwise } => {
                self.branches(at, condition, [then, otherwise])
            }
            _ => {
                stmt.for_each_expr(|it| self.read(at, it));
                stmt.bodies().into_iter().for_each(|it| self.unless_it_stops(at, it));
            }
        }
    }

    fn assignment(&mut self, at: At, target: &Expr, value: &Expr) {
        self.read(at, value);
        target.for_each_operand(|it| {
            if !at.names.is(it) {
                self.read(at, it)
            }
        });
        if !at.names.is(target) {
            return;
        }
        let space = match &value.without_casts().kind {
            _ if !target.ty.is_pointer() => return self.access(at, StepKind::Write, target),
            ExprKind::New(_) => Space::Host,
            ExprKind::Call(call) => match self.program.effect(call) {
                Some(Effect::Allocate(space)) => space,
                _ => return,
            },
            _ => return,
        };
        self.allocation(at, target, Some(space));
    }

    fn allocation(&mut self, at: At, target: &Expr, space: Option<Space>) {
        let space =
            space.or(super::names::last_symbol(target).map(|it| it.space)).unwrap_or(Space::Host);
        self.access(
            At { on_device: space == Space::Device, ..at },
            StepKind::Allocate(space),
            target,
        );
    }

    /// CUDA Fortran's host code works on the device's memory through its name.
    fn access(&mut self, at: At, kind: StepKind, place: &Expr) {
        let is_device_memory =
            super::names::last_symbol(place).is_some_and(|it| it.space == Space::Device);
        let name = place.variable().spell(at.procedure.language);
        self.add(At { on_device: at.on_device || is_device_memory, ..at }, kind, place.span, &name);
    }

    fn read(&mut self, at: At, expr: &Expr) {
        match &expr.kind {
            ExprKind::Call(call) => self.call(at, call),
            _ if expr.is_place() && !expr.ty.is_pointer() && at.names.is(expr) => {
                self.access(at, StepKind::Read, expr)
            }
            ExprKind::AddressOf(_) => {}
            _ => expr.for_each_operand(|it| self.read(at, it)),
        }
    }
}
