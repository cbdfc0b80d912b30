//! A PGI Accelerator directive that current compilers no longer take.

use super::{Context, Sink};
use crate::finding::{Finding, Repair, Safety, Severity};
use crate::ir::RemarkKind;

pub fn check(context: &Context, sink: &mut Sink) {
    for remark in
        context.procedure.remarks.iter().filter(|remark| remark.kind == RemarkKind::Legacy)
    {
        let message = format!("`{}` is a PGI Accelerator form, not OpenACC", remark.word);
        let finding = Finding::new(Severity::Note, remark.span, remark.word.as_str(), message);
        sink.report(match &remark.replacement {
            Some(modern) => finding
                .help(format!("write `{modern}`"))
                .repair(Repair::Respell { old: remark.span, new: modern.clone() }, Safety::Safe),
            None => finding.help("drop the clause; an `update` directive can do its transfers"),
        });
    }
}
