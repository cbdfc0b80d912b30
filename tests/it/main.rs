//! End-to-end tests, through the real binary. `docs/adding-a-rule.md` shows how to run some of them.

mod annotated;
mod fixtures;
mod pages;
mod rules;
mod support;
