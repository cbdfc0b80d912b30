//! Lowers input and output statements to what they read and what they fill.

use super::MAX_NESTING;
use super::looping::nest;
use crate::frontend::fortran::builtin::LOGICAL;
use crate::frontend::fortran::expr::opaque;
use crate::frontend::fortran::lower::FortranLowerer;
use crate::frontend::fortran::syntax::FortranNode;
use crate::ir::{Expr, ExprKind, Label, Stmt, StmtKind, Type};
use crate::source::Span;

#[derive(Default)]
struct Transfer {
    reads: Vec<Expr>,
    writes: Vec<Expr>,
    /// The implied loops of its list, and then its jumps.
    after: Vec<Stmt>,
}

impl Transfer {
    fn add(&mut self, value: Expr, filled: bool) {
        let list = if filled { &mut self.writes } else { &mut self.reads };
        match value.kind {
            // A namelist.
            ExprKind::Opaque(members) if matches!(value.ty, Type::Void) => list.extend(members),
            _ if filled && !value.is_place() => {}
            _ => list.push(value),
        }
    }

    fn finish(self, span: Span, out: &mut Vec<Stmt>) {
        let Transfer { reads, writes, after } = self;
        out.push(Stmt { kind: StmtKind::Io { reads, writes }, span });
        out.extend(after);
    }
}

impl<'a> FortranLowerer<'a> {
    pub(super) fn io(&mut self, node: FortranNode<'a>, out: &mut Vec<Stmt>) {
        let (span, is_read) = (self.span(node), node.kind == "read_statement");
        let mut transfer = Transfer::default();
        let mut jumps = Vec::new();
        for part in node.children() {
            let (keyword, value) = match part.kind {
                "input_item_list" | "output_item_list" => {
                    self.items(part.children(), is_read, span, &mut transfer);
                    continue;
                }
                "keyword_argument" => (self.keyword(part), part.nth(1)),
                "unit_identifier" => ("unit".into(), part.nth(0)),
                _ => ("fmt".into(), part.nth(0)),
            };
            let Some(value) = value.filter(|it| !is_literal(it) || is_jump(&keyword)) else {
                continue;
            };
            let value = self.expression(value);
            let filled = match keyword.as_str() {
                _ if is_jump(&keyword) => {
                    jumps.extend(jump(&value, span));
                    continue;
                }
                "iostat" | "iomsg" | "size" | "newunit" => true,
                "unit" => node.kind == "write_statement" && matches!(value.ty.scalar(), Type::Text),
                "fmt" | "nml" => is_read && matches!(value.ty, Type::Void),
                other => node.kind == "inquire_statement" && other != "file",
            };
            transfer.add(value, filled);
        }
        transfer.after.append(&mut jumps);
        transfer.finish(span, out);
    }

    fn items(
        &mut self,
        items: impl Iterator<Item = FortranNode<'a>>,
        filled: bool,
        span: Span,
        transfer: &mut Transfer,
    ) {
        for item in items {
            let implied =
                item.child("loop_control_expression").filter(|_| self.flow().nesting < MAX_NESTING);
            let Some(control) = implied.and_then(|control| self.counted(control)) else {
                let value = if filled { self.place(item) } else { self.expression(item) };
                transfer.add(value, filled);
                continue;
            };
            let (mut inner, mut body) = (Transfer::default(), Vec::new());
            let items: Vec<_> =
                item.children().filter(|it| it.kind != "loop_control_expression").collect();
            self.flow().nesting += 1;
            self.items(items.into_iter(), filled, span, &mut inner);
            self.flow().nesting -= 1;
            inner.finish(span, &mut body);
            transfer.after.push(Stmt { kind: nest(self.new_label(), control, body), span });
        }
    }
}

fn is_literal(node: &FortranNode) -> bool {
    node.kind.ends_with("_literal") || node.kind == "statement_label_reference"
}

fn is_jump(keyword: &str) -> bool {
    matches!(keyword, "err" | "end" | "eor")
}

fn jump(label: &Expr, span: Span) -> Option<Stmt> {
    let ExprKind::Int(number) = label.kind else { return None };
    let then = vec![Stmt { kind: StmtKind::Goto(Label(number.try_into().ok()?)), span }];
    let condition = opaque(Vec::new(), LOGICAL, span);
    Some(Stmt { kind: StmtKind::If { condition, then, otherwise: Vec::new() }, span })
}
