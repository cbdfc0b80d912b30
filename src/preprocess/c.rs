//! The text of a C or C++ translation unit.

use std::ops::Range;

use super::is_target_text;
use super::outline::{Control, ControlKind};
use super::reader::{Reader, ReaderEvent};
use super::sentinel::is_directive_text;
use super::token::{Dialect, Lexer, SourceText, Token, spell, tokens, write_tokens};
use super::{DirectiveLine, LocatedText, NearMiss, NearMissKind, OffloadRole, Sentinel, Text};
use crate::source::Span;

pub fn text(reader: &mut Reader) -> Text {
    let mut writer = CWriter { reader, out: Text::default(), nesting: OpenBraces::default() };
    while let Some(event) = writer.reader.next() {
        match event {
            ReaderEvent::Text(_, input, range) => writer.code(input, range),
            ReaderEvent::Pragma(input, control) => writer.control(input, control),
            ReaderEvent::Redefining => {}
            ReaderEvent::SideTest { at, is_host_only } => {
                if writer.nesting.is_in_device_code(writer.out.code.as_str()) {
                    writer.out.side_tests.push(at);
                } else if is_host_only {
                    writer.reader.take_branch();
                }
            }
        }
    }
    writer.out.code.push_filler("\n");
    writer.out
}

struct CWriter<'a, 'b> {
    reader: &'b mut Reader<'a>,
    out: Text,
    nesting: OpenBraces,
}

/// The open braces of the code so far, read only as far as it is asked about.
#[derive(Default)]
struct OpenBraces {
    read: usize,
    /// For each, whether it opens a function that runs on the device.
    braces: Vec<bool>,
    head_is_for_device: bool,
}

impl OpenBraces {
    fn is_in_device_code(&mut self, code: &str) -> bool {
        for token in
            Lexer::new(code, std::mem::replace(&mut self.read, code.len())..code.len(), Dialect::C)
        {
            match &code[token] {
                "__device__" | "__global__" => self.head_is_for_device = true,
                "{" => self.braces.push(std::mem::take(&mut self.head_is_for_device)),
                "}" => drop(self.braces.pop()),
                ";" => self.head_is_for_device = false,
                _ => {}
            }
        }
        self.head_is_for_device || self.braces.contains(&true)
    }
}

impl CWriter<'_, '_> {
    /// Copies runs of plain tokens whole, which keeps the map small.
    fn code(&mut self, input: SourceText, range: Range<usize>) {
        let mut lexer = Lexer::new(input.text(), range.clone(), Dialect::C);
        let mut run = range.start..range.start;
        while let Some(token) = lexer.next() {
            let gap = input.slice(run.end..token.start);
            if !gap.trim_ascii().is_empty() {
                input.copy(run, &mut self.out.code);
                self.out.code.push_filler(if gap.contains('\n') { "\n" } else { " " });
                run = token.start..token.start;
            }
            if self.reader.macros.get(input.slice(token.clone())).is_none() {
                run.end = token.end;
                continue;
            }
            input.copy(run.start..token.start, &mut self.out.code);
            let (expansion, end) = self.reader.expand_use(input, token.start..range.end);
            self.expansion(&expansion);
            (lexer.at, run) = (end, end..end);
        }
        input.copy(run, &mut self.out.code);
        self.out.code.push_filler("\n");
    }

    fn expansion(&mut self, mut rest: &[Token]) {
        self.out.code.push_filler(" ");
        while let Some(at) = rest.iter().position(|token| token.text == PRAGMA_MARK) {
            write_tokens(&rest[..at], &mut self.out.code);
            let span = Span { expanded: true, ..rest[at].span };
            if let Some(string) = rest.get(at + 1) {
                let content = string.text.trim_matches('"').replace("\\\"", "\"");
                let made = LocatedText::new(&content, span);
                self.pragma(tokens(SourceText::Made(&made), 0..content.len(), Dialect::C), span);
            }
            self.out.code.push_filler(" ");
            rest = rest.get(at + 2..).unwrap_or_default();
        }
        write_tokens(rest, &mut self.out.code);
        self.out.code.push_filler(" ");
    }

    fn control(&mut self, input: SourceText, control: &Control) {
        let words = tokens(input, control.rest.clone(), Dialect::C);
        let keyword = control.line.start..control.rest.start;
        if matches!(control.kind, ControlKind::Pragma) {
            let acc = words.first().filter(|word| word.text == "acc");
            let sentinel = acc.map(|acc| input.span(keyword.clone()).to(acc.span));
            if let Some(odd) = sentinel.and_then(|span| self.reader.project.odd_sentinel(span)) {
                self.near_miss(&odd.word, "#pragma acc ", odd.span);
            }
            self.pragma(words, input.span(keyword));
        } else if words.first().is_some_and(|word| word.text == "acc")
            && is_directive_text(&spell(&words[1..]))
        {
            self.near_miss(input.slice(keyword.clone()), "#pragma", input.span(keyword));
        }
    }

    /// `words` follow the `#pragma` at `start`.
    fn pragma(&mut self, words: Vec<Token>, start: Span) {
        let (Some(first), Some(last)) = (words.first().cloned(), words.last()) else { return };
        let span = start.to(last.span);
        let is_sentinel = |word: &Token| matches!(&*word.text, "acc" | "omp");
        if !is_sentinel(&first) && self.reader.macros.get(&first.text).is_none() {
            return self.misspelt_pragma(&words);
        }
        let mut words = words;
        words[0].frozen = is_sentinel(&first);
        let words = self.reader.expand_all(words);
        let sentinel = match words.split_first() {
            Some((word, _)) if word.text == "acc" => Sentinel::Acc,
            Some((word, rest)) if word.text == "omp" => {
                Sentinel::OpenMp(OffloadRole::of(&spell(rest)))
            }
            _ => return,
        };
        let mut text = LocatedText::default();
        write_tokens(&words, &mut text);
        let offset = self.out.code.as_str().len();
        self.out.directives.push(DirectiveLine { sentinel, text, offset, span });
        self.out.code.push_filler("\n");
    }

    fn misspelt_pragma(&mut self, words: &[Token]) {
        let Some((first, rest)) = words.split_first() else { return };
        let word = first.text.to_ascii_lowercase();
        let is_near = word == "openacc" || strsim::osa_distance(&word, "acc") <= 1;
        if is_target_text(&spell(words)) {
            self.near_miss(&first.text, "omp target", first.span);
        } else if (word == "openmp" || strsim::osa_distance(&word, "omp") <= 1)
            && is_target_text(&spell(rest))
        {
            self.near_miss(&first.text, "omp", first.span);
        } else if is_near && is_directive_text(&spell(rest)) {
            self.near_miss(&first.text, "acc", first.span);
        } else if matches!(
            &*word,
            "parallel" | "kernels" | "update" | "enter" | "exit" | "data" | "host_data"
        ) && !rest.is_empty()
            && is_directive_text(&spell(words))
        {
            self.near_miss(&first.text, &format!("acc {word}"), first.span);
        }
    }

    fn near_miss(&mut self, word: &str, replacement: &str, span: Span) {
        self.out.near_misses.push(NearMiss {
            kind: NearMissKind::Sentinel,
            word: word.into(),
            replacement: Some(replacement.into()),
            is_openmp: replacement.starts_with("omp"),
            offset: self.out.code.as_str().len(),
            span,
        });
    }
}

/// `_Pragma(x)` is defined as this word and `x`, so that the expander collects its operand.
pub const PRAGMA_MARK: &str = "__acclint_pragma";
