//! Sorts the conditions of two accesses by what they depend on.

use super::{DataCondition, DependenceQuery, inputs};
use crate::analysis::device::inputs::Source;
use crate::solve::{Op, Sym, Valuation};

pub struct Constraints {
    /// Conditions on loop indices, which must be non-zero.
    pub on_indices: Vec<Sym>,
    /// Those of them that are equalities, as expressions that must be zero.
    pub equations: Vec<Sym>,
    /// The values that conditions such as `mode == 2` give to fixed inputs.
    pub pinned: Valuation,
    /// The fixed inputs that must be true.
    pub flags: Valuation,
    pub condition: DataCondition,
    /// No condition was assumed to hold.
    pub complete: bool,
}

impl Constraints {
    /// `None` if the two accesses cannot both happen.
    pub fn of(question: &DependenceQuery) -> Option<Self> {
        let left = question.left.guards.iter().cloned();
        let right = question.right.guards.iter().map(|guard| question.primed(guard));
        let mut all: Vec<_> = left.chain(right).collect();
        all.sort();
        all.dedup();
        let pinned: Valuation = all
            .iter()
            .chain(question.trace.facts())
            .filter_map(|guard| pin(question, guard))
            .collect();
        let fails = |guard: &Sym| {
            guard.evaluate(&pinned) == Some(0) || all.binary_search(&guard.not()).is_ok()
        };
        if all.iter().any(fails) {
            return None;
        }
        let mut guards = Self {
            on_indices: Vec::new(),
            equations: Vec::new(),
            pinned: pinned.clone(),
            flags: Valuation::new(),
            condition: DataCondition::None,
            complete: true,
        };
        for guard in all.iter().filter(|guard| guard.as_constant().is_none()) {
            guards.sort(question, guard);
        }
        Some(guards)
    }

    fn sort(&mut self, question: &DependenceQuery, guard: &Sym) {
        let ids = inputs(guard);
        let has = |test: &dyn Fn(Source) -> bool| {
            ids.iter().any(|id| question.differs(*id) && test(question.source(*id)))
        };
        let is_hidden = |source: Source| source.is_data() || matches!(source, Source::Count);
        let has_index = has(&|source| matches!(source, Source::Index));
        let equality = equality(guard);
        if let [flag] = guard.inputs()[..]
            && *guard == Sym::from(flag.clone()).not().not()
        {
            self.flags.insert(flag.id, 1);
        }
        if has(&is_hidden) {
            let is_measured = !has(&|source| matches!(source, Source::Table(_) | Source::Unknown));
            self.condition = self.condition.max(match equality {
                Some(zero) if has_index && !matches!(zero.as_apply(), Some((Op::Rem, _))) => {
                    DataCondition::Owned
                }
                Some(zero) if !is_measured && inputs(zero).len() > 1 => DataCondition::Match,
                _ if is_measured => DataCondition::Measured,
                _ => DataCondition::Table,
            });
        }
        let sources = || ids.iter().map(|id| question.source(*id));
        if sources().any(is_hidden) || !sources().any(|source| matches!(source, Source::Index)) {
            self.complete = false;
            // An equality with data that both iterations see still picks one of them.
            self.equations.extend(equality.filter(|_| has_index && !has(&is_hidden)).cloned());
            if has_index && !has(&is_hidden) && equality.is_none() {
                self.condition = self.condition.max(DataCondition::Table);
            }
        } else {
            self.on_indices.push(guard.clone());
            self.equations.extend(equality.cloned());
        }
    }
}

/// What `guard` says is zero, unless that is a condition itself.
fn equality(guard: &Sym) -> Option<&Sym> {
    let (Op::IsZero, [zero]) = guard.as_apply()? else { return None };
    (!matches!(zero.as_apply(), Some((Op::IsZero, _)))).then_some(zero)
}

fn pin(question: &DependenceQuery, guard: &Sym) -> Option<(u64, i64)> {
    let zero = equality(guard)?;
    let [id] = inputs(zero)[..] else { return None };
    let (slope, rest) = zero.linear_in(id).filter(|_| !question.differs(id))?;
    let is_index = matches!(question.source(id), Source::Index);
    Some((id, (-&rest).divide_exactly(&slope).filter(|_| !is_index)?.as_constant()?))
}
