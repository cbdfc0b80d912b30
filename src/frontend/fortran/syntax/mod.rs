//! Parses a part of a unit with tree-sitter, so that a syntax error costs one statement.

mod plain;
mod prune;
mod rewrite;
mod split;
mod tree;
mod words;

use std::cell::RefCell;
use std::ops::{ControlFlow, Range};

use tree_sitter::{ParseOptions, ParseState, Parser};

pub use split::UnitParts;
pub use tree::{ERROR, FortranNode, FortranTree};
pub use words::names_in;

use plain::{Plain, UnitPart};
use split::Line;
use tree::FlatNode;
use words::Scanner;

impl UnitParts {
    /// The declarations, under a procedure's own first statement or else as a `subroutine`.
    pub fn parse_specification(&self, is_procedure: bool) -> FortranTree {
        let header = self.header.clone().filter(|_| is_procedure).unwrap_or(self.nameless());
        self.parse_part(header, &self.specification, UnitPart::Specification).unwrap_or_default()
    }

    /// The executable statements, as a `subroutine`. `None` if their constructs do not nest.
    pub fn parse_body(&self) -> Option<FortranTree> {
        self.parse_part(self.nameless(), &self.body, UnitPart::Body)
    }

    fn nameless(&self) -> Line {
        Line::added("subroutine _", self.extent.start)
    }

    fn parse_part(&self, header: Line, lines: &[Line], part: UnitPart) -> Option<FortranTree> {
        let plain = Plain::read(&self.rewritten, lines, part);
        if let Some(header) =
            plain::header(&self.rewritten, &header).filter(|_| plain.is_complete())
        {
            return Some(FortranTree::of_plain(&header, &plain.nodes, self.extent.clone()));
        }
        let mut lines = self.framed(header, plain.remainder(lines, part), part);
        if let Some(tree) = self.parse_procedure(&lines, &plain.nodes) {
            return Some(tree);
        }
        let broken = self.replace_broken(&mut lines);
        match self.parse_procedure(&lines, &plain.nodes) {
            Some(tree) => Some(tree.with_broken(broken)),
            None => (part == UnitPart::Specification)
                .then(|| self.salvage(&lines, &plain.nodes, broken)),
        }
    }

    fn framed(&self, header: Line, mut lines: Vec<Line>, part: UnitPart) -> Vec<Line> {
        lines.insert(0, header);
        // Without a last declaration, `parameter (n = 1)` could be read as a function reference.
        lines.extend(
            (part == UnitPart::Specification).then(|| Line::added("import", self.extent.end)),
        );
        lines
    }

    fn text_of<'a>(&'a self, line: &Line) -> &'a [u8] {
        line.substitute.map_or_else(|| &self.rewritten[line.range.clone()], str::as_bytes)
    }

    fn parse_procedure(&self, lines: &[Line], plain: &[FlatNode]) -> Option<FortranTree> {
        // Only inside a module does the grammar take `module procedure`.
        let before = [Line::added("module _\ncontains", self.extent.start)];
        let after = [Line::added(ending_for(self.text_of(lines.first()?)), self.extent.end)];
        let lines = [&before, lines, &after].concat();
        let (mut text, mut starts) = (Vec::new(), Vec::with_capacity(lines.len()));
        for line in &lines {
            starts.push(text.len());
            text.extend_from_slice(self.text_of(line));
            text.push(b'\n');
        }
        let parsed = parse_cleanly(&text)?;
        // The module's first statement comes before its procedures, and `contains` is the first of those.
        let procedure = parsed.root_node().named_child(0)?.named_child(1)?.named_child(1)?;
        Some(FortranTree::new(procedure, &lines, &starts, plain))
    }

    /// Tries each statement alone, and puts a stand-in with the same nesting for each that fails.
    fn replace_broken(&self, lines: &mut [Line]) -> Vec<Range<usize>> {
        let mut broken = Vec::new();
        for (at, line) in lines.iter_mut().enumerate().filter(|(_, line)| !line.range.is_empty()) {
            if !parses_alone(self.text_of(line)) {
                let original = &self.rewritten[line.range.clone()];
                line.substitute = Some(if at == 0 { "subroutine _" } else { stand_in(original) });
                broken.push(line.range.clone());
            }
        }
        broken
    }

    /// Keeps each declaration, type and interface block that can be parsed by itself.
    fn salvage(
        &self,
        lines: &[Line],
        plain: &[FlatNode],
        mut broken: Vec<Range<usize>>,
    ) -> FortranTree {
        let mut kept = lines[..1].to_vec();
        for item in lines[1..].chunk_by(|_, next| next.is_inner) {
            if self.parse_procedure(&[&[self.nameless()], item].concat(), plain).is_some() {
                kept.extend_from_slice(item);
            } else {
                broken.push(item[0].range.clone());
            }
        }
        self.parse_procedure(&kept, plain)
            .unwrap_or_else(|| {
                broken.push(self.extent.clone());
                FortranTree::default()
            })
            .with_broken(broken)
    }
}

/// Whether `offset` lies within one of `sorted`, whose ranges do not overlap.
pub fn is_inside<T>(sorted: &[T], range: impl Fn(&T) -> Range<usize>, offset: usize) -> bool {
    let before = sorted.partition_point(|item| range(item).start < offset);
    sorted[..before].last().is_some_and(|item| offset < range(item).end)
}

fn ending_for(header: &[u8]) -> &'static str {
    let mut scanner = Scanner::new(header);
    while scanner.peek().is_some() {
        match scanner.word() {
            "subroutine" => return "end subroutine\nend module",
            "function" => return "end function\nend module",
            "" if !scanner.group() => scanner.at += 1,
            _ => {}
        }
    }
    "end\nend module"
}

/// Gives up at the first error, since the grammar's own recovery is slow and guesses badly.
fn parse_cleanly(text: &[u8]) -> Option<tree_sitter::Tree> {
    thread_local! {
        static PARSER: RefCell<Option<Parser>> = RefCell::new({
            let mut parser = Parser::new();
            parser.set_language(&tree::LANGUAGE).is_ok().then_some(parser)
        });
    }
    let mut stop_at_error = |state: &ParseState| {
        if state.has_error() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let tree = PARSER.with_borrow_mut(|parser| {
        let parser = parser.as_mut()?;
        parser.reset();
        let options = ParseOptions::new().progress_callback(&mut stop_at_error);
        let mut read = |at: usize, _| text.get(at..).unwrap_or_default();
        parser.parse_with_options(&mut read, None, Some(options))
    })?;
    (!tree.root_node().has_error()).then_some(tree)
}

fn parses_alone(statement: &[u8]) -> bool {
    let within = |before: &str, after: &str| {
        let parts = [b"subroutine _\n", before.as_bytes(), statement, after.as_bytes(), b"\nend\n"];
        parse_cleanly(&parts.concat()).is_some()
    };
    let mut scanner = Scanner::new(statement);
    let keyword = scanner.word();
    let is_end = keyword.starts_with("end") && keyword != "endfile" && scanner.word() != "file";
    match keyword {
        _ if is_end => true,
        "contains" | "enum" => true,
        "else" | "elseif" | "elsewhere" => {
            within("if(_)then\n", "\nend if") || within("where(_)\n", "\nend where")
        }
        "case" => within("select case(_)\n", "\nend select"),
        "rank" => within("select rank(_)\n", "\nend select"),
        "enumerator" => within("enum,bind(c)\n", "\nend enum"),
        _ => [
            ("", ""),
            ("", "\nend"),
            ("interface\n", "\nend\nend interface"),
            ("interface\n", "\nend interface"),
            ("type _\ncontains\n", "\nend type"),
            ("select type(_)\n", "\nend select"),
        ]
        .iter()
        .any(|(before, after)| within(before, after)),
    }
}

fn stand_in(statement: &[u8]) -> &'static str {
    let mut scanner = Scanner::new(statement);
    scanner.construct_name();
    let keyword = scanner.word();
    let alone = scanner.group() && scanner.peek().is_none();
    match keyword {
        "if" if statement.ends_with(b"then") => "if(_)then",
        "else" | "elseif" if statement.ends_with(b"then") => "else if(_)then",
        "else" => "else",
        "elsewhere" => "elsewhere(_)",
        "do" => "do while(_)",
        "where" if alone => "where(_)",
        "forall" if alone => "forall(_=_:_)",
        "associate" => "associate(_=>_)",
        "select" | "selectcase" => "select case(_)",
        "case" => "case(_)",
        "interface" => "interface",
        "procedure" | "generic" | "enumerator" | "module" => "",
        _ => match ending_for(statement).split_whitespace().nth(1) {
            Some("subroutine") => "subroutine _",
            Some("function") => "function _()",
            _ if split::is_declaration(statement) => "",
            // An assignment may stand among declarations too.
            _ => "_=_",
        },
    }
}
