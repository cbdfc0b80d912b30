//! The hidden `translate` subcommand: measures how many regions become code that NVRTC compiles.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::backend::nvrtc::{self, Nvrtc};
use super::experiment::{Design, Rig, region_at};
use super::translate::{Code, Result};
use crate::driver::{AnalyzedRegion, Report};
use crate::resolve::Program;

/// Both NVRTC 12 and 13 know it.
const CAPABILITY: i32 = 90;

/// A line for each region that fails, then the counts; `every` thins the regions out.
pub fn survey(program: &Program, report: &Report, every: usize) -> Result<String> {
    let nvrtc = Nvrtc::load(&nvrtc::find(&[13, 12], CAPABILITY)?)?;
    let regions: Vec<_> = report.regions.iter().step_by(every.max(1)).collect();
    let results: Vec<_> =
        regions.par_iter().map(|region| compile(program, &nvrtc, region)).collect();
    let (mut out, mut reasons) = (String::new(), BTreeMap::new());
    for (region, reason) in regions
        .iter()
        .zip(&results)
        .filter_map(|(region, result)| Some((region, result.as_ref().err()?)))
    {
        let file = program.sources.get(region.span.file);
        let place = format!(
            "{}:{}: {reason}",
            file.path.display(),
            file.line_of(region.span.start as usize)
        );
        out += &format!("{}\n", place.replace(char::is_control, " "));
        *reasons.entry(reason.split(':').next().unwrap_or_default()).or_insert(0) += 1;
    }
    out.extend(reasons.iter().map(|(reason, count)| {
        format!("reason\t{count}\t{}\n", reason.replace(char::is_control, " "))
    }));
    let (compiled, summary) = (results.iter().flatten().count(), &report.summary);
    Ok(format!(
        "{out}compiled {compiled} of {} tried; {} of {} regions analysed, {} inactive\n",
        regions.len(),
        summary.regions_analyzed,
        summary.regions,
        summary.inactive.len()
    ))
}

/// Compiles all that an experiment would: the code, its callees and its inputs.
fn compile(program: &Program, nvrtc: &Nvrtc, region: &AnalyzedRegion) -> Result<()> {
    let owner = &region.procedure;
    let code = region_at(owner, region.span)
        .map_or(Code::Kernel(owner), |found| Code::Region(owner, found));
    let mut rig = Rig::new(program, Design::of(code, None))?;
    let job = rig.job(vec![rig.trial("as written")])?;
    let compile = |unit: &String| nvrtc.compile(unit, &format!("sm_{CAPABILITY}")).map(drop);
    job.device_source.units().iter().try_for_each(compile)
}
