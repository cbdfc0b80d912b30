//! Function templates: deducing their arguments, and making their instances.

use super::function::{Function, FunctionId, FunctionParameter};
use super::scope::CEntity;
use super::syntax::CNode;
use super::template::{MAX_INSTANCES, MAX_SPELLING, TemplateArgument, parameter_name, spell};
use super::types::{self, Qualified};
use super::{CLowerer, value};
use crate::ir::{Expr, Side, Type};

/// Past this many instances of a kernel, or of what launches one, the generic version stands for the others.
const MAX_KERNELS: usize = 16;
const MAX_LAUNCHERS: usize = 8;

/// The template arguments that are being deduced, by name.
pub type Bindings<'a> = Vec<(&'a str, TemplateArgument)>;

pub fn unbound(parameters: CNode) -> Bindings {
    parameters
        .children()
        .into_iter()
        .map(|node| (parameter_name(node), TemplateArgument::Unknown))
        .collect()
}

fn bind(bindings: &mut Bindings, name: &str, argument: TemplateArgument) {
    let is_known =
        !matches!(&argument, TemplateArgument::Type(Qualified { ty: Type::Unknown, .. }));
    let slot = bindings.iter_mut().find(|(own, _)| *own == name);
    if let Some((_, slot @ TemplateArgument::Unknown)) = slot.filter(|_| is_known) {
        *slot = argument;
    }
}

impl<'a> CLowerer<'a> {
    /// `template void f<float>(..);` and `template class C<float>;` are for other units to call.
    pub(super) fn explicit_instantiation(&mut self, node: CNode<'a>) {
        // `extern template` promises that another unit makes the instance.
        let before = self.text.code.as_str().get(..node.start()).unwrap_or_default();
        if node.text().starts_with("extern") || before.trim_end().ends_with("extern") {
            return;
        }
        let Some(declarator) =
            node.field("declarator").filter(|own| own.function_declarator().is_some())
        else {
            let name = node
                .field("declarator")
                .filter(|name| !name.text().is_empty())
                .or_else(|| node.field("type")?.field("name"));
            let Some(path) = name.map(|name| self.path(name)) else { return };
            let members = self
                .scope_of(&path)
                .into_iter()
                .flat_map(|scope| self.scopes[scope].names.values());
            let mut functions: Vec<_> = members
                .flat_map(|entity| {
                    if let CEntity::Functions(own) = entity { own.clone() } else { Vec::new() }
                })
                .filter(|id| {
                    self.functions[id.0].template.is_none() && self.functions[id.0].body().is_some()
                })
                .collect();
            functions.sort_by_key(|id| id.0);
            functions.into_iter().for_each(|function| _ = self.request(function));
            return;
        };
        let Some(path) = declarator.declared_name().map(|name| self.path(name)) else { return };
        let Some(CEntity::Functions(known)) = self.entity(&path) else { return };
        let Some(wanted) = self.describe_function(node, declarator, &path, self.scope, None) else {
            return;
        };
        let wanted = self.add_function(wanted);
        let plain = known.iter().copied().find(|id| self.functions[id.0].template.is_none());
        if let Some(instance) = self.matching_instance(&known, wanted, path.arguments).or(plain) {
            self.request(instance);
        }
    }

    /// The instance of one of `templates` that has the parameters of `wanted`.
    pub(super) fn matching_instance(
        &mut self,
        templates: &[FunctionId],
        wanted: FunctionId,
        explicit: Option<CNode<'a>>,
    ) -> Option<FunctionId> {
        let types: Vec<_> =
            self.signature(wanted).parameters.iter().map(|own| own.symbol.ty.clone()).collect();
        let explicit = self.template_arguments(explicit);
        templates.iter().find_map(|&template| {
            self.functions[template.0].template?;
            let instance = self.instantiate(template, &explicit, &types)?;
            (instance != template
                && self.spell_parameters(instance) == self.spell_parameters(wanted))
            .then_some(instance)
        })
    }

    /// The instance of a function template for these explicit arguments and argument types.
    pub(super) fn instantiate(
        &mut self,
        id: FunctionId,
        explicit: &[TemplateArgument],
        types: &[Type],
    ) -> Option<FunctionId> {
        let function = self.functions[id.0].clone();
        let parameters = function.template?;
        let mut bindings = unbound(parameters);
        let is_variadic = parameters.text().contains("...");
        let mut nodes = parameters.children().into_iter().zip(explicit);
        let is_mismatched = nodes.any(|(node, argument)| match argument {
            TemplateArgument::Value(_) => node.field("type").is_none(),
            TemplateArgument::Type(named) => {
                node.field("type").is_some() && !matches!(named.ty, Type::Unknown)
            }
            _ => false,
        });
        if is_mismatched || (explicit.len() > bindings.len() && !is_variadic) {
            return None;
        }
        for ((_, slot), argument) in bindings.iter_mut().zip(explicit) {
            *slot = argument.clone();
        }
        let mut deduced = bindings.split_off(explicit.len().min(bindings.len()));
        for (at, node) in function.parameter_nodes().into_iter().enumerate() {
            if node.is("variadic_parameter_declaration") {
                let pack = types.iter().skip(at).map(types::decayed).collect();
                bind(&mut deduced, node.field_text("type"), TemplateArgument::Pack(pack));
            } else if let Some(ty) = types.get(at) {
                self.deduce(node, ty, &mut deduced);
            }
        }
        let mut arguments: Vec<_> =
            bindings.into_iter().chain(deduced).map(|(_, argument)| argument).collect();
        for list in function.prototype_template.into_iter().chain([parameters]) {
            self.apply_defaults(list, function.scope, &mut arguments, explicit.len());
        }
        let key = spell(&arguments);
        let known =
            function.instances.iter().find(|instance| self.functions[instance.0].arguments == key);
        let is_generic = key.split(',').all(|argument| argument == "?");
        if known.is_some() || is_generic {
            return Some(known.copied().unwrap_or(id));
        }
        let most = match function.side {
            Side::Kernel => MAX_KERNELS,
            _ if self.is_accelerated(function.node) => MAX_LAUNCHERS,
            _ => MAX_INSTANCES,
        };
        if function.instances.len() >= most || key.len() > MAX_SPELLING {
            self.functions[id.0].stands_in = true;
            return Some(id);
        }
        let scope = self.scopes.open(function.scope);
        self.in_scope(scope, |this| this.bind_template(parameters, &arguments));
        let instance = self.add_function(Function {
            scope,
            template: None,
            arguments: key,
            instances: Vec::new(),
            signature: None,
            deduced: None,
            item: None,
            is_started: false,
            stands_in: false,
            ..function
        });
        self.functions[id.0].instances.push(instance);
        Some(instance)
    }

    /// Gives a template's definition to the instances that were made from its prototype.
    pub(super) fn redefine_instances(&mut self, id: FunctionId) {
        let template = self.functions[id.0].clone();
        for instance in &template.instances {
            let instance = &mut self.functions[instance.0];
            if instance.body().is_none() {
                (instance.node, instance.name_node) = (template.node, template.name_node);
                (instance.declarator, instance.head, instance.signature) =
                    (template.declarator, template.head, None);
            }
        }
    }

    /// Learns template arguments from a parameter or type descriptor that is given a value of `ty`.
    fn deduce(&mut self, pattern: CNode<'a>, ty: &Type, bindings: &mut Bindings<'a>) -> Option<()> {
        let layers: Vec<_> =
            pattern.field("declarator").into_iter().flat_map(CNode::declarators).collect();
        let keeps_arrays =
            layers.iter().any(|layer| layer.kind().ends_with("reference_declarator"));
        let mut ty = if keeps_arrays || self.container_space(ty).is_some() {
            ty.clone()
        } else {
            types::decayed(ty)
        };
        for layer in layers.into_iter().rev() {
            if let Some(length) = value::length(&ty) {
                bind(bindings, layer.field_text("size"), TemplateArgument::Value(length));
            }
            if layer.kind().ends_with("pointer_declarator")
                || layer.kind().ends_with("array_declarator")
            {
                ty = self.completed(ty.element()?.clone());
            }
        }
        let mut specifier = pattern.field("type")?;
        if specifier.is("type_identifier") {
            bind(bindings, specifier.text(), TemplateArgument::Type(ty.into()));
            return Some(());
        }
        while specifier.is("qualified_identifier") {
            specifier = specifier.field("name")?;
        }
        let actual = match (self.class_of(&ty), &ty) {
            (Some(class), _) => self.classes[class.0].arguments.clone(),
            (None, Type::Record(_)) => vec![TemplateArgument::Value(super::group::tile_size(&ty)?)],
            _ => [
                Some(TemplateArgument::Type(ty.element()?.clone().into())),
                value::length(&ty).map(TemplateArgument::Value),
            ]
            .into_iter()
            .flatten()
            .collect(),
        };
        self.deduce_arguments(specifier.field("arguments")?, &actual, bindings);
        Some(())
    }

    pub(super) fn deduce_arguments(
        &mut self,
        patterns: CNode<'a>,
        actual: &[TemplateArgument],
        bindings: &mut Bindings<'a>,
    ) {
        for (pattern, argument) in patterns.children().into_iter().zip(actual) {
            match argument {
                TemplateArgument::Type(named) => {
                    _ = self.nested(pattern, |this| this.deduce(pattern, &named.ty, bindings))
                }
                _ => bind(bindings, pattern.text(), argument.clone()),
            }
        }
    }

    /// Adds one parameter for each type of a pack. False if the pack is not known.
    pub(super) fn expand_pack(
        &mut self,
        node: CNode<'a>,
        parameters: &mut Vec<FunctionParameter<'a>>,
    ) -> bool {
        let Some(CEntity::Pack(pack)) = self.lookup(node.field_text("type")) else { return false };
        let name = node.field("declarator").and_then(CNode::declared_name).map_or("", CNode::text);
        let mut values = Vec::new();
        for element in pack {
            let declared = self.declared_type(element.ty.into(), node.field("declarator"), None);
            let symbol = self.parameter(name, &declared, node);
            values.push(Expr::var(&symbol, symbol.span));
            parameters.push(FunctionParameter { symbol, default: None, enumerated: false });
        }
        self.define(name, CEntity::Pack(values));
        true
    }
}
