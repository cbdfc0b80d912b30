//! Variables: how each is held in the generated code, and where it gets declared.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::types::constant_count;
use super::{Code, Result, Translator};
use crate::confirm::slice::SliceRole;
use crate::ir::{
    Expr, Language, Procedure, Shape, Side, Space, Storage, SymbolId, SymbolRef, Type,
};
use crate::source::FileId;

/// Larger local arrays come from the scratch heap.
const LARGEST_STACK_ARRAY: i64 = 1024;

/// Makes C++ names from the user's. They end in `_`, which no keyword or runtime name does.
#[derive(Clone, Default)]
pub struct Mangler(FxHashSet<String>);

impl Mangler {
    pub fn fresh(&mut self, wanted: &str) -> String {
        let keep = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
        let stem: String = wanted.chars().take(48).map(keep).collect();
        let stem = stem.trim_matches('_');
        let prefix = if stem.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "v" };
        let mut name = format!("{prefix}{stem}_");
        while self.0.contains(&name) {
            name = format!("{prefix}{stem}_{}_", self.0.len() + name.len());
        }
        self.0.insert(name.clone());
        name
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Representation {
    /// A C++ variable holds the value itself.
    Value,
    /// A `Ptr` leads to a scalar, or to the first scalar of a C array.
    Pointer,
    /// A Fortran array of this rank.
    View(usize),
}

impl Representation {
    /// The least indirection that a symbol needs.
    pub fn of(symbol: &SymbolRef, language: Language) -> Representation {
        let has = symbol.attributes;
        match &symbol.ty {
            Type::Array(array) if language == Language::Fortran => {
                Representation::View(array.dims.len())
            }
            Type::Array(_) => Representation::Pointer,
            _ if has.by_reference || has.pointer || has.allocatable => Representation::Pointer,
            _ => Representation::Value,
        }
    }

    /// The form of a symbol that lives in memory which threads share.
    pub fn in_memory(symbol: &SymbolRef, language: Language) -> Representation {
        match Representation::of(symbol, language) {
            Representation::Value => Representation::Pointer,
            form => form,
        }
    }

    pub fn spell(self, element: &str) -> String {
        match self {
            Representation::Value => element.into(),
            Representation::Pointer => format!("Ptr<{element}>"),
            Representation::View(rank) => format!("View<{element}, {rank}>"),
        }
    }
}

#[derive(Clone)]
pub struct Binding {
    pub name: String,
    pub form: Representation,
}

/// A variable from outside the device code; a field of the generated `Inputs`.
#[derive(Clone)]
pub struct OuterVariable {
    pub symbol: SymbolRef,
    pub language: Language,
    pub field: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Executor {
    /// One thread runs the statement for itself.
    Thread,
    /// All lanes of a gang reach it together; `gangs` says whether a loop may spread over gangs.
    Team { gangs: bool },
}

/// The state of the C++ function being written.
pub struct OutputFunction {
    pub language: Language,
    /// `None` in a compute region.
    pub procedure: Option<Arc<Procedure>>,
    pub names: Mangler,
    /// Declarations made when a variable is first met; they open the function.
    pub prologue: Vec<String>,
    /// The parameters that the body uses, with their C++ declarations.
    pub parameters: Vec<(SymbolRef, String)>,
    pub mode: Executor,
    /// Grows with each use of scratch memory, so that a loop can tell whether to release some.
    pub allocations: usize,
    pub quoted: Option<(FileId, usize)>,
    /// Code that stands for an expression, by the expression's address.
    pub stand_ins: FxHashMap<usize, String>,
    /// The location of an atomic construct as the source spells it, and its local copy.
    pub atomic_cell: Option<(String, String)>,
    /// The mask of an enclosing `where`, with placeholders for its subscripts.
    pub mask: Option<String>,
    pub is_replacing: bool,
    pub parallel_depth: usize,
    pub subject_is_shared: bool,
    /// Each thread of a team runs this code.
    pub in_team: bool,
    outermost: FxHashMap<SymbolId, Binding>,
    blocks: Vec<FxHashMap<SymbolId, Binding>>,
    declaring: Vec<SymbolId>,
}

impl OutputFunction {
    pub fn new(language: Language, procedure: Option<Arc<Procedure>>) -> Self {
        Self {
            language,
            procedure,
            names: Mangler::default(),
            prologue: Vec::new(),
            parameters: Vec::new(),
            mode: Executor::Thread,
            allocations: 0,
            quoted: None,
            stand_ins: FxHashMap::default(),
            atomic_cell: None,
            mask: None,
            is_replacing: false,
            parallel_depth: 0,
            subject_is_shared: false,
            in_team: false,
            outermost: FxHashMap::default(),
            blocks: Vec::new(),
            declaring: Vec::new(),
        }
    }

    pub fn find(&self, symbol: &SymbolRef) -> Option<&Binding> {
        self.blocks.iter().rev().chain([&self.outermost]).find_map(|block| block.get(&symbol.id))
    }

    /// Declares a C++ variable that stands for `symbol` until the end of the block.
    pub fn bind(&mut self, symbol: &SymbolRef, form: Representation, value: &str) -> String {
        let name = self.names.fresh(&symbol.name);
        let declaration = format!("auto {name} = {value};\n");
        self.adopt(symbol, Binding { name, form });
        declaration
    }

    fn adopt(&mut self, symbol: &SymbolRef, binding: Binding) {
        self.blocks.last_mut().unwrap_or(&mut self.outermost).insert(symbol.id, binding);
    }
}

/// Whether the symbol's value is fixed by its declaration.
pub fn is_constant(symbol: &SymbolRef) -> bool {
    symbol.value.is_some() && (symbol.storage == Storage::Constant || symbol.attributes.read_only)
}

impl Translator<'_> {
    /// Runs `write` in a block of its own, in which new bindings end.
    pub(super) fn nested<T>(
        &mut self,
        mode: Executor,
        write: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = std::mem::replace(&mut self.scope.mode, mode);
        self.scope.blocks.push(FxHashMap::default());
        let result = write(self);
        self.scope.blocks.pop();
        self.scope.mode = outer;
        result
    }

    pub(super) fn binding(&mut self, symbol: &SymbolRef) -> Result<Binding> {
        if self.scope.find(symbol).is_none() {
            if self.scope.declaring.contains(&symbol.id) {
                return Err(format!("the declaration of `{}` depends on itself", symbol.name));
            }
            self.scope.declaring.push(symbol.id);
            let blocks = std::mem::take(&mut self.scope.blocks);
            let mode = std::mem::replace(&mut self.scope.mode, Executor::Thread);
            let (allocations, mask) = (self.scope.allocations, self.scope.mask.take());
            let declaration = self.first_use(symbol);
            (self.scope.blocks, self.scope.mode) = (blocks, mode);
            (self.scope.allocations, self.scope.mask) = (allocations, mask);
            self.scope.declaring.pop();
            self.scope.prologue.push(declaration?);
        }
        self.scope.find(symbol).cloned().ok_or_else(|| format!("`{}` is not declared", symbol.name))
    }

    fn first_use(&mut self, symbol: &SymbolRef) -> Result<String> {
        if symbol.storage == Storage::Unresolved {
            return Err(format!("a name with no declaration in the project: `{}`", symbol.name));
        }
        self.spell(&symbol.ty).map_err(|what| format!("{what}: `{}`", symbol.name))?;
        let procedure = self.scope.procedure.clone();
        let is_parameter = procedure.as_ref().is_some_and(|p| p.parameters.contains(symbol));
        let is_local =
            procedure.is_some_and(|p| p.locals.contains(symbol) || p.span.contains(symbol.span));
        match &symbol.value {
            _ if is_parameter => self.parameter(symbol),
            Some(value) if is_constant(symbol) => {
                let declaration = self.declare(symbol)?;
                Ok(declaration + &self.assign(&Expr::var(symbol, symbol.span), value)?)
            }
            _ if symbol.space == Space::Shared || symbol.storage == Storage::Temporary => {
                self.declare(symbol)
            }
            _ if is_local && symbol.storage == Storage::Local => self.declare(symbol),
            _ => self.outside(symbol),
        }
    }

    /// Makes `symbol` an input, and returns how the generated code reads its field.
    pub fn input(&mut self, symbol: &SymbolRef) -> String {
        let known = self.inputs.iter().find(|input| input.symbol == *symbol);
        let field = known.map(|input| input.field.clone()).unwrap_or_else(|| {
            let (field, language) = (self.input_names.fresh(&symbol.name), self.scope.language);
            self.inputs.push(OuterVariable {
                symbol: symbol.clone(),
                language,
                field: field.clone(),
            });
            field
        });
        self.uses.signals |= symbol.attributes.volatile;
        format!("inputs(t).{field}")
    }

    fn outside(&mut self, symbol: &SymbolRef) -> Result<String> {
        let (input, form) =
            (self.input(symbol), Representation::in_memory(symbol, self.scope.language));
        let is_simple = symbol.ty.is_pointer() || symbol.ty.is_number() && !self.is_subject(symbol);
        let unchanged = match self.code {
            Code::Region(_, region) if self.scope.procedure.is_none() && is_simple => {
                symbol.storage != Storage::Global && !self.written_in(&region.body).contains(symbol)
            }
            _ => false,
        };
        if (unchanged || self.slice.unchanged.contains(&symbol.id))
            && !symbol.attributes.pointer
            && !symbol.attributes.allocatable
            && !symbol.attributes.optional
        {
            return Ok(self.scope.bind(symbol, Representation::Value, &format!("*{input}.at")));
        }
        Ok(self.scope.bind(symbol, form, &input))
    }

    fn parameter(&mut self, symbol: &SymbolRef) -> Result<String> {
        let form = Representation::of(symbol, self.scope.language);
        let shape = symbol.ty.as_array().map(|array| array.shape);
        let by_address = matches!(shape, Some(Shape::Explicit | Shape::AssumedSize));
        let is_kernel = self.scope.procedure.as_ref().is_some_and(|p| p.side == Side::Kernel);
        let given = if is_kernel {
            let input = self.input(symbol);
            match form {
                Representation::Value => format!("*{input}.at"),
                Representation::View(_) if by_address => format!("{input}.first"),
                _ => input,
            }
        } else {
            let passed = if by_address { Representation::Pointer } else { form };
            let is_final =
                !matches!(form, Representation::View(_)) || shape == Some(Shape::Deferred);
            let name = self.scope.names.fresh(&format!(
                "{}{}",
                symbol.name,
                if is_final { "" } else { "_given" }
            ));
            let declaration = format!("{} {name}", passed.spell(&self.spell(&symbol.ty)?));
            self.scope.parameters.push((symbol.clone(), declaration));
            if is_final {
                self.scope.adopt(symbol, Binding { name, form });
                return Ok(String::new());
            }
            name
        };
        let value = match (form, symbol.ty.as_array()) {
            (Representation::View(_), _) if by_address => self.shaped(&given, &symbol.ty)?,
            (Representation::View(_), Some(array)) if array.shape == Shape::Assumed => {
                let lowers = array.dims.iter().map(|dim| self.value_or(dim.lower.as_ref(), "1"));
                format!("{given}.counted_from({})", lowers.collect::<Result<Vec<_>>>()?.join(", "))
            }
            (_, Some(array)) if array.shape == Shape::AssumedRank => {
                return Err("an assumed-rank array".into());
            }
            _ => given,
        };
        Ok(self.scope.bind(symbol, form, &value))
    }

    /// Storage from `first` on, with the bounds that a Fortran type declares.
    pub(super) fn shaped(&mut self, first: &str, ty: &Type) -> Result<String> {
        let mut parts = vec![first.to_string()];
        for dim in ty.as_array().map_or(&[][..], |array| &array.dims) {
            parts.push(self.value_or(dim.lower.as_ref(), "1")?);
            parts.push(self.value_or(dim.upper.as_ref(), "OPEN_END")?);
        }
        Ok(format!("shaped({})", parts.join(", ")))
    }

    /// Gives a variable new storage, or an empty descriptor if it only refers to storage.
    pub(super) fn declare(&mut self, symbol: &SymbolRef) -> Result<String> {
        let element =
            self.spell(&symbol.ty).map_err(|what| format!("{what}: `{}`", symbol.name))?;
        let (form, has) = (Representation::of(symbol, self.scope.language), symbol.attributes);
        if symbol.space == Space::Shared {
            return self.declare_shared(symbol, &element);
        }
        let refers = has.pointer || has.allocatable || has.by_reference;
        if refers && symbol.storage != Storage::Parameter {
            return Ok(self.scope.bind(symbol, form, &format!("{}{{}}", form.spell(&element))));
        }
        self.new_storage(symbol, &element)
    }

    pub(super) fn new_storage(&mut self, symbol: &SymbolRef, element: &str) -> Result<String> {
        let form = Representation::in_memory(symbol, self.scope.language);
        let is_watched = self.is_subject(symbol) && !symbol.ty.is_pointer();
        let is_own = self.scope.mode == Executor::Thread && !is_watched;
        if is_own && !symbol.ty.is_array() {
            return Ok(self.scope.bind(
                symbol,
                Representation::Value,
                &format!("({element}){zero}", zero = zero(&symbol.ty, element)),
            ));
        }
        let tag = self.tag(symbol);
        let is_result = self.scope.procedure.as_ref().is_some_and(|p| p.result.is_array());
        let bytes = self.records.bytes(&symbol.ty);
        let small =
            constant_count(&symbol.ty).filter(|n| n.saturating_mul(bytes) <= LARGEST_STACK_ARRAY);
        if let Some(count) = small.filter(|_| is_own && !is_result) {
            let storage = self.scope.names.fresh(&format!("{}_storage", symbol.name));
            let first = format!("own({storage}, {count}, {tag})");
            let value = if form == Representation::Pointer {
                first
            } else {
                self.shaped(&first, &symbol.ty)?
            };
            let binding = self.scope.bind(symbol, form, &value);
            return Ok(format!("{element} {storage}[{}] = {{}};\n{binding}", count.max(1)));
        }
        let value = match form {
            Representation::View(_) => format!(
                "t.scratch({}, {tag})",
                self.shaped(&format!("Ptr<{element}>{{}}"), &symbol.ty)?
            ),
            _ => format!("t.scratch<{element}>({}, {tag})", self.count(&symbol.ty)?),
        };
        Ok(self.bind_scratch(symbol, form, &value))
    }

    /// Binds scratch memory; a team takes it once for all its lanes.
    pub(super) fn bind_scratch(
        &mut self,
        symbol: &SymbolRef,
        form: Representation,
        value: &str,
    ) -> String {
        self.scope.allocations += 1;
        let value = self.agreed(value.into());
        self.scope.bind(symbol, form, &value)
    }

    /// In a team, a value that only the leader computes and all lanes get.
    pub(super) fn agreed(&self, value: String) -> String {
        match self.scope.mode {
            Executor::Thread => value,
            Executor::Team { .. } => format!("from_leader(t, [&] {{ return {value}; }})"),
        }
    }

    fn declare_shared(&mut self, symbol: &SymbolRef, element: &str) -> Result<String> {
        let (form, tag) =
            (Representation::in_memory(symbol, self.scope.language), self.tag(symbol));
        let at = self.shared.iter().position(|(known, _)| known == symbol).unwrap_or_else(|| {
            self.shared.push((symbol.clone(), self.scope.language));
            self.shared.len() - 1
        });
        self.uses.signals |= symbol.attributes.volatile;
        let (mut start, mut bytes) = (format!("SHARED_START_{at}"), format!("SHARED_BYTES_{at}"));
        for earlier in self.automatic_shared_before(symbol) {
            let (earlier, each) = (self.binding(&earlier)?.name, self.records.bytes(&earlier.ty));
            let taken = format!("({earlier}.size() * {each} + 7) / 8 * 8");
            (start, bytes) = (format!("{start} + {taken}"), format!("{bytes} - {taken}"));
        }
        let first = format!("t.block_shared<{element}>({start}, {bytes}, {tag})");
        let value =
            if form == Representation::Pointer { first } else { self.shaped(&first, &symbol.ty)? };
        Ok(self.scope.bind(symbol, form, &value))
    }

    /// Fortran's automatic shared arrays lie one after another in the launch's shared memory.
    fn automatic_shared_before(&self, symbol: &SymbolRef) -> Vec<SymbolRef> {
        let is_automatic = |local: &&SymbolRef| {
            let explicit = local.ty.as_array().is_some_and(|array| array.shape == Shape::Explicit);
            local.space == Space::Shared && explicit && constant_count(&local.ty).is_none()
        };
        let Some(procedure) = self.scope.procedure.as_ref() else { return Vec::new() };
        if !self.is_fortran() || constant_count(&symbol.ty).is_some() {
            return Vec::new();
        }
        let is_assumed = !is_automatic(&symbol);
        let earlier = |local: &&SymbolRef| match self.placeholder_size {
            // Sizes that were chosen may not all fit, so the subject comes first.
            Some(_) if self.is_subject(symbol) || self.is_subject(local) => {
                !self.is_subject(symbol)
            }
            Some(_) if self.slice.role_of_variable(local) == SliceRole::Dropped => false,
            _ => is_assumed || local.span < symbol.span,
        };
        procedure.locals.iter().filter(is_automatic).filter(earlier).cloned().collect()
    }
}

/// A zero of any scalar type, to follow a cast to that type.
fn zero(ty: &Type, element: &str) -> String {
    if ty.is_number() { "0".into() } else { format!("{element}{{}}") }
}
