//! The text of a Fortran file: one statement a line, whatever its source form.

mod directives;

use std::cell::Cell;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::form::{Form, column_end, fixed_fields, has_sequence_number};
use super::outline::ControlKind;
use super::reader::{Reader, ReaderEvent, name_in};
use super::sentinel::{Comment, SENTINEL_LENGTH, classify, is_directive_text};
use super::token::{Dialect, Lexer, SourceText, is_word_byte, lines, write_tokens};
use super::{
    DirectiveLine, LocatedText, NearMiss, NearMissKind, Preprocessor, Sentinel, Text, limits,
};
use crate::source::{FileId, Span};

thread_local! {
    /// Each file's text grows here and is then copied, which leaves it no spare room.
    static SCRATCH: Cell<LocatedText> = Cell::default();
}

pub fn text(project: &Preprocessor, file: FileId, reader: &mut Reader) -> Text {
    let main_form = project.main_form(file);
    let mut writer = FortranWriter {
        project,
        reader,
        out: Text { code: SCRATCH.take(), ..Text::default() },
        expands: false,
        statement: None,
        continued: false,
        quote: None,
        directive: None,
        directive_mark: None,
        line_was_full: false,
    };

    while let Some(event) = writer.reader.next() {
        match event {
            ReaderEvent::Text(file, input, range) => {
                writer.read(input, range, project.form(file).unwrap_or(main_form));
            }
            ReaderEvent::Pragma(input, control) if matches!(control.kind, ControlKind::Pragma) => {
                if name_in(input, control) == "acc" {
                    let end = input.trim(control.rest.clone()).start + "acc".len();
                    writer.misspelt(input, control.line.start..end, "!$acc");
                }
            }
            ReaderEvent::Pragma(..) | ReaderEvent::SideTest { .. } => {}
            ReaderEvent::Redefining => writer.redefining(),
        }
    }
    writer.end_directive();
    writer.end_statement();
    drop_habitual_slips(&mut writer.out);
    for miss in &mut writer.out.near_misses {
        miss.kind = super::inert::why_harmless(miss, project.sources.get(miss.span.file))
            .map_or(miss.kind, NearMissKind::Inert);
    }
    let code = writer.out.code.clone();
    writer.out.code.truncate(0);
    SCRATCH.set(writer.out.code);
    Text { code, ..writer.out }
}

/// Among working directives, the same stray mark over and over is its author's way to switch them off.
fn drop_habitual_slips(text: &mut Text) {
    const HABIT: usize = 4;
    let mut places: FxHashMap<String, FxHashSet<usize>> = FxHashMap::default();
    let is_marked = |miss: &&NearMiss| {
        miss.replacement.is_some() && miss.word.trim_end().contains([' ', '#', '%'])
    };
    for miss in text.near_misses.iter().filter(is_marked) {
        places.entry(miss.word.clone()).or_default().insert(miss.offset);
    }
    if !text.directives.is_empty() {
        text.near_misses.retain(|miss| places.get(&miss.word).is_none_or(|all| all.len() < HABIT));
    }
}

struct FortranWriter<'a, 'b> {
    project: &'b Preprocessor<'b>,
    reader: &'b mut Reader<'a>,
    out: Text,
    /// The text may hold macros.
    expands: bool,
    /// Where the statement being read starts in the output.
    statement: Option<usize>,
    /// Its last line ended in `&`.
    continued: bool,
    /// The quote of a string that its last line left open.
    quote: Option<u8>,
    /// The last fixed-form line used every column, so a word may go on in the next.
    line_was_full: bool,
    directive: Option<DirectiveLine>,
    /// The `&` that the directive's last line ended in.
    directive_mark: Option<Span>,
}

impl FortranWriter<'_, '_> {
    fn read(&mut self, input: SourceText, range: Range<usize>, form: Form) {
        // Predefined macros all start with an underscore, which no Fortran name does.
        self.expands = self.expands
            || self.reader.has_definitions
            || !self.project.settings.defines.is_empty()
            || memchr::memmem::find(input.slice(range.clone()).as_bytes(), b"__").is_some();
        for line in lines(input.text(), range.clone()) {
            let content = input.trim(line.clone());
            if content.is_empty() {
                continue;
            }
            let first = input.text().as_bytes()[content.start];
            let name = matches!(first, b'i' | b'I')
                .then(|| included_name(input.slice(content.clone())))
                .flatten();
            if let Some(file) =
                name.and_then(|it| self.reader.find(it, input.span(content.clone())))
            {
                self.end_directive();
                self.end_statement();
                let resume = range.end.min(line.end + 1);
                return self.reader.include(file, input.span(content), resume);
            }
            match form {
                Form::Free => self.free_line(input, content),
                Form::Fixed(width) => self.fixed_line(input, line.start..content.end, width),
            }
        }
    }

    fn free_line(&mut self, input: SourceText, line: Range<usize>) {
        if let Some(made) = self.comment_from_macro(input, line.clone()) {
            self.comment(SourceText::Made(&made), 0..made.as_str().len(), Form::Free);
        } else if input.slice(line.clone()).starts_with('!') {
            self.comment(input, line, Form::Free);
        } else {
            self.free_code(input, line);
        }
    }

    fn free_code(&mut self, input: SourceText, mut line: Range<usize>) {
        self.end_directive();
        if !self.continued {
            self.end_statement();
        } else if input.slice(line.clone()).starts_with('&') {
            line.start += 1;
            self.out.code.push_filler(if self.ends_in_whole_word() { " " } else { "" });
        } else {
            self.out.code.push_filler(" ");
        }
        let code = self.without_comment(input, line);
        self.continued = input.slice(code.clone()).ends_with('&');
        self.statement.get_or_insert(self.out.code.as_str().len());
        input.copy(code.start..code.end - usize::from(self.continued), &mut self.out.code);
    }

    /// Compilers let a name follow a macro or a keyword on the next line with no blank between.
    fn ends_in_whole_word(&self) -> bool {
        let code = self.out.code.as_str();
        let length = code.bytes().rev().take(64).take_while(|&byte| is_word_byte(byte)).count();
        let word = &code[code.len() - length..];
        ["subroutine", "function", "call"].iter().any(|keyword| word.eq_ignore_ascii_case(keyword))
            || self.reader.macros.get(word).is_some()
    }

    fn fixed_line(&mut self, input: SourceText, line: Range<usize>, width: usize) {
        let content = input.trim(line.clone());
        let form = Form::Fixed(width);
        let made = self.comment_from_macro(input, content.clone());
        if let Some(made) = made {
            self.comment(SourceText::Made(&made), 0..made.as_str().len(), form);
        } else if input.slice(line.clone()).starts_with(['c', 'C', '*', '!', 'd', 'D']) {
            let is_numbered = has_sequence_number(input.slice(line.clone()));
            self.comment(
                input,
                line.start..if is_numbered { line.start + 72 } else { line.end },
                form,
            );
        } else if input.slice(content.clone()).starts_with('!') && content.start != line.start + 5 {
            self.indented_fixed_comment(input, content);
        } else {
            self.fixed_code(input, line.clone(), line.start, width);
        }
    }

    /// The label, if any, starts at `label`.
    fn fixed_code(&mut self, input: SourceText, line: Range<usize>, label: usize, width: usize) {
        let (mark, start) = fixed_fields(input.slice(line.clone()));
        let start = line.start + start;
        let end = column_end(input, start..line.end, width - 6);
        self.end_directive();
        if mark.is_some() {
            if self.statement.is_none() {
                self.out.code.pop_line_end();
            }
            self.out.code.push_filler(if self.line_was_full { "" } else { " " });
            self.statement.get_or_insert(self.out.code.as_str().len());
        } else {
            self.end_statement();
            self.statement = Some(self.out.code.as_str().len());
            let label = input.trim(label.min(start)..start.min(line.start + 5));
            if !label.is_empty() {
                input.copy(label, &mut self.out.code);
                self.out.code.push_filler(" ");
            }
        }
        let start = if mark.is_some() { start } else { input.trim(start..end).start };
        let mut code = self.without_comment(input, start..end);
        // Source written for both forms also ends a continued line in `&`.
        if self.quote.is_none() && input.slice(code.clone()).ends_with('&') {
            code.end -= 1;
        }
        self.line_was_full = code.end - line.start == width;
        input.copy(code, &mut self.out.code);
    }

    fn without_comment(&mut self, input: SourceText, line: Range<usize>) -> Range<usize> {
        let text = input.slice(line.clone());
        let length = code_length(text, &mut self.quote);
        if length < text.len()
            && let Comment::Directive { sentinel: Sentinel::Acc, .. } =
                classify(&text[length..], false)
            && is_directive_text(&text[length + SENTINEL_LENGTH..])
        {
            let span = line.start + length..line.start + length + SENTINEL_LENGTH;
            self.near_miss(
                NearMissKind::Sentinel,
                input.slice(span.clone()),
                None,
                input.span(span),
            );
        }
        line.start..line.start + text[..length].trim_ascii_end().len()
    }

    /// What has been read so far gets the macros that are defined so far.
    fn redefining(&mut self) {
        if self.directive_mark.is_none() {
            self.end_directive();
        }
        if !self.continued {
            self.end_statement();
        }
    }

    fn end_statement(&mut self) {
        (self.quote, self.continued) = (None, false);
        let Some(start) = self.statement.take() else { return };
        let end = self.out.code.as_str().len();
        if end - start > limits::LINE_BYTES {
            let reason = format!("a statement is longer than {} MiB", limits::LINE_BYTES >> 20);
            self.reader.abandon(self.out.code.span(start..start), reason);
        }
        if self.expands
            && self.may_have_macro(start)
            && self.first_macro(SourceText::Made(&self.out.code), start..end).is_some()
        {
            let written = self.out.code.split_off(start);
            let mut code = std::mem::take(&mut self.out.code);
            self.expand(SourceText::Made(&written), 0..end - start, &mut code);
            code.truncate(start + code_length(&code.as_str()[start..], &mut None));
            self.out.code = code;
        }
        self.split_at_semicolons(start);
        self.out.code.push_filler("\n");
    }

    fn split_at_semicolons(&mut self, start: usize) {
        let code = self.out.code.as_str();
        if memchr::memchr(b';', &code.as_bytes()[start..]).is_some() {
            let tokens = Lexer::new(code, start..code.len(), Dialect::Fortran);
            let semicolons: Vec<_> = tokens.filter(|token| &code[token.clone()] == ";").collect();
            semicolons.into_iter().for_each(|semicolon| self.out.code.overwrite(semicolon, "\n"));
        }
    }

    fn may_have_macro(&self, start: usize) -> bool {
        self.reader.macros.occur_in(&self.out.code.as_str()[start..])
    }

    fn first_macro(&self, input: SourceText, range: Range<usize>) -> Option<usize> {
        Lexer::new(input.text(), range, Dialect::Fortran)
            .find(|token| self.reader.macros.get(input.slice(token.clone())).is_some())
            .map(|token| token.start)
    }

    fn expand(&mut self, input: SourceText, mut range: Range<usize>, to: &mut LocatedText) {
        while let Some(start) = self.first_macro(input, range.clone()) {
            input.copy(range.start..start, to);
            let (tokens, end) = self.reader.expand_use(input, start..range.end);
            write_tokens(&tokens, to);
            range.start = end;
        }
        input.copy(range, to);
    }
}

/// The length of a line without its comment. `quote` carries an open string from line to line.
fn code_length(line: &str, quote: &mut Option<u8>) -> usize {
    let bytes = line.as_bytes();
    for at in memchr::memchr3_iter(b'!', b'\'', b'"', bytes) {
        match (*quote, bytes[at]) {
            (None, b'!') => return at,
            (None, opening) => *quote = Some(opening),
            (Some(opening), byte) if opening == byte => *quote = None,
            _ => {}
        }
    }
    line.len()
}

/// The quoted name on an `include` line.
fn included_name(line: &str) -> Option<&str> {
    let (keyword, rest) = line.split_at_checked("include".len())?;
    let name = keyword.eq_ignore_ascii_case("include").then(|| rest.trim_start())?;
    name.starts_with(['\'', '"']).then_some(name)
}
