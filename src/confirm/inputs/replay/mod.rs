//! Does the host's arithmetic on concrete numbers, from the entry to a launch or a region.
//!
//! It knows scalars, members and elements, and no heap. It shares nothing with the analysis but the
//! meaning of the integer operations.

mod call;
mod store;

use rustc_hash::FxHashMap;

use super::number::{HostNumber, Number, Trust};
use crate::analysis::site::Site;
use crate::ir::{
    Call, Expr, ExprKind, Label, Loop, LoopControl, Name, ProcedureId, ProcedureKind, Stmt,
    StmtKind, Storage, SymbolId, walk_stmts,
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
