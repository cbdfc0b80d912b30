//! acclint finds faults in CUDA Fortran, CUDA C and OpenACC source. `docs/architecture.md` maps it.

mod analysis;
mod confirm;
mod driver;
mod finding;
mod frontend;
mod index;
mod ir;
mod preprocess;
mod resolve;
mod rules;
mod source;
