//! Proves that a variable carries no value into a loop's iterations, between them, or out of them.
//!
//! It is a definite-assignment analysis over boxes of elements. In
//!
//! ```text
//! c(1) = ...                        set: 1..1
//! do k = 2, n; c(k) = c(k - 1)      set: 1..1 and 2..k-1, which cover k-1
//! do k = n, 1, -1; ... = c(k)       set: 1..1 and 2..n, which cover 1..n
//! ```
//!
//! every read is covered by earlier writes. The boxes are dropped where the loop starts and ends.

mod cover;
mod elements;

use elements::{Changed, ElementPath, IndexSpan, PathStep, mentions};

use super::has_one_name;
use crate::ir::{
    Call, Expr, ExprKind, Intent, Label, Language, Loop, LoopControl, Private, Procedure, Stmt,
    StmtKind, Storage, Subscript, SymbolRef, Target, Type, names_variable, walk_exprs, walk_stmts,
};
use crate::models::Effect;
use crate::resolve::Program;
use crate::solve::{Origin, Sym, constant, fold};
use crate::source::Span;

/// The steps that one proof may take.
const MOST_STEPS: usize = 200_000;
const MOST_BOXES: usize = 128;

/// Whether each iteration of the loop at `directive` could have an unset copy of its own.
pub fn is_scratch(
    program: &Program,
    procedure: &Procedure,
    directive: Span,
    symbol: &SymbolRef,
) -> bool {
    let is_automatic = symbol.storage == Storage::Local || !symbol.attributes.by_reference;
    if !is_automatic || !is_self_contained(&symbol.ty) || !has_one_name(program, procedure, symbol)
    {
        return false;
    }
    let mut has_jumps = false;
    walk_stmts(&procedure.body, &mut |stmt| has_jumps |= matches!(stmt.kind, StmtKind::Goto(_)));
    let Some(innermost) = innermost_bound(&procedure.body, directive) else { return false };
    let mut proof = Proof {
        program,
        procedure,
        symbol,
        innermost,
        ever_changed: Changed::default(),
        set: Vec::new(),
        indices: Vec::new(),
        is_exposed: has_jumps,
        steps: MOST_STEPS,
    };
    proof.ever_changed = proof.changed_by_procedure();
    proof.block(&procedure.body).is_some()
}

fn innermost_bound(body: &[Stmt], directive: Span) -> Option<&Stmt> {
    let (outermost, nest) = super::governed_loop(body, directive)?;
    (1..nest.parallel.as_ref()?.depth?).try_fold(outermost, |outer, _| match outer.bodies()[0] {
        [.., inner @ Stmt { kind: StmtKind::Loop(_), .. }] => Some(inner),
        _ => None,
    })
}

/// A copy of it shares nothing with the original.
fn is_self_contained(ty: &Type) -> bool {
    let is_inline = |field: &SymbolRef| {
        !field.attributes.pointer && !field.attributes.allocatable && is_self_contained(&field.ty)
    };
    match ty.scalar() {
        Type::Record(record) => {
            !record.overlaid && !record.fields.is_empty() && record.fields.iter().all(is_inline)
        }
        scalar => scalar.is_number(),
    }
}

struct Proof<'a> {
    program: &'a Program<'a>,
    procedure: &'a Procedure,
    symbol: &'a SymbolRef,
    /// The innermost of the loops that the directive binds.
    innermost: &'a Stmt,
    /// Declared bounds were evaluated on entry, and hold only if their variables are not among these.
    ever_changed: Changed,
    /// What has surely been written since the loop last started or ended.
    set: Vec<ElementPath>,
    /// The indices of the enclosing loops, with their least and greatest values.
    indices: Vec<(u64, Option<Sym>, Option<Sym>)>,
    /// A value that is read here may come from the loop, or be needed in it.
    is_exposed: bool,
    steps: usize,
}

/// `None` fails the proof.
type Proved = Option<()>;

impl Proof<'_> {
    fn block(&mut self, body: &[Stmt]) -> Proved {
        body.iter().try_for_each(|stmt| self.statement(stmt))
    }

    fn statement(&mut self, stmt: &Stmt) -> Proved {
        self.steps = self.steps.checked_sub(1)?;
        let mut exprs = Vec::new();
        stmt.for_each_expr(|expr| exprs.push(expr));
        match &stmt.kind {
            StmtKind::Assign { target, value } if target.root() == Some(self.symbol) => {
                self.read(value)?;
                self.write(target)?;
            }
            StmtKind::Allocate(allocate) if allocate.target.root() == Some(self.symbol) => {
                self.set.clear()
            }
            StmtKind::Deallocate(target) if target.root() == Some(self.symbol) => self.set.clear(),
            _ => exprs.into_iter().try_for_each(|expr| self.read(expr))?,
        }
        match &stmt.kind {
            StmtKind::Mark(_) => self.set.clear(),
            StmtKind::Declare(symbol) if symbol == self.symbol => self.set.clear(),
            StmtKind::Loop(nest) => return self.run_loop(stmt, nest),
            StmtKind::If { then, otherwise, .. } => self.branch(then, otherwise)?,
            StmtKind::Region(region) if self.is_among(&region.offload.privates) => {
                self.set_nothing(stmt)?
            }
            StmtKind::Block { label, body } if is_left(body, Some(*label)) => {
                self.set_nothing(stmt)?
            }
            StmtKind::Where { .. } => self.set_nothing(stmt)?,
            _ => stmt.bodies().into_iter().try_for_each(|body| self.block(body))?,
        }
        self.drop_outdated(&self.changed_by(std::slice::from_ref(stmt)));
        Some(())
    }

    fn is_among(&self, privates: &[Private]) -> bool {
        privates.iter().any(|private| private.place.root() == Some(self.symbol))
    }

    /// Checks the reads in a statement whose writes may not happen, or may go to another copy.
    fn set_nothing(&mut self, stmt: &Stmt) -> Proved {
        let mut before = self.set.clone();
        for body in stmt.bodies() {
            self.block(body)?;
            before.retain(|elements| self.set.contains(elements));
            self.set.clone_from(&before);
        }
        Some(())
    }

    fn branch(&mut self, then: &[Stmt], otherwise: &[Stmt]) -> Proved {
        let before = self.set.clone();
        self.block(then)?;
        let after_then = std::mem::replace(&mut self.set, before);
        self.block(otherwise)?;
        let after_otherwise = std::mem::take(&mut self.set);
        for (own, other) in [(&after_then, &after_otherwise), (&after_otherwise, &after_then)] {
            for elements in own {
                if !self.set.contains(elements) && self.covers(other, elements) {
                    self.set.push(elements.clone());
                }
            }
        }
        Some(())
    }

    fn run_loop(&mut self, stmt: &Stmt, nest: &Loop) -> Proved {
        let changed = self.changed_by(std::slice::from_ref(stmt));
        self.drop_outdated(&changed);
        let mut holds_iterations = false;
        walk_stmts(std::slice::from_ref(stmt), &mut |inner| {
            holds_iterations |= std::ptr::eq(inner, self.innermost)
        });
        if holds_iterations {
            self.is_exposed = true;
            self.set.clear();
        }
        let before = self.set.clone();
        let trips = self.trips(nest);
        let range = trips.clone().map_or((None, None), |it| (it.lowest, it.highest));
        self.indices.push((trips.as_ref().map_or(0, |it| it.index), range.0, range.1));

        let is_own_copy = nest.parallel.as_ref().is_some_and(|it| self.is_among(&it.privates));
        let trips = trips.filter(|it| {
            it.step.abs() == 1 && !holds_iterations && !is_own_copy && !is_left(&nest.body, None)
        });
        // What one trip sets does not depend on what it reads, so a first pass can ignore the reads.
        let mut each_trip = Vec::new();
        if trips.is_some() && names_variable(&nest.body, self.symbol) {
            let was_exposed = std::mem::replace(&mut self.is_exposed, false);
            self.block(&nest.body)?;
            self.is_exposed |= was_exposed;
            each_trip = std::mem::replace(&mut self.set, before.clone());
            let varying = self.changed_by(&nest.body);
            each_trip
                .retain(|elements| !before.contains(elements) && !mentions(elements, &varying));
        }
        if let Some(trips) = &trips {
            self.set
                .extend(each_trip.iter().filter_map(|elements| trips.earlier().swept(elements)));
        }
        stmt.bodies().into_iter().try_for_each(|body| self.block(body))?;
        if let LoopControl::While { condition, .. } = &nest.control {
            self.read(condition)?;
        }
        self.indices.pop();
        self.set = before;
        if let Some(trips) = &trips {
            self.set.extend(each_trip.iter().filter_map(|elements| trips.swept(elements)));
        }
        Some(())
    }

    fn trips(&self, nest: &Loop) -> Option<IndexSpan> {
        let LoopControl::Counted { index, first, last, step } = &nest.control else { return None };
        let changed = self.changed_by(&nest.body);
        let fixed = |bound| {
            self.value(bound).filter(|it| {
                !it.mentions(&|input| input.id == index.id.0 || changed.contains(&input.id))
            })
        };
        let step = constant(step).filter(|step| *step != 0)?;
        let (lowest, highest) = if step > 0 { (first, last) } else { (last, first) };
        Some(IndexSpan { index: index.id.0, lowest: fixed(lowest), highest: fixed(highest), step })
    }

    /// An integer in terms of the variables that only visible statements can change.
    fn value(&self, expr: &Expr) -> Option<Sym> {
        fold(expr, &mut |leaf| {
            let symbol =
                leaf.as_var().filter(|it| it.ty.is_integral() && constant(leaf).is_none())?;
            let attributes = symbol.attributes;
            let is_plain = !(attributes.target
                || attributes.pointer
                || attributes.overlaid
                || attributes.volatile)
                && (!attributes.by_reference
                    || symbol.storage == Storage::Parameter
                        && self.procedure.language == Language::Fortran);
            is_plain.then(|| Sym::input(symbol.id.0, symbol.name.clone(), Origin::Caller))
        })
    }

    /// The ids of the integers that the statements may assign.
    fn changed_by(&self, body: &[Stmt]) -> Changed {
        let mut changed = Changed::default();
        walk_stmts(body, &mut |stmt| {
            let assigned: Vec<&SymbolRef> = match &stmt.kind {
                StmtKind::Assign { target, .. } => {
                    changed.all |= self.procedure.language == Language::C
                        && target.as_var().is_none()
                        && target.ty.is_integral()
                        && target.root().is_none_or(|it| !it.ty.is_array());
                    target.as_var().into_iter().collect()
                }
                StmtKind::Io { writes, .. } => writes.iter().filter_map(Expr::root).collect(),
                StmtKind::Declare(symbol) => vec![symbol],
                StmtKind::Loop(nest) => match &nest.control {
                    LoopControl::Counted { index, .. } => vec![index],
                    LoopControl::While { .. } => Vec::new(),
                },
                StmtKind::Opaque { mentions, .. } => mentions.iter().collect(),
                _ => Vec::new(),
            };
            changed.ids.extend(assigned.into_iter().map(|symbol| symbol.id.0));
            stmt.for_each_expr(|expr| {
                changed.all |= expr.any(|it| it.as_call().is_some_and(|call| !self.is_pure(call)))
            });
        });
        changed
    }

    fn is_pure(&self, call: &Call) -> bool {
        matches!(self.program.effect(call), Some(Effect::Pure | Effect::Inquiry))
    }

    fn drop_outdated(&mut self, changed: &Changed) {
        self.set.retain(|elements| !mentions(elements, changed));
    }

    fn read(&mut self, expr: &Expr) -> Proved {
        if expr.is_place() && expr.root() == Some(self.symbol) {
            self.read_subscripts(expr)?;
            let (set, wanted) = (self.set.clone(), self.elements(expr, false)?);
            return (!self.is_exposed || self.covers(&set, &wanted)).then_some(());
        }
        let mut operands = Vec::new();
        expr.for_each_operand(|operand| operands.push(operand));
        let Some(call) = expr.as_call() else {
            return operands.into_iter().try_for_each(|operand| self.read(operand));
        };
        match self.program.effect(call) {
            Some(Effect::Inquiry) => {
                operands.into_iter().try_for_each(|it| self.read_subscripts(it))
            }
            Some(Effect::Pure) => operands.into_iter().try_for_each(|operand| self.read(operand)),
            _ => self.pass(call),
        }
    }

    /// An element may stand for the rest of its array, so a callee may read all of the variable.
    fn pass(&mut self, call: &Call) -> Proved {
        let interface =
            self.program.interface(call).filter(|_| matches!(call.target, Target::Defined(_)));
        let dummies = interface.as_ref().map_or(&[][..], |it| &it.parameters);
        let is_result = |actual: &Expr| {
            call.bind(dummies).any(|(dummy, given)| {
                given.is_some_and(|it| std::ptr::eq(it, actual))
                    && dummy.ty.is_number()
                    && dummy.attributes.intent == Some(Intent::Out)
            })
        };
        for actual in call.args.iter().map(|arg| &arg.value) {
            let is_ours = actual.is_place() && actual.root() == Some(self.symbol);
            if !is_ours || call.language == Language::C {
                self.read(actual)?;
            } else if !is_result(actual) {
                self.read_subscripts(actual)?;
                self.read(&Expr::var(self.symbol, actual.span))?;
            }
        }
        let results = call.args.iter().map(|arg| &arg.value).filter(|it| is_result(it));
        results.filter(|it| it.root() == Some(self.symbol)).try_for_each(|it| self.write(it))
    }

    fn read_subscripts(&mut self, place: &Expr) -> Proved {
        match &place.kind {
            ExprKind::Var(_) => Some(()),
            ExprKind::Member(base, _) => self.read_subscripts(base),
            ExprKind::Index(base, subscripts) => {
                subscripts.iter().flat_map(Subscript::exprs).try_for_each(|it| self.read(it))?;
                self.read_subscripts(base)
            }
            _ => self.read(place),
        }
    }

    fn write(&mut self, target: &Expr) -> Proved {
        self.read_subscripts(target)?;
        let written = self.elements(target, true).filter(|it| !self.set.contains(it));
        self.set.extend(written.filter(|_| self.set.len() < MOST_BOXES));
        Some(())
    }

    /// The box around a place. Unless it must be `exact`, it may hold more than the place does.
    fn elements(&self, place: &Expr, exact: bool) -> Option<ElementPath> {
        let whole = |base: &Expr| vec![PathStep::Range(None, None); base.ty.rank()];
        match &place.kind {
            ExprKind::Var(_) => Some(Vec::new()),
            // `a%x` of an array `a` is that member of every element.
            ExprKind::Member(base, field) => {
                let all =
                    if matches!(base.kind, ExprKind::Index(..)) { Vec::new() } else { whole(base) };
                Some(
                    [self.elements(base, exact)?, all, vec![PathStep::Field(field.name.clone())]]
                        .concat(),
                )
            }
            ExprKind::Index(base, subscripts) if base.ty.rank() == subscripts.len() => {
                let end = |end: Option<&Expr>| match end.map(|it| self.value(it)) {
                    Some(None) if exact => None,
                    known => Some(known.flatten()),
                };
                let range = |subscript: &Subscript| match subscript {
                    Subscript::At(at) => Some(PathStep::Range(end(Some(at))?, end(Some(at))?)),
                    Subscript::Range { lower, upper, stride: None } => {
                        Some(PathStep::Range(end(lower.as_deref())?, end(upper.as_deref())?))
                    }
                    _ => (!exact).then_some(PathStep::Range(None, None)),
                };
                let ranges = subscripts.iter().map(range).collect::<Option<_>>()?;
                Some([self.elements(base, exact)?, ranges].concat())
            }
            _ => None,
        }
    }

    /// A callee could change a global, or a variable that it is given.
    fn changed_by_procedure(&self) -> Changed {
        let Changed { ids, all: has_calls } = self.changed_by(&self.procedure.body);
        let mut changed = Changed { ids, all: false };
        walk_exprs(&self.procedure.body, &mut |expr| {
            let given = expr
                .as_call()
                .filter(|call| !self.is_pure(call))
                .into_iter()
                .flat_map(|call| &call.args);
            let variables = given
                .filter_map(|arg| arg.value.root())
                .filter(|it| it.attributes.intent != Some(Intent::In));
            changed.ids.extend(variables.map(|symbol| symbol.id.0));
        });
        let dims = self.symbol.ty.as_array().into_iter().flat_map(|array| &array.dims);
        for bound in dims.flat_map(|dim| dim.lower.iter().chain(&dim.upper)).filter(|_| has_calls) {
            bound.walk(&mut |part| {
                changed.ids.extend(
                    part.as_var().filter(|it| it.storage == Storage::Global).map(|it| it.id.0),
                )
            });
        }
        changed
    }
}

/// Whether a jump may skip a part of `body`: one to `label`, or with `None` any that leaves it.
fn is_left(body: &[Stmt], label: Option<Label>) -> bool {
    let (mut inner, mut targets) = (Vec::new(), Vec::new());
    walk_stmts(body, &mut |stmt| match &stmt.kind {
        StmtKind::Loop(nest) => inner.push(nest.label),
        StmtKind::Block { label, .. } => inner.push(*label),
        StmtKind::Leave(to) | StmtKind::Next(to) | StmtKind::Goto(to) => targets.push(*to),
        _ => {}
    });
    targets.iter().any(|to| label.map_or(!inner.contains(to), |label| *to == label))
}
