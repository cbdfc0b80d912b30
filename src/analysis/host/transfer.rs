//! CUDA Fortran's assignments between host and device.

use super::place::{declared_space, last_symbol};
use super::queue::QueueId;
use super::{DefectKind, Interpreter, Subject};
use crate::ir::{Expr, ExprKind, Side, Space};

impl Interpreter<'_> {
    /// In CUDA Fortran an assignment between host and device, or of a whole managed array, waits for the device.
    pub(super) fn assignment_transfer(&mut self, target: &Expr, value: &Expr) {
        let is_whole_managed = |expr: &Expr| {
            last_symbol(expr).is_some()
                && expr.ty.is_array()
                && declared_space(expr) == Space::Managed
        };
        let moves_whole = [target, value].into_iter().any(is_whole_managed)
            && [target, value]
                .iter()
                .all(|side| last_symbol(side).is_some() || !side.ty.is_array());
        if !self.queues.busy.is_empty()
            && (moves_whole || is_on_device(target) || value.any(is_on_device))
        {
            self.finish_work(Some(QueueId::Cuda));
        }
    }

    /// A host assignment may copy one device object, but nothing on the host can compute with two.
    pub(super) fn check_transfer(&mut self, target: &Expr, value: &Expr) {
        fn operands<'e>(expr: &'e Expr, found: &mut Vec<&'e Expr>) {
            match &expr.kind {
                ExprKind::Binary(..) | ExprKind::Unary(..) => {
                    expr.for_each_operand(|it| operands(it, found))
                }
                _ => found.extend(Some(expr).filter(|it| is_on_device(it))),
            }
        }
        // The host's version of a `host, device` procedure is mostly never called.
        if self.frames.len() == 1 && self.frames[0].procedure.side == Side::Both {
            return;
        }
        let mut found = Vec::new();
        operands(value, &mut found);
        found.dedup_by_key(|it| it.root().map(|it| it.id));
        found.extend(Some(target).filter(|it| is_on_device(it) && !value.is_place()));
        // NVIDIA's modules overload the operators for whole arrays.
        let computed = found
            .get(1)
            .filter(|_| !value.ty.is_array())
            .map(|it| (*it, DefectKind::DeviceArithmetic));
        let subscripts = match &target.kind {
            ExprKind::Index(_, subscripts) if !is_on_device(target) => &subscripts[..],
            _ => &[],
        };
        let gather = subscripts
            .iter()
            .flat_map(|it| it.exprs())
            .find(|it| it.ty.is_array() && is_on_device(it));
        if let Some((operand, kind)) =
            computed.or(gather.map(|it| (it, DefectKind::DeviceMemoryOnHost { write: false })))
        {
            let view = self.quietly(|machine| machine.place(operand));
            self.report(self.defect(kind, &Subject::new(view, operand)));
        }
    }
}

fn is_on_device(expr: &Expr) -> bool {
    expr.is_place() && declared_space(expr) == Space::Device
}
