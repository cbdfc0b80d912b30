//! The effects of calls: a callee's summary in the caller's terms, or a library's signature.

use std::sync::Arc;

use super::condition::{LocalValues, named, presence, presence_id};
use super::directives::on_device;
use super::effects::{Clobber, Effects, touched, unknown};
use super::exits::Exits;
use super::place::{FixedSubscripts, Place};
use super::statements::{Summariser, host_read, host_write, reallocated};
use super::track::{Actions, Conflict, Event, KINDS, LENT, StateKind, Track};
use super::{ProcedureSummary, summary};
use crate::ir::{BinaryOp, Call, Expr, Intent, Procedure, Side, Space, Storage, SymbolRef, Target};
use crate::models::{Effect, Processor, Signature, Timing, Usage};
use crate::solve::Sym;

impl Summariser<'_> {
    /// Adds the call's effects, and says whether it may return.
    pub(super) fn call(&mut self, out: &mut Effects, call: &Call) -> bool {
        let returns = self.follow(out, call);
        if !matches!(call.target, Target::Intrinsic) {
            call.args.iter().for_each(|arg| self.values.forget(&arg.value));
        }
        returns
    }

    fn follow(&mut self, out: &mut Effects, call: &Call) -> bool {
        let signature = self.program.model(call);
        if signature.is_some_and(|it| it.effect == Effect::Inquiry) {
            // Code that asks where data lie is ready for either side.
            let is_located = !matches!(call.target, Target::Intrinsic);
            call.args.iter().filter(|_| is_located).for_each(|arg| self.alias(&arg.value));
            return true;
        }
        for argument in call.args.iter().map(|arg| &arg.value) {
            match argument.is_place() {
                true => self.read_subscripts(out, argument),
                false => self.read(out, argument),
            }
        }
        if let Some(signature) = signature {
            self.library(out, signature, call);
            return signature.effect != Effect::Exit;
        }
        let callees = self.program.possible_callees(self.procedure, call);
        let follow = |callee: &Arc<Procedure>| {
            let is_recursive = self.cycle.contains(&callee.id);
            (!is_recursive).then(|| summary(self.program, callee)).flatten()
        };
        let summaries: Option<Vec<_>> = callees.iter().map(follow).collect();
        let choice = named(("callee", &call.name), call.name.clone());
        let (mut all, known): (Option<Exits>, _) = (None, self.found.len());
        for (at, (callee, summary)) in callees.iter().zip(summaries.iter().flatten()).enumerate() {
            let mut exits = Exits::from(self.bound(summary, callee, call));
            exits.is_cut = !summary.returns;
            let is_chosen = Sym::binary(BinaryOp::Eq, &choice, &(at as i64).into());
            all = Some(match all {
                Some(others) => Exits::branch(&is_chosen, exits, others),
                None => exits,
            });
        }
        // A caller may choose the target by the kind of address it has, as between `copy_host` and
        // `copy_device`. So a misuse of an address counts only if every target has it.
        let mut misuses = self.found.split_off(known);
        let places: Vec<_> = misuses.iter().map(|it| it.0.clone()).collect();
        misuses
            .retain(|(place, _)| places.iter().filter(|it| *it == place).count() >= callees.len());
        self.found.append(&mut misuses);
        // For the same reason, a dummy procedure with several targets is not followed.
        let is_chosen_outside = callees.len() > 1 && self.is_dummy_procedure(call);
        let Some(all) = all.filter(|_| !is_chosen_outside) else {
            self.unfollowed(out, call);
            return true;
        };
        out.then(all.through, &mut self.found);
        !all.is_cut
    }

    fn unfollowed(&mut self, out: &mut Effects, call: &Call) {
        let interface = self.program.interface(call);
        let dummies: Vec<_> = interface.iter().flat_map(|it| call.bind(&it.parameters)).collect();
        let is_own =
            self.is_dummy_procedure(call) || self.program.index.may_be_procedure(&call.name);
        let in_c =
            |name: &str| !self.program.index.c_definers(name, call.span.file, |_| true).is_empty();
        let may_map = is_own
            || !matches!(call.target, Target::External { interface: None, .. })
            || in_c(&call.name)
            || in_c(&format!("{}_", call.name));
        // `call sync_all()` with no source and no arguments can only work on globals, so all are invalidated.
        let wipes = !may_map && call.args.is_empty();
        for argument in call.args.iter().map(|arg| &arg.value) {
            let dummy = dummies.iter().find(|it| it.1.is_some_and(|it| std::ptr::eq(it, argument)));
            if dummy.is_none_or(|it| it.0.attributes.pointer) && self.may_be_rebound(argument) {
                self.alias(argument);
            }
            // A library that is given a scalar reads or sets the host's.
            let track = match argument.variable().ty.is_number() {
                _ if self.place(argument).is_some_and(|it| self.is_lent(&it)) => touched(),
                _ if may_map => unknown(),
                true => Track::doing(Actions::HOST_READ).ending(&[StateKind::DeviceNewer]),
                false => touched(),
            };
            self.apply(out, argument, track);
        }
        out.then(
            Effects { has_unknown_call: is_own, waits: true, wipes, ..Effects::default() },
            &mut self.found,
        );
    }

    fn is_dummy_procedure(&self, call: &Call) -> bool {
        self.procedure.parameters.iter().any(|it| it.name.eq_ignore_ascii_case(&call.name))
    }

    fn may_be_rebound(&self, argument: &Expr) -> bool {
        self.place(argument)
            .is_some_and(|it| it.last().attributes.pointer && it.root().storage == Storage::Local)
    }

    fn is_lent(&self, place: &Place) -> bool {
        self.lent.iter().any(|lent| lent.holds(place))
    }

    fn library(&mut self, out: &mut Effects, signature: &Signature, call: &Call) {
        let places = call.args.iter().map(|arg| &arg.value).filter(|it| it.is_place());
        if signature.timing != Timing::Host
            || matches!(signature.effect, Effect::Order | Effect::QueueStream)
        {
            out.wait();
        }
        if let (Effect::Rebind, Some(from), Some(to)) =
            (signature.effect, signature.argument(call, "from"), signature.argument(call, "to"))
        {
            return self.move_allocation(out, from, to);
        }
        match signature.effect {
            Effect::Pure => {
                return places.for_each(|it| self.apply(out, it, host_read(self.event(it))));
            }
            Effect::Map(action) => {
                let data = signature.argument(call, "data");
                return data.into_iter().for_each(|it| self.act(out, it, action, "create"));
            }
            Effect::View
            | Effect::Rebind
            | Effect::DeviceAddress
            | Effect::Remap
            | Effect::Locate => {
                return places.for_each(|it| {
                    self.alias(it);
                    self.apply(out, it, unknown());
                });
            }
            _ => {}
        }
        for (parameter, argument) in signature.bind(call).filter(|it| it.1.is_place()) {
            let is_lent = self.place(argument).is_some_and(|it| self.is_lent(&it));
            // An element stands for the array from there on.
            let event = Event {
                is_in_library: true,
                ..Event::new(argument.span, FixedSubscripts::default())
            };
            let track = match parameter.memory.as_ref().map(|it| (&it.access, it.side)) {
                None if argument.ty.is_array() => continue,
                Some((Usage::None, _)) => {
                    self.alias(argument);
                    continue;
                }
                // NVIDIA's interfaces may pass the device's copy by themselves.
                Some((_, Some(Processor::Device))) if !is_lent => touched(),
                None | Some((Usage::In, _)) => host_read(event),
                Some((Usage::Out | Usage::MaybeInOut | Usage::InOutIf(_), _)) => host_write(event),
                Some((Usage::InOut, _)) => {
                    let mut track = host_read(event.clone());
                    track.then(host_write(event), &mut drop);
                    track
                }
                Some((Usage::Unknown, _)) => touched(),
            };
            let mut track = if is_lent { on_device(&track, false) } else { track };
            // A GPU library's stream may be tied to the queue.
            track[StateKind::InFlight].uses.retain(|_| signature.has_parameter("comm"));
            self.apply(out, argument, track);
        }
    }

    /// Memory takes its mapping along to its new name.
    fn move_allocation(&mut self, out: &mut Effects, from: &Expr, to: &Expr) {
        let is_bare = self.place(from).is_some_and(|it| {
            self.procedure.locals.contains(it.last())
                && !self.program.index.is_in_data_clause(&it.last().name)
        });
        match is_bare && self.place(to).is_some_and(|it| !it.is_declared() && !it.is_record()) {
            true => self.apply(out, to, reallocated(self.event(to))),
            false => self.apply(out, to, unknown()),
        }
        self.apply(out, from, unknown());
    }

    /// Reports a callee that is given a device address and uses it as a host one.
    ///
    /// ```text
    /// !$acc host_data use_device(a)
    /// call scale(a)      ! a fault if `scale` reads `a` on the host, or has `present(a)`
    /// ```
    fn check_address(
        &mut self,
        place: &Place,
        dummy: &Place,
        track: &Track,
        actual: &Expr,
        call: &Call,
        values: &[(u64, Sym)],
    ) {
        let is_device_array = place.is_array() && place.last().space == Space::Device;
        let is_lent = self.is_lent(place) && place.is_array();
        if self.in_region
            || self.procedure.side != Side::Host
            || dummy.is_device_dummy()
            || !is_device_array && !is_lent
        {
            return;
        }
        let accesses =
            track[StateKind::DeviceNewer].uses.iter().chain(&track[StateKind::HostNewer].causes);
        let accesses = accesses
            .filter(|it| !it.is_in_library && track.actions.only(Actions::HOST))
            .map(|it| (StateKind::OnHost, it));
        let lookups = track[StateKind::Absent]
            .uses
            .iter()
            .filter(|it| is_lent && it.clause != Some("default(present)"));
        let mut faults = accesses.chain(lookups.map(|it| (StateKind::Absent, it)));
        if let Some((kind, used)) =
            faults.find(|it| it.1.when.given(values).is_some_and(|it| it.is_possible()))
        {
            let cause =
                Event { clause: Some(LENT), ..Event::new(actual.span, FixedSubscripts::default()) };
            let used = Event { through: actual.span, call: Some(call.span), ..used.clone() };
            self.found.push((place.clone(), Conflict { kind, cause, used }));
        }
    }

    /// A callee's effects on the caller's places.
    fn bound(&mut self, summary: &ProcedureSummary, callee: &Procedure, call: &Call) -> Effects {
        self.met_below.extend(&summary.met_within);
        let dummies: Vec<_> = call.bind(&callee.parameters).collect();
        let Effects { has_unknown_call, waits, wipes, switches, .. } = summary.effects;
        let values = argument_values(&dummies, &self.values);
        let translate = |reader: &Self, place: &Place| match dummies
            .iter()
            .find(|it| it.0 == place.root())
        {
            Some((_, actual)) => Some((reader.place((*actual)?)?.with(place.members())?, *actual)),
            None => Some((place.clone(), None)),
        };
        let mut effects =
            Effects { has_unknown_call, waits, wipes, switches, ..Effects::default() };
        for (inner, track) in &summary.effects.tracks {
            let Some((place, actual)) = translate(self, inner) else { continue };
            let whole = actual.filter(|_| inner.members().is_empty());
            if let Some(actual) = whole.filter(|_| !summary.aliased.contains(inner)) {
                self.check_address(&place, inner, track, actual, call, &values);
            }
            if !self.is_followed(&place) {
                continue;
            }
            let mut track = if inner.is_device_dummy() {
                let mut own = touched();
                own[StateKind::InFlight] = track[StateKind::InFlight].clone();
                own
            } else if self.is_lent(&place) && actual.is_some() {
                on_device(track, false)
            } else {
                track.clone()
            };
            // A dummy may have another shape than its actual.
            let part = whole
                .filter(|it| it.ty.is_array() || !inner.is_array())
                .map(|it| self.event(it).part);
            track.edit(|event| {
                event.through = whole.map_or(call.span, |it| it.span);
                event.call = Some(call.span);
                event.follows_entry = false;
                event.is_named = whole.is_some();
                event.needs_mapping &= !place.is_declared();
                if whole.is_some() {
                    event.part = part.clone().unwrap_or_default();
                }
                event.when.given(&values).map(|when| event.when = when).is_some()
            });
            for kind in KINDS {
                if let Some(lasts) = track[kind].lasts.as_ref().filter(|it| it.count() > 0) {
                    track[kind].lasts = lasts.given(&values);
                }
            }
            // As in `call f(a, a)`: the order of what the two dummies do is not known.
            let is_shared = effects.tracks.contains_key(&place);
            effects.tracks.insert(place, if is_shared { unknown() } else { track });
        }
        for (inner, clobber) in &summary.effects.clobbers {
            translate(self, inner)
                .into_iter()
                .for_each(|(place, _)| effects.note_clobber(place, *clobber));
        }
        let aliased: Vec<_> = summary.aliased.iter().filter_map(|it| translate(self, it)).collect();
        for (place, actual) in aliased {
            let is_brief = actual.is_some()
                && !place.may_be_target()
                && self.is_followed(&place)
                && place.root().storage != Storage::Parameter;
            // Its other names end with the call.
            match is_brief {
                true => drop(effects.tracks.insert(place, unknown())),
                false => self.aliased.push(place),
            }
        }
        for (dummy, actual) in dummies.iter().filter_map(|(dummy, it)| Some((*dummy, (*it)?))) {
            let Some(place) = self.place(actual) else { continue };
            let is_hidden = dummy.space != Space::Host
                || dummy.attributes.unchecked
                || !dummy.ty.scalar().is_number() && dummy.ty.scalar().as_record().is_none();
            if place.is_record() && (is_hidden || dummy.attributes.intent == Some(Intent::Out)) {
                effects.note_clobber(place, Clobber::All);
            } else if self.is_followed(&place) && is_hidden {
                effects
                    .tracks
                    .entry(place)
                    .or_insert_with(|| touched().ending(&[StateKind::InFlight]));
            } else if let Some(track) =
                effects.tracks.get_mut(&place).filter(|_| !dummy.attributes.by_reference)
            {
                *track = Track::doing(Actions::HOST_READ);
            }
        }
        effects
    }
}

/// The values that the callee's conditions get from this call.
fn argument_values(
    dummies: &[(&SymbolRef, Option<&Expr>)],
    known: &LocalValues,
) -> Vec<(u64, Sym)> {
    let mut values = Vec::new();
    for (dummy, actual) in dummies {
        if dummy.attributes.optional {
            let passed_on = actual.and_then(Expr::as_var).filter(|it| it.attributes.optional);
            let is_given = passed_on.map_or(i64::from(actual.is_some()).into(), presence);
            values.push((presence_id(dummy), is_given));
        }
        let is_scalar = !dummy.ty.is_array() && dummy.ty.as_record().is_none();
        values.extend(actual.filter(|_| is_scalar).map(|it| (dummy.id.0, known.of(it))));
    }
    values
}
