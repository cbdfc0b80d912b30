//! Lowers a run of statements, and puts the directives and labels between them in their places.

use std::ops::Range;

use super::MAX_NESTING;
use crate::frontend::directive::{
    self, ClauseKind, Directive, DirectiveKind, DirectiveText, End, Governed, NameResolver,
    ParsedDirective, attach, barrier, closes, drop_wait, unmatched,
};
use crate::frontend::fortran::builtin::LOGICAL;
use crate::frontend::fortran::expr::opaque;
use crate::frontend::fortran::lower::FortranLowerer;
use crate::frontend::fortran::syntax::{FortranNode, is_inside};
use crate::ir::{Execution, ExprKind, Label, Language, Remark, Stmt, StmtKind, walk_stmts};
use crate::preprocess::DirectiveLine;

pub fn parse_directive(
    line: &DirectiveLine,
    names: &mut dyn NameResolver,
    remarks: &mut Vec<Remark>,
) -> ParsedDirective {
    let source = DirectiveText {
        text: line.text.as_str(),
        language: Language::Fortran,
        span: line.span,
        locate: &|range| line.text.span(range),
    };
    directive::parse(&source, names, remarks)
}

#[derive(Default)]
struct Sequence {
    /// The statements under the innermost open directive.
    out: Vec<Stmt>,
    open: Vec<Open>,
    /// The kinds of the finished directives whose optional `end` may still come.
    may_end: Vec<DirectiveKind>,
    /// The last statement finished a directive of this kind.
    just_finished: Vec<DirectiveKind>,
}

struct Open {
    directive: Directive,
    /// The statements before it.
    before: Vec<Stmt>,
    /// How many more statements it takes, unless it waits for its `end`.
    wants: Option<usize>,
    device_addresses: usize,
}

impl<'a> FortranLowerer<'a> {
    /// Lowers the statements among `nodes`, with the directives and labels up to the offset `end`.
    pub(super) fn sequence(
        &mut self,
        nodes: impl Iterator<Item = FortranNode<'a>>,
        end: usize,
    ) -> Vec<Stmt> {
        let mut sequence = Sequence::default();
        for node in nodes.filter(|node| !node.kind.starts_with("end_")) {
            self.between(&mut sequence, node.start());
            sequence.just_finished.clear();
            if self.is_continue(node) {
                continue;
            }
            // After a `block` construct, OpenMP needs no `end` directive.
            if node.kind == "block_construct"
                && sequence.out.is_empty()
                && let Some(open) =
                    sequence.open.last_mut().filter(|it| it.directive.openmp().is_some())
            {
                open.wants = Some(1);
            }
            self.statement(node, &mut sequence.out);
            while let Some(wants) = sequence.open.last_mut().and_then(|open| open.wants.as_mut()) {
                *wants -= 1;
                if *wants > 0 {
                    break;
                }
                let kind = self.close(&mut sequence);
                sequence.just_finished.extend(kind);
                sequence.may_end.extend(kind.filter(|kind| !sequence.may_end.contains(kind)));
            }
        }
        self.between(&mut sequence, end);
        self.abandon(&mut sequence, 0);
        // Moved, as shrinking in place gives nothing back.
        let mut exact = Vec::with_capacity(sequence.out.len());
        exact.append(&mut sequence.out);
        exact
    }

    fn is_continue(&self, node: FortranNode) -> bool {
        node.kind == "keyword_statement" && self.keyword(node) == "continue"
    }

    /// Places the directives and then the labels that stand up to `offset`.
    fn between(&mut self, sequence: &mut Sequence, offset: usize) {
        while let Some(line) = self.next_directive(offset) {
            let in_interface = is_inside(&self.parts.interfaces, Range::clone, line.offset);
            if !line.sentinel.is_read() || in_interface {
                continue;
            }
            let mut remarks = Vec::new();
            let parsed = parse_directive(line, self, &mut remarks);
            self.remarks.append(&mut remarks);
            match parsed {
                ParsedDirective::Directive(directive) if self.flow().targets > 0 => {
                    self.open(sequence, directive)
                }
                ParsedDirective::Directive(directive) => {
                    let kept = directive.on_host(Language::Fortran, || self.text.has_tasks());
                    kept.into_iter().for_each(|it| self.open(sequence, it));
                }
                ParsedDirective::End(end) => {
                    self.end(sequence, end);
                    if end.nowait && (self.flow().targets > 0 || end.kind.offloads()) {
                        drop_wait(&mut sequence.out);
                    }
                }
                ParsedDirective::Nothing => {}
            }
        }
        let labels = &self.parts.labels;
        while let Some(&(at, label)) =
            labels.get(self.flow().marks_done).filter(|it| it.0 <= offset)
        {
            self.flow().marks_done += 1;
            let span = self.text.code.span(at..at + 1);
            sequence.out.push(Stmt { kind: StmtKind::Mark(Label(label)), span });
        }
    }

    fn next_directive(&mut self, offset: usize) -> Option<&'a DirectiveLine> {
        let lines = &self.text.directives;
        let line = lines.get(self.flow().directives_done).filter(|line| line.offset <= offset)?;
        self.flow().directives_done += 1;
        Some(line)
    }

    pub(super) fn skip_directives(&mut self, offset: usize) {
        while self.next_directive(offset).is_some() {}
    }

    fn open(&mut self, sequence: &mut Sequence, directive: Directive) {
        let wants = match Governed::of(&directive) {
            Governed::Loop => Some(1),
            Governed::Atomic => Some(1 + usize::from(directive.has(ClauseKind::Capture))),
            Governed::Block => None,
            // The unit's own `routine` is in its signature. One that names a callee is kept here.
            Governed::Routine
                if !directive.has(ClauseKind::Routine) || directive.openmp().is_some() =>
            {
                return;
            }
            Governed::Alone | Governed::Routine => {
                let kind = StmtKind::Command(Box::new(directive.command()));
                sequence.out.push(Stmt { kind, span: directive.span });
                return;
            }
        };
        if self.flow().nesting >= MAX_NESTING {
            return self.skip(directive.span, "this directive is nested too deeply");
        }
        let flow = self.flow();
        flow.nesting += 1;
        flow.targets += usize::from(directive.starts_target());
        let device_addresses = flow.device_addresses.len();
        for (_, item) in directive.items().filter(|(it, _)| it.kind == ClauseKind::UseDevice) {
            if let ExprKind::Var(symbol) | ExprKind::Member(_, symbol) = &item.variable().kind {
                flow.device_addresses.push(symbol.id);
            }
        }
        let before = std::mem::take(&mut sequence.out);
        sequence.just_finished.clear();
        sequence.open.push(Open { directive, before, wants, device_addresses });
    }

    /// Joins the innermost open directive to its statements.
    fn close(&mut self, sequence: &mut Sequence) -> Option<DirectiveKind> {
        let Open { directive, before, device_addresses, .. } = sequence.open.pop()?;
        self.flow().nesting -= 1;
        self.flow().targets -= usize::from(directive.starts_target());
        self.flow().device_addresses.truncate(device_addresses);
        let (kind, body) = (directive.kind, std::mem::replace(&mut sequence.out, before));
        match rival_loop(&directive, &body) {
            Some(plain) => {
                let (span, plain) = (plain.span, vec![plain]);
                let then = attach(directive, plain, &mut self.remarks);
                let condition = opaque(Vec::new(), LOGICAL, span);
                let kind = StmtKind::If { condition, then, otherwise: body };
                sequence.out.push(Stmt { kind, span });
            }
            None => sequence.out.extend(attach(directive, body, &mut self.remarks)),
        }
        Some(kind)
    }

    /// Closes the directives past the first `keep`, which got no end or no statement.
    fn abandon(&mut self, sequence: &mut Sequence, keep: usize) {
        while let Some(open) = sequence.open.get(keep..).and_then(<[Open]>::last) {
            if open.wants.is_none() && open.directive.kind.offloads() {
                self.remarks.push(unmatched(open.directive.kind, false, open.directive.span));
            }
            self.close(sequence);
        }
    }

    fn end(&mut self, sequence: &mut Sequence, end: End) {
        if let Some(at) = sequence.just_finished.iter().position(|&kind| kind == end.kind) {
            sequence.just_finished.drain(..=at);
            return;
        }
        // Compilers also let `end parallel loop` close a `parallel`.
        let innermost = |test: &dyn Fn(&Directive) -> bool| {
            sequence.open.iter().rposition(|open| test(&open.directive))
        };
        match innermost(&|it| closes(&end, it)).or(innermost(&|it| it.kind == end.kind)) {
            Some(at) => {
                self.abandon(sequence, at + 1);
                self.close(sequence);
            }
            None if !end.kind.offloads() => {
                let joins = matches!(end.kind, DirectiveKind::OpenMp(it) if it.joins_tasks());
                sequence.out.extend(
                    (joins && self.flow().targets == 0 && self.text.has_tasks())
                        .then(|| barrier(end.span)),
                );
            }
            None if sequence.may_end.contains(&end.kind) || end.kind == DirectiveKind::Loop => {}
            None => self.remarks.push(unmatched(end.kind, true, end.span)),
        }
    }
}

/// One loop may carry both an OpenACC and a `!$cuf` directive, each meant for a build of its own.
/// If `body` is the other's region, this gives its loop bare, to be lowered as an alternative.
fn rival_loop(directive: &Directive, body: &[Stmt]) -> Option<Stmt> {
    let [Stmt { kind: StmtKind::Region(rival), .. }] = body else { return None };
    let is_cuf = directive.kind == DirectiveKind::CufKernel;
    let are_rivals = (directive.combined || is_cuf)
        && rival.offload.is_combined
        && is_cuf != (rival.offload.execution == Execution::Grid);
    let mut has_region = false;
    walk_stmts(&rival.body, &mut |stmt| has_region |= matches!(stmt.kind, StmtKind::Region(_)));
    let mut plain = rival.body.last().filter(|_| are_rivals && !has_region)?.clone();
    let StmtKind::Loop(nest) = &mut plain.kind else { return None };
    nest.parallel = None;
    Some(plain)
}
