//! Experiments on what a library or a clause does on the device, with a small region in its place.

use super::{Answer, Case, Design, Rig};
use crate::analysis::site::Known;
use crate::confirm::inputs::Plant;
use crate::confirm::translate::{Code, Result};
use crate::ir::{
    Argument, BinaryOp, Call, DataEnvironment, Execution, Expr, ExprKind, Language, Offload,
    Region, Stmt, StmtKind, Subscript, SymbolRef, Target, Type,
};
use crate::solve::Sym;

/// One thread reads these places.
fn reading(places: Vec<Expr>, whole: &Expr) -> Region {
    let span = whole.span;
    let read = |place| Stmt { kind: StmtKind::Evaluate(Expr { span, ..place }), span };
    let offload = Offload::new(DataEnvironment::new("stand-in", span), Execution::Single);
    Region { offload, body: places.into_iter().map(read).collect() }
}

fn element(array: &Expr, indices: Vec<Expr>) -> Expr {
    let subscripts = indices.into_iter().map(Subscript::At).collect();
    let ty = array.ty.element().cloned().unwrap_or_default();
    Expr::new(ExprKind::Index(Box::new(array.clone()), subscripts), ty, array.span)
}

/// Fortran's `lbound` or `ubound`.
fn bound(array: &Expr, axis: usize, is_last: bool) -> Expr {
    let (name, span) = (if is_last { "ubound" } else { "lbound" }, array.span);
    let args = [array.clone(), Expr::int(axis as i64 + 1, span)]
        .map(|value| Argument { keyword: None, value });
    let call = Call {
        name: name.into(),
        qualifier: None,
        target: Target::Intrinsic,
        args: args.into(),
        language: Language::Fortran,
        span,
    };
    Expr::new(ExprKind::Call(Box::new(call)), Type::INT, span)
}

/// The first or the last element of an array or a section, or what a pointer leads to.
fn corner(place: &Expr, language: Language, is_last: bool) -> Option<Expr> {
    let zero = Expr::int(0, place.span);
    let (base, given) = match &place.kind {
        ExprKind::Index(base, given) if given.iter().any(|it| !matches!(it, Subscript::At(_))) => {
            (&**base, &given[..])
        }
        ExprKind::Cast(inner) => return corner(inner, language, is_last),
        _ if place.ty.element().is_none() => return place.is_place().then(|| place.clone()),
        _ => (place, &[][..]),
    };
    let index = |axis: usize| match given.get(axis) {
        Some(Subscript::At(index)) => Some(index.clone()),
        Some(Subscript::Range { lower, upper, stride: None }) => {
            let given = if is_last { upper } else { lower };
            Some(given.as_deref().cloned().unwrap_or_else(|| bound(base, axis, is_last)))
        }
        Some(Subscript::Length { start, length }) => {
            let first = start.as_deref().unwrap_or(&zero).clone();
            let Some(length) = length.as_deref().filter(|_| is_last) else { return Some(first) };
            let end = Expr::binary(BinaryOp::Add, first, length.clone(), length.ty.clone());
            Some(Expr::binary(BinaryOp::Sub, end, Expr::int(1, place.span), length.ty.clone()))
        }
        Some(Subscript::Range { .. }) => None,
        None if language == Language::Fortran => Some(bound(base, axis, is_last)),
        None => Some(zero.clone()),
    };
    let outer = match &base.kind {
        ExprKind::Index(_, inner) if matches!(inner[..], [Subscript::Length { .. }]) => {
            corner(base, language, is_last)?
        }
        _ => base.clone(),
    };
    let inner = element(&outer, (0..base.ty.rank().max(1)).map(index).collect::<Option<_>>()?);
    if inner.ty.is_array() { corner(&inner, language, is_last) } else { Some(inner) }
}

fn members(place: &Expr) -> Vec<crate::ir::Name> {
    let mut names = Vec::new();
    let mut part = place.variable();
    while let ExprKind::Member(base, field) = &part.kind {
        names.insert(0, field.name.clone());
        part = base.variable();
    }
    names
}

impl Case<'_> {
    /// Runs `experiment` with a region that reads these ends of `place`, and says that it stands in.
    fn standing_in(
        &self,
        place: &Expr,
        ends: &[bool],
        plant: Plant,
        experiment: impl FnOnce(Design, &SymbolRef) -> Result<Answer>,
    ) -> Result<Answer> {
        let host = &self.witness.site.host;
        let corners = ends.iter().map(|is_last| corner(place, host.language, *is_last));
        let found = corners.collect::<Option<_>>().zip(place.root());
        let (corners, symbol) = found.ok_or("a section whose ends cannot be named")?;
        let region = reading(corners, place);
        let design = self.planting(symbol, &members(place), false, plant);
        let mut answer = experiment(
            Design { code: Code::Region(host, &region), depth: None, ..design },
            symbol,
        )?;
        let what =
            if ends.len() > 1 { "its first and last elements" } else { "one of its elements" };
        answer.assumed.push(format!(
            "a kernel that reads {what} stands in for the code that uses `{}`",
            place.spell(host.language)
        ));
        Ok(answer)
    }

    pub(super) fn host_memory_in_library(&self, argument: &Expr) -> Result<Answer> {
        self.standing_in(argument, &[false], Plant::Whole { elements: None }, |design, symbol| {
            self.on_host(design, symbol, false)
        })
    }

    pub(super) fn section_outside(&self, section: &Expr) -> Result<Answer> {
        self.standing_in(
            section,
            &[false, true],
            Plant::Whole { elements: None },
            |design, symbol| {
                self.overrun(Rig::new(self.lab.program, design)?, symbol, section.span, None)
            },
        )
    }

    /// The device gets the dimensions that the clause names, and the array's last element is read.
    pub(super) fn section_of_lower_rank(&self, section: &Expr) -> Result<Answer> {
        let ExprKind::Index(array, given) = &section.kind else {
            return Err("a clause with no section".into());
        };
        let count = match array.as_var().and_then(|it| self.witness.site.value(it)) {
            Some(Known::Memory(memory)) => {
                Sym::product(memory.dims.iter().take(given.len()).map(|it| &it.extent))
            }
            _ => None,
        };
        let count = count.ok_or("an array whose shape is not known")?;
        let traced = format!(
            "a compiler that accepts the clause moves only the {count} elements that it names"
        );
        self.standing_in(
            array,
            &[true],
            Plant::Window { first: 0.into(), count },
            |design, symbol| self.partly_present(design, symbol, traced),
        )
    }
}
