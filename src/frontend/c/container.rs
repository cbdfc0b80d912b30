//! `std::vector`, Thrust's vectors, `std::array` and smart pointers, as arrays and pointers.

use std::sync::Arc;

use super::scope::QualifiedName;
use super::syntax::CNode;
use super::template::TemplateArgument;
use super::{CLowerer, build, group, types, value};
use crate::ir::{
    Allocate, ArrayType, BinaryOp, Dim, Expr, ExprKind, Record, Shape, Space, StmtKind, Target,
    Type,
};
use crate::source::Span;

pub const DEVICE_POINTER: &str = "device_ptr";

fn address_of(ty: &Type) -> Option<usize> {
    if let Type::Array(array) = ty { Some(Arc::as_ptr(array) as usize) } else { None }
}

/// The number of elements of an array or a vector.
pub fn size(array: &Expr, span: Span) -> Expr {
    let declared = array
        .ty
        .as_array()
        .filter(|own| own.shape == Shape::Explicit)
        .and_then(|own| own.dims.first()?.upper.clone());
    declared.map_or_else(
        || {
            build::call_value(
                build::call("size", None, Target::Intrinsic, vec![array.clone()], span),
                Type::SIZE,
                span,
            )
        },
        |last| Expr { span, ..build::offset(last, 1) },
    )
}

/// Thrust's `device_ptr`, through which host code may read device memory. So it is no pointer.
fn device_pointer_type(raw: Type) -> Type {
    let fields = vec![Arc::new(build::field(DEVICE_POINTER, "get()", raw))];
    Type::Record(Arc::new(Record {
        name: DEVICE_POINTER.into(),
        fields,
        overlaid: false,
        home: None,
    }))
}

pub fn device_pointer(raw: Expr) -> Expr {
    let (ty, span) = (device_pointer_type(types::decayed(&raw.ty)), raw.span);
    Expr::new(ExprKind::Aggregate(vec![raw]), ty, span)
}

/// `end - first`, where that is written as `first + n`.
pub fn distance(first: Expr, end: Expr) -> Expr {
    let spell = |pointer: &Expr| pointer.spell(crate::ir::Language::C);
    let span = end.span;
    match end.kind {
        ExprKind::Binary(BinaryOp::Add, start, length) if spell(&start) == spell(&first) => *length,
        _ => build::opaque(Vec::new(), Type::SIZE, span),
    }
}

impl<'a> CLowerer<'a> {
    /// Where the elements live, if the type is a library's container and not a built-in array.
    pub(super) fn container_space(&self, ty: &Type) -> Option<Space> {
        self.containers.get(&address_of(ty)?).map(|&(_, space)| space)
    }

    fn container(&mut self, ty: Type, space: Space) -> Option<Type> {
        self.containers.insert(address_of(&ty)?, (ty.clone(), space));
        Some(ty)
    }

    /// The type that a library's template gives.
    pub(super) fn library_template(&mut self, path: &QualifiedName<'a>) -> Option<Type> {
        const KNOWN: [&str; 15] = [
            "device_ptr",
            "vector",
            "host_vector",
            "device_vector",
            "universal_vector",
            "valarray",
            "array",
            "unique_ptr",
            "shared_ptr",
            "complex",
            "thread_block_tile",
            "conditional_t",
            "remove_const_t",
            "remove_reference_t",
            "decay_t",
        ];
        let nodes = path.arguments.filter(|_| KNOWN.contains(&path.name.as_str()))?.children();
        let arguments = self.template_arguments(path.arguments);
        let type_at = |at: usize| match arguments.get(at) {
            Some(TemplateArgument::Type(named)) => named.ty.clone(),
            _ => Type::Unknown,
        };
        let space = match (path.name.as_str(), arguments.first()?) {
            ("thread_block_tile", TemplateArgument::Value(size)) => {
                return Some(group::tile(*size));
            }
            ("conditional_t", TemplateArgument::Value(test)) => {
                return Some(type_at(if *test != 0 { 1 } else { 2 }));
            }
            ("thread_block_tile" | "conditional_t", _) => return None,
            ("remove_const_t" | "remove_reference_t" | "decay_t", _) => return Some(type_at(0)),
            ("unique_ptr" | "shared_ptr", _) => {
                return Some(type_at(0).scalar().clone().pointer_to());
            }
            ("device_ptr", _) => return Some(device_pointer_type(type_at(0).pointer_to())),
            ("complex", _) => {
                return Some(if let Type::Real { bytes } = type_at(0) {
                    Type::Complex { bytes }
                } else {
                    Type::Unknown
                });
            }
            ("array", _) => {
                let node = *nodes.get(1)?;
                let length =
                    if node.is("type_descriptor") { self.as_expression(node)? } else { node };
                let ty = build::array(type_at(0), Some(self.folded(length)));
                return self.container(ty, Space::Host);
            }
            // Its memory is whatever the allocator gives.
            _ if arguments.len() > 1 || path.foreign_owner() == Some("pmr") => return None,
            ("device_vector", _) => Space::Device,
            ("universal_vector", _) => Space::Managed,
            _ => Space::Host,
        };
        let dims = vec![Dim { lower: Some(Expr::int(0, self.span(path.node))), upper: None }];
        self.container(
            Type::Array(Arc::new(ArrayType { element: type_at(0), dims, shape: Shape::Deferred })),
            space,
        )
    }

    /// `std::make_unique<T[]>(n)` and its kin.
    pub(super) fn make_pointer(
        &mut self,
        path: &QualifiedName<'a>,
        list: CNode<'a>,
        span: Span,
    ) -> Option<Expr> {
        let descriptor = path
            .arguments
            .filter(|_| matches!(path.name.as_str(), "make_unique" | "make_shared"))?
            .first()?;
        Some(match self.specifier(descriptor).ty {
            Type::Array(array) => {
                let length = self.expr(list.first()?);
                self.new_memory(array.element.clone(), Some(length), span)
            }
            ty => self.new_object(ty, Some(list), span),
        })
    }

    fn allocate(&mut self, target: Expr, length: Option<Expr>, source: Option<Expr>) {
        let span = length.iter().chain(&source).fold(target.span, |span, part| span.to(part.span));
        let dims = length.map(build::dimension).into_iter().collect();
        self.emit(
            StmtKind::Allocate(Box::new(Allocate { target, dims, source, initialised: true })),
            span,
        );
    }

    /// A vector's constructor, or `assign`.
    pub(super) fn construct_vector(&mut self, target: Expr, args: Vec<Expr>) {
        let span = target.span;
        let mut args = args.into_iter();
        match (args.next(), args.next()) {
            (None, _) => {}
            (Some(source), None) if source.ty.is_array() => {
                self.allocate(target, None, Some(source))
            }
            (Some(length), Some(row)) if length.ty.is_number() && row.ty.is_array() => {
                self.allocate(target.clone(), Some(length.clone()), None);
                self.repeat(length, span, |this, at| {
                    this.allocate(build::index(target, at, span), None, Some(row))
                });
            }
            (Some(length), fill) if length.ty.is_number() => {
                self.allocate(target, Some(length), fill)
            }
            (Some(first), Some(end)) if first.ty.element().is_some() => {
                self.allocate(target, Some(distance(first, end)), None)
            }
            (first, second) => self.allocate(
                target,
                Some(build::opaque(first.into_iter().chain(second).collect(), Type::SIZE, span)),
                None,
            ),
        }
    }

    /// `std::vector<T> v{a, b, c}`.
    pub(super) fn fill_vector(&mut self, target: Expr, list: CNode<'a>) {
        let (span, element) = (self.span(list), target.ty.element().cloned().unwrap_or_default());
        let parts: Vec<_> =
            list.children().into_iter().map(|part| self.value_for(part, &element)).collect();
        let length = Expr::int(parts.len() as i64, span);
        let source = Expr::new(
            ExprKind::Aggregate(parts),
            build::array(element, Some(length.clone())),
            span,
        );
        self.allocate(target, Some(length), Some(source));
    }

    pub(super) fn container_method(
        &mut self,
        object: &Expr,
        name: &str,
        args: &[Expr],
        span: Span,
    ) -> Option<Expr> {
        let element = |at: Expr| build::index(object.clone(), at, span);
        let start = || build::address(element(Expr::int(0, span)));
        let on_device = self.container_space(&object.ty) == Some(Space::Device);
        let iterator = |raw| if on_device { device_pointer(raw) } else { raw };
        Some(match (&object.ty, name, args) {
            (Type::Array(_), "size", []) => value::fold(size(object, span)),
            (Type::Array(_), "empty", []) => {
                build::binary(BinaryOp::Eq, size(object, span), Expr::int(0, span))
            }
            (Type::Array(_), "data" | "begin" | "cbegin", []) => iterator(start()),
            (Type::Record(record), "get", []) if record.name == DEVICE_POINTER => {
                self.member_named(object.clone(), "get()", span)
            }
            (Type::Array(_), "end" | "cend", []) => {
                iterator(build::binary(BinaryOp::Add, start(), size(object, span)))
            }
            // The new length is not followed, but the memory stays where it is known to be.
            (Type::Array(_), "push_back" | "emplace_back" | "reserve" | "clear", _) => {
                self.allocate(
                    object.clone(),
                    Some(build::opaque(args.to_vec(), Type::SIZE, span)),
                    None,
                );
                build::nothing(span)
            }
            (Type::Array(_), "front", []) => element(Expr::int(0, span)),
            (Type::Array(_), "back", []) => element(build::offset(size(object, span), -1)),
            (Type::Array(_), "at", [at]) => element(at.clone()),
            (Type::Array(_), "resize" | "assign", [_, ..]) => {
                self.construct_vector(object.clone(), args.to_vec());
                build::nothing(span)
            }
            (Type::Array(_) | Type::Pointer(_), "swap", [other]) => {
                let call = build::call(
                    "swap",
                    Some("std".into()),
                    Target::Unknown,
                    vec![object.clone(), other.clone()],
                    span,
                );
                build::call_value(call, Type::Void, span)
            }
            (Type::Pointer(_), "get" | "release", []) => Expr { span, ..object.clone() },
            (Type::Pointer(_), "reset", _) => {
                self.assign(
                    object.clone(),
                    args.first().cloned().unwrap_or_else(|| build::zero(&object.ty, span)),
                );
                build::nothing(span)
            }
            (Type::Complex { bytes }, "real" | "imag", []) => {
                let call = build::call(
                    &format!("c{name}"),
                    None,
                    Target::Unknown,
                    vec![object.clone()],
                    span,
                );
                build::call_value(call, Type::Real { bytes: *bytes }, span)
            }
            _ => return None,
        })
    }
}
