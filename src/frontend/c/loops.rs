//! Loops. A `for` that counts becomes a counted loop, and the others become `while` loops.

use rustc_hash::FxHashSet;

use super::syntax::CNode;
use super::{CLowerer, build, container, library, value};
use crate::ir::{
    BinaryOp, Expr, ExprKind, Label, Loop, LoopControl, Stmt, StmtKind, SymbolId, SymbolRef,
    Target, Type, UnaryOp, walk_exprs, walk_stmts,
};
use crate::source::Span;

impl<'a> CLowerer<'a> {
    pub(super) fn any_loop(&mut self, node: CNode<'a>) -> Option<()> {
        let (span, label) = (self.span(node), self.label());
        let kind = match node.kind() {
            "for_statement" => self.for_loop(node, label)?,
            "for_range_loop" => self.range_loop(node, label)?,
            "do_statement" => self.do_loop(node, label)?,
            _ => {
                let (before, condition) =
                    self.collect(|this| this.condition(node.field("condition")?));
                let body = self.loop_body(node, label)?;
                while_loop(label, (before, condition?), Vec::new(), body)
            }
        };
        self.emit(kind, span);
        Some(())
    }

    fn loop_body(&mut self, node: CNode<'a>, label: Label) -> Option<Vec<Stmt>> {
        let body = node.field("body")?;
        let outer =
            (self.frame.break_target.replace(label), self.frame.continue_target.replace(label));
        let body = self.body(body);
        (self.frame.break_target, self.frame.continue_target) = outer;
        Some(body)
    }

    fn do_loop(&mut self, node: CNode<'a>, label: Label) -> Option<StmtKind> {
        let body = self.loop_body(node, label)?;
        let (mut step, condition) = self.collect(|this| this.condition(node.field("condition")?));
        let (condition, mut continues) = (condition?, false);
        walk_stmts(&body, &mut |stmt| {
            continues |= matches!(stmt.kind, StmtKind::Next(own) if own == label)
        });
        if value::integer(&condition) == Some(0) && step.is_empty() && !continues {
            return Some(StmtKind::Block { label, body });
        }
        let always = build::boolean(true, condition.span);
        step.push(leave_unless(condition, label));
        Some(while_loop(label, (Vec::new(), always), step, body))
    }

    fn range_loop(&mut self, node: CNode<'a>, label: Label) -> Option<StmtKind> {
        let range = self.expr(node.field("right")?);
        let span = range.span;
        let range = if range.is_place() { range } else { self.save(range) };
        let (control, element) = if range.ty.is_array() {
            let index = self.collect(|this| this.temporary("index", Type::INT, span)).1;
            let last = value::fold(build::offset(container::size(&range, span), -1));
            let (first, step) = (Expr::int(0, span), Expr::int(1, span));
            let control =
                LoopControl::Counted { index: index.as_var()?.clone(), first, last, step };
            (control, build::index(range, index, span))
        } else {
            let condition = build::opaque(Vec::new(), Type::BOOL, span);
            (
                LoopControl::While { condition, step: Vec::new() },
                build::opaque(vec![build::address(range)], Type::Unknown, span),
            )
        };
        let (mut body, ()) = self.collect(|this| this.bind_variable(node, element));
        body.extend(self.loop_body(node, label)?);
        Some(StmtKind::Loop(Box::new(Loop { label, control, parallel: None, body })))
    }

    fn for_loop(&mut self, node: CNode<'a>, label: Label) -> Option<StmtKind> {
        let (span, is_governed) = (self.span(node), self.frame.governed_loops > 0);
        self.frame.governed_loops = self.frame.governed_loops.saturating_sub(1);
        let (mut start, ()) = self.collect(|this| match node.field("initializer") {
            Some(first) if first.is("declaration") => _ = this.declaration(first),
            first => first.into_iter().for_each(|first| this.effect(first)),
        });
        let test = self.collect(|this| {
            node.field("condition").map_or(build::boolean(true, span), |test| this.expr(test))
        });
        let (step, ()) = self.collect(|this| {
            node.field("update").into_iter().for_each(|update| this.effect(update))
        });
        let body = self.loop_body(node, label)?;
        let counting = Counting::of(&test.1, &step)
            .filter(|counting| test.0.is_empty() && counting.holds_for(&body, is_governed));
        let kind = match counting {
            Some(counting) => {
                let control = counting.control(&mut start, span);
                StmtKind::Loop(Box::new(Loop { label, control, parallel: None, body }))
            }
            None => while_loop(label, test, step, body),
        };
        self.frame.out.extend(start);
        Some(kind)
    }
}

fn leave_unless(condition: Expr, label: Label) -> Stmt {
    let span = condition.span;
    let then = vec![Stmt { kind: StmtKind::Leave(label), span }];
    Stmt {
        kind: StmtKind::If { condition: build::not(condition), then, otherwise: Vec::new() },
        span,
    }
}

/// A test with side effects moves into the body.
fn while_loop(
    label: Label,
    (mut before, mut condition): (Vec<Stmt>, Expr),
    step: Vec<Stmt>,
    body: Vec<Stmt>,
) -> StmtKind {
    if !before.is_empty() {
        let always = build::boolean(true, condition.span);
        before.push(leave_unless(std::mem::replace(&mut condition, always), label));
    }
    before.extend(body);
    StmtKind::Loop(Box::new(Loop {
        label,
        control: LoopControl::While { condition, step },
        parallel: None,
        body: before,
    }))
}

/// The head of a loop that adds a step to an index until it passes a bound.
struct Counting {
    index: SymbolRef,
    last: Expr,
    step: Expr,
}

impl Counting {
    fn of(condition: &Expr, update: &[Stmt]) -> Option<Self> {
        use BinaryOp::{Add, Ge, Gt, Le, Lt, Ne, Sub};
        let [Stmt { kind: StmtKind::Assign { target, value: next }, .. }] = update else {
            return None;
        };
        let index = target.as_var().filter(|index| is_countable(&index.ty))?;
        let is_index = |expr: &Expr| expr.without_casts().as_var() == Some(index);
        let step = match &next.kind {
            ExprKind::Binary(Add, own, step) | ExprKind::Binary(Add, step, own)
                if is_index(own) =>
            {
                (**step).clone()
            }
            ExprKind::Binary(Sub, own, step) if is_index(own) => build::negate((**step).clone()),
            _ => return None,
        };
        let known = value::integer(&step);
        let descends =
            known.map_or(matches!(step.kind, ExprKind::Unary(UnaryOp::Negate, _)), |step| step < 0);
        let (op, bound) = match &condition.kind {
            ExprKind::Binary(op, own, bound) if is_index(own) => (*op, bound),
            ExprKind::Binary(op, bound, own) if is_index(own) => {
                let mirrored = [(Lt, Gt), (Gt, Lt), (Le, Ge), (Ge, Le), (Ne, Ne)]
                    .into_iter()
                    .find(|(own, _)| own == op)?;
                (mirrored.1, bound)
            }
            _ => return None,
        };
        let bound = (**bound).clone();
        let last = match (op, descends) {
            _ if !is_countable(&bound.ty) || !is_countable(&step.ty) || known == Some(0) => {
                return None;
            }
            (Le, false) | (Ge, true) => bound,
            (Lt, false) => build::offset(bound, -1),
            (Gt, true) => build::offset(bound, 1),
            (Ne, _) => build::offset(bound, -known.filter(|step| matches!(step, 1 | -1))?),
            _ => return None,
        };
        Some(Self { index: index.clone(), last, step })
    }

    /// Whether the body leaves the index and the bounds alone. A loop directive promises the latter.
    fn holds_for(&self, body: &[Stmt], is_governed: bool) -> bool {
        let (assigned, exposed) = changes(body);
        let varies = |part: &Expr| match &part.kind {
            ExprKind::Var(symbol) if *symbol == self.index => true,
            _ if is_governed => false,
            ExprKind::Var(symbol) | ExprKind::Member(_, symbol) => {
                !symbol.attributes.read_only
                    && (assigned.contains(&symbol.id) || exposed.contains(&symbol.id))
            }
            ExprKind::Call(call) => {
                !matches!(call.target, Target::Defined(_) | Target::Intrinsic)
                    && !library::is_mathematical(&call.name)
            }
            _ => false,
        };
        let index = &self.index.id;
        !assigned.contains(index)
            && (is_governed || !exposed.contains(index))
            && !self.last.any(varies)
            && !self.step.any(varies)
    }

    /// Takes the index's declaration and first value out of the loop's initialisation.
    fn control(self, start: &mut Vec<Stmt>, span: Span) -> LoopControl {
        let Self { index, last, step } = self;
        let sets_index = |stmt: &mut Stmt| matches!(&stmt.kind, StmtKind::Assign { target, .. } if target.as_var() == Some(&index));
        let first = match start.pop_if(sets_index) {
            Some(Stmt { kind: StmtKind::Assign { value, .. }, .. }) => {
                start.retain(|stmt| !matches!(&stmt.kind, StmtKind::Declare(own) if *own == index));
                value
            }
            _ => Expr::var(&index, span),
        };
        LoopControl::Counted { index, first, last, step }
    }
}

fn is_countable(ty: &Type) -> bool {
    matches!(ty, Type::Int { .. } | Type::Unknown)
}

/// The variables and fields that `body` assigns, and those whose own address it takes.
fn changes(body: &[Stmt]) -> (FxHashSet<SymbolId>, FxHashSet<SymbolId>) {
    let named = |place: &Expr| match &place.kind {
        ExprKind::Var(symbol) | ExprKind::Member(_, symbol) => Some(symbol.id),
        _ => None,
    };
    let (mut assigned, mut exposed) = (FxHashSet::default(), FxHashSet::default());
    walk_stmts(body, &mut |stmt| match &stmt.kind {
        // Writing the elements of a vector leaves its size alone.
        StmtKind::Assign { target, .. }
            if target.variable().as_var().is_some_and(|own| own.attributes.allocatable) => {}
        StmtKind::Assign { target, .. } => assigned.extend(named(target.variable())),
        StmtKind::Allocate(allocate) => assigned.extend(named(&allocate.target)),
        StmtKind::Io { writes, .. } => assigned.extend(writes.iter().filter_map(named)),
        StmtKind::Opaque { mentions, .. } => {
            exposed.extend(mentions.iter().map(|symbol| symbol.id))
        }
        StmtKind::Loop(nest) => {
            if let LoopControl::Counted { index, .. } = &nest.control {
                assigned.insert(index.id);
            }
        }
        _ => {}
    });
    walk_exprs(body, &mut |expr| {
        if let ExprKind::AddressOf(place) = &expr.kind {
            exposed.extend(named(place));
        }
    });
    (assigned, exposed)
}
