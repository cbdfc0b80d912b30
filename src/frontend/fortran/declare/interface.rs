//! Interface blocks: their bodies, and the generic names that they define.

use std::sync::Arc;

use super::Header;
use crate::frontend::fortran::lower::{FortranLowerer, default_implicit, lowercase};
use crate::frontend::fortran::scope::{Callee, FortranEntity};
use crate::frontend::fortran::syntax::FortranNode;
use crate::ir::{Name, ProcedureId, Target, Type};

/// Interface bodies nest through dummy procedures, whose own interfaces are of no use.
const MAX_NESTING: usize = 2;

impl<'a> FortranLowerer<'a> {
    pub(super) fn gather_interface(&mut self, node: FortranNode<'a>) {
        let mut specifics = Vec::new();
        for item in node.children() {
            match item.kind {
                "procedure_statement" => {
                    specifics.extend(item.all("method_name").map(|name| self.name(name)));
                }
                "subroutine" | "function" => specifics.extend(self.gather_body(item)),
                _ => {}
            }
        }
        if let Some(name) = node.nth(0).and_then(|statement| statement.child("name")) {
            self.frame.drafts.generics.push((self.name(name), specifics));
        }
    }

    fn gather_body(&mut self, body: FortranNode<'a>) -> Option<Name> {
        let statement = body.nth(0)?;
        let name = self.name(statement.child("name")?);
        // The interfaces of a `block` are met after the unit's scope is finished.
        let kept = self.flow.is_none() && self.enclosing.len() < MAX_NESTING;
        if kept {
            self.interfaces.push(None);
            self.frame.drafts.bodies.push((body, self.interfaces.len()));
        }
        if let Some(dummy) = self.frame.drafts.variables.get_mut(&name).filter(|it| it.dummy) {
            dummy.external = true;
            return Some(name);
        }
        let is_separate =
            statement.all("procedure_qualifier").any(|it| self.keyword(it) == "module");
        let index = self.units.index();
        let definition = is_separate
            .then(|| index.child(self.unit, &name).or(index.separate_procedure(self.unit, &name)));
        let target = match definition.flatten() {
            Some(unit) => Target::Defined(ProcedureId { unit: unit.0, item: 0 }),
            None if kept => Target::External {
                from: index.unit(self.unit).file,
                interface: Some(self.id(self.interfaces.len())),
            },
            None => Target::Unknown,
        };
        let callee = Callee { name: name.clone(), target, result: Type::Unknown };
        self.frame.table.entities.insert(name.clone(), FortranEntity::Procedure(callee));
        Some(name)
    }

    pub(super) fn gather_generics(&mut self) {
        let mut resolved: Vec<(Name, Vec<Callee>)> = Vec::new();
        // All are resolved first, since a specific procedure may have the name of its generic.
        for (generic, names) in std::mem::take(&mut self.frame.drafts.generics) {
            let specific = |name: Name| match self.lookup(&name) {
                Some(FortranEntity::Procedure(callee)) => callee,
                _ => Callee { name, target: Target::Unknown, result: Type::Unknown },
            };
            resolved.push((generic, names.into_iter().map(specific).collect()));
        }
        for (generic, mut specifics) in resolved {
            if let Some(FortranEntity::Generic(earlier)) = self.frame.table.entities.get(&generic) {
                specifics.extend_from_slice(earlier);
            }
            self.frame.table.entities.insert(generic, FortranEntity::Generic(specifics.into()));
        }
    }

    pub(super) fn finish_interfaces(&mut self) {
        for (body, item) in std::mem::take(&mut self.frame.drafts.bodies) {
            self.enter(body);
            let implicit = std::array::from_fn(|letter| {
                Some(default_implicit(letter, self.units.index().real_bytes(self.unit)))
            });
            self.frame.table.implicit = Some(Box::new(implicit));
            let header = body.nth(0).map(|statement| self.header(statement)).unwrap_or_default();
            let variables = self.specification(body.children().skip(1), body.range());
            let (mut procedure, _) = self.signature(&header, variables, item);
            procedure.parent = Some(self.id(0));
            procedure.span = self.span(body);
            self.leave();
            self.interfaces[item - 1] = Some(Arc::new(procedure));
        }
    }

    /// A `module procedure` body takes its dummy arguments from the interface in its module.
    pub(super) fn inherit_interface(&mut self, header: &mut Header) {
        let name = self.slice(header.name.clone());
        let interfaces = self.outer_scopes().flat_map(|scope| &scope.interfaces);
        let found = { interfaces }.find(|it| it.name.eq_ignore_ascii_case(name)).cloned();
        let Some(interface) = found else {
            self.frame.table.incomplete = true;
            return;
        };
        header.side = Some(interface.side);
        header.elemental = interface.elemental;
        header.parameters = interface.parameters.iter().map(|it| lowercase(&it.name)).collect();
        header.result = interface.locals.first().map(|result| lowercase(&result.name));
        for symbol in interface.parameters.iter().chain(&interface.locals) {
            let entity = FortranEntity::Variable(symbol.clone());
            self.frame.table.entities.insert(lowercase(&symbol.name), entity);
        }
        let routine = interface.routine.map(|routine| (None, routine));
        self.frame.table.routines.extend(routine);
    }
}
