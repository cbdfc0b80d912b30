//! Says findings and fixes in the protocol's terms: URIs, and columns in UTF-16 units.

use std::path::{Path, PathBuf};

use lsp_types::{CodeActionKind, DiagnosticSeverity, Position, Range, TextEdit};
use serde_json::{Value, json};

use crate::finding::{Finding, Related, Safety, Severity};
use crate::fix::Fix;
use crate::source::{self, FileId, Project, Span, paths};

pub struct Published {
    /// The line that the diagnostic marks, counted from 0.
    pub line: u32,
    pub diagnostic: Value,
    pub action: Option<Value>,
}

/// `None` for a document that is not a file. Characters that should have been escaped are taken
/// as they stand.
pub fn path_of(uri: &str) -> Option<PathBuf> {
    let path = uri.strip_prefix("file:")?;
    let path = path.strip_prefix("//").map_or(Some(path), |it| it.find('/').map(|at| &it[at..]))?;
    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    let path = if cfg!(windows) { path.trim_start_matches('/') } else { &path };
    Some(source::real_path(Path::new(path)))
}

/// The name at a column that counts UTF-16 units.
pub fn word_at(line: &str, column: u32) -> Option<&str> {
    let mut units = 0;
    let (at, _) = line.char_indices().find(|(_, c)| {
        units += c.len_utf16();
        units > column as usize
    })?;
    let is_part = |c: char| c.is_alphanumeric() || c == '_';
    let (start, end) = (
        line[..at].trim_end_matches(is_part).len(),
        line.len() - line[at..].trim_start_matches(is_part).len(),
    );
    Some(&line[start..end]).filter(|it| !it.is_empty())
}

pub struct Converter<'a> {
    pub project: &'a Project,
    pub document: FileId,
    /// The client's own name for a file, which may lead through a link.
    pub open_uri: &'a dyn Fn(FileId) -> Option<String>,
}

impl Converter<'_> {
    /// A finding whose primary place is in another file is shown at its first place in this one.
    pub fn item(&self, finding: &Finding, fix: Option<&Fix>) -> Option<Published> {
        let here = finding.places().find(|place| place.file == self.document)?;
        let primary = Related { span: finding.span, message: "the fault is here".into() };
        let others = [&primary].into_iter().chain(&finding.related).filter(|r| r.span != here);
        let related = others.map(|Related { span, message }| {
            let location = json!({"uri": self.uri(span.file), "range": self.first_line(*span)});
            json!({"location": location, "message": message})
        });
        let help = if finding.help.is_empty() { "" } else { "\nhelp: " };
        let reservations: String = finding.reservations().map(|it| format!("\n{it}")).collect();
        let range = self.first_line(here);
        let diagnostic = json!({
            "range": range,
            "severity": match finding.severity {
                Severity::Error => DiagnosticSeverity::ERROR,
                Severity::Warning => DiagnosticSeverity::WARNING,
                Severity::Note => DiagnosticSeverity::INFORMATION,
            },
            "code": finding.rule,
            "source": "acclint",
            "message": format!("{}{reservations}{help}{}", finding.message, finding.help),
            "relatedInformation": related.collect::<Vec<_>>(),
        });
        let action = fix.map(|fix| self.action(fix, &diagnostic));
        Some(Published { line: range.start.line, diagnostic, action })
    }

    fn action(&self, fix: &Fix, diagnostic: &Value) -> Value {
        let [start, end] = [fix.range.start, fix.range.end].map(|at| self.position(fix.file, at));
        let edit = TextEdit::new(Range::new(start, end), fix.text.clone());
        let safe = fix.safety == Safety::Safe;
        let caution = if safe { "" } else { " (may change results)" };
        json!({
            "title": format!("acclint: {}{caution}", fix.title),
            "kind": CodeActionKind::QUICKFIX,
            "diagnostics": [diagnostic],
            "edit": {"changes": {self.uri(fix.file): [edit]}},
            "isPreferred": safe,
        })
    }

    fn uri(&self, file: FileId) -> String {
        (self.open_uri)(file).unwrap_or_else(|| {
            let encoded = paths::uri(&paths::portable(&self.project.absolute_path(file)));
            format!("file:///{}", encoded.trim_start_matches('/'))
        })
    }

    /// Underlining a whole loop would hide its text.
    fn first_line(&self, span: Span) -> Range {
        let file = self.project.sources.get(span.file);
        let start = span.start as usize;
        let end = file.line_range(file.line_of(start)).end.min(span.end as usize).max(start);
        Range::new(self.position(span.file, start), self.position(span.file, end))
    }

    fn position(&self, file: FileId, offset: usize) -> Position {
        let file = self.project.sources.get(file);
        let column = file.line_before(offset).encode_utf16().count();
        Position::new(file.line_of(offset) as u32 - 1, column as u32)
    }
}
