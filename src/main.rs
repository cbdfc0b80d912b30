//! The `acclint` program.

use libmimalloc_sys::{mi_calloc, mi_free, mi_malloc, mi_realloc};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // The parser is C, and would spend a tenth of its time in the system's allocator.
    let for_parser = tree_sitter::Allocator {
        malloc: mi_malloc,
        calloc: mi_calloc,
        realloc: mi_realloc,
        free: mi_free,
    };
    // SAFETY: the four are one family, and there is no other thread and no parser yet.
    unsafe { tree_sitter::set_allocator(Some(for_parser)) };
    acclint::main()
}
