subroutine fatal_error(message)
  character(*) :: message
  print *, message
  stop 1
end subroutine

subroutine scale(a, n, on_host)
  integer :: n, i
  real :: a(n)
  logical :: on_host
  !$acc parallel loop present(a)
  do i = 1, n
    a(i) = 2*a(i)
  end do
  if (on_host) then
    call fatal_error('not ported')
    a(1) = a(2)
  end if
end subroutine
