//! The directives and clauses that help texts name, in the notation that the user writes.

use crate::ir::Notation;

#[derive(Clone, Copy)]
pub struct Advice(pub Notation);

impl Advice {
    pub fn is_openmp(self) -> bool {
        self.0 == Notation::OpenMp
    }

    pub fn either<T>(self, openacc: T, openmp: T) -> T {
        if self.is_openmp() { openmp } else { openacc }
    }

    fn naming(self, item: &str, openacc: &str, openmp: &str) -> String {
        format!("`{}{item})`", self.either(openacc, openmp))
    }

    pub fn fetch(self, item: &str) -> String {
        self.naming(item, "update self(", "target update from(")
    }

    pub fn send(self, item: &str) -> String {
        self.naming(item, "update device(", "target update to(")
    }

    pub fn remove(self, item: &str) -> String {
        self.naming(item, "exit data delete(", "target exit data map(release: ")
    }

    pub fn copy(self, item: &str) -> String {
        self.naming(item, "copy(", "map(tofrom: ")
    }

    pub fn copy_in(self, item: &str) -> String {
        self.naming(item, "copyin(", "map(to: ")
    }

    /// Both ways to put data on the device.
    pub fn enter(self, item: &str) -> String {
        let directive = self.naming(item, "enter data copyin(", "target enter data map(to: ");
        format!("{directive} or a `{}` construct", self.either("data", "target data"))
    }

    pub fn gang(self) -> &'static str {
        self.either("gang", "team")
    }

    pub fn atomic(self, clause: &str) -> String {
        format!("`{} atomic {clause}`", self.either("acc", "omp"))
    }
}
