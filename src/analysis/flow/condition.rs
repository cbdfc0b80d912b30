//! The conditions that something happens under. A name has one value in all of them, so two
//! conditions may wrongly exclude each other, which costs a finding and never makes one.

use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::ir::{
    BinaryOp, Expr, ExprKind, Language, Name, Stmt, StmtKind, Storage, SymbolId, SymbolRef, Target,
    UnaryOp, walk_stmts,
};
use crate::solve::search::{Solution, Solutions};
use crate::solve::{Op, Origin, Sym, fold};

/// What happens under more conditions than this is forgotten.
const MOST_CONDITIONS: usize = 40;
/// The largest formula that is kept as a variable's value.
const MOST_NODES: usize = 24;

/// A conjunction.
#[derive(Clone, Debug, Default)]
pub struct PathCondition(Option<Arc<Link>>);

#[derive(Debug)]
struct Link {
    condition: Condition,
    length: usize,
    /// The bits of all the conditions.
    inputs: u128,
    rest: PathCondition,
}

#[derive(Clone, Debug)]
pub struct Condition {
    value: Sym,
    /// A bit for each input, which spares most comparisons and substitutions.
    inputs: u128,
}

impl From<Sym> for Condition {
    fn from(value: Sym) -> Self {
        let mut inputs = 0;
        value.for_each_input(&mut |input| inputs |= bit(input.id));
        Self { value, inputs }
    }
}

impl PathCondition {
    pub const ALWAYS: Self = Self(None);

    pub fn count(&self) -> usize {
        self.0.as_ref().map_or(0, |link| link.length)
    }

    fn inputs(&self) -> u128 {
        self.0.as_ref().map_or(0, |link| link.inputs)
    }

    fn conditions(&self) -> impl Iterator<Item = &Condition> {
        std::iter::successors(self.0.as_deref(), |link| link.rest.0.as_deref())
            .map(|link| &link.condition)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Sym> {
        self.conditions().map(|it| &it.value)
    }

    /// `None` if it plainly cannot hold, or grows too long.
    pub fn and(&self, condition: &Condition) -> Option<PathCondition> {
        let is_it = |it: &Condition| it.inputs == condition.inputs && it.value == condition.value;
        match condition.value.as_constant() {
            Some(value) => (value != 0).then(|| self.clone()),
            None if condition.inputs & !self.inputs() == 0 && self.conditions().any(is_it) => {
                Some(self.clone())
            }
            None => (self.count() < MOST_CONDITIONS).then(|| {
                let (length, inputs) = (self.count() + 1, self.inputs() | condition.inputs);
                PathCondition(Some(Arc::new(Link {
                    condition: condition.clone(),
                    length,
                    inputs,
                    rest: self.clone(),
                })))
            }),
        }
    }

    pub fn both(&self, other: &PathCondition) -> Option<PathCondition> {
        if self.count() == 0 {
            return Some(other.clone());
        }
        other.conditions().try_fold(self.clone(), |all, condition| all.and(condition))
    }

    /// With a call's arguments for the callee's dummies.
    pub fn given(&self, arguments: &[(u64, Sym)]) -> Option<PathCondition> {
        let argument = |id: u64| arguments.iter().find(|it| it.0 == id).map(|it| &it.1);
        let given =
            if self.count() == 0 { 0 } else { arguments.iter().fold(0, |all, it| all | bit(it.0)) };
        match &self.0 {
            Some(link) if link.inputs & given != 0 => {
                let rest = link.rest.given(arguments)?;
                match link.condition.inputs & given {
                    0 => rest.and(&link.condition),
                    _ => rest.and(
                        &link
                            .condition
                            .value
                            .substitute(&|input| argument(input.id).cloned())
                            .into(),
                    ),
                }
            }
            _ => Some(self.clone()),
        }
    }

    /// Whether the solver finds values under which it holds.
    pub fn is_possible(&self) -> bool {
        thread_local! {
            /// The same few switches come up in every caller.
            static SOLVED: Solutions = Solutions::default();
        }
        let conditions: Vec<_> = self.iter().cloned().collect();
        SOLVED.with(|solved| matches!(solved.solve(&conditions), Solution::Found(_)))
    }
}

fn bit(id: u64) -> u128 {
    1 << (id % 128)
}

pub fn named(identity: impl Hash, name: impl Into<Name>) -> Sym {
    Sym::input(SymbolId::of(identity).0, name.into(), Origin::Caller)
}

/// Whether the condition tests only whole variables, and no element or result of a call.
pub fn is_option(condition: &Sym) -> bool {
    !condition.mentions(&|input| input.name.contains('('))
}

/// The id of the input that says whether an optional dummy is given.
pub fn presence_id(dummy: &SymbolRef) -> u64 {
    dummy.id.0.rotate_left(1)
}

pub fn presence(dummy: &SymbolRef) -> Sym {
    Sym::input(presence_id(dummy), dummy.name.clone(), Origin::Caller)
}

/// The values that a procedure's own scalars are known to hold.
#[derive(Clone, Default)]
pub struct LocalValues(FxHashMap<SymbolId, Sym>);

impl LocalValues {
    pub fn assign(&mut self, target: &Expr, value: &Expr) {
        let is_flag = |it: &&SymbolRef| {
            it.storage == Storage::Local && !it.attributes.by_reference && it.ty.is_integral()
        };
        if let Some(symbol) = target.as_var().filter(is_flag) {
            self.set(symbol.id, self.of(value));
        }
    }

    fn set(&mut self, symbol: SymbolId, value: Sym) {
        match value.nodes() <= MOST_NODES {
            true => self.0.insert(symbol, value),
            false => self.0.remove(&symbol),
        };
    }

    pub fn forget(&mut self, place: &Expr) {
        place.as_var().and_then(|it| self.0.remove(&it.id));
    }

    /// Forgets all that these statements may set.
    pub fn forget_in(&mut self, body: &[Stmt]) {
        walk_stmts(body, &mut |stmt| match &stmt.kind {
            _ if self.0.is_empty() => {}
            StmtKind::Assign { target, .. } => self.forget(target),
            StmtKind::Io { writes, .. } => writes.iter().for_each(|it| self.forget(it)),
            _ => {}
        });
    }

    /// Joins the other branch of a test. `self` holds where `condition` does.
    pub fn or(&mut self, other: &LocalValues, condition: &Sym) {
        for (symbol, then) in std::mem::take(&mut self.0) {
            match other.0.get(&symbol) {
                Some(otherwise) if *otherwise == then => self.set(symbol, then),
                Some(otherwise) => {
                    let parts = vec![condition.clone(), then, otherwise.clone()];
                    self.set(symbol, Sym::apply(Op::Select, parts));
                }
                None => {}
            }
        }
    }

    pub fn truth(&self, expr: &Expr) -> Sym {
        self.of(expr).not().not()
    }

    /// Any scalar as an integer. A string becomes a hash of its text, and an expression that cannot be
    /// folded becomes an input named by its spelling, so that `mode == 'gpu'` twice is one condition.
    pub fn of(&self, expr: &Expr) -> Sym {
        use BinaryOp::{And, Eq, Ge, Gt, Le, Lt, Ne, Or};
        match &expr.kind {
            ExprKind::Unary(UnaryOp::Not, inner) => self.of(inner).not(),
            ExprKind::Binary(op @ (And | Or | Eq | Ne | Lt | Le | Gt | Ge), left, right) => {
                Sym::binary(*op, &self.of(left), &self.of(right))
            }
            ExprKind::Real(number) if number.fract() == 0.0 && number.abs() < 1e9 => {
                (*number as i64).into()
            }
            ExprKind::Text(text) => ((SymbolId::of(text.trim()).0 >> 34) as i64).into(),
            _ => fold(expr, &mut |leaf| Some(self.leaf(leaf))).unwrap_or_else(|| self.leaf(expr)),
        }
    }

    fn leaf(&self, expr: &Expr) -> Sym {
        let first = expr.as_call().filter(|call| matches!(call.target, Target::Intrinsic));
        let first = first.and_then(|call| Some((call.name.as_str(), &call.args.first()?.value)));
        match (&expr.kind, first) {
            (ExprKind::Var(symbol), _) if symbol.storage == Storage::Constant => {
                let literal = symbol.value.as_ref().filter(|it| it.as_var().is_none());
                literal.map_or_else(|| named(symbol.id, symbol.name.clone()), |it| self.of(it))
            }
            // One member has one value, whichever name its record goes by.
            (ExprKind::Var(symbol) | ExprKind::Member(_, symbol), _) => {
                let own = || Sym::input(symbol.id.0, symbol.name.clone(), Origin::Caller);
                self.0.get(&symbol.id).cloned().unwrap_or_else(own)
            }
            (_, Some(("trim" | "adjustl", text))) => self.of(text),
            (_, Some(("present", Expr { kind: ExprKind::Var(dummy), .. }))) => presence(dummy),
            _ => {
                let spelt = expr.spell(Language::Fortran).to_lowercase();
                named(&spelt, spelt.as_str())
            }
        }
    }
}
