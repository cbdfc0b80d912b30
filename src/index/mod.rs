//! A fast scan of every file: where program units are, and which names they define and use.

use crate::source::{Settings, Sources};

/// A Fortran program unit or contained procedure, or a C translation unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UnitId(pub u32);

pub struct Index {}

impl Index {
    pub fn build(_sources: &Sources, _settings: &Settings) -> Self {
        Self {}
    }
}
