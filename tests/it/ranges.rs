//! The range analysis agrees with running every thread of small random kernels.

use std::fmt::Write;

use fastrand::Rng;

use crate::support::{Project, assert_none};

const KERNELS: usize = 240;
const RULES: &str = "unbounded-thread-index,index-out-of-bounds";

/// An integer expression over the variables `i`, `t` and `k`. Conditions are 0 or 1.
enum Term {
    Number(i64),
    Variable(usize),
    Binary(&'static str, Box<Term>, Box<Term>),
}

impl Term {
    fn binary(op: &'static str, left: Term, right: Term) -> Term {
        Term::Binary(op, Box::new(left), Box::new(right))
    }

    fn index(rng: &mut Rng, depth: usize) -> Term {
        if depth == 0 {
            return Term::Variable([0, 0, 1, 2][rng.usize(..4)]);
        }
        let inner = Term::index(rng, depth - 1);
        match rng.choice(["+", "+", "-", "*", "/", "%", "min", "max", "both"]).unwrap() {
            "both" => Term::binary("+", inner, Term::index(rng, depth - 1)),
            op @ ("min" | "%") => Term::binary(op, inner, Term::Number(rng.i64(2..30))),
            op => Term::binary(op, inner, Term::Number(rng.i64(1..4))),
        }
    }

    fn condition(rng: &mut Rng, depth: usize) -> Term {
        if depth > 0 && rng.bool() {
            let op = rng.choice(["&&", "&&", "||"]).unwrap();
            return Term::binary(op, Term::condition(rng, depth - 1), Term::condition(rng, 0));
        }
        let op = rng.choice(["<", "<", "<=", ">", ">=", "==", "!="]).unwrap();
        let depth = rng.usize(..2);
        Term::binary(op, Term::index(rng, depth), Term::Number(rng.i64(0..24)))
    }

    fn value(&self, variables: [i64; 3]) -> i64 {
        let (op, a, b) = match self {
            Term::Number(value) => return *value,
            Term::Variable(at) => return variables[*at],
            Term::Binary(op, a, b) => (*op, a.value(variables), b.value(variables)),
        };
        match op {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "/" => a / b,
            "%" => a % b,
            "min" | "&&" => a.min(b),
            "max" | "||" => a.max(b),
            "<" => (a < b).into(),
            "<=" => (a <= b).into(),
            ">" => (a > b).into(),
            ">=" => (a >= b).into(),
            "==" => (a == b).into(),
            _ => (a != b).into(),
        }
    }

    fn text(&self) -> String {
        match self {
            Term::Number(value) => value.to_string(),
            Term::Variable(at) => ["i", "t", "k"][*at].into(),
            Term::Binary(op @ ("min" | "max"), a, b) => format!("{op}({}, {})", a.text(), b.text()),
            Term::Binary(op, a, b) => format!("({} {op} {})", a.text(), b.text()),
        }
    }
}

struct Kernel {
    blocks: i64,
    threads: i64,
    trips: i64,
    extent: i64,
    guard: Term,
    /// The guard is written as a `continue` on its negation.
    skips: bool,
    subscript: Term,
}

impl Kernel {
    fn random(rng: &mut Rng) -> Self {
        let depth = rng.usize(..3);
        Self {
            blocks: rng.i64(1..5),
            threads: rng.i64(1..9),
            trips: rng.i64(1..4),
            extent: rng.i64(2..16),
            guard: Term::condition(rng, 2),
            skips: rng.bool(),
            subscript: Term::index(rng, depth),
        }
    }

    fn overruns(&self) -> bool {
        let trips = |i| (0..self.trips).map(move |k| [i, i % self.threads, k]);
        (0..self.blocks * self.threads).flat_map(trips).any(|variables| {
            self.guard.value(variables) != 0
                && !(0..self.extent).contains(&self.subscript.value(variables))
        })
    }

    /// The kernel and its launch, on one line.
    fn line(&self, number: usize) -> String {
        let Self { blocks, threads, trips, extent, .. } = self;
        let guard = self.guard.text();
        let test =
            if self.skips { format!("if (!{guard}) continue;") } else { format!("if {guard}") };
        format!(
            "__global__ void k{number}(int *a) {{ int t = threadIdx.x; int i = blockIdx.x * blockDim.x + t; \
             for (int k = 0; k < {trips}; k++) {{ {test} a[{}] = 1; }} }} \
             void run{number}() {{ int *a; cudaMalloc(&a, {extent} * sizeof(int)); \
             k{number}<<<{blocks}, {threads}>>>(a); cudaFree(a); }}",
            self.subscript.text()
        )
    }
}

#[test]
fn errors_are_the_kernels_that_overrun() {
    let mut rng = Rng::with_seed(1);
    let kernels: Vec<_> = (0..KERNELS).map(|_| Kernel::random(&mut rng)).collect();
    let mut source = String::new();
    for (number, kernel) in kernels.iter().enumerate() {
        writeln!(source, "{}", kernel.line(number)).unwrap();
    }
    let report = Project::with(&[("random.cu", &source)]).report(&["--select", RULES]);
    let mut mismatches = Vec::new();
    for (number, kernel) in kernels.iter().enumerate() {
        let mut findings = report.findings.iter().filter(|f| f.place.line == number + 1);
        let severity = findings.next().map(|finding| finding.severity.as_str());
        if severity != kernel.overruns().then_some("error") {
            mismatches.push(format!("{severity:?}: {}", kernel.line(number)));
        }
    }
    assert_none(&mismatches);
    let faulty = kernels.iter().filter(|kernel| kernel.overruns()).count();
    assert!((KERNELS / 5..KERNELS * 4 / 5).contains(&faulty), "{faulty} kernels overrun");
}
