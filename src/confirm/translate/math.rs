//! Intrinsics that only compute: C's mathematics, Fortran's elemental functions, and bit tricks.

use super::{Result, Translator};

use crate::ir::{Call, Expr, Language, Type};

/// The runtime's name for a floating-point function, and whether the name asks for `float`.
fn floating(name: &str, language: Language) -> Option<(&'static str, bool)> {
    let known = |name: &str| FLOATING.iter().copied().find(|known| *known == name);
    let renamed = match name {
        "alog" => "log",
        "alog10" => "log10",
        "gamma" => "tgamma",
        "log_gamma" => "lgamma",
        "aint" | "dint" => "trunc",
        "anint" | "dnint" => "round",
        "nearbyint" => "rint",
        other => other,
    };
    let prefixes: &[&str] =
        if language == Language::Fortran { &["d", "c", "cd", "z"] } else { &["c"] };
    let specific = || prefixes.iter().find_map(|prefix| known(renamed.strip_prefix(prefix)?));
    let single = || Some((known(renamed.strip_suffix('f')?)?, true));
    known(renamed).or_else(specific).map(|name| (name, false)).or_else(single)
}

/// Code in which `$0`, `$1` and `$2` are the arguments, and `$T` is the first one's type.
fn template(name: &str) -> Option<&'static str> {
    Some(match name {
        "abs" | "labs" | "llabs" | "iabs" | "dabs" | "cabs" | "cabsf" | "cdabs" | "zabs"
        | "cucabs" | "cucabsf" => "abs($0)",
        "sign" | "dsign" | "isign" => "sign<$T>($0, $1)",
        "dim" | "ddim" | "idim" | "fdim" | "fdimf" => "dim<$T>($0, $1)",
        "mod" | "amod" | "dmod" => "mod($0, ($T)$1)",
        "modulo" => "modulo<$T>($0, $1)",
        "nint" | "idnint" | "lround" | "lroundf" | "llround" => "(Long)round($0)",
        "lrint" | "lrintf" => "(Long)rint($0)",
        "ifix" | "idint" => "(int)$0",
        "ceiling" => "(Long)ceil($0)",
        "float" | "sngl" => "(float)$0",
        "dble" | "dfloat" | "dreal" => "(double)$0",
        "creal" | "crealf" | "cucreal" | "cucrealf" => "$0.re",
        "aimag" | "dimag" | "imag" | "cimag" | "cimagf" | "cucimag" | "cucimagf" => "$0.im",
        "conjg" | "dconjg" | "conj" | "conjf" => "conj($0)",
        "dprod" => "(double)$0 * $1",
        "merge" => "$2 ? $0 : ($T)$1",
        "iand" | "and" => "$0 & $1",
        "ior" | "or" => "$0 | $1",
        "ieor" | "xor" => "$0 ^ $1",
        "not" => "~$0",
        "ishft" | "shiftl" | "lshift" => "shift($0, $1)",
        "shiftr" => "shift($0, -$1)",
        "shifta" | "rshift" => "$0 >> $1",
        "btest" => "($0 >> $1 & 1) != 0",
        "ibset" => "$0 | ($T)1 << $1",
        "ibclr" => "$0 & ~(($T)1 << $1)",
        "ibits" => "shift($0, -$1) & ~shift(($T)-1, $2)",
        "popc" | "popcll" | "popcnt" => "count_ones($0)",
        "clz" | "clzll" | "leadz" => "leading_zeros($0)",
        "trailz" => "trailing_zeros($0)",
        "ffs" | "ffsll" => "$0 ? trailing_zeros($0) + 1 : 0",
        "mul24" | "umul24" | "hmul" => "$0 * $1",
        "fdividef" => "(double)$0 / $1",
        "umulhi" => "(unsigned)((Word)$0 * $1 >> 32)",
        "isnan" | "ieee_is_nan" => "is_nan($0)",
        "isinf" => "is_infinite($0)",
        "isfinite" | "ieee_is_finite" => "is_finite($0)",
        "float_as_int" => "same_bits<int>((float)$0)",
        "float_as_uint" => "same_bits<unsigned>((float)$0)",
        "int_as_float" | "uint_as_float" => "same_bits<float>((int)$0)",
        "double_as_longlong" => "same_bits<Long>((double)$0)",
        "longlong_as_double" => "same_bits<double>((Long)$0)",
        "double2loint" => "(int)same_bits<Long>((double)$0)",
        "double2hiint" => "(int)(same_bits<Long>((double)$0) >> 32)",
        "hiloint2double" => "same_bits<double>((Word)(unsigned)$0 << 32 | (unsigned)$1)",
        "half2float" | "bfloat162float" => "(float)$0",
        "float2half" | "float2bfloat16" => "Half($0)",
        "builtin_expect" | "ldg" | "ldca" | "ldcg" | "ldcs" | "ldcv" | "ldlu" => "$0",
        _ => return rounded(name),
    })
}

/// CUDA's operations and conversions whose suffix names a way to round. It is kept only where the
/// result is an integer, which may become a subscript.
fn rounded(name: &str) -> Option<&'static str> {
    let (operation, mode) = name.rsplit_once('_')?;
    let to_integer = match mode {
        "rn" => "(Long)rint($0)",
        "rz" => "(Long)$0",
        "ru" => "(Long)ceil($0)",
        "rd" => "(Long)floor($0)",
        _ => return None,
    };
    Some(match (operation, operation.split_once('2').map(|it| it.1)) {
        ("fadd" | "dadd", _) => "$0 + $1",
        ("fsub" | "dsub", _) => "$0 - $1",
        ("fmul" | "dmul", _) => "$0 * $1",
        ("fdiv" | "ddiv", _) => "(double)$0 / $1",
        ("fma" | "fmaf", _) => "$0 * $1 + $2",
        ("frcp" | "drcp", _) => "1.0 / $0",
        ("fsqrt" | "dsqrt", _) => "sqrt($0)",
        ("frsqrt", _) => "1 / sqrt($0)",
        (_, Some("int" | "uint" | "ll" | "ull" | "short" | "ushort")) => to_integer,
        (_, Some("float")) => "(float)$0",
        (_, Some("double")) => "(double)$0",
        (_, Some("half" | "bfloat16")) => "Half($0)",
        _ => return None,
    })
}

/// Fortran's inquiries about a kind.
pub fn limit(name: &str, ty: &Type) -> Option<String> {
    Some(match (name, ty.scalar()) {
        ("huge", Type::Int { bytes: bytes @ 1..=8, .. }) => {
            format!("{}ll", i64::MAX >> (64 - 8 * u32::from(*bytes)))
        }
        ("huge", Type::Real { bytes: 4 }) => format!("{:e}f", f32::MAX),
        ("huge", Type::Real { .. }) => format!("{:e}", f64::MAX),
        ("tiny", Type::Real { bytes: 4 }) => format!("{:e}f", f32::MIN_POSITIVE),
        ("tiny", Type::Real { .. }) => format!("{:e}", f64::MIN_POSITIVE),
        ("epsilon", Type::Real { bytes: 4 }) => format!("{:e}f", f32::EPSILON),
        ("epsilon", Type::Real { .. }) => format!("{:e}", f64::EPSILON),
        ("kind", Type::Int { bytes, .. } | Type::Real { bytes } | Type::Complex { bytes }) => {
            bytes.to_string()
        }
        ("bit_size", Type::Int { bytes, .. }) => (8 * u32::from(*bytes)).to_string(),
        _ => return None,
    })
}

impl Translator<'_> {
    /// `name` is in lower case, with no leading underscores.
    pub(super) fn mathematics(
        &mut self,
        name: &str,
        call: &Call,
        expr: &Expr,
    ) -> Result<Option<String>> {
        let operands: Vec<_> = call
            .args
            .iter()
            .filter(|arg| arg.keyword.as_deref() != Some("kind"))
            .map(|arg| &arg.value)
            .collect();
        let Some(first) =
            operands.first().filter(|first| first.ty.scalar().is_number() || name == "merge")
        else {
            return Ok(None);
        };
        let result = expr.ty.scalar();
        let code = if let Some(code) = limit(name, &first.ty) {
            code
        } else if let Some(which) = extremum(name) {
            let values =
                operands.iter().map(|operand| self.value(operand)).collect::<Result<Vec<_>>>()?;
            let common = match result.is_number() {
                true => self.spell(result)?,
                false => format!(
                    "decltype({})",
                    operands
                        .iter()
                        .map(|o| Ok(format!("({})0", self.spell(&o.ty)?)))
                        .collect::<Result<Vec<_>>>()?
                        .join(" + ")
                ),
            };
            values
                .into_iter()
                .reduce(|a, b| format!("{which}<{common}>({a}, {b})"))
                .unwrap_or_default()
        } else if let (Type::Complex { bytes }, "cmplx" | "dcmplx" | "complex") = (result, name) {
            let Some(im) = operands.get(1) else { return self.converted(first, result).map(Some) };
            let part = Type::Real { bytes: *bytes };
            format!(
                "{}({}, {})",
                self.spell(result)?,
                self.converted(first, &part)?,
                self.converted(im, &part)?
            )
        } else if name == "transfer"
            && !expr.ty.is_array()
            && !first.ty.is_array()
            && result.is_number()
        {
            format!("same_bits<{}>({})", self.spell(result)?, self.value(first)?)
        } else if let Some(template) = template(name) {
            let mut code = template.replace("$T", &self.spell(&first.ty)?);
            for (position, slot) in ["$0", "$1", "$2"]
                .into_iter()
                .enumerate()
                .filter(|(_, slot)| template.contains(slot))
            {
                code = code.replace(
                    slot,
                    &self.value(operands.get(position).ok_or("a missing argument")?)?,
                );
            }
            code
        } else if let Some((function, single)) = floating(name, call.language) {
            let count = if matches!(function, "floor" | "trunc" | "round") {
                operands.len().min(1)
            } else {
                operands.len()
            };
            let function = if function == "atan" && count == 2 { "atan2" } else { function };
            let ty = operand_type(&operands[..count], single);
            let values = operands[..count]
                .iter()
                .map(|o| Ok(format!("({}){}", self.spell(&ty)?, self.value(o)?)));
            format!("{function}({})", values.collect::<Result<Vec<_>>>()?.join(", "))
        } else {
            return Ok(None);
        };
        Ok(Some(if result.is_number() {
            format!("(({})({code}))", self.spell(result)?)
        } else {
            format!("({code})")
        }))
    }
}

fn extremum(name: &str) -> Option<&'static str> {
    match name {
        "min" | "min0" | "amin1" | "dmin1" | "umin" | "llmin" => Some("min"),
        "max" | "max0" | "amax1" | "dmax1" | "umax" | "llmax" => Some("max"),
        _ => None,
    }
}

fn operand_type(operands: &[&Expr], single: bool) -> Type {
    let types = || operands.iter().map(|operand| operand.ty.scalar());
    let is_single = |ty: &Type| matches!(ty, Type::Real { bytes: 2 | 4 });
    match types().find(|ty| matches!(ty, Type::Complex { .. })) {
        Some(complex) => complex.clone(),
        None => Type::Real { bytes: if single || types().all(is_single) { 4 } else { 8 } },
    }
}

/// C's functions that take and give one floating-point or complex type.
#[rustfmt::skip]
const FLOATING: &[&str] = &[
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "ceil", "copysign", "cos",
    "cosh", "cospi", "erf", "erfc", "exp", "exp10", "exp2", "expm1", "fabs", "floor", "fma",
    "fmax", "fmin", "fmod", "hypot", "ldexp", "lgamma", "log", "log10", "log1p", "log2", "pow",
    "remainder", "rint", "round", "rsqrt", "saturate", "sin", "sinh", "sinpi", "sqrt", "tan",
    "tanh", "tgamma", "trunc",
];

#[cfg(test)]
mod tests {
    use super::template;

    #[test]
    fn a_conversion_to_an_integer_keeps_its_way_to_round() {
        assert_eq!(template("float2uint_ru"), Some("(Long)ceil($0)"));
        assert_eq!(template("double2ll_rd"), Some("(Long)floor($0)"));
        assert_eq!(template("half2int_rz"), Some("(Long)$0"));
        assert_eq!(template("float2int_up"), None);
    }
}
