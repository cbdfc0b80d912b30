//! Plain executable statements: assignments, calls, `if`, `do`, input and output, allocations.

use super::expression::is_keyword;
use super::{LineRole, PlainParser};

impl PlainParser<'_> {
    pub(super) fn executable(&mut self) -> Option<LineRole> {
        let mut ahead = self.text;
        let (kind, role) = match (ahead.word(), ahead.word()) {
            ("if", _) => return self.if_statement(),
            ("do", _) => return self.do_statement(),
            ("else", "if") | ("elseif", _) => ("elseif_clause", LineRole::ElseIf),
            ("else", _) => ("else_clause", LineRole::Else),
            ("end", "if") | ("endif", _) => ("end_if_statement", LineRole::EndIf),
            ("end", "do") | ("enddo", _) => ("end_do_loop_statement", LineRole::EndDo),
            _ => return self.action().map(|()| LineRole::Whole),
        };
        self.node(kind, |reader| {
            if matches!(reader.word(), "else" | "end") && role != LineRole::Else {
                reader.word();
            }
            if role == LineRole::ElseIf {
                reader.parenthesized()?;
                reader.eat_word("then").then_some(())?;
            }
            Some(())
        })?;
        Some(role)
    }

    fn if_statement(&mut self) -> Option<LineRole> {
        let mut role = LineRole::If;
        self.node("if_statement", |reader| {
            reader.word();
            reader.parenthesized()?;
            if reader.eat_word("then") {
                return Some(());
            }
            role = LineRole::Whole;
            reader.action()
        })?;
        Some(role)
    }

    fn do_statement(&mut self) -> Option<LineRole> {
        let first = self.nodes.len();
        self.node("do_statement", |reader| {
            reader.word();
            if reader.text.peek().is_none() {
                Some(())
            } else if reader.next_word() == "while" {
                reader.node("while_statement", |reader| {
                    reader.word();
                    reader.parenthesized()
                })
            } else {
                reader.node("loop_control_expression", Self::loop_control)
            }
        })?;
        self.wrap("do_loop", first);
        Some(LineRole::Do)
    }

    pub(super) fn loop_control(&mut self) -> Option<()> {
        self.name("identifier")?;
        self.expect("=")?;
        self.expression()?;
        self.expect(",")?;
        self.expression()?;
        if self.eat(",") { self.expression() } else { Some(()) }
    }

    /// A statement that may follow `if (...)`.
    fn action(&mut self) -> Option<()> {
        // The rewrite has put this in place of the first letter of every assignment.
        if self.text.peek()? == b'_' {
            let first = self.nodes.len();
            self.reference()?;
            let kind = if self.eat("=>") {
                "pointer_association_statement"
            } else {
                self.expect("=").map(|()| "assignment_statement")?
            };
            self.expression()?;
            self.wrap(kind, first);
            return Some(());
        }
        let (kind, rest): (_, fn(&mut Self) -> Option<()>) = match self.next_word() {
            "call" => ("subroutine_call", |reader| reader.applied(None, "argument_list")),
            "return" | "continue" | "exit" | "cycle" => ("keyword_statement", |_| Some(())),
            "write" => ("write_statement", |reader| reader.transfer("output_item_list")),
            "read" => ("read_statement", |reader| reader.transfer("input_item_list")),
            "open" => ("open_statement", Self::connection),
            "close" => ("close_statement", Self::connection),
            "allocate" => ("allocate_statement", |reader| reader.allocations(true)),
            "deallocate" => ("deallocate_statement", |reader| reader.allocations(false)),
            _ => return None,
        };
        self.node(kind, |reader| {
            reader.word();
            rest(reader)
        })
    }

    /// A reference whose last list, if it ends in one, is no call of a function.
    fn applied(&mut self, whole: Option<&'static str>, list: &'static str) -> Option<()> {
        let first = self.nodes.len();
        self.reference()?;
        if self.nodes[first].kind == "call_expression" {
            let last = first + 1 + self.nodes[first + 1].size();
            self.nodes[last].kind = list;
            match whole {
                Some(kind) => self.nodes[first].kind = kind,
                None => _ = self.nodes.remove(first),
            }
        }
        Some(())
    }

    fn allocations(&mut self, with_bounds: bool) -> Option<()> {
        self.expect("(")?;
        let mut has_options = false;
        self.list(|reader| {
            has_options |= is_keyword(reader.text);
            if has_options {
                return reader.keyword_argument();
            }
            let first = reader.nodes.len();
            reader.applied(Some("sized_allocation"), "size")?;
            (with_bounds || reader.nodes[first].kind != "sized_allocation").then_some(())
        })?;
        self.expect(")")
    }

    fn transfer(&mut self, items: &'static str) -> Option<()> {
        self.expect("(")?;
        self.io_control("unit_identifier", "number_literal")?;
        let mut ahead = self.text;
        if ahead.eat(",") && !is_keyword(ahead) {
            self.expect(",")?;
            self.io_control("format_identifier", "statement_label_reference")?;
        }
        self.io_options()?;
        if self.text.peek().is_none() {
            return Some(());
        }
        self.node(items, |reader| reader.list(Self::expression))
    }

    fn connection(&mut self) -> Option<()> {
        self.expect("(")?;
        self.io_control("unit_identifier", "number_literal")?;
        self.io_options()
    }

    fn io_options(&mut self) -> Option<()> {
        while self.eat(",") {
            // The grammar gives a format its own node even here.
            (self.next_word() != "fmt").then_some(())?;
            self.keyword_argument()?;
        }
        self.expect(")")
    }

    fn io_control(&mut self, kind: &'static str, number: &'static str) -> Option<()> {
        self.node(kind, |reader| match reader.text.peek()? {
            b'*' => reader.expect("*"),
            b'0'..=b'9' => reader.digits(number),
            b'\'' | b'"' => reader.expression(),
            _ => reader.reference(),
        })
    }
}
