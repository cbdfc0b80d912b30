//! The threads of an OpenMP team: their numbers, their barriers and their locks.

use super::Evaluator;
use super::value::{DeviceValue, Slot, key_of};
use crate::analysis::device::inputs::Taint;
use crate::analysis::device::trace::{TracedCode, index_input};
use crate::analysis::device::uses::Nest;
use crate::ir::{Call, Expr, ExprKind, Name, Stmt};
use crate::solve::{Origin, Sym};

/// A count that the runtime chooses.
fn chosen(name: &str) -> Sym {
    Sym::input(key_of(name), name.into(), Origin::Caller)
}

impl Evaluator<'_> {
    /// From the innermost out.
    fn nests_around(&self) -> impl Iterator<Item = &Nest> {
        let all = std::iter::successors(self.nesting_at.nest, |at| self.trace.nests[*at].parent);
        all.map(|at| &self.trace.nests[at])
    }

    fn count_of(&self, trip: Option<u64>, otherwise: &str) -> DeviceValue {
        let counted = trip.and_then(|trip| self.trace.loops.get(&trip)?.counted.as_ref());
        DeviceValue::Int(counted.map_or_else(|| chosen(otherwise), |it| &it.last + 1))
    }

    pub(super) fn thread_number(&mut self) -> DeviceValue {
        let is_alone =
            matches!(self.trace.code, TracedCode::Region(_)) && !self.nesting_at.has_threads;
        match self.nesting_at.team {
            Some(trip) => DeviceValue::Int(index_input(trip)),
            None if is_alone => DeviceValue::Int(0.into()),
            None => self.unknown(Taint::unmodelled()),
        }
    }

    pub(super) fn team_size(&self) -> DeviceValue {
        self.count_of(self.nesting_at.team, "omp_get_num_threads()")
    }

    pub(super) fn team_count(&self) -> DeviceValue {
        self.count_of(self.nesting_at.league, "omp_get_num_teams()")
    }

    /// It is the same throughout an iteration of a loop that the teams share out.
    pub(super) fn team_number(&mut self) -> DeviceValue {
        if let Some(trip) = self.nesting_at.league {
            return DeviceValue::Int(index_input(trip));
        }
        let shared_out = self.nests_around().filter(|it| it.levels.gang || !it.levels.any());
        let loops: Vec<u64> = shared_out.flat_map(|it| it.indices.clone()).collect();
        DeviceValue::Int(self.same_for_threads(
            key_of(("team", &loops)),
            "omp_get_team_num()".into(),
            loops,
        ))
    }

    fn same_for_threads(&mut self, id: u64, name: Name, loops: Vec<u64>) -> Sym {
        let sources = loops.iter().map(|it| index_input(*it)).collect();
        self.trace.unknowns.insert(id, Taint { loops, sources, ..Taint::computed() });
        Sym::input(id, name, Origin::Caller)
    }

    /// The trips in which a variable may hold different values. All threads see the same in one that they share.
    pub(super) fn trips_seen_by(&self, variable: Option<usize>) -> Vec<u64> {
        let depth = variable.map(|at| self.trace.variables[at].depth);
        let is_shared = |at: usize, trip: &u64| {
            Some(*trip) == self.nesting_at.team && depth.is_some_and(|it| it <= at)
        };
        self.trips
            .iter()
            .enumerate()
            .filter(|(at, trip)| !is_shared(*at, trip))
            .map(|it| *it.1)
            .collect()
    }

    /// A shared scalar that some thread has set before the last barrier.
    pub(super) fn left_by_team(&mut self, slot: &Slot, expr: &Expr) -> Option<DeviceValue> {
        let team =
            self.nesting_at.team.filter(|_| expr.ty.is_number() && slot.fields.is_empty())?;
        let variable = *self.copies.get(&slot.key)?;
        let last = self
            .trace
            .uses
            .iter()
            .rev()
            .take_while(|it| it.loops.contains(&team))
            .find(|it| it.variable == variable && it.writes())?;
        let loops = self.trips_seen_by(Some(variable));
        let is_settled = last.order.phase < self.order.phase && !loops.contains(&team);
        let (id, name) =
            (key_of(("shared", variable, last.order.phase)), expr.spell(self.language).into());
        is_settled.then(|| DeviceValue::Int(self.same_for_threads(id, name, loops)))
    }

    pub(super) fn next_phase(&mut self) {
        self.order.phase += u32::from(!self.dry && self.nesting_at.team.is_some());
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
