module scalars
  implicit none
  real :: shared_factor
contains
  subroutine halve(x, y)
    !$acc routine seq
    real, intent(in) :: x
    real, intent(out) :: y
    y = x/2
  end subroutine

  subroutine loops(n, a, last)
    integer :: n, i
    real :: a(n), last, y, t, reset
    !$acc parallel loop
    do i = 1, n
      shared_factor = a(i) ! expect: warning missing-private shared_factor
      call halve(a(i), y) ! expect: note missing-private y
      reset = a(i)
      a(i) = shared_factor*y*reset
    end do
    reset = 0
    !$acc data create(t)
    !$acc parallel loop
    do i = 1, n
      t = a(i) + reset ! expect: warning missing-private t
      a(i) = t*t
    end do
    !$acc end data
    !$acc parallel loop private(y)
    do i = 1, n
      call halve(a(i), y)
      a(i) = y
    end do
    !$acc kernels loop independent
    do i = 1, n
      last = a(i) ! expect: warning missing-private last
      a(i) = last**2
    end do
  end subroutine
end module
