//! The names that a C or C++ file defines, calls and sets, read without preprocessing.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::preprocess::{Dialect, Lexer, is_target_text, line_end, split_word, starts_with};

#[derive(Default)]
pub struct CScan<'a> {
    /// The functions that it defines and other files can call.
    pub defined: Vec<&'a str>,
    pub called: Vec<&'a str>,
    /// The names that it assigns, or whose address it takes.
    pub set: FxHashSet<&'a str>,
    /// The names that its functions or macros change in any way, or whose address it takes.
    pub changed: FxHashSet<&'a str>,
    /// The names in its OpenACC directives.
    pub directed: FxHashSet<&'a str>,
    /// It has a macro, or anything in braces.
    pub has_definitions: bool,
    pub has_directives: bool,
    pub requires_shared_memory: bool,
    pub calls_gpu_library: bool,
    pub has_cuda_syntax: bool,
    /// That syntax is more than a mark on functions that the host may run too.
    pub has_kernels: bool,
    pub has_cpp_syntax: bool,
}

impl CScan<'_> {
    pub fn is_accelerated(&self) -> bool {
        self.has_directives || self.calls_gpu_library || self.has_cuda_syntax
    }
}

/// How the names of OpenACC's routines for data and queues go on after `acc_`.
const OPENACC_RUNTIME: &[&str] = &[
    "copy",
    "create",
    "delete",
    "update",
    "malloc",
    "free",
    "map",
    "unmap",
    "memcpy",
    "wait",
    "device",
    "hostptr",
    "attach",
    "detach",
    "is_present",
    "pcopy",
    "pcreate",
    "present",
    "async",
];

/// Whether a procedure of this name belongs to CUDA, OpenACC or one of their libraries.
pub fn is_gpu_library(name: &str) -> bool {
    let starts = |prefix: &&str| starts_with(name, prefix);
    match name.as_bytes() {
        [b'c' | b'C', b'u' | b'U', ..] => {
            ["cuda", "cublas", "cufft", "curand", "cusolver", "cusparse", "cumem"]
                .iter()
                .any(starts)
        }
        [b'h' | b'H', b'i' | b'I', ..] => [
            "hipMalloc",
            "hipHost",
            "hipMem",
            "hipFree",
            "hipLaunch",
            "hipDevice",
            "hipStream",
            "hipblas",
            "hipfft",
            "hiprand",
            "hipsolver",
            "hipsparse",
        ]
        .iter()
        .any(starts),
        [b'n' | b'N', b'c' | b'C', ..] => starts(&"nccl"),
        [b'o' | b'O', ..] => starts(&"omp_target_"),
        _ => starts(&"acc_") && OPENACC_RUNTIME.iter().any(|verb| starts_with(&name[4..], verb)),
    }
}

/// Where the scan is among the functions of a file.
#[derive(Default)]
struct ScanPosition<'a> {
    declaration: Declaration<'a>,
    body_depth: usize,
    /// The last name before a `<`.
    template: &'a str,
}

/// Where the scan is in a declaration outside any function.
#[derive(Default)]
struct Declaration<'a> {
    function: Option<&'a str>,
    is_static: bool,
    is_operator: bool,
    brackets: usize,
    /// The parameter list is over, and only initialisers or qualifiers can follow.
    is_settled: bool,
}

pub fn scan(text: &str) -> CScan<'_> {
    let mut scan = CScan::default();
    let mut called = FxHashSet::default();
    let mut outline = ScanPosition::default();
    let mut control_end = 0;
    let (mut has_pragma_operator, mut in_directive) = (false, false);
    let (mut previous, mut takes_address) = ("", false);
    for range in Lexer::new(text, 0..text.len(), Dialect::C) {
        let token = &text[range.clone()];
        match token {
            "#" if range.start >= control_end => {
                control_end = line_end(text.as_bytes(), range.start);
                in_directive = may_be_directive(&text[range.end..control_end]);
                scan.has_directives |= in_directive;
            }
            "(" | "<" if is_name(previous) => drop(called.insert(previous)),
            "=" if is_name(previous) && !text[range.end..].starts_with('=') => {
                scan.set.insert(previous);
            }
            "," | ")" if takes_address && is_name(previous) => drop(scan.set.insert(previous)),
            "<" => scan.has_kernels |= text[range.start..].starts_with("<<<"),
            "__global__" | "__constant__" | "__managed__" => scan.has_kernels = true,
            "__device__" => scan.has_cuda_syntax = true,
            "{" | "define" => scan.has_definitions = true,
            "_Pragma" => has_pragma_operator = true,
            "unified_shared_memory" => scan.requires_shared_memory |= range.start < control_end,
            "thrust" => scan.calls_gpu_library = true,
            "template" | "namespace" | "class" => scan.has_cpp_syntax = true,
            _ => {}
        }
        if is_name(token)
            && is_changed(
                &text[..range.start],
                &text[range.end..],
                outline.body_depth > 0 || range.start < control_end,
            )
        {
            scan.changed.insert(token);
        }
        scan.directed.extend((in_directive && range.start < control_end).then_some(token));
        takes_address = token == "&" || takes_address && !matches!(token, "," | ")" | ";");
        if range.start >= control_end {
            let started = outline.read(token, previous).filter(|it| !it.is_static);
            scan.defined.extend(started.and_then(|it| it.function));
        }
        previous = token;
    }
    scan.has_cuda_syntax |= scan.has_kernels;
    scan.calls_gpu_library |= called.iter().any(|name| is_gpu_library(name));
    scan.has_directives |= has_pragma_operator
        && ["\"acc ", "(acc ", "\"omp target", "(omp target"].iter().any(|it| text.contains(it));
    // A conditional that cuts a function in two makes its statements look like definitions.
    let is_function = |name: &&str| {
        is_name(name) && !matches!(*name, "if" | "for" | "while" | "switch" | "catch")
    };
    scan.defined.retain(is_function);
    scan.called = called.into_iter().collect();
    scan.called.sort_unstable();
    scan
}

/// The user of a name that stands in the initialiser of a global.
pub const TOP_LEVEL: &str = "";

/// For each name, the functions and macros that have it in their text. Operators all go by `operator`.
pub fn users(text: &str) -> FxHashMap<&str, Vec<&str>> {
    let mut users = FxHashMap::<_, Vec<_>>::default();
    let (mut outline, mut previous) = (ScanPosition::default(), "");
    let (mut function, mut defined, mut control_end) = (None, None, 0);
    // How many conditionals are open from an `#if 0` on.
    let mut disabled = 0_usize;
    for range in Lexer::new(text, 0..text.len(), Dialect::C) {
        let token = &text[range.clone()];
        if token == "#" && range.start >= control_end {
            (defined, control_end) = (None, line_end(text.as_bytes(), range.start));
            let words: Vec<_> = text[range.end..control_end].split_whitespace().take(2).collect();
            disabled = match words[..] {
                ["if", "0"] if disabled == 0 => 1,
                ["if" | "ifdef" | "ifndef", ..] if disabled > 0 => disabled + 1,
                ["else" | "elif", ..] if disabled == 1 => 0,
                ["endif", ..] => disabled.saturating_sub(1),
                _ => disabled,
            };
        }
        if disabled > 0 {
            continue;
        }
        let user = if range.start < control_end {
            defined = defined.or((previous == "define").then_some(token));
            defined
        } else {
            if let Some(started) = outline.read(token, previous) {
                function =
                    started.function.map(|it| if started.is_operator { "operator" } else { it });
            }
            let is_value = matches!(previous, "=" | "{" | "," | "&");
            if outline.body_depth > 0 {
                function
            } else {
                outline.declaration.function.or(is_value.then_some(TOP_LEVEL))
            }
        };
        if let Some(user) = user.filter(|it| is_name(token) && *it != token) {
            let known = users.entry(token).or_default();
            known.extend((known.last() != Some(&user)).then_some(user));
        }
        previous = token;
    }
    users
}

/// Whether the text has the variable with an initialiser, `extern`, in quotes, or alone among a call's arguments.
pub fn may_give_values(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(at, _)| {
        let (before, after) = (text[..at].trim_end(), text[at + name.len()..].trim_start());
        let line = before.rsplit('\n').next().unwrap_or_default();
        let is_declared = line.contains("__constant__");
        let is_initialised = || after.split(';').next().is_some_and(|it| it.contains(['=', '{']));
        is_declared && (line.contains("extern") || is_initialised())
            || line.contains('#')
            || !is_declared
                && before.ends_with(['(', ',', ')', '"'])
                && after.starts_with([',', ')', '"', '+'])
    })
}

pub fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

impl<'a> ScanPosition<'a> {
    /// Takes the next token of code, and returns the declaration whose braces it opens.
    fn read(&mut self, token: &'a str, previous: &'a str) -> Option<Declaration<'a>> {
        if self.body_depth > 0 {
            self.body_depth =
                self.body_depth + usize::from(token == "{") - usize::from(token == "}");
        } else if token == "{" && self.declaration.brackets == 0 {
            self.declaration.function.take_if(|_| previous == "=");
            self.body_depth = usize::from(self.declaration.function.is_some());
            return Some(std::mem::take(&mut self.declaration));
        } else {
            if token == "<" && is_name(previous) {
                self.template = previous;
            }
            self.declaration.read(token, if previous == ">" { self.template } else { previous });
        }
        None
    }
}

/// Whether the name between these texts may get a new value. Outside code, `=` only initialises.
fn is_changed(before: &str, after: &str, is_code: bool) -> bool {
    let (before, after) = (before.trim_end(), after.trim_start());
    let operator = after.trim_start_matches(['+', '-', '*', '/', '%', '&', '|', '^']);
    let assigns = operator.starts_with('=') && !operator.starts_with("==");
    is_code && assigns
        || ["++", "--", "<<=", ">>="].iter().any(|it| after.starts_with(it))
        || ["++", "--", ">>", "&"].iter().any(|it| before.ends_with(it)) && !before.ends_with("&&")
}

impl<'a> Declaration<'a> {
    fn read(&mut self, token: &str, previous: &'a str) {
        let is_decoration = matches!(previous, "noexcept" | "throw" | "__attribute__" | "decltype");
        match token {
            ";" | "}" if self.brackets == 0 => *self = Self::default(),
            "static" => self.is_static = true,
            "operator" => self.is_operator = true,
            ":" if previous == ")" => self.is_settled = true,
            "(" => {
                if self.brackets == 0 && !self.is_settled && !is_decoration {
                    self.function = Some(previous);
                }
                self.brackets += 1;
            }
            ")" => self.brackets = self.brackets.saturating_sub(1),
            "namespace" | "class" if self.brackets == 0 => self.function = None,
            _ => {}
        }
    }
}

/// Whether what follows a `#` is a directive about the device, or could be a misspelt one.
fn may_be_directive(line: &str) -> bool {
    let (keyword, rest) = split_word(line.trim_start());
    let word = split_word(rest.trim_start()).0.to_ascii_lowercase();
    let is_near = || {
        strsim::osa_distance(&word, "acc") <= 1
            || matches!(
                &*word,
                "openacc" | "parallel" | "kernels" | "update" | "enter" | "exit" | "data"
            )
    };
    let is_openmp = if word == "omp" { rest.contains("target") } else { is_target_text(rest) };
    word == "acc" && !matches!(keyword, "define" | "undef")
        || keyword == "pragma" && (word != "gcc" && is_near() || is_openmp)
}
