//! What the analysis concludes about one variable of a region.

use super::dependence::IterationPair;
use crate::analysis::device::uses::{Use, Via};
use crate::evidence::Evidence;
use crate::ir::{ReductionOp, Sharing, SymbolRef};
use crate::source::Span;

/// One variable, or one member of it, that a parallel loop writes.
#[derive(Debug)]
pub struct SharingVerdict {
    /// Its place in the trace.
    pub(super) variable: usize,
    /// Its first write.
    pub span: Span,
    pub is_read: bool,
    pub is_updated: bool,
    /// It is set and then read within an iteration, as a scratch variable would be.
    pub is_reused: bool,
    pub hazards: Vec<Hazard>,
    /// Why the iterations could not be shown to keep apart.
    pub doubt: Option<&'static str>,
    /// The doubt includes whether they all use the same elements, as they would of a scratch array.
    pub may_be_scratch: bool,
}

#[derive(Clone, Debug)]
pub struct Hazard {
    pub kind: HazardKind,
    pub symbol: SymbolRef,
    /// The symbol with the members that lead to the part concerned.
    pub name: String,
    /// The directive of the loop, or of the region for code outside its loops.
    pub directive: Span,
    pub write: HazardAccess,
    /// The access that meets the write, if it is not the write itself.
    pub other: Option<HazardAccess>,
    pub meeting: Option<IterationPair>,
    pub evidence: Evidence,
    /// The copy that exists is one level too far out.
    pub outer_copy: Option<(Sharing, Span)>,
    /// The loop has a directive and names the variable itself, so a clause would apply.
    pub takes_clause: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HazardKind {
    /// Each iteration sets it and then uses it.
    Scratch(Shared),
    /// Each iteration adds to the same elements. NVHPC makes an `inferable` one a reduction.
    Accumulation { op: ReductionOp, inferable: bool },
    /// Each iteration adds to its own `private` copy, and the total is wanted afterwards.
    PrivateTotal { op: ReductionOp, read: Span },
    /// A `reduction` clause combines the copies with another operator than the loop updates them with.
    WrongOperator { listed: ReductionOp, used: ReductionOp },
    /// A scalar is set to one value to say that something was found.
    Flag { read: Span },
    /// An iteration reads what another writes.
    Dependence,
    /// The same, between gang loops with no barrier between them.
    AcrossGangs { other_loop: Span },
    /// Several iterations update an element that depends on the iteration.
    Update,
    /// An update through subscripts that come from data.
    Scatter(Scatter),
    /// Each iteration steps a counter and uses its value.
    Counter,
    /// Several iterations store different values.
    Overwrite,
    /// Outside the gang loops, every gang makes the same update.
    EveryGang,
    /// A thread uses what another thread of its team writes, with no barrier between.
    Unordered,
    /// The region sets a scalar that it was given by value, and the host reads its own.
    Lost { read: Span },
}

/// Why the iterations have one copy between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shared {
    /// An array, a record or a pointer's target.
    Aggregate,
    InClause(&'static str, Span),
    /// A scalar that no clause makes private, where the compiler does not either.
    ByDefault,
    /// A module or file-scope variable that a called routine sets.
    GlobalInCallee,
    /// The remaining ones are scalars that NVHPC does not privatise.
    Global,
    /// The standard gives each gang a copy. That is `likely` to fall short if the loop asks for
    /// lanes or lists its other scalars as private, and in `kernels`, which has one copy in all.
    SetByReference {
        likely: bool,
    },
    /// Read there, or by the caller.
    ReadLater(Option<Span>),
}

/// Why data-dependent subscripts are not taken for a permutation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scatter {
    /// They are rounded, divided or clamped.
    Binned,
    /// Another update through the same entries is atomic.
    AtomicSibling(Span),
    /// The array is too short for each iteration to have its own element.
    Crowded,
    /// The iterations also update elements that they find another way.
    TwoWays,
}

#[derive(Clone, Debug)]
pub struct HazardAccess {
    pub span: Span,
    pub statement: Span,
    pub writes: bool,
    /// It concerns the variable itself, and no element or member.
    pub is_whole: bool,
    /// Its thread holds a lock.
    pub is_locked: bool,
    /// The region's call that leads to it.
    pub call: Option<Via>,
}

impl HazardAccess {
    /// Its place in the region's own text.
    pub fn in_region(&self) -> Span {
        self.call.as_ref().map_or(self.span, |call| call.span)
    }
}

impl From<&Use> for HazardAccess {
    fn from(access: &Use) -> Self {
        let (span, statement, call) = (access.span, access.statement, access.call.clone());
        Self {
            span,
            statement,
            writes: access.writes(),
            is_whole: access.steps.is_empty(),
            is_locked: !access.order.locks.is_empty(),
            call,
        }
    }
}
