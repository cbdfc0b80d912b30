//! Facts that several rules share. Analyses state facts; rules word them.

pub mod device;
pub mod device_calls;
pub mod diagnostic;
pub mod dormant;
pub mod effects;
pub mod flow;
pub mod host;
pub mod misdirected;
pub mod route;
pub mod safety;
pub mod site;
pub mod story;
pub mod unsent;
mod unset;
