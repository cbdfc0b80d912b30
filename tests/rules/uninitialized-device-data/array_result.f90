module slopes
contains
  function slope(a, n) result(d)
    integer :: n, i
    real :: a(n + 1), d(n)
    !$acc parallel loop default(present)
    do i = 1, n
      d(i) = a(i + 1) - a(i)
    end do
  end function

  subroutine steepness(a, squares, n)
    integer :: n, i
    real :: a(n + 1), squares(n), work(n)
    !$acc enter data create(work)
    work = slope(a, n)
    !$acc parallel loop default(present)
    do i = 1, n
      squares(i) = work(i)**2
    end do
    !$acc exit data delete(work)
  end subroutine
end module
