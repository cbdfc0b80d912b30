//! Calls of the project's own procedures, each of which becomes one C++ function.

use std::sync::Arc;

use super::place::NO_PROBE;
use super::scope::{OutputFunction, Representation};
use super::{Result, Translator};
use crate::confirm::slice::SliceRole;
use crate::ir::{
    Call, Expr, Language, Procedure, ProcedureKind, Shape, Side, SymbolRef, Target, Type,
};

const MOST_FUNCTIONS: usize = 400;
const DEEPEST_CALL: usize = 48;

pub struct TranslatedFunction {
    name: String,
    /// The parameters that its body uses; the others are not passed.
    parameters: Vec<SymbolRef>,
}

impl Translator<'_> {
    pub(super) fn call(&mut self, call: &Call, expr: &Expr) -> Result<String> {
        if !matches!(call.target, Target::Defined(_))
            && let Some(code) = self.intrinsic(call, expr)?
        {
            return Ok(code);
        }
        let callee =
            self.program.callee(call).filter(|callee| callee.kind == ProcedureKind::Routine);
        let Some(callee) = callee else {
            return Err(match call.target {
                Target::Intrinsic => {
                    format!("an intrinsic that is not translated: `{}`", call.name)
                }
                _ if matches!(call.name.as_str(), "asm" | "__plain_asm") => {
                    "inline assembly".into()
                }
                _ => format!("a call with no definition in the project: `{}`", call.name),
            });
        };
        let function = self.function(&callee)?;
        let mut arguments = vec!["t".to_string()];
        for wanted in &function.parameters {
            let given = call.bind(&callee.parameters).find(|(parameter, _)| *parameter == wanted);
            let given = given.and_then(|(_, actual)| actual);
            arguments.push(match given.map(|it| self.argument(wanted, callee.language, it)) {
                Some(Err(why)) if self.slice.role_of_variable(wanted) == SliceRole::Essential => {
                    return Err(why);
                }
                Some(Ok(code)) => code,
                _ => "{}".into(),
            });
        }
        let code = format!("{}({})", function.name, arguments.join(", "));
        let unused = call.bind(&callee.parameters).filter(|it| !function.parameters.contains(it.0));
        Ok(match self.remains(unused.filter_map(|it| it.1), false)? {
            Some(accesses) => format!("((void)({accesses}), {code})"),
            None => code,
        })
    }

    fn argument(
        &mut self,
        parameter: &SymbolRef,
        language: Language,
        actual: &Expr,
    ) -> Result<String> {
        let shape = parameter.ty.as_array().map(|array| array.shape);
        match Representation::of(parameter, language) {
            Representation::Value if self.is_fortran() && parameter.ty.is_pointer() => {
                self.address(actual, NO_PROBE)
            }
            Representation::Value => self.converted(actual, &parameter.ty),
            Representation::View(_) if matches!(shape, Some(Shape::Assumed | Shape::Deferred)) => {
                self.view(actual)
            }
            _ if !self.is_fortran() && shape.is_some() => self.converted(actual, &parameter.ty),
            _ if self.is_fortran()
                && shape.is_some()
                && actual.ty.is_array()
                && !is_declared_whole(actual) =>
            {
                self.scope.allocations += 1;
                let (element, rank) = (self.spell(&actual.ty)?, actual.ty.rank());
                let packed = format!(
                    "Packed<{element}, {rank}>(t, {}, {}).first",
                    self.view(actual)?,
                    self.probe_of(actual)
                );
                self.recast(packed, &actual.ty, &parameter.ty)
            }
            _ => {
                let same = self.spell(&actual.ty)? == self.spell(&parameter.ty)?;
                if self.is_fortran() || same && self.has_address(actual) {
                    let address = self.address(actual, NO_PROBE)?;
                    return self.recast(address, &actual.ty, &parameter.ty);
                }
                let (element, value) =
                    (self.spell(&parameter.ty)?, self.converted(actual, &parameter.ty)?);
                Ok(format!("temporary<{element}>(({element}){value})"))
            }
        }
    }

    fn function(&mut self, callee: &Arc<Procedure>) -> Result<Arc<TranslatedFunction>> {
        match self.functions.get(&callee.id) {
            Some(Some(function)) => return Ok(function.clone()),
            Some(None) => return Err(format!("recursion: `{}`", callee.name)),
            None if callee.side == Side::Kernel => return Err("a launch from device code".into()),
            None => {}
        }
        let open = self.functions.values().filter(|function| function.is_none()).count();
        if self.functions.len() >= MOST_FUNCTIONS || open >= DEEPEST_CALL {
            return Err("too many called procedures".into());
        }
        let name = format!(
            "{}{}",
            super::scope::Mangler::default().fresh(&callee.name),
            self.functions.len()
        );
        self.functions.insert(callee.id, None);
        let caller = std::mem::replace(
            &mut self.scope,
            OutputFunction::new(callee.language, Some(callee.clone())),
        );
        let parts = self.body_of(callee).and_then(|body| Ok((self.result_type(callee)?, body)));
        let scope = std::mem::replace(&mut self.scope, caller);
        let (result, body) = parts.inspect_err(|_| drop(self.functions.remove(&callee.id)))?;

        let (parameters, declarations): (Vec<_>, Vec<_>) = scope.parameters.into_iter().unzip();
        let declarations: String =
            declarations.iter().map(|declaration| format!(", {declaration}")).collect();
        // An array result lives in scratch memory, which the caller releases.
        let frame = if callee.result.is_array() { "" } else { "Frame frame(t);\n" };
        let last = if result == "void" { "" } else { "return {};\n" };
        let prologue = scope.prologue.concat();
        self.definitions.push(format!(
            "ACL_CALLED {result} {name}(Thread& t{declarations}) {{\n{frame}{prologue}{body}{last}}}\n\n"
        ));
        let function = Arc::new(TranslatedFunction { name, parameters });
        self.functions.insert(callee.id, Some(function.clone()));
        Ok(function)
    }

    fn result_type(&mut self, callee: &Procedure) -> Result<String> {
        Ok(match &callee.result {
            Type::Void => "void".into(),
            Type::Array(array) => {
                Representation::View(array.dims.len()).spell(&self.spell(&array.element)?)
            }
            scalar => self.spell(scalar)?,
        })
    }

    pub(super) fn body_of(&mut self, procedure: &Procedure) -> Result<String> {
        if !procedure.skipped.is_empty() {
            return Err(format!("a syntax error or a limit in `{}`", procedure.name));
        }
        self.with_hoisted_barrier(&procedure.body)
    }
}

/// Whether an array is known to have no gaps.
fn is_declared_whole(array: &Expr) -> bool {
    let shape = array.as_var().and_then(|symbol| symbol.ty.as_array()).map(|array| array.shape);
    matches!(shape, Some(Shape::Explicit | Shape::AssumedSize))
}
