//! Preprocessed text, with the way back to the files that it came from.

use std::cell::Cell;
use std::ops::Range;

use super::OffloadRole;
use crate::source::{Directives, Skipped, Span};

/// What a front end parses.
#[derive(Clone, Debug, Default)]
pub struct Text {
    /// No comments, preprocessor lines or directives. Fortran is in free form, one statement a line.
    pub code: LocatedText,
    /// In the order of their offsets.
    pub directives: Vec<DirectiveLine>,
    /// Lines that look like directives but that a compiler ignores, in the same order.
    pub near_misses: Vec<NearMiss>,
    /// Limits that cost some of the text.
    pub skipped: Vec<Skipped>,
    /// The conditionals that may give the host other code than the device, whose code this is.
    pub side_tests: Vec<Span>,
}

/// One logical directive, with continuations joined, comments dropped and macros expanded.
#[derive(Clone, Debug)]
pub struct DirectiveLine {
    pub sentinel: Sentinel,
    /// From the sentinel's word on: `acc parallel loop`, `cuf kernel do`, `dir$ ignore_tkr a`.
    pub text: LocatedText,
    /// Where in [`Text::code`] it stood.
    pub offset: usize,
    /// From the sentinel to the end of the last clause.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sentinel {
    /// `!$acc` or `#pragma acc`.
    Acc,
    /// `!$cuf`.
    Cuf,
    /// `!dir$` or `!pgi$`, as in `ignore_tkr`.
    Compiler,
    /// `!$omp` or `#pragma omp`.
    OpenMp(OffloadRole),
    /// A directive with a template's expression that could not be evaluated.
    Unread,
}

impl DirectiveLine {
    pub fn is_openmp(&self) -> bool {
        super::starts_with(self.text.as_str(), "omp")
    }

    /// Whether it says that there is device code. Host OpenMP does not.
    pub fn is_about_device(&self) -> bool {
        self.sentinel != Sentinel::OpenMp(OffloadRole::None)
    }
}

impl Sentinel {
    pub fn is_read(self) -> bool {
        matches!(self, Self::Acc | Self::Cuf | Self::OpenMp(_))
    }

    pub fn is_offloading_openmp(self) -> bool {
        matches!(self, Self::OpenMp(target) if target != OffloadRole::None)
    }
}

#[derive(Clone, Debug)]
pub struct NearMiss {
    pub kind: NearMissKind,
    /// The faulty sentinel as written, or the text that is lost.
    pub word: String,
    /// What should stand at `span`, where that is known.
    pub replacement: Option<String>,
    pub is_openmp: bool,
    /// Where in [`Text::code`] it stood.
    pub offset: usize,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NearMissKind {
    /// `!acc`, `! $acc`, `#pragma openacc`, or a fixed-form sentinel that is not in column 1.
    Sentinel,
    /// A continuation line that follows no `&`, or an `&` with no line to continue it.
    Continuation,
    /// Directive text past the last column of fixed form.
    Truncated,
    /// A faulty sentinel whose line does no harm as a comment, for this reason.
    Inert(&'static str),
}

impl Text {
    /// The parts in these ranges of the code, one after the other.
    pub fn extract(&self, ranges: &[Range<usize>]) -> Text {
        let mut part = Text::default();
        for range in ranges {
            let start = part.code.text.len();
            let moved = |offset: usize| offset - range.start + start;
            part.code.push_from(&self.code, range.clone());
            let directives = within(&self.directives, range, |line| line.offset).iter();
            part.directives.extend(
                directives.map(|line| DirectiveLine { offset: moved(line.offset), ..line.clone() }),
            );
            let misses = within(&self.near_misses, range, |miss| miss.offset).iter();
            part.near_misses
                .extend(misses.map(|miss| NearMiss { offset: moved(miss.offset), ..miss.clone() }));
        }
        part
    }

    /// Drops the directives that the build ignores, and OpenMP's where none of them offloads.
    pub(super) fn keep_directives(&mut self, only: Option<Directives>) {
        let offloads = self.directives.iter().any(|line| line.sentinel.is_offloading_openmp());
        let obeys = |is_openmp: bool| only.is_none_or(|it| is_openmp == (it == Directives::Openmp));
        self.directives.retain(|line| match line.sentinel {
            Sentinel::Compiler => true,
            Sentinel::OpenMp(_) => offloads && obeys(true),
            _ => obeys(line.is_openmp()),
        });
        self.near_misses.retain(|miss| obeys(miss.is_openmp));
    }

    /// Whether some OpenMP directive lets the host go on before its work is done.
    pub fn has_tasks(&self) -> bool {
        let offloading = self.directives.iter().filter(|it| it.sentinel.is_offloading_openmp());
        offloading.into_iter().any(|it| it.text.as_str().to_ascii_lowercase().contains("nowait"))
    }

    pub fn mappers(&self) -> impl Iterator<Item = &str> {
        let declarations = self
            .directives
            .iter()
            .filter(|it| it.sentinel == Sentinel::OpenMp(OffloadRole::Mapper));
        declarations.map(|it| it.text.as_str())
    }

    /// The stretches of source that went into it.
    pub fn origins(&self) -> impl Iterator<Item = Span> {
        let code = self.code.pieces.iter().map(|piece| piece.origin);
        let directives = self.directives.iter().map(|line| line.span);
        code.chain(directives).chain(self.near_misses.iter().map(|miss| miss.span))
    }

    pub fn directives_in(&self, range: &Range<usize>) -> &[DirectiveLine] {
        within(&self.directives, range, |line| line.offset)
    }

    pub fn has_near_miss_in(&self, range: &Range<usize>) -> bool {
        !within(&self.near_misses, range, |miss| miss.offset).is_empty()
    }
}

fn within<'a, T>(items: &'a [T], range: &Range<usize>, offset: fn(&T) -> usize) -> &'a [T] {
    let from = &items[items.partition_point(|item| offset(item) < range.start)..];
    &from[..from.partition_point(|item| offset(item) < range.end)]
}

/// A string whose every byte knows its place in a source file.
#[derive(Clone, Debug, Default)]
pub struct LocatedText {
    text: String,
    pieces: Vec<Piece>,
}

/// The text from `at` to the next piece. It is a copy of `origin`, perhaps with filler after it,
/// unless `origin.expanded` says that it was made there.
#[derive(Clone, Copy, Debug)]
struct Piece {
    at: u32,
    origin: Span,
}

impl Piece {
    /// The origin of the part of this piece that `range` of the whole text covers.
    fn origin_of(self, range: Range<usize>) -> Span {
        if self.origin.expanded {
            return self.origin;
        }
        let place = |offset: usize| {
            let into = (offset as u32).saturating_sub(self.at);
            self.origin.start.saturating_add(into).min(self.origin.end)
        };
        Span::new(self.origin.file, place(range.start), place(range.end))
    }
}

impl LocatedText {
    /// `text` as a copy of `origin`, or as made there if that is `expanded`.
    pub fn new(text: &str, origin: Span) -> Self {
        let mut mapped = Self::default();
        mapped.push(text, origin);
        mapped
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Where a byte range of the text came from.
    pub fn span(&self, range: Range<usize>) -> Span {
        let pieces = &self.pieces[self.pieces_of(range.clone())];
        let (Some(first), Some(last)) = (pieces.first(), pieces.last()) else {
            return Span::default();
        };
        let mut span = first.origin_of(range.clone()).to(last.origin_of(range));
        // A long range is a whole construct, which can be edited around the macros in it.
        span.expanded |= pieces.len() <= 64 && pieces.iter().any(|piece| piece.origin.expanded);
        span
    }

    /// The same, quicker where one range follows another in the piece that `last` remembers.
    pub fn span_near(&self, range: Range<usize>, last: &Cell<usize>) -> Span {
        let holds = |at: &usize| {
            let ends_later = |next: &Piece| (next.at as usize) >= range.end.max(range.start + 1);
            self.pieces.get(*at).is_some_and(|it| it.at as usize <= range.start)
                && self.pieces.get(at + 1).is_none_or(ends_later)
        };
        match [last.get(), last.get() + 1].into_iter().find(holds) {
            Some(at) => {
                last.set(at);
                self.pieces[at].origin_of(range)
            }
            None => {
                last.set(self.pieces_of(range.start..range.start).start);
                self.span(range)
            }
        }
    }

    fn pieces_of(&self, range: Range<usize>) -> Range<usize> {
        let after =
            |offset: usize| self.pieces.partition_point(|piece| piece.at as usize <= offset);
        let (next, last) = (after(range.start), range.end.saturating_sub(1).max(range.start));
        let is_one_piece = self.pieces.get(next).is_none_or(|piece| piece.at as usize > last);
        next.saturating_sub(1)..if is_one_piece { next } else { after(last) }
    }

    pub fn push(&mut self, text: &str, origin: Span) {
        if text.is_empty() {
            return;
        }
        let at = self.text.len() as u32;
        self.text.push_str(text);
        match self.pieces.last_mut() {
            Some(last) if origin.expanded && last.origin == origin => {}
            Some(last)
                if !origin.expanded
                    && !last.origin.expanded
                    && last.origin.file == origin.file
                    && last.origin.start + (at - last.at) == origin.start =>
            {
                last.origin.end = origin.end;
            }
            _ => self.pieces.push(Piece { at, origin }),
        }
    }

    /// Appends text that has no place of its own, such as a separating space.
    pub fn push_filler(&mut self, text: &str) {
        self.text.push_str(text);
    }

    /// Appends a byte range of `other`, with its places.
    pub fn push_from(&mut self, other: &LocatedText, range: Range<usize>) {
        let mut start = range.start;
        for at in other.pieces_of(range.clone()) {
            let next = other.pieces.get(at + 1).map_or(range.end, |piece| piece.at as usize);
            let end = next.min(range.end);
            let text = other.text.get(start..end).unwrap_or_default();
            self.push(text, other.pieces[at].origin_of(start..end));
            start = end;
        }
        self.push_filler(other.text.get(start..range.end).unwrap_or_default());
    }

    pub(super) fn truncate(&mut self, length: usize) {
        self.text.truncate(length);
        self.pieces.truncate(self.pieces.partition_point(|piece| (piece.at as usize) < length));
        if let Some(last) = self.pieces.last_mut() {
            last.origin = last.origin_of(last.at as usize..length);
        }
    }

    pub(super) fn split_off(&mut self, at: usize) -> LocatedText {
        let mut tail = LocatedText::default();
        tail.push_from(self, at..self.text.len());
        self.truncate(at);
        tail
    }

    pub(super) fn pop_line_end(&mut self) {
        if self.text.ends_with('\n') {
            self.text.pop();
        }
    }

    /// Overwrites a range in place, as a front end does with a form that its grammar rejects.
    /// `with` is cut or padded with spaces to the same length, so that places stay right.
    pub fn overwrite(&mut self, range: Range<usize>, with: &str) {
        if let Some(old) = self.text.get(range.clone()) {
            let kept = with.get(..with.len().min(old.len())).unwrap_or_default();
            let new = format!("{kept}{}", " ".repeat(old.len() - kept.len()));
            self.text.replace_range(range, &new);
        }
    }
}
