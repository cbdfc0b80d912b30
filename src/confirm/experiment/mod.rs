//! Experiments: the code as written and its control, run on the same inputs, and what they show.

mod barrier;
mod indirect;
mod launch;
mod locate;
mod memory;
mod race;
mod rig;
mod stand_in;
mod story;
pub mod sweep;
mod trust;

pub use locate::{code_of, region_at};
pub use rig::{Design, Rig};

use super::backend::Machine;
use super::job::Job;
use super::slice::Depth;
use super::translate::Result;
use crate::driver::{Report, site_key};
use crate::finding::{Fault, Finding, Repair, Verdict, Witness};
use crate::resolve::Program;

// The names of the trials that most experiments have.
const WRITTEN: &str = "as written";
const CONTROL: &str = "control";
const REPAIRED: &str = "repaired";
const SEQUENTIAL: &str = "sequential";

/// Where experiments run.
#[derive(Clone, Copy)]
pub struct Lab<'a> {
    pub program: &'a Program<'a>,
    pub machine: &'a Machine,
}

pub struct Answer {
    pub verdict: Verdict,
    pub evidence: String,
    pub assumed: Vec<String>,
    /// What was run, for `--emit`.
    pub job: Option<Job>,
    /// Some blocks or iterations were left out, or the step budget ended a loop.
    was_partial: bool,
    /// A subscript of the subject left its bounds, in code that has seeded integers.
    has_stray_subscript: bool,
}

/// Most faults show at the edges of a launch and on tame data, which is also quickest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attempt {
    /// With smaller sizes than the finding names.
    Small,
    Sampled,
    WideData,
    InFull,
}

/// One finding, with all that its experiment needs.
struct Case<'a> {
    lab: Lab<'a>,
    finding: &'a Finding,
    witness: &'a Witness,
    /// The repairs of all findings about the same code, since one fault can hide another's repair.
    repairs: &'a [Repair],
    attempt: Attempt,
}

/// Runs the experiment for one of the report's findings.
pub fn answer(lab: Lab, finding: &Finding, report: &Report) -> Answer {
    let Some(witness) = &finding.witness else {
        return Answer::unsupported(why_nothing_runs(finding.rule).into());
    };
    let site_of = |other: &Finding| other.witness.as_ref().map(|witness| site_key(&witness.site));
    let related = report.findings.iter().filter(|other| site_of(other) == site_of(finding));
    let repairs: Vec<_> = related.filter_map(|other| other.repair.clone()).collect();
    let attempts = |witness| {
        Case { lab, finding, witness, repairs: &repairs, attempt: Attempt::Sampled }.attempts()
    };
    let better = locate::better_witness(witness, &report.regions);
    match better.as_ref().map(attempts) {
        Some(answer) if answer.verdict == Verdict::Confirmed => answer,
        first => match (attempts(witness), first) {
            (Answer { verdict: Verdict::Unsupported, .. }, Some(first)) => first,
            (answer, _) => answer,
        },
    }
}

fn why_nothing_runs(rule: &str) -> &'static str {
    match rule {
        "legacy-directive"
        | "ignored-directive"
        | "missing-routine"
        | "kernel-without-interface" => {
            "the fault is in what a compiler makes of the source, which no run of a translation shows"
        }
        "host-pointer-to-kernel" => "the code that makes the access was not found",
        "missing-fence" => "the order in which other blocks see stores cannot be forced",
        "missing-private" | "missing-reduction" | "loop-carried-dependence" => {
            "only a race inside a compute region has an experiment, and this is not one"
        }
        _ => "the fault is in what the host code does, and only device code is ever run",
    }
}

impl Answer {
    pub fn unsupported(evidence: String) -> Answer {
        Answer {
            verdict: Verdict::Unsupported,
            evidence,
            assumed: Vec::new(),
            job: None,
            was_partial: false,
            has_stray_subscript: false,
        }
    }
}

impl<'a> Case<'a> {
    fn attempts(mut self) -> Answer {
        // The sizes of an overrun or a launch were sought for it, and others would not show it.
        let takes_any_size =
            !matches!(self.witness.fault, Fault::OutOfBounds { .. } | Fault::Geometry { .. });
        if takes_any_size && self.witness.values.values().any(|size| *size > rig::LARGEST_SMALL) {
            self.attempt = Attempt::Small;
            if let Some(answer) = self.run().ok().filter(|it| it.verdict == Verdict::Confirmed) {
                return answer;
            }
            self.attempt = Attempt::Sampled;
        }
        let mut first = self.run().unwrap_or_else(Answer::unsupported);
        // Wide data holds invalid subscripts, which would make up faults of range.
        let takes_any_data = matches!(
            self.witness.fault,
            Fault::Race { .. }
                | Fault::HostMemory { .. }
                | Fault::HostRows { .. }
                | Fault::DivergentBarrier { .. }
        );
        let mut tried = Vec::new();
        for (attempt, may_help) in
            [(Attempt::WideData, takes_any_data), (Attempt::InFull, first.was_partial)]
        {
            self.attempt = attempt;
            match (first.verdict == Verdict::NotReproduced && may_help).then(|| self.run()) {
                Some(Ok(answer)) if answer.verdict == Verdict::Confirmed => return answer,
                Some(Ok(_)) if attempt == Attempt::WideData => tried.push("wider data"),
                Some(Ok(_)) => tried.push("a full run"),
                _ => {}
            }
        }
        if !tried.is_empty() {
            first.evidence += &format!("; nor did {} confirm it", tried.join(" or "));
        }
        first
    }

    fn run(&self) -> Result<Answer> {
        match &self.witness.fault {
            Fault::HostMemory { symbol, members } => self.host_memory(symbol, members, false),
            Fault::HostMemoryInLibrary { argument } => self.host_memory_in_library(argument),
            Fault::Misread { symbol } => self.misread(symbol),
            Fault::SectionOutside { section } => self.section_outside(section),
            Fault::SectionOfLowerRank { section } => self.section_of_lower_rank(section),
            Fault::WrongResult { symbol } => self.wrong_result(symbol),
            Fault::HostRows { symbol } => self.host_memory(symbol, &[], true),
            Fault::ScatteredRows { symbol } => self.scattered_rows(symbol, false),
            Fault::TableAsRows { symbol } => self.scattered_rows(symbol, true),
            Fault::Strided { symbol, dims } => self.strided(symbol, dims),
            Fault::OutOfBounds { symbol, access, elements } => {
                self.out_of_bounds(symbol, *access, elements.as_ref())
            }
            Fault::PartlyMapped { symbol, first, count } => {
                self.partly_mapped(symbol, first, count)
            }
            Fault::Race { symbol, access } => self.race(symbol, *access),
            Fault::DivergentBarrier { barrier } => self.divergent_barrier(*barrier),
            Fault::Geometry { symbol } => self.geometry(symbol.as_ref()),
        }
    }

    fn design(&self) -> Design<'a> {
        let site = &*self.witness.site;
        Design {
            witness: Some(&self.witness.values),
            named: &self.witness.named,
            attempt: self.attempt,
            depth: Some(Depth::Accesses),
            is_implied: self.witness.is_implied,
            ..Design::of(code_of(site), Some(site))
        }
    }
}
