subroutine clear(a)
  real :: a(:, :)
  integer :: extents(2), i, j
  extents = shape(a)
  !$acc parallel loop collapse(2) copy(a)
  do j = 1, extents(2)
    do i = 1, extents(1)
      a(i, j) = 0
    end do
  end do
end subroutine

subroutine run(n)
  interface
    subroutine clear(a)
      real :: a(:, :)
    end subroutine
  end interface
  real :: field(n, 1, 3)
  call clear(field(:, :, 2))
end subroutine
