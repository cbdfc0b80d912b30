subroutine twice(x, y)
  !$acc routine seq
  real :: x, y
  y = 2*x
end subroutine
