//! Follows dependences back from the watched accesses, until no more statements are needed.

mod watch;

use rustc_hash::{FxHashMap, FxHashSet};

use super::alias::{Aliases, is_passed_as_memory, leads_elsewhere, result_of, roots};
use super::outline::StatementTable;
use super::{Criterion, Depth, Slice, SliceRole, address};
use crate::confirm::translate::is_plain;
use crate::ir::{
    BinaryOp, Call, Expr, ExprKind, Language, LoopControl, Procedure, StmtKind, Storage, Subscript,
    SymbolId, SymbolRef,
};
use crate::models::Effect;
use crate::resolve::Program;

/// What a class of variables holds: its numbers, and its addresses and bounds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Content {
    Data(SymbolId),
    Addresses(SymbolId),
}

pub struct Demand<'a> {
    program: &'a Program<'a>,
    outline: &'a StatementTable<'a>,
    aliases: &'a Aliases,
    criterion: Criterion<'a>,
    /// The role that statements and variables get when they are next found to be needed.
    role: SliceRole,
    roles: Vec<SliceRole>,
    variables: FxHashMap<SymbolId, SliceRole>,
    needed: FxHashSet<Content>,
    watched: FxHashSet<usize>,
    /// The calls whose results are needed.
    evaluated: FxHashSet<usize>,
    /// The bodies whose calls are needed for more than their results.
    has_effects: Vec<bool>,
    /// The loop indices that are read outside their loops.
    outliving: FxHashSet<SymbolId>,
    /// Grows with each thing learnt.
    progress: usize,
}

impl<'a> Demand<'a> {
    pub fn new(
        program: &'a Program<'a>,
        outline: &'a StatementTable<'a>,
        aliases: &'a Aliases,
        criterion: Criterion<'a>,
    ) -> Self {
        Self {
            program,
            outline,
            aliases,
            criterion,
            role: SliceRole::Essential,
            roles: vec![SliceRole::Dropped; outline.nodes.len()],
            variables: FxHashMap::default(),
            needed: FxHashSet::default(),
            watched: FxHashSet::default(),
            evaluated: FxHashSet::default(),
            has_effects: vec![false; outline.bodies.len()],
            outliving: read_outside_their_loops(outline),
            progress: 0,
        }
    }

    pub fn into_slice(mut self) -> Slice {
        let all = 0..self.roles.len();
        self.watch();
        self.settle();
        self.role = SliceRole::Values;
        for at in all.clone() {
            let is_wanted = match (&self.outline.nodes[at].stmt.kind, self.criterion.depth) {
                (_, Depth::Results) => true,
                (StmtKind::Assign { target, .. }, Depth::StoredValues) => {
                    self.watched.contains(&address(target))
                }
                _ => false,
            };
            if is_wanted {
                self.compute(at);
            }
        }
        self.settle();
        let (mut roles, mut unseen) = (FxHashMap::default(), Vec::new());
        for (node, role) in self.outline.nodes.iter().zip(&self.roles) {
            let role = match &node.stmt.kind {
                StmtKind::Declare(symbol) => self.variables.get(&symbol.id).copied(),
                _ => Some(*role),
            };
            roles.insert(address(node.stmt), role.unwrap_or(SliceRole::Dropped));
            if let (StmtKind::Evaluate(expr), Some(SliceRole::Dropped)) = (&node.stmt.kind, role) {
                unseen.extend(
                    expr.as_call().filter(|it| self.is_unseen(it)).map(|it| it.name.clone()),
                );
            }
        }
        unseen.sort();
        unseen.dedup();
        let variables = Some(self.variables);
        Slice { roles, watched: self.watched, variables, unseen, ..Slice::default() }
    }

    fn is_unseen(&self, call: &Call) -> bool {
        self.outline.callee(call).is_none() && self.program.effect(call).is_none()
    }

    fn parts(&self, place: &Expr, part: fn(SymbolId) -> Content) -> Vec<Content> {
        roots(self.outline, place).into_iter().map(|it| part(self.aliases.class(it))).collect()
    }

    fn settle(&mut self) {
        let mut before = None;
        while before.replace(self.progress) != Some(self.progress) {
            (0..self.roles.len()).rev().for_each(|at| self.revisit(at));
        }
    }

    fn revisit(&mut self, at: usize) {
        let node = &self.outline.nodes[at];
        let (mut calls, mut choices) = (Vec::new(), Vec::new());
        node.walk(&mut |expr| match &expr.kind {
            ExprKind::Call(call) => calls.push((expr, &**call)),
            ExprKind::Select(parts) => choices.push((expr, &parts[0])),
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, left, _) => choices.push((expr, left)),
            _ => {}
        });
        if let Some(is_local) = self.sets_what_is_needed(at, &calls) {
            self.compute(at);
            if !is_local {
                self.keep_for_effect(at);
            }
        }
        if self.is_deciding_jump(at) {
            self.keep(
                at,
                if matches!(node.stmt.kind, StmtKind::Return(_)) {
                    SliceRole::Accesses
                } else {
                    self.role
                },
            );
        }
        for (expr, call) in calls {
            let Some((body, callee)) = self.outline.callee(call) else { continue };
            if self.has_effects[body] && self.watched.insert(address(expr)) {
                self.keep_for_effect(at);
            }
            if self.has_effects[body] || self.evaluated.contains(&address(expr)) {
                self.arguments(call, callee);
            }
        }
        for (choice, condition) in choices {
            if choice.any(|part| self.watched.contains(&address(part))) {
                self.value(condition);
            }
        }
    }

    /// If so, whether only its own procedure sees that.
    fn sets_what_is_needed(&self, at: usize, calls: &[(&Expr, &Call)]) -> Option<bool> {
        let node = &self.outline.nodes[at];
        let sets =
            |place: &Expr, part| self.parts(place, part).iter().any(|it| self.needed.contains(it));
        let sets_variable = |id| {
            let class = self.aliases.class(id);
            self.needed.contains(&Content::Data(class))
                || self.needed.contains(&Content::Addresses(class))
        };
        let fills = |(_, call): &(&Expr, &Call)| {
            let computes =
                matches!(self.program.effect(call), Some(Effect::Pure | Effect::Inquiry));
            let may_be_set = |it: &&Expr| {
                leads_elsewhere(&it.ty)
                    || call.language == Language::Fortran
                    || self.is_unseen(call) && it.is_place() && !it.ty.is_integral()
            };
            !computes
                && self.outline.callee(call).is_none()
                && call
                    .args
                    .iter()
                    .map(|it| &it.value)
                    .filter(may_be_set)
                    .any(|it| sets(it, Content::Data))
        };
        if calls.iter().any(fills) {
            return Some(false);
        }
        match &node.stmt.kind {
            StmtKind::Assign { target, .. } => {
                let sets_data = !target.ty.is_pointer() && sets(target, Content::Data);
                let sets_addresses =
                    !is_plain(target.ty.scalar()) && sets(target, Content::Addresses);
                (sets_data || sets_addresses).then(|| is_local(target))
            }
            StmtKind::Associate { name, .. } => sets(name, Content::Addresses).then_some(false),
            StmtKind::Allocate(it) => sets(&it.target, Content::Addresses).then_some(false),
            StmtKind::Return(Some(_)) => {
                sets_variable(result_of(self.outline.bodies[node.body].procedure?)).then_some(true)
            }
            StmtKind::Opaque { mentions, .. } => {
                mentions.iter().any(|it| !it.ty.is_array() && sets_variable(it.id)).then_some(false)
            }
            StmtKind::Loop(nest) => match &nest.control {
                LoopControl::Counted { index, .. } => {
                    (self.outliving.contains(&index.id) && sets_variable(index.id)).then_some(true)
                }
                LoopControl::While { .. } => None,
            },
            _ => None,
        }
    }

    /// Whether it is a jump that may pass over a statement that is kept.
    fn is_deciding_jump(&self, at: usize) -> bool {
        let (nodes, node) = (&self.outline.nodes, &self.outline.nodes[at]);
        let is_kept = |it: usize| self.roles[it] != SliceRole::Dropped;
        let in_body = |it: &usize| nodes[*it].body == node.body;
        let label = match &node.stmt.kind {
            _ if is_kept(at) => return false,
            StmtKind::Goto(_) | StmtKind::Mark(_) => {
                return (0..nodes.len()).filter(in_body).any(is_kept);
            }
            StmtKind::Leave(label) | StmtKind::Next(label) => Some(*label),
            StmtKind::Return(_) | StmtKind::Stop => None,
            StmtKind::Evaluate(expr) => {
                match expr.as_call().and_then(|call| self.program.effect(call)) {
                    Some(Effect::Exit) => None,
                    _ => return false,
                }
            }
            _ => return false,
        };
        let is_target = |it: &usize| match &nodes[*it].stmt.kind {
            StmtKind::Loop(nest) => Some(nest.label) == label,
            StmtKind::Block { label: own, .. } => Some(*own) == label,
            _ => false,
        };
        let target = self.outline.around(at).find(is_target);
        let is_inside = |it: &usize| {
            target.is_none_or(|target| {
                *it == target || self.outline.around(*it).any(|outer| outer == target)
            })
        };
        let mut loops = self.outline.around(at).filter(|it| self.outline.is_loop(*it));
        loops.any(|it| is_inside(&it) && is_kept(it))
            || (at + 1..nodes.len()).take_while(in_body).take_while(is_inside).any(is_kept)
    }

    fn keep_for_effect(&mut self, at: usize) {
        self.keep(at, SliceRole::Accesses);
        let body = self.outline.nodes[at].body;
        self.progress += usize::from(!std::mem::replace(&mut self.has_effects[body], true));
    }

    /// Keeps a statement, and all that decides whether it runs.
    fn keep(&mut self, at: usize, role: SliceRole) {
        let node = &self.outline.nodes[at];
        if role == SliceRole::Accesses && node.stmt.bodies().iter().any(|it| !it.is_empty()) {
            return self.compute(at);
        }
        if self.roles[at] < role {
            self.roles[at] = role;
            self.progress += 1;
            node.parent.into_iter().for_each(|parent| self.compute(parent));
        }
    }

    /// Keeps a statement with the values of all its expressions.
    fn compute(&mut self, at: usize) {
        let node = &self.outline.nodes[at];
        if self.roles[at] >= SliceRole::Values {
            return;
        }
        self.keep(at, self.role);
        match &node.stmt.kind {
            _ if node.is_decided => {}
            StmtKind::Assign { target, value } => {
                self.address(target);
                self.value(value);
            }
            StmtKind::Associate { name, target } => {
                self.address(name);
                self.address(target);
            }
            _ => node.stmt.for_each_expr(|expr| self.value(expr)),
        }
        if matches!(node.stmt.kind, StmtKind::Atomic { .. } | StmtKind::Where { .. }) {
            let inner = |it: &usize| self.outline.around(*it).any(|outer| outer == at);
            let inner: Vec<_> = (at + 1..self.roles.len()).take_while(inner).collect();
            inner.into_iter().for_each(|it| self.compute(it));
        }
    }

    fn arguments(&mut self, call: &Call, callee: &Procedure) {
        for (parameter, actual) in call.bind(&callee.parameters) {
            match actual.filter(|_| self.variables.contains_key(&parameter.id)) {
                Some(actual)
                    if is_passed_as_memory(parameter) && parameter.attributes.by_reference =>
                {
                    self.address(actual)
                }
                Some(actual) => self.value(actual),
                None => {}
            }
        }
    }

    fn need(&mut self, parts: Vec<Content>) {
        parts.into_iter().for_each(|part| self.progress += usize::from(self.needed.insert(part)));
    }

    fn value(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::AddressOf(place) => self.address(place),
            _ if expr.is_place() => {
                self.address(expr);
                if !expr.ty.is_pointer()
                    && (!expr.ty.is_array() || self.outline.language == Language::Fortran)
                {
                    self.need(self.parts(expr, Content::Data));
                }
            }
            ExprKind::Call(call) => match self.outline.callee(call) {
                Some((_, callee)) => {
                    let result = self.aliases.class(result_of(callee));
                    let part =
                        if expr.ty.is_pointer() { Content::Addresses } else { Content::Data };
                    self.need(vec![part(result)]);
                    self.progress += usize::from(self.evaluated.insert(address(expr)));
                }
                None if self.program.effect(call) == Some(Effect::Inquiry) => {
                    expr.for_each_operand(|it| {
                        if it.ty.is_array() { self.address(it) } else { self.value(it) }
                    });
                }
                None => expr.for_each_operand(|operand| {
                    self.value(operand);
                    self.need(self.parts(operand, Content::Data));
                }),
            },
            _ => expr.for_each_operand(|operand| self.value(operand)),
        }
    }

    fn address(&mut self, place: &Expr) {
        match &place.kind {
            ExprKind::Var(symbol) => self.variable(symbol),
            ExprKind::Index(base, subscripts) => {
                if base.is_place() {
                    self.address(base)
                } else {
                    self.value(base)
                }
                subscripts.iter().flat_map(Subscript::exprs).for_each(|it| self.value(it));
            }
            ExprKind::Member(base, _) => self.address(base),
            ExprKind::Deref(pointer) => self.value(pointer),
            _ => self.value(place),
        }
    }

    fn variable(&mut self, symbol: &SymbolRef) {
        if self.variables.contains_key(&symbol.id) {
            return;
        }
        self.variables.insert(symbol.id, self.role);
        self.progress += 1;
        self.need(vec![Content::Addresses(self.aliases.class(symbol.id))]);
        let mut ty = &symbol.ty;
        while let Some(inner) = ty.element() {
            let dims = ty.as_array().into_iter().flat_map(|array| &array.dims);
            dims.flat_map(|dim| dim.lower.iter().chain(&dim.upper)).for_each(|it| self.value(it));
            ty = inner;
        }
    }
}

/// The expressions that are evaluated to find a place.
fn subscripts_of(place: &Expr) -> Vec<&Expr> {
    match &place.kind {
        ExprKind::Var(_) => Vec::new(),
        ExprKind::Index(base, subscripts) => {
            subscripts.iter().flat_map(Subscript::exprs).chain(subscripts_of(base)).collect()
        }
        ExprKind::Member(base, _) | ExprKind::Deref(base) => subscripts_of(base),
        _ => vec![place],
    }
}

/// The same for a call's arguments, of which those passed as memory are not read by the call itself.
fn values_passed<'e>(call: &'e Call, callee: &'e Procedure) -> Vec<&'e Expr> {
    let evaluated = |(parameter, actual): (&SymbolRef, Option<&'e Expr>)| match actual {
        Some(actual) if is_passed_as_memory(parameter) && parameter.attributes.by_reference => {
            subscripts_of(actual)
        }
        other => other.into_iter().collect(),
    };
    call.bind(&callee.parameters).flat_map(evaluated).collect()
}

fn is_local(place: &Expr) -> bool {
    match &place.kind {
        ExprKind::Var(symbol) => {
            let has = symbol.attributes;
            matches!(symbol.storage, Storage::Local | Storage::Temporary | Storage::Parameter)
                && !(has.by_reference || has.pointer)
                && symbol.space != crate::ir::Space::Shared
                && !(symbol.storage == Storage::Parameter && symbol.ty.is_array())
        }
        ExprKind::Index(base, _) | ExprKind::Member(base, _) => {
            !base.ty.is_pointer() && is_local(base)
        }
        _ => false,
    }
}

fn read_outside_their_loops(outline: &StatementTable) -> FxHashSet<SymbolId> {
    let mut found = FxHashSet::default();
    for (at, node) in outline.nodes.iter().enumerate() {
        let counts = |it: usize, symbol: &SymbolRef| outline.nodes[it].stmt.counts(symbol);
        node.walk(&mut |expr| {
            let free =
                expr.as_var().filter(|symbol| !outline.around(at).any(|it| counts(it, symbol)));
            found.extend(free.map(|it| it.id));
        });
    }
    found
}
