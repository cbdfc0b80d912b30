//! Decides whether the boxes that were written hold all of one that is read.

use super::Proof;
use super::elements::{ElementPath, PathStep};
use crate::ir::{Expr, Type};
use crate::solve::Sym;

impl Proof<'_> {
    pub(super) fn covers(&mut self, set: &[ElementPath], wanted: &ElementPath) -> bool {
        let set: Vec<&[PathStep]> = set.iter().map(Vec::as_slice).collect();
        let symbol = self.symbol;
        self.covers_under(&set, wanted, &symbol.ty, 0)
    }

    /// `ty` is the type of what the paths start at, and `dimension` how many of its own are passed.
    fn covers_under(
        &mut self,
        set: &[&[PathStep]],
        wanted: &[PathStep],
        ty: &Type,
        dimension: usize,
    ) -> bool {
        if set.iter().any(|path| path.is_empty()) {
            return true;
        }
        let Some(steps) = self.steps.checked_sub(1).filter(|_| !set.is_empty()) else {
            return false;
        };
        self.steps = steps;
        let (head, rest) =
            wanted.split_first().map_or((None, wanted), |(head, rest)| (Some(head), rest));
        match ty {
            Type::Array(array) if dimension == array.dims.len() => {
                self.covers_under(set, wanted, &array.element, 0)
            }
            Type::Array(array) => {
                let (dim, changed) = (&array.dims[dimension], &self.ever_changed);
                let declared = |bound: &Option<Expr>| {
                    self.value(bound.as_ref()?)
                        .filter(|it| !it.mentions(&|input| changed.contains(&input.id)))
                };
                let bounds = [declared(&dim.lower), declared(&dim.upper)];
                let ends = match head {
                    Some(PathStep::Range(first, last)) => [first.clone(), last.clone()],
                    _ => [None, None],
                };
                self.covers_range(set, ends, &bounds, &|proof, set| {
                    proof.covers_under(set, rest, ty, dimension + 1)
                })
            }
            Type::Record(record) => record.fields.iter().all(|field| {
                let part = PathStep::Field(field.name.clone());
                let inside: Vec<_> =
                    set.iter().filter(|path| path[0] == part).map(|path| &path[1..]).collect();
                head.is_some_and(|head| *head != part)
                    || self.covers_under(&inside, rest, &field.ty, 0)
            }),
            _ => false,
        }
    }

    /// Covers `first..=last` of one dimension piece by piece, from below. `inner` says whether the
    /// boxes that hold a piece cover the remaining dimensions.
    fn covers_range(
        &mut self,
        set: &[&[PathStep]],
        [first, last]: [Option<Sym>; 2],
        bounds: &[Option<Sym>; 2],
        inner: &dyn Fn(&mut Self, &[&[PathStep]]) -> bool,
    ) -> bool {
        let reaches = |proof: &Self, end: &Option<Sym>, wanted: &Option<Sym>, side: usize| {
            let Some(end) = end else { return true };
            let sign = if side == 0 { 1 } else { -1 };
            [wanted, &bounds[side]]
                .into_iter()
                .flatten()
                .any(|it| proof.is_never_negative(&(it - end) * sign))
        };
        let starting = set.iter().filter_map(|path| match &path[0] {
            PathStep::Range(from, to) if reaches(self, from, &first, 0) => Some((to, &path[1..])),
            _ => None,
        });
        let starting: Vec<_> = starting.collect();
        let up_to = |proof: &Self, end: &Option<Sym>| -> Vec<&[PathStep]> {
            starting
                .iter()
                .filter(|(to, _)| reaches(proof, to, end, 1))
                .map(|(_, rest)| *rest)
                .collect()
        };
        if inner(self, &up_to(self, &last)) {
            return true;
        }
        starting.iter().filter_map(|(to, _)| to.as_ref()).any(|to| {
            let is_spent =
                |path: &&[PathStep]| matches!(&path[0], PathStep::Range(_, Some(end)) if end == to);
            let others: Vec<_> = set.iter().copied().filter(|path| !is_spent(path)).collect();
            inner(self, &up_to(self, &Some(to.clone())))
                && self.covers_range(&others, [Some(to + 1), last.clone()], bounds, inner)
        })
    }

    /// Moves each loop index, innermost first, to the end of its range that makes `value` least.
    fn is_never_negative(&self, mut value: Sym) -> bool {
        for (index, lowest, highest) in self.indices.iter().rev() {
            let Some((slope, rest)) = value.linear_in(*index) else { return false };
            value = match (slope.as_constant(), lowest, highest) {
                (Some(0), ..) => rest,
                (Some(slope @ 1..), Some(end), _) | (Some(slope @ ..0), _, Some(end)) => {
                    &rest + &(end * slope)
                }
                _ => return false,
            };
        }
        value.as_constant().is_some_and(|least| least >= 0)
    }
}
