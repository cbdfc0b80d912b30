//! acclint finds faults in CUDA Fortran, CUDA C and OpenACC source. `docs/architecture.md` maps it.

mod analysis;
mod finding;
mod frontend;
mod index;
mod ir;
mod resolve;
mod rules;
mod source;
