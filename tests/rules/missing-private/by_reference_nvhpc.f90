! flags: --compiler nvhpc
module loops
contains
  subroutine halve(x, y)
    !$acc routine seq
    real :: x, y
    y = x/2
  end subroutine

  subroutine run(n, a)
    real :: a(n), half
    !$acc parallel loop
    do i = 1, n
      call halve(a(i), half) ! expect: warning missing-private half
      a(i) = half
    end do
  end subroutine
end module
