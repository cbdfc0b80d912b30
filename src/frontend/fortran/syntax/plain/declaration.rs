//! Plain specification statements, and a subroutine's first one.

use super::{LineRole, PlainParser};

impl PlainParser<'_> {
    pub(super) fn header(&mut self) -> Option<LineRole> {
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
        Some(LineRole::Whole)
    }

    pub(super) fn declaration(&mut self) -> Option<LineRole> {
        match self.next_word() {
            "use" => self.node("use_statement", Self::use_statement),
            "implicit" => self.node("implicit_statement", |reader| {
                reader.word();
                reader.node("none", |reader| reader.eat_word("none").then_some(()))
            }),
            "parameter" => self.node("parameter_statement", Self::parameters),
            "public" => self.node("public_statement", Self::names),
            "private" => self.node("private_statement", Self::names),
            _ => self.node("variable_declaration", Self::variables),
        }?;
        Some(LineRole::Whole)
    }

    fn parameters(&mut self) -> Option<()> {
        self.word();
        self.expect("(")?;
        self.list(|reader| {
            reader.node("parameter_assignment", |reader| {
                reader.name("identifier")?;
                reader.expect("=")?;
                reader.expression()
            })
        })?;
        self.expect(")")
    }

    fn names(&mut self) -> Option<()> {
        self.word();
        if self.text.peek().is_none() {
            return Some(());
        }
        self.expect("::")?;
        self.list(|reader| reader.name("identifier"))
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
                reader.digits("number_literal")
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
