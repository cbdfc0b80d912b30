//! Evaluates the sections in data clauses, and compares them with the memory behind them.

use super::extent::{Coverage, Offset, UNRELATED, exceeds, fits, has_gaps};
use super::invalidate::{BY_COMPILER, Loss, REPORTED, UNMODELLED};
use super::mapping::{ClauseItem, Mapped};
use super::object::{Value, View};
use super::{DefectKind, Interpreter, LayoutDefect, Mover, Question, SectionDefect, Subject};
use crate::ir::{Copies, Expr, ExprKind, Language, Map, MapAction, Subscript, Type};
use crate::solve::Sym;
use crate::solve::{Input, Origin};

pub fn is_range(subscripts: &[Subscript]) -> bool {
    subscripts.iter().any(|subscript| !matches!(subscript, Subscript::At(_)))
}

impl Interpreter<'_> {
    /// The pieces of memory that a clause's argument names: two for a table and its rows.
    pub(super) fn section<'e>(&mut self, map: &'e Map) -> Vec<ClauseItem<'e>> {
        let expr = &map.place;
        let pieces = match self.language() {
            Language::Fortran => self.fortran_section(map).into_iter().collect(),
            Language::C => self.c_section(map),
        };
        let item = |(view, extent)| ClauseItem {
            action: map.action,
            word: map.word,
            subject: Subject::new(view, expr),
            extent,
        };
        pieces.into_iter().map(item).collect()
    }

    fn fortran_section(&mut self, map: &Map) -> Option<(View, Coverage)> {
        let expr = &map.place;
        let is_absent = |root: &crate::ir::SymbolRef| {
            self.frames.iter().any(|frame| frame.absent.contains(&root.id))
        };
        if expr.root().is_some_and(is_absent) {
            return None;
        }
        if let ExprKind::Index(base, subscripts) = &expr.kind
            && base.ty.rank() > 0
            && base.ty.rank() != subscripts.len()
        {
            let subject = Subject::new(self.place(base), expr);
            let defect = SectionDefect::Rank { given: subscripts.len(), rank: base.ty.rank() };
            self.report_section(defect, &subject);
            return Some((subject.view, Coverage::Whole));
        }
        let view = self.place(expr);
        let subject = Subject::new(view.clone(), expr);
        if map.action.allocates() {
            self.check_contiguous(&subject, Mover::Clause(map.word));
        }
        let ExprKind::Index(base, subscripts) = &expr.kind else {
            let whole = view.offset == Offset::Zero && self.covers_allocation(&view, &expr.ty);
            let extent = if whole {
                Coverage::Whole
            } else {
                Coverage::of(&view, self.size(expr.ty.scalar()), true)
            };
            // A factor that only the dummy has may be 1 for this caller.
            let is_comparable = view.elements().zip(self[view.object].bytes.as_ref()).is_some_and(
                |(count, bytes)| !count.mentions(&|input| !bytes.mentions(&|own| own == input)),
            );
            if !whole
                && is_comparable
                && map.action.allocates()
                && has_gaps(view.dims()) == Some(false)
            {
                self.check_allocation(&subject, &extent, false);
            }
            return Some((view, extent));
        };
        self.check_fortran_bounds(&subject, base, subscripts);
        if map.action.allocates() && is_last_element(base, subscripts) {
            let defect = self.defect(DefectKind::Section(SectionDefect::LastElement), &subject);
            self.report(defect.assuming("the device uses more of it"));
            self.invalidate(view.object, Loss::Identity, REPORTED);
        }
        let extent = Coverage::of(&view, self.size(expr.ty.scalar()), true);
        Some((view, extent))
    }

    fn report_section(&mut self, defect: SectionDefect, subject: &Subject) {
        let defect = self.seen_on_host(self.defect(DefectKind::Section(defect), subject), subject);
        self.report(defect);
    }

    /// Whether a whole variable is all that is known of its allocation.
    fn covers_allocation(&mut self, view: &View, ty: &Type) -> bool {
        let (Some(count), Some(bytes)) = (view.elements(), self[view.object].bytes.clone()) else {
            return true;
        };
        &count * &self.size(ty.scalar()) == bytes
    }

    fn check_fortran_bounds(&mut self, subject: &Subject, base: &Expr, subscripts: &[Subscript]) {
        let array = self.quietly(|machine| machine.place(base));
        // An old-style dummy such as `a(1)` or `a(*)` says nothing of its last extent.
        let is_dummy =
            base.as_var().is_some_and(|symbol| symbol.storage == crate::ir::Storage::Parameter);
        let mut is_inside = array.dims().len() == subscripts.len();
        for (at, (subscript, dim)) in subscripts.iter().zip(array.dims()).enumerate() {
            let (first, bounds) =
                self.quietly(|machine| machine.range(subscript, Some(dim), &base.ty));
            let (Some(first), Some(count), Some(extent)) = (first, bounds.extent, &dim.extent)
            else {
                is_inside = false;
                continue;
            };
            let (last, top) = (&(&first + &count) + -1, &(&dim.lower + extent) + -1);
            is_inside &= fits(&dim.lower, &first) && fits(&last, &top);
            let open_ended =
                is_dummy && at + 1 == subscripts.len() && extent.as_constant() == Some(1);
            let (given, bound) = match (&dim.lower - &first).as_constant() {
                Some(1..) => (first, dim.lower.clone()),
                _ if exceeds(&last, &top) && !open_ended => (last, top),
                _ => continue,
            };
            let defect = SectionDefect::PastBound { dimension: at + 1, given, bound };
            return self.report_section(defect, subject);
        }
        self.answer(Question::Section, subject.span, (!is_inside).then_some(UNRELATED));
    }

    pub(super) fn check_contiguous(&mut self, subject: &Subject, by: Mover) -> bool {
        let dims = subject.view.dims();
        let gaps = has_gaps(dims);
        if gaps == Some(true) {
            let defect = DefectKind::Layout(LayoutDefect::Strided { dims: dims.to_vec(), by });
            let defect = self.seen_on_host(
                self.defect(defect, subject).caused_by(subject.view.associated),
                subject,
            );
            let contiguous_form =
                contiguous_form(subject.expr).filter(|_| self.language() == Language::Fortran);
            self.report(super::Defect { contiguous_form, ..defect });
        } else if !dims.is_empty() {
            self.answer(Question::Contiguous, subject.span, gaps.is_none().then_some(UNRELATED));
        }
        gaps != Some(true)
    }

    fn c_section(&mut self, map: &Map) -> Vec<(View, Coverage)> {
        let expr = &map.place;
        let mut ranges = Vec::new();
        let mut base = expr;
        while let ExprKind::Index(inner, subscripts) = &base.kind
            && let Some(subscript) =
                subscripts.first().filter(|_| is_range(subscripts) || has_range_below(inner))
        {
            ranges.push(subscript);
            base = inner;
        }
        ranges.reverse();
        if ranges.is_empty() {
            return self.c_whole(map).into_iter().collect();
        }
        let mut view = self.memory(base);
        let (mut ty, mut pieces) = (base.ty.clone(), Vec::new());
        if ranges.len() == 1 && ty.element().is_some_and(Type::is_pointer) {
            self.check_table_rank(&Subject::new(view.clone(), expr), base, map);
        }
        let mut remaining = ranges.as_slice();
        while !remaining.is_empty() {
            let subject = Subject::new(view.clone(), expr);
            let Some((piece, extent, used)) = self.c_block(&subject, map, &mut ty, remaining)
            else {
                let (given, rank) = (ranges.len(), ranges.len() - remaining.len());
                if ty.is_number() {
                    self.report(self.defect(
                        DefectKind::Section(SectionDefect::Rank { given, rank }),
                        &subject,
                    ));
                }
                self.invalidate(view.object, Loss::Identity, UNMODELLED);
                return pieces;
            };
            pieces.push((piece, extent));
            remaining = &remaining[used..];
            if !remaining.is_empty() && ty.is_pointer() {
                if map.action.allocates() {
                    self.report(
                        self.defect(DefectKind::Layout(LayoutDefect::RowSections), &subject),
                    );
                }
                let any_row = View { offset: Offset::Unknown, ..view };
                let Value::Pointer(row) = self.load_pointer(&any_row, expr) else { break };
                view = row;
            }
        }
        pieces
    }

    /// A variable with no section. A bare pointer stands for its target where that is already there.
    fn c_whole(&mut self, map: &Map) -> Option<(View, Coverage)> {
        let expr = &map.place;

        if !expr.ty.is_pointer() {
            let view = self.place(expr);
            let is_element = matches!(expr.kind, ExprKind::Index(..));
            let extent = if is_element {
                Coverage::of(&view, self.size(&expr.ty), true)
            } else {
                Coverage::Whole
            };
            return Some((view, extent));
        }
        let target = self.eval(expr).view()?;
        let copies =
            map.action.to_host() != Copies::Never || matches!(map.action, MapAction::Update { .. });
        if copies || map.action.allocates() {
            // Compilers differ on whether this moves the pointer or what it points to.
            self.invalidate(target.object, Loss::Identity, BY_COMPILER);
        }
        Some((target, Coverage::Whole))
    }

    /// One block: the first of `ranges` on `ty`, and those that follow within arrays of arrays.
    /// Returns how many ranges that took, and leaves the type of what the block holds.
    fn c_block(
        &mut self,
        subject: &Subject,
        map: &Map,
        ty: &mut Type,
        ranges: &[&Subscript],
    ) -> Option<(View, Coverage, usize)> {
        let mut view = View { dims: None, ..subject.view.clone() };
        let (mut sizes, mut shape) = (Vec::new(), Vec::new());
        for range in ranges {
            if !shape.is_empty() && !ty.is_array() {
                break;
            }
            let element = ty.element()?.clone();
            let size = self.size(&element);
            let dim = subject.view.dims().first().filter(|_| shape.is_empty());
            let (first, bounds) = self.range(range, dim, ty);
            view.offset = view.offset.plus(first, size.clone());
            sizes.push(size);
            shape.push(bounds);
            *ty = element;
        }
        let element = sizes.last()?.clone();
        for (bounds, size) in shape.iter_mut().zip(&sizes) {
            bounds.stride = size.divide_exactly(&element);
        }
        shape.reverse();
        let used = shape.len();
        let section =
            Subject { view: View { dims: Some(shape.into()), ..view.clone() }, ..subject.clone() };
        let moves = map.action.allocates();
        if moves && used > 1 {
            self.check_contiguous(&section, Mover::Clause(map.word));
        }
        let extent = Coverage::of(&section.view, element, true);
        self.check_allocation(&section, &extent, ty.is_pointer());
        Some((view, extent, used))
    }

    /// Compares a C section with its allocation.
    pub(super) fn check_allocation(
        &mut self,
        subject: &Subject,
        extent: &Coverage,
        of_pointers: bool,
    ) {
        let id = subject.view.object;
        let Some((hull, bytes)) = self.hull(extent).zip(self[id].bytes.clone()) else {
            return self.answer(Question::Section, subject.span, Some("allocated out of sight"));
        };
        let [end, room] = [&hull.end, &bytes].map(|size| self.pinned(size));
        let in_elements =
            |size: &Sym| size.divide_exactly(&hull.element).unwrap_or_else(|| size.clone());
        let kind = if hull.start.as_constant().is_some_and(|start| start < 0) {
            DefectKind::Section(SectionDefect::BeforeAllocation)
        } else if !exceeds(&end, &room) {
            let open = (!fits(&end, &room)).then_some(UNRELATED);
            self.answer(Question::Contiguous, subject.span, open);
            return self.answer(Question::Section, subject.span, open);
        } else if self[id].is_row && spans_rows(&hull.end, &bytes) {
            DefectKind::Layout(LayoutDefect::RowsAsBlock)
        } else if of_pointers && spans_rows(&hull.end, &bytes) {
            DefectKind::Layout(LayoutDefect::TableAsData)
        } else {
            DefectKind::Section(SectionDefect::PastAllocation {
                end: in_elements(&hull.end),
                elements: in_elements(&bytes),
            })
        };
        let defect = self.seen_on_host(self.defect(kind, subject), subject);
        self.report(defect);
        self.invalidate(id, Loss::Identity, REPORTED);
    }

    /// Reports a use of elements that the device does not hold.
    pub(super) fn outside_mapping(
        &mut self,
        subject: &Subject,
        extent: &Coverage,
    ) -> Option<super::Defect> {
        let id = subject.view.object;
        let mapped = self
            .mapping(id)
            .filter(|mapped| mapped.part == id && mapped.section != Coverage::Whole)?;
        if !extent.is_exact() || self.states(id).len() > 1 {
            self.answer_use(subject, &mapped, Some("a condition may cut the ends off"));
            return None;
        }
        let Some((held, used)) = self.hull(&mapped.section).zip(self.hull(extent)) else {
            self.answer_use(subject, &mapped, Some("a subscript is not linear"));
            return None;
        };
        let Some(reached) = used.outside(&held) else {
            let is_inside = fits(&held.start, &used.start) && fits(&used.end, &held.end);
            self.answer_use(subject, &mapped, (!is_inside).then_some(UNRELATED));
            return None;
        };
        // A value that was not understood may well be one of the section's own sizes.
        let is_foreign = |input: &Input| {
            input.origin == Origin::Computed && !held.end.mentions(&|own| own == input)
        };
        if reached.mentions(&is_foreign) {
            self.answer_use(subject, &mapped, Some("a subscript is not linear"));
            return None;
        }
        let size = &used.element;
        let count = (&held.end - &held.start).divide_exactly(size)?;
        let defect = SectionDefect::TooSmall {
            first: held.start.divide_exactly(size)?,
            count,
            reached: reached.divide_exactly(size)?,
            written: subject.expr.spell(self.language()),
        };
        let defect = self.defect(DefectKind::Section(defect), subject);
        self.invalidate(id, Loss::Identity, REPORTED);
        Some(super::Defect {
            span: mapped.at,
            access: Some(subject.span),
            ..defect.assuming_if(mapped.held, "no caller has put more of it on the device")
        })
    }

    /// A clause is proved right only if all uses of what it maps are.
    fn answer_use(&mut self, subject: &Subject, mapped: &Mapped, open: Option<&'static str>) {
        [subject.span, mapped.at]
            .into_iter()
            .for_each(|span| self.answer(Question::Section, span, open));
    }

    pub(super) fn check_within_mapping(&mut self, subject: &Subject, extent: &Coverage) {
        if !self.may_be_held(subject.view.object)
            && let Some(defect) = self.outside_mapping(subject, extent)
        {
            self.report(defect);
        }
    }
}

/// Whether a size is a multiple of one allocation's, rather than a little over it.
pub fn spans_rows(size: &Sym, one: &Sym) -> bool {
    !exceeds(&(one * 2), size)
        && (size - one).as_constant().is_some() == size.as_constant().is_some()
}

/// A Fortran section with every dimension before its last range taken whole.
fn contiguous_form(section: &Expr) -> Option<String> {
    let ExprKind::Index(base, subscripts) = &section.kind else { return None };
    let last = subscripts.iter().rposition(|subscript| !matches!(subscript, Subscript::At(_)))?;
    let widen = |(at, subscript): (usize, &Subscript)| match subscript {
        _ if at < last => Subscript::Range { lower: None, upper: None, stride: None },
        Subscript::Range { lower, upper, .. } => {
            Subscript::Range { lower: lower.clone(), upper: upper.clone(), stride: None }
        }
        _ => subscript.clone(),
    };
    let kind = ExprKind::Index(base.clone(), subscripts.iter().enumerate().map(widen).collect());
    Some(Expr::new(kind, section.ty.clone(), section.span).spell(Language::Fortran))
}

/// Whether each subscript is spelt as the declared bound of its dimension, as in `a(n, m)` for `a(:n, :m)`.
fn is_last_element(array: &Expr, subscripts: &[Subscript]) -> bool {
    let is_bound = |(subscript, dim): (&Subscript, &crate::ir::Dim)| match (subscript, &dim.upper) {
        (Subscript::At(at), Some(bound)) => {
            at.spell(Language::Fortran).eq_ignore_ascii_case(&bound.spell(Language::Fortran))
        }
        _ => false,
    };
    let is_long = |dim: &crate::ir::Dim| {
        dim.upper.as_ref().is_some_and(|it| crate::solve::constant(it).is_none_or(|it| it > 1))
    };
    array.ty.as_array().is_some_and(|it| {
        it.element.is_number()
            && it.dims.iter().any(is_long)
            && subscripts.iter().zip(&it.dims).all(is_bound)
    })
}

fn has_range_below(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Index(inner, subscripts) if is_range(subscripts) || has_range_below(inner))
}
