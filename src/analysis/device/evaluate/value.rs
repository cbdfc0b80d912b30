//! The values that variables hold during the evaluation, and how they merge.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use super::Evaluator;
use super::paths::UsePath;
use crate::analysis::device::inputs::{Formula, Taint};
use crate::analysis::device::trace::Subscripted;
use crate::analysis::site::Known;
use crate::ir::{Language, Name, Shape, Storage, SymbolId, SymbolRef};
use crate::solve::{Atom, Op, Sym};

#[derive(Clone, Debug)]
pub enum DeviceValue {
    Int(Sym),
    /// A pointer or an array.
    View(Rc<DeviceView>),
    /// A pointer to one of the thread's own variables.
    Address(Slot),
    /// The fields that were assigned, and the value that the others come from.
    Record(Vec<(Name, DeviceValue)>, Rc<Lazy>),
    Lazy(Rc<Lazy>),
}

/// A value that becomes an integer or a view only when it is used as one. Equal keys give equal
/// values.
#[derive(Clone, Debug, Default)]
pub struct Lazy {
    pub key: u64,
    pub name: Name,
    pub symbol: Option<SymbolRef>,
    pub known: Known,
    pub taint: Taint,
}

#[derive(Clone, Debug, Default)]
pub struct DeviceView {
    pub object: usize,
    /// In bytes.
    pub offset: Sym,
    /// A Fortran array's bounds.
    pub dims: Vec<SymbolicAxis>,
    /// The subscripts that led here.
    pub subscripts: Vec<Subscripted>,
    pub contents: Rc<Known>,
    pub volatile: bool,
    /// The member of the object's records that it lies in.
    pub field: Option<Name>,
    /// The way here from a region's variable.
    pub path: Option<UsePath>,
}

#[derive(Clone, Debug)]
pub struct SymbolicAxis {
    pub lower: Sym,
    pub extent: Option<Sym>,
    /// In bytes, unless it follows from the dimensions before.
    pub stride: Option<Sym>,
    /// The last dimension of a dummy, whose actual argument may be longer.
    pub open: bool,
    /// It is all of a dimension of the variable, and no section of one.
    pub whole: bool,
}

impl SymbolicAxis {
    pub fn new(lower: Sym, extent: Option<Sym>) -> Self {
        Self { lower, extent, stride: None, open: false, whole: true }
    }
}

/// A variable, told apart from its other activations by the depth of the call.
pub type VariableKey = (usize, SymbolId);

/// A variable of the thread's own, or a field of one.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    pub key: VariableKey,
    pub fields: Vec<Name>,
}

impl Slot {
    pub fn whole(key: VariableKey) -> Self {
        Self { key, fields: Vec::new() }
    }
}

#[derive(Clone, Debug)]
pub enum Lvalue {
    Slot(Slot),
    Memory(DeviceView),
    /// Not storage that is followed; it holds this value.
    Elsewhere(DeviceValue),
}

/// An input id that depends on `identity` alone, and lies below those of thread indices.
pub fn key_of(identity: impl Hash) -> u64 {
    let mut hasher = rustc_hash::FxHasher::default();
    identity.hash(&mut hasher);
    hasher.finish() >> 2 | 1 << 62
}

/// A C parameter that is declared as an array is a pointer too.
pub fn is_pointer(symbol: &SymbolRef, language: Language) -> bool {
    let decays = language == Language::C
        && symbol.storage == Storage::Parameter
        && !symbol.attributes.by_reference;
    symbol.ty.is_pointer()
        || decays && symbol.ty.as_array().is_some_and(|a| a.shape != Shape::Deferred)
}

pub fn known_field(known: &Known, name: &str) -> Known {
    let Known::Record(fields) = known else { return Known::Unknown };
    let field = fields.iter().find(|(field, _)| field.eq_ignore_ascii_case(name));
    field.map(|(_, value)| value.clone()).unwrap_or_default()
}

impl DeviceView {
    /// The bare address, which says nothing about bounds.
    pub fn decayed(&self) -> DeviceView {
        DeviceView { dims: Vec::new(), subscripts: Vec::new(), ..self.clone() }
    }

    /// The address of a C array's first element.
    pub fn first(self) -> DeviceView {
        DeviceView { path: self.path.map(UsePath::first), ..self }
    }
}

impl DeviceValue {
    pub fn view(view: DeviceView) -> DeviceValue {
        DeviceValue::View(Rc::new(view))
    }

    pub fn field(&self, name: &Name) -> DeviceValue {
        let lazy = match self {
            DeviceValue::Record(fields, rest) => {
                match fields.iter().find(|(field, _)| field == name) {
                    Some((_, value)) => return value.clone(),
                    None => rest,
                }
            }
            DeviceValue::Lazy(lazy) => lazy,
            _ => {
                return DeviceValue::Lazy(Rc::new(Lazy {
                    taint: Taint::unmodelled(),
                    ..Lazy::default()
                }));
            }
        };
        DeviceValue::Lazy(Rc::new(Lazy {
            key: key_of((lazy.key, name)),
            name: format!("{}.{name}", lazy.name).into(),
            symbol: lazy.symbol.clone(),
            known: known_field(&lazy.known, name),
            taint: lazy.taint.clone(),
        }))
    }

    pub fn with_field(&self, path: &[Name], value: DeviceValue) -> DeviceValue {
        let Some((name, rest)) = path.split_first() else { return value };
        let value = self.field(name).with_field(rest, value);
        let (mut fields, others) = match self {
            DeviceValue::Record(fields, others) => (fields.clone(), others.clone()),
            DeviceValue::Lazy(lazy) => (Vec::new(), lazy.clone()),
            _ => (Vec::new(), Rc::new(Lazy { taint: Taint::unmodelled(), ..Lazy::default() })),
        };
        fields.retain(|(field, _)| field != name);
        fields.push((name.clone(), value));
        DeviceValue::Record(fields, others)
    }

    pub fn same(&self, other: &DeviceValue) -> bool {
        match (self, other) {
            (DeviceValue::Int(a), DeviceValue::Int(b)) => a == b,
            (DeviceValue::View(a), DeviceValue::View(b)) => {
                a.object == b.object && a.offset == b.offset
            }
            (DeviceValue::Address(a), DeviceValue::Address(b)) => a == b,
            (DeviceValue::Lazy(a), DeviceValue::Lazy(b)) => a.key == b.key,
            (DeviceValue::Record(a, rest), DeviceValue::Record(b, other_rest)) => {
                rest.key == other_rest.key
                    && a.len() == b.len()
                    && a.iter().all(|(name, value)| value.same(&other.field(name)))
            }
            _ => false,
        }
    }

    /// The same value with `change` applied to its integers and to the offsets of its pointers.
    pub fn map_integers(&self, change: &mut dyn FnMut(&Sym) -> Sym) -> DeviceValue {
        match self {
            DeviceValue::Int(value) => DeviceValue::Int(change(value)),
            DeviceValue::View(view) => DeviceValue::view(DeviceView {
                offset: change(&view.offset),
                ..DeviceView::clone(view)
            }),
            DeviceValue::Record(fields, rest) => {
                let changed = fields.iter().map(|(name, v)| (name.clone(), v.map_integers(change)));
                DeviceValue::Record(changed.collect(), rest.clone())
            }
            DeviceValue::Address(_) | DeviceValue::Lazy(_) => self.clone(),
        }
    }
}

impl Evaluator<'_> {
    pub(super) fn fresh_key(&mut self) -> u64 {
        self.counter += 1;
        key_of(("fresh", self.counter))
    }

    pub(super) fn lazy(&mut self, mut taint: Taint) -> Rc<Lazy> {
        if taint.unmodelled {
            taint.add_loops(&self.trips);
        }
        Rc::new(Lazy { key: self.fresh_key(), taint, ..Lazy::default() })
    }

    pub(super) fn unknown(&mut self, taint: Taint) -> DeviceValue {
        DeviceValue::Lazy(self.lazy(taint))
    }

    pub(super) fn unknown_int(&mut self, taint: Taint) -> Sym {
        let value = self.unknown(taint);
        self.as_int(&value)
    }

    pub(super) fn taint(&self, value: &DeviceValue) -> Taint {
        match value {
            DeviceValue::Int(value) => self.trace.taint(value),
            DeviceValue::View(view) => self.trace.taint(&view.offset),
            DeviceValue::Address(_) => Taint::unmodelled(),
            DeviceValue::Lazy(lazy) => lazy.taint.clone(),
            DeviceValue::Record(fields, rest) => {
                let mut taint = self.taint_of_all(fields.iter().map(|(_, value)| value));
                taint.absorb(&rest.taint);
                taint
            }
        }
    }

    pub(super) fn taint_of_all<'v>(
        &self,
        values: impl IntoIterator<Item = &'v DeviceValue>,
    ) -> Taint {
        let mut taint = Taint::default();
        values.into_iter().for_each(|value| taint.absorb(&self.taint(value)));
        taint
    }

    /// A value that is not followed: the real result of a function of `operands`.
    pub(super) fn derived(&mut self, function: impl Hash, operands: &[DeviceValue]) -> DeviceValue {
        let taint = Taint { rounded: true, ..self.taint_of_all(operands) };
        self.applied((key_of(function), false), operands, taint)
    }

    /// The same with its taint, for a function that may commute.
    pub(super) fn applied(
        &mut self,
        (function, commutes): (u64, bool),
        operands: &[DeviceValue],
        taint: Taint,
    ) -> DeviceValue {
        if taint.unmodelled {
            return self.unknown(taint);
        }
        let mut operands: Vec<_> = operands.iter().map(|operand| self.as_int(operand)).collect();
        if commutes {
            operands.sort();
        }
        let key = key_of((function, &operands));
        self.trace.formulas.entry(key).or_insert(Formula { function, commutes, operands });
        DeviceValue::Lazy(Rc::new(Lazy { key, taint, ..Lazy::default() }))
    }

    /// An integer that was computed from `operands`. If it has grown too large, only they are kept.
    pub(super) fn kept(&mut self, value: Sym, operands: &[DeviceValue]) -> DeviceValue {
        const MOST_NODES: usize = 400;
        let is_opaque = value.atoms().any(|atom| matches!(atom, Atom::Opaque(_)));
        if !is_opaque && value.nodes() <= MOST_NODES {
            return DeviceValue::Int(value);
        }
        let taint = Taint { computed: true, ..self.taint_of_all(operands) };
        DeviceValue::Int(self.unknown_int(taint))
    }

    /// `condition ? a : b`.
    pub(super) fn choose(
        &mut self,
        condition: &Sym,
        a: &DeviceValue,
        b: &DeviceValue,
    ) -> DeviceValue {
        let select = |a: Sym, b: Sym| Sym::apply(Op::Select, vec![condition.clone(), a, b]);
        match (a, b) {
            _ if a.same(b) => a.clone(),
            (DeviceValue::Int(_), DeviceValue::Int(_) | DeviceValue::Lazy(_))
            | (DeviceValue::Lazy(_), DeviceValue::Int(_)) => {
                let chosen = select(self.as_int(a), self.as_int(b));
                self.kept(chosen, &[a.clone(), b.clone(), DeviceValue::Int(condition.clone())])
            }
            (DeviceValue::View(a), DeviceValue::View(b)) if a.object == b.object => {
                DeviceValue::view(DeviceView {
                    offset: select(a.offset.clone(), b.offset.clone()),
                    path: None,
                    ..a.decayed()
                })
            }
            (DeviceValue::Record(fields, rest), DeviceValue::Record(others, other_rest))
                if rest.key == other_rest.key =>
            {
                let mut merged = DeviceValue::Lazy(rest.clone());
                for (name, _) in fields.iter().chain(others) {
                    let field = self.choose(condition, &a.field(name), &b.field(name));
                    merged = merged.with_field(std::slice::from_ref(name), field);
                }
                merged
            }
            _ => {
                let operands = [a.clone(), b.clone(), DeviceValue::Int(condition.clone())];
                let taint = Taint { computed: true, ..self.taint_of_all(&operands) };
                self.applied((key_of("select"), false), &operands, taint)
            }
        }
    }
}
