subroutine sums(n, m, a, rows, total, other)
  integer :: n, m, i, j
  real :: a(n, m), rows(n), total, other
  !$acc parallel loop gang
  do j = 1, m
    !$acc loop vector reduction(+:total)
    do i = 1, n
      total = total + a(i, j) ! expect: warning missing-reduction total
    end do
  end do
  !$acc parallel loop gang reduction(+:other)
  do j = 1, m
    !$acc loop vector
    do i = 1, n
      other = other + a(i, j) ! expect: warning missing-reduction other
    end do
  end do
  !$acc parallel loop gang
  do i = 1, n
    !$acc loop vector
    do j = 1, m
      rows(i) = rows(i) + a(i, j) ! expect: error missing-reduction rows
    end do
  end do
  !$acc parallel loop
  do i = 1, n
    if (i == m) total = total + a(i, 1)
  end do
end subroutine
