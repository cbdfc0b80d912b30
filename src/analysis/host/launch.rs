//! Kernel launches.

use std::sync::Arc;

use super::access::AccessMode;
use super::call::ActualArgument;
use super::device::{DeviceAccess, HAPPENS};
use super::invalidate::{BY_COMPILER, Loss};
use super::object::{Lifetime, ObjectId, PartKey, UNKNOWN, Value, View};
use super::origin::AS_ASSIGNED;
use super::place::{is_handle, names_handle};
use super::region::UNMANAGED;
use super::{Consumer, Defect, DefectKind, Interpreter, Mover, Subject};
use crate::analysis::site::{LaunchSite, Site};
use crate::evidence::Doubt;
use crate::ir::{
    Expr, ExprKind, Language, Launch, Procedure, ProcedureId, Shape, Side, Space, Storage,
    SymbolRef,
};
use crate::solve::{Origin, Sym};
use crate::source::Span;

#[derive(Default)]
pub struct LaunchState {
    /// Those that no error check has followed yet.
    unchecked: Vec<Span>,
    /// The reads of unset memory since the last copy to the host, with their kernels, and their launches if a loop repeats them.
    unfetched: Vec<(ProcedureId, Option<Span>, usize)>,
    /// How many of those came before the last copy to the device.
    before_upload: usize,
    /// Kernels may have been allowed more dynamic shared memory.
    pub may_opt_in: bool,
}

impl LaunchState {
    /// Code that is not followed may ask for an error, and may raise a kernel's limits.
    pub fn note_unfollowed(&mut self) {
        self.note_check();
        self.may_opt_in = true;
    }

    pub fn note_check(&mut self) {
        self.unchecked.clear();
    }

    pub fn note_copy(&mut self, to_device: bool) {
        if !to_device {
            self.unfetched.clear();
        }
        self.before_upload = self.unfetched.len();
    }
}

impl Interpreter<'_> {
    pub(super) fn launch(&mut self, launch: &Launch, span: Span) {
        let kernel = self.program.callee(&launch.call).filter(|kernel| kernel.side == Side::Kernel);
        if kernel.is_none() {
            self.answer(super::Question::Addressable, span, Some("the kernel was not found"));
        }
        // A launch that is passed over here is asked about from the procedure that holds it.
        let Some(kernel) = kernel
            .filter(|_| self.device.is_none() && (self.frames.len() == 1 || self.can_descend()))
        else {
            self.trace.is_sampled = true;
            return self.skip_call(&launch.call, true);
        };
        let (grid, block) = (self.geometry(&launch.grid), self.geometry(&launch.block));
        let shared_bytes =
            launch.shared_bytes.as_ref().map_or_else(Sym::default, |bytes| self.named_int(bytes));
        let actuals: Vec<_> =
            launch.call.bind(&kernel.parameters).map(|(_, actual)| actual).collect();
        self.check_kernel_arrays(&kernel, &actuals);
        actuals.iter().flatten().for_each(|actual| self.check_symbol_address(actual));
        let (mut passed, mut roots) = (Vec::new(), Vec::new());
        let mut bound = self.evaluate_arguments(&launch.call, &kernel);
        let unallocated = self.stand_in_for_unallocated(&mut bound, &actuals);
        for ((parameter, argument), actual) in bound.iter().zip(&actuals) {
            if let (Some(view), Some(actual)) = (argument.as_seen_by_host(), actual) {
                roots.push((parameter.clone(), view));
                passed.push(*actual);
            }
        }
        let (grid_span, block_span) = (launch.grid.span, launch.block.span);
        let geometry = LaunchSite {
            kernel: kernel.clone(),
            grid,
            block,
            shared_bytes,
            grid_span,
            block_span,
            checked: true,
            may_opt_in: self.launches.may_opt_in || !self.from_main,
            uses_hip: self.runtime.is_hip,
        };
        let mut site = self.site(span, Some(geometry), &roots);
        let run = self.on_device(|machine| drop(machine.run_call(kernel.clone(), bound, span)));
        for global in &run.globals {
            let view = self.variable(global);
            site.bindings.push((global.clone(), self.snapshot_variable(global, &view)));
            roots.push((global.clone(), view));
        }
        let site = self.keep_site(site);
        self.launches.unchecked.push(span);
        let reported = self.trace.defects.len();
        let context =
            Launched { kernel: &kernel, site: &site, roots: &roots, passed: &passed, span };
        let timing = self.stream(launch.stream.as_ref());
        self.timed(timing, |machine| {
            for touch in &run.touches {
                match unallocated.contains(&touch.view.object) {
                    true if !touch.optional => {
                        machine.report_dangling(&context, &touch.variable, touch.span)
                    }
                    true => {}
                    false => machine.apply_in_kernel(&context, touch, &run.touches),
                }
            }
        });
        for (pointer, at) in &run.dangling {
            self.report_dangling(&context, pointer, *at);
        }
        self.downgrade_warm_up(kernel.id, span, reported);
        self.note_unset_reads(&run.touches, reported);
    }

    /// Unset reals can only spoil results, while an unset integer may be a subscript.
    fn note_unset_reads(&mut self, touches: &[DeviceAccess], reported: usize) {
        for (at, defect) in self.trace.defects.iter().enumerate().skip(reported) {
            let read = touches.iter().find(|it| Some(it.span) == defect.access);
            let is_real = read
                .and_then(|it| it.variable.ty.element())
                .is_some_and(|it| !it.scalar().is_integral() && !it.is_pointer());
            if is_real && matches!(defect.kind, DefectKind::Unset(super::UnsetCopy::Allocation)) {
                self.inert.note_unset_read(at);
            }
        }
        if touches.iter().any(|it| {
            it.access != AccessMode::Read && self.root(it.view.object).space != Some(Space::Device)
        }) {
            self.inert.note_results();
        }
    }

    /// A launch on unset memory is only a warm-up if it is repeated on real data before any fetch.
    fn downgrade_warm_up(&mut self, kernel: ProcedureId, launch: Span, reported: usize) {
        let repeated = Some(launch).filter(|_| !self.loops.repeated.is_empty());
        let LaunchState { unfetched, before_upload, .. } = &mut self.launches;
        for (.., defect) in
            unfetched[..*before_upload].iter().filter(|it| it.0 == kernel && it.1 != Some(launch))
        {
            self.trace.defects[*defect].evidence.add(Doubt::Harmless(
                "the launch is repeated on real data before any result is fetched",
            ));
        }
        let new = self.trace.defects.iter().enumerate().skip(reported);
        let unset = new.filter(|(_, defect)| matches!(defect.kind, DefectKind::Unset(_)));
        unfetched.extend(unset.map(|(at, _)| (kernel, repeated, at)));
    }

    /// Gives each unallocated Fortran actual an object, to see whether the kernel touches it.
    fn stand_in_for_unallocated(
        &mut self,
        bound: &mut [(SymbolRef, ActualArgument)],
        actuals: &[Option<&Expr>],
    ) -> Vec<ObjectId> {
        let mut stand_ins = Vec::new();
        for ((dummy, argument), actual) in bound.iter_mut().zip(actuals) {
            let Some(actual) =
                actual.filter(|actual| names_handle(actual) && !dummy.attributes.optional)
            else {
                continue;
            };
            let holder = self.quietly(|machine| machine.holder(actual));
            let is_null = self.current(holder.object) == Value::Null;
            let is_bare = super::place::last_symbol(actual).is_some_and(|it| {
                it.space == Space::Device
                    && crate::analysis::unset::is_never_allocated(self.program, it)
            });
            if self.language() == Language::Fortran && (is_null || is_bare) {
                let id = self.new_object(
                    dummy.name.clone(),
                    Lifetime::Heap,
                    Some(Space::Device),
                    UNKNOWN,
                );
                *argument = ActualArgument::Shared(View::whole(id));
                stand_ins.push(id);
            }
        }
        stand_ins
    }

    pub(super) fn check_symbol_address(&mut self, address: &Expr) {
        let is_address = address.without_casts().ty.is_array()
            || matches!(address.without_casts().kind, ExprKind::AddressOf(_));
        let is_symbol = |symbol: &SymbolRef| {
            symbol.storage == Storage::Global
                && matches!(symbol.space, Space::Device | Space::Constant)
                && !symbol.ty.is_pointer()
                && !is_handle(symbol)
        };
        if let Some(symbol) = address
            .root()
            .filter(|symbol| is_address && self.language() == Language::C && is_symbol(symbol))
        {
            let subject = Subject::new(self.variable(symbol), address);
            self.report(Defect {
                origin: None,
                ..self.defect(DefectKind::HostMemory(Consumer::SymbolAddress), &subject)
            });
        }
    }

    fn geometry(&mut self, expr: &Expr) -> [Sym; 3] {
        let value = self.eval(expr);
        match self.converted(value, expr, &crate::ir::Type::INT) {
            Value::Int(count) => [count, 1.into(), 1.into()],
            Value::Parts(record) => ["x", "y", "z"].map(|axis| {
                let cell = self.part(record, PartKey::Field(axis.into()));
                self.current(cell).int().unwrap_or_else(|| self.unknown_size(expr, axis))
            }),
            _ if expr.ty.is_number() => [self.unknown_size(expr, "x"), 1.into(), 1.into()],
            // CUDA Fortran's `*` leaves the number of blocks to the runtime.
            _ if matches!(&expr.kind, ExprKind::Opaque(parts) if parts.is_empty()) => {
                [self.input("gridDim%x".to_owned(), Origin::Computed), 1.into(), 1.into()]
            }
            _ => ["x", "y", "z"].map(|axis| self.unknown_size(expr, axis)),
        }
    }

    fn unknown_size(&mut self, expr: &Expr, axis: &str) -> Sym {
        self.input(format!("{}.{axis}", expr.spell(self.language())), Origin::Computed)
    }

    /// A kernel indexes an explicit-shape dummy, and the first dimension of any, as one block.
    fn check_kernel_arrays(&mut self, kernel: &Procedure, actuals: &[Option<&Expr>]) {
        for (dummy, actual) in
            kernel.parameters.iter().zip(actuals).filter(|_| kernel.language == Language::Fortran)
        {
            let Some((array, actual)) =
                dummy.ty.as_array().zip(actual.filter(|a| a.is_place() && a.ty.is_array()))
            else {
                continue;
            };
            // A pointer dummy's descriptor carries its strides.
            if dummy.attributes.pointer {
                continue;
            }
            let mut view = self.quietly(|machine| machine.place(actual));
            if !matches!(array.shape, Shape::Explicit | Shape::AssumedSize) {
                view.dims = view.dims.map(|dims| dims.iter().take(1).cloned().collect());
            }
            let mover = Mover::Kernel { kernel: kernel.name.clone(), dummy: dummy.name.clone() };
            self.check_contiguous(&Subject::new(view, actual), mover);
        }
    }

    fn apply_in_kernel(&mut self, launched: &Launched, touch: &DeviceAccess, all: &[DeviceAccess]) {
        let id = touch.view.object;
        if touch.variable.root().is_some_and(|root| {
            root.storage == Storage::Constant
                || root.attributes.read_only && root.storage == Storage::Global
        }) {
            return;
        }
        self.check_constant(touch);
        let found = self.seen(launched.site, launched.roots, touch);
        let argument = found.as_ref().and_then(|(at, _)| launched.passed.get(*at).copied());
        let direct = argument.filter(|_| touch.view.via.is_none());
        let span = argument.map_or(touch.span, |argument| argument.span);
        let subject = Subject {
            view: touch.view.clone(),
            expr: direct.unwrap_or(&touch.variable),
            span,
            access: Some(touch.span),
        };
        // OpenACC gives a CUDA Fortran launch the device's copy of mapped data.
        let mapped = self.language() == Language::Fortran && self.mapping(id).is_some();
        let defects = if mapped && !touch.view.mapped && !self.is_device_address(&touch.view) {
            self.invalidate(id, Loss::Freshness, BY_COMPILER);
            Vec::new()
        } else if touch.access != AccessMode::Unknown && self.is_host_only(&touch.view) {
            let dummy = found.as_ref().map(|(_, seen)| &seen.symbol).filter(|_| argument.is_some());
            let defect = self.host_memory_in_kernel(launched, touch, &subject, dummy);
            if self.reported.contains(&(span, self[id].root)) {
                return;
            }
            self.reported.push((span, self[id].root));
            vec![defect]
        } else {
            // A pointer that the device code made for itself is none of the host's.
            if found.is_some() {
                self.count_addressable(span, id);
            }
            self.used_by_cuda(id);
            self.check_rows(touch, &subject);
            self.count_members(touch, self.root(id).space.is_some());
            // Managed memory has one copy, so a host write cannot leave the kernel stale values.
            let is_mirrored = self.is_device_address(&touch.view) || self.is_present(id);
            let mut defects = self.apply_touch(touch, &subject, all, launched.span);
            defects.retain(|it| {
                is_mirrored || !matches!(it.kind, DefectKind::StaleDevice(super::Staleness::Read))
            });
            defects
        };
        for defect in defects {
            self.report(Defect { seen: found.as_ref().map(|(_, seen)| seen.clone()), ..defect });
        }
    }

    fn check_constant(&mut self, touch: &DeviceAccess) {
        let language = self.language();
        let is_unset = |it: &&SymbolRef| {
            (self.from_main || language == Language::Fortran)
                && crate::analysis::unset::is_never_set(self.program, it, language)
        };
        if let Some(symbol) =
            touch.variable.root().filter(|_| touch.access == AccessMode::Read).filter(is_unset)
            && !self.reported.contains(&(symbol.span, self[touch.view.object].root))
        {
            self.reported.push((symbol.span, self[touch.view.object].root));
            let defect =
                self.defect(DefectKind::Unset(super::UnsetCopy::Constant), &touch.subject());
            self.report(defect.caused_by(symbol.span).assuming("it is not meant to stay zero"));
        }
    }

    fn host_memory_in_kernel(
        &mut self,
        launched: &Launched,
        touch: &DeviceAccess,
        subject: &Subject,
        dummy: Option<&SymbolRef>,
    ) -> Defect {
        let kernel = launched.kernel.name.clone();
        let holder_is_on_device = touch.view.via.is_some_and(|cell| {
            self.root(cell).space.is_some_and(|space| space != Space::Host)
                && !self.root(cell).device_local
        });
        if holder_is_on_device {
            let copied =
                touch.view.via.and_then(|cell| self.root(cell).entry.shallow).map(|(_, at)| at);
            return self.host_member(touch, subject, false).caused_by(copied);
        }
        let consumer = match dummy {
            Some(dummy)
                if launched.kernel.language == Language::Fortran
                    && !dummy.ty.is_array()
                    && touch.view.via.is_none() =>
            {
                Consumer::ScalarDummy { kernel, dummy: dummy.name.clone() }
            }
            Some(_) => Consumer::Kernel(kernel),
            None => Consumer::DeviceCode,
        };
        let defect = self.defect(DefectKind::HostMemory(consumer), subject);
        let inferred = self.root(touch.view.object).holder.is_some();
        let cause = if dummy.is_some() {
            self.frames.get(1).and_then(|frame| frame.called_at)
        } else {
            Some(launched.span)
        };
        defect
            .caused_by(cause)
            .assuming_if(touch.optional, HAPPENS)
            .assuming_if(inferred, AS_ASSIGNED)
            .assuming_if(self.may_be_managed(touch.view.object), UNMANAGED)
    }

    fn report_dangling(&mut self, launched: &Launched, pointer: &Expr, at: Span) {
        let given = launched.roots.iter().position(|(symbol, _)| Some(symbol) == pointer.root());
        let Some(argument) = given.and_then(|at| launched.passed.get(at)) else { return };
        let expr = if pointer.as_var().is_some() { argument } else { pointer };
        let subject = Subject {
            view: View::whole(self.temporary()),
            expr,
            span: argument.span,
            access: Some(at),
        };
        self.report(self.defect(DefectKind::NotAllocated, &subject));
    }

    /// Only a main program is sure to have no caller that checks.
    pub(super) fn settle_launch_checks(&mut self) {
        let decided = self.from_main && self.trace.stopped.is_none();
        for site in self
            .trace
            .sites
            .iter_mut()
            .filter(|site| decided && self.launches.unchecked.contains(&site.span))
        {
            if let Some(launch) = &mut Arc::make_mut(site).launch {
                launch.checked = false;
            }
        }
    }
}

struct Launched<'l> {
    kernel: &'l Procedure,
    site: &'l Arc<Site>,
    /// The kernel's parameters that were given, then the globals that it names.
    roots: &'l [(SymbolRef, View)],
    /// The argument of each of those parameters.
    passed: &'l [&'l Expr],
    span: Span,
}
