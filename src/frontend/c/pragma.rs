//! Attaches `#pragma acc` and `#pragma omp` lines to what follows them, by position.

use std::ops::Range;
use std::sync::Arc;

use super::scope::CEntity;
use super::syntax::CNode;
use super::{CLowerer, FunctionId, build, library, stmt};
use crate::frontend::directive::{
    self, Directive, DirectiveKind, DirectiveText, Governed, NameResolver, ParsedDirective,
};
use crate::ir::{
    DeviceRoutine, Expr, Language, Levels, Name, Remark, RemarkKind, Residency, Stmt, StmtKind,
    Subscript, Symbol, Target,
};
use crate::preprocess::Text;
use crate::source::Span;

/// How many directives may govern one statement.
const MAX_STACKED: usize = 16;

impl NameResolver for CLowerer<'_> {
    fn name(&mut self, name: &str, span: Span) -> Expr {
        self.name_value(name, span)
    }

    fn member(&mut self, base: Expr, field: &str, span: Span) -> Expr {
        self.container_method(&base, field, &[], span)
            .unwrap_or_else(|| self.member_named(base, field, span))
    }

    fn mappers(&self) -> Vec<String> {
        self.text.mappers().map(Into::into).collect()
    }

    fn apply(&mut self, name: &str, args: Vec<Subscript>, span: Span) -> Expr {
        let args: Vec<_> = args.iter().flat_map(Subscript::exprs).cloned().collect();
        let candidates = self.visible_functions(name, &args);
        if let Some(function) = self.choose(&candidates, None, &args).one() {
            let receiver = self.functions[function.0].receiver.map(|_| self.this_object(span));
            return self.invoke(function, receiver, args, span, span);
        }
        let ty = library::result_type(
            name,
            &args.iter().map(|arg| arg.ty.clone()).collect::<Vec<_>>(),
            self.cpp,
        );
        build::call_value(
            build::call(
                name,
                None,
                Target::External { from: self.file, interface: None },
                args,
                span,
            ),
            ty,
            span,
        )
    }
}

impl<'a> CLowerer<'a> {
    fn directives_until(&self, offset: usize) -> usize {
        self.text.directives.partition_point(|line| line.offset < offset)
    }

    pub(super) fn has_directive_in(&self, range: Range<usize>) -> bool {
        self.directives_until(range.start + 1) < self.directives_until(range.end)
    }

    /// Makes the next directive the first one inside the braces that open at `open`.
    pub(super) fn seek_directives(&mut self, open: usize) {
        self.frame.next_directive = self.directives_until(open + 1);
    }

    /// Passes over the directives inside text that is lowered elsewhere, or not at all.
    pub(super) fn pass_directives(&mut self, end: usize) {
        self.frame.next_directive = self.frame.next_directive.max(self.directives_until(end));
    }

    /// The next directive, if it stands before the token at `offset`.
    fn take_directive(&mut self, offset: usize) -> Option<Directive> {
        while let Some(line) =
            self.text.directives.get(self.frame.next_directive).filter(|line| line.offset <= offset)
        {
            self.frame.next_directive += 1;
            if !line.sentinel.is_read() {
                continue;
            }
            let locate = |range| line.text.span(range);
            let source = DirectiveText {
                text: line.text.as_str(),
                language: Language::C,
                span: line.span,
                locate: &locate,
            };
            let mut remarks = Vec::new();
            let parsed = directive::parse(&source, self, &mut remarks);
            self.frame.remarks.extend(remarks);
            let ParsedDirective::Directive(directive) = parsed else { continue };
            let routine = self.frame.function.and_then(|it| self.functions[it.0].routine);
            if self.frame.targets > 0 || routine.is_some_and(|it| !it.needs_announcing) {
                return Some(directive);
            } else if let Some(kept) = directive.on_host(Language::C, || self.text.has_tasks()) {
                return Some(kept);
            }
        }
        None
    }

    /// A statement with the directives before it.
    pub(super) fn statement(&mut self, node: CNode<'a>) {
        let (mut governing, mut routine, targets) = (Vec::new(), None, self.frame.targets);
        while let Some(directive) = self.take_directive(node.start()) {
            match Governed::of(&directive) {
                Governed::Routine => routine = self.named_routine(directive).or(routine),
                Governed::Alone if governing.is_empty() => self.lone_directive(directive),
                _ if governing.len() < MAX_STACKED => {
                    self.frame.targets += usize::from(directive.starts_target());
                    governing.push(directive)
                }
                _ => self.skip(directive.span, "too many directives on one statement"),
            }
        }
        let first_new = self.functions.len();
        if governing.is_empty() {
            self.bare_statement(node);
        } else {
            self.governed_statement(node, governing);
        }
        self.frame.targets = targets;
        self.give_routine(routine, None, first_new);
    }

    fn governed_statement(&mut self, node: CNode<'a>, governing: Vec<Directive>) {
        self.frame.governed_loops = governing
            .iter()
            .filter(|own| Governed::of(own) == Governed::Loop)
            .map(|own| own.bound_loops().unwrap_or(1))
            .max()
            .unwrap_or(0);
        let (mut body, ()) = self.collect(|this| this.bare_statement(node));
        self.frame.governed_loops = 0;
        stmt::flatten(&mut body, node);
        let is_unreadable = matches!(body[..], [Stmt { kind: StmtKind::Opaque { .. }, .. }]);
        let (span, mut remarks) = (self.span(node), Vec::new());
        for directive in governing.into_iter().rev() {
            body = directive::attach(directive, body, &mut remarks);
            if let [
                Stmt {
                    kind: StmtKind::Region(_) | StmtKind::Data { .. } | StmtKind::Atomic { .. },
                    span: whole,
                },
            ] = &mut body[..]
            {
                *whole = span;
            }
        }
        if !is_unreadable {
            self.frame.remarks.extend(remarks);
        }
        self.frame.out.extend(body);
    }

    /// The directives between a block's last statement and its end.
    pub(super) fn trailing_directives(&mut self, end: usize) {
        while let Some(directive) = self.take_directive(end.saturating_sub(1)) {
            match Governed::of(&directive) {
                Governed::Alone => self.lone_directive(directive),
                Governed::Routine => _ = self.named_routine(directive),
                _ => self.misplace(&directive),
            }
        }
    }

    /// After a syntax error, the fault may be ours.
    fn misplace(&mut self, directive: &Directive) {
        if self.frame.skipped.is_empty() && directive.kind.offloads() {
            self.frame.remarks.push(directive::misplaced(directive));
        }
    }

    /// A directive that is a statement itself cannot be the unbraced body of a branch or a loop.
    pub(super) fn check_lone_body(&mut self, body: CNode<'a>) {
        let (cursor, remarks) = (self.frame.next_directive, self.frame.remarks.len());
        let first = self.take_directive(body.start());
        self.frame.next_directive = cursor;
        self.frame.remarks.truncate(remarks);
        if let Some(first) = first.filter(|first| {
            Governed::of(first) == Governed::Alone && first.kind != DirectiveKind::Cache
        }) {
            self.misplace(&first);
        }
    }

    fn lone_directive(&mut self, directive: Directive) {
        if directive.kind == DirectiveKind::Declare {
            for (item, residency) in directive.residencies() {
                if let Some(symbol) = item.variable().as_var() {
                    self.redefine(Symbol { declared: Some(residency), ..(**symbol).clone() });
                }
            }
        }
        self.emit(StmtKind::Command(Box::new(directive.command())), directive.span);
    }

    fn redefine(&mut self, symbol: Symbol) {
        let symbol = Arc::new(symbol);
        let holds = |scope: &super::ScopeId| matches!(self.scopes[*scope].names.get(&symbol.name), Some(CEntity::Variable(own)) if *own == symbol);
        let scope =
            self.scopes.outwards(self.scope).find(holds).filter(|_| self.frame.function.is_none());
        if self.frame.function.is_none() {
            self.frame.locals.push(symbol.clone());
        }
        self.scopes[scope.unwrap_or(self.scope)]
            .names
            .insert(symbol.name.clone(), CEntity::Variable(symbol));
    }

    /// Takes the directives before a declaration, and returns the `routine` that is meant for it.
    pub(super) fn directives_before_item(&mut self, offset: usize) -> Option<DeviceRoutine> {
        let mut routine = None;
        while let Some(directive) = self.take_directive(offset) {
            match directive.kind {
                _ if Governed::of(&directive) == Governed::Routine => {
                    routine = self.named_routine(directive).or(routine)
                }
                DirectiveKind::Declare => self.lone_directive(directive),
                _ => self.misplace(&directive),
            }
        }
        let in_block = self.target_block(offset);
        routine.or(in_block.map(|span| DeviceRoutine {
            span,
            levels: Levels::default(),
            is_replaced: false,
            needs_announcing: false,
        }))
    }

    /// The `declare target` directive whose `end` has not come by this offset.
    fn target_block(&self, offset: usize) -> Option<Span> {
        let blocks = &self.target_blocks;
        let last = blocks.partition_point(|it| it.0 <= offset).checked_sub(1)?;
        blocks[last].1
    }

    /// Puts the variables of a declaration in a `declare target` block on the device.
    pub(super) fn target_variables(&mut self, item: CNode<'a>) {
        let Some(block) = self.target_block(item.start()).filter(|_| item.is("declaration")) else {
            return;
        };
        for name in item.children().into_iter().filter_map(|it| it.declared_name()) {
            let name = &self.text.code.as_str()[name.range()];
            self.target_variable(name, &|is_pointer| {
                Directive::target_residency(block, is_pointer)
            });
        }
    }

    fn target_variable(&mut self, name: &str, residency: &dyn Fn(bool) -> Residency) {
        if let Some(CEntity::Variable(symbol)) = self.qualified_entity(name) {
            self.redefine(Symbol {
                declared: Some(residency(symbol.ty.is_pointer())),
                ..(*symbol).clone()
            });
        }
    }

    /// Applies `routine(f)`. Returns a directive that is for the next function instead.
    fn named_routine(&mut self, directive: Directive) -> Option<DeviceRoutine> {
        let routine = directive.device_routine();
        if directive.openmp().is_some() {
            for (name, residency) in directive.targeted() {
                self.target_variable(name, &residency);
                self.name_routine(name, routine);
            }
            return None;
        }
        let Some(name) = directive.routine_name() else { return Some(routine) };
        self.name_routine(name, routine);
        None
    }

    fn name_routine(&mut self, name: &Name, routine: DeviceRoutine) {
        let functions = match self.qualified_entity(name) {
            Some(CEntity::Functions(functions)) => functions,
            Some(CEntity::Variable(closure)) => {
                self.closure_call(&closure.ty).into_iter().collect()
            }
            _ => {
                self.early_routines.insert(name.clone(), routine);
                return;
            }
        };
        functions.into_iter().for_each(|function| self.set_routine(function, routine));
    }

    /// Gives `routine` to the function just declared: `declared`, or the first from `first_new` on.
    pub(super) fn give_routine(
        &mut self,
        routine: Option<DeviceRoutine>,
        declared: Option<FunctionId>,
        first_new: usize,
    ) {
        let function =
            declared.or((first_new < self.functions.len()).then_some(FunctionId(first_new)));
        let Some(function) = function else { return };
        if let Some(routine) =
            routine.or_else(|| self.early_routines.get(&self.functions[function.0].name).copied())
        {
            self.set_routine(function, routine);
        }
    }

    fn set_routine(&mut self, id: FunctionId, routine: DeviceRoutine) {
        for id in [id].into_iter().chain(self.functions[id.0].instances.clone()) {
            let lowered =
                self.functions[id.0].item.and_then(|item| self.procedures[item as usize].as_mut());
            if let Some((procedure, _)) = lowered {
                procedure.routine = Some(routine);
            }
            self.functions[id.0].routine = Some(routine);
        }
    }

    pub(super) fn remark_near_misses(&mut self) {
        self.frame.remarks.extend(self.text.near_misses.iter().map(|miss| Remark {
            kind: RemarkKind::Sentinel,
            word: miss.word.as_str().into(),
            replacement: miss.replacement.clone(),
            span: miss.span,
        }));
    }
}

/// Each offset at which a `declare target` block opens or closes, with the directive that is open from there on.
pub fn target_blocks(text: &Text) -> Vec<(usize, Option<Span>)> {
    let (mut open, mut changes) = (Vec::new(), Vec::new());
    for line in text.directives.iter().filter(|it| it.is_openmp()) {
        let words: String = line.text.as_str().split_whitespace().collect();
        match words.split_once("declaretarget") {
            Some(("ompend", _)) => drop(open.pop()),
            Some(("ompbegin", _) | ("omp", "")) => open.push(line.span),
            _ => continue,
        }
        changes.push((line.offset, open.last().copied()));
    }
    changes
}
