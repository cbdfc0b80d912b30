//! Plain statements: assignments, calls, `if`, `do`, `write`, allocations and declarations.

use super::{Entry, Reader, Role};

impl Reader<'_> {
    pub(super) fn header(&mut self) -> Option<Role> {
        self.node("subroutine_statement", |reader| {
            reader.eat_word("subroutine").then_some(())?;
            reader.name("name")?;
            if matches!(reader.text.rest(), b"" | b"()") {
                reader.eat("()");
                return Some(());
            }
            reader.node("parameters", |reader| {
                reader.expect("(")?;
                reader.list(|reader| reader.name("identifier"))?;
                reader.expect(")")
            })
        })?;
        Some(Role::Whole)
    }

    pub(super) fn executable(&mut self) -> Option<Role> {
        let mut ahead = self.text;
        let (kind, role) = match (ahead.word(), ahead.word()) {
            ("if", _) => return self.if_statement(),
            ("do", _) => return self.do_statement(),
            ("else", "if") | ("elseif", _) => ("elseif_clause", Role::ElseIf),
            ("else", _) => ("else_clause", Role::Else),
            ("end", "if") | ("endif", _) => ("end_if_statement", Role::EndIf),
            ("end", "do") | ("enddo", _) => ("end_do_loop_statement", Role::EndDo),
            _ => return self.action().map(|()| Role::Whole),
        };
        self.node(kind, |reader| {
            if matches!(reader.word(), "else" | "end") && role != Role::Else {
                reader.word();
            }
            if role == Role::ElseIf {
                reader.parenthesized()?;
                reader.eat_word("then").then_some(())?;
            }
            Some(())
        })?;
        Some(role)
    }

    fn if_statement(&mut self) -> Option<Role> {
        let mut role = Role::If;
        self.node("if_statement", |reader| {
            reader.word();
            reader.parenthesized()?;
            if reader.eat_word("then") {
                return Some(());
            }
            role = Role::Whole;
            reader.action()
        })?;
        Some(role)
    }

    fn do_statement(&mut self) -> Option<Role> {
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
        Some(Role::Do)
    }

    fn loop_control(&mut self) -> Option<()> {
        self.name("identifier")?;
        self.expect("=")?;
        self.expression()?;
        self.expect(",")?;
        self.expression()?;
        if self.eat(",") { self.expression() } else { Some(()) }
    }

    /// A statement that may follow `if (...)`.
    fn action(&mut self) -> Option<()> {
        // The cure has put this in place of the first letter of every assignment.
        if self.text.peek()? == b'_' {
            return self.node("assignment_statement", |reader| {
                reader.reference()?;
                reader.expect("=")?;
                reader.expression()
            });
        }
        let (kind, rest): (_, fn(&mut Self) -> Option<()>) = match self.next_word() {
            "call" => ("subroutine_call", |reader| reader.applied(None, "argument_list")),
            "return" | "continue" | "exit" | "cycle" => ("keyword_statement", |_| Some(())),
            "write" => ("write_statement", Self::write),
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
                None => drop::<Entry>(self.nodes.remove(first)),
            }
        }
        Some(())
    }

    fn allocations(&mut self, with_bounds: bool) -> Option<()> {
        self.expect("(")?;
        let mut has_options = false;
        self.list(|reader| {
            has_options |= reader.is_at_keyword();
            if has_options {
                return reader.keyword_argument();
            }
            let first = reader.nodes.len();
            reader.applied(Some("sized_allocation"), "size")?;
            (with_bounds || reader.nodes[first].kind != "sized_allocation").then_some(())
        })?;
        self.expect(")")
    }

    fn write(&mut self) -> Option<()> {
        self.expect("(")?;
        self.io_control("unit_identifier", "number_literal")?;
        self.expect(",")?;
        self.io_control("format_identifier", "statement_label_reference")?;
        self.expect(")")?;
        if self.text.peek().is_none() {
            return Some(());
        }
        self.node("output_item_list", |reader| reader.list(Self::expression))
    }

    fn io_control(&mut self, kind: &'static str, number: &'static str) -> Option<()> {
        self.node(kind, |reader| match reader.text.peek()? {
            b'*' => reader.expect("*"),
            b'0'..=b'9' => {
                let digits = reader.text.rest().iter().take_while(|byte| byte.is_ascii_digit());
                reader.token(number, digits.count())
            }
            b'\'' | b'"' => reader.expression(),
            _ => reader.reference(),
        })
    }

    pub(super) fn declaration(&mut self) -> Option<Role> {
        match self.next_word() {
            "use" => self.node("use_statement", Self::use_statement),
            "implicit" => self.node("implicit_statement", |reader| {
                reader.word();
                reader.node("none", |reader| reader.eat_word("none").then_some(()))
            }),
            _ => self.node("variable_declaration", Self::variables),
        }?;
        Some(Role::Whole)
    }

    fn use_statement(&mut self) -> Option<()> {
        self.word();
        self.name("module_name")?;
        if self.text.peek().is_none() {
            return Some(());
        }
        self.node("included_items", |reader| {
            (reader.eat(",") && reader.eat_word("only") && reader.eat(":")).then_some(())?;
            reader.list(|reader| {
                let first = reader.nodes.len();
                reader.name("identifier")?;
                if reader.eat("=>") {
                    reader.nodes[first].kind = "local_name";
                    reader.name("identifier")?;
                    reader.wrap("use_alias", first);
                }
                Some(())
            })
        })
    }

    fn variables(&mut self) -> Option<()> {
        match self.next_word() {
            "type" | "class" => self.node("derived_type", |reader| {
                reader.word();
                reader.expect("(")?;
                (!is_intrinsic_type(reader.next_word())).then_some(())?;
                reader.name("type_name")?;
                reader.expect(")")
            }),
            _ => self.node("intrinsic_type", Self::intrinsic_type),
        }?;
        while self.eat(",") {
            self.node("type_qualifier", Self::qualifier)?;
        }
        // Without the colons this may be a function's first statement.
        (self.eat("::") || self.next_word() != "function").then_some(())?;
        self.list(|reader| {
            let first = reader.nodes.len();
            reader.name("identifier")?;
            if reader.text.peek() == Some(b'(') {
                reader.arguments("size")?;
                reader.wrap("sized_declarator", first);
            }
            if reader.eat("=") {
                reader.expression()?;
                reader.wrap("init_declarator", first);
            }
            Some(())
        })
    }

    fn intrinsic_type(&mut self) -> Option<()> {
        match self.word() {
            "double" => self.eat_word("precision"),
            word => is_intrinsic_type(word),
        }
        .then_some(())?;
        match self.text.peek()? {
            b'(' => self.arguments("kind"),
            b'*' => self.node("kind", |reader| {
                reader.expect("*")?;
                let digits = reader.text.rest().iter().take_while(|byte| byte.is_ascii_digit());
                reader.token("number_literal", Some(digits.count()).filter(|count| *count > 0)?)
            }),
            _ => Some(()),
        }
    }

    fn qualifier(&mut self) -> Option<()> {
        match self.word() {
            "dimension" => self.arguments("argument_list"),
            "intent" => {
                (self.eat("(") && matches!(self.word(), "in" | "out" | "inout")).then_some(())?;
                self.expect(")")
            }
            "allocatable" | "constant" | "contiguous" | "device" | "external" | "managed"
            | "optional" | "parameter" | "pinned" | "pointer" | "private" | "protected"
            | "public" | "save" | "shared" | "target" | "value" | "volatile" => Some(()),
            _ => None,
        }
    }
}

fn is_intrinsic_type(word: &str) -> bool {
    matches!(word, "integer" | "real" | "complex" | "logical" | "character" | "byte")
        || matches!(word, "doubleprecision" | "doublecomplex")
}
