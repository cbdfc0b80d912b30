//! Experiments on memory: host pointers, subscripts out of range, and arrays that are not one block.

use std::sync::Arc;

use super::story::{limits, overlap};
use super::{Answer, CONTROL, Case, Design, REPAIRED, Rig};
use crate::analysis::site::Bounds;
use crate::confirm::inputs::{Plant, Planted};
use crate::confirm::job::{
    EVERY_VARIABLE, EventKind, Integers, Observed, Placement, RuntimeEvent, Trial, TrialOutcome,
};
use crate::confirm::slice::Depth;
use crate::confirm::translate::{Code, Result, Variant};
use crate::finding::Verdict;
use crate::ir::{Name, Symbol, SymbolRef, Type};
use crate::solve::Sym;
use crate::source::Span;

const CHECKED: &str = "as written, checked";
const WITH_ONES: &str = "as written, with all seeded integers 1";
const UNCHECKED: &str = "as written, unchecked";
const UNCHECKED_BELOW: &str = "as written, unchecked, guard page below";

impl<'a> Case<'a> {
    pub(super) fn planting(
        &self,
        symbol: &SymbolRef,
        members: &[Name],
        rows: bool,
        plant: Plant,
    ) -> Design<'a> {
        let planted = Planted { symbol: symbol.clone(), members: members.to_vec(), rows, plant };
        Design { subject: Some(symbol.clone()), planted: Some(planted), ..self.design() }
    }

    /// A rig in which the planted memory is something that the code uses.
    pub(super) fn planted_rig<'d>(&self, design: Design<'d>, symbol: &SymbolRef) -> Result<Rig<'d>>
    where
        'a: 'd,
    {
        let rig = Rig::new(self.lab.program, design)?;
        match rig.layout.subject_bytes {
            Some(_) => Ok(rig),
            None => Err(format!(
                "the translated code does not reach that memory through `{}`",
                symbol.name
            )),
        }
    }

    pub(super) fn host_memory(
        &self,
        symbol: &SymbolRef,
        members: &[Name],
        rows: bool,
    ) -> Result<Answer> {
        let design = self.planting(symbol, members, rows, Plant::Whole { elements: None });
        if let Code::Copy(_) = design.code {
            return Err("no region that uses this memory was found".into());
        }
        self.on_host(design, symbol, rows)
    }

    pub(super) fn on_host(&self, design: Design, symbol: &SymbolRef, rows: bool) -> Result<Answer> {
        let mut rig = self.planted_rig(design, symbol)?;
        let on_host = |name| Trial { placement: Placement::OnHost, ..rig.trial(name) };
        let control = Trial { planted: false, ..rig.trial(CONTROL) };
        let trials =
            vec![control, on_host(CHECKED), Trial { unchecked: true, ..on_host(UNCHECKED) }];
        rig.run(self.lab.machine, trials)?;

        let name = if self.finding.rule == "kernel-without-interface" {
            &*symbol.name
        } else {
            &self.finding.symbol
        };
        let traced = Some(match rows {
            true => format!("the rows of `{name}` are in host memory, as the analysis traced"),
            false => format!("`{name}` is in host memory, as the analysis traced"),
        });
        let (control, checked) = (rig.observed(CONTROL)?, rig.observed(CHECKED)?);
        let access = checked
            .events
            .iter()
            .find(|event| event.kind == EventKind::HostAccess)
            .map(|event| rig.describe(event));
        let (is_confirmed, evidence) = match (access, rig.outcome(UNCHECKED)) {
            (None, _) => {
                (false, format!("no thread touched `{name}` on these inputs{}", limits(checked)))
            }
            (Some(access), Some(TrialOutcome::Fault(fault))) => {
                let passes =
                    format!("with it in device memory the same run passes{}", limits(control));
                (true, format!("{access}; unchecked, that stops with {fault}; {passes}"))
            }
            (Some(access), _) if self.lab.machine.reads_pageable_memory() => (
                false,
                format!(
                    "{access}, but this device can read pageable host memory (HMM or ATS), so nothing faults here"
                ),
            ),
            (Some(access), _) => (false, format!("{access}, but the hardware did not fault")),
        };
        Ok(rig.answer(is_confirmed, evidence, traced))
    }

    pub(super) fn out_of_bounds(
        &self,
        symbol: &SymbolRef,
        access: Span,
        elements: Option<&Sym>,
    ) -> Result<Answer> {
        let rig_with = |witness| {
            let plant = Plant::Whole { elements: elements.cloned() };
            let mut design = self.planting(symbol, &[], false, plant);
            (design.controls, design.place, design.only_there) =
                (self.repaired_variants(), Some(access), true);
            Rig::new(self.lab.program, Design { witness: Some(witness), ..design })
        };
        let mut rig = rig_with(&self.witness.values)?;
        let mut unfounded = std::mem::take(&mut rig.unfounded);
        unfounded.retain(|input| elements.is_none_or(|it| !it.mentions(&|own| own == input)));
        // The answer names one that the finding does.
        unfounded.sort_by_key(|it| self.witness.values.get(&it.id).is_none_or(|value| *value == 1));
        let answer = self.overrun(rig, symbol, access, elements)?;
        let Some(first) = unfounded.first().filter(|_| answer.verdict == Verdict::Confirmed) else {
            return Ok(answer);
        };
        let mut smallest = self.witness.values.clone();
        smallest.extend(unfounded.iter().map(|it| (it.id, 1)));
        match rig_with(&smallest).and_then(|rig| self.overrun(rig, symbol, access, elements)) {
            Ok(Answer { verdict: Verdict::NotReproduced, .. }) => Err(format!(
                "it depends on `{}`, which the host computes in a way that was not followed, and a chosen value proves nothing",
                first.name
            )),
            _ => Ok(answer),
        }
    }

    pub(super) fn overrun(
        &self,
        mut rig: Rig,
        symbol: &SymbolRef,
        access: Span,
        elements: Option<&Sym>,
    ) -> Result<Answer> {
        // Through a member or a local pointer, the access may reach another variable's memory.
        rig.subject = EVERY_VARIABLE;
        let placement = if rig.layout.subject_bytes.is_some() {
            Placement::BeforeGuard
        } else {
            Placement::InArena
        };
        let mut controls = vec![Trial { guarded: true, placement, ..rig.trial(CONTROL) }];
        controls.extend(rig.has_repair().then(|| Trial { repaired: true, ..rig.trial(REPAIRED) }));
        let is_probed = rig.translator.probes.iter().any(|probe| overlap(probe.span, access));
        let tag = rig
            .translator
            .variables
            .iter()
            .position(|tagged| tagged == symbol)
            .map(|tag| tag as i64);
        let concerns = move |rig: &Rig, event: &RuntimeEvent| {
            if is_probed { rig.is_at(event, access) } else { Some(event.variable) == tag }
        };
        let traced = elements.map(|count| {
            format!("`{}` has the {count} elements that the code implies", symbol.name)
        });
        self.out_of_range(rig, controls, &concerns, "with those accesses guarded", traced)
    }

    pub(super) fn partly_mapped(
        &self,
        symbol: &SymbolRef,
        first: &Sym,
        count: &Sym,
    ) -> Result<Answer> {
        let plant = Plant::Window { first: first.clone(), count: count.clone() };
        let traced = format!(
            "the device holds {count} elements of `{}` from element {first} on, as the clause says",
            symbol.name
        );
        self.partly_present(self.planting(symbol, &[], false, plant), symbol, traced)
    }

    pub(super) fn strided(&self, symbol: &SymbolRef, dims: &[Bounds]) -> Result<Answer> {
        let traced = format!(
            "the section `{}` is moved as one block from its first element",
            self.finding.symbol
        );
        match self.design().code {
            Code::Region(..) => self.partly_present(
                self.planting(symbol, &[], false, Plant::Section(dims.to_vec())),
                symbol,
                traced,
            ),
            _ => self.block_copy(symbol, Plant::CopyOfSection(dims.to_vec()), traced),
        }
    }

    pub(super) fn scattered_rows(&self, symbol: &SymbolRef, from_table: bool) -> Result<Answer> {
        let name = &self.finding.symbol;
        let traced = match from_table {
            true => format!("the table `{name}` is moved in place of its rows"),
            false => {
                format!("the rows of `{name}` are allocated one by one, and moved as one block")
            }
        };
        let plant = Plant::CopyOfRows { from_table };
        match (self.design().code, symbol.ty.element().filter(|row| row.is_pointer())) {
            (Code::Copy(_), row) => {
                let ty = row.cloned().unwrap_or_else(|| Type::Real { bytes: 8 }.pointer_to());
                self.block_copy(&Arc::new(Symbol { ty, ..(**symbol).clone() }), plant, traced)
            }
            (_, Some(_)) => self.partly_present(
                self.planting(symbol, &[], true, Plant::FirstRow),
                symbol,
                traced,
            ),
            (_, None) => self.block_copy(symbol, plant, traced),
        }
    }

    pub(super) fn partly_present(
        &self,
        design: Design,
        symbol: &SymbolRef,
        traced: String,
    ) -> Result<Answer> {
        if let Code::Copy(_) = design.code {
            return Err(super::why_nothing_runs(self.finding.rule).into());
        }
        let rig = self.planted_rig(design, symbol)?;
        let control = Trial { planted: false, ..rig.trial(CONTROL) };
        let concerns = |rig: &Rig, event: &RuntimeEvent| {
            event.kind == EventKind::Outside && rig.is_on_subject(event)
        };
        self.out_of_range(
            rig,
            vec![control],
            &concerns,
            "with all of it on the device",
            Some(traced),
        )
    }

    /// A checked run names the access, and an unchecked one against a guard page asks the hardware.
    fn out_of_range(
        &self,
        mut rig: Rig,
        mut trials: Vec<Trial>,
        concerns: &dyn Fn(&Rig, &RuntimeEvent) -> bool,
        control: &str,
        traced: Option<String>,
    ) -> Result<Answer> {
        trials.push(rig.trial(CHECKED));
        let with_ones = Trial { integers: Integers::Ones, ..rig.trial(WITH_ONES) };
        trials.extend(rig.layout.has_integers.then_some(with_ones));
        if rig.layout.subject_bytes.is_some() {
            let placements =
                [(UNCHECKED, Placement::BeforeGuard), (UNCHECKED_BELOW, Placement::AfterGuard)];
            trials.extend(placements.map(|(name, placement)| Trial {
                unchecked: true,
                placement,
                ..rig.trial(name)
            }));
        }
        rig.run(self.lab.machine, trials)?;

        let fault_in = |observed: &Observed| {
            observed
                .events
                .iter()
                .find(|event| event.is_out_of_range() && concerns(&rig, event))
                .copied()
        };
        let checked = rig.observed(CHECKED)?;
        let Some(event) = fault_in(checked) else {
            let evidence = format!("the access stayed in range on these inputs{}", limits(checked));
            return Ok(rig.answer(false, evidence, traced));
        };
        let overrun =
            usize::try_from(event.variable).ok().and_then(|it| rig.translator.variables.get(it));
        let guessed = overrun.and_then(|root| rig.layout.guess_behind(root, &event));
        if let Some(name) = guessed.filter(|_| rig.subject == EVERY_VARIABLE) {
            return Err(format!(
                "the size of `{name}` is not known, and a chosen one proves nothing"
            ));
        }
        let hardware = match rig.outcomes.last() {
            Some(TrialOutcome::Fault(fault)) => {
                format!("; unchecked against a guard page, the run stops with {fault}")
            }
            _ if rig.layout.subject_bytes.is_some() => {
                "; it reaches no guard page, so only the check sees it".into()
            }
            _ => String::new(),
        };
        let passes = |name| rig.observed(name).ok().filter(|observed| fault_in(observed).is_none());
        let (is_confirmed, control) = match (passes(REPAIRED), passes(CONTROL)) {
            _ if passes(WITH_ONES).is_some() => (
                false,
                "but it stays in range if the seeded integers are all 1, so they may be at fault"
                    .into(),
            ),
            (Some(observed), _) => {
                (true, format!("with the suggested repair the same run passes{}", limits(observed)))
            }
            (_, Some(observed)) => {
                (true, format!("{control} the same run passes{}", limits(observed)))
            }
            _ => (false, format!("but {control} it fails too, so the inputs may be at fault")),
        };
        let evidence = format!("{}{hardware}; {control}", rig.describe(&event));
        Ok(rig.answer(is_confirmed, evidence, traced))
    }

    /// The source is laid out with its gaps, and copied as one block or, in the control, rightly.
    fn block_copy(&self, symbol: &SymbolRef, plant: Plant, traced: String) -> Result<Answer> {
        let design =
            Design { depth: Some(Depth::Results), ..self.planting(symbol, &[], false, plant) };
        let mut rig = self.planted_rig(design, symbol)?;
        let packed = |name| Trial { planted: false, ..rig.trial(name) };
        let trials = vec![
            packed("reference"),
            Trial { compare: true, ..packed(CONTROL) },
            Trial { compare: true, ..rig.trial(CHECKED) },
        ];
        rig.run(self.lab.machine, trials)?;
        let (control, written) = (rig.observed(CONTROL)?, rig.observed(CHECKED)?);
        let what = if let Code::Copy(_) = rig.code {
            "copied values"
        } else {
            "copied and computed values"
        };
        let evidence = format!(
            "moved as one block, {} of {} {what} are wrong; moved element by element, {} are",
            written.differing, written.compared, control.differing
        );
        Ok(rig.answer(written.differing > 0 && control.differing == 0, evidence, Some(traced)))
    }

    /// All repairs of this code together, or else the finding's own.
    pub(super) fn repaired_variants(&self) -> Vec<Variant> {
        let Some(own) = &self.finding.repair else { return Vec::new() };
        [self.repairs.to_vec(), vec![own.clone()]]
            .map(|repairs| Variant { repairs, ..Variant::default() })
            .into()
    }
}
