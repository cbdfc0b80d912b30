//! Compiles the directive grammar's generated parser.

fn main() {
    let sources = "grammars/directive/src";
    println!("cargo::rerun-if-changed={sources}/parser.c");
    cc::Build::new()
        .include(sources)
        .file(format!("{sources}/parser.c"))
        .warnings(false)
        .compile("tree-sitter-directive");
}
