//! Seeded random programs, each with one region that is free of races.

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Fortran,
    C,
}

/// The same thing in Fortran and in C. `R` is a random real, `I` an integer, `B` a condition, and
/// `S` a statement.
type Both = [&'static str; 2];

const REALS: &[Both] = &[
    ["(R + R)", "(R + R)"],
    ["(R - R * R)", "(R - R * R)"],
    ["(R / (1 + abs(R)))", "(R / (1 + fabs(R)))"],
    ["max(R, R, 0.25d0)", "fmax(R, fmax(R, 0.25))"],
    ["sin(R)", "sin(R)"],
    ["sqrt(abs(R))", "sqrt(fabs(R))"],
    ["(R)**2", "pow(R, 2)"],
    ["dble(I)", "(double)(I)"],
    ["merge(R, R, B)", "(B ? R : R)"],
    ["blend(R, I)", "blend(R, I)"],
    ["sign(R, 0.5d0 - I)", "copysign(R, 0.5 - I)"],
    ["aimag(cmplx(R, R, 8) * cmplx(1, 2, 8))", "*(&a[j][0] + abs(I) % 3)"],
];
const REAL_LEAVES: &[Both] = &[
    ["a(i, j)", "a[j][i]"],
    ["a(i - 1, j + 1)", "a[j + 1][i - 1]"],
    ["t", "t"],
    ["row", "row"],
    ["w(2)", "w[1]"],
    ["p(i)%weight(2)", "p[i].weight[1]"],
    ["sum(w * a(i:i + 2, j))", "(p + i)->weight[0]"],
    ["maxval(a(1:9:2, j), a(1:9:2, j) < 9)", "1.5f"],
    ["dot_product(w, w(3:1:-1))", "sizeof(w)"],
];
const INTEGERS: &[Both] = &[
    ["(I + I)", "(I + I)"],
    ["(I * 3 - I)", "(I * 3 - I)"],
    ["(I / 3)", "(I / 3)"],
    ["mod(I, 5)", "(I % 5)"],
    ["modulo(I, 4)", "(I & 3)"],
    ["ishft(iand(I, 15), 2)", "((I & 15) << 2)"],
    ["min(I, I)", "(int)(unsigned char)(I)"],
];
const INTEGER_LEAVES: &[Both] =
    &[["i", "i"], ["j", "j"], ["(-7)", "(-7)"], ["p(i)%kind", "p[i].kind"], ["lbound(a, 1)", "!j"]];
const CONDITIONS: &[Both] = &[
    ["I > I", "I > I"],
    ["(I == 2 .or. I /= I)", "(I == 2 || I != I)"],
    ["(.not. i < j)", "!(i < j)"],
];
const STATEMENTS: &[Both] = &[
    ["t = R", "t = R;"],
    ["b(i, j) = b(i, j) + R", "b[j][i] += R;"],
    ["if (B) then\nS\nelse\nS\nend if", "if (B) {\nS\n} else {\nS\n}"],
    ["w = w(3:1:-1) + R", "w[0] = w[2]++;"],
    [
        "where (w > 0.5d0) w = R",
        "switch (I) {\ncase 1: t += 1;\ncase 2: t *= 2; break;\ndefault: t -= R;\n}",
    ],
    [
        "do k = 3, 1, -1\nif (B) cycle\nw(k) = R\nif (B) exit\nend do",
        "for (int k = 2; k >= 0; k--) {\nif (B) continue;\nw[k] = R;\nif (B) break;\n}",
    ],
    ["call shift(w(1:3:2), t)", "shift(w, &t);"],
    ["total = total + R", "total += R;"],
    ["top = max(top, R)", "top = fmax(top, R);"],
    [
        "m = modulo(I, 4)\n!$acc atomic update\nbins(m) = bins(m) + 1",
        "m = I & 3;\n#pragma acc atomic update\nbins[m]++;",
    ],
];

const PROGRAM: Both = [
    "module parts\ntype point\ninteger :: kind, spare\nreal(8) :: weight(2)\nend type\ncontains\n\
     real(8) function blend(x, n)\n!$acc routine seq\nreal(8), intent(in) :: x\ninteger, value :: n\n\
     blend = x / 2\nif (n > 3) return\nblend = x + n\nend function\n\
     subroutine shift(v, by)\n!$acc routine seq\nreal(8) :: v(0:1), by\nv(0) = v(1) + by\nby = by / 2\nend subroutine\n\
     end module\nprogram nest\nuse parts\nimplicit none\n\
     real(8) :: a(-2:44, 0:9), b(40, 8), w(3), t, row, total, top\ntype(point) :: p(40)\ninteger :: bins(0:3), i, j, k, m\n\
     do j = 0, 9\ndo i = -2, 44\na(i, j) = mod(i * 7 + j * 3, 11) / 8d0\nend do\nend do\n\
     do i = 1, 40\np(i) = point(mod(i, 6), 0, [i / 4d0, 1d0 / i])\nend do\nb = 1\nbins = 0\ntotal = 2\ntop = -9\n\
     @\nend program\n",
    "#include <math.h>\n#include <stdlib.h>\nstruct point { int kind, spare; double weight[2]; };\n\
     #pragma acc routine seq\nstatic double blend(double x, int n) { if (n > 3) return x / 2; return x + n; }\n\
     #pragma acc routine seq\nstatic void shift(double *v, double *by) { v[0] = v[2] + *by; *by /= 2; }\n\
     int main(void) {\ndouble a[10][45], b[9][41], w[3], t, row, total = 2, top = -9;\nstruct point p[41];\nint bins[4] = {0}, m;\n\
     for (int j = 0; j < 10; j++) for (int i = 0; i < 45; i++) a[j][i] = (i * 7 + j * 3) % 11 / 8.0;\n\
     for (int i = 0; i < 41; i++) {\np[i] = (struct point){i % 6, 0, {i / 4.0, 1.0 / (i + 1)}};\nfor (int j = 0; j < 9; j++) b[j][i] = 1;\n}\n\
     @\n}\n",
];
const NESTS: &[Both] = &[
    [
        "!$acc parallel loop collapse(2) private(w) reduction(+:total) reduction(max:top) copy(bins)\n\
         do j = 1, 8\ndo i = 40, 1, -3\nrow = j\n@\nend do\nend do",
        "#pragma acc parallel loop collapse(2) private(w) reduction(+:total) reduction(max:top) copy(bins)\n\
         for (int j = 1; j <= 8; j++)\nfor (int i = 40; i > 0; i -= 3) {\nrow = j;\n@\n}",
    ],
    [
        "!$acc parallel loop gang reduction(+:total) reduction(max:top) copy(bins)\ndo j = 1, 8\nrow = a(0, j)\nif (j == 5) cycle\n\
         !$acc loop vector private(w) reduction(+:total) reduction(max:top)\ndo i = j, 40\n@\nend do\nb(1, j) = b(1, j) + b(40, j)\nend do",
        "#pragma acc parallel loop gang reduction(+:total) reduction(max:top) copy(bins)\nfor (int j = 1; j < 9; j++) {\nrow = a[j][0];\nif (j == 5) continue;\n\
         #pragma acc loop vector private(w) reduction(+:total) reduction(max:top)\nfor (int i = j; i <= 40; i++) {\n@\n}\nb[j][1] += b[j][40];\n}",
    ],
];
const BODY: Both = [
    "t = a(i, j)\nw = [t, 0.5d0, 1d0]\nS\nS\nS\nS\nS\nS\nb(i, j) = b(i, j) + t + w(1) + R",
    "t = a[j][i];\nw[0] = t, w[1] = 0.5, w[2] = 1;\nS\nS\nS\nS\nS\nS\nb[j][i] += t + w[0] + R;",
];

fn expand(template: &str, side: usize, depth: usize, random: &mut Rng) -> String {
    let expand_one = |c: char| {
        let choices = match (c, depth) {
            ('R', 0..=2) => REALS,
            ('R', _) => REAL_LEAVES,
            ('I', 0..=2) => INTEGERS,
            ('I', _) => INTEGER_LEAVES,
            ('B', _) => CONDITIONS,
            ('S', 0) => STATEMENTS,
            ('S', _) => &STATEMENTS[..2],
            _ => return c.to_string(),
        };
        let deeper = depth + 1 + usize::from(c != 'S' && random.bool());
        expand(choices[random.usize(..choices.len())][side], side, deeper, random)
    };
    template.chars().map(expand_one).collect()
}

/// Keeps Fortran's lines within 132 columns.
fn folded(text: &str) -> String {
    let fold = |line: &str| {
        line.as_bytes()
            .chunks(100)
            .map(|part| str::from_utf8(part).unwrap())
            .collect::<Vec<_>>()
            .join("&\n&")
    };
    text.lines().map(fold).collect::<Vec<_>>().join("\n")
}

pub fn program(dialect: Dialect, seed: u64) -> String {
    let (side, mut random) = (dialect as usize, Rng::with_seed(seed));
    let body = expand(BODY[side], side, 0, &mut random);
    let body = if dialect == Dialect::Fortran { folded(&body) } else { body };
    PROGRAM[side].replace('@', &NESTS[seed as usize % NESTS.len()][side].replace('@', &body))
}

/// Each OpenACC directive of the programs above, and its OpenMP form in Fortran and in C.
const OPENMP: &[(&str, Both)] = &[
    ("acc parallel loop gang", ["omp target teams distribute private(row)"; 2]),
    (
        "acc parallel loop",
        [
            "omp target teams distribute parallel do private(row, t, m)",
            "omp target teams distribute parallel for private(row, t, m)",
        ],
    ),
    ("acc loop vector", ["omp parallel do private(t, m)", "omp parallel for private(t, m)"]),
    ("acc atomic", ["omp atomic"; 2]),
    ("copy(bins)", ["map(bins)"; 2]),
    ("!$acc routine seq", ["!$omp declare target"; 2]),
    ("#pragma acc routine seq\n", [""; 2]),
];

pub fn openmp_program(dialect: Dialect, seed: u64) -> String {
    let respell =
        |text: String, (old, new): &(&str, Both)| text.replace(old, new[dialect as usize]);
    let text = OPENMP.iter().fold(program(dialect, seed), respell);
    match dialect {
        Dialect::Fortran => text.replace(" reduction(+:total)", " &\n!$omp reduction(+:total)"),
        Dialect::C => text,
    }
}
