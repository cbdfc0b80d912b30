//! Lowers the constructs that choose or that name: `if`, `where`, `select`, `associate`, `block`.

use std::sync::Arc;

use super::{FIRST_FREE_LABEL, OpenConstruct};
use crate::frontend::fortran::builtin::LOGICAL;
use crate::frontend::fortran::expr::{binary, opaque, shaped};
use crate::frontend::fortran::lower::FortranLowerer;
use crate::frontend::fortran::scope::FortranEntity;
use crate::frontend::fortran::syntax::{ERROR, FortranNode};
use crate::ir::{
    Attributes, BinaryOp, Expr, Label, Name, Space, Stmt, StmtKind, Storage, Symbol, Type,
};
use crate::source::Span;

/// A longer chain of branches is laid out flat, so that it adds nothing to the nesting.
const MAX_CHAIN: usize = 24;

struct Arm {
    /// `None` for `else` and `default`.
    condition: Option<Expr>,
    body: Vec<Stmt>,
    span: Span,
}

/// The children of a construct, without its names.
pub fn parts(node: FortranNode) -> impl Iterator<Item = FortranNode> + Clone {
    node.children().filter(|it| !matches!(it.kind, "block_label_start_expression" | "block_label"))
}

/// Where the `end` statement of a construct starts.
pub fn end_of(node: FortranNode) -> usize {
    let last = node.children().last().filter(|last| last.kind.starts_with("end_"));
    last.map_or(node.start(), FortranNode::start)
}

impl<'a> FortranLowerer<'a> {
    pub(super) fn new_label(&mut self) -> Label {
        self.flow().labels += 1;
        Label(FIRST_FREE_LABEL + self.flow().labels)
    }

    pub(super) fn construct_name(&self, node: FortranNode) -> Name {
        self.name(node).chars().filter(|&c| c != ':' && !c.is_whitespace()).collect()
    }

    /// Runs `lower` where `exit` can name `node`. Gives its label, and whether it was left.
    pub(super) fn within<T>(
        &mut self,
        node: FortranNode<'a>,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> (T, Label, bool) {
        let start = node.nth(0).filter(|first| first.kind == "block_label_start_expression");
        let name = start.map(|start| self.construct_name(start));
        let (label, is_loop) = (self.new_label(), node.kind == "do_loop");
        self.flow().constructs.push(OpenConstruct { name, label, is_loop, is_left: false });
        let lowered = lower(self);
        (lowered, label, self.flow().constructs.pop().is_some_and(|it| it.is_left))
    }

    pub(super) fn construct(&mut self, node: FortranNode<'a>, out: &mut Vec<Stmt>) -> Option<()> {
        let is_scope = matches!(node.kind, "associate_statement" | "block_construct");
        let (body, label, is_left) = self.within(node, |this| match node.kind {
            "if_statement" | "where_statement" => this.conditional(node),
            "associate_statement" => this.associate(node),
            "block_construct" | "coarray_critical_statement" => Some(this.block(node)),
            _ => this.select(node),
        });
        if is_left || is_scope {
            out.push(Stmt { kind: StmtKind::Block { label, body: body? }, span: self.span(node) });
        } else {
            out.append(&mut body?);
        }
        Some(())
    }

    fn conditional(&mut self, node: FortranNode<'a>) -> Option<Vec<Stmt>> {
        let is_clause = |part: &FortranNode| part.kind.ends_with("_clause");
        let arms: Vec<_> = std::iter::once(node).chain(node.children().filter(is_clause)).collect();
        let mut branches = Vec::new();
        for (at, &arm) in arms.iter().enumerate() {
            let mut statements = parts(arm).filter(|part| !is_clause(part)).peekable();
            let condition = statements.next_if(|first| {
                first.kind == "parenthesized_expression"
                    || (first.kind == ERROR && arm.kind != "else_clause")
            });
            let condition = condition.map(|condition| self.expression(condition));
            let end = arms.get(at + 1).map_or(end_of(node), |next| next.start());
            let span = self.text.code.span(arm.start()..node.end());
            branches.push(Arm { condition, body: self.branch(statements, end, at), span });
        }
        Some(self.chain(branches, node.kind == "where_statement"))
    }

    /// The statements of the branch at `position` of a chain.
    fn branch(
        &mut self,
        nodes: impl Iterator<Item = FortranNode<'a>>,
        end: usize,
        position: usize,
    ) -> Vec<Stmt> {
        let deeper = position.min(MAX_CHAIN);
        self.flow().nesting += deeper;
        let body = self.sequence(nodes, end);
        self.flow().nesting -= deeper;
        body
    }

    fn chain(&mut self, mut branches: Vec<Arm>, masked: bool) -> Vec<Stmt> {
        let default = branches.iter().position(|branch| branch.condition.is_none());
        let last = default.map(|at| branches.remove(at).body).unwrap_or_default();
        let choice = |Arm { condition, body: then, span }, otherwise| {
            let condition = condition.unwrap_or_else(|| opaque(Vec::new(), LOGICAL, span));
            let kind = match masked {
                true => StmtKind::Where { mask: condition, then, otherwise },
                false => StmtKind::If { condition, then, otherwise },
            };
            Stmt { kind, span }
        };
        let Some(span) = branches.get(MAX_CHAIN).and(branches.first()).map(|first| first.span)
        else {
            return branches.into_iter().rfold(last, |rest, branch| vec![choice(branch, rest)]);
        };
        let label = self.new_label();
        let leaving = branches.into_iter().map(|mut branch| {
            let leave = Stmt { kind: StmtKind::Leave(label), span: branch.span };
            branch.body.extend((!masked).then_some(leave));
            choice(branch, Vec::new())
        });
        vec![Stmt { kind: StmtKind::Block { label, body: leaving.chain(last).collect() }, span }]
    }

    fn select(&mut self, node: FortranNode<'a>) -> Option<Vec<Stmt>> {
        let selector = parts(node).next()?;
        let mut value = selector.nth(0).unwrap_or(selector);
        let mut name = Some(value).filter(|value| value.kind == "identifier");
        if value.kind == "pointer_association_statement" {
            (name, value) = (value.nth(0), value.nth(1)?);
        }
        let value = self.expression(value);
        let arms: Vec<_> =
            parts(node).skip(1).filter(|arm| !arm.kind.starts_with("end_")).collect();
        let mut branches = Vec::new();
        for (at, &arm) in arms.iter().enumerate() {
            let (guard, mut body) = (parts(arm).next(), Vec::new());
            let start = if at == 0 { node.start() } else { arm.start() };
            let span = self.text.code.span(start..node.end());
            let condition = match guard {
                Some(guard) if guard.kind == "default" => None,
                Some(guard) if node.kind == "select_case_statement" => {
                    Some(self.case(&value, guard))
                }
                _ => Some(opaque(Vec::new(), LOGICAL, span)),
            };
            self.enter(arm);
            if let Some(name) = name.filter(|_| node.kind != "select_case_statement") {
                let ty = self.guarded_type(arm, guard, &value.ty);
                self.alias(name, value.clone(), ty, &mut body);
            }
            let end = arms.get(at + 1).map_or(end_of(node), |next| next.start());
            body.extend(self.branch(parts(arm).skip(1), end, at));
            self.leave();
            branches.push(Arm { condition, body, span });
        }
        Some(self.chain(branches, false))
    }

    /// The type that a selector has in one arm of `select type` or `select rank`.
    fn guarded_type(
        &mut self,
        arm: FortranNode<'a>,
        guard: Option<FortranNode<'a>>,
        ty: &Type,
    ) -> Type {
        match guard {
            Some(guard) if guard.kind == "default" => ty.clone(),
            Some(guard) if arm.kind == "type_statement" => shaped(self.type_spec(guard), ty.rank()),
            _ => {
                let rank = guard.and_then(|guard| self.spelling(guard).parse::<u8>().ok());
                shaped(ty.scalar().clone(), rank.map_or(1, |rank| usize::from(rank.min(15))))
            }
        }
    }

    /// The test that `value` is one of the values or in one of the ranges of `list`.
    fn case(&mut self, value: &Expr, list: FortranNode<'a>) -> Expr {
        let span = self.span(list);
        let mut tests = Vec::new();
        for item in list.children().take(MAX_CHAIN + 1) {
            let compare = |op, bound| binary(op, value.clone(), bound, span);
            tests.extend(if item.kind == "extent_specifier" {
                let [lower, upper, _] = self.triplet(item);
                let bounds = [
                    lower.map(|it| compare(BinaryOp::Ge, it)),
                    upper.map(|it| compare(BinaryOp::Le, it)),
                ];
                bounds.into_iter().flatten().reduce(|a, b| binary(BinaryOp::And, a, b, span))
            } else {
                Some(compare(BinaryOp::Eq, self.expression(item)))
            });
        }
        if tests.len() > MAX_CHAIN {
            tests.clear();
        }
        let any = tests.into_iter().reduce(|a, b| binary(BinaryOp::Or, a, b, span));
        any.unwrap_or_else(|| opaque(vec![value.clone()], LOGICAL, span))
    }

    fn associate(&mut self, node: FortranNode<'a>) -> Option<Vec<Stmt>> {
        let list = parts(node).next()?;
        let pair = |pair: FortranNode<'a>| Some((pair.nth(0)?, self.expression(pair.nth(1)?)));
        let pairs: Vec<_> = list.all("association").filter_map(pair).collect();
        self.enter(node);
        self.frame.table.incomplete = list.kind == ERROR;
        let mut body = Vec::new();
        for (name, value) in pairs {
            let ty = value.ty.clone();
            self.alias(name, value, ty, &mut body);
        }
        body.extend(self.sequence(parts(node).skip(1), end_of(node)));
        self.leave();
        Some(body)
    }

    /// Makes `name` stand for `value` in the current frame.
    fn alias(&mut self, name: FortranNode<'a>, value: Expr, ty: Type, out: &mut Vec<Stmt>) {
        let (key, span) = (self.name(name), self.span(name));
        let by_reference = value.is_place();
        let unknown = by_reference && matches!(ty, Type::Unknown);
        let symbol = Arc::new(Symbol {
            id: self.symbol_id(&key),
            name: self.spelling(name).into(),
            ty,
            storage: if unknown { Storage::Unresolved } else { Storage::Local },
            space: if by_reference { self.space_of(&value) } else { Space::Host },
            attributes: Attributes { by_reference, ..Attributes::default() },
            span,
            ..Symbol::default()
        });
        let (named, whole) = (Expr::var(&symbol, span), span.to(value.span));
        let kind = match by_reference {
            true => StmtKind::Associate { name: named, target: value },
            false => StmtKind::Assign { target: named, value },
        };
        out.push(Stmt { kind: StmtKind::Declare(symbol.clone()), span });
        out.push(Stmt { kind, span: whole });
        self.frame.table.entities.insert(key, FortranEntity::Variable(symbol));
    }

    fn block(&mut self, node: FortranNode<'a>) -> Vec<Stmt> {
        self.enter(node);
        let variables = self.specification(parts(node).filter(is_specification), node.range());
        let declare =
            |symbol: Arc<Symbol>| Stmt { span: symbol.span, kind: StmtKind::Declare(symbol) };
        let mut body: Vec<_> =
            variables.into_iter().filter(|it| it.storage == Storage::Local).map(declare).collect();
        body.extend(self.sequence(parts(node).filter(|it| !is_specification(it)), end_of(node)));
        self.leave();
        body
    }
}

fn is_specification(node: &FortranNode) -> bool {
    matches!(
        node.kind,
        "use_statement"
            | "variable_declaration"
            | "variable_modification"
            | "parameter_statement"
            | "save_statement"
            | "cray_pointer_declaration"
            | "derived_type_definition"
            | "interface"
            | "enum"
    )
}
