//! Derived types, with their extension and their type-bound procedures.

use std::sync::Arc;

use super::Draft;
use super::gather::declarators;
use crate::frontend::fortran::builtin::record_type;
use crate::frontend::fortran::lower::{FortranLowerer, lowercase};
use crate::frontend::fortran::scope::{Callee, DerivedType, FortranEntity, Method, PassedObject};
use crate::frontend::fortran::syntax::FortranNode;
use crate::ir::{Name, Record, Storage, SymbolId, SymbolRef, Target, Type};

pub fn name_of(definition: FortranNode) -> Option<FortranNode> {
    definition.nth(0)?.child("type_name")
}

impl<'a> FortranLowerer<'a> {
    pub(super) fn named_type(&mut self, node: FortranNode<'a>) -> Type {
        let name = self.name(node);
        if let Some(known) = self.lookup_type(&name) {
            return Type::Record(known.record.clone());
        }
        let home = self.frame.drafts.open_types.contains(&name).then(|| self.id(0));
        match record_type(&name) {
            Type::Unknown => {
                let name = self.spelling(node).into();
                Type::Record(Arc::new(Record { name, fields: Vec::new(), overlaid: false, home }))
            }
            builtin => builtin,
        }
    }

    pub fn finish_type(&mut self, name: &Name) {
        self.in_chain(name, |this| {
            let definition = this.frame.drafts.types.remove(name)?;
            this.frame.drafts.open_types.insert(name.clone());
            let derived = this.derived_type(definition);
            this.frame.drafts.open_types.remove(name);
            this.frame.table.types.insert(name.clone(), Arc::new(derived?));
            Some(())
        });
    }

    fn derived_type(&mut self, definition: FortranNode<'a>) -> Option<DerivedType> {
        let spelt = self.spelling(name_of(definition)?);
        let base = definition.nth(0)?.child("base_type_specifier").and_then(|it| it.nth(0));
        let base = base.and_then(|base| self.lookup_type(&self.name(base)));
        let base = base.as_deref();
        let mut fields = base.map(|base| base.record.fields.clone()).unwrap_or_default();
        let owner = self.symbol_id(spelt);
        for statement in definition.all("variable_declaration") {
            fields.extend(declarators(statement).map(|it| self.field(owner, statement, it)));
        }
        if self.cut_chain() {
            fields.clear();
        }
        let record = Record { name: spelt.into(), fields, overlaid: false, home: Some(self.id(0)) };
        let lineage =
            |base: &DerivedType| [&base.ancestors[..], &[lowercase(&base.record.name)]].concat();
        let mut derived = DerivedType {
            record: Arc::new(record),
            ancestors: base.map(lineage).unwrap_or_default(),
            methods: base.map(|base| base.methods.clone()).unwrap_or_default(),
            generics: base.map(|base| base.generics.clone()).unwrap_or_default(),
        };
        for statement in definition.all("derived_type_procedures").flat_map(FortranNode::children) {
            self.bind(&mut derived, statement);
        }
        Some(derived)
    }

    fn field(
        &mut self,
        owner: SymbolId,
        statement: FortranNode<'a>,
        declarator: FortranNode<'a>,
    ) -> SymbolRef {
        let mut draft = Draft::default();
        self.describe(&mut draft, statement, declarator);
        let id = SymbolId::of((owner, self.slice(draft.name.clone())));
        let mut field = self.symbol(&draft, id, Storage::Field);
        if draft.ty.is_some_and(|ty| ty.kind == "procedure") {
            field.ty = Type::Procedure;
        }
        Arc::new(field)
    }

    fn bind(&mut self, derived: &mut DerivedType, statement: FortranNode<'a>) {
        if let Some(list) = statement.child("binding_list") {
            let name = list.nth(0).map(|name| self.name(name)).unwrap_or_default();
            let methods = list.all("method_name").map(|method| self.name(method));
            derived.generics.entry(name).or_default().extend(methods);
            return;
        }
        let (mut pass, mut deferred) = (PassedObject::First, false);
        for attribute in statement.all("procedure_attribute") {
            match (self.keyword(attribute).as_str(), attribute.nth(0)) {
                ("nopass", _) => pass = PassedObject::Nothing,
                ("pass", Some(dummy)) => pass = PassedObject::Named(self.name(dummy)),
                ("deferred", _) => deferred = true,
                _ => {}
            }
        }
        for binding in
            statement.children().filter(|it| matches!(it.kind, "binding" | "method_name"))
        {
            let local = binding.child("binding_name").unwrap_or(binding);
            let name = self.name(binding.child("method_name").unwrap_or(binding));
            let callee = match (!deferred).then(|| self.lookup(&name)).flatten() {
                Some(FortranEntity::Procedure(callee)) => callee,
                _ => Callee { name, target: Target::Unknown, result: Type::Unknown },
            };
            derived.methods.insert(self.name(local), Method { callee, pass: pass.clone() });
        }
    }
}
