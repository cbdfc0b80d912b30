//! The threads of an OpenMP team: their numbers, their barriers and their locks.

use super::Machine;
use super::value::{Value, key_of};
use crate::analysis::device::inputs::Taint;
use crate::analysis::device::trace::{Code, index_input};
use crate::analysis::device::uses::Nest;
use crate::ir::{Call, ExprKind, Name, Stmt};
use crate::solve::{Origin, Sym};

/// A count that the runtime chooses.
pub fn chosen(name: &str) -> Sym {
    Sym::input(key_of(name), name.into(), Origin::Caller)
}

impl Machine<'_> {
    /// From the innermost out.
    fn nests_around(&self) -> impl Iterator<Item = &Nest> {
        let all = std::iter::successors(self.nesting_at.nest, |at| self.trace.nests[*at].parent);
        all.map(|at| &self.trace.nests[at])
    }

    /// The trip counter of the loop that stands for the team's threads.
    fn team(&self) -> Option<u64> {
        self.nests_around().find(|it| it.is_team)?.indices.first().copied()
    }

    pub(super) fn thread_number(&mut self) -> Value {
        // A dry pass does not keep track of the nests that it enters.
        let is_known =
            matches!(self.trace.code, Code::Region(_)) && (!self.dry || self.trips.is_empty());
        let has_threads = self.nests_around().any(|it| it.levels.worker || !it.levels.any());
        match self.team() {
            Some(trip) => Value::Int(index_input(trip)),
            None if is_known && !has_threads => Value::Int(0.into()),
            None => self.unknown(Taint::murky()),
        }
    }

    pub(super) fn team_size(&mut self) -> Value {
        let threads = self.team().and_then(|trip| self.trace.loops.get(&trip)?.counted.as_ref());
        Value::Int(threads.map_or_else(|| chosen("omp_get_num_threads()"), |it| &it.last + 1))
    }

    /// It is the same throughout an iteration of the loop that the teams share out.
    pub(super) fn team_number(&mut self) -> Value {
        let shared_out = self.nests_around().filter(|it| it.levels.gang || !it.levels.any());
        let loops: Vec<u64> = shared_out.flat_map(|it| it.indices.clone()).collect();
        let id = key_of(("team", &loops));
        let sources = loops.iter().map(|it| index_input(*it)).collect();
        self.trace.unknowns.insert(id, Taint { loops, sources, ..Taint::computed() });
        Value::Int(Sym::input(id, "omp_get_team_num()".into(), Origin::Caller))
    }

    pub(super) fn next_phase(&mut self) {
        self.order.phase += u32::from(!self.dry && self.team().is_some());
    }

    pub(super) fn locked(&mut self, name: &Name, body: &[Stmt]) {
        let held = self.order.locks.len();
        self.order.locks.push(name.clone());
        self.run(body);
        self.order.locks.truncate(held);
    }

    /// The locks of one array count as one, and so do all that a callee is given.
    pub(super) fn set_lock(&mut self, call: &Call, is_taken: bool) {
        let lock = call.args.first().map(|it| it.value.without_casts()).map(|it| match &it.kind {
            ExprKind::AddressOf(place) => place,
            _ => it,
        });
        let name = lock
            .and_then(|it| it.root())
            .filter(|_| self.depth() == 0)
            .map_or("&".into(), |it| format!("&{}", it.name).into());
        self.order.locks.retain(|it| *it != name);
        self.order.locks.extend(is_taken.then_some(name));
    }
}
