//! The modules that come with a compiler or a library: their constants, types and functions.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::scope::{Callee, DerivedType, FortranEntity};
use crate::ir::{Expr, Name, Record, Storage, Symbol, SymbolId, SymbolRef, Target, Type};
use crate::source::Span;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Builtin {
    CBinding,
    Environment,
    /// `cudafor` and the CUDA libraries, which all pass on `iso_c_binding`.
    Cuda,
    OpenAcc,
    /// A module whose names all start with this.
    Prefixed(&'static str),
}

const C_KINDS: &[(&str, i64)] = &[
    ("c_int", 4),
    ("c_short", 2),
    ("c_long", 8),
    ("c_long_long", 8),
    ("c_signed_char", 1),
    ("c_size_t", 8),
    ("c_int8_t", 1),
    ("c_int16_t", 2),
    ("c_int32_t", 4),
    ("c_int64_t", 8),
    ("c_intptr_t", 8),
    ("c_ptrdiff_t", 8),
    ("c_intmax_t", 8),
    ("c_float", 4),
    ("c_double", 8),
    ("c_long_double", 16),
    ("c_float_complex", 4),
    ("c_double_complex", 8),
    ("c_bool", 1),
    ("c_char", 1),
];

const ENVIRONMENT: &[(&str, i64)] = &[
    ("int8", 1),
    ("int16", 2),
    ("int32", 4),
    ("int64", 8),
    ("real16", 2),
    ("real32", 4),
    ("real64", 8),
    ("real128", 16),
    ("input_unit", 5),
    ("output_unit", 6),
    ("error_unit", 0),
    ("iostat_end", -1),
    ("iostat_eor", -2),
];

const CUDA: &[(&str, i64)] = &[
    ("cudaSuccess", 0),
    ("cudaMemcpyHostToHost", 0),
    ("cudaMemcpyHostToDevice", 1),
    ("cudaMemcpyDeviceToHost", 2),
    ("cudaMemcpyDeviceToDevice", 3),
    ("cudaMemcpyDefault", 4),
    ("cudaStreamDefault", 0),
    ("cudaStreamNonBlocking", 1),
    ("cudaHostAllocDefault", 0),
    ("cudaHostAllocPortable", 1),
    ("cudaHostAllocMapped", 2),
    ("cudaHostAllocWriteCombined", 4),
    ("cudaMemAttachGlobal", 1),
    ("cudaMemAttachHost", 2),
    ("cudaFuncAttributeMaxDynamicSharedMemorySize", 8),
    ("cuda_stream_kind", 8),
    ("cuda_count_kind", 8),
    ("cuda_event_kind", 8),
    ("CUBLAS_STATUS_SUCCESS", 0),
    ("CUBLAS_OP_N", 0),
    ("CUBLAS_OP_T", 1),
    ("CUBLAS_OP_C", 2),
    ("CUFFT_SUCCESS", 0),
    ("CUFFT_FORWARD", -1),
    ("CUFFT_INVERSE", 1),
    ("CUFFT_R2C", 0x2a),
    ("CUFFT_C2R", 0x2c),
    ("CUFFT_C2C", 0x29),
    ("CUFFT_D2Z", 0x6a),
    ("CUFFT_Z2D", 0x6c),
    ("CUFFT_Z2Z", 0x69),
];

const OPENACC: &[(&str, i64)] = &[
    ("acc_async_noval", -1),
    ("acc_async_sync", -2),
    ("acc_handle_kind", 8),
    ("acc_device_kind", 4),
    ("acc_device_property", 4),
    ("acc_device_none", 0),
    ("acc_device_default", 1),
    ("acc_device_host", 2),
    ("acc_device_not_host", 3),
    ("acc_device_nvidia", 4),
];

const CUDA_FAMILIES: &[&str] =
    &["cuda", "cublas", "cufft", "curand", "cusolver", "cusparse", "cutensor", "nvtx"];

impl Builtin {
    pub fn named(module: &str) -> Option<Self> {
        Some(match module {
            "iso_c_binding" => Self::CBinding,
            "iso_fortran_env" => Self::Environment,
            "openacc" | "accel_lib" | "openacc_kinds" => Self::OpenAcc,
            "cudafor" | "cudadevice" | "cublas" | "cublas_v2" | "cublasxt" | "cufft" | "curand"
            | "curand_device" | "cusolverdn" | "cusparse" | "cutensor" | "cutensorex" | "nvtx"
            | "openacc_curand" | "openacc_cublas" => Self::Cuda,
            "mpi" | "mpi_f08" => Self::Prefixed("mpi_"),
            "omp_lib" => Self::Prefixed("omp_"),
            "ieee_arithmetic" | "ieee_exceptions" | "ieee_features" => Self::Prefixed("ieee_"),
            _ => return None,
        })
    }

    fn constants(self) -> [&'static [(&'static str, i64)]; 2] {
        match self {
            Self::CBinding => [C_KINDS, &[]],
            Self::Environment => [ENVIRONMENT, &[]],
            Self::Cuda => [CUDA, C_KINDS],
            Self::OpenAcc => [OPENACC, &[]],
            Self::Prefixed(_) => [&[], &[]],
        }
    }

    fn may_have(self, name: &str) -> bool {
        match self {
            Self::CBinding => C_NAMES.contains(&name) || find(C_KINDS, name).is_some(),
            Self::Environment => find(ENVIRONMENT, name).is_some(),
            Self::Cuda => {
                matches!(name, "dim3" | "c_devptr" | "c_devloc" | "c_null_devptr")
                    || CUDA_FAMILIES.iter().any(|family| name.starts_with(family))
                    || Self::CBinding.may_have(name)
            }
            Self::OpenAcc => name.starts_with("acc_") || name == "c_devptr",
            Self::Prefixed(prefix) => name.starts_with(prefix),
        }
    }

    /// Whether a project's module could pass `name` on from a module with constants or types.
    pub fn any_may_have(name: &str) -> bool {
        [Self::Cuda, Self::Environment, Self::OpenAcc].iter().any(|module| module.may_have(name))
    }

    pub fn entity(self, name: &Name, external: &Target) -> Option<FortranEntity> {
        if !self.may_have(name) {
            return None;
        }
        if let Some((spelt, value)) = self.constants().iter().find_map(|list| find(list, name)) {
            return Some(FortranEntity::Variable(constant(spelt, value)));
        }
        let result = match name.as_str() {
            "c_null_ptr" | "c_null_devptr" | "c_null_funptr" | "c_null_char" | "c_new_line" => {
                let is_text = !name.ends_with("ptr");
                let ty = if is_text { Type::Text } else { record_type("c_ptr") };
                let symbol = member("builtin", name, ty, Storage::Constant);
                return Some(FortranEntity::Variable(Arc::new(symbol)));
            }
            "c_associated" | "acc_is_present" | "acc_on_device" | "acc_async_test" => LOGICAL,
            "acc_malloc" | "acc_deviceptr" => record_type("c_devptr"),
            "cudageterrorstring" => Type::Text,
            "acc_get_num_devices" | "acc_get_device_num" => Type::INT,
            _ if C_NAMES.contains(&name.as_str()) || name == "c_devloc" => Type::Unknown,
            _ => return Some(FortranEntity::Foreign(name.clone())),
        };
        Some(FortranEntity::Procedure(Callee {
            name: name.clone(),
            target: external.clone(),
            result,
        }))
    }

    pub fn derived_type(self, name: &str) -> Option<Arc<DerivedType>> {
        let record = record(name).filter(|_| self.may_have(name))?;
        let (methods, generics) = (FxHashMap::default(), FxHashMap::default());
        Some(Arc::new(DerivedType { record, ancestors: Vec::new(), methods, generics }))
    }
}

const C_NAMES: &[&str] = &[
    "c_ptr",
    "c_funptr",
    "c_loc",
    "c_funloc",
    "c_f_pointer",
    "c_f_procpointer",
    "c_associated",
    "c_sizeof",
    "c_null_ptr",
    "c_null_funptr",
    "c_null_char",
    "c_new_line",
];

pub const LOGICAL: Type = Type::Bool { bytes: 4 };

fn find(list: &[(&'static str, i64)], name: &str) -> Option<(&'static str, i64)> {
    list.iter().copied().find(|(spelt, _)| spelt.eq_ignore_ascii_case(name))
}

pub fn member(owner: &str, name: &str, ty: Type, storage: Storage) -> Symbol {
    let id = SymbolId::of(("fortran builtin", owner, name));
    Symbol { id, name: name.into(), ty, storage, ..Symbol::default() }
}

pub fn constant(name: &str, value: i64) -> SymbolRef {
    let value = Some(Expr::int(value, Span::default()));
    Arc::new(Symbol { value, ..member("builtin", name, Type::INT, Storage::Constant) })
}

fn record(name: &str) -> Option<Arc<Record>> {
    let address = Type::Int { bytes: 8, signed: true };
    let (fields, ty): (&[&str], _) = match name {
        "dim3" => (&["x", "y", "z"], Type::INT),
        "c_ptr" | "c_funptr" | "c_devptr" => (&["address"], address),
        _ => return None,
    };
    let field = |field: &&str| Arc::new(member(name, field, ty.clone(), Storage::Field));
    let fields = fields.iter().map(field).collect();
    Some(Arc::new(Record { name: name.into(), fields, overlaid: false, home: None }))
}

/// `dim3` or an address type, whether or not its module is used: device code needs no `use`.
pub fn record_type(name: &str) -> Type {
    record(name).map_or(Type::Unknown, Type::Record)
}
