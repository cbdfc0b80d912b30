//! Numbers for sizes and scalars: the source's, else the witness's, else chosen here.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::site::{Known, Memory, Site};
use crate::ir::{
    Expr, LoopControl, Name, Stmt, StmtKind, SymbolId, SymbolRef, Type, walk_exprs, walk_stmts,
};
use crate::solve::{Atom, Input, Origin, Sym, Valuation, constant, fold};

/// A size that the source does not give.
pub const USUAL_SIZE: i64 = 16;
/// The same in a second attempt, where it should span several gangs.
const WIDE_SIZE: i64 = 72;

pub struct InputValues<'a> {
    pub(super) site: Option<&'a Site>,
    pub(super) valuation: Valuation,
    /// The inputs that the finding or the host's code gives a value.
    pub(super) fixed: FxHashSet<u64>,
    /// Where the host's own arithmetic gives another value than a formula, by the formula's address.
    pub(super) computed: FxHashMap<usize, i64>,
    /// The host's arithmetic has changed some of the finding's values.
    pub follows_host: bool,
    /// The inputs whose values the replay of the host's code gave.
    pub(super) replayed: FxHashSet<u64>,
    /// Variables that start loops or arrays, and so should be small.
    starts: FxHashSet<SymbolId>,
    pub chosen: FxHashMap<SymbolId, i64>,
    /// The inputs that stand for variables of which the site says nothing.
    pub named: &'a [(Name, u64)],
    wide: bool,
    /// Each value that the source does not give, as `n = 1000`.
    pub listed: Vec<String>,
}

/// What a scalar holds, whether it is passed by value or by reference.
pub fn held(known: &Known) -> &Known {
    if let Known::Memory(memory) = known { &memory.contents } else { known }
}

/// The memory that the code's variables and their members lead to.
pub(super) fn memories(site: &Site) -> Vec<&Memory> {
    let mut pending: Vec<_> = site.bindings.iter().map(|it| &it.1).collect();
    let mut found = Vec::new();
    while let Some(known) = pending.pop() {
        match known {
            Known::Memory(memory) => {
                found.push(&**memory);
                pending.push(&memory.contents);
            }
            Known::Record(members) => pending.extend(members.iter().map(|it| &it.1)),
            _ => {}
        }
    }
    found
}

/// Whether an input, such as `grid.nx`, is a variable or a member of this name.
pub fn is_called(input: &str, name: &str) -> bool {
    input.rsplit(['.', '%', '>']).next().is_some_and(|last| last.eq_ignore_ascii_case(name))
}

impl<'a> InputValues<'a> {
    pub fn new(site: Option<&'a Site>, witness: &Valuation, body: &[Stmt], wide: bool) -> Self {
        let (chosen, computed, listed) = Default::default();
        let (valuation, fixed) = (witness.clone(), witness.keys().copied().collect());
        let mut values = Self {
            site,
            valuation,
            fixed,
            computed,
            follows_host: false,
            replayed: FxHashSet::default(),
            named: &[],
            starts: starts(body),
            chosen,
            wide,
            listed,
        };
        for (symbol, known) in site.map_or(&[][..], |site| &site.bindings) {
            if let (Known::Int(value), true) = (held(known), values.starts.contains(&symbol.id))
                && value.as_atom().is_some()
            {
                value.for_each_input(&mut |input| {
                    values.valuation.entry(input.id).or_insert(1);
                });
            }
        }
        // Chosen loops start at 1, and would miss an array that starts at a size.
        let dims = site.into_iter().flat_map(memories).flat_map(|it| &it.dims);
        for input in dims.filter(|it| it.lower.as_atom().is_some()).flat_map(|it| it.lower.inputs())
        {
            values.valuation.entry(input.id).or_insert(1);
        }
        site.into_iter()
            .flat_map(|site| &site.facts)
            .for_each(|fact| values.satisfy(fact, witness));
        values
    }

    /// Tries a few values for each free input of a condition that must hold.
    fn satisfy(&mut self, fact: &Sym, fixed: &Valuation) {
        let mut free = Vec::new();
        fact.for_each_input(&mut |input| {
            self.choose(input);
            free.extend(Some(input.id).filter(|id| !fixed.contains_key(id)));
        });
        let mut candidates = vec![0, 1, 2, 4, USUAL_SIZE, 64, 256, 1024];
        fact.has_atom(&mut |atom| {
            let operands = if let Atom::Apply(it) = atom { &it.operands[..] } else { &[] };
            let named = operands.iter().map(|it| it.constant_term().saturating_abs());
            candidates.extend(named.flat_map(|it| [it, it.saturating_add(1)]));
            false
        });
        for ids in free.chunks(1).chain([&free[..]]) {
            for &candidate in &candidates {
                if fact.evaluate(&self.valuation) != Some(0) {
                    return;
                }
                let mut changed = self.valuation.clone();
                changed.extend(ids.iter().map(|id| (*id, candidate)));
                if self.broken(&changed) < self.broken(&self.valuation) {
                    self.valuation = changed;
                }
            }
        }
    }

    /// How many of the host's conditions on the way fail.
    fn broken(&self, valuation: &Valuation) -> usize {
        let facts = self.site.map_or(&[][..], |site| &site.facts);
        facts.iter().filter(|fact| fact.evaluate(valuation) == Some(0)).count()
    }

    /// Whether it is a bare input that nothing has a say in.
    pub fn is_free(&self, value: &Sym) -> bool {
        matches!(value.as_atom(), Some(Atom::Input(input)) if !self.fixed.contains(&input.id))
    }

    /// Gives a free variable the first of these values that suits, if the host's conditions allow it.
    pub fn vary(
        &mut self,
        symbol: &SymbolRef,
        candidates: &[i64],
        mut suits: impl FnMut(&mut Self) -> bool,
    ) -> bool {
        let input = match held(self.known(symbol)) {
            Known::Int(value) if self.is_free(value) => value.inputs().first().map(|it| it.id),
            Known::Unknown => None,
            _ => return false,
        };
        let (before, broken) =
            ((self.valuation.clone(), self.chosen.clone()), self.broken(&self.valuation));
        for candidate in candidates {
            match input {
                Some(id) => self.valuation.insert(id, *candidate),
                None => self.chosen.insert(symbol.id, *candidate),
            };
            if self.broken(&self.valuation) <= broken && suits(self) {
                return true;
            }
        }
        (self.valuation, self.chosen) = before;
        false
    }

    pub fn size(&self) -> i64 {
        if self.wide { WIDE_SIZE } else { USUAL_SIZE }
    }

    pub(super) fn choose(&mut self, input: &Input) -> i64 {
        let value = if input.origin == Origin::Index { 1 } else { self.size() };
        *self.valuation.entry(input.id).or_insert(value)
    }

    fn list(&mut self, name: &str, value: i64) {
        let entry = format!("{name} = {value}");
        if !self.listed.contains(&entry) {
            self.listed.push(entry);
        }
    }

    pub fn of(&mut self, value: &Sym) -> Option<i64> {
        value.for_each_input(&mut |input| {
            let chosen = self.choose(input);
            self.list(&input.name, chosen);
        });
        self.computed
            .get(&crate::confirm::slice::address(value))
            .copied()
            .or_else(|| value.evaluate(&self.valuation))
    }

    pub fn known(&self, symbol: &SymbolRef) -> &'a Known {
        self.site.and_then(|site| site.value(symbol)).unwrap_or(&Known::Unknown)
    }

    /// The value of an integer or logical variable or field.
    pub fn integer(&mut self, symbol: &SymbolRef, known: &Known) -> i64 {
        let given = if let Known::Int(value) = held(known) { self.of(value) } else { None };
        given.or_else(|| self.chosen.get(&symbol.id).copied()).unwrap_or_else(|| {
            let input = self.named.iter().find(|it| is_called(&it.0, &symbol.name));
            let witnessed = input.and_then(|it| self.valuation.get(&it.1));
            let usual = match symbol.ty {
                Type::Bool { .. } => i64::from(!self.wide),
                _ if self.starts.contains(&symbol.id) => 1,
                _ => symbol
                    .value
                    .as_ref()
                    .and_then(constant)
                    .filter(|value| *value != 0)
                    .unwrap_or(self.size()),
            };
            let value = witnessed.copied().unwrap_or(usual);
            self.chosen.insert(symbol.id, value);
            self.list(&symbol.name, value);
            value
        })
    }

    /// The value of a bound in a declaration, and whether the source gives all of it.
    pub fn bound(&mut self, expr: &Expr) -> Option<(i64, bool)> {
        let mut is_given = true;
        let value = fold(expr, &mut |leaf| {
            let symbol = leaf.as_var()?;
            let known = self.known(symbol);
            is_given &= is_exact(known);
            Some(self.integer(symbol, known).into())
        });
        Some((value?.as_constant()?, is_given))
    }
}

/// Whether the source alone gives a scalar's value.
pub fn is_exact(known: &Known) -> bool {
    match held(known) {
        Known::Int(value) => value.as_constant().is_some(),
        Known::Real(_) => true,
        _ => false,
    }
}

fn starts(body: &[Stmt]) -> FxHashSet<SymbolId> {
    let mut starts = FxHashSet::default();
    let mut add = |start: &Expr| {
        start.walk(&mut |part| match &part.kind {
            crate::ir::ExprKind::Var(symbol) | crate::ir::ExprKind::Member(_, symbol) => {
                starts.insert(symbol.id);
            }
            _ => {}
        });
    };
    walk_stmts(body, &mut |stmt| {
        let StmtKind::Loop(nest) = &stmt.kind else { return };
        let LoopControl::Counted { first, last, step, .. } = &nest.control else { return };
        add(if constant(step).is_some_and(|step| step < 0) { last } else { first });
        add(step);
    });
    walk_exprs(body, &mut |expr| {
        let dims = expr
            .as_var()
            .and_then(|symbol| symbol.ty.as_array())
            .map_or(&[][..], |array| &array.dims);
        dims.iter().filter_map(|dim| dim.lower.as_ref()).for_each(&mut add);
    });
    starts
}
