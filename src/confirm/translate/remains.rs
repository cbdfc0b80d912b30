//! What is left of a statement whose value is not needed, or cannot be translated.

use super::{Code, Result, Translator};
use crate::confirm::slice::SliceRole;
use crate::ir::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, Type};

impl Translator<'_> {
    /// The statement as its role in the slice asks.
    pub(super) fn sliced(&mut self, stmt: &Stmt) -> Result<String> {
        match (self.slice.role(stmt), &stmt.kind, self.slice.branch_taken(stmt)) {
            (_, StmtKind::If { then, otherwise, .. }, Some(taken)) => {
                Ok(format!("{{\n{}}}\n", self.block(if taken { then } else { otherwise })?))
            }
            (SliceRole::Essential, ..) => self.bare_statement(stmt),
            (SliceRole::Values, ..) => self.bare_statement(stmt).or_else(|why| {
                if !self.omissions.contains(&why) {
                    self.omissions.push(why);
                }
                self.remains_of(stmt, true)
            }),
            _ => self.remains_of(stmt, false),
        }
    }

    /// With `keeps_values`, an assignment stores a blend of those operands that can be translated,
    /// so that equal operands still give equal values.
    fn remains_of(&mut self, stmt: &Stmt, keeps_values: bool) -> Result<String> {
        let mut parts = Vec::new();
        stmt.for_each_expr(|expr| parts.push(expr));
        if let StmtKind::Assign { target, value } = &stmt.kind {
            let is_watched = self.slice.is_watched(target);
            if is_watched || keeps_values {
                let blend = self.remains([value], keeps_values)?.unwrap_or("0".into());
                match self.store_blend(target, &blend) {
                    Err(_) if !is_watched => {}
                    stored => return stored,
                }
            }
        }
        let mut code = self.remains(parts, false)?.map_or(String::new(), |it| it + ";\n");
        if matches!(stmt.kind, StmtKind::Return(_)) {
            code += &self.leave_function(None)?;
        }
        Ok(code)
    }

    fn store_blend(&mut self, target: &Expr, blend: &str) -> Result<String> {
        let element = self.spell(&target.ty)?;
        match target.ty {
            Type::Array(_) => Err("an array assignment that cannot be translated".into()),
            Type::Int { .. } | Type::Bool { .. } | Type::Real { .. } => {
                self.store(target, &format!("({element})({blend})"))
            }
            _ => self.store(target, &format!("((void)({blend}), {element}{{}})")),
        }
    }

    /// A number whose evaluation makes the watched accesses and calls in these expressions.
    pub(super) fn remains<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        keeps_values: bool,
    ) -> Result<Option<String>> {
        let each = exprs.into_iter().filter_map(|it| self.remains_in(it, keeps_values).transpose());
        let parts = each.collect::<Result<Vec<_>>>()?;
        Ok((!parts.is_empty()).then(|| parts.join(" + ")))
    }

    fn remains_in(&mut self, expr: &Expr, keeps_values: bool) -> Result<Option<String>> {
        let is_watched = self.slice.is_watched(expr);
        let is_real = matches!(expr.ty, Type::Int { .. } | Type::Bool { .. } | Type::Real { .. });
        let library = expr.as_call().filter(|call| self.program.callee(call).is_none());
        if is_watched || keeps_values && is_real {
            match self.value(expr) {
                Ok(code) if is_real => return Ok(Some(format!("(double){code}"))),
                Ok(code) => return Ok(Some(format!("((void){code}, 0)"))),
                Err(why) if is_watched && library.is_none() => return Err(why),
                Err(_) => {}
            }
        }
        let mut branch =
            |it: &Expr| Ok::<_, String>(self.remains([it], keeps_values)?.unwrap_or("0".into()));
        let (condition, yes, no) = match &expr.kind {
            ExprKind::Select(parts) => (&parts[0], branch(&parts[1])?, branch(&parts[2])?),
            ExprKind::Binary(BinaryOp::And, left, right) => (&**left, branch(right)?, "0".into()),
            ExprKind::Binary(BinaryOp::Or, left, right) => (&**left, "0".into(), branch(right)?),
            _ => {
                let mut operands = Vec::new();
                expr.for_each_operand(|operand| operands.push(operand));
                let rest = self.remains(operands, keeps_values)?;
                // Names with two underscores are the compiler's, and its barriers are all known.
                let may_hold_barrier = is_watched
                    && matches!(self.code, Code::Kernel(_))
                    && library.is_some_and(|it| {
                        self.program.effect(it).is_none()
                            && (!it.name.starts_with("__") || it.name.ends_with("asm"))
                    });
                return Ok(match may_hold_barrier {
                    true => Some(format!("({} + may_have_met(t))", rest.unwrap_or("0".into()))),
                    false => rest,
                });
            }
        };
        match self.value(condition) {
            Ok(test) if yes != no => Ok(Some(format!("({test} ? {yes} : {no})"))),
            _ => self.remains([condition], keeps_values),
        }
    }
}
