subroutine fetch(a, n, timing)
  integer :: n, i
  real :: a(n)
  logical :: timing
  !$acc parallel loop present(a) async(1)
  do i = 1, n
    a(i) = i
  end do
  if (timing) then
    !$acc wait(1)
  end if
  !$acc update self(a) ! expect: warning missing-wait a
end subroutine

subroutine one_flag(a, n, overlap)
  integer :: n
  real :: a(n)
  logical :: overlap
  if (overlap) then
    !$acc update self(a) async(1)
  else
    !$acc update self(a)
  end if
  if (overlap) then
    !$acc wait(1)
  end if
  print *, a
end subroutine
