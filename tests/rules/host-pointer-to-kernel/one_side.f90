subroutine product(a, b, c, n)
  integer :: n
  real(8) :: a(n, n), b(n, n), c(n, n)
  !$acc data copyin(a, b) copyout(c)
  !$acc host_data use_device(a, c)
  call dgemm('N', 'N', n, n, n, 1d0, a, n, b, n, 0d0, c, n) ! expect: warning host-pointer-to-kernel b
  !$acc end host_data
  !$acc end data
end subroutine
