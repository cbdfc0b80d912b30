//! Judges what gangs do outside any one loop: they never wait for each other within a region.

use super::{Judge, VariablePart, distinct};
use crate::analysis::device::sharing::dependence::{DataCondition, Dependence, DependenceQuery};
use crate::analysis::device::sharing::hazard::{Hazard, HazardKind};
use crate::analysis::device::sharing::schedule::Schedule;
use crate::analysis::device::uses::{Home, Nest, Use, UseMode};
use crate::evidence::Doubt;
use crate::ir::Execution;

/// At most this many pairs of accesses are compared for one variable.
const MOST_PAIRS: usize = 200;

const SEVERAL_GANGS: &str = "the region runs with several gangs";

impl Judge<'_> {
    pub(super) fn between_gangs(&self, part: &VariablePart, accesses: &[&Use]) -> Option<Hazard> {
        let variable = &self.trace.variables[part.0];
        let is_mapped =
            self.setting.clause_for(&variable.symbol).is_some() && !variable.symbol.ty.is_pointer();
        if !self.setting.is(Execution::Redundant)
            || variable.home != Home::Outside
            || !self.trace.complete
        {
            return None;
        }
        let is_gang = |at: &usize| Schedule::of(self.trace, self.setting, *at).gangs;
        let gang_loops: Vec<_> =
            (0..self.trace.nests.len()).filter(is_gang).map(|at| &self.trace.nests[at]).collect();
        let is_shared = |access: &&Use| {
            !access.atomic
                && (is_mapped || !access.steps.is_empty() || variable.symbol.ty.is_array())
        };
        let accesses: Vec<_> = accesses.iter().copied().filter(is_shared).collect();
        let around = |access: &Use| gang_loops.iter().copied().find(|nest| access.is_in(nest));
        let placed: Vec<_> =
            distinct(&accesses)?.into_iter().map(|access| (access, around(access))).collect();
        let several = !gang_loops.is_empty()
            || self.setting.is_literal() && self.setting.gangs.is_none()
            || self.setting.gangs.flatten().is_some_and(|gangs| gangs > 1);
        let repeated = placed
            .iter()
            .find(|(access, nest)| several && nest.is_none() && self.changes_each_time(access));
        if let Some((update, _)) = repeated {
            let hazard = self.hazard(HazardKind::EveryGang, part, self.setting.span, update);
            return Some(Hazard { evidence: Doubt::assuming(SEVERAL_GANGS).into(), ..hazard });
        }
        let inside: Vec<_> =
            placed.iter().filter_map(|(access, nest)| Some((*access, (*nest)?))).collect();
        let writes = inside.iter().filter(|(access, _)| access.writes());
        let pairs = writes.flat_map(|write| inside.iter().map(move |other| (*write, *other)));
        // One loop meets itself only if a sequential loop around it runs it again.
        let mut pairs =
            pairs.filter(|((_, a), (_, b))| a.depth > 0 || !std::ptr::eq(*a, *b)).take(MOST_PAIRS);
        pairs.find_map(|(write, other)| self.across_loops(part, write, other))
    }

    fn changes_each_time(&self, access: &Use) -> bool {
        use crate::ir::ReductionOp::{Add, BitXor, Mul};
        let is_called = access.call.is_some() && self.trace.nests.iter().any(|nest| nest.in_callee);
        matches!(access.mode, UseMode::Update(Add | Mul | BitXor))
            && access.guards.is_empty()
            && !is_called
            && !(self.setting.is_literal() && access.subscripts().any(|it| self.trace.has_data(it)))
    }

    fn across_loops(
        &self,
        part: &VariablePart,
        (write, first): (&Use, &Nest),
        (other, second): (&Use, &Nest),
    ) -> Option<Hazard> {
        let is_comparable = other.mode != UseMode::Unknown && !first.unclear && !second.unclear;
        let parallel: Vec<_> =
            first.indices.iter().copied().zip(second.indices.iter().copied()).collect();
        let encloses = parallel
            .iter()
            .all(|(left, right)| write.loops.contains(left) && other.loops.contains(right));
        let question = DependenceQuery {
            trace: self.trace,
            left: write,
            right: other,
            common: &[],
            parallel: &parallel,
            effort: &self.effort,
        };
        match (is_comparable && encloses && !self.effort.is_spent()).then(|| question.answer())? {
            Dependence::Meet(meeting)
                if meeting.condition <= DataCondition::Measured
                    && (!other.writes()
                        || write.value != other.value
                        || write.mode != UseMode::Write) =>
            {
                Some(Hazard {
                    other: Some(other.into()),
                    meeting: Some(meeting),
                    evidence: Doubt::assuming(SEVERAL_GANGS).into(),
                    ..self.hazard(
                        HazardKind::AcrossGangs { other_loop: second.directive },
                        part,
                        first.directive,
                        write,
                    )
                })
            }
            _ => None,
        }
    }
}
