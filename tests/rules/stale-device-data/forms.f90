module settings
  real :: gain
  !$acc declare create(gain)
contains
  real function amplified(x)
    !$acc routine seq
    real, value :: x
    amplified = gain * x ! expect: error stale-device-data gain
  end function
  subroutine run(a, n)
    integer :: n, i
    real :: a(n)
    gain = 2
    !$acc parallel loop copy(a)
    do i = 1, n
      a(i) = amplified(a(i))
    end do
  end subroutine
end module

subroutine boundary_on_host(a, b, n, steps)
  integer :: n, steps, step, i
  real :: a(n), b(n)
  !$acc data copy(a, b)
  do step = 1, steps
    a(1) = step
    !$acc parallel loop
    do i = 2, n
      b(i) = a(i - 1) ! expect: warning stale-device-data a
    end do
  end do
  !$acc end data
end subroutine

subroutine scalar_by_value(a, n)
  integer :: n, step, i
  real :: a(n), scale
  !$acc data copy(a)
  do step = 1, 10
    scale = step
    !$acc parallel loop
    do i = 1, n
      a(i) = scale * a(i)
    end do
  end do
  !$acc end data
end subroutine
