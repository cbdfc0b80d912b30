//! What the names of a specification part stand for, and the search through `use` statements.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Units;
use super::builtin::Builtin;
use crate::index::UnitId;
use crate::ir::{DeviceRoutine, Expr, Name, Procedure, Record, SymbolRef, Target, Type};

/// A unit's specification part, lowered.
pub struct FortranScope {
    pub(super) table: SymbolTable,
    pub(super) host: Option<Arc<FortranScope>>,
    /// The unit without its body.
    pub signature: Arc<Procedure>,
    /// Its interface bodies; item 1 comes first.
    pub interfaces: Vec<Arc<Procedure>>,
    /// A function's result variable.
    pub(super) result: Option<SymbolRef>,
    /// The words of a procedure whose implicitly typed variables its own procedures may share.
    pub(super) words: FxHashSet<Name>,
}

/// The names of one scoping unit.
#[derive(Default)]
pub struct SymbolTable {
    pub entities: FxHashMap<Name, FortranEntity>,
    /// Apart from `entities`, since a generic may have the name of a type.
    pub types: FxHashMap<Name, Arc<DerivedType>>,
    pub uses: Vec<UseStatement>,
    pub private_by_default: bool,
    /// Whether a name was declared `public` or `private`.
    pub is_public: FxHashMap<Name, bool>,
    /// The type of an undeclared name, by its first letter. `None` leaves it to the host.
    pub implicit: Option<Box<[Option<Type>; 26]>>,
    /// Some declarations could not be read.
    pub incomplete: bool,
    /// Its `acc routine` directives.
    /// With the procedure that each names, unless it is for the one that holds it.
    pub routines: Vec<(Option<Name>, DeviceRoutine)>,
}

#[derive(Clone)]
pub enum FortranEntity {
    Variable(SymbolRef),
    Procedure(Callee),
    /// The specific procedures that one scope gives to a generic name.
    Generic(Arc<[Callee]>),
    Namelist(Arc<[SymbolRef]>),
    /// The argument of a statement function.
    Value(Arc<Expr>),
    /// Imported by name from a module outside the project, where it has this name.
    Foreign(Name),
}

#[derive(Clone)]
pub struct Callee {
    pub name: Name,
    pub target: Target,
    /// The declared type of a function that has no interface.
    pub result: Type,
}

pub struct DerivedType {
    pub record: Arc<Record>,
    /// The types that it extends.
    pub ancestors: Vec<Name>,
    pub methods: FxHashMap<Name, Method>,
    /// Generic bindings, with the names of their methods.
    pub generics: FxHashMap<Name, Vec<Name>>,
}

#[derive(Clone)]
pub struct Method {
    pub callee: Callee,
    pub pass: PassedObject,
}

/// Which dummy argument receives the object.
#[derive(Clone)]
pub enum PassedObject {
    First,
    Named(Name),
    Nothing,
}

pub struct UseStatement {
    pub module: ModuleSource,
    /// Local names with the module's names for them.
    pub listed: Vec<(Name, Name)>,
    pub only: bool,
}

#[derive(Clone, Copy)]
pub enum ModuleSource {
    Project(UnitId),
    Builtin(Builtin),
    Foreign,
}

impl UseStatement {
    /// The module's name for what this statement makes visible as `local`.
    fn remote<'a>(&'a self, local: &'a Name) -> Option<&'a Name> {
        let listed = self.listed.iter().find(|(name, _)| name == local).map(|(_, remote)| remote);
        let renamed = || self.listed.iter().any(|(_, remote)| remote == local);
        listed.or_else(|| (!self.only && !renamed()).then_some(local))
    }
}

impl SymbolTable {
    fn exports(&self, name: &Name) -> bool {
        self.is_public.get(name).copied().unwrap_or(!self.private_by_default)
    }
}

/// A place where a name may be defined.
#[derive(Clone, Copy)]
pub enum NameSource<'a> {
    Table(&'a SymbolTable),
    Builtin(Builtin),
    /// The name is known to come from a module outside the project.
    Foreign,
}

/// One search for a name. `look` is shown each place, with the name that it has there.
pub struct NameSearch<'a, T> {
    units: &'a dyn Units,
    look: &'a mut dyn FnMut(NameSource, &Name) -> Option<T>,
    visited: FxHashSet<(UnitId, Name)>,
}

impl<'a, T> NameSearch<'a, T> {
    pub fn new(
        units: &'a dyn Units,
        look: &'a mut dyn FnMut(NameSource, &Name) -> Option<T>,
    ) -> Self {
        Self { units, look, visited: FxHashSet::default() }
    }

    /// Looks in `table` and in the modules that it uses, first in those that list the name.
    pub fn within(&mut self, table: &SymbolTable, name: &Name) -> Option<T> {
        if let Some(found) = (self.look)(NameSource::Table(table), name) {
            return Some(found);
        }
        for listed in [true, false] {
            for statement in &table.uses {
                let remote = statement.remote(name);
                let Some(remote) = remote.filter(|&it| std::ptr::eq(it, name) != listed) else {
                    continue;
                };
                let found = match statement.module {
                    ModuleSource::Project(module) => self.exported(module, remote),
                    ModuleSource::Builtin(module) => {
                        (self.look)(NameSource::Builtin(module), remote)
                    }
                    ModuleSource::Foreign => None,
                };
                let foreign = listed && !matches!(statement.module, ModuleSource::Project(_));
                let found =
                    found.or_else(|| foreign.then(|| (self.look)(NameSource::Foreign, remote))?);
                if found.is_some() {
                    return found;
                }
            }
        }
        None
    }

    fn exported(&mut self, module: UnitId, name: &Name) -> Option<T> {
        let may_have = self.units.index().may_export(module, name) || Builtin::any_may_have(name);
        if !may_have || !self.visited.insert((module, name.clone())) {
            return None;
        }
        let scope = self.units.scope(module)?;
        scope.table.exports(name).then(|| self.within(&scope.table, name))?
    }
}

/// Whether `name` could come from a module outside the project, or from a lost declaration.
pub fn may_be_foreign(units: &dyn Units, table: &SymbolTable, name: &Name) -> bool {
    fn through(
        units: &dyn Units,
        table: &SymbolTable,
        name: &Name,
        seen: &mut FxHashSet<UnitId>,
    ) -> bool {
        let brings = |statement: &UseStatement| match (statement.remote(name), statement.module) {
            (None, _) | (_, ModuleSource::Builtin(_)) => false,
            (Some(_), ModuleSource::Foreign) => true,
            _ if statement.listed.iter().any(|(local, _)| local == name) => true,
            (Some(_), ModuleSource::Project(module)) => {
                let scope = seen.insert(module).then(|| units.scope(module)).flatten();
                scope.is_some_and(|it| {
                    it.table.exports(name) && through(units, &it.table, name, seen)
                })
            }
        };
        table.incomplete || table.uses.iter().any(brings)
    }
    through(units, table, name, &mut FxHashSet::default())
}
