//! An array crosses the bus on every trip of a host loop that never uses it on the host.

use super::advice::Advice;
use super::{Context, Sink};
use crate::analysis::story::{Step, StepKind, trip_of_unmapped};
use crate::evidence::Doubt;
use crate::finding::Finding;
use crate::ir::{
    Call, Expr, ExprKind, Language, MapAction, ProcedureKind, Side, Space, Stmt, StmtKind, Storage,
    SymbolRef, walk_exprs, walk_stmts,
};
use crate::models::Effect;
use crate::source::MemoryModel;

const MOST_ARRAYS: usize = 32;

pub fn check(context: &Context, sink: &mut Sink) {
    let Context { program, procedure, .. } = context;
    if procedure.side == Side::Host
        && procedure.routine.is_none()
        && program.memory(procedure) == MemoryModel::Separate
    {
        let mut told = borrowed_pointers(context);
        in_loops(context, &procedure.body, &mut told, sink);
    }
}

/// The outermost loop that does without the array on the host is the one to put a `data` region around.
/// `told` has the arrays that need no more thought.
fn in_loops(context: &Context, body: &[Stmt], told: &mut Vec<SymbolRef>, sink: &mut Sink) {
    for stmt in body.iter().filter(|it| !matches!(it.kind, StmtKind::Region(_))) {
        let outer = told.len();
        if matches!(stmt.kind, StmtKind::Loop(_)) && has_device_work(context, stmt) {
            let mut arrays = arrays_in(context, stmt);
            arrays.retain(|it| !told.contains(it));
            arrays.truncate(MOST_ARRAYS);
            for array in arrays {
                let trip = trip_of_unmapped(context.program, context.procedure, &array, stmt);
                if let Some(finding) = trip.and_then(|it| wasted(context, stmt, &array, &it)) {
                    sink.report(finding);
                    told.push(array);
                }
            }
        }
        if let StmtKind::Data { data, .. } = &stmt.kind {
            let held = data.maps.iter().filter(|it| matches!(it.action, MapAction::Hold(_)));
            told.extend(held.filter_map(|it| it.place.variable().as_var()).cloned());
        }
        stmt.bodies().into_iter().for_each(|inner| in_loops(context, inner, told, sink));
        told.truncate(outer);
    }
}

fn has_device_work(context: &Context, nest: &Stmt) -> bool {
    let (nest, mut found) = (std::slice::from_ref(nest), false);
    walk_stmts(nest, &mut |it| found |= it.data().is_some());
    walk_exprs(nest, &mut |it| {
        found = found || it.as_call().is_some_and(|call| context.program.may_use_accelerator(call))
    });
    found
}

/// The arrays that the loop names, and that no caller can hold on the device.
fn arrays_in(context: &Context, nest: &Stmt) -> Vec<SymbolRef> {
    let (procedure, mut found) = (context.procedure, Vec::new());
    let is_own = |it: &SymbolRef| match it.storage {
        Storage::Local => {
            procedure.span.contains(it.span)
                && !nest.span.contains(it.span)
                && !it.attributes.pointer
                && !it.attributes.by_reference
        }
        Storage::Static | Storage::Global => procedure.kind == ProcedureKind::Main,
        _ => false,
    };
    let is_array = |it: &SymbolRef| {
        it.ty.element().is_some() && it.space == Space::Host && it.declared.is_none()
    };
    let mut add = |expr: &Expr| {
        let new = expr.as_var().filter(|it| is_array(it) && is_own(it) && !found.contains(*it));
        found.extend(new.cloned());
    };
    // A local array reaches the device through a directive or an argument.
    let is_seen_by_callees = procedure.has_nested || procedure.kind == ProcedureKind::Main;
    walk_stmts(std::slice::from_ref(nest), &mut |stmt| {
        if let StmtKind::Region(region) = &stmt.kind {
            walk_exprs(&region.body, &mut add);
        }
        stmt.data().into_iter().flat_map(|it| &it.maps).for_each(|it| it.place.walk(&mut add));
        stmt.for_each_expr(|expr| match is_seen_by_callees {
            true => expr.walk(&mut add),
            false => expr.walk(&mut |part| {
                if part.as_call().is_some_and(|it| context.program.may_use_accelerator(it)) {
                    part.walk(&mut add);
                }
            }),
        });
    });
    found
}

/// The local C pointers that may be other names for a caller's arrays.
fn borrowed_pointers(context: &Context) -> Vec<SymbolRef> {
    let mut borrowed = Vec::new();
    let allocates = |it: &Call| matches!(context.program.effect(it), Some(Effect::Allocate(_)));
    let body = if context.procedure.kind == ProcedureKind::Main {
        &[][..]
    } else {
        &context.procedure.body
    };
    walk_stmts(body, &mut |stmt| {
        if let StmtKind::Assign { target, value } = &stmt.kind
            && target.ty.is_pointer()
        {
            let value = value.without_casts();
            let is_new =
                matches!(value.kind, ExprKind::New(_)) || value.as_call().is_some_and(allocates);
            borrowed.extend(target.as_var().filter(|_| !is_new).cloned());
        }
    });
    borrowed
}

fn wasted(context: &Context, nest: &Stmt, array: &SymbolRef, trip: &[Step]) -> Option<Finding> {
    let is_for_device = |it: &Step| match it.kind {
        StepKind::Enter { .. } | StepKind::Exit { .. } => it.is_of_construct,
        StepKind::Read | StepKind::Write | StepKind::Require => it.on_device,
        _ => it.kind == StepKind::Wait,
    };
    let moves = |it: &&Step| {
        matches!(it.kind, StepKind::Enter { copies: true } | StepKind::Exit { copies: true })
            && !it.is_idle
            && !it.is_conditional
    };
    let first = trip.iter().find(moves).filter(|_| trip.iter().all(is_for_device))?;
    let advice = Advice(context.program.notation(context.procedure));
    let name = array.name.as_str();
    let item = if array.ty.is_pointer() && context.procedure.language == Language::C {
        format!("{name}[0:n]")
    } else {
        name.into()
    };
    let clause = if trip.iter().any(|it| it.kind == StepKind::Write) {
        advice.copy(&item)
    } else {
        advice.copy_in(&item)
    };
    let message = format!(
        "`{name}` crosses the bus on every trip of this loop, though the host does not use it there"
    );
    let head = crate::source::Span { end: nest.span.end.min(nest.span.start + 2), ..nest.span };
    let finding = Finding::new(Doubt::Slow, head, name, message)
        .caused_at(head)
        .related(first.span, format!("`{}` moves it here", first.word));
    Some(finding.help(format!(
        "put a `{}` region with {clause} around the loop",
        advice.either("data", "target data")
    )))
}
