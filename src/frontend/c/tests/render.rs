//! Lowers a snippet, and spells the result on one line for comparison.

use crate::frontend::c::{TranslationUnit, lower, types};
use crate::ir::{Expr, Language, LoopControl, Procedure, Stmt, StmtKind};
use crate::preprocess::{DirectiveLine, LocatedText, Sentinel, Text};
use crate::source::{FileId, Span};

pub fn unit(source: &str, cpp: bool) -> TranslationUnit {
    let (mut text, mut offset) = (Text::default(), 0);
    for line in source.split_inclusive('\n') {
        let span = Span::new(FileId(0), offset as u32, (offset + line.len()) as u32);
        match line.trim().strip_prefix("#pragma ") {
            Some(words) => {
                let directive = DirectiveLine {
                    sentinel: Sentinel::Acc,
                    text: LocatedText::new(words, span),
                    offset,
                    span,
                };
                text.directives.push(directive);
                text.code.push(&" ".repeat(line.len()), span);
            }
            None => text.code.push(line, span),
        }
        offset += line.len();
    }
    let others = crate::frontend::c::Others {
        elsewhere: &|_, _| false,
        read: &|_| false,
        trees: &Default::default(),
    };
    lower(&text, 0, FileId(0), cpp, &others)
}

pub fn procedure(procedure: &Procedure) -> String {
    let parameters =
        procedure.parameters.iter().map(|own| format!("{} {}", types::spell(&own.ty), own.name));
    format!(
        "{}({}) {}",
        procedure.name,
        parameters.collect::<Vec<_>>().join(", "),
        block(&procedure.body)
    )
}

fn block(body: &[Stmt]) -> String {
    format!("{{ {}}}", body.iter().map(|stmt| statement(stmt) + "; ").collect::<String>())
}

fn expr(expr: &Expr) -> String {
    expr.spell(Language::C)
}

fn list<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> String {
    exprs.into_iter().map(expr).collect::<Vec<_>>().join(", ")
}

fn statement(stmt: &Stmt) -> String {
    match &stmt.kind {
        StmtKind::Assign { target, value } => format!("{} = {}", expr(target), expr(value)),
        StmtKind::Associate { name, target } => format!("{} => {}", expr(name), expr(target)),
        StmtKind::Declare(symbol) => format!("{} {}", types::spell(&symbol.ty), symbol.name),
        StmtKind::Evaluate(value) => expr(value),
        StmtKind::If { condition, then, otherwise } if otherwise.is_empty() => {
            format!("if {} {}", expr(condition), block(then))
        }
        StmtKind::If { condition, then, otherwise } => {
            format!("if {} {} else {}", expr(condition), block(then), block(otherwise))
        }
        StmtKind::Loop(nest) => {
            let head = match &nest.control {
                LoopControl::Counted { index, first, last, step, .. } => {
                    format!("for {} = {}", index.name, list([first, last, step]))
                }
                LoopControl::While { condition, step } => {
                    format!("while {} step {}", expr(condition), block(step))
                }
            };
            let own = stmt.describe_directive(Language::C);
            format!("{own}{head} {}", block(&nest.body))
        }
        StmtKind::Block { body, .. } => block(body),
        StmtKind::Return(value) => format!("return {}", list(value)),
        StmtKind::Io { reads, writes } => format!("io({}; {})", list(reads), list(writes)),
        StmtKind::Allocate(allocate) => {
            let last = allocate.dims.iter().filter_map(|dim| dim.upper.as_ref());
            format!(
                "allocate {}[..={}] from ({})",
                expr(&allocate.target),
                list(last),
                list(&allocate.source)
            )
        }
        StmtKind::Deallocate(pointer) => format!("delete {}", expr(pointer)),
        StmtKind::Launch(launch) => {
            let geometry = [&launch.grid, &launch.block].into_iter().chain(&launch.shared_bytes);
            format!(
                "{}<<<{}>>>({})",
                launch.call.name,
                list(geometry),
                list(launch.call.args.iter().map(|arg| &arg.value))
            )
        }
        StmtKind::Region(_) | StmtKind::Data { .. } | StmtKind::Atomic { .. } => {
            format!("[{}] {}", stmt.describe_directive(Language::C), block(stmt.bodies()[0]))
        }
        StmtKind::Command(_) => format!("[{}]", stmt.describe_directive(Language::C)),
        StmtKind::Opaque { reason, .. } => format!("opaque({reason})"),
        StmtKind::Leave(_) => "leave".into(),
        StmtKind::Next(_) => "next".into(),
        other => format!("{other:?}"),
    }
}
