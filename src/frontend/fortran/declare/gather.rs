//! Reads each specification statement into the drafts of the names that it mentions.

use std::ops::Range;

use super::{Draft, record};
use crate::frontend::directive::{Directive, DirectiveKind, ParsedDirective, Unresolved};
use crate::frontend::fortran::builtin::Builtin;
use crate::frontend::fortran::lower::{FortranLowerer, default_implicit, lowercase};
use crate::frontend::fortran::scope::{ModuleSource, UseStatement};
use crate::frontend::fortran::stmt::parse_directive;
use crate::frontend::fortran::syntax::{FortranNode, is_inside, names_in};
use crate::ir::{DeviceRoutine, Intent, Name, Space};
use crate::preprocess::{DirectiveLine, Sentinel};

impl<'a> FortranLowerer<'a> {
    pub(super) fn gather(&mut self, node: FortranNode<'a>) {
        match node.kind {
            "use_statement" => self.gather_use(node),
            "implicit_statement" => self.gather_implicit(node),
            "variable_declaration" | "variable_modification" => self.gather_variables(node),
            "public_statement" | "private_statement" => {
                let is_public = node.kind == "public_statement";
                if node.nth(0).is_none() {
                    self.frame.table.private_by_default = !is_public;
                }
                node.all("identifier").for_each(|name| self.set_access(name, is_public));
            }
            "save_statement" => {
                self.frame.drafts.save_all |= node.nth(0).is_none();
                node.all("identifier").for_each(|name| self.draft(name.range()).saved = true);
            }
            "parameter_statement" => {
                for pair in node.children() {
                    let Some(name) = pair.nth(0) else { continue };
                    let draft = self.draft(name.range());
                    (draft.constant, draft.value) = (true, pair.nth(1));
                }
            }
            "common_statement" => self.gather_common(node, &Name::default()),
            "equivalence_statement" => {
                for member in node.children().flat_map(FortranNode::children) {
                    self.draft(member.nth(0).unwrap_or(member).range()).attributes.overlaid = true;
                }
            }
            "cray_pointer_declaration" => node.children().for_each(|pair| self.gather_cray(pair)),
            "entry_statement" => {
                for parameter in node.all("parameters").flat_map(FortranNode::children) {
                    self.draft(parameter.range()).dummy = true;
                }
            }
            "namelist_statement" => self.frame.drafts.namelists.extend(node.children()),
            "enum" => self.gather_enumerators(node),
            "interface" => self.gather_interface(node),
            "derived_type_definition" => {
                let (Some(statement), Some(name)) = (node.nth(0), record::name_of(node)) else {
                    return;
                };
                self.frame.drafts.types.insert(self.name(name), node);
                if let Some(access) = statement.child("access_specifier") {
                    self.set_access(name, self.keyword(access) == "public");
                }
            }
            _ => {}
        }
    }

    fn set_access(&mut self, name: FortranNode, is_public: bool) {
        self.frame.table.is_public.insert(self.name(name), is_public);
    }

    fn gather_use(&mut self, node: FortranNode<'a>) {
        let Some(module) = node.child("module_name") else { return };
        let name = self.name(module);
        let own = self.units.index().module(&name, self.unit).map(ModuleSource::Project);
        let only = node.child("included_items");
        let item = |item: FortranNode| match item.kind {
            "identifier" => Some((self.name(item), self.name(item))),
            "use_alias" => Some((self.name(item.nth(0)?), self.name(item.nth(1)?))),
            _ => None,
        };
        let statement = UseStatement {
            module: own
                .or(Builtin::named(&name).map(ModuleSource::Builtin))
                .unwrap_or(ModuleSource::Foreign),
            listed: only.unwrap_or(node).children().filter_map(item).collect(),
            only: only.is_some(),
        };
        self.frame.table.uses.push(statement);
    }

    fn gather_implicit(&mut self, node: FortranNode<'a>) {
        if node.child("none").is_some() {
            self.frame.table.implicit = Some(Box::default());
            return;
        }
        let inherited = self.tables().find_map(|table| table.implicit.clone());
        let mut types = inherited.unwrap_or_else(|| {
            Box::new(std::array::from_fn(|at| {
                Some(default_implicit(at, self.units.index().real_bytes(self.unit)))
            }))
        });
        let mut ty = None;
        for part in node.children() {
            if part.kind != "implicit_range" {
                ty = Some(self.type_spec(part));
                continue;
            }
            let letters = self.name(part);
            let mut letters = letters.bytes().filter_map(|letter| letter.checked_sub(b'a'));
            let first = letters.next().unwrap_or_default();
            let range = usize::from(first)..=usize::from(letters.next().unwrap_or(first));
            types.get_mut(range).unwrap_or_default().fill(ty.clone());
        }
        self.frame.table.implicit = Some(types);
    }

    fn gather_variables(&mut self, node: FortranNode<'a>) {
        let first = self.keyword(node);
        for declarator in declarators(node) {
            let Some(name) = declared_name(declarator) else { continue };
            for qualifier in qualifiers(node) {
                match self.keyword(qualifier).as_str() {
                    "public" => self.set_access(name, true),
                    "private" => self.set_access(name, false),
                    _ => {}
                }
            }
            // These may also be said of a name from another scope.
            let known = self.frame.drafts.variables.contains_key(&self.name(name));
            if matches!(first.as_str(), "public" | "private") || (first == "volatile" && !known) {
                continue;
            }
            let mut draft = std::mem::take(self.draft(name.range()));
            self.describe(&mut draft, node, declarator);
            *self.draft(name.range()) = draft;
        }
    }

    /// Adds what `statement` says of one of its declarators.
    pub(super) fn describe(
        &self,
        draft: &mut Draft<'a>,
        statement: FortranNode<'a>,
        declarator: FortranNode<'a>,
    ) {
        if statement.kind == "variable_declaration" {
            draft.ty = statement.nth(0);
            draft.name = declared_name(declarator).unwrap_or(declarator).range();
        }
        for qualifier in qualifiers(statement) {
            self.qualify(draft, qualifier, declarator);
        }
        draft.dims = declared_dims(declarator).or(draft.dims);
        match declarator.kind {
            "init_declarator" | "pointer_init_declarator" => draft.value = declarator.nth(1),
            "data_declarator" => draft.saved = true,
            _ => {}
        }
    }

    fn qualify(
        &self,
        draft: &mut Draft<'a>,
        qualifier: FortranNode<'a>,
        declarator: FortranNode<'a>,
    ) {
        let mut word = self.keyword(qualifier);
        if "attributes".starts_with(word.as_str()) {
            // The grammar saw another, shorter word here.
            let text = self.slice(qualifier.start()..declarator.start());
            let inside = text.split(['(', ')']).nth(1).unwrap_or_default();
            word = lowercase(inside.split(',').next().unwrap_or_default().trim());
        }
        let attributes = &mut draft.attributes;
        match word.as_str() {
            "allocatable" => attributes.allocatable = true,
            "pointer" => attributes.pointer = true,
            "target" => attributes.target = true,
            "contiguous" => attributes.contiguous = true,
            "optional" => attributes.optional = true,
            "volatile" => attributes.volatile = true,
            "intent" => {
                let text = self.name(qualifier);
                let inside = text.get(6..).unwrap_or_default();
                attributes.intent = Some(match (inside.contains("in"), inside.contains("out")) {
                    (true, true) => Intent::InOut,
                    (true, false) => Intent::In,
                    (false, _) => Intent::Out,
                });
            }
            "dimension" => draft.dims = qualifier.nth(0).or(draft.dims),
            "parameter" => draft.constant = true,
            "save" | "static" => draft.saved = true,
            "value" => draft.by_value = true,
            "external" | "intrinsic" => draft.external = true,
            "device" | "texture" => draft.space = Space::Device,
            "managed" | "unified" => draft.space = Space::Managed,
            "pinned" => draft.space = Space::Pinned,
            "constant" => draft.space = Space::Constant,
            "shared" => draft.space = Space::Shared,
            _ => {}
        }
    }

    fn gather_common(&mut self, node: FortranNode<'a>, block: &Name) {
        for member in node.children() {
            if member.kind == "variable_group" {
                let block = member.nth(0).map(|name| self.name(name)).unwrap_or_default();
                self.gather_common(member, &block);
            } else if let Some(name) = declared_name(member) {
                let draft = self.draft(name.range());
                draft.common = Some(block.clone());
                draft.attributes.overlaid = true;
                draft.dims = declared_dims(member).or(draft.dims);
            }
        }
    }

    fn gather_cray(&mut self, pair: FortranNode<'a>) {
        let (Some(pointer), Some(pointee)) = (pair.nth(0), pair.nth(1)) else { return };
        self.draft(pointer.range()).cray_pointer = true;
        if let Some(name) = declared_name(pointee) {
            let draft = self.draft(name.range());
            draft.attributes.overlaid = true;
            draft.attributes.pointer = true;
            draft.dims = declared_dims(pointee).or(draft.dims);
        }
    }

    fn gather_enumerators(&mut self, node: FortranNode<'a>) {
        let (mut value, mut ordinal) = (None, 0);
        for declarator in node.all("enumerator_statement").flat_map(FortranNode::children) {
            if declarator.kind == "init_declarator" {
                (value, ordinal) = (declarator.nth(1), 0);
            }
            if let Some(name) = declared_name(declarator) {
                let draft = self.draft(name.range());
                (draft.constant, draft.value, draft.ordinal) = (true, value, Some(ordinal));
            }
            ordinal += 1;
        }
    }

    /// Applies the directives in `extent` that describe the current frame's names.
    pub(super) fn gather_directives(&mut self, extent: Range<usize>) {
        let lines = &self.text.directives;
        let first = lines.partition_point(|line| line.offset <= extent.start && extent.start > 0);
        for line in lines[first..].iter().take_while(|line| line.offset < extent.end) {
            let in_body =
                is_inside(&self.frame.drafts.bodies, |(body, _)| body.range(), line.offset);
            if in_body || is_inside(&self.parts.pruned, Range::clone, line.offset) {
                continue;
            }
            let mut words = names_in(line.text.as_str()).map(|word| &line.text.as_str()[word]);
            match lowercase(words.nth(1).unwrap_or_default()).as_str() {
                "ignore_tkr" if line.sentinel == Sentinel::Compiler => self.ignore_types(line),
                "declare" | "mirror" | "reflected" | "routine"
                    if line.sentinel == Sentinel::Acc || line.sentinel.is_offloading_openmp() =>
                {
                    let parsed = parse_directive(line, &mut Unresolved, &mut Vec::new());
                    if let ParsedDirective::Directive(directive) = parsed {
                        self.gather_directive(directive, line);
                    }
                }
                _ => {}
            }
        }
    }

    fn gather_directive(&mut self, directive: Directive, line: &DirectiveLine) {
        if directive.openmp().is_some() {
            let (routine, before) = (directive.device_routine(), self.frame.table.routines.len());
            for (name, residency) in directive.targeted() {
                let block = lowercase(name.trim_matches(['/', ' ']));
                let is_it = |(own, draft): &(&Name, &mut Draft)| match name.starts_with('/') {
                    true => draft.common.as_ref() == Some(&block),
                    false => **own == block,
                };
                for (_, draft) in self.frame.drafts.variables.iter_mut().filter(is_it) {
                    draft.declared =
                        Some(residency(draft.attributes.pointer || draft.attributes.allocatable));
                }
                self.frame.table.routines.push((Some(name.clone()), routine));
            }
            if self.frame.table.routines.len() == before {
                self.frame.table.routines.push((None, routine));
            }
            return;
        }
        if directive.kind == DirectiveKind::Routine {
            let routine = (directive.routine_name().cloned(), directive.device_routine());
            self.frame.table.routines.push(routine);
            return;
        }
        for (item, residency) in directive.residencies() {
            let declare = |draft: &mut Draft| draft.declared = Some(residency);
            let variables = &mut self.frame.drafts.variables;
            if let Some(variable) = item.variable().as_var() {
                variables.get_mut(&lowercase(&variable.name)).map(declare);
                continue;
            }
            // `/name/` stands for the members of a common block.
            let text = line.text.as_str();
            let block =
                names_in(text).find(|word| item.span.contains(line.text.span(word.clone())));
            let Some(block) = block.map(|word| lowercase(&text[word])) else { continue };
            variables
                .values_mut()
                .filter(|it| it.common.as_ref() == Some(&block))
                .for_each(declare);
        }
    }

    /// `!dir$ ignore_tkr (tr) a, b`; with no names it covers every dummy.
    fn ignore_types(&mut self, line: &DirectiveLine) {
        let text = line.text.as_str();
        let outside = |word: &Range<usize>| !text[..word.start].trim_end().ends_with('(');
        let names: Vec<_> =
            names_in(text).skip(2).filter(outside).map(|word| lowercase(&text[word])).collect();
        for (name, draft) in &mut self.frame.drafts.variables {
            draft.attributes.unchecked |= draft.dummy && (names.is_empty() || names.contains(name));
        }
    }

    /// The `routine` directive of the procedure that the current frame declares.
    pub(super) fn routine_directive(&self, name: &str) -> Option<DeviceRoutine> {
        self.tables().enumerate().find_map(|(level, table)| {
            let is_own = level == 0 && !self.frame.drafts.is_module;
            let applies = |named: &Option<Name>| {
                named.as_ref().map_or(is_own, |it| it.eq_ignore_ascii_case(name))
            };
            table.routines.iter().find(|(named, _)| applies(named)).map(|(_, routine)| *routine)
        })
    }
}

fn qualifiers(statement: FortranNode) -> impl Iterator<Item = FortranNode> {
    let of_procedure = statement.all("procedure").flat_map(|it| it.all("procedure_attribute"));
    statement.all("type_qualifier").chain(of_procedure)
}

pub fn declarators(statement: FortranNode) -> impl Iterator<Item = FortranNode> {
    statement
        .children()
        .filter(|node| node.kind == "identifier" || node.kind.ends_with("declarator"))
}

/// The declarator and those inside it, down to the name.
fn layers(declarator: FortranNode) -> impl Iterator<Item = FortranNode> {
    std::iter::successors(Some(declarator), |node| node.nth(0))
}

fn declared_name(declarator: FortranNode) -> Option<FortranNode> {
    layers(declarator).find(|node| node.kind == "identifier")
}

fn declared_dims(declarator: FortranNode) -> Option<FortranNode> {
    layers(declarator).find_map(|node| node.child("size"))
}
