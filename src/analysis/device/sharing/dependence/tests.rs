//! The dependence test against brute force, on small random loop nests.

use super::{Dependence, DependenceQuery, Effort};
use crate::analysis::device::inputs::{Counted, Trips};
use crate::analysis::device::trace::{Trace, TracedCode, index_input};
use crate::analysis::device::uses::{Selector, Use, UseMode};
use crate::ir::{Language, Procedure, ProcedureId, ProcedureKind, Side, Type};
use crate::solve::{Op, Origin, Sym, Valuation};
use crate::source::Span;

struct Sample {
    trace: Trace,
    /// The one fixed input, where the bounds have one.
    size: Option<u64>,
    loops: Vec<u64>,
    common: usize,
    parallel: usize,
    accesses: [Use; 2],
}

fn empty_trace() -> Trace {
    let procedure = Procedure {
        id: ProcedureId { unit: 0, item: 0 },
        name: "".into(),
        language: Language::Fortran,
        kind: ProcedureKind::Routine,
        side: Side::Host,
        routine: None,
        parent: None,
        has_nested: false,
        generic: false,
        elemental: false,
        most_threads: None,
        has_host_variant: false,
        parameters: Vec::new(),
        locals: Vec::new(),
        result: Type::Void,
        body: Vec::new(),
        remarks: Vec::new(),
        skipped: Vec::new(),
        name_span: Span::default(),
        span: Span::default(),
    };
    Trace::new(TracedCode::Routine, procedure.into(), None)
}

fn index(trace: &Trace, id: u64) -> Sym {
    let Counted { first, step, .. } = trace.loops[&id].counted.as_ref().unwrap();
    first + &(step * &index_input(id))
}

fn affine(random: &mut fastrand::Rng, trace: &Trace, loops: &[u64], size: Option<&Sym>) -> Sym {
    let mut sum = Sym::from(random.i64(-2..=2));
    for id in loops {
        let scale = match size {
            Some(size) if random.u8(..6) == 0 => size.clone(),
            _ => [0, 0, 1, 1, 1, -1, 2, 4][random.usize(..8)].into(),
        };
        sum = &sum + &(&index(trace, *id) * &scale);
    }
    match random.u8(..12) {
        0 => Sym::apply(Op::Rem, vec![sum, 3.into()]),
        1 => Sym::apply(Op::Div, vec![sum, 2.into()]),
        _ => sum,
    }
}

fn sample(random: &mut fastrand::Rng, symbolic: bool) -> Sample {
    let mut trace = empty_trace();
    let size = symbolic.then(|| Sym::input(0, "n".into(), Origin::Caller));
    let mut loops: Vec<u64> = Vec::new();
    for _ in 0..random.usize(1..=if symbolic { 2 } else { 3 }) {
        let first = match loops.last() {
            Some(outer) if random.u8(..5) == 0 => index(&trace, *outer),
            _ => random.i64(0..3).into(),
        };
        let last =
            size.clone().filter(|_| random.bool()).unwrap_or_else(|| random.i64(2..6).into());
        let (first, last, step) = match random.u8(..6) {
            0 => (last, first, -1),
            1 => (first, last, 2),
            _ => (first, last, 1),
        };
        let (id, order) = (loops.len() as u64 + 1, loops.len());
        let counted = Counted { name: "i".into(), first, last, step: step.into() };
        trace.loops.insert(
            id,
            Trips { order, test: counted.test(id), counted: Some(counted), ..Trips::default() },
        );
        loops.push(id);
    }
    let (common, rank) = (random.usize(..loops.len()), random.usize(1..=2));
    let parallel = random.usize(1..=loops.len() - common);
    let mut access = || {
        let at = (0..rank).map(|_| Some(affine(random, &trace, &loops, size.as_ref()))).collect();
        let tested = affine(random, &trace, &loops, None);
        let guards = [vec![tested.not()], vec![tested.at_least(&1.into())]];
        Use {
            variable: 0,
            steps: vec![Selector::At(at)],
            mode: UseMode::Write,
            value: None,
            atomic: false,
            order: Default::default(),
            loops: loops.clone(),
            guards: guards.into_iter().nth(random.usize(..8)).unwrap_or_default(),
            span: Span::default(),
            statement: Span::default(),
            call: None,
            by_reference: false,
        }
    };
    let (left, right) = (access(), access());
    let accesses = [left.clone(), if random.bool() { left } else { right }];
    Sample { trace, size: symbolic.then_some(0), loops, common, parallel, accesses }
}

impl Sample {
    fn answer(&self) -> Dependence {
        let parallel: Vec<_> =
            self.loops[self.common..][..self.parallel].iter().map(|id| (*id, *id)).collect();
        let [left, right] = &self.accesses;
        DependenceQuery {
            trace: &self.trace,
            left,
            right,
            common: &self.loops[..self.common],
            parallel: &parallel,
            effort: &Effort::default(),
        }
        .answer()
    }

    fn meets(&self, size: i64) -> bool {
        let mut points: Vec<Valuation> = vec![self.size.map(|id| (id, size)).into_iter().collect()];
        for id in &self.loops {
            let extend = |point: Valuation| {
                let test = self.trace.loops[id].test.with_values(&point);
                let trips =
                    (0..).take_while(move |trip| test.evaluate(&[(*id, *trip)].into()) == Some(1));
                trips.map(move |at| point.clone().into_iter().chain([(*id, at)]).collect())
            };
            points = points.into_iter().flat_map(extend).collect();
        }
        let [left, right] = self.accesses.each_ref().map(|access| {
            let runs = points
                .iter()
                .filter(|point| access.guards.iter().all(|guard| guard.evaluate(point) != Some(0)));
            let touch = |point: &Valuation| {
                let indices: Vec<_> = self.loops.iter().map(|id| point[id]).collect();
                let element = access.subscripts().map(|at| at.evaluate(point).unwrap());
                let place: Vec<_> = element.chain(indices[..self.common].iter().copied()).collect();
                (place, indices[self.common..][..self.parallel].to_vec())
            };
            runs.map(touch).collect::<Vec<_>>()
        });
        left.iter().any(|a| right.iter().any(|b| a.0 == b.0 && a.1 != b.1))
    }
}

#[test]
fn agrees_with_brute_force_on_constant_bounds() {
    let (mut met, mut apart) = (0, 0);
    for seed in 0..1500 {
        let sample = sample(&mut fastrand::Rng::with_seed(seed), false);
        match (sample.answer(), sample.meets(0)) {
            (Dependence::Meet(_), true) => met += 1,
            (Dependence::Apart, false) => apart += 1,
            (Dependence::Undecided, _) => {}
            (answer, meets) => panic!("seed {seed}: {answer:?}, but brute force says {meets}"),
        }
    }
    assert!(met > 300 && apart > 300 && met + apart > 1470, "{met} met, {apart} apart");
}

#[test]
fn answers_for_unknown_bounds_hold_for_actual_ones() {
    let mut decided = 0;
    for seed in 0..500 {
        let sample = sample(&mut fastrand::Rng::with_seed(seed), true);
        match sample.answer() {
            Dependence::Apart => assert!(!(1..8).any(|size| sample.meets(size)), "seed {seed}"),
            Dependence::Meet(_) => {
                assert!((1..16).rev().any(|size| sample.meets(size)), "seed {seed}")
            }
            _ => continue,
        }
        decided += 1;
    }
    assert!(decided > 375, "{decided} decided");
}
