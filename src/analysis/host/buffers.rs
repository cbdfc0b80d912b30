//! Applies a library call to the memory that it is given, as its signature says.

use super::access::AccessMode;
use super::clause::pointer_behind;
use super::copy::pointee;
use super::extent::{Coverage, Offset, exceeds};
use super::invalidate::{BY_COMPILER, BY_LIBRARY, CONCURRENT, Cells, Loss, REPORTED, Reach};
use super::library::is_c_address;
use super::object::{Lifetime, Value, View};
use super::queue::{self, MemorySide};
use super::store::has_structure;
use super::unfollowed::{Handling, may_be_reference};
use super::{Consumer, DefectKind, Interpreter, Question, Subject};
use crate::ir::{Call, Expr, Language, Space, Storage, Target};
use crate::models::{
    Effect, MemoryUse, Parameter, Processor, Signature, SizeFormula, Timing, Usage,
};
use crate::solve::{Atom, Op, Sym};

/// One argument that names memory.
struct Buffer<'a> {
    usage: &'a MemoryUse,
    subject: Subject<'a>,
    extent: Coverage,
    on_device: bool,
    is_read: bool,
}

impl Handling {
    pub fn by_library(by_reference: bool) -> Self {
        Self {
            by_reference,
            is_read_only: false,
            may_rebind: true,
            may_keep: false,
            loss: Loss::Freshness,
            cause: BY_LIBRARY,
        }
    }
}

impl Interpreter<'_> {
    /// Uses all arguments but those for the parameters that are `taken`.
    pub(super) fn use_arguments(&mut self, signature: &Signature, call: &Call, taken: &[&str]) {
        let mut buffers = Vec::new();
        if call.args.iter().any(|it| {
            it.value
                .ty
                .element()
                .is_some_and(|it| it.is_number() || matches!(it, crate::ir::Type::Void))
        }) && signature.timing != Timing::Host
            || signature.has_parameter("comm")
        {
            self.inert.note_results();
        }
        let mut is_vague = false;
        self.check_one_side(signature, call);
        for (parameter, argument) in
            signature.bind(call).filter(|(it, _)| !taken.contains(&it.name.as_str()))
        {
            match &parameter.memory {
                None if argument.ty.is_array() && argument.is_place() => {}
                None => drop(self.eval(argument)),
                Some(usage) if usage.access == Usage::Unknown || self.device.is_some() => {
                    is_vague = true;
                    self.use_vaguely(call, usage, argument);
                }
                Some(usage) => buffers.extend(self.buffer(signature, call, usage, argument)),
            }
        }
        // A plan or a request may stand for memory that an earlier call was given.
        if is_vague && self.device.is_none() {
            self.invalidate(Reach::Escaped, Loss::Freshness, BY_LIBRARY);
        }
        let timing = self.timing_of(signature, call);
        for write in [false, true] {
            for buffer in
                buffers.iter().filter(|it| if write { it.usage.is_written() } else { it.is_read })
            {
                match buffer.on_device {
                    // Queues often work on separate pieces of an array, so an unknown piece shows nothing.
                    true if buffer.extent == Coverage::unknown()
                        && buffer.subject.view.offset != Offset::Zero =>
                    {
                        self.timed(queue::Completion::Unknown, |machine| {
                            machine.use_on_device(buffer, write)
                        })
                    }
                    true => self.timed(timing, |machine| machine.use_on_device(buffer, write)),
                    false => self.use_on_host(buffer, write),
                }
            }
        }
        if ["request", "array_of_requests"].iter().any(|it| signature.has_parameter(it))
            && !buffers.iter().any(|it| it.usage.is_kept)
        {
            self.runtime.messages.clear();
        }
        for buffer in buffers.iter().filter(|it| it.usage.is_kept) {
            if buffer.on_device
                && buffer.usage.access != Usage::None
                && signature.has_parameter("request")
            {
                self.runtime.messages.push((self[buffer.subject.view.object].root, call.span));
            }
            let reach = Reach::From(buffer.subject.view.object);
            self.escape(reach);
            // The library goes on to use it at times that the source does not show.
            if buffer.usage.access == Usage::None
                || pointee(buffer.subject.expr).as_record().is_some()
            {
                self.invalidate(reach, Loss::Identity, BY_LIBRARY);
            }
        }
    }

    /// A routine that computes on either side does so on one: a mapped array that `host_data` leaves
    /// out, beside others that it names, comes by its host address.
    fn check_one_side(&mut self, signature: &Signature, call: &Call) {
        if call.language != Language::Fortran
            || self.directives.device_addresses.is_empty()
            || signature.has_parameter("comm")
            || signature.effect != Effect::Plain
        {
            return;
        }
        let is_array = |it: &(&Parameter, &Expr)| {
            it.0.memory.as_ref().is_some_and(|it| it.side.is_none())
                && it.1.is_place()
                && it.1.variable().ty.is_array()
        };
        let arrays = signature.bind(call).filter(is_array);
        let arrays: Vec<_> = arrays
            .map(|(_, it)| Subject::new(self.quietly(|machine| machine.place(it)), it))
            .collect();
        if arrays.iter().any(|it| self.is_device_address(&it.view)) {
            arrays.iter().for_each(|it| _ = self.check_on_device(call, it));
        }
    }

    fn use_vaguely(&mut self, call: &Call, usage: &MemoryUse, argument: &Expr) {
        if usage.side == Some(Processor::Device)
            && self.device.is_none()
            && let Some(view) = self.quietly(|machine| machine.address_of(argument))
        {
            self.check_on_device(call, &Subject::new(view, argument));
        }
        let by_reference = call.language == Language::Fortran
            || may_be_reference(argument)
            || call.qualifier.is_some() && argument.ty.is_number();
        self.hand_over(
            argument,
            Handling {
                may_keep: usage.is_kept,
                may_rebind: call.language == Language::C,
                ..Handling::by_library(by_reference)
            },
        );
    }

    fn buffer<'a>(
        &mut self,
        signature: &Signature,
        call: &Call,
        usage: &'a MemoryUse,
        argument: &'a Expr,
    ) -> Option<Buffer<'a>> {
        // Such as `MPI_IN_PLACE`.
        if argument
            .root()
            .is_some_and(|root| matches!(root.storage, Storage::Unresolved | Storage::Constant))
        {
            return None;
        }
        let Some(view) = self.address_of(argument) else {
            if usage.is_written() {
                self.hand_over(argument, Handling::by_library(true));
            }
            return None;
        };
        let subject = Subject::new(view, argument);
        let id = subject.view.object;
        let is_device_memory = self.side_of(&subject.view) == Some(true);
        let on_device = match usage.side {
            Some(side) => side == Processor::Device,
            None => is_device_memory || self.is_shared(id) && signature.timing != Timing::Host,
        };
        if usage.side == Some(Processor::Device) && !self.check_on_device(call, &subject) {
            return None;
        }
        let bytes = usage.extent.as_ref().and_then(|amount| {
            let count = self.quietly(|machine| machine.amount(signature, call, &amount.count))?;
            let element = pointee(argument);
            if amount.in_bytes {
                Some(count)
            } else {
                // Fortran code often gives complex arrays to routines for reals.
                let part = match element {
                    crate::ir::Type::Complex { bytes }
                        if call.language == Language::Fortran && !has_complex_name(call) =>
                    {
                        &crate::ir::Type::Real { bytes: *bytes }
                    }
                    _ => element,
                };
                part.is_number().then(|| &count * &self.size(part))
            }
        });
        if let Some((bytes, available)) =
            bytes.clone().zip(self.room(&subject.view)).filter(|(bytes, room)| {
                (bytes - room).atoms().all(|it| matches!(it, Atom::Input(_)))
                    && exceeds(bytes, room)
// A factor that only the call has may be 1.
&& !bytes.mentions(&|input| !room.mentions(&|own| own == input))
                    && argument.ty.scalar().as_record().is_none()
            })
        {
            let (routine, element) = (call.name.clone(), self.size(pointee(argument)));
            self.report(self.defect(
                DefectKind::LibraryExtent { routine, element, bytes, available },
                &subject,
            ));
            self.invalidate(id, Loss::Identity, REPORTED);
        } else if usage.extent.is_some() {
            let open = match bytes.as_ref().zip(self.room(&subject.view)) {
                Some((bytes, room)) => {
                    (!super::extent::fits(bytes, &room)).then_some(super::extent::UNRELATED)
                }
                None => Some("allocated out of sight"),
            };
            self.answer(Question::LibraryExtent, subject.span, open);
        }
        let place = pointer_behind(argument);
        let is_scalar = place.as_var().is_some() && place.ty.element().is_none();
        let extent = match bytes {
            _ if is_scalar => Coverage::Whole,
            // A stride may leave gaps, and a count may be zero.
            Some(element) => Coverage::Part {
                offset: subject.view.offset.clone(),
                dims: None,
                element,
                exact: false,
            },
            None if subject.view.dims.is_some() => Coverage::Part {
                offset: subject.view.offset.clone(),
                dims: subject.view.dims.clone(),
                element: self.size(pointee(argument)),
                exact: false,
            },
            None => Coverage::unknown(),
        };
        let is_read = match &usage.access {
            Usage::In | Usage::InOut => true,
            Usage::InOutIf(factor) => {
                signature.argument(call, factor).is_some_and(|it| self.is_nonzero(it))
            }
            // As in a broadcast: the root reads the buffer, and the other ranks only receive.
            Usage::MaybeInOut => usage.side.is_none() && signature.timing == Timing::Host,
            // MPI then sends from the buffer that it receives in.
            Usage::Out => {
                usage.side.is_none()
                    && call.args.iter().any(|arg| {
                        arg.value
                            .as_var()
                            .is_some_and(|it| it.name.eq_ignore_ascii_case("MPI_IN_PLACE"))
                    })
            }
            _ => false,
        };
        Some(Buffer { usage, subject, extent, on_device, is_read })
    }

    fn is_nonzero(&mut self, factor: &Expr) -> bool {
        let value = match self.quietly(|machine| machine.eval(factor)) {
            Value::Pointer(view) => self.number_cell(&view).map(|cell| self.current(cell)),
            value => Some(value),
        };
        matches!(value, Some(Value::Real(it)) if it != 0.0)
    }

    fn amount(&mut self, signature: &Signature, call: &Call, formula: &SizeFormula) -> Option<Sym> {
        let mut both = |[a, b]: &[SizeFormula; 2]| {
            self.amount(signature, call, a).zip(self.amount(signature, call, b))
        };
        match formula {
            SizeFormula::Number(number) => Some((*number).into()),
            SizeFormula::Binary(op, sides) => both(sides).map(|(a, b)| Sym::binary(*op, &a, &b)),
            SizeFormula::Min(sides) => both(sides).map(|(a, b)| Sym::apply(Op::Min, vec![a, b])),
            SizeFormula::Max(sides) => both(sides).map(|(a, b)| Sym::apply(Op::Max, vec![a, b])),
            SizeFormula::Parameter(name) => self.eval(signature.argument(call, name)?).int(),
            SizeFormula::Plain(name, sides) => {
                let operation = signature.argument(call, name)?.without_casts();
                let is_plain = match &operation.kind {
                    crate::ir::ExprKind::Text(letter) => letter.starts_with(['n', 'N']),
                    crate::ir::ExprKind::Var(it)
                        if it.name.to_ascii_uppercase().contains("BLAS_OP_") =>
                    {
                        it.name.ends_with(['n', 'N'])
                    }
                    _ => matches!(
                        u8::try_from(self.eval(operation).int()?.as_constant()?).ok()?,
                        0 | b'n' | b'N'
                    ),
                };
                self.amount(signature, call, &sides[usize::from(!is_plain)])
            }
            SizeFormula::Abs(inner) => {
                self.amount(signature, call, inner).map(|it| Sym::apply(Op::Max, vec![-&it, it]))
            }
        }
    }

    /// Reports host memory where the library needs the device's, and says whether all is well.
    fn check_on_device(&mut self, call: &Call, subject: &Subject) -> bool {
        let id = subject.view.object;
        let mapped = self.mapping(id).is_some();
        let in_fortran = call.language == Language::Fortran;
        // A Fortran dummy with no attribute may still have been given device memory.
        let is_unseen = in_fortran
            && !mapped
            && (self.root(id).lifetime == Lifetime::Unseen || is_c_address(&subject.expr.ty));
        // NVIDIA's modules declare `device` dummies, which get the device's copy of mapped data,
        // though code that uses `host_data` for some arguments does not count on that. The flag that offloads a `do concurrent` also makes its arrays managed.
        let is_own_interface = matches!(call.target, Target::External { interface: Some(_), .. });
        let may_be_swapped = if mapped {
            in_fortran && !is_own_interface && self.directives.device_addresses.is_empty()
        } else {
            self.root(id).freshness.lost == Some(CONCURRENT)
        };
        if is_unseen || may_be_swapped || !self.is_host_only(&subject.view) {
            match self.is_host_only(&subject.view) {
                true => self.answer(Question::Addressable, subject.span, Some(BY_COMPILER)),
                false => self.count_addressable(subject.span, id),
            }
            return true;
        }
        let defect = self.defect(
            DefectKind::HostMemory(Consumer::Library { routine: call.name.clone(), mapped }),
            subject,
        );
        let defect = defect
            .assuming_if(
                in_fortran && mapped,
                "the compiler does not pass the device's copy by itself",
            )
            .assuming_if(self.root(id).holder.is_some(), super::origin::AS_ASSIGNED)
            .assuming_if(!mapped && self.may_be_managed(id), super::region::UNMANAGED);
        let defect = self.seen_on_host(defect, subject);
        self.report(defect);
        self.invalidate(id, Loss::Freshness, REPORTED);
        false
    }

    /// Whether a device address surely stands for the copy that this run follows.
    pub(super) fn is_followed_on_device(&mut self, view: &View) -> bool {
        !self.directives.addresses_vary && self.is_present(view.object)
    }

    fn use_on_device(&mut self, Buffer { subject, extent, usage, .. }: &Buffer, write: bool) {
        let id = subject.view.object;
        let is_own = self.root(id).space.is_some_and(|space| space != Space::Host);
        if is_own
            || self.is_device_address(&subject.view) && self.is_followed_on_device(&subject.view)
        {
            let is_sure = matches!(usage.access, Usage::In | Usage::InOut | Usage::InOutIf(_));
            self.device_use(subject, extent, write, is_sure)
                .into_iter()
                .for_each(|defect| self.report(defect));
            self.start_work(id, extent, MemorySide::Device, write, subject.span);
        } else {
            self.invalidate(id, Loss::Freshness, BY_LIBRARY);
        }
        if write {
            self.overwrite_numbers(id);
        }
    }

    fn use_on_host(&mut self, Buffer { subject, extent, .. }: &Buffer, write: bool) {
        let (view, id) = (&subject.view, subject.view.object);
        // Fortran libraries overload their names for device arrays, and dummies may hold either kind.
        let may_be_either = self.language() == Language::Fortran
            && (self.root(id).space != Some(Space::Host) || !self.is_present(id));
        if may_be_either || self.is_device_address(view) {
            if self.root(id).space == Some(Space::Managed) {
                self.finish_work(Some(queue::QueueId::Cuda));
            }
            self.invalidate(id, Loss::Freshness, BY_LIBRARY);
        } else {
            self.access_part(
                view,
                pointer_behind(subject.expr),
                if write { AccessMode::Write } else { AccessMode::Read },
                Some(extent.clone()),
            );
        }
        if write {
            self.root_mut(id).assigned_here = true;
            self.loops.assigned.push(id);
            self.overwrite(
                id,
                if has_structure(pointee(subject.expr)) { Cells::All } else { Cells::Numbers },
            );
        }
    }
}

/// Whether the letter that BLAS and its kin put first is one for complex numbers.
fn has_complex_name(call: &Call) -> bool {
    let name = call.name.to_ascii_lowercase();
    let name = name.trim_start_matches("cublas").trim_start_matches("cusolverdn");
    name.starts_with(['c', 'z'])
}
