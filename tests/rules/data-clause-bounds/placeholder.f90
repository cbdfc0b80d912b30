subroutine work(a)
  real :: a(20, 30)
  !$acc kernels copy(a) ! expect: error data-clause-bounds a
  a = 2 * a
  !$acc end kernels
end subroutine

subroutine step(is_wanted)
  logical :: is_wanted
  real, allocatable :: a(:, :)
  if (is_wanted) then
    allocate(a(20, 30), source=1.0)
  else
    allocate(a(1, 1), source=1.0)
  end if
  call work(a)
end subroutine
