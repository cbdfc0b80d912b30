//! Seeded random OpenACC programs that move two arrays about, in Fortran and in C.

use std::ops::Range;

use fastrand::Rng;

pub const ARRAYS: [&str; 2] = ["a", "b"];
pub const LENGTH: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    Both,
}

/// The user gives `k` and `n`, `q` is random, and `it` counts the trips of the outermost loop.
#[derive(Clone, Copy)]
pub enum Test {
    KAbove(i64),
    KIs(i64),
    NAbove(i64),
    TripIs(i64),
    Coin,
}

#[derive(Clone)]
pub enum Act {
    Host(Use, Range<usize>),
    Region {
        usage: Use,
        part: Range<usize>,
        needs_present: bool,
    },
    Update {
        to_host: bool,
        part: Range<usize>,
    },
    Enter {
        copies: bool,
    },
    Exit {
        copies: bool,
        finalize: bool,
    },
    Data {
        copies_in: bool,
        copies_out: bool,
        body: Vec<Step>,
    },
    Wait,
    If(Test, Vec<Step>, Vec<Step>),
    /// `None` makes `n` trips.
    Loop(Option<i64>, Vec<Step>),
    /// Statements that may be written as a procedure.
    Group(Vec<Step>),
}

#[derive(Clone)]
pub struct Step {
    pub act: Act,
    pub array: usize,
    pub queue: Option<u8>,
    /// It stands in a comment on each of the step's own lines.
    pub id: usize,
}

struct Maker {
    random: Rng,
    count: usize,
    has_queues: bool,
}

impl Maker {
    fn step(&mut self, act: Act, array: usize) -> Step {
        let may_queue = matches!(
            act,
            Act::Region { needs_present: true, usage: Use::Write | Use::Both, .. }
                | Act::Update { .. }
                | Act::Wait
        );
        let queue =
            (may_queue && self.has_queues && self.random.bool()).then(|| self.random.u8(1..3));
        self.count += 1;
        Step { act, array, queue, id: self.count }
    }

    fn body(&mut self, depth: usize, in_loop: bool) -> Vec<Step> {
        let length = self.random.usize(1..[8, 4, 3][depth]);
        (0..length).flat_map(|_| self.steps(depth, in_loop)).collect()
    }

    /// Most uses come with the transfer that they need, so that many programs are right.
    fn steps(&mut self, depth: usize, in_loop: bool) -> Vec<Step> {
        let array = self.random.usize(..ARRAYS.len());
        let part = || [0..LENGTH, 0..LENGTH, 0..LENGTH, 0..4, 4..LENGTH, 2..6];
        let part = part()[self.random.usize(..6)].clone();
        let usage = [Use::Read, Use::Write, Use::Both][self.random.usize(..3)];
        let (flag, other, is_careful) =
            (self.random.bool(), self.random.bool(), self.random.usize(..4) > 0);
        let update = |to_host| {
            (is_careful && usage != Use::Read).then(|| Act::Update { to_host, part: part.clone() })
        };
        let acts = match self.random.usize(..if depth < 2 { 20 } else { 14 }) {
            0..4 => [Some(Act::Host(usage, part.clone())), update(false)],
            4..9 => {
                [Some(Act::Region { usage, part: part.clone(), needs_present: flag }), update(true)]
            }
            9 | 10 => [Some(Act::Update { to_host: flag, part }), None],
            11 => [Some(Act::Enter { copies: flag || other }), None],
            12 => [
                Some(Act::Exit { copies: flag, finalize: !is_careful }),
                other.then_some(Act::Enter { copies: true }),
            ],
            13 => [Some(Act::Wait), None],
            14 => [
                Some(Act::Data {
                    copies_in: flag,
                    copies_out: other,
                    body: self.body(depth + 1, in_loop),
                }),
                None,
            ],
            15 | 16 => {
                let value = self.random.i64(0..3);
                let tests = [
                    Test::KAbove(value),
                    Test::KIs(value),
                    Test::NAbove(value),
                    Test::Coin,
                    Test::TripIs(value + 1),
                ];
                let test = tests[self.random.usize(..4 + usize::from(in_loop))];
                let otherwise = if flag { self.body(depth + 1, in_loop) } else { Vec::new() };
                [Some(Act::If(test, self.body(depth + 1, in_loop), otherwise)), None]
            }
            17 | 18 => [
                Some(Act::Loop(flag.then(|| self.random.i64(0..5)), self.body(depth + 1, true))),
                None,
            ],
            _ => [Some(Act::Group(self.body(depth + 1, in_loop))), None],
        };
        acts.into_iter().flatten().map(|act| self.step(act, array)).collect()
    }
}

pub fn program(seed: u64) -> Vec<Step> {
    let mut maker =
        Maker { random: Rng::with_seed(seed), count: 0, has_queues: seed.is_multiple_of(5) };
    let mut steps = Vec::new();
    for array in 0..ARRAYS.len() {
        steps.push(maker.step(Act::Host(Use::Write, 0..LENGTH), array));
        if maker.random.usize(..8) > 0 {
            steps.push(maker.step(Act::Enter { copies: true }, array));
        }
    }
    steps.extend(maker.body(0, false));
    steps.extend((0..ARRAYS.len()).map(|array| maker.step(Act::Host(Use::Read, 0..LENGTH), array)));
    steps
}

#[derive(Clone, Copy)]
pub struct Style {
    pub in_c: bool,
    /// The arrays are global, and not arguments.
    pub is_global: bool,
    /// Each group is a procedure.
    pub has_calls: bool,
    /// In Fortran, each access and update lies so many calls deep that only summaries reach it.
    pub is_buried: bool,
}

struct Writer {
    style: Style,
    seed: u64,
    procedures: String,
}

impl Writer {
    fn pick(&self, fortran: String, c: String) -> String {
        if self.style.in_c { c } else { fortran }
    }

    fn arrays(&self, list: &'static str) -> &'static str {
        if self.style.is_global { "" } else { list }
    }

    fn body(&mut self, steps: &[Step], loops: usize) -> String {
        let mut write = |step: &Step| {
            let text = self.step(step, loops);
            let is_leaf =
                matches!(step.act, Act::Host(..) | Act::Region { .. } | Act::Update { .. });
            if is_leaf && self.style.is_buried { self.bury(step.id, text) } else { text }
        };
        steps.iter().map(&mut write).collect()
    }

    fn bury(&mut self, id: usize, text: String) -> String {
        let (given, declared) = (self.arrays(", a, b"), self.arrays("real :: a(8), b(8)\n"));
        (0..8).fold(text, |inner, depth| {
            self.procedures += &format!(
                "subroutine deep{id}_{depth}(s{given})\n{declared}integer :: i\nreal :: s\n{inner}end subroutine\n"
            );
            format!("call deep{id}_{depth}(s{given}) ! #{id}\n")
        })
    }

    fn step(&mut self, step: &Step, loops: usize) -> String {
        let (name, id) = (ARRAYS[step.array], step.id);
        let mark = self.pick(format!("! #{id}"), format!("// #{id}"));
        let sentinel = self.pick("!$acc".into(), "#pragma acc".into());
        let queue = step.queue.map_or(String::new(), |queue| format!(" async({queue})"));
        let directive = |text: String| format!("{sentinel} {text}{queue} {mark}\n");
        let section = |part: &Range<usize>| match part.len() {
            LENGTH if !self.style.in_c => name.into(),
            length => self.pick(
                format!("{name}({}:{})", part.start + 1, part.end),
                format!("{name}[{}:{length}]", part.start),
            ),
        };
        let whole = section(&(0..LENGTH));
        let sweep = |usage: Use, Range { start, end }: &Range<usize>| {
            let element = self.pick(format!("{name}(i)"), format!("{name}[i]"));
            let statement = match usage {
                Use::Read => format!("s = s + {element}"),
                Use::Write => format!("{element} = i + {id}"),
                Use::Both => format!("{element} = {element} + 1"),
            };
            self.pick(
                format!("do i = {}, {end}\n{statement} {mark}\nend do\n", start + 1),
                format!("for (int i = {start}; i < {end}; i++) {statement}; {mark}\n"),
            )
        };
        match &step.act {
            Act::Host(usage, part) => sweep(*usage, part),
            Act::Region { usage, part, needs_present } => {
                let clause = if *needs_present { "present" } else { "copy" };
                let sum = if *usage == Use::Read { " reduction(+:s)" } else { "" };
                directive(format!("parallel loop {clause}({whole}){sum}")) + &sweep(*usage, part)
            }
            Act::Update { to_host, part } => directive(format!(
                "update {}({})",
                if *to_host { "self" } else { "device" },
                section(part)
            )),
            Act::Enter { copies } => directive(format!(
                "enter data {}({whole})",
                if *copies { "copyin" } else { "create" }
            )),
            Act::Exit { copies, finalize } => directive(format!(
                "exit data {}({whole}){}",
                if *copies { "copyout" } else { "delete" },
                if *finalize { " finalize" } else { "" }
            )),
            Act::Wait => format!("{sentinel} wait{}\n", queue.replace(" async", "")),
            Act::Data { copies_in, copies_out, body } => {
                let clause = [["create", "copyout"], ["copyin", "copy"]][usize::from(*copies_in)]
                    [usize::from(*copies_out)];
                let head = directive(format!("data {clause}({whole})"));
                let body = self.body(body, loops);
                head + &self.pick(format!("{body}!$acc end data\n"), format!("{{\n{body}}}\n"))
            }
            Act::If(test, then, otherwise) => {
                let test = match test {
                    Test::KAbove(value) => format!("k > {value}"),
                    Test::KIs(value) => format!("k == {value}"),
                    Test::NAbove(value) => format!("n > {value}"),
                    Test::TripIs(value) => format!("it == {value}"),
                    Test::Coin => "q == 1".into(),
                };
                let [then, otherwise] = [then, otherwise].map(|body| self.body(body, loops));
                self.pick(
                    format!("if ({test}) then\n{then}else\n{otherwise}end if\n"),
                    format!("if ({test}) {{\n{then}}} else {{\n{otherwise}}}\n"),
                )
            }
            Act::Loop(trips, body) => {
                let (index, body) = (["it", "jt"][loops], self.body(body, loops + 1));
                let last = trips.map_or("n".into(), |trips| trips.to_string());
                self.pick(
                    format!("do {index} = 1, {last}\n{body}end do\n"),
                    format!("for ({index} = 1; {index} <= {last}; {index}++) {{\n{body}}}\n"),
                )
            }
            Act::Group(body) if !self.style.has_calls => self.body(body, loops),
            Act::Group(body) => {
                let (body, given) = (self.body(body, loops), self.arrays(", a, b"));
                let (declared, parameters) =
                    (self.arrays("real :: a(8), b(8)\n"), self.arrays(", float *a, float *b"));
                self.procedures += &self.pick(
                    format!("subroutine part{id}(k, n, q, it, s{given})\n{declared}integer :: k, n, q, it, jt, i\nreal :: s\n{body}end subroutine\n"),
                    format!("static void part{id}(int k, int n, int q, int it{parameters}) {{\nint jt;\nfloat s = 0;\n{body}printf(\"%f\", s);\n}}\n"),
                );
                self.pick(
                    format!("call part{id}(k, n, q, it, s{given})\n"),
                    format!("part{id}(k, n, q, it{given});\n"),
                )
            }
        }
    }
}

/// The file's name and its text.
pub fn source(seed: u64, style: Style) -> (String, String) {
    let mut writer = Writer { style, seed, procedures: String::new() };
    let body = writer.body(&program(seed), 0);
    let Writer { seed, procedures, .. } = &writer;
    let arrays = writer.pick("real :: a(8), b(8)\n".into(), "static float a[8], b[8];\n".into());
    let (global, local) = if style.is_global {
        (arrays, String::new())
    } else {
        (String::new(), arrays.replace("static ", ""))
    };
    let text = writer.pick(
        format!("module parts{seed}\n{global}contains\n{procedures}end module\nprogram main\nuse parts{seed}\n{local}integer :: k, n, q, it, jt, i\nreal :: s\nread *, k, n\ncall random_number(s)\nq = int(2 * s)\nit = 0\n{body}print *, s\nend program\n"),
        format!("#include <stdio.h>\n#include <stdlib.h>\n{global}{procedures}int main(int argc, char **argv) {{\n{local}int k = atoi(argv[1]), n = atoi(argv[2]), q = rand() % 2, it = 0, jt;\nfloat s = 0;\n{body}printf(\"%f\", s);\n}}\n"),
    );
    (format!("{seed}/main.{}", if style.in_c { "c" } else { "f90" }), text)
}
