//! Checks a copy's size against the memory on its two sides.

use super::{Size, SizeUnit, number_size, pointee};
use crate::analysis::host::extent::{Offset, exceeds};
use crate::analysis::host::section::spans_rows;
use crate::analysis::host::{CopyDefect, DefectKind, Interpreter, LayoutDefect, Subject};
use crate::ir::{Call, ExprKind, Language, Type};
use crate::solve::Sym;

impl Interpreter<'_> {
    pub(super) fn check_size(&mut self, call: &Call, size: &Size, sides: &[&Subject]) -> bool {
        let types: Vec<_> = sides.iter().map(|side| pointee(side.expr)).collect();
        let mixes_table_and_data =
            types.iter().any(|ty| ty.is_number()) && call.language == Language::C;
        // `cudaMemcpy(&x, buffer, sizeof(x))` is right even if the buffer's elements are wider than `x`.
        let fills_variable = sides.iter().any(|it| {
            let expr = it.expr.without_casts();
            expr.ty.is_number()
                && number_size(&expr.ty).map(Sym::from).as_ref() == Some(&size.bytes)
                || matches!(expr.kind, ExprKind::AddressOf(_))
                    && number_size(pointee(it.expr)).map(Sym::from).as_ref() == Some(&size.bytes)
        });
        for (side, ty) in sides.iter().zip(types) {
            let id = side.view.object;
            let available = self.room(&side.view);
            // Whatever its type says, memory with room for the data is no table.
            let has_room = available.as_ref() == Some(&size.bytes);
            let is_table = ty.is_pointer()
                && !has_room
                && !matches!(side.expr.without_casts().kind, ExprKind::AddressOf(_))
                || crate::analysis::host::store::is_deferred(
                    side.expr.without_casts().ty.element().unwrap_or(&Type::Void),
                );
            let kind = match available {
                _ if is_table
                    && mixes_table_and_data
                    && matches!(size.unit, Some(SizeUnit::Number(_))) =>
                {
                    DefectKind::Layout(LayoutDefect::TableAsData)
                }
                Some(available) if exceeds(&size.bytes, &available) => {
                    self.excess(size, available, id, is_table)
                }
                Some(available) => match shortfall(size, &available, ty)
                    .filter(|_| side.view.offset == Offset::Zero && !fills_variable)
                {
                    Some(defect) => DefectKind::Copy(defect),
                    None => continue,
                },
                None => continue,
            };
            let may_be_meant = matches!(
                kind,
                DefectKind::Copy(CopyDefect::WrongUnit { .. } | CopyDefect::SplitElement { .. })
            );
            let defect = self.seen_on_host(
                self.defect(kind, side)
                    .assuming_if(may_be_meant, "whole elements, and all of them, are meant"),
                side,
            );
            self.report(defect);
            return false;
        }
        true
    }

    pub(super) fn excess(
        &self,
        size: &Size,
        available: Sym,
        id: crate::analysis::host::ObjectId,
        is_table: bool,
    ) -> DefectKind {
        match size.counted_in {
            Some(element) if size.bytes == &available * element => {
                DefectKind::Copy(CopyDefect::BytesForElements { count: available, element })
            }
            _ if self[id].is_row && spans_rows(&size.bytes, &available) => {
                DefectKind::Layout(LayoutDefect::RowsAsBlock)
            }
            _ if is_table && size.unit != Some(SizeUnit::Pointer) => {
                DefectKind::Layout(LayoutDefect::TableAsData)
            }
            _ => DefectKind::Copy(CopyDefect::TooLarge { bytes: size.bytes.clone(), available }),
        }
    }
}

/// A size that fits the allocation, but was surely meant to be another.
fn shortfall(size: &Size, available: &Sym, ty: &Type) -> Option<CopyDefect> {
    let element = number_size(ty).filter(|element| *element > 1)?;
    let bytes = size.bytes.clone();
    match size.unit {
        None if &bytes * element == *available => {
            Some(CopyDefect::WrongUnit { bytes, unit: None, element })
        }
        Some(SizeUnit::Number(unit)) if unit < element && &bytes * element == available * unit => {
            Some(CopyDefect::WrongUnit { bytes, unit: Some(unit), element })
        }
        Some(SizeUnit::Pointer) if bytes.as_constant() == Some(8) && bytes != *available => {
            Some(CopyDefect::PointerSize)
        }
        _ if bytes.as_constant().is_some_and(|bytes| bytes % element != 0) => {
            Some(CopyDefect::SplitElement { bytes, element })
        }
        _ => None,
    }
}
