//! Does the host's arithmetic on concrete numbers, from the entry to a launch or a region.
//!
//! It knows scalars, members and elements, and no heap. It shares nothing with the analysis but the
//! meaning of the integer operations.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::number::{HostNumber, Number, Trust};
use crate::analysis::site::Site;
use crate::ir::{
    Call, Expr, ExprKind, Label, Language, Loop, LoopControl, Name, Procedure, ProcedureId,
    ProcedureKind, Stmt, StmtKind, Storage, Subscript, SymbolId, SymbolRef, walk_stmts,
};
use crate::models::Effect;
use crate::resolve::Program;
use crate::source::Span;

const MOST_STEPS: usize = 100_000;
/// For one call that does not lead to the site.
const MOST_STEPS_ASIDE: usize = 10_000;
const MOST_TRIPS: usize = 4096;
const MOST_VISITS: usize = 32;
const DEEPEST_CALL: usize = 24;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Component {
    Member(Name),
    Element(i64),
}

/// A variable, and the way to one of its parts.
type Location = (SymbolId, Vec<Component>);

enum Continuation {
    On,
    Leave(Label),
    Next(Label),
    Return(Option<HostNumber>),
    End,
}

/// Gives a value to a variable or member of this name that the source does not set.
pub type Draw<'a> = dyn Fn(&str) -> (i64, Trust) + 'a;

pub struct Replay<'a> {
    program: &'a Program<'a>,
    site: &'a Site,
    draw: &'a Draw<'a>,
    /// What a condition that cannot be computed is taken to give, and whether one was met.
    unknown_truth: bool,
    pub has_guessed_side: bool,
    /// `None` for a part whose value was lost.
    variables: FxHashMap<SymbolId, FxHashMap<Vec<Component>, Option<HostNumber>>>,
    /// The parameters that stand for, or point to, a caller's variable.
    references: FxHashMap<SymbolId, Location>,
    /// Variables that a pointer may change unseen.
    escaped: Vec<SymbolId>,
    /// Code that may set any global was passed over.
    has_lost_globals: bool,
    /// How far the conditions that led here can be trusted.
    control: Trust,
    leads_to_site: FxHashMap<ProcedureId, bool>,
    /// The bytes that each allocation asked for.
    pub allocations: Vec<(Span, HostNumber)>,
    steps: usize,
    depth: usize,
    /// How many of the open calls do not lead to the site.
    computing: usize,
    /// A call has ended the program.
    has_ended: bool,
    visits: usize,
    /// It stopped before the program would.
    pub is_cut_short: bool,
}

/// Is called at each visit of the site.
pub type Visitor<'v> = dyn FnMut(&mut Replay, &Stmt) + 'v;

impl<'a> Replay<'a> {
    pub fn run(
        program: &'a Program<'a>,
        site: &'a Site,
        draw: &'a Draw<'a>,
        unknown_truth: bool,
        visit: &mut Visitor,
    ) -> Self {
        let mut replay = Self {
            program,
            site,
            draw,
            unknown_truth,
            has_guessed_side: false,
            variables: FxHashMap::default(),
            references: FxHashMap::default(),
            escaped: Vec::new(),
            has_lost_globals: site.entry.kind != ProcedureKind::Main,
            control: Trust::Given,
            leads_to_site: FxHashMap::default(),
            allocations: Vec::new(),
            steps: 0,
            depth: 0,
            computing: 0,
            has_ended: false,
            visits: 0,
            is_cut_short: false,
        };
        replay.block(&site.entry.body, visit);
        replay
    }

    fn is_site(&self, stmt: &Stmt) -> bool {
        match &stmt.kind {
            StmtKind::Region(region) => region.offload.span() == self.site.span,
            StmtKind::Launch(_) => stmt.span == self.site.span,
            _ => false,
        }
    }

    fn leads_there(&mut self, body: &[Stmt]) -> bool {
        let (mut found, mut calls) = (false, Vec::new());
        walk_stmts(body, &mut |stmt| {
            found |= self.is_site(stmt);
            stmt.for_each_expr(|expr| expr.walk(&mut |part| calls.extend(part.as_call())));
        });
        found
            || self.site.entry.id != self.site.host.id
                && calls.into_iter().any(|call| self.calls_site(call))
    }

    fn calls_site(&mut self, call: &Call) -> bool {
        let is_possible =
            self.program.model(call).is_none() && self.program.may_use_accelerator(call);
        let Some(callee) = is_possible.then(|| self.program.callee(call)).flatten() else {
            return false;
        };
        if let Some(known) = self.leads_to_site.get(&callee.id) {
            return *known;
        }
        self.leads_to_site.insert(callee.id, false);
        let leads = self.leads_there(&callee.body);
        self.leads_to_site.insert(callee.id, leads);
        leads
    }

    fn block(&mut self, body: &[Stmt], visit: &mut Visitor) -> Continuation {
        for stmt in body {
            self.steps += 1;
            if self.steps > MOST_STEPS || self.visits >= MOST_VISITS {
                return self.give_up();
            }
            match self.statement(stmt, visit) {
                Continuation::On => {}
                jump => return jump,
            }
        }
        Continuation::On
    }

    fn give_up(&mut self) -> Continuation {
        self.is_cut_short = true;
        Continuation::End
    }

    fn statement(&mut self, stmt: &Stmt, visit: &mut Visitor) -> Continuation {
        if self.is_site(stmt) {
            self.visits += 1;
            visit(self, stmt);
        }
        match &stmt.kind {
            StmtKind::Assign { target, value } => self.assign(target, value, visit),
            StmtKind::Declare(symbol) if symbol.storage != Storage::Static => {
                self.variables.remove(&symbol.id);
            }
            StmtKind::Evaluate(expr) => drop(self.evaluate(expr, visit)),
            StmtKind::If { condition, then, otherwise } => {
                return self.branch(stmt, condition, [otherwise, then], visit);
            }
            StmtKind::Loop(nest) => return self.repeat(stmt, nest, visit),
            StmtKind::Block { label, body } => match self.block(body, visit) {
                Continuation::Leave(left) if left == *label => {}
                flow => return flow,
            },
            StmtKind::Data { body, .. } => return self.block(body, visit),
            StmtKind::Leave(label) => return Continuation::Leave(*label),
            StmtKind::Next(label) => return Continuation::Next(*label),
            StmtKind::Return(value) => {
                return Continuation::Return(
                    value.as_ref().and_then(|it| self.evaluate(it, visit)),
                );
            }
            StmtKind::Stop => return Continuation::End,
            StmtKind::Goto(_) => return self.give_up(),
            StmtKind::Allocate(allocate) => {
                let mut bytes = self.value(&Expr::new(
                    ExprKind::SizeOf(allocate.target.ty.scalar().clone()),
                    crate::ir::Type::SIZE,
                    stmt.span,
                ));
                for dim in &allocate.dims {
                    let first =
                        dim.lower.as_ref().map_or(Some(HostNumber::given(1)), |it| self.value(it));
                    let last = dim.upper.as_ref().and_then(|it| self.value(it));
                    bytes = HostNumber::combine([bytes, first, last], |[each, first, last]| {
                        each.checked_mul(last.checked_sub(first)?.checked_add(1)?.max(0))
                    });
                }
                let bytes = bytes.filter(|_| !allocate.dims.is_empty());
                self.allocations.extend(bytes.map(|it| (allocate.target.span, it)));
            }
            _ => self.pass_over(std::slice::from_ref(stmt)),
        }
        if self.has_ended { Continuation::End } else { Continuation::On }
    }

    /// A condition that rests on a guess never keeps the run from the site.
    fn branch(
        &mut self,
        stmt: &Stmt,
        condition: &Expr,
        sides: [&[Stmt]; 2],
        visit: &mut Visitor,
    ) -> Continuation {
        let mut test = self.evaluate(condition, visit);
        // After `if (x(i) > 0) n = n + 1`, `n` is not free, so one of the two sides is run.
        if test.is_none()
            && sides.into_iter().any(sets_integers)
            && sides.into_iter().all(only_computes)
        {
            self.has_guessed_side = true;
            test = Some(HostNumber {
                trust: Trust::Guessed,
                ..HostNumber::given(self.unknown_truth.into())
            });
        }
        let (taken, trust) =
            (test.map(HostNumber::is_true), test.map_or(Trust::Guessed, |it| it.trust));
        if trust == Trust::Guessed {
            let worth = sides.map(|side| (self.leads_there(side), !self.ends(side)));
            if worth[0] != worth[1] {
                return self.block(sides[usize::from(worth[1] > worth[0])], visit);
            }
        }
        let Some(taken) = taken else {
            self.pass_over(std::slice::from_ref(stmt));
            return Continuation::On;
        };
        if trust == Trust::Guessed {
            self.doubt(sides[usize::from(!taken)]);
        }
        self.under(trust, |this| this.block(sides[usize::from(taken)], visit))
    }

    fn ends(&self, body: &[Stmt]) -> bool {
        body.iter().any(|stmt| match &stmt.kind {
            StmtKind::Stop | StmtKind::Goto(_) => true,
            StmtKind::Return(_) => self.computing == 0,
            StmtKind::Evaluate(expr) => {
                expr.as_call().and_then(|call| self.program.effect(call)) == Some(Effect::Exit)
            }
            _ => false,
        })
    }

    fn under(&mut self, trust: Trust, run: impl FnOnce(&mut Self) -> Continuation) -> Continuation {
        let outer = self.control;
        self.control = outer.max(trust);
        let flow = run(self);
        self.control = outer;
        flow
    }

    fn repeat(&mut self, stmt: &Stmt, nest: &Loop, visit: &mut Visitor) -> Continuation {
        let mut range = None;
        if let LoopControl::Counted { first, last, step, .. } = &nest.control {
            range = Some([first, last, step].map(|it| self.evaluate(it, visit)));
        }
        let holds_site = self.leads_there(&nest.body);
        for trip in 0..MOST_TRIPS as i64 {
            let (test, tail) = match (&nest.control, range) {
                (LoopControl::Counted { index, .. }, Some(range)) => {
                    let at = |first: i64, step: i64| first.checked_add(step.checked_mul(trip)?);
                    let value =
                        HostNumber::combine([range[0], range[2]], |[first, step]| at(first, step));
                    self.variables.entry(index.id).or_default().insert(Vec::new(), value);
                    let is_inside = |[first, last, step]: [i64; 3]| {
                        Some(i64::from(
                            (last.checked_sub(at(first, step)?)?).signum() * step.signum() >= 0,
                        ))
                    };
                    (HostNumber::combine(range, is_inside), &[][..])
                }
                (LoopControl::While { condition, step }, _) => {
                    (self.evaluate(condition, visit), &step[..])
                }
                _ => break,
            };
            let must_enter =
                holds_site && trip == 0 && test.is_none_or(|it| it.trust == Trust::Guessed);
            let trust = match test {
                _ if must_enter => Trust::Given,
                Some(test) if !test.is_true() => return Continuation::On,
                Some(test) if holds_site || sets_scalars(nest) => test.trust,
                _ => break,
            };
            let flow = self.under(if holds_site { Trust::Given } else { trust }, |this| match this
                .block(&nest.body, visit)
            {
                Continuation::Next(label) if label != nest.label => Continuation::Next(label),
                Continuation::On | Continuation::Next(_) => this.block(tail, visit),
                flow => flow,
            });
            match flow {
                Continuation::On => {}
                Continuation::Leave(label) if label == nest.label => return Continuation::On,
                flow => return flow,
            }
        }
        self.is_cut_short |= holds_site;
        self.pass_over(std::slice::from_ref(stmt));
        Continuation::On
    }

    /// The places that statements may set.
    fn set_by<'s>(&mut self, body: &'s [Stmt]) -> Vec<Expr> {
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

    fn set_by_call(&mut self, call: &Call) -> Vec<Expr> {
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
    fn pass_over(&mut self, body: &[Stmt]) {
        self.set_by(body).iter().for_each(|place| self.forget(place));
    }

    /// What a branch that a guess has ruled out would set is only a guess too.
    fn doubt(&mut self, body: &[Stmt]) {
        for (variable, _) in
            self.set_by(body).iter().filter_map(|it| self.whole(it)).collect::<Vec<_>>()
        {
            let parts =
                self.variables.get_mut(&variable).into_iter().flat_map(|it| it.values_mut());
            parts.flatten().for_each(|it| it.trust = Trust::Guessed);
        }
    }

    /// The cell that holds a place, whatever its subscripts are.
    fn whole(&self, place: &Expr) -> Option<Location> {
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

    fn forget(&mut self, place: &Expr) {
        if let Some((variable, steps)) = self.whole(place) {
            let parts = self.variables.entry(variable).or_default();
            parts.retain(|known, _| !known.starts_with(&steps));
            parts.insert(steps, None);
        }
    }

    fn cell_of(&self, symbol: &SymbolRef) -> Location {
        self.references.get(&symbol.id).cloned().unwrap_or((symbol.id, Vec::new()))
    }

    fn cell(&mut self, place: &Expr) -> Option<Location> {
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

    fn assign(&mut self, target: &Expr, value: &Expr, visit: &mut Visitor) {
        let parts = self.parts(value, visit);
        self.forget_exactly(target);
        if let Some(cell) =
            self.cell(target).filter(|_| !target.ty.is_array() && !target.ty.is_pointer())
        {
            self.store(cell, &target.ty, parts);
        }
    }

    fn forget_exactly(&mut self, target: &Expr) {
        if !target.ty.is_number() || self.cell(target).is_none() {
            self.forget(target);
        }
    }

    fn store(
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
    fn parts(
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

    /// The three sizes of a grid or a block.
    pub fn shape(&mut self, given: &Expr) -> [Option<HostNumber>; 3] {
        let parts = self.parts(given, &mut |_, _| {});
        let part = |steps: &[Component]| parts.iter().find(|it| it.0 == steps).and_then(|it| it.1);
        match given.ty.is_integral() {
            true => [part(&[]), None, None],
            false => ["x", "y", "z"].map(|axis| part(&[Component::Member(axis.into())])),
        }
    }

    pub fn value(&mut self, expr: &Expr) -> Option<HostNumber> {
        self.evaluate(expr, &mut |_, _| {})
    }

    fn evaluate(&mut self, expr: &Expr, visit: &mut Visitor) -> Option<HostNumber> {
        match &expr.kind {
            ExprKind::Call(call) if !Number::computes(call) => self.call(call, expr, visit),
            ExprKind::AddressOf(place) => {
                self.escaped.extend(self.whole(place).map(|it| it.0));
                None
            }
            _ if expr.is_place() => self.load(expr),
            _ => HostNumber::of(expr, &mut |operand| self.evaluate(operand, visit)),
        }
    }

    fn load(&mut self, place: &Expr) -> Option<HostNumber> {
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

    fn call(&mut self, call: &Call, expr: &Expr, visit: &mut Visitor) -> Option<HostNumber> {
        let Some(model) = self.program.model(call) else {
            let callee = self.program.callee(call).filter(|it| it.kind == ProcedureKind::Routine);
            return match callee.filter(|_| self.depth < DEEPEST_CALL) {
                Some(callee) => self.enter(call, &callee, visit),
                None => self.skip(call),
            };
        };
        let mut argument = |name| self.value(model.argument(call, name)?);
        match model.effect {
            Effect::Exit => self.has_ended = true,
            Effect::Assert => {
                let holds = call.args.first().and_then(|it| self.value(&it.value));
                self.has_ended |=
                    holds.is_some_and(|it| !it.is_true() && it.trust < Trust::Guessed);
            }
            Effect::Allocate(_) if call.language == Language::C => {
                let count = if model.has_parameter("count") {
                    argument("count")
                } else {
                    Some(HostNumber::given(1))
                };
                let bytes = HostNumber::combine([count, argument("size")], |[count, size]| {
                    count.checked_mul(size)
                });
                self.allocations.extend(bytes.map(|it| (expr.span, it)));
            }
            _ => {}
        }
        self.skip(call);
        model.returns_status.then(|| HostNumber::given(0))
    }

    fn skip(&mut self, call: &Call) -> Option<HostNumber> {
        self.set_by_call(call).iter().for_each(|place| self.forget(place));
        None
    }

    fn enter(
        &mut self,
        call: &Call,
        callee: &Arc<Procedure>,
        visit: &mut Visitor,
    ) -> Option<HostNumber> {
        let leads_there = self.calls_site(call);
        let (mut references, mut copies) = (Vec::new(), Vec::new());
        for (parameter, actual) in call.bind(&callee.parameters) {
            let place = actual.and_then(|actual| match &actual.kind {
                ExprKind::AddressOf(place) => self.cell(place),
                ExprKind::Var(passed) if passed.ty.is_pointer() => {
                    self.references.get(&passed.id).cloned()
                }
                _ if parameter.attributes.by_reference && !actual.ty.is_array() => {
                    self.cell(actual)
                }
                _ => None,
            });
            if let Some(array) = actual.filter(|it| {
                it.ty.is_array() || place.is_none() && parameter.attributes.by_reference
            }) {
                self.forget(array);
            }
            let parts = actual.filter(|_| place.is_none()).map(|it| self.parts(it, visit));
            copies.push((parameter, parts.unwrap_or_default()));
            references.push((parameter.id, place));
        }
        let outer = self.references.clone();
        for (parameter, place) in references {
            self.variables.remove(&parameter);
            match place {
                Some(place) => self.references.insert(parameter, place),
                None => self.references.remove(&parameter),
            };
        }
        for (parameter, parts) in copies {
            self.store((parameter.id, Vec::new()), &parameter.ty, parts);
        }
        let automatic = callee.locals.iter().filter(|it| it.storage == Storage::Local);
        automatic.for_each(|local| drop(self.variables.remove(&local.id)));
        (self.depth, self.computing) = (self.depth + 1, self.computing + usize::from(!leads_there));
        let (steps, was_cut_short) = (self.steps, self.is_cut_short);
        if !leads_there {
            self.steps = steps.max(MOST_STEPS - MOST_STEPS_ASIDE);
        }
        let start = self.steps;
        let flow = self.block(&callee.body, visit);
        self.steps = steps + (self.steps - start);
        (self.depth, self.computing) = (self.depth - 1, self.computing - usize::from(!leads_there));
        self.references = outer;
        match flow {
            Continuation::Return(value) => value?.converted(&callee.result),
            Continuation::End if !leads_there && self.is_cut_short && !self.has_ended => {
                self.is_cut_short = was_cut_short;
                self.skip(call)
            }
            Continuation::End => {
                self.has_ended = true;
                None
            }
            _ => None,
        }
    }
}

fn sets_integers(body: &[Stmt]) -> bool {
    let mut found = false;
    walk_stmts(body, &mut |stmt| {
        found |= matches!(&stmt.kind, StmtKind::Assign { target, .. }
            if target.ty.is_integral() && !target.any(|it| matches!(it.kind, ExprKind::Index(..))));
    });
    found
}

/// Whether the statements neither read input, nor call, nor jump.
fn only_computes(body: &[Stmt]) -> bool {
    let mut does_more = false;
    walk_stmts(body, &mut |stmt| {
        does_more |= !matches!(
            stmt.kind,
            StmtKind::Assign { .. } | StmtKind::If { .. } | StmtKind::Declare(_)
        );
        stmt.for_each_expr(|expr| {
            does_more |= expr.any(|it| it.as_call().is_some_and(|it| !Number::computes(it)))
        });
    });
    !does_more
}

/// A loop that only fills arrays is not worth its trips.
fn sets_scalars(nest: &Loop) -> bool {
    let mut jumps = false;
    walk_stmts(&nest.body, &mut |stmt| {
        jumps |= matches!(stmt.kind, StmtKind::Leave(_) | StmtKind::Return(_));
    });
    jumps || sets_integers(&nest.body) || !matches!(nest.control, LoopControl::Counted { .. })
}
