//! Keeps the user's text harmless in generated code, and lays that code out.

const LONGEST: usize = 160;

/// Text that can neither end a C++ comment or string nor continue it onto the next line.
pub fn inert(text: &str) -> String {
    let harmless = |c: char| match c {
        '"' => '\'',
        '\\' => '/',
        '\t' => ' ',
        ' '..='~' => c,
        _ => '.',
    };
    text.chars().take(LONGEST).map(harmless).collect::<String>().replace("??", "? ?")
}

/// Indents lines by their braces.
pub fn indented(code: &str) -> String {
    let (mut out, mut depth) = (String::new(), 0_usize);
    for line in code.lines() {
        let count = |brace| if line.starts_with("//") { 0 } else { line.matches(brace).count() };
        let own = depth.saturating_sub(usize::from(line.starts_with('}')));
        out += &format!("{}{line}\n", "    ".repeat(if line.is_empty() { 0 } else { own }));
        depth = (depth + count('{')).saturating_sub(count('}'));
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_escapes_a_comment_or_a_string() {
        assert_eq!(inert("a\"; evil(); \\\n#x ??/\r\u{1b}"), "a'; evil(); /.#x ? ?/..");
    }
}
