//! Confirms findings by running the device code that they are about. See `docs/runner.md`.

mod backend;
mod challenge;
mod emit;
mod experiment;
mod inputs;
mod job;
mod program;
mod slice;
mod survey;
mod text;
mod translate;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

pub use backend::serve as worker;
pub use challenge::challenge;
pub use survey::survey;

use crate::driver::{AnalyzedRegion, Report, site_key};
use crate::finding::{Confirmation, Finding, Verdict};
use crate::resolve::Program;
use crate::source::Sources;
use backend::{Machine, process};
use emit::Emitter;
use experiment::{Answer, Lab};

const STACK_BYTES: usize = 128 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Backend {
    /// The GPU where there is one, else the CPU.
    #[default]
    Auto,
    /// An NVIDIA GPU, through NVRTC and the driver.
    Gpu,
    /// The system's C++ compiler, with threads emulated.
    Cpu,
}

pub type Announce = Arc<dyn Fn(&Sources, &Finding, &Confirmation) + Send + Sync>;

#[derive(Clone, Default)]
pub struct ConfirmOptions {
    pub backend: Backend,
    /// Also run the regions that have no finding.
    pub all: bool,
    /// Where to write each experiment as a standalone program.
    pub emit: Option<PathBuf>,
    /// Where the project lies among the several of one run.
    pub project: PathBuf,
    pub time_limit: Option<Duration>,
    /// Is told the verdict of each experiment that ran, at once.
    pub announce: Option<Announce>,
}

/// Gives each finding its verdict, and returns a closing line that names the back end. The report
/// must have kept its regions. `leaders` has, for each finding, the first with the same cause.
pub fn confirm(
    program: &Program,
    report: &mut Report,
    leaders: &[usize],
    options: &ConfirmOptions,
) -> Result<String, String> {
    process::deferring_interrupts(|| {
        options.time_limit.into_iter().for_each(process::stop_after);
        let (machine, no_gpu) = Machine::find(options.backend)?;
        let emitter = options
            .emit
            .as_deref()
            .map(|folder| Emitter::new(folder, &options.project, program.sources))
            .transpose()?;
        let mut regions: Vec<_> = report.regions.iter().filter(|_| options.all).collect();
        regions.retain(|region| !report.findings.iter().any(|finding| is_about(finding, region)));
        let session = Session::new(
            Lab { program, machine: &machine },
            emitter,
            options.announce.as_ref(),
            report.findings.len() + regions.len(),
        );
        let threads = machine.width(rayon::current_num_threads());
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
        let (verdicts, swept) = pool.map_err(|error| error.to_string())?.install(|| {
            let verdicts = session.judge_all(report, leaders);
            (
                verdicts,
                regions
                    .par_iter()
                    .with_max_len(1)
                    .map(|region| session.sweep(region))
                    .collect::<Result<Vec<_>, _>>(),
            )
        });
        session.progress.finish_and_clear();
        for (finding, confirmation) in report.findings.iter_mut().zip(verdicts?) {
            finding.confirmation = Some(confirmation);
        }
        let swept = swept?;
        let ran = swept.iter().flatten().count();
        let others =
            options.all.then(|| format!("; ran {ran} of {} regions with no finding", swept.len()));
        report.findings.extend(swept.into_iter().flatten().flatten());
        let instead = no_gpu.map(|why| format!("; no GPU was used, since {why}"));
        let verdicts =
            report.findings.iter().filter_map(|it| Some(it.confirmation.as_ref()?.verdict));
        let (name, device, counts) = (machine.name(), machine.device(), tally_of(verdicts));
        let is_cut = |it: &Finding, why: &String| {
            it.confirmation.as_ref().is_some_and(|it| it.evidence == *why)
        };
        let cut = process::may_go_on()
            .err()
            .filter(|why| options.all || report.findings.iter().any(|it| is_cut(it, why)));
        Ok(format!(
            "back end {name} ({device}): {counts}{}{}{}",
            cut.map(|why| format!("; not all could run, since {why}")).unwrap_or_default(),
            others.unwrap_or_default(),
            instead.unwrap_or_default()
        ))
    })
}

fn tally_of(verdicts: impl Iterator<Item = Verdict> + Clone) -> String {
    let count = |wanted| verdicts.clone().filter(|verdict| *verdict == wanted).count();
    let [confirmed, missed, unsupported] =
        [Verdict::Confirmed, Verdict::NotReproduced, Verdict::Unsupported].map(count);
    format!("{confirmed} confirmed, {missed} not reproduced, {unsupported} unsupported")
}

fn is_about(finding: &Finding, region: &AnalyzedRegion) -> bool {
    let site = finding.witness.as_ref().map(|witness| &witness.site);
    site.is_some_and(|site| site_key(site) == region.span)
}

struct Session<'a> {
    lab: Lab<'a>,
    emitter: Option<Emitter<'a>>,
    announce: Option<&'a Announce>,
    progress: ProgressBar,
}

impl<'a> Session<'a> {
    /// The bar shows only on a terminal.
    fn new(
        lab: Lab<'a>,
        emitter: Option<Emitter<'a>>,
        announce: Option<&'a Announce>,
        experiments: usize,
    ) -> Self {
        let style =
            ProgressStyle::with_template("running experiments {bar:30} {pos}/{len} {elapsed}");
        let progress = ProgressBar::new(experiments as u64)
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        progress.tick();
        Self { lab, emitter, announce, progress }
    }

    /// Once a cause is confirmed, its other findings need no experiment.
    fn judge_all(&self, report: &Report, leaders: &[usize]) -> Result<Vec<Confirmation>, String> {
        let judge = |at: usize| self.judge(&report.findings[at], report);
        let each = || leaders.par_iter().enumerate().with_max_len(1);
        let first = each().map(|(at, leader)| (at == *leader).then(|| judge(at)).transpose());
        let first: Vec<_> = first.collect::<Result<_, _>>()?;
        let rest = each().map(|(at, leader)| match &first[*leader] {
            Some(known) if at == *leader => Ok(known.clone()),
            Some(known) if known.verdict == Verdict::Confirmed => {
                self.progress.inc(1);
                Ok(known.clone())
            }
            _ => judge(at),
        });
        rest.collect()
    }

    fn judge(&self, finding: &Finding, report: &Report) -> Result<Confirmation, String> {
        let answer = match process::may_go_on() {
            Err(why) if finding.witness.is_some() => Answer::unsupported(why),
            _ => experiment::answer(self.lab, finding, report),
        };
        self.progress.inc(1);
        if let Some(emitter) = &self.emitter {
            emitter.write(
                &format!("{}-{}", finding.rule, finding.symbol),
                finding.span,
                &finding.message,
                &answer,
            )?;
        }
        let confirmation = self.confirmation(answer);
        if let Some(announce) =
            self.announce.filter(|_| confirmation.verdict != Verdict::Unsupported)
        {
            self.progress.suspend(|| announce(self.lab.program.sources, finding, &confirmation));
        }
        Ok(confirmation)
    }

    /// `None` if the region could not be run; else the fault found in it, if any.
    fn sweep(&self, region: &AnalyzedRegion) -> Result<Option<Option<Finding>>, String> {
        const MOST_SITES: usize = 4;
        if process::may_go_on().is_err() {
            return Ok(None);
        }
        let sites = &region.sites;
        let known = sites.iter().take_while(|site| site.from_main).count().clamp(1, MOST_SITES);
        let runs: Vec<_> = sites
            .iter()
            .take(known)
            .filter_map(|site| experiment::sweep::sweep(self.lab, site).ok())
            .collect();
        self.progress.inc(1);
        let Some((answer, finding)) = runs.into_iter().min_by_key(|(_, finding)| finding.is_none())
        else {
            return Ok(None);
        };
        if let Some(emitter) = &self.emitter {
            emitter.write_region(region, &answer)?;
        }
        Ok(Some(
            finding.map(|finding| Finding {
                confirmation: Some(self.confirmation(answer)),
                ..finding
            }),
        ))
    }

    fn confirmation(&self, Answer { verdict, evidence, assumed, .. }: Answer) -> Confirmation {
        let (backend, device) = (self.lab.machine.name(), self.lab.machine.device().into());
        Confirmation { verdict, backend, device, evidence, assumed }
    }
}
