use super::{Context, Sink};

pub fn check(_context: &Context, _sink: &mut Sink) {}
