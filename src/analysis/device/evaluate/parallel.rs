//! Parallel loops: which loops a directive binds, and the copies that its clauses ask for.

use super::Evaluator;
use super::paths::UsePath;
use super::value::{DeviceValue, DeviceView, Lvalue, Slot, VariableKey, is_pointer};
use crate::analysis::device::inputs::Taint;
use crate::analysis::device::uses::{Home, Nest, UseMode};
use crate::ir::{
    Expr, Independence, Iterations, Language, Loop, LoopControl, ParallelLoop, Private, Sharing,
    Stmt, StmtKind, SymbolId, SymbolRef, Type,
};
use crate::source::Span;

/// Where the evaluation is among the parallel loops.
#[derive(Clone, Copy, Default)]
pub struct Nesting {
    pub nest: Option<usize>,
    /// How many more loops the last directive binds, and the next of them.
    more: usize,
    next: Option<*const Loop>,
    /// The trip counters that stand for OpenMP's thread and team numbers.
    pub team: Option<u64>,
    pub league: Option<u64>,
    /// Some loop around may be spread over threads.
    pub has_threads: bool,
}

/// A name that a clause has given a new copy.
pub struct Shadowed {
    symbol: SymbolRef,
    sharing: Sharing,
    name: VariableKey,
    before: Option<VariableKey>,
}

/// The loop that a collapsed loop's body holds.
fn inner_loop(body: &[Stmt]) -> Option<&Loop> {
    body.iter().find_map(|stmt| match &stmt.kind {
        StmtKind::Loop(inner) => Some(&**inner),
        StmtKind::Block { body, .. } => inner_loop(body),
        _ => None,
    })
}

impl Evaluator<'_> {
    /// Whether a directive, its own or an outer one, binds the loop.
    pub(super) fn is_bound(&self, nest: &Loop) -> bool {
        let Nesting { more, next, .. } = self.nesting_at;
        nest.parallel.is_some() || more > 0 && next == Some(std::ptr::from_ref(nest))
    }

    /// Runs one trip under the loop's directive.
    pub(super) fn under_directive(&mut self, nest: &Loop, trip: u64, run: impl FnOnce(&mut Self)) {
        let (outer, start) = (self.nesting_at, self.trace.uses.len());
        let parallel = nest.parallel.as_ref().filter(|_| self.trace.is_region());
        if self.is_bound(nest) && self.trace.is_region() {
            let more = parallel.map_or(outer.more, |it| it.depth.unwrap_or(1)).saturating_sub(1);
            let next = inner_loop(&nest.body).map(std::ptr::from_ref);
            let own = parallel.filter(|_| !self.dry).map(|it| self.new_nest(it));
            self.nesting_at = Nesting {
                nest: own.or(outer.nest),
                more,
                next,
                team: parallel
                    .is_some_and(|it| it.iterations == Iterations::Threads)
                    .then_some(trip)
                    .or(outer.team),
                league: parallel
                    .is_some_and(|it| it.iterations == Iterations::Teams)
                    .then_some(trip)
                    .or(outer.league),
                has_threads: outer.has_threads
                    || parallel.is_some_and(|it| it.levels.worker || !it.levels.any()),
            };
            if let Some(at) = self.nesting_at.nest.filter(|_| !self.dry) {
                self.trace.nests[at].indices.push(trip);
                self.trace.nests[at].unclear |= matches!(nest.control, LoopControl::While { .. });
            }
        }
        let shadowed = parallel.map(|it| self.privatise(&it.privates, false)).unwrap_or_default();
        run(self);
        if let Some(at) = self.nesting_at.nest.filter(|_| parallel.is_some() && !self.dry) {
            self.trace.nests[at].uses = start..self.trace.uses.len();
        }
        shadowed.into_iter().rev().for_each(|shadowed| self.combine(shadowed, start));
        self.nesting_at = outer;
    }

    fn new_nest(&mut self, parallel: &ParallelLoop) -> usize {
        let is_real = |it: &Private| {
            it.sharing == Sharing::Private && matches!(it.place.ty, Type::Real { .. })
        };
        self.trace.nests.push(Nest {
            directive: parallel.span,
            has_directive: parallel.has_directive,
            indices: Vec::new(),
            depth: self.trips.len() - 1,
            parent: self.nesting_at.nest,
            levels: parallel.levels,
            shared: parallel.shared.clone(),
            iterations: parallel.iterations,
            independent: parallel.is_independent(),
            automatic: parallel.independence == Independence::Automatic,
            in_callee: self.depth() > 0,
            lists_scalars: parallel.privates.iter().any(is_real),
            unclear: parallel.depth.is_none()
                || parallel.privates.iter().any(|it| it.place.root().is_none()),
            uses: 0..0,
        });
        self.trace.nests.len() - 1
    }

    /// Whether a loop has its own copy of its index. If not, as for a C loop with no directive or a
    /// loop in a called routine, the loop sets an ordinary scalar.
    pub(super) fn owns_index(&mut self, nest: &Loop, statement: Span) -> bool {
        let LoopControl::Counted { index, .. } = &nest.control else { return false };
        let in_fortran_region = self.language == Language::Fortran && self.depth() == 0;
        if self.is_bound(nest) || in_fortran_region || statement.contains(index.span) {
            let copy = self.new_copy(index, Home::LoopIndex);
            // The thread that has run a plain loop may go on to use its index.
            if in_fortran_region && !self.is_bound(nest) {
                self.home(index);
                self.copies.extend(copy.map(|copy| (self.key(index), copy)));
            }
            return true;
        }
        let header = Span { end: statement.start + 3, ..statement };
        let target = Expr::var(index, if header.expanded { statement } else { header });
        let (place, value) = (self.place(&target), self.unknown_int(Taint::unmodelled()));
        self.note_use(&place, &target, UseMode::Write, Some(value));
        false
    }

    pub(super) fn privatise(&mut self, privates: &[Private], on_construct: bool) -> Vec<Shadowed> {
        let mut shadowed = Vec::new();
        for Private { place: item, sharing } in privates {
            let Some(symbol) = item.root() else { continue };
            let is_address = item.as_var().is_some() && is_pointer(symbol, self.language);
            // A pointer's copy still points at the data that all iterations share, and an enclosing
            // loop's index keeps its value under every compiler.
            if is_address && *sharing == Sharing::FirstPrivate
                || self.counting.contains(&self.key(symbol))
            {
                continue;
            }
            let copy = self
                .new_copy(symbol, Home::Clause { kind: *sharing, span: item.span, on_construct });
            let original = Expr::var(symbol, item.span);
            let value = match self.silently(|machine| machine.place(&original)) {
                Lvalue::Memory(view) if symbol.ty.is_array() => DeviceValue::view(view),
                _ if is_address || symbol.ty.is_number() && *sharing != Sharing::FirstPrivate => {
                    self.unknown(Taint::unmodelled())
                }
                place => self.silently(|machine| machine.read(place, &original)),
            };
            let (name, key) = (self.name(symbol), (self.depth(), SymbolId(self.fresh_key())));
            shadowed.push(Shadowed {
                symbol: symbol.clone(),
                sharing: *sharing,
                name,
                before: self.aliases.insert(name, key),
            });
            let value = self.rooted(value, symbol, copy);
            self.outside.insert(key, value);
            self.homes.insert(key, Lvalue::Slot(Slot::whole(key)));
            self.copies.extend(copy.map(|copy| (key, copy)));
        }
        shadowed
    }

    /// The value of a variable, with its elements counted as those of this copy.
    pub(super) fn rooted(
        &self,
        value: DeviceValue,
        symbol: &SymbolRef,
        copy: Option<usize>,
    ) -> DeviceValue {
        let DeviceValue::View(view) = &value else { return value };
        let start =
            |path: UsePath| if is_pointer(symbol, self.language) { path.followed() } else { path };
        DeviceValue::view(DeviceView {
            path: copy.map(UsePath::whole).map(start),
            ..DeviceView::clone(view)
        })
    }

    /// Ends a copy's life. A reduction's updates go on to the variable that it was a copy of.
    fn combine(&mut self, Shadowed { symbol, sharing, name, before }: Shadowed, start: usize) {
        let key = match before {
            Some(before) => self.aliases.insert(name, before),
            None => self.aliases.remove(&name),
        };
        let copy = key.and_then(|key| {
            self.variables.remove(&key);
            self.outside.remove(&key);
            self.homes.remove(&key);
            self.copies.remove(&key)
        });
        let Sharing::Reduction(op) = sharing else { return };
        let original = self.silently(|machine| machine.address(&Expr::var(&symbol, symbol.span)));
        self.escape(&original);
        let Some(variable) = self.copies.get(&self.key(&symbol)).copied() else { return };
        let inside = self.trace.uses[start..].iter();
        let mut updates: Vec<_> =
            inside.filter(|it| Some(it.variable) == copy && it.writes()).cloned().collect();
        // A copy that each iteration sets afresh is used as a private one.
        if updates.first().is_some_and(|first| first.mode != UseMode::Write) {
            updates
                .iter_mut()
                .for_each(|it| (it.variable, it.mode) = (variable, UseMode::Update(op)));
            self.trace.uses.append(&mut updates);
        }
    }
}
