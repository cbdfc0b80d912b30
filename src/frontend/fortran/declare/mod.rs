//! Lowers a specification part: statements are gathered into drafts, and drafts become symbols.

mod gather;
mod interface;
mod record;
mod symbol;
mod types;

use crate::frontend::launch_bounds::most_threads;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use types::Base;

use super::lower::{FortranLowerer, lowercase};
use super::scope::{Callee, FortranEntity, FortranScope};
use super::syntax::{FortranNode, FortranTree, names_in};
use crate::index::{UnitId, UnitKind};
use crate::ir::{
    Attributes, Language, Name, Procedure, ProcedureId, ProcedureKind, Residency, Side, Space,
    Storage, SymbolRef, Target, Type,
};

/// The declarations of a scoping unit that are not symbols yet. They are finished on demand, since
/// a declaration may mention a later one.
#[derive(Default)]
pub struct Drafts<'a> {
    variables: FxHashMap<Name, Draft<'a>>,
    order: Vec<Name>,
    types: FxHashMap<Name, FortranNode<'a>>,
    /// Types whose fields are being lowered.
    open_types: FxHashSet<Name>,
    /// The types of declaration statements, by offset.
    type_specs: FxHashMap<usize, Type>,
    /// How long a chain of declarations each finished name rests on.
    heights: FxHashMap<Name, usize>,
    tallest: usize,
    depth: usize,
    /// Interface bodies, with their item numbers.
    bodies: Vec<(FortranNode<'a>, usize)>,
    /// Generic names, with the names of their specific procedures.
    generics: Vec<(Name, Vec<Name>)>,
    namelists: Vec<FortranNode<'a>>,
    is_module: bool,
    save_all: bool,
}

#[derive(Clone, Default)]
struct Draft<'a> {
    name: Range<usize>,
    ty: Option<FortranNode<'a>>,
    dims: Option<FortranNode<'a>>,
    value: Option<FortranNode<'a>>,
    /// An enumerator's distance from `value`, or from 0.
    ordinal: Option<i64>,
    attributes: Attributes,
    space: Space,
    constant: bool,
    saved: bool,
    dummy: bool,
    by_value: bool,
    external: bool,
    cray_pointer: bool,
    common: Option<Name>,
    declared: Option<Residency>,
}

/// What the first statement of a procedure says.
#[derive(Default)]
struct Header {
    name: Range<usize>,
    parameters: Vec<Name>,
    result: Option<Name>,
    elemental: bool,
    most_threads: Option<i64>,
    side: Option<Side>,
}

impl<'a> FortranLowerer<'a> {
    pub fn scope(mut self, tree: &'a FortranTree) -> FortranScope {
        let about = self.units.index().unit(self.unit);
        self.skip_errors(tree);
        self.frame.table.incomplete = self.parts.incomplete || !self.skipped.is_empty();
        self.frame.drafts.is_module = matches!(about.kind, UnitKind::Module | UnitKind::Submodule);
        for &child in &about.children {
            let name = self.units.index().unit(child).name.clone();
            self.frame.table.entities.insert(name.clone(), defined(name, child));
        }
        let node = tree.procedure();
        let mut header =
            node.and_then(|it| it.nth(0)).map(|it| self.header(it)).unwrap_or_default();
        if header.name.is_empty() {
            header.name = self.name_in_first_statement(&about.name);
        }
        for name in self.parts.initialised.iter().cloned() {
            self.draft(name).saved = true;
        }
        let variables = match node {
            Some(node) => self.specification(node.children().skip(1), 0..usize::MAX),
            None => Vec::new(),
        };
        let (mut signature, result) = self.signature(&header, variables, 0);
        signature.kind = match about.kind {
            UnitKind::Program if !self.parts.is_fragment => ProcedureKind::Main,
            UnitKind::Program | UnitKind::Procedure => ProcedureKind::Routine,
            _ => ProcedureKind::Declarations,
        };
        signature.parent = about.parent.map(|parent| ProcedureId { unit: parent.0, item: 0 });
        signature.has_nested = !about.children.is_empty();
        signature.span = self.text.code.span(self.parts.extent.clone());
        signature.skipped = std::mem::take(&mut self.skipped);
        let shares = signature.has_nested && !self.frame.drafts.is_module;
        let words = if shares { self.implicit_words() } else { FxHashSet::default() };
        FortranScope {
            table: self.frame.table,
            host: self.outer,
            signature: Arc::new(signature),
            interfaces: self.interfaces.into_iter().flatten().collect(),
            result,
            words,
        }
    }

    fn name_in_first_statement(&self, name: &str) -> Range<usize> {
        let line = self.parts.header.as_ref().map_or(0..0, |line| line.range.clone());
        let shift = |word: Range<usize>| line.start + word.start..line.start + word.end;
        let mut words = names_in(self.slice(line.clone())).map(shift);
        let start = self.parts.extent.start;
        words
            .find(|word| self.slice(word.clone()).eq_ignore_ascii_case(name))
            .unwrap_or(start..start)
    }

    fn implicit_words(&self) -> FxHashSet<Name> {
        let code = self.text.code.as_str();
        let words = names_in(code).map(|word| self.slice(word));
        words.filter(|word| self.implicit_type(word).is_some()).map(lowercase).collect()
    }

    /// Declares in the current frame what `statements` and the directives in `extent` say, and gives
    /// the variables in their order.
    pub fn specification(
        &mut self,
        statements: impl Iterator<Item = FortranNode<'a>> + Clone,
        extent: Range<usize>,
    ) -> Vec<SymbolRef> {
        statements.clone().for_each(|statement| self.gather(statement));
        self.gather_directives(extent);
        self.gather_generics();
        let order = std::mem::take(&mut self.frame.drafts.order);
        order.iter().for_each(|name| self.finish_variable(name));
        for definition in statements.filter(|node| node.kind == "derived_type_definition") {
            if let Some(name) = record::name_of(definition) {
                self.finish_type(&self.name(name));
            }
        }
        self.finish_namelists();
        self.finish_interfaces();
        order.iter().filter_map(|name| self.own_variable(name)).collect()
    }

    fn own_variable(&self, name: &Name) -> Option<SymbolRef> {
        match self.frame.table.entities.get(name)? {
            FortranEntity::Variable(symbol) => Some(symbol.clone()),
            _ => None,
        }
    }

    fn finish_namelists(&mut self) {
        for group in std::mem::take(&mut self.frame.drafts.namelists) {
            let Some(name) = group.nth(0).map(|name| self.name(name)) else { continue };
            let mut members = match self.frame.table.entities.get(&name) {
                Some(FortranEntity::Namelist(earlier)) => earlier.to_vec(),
                _ => Vec::new(),
            };
            for member in group.all("identifier") {
                members.extend(self.expression(member).as_var().cloned());
            }
            self.frame.table.entities.insert(name, FortranEntity::Namelist(members.into()));
        }
    }

    fn header(&mut self, statement: FortranNode<'a>) -> Header {
        let mut header = Header::default();
        let Some(name) = statement.child("name") else { return header };
        header.name = name.range();
        if statement.kind == "module_procedure_statement" {
            self.inherit_interface(&mut header);
            return header;
        }
        for parameter in statement.all("parameters").flat_map(FortranNode::children) {
            self.draft(parameter.range()).dummy = true;
            header.parameters.push(self.name(parameter));
        }
        if statement.kind == "function_statement" {
            let result =
                statement.child("function_result").and_then(|it| it.nth(0)).unwrap_or(name);
            let ty = statement.child("intrinsic_type").or(statement.child("derived_type"));
            self.draft(result.range()).ty = ty;
            header.result = Some(self.name(result));
        }
        header.most_threads =
            most_threads(self.slice(statement.range()), " launch_bounds", |_| None);
        header.elemental =
            statement.all("procedure_qualifier").any(|word| self.keyword(word) == "elemental");
        let attributes = statement.all("procedure_attributes").map(|it| self.name(it));
        let says = |word: &str| attributes.clone().any(|text| text.contains(word));
        header.side = Some(match (says("global"), says("device"), says("host")) {
            (true, ..) => Side::Kernel,
            (_, true, true) => Side::Both,
            (_, true, false) => Side::Device,
            _ => Side::Host,
        });
        header
    }

    /// The procedure that the current frame declares, and its result variable.
    fn signature(
        &mut self,
        header: &Header,
        mut locals: Vec<SymbolRef>,
        item: usize,
    ) -> (Procedure, Option<SymbolRef>) {
        let name = self.slice(header.name.clone());
        let name_span = self.text.code.span(header.name.clone());
        let result = header.result.as_ref().and_then(|name| self.own_variable(name));
        locals.retain(|symbol| !matches!(symbol.storage, Storage::Parameter | Storage::Constant));
        let procedure = Procedure {
            id: self.id(item),
            name: if name.is_empty() { "main".into() } else { name.into() },
            language: Language::Fortran,
            kind: ProcedureKind::Interface,
            side: header.side.unwrap_or(Side::Host),
            routine: self.routine_directive(name),
            parent: None,
            has_nested: false,
            generic: false,
            elemental: header.elemental,
            has_host_variant: false,
            most_threads: header.most_threads,
            parameters: header.parameters.iter().filter_map(|it| self.own_variable(it)).collect(),
            locals,
            result: result.as_ref().map_or(Type::Void, |symbol| symbol.ty.clone()),
            body: Vec::new(),
            remarks: Vec::new(),
            skipped: Vec::new(),
            name_span,
            span: name_span,
        };
        (procedure, result)
    }

    /// The draft of the name written at `name`, which is started if there is none.
    fn draft(&mut self, name: Range<usize>) -> &mut Draft<'a> {
        let key = lowercase(self.slice(name.clone()));
        let Drafts { variables, order, .. } = &mut self.frame.drafts;
        variables.entry(key).or_insert_with_key(|key| {
            order.push(key.clone());
            Draft { name, ..Draft::default() }
        })
    }
}

fn defined(name: Name, unit: UnitId) -> FortranEntity {
    let target = Target::Defined(ProcedureId { unit: unit.0, item: 0 });
    FortranEntity::Procedure(Callee { name, target, result: Type::Unknown })
}
