subroutine total(n, a, s)
  real :: a(n), s
  s = 0
  !$acc parallel loop private(s)
  do i = 1, n
    s = s + a(i) ! expect: error missing-reduction s
  end do
end subroutine
