subroutine step(a, b, n)
  real :: a(n), b(n)
  !$acc parallel ! expect: error ignored-directive parallel
  !$acc loop gang
  do i = 1, n
    a(i) = 0
  end do
  !$acc loop gang
  do i = 1, n
    b(i) = a(n + 1 - i)
  end do
end subroutine
