subroutine norms(a, n, total, largest, smallest)
  real :: a(n), total, largest, smallest
  !$acc parallel loop reduction(+:largest)
  do i = 1, n
    largest = max(largest, a(i)) ! expect: error missing-reduction largest
  end do
  !$acc parallel loop reduction(max:smallest)
  do i = 1, n
    if (a(i) < smallest) smallest = a(i) ! expect: error missing-reduction smallest
  end do
  !$acc parallel loop reduction(*:total)
  do i = 1, n
    total = total + a(i) ! expect: error missing-reduction total
  end do
  !$acc parallel loop reduction(+:total) reduction(min:smallest)
  do i = 1, n
    total = total - a(i)
    smallest = min(a(i), smallest)
  end do
end subroutine
