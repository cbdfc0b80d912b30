//! Values for expressions that cannot be translated, so that they do not stop an experiment on a race.

use super::Translator;
use crate::ir::{BinaryOp, Expr, ExprKind, Storage, Subscript, Type};
use crate::solve::constant;

impl Translator<'_> {
    /// The code of a value that is chosen for `expr`, which is then listed among the assumptions.
    pub(super) fn placeholder(&mut self, expr: &Expr) -> Option<String> {
        let size = self.placeholder_size?;
        let (code, choice) = match &expr.kind {
            ExprKind::Binary(op @ (BinaryOp::Eq | BinaryOp::Ne), left, right) => {
                let name = option_tested(left, right).or_else(|| option_tested(right, left))?;
                ((*op == BinaryOp::Ne).to_string(), format!("{name} = none of the texts tested"))
            }
            ExprKind::Index(..) | ExprKind::Member(..) if self.is_fortran() => {
                (size.to_string(), format!("{} = {size}", foreign_member(expr)?))
            }
            ExprKind::Var(symbol)
                if symbol.storage == Storage::Unresolved
                    && !symbol.name.eq_ignore_ascii_case("warpsize") =>
            {
                let value = self.chosen.get(&symbol.id).unwrap_or(&size);
                (format!("({value})"), format!("{} = {value}", symbol.name))
            }
            _ => return None,
        };
        if !self.placeholders.contains(&choice) {
            self.placeholders.push(choice);
        }
        Some(code)
    }
}

/// The character variable that is compared with a literal.
fn option_tested<'a>(option: &'a Expr, literal: &Expr) -> Option<&'a str> {
    let symbol = option.as_var().filter(|it| matches!(it.ty, Type::Text) && it.value.is_none());
    symbol.filter(|_| matches!(literal.kind, ExprKind::Text(_))).map(|it| it.name.as_str())
}

/// The spelling of one fixed part of a variable whose type is defined outside the project.
fn foreign_member(expr: &Expr) -> Option<String> {
    match &expr.kind {
        ExprKind::Member(base, field) => {
            let whole = base.as_var().filter(|it| is_foreign(&it.ty)).map(|it| it.name.to_string());
            Some(format!("{}%{}", whole.or_else(|| foreign_member(base))?, field.name))
        }
        ExprKind::Index(base, subscripts) => {
            let fixed = |subscript: &Subscript| match subscript {
                Subscript::At(index) => Some(constant(index)?.to_string()),
                _ => None,
            };
            let indices: Vec<_> = subscripts.iter().map(fixed).collect::<Option<_>>()?;
            Some(format!("{}({})", foreign_member(base)?, indices.join(", ")))
        }
        _ => None,
    }
}

fn is_foreign(ty: &Type) -> bool {
    match ty {
        Type::Record(record) => record.fields.is_empty(),
        _ => matches!(ty, Type::Unknown),
    }
}
