//! A subscript in device code leaves its array, for a reason other than the thread's index.

use super::overruns::{self, Blame};
use super::{Context, Sink};

pub fn check(context: &Context, sink: &mut Sink) {
    overruns::check(context, sink, Blame::Subscript);
}
