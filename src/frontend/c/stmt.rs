//! Statements other than loops and `switch`.

use super::scope::CEntity;
use super::syntax::{CNode, WordMeaning};
use super::{CLowerer, build, types, value};
use crate::ir::{Expr, ExprKind, Label, Stmt, StmtKind, SymbolRef, Type};
use crate::source::Span;

impl<'a> CLowerer<'a> {
    /// The statements of a block, in the current scope.
    pub(super) fn block_contents(&mut self, block: CNode<'a>) {
        let outer_objects = self.frame.objects.len();
        block.children().into_iter().for_each(|statement| self.statement(statement));
        self.trailing_directives(block.end());
        if !matches!(self.frame.out.last(), Some(Stmt { kind: StmtKind::Return(_), .. })) {
            self.destroy_objects(
                outer_objects,
                self.text.code.span(block.end().saturating_sub(1)..block.end()),
            );
        }
        self.frame.objects.truncate(outer_objects);
    }

    fn destroy_objects(&mut self, from: usize, span: Span) {
        for object in self.frame.objects.clone().iter().skip(from).rev() {
            if !self.frame.moved.contains(&object.id) {
                self.destroy(&Expr::var(object, span));
            }
        }
    }

    /// The body of a loop or a branch, in a scope of its own.
    pub(super) fn body(&mut self, node: CNode<'a>) -> Vec<Stmt> {
        let scope = self.scopes.open(self.scope);
        self.check_lone_body(node);
        let (mut body, ()) = self.in_scope(scope, |this| this.collect(|this| this.statement(node)));
        flatten(&mut body, node);
        body
    }

    /// Without the directives before it.
    pub(super) fn bare_statement(&mut self, node: CNode<'a>) {
        if let Some(declaration) = self.misread_declaration(node) {
            self.declaration(declaration);
        } else if !node.is("compound_statement") && node.is_broken() {
            self.unreadable(node, "syntax error");
        } else if self.nested(node, |this| this.any_statement(node)).is_none() {
            self.unreadable(node, "this statement is not understood");
        }
        self.pass_directives(node.end());
    }

    /// `T (*p)[n];` passes for a call, `a<32> x = y;` for comparisons, and `a<b<c<d>>> x;` for the
    /// end of a launch.
    fn misread_declaration(&self, node: CNode<'a>) -> Option<CNode<'a>> {
        let is_expression = node.is("expression_statement");
        let is_part = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | ':');
        let rest = node.text().trim_start_matches(is_part);
        let (name, rest) = (node.text().strip_suffix(rest)?, rest.trim_start());
        let is_suspect = match rest.as_bytes() {
            _ if !is_expression && !node.is("declaration") => false,
            [b'<', b'<', ..] => false,
            [b'<', ..] => {
                node.is_broken() || (is_expression && !node.first()?.is("call_expression"))
            }
            [b'(' | b'*' | b'&', ..] => {
                is_expression
                    && self.meaning(name) == WordMeaning::Type
                    && rest.trim_start_matches(['(', ' ']).starts_with(['*', '&'])
            }
            _ => false,
        };
        let declaration = is_suspect.then(|| self.syntax.declaration(node.range()))??;
        (!applies_template(declaration)).then_some(declaration)
    }

    fn any_statement(&mut self, node: CNode<'a>) -> Option<()> {
        let span = self.span(node);
        match node.kind() {
            "compound_statement" => self.block(node),
            "if_statement" => self.scoped(|this| this.branch(node))?,
            "for_statement" | "for_range_loop" | "while_statement" | "do_statement" => {
                self.scoped(|this| this.any_loop(node))?
            }
            "switch_statement" => self.scoped(|this| this.switch(node))?,
            "break_statement" => self.emit(StmtKind::Leave(self.frame.break_target?), span),
            "continue_statement" => self.emit(StmtKind::Next(self.frame.continue_target?), span),
            "goto_statement" => {
                let label = self.named_label(node);
                self.emit(StmtKind::Goto(label), span);
            }
            "labeled_statement" => {
                let label = self.named_label(node);
                self.emit(StmtKind::Mark(label), span);
                node.children().into_iter().skip(1).for_each(|inner| self.statement(inner));
            }
            "attributed_statement" => self.statement(node.children().pop()?),
            "try_statement" => self.attempt(node)?,
            _ => {
                let first = self.frame.out.len();
                self.simple_statement(node, span)?;
                self.frame.out.iter_mut().skip(first).for_each(|part| part.span = span);
            }
        }
        Some(())
    }

    fn simple_statement(&mut self, node: CNode<'a>, span: Span) -> Option<()> {
        match node.kind() {
            "expression_statement" => node.first().into_iter().for_each(|value| self.effect(value)),
            "return_statement" => self.give_back(node, span),
            "throw_statement" => self.emit(StmtKind::Stop, span),
            "declaration" if applies_template(node) => {
                let expressions = self.syntax.arguments(node.start()..node.end() - 1)?;
                expressions.children().into_iter().for_each(|value| self.effect(value));
            }
            kind if kind.ends_with("_statement") || kind == "function_definition" => return None,
            _ => _ = self.item(node, &[]),
        }
        Some(())
    }

    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (scope, objects) = (self.scopes.open(self.scope), self.frame.objects.len());
        let result = self.in_scope(scope, work);
        self.frame.objects.truncate(objects);
        result
    }

    fn block(&mut self, node: CNode<'a>) {
        let (body, ()) = self.scoped(|this| this.collect(|this| this.block_contents(node)));
        let label = self.label();
        self.emit(StmtKind::Block { label, body }, self.span(node));
    }

    fn named_label(&mut self, node: CNode) -> Label {
        let fresh = self.label();
        *self.frame.named_labels.entry(node.field_text("label").into()).or_insert(fresh)
    }

    /// The test of an `if`, `while` or `switch`, after whatever it declares.
    pub(super) fn condition(&mut self, clause: CNode<'a>) -> Option<Expr> {
        if let Some(first) = clause.field("initializer").and_then(CNode::first) {
            self.bare_statement(first);
        }
        let test =
            clause.field("value").filter(|_| clause.is("condition_clause")).unwrap_or(clause);
        let value = if test.is("declaration") {
            self.declaration(test);
            self.name_value(test.field("declarator")?.declared_name()?.text(), self.span(test))
        } else {
            self.expr(test)
        };
        Some(self.convert(value, &Type::BOOL))
    }

    fn branch(&mut self, node: CNode<'a>) -> Option<()> {
        let condition = self.condition(node.field("condition")?)?;
        let arms = [node.field("consequence"), node.field("alternative").and_then(CNode::first)];
        // The arm that `if constexpr` discards need not be valid for these template arguments.
        let taken = value::integer(&condition)
            .filter(|_| node.has_word("constexpr"))
            .map(|test| usize::from(test == 0));
        let [then, otherwise] = [0, 1].map(|at| match arms[at] {
            Some(arm) if taken.is_none_or(|taken| taken == at) => self.body(arm),
            Some(arm) => {
                self.pass_directives(arm.end());
                Vec::new()
            }
            None => Vec::new(),
        });
        self.emit(StmtKind::If { condition, then, otherwise }, self.span(node));
        Some(())
    }

    /// A handler may or may not run after the block.
    fn attempt(&mut self, node: CNode<'a>) -> Option<()> {
        self.statement(node.field("body")?);
        for handler in node.children().into_iter().filter(|part| part.is("catch_clause")) {
            let span = self.span(handler);
            let then = self.scoped(|this| {
                let caught = handler.field("parameters")?.first();
                let (mut then, ()) = this.collect(|this| {
                    caught.into_iter().for_each(|own| this.bind_variable(own, build::unknown(span)))
                });
                then.extend(this.body(handler.field("body")?));
                Some(then)
            })?;
            let condition = build::opaque(Vec::new(), Type::BOOL, span);
            self.emit(StmtKind::If { condition, then, otherwise: Vec::new() }, span);
        }
        Some(())
    }

    fn give_back(&mut self, node: CNode<'a>, span: Span) {
        let result = self.frame.result.clone();
        let by_reference =
            self.frame.function.is_some_and(|function| self.signature(function).result.reference);
        let mut value = node.first().map(|value| match &result {
            Some(result) if !result.reference => self.value_for(value, &result.ty),
            _ => self.expr(value),
        });
        if let Some(value) = &value {
            self.note_move(value);
            let ty = if by_reference { value.ty.clone() } else { types::decayed(&value.ty) };
            self.frame
                .result
                .get_or_insert(types::Qualified { reference: by_reference, ..ty.into() });
        }
        if let Some(void) = value.take_if(|value| matches!(value.ty, Type::Void)) {
            self.discard(void);
        }
        let value = value.map(|value| if by_reference { build::address(value) } else { value });
        let is_settled = |value: &Expr| {
            self.frame.objects.is_empty()
                || matches!(value.kind, ExprKind::Int(_) | ExprKind::Var(_))
        };
        let value = match value {
            Some(value) if !is_settled(&value) => Some(self.save(value)),
            value => value,
        };
        self.destroy_objects(0, span);
        self.emit(StmtKind::Return(value), span);
    }

    /// The variables that a stretch of text names.
    pub(super) fn mentions(&self, node: CNode) -> Vec<SymbolRef> {
        let symbol = |word| match self.lookup(word)? {
            CEntity::Variable(symbol) => Some(symbol),
            CEntity::Place(place) => place.root().cloned(),
            CEntity::Field(_) => {
                if let CEntity::Variable(this) = self.lookup("this")? {
                    Some(this)
                } else {
                    None
                }
            }
            _ => None,
        };
        let range = node.start()..node.end().min(node.start() + (64 << 10));
        self.syntax.words(range).into_iter().filter_map(symbol).collect()
    }

    pub(super) fn unreadable(&mut self, node: CNode, reason: &str) {
        if !self.frame.passed_limit {
            self.skip(self.span(node), reason);
        }
        self.unreadable_quietly(node, reason);
    }

    pub(super) fn unreadable_quietly(&mut self, node: CNode, reason: &str) {
        self.emit(
            StmtKind::Opaque { mentions: self.mentions(node), reason: reason.into() },
            self.span(node),
        );
    }
}

/// Whether what parses as a declaration is really `reinterpret_cast<T *>(a)[i] = x` or `f<T>(a)`.
fn applies_template(declaration: CNode) -> bool {
    let declarator = declaration.field_text("declarator");
    let is_cast = declaration.field_text("type").contains("_cast");
    declaration.field_text("type").ends_with('>')
        && declarator.starts_with('(')
        && (is_cast || !declarator.starts_with("(*"))
}

/// Drops the `Block` of braces that only hold the body of something else.
pub fn flatten(body: &mut Vec<Stmt>, node: CNode) {
    let is_block = |last: &mut Stmt| {
        node.is("compound_statement") && matches!(last.kind, StmtKind::Block { .. })
    };
    if let Some(Stmt { kind: StmtKind::Block { body: inner, .. }, .. }) = body.pop_if(is_block) {
        body.extend(inner);
    }
}
