//! Variables, named constants and record fields.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{Expr, Name, Residency, Type};
use crate::source::Span;

pub type SymbolRef = Arc<Symbol>;

/// A symbol's identity: the same in every run, and in every unit that sees the symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(pub u64);

impl SymbolId {
    /// `identity` is whatever makes the symbol unique: its linkage name, or its owner and position.
    pub fn of(identity: impl Hash) -> Self {
        let mut hasher = std::hash::DefaultHasher::new();
        identity.hash(&mut hasher);
        Self(hasher.finish())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Symbol {
    pub id: SymbolId,
    /// As the declaration spells it.
    pub name: Name,
    pub ty: Type,
    pub storage: Storage,
    /// Where the variable itself lives: a C pointer to device memory is still `Host`.
    pub space: Space,
    pub attributes: Attributes,
    /// A named constant's value, or a static variable's initialiser.
    pub value: Option<Expr>,
    /// From an `acc declare` beside the declaration.
    pub declared: Option<Residency>,
    /// The name in the declaration.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Storage {
    #[default]
    Local,
    /// A dummy argument, or `this`.
    Parameter,
    /// A `save`d, initialised or `static` local.
    Static,
    /// A module, common-block or file-scope variable.
    Global,
    /// A Fortran `parameter`, an enumerator, a `constexpr`, or a template's value parameter.
    Constant,
    Field,
    /// Made by the front end to hold the result of a side effect.
    Temporary,
    /// No declaration was found, as for a name from a module outside the project.
    Unresolved,
}

impl Storage {
    /// Whether other procedures know it by the same name.
    pub fn is_shared(self) -> bool {
        matches!(self, Self::Global | Self::Field)
    }
}

/// The memory space that a declaration or an allocation gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Space {
    /// No attribute: host memory in host code, and a thread's own memory in device code.
    #[default]
    Host,
    Device,
    Managed,
    Pinned,
    Constant,
    Shared,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Attributes {
    /// A Fortran dummy without `value`, a C++ reference, or an `associate` name.
    pub by_reference: bool,
    /// Fortran's `allocatable`; also `std::vector` and Thrust's vectors.
    pub allocatable: bool,
    /// Fortran's `pointer`.
    pub pointer: bool,
    pub target: bool,
    pub contiguous: bool,
    pub optional: bool,
    pub volatile: bool,
    /// `const` on the variable itself.
    pub read_only: bool,
    /// `extern __shared__`, or a Fortran shared array sized by the launch.
    pub dynamic_shared: bool,
    /// Shares storage with other names, through `equivalence`, `common` or a Cray pointer.
    pub overlaid: bool,
    /// `!dir$ ignore_tkr`: the actual argument need not match.
    pub unchecked: bool,
    /// A C pointer or reference to `const` is `In`.
    pub intent: Option<Intent>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    In,
    Out,
    InOut,
}

impl PartialEq for Symbol {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Symbol {}

impl Hash for Symbol {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}
