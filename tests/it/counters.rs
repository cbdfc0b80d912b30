//! What is known of a host loop's counter on its later trips.

use crate::support::Project;

/// Whether the launches stay inside the 8 rows of `a`, where `k` starts at `start`.
fn is_proved(start: &str, test: &str, step: &str) -> bool {
    let source = format!(
        "__global__ void fill(float *row) {{ row[threadIdx.x] = 0; }}\n\
         void change(int &);\nvoid show(int value) {{}}\n\
         int main(int n) {{\n  float *a;\n  cudaMalloc(&a, 8 * 32 * sizeof(float));\n\
         int k = {start};\n  while ({test}) {{ fill<<<1, 32>>>(a + 32 * (k - 1)); {step} }}\n}}\n"
    );
    let report = Project::with(&[("a.cu", &source)]).report(&[]);
    let checks = &report.summary["checks"]["unbounded-thread-index"];
    checks["proved"] == 1 && checks["undecided"] == 0 && report.findings.is_empty()
}

#[test]
fn a_counter_stays_on_one_side_of_its_start() {
    assert!(is_proved("1", "k <= 8", "if (n > 2) k++; else k += 2;"));
    assert!(is_proved("1", "k <= 8", "show(k); if (n > 2) k = 3 + k;"));
    assert!(is_proved("8", "k > 0", "if (n > 2) k--; else k -= 3;"));
}

#[test]
fn nothing_is_known_of_one_that_can_turn_back() {
    let steps = [
        "if (n > 2) k++; else k--;",
        "k++; if (n > 2) k = n;",
        "k++; change(k);",
        "k++; scanf(\"%d\", &k);",
        "k++; auto back = [&]() { k -= 3; }; back();",
    ];
    for step in steps {
        assert!(!is_proved("1", "k <= 8", step), "{step}");
    }
}
