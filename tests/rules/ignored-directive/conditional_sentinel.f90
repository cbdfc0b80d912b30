real function twice(x)
  ! expect+1: warning ignored-directive
  !@acc routine seq
  real :: x
  integer :: i
  do i = 1, 2
    !@acc exit
  end do
  twice = 2 * x
end function
