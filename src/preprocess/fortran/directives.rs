//! Reads a Fortran file's comment lines: directives, and lines that nearly are.

use super::{FortranWriter, code_length};
use crate::preprocess::form::{Form, column_end};
use crate::preprocess::sentinel::{Comment, SENTINEL_LENGTH, classify};
use crate::preprocess::token::{SourceText, split_word};
use crate::preprocess::{
    DirectiveLine, LocatedText, NearMiss, NearMissKind, OffloadRole, Sentinel,
};
use crate::source::Span;
use std::ops::Range;

impl FortranWriter<'_, '_> {
    pub(super) fn indented_fixed_comment(&mut self, input: SourceText, line: Range<usize>) {
        match classify(input.slice(line.clone()), false) {
            Comment::Directive { sentinel: Sentinel::Acc | Sentinel::Cuf, .. } => {
                let span = line.start..line.start + SENTINEL_LENGTH;
                let word = input.slice(span.clone());
                self.near_miss(NearMissKind::Sentinel, word, None, input.span(span));
            }
            _ => self.comment(input, line, Form::Free),
        }
    }

    /// The line expanded, if it starts with a macro and is then a comment, as a directive is.
    pub(super) fn comment_from_macro(
        &mut self,
        input: SourceText,
        line: Range<usize>,
    ) -> Option<LocatedText> {
        if !self.reader.has_definitions && self.project.settings.defines.is_empty() {
            return None;
        }
        let text = input.slice(line.clone());
        let (word, _) = split_word(text.trim_start_matches(['!', '$']));
        self.reader.macros.get(word).filter(|_| !text.starts_with("!!"))?;
        let mut made = LocatedText::default();
        self.expand(input, line, &mut made);
        made.as_str().starts_with('!').then_some(made)
    }

    pub(super) fn comment(&mut self, input: SourceText, line: Range<usize>, form: Form) {
        match classify(input.slice(line.clone()), form != Form::Free) {
            Comment::Prose => {}
            Comment::Directive { sentinel, skip } => {
                self.directive_line(input, line, sentinel, skip, form);
            }
            Comment::Conditional(switch) if self.project.is_undefined(switch) => {}
            Comment::Conditional(_) => {
                let after = line.start + SENTINEL_LENGTH;
                match form {
                    Form::Free => self.free_code(input, input.trim(after..line.end)),
                    Form::Fixed(width) => self.fixed_code(input, line, after, width),
                }
            }
            Comment::NearMiss { length, replacement } => {
                self.misspelt(input, line.start..line.start + length, replacement);
            }
        }
    }

    pub(super) fn misspelt(
        &mut self,
        input: SourceText,
        sentinel: Range<usize>,
        replacement: &str,
    ) {
        // It explains why the line before it was not continued.
        self.directive_mark = None;
        let (word, span) = (input.slice(sentinel.clone()), input.span(sentinel));
        self.near_miss(NearMissKind::Sentinel, word, Some(replacement.into()), span);
    }

    pub(super) fn directive_line(
        &mut self,
        input: SourceText,
        line: Range<usize>,
        sentinel: Sentinel,
        skip: usize,
        form: Form,
    ) {
        let after = line.start + SENTINEL_LENGTH;
        let length = code_length(input.slice(after..line.end), &mut None);
        let mut body = input.trim(after..after + length);
        let has_mark = match form {
            Form::Free => input.slice(body.clone()).starts_with('&'),
            Form::Fixed(_) => body.start == after && !input.slice(body.clone()).starts_with('0'),
        } && !body.is_empty();
        if has_mark || body.start == after && !body.is_empty() {
            body.start += 1;
        }
        let end_mark = input.slice(body.clone()).ends_with('&').then(|| body.end - 1..body.end);
        body.end -= usize::from(end_mark.is_some());

        let is_open = self.directive.as_ref().is_some_and(|open| open.sentinel == sentinel);
        let is_expected =
            is_open && (self.directive_mark.is_some() || has_mark && form != Form::Free);
        // The host's OpenMP is not checked, and a line does not show whose it is.
        let is_checked = !matches!(sentinel, Sentinel::Compiler | Sentinel::OpenMp(_));
        if has_mark && !is_expected && !is_open && matches!(sentinel, Sentinel::OpenMp(_)) {
            return;
        } else if has_mark && !is_expected && is_checked {
            let span = line.start..body.start;
            self.near_miss(
                NearMissKind::Continuation,
                input.slice(span.clone()),
                None,
                input.span(span),
            );
            if !is_open {
                return;
            }
        } else if !(is_expected || has_mark && is_open && sentinel != Sentinel::Compiler) {
            self.start_directive(input, line.start..after, sentinel, skip);
        }
        let written = line.start..after;
        if let Some(odd) = self.project.odd_sentinel(input.span(written.clone()))
            && is_checked
        {
            let plain = format!("{} ", input.slice(written));
            self.near_miss(NearMissKind::Sentinel, &odd.word, Some(plain), odd.span);
        }
        if let (Form::Fixed(width), true) = (form, is_checked || sentinel == Sentinel::Compiler) {
            self.check_width(input, line.start, body.clone(), width);
        }
        self.directive_mark = end_mark.map(|mark| input.span(mark)).filter(|_| form == Form::Free);
        if let Some(directive) = &mut self.directive {
            let body = input.trim(body);
            directive.text.push_filler(" ");
            input.copy(body.clone(), &mut directive.text);
            if !body.is_empty() {
                directive.span = directive.span.to(input.span(body));
            }
        }
    }

    pub(super) fn start_directive(
        &mut self,
        input: SourceText,
        at: Range<usize>,
        sentinel: Sentinel,
        skip: usize,
    ) {
        self.end_directive();
        if !self.continued {
            self.end_statement();
        }
        let mut text = LocatedText::default();
        input.copy(at.start + skip..at.end, &mut text);
        let offset = self.statement.unwrap_or(self.out.code.as_str().len());
        self.directive = Some(DirectiveLine { sentinel, text, offset, span: input.span(at) });
    }

    /// The lost text is kept, so that its loss is reported once and not through its effects.
    pub(super) fn check_width(
        &mut self,
        input: SourceText,
        line_start: usize,
        body: Range<usize>,
        width: usize,
    ) {
        let lost = input.trim(column_end(input, line_start..body.end, width)..body.end);
        let span = input.span(lost.clone());
        if !lost.is_empty() && !input.span(line_start..body.end).expanded {
            self.near_miss(NearMissKind::Truncated, input.slice(lost), None, span);
        }
    }

    pub(super) fn end_directive(&mut self) {
        let Some(mut directive) = self.directive.take() else { return };
        let mark = self.directive_mark.take();
        if let Some(mark) =
            mark.filter(|_| !matches!(directive.sentinel, Sentinel::Compiler | Sentinel::OpenMp(_)))
        {
            self.near_miss(NearMissKind::Continuation, "&", None, mark);
        }
        if self.expands {
            let written = std::mem::take(&mut directive.text);
            self.expand(SourceText::Made(&written), 0..written.as_str().len(), &mut directive.text);
        }
        if self.statement.is_none() {
            self.out.code.push_filler("\n");
        }
        if let Sentinel::OpenMp(target) = &mut directive.sentinel {
            *target = OffloadRole::of(split_word(directive.text.as_str()).1);
        }
        if directive.sentinel.is_read()
            && directive.is_about_device()
            && directive.text.as_str().contains("${")
        {
            directive.sentinel = Sentinel::Unread;
        }
        self.out.directives.push(directive);
    }

    pub(super) fn near_miss(
        &mut self,
        kind: NearMissKind,
        word: &str,
        replacement: Option<String>,
        span: Span,
    ) {
        let offset = self.out.code.as_str().len();
        let is_openmp =
            replacement.as_ref().is_some_and(|it| it.to_ascii_lowercase().contains("$omp"));
        self.out.near_misses.push(NearMiss {
            kind,
            word: word.into(),
            replacement,
            offset,
            span,
            is_openmp,
        });
    }
}
