//! Models what device code calls without a body: intrinsics, atomics, barriers and unseen routines.

use super::value::{DeviceValue, Lvalue, key_of};
use super::{Evaluator, JumpTarget};
use crate::analysis::device::inputs::Taint;
use crate::analysis::device::trace::{
    AXES, Action, Barrier, BarrierScope, TraceStep, WARP, is_thread, uses,
};
use crate::analysis::device::uses::UseMode;
use crate::ir::{
    self, BinaryOp, Call, Expr, Intent, Language, ReductionOp, Storage, ThreadVar, Type,
};
use crate::models::{Effect, Signature};
use crate::solve::{Sym, constant, integer};
use crate::source::Span;

impl Evaluator<'_> {
    pub(super) fn modelled(
        &mut self,
        signature: &Signature,
        call: &Call,
        expr: &Expr,
    ) -> DeviceValue {
        match signature.effect {
            Effect::BlockBarrier => {
                self.arguments(call);
                self.barrier(BarrierScope::Block, call, None);
                // Every thread gets the same answer.
                return self.unknown(Taint { loops: self.trips.clone(), ..Taint::computed() });
            }
            // A fence for one block says nothing to the others.
            Effect::Fence if call.name.ends_with("_block") => {}
            Effect::Fence => self.barrier(BarrierScope::Fence, call, None),
            Effect::WarpBarrier if signature.takes_memory(call) => {
                self.warp_transfer(signature, call)
            }
            Effect::WarpBarrier => return self.warp_call(call),
            Effect::Atomic { may_lock } => return self.atomic(call, may_lock),
            Effect::ThreadNumber => return self.thread_number(),
            Effect::TeamSize => return self.team_size(),
            Effect::TeamNumber => return self.team_number(),
            Effect::TeamCount => return self.team_count(),
            Effect::Lock => self.set_lock(call, true),
            Effect::Unlock => self.set_lock(call, false),
            Effect::Inquiry => return self.inquiry(call, expr),
            Effect::Pure | Effect::OnDevice => return self.intrinsic(call, expr),
            Effect::Assert => return self.assertion(call),
            Effect::Exit => self.jump(JumpTarget::Return(0), None),
            // Of a pointer's target, only the first element is sure to be written.
            Effect::Fill | Effect::Copy => {
                let modes = [UseMode::Write].into_iter().chain(std::iter::repeat(UseMode::Read));
                for (arg, mode) in call.args.iter().zip(modes) {
                    self.hand_over(arg.value.without_casts(), mode);
                }
            }
            _ if signature.takes_memory(call) => return self.foreign(call, expr, false),
            _ => {
                let values = self.arguments(call);
                values
                    .iter()
                    .filter(|it| matches!(it, DeviceValue::Address(_)))
                    .for_each(|it| self.escape(it));
            }
        }
        self.unknown(Taint::unmodelled())
    }

    fn arguments(&mut self, call: &Call) -> Vec<DeviceValue> {
        call.args.iter().map(|arg| self.eval(&arg.value)).collect()
    }

    /// A call whose body is not followed. Unless it is a library's, it `may_wait` at a barrier.
    pub(super) fn foreign(&mut self, call: &Call, expr: &Expr, may_wait: bool) -> DeviceValue {
        if call.args.first().is_some_and(|arg| is_warp_group(&arg.value.ty)) {
            self.arguments(call);
            self.barrier(BarrierScope::Warp, call, None);
            return self.unknown(Taint::unmodelled());
        }
        let interface = self.program.interface(call);
        let parameters = interface.as_ref().map_or(&[][..], |interface| &interface.parameters);
        let mut values = Vec::new();
        for (at, arg) in call.args.iter().enumerate() {
            let dummy = match &arg.keyword {
                Some(keyword) => parameters.iter().find(|it| it.name.eq_ignore_ascii_case(keyword)),
                None => parameters.get(at),
            };
            let attributes = dummy.map(|dummy| dummy.attributes);
            let is_address = call.language == Language::C && arg.value.ty.element().is_some();
            let by_reference =
                attributes.map_or(call.language == Language::Fortran, |it| it.by_reference);
            values.push(match attributes.and_then(|it| it.intent) {
                _ if !is_address && !by_reference => self.eval(&arg.value),
                Some(Intent::In) => self.hand_over(&arg.value, UseMode::Read),
                Some(Intent::Out) if !is_address => self.hand_over(&arg.value, UseMode::Write),
                _ => self.hand_over(&arg.value, UseMode::Unknown),
            });
            // With no prototype in sight, C++ may still take it by reference.
            let may_be_set = dummy.is_none() && (!arg.value.ty.is_number() || is_void(expr));
            if may_be_set && !is_address && !by_reference && arg.value.is_place() {
                let address = self.silently(|machine| machine.address(&arg.value));
                self.escape(&address);
            }
        }
        if may_wait {
            self.barrier(BarrierScope::Possible, call, None);
            self.next_phase();
        }
        let taint = self.taint_of_all(&values);
        self.unknown(Taint { unmodelled: true, rounded: false, ..taint })
    }

    /// Gives code that is not followed a variable, or in C what an address points at.
    pub(super) fn hand_over(&mut self, expr: &Expr, mode: UseMode) -> DeviceValue {
        let start = self.trace.uses.len();
        let is_address = self.language == Language::C && expr.ty.element().is_some();
        let is_fixed = |it: &ir::SymbolRef| {
            it.storage == Storage::Constant || matches!(it.ty, Type::Procedure)
        };
        // Nothing but its `do` statement may set the index of a running loop.
        let is_counting = self.language == Language::Fortran
            && expr.as_var().is_some_and(|index| match self.home(index) {
                Lvalue::Slot(slot) => self.counting.contains(&slot.key),
                _ => false,
            });
        let value = if is_counting || expr.root().is_some_and(is_fixed) {
            return self.eval(expr);
        } else if mode == UseMode::Read && !is_address {
            self.eval(expr)
        } else {
            let is_whole = expr.ty.is_array()
                && expr.root().is_some_and(|it| it.storage != Storage::Parameter);
            let place = if is_address && !is_whole {
                let address = self.eval(expr);
                self.pointee(address)
            } else {
                self.place(expr)
            };
            let stored = self.unknown_int(Taint::unmodelled());
            self.note_use(&place, expr, mode, Some(stored));
            match place {
                Lvalue::Slot(slot) => DeviceValue::Address(slot),
                Lvalue::Memory(view) => DeviceValue::view(view),
                Lvalue::Elsewhere(value) => value,
            }
        };
        self.uses_by(expr, start).into_iter().for_each(|it| it.by_reference = true);
        if mode != UseMode::Read {
            self.escape(&value);
        }
        value
    }

    /// The thread's number within its block.
    fn rank(&mut self) -> Sym {
        AXES.iter().rev().fold(Sym::default(), |outer, &axis| {
            let index = self.thread(ThreadVar::ThreadIdx, axis);
            &(&outer * &self.trace.block[axis]) + &self.as_int(&index)
        })
    }

    fn barrier(&mut self, scope: BarrierScope, call: &Call, member: Option<Sym>) {
        self.add_barrier(scope, call.name.clone(), call.span, member);
    }

    pub(super) fn add_barrier(
        &mut self,
        scope: BarrierScope,
        name: ir::Name,
        expr: Span,
        member: Option<Sym>,
    ) {
        if self.dry || !self.alive {
            return;
        }
        self.steps.push(TraceStep::Barrier(self.trace.barriers.len()));
        let (guards, span) = (self.guards.clone(), self.outermost(expr));
        self.trace.barriers.push(Barrier { scope, name, guards, member, expr, span });
    }

    fn warp_call(&mut self, call: &Call) -> DeviceValue {
        let values = self.arguments(call);
        let takes_mask = call.name.ends_with("_sync") || call.name.ends_with("syncwarp");
        let member = match values.first() {
            Some(DeviceValue::Int(mask)) if takes_mask => self.membership(mask),
            _ => None,
        };
        // The exchanges without a mask do not make the lanes meet, where those run apart.
        if takes_mask {
            self.barrier(BarrierScope::Warp, call, member);
        }
        // Lanes that all hold one value get it back from any shuffle.
        if let Some(value) =
            values.get(usize::from(takes_mask)).filter(|_| call.name.contains("shfl"))
            && let taint = self.taint(value)
            && !taint.unmodelled
            && !taint.sources.iter().any(|source| uses(source, is_thread))
        {
            return value.clone();
        }
        let result = self.unknown_int(Taint::unmodelled());
        match values.as_slice() {
            [_, DeviceValue::Int(vote)] if call.name.ends_with("ballot_sync") => {
                self.ballots.push((result.clone(), vote.not().not()));
                DeviceValue::Int(result)
            }
            _ => self.unknown(Taint {
                objects: self.taint_of_all(&values).objects,
                ..Taint::unmodelled()
            }),
        }
    }

    /// A warp loads or stores a tile together. Only the tile's first element is recorded.
    fn warp_transfer(&mut self, signature: &Signature, call: &Call) {
        self.barrier(BarrierScope::Warp, call, None);
        for (parameter, arg) in signature.bind(call) {
            match (self.eval(arg), &parameter.memory, arg.ty.element()) {
                (DeviceValue::View(view), Some(memory), Some(element)) => {
                    let first = Expr { ty: element.clone(), ..arg.clone() };
                    let action = if memory.is_written() {
                        Action::Write(Taint::computed(), 0.into())
                    } else {
                        Action::Read
                    };
                    self.record(&view, &first, action);
                }
                (value, ..) => self.escape(&value),
            }
        }
        self.barrier(BarrierScope::Warp, call, None);
    }

    /// The condition that this thread's lane is in `mask`.
    fn membership(&mut self, mask: &Sym) -> Option<Sym> {
        if let Some((_, vote)) = self.ballots.iter().find(|(result, _)| result == mask) {
            return Some(vote.clone());
        }
        let bits = mask.as_constant()? & 0xffff_ffff;
        if bits == 0xffff_ffff {
            return None;
        }
        let lane = Sym::binary(BinaryOp::Rem, &self.rank(), &WARP.into());
        let shifted = Sym::binary(BinaryOp::Shr, &bits.into(), &lane);
        Some(Sym::binary(BinaryOp::BitAnd, &shifted, &1.into()).not().not())
    }

    fn atomic(&mut self, call: &Call, may_lock: bool) -> DeviceValue {
        let Some((first, rest)) = call.args.split_first() else {
            return self.unknown(Taint::unmodelled());
        };
        rest.iter().for_each(|arg| drop(self.eval(&arg.value)));
        let target = match (&first.value.kind, first.value.ty.element()) {
            (ir::ExprKind::AddressOf(inner), _) => Expr::clone(inner),
            (_, Some(element)) if call.language == Language::C => {
                let pointer = Box::new(first.value.clone());
                Expr::new(ir::ExprKind::Deref(pointer), element.clone(), first.value.span)
            }
            _ => first.value.clone(),
        };
        let (start, place) = (self.trace.uses.len(), self.place(&target));
        let (mut taint, stored) = (Taint::unmodelled(), self.unknown_int(Taint::unmodelled()));
        self.note_use(&place, &target, UseMode::Update(ReductionOp::Add), Some(stored));
        self.uses_by(&target, start).into_iter().for_each(|it| it.atomic = true);
        match place {
            Lvalue::Memory(view) => {
                taint.objects = Taint::object_bit(view.object);
                self.record(&view, &target, Action::Atomic);
            }
            Lvalue::Slot(slot) => self.escape(&DeviceValue::Address(slot)),
            Lvalue::Elsewhere(_) => {}
        }
        if may_lock {
            self.barrier(BarrierScope::Lock, call, None);
        }
        self.unknown(taint)
    }

    fn assertion(&mut self, call: &Call) -> DeviceValue {
        if let Some(test) = call.args.first().map(|arg| &arg.value) {
            let holds = self.condition(test);
            self.leave_unless(&holds, test.span, JumpTarget::Return(0));
        }
        self.unknown(Taint::default())
    }

    /// A size or status, which varies only with the subscripts that lead to its argument.
    fn inquiry(&mut self, call: &Call, expr: &Expr) -> DeviceValue {
        if let Some(bound) = self.array_bound(call) {
            return DeviceValue::Int(bound);
        }
        let places = call.args.iter().filter(|arg| arg.value.is_place());
        let operands: Vec<_> = places
            .filter_map(|arg| match self.place(&arg.value) {
                Lvalue::Memory(view) => Some(DeviceValue::Int(&view.offset + view.object as i64)),
                _ => None,
            })
            .collect();
        let question = key_of((expr.spell(call.language), self.frames.last().map(|it| it.call)));
        self.applied(
            (question, false),
            &operands,
            Taint { computed: true, ..self.taint_of_all(&operands) },
        )
    }

    fn array_bound(&mut self, call: &Call) -> Option<Sym> {
        let array = call.argument(0, "array").filter(|array| array.ty.is_array())?;
        let Lvalue::Memory(view) = self.place(array) else { return None };
        let dims = match call.argument(1, "dim") {
            Some(dim) => {
                let at = usize::try_from(constant(dim)?.checked_sub(1)?).ok()?;
                view.dims.get(at..=at)?
            }
            None => view.dims.as_slice(),
        };
        match (call.name.as_str(), dims) {
            ("size", [_, ..]) => Sym::product(dims.iter().map(|dim| &dim.extent)),
            ("lbound", [dim]) => Some(dim.lower.clone()),
            ("ubound", [dim]) => Some(&(&dim.lower + dim.extent.as_ref()?) + -1),
            _ => None,
        }
    }

    fn intrinsic(&mut self, call: &Call, expr: &Expr) -> DeviceValue {
        if let ("merge", [then, otherwise, test]) = (call.name.as_str(), call.args.as_slice()) {
            let parts = [test, then, otherwise].map(|arg| arg.value.clone());
            return self.select(&parts, &expr.ty);
        }
        if matches!(call.name.as_str(), "ceiling" | "floor") && expr.ty.is_integral() {
            let real = Expr { ty: Type::Real { bytes: 8 }, ..expr.clone() };
            return self.rounded(&real);
        }
        let values = self.arguments(call);
        let integers: Option<Vec<_>> = values
            .iter()
            .map(
                |value| {
                    if let DeviceValue::Int(value) = value { Some(value.clone()) } else { None }
                },
            )
            .collect();
        if let Some(value) = integers
            .and_then(|integers| integer::function(call, &integers))
            .filter(|_| !matches!(expr.ty, Type::Real { .. }))
        {
            return DeviceValue::Int(value);
        }
        values
            .iter()
            .filter(|it| matches!(it, DeviceValue::Address(_)))
            .for_each(|it| self.escape(it));
        let mut taint = self.taint_of_all(&values);
        taint.rounded |= call.args.iter().any(|arg| {
            let ty = arg.value.ty.scalar();
            !ty.is_integral() && !matches!(ty, Type::Unknown)
        });
        // A bit count is tied to its operand, and memory may be read through an address.
        taint.computed |= expr.ty.is_integral();
        taint.unmodelled |= values.iter().any(|value| matches!(value, DeviceValue::View(_)));
        self.applied((key_of(&call.name), false), &values, taint)
    }
}

/// A cooperative group within one warp, whose collectives make only its own threads meet.
fn is_warp_group(ty: &Type) -> bool {
    let name = ty.element().unwrap_or(ty).as_record().map_or("", |record| &record.name);
    let Some(size) = name.strip_prefix("thread_block_tile") else {
        return name == "coalesced_group";
    };
    size.trim_matches(['<', '>']).parse().is_ok_and(|size: i64| size <= WARP)
}

fn is_void(expr: &Expr) -> bool {
    matches!(expr.ty, Type::Void | Type::Unknown)
}
