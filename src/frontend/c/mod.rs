//! Lowers a translation unit of C, C++ or CUDA C++ to the IR.
//!
//! The outline of the unit is read first, into scopes. Then the functions that matter are lowered,
//! and with them whatever they call or instantiate.

mod algorithm;
mod build;
mod call;
mod class;
mod container;
mod copies;
mod declaration;
mod deduce;
mod expr;
mod frame;
mod function;
mod group;
mod initialiser;
mod lambda;
mod launch;
mod library;
mod literal;
mod loops;
mod operator;
mod overload;
mod pragma;
mod procedure;
mod scope;
mod stmt;
mod switch;
mod syntax;
mod template;
#[cfg(test)]
mod tests;
mod types;
mod value;
mod variable;

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::syntax::{SharedTrees, body_marks};

use self::class::{Class, ClassId};
use self::frame::FunctionState;
use self::function::{Function, FunctionId};
use self::scope::{ScopeId, Scopes};
use self::syntax::{CNode, Headers, UnitSyntax};
use self::template::Template;
use crate::ir::{DeviceRoutine, Name, Procedure, Space, SymbolId, Type};
use crate::preprocess::Text;
use crate::source::{FileId, Span};

/// How deep statements, expressions, types and instantiations may nest, together.
const MAX_DEPTH: usize = 200;
/// How many of them one unit may have.
const MAX_STEPS: usize = 3_000_000;

#[derive(Debug, Default)]
pub struct TranslationUnit {
    /// By `ProcedureId::item`. The first holds the file's top level.
    pub procedures: Vec<Arc<Procedure>>,
    /// For each procedure that other units can name, what tells it from others of its name.
    pub linkage: Vec<Option<Linkage>>,
    /// The functions from headers that are here only to be called, since another unit checks them.
    pub repeated: FxHashSet<u32>,
    /// The generic functions that are called in place of instances past a limit.
    pub stand_ins: FxHashSet<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Linkage {
    /// Its namespaces and class, as in `a::B::`.
    pub scope: Name,
    /// The types of its parameters, and its template arguments.
    pub signature: String,
}

/// Says whether another unit checks the function with this body, from this header.
pub type Elsewhere<'a> = dyn Fn(FileId, SymbolId) -> bool + 'a;

/// What a translation unit need not do itself.
pub struct Others<'a> {
    pub elsewhere: &'a Elsewhere<'a>,
    /// Says whether they read a file too.
    pub read: &'a dyn Fn(FileId) -> bool,
    pub trees: &'a SharedTrees,
}

/// `file` is the one that a compiler is given, and `cpp` chooses the CUDA C++ grammar.
pub fn lower(text: &Text, unit: u32, file: FileId, cpp: bool, others: &Others) -> TranslationUnit {
    let code = text.code.as_str();
    let cpp =
        cpp || ["__global__", "template<", "template <"].iter().any(|word| code.contains(word));
    let trees = typed_arena::Arena::new();
    let shared_file = |at: usize| {
        Some(text.code.span(at..at + 1).file).filter(|it| *it != file && (others.read)(*it))
    };
    let headers = Headers { trees: others.trees, shared_file: &shared_file };
    let lowerer = CLowerer {
        text,
        unit,
        file,
        cpp,
        elsewhere: others.elsewhere,
        foreign_headers: OnceCell::new(),
        repeated: FxHashSet::default(),
        syntax: UnitSyntax::new(code, cpp, &trees, headers),
        scopes: Scopes::default(),
        scope: ScopeId::FILE,
        classes: Vec::new(),
        class_of_record: FxHashMap::default(),
        containers: FxHashMap::default(),
        templates: Vec::new(),
        functions: Vec::new(),
        procedures: vec![None],
        queue: VecDeque::new(),
        early_routines: FxHashMap::default(),
        overload_keys: FxHashMap::default(),
        parameter_keys: FxHashMap::default(),
        target_blocks: pragma::target_blocks(text),
        function_values: FxHashMap::default(),
        frame: FunctionState::default(),
        symbols: 0,
        depth: 0,
        steps: 0,
        inlinings: 0,
    };
    lowerer.lower_unit()
}

struct CLowerer<'a> {
    text: &'a Text,
    unit: u32,
    file: FileId,
    cpp: bool,
    elsewhere: &'a Elsewhere<'a>,
    /// For each file, whether another unit checks all its functions.
    foreign_headers: OnceCell<FxHashMap<FileId, bool>>,
    repeated: FxHashSet<u32>,
    syntax: UnitSyntax<'a>,
    scopes: Scopes,
    scope: ScopeId,
    classes: Vec<Class>,
    /// By the address of a `Record`, which the class keeps alive.
    class_of_record: FxHashMap<usize, ClassId>,
    /// The array types that stand for vectors and `std::array`, by address.
    containers: FxHashMap<usize, (Type, Space)>,
    templates: Vec<Template<'a>>,
    functions: Vec<Function<'a>>,
    procedures: Vec<Option<(Procedure, Option<Linkage>)>>,
    /// Functions that have an id and still need lowering.
    queue: VecDeque<FunctionId>,
    /// The functions whose address is taken, each with the class that stands for it in templates.
    function_values: FxHashMap<SymbolId, (FunctionId, Option<ClassId>)>,
    overload_keys: FxHashMap<usize, function::OverloadKey>,
    parameter_keys: FxHashMap<usize, u64>,
    target_blocks: Vec<(usize, Option<crate::source::Span>)>,
    /// Each `routine(f)` that came before any declaration of `f`.
    early_routines: FxHashMap<Name, DeviceRoutine>,
    frame: FunctionState,
    symbols: u64,
    depth: usize,
    steps: usize,
    inlinings: usize,
}

impl CLowerer<'_> {
    fn span(&self, node: CNode) -> Span {
        self.frame.inlined_at.unwrap_or_else(|| self.text.code.span(node.range()))
    }

    /// Runs `work` one level deeper, unless that passes a limit. All recursion goes through here.
    fn nested<T>(&mut self, node: CNode, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.steps += 1;
        if self.depth >= MAX_DEPTH || self.steps > MAX_STEPS {
            if !std::mem::replace(&mut self.frame.passed_limit, true) {
                let reason =
                    if self.depth >= MAX_DEPTH { "nested too deeply" } else { "too much code" };
                self.skip(self.span(node), reason);
            }
            return None;
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }
}
