//! Keeps paths and source text from acting on a terminal or posing as a command in a CI log.

/// GitHub's runner obeys this anywhere in a line.
const LEGACY_COMMAND: &str = "##[";

/// It obeys these after `::` at the start of a line, ignoring blanks.
const COMMANDS: [&str; 12] = [
    "error", "warning", "notice", "debug", "group", "endgroup", "echo", "set-", "add-", "save-",
    "stop-", "remove-",
];

/// Control characters, line separators and the marks that reorder text.
pub fn is_hazard(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape_where(text: &str, escaped: impl Fn(char) -> bool) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if escaped(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe
}

/// Text that stays on one line.
pub fn line(text: &str) -> String {
    without_commands(&escape_where(text, is_hazard))
}

/// A path that may start a line.
pub fn path(path: &str) -> String {
    let safe = line(path);
    if safe.trim_start().starts_with("::") { format!("./{safe}") } else { safe }
}

/// Text of several lines, which keeps its tabs, page breaks and line ends.
pub fn block(text: &str) -> String {
    let safe_line = |line: &str| {
        let content = line.strip_suffix("\r\n").unwrap_or(line);
        let safe = escape_where(content, |c| is_hazard(c) && !"\t\n\u{c}".contains(c));
        safe + &line[content.len()..]
    };
    without_commands(&text.split_inclusive('\n').map(safe_line).collect::<String>())
}

/// Puts a backslash into whatever a CI runner would obey.
pub fn without_commands(text: &str) -> String {
    let disarm = |line: &str| {
        let command = line.trim_start().strip_prefix("::").map(str::to_ascii_lowercase);
        let obeyed = command.is_some_and(|rest| COMMANDS.iter().any(|name| rest.starts_with(name)));
        line.replacen("::", "\\::", obeyed.into()).replace(LEGACY_COMMAND, "##\\[")
    };
    text.split_inclusive('\n').map(disarm).collect()
}

/// JSON that reads back as `value`, with hazards spelt as `\u` escapes.
pub fn json(value: &impl serde::Serialize) -> String {
    let mut safe = String::new();
    for c in serde_json::to_string_pretty(value).unwrap_or_default().chars() {
        if is_hazard(c) && c != '\n' {
            safe.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            safe.push(c);
        }
    }
    safe.replace(LEGACY_COMMAND, "##\\u005b") + "\n"
}
