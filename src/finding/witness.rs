//! What the runner needs to reproduce a finding, and what it answers.

use std::sync::Arc;

use crate::analysis::site::Site;
use crate::ir::{Expr, Name, SymbolRef};
use crate::solve::{Sym, Valuation};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Witness {
    pub site: Arc<Site>,
    /// Values of the site's inputs that show the fault. The runner chooses any others.
    pub values: Valuation,
    /// The names of those inputs, for variables that the site does not bind.
    pub named: Vec<(Name, u64)>,
    pub fault: Fault,
    /// No host code was seen to start the device code, so the site is what that code implies.
    pub is_implied: bool,
}

impl Witness {
    pub fn at(site: Arc<Site>, fault: Fault) -> Self {
        Self { site, values: Valuation::new(), named: Vec::new(), fault, is_implied: false }
    }
}

/// `symbol` is a variable as the device code knows it: a kernel's parameter, or a variable that
/// the region names. `members` leads from it to the array concerned.
#[derive(Clone, Debug)]
pub enum Fault {
    /// The device is given host memory.
    HostMemory { symbol: SymbolRef, members: Vec<Name> },
    /// A library's device code is given this argument, which is host memory.
    HostMemoryInLibrary { argument: Expr },
    /// A kernel takes the address that it is given for this dummy's value or descriptor.
    Misread { symbol: SymbolRef },
    /// A clause moves this section, which leaves its array.
    SectionOutside { section: Expr },
    /// A clause moves this section, which has fewer dimensions than its array.
    SectionOfLowerRank { section: Expr },
    /// A clause leaves the variable with another value than the plain loop would.
    WrongResult { symbol: SymbolRef },
    /// The table is on the device, and the rows that it points to are not.
    HostRows { symbol: SymbolRef },
    /// Rows that were allocated one by one are moved as one block.
    ScatteredRows { symbol: SymbolRef },
    /// A table of row pointers is moved as if it held the rows.
    TableAsRows { symbol: SymbolRef },
    /// A strided view is moved or indexed as if its elements were neighbours.
    Strided { symbol: SymbolRef, dims: Vec<crate::analysis::site::Bounds> },
    /// A subscript leaves its array. `elements` is the extent, where only the code implies one.
    OutOfBounds { symbol: SymbolRef, access: Span, elements: Option<Sym> },
    /// The device holds only these elements, counted from the start of the array.
    PartlyMapped { symbol: SymbolRef, first: Sym, count: Sym },
    /// Iterations or threads touch one element, and at least one writes it.
    Race { symbol: SymbolRef, access: Span },
    /// Some threads of a block miss this barrier.
    DivergentBarrier { barrier: Span },
    /// The launch is refused, or covers too little of `symbol`.
    Geometry { symbol: Option<SymbolRef> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Confirmed,
    NotReproduced,
    Unsupported,
}

#[derive(Clone, Debug)]
pub struct Confirmation {
    pub verdict: Verdict,
    /// `gpu` or `cpu`.
    pub backend: &'static str,
    pub device: String,
    pub evidence: String,
    pub assumed: Vec<String>,
}
