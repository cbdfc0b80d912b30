//! Turns source files into the text that a compiler would parse for the GPU build.

mod advice;
mod blanks;
mod c;
mod condition;
mod expand;
mod form;
mod fortran;
mod fypp;
mod includes;
mod inert;
mod limits;
mod macros;
mod nearest;
mod openmp;
mod outline;
mod reader;
mod regions;
mod sentinel;
mod switches;
#[cfg(test)]
pub mod tests;
mod text;
mod token;

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, OnceLock};

pub use nearest::Folders;
pub use openmp::{Notations, OffloadRole, is_target_text};
pub use regions::{WrittenRegions, c_regions, is_concurrent_loop, is_kernel_header, starts_with};
pub use sentinel::after_brackets;
pub use switches::Switches;
pub use text::{DirectiveLine, LocatedText, NearMiss, NearMissKind, Sentinel, Text};
pub use token::{Dialect, Lexer, is_word_byte, line_end, lines, split_word};

use crate::source::{
    Compiler, Directives, FileId, FileKind, Settings, Skipped, SourceFile, SourceForm, Sources,
    Span, stray_carriage_returns,
};
use blanks::OddSentinel;
use form::Form;
use includes::Includes;
use macros::{Macro, Macros};
use outline::{Control, ControlKind};
use reader::Reader;
use token::SourceText;

/// What the compilers of a GPU build define, as pairs of a name and its value.
const EVERY_COMPILER: &[(&str, &str)] = &[
    ("_OPENACC", "201711"),
    ("__STDC__", "1"),
    ("__linux__", "1"),
    ("__x86_64__", "1"),
    ("__FILE__", "\"\""),
    ("__DATE__", "\"\""),
    ("__TIME__", "\"\""),
    ("__LINE__", "1"),
];
const OPENMP: &[(&str, &str)] = &[("_OPENMP", "202111")];
const C_COMPILER: &[(&str, &str)] =
    &[("__GNUC__", "12"), ("__const__", "const"), ("__COUNTER__", "0")];
const CPP_COMPILER: &[(&str, &str)] = &[("__cplusplus", "201703L")];
const NVHPC: &[(&str, &str)] = &[("__NVCOMPILER", "1"), ("__PGI", "1")];
/// nvcc defines it only while it compiles for the device.
const DEVICE_PASS: &str = "__CUDA_ARCH__";
const CUDA_COMPILER: &[(&str, &str)] = &[
    ("__CUDACC__", "1"),
    ("__NVCC__", "1"),
    (DEVICE_PASS, "900"),
    ("__CUDACC_VER_MAJOR__", "12"),
    ("__CUDACC_VER_MINOR__", "4"),
    ("CUDART_VERSION", "12040"),
    ("CUDA_VERSION", "12040"),
];

pub struct Preprocessor<'a> {
    sources: &'a Sources,
    pub settings: &'a Settings,
    includes: Includes<'a>,
    files: Vec<FileFacts>,
    switches: Switches,
    fortran_macros: Macros,
}

/// What is learnt about a file when it is first needed.
#[derive(Default)]
struct FileFacts {
    /// By dialect, as a header may serve both.
    outlines: [OnceLock<Outline>; 2],
    form: OnceLock<Option<Form>>,
    /// Its text with plain blanks, if it has others.
    normalized: OnceLock<Option<LocatedText>>,
}

#[derive(Default)]
struct Outline {
    /// What a fypp template yields.
    rendered: Option<fypp::Rendered>,
    controls: Vec<Control>,
    /// Why the file is not read at all.
    refused: Option<Skipped>,
}

/// One file's text with all that it includes.
#[derive(Clone)]
pub struct Preprocessed {
    pub text: Arc<Text>,
    /// The files that went into it, sorted.
    pub files: Vec<FileId>,
    /// The project's own includes that were not found.
    pub missing: Vec<Skipped>,
}

impl<'a> Preprocessor<'a> {
    pub fn new(sources: &'a Sources, settings: &'a Settings) -> Self {
        let mut project = Self {
            sources,
            settings,
            includes: Includes::new(sources, settings),
            files: sources.iter().map(|_| FileFacts::default()).collect(),
            switches: Default::default(),
            fortran_macros: Macros::default(),
        };
        let notations = Notations::of(sources);
        let only = settings.directives.or(notations.are_rivals.then_some(Directives::Openacc));
        project.switches = Switches { only, notations, ..Switches::default() };
        project.switches = switches::infer(&project);
        project.fortran_macros = project.given_macros(Dialect::Fortran, false, false);
        project
    }

    /// The macros that were inferred for the GPU build. Each has the value 1.
    pub fn switches(&self) -> &Switches {
        &self.switches
    }

    /// Whether a fypp template is among the files. What a template includes is not listed.
    pub fn has_template(&self, files: &[FileId]) -> bool {
        files.iter().any(|&file| fypp::is_template(&self.sources.get(file).text))
    }

    pub fn folders(&self) -> &Folders {
        &self.includes.folders
    }

    pub fn fortran(&self, file: FileId) -> Preprocessed {
        let mut reader = Reader::new(self, file, Dialect::Fortran, self.fortran_macros.clone());
        let text = fortran::text(self, file, &mut reader);
        finish(text, reader)
    }

    pub fn c(&self, file: FileId, is_cpp: bool, is_cuda: bool) -> Preprocessed {
        let mut reader =
            Reader::new(self, file, Dialect::C, self.given_macros(Dialect::C, is_cpp, is_cuda));
        let text = c::text(&mut reader);
        finish(text, reader)
    }

    /// The project's files that this one names in an `#include`, in any branch.
    pub fn includes_of(&self, file: FileId) -> Vec<FileId> {
        self.include_lines(file).filter_map(|written| self.includes.find(&written, file)).collect()
    }

    /// Whether one of those lines may name a file that the project should have, and lacks.
    pub fn may_miss_include(&self, file: FileId) -> bool {
        self.include_lines(file).any(|written| {
            self.includes.find(&written, file).is_none()
                && self.includes.missing(&written, Span::new(file, 0, 0)).is_some()
        })
    }

    /// What follows the keyword of each `#include`, with those that a compile command implies.
    fn include_lines(&self, file: FileId) -> impl Iterator<Item = Cow<'_, str>> {
        let dialect = self.dialect(file);
        let (controls, input) = (&self.outline(file, dialect).controls, self.input(file, dialect));
        let lines = controls.iter().filter(|line| matches!(line.kind, ControlKind::Include));
        let written = lines.map(move |line| input.slice(line.rest.clone()).into());
        self.forced_includes(file).map(Cow::from).chain(written)
    }

    fn forced_includes(&self, file: FileId) -> impl DoubleEndedIterator<Item = String> {
        self.sources.get(file).forced_includes.iter().map(|name| format!("\"{name}\""))
    }

    pub fn written(&self, file: FileId, dialect: Dialect) -> WrittenRegions {
        let stray = stray_carriage_returns(&self.sources.get(file).text).next().map(|at| Skipped {
            span: Span::new(file, at as u32, at as u32),
            reason: "a stray CR is read as a line end, which not every compiler does".into(),
        });
        WrittenRegions { skipped: stray, ..WrittenRegions::of(self.as_written(file), dialect) }
    }

    /// The file before any template is rendered.
    fn as_written(&self, file: FileId) -> SourceText<'_> {
        let saved = SourceText::File(file, &self.sources.get(file).text);
        let normalized = &self.files[file.0 as usize].normalized;
        normalized
            .get_or_init(|| blanks::normalized(saved))
            .as_ref()
            .map_or(saved, SourceText::Made)
    }

    /// What is wrong with the sentinel at `span`, if that is an odd blank.
    fn odd_sentinel(&self, span: Span) -> Option<OddSentinel> {
        OddSentinel::at(span, &self.sources.get(span.file).text)
    }

    /// The dialect of the file when nothing includes it.
    pub fn dialect(&self, file: FileId) -> Dialect {
        match self.sources.get(file).kind {
            FileKind::Fortran | FileKind::FortranInclude => Dialect::Fortran,
            FileKind::C | FileKind::Cpp | FileKind::Header => Dialect::C,
        }
    }

    /// The macros that a unit starts with: the compiler's, the inferred ones and the user's.
    fn given_macros(&self, dialect: Dialect, is_cpp: bool, is_cuda: bool) -> Macros {
        let pragma = format!("{} text", c::PRAGMA_MARK);
        let pragma = [("_Pragma(text)", pragma.as_str())];
        let is_c = dialect == Dialect::C;
        let groups = [
            (true, EVERY_COMPILER),
            (self.switches.is_for_openmp(), OPENMP),
            (is_c, C_COMPILER),
            (is_c, &pragma),
            (is_cpp, CPP_COMPILER),
            (is_cuda, CUDA_COMPILER),
            (self.settings.compiler == Some(Compiler::Nvhpc), NVHPC),
            // C may have another compiler than the one that offloads.
            (!is_c && self.settings.compiler_of(Path::new("")) == Compiler::Nvhpc, NVHPC),
        ];
        let built_in =
            groups.into_iter().filter(|group| group.0).flat_map(|group| group.1).copied();
        let inferred = self.switches.on.iter().map(|name| {
            OPENMP.iter().copied().find(|it| it.0 == name).unwrap_or((name.as_str(), "1"))
        });
        let given = self.settings.defines.iter().map(|(name, value)| (&**name, &**value));
        let mut macros = Macros::default();
        for (name, value) in built_in.chain(inferred).chain(given) {
            Macro::given(name, value, dialect).into_iter().for_each(|m| macros.define(Arc::new(m)));
        }
        self.settings.undefines.iter().for_each(|name| macros.undefine(name));
        if self.is_undefined("_OPENACC") {
            macros.undefine("_OPENACC");
        }
        macros
    }

    fn is_undefined(&self, name: &str) -> bool {
        self.settings.undefines.iter().any(|undefined| undefined == name)
            || name == "_OPENACC"
                && (self.switches.without_openacc || self.switches.is_for_openmp())
    }

    fn outline(&self, file: FileId, dialect: Dialect) -> &Outline {
        self.files[file.0 as usize].outlines[dialect as usize].get_or_init(|| {
            let text = &self.sources.get(file).text;
            let is_template = dialect == Dialect::Fortran && fypp::is_template(text);
            let rendered = match overlong_line(file, text) {
                Some(refused) => Err(refused),
                None => is_template.then(|| fypp::render(self, file)).transpose(),
            };
            match rendered {
                Ok(mut rendered) => {
                    for fypp::Rendered { text, .. } in rendered.iter_mut() {
                        blanks::normalized(SourceText::Made(text))
                            .into_iter()
                            .for_each(|it| *text = it);
                    }
                    let input = rendered
                        .as_ref()
                        .map_or(self.as_written(file), |it| SourceText::Made(&it.text));
                    Outline { controls: outline::controls(input, dialect), rendered, refused: None }
                }
                Err(refused) => Outline { refused: Some(refused), ..Outline::default() },
            }
        })
    }

    fn input(&self, file: FileId, dialect: Dialect) -> SourceText<'_> {
        let rendered = self.outline(file, dialect).rendered.as_ref();
        rendered.map_or_else(|| self.as_written(file), |it| SourceText::Made(&it.text))
    }

    /// `None` for a file that takes the form of whatever includes it.
    fn form(&self, file: FileId) -> Option<Form> {
        *self.files[file.0 as usize].form.get_or_init(|| evident_form(self.sources.get(file)))
    }

    fn main_form(&self, file: FileId) -> Form {
        let source = self.sources.get(file);
        self.form(file).unwrap_or_else(|| form::by_extension(&source.path, source.plain_text()))
    }
}

fn evident_form(file: &SourceFile) -> Option<Form> {
    match file.form {
        Some(SourceForm::Free) => Some(Form::Free),
        Some(SourceForm::Fixed) => Some(form::fixed(file.plain_text())),
        None => form::by_content(file.plain_text()),
    }
}

pub fn is_fixed_form(file: &SourceFile) -> bool {
    let by_extension = || form::by_extension(&file.path, file.plain_text());
    evident_form(file).unwrap_or_else(by_extension) != Form::Free
}

fn overlong_line(file: FileId, text: &str) -> Option<Skipped> {
    let checked = if text.len() > limits::LINE_BYTES { text.len() } else { 0 };
    let start = lines(text, 0..checked).find(|line| line.len() > limits::LINE_BYTES)?.start as u32;
    let reason = format!("a line is longer than {} MiB", limits::LINE_BYTES >> 20);
    Some(Skipped { span: Span::new(file, start, start), reason })
}

fn finish(text: Text, reader: Reader) -> Preprocessed {
    let mut text = if reader.abandoned { Text::default() } else { text };
    text.keep_directives(reader.project.switches.only);
    let mut files = reader.entered;
    files.sort_unstable();
    files.dedup();
    let text = Arc::new(Text { skipped: reader.skipped, ..text });
    Preprocessed { text, files, missing: reader.missing }
}
