//! Types, with the sizes that they have on a 64-bit Linux host.

use std::sync::Arc;

use super::{Expr, Name, ProcedureId, SymbolRef};

#[derive(Clone, Debug, Default)]
pub enum Type {
    /// Not resolved, or a template parameter with no argument.
    #[default]
    Unknown,
    Void,
    /// C's `bool` has one byte; Fortran's default `logical` has four.
    Bool {
        bytes: u8,
    },
    /// Also C's `char` and enumerations.
    Int {
        bytes: u8,
        signed: bool,
    },
    Real {
        bytes: u8,
    },
    /// `bytes` is the size of each part.
    Complex {
        bytes: u8,
    },
    /// Fortran's `character`.
    Text,
    Record(Arc<Record>),
    /// A C pointer. Fortran's pointers and C++ references are attributes of a symbol instead.
    Pointer(Arc<Type>),
    Array(Arc<ArrayType>),
    Procedure,
}

/// A struct, class or derived type, with inherited fields first. `dim3` and CUDA's vector types are
/// records too. One that is known by name only, or that is met inside its own fields, has no fields.
#[derive(Debug)]
pub struct Record {
    pub name: Name,
    pub fields: Vec<SymbolRef>,
    /// A union, whose fields share their storage.
    pub overlaid: bool,
    /// The Fortran unit that defines it, which also knows its type-bound procedures.
    pub home: Option<ProcedureId>,
}

/// A Fortran array has all its dimensions here, first one fastest. A C array has one dimension
/// from 0, so `float a[n][m]` is an array of arrays. `std::vector` is a deferred-shape C array.
#[derive(Debug)]
pub struct ArrayType {
    pub element: Type,
    pub dims: Vec<Dim>,
    pub shape: Shape,
}

/// Inclusive bounds. A bound is `None` where the declaration leaves it open; an assumed-shape or
/// explicit-shape dimension always has its lower bound.
#[derive(Clone, Debug, Default)]
pub struct Dim {
    pub lower: Option<Expr>,
    pub upper: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Explicit,
    /// `a(n, *)`, or `a[]` in C.
    AssumedSize,
    /// `a(:, :)` as a dummy; also the type of a section or an array-valued expression.
    Assumed,
    /// Allocatable, pointer or vector.
    Deferred,
    AssumedRank,
}

impl Type {
    pub const INT: Type = Type::Int { bytes: 4, signed: true };
    pub const SIZE: Type = Type::Int { bytes: 8, signed: false };
    pub const BOOL: Type = Type::Bool { bytes: 1 };

    pub fn pointer_to(self) -> Type {
        Type::Pointer(Arc::new(self))
    }

    pub fn as_array(&self) -> Option<&ArrayType> {
        if let Type::Array(array) = self { Some(array) } else { None }
    }

    pub fn as_record(&self) -> Option<&Record> {
        if let Type::Record(record) = self { Some(record) } else { None }
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Type::Array(_))
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self, Type::Pointer(_))
    }

    pub fn is_integral(&self) -> bool {
        matches!(self, Type::Int { .. } | Type::Bool { .. })
    }

    pub fn is_number(&self) -> bool {
        self.is_integral() || matches!(self, Type::Real { .. } | Type::Complex { .. })
    }

    pub fn rank(&self) -> usize {
        self.as_array().map_or(0, |array| array.dims.len())
    }

    /// What one subscript list or dereference yields.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Type::Pointer(target) => Some(target),
            Type::Array(array) => Some(&array.element),
            _ => None,
        }
    }

    /// The type left when all array dimensions are removed.
    pub fn scalar(&self) -> &Type {
        let mut ty = self;
        while let Type::Array(array) = ty {
            ty = &array.element;
        }
        ty
    }
}
