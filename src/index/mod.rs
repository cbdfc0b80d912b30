//! A fast scan of every file: where program units are, and which names they define and use.

use smol_str::SmolStr;

use crate::preprocess::Text;
use crate::source::{FileId, Settings, Sources, Span};

/// A Fortran program unit or contained procedure, or a C translation unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UnitId(pub u32);

#[derive(Clone, Debug)]
pub struct Unit {
    pub kind: UnitKind,
    /// In lower case; empty for a C unit or a main program with no `program` statement.
    pub name: SmolStr,
    /// The file that a compiler is given, even if the unit's text is included from another.
    pub file: FileId,
    /// Its first statement.
    pub span: Span,
    /// The unit that contains it. For a submodule, its parent module or submodule.
    pub parent: Option<UnitId>,
    /// The procedures after its `contains`. Interface bodies are part of the unit's own text.
    pub children: Vec<UnitId>,
    /// Its own text has directives, launches, CUDA attributes or GPU library calls.
    pub accelerated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnitKind {
    Module,
    Submodule,
    Program,
    /// A subroutine, a function, or a `module procedure` body.
    Procedure,
    BlockData,
    /// A translation unit for the C grammar.
    C,
    /// A translation unit for the CUDA C++ grammar.
    Cpp,
}

pub struct Index<'a> {
    sources: &'a Sources,
    units: Vec<Unit>,
}

impl<'a> Index<'a> {
    pub fn build(sources: &'a Sources, _settings: &'a Settings) -> Self {
        Self { sources, units: Vec::new() }
    }

    pub fn unit(&self, unit: UnitId) -> &Unit {
        &self.units[unit.0 as usize]
    }

    /// The unit from its first statement to its `end`, without its `contains` and what follows.
    pub fn fortran_text(&self, _unit: UnitId) -> Text {
        Text::default()
    }

    /// The whole translation unit, with the project's headers.
    pub fn c_text(&self, _unit: UnitId) -> Text {
        Text::default()
    }

    /// The nearest module of this lower-case name. A tie is unknown, and so is a module that would
    /// close a cycle of `use`s: following this and [`Unit::parent`] always ends.
    pub fn module(&self, _name: &str, _from: UnitId) -> Option<UnitId> {
        None
    }

    /// The procedure of this lower-case name that `unit` contains.
    pub fn child(&self, _unit: UnitId, _name: &str) -> Option<UnitId> {
        None
    }

    /// The body, in a submodule, of a separate procedure that `module` declares.
    pub fn separate_procedure(&self, _module: UnitId, _name: &str) -> Option<UnitId> {
        None
    }

    /// Whether the name is a word of the module's specification part, or a procedure in it, or may
    /// come through its `use`s. If not, looking it up there need not parse anything.
    pub fn may_export(&self, _module: UnitId, _name: &str) -> bool {
        true
    }
}
