//! `acclint map`.

use crate::support::Project;

/// The table's lines, with single blanks between cells.
fn table(name: &str, text: &str) -> Vec<String> {
    let run = Project::with(&[(name, text)]).run(&["map", name]).exits(0);
    run.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

/// ` .. ` in a row stands for cells that do not matter.
fn assert_rows(table: &[String], rows: &[&str]) {
    for row in rows {
        assert!(
            table.iter().any(|line| row.split(" .. ").all(|part| line.contains(part))),
            "no `{row}` in {table:#?}"
        );
    }
}

#[test]
fn shows_each_variable_of_a_region_with_its_level_and_cause() {
    let source = "\
subroutine smooth(n, a, order)
  integer :: n, i, j, order(n)
  real :: a(n, 0:n), row(n), pair(2)
  !$acc parallel loop gang private(row) copy(a)
  do j = 1, n
    !$acc loop vector
    do i = 1, n
      pair(1) = i
      row(i) = pair(1)
      a(order(i), j) = row(i)
    end do
  end do
end subroutine
";
    assert_rows(
        &table("smooth.f90", source),
        &[
            "smooth.f90:4: `acc parallel` in `smooth`",
            "a shared host (n, 0:n) copy, line 4 .. undecided: subscripts come from data",
            "i per iteration local scalar loop index",
            "n per gang local scalar implicit firstprivate only read",
            "pair shared host (2) implicit copy .. may race",
            "row per gang local (n) private, line 4 no race",
        ],
    );
}

#[test]
fn shows_where_data_was_moved_and_which_copy_is_newest() {
    let source = "\
program main
  real :: a(8)
  a = 1
  !$acc enter data copyin(a)
  a = 2
  !$acc parallel loop present(a)
  do i = 1, 8
    a(i) = a(i) + 1
  end do
end program
";
    let rows = ["a shared host (8) present, line 6 line 4 host no race"];
    assert_rows(&table("main.f90", source), &rows);
}

#[test]
fn shows_the_variables_of_a_kernel() {
    let source = "\
__global__ void reverse(float *a, int n)
{
    __shared__ float tile[64];
    int i = threadIdx.x;
    tile[i] = a[i];
    __syncthreads();
    a[i] = tile[63 - i];
}
";
    assert_rows(
        &table("reverse.cu", source),
        &[
            "i per thread local scalar declared, line 4",
            "tile per block shared [64] declared, line 3",
        ],
    );
}

#[test]
fn says_when_a_file_has_no_region() {
    assert_rows(&table("plain.c", "int main(void) { return 0; }\n"), &["plain.c has no region"]);
}
