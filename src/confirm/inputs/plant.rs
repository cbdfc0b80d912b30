//! Puts the memory that a finding is about into the state that the analysis traced.

use super::extent::{Axis, Extent, axes_of, elements, reach};
use super::values::USUAL_SIZE;
use super::{Builder, InputPath, WantedMemory};
use crate::analysis::site::{Bounds, Memory};
use crate::confirm::job::FOLD_BYTES;
use crate::confirm::translate::{Result, is_plain};
use crate::ir::{Name, SymbolRef};
use crate::solve::Sym;

/// What `malloc` keeps between two allocations, at the least.
const GAP_BYTES: i64 = 16;

pub struct Planted {
    pub symbol: SymbolRef,
    pub members: Vec<Name>,
    /// It is about the rows of a table of pointers.
    pub rows: bool,
    pub plant: Plant,
}

#[derive(Clone)]
pub enum Plant {
    /// All of it goes where the trial says; `elements` is its size where only the code implies one.
    Whole { elements: Option<Sym> },
    /// The device holds only these elements.
    Window { first: Sym, count: Sym },
    /// The device holds as many neighbouring elements as this section has.
    Section(Vec<Bounds>),
    /// The code takes its address for its value, or for its descriptor.
    Misread,
    /// The device holds the first row only.
    FirstRow,
    /// It is a block copy of this strided section.
    CopyOfSection(Vec<Bounds>),
    /// It is a block copy from the first of several separate rows, or from their table.
    CopyOfRows { from_table: bool },
}

impl Builder<'_, '_> {
    pub(super) fn plant_at(&self, path: &InputPath) -> Option<Plant> {
        let planted = self
            .planted
            .filter(|planted| planted.symbol == path.root && planted.members == path.members)?;
        (path.tables == usize::from(planted.rows) && self.layout.subject_bytes.is_none())
            .then(|| planted.plant.clone())
    }

    /// Takes from the witness what the host code does not say about an extent.
    pub(super) fn adapt(&mut self, extent: &mut Extent, memory: Option<&Memory>, path: &InputPath) {
        let packed = |axes: Vec<Axis>| {
            let mut stride = 1;
            let pack = |axis: Axis| {
                let own = stride;
                stride = axis.count.saturating_mul(own);
                Axis { stride: own, ..axis }
            };
            axes.into_iter().map(pack).collect::<Vec<_>>()
        };
        match self.plant_at(path) {
            Some(Plant::Whole { elements: Some(count) })
                if memory.is_none_or(|memory| memory.bytes.is_none()) =>
            {
                // A bare number holds only for the finding's own sizes.
                let is_stale = self.values.follows_host && count.as_constant().is_some();
                let Some(count) = self.values.of(&count).filter(|_| !is_stale) else { return };
                if let ([axis], true) = (extent.axes.as_mut_slice(), extent.is_guess) {
                    *axis = Axis {
                        lower: axis.lower.max(i64::from(axis.lower != 0)),
                        count,
                        stride: 1,
                    };
                }
                (extent.allocated, extent.offset, extent.is_guess) = (count.max(0), 0, false);
            }
            Some(Plant::Section(dims)) if extent.is_guess && dims.len() == extent.axes.len() => {
                let axes = axes_of(&dims, self.values);
                let (below, above) = reach(&axes);
                *extent = Extent {
                    allocated: below.saturating_add(above).saturating_add(1),
                    offset: below,
                    axes,
                    ..Extent::default()
                };
            }
            Some(Plant::CopyOfRows { .. }) => {
                let mut bytes = |memory: Option<&Memory>| self.values.of(memory?.bytes.as_ref()?);
                let row = memory.and_then(|table| super::memory_of(&table.contents));
                if let (Some(table), Some(row)) = (bytes(memory), bytes(row)) {
                    let each = self
                        .translator
                        .records
                        .bytes(path.root.ty.element().unwrap_or(&path.root.ty));
                    (extent.allocated, extent.offset) =
                        ((table / 8).saturating_mul(row / each).max(0), 0);
                }
            }
            Some(Plant::CopyOfSection(dims)) => {
                let section = axes_of(&dims, self.values);
                (extent.allocated, extent.offset) = (elements(&section), 0);
                extent.axes = packed(if section.len() == extent.axes.len() {
                    section
                } else {
                    extent.axes.clone()
                });
            }
            _ => {}
        }
    }

    /// Fills the planted buffer, and narrows it to what the device holds.
    pub(super) fn plant(
        &mut self,
        plant: &Plant,
        buffer: &str,
        wanted: &WantedMemory,
        extent: &Extent,
        path: &InputPath,
    ) -> Result<()> {
        let total = extent.allocated.saturating_mul(path.copies);
        let each = self.translator.records.bytes(wanted.scalar);
        let (first, count) = match plant {
            Plant::Whole { .. } | Plant::Misread => (0, total),
            Plant::FirstRow => (0, extent.allocated),
            Plant::Window { first, count } => {
                let numbers = self.values.of(first).zip(self.values.of(count));
                let (first, count) = numbers.ok_or("a section whose bounds cannot be computed")?;
                (first.saturating_add(extent.offset), count)
            }
            Plant::Section(dims) => (extent.offset, elements(&axes_of(dims, self.values))),
            Plant::CopyOfSection(dims) => {
                let source = axes_of(dims, self.values);
                return self.copy_from(&source, false, buffer, wanted, path);
            }
            Plant::CopyOfRows { from_table } => {
                let length = self.row_length(wanted, total);
                let rows = Axis {
                    lower: 0,
                    count: total / length,
                    stride: length + (GAP_BYTES + each - 1) / each,
                };
                return self.copy_from(
                    &[Axis { lower: 0, count: length, stride: 1 }, rows],
                    *from_table,
                    buffer,
                    wanted,
                    path,
                );
            }
        };
        let start = first.clamp(0, total);
        let count = first.saturating_add(count).clamp(start, total) - start;
        let is_folded = self.layout.folded.contains(&path.name());
        self.layout.subject_bytes =
            Some((count * each).min(if is_folded { FOLD_BYTES } else { i64::MAX }));
        self.layout.code += &format!("{buffer} = m.subject({buffer}, {start}, {count});\n");
        self.fill(buffer, wanted, total, path)
    }

    /// The length of the host's rows; where it is not known, the shortest that divides the whole.
    fn row_length(&mut self, wanted: &WantedMemory, total: i64) -> i64 {
        let each = self.translator.records.bytes(wanted.scalar);
        let row = super::memory_of(wanted.contents).and_then(|row| row.bytes.as_ref());
        let given = row
            .and_then(|bytes| self.values.of(bytes))
            .map(|bytes| bytes / each)
            .filter(|length| *length > 0);
        given.unwrap_or_else(|| {
            let length = (USUAL_SIZE..total)
                .take(4096)
                .find(|length| total % length == 0)
                .unwrap_or((total / 2).max(1));
            self.values.listed.push(format!("a row length of {length}"));
            length
        })
    }

    fn copy_from(
        &mut self,
        source: &[Axis],
        from_table: bool,
        buffer: &str,
        wanted: &WantedMemory,
        path: &InputPath,
    ) -> Result<()> {
        if !is_plain(wanted.scalar) || path.copies != 1 {
            return Err("a copy of records that hold pointers".into());
        }
        let (below, above) = reach(source);
        let total = below.saturating_add(above.max(elements(source))).saturating_add(1);
        let (staging, _) = self.reserve(wanted.scalar, total, path)?;
        self.layout.code += "m.is_result = false;\n";
        self.fill(&staging, wanted, total, path)?;
        let view =
            self.view(&format!("{staging} + {below}"), wanted.scalar, source, path.language)?;
        self.layout.code += &format!("m.transfer({buffer}, {view}, {from_table});\n");
        self.layout.subject_bytes = Some(0);
        Ok(())
    }
}
