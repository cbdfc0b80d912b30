//! OpenMP's directives, as far as they concern the device.

mod attach;
mod mapper;
mod meaning;
mod reader;
mod vocabulary;

pub(super) use attach::attach;
pub use attach::{barrier, drop_wait};
pub(super) use reader::read;
pub use vocabulary::ConstructKind;
