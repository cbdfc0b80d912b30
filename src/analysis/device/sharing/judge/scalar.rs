//! Judges a scalar, which compilers privatise unless something keeps them from it.

use super::{Judge, NestUsage, Ruling, VariablePart};
use crate::analysis::device::inputs::Source;
use crate::analysis::device::sharing::dependence::{DataCondition, Dependence, IterationPair};
use crate::analysis::device::sharing::hazard::{Hazard, HazardKind, Shared};
use crate::analysis::device::sharing::liveness::Later;
use crate::analysis::device::trace::TracedCode;
use crate::analysis::device::uses::{Home, Use, UseMode};
use crate::evidence::Doubt;
use crate::ir::{Execution, ReductionOp, Sharing, Space, Storage};
use crate::source::Compiler;

impl Judge<'_> {
    /// An accumulator that an outermost loop makes `private` where it needs a reduction.
    pub(super) fn private_total(
        &self,
        nest: usize,
        part: &VariablePart,
        accesses: &[&Use],
    ) -> Option<Hazard> {
        let (variable, first) = (&self.trace.variables[part.0], accesses.first()?);
        let is_private = matches!(variable.home, Home::Clause { kind: Sharing::Private, .. })
            && variable.owner == Some(nest);
        let UseMode::Update(op) = first.mode else { return None };
        let only_updated =
            accesses.iter().all(|access| access.mode == first.mode && access.steps.is_empty());
        if !is_private || !only_updated || self.trace.nests[nest].parent.is_some() {
            return None;
        }
        let read = match self.liveness.after(self.setting.span, &variable.symbol) {
            Later::Read(span) => span,
            Later::Escapes => variable.symbol.span,
            Later::Perhaps | Later::Dead => return None,
        };
        Some(self.hazard(
            HazardKind::PrivateTotal { op, read },
            part,
            self.trace.nests[nest].directive,
            first,
        ))
    }

    /// A result in a scalar of which the region has only a copy.
    pub(super) fn lost_scalar(&self, part: &VariablePart, accesses: &[&Use]) -> Option<Hazard> {
        let (variable, TracedCode::Region(region)) =
            (&self.trace.variables[part.0], &self.trace.code)
        else {
            return None;
        };
        let symbol = &variable.symbol;
        let write =
            accesses.iter().find(|it| it.writes() && (it.call.is_none() || it.by_reference))?;
        // A scratch value is read in the region after it is set.
        let is_result = accesses.last().is_some_and(|it| it.writes());
        if variable.home != Home::Outside || !region.offload.passes_by_value(symbol) || !is_result {
            return None;
        }
        let read = match self.liveness.after(self.setting.span, symbol) {
            Later::Read(span) => span,
            Later::Escapes if symbol.storage == Storage::Parameter => symbol.span,
            _ => return None,
        };
        let evidence = Doubt::assuming("the host wants the value that the region sets").into();
        Some(Hazard {
            evidence,
            ..self.hazard(HazardKind::Lost { read }, part, self.setting.span, write)
        })
    }

    /// A `reduction` whose operator is not the one that all of its updates have.
    pub(super) fn wrong_operator(
        &self,
        nest: usize,
        part: &VariablePart,
        accesses: &[&Use],
    ) -> Option<Hazard> {
        use ReductionOp::{Add, And, BitAnd, BitOr, BitXor, Max, Min, Mul, Neqv, Or};
        let (variable, first) = (&self.trace.variables[part.0], accesses.first()?);
        let (
            Home::Clause { kind: Sharing::Reduction(listed), on_construct, .. },
            UseMode::Update(used),
        ) = (variable.home, first.mode)
        else {
            return None;
        };
        let is_own =
            variable.owner == Some(nest) || on_construct && self.trace.nests[nest].parent.is_none();
        // A flag, or a count of failures, says the same under several operators.
        let counts = first.value.as_ref().is_some_and(|value| value.as_constant().is_some());
        let agrees = match (used, listed) {
            (Or | BitOr, Or | BitOr | Add | Max) | (And | BitAnd, And | BitAnd | Mul | Min) => true,
            (Neqv | BitXor, Neqv | BitXor) => true,
            (Add | Max, Or | BitOr) | (Mul | Min, And) => true,
            (Add, Max) | (Max, Add) => counts,
            _ => used == listed,
        };
        let is_wrong = is_own && !agrees && accesses.iter().all(|it| it.mode == first.mode);
        is_wrong.then(|| {
            self.hazard(
                HazardKind::WrongOperator { listed, used },
                part,
                self.trace.nests[nest].directive,
                first,
            )
        })
    }
}

impl NestUsage<'_> {
    pub(super) fn scalar(&self) -> Ruling {
        let own: Vec<_> =
            self.accesses.iter().copied().filter(|access| access.steps.is_empty()).collect();
        let (Some(first), Some(write)) = (own.first(), self.writes().find(|write| !write.atomic))
        else {
            return Ruling::Safe;
        };
        let read = own.iter().copied().find(|access| access.mode == UseMode::Read);
        let is_set_first =
            first.mode == UseMode::Write && !read.is_some_and(|read| self.keeps_last(write, read));
        let is_reused = own.iter().any(|access| access.mode != UseMode::Write);
        if is_set_first && is_reused && self.why_shared(self.later()).is_none() {
            return Ruling::Safe;
        }
        let meeting = match self
            .writes()
            .map(|one| self.ask(one, one))
            .find(|answer| !matches!(answer, Dependence::Apart))
        {
            Some(Dependence::Meet(meeting)) => meeting,
            Some(_) => return Ruling::Doubt("condition on the iteration"),
            None => return Ruling::Safe,
        };
        match (first.mode, read) {
            (UseMode::Unknown, _) => Ruling::Doubt("passed to a routine that was not followed"),
            (UseMode::Write, Some(read)) if !is_set_first => self.flag(
                HazardKind::Dependence,
                write,
                Some(read),
                Some(meeting),
                Some("some iteration does not set it"),
            ),
            (UseMode::Write, _) if is_reused => self.scratch(write, read, meeting),
            (UseMode::Write, _) => self.result(write, meeting),
            (UseMode::Update(_), None) => self.accumulator(write, meeting),
            (UseMode::Update(_), Some(read)) => self.running(write, read, meeting),
            (UseMode::Read, _) => self.carried(write, first, meeting),
        }
    }

    /// Only some iterations set it, and all read it.
    fn keeps_last(&self, write: &Use, read: &Use) -> bool {
        let sometimes = write
            .guards
            .iter()
            .any(|guard| self.has(guard, Source::is_data) && !read.guards.contains(guard));
        let always = read.guards.iter().all(|guard| write.guards.contains(guard));
        self.writes().count() == 1
            && sometimes
            && always
            && write.call.is_none()
            && write.loops == read.loops
            && self.accesses.iter().all(|access| access.mode != UseMode::Unknown)
    }

    fn scratch(&self, write: &Use, read: Option<&Use>, meeting: IterationPair) -> Ruling {
        let later = self.later();
        let why =
            self.why_shared(later).filter(|_| self.writes().any(|one| self.stores_varying(one)));
        let Some(why) = why else { return Ruling::Safe };
        let assumption = match why {
            Shared::GlobalInCallee => None,
            Shared::InClause(..) | Shared::ByDefault => {
                Some("the compiler does not keep the value in a register")
            }
            _ => Some("NVHPC builds this, and does not privatise it"),
        };
        self.flag(HazardKind::Scratch(why), write, read, Some(meeting), assumption)
    }

    fn why_shared(&self, later: Later) -> Option<Shared> {
        let (symbol, setting) = (&self.variable.symbol, self.judge.setting);
        let is_global = symbol.storage == Storage::Global && self.variable.home == Home::Outside;
        let is_static = symbol.storage == Storage::Static && self.variable.home == Home::Outside;
        if (is_global || is_static)
            && self.writes().any(|write| write.call.is_some() && !write.by_reference)
        {
            return Some(Shared::GlobalInCallee);
        }
        if setting.is(Execution::Grid) {
            return None;
        }
        // `deviceptr` and `present` of a pointer speak of what it points at.
        let clause = setting
            .clause_for(symbol)
            .filter(|_| self.variable.home == Home::Outside && !symbol.ty.is_pointer());
        if let Some((kind, span)) = clause {
            return Some(Shared::InClause(kind, span));
        }
        if self.schedule.lanes && self.nest.shared.contains(symbol) {
            return Some(Shared::ByDefault);
        }
        if setting.is_literal()
            || self.judge.compiler == Compiler::Gcc && !setting.is(Execution::Automatic)
        {
            return None;
        }
        let is_listed = matches!(self.variable.home, Home::Clause { .. } | Home::Declared);
        match later {
            _ if is_listed => None,
            _ if is_global => Some(Shared::Global),
            Later::Read(span) => Some(Shared::ReadLater(Some(span))),
            Later::Escapes => Some(Shared::ReadLater(None)),
            _ if self.writes().next().is_some_and(is_set_by_routine) => {
                // Many working codes do this, so it takes a sign that it matters here.
                let likely = self.nest.lists_scalars
                    || setting.is(Execution::Automatic)
                    || self.judge.compiler == Compiler::Nvhpc;
                Some(Shared::SetByReference { likely })
            }
            Later::Perhaps | Later::Dead => None,
        }
    }

    /// It is set and never read within the loop.
    fn result(&self, write: &Use, meeting: IterationPair) -> Ruling {
        let read = match self.later() {
            Later::Read(span) => span,
            Later::Escapes => self.variable.symbol.span,
            Later::Perhaps | Later::Dead => return Ruling::Safe,
        };
        if self.writes().any(|one| self.stores_varying(one)) {
            return match meeting.condition {
                DataCondition::None | DataCondition::Measured => self.flag(
                    HazardKind::Overwrite,
                    write,
                    None,
                    Some(meeting),
                    Some("it matters which iteration's value is kept"),
                ),
                _ => Ruling::Doubt("condition on data"),
            };
        }
        let setting = self.judge.setting;
        let is_lost = setting.is(Execution::Redundant)
            && !setting.is_literal()
            && self.variable.home == Home::Outside
            && setting.clause_for(&self.variable.symbol).is_none()
            && self.variable.symbol.space == Space::Host
            && write.guards.iter().any(|guard| self.varies(guard))
            && (write.call.is_none() || write.by_reference);
        if is_lost {
            self.flag(
                HazardKind::Flag { read },
                write,
                None,
                Some(meeting),
                Some("the compiler gives each gang a copy, as GCC does"),
            )
        } else {
            Ruling::Safe
        }
    }

    fn accumulator(&self, write: &Use, meeting: IterationPair) -> Ruling {
        let UseMode::Update(op) = write.mode else { return Ruling::Safe };
        let inferable =
            !self.judge.setting.is_literal() && self.writes().all(|one| one.call.is_none());
        let is_listed = matches!(
            self.variable.home,
            Home::Clause { kind: Sharing::FirstPrivate | Sharing::Private, .. }
        );
        let is_unused = self.later() == Later::Dead
            && (is_listed || self.judge.setting.clause_for(&self.variable.symbol).is_none());
        if is_unused || inferable && self.judge.setting.is(Execution::Grid) {
            return Ruling::Safe;
        }
        if meeting.condition == DataCondition::Owned {
            return Ruling::Doubt("condition on data");
        }
        let may_be_inferred = inferable && self.judge.compiler != Compiler::Gcc;
        let assumption =
            may_be_inferred.then_some("a compiler that does not infer reductions builds this");
        self.flag(
            HazardKind::Accumulation { op, inferable },
            write,
            None,
            Some(meeting),
            assumption,
        )
    }

    /// It is updated, and its running value is used.
    fn running(&self, write: &Use, read: &Use, meeting: IterationPair) -> Ruling {
        let counts = write.value.as_ref().is_some_and(|value| value.as_constant().is_some());
        let is_counter = counts
            && self.variable.symbol.ty.is_integral()
            && meeting.condition != DataCondition::None;
        let kind = if is_counter { HazardKind::Counter } else { HazardKind::Dependence };

        self.flag(
            kind,
            write,
            Some(read),
            Some(meeting),
            counts.then_some("the compiler does not replace the counter by a formula"),
        )
    }

    /// It is read before the iteration has set it.
    fn carried(&self, write: &Use, read: &Use, meeting: IterationPair) -> Ruling {
        let inner = self.nest.depth + self.nest.indices.len();
        let in_inner_loop = read.loops.get(inner).is_some_and(|id| write.loops.contains(id));
        // A test of measured values does not tell the first trip from the others.
        let may_skip_first =
            |guard| self.has(guard, |it| it != Source::Measured) || !self.varies(guard);
        if in_inner_loop && read.guards.iter().any(may_skip_first) {
            return Ruling::Doubt("condition on the iteration");
        }
        if !self.writes().any(|one| self.stores_varying(one)) {
            return Ruling::Safe;
        }
        match write.mode {
            UseMode::Update(_) => self.running(write, read, meeting),
            _ => self.flag(
                HazardKind::Dependence,
                write,
                Some(read),
                Some(meeting),
                (!read.guards.is_empty()).then_some(super::TWO_PASS),
            ),
        }
    }
}

fn is_set_by_routine(write: &Use) -> bool {
    write.by_reference && write.call.as_ref().is_none_or(|call| !call.included)
}
