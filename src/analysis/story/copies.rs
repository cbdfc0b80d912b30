//! Follows a story's references and its newest copy, to see which step it lacks.

use super::{Step, StepKind};
use crate::ir::{Space, Storage, SymbolId, SymbolRef};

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

/// For each side, its last write that the other has not seen.
#[derive(Default)]
struct UnsharedWrites {
    host: Option<usize>,
    device: Option<usize>,
    /// The device has written on every path.
    is_device_certain: bool,
    /// The device's write that a pending receive has not yet replaced. A halo exchange sends from the
    /// array that it receives into.
    device_before_receive: Option<usize>,
}

impl UnsharedWrites {
    /// A host's write on some paths leaves the device's values the newest on the rest. The reverse
    /// is not followed, since hosts often clear arrays that only the device then uses.
    fn add(&mut self, at: usize, on_device: bool, is_conditional: bool) {
        if on_device {
            let is_device_certain = self.is_device_certain || !is_conditional;
            *self = Self { device: Some(at), is_device_certain, ..Self::default() };
        } else if is_conditional && self.is_device_certain {
            self.host = Some(at);
        } else {
            *self = Self { host: Some(at), ..Self::default() };
        }
    }
}

/// Marks the idle steps, and gives the gap that the steps from `arrival` on suffer from.
/// `tested` has the names in the tests around the place.
pub fn follow(
    steps: &mut [Step],
    arrival: usize,
    variable: &SymbolRef,
    tested: &[SymbolId],
) -> Option<Gap> {
    let mut count = usize::from(variable.declared.is_some());
    let (mut absent_since, mut unshared) = (0, UnsharedWrites::default());
    let (mut unmapped, mut stale) = (None, None);
    let mut has_one_copy = variable.space != Space::Host;
    let mut follows_send = false;
    // In a loop the place is also reached on the first trip, before the loop's own writes.
    let asked: Vec<_> = steps.iter().skip(arrival).map(|it| it.span).collect();
    let is_first_trip =
        |it: &Step| it.is_earlier_trip && !it.is_conditional && asked.contains(&it.span);
    for (at, step) in steps.iter_mut().enumerate() {
        let was_just_sent = std::mem::replace(&mut follows_send, step.kind == StepKind::Send);
        match step.kind {
            // After `update device(a); call solve(a)`, a `solve` with no source works on the device.
            StepKind::Pass if was_just_sent => unshared.add(at, true, step.is_conditional),
            StepKind::Allocate(space) => {
                has_one_copy |= space != Space::Host;
                absent_since = at;
            }
            StepKind::Enter { copies } => {
                step.is_idle = count > 0;
                count += 1;
                if copies && !step.is_idle {
                    unshared = UnsharedWrites::default();
                }
                // A lasting mapping serves what follows, whatever came before.
                unmapped = unmapped.filter(|_| step.is_of_construct);
            }
            StepKind::Exit { copies } => {
                step.is_idle = count != 1;
                count = count.saturating_sub(1);
                if !step.is_idle {
                    // A mapping that is missing belongs before the regions that copied for themselves.
                    absent_since = if step.is_implicit { absent_since } else { at };
                    unshared = if copies {
                        UnsharedWrites::default()
                    } else {
                        UnsharedWrites { host: None, ..unshared }
                    };
                }
            }
            StepKind::Require | StepKind::Send | StepKind::Fetch => {
                if count == 0 && !step.if_present {
                    unmapped =
                        Some(Gap { missing: Missing::Mapping, after: absent_since, before: at });
                    count = 1;
                }
                // One branch's update is no help to a place that is reached on other terms.
                let is_anothers = step
                    .serves_test
                    .as_ref()
                    .is_some_and(|names| !names.iter().all(|it| tested.contains(it)));
                if step.kind != StepKind::Require && !is_anothers {
                    unshared = UnsharedWrites::default();
                }
            }
            StepKind::Write if step.is_pending && !step.on_device => {
                let earlier = unshared.device.or(unshared.device_before_receive);
                unshared.add(at, false, step.is_conditional);
                unshared.device_before_receive = earlier;
            }
            StepKind::Write => unshared.add(at, step.on_device, step.is_conditional),
            StepKind::Read if stale.is_none() && (at >= arrival || is_first_trip(step)) => {
                let (missing, unseen) = match step.on_device {
                    true => (Missing::Send, unshared.host),
                    false if step.is_pending => {
                        (Missing::Fetch, unshared.device.or(unshared.device_before_receive))
                    }
                    false => (Missing::Fetch, unshared.device),
                };
                stale = unseen.map(|after| Gap { missing, after, before: at });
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
