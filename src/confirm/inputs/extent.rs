//! How large an array is, and how it lies in its allocation.

use super::values::{InputValues, USUAL_SIZE};
use crate::analysis::site::{Bounds, Memory};
use crate::confirm::translate::is_plain;
use crate::ir::{Shape, Type};
use crate::solve::{Sym, size_of};

/// A chosen dimension reaches this far past both ends of the usual size.
const HALO: i64 = 4;
const LONG_ARRAY: i64 = 1 << 16;

/// One dimension; the stride counts elements.
#[derive(Clone, Copy)]
pub struct Axis {
    pub lower: i64,
    pub count: i64,
    pub stride: i64,
}

/// All counts are in scalars.
#[derive(Clone, Default)]
pub struct Extent {
    pub allocated: i64,
    /// Where the variable starts in the allocation.
    pub offset: i64,
    /// Empty except for a Fortran array.
    pub axes: Vec<Axis>,
    /// The source alone gives the allocation's size and the place of every element.
    pub is_exact: bool,
    /// Some of the size is a guess, and not a chosen value of one of the source's variables.
    pub is_guess: bool,
    /// So is one of the lower bounds.
    pub has_guessed_start: bool,
}

pub fn elements(axes: &[Axis]) -> i64 {
    axes.iter().fold(1, |count, axis| count.saturating_mul(axis.count))
}

/// How far the axes reach below and above their first element.
pub fn reach(axes: &[Axis]) -> (i64, i64) {
    let steps = axes.iter().map(|axis| (axis.count - 1).max(0).saturating_mul(axis.stride));
    steps.fold((0, 0), |(below, above): (i64, i64), step| {
        (below.saturating_sub(step.min(0)), above.saturating_add(step.max(0)))
    })
}

impl Extent {
    fn number(&mut self, value: Option<&Sym>, values: &mut InputValues) -> Option<i64> {
        self.is_exact &= value.is_some_and(|value| value.as_constant().is_some());
        values.of(value?)
    }

    /// Takes the allocation from what the host code did, if that is known.
    fn allocation(
        &mut self,
        scalar: &Type,
        memory: Option<&Memory>,
        values: &mut InputValues,
    ) -> Option<()> {
        let each = size_of(scalar, &mut |_| None).and_then(|bytes| bytes.as_constant());
        let each = if matches!(scalar, Type::Void) { 1 } else { each.filter(|each| *each > 0)? };
        let (bytes, offset) = (memory?.bytes.as_ref()?, memory?.offset.as_ref()?);
        (self.allocated, self.offset) =
            (self.number(Some(bytes), values)? / each, self.number(Some(offset), values)? / each);
        self.allocated = self.allocated.max(0);
        Some(())
    }

    /// The memory behind a C pointer or array; `row` is what one subscript yields.
    pub fn of_c(
        ty: &Type,
        memory: Option<&Memory>,
        copies: i64,
        values: &mut InputValues,
    ) -> Extent {
        let mut extent = Extent { is_exact: true, ..Extent::default() };
        let row = ty.element().unwrap_or(ty);
        if extent.allocation(row.scalar(), memory, values).is_some() {
            return extent;
        }
        let (mut count, mut inner, mut is_exact) = (1_i64, ty, true);
        let mut is_guess = false;
        while let Some(next) =
            inner.element().filter(|_| std::ptr::eq(inner, ty) || inner.is_array())
        {
            let upper = inner
                .as_array()
                .and_then(|array| values.bound(array.dims.first()?.upper.as_ref()?));
            let is_long = copies == 1 && is_plain(next) && !next.is_array();
            let guess = if is_long {
                LONG_ARRAY
            } else if copies <= 64 {
                4 * USUAL_SIZE
            } else {
                USUAL_SIZE + HALO
            };
            count = count
                .saturating_mul(upper.map_or(guess, |(upper, _)| upper.saturating_add(1).max(0)));
            is_exact &= upper.is_some_and(|(_, is_given)| is_given);
            is_guess |= upper.is_none();
            inner = next;
        }
        Extent { allocated: count, is_exact, is_guess, ..Extent::default() }
    }

    /// A Fortran array. Declared bounds come first, since they decide how the code indexes it.
    pub fn of_fortran(
        ty: &Type,
        memory: Option<&Memory>,
        copies: i64,
        values: &mut InputValues,
    ) -> Extent {
        let mut extent = Extent { is_exact: true, ..Extent::default() };
        let Some(array) = ty.as_array() else { return extent };
        let is_declared = matches!(array.shape, Shape::Explicit | Shape::AssumedSize);
        let given = memory
            .map(|memory| memory.dims.as_slice())
            .filter(|dims| dims.len() == array.dims.len());
        let mut packed = 1_i64;
        for (at, dim) in array.dims.iter().enumerate() {
            let bounds: Option<&Bounds> = given.and_then(|dims| dims.get(at));
            let mut declared = |bound: &Option<crate::ir::Expr>| {
                let (value, is_given) = values.bound(bound.as_ref()?)?;
                extent.is_exact &= is_given;
                Some(value)
            };
            let (lower, upper) = (declared(&dim.lower), declared(&dim.upper));
            let lower = lower.or_else(|| extent.number(bounds.map(|bounds| &bounds.lower), values));
            let count = upper
                .zip(lower)
                .map(|(upper, lower)| upper.saturating_sub(lower).saturating_add(1));
            let count = count.or_else(|| {
                extent.number(bounds.and_then(|bounds| bounds.extent.as_ref()), values)
            });
            extent.is_guess |= count.is_none();
            extent.has_guessed_start |= count.is_none() && lower.is_none();
            let guess = match array.dims.len() {
                1 if copies == 1 && is_plain(&array.element) => LONG_ARRAY,
                rank if rank + copies.max(1).ilog(USUAL_SIZE) as usize <= 4 => {
                    USUAL_SIZE + 2 * HALO
                }
                _ if at < 3 && copies == 1 => USUAL_SIZE + 2 * HALO,
                _ => HALO + 2,
            };
            let lower =
                lower.unwrap_or(if count.is_some() || guess < USUAL_SIZE { 1 } else { 1 - HALO });
            let stride = bounds
                .and_then(|bounds| bounds.stride.as_ref())
                // A stride that a caller decides may well leave no gaps.
                .filter(|stride| !is_declared && !extent.is_guess && !values.is_free(stride));
            let stride =
                stride.and_then(|stride| extent.number(Some(stride), values)).unwrap_or(packed);
            let count = count.unwrap_or(guess).max(0);
            extent.axes.push(Axis { lower, count, stride });
            packed = stride.saturating_abs().saturating_mul(count);
        }
        let (below, above) = reach(&extent.axes);
        let may_use_allocation = !extent.is_guess || array.shape == Shape::AssumedSize;
        if may_use_allocation && extent.allocation(&array.element, memory, values).is_some() {
            extent.is_guess = false;
        } else {
            let span = below.saturating_add(above).saturating_add(1);
            (extent.allocated, extent.offset) =
                (span.min(elements(&extent.axes).saturating_mul(span)), below);
            extent.is_exact &= memory.is_none() && array.shape == Shape::Explicit;
        }
        extent
    }
}

/// The numbers of a section's bounds; a missing extent or stride leaves it open.
pub fn axes_of(dims: &[Bounds], values: &mut InputValues) -> Vec<Axis> {
    let mut packed = 2_i64;
    let axis = |bounds: &Bounds| {
        let lower = values.of(&bounds.lower).unwrap_or(1);
        let count = bounds
            .extent
            .as_ref()
            .and_then(|extent| values.of(extent))
            .unwrap_or(USUAL_SIZE)
            .max(0);
        let stride = bounds.stride.as_ref().and_then(|stride| values.of(stride)).unwrap_or(packed);
        packed = stride.saturating_abs().saturating_mul(count.saturating_add(1));
        Axis { lower, count, stride }
    };
    dims.iter().map(axis).collect()
}
