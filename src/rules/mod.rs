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
mod transfer_in_loop;
mod unbalanced_data;
mod unbounded_thread_index;
mod unchecked_launch;
mod uninitialized_device_data;

pub use advice::Advice;
pub use context::{Check, Context, Sink};
pub use filters::apply_filters;

pub struct Rule {
    pub name: &'static str,
    /// Its page in `rules/`, which opens with a heading and a one-sentence summary.
    pub page: &'static str,
    /// A name that selects it together with its kin.
    pub group: &'static str,
    pub on_by_default: bool,
    /// Some of its findings come with a fix.
    pub has_fix: bool,
    pub check: fn(&Context, &mut Sink),
}

/// Builds [`RULES`] from each rule's module, name and group, whether it is on by default, and whether it has a fix.
macro_rules! rules {
    ($($module:ident: $name:literal, $group:literal, $on_by_default:literal, $has_fix:literal;)*) => {
        /// Where two rules report one variable at one place, the earlier one speaks.
        pub const RULES: &[Rule] = &[$(Rule {
            name: $name,
            page: include_str!(concat!("../../rules/", $name, ".md")),
            group: $group,
            on_by_default: $on_by_default,
            has_fix: $has_fix,
            check: $module::check,
        }),*];
    };
}

rules! {
    ignored_directive: "ignored-directive", "directives", true, true;
    kernel_without_interface: "kernel-without-interface", "launch", true, false;
    non_contiguous_array: "non-contiguous-array", "memory", true, false;
    shallow_copy: "shallow-copy", "memory", true, false;
    device_use_after_free: "device-use-after-free", "memory", true, false;
    host_pointer_to_kernel: "host-pointer-to-kernel", "memory", true, false;
    device_pointer_on_host: "device-pointer-on-host", "memory", true, false;
    bad_memcpy: "bad-memcpy", "memory", true, true;
    library_extent: "library-extent", "bounds", true, false;
    bad_launch_config: "bad-launch-config", "launch", true, false;
    shared_memory_size: "shared-memory-size", "launch", true, false;
    unbounded_thread_index: "unbounded-thread-index", "bounds", true, true;
    data_clause_bounds: "data-clause-bounds", "bounds", true, false;
    index_out_of_bounds: "index-out-of-bounds", "bounds", true, false;
    missing_private: "missing-private", "races", true, true;
    missing_reduction: "missing-reduction", "races", true, true;
    divergent_barrier: "divergent-barrier", "races", true, false;
    missing_barrier: "missing-barrier", "races", true, true;
    missing_fence: "missing-fence", "races", true, false;
    shared_write: "shared-write", "races", true, true;
    loop_carried_dependence: "loop-carried-dependence", "races", true, false;
    data_not_present: "data-not-present", "data", true, false;
    missing_wait: "missing-wait", "data", true, false;
    uninitialized_device_data: "uninitialized-device-data", "data", true, false;
    stale_device_data: "stale-device-data", "data", true, false;
    stale_host_data: "stale-host-data", "data", true, false;
    unbalanced_data: "unbalanced-data", "data", true, false;
    missing_routine: "missing-routine", "directives", true, false;
    legacy_directive: "legacy-directive", "directives", true, true;
    transfer_in_loop: "transfer-in-loop", "performance", true, false;
    unchecked_launch: "unchecked-launch", "launch", false, false;
}
