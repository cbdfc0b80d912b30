//! Evaluates a template's expressions. `None` is a value that cannot be computed.

use super::Renderer;
use super::syntax::{PythonExpr, parse};
use super::value::{self, PythonValue};
use crate::preprocess::LocatedText;

impl Renderer<'_> {
    pub(super) fn evaluate_text(&mut self, text: &str) -> Option<PythonValue> {
        self.spend(text.len())?;
        self.evaluate(&parse(text)?)
    }

    pub(super) fn evaluate(&mut self, expr: &PythonExpr) -> Option<PythonValue> {
        let value = self.nested(|renderer| renderer.compute(expr))?;
        let size = value.size();
        self.spend(size)?;
        (size <= value::LARGEST).then_some(value)
    }

    fn compute(&mut self, expr: &PythonExpr) -> Option<PythonValue> {
        match expr {
            PythonExpr::Literal(value) => Some(value.clone()),
            PythonExpr::Name(name) => self.variable(name).cloned().flatten(),
            PythonExpr::List(items) => self.all(items).map(|items| PythonValue::List(items.into())),
            PythonExpr::Dict(pairs) => {
                let pairs =
                    pairs.iter().map(|(key, it)| Some((self.evaluate(key)?, self.evaluate(it)?)));
                pairs.collect::<Option<_>>().map(PythonValue::Dict)
            }
            PythonExpr::Format(parts) => Some(PythonValue::text(
                self.all(parts)?.iter().map(PythonValue::to_string).collect::<String>(),
            )),
            PythonExpr::Call(name, arguments) => self.call(name, arguments),
            PythonExpr::Binary(operator, sides) => self.binary(operator, sides),
            PythonExpr::Slice(parts) => {
                let [whole, from, to] = self.all(&parts[..])?.try_into().ok()?;
                value::slice(&whole, &from, &to)
            }
            PythonExpr::Choice(parts) => {
                let holds = self.evaluate(&parts[0])?.is_true();
                self.evaluate(&parts[if holds { 1 } else { 2 }])
            }
            PythonExpr::Each { item, names, of, filter, splice } => {
                let mut made = Vec::new();
                for next in self.evaluate(of)?.items()?.iter() {
                    self.assign(names, Some(next.clone()));
                    if self.evaluate(filter)?.is_true() {
                        let value = self.evaluate(item)?;
                        made.extend(if *splice { value.items()?.to_vec() } else { vec![value] });
                    }
                }
                Some(PythonValue::List(made.into()))
            }
        }
    }

    fn all(&mut self, exprs: &[PythonExpr]) -> Option<Vec<PythonValue>> {
        exprs.iter().map(|expr| self.evaluate(expr)).collect()
    }

    fn binary(&mut self, operator: &str, [left, right]: &[PythonExpr; 2]) -> Option<PythonValue> {
        // A variable that the build should have set takes the first value that it is tested for.
        if let ("==", PythonExpr::Name(name), PythonExpr::Literal(value)) = (operator, left, right)
            && self.variable(name).is_none()
        {
            self.scopes.first_mut()?.insert(name.clone(), Some(value.clone()));
        }
        let left = self.evaluate(left)?;
        match operator {
            "and" | "or" if left.is_true() == (operator == "or") => Some(left),
            "and" | "or" => self.evaluate(right),
            _ => value::binary(operator, &left, &self.evaluate(right)?),
        }
    }

    fn call(
        &mut self,
        name: &str,
        arguments: &[(Option<String>, PythonExpr)],
    ) -> Option<PythonValue> {
        if self.macros.contains_key(name) {
            let arguments = self.arguments(arguments)?;
            let mut made = LocatedText::default();
            self.call_macro(name, arguments, &mut made)?;
            return Some(PythonValue::text(made.as_str().trim_end_matches(['\r', '\n'])));
        }
        let values: Vec<_> = self.arguments(arguments)?.into_iter().map(|it| it.1).collect();
        match (name, &values[..]) {
            ("defined", [PythonValue::Text(name)]) => Some(PythonValue::Bool(
                self.variable(name).is_some() || self.macros.contains_key(&**name),
            )),
            ("getvar", [PythonValue::Text(name), default @ ..]) => {
                self.variable(name).cloned().unwrap_or(default.first().cloned())
            }
            _ => value::function(name, &values),
        }
    }

    pub(super) fn arguments(
        &mut self,
        arguments: &[(Option<String>, PythonExpr)],
    ) -> Option<super::CallArguments> {
        arguments.iter().map(|(keyword, it)| Some((keyword.clone(), self.evaluate(it)?))).collect()
    }
}
