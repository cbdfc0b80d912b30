//! Lowers a body: its simple statements here, and its constructs in the modules below.

mod concurrent;
mod construct;
mod io;
mod jump;
mod looping;
mod sequence;

use rustc_hash::FxHashMap;

pub use sequence::parse_directive;

use super::expr::opaque;
use super::lower::{FortranLowerer, SYNTAX_ERROR};
use super::scope::{FortranEntity, FortranScope};
use super::syntax::{ERROR, FortranNode, FortranTree};
use crate::frontend::conversion;
use crate::ir::{
    Allocate, Argument, Expr, ExprKind, Label, Launch, Name, Procedure, Remark, RemarkKind, Stmt,
    StmtKind, Storage, SymbolId, SymbolRef, Type,
};
use crate::preprocess::{NearMiss, NearMissKind};

const UNBALANCED: &str = "the constructs of this procedure do not nest";
/// How deeply constructs and directives may nest.
const MAX_NESTING: usize = 100;
/// Statement labels keep their numbers, which have at most five digits.
const FIRST_FREE_LABEL: u32 = 100_000;

/// The state of lowering a body.
#[derive(Default)]
pub struct BodyState<'a> {
    pub statement_functions: FxHashMap<Name, FortranNode<'a>>,
    /// The work spent on expanding them.
    pub expanded: usize,
    /// What the enclosing `host_data` constructs name.
    pub device_addresses: Vec<SymbolId>,
    result: Option<SymbolRef>,
    /// The constructs around the current statement that `exit` and `cycle` can name.
    constructs: Vec<OpenConstruct>,
    labels: u32,
    nesting: usize,
    /// How many `target` regions or device routines are open.
    targets: usize,
    /// How many of the unit's directives and statement labels have been placed.
    directives_done: usize,
    marks_done: usize,
    has_started: bool,
}

struct OpenConstruct {
    name: Option<Name>,
    label: Label,
    is_loop: bool,
    is_left: bool,
}

impl<'a> FortranLowerer<'a> {
    pub fn procedure(mut self, scope: &FortranScope, tree: Option<&'a FortranTree>) -> Procedure {
        let mut procedure = Procedure::clone(&scope.signature);
        self.flow = Some(BodyState {
            result: scope.result.clone(),
            targets: usize::from(procedure.routine.is_some_and(|it| !it.needs_announcing)),
            ..BodyState::default()
        });
        let mut body = match tree {
            Some(tree) => {
                self.skip_errors(tree);
                let statements =
                    tree.procedure().into_iter().flat_map(FortranNode::children).skip(1);
                self.sequence(statements, usize::MAX)
            }
            None => {
                self.skip(procedure.span, UNBALANCED);
                let mentions = self.mentions_in(self.text.code.as_str());
                let kind = StmtKind::Opaque { mentions, reason: UNBALANCED.into() };
                vec![Stmt { kind, span: procedure.span }]
            }
        };
        procedure.skipped.extend(crate::frontend::unread::apply(
            self.text,
            0..usize::MAX,
            &mut body,
        ));
        crate::frontend::jumps::structure(&mut body);
        if procedure.routine.is_none() && procedure.side == crate::ir::Side::Host {
            concurrent::offload(&mut body, self.units.index().stdpar(self.unit));
        }
        if let Some(result) = &scope.result {
            let end = self.parts.extent.end;
            let span = self.text.code.span(end.saturating_sub(1)..end);
            body.push(Stmt { kind: StmtKind::Return(Some(Expr::var(result, span))), span });
        }
        procedure.body = body;
        procedure.locals.append(&mut self.undeclared);
        procedure.skipped.extend(self.skipped.iter().chain(&self.text.skipped).cloned());
        if !procedure.skipped.is_empty() || self.parts.incomplete {
            // What was lost may be the loop or the end that a directive seems to lack.
            self.remarks
                .retain(|it| !matches!(it.kind, RemarkKind::Misplaced | RemarkKind::Unmatched));
        }
        procedure.remarks = self.remarks;
        procedure.remarks.extend(self.text.near_misses.iter().map(remark));
        procedure
    }

    fn flow(&mut self) -> &mut BodyState<'a> {
        self.flow.get_or_insert_default()
    }

    fn statement(&mut self, node: FortranNode<'a>, out: &mut Vec<Stmt>) {
        let lowered = if self.flow().nesting >= MAX_NESTING {
            let reason = "this statement is nested too deeply";
            self.skip(self.span(node), reason);
            self.skip_directives(node.end());
            Err(reason)
        } else {
            self.flow().nesting += 1;
            let lowered = self.modelled_statement(node, out);
            self.flow().nesting -= 1;
            lowered.ok_or(if node.kind == ERROR {
                SYNTAX_ERROR
            } else {
                "this statement is not modelled"
            })
        };
        if let Err(reason) = lowered {
            let kind = StmtKind::Opaque { mentions: self.mentions(node), reason: reason.into() };
            out.push(Stmt { kind, span: self.span(node) });
        }
    }

    fn modelled_statement(&mut self, node: FortranNode<'a>, out: &mut Vec<Stmt>) -> Option<()> {
        if self.defines_function(node).is_some() {
            return Some(());
        }
        self.flow().has_started = true;
        let span = self.span(node);
        let kind = match node.kind {
            "assignment_statement" => {
                let target = self.place(node.nth(0)?);
                let value = conversion::assigned(self.expression(node.nth(1)?), &target.ty);
                StmtKind::Assign { target, value }
            }
            "pointer_association_statement" => {
                let name = self.place(node.nth(0)?);
                StmtKind::Associate { name, target: self.expression(node.nth(1)?) }
            }
            "subroutine_call" => self.call_statement(node)?,
            "stop_statement" => StmtKind::Stop,
            "allocate_statement" | "deallocate_statement" | "nullify_statement" => {
                self.allocation(node, out);
                return Some(());
            }
            "keyword_statement" | "arithmetic_if_statement" => return self.jump(node, out),
            "do_loop" => self.do_loop(node)?,
            "forall_statement" => self.forall(node)?,
            "if_statement"
            | "where_statement"
            | "select_case_statement"
            | "associate_statement"
            | "select_type_statement"
            | "select_rank_statement"
            | "block_construct"
            | "coarray_critical_statement" => return self.construct(node, out),
            "print_statement"
            | "write_statement"
            | "read_statement"
            | "open_statement"
            | "close_statement"
            | "inquire_statement"
            | "file_position_statement" => {
                self.io(node, out);
                return Some(());
            }
            _ => return None,
        };
        out.push(Stmt { kind, span });
        Some(())
    }

    /// Records `f(x) = ...` if it is a statement function.
    fn defines_function(&mut self, node: FortranNode<'a>) -> Option<()> {
        (!self.flow().has_started && node.kind == "assignment_statement").then_some(())?;
        let left = node.nth(0).filter(|left| left.kind == "call_expression")?;
        let name = self.name(left.nth(0).filter(|head| head.kind == "identifier")?);
        let is_function = left.nth(1)?.children().all(|dummy| dummy.kind == "identifier")
            && match self.lookup(&name) {
                Some(FortranEntity::Variable(it)) => {
                    it.ty.is_number() && it.storage != Storage::Parameter
                }
                Some(_) => false,
                None => self.implicit_type(&name).is_some() && !self.may_be_foreign(&name),
            };
        is_function.then(|| _ = self.flow().statement_functions.insert(name, node))
    }

    fn call_statement(&mut self, node: FortranNode<'a>) -> Option<StmtKind> {
        let (mut head, mut list) = (node.nth(0)?, node.child("argument_list"));
        if head.kind == "call_expression" && list.is_none() {
            (head, list) = (head.nth(0)?, head.nth(1));
        }
        let chevrons = node.child("cuda_kernel_argument_list");
        let args = list.map(|list| self.arguments(list)).unwrap_or_default();
        let call = self.subroutine_call(head, args, chevrons.is_some());
        let Some(chevrons) = chevrons else {
            let call = ExprKind::Call(Box::new(call));
            return Some(StmtKind::Evaluate(Expr::new(call, Type::Void, self.span(node))));
        };
        let (mut values, mut from) = ([None, None, None, None], chevrons.start());
        for (position, value) in chevrons.children().enumerate().take(4) {
            let is_stream = self.slice(from..value.start()).contains('=');
            from = value.end();
            let is_free = self.spelling(value) == "*" || value.kind == "complex_literal";
            values[if is_stream { 3 } else { position }] = Some(match is_free {
                true => opaque(Vec::new(), Type::Unknown, self.span(value)),
                false => self.expression(value),
            });
        }
        let [grid, block, shared_bytes, stream] = values;
        let launch = Launch { call, grid: grid?, block: block?, shared_bytes, stream };
        Some(StmtKind::Launch(Box::new(launch)))
    }

    fn allocation(&mut self, node: FortranNode<'a>, out: &mut Vec<Stmt>) {
        let span = self.span(node);
        let options: Vec<_> =
            node.all("keyword_argument").filter_map(|it| self.option(it)).collect();
        let named = |name: &str| options.iter().find(|it| it.keyword.as_deref() == Some(name));
        for object in node.children() {
            let is_type = self.slice(object.end()..node.end()).trim_start().starts_with("::");
            if is_type || object.kind == "keyword_argument" {
                continue;
            }
            let mut place = object;
            while let Some(inner) = place.nth(0).filter(|_| place.kind.ends_with("_allocation")) {
                place = inner;
            }
            let mut bounds = object.child("size");
            if place.kind == "call_expression" && bounds.is_none() {
                (bounds, place) = (place.nth(1), place.nth(0).unwrap_or(place));
            }
            let target = self.place(place);
            let kind = match node.kind {
                "deallocate_statement" => StmtKind::Deallocate(target),
                "nullify_statement" => {
                    let null = Expr::new(ExprKind::Null, Type::Unknown, span);
                    StmtKind::Associate { name: target, target: null }
                }
                _ => StmtKind::Allocate(Box::new(Allocate {
                    target,
                    dims: bounds
                        .into_iter()
                        .flat_map(FortranNode::children)
                        .map(|it| self.dim(it))
                        .collect(),
                    source: named("source").or(named("mold")).map(|it| it.value.clone()),
                    initialised: named("source").is_some(),
                })),
            };
            out.push(Stmt { kind, span });
        }
        for status in ["stat", "pinned"].into_iter().filter_map(named) {
            let value = opaque(Vec::new(), status.value.ty.clone(), span);
            out.push(Stmt { kind: StmtKind::Assign { target: status.value.clone(), value }, span });
        }
    }

    /// `keyword = value`.
    fn option(&mut self, node: FortranNode<'a>) -> Option<Argument> {
        let keyword = Some(self.name(node.nth(0)?));
        Some(Argument { keyword, value: self.expression(node.nth(1)?) })
    }
}

fn remark(miss: &NearMiss) -> Remark {
    let kind = match miss.kind {
        NearMissKind::Sentinel => RemarkKind::Sentinel,
        NearMissKind::Inert(why) => RemarkKind::Inert(why),
        NearMissKind::Continuation => RemarkKind::Continuation,
        NearMissKind::Truncated => RemarkKind::Truncated,
    };
    let (word, replacement) = (miss.word.as_str().into(), miss.replacement.clone());
    Remark { kind, word, replacement, span: miss.span }
}
