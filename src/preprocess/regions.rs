//! Finds accelerator regions in text, without parsing it.

use std::ops::Range;

use super::sentinel::{Comment, after_brackets, classify};
use super::token::{Dialect, Lexer, SourceText, line_end, lines, split_word};
use super::{DirectiveLine, OffloadRole, Sentinel, Text};
use crate::source::{Skipped, Span};

impl DirectiveLine {
    /// Whether it opens a compute construct or a `!$cuf kernel` loop.
    pub fn opens_region(&self) -> bool {
        let rest = split_word(self.text.as_str()).1;
        match self.sentinel {
            Sentinel::Compiler => false,
            _ if self.is_openmp() => OffloadRole::of(rest) == OffloadRole::Code,
            _ => opens_region(rest),
        }
    }
}

/// `text` follows `acc` or `cuf`.
fn opens_region(text: &str) -> bool {
    let (word, _) = split_word(text.trim_start());
    ["parallel", "kernels", "serial", "kernel", "region", "parallelloop", "kernelsloop"]
        .iter()
        .any(|name| word.eq_ignore_ascii_case(name))
}

pub fn is_concurrent_loop(statement: &str) -> bool {
    let (first, rest) = split_word(statement);
    let (first, rest) = rest
        .trim_start()
        .strip_prefix(':')
        .map_or((first, rest), |named| split_word(named.trim_start()));
    let is_label = |c: char| c.is_ascii_digit() || matches!(c, ' ' | ',');
    let is_concurrent = || {
        let (second, rest) = split_word(rest.trim_start_matches(is_label));
        second.eq_ignore_ascii_case("concurrent") && !rest.trim_start().starts_with('=')
    };
    first.eq_ignore_ascii_case("do") && is_concurrent()
}

/// The regions of a file as it is written, whichever branches a build takes.
#[derive(Default)]
pub struct WrittenRegions {
    pub regions: Vec<Span>,
    pub openmp_regions: Vec<Span>,
    pub concurrent_loops: Vec<Span>,
    /// The first place that may not read as it seems to.
    pub skipped: Option<Skipped>,
}

impl WrittenRegions {
    pub(super) fn of(input: SourceText, dialect: Dialect) -> Self {
        let mut written = Self::default();
        match dialect {
            Dialect::C => written.scan_c(input),
            Dialect::Fortran => written.scan_fortran(input),
        }
        written
    }

    fn scan_c(&mut self, input: SourceText) {
        let text = input.text();
        if !text.contains("pragma") && !text.contains("__global__") {
            return;
        }
        let mut lexer = Lexer::new(text, 0..text.len(), Dialect::C);
        while let Some(token) = lexer.next() {
            if &text[token.clone()] != "#" {
                self.regions.extend(kernel_head(text, token, &lexer).map(|head| input.span(head)));
                continue;
            }
            lexer.at = line_end(text.as_bytes(), token.start);
            let (keyword, rest) = split_word(text[token.end..lexer.at].trim_start());
            match (keyword, split_word(rest.trim_start())) {
                ("pragma", ("acc", rest)) if opens_region(rest) => {
                    self.regions.push(input.span(token.start..lexer.at));
                }
                ("pragma", ("omp", rest)) if OffloadRole::of(rest) == OffloadRole::Code => {
                    self.regions.push(input.span(token.start..lexer.at));
                    self.openmp_regions.extend(self.regions.last());
                }
                _ => {}
            }
        }
    }

    fn scan_fortran(&mut self, input: SourceText) {
        let mut in_interface = false;
        for line in lines(input.text(), 0..input.text().len()) {
            let text = input.slice(line.clone()).trim_ascii_start();
            let starts = |prefix: &str| starts_with(text, prefix);
            let is_region = match text.as_bytes() {
                [b'!' | b'c' | b'C' | b'*', b'$', ..] => {
                    let rest = text.get(5..).unwrap_or_default();
                    match classify(text, false) {
                        Comment::Directive { sentinel: Sentinel::OpenMp(_), .. } => {
                            let is_target = OffloadRole::of(rest) == OffloadRole::Code;
                            self.openmp_regions
                                .extend(is_target.then(|| input.span(input.trim(line.clone()))));
                            is_target
                        }
                        comment => {
                            matches!(comment, Comment::Directive { .. }) && opens_region(rest)
                        }
                    }
                }
                [b'a' | b'A', ..] => !in_interface && is_kernel_header(text),
                [b'i' | b'I' | b'e' | b'E', ..] => {
                    in_interface = (in_interface || starts("interface"))
                        && !(starts("end interface") || starts("endinterface"));
                    false
                }
                _ => false,
            };
            if is_concurrent_loop(text) {
                self.concurrent_loops.push(input.span(input.trim(line.clone())));
            }
            if is_region {
                self.regions.push(input.span(input.trim(line)));
            }
        }
    }
}

pub fn starts_with(text: &str, prefix: &str) -> bool {
    let start = text.as_bytes().get(..prefix.len());
    start.is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}

/// Whether a Fortran statement has the prefix `attributes(global)`.
pub fn is_kernel_header(statement: &str) -> bool {
    let mut rest = statement;
    loop {
        let (word, after) = split_word(rest.trim_start());
        let after = after.trim_start();
        rest = if after.starts_with('(') { after_brackets(after) } else { after };
        if word.eq_ignore_ascii_case("attributes") {
            return after[..after.len() - rest.len()].to_ascii_lowercase().contains("global");
        } else if word.is_empty() || word.eq_ignore_ascii_case("subroutine") {
            return false;
        }
    }
}

/// From `__global__` to the brace that opens the kernel, if `token` starts a definition.
fn kernel_head(text: &str, token: Range<usize>, after: &Lexer) -> Option<Range<usize>> {
    const LONGEST_HEAD: usize = 2000;
    if &text[token.clone()] != "__global__" {
        return None;
    }
    let is_end = |next: &Range<usize>| matches!(&text[next.clone()], "{" | ";" | "__global__");
    let end = after.clone().take(LONGEST_HEAD).find(is_end)?;
    (&text[end.clone()] == "{").then_some(token.start..end.end)
}

/// The regions of a preprocessed C translation unit.
pub fn c_regions(text: &Text) -> Vec<Span> {
    let code = text.code.as_str();
    let mut lexer = Lexer::new(code, 0..code.len(), Dialect::C);
    let constructs = text.directives.iter().filter(|line| line.opens_region());
    let mut regions: Vec<Span> = constructs.map(|line| line.span).collect();
    while let Some(token) = lexer.next() {
        regions.extend(kernel_head(code, token, &lexer).map(|head| text.code.span(head)));
    }
    regions
}
