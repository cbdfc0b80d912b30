//! What a loop's variables hold in an arbitrary trip, and after the last.

use rustc_hash::FxHashMap;

use super::value::{DeviceValue, DeviceView};
use super::{Evaluator, Variables};
use crate::analysis::device::inputs::{Recurrence, Source, Taint};
use crate::analysis::device::trace::{WARP, index_input, is_grid_index, uses};
use crate::ir::BinaryOp;
use crate::solve::{Atom, Op, Sym};

/// A value for each stand-in.
pub type StandIns = FxHashMap<u64, Sym>;

/// What the dry pass has shown.
pub struct Carry {
    trip: u64,
    pub before: Variables,
    /// With stand-ins, at the start and at the end of a trip.
    pub head: Variables,
    pub next: Variables,
    /// The stand-ins whose values in each trip are known.
    formulas: StandIns,
}

pub enum Moment {
    Trip { is_parallel: bool },
    After { total: Option<Sym> },
}

impl Carry {
    /// Whether a trip that ends early, with this value in a variable, has assigned it.
    pub fn is_changed(&self, key: &super::value::VariableKey, value: &DeviceValue) -> bool {
        ![&self.before, &self.head]
            .iter()
            .any(|then| then.get(key).is_some_and(|old| old.same(value)))
    }

    pub fn resolved(&self, value: &Sym) -> Sym {
        value.substitute(&|input| self.formulas.get(&input.id).cloned())
    }
}

impl Evaluator<'_> {
    pub(super) fn learn(
        &mut self,
        trip: u64,
        variables: [Variables; 3],
        firsts: StandIns,
    ) -> Carry {
        let [before, head, next] = variables;
        let mut steps = Vec::new();
        head.iter().for_each(|(key, it)| pair_up(it, next.get(key).unwrap_or(it), &mut steps));
        let mut carry = Carry { trip, before, head, next, formulas: StandIns::default() };
        let (steady, moving): (Vec<_>, Vec<_>) = steps.into_iter().partition(|it| it.0 == it.1);
        let first = |head: &Sym| firsts.get_key_value(&input_id(head)?);
        let steady = steady.iter().filter_map(|(head, _)| first(head));
        carry.formulas.extend(steady.map(|(id, first)| (*id, first.clone())));
        let moving: Vec<_> =
            moving.iter().map(|(head, next)| (head, carry.resolved(next))).collect();
        for (head, next) in moving {
            let Some((id, first)) = first(head) else { continue };
            carry.formulas.extend(self.closed_form(first, head, &next, trip).map(|it| (*id, it)));
        }
        carry
    }

    /// How each integer that has no formula gets from `head`, at the start of a trip, to its next value.
    pub(super) fn recurrences(&mut self, carry: &Carry, head: &Variables) -> Vec<Recurrence> {
        let mut recurrences = Vec::new();
        for (key, first) in &carry.before {
            let (DeviceValue::Int(first), Some(head), Some(DeviceValue::Int(next))) =
                (first, head.get(key), self.variables.get(key).cloned())
            else {
                continue;
            };
            let head = self.as_int(head);
            let is_own = |id: &u64| {
                self.trace.unknowns.get(id).is_some_and(|it| it.loops.contains(&carry.trip))
            };
            // A running index is its start and an unknown, and any other is just an unknown.
            let start = if input_id(&head).is_some_and(|id| is_own(&id)) {
                0.into()
            } else {
                first.clone()
            };
            let id = input_id(&(&head - &start)).filter(is_own);
            recurrences.extend(id.map(|id| Recurrence {
                id,
                first: first - &start,
                next: &next - &start,
            }));
        }
        recurrences
    }

    pub(super) fn carried(&mut self, carry: &Carry, when: &Moment) -> Variables {
        let mut variables = carry.before.clone();
        for (key, next) in &carry.next {
            let first = carry.before.get(key).or_else(|| self.outside.get(key)).cloned();
            let first = first.unwrap_or_else(|| self.unknown(Taint::computed()));
            let head = carry.head.get(key).unwrap_or(&first);
            variables.insert(*key, self.carry([&first, head, next], carry, when));
        }
        variables
    }

    fn carry(&mut self, values: [&DeviceValue; 3], carry: &Carry, when: &Moment) -> DeviceValue {
        let [first, head, next] = values;
        let formula = match (first, head, next) {
            _ if head.same(next) => Some(first.clone()),
            (DeviceValue::Int(first), DeviceValue::Int(head), DeviceValue::Int(next)) => {
                self.carry_number([first, head, next], carry, when).map(DeviceValue::Int)
            }
            (_, _, DeviceValue::Int(next)) => {
                self.last_value(next, carry, when).map(DeviceValue::Int)
            }
            (DeviceValue::View(first), DeviceValue::View(head), DeviceValue::View(next))
                if head.object == next.object =>
            {
                let offset =
                    self.carry_number([&first.offset, &head.offset, &next.offset], carry, when);
                let offset = offset.unwrap_or_else(|| self.unknown_int(Taint::unmodelled()));
                Some(DeviceValue::view(DeviceView { offset, path: None, ..first.decayed() }))
            }
            (
                _,
                DeviceValue::Record(_, rest) | DeviceValue::Lazy(rest),
                DeviceValue::Record(fields, next_rest),
            ) if rest.key == next_rest.key => {
                Some(fields.iter().fold(first.clone(), |whole, (name, after)| {
                    let field =
                        self.carry([&first.field(name), &head.field(name), after], carry, when);
                    whole.with_field(std::slice::from_ref(name), field)
                }))
            }
            _ => None,
        };
        formula.unwrap_or_else(|| {
            let taint = self.changed_by_loop(self.taint_of_all([first, next]));
            self.unknown(taint)
        })
    }

    /// The taint of a value that each trip of the loops around here may change.
    fn changed_by_loop(&self, mut taint: Taint) -> Taint {
        for source in std::mem::take(&mut taint.sources) {
            // The loops that have ended are represented by their first trips.
            let ended = |id| self.trace.loops.contains_key(&id) && !self.trips.contains(&id);
            taint.add_source(&source.substitute(&|input| ended(input.id).then(Sym::default)));
        }
        self.trips.last().into_iter().for_each(|trip| taint.add_source(&index_input(*trip)));
        Taint { computed: true, rounded: false, loops: self.trips.clone(), ..taint }
    }

    fn carry_number(&mut self, values: [&Sym; 3], carry: &Carry, when: &Moment) -> Option<Sym> {
        let [first, head, next] = values;
        let id = input_id(head);
        match (id.and_then(|id| carry.formulas.get(&id)), when) {
            (Some(formula), Moment::Trip { .. }) => return Some(formula.clone()),
            (Some(formula), Moment::After { total: Some(total) }) => {
                return Some(formula.with_input(carry.trip, total));
            }
            _ if !id.is_some_and(|id| only_moves(next, id)) => {
                return self.last_value(next, carry, when);
            }
            _ => {}
        }
        // After `k = k + step`, `k` is modelled as its start plus an unknown that is 0 in the first trip.
        let is_count = matches!(when, Moment::Trip { is_parallel: false });
        let origin = if is_count { Source::Count } else { Source::Unknown };
        let taint = self.changed_by_loop(self.trace.taint(next));
        Some(first + &self.unknown_int(Taint { origin, ..taint }))
    }

    /// What the last of a constant number of trips has assigned.
    fn last_value(&self, next: &Sym, carry: &Carry, when: &Moment) -> Option<Sym> {
        let Moment::After { total: Some(total) } = when else { return None };
        let last = total.as_constant().filter(|total| *total > 0)? - 1;
        let value = carry.resolved(next).with_input(carry.trip, &last.into());
        (!self.trace.varies_with(&value, &[carry.trip])).then_some(value)
    }

    fn closed_form(&mut self, first: &Sym, head: &Sym, next: &Sym, trip: u64) -> Option<Sym> {
        let count = index_input(trip);
        let odd = Sym::binary(BinaryOp::Rem, &count, &2.into());
        let scaled = |op, factor: i64| {
            let bits = (factor > 1 && factor.count_ones() == 1).then(|| factor.ilog2())?;
            Some((Sym::binary(op, first, &(&count * i64::from(bits))), true))
        };
        let (formula, geometric) = match (next.linear_in(input_id(head)?), next.as_apply()) {
            (Some((slope, rest)), _) if !self.trace.varies_with(&rest, &[trip]) => {
                match slope.as_constant()? {
                    1 => (first + &(&rest * &count), false),
                    -1 => (first + &(&odd * &(&rest - &(first * 2))), false),
                    factor if rest.as_constant() == Some(0) => scaled(BinaryOp::Shl, factor)?,
                    _ => return None,
                }
            }
            (_, Some((op, [operand, by]))) if operand == head => match (op, by.as_constant()?) {
                (Op::Div, factor) => scaled(BinaryOp::Shr, factor)?,
                (Op::Shr, bits @ 1..32) => scaled(BinaryOp::Shr, 1 << bits)?,
                (Op::BitXor, 1) => (Sym::binary(BinaryOp::BitXor, first, &odd), false),
                _ => return None,
            },
            (_, Some((Op::IsZero, [operand]))) if operand == head => {
                (Sym::binary(BinaryOp::BitXor, &first.not().not(), &odd), false)
            }
            _ => return None,
        };
        let trips = self.trace.loops.entry(trip).or_default();
        trips.geometric |= geometric;
        trips.strided |= uses(first, is_grid_index)
            && (next - head).as_constant().is_none_or(|step| step.abs() >= WARP);
        Some(formula)
    }
}

pub fn input_id(value: &Sym) -> Option<u64> {
    if let Some(Atom::Input(input)) = value.as_atom() { Some(input.id) } else { None }
}

/// Whether `next` is the input and something more, on every path.
fn only_moves(next: &Sym, id: u64) -> bool {
    if let Some((slope, _)) = next.linear_in(id) {
        return slope == 1.into();
    }
    let holds_it = |atom: &&Atom| uses(&Sym::from((*atom).clone()), |other| other == id);
    let Some(choice @ Atom::Apply(apply)) = next.atoms().find(holds_it) else { return false };
    let (Op::Select, [_, arms @ ..]) = (apply.op, apply.operands.as_slice()) else { return false };
    let rest = next - &Sym::from(choice.clone());
    !uses(&rest, |other| other == id) && arms.iter().all(|arm| only_moves(arm, id))
}

/// Lists each integer of a value at the head of a loop, with what a trip makes of it.
fn pair_up(head: &DeviceValue, next: &DeviceValue, pairs: &mut Vec<(Sym, Sym)>) {
    match (head, next) {
        (DeviceValue::Int(head), DeviceValue::Int(next)) => {
            pairs.push((head.clone(), next.clone()))
        }
        (DeviceValue::View(head), DeviceValue::View(next)) if head.object == next.object => {
            pairs.push((head.offset.clone(), next.offset.clone()));
        }
        (DeviceValue::Record(fields, _), _) => {
            fields.iter().for_each(|(name, field)| pair_up(field, &next.field(name), pairs));
        }
        _ => {}
    }
}
