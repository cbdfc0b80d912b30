//! What the host code is known to have set up when device code starts.

use std::sync::Arc;

use crate::evidence::Evidence;
use crate::ir::{Name, Procedure, Region, Space, SymbolRef};
use crate::solve::Sym;
use crate::source::Span;

/// One launch or compute region, as reached from one entry procedure.
#[derive(Clone, Debug)]
pub struct Site {
    pub entry: Arc<Procedure>,
    /// The procedure that holds the launch or the region.
    pub host: Arc<Procedure>,
    /// The launch statement, or the region's directive.
    pub span: Span,
    /// `None` for a compute region.
    pub launch: Option<LaunchSite>,
    /// `None` for a launch.
    pub region: Option<Arc<Region>>,
    /// The kernel's parameters, and the variables from outside that the device code names.
    pub bindings: Vec<(SymbolRef, Known)>,
    /// Where a region's variables were put on the device, for those known to be there.
    pub residences: Vec<(SymbolRef, Residence)>,
    /// Conditions that are non-zero here: enclosing branches, loop ranges and assertions.
    pub facts: Vec<Sym>,
    /// Reached from a main program, so no input stands for what an unseen caller passes.
    pub from_main: bool,
    /// The doubts about whether it is reached.
    pub evidence: Evidence,
}

#[derive(Clone, Debug)]
pub struct LaunchSite {
    pub kernel: Arc<Procedure>,
    pub grid: [Sym; 3],
    pub block: [Sym; 3],
    pub shared_bytes: Sym,
    pub grid_span: Span,
    pub block_span: Span,
    /// The host goes on to ask for the launch's error, or may.
    pub checked: bool,
    /// Host code may have let the kernel have more dynamic shared memory than the default.
    pub may_opt_in: bool,
    /// The host code calls HIP, so the device may be AMD's.
    pub uses_hip: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Residence {
    /// The clause that moved it, or that first relied on its being there.
    pub moved_at: Span,
    /// A caller may have moved it earlier.
    pub by_caller: bool,
    pub newest: Newest,
}

/// Which copy holds the latest values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Newest {
    Both,
    Host,
    Device,
    /// The device's copy has no values yet.
    DeviceUnset,
    Unknown,
}

/// A value as far as it is known.
#[derive(Clone, Debug, Default)]
pub enum Known {
    #[default]
    Unknown,
    /// An integer or a logical.
    Int(Sym),
    Real(f64),
    /// The fields that are known, by name.
    Record(Vec<(Name, Known)>),
    /// An array, a pointer, or a variable passed by reference.
    Memory(Arc<Memory>),
}

/// A view of one allocation.
#[derive(Clone, Debug)]
pub struct Memory {
    /// Views of one allocation have one number.
    pub object: u32,
    /// The host's name for it.
    pub name: Name,
    pub space: Option<Space>,
    /// The allocation or declaration, where it was seen.
    pub origin: Option<Span>,
    /// The size of the whole allocation.
    pub bytes: Option<Sym>,
    /// Where the view starts, in bytes from the start of the allocation.
    pub offset: Option<Sym>,
    /// A Fortran array's or section's own bounds; empty for a C pointer.
    pub dims: Vec<Bounds>,
    /// What a scalar or record holds, or what the elements of a table of pointers hold.
    pub contents: Known,
    /// The doubts about its size and its place.
    pub evidence: Evidence,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bounds {
    pub lower: Sym,
    pub extent: Option<Sym>,
    /// The distance between neighbours, in elements.
    pub stride: Option<Sym>,
}

impl Site {
    pub fn value(&self, symbol: &SymbolRef) -> Option<&Known> {
        self.bindings.iter().find(|(bound, _)| bound == symbol).map(|(_, value)| value)
    }
}
