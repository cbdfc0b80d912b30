//! Facts that several rules share. Analyses state facts; rules word them.

pub mod library;
pub mod site;
pub mod symbolic;
pub mod threads;
