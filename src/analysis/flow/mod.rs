//! Follows OpenACC data through whole Fortran programs, with one summary for each procedure.
//!
//! A summary knows no values, only the order and the conditions of what happens to each variable
//! that meets the device, so its cost does not grow with the code around it.

mod actions;
mod calls;
mod census;
mod condition;
mod directives;
mod effects;
mod exits;
mod faults;
mod place;
mod statements;
mod summary;
mod track;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use faults::{DataFault, faults};
pub use track::{Event, StateKind};

use self::summary::ProcedureSummary;
use self::track::Track;
use super::route::Leg;
use crate::index::UnitId;
use crate::ir::{Procedure, ProcedureId, walk_exprs};
use crate::resolve::Program;

/// The summary of a procedure whose turn has come: see [`summary_of`].
fn summary(program: &Program, procedure: &Procedure) -> Option<Arc<ProcedureSummary>> {
    program.known_facts(UnitId(procedure.id.unit))
}

/// Summarises callees first. Calls within a cycle are not followed, wherever the search entered it.
fn summary_of(program: &Program, root: &Arc<Procedure>) -> Option<Arc<ProcedureSummary>> {
    // Gabow's search for strongly connected components, without recursion.
    let (mut open, mut starts) = (Vec::<Arc<Procedure>>::new(), Vec::new());
    let mut positions = FxHashMap::<ProcedureId, usize>::default();
    let mut pending = vec![(None, vec![root.clone()])];
    while let Some((own, callees)) = pending.last_mut() {
        let Some(callee) = callees.pop() else {
            if let Some(start) = starts.pop_if(|start| Some(*start) == *own) {
                let cycle = open.split_off(start);
                let ids: Vec<_> = cycle.iter().map(|it| it.id).collect();
                for member in cycle {
                    positions.insert(member.id, usize::MAX);
                    program.facts(UnitId(member.id.unit), || {
                        ProcedureSummary::of(program, &member, &ids)
                    });
                }
            }
            pending.pop();
            continue;
        };
        match positions.get(&callee.id) {
            Some(earlier) => starts.truncate(starts.partition_point(|start| start <= earlier)),
            // Another thread may have finished only a part of a cycle.
            None if summary(program, &callee).is_some_and(|it| !it.is_in_cycle) => {}
            None => {
                positions.insert(callee.id, open.len());
                starts.push(open.len());
                pending.push((Some(open.len()), callees_of(program, &callee)));
                open.push(callee);
            }
        }
    }
    summary(program, root)
}

/// The calls by which `procedure` comes to an event.
pub fn route_of(program: &Program, procedure: &Arc<Procedure>, event: &Event) -> Vec<Leg> {
    let mut legs = vec![Leg { procedure: procedure.clone(), at: event.call.unwrap_or(event.at) }];
    while let Some(Leg { procedure, at }) = legs.last().filter(|it| it.at != event.at) {
        let mut callees = Vec::new();
        walk_exprs(&procedure.body, &mut |expr| {
            let call = expr.as_call().filter(|call| call.span == *at);
            callees.extend(call.into_iter().flat_map(|it| program.possible_callees(procedure, it)));
        });
        callees.retain(|callee| legs.iter().all(|it| it.procedure.id != callee.id));
        let next = callees.into_iter().find_map(|procedure| {
            let summary = summary(program, &procedure)?;
            let mut events = summary.effects.tracks.values().flat_map(Track::events);
            let at = events.find(|it| it.at == event.at)?.call.unwrap_or(event.at);
            Some(Leg { procedure, at })
        });
        let Some(next) = next else { break };
        legs.push(next);
    }
    legs
}

fn callees_of(program: &Program, procedure: &Procedure) -> Vec<Arc<Procedure>> {
    let mut callees = Vec::new();
    walk_exprs(&procedure.body, &mut |expr| {
        let call = expr.as_call().filter(|call| program.model(call).is_none());
        callees.extend(call.into_iter().flat_map(|call| program.possible_callees(procedure, call)));
    });
    callees.sort_by_key(|it| it.id);
    callees.dedup_by_key(|it| it.id);
    callees
}
