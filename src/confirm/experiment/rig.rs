//! Translates one piece of code, gives it inputs and a geometry, and runs trials of it.

use super::{Answer, Attempt};
use crate::analysis::site::{Known, LaunchSite, Site};
use crate::confirm::backend::Machine;
use crate::confirm::inputs::values::{InputValues, held};
use crate::confirm::inputs::{Layout, Planted, lay_out};
use crate::confirm::job::{
    EVERY_VARIABLE, EventKind, FOLD_BYTES, Job, NO_VARIABLE, Observed, RuntimeEvent, Trial,
    TrialOutcome,
};
use crate::confirm::program::{Geometry, ProgramParts};
use crate::confirm::slice::{Criterion, Depth, Slice};
use crate::confirm::translate::{Code, Result, Translator, Variant, Widths};
use crate::finding::{Repair, Verdict};
use crate::ir::{Execution, Name, SymbolRef};
use crate::resolve::Program;
use crate::solve::{Input, Sym, Valuation};
use crate::source::Span;

/// The gangs and lanes of a compute region, and a launch's shape where the source gives none.
const USUAL: Geometry = Geometry { grid: [32, 1, 1], block: [32, 1, 1], dynamic_shared: None };
/// Block sizes lie below this, and stay as they are.
pub const LARGEST_SMALL: i64 = 1024;
/// How many chosen values an answer names.
const MOST_LISTED: usize = 16;
pub const ONE: [u32; 3] = [1; 3];

pub struct Design<'a> {
    pub code: Code<'a>,
    pub site: Option<&'a Site>,
    pub witness: Option<&'a Valuation>,
    /// See [`crate::finding::Witness::named`].
    pub named: &'a [(Name, u64)],
    pub attempt: Attempt,
    /// The variable that the finding is about.
    pub subject: Option<SymbolRef>,
    pub planted: Option<Planted>,
    /// See [`Variant::shares_subject`].
    pub shares_subject: Option<Option<Span>>,
    /// Repaired forms of the code; the first that translates is the control.
    pub controls: Vec<Variant>,
    /// Variables whose final values are not results.
    pub scratch: Vec<SymbolRef>,
    /// Only this variable's final value is a result.
    pub result: Option<SymbolRef>,
    /// What the code is cut down to, and the place that a run must reach. `None` for all of it.
    pub depth: Option<Depth>,
    pub place: Option<Span>,
    /// Of the subject's accesses, only the one at `place` matters.
    pub only_there: bool,
    /// Sizes that cannot be translated are chosen. That could make up an overrun, but not a race.
    pub may_choose_sizes: bool,
    /// See [`crate::finding::Witness::is_implied`].
    pub is_implied: bool,
}

impl<'a> Design<'a> {
    pub fn of(code: Code<'a>, site: Option<&'a Site>) -> Self {
        let (witness, subject, planted, shares_subject, controls, scratch) = Default::default();
        Self {
            code,
            site,
            witness,
            attempt: Attempt::Sampled,
            subject,
            planted,
            shares_subject,
            controls,
            scratch,
            named: &[],
            result: None,
            depth: None,
            place: None,
            only_there: false,
            may_choose_sizes: false,
            is_implied: false,
        }
    }
}

pub struct Rig<'a> {
    pub program: &'a Program<'a>,
    pub code: Code<'a>,
    pub translator: Translator<'a>,
    pub layout: Layout,
    pub geometry: Geometry,
    /// The subject's tag, or `EVERY_VARIABLE` if it only points at other variables.
    pub subject: i64,
    /// The values that the source does not give.
    pub chosen: Vec<String>,
    /// See [`InputValues::unfounded`].
    pub unfounded: Vec<Input>,
    pub outcomes: Vec<TrialOutcome>,
    attempt: Attempt,
    is_implied: bool,
    follows_host: bool,
    written: String,
    repaired: Option<String>,
    job: Option<Job>,
}

/// More gangs or lanes than usual show no more, and fewer may hide a fault that the source rules out.
fn geometry_of_region(Widths { gangs, workers, lanes }: Widths) -> Geometry {
    let at_most =
        |asked: Option<i64>, usual: u32| asked.map_or(usual, |it| it.clamp(1, usual.into()) as u32);
    let lanes = lanes.map(|it| it.saturating_mul(workers.unwrap_or(if it == 1 { 32 } else { 1 })));
    Geometry {
        grid: [at_most(gangs, USUAL.grid[0]), 1, 1],
        block: [at_most(lanes, USUAL.block[0]), 1, 1],
        ..USUAL
    }
}

/// A launch that is not seen has a few blocks, and one on each axis that the finding does not name.
fn imply_geometry(launch: &LaunchSite, witness: &mut Valuation) {
    for (sizes, usual) in [(&launch.grid, [2, 1, 1]), (&launch.block, [64, 1, 1])] {
        for (size, usual) in sizes.iter().zip(usual) {
            for input in size.inputs() {
                witness.entry(input.id).or_insert(usual);
            }
        }
    }
}

/// The witness with its large sizes made so small that those computed from them are small too.
fn shrunk(witness: &Valuation, site: Option<&Site>) -> Valuation {
    let scaled = |least: i64| -> Valuation {
        let small = |size: i64| if size > LARGEST_SMALL { least + size % least } else { size };
        witness.iter().map(|(id, size)| (*id, small(*size))).collect()
    };
    let stays_small = |values: &Valuation| {
        site.iter().flat_map(|it| &it.bindings).all(|(_, known)| match held(known) {
            Known::Int(size) => {
                size.as_constant().is_some() || size.evaluate(values) <= Some(4 * LARGEST_SMALL)
            }
            _ => true,
        })
    };
    [64, 8, 2].into_iter().map(scaled).find(stays_small).unwrap_or_else(|| scaled(8))
}

fn geometry(site: Option<&Site>, values: &mut InputValues, widths: Widths) -> Geometry {
    let Some(launch) = site.and_then(|site| site.launch.as_ref()) else {
        return geometry_of_region(widths);
    };
    let mut sizes = |given: &[Sym; 3], usual: [u32; 3], what: &str| {
        [0, 1, 2].map(|axis| match values.of(&given[axis]) {
            Some(size) => u32::try_from(size).unwrap_or(u32::MAX),
            None => {
                values.listed.push(format!("{what}.{} = {}", ['x', 'y', 'z'][axis], usual[axis]));
                usual[axis]
            }
        })
    };
    let (grid, block) =
        (sizes(&launch.grid, USUAL.grid, "gridDim"), sizes(&launch.block, USUAL.block, "blockDim"));
    let is_open = values.is_free(&launch.shared_bytes);
    Geometry {
        grid,
        block,
        dynamic_shared: if is_open { None } else { values.of(&launch.shared_bytes) },
    }
}

/// The code as written, and the first control that translates.
fn translate(
    translator: &mut Translator,
    shares_subject: Option<Option<Span>>,
    controls: Vec<Variant>,
) -> Result<(String, Option<String>)> {
    // An added barrier asks which trial it is in, so one translation does for both.
    let adds_barriers = |it: &&Variant| {
        !it.repairs.is_empty()
            && it.repairs.iter().all(|it| matches!(it, Repair::AddBarrier { .. }))
    };
    if let Some(both) =
        controls.first().filter(adds_barriers).and_then(|it| translator.translate(it.clone()).ok())
    {
        return Ok((both, Some("using written::run;\n".into())));
    }
    let written = translator.translate(Variant { shares_subject, ..Variant::default() })?;
    Ok((written, controls.into_iter().find_map(|control| translator.translate(control).ok())))
}

impl<'a> Rig<'a> {
    pub fn new(program: &'a Program<'a>, design: Design<'a>) -> Result<Self> {
        let Design { code, site, attempt, .. } = design;
        if matches!(code, Code::Kernel(kernel) if kernel.generic) && !design.may_choose_sizes {
            return Err("a template that is never instantiated".into());
        }
        let mut witness = design.witness.cloned().unwrap_or_default();
        if attempt == Attempt::Small {
            witness = shrunk(&witness, site);
        }
        if let Some(launch) = site.and_then(|it| it.launch.as_ref()).filter(|_| design.is_implied) {
            imply_geometry(launch, &mut witness);
        }
        let mut values =
            InputValues::new(site, &witness, code.body(), attempt == Attempt::WideData);
        values.named = design.named;
        let mut translator = Translator::new(program, code, design.subject.as_ref());
        translator.widths = values.follow_host(program)?;
        if !values.passes_checks() {
            return Err("no sizes were found that pass the host's conditions on the way".into());
        }
        translator.placeholder_size = design.may_choose_sizes.then_some(values.size());
        if let Some(depth) = design.depth {
            let repairs = design.controls.first().map_or(&[][..], |it| &it.repairs);
            let Design { place, only_there, .. } = design;
            let criterion =
                Criterion { depth, variable: design.subject.as_ref(), place, only_there, repairs };
            translator.slice = Slice::of(program, code, criterion, &mut values);
            translator.chosen = values.chosen.clone();
        }
        let (written, repaired) =
            translate(&mut translator, design.shares_subject, design.controls)?;
        if let Code::Copy(_) = code {
            design.subject.iter().for_each(|copied| drop(translator.input(copied)));
        }
        translator.placeholders.retain(|it| !values.listed.contains(it));
        values.listed.extend(translator.placeholders.iter().cloned());
        let geometry = geometry(site, &mut values, translator.widths);
        let mut scratch = design.scratch;
        let inputs = translator.inputs.iter().map(|it| it.symbol.clone());
        scratch.extend(inputs.filter(|input| design.result.as_ref().is_some_and(|it| it != input)));
        let layout = lay_out(&mut translator, &mut values, design.planted.as_ref(), &scratch)?;
        let tag = |subject| {
            translator
                .variables
                .iter()
                .position(|tagged| *tagged == subject)
                .map_or(EVERY_VARIABLE, |tag| tag as i64)
        };
        let unfounded = values.unfounded();
        let (subject, chosen) = (design.subject.map_or(NO_VARIABLE, tag), values.listed);
        Ok(Self {
            program,
            code,
            translator,
            layout,
            geometry,
            subject,
            chosen,
            unfounded,
            outcomes: Vec::new(),
            attempt,
            is_implied: design.is_implied,
            follows_host: values.follows_host,
            written,
            repaired,
            job: None,
        })
    }

    /// Whether the final values of two runs mean something.
    pub fn can_compare(&self, runs: [&Observed; 2]) -> bool {
        self.layout.folded.is_empty() && runs.iter().all(|it| it.is_complete())
    }

    /// Whether threads wait for each other, so that they cannot be run one after another.
    pub fn threads_meet(&self) -> bool {
        self.translator.uses.barriers || self.translator.uses.warps
    }

    pub fn has_repair(&self) -> bool {
        self.repaired.is_some()
    }

    /// A checked run of the code as written.
    pub fn trial(&self, name: &str) -> Trial {
        let Geometry { grid, block, .. } = self.geometry;
        let (sampled, wide) = (self.attempt != Attempt::InFull, self.attempt == Attempt::WideData);
        Trial {
            name: name.into(),
            grid,
            block,
            subject: self.subject,
            planted: true,
            sampled,
            wide,
            ..Trial::default()
        }
    }

    /// The run in which one thread does all the work in order.
    pub fn sequential(&self) -> Trial {
        Trial { grid: ONE, block: ONE, sequential: true, ..self.trial(super::SEQUENTIAL) }
    }

    pub fn job(&mut self, trials: Vec<Trial>) -> Result<Job> {
        let places = (0..self.translator.probes.len())
            .map(|probe| self.place(probe).replace('`', ""))
            .collect();
        let launch = matches!(self.code, Code::Kernel(_)).then_some(self.geometry);
        let (layout, written, repaired) =
            (&self.layout, self.written.as_str(), self.repaired.as_deref());
        ProgramParts { translator: &mut self.translator, layout, written, repaired, launch, places }
            .assemble(trials)
    }

    pub fn run(&mut self, machine: &Machine, trials: Vec<Trial>) -> Result<()> {
        let job = self.job(trials)?;
        self.outcomes = machine.run(&job, self.attempt > Attempt::Sampled)?;
        self.job = Some(job);
        Ok(())
    }

    pub fn outcome(&self, name: &str) -> Option<&TrialOutcome> {
        self.outcomes.get(self.job.as_ref()?.trials.iter().position(|trial| trial.name == name)?)
    }

    /// What a trial saw, which must have run to its end.
    pub fn observed(&self, name: &str) -> Result<&Observed> {
        match self.outcome(name).or(self.outcomes.last()) {
            Some(TrialOutcome::Ran(observed)) if self.outcome(name).is_some() => Ok(observed),
            Some(TrialOutcome::Refused(why)) => Err(format!("the launch is refused ({why})")),
            Some(TrialOutcome::Fault(what)) => Err(format!("a checked run ended with {what}")),
            _ => Err(format!("the trial `{name}` did not run")),
        }
    }

    /// `traced` is what the analysis found and the experiment took on trust.
    pub fn answer(
        &mut self,
        is_confirmed: bool,
        evidence: String,
        traced: Option<String>,
    ) -> Answer {
        let any = |test: &dyn Fn(&Observed) -> bool| {
            self.outcomes.iter().any(|outcome| matches!(outcome, TrialOutcome::Ran(it) if test(it)))
        };
        let was_sampled = any(&|it| it.sampled);
        let was_partial = was_sampled || any(&|it| it.out_of_steps);
        let is_stray =
            |it: &RuntimeEvent| it.kind == EventKind::Subscript && self.is_on_subject(it);
        let has_stray_subscript =
            self.layout.has_integers && any(&|it| it.events.iter().any(is_stray));
        let mut assumed: Vec<_> = traced.into_iter().collect();
        assumed.extend(self.assumptions(was_sampled));
        let verdict = if is_confirmed { Verdict::Confirmed } else { Verdict::NotReproduced };
        Answer {
            verdict,
            evidence,
            assumed,
            job: self.job.take(),
            was_partial,
            has_stray_subscript,
        }
    }

    fn assumptions(&self, was_sampled: bool) -> Vec<String> {
        let mut assumed = Vec::new();
        let is_region = matches!(self.code, Code::Region(..));
        if self.is_implied && !is_region {
            let [grid, block] = [self.geometry.grid, self.geometry.block].map(super::launch::spell);
            assumed.push(format!("no launch was found, so the kernel gets grid {grid} and block {block}, which its code allows"));
        }
        if self.follows_host {
            assumed.push(
                "the sizes are those that the host's own arithmetic gives, and not the finding's"
                    .into(),
            );
        }
        let Translator { slice, omissions, .. } = &self.translator;
        if slice.drops_any() {
            let calls = match slice.unseen.as_slice() {
                [] => String::new(),
                names => format!(", with the calls of `{}`", names.join("`, `")),
            };
            assumed.push(format!("code that the fault does not depend on was left out{calls}"));
        }
        if !omissions.is_empty() {
            assumed.push(format!(
                "some values are stand-ins, for {}",
                omissions[..omissions.len().min(3)].join("; ")
            ));
        }
        if !self.layout.folded.is_empty() {
            let names = self.layout.folded.join("`, `");
            assumed.push(format!(
                "`{names}` is too large to hold, so its elements share {} MiB",
                FOLD_BYTES >> 20
            ));
        }
        match self.chosen.as_slice() {
            [] => {}
            [one] => assumed.push(format!("{one} was chosen")),
            several if several.len() <= MOST_LISTED => {
                assumed.push(format!("{} were chosen", several.join(", ")))
            }
            many => {
                // The bounds of arrays come last: they follow from the sizes.
                let mut many = Vec::from_iter(many.iter().map(String::as_str));
                many.sort_by_key(|it| it.contains('('));
                let (first, more) = (many[..MOST_LISTED].join(", "), many.len() - MOST_LISTED);
                assumed.push(format!("{first} and {more} more were chosen"));
            }
        }
        if !self.layout.guessed.is_empty() {
            assumed.push(format!("the size of `{}` was chosen", self.layout.guessed.join("`, `")));
        }
        assumed.push(match (self.attempt, self.layout.has_integers) {
            (Attempt::WideData, _) => "the data is seeded, over a wide range".into(),
            (_, true) => {
                format!(
                    "the data is seeded, with integers from 1 to {} that repeat",
                    self.layout.index_limit
                )
            }
            (_, false) => "the data is seeded".into(),
        });
        if matches!(self.code, Code::Region(_, region) if region.offload.execution != Execution::Single)
        {
            assumed.push(format!(
                "loops are spread over {} gangs of {} lanes",
                self.geometry.grid[0], self.geometry.block[0]
            ));
        }
        if was_sampled {
            assumed.push(format!(
                "only the first and last {} were run",
                if is_region { "iterations" } else { "blocks" }
            ));
        }
        assumed
    }
}
