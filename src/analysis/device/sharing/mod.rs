//! At which level each variable of a region is private, and whether two iterations can touch one
//! element.
//!
//! `dependence` compares two uses in a region's trace, and `judge` names the cause when they meet.

mod dependence;
mod hazard;
mod judge;
mod liveness;
mod schedule;
mod setting;
mod table;
pub mod update;

use std::rc::Rc;
use std::sync::Arc;

pub use hazard::{Hazard, HazardAccess, HazardKind, Scatter, Shared, SharingVerdict};
pub use table::{Level, Reason, SharingRow, Standing, kernel_rows};

use self::setting::{Setting, settings};
use super::trace::Trace;
use super::{Run, evaluate};
use crate::ir::{Execution, Notation, Procedure, SymbolRef};
use crate::resolve::Program;
use crate::source::Span;

/// One visit to a compute region, or the body of a device routine with loop directives in it.
pub struct RegionSharing {
    pub verdicts: Vec<SharingVerdict>,
    pub trace: Rc<Trace>,
    setting: Setting,
}

/// The entry's own regions, and those of other procedures that are among `runs`. An own region that
/// has no run is traced with no values from the host.
pub fn analyse(program: &Program, entry: &Arc<Procedure>, runs: &[Run]) -> Vec<RegionSharing> {
    let runs: Vec<_> = runs.iter().map(|run| &run.trace).filter(|it| it.is_region()).collect();
    let mut hosts: Vec<_> = runs.iter().map(|it| &it.procedure).chain([entry]).collect();
    hosts.sort_by_key(|host| host.id);
    hosts.dedup_by_key(|host| host.id);
    let mut regions = Vec::new();
    for host in hosts {
        let liveness = std::cell::LazyCell::new(|| liveness::Liveness::of(program, host));
        for (setting, code) in settings(host) {
            let is_here = |it: &&&Rc<Trace>| {
                it.procedure.id == host.id
                    && it.site.as_ref().is_some_and(|it| it.span == setting.span)
            };
            let mut traces: Vec<_> = runs.iter().filter(is_here).map(|it| Rc::clone(it)).collect();
            if traces.is_empty() && host.id == entry.id {
                traces.push(evaluate::trace(program, host, code, None, None).into());
            }
            for trace in traces {
                let judge = judge::Judge {
                    trace: &trace,
                    setting: &setting,
                    liveness: &liveness,
                    language: host.language,
                    compiler: program.settings.compiler.unwrap_or_default(),
                    effort: Default::default(),
                };
                regions.push(RegionSharing {
                    verdicts: judge.verdicts(),
                    setting: setting.clone(),
                    trace,
                });
            }
        }
    }
    regions
}

impl RegionSharing {
    /// The region's directive, or the routine's.
    pub fn span(&self) -> Span {
        self.setting.span
    }

    /// `None` for the body of a device routine.
    pub fn execution(&self) -> Option<Execution> {
        self.setting.execution
    }

    pub fn maps(&self, symbol: &SymbolRef) -> bool {
        self.setting.clause_for(symbol).is_some()
    }

    pub fn notation(&self) -> Notation {
        self.setting.notation
    }

    /// The directive's name.
    pub fn word(&self) -> &'static str {
        self.setting.word
    }
}
