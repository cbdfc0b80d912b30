//! What a library procedure does with its arguments.

use crate::ir::{Argument, BinaryOp, Call, Expr, Language, MapAction, Name, Space};

#[derive(Clone, Debug, Default)]
pub struct Signature {
    /// `None` if both languages call it alike.
    pub language: Option<Language>,
    pub parameters: Vec<Parameter>,
    /// Stands for any further arguments.
    pub rest: Option<Parameter>,
    /// Its result is an error code, which is 0 on success.
    pub returns_status: bool,
    pub timing: Timing,
    pub effect: Effect,
}

#[derive(Clone, Debug, Default)]
pub struct Parameter {
    pub name: Name,
    pub is_optional: bool,
    /// `None` for a value that the call only reads.
    pub memory: Option<MemoryUse>,
}

#[derive(Clone, Debug)]
pub struct MemoryUse {
    /// Whose code touches it; `None` if it may be on either side.
    pub side: Option<Processor>,
    pub access: Usage,
    pub extent: Option<Amount>,
    /// The library may use the address after the call.
    pub is_kept: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Processor {
    Host,
    Device,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Usage {
    /// Only its address matters.
    None,
    In,
    Out,
    InOut,
    /// Written, and read in some calls.
    MaybeInOut,
    /// Written, and read unless this parameter is zero.
    InOutIf(Name),
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Amount {
    pub count: SizeFormula,
    /// It counts bytes, and not elements of the argument.
    pub in_bytes: bool,
}

#[derive(Clone, Debug)]
pub enum SizeFormula {
    Number(i64),
    Parameter(Name),
    Binary(BinaryOp, Box<[SizeFormula; 2]>),
    Min(Box<[SizeFormula; 2]>),
    Max(Box<[SizeFormula; 2]>),
    Abs(Box<SizeFormula>),
    /// The first where this parameter asks for no transposition, else the second.
    Plain(Name, Box<[SizeFormula; 2]>),
}

/// A name is the parameter that gives the stream: an OpenACC queue if it is called `queue`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Timing {
    /// It starts no device work, and waits for none.
    #[default]
    Host,
    Enqueues(Option<Name>),
    /// It waits, or may wait, for one stream or for all.
    Blocks(Option<Name>),
}

/// What a call does beyond using its arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effect {
    #[default]
    Plain,
    /// Computes a value from its arguments and changes nothing.
    Pure,
    /// Asks about an argument's shape or status without touching its elements.
    Inquiry,
    /// Never returns.
    Exit,
    Assert,
    /// Returns or stores numbers that the program's user chooses.
    Input,
    /// Stores new memory through `pointer`, or else returns it. It has `count` times `size` bytes.
    Allocate(Space),
    /// `None` releases whatever the GPU's runtime has allocated.
    Free(Option<Space>),
    /// Host memory becomes addressable from the device.
    Register,
    Unregister,
    /// Stores the device's address for `memory` through `pointer`.
    DeviceAlias,
    /// From its `in` parameter to its `out` parameter, in the direction that `kind` or `kdir` gives.
    Copy,
    Fill,
    Swap,
    /// `c_f_pointer`.
    View,
    /// Gives its arguments other memory.
    Rebind,
    /// Acts on `data` as a clause does.
    Map(MapAction),
    /// Returns the device's address for mapped host data.
    DeviceAddress,
    /// Changes what is mapped in a way that is not followed.
    Remap,
    /// Other mappings hold from here on.
    SwitchDevice,
    /// Later calls go to another GPU, which shares the addresses of the first.
    SelectDevice,
    /// Asks where `pointer` lies, so the code that follows is ready for either side.
    Locate,
    /// Releases all device memory.
    Reset,
    /// Returns the last launch's error.
    LastError,
    /// May let kernels have more dynamic shared memory.
    RaiseSharedLimit,
    /// `acc_on_device`.
    OnDevice,
    /// Makes `queue` wait for `awaited`, or for all queues.
    Order,
    DefaultQueue,
    /// Ties a CUDA stream to an OpenACC queue.
    QueueStream,
    /// All threads of a block meet.
    BlockBarrier,
    /// The threads of a warp meet, and may exchange values.
    WarpBarrier,
    Fence,
    /// Where a thread stands in its team, and the team among the others. Both count from 0.
    ThreadNumber,
    TeamSize,
    TeamNumber,
    TeamCount,
    /// Keeps out the other threads of the team that ask for the same lock.
    Lock,
    Unlock,
    /// Updates `target` atomically. Locks are built from those that `may_lock`.
    Atomic {
        may_lock: bool,
    },
}

impl Signature {
    /// The argument that the call gives for a parameter.
    pub fn argument<'c>(&self, call: &'c Call, name: &str) -> Option<&'c Expr> {
        call.argument(self.parameters.iter().position(|it| it.name == name)?, name)
    }

    /// Each argument with its parameter. The call must fit.
    pub fn bind<'a>(&'a self, call: &'a Call) -> impl Iterator<Item = (&'a Parameter, &'a Expr)> {
        let pair = |(at, arg): (usize, &'a Argument)| {
            Some((self.parameter(at, arg.keyword.as_deref())?, &arg.value))
        };
        call.args.iter().enumerate().filter_map(pair)
    }

    /// Whether the call gives the routine any memory to work on.
    pub fn takes_memory(&self, call: &Call) -> bool {
        self.bind(call).any(|(parameter, _)| parameter.memory.is_some())
    }

    pub fn has_parameter(&self, name: &str) -> bool {
        self.parameters.iter().any(|it| it.name == name)
    }

    pub(super) fn fits(&self, call: &Call) -> bool {
        let required = self.parameters.iter().filter(|it| !it.is_optional).count();
        call.args.len() >= required && self.bind(call).count() == call.args.len()
    }

    fn parameter(&self, position: usize, keyword: Option<&str>) -> Option<&Parameter> {
        let listed = match keyword {
            Some(keyword) => {
                self.parameters.iter().find(|it| it.name.eq_ignore_ascii_case(keyword))
            }
            None => self.parameters.get(position),
        };
        listed.or(self.rest.as_ref())
    }
}

impl MemoryUse {
    pub fn is_written(&self) -> bool {
        !matches!(self.access, Usage::None | Usage::In)
    }
}
