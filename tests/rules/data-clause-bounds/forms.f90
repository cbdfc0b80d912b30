subroutine forms(a, b, c, n)
  integer :: n, i
  real :: a(n, 4), b(n), c(0:n)
  !$acc update device(a(1:n)) ! expect: error data-clause-bounds a
  !$acc update device(b(0:n)) ! expect: error data-clause-bounds b
  !$acc parallel loop copyout(c(1:n)) ! expect: warning data-clause-bounds c
  do i = 0, n
    c(i) = 0
  end do
end subroutine
