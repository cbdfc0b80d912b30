//! Scalar expressions. Every result is a primary expression, or is in parentheses.

use super::place::{NO_PROBE, key};
use super::scope::Representation;
use super::{Result, Translator};
use crate::finding::Repair;
use crate::ir::{BinaryOp, Expr, ExprKind, Language, Storage, ThreadVar, Type, UnaryOp};
use crate::solve::size_of;

fn is_address(ty: &Type) -> bool {
    ty.is_pointer() || ty.is_array()
}

fn literal(value: f64) -> String {
    match value {
        _ if value.is_finite() => format!("({value:?})"),
        _ => format!("(same_bits<double>({}ull))", value.to_bits()),
    }
}

impl Translator<'_> {
    pub(super) fn value_or(&mut self, expr: Option<&Expr>, default: &str) -> Result<String> {
        expr.map_or_else(|| Ok(default.into()), |expr| self.value(expr))
    }

    pub(super) fn value(&mut self, expr: &Expr) -> Result<String> {
        if let Some(code) = self.scope.stand_ins.get(&key(expr)) {
            return Ok(code.clone());
        }
        if let Some(new) = self.replacement(expr) {
            self.scope.is_replacing = true;
            let code = self.value(&new);
            self.scope.is_replacing = false;
            return code;
        }
        if let Some(code) = self.placeholder(expr) {
            return Ok(code);
        }
        match &expr.kind {
            ExprKind::Int(value) => self.integer(*value, &expr.ty),
            ExprKind::Real(value) if matches!(expr.ty, Type::Real { bytes: 8 }) => {
                Ok(literal(*value))
            }
            ExprKind::Real(value) => Ok(format!("{}{}", self.spell(&expr.ty)?, literal(*value))),
            ExprKind::Bool(value) => Ok(value.to_string()),
            ExprKind::Null => Ok("Ptr<char>{}".into()),
            ExprKind::Text(_) => Err("character data".into()),
            ExprKind::Thread(var, axis) => self.thread(*var, *axis, &expr.ty),
            ExprKind::Var(symbol) if !self.has_address(expr) => {
                let value = symbol.value.as_ref().ok_or("a constant with no value")?;
                self.converted(value, &symbol.ty)
            }
            ExprKind::Var(symbol)
                if symbol.storage == Storage::Unresolved
                    && symbol.name.eq_ignore_ascii_case("warpsize") =>
            {
                Ok("32".into())
            }
            ExprKind::Var(_) | ExprKind::Index(..) | ExprKind::Member(..) | ExprKind::Deref(_) => {
                match expr.ty.is_array() {
                    true if self.is_fortran() => Err("an array where a scalar is expected".into()),
                    true => {
                        let probe = self.probe_of(expr);
                        self.address(expr, &probe)
                    }
                    false => self.load(expr),
                }
            }
            ExprKind::AddressOf(place) => self.address(place, NO_PROBE),
            ExprKind::Unary(op, inner) => {
                let sign = match op {
                    UnaryOp::Negate => '-',
                    UnaryOp::Not => '!',
                    UnaryOp::BitNot => '~',
                };
                Ok(format!("({sign}{})", self.value(inner)?))
            }
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right, &expr.ty),
            ExprKind::Select(parts) => {
                let [condition, yes, no] = &**parts;
                let condition = self.value(condition)?;
                let (yes, no) = (self.converted(yes, &expr.ty)?, self.converted(no, &expr.ty)?);
                Ok(format!("({condition} ? {yes} : {no})"))
            }
            ExprKind::Cast(inner) => self.converted(inner, &expr.ty),
            ExprKind::Call(call) => self.call(call, expr),
            ExprKind::SizeOf(ty) => {
                let each =
                    size_of(ty.scalar(), &mut |_| None).and_then(|bytes| bytes.as_constant());
                let each = each.ok_or("the size of a type that was not resolved")?;
                Ok(format!("((Word){each} * {})", self.count(ty)?))
            }
            ExprKind::Aggregate(parts) => self.aggregate(parts, &expr.ty),
            ExprKind::New(_) => Err("`new` in device code".into()),
            ExprKind::Opaque(_) => Err("an expression that was not understood".into()),
        }
    }

    fn replacement(&mut self, expr: &Expr) -> Option<Expr> {
        let found = self.variant.repairs.iter().find_map(|repair| match repair {
            Repair::Replace { old, new, .. } if *old == expr.span && !self.scope.is_replacing => {
                Some(new.clone())
            }
            _ => None,
        });
        self.repairs_applied += usize::from(found.is_some());
        found
    }

    fn integer(&mut self, value: i64, ty: &Type) -> Result<String> {
        let digits = if value < 0 { format!("({value})") } else { value.to_string() };
        match ty {
            Type::Int { bytes: 4, signed: true } | Type::Unknown => Ok(digits),
            _ if ty.is_pointer() => Ok("Ptr<char>{}".into()),
            _ => Ok(format!("(({}){digits})", self.spell(ty)?)),
        }
    }

    fn thread(&mut self, var: ThreadVar, axis: u8, ty: &Type) -> Result<String> {
        if let (ThreadVar::BlockIdx, Some(used)) =
            (var, self.uses.block_axes.get_mut(usize::from(axis)))
        {
            *used = true;
        }
        let name = format!("t.{}", var.spell(axis, Language::C));
        Ok(if matches!(ty, Type::Int { signed: false, .. }) {
            name
        } else {
            format!("(int){name}")
        })
    }

    /// The value as the type `to`, by the conversions that an assignment or a cast makes.
    pub(super) fn converted(&mut self, expr: &Expr, to: &Type) -> Result<String> {
        let from_address = !self.is_fortran() && is_address(&expr.ty);
        match (to, &expr.without_casts().kind) {
            (Type::Void | Type::Unknown, _) => self.value(expr),
            (Type::Pointer(_), ExprKind::Null | ExprKind::Int(0)) => {
                Ok(format!("{}{{}}", self.spell(to)?))
            }
            _ if !self.is_fortran() && is_address(to) => {
                let (Some(from), Some(to)) = (expr.ty.element(), to.element()) else {
                    return Err("a cast from a number to a pointer".into());
                };
                let pointer = self.value(expr)?;
                self.recast(pointer, from, to)
            }
            (Type::Bool { .. }, _) if !matches!(expr.ty.scalar(), Type::Bool { .. }) => {
                Ok(format!("(!!{})", self.value(expr)?))
            }
            _ if from_address => {
                Ok(format!("(({}){}.address())", self.spell(to)?, self.value(expr)?))
            }
            (Type::Record(_), ExprKind::Aggregate(parts)) => self.aggregate(parts, to),
            _ => {
                let (wanted, value) = (self.spell(to)?, self.value(expr)?);
                // C's operands may be narrower than the type that the IR gives their result.
                let is_same = self.spell(&expr.ty).is_ok_and(|given| given == wanted);
                Ok(if is_same { value } else { format!("(({wanted}){value})") })
            }
        }
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr, ty: &Type) -> Result<String> {
        let is_logical = matches!(op, BinaryOp::And | BinaryOp::Or);
        if !self.is_fortran() && !is_logical && (is_address(&left.ty) || is_address(&right.ty)) {
            return self.pointer_arithmetic(op, left, right);
        }
        let sides = [left.ty.scalar(), right.ty.scalar()];
        if sides.iter().any(|side| matches!(side, Type::Record(_))) {
            return Err("an overloaded operator that was not resolved".into());
        }
        if op == BinaryOp::Pow {
            let base = self.converted(left, ty.scalar())?;
            return Ok(match sides[1].is_integral() {
                true => format!("power<{}>({base}, {})", self.spell(ty)?, self.value(right)?),
                false => format!("pow({base}, {})", self.converted(right, ty.scalar())?),
            });
        }
        let complex = sides.iter().any(|side| matches!(side, Type::Complex { .. })).then(|| {
            let is_double =
                |side: &&Type| matches!(side, Type::Real { bytes: 8 } | Type::Complex { bytes: 8 });
            Type::Complex { bytes: if sides.iter().any(is_double) { 8 } else { 4 } }
        });
        let common = complex.unwrap_or_default();
        let (a, b) = (self.converted(left, &common)?, self.converted(right, &common)?);
        Ok(match op {
            BinaryOp::Rem if sides.iter().all(|side| side.is_integral()) => {
                format!("mod({a}, {b})")
            }
            BinaryOp::Rem => format!("mod(({0}){a}, ({0}){b})", self.spell(ty)?),
            BinaryOp::Div if sides.iter().all(|side| side.is_integral()) => {
                format!("quotient({a}, {b})")
            }
            _ => format!("({a} {} {b})", op.spell(Language::C)),
        })
    }

    fn pointer_arithmetic(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Result<String> {
        let (pointer, other) = if is_address(&left.ty) { (left, right) } else { (right, left) };
        let row = pointer.ty.element().unwrap_or(&Type::Void);
        if matches!(op, BinaryOp::Add | BinaryOp::Sub) && !is_address(&other.ty) {
            let (first, count, each) = (self.value(pointer)?, self.value(other)?, self.count(row)?);
            let sign = if op == BinaryOp::Sub { "-" } else { "" };
            return Ok(format!("({first} + {sign}(Long){count} * {each})"));
        }
        let mut address = |side: &Expr| match side.without_casts().kind {
            ExprKind::Null | ExprKind::Int(0) => Ok::<_, String>("0".to_string()),
            _ => Ok(format!("{}.address()", self.value(side)?)),
        };
        let result = format!("({} {} {})", address(left)?, op.spell(Language::C), address(right)?);
        match op {
            BinaryOp::Sub => Ok(format!(
                "quotient({result}, (Long)sizeof({}) * {})",
                self.spell(row)?,
                self.count(row)?
            )),
            _ => Ok(result),
        }
    }

    fn aggregate(&mut self, parts: &[Expr], ty: &Type) -> Result<String> {
        let name = self.spell(ty)?;
        match (ty.scalar(), parts) {
            (Type::Complex { bytes }, [re, im]) => {
                let part = Type::Real { bytes: *bytes };
                Ok(format!(
                    "{name}({}, {})",
                    self.converted(re, &part)?,
                    self.converted(im, &part)?
                ))
            }
            (Type::Record(record), _) if !ty.is_array() => {
                let made = self.temporary("made", ty);
                let fill = self.nested(super::scope::Executor::Thread, |this| {
                    let mut code =
                        this.scope.bind(&made, Representation::Value, &format!("{name}{{}}"));
                    let whole = Expr::var(&made, made.span);
                    for (field, part) in record.fields.iter().zip(parts) {
                        let member = ExprKind::Member(Box::new(whole.clone()), field.clone());
                        let member = Expr::new(member, field.ty.clone(), part.span);
                        let refers = field.attributes.by_reference || field.attributes.pointer;
                        code += &if refers {
                            this.associate(&member, part)?
                        } else {
                            this.assign(&member, part)?
                        };
                    }
                    Ok(format!("{code}return {};\n", this.value(&whole)?))
                })?;
                Ok(format!("[&] {{\n{fill}}}()"))
            }
            (_, []) if !ty.is_array() => Ok(format!("Same<{name}>::type{{}}")),
            (_, [only]) if !ty.is_array() => self.converted(only, ty),
            _ => Err("a list of values where one is expected".into()),
        }
    }

    /// A variable of the translator's own.
    fn temporary(&mut self, name: &str, ty: &Type) -> crate::ir::SymbolRef {
        let id = crate::ir::SymbolId::of(("confirm", self.scope.names.fresh("id")));
        let (name, ty, storage) = (name.into(), ty.clone(), Storage::Temporary);
        std::sync::Arc::new(crate::ir::Symbol { id, name, ty, storage, ..Default::default() })
    }
}
