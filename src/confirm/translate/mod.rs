//! Translates device code from the IR to CUDA C++ that runs on the checked runtime.

mod array;
mod call;
mod expr;
mod intrinsic;
mod math;
mod place;
mod placeholder;
mod privates;
mod region;
mod remains;
mod scope;
mod stmt;
mod team;
mod types;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use scope::{OuterVariable, Representation, is_constant};
pub use types::{Records, constant_count, is_inline_array, is_plain};

use super::slice::Slice;
use super::text;
use crate::finding::Repair;
use crate::ir::{Language, Name, Procedure, ProcedureId, Region, Stmt, SymbolId, SymbolRef};
use crate::resolve::Program;
use crate::source::Span;
use call::TranslatedFunction;
use scope::{Mangler, OutputFunction};

/// What stopped a translation or an experiment, in words for the user.
pub type Unsupported = String;
pub type Result<T, E = Unsupported> = std::result::Result<T, E>;

/// The device code that an experiment runs.
#[derive(Clone, Copy)]
pub enum Code<'a> {
    Kernel(&'a Arc<Procedure>),
    Region(&'a Arc<Procedure>, &'a Region),
    /// A copy between host and device, with no code of the user's.
    Copy(&'a Arc<Procedure>),
}

impl<'a> Code<'a> {
    pub fn body(self) -> &'a [Stmt] {
        match self {
            Code::Kernel(kernel) => &kernel.body,
            Code::Region(_, region) => &region.body,
            Code::Copy(_) => &[],
        }
    }

    pub fn language(self) -> Language {
        let (Code::Kernel(owner) | Code::Region(owner, _) | Code::Copy(owner)) = self;
        owner.language
    }
}

/// A place in the source that the generated code can report.
pub struct Probe {
    pub span: Span,
    /// The access as the source spells it.
    pub text: String,
    /// For a parallel loop, the names of its indices.
    pub indices: Vec<Name>,
}

/// How one translation departs from the code as written.
#[derive(Clone, Default)]
pub struct Variant {
    pub repairs: Vec<Repair>,
    /// This barrier is moved to where every thread reaches it.
    pub hoisted_barrier: Option<Span>,
    /// The subject gets no implicit private copy: in the loop with this directive, or anywhere.
    pub shares_subject: Option<Option<Span>>,
    /// The loops run in order and no variable is copied, as if there were no directives.
    pub is_serial: bool,
}

/// How many gangs, workers and lanes a region's clauses ask for.
#[derive(Clone, Copy, Default)]
pub struct Widths {
    pub gangs: Option<i64>,
    pub workers: Option<i64>,
    pub lanes: Option<i64>,
}

/// What the translated code was seen to use.
#[derive(Clone, Copy, Default)]
pub struct Features {
    pub barriers: bool,
    pub warps: bool,
    /// Atomics, fences or volatile data, with which threads may order their accesses.
    pub signals: bool,
    pub block_axes: [bool; 3],
}

/// Tables are shared by all variants of one piece of code, so that they run on the same inputs.
pub struct Translator<'a> {
    program: &'a Program<'a>,
    code: Code<'a>,
    subject: Option<SymbolRef>,
    pub slice: Slice,
    pub widths: Widths,
    /// Why some values were not computed as the source says.
    pub omissions: Vec<String>,
    pub records: Records,
    pub probes: Vec<Probe>,
    /// The variables that pointers are tagged with, by position.
    pub variables: Vec<SymbolRef>,
    pub inputs: Vec<OuterVariable>,
    /// Variables in shared memory, with their languages.
    pub shared: Vec<(SymbolRef, Language)>,
    pub uses: Features,
    /// How many launches the code takes.
    pub phases: usize,
    /// What a size that cannot be translated is taken to be. `None` if it stops the translation.
    pub placeholder_size: Option<i64>,
    /// The values that some undeclared names already have.
    pub chosen: FxHashMap<SymbolId, i64>,
    /// The values that were chosen so.
    pub placeholders: Vec<String>,
    /// The names of the locks, by their place in a team's table.
    locks: Vec<Name>,
    input_names: Mangler,
    probe_numbers: FxHashMap<(Span, String), usize>,
    variant: Variant,
    repairs_applied: usize,
    /// `None` while the procedure is being translated.
    functions: FxHashMap<ProcedureId, Option<Arc<TranslatedFunction>>>,
    definitions: Vec<String>,
    scope: OutputFunction,
}

impl<'a> Translator<'a> {
    pub fn new(program: &'a Program<'a>, code: Code<'a>, subject: Option<&SymbolRef>) -> Self {
        Self {
            program,
            code,
            subject: subject.cloned(),
            slice: Slice::default(),
            widths: Widths::default(),
            omissions: Vec::new(),
            records: Records::default(),
            probes: Vec::new(),
            variables: Vec::new(),
            inputs: Vec::new(),
            shared: Vec::new(),
            uses: Features::default(),
            phases: 1,
            placeholder_size: None,
            chosen: FxHashMap::default(),
            placeholders: Vec::new(),
            locks: Vec::new(),
            input_names: Mangler::default(),
            probe_numbers: FxHashMap::default(),
            variant: Variant::default(),
            repairs_applied: 0,
            functions: FxHashMap::default(),
            definitions: Vec::new(),
            scope: OutputFunction::new(code.language(), None),
        }
    }

    /// The definitions of one variant, which end with `void run(Thread& t)`.
    pub fn translate(&mut self, variant: Variant) -> Result<String> {
        let is_repair = !variant.repairs.is_empty() || variant.hoisted_barrier.is_some();
        self.variant = variant;
        self.repairs_applied = 0;
        self.functions.clear();
        self.definitions.clear();
        self.scope = OutputFunction::new(self.code.language(), None);
        let body = match self.code {
            Code::Kernel(kernel) => self.kernel(kernel)?,
            Code::Region(_, region) => self.region(region)?,
            Code::Copy(_) => String::new(),
        };
        if is_repair && self.repairs_applied == 0 {
            return Err("the repair changes no device code".into());
        }
        let prologue = self.scope.prologue.concat();
        Ok(format!(
            "{}ACL_FN void run(Thread& t) {{\n{prologue}{body}}}\n",
            self.definitions.concat()
        ))
    }

    fn kernel(&mut self, kernel: &Arc<Procedure>) -> Result<String> {
        self.scope = OutputFunction::new(kernel.language, Some(kernel.clone()));
        self.body_of(kernel)
    }

    /// The number by which the generated code reports a place.
    fn probe(&mut self, span: Span, text: String) -> usize {
        let next = self.probes.len();
        let number = *self.probe_numbers.entry((span, text.clone())).or_insert(next);
        if number == next {
            self.probes.push(Probe { span, text, indices: Vec::new() });
        }
        number
    }

    pub fn tag(&mut self, symbol: &SymbolRef) -> usize {
        self.variables.iter().position(|known| known == symbol).unwrap_or_else(|| {
            self.variables.push(symbol.clone());
            self.variables.len() - 1
        })
    }

    fn is_subject(&self, symbol: &SymbolRef) -> bool {
        self.subject.as_ref() == Some(symbol)
    }

    pub fn is_fortran(&self) -> bool {
        self.scope.language == Language::Fortran
    }

    /// A comment that quotes the source line, once for each line.
    fn quote(&mut self, span: Span) -> String {
        let file = self.program.sources.get(span.file);
        let line = file.line_of(span.start as usize);
        if self.scope.quoted.replace((span.file, line)) == Some((span.file, line)) {
            return String::new();
        }
        format!("// {line}: {}\n", text::inert(file.line(line).trim()))
    }
}
