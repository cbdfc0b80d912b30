//! The types, constants and result types that system headers would declare.

use std::sync::Arc;

use super::scope::QualifiedName;
use super::{build, types};
use crate::ir::{Expr, ExprKind, Record, ThreadVar, Type};
use crate::source::Span;

pub const CHAR: Type = Type::Int { bytes: 1, signed: true };
pub const UNSIGNED: Type = Type::Int { bytes: 4, signed: false };
const LONG: Type = Type::Int { bytes: 8, signed: true };
const HALF: Type = Type::Real { bytes: 2 };
const FLOAT: Type = Type::Real { bytes: 4 };
const DOUBLE: Type = Type::Real { bytes: 8 };

/// A record that is known by name only.
pub fn named_record(name: &str) -> Type {
    Type::Record(Arc::new(Record {
        name: name.into(),
        fields: Vec::new(),
        overlaid: false,
        home: None,
    }))
}

fn vector(name: &str, element: &Type, count: usize) -> Type {
    let field = |field: &&str| Arc::new(build::field(name, field, element.clone()));
    let fields = ["x", "y", "z", "w"].iter().take(count).map(field).collect();
    Type::Record(Arc::new(Record { name: name.into(), fields, overlaid: false, home: None }))
}

pub fn dim3() -> Type {
    vector("dim3", &UNSIGNED, 3)
}

/// Its fields start as the arguments of a launch do.
fn launch_config() -> Type {
    const NAME: &str = "cudaLaunchConfig_t";
    let fields = [
        ("gridDim", dim3()),
        ("blockDim", dim3()),
        ("dynamicSmemBytes", Type::SIZE),
        ("stream", named_record("cudaStream_t")),
        ("attrs", Type::Void.pointer_to()),
        ("numAttrs", UNSIGNED),
    ];
    let fields = fields.map(|(name, ty)| Arc::new(build::field(NAME, name, ty))).into();
    Type::Record(Arc::new(Record { name: NAME.into(), fields, overlaid: false, home: None }))
}

pub fn is_dim3(ty: &Type) -> bool {
    ty.as_record().is_some_and(|record| record.name == "dim3")
}

pub fn named_type(name: &str) -> Option<Type> {
    let int = |bytes, signed| Type::Int { bytes, signed };
    Some(match name {
        "void" => Type::Void,
        "bool" | "_Bool" => Type::BOOL,
        "char" | "int8_t" => CHAR,
        "uchar" | "uint8_t" | "u_char" | "char8_t" | "GLubyte" => int(1, false),
        "short" | "int16_t" => int(2, true),
        "ushort" | "uint16_t" | "char16_t" => int(2, false),
        "int" | "int32_t" | "wchar_t" | "cudaError_t" | "hipError_t" | "cudaError" | "CUresult"
        | "cudaMemcpyKind" | "cublasStatus_t" | "cufftResult" | "acc_device_t" | "GLint" => {
            Type::INT
        }
        "uint" | "unsigned" | "uint32_t" | "u_int" | "char32_t" | "GLuint" => UNSIGNED,
        "long" | "longlong" | "int64_t" | "ssize_t" | "ptrdiff_t" | "intptr_t" | "intmax_t"
        | "off_t" | "clock_t" | "time_t" | "__int64" => LONG,
        "ulong"
        | "ulonglong"
        | "uint64_t"
        | "size_t"
        | "uintptr_t"
        | "uintmax_t"
        | "size_type"
        | "cudaTextureObject_t"
        | "cudaSurfaceObject_t" => Type::SIZE,
        "half" | "__half" | "__nv_bfloat16" | "nv_bfloat16" | "_Float16" => HALF,
        "float" | "cufftReal" | "GLfloat" => FLOAT,
        "double" | "cufftDoubleReal" => DOUBLE,
        "dim3" => dim3(),
        "cudaLaunchConfig_t" => launch_config(),
        "half2" | "__half2" | "__nv_bfloat162" | "nv_bfloat162" => vector("half2", &HALF, 2),
        "cuComplex" | "cuFloatComplex" | "cufftComplex" => vector("float2", &FLOAT, 2),
        "cuDoubleComplex" | "cufftDoubleComplex" => vector("double2", &DOUBLE, 2),
        "thread_block" | "grid_group" | "thread_group" | "coalesced_group" | "cudaStream_t"
        | "cudaEvent_t" | "cudaDeviceProp" | "FILE" | "string" | "ostream" | "istream"
        | "ofstream" | "ifstream" | "fstream" | "stringstream" | "ostringstream"
        | "istringstream" => named_record(name),
        _ => {
            let element = name.strip_suffix(['1', '2', '3', '4'])?;
            let count = name.get(element.len()..)?.parse().ok()?;
            let scalars = ["char", "short", "int", "long", "longlong", "float", "double"];
            let is_scalar = scalars.contains(&element.strip_prefix('u').unwrap_or(element));
            vector(name, &is_scalar.then(|| named_type(element))??, count)
        }
    })
}

/// A class of some library. A bare name or a member type could be any typedef, so it stays unknown.
pub fn foreign_type(path: &QualifiedName) -> Option<Type> {
    let is_alias = path.name.ends_with("_t") || path.name.ends_with("type");
    let is_class =
        path.arguments.is_some() || matches!(path.foreign_owner(), Some("std" | "thrust"));
    (is_class && !is_alias).then(|| named_record(&path.name))
}

pub fn thread(var: ThreadVar, axis: u8, span: Span) -> Expr {
    Expr::new(ExprKind::Thread(var, axis), UNSIGNED, span)
}

pub fn thread_triple(var: ThreadVar, span: Span) -> Expr {
    Expr::new(
        ExprKind::Aggregate((0..3).map(|axis| thread(var, axis, span)).collect()),
        dim3(),
        span,
    )
}

/// The value of a built-in variable, a standard macro or a library's enumerator.
pub fn constant(name: &str, span: Span) -> Option<Expr> {
    use std::f64::consts;
    let int = |value: i64| (ExprKind::Int(value), Type::INT);
    let double = |value: f64| (ExprKind::Real(value), DOUBLE);
    let float = |value: f32| (ExprKind::Real(value.into()), FLOAT);
    let as_cuda = name.strip_prefix("hip").map(|rest| format!("cuda{rest}"));
    let (kind, ty) = match as_cuda.as_deref().unwrap_or(name) {
        "threadIdx" => return Some(thread_triple(ThreadVar::ThreadIdx, span)),
        "blockIdx" => return Some(thread_triple(ThreadVar::BlockIdx, span)),
        "blockDim" => return Some(thread_triple(ThreadVar::BlockDim, span)),
        "gridDim" => return Some(thread_triple(ThreadVar::GridDim, span)),
        "NULL" | "nullptr" => {
            return Some(Expr::new(ExprKind::Null, Type::Void.pointer_to(), span));
        }
        "true" | "false" => return Some(build::boolean(name == "true", span)),
        "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__" | "__FILE__" => {
            return Some(Expr::new(ExprKind::Text(name.into()), Type::Text, span));
        }
        "cudaSuccess"
        | "CUDA_SUCCESS"
        | "CUBLAS_STATUS_SUCCESS"
        | "CUFFT_SUCCESS"
        | "EXIT_SUCCESS"
        | "cudaMemcpyHostToHost"
        | "cudaHostAllocDefault" => int(0),
        "EXIT_FAILURE" | "cudaMemcpyHostToDevice" | "cudaMemAttachGlobal" => int(1),
        "cudaMemcpyDeviceToHost" | "cudaHostAllocMapped" => int(2),
        "cudaMemcpyDeviceToDevice" => int(3),
        "cudaMemcpyDefault" => int(4),
        "acc_async_noval" | "EOF" => int(-1),
        "acc_async_sync" => int(-2),
        "warpSize" => int(32),
        "CHAR_BIT" => int(8),
        "CHAR_MAX" | "INT8_MAX" => int(127),
        "UCHAR_MAX" | "UINT8_MAX" => int(255),
        "SHRT_MAX" | "INT16_MAX" => int(32767),
        "USHRT_MAX" | "UINT16_MAX" => int(65535),
        "INT_MAX" | "INT32_MAX" | "RAND_MAX" => int(i32::MAX.into()),
        "INT_MIN" | "INT32_MIN" => int(i32::MIN.into()),
        "UINT_MAX" | "UINT32_MAX" => (ExprKind::Int(u32::MAX.into()), UNSIGNED),
        "LONG_MAX" | "LLONG_MAX" | "INT64_MAX" => (ExprKind::Int(i64::MAX), LONG),
        "LONG_MIN" | "LLONG_MIN" | "INT64_MIN" => (ExprKind::Int(i64::MIN), LONG),
        "M_PI" | "CUDART_PI" => double(consts::PI),
        "M_PI_2" => double(consts::FRAC_PI_2),
        "M_PI_4" => double(consts::FRAC_PI_4),
        "M_1_PI" => double(consts::FRAC_1_PI),
        "M_2_PI" => double(consts::FRAC_2_PI),
        "M_2_SQRTPI" => double(consts::FRAC_2_SQRT_PI),
        "M_E" => double(consts::E),
        "M_LN2" => double(consts::LN_2),
        "M_LN10" => double(consts::LN_10),
        "M_LOG2E" => double(consts::LOG2_E),
        "M_SQRT2" => double(consts::SQRT_2),
        "M_SQRT1_2" => double(consts::FRAC_1_SQRT_2),
        "DBL_MAX" => double(f64::MAX),
        "DBL_MIN" => double(f64::MIN_POSITIVE),
        "DBL_EPSILON" => double(f64::EPSILON),
        "HUGE_VAL" | "CUDART_INF" => double(f64::INFINITY),
        "CUDART_PI_F" => float(std::f32::consts::PI),
        "FLT_MAX" => float(f32::MAX),
        "FLT_MIN" => float(f32::MIN_POSITIVE),
        "FLT_EPSILON" => float(f32::EPSILON),
        "INFINITY" | "HUGE_VALF" | "CUDART_INF_F" => float(f32::INFINITY),
        "NAN" | "CUDART_NAN_F" => float(f32::NAN),
        "I" | "_Complex_I" => {
            let parts = [0.0, 1.0].map(|part| Expr::new(ExprKind::Real(part), FLOAT, span));
            (ExprKind::Aggregate(parts.into()), Type::Complex { bytes: 4 })
        }
        _ => return None,
    };
    let value = Expr::new(kind, ty.clone(), span);
    Some(Expr::var(&build::constant(name, Some(value), ty), span))
}

/// `std::numeric_limits<ty>::member()`.
pub fn limit(ty: &Type, member: &str, span: Span) -> Option<Expr> {
    let name = match (types::spell(ty).as_str(), member) {
        ("int", "max") => "INT_MAX",
        ("int", "min" | "lowest") => "INT_MIN",
        ("uint32_t", "max") => "UINT_MAX",
        ("int64_t", "max") => "LONG_MAX",
        ("float", "max") => "FLT_MAX",
        ("float", "min") => "FLT_MIN",
        ("float", "epsilon") => "FLT_EPSILON",
        ("double", "max") => "DBL_MAX",
        ("double", "min") => "DBL_MIN",
        ("double", "epsilon") => "DBL_EPSILON",
        ("float" | "double", "infinity") => "INFINITY",
        ("float" | "double", "lowest") => return limit(ty, "max", span).map(build::negate),
        _ => return None,
    };
    constant(name, span)
}

const REAL_FUNCTIONS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh \
    cospi erf erfc exp exp10 exp2 expm1 fabs fdim fdivide floor fma fmax fmin fmod hypot ldexp \
    lgamma log log10 log1p log2 nearbyint pow remainder rint round rsqrt saturate sin sinh sinpi \
    sqrt tan tanh tgamma trunc cabs creal cimag";

fn is_real_function(name: &str) -> bool {
    REAL_FUNCTIONS.split(' ').any(|known| known == name)
}

/// Whether the library function's result depends on its arguments alone.
pub fn is_mathematical(name: &str) -> bool {
    matches!(name, "min" | "max" | "abs")
        || is_real_function(name)
        || name.strip_suffix('f').is_some_and(is_real_function)
}

/// The type of a library function's result.
pub fn result_type(name: &str, args: &[Type], cpp: bool) -> Type {
    let bare = name.trim_start_matches('_');
    let argument = |at: usize| args.get(at).cloned().unwrap_or_default();
    let widest = || args.iter().fold(argument(0), |ty, arg| types::common_type(&ty, arg));
    match bare {
        "malloc" | "calloc" | "realloc" | "alloca" | "aligned_alloc" | "memalign"
        | "acc_malloc" | "acc_copyin" | "acc_create" | "acc_deviceptr" | "acc_hostptr"
        | "memcpy" | "memset" => Type::Void.pointer_to(),
        "min" | "max" | "abs" | "umin" | "umax" | "clamp" => widest(),
        "atoi" | "stoi" | "rand" | "printf" | "strcmp" | "isnan" | "isinf" | "isfinite"
        | "popc" | "popcll" | "ffs" | "clz" | "any_sync" | "all_sync" | "syncthreads_count"
        | "syncthreads_and" | "syncthreads_or" | "float_as_int" | "acc_is_present"
        | "acc_on_device" => Type::INT,
        "ballot_sync" | "activemask" | "brev" | "umulhi" | "float_as_uint" | "curand" => UNSIGNED,
        "atol" | "atoll" | "stol" | "strtol" | "labs" | "llabs" | "lround" | "lrint" | "clock"
        | "clock64" => LONG,
        "strlen" | "strtoul" | "stoul" | "fread" | "fwrite" => Type::SIZE,
        "atof" | "strtod" | "drand48" => DOUBLE,
        "half2float" | "bfloat162float" | "int_as_float" | "uint_as_float" | "curand_uniform"
        | "curand_normal" => FLOAT,
        "float2half" | "float2bfloat16" => HALF,
        "syncthreads" | "syncwarp" | "threadfence" | "free" | "exit" | "assert" => Type::Void,
        _ if bare.starts_with("shfl") => argument(usize::from(bare.ends_with("_sync"))),
        _ if bare.starts_with("atomic") => argument(0).element().cloned().unwrap_or_default(),
        _ if is_real_function(bare) => match widest() {
            ty @ (Type::Real { .. } | Type::Complex { .. }) if cpp => ty,
            _ => DOUBLE,
        },
        _ if bare.strip_suffix('f').is_some_and(is_real_function) => FLOAT,
        _ if bare.starts_with("cuda")
            && !bare.starts_with("cudaGetError")
            && !bare.ends_with("Desc") =>
        {
            Type::INT
        }
        _ => rounded_type(bare).unwrap_or_default(),
    }
}

/// The result of a CUDA intrinsic whose suffix names a way to round, as in `__int2float_rz`.
fn rounded_type(name: &str) -> Option<Type> {
    let (operation, "rn" | "rz" | "ru" | "rd") = name.rsplit_once('_')? else { return None };
    Some(match operation.split_once('2').map_or(operation, |it| it.1) {
        "int" => Type::INT,
        "uint" => UNSIGNED,
        "ll" => LONG,
        "ull" => Type::SIZE,
        "half" | "bfloat16" => HALF,
        "float" | "fadd" | "fsub" | "fmul" | "fdiv" | "frcp" | "fsqrt" | "frsqrt" | "fmaf" => FLOAT,
        "double" | "dadd" | "dsub" | "dmul" | "ddiv" | "drcp" | "dsqrt" | "fma" => DOUBLE,
        _ => return None,
    })
}
