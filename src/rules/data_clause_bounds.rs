//! A clause's section disagrees with the allocation, or with what is then used.

use super::defects::{finding, report, witness};
use super::{Context, Sink};
use crate::analysis::host::{Defect, DefectKind, Question, SectionDefect};
use crate::finding::{Fault, Finding, Witness};
use crate::ir::Language;

pub fn check(context: &Context, sink: &mut Sink) {
    report(context, sink, Question::Section, word);
}

fn word(defect: &Defect) -> Option<Finding> {
    let DefectKind::Section(section) = &defect.kind else { return None };
    let name = &defect.name;
    let notation = match defect.language {
        Language::C => "a C section is `[start:length]`, counted in elements",
        Language::Fortran => "a Fortran section is `(lower:upper)`, and `a(n)` is one element",
    };
    let finding = match section {
        SectionDefect::LastElement => {
            finding(defect, format!("the clause names only the last element of `{name}`, as its bounds have no colons"))
                .help(format!("name the whole array, `{name}`"))
        }
        SectionDefect::Rank { given, rank } => {
            finding(defect, format!("the clause gives `{name}` {given} dimension{}, but it has {rank}", if *given == 1 { "" } else { "s" }))
                .help(match defect.language {
                    Language::C => format!("name a flat array by its whole length, as in `{name}[0:n * m]`"),
                    Language::Fortran => "give a range for each dimension, or name the whole array".into(),
                })
        }
        SectionDefect::PastAllocation { end, elements } => {
            finding(defect, format!("the section of `{name}` ends after {end} elements, but only {elements} are allocated"))
                .help(notation)
        }
        SectionDefect::BeforeAllocation => {
            finding(defect, format!("the section of `{name}` starts before its first element")).help(notation)
        }
        SectionDefect::PastBound { dimension, given, bound } => {
            finding(defect, format!("the section reaches {given} in dimension {dimension} of `{name}`, whose bound is {bound}"))
                .help("keep the section within the array's bounds")
        }
        SectionDefect::TooSmall { first, count, reached, written } => {
            let held = match count.as_constant() {
                Some(1) => "one element".into(),
                _ => format!("{count} elements"),
            };
            // An offset in several dimensions says less than the subscripts do.
            let is_flat = [first, reached].iter().all(|it| it.terms().len() <= 2);
            let message = match is_flat {
                true => format!("the device holds {held} of `{name}` from offset {first}, but offset {reached} is used"),
                false => format!("the device holds {held} of `{name}`, and `{written}` reaches others"),
            };
            let fault = |seen: crate::analysis::host::DeviceName| {
                Fault::PartlyMapped { symbol: seen.symbol, first: first.clone(), count: count.clone() }
            };
            finding(defect, message)
                .help(format!("widen the section: {notation}"))
                .related(defect.access, "this goes outside the section")
                .witness(witness(defect, fault))
        }
        SectionDefect::PartlyPresent => finding(defect, format!("only part of this section of `{name}` is on the device"))
            .help("make the first section cover all the later ones")
            .related(defect.cause, "a smaller section is put there here"),
    };
    let moved = defect.seen.as_ref().and_then(|seen| {
        let named = seen.place.clone()?;
        let fault = match section {
            SectionDefect::Rank { given, rank } if given < rank => {
                Fault::SectionOfLowerRank { section: named }
            }
            SectionDefect::PastAllocation { .. }
            | SectionDefect::BeforeAllocation
            | SectionDefect::PastBound { .. } => Fault::SectionOutside { section: named },
            _ => return None,
        };
        Some(Witness::at(seen.site.clone(), fault))
    });
    let finding = Finding { witness: finding.witness.or(moved), ..finding };
    Some(finding.related(defect.origin, "the array comes from here"))
}
