//! The statements of device code and of its callees, as one list.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use typed_arena::Arena;

use super::address;
use crate::confirm::translate::Code;
use crate::ir::{Call, Expr, Language, Procedure, ProcedureId, ProcedureKind, Stmt, StmtKind};
use crate::resolve::Program;

const MOST_PROCEDURES: usize = 1000;

pub struct OutlineNode<'a> {
    pub stmt: &'a Stmt,
    pub parent: Option<usize>,
    /// The position of its body in [`StatementTable::bodies`].
    pub body: usize,
    /// It is an `if` of which one branch is known to be taken, and the other is not listed.
    pub is_decided: bool,
}

pub struct Body<'a> {
    /// `None` for a compute region.
    pub procedure: Option<&'a Procedure>,
    /// The first statement that calls it.
    pub caller: Option<usize>,
}

/// The statements of each body lie together, in source order. The first body is the code's own.
pub struct StatementTable<'a> {
    pub language: Language,
    pub nodes: Vec<OutlineNode<'a>>,
    pub bodies: Vec<Body<'a>>,
    /// The body that each call enters, by the call's address.
    entered: FxHashMap<usize, usize>,
}

type BranchChooser<'b> = dyn FnMut(&Stmt) -> Option<bool> + 'b;

impl<'a> OutlineNode<'a> {
    /// Visits the statement's own expressions at any depth.
    pub fn walk(&self, visit: &mut dyn FnMut(&'a Expr)) {
        if !self.is_decided {
            self.stmt.for_each_expr(|expr| expr.walk(visit));
        }
    }
}

impl<'a> StatementTable<'a> {
    pub fn of(
        program: &Program,
        callees: &'a Arena<Arc<Procedure>>,
        code: Code<'a>,
        branch: &mut BranchChooser,
    ) -> Self {
        let (nodes, bodies, entered) = Default::default();
        let mut outline = Self { language: code.language(), nodes, bodies, entered };
        let kernel = if let Code::Kernel(kernel) = code { Some(&**kernel) } else { None };
        outline.add_body(Body { procedure: kernel, caller: None }, code.body(), branch);
        let mut numbers = FxHashMap::<ProcedureId, usize>::default();
        let mut at = 0;
        while let Some(node) = outline.nodes.get(at) {
            let mut calls = Vec::new();
            node.walk(&mut |expr| calls.extend(expr.as_call()));
            for call in calls.into_iter().filter(|call| program.model(call).is_none()) {
                let callee = program.callee(call).filter(|it| it.kind == ProcedureKind::Routine);
                let Some(callee) = callee.filter(|_| numbers.len() < MOST_PROCEDURES) else {
                    continue;
                };
                let number = *numbers.entry(callee.id).or_insert_with(|| {
                    let callee: &Procedure = callees.alloc(callee);
                    let body = Body { procedure: Some(callee), caller: Some(at) };
                    outline.add_body(body, &callee.body, branch)
                });
                outline.entered.insert(address(call), number);
            }
            at += 1;
        }
        outline
    }

    fn add_body(&mut self, body: Body<'a>, stmts: &'a [Stmt], branch: &mut BranchChooser) -> usize {
        self.bodies.push(body);
        self.add(stmts, None, branch);
        self.bodies.len() - 1
    }

    fn add(&mut self, stmts: &'a [Stmt], parent: Option<usize>, branch: &mut BranchChooser) {
        for stmt in stmts {
            let (at, taken) = (self.nodes.len(), branch(stmt));
            let body = self.bodies.len() - 1;
            self.nodes.push(OutlineNode { stmt, parent, body, is_decided: taken.is_some() });
            for (inner, side) in stmt.bodies().into_iter().zip([true, false]) {
                if taken.is_none_or(|taken| taken == side) {
                    self.add(inner, Some(at), branch);
                }
            }
        }
    }

    /// The body that a call enters, and its procedure.
    pub fn callee(&self, call: &Call) -> Option<(usize, &'a Procedure)> {
        let number = *self.entered.get(&address(call))?;
        Some((number, self.bodies[number].procedure?))
    }

    /// The statements around a node in its own body, from the inside out.
    pub fn around(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.nodes[at].parent, |it| self.nodes[*it].parent)
    }

    pub fn is_loop(&self, at: usize) -> bool {
        matches!(self.nodes[at].stmt.kind, StmtKind::Loop(_))
    }
}
