//! Operators, built in and overloaded. Their side effects become statements, in order.

use super::syntax::CNode;
use super::{CLowerer, build, library, types};
use crate::ir::{BinaryOp, Expr, ExprKind, StmtKind, Type, UnaryOp};
use crate::source::Span;

fn binary_op(symbol: &str) -> Option<BinaryOp> {
    use BinaryOp::*;
    Some(match symbol {
        "and" => And,
        "or" => Or,
        "xor" => BitXor,
        "bitand" => BitAnd,
        "bitor" => BitOr,
        "not_eq" => Ne,
        _ => [
            Add, Sub, Mul, Div, Rem, Shl, Shr, BitAnd, BitOr, BitXor, And, Or, Eq, Ne, Lt, Le, Gt,
            Ge,
        ]
        .into_iter()
        .find(|op| op.spell(crate::ir::Language::C) == symbol)?,
    })
}

fn is_object(ty: &Type) -> bool {
    matches!(ty, Type::Record(_))
        || ty.as_array().is_some_and(|array| array.shape == crate::ir::Shape::Deferred)
}

fn is_stream(left: &Expr, right: &Expr) -> bool {
    let is_standard = left
        .as_var()
        .is_some_and(|symbol| matches!(symbol.name.as_str(), "cout" | "cerr" | "clog" | "cin"));
    let has_stream_type = left.ty.as_record().is_some_and(|record| record.name.ends_with("stream"));
    !left.ty.is_number() && (is_standard || has_stream_type || matches!(right.ty, Type::Text))
}

impl<'a> CLowerer<'a> {
    pub(super) fn binary(&mut self, node: CNode<'a>) -> Option<Expr> {
        let (span, symbol) = (self.span(node), node.field_text("operator"));
        let (left, right) = (node.field("left")?, node.field("right")?);
        // The grammar reads `(T) * p` as a product.
        let cast_type = left
            .is("parenthesized_expression")
            .then(|| self.misread_type(left.without_parentheses()))
            .flatten();
        if let Some(ty) = cast_type.filter(|_| matches!(symbol, "*" | "&" | "-" | "+")) {
            let operand = self.expr(right);
            return Some(build::cast(self.prefixed(symbol, operand, span)?, ty, span));
        }
        let (op, left) = (binary_op(symbol)?, self.expr(left));
        if matches!(op, BinaryOp::And | BinaryOp::Or) {
            return Some(self.short_circuit(op, left, right, span));
        }
        let right = self.expr(right);
        Some(Expr { span, ..self.combine(op, left, right, span) })
    }

    fn combine(&mut self, op: BinaryOp, left: Expr, right: Expr, span: Span) -> Expr {
        if matches!(op, BinaryOp::Shl | BinaryOp::Shr) && is_stream(&left, &right) {
            let (reads, writes) = if op == BinaryOp::Shl {
                (vec![right], Vec::new())
            } else {
                (Vec::new(), vec![right])
            };
            self.emit(StmtKind::Io { reads, writes }, span);
            return build::opaque(Vec::new(), library::named_record("iostream"), span);
        }
        if !is_object(&left.ty) && !is_object(&right.ty) {
            return build::binary(op, left, right);
        }
        if let Some(raw) = self
            .container_method(&left, "get", &[], span)
            .filter(|_| op == BinaryOp::Add && right.ty.is_number())
        {
            return super::container::device_pointer(build::binary(op, raw, right));
        }
        let operands = vec![left, right];
        self.overloaded(op.spell(crate::ir::Language::C), &operands, span).unwrap_or_else(|| {
            let ty = if op >= BinaryOp::Eq { Type::BOOL } else { Type::Unknown };
            build::opaque(operands, ty, span)
        })
    }

    fn short_circuit(&mut self, op: BinaryOp, left: Expr, right: CNode<'a>, span: Span) -> Expr {
        let (mut then, right) = self.collect(|this| this.expr(right));
        // The message of `assert(test && "message")`.
        if op == BinaryOp::And && matches!(right.kind, ExprKind::Text(_)) {
            return left;
        }
        if then.is_empty() {
            return Expr { span, ..build::binary(op, left, right) };
        }
        let result = self.temporary("condition", Type::BOOL, span);
        let truth = |value: Expr| build::cast(value, Type::BOOL, span);
        self.assign(result.clone(), truth(left));
        then.extend(self.collect(|this| this.assign(result.clone(), truth(right))).0);
        let condition =
            if op == BinaryOp::And { result.clone() } else { build::not(result.clone()) };
        self.emit(StmtKind::If { condition, then, otherwise: Vec::new() }, span);
        result
    }

    pub(super) fn conditional(&mut self, node: CNode<'a>) -> Option<Expr> {
        let (span, test) = (self.span(node), node.field("condition")?);
        let condition = self.expr(test);
        let arms = [node.field("consequence").unwrap_or(test), node.field("alternative")?];
        // A recursive `constexpr` function ends only if the other arm is left alone.
        if let Some(test) =
            super::value::integer(&condition).filter(|_| self.frame.inlined_at.is_some())
        {
            return Some(self.expr(arms[usize::from(test == 0)]));
        }
        let [(mut then, a), (mut otherwise, b)] =
            arms.map(|arm| self.collect(|this| this.expr(arm)));
        let ty = match (&a.ty, &a.kind) {
            (ty, _) if ty.is_number() && b.ty.is_number() => types::common_type(ty, &b.ty),
            (Type::Unknown, _) | (_, ExprKind::Null | ExprKind::Int(0)) => types::decayed(&b.ty),
            (ty, _) => types::decayed(ty),
        };
        if then.is_empty() && otherwise.is_empty() {
            return Some(Expr::new(ExprKind::Select(Box::new([condition, a, b])), ty, span));
        }
        let result = self.temporary("value", ty, span);
        then.extend(self.collect(|this| this.assign(result.clone(), a)).0);
        otherwise.extend(self.collect(|this| this.assign(result.clone(), b)).0);
        self.emit(StmtKind::If { condition, then, otherwise }, span);
        Some(result)
    }

    pub(super) fn unary(&mut self, node: CNode<'a>) -> Option<Expr> {
        let (span, operand) = (self.span(node), self.expr(node.field("argument")?));
        Some(Expr { span, ..self.prefixed(node.field_text("operator"), operand, span)? })
    }

    fn prefixed(&mut self, symbol: &str, operand: Expr, span: Span) -> Option<Expr> {
        if symbol != "&" && is_object(&operand.ty) {
            let operands = vec![operand];
            return self
                .overloaded(symbol, &operands, span)
                .or_else(|| Some(build::opaque(operands, Type::Unknown, span)));
        }
        Some(match symbol {
            "&" if matches!(operand.ty, Type::Procedure) => operand,
            "&" => build::address(operand),
            "*" => build::deref(operand, span),
            "+" => operand,
            "-" => build::negate(operand),
            "!" | "not" => build::not(operand),
            "~" | "compl" => {
                let ty = types::common_type(&operand.ty, &operand.ty);
                Expr::new(ExprKind::Unary(UnaryOp::BitNot, Box::new(operand)), ty, span)
            }
            _ => return None,
        })
    }

    /// Returns the target.
    pub(super) fn assignment(&mut self, node: CNode<'a>) -> Option<Expr> {
        let (span, symbol) = (self.span(node), node.field_text("operator"));
        let (target, right) = (self.expr(node.field("left")?), node.field("right")?);
        let value = if right.is("initializer_list") {
            self.value_for(right, &target.ty)
        } else {
            self.expr(right)
        };
        if let Some(array) = target.root() {
            self.frame.argument_lists.remove(&array.id);
            self.function_values.remove(&array.id);
            if target.as_var().is_some() {
                self.frame.made_as.remove(&array.id);
            }
        }
        if target.ty.as_record().is_some() {
            let operands = [target.clone(), value.clone()];
            if let Some(call) = self.overloaded(symbol, &operands, span) {
                self.discard(call);
                return Some(target);
            }
        }
        let Some(op) = symbol.strip_suffix('=').and_then(binary_op) else {
            let target = self.settled(target);
            self.store(target.clone(), value);
            return Some(target);
        };
        let target = self.settled(target);
        let value = if is_object(&target.ty) || is_object(&value.ty) {
            build::opaque(vec![target.clone(), value], target.ty.clone(), span)
        } else {
            build::binary(op, target.clone(), value)
        };
        self.assign(target.clone(), value);
        Some(target)
    }

    /// A place that can be mentioned twice without repeating an atomic or a call that returns it.
    fn settled(&mut self, place: Expr) -> Expr {
        let is_atomic =
            |part: &Expr| part.as_call().is_some_and(|call| call.name.starts_with("atomic"));
        let kind = match place.kind {
            ExprKind::Deref(pointer) if pointer.as_call().is_some() => {
                ExprKind::Deref(Box::new(self.save(*pointer)))
            }
            ExprKind::Index(base, mut subscripts) => {
                if let [crate::ir::Subscript::At(index)] = &mut subscripts[..]
                    && index.any(is_atomic)
                {
                    *index = self.save(index.clone());
                }
                ExprKind::Index(base, subscripts)
            }
            kind => kind,
        };
        Expr { kind, ..place }
    }

    pub(super) fn update(&mut self, node: CNode<'a>, is_used: bool) -> Option<Expr> {
        let (span, symbol, operand) =
            (self.span(node), node.field_text("operator"), node.field("argument")?);
        let target = self.expr(operand);
        let target = self.settled(target);
        let before =
            (is_used && operand.start() == node.start()).then(|| self.save(target.clone()));
        let value = if is_object(&target.ty) {
            build::opaque(vec![target.clone()], target.ty.clone(), span)
        } else {
            Expr { span, ..build::offset(target.clone(), if symbol == "++" { 1 } else { -1 }) }
        };
        self.emit(StmtKind::Assign { target: target.clone(), value }, span);
        Some(before.unwrap_or(target))
    }

    /// The call of the project's `operator<symbol>` for these operands.
    fn overloaded(&mut self, symbol: &str, operands: &[Expr], span: Span) -> Option<Expr> {
        let name = format!("operator{symbol}");
        let (first, rest) = operands.split_first()?;
        let methods = self.methods(&first.ty, &name);
        if let Some(method) = self.choose(&methods, None, rest).one() {
            return Some(self.invoke(method, Some(first.clone()), rest.to_vec(), span, span));
        }
        let mut functions = self.visible_functions(&name, operands);
        functions.retain(|function| self.functions[function.0].receiver.is_none());
        let function = self.choose(&functions, None, operands).one()?;
        Some(self.invoke(function, None, operands.to_vec(), span, span))
    }
}
