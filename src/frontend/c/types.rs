//! Type specifiers, declarators and C's conversions.

use super::scope::{CEntity, QualifiedName};
use super::syntax::CNode;
use super::{CLowerer, build, library};
use crate::ir::{ExprKind, Shape, Type};

/// The most pointer and array layers that a type may have.
const MAX_LAYERS: usize = 16;

/// A type with what C++ says about it beyond the IR's `Type`.
#[derive(Clone, Default)]
pub struct Qualified {
    pub ty: Type,
    pub constant: bool,
    pub points_to_constant: bool,
    /// At any level, as in the `volatile float *` of warp-synchronous code.
    pub volatile: bool,
    pub reference: bool,
    /// Written with `auto`, so an initialiser must supply it.
    pub deduced: bool,
    pub enumerated: bool,
}

impl From<Type> for Qualified {
    fn from(ty: Type) -> Self {
        Self { ty, ..Self::default() }
    }
}

impl Qualified {
    fn qualify(&mut self, node: CNode) {
        for part in node.parts().into_iter().filter(|part| part.is("type_qualifier")) {
            self.constant |= matches!(part.text(), "const" | "constexpr");
            self.volatile |= part.text() == "volatile";
        }
    }
}

impl<'a> CLowerer<'a> {
    /// The type that a declaration's specifiers give.
    pub(super) fn base_type(&mut self, declaration: CNode<'a>) -> Qualified {
        let Some(specifier) = declaration.field("type") else { return Type::Void.into() };
        let mut base = self.specifier(specifier);
        base.qualify(declaration);
        base
    }

    /// The type of a type descriptor, or of a declaration with one declarator.
    pub(super) fn full_type(&mut self, declaration: CNode<'a>) -> Qualified {
        let base = self.base_type(declaration);
        self.declared_type(base, declaration.field("declarator"), None)
    }

    pub(super) fn specifier(&mut self, node: CNode<'a>) -> Qualified {
        let found = self.nested(node, |this| {
            Some(match node.kind() {
                "primitive_type" | "sized_type_specifier" => this.primitive(node),
                "struct_specifier" | "class_specifier" | "union_specifier" => {
                    this.class_specifier(node, None).into()
                }
                "enum_specifier" => this.enum_specifier(node),
                "placeholder_type_specifier" => Qualified { deduced: true, ..Qualified::default() },
                "dependent_type" => this.specifier(node.first()?),
                "type_descriptor" => this.full_type(node),
                "decltype" => this.type_of(node.first()?).into(),
                "macro_type_specifier" if node.field_text("name").contains("typeof") => {
                    this.type_or_type_of(node.field("type")?).into()
                }
                _ => {
                    let path = this.path(node);
                    this.named_type(&path).or_else(|| Some(library::foreign_type(&path)?.into()))?
                }
            })
        });
        found.unwrap_or_default()
    }

    /// The type that `path` names, in the project or in a known library.
    pub(super) fn named_type(&mut self, path: &QualifiedName<'a>) -> Option<Qualified> {
        match self.entity(path) {
            Some(CEntity::Type(named)) => {
                // Inside a class template, its name with arguments still means the template.
                let template =
                    self.class_of(&named.ty).and_then(|class| self.classes[class.0].template);
                match template.filter(|_| path.arguments.is_some()) {
                    Some(template) => self.template_type(template, path.arguments),
                    None => Some(Qualified { ty: self.completed(named.ty), ..named }),
                }
            }
            Some(CEntity::Template(template)) => self.template_type(template, path.arguments),
            Some(_) => None,
            None => library::named_type(&path.name)
                .or_else(|| self.library_template(path))
                .map(Qualified::from),
        }
    }

    fn primitive(&mut self, node: CNode<'a>) -> Qualified {
        // The grammars' primitive types include names, such as `int32_t`, that a project may define.
        if let Some(CEntity::Type(named)) = self.lookup(node.text()) {
            return named;
        }
        let words: Vec<_> = node.text().split_whitespace().collect();
        let has = |word| words.contains(&word);
        let signed = !has("unsigned");
        let ty = match words[..] {
            _ if has("double") => Type::Real { bytes: 8 },
            _ if has("long") => Type::Int { bytes: 8, signed },
            _ if has("short") => Type::Int { bytes: 2, signed },
            _ if has("char") => Type::Int { bytes: 1, signed },
            _ if has("unsigned") || has("signed") => Type::Int { bytes: 4, signed },
            _ => library::named_type(node.text()).unwrap_or_default(),
        };
        let mut named = Qualified::from(match ty {
            Type::Real { bytes } if self.touches_complex(node) => Type::Complex { bytes },
            _ => ty,
        });
        named.qualify(node);
        named
    }

    /// The keyword was blanked before parsing.
    fn touches_complex(&self, node: CNode) -> bool {
        let code = self.text.code.as_str();
        let before = code.get(..node.start()).unwrap_or_default().trim_end();
        let after = code.get(node.end()..).unwrap_or_default().trim_start();
        let is_part = |letter: char| letter.is_alphanumeric() || letter == '_';
        let neighbours = [
            before.rsplit(|letter| !is_part(letter)).next(),
            after.split(|letter| !is_part(letter)).next(),
        ];
        neighbours.into_iter().flatten().any(|word| {
            matches!(word, "_Complex" | "__complex__") || (word == "complex" && !self.cpp)
        })
    }

    /// The type of an expression that is not evaluated.
    pub(super) fn type_of(&mut self, node: CNode<'a>) -> Type {
        self.collect(|this| this.expr(node)).1.ty
    }

    /// For `sizeof` and `typeof`, whose operand the grammar may have misread.
    pub(super) fn type_or_type_of(&mut self, descriptor: CNode<'a>) -> Type {
        match self.as_expression(descriptor) {
            Some(value) => self.type_of(value),
            None => self.full_type(descriptor).ty,
        }
    }

    /// The expression that was misread as this type descriptor.
    pub(super) fn as_expression(&mut self, descriptor: CNode<'a>) -> Option<CNode<'a>> {
        self.names_value(descriptor).then(|| self.syntax.arguments(descriptor.range())?.first())?
    }

    /// Applies a declarator to its base type, up to the declarator that starts at `until`.
    pub(super) fn declared_type(
        &mut self,
        mut declared: Qualified,
        declarator: Option<CNode<'a>>,
        until: Option<CNode>,
    ) -> Qualified {
        for node in declarator.into_iter().flat_map(CNode::declarators) {
            if until.is_some_and(|until| until.range() == node.range()) {
                break;
            }
            match node.kind().trim_start_matches("abstract_") {
                "pointer_declarator" => {
                    declared.ty = declared.ty.pointer_to();
                    declared.points_to_constant = std::mem::take(&mut declared.constant);
                    declared.qualify(node);
                }
                "reference_declarator" => declared.reference = true,
                "array_declarator" => {
                    let size = node.field("size").filter(|size| size.text() != "*");
                    let length = size.map(|size| self.folded(size));
                    declared.ty = build::array(declared.ty, length);
                }
                "function_declarator" => declared = Type::Procedure.into(),
                _ => {}
            }
        }
        if std::iter::successors(Some(&declared.ty), |ty| ty.element()).count() > MAX_LAYERS {
            declared.ty = Type::Unknown;
        }
        declared
    }
}

/// The type of a copy of a value: a built-in array becomes a pointer.
pub fn decayed(ty: &Type) -> Type {
    match ty {
        Type::Array(array) if array.shape != Shape::Deferred => array.element.clone().pointer_to(),
        Type::Text => library::CHAR.pointer_to(),
        _ => ty.clone(),
    }
}

/// The usual arithmetic conversions.
pub fn common_type(left: &Type, right: &Type) -> Type {
    let promoted = |ty: &Type| match *ty {
        Type::Bool { .. } | Type::Int { bytes: 1 | 2, .. } => Type::INT,
        _ => ty.clone(),
    };
    match (promoted(left), promoted(right)) {
        (Type::Int { bytes: a, signed: p }, Type::Int { bytes: b, signed: q }) => {
            Type::Int { bytes: a.max(b), signed: (p || a < b) && (q || b < a) }
        }
        (Type::Real { bytes: a }, Type::Real { bytes: b }) => Type::Real { bytes: a.max(b) },
        (
            Type::Complex { bytes: a } | Type::Real { bytes: a },
            Type::Complex { bytes: b } | Type::Real { bytes: b },
        ) => Type::Complex { bytes: a.max(b) },
        (wide @ (Type::Real { .. } | Type::Complex { .. }), Type::Int { .. } | Type::Unknown)
        | (Type::Int { .. } | Type::Unknown, wide @ (Type::Real { .. } | Type::Complex { .. })) => {
            wide
        }
        _ => Type::Unknown,
    }
}

/// Spells a type so that equal types are spelt alike in every unit. `?` is a type that is not known.
pub fn spell(ty: &Type) -> String {
    match ty {
        Type::Unknown => "?".into(),
        Type::Void => "void".into(),
        Type::Bool { .. } => "bool".into(),
        Type::Int { bytes: 4, signed: true } => "int".into(),
        Type::Int { bytes, signed } => {
            format!("{}int{}_t", if *signed { "" } else { "u" }, u32::from(*bytes) * 8)
        }
        Type::Real { bytes: 2 } => "half".into(),
        Type::Real { bytes: 4 } => "float".into(),
        Type::Real { .. } => "double".into(),
        Type::Complex { bytes } => format!("complex<{}>", spell(&Type::Real { bytes: *bytes })),
        Type::Text => "char*".into(),
        Type::Record(record) => record.name.to_string(),
        Type::Pointer(target) => format!("{}*", spell(target)),
        Type::Array(array) => match array.dims.first().and_then(|dim| dim.upper.as_ref()) {
            Some(crate::ir::Expr { kind: ExprKind::Int(last), .. }) => {
                format!("{}[{}]", spell(&array.element), last.wrapping_add(1))
            }
            _ => format!("{}[]", spell(&array.element)),
        },
        Type::Procedure => "function".into(),
    }
}
