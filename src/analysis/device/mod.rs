//! Device code is evaluated once into a [`Trace`] of formulas, and the other modules query it.
//!
//! An access is proved safe by algebra, or shown faulty by concrete sizes and a concrete thread or
//! iteration; anything else is undecided.

pub mod beliefs;
mod block;
pub mod bounds;
pub mod collisions;
pub mod coverage;
pub mod divergence;
mod evaluate;
pub mod example;
pub mod fence;
pub mod grid;
pub mod inputs;
mod ledger;
pub mod races;
pub mod sharing;
pub mod sizes;
pub mod strays;
pub mod trace;
pub mod traced;
pub mod uses;

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::bounds::RangeVerdict;
use self::evaluate::Edit;
use self::races::Races;
use self::trace::{Trace, TracedCode};
use self::traced::Traced;
use super::site::Site;
use crate::ir::{Procedure, ProcedureKind, Side};
use crate::resolve::Program;

/// So many instances of a template stand for the rest, in one unit or at one launch.
pub const MOST_INSTANCES: usize = 8;

/// One launch, region or bare kernel, with the answers that several rules share.
pub struct Run {
    pub trace: Rc<Trace>,
    bounds: OnceCell<Vec<RangeVerdict>>,
    races: OnceCell<Races>,
}

impl Run {
    fn new(trace: Trace) -> Self {
        Self { trace: trace.into(), bounds: OnceCell::new(), races: OnceCell::new() }
    }

    /// The runs that an entry procedure gives: its sites, and itself if it is a kernel.
    pub fn all(
        program: &Program,
        entry: &Arc<Procedure>,
        sites: &[Arc<Site>],
        traced: &mut Traced,
    ) -> Vec<Run> {
        let is_kernel = entry.side == Side::Kernel
            && entry.kind == ProcedureKind::Routine
            && traced.wants_kernel(entry);
        let own = is_kernel
            .then(|| Run::new(evaluate::trace(program, entry, TracedCode::Kernel, None, None)));
        // A template's generic version, used past the limit on instances, lacks the types and constants behind the host's sizes.
        let is_exact = |site: &&Arc<Site>| {
            let kernel = site.launch.iter().map(|launch| &launch.kernel);
            kernel.chain([&site.host]).all(|it| entry.generic || !program.is_stand_in(it.id))
        };
        let mut runs = Vec::from_iter(own.inspect(|run| traced.note(run)));
        for site in worth_tracing(entry, sites).filter(is_exact) {
            let run = traced.wants_site(site).then(|| Run::of_site(program, site));
            runs.extend(run.inspect(|run| traced.note(run)));
        }
        runs
    }

    pub fn of_site(program: &Program, site: &Arc<Site>) -> Run {
        let procedure = site.launch.as_ref().map_or(&site.host, |launch| &launch.kernel);
        let code = site.region.clone().map_or(TracedCode::Kernel, TracedCode::Region);
        Run::new(evaluate::trace(program, procedure, code, Some(site), None))
    }

    /// The same run with one expression replaced, to try out a repair.
    pub fn edited(&self, program: &Program, edit: Edit) -> Run {
        let Trace { procedure, code, site, .. } = &*self.trace;
        Run::new(evaluate::trace(program, procedure, code.clone(), site.as_ref(), edit))
    }

    /// The verdict on each of the trace's accesses.
    pub fn bounds(&self) -> &[RangeVerdict] {
        self.bounds.get_or_init(|| bounds::bounds(&self.trace))
    }

    pub fn races(&self) -> &Races {
        self.races.get_or_init(|| races::races(&self.trace))
    }
}

/// Of the visits to one site, the first and the last stand for those between. A region tells little
/// new to an entry that is neither its own procedure nor a main program.
fn worth_tracing<'a>(
    entry: &Procedure,
    sites: &'a [Arc<Site>],
) -> impl Iterator<Item = &'a Arc<Site>> {
    let key = |site: &Site| (site.span, site.launch.as_ref().map(|launch| launch.kernel.id));
    let (mut visits, mut instances) = (FxHashMap::<_, [usize; 2]>::default(), FxHashMap::default());
    for (at, site) in sites.iter().enumerate() {
        let count = instances.entry(site.span).or_insert(0);
        if let Some([_, last]) = visits.get_mut(&key(site)) {
            *last = at;
        } else if *count < MOST_INSTANCES {
            *count += 1;
            visits.insert(key(site), [at; 2]);
        }
    }
    let is_telling =
        |site: &Site| site.launch.is_some() || site.from_main || site.host.id == entry.id;
    let chosen = sites.iter().enumerate().filter(move |(at, site)| {
        is_telling(site) && visits.get(&key(site)).is_some_and(|it| it.contains(at))
    });
    chosen.map(|(_, site)| site)
}
