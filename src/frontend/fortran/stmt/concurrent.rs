//! Makes a region of each `do concurrent` nest that runs on the device.

use crate::frontend::jumps::bodies;
use crate::ir::{DataEnvironment, Execution, Notation, Offload, Region, Stmt, StmtKind};

/// Where nothing says whether the build has `stdpar`, a data construct around a loop shows that it does.
pub fn offload(body: &mut [Stmt], stdpar: Option<bool>) {
    for stmt in body {
        let header = match &stmt.kind {
            StmtKind::Region(_) => continue,
            StmtKind::Loop(nest) => {
                nest.parallel.as_ref().filter(|it| !it.has_directive).map(|it| it.span)
            }
            _ => None,
        };
        if let Some(header) = header.filter(|_| stdpar == Some(true)) {
            let data = DataEnvironment {
                notation: Notation::Concurrent,
                ..DataEnvironment::new("do concurrent", header)
            };
            let offload = Offload { is_combined: true, ..Offload::new(data, Execution::Redundant) };
            let nest =
                Stmt { kind: std::mem::replace(&mut stmt.kind, StmtKind::Stop), span: stmt.span };
            stmt.kind = StmtKind::Region(Region { offload, body: vec![nest] }.into());
        } else {
            let holds_only_loops =
                matches!(&stmt.kind, StmtKind::Data { body, .. } if !has_region_or_call(body));
            let stdpar = stdpar.or(holds_only_loops.then_some(true));
            bodies(stmt).into_iter().flatten().for_each(|inner| offload(inner, stdpar));
        }
    }
}

/// If so, a data construct may be there for other code than its `do concurrent` loops.
fn has_region_or_call(body: &[Stmt]) -> bool {
    let mut found = false;
    crate::ir::walk_stmts(body, &mut |stmt| {
        found |=
            matches!(stmt.kind, StmtKind::Region(_) | StmtKind::Launch(_) | StmtKind::Evaluate(_));
    });
    found
}
