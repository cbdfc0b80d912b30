//! Follows one translation unit's conditionals, definitions and includes.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::condition::{NameStatus, evaluate};
use super::expand::{Expander, TooLarge};
use super::macros::Macros;
use super::outline::{Control, ControlKind, Test};
use super::token::{Dialect, SourceText, Token, spell, split_word, tokens};
use super::{DEVICE_PASS, Preprocessor, limits};
use crate::source::{FileId, Skipped, Span};

pub enum ReaderEvent<'a> {
    /// Lines that the build keeps.
    Text(FileId, SourceText<'a>, Range<usize>),
    /// A `#pragma` line, or one with an unknown keyword.
    Pragma(SourceText<'a>, &'a Control),
    /// The macros are about to change.
    Redefining,
    /// A conditional asks which side is being compiled. Its one branch may be for the host alone.
    SideTest { at: Span, is_host_only: bool },
}

pub struct Reader<'a> {
    pub project: &'a Preprocessor<'a>,
    dialect: Dialect,
    pub macros: Macros,
    /// The unit has defined a macro of its own.
    pub has_definitions: bool,
    frames: Vec<OpenFile<'a>>,
    /// A `#define` or `#undef` that takes effect after [`ReaderEvent::Redefining`].
    change: Option<(SourceText<'a>, &'a Control)>,
    once: FxHashSet<FileId>,
    /// Each file as it was entered.
    pub entered: Vec<FileId>,
    bytes: usize,
    macro_tokens: usize,
    pub skipped: Vec<Skipped>,
    pub missing: Vec<Skipped>,
    /// A limit was passed, and the text is of no use.
    pub abandoned: bool,
}

struct OpenFile<'a> {
    file: FileId,
    input: SourceText<'a>,
    controls: &'a [Control],
    at: usize,
    branches: Vec<BranchState>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum BranchState {
    Active,
    /// No branch of this conditional has been taken yet.
    Seeking,
    Done,
}

impl OpenFile<'_> {
    fn is_active(&self) -> bool {
        self.branches.last().is_none_or(|branch| *branch == BranchState::Active)
    }
}

impl<'a> Reader<'a> {
    pub fn new(
        project: &'a Preprocessor<'a>,
        file: FileId,
        dialect: Dialect,
        macros: Macros,
    ) -> Self {
        let mut reader = Self {
            project,
            dialect,
            macros,
            has_definitions: false,
            frames: Vec::new(),
            change: None,
            once: FxHashSet::default(),
            entered: Vec::new(),
            bytes: 0,
            macro_tokens: 0,
            skipped: Vec::new(),
            missing: Vec::new(),
            abandoned: false,
        };
        let start = Span::new(file, 0, 0);
        reader.enter(file, start);
        // The file that is entered last is read first.
        let forced = project.forced_includes(file).rev();
        let forced: Vec<_> = forced.filter_map(|written| reader.find(&written, start)).collect();
        for header in forced {
            reader.include(header, start, 0);
        }
        reader
    }

    /// Gives up on the whole unit.
    pub fn abandon(&mut self, span: Span, reason: String) {
        if !std::mem::replace(&mut self.abandoned, true) {
            self.skipped.push(Skipped { span, reason });
        }
        self.frames.clear();
    }

    fn enter(&mut self, file: FileId, at: Span) {
        let outline = self.project.outline(file, self.dialect);
        let input = self.project.input(file, self.dialect);
        if self.frames.len() == limits::INCLUDE_DEPTH || self.entered.len() >= limits::INCLUDES {
            return self.abandon(at, "includes are too deep or too many, or form a cycle".into());
        }
        self.entered.push(file);
        if let Some(skipped) = &outline.refused {
            return self.abandon(skipped.span, skipped.reason.clone());
        }
        if let Some(rendered) = &outline.rendered {
            self.skipped.extend(rendered.skipped.iter().cloned());
            self.missing.extend(rendered.missing.iter().cloned());
            self.entered.extend(&rendered.files);
        }
        self.frames.push(OpenFile {
            file,
            input,
            controls: &outline.controls,
            at: 0,
            branches: vec![],
        });
    }

    /// The file that the include line at `span` names. One that is missing is noted.
    pub fn find(&mut self, written: &str, span: Span) -> Option<FileId> {
        let includes = &self.project.includes;
        let from = |frame: &OpenFile| includes.find(written, frame.file);
        let found = from(self.frames.last()?).or_else(|| from(self.frames.first()?));
        if found.is_none() {
            self.missing.extend(includes.missing(written, span));
        }
        found
    }

    /// Reads `file` next, and then goes on with the current one at `resume`.
    pub fn include(&mut self, file: FileId, at: Span, resume: usize) {
        let Some(frame) = self.frames.last_mut() else { return };
        frame.at = resume;
        if !self.once.contains(&file) {
            self.enter(file, at);
        }
    }

    pub fn next(&mut self) -> Option<ReaderEvent<'a>> {
        self.apply_change();
        loop {
            let frame = self.frames.last_mut()?;
            let (file, input, active) = (frame.file, frame.input, frame.is_active());
            let end = frame.controls.first().map_or(input.text().len(), |next| next.line.start);
            let text = std::mem::replace(&mut frame.at, end)..end;
            if active && !text.is_empty() {
                self.spend_bytes(text.len(), input.span(text.start..text.start));
                return (!self.abandoned).then_some(ReaderEvent::Text(file, input, text));
            }
            let Some((control, rest)) = frame.controls.split_first() else {
                self.frames.pop();
                continue;
            };
            (frame.controls, frame.at) = (rest, control.line.end);
            self.spend_bytes(if active { control.line.len() } else { 1 }, Span::new(file, 0, 0));
            if let Some(event) = self.obey(file, input, control, active) {
                return Some(event);
            }
        }
    }

    fn spend_bytes(&mut self, bytes: usize, at: Span) {
        self.bytes += bytes;
        if self.bytes > limits::UNIT_BYTES {
            self.abandon(at, format!("more than {} MiB of text", limits::UNIT_BYTES >> 20));
        }
    }

    fn obey(
        &mut self,
        file: FileId,
        input: SourceText<'a>,
        control: &'a Control,
        active: bool,
    ) -> Option<ReaderEvent<'a>> {
        match control.kind {
            ControlKind::If(test) => {
                let branch =
                    if active { self.choose(test, input, control) } else { BranchState::Done };
                self.frames.last_mut()?.branches.push(branch);
                let condition = input.slice(control.rest.clone());
                if active
                    && condition.contains(DEVICE_PASS)
                    && (!matches!(test, Test::Expression) || condition.contains("defined"))
                {
                    let only_asks = matches!(test, Test::Undefined)
                        || condition.replace([' ', '(', ')'], "").trim()
                            == format!("!defined{DEVICE_PASS}");
                    let is_host_only = only_asks
                        && branch == BranchState::Seeking
                        && is_plain_branch(self.frames.last()?.controls);
                    return Some(ReaderEvent::SideTest {
                        at: input.span(control.line.clone()),
                        is_host_only,
                    });
                }
            }
            ControlKind::Elif(test) => {
                let branch = match self.frames.last_mut()?.branches.pop()? {
                    BranchState::Seeking => self.choose(test, input, control),
                    _ => BranchState::Done,
                };
                self.frames.last_mut()?.branches.push(branch);
            }
            ControlKind::Endif => drop(self.frames.last_mut()?.branches.pop()),
            _ if !active => {}
            ControlKind::Define(_) | ControlKind::Undef => {
                self.change = Some((input, control));
                return Some(ReaderEvent::Redefining);
            }
            ControlKind::Include => {
                let mut written = input.slice(control.rest.clone()).trim_start().to_owned();
                if !written.starts_with(['"', '\'', '<']) {
                    let expanded = self.expand_all(tokens(input, control.rest.clone(), Dialect::C));
                    written = spell(&expanded).replace(' ', "");
                }
                let span = input.span(control.line.clone());
                let included = self.find(&written, span)?;
                self.include(included, span, control.line.end);
            }
            ControlKind::Pragma if name_in(input, control) == "once" => {
                self.once.insert(file);
            }
            ControlKind::Pragma | ControlKind::Other => {
                return Some(ReaderEvent::Pragma(input, control));
            }
        }
        None
    }

    /// Reads the branch that the last conditional has passed over.
    pub fn take_branch(&mut self) {
        if let Some(branch) = self.frames.last_mut().and_then(|frame| frame.branches.last_mut()) {
            *branch = BranchState::Active;
        }
    }

    fn apply_change(&mut self) {
        match self.change.take() {
            Some((_, Control { kind: ControlKind::Define(definition), .. })) => {
                self.macros.define(definition.clone());
                self.has_definitions = true;
            }
            Some((input, control)) => self.macros.undefine(name_in(input, control)),
            None => {}
        }
    }

    fn choose(&mut self, test: Test, input: SourceText, control: &Control) -> BranchState {
        let holds = match test {
            Test::Always => true,
            Test::Defined => self.macros.get(name_in(input, control)).is_some(),
            Test::Undefined => self.macros.get(name_in(input, control)).is_none(),
            Test::Expression => self.holds(tokens(input, control.rest.clone(), Dialect::C)),
        };
        if holds { BranchState::Active } else { BranchState::Seeking }
    }

    fn holds(&mut self, mut condition: Vec<Token>) -> bool {
        let mut after_defined = false;
        for token in condition.iter_mut().filter(|token| token.is_word()) {
            token.frozen = std::mem::replace(&mut after_defined, token.text == "defined");
        }
        let text = spell(&self.expand_all(condition));
        let lookup = |name: &str| {
            self.macros.get(name).map_or(NameStatus::Undefined, |_| NameStatus::Value(0))
        };
        evaluate(&text, &lookup).unwrap_or(false)
    }

    pub fn expand_all(&mut self, tokens: Vec<Token>) -> Vec<Token> {
        let at = tokens.first().map(|token| token.span).unwrap_or_default();
        self.expand(at, |expander| expander.expand_all(tokens)).unwrap_or_default()
    }

    /// Expands the use of a macro that starts `range`, and says where the use ends.
    pub fn expand_use(&mut self, input: SourceText, range: Range<usize>) -> (Vec<Token>, usize) {
        let (name, _) = split_word(input.slice(range.clone()));
        let at = input.span(range.start..range.start + name.len());
        self.expand(at, |expander| expander.expand_use(input, range.clone()))
            .unwrap_or((Vec::new(), range.end))
    }

    fn expand<T>(
        &mut self,
        at: Span,
        run: impl FnOnce(&mut Expander) -> Result<T, TooLarge>,
    ) -> Option<T> {
        if self.abandoned {
            return None;
        }
        let mut expander = Expander::new(&self.macros, self.dialect);
        let result = run(&mut expander).ok();
        self.macro_tokens += expander.work;
        if result.is_none() || self.macro_tokens > limits::UNIT_MACRO_TOKENS {
            self.abandon(at, "macro expansion is too large or too deep".into());
        }
        result
    }
}

/// The word that follows a control's keyword.
pub fn name_in<'a>(input: SourceText<'a>, control: &Control) -> &'a str {
    split_word(input.slice(control.rest.clone()).trim_start_matches([' ', '\t', '('])).0
}

/// Whether the branch that these controls follow has no other beside it, and defines no macro.
fn is_plain_branch(controls: &[Control]) -> bool {
    let mut depth = 0;
    for control in controls {
        match control.kind {
            ControlKind::If(_) => depth += 1,
            ControlKind::Endif if depth == 0 => return true,
            ControlKind::Endif => depth -= 1,
            ControlKind::Elif(_) if depth == 0 => return false,
            ControlKind::Define(_) | ControlKind::Undef => return false,
            _ => {}
        }
    }
    false
}
