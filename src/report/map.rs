//! Renders `acclint map`: a table of the variables of each region in one file.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::table::{aligned, paragraph};
use crate::analysis::device::sharing::{self, Level, Reason, SharingRow, Standing};
use crate::analysis::site::{Known, Memory, Newest, Residence, Site};
use crate::driver::AnalyzedRegion;
use crate::ir::{
    Dim, Execution, Expr, ExprKind, Language, Notation, Procedure, ProcedureKind, Shape, Side,
    Space, Stmt, SymbolId, SymbolRef, Type, walk_exprs,
};
use crate::resolve::Program;
use crate::solve::{Origin, Sym, fold, size_of};
use crate::source::{FileId, Span};

const HEADINGS: [&str; 8] =
    ["variable", "sharing", "memory", "extent", "from", "moved", "newest", "iterations"];

struct MapPrinter<'a> {
    program: &'a Program<'a>,
    file: FileId,
    reached: &'a [AnalyzedRegion],
    wanted: &'a Selection<'a>,
}

/// What to show of the file, and in how many columns.
pub struct Selection<'a> {
    /// Only the regions that hold this line.
    pub line: Option<usize>,
    /// Only this variable, or its members.
    pub name: Option<&'a str>,
    pub width: usize,
}

/// `reached` holds what host code is known to have set up for each region.
pub fn render(
    program: &Program,
    file: FileId,
    reached: &[AnalyzedRegion],
    wanted: &Selection,
) -> String {
    let map = MapPrinter { program, file, reached, wanted };
    let mut tables = Vec::new();
    for procedure in program.procedures_in(file) {
        if procedure.side == Side::Kernel && procedure.kind == ProcedureKind::Routine {
            let title = format!("kernel `{}`", procedure.name);
            tables.extend(map.table(
                &procedure,
                &procedure.body,
                procedure.name_span,
                title,
                sharing::kernel_rows(&procedure),
            ));
        }
        for region in sharing::analyse(program, &procedure, &[]) {
            let sentinel = match region.notation() {
                _ if region.execution() == Some(Execution::Grid) => "cuf ",
                Notation::OpenAcc => "acc ",
                Notation::OpenMp => "omp ",
                Notation::Concurrent => "",
            };
            let title = format!("`{sentinel}{}` in `{}`", region.word(), procedure.name);
            let code = match &region.trace.code {
                crate::analysis::device::trace::TracedCode::Region(region) => &region.body,
                _ => &procedure.body,
            };
            tables.extend(map.table(&procedure, code, region.span(), title, region.rows()));
        }
    }
    // A template or an include gives one region many times.
    tables.retain(|(span, _)| span.file == file);
    tables.sort_by_key(|(span, _)| span.start);
    tables.dedup_by_key(|(span, _)| span.start);
    if tables.is_empty() {
        let line = wanted.line.map(|it| format!(" at line {it}")).unwrap_or_default();
        let name = wanted.name.map(|it| format!(" that uses `{it}`")).unwrap_or_default();
        return format!(
            "{} has no region{line}{name} in the GPU build\n",
            program.sources.get(file).path.display()
        );
    }
    tables.into_iter().map(|(_, table)| table).collect::<Vec<_>>().join("\n")
}

impl MapPrinter<'_> {
    fn table(
        &self,
        procedure: &Procedure,
        code: &[Stmt],
        span: Span,
        title: String,
        mut rows: Vec<SharingRow>,
    ) -> Option<(Span, String)> {
        let region = self.reached.iter().find(|region| region.span == span);
        let mut sites = region.map(|region| region.sites.clone()).unwrap_or_default();
        // A main program sees all that the procedures on the way see, and more.
        if sites.iter().any(|site| site.from_main) {
            sites.retain(|site| site.from_main);
        }
        rows.sort_by_key(|row| row.symbol.name.to_lowercase());
        let Selection { line: wanted_line, name, width } = *self.wanted;
        let mut cells = Vec::new();
        for row in &rows {
            cells.push(self.cells(procedure, row, &sites));
            cells.extend(members(code, &row.symbol, procedure.language).into_iter().map(
                |(path, ty)| {
                    [&path, "", "", &declared_extent(&ty, procedure.language), "", "", "", ""]
                        .map(String::from)
                },
            ));
        }
        let is_named = |cell: &str, name: &str| {
            cell.eq_ignore_ascii_case(name)
                || cell.split(['%', '.']).any(|it| it.eq_ignore_ascii_case(name))
        };
        cells.retain(|row| name.is_none_or(|it| is_named(&row[0], it)));
        let source = self.program.sources.get(span.file);
        let line = source.line_of(span.start as usize);
        let last = code.last().map_or(line, |it| source.line_of(it.span.end as usize));
        if wanted_line.is_some_and(|it| !(line..=last).contains(&it))
            || name.is_some() && cells.is_empty()
        {
            return None;
        }
        cells.insert(0, HEADINGS.map(String::from));
        let title = paragraph(&format!("{}:{line}: {title}", source.path.display()), "", width);
        Some((span, title + &aligned(&cells, width)))
    }

    fn cells(&self, procedure: &Procedure, row: &SharingRow, sites: &[Arc<Site>]) -> [String; 8] {
        let symbol = &row.symbol;
        let memories = sites.iter().filter(|_| row.level == Level::Shared).filter_map(|site| {
            match site.value(symbol)? {
                Known::Memory(memory) => Some(&**memory),
                _ => None,
            }
        });
        let memories: Vec<&Memory> = memories.collect();
        let seen = |describe: &dyn Fn(&Memory) -> Option<String>| {
            alternatives(memories.iter().filter_map(|memory| describe(memory)))
        };
        let residences =
            sites.iter().filter(|_| row.level == Level::Shared).flat_map(|site| &site.residences);
        let residences: Vec<_> = residences
            .filter(|(moved, _)| moved == symbol)
            .map(|(_, residence)| residence)
            .collect();
        let declared_space = match symbol.space {
            Space::Host if row.level != Level::Shared => "local",
            Space::Host if procedure.side == Side::Kernel || symbol.ty.is_pointer() => "unknown",
            space => space_name(space),
        };
        let is_explicit = symbol.ty.as_array().is_some_and(|array| array.shape == Shape::Explicit);
        let allocated =
            seen(&|memory| allocated_extent(memory, &symbol.ty)).filter(|_| !is_explicit);
        [
            symbol.name.to_string(),
            level_name(row.level).into(),
            seen(&|memory| Some(space_name(memory.space?).into()))
                .unwrap_or_else(|| declared_space.into()),
            allocated.unwrap_or_else(|| declared_extent(&symbol.ty, procedure.language)),
            self.reason(row),
            alternatives(residences.iter().map(|residence| self.moved(residence)))
                .unwrap_or_default(),
            alternatives(residences.iter().map(|residence| newest(residence.newest).into()))
                .unwrap_or_default(),
            standing(row.standing),
        ]
    }

    fn place(&self, span: Span) -> String {
        let source = self.program.sources.get(span.file);
        let line = source.position(span.start as usize).line;
        if span.file == self.file {
            format!("line {line}")
        } else {
            format!("{}:{line}", source.path.display())
        }
    }

    fn moved(&self, residence: &Residence) -> String {
        let earlier = if residence.by_caller { " or a caller" } else { "" };
        format!("{}{earlier}", self.place(residence.moved_at))
    }

    fn reason(&self, row: &SharingRow) -> String {
        match row.reason {
            Reason::Clause(word, span) => format!("{word}, {}", self.place(span)),
            Reason::Declaration => format!("declared, {}", self.place(row.symbol.span)),
            Reason::LoopIndex => "loop index".into(),
            Reason::Implicit(word) => format!("implicit {word}"),
        }
    }
}

fn level_name(level: Level) -> &'static str {
    match level {
        Level::Shared => "shared",
        Level::Gang => "per gang",
        Level::Worker => "per worker",
        Level::Block => "per block",
        Level::Thread => "per thread",
        Level::Iteration => "per iteration",
    }
}

fn space_name(space: Space) -> &'static str {
    match space {
        Space::Host => "host",
        Space::Device => "device",
        Space::Managed => "managed",
        Space::Pinned => "pinned",
        Space::Constant => "constant",
        Space::Shared => "shared",
    }
}

fn newest(newest: Newest) -> &'static str {
    match newest {
        Newest::Both => "both",
        Newest::Host => "host",
        Newest::Device => "device",
        Newest::DeviceUnset => "unset on device",
        Newest::Unknown => "unknown",
    }
}

fn standing(standing: Standing) -> String {
    match standing {
        Standing::NotAsked => String::new(),
        Standing::ReadOnly => "only read".into(),
        Standing::Safe => "no race".into(),
        Standing::Undecided(cause) => format!("undecided: {cause}"),
        Standing::Race => "may race".into(),
    }
}

/// The different answers that the ways of reaching a region give.
fn alternatives(answers: impl Iterator<Item = String>) -> Option<String> {
    const MOST_SHOWN: usize = 3;
    let answers: std::collections::BTreeSet<_> = answers.collect();
    let more = (answers.len() > MOST_SHOWN).then(|| "...".to_owned());
    let shown: Vec<_> = answers.into_iter().take(MOST_SHOWN).chain(more).collect();
    (!shown.is_empty()).then(|| shown.join(" or "))
}

fn allocated_extent(memory: &Memory, ty: &Type) -> Option<String> {
    if memory.dims.is_empty() {
        let element = size_of(ty.element()?, &mut |_| None)?;
        return Some(format!("[{}]", memory.bytes.as_ref()?.divide_exactly(&element)?));
    }
    let bounds = memory.dims.iter().map(|dim| {
        let upper = &(&dim.lower + dim.extent.as_ref()?) + -1;
        Some(if dim.lower.as_constant() == Some(1) {
            upper.to_string()
        } else {
            format!("{}:{upper}", dim.lower)
        })
    });
    Some(format!("({})", bounds.collect::<Option<Vec<_>>>()?.join(", ")))
}

fn declared_extent(ty: &Type, language: Language) -> String {
    let Some(array) = ty.as_array() else {
        return if ty.is_pointer() {
            "unknown"
        } else if ty.as_record().is_some() {
            "record"
        } else {
            "scalar"
        }
        .into();
    };
    let bounds =
        array.dims.iter().map(|dim| declared_bounds(dim, language)).collect::<Vec<_>>().join(", ");
    match language {
        Language::Fortran => format!("({bounds})"),
        Language::C if array.element.is_array() => {
            format!("[{bounds}]{}", declared_extent(&array.element, language))
        }
        Language::C => format!("[{bounds}]"),
    }
}

fn declared_bounds(dim: &Dim, language: Language) -> String {
    let value = |bound: &Option<Expr>| {
        fold(bound.as_ref()?, &mut |leaf| {
            let name = leaf.spell(language);
            Some(Sym::input(SymbolId::of(&name).0, name.into(), Origin::Caller))
        })
    };
    match (language, value(&dim.lower), value(&dim.upper)) {
        (Language::C, _, upper) => upper.map(|upper| (&upper + 1).to_string()).unwrap_or_default(),
        (_, Some(lower), Some(upper)) if lower.as_constant() != Some(1) => {
            format!("{lower}:{upper}")
        }
        (.., upper) => upper.map_or(":".into(), |upper| upper.to_string()),
    }
}

/// The members of `symbol` that `code` uses, without their subscripts.
fn members(code: &[Stmt], symbol: &SymbolRef, language: Language) -> BTreeMap<String, Type> {
    fn path(expr: &Expr, separator: &str) -> Option<String> {
        match &expr.kind {
            ExprKind::Var(symbol) => Some(symbol.name.to_string()),
            ExprKind::Member(base, field) => {
                Some(format!("{}{separator}{}", path(base, separator)?, field.name))
            }
            ExprKind::Index(base, _) | ExprKind::Deref(base) => path(base, separator),
            _ => None,
        }
    }
    let mut found = BTreeMap::new();
    walk_exprs(code, &mut |expr| {
        if let ExprKind::Member(_, field) = &expr.kind
            && expr.root() == Some(symbol)
            && field.ty.scalar().as_record().is_none()
        {
            let separator = if language == Language::Fortran { "%" } else { "." };
            found.extend(path(expr, separator).map(|it| (it, field.ty.clone())));
        }
    });
    found
}
