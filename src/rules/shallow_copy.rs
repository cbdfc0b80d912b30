//! A record moves without the members that it points to.

use super::advice::Advice;
use super::defects::{finding, in_clause, report, witness};
use super::{Context, Sink};
use crate::analysis::host::{Defect, DefectKind, Question};
use crate::finding::{Fault, Finding};

pub fn check(context: &Context, sink: &mut Sink) {
    report(context, sink, Question::Members, word);
}

fn word(defect: &Defect) -> Option<Finding> {
    let name = &defect.name;
    let by_member = "update the members one by one instead of the whole record";
    let finding = match defect.kind {
        DefectKind::HostMember { overwritten: true } => finding(
            defect,
            format!(
                "the device follows `{name}` after an update has replaced it with its host address"
            ),
        )
        .help(by_member),
        DefectKind::HostMember { overwritten: false } => {
            let is_launch = defect.seen.as_ref().is_some_and(|seen| seen.site.launch.is_some());
            let help = match is_launch {
                true => "give the member a device copy, and store its address in the record before copying that".into(),
                false => format!("after the record, put the member on the device too, with {}", Advice(defect.notation).copy_in(&in_clause(defect))),
            };
            finding(
                defect,
                format!("the device follows `{name}`, which still holds a host address"),
            )
            .help(help)
        }
        DefectKind::DeviceMember => {
            let message = format!(
                "updating all of `{name}` may bring its members' device addresses to the host"
            );
            return Some(finding(defect, message).help(by_member));
        }
        _ => return None,
    };
    Some(
        finding
            .related(defect.origin, "the member points to this host memory")
            .related(defect.cause, "the record is copied here, with its pointers as they are")
            .related(defect.access, "the device uses it here")
            .witness(witness(defect, |seen| Fault::HostMemory {
                symbol: seen.symbol,
                members: seen.members,
            })),
    )
}
