//! The intrinsic procedures of Fortran and of CUDA Fortran's device code, with their result types.

use super::{binary, promoted, shaped};
use crate::frontend::fortran::builtin::{LOGICAL, record_type};
use crate::frontend::fortran::declare::Base;
use crate::frontend::fortran::lower::FortranLowerer;
use crate::ir::{BinaryOp, Call, Expr, ExprKind, Shape, Target, Type};
use crate::solve::constant;
use crate::source::Span;

/// How an intrinsic's result follows from its arguments.
#[derive(Clone, Copy)]
enum Yields {
    /// Elemental, of the first argument's type.
    Same,
    /// Elemental, of the widest argument's type.
    Widest,
    /// Elemental; real for a complex argument.
    Magnitude,
    /// Elemental, of this type, with the position of its `kind` argument and its default kind.
    Converted(Base, usize, i64),
    Test,
    /// A scalar of the first argument's type.
    Property,
    /// Over the whole first argument or along one dimension.
    Reduced,
    Counted,
    /// One integer for each dimension, or for the one that is given.
    PerDimension,
    Integer,
    Logical,
    Text,
    /// An array with the first argument's elements and this rank.
    Ranked(usize),
    Special,
    Nothing,
}

fn yields(name: &str) -> Option<Yields> {
    use Yields::*;
    Some(match name {
        "sqrt" | "exp" | "log" | "log10" | "sin" | "cos" | "tan" | "asin" | "acos" | "atan"
        | "atan2" | "sinh" | "cosh" | "tanh" | "asinh" | "acosh" | "atanh" | "erf" | "erfc"
        | "erfc_scaled" | "gamma" | "log_gamma" | "hypot" | "bessel_j0" | "bessel_j1"
        | "bessel_y0" | "bessel_y1" | "conjg" | "aint" | "anint" | "sign" | "dim" | "modulo"
        | "mod" | "fraction" | "nearest" | "spacing" | "rrspacing" | "scale" | "set_exponent"
        | "iand" | "ior" | "ieor" | "not" | "ishft" | "ishftc" | "ibset" | "ibclr" | "ibits"
        | "shiftl" | "shiftr" | "shifta" | "lshift" | "rshift" | "and" | "or" | "xor" | "merge"
        | "merge_bits" | "cshift" | "eoshift" | "transpose" | "adjustl" | "adjustr" | "dsqrt"
        | "dexp" | "dlog" | "dlog10" | "dsin" | "dcos" | "dtan" | "dasin" | "dacos" | "datan"
        | "datan2" | "dsinh" | "dcosh" | "dtanh" | "dsign" | "isign" | "idim" | "ddim" | "dmod"
        | "amod" | "alog" | "alog10" | "dint" | "dnint" | "dconjg" | "csqrt" | "cexp" | "clog"
        | "cdexp" | "cdsqrt" | "zexp" | "derf" | "derfc" | "sind" | "cosd" | "tand" | "rsqrt"
        | "sinpi" | "cospi" | "logical" | "__dadd_rn" | "__dmul_rn" | "__fadd_rn" | "__fmul_rn" => {
            Same
        }
        "max" | "min" | "max0" | "min0" | "amax1" | "amin1" | "dmax1" | "dmin1" => Widest,
        "abs" | "iabs" | "dabs" | "cabs" | "cdabs" | "zabs" | "aimag" | "dimag" | "imag" => {
            Magnitude
        }
        "int" | "ifix" | "idint" | "nint" | "idnint" | "floor" | "ceiling" | "ichar" | "iachar"
        | "len_trim" => Converted(Base::Integer, 1, 4),
        "exponent" | "popcnt" | "poppar" | "leadz" | "trailz" | "index" | "scan" | "verify" => {
            Converted(Base::Integer, 3, 4)
        }
        "real" | "float" | "sngl" => Converted(Base::Real, 1, 4),
        "dble" | "dfloat" | "dreal" | "dprod" => Converted(Base::Real, 2, 8),
        "cmplx" => Converted(Base::Complex, 2, 4),
        "dcmplx" => Converted(Base::Complex, 2, 8),
        "btest" | "isnan" | "ieee_is_nan" | "ieee_is_finite" | "lge" | "lgt" | "lle" | "llt"
        | "is_iostat_end" | "is_iostat_eor" => Test,
        "huge" | "tiny" | "epsilon" | "dot_product" | "bit_size" | "atomicadd" | "atomicsub"
        | "atomicmax" | "atomicmin" | "atomicand" | "atomicor" | "atomicxor" | "atomicexch"
        | "atomicinc" | "atomicdec" | "atomiccas" | "__shfl" | "__shfl_up" | "__shfl_down"
        | "__shfl_xor" | "__ldg" | "__ldca" | "__ldcg" | "__ldcs" | "__ldcv" | "__ldlu" => Property,
        "sum" | "product" | "maxval" | "minval" | "norm2" | "any" | "all" | "iall" | "iany"
        | "iparity" | "parity" => Reduced,
        "count" => Counted,
        "lbound" | "ubound" | "shape" | "maxloc" | "minloc" | "findloc" => PerDimension,
        "size"
        | "len"
        | "kind"
        | "rank"
        | "digits"
        | "precision"
        | "radix"
        | "range"
        | "loc"
        | "maxexponent"
        | "minexponent"
        | "selected_int_kind"
        | "selected_real_kind"
        | "sizeof"
        | "storage_size"
        | "command_argument_count"
        | "iargc"
        | "this_image"
        | "num_images"
        | "syncthreads_and"
        | "syncthreads_or"
        | "syncthreads_count"
        | "ballot"
        | "ballot_sync"
        | "activemask"
        | "all_sync"
        | "any_sync"
        | "match_any_sync"
        | "match_all_sync"
        | "__popc"
        | "__clz"
        | "__ffs"
        | "__mul24"
        | "clock64" => Integer,
        "allocated" | "associated" | "present" | "is_contiguous" | "same_type_as"
        | "extends_type_of" | "allthreads" | "anythread" => Logical,
        "trim" | "repeat" | "char" | "achar" | "new_line" => Text,
        "pack" => Ranked(1),
        "matmul" | "reshape" | "spread" | "transfer" | "unpack" => Special,
        "random_number"
        | "random_seed"
        | "cpu_time"
        | "system_clock"
        | "date_and_time"
        | "get_command"
        | "get_command_argument"
        | "get_environment_variable"
        | "move_alloc"
        | "mvbits"
        | "syncthreads"
        | "syncwarp"
        | "threadfence"
        | "threadfence_block"
        | "threadfence_system" => Nothing,
        _ => return None,
    })
}

pub fn is_intrinsic(name: &str) -> bool {
    yields(name).is_some()
}

fn kind_of(ty: &Type) -> Option<i64> {
    match *ty.scalar() {
        Type::Int { bytes, .. }
        | Type::Real { bytes }
        | Type::Complex { bytes }
        | Type::Bool { bytes } => Some(bytes.into()),
        Type::Text => Some(1),
        _ => None,
    }
}

fn result_type(call: &Call) -> Option<Type> {
    let unknown = Type::Unknown;
    let first = call.args.first().map_or(&unknown, |arg| &arg.value.ty);
    let element = first.scalar().clone();
    let types = || call.args.iter().map(|arg| &arg.value.ty);
    let elemental = |ty| shaped(ty, types().map(Type::rank).max().unwrap_or(0));
    let along_one = call.argument(1, "dim").is_some_and(|dim| matches!(dim.ty, Type::Int { .. }));
    let reduced = |ty| shaped(ty, if along_one { first.rank().saturating_sub(1) } else { 0 });
    Some(match yields(&call.name)? {
        Yields::Same => elemental(element),
        Yields::Widest => elemental(types().fold(element, |a, b| promoted(&a, b.scalar()))),
        Yields::Magnitude => elemental(match element {
            Type::Complex { bytes } => Type::Real { bytes },
            other => other,
        }),
        Yields::Converted(base, position, default) => {
            let default = match element {
                Type::Complex { bytes } if call.name == "real" => bytes.into(),
                _ => default,
            };
            elemental(base.of_kind(call.argument(position, "kind").map_or(Some(default), constant)))
        }
        Yields::Test => elemental(LOGICAL),
        Yields::Property => element,
        Yields::Reduced => reduced(element),
        Yields::Counted => reduced(Type::INT),
        Yields::PerDimension if call.name.ends_with("loc") && along_one => reduced(Type::INT),
        Yields::PerDimension => {
            shaped(Type::INT, usize::from(!along_one || call.name == "findloc"))
        }
        Yields::Integer => Type::INT,
        Yields::Logical => LOGICAL,
        Yields::Text => Type::Text,
        Yields::Ranked(rank) => shaped(element, rank),
        Yields::Special => special_type(call, first)?,
        Yields::Nothing => Type::Void,
    })
}

fn special_type(call: &Call, first: &Type) -> Option<Type> {
    let element = first.scalar().clone();
    let second = &call.args.get(1)?.value;
    Some(match call.name.as_str() {
        "matmul" => {
            let rank = (first.rank() + second.ty.rank()).checked_sub(2)?;
            shaped(promoted(&element, second.ty.scalar()), rank)
        }
        "spread" => shaped(element, first.rank() + 1),
        "unpack" => shaped(element, second.ty.rank()),
        "transfer" => {
            let is_array = second.ty.is_array() || call.args.len() > 2;
            shaped(second.ty.scalar().clone(), is_array.into())
        }
        _ => match &call.argument(1, "shape")?.kind {
            ExprKind::Aggregate(extents) => shaped(element, extents.len()),
            ExprKind::Call(inner) if inner.name == "shape" => {
                shaped(element, inner.args.first()?.value.ty.rank())
            }
            _ => return None,
        },
    })
}

impl FortranLowerer<'_> {
    /// The call as an expression, in the IR's own form where it has one.
    pub(super) fn finish_function(&self, mut call: Call, mut ty: Type, span: Span) -> Expr {
        let is_intrinsic = matches!(call.target, Target::Intrinsic);
        if is_intrinsic {
            ty = result_type(&call).unwrap_or_default();
        }
        let is_library = is_intrinsic || call.name.starts_with("c_");
        let positional = call.args.first().is_some_and(|arg| arg.keyword.is_none());
        if is_library && positional && !matches!(call.target, Target::Defined(_)) {
            if let Some(expr) = rewritten(&mut call, &ty, span) {
                return expr;
            }
        } else if matches!(ty, Type::Unknown) && returns_status(&call) {
            ty = Type::INT;
        }
        Expr::new(ExprKind::Call(Box::new(call)), ty, span)
    }
}

fn returns_status(call: &Call) -> bool {
    let families = ["cuda", "cufft", "curand", "cusolver", "cusparse"];
    families.iter().any(|family| call.name.starts_with(family))
}

/// Takes the arguments of `call` only when it gives a result.
fn rewritten(call: &mut Call, ty: &Type, span: Span) -> Option<Expr> {
    let first = call.args.first()?.value.ty.clone();
    let plain = call.args.iter().all(|arg| arg.keyword.is_none() && !arg.value.ty.is_array());
    let (count, name) = (call.args.len(), call.name.clone());
    let mut next = || call.args.remove(0).value;
    let (kind, ty) = match name.as_str() {
        "int" | "ifix" | "idint" | "real" | "float" | "sngl" | "dble" | "dfloat" | "dreal" => {
            (ExprKind::Cast(Box::new(next())), ty.clone())
        }
        "mod" if plain && count == 2 && matches!(ty, Type::Int { .. }) => {
            return Some(binary(BinaryOp::Rem, next(), next(), span));
        }
        "merge" if plain && count == 3 => {
            let (a, b, condition) = (next(), next(), next());
            (ExprKind::Select(Box::new([condition, a, b])), ty.clone())
        }
        "kind" => (ExprKind::Int(kind_of(&first)?), Type::INT),
        "c_loc" => (ExprKind::AddressOf(Box::new(next())), record_type("c_ptr")),
        "c_devloc" => (ExprKind::AddressOf(Box::new(next())), record_type("c_devptr")),
        "sizeof" | "c_sizeof"
            if first.scalar().is_number()
                && first.as_array().is_none_or(|array| array.shape == Shape::Explicit) =>
        {
            (ExprKind::SizeOf(first), Base::Integer.of_kind(Some(8)))
        }
        _ => return None,
    };
    Some(Expr::new(kind, ty, span))
}
