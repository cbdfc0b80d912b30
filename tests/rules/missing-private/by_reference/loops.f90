module loops
  type point
    real :: x, y
  end type
contains
  include 'twice.inc'

  subroutine halve(x, y)
    !$acc routine seq
    real :: x, y
    y = x/2
  end subroutine

  subroutine run(n, a)
    real :: a(n), half, double
    type(point) :: p
    !$acc parallel loop gang vector
    do i = 1, n
      call halve(a(i), half) ! expect: note missing-private half
      call twice(a(i), double)
      p%x = half ! expect: error missing-private p
      p%y = double
      a(i) = p%x*p%y
    end do
  end subroutine
end module
