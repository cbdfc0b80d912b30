//! Puts what a trial saw into words.

use super::Rig;
use crate::confirm::job::{EVERY_VARIABLE, EventKind, GANGS, Observed, RuntimeEvent, THREADS};
use crate::ir::Language;
use crate::source::Span;

/// The runtime packs the indices of an iteration into this many bits.
const ITERATION_BITS: usize = 51;

pub fn overlap(a: Span, b: Span) -> bool {
    a.file == b.file && a.start < b.end && b.start < a.end
}

fn coordinates(mut index: i64, sizes: [u32; 3], base: i64) -> String {
    let rank = sizes.iter().rposition(|size| *size > 1).unwrap_or(0) + 1;
    let next = |size: &u32| {
        let size = i64::from(*size).max(1);
        let own = index % size + base;
        index /= size;
        own.to_string()
    };
    let parts: Vec<_> = sizes[..rank].iter().map(next).collect();
    if rank == 1 { parts.concat() } else { format!("({})", parts.join(", ")) }
}

impl Rig<'_> {
    pub fn span_of(&self, probe: usize) -> Span {
        self.translator.probes.get(probe).map(|probe| probe.span).unwrap_or_default()
    }

    /// An access, with its file and line.
    pub fn place(&self, probe: usize) -> String {
        let Some(probe) = self.translator.probes.get(probe) else { return "an access".into() };
        let file = self.program.sources.get(probe.span.file);
        let name = file.path.file_name().unwrap_or_default().to_string_lossy();
        format!("`{}` ({name}:{})", probe.text, file.line_of(probe.span.start as usize))
    }

    /// A thread, gang or iteration, numbered as the source language does.
    fn worker(&self, level: i64, who: i64) -> String {
        let base = i64::from(self.code.language() == Language::Fortran);
        let indices = usize::try_from(level)
            .ok()
            .and_then(|probe| self.translator.probes.get(probe))
            .map(|probe| &probe.indices);
        match (level, indices) {
            (THREADS, _) => {
                let thread = coordinates(who & 1023, self.geometry.block, base);
                format!(
                    "thread {thread} of block {}",
                    coordinates(who >> 10, self.geometry.grid, base)
                )
            }
            (GANGS, _) | (_, None) => format!("gang {who}"),
            (_, Some(indices)) => {
                let bits = ITERATION_BITS / indices.len().max(1);
                let index = |(at, name)| {
                    format!("{name} = {}", (who >> (at * bits)) << (64 - bits) >> (64 - bits))
                };
                format!(
                    "iteration {}",
                    indices.iter().enumerate().map(index).collect::<Vec<_>>().join(", ")
                )
            }
        }
    }

    pub fn describe(&self, event: &RuntimeEvent) -> String {
        let (place, who) = (self.place(event.probe), self.worker(event.level, event.who));
        let [a, b, c] = event.details;
        let verb = if c == 0 { "reads" } else { "writes" };
        let base = i64::from(self.code.language() == Language::Fortran);
        match event.kind {
            EventKind::Outside => {
                format!("in {who}, {place} {verb} element {} of an allocation of {b}", a + base)
            }
            EventKind::Subscript => format!("in {who}, {place} has subscript {a}, outside {b}:{c}"),
            EventKind::HostAccess => format!("in {who}, {place} {verb} host memory"),
            EventKind::Unset => {
                format!("in {who}, {place} reads shared memory that no thread has set")
            }
            EventKind::Diverged => format!(
                "only {a} of the block's {b} threads reach {place} together, among them {who}"
            ),
            EventKind::WriteWrite | EventKind::WriteRead | EventKind::BetweenGangs => {
                let other = self.worker(event.level, a);
                let how =
                    if event.kind == EventKind::WriteWrite { "both write" } else { "race for" };
                let places = match self.place(b as usize) {
                    same if same == place => place,
                    other => format!("{other} and {place}"),
                };
                format!("{other} and {who} {how} the same element at {places}")
            }
        }
    }

    /// Whether an event happened at `access`.
    pub fn is_at(&self, event: &RuntimeEvent, access: Span) -> bool {
        let other = event.is_race().then(|| event.details[1] as usize);
        other.into_iter().chain([event.probe]).any(|probe| overlap(self.span_of(probe), access))
    }

    /// Whether an event is about the subject's own memory.
    pub fn is_on_subject(&self, event: &RuntimeEvent) -> bool {
        self.subject != EVERY_VARIABLE && event.variable == self.subject
    }
}

/// Why a run that found nothing may have missed something.
pub fn limits(observed: &Observed) -> &'static str {
    match observed {
        Observed { out_of_steps: true, .. } => "; a loop was stopped by the step budget",
        Observed { out_of_heap: true, .. } => "; the private copies did not fit in memory",
        _ if observed.events.iter().any(RuntimeEvent::is_out_of_range) => {
            "; other accesses were out of range and left out"
        }
        _ => "",
    }
}
