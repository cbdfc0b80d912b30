//! What device code needs from the rest of the program: a device version of each procedure that it
//! calls, and a device copy of each global that those procedures use.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::ir::{
    Call, Command, Execution, Language, Name, Procedure, ProcedureId, Side, Space, Stmt, StmtKind,
    Storage, SymbolId, SymbolRef, Target, Type, walk_exprs, walk_stmts,
};
use crate::resolve::Program;
use crate::source::{FileId, FileKind, Span};

pub struct Need {
    /// The call, or the first use of the global.
    pub span: Span,
    /// The region's directive, or the name of the device procedure.
    pub from: Span,
    pub status: CalleeStatus,
}

pub enum CalleeStatus {
    Met,
    NoDefinition,
    /// The definition is compiled for the host only. `cuda` if the caller is CUDA Fortran.
    HostOnly {
        callee: Arc<Procedure>,
        cuda: bool,
    },
    /// The definition has a `routine` directive that the caller cannot see.
    Unannounced {
        callee: Arc<Procedure>,
    },
    Undeclared {
        global: SymbolRef,
        routine: Arc<Procedure>,
    },
}

/// The needs of the procedure's regions, or of the procedure if it runs on the device.
pub fn needs(program: &Program, procedure: &Arc<Procedure>) -> Vec<Need> {
    let mut finder = CallFinder {
        program,
        needs: Vec::new(),
        implicit: Vec::new(),
        seen: FxHashSet::default(),
        called: FxHashSet::default(),
    };
    if procedure.routine.is_some() {
        finder.routine(procedure, procedure.name_span);
    } else if procedure.side != Side::Host && procedure.language == Language::Fortran {
        finder.calls(procedure, &procedure.body, procedure.name_span, true);
    }
    walk_stmts(&procedure.body, &mut |stmt| {
        if let StmtKind::Region(region) = &stmt.kind {
            let cuda = region.offload.execution == Execution::Grid;
            finder.calls(procedure, inside_loop_nest(&region.body), region.offload.span(), cuda);
        }
    });
    while let Some((callee, from)) = finder.implicit.pop() {
        finder.routine(&callee, from);
    }
    finder.needs
}

/// Compilers evaluate the bounds of a region's own loop nest on the host.
fn inside_loop_nest(mut body: &[Stmt]) -> &[Stmt] {
    while let [Stmt { kind: StmtKind::Loop(nest), .. }] = body {
        body = &nest.body;
    }
    body
}

struct CallFinder<'a> {
    program: &'a Program<'a>,
    needs: Vec<Need>,
    /// Procedures that get a device version unasked, since they are compiled with their caller.
    implicit: Vec<(Arc<Procedure>, Span)>,
    seen: FxHashSet<ProcedureId>,
    /// One finding is enough for each callee.
    called: FxHashSet<Name>,
}

impl CallFinder<'_> {
    fn routine(&mut self, routine: &Arc<Procedure>, from: Span) {
        // With `bind`, the device runs another procedure in its place.
        if routine.routine.is_some_and(|it| it.is_replaced) {
            return;
        }
        self.calls(routine, &routine.body, from, false);
        let mut seen = FxHashSet::<SymbolId>::default();
        walk_exprs(&routine.body, &mut |expr| {
            let Some(global) =
                expr.as_var().filter(|symbol| needs_copy(symbol) && seen.insert(symbol.id))
            else {
                return;
            };
            let status = match global.declared {
                Some(_) => CalleeStatus::Met,
                None => {
                    CalleeStatus::Undeclared { global: global.clone(), routine: routine.clone() }
                }
            };
            self.needs.push(Need { span: expr.span, from, status });
        });
    }

    fn calls(&mut self, caller: &Arc<Procedure>, body: &[Stmt], from: Span, cuda: bool) {
        let program = self.program;
        walk_exprs(body, &mut |expr| {
            let is_own = |call: &&Call| program.model(call).is_none();
            if let Some(call) =
                expr.as_call().filter(is_own).filter(|call| self.called.insert(call.name.clone()))
            {
                let status = self.status(caller, call, from, cuda);
                self.needs.push(Need { span: call.span, from, status });
            }
        });
    }

    fn status(
        &mut self,
        caller: &Arc<Procedure>,
        call: &Call,
        from: Span,
        cuda: bool,
    ) -> CalleeStatus {
        let interface = self.program.interface(call);
        let promised = interface.as_ref().and_then(|interface| interface.routine.as_ref());
        let is_device = |procedure: &Procedure| procedure.side != Side::Host;
        if interface.as_deref().is_some_and(is_device)
            || promised.is_some_and(|routine| routine.is_replaced)
        {
            return CalleeStatus::Met;
        }
        let Some(callee) = self.program.callee(call) else {
            return if promised.is_some() { CalleeStatus::Met } else { CalleeStatus::NoDefinition };
        };
        let compiled_together = !cuda && compiled_together(self.program, caller, call, &callee);
        // An include file that is read alone says nothing of what is compiled with it.
        if home(self.program, caller)
            .is_some_and(|file| self.program.sources.get(file).kind == FileKind::FortranInclude)
        {
            return CalleeStatus::NoDefinition;
        }
        let mut scopes = [Some(caller.clone()), interface.clone()].into_iter().flatten();
        let is_named = scopes.any(|scope| self.names_routine(scope, &call.name));
        match callee.routine {
            _ if is_device(&callee) => CalleeStatus::Met,
            Some(_) if promised.is_some() || is_named || compiled_together => CalleeStatus::Met,
            Some(routine) if !routine.needs_announcing => CalleeStatus::Met,
            Some(_) => CalleeStatus::Unannounced { callee },
            None if compiled_together => {
                if self.seen.insert(callee.id) {
                    self.implicit.push((callee, from));
                }
                CalleeStatus::Met
            }
            None => CalleeStatus::HostOnly { callee, cuda },
        }
    }

    /// Whether `scope`, or a unit around it, says `routine(name)`.
    fn names_routine(&self, scope: Arc<Procedure>, name: &str) -> bool {
        scopes(self.program, scope).any(|scope| {
            scope.body.iter().any(|stmt| {
                let StmtKind::Command(command) = &stmt.kind else { return false };
                matches!(&**command, Command::Announce(named) if named == name)
            })
        })
    }
}

/// `scope`, and the units around it.
fn scopes<'a>(
    program: &'a Program,
    scope: Arc<Procedure>,
) -> impl Iterator<Item = Arc<Procedure>> + 'a {
    const DEEPEST: usize = 4;
    std::iter::successors(Some(scope), |scope| program.procedure(scope.parent?)).take(DEEPEST)
}

/// The file that is compiled to make `procedure`.
fn home(program: &Program, procedure: &Arc<Procedure>) -> Option<FileId> {
    scopes(program, procedure.clone()).last().map(|outermost| outermost.span.file)
}

/// Whether the compiler sees the callee's body, and so makes a device version unasked.
pub fn compiled_together(
    program: &Program,
    caller: &Arc<Procedure>,
    call: &Call,
    callee: &Arc<Procedure>,
) -> bool {
    match caller.language {
        Language::C => matches!(call.target, Target::Defined(_)),
        Language::Fortran => home(program, callee) == home(program, caller),
    }
}

fn needs_copy(symbol: &SymbolRef) -> bool {
    // Compilers fold `const` data, and a common block may be declared under other names.
    let is_exempt = symbol.attributes.read_only || symbol.attributes.overlaid;
    let is_data = !matches!(symbol.ty, Type::Procedure | Type::Unknown);
    symbol.storage == Storage::Global && symbol.space == Space::Host && is_data && !is_exempt
}
