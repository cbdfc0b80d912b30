//! Objects, views into them, and the values that their cells hold.

use std::rc::Rc;

use super::extent::Offset;
use super::guard::{Guarded, PathSet};
use super::mapping::PresentEntry;
use super::marks::Freshness;
use crate::analysis::site::Bounds;
use crate::ir::{Name, Space, SymbolRef};
use crate::solve::{Origin, Sym};
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObjectId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    Stack,
    Static,
    Heap,
    /// It comes from code that was not followed.
    Unseen,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PartKey {
    Field(Name),
    /// By its offset in bytes.
    Element(Sym),
}

pub struct Object {
    pub name: Name,
    pub root: ObjectId,
    pub parent: Option<(ObjectId, PartKey)>,
    pub parts: Vec<ObjectId>,
    pub value: Guarded<Value>,
    /// What the cells of parts hold until they are assigned.
    pub blank: Value,
    /// It stands for several elements, or for what several elements point to.
    pub many: bool,
    // The rest holds for a whole allocation, and is kept at its root.
    pub lifetime: Lifetime,
    /// The paths on which it exists.
    pub scope: PathSet,
    pub space: Option<Space>,
    pub origin: Option<Span>,
    pub bytes: Option<Sym>,
    /// The C member or global that an unseen pointer was loaded from.
    pub holder: Option<SymbolRef>,
    /// Code that is not followed can name it.
    pub global: bool,
    /// A variable of device code, or a private copy.
    pub device_local: bool,
    /// A table of pointers holds its address.
    pub is_row: bool,
    /// It has aliases that are not known, so its state is not either.
    pub untracked: bool,
    pub entry: PresentEntry,
    pub freshness: Freshness,
    /// This run has stored a value in it, which a call that is not followed may replace.
    pub assigned_here: bool,
    /// Host memory that was pinned after its allocation.
    pub registered: bool,
    /// The last callee out of sight that could name it.
    pub seen_by: Option<super::unfollowed::UnseenCallee>,
    /// CUDA code uses it, so whatever its space, OpenACC keeps no second copy.
    pub one_copy: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// Not looked at yet. The first load makes an input or an unseen object of this origin.
    Unknown(Origin),
    /// Never assigned.
    Unset,
    Null,
    Int(Sym),
    Real(f64),
    Pointer(View),
    /// A record or an array constructor, held by this object.
    Parts(ObjectId),
}

pub const UNKNOWN: Value = Value::Unknown(Origin::Computed);

/// A place, or the target of a pointer.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    pub object: ObjectId,
    pub offset: Offset,
    /// The shape of a Fortran array, a vector or a section.
    pub dims: Option<Rc<[Bounds]>>,
    /// The address is that of the mapped copy.
    pub mapped: bool,
    /// The member or table element that held the pointer.
    pub via: Option<ObjectId>,
    /// The statement that made a strided pointer.
    pub associated: Option<Span>,
}

impl View {
    pub fn whole(object: ObjectId) -> Self {
        Self {
            object,
            offset: Offset::Zero,
            dims: None,
            mapped: false,
            via: None,
            associated: None,
        }
    }

    pub fn dims(&self) -> &[Bounds] {
        self.dims.as_deref().unwrap_or_default()
    }

    pub fn elements(&self) -> Option<Sym> {
        let dims = self.dims.as_ref()?;
        Sym::product(dims.iter().map(|dim| &dim.extent))
    }
}

impl Value {
    pub fn int(self) -> Option<Sym> {
        if let Value::Int(value) = self { Some(value) } else { None }
    }

    pub fn view(self) -> Option<View> {
        if let Value::Pointer(view) = self { Some(view) } else { None }
    }
}

impl From<Option<Sym>> for Value {
    fn from(value: Option<Sym>) -> Self {
        value.map_or(UNKNOWN, Value::Int)
    }
}
