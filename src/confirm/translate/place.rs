//! Places: the checked pointer to a variable, element or member, and views of Fortran arrays.

use super::scope::{Representation, is_constant};
use super::types::is_inline_array;
use super::{Result, Translator};
use crate::ir::{Expr, ExprKind, Storage, Subscript, SymbolRef, Type};

/// In place of a probe, where an address is formed and nothing is accessed.
pub const NO_PROBE: &str = "NO_SITE";

pub fn key(expr: &Expr) -> usize {
    std::ptr::from_ref(expr).addr()
}

impl Translator<'_> {
    pub(super) fn probe_of(&mut self, expr: &Expr) -> String {
        self.probe(expr.span, expr.spell(self.scope.language)).to_string()
    }

    /// Whether the expression is translated as storage, rather than as a value.
    pub(super) fn has_address(&self, expr: &Expr) -> bool {
        let is_folded =
            expr.as_var().is_some_and(|symbol| is_constant(symbol) && symbol.ty.is_number());
        expr.is_place() && !is_folded && !self.scope.stand_ins.contains_key(&key(expr))
    }

    /// The C++ lvalue of a place in the thread's own variables, which needs no check.
    pub(super) fn lvalue(&mut self, place: &Expr) -> Result<Option<String>> {
        if let Some((spelt, cell)) = &self.scope.atomic_cell
            && place.spell(self.scope.language) == *spelt
        {
            return Ok(Some(cell.clone()));
        }
        Ok(match &place.kind {
            ExprKind::Var(symbol) => {
                let binding = self.binding(symbol)?;
                (binding.form == Representation::Value).then_some(binding.name)
            }
            ExprKind::Member(base, field)
                if Representation::of(field, self.scope.language) == Representation::Value =>
            {
                let owner = if self.has_address(base) {
                    self.lvalue(base)?
                } else {
                    Some(self.value(base)?)
                };
                let name = self.field(base, field)?.1;
                owner.map(|owner| format!("{owner}.{name}"))
            }
            _ => None,
        })
    }

    fn field(&mut self, base: &Expr, field: &SymbolRef) -> Result<(String, String)> {
        if let Type::Complex { .. } = base.ty.scalar() {
            let part = if matches!(field.name.as_str(), "re" | "x") { "re" } else { "im" };
            return Ok((self.spell(&base.ty)?, part.into()));
        }
        self.records.field(&base.ty, field, self.scope.language)
    }

    pub(super) fn load(&mut self, place: &Expr) -> Result<String> {
        if let Some(lvalue) = self.lvalue(place)? {
            return Ok(lvalue);
        }
        let probe = self.probe_of(place);
        Ok(match self.fortran_element(place, &probe)? {
            Some(element) => format!("t.get({element})"),
            None => format!("t.load({}, {probe})", self.address(place, &probe)?),
        })
    }

    pub(super) fn store(&mut self, place: &Expr, value: &str) -> Result<String> {
        if let Some(lvalue) = self.lvalue(place)? {
            return Ok(format!("{lvalue} = {value};\n"));
        }
        if !place.is_place() {
            return Err("an assignment to something that is not a variable".into());
        }
        let probe = self.probe_of(place);
        Ok(match self.fortran_element(place, &probe)? {
            Some(element) => format!("t.put<{}>({value}, {element});\n", self.spell(&place.ty)?),
            None => format!("t.store({}, {value}, {probe});\n", self.address(place, &probe)?),
        })
    }

    /// The array, the probe and the subscripts, for the runtime's calls that take all three.
    fn fortran_element(&mut self, place: &Expr, probe: &str) -> Result<Option<String>> {
        match &place.kind {
            ExprKind::Index(base, subscripts)
                if self.is_fortran() && !place.ty.is_array() && self.has_address(place) =>
            {
                if base.ty.rank() != subscripts.len() {
                    return Err("subscripts that do not match the array's rank".into());
                }
                let indices = self.indices(subscripts)?;
                Ok(Some(format!("{}, {probe}, {indices}", self.view(base)?)))
            }
            _ => Ok(None),
        }
    }

    fn indices(&mut self, subscripts: &[Subscript]) -> Result<String> {
        let index = |subscript: &Subscript| match subscript {
            Subscript::At(index) => self.value(index),
            _ => Err("a substring or section".into()),
        };
        Ok(subscripts.iter().map(index).collect::<Result<Vec<_>>>()?.join(", "))
    }

    /// A `Ptr` to the first scalar of a place. A bad subscript is reported at `probe`.
    pub(super) fn address(&mut self, place: &Expr, probe: &str) -> Result<String> {
        if self.is_fortran()
            && place.ty.is_array()
            && !self.scope.stand_ins.contains_key(&key(place))
        {
            return Ok(format!("{}.first", self.view(place)?));
        }
        if !self.has_address(place) {
            let (element, value) = (self.spell(&place.ty)?, self.value(place)?);
            return Ok(format!("temporary<{element}>(({element}){value})"));
        }
        match &place.kind {
            ExprKind::Var(symbol) => {
                let binding = self.binding(symbol)?;
                Ok(if binding.form == Representation::Value {
                    format!("own(&{})", binding.name)
                } else {
                    binding.name
                })
            }
            ExprKind::Deref(pointer) => self.value(pointer),
            ExprKind::Member(base, field) => {
                let slot = self.slot(base, field, probe)?;
                let inline = is_inline_array(field)
                    || Representation::of(field, self.scope.language) == Representation::Value;
                Ok(if inline { slot } else { format!("t.load({slot}, {})", self.probe_of(place)) })
            }
            ExprKind::Index(base, subscripts) => match self.fortran_element(place, probe)? {
                Some(element) => Ok(format!("t.element({element})")),
                None => self.element(base, subscripts, probe),
            },
            _ => Err("an expression with no address".into()),
        }
    }

    /// Where a field is kept in its record: for a pointer or allocatable, its descriptor.
    pub(super) fn slot(&mut self, base: &Expr, field: &SymbolRef, probe: &str) -> Result<String> {
        let (owner, name) = self.field(base, field)?;
        let select = if is_inline_array(field) { "elements" } else { "field" };
        Ok(format!("{}.{select}(&{owner}::{name})", self.address(base, probe)?))
    }

    fn element(&mut self, base: &Expr, subscripts: &[Subscript], probe: &str) -> Result<String> {
        let indices = self.indices(subscripts)?;
        let row = base.ty.element().ok_or("a subscript on a type that was not resolved")?;
        let (first, each) = (self.value(base)?, self.count(row)?);
        // The first extent of an array parameter is only a comment.
        let is_parameter = base.as_var().is_some_and(|symbol| symbol.storage == Storage::Parameter);
        Ok(match self.row_length(&base.ty) {
            Ok(count) if !is_parameter => {
                format!("t.element({first}, {count}, {each}, {probe}, {indices})")
            }
            _ if each == "1" => format!("({first} + {indices})"),
            _ => format!("({first} + (Long){indices} * {each})"),
        })
    }

    /// Whether a Fortran array expression is storage with a constant stride in each dimension.
    pub(super) fn is_view(expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Var(_) => true,
            ExprKind::Member(base, _) => !base.ty.is_array() || Self::is_view(base),
            ExprKind::Index(base, subscripts) => {
                Self::is_view(base)
                    && subscripts.iter().flat_map(Subscript::exprs).all(|e| !e.ty.is_array())
            }
            _ => false,
        }
    }

    /// A `View` of a Fortran array. Anything but storage is first computed into scratch memory.
    pub(super) fn view(&mut self, array: &Expr) -> Result<String> {
        match &array.kind {
            _ if !array.ty.is_array() => Err("a scalar where an array is expected".into()),
            _ if !Self::is_view(array) => self.materialise(array),
            ExprKind::Var(symbol) => Ok(self.binding(symbol)?.name),
            ExprKind::Member(base, field) if base.ty.is_array() => {
                if Representation::of(field, self.scope.language) != Representation::Value {
                    return Err("an array member of a section".into());
                }
                let (owner, name) = self.field(base, field)?;
                Ok(format!("{}.field(&{owner}::{name})", self.view(base)?))
            }
            ExprKind::Member(base, field) => {
                let probe = self.probe_of(array);
                let slot = self.slot(base, field, &probe)?;
                if is_inline_array(field) {
                    self.shaped(&slot, &field.ty)
                } else {
                    Ok(format!("t.load({slot}, {probe})"))
                }
            }
            ExprKind::Index(base, subscripts) => self.section(base, subscripts),
            _ => Err("an array with no storage".into()),
        }
    }

    fn section(&mut self, base: &Expr, subscripts: &[Subscript]) -> Result<String> {
        let whole = self.view(base)?;
        let mut cuts = Vec::new();
        for (axis, subscript) in subscripts.iter().enumerate() {
            cuts.push(match subscript {
                Subscript::At(index) => format!("only({})", self.value(index)?),
                _ => format!("triplet({})", self.triplet(&whole, axis, subscript)?.join(", ")),
            });
        }
        let kept =
            subscripts.iter().filter(|subscript| !matches!(subscript, Subscript::At(_))).count();
        if kept == 0 || base.ty.rank() != subscripts.len() {
            return Err("an array member of a section".into());
        }
        Ok(format!("section<{kept}>({whole}, {})", cuts.join(", ")))
    }

    /// The first index, last index and step of a section in one dimension of `whole`.
    pub(super) fn triplet(
        &mut self,
        whole: &str,
        axis: usize,
        subscript: &Subscript,
    ) -> Result<[String; 3]> {
        let Subscript::Range { lower, upper, stride } = subscript else {
            return Err("a section outside a data clause".into());
        };
        Ok([
            self.value_or(lower.as_deref(), &format!("{whole}.axes[{axis}].lower"))?,
            self.value_or(upper.as_deref(), &format!("{whole}.axes[{axis}].upper()"))?,
            self.value_or(stride.as_deref(), "1")?,
        ])
    }

    /// Makes a pointer, an `associate` name or a reference refer to `target`.
    pub(super) fn associate(&mut self, name: &Expr, target: &Expr) -> Result<String> {
        let descriptor = match &target.kind {
            ExprKind::Null => "{}".into(),
            _ if self.is_fortran() && target.ty.is_array() => self.view(target)?,
            _ if self.has_address(target) => {
                let address = self.address(target, NO_PROBE)?;
                self.recast(address, &target.ty, &name.ty)?
            }
            _ => {
                self.scope.allocations += 1;
                let (element, value) = (self.spell(&name.ty)?, self.value(target)?);
                format!("filled(t, t.scratch<{element}>(1), 1, {value})")
            }
        };
        self.describe(name, &descriptor)
    }

    /// Stores a new descriptor in a variable or member.
    pub(super) fn describe(&mut self, name: &Expr, descriptor: &str) -> Result<String> {
        match &name.kind {
            ExprKind::Var(symbol) => {
                Ok(format!("{} = {descriptor};\n", self.binding(symbol)?.name))
            }
            ExprKind::Member(base, field) => {
                let probe = self.probe_of(name);
                Ok(format!(
                    "t.store({}, {descriptor}, {probe});\n",
                    self.slot(base, field, &probe)?
                ))
            }
            _ => Err("a pointer assignment with new bounds".into()),
        }
    }
}
