//! Asynchronous work, and the uses that overtake it.

use super::extent::Coverage;
use super::guard::NEVER;
use super::marks::MarkKind;
use super::object::{ObjectId, Value};
use super::{DefectKind, Interpreter, Overtaking, Question, Subject};
use crate::ir::{self, Awaited, DataEnvironment, Expr, Map, MapAction, TaskDependence};
use crate::solve::Sym;
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueId {
    /// Any CUDA stream; streams are not told apart.
    Cuda,
    /// A bare `async`.
    Default,
    Number(i64),
    /// The work of the directive at this place, which has a queue to itself.
    Task(Span),
}

/// When the current directive's work is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completion {
    Now,
    On(QueueId),
    /// On a queue that is not known, or now.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemorySide {
    Host,
    Device,
}

/// Unfinished work on one copy of an object.
#[derive(Clone, Debug, PartialEq)]
pub struct Flight {
    /// Its own queue, then those that wait for it.
    queues: Vec<QueueId>,
    side: MemorySide,
    write: bool,
}

/// Where work goes, and what is not finished.
pub struct Queues {
    pub timing: Completion,
    /// Where the work of a bare `async` goes.
    pub default_queue: Completion,
    /// Objects with unfinished asynchronous work.
    pub busy: Vec<ObjectId>,
    /// Each place that a task has named, with whether it writes it. `None` may be any place.
    dependences: Vec<(Span, Option<ObjectId>, bool)>,
}

impl Default for Queues {
    fn default() -> Self {
        Self {
            timing: Completion::Now,
            default_queue: Completion::On(QueueId::Default),
            busy: Vec::new(),
            dependences: Vec::new(),
        }
    }
}

impl Interpreter<'_> {
    pub(super) fn queue(&mut self, argument: Option<&Expr>) -> Completion {
        const NO_VALUE: i64 = -1;
        let Some(argument) = argument else { return self.queues.default_queue };
        match self.eval(argument).int().and_then(|number| number.as_constant()) {
            Some(NO_VALUE) => self.queues.default_queue,
            Some(number @ 0..) => Completion::On(QueueId::Number(number)),
            _ => Completion::Unknown,
        }
    }

    /// Where work on a CUDA stream goes.
    pub(super) fn stream(&mut self, stream: Option<&Expr>) -> Completion {
        self.runtime.has_streams |= stream.is_some_and(|it| self.eval(it) != Value::Int(0.into()));
        Completion::On(QueueId::Cuda)
    }

    /// Carries out a directive's `wait` clauses, and says when its own work is done.
    pub(super) fn schedule(&mut self, data: &DataEnvironment) -> Completion {
        let timing = match &data.queue {
            None => Completion::Now,
            Some(ir::Queue::Default) => self.queues.default_queue,
            Some(ir::Queue::Numbered(number)) => self.queue(Some(number)),
            Some(ir::Queue::Stream(stream)) => self.stream(stream.as_ref()),
            Some(ir::Queue::Task(_)) => Completion::On(QueueId::Task(data.span)),
        };
        for awaited in &data.awaited {
            let queues = match awaited {
                Awaited::Queue(number) => vec![self.queue(Some(number)).queue()],
                Awaited::All => vec![None],
                Awaited::Tasks(dependence) => self.tasks_before(dependence),
            };
            for queue in queues {
                match timing {
                    Completion::On(later) => self.order_before(queue, later),
                    _ => self.finish_work(queue),
                }
            }
        }
        if let Some(ir::Queue::Task(dependences)) = &data.queue {
            for dependence in dependences {
                let named = (data.span, self.depended_on(dependence), dependence.writes);
                if !self.queues.dependences.contains(&named) {
                    self.queues.dependences.push(named);
                }
            }
        }
        timing
    }

    /// The allocation that a dependence names. Its elements are not told apart.
    fn depended_on(&mut self, dependence: &TaskDependence) -> Option<ObjectId> {
        let map =
            Map { place: dependence.place.clone(), action: MapAction::Detach, word: "depend" };
        let earlier = self.trace.defects.len();
        let item = map.place.is_place().then(|| self.section(&map).pop()).flatten();
        self.trace.defects.truncate(earlier);
        item.map(|it| self[it.subject.view.object].root).filter(|it| !self[*it].untracked)
    }

    fn tasks_before(&mut self, dependence: &TaskDependence) -> Vec<Option<QueueId>> {
        let own = self.depended_on(dependence);
        let conflicts = |(_, place, writes): &&(Span, Option<ObjectId>, bool)| {
            (*writes || dependence.writes) && place.zip(own).is_none_or(|(a, b)| a == b)
        };
        self.queues
            .dependences
            .iter()
            .filter(conflicts)
            .map(|it| Some(QueueId::Task(it.0)))
            .collect()
    }

    /// `acc_wait(q)`, or any call that waits for everything.
    pub(super) fn wait_call(&mut self, queue: Option<&Expr>) {
        match queue.map(|queue| self.queue(Some(queue))) {
            Some(Completion::On(queue)) => self.finish_work(Some(queue)),
            _ => self.finish_work(None),
        }
    }

    pub(super) fn order_before(&mut self, awaited: Option<QueueId>, later: QueueId) {
        for id in self.queues.busy.clone() {
            for mark in &mut self[id].freshness.marks {
                if let MarkKind::InFlight(flight) = &mut mark.kind
                    && flight.is_awaited(awaited)
                    && !flight.queues.contains(&later)
                {
                    flight.queues.push(later);
                }
            }
        }
    }

    /// Waits for one queue, or for all.
    pub(super) fn finish_work(&mut self, queue: Option<QueueId>) {
        // Code out of sight may have tied a stream to the queue.
        let may_be_stream = self.runtime.shares_streams || !self.from_main || self.past.is_mapped;
        if may_be_stream && matches!(queue, Some(QueueId::Number(_))) {
            self.finish_work(Some(QueueId::Cuda));
        }
        for id in std::mem::take(&mut self.queues.busy) {
            let mut marks = std::mem::take(&mut self[id].freshness.marks);
            for mark in &mut marks {
                if matches!(&mark.kind, MarkKind::InFlight(flight) if flight.is_awaited(queue)) {
                    mark.paths = self.guards.without(mark.paths, self.path);
                }
            }
            marks.retain(|mark| mark.paths != NEVER);
            if marks.iter().any(|mark| matches!(mark.kind, MarkKind::InFlight(_))) {
                self.queues.busy.push(id);
            }
            self[id].freshness.marks = marks;
        }
    }

    /// Notes that the current directive or launch is still at work on one copy of `part`.
    pub(super) fn start_work(
        &mut self,
        part: ObjectId,
        extent: &Coverage,
        side: MemorySide,
        write: bool,
        at: Span,
    ) {
        let Completion::On(queue) = self.queues.timing else { return };
        let flight = Flight { queues: vec![queue], side, write };
        self.mark(part, MarkKind::InFlight(flight), extent.clone(), at);
        let root = self[part].root;
        if !self.queues.busy.contains(&root) {
            self.queues.busy.push(root);
        }
    }

    pub(super) fn check_finished(
        &mut self,
        subject: &Subject,
        extent: &Coverage,
        side: MemorySide,
        write: bool,
    ) {
        let part = subject.view.object;
        if !self.queues.busy.contains(&self[part].root) {
            return;
        }
        if self.queues.timing == Completion::Unknown {
            return self.answer(Question::Finished, subject.span, Some("the queue is not known"));
        }
        let (timing, one_copy) = (self.queues.timing, self.is_shared(part));
        let overtakes = |kind: &MarkKind| {
            let MarkKind::InFlight(flight) = kind else { return false };
            let by_cuda = flight.queues.first() == Some(&QueueId::Cuda);
            let ordered = match timing {
                Completion::On(QueueId::Cuda) => true,
                Completion::On(queue) => by_cuda || flight.queues.contains(&queue),
                _ => by_cuda && side == MemorySide::Device,
            };
            !ordered && (write || flight.write) && (one_copy || flight.side == side)
        };
        let Some(hit) = self.meet(part, extent, &overtakes) else {
            let is_left = self.root(part).freshness.marks.iter().any(|mark| overtakes(&mark.kind));
            let on_streams = timing == Completion::On(QueueId::Cuda) && self.runtime.has_streams;
            let open = is_left
                .then_some("it may concern other elements or paths")
                .or(on_streams.then_some("streams are not told apart"));
            return self.answer(Question::Finished, subject.span, open);
        };
        let MarkKind::InFlight(flight) = &hit.mark.kind else { return };
        let first = flight.queues.first().copied();
        let overtaking = Overtaking {
            queue: if let Some(QueueId::Number(number)) = first {
                Some(Sym::from(number))
            } else {
                None
            },
            cuda: first == Some(QueueId::Cuda),
            by_host: side == MemorySide::Host && timing == Completion::Now,
        };
        let defect = self.defect(DefectKind::InFlight(overtaking), subject);
        // Some runtimes happen to order their queues; none makes the host wait.
        self.report(defect.met(&hit).assuming_if(
            side != MemorySide::Host,
            "the runtime does not happen to order the two queues",
        ));
        // One missing wait is one fault, however many arrays it exposes.
        self.finish_work(first);
    }

    pub(super) fn timed(&mut self, timing: Completion, action: impl FnOnce(&mut Self)) {
        let before = std::mem::replace(&mut self.queues.timing, timing);
        action(self);
        self.queues.timing = before;
    }
}

impl Completion {
    pub fn queue(self) -> Option<QueueId> {
        if let Completion::On(queue) = self { Some(queue) } else { None }
    }
}

impl Flight {
    fn is_awaited(&self, queue: Option<QueueId>) -> bool {
        // The default queue's number can be set, and CUDA's default stream may stand for any queue.
        let may_be = |own: &QueueId| Some(*own) == queue || *own == QueueId::Default;
        matches!(queue, None | Some(QueueId::Default)) || self.queues.iter().any(may_be)
    }
}
