//! Private copies and reductions, by clause and by the rules for scalars that no clause names.

use super::math::limit;
use super::scope::{Executor, Representation};
use super::stmt::{atomic_location, holds};
use super::{Code, Result, Translator};
use crate::confirm::slice::SliceRole;
use crate::finding::Repair;
use crate::ir::{
    BinaryOp, Exclusion, Execution, Expr, ExprKind, Intent, LoopControl, Offload, ParallelLoop,
    Private, ReductionOp, Region, Shape, SharedScalars, Sharing, Stmt, StmtKind, Storage,
    Subscript, SymbolRef, Type, walk_exprs, walk_stmts,
};
use crate::source::Span;

/// What a parallel loop does with variables, apart from its `private` clauses.
#[derive(Default)]
pub struct LoopScalars {
    pub private: Vec<SymbolRef>,
    pub reduced: Vec<(ReductionOp, Expr)>,
}

fn mentions(body: &[Stmt], symbol: &SymbolRef) -> usize {
    let mut count = 0;
    walk_exprs(body, &mut |expr| count += usize::from(expr.as_var() == Some(symbol)));
    count
}

/// The operation by which `value` accumulates into `symbol`, as in `s = s + a - b`.
fn accumulation(symbol: &SymbolRef, value: &Expr) -> Option<ReductionOp> {
    let leads = |part: &Expr, op| {
        part.without_casts().as_var() == Some(symbol) || accumulation(symbol, part) == Some(op)
    };
    let (op, operands): (_, Vec<&Expr>) = match &value.without_casts().kind {
        ExprKind::Binary(BinaryOp::Sub, left, _) => (ReductionOp::Add, vec![left]),
        ExprKind::Binary(op, left, right) => {
            let op = match op {
                BinaryOp::Add => ReductionOp::Add,
                BinaryOp::Mul => ReductionOp::Mul,
                BinaryOp::And => ReductionOp::And,
                BinaryOp::Or => ReductionOp::Or,
                _ => return None,
            };
            (op, vec![left, right])
        }
        ExprKind::Call(call) if call.name.contains("max") => {
            (ReductionOp::Max, call.args.iter().map(|arg| &arg.value).collect())
        }
        ExprKind::Call(call) if call.name.contains("min") => {
            (ReductionOp::Min, call.args.iter().map(|arg| &arg.value).collect())
        }
        _ => return None,
    };
    operands.into_iter().any(|operand| leads(operand, op)).then_some(op)
}

fn values_assigned<'a>(body: &'a [Stmt], symbol: &SymbolRef) -> Vec<&'a Expr> {
    let mut values = Vec::new();
    walk_stmts(body, &mut |stmt| match &stmt.kind {
        StmtKind::Assign { target, value } if target.as_var() == Some(symbol) => values.push(value),
        _ => {}
    });
    values
}

fn counts_a_loop(body: &[Stmt], symbol: &SymbolRef) -> bool {
    body.iter().any(|stmt| holds(stmt, |it| it.counts(symbol)))
}

/// Whether the first statement that names the symbol sets it, whatever the path.
fn is_set_first(body: &[Stmt], symbol: &SymbolRef) -> bool {
    for stmt in body {
        let uses = mentions(std::slice::from_ref(stmt), symbol);
        match &stmt.kind {
            StmtKind::Assign { target, .. } if uses == 1 && target.as_var() == Some(symbol) => {
                return true;
            }
            StmtKind::Loop(nest) if matches!(&nest.control, LoopControl::Counted { index, .. } if index == symbol) =>
            {
                return true;
            }
            StmtKind::Loop(nest) if uses > 0 && uses == mentions(body, symbol) => {
                return is_set_first(&nest.body, symbol);
            }
            _ if uses > 0 => return false,
            _ => {}
        }
    }
    true
}

impl Translator<'_> {
    /// The variables that statements set as a whole, or hand to a call that may.
    pub(super) fn written_in(&self, body: &[Stmt]) -> Vec<SymbolRef> {
        let mut written: Vec<SymbolRef> = Vec::new();
        let mut add = |symbol: Option<&SymbolRef>| {
            written.extend(symbol.filter(|new| !written.contains(new)).cloned())
        };
        walk_stmts(body, &mut |stmt| match &stmt.kind {
            StmtKind::Assign { target, .. } => add(target.as_var()),
            StmtKind::Loop(nest) => match &nest.control {
                LoopControl::Counted { index, .. } if !stmt.span.contains(index.span) => {
                    add(Some(index))
                }
                _ => {}
            },
            _ => {}
        });
        walk_exprs(body, &mut |expr| match &expr.kind {
            ExprKind::AddressOf(place) => add(place.as_var()),
            ExprKind::Call(call) => {
                let Some(callee) = self.program.callee(call) else { return };
                for (parameter, actual) in call.bind(&callee.parameters) {
                    let may_set = parameter.attributes.by_reference
                        && parameter.attributes.intent != Some(Intent::In);
                    add(actual
                        .and_then(Expr::as_var)
                        .filter(|symbol| may_set && symbol.storage != Storage::Constant));
                }
            }
            _ => {}
        });
        written
    }

    /// A loop's private variables, with those that a repair adds.
    pub(super) fn loop_privates(&mut self, parallel: &ParallelLoop) -> Vec<Private> {
        self.with_repairs(&parallel.privates, parallel.span)
    }

    fn with_repairs(&mut self, written: &[Private], directive: Span) -> Vec<Private> {
        let mut privates = if self.variant.is_serial { Vec::new() } else { written.to_vec() };
        for repair in &self.variant.repairs {
            if let Repair::AddClause { directive: span, sharing, symbol, .. } = repair
                && *span == directive
            {
                self.repairs_applied += 1;
                privates.retain(|it| it.place.root() != Some(symbol));
                privates.push(Private { place: Expr::var(symbol, symbol.span), sharing: *sharing });
            }
        }
        privates
    }

    /// The scalars that `body` sets and that no clause or atomic construct keeps shared.
    fn loose_scalars(&self, body: &[Stmt], named: &[Private]) -> Vec<SymbolRef> {
        let mut kept: Vec<&SymbolRef> = named.iter().filter_map(|it| it.place.root()).collect();
        walk_stmts(body, &mut |stmt| match &stmt.kind {
            StmtKind::Declare(symbol) => kept.push(symbol),
            StmtKind::Atomic { exclusion: Exclusion::Lock(_), body, .. } => {
                walk_stmts(body, &mut |inner| {
                    if let StmtKind::Assign { target, .. } = &inner.kind {
                        kept.extend(target.as_var());
                    }
                })
            }
            StmtKind::Atomic { exclusion, body, .. } => {
                kept.extend(
                    atomic_location(*exclusion == Exclusion::Read, body, self.scope.language)
                        .and_then(Expr::as_var),
                );
            }
            _ => {}
        });
        let is_loose = |symbol: &SymbolRef| {
            let is_shared = self.scope.subject_is_shared && self.is_subject(symbol);
            let is_scalar = symbol.ty.is_number() || symbol.ty.is_pointer();
            is_scalar && !is_shared && !kept.contains(&symbol)
        };
        self.written_in(body).into_iter().filter(is_loose).collect()
    }

    pub(super) fn sharing(
        &mut self,
        items: &[Private],
        body: &[Stmt],
        indices: &[&SymbolRef],
        shared: &SharedScalars,
    ) -> LoopScalars {
        let mut sharing = LoopScalars { reduced: reduced(items), ..LoopScalars::default() };
        let is_copied = |symbol: &SymbolRef| {
            !indices.contains(&symbol)
                && (!shared.contains(symbol) || self.is_fortran() && counts_a_loop(body, symbol))
        };
        for symbol in self.loose_scalars(body, items).into_iter().filter(is_copied) {
            let (values, uses) = (values_assigned(body, &symbol), mentions(body, &symbol));
            let op = values.first().and_then(|value| accumulation(&symbol, value));
            let accumulates = uses == 2 * values.len()
                && values.iter().all(|value| accumulation(&symbol, value) == op);
            match op.filter(|_| accumulates && symbol.ty.is_number()) {
                Some(op) => sharing.reduced.push((op, Expr::var(&symbol, symbol.span))),
                None if uses > 0 && uses == values.len() && self.is_result_flag(&symbol) => {}
                None => sharing.private.push(symbol),
            }
        }
        sharing
    }

    /// Whether what a loop stores in a scalar that it never reads is seen afterwards.
    fn is_result_flag(&self, symbol: &SymbolRef) -> bool {
        let Code::Region(_, Region { offload, .. }) = self.code else { return false };
        offload.execution != Execution::Redundant
            || is_mapped(offload, symbol)
            || self.scope.parallel_depth > 1
            || self.scope.procedure.is_some()
    }

    /// What each gang gets at the start of a region, and gives back at its end.
    pub(super) fn gang_copies(&mut self, region: &Region) -> Result<(String, String)> {
        let offload = &region.offload;
        if self.variant.is_serial {
            return Ok(Default::default());
        }
        // A repair of a combined construct goes to its loop.
        let items = match offload.is_combined {
            true => offload.privates.clone(),
            false => self.with_repairs(&offload.privates, offload.span()),
        };
        let (mut open, close) = self.reductions(&reduced(&items), offload.span())?;
        open += &self.explicit_privates(&items)?;
        if offload.execution == Execution::Redundant {
            let mut redundant = Vec::new();
            self.outside_parallel_loops(&region.body, &mut redundant);
            let mut scalars = self.loose_scalars(&region.body, &items);
            scalars.retain(|symbol| redundant.contains(symbol) && !is_mapped(offload, symbol));
            open += &self.implicit_privates(&scalars, &region.body)?;
        }
        Ok((open, close))
    }

    fn outside_parallel_loops(&self, body: &[Stmt], written: &mut Vec<SymbolRef>) {
        for stmt in body {
            match &stmt.kind {
                StmtKind::Loop(nest) if self.is_parallel(nest) => {}
                _ if self.has_parallel_loop(stmt) => stmt
                    .bodies()
                    .into_iter()
                    .for_each(|inner| self.outside_parallel_loops(inner, written)),
                _ => written.extend(self.written_in(std::slice::from_ref(stmt))),
            }
        }
    }

    pub(super) fn implicit_privates(
        &mut self,
        symbols: &[SymbolRef],
        body: &[Stmt],
    ) -> Result<String> {
        let copy = |symbol| {
            self.private_copy(&Expr::var(symbol, Span::default()), !is_set_first(body, symbol))
        };
        symbols.iter().map(copy).collect()
    }

    pub(super) fn explicit_privates(&mut self, privates: &[Private]) -> Result<String> {
        let mut code = String::new();
        let is_copy = |it: &&Private| !matches!(it.sharing, Sharing::Reduction(_));
        for Private { place: item, sharing } in privates.iter().filter(is_copy) {
            let is_used = match (self.code, item.root(), &self.scope.procedure) {
                (Code::Region(_, region), Some(root), None) => mentions(&region.body, root) > 0,
                _ => true,
            };
            if is_used {
                code += &self.private_copy(item, *sharing == Sharing::FirstPrivate)?;
            }
        }
        Ok(code)
    }

    fn role_of_item(&self, item: &Expr) -> SliceRole {
        item.root().map_or(SliceRole::Essential, |it| self.slice.role_of_variable(it))
    }

    fn private_copy(&mut self, item: &Expr, initialised: bool) -> Result<String> {
        match self.role_of_item(item) {
            SliceRole::Dropped => Ok(String::new()),
            SliceRole::Essential => self.new_copy(item, initialised),
            _ => Ok(self.new_copy(item, initialised).unwrap_or_default()),
        }
    }

    fn new_copy(&mut self, item: &Expr, initialised: bool) -> Result<String> {
        let symbol = item.variable().as_var().ok_or("a private copy of a member")?;
        let element =
            self.spell(&symbol.ty).map_err(|what| format!("{what}: `{}`", symbol.name))?;
        let is_section = !self.is_fortran()
            && matches!(item.kind, ExprKind::Index(..))
            && symbol.ty.is_pointer();
        let shape = symbol.ty.as_array().map(|array| array.shape);
        if symbol.attributes.pointer && !initialised && shape.is_some() {
            return self.declare(symbol);
        }
        if !initialised && !is_section && shape.is_none_or(|shape| shape == Shape::Explicit) {
            return self.new_storage(symbol, &element);
        }
        if shape.is_none()
            && !is_section
            && self.scope.mode == Executor::Thread
            && !self.is_subject(symbol)
        {
            let value = format!(
                "t.load({}, NO_SITE)",
                self.address(&Expr::var(symbol, symbol.span), "NO_SITE")?
            );
            return Ok(self.scope.bind(symbol, Representation::Value, &value));
        }
        let (mut code, original, count) = self.replace_storage(item)?;
        if initialised {
            let copy = format!("t.copy({}, {original}, {count});\n", self.first_of(symbol)?);
            code += &self.by_leader(&copy);
        }
        Ok(code)
    }

    fn by_leader(&self, code: &str) -> String {
        match self.scope.mode {
            Executor::Thread => code.into(),
            Executor::Team { .. } => format!("if (t.leads()) {code}vote(true);\n"),
        }
    }

    fn first_of(&mut self, symbol: &SymbolRef) -> Result<String> {
        let binding = self.binding(symbol)?;
        Ok(if matches!(binding.form, Representation::View(_)) {
            format!("{}.first", binding.name)
        } else {
            binding.name
        })
    }

    /// Binds a clause's variable to new storage of the same size. Returns the declaration, the
    /// address of the old storage, and the number of scalars.
    fn replace_storage(&mut self, item: &Expr) -> Result<(String, String, String)> {
        let symbol = item.variable().as_var().ok_or("a private copy of a member")?;
        let (whole, tag) = (Expr::var(symbol, symbol.span), self.tag(symbol));
        let element = self.spell(&symbol.ty)?;
        let (form, original, count, storage) = match (&item.kind, symbol.ty.element()) {
            _ if self.is_fortran() && symbol.ty.is_array() => {
                let view = self.view(&whole)?;
                let storage = format!("t.scratch({view}.shape(), {tag})");
                (
                    Representation::View(symbol.ty.rank()),
                    format!("{view}.first"),
                    format!("{view}.size()"),
                    storage,
                )
            }
            (ExprKind::Index(_, subscripts), Some(row))
                if symbol.ty.is_pointer() || symbol.storage == Storage::Parameter =>
            {
                let [Subscript::Length { start, length: Some(length) }] = subscripts.as_slice()
                else {
                    return Err("a private section with no length".into());
                };
                let count = format!(
                    "({} + {}) * {}",
                    self.value_or(start.as_deref(), "0")?,
                    self.value(length)?,
                    self.count(row)?
                );
                let storage = format!("t.scratch<{}>({count}, {tag})", self.spell(row)?);
                (
                    Representation::of(symbol, self.scope.language),
                    self.value(&whole)?,
                    count,
                    storage,
                )
            }
            _ => {
                let count = self.count(&symbol.ty)?;
                let storage = format!("t.scratch<{element}>({count}, {tag})");
                (Representation::Pointer, self.address(&whole, "NO_SITE")?, count, storage)
            }
        };
        Ok((self.bind_scratch(symbol, form, &storage), original, count))
    }

    /// The code before and after a loop or region with these reductions.
    pub(super) fn reductions(
        &mut self,
        reduced: &[(ReductionOp, Expr)],
        directive: Span,
    ) -> Result<(String, String)> {
        let (mut open, mut close) = (String::new(), String::new());
        for (op, item) in reduced {
            if self.role_of_item(item) == SliceRole::Dropped {
                continue;
            }
            let symbol = item.variable().as_var().ok_or("a reduction on a member")?;
            let ty = if symbol.ty.is_pointer() {
                symbol.ty.element().unwrap_or(&symbol.ty)
            } else {
                &symbol.ty
            };
            let (element, probe) =
                (self.spell(ty)?, self.probe(directive, symbol.name.to_string()));
            let (identity, combination) = operation(*op, ty.scalar());
            let (declaration, total, count) = self.replace_storage(item)?;
            let part = self.first_of(symbol)?;
            open += &declaration;
            open +=
                &self.by_leader(&format!("filled(t, {part}, {count}, ({element}){identity});\n"));
            let combine = format!("[]({element} a, {element} b) {{ return {combination}; }}");
            close += &self
                .by_leader(&format!("combine(t, {total}, {part}, {count}, {probe}, {combine});\n"));
        }
        Ok((open, close))
    }
}

fn is_mapped(offload: &Offload, symbol: &SymbolRef) -> bool {
    offload.data.maps.iter().any(|map| map.action.maps_data() && map.place.as_var() == Some(symbol))
}

fn reduced(privates: &[Private]) -> Vec<(ReductionOp, Expr)> {
    let reduction = |private: &Private| match private.sharing {
        Sharing::Reduction(op) => Some((op, private.place.clone())),
        _ => None,
    };
    privates.iter().filter_map(reduction).collect()
}

/// A reduction's identity, and how it combines `a` and `b`.
fn operation(op: ReductionOp, ty: &Type) -> (String, &'static str) {
    let largest = limit("huge", ty).unwrap_or_else(|| "1".into());
    let is_unsigned = matches!(ty, Type::Int { signed: false, .. } | Type::Bool { .. });
    let (identity, combination) = match op {
        ReductionOp::Add => ("0", "a + b"),
        ReductionOp::Mul => ("1", "a * b"),
        ReductionOp::Max if is_unsigned => ("0", "max(a, b)"),
        ReductionOp::Min if is_unsigned => ("-1", "min(a, b)"),
        ReductionOp::Max => return (format!("-{largest}"), "max(a, b)"),
        ReductionOp::Min => return (largest, "min(a, b)"),
        ReductionOp::BitAnd => ("-1", "a & b"),
        ReductionOp::BitOr => ("0", "a | b"),
        ReductionOp::BitXor | ReductionOp::Neqv => ("0", "a ^ b"),
        ReductionOp::And => ("1", "a && b"),
        ReductionOp::Or => ("0", "a || b"),
        ReductionOp::Eqv => ("1", "a == b"),
    };
    (identity.into(), combination)
}
