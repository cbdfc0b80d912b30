use super::{Context, Sink};

pub fn check(context: &Context, sink: &mut Sink) {
    super::shared_write_kernels::check(context, sink);
}
