//! Decides at which levels the iterations of each loop nest run at once.
use super::setting::Setting;
use crate::analysis::device::trace::Trace;

#[derive(Clone, Copy, Debug, Default)]
pub struct Schedule {
    pub gangs: bool,
    /// Over the workers or vector lanes of a gang.
    pub lanes: bool,
    /// Every compiler must spread it out, not only one that has a level to spare.
    pub is_required: bool,
}

impl Schedule {
    pub fn of(trace: &Trace, setting: &Setting, at: usize) -> Self {
        let nest = &trace.nests[at];
        if !nest.independent {
            return Self::default();
        }
        let spread = |at: usize| Some(&trace.nests[at]).filter(|n| n.independent || n.automatic);
        let outer: Vec<_> = trace.ancestors(at).filter_map(spread).collect();
        let inner: Vec<_> = trace.descendants(at).filter_map(spread).collect();
        let outermost = outer.is_empty() && !setting.is_routine();
        let (gangs, lanes) = if nest.levels.any() {
            (nest.levels.gang, nest.levels.worker || nest.levels.vector)
        } else if outer.iter().any(|n| n.levels.vector) || inner.iter().any(|n| n.levels.gang) {
            (false, false)
        } else {
            let above_workers = inner.iter().any(|n| n.levels.worker);
            (outermost, !above_workers && (!outermost || inner.is_empty()))
        };
        Self {
            gangs: gangs && setting.gangs != Some(Some(1)),
            lanes: lanes && !setting.one_lane,
            is_required: nest.levels.any() || outermost,
        }
    }

    pub fn is_parallel(self) -> bool {
        self.gangs || self.lanes
    }
}
