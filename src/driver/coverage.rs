//! Accounts for every region of the reported files: analysed, inactive, or skipped with a reason.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::entry::{Answers, site_key};
use super::{AnalyzedRegion, Report};
use crate::ir::{
    ExprKind, Notation, Procedure, ProcedureKind, RemarkKind, Side, Stmt, StmtKind, Storage,
    walk_exprs, walk_stmts,
};
use crate::resolve::Program;
use crate::source::{FileId, Skipped, Span};

/// A region as one procedure holds it. A template or an include may give several for one place.
pub struct LoweredRegion {
    /// The kernel's name, or the construct's directive.
    span: Span,
    /// With its body.
    whole: Span,
    notation: Notation,
    procedure: Arc<Procedure>,
    /// Why it does not count as analysed.
    gap: Option<Skipped>,
}

pub fn regions_of(procedure: &Arc<Procedure>) -> Vec<LoweredRegion> {
    let region = |span, whole, body, notation| LoweredRegion {
        span,
        notation,
        whole,
        procedure: procedure.clone(),
        gap: gap(procedure, whole, body),
    };
    let mut regions = Vec::new();
    if procedure.side == Side::Kernel && procedure.kind == ProcedureKind::Routine {
        regions.push(region(
            procedure.name_span,
            procedure.span,
            &procedure.body,
            Notation::default(),
        ));
    }
    walk_stmts(&procedure.body, &mut |stmt| {
        if let StmtKind::Region(construct) = &stmt.kind {
            let span = construct.offload.span();
            regions.push(region(
                span,
                span.to(stmt.span),
                &construct.body,
                construct.offload.data.notation,
            ));
        }
    });
    regions
}

/// The first thing in a region that was not lowered or not resolved.
fn gap(procedure: &Procedure, whole: Span, body: &[Stmt]) -> Option<Skipped> {
    let mut gap = procedure.skipped.iter().find(|skipped| whole.contains(skipped.span)).cloned();
    let mut remarks = procedure.remarks.iter().filter(|remark| whole.contains(remark.span));
    if let Some(remark) = remarks.find(|remark| remark.kind == RemarkKind::Malformed) {
        gap.get_or_insert(Skipped {
            span: remark.span,
            reason: "a directive could not be read".into(),
        });
    }
    walk_stmts(body, &mut |stmt| {
        if let StmtKind::Opaque { reason, .. } = &stmt.kind {
            gap.get_or_insert_with(|| Skipped { span: stmt.span, reason: reason.clone() });
        }
    });
    walk_exprs(body, &mut |expr| {
        if let ExprKind::Index(array, _) = &expr.kind
            && let Some(symbol) = array.root().filter(|it| it.storage == Storage::Unresolved)
        {
            let reason = || format!("no declaration of `{}` was found", symbol.name);
            gap.get_or_insert_with(|| Skipped { span: expr.span, reason: reason() });
        }
    });
    gap
}

/// Stretches of source text that do not overlap, each with a value.
struct SpanMap<T>(BTreeMap<(FileId, u32), (Span, T)>);

impl<T> SpanMap<T> {
    fn key(&self, span: Span) -> Option<(FileId, u32)> {
        let last = span.end.saturating_sub(1).max(span.start);
        let (key, (known, _)) = self.0.range(..=(span.file, last)).next_back()?;
        (known.file == span.file && (known.end > span.start || known.start == span.start))
            .then_some(*key)
    }

    /// The value of the stretch that overlaps `span`, or of a new one.
    fn at(&mut self, span: Span, new: T) -> &mut T {
        let key = self.key(span).unwrap_or((span.file, span.start));
        &mut self.0.entry(key).or_insert((span, new)).1
    }
}

#[derive(Clone, Copy)]
enum RegionStatus<'a> {
    Inactive,
    /// In the GPU build, or in text that was not read.
    Missed(&'static str),
    Lowered(&'a LoweredRegion),
}

pub fn account(
    program: &Program,
    reported: &BTreeSet<FileId>,
    answers: &[Answers],
    keep_regions: bool,
) -> Report {
    let files: Vec<FileId> = reported.iter().copied().collect();
    let is_reported = |span: &Span| reported.contains(&span.file);
    let mut report = Report::default();
    let summary = &mut report.summary;
    let mut regions = SpanMap(BTreeMap::new());
    for census in program.index.censuses(&files) {
        summary.skipped.extend(census.skipped.iter().cloned());
        for &span in census.regions.iter().filter(|span| is_reported(span)) {
            regions.at(span, RegionStatus::Missed("the region could not be read"));
        }
    }
    for answer in answers {
        summary.skipped.extend(answer.skipped.iter().filter(|it| is_reported(&it.span)).cloned());
        for region in answer.regions.iter().filter(|region| is_reported(&region.span)) {
            let quality = |it: &LoweredRegion| (it.gap.is_none(), !it.procedure.generic);
            let status = regions.at(region.span, RegionStatus::Lowered(region));
            if !matches!(status, RegionStatus::Lowered(known) if quality(known) >= quality(region))
            {
                *status = RegionStatus::Lowered(region);
            }
        }
    }
    let written: Vec<_> = files.par_iter().map(|&file| program.index.written(file)).collect();
    for span in written.iter().flat_map(|written| &written.regions) {
        let missed = RegionStatus::Missed("the region is in a file that passed a limit");
        regions.at(
            *span,
            if program.index.is_cut_short(span.file) { missed } else { RegionStatus::Inactive },
        );
    }

    summary.skipped.extend(written.iter().filter_map(|written| written.skipped.clone()));
    summary.missing_includes = program.index.missing_includes(&files);
    summary.files = files.len();
    // A macro may make a directive that is not written out.
    let is_openmp = |it: &&(Span, RegionStatus)| matches!(it.1, RegionStatus::Lowered(region) if region.notation == Notation::OpenMp);
    let lowered = regions.0.values().filter(is_openmp).map(|it| it.0);
    let openmp = lowered.chain(written.iter().flat_map(|it| it.openmp_regions.clone()));
    summary.openmp_regions = openmp.filter_map(|it| regions.key(it)).collect::<BTreeSet<_>>().len();
    let is_in_region = |span: &&Span| {
        let before = regions.0.range(..=(span.file, span.start)).next_back();
        matches!(before, Some((_, (_, RegionStatus::Lowered(region)))) if region.whole.contains(**span))
            || regions.key(**span).is_some()
    };
    summary.concurrent_loops = written
        .iter()
        .flat_map(|written| &written.concurrent_loops)
        .filter(|it| {
            !is_in_region(it)
                && !program.settings.offloads_concurrent_loops(&program.sources.get(it.file).path)
        })
        .count();
    summary.regions = regions.0.len();
    for (span, status) in regions.0.into_values() {
        match status {
            RegionStatus::Inactive => summary.inactive.push(span),
            RegionStatus::Missed(reason) => {
                summary.skipped.push(Skipped { span, reason: reason.into() })
            }
            RegionStatus::Lowered(LoweredRegion { gap: Some(gap), .. }) => {
                summary.skipped.push(gap.clone())
            }
            RegionStatus::Lowered(LoweredRegion { span, procedure, .. }) => {
                summary.regions_analyzed += 1;
                let region = || AnalyzedRegion {
                    procedure: procedure.clone(),
                    span: *span,
                    sites: Vec::new(),
                };
                report.regions.extend(keep_regions.then(region));
            }
        }
    }
    let preprocessor = program.index.preprocessor();
    let flags = summary.inactive.iter().map(|it| (*it, preprocessor.flags_to_reach(*it).join(" ")));
    summary.activators = flags.filter(|it| !it.1.is_empty()).collect();
    if !program.settings.defines.is_empty() {
        summary.overridden = files.iter().flat_map(|it| preprocessor.overrides_in(*it)).collect();
    }
    summary.skipped.sort();
    summary.skipped.dedup();
    attach_sites(&mut report.regions, answers);
    report
}

/// Those from a main program come first, as they assume the least.
fn attach_sites(regions: &mut [AnalyzedRegion], answers: &[Answers]) {
    let start = |span: Span| (span.file, span.start);
    for site in answers.iter().flat_map(|answers| &answers.sites) {
        if let Ok(at) = regions.binary_search_by_key(&start(site_key(site)), |it| start(it.span)) {
            regions[at].sites.push(site.clone());
        }
    }
    regions.iter_mut().for_each(|region| region.sites.sort_by_key(|site| !site.from_main));
}
