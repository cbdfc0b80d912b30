//! The rules, and the table that registers them.

pub mod across_calls;
mod advice;
mod bad_launch_config;
mod bad_memcpy;
mod context;
mod data_clause_bounds;
mod data_not_present;
mod defects;
mod device_pointer_on_host;
mod device_use_after_free;
mod divergent_barrier;
mod filters;
mod guard_proof;
mod guard_repair;
mod host_pointer_to_kernel;
mod ignored_directive;
mod index_out_of_bounds;
mod kernel_without_interface;
mod legacy_directive;
mod library_extent;
mod loop_carried_dependence;
mod missing_barrier;
mod missing_fence;
mod missing_private;
mod missing_reduction;
mod missing_routine;
mod missing_wait;
mod non_contiguous_array;
mod overruns;
mod race;
mod route;
mod shallow_copy;
mod shared_memory_size;
mod shared_write;
mod shared_write_kernels;
mod stale_device_data;
mod stale_host_data;
mod strays;
mod thread_story;
mod unbalanced_data;
mod unbounded_thread_index;
mod unchecked_launch;
mod uninitialized_device_data;

pub use context::{Check, Context, Sink};
pub use filters::apply_filters;

pub struct Rule {
    pub name: &'static str,
    /// Its page in `rules/`, which opens with a heading and a one-sentence summary.
    pub page: &'static str,
    pub on_by_default: bool,
    pub check: fn(&Context, &mut Sink),
}

/// Builds [`RULES`] from each rule's module, name and default.
macro_rules! rules {
    ($($module:ident: $name:literal, $on_by_default:literal;)*) => {
        /// Where two rules report one variable at one place, the earlier one speaks.
        pub const RULES: &[Rule] = &[$(Rule {
            name: $name,
            page: include_str!(concat!("../../rules/", $name, ".md")),
            on_by_default: $on_by_default,
            check: $module::check,
        }),*];
    };
}

rules! {
    ignored_directive: "ignored-directive", true;
    kernel_without_interface: "kernel-without-interface", true;
    non_contiguous_array: "non-contiguous-array", true;
    shallow_copy: "shallow-copy", true;
    device_use_after_free: "device-use-after-free", true;
    host_pointer_to_kernel: "host-pointer-to-kernel", true;
    device_pointer_on_host: "device-pointer-on-host", true;
    bad_memcpy: "bad-memcpy", true;
    library_extent: "library-extent", true;
    bad_launch_config: "bad-launch-config", true;
    shared_memory_size: "shared-memory-size", true;
    unbounded_thread_index: "unbounded-thread-index", true;
    data_clause_bounds: "data-clause-bounds", true;
    index_out_of_bounds: "index-out-of-bounds", true;
    missing_private: "missing-private", true;
    missing_reduction: "missing-reduction", true;
    divergent_barrier: "divergent-barrier", true;
    missing_barrier: "missing-barrier", true;
    missing_fence: "missing-fence", true;
    shared_write: "shared-write", true;
    loop_carried_dependence: "loop-carried-dependence", true;
    data_not_present: "data-not-present", true;
    missing_wait: "missing-wait", true;
    uninitialized_device_data: "uninitialized-device-data", true;
    stale_device_data: "stale-device-data", true;
    stale_host_data: "stale-host-data", true;
    unbalanced_data: "unbalanced-data", true;
    missing_routine: "missing-routine", true;
    legacy_directive: "legacy-directive", true;
    unchecked_launch: "unchecked-launch", false;
}
