//! Explicit copies and fills: their direction, their size and the state that they leave.

mod size;

use std::sync::Arc;

use super::extent::{Coverage, Offset, UNRELATED, fits};
use super::invalidate::{ALIASED, Cells, Loss, REPORTED};
use super::library::is_c_address;
use super::object::{Lifetime, View};
use super::origin::AS_ASSIGNED;
use super::queue::{Completion, MemorySide, QueueId};
use super::store::{MOST_NESTING, has_structure};
use super::{CopyDefect, DefectKind, Interpreter, Mover, Question, Subject};
use crate::ir::{Call, Expr, ExprKind, Language, Space, Storage, Symbol, Type};
use crate::models::{self, Parameter, Processor, Signature, Usage};
use crate::solve::{Sym, constant, size_of};

/// What a byte count was computed from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SizeUnit {
    Number(i64),
    Pointer,
    Other,
}

/// The values of `cudaMemcpyKind`, as `(target on device, source on device)`.
const KINDS: [(&str, [bool; 2]); 4] = [
    ("cudaMemcpyHostToHost", [false, false]),
    ("cudaMemcpyHostToDevice", [true, false]),
    ("cudaMemcpyDeviceToHost", [false, true]),
    ("cudaMemcpyDeviceToDevice", [true, true]),
];

/// A call's size argument.
struct Size {
    bytes: Sym,
    /// `None` when no `sizeof` went into it.
    unit: Option<SizeUnit>,
    /// The element size that CUDA Fortran multiplied the count by.
    counted_in: Option<i64>,
}

pub fn pointee(expr: &Expr) -> &Type {
    let ty = &expr.without_casts().ty;
    ty.element().unwrap_or(ty).scalar()
}

fn number_size(ty: &Type) -> Option<i64> {
    ty.is_number().then(|| size_of(ty, &mut |_| None)?.as_constant())?
}

impl Interpreter<'_> {
    fn unit(&mut self, expr: &Expr) -> Option<SizeUnit> {
        let mut units = Vec::new();
        expr.walk(&mut |part| match &part.kind {
            ExprKind::SizeOf(ty) if ty.is_pointer() => units.push(SizeUnit::Pointer),
            ExprKind::SizeOf(ty) => {
                units.push(number_size(ty).map_or(SizeUnit::Other, SizeUnit::Number))
            }
            ExprKind::Var(symbol)
                if symbol
                    .value
                    .as_ref()
                    .is_some_and(|value| value.any(|e| matches!(e.kind, ExprKind::SizeOf(_)))) =>
            {
                units.push(SizeUnit::Other);
            }
            ExprKind::Var(_) | ExprKind::Member(..)
                if !self.units.is_empty() && part.ty.is_integral() =>
            {
                let value = self.quietly(|machine| machine.eval(part)).int();
                units.extend(value.and_then(|value| self.units.get(&value)));
            }
            _ => {}
        });
        let first = *units.first()?;
        Some(if units.iter().all(|unit| *unit == first) { first } else { SizeUnit::Other })
    }

    /// Remembers that `value`, computed by `expr`, counts bytes.
    pub(super) fn note_unit(&mut self, expr: &Expr, value: &Sym) {
        if self.language() == Language::C
            && self.device.is_none()
            && let Some(unit) = self.unit(expr)
        {
            self.units.insert(value.clone(), unit);
        }
    }

    fn size_argument(&mut self, signature: &Signature, call: &Call, first: &Expr) -> Option<Size> {
        let amount =
            signature.parameters.iter().find_map(|it| it.memory.as_ref()?.extent.as_ref())?;
        let expr = signature.argument(call, "count")?;
        let value = self.eval(expr).int()?;
        let counts_elements = !amount.in_bytes && !is_c_address(&first.ty);
        if counts_elements {
            let element = number_size(first.ty.scalar())?;
            return Some(Size {
                bytes: &value * element,
                unit: Some(SizeUnit::Other),
                counted_in: Some(element),
            });
        }
        let unit = self.unit(expr).or_else(|| self.units.get(&value).copied());
        Some(Size { bytes: value, unit, counted_in: None })
    }

    /// Whether the memory is on the device, where only one side can address it.
    pub(super) fn side_of(&mut self, view: &View) -> Option<bool> {
        if self.is_device_address(view) {
            return Some(true);
        }
        let declared_only = self.language() == Language::Fortran
            && self.root(view.object).lifetime == Lifetime::Unseen;
        match self.space_of(view.object)? {
            Space::Host if !self.is_shared(view.object) && !declared_only => Some(false),
            Space::Device | Space::Constant => Some(true),
            _ => None,
        }
    }

    pub(super) fn copy(&mut self, signature: &Signature, call: &Call) {
        let end = |usage: Usage| {
            signature
                .bind(call)
                .find(|(it, _)| it.memory.as_ref().is_some_and(|it| it.access == usage))
        };
        let (Some(to), Some(from)) = (end(Usage::Out), end(Usage::In)) else {
            return self.use_arguments(signature, call, &[]);
        };
        let is_local = signature.timing == models::Timing::Host;
        let [mut target, mut source] =
            [to, from].map(|(parameter, expr)| self.copied_memory(call, parameter, expr));
        if let Some(offset) = signature.argument(call, "offset") {
            let symbol = if to.0.name == "symbol" { &mut target } else { &mut source };
            symbol.view.offset = symbol.view.offset.plus(self.eval(offset).int(), 1.into());
        }
        let size = self.size_argument(signature, call, to.1);
        let declared =
            [to.0, from.0].map(|it| Some(it.memory.as_ref()?.side? == Processor::Device));
        let kind = ["kind", "kdir"].into_iter().find_map(|name| signature.argument(call, name));
        // `cudafor` takes a stream in the same place.
        let kind = kind.filter(|it| {
            signature.has_parameter("kind")
                || it.as_var().is_some_and(|it| {
                    KINDS.iter().any(|kind| kind.0.eq_ignore_ascii_case(&it.name))
                })
        });
        let is_flat = to.0.memory.as_ref().is_some_and(|it| it.extent.is_some());
        let sound = self.check_direction(call, declared, kind, is_local, [&target, &source])
            && (!is_flat || [&target, &source].iter().all(|side| self.check_packed(call, side)))
            && size.as_ref().is_none_or(|size| self.check_size(call, size, &[&target, &source]));
        if !sound {
            return [target, source]
                .iter()
                .for_each(|side| self.invalidate(side.view.object, Loss::Identity, REPORTED));
        }
        let bytes = size.map(|size| size.bytes);
        if is_flat {
            self.check_flat_copy([&target, &source], bytes.as_ref());
        }
        for (side, pitch) in [(&target, "dpitch"), (&source, "spitch")] {
            let given = signature.argument(call, pitch).filter(|_| call.language == Language::C);
            if let Some(given) = given.and_then(|it| self.quietly(|machine| machine.eval(it)).int())
            {
                self.check_pitch(side, &given);
            }
        }
        let open = [&target, &source].iter().find_map(|side| {
            match self.room(&side.view).zip(bytes.as_ref()) {
                Some((room, bytes)) => (!fits(bytes, &room)).then_some(UNRELATED),
                None => Some("allocated out of sight"),
            }
        });
        self.answer(Question::Copy, call.span, open);
        if is_local {
            return self.move_bytes(&target, &source, bytes);
        }
        [&target, &source].into_iter().for_each(|side| self.used_by_cuda(side.view.object));
        let timing = self.copy_timing(signature, call, &target.view, &source.view);
        if timing == Completion::Now {
            self.finish_work(Some(QueueId::Cuda));
            self.launches.note_check();
        }
        self.timed(timing, |machine| machine.move_bytes(&target, &source, bytes));
    }

    /// CUDA decides by the memory, not by the call's name, whether the host waits.
    fn copy_timing(
        &mut self,
        signature: &Signature,
        call: &Call,
        target: &View,
        source: &View,
    ) -> Completion {
        let sides = [target, source].map(|view| self.side_of(view));
        let is_host = |view: &View| {
            !self.is_device_address(view)
                && matches!(self.root(view.object).space, Some(Space::Host | Space::Pinned))
        };
        let is_cuda = !signature.has_parameter("queue");
        let waits = sides[0] == Some(false) || is_host(target) && is_host(source);
        match &signature.timing {
            models::Timing::Enqueues(_) if is_cuda && waits => Completion::Now,
            models::Timing::Enqueues(_) => self.timing_of(signature, call),
            _ if sides == [Some(true); 2] && signature.has_parameter("kind") => {
                Completion::On(QueueId::Cuda)
            }
            _ => Completion::Now,
        }
    }

    fn copied_memory<'e>(
        &mut self,
        call: &Call,
        parameter: &Parameter,
        expr: &'e Expr,
    ) -> Subject<'e> {
        let is_symbol = parameter.name == "symbol";
        if !is_symbol {
            self.check_symbol_address(expr);
        }
        let view = if is_symbol { self.symbol_address(expr) } else { self.address_of(expr) };
        let subject = Subject::new(view.unwrap_or_else(|| View::whole(self.temporary())), expr);
        // With a cast to `void *`, and in HIP, the address of a whole variable does name it.
        let is_misnamed = matches!(expr.kind, ExprKind::AddressOf(_))
            && expr.root().is_some_and(|root| root.space != Space::Host)
            || matches!(expr.kind, ExprKind::Text(_));
        if is_symbol && is_misnamed && call.language == Language::C && !self.runtime.is_hip {
            self.report(self.defect(
                DefectKind::Copy(CopyDefect::NotASymbol { routine: call.name.clone() }),
                &subject,
            ));
        }
        subject
    }

    /// The bytes from the start of the view to the end of its allocation.
    pub(super) fn room(&self, view: &View) -> Option<Sym> {
        Some(self[view.object].bytes.as_ref()? - &view.offset.resolve()?)
    }

    /// `declared` says, for each side that the call's signature fixes, whether it is the device's.
    fn check_direction(
        &mut self,
        call: &Call,
        declared: [Option<bool>; 2],
        kind: Option<&Expr>,
        is_local: bool,
        sides: [&Subject; 2],
    ) -> bool {
        let value =
            kind.and_then(|kind| constant(kind).or_else(|| self.eval(kind).int()?.as_constant()));
        let given = value.and_then(|value| KINDS.get(usize::try_from(value).ok()?));
        let expected = [0, 1].map(|at| declared[at].or(given.map(|(_, sides)| sides[at])));
        let actual = sides.map(|side| self.side_of(&side.view));
        let wrong = (0..2).find(|at| expected[*at].zip(actual[*at]).is_some_and(|(a, b)| a != b));
        let Some(at) = wrong else { return true };
        let space = if actual[at] == Some(true) { Space::Device } else { Space::Host };
        let fix = kind
            .zip(KINDS.iter().find(|(_, sides)| sides.map(Some) == actual && sides[0] != sides[1]))
            .map(|(kind, (name, _))| {
                let symbol = Symbol {
                    name: (*name).into(),
                    storage: Storage::Constant,
                    ty: Type::INT,
                    ..Symbol::default()
                };
                (kind.span, Expr::var(&Arc::new(symbol), kind.span))
            });
        let defect = match is_local {
            true => DefectKind::DeviceMemoryOnHost { write: at == 0 },
            false => DefectKind::Copy(CopyDefect::Direction {
                routine: call.name.clone(),
                is_target: at == 0,
                space,
                fix,
            }),
        };
        let inferred = self.root(sides[at].view.object).holder.is_some();
        let defect = self.defect(defect, sides[at]).assuming_if(inferred, AS_ASSIGNED);
        if is_local {
            self.report_host_access(defect)
        } else {
            self.report(defect)
        }
        false
    }

    fn check_packed(&mut self, call: &Call, side: &Subject) -> bool {
        // A compiler packs a strided host array for the call, but cannot pack a device array.
        self.side_of(&side.view) != Some(true)
            || self.check_contiguous(side, Mover::Routine(call.name.clone()))
    }

    fn move_bytes(&mut self, target: &Subject, source: &Subject, bytes: Option<Sym>) {
        let (to, from) = (target.view.object, source.view.object);
        let was_blank =
            !self.root(from).freshness.written && self.root(from).lifetime != Lifetime::Static;
        self.use_side(source, &Coverage::block(&source.view, bytes.clone()), false);
        self.use_side(target, &Coverage::block(&target.view, bytes.clone()), true);
        if has_structure(pointee(source.expr))
            || source.expr.ty.is_pointer() && self.has_contents(from)
        {
            let whole_arrays =
                target.view.offset == Offset::Zero && source.view.offset == Offset::Zero;
            let (into, out_of) = if whole_arrays {
                (to, from)
            } else {
                (self.cell(&target.view), self.cell(&source.view))
            };
            self.name_fields(out_of, pointee(source.expr), MOST_NESTING);
            self.copy_parts(into, out_of, MOST_NESTING);
            self.root_mut(to).entry.shallow = Some((self.tick(), source.span));
        } else {
            self.overwrite(to, Cells::All);
        }
        let sides = [self.root(to).space, self.root(from).space];
        if sides[0] != Some(Space::Device) && !matches!(sides[1], Some(Space::Host | Space::Pinned))
        {
            self.inert.note_results();
        }
        // `cudaMemcpy(d_count, &n, ...)` only gives a device counter its start; `n` is no mirror of it.
        let is_seed = matches!(source.expr.without_casts().kind, ExprKind::AddressOf(_))
            && source.view.offset == Offset::Zero
            && self.current(from).int().is_some_and(|it| it.as_constant().is_none());
        if sides[0] != sides[1] {
            self.launches.note_copy(sides[0] == Some(Space::Device));
        }
        // Once the program fetches one result, the other buffers that kernels changed may be work space.
        if sides[1] == Some(Space::Device) && sides[0] != sides[1] {
            self.suspected.retain(|(_, defect)| !matches!(defect.kind, DefectKind::StaleHost(_)));
            let hosts: Vec<_> = self
                .objects
                .iter()
                .filter(|object| object.space == Some(Space::Device))
                .filter_map(|object| object.freshness.mirror)
                .collect();
            hosts.into_iter().for_each(|host| self.clear_marks(host, super::marks::MIRROR_NEWER));
        }
        let is_whole = bytes.is_some() && self[to].bytes == bytes && self[from].bytes == bytes;
        for id in [to, from]
            .into_iter()
            .filter(|id| self.root(*id).space == Some(Space::Host))
            .collect::<Vec<_>>()
        {
            self.unlink_mirror(id);
        }
        if sides == [Some(Space::Device), Some(Space::Host)]
            && is_whole
            && !is_seed
            && pointee(source.expr).is_number()
        {
            self.unlink_mirror(to);
            (self[to].freshness.mirror, self[from].freshness.mirror) = (Some(from), Some(to));
            self[to].freshness.awaits_update = was_blank;
        }
    }

    fn use_side(&mut self, side: &Subject, extent: &Coverage, write: bool) {
        let id = side.view.object;
        if self.is_device_address(&side.view) {
            if !self.is_followed_on_device(&side.view) {
                return self.invalidate(id, Loss::Freshness, ALIASED);
            }
            self.start_work(id, extent, MemorySide::Device, write, side.span);
        }
        if self.is_device_address(&side.view) || self.root(id).space == Some(Space::Device) {
            // Copying unset memory is harmless until something reads the copy.
            let defects = self.device_use(side, extent, write, false);
            return defects.into_iter().for_each(|defect| self.report(defect));
        }
        if write {
            self.host_write(side, extent.clone())
        } else {
            self.host_read(side, extent)
        }
        // A CUDA copy returns once it is done with pageable memory.
        let is_on_queue = !matches!(self.queues.timing, Completion::On(QueueId::Cuda));
        if is_on_queue || self.root(id).space == Some(Space::Pinned) {
            self.start_work(id, extent, MemorySide::Host, write, side.span);
        }
    }

    pub(super) fn fill(&mut self, signature: &Signature, call: &Call) {
        let Some(target) = signature.argument(call, "dst") else { return };
        let device = signature.timing != models::Timing::Host;
        let Some(view) = self.address_of(target) else { return };
        let (id, subject) = (view.object, Subject::new(view, target));
        let size = self.size_argument(signature, call, target);
        let wrong_side = self.side_of(&subject.view).is_some_and(|side| side != device);
        if wrong_side {
            let kind = match device {
                true => DefectKind::Copy(CopyDefect::Direction {
                    routine: call.name.clone(),
                    is_target: true,
                    space: Space::Host,
                    fix: None,
                }),
                false => DefectKind::DeviceMemoryOnHost { write: true },
            };
            let inferred = self.root(id).holder.is_some();
            let called_at = self.frames.get(1).and_then(|frame| frame.called_at);
            self.report_host_access(
                self.defect(kind, &subject).caused_by(called_at).assuming_if(inferred, AS_ASSIGNED),
            );
        }
        if wrong_side
            || (device
                && size.as_ref().is_some_and(|size| !self.check_size(call, size, &[&subject])))
        {
            return self.invalidate(id, Loss::Identity, REPORTED);
        }
        let extent = Coverage::block(&subject.view, size.map(|size| size.bytes));
        if device {
            self.launches.note_copy(true);
            self.used_by_cuda(id);
        }
        let waits = device
            && self.root(id).space == Some(Space::Pinned)
            && !signature.has_parameter("stream");
        if waits {
            self.finish_work(Some(QueueId::Cuda));
        }
        let timing = if waits { Completion::Now } else { self.timing_of(signature, call) };
        self.timed(timing, |machine| machine.use_side(&subject, &extent, true));
        self.overwrite(id, Cells::All);
    }
}
