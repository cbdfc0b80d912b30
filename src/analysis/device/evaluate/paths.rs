//! Keeps the way from a region's variable to each place, and records the uses along those ways.

use std::rc::Rc;

use super::Evaluator;
use super::value::{Lvalue, Slot, SymbolicAxis, key_of};
use crate::analysis::device::inputs::{Counted, Taint};
use crate::analysis::device::trace::{GuardKind, index_input, uses};
use crate::analysis::device::uses::{Home, Selector, Use, UseMode, Variable};
use crate::ir::{Expr, Storage, SymbolRef};
use crate::solve::Sym;

/// Each use carries its guards, so one unknown condition stands for all past this many.
const MOST_GUARDS: usize = 16;
const FIRST_HOLE: u64 = 1 << 61;

#[derive(Clone, Debug)]
pub struct UsePath {
    pub variable: usize,
    steps: Vec<Selector>,
    /// How many dimensions are left to subscript. Each has a [`hole`] in the steps.
    rank: usize,
    /// The loops that stand for dimensions which are taken whole.
    sections: Vec<u64>,
}

/// The position along an array's dimension, from 0, until a subscript fills it.
pub fn hole(dimension: usize) -> Sym {
    index_input(FIRST_HOLE + dimension as u64)
}

impl UsePath {
    pub fn whole(variable: usize) -> Self {
        Self { variable, steps: Vec::new(), rank: 0, sections: Vec::new() }
    }

    pub fn then(mut self, step: Selector) -> Self {
        self.steps.push(step);
        self
    }

    /// The first element of a C array.
    pub fn first(self) -> Self {
        self.then(Selector::At(vec![Some(0.into())]))
    }

    /// What a C pointer points at.
    pub fn followed(self) -> Self {
        self.then(Selector::Follow).first()
    }

    /// The element `distance` further on.
    pub fn moved(mut self, distance: &Sym) -> Option<Self> {
        match self.steps.last_mut() {
            _ if distance.as_constant() == Some(0) => {}
            Some(Selector::At(at)) => {
                let first = at.first_mut()?;
                *first = first.as_ref().map(|first| first + distance);
            }
            _ => return None,
        }
        Some(self)
    }

    /// A Fortran array with these dimensions, ready for subscripts.
    pub fn opened(self, dims: &[SymbolicAxis]) -> Self {
        if self.rank > 0 {
            return self;
        }
        let at = dims.iter().enumerate().map(|(at, dim)| Some(&dim.lower + &hole(at)));
        Self { rank: dims.len(), ..self.then(Selector::At(at.collect())) }
    }

    /// Fills each hole with a position, which may have `rank` holes of its own.
    pub fn filled(mut self, positions: &[Option<Sym>], rank: usize) -> Self {
        let position = |id: u64| positions.get(usize::try_from(id.checked_sub(FIRST_HOLE)?).ok()?);
        for step in &mut self.steps {
            let Selector::At(at) = step else { continue };
            for subscript in at {
                let known =
                    subscript.take().filter(|it| !uses(it, |id| position(id) == Some(&None)));
                *subscript = known.map(|it| it.substitute(&|input| position(input.id)?.clone()));
            }
        }
        Self { rank, ..self }
    }

    /// The same elements as a dummy with these dimensions numbers them.
    pub fn reshaped(mut self, dims: &[SymbolicAxis]) -> Option<Self> {
        if self.rank == dims.len() || !self.sections.is_empty() {
            return Some(self).filter(|it| it.sections.is_empty());
        }
        let row = |(at, dim): (usize, &SymbolicAxis)| {
            let name = key_of(("extent of a dummy", self.variable, at));
            let unseen = || Sym::input(name, "...".into(), crate::solve::Origin::Computed);
            (hole(at), dim.extent.clone().unwrap_or_else(unseen))
        };
        let rows = dims.iter().enumerate().map(row).rev();
        let linear = rows.fold(Sym::default(), |outer, (at, extent)| &(&outer * &extent) + &at);
        match self.steps.last_mut() {
            _ if self.rank > 0 => {
                let rest = std::iter::repeat_n(Some(0.into()), self.rank - 1);
                let positions: Vec<_> = [Some(linear)].into_iter().chain(rest).collect();
                return Some(self.filled(&positions, dims.len()));
            }
            // An element is the start of a sequence.
            Some(Selector::At(at)) if at.len() >= dims.len() => {
                for (dimension, subscript) in at.iter_mut().take(dims.len()).enumerate() {
                    *subscript = subscript.as_ref().map(|start| start + &hole(dimension));
                }
            }
            _ => self = self.moved(&linear)?,
        }
        Some(Self { rank: dims.len(), ..self })
    }
}

impl Evaluator<'_> {
    /// A new copy of a variable, unless it is a kernel's, a callee's or the front end's own.
    pub(super) fn new_copy(&mut self, symbol: &SymbolRef, home: Home) -> Option<usize> {
        let is_inner = home != Home::Outside;
        let is_hidden =
            symbol.storage == Storage::Temporary || is_inner && (self.dry || self.depth() > 0);
        if is_hidden || !self.trace.is_region() {
            return None;
        }
        let is_spread =
            |at: &usize| self.trace.nests[*at].independent || self.trace.nests[*at].automatic;
        let mut around =
            std::iter::successors(self.nesting_at.nest, |at| self.trace.nests[*at].parent);
        let (depth, owner) =
            if is_inner { (self.trips.len(), around.find(is_spread)) } else { (0, None) };
        self.trace.variables.push(Variable { symbol: symbol.clone(), home, depth, owner });
        Some(self.trace.variables.len() - 1)
    }

    pub(super) fn slot_path(&self, slot: &Slot) -> Option<UsePath> {
        let variable = self.copies.get(&slot.key).filter(|_| !self.counting.contains(&slot.key))?;
        let fields = slot.fields.iter().cloned().map(Selector::Field);
        Some(UsePath { steps: fields.collect(), ..UsePath::whole(*variable) })
    }

    /// All the elements of an array or a section.
    pub(super) fn closed(&mut self, mut path: UsePath, dims: &[SymbolicAxis]) -> UsePath {
        let mut positions = vec![None; path.rank];
        for (position, dim) in positions.iter_mut().zip(dims).filter(|it| !it.1.whole) {
            let Some(last) = dim.extent.clone() else { continue };
            let counted = Counted { name: ":".into(), first: 1.into(), last, step: 1.into() };
            let trip = self.new_loop(Some(counted));
            path.sections.push(trip);
            *position = Some(index_input(trip));
        }
        if positions.is_empty() { path } else { path.filled(&positions, 0) }
    }

    /// Records that `expr`, which names `place`, is used.
    pub(super) fn note_use(
        &mut self,
        place: &Lvalue,
        expr: &Expr,
        mode: UseMode,
        value: Option<Sym>,
    ) {
        let path = match place {
            _ if self.dry || !self.alive || !self.trace.is_region() => None,
            Lvalue::Slot(slot) => self.slot_path(slot),
            Lvalue::Memory(view) => view.path.clone().map(|path| self.closed(path, &view.dims)),
            Lvalue::Elsewhere(_) => None,
        };
        let Some(UsePath { variable, mut steps, sections, .. }) = path else { return };
        for step in &mut steps {
            let Selector::At(at) = step else { continue };
            at.iter_mut().for_each(|it| *it = it.take().map(|it| self.bounded(it)));
        }
        let is_test = |guard: &&Rc<_>| is_test(guard);
        let guards = self.guards.iter().filter(is_test).map(|guard| guard.condition.clone());
        let mut guards: Vec<_> = guards.take(MOST_GUARDS + 1).collect();
        if let Some(rest) = guards.get_mut(MOST_GUARDS) {
            *rest = self.unknown_int(Taint::unmodelled());
        }
        let is_dummy = |root: &SymbolRef| {
            self.frames.last().is_some_and(|frame| frame.procedure.parameters.contains(root))
        };
        let by_reference = expr.root().is_some_and(is_dummy);
        let value = value.map(|value| self.bounded(value));
        self.trace.uses.push(Use {
            variable,
            steps,
            mode,
            value,
            atomic: false,
            order: self.order.clone(),
            loops: [self.trips.as_slice(), &sections].concat(),
            guards,
            span: expr.span,
            statement: self.statement,
            call: self.frames.first().map(|frame| frame.via.clone()),
            by_reference,
        });
    }

    /// The uses since `start` that `expr` itself makes, without those of its subscripts.
    pub(super) fn uses_by(&mut self, expr: &Expr, start: usize) -> Option<&mut Use> {
        self.trace.uses[start..].last_mut().filter(|it| it.span == expr.span)
    }

    /// A value that has grown too large no longer shows what it varies with.
    pub(super) fn bounded(&mut self, value: Sym) -> Sym {
        if value.mentions(&|_| false) { self.unknown_int(Taint::unmodelled()) } else { value }
    }
}

fn is_test(guard: &crate::analysis::device::trace::Guard) -> bool {
    !matches!(guard.kind, GuardKind::Range | GuardKind::Unseen)
}
