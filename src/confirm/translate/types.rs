//! C++ spellings and sizes of types, and the records that the translated code uses.

use std::fmt::Write;
use std::sync::Arc;

use super::scope::{Mangler, Representation};
use super::{Result, Translator};
use crate::ir::{Language, Record, Shape, SymbolRef, Type};
use crate::solve::{constant, size_of};

/// The sizes of the runtime's `Ptr` and `Axis`.
const POINTER_BYTES: i64 = 32;
const AXIS_BYTES: i64 = 24;
const DEEPEST_RECORD: usize = 16;

/// A record holds its plain fields, so that sizes and casts keep their meaning, and of the others
/// only those that the code names.
pub struct Struct {
    pub name: String,
    pub language: Language,
    pub fields: Vec<(SymbolRef, String)>,
    source: Arc<Record>,
    names: Mangler,
}

#[derive(Default)]
pub struct Records {
    structs: Vec<Struct>,
    names: Mangler,
}

/// Whether values of this type are numbers all the way down.
pub fn is_plain(ty: &Type) -> bool {
    match ty {
        Type::Void => true,
        Type::Array(array) => array.shape == Shape::Explicit && is_plain(&array.element),
        Type::Record(record) => {
            !record.fields.is_empty() && record.fields.iter().all(is_plain_field)
        }
        _ => ty.is_number(),
    }
}

fn is_plain_field(field: &SymbolRef) -> bool {
    let indirect = field.attributes.pointer || field.attributes.allocatable;
    !indirect && !field.attributes.by_reference && is_plain(&field.ty)
}

/// How many scalars a type of constant shape holds.
pub fn constant_count(ty: &Type) -> Option<i64> {
    let Type::Array(array) = ty else { return Some(1) };
    (array.shape == Shape::Explicit).then_some(())?;
    array.dims.iter().try_fold(constant_count(&array.element)?, |count, dim| {
        let span = constant(dim.upper.as_ref()?)?.checked_sub(constant(dim.lower.as_ref()?)?)?;
        count.checked_mul(span.checked_add(1)?.max(0))
    })
}

/// Tells the instances of one template apart.
fn signature(record: &Record) -> Vec<(&str, Option<i64>, bool)> {
    let describe = |ty: &Type| {
        let inner = ty.element().unwrap_or(ty);
        let bytes = size_of(inner, &mut |_| None).and_then(|bytes| bytes.as_constant());
        (
            bytes.map(|bytes| bytes.saturating_mul(constant_count(ty).unwrap_or(1))),
            inner.is_integral(),
        )
    };
    let described = record.fields.iter().map(|field| (field.name.as_str(), describe(&field.ty)));
    described.map(|(name, (bytes, integral))| (name, bytes, integral)).collect()
}

impl Records {
    fn position(&self, record: &Arc<Record>) -> Option<usize> {
        self.structs.iter().position(|known| {
            let known = &known.source;
            let by_name = record.fields.is_empty() || known.fields.is_empty();
            Arc::ptr_eq(known, record)
                || known.name == record.name && (by_name || signature(known) == signature(record))
        })
    }

    pub fn get(&self, record: &Arc<Record>) -> Option<&Struct> {
        self.structs.get(self.position(record)?)
    }

    fn enter(&mut self, record: &Arc<Record>, language: Language) -> usize {
        if let Some(at) = self.position(record) {
            return at;
        }
        let (at, name) = (self.structs.len(), self.names.fresh(&format!("{}_t", record.name)));
        let (fields, names) = Default::default();
        self.structs.push(Struct { name, language, fields, source: record.clone(), names });
        for field in record.fields.iter().filter(|field| is_plain_field(field)) {
            // A field that cannot be spelt is left out; naming it later is the error.
            self.add_field(at, field).ok();
        }
        at
    }

    fn add_field(&mut self, at: usize, field: &SymbolRef) -> Result<String> {
        let owner = &self.structs[at];
        if let Some((_, name)) = owner.fields.iter().find(|(known, _)| known.name == field.name) {
            return Ok(name.clone());
        }
        if owner.source.overlaid && !is_plain_field(field) {
            return Err("a union that holds a pointer".into());
        }
        self.declaration(field, "", owner.language)?;
        let owner = &mut self.structs[at];
        let name = owner.names.fresh(&field.name);
        owner.fields.push((field.clone(), name.clone()));
        Ok(name)
    }

    /// The names of a struct and of one of its fields.
    pub fn field(
        &mut self,
        owner: &Type,
        field: &SymbolRef,
        language: Language,
    ) -> Result<(String, String)> {
        let Type::Record(record) = owner.scalar() else {
            return Err(format!("the member `{}` of a type that was not resolved", field.name));
        };
        let at = self.enter(record, language);
        Ok((self.structs[at].name.clone(), self.add_field(at, field)?))
    }

    fn declaration(&mut self, field: &SymbolRef, name: &str, language: Language) -> Result<String> {
        let element = self.spell(&field.ty, language)?;
        if is_inline_array(field) {
            let count = constant_count(&field.ty).ok_or("a member array of unknown size")?;
            return Ok(format!("{element} {name}[{}]", count.max(1)));
        }
        Ok(format!("{} {name}", Representation::of(field, language).spell(&element)))
    }

    /// The type of one scalar: arrays give their innermost element.
    pub fn spell(&mut self, ty: &Type, language: Language) -> Result<String> {
        Ok(match ty.scalar() {
            Type::Bool { bytes: 1 } => "bool".into(),
            Type::Bool { bytes } => integer(*bytes, true)?.into(),
            Type::Int { bytes, signed } => integer(*bytes, *signed)?.into(),
            Type::Real { bytes } => real(*bytes)?.into(),
            Type::Complex { bytes } => format!("Complex<{}>", real(*bytes)?),
            Type::Void => "char".into(),
            Type::Pointer(target) => format!("Ptr<{}>", self.spell(target, language)?),
            Type::Record(record) => {
                let at = self.enter(record, language);
                self.structs[at].name.clone()
            }
            Type::Text => return Err("character data".into()),
            Type::Procedure => return Err("a procedure pointer".into()),
            Type::Unknown | Type::Array(_) => return Err("a type that was not resolved".into()),
        })
    }

    /// The size of one scalar in the generated code.
    pub fn bytes(&self, ty: &Type) -> i64 {
        self.layout(ty, 0).0
    }

    fn layout(&self, ty: &Type, depth: usize) -> (i64, i64) {
        match ty.scalar() {
            Type::Bool { bytes } | Type::Int { bytes, .. } | Type::Real { bytes } => {
                (i64::from(*bytes), i64::from(*bytes).max(1))
            }
            Type::Complex { bytes } => (2 * i64::from(*bytes), i64::from(*bytes).max(1)),
            Type::Pointer(_) => (POINTER_BYTES, 8),
            Type::Record(record) if depth < DEEPEST_RECORD => {
                self.get(record).map_or((1, 1), |known| self.struct_layout(known, depth))
            }
            _ => (1, 1),
        }
    }

    fn struct_layout(&self, known: &Struct, depth: usize) -> (i64, i64) {
        let round_up = |size: i64, to: i64| size.saturating_add(to - 1) / to * to;
        let (mut end, mut widest) = (0_i64, 1);
        for (field, _) in &known.fields {
            let (size, alignment) = match Representation::of(field, known.language) {
                form if form == Representation::Value || is_inline_array(field) => {
                    let (size, alignment) = self.layout(&field.ty, depth + 1);
                    (size.saturating_mul(constant_count(&field.ty).unwrap_or(1).max(1)), alignment)
                }
                Representation::View(rank) => (POINTER_BYTES + AXIS_BYTES * rank as i64, 8),
                _ => (POINTER_BYTES, 8),
            };
            let start = if known.source.overlaid { 0 } else { round_up(end, alignment) };
            end = end.max(start.saturating_add(size));
            widest = widest.max(alignment);
        }
        (round_up(end.max(1), widest), widest)
    }

    /// Every struct, after those that it contains.
    pub fn definitions(&mut self) -> Result<String> {
        let mut out = String::new();
        for known in &self.structs {
            writeln!(out, "{} {};", keyword(&known.source), known.name).ok();
        }
        let mut done = vec![false; self.structs.len()];
        (0..done.len()).try_for_each(|at| self.define(at, &mut done, &mut out))?;
        Ok(out)
    }

    fn define(&mut self, at: usize, done: &mut [bool], out: &mut String) -> Result<()> {
        if done.get_mut(at).is_none_or(|done| std::mem::replace(done, true)) {
            return Ok(());
        }
        let (language, mut body) = (self.structs[at].language, String::new());
        for (field, name) in self.structs[at].fields.clone() {
            let inline = Representation::of(&field, language) == Representation::Value
                || is_inline_array(&field);
            if let (Type::Record(inner), true) = (field.ty.scalar(), inline)
                && let Some(inner) = self.position(inner)
            {
                self.define(inner, done, out)?;
            }
            writeln!(body, "{};", self.declaration(&field, &name, language)?).ok();
        }
        let known = &self.structs[at];
        let (name, bytes) = (&known.name, self.struct_layout(known, 0).0);
        writeln!(out, "{} {name} {{\n{body}}};", keyword(&known.source)).ok();
        writeln!(out, "static_assert(sizeof({name}) == {bytes}, \"layout\");").ok();
        Ok(())
    }
}

fn keyword(record: &Record) -> &'static str {
    if record.overlaid { "union" } else { "struct" }
}

/// Whether a field's elements lie inside its record.
pub fn is_inline_array(field: &SymbolRef) -> bool {
    field.ty.as_array().is_some_and(|array| array.shape == Shape::Explicit)
        && !field.attributes.by_reference
}

fn integer(bytes: u8, signed: bool) -> Result<&'static str> {
    let (with_sign, without) = match bytes {
        1 => ("signed char", "unsigned char"),
        2 => ("short", "unsigned short"),
        4 => ("int", "unsigned"),
        8 => ("Long", "Word"),
        _ => return Err(format!("an integer of {bytes} bytes")),
    };
    Ok(if signed { with_sign } else { without })
}

fn real(bytes: u8) -> Result<&'static str> {
    match bytes {
        2 => Ok("Half"),
        4 => Ok("float"),
        8 => Ok("double"),
        _ => Err(format!("a floating-point number of {bytes} bytes")),
    }
}

impl Translator<'_> {
    pub(super) fn spell(&mut self, ty: &Type) -> Result<String> {
        self.records.spell(ty, self.scope.language)
    }

    /// How many scalars a C type holds, as an expression.
    pub(super) fn count(&mut self, ty: &Type) -> Result<String> {
        if let Some(count) = constant_count(ty) {
            return Ok(count.to_string());
        }
        let array = ty.as_array().ok_or("an array of unknown size")?;
        Ok(format!("({} * {})", self.row_length(ty)?, self.count(&array.element)?))
    }

    /// The first extent of a C array.
    pub(super) fn row_length(&mut self, ty: &Type) -> Result<String> {
        let upper = ty.as_array().and_then(|array| array.dims.first()?.upper.as_ref());
        let upper = upper.ok_or("an array of unknown size")?;
        match constant(upper) {
            Some(upper) => Ok(upper.saturating_add(1).to_string()),
            None => Ok(format!("((Long){} + 1)", self.value(upper)?)),
        }
    }

    /// Sees a pointer as one to another type. Bytes never become pointers, so that the checked
    /// code cannot forge one.
    pub(super) fn recast(&mut self, pointer: String, from: &Type, to: &Type) -> Result<String> {
        let (old, new) = (self.spell(from)?, self.spell(to)?);
        if old == new {
            Ok(pointer)
        } else if is_plain(from.scalar()) && is_plain(to.scalar()) {
            Ok(format!("{pointer}.as<{new}>()"))
        } else {
            Err("a cast between types that hold pointers".into())
        }
    }
}
