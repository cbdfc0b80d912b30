//! Follows a story's references and its newest copy, to see which step it lacks.

use super::{Step, StepKind};
use crate::ir::{Space, Storage, SymbolRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    Mapping,
    Send,
    Fetch,
}

/// A step belongs between these two.
#[derive(Clone, Copy, Debug)]
pub struct Gap {
    pub missing: Missing,
    pub after: usize,
    pub before: usize,
}

pub fn references(steps: &[Step]) -> usize {
    steps.iter().fold(0, |count, step| match step.kind {
        StepKind::Enter { .. } => count + 1,
        StepKind::Exit { .. } => usize::saturating_sub(count, 1),
        _ => count,
    })
}

/// Marks the idle steps, and gives the gap that the steps from `arrival` on suffer from.
pub fn follow(steps: &mut [Step], arrival: usize, variable: &SymbolRef) -> Option<Gap> {
    let mut count = usize::from(variable.declared.is_some());
    // The step since which it is absent, and the write that the other side has not seen.
    let (mut absent_since, mut unshared) = (0, None::<(usize, bool)>);
    let (mut unmapped, mut stale) = (None, None);
    let mut has_one_copy = variable.space != Space::Host;
    let mut follows_send = false;
    for (at, step) in steps.iter_mut().enumerate() {
        let was_just_sent = std::mem::replace(&mut follows_send, step.kind == StepKind::Send);
        match step.kind {
            // After `update device(a); call solve(a)`, a `solve` with no source works on the device.
            StepKind::Pass if was_just_sent => unshared = Some((at, true)),
            StepKind::Allocate(space) => {
                has_one_copy |= space != Space::Host;
                absent_since = at;
            }
            StepKind::Enter { copies } => {
                step.is_idle = count > 0;
                count += 1;
                unshared = unshared.filter(|_| step.is_idle || !copies);
                // A lasting mapping serves what follows, whatever came before.
                unmapped = unmapped.filter(|_| step.is_of_construct);
            }
            StepKind::Exit { copies } => {
                step.is_idle = count != 1;
                count = count.saturating_sub(1);
                if !step.is_idle {
                    // A mapping that is missing belongs before the regions that copied for themselves.
                    absent_since = if step.is_implicit { absent_since } else { at };
                    unshared = unshared.filter(|it| it.1 && !copies);
                }
            }
            StepKind::Require | StepKind::Send | StepKind::Fetch => {
                if count == 0 && !step.if_present {
                    unmapped =
                        Some(Gap { missing: Missing::Mapping, after: absent_since, before: at });
                    count = 1;
                }
                unshared = unshared.filter(|_| step.kind == StepKind::Require);
            }
            StepKind::Write => unshared = Some((at, step.on_device)),
            StepKind::Read if at >= arrival && stale.is_none() => {
                let missing = if step.on_device { Missing::Send } else { Missing::Fetch };
                let unseen = unshared.filter(|it| it.1 != step.on_device);
                stale = unseen.map(|(after, _)| Gap { missing, after, before: at });
            }
            _ => {}
        }
    }
    let is_needed_here = steps
        .iter()
        .skip(arrival)
        .any(|it| matches!(it.kind, StepKind::Require | StepKind::Send | StepKind::Fetch));
    // A caller out of sight may hold a dummy argument.
    let unmapped = unmapped.filter(|_| variable.storage != Storage::Parameter);
    let gap = if is_needed_here { unmapped.or(stale) } else { stale.or(unmapped) };
    gap.filter(|_| !has_one_copy)
}
