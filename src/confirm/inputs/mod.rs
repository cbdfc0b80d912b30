//! Lays out the inputs of translated code in one arena, and writes the code that fills them.

mod extent;
mod host;
mod number;
mod plant;
mod replay;
pub mod values;

use rustc_hash::{FxHashMap, FxHashSet};

pub use plant::{Plant, Planted};

use super::job::{EventKind, FOLD_BYTES, RuntimeEvent};
use super::text::inert;
use super::translate::{
    OuterVariable, Representation, Result, Translator, constant_count, is_inline_array, is_plain,
};
use crate::analysis::site::{Known, Memory};
use crate::ir::{Language, Name, SymbolRef, Type};
use extent::{Axis, Extent};
use values::{InputValues, USUAL_SIZE, held};

const LARGEST_ARENA: i64 = 1 << 30;
/// A larger array of numbers is folded, and so is one that would overfill half the arena.
const LARGEST_ARRAY: i64 = 128 << 20;
/// More than any device has.
const LARGEST_FOLDED: i64 = 1 << 44;
/// Pointers deeper than this are null.
const DEEPEST_POINTER: usize = 4;
/// The runtime's `Inputs` come first; each field is a `Ptr` or a `View` of rank 15 at most.
const BYTES_PER_INPUT: i64 = 400;

/// The generated inputs, and what is known about them.
#[derive(Default)]
pub struct Layout {
    /// The fields of `Inputs`.
    pub fields: String,
    /// The body of `make_inputs`.
    pub code: String,
    pub arena_bytes: i64,
    /// The size of the planted buffer, once it has been met.
    pub subject_bytes: Option<i64>,
    /// Inputs that are one block of numbers: name, type, offset and size in bytes.
    pub named: Vec<(String, String, i64, i64)>,
    /// Variables in whose size or layout something was chosen.
    pub inexact: FxHashSet<SymbolRef>,
    /// Variables whose size is a guess.
    pub guessed: Vec<String>,
    guesses: Vec<Guess>,
    /// Seeded integers run from 1 to this, so that they are valid subscripts.
    pub index_limit: i64,
    pub has_integers: bool,
    /// Arrays whose elements share storage, so that results cannot be compared.
    pub folded: Vec<String>,
}

/// Memory whose size is a guess.
struct Guess {
    root: SymbolRef,
    /// With its members, as in `grid%cells`.
    name: String,
    is_member: bool,
    extent: Extent,
}

impl Layout {
    /// The name of the memory that an access left, if the bound that it passed is only a guess.
    pub fn guess_behind(&self, root: &SymbolRef, event: &RuntimeEvent) -> Option<&str> {
        let [index, first, last] = event.details;
        let explains = |Guess { is_member, extent, .. }: &Guess| match event.kind {
            // All members share their root's tag, and are told apart by their bounds.
            EventKind::Outside => index >= 0 && (!is_member || first == extent.allocated),
            _ => {
                let is_same = |it: &Axis| (it.lower, it.lower + it.count - 1) == (first, last);
                (index >= first || extent.has_guessed_start)
                    && (!is_member || extent.axes.iter().any(is_same))
            }
        };
        self.guesses.iter().find(|it| it.root == *root && explains(it)).map(|it| it.name.as_str())
    }
}

/// The way from an input to some of the memory that it leads to.
#[derive(Clone)]
struct InputPath {
    root: SymbolRef,
    language: Language,
    members: Vec<Name>,
    /// How many tables were passed since the last member.
    tables: usize,
    depth: usize,
    /// How many instances there are, and the C++ expression that numbers them.
    copies: i64,
    index: String,
}

impl InputPath {
    fn name(&self) -> String {
        let separator = if self.language == Language::Fortran { "%" } else { "." };
        self.members
            .iter()
            .fold(self.root.name.to_string(), |path, member| format!("{path}{separator}{member}"))
    }
}

/// Some memory that the code needs.
struct WantedMemory<'a> {
    scalar: &'a Type,
    /// The variable or field that it holds, if it is no array.
    single: Option<&'a SymbolRef>,
    contents: &'a Known,
    memory: Option<&'a Memory>,
}

struct Builder<'a, 'b> {
    translator: &'b mut Translator<'a>,
    values: &'b mut InputValues<'a>,
    planted: Option<&'b Planted>,
    /// Variables whose final values are not results.
    scratch: &'b [SymbolRef],
    layout: Layout,
    buffers: usize,
    /// The buffers of the host's allocations, so that two views of one overlap here too.
    objects: FxHashMap<(u32, String), String>,
}

pub fn lay_out<'a>(
    translator: &mut Translator<'a>,
    values: &mut InputValues<'a>,
    planted: Option<&Planted>,
    scratch: &[SymbolRef],
) -> Result<Layout> {
    let mut inputs = translator.inputs.clone();
    inputs.sort_by_key(|input| planted.is_none_or(|planted| planted.symbol != input.symbol));
    let arena_bytes = BYTES_PER_INPUT * inputs.len() as i64;
    let code = format!("m.first_index = {};\n", i64::from(translator.is_fortran()));
    let layout = Layout { arena_bytes, code, index_limit: USUAL_SIZE - 1, ..Layout::default() };
    let mut builder = Builder {
        translator,
        values,
        planted,
        scratch,
        layout,
        buffers: 0,
        objects: FxHashMap::default(),
    };
    inputs.iter().try_for_each(|input| builder.input(input))?;
    Ok(builder.layout)
}

fn memory_of(known: &Known) -> Option<&Memory> {
    if let Known::Memory(memory) = known { Some(memory) } else { None }
}

impl Builder<'_, '_> {
    fn input(&mut self, OuterVariable { symbol, language, field }: &OuterVariable) -> Result<()> {
        let (form, element) = (
            Representation::in_memory(symbol, *language),
            self.translator.records.spell(&symbol.ty, *language)?,
        );
        self.layout.fields += &format!("{} {field};\n", form.spell(&element));
        self.layout.code += &format!(
            "// {}\nm.is_result = {};\n",
            inert(&symbol.name),
            !self.scratch.contains(symbol)
        );
        let (root, index) = (symbol.clone(), "0".into());
        let path = InputPath {
            root,
            language: *language,
            members: Vec::new(),
            tables: 0,
            depth: 0,
            copies: 1,
            index,
        };
        let descriptor = self.descriptor(symbol, self.values.known(symbol), &path)?;
        self.layout.code += &format!("if (m.first == 0) m.link(in.{field}, {descriptor});\n");
        if self.planted.is_some_and(|it| it.symbol == *symbol && matches!(it.plant, Plant::Misread))
        {
            self.layout.code += &format!("if (m.first == 0) m.misread(in.{field});\n");
        }
        Ok(())
    }

    /// The `Ptr` or `View` of a variable or field that is not held in place.
    fn descriptor(
        &mut self,
        symbol: &SymbolRef,
        known: &Known,
        path: &InputPath,
    ) -> Result<String> {
        let memory = memory_of(known);
        if !symbol.ty.is_array() {
            let is_wrapped = !symbol.ty.is_pointer() || symbol.attributes.by_reference;
            let known = if is_wrapped { held(known) } else { known };
            let extent = Extent { allocated: 1, is_exact: true, ..Extent::default() };
            let wanted = WantedMemory {
                scalar: &symbol.ty,
                single: Some(symbol),
                contents: known,
                memory: None,
            };
            return self.buffer(&wanted, &extent, path);
        }
        if path.language == Language::C {
            return self.pointee(&symbol.ty, memory, path);
        }
        let mut extent = Extent::of_fortran(&symbol.ty, memory, path.copies, self.values);
        self.adapt(&mut extent, memory, path);
        let wanted = WantedMemory {
            scalar: symbol.ty.scalar(),
            single: None,
            contents: held(known),
            memory,
        };
        let first = self.buffer(&wanted, &extent, path)?;
        self.view(&first, &symbol.ty, &extent.axes, path.language)
    }

    fn view(
        &mut self,
        first: &str,
        ty: &Type,
        axes: &[Axis],
        language: Language,
    ) -> Result<String> {
        let (element, bytes) =
            (self.translator.records.spell(ty, language)?, self.translator.records.bytes(ty));
        let spell = |axis: &Axis| {
            format!("{{{}, {}, {}}}", axis.lower, axis.count, axis.stride.saturating_mul(bytes))
        };
        let listed: Vec<_> = axes.iter().map(spell).collect();
        Ok(format!("View<{element}, {}>{{{first}, {{{}}}}}", axes.len(), listed.join(", ")))
    }

    /// What a C pointer or array leads to.
    fn pointee(&mut self, ty: &Type, memory: Option<&Memory>, path: &InputPath) -> Result<String> {
        let mut extent = Extent::of_c(ty, memory, path.copies, self.values);
        self.adapt(&mut extent, memory, path);
        let contents = memory.map_or(&Known::Unknown, |memory| &memory.contents);
        let scalar = ty.element().unwrap_or(ty).scalar();
        self.buffer(&WantedMemory { scalar, single: None, contents, memory }, &extent, path)
    }

    /// Takes room in the arena; returns the new buffer's name and offset.
    fn reserve(&mut self, scalar: &Type, count: i64, path: &InputPath) -> Result<(String, i64)> {
        let element = self.translator.records.spell(scalar, path.language)?;
        let offset = (self.layout.arena_bytes + 255) / 256 * 256;
        let bytes = count.saturating_mul(self.translator.records.bytes(scalar));
        let is_large = bytes > LARGEST_ARRAY || bytes > FOLD_BYTES && offset > LARGEST_ARENA / 2;
        let is_copied =
            matches!(self.plant_at(path), Some(Plant::CopyOfSection(_) | Plant::CopyOfRows { .. }));
        let is_folded = is_large
            && bytes < LARGEST_FOLDED
            && path.copies == 1
            && is_plain(scalar)
            && !is_copied;
        self.layout.folded.extend(is_folded.then(|| path.name()));
        let end = offset.saturating_add(if is_folded { FOLD_BYTES } else { bytes });
        if end > LARGEST_ARENA {
            return Err(format!("inputs of more than {} GiB", LARGEST_ARENA >> 30));
        }
        self.layout.arena_bytes = end;
        self.buffers += 1;
        let (name, tag) = (format!("buffer{}", self.buffers), self.translator.tag(&path.root));
        self.layout.code +=
            &format!("auto {name} = m.buffer<{element}>({offset}, {count}, {tag}, {is_folded});\n");
        Ok((name, offset))
    }

    /// Allocates and fills all copies of some memory, and gives the pointer to the present one.
    fn buffer(
        &mut self,
        wanted: &WantedMemory,
        extent: &Extent,
        path: &InputPath,
    ) -> Result<String> {
        let &WantedMemory { scalar, single, memory, .. } = wanted;
        // The fault is in what a pointer leads to, never in the pointer itself.
        let fault = self.plant_at(path).filter(|_| single.is_none() || !scalar.is_pointer());
        self.note(extent, path);
        let element = self.translator.records.spell(scalar, path.language)?;
        if path.depth > DEEPEST_POINTER {
            self.layout.inexact.insert(path.root.clone());
            return Ok(format!("Ptr<{element}>{{}}"));
        }
        let object =
            memory.filter(|memory| memory.bytes.is_some() && path.copies == 1 && !extent.is_guess);
        let object = object.map(|memory| (memory.object, element.clone()));
        let shared =
            object.as_ref().and_then(|object| self.objects.get(object)).filter(|_| fault.is_none());
        let name = match shared.cloned() {
            Some(name) => name,
            None => {
                let total = extent.allocated.saturating_mul(path.copies);
                let (name, offset) = self.reserve(scalar, total, path)?;
                let is_whole =
                    path.members.is_empty() && !self.layout.folded.contains(&path.name());
                if is_whole && path.tables == 0 && is_plain(scalar) {
                    let each = self.translator.records.bytes(scalar);
                    let start = extent.offset.clamp(0, total);
                    self.layout.named.push((
                        inert(&path.root.name),
                        element,
                        offset + start * each,
                        (total - start) * each,
                    ));
                }
                match fault {
                    Some(fault) => self.plant(&fault, &name, wanted, extent, path)?,
                    None => self.fill(&name, wanted, total, path)?,
                }
                self.objects.extend(object.map(|object| (object, name.clone())));
                name
            }
        };
        let own = if path.copies == 1 {
            name
        } else {
            format!("m.row({name}, {}, {})", path.index, extent.allocated)
        };
        Ok(if extent.offset == 0 { own } else { format!("{own} + {}", extent.offset) })
    }

    fn note(&mut self, extent: &Extent, path: &InputPath) {
        if !extent.is_exact {
            self.layout.inexact.insert(path.root.clone());
        }
        if extent.is_guess && !self.layout.guessed.contains(&path.name()) {
            self.layout.guessed.push(path.name());
        }
        self.layout.guesses.extend(extent.is_guess.then(|| Guess {
            root: path.root.clone(),
            name: path.name(),
            is_member: !path.members.is_empty(),
            extent: extent.clone(),
        }));
        let lengths = extent.axes.iter().map(|axis| axis.count).chain([extent.allocated]);
        // Very short dimensions hold components, and are not what index arrays point into.
        let shortest = lengths.filter(|length| *length > 3).min().unwrap_or(i64::MAX);
        self.layout.index_limit = self.layout.index_limit.min(shortest - 1);
    }

    fn fill(
        &mut self,
        buffer: &str,
        wanted: &WantedMemory,
        total: i64,
        path: &InputPath,
    ) -> Result<()> {
        let &WantedMemory { scalar, single, contents, .. } = wanted;
        let tables = path.tables + usize::from(single.is_none());
        let inner = InputPath {
            tables,
            depth: path.depth + 1,
            copies: total.max(1),
            index: "i".into(),
            ..path.clone()
        };
        let contents =
            if scalar.is_number() && total > path.copies { &Known::Unknown } else { contents };
        let code = self.scalar("x", scalar, single, contents, &inner)?;
        self.layout.code += &format!("m.each({buffer}, [&](auto& x, Long i) {{\n{code}}});\n");
        Ok(())
    }

    /// The code that gives one scalar its value.
    fn scalar(
        &mut self,
        place: &str,
        ty: &Type,
        symbol: Option<&SymbolRef>,
        known: &Known,
        path: &InputPath,
    ) -> Result<String> {
        self.buffers += 1;
        let seeded = format!("{place}, {}, {}", self.buffers, path.index);
        Ok(match (ty, known, symbol) {
            (Type::Pointer(_), ..) => {
                format!("m.link({place}, {});\n", self.pointee(ty, memory_of(known), path)?)
            }
            (Type::Record(record), ..) => self.record(place, record, held(known), path)?,
            (Type::Real { .. }, Known::Real(value), _) if value.is_finite() => {
                format!("m.set({place}, {value:?});\n")
            }
            (Type::Real { .. } | Type::Complex { .. }, ..) => format!("m.real({seeded});\n"),
            (_, _, Some(symbol)) if path.copies == 1 => {
                format!(
                    "m.set({place}, {}ll);\n",
                    self.values.integer(symbol, known).max(-i64::MAX)
                )
            }
            (Type::Bool { .. }, ..) => format!("m.integer({seeded}, 0, 1);\n"),
            _ => {
                self.layout.has_integers = true;
                format!("m.integer({seeded}, 1, INDEX_LIMIT);\n")
            }
        })
    }

    fn record(
        &mut self,
        place: &str,
        record: &std::sync::Arc<crate::ir::Record>,
        known: &Known,
        path: &InputPath,
    ) -> Result<String> {
        let fields = self
            .translator
            .records
            .get(record)
            .map(|known| known.fields.clone())
            .unwrap_or_default();
        let mut code = String::new();
        for (field, name) in fields.iter().take(if record.overlaid { 1 } else { usize::MAX }) {
            let given = if let Known::Record(given) = known { given.as_slice() } else { &[] };
            let known = given
                .iter()
                .find(|(name, _)| *name == field.name)
                .map_or(&Known::Unknown, |(_, known)| known);
            let mut path = InputPath { tables: 0, ..path.clone() };
            path.members.push(field.name.clone());
            let place = format!("{place}.{name}");
            code += &if is_inline_array(field) {
                let (count, j) = (
                    constant_count(&field.ty).unwrap_or(1).max(1),
                    format!("j{}", path.members.len()),
                );
                path.index = format!("({} * {count} + {j})", path.index);
                path.copies = path.copies.saturating_mul(count);
                let each = self.scalar(
                    &format!("{place}[{j}]"),
                    field.ty.scalar(),
                    None,
                    &Known::Unknown,
                    &path,
                )?;
                format!("for (Long {j} = 0; {j} < {count}; {j}++) {{\n{each}}}\n")
            } else if Representation::of(field, path.language) == Representation::Value {
                self.scalar(&place, &field.ty, Some(field), known, &path)?
            } else {
                format!("m.link({place}, {});\n", self.descriptor(field, known, &path)?)
            };
        }
        Ok(code)
    }
}
