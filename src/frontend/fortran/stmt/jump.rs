//! Lowers jumps.

use crate::frontend::fortran::expr::binary;
use crate::frontend::fortran::lower::FortranLowerer;
use crate::frontend::fortran::syntax::FortranNode;
use crate::ir::{BinaryOp, Expr, Label, Stmt, StmtKind};

impl<'a> FortranLowerer<'a> {
    pub(super) fn jump(&mut self, node: FortranNode<'a>, out: &mut Vec<Stmt>) -> Option<()> {
        let span = self.span(node);
        let keyword = self.keyword(node);
        let kind = match keyword.as_str() {
            "continue" => return Some(()),
            "return" => StmtKind::Return(self.flow().result.as_ref().map(|it| Expr::var(it, span))),
            "exit" | "cycle" => {
                let name = node.nth(0).map(|name| self.construct_name(name));
                let mut constructs = self.flow().constructs.iter_mut().rev();
                let construct = constructs
                    .find(|it| if name.is_some() { it.name == name } else { it.is_loop })?;
                construct.is_left = true;
                if keyword == "exit" {
                    StmtKind::Leave(construct.label)
                } else {
                    StmtKind::Next(construct.label)
                }
            }
            _ => return self.go_to(node, out),
        };
        out.push(Stmt { kind, span });
        Some(())
    }

    /// A plain or computed `go to`, or an arithmetic `if`.
    fn go_to(&mut self, node: FortranNode<'a>, out: &mut Vec<Stmt>) -> Option<()> {
        let span = self.span(node);
        let selector = node.children().find(|it| it.kind != "statement_label_reference");
        let selector = selector.map(|selector| self.expression(selector));
        for (position, target) in node.all("statement_label_reference").enumerate() {
            let jump = Stmt {
                kind: StmtKind::Goto(Label(self.spelling(target).trim().parse().ok()?)),
                span,
            };
            let (op, bound) = match (node.kind, position) {
                ("keyword_statement", _) => (BinaryOp::Eq, position as i64 + 1),
                (_, 0) => (BinaryOp::Lt, 0),
                (_, 1) => (BinaryOp::Eq, 0),
                _ => (BinaryOp::Gt, 0),
            };
            out.push(match selector.clone() {
                Some(selector) => {
                    let condition = binary(op, selector, Expr::int(bound, span), span);
                    let kind = StmtKind::If { condition, then: vec![jump], otherwise: Vec::new() };
                    Stmt { kind, span }
                }
                None => jump,
            });
        }
        Some(())
    }
}
