//! Judges each variable that the parallel loops of a region write.

mod aggregate;
mod gangs;
mod scalar;
mod scatter;
mod team;

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::dependence::{DataCondition, Dependence, Effort, IterationPair};
use super::hazard::{Hazard, HazardAccess, HazardKind, SharingVerdict};
use super::liveness::{Later, Liveness};
use super::schedule::Schedule;
use super::setting::Setting;
use crate::analysis::device::inputs::Source;
use crate::analysis::device::trace::Trace;
use crate::analysis::device::uses::{Home, Nest, Use, UseMode, Variable};
use crate::evidence::{Doubt, Evidence};
use crate::ir::{Execution, Iterations, Language, Name, ReductionOp, Sharing, Storage, Type};
use crate::solve::Sym;
use crate::source::{Compiler, Span};

/// More distinct accesses to one variable in one loop than this are not compared.
const MOST_ACCESSES: usize = 96;
/// The same, with repeated ones counted.
const MOST_MENTIONS: usize = 1500;

const TWO_PASS: &str = "the data let two iterations pass the tests on the way";

pub struct Judge<'a> {
    pub trace: &'a Trace,
    pub setting: &'a Setting,
    pub liveness: &'a Liveness<'a>,
    pub language: Language,
    pub compiler: Compiler,
    pub effort: Effort,
}

/// A variable and the members that lead to one part of it.
type VariablePart = (usize, Vec<Name>);

/// What one parallel nest does to one part.
struct NestUsage<'a> {
    judge: &'a Judge<'a>,
    nest: &'a Nest,
    schedule: Schedule,
    variable: &'a Variable,
    part: &'a VariablePart,
    /// In the order of the source; at least one writes.
    accesses: Vec<&'a Use>,
    stores_alike: OnceCell<bool>,
}

/// A part's verdict so far, and the nests in which it was found at fault.
struct PartRecord {
    verdict: SharingVerdict,
    faulty: Vec<usize>,
}

type PartRecords = BTreeMap<VariablePart, PartRecord>;

impl PartRecord {
    fn of<'r>(
        records: &'r mut PartRecords,
        part: &VariablePart,
        accesses: &[&Use],
    ) -> &'r mut PartRecord {
        records
            .entry(part.clone())
            .or_insert_with(|| PartRecord { verdict: summary(accesses), faulty: Vec::new() })
    }

    fn blame(&mut self, nest: usize, hazard: Hazard) {
        self.verdict.hazards.push(hazard);
        self.faulty.push(nest);
    }
}

enum Ruling {
    Safe,
    Doubt(&'static str),
    Hazard(Box<Hazard>),
}

impl<'a> Judge<'a> {
    pub fn verdicts(&'a self) -> Vec<SharingVerdict> {
        let mut records = PartRecords::new();
        // Inner nests come first, since a clause there repairs the outer ones too.
        for at in (0..self.trace.nests.len()).rev() {
            self.judge_nest(at, &mut records);
        }
        for (part, accesses) in self.written_parts(&self.trace.uses) {
            if records.get(&part).is_none_or(|record| record.faulty.is_empty())
                && let Some(hazard) = self
                    .between_gangs(&part, &accesses)
                    .or_else(|| self.lost_scalar(&part, &accesses))
            {
                PartRecord::of(&mut records, &part, &accesses).verdict.hazards.push(hazard);
            }
        }
        records.into_values().map(|record| record.verdict).collect()
    }

    fn judge_nest(&'a self, at: usize, records: &mut PartRecords) {
        let (nest, schedule) = (&self.trace.nests[at], Schedule::of(self.trace, self.setting, at));
        if nest.in_callee || !schedule.is_parallel() {
            return;
        }
        let parts = self.written_parts(self.trace.uses_in(at));
        for (part, accesses) in self.joined(parts, at) {
            let variable = &self.trace.variables[part.0];
            if !self.shares(variable, at, schedule) {
                let misused = self.private_total(at, &part, &accesses);
                if let Some(hazard) = misused.or_else(|| self.wrong_operator(at, &part, &accesses))
                {
                    PartRecord::of(records, &part, &accesses).blame(at, hazard);
                }
                continue;
            }
            let record = PartRecord::of(records, &part, &accesses);
            let is_inside = |inner: &usize| self.trace.ancestors(*inner).any(|outer| outer == at);
            if record.faulty.iter().any(is_inside) {
                continue;
            }
            let usage = |accesses| NestUsage {
                judge: self,
                nest,
                schedule,
                variable,
                part: &part,
                accesses,
                stores_alike: OnceCell::new(),
            };
            let whole = usage(accesses);
            let ruling = if nest.iterations == Iterations::Threads {
                whole.in_team(at, usage)
            } else {
                whole.ruling()
            };
            match ruling {
                Ruling::Safe => {}
                Ruling::Doubt(cause) => {
                    record.verdict.doubt = Some(cause);
                    record.verdict.may_be_scratch |= whole.may_be_scratch();
                }
                Ruling::Hazard(hazard) => record.blame(at, *hazard),
            }
        }
    }

    /// The parts that `accesses` write, each with all the accesses that may touch it.
    fn written_parts(&self, accesses: &'a [Use]) -> Vec<(VariablePart, Vec<&'a Use>)> {
        let mut by_variable: BTreeMap<usize, Vec<&Use>> = BTreeMap::new();
        for access in accesses {
            by_variable.entry(access.variable).or_default().push(access);
        }
        let mut parts: Vec<(VariablePart, Vec<&Use>)> = Vec::new();
        for (variable, accesses) in by_variable {
            let written = accesses.iter().filter(|access| access.writes());
            let mut paths: Vec<Vec<Name>> =
                written.map(|access| access.fields().cloned().collect()).collect();
            paths.sort();
            paths.dedup_by(|longer, shorter| longer.starts_with(shorter));
            for path in paths {
                let touches = |access: &&Use| access.fields().zip(&path).all(|(a, b)| a == b);
                let touching = accesses.iter().copied().filter(touches).collect();
                parts.push(((variable, path), touching));
            }
        }
        parts
    }

    /// A record is one part if the nest first sets each member that it uses, as with a scratch one.
    fn joined(
        &self,
        mut parts: Vec<(VariablePart, Vec<&'a Use>)>,
        nest: usize,
    ) -> Vec<(VariablePart, Vec<&'a Use>)> {
        let mut joined = Vec::new();
        for members in parts.chunk_by_mut(|a, b| a.0.0 == b.0.0) {
            let variable = members[0].0.0;
            let is_set_first = |accesses: &[&Use]| {
                accesses.first().is_some_and(|first| {
                    first.mode == UseMode::Write && first.subscripts().count() == 0
                })
            };
            let whole =
                || self.trace.uses_in(nest).iter().filter(|access| access.variable == variable);
            let is_listed = |access: &Use| {
                members.iter().any(|((_, path), _)| access.fields().zip(path).all(|(a, b)| a == b))
            };
            let is_record = self.trace.variables[variable].symbol.ty.as_record().is_some();
            if is_record
                && members.iter().all(|(_, accesses)| is_set_first(accesses))
                && whole().all(is_listed)
            {
                joined.push(((variable, Vec::new()), whole().collect()));
            } else {
                joined.extend(members.iter_mut().map(std::mem::take));
            }
        }
        joined
    }

    fn shares(&self, variable: &Variable, at: usize, schedule: Schedule) -> bool {
        let nest = &self.trace.nests[self.trace.team_of(at).unwrap_or(at)];
        let is_per_gang = variable.home != Home::Outside && variable.owner.is_none();
        let is_in_routine = self.setting.is_routine() && variable.symbol.storage == Storage::Local;
        let is_combined = matches!(
            variable.home,
            Home::Clause { kind: Sharing::Reduction(_), on_construct: true, .. }
        ) && !(self.setting.is_literal() && nest.levels.worker);
        variable.depth <= nest.depth
            && !is_combined
            && (schedule.lanes || !is_per_gang && !is_in_routine)
    }

    fn hazard(
        &self,
        kind: HazardKind,
        part: &VariablePart,
        directive: Span,
        write: &Use,
    ) -> Hazard {
        let variable = &self.trace.variables[part.0];
        let separator = if self.language == Language::Fortran {
            "%"
        } else if variable.symbol.ty.is_pointer() {
            "->"
        } else {
            "."
        };
        let names = [&variable.symbol.name].into_iter().chain(&part.1).map(Name::as_str);
        let is_global = matches!(variable.symbol.storage, Storage::Global | Storage::Static);
        Hazard {
            kind,
            symbol: variable.symbol.clone(),
            name: names.collect::<Vec<_>>().join(separator),
            directive,
            write: write.into(),
            other: None,
            meeting: None,
            evidence: Evidence::PROVEN,
            outer_copy: match variable.home {
                Home::Clause { kind, span, .. } => Some((kind, span)),
                _ => None,
            },
            takes_clause: !(self.setting.is(Execution::Grid)
                || is_global && write.call.is_some() && !write.by_reference
                || variable.symbol.attributes.by_reference
                    && variable.symbol.storage != Storage::Parameter),
        }
    }
}

fn summary(accesses: &[&Use]) -> SharingVerdict {
    let first_write = accesses.iter().position(|access| access.mode == UseMode::Write);
    let after_write = accesses.iter().skip(first_write.map_or(usize::MAX, |at| at + 1));
    let span = accesses
        .iter()
        .find(|access| access.writes())
        .map(|write| HazardAccess::from(*write).in_region());
    SharingVerdict {
        variable: accesses.first().map_or(0, |access| access.variable),
        span: span.unwrap_or_default(),
        is_read: accesses.iter().any(|access| access.mode == UseMode::Read),
        is_updated: accesses.iter().any(|access| matches!(access.mode, UseMode::Update(_))),
        is_reused: after_write.into_iter().any(|access| access.mode != UseMode::Write),
        hazards: Vec::new(),
        doubt: None,
        may_be_scratch: false,
    }
}

/// The accesses that differ in what they touch or do, and in when.
fn distinct<'a>(accesses: &[&'a Use]) -> Option<Vec<&'a Use>> {
    let mut seen = rustc_hash::FxHashSet::default();
    let is_new = |access: &&'a Use| {
        seen.insert((
            &access.steps,
            access.mode,
            access.atomic,
            &access.loops,
            &access.guards,
            &access.order,
        ))
    };
    let distinct: Vec<_> = accesses.iter().copied().filter(is_new).collect();
    (distinct.len() <= MOST_ACCESSES).then_some(distinct)
}

impl<'a> NestUsage<'a> {
    fn ruling(&self) -> Ruling {
        let symbol = &self.variable.symbol;
        let is_descriptor = symbol.attributes.allocatable || symbol.attributes.pointer;
        let is_scalar = (symbol.ty.is_number() || symbol.ty.is_pointer()) && !is_descriptor;
        let is_whole = self.writes().all(|write| write.steps.is_empty());
        match () {
            () if self.nest.unclear => Ruling::Doubt("loop or clause not understood"),
            () if !self.judge.trace.complete => Ruling::Doubt("region too large"),
            () if matches!(symbol.ty, Type::Unknown)
                && (is_whole || symbol.storage == Storage::Global) =>
            {
                Ruling::Doubt("declaration not found")
            }
            () if is_whole && is_scalar => self
                .read_apart()
                .or_else(|| self.under_two_locks())
                .unwrap_or_else(|| self.scalar()),
            () if self.accesses.len() > MOST_MENTIONS => Ruling::Doubt("too many accesses"),
            () => self.read_apart().unwrap_or_else(|| self.aggregate()),
        }
    }

    /// A counter that is stepped atomically and read in another statement, by when others have stepped it.
    fn read_apart(&self) -> Option<Ruling> {
        let steps = |it: &&Use| {
            it.atomic
                && it.mode == UseMode::Update(ReductionOp::Add)
                && it.value.as_ref().is_some_and(|it| it.as_constant().is_some())
        };
        let step = self.writes().find(steps)?;
        let is_apart = |it: &&Use| {
            it.mode == UseMode::Read
                && !it.atomic
                && it.steps == step.steps
                && it.guards == step.guards
                && it.loops == step.loops
        };
        let read = self.accesses.iter().copied().find(is_apart)?;
        match self.ask(step, step) {
            Dependence::Meet(meeting) if meeting.condition < DataCondition::Owned => {
                Some(self.flag(HazardKind::Counter, step, Some(read), Some(meeting), None))
            }
            _ => None,
        }
    }

    /// A write that meets no other iteration's, or that an index array steers, is not to scratch.
    fn may_be_scratch(&self) -> bool {
        let mut stores =
            self.writes().filter(|write| write.mode == UseMode::Write).take(MOST_ACCESSES);
        self.nest.unclear
            || stores.any(|write| {
                !matches!(self.ask(write, write), Dependence::Apart | Dependence::Indirect)
            })
    }

    fn writes(&self) -> impl Iterator<Item = &'a Use> {
        self.accesses.iter().copied().filter(|access| access.writes())
    }

    fn ask(&self, left: &Use, right: &Use) -> Dependence {
        if !self.schedule.gangs && left.shares_lock(right) {
            return Dependence::Apart;
        }
        let parallel: Vec<(u64, u64)> = self.nest.indices.iter().map(|id| (*id, *id)).collect();
        // Between collapsed loops there may be statements that only the outer ones enclose.
        let parallel: Vec<_> = parallel
            .into_iter()
            .filter(|(id, _)| left.loops.contains(id) && right.loops.contains(id))
            .collect();
        self.answer(left, right, &self.common_loops(left, right), &parallel)
    }

    fn varies(&self, value: &Sym) -> bool {
        self.judge.trace.varies_with(value, &self.nest.indices)
    }

    fn stores_varying(&self, write: &Use) -> bool {
        let inner =
            write.loops.get(self.nest.depth + self.nest.indices.len()..).unwrap_or_default();
        // A test of the iteration's own data may pick the trip of an inner loop whose value is stored.
        let is_picked = |value: &Sym| {
            let picks = |trip: &u64| {
                let follows = |it: &Sym| self.judge.trace.varies_with(it, &[*trip]);
                follows(value)
                    && !write.subscripts().any(follows)
                    && write.guards.iter().any(follows)
            };
            inner.iter().any(picks) && write.guards.iter().any(|it| self.has(it, Source::is_data))
        };
        write.mode != UseMode::Write
            || write.value.as_ref().is_none_or(|it| self.varies(it) || is_picked(it))
    }

    /// What happens to the value that the nest leaves behind.
    fn later(&self) -> Later {
        let rest = self.judge.trace.uses.iter().skip(self.nest.uses.end);
        let mut uses = rest.filter(|access| {
            access.variable == self.part.0 && access.fields().zip(&self.part.1).all(|(a, b)| a == b)
        });
        match uses.next() {
            Some(access) if access.mode == UseMode::Write => Later::Dead,
            Some(access) if access.mode == UseMode::Unknown => Later::Perhaps,
            Some(access) => Later::Read(access.span),
            None if self.variable.home == Home::Outside => {
                self.judge.liveness.after(self.judge.setting.span, &self.variable.symbol)
            }
            None if matches!(
                self.variable.home,
                Home::Clause { kind: Sharing::Reduction(_), .. }
            ) =>
            {
                Later::Perhaps
            }
            None => Later::Dead,
        }
    }

    /// Adds the doubts about the schedule and the guards to any `assumption` of the caller's.
    fn flag(
        &self,
        kind: HazardKind,
        write: &Use,
        other: Option<&Use>,
        meeting: Option<IterationPair>,
        assumption: Option<&str>,
    ) -> Ruling {
        let mut evidence = assumption.map_or(Evidence::PROVEN, |it| Doubt::assuming(it).into());
        let is_conditional = meeting.as_ref().is_some_and(|it| it.condition != DataCondition::None);
        evidence.assume_if(is_conditional, TWO_PASS);
        evidence.assume_if(
            !self.schedule.is_required,
            "the compiler has a level left to run this inner loop in parallel",
        );
        // Only the compiler says whether a loop with no level also runs over a gang's lanes.
        let is_spread = self.variable.home == Home::Outside
            || self.nest.levels.worker
            || self.nest.levels.vector;
        evidence.assume_if(!is_spread, "the loop runs over several lanes of a gang");
        let hazard = self.judge.hazard(kind, self.part, self.nest.directive, write);
        Ruling::Hazard(Box::new(Hazard {
            other: other.filter(|other| !std::ptr::eq(*other, write)).map(Into::into),
            evidence,
            meeting,
            takes_clause: hazard.takes_clause && self.nest.has_directive,
            ..hazard
        }))
    }
}
