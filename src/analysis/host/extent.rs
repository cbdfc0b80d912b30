//! Which bytes of an allocation an access covers, and how two such sets compare.

use std::rc::Rc;

use super::Interpreter;
use super::object::View;
use crate::analysis::site::Bounds;
use crate::solve::{Input, Op, Origin, Sym, Valuation};

/// A distance in bytes. Few are ever compared, so the arithmetic waits until one is.
#[derive(Clone, Debug, PartialEq)]
pub enum Offset {
    Zero,
    Unknown,
    Indexed(Rc<Indexing>),
}

#[derive(Debug, PartialEq)]
pub struct Indexing {
    pub base: Offset,
    /// `None` for a C pointer or array, which has one subscript from 0.
    pub dims: Option<Rc<[Bounds]>>,
    pub subscripts: Vec<Sym>,
    pub element: Sym,
}

impl Offset {
    pub fn plus(&self, count: Option<Sym>, element: Sym) -> Offset {
        match count {
            Some(count) if count.as_constant() == Some(0) => self.clone(),
            Some(count) if *self != Offset::Unknown => {
                let base = self.clone();
                Offset::Indexed(Rc::new(Indexing {
                    base,
                    dims: None,
                    subscripts: vec![count],
                    element,
                }))
            }
            _ => Offset::Unknown,
        }
    }

    pub fn resolve(&self) -> Option<Sym> {
        let step = match self {
            Offset::Zero => return Some(0.into()),
            Offset::Unknown => return None,
            Offset::Indexed(step) => step,
        };
        let mut elements = Sym::default();
        for (at, subscript) in step.subscripts.iter().enumerate() {
            let distance = match &step.dims {
                None => subscript.clone(),
                Some(dims) => {
                    &(subscript - &dims.get(at)?.lower) * dims.get(at)?.stride.as_ref()?
                }
            };
            elements = &elements + &distance;
        }
        Some(&step.base.resolve()? + &(&elements * &step.element))
    }
}

pub struct IndexRange {
    pub lowest: Sym,
    pub highest: Option<Sym>,
    /// One pass stands for every trip, so an access covers the whole range.
    pub sweeps: bool,
}

/// The part of an object that one access or clause concerns.
#[derive(Clone, Debug, PartialEq)]
pub enum Coverage {
    Whole,
    /// `exact` is false under a condition, which may cut the ends off.
    Part {
        offset: Offset,
        dims: Option<Rc<[Bounds]>>,
        element: Sym,
        exact: bool,
    },
}

/// The bytes from `start` up to `end`.
#[derive(Clone, Debug, PartialEq)]
pub struct Hull {
    pub start: Sym,
    pub end: Sym,
    pub element: Sym,
    /// It has no gaps.
    pub dense: bool,
}

impl Coverage {
    pub fn unknown() -> Coverage {
        Coverage::Part { offset: Offset::Unknown, dims: None, element: 1.into(), exact: false }
    }

    pub fn of(view: &View, element: Sym, exact: bool) -> Coverage {
        Coverage::Part { offset: view.offset.clone(), dims: view.dims.clone(), element, exact }
    }

    /// `bytes` bytes from the start of `view`.
    pub fn block(view: &View, bytes: Option<Sym>) -> Coverage {
        bytes.map_or_else(Coverage::unknown, |element| Coverage::Part {
            offset: view.offset.clone(),
            dims: None,
            element,
            exact: true,
        })
    }

    /// Whether its subscripts follow from indices rather than from data.
    pub fn is_regular(&self) -> bool {
        let is_computed = |input: &Input| input.origin == Origin::Computed && input.id != 0;
        !matches!(self, Coverage::Part { offset, .. } if offset.resolve().is_none_or(|offset| offset.mentions(&is_computed)))
    }

    pub fn is_exact(&self) -> bool {
        !matches!(self, Coverage::Part { exact: false, .. })
    }
}

impl Hull {
    pub fn is_one_element(&self) -> bool {
        &self.end - &self.start == self.element
    }

    /// An end of this hull that surely lies outside `other`, as the offset of its element.
    pub fn outside(&self, other: &Hull) -> Option<Sym> {
        let grows = |limit: &Sym| other.is_one_element() && limit.as_constant().is_some();
        let spread = (&self.end - &self.start).mentions(&|_| true);
        if exceeds(&self.end, &other.end)
            || (grows(&other.end) && spread && self.start == other.start)
        {
            return Some(&self.end - &self.element);
        }
        let related = inputs(&other.start)
            .iter()
            .all(|input| [&self.start, &self.end].iter().any(|end| inputs(end).contains(input)));
        let constant_gap = (&other.start - &self.start).as_constant().is_some();
        let comparable = constant_gap || (related && other.start.as_constant().is_none());
        (comparable && positive_for_sizes(&(&other.start - &self.start), &[]))
            .then(|| self.start.clone())
    }

    fn holds_an_end_of(&self, other: &Hull) -> bool {
        let inside =
            |first: &Sym| at_least(first, &self.start) && exceeds_or_constant(&self.end, first);
        self.dense && (inside(&other.start) || inside(&(&other.end - &other.element)))
    }

    /// Whether the two surely share a byte.
    pub fn meets(&self, other: &Hull) -> bool {
        self.start == other.start
            || self.end == other.end
            || self.holds_an_end_of(other)
            || other.holds_an_end_of(self)
    }
}

fn inputs(value: &Sym) -> Vec<&Input> {
    let mut found = Vec::new();
    value.for_each_input(&mut |input| {
        if !found.contains(&input) {
            found.push(input);
        }
    });
    found
}

/// Whether `value` is positive when its inputs are sizes, however they compare with each other.
/// Those in `small` may also be as low as 2.
fn positive_for_sizes(value: &Sym, small: &[u64]) -> bool {
    const SIZE: i64 = 960;
    let inputs = inputs(value);
    let count = inputs.len() as i64;
    let patterns: [&dyn Fn(i64, u64) -> i64; 4] = [
        &|_, _| SIZE,
        &|at, _| SIZE * (1 + 4 * at),
        &|at, _| SIZE * (1 + 4 * (count - 1 - at)),
        &|_, id| if small.contains(&id) { 2 } else { SIZE },
    ];
    inputs.iter().all(|input| input.origin != Origin::Index)
        && patterns.iter().all(|pattern| {
            let values: Valuation = inputs
                .iter()
                .zip(0..)
                .map(|(input, at)| (input.id, pattern(at, input.id)))
                .collect();
            value.evaluate(&values).is_some_and(|value| value > 0)
        })
}

/// Whether `reach` surely passes `limit`. Unrelated inputs prove nothing: unseen code may tie them.
pub fn exceeds(reach: &Sym, limit: &Sym) -> bool {
    let gap = reach - limit;
    if let Some(gap) = gap.as_constant() {
        return gap > 0;
    }
    let (of_reach, of_limit) = (inputs(reach), inputs(limit));
    if of_limit.is_empty() || !of_limit.iter().all(|input| of_reach.contains(input)) {
        return false;
    }
    let extra: Vec<_> = of_reach.iter().filter(|input| !of_limit.contains(input)).collect();
    // With limit `n`, `n * m` exceeds it since `m` is taken for a size, but `n + m` may not, as `m` may be 0.
    let only_scales = gap.substitute(&|input| extra.contains(&&input).then(|| 0.into()));
    let scaled = extra.is_empty() || only_scales.as_constant().is_none();
    scaled && positive_for_sizes(&gap, &extra.iter().map(|input| input.id).collect::<Vec<_>>())
}

pub const UNRELATED: &str = "unrelated extents";

/// Whether `reach` surely stays within `limit`.
pub fn fits(reach: &Sym, limit: &Sym) -> bool {
    (limit - reach).as_constant().is_some_and(|gap| gap >= 0)
}

fn exceeds_or_constant(size: &Sym, offset: &Sym) -> bool {
    exceeds(size, offset)
        || (offset.as_constant().is_some() && positive_for_sizes(&(size - offset), &[]))
}

fn at_least(value: &Sym, other: &Sym) -> bool {
    other.as_constant() == Some(0) || fits(other, value)
}

/// `Some(true)` when the elements surely have gaps between them, `Some(false)` when surely not.
pub fn has_gaps(dims: &[Bounds]) -> Option<bool> {
    let mut expected = Sym::from(1);
    for (at, dim) in dims.iter().enumerate() {
        let stride = dim.stride.as_ref()?;
        let single = dim.extent.as_ref().and_then(Sym::as_constant).is_some_and(|count| count <= 1);
        if *stride != expected && !single {
            let backwards = stride.as_constant().is_some_and(|stride| stride < 0);
            let apart = match expected.as_constant() {
                Some(1) => positive_for_sizes(&(stride + -1), &[]),
                _ => exceeds(stride, &expected),
            };
            return (backwards || apart).then_some(true);
        }
        if at + 1 < dims.len() {
            expected = &expected * dim.extent.as_ref()?;
        }
    }
    Some(false)
}

fn sign(value: &Sym) -> Option<bool> {
    let mut coefficients = value.terms().iter().map(|(_, coefficient)| *coefficient);
    let first = coefficients.next().unwrap_or(value.constant_term());
    coefficients.all(|other| (other > 0) == (first > 0)).then_some(first > 0)
}

impl Interpreter<'_> {
    /// Whether, in some dimension, all the subscripts of one lie below those of the other.
    pub(super) fn are_apart(&self, one: &Coverage, other: &Coverage) -> bool {
        let step = |extent: &Coverage| match extent {
            Coverage::Part { offset: Offset::Indexed(step), dims: None, .. } => Some(step.clone()),
            _ => None,
        };
        let (Some(one), Some(other)) = (step(one), step(other)) else { return false };
        let is_below = |low: &Sym, high: &Sym| {
            let gap = self
                .extreme(high, false, true)
                .zip(self.extreme(low, true, true))
                .map(|(a, b)| &a.0 - &b.0);
            gap.and_then(|it| it.as_constant()).is_some_and(|it| it > 0)
        };
        one.dims.is_some()
            && (&one.base, &one.dims) == (&other.base, &other.dims)
            && std::iter::zip(&one.subscripts, &other.subscripts)
                .any(|(a, b)| is_below(a, b) || is_below(b, a))
    }

    /// The latest loop index in `value` whose range is known.
    fn innermost_index(&self, value: &Sym, sweeping: bool) -> Option<(u64, &IndexRange)> {
        let ranges = inputs(value).into_iter().filter_map(|input| {
            let range = self.indices.get(&input.id).filter(|range| range.sweeps || !sweeping)?;
            Some((input.id, range))
        });
        ranges.max_by_key(|(id, _)| *id)
    }

    /// The least or greatest value over the loop indices, and how many values that takes in.
    fn extreme(&self, value: &Sym, greatest: bool, sweeping: bool) -> Option<(Sym, Sym)> {
        let (mut value, mut points) = (value.clone(), Sym::from(1));
        while let Some((id, range)) = self.innermost_index(&value, sweeping) {
            let (slope, rest) = value.linear_in(id)?;
            let end =
                if sign(&slope)? == greatest { range.highest.as_ref()? } else { &range.lowest };
            value = &(&slope * end) + &rest;
            if sweeping {
                points = &points * &(&(range.highest.as_ref()? - &range.lowest) + 1);
            }
        }
        Some((value, points))
    }

    pub(super) fn hull(&self, extent: &Coverage) -> Option<Hull> {
        let Coverage::Part { offset, dims, element, .. } = extent else { return None };
        let first = offset.resolve()?;
        let (mut last, mut count) = (first.clone(), Sym::from(1));
        for dim in dims.as_deref().unwrap_or_default() {
            let (extent, stride) = (dim.extent.as_ref()?, dim.stride.as_ref()?);
            sign(stride).filter(|forwards| *forwards)?;
            last = &last + &(&(&(extent + -1) * stride) * element);
            count = &count * extent;
        }
        let (start, points) = self.extreme(&first, false, true)?;
        let end = &self.extreme(&(&last + element), true, true)?.0 + 0;
        let unfixed =
            |input: &Input| input.origin == Origin::Index && !self.indices.contains_key(&input.id);
        if start.mentions(&unfixed) || end.mentions(&unfixed) {
            return None;
        }
        let dense = &(&points * &count) * element == &end - &start;
        Some(Hull { start, end, element: element.clone(), dense })
    }

    /// What two extents that overlap both cover, or the second where their ends cannot be compared.
    pub(super) fn common_part(&self, first: &Coverage, second: &Coverage) -> Coverage {
        let overlap = || {
            let (a, b) = (self.hull(first)?, self.hull(second)?);
            let ordered =
                |x: &Sym, y: &Sym| fits(x, y).then_some([0, 1]).or(fits(y, x).then_some([1, 0]));
            let start = [&a.start, &b.start][ordered(&a.start, &b.start)?[1]];
            let end = [&a.end, &b.end][ordered(&a.end, &b.end)?[0]];
            let extent = Some((end - start).divide_exactly(&b.element)?);
            let dims = Some([Bounds { lower: 0.into(), extent, stride: Some(1.into()) }].into());
            let offset = Offset::Zero.plus(Some(start.clone()), 1.into());
            (a.dense && b.dense).then_some(Coverage::Part {
                offset,
                dims,
                element: b.element,
                exact: first.is_exact(),
            })
        };
        if *second == Coverage::Whole {
            first.clone()
        } else {
            overlap().unwrap_or_else(|| second.clone())
        }
    }

    /// Decides a comparison from the ranges of the loop indices in it, where they suffice.
    pub(super) fn decide(&self, condition: Sym) -> Sym {
        let Some((op @ (Op::NotNegative | Op::IsZero), [value])) = condition.as_apply() else {
            return condition;
        };
        if self.innermost_index(value, false).is_none() {
            return condition;
        }
        if op == Op::IsZero && value.as_apply().is_some_and(|(inner, _)| inner == Op::IsZero) {
            return self.decide(value.clone()).not();
        }
        let bound = |greatest| self.extreme(value, greatest, false)?.0.as_constant();
        match (op, bound(false), bound(true)) {
            (_, _, Some(..0)) | (Op::IsZero, Some(1..), _) => 0.into(),
            (Op::NotNegative, Some(0..), _) => 1.into(),
            _ => condition,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes() -> [Sym; 3] {
        [1, 2, 3].map(|id| Sym::input(id, "n".into(), Origin::Caller))
    }

    #[test]
    fn only_related_sizes_are_compared() {
        let [n, m, total] = sizes();
        assert!(exceeds(&(&n + 1), &n));
        assert!(exceeds(&(&n * &m), &n));
        assert!(!exceeds(&(&n + &m), &n));
        assert!(!exceeds(&(&n * &m), &total));
        assert!(!exceeds(&n, &100.into()));
    }

    #[test]
    fn a_cut_first_dimension_leaves_gaps() {
        let [n, m, other] = sizes();
        let dim = |extent: &Sym, stride: &Sym| Bounds {
            lower: 1.into(),
            extent: Some(extent.clone()),
            stride: Some(stride.clone()),
        };
        let one = Sym::from(1);
        assert_eq!(has_gaps(&[dim(&n, &one), dim(&m, &n)]), Some(false));
        assert_eq!(has_gaps(&[dim(&(&n + -2), &one), dim(&m, &n)]), Some(true));
        assert_eq!(has_gaps(&[dim(&other, &one), dim(&m, &n)]), None);
        assert_eq!(has_gaps(&[dim(&m, &n)]), Some(true));
    }
}
