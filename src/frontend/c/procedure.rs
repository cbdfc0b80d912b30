//! Chooses the functions that matter, and lowers each to a procedure.

use crate::frontend::c::ScopeId;
use crate::frontend::launch_bounds::most_threads;
use crate::solve::constant;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::frame::FunctionState;
use super::function::{Function, FunctionId};
use super::scope::CEntity;
use super::syntax::CNode;
use super::{CLowerer, TranslationUnit, build};
use crate::ir::{
    Expr, Language, Procedure, ProcedureId, ProcedureKind, RemarkKind, Side, Storage, SymbolId,
    Type,
};
use crate::source::Span;

impl<'a> CLowerer<'a> {
    pub(super) fn lower_unit(mut self) -> TranslationUnit {
        let whole = Span::new(self.file, 0, 0);
        match self.syntax.outline() {
            Some(outline) => self.top_level(outline),
            None => self.skip(whole, "the declarations are too large or too odd to parse"),
        }
        self.report_lost_bodies();
        self.request_templates();
        // Lowering declares more functions, such as the methods of a template's new instance.
        let mut next = 0;
        while next < self.functions.len() || !self.queue.is_empty() {
            match self.queue.pop_front() {
                Some(function) => self.lower_function(function),
                None => {
                    self.request_if_root(FunctionId(next));
                    next += 1;
                }
            }
        }
        // After a stray brace, the rest of a function looks like the file's top level.
        if !self.frame.skipped.is_empty() {
            self.frame.remarks.retain(|remark| remark.kind != RemarkKind::Misplaced);
        }
        self.frame.skipped.extend(self.text.skipped.iter().cloned());
        self.remark_near_misses();
        let mut frame = std::mem::take(&mut self.frame);
        // A variable's last declaration says the most about it.
        let mut seen = rustc_hash::FxHashSet::default();
        frame.locals.reverse();
        frame.locals.retain(|global| seen.insert(global.id));
        frame.locals.reverse();
        self.procedures[0] = Some((self.finish(frame, 0, whole), None));
        let (procedures, linkage) = self
            .procedures
            .into_iter()
            .flatten()
            .map(|(procedure, linkage)| (Arc::new(procedure), linkage))
            .unzip();
        let stand_ins =
            self.functions.iter().filter(|it| it.stands_in).filter_map(|it| it.item).collect();
        TranslationUnit { procedures, linkage, repeated: self.repeated, stand_ins }
    }

    /// Lists the bodies of the functions whose heads could not be read.
    fn report_lost_bodies(&mut self) {
        let mut claimed: Vec<_> =
            self.functions.iter().filter_map(Function::body).map(CNode::range).collect();
        claimed.extend(self.templates.iter().flat_map(|template| template.ranges()));
        claimed.sort_by_key(|range| range.start);
        let (mut claimed, mut reach) = (claimed.into_iter().peekable(), 0);
        for body in self.syntax.bodies().to_vec() {
            while let Some(range) = claimed.next_if(|range| range.start <= body.start) {
                reach = reach.max(range.end);
            }
            if reach <= body.start {
                self.skip(self.text.code.span(body), "the head of this function could not be read");
            }
        }
    }

    /// Whether the text has a kernel, a launch or a directive.
    pub(super) fn is_accelerated(&self, node: CNode) -> bool {
        node.text().contains("__global__")
            || node.text().contains("<<<")
            || self.has_directive_in(node.range())
    }

    /// What a header's inline functions do matters only where they are called.
    fn request_if_root(&mut self, id: FunctionId) {
        let function = &self.functions[id.0];
        if function.is_started
            || function.item.is_some()
            || function.body().is_none()
            || !function.arguments.is_empty()
        {
            return;
        }
        let class = self.scopes.outwards(function.scope).find_map(|scope| self.scopes[scope].class);
        let in_instance = class.is_some_and(|class| self.classes[class.0].template.is_some())
            && !self.scopes[function.scope].generic;
        let is_generic = function.template.is_some() || self.scopes[function.scope].generic;
        let is_exported = !function.is_inline && !function.is_private && !is_generic;
        let is_own = self.span(function.name_node).file == self.file;
        let is_accelerated = function.side == Side::Kernel || self.is_accelerated(function.node);
        let is_wanted = is_exported
            || (is_own && !is_generic)
            || is_accelerated && !self.is_checked_elsewhere(function);
        if !in_instance && is_wanted {
            self.request(id);
        }
    }

    fn is_checked_elsewhere(&self, function: &Function) -> bool {
        let code = &self.text.code;
        // A macro that changes one function of a header changes what its others call.
        let foreign = self.foreign_headers.get_or_init(|| {
            let mut headers = FxHashMap::default();
            for body in self.syntax.bodies() {
                let file = code.span(body.start..body.start + 1).file;
                let mark = || SymbolId::of(code.as_str().get(body.clone()).unwrap_or_default());
                let is_same = headers.entry(file).or_insert(file != self.file);
                *is_same = *is_same && (self.elsewhere)(file, mark());
            }
            headers
        });
        let is_foreign = |body: CNode| {
            foreign.get(&code.span(body.start()..body.start() + 1).file) == Some(&true)
        };
        function.body().is_some_and(is_foreign)
    }

    /// The id of a function's procedure, which will be lowered.
    pub(super) fn request(&mut self, id: FunctionId) -> ProcedureId {
        let item = *self.functions[id.0].item.get_or_insert_with(|| {
            self.queue.push_back(id);
            self.procedures.push(None);
            self.procedures.len() as u32 - 1
        });
        ProcedureId { unit: self.unit, item }
    }

    pub(super) fn lower_function(&mut self, id: FunctionId) {
        let item = self.request(id).item;
        if self.procedures[item as usize].is_some()
            || std::mem::replace(&mut self.functions[id.0].is_started, true)
        {
            return;
        }
        let (function, signature) = (self.functions[id.0].clone(), self.signature(id));
        let result = Some(signature.result.clone()).filter(|result| !result.deduced);
        let outer = std::mem::replace(
            &mut self.frame,
            FunctionState { function: Some(id), result, ..FunctionState::default() },
        );
        let scope = self.scopes.open(signature.scope);
        self.in_scope(scope, |this| this.function_body(&function));
        let mut frame = std::mem::replace(&mut self.frame, outer);
        frame.skipped.extend(crate::frontend::unread::apply(
            self.text,
            function.node.range(),
            &mut frame.out,
        ));
        if !frame.named_labels.is_empty() {
            crate::frontend::jumps::structure(&mut frame.out);
        }
        let result = frame.result.clone().unwrap_or_else(|| Type::Void.into());
        let most_threads = self.launch_bound(&function, scope);
        let parameters = signature.parameters.iter().map(|parameter| &parameter.symbol);
        let procedure = Procedure {
            name: function.name.clone(),
            kind: match function.body() {
                None => ProcedureKind::Interface,
                Some(_) if function.name == "main" && function.receiver.is_none() => {
                    ProcedureKind::Main
                }
                Some(_) => ProcedureKind::Routine,
            },
            side: function.side,
            most_threads,
            routine: function.routine,
            parent: function
                .parent
                .filter(|_| function.sees_parent)
                .map(|parent| self.request(parent)),
            generic: self.scopes[signature.scope].generic,
            parameters: signature.this.iter().chain(parameters).cloned().collect(),
            result: if result.reference {
                result.ty.clone().pointer_to()
            } else {
                result.ty.clone()
            },
            name_span: self.text.code.span(function.name_node.range()),
            ..self.finish(frame, item, self.text.code.span(function.node.range()))
        };
        let is_instance = !function.arguments.is_empty()
            || self
                .scopes
                .outwards(function.scope)
                .filter_map(|it| self.scopes[it].class)
                .any(|it| self.classes[it.0].template.is_some());
        let is_root = function.side == Side::Kernel || self.is_accelerated(function.node);
        if is_root && (procedure.generic || !is_instance) && self.is_checked_elsewhere(&function) {
            self.repeated.insert(item);
        }
        self.functions[id.0].deduced = Some(result);
        self.procedures[item as usize] = Some((procedure, self.linkage(id)));
    }

    fn launch_bound(&self, function: &Function, scope: ScopeId) -> Option<i64> {
        let head = self.text.code.as_str().get(function.node.start()..function.body()?.start())?;
        most_threads(head, "__launch_bounds__", |name| match self.scopes.lookup(scope, name)? {
            CEntity::Variable(symbol)
                if symbol.storage == Storage::Constant || symbol.attributes.read_only =>
            {
                constant(symbol.value.as_ref()?)
            }
            _ => None,
        })
    }

    fn function_body(&mut self, function: &Function<'a>) {
        let Some(block) = function.body() else { return };
        if function.node.is_broken() {
            self.skip(self.span(function.name_node), "syntax error in the head of this function");
        }
        if let (true, Some(class), Some(CEntity::Variable(this))) =
            (function.is_constructor, function.receiver, self.lookup("this"))
        {
            let span = self.span(function.name_node);
            let object = build::deref(Expr::var(&this, span), span);
            self.initialise_members(class, &object, function.node.child("field_initializer_list"));
        }
        if function.node.is("lambda_expression") {
            self.bind_captures(function);
        }
        self.seek_directives(block.start());
        match self.parsed_body(block) {
            Some(body) => self.block_contents(body),
            None => self.unreadable(block, "syntax error"),
        }
    }

    pub(super) fn parsed_body(&self, block: CNode<'a>) -> Option<CNode<'a>> {
        self.syntax.body(block, &|name| self.meaning(name))
    }

    /// A procedure with what the frame gathered. As it stands, it is the file's top level.
    fn finish(&self, frame: FunctionState, item: u32, span: Span) -> Procedure {
        Procedure {
            id: ProcedureId { unit: self.unit, item },
            name: "".into(),
            language: Language::C,
            kind: ProcedureKind::Declarations,
            side: Side::Host,
            routine: None,
            parent: None,
            has_nested: frame.has_nested,
            generic: false,
            elemental: false,
            most_threads: None,
            has_host_variant: self.text.side_tests.iter().any(|test| span.contains(*test)),
            parameters: Vec::new(),
            locals: frame.locals,
            result: Type::Void,
            body: frame.out,
            remarks: frame.remarks,
            skipped: frame.skipped,
            name_span: span,
            span,
        }
    }
}
