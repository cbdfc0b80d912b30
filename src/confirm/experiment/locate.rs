//! Finds the device code that a witness is about, and the best known way of reaching it.

use crate::analysis::site::{Known, Site};
use crate::confirm::translate::Code;
use crate::driver::{AnalyzedRegion, site_key};
use crate::finding::{Fault, Witness};
use crate::ir::{Procedure, Region, StmtKind, SymbolRef, names_variable, walk_stmts};
use crate::source::Span;

/// The first compute region that passes `test`.
fn find_region(host: &Procedure, test: impl Fn(&Region) -> bool) -> Option<&Region> {
    let mut found = None;
    walk_stmts(&host.body, &mut |stmt| match &stmt.kind {
        StmtKind::Region(region) if found.is_none() && test(region) => found = Some(&**region),
        _ => {}
    });
    found
}

pub fn region_at(host: &Procedure, span: Span) -> Option<&Region> {
    find_region(host, |region| region.offload.span() == span)
}

pub fn code_of(site: &Site) -> Code<'_> {
    match (&site.launch, region_at(&site.host, site.span)) {
        (Some(launch), _) => Code::Kernel(&launch.kernel),
        (None, Some(region)) => Code::Region(&site.host, region),
        (None, None) => Code::Copy(&site.host),
    }
}

/// The first region that uses `symbol` after the clause at `span` has named it.
fn region_under_clause<'a>(
    host: &'a Procedure,
    span: Span,
    symbol: &SymbolRef,
) -> Option<&'a Region> {
    let mut is_clause = false;
    walk_stmts(&host.body, &mut |stmt| {
        is_clause |= stmt.directive().is_some_and(|it| it.contains(span))
    });
    find_region(host, |region| {
        is_clause && region.offload.span().end >= span.end && names_variable(&region.body, symbol)
    })
}

/// The same fault where more of the source decides the run: in the region that a faulty clause
/// feeds, or as a main program reaches it.
pub fn better_witness(witness: &Witness, regions: &[AnalyzedRegion]) -> Option<Witness> {
    let site = &witness.site;
    let (span, needs_main) = match (&witness.fault, code_of(site)) {
        (Fault::Race { .. }, _) if !site.from_main => (site_key(site), true),
        // A section that the clause itself cuts has no name that the region could use.
        (Fault::Strided { symbol, dims }, _) if !matches!(site.value(symbol), Some(Known::Memory(whole)) if whole.dims == *dims) =>
        {
            return None;
        }
        (Fault::HostMemory { symbol, .. } | Fault::Strided { symbol, .. }, Code::Copy(host)) => {
            (region_under_clause(host, site.span, symbol)?.offload.span(), false)
        }
        _ => return None,
    };
    let sites = &regions.iter().find(|region| region.span == span)?.sites;
    let site =
        sites.iter().find(|site| site.from_main).or(sites.first().filter(|_| !needs_main))?;
    Some(Witness::at(site.clone(), witness.fault.clone()))
}
