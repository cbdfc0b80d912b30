//! Three tests for each rule, so that `cargo test missing_private` runs all of one rule's examples.

use crate::support::{Project, assert_none};
use crate::{annotated, fixtures, pages};

macro_rules! rules {
    ($($rule:ident)*) => {
        const TESTED: &[&str] = &[$(stringify!($rule)),*];

        $(mod $rule {
            use super::*;

            #[test]
            fn annotated_files() {
                assert_none(&annotated::mismatches(&name(stringify!($rule))));
            }

            #[test]
            fn page() {
                assert_none(&pages::mismatches(&name(stringify!($rule))));
            }

            #[test]
            fn fixtures() {
                assert_none(&fixtures::mismatches(Some(&name(stringify!($rule)))));
            }
        })*
    };
}

rules! {
    bad_launch_config
    bad_memcpy
    data_clause_bounds
    data_not_present
    device_pointer_on_host
    device_use_after_free
    divergent_barrier
    host_pointer_to_kernel
    ignored_directive
    index_out_of_bounds
    kernel_without_interface
    legacy_directive
    library_extent
    loop_carried_dependence
    missing_barrier
    missing_fence
    missing_private
    missing_reduction
    missing_routine
    missing_wait
    non_contiguous_array
    shallow_copy
    shared_memory_size
    shared_write
    stale_device_data
    stale_host_data
    transfer_in_loop
    unbalanced_data
    unbounded_thread_index
    unchecked_launch
    uninitialized_device_data
    unused_suppression
}

fn name(module: &str) -> String {
    module.replace('_', "-")
}

pub fn names() -> Vec<String> {
    TESTED.iter().copied().map(name).collect()
}

#[test]
fn every_rule_is_tested() {
    let table = Project::with(&[]).run(&["rules"]).exits(0).stdout;
    let listed: Vec<_> = table.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(listed, names());
}
