//! Shared memory is smaller than the kernel's use of it.

use super::overruns::{self, Blame};
use super::{Context, Sink};

pub fn check(context: &Context, sink: &mut Sink) {
    overruns::check(context, sink, Blame::SharedSize);
}
