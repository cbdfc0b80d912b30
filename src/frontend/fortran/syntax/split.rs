//! Cuts a unit into statements, and deals them to its specification part or its body.

use std::ops::Range;

use super::rewrite;
use super::words::Scanner;

const MAX_STATEMENT_BYTES: usize = 200_000;
const MAX_PARENTHESES: usize = 100;

/// One statement as the grammar will see it.
#[derive(Clone)]
pub struct Line {
    /// Its place in the unit's text; empty for a line that was added.
    pub range: Range<usize>,
    /// What is parsed in its place, if not the rewritten text.
    pub substitute: Option<&'static str>,
    /// It belongs to a type, an interface block or an enumeration that an earlier line opened.
    pub is_inner: bool,
    /// The nodes of the plain statements that it stands for, if any.
    pub parsed: Range<usize>,
}

impl Line {
    pub fn added(text: &'static str, at: usize) -> Self {
        Self { range: at..at, substitute: Some(text), is_inner: false, parsed: 0..0 }
    }
}

/// A unit's statements. The two parts are parsed apart, since most units are only asked for one.
#[derive(Default)]
pub struct UnitParts {
    /// The unit's text in lower case, with blank strings, and rewritten where the grammar would reject it.
    pub rewritten: Vec<u8>,
    pub header: Option<Line>,
    pub specification: Vec<Line>,
    pub body: Vec<Line>,
    /// Statement labels with their offsets. The grammar never sees them.
    pub labels: Vec<(usize, u32)>,
    /// The variables of `data` statements.
    pub initialised: Vec<Range<usize>>,
    /// The outermost interface blocks.
    pub interfaces: Vec<Range<usize>>,
    /// Those of them that are left out of `specification`.
    pub pruned: Vec<Range<usize>>,
    /// Declarations may be missing, as when an `include` was not found.
    pub incomplete: bool,
    /// It has neither a first statement nor an `end`, so it is meant to be pasted into other code.
    pub is_fragment: bool,
    /// The first statement to the last.
    pub extent: Range<usize>,
}

#[derive(Default)]
struct Splitter {
    parts: UnitParts,
    wants_header: bool,
    interfaces: usize,
    interface_start: usize,
    /// In a type or an enumeration.
    in_definition: bool,
    blocks: usize,
    /// The labels that end the open `do 10` loops.
    terminals: Vec<u32>,
}

impl UnitParts {
    pub fn of(code: &str, has_header: bool) -> Self {
        let mut splitter = Splitter { wants_header: has_header, ..Splitter::default() };
        splitter.parts.is_fragment = !has_header;
        splitter.parts.rewritten = code.as_bytes().to_ascii_lowercase();
        let mut start = 0;
        while start < code.len() {
            let length = blank_strings(&mut splitter.parts.rewritten[start..]);
            let oversized = is_oversized(&splitter.parts.rewritten[start..start + length]);
            splitter.statement(start..start + length, oversized);
            start += length + 1;
        }
        splitter.parts.incomplete |= splitter.parts.is_fragment;
        splitter.parts
    }
}

/// Blanks the strings of the first statement, and gives its length.
fn blank_strings(bytes: &mut [u8]) -> usize {
    let mut at = 0;
    while let Some(skipped) = memchr::memchr3(b'\n', b'\'', b'"', &bytes[at..]) {
        at += skipped;
        let quote = bytes[at];
        if quote == b'\n' {
            return at;
        }
        at += 1;
        while let Some(&inside) = bytes.get(at).filter(|&&inside| inside != b'\n') {
            if inside == quote && bytes.get(at + 1) != Some(&quote) {
                break;
            }
            // A digit keeps `z'ff'` a valid literal.
            let width = if inside == quote { 2 } else { 1 };
            bytes[at..at + width].fill(b'0');
            at += width;
        }
        if bytes.get(at) != Some(&quote) {
            return at;
        }
        at += 1;
    }
    bytes.len()
}

fn is_oversized(statement: &[u8]) -> bool {
    let mut depth = 0_usize;
    let is_too_deep = |byte: &u8| {
        depth += usize::from(matches!(byte, b'(' | b'['));
        depth = depth.saturating_sub(usize::from(matches!(byte, b')' | b']')));
        depth > MAX_PARENTHESES
    };
    statement.len() > MAX_STATEMENT_BYTES
        || statement.len() > MAX_PARENTHESES && statement.iter().any(is_too_deep)
}

impl Splitter {
    fn statement(&mut self, whole: Range<usize>, oversized: bool) {
        let bytes = self.parts.rewritten[whole.clone()].trim_ascii_end();
        let mut scanner = Scanner::new(bytes);
        let label = scanner.label();
        if scanner.peek().is_none() {
            return;
        }
        let range = whole.start + scanner.at..whole.start + bytes.len();
        let first =
            if self.parts.extent.is_empty() { range.start } else { self.parts.extent.start };
        self.parts.extent = first..range.end;
        self.parts.labels.extend(label.map(|label| (range.start, label)));
        let is_inner = self.interfaces > 0 || self.in_definition;
        let substitute = oversized.then_some("?");
        let line = Line { range: range.clone(), substitute, is_inner, parsed: 0..0 };
        let ends_loop = self.deal(line);
        if let Some(label) = label {
            self.end_loops(label, ends_loop, range.end);
        }
    }

    /// Gives each `do` that ends at `label` an `end do` of its own.
    fn end_loops(&mut self, label: u32, mut has_end: bool, at: usize) {
        while self.terminals.pop_if(|terminal| *terminal == label).is_some() {
            if !std::mem::take(&mut has_end) {
                self.parts.body.push(Line::added("end do", at));
            }
        }
    }

    /// Files the statement in its part, and says whether it is an `end do`.
    fn deal(&mut self, line: Line) -> bool {
        let range = line.range.clone();
        let bytes = &mut self.parts.rewritten[range.clone()];
        if std::mem::take(&mut self.wants_header) {
            rewrite::header(bytes);
            self.parts.header = Some(line);
            return false;
        }
        let class = classify(bytes);
        let nested = line.is_inner;
        match class {
            StatementClass::Executable | StatementClass::EndDo if self.interfaces > 0 => {
                rewrite::header(bytes)
            }
            StatementClass::Executable | StatementClass::EndDo => {
                self.terminals.extend(rewrite::executable(bytes))
            }
            StatementClass::Declaration => rewrite::declaration(bytes),
            StatementClass::Interface => {
                if self.interfaces == 0 {
                    self.interface_start = range.start;
                }
                self.interfaces += 1;
            }
            StatementClass::EndInterface => {
                self.interfaces = self.interfaces.saturating_sub(1);
                if self.interfaces == 0 {
                    self.parts.interfaces.push(self.interface_start..range.end);
                }
            }
            StatementClass::Definition => self.in_definition = true,
            StatementClass::EndDefinition => self.in_definition = false,
            StatementClass::Block => self.blocks += 1,
            StatementClass::EndBlock => self.blocks = self.blocks.saturating_sub(1),
            StatementClass::EndUnit if nested => {}
            StatementClass::Data => {
                let shift = |name: Range<usize>| range.start + name.start..range.start + name.end;
                self.parts.initialised.extend(data_variables(bytes).into_iter().map(shift));
                return false;
            }
            StatementClass::Include => {
                self.parts.incomplete = true;
                return false;
            }
            StatementClass::EndUnit => {
                self.parts.is_fragment = false;
                return false;
            }
            StatementClass::Ignored => return false,
        }
        let executable = matches!(
            class,
            StatementClass::Executable
                | StatementClass::EndDo
                | StatementClass::Block
                | StatementClass::EndBlock
        );
        if self.blocks > 0 || (executable && !nested) {
            self.parts.body.push(line);
        } else {
            self.parts.specification.push(line);
        }
        class == StatementClass::EndDo
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum StatementClass {
    Executable,
    EndDo,
    Declaration,
    Interface,
    EndInterface,
    Definition,
    EndDefinition,
    Block,
    EndBlock,
    /// Also `contains`.
    EndUnit,
    Data,
    Include,
    Ignored,
}

fn classify(bytes: &[u8]) -> StatementClass {
    let mut scanner = Scanner::new(bytes);
    if scanner.is_assignment() {
        return StatementClass::Executable;
    }
    scanner.construct_name();
    let word = scanner.word();
    if let Some(joined) = word.strip_prefix("end") {
        return classify_end(if joined.is_empty() { scanner.word() } else { joined });
    }
    match word {
        "type" | "class" => {
            let opens = scanner.peek() != Some(b'(');
            match scanner.word() {
                "is" if scanner.peek() == Some(b'(') => StatementClass::Executable,
                "default" if word == "class" => StatementClass::Executable,
                _ if opens => StatementClass::Definition,
                _ => StatementClass::Declaration,
            }
        }
        "interface" | "abstract" => StatementClass::Interface,
        "enum" => StatementClass::Definition,
        "block" => StatementClass::Block,
        "contains" => StatementClass::EndUnit,
        "data" => StatementClass::Data,
        "include" => StatementClass::Include,
        "format" | "import" | "bind" | "protected" | "asynchronous" | "sequence" | "final"
        | "automatic" => StatementClass::Ignored,
        "use" | "implicit" | "parameter" | "entry" | "integer" | "real" | "double"
        | "doubleprecision" | "doublecomplex" | "complex" | "logical" | "character" | "byte"
        | "procedure" | "generic" | "dimension" | "codimension" | "common" | "equivalence"
        | "external" | "intrinsic" | "save" | "static" | "namelist" | "allocatable" | "pointer"
        | "target" | "optional" | "intent" | "value" | "volatile" | "public" | "private"
        | "contiguous" | "attributes" | "enumerator" => StatementClass::Declaration,
        _ => StatementClass::Executable,
    }
}

fn classify_end(what: &str) -> StatementClass {
    match what {
        "do" => StatementClass::EndDo,
        "interface" => StatementClass::EndInterface,
        "type" | "enum" => StatementClass::EndDefinition,
        "block" => StatementClass::EndBlock,

        "" | "subroutine" | "function" | "program" | "module" | "submodule" | "procedure"
        | "blockdata" => StatementClass::EndUnit,
        _ => StatementClass::Executable,
    }
}

/// The names that a `data` statement gives values to. Its tables are not worth parsing.
fn data_variables(bytes: &[u8]) -> Vec<Range<usize>> {
    let mut scanner = Scanner::new(bytes);
    scanner.word();
    let (mut names, mut in_values, mut depth) = (Vec::new(), false, 0_usize);
    while let Some(byte) = scanner.peek() {
        let start = scanner.at;
        if scanner.word().is_empty() {
            scanner.at += 1;
            match byte {
                b'/' if depth == 0 => in_values = !in_values,
                b'(' => depth += 1,
                b')' => depth = depth.saturating_sub(1),
                _ => {}
            }
        } else if !in_values && byte.is_ascii_alphabetic() {
            let name = start..scanner.at;
            names.extend((scanner.group() || depth == 0).then_some(name));
            while scanner.group() || (scanner.eat("%") && !scanner.word().is_empty()) {}
        }
    }
    names
}

pub fn is_declaration(statement: &[u8]) -> bool {
    classify(statement) == StatementClass::Declaration
}
