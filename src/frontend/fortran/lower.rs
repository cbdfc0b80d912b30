//! The state of lowering one part of a unit, and what a name means at the current point.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Units;
use super::declare::Drafts;
use super::scope::{
    Callee, DerivedType, FortranEntity, FortranScope, NameSearch, NameSource, SymbolTable,
    may_be_foreign,
};
use super::stmt::BodyState;
use super::syntax::{FortranNode, FortranTree, UnitParts};
use crate::index::UnitId;
pub use crate::ir::lowercase;
use crate::ir::{
    Name, Procedure, ProcedureId, Record, Remark, Storage, Symbol, SymbolId, SymbolRef, Target,
    Type,
};
use crate::preprocess::Text;
use crate::source::{Skipped, Span};

pub struct FortranLowerer<'a> {
    pub units: &'a dyn Units,
    pub unit: UnitId,
    pub text: &'a Text,
    pub parts: &'a UnitParts,
    /// The innermost scoping unit that is still being lowered.
    pub frame: OpenScope<'a>,
    /// Those around `frame`, outermost first.
    pub enclosing: Vec<OpenScope<'a>>,
    /// The finished scope around them all: for a body, the unit's own.
    pub outer: Option<Arc<FortranScope>>,
    /// Answers from `outer`.
    cache: FxHashMap<Name, Option<FortranEntity>>,
    /// Variables that were never declared, in the order of their first use.
    pub undeclared: Vec<SymbolRef>,
    pub interfaces: Vec<Option<Arc<Procedure>>>,
    /// `None` while a specification part is lowered.
    pub flow: Option<BodyState<'a>>,
    pub expression_depth: usize,
    last_piece: Cell<usize>,
    pub remarks: Vec<Remark>,
    pub skipped: Vec<Skipped>,
}

#[derive(Default)]
pub struct OpenScope<'a> {
    pub table: SymbolTable,
    pub drafts: Drafts<'a>,
    /// Tells its symbols from those of the unit's other frames.
    pub key: usize,
}

impl<'a> FortranLowerer<'a> {
    pub fn new(
        units: &'a dyn Units,
        unit: UnitId,
        text: &'a Text,
        parts: &'a UnitParts,
        outer: Option<Arc<FortranScope>>,
    ) -> Self {
        Self {
            units,
            unit,
            text,
            parts,
            frame: OpenScope::default(),
            enclosing: Vec::new(),
            outer,
            cache: FxHashMap::default(),
            undeclared: Vec::new(),
            interfaces: Vec::new(),
            flow: None,
            expression_depth: 0,
            last_piece: Cell::new(0),
            remarks: Vec::new(),
            skipped: Vec::new(),
        }
    }

    pub fn slice(&self, range: Range<usize>) -> &'a str {
        self.text.code.as_str().get(range).unwrap_or_default()
    }

    pub fn spelling(&self, node: FortranNode) -> &'a str {
        self.slice(node.range())
    }

    pub fn name(&self, node: FortranNode) -> Name {
        lowercase(self.spelling(node))
    }

    /// The letters that `node` starts with, in lower case.
    pub fn keyword(&self, node: FortranNode) -> Name {
        let text = self.spelling(node);
        lowercase(text.split(|c: char| !c.is_ascii_alphabetic() && c != '_').next().unwrap_or(text))
    }

    pub fn span(&self, node: FortranNode) -> Span {
        self.text.code.span_near(node.range(), &self.last_piece)
    }

    pub fn skip(&mut self, span: Span, reason: &str) {
        self.skipped.push(Skipped { span, reason: reason.into() });
    }

    /// Lists what parsing lost.
    pub fn skip_errors(&mut self, tree: &FortranTree) {
        for range in &tree.broken {
            self.skip(self.text.code.span(range.clone()), SYNTAX_ERROR);
        }
    }

    pub fn id(&self, item: usize) -> ProcedureId {
        ProcedureId { unit: self.unit.0, item: item as u32 }
    }

    pub fn symbol_id(&self, name: &str) -> SymbolId {
        SymbolId::of(("fortran", self.unit, self.frame.key, name))
    }

    /// Starts the scoping unit of `node`.
    pub fn enter(&mut self, node: FortranNode) {
        let frame = OpenScope { key: node.start() + 1, ..OpenScope::default() };
        self.enclosing.push(std::mem::replace(&mut self.frame, frame));
    }

    pub fn leave(&mut self) -> OpenScope<'a> {
        std::mem::replace(&mut self.frame, self.enclosing.pop().unwrap_or_default())
    }

    fn open_tables(&self) -> impl Iterator<Item = &SymbolTable> {
        std::iter::once(&self.frame).chain(self.enclosing.iter().rev()).map(|frame| &frame.table)
    }

    pub fn outer_scopes(&self) -> impl Iterator<Item = &FortranScope> {
        std::iter::successors(self.outer.as_deref(), |scope| scope.host.as_deref())
    }

    /// Every visible table, innermost first.
    pub fn tables(&self) -> impl Iterator<Item = &SymbolTable> {
        self.open_tables().chain(self.outer_scopes().map(|scope| &scope.table))
    }

    fn search<'t, T>(
        &self,
        mut tables: impl Iterator<Item = &'t SymbolTable>,
        name: &Name,
        look: &mut dyn FnMut(NameSource, &Name) -> Option<T>,
    ) -> Option<T> {
        let mut search = NameSearch::new(self.units, look);
        tables.find_map(|table| search.within(table, name))
    }

    pub fn lookup(&mut self, name: &Name) -> Option<FortranEntity> {
        self.finish_variable(name);
        let external = self.external();
        let look = &mut |place: NameSource, name: &Name| match place {
            NameSource::Table(table) => table.entities.get(name).cloned(),
            NameSource::Builtin(module) => module.entity(name, &external),
            NameSource::Foreign => Some(FortranEntity::Foreign(name.clone())),
        };
        if let Some(found) = self.search(self.open_tables(), name, look) {
            return Some(found);
        }
        if let Some(known) = self.cache.get(name) {
            return known.clone();
        }
        let found = self.search(self.outer_scopes().map(|scope| &scope.table), name, look);
        self.cache.insert(name.clone(), found.clone());
        found
    }

    /// Passes over the built-in modules, which claim whole families of names but have no kernel.
    pub fn lookup_in_project(&self, name: &Name) -> Option<FortranEntity> {
        self.search(self.tables(), name, &mut |place, name| match place {
            NameSource::Table(table) => table.entities.get(name).cloned(),
            NameSource::Builtin(_) | NameSource::Foreign => None,
        })
    }

    pub fn lookup_type(&mut self, name: &Name) -> Option<Arc<DerivedType>> {
        self.finish_type(name);
        self.search(self.tables(), name, &mut |place, name| match place {
            NameSource::Table(table) => table.types.get(name).cloned(),
            NameSource::Builtin(module) => module.derived_type(name),
            NameSource::Foreign => None,
        })
    }

    /// The specific procedures of a generic name, from every scope that extends it.
    pub fn specifics(&self, name: &Name) -> Vec<Callee> {
        let mut all: Vec<Callee> = Vec::new();
        self.search(self.tables(), name, &mut |place, name| {
            if let NameSource::Table(table) = place
                && let Some(FortranEntity::Generic(specifics)) = table.entities.get(name)
            {
                all.extend_from_slice(specifics);
            }
            None::<()>
        });
        all
    }

    /// The definition of a record, even where its name is not visible.
    pub fn definition(&self, record: &Record) -> Option<Arc<DerivedType>> {
        let (home, name) = (record.home?, lowercase(&record.name));
        if home.unit == self.unit.0 {
            return self.tables().find_map(|table| table.types.get(&name).cloned());
        }
        self.units.scope(UnitId(home.unit))?.table.types.get(&name).cloned()
    }

    /// The target of a call to a procedure that has no interface.
    pub fn external(&self) -> Target {
        Target::External { from: self.units.index().unit(self.unit).file, interface: None }
    }

    pub fn may_be_foreign(&self, name: &Name) -> bool {
        self.tables().any(|table| may_be_foreign(self.units, table, name))
    }

    /// The type that `implicit` rules give to `name`.
    pub fn implicit_type(&self, name: &str) -> Option<Type> {
        let letter = name.bytes().next()?.to_ascii_lowercase().checked_sub(b'a')?;
        match self.tables().find_map(|table| table.implicit.as_deref()) {
            Some(types) => types.get(usize::from(letter))?.clone(),
            None => Some(default_implicit(
                usize::from(letter),
                self.units.index().real_bytes(self.unit),
            )),
        }
    }

    /// The variable for a name with no declaration: implicitly typed if it can be nothing else.
    pub fn undeclared_variable(&mut self, spelt: &str, span: Span, is_array: bool) -> SymbolRef {
        let name = lowercase(spelt);
        let ty = self.implicit_type(&name).filter(|_| !is_array && !self.may_be_foreign(&name));
        let host = self.outer_scopes().filter(|scope| scope.words.contains(&name)).last();
        let owner = host.map_or(self.unit, |scope| UnitId(scope.signature.id.unit));
        let symbol = match ty {
            Some(ty) => {
                let id = SymbolId::of(("fortran", owner, 0_usize, name.as_str()));
                Arc::new(Symbol { id, name: spelt.into(), ty, span, ..Symbol::default() })
            }
            None => unresolved(spelt, span),
        };
        if symbol.storage == Storage::Local && owner == self.unit {
            self.undeclared.push(symbol.clone());
        }
        self.cache.insert(name, Some(FortranEntity::Variable(symbol.clone())));
        symbol
    }

    /// Makes later uses of a foreign name find this variable.
    pub fn remember(&mut self, name: Name, symbol: &SymbolRef) {
        self.cache.insert(name, Some(FortranEntity::Variable(symbol.clone())));
    }
}

pub const SYNTAX_ERROR: &str = "this statement could not be parsed";

/// Letters count from 0.
pub fn default_implicit(letter: usize, real_bytes: u8) -> Type {
    if (8..14).contains(&letter) { Type::INT } else { Type::Real { bytes: real_bytes } }
}

pub fn unresolved(spelt: &str, span: Span) -> SymbolRef {
    let id = SymbolId::of(("fortran unresolved", lowercase(spelt)));
    let storage = Storage::Unresolved;
    Arc::new(Symbol { id, name: spelt.into(), storage, span, ..Symbol::default() })
}
