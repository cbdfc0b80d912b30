//! The `human` format: source excerpts with labels.

use std::io::{self, Write};
use std::ops::Range;

use codespan_reporting::diagnostic::{self, Label, LabelStyle};
use codespan_reporting::files::{Error, Files};
use codespan_reporting::term::termcolor::{Buffer, ColorSpec, WriteColor};
use codespan_reporting::term::{self, Config};

use super::{Diagnostic, Printout, ShownPlace, escape};
use crate::finding::{Safety, Severity};

/// A longer line is named and not shown.
const MOST_LINE_BYTES: usize = 500;

pub fn render(report: &Printout, color: bool, hides: bool) -> String {
    let mut screen = Screen(if color { Buffer::ansi() } else { Buffer::no_color() });
    for diagnostic in report.diagnostics.iter().filter(|it| !hides || !it.finding.is_harmless()) {
        let (excerpts, drawing) = draw(diagnostic);
        if term::emit_to_write_style(&mut screen, &Config::default(), &excerpts, &drawing).is_err()
        {
            _ = screen.write_all(super::ci::concise(diagnostic).as_bytes());
        }
    }
    escape::without_commands(&String::from_utf8_lossy(screen.0.as_slice()))
}

fn draw<'a>(found: &'a Diagnostic) -> (Excerpts<'a>, diagnostic::Diagnostic<usize>) {
    let finding = found.finding;
    let severity = match finding.severity {
        Severity::Error => diagnostic::Severity::Error,
        Severity::Warning => diagnostic::Severity::Warning,
        Severity::Note => diagnostic::Severity::Note,
    };
    let caveat = if finding.was_not_reproduced() { "NOT REPRODUCED: " } else { "" };
    let mut drawing = diagnostic::Diagnostic::new(severity)
        .with_code(finding.rule)
        .with_message(format!("{caveat}{}", escape::line(&finding.message)));
    let mut excerpts = Excerpts(Vec::new());
    let related = found.related.iter().map(|(place, text)| (LabelStyle::Secondary, place, *text));
    for (style, place, text) in [(LabelStyle::Primary, &found.place, "")].into_iter().chain(related)
    {
        let line = place.file.line_range(place.start.line);
        if line.len() > MOST_LINE_BYTES {
            drawing.notes.push(format!("at {} {}", place.label(), escape::line(text)));
            continue;
        }
        // Only the first line of a long statement is marked; its body would bury the point.
        let range = place.range.start.min(line.end)..place.range.end.min(line.end);
        let label = Label::new(style, excerpts.number(place), range);
        drawing.labels.push(label.with_message(escape::line(text)));
    }
    drawing.notes.extend(found.remarks().iter().map(|remark| escape::line(remark)));
    if let Some((place, fix)) = &found.fix {
        let flags = if fix.safety == Safety::Safe { "--fix" } else { "--fix --unsafe-fixes" };
        let file = if found.fix_is_in_reach { String::new() } else { format!(" {}", place.path) };
        drawing.notes.push(escape::line(&format!("{flags}{file} will {}", fix.title)));
    }
    (excerpts, drawing)
}

/// The files of one finding.
struct Excerpts<'a>(Vec<&'a ShownPlace<'a>>);

impl<'a> Excerpts<'a> {
    fn number(&mut self, place: &'a ShownPlace) -> usize {
        self.0.iter().position(|known| known.path == place.path).unwrap_or_else(|| {
            self.0.push(place);
            self.0.len() - 1
        })
    }
}

impl<'a> Files<'a> for Excerpts<'_> {
    type FileId = usize;
    type Name = String;
    type Source = &'a str;

    fn name(&'a self, id: usize) -> Result<String, Error> {
        Ok(escape::path(&self.0[id].path))
    }

    fn source(&'a self, id: usize) -> Result<&'a str, Error> {
        Ok(&self.0[id].file.text)
    }

    fn line_index(&'a self, id: usize, offset: usize) -> Result<usize, Error> {
        Ok(self.0[id].file.line_of(offset) - 1)
    }

    fn line_range(&'a self, id: usize, index: usize) -> Result<Range<usize>, Error> {
        let file = self.0[id].file;
        let line = file.line_range(index + 1);
        Ok(line.start..file.clamp(line.end.min(line.start + MOST_LINE_BYTES)))
    }
}

/// Lets colour through, and no control character of the source.
struct Screen(Buffer);

impl Write for Screen {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let hazard = |c: char| c != '\n' && escape::is_hazard(c);
        let safe = String::from_utf8_lossy(bytes).replace(hazard, "\u{fffd}");
        self.0.write_all(safe.as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl WriteColor for Screen {
    fn supports_color(&self) -> bool {
        self.0.supports_color()
    }

    fn set_color(&mut self, spec: &ColorSpec) -> io::Result<()> {
        self.0.set_color(spec)
    }

    fn reset(&mut self) -> io::Result<()> {
        self.0.reset()
    }
}
