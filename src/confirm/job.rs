//! What a back end is asked to run, and what it answers. The layouts mirror `runtime/memory.h`.

use serde::{Deserialize, Serialize};

pub const NO_VARIABLE: i64 = -1;
pub const EVERY_VARIABLE: i64 = -2;
/// In place of a loop's probe, these say that a worker is a CUDA thread or a gang.
pub const THREADS: i64 = -1;
pub const GANGS: i64 = -2;

pub const HEAP_BYTES: usize = 256 << 20;
pub const GUARD_BYTES: usize = 64 << 20;
pub const SHADOW_BYTES: usize = 48 << 20;
pub const FOLD_BYTES: i64 = 16 << 20;
pub const REPORT_WORDS: usize = HEADER_WORDS + MOST_EVENTS * EVENT_WORDS + 1 + 4096;
const HEADER_WORDS: usize = 7;
const EVENT_WORDS: usize = 8;
const MOST_EVENTS: usize = 128;

/// Where the memory of the experiment's variable lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Placement {
    #[default]
    InArena,
    OnHost,
    /// Its last byte is the last before an unmapped page.
    BeforeGuard,
    AfterGuard,
}

/// The order of a block's threads between two barriers, or of all the work in a sequential run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    #[default]
    AtOnce,
    Forwards,
    Backwards,
}

/// What the arrays of integers hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Integers {
    /// Small numbers that repeat.
    #[default]
    Seeded,
    /// Each element's own subscript.
    Distinct,
    Ones,
}

/// One run of the code, on inputs that are made afresh.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trial {
    pub name: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Its results are compared with those of the last trial before any that compares.
    pub compare: bool,
    pub subject: i64,
    pub placement: Placement,
    pub order: Order,
    /// The inputs are as the finding says.
    pub planted: bool,
    pub repaired: bool,
    pub sequential: bool,
    /// Shadow memory records who touches the subject.
    pub races: bool,
    /// The subject's accesses go straight to the hardware.
    pub unchecked: bool,
    /// The subject's accesses are made only where they are in range.
    pub guarded: bool,
    /// Each thread has its own copy of the subject.
    pub privatised: bool,
    /// Only the first and last blocks or iterations run.
    pub sampled: bool,
    /// The seeded data has a wide range and both signs.
    pub wide: bool,
    /// With `races`, a read of shared memory that nothing has written is recorded too.
    pub unset: bool,
    /// Threads pause at random after they read the subject, as any schedule may make them.
    pub stalls: bool,
    pub integers: Integers,
}

impl Trial {
    /// The runtime's `Settings`.
    pub fn settings(&self) -> Vec<i64> {
        let flags = [
            self.planted,
            self.repaired,
            self.sequential,
            self.races,
            self.unchecked,
            self.guarded,
            self.privatised,
            self.sampled,
            self.wide,
            self.unset,
            self.stalls,
        ];
        let budget =
            1 << (if self.sampled { 16 } else { 18 } + if self.sequential { 3 } else { 0 });
        [self.subject, self.placement as i64, self.order as i64, self.integers as i64]
            .into_iter()
            .chain(flags.map(i64::from))
            .chain([budget])
            .collect()
    }
}

/// What NVRTC compiles. The two kernels are compiled apart, since most retries change only the inputs.
#[derive(Clone, Debug, Default)]
pub struct DeviceSource {
    /// The runtime, and the types that both kernels use.
    pub prelude: String,
    /// The translation, with the kernel `acl_run`.
    pub code: String,
    /// The kernel `acl_inputs`.
    pub inputs: String,
}

impl DeviceSource {
    pub fn units(&self) -> [String; 2] {
        [&self.code, &self.inputs].map(|it| format!("{}{it}", self.prelude))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    #[serde(skip)]
    pub device_source: DeviceSource,
    /// The rest of the standalone program.
    #[serde(skip)]
    pub host_source: String,
    pub trials: Vec<Trial>,
    pub arena_bytes: usize,
    pub subject_bytes: usize,
    pub shared_bytes: u32,
    pub phases: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// Details: the element, and how many the allocation has.
    Outside,
    /// Details: the subscript, and its lower and upper bounds.
    Subscript,
    HostAccess,
    /// Details of the three races: the other worker, its probe, and the element.
    WriteWrite,
    WriteRead,
    BetweenGangs,
    /// Details: the threads that arrived, those of the block, and those that have not left the kernel.
    Diverged,
    /// A read of shared memory that no thread of the block has written.
    Unset,
}

/// The first time that something went wrong at one probe.
#[derive(Clone, Copy, Debug)]
pub struct RuntimeEvent {
    pub kind: EventKind,
    pub probe: usize,
    pub variable: i64,
    /// The probe of the parallel loop that `who` is an iteration of, or `THREADS` or `GANGS`.
    pub level: i64,
    pub who: i64,
    pub details: [i64; 3],
}

impl RuntimeEvent {
    pub fn is_race(&self) -> bool {
        matches!(self.kind, EventKind::WriteWrite | EventKind::WriteRead | EventKind::BetweenGangs)
    }

    pub fn is_out_of_range(&self) -> bool {
        matches!(self.kind, EventKind::Outside | EventKind::Subscript)
    }

    fn read(words: &[i64]) -> Option<RuntimeEvent> {
        use EventKind::{
            BetweenGangs, Diverged, HostAccess, Outside, Subscript, Unset, WriteRead, WriteWrite,
        };
        let &[kind, probe, variable, level, who, a, b, c] = words else { return None };
        let kinds =
            [Outside, Subscript, HostAccess, WriteWrite, WriteRead, BetweenGangs, Diverged, Unset];
        let (kind, probe) = (*kinds.get(usize::try_from(kind).ok()?)?, probe.try_into().ok()?);
        Some(RuntimeEvent { kind, probe, variable, level, who, details: [a, b, c] })
    }
}

/// What a trial that ran to its end saw.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    /// In source order.
    pub events: Vec<RuntimeEvent>,
    pub touched_subject: bool,
    pub out_of_steps: bool,
    pub out_of_heap: bool,
    pub sampled: bool,
    pub compared: i64,
    pub differing: i64,
}

impl Observed {
    pub fn is_complete(&self) -> bool {
        !self.out_of_steps && !self.out_of_heap
    }
}

#[derive(Clone, Debug)]
pub enum TrialOutcome {
    Ran(Observed),
    /// The hardware stopped it; no later trial runs.
    Fault(String),
    Refused(String),
}

impl TrialOutcome {
    /// The line that a worker prints for a report.
    pub fn line_for(report: &[i64]) -> String {
        let events = report.first().map_or(0, |count| (*count as usize).min(MOST_EVENTS));
        let words = report.iter().take(HEADER_WORDS + events * EVENT_WORDS);
        words.fold("ran".into(), |line, word| format!("{line} {word}"))
    }

    pub fn read(line: &str) -> Option<TrialOutcome> {
        let numbers = match line.split_once(' ')? {
            ("fault", what) => return Some(TrialOutcome::Fault(what.into())),
            ("refused", why) => return Some(TrialOutcome::Refused(why.into())),
            ("ran", numbers) => numbers,
            _ => return None,
        };
        let words: Vec<i64> =
            numbers.split(' ').map(|word| word.parse().ok()).collect::<Option<_>>()?;
        let (&[_, touched, steps, heap, sampled, compared, differing], log) =
            words.split_first_chunk()?;
        let mut events: Vec<_> =
            log.chunks(EVENT_WORDS).map(RuntimeEvent::read).collect::<Option<_>>()?;
        events.sort_by_key(|event| event.probe);
        let [touched_subject, out_of_steps, out_of_heap, sampled] =
            [touched, steps, heap, sampled].map(|word| word != 0);
        Some(TrialOutcome::Ran(Observed {
            events,
            touched_subject,
            out_of_steps,
            out_of_heap,
            sampled,
            compared,
            differing,
        }))
    }
}
