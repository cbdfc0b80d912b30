//! Library calls that device code may make: inquiries, atomics, barriers and warp operations.

use super::array::is_reduction;
use super::place::NO_PROBE;
use super::scope::Representation;
use super::{Code, Result, Translator};
use crate::ir::{Call, Expr, ExprKind, Target, Type};
use crate::models::Effect;

const NOTHING: &str = "0";

/// The new value of an atomic's target, from `old`, `a` and `b`.
fn atomic_update(name: &str) -> Option<&'static str> {
    let operation =
        name.strip_prefix("atomic")?.trim_end_matches("_system").trim_end_matches("_block");
    Some(match operation {
        "add" => "old + a",
        "sub" => "old - a",
        "max" => "max(old, a)",
        "min" => "min(old, a)",
        "and" => "old & a",
        "or" => "old | a",
        "xor" => "old ^ a",
        "exch" => "a",
        "cas" => "old == a ? b : old",
        "inc" => "old >= a ? 0 : old + 1",
        "dec" => "old == 0 || old > a ? a : old - 1",
        _ => return None,
    })
}

fn warp_operation(name: &str) -> Option<&'static str> {
    Some(match name.trim_end_matches("_sync") {
        "syncwarp" => "SYNC",
        "shfl" => "SHUFFLE",
        "shfl_up" => "SHUFFLE_UP",
        "shfl_down" => "SHUFFLE_DOWN",
        "shfl_xor" => "SHUFFLE_XOR",
        "ballot" | "activemask" => "BALLOT",
        "any" | "anythread" => "ANY",
        "all" | "allthreads" => "ALL",
        "match_any" => "MATCH",
        _ => return None,
    })
}

impl Translator<'_> {
    /// `None` if the call is not one of the library's.
    pub(super) fn intrinsic(&mut self, call: &Call, expr: &Expr) -> Result<Option<String>> {
        let name = call.name.trim_start_matches('_').to_ascii_lowercase();
        let first = || call.args.first().map(|arg| &arg.value).ok_or("a missing argument");
        if let Some(effect) = self.program.effect(call)
            && let Some(code) = self.team_call(effect, call)?
        {
            return Ok(Some(code));
        }
        let code = match (self.program.effect(call), name.as_str()) {
            _ if is_reduction(call) => self.reduce(call, expr)?,
            (Some(Effect::BlockBarrier), _) => self.barrier(&name, call, expr)?,
            (Some(Effect::Fence), _) => {
                self.uses.signals = true;
                "fence()".into()
            }
            (_, "printf" | "fprintf" | "assert") => {
                self.discard(call.args.iter().map(|arg| &arg.value))
            }
            (_, "builtin_assume" | "builtin_unreachable" | "nanosleep") => NOTHING.into(),
            (_, "acc_on_device") => "true".into(),
            (_, "omp_is_initial_device") => "false".into(),
            // Time passes with the loop trips, so that a wait for the clock ends.
            (_, "clock" | "clock64") => "(t.steps << 16)".into(),
            (_, "size" | "lbound" | "ubound") if self.is_fortran() => {
                self.bound(&name, first()?, call, &expr.ty)?
            }
            (_, "present" | "allocated" | "associated") if self.is_fortran() => {
                self.is_there(first()?)?
            }
            (_, "sincos" | "sincosf") => self.sine_and_cosine(call)?,
            (_, "memcpy" | "memset") if !self.is_fortran() => self.bytewise(&name, call)?,
            _ => {
                return match (atomic_update(&name), warp_operation(&name)) {
                    (Some(update), _) => self.atomic_call(update, call).map(Some),
                    (_, Some(op)) if self.is_fortran() || call.name.starts_with("__") => {
                        self.in_warp(op, &name, call).map(Some)
                    }
                    // A project may define its own `sign` or `dim`; C's library has few such names.
                    _ if !matches!(call.target, Target::Intrinsic)
                        && self.program.callee(call).is_some() =>
                    {
                        Ok(None)
                    }
                    _ => self.mathematics(&name, call, expr),
                };
            }
        };
        Ok(Some(code))
    }

    /// Makes the reads of an output statement, and no output.
    pub(super) fn discard<'e>(&mut self, values: impl Iterator<Item = &'e Expr>) -> String {
        let read =
            values.filter(|value| value.ty.is_number()).filter_map(|value| self.value(value).ok());
        format!("({}{NOTHING})", read.map(|value| format!("(void){value}, ")).collect::<String>())
    }

    fn barrier(&mut self, name: &str, call: &Call, expr: &Expr) -> Result<String> {
        if self
            .variant
            .hoisted_barrier
            .is_some_and(|span| span.contains(call.span) || expr.span == span)
        {
            return Ok(NOTHING.into());
        }
        let barrier = self.barrier_at(expr.span, &call.name)?;
        let Some(predicate) = call.args.first() else { return Ok(format!("{barrier})")) };
        let count = format!("{barrier}, {} != 0)", self.value(&predicate.value)?);
        Ok(match name {
            "syncthreads_and" => format!("({count} == t.lanes())"),
            "syncthreads_or" => format!("({count} != 0)"),
            _ => count,
        })
    }

    /// The start of a call of the runtime's barrier.
    pub(super) fn barrier_at(&mut self, span: crate::source::Span, name: &str) -> Result<String> {
        self.needs_kernel()?;
        self.uses.barriers = true;
        Ok(format!("barrier(t, {}", self.probe(span, name.into())))
    }

    fn needs_kernel(&self) -> Result<()> {
        match self.code {
            Code::Kernel(_) => Ok(()),
            _ => Err("a CUDA barrier in a compute region".into()),
        }
    }

    fn in_warp(&mut self, op: &str, name: &str, call: &Call) -> Result<String> {
        self.needs_kernel()?;
        self.uses.warps = true;
        let mut values =
            call.args.iter().map(|arg| self.value(&arg.value)).collect::<Result<Vec<_>>>()?;
        let has_mask = (name.ends_with("_sync") || name == "syncwarp") && !values.is_empty();
        let mask = if has_mask { values.remove(0) } else { "~0u".into() };
        if op.starts_with("SHUFFLE") {
            if let (Some(lane), "SHUFFLE", true) = (values.get_mut(1), op, self.is_fortran()) {
                *lane += " - 1";
            }
            return Ok(format!("shuffle(t, {op}, {mask}, {})", values.join(", ")));
        }
        let value = values.first().map_or("1", String::as_str);
        Ok(format!("(unsigned)in_warp(t, {op}, {mask}, (Word){value}, 0, 32)"))
    }

    fn atomic_call(&mut self, update: &str, call: &Call) -> Result<String> {
        self.uses.signals = true;
        let (target, operands) = call.args.split_first().ok_or("a missing argument")?;
        let place =
            if let ExprKind::AddressOf(place) = &target.value.kind { place } else { &target.value };
        let probe = self.probe_of(place);
        let (address, ty) = match target.value.ty.element() {
            Some(ty) if !self.is_fortran() => (self.value(&target.value)?, ty),
            _ => (self.address(&target.value, &probe)?, &target.value.ty),
        };
        let element = self.spell(ty)?;
        let mut captures = Vec::new();
        for (name, operand) in ["a", "b"].into_iter().zip(operands) {
            captures.push(format!("{name} = ({element}){}", self.value(&operand.value)?));
        }
        Ok(format!(
            "t.atomic({address}, {probe}, [{}]({element} old) {{ return {update}; }})",
            captures.join(", ")
        ))
    }

    fn bound(&mut self, name: &str, array: &Expr, call: &Call, ty: &Type) -> Result<String> {
        let (view, result) = (self.view(array)?, self.spell(ty)?);
        let Some(dim) = call.argument(1, "dim") else {
            return Ok(format!("(({result}){view}.size())"));
        };
        let axis =
            format!("min<Long>(max<Long>({}, 1), {}) - 1", self.value(dim)?, array.ty.rank());
        let part = match name {
            "size" => "count",
            "lbound" => "lower",
            _ => "upper()",
        };
        Ok(format!("(({result}){view}.axes[{axis}].{part})"))
    }

    fn is_there(&mut self, place: &Expr) -> Result<String> {
        if place.as_var().is_some_and(|symbol| {
            Representation::of(symbol, self.scope.language) == Representation::Value
        }) {
            return Err("an optional argument that is passed by value".into());
        }
        Ok(format!("(bool){}", self.address(place, NO_PROBE)?))
    }

    fn sine_and_cosine(&mut self, call: &Call) -> Result<String> {
        let [angle, sine, cosine] = call.args.as_slice() else {
            return Err("this form of `sincos`".into());
        };
        let mut parts = Vec::new();
        for (function, target) in [("sin", &sine.value), ("cos", &cosine.value)] {
            let address = if self.is_fortran() {
                self.address(target, NO_PROBE)?
            } else {
                self.value(target)?
            };
            parts.push(format!(
                "t.store({address}, {function}((double){}), {})",
                self.value(&angle.value)?,
                self.probe_of(target)
            ));
        }
        Ok(format!("({})", parts.join(", ")))
    }

    fn bytewise(&mut self, name: &str, call: &Call) -> Result<String> {
        let [target, source, count] = call.args.as_slice() else {
            return Err(format!("this form of `{name}`"));
        };
        let (bytes, probe) = (Type::Void.pointer_to(), self.probe_of(&target.value));
        let (target, count) = (self.converted(&target.value, &bytes)?, self.value(&count.value)?);
        let byte = match name {
            "memset" => self.value(&source.value)?,
            _ => format!(
                "t.load({} + at, {})",
                self.converted(&source.value, &bytes)?,
                self.probe_of(&source.value)
            ),
        };
        Ok(format!(
            "[&] {{ for (Long at = 0; at < {count} && t.step(); at++) t.store({target} + at, {byte}, {probe}); }}()"
        ))
    }
}
