//! What the clauses of an OpenMP directive mean.

use super::super::written::{Clause, ClauseKind, Directive, DirectiveKind};
use super::vocabulary::{ConstructKind, Leaves};
use crate::ir::{
    Awaited, Command, Copies, DataEnvironment, Expr, ExprKind, Hold, IfAbsent, Independence,
    Iterations, Language, Levels, Map, MapAction, Name, Notation, ParallelLoop, Private, Queue,
    Residency, SharedScalars, TaskDependence,
};

impl Clause {
    fn says(&self, word: &str) -> bool {
        self.modifiers.iter().any(|it| it == word)
    }

    pub(super) fn words(&self) -> impl Iterator<Item = &Name> {
        self.args
            .iter()
            .filter_map(|it| if let ExprKind::Text(word) = &it.kind { Some(word) } else { None })
    }

    fn action(&self, construct: ConstructKind) -> Option<(MapAction, &'static str)> {
        use ClauseKind::{Copy, CopyIn, CopyOut, Create, Delete, UpdateDevice, UpdateSelf};
        let copies = |wanted: bool| match (wanted, self.says("always")) {
            (false, _) => Copies::Never,
            (_, true) => Copies::Always,
            (_, false) => Copies::Once,
        };
        let (to_device, to_host) = (
            copies(matches!(self.kind, Copy | CopyIn)),
            copies(matches!(self.kind, Copy | CopyOut)),
        );
        let must_be_present = self.says("present");
        let if_absent = if must_be_present && !self.says("always") {
            IfAbsent::Fail
        } else {
            IfAbsent::Allocate
        };
        let hold = |to_host| MapAction::Hold(Hold { to_device, to_host, zeroed: false, if_absent });
        let action = match (self.kind, construct) {
            (Copy | CopyIn | CopyOut | Create | Delete, ConstructKind::ExitData) => {
                MapAction::Release { to_host, all: self.says("delete"), from_constructs: true }
            }
            (Copy | CopyIn | CopyOut | Create, ConstructKind::EnterData) => hold(Copies::Never),
            (Copy | CopyIn | CopyOut | Create, _) => hold(to_host),
            (UpdateDevice | UpdateSelf, _) => MapAction::Update {
                to_host: self.kind == UpdateSelf,
                must_be_present,
                is_expected: true,
            },
            (ClauseKind::UseDevice, _) => MapAction::UseDeviceCopy { must_be_present: false },
            (ClauseKind::DevicePtr, _) => MapAction::IsDeviceAddress,
            (ClauseKind::Link, _) => MapAction::DeviceResident,
            _ => return None,
        };
        let word = match self.kind {
            _ if must_be_present => "present",
            CopyIn => "map(to)",
            CopyOut => "map(from)",
            Create => "map(alloc)",
            UpdateDevice | UpdateSelf => "target update",
            ClauseKind::UseDevice => "use_device_ptr",
            ClauseKind::DevicePtr => "is_device_ptr",
            _ => "map",
        };
        Some((action, word))
    }
}

impl Directive {
    pub fn openmp(&self) -> Option<ConstructKind> {
        if let DirectiveKind::OpenMp(construct) = self.kind { Some(construct) } else { None }
    }

    pub fn starts_target(&self) -> bool {
        self.openmp().is_some_and(ConstructKind::starts_region)
    }

    /// What is left of it in host code, where only atomics, locks and the ends of tasks matter. The
    /// former may be in a function that the device calls.
    pub fn on_host(self, language: Language, has_tasks: impl FnOnce() -> bool) -> Option<Self> {
        let construct = match self.openmp() {
            None
            | Some(ConstructKind::Atomic | ConstructKind::Critical | ConstructKind::Barrier) => {
                return Some(self);
            }
            Some(construct) if construct.offloads() => return Some(self),
            Some(ConstructKind::TaskWait) => ConstructKind::Barrier,
            Some(ConstructKind::Task) if self.has(ClauseKind::Wait) => ConstructKind::Barrier,
            Some(construct) if construct.joins_tasks() && language == Language::C => {
                ConstructKind::Joining
            }
            Some(_) => return None,
        };
        has_tasks().then_some(Self { kind: DirectiveKind::OpenMp(construct), ..self })
    }

    pub(super) fn data_of(&self, construct: ConstructKind) -> DataEnvironment {
        let map = |(clause, place): (&Clause, &Expr)| {
            clause.action(construct).map(|(action, word)| Map {
                place: place.clone(),
                action,
                word,
            })
        };
        let mut maps: Vec<_> = self.items().filter_map(map).collect();
        maps.sort_by_key(|it| matches!(it.action, MapAction::UseDeviceCopy { .. }));
        let depend = |(clause, place): (&Clause, &Expr)| TaskDependence {
            place: place.clone(),
            writes: !clause.says("in"),
        };
        let dependences: Vec<_> =
            self.items().filter(|it| it.0.kind == ClauseKind::Wait).map(depend).collect();
        let is_for_target =
            |it: &&Clause| it.kind == ClauseKind::If && !it.says("parallel") && !it.says("simd");
        DataEnvironment {
            notation: Notation::OpenMp,
            condition: self
                .clauses
                .iter()
                .find(is_for_target)
                .and_then(|it| it.args.first().cloned()),
            awaited: dependences.iter().cloned().map(Awaited::Tasks).collect(),
            queue: self.has(ClauseKind::Async).then_some(Queue::Task(dependences)),
            maps,
            ..DataEnvironment::new(construct.spelling(), self.span)
        }
    }

    pub(in super::super) fn command_of(&self, construct: ConstructKind) -> Command {
        match construct {
            ConstructKind::EnterData | ConstructKind::ExitData | ConstructKind::Update => {
                Command::Move(self.data_of(construct))
            }
            ConstructKind::Barrier => Command::Barrier,
            _ => Command::Hint,
        }
    }

    pub(super) fn loop_of(&self, leaves: Leaves, privates: Vec<Private>) -> ParallelLoop {
        let bound_to = |word: &str| {
            self.clause(ClauseKind::Bind).is_some_and(|it| it.words().any(|it| it == word))
        };
        let levels = Levels {
            gang: leaves.distribute || bound_to("teams") && !leaves.teams,
            worker: leaves.worksharing || leaves.generic && leaves.parallel || bound_to("parallel"),
            vector: leaves.simd,
        };
        let has_threads = levels.worker || leaves.generic;
        let independence = match () {
            () if self.has(ClauseKind::Seq) || bound_to("thread") => Independence::Sequential,
            // `safelen` allows dependences of a greater distance.
            () if self.has(ClauseKind::Auto) && !has_threads && !levels.gang => {
                Independence::Automatic
            }
            () => Independence::Stated,
        };
        ParallelLoop {
            span: self.span,
            independence,
            levels,
            depth: self.bound_loops(),
            privates,
            has_directive: true,
            shared: if has_threads { SharedScalars::All } else { SharedScalars::NONE },
            iterations: Iterations::Written,
        }
    }

    /// The procedures and variables that a `declare target` lists, with what it says of a variable.
    /// No more than the descriptor of a pointer or an allocatable is on the device.
    pub fn targeted(&self) -> impl Iterator<Item = (&Name, impl Fn(bool) -> Residency)> {
        let lists = self
            .clauses
            .iter()
            .filter(|it| matches!(it.kind, ClauseKind::Routine | ClauseKind::Link));
        lists.flat_map(|clause| {
            let residency = |is_indirect| {
                Self::target_residency(clause.span, is_indirect || clause.kind == ClauseKind::Link)
            };
            clause.words().map(move |name| (name, residency))
        })
    }

    pub fn target_residency(span: crate::source::Span, is_indirect: bool) -> Residency {
        let action = if is_indirect {
            MapAction::DeviceResident
        } else {
            MapAction::hold(Copies::Once, Copies::Never)
        };
        Residency { action, word: "declare target", span }
    }
}
