//! `--emit`: writes experiments as standalone programs.

use std::path::Path;

use super::experiment::{Answer, region_at};
use super::program::standalone;
use crate::driver::AnalyzedRegion;
use crate::source::{Sources, Span};

pub struct Emitter<'a> {
    folder: &'a Path,
    sources: &'a Sources,
}

impl<'a> Emitter<'a> {
    pub fn new(folder: &'a Path, sources: &'a Sources) -> Result<Self, String> {
        std::fs::create_dir_all(folder)
            .map_err(|error| format!("cannot create {}: {error}", folder.display()))?;
        Ok(Self { folder, sources })
    }

    pub fn write_region(&self, region: &AnalyzedRegion, answer: &Answer) -> Result<(), String> {
        let last = region_at(&region.procedure, region.span).and_then(|found| found.body.last());
        let end = last.map_or(region.procedure.span, |stmt| stmt.span);
        let line = self.sources.get(end.file).line_of(end.end.saturating_sub(1) as usize);
        self.write(
            "region",
            region.span,
            &format!("a region with no finding, up to line {line}"),
            answer,
        )
    }

    /// The file is named after the place and the `topic`. An experiment that never ran has none.
    pub fn write(
        &self,
        topic: &str,
        span: Span,
        message: &str,
        answer: &Answer,
    ) -> Result<(), String> {
        let Some(job) = &answer.job else { return Ok(()) };
        let file = self.sources.get(span.file);
        let (path, position) = (file.path.to_string_lossy(), file.position(span.start as usize));
        let name =
            format!("{}-{}-{}-{}", plain(&path), position.line, position.column, plain(topic));
        let mut heading = vec![format!("{path}:{}: {message}", position.line), String::new()];
        heading.extend(answer.evidence.split("; ").map(|part| format!("seen: {part}")));
        heading.extend(answer.assumed.iter().map(|assumed| format!("assumed: {assumed}")));
        let target = self.folder.join(format!("{name}.cu"));
        std::fs::write(&target, standalone(job, &heading))
            .map_err(|error| format!("cannot write {}: {error}", target.display()))
    }
}

/// The end of `text`, in characters that any file name may have.
fn plain(text: &str) -> String {
    let plain: String =
        text.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
    plain[plain.len().saturating_sub(100)..].trim_start_matches('-').into()
}
