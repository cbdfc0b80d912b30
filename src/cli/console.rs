//! Standard output and standard error, neither of which may panic when it is closed.

use std::io::{self, IsTerminal, Write};

use clap::ColorChoice;

use crate::report::escape;
use crate::source::describe;

/// A reader that has gone away, as `head` does, is no error.
pub fn print(text: impl AsRef<[u8]>) -> Result<(), String> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the output: {}", describe(&error)))
        }
        _ => Ok(()),
    }
}

/// Writes text that is already escaped to standard error.
pub fn say(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

pub fn complain(level: &str, message: &str) {
    say(&format!("acclint: {level}: {}\n", escape::line(message)));
}

pub fn uses_color(choice: ColorChoice) -> bool {
    let set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    match choice {
        ColorChoice::Always => true,
        ColorChoice::Never => false,
        ColorChoice::Auto => {
            !set("NO_COLOR") && (set("FORCE_COLOR") || io::stdout().is_terminal() && !dumb)
        }
    }
}

/// What `COLUMNS` says, or the terminal's columns, or else `in_a_pipe`.
pub fn width(in_a_pipe: usize) -> usize {
    let stated = std::env::var("COLUMNS").ok().and_then(|it| it.parse().ok());
    let measured =
        || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
    stated.or_else(measured).unwrap_or(in_a_pipe).clamp(40, 1000)
}
