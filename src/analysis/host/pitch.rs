//! Memory whose rows the runtime has padded, and the copies and kernels that must know by how much.

use super::device::DeviceAccess;
use super::extent::{Coverage, exceeds};
use super::object::{ObjectId, Value};
use super::{Defect, DefectKind, Interpreter, LayoutDefect, PitchDefect, Subject};
use crate::ir::{Call, Language};
use crate::models::Signature;
use crate::solve::{Origin, Sym};

/// A row of this many bytes, or a multiple, needs no padding on any device.
const ALIGNMENT: i64 = 512;

/// All in bytes.
#[derive(Clone)]
pub struct Rows {
    width: Sym,
    height: Sym,
    pitch: Sym,
}

impl Interpreter<'_> {
    /// Gives the allocation its rows, and the program its pitch. Equal widths get equal pitches.
    pub(super) fn pad_rows(
        &mut self,
        id: ObjectId,
        signature: &Signature,
        call: &Call,
    ) -> Option<()> {
        let [pitch, width, height] =
            ["pitch", "width", "height"].map(|it| signature.argument(call, it));
        let slot = pitch.filter(|_| call.language == Language::C)?;
        let [width, height] =
            [width?, height?].map(|it| self.quietly(|machine| machine.eval(it)).int());
        let (width, height) = (width?, height.filter(|it| *it != 1.into())?);
        width.divide_exactly(&ALIGNMENT.into()).is_none().then_some(())?;
        let equal =
            self.runtime.pitched.iter().find(|it| it.1.width == width).map(|it| it.1.pitch.clone());
        let pitch = equal.unwrap_or_else(|| self.input("pitch", Origin::Computed));
        self.store_through(slot, Value::Int(pitch.clone()));
        self.runtime.pitched.push((id, Rows { width, height, pitch }));
        Some(())
    }

    fn rows(&self, subject: &Subject) -> Option<Rows> {
        self.runtime.pitched.iter().find(|it| it.0 == subject.view.object).map(|it| it.1.clone())
    }

    fn padding(&self, fault: PitchDefect, subject: &Subject) -> Defect {
        self.defect(DefectKind::Layout(LayoutDefect::Pitch(fault)), subject)
            .assuming("the runtime pads the rows")
    }

    /// Checks the pitch that a two-dimensional copy is given for one of its sides.
    pub(super) fn check_pitch(&mut self, side: &Subject, given: &Sym) {
        let other = self.runtime.pitched.iter().map(|it| &it.1).find(|it| it.pitch == *given);
        let fault = match (self.rows(side), other) {
            (Some(rows), _) if rows.pitch == *given => {
                return self.runtime.padded_uses.push(side.view.object);
            }
            (Some(rows), _) if rows.width == *given => {
                let defect = self.padding(PitchDefect::WidthForPitch, side);
                return self.runtime.packed_uses.push((side.view.object, defect));
            }
            (Some(own), Some(other))
                if exceeds(&own.width, &other.width) || exceeds(&other.width, &own.width) =>
            {
                PitchDefect::OtherPitch
            }
            (None, Some(other)) if self.room(&side.view) == Some(&other.width * &other.height) => {
                PitchDefect::OtherPitch
            }
            _ => return,
        };
        self.report(self.padding(fault, side));
    }

    /// A flat copy between padded rows and packed ones shifts every row but the first.
    pub(super) fn check_flat_copy(&mut self, sides: [&Subject; 2], bytes: Option<&Sym>) {
        for (padded, other) in [(sides[0], sides[1]), (sides[1], sides[0])] {
            let Some(rows) = self.rows(padded).filter(|_| self.rows(other).is_none()) else {
                continue;
            };
            let packed = &rows.width * &rows.height;
            let is_whole = bytes == Some(&(&rows.pitch * &rows.height));
            if bytes == Some(&packed) || is_whole && self.room(&other.view) == Some(packed) {
                // Code that never uses the pitch may treat the memory as packed throughout.
                let defect = self.padding(PitchDefect::FlatCopy, padded);
                self.runtime.packed_uses.push((padded.view.object, defect));
            }
        }
    }

    /// Notes whether a kernel steps from row to row by the pitch or by the width.
    pub(super) fn check_rows(&mut self, touch: &DeviceAccess, subject: &Subject) {
        let (Some(rows), Coverage::Part { offset, .. }) = (self.rows(subject), &touch.extent)
        else {
            return;
        };
        let Some(offset) = offset.resolve() else { return };
        let steps_by_width = |input: &&crate::solve::Input| {
            input.origin == Origin::Index
                && offset.linear_in(input.id).is_some_and(|it| it.0 == rows.width)
        };
        if offset.mentions(&|input| rows.pitch == input.clone().into()) {
            self.runtime.padded_uses.push(subject.view.object);
        } else if offset.inputs().iter().any(steps_by_width) {
            let defect = self.padding(PitchDefect::WidthInKernel, subject);
            self.runtime.packed_uses.push((subject.view.object, defect));
        }
    }

    /// Reports the uses that take rows for packed, where others of the same memory take them for padded.
    pub(super) fn settle_pitches(&mut self) {
        let is_mixed = |it: &(ObjectId, Defect)| self.runtime.padded_uses.contains(&it.0);
        let mixed =
            self.runtime.packed_uses.iter().filter(|it| is_mixed(it)).map(|it| it.1.clone());
        self.trace.defects.extend(mixed);
    }
}
