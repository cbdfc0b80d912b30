//! The language server.

pub fn run() -> Result<(), String> {
    Err("the server is not wired yet".into())
}
