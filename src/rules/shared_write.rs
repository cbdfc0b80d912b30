//! Several iterations or threads write one location without an atomic.

use super::race::{self, Race};
use super::{Context, Sink};
use crate::analysis::sharing::{Kind, Scatter};
use crate::finding::{Finding, Safety};
use crate::ir::DirectiveKind;

pub fn check(context: &Context, sink: &mut Sink) {
    race::check(context, sink, |verdict| Some(race::outcome(verdict.doubt)), word);
    super::shared_write_kernels::check(context, sink);
}

fn word(race: &Race) -> Option<Finding> {
    let (name, iterations) = (&race.hazard.name, race.iterations());
    let is_cuda = race.region.kind() == DirectiveKind::CufKernel;
    let atomic = |message: String| {
        let help = if is_cuda {
            "update it with an atomic function such as `atomicadd`"
        } else {
            "put `acc atomic update` before the statement"
        };
        race.finding(message)
            .help(help)
            .repair(race.add_atomic(), if is_cuda { Safety::Unsafe } else { Safety::Safe })
    };
    Some(match race.hazard.kind {
        Kind::Update => atomic(format!("{iterations} update the same element of `{name}` with no atomic")),
        Kind::Scatter(why) => {
            let reason = match why {
                Scatter::Binned => "its subscript is a bin computed from data",
                Scatter::Counted => "it counts how often each subscript occurs",
                Scatter::TwoWays => "they reach its elements both through an index array and another way",
            };
            atomic(format!("iterations may update the same element of `{name}` with no atomic: {reason}"))
        }
        Kind::Counter => {
            let help = if is_cuda { "take the value that `atomicadd` returns" } else { "step it and take its value in one `acc atomic capture`" };
            race.finding(format!("{iterations} step the counter `{name}` at once, and may get the same value")).help(help)
        }
        Kind::Overwrite => race
            .finding(format!("{iterations} store different values in the same place in `{name}`, and either may come last"))
            .help("give each iteration its own element, use a reduction, or let one iteration store"),
        Kind::EveryGang => race
            .finding(format!("every gang makes this update of `{name}`, since it is outside the gang loops"))
            .help("move it into a gang loop, or into a `serial` region of its own"),
        _ => return None,
    })
}
