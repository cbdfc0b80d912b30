//! `acclint confirm` on code that cannot be run whole, or that has no launch, repair or kernel.

use crate::confirm::has_backend;
use crate::support::Project;

/// The program has a confirmed finding of this rule, whose evidence or assumptions say `told`.
#[track_caller]
fn confirms(file: &str, source: &str, rule: &str, told: &str) {
    if has_backend("cpu") {
        let report = Project::with(&[(file, source)]).report(&["confirm", "--backend", "cpu"]);
        let finding = report.findings.iter().find(|it| it.rule == rule);
        let confirmation = &finding.unwrap_or_else(|| panic!("{source}{report:?}")).confirmation;
        assert_eq!(confirmation["verdict"], "confirmed", "{source}{confirmation}");
        assert!(confirmation.to_string().contains(told), "{source}{confirmation}");
    }
}

fn overrunning(element: &str, count: &str, body: &str) -> String {
    format!(
        "__global__ void work({element} *a) {{\n  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;\n{body}\n}}\n\
         int main() {{\n  {element} *a;\n  size_t n = {count};\n  cudaMalloc(&a, n * sizeof *a);\n  work<<<(n + 255) / 256, 256>>>(a);\n}}\n"
    )
}

#[test]
fn what_an_overrun_does_not_depend_on_is_left_out() {
    let bodies = [
        ("float", "float x = tex2D<float>(0, 1, 2);\na[i] = x;", "left out"),
        (
            "float",
            "curandState s;\ncurand_init(1, 2, 0, &s);\na[i] = curand_uniform(&s);",
            "left out",
        ),
        ("__half2", "a[i] = __hadd2(a[i], a[i]);", "left out"),
    ];
    for (element, body, told) in bodies {
        confirms("a.cu", &overrunning(element, "1000", body), "unbounded-thread-index", told);
    }
}

#[test]
fn an_array_too_large_to_hold_is_folded() {
    let kernel = overrunning("Wide", "(1 << 16) + 5", "a[i].first = 1;");
    let source = format!("struct Wide {{ double first, rest[4095]; }};\n{kernel}");
    confirms("a.cu", &source, "unbounded-thread-index", "too large to hold");
}

#[test]
fn inputs_are_chosen_to_reach_the_fault_and_other_branches_are_not_translated() {
    let source = "subroutine mix(a, scheme)
real :: a(3, 64), work(3)
integer :: scheme, i
!$acc parallel loop copy(a)
do i = 1, 64
  select case (scheme)
  case (7)
    work = a(:, i)
    a(:, i) = 2 * work
  case default
    call from_a_library(a(:, i))
  end select
end do
end subroutine
";
    confirms("a.f90", source, "missing-private", "scheme = 7");
}

#[test]
fn a_race_is_confirmed_with_stand_ins_for_values_and_macros() {
    let source = "void mix(float *a) {
  float work[2];
#pragma acc parallel loop copy(a[0:64])
  for (int i = 0; i < 64; i++) {
    work[0] = bessel(a[i]) * SCALE;
    a[i] = work[0];
  }
}
";
    confirms("a.c", source, "missing-private", "stand-ins");
}

#[test]
fn a_kernel_with_no_launch_gets_the_geometry_that_it_allows() {
    let source = "__global__ void turn(float *a) {
  __shared__ float s[256];
  s[threadIdx.x] = a[threadIdx.x];
  a[threadIdx.x] = s[blockDim.x - 1 - threadIdx.x];
}
";
    confirms("a.cu", source, "missing-barrier", "no launch was found");
}

#[test]
fn an_update_is_lost_when_a_thread_pauses() {
    let bodies = [
        "a(k - 1) = a(k - 1) - f(k)\na(k) = a(k) + f(k)",
        "a(k) = a(k) * f(k)\na(k - 1) = a(k - 1) / f(k)",
    ];
    for body in bodies {
        let source = format!(
            "real :: a(0:40), f(40)\nread *, a, f\n!$acc parallel loop\ndo k = 1, 40\n{body}\nend do\nprint *, a\nend\n"
        );
        confirms("a.f90", &source, "shared-write", "race for the same element");
    }
}

#[test]
fn a_race_with_no_repair_shows_in_the_order_of_threads() {
    let source = "__global__ void last(float *a) {
  __shared__ float s;
  s = a[threadIdx.x];
  __syncthreads();
  a[threadIdx.x] = s;
}
int main() { float *a; cudaMalloc(&a, 256); cudaMemset(a, 0, 256); last<<<1, 64>>>(a); }
";
    confirms("a.cu", source, "shared-write", "last to first between barriers");
}

#[test]
fn a_wrong_reduction_is_compared_with_the_plain_loop() {
    let source = "real :: a(64), top
call random_number(a)
top = 0
!$acc parallel loop reduction(+:top)
do i = 1, 64
  top = max(top, a(i))
end do
print *, top
end
";
    confirms("a.f90", source, "missing-reduction", "without its directive");
}

#[test]
fn a_kernel_without_interface_gets_the_addresses_that_its_caller_would_pass() {
    let shapes = [
        ("real :: a(:)\ninteger, value :: n", "descriptor of `a`"),
        ("real :: a(*)\ninteger, value :: n", "value of `n`"),
        ("real :: a(*)\ninteger :: n", "reads host memory"),
    ];
    for (dummies, told) in shapes {
        let source = format!(
            "attributes(global) subroutine fill(a, n)\n{dummies}\ni = threadIdx%x\nif (i <= n) a(i) = 5\nend subroutine\n\
             program p\nuse cudafor\nreal, device :: a(40)\ninteger :: n = 40\ncall fill<<<1, 64>>>(a, n)\nend\n"
        );
        confirms("a.cuf", &source, "kernel-without-interface", told);
    }
}

#[test]
fn a_small_kernel_stands_in_for_a_library_or_a_clause() {
    let library = "int main() {
  cublasHandle_t h;
  float two = 2, *x = (float *)malloc(400);
  cublasSscal(h, 100, &two, x, 1);
}
";
    confirms("a.cu", library, "host-pointer-to-kernel", "stands in");
    let past =
        "int main() {\n  float *x = malloc(400);\n#pragma acc enter data create(x[1:100])\n}\n";
    confirms("a.c", past, "data-clause-bounds", "element 100 of an allocation of 100");
    for (section, told) in [("0:8, :", "subscript 0, outside 1:8"), (":", "allocation of 8")] {
        let source = format!("real :: a(8, 4)\n!$acc enter data create(a({section}))\nend\n");
        confirms("a.f90", &source, "data-clause-bounds", told);
    }
}

#[test]
fn an_array_with_unknown_bounds_holds_the_chosen_loops() {
    if has_backend("cpu") {
        let source = "module m\nreal, pointer :: q(:, :)\ninteger :: first, last, levels\ncontains\nsubroutine integrate\n\
                      !$acc parallel loop collapse(2)\ndo k = 2, levels\ndo i = first, last\nq(i, k) = q(i, k - 1) + 1\n\
                      end do\nend do\nend subroutine\nend module\n";
        Project::with(&[("a.f90", source)])
            .run(&["confirm", "--backend", "cpu"])
            .says("1 confirmed");
    }
}

#[test]
fn each_way_to_round_is_translated() {
    let threes = [
        "__fdividef(__int2float_rz(6), __uint2float_ru(2))",
        "__fadd_rz(2, __dmul_ru(4, __frcp_rd(4)))",
        "__double2float_rd(__dsqrt_rz(__ll2double_ru(9)))",
    ];
    for three in threes.into_iter().filter(|_| has_backend("cpu")) {
        for (test, verdict) in [(">", "not-reproduced"), ("<", "confirmed")] {
            let body = format!("float x = {three};\nif (fabsf(x - 3) {test} 0.1f) a[i] = 0;");
            let project = Project::with(&[("a.cu", &overrunning("float", "1000", &body))]);
            let report = project.report(&["confirm", "--backend", "cpu"]);
            let told = report.findings.first().map(|it| it.confirmation["verdict"].as_str());
            assert_eq!(told, Some(Some(verdict)), "{body}");
        }
    }
}
