//! Splits preprocessed Fortran into program units, by the first words of its statements.

use std::ops::Range;

use smol_str::{SmolStr, StrExt};

use super::UnitKind;
use crate::preprocess::{
    DirectiveLine, Text, after_brackets, is_kernel_header, lines, split_word, starts_with,
};
use crate::source::Span;

#[derive(Clone)]
pub struct ScannedUnit {
    pub kind: UnitKind,
    pub name: SmolStr,
    pub header: Range<usize>,
    /// The position of the containing unit among the file's.
    pub host: Option<usize>,
    /// The module or submodule that a submodule extends.
    pub ancestor: Option<SmolStr>,
    /// Its text up to `contains`, and its `end` if that comes later.
    pub ranges: [Range<usize>; 2],
    /// Its outermost interface blocks, which name procedures without calling them.
    pub interfaces: Vec<Range<usize>>,
    pub uses: Vec<UsedModule>,
    /// The subroutines that it calls with no argument list.
    pub bare_calls: Vec<SmolStr>,
    /// It has device data, or is device code.
    pub has_attributes: bool,
}

#[derive(Clone)]
pub struct UsedModule {
    pub module: SmolStr,
    pub has_only: bool,
}

#[derive(Clone, Default)]
pub struct FortranScan {
    pub units: Vec<ScannedUnit>,
    /// A generic name, a binding or a local name, with a name that it stands for.
    pub aliases: Vec<(SmolStr, SmolStr)>,
    /// The procedures and interfaces that have `bind(c)`, each with its name in C.
    pub labels: Vec<(SmolStr, SmolStr)>,
    /// Module variables in device memory.
    pub device_variables: Vec<SmolStr>,
    pub regions: Vec<Span>,
}

struct UnitScanner<'a> {
    text: &'a Text,
    scan: FortranScan,
    /// The open units, each with whether its `contains` has been passed.
    open: Vec<(usize, bool)>,
    /// The names of the open interface blocks.
    interfaces: Vec<&'a str>,
    interface_start: usize,
    in_type: bool,
    /// Between the first and the last statement of a procedure in an interface block.
    in_interface_body: bool,
    /// The end of the last statement.
    previous: usize,
}

/// Real code nests three deep: a module, its procedure, and an internal one.
const DEEPEST_NESTING: usize = 8;

pub fn scan(text: &Text) -> FortranScan {
    let code = text.code.as_str();
    let mut scanner = UnitScanner {
        text,
        scan: FortranScan::default(),
        open: Vec::new(),
        interfaces: Vec::new(),
        interface_start: 0,
        in_type: false,
        in_interface_body: false,
        previous: 0,
    };
    for line in lines(code, 0..code.len()) {
        let statement =
            code[line.clone()].trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit());
        if !statement.is_empty() {
            let line = line.start..code.len().min(line.end + 1);
            scanner.statement(statement.trim_ascii(), line.clone());
            scanner.previous = line.end;
        }
    }
    if scanner.scan.units.is_empty() && !text.directives.is_empty() {
        scanner.begin(UnitKind::Program, "", 0..0);
    }
    while !scanner.open.is_empty() {
        scanner.end(code.len()..code.len());
    }
    let constructs = text.directives.iter().filter(|line| line.opens_region());
    scanner.scan.regions.extend(constructs.map(|line| line.span));
    scanner.scan
}

/// The next word and what follows it, without blanks before either.
fn word(text: &str) -> (&str, &str) {
    let (word, rest) = split_word(text.trim_ascii_start());
    (word, rest.trim_ascii_start())
}

/// What follows `keyword`, if that is the first word.
fn after<'a>(text: &'a str, keyword: &str) -> Option<&'a str> {
    let (first, rest) = word(text);
    first.eq_ignore_ascii_case(keyword).then_some(rest)
}

pub fn lower(name: &str) -> SmolStr {
    name.to_ascii_lowercase_smolstr()
}

impl<'a> UnitScanner<'a> {
    fn statement(&mut self, statement: &'a str, line: Range<usize>) {
        match ended(statement) {
            Some(Ended::Interface) => self.end_interface(line.end),
            Some(Ended::Type) => self.in_type = false,
            Some(Ended::Unit) if self.interfaces.is_empty() => self.end(line),
            Some(Ended::Unit) => self.in_interface_body = false,
            None if self.open.last().is_none_or(|open| open.1) => {
                self.between_units(statement, line)
            }
            None => self.in_unit(statement, line),
        }
    }

    fn between_units(&mut self, statement: &'a str, line: Range<usize>) {
        if let Some((kind, name)) = header(statement) {
            if kind != UnitKind::Procedure || self.open.len() == DEEPEST_NESTING {
                while !self.open.is_empty() {
                    self.end(self.previous..self.previous);
                }
            }
            self.begin(kind, name, line.clone());
            self.note_label(statement, name);
            if is_kernel_header(statement) {
                self.scan.regions.push(self.text.code.span(line.start..line.end - 1));
            }
            if let Some(unit) = self.scan.units.last_mut() {
                let mut words = statement.split('(').map(|part| part.trim_end().rsplit(' ').next());
                unit.has_attributes =
                    words.any(|word| word.is_some_and(|it| it.eq_ignore_ascii_case("attributes")));
                let parents = after(statement, "submodule").and_then(|rest| rest.split(')').next());
                unit.ancestor =
                    parents.and_then(|p| p.rsplit(['(', ':']).next()).map(|p| lower(p.trim()));
            }
        } else if self.open.is_empty() && !matches!(&*lower(word(statement).0), "" | "include") {
            self.begin(UnitKind::Program, "", line.clone());
            self.in_unit(statement, line);
        }
    }

    fn begin(&mut self, kind: UnitKind, name: &str, header: Range<usize>) {
        // A near miss before the header is its unit's, as is a `routine` directive that names it.
        // Any other directive there governs nothing.
        let before = self.previous..header.start;
        let names_unit = |line: &DirectiveLine| {
            let rest = after(line.text.as_str(), "acc").and_then(|it| after(it, "routine"));
            rest.and_then(|it| after(it.strip_prefix('(')?, name)).is_some()
        };
        let keeps_before =
            name.is_empty() || self.text.directives_in(&before).iter().all(names_unit);
        let start = if keeps_before { before.start } else { before.end };
        self.scan.units.push(ScannedUnit {
            kind,
            name: lower(name),
            header,
            host: self.open.last().map(|open| open.0),
            ancestor: None,
            ranges: [start..start, 0..0],
            interfaces: Vec::new(),
            uses: Vec::new(),
            bare_calls: Vec::new(),
            has_attributes: false,
        });
        self.open.push((self.scan.units.len() - 1, false));
    }

    fn end(&mut self, line: Range<usize>) {
        self.in_type = false;
        match self.open.pop() {
            Some((unit, true)) => self.scan.units[unit].ranges[1] = line,
            Some((unit, false)) => self.scan.units[unit].ranges[0].end = line.end,
            None => {}
        }
    }

    fn end_interface(&mut self, end: usize) {
        if self.interfaces.pop().is_some()
            && self.interfaces.is_empty()
            && let Some(&(unit, _)) = self.open.last()
        {
            self.scan.units[unit].interfaces.push(self.interface_start..end);
        }
    }

    fn in_unit(&mut self, statement: &'a str, line: Range<usize>) {
        let Some(&(unit, _)) = self.open.last() else { return };
        let (first, rest) = word(statement);
        if first.is_empty() || rest.starts_with(['=', '%']) {
            return;
        }
        let is = |keyword: &str| first.eq_ignore_ascii_case(keyword);
        let has_bracket = rest.starts_with('(');
        if is("call") || is("if") {
            let may_be_bare = !statement.ends_with(')')
                && !statement
                    .get(statement.len().saturating_sub(5)..)
                    .is_some_and(|end| end.eq_ignore_ascii_case(" then"));
            let name = may_be_bare
                .then(|| if is("if") { after(after_brackets(rest), "call") } else { Some(rest) });
            let name = name.flatten().and_then(|name| name.rsplit('%').next());
            self.scan.units[unit].bare_calls.extend(name.map(|name| lower(word(name).0)));
        } else if is("use") && !has_bracket {
            self.use_statement(unit, rest);
        } else if is("contains") && rest.is_empty() && !self.in_type {
            self.scan.units[unit].ranges[0].end = line.start;
            self.interfaces.clear();
            self.open.last_mut().into_iter().for_each(|open| open.1 = true);
        } else if is("interface") && !has_bracket
            || is("abstract") && after(rest, "interface").is_some()
        {
            if self.interfaces.is_empty() {
                self.interface_start = line.start;
            }
            self.in_interface_body = false;
            self.interfaces.push(if is("interface") { word(rest).0 } else { "" });
        } else if is("type") && !has_bracket {
            self.in_type = !after(rest, "is").is_some_and(|guard| guard.starts_with('('));
        } else if let Some(&generic) = self.interfaces.last() {
            self.interface_member(generic, statement);
        } else if is("procedure") || is("generic") {
            self.bindings(rest.split_once("::").map_or(rest, |(_, list)| list));
        } else if (is("subroutine") || is("function") || is("module") || is("program"))
            && header(statement).is_some()
        {
            // The unit before has lost its `end`.
            self.end(self.previous..self.previous);
            self.between_units(statement, line);
        } else if [
            "real",
            "integer",
            "complex",
            "logical",
            "character",
            "double",
            "type",
            "class",
            "attributes",
        ]
        .iter()
        .any(|keyword| is(keyword))
        {
            self.declaration(unit, statement);
        }
    }

    fn use_statement(&mut self, unit: usize, rest: &str) {
        let (module, list) = word(rest.split_once("::").map_or(rest, |(_, rest)| rest));
        let only = after(list.trim_start_matches(','), "only").filter(|list| list.starts_with(':'));
        self.scan.units[unit]
            .uses
            .push(UsedModule { module: lower(module), has_only: only.is_some() });
        if list.contains('>') {
            for (local, original) in
                only.unwrap_or(list).split([',', ':']).filter_map(|item| item.split_once("=>"))
            {
                self.alias(local, original);
            }
        }
    }

    fn alias(&mut self, name: &str, target: &str) {
        self.scan.aliases.push((lower(word(name).0), lower(word(target).0)));
    }

    /// `a => b, c => d` after `procedure`, or `g => a, b` after `generic`.
    fn bindings(&mut self, list: &str) {
        let mut name = None;
        for item in list.split(',') {
            let (new_name, target) =
                item.split_once("=>").map_or((None, item), |(n, t)| (Some(n), t));
            name = new_name.or(name);
            name.into_iter().for_each(|name| self.alias(name, target));
        }
    }

    fn note_label(&mut self, statement: &str, name: &str) {
        self.scan
            .labels
            .extend(super::bindings::binding_label(statement, name).map(|it| (lower(name), it)));
    }

    fn interface_member(&mut self, generic: &str, statement: &str) {
        if let Some(name) = procedure_name(statement) {
            self.note_label(statement, name);
        }
        if generic.is_empty() || self.in_interface_body {
            return;
        }
        if let Some(list) = after(after(statement, "module").unwrap_or(statement), "procedure") {
            list.trim_start_matches(':').split(',').for_each(|target| self.alias(generic, target));
        } else if memchr::memchr(b':', statement.as_bytes()).is_none()
            && let Some((_, target)) = header(statement)
        {
            self.alias(generic, target);
            self.in_interface_body = true;
        }
    }

    fn declaration(&mut self, unit: usize, statement: &str) {
        let colons = memchr::memchr_iter(b':', statement.as_bytes())
            .find(|&at| statement[at..].starts_with("::"));
        let split = colons.map(|at| (&statement[..at], &statement[at + 2..]));
        let (attributes, names) = match (split, after(statement, "attributes")) {
            (Some(parts), _) => parts,
            (None, Some(rest)) => (rest, after_brackets(rest)),
            (None, None) => return,
        };
        if !attributes.contains(',') && colons.is_some() && !starts_with(attributes, "attributes") {
            return;
        }
        let mut is_device = false;
        let unit = &mut self.scan.units[unit];
        for attribute in attributes.as_bytes().split(|byte| matches!(byte, b',' | b'(' | b')')) {
            let is = |space: &[u8]| attribute.trim_ascii().eq_ignore_ascii_case(space);
            is_device |= is(b"device") || is(b"constant");
            unit.has_attributes |= is_device || is(b"managed") || is(b"pinned");
        }
        if is_device && unit.kind == UnitKind::Module && !self.in_type {
            let mut rest = names;
            while !rest.is_empty() {
                let (name, tail) = word(rest);
                self.scan.device_variables.push(lower(name));
                let tail = if tail.starts_with('(') { after_brackets(tail) } else { tail };
                rest = tail.split_once(',').map_or("", |(_, next)| next);
            }
        }
    }
}

enum Ended {
    Unit,
    Interface,
    Type,
}

fn ended(statement: &str) -> Option<Ended> {
    if !starts_with(statement, "end") {
        return None;
    }
    let (what, rest) = word(&statement[3..]);
    let is = |keyword: &str| what.eq_ignore_ascii_case(keyword);
    let is_unit =
        ["subroutine", "function", "module", "submodule", "program", "procedure", "blockdata"]
            .iter()
            .any(|keyword| is(keyword));
    if is("interface") && !rest.starts_with(['=', '(', '%']) {
        Some(Ended::Interface)
    } else if rest.contains(['=', '(', '%', ':']) {
        None
    } else if is("type") {
        Some(Ended::Type)
    } else {
        let is_block_data = is("block") && after(rest, "data").is_some();
        (what.is_empty() || is_unit || is_block_data).then_some(Ended::Unit)
    }
}

/// The kind and name of the unit that this statement begins.
fn header(statement: &str) -> Option<(UnitKind, &str)> {
    let (first, rest) = word(statement);
    let (second, tail) = word(rest);
    let is = |keyword: &str| first.eq_ignore_ascii_case(keyword);
    if is("module") && second.eq_ignore_ascii_case("procedure") && !tail.is_empty() {
        Some((UnitKind::Procedure, word(tail).0))
    } else if (is("module") || is("program")) && !second.is_empty() && tail.is_empty() {
        Some((if is("module") { UnitKind::Module } else { UnitKind::Program }, second))
    } else if is("submodule") && rest.starts_with('(') {
        Some((UnitKind::Submodule, word(after_brackets(rest)).0))
    } else if is("blockdata") || is("block") && second.eq_ignore_ascii_case("data") {
        Some((UnitKind::BlockData, if is("block") { word(tail).0 } else { second }))
    } else {
        procedure_name(statement).map(|name| (UnitKind::Procedure, name))
    }
}

/// Any words may come first, as a macro that was not found stands for some prefix.
fn procedure_name(statement: &str) -> Option<&str> {
    let mut rest = statement;
    loop {
        let (prefix, tail) = word(rest.trim_start_matches('*'));
        let (name, _) = word(tail);
        let is_keyword = ["subroutine", "function"].iter().any(|k| prefix.eq_ignore_ascii_case(k));
        if is_keyword && !name.is_empty() {
            return Some(name);
        }
        rest = if tail.starts_with('(') { after_brackets(tail).trim_ascii_start() } else { tail };
        if rest.is_empty() || prefix.is_empty() && rest.len() == tail.len() {
            return None;
        }
    }
}
