//! Variables and their members, without subscripts.

use std::cmp::Ordering;
use std::sync::Arc;

use crate::ir::{Expr, ExprKind, Space, Storage, Subscript, SymbolRef};
use crate::solve::constant;

const MOST_MEMBERS: usize = 6;

/// A variable, then the members that lead from it. A record sorts just before its members.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place(Arc<[SymbolRef]>);

/// The subscripts that are constants, by dimension. Empty for a whole array.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FixedSubscripts(Option<Arc<[Option<i64>]>>);

impl Place {
    pub fn variable(symbol: &SymbolRef) -> Self {
        Self([symbol.clone()].into())
    }

    pub fn of(expr: &Expr) -> Option<Self> {
        match &expr.kind {
            ExprKind::Var(symbol) => Some(Self::variable(symbol)),
            ExprKind::Index(base, _) => Self::of(base),
            ExprKind::Member(base, field) => Self::of(base)?.with(std::slice::from_ref(field)),
            _ => None,
        }
    }

    pub fn with(&self, members: &[SymbolRef]) -> Option<Self> {
        match members.len() {
            0 => Some(self.clone()),
            more => (self.members().len() + more <= MOST_MEMBERS)
                .then(|| Self(self.0.iter().chain(members).cloned().collect())),
        }
    }

    pub fn root(&self) -> &SymbolRef {
        &self.0[0]
    }

    pub fn members(&self) -> &[SymbolRef] {
        &self.0[1..]
    }

    pub fn symbols(&self) -> &[SymbolRef] {
        &self.0
    }

    pub fn last(&self) -> &SymbolRef {
        &self.0[self.0.len() - 1]
    }

    /// Whether `other` is this, or one of its members.
    pub fn holds(&self, other: &Place) -> bool {
        other.0.starts_with(&self.0)
    }

    /// Whether `other` lies in this record's own storage, so that they move together.
    pub fn embeds(&self, other: &Place) -> bool {
        self.holds(other) && !other.0[self.0.len()..].iter().any(has_own_memory)
    }

    /// Whether it is data of which OpenACC may keep two copies.
    pub fn is_mirrored(&self) -> bool {
        self.0.iter().all(|it| it.space == Space::Host && !it.attributes.unchecked)
            && !matches!(self.root().storage, Storage::Constant | Storage::Unresolved)
            && self.last().ty.scalar().is_number()
    }

    /// Whether it is a dummy array that holds a device address.
    pub fn is_device_dummy(&self) -> bool {
        let root = self.root();
        root.storage == Storage::Parameter
            && root.space == Space::Device
            && root.ty.is_array()
            && self.members().is_empty()
    }

    /// Whether a pointer to it may outlast the call that makes it.
    pub fn may_be_target(&self) -> bool {
        self.0.iter().any(|it| it.attributes.pointer || it.attributes.target)
    }

    pub fn is_shared(&self) -> bool {
        self.last().storage.is_shared()
    }

    pub fn is_array(&self) -> bool {
        self.last().ty.is_array()
    }

    pub fn is_record(&self) -> bool {
        self.last().ty.scalar().as_record().is_some()
    }

    /// Whether it has memory only once it is allocated.
    pub fn is_dynamic(&self) -> bool {
        self.0.iter().any(has_own_memory)
    }

    /// Whether a `declare` keeps it on the device for all its life.
    pub fn is_declared(&self) -> bool {
        let root = self.root();
        root.declared.is_some()
            && root.storage != Storage::Parameter
            && !self.members().iter().any(has_own_memory)
    }

    pub fn spell(&self) -> String {
        self.0.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join("%")
    }
}

fn has_own_memory(symbol: &SymbolRef) -> bool {
    symbol.attributes.allocatable || symbol.attributes.pointer
}

impl Ord for Place {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.iter().map(|it| it.id).cmp(other.0.iter().map(|it| it.id))
    }
}

impl PartialOrd for Place {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl FixedSubscripts {
    pub fn of(expr: &Expr) -> Self {
        let ExprKind::Index(_, subscripts) = &expr.kind else { return Self::default() };
        let fixed = |it: &Subscript| if let Subscript::At(at) = it { constant(at) } else { None };
        let is_narrowed = subscripts.iter().any(|it| fixed(it).is_some());
        Self(is_narrowed.then(|| subscripts.iter().map(fixed).collect()))
    }

    fn fixed(&self) -> &[Option<i64>] {
        self.0.as_deref().unwrap_or_default()
    }

    pub fn is_one_element(&self) -> bool {
        self.0.is_some() && self.fixed().iter().all(Option::is_some)
    }

    /// Whether a write of this part is likely to be met by a read of the other.
    pub fn reaches(&self, other: &FixedSubscripts) -> bool {
        if self.is_one_element() {
            return self == other;
        }
        let differ = |(a, b): (&Option<i64>, &Option<i64>)| a.zip(*b).is_some_and(|(a, b)| a != b);
        !self.fixed().iter().zip(other.fixed()).any(differ)
    }
}
