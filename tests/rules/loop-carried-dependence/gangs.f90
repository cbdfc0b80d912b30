subroutine phases(n, steps, a, b, c)
  integer :: n, steps, i, t
  real :: a(n), b(n), c(n, steps)
  !$acc parallel
  !$acc loop
  do i = 1, n
    b(i) = 2*a(i) ! expect: warning loop-carried-dependence b
  end do
  !$acc loop
  do i = 2, n - 1
    c(i, 1) = b(i - 1) + b(i + 1)
  end do
  !$acc end parallel

  !$acc parallel
  do t = 2, steps
    !$acc loop gang
    do i = 2, n
      c(i, t) = c(i - 1, t - 1) ! expect: warning loop-carried-dependence c
    end do
  end do
  !$acc end parallel

  ! Each element stays with one iteration.
  !$acc parallel
  !$acc loop gang
  do i = 1, n
    b(i) = 2*a(i)
  end do
  !$acc loop gang
  do i = 1, n
    a(i) = b(i)
  end do
  !$acc end parallel

  !$acc parallel num_gangs(1)
  !$acc loop vector
  do i = 1, n
    b(i) = 2*a(i)
  end do
  !$acc loop vector
  do i = 1, n
    a(i) = b(n + 1 - i)
  end do
  !$acc end parallel
end subroutine
