//! Works out the effects of one procedure's statements.

mod control;

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::condition::LocalValues;
use super::directives::declaration;
use super::effects::{Clobber, Conflicts, Effects, touched, unknown};
use super::exits::{ExitKind, Exits};
use super::place::{FixedSubscripts, Place};
use super::track::{Actions, Event, StateKind, Track};
use crate::index::UnitId;
use crate::ir::{
    Expr, ExprKind, Procedure, ProcedureId, Record, Stmt, StmtKind, Storage, Subscript, SymbolId,
    Type, walk_stmts,
};
use crate::resolve::Program;
use crate::solve::Sym;
use crate::source::Span;

/// The tests that earlier statements have left a block on, of which only the latest are kept.
const MOST_PASSED_TESTS: usize = 6;

pub struct Summariser<'a> {
    pub program: &'a Program<'a>,
    pub procedure: &'a Procedure,
    /// The procedures that it calls and that lead back to it.
    pub cycle: &'a [ProcedureId],
    pub found: Conflicts,
    /// The causes and uses that have met in its callees already.
    pub met_below: Vec<[Span; 2]>,
    pub values: LocalValues,
    /// The names that stand for one other place throughout.
    aliases: FxHashMap<SymbolId, Place>,
    /// The places that other names may reach, with their members.
    pub aliased: Vec<Place>,
    /// What the `host_data` constructs around here give device addresses for.
    pub lent: Vec<Place>,
    /// What the constructs around here name in their data clauses.
    pub named: Vec<Place>,
    pub requires_present: bool,
    pub in_region: bool,
    /// It has device code, or calls some.
    meets_device: bool,
    /// Whether a data clause of the project has a variable's name.
    relevance: RefCell<FxHashMap<SymbolId, bool>>,
}

impl<'a> Summariser<'a> {
    pub fn new(program: &'a Program, procedure: &'a Procedure, cycle: &'a [ProcedureId]) -> Self {
        let mut reader = Self {
            program,
            procedure,
            cycle,
            found: Conflicts::new(),
            met_below: Vec::new(),
            values: LocalValues::default(),
            aliases: FxHashMap::default(),
            aliased: Vec::new(),
            lent: Vec::new(),
            named: Vec::new(),
            requires_present: false,
            in_region: false,
            meets_device: program.index.reaches_accelerator(UnitId(procedure.id.unit)),
            relevance: RefCell::default(),
        };
        reader.find_aliases();
        reader
    }

    /// A local name with one target is that target. Any other association is not followed.
    fn find_aliases(&mut self) {
        let mut pairs = Vec::new();
        walk_stmts(&self.procedure.body, &mut |stmt| match &stmt.kind {
            StmtKind::Associate { target, .. } if matches!(target.kind, ExprKind::Null) => {}
            StmtKind::Associate { name, target } => pairs.push((name, Some(target))),
            StmtKind::Allocate(it) if it.target.variable().as_var().is_some() => {
                pairs.push((&it.target, None));
            }
            _ => {}
        });
        let mut counts = FxHashMap::<_, usize>::default();
        let names = pairs.iter().filter_map(|it| it.0.variable().as_var());
        names.for_each(|it| *counts.entry(it.id).or_default() += 1);
        for (name, target) in pairs.iter().filter_map(|(name, it)| Some((name, (*it)?))) {
            let is_own = |it: &&crate::ir::SymbolRef| {
                it.storage == Storage::Local
                    && counts.get(&it.id) == Some(&1)
                    && (it.attributes.by_reference
                        || !self.procedure.has_nested && self.procedure.locals.contains(it))
            };
            match name.variable().as_var().filter(is_own).zip(self.place(target)) {
                Some((symbol, place)) => drop(self.aliases.insert(symbol.id, place)),
                None => [name, target].into_iter().for_each(|it| self.alias(it)),
            }
        }
    }

    pub fn place(&self, expr: &Expr) -> Option<Place> {
        let place = Place::of(expr)?;
        match self.aliases.get(&place.root().id) {
            Some(target) => target.with(place.members()),
            None => Some(place),
        }
    }

    pub fn alias(&mut self, expr: &Expr) {
        self.aliased.extend(self.place(expr));
    }

    /// Host code has too many variables to follow those that cannot meet the device.
    pub fn is_followed(&self, place: &Place) -> bool {
        let last = place.last();
        if !place.is_mirrored() && !place.is_device_dummy()
            || !self.meets_device
                && place.root().storage == Storage::Local
                && self.procedure.span.contains(place.root().span)
        {
            return false;
        }
        let is_named = || self.program.index.is_in_data_clause(&last.name);
        place.is_array() && self.meets_device
            || last.storage == Storage::Parameter
            || *self.relevance.borrow_mut().entry(last.id).or_insert_with(is_named)
    }

    /// Applies `track` to what `expr` names. A record's members are only known to have changed.
    pub fn apply(&mut self, out: &mut Effects, expr: &Expr, track: Track) {
        let Some(place) = self.place(expr) else { return };
        if self.is_followed(&place) {
            out.add(place, track, &mut self.found);
        } else if place.is_record() && !track.actions.only(Actions::HOST_READ) {
            let is_clause =
                !track.actions.any(Actions::HOST_WRITE.and(Actions::UNKNOWN).and(Actions::TOUCH));
            out.clobber(place, if is_clause { Clobber::Embedded } else { Clobber::All });
        }
    }

    pub fn event(&self, expr: &Expr) -> Event {
        let is_renamed = expr.root().is_some_and(|it| self.aliases.contains_key(&it.id));
        Event::new(
            expr.span,
            if is_renamed { FixedSubscripts::default() } else { FixedSubscripts::of(expr) },
        )
    }

    pub fn read(&mut self, out: &mut Effects, expr: &Expr) {
        match &expr.kind {
            ExprKind::Call(call) => drop(self.call(out, call)),
            ExprKind::AddressOf(inner) => self.alias(inner),
            _ if expr.is_place() => {
                self.read_subscripts(out, expr);
                if let Some(place) = self.place(expr).filter(|it| self.is_followed(it)) {
                    out.add(place, host_read(self.event(expr)), &mut self.found);
                }
            }
            ExprKind::Opaque(parts) => parts.iter().for_each(|it| self.hand_over(out, it)),
            _ => expr.for_each_operand(|operand| self.read(out, operand)),
        }
    }

    /// An operand of an expression that was not understood. It may be the argument of an unknown
    /// function, which may read or write either copy of an array.
    fn hand_over(&mut self, out: &mut Effects, expr: &Expr) {
        match expr.is_place() && expr.ty.is_array() {
            true => self.apply(out, expr, touched()),
            false => self.read(out, expr),
        }
    }

    pub fn read_subscripts(&mut self, out: &mut Effects, place: &Expr) {
        match &place.kind {
            ExprKind::Index(base, subscripts) => {
                self.read_subscripts(out, base);
                for it in subscripts.iter().flat_map(Subscript::exprs) {
                    match base.ty {
                        Type::Unknown => self.hand_over(out, it),
                        _ => self.read(out, it),
                    }
                }
            }
            ExprKind::Member(base, _) => self.read_subscripts(out, base),
            _ => {}
        }
    }

    fn write(&mut self, out: &mut Effects, target: &Expr) {
        self.read_subscripts(out, target);
        self.apply(out, target, host_write(self.event(target)));
    }

    /// Assigning a record of numbers copies the host's values of each member. Says if it is one.
    fn copy_members(&mut self, out: &mut Effects, target: &Expr, value: &Expr) -> bool {
        let is_intrinsic = |it: &&Record| {
            it.home
                .is_some_and(|home| !self.program.index.has_word(UnitId(home.unit), "assignment"))
        };
        let record = target
            .ty
            .as_record()
            .filter(|_| value.is_place() && !self.in_region)
            .filter(is_intrinsic);
        let is_flat = |it: &&Record| {
            it.fields.iter().all(|it| it.ty.scalar().is_number() && !it.attributes.pointer)
        };
        let Some(record) = record.filter(is_flat) else { return false };
        for field in &record.fields {
            let member = |whole: &Expr| {
                Expr::new(
                    ExprKind::Member(Box::new(whole.clone()), field.clone()),
                    field.ty.clone(),
                    whole.span,
                )
            };
            self.read(out, &member(value));
            self.write(out, &member(target));
        }
        true
    }

    /// The effects of the whole procedure, and whether it never returns.
    pub fn body(&mut self) -> Exits {
        let mut exits = self.block(&self.procedure.body);
        exits.land(|_| true);
        exits
    }

    pub fn block(&mut self, body: &[Stmt]) -> Exits {
        let mut exits = Exits::default();
        self.block_after(&mut exits, body);
        exits
    }

    fn block_after(&mut self, exits: &mut Exits, body: &[Stmt]) {
        let mut passed: Vec<Sym> = Vec::new();
        for (at, stmt) in body.iter().enumerate() {
            if let StmtKind::Mark(label) = stmt.kind {
                exits.land(|jump| jump == ExitKind::Mark(label));
                passed.clear();
                self.values = LocalValues::default();
            }
            if exits.is_cut {
                continue;
            }
            // A `declare` holds its data around the rest of the procedure.
            let declared = declaration(stmt);
            let (mut next, test) = match declared {
                Some(data) => (self.construct(data, |it| it.block(&body[at + 1..])), None),
                None => self.statement(stmt),
            };
            for test in passed.iter().rev().take(MOST_PASSED_TESTS) {
                next.each(|effects| effects.restrict(test));
            }
            passed.extend(test);
            exits.then(next, &mut self.found);
            if declared.is_some() {
                return;
            }
        }
    }

    /// With the condition that holds after it, if its other paths have left.
    fn statement(&mut self, stmt: &Stmt) -> (Exits, Option<Sym>) {
        let mut exits = Exits::default();
        let (out, language) = (&mut exits.through, self.procedure.language);
        match &stmt.kind {
            StmtKind::Assign { target, value } => {
                self.read(out, value);
                if self.copy_members(out, target, value) {
                    return (exits, None);
                }
                if let Some(track) = self.place(target).and_then(|it| out.tracks.get_mut(&it)) {
                    let spelt = target.spell(language);
                    let is_target = |it: &Expr| {
                        it.is_place() && it.root() == target.root() && it.spell(language) == spelt
                    };
                    let is_in_place = value.any(is_target);
                    track.edit(|event| (event.is_in_place = is_in_place, true).1);
                }
                // Compilers build an array result in the variable itself, on the side that fills it.
                let is_built =
                    |call| target.ty.is_array() && self.program.may_use_accelerator(call);
                match value.as_call().is_some_and(is_built) {
                    true => self.apply(out, target, touched()),
                    false
                        if target.is_appended_to_by(value)
                            && self.place(target).is_some_and(|it| !it.is_declared()) =>
                    {
                        self.apply(out, target, reallocated(self.event(target)))
                    }
                    false if target.as_var().is_some() && target.ty.is_number() => {
                        let is_reset = !value.any(|it| {
                            it.as_call().is_some()
                                || it.as_var().is_some_and(|it| it.storage != Storage::Constant)
                        });
                        self.apply(
                            out,
                            target,
                            host_write(Event { is_reset, ..self.event(target) }),
                        )
                    }
                    false
                        if target.as_var().is_some()
                            && target.ty.is_array()
                            && matches!(
                                value.without_casts().kind,
                                ExprKind::Int(_) | ExprKind::Real(_)
                            ) =>
                    {
                        self.apply(
                            out,
                            target,
                            host_write(Event { is_fill: true, ..self.event(target) }),
                        )
                    }
                    false => self.write(out, target),
                }
                self.values.assign(target, value);
            }
            StmtKind::Evaluate(Expr { kind: ExprKind::Call(call), .. }) => {
                exits.is_cut = !self.call(out, call);
            }
            StmtKind::Evaluate(expr) => self.read(out, expr),
            StmtKind::If { condition, then, otherwise } => {
                return self.branch(condition, then, otherwise);
            }
            StmtKind::Where { mask, then, otherwise } => {
                self.read(out, mask);
                [then, otherwise].into_iter().for_each(|body| self.block_after(&mut exits, body));
            }
            StmtKind::Loop(nest) => exits = self.repeat(nest),
            StmtKind::Block { label, body } => {
                exits = self.block(body);
                exits
                    .land(|jump| jump == ExitKind::Next(*label) || jump == ExitKind::Leave(*label));
            }
            StmtKind::Atomic { body, .. } => exits = self.block(body),
            StmtKind::Leave(label) => exits = Exits::jump(ExitKind::Leave(*label)),
            StmtKind::Next(label) => exits = Exits::jump(ExitKind::Next(*label)),
            StmtKind::Goto(label) => exits = Exits::jump(ExitKind::Mark(*label)),
            StmtKind::Return(result) => {
                // Compilers build a result in the caller's own variable, on whichever side that is.
                result.iter().for_each(|it| self.alias(it));
                exits = Exits::jump(ExitKind::Return);
            }
            StmtKind::Stop => exits.is_cut = true,
            StmtKind::Io { reads, writes } => {
                reads.iter().for_each(|item| self.read(out, item));
                writes.iter().for_each(|item| self.write(out, item));
                writes.iter().for_each(|item| self.values.forget(item));
            }
            StmtKind::Allocate(allocate) => self.allocate(out, allocate, stmt.span),
            StmtKind::Deallocate(target) => {
                let freed = Track::default()
                    .ending(&super::track::KINDS)
                    .using(StateKind::Mapped, self.event(target));
                match self.place(target).filter(Place::is_record) {
                    Some(record) => out.clobber(record, Clobber::All),
                    None => self.apply(out, target, freed),
                }
            }
            StmtKind::Launch(launch) => {
                let used = || touched().ending(&[StateKind::InFlight]);
                launch.call.args.iter().for_each(|arg| self.apply(out, &arg.value, used()));
            }
            StmtKind::Region(region) => exits = self.region(region).into(),
            StmtKind::Data { data, body } => exits = self.construct(data, |it| it.block(body)),
            StmtKind::Command(command) => self.command(out, command),
            StmtKind::Opaque { mentions, .. } => {
                for variable in mentions.iter().map(|symbol| Expr::var(symbol, stmt.span)) {
                    if self.place(&variable).is_some_and(|it| it.may_be_target()) {
                        self.alias(&variable);
                    }
                    self.apply(out, &variable, unknown());
                }
            }
            StmtKind::Associate { .. } | StmtKind::Declare(_) | StmtKind::Mark(_) => {}
        }
        (exits, None)
    }

    fn allocate(&mut self, out: &mut Effects, allocate: &crate::ir::Allocate, at: Span) {
        let Some(place) = self.place(&allocate.target) else { return };
        if place.is_record() {
            return out.clobber(place, Clobber::All);
        }
        let (event, fresh) = (Event::new(at, FixedSubscripts::default()), Track::default());
        let fresh = fresh.ending(&super::track::KINDS);
        let track = match place.root().declared.filter(|_| place.is_declared()) {
            Some(residency) => {
                fresh.causing(StateKind::HostNewer, Event { clause: Some(residency.word), ..event })
            }
            None => fresh.causing(StateKind::Absent, event),
        };
        self.apply(out, &allocate.target, track);
    }
}

pub fn host_read(event: Event) -> Track {
    Track::doing(Actions::HOST_READ).using(StateKind::DeviceNewer, event)
}

pub fn host_write(event: Event) -> Track {
    Track::doing(Actions::HOST_WRITE)
        .ending(&[StateKind::DeviceNewer, StateKind::HostNewer])
        .causing(StateKind::HostNewer, event)
}

/// Its memory is freed, and it gets other memory, which is not on the device.
pub fn reallocated(event: Event) -> Track {
    Track::doing(Actions::HOST_WRITE)
        .ending(&super::track::KINDS)
        .using(StateKind::Mapped, event.clone())
        .causing(StateKind::Absent, event)
}
