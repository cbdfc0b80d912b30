//! Gives library calls their effects.

use rustc_hash::FxHashMap;

use super::access::AccessMode;
use super::clause::pointer_behind;
use super::extent::{Coverage, Offset};
use super::invalidate::{ALIASED, ASKED, BY_LIBRARY, Loss, Reach};
use super::mapping::ClauseItem;
use super::object::{ObjectId, UNKNOWN, Value, View};
use super::place::declared_space;
use super::queue::{Completion, QueueId};
use super::unfollowed::Handling;
use super::{Interpreter, Subject};
use crate::ir::{Call, Dim, Expr, ExprKind, Language, MapAction, Name, Space, Type};
use crate::models::{self, Effect, Signature};
use crate::solve::{Origin, Sym};
use crate::source::Span;

/// What calls of the GPU's runtime have shown or set.
#[derive(Default)]
pub struct Runtime {
    pub is_hip: bool,
    pub has_streams: bool,
    /// Some CUDA stream is an OpenACC queue.
    pub shares_streams: bool,
    /// How often a GPU was chosen.
    pub selections: usize,
    pub resets: Vec<Span>,
    /// The calls whose results are error codes, by the id of each result.
    pub statuses: FxHashMap<u64, (Name, Span)>,
    /// Each released pointer, with the call's error code.
    pub releases: Vec<(Span, Sym)>,
    pub pitched: Vec<(ObjectId, super::pitch::Rows)>,
    /// The pitched allocations that some use steps through by their pitch.
    pub padded_uses: Vec<ObjectId>,
    /// The uses that step through one by its width.
    pub packed_uses: Vec<(ObjectId, super::Defect)>,
    /// The device copies that a message in flight reads or fills, each with its call.
    pub messages: Vec<(ObjectId, Span)>,
}

impl Interpreter<'_> {
    pub(super) fn library(&mut self, signature: &Signature, call: &Call, expr: &Expr) -> Value {
        let first = call.args.first().map(|arg| &arg.value);
        match (signature.effect, first) {
            (Effect::Pure, _) => {
                let is_managed =
                    |array: &Expr| array.ty.is_array() && declared_space(array) == Space::Managed;
                if signature.timing != models::Timing::Host
                    && self.device.is_none()
                    && self.quiet == 0
                    && first.is_some_and(is_managed)
                {
                    self.finish_work(Some(QueueId::Cuda));
                }
                call.args.iter().for_each(|arg| drop(self.eval(&arg.value)));
                return self.arithmetic(expr);
            }
            (Effect::Inquiry, Some(subject)) => return self.inquire(call, subject).into(),
            (Effect::OnDevice, Some(kind)) => return self.runs_on(kind).into(),
            _ if self.quiet > 0 => {}
            (Effect::Input, _) => return self.read_input(call),
            (Effect::Exit, _) => self.stop(),
            (Effect::Assert, Some(condition)) => {
                let holds = self.condition(condition).0;
                let before = self.path;
                let fails = self.guards.without(super::ALWAYS, holds);
                self.on_paths(fails, Self::stop);
                self.path = self.guards.and(before, holds);
            }
            (Effect::Atomic { .. }, Some(target)) => self.atomic(signature, call, target),
            (Effect::Swap, Some(left)) if call.args.len() == 2 => {
                self.swap(left, &call.args[1].value)
            }
            _ if self.device.is_some() => self.use_arguments(signature, call, &[]),
            _ => {
                let result = self.host_library(signature, call, expr);
                return result.unwrap_or_else(|| {
                    signature.returns_status.then(|| self.status(signature, call)).into()
                });
            }
        }
        UNKNOWN
    }

    fn host_library(&mut self, signature: &Signature, call: &Call, expr: &Expr) -> Option<Value> {
        let argument = |name| signature.argument(call, name);
        self.runtime.is_hip |= call.name.starts_with("hip");
        if let models::Timing::Blocks(stream) = &signature.timing {
            match signature.effect {
                Effect::Copy => {}
                Effect::Free(_) => self.finish_work(Some(QueueId::Cuda)),
                _ => self.wait_call(argument("queue").filter(|_| stream.is_some())),
            }
        }
        match signature.effect {
            Effect::Allocate(space) => {
                return self.allocating_call(signature, call, space, expr.span);
            }
            Effect::Free(space) => self.free_call(call, argument("pointer")?, space),
            Effect::Register | Effect::Unregister => {
                self.register(argument("pointer")?, signature.effect == Effect::Register)
            }
            Effect::DeviceAlias => {
                let alias = self.symbol_address(argument("memory")?);
                let alias = alias.filter(|view| {
                    self.root(view.object).space.is_some_and(|space| space != Space::Host)
                });
                self.store_through(argument("pointer")?, alias.map_or(UNKNOWN, Value::Pointer));
            }
            Effect::Copy => self.copy(signature, call),
            Effect::Fill => self.fill(signature, call),
            Effect::View => {
                self.view_as_array(argument("cptr")?, argument("fptr"), argument("shape"))
            }
            Effect::Rebind => match argument("from").zip(argument("to")) {
                Some((from, to)) => self.move_allocation(from, to),
                None => call.args.iter().for_each(|arg| self.use_opaquely(&arg.value)),
            },
            Effect::Map(action) => return self.runtime_clause(signature, call, action),
            Effect::DeviceAddress => {
                let view = self.address_of(argument("data")?)?;
                // What is done through the address may attach members or change either copy.
                self.invalidate(view.object, Loss::Identity, ALIASED);
                return Some(Value::Pointer(View { mapped: true, ..view }));
            }
            Effect::Locate => {
                self.use_arguments(signature, call, &[]);
                let id = self.address_of(argument("pointer")?)?.object;
                self.invalidate(id, Loss::Identity, ASKED);
                (self.root_mut(id).space, self.root_mut(id).holder) = (None, None);
            }
            Effect::SwitchDevice => {
                self.use_arguments(signature, call, &[]);
                self.switch_device();
            }
            Effect::Remap => {
                self.use_arguments(signature, call, &[]);
                call.args
                    .iter()
                    .filter(|arg| !arg.value.ty.is_number())
                    .for_each(|arg| self.use_opaquely(&arg.value));
                self.invalidate(Reach::Everything, Loss::Presence, BY_LIBRARY);
            }
            Effect::SelectDevice => self.runtime.selections += 1,
            Effect::Reset => self.reset_device(call.span),
            Effect::LastError => self.launches.note_check(),
            Effect::RaiseSharedLimit => self.launches.may_opt_in = true,
            Effect::Order => {
                let awaited = argument("awaited").and_then(|it| self.queue(Some(it)).queue());
                match self.queue(argument("queue")) {
                    Completion::On(later) => self.order_before(awaited, later),
                    _ => self.finish_work(awaited),
                }
            }
            Effect::DefaultQueue => self.queues.default_queue = self.queue(argument("queue")),
            Effect::QueueStream => self.runtime.shares_streams = true,
            _ => self.use_arguments(signature, call, &[]),
        }
        None
    }

    /// The status that a call returns. A finding that needs it to be non-zero states that the call fails.
    fn status(&mut self, signature: &Signature, call: &Call) -> Sym {
        let status = self.input(call.name.clone(), Origin::User);
        self.runtime.statuses.insert(self.clock, (call.name.clone(), call.span));
        if let (Effect::Free(_), Some(pointer)) =
            (signature.effect, signature.argument(call, "pointer"))
        {
            self.runtime.releases.push((pointer.span, status.clone()));
        }
        status
    }

    /// Where a call's device work goes.
    pub(super) fn timing_of(&mut self, signature: &Signature, call: &Call) -> Completion {
        match &signature.timing {
            models::Timing::Enqueues(Some(name)) if name == "queue" => {
                self.queue(signature.argument(call, name))
            }
            models::Timing::Enqueues(name) => {
                self.stream(name.as_ref().and_then(|name| signature.argument(call, name)))
            }
            _ => Completion::Now,
        }
    }

    /// `scanf` and its kin store the user's numbers through their arguments.
    fn read_input(&mut self, call: &Call) -> Value {
        for given in call.args.iter().map(|arg| &arg.value) {
            match pointer_behind(given) {
                place if !std::ptr::eq(place, given) && place.ty.is_number() => {
                    self.store(place, Value::Unknown(Origin::User))
                }
                _ => self.hand_over(given, Handling::by_library(false)),
            }
        }
        Value::Int(self.input(call.name.clone(), Origin::User))
    }

    fn register(&mut self, memory: &Expr, is_pinned: bool) {
        let Some(view) = self.address_of(memory) else { return };
        let is_whole = self.path == self.alive && view.offset == Offset::Zero;
        let root = self.root_mut(view.object);
        if is_pinned {
            (root.space, root.registered) = (Some(Space::Pinned), true);
        } else if root.registered && is_whole {
            root.space = Some(Space::Host);
        }
    }

    /// The memory that an argument gives to a library: a Fortran variable, or a pointer's target.
    pub(super) fn address_of(&mut self, expr: &Expr) -> Option<View> {
        let is_variable =
            self.language() == Language::Fortran && expr.is_place() && !is_c_address(&expr.ty);
        if is_variable { Some(self.place(expr)) } else { self.eval(expr).view() }
    }

    /// The runtime takes a device variable by name, whatever its type.
    pub(super) fn symbol_address(&mut self, expr: &Expr) -> Option<View> {
        let is_symbol = expr.as_var().is_some_and(|symbol| symbol.space != Space::Host);
        if is_symbol { Some(self.place(expr)) } else { self.address_of(expr) }
    }

    /// Stores through an argument such as `&p`, or into a Fortran variable.
    pub(super) fn store_through(&mut self, slot: &Expr, value: Value) {
        let pointer = pointer_behind(slot);
        if !std::ptr::eq(pointer, slot) && pointer.ty.is_pointer() {
            return self.store(pointer, value);
        }
        let holder = if self.language() == Language::Fortran {
            Some(self.holder(slot))
        } else {
            self.eval(slot).view()
        };
        match (holder, value) {
            (Some(holder), value) => {
                let cell = self.cell(&holder);
                self.set(cell, value);
            }
            (None, Value::Pointer(view)) => self.invalidate(view.object, Loss::Identity, ALIASED),
            (None, _) => {}
        }
    }

    fn atomic(&mut self, signature: &Signature, call: &Call, target: &Expr) {
        call.args.iter().skip(1).for_each(|arg| drop(self.eval(&arg.value)));
        let Some(view) = self.address_of(target) else { return };
        let place = &match pointer_behind(target) {
            pointer if pointer.ty.is_pointer() || pointer.ty.is_array() => {
                let element = pointer.ty.element().cloned().unwrap_or_default();
                Expr::new(ExprKind::Deref(Box::new(pointer.clone())), element, pointer.span)
            }
            place => place.clone(),
        };
        if signature
            .parameters
            .first()
            .and_then(|it| it.memory.as_ref())
            .is_some_and(|it| it.access != models::Usage::Out)
        {
            self.access(&view, place, AccessMode::Read);
        }
        self.access(&view, place, AccessMode::Write);
        self.overwrite_numbers(view.object);
    }

    fn swap(&mut self, left: &Expr, right: &Expr) {
        if !left.is_place() || !right.is_place() || !(left.ty.is_pointer() || left.ty.is_number()) {
            return [left, right].into_iter().for_each(|side| self.use_opaquely(side));
        }
        let (a, b) = (self.eval(left), self.eval(right));
        self.store(left, b);
        self.store(right, a);
    }

    fn view_as_array(&mut self, address: &Expr, pointer: Option<&Expr>, shape: Option<&Expr>) {
        let Some(pointer) = pointer else { return };
        let mut value = self.eval(address);
        if let Value::Pointer(view) = &mut value {
            view.dims = match shape.map(|shape| &shape.kind) {
                Some(ExprKind::Aggregate(extents)) if extents.len() == pointer.ty.rank() => {
                    let dims: Vec<_> = extents
                        .iter()
                        .map(|extent| Dim { lower: None, upper: Some(extent.clone()) })
                        .collect();
                    Some(self.packed_dims(&dims, ""))
                }
                _ => None,
            };
        } else {
            value = Value::Pointer(View::whole(self.temporary()));
        }
        let holder = self.holder(pointer);
        let cell = self.cell(&holder);
        self.set(cell, value);
    }

    fn runtime_clause(
        &mut self,
        signature: &Signature,
        call: &Call,
        action: MapAction,
    ) -> Option<Value> {
        let data = signature.argument(call, "data")?;
        self.directives.directive_time = self.tick();
        let attaches = matches!(action, MapAction::Attach | MapAction::Detach);
        let data = if attaches { pointer_behind(data) } else { data };
        let mut view = self.address_of(data)?;
        let length = signature.argument(call, "size");
        let extent = match length {
            Some(length) if !attaches => Coverage::block(&view, self.eval(length).int()),
            _ if matches!(data.kind, ExprKind::Index(..)) && !attaches => {
                Coverage::of(&view, self.size(data.ty.scalar()), true)
            }
            _ => Coverage::Whole,
        };
        if !attaches {
            // Unlike a clause, a routine is given an address and does not know what held it.
            view.via = None;
        }
        let item = ClauseItem { action, word: "create", subject: Subject::new(view, data), extent };
        let timing = self.timing_of(signature, call);
        self.timed(timing, |machine| machine.act(&item, super::mapping::Counter::Dynamic));
        Some(Value::Pointer(View { mapped: true, ..item.subject.view }))
    }
}

/// `type(c_ptr)` and `type(c_devptr)` hold an address rather than data.
pub fn is_c_address(ty: &Type) -> bool {
    ty.is_pointer()
        || ty.as_record().is_some_and(|record| {
            record.name.eq_ignore_ascii_case("c_ptr")
                || record.name.eq_ignore_ascii_case("c_devptr")
        })
}
