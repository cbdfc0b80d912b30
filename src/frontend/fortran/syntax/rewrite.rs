//! Rewrites, in place, legal statements that the grammar rejects. Lowering reads the original text.

use memchr::memmem;

use super::words::{Scanner, is_word_byte};

/// Rewrites an executable statement. For `do 10 ...` it gives the label, which it blanks.
pub fn executable(bytes: &mut [u8]) -> Option<u32> {
    let mut scanner = Scanner::new(bytes);
    if scanner.is_assignment() {
        disguise(bytes, 0);
        return None;
    }
    scanner.construct_name();
    let name_end = scanner.at;
    let keyword = scanner.word();
    let start = scanner.at;
    let mut terminal = None;
    match keyword {
        "if" | "where" | "forall" if scanner.group() => {
            scanner.peek();
            let action = scanner.at;
            simple(&mut bytes[action..]);
        }
        "do" => {
            terminal = scanner.label();
            let end = scanner.at;
            bytes[start..end].fill(b' ');
        }
        "end" | "enddo" | "endif" if keyword != "end" || matches!(scanner.word(), "do" | "if") => {
            let end = scanner.at;
            bytes[end..].fill(b' ');
        }
        _ => simple(bytes),
    }
    if let Some(name) = memchr::memchr(b':', &bytes[..name_end]) {
        bytes[..name].fill(b'_');
    }
    terminal
}

/// Rewrites a statement that may follow `if (...)`.
fn simple(bytes: &mut [u8]) {
    let mut scanner = Scanner::new(bytes);
    if scanner.is_assignment() {
        return disguise(bytes, 0);
    }
    match scanner.word() {
        "call" => chevrons(bytes),
        "cycle" | "exit" => {
            scanner.peek();
            let name = scanner.at;
            bytes[name..].fill(b'_');
        }
        _ => {}
    }
}

/// Keeps the name at `at` from being read as a keyword.
fn disguise(bytes: &mut [u8], at: usize) {
    if let Some(first) = bytes.get_mut(at).filter(|first| first.is_ascii_alphabetic()) {
        *first = b'_';
    }
}

/// `<<<*, n, stream=s>>>`.
fn chevrons(bytes: &mut [u8]) {
    let Some(open) = memmem::find(bytes, b"<<<") else { return };
    let close = memmem::rfind(bytes, b">>>").unwrap_or(open);
    let mut previous = b'<';
    let mut at = open + 3;
    while at < close {
        if matches!(previous, b'<' | b',' | b'(') {
            let mut scanner = Scanner::new(&bytes[at..]);
            if bytes[at] == b'*' {
                bytes[at] = b'_';
            } else if previous == b',' && scanner.word() == "stream" && scanner.eat("=") {
                let end = at + scanner.at;
                bytes[at..end].fill(b' ');
            }
        }
        if !bytes[at].is_ascii_whitespace() {
            previous = bytes[at];
        }
        at += 1;
    }
}

/// Rewrites a `subroutine` or `function` statement.
pub fn header(bytes: &mut [u8]) {
    let mut at = 0;
    loop {
        let mut scanner = Scanner::new(&bytes[at..]);
        let unknown = match scanner.word() {
            "" | "subroutine" | "function" => break,
            word => matches!(word, "launch_bounds" | "cluster_dims" | "non_recursive"),
        };
        scanner.group();
        let end = at + scanner.at;
        if unknown {
            bytes[at..end].fill(b' ');
        }
        at = end;
    }
    // Alternate returns.
    if bytes.ends_with(b"*)") || memmem::find(bytes, b"*,").is_some() {
        bytes[at..].iter_mut().filter(|byte| **byte == b'*').for_each(|byte| *byte = b'_');
    }
}

pub fn declaration(bytes: &mut [u8]) {
    let mut scanner = Scanner::new(bytes);
    match scanner.word() {
        "attributes" => {
            scanner.group();
            let end = scanner.at;
            if matches!(scanner.peek(), Some(b':')) || !is_header(scanner) {
                overwrite(&mut bytes[..end], "target");
            } else {
                header(bytes);
            }
        }
        "common" => common(bytes),
        "use" | "public" | "private" => {}
        _ => entity_declaration(bytes),
    }
}

fn is_header(mut scanner: Scanner) -> bool {
    let rest = scanner.rest();
    ["subroutine ", "function "].iter().any(|word| memmem::find(rest, word.as_bytes()).is_some())
}

fn entity_declaration(bytes: &mut [u8]) {
    let colons = memmem::find(bytes, b"::").unwrap_or(0);
    // NVHPC takes `real(8), x`.
    let mut scanner = Scanner::new(bytes);
    let is_type = matches!(scanner.word(), "integer" | "real" | "complex" | "logical" | "type");
    scanner.group();
    if colons == 0 && is_type && scanner.eat(",") {
        let comma = scanner.at - 1;
        bytes[comma] = b' ';
    }
    if let Some(at) = memmem::find(&bytes[..colons], b"unified")
        && bytes[..at].trim_ascii_end().ends_with(b",")
    {
        overwrite(&mut bytes[at..at + 7], "managed");
    }
    // The length in `character :: name*(n + 1)`.
    if bytes.starts_with(b"character") {
        let mut at = 10;
        while let Some(star) = bytes.get(at..).and_then(|rest| memmem::find(rest, b"*(")) {
            let start = at + star;
            let mut scanner = Scanner::new(&bytes[start + 1..]);
            scanner.group();
            at = start + 1 + scanner.at;
            let before = bytes[..start].trim_ascii_end();
            if before.len() > 9 && before.last().is_some_and(|&b| is_word_byte(b) || b == b')') {
                bytes[start..at].fill(b' ');
            }
        }
    }
}

/// `common // a` and `common /a/ x, /b/ y`.
fn common(bytes: &mut [u8]) {
    if let Some(at) = memmem::find(bytes, b"//") {
        overwrite(&mut bytes[at..at + 2], "");
    }
    for at in 0..bytes.len() {
        if bytes[at] == b',' && bytes[at + 1..].trim_ascii_start().starts_with(b"/") {
            bytes[at] = b' ';
        }
    }
}

fn overwrite(bytes: &mut [u8], with: &str) {
    let padded = with.bytes().chain(std::iter::repeat(b' '));
    bytes.iter_mut().zip(padded).for_each(|(byte, new)| *byte = new);
}
