//! Fortran's array syntax: expressions become loops over one element at a time.

use super::place::key;
use super::{Result, Translator};
use crate::ir::{Call, Expr, ExprKind, Subscript, Target, Type};
use crate::solve::constant;

/// An array expression. In `element`, `§0`, `§1` and so on stand for distances from the first
/// element; no name or literal of the generated code can contain that sign.
#[derive(Clone)]
pub struct ArrayExpression {
    pub extents: Vec<String>,
    pub element: String,
}

fn placeholder(axis: usize) -> String {
    format!("§{axis:x}")
}

fn placeholders(rank: usize) -> Vec<String> {
    (0..rank).map(placeholder).collect()
}

/// Fills in all placeholders at once, so that the new text may hold others.
fn at(element: &str, indices: &[String]) -> String {
    let mut pieces = element.split('§');
    let first = pieces.next().unwrap_or_default().to_string();
    pieces.fold(first, |text, piece| {
        let mut rest = piece.chars();
        let index = rest.next().and_then(|axis| indices.get(axis.to_digit(16)? as usize));
        format!("{text}{}{}", index.map_or("0", String::as_str), rest.as_str())
    })
}

fn elements_of(view: &str, rank: usize, probe: &str) -> ArrayExpression {
    let extents = (0..rank).map(|axis| format!("{view}.axes[{axis}].count")).collect();
    ArrayExpression {
        extents,
        element: format!("t.load({view}.at({}), {probe})", placeholders(rank).join(", ")),
    }
}

const REDUCTIONS: [&str; 11] = [
    "sum",
    "product",
    "maxval",
    "minval",
    "any",
    "all",
    "count",
    "norm2",
    "dot_product",
    "maxloc",
    "minloc",
];
const RESHAPERS: [&str; 8] =
    ["matmul", "transpose", "reshape", "spread", "shape", "lbound", "ubound", "cshift"];

pub fn is_reduction(call: &Call) -> bool {
    matches!(call.target, Target::Intrinsic) && REDUCTIONS.contains(&call.name.as_str())
}

impl Translator<'_> {
    /// Declares a C++ variable in `setup`.
    fn hoist(&mut self, wanted: &str, value: &str, setup: &mut String) -> String {
        let name = self.scope.names.fresh(wanted);
        *setup += &format!("auto {name} = {value};\n");
        name
    }

    /// Runs `body`, which may hold placeholders, for each element; the first axis is innermost.
    fn for_elements(&mut self, extents: &[String], body: &str) -> String {
        let indices: Vec<_> = extents.iter().map(|_| self.scope.names.fresh("k")).collect();
        indices.iter().zip(extents).fold(at(body, &indices), |inner, (k, extent)| {
            format!("for (Long {k} = 0; {k} < {extent} && t.step(); {k}++) {{\n{inner}}}\n")
        })
    }

    /// What must be computed once goes to `setup`. A scalar has no extents.
    pub(super) fn elements(&mut self, expr: &Expr, setup: &mut String) -> Result<ArrayExpression> {
        let rank = expr.ty.rank();
        match &expr.kind {
            _ if rank == 0 => {
                let value = self.value(expr)?;
                let element = if constant(expr).is_some() {
                    value
                } else {
                    self.hoist("scalar", &value, setup)
                };
                Ok(ArrayExpression { extents: Vec::new(), element })
            }
            _ if Self::is_view(expr) => {
                let (view, probe) = (self.view(expr)?, self.probe_of(expr));
                Ok(elements_of(&self.hoist("array", &view, setup), rank, &probe))
            }
            ExprKind::Index(base, subscripts) => {
                let ArrayExpression { extents, element } =
                    self.gathered(base, subscripts, setup)?;
                Ok(ArrayExpression {
                    extents,
                    element: format!("t.load({element}, {})", self.probe_of(expr)),
                })
            }
            ExprKind::Aggregate(parts) => self.constructor(parts, &expr.ty, setup),
            ExprKind::Call(call) if is_reduction(call) => self.reduce_along(call, expr, setup),
            ExprKind::Call(call)
                if matches!(call.target, Target::Intrinsic)
                    && RESHAPERS.contains(&call.name.as_str()) =>
            {
                self.reshaped(call, expr, setup)
            }
            ExprKind::Call(call)
                if self.program.callee(call).is_some_and(|callee| !callee.elemental) =>
            {
                self.scope.allocations += 1;
                let result = self.call(call, expr)?;
                Ok(elements_of(&self.hoist("result", &result, setup), rank, "NO_SITE"))
            }
            _ => self.elemental(expr, setup),
        }
    }

    /// Translates an operation as a scalar one, with its operands standing for their elements.
    fn elemental(&mut self, expr: &Expr, setup: &mut String) -> Result<ArrayExpression> {
        let (mut operands, mut extents) = (Vec::new(), Vec::new());
        expr.for_each_operand(|operand| operands.push(operand));
        for operand in &operands {
            let part = self.elements(operand, setup)?;
            if extents.is_empty() {
                extents = part.extents;
            }
            self.scope.stand_ins.insert(key(operand), part.element);
        }
        let element = self.value(expr);
        for operand in operands {
            self.scope.stand_ins.remove(&key(operand));
        }
        if extents.is_empty() {
            return Err("an array expression that was not understood".into());
        }
        Ok(ArrayExpression { extents, element: element? })
    }

    /// The addresses of a section with vector subscripts.
    fn gathered(
        &mut self,
        base: &Expr,
        subscripts: &[Subscript],
        setup: &mut String,
    ) -> Result<ArrayExpression> {
        let (whole, probe) = (self.view(base)?, self.probe_of(base));
        let whole = self.hoist("array", &whole, setup);
        let (mut extents, mut indices) = (Vec::new(), Vec::new());
        for (axis, subscript) in subscripts.iter().enumerate() {
            let own = placeholder(extents.len());
            if let Subscript::At(index) = subscript {
                let index = self.elements(index, setup)?;
                indices.push(at(&index.element, &[own]));
                extents.extend(index.extents);
            } else {
                let [first, last, step] = self.triplet(&whole, axis, subscript)?;
                indices.push(format!("{first} + {own} * {step}"));
                extents.push(format!("trips({first}, {last}, {step})"));
            }
        }
        Ok(ArrayExpression {
            extents,
            element: format!("t.element({whole}, {probe}, {})", indices.join(", ")),
        })
    }

    fn constructor(
        &mut self,
        parts: &[Expr],
        ty: &Type,
        setup: &mut String,
    ) -> Result<ArrayExpression> {
        let element = self.spell(ty)?;
        if parts.iter().all(|part| !part.ty.is_array()) {
            let values = parts
                .iter()
                .map(|part| self.converted(part, ty.scalar()))
                .collect::<Result<Vec<_>>>()?;
            let (list, count) = (self.scope.names.fresh("list"), parts.len());
            *setup += &format!("{element} {list}[{}] = {{{}}};\n", count.max(1), values.join(", "));
            let element = format!("t.load(own({list}, {count}) + §0, NO_SITE)");
            return Ok(ArrayExpression { extents: vec![count.to_string()], element });
        }
        let parts =
            parts.iter().map(|part| self.elements(part, setup)).collect::<Result<Vec<_>>>()?;
        let sizes: Vec<_> = parts.iter().map(|part| size(&part.extents)).collect();
        let total = self.hoist("total", &format!("(Long){}", sizes.join(" + ")), setup);
        self.scope.allocations += 1;
        let list = self.hoist("list", &format!("t.scratch<{element}>({total})"), setup);
        let filled = self.hoist("filled", "0ll", setup);
        for part in parts {
            let append =
                format!("t.store({list} + {filled}++, ({element}){}, NO_SITE);\n", part.element);
            *setup += &self.for_elements(&part.extents, &append);
        }
        Ok(ArrayExpression {
            extents: vec![total],
            element: format!("t.load({list} + §0, NO_SITE)"),
        })
    }

    fn reshaped(
        &mut self,
        call: &Call,
        expr: &Expr,
        setup: &mut String,
    ) -> Result<ArrayExpression> {
        let argument =
            |position, keyword| call.argument(position, keyword).ok_or("a missing argument");
        let unsupported = || format!("this form of `{}`", call.name);
        let source = &call.args.first().ok_or_else(unsupported)?.value;
        if matches!(call.name.as_str(), "shape" | "lbound" | "ubound") {
            let view = self.view(source)?;
            let part = match call.name.as_str() {
                "shape" => "count",
                "lbound" => "lower",
                _ => "upper()",
            };
            let element = format!("(int){}.axes[§0].{part}", self.hoist("array", &view, setup));
            return Ok(ArrayExpression { extents: vec![source.ty.rank().to_string()], element });
        }
        let ArrayExpression { mut extents, element } = self.elements(source, setup)?;
        let mut indices = placeholders(extents.len());
        match call.name.as_str() {
            "matmul" => {
                let right = self.elements(argument(1, "matrix_b")?, setup)?;
                return self.matmul(ArrayExpression { extents, element }, right, &expr.ty);
            }
            "transpose" => {
                extents.reverse();
                indices.reverse();
            }
            "cshift" if extents.len() == 1 => {
                let by = self.elements(argument(1, "shift")?, setup)?.element;
                indices = vec![format!("modulo<Long>(§0 + {by}, {})", size(&extents))];
            }
            "spread" => {
                let axis = axis_of(argument(1, "dim")?, extents.len() + 1)?;
                indices = placeholders(extents.len() + 1);
                indices.remove(axis);
                extents.insert(axis, self.value(argument(2, "ncopies")?)?);
            }
            "reshape" if call.args.len() == 2 => {
                let shape = self.elements(argument(1, "shape")?, setup)?.element;
                let new: Vec<_> =
                    (0..expr.ty.rank()).map(|axis| at(&shape, &[axis.to_string()])).collect();
                let terms: Vec<_> = (0..new.len())
                    .map(|d| format!("{} * {}", placeholder(d), size(&new[..d])))
                    .collect();
                let index = |d: usize| {
                    format!(
                        "mod(quotient({}, {}), {})",
                        terms.join(" + "),
                        size(&extents[..d]),
                        extents[d]
                    )
                };
                indices = (0..extents.len()).map(index).collect();
                extents = new;
            }
            _ => return Err(unsupported()),
        }
        Ok(ArrayExpression { extents, element: at(&element, &indices) })
    }

    fn matmul(
        &mut self,
        left: ArrayExpression,
        right: ArrayExpression,
        ty: &Type,
    ) -> Result<ArrayExpression> {
        let (element, k) = (self.spell(ty)?, self.scope.names.fresh("k"));
        let (Some((inner, rows)), Some((_, columns))) =
            (left.extents.split_last(), right.extents.split_first())
        else {
            return Err("`matmul` of a scalar".into());
        };
        let a = at(&left.element, &[placeholders(rows.len()), vec![k.clone()]].concat());
        let b = at(&right.element, &[k.clone(), placeholder(rows.len())]);
        let element = format!(
            "[&] {{\n{element} sum = 0;\nfor (Long {k} = 0; {k} < {inner} && t.step(); {k}++) \
             sum = sum + ({element}){a} * ({element}){b};\nreturn sum;\n}}()"
        );
        Ok(ArrayExpression { extents: [rows, columns].concat(), element })
    }

    /// A reduction with a scalar result.
    pub(super) fn reduce(&mut self, call: &Call, expr: &Expr) -> Result<String> {
        let mut setup = String::new();
        let result = self.reduce_along(call, expr, &mut setup)?.element;
        Ok(format!("[&] {{\n{setup}return {result};\n}}()"))
    }

    fn reduce_along(
        &mut self,
        call: &Call,
        expr: &Expr,
        setup: &mut String,
    ) -> Result<ArrayExpression> {
        let name = call.name.as_str();
        let source = &call.args.first().ok_or("a missing argument")?.value;
        let ArrayExpression { mut extents, mut element } = self.elements(source, setup)?;
        let (mut axis, mut mask) = (None, "true".to_string());
        let result = self.spell(&expr.ty)?;
        for other in call.args.iter().skip(1).filter(|arg| arg.keyword.as_deref() != Some("kind")) {
            if name == "dot_product" {
                let conjugate =
                    if matches!(source.ty.scalar(), Type::Complex { .. }) { "conj" } else { "" };
                let other = self.elements(&other.value, setup)?.element;
                element = format!("(({result}){conjugate}({element}) * ({result}){other})");
            } else if matches!(other.value.ty.scalar(), Type::Bool { .. }) {
                mask = self.elements(&other.value, setup)?.element;
            } else {
                axis = Some(axis_of(&other.value, extents.len())?);
            }
        }
        let is_location = name.ends_with("loc");
        if is_location && axis.is_none() && extents.len() != 1 {
            return Err(format!("`{name}` over several dimensions"));
        }
        // The axes that stay keep their placeholders; the others get loops here.
        let (mut loops, mut indices, mut kept) = (String::new(), Vec::new(), Vec::new());
        let mut position = String::new();
        for (d, extent) in std::mem::take(&mut extents).into_iter().enumerate() {
            if axis.is_some_and(|axis| axis != d) {
                indices.push(placeholder(kept.len()));
                kept.push(extent);
            } else {
                position = self.scope.names.fresh("k");
                loops = format!(
                    "for (Long {position} = 0; {position} < {extent} && t.step(); {position}++) {loops}"
                );
                indices.push(position.clone());
            }
        }
        let (start, step, finish) = accumulation(name, &position);
        let held = if is_location { self.spell(&source.ty)? } else { result.clone() };
        let (mask, element) = (at(&mask, &indices), at(&element, &indices));
        let element = format!(
            "[&] {{\n{held} all = {start};\nLong found = 0;\n{loops}if ({mask}) {{\nauto one = {element};\n{step};\n}}\n\
             return ({result}){finish};\n}}()"
        );
        let extents = if kept.is_empty() && expr.ty.is_array() { vec!["1".into()] } else { kept };
        Ok(ArrayExpression { extents, element })
    }

    /// Computes an array expression into scratch memory, and gives a view of that.
    pub(super) fn materialise(&mut self, expr: &Expr) -> Result<String> {
        let mut setup = String::new();
        let source = self.elements(expr, &mut setup)?;
        let copy = self.buffered(&source, &expr.ty, &mut setup)?;
        Ok(format!("[&] {{\n{setup}return {copy};\n}}()"))
    }

    fn buffered(
        &mut self,
        source: &ArrayExpression,
        ty: &Type,
        setup: &mut String,
    ) -> Result<String> {
        self.scope.allocations += 1;
        let (element, rank) = (self.spell(ty)?, source.extents.len());
        let bounds: String = source.extents.iter().map(|extent| format!(", 1, {extent}")).collect();
        let copy =
            self.hoist("copy", &format!("t.scratch(shaped(Ptr<{element}>{{}}{bounds}))"), setup);
        let fill = format!(
            "t.store({copy}.at({}), {}, NO_SITE);\n",
            placeholders(rank).join(", "),
            source.element
        );
        *setup += &self.for_elements(&source.extents, &fill);
        Ok(copy)
    }

    pub(super) fn assign_array(&mut self, target: &Expr, value: &Expr) -> Result<String> {
        let (mut setup, probe) = (String::new(), self.probe_of(target));
        let addresses = match &target.kind {
            ExprKind::Index(base, subscripts) if !Self::is_view(target) => {
                self.gathered(base, subscripts, &mut setup)?
            }
            _ => {
                let (view, rank) = (self.view(target)?, target.ty.rank());
                let view = self.hoist("target", &view, &mut setup);
                let element = format!("{view}.at({})", placeholders(rank).join(", "));
                ArrayExpression { element, ..elements_of(&view, rank, &probe) }
            }
        };
        let mut source = self.elements(value, &mut setup)?;
        if !source.extents.is_empty() && self.may_overlap(target, value) {
            source = elements_of(
                &self.buffered(&source, &value.ty, &mut setup)?,
                source.extents.len(),
                "NO_SITE",
            );
        }
        let mask = self.scope.mask.as_ref().map_or(String::new(), |mask| format!("if ({mask}) "));
        let store = format!(
            "{mask}t.store({}, ({}){}, {probe});\n",
            addresses.element,
            self.spell(&target.ty)?,
            source.element
        );
        Ok(format!("{{\n{setup}{}}}\n", self.for_elements(&addresses.extents, &store)))
    }

    /// Whether storing one element could change what a later one reads.
    fn may_overlap(&self, target: &Expr, value: &Expr) -> bool {
        let Some(root) = target.root() else { return true };
        let spelt = target.spell(self.scope.language);
        let mut pending = vec![(value, false)];
        while let Some((expr, moved)) = pending.pop() {
            if expr.is_place() && expr.ty.is_array() {
                let aliases = expr.root().is_none_or(|other| {
                    other == root || other.attributes.pointer || root.attributes.pointer
                });
                if aliases && (moved || expr.spell(self.scope.language) != spelt) {
                    return true;
                }
            } else if expr.ty.is_array() {
                let moves = expr.as_call().is_some_and(|call| {
                    is_reduction(call) || RESHAPERS.contains(&call.name.as_str())
                });
                expr.for_each_operand(|operand| pending.push((operand, moved || moves)));
            }
        }
        false
    }

    pub(super) fn masked(
        &mut self,
        mask: &Expr,
        bodies: [&[crate::ir::Stmt]; 2],
    ) -> Result<String> {
        let mut setup = String::new();
        let source = self.elements(mask, &mut setup)?;
        let kept = elements_of(
            &self.buffered(&source, &mask.ty, &mut setup)?,
            source.extents.len(),
            "NO_SITE",
        );
        let outer = self.scope.mask.clone();
        for (body, sign) in bodies.into_iter().zip(["", "!"]) {
            self.scope.mask =
                Some(format!("{} && {sign}{}", outer.as_deref().unwrap_or("true"), kept.element));
            let code = self.statements(body);
            self.scope.mask.clone_from(&outer);
            setup += &code?;
        }
        Ok(format!("{{\n{setup}}}\n"))
    }
}

/// A reduction's starting value, its step from `one` into `all`, and its result.
fn accumulation(name: &str, position: &str) -> (&'static str, String, &'static str) {
    let better = if name.starts_with("max") { '>' } else { '<' };
    let best = format!("if (!found || one {better} all) all = one, found = {position} + 1");
    match name {
        "product" => ("1", "all = all * one".into(), "all"),
        "maxval" | "minval" => ("0", best, "all"),
        "maxloc" | "minloc" => ("0", best, "found"),
        "any" => ("0", "all = all || one".into(), "all"),
        "all" => ("1", "all = all && one".into(), "all"),
        "norm2" => ("0", "all = all + one * one".into(), "sqrt(all)"),
        _ => ("0", "all = all + one".into(), "all"),
    }
}

fn size(extents: &[String]) -> String {
    if extents.is_empty() { "1".into() } else { format!("((Long){})", extents.join(" * ")) }
}

/// A `dim` argument, counted from 0.
pub fn axis_of(dim: &Expr, rank: usize) -> Result<usize> {
    let axis = constant(dim).and_then(|dim| usize::try_from(dim).ok()?.checked_sub(1));
    Ok(axis.filter(|axis| *axis < rank).ok_or("a `dim` argument that is not a constant")?)
}
