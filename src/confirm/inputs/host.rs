//! Holds the analysis's sizes against a replay of the host's arithmetic, which has the last word.

use rustc_hash::FxHashSet;

use super::number::{HostNumber, Trust};
use super::replay::{Draw, Replay};
use super::values::{InputValues, held, is_called, memories};
use crate::analysis::site::{Known, Site};
use crate::confirm::slice::address;
use crate::confirm::translate::Widths;
use crate::ir::{Expr, Region, Stmt, StmtKind};
use crate::resolve::Program;
use crate::solve::{Input, Origin, Sym, Valuation};

/// Tried in turn on the chosen sizes, where the host's checks refuse them.
const ROUNDINGS: [fn(i64) -> i64; 5] = [
    |size| size,
    |size| (size + 31) / 32 * 32,
    |size| (size + 255) / 256 * 256,
    |size| size.cast_unsigned().next_power_of_two().cast_signed(),
    |size| size.min(4),
];
const MOST_GUESSES: usize = 6;

/// What a replay has at one visit of the site.
#[derive(Default)]
struct SiteVisit<'a> {
    /// Each of the analysis's formulas, with the host's number.
    numbers: Vec<(&'a Sym, i64, Trust)>,
    widths: Widths,
    /// The region's `if` clause is false.
    stays_on_host: bool,
}

impl<'a> SiteVisit<'a> {
    fn at(replay: &mut Replay, site: &'a Site, stmt: &Stmt) -> Self {
        let mut visit = Self::default();
        let mut note = |formula: &'a Sym, value: Option<HostNumber>| {
            visit.numbers.extend(value.and_then(|it| Some((formula, it.integer()?, it.trust))));
        };
        let mut passed: Vec<(&Known, Expr)> = Vec::new();
        if let (StmtKind::Launch(launch), Some(known)) = (&stmt.kind, &site.launch) {
            for (formulas, given) in [(&known.grid, &launch.grid), (&known.block, &launch.block)] {
                formulas
                    .iter()
                    .zip(replay.shape(given))
                    .for_each(|(formula, it)| note(formula, it));
            }
            note(&known.shared_bytes, launch.shared_bytes.as_ref().and_then(|it| replay.value(it)));
            let arguments = launch.call.bind(&known.kernel.parameters);
            passed.extend(
                arguments.filter_map(|(dummy, actual)| Some((site.value(dummy)?, actual?.clone()))),
            );
        } else {
            passed.extend(
                site.bindings.iter().map(|(symbol, it)| (it, Expr::var(symbol, symbol.span))),
            );
        }
        for (known, expr) in passed {
            if let (Known::Int(formula), true) = (held(known), expr.ty.is_integral()) {
                note(formula, replay.value(&expr));
            } else if let Known::Memory(memory) = known
                && let Some((formula, origin)) = memory.bytes.as_ref().zip(memory.origin)
            {
                // One statement that allocates several arrays cannot be told apart.
                let mut sizes =
                    replay.allocations.iter().filter(|it| it.0 == origin).map(|it| it.1);
                note(formula, sizes.next().filter(|_| sizes.next().is_none()));
            }
        }
        if let StmtKind::Region(region) = &stmt.kind {
            let sure = |it: &HostNumber| it.trust < Trust::Guessed;
            visit.widths = widths(region, &mut |expr| replay.value(expr).filter(sure)?.integer());
            let condition = region.offload.data.condition.as_ref().and_then(|it| replay.value(it));
            visit.stays_on_host =
                condition.is_some_and(|it| it.trust == Trust::Given && !it.is_true());
        }
        visit
    }

    /// A guess counts only against a value that the analysis could not compute.
    fn objections(&self, valuation: &Valuation) -> impl Iterator<Item = &(&'a Sym, i64, Trust)> {
        self.numbers.iter().filter(|(formula, number, trust)| {
            let counts =
                *trust < Trust::Guessed || formula.mentions(&|it| it.origin == Origin::Computed);
            counts && formula.evaluate(valuation) != Some(*number)
        })
    }
}

/// A size that is not known is taken to be more than one.
fn widths(region: &Region, value: &mut dyn FnMut(&Expr) -> Option<i64>) -> Widths {
    const SEVERAL: i64 = 32;
    let offload = &region.offload;
    let [gangs, workers, lanes] = [&offload.gangs, &offload.workers, &offload.lanes].map(|axes| {
        axes.iter().map(|it| value(it).unwrap_or(SEVERAL).max(1)).reduce(i64::saturating_mul)
    });
    Widths { gangs, workers, lanes }
}

/// `None` if a visit that was not reached may be the one that the finding is about.
fn visits_of<'a>(program: &Program, site: &'a Site, draw: &Draw) -> Option<Vec<SiteVisit<'a>>> {
    let mut all = Vec::new();
    for unknown_truth in [true, false] {
        let mut visits = Vec::new();
        let replay = Replay::run(program, site, draw, unknown_truth, &mut |replay, stmt| {
            visits.push(SiteVisit::at(replay, site, stmt))
        });
        let is_steady =
            visits.len() > 1 && visits.windows(2).all(|it| it[0].numbers == it[1].numbers);
        if replay.is_cut_short && !is_steady {
            return None;
        }
        all.extend(visits);
        if !replay.has_guessed_side {
            break;
        }
    }
    Some(all)
}

fn formulas_of(site: &Site) -> impl Iterator<Item = &Sym> {
    let launch =
        site.launch.iter().flat_map(|it| it.grid.iter().chain(&it.block).chain([&it.shared_bytes]));
    let bound = site.bindings.iter().filter_map(|(_, known)| match (known, held(known)) {
        (_, Known::Int(value)) => Some(value),
        (Known::Memory(memory), _) => memory.bytes.as_ref(),
        _ => None,
    });
    launch.chain(bound)
}

impl InputValues<'_> {
    /// Makes the values those of a run of the host's code, and gives a region's widths in that run.
    pub fn follow_host(&mut self, program: &Program) -> Result<Widths, String> {
        let Some(site) = self.site else { return Ok(Widths::default()) };
        let inputs = formulas_of(site).chain(&site.facts).flat_map(Sym::inputs);
        let named: Vec<_> = inputs.map(|input| (input, self.choose(input))).collect();
        let mut guesses: Vec<_> = named.iter().map(|it| it.1).filter(|it| *it > 1).collect();
        guesses.sort_unstable_by(|a, b| b.cmp(a));
        guesses.dedup();
        guesses.truncate(MOST_GUESSES);
        guesses.extend(guesses.is_empty().then(|| self.size()));
        let declared = site.region.as_ref().map(|it| widths(it, &mut crate::solve::constant));
        for round in ROUNDINGS {
            let round = |size: i64| if (2..1 << 40).contains(&size) { round(size) } else { size };
            let mut visits = Vec::new();
            for guess in &guesses {
                let draw = |name: &str| match named.iter().find(|it| is_called(&it.0.name, name)) {
                    Some((_, value)) => (round(*value), Trust::Matched),
                    None => (round(*guess), Trust::Guessed),
                };
                let Some(more) = visits_of(program, site, &draw) else {
                    return Ok(declared.unwrap_or_default());
                };
                visits.extend(more);
            }
            // A guess that gives another number says nothing against one that some guess gives.
            let numbers = visits.iter().flat_map(|visit| &visit.numbers);
            let agreed: FxHashSet<_> = numbers
                .filter(|it| it.0.evaluate(&self.valuation) == Some(it.1))
                .map(|it| address(it.0))
                .collect();
            for visit in &mut visits {
                visit
                    .numbers
                    .retain(|it| it.2 < Trust::Guessed || !agreed.contains(&address(it.0)));
            }
            let worth = |it: &SiteVisit| (it.stays_on_host, it.objections(&self.valuation).count());
            match visits.into_iter().min_by_key(worth) {
                Some(visit) if visit.stays_on_host => {
                    return Err("its `if` clause is false, so the region runs on the host".into());
                }
                Some(visit) => return Ok(self.adopt(&visit)),
                None => {}
            }
        }
        Ok(declared.unwrap_or_default())
    }

    /// Whether the host's conditions on the sizes in use all hold.
    pub fn passes_checks(&self) -> bool {
        let Some(site) = self.site else { return true };
        let used: Vec<_> = formulas_of(site).flat_map(Sym::inputs).collect();
        let mut checks = site.facts.iter().filter(|fact| fact.mentions(&|it| used.contains(&it)));
        checks.all(|fact| fact.evaluate(&self.valuation) != Some(0))
    }

    /// The values that the host computes in a way that nothing followed, and that size neither
    /// memory nor a launch. A problem's size is free, but such a value may always be the same.
    pub fn unfounded(&self) -> Vec<Input> {
        let Some(site) = self.site else { return Vec::new() };
        let launch = site.launch.iter().flat_map(|it| it.grid.iter().chain(&it.block));
        let extents = memories(site).into_iter().flat_map(|memory| {
            memory.bytes.iter().chain(memory.dims.iter().filter_map(|it| it.extent.as_ref()))
        });
        let sizes: Vec<_> = launch.chain(extents).flat_map(Sym::inputs).collect();
        let is_unfounded = |input: &Input| {
            input.origin == Origin::Computed
                && !self.replayed.contains(&input.id)
                && !sizes.contains(&input)
        };
        let starts = memories(site).into_iter().filter_map(|it| it.offset.as_ref());
        let inputs = formulas_of(site).chain(starts).flat_map(Sym::inputs);
        inputs.filter(|it| is_unfounded(it)).cloned().collect()
    }

    fn adopt(&mut self, visit: &SiteVisit) -> Widths {
        let mut objections: Vec<_> = visit.objections(&self.valuation).cloned().collect();
        self.follows_host = !objections.is_empty();
        let derived = visit.numbers.iter().filter(|it| it.2 == Trust::Given);
        self.replayed.extend(derived.flat_map(|it| it.0.inputs()).map(|it| it.id));
        objections.sort_by_key(|it| it.0.as_atom().is_none());
        let mut settled = Vec::new();
        for (formula, number, trust) in objections {
            let mut inputs = formula.inputs();
            inputs.retain(|it| {
                !settled.contains(&it.id)
                    && (trust < Trust::Guessed || it.origin == Origin::Computed)
            });
            inputs.sort_by_key(|it| it.origin != Origin::Computed);
            let solve = |input: &&Input| {
                let (slope, rest) = formula.linear_in(input.id)?;
                let (slope, rest) =
                    (slope.evaluate(&self.valuation)?, rest.evaluate(&self.valuation)?);
                let wanted = number.checked_sub(rest)?;
                (wanted.checked_rem(slope)? == 0).then_some((input.id, wanted.checked_div(slope)?))
            };
            match inputs.iter().find_map(solve) {
                _ if formula.evaluate(&self.valuation) == Some(number) => {}
                Some((input, value)) => {
                    self.valuation.insert(input, value);
                    self.fixed.insert(input);
                    self.replayed.insert(input);
                    settled.push(input);
                }
                None if trust < Trust::Guessed => {
                    self.computed.insert(address(formula), number);
                }
                None => {}
            }
        }
        visit.widths
    }
}
