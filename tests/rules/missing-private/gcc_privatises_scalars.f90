! flags: --compiler gcc
module scalars
  real :: factor
contains
  subroutine square(n, a)
    real :: a(n)
    !$acc parallel loop
    do i = 1, n
      factor = a(i)
      a(i) = factor*factor
    end do
  end subroutine
end module
