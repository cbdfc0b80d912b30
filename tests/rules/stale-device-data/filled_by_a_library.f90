subroutine noise(a, n)
  integer :: n, i
  real :: a(n)
  !$acc data copy(a)
  call random_number(a)
  !$acc parallel loop
  do i = 1, n
    a(i) = 2 * a(i) ! expect: warning stale-device-data a
  end do
  !$acc end data
end subroutine
