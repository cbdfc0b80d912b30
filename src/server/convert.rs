//! Says findings and fixes in the protocol's terms: URIs, and columns in UTF-16 units.

use std::path::{Path, PathBuf};

use lsp_types::{
    CodeAction, CodeActionKind, Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity,
    Location, NumberOrString, Position, Range, TextEdit, Uri, WorkspaceEdit,
};

use crate::finding::{Finding, Related, Safety, Severity};
use crate::fix::Fix;
use crate::source::{self, FileId, Project, Span, paths};

pub struct Item {
    pub diagnostic: Diagnostic,
    pub action: Option<CodeAction>,
}

/// `None` for a document that is not a file.
pub fn path_of(uri: &Uri) -> Option<PathBuf> {
    uri.as_str().strip_prefix("file:")?;
    let path = percent_encoding::percent_decode_str(uri.path().as_str()).decode_utf8().ok()?;
    let path = if cfg!(windows) { path.trim_start_matches('/') } else { &path };
    Some(source::real_path(Path::new(path)))
}

pub struct Converter<'a> {
    pub project: &'a Project,
    pub document: FileId,
    /// The client's own name for a file, which may lead through a link.
    pub open_uri: &'a dyn Fn(&Path) -> Option<Uri>,
}

impl Converter<'_> {
    /// A finding whose primary place is in another file is shown at its first place in this one.
    pub fn item(&self, finding: &Finding, fix: Option<&Fix>) -> Option<Item> {
        let here = finding.places().find(|place| place.file == self.document)?;
        let primary = Related { span: finding.span, message: "the fault is here".into() };
        let others = [&primary].into_iter().chain(&finding.related).filter(|r| r.span != here);
        let related = others.filter_map(|related| {
            let location =
                Location::new(self.uri(related.span.file)?, self.first_line(related.span));
            Some(DiagnosticRelatedInformation { location, message: related.message.clone() })
        });
        let help = if finding.help.is_empty() { "" } else { "\nhelp: " };
        let diagnostic = Diagnostic {
            range: self.first_line(here),
            severity: Some(match finding.severity {
                Severity::Error => DiagnosticSeverity::ERROR,
                Severity::Warning => DiagnosticSeverity::WARNING,
                Severity::Note => DiagnosticSeverity::INFORMATION,
            }),
            code: Some(NumberOrString::String(finding.rule.into())),
            source: Some("acclint".into()),
            message: format!("{}{help}{}", finding.message, finding.help),
            related_information: Some(related.collect()),
            ..Diagnostic::default()
        };
        Some(Item { action: fix.and_then(|fix| self.action(fix, &diagnostic)), diagnostic })
    }

    fn action(&self, fix: &Fix, diagnostic: &Diagnostic) -> Option<CodeAction> {
        let [start, end] = [fix.range.start, fix.range.end].map(|at| self.position(fix.file, at));
        let edits = vec![TextEdit::new(Range::new(start, end), fix.text.clone())];
        let safe = fix.safety == Safety::Safe;
        let caution = if safe { "" } else { " (may change results)" };
        Some(CodeAction {
            title: format!("acclint: {}{caution}", fix.title),
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(vec![diagnostic.clone()]),
            edit: Some(WorkspaceEdit::new([(self.uri(fix.file)?, edits)].into())),
            is_preferred: Some(safe),
            ..CodeAction::default()
        })
    }

    fn uri(&self, file: FileId) -> Option<Uri> {
        let path = self.project.absolute_path(file);
        (self.open_uri)(&path).or_else(|| {
            let encoded = paths::uri(&paths::portable(&path));
            format!("file:///{}", encoded.trim_start_matches('/')).parse().ok()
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
