//! `switch`, as `if` statements.

use super::syntax::CNode;
use super::{CLowerer, build};
use crate::ir::{BinaryOp, Expr, Label, Stmt, StmtKind, walk_stmts};
use crate::source::Span;

const MAX_CASES: usize = 512;
/// More arms than this are laid side by side rather than each in the `else` of the last.
const MAX_CHAIN: usize = 16;

/// A run of `case` labels with the statements after them.
struct SwitchArm {
    values: Vec<Expr>,
    is_default: bool,
    body: Vec<Stmt>,
    span: Span,
}

impl SwitchArm {
    fn falls_through(&self) -> bool {
        !ends_in_jump(&self.body)
    }
}

fn ends_in_jump(body: &[Stmt]) -> bool {
    use StmtKind::{Block, Goto, Leave, Next, Return, Stop};
    match body.last().map(|last| &last.kind) {
        Some(Block { label, body }) => ends_in_jump(body) && !leaves(body, *label),
        kind => matches!(kind, Some(Leave(_) | Next(_) | Return(_) | Goto(_) | Stop)),
    }
}

fn leaves(body: &[Stmt], label: Label) -> bool {
    let mut found = false;
    walk_stmts(body, &mut |stmt| {
        found |= matches!(stmt.kind, StmtKind::Leave(own) if own == label)
    });
    found
}

/// Whether `selector` is one of `values`, as a balanced tree.
fn is_among(selector: &Expr, values: &[Expr]) -> Expr {
    match values {
        [] => build::boolean(false, selector.span),
        [only] => build::binary(BinaryOp::Eq, selector.clone(), only.clone()),
        _ => {
            let (left, right) = values.split_at(values.len() / 2);
            build::binary(BinaryOp::Or, is_among(selector, left), is_among(selector, right))
        }
    }
}

impl<'a> CLowerer<'a> {
    pub(super) fn switch(&mut self, node: CNode<'a>) -> Option<()> {
        let (span, label, block) = (self.span(node), self.label(), node.field("body")?);
        let cases = Some(block.children()).filter(|cases| cases.len() <= MAX_CASES)?;
        let selector = self.condition(node.field("condition")?)?;
        let outer = self.frame.break_target.replace(label);
        let arms = self.arms(cases);
        self.frame.break_target = outer;
        self.pass_directives(block.end());
        let is_chain =
            arms.len() <= MAX_CHAIN && arms.iter().rev().skip(1).all(|arm| !arm.falls_through());
        let is_repeatable = if is_chain {
            !build::has_call(&selector)
        } else {
            selector.as_var().is_some_and(|own| own.attributes.read_only)
        };
        let selector = if is_repeatable { selector } else { self.save(selector) };
        let body =
            if is_chain { chain(&selector, arms, label) } else { side_by_side(&selector, arms) };
        self.emit(StmtKind::Block { label, body }, span);
        Some(())
    }

    fn arms(&mut self, cases: Vec<CNode<'a>>) -> Vec<SwitchArm> {
        let mut arms: Vec<SwitchArm> = Vec::new();
        for case in cases {
            let (span, is_case, label) =
                (self.span(case), case.is("case_statement"), case.field("value"));
            let statements = if is_case {
                case.children().into_iter().skip(label.iter().count()).collect()
            } else {
                vec![case]
            };
            if is_case && arms.last().is_none_or(|last| !last.body.is_empty()) {
                arms.push(SwitchArm {
                    values: Vec::new(),
                    is_default: false,
                    body: Vec::new(),
                    span,
                });
            }
            let value = label.filter(|_| is_case).map(|value| self.expr(value));
            let (body, ()) = self.collect(|this| {
                statements.into_iter().for_each(|statement| this.statement(statement))
            });
            match arms.last_mut() {
                Some(arm) => {
                    arm.is_default |= is_case && value.is_none();
                    arm.values.extend(value);
                    arm.body.extend(body);
                    arm.span = arm.span.to(span);
                }
                None => self.frame.out.extend(body),
            }
        }
        arms
    }
}

fn chain(selector: &Expr, mut arms: Vec<SwitchArm>, label: Label) -> Vec<Stmt> {
    for arm in &mut arms {
        arm.body.pop_if(|last| matches!(last.kind, StmtKind::Leave(own) if own == label));
    }
    let (default, others): (Vec<_>, Vec<_>) = arms.into_iter().partition(|arm| arm.is_default);
    let last = default.into_iter().flat_map(|arm| arm.body).collect();
    others.into_iter().rev().fold(last, |otherwise, arm| {
        vec![Stmt {
            kind: StmtKind::If {
                condition: is_among(selector, &arm.values),
                then: arm.body,
                otherwise,
            },
            span: arm.span,
        }]
    })
}

/// Each arm runs for its own labels and for those that fall into it.
fn side_by_side(selector: &Expr, arms: Vec<SwitchArm>) -> Vec<Stmt> {
    let all: Vec<_> = arms.iter().flat_map(|arm| arm.values.clone()).collect();
    let (mut values, mut is_default) = (Vec::new(), false);
    let guarded = |arm: SwitchArm| {
        values.extend(arm.values.iter().cloned());
        is_default |= arm.is_default;
        let mut condition = is_among(selector, &values);
        if is_default {
            condition =
                build::binary(BinaryOp::Or, condition, build::not(is_among(selector, &all)));
        }
        if !arm.falls_through() {
            (values, is_default) = (Vec::new(), false);
        }
        Stmt {
            kind: StmtKind::If { condition, then: arm.body, otherwise: Vec::new() },
            span: arm.span,
        }
    };
    arms.into_iter().map(guarded).collect()
}
