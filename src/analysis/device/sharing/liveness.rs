//! Whether a procedure reads a variable after a region, before it sets it again.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ir::{
    Expr, ExprKind, Language, LoopControl, Procedure, Stmt, StmtKind, Storage, SymbolId, SymbolRef,
};
use crate::models::Effect;
use crate::resolve::Program;
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Later {
    Read(Span),
    /// It outlives the procedure.
    Escapes,
    /// It is handed to a call, or the next trip of an enclosing loop may see it.
    Perhaps,
    Dead,
}

pub struct Liveness<'a> {
    program: &'a Program<'a>,
    /// Each symbol's uses, numbered in the order of the source.
    uses: FxHashMap<SymbolId, Vec<(usize, Later)>>,
    regions: FxHashMap<Span, ProgramPoint>,
    /// The numbers in each `else` branch.
    branches: Vec<Range<usize>>,
    at: ProgramPoint,
    is_fortran: bool,
}

#[derive(Clone, Default)]
struct ProgramPoint {
    clock: usize,
    /// The `else` branches of the `then` branches around it.
    alternatives: Vec<usize>,
    in_loop: bool,
}

impl<'a> Liveness<'a> {
    pub fn of(program: &'a Program<'a>, procedure: &Procedure) -> Self {
        let mut liveness = Self {
            program,
            uses: FxHashMap::default(),
            regions: FxHashMap::default(),
            branches: Vec::new(),
            at: ProgramPoint::default(),
            is_fortran: procedure.language == Language::Fortran,
        };
        liveness.block(&procedure.body);
        liveness
    }

    pub fn after(&self, region: Span, symbol: &SymbolRef) -> Later {
        let Some(end) = self.regions.get(&region) else { return Self::at_return(symbol) };
        let uses = self.uses.get(&symbol.id).map_or(&[][..], Vec::as_slice);
        let mut later = uses[uses.partition_point(|(clock, _)| *clock < end.clock)..].iter();
        let is_skipped =
            |clock| end.alternatives.iter().any(|branch| self.branches[*branch].contains(clock));
        match (later.find(|(clock, _)| !is_skipped(clock)), Self::at_return(symbol)) {
            (Some((_, first)), _) => *first,
            (None, Later::Dead) if end.in_loop => Later::Perhaps,
            (None, fate) => fate,
        }
    }

    fn at_return(symbol: &SymbolRef) -> Later {
        match symbol.storage {
            _ if symbol.attributes.by_reference => Later::Escapes,
            Storage::Local | Storage::Parameter | Storage::Temporary => Later::Dead,
            _ => Later::Perhaps,
        }
    }

    fn note(&mut self, symbol: &SymbolRef, fate: Later) {
        self.uses.entry(symbol.id).or_default().push((self.at.clock, fate));
        self.at.clock += 1;
    }

    fn block(&mut self, body: &[Stmt]) {
        body.iter().for_each(|stmt| self.statement(stmt));
    }

    fn statement(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Assign { target, value } => {
                self.read(value);
                self.used(target, Later::Dead);
            }
            StmtKind::Io { reads, writes } => {
                reads.iter().for_each(|expr| self.read(expr));
                writes.iter().for_each(|expr| self.used(expr, Later::Dead));
            }
            StmtKind::Deallocate(target) => self.used(target, Later::Dead),
            StmtKind::Opaque { mentions, .. } => {
                mentions.iter().for_each(|symbol| self.note(symbol, Later::Perhaps))
            }
            StmtKind::If { condition, then, otherwise } => {
                self.read(condition);
                let branch = self.branches.len();
                self.branches.push(0..0);
                self.at.alternatives.push(branch);
                self.block(then);
                self.at.alternatives.pop();
                let start = self.at.clock;
                self.block(otherwise);
                self.branches[branch] = start..self.at.clock;
            }
            StmtKind::Loop(nest) => {
                stmt.for_each_expr(|expr| self.read(expr));
                if let LoopControl::Counted { index, .. } = &nest.control {
                    self.note(index, Later::Dead);
                }
                let outer = std::mem::replace(&mut self.at.in_loop, true);
                stmt.bodies().into_iter().for_each(|body| self.block(body));
                self.at.in_loop = outer;
            }
            StmtKind::Region(region) => {
                self.block(&region.body);
                self.regions.insert(region.offload.span(), self.at.clone());
            }
            _ => {
                stmt.for_each_expr(|expr| self.read(expr));
                stmt.bodies().into_iter().for_each(|body| self.block(body));
            }
        }
    }

    fn read(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Var(symbol) => self.note(symbol, Later::Read(expr.span)),
            ExprKind::AddressOf(inner) => self.used(inner, Later::Perhaps),
            ExprKind::Call(call) => match self.program.effect(call) {
                Some(Effect::Inquiry) => {}
                Some(Effect::Free(_)) => {
                    call.args.iter().for_each(|arg| self.used(&arg.value, Later::Dead))
                }
                None | Some(Effect::Plain) if self.is_fortran => {
                    call.args.iter().for_each(|arg| self.used(&arg.value, Later::Perhaps))
                }
                _ => expr.for_each_operand(|operand| self.read(operand)),
            },
            _ => expr.for_each_operand(|operand| self.read(operand)),
        }
    }

    /// A place meets this fate; its subscripts, and any other expression, are read.
    fn used(&mut self, expr: &Expr, fate: Later) {
        match &expr.kind {
            ExprKind::Var(symbol) => self.note(symbol, fate),
            ExprKind::Index(base, subscripts) => {
                subscripts
                    .iter()
                    .flat_map(|subscript| subscript.exprs())
                    .for_each(|index| self.read(index));
                self.used(base, fate);
            }
            ExprKind::Member(base, _) | ExprKind::Deref(base) => self.used(base, fate),
            _ => self.read(expr),
        }
    }
}
