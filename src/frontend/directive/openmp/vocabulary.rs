//! The words of OpenMP's directives, and the constructs that they spell.

use super::super::attach::Governed;
use super::super::written::ClauseKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstructKind {
    Compute(Leaves),
    Data,
    EnterData,
    ExitData,
    Update,
    DeclareTarget,
    Atomic,
    Critical,
    /// `single` and `sections`: one thread runs it, and the others wait at its end.
    Single,
    /// `master` and `masked`, where they do not.
    Masked,
    Task,
    TaskGroup,
    TaskWait,
    Barrier,
    /// A construct of the host's, at whose end its tasks have finished.
    Joining,
}

/// The parts of a combined construct.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Leaves {
    pub target: bool,
    pub teams: bool,
    pub distribute: bool,
    pub parallel: bool,
    /// `for` or `do`.
    pub worksharing: bool,
    /// `loop`.
    pub generic: bool,
    pub simd: bool,
}

/// Longer words come before those that they start with, since Fortran needs no blank between two.
pub const NAME_WORDS: [&str; 30] = [
    "end",
    "begin",
    "target",
    "teams",
    "distribute",
    "parallel",
    "for",
    "do",
    "loop",
    "simd",
    "data",
    "enter",
    "exit",
    "update",
    "declare",
    "atomic",
    "critical",
    "single",
    "sections",
    "section",
    "master",
    "masked",
    "workshare",
    "taskwait",
    "taskgroup",
    "taskloop",
    "task",
    "barrier",
    "ordered",
    "mapper",
];

/// The clauses that change nothing that is checked.
pub const OTHER_CLAUSES: &str = "device schedule dist_schedule default order simdlen aligned nontemporal \
    proc_bind allocate uses_allocators in_reduction priority device_type indirect hint seq_cst acq_rel \
    acquire release relaxed compare fail weak copyin copyprivate filter untied mergeable final";

/// A variable of `declare target` and a name of `critical` have no keyword, and `map` has several kinds.
pub const CLAUSES: [(&str, ClauseKind); 28] = {
    use ClauseKind::*;
    [
        ("map", Copy),
        ("to", UpdateDevice),
        ("from", UpdateSelf),
        ("enter", UpdateDevice),
        ("link", Link),
        ("is_device_ptr", DevicePtr),
        ("has_device_addr", DevicePtr),
        ("use_device_ptr", UseDevice),
        ("use_device_addr", UseDevice),
        ("defaultmap", DefaultMap),
        ("private", Private),
        ("firstprivate", FirstPrivate),
        ("lastprivate", LastPrivate),
        ("linear", LastPrivate),
        ("shared", Shared),
        ("if", If),
        ("nowait", Async),
        ("depend", Wait),
        ("num_teams", NumGangs),
        ("thread_limit", NumWorkers),
        ("num_threads", NumThreads),
        ("collapse", Collapse),
        ("ordered", Seq),
        ("safelen", Auto),
        ("bind", Bind),
        ("read", Read),
        ("write", Write),
        ("capture", Capture),
    ]
};

/// The words of a name that `word` consists of.
pub fn name_words(mut word: &str) -> Option<Vec<&'static str>> {
    let mut words = Vec::new();
    while !word.is_empty() {
        let first = NAME_WORDS.into_iter().find(|it| word.starts_with(it))?;
        word = &word[first.len()..];
        words.push(first);
    }
    Some(words)
}

impl ConstructKind {
    /// The construct that the first of these words spell, and how many they are.
    pub fn of(words: &[&str]) -> Option<(Self, usize)> {
        Some(match words {
            ["target", "data", ..] => (Self::Data, 2),
            ["target", "enter", "data", ..] => (Self::EnterData, 3),
            ["target", "exit", "data", ..] => (Self::ExitData, 3),
            ["target", "update", ..] => (Self::Update, 2),
            ["declare", "target", ..] => (Self::DeclareTarget, 2),
            ["atomic", ..] => (Self::Atomic, 1),
            ["critical", ..] => (Self::Critical, 1),
            ["single" | "sections" | "workshare", ..] => (Self::Single, 1),
            ["parallel", "sections" | "workshare" | "master" | "masked", ..] => {
                (Self::TaskGroup, 2)
            }
            ["master" | "masked", ..] => (Self::Masked, 1),
            ["task", ..] => (Self::Task, 1),
            ["taskgroup", ..] => (Self::TaskGroup, 1),
            ["taskwait", ..] => (Self::TaskWait, 1),
            ["barrier", ..] => (Self::Barrier, 1),
            _ => {
                let (mut leaves, mut count) = (Leaves::default(), 0);
                for word in words {
                    *match *word {
                        "target" => &mut leaves.target,
                        "teams" => &mut leaves.teams,
                        "distribute" => &mut leaves.distribute,
                        "parallel" => &mut leaves.parallel,
                        "for" | "do" => &mut leaves.worksharing,
                        "loop" => &mut leaves.generic,
                        "simd" => &mut leaves.simd,
                        _ => break,
                    } = true;
                    count += 1;
                }
                (count > 0).then_some((Self::Compute(leaves), count))?
            }
        })
    }

    pub fn starts_region(self) -> bool {
        matches!(self, Self::Compute(leaves) if leaves.target)
    }

    /// Whether it concerns the device wherever it stands.
    pub fn offloads(self) -> bool {
        use ConstructKind::{Data, DeclareTarget, EnterData, ExitData, Update};
        self.starts_region() || matches!(self, Data | EnterData | ExitData | Update | DeclareTarget)
    }

    /// Whether the tasks that start in it have finished at its end.
    pub fn joins_tasks(self) -> bool {
        matches!(self, Self::Single | Self::TaskGroup)
            || matches!(self, Self::Compute(it) if !it.target && (it.parallel || it.worksharing))
    }

    pub fn role(self) -> Governed {
        match self {
            Self::Compute(leaves) if leaves.has_loop() => Governed::Loop,
            Self::EnterData | Self::ExitData | Self::Update | Self::TaskWait | Self::Barrier => {
                Governed::Alone
            }
            Self::DeclareTarget => Governed::Routine,
            Self::Atomic => Governed::Atomic,
            _ => Governed::Block,
        }
    }

    /// The first words after the sentinel.
    pub fn spelling(self) -> &'static str {
        match self {
            Self::Compute(Leaves { target: true, teams: true, .. }) => "target teams",
            Self::Compute(Leaves { target: true, .. }) => "target",
            Self::Compute(Leaves { teams: true, .. }) => "teams",
            Self::Compute(Leaves { distribute: true, .. }) => "distribute",
            Self::Compute(Leaves { parallel: true, .. }) | Self::Joining => "parallel",
            Self::Compute(_) => "loop",
            Self::Data => "target data",
            Self::EnterData => "target enter data",
            Self::ExitData => "target exit data",
            Self::Update => "target update",
            Self::DeclareTarget => "declare target",
            Self::Atomic => "atomic",
            Self::Critical => "critical",
            Self::Single => "single",
            Self::Masked => "masked",
            Self::Task => "task",
            Self::TaskGroup => "taskgroup",
            Self::TaskWait => "taskwait",
            Self::Barrier => "barrier",
        }
    }
}

impl Leaves {
    pub fn has_loop(self) -> bool {
        self.distribute || self.worksharing || self.generic || self.simd
    }
}
