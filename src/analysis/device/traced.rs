//! What earlier procedures of one unit have had evaluated, so that later ones do not pay for it again.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Run;
use super::races::NO_BLOCK;
use crate::analysis::site::Site;
use crate::ir::{Procedure, ProcedureId};
use crate::source::Span;

/// Once the instances of a template have taken so many statements at one place, they stand for the rest.
const MOST_WORK: usize = 2000;

#[derive(Default)]
pub struct Traced {
    earlier: Evaluated,
    /// Those of the procedure at hand, which a second look at it must not see.
    current: Evaluated,
}

#[derive(Default)]
struct Evaluated {
    launched: FxHashSet<ProcedureId>,
    from_main: FxHashSet<(Span, ProcedureId)>,
    /// By the place of a launch or a kernel, with the first instance that was evaluated there.
    work: FxHashMap<Span, (usize, ProcedureId)>,
}

impl Traced {
    pub fn note(&mut self, run: &Run) {
        let (trace, kernel) = (&run.trace, &run.trace.procedure);
        let is_telling =
            || trace.complete && !trace.is_region() && run.races().doubt != Some(NO_BLOCK);
        if let Some(site) = trace.site.as_ref().filter(|_| is_telling()) {
            self.current.launched.insert(kernel.id);
            self.current.from_main.extend(site.from_main.then_some((site.span, kernel.id)));
        }
        if !kernel.generic && !trace.is_region() {
            let place = trace.site.as_ref().map_or(kernel.name_span, |site| site.span);
            self.current.work.entry(place).or_insert((0, kernel.id)).0 += trace.statements;
        }
    }

    pub fn restart_procedure(&mut self) {
        self.current = Evaluated::default();
    }

    pub fn finish_procedure(&mut self) {
        let Evaluated { launched, from_main, work } = std::mem::take(&mut self.current);
        self.earlier.launched.extend(launched);
        self.earlier.from_main.extend(from_main);
        for (place, (statements, first)) in work {
            self.earlier.work.entry(place).or_insert((0, first)).0 += statements;
        }
    }

    /// A launch shows all that a kernel shows by itself.
    pub fn wants_kernel(&self, kernel: &Procedure) -> bool {
        !self.all().any(|it| it.launched.contains(&kernel.id))
            && self.has_room(kernel.name_span, kernel)
    }

    pub fn wants_site(&self, site: &Site) -> bool {
        site.launch.as_ref().is_none_or(|launch| {
            let key = (site.span, launch.kernel.id);
            let is_seen = !site.from_main && self.all().any(|it| it.from_main.contains(&key));
            !is_seen && self.has_room(site.span, &launch.kernel)
        })
    }

    fn has_room(&self, place: Span, kernel: &Procedure) -> bool {
        let work = || self.all().filter_map(|it| it.work.get(&place));
        work().map(|it| it.0).sum::<usize>() < MOST_WORK
            || work().next().is_some_and(|it| it.1 == kernel.id)
    }

    fn all(&self) -> impl Iterator<Item = &Evaluated> {
        [&self.earlier, &self.current].into_iter()
    }
}
