subroutine respell(n, a)
  integer :: n, i
  real :: a(n)
  !$ACC PARALEL LOOP COPY(a)
  do i = 1, n
    a(i) = 0
  end do
  !$acc region
  !$acc do
  do i = 1, n
    a(i) = 1
  end do
  !$acc end region
end subroutine
