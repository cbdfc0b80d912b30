//! What the interpreter found wrong. Rules put it into words.

use std::sync::Arc;

use crate::analysis::route::Leg;
use crate::analysis::site::{Bounds, Site};
use crate::evidence::Evidence;
use crate::ir::{Expr, ExprKind, Language, Name, Notation, Space, Storage, SymbolRef};
use crate::solve::Sym;
use crate::source::Span;

/// A test that picks the side stands in the procedure that uses the memory, or in its caller.
const MODE_DEPTH: usize = 2;

#[derive(Clone, Debug)]
pub struct Defect {
    pub kind: DefectKind,
    pub evidence: Evidence,
    /// The variable, as spelt at `span`.
    pub name: String,
    /// The name that a caller has for the memory, where that is another.
    pub outer_name: Option<Name>,
    /// It is a C pointer, so a clause needs a length for it.
    pub is_pointer: bool,
    /// The smallest contiguous section that holds a strided one.
    pub contiguous_form: Option<String>,
    pub span: Span,
    pub language: Language,
    /// The one in which to give advice.
    pub notation: Notation,
    /// Where its memory was allocated or declared.
    pub origin: Option<Span>,
    /// The earlier statement or clause that prepared the fault.
    pub cause: Option<Span>,
    /// The device code's access, or the launch or region that makes it.
    pub access: Option<Span>,
    pub seen: Option<DeviceName>,
    /// From the entry to where it happens.
    pub route: Vec<Leg>,
}

/// The variable as device code knows it.
#[derive(Clone, Debug)]
pub struct DeviceName {
    pub site: Arc<Site>,
    pub symbol: SymbolRef,
    pub members: Vec<Name>,
    /// The argument or the clause's item, where no device code of the user's is concerned.
    pub place: Option<crate::ir::Expr>,
}

#[derive(Clone, Debug)]
pub enum DefectKind {
    HostMemory(Consumer),
    /// Host code reads or writes device memory.
    DeviceMemoryOnHost {
        write: bool,
    },
    /// One host assignment computes with several device objects, which CUDA Fortran cannot do.
    DeviceArithmetic,
    /// The device's copy goes while a message still uses it.
    MessageInFlight,
    WrongRelease {
        space: Space,
        by: Name,
    },
    UseAfterFree {
        again: bool,
    },
    NotAllocated,
    Copy(CopyDefect),
    /// A library call uses more bytes than are left in the array.
    LibraryExtent {
        routine: Name,
        element: Sym,
        bytes: Sym,
        available: Sym,
    },
    Layout(LayoutDefect),
    Section(SectionDefect),
    /// A member of a record on the device still holds a host address.
    HostMember {
        overwritten: bool,
    },
    /// `update self` of a record brings its attached members' device addresses to the host.
    DeviceMember,
    StaleHost(Staleness),
    StaleDevice(Staleness),
    Unset(UnsetCopy),
    NotPresent(Absence),
    StillMapped(LifetimeEnding),
    InFlight(Overtaking),
}

#[derive(Clone, Debug)]
pub enum Consumer {
    Kernel(Name),
    /// A kernel's scalar dummy that lacks `value`.
    ScalarDummy {
        kernel: Name,
        dummy: Name,
    },
    /// Device code names the host variable itself.
    DeviceCode,
    /// The host takes the address of a `__device__` or `__constant__` variable.
    SymbolAddress,
    /// A pointer in a compute construct that no clause names.
    BarePointer,
    DevicePtr,
    Library {
        routine: Name,
        mapped: bool,
    },
    DeviceDummy {
        routine: Name,
        dummy: Name,
    },
}

#[derive(Clone, Debug)]
pub enum CopyDefect {
    /// The call takes this argument for memory of the other side.
    Direction {
        routine: Name,
        is_target: bool,
        space: Space,
        fix: Option<(Span, Expr)>,
    },
    TooLarge {
        bytes: Sym,
        available: Sym,
    },
    /// CUDA Fortran was given bytes.
    BytesForElements {
        count: Sym,
        element: i64,
    },
    /// C was given a count, or the size of the wrong type.
    WrongUnit {
        bytes: Sym,
        unit: Option<i64>,
        element: i64,
    },
    PointerSize,
    /// A copy to or from a symbol is given its address or its name.
    NotASymbol {
        routine: Name,
    },
    SplitElement {
        bytes: Sym,
        element: i64,
    },
}

#[derive(Clone, Debug)]
pub enum LayoutDefect {
    /// The table of row pointers went to the device without its rows.
    TableOnly,
    /// The table's pointers are moved as if they were the rows' data.
    TableAsData,
    /// A transfer that starts in one separately allocated row runs past it.
    RowsAsBlock,
    /// `a[0:n][0:m]` on a `T **`, which is legal but not accepted everywhere.
    RowSections,
    /// A table that is mapped with its rows is updated or deleted alone.
    TableWithoutRows {
        clause: &'static str,
    },
    Pitch(PitchDefect),
    /// A compiler packs a strided actual into a host temporary, which is needed on the device.
    PackedCopy {
        dummy: Name,
    },
    Strided {
        dims: Vec<Bounds>,
        by: Mover,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum PitchDefect {
    WidthForPitch,
    OtherPitch,
    FlatCopy,
    WidthInKernel,
}

#[derive(Clone, Debug)]
pub enum Mover {
    Clause(&'static str),
    Routine(Name),
    Kernel { kernel: Name, dummy: Name },
}

#[derive(Clone, Debug)]
pub enum SectionDefect {
    Rank {
        given: usize,
        rank: usize,
    },
    /// In elements, from the start of the array.
    PastAllocation {
        end: Sym,
        elements: Sym,
    },
    BeforeAllocation,
    /// A Fortran clause repeats the declared bounds as subscripts.
    LastElement,
    /// One dimension of a Fortran section leaves the array's bounds.
    PastBound {
        dimension: usize,
        given: Sym,
        bound: Sym,
    },
    /// The device holds `count` elements from `first`, and the code reaches `reached`.
    TooSmall {
        first: Sym,
        count: Sym,
        reached: Sym,
        /// The access, as the source has it.
        written: String,
    },
    /// The clause asks for more than an earlier one put on the device.
    PartlyPresent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Staleness {
    Read,
    /// Only another part was transferred.
    PartlyUpdated,
    /// A transfer put the old copy over the new one.
    Overwritten,
    /// The other side's separate buffer is never copied.
    NeverCopied,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnsetCopy {
    Clause(&'static str),
    Allocation,
    /// A variable in constant memory that no code of the program sets.
    Constant,
    /// The unset values were copied to the host, which reads them.
    CopiedBack,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Absence {
    Clause(&'static str),
    /// It was mapped while it had no memory.
    MappedBeforeAllocation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LifetimeEnding {
    Freed,
    OutOfScope,
    EnteredAgain,
}

#[derive(Clone, Debug)]
pub struct Overtaking {
    /// The queue of the unfinished work; `None` for a CUDA launch or copy, or a bare `async`.
    pub queue: Option<Sym>,
    pub cuda: bool,
    pub by_host: bool,
}

/// What the interpreter asks at each use of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    Addressable,
    HostAccess,
    Lifetime,
    Copy,
    LibraryExtent,
    Contiguous,
    Section,
    Members,
    HostCurrent,
    DeviceCurrent,
    Initialised,
    Present,
    Balanced,
    Finished,
}

/// A question that found no defect: proved safe, or left open for a reason.
#[derive(Clone, Copy, Debug)]
pub struct CheckResult {
    pub question: Question,
    pub span: Span,
    pub open: Option<&'static str>,
    /// It is open only for want of the callers, whose own runs may settle it.
    pub awaits_callers: bool,
}

impl Defect {
    pub fn caused_by(mut self, cause: impl Into<Option<Span>>) -> Self {
        self.cause = cause.into();
        self
    }

    /// Adds an assumption, if it `is_needed`.
    pub fn assuming_if(mut self, is_needed: bool, assumption: &str) -> Self {
        self.evidence.assume_if(is_needed, assumption);
        self
    }

    pub fn assuming(self, assumption: &str) -> Self {
        self.assuming_if(true, assumption)
    }

    /// It is about the side that memory is on, and a callee on the way tests a mode whose value is not known.
    pub fn may_be_on_other_side(&self) -> bool {
        let is_state = |it: &Expr| match &it.kind {
            ExprKind::Member(..) => true,
            ExprKind::Var(symbol) => symbol.storage == Storage::Global,
            _ => false,
        };
        let has_mode = |leg: &Leg| leg.tests().iter().any(|(test, _)| test.any(is_state));
        matches!(
            self.kind,
            DefectKind::DeviceMemoryOnHost { .. } | DefectKind::Copy(CopyDefect::Direction { .. })
        ) && self.evidence.assumptions().next().is_some()
            && self.route.iter().skip(1).rev().take(MODE_DEPTH).any(has_mode)
    }

    pub fn doubted(mut self, evidence: &Evidence) -> Self {
        self.evidence.absorb(evidence);
        self
    }
}
