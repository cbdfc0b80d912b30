//! Judges updates whose subscripts come from data. An index array may be a permutation, so only
//! signs that it is not one make a hazard.

use super::{NestUsage, Ruling};
use crate::analysis::device::inputs::Source;
use crate::analysis::device::sharing::dependence::Dependence;
use crate::analysis::device::sharing::hazard::{HazardKind, Scatter};
use crate::analysis::device::uses::{Use, UseMode};
use crate::solve::{Atom, Op, Sym, Term};

impl NestUsage<'_> {
    pub(super) fn scatter(&self) -> Option<Ruling> {
        let updates: Vec<_> = self
            .writes()
            .filter(|one| matches!(one.mode, UseMode::Update(_)) && !one.atomic)
            .take(super::MOST_ACCESSES)
            .collect();
        let scattered =
            updates.iter().filter(|one| matches!(self.ask(one, one), Dependence::Indirect));
        scattered.into_iter().find_map(|update| {
            let other = updates.iter().copied().find(|other| self.finds_another_way(update, other));
            let is_traced = !update
                .subscripts()
                .any(|subscript| self.has(subscript, |source| source == Source::Unknown));
            let sibling = self.atomic_sibling(update);
            let why = match () {
                () if update.subscripts().any(|subscript| self.has_own_column(subscript)) => {
                    return None;
                }
                () if update.subscripts().any(|it| self.is_binned(it))
                    && !update.subscripts().any(|it| self.is_listed(it)) =>
                {
                    Scatter::Binned
                }
                () if other.is_some() => Scatter::TwoWays,
                () if is_traced && self.is_crowded(update) => Scatter::Crowded,
                () => Scatter::AtomicSibling(sibling?.span),
            };
            Some(self.flag(
                HazardKind::Scatter(why),
                update,
                other,
                None,
                Some("two iterations find the same element"),
            ))
        })
    }

    /// Whether `value` has an input of this kind that differs between iterations.
    pub(super) fn has(&self, value: &Sym, test: impl Fn(Source) -> bool) -> bool {
        self.varying(value).any(|id| test(self.judge.trace.source(id)))
    }

    fn varying<'v>(&'v self, value: &'v Sym) -> impl Iterator<Item = u64> + 'v {
        let varies = |id: &u64| {
            self.judge.trace.loops_of(id).iter().any(|it| self.nest.indices.contains(it))
        };
        value.inputs().into_iter().map(|input| input.id).filter(varies)
    }

    /// The entries of index arrays that its subscripts use, each with its array.
    fn entries(&self, used: &Use) -> Vec<(usize, u64)> {
        let entry = |id| {
            if let Source::Table(array) = self.judge.trace.source(id) {
                Some((array, id))
            } else {
                None
            }
        };
        used.subscripts().flat_map(|it| self.varying(it)).filter_map(entry).collect()
    }

    /// An atomic update at the same subscripts, which shows that they are known to repeat.
    fn atomic_sibling(&self, update: &Use) -> Option<&Use> {
        let entries = self.entries(update);
        let all = &self.judge.trace.uses[self.nest.uses.clone()];
        let is_sibling = |it: &&Use| {
            it.atomic && it.writes() && it.guards == update.guards && self.entries(it) == entries
        };
        all.iter().find(is_sibling).filter(|_| !entries.is_empty())
    }

    /// `bin * n + i` gives each iteration bins of its own.
    fn has_own_column(&self, subscript: &Sym) -> bool {
        let is_index = |atom: &Atom| matches!(atom, Atom::Input(input) if self.nest.indices.contains(&input.id));
        let (indexed, others): (Vec<_>, Vec<_>) =
            subscript.terms().iter().partition(|term| term.0.iter().any(is_index));
        // A plain `i + offset(i)` may well reach a neighbour's.
        let is_scaled =
            |terms: &[&Term]| terms.iter().any(|(factors, by)| factors.len() > 1 || by.abs() > 1);
        !indexed.is_empty() && (is_scaled(&indexed) || is_scaled(&others))
    }

    /// Whether the loop has more iterations than the array has elements.
    fn is_crowded(&self, update: &Use) -> bool {
        let trace = self.judge.trace;
        let count = || {
            let access = trace.accesses.iter().find(|it| it.expr == update.span)?;
            let by_extents = Sym::product(access.subscripts.iter().map(|it| &it.extent))
                .filter(|_| !access.subscripts.is_empty());
            let elements = by_extents
                .or_else(|| trace.object(access).end.as_ref()?.divide_exactly(&access.bytes))?;
            let id = *self.nest.indices.first()?;
            trace.loops[&id].test.with_input(id, &elements).as_constant()
        };
        update.guards.is_empty() && count() == Some(1)
    }

    /// An entry of an index array and no more, which may tell the iterations apart by itself.
    fn is_listed(&self, subscript: &Sym) -> bool {
        !self.is_binned(subscript)
            && self.has(subscript, |source| matches!(source, Source::Table(_)))
    }

    fn is_binned(&self, subscript: &Sym) -> bool {
        let merges = |atom: &Atom| match atom {
            Atom::Apply(apply) => {
                matches!(apply.op, Op::Div | Op::Rem | Op::BitAnd | Op::Shr | Op::Min | Op::Max)
                    && apply.operands.iter().any(|operand| {
                        self.has(operand, |source| matches!(source, Source::Table(_)))
                            && !self.has(operand, |source| source == Source::Index)
                    })
            }
            _ => false,
        };
        self.has(subscript, |source| matches!(source, Source::Measured))
            || subscript.has_atom(&mut { merges })
    }

    /// As when a pair's force goes to both of its ends.
    fn finds_another_way(&self, update: &Use, other: &Use) -> bool {
        let (mine, theirs) = (self.entries(update), self.entries(other));
        let is_direct = !other.subscripts().any(|subscript| self.has(subscript, Source::is_data));
        let same_table =
            mine.iter().any(|(array, _)| theirs.iter().any(|(their, _)| array == their));
        // Entries that an inner loop lists for each iteration may have been grouped to be disjoint.
        let inner =
            update.loops.get(self.nest.depth + self.nest.indices.len()..).unwrap_or_default();
        let is_grouped = mine
            .iter()
            .any(|(_, id)| self.judge.trace.loops_of(id).iter().any(|it| inner.contains(it)));
        let together = other.guards.iter().all(|guard| update.guards.contains(guard));
        !mine.is_empty()
            // An entry that both have may be the offset of the iteration's own block.
            && !mine.iter().any(|it| theirs.contains(it))
            && together
            && !self.judge.effort.is_spent()
            && update.may_overlap(other)
            && (is_direct || !is_grouped && (same_table || update.value == other.value))
            && !matches!(self.ask(update, other), Dependence::Apart)
    }
}
