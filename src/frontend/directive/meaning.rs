//! Lowers OpenACC and `!$cuf` directives to what they mean.

use super::written::{Clause, ClauseKind, Directive, DirectiveKind};
use crate::ir::{
    Awaited, BinaryOp, Command, Copies, DataEnvironment, Defaults, DeviceRoutine, Execution, Expr,
    ExprKind, Hold, IfAbsent, Independence, Iterations, Levels, Map, MapAction, Name, Notation,
    Offload, ParallelLoop, Private, Queue, Residency, SharedScalars, Sharing, Type, UnaryOp,
};
use crate::solve::constant;

impl Directive {
    /// A compute construct. In a combined one, the private copies belong to the loop.
    pub(super) fn offload(&self) -> Offload {
        let execution = match self.kind {
            DirectiveKind::Serial => Execution::Single,
            DirectiveKind::Kernels => Execution::Automatic,
            DirectiveKind::CufKernel => Execution::Grid,
            _ => Execution::Redundant,
        };
        let is_combined = self.combined || execution == Execution::Grid;
        let sizes = |kinds: &[ClauseKind]| {
            let clause = kinds.iter().find_map(|kind| self.clause(*kind));
            clause.map(|clause| clause.args.clone()).unwrap_or_default()
        };
        let mut privates = self.privates();
        privates.retain(|private| !is_combined || private.sharing == Sharing::FirstPrivate);
        Offload {
            data: self.data(),
            execution,
            defaults: Defaults::Inferred,
            gangs: sizes(&[ClauseKind::NumGangs, ClauseKind::Grid]),
            workers: sizes(&[ClauseKind::NumWorkers]),
            lanes: sizes(&[ClauseKind::VectorLength, ClauseKind::Block]),
            privates,
            is_combined,
        }
    }

    /// A loop directive, or the loop's share of a combined construct.
    pub(super) fn parallel_loop(&self) -> ParallelLoop {
        let independence = match () {
            () if self.has(ClauseKind::Seq) => Independence::Sequential,
            () if self.has(ClauseKind::Auto) => Independence::Automatic,
            () if self.has(ClauseKind::Independent) => Independence::Stated,
            () => Independence::Implied,
        };
        let mut privates = self.privates();
        privates
            .retain(|it| self.kind == DirectiveKind::Loop || it.sharing != Sharing::FirstPrivate);
        ParallelLoop {
            span: self.span,
            independence,
            levels: self.levels(),
            depth: self.bound_loops(),
            privates,
            has_directive: true,
            shared: SharedScalars::NONE,
            iterations: Iterations::Written,
        }
    }

    /// How many nested loops it binds; `None` if that is not a constant.
    pub fn bound_loops(&self) -> Option<usize> {
        match self.argument(ClauseKind::Collapse) {
            Some(count) => usize::try_from(constant(count)?).ok(),
            None => Some(self.clause(ClauseKind::Tile).map_or(1, |tile| tile.args.len())),
        }
    }

    pub(super) fn data(&self) -> DataEnvironment {
        let map = |(clause, place): (&Clause, &Expr)| {
            let (action, word) = (self.action(clause)?, clause.kind.spell());
            Some(Map { place: place.clone(), action, word })
        };
        DataEnvironment {
            word: self.kind.spelling(false),
            span: self.span,
            notation: Notation::OpenAcc,
            condition: self.condition(),
            queue: self.queue(),
            awaited: self.awaited(),
            maps: self.items().filter_map(map).collect(),
            requires_present: self.has(ClauseKind::DefaultPresent),
        }
    }

    /// A directive that stands alone.
    pub fn command(&self) -> Command {
        use DirectiveKind::{Declare, EnterData, ExitData, Shutdown, Update, Wait};
        match self.kind {
            DirectiveKind::OpenMp(construct) => self.command_of(construct),
            EnterData | ExitData | Update | Wait => Command::Move(self.data()),
            Declare => Command::Declare(self.data()),
            kind if kind == Shutdown || self.has(ClauseKind::DeviceNum) => Command::SwitchDevice,
            // Until the next one, regions may run on the host.
            DirectiveKind::Set if self.has(ClauseKind::DeviceType) => Command::Unread,
            _ => match (self.routine_name(), self.argument(ClauseKind::DefaultAsync)) {
                (Some(name), _) => Command::Announce(name.clone()),
                (_, Some(queue)) => Command::DefaultQueue(queue.clone()),
                _ => Command::Hint,
            },
        }
    }

    /// What a `declare` says of each of its variables.
    pub fn residencies(&self) -> impl Iterator<Item = (&Expr, Residency)> {
        self.items().filter_map(|(clause, item)| {
            let (action, word) = (self.action(clause)?, clause.kind.spell());
            Some((item, Residency { action, word, span: clause.span }))
        })
    }

    pub fn device_routine(&self) -> DeviceRoutine {
        let is_replaced = self.has(ClauseKind::Bind);
        DeviceRoutine {
            span: self.span,
            levels: self.levels(),
            is_replaced,
            needs_announcing: self.openmp().is_none(),
        }
    }

    /// The `f` of `routine(f)`.
    pub fn routine_name(&self) -> Option<&Name> {
        match &self.argument(ClauseKind::Routine)?.kind {
            ExprKind::Text(name) => Some(name),
            _ => None,
        }
    }

    fn argument(&self, kind: ClauseKind) -> Option<&Expr> {
        self.clause(kind)?.args.first()
    }

    fn levels(&self) -> Levels {
        Levels {
            gang: self.has(ClauseKind::Gang),
            worker: self.has(ClauseKind::Worker),
            vector: self.has(ClauseKind::Vector),
        }
    }

    pub(super) fn privates(&self) -> Vec<Private> {
        let private = |(clause, place): (&Clause, &Expr)| {
            Some(Private { sharing: clause.sharing()?, place: place.clone() })
        };
        let mut all: Vec<_> = self.items().filter_map(private).collect();
        // The compilers that take both clauses for one variable make it a reduction, and a
        // `lastprivate` copy may start with a value too.
        let wins = |it: &&Private| match it.sharing {
            Sharing::FirstPrivate => self.has(ClauseKind::LastPrivate),
            other => other != Sharing::Private,
        };
        let reduced: Vec<_> =
            all.iter().filter(wins).filter_map(|it| it.place.root().cloned()).collect();
        all.retain(|it| {
            it.sharing != Sharing::Private || it.place.root().is_none_or(|it| !reduced.contains(it))
        });
        all
    }

    /// `if(a) self(b)` acts on the device where `a` holds and `b` does not.
    fn condition(&self) -> Option<Expr> {
        let not_self = self.clause(ClauseKind::RunOnHost).map(|clause| {
            let kind = match clause.args.first() {
                Some(on_host) => ExprKind::Unary(UnaryOp::Not, Box::new(on_host.clone())),
                None => ExprKind::Bool(false),
            };
            Expr::new(kind, Type::BOOL, clause.span)
        });
        let both = self.argument(ClauseKind::If).cloned().into_iter().chain(not_self);
        both.reduce(|a, b| Expr::binary(BinaryOp::And, a, b, Type::BOOL))
    }

    fn queue(&self) -> Option<Queue> {
        if self.kind == DirectiveKind::CufKernel {
            return Some(Queue::Stream(self.argument(ClauseKind::Stream).cloned()));
        }
        let number = self.clause(ClauseKind::Async)?.args.first().cloned();
        Some(number.map_or(Queue::Default, Queue::Numbered))
    }

    fn awaited(&self) -> Vec<Awaited> {
        let waits = || self.clauses.iter().filter(|clause| clause.kind == ClauseKind::Wait);
        let is_bare = self.kind == DirectiveKind::Wait && waits().next().is_none();
        if is_bare || waits().any(|wait| wait.args.is_empty()) {
            return vec![Awaited::All];
        }
        waits().flat_map(|wait| &wait.args).cloned().map(Awaited::Queue).collect()
    }

    fn action(&self, clause: &Clause) -> Option<MapAction> {
        use ClauseKind::{Copy, CopyIn, CopyOut, Delete, UpdateSelf};
        let says = |word: &str| clause.modifiers.iter().any(|modifier| modifier == word);
        let copies = |wanted: bool, always: &str| match wanted {
            false => Copies::Never,
            true if says("always") || says(always) => Copies::Always,
            true => Copies::Once,
        };
        let to_device = copies(matches!(clause.kind, Copy | CopyIn), "alwaysin");
        let to_host = copies(matches!(clause.kind, Copy | CopyOut), "alwaysout");
        let hold = |if_absent| {
            MapAction::Hold(Hold { to_device, to_host, zeroed: says("zero"), if_absent })
        };
        let must_be_present = !self.has(ClauseKind::IfPresent);
        Some(match clause.kind {
            CopyOut | Delete if self.kind == DirectiveKind::ExitData => MapAction::Release {
                to_host,
                all: self.has(ClauseKind::Finalize),
                from_constructs: false,
            },
            Copy | CopyIn | CopyOut | ClauseKind::Create => hold(IfAbsent::Allocate),
            ClauseKind::Present => hold(IfAbsent::Fail),
            ClauseKind::NoCreate => hold(IfAbsent::UseHostCopy),
            UpdateSelf | ClauseKind::UpdateDevice => MapAction::Update {
                to_host: clause.kind == UpdateSelf,
                must_be_present,
                is_expected: false,
            },
            ClauseKind::UseDevice => MapAction::UseDeviceCopy { must_be_present },
            ClauseKind::DevicePtr => MapAction::IsDeviceAddress,
            ClauseKind::DeviceResident | ClauseKind::Link => MapAction::DeviceResident,
            ClauseKind::Attach => MapAction::Attach,
            ClauseKind::Detach => MapAction::Detach,
            _ => return None,
        })
    }
}

impl Clause {
    pub(super) fn sharing(&self) -> Option<Sharing> {
        match self.kind {
            ClauseKind::Private | ClauseKind::LastPrivate => Some(Sharing::Private),
            ClauseKind::FirstPrivate => Some(Sharing::FirstPrivate),
            ClauseKind::Reduction(op) => Some(Sharing::Reduction(op)),
            _ => None,
        }
    }
}
