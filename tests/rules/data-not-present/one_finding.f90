subroutine total(n, sum)
  integer :: n, i
  real :: work(n), sum
  !$acc parallel loop default(present)
  do i = 1, n
    work(i) = i ! expect: error data-not-present work
  end do
  sum = work(1)
end subroutine
