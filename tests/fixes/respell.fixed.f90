subroutine respell(n, a)
  integer :: n, i
  real :: a(n)
  !$ACC PARALLEL LOOP COPY(a)
  do i = 1, n
    a(i) = 0
  end do
  !$acc kernels
  !$acc loop
  do i = 1, n
    a(i) = 1
  end do
  !$acc end kernels
end subroutine
